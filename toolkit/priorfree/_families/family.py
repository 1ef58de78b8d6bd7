"""`Family`, the public base class, and its constructors from a formula."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from .._inputs import convert_numbers
from .._numerics.arithmetic import (
    FLOAT64,
    Arithmetic,
    Floats,
    Index,
    Reals,
    make_arithmetic,
    split_blocks,
    to_floats,
)
from .declaration import Declaration, Designs, Symbolic, parse_bounds
from .densities import Densities
from .internals import FamilyInternals

# The modules in `custom` are imported on first use, since built-in families need none of them.
if TYPE_CHECKING:
    from .custom.densities import Formula
    from .custom.joint import JointFormula, JointProbes
    from .custom.probes import Probes

# (arithmetic, the design parameters in it) -> `Densities`
_DensitiesFactory = Callable[[Arithmetic, Designs], Any]


class Family(Declaration):
    """Densities g(t; θ) of one statistic, with one design for each comparison.

    Parameters broadcast against the statistics, as in SciPy. `family[index]` selects designs, which
    is also the quick way to share a few designs among many comparisons.

    A subclass needs only `log_density(t, theta)`, vectorised, and whichever attributes differ from
    their defaults. Within it, `self.n` and `self.parameters` line up with `t`.

    Parameters
    ----------
    n : array_like
        The sample size behind each statistic, which sets its weights.
    **parameters : array_like
        Any other numbers that describe a design.

    Attributes
    ----------
    statistic : str
        What the density is a density of. Weighting raises it to a power, so this matters.
    support : tuple
        The range of the statistic, by default the real line. A list of ranges declares several
        statistics, which lie along the last axis of `t`.
    discrete : bool
        Whether the statistic takes only integer values.
    parameter_range : tuple
        The range of θ, by default the real line. A dict of ranges by name, or a list, declares
        several parameters, which lie along the last axis of `theta`.
    no_effect : float
        The default null, by default 0. For several parameters it is a point, or a dict of some.
    dimension : int
        The number of free coordinates of θ.
    smooth : bool
        Set it to declare that your `log_density` has no branch, kink or narrow feature in `n` or
        the other parameters, between their values. Many designs are then interpolated from a few.

    Examples
    --------
    >>> class Logistic(pf.Family):
    ...     def log_density(self, t, theta):
    ...         return -2 * np.logaddexp((t - theta) / 2, (theta - t) / 2)
    >>> pf.information([0.5, 6.0], Logistic(n=12)).bits.round(2)
    array([-2.7 ,  2.87])
    """

    smooth = False
    # The subclass of `Densities` that implements a built-in family.
    _densities: ClassVar[Callable[..., Any] | None] = None
    # Whether a weighted likelihood of those densities always has one mode.
    _unimodal: ClassVar[bool] = True

    def log_density(self, t: ArrayLike, theta: ArrayLike, *, dps: int | None = None) -> Reals:
        """log g(t; θ), in nats.

        Parameters
        ----------
        t, theta : array_like
            They broadcast against each other and against the family's parameters.
        dps : int, optional
            Compute in mpmath to this many digits.

        Returns
        -------
        ndarray
            −inf outside the support, and NaN where an argument is missing.
        """

        method = _restrict_to_support(lambda densities, *args: densities.log_density(*args))
        return self._evaluate(method, dps, self._make_built_in, t=t, theta=theta)

    def log_measure(self, t: ArrayLike, *, dps: int | None = None) -> Reals:
        """What to add to `log_density` for the ordinary density or probability of the value t.

        Parameters
        ----------
        t : array_like
            Statistics.
        dps : int, optional
            Compute in mpmath to this many digits.

        Returns
        -------
        ndarray
            0, unless `statistic` names another scale, such as a log or a whole sequence.
        """

        def log_measure(densities: Any, design: Index, t: Reals) -> Reals:
            return densities.log_measure(design, t) + densities.log_jacobian(t)

        return self._evaluate(_restrict_to_support(log_measure), dps, t=t)

    def fisher_information(self, theta: ArrayLike, *, dps: int | None = None) -> Reals:
        """The Fisher information about θ in the statistic, not in one observation.

        Parameters
        ----------
        theta : array_like
            Values of the parameter.
        dps : int, optional
            Compute in mpmath to this many digits.

        Returns
        -------
        ndarray
            A number for each θ, or a matrix for each vector θ.
        """
        return self._evaluate(lambda d, *args: d.fisher_information(*args), dps, theta=theta)

    def pseudo_statistic(self, theta: ArrayLike, *, dps: int | None = None) -> Reals:
        """The statistic that null weights add by default, when the null is θ.

        Parameters
        ----------
        theta : array_like
            Values of the parameter.
        dps : int, optional
            Compute in mpmath to this many digits.

        Returns
        -------
        ndarray
            The mean on the scale that `statistic` names, or the centre if there is no mean. It is
            0 for `FoldedT`.
        """
        return self._evaluate(
            lambda d, *args: d.from_canonical(d.pseudo_statistic(*args)), dps, theta=theta
        )

    def expectation(
        self, function: Callable[[Reals], Reals], theta: ArrayLike, *, dps: int | None = None
    ) -> Reals:
        """E function(T) under θ, by quadrature or summation.

        Parameters
        ----------
        function : callable
            It takes an array of statistics.
        theta : array_like
            Values of the parameter.
        dps : int, optional
            Compute in mpmath to this many digits.

        Returns
        -------
        ndarray
            One expectation for each θ and design.
        """
        FamilyInternals(self).require_scalar("expectation")

        def compute_expectation(densities: Any, design: Index, theta: Reals) -> Reals:
            return densities.expectation(
                design, theta, lambda _, t: function(densities.from_canonical(t))
            )

        return self._evaluate(compute_expectation, dps, theta=theta)

    def locate(self, theta: ArrayLike) -> tuple[Floats, Floats]:
        """The approximate centre and spread of the statistic under θ.

        Parameters
        ----------
        theta : array_like
            Values of the parameter.

        Returns
        -------
        centre, spread : ndarray
            A typical statistic, and the approximate spread of the distribution.
        """
        FamilyInternals(self).require_scalar("locate")

        def locate_statistic(densities: Any, design: Index, theta: Floats) -> Floats:
            t, spread = densities.locate_statistic(design, theta)
            spread = spread / np.exp(densities.log_jacobian(t))
            return np.stack([densities.from_canonical(t), spread], -1)

        pairs = self._evaluate(locate_statistic, None, theta=theta)
        return pairs[..., 0][()], pairs[..., 1][()]

    def symbolic(self) -> Symbolic:
        """The density in SymPy.

        Returns
        -------
        Symbolic
            The `density`, the symbols of its `statistic` and `parameter`, its `constants`, and
            the `measure` that turns it into the ordinary density of the statistic.
        """
        if self._formula is None or self._formula.symbolic is None:
            raise ValueError("this family was given no symbolic density; use Family.from_sympy")
        return self._formula.symbolic

    @staticmethod
    def from_sympy(
        density: Any,
        statistic: Any = None,
        parameter: Any = None,
        *,
        support: Any = None,
        discrete: bool | None = None,
        parameter_range: Any = (-math.inf, math.inf),
        n: ArrayLike,
        no_effect: Any = None,
        constants: Mapping[Any, ArrayLike] | None = None,
        smooth: bool = False,
    ) -> Family:
        """A family from a SymPy density, or from a `sympy.stats` variable.

        Parameters
        ----------
        density : sympy.Expr
            An expression in `statistic` and `parameter`, or a random variable, which brings its
            own statistic, support and discreteness.
        statistic, parameter : sympy.Symbol
            The symbols of t and θ. Either may be a tuple of several. Its range is then one for all
            of them, a list with one for each, or a dict by symbol.
        support, discrete
            The statistic's range, by default the real line, and whether it is an integer.
        parameter_range : tuple
            The range of θ. The likelihood may have kinks and several modes in it.
        n : array_like
            The sample size behind each statistic.
        no_effect : float, optional
            The default null. Without one it is 0, if the density exists there.
        constants : dict, optional
            A value, or one for each comparison, for every other symbol.
        smooth : bool
            Declares the density smooth in the constants, as `Family.smooth` does.

        Returns
        -------
        Family
            One that also works with `dps` and in `priorfree.derivations`.
        """
        from .custom.family import CustomFamily
        from .custom.symbolic import make_formula

        constants = constants or {}
        formula, support, discrete, parameter_range = make_formula(
            density, statistic, parameter, support, discrete, parameter_range, constants
        )
        named = dict(zip(formula.names, constants.values(), strict=True))
        return CustomFamily(
            formula, support, discrete, parameter_range, n, no_effect, named, smooth
        )

    @staticmethod
    def from_log_density(
        log_density: Callable[..., Floats],
        *,
        support: Any = (-math.inf, math.inf),
        discrete: bool = False,
        parameter_range: Any = (-math.inf, math.inf),
        n: ArrayLike,
        no_effect: Any = None,
        constants: Mapping[str, ArrayLike] | None = None,
        smooth: bool = False,
    ) -> Family:
        """A float64 family from a function.

        Parameters
        ----------
        log_density : callable
            A vectorised `log_density(t, theta, **constants)`.
        support, discrete, parameter_range, n, no_effect, constants, smooth
            As in `from_sympy`, with constants by name. A list or dict of ranges declares several
            statistics or parameters, which the function gets along the last axis.

        Returns
        -------
        Family
            It has no derivatives, so `theta_hat` is accurate to about 1e-7 of a standard error.
            The accuracy of the bits is unaffected.
        """
        from .custom.densities import PlainFormula
        from .custom.family import CustomFamily
        from .custom.joint import JointFormula

        constants = constants or {}
        bounds = parse_bounds("support", support), parse_bounds("parameter_range", parameter_range)
        formula_type = JointFormula if any(part.ndim > 1 for part in bounds) else PlainFormula
        formula = formula_type(log_density, tuple(constants))
        options = support, discrete, parameter_range, n, no_effect, constants, smooth
        return CustomFamily(formula, *options)

    @staticmethod
    def from_scipy(
        distribution: Callable[..., Any],
        *,
        support: Any = None,
        parameter_range: Any = (-math.inf, math.inf),
        n: ArrayLike,
        no_effect: Any = None,
        constants: Mapping[str, ArrayLike] | None = None,
        smooth: bool = False,
    ) -> Family:
        """A float64 family from a SciPy distribution.

        Parameters
        ----------
        distribution : callable
            `distribution(theta, **constants)` returns the distribution, for arrays of θ.
        support : tuple, optional
            The statistic's range, by default the distribution's. It may not depend on θ.
        parameter_range, n, no_effect, constants, smooth
            As in `from_log_density`.

        Returns
        -------
        Family
            That of `from_log_density` for the distribution's `logpdf` or `logpmf`.

        Examples
        --------
        >>> from scipy import stats
        >>> family = pf.Family.from_scipy(
        ...     lambda theta: stats.ncf(3, 16, theta), parameter_range=(0, np.inf), n=20
        ... )
        >>> pf.information([0.5, 1.2, 4, 9], family, weights="others").bits.round(3)
        array([-1.739, -1.583,  1.153,  5.219])
        """
        from .custom.from_scipy import ScipyLogDensity

        ranges = to_floats(parse_bounds("parameter_range", parameter_range))
        log_density = ScipyLogDensity(distribution, ranges, constants or {})
        return Family.from_log_density(
            log_density,
            support=log_density.find_support() if support is None else support,
            discrete=log_density.discrete,
            parameter_range=parameter_range,
            n=n,
            no_effect=no_effect,
            constants=constants,
            smooth=smooth,
        )

    @cached_property
    def _formula(self) -> Formula | JointFormula | None:
        """The user-defined density, if there is one. A subclass defines it as `log_density`."""
        if type(self).log_density is Family.log_density:
            return None
        from .custom.densities import PlainFormula
        from .custom.joint import JointFormula

        varying = tuple(self._designs) if len(self._designs["n"]) > 1 else ()
        formula_type = JointFormula if FamilyInternals(self).is_joint else PlainFormula
        return formula_type(_SubclassLogDensity(self), varying)

    @cached_property
    def _probes(self) -> Probes | JointProbes | None:
        """The numerical checks of a user-defined density. Reading this runs them."""
        if self._formula is None:
            return None
        from .custom.joint import JointProbes
        from .custom.probes import Probes, find_extreme_designs

        internals = FamilyInternals(self)
        if self.discrete and any(math.isfinite(x) and x % 1 for x in internals.support_bounds.flat):
            raise ValueError(f"a discrete support must have integer bounds, got {self.support}")
        selected = find_extreme_designs(self._designs, self._formula.names)
        parameters = {name: to_floats(values[selected]) for name, values in self._designs.items()}
        probes_type: Callable[[Any], Any] = JointProbes if internals.is_joint else Probes
        return probes_type(self._make_custom(FLOAT64, parameters)) if selected.size else None

    def _make_custom(self, ar: Arithmetic, parameters: Designs) -> Densities:
        from .custom.densities import CustomDensities
        from .custom.joint import CustomJointDensities, JointFormula

        assert self._formula is not None
        if isinstance(self._formula, JointFormula):
            return CustomJointDensities(self, ar, parameters, self._formula)
        return CustomDensities(self, ar, parameters, self._formula)

    def _make_built_in(self, ar: Arithmetic, parameters: Designs) -> Any:
        """Make the densities of `Family.log_density`, which a subclass's override may call."""
        if (densities := type(self)._densities) is None:
            raise ValueError(f"{self._get_name()} must define log_density(self, t, theta)")
        return densities(self, ar, parameters)

    def _bind(self, ar: Arithmetic, designs: Designs, make: _DensitiesFactory | None = None) -> Any:
        """Make the `Densities` of `designs` in `ar`, after checking any user-defined density."""
        make = make or (self._make_custom if self._probes or self._formula else self._make_built_in)
        return make(ar, {name: ar.array(values) for name, values in designs.items()})

    def _require_usable_point(self, name: str, theta: float) -> None:
        """Raise ValueError if this θ is not valid as the point hypothesis `name`."""
        if self._probes:
            self._probes.require_point(name, theta)

    def _reduce_to_pivot(
        self, statistics: Floats, null: Any, alternative: Any
    ) -> tuple[Floats, Family, Any, Any] | None:
        """Return (statistics, family, null, alternative) for a pivot with a point null, or None."""
        return None

    def _evaluate(
        self,
        method: Callable[..., Reals],
        dps: int | None,
        make: _DensitiesFactory | None = None,
        **inputs: ArrayLike,
    ) -> Reals:
        """Broadcast `t` and `theta`, and call `method(densities, design, ...)` on flat arrays.

        The result is NaN wherever an input or a design parameter is missing.
        """
        ar, internals, arguments = make_arithmetic(dps), FamilyInternals(self), []
        if "t" in inputs:
            arguments.append((convert_numbers("t", inputs["t"])[0], self.event_shape))
        if "theta" in inputs:
            arguments.append((internals.validate_parameter(inputs["theta"]), self.parameter_shape))
        try:
            leading = (values.shape[: values.ndim - len(core)] for values, core in arguments)
            shape = np.broadcast_shapes(self.shape, *leading)
            flat = [np.broadcast_to(a, shape + core).reshape(-1, *core) for a, core in arguments]
        except ValueError:
            shapes = " and ".join(str(values.shape) for values, _ in arguments)
            raise ValueError(
                f"arguments of shape {shapes} do not match a family of shape "
                f"{self.shape + self.event_shape}"
            ) from None
        index = np.broadcast_to(self._index, shape).ravel()
        valid = np.ones(len(index), dtype=bool)
        for missing in internals.find_missing_parameters().values():
            valid &= ~missing[index]
        for values in flat:
            valid &= ~np.isnan(to_floats(values)).any(axis=tuple(range(1, values.ndim)))
        if not valid.any():
            return ar.export(FLOAT64.full(shape, np.nan))[()]
        designs, design = internals.select_designs(index[valid])
        with np.errstate(all="ignore"):
            densities, points = self._bind(ar, designs, make), [ar.array(a[valid]) for a in flat]
            blocks = split_blocks(len(design), 100_000)
            parts = [method(densities, design[b], *(a[b] for a in points)) for b in blocks]
        result = ar.full((len(index), *parts[0].shape[1:]), np.nan)
        result[valid] = np.concatenate(parts)
        return ar.export(result.reshape(shape + result.shape[1:]))[()]


def _restrict_to_support(method: Callable[..., Reals]) -> Callable[..., Reals]:
    """Wrap `method` to take the user's statistic, and to return −inf outside the support."""

    def evaluate_masked(densities: Any, design: Index, t: Reals, *theta: Reals) -> Reals:
        finite = np.isfinite(to_floats(t)).reshape(len(t), -1).all(axis=1)
        inside = np.flatnonzero(finite & ~densities.outside_support(design, to_floats(t)))
        values: Reals = densities.ar.full(len(design), -np.inf)
        if inside.size:
            t = densities.to_canonical(t[inside])
            values[inside] = method(densities, design[inside], t, *(x[inside] for x in theta))
        return values

    return evaluate_masked


class _SubclassLogDensity:
    """Calls a subclass's `log_density` on a copy whose parameters are aligned with t."""

    def __init__(self, family: Family) -> None:
        self._family = family

    def __call__(self, t: Floats, theta: Floats, **designs: Floats) -> Floats:
        family = copy.copy(self._family)
        family._designs = {name: v.ravel() for name, v in designs.items()} or family._designs
        shape = next((values.shape for values in designs.values()), ())
        family._index = np.arange(math.prod(shape)).reshape(shape)
        return family.log_density(t, theta)
