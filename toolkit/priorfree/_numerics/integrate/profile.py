"""∫ max_θ f(t, θ) dt, for a few coordinates of t and of θ, in float64.

The integral is iterated over the coordinates of t. Each inner integral is centred at the maximum of
f over θ and the remaining coordinates, and its searches are warm-started from that θ.
"""

import math
from collections.abc import Callable, Sequence
from functools import cached_property, partial

import numpy as np

from ..._errors import AccuracyError
from ..._progress import track_progress
from ..arithmetic import FLOAT64, Arithmetic, Floats, Index, split_blocks, take_rows
from ..optimise.ascent import Bounds, VectorMaximumResult, maximise_in_box
from ..optimise.chart import Chart
from ..optimise.maxima import COARSE, FINE, NEGLIGIBLE_NATS, Maxima
from .axis import Axis, Domain
from .outcomes import BoxOutcomes, Outcomes
from .quadrature import Integral, integrate
from .summation import sum_over_integers

_LogDensity = Callable[[Floats], Floats]

MAX_POINTS = 3_000_000
# Each point then costs several searches, and the integrand has a kink wherever two modes tie.
MAX_MULTIMODAL_POINTS = 150_000
_BLOCK_SIZE = 4000
_SUPPORT_OFFSETS = np.outer(2.0 ** np.arange(-2, 40), [-1, 1]).ravel()


class _NestedArithmetic(Arithmetic):
    tolerance = 3e-9


