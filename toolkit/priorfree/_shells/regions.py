"""The built-in hypotheses, each a closed convex set in the units of y."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._inputs import Array, Floats, Numbers, parse_numbers
from .arguments import abbreviate, check_mean_count, get_exact_argument, parse_scale
from .geometry import boxes
from .geometry.affine import AffineSubspace, all_equal_extent
from .geometry.bands import Bands, make_convex_bands
from .geometry.context import Covariance, GeometryContext
from .geometry.ellipsoids import axis_aligned_extent, ellipsoid_extent
from .geometry.extent import Extent, compute_extent
from .geometry.formulas import Constraint, Formula, all_of, evaluate_at, from_rows, renumber_means
from .geometry.linear_system import parse_system
from .geometry.polyhedra import Polyhedron
from .hypothesis import BuiltIn


class _Convex(BuiltIn):
    @abstractmethod
    def _compute_extent(self, context: GeometryContext) -> Extent: ...

    def _compute_bands(self, context: GeometryContext) -> Bands:
        return make_convex_bands(compute_extent(self._compute_extent, context.reorder(self.labels)))

    def _get_arguments(self) -> dict[str, Numbers | None]:
        return {}

    def exact(self, name: str) -> Array | None:
        """Return an argument exactly as it was passed, without rounding to float64.

        Parameters
        ----------
        name : str
            The name of the argument, such as "a" or "radius".

        Returns
        -------
        ndarray of Fraction
            It has the shape of the attribute of that name. An infinite bound stays a float.
        """
        return get_exact_argument(self._get_arguments(), name)


class _Linear(_Convex):
    """The rows of CM = a or CM ≤ a."""

    _is_linear = True

    def __init__(self, C: Any, a: ArrayLike) -> None:
        self._rows = parse_system(C, a)
        self.labels = self._rows.labels

    @property
    def C(self) -> Floats:
        """The coefficients, as a dense matrix."""
        return self._rows.to_numbers().values

    @property
    def a(self) -> Floats:
        """The right-hand side of each row."""
        return self._rows.rhs.values

    def _get_arguments(self) -> dict[str, Numbers | None]:
        return {"C": self._rows.to_numbers(), "a": self._rows.rhs}

    def _format_name(self) -> str:
        return "{}(<{:,} × {:,} matrix>)".format(type(self).__name__, *self._rows.matrix.shape)

    def _check_context(self, context: GeometryContext) -> GeometryContext:
        check_mean_count("C", self._rows.matrix.shape[1], context.k)
        return context


class Equal(_Linear):
    """CM = a (Theorem 2).

    Where the rows fix every mean, a shell that encloses the point counts towards r, as in Gong's
    Example 1, so that r is the χ² p-value.

    Parameters
    ----------
    C : array_like or sparse matrix
        A row of coefficients, or a matrix of them. Redundant rows are allowed. A dict, Series or
        DataFrame supplies its labels.
    a : array_like, default 0
        One number, or one for each row.

    Examples
    --------
    >>> pf.VacuousOrientation([3, 0]).assess(pf.Equal([1, -1]))
    Triple(p=0, q=0.8946, r=0.1054)
    """

    def __init__(self, C: Any, a: ArrayLike = 0) -> None:
        super().__init__(C, a)
        self._subspace = AffineSubspace(self._rows)

    def _compute_extent(self, context: GeometryContext) -> Extent:
        return self._subspace.extent(self._check_context(context))

    def _to_formula(self, context: GeometryContext) -> Formula:
        order = self._check_context(context).get_order(self.labels)
        return renumber_means(from_rows(self._subspace.independent, "="), order)

    def _get_equations(self, k: int) -> tuple[Floats, Floats]:
        """Return C and a, for Bickel's method to use as a null about k unlabelled means."""
        if (means := self._rows.matrix.shape[1]) != k:
            raise ValueError(f"C is for {means:,} means, but there are {k:,}")
        return self.C, self.a


class AllEqual(_Convex):
    """Every mean is the same, which is every pairwise contrast at once, in linear time.

    Examples
    --------
    >>> pf.VacuousOrientation([3, 0, 0]).assess(pf.AllEqual())
    Triple(p=0, q=0.8884, r=0.1116)
    """

    _is_linear = True

    def _format_name(self) -> str:
        return "AllEqual()"

    def _compute_extent(self, context: GeometryContext) -> Extent:
        return all_equal_extent(context)

    def _to_formula(self, context: GeometryContext) -> Formula:
        return make_all_equal_formula(context.k)

    def _get_equations(self, k: int) -> tuple[Floats, Floats]:
        return np.diff(np.eye(k), axis=0), np.zeros(k - 1)


