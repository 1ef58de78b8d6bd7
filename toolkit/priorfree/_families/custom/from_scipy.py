"""A SciPy distribution as a log-density, with the support that it declares."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..._inputs import convert_numbers
from ..._numerics.arithmetic import FLOAT64, Floats, to_floats
from ..._numerics.integrate.axis import Domain
from ..._warnings import ignore_warnings
from ..declaration import TYPICAL_POSITIONS


class ScipyLogDensity:
    """Wraps `distribution(theta, **constants)`, which returns either kind of SciPy object."""

    def __init__(
        self, distribution: Callable[..., Any], ranges: Floats, constants: Mapping[str, ArrayLike]
    ) -> None:
        """`ranges` is θ's (low, high), or has such a row for each parameter."""
        from scipy import stats

        is_unfrozen = isinstance(distribution, stats.rv_continuous | stats.rv_discrete)
        if is_unfrozen or not callable(distribution):
            raise ValueError(
                "distribution must be a function of theta that returns a distribution, such as "
                f"lambda theta: stats.gamma(3, scale=theta), got {distribution!r}"
            )
        self._distribution = distribution
        domains = [Domain(low, high, False) for low, high in ranges.reshape(-1, 2)]
        columns = [domain.fold(FLOAT64, np.array(TYPICAL_POSITIONS))[0] for domain in domains]
        typical = np.transpose(columns).reshape(2, *ranges.shape[:-1])
        named = {name: convert_numbers(name, values)[1] for name, values in constants.items()}
        self._typical = [distribution(theta, **named) for theta in typical]
        frozen = self._typical[0]
        if not (hasattr(frozen, "logpdf") or hasattr(frozen, "logpmf")):
            raise ValueError(f"distribution must return a SciPy distribution, got {frozen!r}")
        if hasattr(frozen, "dist"):
            self.discrete = isinstance(frozen.dist, stats.rv_discrete)
        elif hasattr(frozen, "logpdf") and hasattr(frozen, "logpmf"):
            # Every distribution of SciPy's newer interface has both methods.
            self.discrete = bool(np.any(frozen.pmf(frozen.median()) > 0))
        else:
            self.discrete = hasattr(frozen, "logpmf")

    def __getstate__(self) -> dict[str, Any]:
        return {"_distribution": self._distribution, "discrete": self.discrete}

    def find_support(self) -> tuple[float, float]:
        """Return the hull of every design's support."""
        if not hasattr(self._typical[0], "support"):
            raise ValueError("support is needed, since this distribution declares none")
        first, second = (to_floats(np.broadcast_arrays(*d.support())) for d in self._typical)
        if np.isnan(first).all() or np.isnan(second).all():
            raise ValueError(
                "SciPy has no such distribution for some θ in parameter_range; give the range in "
                "which θ is valid, such as (0, np.inf) for a scale"
            )
        if not np.array_equal(first, second, equal_nan=True):
            raise ValueError(
                "the support must be the same for every θ, but this distribution's depends on θ"
            )
        return float(np.nanmin(first[0])), float(np.nanmax(first[1]))

    def __call__(self, t: Floats, theta: Floats, /, **constants: Floats) -> Floats:
        # Searches reach values at which SciPy warns of overflow, and they check the results.
        with ignore_warnings(RuntimeWarning):
            frozen = self._distribution(theta, **constants)
            return to_floats(frozen.logpmf(t) if self.discrete else frozen.logpdf(t))
