"""Many digits, families that users define, and the multinomial, against direct computations."""

from collections.abc import Iterator
from functools import partial

import mpmath
import numpy as np
import sympy as sp
from harness import Measurement, Row, measure_job
from scipy import integrate, optimize

import priorfree as pf


def compute_complexity_directly(m: int, n: int, side: list[str], digits: int) -> mpmath.mpf:
    """`mpmath.quad` around `findroot`, split at the kink. The unknown is δ², as that is concave."""
    with mpmath.workdps(digits + 5):
        df, share = mpmath.mpf(m + n - 2), mpmath.mpf(1) / (m + n + 1)
        a, side_weight = (df + 1) / 2, share / len(side)
        constant = mpmath.log(2 * mpmath.gammaprod([a], [df / 2]) / mpmath.sqrt(mpmath.pi * df))
        others = [t * t / (df + t * t) for t in map(mpmath.mpf, side)]

        def log_density(x, square):
            null = constant + a * mpmath.log1p(-x)
            return null - square / 2 + mpmath.log(mpmath.hyp1f1(a, 0.5, square * x / 2))

        def score(x, square):
            z = square * x / 2
            return a * x * mpmath.hyp1f1(a + 1, 1.5, z) / mpmath.hyp1f1(a, 0.5, z) - 0.5

        def weighted(term, x, square):
            return (1 - share) * term(x, square) + side_weight * sum(
                term(y, square) for y in others
            )

        def integrand(t):
            with mpmath.extraprec(2 * max(0, mpmath.mag(t))):
                x = t * t / (df + t * t)
                square = mpmath.mpf(0)
                if weighted(score, x, square) > 0:
                    bracket = 0, 4 * (df + 1) / (1 - (1 - share) * x - side_weight * sum(others))
                    slope = partial(weighted, score, x)
                    square = mpmath.findroot(slope, bracket, solver="anderson", verify=False)
                return mpmath.exp(weighted(log_density, x, square))

        x = (0.5 / a - side_weight * sum(others)) / (1 - share)
        kink = [mpmath.sqrt(df * x / (1 - x))] if x > 0 else []
        return mpmath.log(mpmath.quad(integrand, [0, *kink, 10, mpmath.inf]), 2)


def time_fifty_digits(count: int) -> Row:
    side = [f"{t:.4f}" for t in np.abs(np.random.default_rng(count).normal(0.8, 1.3, count))]
    results = []
    family = pf.FoldedT.two_sample(5, 5)
    ours = measure_job(lambda: results.append(pf.complexity(family, side=side, dps=50).bits), 2)
    peer = measure_job(
        lambda: results.append(compute_complexity_directly(5, 5, side, 50)), 1, memory=False
    )
    if not abs(results[0] - results[-1]) < 1e-48:
        raise AssertionError(f"the two answers differ by {results[0] - results[-1]}")
    work = f"50-digit folded-t complexity, {count} side statistics"
    return Row(work, ours, "mpmath quad around findroot", peer, 12)


def time_twenty_digits() -> Row:
    """Sharing their side sum, ten times the comparisons cost about ten times, not a hundred."""
    t, family = np.random.default_rng(0).normal(0.8, 1.3, 100), pf.FoldedT.two_sample(5, 5)
    ten, hundred = (
        measure_job(partial(pf.information, t[:count], family, weights="others", dps=20), 1, False)
        for count in (10, 100)
    )
    return Row("100 folded-t comparisons at dps=20", hundred, "10", ten, 12, is_scaling=True)


def compute_logistic_bits_directly(t: np.ndarray, n: int) -> float:
    """The first comparison's bits by `quad` around `minimize_scalar`."""
    focus, side_weight = n / (n + 1), 1 / (n + 1) / (len(t) - 1)

    def log_density(difference):
        return -abs(difference) - 2 * np.log1p(np.exp(-abs(difference)))

    def log_maximum(x):
        def loss(theta):
            return -focus * log_density(x - theta) - side_weight * log_density(t[1:] - theta).sum()

        return -optimize.minimize_scalar(loss).fun

    def log_integral(function):
        bounds = -np.inf, np.inf
        return np.log(integrate.quad(lambda x: np.exp(function(x)), *bounds, epsrel=1e-10)[0])

    null = focus * log_density(t[0]) - log_integral(lambda x: focus * log_density(x))
    return (log_maximum(t[0]) - log_integral(log_maximum) - null) / np.log(2)


def time_custom_family() -> Iterator[Row]:
    t, theta = sp.symbols("t theta", real=True)
    family = pf.Family.from_sympy(sp.sech((t - theta) / 2) ** 2 / 4, t, theta, n=10)
    rng = np.random.default_rng(0)
    small, large = (rng.logistic(rng.normal(size=count)) for count in (10_000, 100_000))
    ours = measure_job(lambda: pf.information(small, family, weights="others"), 2)
    difference = pf.information(small, family, weights="others", only=0).bits[
        0
    ] - compute_logistic_bits_directly(small, 10)
    if not abs(difference) < 1e-8:
        raise AssertionError(f"the two answers differ by {difference}")
    peer = measure_job(lambda: compute_logistic_bits_directly(small, 10), 2, memory=False)
    work = "logistic `from_sympy` family"
    per_comparison = ours.divide_by(len(small))
    yield Row(f"{work}, each of 10,000", per_comparison, "quad around minimize_scalar", peer, 100)
    tenfold = measure_job(lambda: pf.information(large, family, weights="others"), 1)
    yield Row(f"{work}, 100,000 comparisons", tenfold, "10,000", ours, 12, is_scaling=True)


def time_multinomial(n: int, k: int) -> Measurement:
    return measure_job(lambda: pf.complexity(pf.Multinomial(n, k)))


def generate_rows() -> Iterator[Row]:
    yield from map(time_fifty_digits, (8, 20))
    yield time_twenty_digits()
    yield from time_custom_family()
    work = "multinomial complexity, n = 1,000,000, k = 10,000"
    small = time_multinomial(100_000, 1000)
    yield Row(
        work, time_multinomial(1_000_000, 10_000), "a tenth of each", small, 12, is_scaling=True
    )
