"""Fit a matrix in blocks of features that fit in the CPU cache."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._numerics.arithmetic import Floats, Index, Mask
from .._progress import track_progress
from .matrices import Matrix

_BLOCK_CELLS = 80_000
# NumPy is fastest along the contiguous axis: the feature axis, up to this many samples.
_MAX_ROW_MAJOR_SAMPLES = 128
# With fewer features per block, NumPy's call overhead exceeds the cost of cache misses.
_MIN_BLOCK_FEATURES = 4_100
# A sum of squares in this range has neither overflowed nor lost digits to underflow.
_MIN_SQUARES, _MAX_SQUARES = 1e-270, 1e270
_ROUNDING = 2 * np.finfo(np.float64).eps


class BlockFit(NamedTuple):
    """A kernel's result for each feature of a block."""

    effect: Floats
    squares: Floats  # of the residuals
    magnitude: Floats  # of the values, to distinguish rounding error from variance
    size: NDArray[np.int32] | int  # the number of residuals in `squares`
    design: tuple[Any, ...]  # each an array, or a scalar if the block's features share it
    log_ratio: Floats | None = None  # of the two parts of `squares`, as in `ResidualSplit`


# A kernel takes one samples × features block of each matrix, which it may overwrite.
Kernel = Callable[..., BlockFit]


def fit_in_blocks(
    kernel: Kernel, *matrices: Matrix, samples: slice | Mask = slice(None)
) -> tuple[Floats, Floats, list[NDArray[Any]], Floats]:
    """Apply the kernel to the selected `samples` of every feature.

    Return the effects, the residual norms (0 if within rounding error), the design columns (scalars
    where all features agree) and the log ratios (uninitialised if the kernel returns none).
    """
    count = len(matrices[0].values)
    step = _choose_block_size(count, [matrix.values.shape[1] for matrix in matrices])
    effect, length, log_ratio = (np.empty(count) for _ in range(3))
    designs = []
    spans = [slice(start, min(start + step, count)) for start in range(0, count, step)]
    with np.errstate(all="ignore"):
        for span in track_progress(spans, "Fitting features"):
            fit = kernel(*(_copy_block(matrix.values[span, samples]) for matrix in matrices))
            designs.append(fit.design)
            effect[span] = fit.effect
            if fit.log_ratio is not None:
                log_ratio[span] = fit.log_ratio
            if _is_well_scaled(fit):
                np.sqrt(fit.squares, out=length[span])
                continue
            length[span] = _compute_residual_length(fit)
            safe = (fit.squares > _MIN_SQUARES) & (fit.squares + fit.magnitude < _MAX_SQUARES)
            if not safe.all():
                rows = span.start + np.flatnonzero(~safe)
                refit = _fit_rescaled(kernel, matrices, rows, samples)
                effect[rows], length[rows], log_ratio[rows] = refit
    design = [_concatenate_parts(parts, spans) for parts in zip(*designs, strict=True)]
    return effect, length, design, log_ratio


def recentre(block: Floats) -> Floats:
    """Subtract one value of each feature in place, to avoid cancellation, and return those."""
    origin: Floats = block[0].copy()
    if np.isnan(origin.max()):
        origin = np.fmax.reduce(block, axis=0)
    block -= origin
    return origin


def zero_missing(block: Floats) -> Mask:
    """Replace NaN with 0 by a branchless bit mask, and return the mask of present values."""
    present: Mask = block == block
    bits = block.view(np.int64)
    bits &= -present.view(np.int8)
    return present


def sum_squares(block: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->j", block, block))


def _choose_block_size(feature_count: int, widths: list[int]) -> int:
    cache_size = max(1, _BLOCK_CELLS // sum(widths))
    # Larger blocks need larger allocations, which pay off only for a large matrix.
    min_size = _MIN_BLOCK_FEATURES * (1 + (feature_count > 30 * _MIN_BLOCK_FEATURES))
    return max(cache_size, min_size) if max(widths) <= _MAX_ROW_MAJOR_SAMPLES else cache_size


def _copy_block(rows: NDArray[Any]) -> Floats:
    is_row_major = rows.shape[1] <= _MAX_ROW_MAJOR_SAMPLES
    return np.array(rows.T, dtype=np.float64, order="C" if is_row_major else "F")


def _is_well_scaled(fit: BlockFit) -> bool:
    """Test that no sum of squares is near overflow, underflow or its rounding error."""
    magnitude = fit.magnitude.max()
    max_count = fit.size.max() if isinstance(fit.size, np.ndarray) else fit.size
    floor = _MIN_SQUARES + max_count * (_ROUNDING * magnitude) ** 2
    return bool(fit.squares.min() > floor and fit.squares.max() + magnitude < _MAX_SQUARES)


def _compute_residual_length(fit: BlockFit) -> Floats:
    length: Floats = np.sqrt(fit.squares)
    length[length <= _ROUNDING * np.sqrt(fit.size) * fit.magnitude] = 0.0
    return length


def _fit_rescaled(
    kernel: Kernel, matrices: tuple[Matrix, ...], rows: Index, samples: slice | Mask
) -> tuple[Floats, Floats, Floats | None]:
    """Refit `rows` after an exact scaling by powers of two to magnitudes near 1."""
    blocks = [_copy_block(matrix.values[rows][:, samples]) for matrix in matrices]
    max_abs = np.zeros(len(rows))
    for matrix, block in zip(matrices, blocks, strict=True):
        max_abs = np.fmax(max_abs, np.fmax.reduce(np.abs(block), axis=0))
        if np.isinf(max_abs).any():
            row = rows[np.isinf(max_abs).argmax()]
            location = f"row {row}" if matrix.rows is None else f"row {str(matrix.rows[row])!r}"
            raise ValueError(
                f"{matrix.name} has an infinite value in {location}; it takes finite numbers, and "
                "NaN for missing ones. The log of 0 is -inf: make such zeros NaN before the log"
            )
    exponent = np.frexp(max_abs)[1]
    fit = kernel(*(np.ldexp(block, -exponent, out=block) for block in blocks))
    effect, length = np.ldexp([fit.effect, _compute_residual_length(fit)], exponent)
    if np.isinf(effect).any() or np.isinf(length).any():
        raise ValueError(
            f"{matrices[0].name} has values up to {max_abs.max():.3g}, whose differences overflow; "
            "use larger units"
        )
    return effect, length, fit.log_ratio


def _concatenate_parts(parts: tuple[Any, ...], spans: list[slice]) -> NDArray[Any]:
    if not any(isinstance(part, np.ndarray) for part in parts) and len(set(parts)) == 1:
        return np.asarray(parts[0])
    pairs = zip(parts, spans, strict=True)
    return np.concatenate([np.broadcast_to(part, span.stop - span.start) for part, span in pairs])
