"""Try the size limits of shells, each in a process with capped memory and CPU time (Linux).

    python benchmarks/limits_shells.py [WORD ...]

Words choose the jobs whose names hold them. Exits non-zero if a job passes a cap, or if one past a
limit is not refused.
"""

import multiprocessing
import resource
import sys
import time
from collections.abc import Callable

import numpy as np
from scipy import sparse

import priorfree as pf

MAX_BYTES, MAX_SECONDS = 4_000_000_000, 120
normal = np.random.default_rng(0).normal


def assess(k: int, hypothesis: pf.Hypothesis | str, dps: int | None = None) -> pf.Triple:
    labels = map("m{}".format, range(k)) if isinstance(hypothesis, str) else None
    return pf.VacuousOrientation(normal(size=k), labels=labels).assess(hypothesis, dps=dps)


def assess_rotated_cube(k: int) -> pf.Triple:
    rotation = np.linalg.qr(normal(size=(k, k)))[0]
    return assess(k, pf.AtMost(np.vstack([rotation, -rotation]), 1))


def assess_tangent_planes(count: int, k: int) -> pf.Triple:
    rows = normal(size=(count, k))
    return assess(k, pf.AtMost(rows, np.linalg.norm(rows, axis=1)))


def assess_ordering(k: int, ratio: float = 1) -> pf.Triple:
    steps = sparse.eye_array(k - 1, k) - ratio * sparse.eye_array(k - 1, k, k=1)
    return assess(k, pf.AtMost(steps))


def make_correlated_posterior(k: int) -> pf.VacuousOrientation:
    return pf.VacuousOrientation(normal(size=k), covariance=np.eye(k) + 0.5)


def compute_separate_widths(k: int, distinct: int) -> object:
    return pf.VacuousOrientation(normal(size=k), df=1 + np.arange(k) % distinct).half_widths()


def assess_conjunction(pairs: int) -> pf.Triple:
    """It has 2**pairs pieces."""
    return assess(2 * pairs, " and ".join(f"(m{i} > 1 or m{i + pairs} > 1)" for i in range(pairs)))


def assess_given_order(k: int) -> pf.Triple:
    posterior = pf.VacuousOrientation(normal(size=k), labels=map("m{}".format, range(k)))
    return posterior.given("<=".join(posterior.labels)).assess(f"m0 + 1 <= m{k - 1}")


def assess_differences(k: int) -> pf.Triple:
    pairs = pf.pairwise_contrasts(k)
    return assess(k, pf.Equal(pairs, pairs @ normal(size=k)))


def assess_chain(sign: str, k: int) -> pf.Triple:
    return assess(k, sign.join(f"m{i}" for i in range(k)))


def assess_ellipsoid(k: int) -> pf.Triple:
    return assess(k, pf.Ellipsoid(0, np.diag(np.linspace(1, 2, k)) + 0.5))


