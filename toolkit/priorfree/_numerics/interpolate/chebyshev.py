"""Interpolation and quadrature on the Chebyshev-Lobatto points of [−1, 1].

The points include both endpoints, so a kink close to one still affects the coefficients.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..arithmetic import Arithmetic, Floats, Reals


class Rule(NamedTuple):
    nodes: Reals  # ascending
    to_series: Reals  # values @ to_series are the Chebyshev coefficients
    weights: Reals  # Clenshaw-Curtis


@lru_cache(maxsize=16)
def lobatto_rule(ar: Arithmetic, degree: int) -> Rule:
    """Build the nodes −cos(πj / degree), their discrete cosine transform, and quadrature weights.

    See Trefethen, Approximation Theory and Approximation Practice, chapters 3 and 19.
    """
    order = np.arange(degree + 1)
    cosines = ar.cos(ar.array(np.arange(2 * degree)) * ar.pi / degree)
    halved = np.where((order == 0) | (order == degree), 0.5, 1.0)
    basis = cosines[np.outer(order[::-1], order) % (2 * degree)]
    to_series = basis * (2 * np.outer(halved, halved)) / degree
    integrals = 2 / ar.array(1 - order[::2] ** 2)
    return Rule(cosines[order[::-1]], to_series, to_series[:, ::2] @ integrals)


@lru_cache(maxsize=16)
def series_to_powers(degree: int) -> Floats:
    """Return T_k = 2x T_(k−1) − T_(k−2) in row k, as monomial coefficients from the lowest up."""
    powers = np.eye(degree + 1)
    for k in range(2, degree + 1):
        powers[k] = 2 * np.roll(powers[k - 1], 1) - powers[k - 2]
    return powers
