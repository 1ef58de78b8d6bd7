"""Remove differences in loading or sequencing depth, which shift a whole sample."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from .._inputs import Floats
from .._messages import format_names, format_option

# The median of this many ratios has a standard error below a tenth of one ratio's.
_SUFFICIENT_ROWS = 200
_MIN_SHARED_ROWS = 10
_MAX_ANCHORS = 30
_POOLED_COUNT = 20


def subtract_common_offset(values: Floats, mean: float) -> float:
    """Subtract in place the offset that all samples share, as in ratios, and return it."""
    offset = float(np.median(np.nanmean(values[~np.isnan(values).all(axis=1)], axis=1))) - mean
    values -= offset
    return offset


def remove_offsets(values: Floats, names: Sequence[str], linear: bool) -> Floats:
    """Scale linear values, or shift logarithms, by medians of ratios. Return the log offsets."""
    minimum = np.fmin.reduce(values, axis=None)
    has_zeros = linear and minimum <= 0
    if not has_zeros and np.count_nonzero(values == minimum) > max(values.size / 20, len(names)):
        raise make_normalisation_error(
            f"many values are tied at {minimum:g}, the lowest, and cannot be scaled. If they were "
            f"not detected, leave them empty or give {format_option('zeros', 'missing')}. "
            f"If they are counts, give the counts themselves, with "
            f"{format_option('transform', 'shifted-log')}"
        )
    # A constant row carries no information on loading, and scaling would make it differ by group.
    counts = (~np.isnan(values)).sum(axis=1)
    varies = (counts == 1) | (np.fmin.reduce(values, axis=1) < np.fmax.reduce(values, axis=1))
    nonempty = ~np.isnan(values).all(axis=0) | np.isnan(minimum)
    logs = values[varies][:, nonempty]
    if linear:
        logs = _pool_low_counts(logs) if has_zeros and len(logs) else logs
        logs = np.log2(np.where(logs > 0, logs, np.nan))
    offsets = np.zeros(len(names))
    offsets[nonempty] = _estimate_offsets(logs)
    if np.isnan(offsets).any():
        unmatched = format_names(compress(names, np.isnan(offsets)))
        reason = f"too few features of {unmatched} were detected in the other samples too"
        raise make_normalisation_error(reason)
    offsets -= offsets[nonempty].mean() * nonempty
    values[varies] = values[varies] / 2**offsets if linear else values[varies] - offsets
    return offsets


def _pool_low_counts(counts: Floats) -> Floats:
    """Sum rows of low counts, whose individual ratios are mostly 1 or undefined at any depth."""
    counts = np.maximum(counts, 0)
    count_unit = np.median(np.where(counts > 0, counts, np.inf).min(axis=0))
    levels = np.nanmean(counts, axis=1) / count_unit
    order = np.lexsort((np.isnan(counts).any(axis=1), levels))
    pools = np.cumsum(np.minimum(levels[order], _POOLED_COUNT)) // _POOLED_COUNT
    return np.add.reduceat(counts[order], np.unique(pools, return_index=True)[1])


def _estimate_offsets(logs: Floats) -> Floats:
    """Return each sample's log ratio to a common reference, or NaN if it is not identifiable."""
    present = ~np.isnan(logs)
    complete = logs[present.all(axis=1)]
    if len(complete) >= min(_SUFFICIENT_ROWS, max(3, len(logs) / 2)):
        # DESeq's size factors (Anders and Huber 2010): ratios to the rows' geometric means.
        return np.asarray(np.median(complete - complete.mean(axis=1, keepdims=True), axis=0))
    # Few rows are complete. Compare each sample with the anchors (the most complete samples)
    # over shared rows, and reconcile those medians by least squares.
    anchors = np.argsort(-present.sum(axis=0), kind="stable")[:_MAX_ANCHORS]
    shared = present[:, anchors].T.astype(float) @ present
    shared[shared < _MIN_SHARED_ROWS] = 0
    medians = np.zeros(shared.shape)
    for row, anchor in enumerate(anchors):
        rows, partners = logs[present[:, anchor]], shared[row] > 0
        if partners.any():
            medians[row, partners] = np.nanmedian(rows[:, partners] - rows[:, [anchor]], axis=0)
    links = shared[:, anchors]
    laplacian = np.diag(links.sum(axis=1)) - links
    levels = np.linalg.lstsq(laplacian, (links * medians[:, anchors]).sum(axis=0))[0]
    # Only samples connected to the first anchor through shared rows have a common reference.
    shared[np.linalg.matrix_power(links > 0, len(anchors))[:1].sum(axis=0) == 0] = 0
    with np.errstate(invalid="ignore"):
        return np.asarray((shared * (medians + levels[:, None])).sum(axis=0) / shared.sum(axis=0))


def make_normalisation_error(reason: str) -> ValueError:
    return ValueError(
        f"{format_option('normalise', 'median')} cannot find the samples' offsets: {reason}. "
        f"{format_option('normalise', 'none')} takes the values as they are"
    )
