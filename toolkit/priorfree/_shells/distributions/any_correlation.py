"""A bound on the distribution of ρ for jointly normal errors with any correlation.

ρ²/k is then a Gaussian quadratic form with mean 1 and rank at most k. For every such form,
P(ρ²/k ≤ x) ≥ min over n ≤ k of P(χ²ₙ/n ≤ x) (Székely and Bakirov 2003).
"""

import math
from collections.abc import Callable

import numpy as np

from ..._inputs import Floats
from ..._numerics.arithmetic import Index
from ..._numerics.interpolate.interpolant import Accuracy
from .closed_forms import ClosedForm, KnownVariance

# From this x the minimum is at n = 1; the exact point is 1.5364. Up to x = 1 it is at n = k.
RANK_ONE = 1.54


def candidate_ranks(x: Floats, k: int) -> tuple[Index, Index]:
    """Return two values of n, one of which gives the minimum.

    By the Edgeworth expansion of P(χ²ₙ/n ≤ x), the minimum is near n = 2 / (3(x − 1)).
    """
    estimate = np.floor(2 / 3 / np.maximum(x - 1, 1 / (3 * k))).astype(np.intp)
    return np.clip(estimate, 1, k), np.minimum(estimate + 1, k)


class AnyCorrelation(ClosedForm):
    """The distribution whose CDF is the bound."""

    # The CDF has a kink wherever n changes, across which a Chebyshev series converges slowly.
    accuracy = Accuracy(7, 1e-12, 1e-12, depth=0)

    def _select_rank(self, t: Floats) -> Index:
        from scipy.special import chdtr

        x = np.exp(np.clip(t, 0, 1))
        rank = np.where(t > 0, 1, self.k)
        between = (t > 0) & (x < RANK_ONE)
        x = x[between]
        low, high = candidate_ranks(x, self.k)
        rank[between] = np.where(chdtr(low, low * x) <= chdtr(high, high * x), low, high)
        return rank

    def _evaluate_by_rank(self, t: Floats, function: Callable[..., Floats]) -> Floats:
        rank, result = self._select_rank(t), np.empty(len(t))
        for n in np.unique(rank).tolist():
            result[rank == n] = function(KnownVariance(n), t[rank == n])
        return result

    def log_density(self, t: Floats) -> Floats:
        return self._evaluate_by_rank(t, KnownVariance.log_density)

    def log_odds(self, radius: Floats) -> Floats:
        def log_odds_of_rank(known: KnownVariance, t: Floats) -> Floats:
            return known.log_odds(math.sqrt(known.k) * np.exp(t / 2))

        return self._evaluate_by_rank(self.log_ratio(radius), log_odds_of_rank)

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        raise ValueError('correlation="unknown" only bounds the radius, so it cannot be sampled')
