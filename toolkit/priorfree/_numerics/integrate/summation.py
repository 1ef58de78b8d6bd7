"""Batched sums of positive terms over the integers, in log space, of any length or tail weight."""

import math

import numpy as np

from ..._errors import AccuracyError
from ..arithmetic import Floats, Index, Reals, log_sum_by_group, set_rows, to_floats
from .axis import Axis
from .quadrature import Integral, LogIntegrand, integrate

_BLOCK_SIZE = 200_000


def sum_over_integers(
    function: LogIntegrand, axis: Axis, breaks: Reals | None = None, robust: bool = False
) -> Integral:
    """Sum exp(`function`) over the integers of the domain. The arguments are those of `integrate`.

    Short sums are added term by term, and long ones are mostly replaced by an integral. With
    `robust`, a sum counts as short up to 100,000 terms.
    """
    ar, count = axis.ar, len(axis.centre)
    points = to_floats(axis.centre)[:, None]
    if breaks is not None:
        t = axis.point(np.arange(count).repeat(breaks.shape[1]), breaks.ravel())[0]
        t = to_floats(t).reshape(breaks.shape)
        points = np.hstack([points, np.where(np.isfinite(t), t, points)])
    points = np.round(points)
    first, last = _find_range(function, axis, points, robust)
    is_short = (last - first)[:, 0] < (100_000 if robust else 2000 if ar.is_mpmath else 600)
    result = Integral(ar.full(count, np.nan), np.empty(count))
    if (short := np.flatnonzero(is_short)).size:
        sums = _sum_ranges(lambda p, t: function(short[p], t), axis, first[short], last[short])
        set_rows(result, short, sums)
    if (long := np.flatnonzero(~is_short)).size:
        hybrid = _HybridSum(lambda p, t: function(long[p], t), axis.take(long), points[long])
        set_rows(result, long, hybrid.compute(robust))
    return result


def _find_range(function: LogIntegrand, axis: Axis, points: Floats, robust: bool) -> list[Floats]:
    """Return columns of the first and last non-negligible integer, or else the domain's bounds.

    The terms are probed at doubling distances below and above the breakpoints `points`.
    """
    ar, count = axis.ar, len(points)
    low, high = np.hsplit(to_floats(axis.problem_bounds), 2)
    distance = np.ceil(to_floats(axis.spread)[:, None] * 2.0 ** np.arange(1, 31 if robust else 11))
    lower, upper = points.min(axis=1)[:, None] - distance, points.max(axis=1)[:, None] + distance
    probes = np.hstack([lower, upper, points]).clip(low, high)
    problem = np.arange(count).repeat(probes.shape[1])
    logs = to_floats(function(problem, ar.array(probes.ravel()))[0]).reshape(probes.shape)
    cutoff = np.nanmax(logs, axis=1, initial=-np.inf)[:, None] + math.log(ar.tolerance / 1000)
    limits = []
    sides = np.split(logs[:, : 2 * distance.shape[1]], 2, axis=1)
    for t, side, bound in zip((lower, upper), sides, (low, high), strict=True):
        significant = side + np.log(distance) > cutoff
        index = np.where(significant, np.arange(1, distance.shape[1] + 1), 0).max(axis=1)
        limits.append(np.hstack([t.clip(low, high), bound])[np.arange(count), index, None])
    return limits


def _sum_ranges(function: LogIntegrand, axis: Axis, first: Floats, last: Floats) -> Integral:
    """Add up the terms in each problem's row of disjoint ranges [first, last]."""
    ar, (count, range_count) = axis.ar, first.shape
    lengths = np.maximum(last - first + 1, 0).astype(np.intp).ravel()
    stops = np.cumsum(lengths)
    total, log_error = ar.full((2, count), -np.inf)
    for start in range(0, stops[-1], _BLOCK_SIZE):
        position = np.arange(start, min(start + _BLOCK_SIZE, stops[-1]))
        range_index = stops.searchsorted(position, side="right")
        problem = range_index // range_count
        t = first.ravel()[range_index] + (position - (stops - lengths)[range_index])
        logs, errors = function(problem, ar.array(t))
        log_errors = logs + np.log(np.where(logs > -np.inf, errors, 0.0) + 64 * ar.eps)
        total = ar.logaddexp(total, log_sum_by_group(ar, logs, problem, count))
        log_error = ar.logaddexp(log_error, log_sum_by_group(ar, log_errors, problem, count))
    error = np.where(total == -np.inf, 0.0, np.exp(to_floats(log_error - total)))
    return Integral(total, error + ar.tolerance / 10)


