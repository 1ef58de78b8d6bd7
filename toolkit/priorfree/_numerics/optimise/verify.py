"""A branch-and-bound check that no cell of a grid contains a value above a known maximum.

A cell's bound comes from the curvature at the six nearest points. It holds if the function is
concave there, and otherwise has a margin for a mode much narrower than the cell.
"""

from typing import NamedTuple

import numpy as np

from ..arithmetic import Floats, Index, Mask
from .scan import Brackets
from .search import Function

# Next to a convex point, a cell's curvature may be this many times that at its endpoints.
_CURVATURE_MARGIN = 32
# The limits on each problem's number of open cells, and on the number of bisections.
_MAX_CELLS, _MAX_BISECTIONS = 1024, 400


class Cells(NamedTuple):
    """A column of six ascending points for each cell, which lies between the middle two."""

    problem: Index
    x: Floats
    values: Floats

    def select_open(self, threshold: Floats, position: Floats, min_ratio: float) -> "Cells":
        """Return the cells, between any columns' inner points, that may exceed `threshold`.

        Cells around the known maximum at `position` are closed once the lowest curvature there is
        `min_ratio` times the highest, since they then contain no second maximum.
        """
        problem, x, values = self
        width, change = np.diff(x, axis=0), np.diff(values, axis=0)
        slope = change / width
        concavity = (slope[:-1] - slope[1:]) / (x[2:] - x[:-2])
        concavity[np.isinf(concavity)] = np.nan
        upper, lower = (f(concavity[:-1], concavity[1:]) for f in (np.fmax, np.fmin))
        highest, lowest = np.fmax(upper[:-2], upper[2:]), np.fmin(lower[:-2], lower[2:])
        is_concave = lowest > -1e-6 * highest
        # The bound is the chord plus height · z (1 − z), at the fraction z of the cell.
        height = upper[1:-1] * width[2:-2] ** 2 * np.where(is_concave, 4, _CURVATURE_MARGIN)
        excess = height - np.abs(change[2:-2])
        is_monotone = is_concave & ((change[1:-3] <= 0) | (change[3:-1] >= 0))
        first, column = np.nonzero((excess > 0) & ~is_monotone)
        cell, points = (first, column), first + np.arange(6)[:, None]
        problem, x = problem[column], np.broadcast_to(x, values.shape)[points, column]
        values = values[points, column]
        bound = np.maximum(values[2], values[3]) + excess[cell] ** 2 / (4 * height[cell])
        is_known = ~((position[problem] < x[1]) | (position[problem] > x[4]))
        is_known &= lowest[cell] > min_ratio * highest[cell]
        is_divisible = x[3] - x[2] > 4 * np.spacing(np.abs(x[2]))
        kept = (bound > threshold[problem]) & ~is_known & is_divisible
        return Cells(problem[kept], x[:, kept], values[:, kept])


def make_cells(problem: Index, grid: Floats, values: Floats) -> Cells:
    """Return the cells of each row of `grid` that may exceed the row's highest value."""
    x, padded = (np.full((a.shape[1] + 4, len(a)), np.nan) for a in (grid, values))
    x[2:-2], padded[2:-2] = grid.T, values.T
    highest = values.max(axis=1)
    cells = Cells(np.arange(len(values)), x, padded).select_open(highest, highest, np.inf)
    return cells._replace(problem=problem[cells.problem])


def find_higher_points(
    function: Function, cells: Cells, has_kinks: bool, threshold: Floats, position: Floats
) -> tuple[Brackets, Mask]:
    """Bisect the open cells. Bracket each problem's first points above `threshold`, if any.

    Also return which problems reached the limits with cells still open.
    """
    threshold, brackets = threshold.copy(), [(cells.problem[:0], *cells.x[:3, :0])]
    is_unresolved = np.zeros(len(threshold), dtype=bool)
    # The curvature next to a kink is 0, however fine the grid.
    min_ratio = -1e-6 if has_kinks else 0.4
    for _ in range(_MAX_BISECTIONS):
        problem, x, values = cells.select_open(threshold, position, min_ratio)
        if not problem.size:
            break
        middle = (x[2] + x[3]) / 2
        value = function(problem, middle)
        higher = np.flatnonzero((value > threshold[problem]) & (value < np.inf))
        brackets.append((problem[higher], x[2, higher], middle[higher], x[3, higher]))
        is_unresolved |= np.bincount(problem, minlength=len(threshold)) > _MAX_CELLS
        threshold[problem[higher]] = threshold[is_unresolved] = np.inf
        cells = Cells(problem, np.insert(x, 3, middle, 0), np.insert(values, 3, value, 0))
    else:
        is_unresolved[problem] = True
    row, left, start, right = map(np.concatenate, zip(*brackets, strict=True))
    return (row, left, start, right), is_unresolved
