"""The substitution t(y) used by the quadrature: linear near a centre, and exponential far from it.

Without open bounds, t = centre + spread · sinh y. Open finite bounds are first mapped to infinity
by a log or a logit u(t), and u = centre + asinh(spread · sinh y). The log of an integrand with a
power-law tail, or a power-law singularity at a bound, is then asymptotically linear in y.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..arithmetic import Arithmetic, Floats, Index, Mask, Real, Reals, clip, to_floats

_MAX_Y = 230.0  # e^230 = 1e100, whose square does not overflow
MAX_DEEP_Y = 1e7  # the limit of |y| towards a finite bound of a `deep` domain


class Domain(NamedTuple):
    """An interval. If it is `closed`, functions are smooth up to and at its finite bounds.

    1 − e^−100 is not representable, yet a density may have mass there. A `deep` domain therefore
    encodes a point at a distance d < `knee` from an open bound as a number outside the interval,
    (1 + log(knee / d)) · max(1, |bound|) beyond that bound. Functions decode these with `marks`.
    """

    low: Real
    high: Real
    closed: bool
    deep: bool = False

    @property
    def open_ends(self) -> tuple[bool, bool]:
        """Whether the lower and the upper bound are finite and excluded."""
        is_open = not self.closed
        return is_open and math.isfinite(self.low), is_open and math.isfinite(self.high)

    def get_encoding_threshold(self, ar: Arithmetic, bound: Real) -> float:
        """Return the smallest distance from `bound` that t represents accurately."""
        if bound == 0:
            return 0.0 if ar.is_mpmath else 2.0**-330
        return float(min(abs(bound) * 2.0**-16, (self.high - self.low) * 2.0**-12))

    def find_encoded(self, ar: Arithmetic, t: Reals) -> Iterator[tuple[Real, int, Mask, Reals]]:
        """Yield (bound, inward sign, mask, log distances) for each bound with encoded points."""
        for bound, sign in self._get_deep_bounds():
            if (encoded := t < bound if sign > 0 else t > bound).any():
                depth = abs(t[encoded] - bound) / max(1, abs(bound)) - 1
                yield (
                    bound,
                    sign,
                    encoded,
                    -depth + ar.log(ar.array(self.get_encoding_threshold(ar, bound))),
                )

    def _get_deep_bounds(self) -> list[tuple[Real, int]]:
        sides = zip(self[:2], (1, -1), self.open_ends, strict=True) if self.deep else ()
        return [(bound, sign) for bound, sign, is_open in sides if is_open]

    def decode(self, ar: Arithmetic, t: Reals) -> Reals:
        """Replace each encoded point by the nearest representable number."""
        for bound, sign, encoded, log_distance in self.find_encoded(ar, t):
            t = t.copy()
            t[encoded] = ar.exp(log_distance) * sign + bound
        return t

    def unfold(self, ar: Arithmetic, t: Reals) -> Reals:
        """Map open finite bounds to infinity, by a log or a logit."""
        below, above = self.open_ends
        if not (below or above):
            return t
        inside = self.decode(ar, t)
        logs: dict[int, Any] = {1: ar.log(inside - self.low) if below else 0}
        logs[-1] = ar.log(-inside + self.high) if above else 0
        for _, sign, encoded, log_distance in self.find_encoded(ar, t):
            logs[sign][encoded] = log_distance
        return np.asarray(logs[1] - logs[-1])

    def fold(self, ar: Arithmetic, x: Reals) -> tuple[Reals, Reals | float]:
        """Invert `unfold`. Return t and log dt/dx."""
        below, above = self.open_ends
        if below and above:
            log_sigmoid = -ar.log1p(ar.exp(-abs(x)))
            width = ar.array(self.high) - self.low
            distance = ar.exp(log_sigmoid - abs(x)) * width
            t = np.where(x < 0, distance + self.low, -distance + self.high)
            log_distance = log_sigmoid - abs(x) + ar.log(width)
            log_jacobian = log_distance + log_sigmoid
        elif below or above:
            log_distance = log_jacobian = x if below else -x
            t = ar.exp(x) + self.low if below else -ar.exp(-x) + self.high
        else:
            return x, 0
        for bound, sign in self._get_deep_bounds():
            depth = -log_distance + ar.log(ar.array(self.get_encoding_threshold(ar, bound)))
            unit = -sign * max(1, abs(bound))
            nearer = x * sign < 0 if below and above else True
            t = np.where((depth > 0) & nearer, (depth + 1) * unit + bound, t)
        return t, log_jacobian


@dataclass(frozen=True)
class Axis:
    """One substitution for each problem. `centre` and `spread` are on the unfolded scale."""

    ar: Arithmetic
    domain: Domain
    centre: Reals
    spread: Reals
    # A row of (low, high) for each problem, if the domain is closed and they differ.
    bounds: Reals | None = None

    @cached_property
    def problem_bounds(self) -> Reals:
        """A row of (low, high) for each problem."""
        if self.bounds is not None:
            return self.bounds
        return np.tile(self.ar.array(self.domain[:2]), (len(self.centre), 1))

    def take(self, problem: Index) -> "Axis":
        centre, spread = self.centre[problem], self.spread[problem]
        return replace(self, centre=centre, spread=spread, bounds=self.problem_bounds[problem])

    def point(self, problem: Index, y: Reals) -> tuple[Reals, Reals]:
        """Return t and log dt/dy."""
        ar, spread = self.ar, self.spread[problem]
        clipped = clip(y, -_MAX_Y, _MAX_Y) if self.domain.deep and not ar.is_mpmath else y
        sinh = ar.sinh(clipped)
        offset = sinh * spread
        squared_jacobian = (sinh * sinh + 1) * spread * spread
        if any(self.domain.open_ends):
            squared_jacobian = squared_jacobian / (offset * offset + 1)
            offset = ar.asinh(offset) + (y - clipped)
        t, log_jacobian = self.domain.fold(ar, offset + self.centre[problem])
        if self.domain.closed and math.isfinite(self.domain.low):
            t = np.maximum(t, self.problem_bounds[problem, 0])
        if self.domain.closed and math.isfinite(self.domain.high):
            t = np.minimum(t, self.problem_bounds[problem, 1])
        return t, ar.log(squared_jacobian) / 2 + log_jacobian

    def estimate_rounding(self, t: Reals, log_jacobian: Reals) -> Floats:
        """Return |t| dy/dt, the change in y that rounding t causes, in units of `ar.eps`."""
        error = np.abs(to_floats(t)) * np.exp(-to_floats(log_jacobian))
        if self.ar.is_mpmath and (overflowed := ~np.isfinite(error)).any():
            # Each factor is outside the range of float64.
            error[overflowed] = abs(t[overflowed]) * self.ar.exp(-log_jacobian[overflowed])
        for _, _, encoded, _ in self.domain.find_encoded(self.ar, t):
            error[encoded] = 0
        return error

    def coordinate(self, t: Reals) -> Reals:
        """Return y for one row of t for each problem."""
        offset = self.domain.unfold(self.ar, t) - self.centre[:, None]
        if any(self.domain.open_ends):
            offset = self.ar.sinh(offset)
        offset /= self.spread[:, None]
        return self.ar.asinh(offset) if self.ar.is_mpmath else _compute_asinh(offset)

    def limits(self) -> Reals:
        """Return the range of y: up to a closed bound, or while t is distinct from an open one."""
        ar, bounds = self.ar, self.problem_bounds
        margin = abs(bounds) * ar.eps**0.6 * [1, -1]
        bounds = np.where(self.domain.open_ends, bounds + margin, bounds)
        y = self.coordinate(bounds)
        y = np.where(np.abs(to_floats(y)) < _MAX_Y, y, ar.array([-_MAX_Y, _MAX_Y]))
        if self.domain.deep:
            return np.where(self.domain.open_ends, ar.array([-MAX_DEEP_Y, MAX_DEEP_Y]), y)
        return y


def _compute_asinh(x: Floats) -> Floats:
    """Compute asinh to a few eps of the largest result, in half of NumPy's time on long arrays."""
    if x.size < 1000 or not 1 < (size := np.abs(x)).max() < 1e150:
        return np.arcsinh(x)
    y = size * size
    y += 1
    np.sqrt(y, out=y)
    y += size
    np.log(y, out=y)
    return np.copysign(y, x, out=y)
