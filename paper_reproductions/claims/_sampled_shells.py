"""Gong's triples by brute force: draw shells, and test points on them against the hypothesis.

This module uses no distance formula and no χ² distribution function, so it is independent of both
the paper's formulas and the library.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from priorfree.checks import Check, Proportion

Floats = NDArray[np.float64]
Excess = Callable[[Floats], Floats]
"""How far each point, a row, is from satisfying a hypothesis: at most 0 if it does."""

FOR, AGAINST, DONT_KNOW = range(3)
# A random search cannot hit a set of measure zero, so equalities get this tolerance.
THICKNESS = 1e-4
_ROUNDS, _POINTS, _ELITE_COUNT, _STRATA = 100, 200, 30, 8


def count_trials(full: bool) -> int:
    return 1_000_000 if full else 100_000


def equal_excess(C: ArrayLike, a: ArrayLike = 0) -> Excess:
    rows = np.atleast_2d(C)
    return lambda points: np.linalg.norm(points @ rows.T - a, axis=1) - THICKNESS


def at_most_excess(C: ArrayLike, a: ArrayLike = 0) -> Excess:
    rows = np.atleast_2d(C)
    return lambda points: (points @ rows.T - a).max(axis=1)


def norm_excess(center: ArrayLike, radius: float, norm: float) -> Excess:
    return lambda points: np.linalg.norm(np.subtract(points, center), norm, axis=1) - radius


@dataclass(frozen=True)
class Shells:
    """Focal shells about `y`, with sorted radii drawn according to evidence (i) to (iv)."""

    y: Floats
    radii: Floats
    seed: int

    @classmethod
    def draw(
        cls, y: ArrayLike, scale: float = 1, df: float | None = None, *, full: bool, seed: int
    ) -> "Shells":
        rng, count = np.random.default_rng(seed), count_trials(full)
        center = np.asarray(y, dtype=float)
        variance = scale**2 * (1 if df is None else df / rng.chisquare(df, count))
        return cls(center, np.sort(np.sqrt(variance * rng.chisquare(len(center), count))), seed)

    def get_proportion(self, mask: NDArray[np.bool_]) -> Proportion:
        return Proportion(int(mask.sum()), len(self.radii), self.seed)

    def triple(self, excess: Excess) -> list[Proportion]:
        """Return the proportions of shells inside a hypothesis, outside it, and partly in it."""
        noise = np.random.default_rng(self.seed).normal(size=(_ROUNDS, _POINTS, len(self.y)))

        @cache
        def classify(shell: int) -> int:
            def shell_excess(directions: Floats) -> Floats:
                return excess(self.y + self.radii[shell] * directions)

            if not _search_sphere(shell_excess, noise):
                return AGAINST
            return DONT_KNOW if _search_sphere(lambda u: -shell_excess(u), noise) else FOR

        # Bisection: the class of nested shells changes at most twice for a convex set, so shells
        # between two that agree have the same class.
        verdicts = np.empty(len(self.radii), dtype=int)
        spans = list(pairwise(np.linspace(0, len(verdicts) - 1, _STRATA + 1).astype(int)))
        while spans:
            first, last = spans.pop()
            if classify(first) == classify(last) or last == first + 1:
                verdicts[first:last], verdicts[last] = classify(first), classify(last)
            else:
                spans += [(first, (first + last) // 2), ((first + last) // 2, last)]
        return [self.get_proportion(verdicts == label) for label in (FOR, AGAINST, DONT_KNOW)]


def _search_sphere(objective: Excess, noise: Floats) -> bool:
    """Search the unit sphere for a value of `objective` ≤ 0, by the cross-entropy method.

    Each sample is centred on the previous best point, with the covariance of the steps to the elite
    points, so the search adapts to an ill-conditioned objective.
    """
    centre, shape = np.zeros(noise.shape[2]), np.eye(noise.shape[2])
    for sample in noise:
        directions = centre + sample @ shape
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        values = objective(directions)
        if values.min() <= 0:
            return True
        if np.ptp(values) < 1e-9:
            break
        elite = directions[values.argsort()[:_ELITE_COUNT]]
        shape = np.linalg.qr(elite - centre, mode="r") / np.sqrt(_ELITE_COUNT)
        centre = elite[0]
    return False


def check_shells(case: str, sampled: list[Proportion], stated: Sequence[float]) -> list[Check]:
    """Check a stated (p, q, r) against the proportions of sampled shells."""
    return [
        proportion.check(f"{case}: {name} from sampled shells", "=", probability)
        for name, proportion, probability in zip("pqr", sampled, stated, strict=True)
    ]


def check_library(case: str, computed: Any, stated: Any) -> Check:
    error = np.abs(np.subtract(computed, stated)).max()
    return Check(
        f"{case}: largest difference between the formula and the library", error, "=", 0, 1e-12
    )
