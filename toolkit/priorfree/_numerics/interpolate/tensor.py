"""Tensor-product Chebyshev interpolation of an expensive float64 function of a few coordinates.

The bounding box of the query points is bisected, as in a k-d tree, until a polynomial fits the
function in each leaf, or until evaluating the leaf's points directly is cheaper than fitting one.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from ..arithmetic import Floats, split_blocks, to_floats
from ..grouping import find_unique_rows, make_product_grid
from .interpolant import NOT_APPROXIMATED

# A coordinate with at most this many distinct values is not interpolated.
_MAX_EXACT_VALUES = 12


class Coordinate(NamedTuple):
    is_logarithmic: bool  # whether to interpolate in its log
    is_integer: bool  # whether the function is defined only at integers
    max_degree: int


class _Nodes:
    """The nodes along one coordinate: Chebyshev-Lobatto points, or if `exact` all its `values`."""

    def __init__(self, coordinate: Coordinate, values: Floats, degree: int, exact: bool) -> None:
        self.exact, self.x, self._is_logarithmic = exact, values, coordinate.is_logarithmic
        self.low, self.high = self.transform(values[[0, -1]])
        if exact:
            return
        x = self.low + (self.high - self.low) * np.sin(np.linspace(0, np.pi / 2, degree + 1)) ** 2
        x = (np.exp(x) if self._is_logarithmic else x).clip(values[0], values[-1])
        self.x = np.unique(np.round(x) if coordinate.is_integer else x)
        self.to_series = np.linalg.inv(self._make_vandermonde(self.x)).T

    def transform(self, x: Floats) -> Floats:
        return np.log(x) if self._is_logarithmic else x

    def _make_vandermonde(self, x: Floats) -> Floats:
        local = (2 * self.transform(x) - self.low - self.high) / (self.high - self.low)
        local[np.abs(local) > 1 + 1e-9] = np.nan
        return to_floats(chebvander(local, len(self.x) - 1))

    def evaluate_basis(self, x: Floats) -> Floats:
        """Return each node's Lagrange basis function at each x, or NaN if x is not covered."""
        if not self.exact:
            return to_floats(self._make_vandermonde(x) @ self.to_series.T)
        matches = x[:, None] == self.x
        return matches / matches.sum(axis=1, keepdims=True)

    def estimate_error(self, values: Floats) -> float:
        """Return the largest sum of the last two Chebyshev coefficients along the last axis."""
        return 0.0 if self.exact else float(np.abs(values @ self.to_series[:, -2:]).sum(-1).max())


class _Polynomial(NamedTuple):
    nodes: list[_Nodes]
    values: Floats
    error: float

    def __call__(self, points: Floats) -> Floats:
        first, *others = (n.evaluate_basis(x) for n, x in zip(self.nodes, points.T, strict=True))
        partial = first @ self.values.reshape(first.shape[1], -1)
        for basis in others:
            partial = (basis[:, None, :] @ partial.reshape(*basis.shape, -1))[:, 0]
        return partial[:, 0]


class _Split(NamedTuple):
    coordinate: int
    threshold: float
    children: "list[_Split | _Polynomial | None]"


