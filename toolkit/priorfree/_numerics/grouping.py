"""Group the rows of arrays, and summarise each group."""

from collections.abc import Sequence

import numpy as np

from .arithmetic import Floats, Index, Reals


def find_unique_rows(columns: list[Reals]) -> tuple[Index, Index]:
    """Return the index of one row of each distinct value, in sorted order, and the inverse index.

    The columns are 1-D and of equal length. One that `np.broadcast_to` made of a scalar is free.
    """
    inverse, count = np.zeros(len(columns[0]), dtype=np.intp), 1
    for column in columns:
        if count < len(inverse) and column.strides[0] and (column != column[0]).any():
            codes, size = _factorise(column)
            inverse, count = _factorise(inverse * size + codes) if count > 1 else (codes, size)
    indices = np.full(count, len(inverse) - 1)
    if count > 1:
        indices[inverse] = np.arange(len(inverse))
    return indices, inverse


def _factorise(values: Reals) -> tuple[Index, int]:
    """Return each value's dense rank and the number of ranks. Small integers need no sort."""
    if values.dtype.kind == "i" and values.min() >= 0 and values.max() <= 4 * len(values):
        ranks = np.cumsum(np.bincount(values) > 0) - 1
        return ranks.take(values), int(ranks[-1]) + 1
    levels, codes = np.unique(values, return_inverse=True)
    return codes, len(levels)


def get_group_bounds(group: Index, values: Floats, count: int) -> Floats:
    """Return the minimum (row 0) and the maximum (row 1) of each of `count` groups."""
    bounds = np.repeat([[values.max()], [values.min()]], count, axis=1)
    if count == 1:
        return bounds[::-1]
    np.minimum.at(bounds[0], group, values)
    np.maximum.at(bounds[1], group, values)
    return bounds


def expand_ranges(starts: Index, lengths: Index) -> tuple[Index, Index]:
    """Concatenate the ranges [start, start + length), and return each element's range index too."""
    ranges = np.arange(len(starts)).repeat(lengths)
    return np.arange(len(ranges)) + (starts + lengths - np.cumsum(lengths))[ranges], ranges


def make_product_grid(axes: Sequence[Floats]) -> Floats:
    """Return the Cartesian product of `axes`, one point a row, with the last axis fastest."""
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(axes))


def find_dominant(sizes: Floats) -> list[int]:
    """Return the index of the size that exceeds the sum of the others, as a list of at most one."""
    return [int(sizes.argmax())] if sizes.max() > sizes.sum() / 2 else []
