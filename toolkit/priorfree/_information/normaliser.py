"""The denominator of equation (7): the maximised weighted likelihood, integrated over t."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from .._errors import InfiniteNormaliserError
from .._numerics.arithmetic import Floats, Index, Real, Reals, clip, to_floats
from .._numerics.integrate.axis import Axis
from .._numerics.integrate.quadrature import Integral, integrate
from .._numerics.integrate.summation import sum_over_integers
from .._numerics.optimise.search import Function, ValueAndDerivatives, find_roots
from .._problem.hypotheses import Region
from .likelihood import Optimiser, WeightedLikelihood
from .request import Estimate, Request
from .side import Groups

# The limit on breakpoints' axis coordinates, which is about 1e9 spreads.
_MAX_COORDINATE = 21.0
# The axis coordinates between which sign changes are bracketed.
_ROOT_GRID = np.array([-60, -25, -12, -7, -4, -2.5, -1.5, -0.75, -0.3, -0.1, 0.0])
_ROOT_GRID = np.append(_ROOT_GRID, -_ROOT_GRID[-2::-1])
# The distances beyond the outermost breakpoints at which the maximiser is first sampled.
_SCAN_OFFSETS = np.array([0.5, 1, 1.5, 2, 3])
# The integrand's curvature is high just after a folded maximiser leaves 0, so panels are short.
_FOLDED_OFFSETS = np.array([0, 0.25, 0.8, 2])
# After it leaves a positive lower bound, one short panel suffices. This is its length on the axis.
_FOLDED_STEP = 0.6


class Normalisers:
    """log ∫ sup_θ L(θ; t) dt over one region, as a function of the group and focus statistic.

    Values omit the constants that `maximise` omits. Each distinct integral is cached, because the
    complexity needs it again. `first` holds one group that will be requested.
    """

    def __init__(self, optimiser: Optimiser, groups: Groups, region: Region, first: Index) -> None:
        if region.is_point:
            # The side terms cancel from (7).
            zero = groups.side_weight * 0
            groups = groups._replace(side_weight=zero, excluded_weight=None, pseudo=None)
        self.optimiser, self.groups, self.region = optimiser, groups, region
        ar, count = optimiser.densities.ar, len(groups.row)
        self._by_statistic: dict[tuple[int, Real], tuple[Real, float]] = {}
        self._by_group, self._pending = (ar.full(count, 0), np.zeros(count)), np.ones(count, bool)
        self.batch_size = 1 if ar.is_mpmath else optimiser.batch_size
        with explain_divergence(region):
            integral = _get_closed_form(optimiser.make_likelihood(groups.get_terms(first)), region)
        self.has_closed_form = integral is not None
        if integral is not None:
            self._by_group[0][first], self._by_group[1][first] = integral
            self._pending[first], self.batch_size = False, 32_768

    def __call__(self, group: Index, focus_t: Reals) -> Estimate:
        if self.groups.excluded_weight is None:
            log, error = self._by_group
            if (new := np.flatnonzero(np.bincount(group[self._pending[group]]))).size:
                log[new], error[new] = self._compute_integrals(Request(new, log[new]))
                self._pending[new] = False
            return log[group], error[group]
        if self.has_closed_form:
            return self._compute_integrals(Request(group, focus_t))
        keys, cache = list(zip(group.tolist(), focus_t.tolist(), strict=True)), self._by_statistic
        if pending := {key: index for index, key in enumerate(keys) if key not in cache}:
            indices = list(pending.values())
            integrals = self._compute_integrals(Request(group[indices], focus_t[indices]))
            cache.update(zip(pending, zip(*integrals, strict=True), strict=True))
        logs, errors = zip(*(cache[key] for key in keys), strict=True)
        return np.array(logs), np.array(errors)

    def _compute_integrals(self, request: Request) -> Estimate:
        optimiser, region = self.optimiser, self.region
        integrator = sum_over_integers if optimiser.densities.discrete else integrate
        robust = not (optimiser.unimodal or optimiser.densities.ar.is_mpmath)
        for batch in request.split(self.batch_size, "normalisers"):
            likelihood = optimiser.make_likelihood(self.groups.get_terms(batch.group, batch.t))
            integrand = partial(log_integrand, likelihood, region, None)
            with explain_divergence(region):
                if (integral := _get_closed_form(likelihood, region)) is None:
                    integral = integrator(integrand, *make_layout(likelihood, region), robust)
            batch.result = integral
        return request.result


def log_integrand(
    likelihood: WeightedLikelihood, region: Region, trace: list[Any] | None, index: Index, t: Reals
) -> Estimate:
    """Return the maximum of (5) plus w_ii · base(t) and the log-measure. `trace` gets (t, x)."""
    densities, design = likelihood.densities, likelihood.terms.design[index]
    x, value, error = likelihood.maximise(index, t, region)
    if trace is not None:
        trace.append((t, x))
    base = densities.base(design, t) * likelihood.terms.weight[index]
    measure = densities.log_measure(design, t)
    magnitude = np.abs(to_floats(base)) + np.nan_to_num(np.abs(to_floats(measure)), posinf=0.0)
    return value + base + measure, error + magnitude * (4 * densities.ar.eps)


def _get_closed_form(likelihood: WeightedLikelihood, region: Region) -> Integral | None:
    densities, terms = likelihood.densities, likelihood.terms
    densities.require_normaliser(terms.design, terms.weight)
    if region.is_point:
        log = densities.log_tempered_total(terms.design, terms.weight, region.low)
        if log is not None:
            # Near divergence, the weight's rounding error is amplified by the integral's value.
            magnitude = 4 + np.abs(to_floats(log)) + np.exp(to_floats(log))
            return Integral(log, 32 * densities.ar.eps * magnitude)
    return likelihood.closed_form_normaliser(region)


@contextmanager
def explain_divergence(region: Region) -> Iterator[None]:
    """Add the region and the remedies to the message of an `InfiniteNormaliserError`."""
    try:
        yield
    except InfiniteNormaliserError as cause:
        raise InfiniteNormaliserError(
            f"the normaliser is infinite for {region}: {cause}. Bound θ, give the side "
            "information more weight, or use another scale for the statistic, such as its log"
        ) from None


def make_layout(likelihood: WeightedLikelihood, region: Region) -> tuple[Axis, Reals]:
    """Return the integration axis, and a row of breakpoints on it for each likelihood."""
    if region.is_point:
        theta = likelihood.ar.full(likelihood.count, region.low)
        axis, kinks = likelihood.densities.make_axis(likelihood.terms.design, theta), []
    else:
        axis = _make_axis(likelihood, region)
        kinks = _find_kinks(likelihood, axis, region) if likelihood.optimiser.differentiable else []
    if not likelihood.optimiser.unimodal:
        # Beyond the limit, a kink only marks where the maximiser's distance to a bound underflows.
        kinks = [_discard_beyond(axis, y, _MAX_COORDINATE) for y in kinks]
        kinks.append(_find_multimodal_breakpoints(likelihood, axis, region))
        if not (region.is_point or likelihood.densities.discrete):
            kinks.append(_find_mode_changes(likelihood, axis, region, to_floats(kinks[-1])))
    return axis, np.hstack([likelihood.ar.full((likelihood.count, 0), 0), *kinks])


def _make_axis(likelihood: WeightedLikelihood, region: Region) -> Axis:
    """Centre the axis on the side term's mode, and widen it as the side information decreases."""
    densities, mode = likelihood.densities, likelihood.estimate_side_mode(region.intervals[0])
    for other in map(likelihood.estimate_side_mode, region.intervals[1:]):
        higher = likelihood.evaluate_side(other).value > likelihood.evaluate_side(mode).value
        mode = np.where(higher, other, mode)
    widening: Floats | float = 1
    if likelihood.optimiser.unimodal and region.high - region.low == np.inf:
        ratio = to_floats(likelihood.estimate_information_ratio())
        widening = np.where(ratio > 0, np.sqrt(1 + 1 / ratio) / 2, 1.0).clip(1, 1e4)
    return densities.make_axis(likelihood.terms.design, densities.from_search(mode), widening)


