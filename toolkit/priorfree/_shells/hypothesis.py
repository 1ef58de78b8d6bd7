"""Hypotheses about the means, and their combinations by `&`, `|` and `~`."""

from __future__ import annotations

import reprlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._errors import AccuracyError
from .._inputs import Array, Floats, Labels, parse_numbers
from .._progress import track_progress
from .arguments import MAX_MATRIX_MEANS, check_mean_count, parse_scale
from .arithmetic import FLOAT64
from .geometry.bands import CONFLICT, FOR, Bands, Intervals, overlay_intervals
from .geometry.context import GeometryContext
from .geometry.decomposition import compute_formula_bands
from .geometry.formulas import Formula, Not, all_of, any_of, evaluate_at, renumber_means

DistanceSet = Sequence[tuple[float, float]]


class Hypothesis(ABC):
    """A set of mean vectors.

    `~h` is the complement. Linear hypotheses also combine by `first & second` and
    `first | second`. To add a custom hypothesis, subclass this and implement `distances` and
    `complement_distances`.

    Attributes
    ----------
    labels : tuple of str or None
        The names of the means, in the hypothesis's order. They are matched with those of y.

    Examples
    --------
    >>> either = pf.AtMost([1, 0]) | pf.AtMost([0, 1])
    >>> pf.VacuousOrientation([-1, -2]).assess(either)
    Triple(p=0.9179, q=0, r=0.08208)
    """

    labels: Labels | None = None
    _text: str | None = None
    # Whether `_to_formula` is implemented.
    _is_linear = False

    @abstractmethod
    def distances(self, y: Floats, covariance: Floats) -> DistanceSet:
        """Return the set of distances from y to the points of the hypothesis.

        The distance to M is the square root of (M − y)ᵀ covariance⁻¹ (M − y).

        Parameters
        ----------
        y : ndarray of shape (k,)
            One vector of estimates.
        covariance : ndarray of shape (k, k)
            Their covariance, which is diagonal if the posterior has only standard errors.

        Returns
        -------
        list of (float, float)
            The minimum and maximum distance to each connected part. The maximum may be `inf`.
        """

    @abstractmethod
    def complement_distances(self, y: Floats, covariance: Floats) -> DistanceSet:
        """Return the set of distances from y to the points outside the hypothesis.

        Parameters
        ----------
        y, covariance : ndarray
            As for `distances`.

        Returns
        -------
        list of (float, float)
            The minimum and maximum distance to each connected part of the complement.
        """

    def contains(self, means: ArrayLike) -> Any:
        """Test whether a vector of means lies in the set.

        Parameters
        ----------
        means : array_like
            A vector, or a stack with one vector a row. Labels are matched.

        Returns
        -------
        bool or ndarray of bool
            One result for each vector.
        """
        points = parse_numbers("means", means, (1, 2), copy=False)
        is_inside = self._test_membership(GeometryContext(points, parse_scale(1)))
        return is_inside if points.values.ndim == 2 else bool(is_inside[0])

    def __invert__(self) -> Hypothesis:
        return Complement(self)

    def __and__(self, other: Hypothesis) -> Hypothesis:
        return Combination("and", self, other)

    def __or__(self, other: Hypothesis) -> Hypothesis:
        return Combination("or", self, other)

    def __bool__(self) -> bool:
        raise ValueError(
            "a hypothesis is not true or false; write ~hypothesis for its complement, and join "
            "two with & or |"
        )

    def __repr__(self) -> str:
        return self._text or self._format_name()

    def _format_name(self) -> str:
        return type(self).__name__

    def _to_formula(self, context: GeometryContext) -> Formula:
        """Express the hypothesis as linear constraints, with the means in the order of y."""
        raise NotImplementedError

    def _compute_bands(self, context: GeometryContext) -> Bands:
        if context.ar.is_mpmath:
            raise AccuracyError(f"dps cannot be used with {self!r}, whose distances are float64")
        inside = self._query_distances("distances", context)
        outside = self._query_distances("complement_distances", context)
        all_radii = Intervals(np.zeros((1, context.count)), np.full((1, context.count), np.inf))
        bands = overlay_intervals(inside, outside, all_radii, FLOAT64)
        band_widths = np.vstack([bands.edges[:1], bands.widths, all_radii.width])
        bounds = np.vstack([bands.edges, all_radii.start])
        if np.any((bands.outcomes == CONFLICT) & (band_widths > 1e-9 * bounds)):
            raise ValueError(
                f"the distances and complement_distances of {self!r} leave out some radii, but "
                "every shell intersects a set or its complement"
            )
        return bands

    def _test_membership(self, context: GeometryContext) -> Array:
        return np.asarray((self._query_distances("distances", context).start == 0).any(axis=0))

    def _query_distances(self, method: str, context: GeometryContext) -> Intervals:
        """Call the subclass's `method` on each y, and validate the intervals that it returns."""
        context = context.reorder(self.labels)
        if context.k > MAX_MATRIX_MEANS:
            raise ValueError(f"{self!r} can be assessed for at most {MAX_MATRIX_MEANS:,} means")
        source = context.covariance
        covariance = np.diag(context.scale**2) if source is None else source.get_matrix(FLOAT64)
        covariance.flags.writeable = False
        results = []
        for y in track_progress(context.y, "measuring distances"):
            returned = getattr(self, method)(y, covariance)
            bounds = np.array(returned, float)
            bounds = bounds if bounds.size else np.empty((0, 2))
            if bounds.shape[1:] != (2,) or not all(0 <= near <= far for near, far in bounds):
                raise ValueError(
                    f"{method} of {self!r} must return a list of (near, far) with 0 ≤ near ≤ far, "
                    f"got {reprlib.repr(returned)}"
                )
            results.append(bounds)
        near, far = table = np.full((2, max(map(len, results)), len(results)), np.inf)
        for column, bounds in enumerate(results):
            table[:, : len(bounds), column] = bounds.T
        return Intervals(near, far - np.where(near < np.inf, near, 0))


