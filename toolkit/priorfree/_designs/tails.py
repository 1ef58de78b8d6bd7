"""Tail probabilities of t.

The central tail is computed here because importing `scipy.special` would add a third to the time of
a `priorfree compare` of 20,000 features.
"""

import math

import numpy as np

from .._inputs import Floats
from .._numerics.arithmetic import split_blocks

# Term counts for 15 digits where each expansion converges slowest: df = 4 and infinite df.
_SERIES_TERMS, _FRACTION_TERMS = 58, 96
# SciPy's noncentral t tail has an absolute error near 1e-16, a relative 1e-12 at this value.
_SMALL_TAIL = 1e-4
_BATCH_SIZE = 4_096


def two_sided_tail(t: Floats, df: Floats, shift: Floats | None = None) -> Floats:
    """Compute P(|T| > |t|), with noncentrality `shift` if given. `df` may be infinite."""
    if shift is None:
        return _central_tail(np.abs(t), df)
    from scipy import special, stats

    tail = special.ndtr(shift - np.abs(t)) + special.ndtr(-shift - np.abs(t))
    finite = np.isfinite(df)
    tail[finite] = stats.ncf.sf(t[finite] ** 2, 1, df[finite], shift[finite] ** 2)
    return np.asarray(np.minimum(tail, 1.0))


def upper_tail(t: Floats, df: Floats, shift: Floats | None = None) -> Floats:
    """Compute P(T > t), with noncentrality `shift` if given. `df` may be infinite."""
    if shift is None:
        half = _central_tail(np.abs(t), df) / 2
        return np.where(t > 0, half, 1 - half)
    from scipy import special, stats

    tail = special.ndtr(shift - t)
    # T > t ≥ 0 needs a positive numerator, so beyond |shift| = 39 the tail rounds to 0 or 1.
    saturated = (t * shift <= 0) & (np.abs(shift) > 39)
    general = np.isfinite(df) & ~saturated
    tail[general] = stats.nct.sf(t[general], df[general], shift[general])
    far = np.flatnonzero(general & (t > 0) & (shift < 0) & ~(tail > _SMALL_TAIL))
    for start in range(0, len(far), _BATCH_SIZE):
        part = far[start : start + _BATCH_SIZE]
        tail[part] = _integrate_opposite_tail(t[part], df[part], shift[part])
    return np.asarray(tail)


def _integrate_opposite_tail(t: Floats, df: Floats, shift: Floats) -> Floats:
    """Compute P(T > t) for shift < 0 < t, where SciPy's series suffers cancellation.

    It is the mean of Φ(shift − tS) over S = √(χ²/df). In y = log S the integrand is log-concave,
    so the trapezoid rule converges fast once it is centred on the mode.
    """
    from scipy import special

    # The mode solves df (1 − S²) = tS φ(z)/Φ(−z) at z = tS − shift. The ratio is about z + 0.3.
    linear = t * (0.3 - shift) / df
    mode = np.log(2 / (linear + np.hypot(linear, 2 * np.hypot(1, t / np.sqrt(df)))))
    # The left tail is only exponential, so the nodes spread out on that side.
    step, width = 1 / 5, 1 / np.sqrt(np.maximum(2 * df, 2))
    u = np.arange(-9, 14, step)[:, np.newaxis]
    stretch = np.exp(-u - 2)
    y = mode + width * (u - stretch)
    half = df / 2
    # Stirling's series for the density's constant, since the log gamma would cancel.
    constant = np.where(
        half > 1e3,
        np.log(half / (2 * np.pi)) / 2 - 1 / (12 * half),
        half * np.log(half) - half - special.gammaln(half),
    )
    log_density = math.log(2) + constant - half * (np.expm1(2 * y) - 2 * y)
    integrand = np.exp(log_density + special.log_ndtr(shift - t * np.exp(y)))
    return np.asarray(step * width * ((1 + stretch) * integrand).sum(axis=0))


def _central_tail(t: Floats, df: Floats) -> Floats:
    """Compute P(|T| > t), an incomplete beta function, as density × ₂F₁ (DLMF 8.17.8, 8.17.9)."""
    unique_df, inverse = np.unique(df, return_inverse=True)
    inverse_df, square = 1 / df, t * t
    with np.errstate(invalid="ignore"):
        decay = np.where(inverse_df > 0, (df + 1) * np.log1p(square * inverse_df), square) / 2
    log_density = np.array([_log_density_at_zero(value) for value in unique_df])[inverse] - decay
    tail = np.empty_like(t)

    near = square < np.minimum(df, 4)
    v = inverse_df[near]
    first = square[near] / (1 + square[near] * v)
    step, series = 2 * v * first, np.ones_like(v)
    first *= 1 + v
    for k in reversed(range(_SERIES_TERMS if near.any() else 0)):
        series *= (first + k * step) * (1 / (2 * k + 3))
        series += 1
    tail[near] = 1 - np.exp(log_density[near]) * t[near] * series

    # Gauss's continued fraction has only positive terms here.
    far, v = ~near, 1 / unique_df
    fraction, inverse, square = np.ones(np.count_nonzero(far)), inverse[far], square[far]
    orders = np.arange(_FRACTION_TERMS if far.any() else 0, 0, -1)[:, None]
    for block in split_blocks(len(orders), 1 + _BATCH_SIZE // max(len(v), 1)):
        j = orders[block]
        for term in j * (1 + (j - 1) * v) / ((1 + 2 * (j - 1) * v) * (1 + 2 * j * v)):
            fraction = 1 + term[inverse] / (square * fraction)
    factor = (1 / t[far] + t[far] * inverse_df[far]) / fraction
    tail[far] = np.exp(log_density[far] + np.log(factor))
    return tail


def _log_density_at_zero(df: float) -> float:
    """Compute the log density of |T| at 0."""
    if df > 300:  # Asymptotic series, since the two log gammas would cancel.
        return math.log(2 / math.pi) / 2 - 1 / (4 * df) + (1 / df) ** 3 / 24
    return math.lgamma((df + 1) / 2) - math.lgamma(df / 2) + math.log(4 / (math.pi * df)) / 2