class ProfileIntegral:
    """The integral over t of the largest of several `Maxima`, which is positive at `example`.

    In the methods, `starts` has one result for each of the `Maxima`, and `log_volume` estimates the
    log of the volume of the outer coordinates that each row represents. With `outcomes`, or in a
    small box of counts, the integral is a sum over every t.
    """

    def __init__(
        self,
        maxima: list[Maxima],
        domains: Sequence[Domain],
        example: Floats,
        outcomes: Outcomes | None = None,
    ) -> None:
        self._maxima, self._domains, self._example = maxima, domains, example
        self._outcomes = outcomes or _choose_outcomes(domains)
        # The log of the largest contribution so far, against which others are negligible.
        self._log_scale, self._point_count = -math.inf, 0

    def compute(self) -> Integral:
        """Integrate, and start again if a second mode is found after the first statistics."""
        while True:
            self._point_count = 0
            total = self._integrate() if self._outcomes is None else self._sum(self._outcomes)
            if not sum(maxima.invalidate_local_results() for maxima in self._maxima):
                return total

    def _sum(self, outcomes: Outcomes) -> Integral:
        """Sum over blocks of outcomes, so that the memory does not depend on their number."""
        log_total, log_error = np.full((2, 1), -np.inf)
        for first in track_progress(range(0, outcomes.count, _BLOCK_SIZE), "blocks of outcomes"):
            t = outcomes.get_block(first, min(first + _BLOCK_SIZE, outcomes.count))
            logs, errors = self._maximise(t, None, np.full(len(t), log_total - NEGLIGIBLE_NATS))
            log_total = np.logaddexp(log_total, np.logaddexp.reduce(logs))
            log_error = np.logaddexp(log_error, np.logaddexp.reduce(logs + np.log(errors)))
        return Integral(log_total, np.exp(log_error - log_total) + 1e-13)

    def _integrate(self) -> Integral:
        domains = self._domains
        x = np.nan_to_num(Chart(domains).coordinates(self._example[None]), posinf=0, neginf=0)
        starts = [
            first._replace(x=np.hstack([x, first.x]), width=np.hstack([x * 0 + 1, first.width]))
            for first in (m.first for m in self._maxima)
        ]
        return Integral(*self._integrate_inner(np.empty((1, 0)), starts, np.zeros(1)))

    def _evaluate_profile(
        self, t: Floats, starts: list[VectorMaximumResult], log_volume: Floats
    ) -> tuple[Floats, Floats]:
        """Return max_θ log f(t, θ) and its error."""
        self._check_point_count(len(t))
        self._point_count += len(t)
        has_kinks = not self._domains[0].closed and any(m.is_multimodal for m in self._maxima)
        if has_kinks and self._point_count > MAX_MULTIMODAL_POINTS:
            raise AccuracyError(
                "the likelihood has several modes, and its normaliser needs more than "
                f"{MAX_MULTIMODAL_POINTS:,} values of the statistics; bound the "
                "parameters more closely, or score independent statistics one at a time"
            )
        return self._maximise(t, starts, self._log_scale - NEGLIGIBLE_NATS - log_volume)

    def _check_point_count(self, count: float) -> None:
        """Raise if `count` more values of t would exceed the limit."""
        if self._point_count + count > MAX_POINTS:
            advice = "use fewer statistics, or bound the parameters"
            if self._domains[0].closed:
                advice += ". MultinomialModel takes more counts, and can sample them"
            raise AccuracyError(
                f"the sum or integral needs more than {MAX_POINTS:,} values of the statistics; "
                + advice
            )

    def _maximise(
        self, t: Floats, starts: list[VectorMaximumResult] | None, cutoff: Floats
    ) -> tuple[Floats, Floats]:
        logs, errors = np.full(len(t), -np.inf), np.zeros(len(t))
        for rows in split_blocks(len(t), _BLOCK_SIZE):
            for index, maxima in enumerate(self._maxima):
                start = None if starts is None else take_rows(starts[index], rows)
                result = maxima.maximise(t[rows], start, cutoff[rows])
                errors[rows] = np.where(result.value > logs[rows], result.error, errors[rows])
                logs[rows] = np.maximum(logs[rows], result.value)
        return logs, errors + 64 * FLOAT64.eps * np.abs(np.nan_to_num(logs, neginf=0))

    def _integrate_inner(
        self, outer: Floats, starts: list[VectorMaximumResult], log_volume: Floats
    ) -> tuple[Floats, Floats]:
        """Integrate over the coordinates of t that follow those in each row of `outer`."""
        if outer.shape[1] == len(self._domains):
            return self._evaluate_profile(outer, starts, log_volume)
        domain = self._domains[outer.shape[1]]
        modes = [self._find_centre(m, outer, s) for m, s in zip(self._maxima, starts, strict=True)]
        centres = np.column_stack([mode.x[:, 0] for mode in modes])
        widths = np.column_stack([mode.width[:, 0] for mode in modes])
        widths = np.minimum(widths, 4 if any(domain.open_ends) else 1e3 * (1 + np.abs(centres)))
        values = np.column_stack([mode.value for mode in modes])
        best = np.arange(len(outer)), values.argmax(axis=1)
        # Laplace estimates, accurate to about one nat. Only the negligible ones are returned.
        logs, errors = values[best] + np.log(widths[best]), np.ones(len(outer))
        self._log_scale = max(self._log_scale, (logs + log_volume).max())
        unconverged = ~np.all([mode.converged for mode in modes], axis=0) & (logs > -np.inf)
        significant = logs + log_volume > self._log_scale - NEGLIGIBLE_NATS
        if not (active := np.flatnonzero(unconverged | significant)).size:
            return logs, errors
        if domain.closed and len(inner := self._domains[outer.shape[1] :]) > 1:
            # Estimate the size of the inner sums before any of them is allocated.
            spans = 8 + 8 * np.minimum(modes[0].width[active, : len(inner)], 4)
            sizes = np.minimum(spans, [d.high - d.low + 1 for d in inner]).prod(axis=1)
            self._check_point_count(sizes.sum())
        # The profile over θ is wider in t than f is at a fixed θ.
        axis = Axis(_NestedArithmetic(), domain, centres[best][active], 2 * widths[best][active])
        breaks = axis.coordinate(domain.fold(FLOAT64, centres[active])[0])
        # A small integral needs few digits, and the quadrature refines no further than its noise.
        noise = np.minimum(FINE / 10 * np.exp(self._log_scale - logs - log_volume), 1e-4)
        inner_starts = [mode._replace(x=mode.x[:, 1:], width=mode.width[:, 1:]) for mode in modes]

        def log_integrand(problem: Index, t: Floats) -> tuple[Floats, Floats]:
            rows, x = active[problem], domain.unfold(FLOAT64, t)
            distance = np.abs(x - axis.centre[problem]) + axis.spread[problem]
            volume = log_volume[rows] + np.log(distance) + domain.fold(FLOAT64, x)[1]
            starts = [take_rows(start, rows) for start in inner_starts]
            log, error = self._integrate_inner(np.column_stack([outer[rows], t]), starts, volume)
            return log, error + noise[rows]

        method = sum_over_integers if domain.closed else integrate
        robust = domain.closed and self._is_integer_only
        logs[active], errors[active] = method(log_integrand, axis, breaks, robust)
        return logs, errors

    @cached_property
    def _is_integer_only(self) -> bool:
        """Whether f is undefined between the integers, so that no integral can replace a sum."""
        maxima, t = self._maxima[0], self._example.round()
        between = t + np.where(t < [domain.high for domain in self._domains], 0.25, -0.25)
        return not maxima.function(between[None], maxima.to_theta(maxima.first.x))[0] > -np.inf

    def _find_centre(
        self, maxima: Maxima, outer: Floats, start: VectorMaximumResult
    ) -> VectorMaximumResult:
        """Maximise jointly over θ and the coordinates of t that follow `outer`."""
        chart = Chart(self._domains[outer.shape[1] :])
        size = len(chart.box)
        bounds = Bounds._make(map(np.append, chart.bounds, maxima.chart.bounds))

        def objective(rows: Index, x: Floats) -> Floats:
            inner, log_jacobian = chart.points(x[..., :size])
            t = np.concatenate([outer[rows, None].repeat(x.shape[1], axis=1), inner], axis=-1)
            values = maxima.function(t, maxima.to_theta(x[..., size:])) + log_jacobian
            return np.where((inner == inner.clip(*chart.box.T)).all(axis=-1), values, -np.inf)

        # Optimise θ alone first: the joint search is unreliable when θ is far from its maximiser.
        t = np.hstack([outer, chart.points(start.x[:, :size])[0]])
        theta = maxima.search(maxima.function, t, start.x[:, size:], start.width[:, size:], COARSE)
        x = np.hstack([start.x[:, :size], theta.x])
        result = maximise_in_box(objective, x, start.width, bounds, COARSE)
        # If the support is not a box, a start may lie outside it. Probe along the diagonal.
        if (redo := np.flatnonzero(result.value == -np.inf)).size:
            x = result.x[redo, None] + np.outer(_SUPPORT_OFFSETS, np.arange(len(bounds.low)) < size)
            x = np.where(bounds.is_integer, x.round(), x).clip(bounds.low, bounds.high)
            x = x[np.arange(len(redo)), objective(redo, x).argmax(axis=1)]
            new = maximise_in_box(lambda r, z: objective(redo[r], z), x, 1 + 0 * x, bounds, COARSE)
            result.keep_higher(redo, new)
        return result


