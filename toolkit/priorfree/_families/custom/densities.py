"""Scalar densities that users write. They may have several modes, and kinks."""

import math
import time
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, Protocol

import numpy as np

from ..._errors import AccuracyError, InfiniteNormaliserError
from ..._numerics.arithmetic import (
    FLOAT64,
    Arithmetic,
    Floats,
    Index,
    Mask,
    Real,
    Reals,
    clip,
    split_blocks,
    to_floats,
)
from ..._numerics.grouping import find_unique_rows
from ..._numerics.integrate.axis import Domain
from ..._numerics.optimise.scan import bracket_maximum, estimate_half_width, refine_maximum
from ..._numerics.optimise.search import ValueAndDerivatives, maximise_on_grids
from ..declaration import Declaration, Designs, Symbolic
from ..densities import Features, ScalarDensities, take_features
from .rounding import extrapolate_to_bounds, measure_rounding

_LOG_SUBNORMAL, _SMALLEST = -708, math.ulp(0)
# In CPU seconds: the time above which one value is slow, and the total allowed for slow values.
_SLOW_VALUE_SECONDS, _TIMEOUT_SECONDS = 2e-4, 5
_NEIGHBOURS = np.arange(-5.0, 7)
# (t, θ, *constants) -> the log-density, and the same with its derivatives
Compiled = tuple[Callable[..., Reals], Callable[..., ValueAndDerivatives]]


class Formula(Protocol):
    """A user's scalar density. `smooth` is None if unknown. `names` are the constants' names."""

    names: tuple[str, ...]
    differentiable: bool
    smooth: bool | None
    symbolic: Symbolic | None

    def compile(self, ar: Arithmetic, discrete: bool) -> Compiled: ...


class PlainFormula:
    """A `Formula` from a vectorised Python function, which has no derivatives."""

    differentiable = False
    smooth: bool | None = None
    symbolic: Symbolic | None = None

    def __init__(
        self,
        log_density: Callable[..., Floats],
        names: tuple[str, ...],
        log_measure: Callable[[Floats], Floats] | None = None,
    ) -> None:
        self.log_measure = log_measure
        if not callable(log_density):
            raise ValueError(f"log_density must be a function of (t, theta), got {log_density!r}")
        self._log_density, self.names = log_density, names

    def compile(self, ar: Arithmetic, discrete: bool) -> Compiled:
        if ar.is_mpmath:
            raise ValueError("dps needs a symbolic density; build the family with from_sympy")
        value: Callable[..., Floats] = _TimeoutGuard(self._evaluate)
        value = partial(_interpolate_counts, value) if discrete else value
        return value, partial(_add_error_estimate, value)

    def _evaluate(self, t: Floats, theta: Floats, *constants: Floats) -> Floats:
        if not np.size(theta):
            # Some formulas, such as those made by `np.vectorize`, reject empty arrays.
            return theta.copy()
        t, theta, *arrays = np.broadcast_arrays(t, theta, *constants)
        named = dict(zip(self.names, arrays, strict=True))
        try:
            value = to_floats(self._log_density(t, theta, **named))
        except TypeError as error:
            raise ValueError(
                f"log_density must take arrays t and theta, and any constants by name: {error}"
            ) from error
        if value.shape != t.shape:
            raise ValueError(
                f"log_density must return one value for each t: got shape {value.shape} "
                f"for {t.shape}"
            )
        return value


class _TimeoutGuard:
    """Raises AccuracyError if a formula becomes very slow at large θ, as a long series does.

    A formula that is equally slow everywhere has no timeout.
    """

    def __init__(self, log_density: Callable[..., Floats]) -> None:
        self._log_density, self._fastest, self._slow_seconds = log_density, math.inf, 0.0

    def __call__(self, t: Floats, theta: Floats, *constants: Floats) -> Floats:
        start = time.thread_time()
        value = self._log_density(t, theta, *constants)
        seconds = time.thread_time() - start
        per_value = seconds / max(value.size, 1)
        self._fastest = min(self._fastest, per_value) if value.size else self._fastest
        if value.size >= 10 and per_value > max(_SLOW_VALUE_SECONDS, 50 * self._fastest):
            self._slow_seconds += seconds
        if self._slow_seconds > _TIMEOUT_SECONDS:
            raise AccuracyError(
                "the density's formula is too slow to follow to the values of θ that the integral "
                f"needs, of size {np.abs(theta).max():.0e} or more. Narrow the range of θ, or give "
                "the side information more weight"
            )
        return value


