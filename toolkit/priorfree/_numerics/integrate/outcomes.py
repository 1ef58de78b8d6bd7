"""Finite sets of count vectors, which are counted at once and generated a block at a time."""

import math
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from ..arithmetic import Floats, Index
from .axis import Domain


class Outcomes(Protocol):
    count: int

    def get_block(self, start: int, stop: int) -> Floats:
        """Return the outcomes with indices from `start` up to `stop`, one in each row."""


class BoxOutcomes:
    """The integer points of a finite box."""

    def __init__(self, domains: Sequence[Domain]) -> None:
        self._low = np.array([domain.low for domain in domains], float)
        self._shape = [int(domain.high - domain.low) + 1 for domain in domains]
        self.count = math.prod(self._shape)

    def get_block(self, start: int, stop: int) -> Floats:
        return np.column_stack(np.unravel_index(np.arange(start, stop), self._shape)) + self._low


class MultinomialOutcomes:
    """The counts of independent multinomials, side by side, in lexicographic order."""

    def __init__(self, trials: Sequence[int], categories: Sequence[int]) -> None:
        self._designs = list(zip(trials, categories, strict=True))
        self._shape = [math.comb(n + k - 1, k - 1) for n, k in self._designs]
        self.count = math.prod(self._shape)

    def get_block(self, start: int, stop: int) -> Floats:
        columns, indices = [], np.unravel_index(np.arange(start, stop), self._shape)
        for (n, k), index, count in zip(self._designs, indices, self._shape, strict=True):
            # Unrank in the combinatorial number system. sizes[j][m] counts the outcomes of j + 2
            # cells with fewer than m trials in the last j + 1, and the last two need no table.
            rank, remaining = count - 1 - index, np.full(len(index), n)
            sizes: list[Index] = []
            for _ in range(k - 2):
                sizes.append(np.cumsum(sizes[-1] if sizes else np.arange(n + 1)))
            for size in reversed(sizes):
                later = np.searchsorted(size, rank, side="right") - 1
                columns.append(remaining - later)
                rank, remaining = rank - size[later], later
            columns += [remaining - rank, rank] if k > 1 else [remaining]
        return np.column_stack(columns).astype(float)
