"""P-value conflicts: comparisons whose bits favour the null although their p-values reject it."""

from contextlib import suppress

import numpy as np

from .._families.densities import ScalarDensities
from .._numerics.arithmetic import BLOCK_SIZE, Floats, Index, Mask, split_blocks, take_broadcast
from .._numerics.grouping import find_unique_rows, get_group_bounds
from .._problem.problem import Problem
from .scorers.base import Scorer

EXTREME_P = 1e-5
# A statistic with a higher density than this, per unit of the integration axis, is not extreme.
_MAX_EXTREME_DENSITY = 1e-3
# The trapezoid rule's step and nodes, in the log of the distance from the statistic.
_STEP = 0.3
_DISTANCES = np.exp(np.arange(-14, 5, _STEP))


def find_p_value_conflicts(scorer: Scorer, favours_null: Mask) -> tuple[Index, Floats]:
    """Return the indices of the conflicts, and their nats under default weights (NaN if none)."""
    indices, nats = np.zeros(0, dtype=np.intp), np.zeros(0)
    # Without side statistics, a maximum likelihood estimate or a normaliser may not exist.
    with np.errstate(all="ignore"), suppress(ValueError):
        indices = scorer.find_extreme_statistics(favours_null)
        nats = np.full(len(indices), np.nan)
        if indices.size:
            nats = scorer.with_defaults(indices).information()[0]
    reported = scorer.reports_default_conflicts | ~(nats < 0)
    return indices[reported], nats[reported]


def find_extreme_indices(problem: Problem, theta: Floats, candidates: Mask, hull: Floats) -> Index:
    """Return the indices of the `candidates` with a two-sided p-value below `EXTREME_P`.

    `theta` holds the null: one value, or one for each comparison. `hull` bounds the alternative.
    Statistics on a side without alternative favour the null under any weights, and are skipped.
    """
    densities, design = problem.float64_densities, problem.take_requested(problem.design)
    t = problem.take_requested(problem.t).astype(float, copy=False)
    # A group is a distinct pair of a design and a null.
    group, designs = design, np.arange(len(densities.n))
    if len(theta) > 1:
        first, group = find_unique_rows([design, theta])
        designs, theta = design[first], theta[first]
    theta, count = np.broadcast_to(theta, len(designs)).copy(), len(designs)
    has_below, has_above = hull[0] < theta, hull[1] > theta
    unimodal = densities.regular and problem.luckiness is None
    if unimodal and not ((has_below & has_above).all() or densities.internals.folded):
        is_above = t > take_broadcast(densities.locate_statistic(designs, theta)[0], group)
        sides = take_broadcast(has_above, group), take_broadcast(has_below, group)
        candidates = candidates & np.where(is_above, *sides)
    if np.count_nonzero(candidates) > 100 * count and unimodal:
        # If no group's minimum or maximum statistic is extreme, no statistic is.
        blocks = split_blocks(len(t), 4 * BLOCK_SIZE)
        parts = (np.flatnonzero(candidates[block]) + block.start for block in blocks)
        bounds = np.ravel([get_group_bounds(group[i], t[i], count) for i in parts if i.size])
        if not _has_low_density(
            densities, designs, theta, np.arange(len(bounds)) % count, bounds
        ).any():
            return np.zeros(0, dtype=np.intp)
    indices = np.flatnonzero(candidates)
    if indices.size:
        indices = indices[_has_low_density(densities, designs, theta, group[indices], t[indices])]
    if not indices.size:
        return indices
    first, inverse = find_unique_rows([group[indices], t[indices]])
    p_value = np.empty(len(first))
    for block in split_blocks(len(first), 128 if densities.discrete else 2048):
        part = indices[first[block]]
        p_value[block] = _compute_p_value(densities, design[part], t[part], theta[group[part]])
    return indices[p_value[inverse] < EXTREME_P]


def _log_density(densities: ScalarDensities, design: Index, t: Floats, theta: Floats) -> Floats:
    return densities.log_density(design, t, theta) + densities.log_measure(design, t)


def _has_low_density(
    densities: ScalarDensities, designs: Index, theta: Floats, group: Index, t: Floats
) -> Mask:
    """Test each `t` under the entries of `designs` and `theta` at its `group`."""
    logs = _log_density(densities, designs[group], t, theta[group])
    if not densities.discrete:
        used, inverse = np.unique(group, return_inverse=True)
        axis = densities.make_axis(designs[used], theta[used]).take(inverse)
        logs = logs + axis.point(np.arange(len(t)), axis.coordinate(t[:, None])[:, 0])[1]
    return ~(logs > np.log(_MAX_EXTREME_DENSITY))


def _compute_p_value(densities: ScalarDensities, design: Index, t: Floats, theta: Floats) -> Floats:
    """Return twice the smaller tail probability, to a few digits; if folded, the upper tail."""
    axis, folded = densities.make_axis(design, theta), densities.internals.folded
    start = axis.coordinate(t[:, None])
    direction = np.ones_like(start) if folded else np.sign(start)

    def log_tail_density(index: Index, u: Floats) -> tuple[Floats, Floats]:
        logs = densities.log_density(design[index], u, theta[index])
        in_tail = (u - t[index]) * direction[index, 0] >= 0
        return np.where(in_tail, logs, logs - 40), np.full(len(u), 1e-8)

    if densities.discrete:
        tail = densities.integrate_over_support(design, log_tail_density, axis, start)
        return 2 * np.exp(tail.log)
    y, (low, high) = start + direction * _DISTANCES, axis.limits().T[:, :, None]
    index = np.arange(len(t)).repeat(len(_DISTANCES))
    u, log_jacobian = axis.point(index, y.clip(low, high).ravel())
    logs = _log_density(densities, design[index], u, theta[index])
    terms = np.exp(logs + log_jacobian).reshape(y.shape)
    terms[~((y > low) & (y < high) & (terms < np.inf))] = 0
    return terms @ _DISTANCES * (_STEP if folded else 2 * _STEP)
