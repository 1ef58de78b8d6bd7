"""Partition the radii by R(H), the set of distances from y to the points of a hypothesis H.

A shell intersects H exactly when its radius is in R(H). So R(H) and R(not H) partition the radii
into bands, in each of which every shell has the same outcome. p, q and r are sums of the bands'
probabilities.
"""

from typing import NamedTuple

import numpy as np

from ..._inputs import Array
from ..arithmetic import MatrixArithmetic
from .extent import Extent

# An outcome has one bit for "the shell intersects H" and one for "it intersects the complement". A
# shell with neither bit lies outside the condition, and Dempster's rule discards it.
CONFLICT, FOR, AGAINST, UNDECIDED = range(4)


class Intervals(NamedTuple):
    """A set of distances: the union of [start, start + width] down each column, one for each y."""

    start: Array
    width: Array


class Bands(NamedTuple):
    """n ascending `edges` partition the radii into n + 1 bands. Each array has a column per y.

    `widths` are the differences of the edges, stored separately to avoid cancellation in a narrow
    band. `outcomes` has a row for each band, and may have one column that applies to every y.
    """

    edges: Array
    widths: Array
    outcomes: Array

    def negate(self) -> "Bands":
        swapped = np.array([CONFLICT, AGAINST, FOR, UNDECIDED], np.int8)
        return self._replace(outcomes=swapped[self.outcomes])

    @np.errstate(invalid="ignore")
    def add_offset(self, offset: Array) -> "Bands":
        """Convert float64 bands within a subspace to those of shells centred `offset` from it."""
        inner = np.vstack([np.zeros_like(offset), self.edges])
        edges = np.hypot(inner, offset)
        # A difference of squares is the same inside the subspace and outside it.
        ratio = (inner[1:] + inner[:-1]) / (edges[1:] + edges[:-1])
        widths = np.vstack([self.edges[:1], self.widths]) * np.nan_to_num(ratio, nan=1)
        conflict = np.full_like(self.outcomes[:1], CONFLICT)
        return Bands(edges, widths, np.vstack([conflict, self.outcomes]))

    def get_outcomes(self, radii: Array) -> Array:
        """Return the outcome at each of `radii`, for a single y."""
        return np.asarray(self.outcomes[np.searchsorted(self.edges[:, 0], radii), 0])

    def to_intervals(self) -> list[tuple[float, float]]:
        """Return R(H) for a single y, as disjoint intervals."""
        bounds = [0.0, *self.edges[:, 0].tolist(), np.inf]
        intervals: list[tuple[float, float]] = []
        for band in np.flatnonzero(self.outcomes[:, 0] & FOR):
            near, far = bounds[band : band + 2]
            if intervals and intervals[-1][1] == near:
                near = intervals.pop()[0]
            if near < np.inf:
                intervals.append((near, far))
        return intervals


def make_convex_bands(extent: Extent) -> Bands:
    """Return the bands of a convex set: shells on y's side, across the boundary, and enclosing."""
    inside, near, width, _ = extent
    first = np.int8(AGAINST) - inside if inside.any() else np.array([AGAINST], np.int8)
    outcomes = np.array([first, np.full_like(first, UNDECIDED), np.full_like(first, AGAINST)])
    if width is None:
        return Bands(near[None], near[None][:0], outcomes[:2])
    return Bands(np.array([near, near + width]), width[None], outcomes)


def make_intervals(extents: list[Extent], count: int, ar: MatrixArithmetic) -> Intervals:
    """Return R(H) for a union H of convex sets."""
    start, width = ar.full((2, len(extents), count), 0)
    for i, (inside, near, span, _) in enumerate(extents):
        start[i] = np.where(inside, start[i], near)
        width[i] = ar.array(np.inf) if span is None else np.where(inside, near + span, span)
    return Intervals(start, width)


@np.errstate(invalid="ignore")
def overlay_intervals(
    inside: Intervals, outside: Intervals, allowed: Intervals, ar: MatrixArithmetic
) -> Bands:
    """Build the bands from R(H and K), R(not H and K) and R(K), by a sweep over the endpoints."""
    sets = inside, outside, allowed
    start, width = (np.vstack(parts) for parts in zip(*sets, strict=True))
    zero = ar.full((len(start) + 1, start.shape[1]), 0)
    # An endpoint is base + offset. The first is a sentinel at 0 that belongs to no interval.
    base, offset = np.vstack([zero[:1], start, start]), np.vstack([zero, width])
    openings = np.repeat(np.eye(3, dtype=np.int16), [len(part.start) for part in sets], axis=0)
    changes = np.vstack([np.zeros((1, 3), np.int16), openings, -openings])
    order = np.argsort(base + offset, axis=0, kind="stable")
    base, offset = (np.take_along_axis(part, order, axis=0) for part in (base, offset))
    covered = np.cumsum(changes[order], axis=0, dtype=np.int16) > 0
    outcomes = (FOR * covered[..., 0] + AGAINST * covered[..., 1]) * covered[..., 2]

    # Two convex pieces often share their nearest point, whose distances then differ by rounding.
    rounding = ar.eps ** (0.55 if ar.is_mpmath else 0.8)
    position, step = base + offset, np.diff(base, axis=0)
    spacing = step + np.diff(offset, axis=0)
    distinct = np.ones(base.shape, bool)
    min_spacing = np.where(step == 0, 0, position[1:] * rounding)
    distinct[:-1] = (position[1:] == np.inf) | (spacing > min_spacing)
    distinct &= position < np.inf
    base, offset, outcomes, kept = _compact_columns(distinct, base, offset, outcomes)
    kept[1:] &= outcomes[1:] != outcomes[:-1]
    base, offset, outcomes, kept = _compact_columns(kept, base, offset, outcomes)

    # Columns with fewer bands are padded with empty ones at infinity.
    infinity = ar.array(np.inf)
    edges = np.where(kept, base + offset, infinity)[1:]
    widths = np.where(kept[1:], np.diff(base, axis=0) + np.diff(offset, axis=0), infinity)[1:]
    return Bands(edges, widths, np.where(kept, outcomes, UNDECIDED).astype(np.int8))


def _compact_columns(kept: Array, *arrays: Array) -> list[Array]:
    """Move the `kept` entries of each column to its top, and drop the rows without any."""
    order = np.argsort(~kept, axis=0, kind="stable")[: max(2, kept.sum(axis=0).max())]
    return [np.take_along_axis(part, order, axis=0) for part in (*arrays, kept)]
