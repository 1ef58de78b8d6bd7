"""The part of the noncentral F density that depends on the noncentrality λ.

With d and ν degrees of freedom, x = dF / (ν + dF) and z = λx/2,

    g(F; λ) / g(F; 0) = exp(−λ(1 − x)/2 + K),    K = log ₁F₁((ν + d)/2; d/2; z) − z.

Taking z out of K keeps a huge F accurate. The argument is u = 2z(ν + d), in which infinite ν is an
ordinary case: K = log ₀F₁(; d/2; u/4), the noncentral χ²'s. The folded t has d = 1.
"""

import math
from typing import Any

import numpy as np

from ..._numerics.arithmetic import FLOAT64, Arithmetic, Floats, Reals, split_blocks, to_floats
from ..._numerics.interpolate.partitions import shifted_log_partition
from . import student_kernel
from .kernel import Kernel
from .series import Factor, Series, sum_series

# If the largest term's index is at most this, float64 sums the series from its first term.
_MAX_DIRECT_MODE = 40
_TERMS = np.arange(120.0)[:, None]


class ConfluentKernel(Kernel):
    """A shape is (ν + d, d)."""

    # The zero of ₁F₁ nearest to 0 is at u ≤ −π²/4.
    cells = shifted_log_partition(1, 400, 1)

    @staticmethod
    def evaluate_float64(shapes: Floats, u: Floats) -> tuple[Floats, Floats]:
        order, d = shapes.T
        z = u / order / 2
        value, cancelled = np.empty(len(u)), np.zeros(len(u))
        direct = u / 4 + z * (_MAX_DIRECT_MODE - 1) <= _MAX_DIRECT_MODE * (
            d / 2 + _MAX_DIRECT_MODE - 1
        )
        near = np.flatnonzero(direct)
        cancelled[near] = z[near]
        # A bound on the largest term's index. Sorting by it groups series of similar length.
        mode = np.minimum(z[near] + np.sqrt(u[near]) / 2, _MAX_DIRECT_MODE)
        ascending = np.argsort(mode)
        for block in split_blocks(len(near), 200):
            part, max_mode = near[ascending[block]], mode[ascending[block][-1]]
            k = _TERMS[: int(max_mode + 10 * math.sqrt(max_mode)) + 17]
            b = d[part[:1]] / 2 if d.min() == d.max() else d[part] / 2
            ratios = k * z[part]
            ratios += u[part] / 4
            ratios *= 1 / ((k + b) * (k + 1))
            value[part] = np.log1p(ratios.cumprod(axis=0).sum(axis=0)) - z[part]
        # For large u the density at −t is negligible, so K is the signed t's kernel less log 2.
        if (folded := np.flatnonzero(~direct & (d == 1))).size:
            signed = student_kernel.compute_signed_values(order[folded], np.sqrt(u[folded]))
            value[folded] = signed - math.log(2)
        for infinite in (False, True):
            if (far := np.flatnonzero(~direct & (d != 1) & ((order == np.inf) == infinite))).size:
                series, cancelled[far] = _sum_about_mode(FLOAT64, order[far], d[far], u[far])
                value[far] = series.log
        return value, 4 * FLOAT64.eps * (1 + np.abs(value) + cancelled)

    def evaluate_mpmath(self, context: Any, u: Any, *shape: Any) -> tuple[Any, Any, Any]:
        order, d = shape
        if u == 0:
            return u, (1 / d - 1 / order) / 2, (d / order - 1) / (2 * d * d * (d + 2))
        b, z, size = d / 2, u / order / 2, context.sqrt(u)
        finite = order < math.inf
        asymptotic = student_kernel.is_asymptotic(*((order, 2 * z) if finite else (d, size)))
        if asymptotic or 2 * z + size <= student_kernel.MAX_SERIES_TERMS:
            sum_terms = _sum_asymptotic if asymptotic else _sum_fixed_point
            total, moment = sum_terms(context, order, b, z, u)
            value, mean = context.ln(total) - z, moment / total
            # Kummer's equation gives the variance of the term's index from its mean.
            variance = u / 4 + mean * (z + 1 - b - mean)
        elif d == 1:
            signed = student_kernel.compute_signed_derivatives(self.ar, context, order, size)
            value, slope, curvature = signed
            return value - context.ln2, slope / (2 * size), (curvature - slope / size) / (4 * u)
        else:
            series = _sum_about_mode(self.ar, *self.ar.array([[order], [d], [u]]))[0]
            (value,), (mean,), (variance,) = series
        return value, (mean - z) / u, (variance - mean) / (u * u)


def _sum_fixed_point(context: Any, order: Any, b: Any, z: Any, u: Any) -> tuple[Any, Any]:
    """Compute Σ term and Σ k · term in fixed-point integers. Every term is positive."""
    bits = context.prec + 20
    rate, growth = u.to_fixed(bits - 2), z.to_fixed(bits)
    # b + k is `denominator` / 2^shift, which has few bits if d is an integer.
    shift = max(0, -b.exp)
    denominator, step, rate_bits = b.to_fixed(shift), 1 << shift, bits - shift
    total = term = 1 << bits
    moment = k = 0
    while term > total >> bits:
        k += 1
        term = (term * rate >> rate_bits) // (denominator * k)
        total += term
        moment += k * term
        rate += growth
        denominator += step
    return context.mpf((total, -bits)), context.mpf((moment, -bits))


def _sum_asymptotic(context: Any, order: Any, b: Any, z: Any, u: Any) -> tuple[Any, Any]:
    """Compute Σ term and Σ k · term by mpmath's expansions for large arguments."""
    a = [order / 2] * (order < math.inf)
    total, shifted = (
        context.hyper([x + k for x in a], [b + k], z if a else u / 4, maxterms=10**5)
        for k in (0, 1)
    )
    return total, shifted * u / (4 * b)


def _sum_about_mode(ar: Arithmetic, order: Reals, d: Reals, u: Reals) -> tuple[Series, Floats]:
    """Compute K with the moments of the term's index, and the magnitude of K's cancellation.

    The orders must be all finite or all infinite.
    """
    a, b, z = order / 2, d / 2, u / order / 2
    # The terms stop growing at the root of k (b − 1 + k) = z (a − 1 + k).
    half, product = (z + 1 - b) / 2, u / 4 - z
    root = ar.sqrt(half * half + product)
    mode = np.where(half > 0, half + root, ar.divide(product, root - half))
    start = ar.floor(mode + 0.5)
    factors = [Factor(start, mode), Factor(start + b - 1, mode + b - 1)]

    def log_poisson(c: Reals) -> Reals:
        """Compute log Poisson(c − 1; c − 1 + mode), without the term −mode that would cancel."""
        return (c - 1) * ar.log1p((mode - 1) / c) - ar.stirling(c)

    if order[0] == np.inf:
        parts, rate = [mode * 2 - 1, -log_poisson(b)], u / 4
    else:
        factors.append(Factor(start + a - 1, mode + a - 1, power=-1))
        parts, rate = [mode * (a - b) / (mode + a - 1), log_poisson(a), -log_poisson(b)], z
    log, mean, variance = sum_series(ar, factors, rate)
    parts.append(log)
    cancelled = np.abs(to_floats(parts)).sum(axis=0)
    return Series(np.sum(parts, axis=0), mean + start, variance), cancelled
