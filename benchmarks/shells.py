"""Shells beside the NumPy and SciPy that one would write for the same three probabilities."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from unittest import mock

import numpy as np
from harness import Measurement, Row, measure_job
from scipy import optimize, stats

import priorfree as pf
from priorfree._shells.distributions import t_squares

rng = np.random.default_rng(0)


def assess_with_pinv(y: np.ndarray, contrasts: np.ndarray) -> tuple[np.ndarray, ...]:
    residuals = y @ contrasts.T
    t = np.einsum("ij,ij->i", residuals @ np.linalg.pinv(contrasts @ contrasts.T), residuals)
    return np.zeros(len(t)), stats.chi2.cdf(t, y.shape[1]), stats.chi2.sf(t, y.shape[1])


def time_equalities(k: int, rank: int) -> Row:
    y, contrasts = rng.normal(size=(100_000, k)), rng.normal(size=(rank, k))

    def ours() -> pf.Triple:
        return pf.VacuousOrientation(y).assess(pf.Equal(contrasts))

    np.testing.assert_allclose(list(ours()), assess_with_pinv(y, contrasts), rtol=1e-6)
    work = f"100,000 y vectors of {k} means, {rank} linear equalit{'ies' if rank > 1 else 'y'}"
    peer = measure_job(lambda: assess_with_pinv(y, contrasts), 15)
    # With 30 means or more both sides wait on memory, so there is no target.
    return Row(
        work, measure_job(ours, 15), "NumPy pinv and scipy.stats.chi2", peer, 2 if k < 30 else None
    )


def time_ordering(k: int, count: int) -> Row:
    y, steps = rng.normal(size=(count, k)), -np.diff(np.eye(k), axis=0)

    def ours() -> pf.Triple:
        return pf.VacuousOrientation(y).assess(pf.AtMost(steps))

    def assess_with_loop() -> tuple[np.ndarray, ...]:
        t = [((row - optimize.isotonic_regression(row).x) ** 2).sum() for row in y]
        return np.zeros(count), stats.chi2.cdf(t, k), stats.chi2.sf(t, k)

    np.testing.assert_allclose(list(ours()), assess_with_loop(), rtol=1e-9)
    peer = "a loop over scipy.optimize.isotonic_regression, and scipy.stats.chi2"
    work = f"{count:,} y vectors, an ordering of {k} means"
    return Row(work, measure_job(ours), peer, measure_job(assess_with_loop), 1 / 5)


def time_pairwise_command(k: int) -> Row:
    """The whole command, with the peak resident memory of its process (Linux)."""
    lines = (f"m{i},{y:.4f},{1 + i % 3}\n" for i, y in enumerate(rng.normal(size=k)))
    with tempfile.TemporaryDirectory() as directory:
        table = Path(directory, "means.csv")
        table.write_text("name,estimate,se\n" + "".join(lines), encoding="utf-8")
        command = [Path(sys.executable).with_name("priorfree"), "shell", table, "--pairwise"]
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        ours = Measurement(time.perf_counter() - start, usage.ru_maxrss * 1024)
    assert status == 0
    assert ours.peak_bytes < 400e6
    return Row(f"`priorfree shell --pairwise` on {k:,} means, showing the top pairs", ours)


def time_distinct_df(k: int) -> Row:
    """One triple, beside the same code without batches, whose time is linear in k."""
    y, df = rng.normal(scale=1.05, size=k), np.arange(k) + 3.0

    def assess(count: int) -> pf.Triple:
        t_squares._get_cached.cache_clear()
        return pf.VacuousOrientation(y[:count], 1, df[:count]).assess(pf.AllEqual())

    ours, triples = measure_job(lambda: assess(k), 1, memory=False), [assess(k // 5)]
    with mock.patch.object(t_squares, "MIN_BATCH", k + 1):
        peer = measure_job(lambda: triples.append(assess(k // 5)), 1, memory=False)
    np.testing.assert_allclose(*map(list, triples), rtol=1e-10)
    name = f"one convolution at a time: 5 times its time for {k // 5}"
    return Row(f"one triple, {k} different df", ours, name, Measurement(5 * peer.seconds), 10)


def make_all_equal_job(k: int) -> Callable[[], object]:
    y, scale = rng.normal(size=k), rng.uniform(0.5, 2, k)
    return lambda: pf.VacuousOrientation(y, scale).assess(pf.AllEqual())


def make_box_job(k: int) -> Callable[[], object]:
    y = rng.normal(size=k)
    return lambda: pf.VacuousOrientation(y).assess(pf.Box(-1, 1))


def make_all_pairs_job(k: int) -> Callable[[], object]:
    y = rng.normal(size=k)
    return lambda: pf.VacuousOrientation(y).assess(pf.Equal(pf.pairwise_contrasts(k)))


def make_pairwise_job(k: int) -> Callable[[], object]:
    y = rng.normal(size=k)
    return lambda: pf.VacuousOrientation(y).pairwise()


def make_stack_job(
    hypothesis: pf.Hypothesis, **variance: object
) -> Callable[[int], Callable[[], object]]:
    def job(count: int) -> Callable[[], object]:
        y = rng.normal(size=(count, 5))
        return lambda: pf.VacuousOrientation(y, **variance).assess(hypothesis)

    return job


def time_scaling(
    work: str, job: Callable[[int], Callable[[], object]], large: int, small: int
) -> Row:
    ours, tenth = measure_job(job(large)), measure_job(job(small))
    return Row(work.format(large), ours, "a tenth of that", tenth, 12, is_scaling=True)


def generate_rows() -> Iterator[Row]:
    yield from (
        time_equalities(k, rank) for k, rank in ((3, 1), (10, 1), (10, 4), (30, 10), (100, 3))
    )
    yield time_ordering(500, 1000)
    yield time_distinct_df(500)
    yield time_pairwise_command(3000)
    yield time_scaling("all equal, {:,} means", make_all_equal_job, 1_000_000, 100_000)
    yield time_scaling("a box, {:,} means", make_box_job, 1_000_000, 100_000)
    yield time_scaling(
        "499,500 sparse pairwise contrasts of {:,} means", make_all_pairs_job, 1000, 316
    )
    yield time_scaling("the table of 499,500 pairs of {:,} means", make_pairwise_job, 1000, 316)
    equal, ordering = pf.Equal([1, -1, 0, 0, 0]), pf.AtMost(np.diff(np.eye(5), axis=0))
    yield time_scaling("{:,} y vectors, one equality", make_stack_job(equal), 1_000_000, 100_000)
    yield time_scaling("{:,} y vectors, an ordering", make_stack_job(ordering), 100_000, 10_000)
    prior = make_stack_job(equal, variance_prior=stats.lognorm(0.5))
    yield time_scaling("{:,} y vectors, a lognormal prior on the variance", prior, 100_000, 10_000)
