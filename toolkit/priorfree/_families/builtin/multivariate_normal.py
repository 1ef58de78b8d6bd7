"""A vector of normal estimates with a known covariance."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..._inputs import convert_numbers, reorder_by_labels
from ..._numerics.arithmetic import Arithmetic, Floats, Index, Reals, to_floats
from ..declaration import Designs, Symbolic
from ..densities import half_log_two_pi
from ..family import Family
from ..joint import JointDensities, StatisticSampler


def inverse_and_log_det(ar: Arithmetic, matrices: Reals) -> tuple[Reals, Reals]:
    """Invert a stack of positive definite matrices by the sweep operator, in any arithmetic."""
    swept, log_det = matrices.copy(), ar.full(len(matrices), 0)
    for k in range(swept.shape[-1]):
        pivot, column = swept[:, k, k].copy(), swept[:, k].copy()
        log_det = log_det + ar.log(pivot)
        scaled = column / pivot[:, None]
        swept -= column[:, :, None] * scaled[:, None, :]
        swept[:, k], swept[:, :, k], swept[:, k, k] = scaled, scaled, -1 / pivot
    return -swept, log_det


def multiply_batched(matrices: Reals, vectors: Reals) -> Reals:
    return (matrices * vectors[..., None, :]).sum(axis=-1)


def half_square(matrices: Reals, vectors: Reals) -> Reals:
    """Compute the quadratic form vᵀ M v / 2 for each matrix and vector."""
    return (multiply_batched(matrices, vectors) * vectors).sum(axis=-1) / 2


class MultivariateNormalDensities(JointDensities):
    def __init__(self, family: MultivariateNormal, ar: Arithmetic, parameters: Designs) -> None:
        super().__init__(family, ar, parameters)
        covariances, self.condition_number = family._covariances, family._condition_number
        self.covariance = ar.array(covariances[to_floats(parameters["_matrix"]).astype(np.intp)])
        self.precision, log_det = inverse_and_log_det(ar, self.covariance)
        self.base = -log_det / 2 - half_log_two_pi(ar) * covariances.shape[-1]

    def log_density(self, design: Index, t: Reals, theta: Reals) -> Reals:
        return self.base[design] - half_square(self.precision[design], t - theta)

    def fisher_information(self, design: Index, theta: Reals) -> Reals:
        return self.precision[design]

    def pseudo_statistic(self, design: Index, theta: Reals) -> Reals:
        return theta

    def find_valid_statistic(self, design: int) -> Floats:
        return np.zeros(self.family.event_shape)

    def make_sampler(self, design: int, theta: Floats) -> StatisticSampler:
        covariance = self.covariance[design]
        return lambda rng, size: rng.multivariate_normal(theta, covariance, size, method="cholesky")


class MultivariateNormal(Family):
    """A vector t estimating θ, normal with a known covariance. The default null is θ = 0.

    A hypothesis may be linear: `{(1, -1, 0): 0}` says that θ₀ − θ₁ = 0.

    Parameters
    ----------
    covariance : array_like
        One matrix, or a stack with one for each comparison.
    n : array_like
        The sample size behind each vector, which sets its weights.

    Examples
    --------
    >>> family = pf.MultivariateNormal([[1, 0.5], [0.5, 1]], n=20)
    >>> pf.information([[4.0, 0.5]], family, null={(1, -1): 0}).bits.round(2)
    array([5.82])
    """

    statistic = "the vector of estimates"
    _linear = _parameters_are_coordinates = True
    _densities = MultivariateNormalDensities

    def __init__(self, covariance: ArrayLike, n: ArrayLike) -> None:
        self._coordinates = getattr(covariance, "columns", None)
        subject = "the labels of covariance's rows and columns"
        covariance = reorder_by_labels(self._coordinates, covariance, 0, subject)
        exact, values = convert_numbers("covariance", covariance)
        if values.ndim not in (2, 3) or values.shape[-1] != values.shape[-2] or not values.size:
            raise ValueError(
                f"covariance must be a square matrix or a stack of them, got shape {values.shape}"
            )
        variances = np.diagonal(values, axis1=-2, axis2=-1)
        if not (np.isfinite(values).all() and (variances > 0).all()):
            raise ValueError("covariance must be finite, with positive variances")
        correlation = values / np.sqrt(variances[..., None] * variances[..., None, :])
        if np.abs(correlation - correlation.swapaxes(-1, -2)).max() > 1e-12:
            raise ValueError("covariance must be symmetric")
        self._condition_number = float(np.linalg.cond(correlation).max())
        if np.linalg.eigvalsh(correlation).min() <= 0 or self._condition_number > 1e12:
            raise ValueError("covariance must be positive definite, and not nearly singular")
        self.dimension = values.shape[-1]
        self.event_shape = self.parameter_shape = (self.dimension,)
        self.no_effect = np.zeros(self.dimension)
        self._covariances = exact.reshape(-1, self.dimension, self.dimension).copy()
        matrix = np.arange(len(self._covariances)).reshape(values.shape[:-2])
        super().__init__(_matrix=matrix, n=n)

    @property
    def covariance(self) -> Floats:
        return to_floats(get_exact_covariance(self))

    def _get_options(self) -> dict[str, object]:
        is_small = self.covariance.size <= 9
        return {"covariance": self.covariance.tolist() if is_small else ...}

    def symbolic(self) -> Symbolic:
        import sympy as sp

        if len(self._covariances) > 1:
            raise ValueError("symbolic needs a family with one covariance matrix")
        t = sp.symbols(f"t_1:{self.dimension + 1}", real=True)
        theta = sp.symbols(f"theta_1:{self.dimension + 1}", real=True)
        rows = self._covariances[0].tolist()
        covariance = sp.Matrix([[sp.Rational(entry) for entry in row] for row in rows])
        residual = sp.Matrix(t) - sp.Matrix(theta)
        density = sp.exp(-(residual.T * covariance.inv() * residual)[0] / 2)
        return Symbolic(density / sp.sqrt((2 * sp.pi * covariance).det()), t, theta, {})


def get_exact_covariance(family: MultivariateNormal) -> Any:
    """Return each comparison's covariance matrix with all the digits that were passed."""
    return family._covariances[family._designs["_matrix"][family._index]]