def _discard_beyond(axis: Axis, y: Reals, limit: Floats | float) -> Reals:
    return np.where(np.abs(to_floats(y)) < limit, y, axis.ar.array(np.nan))


def _find_multimodal_breakpoints(batch: WeightedLikelihood, axis: Axis, region: Region) -> Reals:
    """Return the coordinates of the side statistics, and of typical t at bounds and modes of θ."""
    densities = batch.densities
    columns = [np.tile(batch.get_breakpoints()[: 0 if region.is_point else None], (batch.count, 1))]
    limits = [_MAX_COORDINATE] * columns[0].shape[1]
    bounds = {bound for part in region.intervals for bound in part if abs(bound) < np.inf}
    for bound in [*bounds, *batch.find_side_modes(region)]:
        theta = batch.ar.full(batch.count, bound)
        centre = densities.locate_statistic(batch.terms.design, theta)[0]
        # A location family's kink is exactly at t = θ, which a float64 search only approximates.
        columns.append(np.where(abs(centre - theta) <= axis.spread * 1e-6, theta, centre)[:, None])
        # The tail starts at this breakpoint however distant, unless the density degenerates there.
        may_degenerate = densities.internals.may_degenerate(float(bound))
        limits.append(_MAX_COORDINATE if may_degenerate else np.inf)
    return _discard_beyond(axis, axis.coordinate(np.hstack(columns)), np.array(limits))


