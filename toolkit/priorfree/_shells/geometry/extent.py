"""The minimum and maximum distance from y to a closed convex set."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..._errors import AccuracyError
from ..._inputs import Array
from ..arithmetic import MpmathArithmetic
from .context import GeometryContext

# A float64 distance whose relative error may exceed this is recomputed in mpmath.
TOLERANCE = 1e-10


class Extent(NamedTuple):
    """For each y: whether it is `inside` the set, and its distance `near` to the boundary.

    The farthest point is at near + width. Storing the width keeps r accurate for a small set. It is
    None if it is infinite for every y. `is_inaccurate` marks float64 results that may miss
    TOLERANCE.
    """

    inside: Array
    near: Array
    width: Array | None = None
    is_inaccurate: Array | bool = False


def make_full_extent(context: GeometryContext) -> Extent:
    """Return the extent of the set of all means."""
    return Extent(np.ones(context.count, bool), context.ar.broadcast(context.count, np.inf))


@np.errstate(all="ignore")
def compute_extent(extent: Callable[[GeometryContext], Extent], context: GeometryContext) -> Extent:
    """Call `extent`, and call it again in mpmath for each y whose result is inaccurate."""
    result = extent(context)
    if context.ar.is_mpmath:
        return result
    is_inaccurate = result.is_inaccurate | np.isnan(result.near)
    if result.width is not None:
        is_inaccurate |= np.isnan(result.width)
    if not is_inaccurate.any():
        return result
    reason = (
        "float64 is not enough here, because the hypothesis is ill-conditioned or y is almost on "
        "its boundary. That requires mpmath arithmetic"
    )
    selected = np.flatnonzero(is_inaccurate)
    refined = extent(replace(context, ar=MpmathArithmetic(30, reason), selected=selected))
    inside, near = result.inside.copy(), result.near.copy()
    inside[selected], near[selected] = refined.inside, refined.near
    if np.any(np.isnan(near)):
        raise AccuracyError("the distance to the hypothesis is NaN; was y changed in place?")
    if result.width is None:
        return Extent(inside, near)
    width = result.width.copy()
    width[selected] = np.inf if refined.width is None else refined.width
    return Extent(inside, near, width)
