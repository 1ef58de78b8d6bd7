"""Approximations that reduce the cost of N comparisons to about that of one.

Each accelerator requires some properties of a family and estimates its error. Wherever it cannot
meet its tolerance it returns `NOT_APPROXIMATED`, and the direct computation is used. With
`acceleration.ENABLED` false, none is used and the results are the same.
"""

from collections.abc import Iterator

import numpy as np

from ..._numerics import acceleration
from ..._numerics.arithmetic import Index, Reals
from ..._numerics.grouping import find_unique_rows
from ..._numerics.interpolate.interpolant import Accuracy
from ..._numerics.interpolate.partitions import Partition
from ..likelihood import Optimiser
from ..normaliser import Normalisers
from ..request import Estimate, GroupFunction, Request, skip_approximation
from ..side import Grouping, SideStatistics, SideSums
from . import across_designs, cumulants, leave_one_out
from .across_statistics import Sampler as Sampler
from .side_table import TabulatedSums

_TOLERANCE = 2e-11
# The mean number of comparisons in a group above which the leave-one-out correction saves time.
_MIN_GROUP_SIZE = 4


def make_side_sums(optimiser: Optimiser, side: SideStatistics, cells: Partition) -> SideSums:
    if not acceleration.ENABLED:
        return SideSums(optimiser.densities, side)
    if cumulants.is_applicable(optimiser, len(side.t) - len(side.columns)):
        return cumulants.CumulantSums(optimiser, side, cells)
    return TabulatedSums(optimiser, side, cells)


def tabulate_side_sums(optimiser: Optimiser, grouping: Grouping) -> None:
    """Fit a scheme's side sums in advance. The rows of a weight matrix are fitted on first use."""
    if isinstance(optimiser.sums, TabulatedSums) and grouping.problem.weighting.rows is None:
        optimiser.sums.tabulate(optimiser)


class FastNormalisers:
    """The same function as `direct`, from as few integrals as the tolerance allows."""

    def __init__(self, direct: Normalisers, sampler: Sampler) -> None:
        self._direct, self._sampler, self._table = direct, sampler, None
        self._across_designs: GroupFunction = skip_approximation
        groups, count = np.flatnonzero(sampler.sizes), len(sampler.t)
        is_worthwhile = acceleration.ENABLED and count >= _MIN_GROUP_SIZE * len(groups)
        corrected = groups if is_worthwhile else groups[:0]
        self.leave_one_out = leave_one_out.LeaveOneOut(direct, corrected, 2 * _TOLERANCE)
        if not acceleration.ENABLED:
            return
        if cumulants.is_applicable(direct.optimiser, count):
            self._across_designs = cumulants.CumulantNormalisers(direct, _TOLERANCE)
        elif across_designs.is_applicable(direct, sampler.grouping, len(groups), count):
            arguments = direct, sampler.grouping, sampler.t, _TOLERANCE
            self._across_designs = across_designs.DesignInterpolant(*arguments)
        if direct.groups.excluded_weight is not None:
            self._table = sampler.make_table(Accuracy(16, _TOLERANCE, 0.0, fit_threshold=20))

    def __call__(self, group: Index, focus_t: Reals) -> Estimate:
        """Try each accelerator on the points that the previous one leaves."""
        request = Request(group, focus_t)
        request.result = self._across_designs(group, focus_t)
        for remainder in request.select_unresolved():
            for sample in self._sampler.sample(remainder, self._table):
                sample.result = self.leave_one_out.correct_normalisers(sample.group, sample.t)
                for part in sample.select_unresolved():
                    part.result = self._direct(part.group, part.t)
        return request.result


def sample_comparisons(sampler: Sampler, request: Request, has_units: bool) -> Iterator[Request]:
    """Yield the points that determine `request`. If it `has_units`, the tolerance is relative."""
    if not acceleration.ENABLED:
        yield request
    elif sampler.densities.discrete and not sampler.densities.ar.is_mpmath:
        first, inverse = find_unique_rows([request.group, request.t])
        yield (unique := Request(request.group[first], request.t[first]))
        request.result = unique.result[0][inverse], unique.result[1][inverse]
    else:
        # Fitting costs per cell and evaluation per degree, so many comparisons get more cells.
        cell_count, degree = (1024, 5) if sampler.sizes.max() > 200_000 else (100, 8)
        absolute, relative = (0, 5e-11) if has_units else (_TOLERANCE, _TOLERANCE)
        accuracy = Accuracy(degree, absolute, relative, fit_threshold=8, split_threshold=4000)
        yield from sampler.sample(request, sampler.make_table(accuracy, cell_count))
