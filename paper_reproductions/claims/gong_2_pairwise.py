"""Gong's claims about testing all pairwise contrasts as the number of means grows."""

import math
from functools import partial
from typing import Any

import numpy as np
from scipy import integrate, special

import priorfree as pf
from priorfree.checks import Check, Convergence, simulate_proportion

from . import Findings, claim
from ._sampled_shells import count_trials


def _null_cdf_of_r(k: int, alpha: float) -> float:
    """Return P(r ≤ α). Under the null t is χ² on k − 1, but the squared radius is χ² on k."""
    return float(special.chdtrc(k - 1, pf.half_widths(k, alpha).credible ** 2))


def _draw_rejections(k: int, alpha: float, rng: np.random.Generator, size: int) -> Any:
    return pf.VacuousOrientation(rng.normal(size=(size, k))).assess(pf.AllEqual()).r <= alpha


@claim(
    "gong-r-uniform",
    place="§3.1, Figure 3",
    summary="Under equal means, r becomes uniform as the number of means grows",
    formula=r"P(r \le \alpha) \to \alpha \quad (k \to \infty)",
    statement="""When all k means are equal and the errors are independent and normal, r for the
        hypothesis that they are equal tends to the uniform distribution as k grows.""",
    computed="""The exact distribution of r gives its largest distance from uniform, over α in steps
        of 0.05. Theory puts that distance near 1/(2√(πk)). Simulated data check the exact one.""",
)
def check_r_uniform(full: bool, seed: int) -> Findings:
    sizes = 10 ** np.arange(1, 8 if full else 6)
    levels = np.arange(1, 20) / 20
    distances = [max(abs(_null_cdf_of_r(int(k), a) - a) for a in levels) for k in sizes]
    limit = Convergence("Largest distance of r's distribution from uniform", sizes, distances, "k")
    scaled = distances[-1] * 2 * math.sqrt(math.pi * sizes[-1])
    controls = [
        simulate_proportion(
            partial(_draw_rejections, k, alpha), trials=count_trials(full), seed=stream
        ).check(
            f"null probability of r ≤ {alpha} at k = {k}, against the exact one",
            "=",
            _null_cdf_of_r(k, alpha),
        )
        for stream, (k, alpha) in enumerate([(3, 0.05), (10, 0.5), (100, 0.05)], start=seed + 20)
    ]
    controls += [
        limit.check_rate("=", -0.5, 0.01),
        Check("the last distance times 2√(πk)", scaled, "=", 1, 0.01),
    ]
    return Findings(limit.check_vanishes(0.01), controls=controls)


def _critical_range(k: int, alpha: float) -> float:
    """Return the range of the k estimates above which Bonferroni rejects some pair."""
    return math.sqrt(2) * float(pf.half_widths(math.comb(k, 2), alpha).bonferroni)


def _bonferroni_size(k: int, alpha: float) -> float:
    width = _critical_range(k, alpha)

    def integrand(x: float) -> float:
        others_within = (special.ndtr(x + width) - special.ndtr(x)) ** (k - 1)
        return float(k * math.exp(-x * x / 2) / math.sqrt(2 * math.pi) * others_within)

    # Beyond ±12 the integrand is below k·1e-31.
    return 1 - float(integrate.quad(integrand, -12, 12, points=range(-6, 2), epsabs=1e-12)[0])


def _draw_bonferroni(k: int, alpha: float, rng: np.random.Generator, size: int) -> Any:
    return np.ptp(rng.normal(size=(size, k)), axis=1) > _critical_range(k, alpha)


@claim(
    "gong-bonferroni-conservative",
    place="§3.1, after Figure 3",
    summary="Bonferroni's test of all pairs grows more conservative with more means",
    statement="""Bonferroni's test of all pairwise contrasts keeps its size below α, and grows more
        conservative as k grows.""",
    computed="""The exact size is an integral over the range of k normal variables, taken for k from
        2 to 1,000 (10,000 in the full run). Simulated data check it. The paper calls the size far
        less than α; it falls slowly, so size/α at k = 100 is shown.""",
)
def check_bonferroni_conservative(full: bool, seed: int) -> Findings:
    means = [*range(2, 101 if full else 11), *([] if full else [30, 100]), 300, 1000]
    means += [3000, 10_000] if full else []
    printed = []
    for alpha in (0.01, 0.05, 0.2, 0.5):
        ratios = np.array([_bonferroni_size(k, alpha) for k in means]) / alpha
        printed += [
            Check(f"α = {alpha}: largest step in size/α as k grows", np.diff(ratios).max(), "<", 0),
            Check(f"α = {alpha}: size/α at k = 100", ratios[means.index(100)], "<", 1),
        ]
    controls = [
        Check("size of the single test at k = 2", _bonferroni_size(2, 0.05), "=", 0.05, 1e-9)
    ]
    for stream, k in enumerate((5, 100), start=seed + 30):
        rejected = simulate_proportion(
            partial(_draw_bonferroni, k, 0.05), trials=count_trials(full), seed=stream
        )
        what = f"simulated size at k = {k}, α = 0.05, against the integral"
        controls.append(rejected.check(what, "=", _bonferroni_size(k, 0.05)))
    return Findings(printed, controls=controls)
