"""Normalisers and numerators of many comparisons, from one integral for each group.

With many comparisons, excluding one statistic from the side sum barely moves the maximiser. One
Newton step at each quadrature node of the group's integral then gives the change δ in the maximum,
and the log-normaliser changes by log(1 + Σ node weight · (e^δ − 1)). Excluding a node's own
statistic gives the numerator of (7) there, which the integral's panels interpolate.
"""

from collections.abc import Iterator
from functools import cached_property, partial

import numpy as np

from ..._families.densities import take_features
from ..._numerics.arithmetic import FLOAT64, Floats, Index, split_blocks, take_rows
from ..._numerics.grouping import expand_ranges
from ..._numerics.integrate.quadrature import integrate_with_nodes
from ..._numerics.interpolate.interpolant import NOT_APPROXIMATED, Accuracy, Interpolant
from ..._numerics.interpolate.partitions import even_partition
from ..._numerics.optimise.search import ValueAndDerivatives, newton_step
from ..normaliser import Normalisers, explain_divergence, log_integrand, make_layout
from ..optimisers.newton import NewtonOptimiser
from ..request import Estimate, skip_approximation
from ..side import split_by_key

# With a higher weight on the excluded statistic, one Newton step is rarely accurate enough.
_MAX_SIDE_WEIGHT = 1e-3
_MIN_NODE_WEIGHT = 1e-10
# With a larger change in the log-integrand, the nodes may no longer resolve it.
_MAX_SHIFT = 0.1
# At about 200 nodes each, this many comparisons fit in cache.
_BLOCK_SIZE = 36
# Interpolating a group's numerators costs about as much as searching for this many.
_MIN_NUMERATORS = 100


def is_applicable(direct: Normalisers) -> bool:
    densities = direct.optimiser.densities
    return (
        isinstance(direct.optimiser, NewtonOptimiser)
        and not (densities.ar.is_mpmath or densities.discrete)
        and len(direct.region.intervals) == 1
        and direct.groups.excluded_weight is not None
        and direct.groups.side_weight.min() < _MAX_SIDE_WEIGHT
    )


class LeaveOneOut:
    """Approximations for the sorted `groups` of `direct`, whose integrals are cached by batch.

    With no groups, or where the method does not apply, every point is left unresolved.
    """

    def __init__(self, direct: Normalisers, groups: Index, tolerance: float) -> None:
        self._direct, self._groups, self._tolerance = direct, groups, tolerance
        self._batches: dict[int, _GroupIntegrals] = {}
        self._is_enabled = groups.size > 0 and is_applicable(direct)

    def correct_normalisers(self, group: Index, t: Floats) -> Estimate:
        """Correct each `group`'s integral for excluding `t`."""
        (log, error), size = skip_approximation(group, t), self._direct.batch_size
        for number, part, index in self._split_batches(group):
            if number not in self._batches:
                selected = self._groups[number * size :][:size]
                self._batches[number] = _GroupIntegrals(self._direct, selected, self._tolerance)
            for block in split_blocks(len(part), _BLOCK_SIZE):
                i = part[block]
                log[i], error[i] = self._batches[number].exclude_statistics(index[block], t[i])
        return log, error

    def interpolate_numerators(self, group: Index, t: Floats) -> Estimate:
        """Return the maxima of (5) at `t`, excluding `t`, for the groups already integrated."""
        values, errors = skip_approximation(group, t)
        for number, part, index in self._split_batches(group):
            integrals = self._batches.get(number)
            if integrals and len(part) >= _MIN_NUMERATORS * integrals.count:
                values[part], errors[part] = integrals.interpolate_numerators(index, t[part])
        return values, errors

    def _split_batches(self, group: Index) -> Iterator[tuple[int, Index, Index]]:
        """Yield a batch's number, the indices of its points, and their groups' indices in it."""
        if not self._is_enabled:
            return
        batch, index = np.divmod(self._groups.searchsorted(group), self._direct.batch_size)
        for part in split_by_key(batch):
            yield int(batch[part[0]]), part, index[part]


