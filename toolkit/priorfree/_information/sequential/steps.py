"""Equations (5) and (7) for each step of a sequence, with the weights of Bickel's Example 3.

    log L_j(θ; t) = log g_j(t; θ) + Σ_{k<j} log g_k(t_k; θ) + (1/n₁) log g₁(t₀; θ)

The first term of each stream is the pseudo-statistic t₀, and the others are the steps.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..._families.exponential import ExponentialDensities
from ..._numerics.arithmetic import Floats, Index, Mask, Reals, split_blocks, take_rows
from ..._numerics.interpolate.partitions import Partition
from ..._numerics.sparse import SparseRows
from ..._problem.hypotheses import Interval, Region
from ..._problem.problem import Problem
from ..likelihood import Optimiser, subtract
from ..normaliser import Normalisers
from ..optimisers.closed_form import ClosedFormOptimiser, Pool, PooledLikelihood
from ..request import Estimate
from ..scorers.scalar import MAX_KINKED_COMPARISONS, select_optimiser
from ..side import Groups, SideStatistics, SideSums, Terms
from . import shortcuts
from .prefix_sums import PrefixSums, Streams, accumulate_pools

# The number of terms, in whole streams, that share an optimiser: in closed form, with a concave
# kernel, and with a global search, whose grid must resolve all of them.
_POOLED_TERMS, _CONCAVE_TERMS, _MULTISTART_TERMS = 1_000_000, 4096, 200
_POOLED_BATCH_SIZE, _BATCH_SIZE = 16_000, 1024


@dataclass(eq=False)
class _RunningPoolOptimiser(ClosedFormOptimiser):
    """Side sum r is entry r of `pools`."""

    pools: Pool | None = None

    def make_likelihood(self, terms: Terms) -> PooledLikelihood:
        assert self.pools is not None
        return PooledLikelihood(self, terms, take_rows(self.pools, terms.row))


class Batch(NamedTuple):
    """Consecutive steps, each a group of its own. `block` selects them among the scored steps."""

    block: slice
    optimiser: Optimiser
    groups: Groups
    t: Reals


@dataclass(eq=False)
class Steps:
    """The scored statistics of `problem`, which fill the true entries of the matrix `observed`.

    Each row of `observed` is a stream. Its pseudo-statistic has the design of its first step, and
    by default is the one expected under the point `null`.
    """

    problem: Problem
    observed: Mask
    null: Region
    alternative: Region

    def __post_init__(self) -> None:
        is_kinked = self.problem.densities.smooth is False
        if is_kinked and (count := np.diff(self._starts).max()) > MAX_KINKED_COMPARISONS:
            raise ValueError(
                f"a density with kinks takes at most {MAX_KINKED_COMPARISONS} steps in a stream, "
                f"got {count:,}"
            )

    def compute_log_e_values(self) -> tuple[Reals, Floats, Floats]:
        """Return the log of the e-process at all of `observed`, its error, and each step's."""
        problem, densities = self.problem, self.problem.densities
        if shortcuts.has_bayes_factor(problem, self.alternative):
            logs, errors = shortcuts.compute_log_bayes_factors(
                problem, self.observed, self.null.low
            )
            return logs, errors, errors
        logs, errors = (part.copy() for part in self.log_predictive)
        x = densities.to_search(problem.ar.full(1, self.null.low))
        for block in split_blocks(len(logs)):
            features = densities.features(problem.design[block], problem.t[block])
            kernel = densities.kernel_derivatives(features, x.repeat(len(logs[block])))
            logs[block] -= kernel.value
            errors[block] += np.where(kernel.value > -np.inf, kernel.error, 0.0)
        errors = self.expand(errors)
        return self.expand(logs).cumsum(axis=1), errors.cumsum(axis=1), errors

    def expand(self, values: Reals) -> Reals:
        """Arrange one value for each scored step like `observed`, with 0 at a missing step."""
        matrix = np.zeros(self.observed.shape, dtype=values.dtype)
        matrix[self.observed] = values
        return matrix

    @cached_property
    def log_predictive(self) -> Estimate:
        """The log of (7) at each scored step, minus the density's `base` there."""
        count, region = len(self.problem.t), self.alternative
        logs, errors = self.problem.ar.full(count, 0), np.zeros(count)
        for index, optimiser, groups, t in self.iterate_batches(region.hull, with_pseudo=True):
            group = np.arange(len(t))
            likelihood = optimiser.make_likelihood(groups.get_terms(group))
            normalisers: Estimate | None = shortcuts.sum_small_support(likelihood, region)
            normalisers = normalisers or Normalisers(optimiser, groups, region, group[:1])(group, t)
            maxima = likelihood.maximise(group, t, region)[1:]
            logs[index], errors[index] = subtract(maxima, normalisers)
        return logs, errors

    @cached_property
    def _observed(self) -> Mask:
        """The rows of `observed` that have a scored step."""
        return self.observed[self.observed.any(axis=1)]

    @cached_property
    def _starts(self) -> Index:
        """The index of each of those streams' first scored step, and then the number of steps."""
        return np.append(0, self._observed.sum(axis=1).cumsum())

    @cached_property
    def _streams(self) -> Streams:
        problem, observed, first = self.problem, self._observed, self._starts[:-1]
        ar, densities, design = problem.ar, problem.densities, problem.design[first]
        if problem.pseudo_statistic is None:
            pseudo = densities.pseudo_statistic(design, ar.full(len(design), self.null.low))
        else:
            pseudo = problem.pseudo_statistic[first]
        length = observed.shape[1] + 1
        designs, t = (part.repeat(length).reshape(-1, length) for part in (design, pseudo))
        designs[:, 1:][observed], t[:, 1:][observed] = problem.design, problem.t
        weight = np.hstack([1 / densities.n[design, None], ar.array(observed * 1)])
        return Streams(designs, t, weight)

    def iterate_batches(self, span: Interval, with_pseudo: bool) -> Iterator[Batch]:
        """Yield all scored steps. Without the pseudo-statistic, (5) is the ordinary likelihood."""
        problem, densities = self.problem, self.problem.densities
        is_pooled = isinstance(densities, ExponentialDensities)
        term_count = _CONCAVE_TERMS if densities.regular else _MULTISTART_TERMS
        term_count = _POOLED_TERMS if is_pooled else term_count
        # Every statistic is a kink in the integrals of all streams that share its optimiser.
        stream_count = 1 if densities.smooth is False else term_count // self._streams.t.shape[1]
        for block in split_blocks(len(self._observed), max(1, stream_count)):
            streams, start = take_rows(self._streams, block), self._starts[block.start]
            # The flat index of the term before each step is the row of its side sum.
            row = np.flatnonzero(np.pad(self._observed[block], ((0, 0), (0, 1))))
            if not with_pseudo:
                streams = streams._replace(weight=streams.weight.copy())
                streams.weight[:, 0] *= 0
            groups = make_groups(problem, problem.design[start : start + len(row)], row)
            optimiser = make_optimiser(problem, groups, span, streams, not with_pseudo)
            for part in split_blocks(len(row), _POOLED_BATCH_SIZE if is_pooled else _BATCH_SIZE):
                index = slice(start + part.start, start + min(part.stop, len(row)))
                selected = make_groups(problem, problem.design[index], row[part])
                yield Batch(index, optimiser, selected, problem.t[index])


