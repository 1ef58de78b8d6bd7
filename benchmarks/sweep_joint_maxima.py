"""Compare the search over several parameters with an exhaustive one, on random models of counts.

    python benchmarks/sweep_joint_maxima.py [PROBLEMS [SEED]]

Each problem is a weighted complexity, which sums the maximum at every outcome. The exhaustive
search shares no code with the library. It refines up to 60 of a dense grid's local maxima and
highest points, by a pattern search.
"""

import itertools
import sys
from collections import Counter
from typing import NamedTuple

import numpy as np
from scipy import ndimage, special

import priorfree as pf


class Problem(NamedTuple):
    """`box` has the range of each parameter, and `side` a row for each side statistic."""

    kind: str
    log_density: object
    trials: list
    box: list
    side: np.ndarray


def log_binomial(t, trials, p):
    coefficient = special.gammaln(trials + 1) - special.gammaln(t + 1)
    coefficient -= special.gammaln(trials - t + 1)
    return coefficient + special.xlogy(t, p) + special.xlog1py(trials - t, -p)


def draw_mixture(rng):
    """p Bin(n, a) + (1 − p) Bin(n, b), with p free or fixed."""
    trials, weight = int(rng.integers(4, 25)), rng.choice([np.nan, 0.5, rng.uniform(0.05, 0.5)])

    def log_density(t, theta):
        p = theta[..., 2] if np.isnan(weight) else weight
        first, second = (log_binomial(t[..., 0], trials, theta[..., k]) for k in (0, 1))
        return np.logaddexp(np.log(p) + first, np.log1p(-p) + second)

    return log_density, [trials], [(0, 1)] * (3 if np.isnan(weight) else 2)


def draw_retention(rng):
    """Recall with probability a · lag^−b or a · exp(−b · lag)."""
    lags = np.sort(rng.choice(np.arange(1, 17), rng.integers(2, 4), replace=False))
    trials, decay = int(rng.integers(2, 7)), np.log(lags) if rng.random() < 0.5 else lags

    def log_density(t, theta):
        return log_binomial(t, trials, theta[..., :1] * np.exp(-theta[..., 1:] * decay)).sum(-1)

    return log_density, [trials] * len(lags), [(0, 1), (0, rng.choice([1, 3, 10]))]


def draw_signal_detection(rng):
    """False alarms, and hits at one or two strengths, with unequal variances and lapses."""
    strengths = np.array([0, 1, rng.uniform(1.2, 3)])[: rng.integers(2, 4)]
    scales = np.where(strengths > 0, rng.uniform(0.7, 2), 1)
    trials, lapse = int(rng.integers(2, 6)), rng.choice([0, 0.02, 0.1])

    def log_density(t, theta):
        p = special.ndtr((theta[..., :1] * strengths - theta[..., 1:]) / scales)
        return log_binomial(t, trials, lapse + (1 - 2 * lapse) * p).sum(-1)

    return log_density, [trials] * len(strengths), [(0, rng.uniform(1, 4)), (-3, 3)]


KINDS = {"mixture": draw_mixture, "retention": draw_retention, "detection": draw_signal_detection}


def draw_problem(kind, rng):
    log_density, trials, box = KINDS[kind](rng)
    side_count = rng.integers(1, 5) if kind == "mixture" else rng.integers(0, 3)
    side = rng.integers(0, np.add(trials, 1), (side_count, len(trials))).astype(float)
    return Problem(kind, log_density, trials, box, side)


