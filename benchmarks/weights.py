"""Weight matrices, and designs that differ in every row, against the direct computation."""

from collections.abc import Iterator
from functools import partial
from unittest import mock

import numpy as np
from harness import Measurement, Row, measure_job
from scipy import sparse

import priorfree as pf
from priorfree._information import accelerators

FOLDED = pf.FoldedT.two_sample(10, 10)


def draw_statistics(count: int) -> np.ndarray:
    rng = np.random.default_rng(count)
    return rng.standard_t(18, count) + rng.normal(0, 4, count) * (rng.random(count) < 0.1)


def time_distinct_designs(work: str, t: np.ndarray, family: pf.Family) -> Iterator[Row]:
    """The peer takes one integral for each comparison. It is timed on some, and scaled up."""
    subset = np.arange(0, len(t), len(t) // 500)
    for weights in ("others", "null"):
        settings = {"weights": weights}
        ours = measure_job(lambda settings=settings: pf.information(t, family, **settings), 2)
        with mock.patch.object(accelerators.across_designs, "is_applicable", return_value=False):
            peer = measure_job(
                lambda s=settings: pf.information(t[subset], family[subset], **s), 2, False
            )
        extrapolated = Measurement(peer.seconds * len(t) / len(subset))
        yield Row(f"{work}, {weights} weights", ours, "an integral for each", extrapolated, 10)


def time_matrix(to: object, count: int) -> Measurement:
    t = draw_statistics(count)
    return measure_job(lambda: pf.information(t, FOLDED, weights=pf.Weights(to)), 1)


def time_dense(count: int) -> Measurement:
    return time_matrix(np.random.default_rng(0).random((count, count)), count)


def time_banded(count: int) -> Measurement:
    steps = [step for step in range(-5, 6) if step]
    return time_matrix(sparse.diags_array([1.0] * 10, offsets=steps, shape=(count, count)), count)


def generate_rows() -> Iterator[Row]:
    rng = np.random.default_rng(11)
    se, n = rng.lognormal(-1, 0.5, 100_000), rng.integers(10, 300, 100_000)
    work = "100,000 estimates, each with its own se and n, interval null"
    job = partial(pf.information, draw_statistics(len(se)) * se, pf.Normal(se, n), null=(-0.2, 0.2))
    for weights in ("others", "null"):
        yield Row(f"{work}, {weights} weights", measure_job(partial(job, weights=weights), 2))
    for count in (10_000, 100_000):
        family = pf.FoldedT(rng.uniform(4, 38, count), 3, 40)
        work = f"{count:,} t statistics, each with its own df"
        yield from time_distinct_designs(work, draw_statistics(count), family)
    work = "folded t, dense weights, N = 2,000"
    yield Row(
        work, time_dense(2000), "N = 1,000, a quarter of the entries", time_dense(1000), 4.8, True
    )
    work = "folded t, ten weights a row, N = 20,000"
    yield Row(work, time_banded(20_000), "N = 2,000", time_banded(2000), 12, True)