def _find_mode_changes(batch: WeightedLikelihood, axis: Axis, region: Region, y: Floats) -> Reals:
    """Return the coordinates at which the best mode changes, around the breakpoints `y`."""
    ar, limits = batch.ar, to_floats(axis.limits())
    y = np.hstack([np.zeros((batch.count, 1)), np.where(np.abs(y) < _MAX_COORDINATE, y, 0)])
    outer = y.min(axis=1)[:, None] - _SCAN_OFFSETS, y.max(axis=1)[:, None] + _SCAN_OFFSETS
    y = np.sort(np.hstack([y, *outer]).clip(limits[:, :1], limits[:, 1:]), axis=1)
    t = axis.point(np.arange(batch.count).repeat(y.shape[1]), ar.array(y.ravel()))[0]
    index, changes = batch.find_mode_changes(region, t.reshape(y.shape))
    order = np.argsort(index, kind="stable")
    index, column = index[order], np.arange(len(index)) - index[order].searchsorted(index[order])
    t = np.full((batch.count, column.max(initial=-1) + 1), np.nan)
    t[index, column] = changes[order]
    return axis.coordinate(ar.array(t))


def _find_kinks(likelihood: WeightedLikelihood, axis: Axis, region: Region) -> list[Reals]:
    """Return the coordinates at which the maximiser reaches a bound or changes interval."""
    ar, terms, densities, kinks = likelihood.ar, likelihood.terms, likelihood.densities, []
    bounds = [likelihood.get_bounds(interval) for interval in region.intervals]

    def evaluate_focus(x: Real, index: Index, t: Reals) -> ValueAndDerivatives:
        return likelihood.focus_term(index, t, ar.full(len(t), x))

    def compute_slope(x: Real, side: Reals, index: Index, t: Reals) -> Reals:
        return side[index] + evaluate_focus(x, index, t).slope

    def compute_gain(start: Real, stop: Real, side: Reals, index: Index, t: Reals) -> Reals:
        focus = evaluate_focus(stop, index, t).value - evaluate_focus(start, index, t).value
        return focus + side[index]

    for x in dict.fromkeys(bound for pair in bounds for bound in pair if abs(bound) < np.inf):
        side = likelihood.evaluate_side(x).slope
        t = densities.solve_for_statistic(terms.design, x, -side / terms.weight)
        if t is None:
            # Only the second derivative is discontinuous, so a lower accuracy suffices.
            kinks.append(_find_root(axis, partial(compute_slope, x, side), ar.tolerance**0.6))
            if densities.internals.folded and x == bounds[0][0]:
                kinks.append(kinks[-1] + _FOLDED_STEP)
        else:
            offsets = _FOLDED_OFFSETS if densities.internals.folded else 0
            kinks.append(axis.coordinate(t[:, None] + offsets))
    for (_, start), (stop, _) in pairwise(bounds):
        side = likelihood.evaluate_side(stop).value - likelihood.evaluate_side(start).value
        kinks.append(_find_root(axis, partial(compute_gain, start, stop, side), ar.tolerance))
    return kinks


def _find_root(axis: Axis, function: Function, tolerance: float) -> Reals:
    """Return a column of the axis coordinates at which each function of t changes sign, or NaN."""
    ar, count, limits = axis.ar, len(axis.centre), axis.limits()
    grid = clip(ar.array(_ROOT_GRID), limits[:, :1], limits[:, 1:])
    index = np.arange(count).repeat(grid.shape[1])
    values = function(index, axis.point(index, grid.ravel())[0]).reshape(grid.shape)
    finite = np.isfinite(to_floats(values))
    changes = ((values[:, :-1] < 0) != (values[:, 1:] < 0)) & finite[:, :-1] & finite[:, 1:]
    row = np.flatnonzero(changes.any(axis=1))
    # Take the change nearest the centre: in the tails, rounding error alone can change a sign.
    column = np.where(changes[row], np.abs(_ROOT_GRID[:-1] + _ROOT_GRID[1:]), np.inf).argmin(1)
    roots = ar.full((count, 1), np.nan)
    roots[row, 0] = find_roots(
        ar,
        lambda active, y: function(row[active], axis.point(row[active], y)[0]),
        (grid[row, column], grid[row, column + 1]),
        (values[row, column], values[row, column + 1]),
        tolerance,
    )
    return roots
