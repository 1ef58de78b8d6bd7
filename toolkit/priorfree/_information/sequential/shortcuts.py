"""Exact formulas that replace the general steps for the most common streams.

With `acceleration.ENABLED` false neither is used, and the results are the same.
"""

import numpy as np

from ..._families.builtin.normal import NormalDensities
from ..._numerics import acceleration
from ..._numerics.arithmetic import (
    BLOCK_SIZE,
    FLOAT64,
    Floats,
    Mask,
    split_blocks,
    take_broadcast,
)
from ..._numerics.integrate.quadrature import Integral
from ..._problem.hypotheses import Region
from ..._problem.problem import Problem
from ..likelihood import WeightedLikelihood

# Up to this count, summing every term is faster than locating the significant ones.
_MAX_ENUMERATED_COUNT = 20


def has_bayes_factor(problem: Problem, alternative: Region) -> bool:
    """Test for a normal stream whose alternative is the real line, with the default t₀ = θ₀."""
    is_normal = type(problem.densities) is NormalDensities and not problem.ar.is_mpmath
    is_default = alternative.intervals == ((-np.inf, np.inf),) and problem.pseudo_statistic is None
    return acceleration.ENABLED and is_normal and is_default


def compute_log_bayes_factors(
    problem: Problem, observed: Mask, null: float
) -> tuple[Floats, Floats]:
    """Return the log of the normal's e-process at every entry of `observed`, and its error.

    The product of (7) over the steps telescopes (derivation: normal-e-process). With the total
    precision a, which starts at a₀, and the score S = Σ (t − θ₀) / se², the log is
    (S² / a − log(a / a₀)) / 2.
    """
    densities, (stream_count, length) = problem.densities, observed.shape
    t, precision = problem.t, take_broadcast(densities.size, problem.design)
    if len(t) < observed.size:
        t, precision, scored_precision = (
            np.full(observed.size, null),
            np.zeros(observed.size),
            precision,
        )
        t[observed.ravel()], precision[observed.ravel()] = problem.t, scored_precision
        counts = observed.sum(axis=1)
        first = (counts.cumsum() - counts).clip(max=len(problem.t) - 1)
    else:
        first = np.arange(stream_count) * length
    t, precision = t.reshape(-1, length), np.broadcast_to(precision, len(t)).reshape(-1, length)
    initial = (densities.size / densities.n)[problem.design[first], None]
    logs, errors = np.empty(observed.shape), np.empty(observed.shape)
    for rows in split_blocks(stream_count, max(1, BLOCK_SIZE // length)):
        total = initial[rows]
        score = magnitude = total * 0
        for columns in split_blocks(length):
            terms = (t[rows, columns] - null) * precision[rows, columns]
            magnitude = magnitude + np.abs(terms).sum(axis=1, keepdims=True)
            terms[:, :1] += score
            # One complex sum takes the time of one real sum.
            sums = np.empty(terms.shape, dtype=complex)
            sums.real, sums.imag = terms, precision[rows, columns]
            sums.imag[:, :1] += total
            scores, totals = (sums := sums.cumsum(axis=1, out=sums)).real, sums.imag
            score, total, shift = scores[:, -1:], totals[:, -1:], scores / totals
            squares = shift * scores
            np.multiply(squares - np.log(totals / initial[rows]), 0.5, logs[rows, columns])
            # Rounding in the score's terms, and then in the two running sums.
            rounding = np.abs(shift).max(axis=1, keepdims=True) * magnitude * 16 + length + 256
            squares *= (length + 16) * FLOAT64.eps
            np.add(squares, rounding * FLOAT64.eps, errors[rows, columns])
    return logs, errors


def sum_small_support(likelihood: WeightedLikelihood, region: Region) -> Integral | None:
    """Return the denominator of (7) for counts from 0 to a small bound, and otherwise None."""
    densities, count = likelihood.densities, likelihood.count
    if not (acceleration.ENABLED and densities.discrete) or densities.ar.is_mpmath:
        return None
    designs, inverse = np.unique(likelihood.terms.design, return_inverse=True)
    bounds = densities.support_bounds(designs)
    if bounds is None or bounds[1].max() > _MAX_ENUMERATED_COUNT:
        return None
    index, logs, errors = np.arange(count), [], []
    for value in range(int(bounds[1].max()) + 1):
        t = np.clip(value, *bounds)
        base = densities.base(designs, t) + densities.log_measure(designs, t)
        _, maximum, error = likelihood.maximise(index, t[inverse], region)
        logs.append(maximum + np.where(t == value, base, -np.inf)[inverse])
        errors.append(error)
    # A count that the hypothesis excludes has the log −inf, and no error.
    highest = np.max(logs, axis=0)
    terms = np.exp(np.array(logs) - highest)
    total, error = terms.sum(axis=0), np.where(terms > 0, terms * errors, 0).sum(axis=0)
    return Integral(highest + np.log(total), error / total + 64 * FLOAT64.eps)