def make_all_equal_formula(k: int) -> Formula:
    one = Fraction(1)
    return all_of(Constraint(((i, one), (i + 1, -one)), "=", Fraction(0)) for i in range(k - 1))


class AtMost(_Linear):
    """CM ≤ a in every row. One row is the half-space of Theorem 3.

    Parameters
    ----------
    C : array_like or sparse matrix
        A row of coefficients, or a matrix of them. A dict, Series or DataFrame supplies its labels.
    a : array_like, default 0
        One number, or one for each row.

    Examples
    --------
    >>> pf.VacuousOrientation([3, 0]).assess(pf.AtMost([-1, 1]))
    Triple(p=0.8946, q=0, r=0.1054)
    """

    # Text can make a row strict or an equality, which matters in a combination.
    _parsed: Formula | None = None

    def __init__(self, C: Any, a: ArrayLike = 0) -> None:
        super().__init__(C, a)
        self._polyhedron = Polyhedron(self._rows)

    def _compute_extent(self, context: GeometryContext) -> Extent:
        return self._polyhedron.extent(self._check_context(context))

    def _to_formula(self, context: GeometryContext) -> Formula:
        order = self._check_context(context).get_order(self.labels)
        return renumber_means(self._parsed or from_rows(self._rows, "<="), order)

    def _test_membership(self, context: GeometryContext) -> Array:
        if self._parsed:
            return evaluate_at(self._to_formula(context), context.stack)
        return self._polyhedron.contains(self._check_context(context).reorder(self.labels))


class Box(_Convex):
    """lower ≤ M ≤ upper for every mean. The cube about y is Theorem 8.

    Parameters
    ----------
    lower, upper : array_like
        A number, one number for each mean, or one row for each y. A bound may be infinite, and is
        by default.

    Examples
    --------
    >>> pf.VacuousOrientation([0, 0]).assess(pf.Box(-2, 2))
    Triple(p=0.8647, q=0.01832, r=0.117)
    """

    def __init__(self, lower: ArrayLike = -np.inf, upper: ArrayLike = np.inf) -> None:
        self._lower = parse_numbers("lower", lower, (0, 1, 2), infinite=True)
        self._upper = parse_numbers("upper", upper, (0, 1, 2), infinite=True)
        self._upper = self._upper.reorder(self._lower.keys)
        self.labels = self._lower.labels or self._upper.labels
        self._is_linear = max(self.lower.ndim, self.upper.ndim) < 2
        self._lower.require(self.lower < np.inf, "a number or -inf, or the box is empty")
        self._upper.require(self.upper > -np.inf, "a number or inf, or the box is empty")
        try:
            low, high = np.broadcast_arrays(np.atleast_1d(self.lower), self.upper)
        except ValueError:
            raise ValueError(
                f"lower has shape {self.lower.shape} and upper {self.upper.shape}; they must match"
            ) from None
        if np.any(low > high):
            index = tuple(np.argwhere(low > high)[0])
            mean = repr(self.labels[index[-1]]) if self.labels else index[-1]
            bounds = f"lower is {low[index]:g} and upper {high[index]:g}"
            raise ValueError(f"the box is empty: for mean {mean}, {bounds}")

    @property
    def lower(self) -> Floats:
        """The lower bounds."""
        return self._lower.values

    @property
    def upper(self) -> Floats:
        """The upper bounds."""
        return self._upper.values

    def _get_arguments(self) -> dict[str, Numbers | None]:
        return {"lower": self._lower, "upper": self._upper}

    def _format_name(self) -> str:
        return f"Box({abbreviate(self._lower)}, {abbreviate(self._upper)})"

    def _compute_extent(self, context: GeometryContext) -> Extent:
        context.ar.check_operations(boxes.OPERATIONS_PER_MEAN * context.count * context.k)
        lower, upper = map(context.broadcast_stack, (self._lower, self._upper))
        return boxes.box_extent(lower, upper, context)

    def _to_formula(self, context: GeometryContext) -> Formula:
        constraints = []
        for bound, sign in (self._lower, -1), (self._upper, 1):
            finite = np.isfinite(context.broadcast_means(bound).astype(float))
            exact = np.broadcast_to(np.asarray(self.exact(bound.name)), context.k)
            for i in np.flatnonzero(finite).tolist():
                constraints.append(Constraint(((i, Fraction(sign)),), "<=", sign * exact[i]))
        return renumber_means(all_of(constraints), context.get_order(self.labels))