def _interpolate_counts(log_density: Callable[..., Floats], t: Floats, *args: Floats) -> Floats:
    """Interpolate the log-density between counts, where the formula, like SciPy's, gives −inf.

    Pseudo-statistics and long sums need such values. The Lagrange polynomial through 12 counts
    replaces the gamma functions, and in an exponential family has exactly their dependence on θ.
    """
    t, *arrays = np.broadcast_arrays(t, *args)
    value = log_density(t, *arrays)
    if not (between := (t % 1 > 0) & (value == -np.inf)).any():
        return value
    floor, fraction = np.divmod(t[between], 1)
    counts = (floor + _NEIGHBOURS[:, None]).ravel()
    logs = log_density(counts, *(np.tile(a[between], len(_NEIGHBOURS)) for a in arrays))
    logs = logs.reshape(len(_NEIGHBOURS), -1)
    finite, weights = np.isfinite(logs), np.ones(logs.shape)
    for k, neighbour in enumerate(_NEIGHBOURS):
        factors = (fraction - neighbour) / (_NEIGHBOURS[:, None] - neighbour)
        weights *= np.where(finite[k] & (neighbour != _NEIGHBOURS)[:, None], factors, 1)
    enclosed = finite[(_NEIGHBOURS == 0) | (_NEIGHBOURS == 1)].all(axis=0)
    value = value.copy()
    value[between] = np.where(enclosed, (weights * logs).sum(axis=0, where=finite), -np.inf)
    return value


def _add_error_estimate(log_density: Callable[..., Floats], *args: Floats) -> ValueAndDerivatives:
    """Evaluate `log_density` with an estimate of its rounding error, and zero derivatives."""
    value = log_density(*args)
    error = FLOAT64.eps * (256 + 16 * np.abs(value))
    # The log of a subnormal number has few digits.
    underflowed = (value < _LOG_SUBNORMAL) & (np.log(np.exp(value)) == value)
    error += np.where(underflowed, _SMALLEST / np.exp(value), 0)
    return ValueAndDerivatives(value, np.zeros_like(value), np.zeros_like(value), error)


