"""Hypergeometric series with positive terms, summed about their largest term.

Each term is written as a product of Poisson probabilities, or of their reciprocals, whose counts
move up or down by one from term to term. No large numbers then cancel, and the cost is bounded
however many terms matter.
"""

import math
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from ..._numerics.arithmetic import BLOCK_SIZE, Arithmetic, Floats, Reals, to_floats
from .logarithms import poisson_deviance


class Factor(NamedTuple):
    """Term j holds Poisson(`start` + `step` · j; `mean`) to the `power`.

    Steps and powers are ±1. The means lie at one real j, near the mode, and the starts at the
    nearest integer, j = 0. The series ends where a count of power 1 reaches 0.
    """

    start: Reals
    mean: Reals
    step: int = 1
    power: int = 1


class Series(NamedTuple):
    """The log of the sum, and the mean and variance of j with the terms as weights."""

    log: Reals
    mean: Reals
    variance: Reals


def sum_series(ar: Arithmetic, factors: Sequence[Factor], rate: Reals) -> Series:
    """Sum a series whose terms are products of `factors`.

    `rate` is the product of mean^(step · power), which the caller knows even if a mean is 0.
    """
    nats = 4 - math.log(ar.eps)
    z_max = math.sqrt(2 * nats)
    spread = sum(f.power / np.maximum(to_floats(f.mean), 1e-300) for f in factors) ** -0.5
    # Bernstein's inequality bounds the terms that matter. No mean is below spread², so a wide mode
    # is far from the ends of the series.
    wide, terms = spread > 2.2 * z_max, np.nan_to_num(spread) * z_max + nats / 2
    terms = np.minimum(terms, np.maximum(_count_terms(factors, 1), _count_terms(factors, -1)) + 1)
    # Batch the series by term count. The batch key of a wide mode is −log10 of its spread.
    terms = np.where(wide, -np.log10(spread.clip(10, 1e6)), np.ceil(terms / 8) * 8).astype(int)
    moments = ar.full((3, len(rate)), 0)
    for count in np.unique(terms).tolist():
        indices = np.flatnonzero(terms == count)
        block_count = 1 + len(indices) * (count if count > 0 else 32) // (2 * BLOCK_SIZE)
        for part in np.array_split(indices, block_count):
            batch = [f._replace(start=f.start[part], mean=f.mean[part]) for f in factors]
            if count > 0:
                moments[:, part] = _sum_terms(ar, batch, rate[part], count)
            else:
                moments[:, part] = _sum_by_trapezoid(ar, batch, spread[part], nats)
    return Series(*moments)


def _count_terms(factors: Sequence[Factor], direction: int) -> Floats:
    """Count the terms on the side of j = 0 that `direction` gives."""
    ending = (to_floats(f.start) for f in factors if f.power == 1 and f.step == -direction)
    return reduce(np.minimum, ending, np.full(len(factors[0].start), np.inf))


def _convert_moments(ar: Arithmetic, sums: Reals) -> Series:
    """Convert Σ term · j^(0, 1, 2), with 1 subtracted from the first, to a `Series`."""
    mean = sums[1] / (sums[0] + 1)
    return Series(ar.log1p(sums[0]), mean, sums[2] / (sums[0] + 1) - mean * mean)


def _sum_terms(ar: Arithmetic, factors: list[Factor], rate: Reals, terms: int) -> Series:
    """Sum up to `terms` terms on each side of j = 0, by cumulative products of their ratios."""
    sums = ar.full((3, len(rate)), 0)
    for direction in (1, -1):
        term_count = np.minimum(_count_terms(factors, direction), terms)
        j = np.arange(1.0, term_count.max() + 1)[:, None]
        ratios = np.where(j <= term_count, rate if direction == 1 else ar.divide(1, rate), 0)
        for f in factors:
            rising = f.step == direction
            # Past the last term the ratio is already 0, so only division by 0 must be avoided.
            count = f.start + j if rising else f.start + 1 - j
            if rising == (f.power == 1):
                ratios /= count if rising else np.maximum(count, 0.5)
            else:
                ratios *= count
        sums += ((direction * j.T) ** np.arange(3)[:, None]) @ ratios.cumprod(axis=0)
    log, mean, variance = _convert_moments(ar, sums)
    for f in factors:
        log = log - (ar.stirling(f.start) + poisson_deviance(ar, f.start, f.mean)) * f.power
    return Series(log, mean, variance)


def _sum_by_trapezoid(ar: Arithmetic, factors: list[Factor], spread: Floats, nats: float) -> Series:
    """Sum a wide series as an integral, by the trapezoid rule on every stride-th term."""
    step_ratio = 4.3 / math.sqrt(nats)
    nodes = math.ceil((math.sqrt(2 * nats) + nats / 2 / spread.min()) / step_ratio)
    stride = ar.array(spread * step_ratio)
    grid = np.arange(-nodes, nodes + 1.0)
    offset, logs, log_scale = grid[:, None] * stride, 0, 0
    for f in factors:
        change, at_mode = offset * f.step, ar.stirling(f.mean)
        loss = ar.stirling(change + f.mean) - at_mode + _expand_deviance(ar, change, f.mean, nats)
        logs, log_scale = logs - loss * f.power, log_scale - at_mode * f.power
    sums = (grid ** np.arange(3)[:, None]) @ ar.exp(logs)
    log, mean, variance = _convert_moments(ar, sums - [[1], [0], [0]])
    # Take the mode from the factor with the smallest mean, which has the least rounding error.
    positions = np.array([(f.mean - f.start) * f.step for f in factors])
    smallest = np.argmin([to_floats(f.mean) for f in factors], axis=0)
    mode = positions[smallest, np.arange(len(stride))]
    return Series(log + log_scale + ar.log(stride), mean * stride + mode, variance * stride**2)


def _expand_deviance(ar: Arithmetic, change: Reals, mean: Reals, nats: float) -> Reals:
    """Compute the Poisson deviance of `mean` + `change` by its series in v (Loader 2000)."""
    v = change / (change + mean * 2)
    square, series = v * v, 0
    for k in range(math.ceil(nats / -math.log(max(float(square.max()), 1e-30))), 0, -1):
        series = (series + 1 / ar.array(2 * k + 1)) * square
    return (change + (change + mean) * series * 2) * v
