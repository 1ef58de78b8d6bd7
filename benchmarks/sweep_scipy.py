"""Compare SciPy's distributions with `pf.reference`: `python benchmarks/sweep_scipy.py [NAME ...]`.

Each is scored with "others" and with "null" weights. It must agree with the reference, or be
refused for the reason listed here.
"""

import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

import priorfree as pf

LINE, POSITIVE, UNIT = (-np.inf, np.inf), (0, np.inf), (0, 1)
TOLERANCE = 1e-6


class Case(NamedTuple):
    distribution: Callable[[Any], Any]
    parameter_range: tuple[float, float]
    null: float
    # A word that the expected error message contains.
    refusal: str = ""


def make_location_case(distribution: Any, *shapes: float, refusal: str = "") -> Case:
    return Case(lambda theta: distribution(*shapes, loc=theta), LINE, 0, refusal)


def make_scale_case(distribution: Any, *shapes: float, refusal: str = "") -> Case:
    return Case(lambda theta: distribution(*shapes, scale=theta), POSITIVE, 1, refusal)


CASES = {
    "norm": make_location_case(stats.norm),
    "logistic": make_location_case(stats.logistic),
    "laplace": make_location_case(stats.laplace),
    "gumbel_r": make_location_case(stats.gumbel_r),
    "hypsecant": make_location_case(stats.hypsecant),
    "skewnorm": make_location_case(stats.skewnorm, 4),
    "exponnorm": make_location_case(stats.exponnorm, 1.5),
    "gennorm": make_location_case(stats.gennorm, 3),
    "loggamma": make_location_case(stats.loggamma, 2),
    "t": make_location_case(stats.t, 20),
    # Far out, the side term alone decays, as t^(−2/11).
    "cauchy": make_location_case(stats.cauchy, refusal="infinite"),
    "uniform": make_location_case(stats.uniform, refusal="depends on θ"),
    "gamma": make_scale_case(stats.gamma, 3),
    "chi": make_scale_case(stats.chi, 4),
    "rayleigh": make_scale_case(stats.rayleigh),
    "maxwell": make_scale_case(stats.maxwell),
    "weibull_min": make_scale_case(stats.weibull_min, 2.5),
    "lognorm": make_scale_case(stats.lognorm, 0.5),
    "nakagami": make_scale_case(stats.nakagami, 2),
    "f": make_scale_case(stats.f, 8, 30),
    # The integrand is 1/t at both ends, or at one.
    "expon": make_scale_case(stats.expon, refusal="infinite"),
    "halfnorm": make_scale_case(stats.halfnorm, refusal="infinite"),
    "ncf": Case(lambda theta: stats.ncf(3, 16, theta), POSITIVE, 0),
    "ncx2": Case(lambda theta: stats.ncx2(4, theta), POSITIVE, 0),
    "nct": Case(lambda theta: stats.nct(12, theta), LINE, 0),
    "rice": Case(lambda theta: stats.rice(theta), POSITIVE, 0),
    "foldnorm": Case(lambda theta: stats.foldnorm(theta), POSITIVE, 0),
    "chi2": Case(lambda theta: stats.chi2(theta), POSITIVE, 5),
    "invgauss": Case(lambda theta: stats.invgauss(theta / 24, scale=24), POSITIVE, 1),
    "beta": Case(lambda theta: stats.beta(10 * theta, 10 * (1 - theta)), (0.1, 0.9), 0.5),
    "powerlaw": Case(lambda theta: stats.powerlaw(theta), UNIT, 1),
    "pareto": Case(lambda theta: stats.pareto(theta), (2, 20), 4),
    "truncnorm": Case(lambda theta: stats.truncnorm(-theta, np.inf, loc=theta), (-5, np.inf), 0),
    "poisson": Case(lambda theta: stats.poisson(theta), POSITIVE, 4),
    "binom": Case(lambda theta: stats.binom(25, theta), UNIT, 0.3),
    # Without the bound, the reference follows SciPy's formula to counts at which it is noise.
    "nbinom": Case(lambda theta: stats.nbinom(10, 10 / (10 + theta)), (0, 100), 5),
    "betabinom": Case(lambda theta: stats.betabinom(20, 8 * theta, 8 * (1 - theta)), UNIT, 0.5),
    "skellam": Case(lambda theta: stats.skellam(theta, 3), POSITIVE, 3),
    "logser": Case(lambda theta: stats.logser(theta), (0, 0.99), 0.6),
    "zipf": Case(lambda theta: stats.zipf(theta), (2.5, 10), 3),
    "geom": Case(lambda theta: stats.geom(theta), (0.02, 1), 0.25),
}


def check_case(case: Case, weights: str) -> tuple[bool, str, float]:
    """Whether it passed, what happened, and the engine's CPU seconds."""
    start = time.process_time()
    t = case.distribution(case.null or 1e-9).ppf([0.995, 0.6, 0.15])
    try:
        family = pf.Family.from_scipy(
            case.distribution, parameter_range=case.parameter_range, no_effect=case.null, n=10
        )
        evidence = pf.information(t, family, weights=weights)
    except ValueError as error:
        expected = bool(case.refusal) and case.refusal in str(error)
        return expected, f"refused: {error}"[:90], time.process_time() - start
    seconds = time.process_time() - start
    try:
        difference = abs(evidence.bits[0] - pf.reference.information(t, family, 0, weights=weights))
    except pf.AccuracyError as error:
        return False, f"{evidence.bits[0]:.6f} bits, unchecked: {error}"[:90], seconds
    report = (
        f"{evidence.bits[0]:.6f} bits, off by {difference:.1e}, estimated {evidence.error[0]:.1e}"
    )
    return difference < TOLERANCE and not case.refusal, report, seconds


def main(names: list[str]) -> None:
    failures = 0
    for name in names or CASES:
        for weights in ("others", "null"):
            passed, report, seconds = check_case(CASES[name], weights)
            failures += not (passed := passed and seconds < 10)
            print(
                f"{name:12}{weights:7}{seconds:5.2f} s  {report}",
                "FAILED" * (not passed),
                flush=True,
            )
    sys.exit(failures > 0)


if __name__ == "__main__":
    main(sys.argv[1:])
