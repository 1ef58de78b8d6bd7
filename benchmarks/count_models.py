"""Complexities of models of counts: exact, sampled and asymptotic."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from harness import Row, measure_job
from scipy import optimize, special

import priorfree as pf

LAGS = np.array([2.0, 3.0, 5.0])
RETENTION_RANGES = {"a": (0, 1), "b": (0, 3)}


def compute_retention(theta: np.ndarray) -> np.ndarray:
    """Recall with probability a · lag^−b, and its complement, at each lag."""
    recall = theta[..., :1] * LAGS ** -theta[..., 1:]
    return np.stack([recall, 1 - recall], axis=-1).reshape(*theta.shape[:-1], -1)


def make_retention_model(trials: int) -> pf.MultinomialModel:
    return pf.MultinomialModel(compute_retention, [trials] * len(LAGS), 2, RETENTION_RANGES)


def compute_source_monitoring(theta: np.ndarray) -> np.ndarray:
    """The responses A, B and new, to items from A, from B and new (Wu, Myung and Batchelder)."""
    detection, ratio, d, b, g = np.moveaxis(theta, -1, 0)
    cells = []
    for detected, source in ((detection, 0), (detection * ratio, 1), (0 * detection, None)):
        guessed = detected * (1 - d) + (1 - detected) * b
        old = [guessed * g, guessed * (1 - g)]
        cells += [p + detected * d * (k == source) for k, p in enumerate(old)]
        cells.append((1 - detected) * (1 - b))
    return np.stack(cells, axis=-1)


def make_source_monitoring_model(trials: tuple[int, ...] = (300, 300, 400)) -> pf.MultinomialModel:
    ranges = dict.fromkeys(["D", "ratio", "d", "b", "g"], (0, 1))
    return pf.MultinomialModel(compute_source_monitoring, trials, 3, ranges)


def minimise_in_loop(outcomes: np.ndarray, trials: int) -> None:
    def cost(theta: np.ndarray, t: np.ndarray) -> float:
        recall = theta[0] * LAGS ** -theta[1]
        return float(-(special.xlogy(t, recall) + special.xlog1py(trials - t, -recall)).sum())

    for t in outcomes:
        optimize.minimize(cost, [0.5, 0.5], args=(t,), bounds=[(1e-9, 1 - 1e-9), (0, 3)])


def generate_rows() -> Iterator[Row]:
    # The loop is timed on a random sample of the outcomes, and scaled to all of them.
    outcomes = np.random.default_rng(0).integers(0, 31, (300, 3))
    loop = measure_job(partial(minimise_in_loop, outcomes, 30), 2, memory=False)
    small = measure_job(partial(pf.complexity, make_retention_model(30)), 3)
    yield Row(
        "exact complexity, three binomials of 30 trials",
        small,
        "a loop of scipy.optimize.minimize",
        loop.divide_by(len(outcomes) / 31**3),
        100,
    )
    large = measure_job(partial(pf.complexity, make_retention_model(66)), 1)
    yield Row(
        "the same with 66 trials: ten times the outcomes", large, "30 trials", small, 12, True
    )
    for method, repeats in (("asymptotic", 3), ("monte_carlo", 1)):
        job = partial(pf.complexity, make_source_monitoring_model(), method=method)
        results = []
        timing = measure_job(lambda: results.append(job()), repeats, memory=False)  # noqa: B023
        yield Row(f"source monitoring, {method}: error {results[0].error:.1g} bits", timing)