class CustomDensities(ScalarDensities):
    """Features are (t, *constants)."""

    def __init__(
        self, family: Declaration, ar: Arithmetic, parameters: Designs, formula: Formula
    ) -> None:
        super().__init__(family, ar, parameters)
        self._formula, self.differentiable = formula, formula.differentiable
        self.smooth, self._log_measure = formula.smooth, getattr(formula, "log_measure", None)
        low, high = ar.array(family._get_exact_bounds("support"))
        self.domain = Domain(low, high, family.discrete, deep=not family.discrete)
        self._constants = tuple(parameters[name] for name in formula.names)
        low, high = self._bounds = ar.array(self.internals.exact_parameter_range)
        # Formulas are often 0 · ∞ at the bounds of the range, so searches stop just inside them.
        nearest = 1e-100 if not ar.is_mpmath else ar.array(ar.eps) ** 2
        self._search_bounds = (
            low + (abs(low) * ar.eps + nearest) if math.isfinite(low) else low,
            high - (abs(high) * ar.eps + nearest) if math.isfinite(high) else high,
        )
        self._located: dict[bytes, tuple[Floats, Floats]] = {}
        rounded = {name: to_floats(values) for name, values in parameters.items()}
        self._float64 = CustomDensities(family, FLOAT64, rounded, formula) if ar.is_mpmath else self

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_compiled"}

    @cached_property
    def _compiled(self) -> Compiled:
        return self._formula.compile(self.ar, self.discrete)

    @property
    def search_range(self) -> Reals:
        return np.array(self._search_bounds)

    def base(self, design: Index, t: Reals) -> Reals:
        return self.ar.full(len(t), 0)

    def log_measure(self, design: Index, t: Reals) -> Reals | float:
        return self._log_measure(t) if self._log_measure else 0

    def features(self, design: Index, t: Reals) -> Features:
        return t, *take_features(self._constants, design)

    def to_search(self, theta: Reals) -> Reals:
        return clip(theta, *self._search_bounds)

    def from_search(self, x: Reals) -> Reals:
        for search_bound, bound in zip(self._search_bounds, self._bounds, strict=True):
            x = np.where(x == search_bound, bound, x)
        return x

    def from_canonical(self, t: Reals) -> Reals:
        return self.domain.decode(self.ar, t)

    def kernel(self, features: Features, x: Reals) -> Reals:
        return extrapolate_to_bounds(self, lambda *args: [self._compiled[0](*args)], features, x)[0]

    def kernel_derivatives(self, features: Features, x: Reals) -> ValueAndDerivatives:
        return ValueAndDerivatives(*extrapolate_to_bounds(self, self._differentiate, features, x))

    def _differentiate(self, *arguments: Reals) -> ValueAndDerivatives:
        """Evaluate the derivatives, adding a measured rounding error for a plain function."""
        derivatives = self._compiled[1](*arguments)
        if self.differentiable:
            return derivatives
        ranges = self.domain, self._search_bounds
        noise = measure_rounding(self._compiled[0], derivatives.value, *ranges, *arguments)
        return derivatives._replace(error=derivatives.error + noise)

    def jumps_in_design(self, design: Index, t: Floats, theta: Real) -> Mask:
        """No sample of designs shows that a formula has no branch, so the user must declare it."""
        return np.full(len(t), not self.internals.family.smooth)

    def score(self, design: Index, t: Reals, theta: Reals) -> Reals:
        if self.differentiable:
            return super().score(design, t, theta)
        distance = np.minimum(theta - self.search_range[0], self.search_range[1] - theta)
        step = 1e-6 * clip(np.abs(theta), 1.0, distance)
        above, below = (self.log_density(design, t, theta + shift) for shift in (step, -step))
        return (above - below) / (2 * step)

    def locate(self, design: Index, theta: Reals) -> tuple[Reals, Reals]:
        design, theta = np.broadcast_arrays(design, to_floats(theta))
        first, inverse = find_unique_rows([design, theta])
        design, theta = design[first], theta[first]
        if (key := design.tobytes() + theta.tobytes()) not in self._located:
            self._located[key] = self._float64._find_mode_and_spread(design, theta)
        mode, spread = self._located[key]
        return self.ar.array(mode[inverse]), self.ar.array(spread[inverse])

    def _find_mode_and_spread(self, design: Index, theta: Floats) -> tuple[Floats, Floats]:
        domain = self.domain

        def log_density(problem: Index, x: Floats) -> Floats:
            t, log_rate = domain.fold(FLOAT64, x)
            t = np.round(t) if self.discrete else t
            logs = self.log_density(design[problem], t, theta[problem])
            return logs + self.log_measure(design, t) + log_rate

        low, high = (domain.low, domain.high) if domain.closed else (-math.inf, math.inf)
        hint = theta.clip(domain.low, domain.high)
        hint = np.where(hint == theta, domain.unfold(FLOAT64, hint), 0)
        start, bracket = bracket_maximum(log_density, np.where(np.isinf(hint), 0, hint), low, high)
        if self.discrete:
            mode = maximise_on_grids(log_density, start, bracket).position
        else:
            mode = refine_maximum(log_density, start, bracket, 1e-14).position
        return mode, estimate_half_width(log_density, mode, low, high) + self.discrete

    def pseudo_statistic(self, design: Index, theta: Reals) -> Reals:
        blocks = split_blocks(len(design), 500)
        t0 = np.concatenate([self._find_centre(design[b], theta[b]) for b in blocks])
        if not np.all(self.log_density(design, t0, theta) > -np.inf):
            raise ValueError(
                f"the density is zero at its mean {float(t0[0]):g}, the default pseudo-statistic; "
                "give pseudo_statistic, or a formula that has values between the integers"
            )
        return t0

    def _find_centre(self, design: Index, theta: Reals) -> Reals:
        """Compute the mean, or the balance point if the mean does not exist."""
        ar = self.ar
        centre, spread = self.locate_statistic(design, theta)
        t0 = centre = self.from_canonical(centre)
        if not self._is_symmetric(design, theta, centre, spread):
            try:
                t0 = centre + self.expectation(
                    design, theta, lambda p, t: self.from_canonical(t) - centre[p], spread
                )
            except InfiniteNormaliserError:
                if len(design) > 1:
                    # Some of these designs may have a mean.
                    halves = split_blocks(len(design), (len(design) + 1) // 2)
                    return np.concatenate([self._find_centre(design[h], theta[h]) for h in halves])
                t0 = self._find_balance_point(design, theta, centre, spread)
        # Round t0 to an integer within the quadrature error, since the mass may be only there.
        nearest = ar.floor(t0 + 0.5)
        return np.where(abs(t0 - nearest) < spread * (8 * ar.tolerance), nearest, t0)

    def _is_symmetric(self, design: Index, theta: Reals, centre: Reals, spread: Reals) -> bool:
        """Return whether every density is symmetric about its mode, which is then its centre."""
        if self.ar.is_mpmath or self.discrete or any(self.domain.open_ends):
            return False
        distance = spread * (0.1 * 1.5 ** np.arange(30))[:, None]
        t = centre + distance * np.array([-1, 1])[:, None, None]
        logs = self.log_density(np.tile(design, 60), t.ravel(), np.tile(theta, 60))
        below, above = logs.reshape(2, -1)
        return bool(np.allclose(below, above, rtol=2e-11, atol=2e-11))

    def _find_balance_point(self, design: Index, theta: Reals, t0: Reals, spread: Reals) -> Reals:
        """Solve E z / √(1 + z²) = 0 for t0 by Newton's method, where z = (T − t0) / spread."""
        ar = self.ar
        for _ in range(60):

            def compute_moment(power: float, at: Reals = t0) -> Reals:
                def bounded(problem: Index, t: Reals) -> Reals:
                    z = (self.from_canonical(t) - at[problem]) / spread[problem]
                    return (z if power == 0.5 else 1) / (z * z + 1) ** power

                return self.expectation(design, theta, bounded, 1)

            step = compute_moment(0.5) / compute_moment(1.5)
            t0 = t0 + spread * step
            if np.abs(to_floats(step)).max() ** 2 < ar.tolerance / 100:
                break
        return t0