class _Centred(_Convex):
    def __init__(self, center: ArrayLike, radius: ArrayLike) -> None:
        self._center = parse_numbers("center", center, (0, 1, 2))
        self._radius = parse_numbers("radius", radius, (0,))
        self._radius.require(self.radius >= 0, "at least 0, or the region is empty")
        self.labels = self._center.labels

    @property
    def center(self) -> Floats:
        """The centre, or one for each y."""
        return self._center.values

    @property
    def radius(self) -> float:
        """The radius."""
        return float(self._radius.values)

    def _get_arguments(self) -> dict[str, Numbers | None]:
        return {"center": self._center, "radius": self._radius}


class Ball(_Centred):
    """‖(M − center) / scale‖ ≤ radius.

    Parameters
    ----------
    center : array_like
        A number, a vector, or one row for each y.
    radius : float
        At least 0.
    scale : array_like, default 1
        The unit of length: one for all the means, or one each.

    Examples
    --------
    >>> pf.VacuousOrientation([1, 1]).assess(pf.Ball(0, 3))
    Triple(p=0.7156, q=5.873e-05, r=0.2843)
    """

    def __init__(self, center: ArrayLike, radius: ArrayLike, *, scale: ArrayLike = 1) -> None:
        super().__init__(center, radius)
        self._scale = parse_scale(scale).reorder(self._center.keys)
        self.labels = self.labels or self._scale.labels

    @property
    def scale(self) -> Floats:
        """The unit of length for each mean."""
        return self._scale.values

    def _get_arguments(self) -> dict[str, Numbers | None]:
        return super()._get_arguments() | {"scale": self._scale}

    def _format_name(self) -> str:
        scale = f", scale={abbreviate(self._scale)}" if np.any(self.scale != 1) else ""
        return f"Ball({abbreviate(self._center)}, {abbreviate(self._radius)}{scale})"

    def _compute_extent(self, context: GeometryContext) -> Extent:
        context.ar.check_operations(6 * context.count * context.k)
        center, radius = context.broadcast_stack(self._center), context.ar.convert(self._radius)
        return axis_aligned_extent(center, context.broadcast_means(self._scale), radius, context)


class Ellipsoid(_Centred):
    """(M − center)ᵀ shape⁻¹ (M − center) ≤ radius².

    Parameters
    ----------
    center : array_like
        A number, a vector, or one row for each y.
    shape : array_like
        A positive definite matrix, used like a covariance. Its eigenvalues are the squared
        semi-axes when the radius is 1.
    radius : float, default 1
        At least 0.
    """

    def __init__(self, center: ArrayLike, shape: ArrayLike, radius: ArrayLike = 1) -> None:
        super().__init__(center, radius)
        self._metric = Covariance.parse("shape", shape)
        self._shape = self._metric.matrix
        self._center = self._center.reorder(self._shape.keys)
        self.labels = self._shape.labels or self.labels
        self._is_diagonal = np.count_nonzero(self.shape) == len(self.shape)

    @property
    def shape(self) -> Floats:
        """The matrix that gives the axes."""
        return self._shape.values

    def _get_arguments(self) -> dict[str, Numbers | None]:
        return super()._get_arguments() | {"shape": self._shape}

    def _format_name(self) -> str:
        return f"Ellipsoid({', '.join(map(abbreviate, (self._center, self._shape, self._radius)))})"

    def _test_membership(self, context: GeometryContext) -> Array:
        # With `shape` as the metric the ellipsoid is a ball, whose distances have a closed form.
        check_mean_count("shape", len(self.shape), context.k)
        ordered = context.reorder(self.labels)
        return super()._test_membership(replace(ordered, covariance=self._metric))

    def _compute_extent(self, context: GeometryContext) -> Extent:
        check_mean_count("shape", len(self.shape), context.k)
        ar, center = context.ar, context.broadcast_stack(self._center)
        radius = ar.convert(self._radius)
        if self._is_diagonal and context.covariance is None:
            axes = ar.sqrt(ar.convert(self._shape[np.diag_indices(context.k)]))
            return axis_aligned_extent(center, axes, radius, context)
        shape = ar.convert(self._shape)
        return ellipsoid_extent(center, shape, self._metric.condition, radius, context)