class _HybridSum:
    """Σ f ≈ Σ (1 − w) f + ∫ w f dt, for a smooth window w that vanishes near the breakpoints.

    The breakpoints are the bounds, kinks and mode. Away from them w f varies slowly, so by
    Poisson's summation formula its sum and its integral differ by less than the tolerance.
    """

    def __init__(self, function: LogIntegrand, axis: Axis, points: Floats) -> None:
        self._function, self._axis, self._ar = function, axis, axis.ar
        nats = 6 - math.log(axis.ar.tolerance)
        # The scale of the window's erfc transition, and its distance from a breakpoint.
        self._scale = 1.5 * math.sqrt(nats) / math.pi
        self._margin = math.ceil(self._scale * math.sqrt(nats))
        self._bounds = np.hsplit(to_floats(axis.problem_bounds), 2)
        finite_bounds = [bound for bound in self._bounds if np.isfinite(bound).all()]
        self._points = np.sort(np.hstack([points, *finite_bounds]), axis=1)
        self._edges = np.pad(self._points, ((0, 0), (1, 1)), constant_values=(-np.inf, np.inf))

    def compute(self, robust: bool) -> Integral:
        ar, axis, points, margin = self._ar, self._axis, self._points, self._margin
        if robust:
            self._check_smoothness()
        first, last = ((points + sign * 2 * margin).clip(*self._bounds) for sign in (-1, 1))
        first[:, 1:] = np.maximum(first[:, 1:], last[:, :-1] + 1)
        summed = _sum_ranges(self._log_summand, axis, first, last)
        breaks = (points[:, :, None] + margin * np.arange(-2, 3)).reshape(len(points), -1)
        integral = integrate(self._log_integrand, axis, axis.coordinate(ar.array(breaks)), robust)
        total = ar.logaddexp(summed.log, integral.log)
        errors = [np.exp(to_floats(part.log - total)) * part.error for part in (summed, integral)]
        return Integral(total, errors[0] + errors[1] + ar.tolerance)

    def _log_window(self, problem: Index, t: Reals) -> Reals:
        """Compute log w: an interval between two breakpoints, convolved with a Gaussian."""
        ar, margin, scale = self._ar, self._margin, self._scale
        index = (self._points[problem] < to_floats(t)[:, None]).sum(axis=1)
        distances = t - self._edges[problem, index], self._edges[problem, index + 1] - t
        nearer, farther = ((f(*distances) - margin) / scale for f in (np.minimum, np.maximum))
        logs, near = ar.full(len(t), 0), nearer < 2 * margin / scale
        logs[near] = ar.log(np.maximum((ar.erfc(-nearer[near]) - ar.erfc(farther[near])) / 2, 0))
        return logs

    def _log_summand(self, problem: Index, t: Reals) -> tuple[Reals, Floats]:
        logs, errors = self._function(problem, t)
        return logs + self._ar.log(-self._ar.expm1(self._log_window(problem, t))), errors

    def _log_integrand(self, problem: Index, t: Reals) -> tuple[Reals, Floats]:
        logs, errors = self._function(problem, t)
        return logs + self._log_window(problem, t), errors

    def _check_smoothness(self) -> None:
        """Require a small fourth difference of log f over half-integer steps."""
        (low, high), middle = self._bounds, self._points.shape[1] // 2
        t = (self._points[:, middle, None] + 100).clip(low, high - 2) + np.arange(5) / 2
        logs = self._function(np.arange(len(t)).repeat(5), self._ar.array(t.ravel()))[0]
        logs = to_floats(logs).reshape(t.shape)
        if np.any(np.isfinite(logs[:, 0]) & ~(np.abs(np.diff(logs, 4)[:, 0]) < 1e-4)):
            raise AccuracyError(
                "the sum over the support has more than 100,000 non-negligible terms; write the "
                "density with gamma functions, so that it is smooth between the integers"
            )
