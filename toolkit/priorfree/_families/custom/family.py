"""The family that `Family.from_sympy`, `from_log_density` and `from_scipy` return."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..._inputs import Array, convert_numbers
from ..._numerics.arithmetic import Reals, to_floats
from ..declaration import parse_bounds
from ..family import Family
from ..internals import FamilyInternals
from .densities import Formula
from .joint import JointFormula
from .probes import LIMIT_TOLERANCE, step_inside_bound


class CustomFamily(Family):
    """A family whose density is a `Formula` or `JointFormula`."""

    def __init__(
        self,
        formula: Formula | JointFormula,
        support: Any,
        discrete: bool,
        parameter_range: Any,
        n: ArrayLike,
        no_effect: Any,
        constants: Mapping[str, ArrayLike],
        smooth: bool = False,
    ) -> None:
        if "n" in constants:
            raise ValueError("no constant may be called 'n', which is the sample size")
        if not isinstance(smooth, bool | np.bool_):
            raise ValueError(f"smooth must be True or False, got {smooth!r}")
        super().__init__(**constants, n=n)
        self.smooth = smooth
        self._formula, self.discrete, self._exact_bounds = formula, discrete, {}
        for name, value in (("support", support), ("parameter_range", parameter_range)):
            exact = self._exact_bounds[name] = parse_bounds(name, value)
            bounds = to_floats(exact).tolist()
            bounds = tuple(map(tuple, bounds) if exact.ndim > 1 else bounds)
            if isinstance(value, Mapping):
                bounds = dict(zip(map(str, value), bounds, strict=True))
            setattr(self, name, bounds)
        self._degenerate = self._probes.degenerate if self._probes else ()
        internals = FamilyInternals(self)
        low, high = internals.parameter_bounds.T
        has_zero = (low < 0) & (high > 0) if internals.is_joint else (low <= 0) & (high >= 0)
        zero_is_valid = has_zero.all() and 0 not in self._degenerate
        self.no_effect = 0 if no_effect is None and zero_is_valid else no_effect

    _make_built_in = Family._make_custom

    def _get_name(self) -> str:
        return "Family"

    def _get_exact_bounds(self, name: str) -> Array:
        return self._exact_bounds[name]

    def log_density(self, t: ArrayLike, theta: ArrayLike, *, dps: int | None = None) -> Reals:
        """As `Family.log_density`, with the infinite limit at a degenerate bound of θ's range."""
        logs = super().log_density(t, theta, dps=dps)
        for bound in self._degenerate:
            if np.any(at_bound := convert_numbers("theta", theta)[1] == bound):
                with np.errstate(invalid="ignore"):
                    inside = super().log_density(t, step_inside_bound(self, bound), dps=dps)
                    change = to_floats(logs - inside)
                    limit = np.where(at_bound & (abs(change) > LIMIT_TOLERANCE), change * np.inf, 0)
                logs = (logs + limit)[()] if np.ndim(logs) else logs + float(limit)
        return logs
