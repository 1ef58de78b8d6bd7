"""The complexity of whole sequences of 2 or 3 symbols, and its limits, without the library."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import integrate, signal, special, stats


def _sum_bernoulli(
    n: int, region: tuple[float, float], side_mean: float, side_weight: float
) -> tuple[NDArray[np.float64], float]:
    """Return a sequence's log maximum weighted likelihood at each count, and the log normaliser."""
    count = np.arange(n + 1)
    ones = (1 - side_weight) * count + side_weight * n * side_mean
    theta_hat = np.clip(ones / n, *region)
    log_binomials = -math.log(n + 1) - special.betaln(count + 1, n - count + 1)
    log_maxima = special.xlogy(ones, theta_hat) + special.xlog1py(n - ones, -theta_hat)
    return log_maxima, float(special.logsumexp(log_binomials + log_maxima))


def sum_bernoulli_complexity(
    n: int, region: tuple[float, float], side_mean: float = 0, side_weight: float = 0
) -> float:
    """Return the complexity in nats, summing all 2ⁿ sequences in groups of equal count."""
    return _sum_bernoulli(n, region, side_mean, side_weight)[1]


def sum_bernoulli_misleading(n: int, null: float, side_mean: float, side_weight: float) -> float:
    """Return the null probability of positive bits, against the whole range."""
    alternative, point = (
        np.subtract(*_sum_bernoulli(n, region, side_mean, side_weight))
        for region in ((0, 1), (null, null))
    )
    return float(stats.binom.pmf(np.flatnonzero(alternative > point), n, null).sum())


def sum_trinomial_complexity(
    n: int, side_mean: Sequence[float] = (0,) * 3, side_weight: float = 0
) -> float:
    """Return the complexity in nats, as a convolution of one factor for each symbol."""
    count, factors = np.arange(n + 1), []
    for mean in side_mean:
        pooled = (1 - side_weight) * count + side_weight * n * mean
        factors.append(np.exp(special.xlogy(pooled, pooled) - pooled - special.gammaln(count + 1)))
    total = signal.convolve(factors[0], factors[1])[: n + 1] @ factors[2][::-1]
    return math.log(total) + math.lgamma(n + 1) + n - n * math.log(n)


def _compute_tilt(theta: Sequence[float], side_mean: Sequence[float]) -> float:
    """Return exp(E_side log f_θ + H(θ)), the factor from single-observation weights."""
    return math.exp(special.xlogy(np.subtract(side_mean, theta), theta).sum())


def integrate_bernoulli_tilt(region: tuple[float, float], side_mean: float) -> float:
    """Return the log of the tilt's mean under Jeffreys' prior, which is uniform in arcsin √θ."""
    low, high = np.arcsin(np.sqrt(region))

    def compute_integrand(angle: float) -> float:
        return _compute_tilt(
            [math.sin(angle) ** 2, math.cos(angle) ** 2], [side_mean, 1 - side_mean]
        )

    return math.log(integrate.quad(compute_integrand, low, high)[0] / (high - low))


def integrate_trinomial_tilt(side_mean: Sequence[float]) -> float:
    """Return the log of the tilt's mean under Jeffreys' prior, uniform in √θ on an octant."""

    def compute_integrand(z: float, angle: float) -> float:
        complement = 1 - z**2
        theta = [z**2, complement * math.sin(angle) ** 2, complement * math.cos(angle) ** 2]
        return _compute_tilt(theta, side_mean)

    integral, _ = integrate.dblquad(
        compute_integrand, 0, math.pi / 2, 0, 1, epsabs=1e-6, epsrel=1e-6
    )
    return math.log(integral / (math.pi / 2))
