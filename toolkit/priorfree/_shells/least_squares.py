"""The least squares fit of a regression, by pivoted QR. X may have any rank."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg

from .._inputs import Floats, Numbers, is_pandas, match_labels, parse_numbers
from .arguments import MAX_MATRIX_MEANS, parse_scale
from .arithmetic import FLOAT64
from .geometry.context import ILL_CONDITIONED, MAX_MPMATH_MEANS, Covariance, GeometryContext
from .geometry.elimination import EstimableSpace

# With unit columns, a pivot below RANK_TOLERANCE is rounding error. Between the two limits the
# rank is ambiguous, and the covariance is singular in float64.
RANK_TOLERANCE, MIN_PIVOT = 1e-13, 1e-7


class LeastSquaresFit(NamedTuple):
    """`context` holds the estimates of the estimable coordinates of `space`, and their covariance.

    `residual_norm` is √RSS in standard errors, for each y.
    """

    context: GeometryContext
    space: EstimableSpace
    residual_norm: Floats


def parse_regression(X: Any, y: Any, scale: Any) -> tuple[Numbers, GeometryContext]:
    """Return the design matrix and the observations, with the rows of X in the order of y."""
    if is_pandas(X, "Series"):
        X = X.to_frame()
    elif isinstance(X, dict):
        import pandas as pd

        X = pd.DataFrame(X)
    if is_pandas(X, "DataFrame") and is_pandas(y, "Series"):
        X = X.iloc[match_labels(y.index, X.index, "the indexes of X and y")]
    if is_pandas(y, "Series") and is_pandas(scale, "Series"):
        scale = scale.iloc[match_labels(y.index, scale.index, "the indexes of y and scale")]
    elif is_pandas(X, "DataFrame") and is_pandas(scale, "Series"):
        scale = scale.iloc[match_labels(X.index, scale.index, "the indexes of X and scale")]
    if hasattr(y, "keys") and not is_pandas(y, "Series"):
        raise ValueError(f"y takes a Series or an array, got a {type(y).__name__}")
    if scale is None:
        raise ValueError("scale takes the standard deviation of the errors, got None")
    # Row labels may repeat, so the aligned Series are parsed without them.
    y, scale = (part.to_numpy() if is_pandas(part, "Series") else part for part in (y, scale))
    design, data = parse_numbers("X", X, (2,)), parse_numbers("y", y, (1, 2))
    scales, count = parse_scale(scale), len(design.values)
    for numbers in data, scales:
        if numbers.values.ndim and (length := numbers.values.shape[-1]) != count:
            raise ValueError(f"X has {count:,} rows, but {numbers.name} has length {length:,}")
    if min(design.values.shape) > MAX_MATRIX_MEANS:
        raise ValueError(
            f"X has shape {design.values.shape}; its smaller side may be {MAX_MATRIX_MEANS:,}"
        )
    return design, GeometryContext(data, scales)


def fit_least_squares(design: Numbers, observations: GeometryContext) -> LeastSquaresFit:
    """Fit on a maximal set of independent columns, and express the other columns in those."""
    matrix, y = design.values / observations.scale[:, None], observations.whiten(observations.y)
    norms = FLOAT64.norm(matrix.T)
    if not norms.any():
        raise ValueError("every entry of X is 0, so y does not depend on the coefficients")
    norms[norms == 0] = 1
    matrix /= norms
    r_factor, order = linalg.qr(matrix, mode="r", pivoting=True)
    pivots = abs(r_factor.diagonal())
    rank = int(np.count_nonzero(pivots > RANK_TOLERANCE))
    if pivots[rank - 1] < MIN_PIVOT:
        column = repr(design.labels[order[rank - 1]]) if design.labels else order[rank - 1]
        raise ValueError(
            f"column {column} of X is within {pivots[rank - 1]:.1g} of a combination of others, "
            f"relative to its norm, and the limit is {MIN_PIVOT:g}; centre the columns, or drop it"
        )
    basic, free = np.sort(order[:rank]), np.sort(order[rank:])
    basis, r_factor = np.linalg.qr(matrix[:, basic])
    inverse = linalg.solve_triangular(r_factor, np.eye(rank))
    tolerance = RANK_TOLERANCE / pivots[rank - 1]
    aliases = inverse @ (basis.T @ matrix[:, free])
    aliases = np.where(abs(aliases) > tolerance, aliases, 0) * norms[free] / norms[basic, None]
    factor, rotated = inverse / norms[basic, None], y @ basis
    estimates = (rotated @ factor.T).reshape(*observations.data.values.shape[:-1], rank)
    data = replace(design, name="y", values=estimates, exact=None)
    data = replace(data, labels=None, has_default_labels=False) if len(free) else data
    covariance = _make_covariance(factor)
    context = GeometryContext(data, Numbers("scale", FLOAT64.norm(factor)), covariance)
    residual_norm = FLOAT64.norm(y - rotated @ basis.T) * (rank < len(matrix))
    return LeastSquaresFit(context, EstimableSpace(basic, free, aliases, tolerance), residual_norm)


def _make_covariance(factor: Floats) -> Covariance:
    """Return factor·factorᵀ, multiplied exactly if rounding would lose digits of the distances."""
    condition = float(np.linalg.cond(factor / FLOAT64.norm(factor)[:, None]) ** 2)
    exact = None
    if condition > ILL_CONDITIONED and len(factor) <= MAX_MPMATH_MEANS:
        fractions = Numbers("factor", factor).to_fractions()
        exact = fractions @ fractions.T
    return Covariance(Numbers("covariance", factor @ factor.T, exact), condition)
