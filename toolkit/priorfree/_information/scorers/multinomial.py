"""The multinomial, whose normalisers are computed without enumerating the vectors of counts."""

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.polynomial.chebyshev import chebval

from ..._errors import AccuracyError
from ..._families import Binomial, FamilyInternals
from ..._families.builtin.multinomial import MultinomialDensities
from ..._families.densities import half_log_two_pi
from ..._families.special.logarithms import poisson_deviance
from ..._numerics.arithmetic import (
    FLOAT64,
    Arithmetic,
    Floats,
    Index,
    Real,
    Reals,
    split_blocks,
    to_floats,
)
from ..._numerics.grouping import find_unique_rows
from ..._numerics.integrate.axis import Axis, Domain
from ..._numerics.integrate.quadrature import integrate
from ..._numerics.interpolate.chebyshev import lobatto_rule
from ..._numerics.optimise.search import find_roots
from ..._problem.boxes import Boxes
from ..._progress import track_progress
from ..side import split_by_key
from .base import HypothesisName
from .pooled import PooledScorer

MAX_OPERATIONS = 20_000_000
# The number of terms of the power series that are held in memory at once, for several rows.
_BLOCK_SIZE = 50_000


class MultinomialScorer(PooledScorer):
    """A pool is the side terms' weighted counts."""

    def _make_pool(self, shared: bool) -> Reals:
        return self.problem.sum_side_terms(lambda design, t: t, self._pseudo, shared)

    def _get_pool_mean(self, pool: Any) -> Reals:
        total = pool.sum(axis=1)[:, None]
        return np.where(total > 0, self.ar.divide(pool, total), self.ar.array(1) / pool.shape[1])

    def _move_to_interior(self, theta: Reals) -> Reals:
        return (theta * 1023 + self.ar.array(1) / len(theta)) / 1024

    def _relative_side_term(self, pool: Any, rows: Index, theta: Reals) -> Reals:
        counts = pool[rows]
        return -poisson_deviance(self.ar, counts, counts.sum(axis=1)[:, None] * theta).sum(axis=1)

    def _estimate_unweighted(self, region: Boxes) -> Reals:
        self._check_supported(region)
        return self._t / self._t.sum(axis=1)[:, None]

    def _check_supported(self, region: Boxes) -> None:
        if self.problem.luckiness is not None or (region.restricted.any() and region.point is None):
            raise ValueError(
                "Multinomial takes no luckiness, and a hypothesis or region for it is one point or "
                "every θ; for others, write the family with Family.from_log_density"
            )

    def _estimate_weighted(self, region: Boxes, rows: Index, t: Reals) -> Reals:
        counts = t * self.weight[rows, None] + self._pools[0][rows]
        return counts / counts.sum(axis=1)[:, None]

    def _compute_normaliser(self, which: HypothesisName) -> tuple[Reals, Floats]:
        self._check_supported(self.regions[which])
        point = self.regions[which].point
        n, weight, side = self.densities.n[self._design], self.weight, self._pools[1]
        # The normaliser is symmetric in the cells, and a point's does not depend on the side terms.
        side = np.sort(side, axis=1) if point is None else side * 0
        first, inverse = find_unique_rows([n, weight, *side.T])
        n, weight, side, k = n[first], weight[first], side[first], side.shape[1]
        blocks = [
            rows[block]
            for rows in split_by_key(find_unique_rows([n, weight])[1])
            for block in split_blocks(len(rows), 1 + _BLOCK_SIZE // (k * int(n[rows[0]] + 1)))
        ]
        logs, errors = self.ar.full(len(first), 0), np.zeros(len(first))
        for rows in track_progress(blocks, "normalisers"):
            size, focus_weight = n[rows[0]], weight[rows[0]]
            if point is None and focus_weight == 1 and not side[rows].any():
                logs[rows], errors[rows] = _log_unweighted_normaliser(self.ar, size, k)
            else:
                arguments = size, focus_weight, side[rows], point
                logs[rows], errors[rows] = _log_weighted_normalisers(self.densities, *arguments)
        return logs[inverse], errors[inverse]

    def _estimate_rounding(self, t: Reals, size: Floats) -> Floats:
        n = to_floats(t).sum(axis=1)
        sensitivity = n * np.log(t.shape[1] + 1) if self.densities.sequence else np.sqrt(n * size)
        return 16 * self.ar.eps * (size + t.shape[1] + sensitivity)

    def asymptotic_complexity(self) -> tuple[Reals, Floats]:
        self._check_supported(region := self.regions["alternative"])
        if region.point is not None:
            raise AccuracyError("the asymptotic complexity needs a region with an interior")
        ar, counts, constant = self.ar, self._pools[0], self._maximise_side_term(False)[0]
        counts, side_weight = counts[0], 1 - self.weight
        n, k = self.densities.n[self.problem.design[:1]], len(counts)
        # The side term is constant + Σ counts · log θ, with its maximum at θ = counts / Σ counts.
        constant -= np.where(counts > 0, counts * ar.log(ar.divide(counts, counts.sum())), 0).sum()
        if self.densities.sequence:
            entropy = _log_entropy_mgf(ar, counts + 0.5, (n * side_weight)[0])
            log = _log_fisher_volume(ar, n, counts) + constant + entropy
        else:
            # The counts' entropy tends to that of a normal with their covariance.
            entropy = ((ar.log(n) + 1) / 2 + half_log_two_pi(ar)) * (k - 1) * side_weight
            log = _log_fisher_volume(ar, n, counts + side_weight / 2) + constant + entropy
        return log, ar.tolerance * (k + np.abs(to_floats(log)))


def _log_fisher_volume(ar: Arithmetic, n: Reals, powers: Reals) -> Reals:
    """Compute log ∫ √det(I / 2π) Π θ_j^power_j over the simplex, a Dirichlet integral."""
    log_beta = ar.log_gamma(powers + 0.5).sum() - ar.log_gamma(ar.array((powers + 0.5).sum()))
    return (ar.log(n) / 2 - half_log_two_pi(ar)) * (len(powers) - 1) + log_beta


def _log_unweighted_normaliser(ar: Arithmetic, n: Real, k: int) -> tuple[Real, float]:
    """Compute the unweighted log-normaliser from the binomial's, and its error.

    The recurrence C(k + 2) = C(k + 1) + C(k) · n / k is from Kontkanen and Myllymäki (Information
    Processing Letters 103, 2007). It is applied to C(k + 1) / C(k) − 1, which cannot overflow.
    """
    if k == 1:
        return n * 0, 0.0
    binomial = FamilyInternals(Binomial(1)).bind(ar, {"n": np.array([n])})

    def log_maximum(problem: Index, t: Reals) -> tuple[Reals, Floats]:
        logs = binomial.base(problem, t)
        return logs, 8 * ar.eps * (1 + np.abs(to_floats(logs)))

    design = np.zeros(1, dtype=np.intp)
    axis = binomial.make_axis(design, ar.full(1, 0.5))
    integral = binomial.integrate_over_support(design, log_maximum, axis)
    excesses = [ar.expm1(integral.log)[0]]
    for j in range(1, k - 1):
        excesses.append(n / (j * (1 + excesses[-1])))
    nats = ar.log1p(ar.array(excesses)).sum()
    return nats, integral.error[0] + ar.eps * (4 * float(nats) + k**0.5)


def _log_entropy_mgf(ar: Arithmetic, powers: Reals, rate: Reals) -> Reals:
    """Compute log E exp(rate · H(θ)) for Dirichlet θ, with H the entropy of one trial.

    Splitting off one cell, of probability v, gives H = h(v) + (1 − v) H′. So each cell adds one
    integral over v of the same function for the preceding cells, a Chebyshev series in the rate.
    """
    degree = 2 * math.ceil(-math.log10(ar.tolerance) * (1 + float(rate) / 4) / 2) + 8
    rule, line = lobatto_rule(ar, degree), Domain(-math.inf, math.inf, True)
    rates, series = (rule.nodes + 1) * (rate / 2), ar.full(degree + 1, 0)

    def integrand(a: Real, b: Real, series: Reals, k: Index, logit: Reals) -> tuple[Reals, Floats]:
        """Evaluate at node k, for v ~ Beta(a, b) and u = 1 − v."""
        log_v, log_u = -ar.logaddexp(0, -logit), -ar.logaddexp(0, logit)
        v, u = ar.exp(log_v), ar.exp(log_u)
        logs = log_v * a + log_u * b - rates[k] * (v * log_v + u * log_u)
        preceding = chebval((rule.nodes[k] + 1) * u - 1, series)
        return logs + preceding, 16 * ar.eps * (1 + np.abs(to_floats(logs)))

    for a, b in zip(powers[1:], np.cumsum(powers), strict=False):
        centre, spread = ar.log(ar.array(a / b)), ar.sqrt(ar.array(1 / a + 1 / b))
        axis = Axis(ar, line, ar.full(degree + 1, centre), ar.full(degree + 1, spread))
        logs = integrate(partial(integrand, a, b, series), axis).log
        # The first rate is 0, whose integral is the beta function.
        series = (logs - logs[0]) @ rule.to_series
    return series.sum()


def _log_weighted_normalisers(
    densities: MultinomialDensities, n: Reals, weight: Reals, side: Reals, point: Reals | None
) -> tuple[Reals, Floats]:
    """Compute the log-normaliser, as `PooledScorer` defines it, for each row of `side` counts.

    Each term is a product over cells, so the sum over counts that total n is one coefficient of a
    product of k power series. Exponential tilting makes that coefficient one of the largest, so
    that the FFT keeps its relative accuracy.
    """
    ar, (count, k), length = densities.ar, side.shape, int(n) + 1
    if max(k * length, ar.is_mpmath * (k - 2) * length**2) > MAX_OPERATIONS:
        limit = f"{'(k − 2) × n²' if ar.is_mpmath else 'n × k'} at most {MAX_OPERATIONS:,}"
        raise ValueError(f"a weighted multinomial needs {limit}, got n = {int(n)} and k = {k}")
    t = ar.array(np.arange(length))
    stirling, side_count = ar.stirling(t), side.sum(axis=1, keepdims=True)
    # The axes are (cell, row, count).
    logs, total = ar.full((k, count, length), 0), side_count + n * weight
    for cell in range(k):
        theta = (t * weight + side[:, cell, None]) / total if point is None else point[cell]
        logs[cell] = (stirling + poisson_deviance(ar, t, (t * 0 + theta) * n)) * -weight
        if point is None:
            logs[cell] -= poisson_deviance(ar, side[:, cell, None], theta * side_count)
    log_total = stirling[-1] * weight
    if densities.sequence:
        # Each count represents many sequences, and their number is not raised to the power w_ii.
        logs -= (stirling + poisson_deviance(ar, t, t * 0 + n / k)) * (1 - weight)
        log_total += (stirling[-1] + n * ar.log(ar.array(k))) * (1 - weight)
    logs += (t - n / k) * _find_tilts(to_floats(logs))[:, None]
    shifts = logs.max(axis=2)
    series = ar.exp(logs - shifts[..., None])
    masses = series.sum(axis=2)
    series /= masses[..., None]
    product, error = series[0], np.zeros(count)
    for factor in series[1:-1]:
        product, added = ar.convolve(product, factor)
        error += added
    coefficient = (product * series[-1, :, ::-1]).sum(axis=1) if k > 1 else product[:, -1]
    size = np.abs(to_floats(shifts)).sum(axis=0) + k + abs(float(log_total)) + math.sqrt(k * length)
    log = (shifts + ar.log(masses)).sum(axis=0) + ar.log(coefficient) + log_total
    return log, error / to_floats(coefficient) + 16 * ar.eps * size


def _find_tilts(logs: Floats) -> Floats:
    """Solve Σ_cells E[t] = n for each row's λ, where a cell's terms are weighted by e^(λt)."""
    _, count, length = logs.shape
    t, bound, values = np.arange(length), np.full(count, 1 / length), np.empty((2, count))

    def compute_excess(rows: Index, tilts: Floats) -> Floats:
        tilted = logs[:, rows] + tilts[:, None] * t
        terms = np.exp(tilted - tilted.max(axis=2, keepdims=True))
        return np.asarray((terms @ t / terms.sum(axis=2)).sum(axis=0) - t[-1])

    rows = np.arange(count)
    while rows.size:
        values[:, rows] = compute_excess(rows, -bound[rows]), compute_excess(rows, bound[rows])
        rows = rows[~((values[0, rows] < 0) & (values[1, rows] > 0))]
        bound[rows] *= 4
        rows = rows[bound[rows] < 1000]
    tilts, rows = np.zeros(count), np.flatnonzero(bound < 1000)
    tilts[rows] = find_roots(
        FLOAT64,
        lambda active, x: compute_excess(rows[active], x),
        (-bound[rows], bound[rows]),
        (values[0, rows], values[1, rows]),
        0.1 / length,
    )
    return tilts
