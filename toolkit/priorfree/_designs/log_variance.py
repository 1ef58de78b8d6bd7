"""The mean and variance of log(s²/σ²), where s² estimates σ² on `df` degrees of freedom."""

import numpy as np
from numpy.typing import ArrayLike

from .._inputs import Floats


def bias_of_log(df: ArrayLike) -> Floats:
    """Compute ψ(df/2) − log(df/2)."""
    from scipy import special

    half = np.divide(df, 2)
    return np.asarray(special.digamma(half) - np.log(half))


def variance_of_log(df: ArrayLike) -> Floats:
    """Compute ψ′(df/2)."""
    from scipy import special

    return np.asarray(special.zeta(2, np.divide(df, 2)))


def df_from_variance_of_log(variance: ArrayLike) -> Floats:
    """Invert `variance_of_log` by Newton's method on the convex 1/ψ′ (Smyth 2004, appendix)."""
    from scipy import special

    half = 0.5 + np.divide(1, variance)
    step = np.full_like(half, np.inf)
    while (np.abs(step) > 1e-10 * half).any():
        trigamma = special.zeta(2, half)
        step = trigamma * (trigamma / variance - 1) / (2 * special.zeta(3, half))
        half = half + step
    return np.asarray(2 * half)