WITHIN_LIMITS: dict[str, Callable[[], object]] = {
    "all equal, 10,000,000 means": lambda: assess(10**7, pf.AllEqual()),
    "4,000 × 5,000 equalities": lambda: assess(5000, pf.Equal(normal(size=(4000, 5000)))),
    "2 × 10,000,000 equalities": lambda: assess(10**7, pf.Equal(normal(size=(2, 10**7)))),
    "given differences for all pairs of 2,581 means": lambda: assess_differences(2581),
    "all pairs of 5,000 means": lambda: assess(5000, pf.Equal(pf.pairwise_contrasts(5000))),
    "a table of 4,997,541 pairs": lambda: pf.VacuousOrientation(normal(size=3162)).pairwise(),
    "an ordering of 1,000,000 means": lambda: assess_ordering(10**6),
    "a chain of ratios over 2,000 means": lambda: assess_ordering(2000, 1.001),
    "a covariance of 3,000 means": lambda: make_correlated_posterior(3000).assess(pf.AllEqual()),
    "a covariance and a box of 20 means": lambda: make_correlated_posterior(20).assess(
        pf.Box(-1, 1)
    ),
    "a covariance and the ranks of 300 means": lambda: make_correlated_posterior(300).ranks(),
    "the ranks of 20,000 means": lambda: pf.VacuousOrientation(normal(size=20_000)).ranks(),
    "separate variances, 500 groups of different sizes": lambda: compute_separate_widths(500, 500),
    "a combination with 1,024 pieces": lambda: assess_conjunction(10),
    "a combination given an ordering of 500 means": lambda: assess_given_order(500),
    "2,000 × 2,000 inequalities": lambda: assess(2000, pf.AtMost(normal(size=(2000, 2000)))),
    "40,000 × 100 inequalities": lambda: assess(100, pf.AtMost(normal(1, 1, (40_000, 100)), 1)),
    "a polytope with 2,000 facets": lambda: assess_tangent_planes(2000, 3),
    "a polytope with 8,192 vertices": lambda: assess_rotated_cube(13),
    "a simplex of 40 means": lambda: assess(
        40, pf.AtMost([*normal(np.eye(40), 0.01), [-1] * 40], 1)
    ),
    "an ellipsoid of 3,000 means": lambda: assess_ellipsoid(3000),
    "a text of 100,000 characters": lambda: assess_chain("=", 15_800),
    "a strict ordering of 1,999 means, as text": lambda: assess_chain("<", 1999),
    "100,000,000 radii": lambda: pf.VacuousOrientation([0], df=3).sample_radii(10**8, seed=0),
    "half widths for 100,000,000 means": lambda: pf.half_widths(10**8),
    "50 digits, all equal, 2,000,000 means": lambda: assess(2 * 10**6, pf.AllEqual(), 50),
    "50 digits, 170 equalities": lambda: assess(170, pf.Equal(normal(size=(170, 170))), 50),
    "50 digits, an ellipsoid of 118 means": lambda: assess(
        118, pf.Ellipsoid(0, np.diag(np.linspace(1, 2, 118)) + 0.5), 50
    ),
}
BEYOND_LIMITS: dict[str, Callable[[], object]] = {
    "4,001 dense equalities": lambda: assess(4001, pf.Equal(normal(size=(4001, 4001)))),
    "given differences for all pairs of 2,582 means": lambda: assess_differences(2582),
    "all pairs of 5,001 means": lambda: pf.pairwise_contrasts(5001),
    "a table of 5,000,703 pairs": lambda: pf.VacuousOrientation(normal(size=3163)).pairwise(),
    "a chain of ratios over 2,001 means": lambda: assess_ordering(2001, 1.001),
    "a covariance of 3,001 means": lambda: make_correlated_posterior(3001),
    "a covariance and a box of 21 means": lambda: make_correlated_posterior(21).assess(
        pf.Box(-1, 1)
    ),
    "a combination with 2⁴⁰ pieces": lambda: assess_conjunction(40),
    "a polytope with 2,001 facets": lambda: assess_tangent_planes(2001, 3),
    "a polytope with 2⁴⁰ vertices": lambda: assess_rotated_cube(40),
    "a polytope with 2,000 facets over 10 means": lambda: assess_tangent_planes(2000, 10),
    "a polytope with 2,000 facets over 40 means": lambda: assess_tangent_planes(2000, 40),
    "an ellipsoid of 3,001 means": lambda: assess_ellipsoid(3001),
    "a text of 101,000 characters": lambda: assess_chain("=", 16_100),
    "50 digits, all equal, 2,000,001 means": lambda: assess(2 * 10**6 + 1, pf.AllEqual(), 50),
}


def run_job(name: str) -> None:
    resource.setrlimit(resource.RLIMIT_AS, (MAX_BYTES, MAX_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (MAX_SECONDS, MAX_SECONDS))
    outcome = "answered"
    try:
        (WITHIN_LIMITS | BEYOND_LIMITS)[name]()
    except ValueError:
        outcome = "refused"
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    print(f"| {name} | {outcome} | {time.process_time():.1f} s | {megabytes:,.0f} MB |", flush=True)
    sys.exit((outcome == "refused") != (name in BEYOND_LIMITS))


def main(words: list[str]) -> None:
    print("| job | outcome | CPU time | peak memory |\n|---|---|---|---|", flush=True)
    failed = []
    for name in WITHIN_LIMITS | BEYOND_LIMITS:
        if not words or any(word in name for word in words):
            process = multiprocessing.Process(target=run_job, args=[name])
            process.start()
            process.join()
            failed += [name] * (process.exitcode != 0)
    if failed:
        sys.exit(f"failed: {'; '.join(failed)}")


if __name__ == "__main__":
    main(sys.argv[1:])
