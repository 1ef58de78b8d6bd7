"""Gong's formulas as the paper states them, and the error models that satisfy its assumption."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from ._sampled_shells import Floats

Triple = tuple[float, float, float]
PRIOR = """The cases with df use §4's inverse χ² prior on the variance, multiplied by df·s²."""
# Tables 1 and 2 as printed, by k: the three half widths, and (p, q, r) at α = 0.05 and at α = 0.2.
PRINTED_TABLES = {
    1: (1.96, 1.96, 1.96, 0.95, 0.05, 0.00, 0.80, 0.20, 0.00),
    2: (1.73, 2.24, 2.45, 0.92, 0.01, 0.07, 0.74, 0.07, 0.19),
    5: (1.49, 2.58, 3.33, 0.75, 0.00, 0.25, 0.48, 0.00, 0.52),
    10: (1.35, 2.81, 4.28, 0.36, 0.00, 0.64, 0.14, 0.00, 0.86),
    100: (1.12, 3.48, 11.15, 0.00, 0.00, 1.00, 0.00, 0.00, 1.00),
}


def radius_cdf(squared: float, k: int, scale: float = 1, df: float | None = None) -> float:
    """Evaluate F, the distribution function of the squared radius."""
    standard = squared / scale**2
    return float(special.chdtr(k, standard) if df is None else special.fdtr(k, df, standard / k))


def t_y(y: ArrayLike, C: ArrayLike, a: ArrayLike) -> float:
    rows = np.atleast_2d(C)
    residual = np.asarray(a) - rows @ np.asarray(y)
    return float(residual @ np.linalg.pinv(rows @ rows.T, rcond=1e-12) @ residual)


def linear_triple(cdf: float, *, supported: bool = False) -> Triple:
    """Return the triple of Theorems 2 and 3, from F(t_y) and whether y is in the half-space."""
    return (cdf, 0, 1 - cdf) if supported else (0, cdf, 1 - cdf)


def _draw_independent(rng: np.random.Generator, size: int, k: int) -> Floats:
    return rng.normal(size=(size, k))


def _draw_signed_length(rng: np.random.Generator, size: int, k: int) -> Floats:
    return np.asarray(rng.choice([-1, 1], (size, 1)) * np.sqrt(rng.chisquare(k, (size, 1))))


def _draw_correlated(rng: np.random.Generator, size: int, k: int) -> Floats:
    return np.asarray(_draw_signed_length(rng, size, k) * np.full(k, k**-0.5))


def _draw_one_coordinate(rng: np.random.Generator, size: int, k: int) -> Floats:
    return np.asarray(_draw_signed_length(rng, size, k) * np.eye(k)[rng.integers(k, size=size)])


# In each, the errors have mean 0 and variance 1, and their sum of squares is χ² on k.
ERRORS: dict[str, Callable[[np.random.Generator, int, int], Floats]] = {
    "independent": _draw_independent,
    "fully correlated": _draw_correlated,
    "one-coordinate": _draw_one_coordinate,
}