def make_groups(problem: Problem, design: Index, row: Index) -> Groups:
    """Give the focus statistic and side sum `row` the weight 1 each."""
    one = problem.ar.full(len(design), 1)
    return Groups(design, one, row, one, None, None, None)


def make_optimiser(
    problem: Problem, groups: Groups, span: Interval, streams: Streams, with_constant: bool
) -> Optimiser:
    """Return the family's optimiser, with the running sums of `streams` as its side sums."""
    optimiser_class, densities = select_optimiser(problem), problem.densities

    def make_sums(optimiser: Optimiser, _: SideStatistics, cells: Partition) -> SideSums:
        terms = streams if optimiser.densities.ar.is_mpmath else streams.to_float64()
        return PrefixSums(optimiser.densities, terms, cells)

    if optimiser_class is ClosedFormOptimiser:
        pools = accumulate_pools(densities, streams, with_constant)
        pooled = _RunningPoolOptimiser(densities, None, groups, span, None, make_sums, pools=pools)
        pooled.batch_size = _BATCH_SIZE
        return pooled
    used, no_weights = streams.weight != 0, SparseRows.from_dense(np.zeros((0, 0)))
    side = SideStatistics(streams.design[used], streams.t[used], np.arange(0), no_weights)
    float64 = None
    if problem.ar.is_mpmath:
        arguments = problem.float64_densities, side.to_float64(), groups, span
        float64 = optimiser_class(*arguments, None, make_sums)
    return optimiser_class(densities, side, groups, span, None, make_sums, float64)
