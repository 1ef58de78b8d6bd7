"""The vertices of a polytope, by the double description method (Motzkin et al. 1953).

The arithmetic is on integers. Unlike a floating-point convex hull it needs no interior point and no
tolerance, so lower-dimensional, thin and degenerate regions need no special case, and one result
serves every precision.
"""

import math
from fractions import Fraction

import numpy as np

from ..._inputs import Array
from ..._progress import track_progress
from ..arithmetic import split_rows
from .linear_system import LinearSystem
from .projection import EMPTY_MESSAGE

MAX_MEANS = 40
MAX_FACETS = 2000
MAX_VERTICES = 10_000
ADVICE = "Box and Ball have no such limit"


def enumerate_vertices(rows: LinearSystem) -> Array | None:
    """Return one vertex a row, in fractions, or None if the region is unbounded."""
    k = len(rows.support)
    if k > MAX_MEANS or len(rows) > MAX_FACETS:
        raise ValueError(
            f"this bounded region has {len(rows):,} inequalities over {k:,} means. Its farthest "
            f"point needs its vertices, for which the limits are {MAX_FACETS:,} inequalities and "
            f"{MAX_MEANS} means; {ADVICE}"
        )
    # The region is the slice at t = 1 of the cone {(M, t) : CM − at ≤ 0, −t ≤ 0}.
    table = np.column_stack([rows.to_dense(rows.entries.to_fractions()), -rows.rhs.to_fractions()])
    planes = [[0] * k + [-1]] + [_clear_denominators(row) for row in table]
    cone = _Cone(k + 1, len(planes))
    pending = [plane for plane in np.array(planes, dtype=object) if not cone.cut_lines(plane)]
    for plane in track_progress(pending, "finding vertices"):
        cone.cut_rays(plane)
    values = cone.rays[:, -1]
    if not any(values):
        raise ValueError(EMPTY_MESSAGE)
    if len(cone.lines) or not all(values):
        return None
    return np.asarray(np.frompyfunc(Fraction, 2, 1)(cone.rays[:, :-1], values[:, None]))


class _Cone:
    """The cone spanned by `lines` and `rays`. `tight[i, j]` says that ray i is on plane j."""

    def __init__(self, dimension: int, plane_count: int) -> None:
        self.lines = np.eye(dimension, dtype=int).astype(object)
        self.rays = self.lines[:0]
        self.tight = np.zeros((0, plane_count), bool)
        self.plane_count = 0

    def cut_lines(self, plane: Array) -> bool:
        """Add plane·x ≤ 0 if it cuts a line, which becomes a ray, and return whether it did."""
        values = self.lines @ plane
        if not any(values):
            return False
        crossing = int(np.flatnonzero(values)[0])
        size = abs(values[crossing])
        ray = self.lines[crossing] * (-1 if values[crossing] > 0 else 1)
        lines = np.delete(self.lines, crossing, axis=0)
        self.lines = _divide_by_gcd(lines * size + np.outer(np.delete(values, crossing), ray))
        rays = _divide_by_gcd(self.rays * size + np.outer(self.rays @ plane, ray))
        self.rays = np.vstack([rays, ray])
        self.tight[:, self.plane_count] = True
        self.tight = np.vstack([self.tight, np.arange(self.tight.shape[1]) < self.plane_count])
        self.plane_count += 1
        return True

    def cut_rays(self, plane: Array) -> None:
        """Add the constraint plane·x ≤ 0. Each edge that crosses the plane gives a new ray."""
        values = self.rays @ plane
        kept = values <= 0
        above, below = np.flatnonzero(~kept), np.flatnonzero(values < 0)
        outer, inner = self._find_edges(above, below, kept.sum())
        new_rays = self.rays[inner] * values[outer, None] - self.rays[outer] * values[inner, None]
        self.rays = np.vstack([self.rays[kept], _divide_by_gcd(new_rays)])
        self.tight = np.vstack([self.tight[kept], self.tight[outer] & self.tight[inner]])
        self.tight[:, self.plane_count] = np.append(values[kept] == 0, np.ones(len(new_rays), bool))
        self.plane_count += 1

    def _find_edges(self, above: Array, below: Array, kept: int) -> Array:
        """Return the adjacent pairs of rays: no third ray lies on every plane that they share."""
        tight = self.tight[:, self.tight[above].any(axis=0)].astype(np.float32)
        min_shared = self.rays.shape[1] - len(self.lines) - 2
        width = max(tight.shape) // 10
        edges = [np.zeros((0, 2), int)]
        for rays in (above[block] for block in split_rows(len(above), width)):
            first, second = np.nonzero(tight[rays] @ tight[below].T >= min_shared)
            candidates = np.column_stack([rays[first], below[second]])
            for pairs in (candidates[block] for block in split_rows(len(candidates), width)):
                shared = tight[pairs[:, 0]] * tight[pairs[:, 1]]
                on_all = shared @ tight.T == shared.sum(axis=1, keepdims=True)
                edges.append(pairs[np.count_nonzero(on_all, axis=1) == 2])
                if (kept := kept + len(edges[-1])) > MAX_VERTICES:
                    raise ValueError(
                        "the farthest point of this bounded region needs its vertices, and the "
                        f"search passed the limit of {MAX_VERTICES:,}; {ADVICE}"
                    )
        return np.concatenate(edges).T


def _clear_denominators(row: Array) -> list[int]:
    common = math.lcm(*(value.denominator for value in row))
    return [int(value * common) for value in row]


def _divide_by_gcd(rows: Array) -> Array:
    return np.asarray(rows // np.array([math.gcd(*row) for row in rows], dtype=object)[:, None])
