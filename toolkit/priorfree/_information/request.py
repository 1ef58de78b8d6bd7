"""Evaluation of a function of (group, focus statistic) without callbacks.

A generator that batches or interpolates such a function yields a smaller `Request`, and reads its
`result` when it is resumed. The caller's loop does the computation, so generators can be combined
without deepening the call stack.
"""

from collections.abc import Callable, Iterator

import numpy as np

from .._numerics.arithmetic import Floats, Index, Reals
from .._numerics.interpolate.interpolant import NOT_APPROXIMATED, find_missing
from .._progress import track_progress

# Values, and estimates of their absolute errors.
Estimate = tuple[Reals, Floats]
# A function of each comparison's group and focus statistic.
GroupFunction = Callable[[Index, Reals], Estimate]


def skip_approximation(group: Index, t: Reals) -> Estimate:
    """Leave every point unresolved, in place of an accelerator that does not apply."""
    return np.empty_like(t), np.full(len(t), NOT_APPROXIMATED)


class Request:
    """The points (`group`, `t`) at which a function is required. Its consumer assigns `result`."""

    def __init__(self, group: Index, t: Reals) -> None:
        self.group, self.t = group, t
        self.result: Estimate = np.empty_like(t), np.empty(len(t))

    def select(self, index: Index) -> Iterator["Request"]:
        """Yield a request for the points at `index`, then copy its result into this one."""
        yield (part := Request(self.group[index], self.t[index]))
        self.result[0][index], self.result[1][index] = part.result

    def select_unresolved(self) -> Iterator["Request"]:
        """Yield a request for the points that are `NOT_APPROXIMATED`, if there are any."""
        if (index := find_missing(self.result[1])).size == len(self.t):
            yield self
        elif index.size:
            yield from self.select(index)

    def split(self, batch_size: int, description: str) -> Iterator["Request"]:
        """Yield requests for at most `batch_size` points each, with a progress bar."""
        if len(self.t) <= batch_size:
            yield self
            return
        # Points of one group use the same tables.
        order = np.argsort(self.group, kind="stable")
        parts = np.array_split(order, -(-len(order) // batch_size))
        for part in track_progress(parts, description):
            yield from self.select(part)