class _GroupIntegrals:
    """The normalisers of `groups` with no statistic excluded, and the maxima at their nodes."""

    def __init__(self, direct: Normalisers, groups: Index, tolerance: float) -> None:
        assert direct.groups.excluded_weight is not None
        likelihood = direct.optimiser.make_likelihood(direct.groups.get_terms(groups))
        self._densities, self._design = likelihood.densities, likelihood.terms.design
        self._excluded_weight, self._tolerance = direct.groups.excluded_weight[groups], tolerance
        self._bounds, self.count = likelihood.get_bounds(direct.region.hull), len(groups)
        trace: list[tuple[Floats, Floats]] = []
        with explain_divergence(direct.region):
            integrand = partial(log_integrand, likelihood, direct.region, trace)
            self._axis, breaks = make_layout(likelihood, direct.region)
            self._integral, panels = integrate_with_nodes(integrand, self._axis, breaks)
        order = np.lexsort([np.minimum(panels.start, panels.stop), panels.problem])
        self._panels = panels = take_rows(panels, order)
        index, weight = panels.problem.repeat(panels.weight.shape[1]), panels.weight.ravel()
        t, self._x = np.hstack(trace)[:, panels.point_index.ravel()]
        focus = likelihood.focus_term(index, t, self._x)
        self._total = total = focus.plus(likelihood.side_term(index, self._x))
        self._focus_change = focus.times(-(self._excluded_weight / likelihood.terms.weight)[index])
        kept = np.flatnonzero(weight > _MIN_NODE_WEIGHT)
        self._nodes = np.array([self._x, weight, total.slope, total.curvature])[:, kept]
        self._counts = np.bincount(index[kept], minlength=self.count)
        self._starts = np.cumsum(self._counts) - self._counts
        self._dropped_weight = np.abs(1 - np.bincount(index[kept], weight[kept], self.count))

    def exclude_statistics(self, index: Index, t: Floats) -> Estimate:
        """Return the log-normalisers without `t`. Those above the tolerance are unresolved."""
        densities, counts = self._densities, self._counts[index]
        if not counts.all():
            return skip_approximation(index, t)
        node, comparison = expand_ranges(self._starts[index], counts)
        x, weight, slope, curvature = self._nodes.take(node, axis=1)
        features = take_features(densities.features(self._design[index], t), comparison)
        factor = -self._excluded_weight[index].repeat(counts)
        change = densities.kernel_derivatives(features, x).times(factor)
        shift, error = self._shift_maxima(x, slope, curvature, change)
        mean, size, error = (
            np.add.reduceat(weight * values, np.cumsum(counts) - counts)
            for values in (np.expm1(shift), np.abs(shift), error)
        )
        error += self._dropped_weight[index] * np.fmin(1000 * size, 1)
        error = np.where(error <= self._tolerance, error, NOT_APPROXIMATED)
        return self._integral.log[index] + np.log1p(mean), error + self._integral.error[index]

    def interpolate_numerators(self, index: Index, t: Floats) -> Estimate:
        """Return the maxima of (5) at `t`, excluding `t`. Beyond the panels they are unresolved."""
        problem, start, stop = self._panels[:3]
        y = self._axis.take(index).coordinate(t[:, None])[:, 0]
        # Complex numbers sort by real part, and then by imaginary part.
        panel = (problem + 1j * np.minimum(start, stop))[1:].searchsorted(index + 1j * y)
        local = (y - start[panel]) * (2 / (stop - start))[panel] - 1
        is_outside = ~(np.abs(local) <= 1 + 1e-12) | (problem[panel] != index)
        local[is_outside] = 0
        values, errors = self._numerators.values(panel, local)
        errors[is_outside] = NOT_APPROXIMATED
        return values, errors

    @cached_property
    def _numerators(self) -> Interpolant:
        """A row for each panel."""
        value, slope, curvature, noise = self._total
        shift, error = self._shift_maxima(self._x, slope, curvature, self._focus_change)
        count, node_count = self._panels.weight.shape
        accuracy = Accuracy(node_count - 1, self._tolerance / 4, 0.0, depth=0)
        table = Interpolant(None, even_partition(-1, 1, 1), accuracy)
        error = np.where(error <= self._tolerance / 4, error + noise, NOT_APPROXIMATED)
        table.find_all_nodes(count).fit(value + shift, error)
        return table

    def _shift_maxima(
        self, x: Floats, slope: Floats, curvature: Floats, change: ValueAndDerivatives
    ) -> Estimate:
        """Return how much the maxima at `x` rise when `change` is added to their functions."""
        low, high = self._bounds
        scales = self._densities.curvature_scale, self._densities.shortest_scale
        total = change._replace(slope=slope + change.slope, curvature=curvature + change.curvature)
        _, gain, error = newton_step(FLOAT64, total, x, (low, high), *scales)
        # The integrand has a kink where the maximiser reaches a bound. At a node within one step
        # of the bound, the kink is no longer on the panel's edge.
        free_x, step = x - slope / curvature, np.abs(change.slope / total.curvature)
        moved = np.flatnonzero(np.minimum(np.abs(free_x - low), np.abs(free_x - high)) <= step)
        error[moved] += change.slope[moved] ** 2 / -curvature[moved]
        shift = change.value + gain
        error[~((np.abs(shift) < _MAX_SHIFT) & (total.curvature < 0))] = np.inf
        return shift, error + change.error