class BuiltIn(Hypothesis):
    """A hypothesis that computes the bands of a stack in one call, in either arithmetic."""

    @abstractmethod
    def _compute_bands(self, context: GeometryContext) -> Bands: ...

    def distances(self, y: Floats, covariance: Floats) -> DistanceSet:
        context = GeometryContext.from_covariance(parse_numbers("y", y, (1,)), covariance)
        return self._compute_bands(context).to_intervals()

    def complement_distances(self, y: Floats, covariance: Floats) -> DistanceSet:
        return (~self).distances(y, covariance)

    def _test_membership(self, context: GeometryContext) -> Array:
        bands = self._compute_bands(context)
        return np.asarray((bands.outcomes[0] == FOR) | (bands.edges[0] == 0))


class Complement(BuiltIn):
    def __init__(self, original: Hypothesis) -> None:
        self.original, self.labels = original, original.labels
        self._is_linear = original._is_linear

    def __invert__(self) -> Hypothesis:
        return self.original

    def _format_name(self) -> str:
        return f"not ({self.original})"

    def _to_formula(self, context: GeometryContext) -> Formula:
        return Not(self.original._to_formula(context))

    def _compute_bands(self, context: GeometryContext) -> Bands:
        return self.original._compute_bands(context).negate()

    def _test_membership(self, context: GeometryContext) -> Array:
        return ~self.original._test_membership(context)


class Piecewise(BuiltIn):
    """A linear hypothesis whose distances come from the convex decomposition of its formula."""

    _is_linear = True

    def _compute_bands(self, context: GeometryContext) -> Bands:
        return compute_formula_bands(self._to_formula(context), context)

    def _test_membership(self, context: GeometryContext) -> Array:
        return evaluate_at(self._to_formula(context), context.stack)


class ParsedHypothesis(Piecewise):
    """A non-convex formula parsed from text."""

    def __init__(self, formula: Formula, labels: Labels) -> None:
        self._parsed, self.labels, self._mean_count = formula, labels, len(labels)

    def _to_formula(self, context: GeometryContext) -> Formula:
        check_mean_count("the text", self._mean_count, context.k)
        return renumber_means(self._parsed, context.get_order(self.labels))


class Combination(Piecewise):
    def __init__(self, operator: str, *operands: Hypothesis) -> None:
        self.operator = operator
        self.parts: list[Hypothesis] = []
        for operand in operands:
            require_linear(operand, "& and |")
            if isinstance(operand, Combination) and operand.operator == operator:
                self.parts += operand.parts
            else:
                self.parts.append(operand)
        self.labels = next((part.labels for part in operands if part.labels), None)

    def _format_name(self) -> str:
        return f" {self.operator} ".join(f"({part})" for part in self.parts)

    def _to_formula(self, context: GeometryContext) -> Formula:
        return (all_of if self.operator == "and" else any_of)(to_formulas(self.parts, context))


def to_formulas(hypotheses: Sequence[Hypothesis], context: GeometryContext) -> list[Formula]:
    """Convert hypotheses to formulas. An unlabelled y takes the first labels among them."""
    labels = next((hypothesis.labels for hypothesis in hypotheses if hypothesis.labels), None)
    if labels and not context.data.labels and isinstance(context.get_order(labels), slice):
        context = context.with_labels(labels)
    return [hypothesis._to_formula(context) for hypothesis in hypotheses]


def require_linear(hypothesis: object, usage: str) -> None:
    if isinstance(hypothesis, str):
        raise ValueError(
            f"{usage} join hypotheses, got the text {hypothesis[:80]!r}; read it first with "
            "posterior.hypothesis(text)"
        )
    if not (isinstance(hypothesis, Hypothesis) and hypothesis._is_linear):
        raise ValueError(
            f"{usage} can be exact only for linear hypotheses: text, Equal, AllEqual, AtMost, a "
            f"Box with the same bounds for every y, and combinations. Got {hypothesis!r:.200}"
        )
