"""100,000 comparisons of each built-in scalar family, each with a distinct design.

The peer is a loop over SciPy's nearest test, timed on the first rows and scaled up. Tests that take
samples get one of each row's design, drawn beforehand.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from harness import Measurement, Row, measure_job
from scipy import stats

import priorfree as pf

COUNT, PEER_ROW_COUNT = 100_000, 300
Generator = np.random.Generator


class Case(NamedTuple):
    """`test(i)` prepares SciPy's test of row i, so that drawing a sample is not timed."""

    statistics: np.ndarray
    family: pf.Family
    peer: str
    test: Callable[[int], Callable[[], object]]


def draw_sizes(rng: Generator, count: int, low: int = 10, high: int = 1000) -> np.ndarray:
    return np.round(np.exp(rng.uniform(np.log(low), np.log(high), count))).astype(int)


def draw_effects(rng: Generator, count: int, size: float) -> np.ndarray:
    """A tenth of the comparisons have one."""
    return rng.normal(0, size, count) * (rng.random(count) < 0.1)


def draw_normal(rng: Generator, count: int) -> Case:
    n = draw_sizes(rng, count)
    se = rng.lognormal(0, 0.3, count) / np.sqrt(n)
    t, test = rng.normal(draw_effects(rng, count, 0.5), se), stats.ttest_1samp
    return Case(t, pf.Normal(se, n), "ttest_1samp", lambda i: partial(test, rng.random(n[i]), 0))


def draw_student(kind: type[pf.FoldedT | pf.NoncentralT], rng: Generator, count: int) -> Case:
    m, n = draw_sizes(rng, count, 5, 300), draw_sizes(rng, count, 5, 300)
    t = rng.standard_t(m + n - 2) + draw_effects(rng, count, 0.7) * np.sqrt(m * n / (m + n))
    family, test = kind.two_sample(m, n), stats.ttest_ind
    return Case(t, family, "ttest_ind", lambda i: partial(test, rng.random(m[i]), rng.random(n[i])))


def draw_binomial(rng: Generator, count: int) -> Case:
    n = draw_sizes(rng, count)
    t = rng.binomial(n, 1 / (1 + np.exp(draw_effects(rng, count, 1))))
    return Case(t, pf.Binomial(n), "binomtest", lambda i: partial(stats.binomtest, t[i], n[i]))


def draw_poisson(rng: Generator, count: int) -> Case:
    n = draw_sizes(rng, count, 5, 100)
    exposure = n * rng.lognormal(0, 0.5, count)
    t, other = rng.poisson(exposure * np.exp(draw_effects(rng, count, 0.5))), rng.poisson(exposure)
    test, family = stats.poisson_means_test, pf.Poisson(exposure, n)
    return Case(
        t, family, test.__name__, lambda i: partial(test, t[i], exposure[i], other[i], exposure[i])
    )


def draw_gamma(rng: Generator, count: int) -> Case:
    n = draw_sizes(rng, count)
    t = rng.chisquare(n - 1) / (n - 1) * np.exp(draw_effects(rng, count, 0.5))
    family = pf.Gamma.variance(n)
    return Case(t, family, "bartlett", lambda i: partial(stats.bartlett, *rng.random((2, n[i]))))


def draw_f(rng: Generator, count: int) -> Case:
    groups, n = rng.integers(2, 7, count), draw_sizes(rng, count, 12, 1000)
    t = rng.noncentral_f(groups - 1, n - groups, n * draw_effects(rng, count, 0.3) ** 2)
    family, test = pf.NoncentralF(groups - 1, n - groups, np.sqrt(n), n), stats.f_oneway
    return Case(
        t, family, "f_oneway", lambda i: partial(test, *np.array_split(rng.random(n[i]), groups[i]))
    )


