"""Random multimodal problems with one parameter, against an exhaustive search.

    python benchmarks/sweep_maxima.py [--count 300] [--first-seed 0]

The exhaustive search shares no code with the library. It evaluates equation (5) on a uniform grid
of θ, with three points to the narrowest standard deviation, and refines every local maximum near
the highest. The exit status is 1 if a result is wrong, or if more than 2% are refused.
"""

import argparse
import math
import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import special

import priorfree as pf

TOLERANCE, MAX_REFUSED = 1e-6, 0.02
Array = Any


@dataclass
class Problem:
    """Comparison 0 is scored. `log_density(t, theta, scale)` is the density of `family`."""

    family: pf.Family
    log_density: Callable[[Array, Array, Array], Array]
    t: Array
    scale: Array
    null: float
    bounds: tuple[float, float]  # of the exhaustive search
    resolution: float  # the narrowest standard deviation in θ
    counts: Array = None  # the support, if it is discrete
    luckiness: Callable[[Array], Array] | None = None
    alternative: tuple[float, float] | None = None


def draw_log_uniform(rng: np.random.Generator, low: float, high: float, size: int) -> Array:
    return np.exp(rng.uniform(math.log(low), math.log(high), size))


def log_normal_mixture(weights: Array, means: Array, sds: Array, x: Array) -> Array:
    components = zip(np.log(weights / sds / math.sqrt(2 * math.pi)), means, sds, strict=True)
    logs = np.array([level - ((x - mean) / sd) ** 2 / 2 for level, mean, sd in components])
    highest = logs.max(axis=0)
    return highest + np.log(np.exp(np.maximum(logs - highest, -50)).sum(axis=0))


def draw_luckiness(rng: np.random.Generator, low: float, high: float) -> tuple[Any, float]:
    """Return a broad normal mixed with one to five narrow ones, and the smallest sd."""
    count = rng.integers(1, 6)
    sds = np.append(rng.uniform(1, 3), draw_log_uniform(rng, 0.02, 0.4, count))
    sds[1] = 0.02 if rng.random() < 0.3 else sds[1]
    weights, means = draw_log_uniform(rng, 0.003, 1, count + 1), rng.uniform(low, high, count + 1)
    return partial(log_normal_mixture, weights, means, sds), sds.min()


def draw_normal_with_luckiness(rng: np.random.Generator, n: int, count: int) -> Problem:
    def log_density(t: Array, theta: Array, se: Array) -> Array:
        return -(((t - theta) / se) ** 2) / 2 - np.log(se * math.sqrt(2 * math.pi))

    (luckiness, sd), se = draw_luckiness(rng, -6, 6), draw_log_uniform(rng, 0.5, 2, count)
    t, family = rng.normal(0, 2.5, count), pf.Normal(se, n)
    return Problem(family, log_density, t, se, 0, (-25, 25), sd, luckiness=luckiness)


def draw_poisson_with_luckiness(rng: np.random.Generator, n: int, count: int) -> Problem:
    def log_density(t: Array, theta: Array, exposure: Array) -> Array:
        return special.xlogy(t, theta * exposure) - theta * exposure - special.gammaln(t + 1)

    (luckiness, sd), bounds = draw_luckiness(rng, 0.3, 10), (0.05, 20)
    exposure = draw_log_uniform(rng, 0.3, 4, count)
    t, family = rng.poisson(exposure * rng.uniform(0.5, 8, count)), pf.Poisson(exposure, n)
    options = min(sd, 0.05), np.arange(300.0), luckiness, bounds
    return Problem(family, log_density, t, exposure, 2, bounds, *options)


def draw_student_location(rng: np.random.Generator, n: int, count: int) -> Problem:
    df = rng.choice([2, 3, 5, 10])
    constant = math.lgamma((df + 1) / 2) - math.lgamma(df / 2) - math.log(df * math.pi) / 2

    def log_density(t: Array, theta: Array, scale: Array) -> Array:
        return constant - np.log(scale) - (df + 1) / 2 * np.log(1 + ((t - theta) / scale) ** 2 / df)

    scale, t = draw_log_uniform(rng, 0.02, 15, count), rng.normal(rng.normal(0, 3), 2, count)
    family = pf.Family.from_log_density(
        log_density, n=n, parameter_range=(-15, 15), constants={"scale": scale}
    )
    return Problem(family, log_density, t, scale, 0, (-15, 15), min(scale.min(), 0.2))


