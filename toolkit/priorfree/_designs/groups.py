"""Two independent groups, pairs and a single group, in closed form."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._inputs import Floats
from . import effects
from .blocks import BlockFit, fit_in_blocks, recentre, sum_squares, zero_missing
from .effects import Designs, Effects, ResidualSplit, index_designs, select_status
from .matrices import Matrix
from .unequal_variances import find_more_variable_part, may_split_equal_sizes

# Σx² − n·mean² saves a pass over the data. With x measured from one of the n values, Σx² is at most
# n + 1 times that difference, so up to this n the subtraction loses at most two digits.
_MAX_ONE_PASS_SAMPLES = 64


class _Moments(NamedTuple):
    """Sample moments. The mean is `origin + offset`, stored in parts to avoid cancellation."""

    origin: Floats
    offset: Floats
    squares: Floats
    size: NDArray[np.int32] | int


def _compute_moments(block: Floats) -> _Moments:
    origin, count = recentre(block), len(block)
    total = block.sum(axis=0)
    if np.isnan(total.max()):
        return _compute_masked_moments(origin, block)
    offset = total / count
    if count <= _MAX_ONE_PASS_SAMPLES:
        return _Moments(origin, offset, sum_squares(block[1:]) - total * offset, count)
    block -= offset
    return _Moments(origin, offset, sum_squares(block), count)


def _compute_masked_moments(origin: Floats, block: Floats) -> _Moments:
    present = zero_missing(block)
    count = present.sum(axis=0, dtype=np.int32)
    offset = block.sum(axis=0) / np.maximum(count, 1)
    block -= offset
    block *= present
    return _Moments(origin, offset, sum_squares(block), count)


def _fit_two_sample_block(case: Floats, control: Floats, *, smaller: int | None) -> BlockFit:
    a, b = both = _compute_moments(case), _compute_moments(control)
    effect = (a.origin - b.origin) + (a.offset - b.offset)
    magnitude = np.fmax(np.abs(a.origin), np.abs(b.origin))
    fit = BlockFit(effect, a.squares + b.squares, magnitude, a.size + b.size, (a.size, b.size))
    if smaller is None:
        return fit
    return fit._replace(log_ratio=np.log(both[smaller].squares / both[1 - smaller].squares))


def _count_present(block: Floats) -> NDArray[np.int32] | int:
    return (block == block).sum(axis=0, dtype=np.int32) if np.isnan(block.max()) else len(block)


def _fit_paired_block(case: Floats, control: Floats) -> BlockFit:
    counts = _count_present(case), _count_present(control)
    origin, offset, squares, pairs = _compute_moments(np.subtract(case, control, out=control))
    # The rounding error of a difference scales with the magnitude of its operands.
    magnitude = np.fmax(np.fmax.reduce(np.abs(case, out=case), axis=0), np.abs(origin))
    return BlockFit(origin + offset, squares, magnitude, pairs, (pairs, *counts))


def _fit_one_sample_block(values: Floats, mean: Floats) -> BlockFit:
    origin, offset, squares, size = _compute_moments(values)
    return BlockFit((origin - mean[0]) + offset, squares, np.abs(origin), size, (size,))


def fit_two_sample(case: Matrix, control: Matrix, equal_variances: bool) -> Effects:
    """Fit the difference of means. Split the residuals of groups that differ in size or spread."""
    nonempty = (matrix.find_nonempty_samples() for matrix in (case, control))
    smaller = None if equal_variances else effects.find_smaller_group(*nonempty)
    is_tied = smaller is None and not equal_variances and may_split_equal_sizes(len(case.values))
    smaller = 0 if is_tied else smaller
    kernel = partial(_fit_two_sample_block, smaller=smaller)
    effect, length, counts, log_ratio = fit_in_blocks(kernel, case, control)
    index, (m, n) = index_designs(len(effect), *counts)
    total, dfs = m + n, np.maximum([m - 1.0, n - 1.0], 0)
    scale = np.sqrt(m.astype(np.float64) * n / np.maximum(total, 1))
    status = select_status(*effects.make_group_rules(m, n))
    designs = Designs(index, dfs[0] + dfs[1], scale, total, status, m, n)
    split = None
    if smaller is not None:
        weight = (n, m)[smaller] / np.maximum(total, 1)
        d1, d2, purity = dfs[smaller], dfs[1 - smaller], np.ones(len(m))
        split = ResidualSplit(smaller == 0, log_ratio, d1, d2, weight, purity)
        if is_tied and (noisier := find_more_variable_part(split, designs)) != 1:
            split = None if noisier is None else _exchange_parts(split)
    return Effects.from_residual_length(effect, length, designs, split)


def _exchange_parts(split: ResidualSplit) -> ResidualSplit:
    """Exchange the roles of the two groups, which is exact only without covariates."""
    return replace(
        split,
        case_is_smaller=not split.case_is_smaller,
        log_ratio=-split.log_ratio,
        smaller_df=split.larger_df,
        larger_df=split.smaller_df,
        weight=1 - split.weight,
    )


def fit_paired(case: Matrix, control: Matrix) -> Effects:
    """Fit the one-sample t of the differences within complete pairs."""
    effect, length, counts, _ = fit_in_blocks(_fit_paired_block, case, control)
    index, (pairs, m, n) = index_designs(len(effect), *counts)
    status = select_status(*effects.make_absence_rules(m, n), (pairs < 2, effects.FEW_PAIRS))
    designs = Designs(index, np.maximum(pairs - 1.0, 0), np.sqrt(pairs), pairs, status, m, n)
    return Effects.from_residual_length(effect, length, designs)


def fit_one_sample(values: Matrix, mean: Floats) -> Effects:
    """Fit the one-sample t against each feature's `mean`."""
    means = Matrix("mean", mean[:, np.newaxis])
    effect, length, counts, _ = fit_in_blocks(_fit_one_sample_block, values, means)
    index, (n,) = index_designs(len(effect), *counts)
    status = select_status((n == 0, effects.NO_VALUES), (n < 2, effects.FEW_VALUES))
    designs = Designs(index, np.maximum(n - 1.0, 0), np.sqrt(n), n, status)
    return Effects.from_residual_length(effect, length, designs)