def draw_chi_squared(rng: Generator, count: int) -> Case:
    df, n = rng.integers(1, 10, count), draw_sizes(rng, count, 50, 5000)
    t = rng.noncentral_chisquare(df, n * draw_effects(rng, count, 0.2) ** 2)
    family, test = pf.NoncentralChiSquared(df, np.sqrt(n), n), stats.chisquare
    return Case(t, family, "chisquare", lambda i: partial(test, rng.poisson(20, df[i] + 1)))


def draw_correlation(rng: Generator, count: int) -> Case:
    n, test = draw_sizes(rng, count), stats.pearsonr
    r = np.tanh(rng.normal(draw_effects(rng, count, 0.4), (n - 3) ** -0.5))
    return Case(r, pf.Correlation(n), "pearsonr", lambda i: partial(test, *rng.random((2, n[i]))))


def draw_two_by_two(rng: Generator, count: int, low: int = 10, high: int = 300) -> Case:
    n1, n2 = draw_sizes(rng, count, low, high), draw_sizes(rng, count, low, high)
    probability = rng.beta(2, 5, count)
    odds = probability / (1 - probability) * np.exp(draw_effects(rng, count, 1))
    first, second = rng.binomial(n1, odds / (1 + odds)), rng.binomial(n2, probability)
    tables = np.stack([first, n1 - first, second, n2 - second], axis=1).reshape(-1, 2, 2)
    family = pf.TwoByTwo(n1, n2, first + second)
    return Case(first, family, "fisher_exact", lambda i: partial(stats.fisher_exact, tables[i]))


def draw_negative_binomial(rng: Generator, count: int) -> Case:
    n = draw_sizes(rng, count, 5, 100)
    size = n * rng.lognormal(0.5, 0.3, count)
    t = rng.negative_binomial(size, size / (size + np.exp(draw_effects(rng, count, 1))))
    test, family = stats.poisson_means_test, pf.NegativeBinomial(size, n)
    return Case(t, family, test.__name__, lambda i: partial(test, t[i], n[i], n[i], n[i] ** 2))


def draw_p_value(rng: Generator, count: int) -> Case:
    n = draw_sizes(rng, count)
    p = 2 * stats.norm.sf(np.abs(rng.normal(draw_effects(rng, count, 3))))
    test = stats.combine_pvalues
    return Case(p, pf.PValue(n), test.__name__, lambda i: partial(test, [p[i]]))


CASES: dict[str, Callable[[Generator, int], Case]] = {
    "normal": draw_normal,
    "folded t": partial(draw_student, pf.FoldedT),
    "signed t": partial(draw_student, pf.NoncentralT),
    "binomial": draw_binomial,
    "Poisson": draw_poisson,
    "gamma": draw_gamma,
    "F": draw_f,
    "χ²": draw_chi_squared,
    "correlation": draw_correlation,
    "2 × 2": draw_two_by_two,
    "negative binomial": draw_negative_binomial,
    "p-value": draw_p_value,
}


def time_case(name: str, case: Case, target: float) -> Iterator[Row]:
    t, family, peer, test = case
    tests = [test(i) for i in range(PEER_ROW_COUNT)]
    loop = measure_job(lambda: [run_test() for run_test in tests], 2, memory=False)
    loop = Measurement(loop.seconds * len(t) / PEER_ROW_COUNT)
    for weights in ("null", "others"):
        job = partial(pf.information, t, family, weights=weights)
        ours = measure_job(lambda job=job: job().bits, 1, memory=False)
        yield Row(f'{len(t):,} {name}, "{weights}" weights', ours, f"`{peer}` loop", loop, target)


def generate_rows() -> Iterator[Row]:
    for name, draw in CASES.items():
        yield from time_case(f"{name} designs", draw(np.random.default_rng(0), COUNT), 10)
    large_tables = draw_two_by_two(np.random.default_rng(0), 2000, 1000, 10_000)
    yield from time_case("2 × 2 tables with groups of 1,000 to 10,000", large_tables, 2)
