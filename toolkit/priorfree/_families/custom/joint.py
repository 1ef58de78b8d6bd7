"""Users' densities with several statistics or several parameters, and the tests of them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..._errors import InfiniteNormaliserError
from ..._numerics.arithmetic import Arithmetic, Floats, Index, Reals, to_floats
from ..._numerics.integrate.profile import find_mode, log_integral
from ..declaration import TYPICAL_POSITIONS, Declaration, Designs, Symbolic
from ..joint import MAX_CONTINUOUS_COORDINATES, JointDensities

_MAX_COUNT_COORDINATES, _MAX_PARAMETERS = 6, 6


@dataclass(frozen=True)
class JointFormula:
    """A user's `log_density(t, theta, **constants)`. `names` are those of the constants."""

    log_density: Callable[..., Floats]
    names: tuple[str, ...]
    symbolic: Symbolic | None = None


class CustomJointDensities(JointDensities):
    """Evaluates a `JointFormula`, in float64."""

    def __init__(
        self, family: Declaration, ar: Arithmetic, parameters: Designs, formula: JointFormula
    ) -> None:
        if ar.is_mpmath:
            raise ValueError("dps needs a built-in family, or one statistic and one parameter")
        super().__init__(family, ar, parameters)
        self._formula = formula

    def log_density(self, design: Index, t: Reals, theta: Reals) -> Reals:
        constants = {name: self.parameters[name][design] for name in self._formula.names}
        try:
            logs = to_floats(self._formula.log_density(t, theta, **constants))
            if logs.shape != design.shape:
                raise ValueError(f"it returned shape {logs.shape} for {len(design)} points")
        except (TypeError, ValueError, IndexError) as error:
            raise ValueError(
                "log_density must take arrays t and theta, and any constants by name, and return "
                "one value for each point. Several statistics or parameters lie along the last "
                f"axis, as in t[..., 0]: {error}"
            ) from error
        return logs

    def compute_information(self, design: int, theta: Floats) -> Floats:
        """Compute E[score scoreᵀ] by cubature, far faster than `fisher_information` does."""
        matrices = []
        for point in theta:
            t, mass = self._make_checked_cubature(design, point)
            scores = self.differentiate(partial(self._evaluate_at_all, design, t), point[None])[0]
            scores = np.nan_to_num(scores, posinf=0, neginf=0)
            matrices.append(scores * mass @ scores.T)
        return np.array(matrices)

    def _evaluate_at_all(self, design: int, t: Floats, theta: Floats) -> Floats:
        """Evaluate the log-density with the rows of `t` along a new last axis."""
        return self.evaluate_log_density(design, t, theta[..., None, :])

    def is_costly(self, needs_entropy: bool) -> bool:
        return True

    def make_signature(self, design: int) -> Callable[[Floats], Floats]:
        """Use the log-density at up to 32 probable values of the statistics."""
        t, mass = self._make_checked_cubature(design, self.choose_typical_theta())
        count = min(len(t), 32)
        t = t[np.random.default_rng(0).choice(len(t), count, replace=False, p=mass / mass.sum())]
        return lambda theta: np.arcsinh(self._evaluate_at_all(design, t, theta).clip(-1e100)) / 10


class JointProbes:
    """Checks that a user's density integrates to 1, for each design and at two typical θ."""

    degenerate = ()

    @np.errstate(all="ignore")
    def __init__(self, densities: JointDensities) -> None:
        family, parameter_count = densities.family, len(densities.parameter_domains)
        max_coordinates = _MAX_COUNT_COORDINATES if family.discrete else MAX_CONTINUOUS_COORDINATES
        if len(densities.domains) > max_coordinates or parameter_count > _MAX_PARAMETERS:
            raise ValueError(
                f"a family may have {MAX_CONTINUOUS_COORDINATES} continuous statistics or "
                f"{_MAX_COUNT_COORDINATES} counts, and {_MAX_PARAMETERS} parameters, got "
                f"{len(densities.domains)} statistics and {parameter_count} parameters; "
                "MultinomialModel takes more counts and more parameters"
            )
        self._densities = densities
        for position in TYPICAL_POSITIONS:
            self.require_point("θ", densities.choose_typical_theta(position))

    def require_point(self, name: str, theta: Floats | float) -> None:
        """Raise ValueError unless the density integrates to 1 at this θ, in every design."""
        densities = self._densities
        at_bound = np.any(np.reshape(theta, (-1, 1)) == densities.internals.parameter_bounds)
        advice = "check its constant, support, discrete and parameter_range"
        if at_bound:
            advice = "a hypothesis cannot fix a parameter at a bound where the formula is undefined"
        for design in range(len(densities.n)):
            log_pdf = densities.make_log_density(design, to_floats(theta))
            mode = find_mode(log_pdf, densities.domains).x[0]
            try:
                total = np.exp(log_integral(log_pdf, densities.domains, mode).log[0])
            except InfiniteNormaliserError:
                total = np.inf
            if not abs(total - 1) < 1e-6:
                raise ValueError(
                    "the density must be positive and must total 1 over the support "
                    f"{densities.family.support}, but at {name} = {np.round(theta, 3)} it totals "
                    f"{total:.8g}; {advice}"
                )
