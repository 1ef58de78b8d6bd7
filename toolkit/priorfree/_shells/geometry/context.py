"""The data that distances are measured from, the metric, and the arithmetic."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import linalg

from ..._inputs import Array, Labels, Numbers, match_labels
from ..arguments import check_mean_count, parse_positive_definite
from ..arithmetic import FLOAT64, MatrixArithmetic, MpmathArithmetic

# With a float64 Cholesky factor, distances lose log10(condition) digits. With one computed in
# mpmath and then rounded they lose half as many, which is affordable up to this many means.
ILL_CONDITIONED, MAX_MPMATH_MEANS = 1e5, 100


@dataclass(frozen=True)
class Covariance:
    """V. `condition` is the condition number of its correlation matrix."""

    matrix: Numbers
    condition: float

    @classmethod
    def parse(cls, name: str, argument: Any) -> "Covariance":
        return cls(*parse_positive_definite(name, argument))

    def get_matrix(self, ar: MatrixArithmetic) -> Array:
        matrix = ar.convert(self.matrix)
        return np.asarray((matrix + matrix.T) / 2)

    def get_cholesky(self, ar: MatrixArithmetic) -> Array:
        """Return the lower triangular L with L Lᵀ = V."""
        if not isinstance(ar, MpmathArithmetic):
            return self._float64_cholesky
        ar.check_operations(len(self.matrix.values) ** 3)
        return ar.cholesky(self.get_matrix(ar))

    @cached_property
    def _float64_cholesky(self) -> Array:
        if self.condition > ILL_CONDITIONED and len(self.matrix.values) <= MAX_MPMATH_MEANS:
            return self.get_cholesky(MpmathArithmetic(1)).astype(float)
        return np.linalg.cholesky(self.get_matrix(FLOAT64))

    def __getitem__(self, order: Array) -> "Covariance":
        matrix = self.matrix[np.ix_(order, order)]
        matrix.values.flags.writeable = False
        return Covariance(matrix, self.condition)


@dataclass(frozen=True)
class GeometryContext:
    """A stack of y vectors with their standard errors, or with their covariance.

    Distances are Euclidean after whitening. If `selected` is set, only those rows of y are used.
    """

    data: Numbers
    scales: Numbers
    covariance: Covariance | None = None
    ar: MatrixArithmetic = FLOAT64
    selected: Array | None = None

    @classmethod
    def from_covariance(cls, data: Numbers, argument: Any) -> "GeometryContext":
        """Parse a covariance and reorder it to match y. An unlabelled y takes its labels."""
        covariance = Covariance.parse("covariance", argument)
        matrix, k = covariance.matrix, data.values.shape[-1]
        check_mean_count("covariance", len(matrix.values), k)
        order = match_labels(data.keys, matrix.keys, "the labels of the means and covariance")
        if isinstance(order, slice) and matrix.labels and not data.labels:
            data = replace(data, labels=matrix.labels, has_default_labels=False)
        covariance = covariance[np.arange(k)[order]]
        return cls(data, Numbers("scale", np.sqrt(covariance.matrix.values.diagonal())), covariance)

    @property
    def stack(self) -> Numbers:
        """y without rounding, as a matrix even if it is one vector."""
        return self.data if self.data.values.ndim == 2 else self.data[None]

    @property
    def k(self) -> int:
        return int(self.data.values.shape[-1])

    @property
    def count(self) -> int:
        return self.data.values.size // self.k if self.selected is None else len(self.selected)

    @cached_property
    def y(self) -> Array:
        return self.broadcast_stack(self.data)

    @cached_property
    def scale(self) -> Array:
        if self.covariance is None:
            return self.broadcast_means(self.scales)
        variances = self.covariance.matrix[np.diag_indices(self.k)]
        return np.asarray(self.ar.sqrt(self.ar.convert(variances)))

    @cached_property
    def cholesky(self) -> Array:
        """L, where the covariance is L Lᵀ."""
        assert self.covariance is not None
        return self.covariance.get_cholesky(self.ar)

    @cached_property
    def whitening(self) -> Array:
        """L⁻¹."""
        if isinstance(self.ar, MpmathArithmetic):
            return self.ar.solve(self.cholesky, self.ar.array(np.eye(self.k)))
        return np.asarray(linalg.solve_triangular(self.cholesky, np.eye(self.k), lower=True))

    def whiten(self, errors: Array) -> Array:
        """Transform rows in the units of y to coordinates in which the shells are spheres."""
        if self.covariance is None:
            return np.asarray(errors / self.scale)
        self.ar.check_operations(errors.size * self.k)
        return np.asarray(errors @ self.whitening.T)

    def unwhiten(self, errors: Array) -> Array:
        """Invert `whiten`."""
        unwhitened = errors * self.scale if self.covariance is None else errors @ self.cholesky.T
        return np.asarray(unwhitened)

    def whiten_rows(self, matrix: Array, indices: Array) -> Array:
        """Transform rows of coefficients of the means `indices` to act on whitened errors."""
        if self.covariance is None:
            return np.asarray(matrix * self.scale[indices])
        self.ar.check_operations(matrix.size * self.k)
        return np.asarray(matrix @ self.cholesky[indices])

    def with_labels(self, labels: Labels | None) -> "GeometryContext":
        return replace(self, data=replace(self.data, labels=labels, has_default_labels=False))

    def reorder(self, labels: Labels | None) -> "GeometryContext":
        """Return the context with the means in the order of a hypothesis's `labels`."""
        order = self.get_order(labels)
        if isinstance(order, slice):
            return self
        scales = self.scales[order] if self.scales.values.ndim else self.scales
        covariance = None if self.covariance is None else self.covariance[order]
        return replace(self, data=self.data[..., order], scales=scales, covariance=covariance)

    def get_order(self, labels: Labels | None) -> Array | slice:
        """Return the index among the means of each of a hypothesis's `labels`."""
        keys = self.data.keys if labels else None
        return match_labels(labels, keys, "the labels of the means and of the hypothesis")

    def broadcast_means(self, numbers: Numbers) -> Array:
        self._check_shape(numbers, (self.k,))
        return np.broadcast_to(self.ar.convert(numbers), self.k)

    def broadcast_stack(self, numbers: Numbers) -> Array:
        """Broadcast a number, a vector or a stack with y's shape to one row for each y."""
        self._check_shape(numbers, (self.data.values.size // self.k, self.k))
        if self.selected is not None and numbers.values.ndim == 2:
            numbers = numbers[self.selected]
        return np.broadcast_to(self.ar.convert(numbers), (self.count, self.k))

    def _check_shape(self, numbers: Numbers, shape: tuple[int, ...]) -> None:
        actual = numbers.values.shape
        if actual:
            check_mean_count(numbers.name, actual[-1], self.k)
        if len(actual) == 2 and actual != shape:
            raise ValueError(
                f"{numbers.name} is a stack of {actual[0]:,} vectors, but y has {shape[0]:,}"
            )