def compute_exhaustively(problem, focus_weight):
    """Return the complexity in bits. θ = low + (high − low) sin² u, so u needs no bounds."""
    (low, high), size = np.array(problem.box, float).T, len(problem.box)
    outcomes = np.array(list(itertools.product(*(range(n + 1) for n in problem.trials))), float)

    def evaluate(t, u):
        theta = low + (high - low) * np.sin(u) ** 2
        side = sum(problem.log_density(row, theta) for row in problem.side)
        side_weight = (1 - focus_weight) / max(len(problem.side), 1)
        return focus_weight * problem.log_density(t, theta) + side_weight * side

    axis = np.linspace(0.01, np.pi / 2 - 0.01, 60 if size == 2 else 24)
    grid = np.stack(np.meshgrid(*[axis] * size, indexing="ij"), axis=-1)
    values = evaluate(outcomes.reshape(-1, *[1] * size, outcomes.shape[1]), grid)
    # A mixture is constant along whole ridges, so points that are maxima only within their slice
    # of the last parameter are refined too.
    is_mode = values == ndimage.maximum_filter(values, (1, 3, 3, 1)[: size + 1], mode="mirror")
    is_mode = is_mode.reshape(len(outcomes), -1)
    values = values.reshape(is_mode.shape)
    is_near = values > values.max(axis=1, keepdims=True) - np.where(is_mode, 1, 0.02)
    priority = np.where(is_near, np.random.default_rng(0).random(values.shape), -1)
    priority[np.arange(len(values)), values.argmax(axis=1)] = 1
    order = np.argsort(-priority, axis=1)[:, :60]
    is_near = np.take_along_axis(is_near, order, axis=1)
    owner, u = np.nonzero(is_near)[0], grid.reshape(-1, size)[order[is_near]]
    best, step = evaluate(outcomes[owner], u), np.full(len(u), (axis[1] - axis[0]) / 10)
    # Hooke and Jeeves's search: try all adjacent points, around u and around u + its last move.
    pattern, move = np.array(list(itertools.product((-1, 0, 1), repeat=size))), 0 * u
    for _ in range(3000):
        if not (rows := np.flatnonzero(step > 1e-7)).size:
            break
        trials = (u + move)[rows, None] + step[rows, None, None] * pattern
        values = evaluate(outcomes[owner[rows], None], trials)
        point, value = trials[np.arange(len(rows)), values.argmax(axis=1)], values.max(axis=1)
        is_better = value > best[rows] + 1e-14
        step[rows[~is_better & ~move[rows].any(axis=1)]] /= 3
        move[rows] = np.where(is_better[:, None], point - u[rows], 0)
        u[rows[is_better]], best[rows[is_better]] = point[is_better], value[is_better]
    maxima = np.full(len(outcomes), -np.inf)
    np.maximum.at(maxima, owner, best)
    return special.logsumexp(maxima) / np.log(2)


def check_problem(problem, rng):
    """Return "right", "wrong" or "refused", and the difference in bits."""
    n = int(rng.choice([1, 2, 5, 20]))
    family = pf.Family.from_log_density(
        problem.log_density,
        support=[(0, trials) for trials in problem.trials],
        parameter_range=problem.box,
        discrete=True,
        n=n,
    )
    try:
        result = pf.complexity(family, side=problem.side if len(problem.side) else None)
    except pf.AccuracyError as error:
        print(error)
        return "refused", 0.0
    with np.errstate(all="ignore"):
        expected = compute_exhaustively(problem, n / (n + 1) if len(problem.side) else 1)
    difference = result.bits - expected
    return "right" if abs(difference) <= max(result.error, 1e-6) else "wrong", difference


def run_sweep(count, seed):
    """Yield (index, kind, status, difference) for `count` problems, of each kind in turn."""
    for index, kind in zip(range(count), itertools.cycle(KINDS)):
        rng = np.random.default_rng([seed, index])
        yield index, kind, *check_problem(draw_problem(kind, rng), rng)


def main(count=200, seed=0):
    statuses, max_difference = Counter(), 0.0
    for index, kind, status, difference in run_sweep(count, seed):
        statuses[status] += 1
        max_difference = max(max_difference, abs(difference))
        if status != "right":
            print(f"problem {index} ({kind}): {status}, by {difference:.2g} bits", flush=True)
    print(f"{dict(statuses)}; the largest difference is {max_difference:.2g} bits")
    return statuses["wrong"] > 0 or statuses["refused"] > 0.02 * count


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