class TensorInterpolant:
    """An interpolant of `function` over the bounding box of `points`.

    `function` maps rows of coordinates to values, which may be NaN, and absolute errors.
    `cost(point_count, line_count)` is its cost for points on that many lines along the last axis.
    """

    def __init__(
        self,
        function: Callable[[Floats], tuple[Floats, Floats]],
        points: Floats,
        coordinates: list[Coordinate],
        tolerance: float,
        cost: Callable[[int, int], float],
    ) -> None:
        self._function, self._coordinates = function, coordinates
        self._tolerance, self._cost = tolerance, cost
        root: list[_Split | _Polynomial | None] = []
        stack = [(root, points)]
        while stack:
            siblings, points = stack.pop()
            siblings.append(node := self._fit_node(points))
            if isinstance(node, _Split):
                below = points[:, node.coordinate] <= node.threshold
                stack += (node.children, points[~below]), (node.children, points[below])
        self._root, self.is_empty = root[0], root[0] is None

    def __call__(self, points: Floats) -> tuple[Floats, Floats]:
        """Return values and errors. Points outside every polynomial are `NOT_APPROXIMATED`."""
        values, errors = np.zeros(len(points)), np.full(len(points), NOT_APPROXIMATED)
        stack = [(self._root, np.arange(len(points)))]
        while stack:
            node, rows = stack.pop()
            if isinstance(node, _Split) and rows.size:
                below = points[rows, node.coordinate] <= node.threshold
                stack += zip(node.children, (rows[below], rows[~below]), strict=True)
            elif isinstance(node, _Polynomial):
                for block in split_blocks(len(rows), 1 + 500_000 // node.values[0].size):
                    values[rows[block]] = node(points[rows[block]])
                errors[rows] = np.where(np.isnan(values[rows]), NOT_APPROXIMATED, node.error)
        return values, errors

    def _fit_node(self, points: Floats) -> _Split | _Polynomial | None:
        """Raise the degrees until a polynomial fits, or else bisect the hardest coordinate."""
        line_count = len(find_unique_rows([np.zeros(len(points)), *points.T[:-1]])[0])
        budget = self._cost(len(points), line_count) / 2
        unique = [np.unique(column) for column in points.T]
        max_degrees = np.array([c.max_degree for c in self._coordinates])
        lines = [
            _Nodes(
                c,
                x,
                c.max_degree,
                len(x) <= (c.max_degree + 1 if c.is_integer else _MAX_EXACT_VALUES),
            )
            for c, x in zip(self._coordinates, unique, strict=True)
        ]
        interpolated = [k for k, line in enumerate(lines) if not line.exact]
        sizes = [1 if line.exact else len(line.x) for line in lines]
        if not interpolated or budget < 5 * self._cost(sum(sizes), max(1, sum(sizes[:-1]))):
            return None
        degrees = np.array([len(line.x) - 1.0 for line in lines])
        centre = np.array([line.x[len(line.x) // 2] for line in lines])
        axes = np.eye(len(lines), dtype=bool)
        rows = [np.where(axes[k], lines[k].x[:, None], centre) for k in interpolated]
        stops = np.cumsum([len(part) for part in rows])[:-1]
        sampled = np.split(np.array(self._function(np.vstack(rows))), stops, axis=1)
        for k, (values, errors) in zip(interpolated, sampled, strict=True):
            tolerance = (self._tolerance + errors.max()) / 4
            degrees[k] = _estimate_degree(values @ lines[k].to_series, tolerance, max_degrees[k])
        while (degrees <= max_degrees).all():
            nodes = [
                _Nodes(c, x, int(degree), len(x) <= int(degree) + 1)
                for c, x, degree in zip(self._coordinates, unique, degrees, strict=True)
            ]
            shape = [len(n.x) for n in nodes]
            if self._cost(math.prod(shape), math.prod(shape[:-1])) > budget:
                break
            values, errors = self._function(make_product_grid([n.x for n in nodes]))
            values, noise = values.reshape(shape), float(errors.max())
            if not np.isfinite(noise + values.sum()):
                break
            tails = [n.estimate_error(np.moveaxis(values, k, -1)) for k, n in enumerate(nodes)]
            if not (inaccurate := np.greater(tails, self._tolerance + noise)).any():
                return _Polynomial(nodes, values, sum(tails) + 2 * noise)
            degrees = np.where(inaccurate, degrees * 1.3 + 1, degrees)
        axis = max(interpolated, key=lambda k: degrees[k] / max_degrees[k])
        below = lines[axis].transform(points[:, axis]) <= (lines[axis].low + lines[axis].high) / 2
        return None if below.all() else _Split(axis, points[below, axis].max(), [])


def _estimate_degree(series: Floats, tolerance: float, max_degree: int) -> float:
    """Estimate the degree that an axis needs, from its Chebyshev series through the box's centre.

    If that series has not converged, the estimate exceeds `max_degree` by an amount that grows with
    its last terms, so that the worst axis is the one bisected.
    """
    degree = np.flatnonzero(~(abs(series) < tolerance)).max(initial=0)
    if degree + 2 < len(series):
        # The edges of the box need a higher degree than its centre.
        return float(min(degree * (1 + degree / 40) + 2, max_degree))
    return float(max_degree * (2 + np.nan_to_num(abs(series[-4:]).sum(), nan=len(series))))
