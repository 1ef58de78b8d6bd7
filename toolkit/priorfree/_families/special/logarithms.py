"""Logarithms of ratios and of cosh, in forms that neither cancel nor overflow."""

import numpy as np

from ..._numerics.arithmetic import Arithmetic, Reals


def log_ratio(ar: Arithmetic, top: Reals, bottom: Reals, difference: Reals) -> Reals:
    """Compute log(top / bottom) from `difference` = top − bottom, which may have more digits."""
    relative = ar.divide(difference, bottom)
    return np.where(abs(relative) < 0.5, ar.log1p(relative), ar.log(ar.divide(top, bottom)))


def log_ratio_excess(ar: Arithmetic, top: Reals, bottom: Reals) -> Reals:
    """Compute r − 1 − log r for r = top / bottom."""
    return ar.divide(top - bottom, bottom) - log_ratio(ar, top, bottom, top - bottom)


def poisson_deviance(ar: Arithmetic, count: Reals, mean: Reals) -> Reals:
    """Compute count · log(count / mean) − count + mean, which is half the unit deviance."""
    return np.where(count > 0, count * log_ratio_excess(ar, mean, count), mean)


def log_gamma_ratio(ar: Arithmetic, h: Reals) -> Reals:
    """Compute log Γ(h + ½) − log Γ(h) − ½ log h by Stirling's formula, accurately for large h."""
    infinite = h == np.inf
    h = np.where(infinite, ar.array(1), h)
    stirling_above, stirling = ar.stirling(np.stack([h + 0.5, h]))
    return np.where(infinite, 0, stirling_above - stirling + (h - 0.5) * ar.log1p(0.5 / h) - 0.5)


def log_cosh(ar: Arithmetic, x: Reals) -> Reals:
    """Compute log cosh x without overflow."""
    return abs(x) + ar.log1p(ar.expm1(abs(x) * -2) / 2)


def log_cosh_derivatives(ar: Arithmetic, x: Reals) -> tuple[Reals, Reals, Reals]:
    """Compute log cosh x and its two derivatives, tanh x and sech² x."""
    log, decay = log_cosh(ar, x), ar.expm1(abs(x) * -2)
    return log, decay / (decay + 2) * np.where(x < 0, 1, -1), ar.exp(log * -2)
