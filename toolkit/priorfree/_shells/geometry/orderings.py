"""The distance to an ordering of uncorrelated means, by isotonic regression."""

from dataclasses import replace

import numpy as np

from ..._inputs import Array
from ..arithmetic import FLOAT64, split_rows
from .affine import Groups, distance_to_groups
from .context import GeometryContext
from .extent import TOLERANCE, Extent
from .linear_system import LinearSystem


def find_ordering(rows: LinearSystem) -> Array | None:
    """Return the means in ascending order if CM ≤ a is exactly one ordering, or else None."""
    if len(rows) < 2 or not rows.has_two_term_rows:
        return None
    entries = rows.entries.values if rows.entries.exact is None else rows.entries.exact
    if np.any(entries[::2] != -entries[1::2]):
        return None
    positive = rows.entries.values > 0
    lesser, greater = (rows.matrix.indices[side].tolist() for side in (positive, ~positive))
    successor = dict(zip(lesser, greater, strict=True))
    chain = list(set(lesser) - set(greater))
    if len(chain) != 1 or len(rows.support) != len(rows) + 1:
        return None
    while chain[-1] in successor:
        chain.append(successor.pop(chain[-1]))
    return np.array(chain) if len(set(chain)) > len(rows) else None


def ordering_extent(chain: Array, context: GeometryContext) -> Extent:
    from scipy.optimize import isotonic_regression

    scale = context.scale[chain]
    weights, step_errors = (scale.min() / scale) ** 2, np.hypot(scale[:-1], scale[1:])
    inside, near = np.empty(context.count, bool), np.empty(context.count)
    for block in split_rows(context.count, len(chain), 30_000):
        y = context.y[block][:, chain]
        slack = (np.diff(y, axis=1) / step_errors).min(axis=1)
        inside[block], near[block] = slack >= 0, slack
        outside = np.flatnonzero(slack < 0)
        y = y[outside] - y[outside, :1]
        fitted = np.array([isotonic_regression(row, weights=weights).x for row in y])
        lengths = FLOAT64.norm((y - fitted.reshape(y.shape)) / scale)
        # Where y − fit has cancelled, recompute each pooled run relative to one of its estimates.
        for i in np.flatnonzero(lengths * TOLERANCE < 4 * FLOAT64.eps * FLOAT64.norm(y / scale)):
            runs = Groups(chain, isotonic_regression(y[i], weights=weights).blocks[:-1])
            single = replace(context, selected=block.start + outside[i : i + 1])
            lengths[i] = max(distance_to_groups(runs, single)[0], -slack[outside[i]])
        near[block.start + outside] = lengths
    return Extent(inside, near)