def _choose_outcomes(domains: Sequence[Domain]) -> Outcomes | None:
    """Return all the outcomes of a box of counts, unless iterated sums are cheaper."""
    count = math.prod(domain.high - domain.low + 1 for domain in domains)
    if domains[0].closed and count <= (100_000 if len(domains) <= 3 else MAX_POINTS):
        return BoxOutcomes(domains)
    return None


def log_integral(
    functions: _LogDensity | Sequence[_LogDensity], domains: Sequence[Domain], example: Floats
) -> Integral:
    """Integrate or sum exp(f), or the largest of a list of them. It is positive at `example`."""
    functions = functions if isinstance(functions, Sequence) else [functions]
    profiles = [partial(lambda f, t, _: f(t), function) for function in functions]
    maxima = [Maxima(profile, Chart([]), example[None], []) for profile in profiles]
    return ProfileIntegral(maxima, domains, example).compute()


def find_mode(log_density: _LogDensity, domains: Sequence[Domain]) -> VectorMaximumResult:
    """Find the mode of the density of the chart coordinates. Return it and its widths in t."""
    chart = Chart(domains)

    def log_chart_density(_: Floats, t: Floats) -> Floats:
        t = t.round() if domains[0].closed else t
        return log_density(t) + chart.points(chart.coordinates(t))[1]

    mode = Maxima(log_chart_density, chart, np.zeros((1, 1)), []).first
    t = chart.points(mode.x)[0]
    step = 1e-4 * np.minimum(mode.width, chart.bounds.max_step)
    return mode._replace(x=t, width=1e4 * (chart.points(mode.x + step)[0] - t))