def draw_normal_mixture(rng: np.random.Generator, n: int, count: int) -> Problem:
    size = rng.integers(2, 4)
    sds = np.append(1, draw_log_uniform(rng, 0.05, 1, size - 1))
    components = rng.dirichlet(np.ones(size)), np.append(0, rng.uniform(-4, 4, size - 1)), sds

    def log_density(t: Array, theta: Array, scale: Array = 1) -> Array:
        return log_normal_mixture(*components, t - theta)

    family = pf.Family.from_log_density(log_density, n=n, parameter_range=(-8, 8))
    t = rng.normal(0, 2.5, count)
    return Problem(family, log_density, t, np.ones(count), 0, (-8, 8), min(sds.min(), 0.2))


def draw_binomial_mixture(rng: np.random.Generator, n: int, count: int) -> Problem:
    weight, power, reflect = rng.uniform(0.05, 0.95), rng.uniform(1, 6), rng.random() < 0.5

    def log_density(t: Array, theta: Array, trials: Array) -> Array:
        other = (1 - theta if reflect else theta) ** power
        first, second = (t * np.log(p) + (trials - t) * np.log1p(-p) for p in (theta, other))
        log_choose = -np.log(trials + 1) - special.betaln(t + 1, trials - t + 1)
        return log_choose + np.logaddexp(first + math.log(weight), second + math.log1p(-weight))

    trials, bounds = int(draw_log_uniform(rng, 8, 300, 1)[0]), (0.01, 0.99)
    options = {"support": (0, trials), "discrete": True, "parameter_range": bounds, "n": n}
    family = pf.Family.from_log_density(partial(log_density, trials=trials), **options)
    t, counts = rng.integers(0, trials + 1, count), np.arange(trials + 1.0)
    return Problem(family, log_density, t, np.full(count, trials), 0.5, bounds, 0.001, counts)


KINDS = {
    "normal, mixture as luckiness": draw_normal_with_luckiness,
    "Poisson, mixture as luckiness": draw_poisson_with_luckiness,
    "Student location": draw_student_location,
    "normal mixture": draw_normal_mixture,
    "binomial mixture": draw_binomial_mixture,
}


def maximise_exhaustively(
    focus: Callable[[Array, Array], Array], side: Callable[[Array], Array], grid: Array, t: Array
) -> Array:
    """Return max over θ of focus(t, θ) + side(θ), by golden sections from the grid's maxima."""
    side_values, candidates, step = side(grid), [], 1 + 50_000 // len(grid)
    for first in range(0, len(t), step):
        values = focus(t[first : first + step, None], grid) + side_values
        is_candidate = values > values.max(axis=1, keepdims=True) - 0.5
        is_candidate[:, 1:] &= values[:, 1:] > values[:, :-1]
        is_candidate[:, :-1] &= values[:, :-1] >= values[:, 1:]
        row, column = np.divmod(np.flatnonzero(is_candidate), len(grid))
        candidates.append((row + first, column, values[row, column]))
    row, column, best = map(np.concatenate, zip(*candidates, strict=True))
    low, high = grid[np.maximum(column - 1, 0)], grid[np.minimum(column + 1, len(grid) - 1)]
    for _ in range(24):
        inner = low + (high - low) * np.array([[0.382], [0.618]])
        left, right = focus(t[row], inner) + side(inner)
        best = np.maximum(best, np.maximum(left, right))
        low, high = np.where(left < right, inner[0], low), np.where(left < right, high, inner[1])
    maxima = np.full(len(t), -np.inf)
    np.maximum.at(maxima, row, best)
    return maxima


def make_clenshaw_curtis(degree: int) -> tuple[Array, Array]:
    nodes = -np.cos(np.linspace(0, np.pi, degree + 1))
    moments = [0 if k % 2 else 2 / (1 - k * k) for k in range(degree + 1)]
    return nodes, np.linalg.solve(np.polynomial.chebyshev.chebvander(nodes, degree).T, moments)


def integrate_exhaustively(log_function: Callable[[Array], Array], radius: float) -> float:
    """Return the log of the integral over the real line, from panels of 0.25 within `radius`."""
    (nodes, weights), coarse_weights = make_clenshaw_curtis(16), make_clenshaw_curtis(8)[1]
    positive = np.append(np.arange(0, radius, 0.25), radius * 2.0 ** np.arange(36))
    edges = np.append(-positive[:0:-1], positive)
    centre, half, total, shift = (edges[1:] + edges[:-1]) / 2, np.diff(edges) / 2, 0.0, None
    while centre.size:
        logs = log_function((centre[:, None] + half[:, None] * nodes).ravel())
        shift = logs.max() if shift is None else shift
        values = np.exp(logs - shift).reshape(len(centre), -1) * half[:, None]
        areas = values @ weights
        split = np.abs(areas - values[:, ::2] @ coarse_weights) > 2e-9 * (total + areas.sum())
        total += areas[~split].sum()
        centre, half = centre[split], half[split] / 2
        centre, half = np.append(centre - half, centre + half), np.tile(half, 2)
    return math.log(total) + shift


