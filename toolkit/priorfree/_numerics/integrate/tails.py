"""Extension of the quadrature into the tails, and extrapolation of the remainders.

Tail 2p is the lower tail of problem p, and 2p + 1 the upper one. On the y axis a power law is
log f = level − rate · y, so the remainder beyond a point is f / rate. The integral diverges if the
rate is not positive.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..._errors import AccuracyError, InfiniteNormaliserError
from ..arithmetic import Floats, Index, Mask, Reals, set_rows, take_rows, to_floats
from .axis import MAX_DEEP_Y, Axis

_FAR_OFFSETS = 160 * 2.0 ** np.arange(math.log2(MAX_DEEP_Y / 160) + 2)
# The offsets in y from which divergence (at 1e9 spreads) and a power law are accepted.
_DIVERGENCE_OFFSET, _ALGEBRAIC_OFFSET = 21, 32
# A rising tail whose rate is increasing is extrapolated this far in y.
_EXTRAPOLATION_RANGE = 1000
_MIN_RATE = 1e-9  # for a function of unknown shape, a smaller decay rate counts as zero
# The orders k of the corrections e^(−ky) that are fitted along with a power law.
_ORDERS = np.arange(1, 5)
_TERM_COUNT = 2 + len(_ORDERS)
_NEGLIGIBLE_NATS = 700  # an unbounded tail this far below the total is assumed not to rise again

_DIVERGES = "its tail does not fall fast enough"
_UNDETERMINED = (
    "the formula runs out of digits before a tail of the integral becomes negligible, so it is not "
    "known whether the integral is finite or infinite. Narrow the range of θ, give the side "
    "information more weight, or write the density so that its terms do not cancel or underflow"
)


class Samples(NamedTuple):
    """A row for each panel: its nodes, the log-integrand at them, and its absolute error."""

    y: Reals
    logs: Reals
    errors: Floats


class Tails:
    """Adds panels outwards until each tail is negligible or a power law."""

    # Panel edges, as offsets in y from the outermost breakpoint.
    _offsets = np.append([0, 1.25, 2.5, 3.75, 5, 7, 11, 21, 32, 48, 72, 108], _FAR_OFFSETS)
    _later_stride = 2

    def __init__(self, axis: Axis, origins: Reals, limits: Reals) -> None:
        self._ar = ar = axis.ar
        self._origin, self._limit = origins.ravel(), limits.ravel()
        self._direction = np.tile([-1, 1], len(origins))
        self._is_bounded = np.tile(list(map(math.isfinite, axis.domain[:2])), len(origins))
        self._is_closed = self._is_bounded & axis.domain.closed
        self._max_offset = to_floats((self._limit - self._origin) * self._direction)
        # In float64 a NumPy call costs more than its nodes, so add four panels at once.
        self._step, self._stride = 0, 1 if ar.is_mpmath else 4
        # The logs of each tail's remainder and of the remainder's absolute error.
        self._log_remainder, self._log_error = ar.full((2, origins.size), -np.inf)
        self.unfinished = self._max_offset > 0

    def add_panels(self) -> tuple[Index, Reals, Reals]:
        """Return the problem, the inner edge and the outer edge of each tail's next panels."""
        offsets = self._offsets[self._step : self._step + self._stride + 1]
        self._step += len(offsets) - 1
        self._stride = min(self._stride, self._later_stride)
        tail = np.flatnonzero(self.unfinished)
        inside = offsets < self._max_offset[tail, None]
        edges = self._origin[tail, None] + self._direction[tail, None] * offsets
        edges = np.where(inside, edges, self._limit[tail, None])
        row, column = np.nonzero(inside[:, :-1])
        self._outermost = np.cumsum(inside[:, :-1].sum(axis=1)) - 1
        return tail[row] // 2, edges[row, column], edges[row, column + 1]

    def find_invalid_panels(self, samples: Samples) -> Index:
        """Return the indices of the new panels that must be left out of the integral."""
        return np.zeros(0, dtype=np.intp)

    def check_convergence(self, samples: Samples, total: Reals) -> None:
        """Finish the tails that need no more panels, or raise if one cannot converge.

        The decay rate is the secant slope through three nodes of the outermost panel, and the
        difference between the two secants estimates its error.
        """
        if not (tail := np.flatnonzero(self.unfinished)).size:
            return
        ar, last = self._ar, samples.y.shape[1] - 1
        nodes = self._outermost[:, None], [last // 2, 2 * last // 3, last]
        y, logs, noise = samples.y[nodes], samples.logs[nodes], samples.errors[nodes].max(axis=1)
        # Stop where rounding error in the integrand exceeds what more panels could gain.
        noisy, vanished = noise > 1e-7, logs[:, 2] == -np.inf
        spacing = abs(y[:, 1:] - y[:, :-1])
        rates = ar.divide(logs[:, :-1] - logs[:, 1:], spacing)
        rate, span = to_floats(rates[:, 1]), to_floats(spacing[:, 1])
        offset = self._offsets[self._step]
        at_limit = offset >= self._max_offset[tail]
        drift, jitter = np.abs(to_floats(rates[:, 1] - rates[:, 0])), np.minimum(noise, 1e-3) / span
        min_rate = np.minimum(4 * jitter, 1e-6)
        decaying = (rate > min_rate) & ~vanished
        remainder = np.where(decaying, logs[:, 2] - ar.log(rates[:, 1]), ar.array(-np.inf))
        # The remainder assumes a constant decay rate. A drifting rate adds about drift / rate².
        curvature = np.maximum(drift - jitter, 0) / (rate * span)
        relative_error = np.fmin(4 * (drift + jitter + curvature) / rate, 1.0)
        is_algebraic = decaying & ((offset >= _ALGEBRAIC_OFFSET) | at_limit | noisy)
        log_error = remainder + np.where(is_algebraic, np.log(relative_error), 0.0)
        excess = to_floats(log_error - ar.logaddexp(total[tail // 2], remainder))
        converged = decaying & (excess < math.log(ar.tolerance))
        converged |= decaying & (at_limit | (noise > 1e-5)) & (excess < math.log(1e-7))
        at_bound = at_limit & self._is_closed[tail]
        # A tail that was not negligible this far out, and is suddenly 0, has overflowed.
        overflowed = vanished & (offset > _ALGEBRAIC_OFFSET)
        flat = ~decaying & ~vanished & (offset >= _DIVERGENCE_OFFSET) & np.isfinite(rate)
        flat &= (rate < -1e-4) | (drift <= min_rate) | noisy
        done = at_bound | converged | vanished | np.isnan(rate)
        failed = ~self._is_closed[tail] & (overflowed | flat | (at_limit & ~done))
        if np.any(failed & ~vanished & ~decaying & ~(noise > 0.01)):
            raise InfiniteNormaliserError(_DIVERGES)
        if failed.any():
            raise AccuracyError(_UNDETERMINED)
        extrapolated = np.flatnonzero(converged & ~at_bound)
        self._log_remainder[tail[extrapolated]] = remainder[extrapolated]
        self._log_error[tail[extrapolated]] = log_error[extrapolated]
        self.unfinished[tail[done]] = False

    def add_remainders(self, log_panels: Reals, error: Floats) -> tuple[Reals, Floats]:
        """Return the log of the complete integral and its error, given those of the panels."""
        ar = self._ar
        total = ar.logaddexp(log_panels, ar.logaddexp(*self._log_remainder.reshape(-1, 2).T))
        errors = np.nan_to_num(np.exp(to_floats(self._log_error.reshape(-1, 2) - total[:, None])))
        rounding = 2 * ar.eps * np.abs(np.nan_to_num(to_floats(total), neginf=0.0))
        return total, error + errors.sum(axis=1) + rounding


class _TailFit(NamedTuple):
    """log f = level − rate · s + Σ_k b_k e^(−ks), at a distance s beyond a panel's outer edge.

    Where this model does not fit, `is_algebraic` is false and the terms are those of a secant. The
    remainder is then only an upper bound, so all of it counts as error.
    """

    terms: Floats  # rows of (level, rate, b_1, …)
    log_remainder: Floats  # log ∫ f ds
    relative_error: Floats  # of the remainder
    max_rate: Floats  # an upper bound on the rate further out
    is_algebraic: Mask


def _evaluate_basis(s: Floats) -> Floats:
    corrections = np.exp(-s[..., None] * _ORDERS)
    return np.concatenate([np.stack([np.ones_like(s), -s], axis=-1), corrections], axis=-1)


@lru_cache(maxsize=64)
def _make_least_squares(length: float, node_count: int) -> tuple[Floats, Floats, Floats]:
    """Return the maps from a panel's logs to its terms, all but the last term, and residuals."""
    s = -length * np.cos(np.linspace(0, np.pi / 2, node_count)) ** 2
    basis = _evaluate_basis(s + length)
    basis[:, 1] = -s
    scale = np.append([1, 1], np.exp(-length * _ORDERS))
    full = np.linalg.pinv(basis)
    reduced = np.linalg.pinv(basis * (np.arange(_TERM_COUNT) < _TERM_COUNT - 1))
    return full.T * scale, reduced.T * scale, np.eye(node_count) - (basis @ full).T


def _integrate_model(terms: Floats) -> Floats:
    """Compute log ∫ f ds = level + log(1/rate + Σ b_k / (rate + k) + b_1² / (2 rate + 4) + …)."""
    level, rate, b = terms[:, 0], terms[:, 1], terms[:, 2:]
    series = (b / (rate[:, None] + _ORDERS)).sum(axis=1)
    return level + np.log(1 / rate + series + b[:, 0] ** 2 / (2 * rate + 4))


def _fit_secant(y: Floats, logs: Floats, noise: Floats) -> _TailFit:
    """Bound each tail by the secant through the last quarter of its panel."""
    node, outer = 2 * (y.shape[1] - 1) // 3, logs[:, -1]
    span = np.abs(y[:, -1] - y[:, node])
    rate, jitter = (logs[:, node] - outer) / span, 2 * noise / span
    # A rising tail may still turn down, as t times a wide lognormal density does.
    inner_rate = (logs[:, node // 2] - logs[:, node]) / np.abs(y[:, node] - y[:, node // 2])
    growth = np.maximum(rate - inner_rate, 0) / (1.5 * span) * _EXTRAPOLATION_RANGE
    terms = np.column_stack([outer, rate, np.zeros((len(y), len(_ORDERS)))])
    bound = np.where(rate > jitter, outer - np.log(rate), np.inf)
    return _TailFit(terms, bound, np.ones(len(y)), rate + jitter + growth, np.zeros(len(y), bool))


def _fit_tails(y: Floats, logs: Floats, noise: Floats) -> _TailFit:
    """Fit the model by least squares, and keep it where its remainder is accurate to 1%."""
    fit, length = _fit_secant(y, logs, noise), np.abs(y[:, -1] - y[:, 0])
    for size in np.unique(length[length > 1].round(9)).tolist():
        rows = np.flatnonzero(length.round(9) == size)
        full, reduced, to_residuals = _make_least_squares(size, y.shape[1])
        centred = logs[rows] - logs[rows, -1:]
        terms, residual = centred @ full, np.abs(centred @ to_residuals).max(axis=1)
        rate, log_remainder = terms[:, 1], _integrate_model(terms)
        level_error, rate_error = np.outer(np.linalg.norm(full, axis=0)[:2], residual + noise[rows])
        # A residual above the noise indicates curvature, which acts over a distance of 1 / rate.
        curvature = 128 * np.maximum(residual - noise[rows], 0) / (size * rate) ** 2
        error = level_error + rate_error / rate + curvature + np.abs(terms[:, 2]) ** 3
        error += np.abs(log_remainder - _integrate_model(centred @ reduced))
        terms[:, 0] += logs[rows, -1]
        fit.is_algebraic[rows] = accepted = (rate > 0) & (error < 0.01)
        kept = rows[accepted]
        fit.terms[kept], fit.relative_error[kept] = terms[accepted], error[accepted]
        fit.log_remainder[kept] = log_remainder[accepted] + logs[kept, -1]
        fit.max_rate[rows] = np.where(residual < 1e-9, rate + rate_error, fit.max_rate[rows])
    return fit


class RobustTails(Tails):
    """Extends the tails of a float64 function of unknown shape until rounding error dominates.

    A panel where it dominates is left out, and the fit to the previous panel gives the remainder.
    Divergence is reported only if rounding error cannot explain it.
    """

    _offsets = np.insert(Tails._offsets, 7, 16)
    _later_stride = 1

    def __init__(self, axis: Axis, origins: Reals, limits: Reals) -> None:
        super().__init__(axis, origins, limits)
        terms = np.full((origins.size, _TERM_COUNT), np.nan)
        # The fit to each tail's last valid panel.
        remainder, error, rate = np.ones((3, len(terms)))
        self._previous = _TailFit(terms, remainder, error, rate, np.zeros(len(terms), bool))

    def find_invalid_panels(self, samples: Samples) -> Index:
        """Reject a noisy panel that agrees with the previous fit and does not reduce its error."""
        if not (tail := np.flatnonzero(self.unfinished)).size:
            return tail
        y, logs, errors = take_rows(samples, self._outermost)
        errors = np.where(logs == -np.inf, 0, np.where(np.isnan(logs + errors), np.inf, errors))
        errors = np.maximum.accumulate(errors, axis=1)
        self._noise, self._valid = errors[:, -1], np.ones(len(tail), dtype=bool)
        self._fit = fit = _fit_tails(y, logs, self._noise)
        previous, log_error = take_rows(self._previous, tail), self._log_error[tail]
        # While the error of the fit far exceeds the noise, another panel may still reduce it.
        noisy = self._noise > np.maximum(1e-9, 1e-3 * previous.relative_error)
        noisy &= np.isfinite(self._log_remainder[tail])
        if not noisy.any():
            return tail[:0]
        s = np.abs(y - y[:, :1])
        residual = logs - np.einsum("pnk,pk->pn", _evaluate_basis(s), previous.terms)
        # A secant is only an upper bound, so values below it agree with it.
        residual = np.where(previous.is_algebraic[:, None], np.abs(residual), residual)
        tolerance = 10 * (errors + previous.relative_error[:, None] * (1 + s))
        agrees = ~((residual > tolerance) & (errors < 0.01)).any(axis=1)
        log_noise = np.max(logs + np.log(errors) + np.log(s[:, -1:] / 4), axis=1)
        better = np.logaddexp(log_noise, fit.log_remainder + np.log(fit.relative_error)) < log_error
        better |= (logs[:, -1] == -np.inf) & (log_noise < log_error)
        self._valid = ~(noisy & agrees & ~better)
        return self._outermost[~self._valid]

    def check_convergence(self, samples: Samples, total: Floats) -> None:
        """Finish or raise as `Tails` does, using the fits made by `find_invalid_panels`."""
        if not (tail := np.flatnonzero(self.unfinished)).size:
            return
        fit, noise, valid, logs = self._fit, self._noise, self._valid, samples.logs[self._outermost]
        offset, total, is_open = self._offsets[self._step], total[tail // 2], ~self._is_closed[tail]
        at_limit = offset >= self._max_offset[tail]
        at_bound, vanished = valid & at_limit & ~is_open, valid & (logs[:, -1] == -np.inf)
        # One panel that ends on a rise may only contain a local minimum.
        updated, was_decaying = tail[valid], self._previous.terms[tail, 1] > 1e-3
        set_rows(self._previous, updated, take_rows(fit, valid))
        remainder = np.where(at_bound | vanished, -np.inf, fit.log_remainder)[valid]
        self._log_remainder[updated] = remainder
        self._log_error[updated] = remainder + np.log(fit.relative_error[valid])
        if offset > _DIVERGENCE_OFFSET / 2:
            # This far out, a density that is suddenly 0 has more likely overflowed than ended.
            last = logs[np.arange(len(tail)), np.maximum((logs > -np.inf).sum(axis=1) - 1, 0)]
            overflowed = vanished & ~at_bound
            self._log_error[tail[overflowed]] = last[overflowed] + math.log(offset)
        complete = np.logaddexp(total, np.nan_to_num(self._log_remainder[tail], posinf=-np.inf))
        excess, far = self._log_error[tail] - complete, offset >= _DIVERGENCE_OFFSET
        if np.any(valid & far & is_open & ~vanished & ~was_decaying & (fit.max_rate < _MIN_RATE)):
            raise InfiniteNormaliserError(_DIVERGES)
        converged = (excess < math.log(self._ar.tolerance)) & (far | (noise > 1e-7))
        # Towards a finite bound it may rise from any depth, as a density on a circle does.
        negligible = (excess < -_NEGLIGIBLE_NATS) & (far | ~self._is_bounded[tail])
        converged |= at_bound | negligible | np.isnan(total)
        stopped = ~valid | vanished | at_limit | ((noise > 0.01) & is_open & far)
        if np.any(stopped & ~converged & (excess > math.log(5e-7))):
            raise AccuracyError(_UNDETERMINED)
        self.unfinished[tail[converged | stopped]] = False