class Outcome(NamedTuple):
    kind: str
    status: str  # "right", "wrong" or "refused"
    difference: float  # the largest, in bits
    message: str


def compare_with_exhaustive(problem: Problem, n: int) -> tuple[dict[str, float], float]:
    """Return each result's difference from the exhaustive search in bits, and `error`."""
    t, scale, log_density, weight = problem.t, problem.scale, problem.log_density, n / (n + 1)
    options = {name: getattr(problem, name) for name in ("null", "alternative", "luckiness")}
    side_terms = list(zip(t[1:], scale[1:], strict=True))
    if side_terms:
        options["weights"] = "others"
    else:
        side_terms, options["pseudo_statistic"] = [(1, scale[0])], 1
    evidence = pf.information(t, problem.family, only=[0], **options)

    def evaluate_focus(u: Array, theta: Array) -> Array:
        return weight * log_density(u, theta, scale[0])

    def evaluate_side(theta: Array) -> Array:
        total = sum(log_density(u, theta, s) for u, s in side_terms) / len(side_terms) / (n + 1)
        return total + (problem.luckiness(theta) if problem.luckiness else 0)

    def compute_log_total(log_function: Callable[[Array], Array]) -> float:
        if problem.counts is None:
            return integrate_exhaustively(log_function, problem.bounds[1] + 4)
        return special.logsumexp(log_function(problem.counts))

    grid = np.linspace(*problem.bounds, int(3 * np.ptp(problem.bounds) / problem.resolution))
    maximise = partial(maximise_exhaustively, evaluate_focus, evaluate_side, grid)
    maximum, complexity = maximise(t[:1])[0], compute_log_total(maximise)
    null = evaluate_focus(t[0], problem.null)
    null -= compute_log_total(lambda u: evaluate_focus(u, problem.null))
    theta = evidence.theta_hat[0]
    differences = {
        "bits": evidence.bits[0] * math.log(2) - (maximum - complexity - null),
        "complexity": evidence.complexity[0] * math.log(2) - complexity,
        "maximum at theta_hat": evaluate_focus(t[0], theta) + evaluate_side(theta) - maximum,
    }
    if len(t) == 1:
        expected = maximum - complexity - log_density(t[0], problem.null, scale[0])
        differences["e-value"] = (
            pf.e_values(t, problem.family, **options)[0] * math.log(2) - expected
        )
    return {name: abs(nats) / math.log(2) for name, nats in differences.items()}, evidence.error[0]


def run_problem(seed: int) -> Outcome:
    rng, kind = np.random.default_rng(seed), list(KINDS)[seed % len(KINDS)]
    n, count = int(rng.integers(2, 13)), int(rng.choice([1, 1, 2, 3, 4, 6, 12]))
    try:
        differences, error = compare_with_exhaustive(KINDS[kind](rng, n, count), n)
    except (pf.AccuracyError, ValueError) as exception:
        return Outcome(kind, "refused", 0.0, str(exception))
    is_right = all(difference <= max(error, TOLERANCE) for difference in differences.values())
    status = "right" if is_right else "wrong"
    return Outcome(kind, status, max(differences.values()), str(differences))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=300)
    parser.add_argument("--first-seed", type=int, default=0)
    arguments, outcomes = parser.parse_args(), []
    for seed in range(arguments.first_seed, arguments.first_seed + arguments.count):
        outcomes.append(outcome := run_problem(seed))
        if outcome.status != "right":
            print(f"seed {seed}, {outcome.kind}: {outcome.status}: {outcome.message}", flush=True)
    for kind in KINDS:
        selected = [outcome for outcome in outcomes if outcome.kind == kind]
        largest = max((outcome.difference for outcome in selected), default=0)
        statuses = dict(Counter(outcome.status for outcome in selected))
        print(f"{kind}: {statuses}, largest difference {largest:.1e} bits")
    totals = Counter(outcome.status for outcome in outcomes)
    return int(totals["wrong"] > 0 or totals["refused"] > MAX_REFUSED * len(outcomes))


if __name__ == "__main__":
    sys.exit(main())
