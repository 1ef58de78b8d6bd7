"""Parse every form of hypothesis into `Boxes`."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._families import Family, FamilyInternals
from .._inputs import Array, convert_numbers, match_labels
from .._numerics.arithmetic import Arithmetic, Real, Reals, to_floats
from .boxes import MAX_BOXES, Boxes
from .statistics import Comparisons

Interval = tuple[Real, Real]

_REAL_LINE = (-math.inf, math.inf)


@dataclass(frozen=True)
class Region:
    """The `Boxes` of one parameter, as disjoint sorted intervals. It is hashable."""

    intervals: tuple[Interval, ...]

    @classmethod
    def from_boxes(cls, boxes: Boxes) -> "Region":
        return cls(tuple(map(tuple, boxes.bounds[:, 0])))

    @property
    def is_point(self) -> bool:
        return bool(self.low == self.high)

    @property
    def low(self) -> Real:
        return self.intervals[0][0]

    @property
    def high(self) -> Real:
        return self.intervals[-1][1]

    @property
    def hull(self) -> Interval:
        return self.low, self.high

    def __str__(self) -> str:
        if self.is_point:
            return f"θ = {float(self.low):g}"
        return "θ in " + " or ".join(f"[{float(a):g}, {float(b):g}]" for a, b in self.intervals)


def get_unrestricted(family: Family) -> Any:
    """Return the hypothesis that allows every θ, in the form that users write."""
    return {} if family.parameter_shape else _REAL_LINE


def parse_hypotheses(
    ar: Arithmetic,
    family: Family,
    null: Any,
    alternative: Any,
    names: tuple[str, str] = ("null", "alternative"),
) -> tuple[Boxes, Boxes, Boxes]:
    """Return the null, the alternative, and the region of the default pseudo-statistic's θ.

    The null defaults to `family.no_effect`, and the alternative to the null's complement. `names`
    are the two arguments' names in error messages.
    """
    if names[0] == "null" and is_point_per_comparison(family, null):
        raise ValueError(
            "null is an array, which gives each comparison its own point null, but this function "
            "takes one null; pass a number, or a (low, high) tuple for an interval"
        )
    if null is None and family.no_effect is None:
        raise ValueError("null is needed, since this family has no no_effect value")
    first = parse_region(ar, family, names[0], family.no_effect if null is None else null)
    if alternative is not None:
        second = parse_region(ar, family, names[1], alternative)
    elif not len((second := first.compute_complement()).bounds):
        raise ValueError(f"alternative is an empty hypothesis: null={null!r} covers every θ")
    return first, second, _locate_pseudo_statistic(ar, family, first)


def is_point_per_comparison(family: Family, null: Any) -> bool:
    """Test whether `null` is a 1-D array or Series, and θ a scalar. Lists and tuples are not."""
    return not family.parameter_shape and getattr(null, "ndim", None) == 1


@np.errstate(all="ignore")
def parse_point_nulls(comparisons: Comparisons, null: Any) -> Array | None:
    """Return each comparison's point null in the caller's type, or None for any other `null`.

    The entry of a comparison that is not scored may be missing, and is replaced by a valid one.
    """
    family, scored, count = comparisons.family, comparisons.scored, comparisons.count
    if not is_point_per_comparison(family, null):
        return None
    exact, values = convert_numbers("null", comparisons.align_argument("null", null))
    if len(values) not in (1, count):
        raise ValueError(
            f"an array as null must have one point for each of the {count} comparisons, got "
            f"{len(values)}; for an interval, pass a (low, high) tuple"
        )
    source = np.where(scored, np.arange(count), scored.argmax()) % len(values)
    exact, values, internals = exact[source], values[source], FamilyInternals(family)
    if scored.any():
        if (is_missing := np.isnan(values) & scored).any():
            raise ValueError(f"null must not be missing (NaN) at position {is_missing.argmax()}")
        internals.validate_parameter(values, "null")
        # For a custom density each check is an integral, so only order statistics are checked.
        for point in np.unique(np.quantile(values, np.linspace(0, 1, 9), method="nearest")):
            internals.require_usable_point("null", float(point))
    return exact


def _locate_pseudo_statistic(ar: Arithmetic, family: Family, null: Boxes) -> Boxes:
    """Return the part of the null that is nearest to no effect (section 2.4).

    For one parameter it is a point: if the family has no `no_effect`, the mean of the first
    interval's finite bounds. For several, the coordinates that the null does not restrict, or that
    have no value of no effect, remain free and are estimated from each statistic.
    """
    if null.fixed.all() or (family.no_effect is None and family.parameter_shape):
        return null
    if family.no_effect is None:
        finite = [bound for bound in null.bounds[0, 0] if abs(bound) < np.inf] or [0]
        return replace(null, bounds=ar.full((1, 1, 2), sum(finite) / len(finite)))
    if not family.parameter_shape:
        return null.project(ar.full(1, family.no_effect), np.ones(1, bool))
    no_effect = parse_region(ar, family, "no_effect", family.no_effect)
    if null.contrasts is None:
        return null.project(no_effect.bounds[0, :, 0], no_effect.fixed & null.restricted)
    return null.project(null.contrasts @ no_effect.bounds[0, :, 0], null.restricted)


def parse_region(ar: Arithmetic, family: Family, name: str, argument: Any) -> Boxes:
    """Parse one hypothesis. None allows every θ, and `Boxes` are returned unchanged."""
    if isinstance(argument, Boxes):
        return argument
    parse = _parse_boxes if family.parameter_shape else _parse_intervals
    return parse(ar, family, name, get_unrestricted(family) if argument is None else argument)


def _parse_intervals(ar: Arithmetic, family: Family, name: str, argument: Any) -> Boxes:
    """Parse a value, a (low, high) interval, or a list of values and intervals for their union."""
    internals = FamilyInternals(family)
    full_range = ar.array(internals.exact_parameter_range)
    is_list = isinstance(argument, list | tuple) or np.ndim(argument) > 1
    is_union = is_list and any(isinstance(part, list | tuple) or np.ndim(part) for part in argument)
    forms = "a value, a (low, high) interval or a list of intervals"
    parts = [_parse_interval(ar, name, p, forms) for p in (argument if is_union else [argument])]
    if internals.folded and sorted(parts) == sorted((-high, -low) for low, high in parts):
        # θ and −θ have the same density, so a symmetric set is equivalent to its upper half.
        parts = [(max(low, full_range[0]), high) for low, high in parts if high >= 0]
    merged: list[Interval] = []
    for low, high in sorted(_restrict_interval(name, part, full_range) for part in parts):
        if low == high and not ar.is_mpmath:
            internals.require_usable_point(name, float(low))
        if merged and low <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(high, merged[-1][1])
        else:
            merged.append((low, high))
    return Boxes(ar.array(merged)[:, None], full_range[None])


def _parse_interval(
    ar: Arithmetic, name: str, argument: Any, forms: str = "a value or a (low, high) interval"
) -> Interval:
    """Parse a value or a (low, high) pair. `forms` lists the valid forms for the error message."""
    exact, values = convert_numbers(name, argument)
    if values.shape not in ((), (2,)) or np.isnan(values).any():
        raise ValueError(f"{name} must be {forms}, got {argument!r}")
    low, high = ar.array(np.broadcast_to(exact, 2))
    if low > high:
        raise ValueError(f"{name} is an empty hypothesis: low is above high in {argument!r}")
    return low, high


def _restrict_interval(name: str, interval: Interval, full_range: Any) -> Interval:
    """Replace infinite bounds with those of `full_range`, and require the rest to lie within it."""
    (low, high), (minimum, maximum) = interval, full_range
    start, stop = minimum if low == -np.inf else low, maximum if high == np.inf else high
    is_empty = start > stop or (start == stop and (low < high or abs(low) == np.inf))
    if is_empty or start < minimum or stop > maximum:
        cause = "is an empty hypothesis in" if is_empty else "must be within"
        raise ValueError(
            f"{name} {cause} the parameter's range [{float(minimum):g}, {float(maximum):g}], got "
            f"{float(low) if low == high else (float(low), float(high))}"
        )
    return start, stop


def _parse_boxes(ar: Arithmetic, family: Family, name: str, argument: Any) -> Boxes:
    """Parse a point, a (low, high) row for each parameter, a dict, a list of dicts, or `Equal`."""
    internals = FamilyInternals(family)
    full_range = ar.array(internals.parameter_bounds)
    size, argument = len(full_range), internals.reorder_parameter(name, argument, 0)
    if get_equations := getattr(argument, "_get_equations", None):
        rows, values = get_equations(size)
        labels = internals.coordinate_labels
        labels = None if labels is None else list(map(str, labels))
        description = f"the coordinates of statistics and {name}"
        rows = rows[:, match_labels(labels, getattr(argument, "labels", None), description)]
        return _parse_linear(ar, family, name, [list(zip(map(tuple, rows), values, strict=True))])
    parts = argument if isinstance(argument, list | tuple) and argument else [argument]
    if not any(isinstance(part, Mapping) for part in parts):
        exact, values = convert_numbers(name, argument)
        if values.shape == (size, 2):
            return _parse_boxes(ar, family, name, dict(enumerate(exact)))
        if values.shape not in ((), family.parameter_shape) or np.isnan(values).any():
            raise ValueError(
                f"{name} must be one point of {size} numbers, or a dict that fixes or bounds "
                f"some parameters, got {argument!r}"
            )
        point = ar.array(internals.validate_parameter(np.broadcast_to(exact, size), name))
        # A multinomial's probabilities may sum to 1 only to float64's precision.
        point = point / point.sum() if family.dimension < size else point
        return Boxes(np.stack([point, point], axis=-1)[None], full_range)
    if not all(isinstance(part, Mapping) for part in parts) or len(parts) > MAX_BOXES:
        raise ValueError(f"a union for {name} must be at most {MAX_BOXES} dicts, got {argument!r}")
    if any(isinstance(key, tuple) for part in parts for key in part):
        return _parse_linear(ar, family, name, [list(part.items()) for part in parts])
    bounds = np.tile(full_range, (len(parts), 1, 1))
    for box, part in zip(bounds, parts, strict=True):
        for key, value in part.items():
            k, label = internals.find_parameter_index(name, key), f"{name}[{key!r}]"
            box[k] = _restrict_interval(label, _parse_interval(ar, label, value), box[k])
    return Boxes(bounds, full_range)


def _parse_linear(ar: Arithmetic, family: Family, name: str, parts: list[list[Any]]) -> Boxes:
    """Parse a union whose parts list (contrast or parameter, value or interval) pairs.

    The linearly independent contrasts become the coordinates. A dependent one must be implied by
    the bounds on those before it.
    """
    internals, size, line = FamilyInternals(family), family.parameter_shape[0], ar.array(_REAL_LINE)
    if not internals.linear:
        raise ValueError(
            f"{name} is a linear hypothesis, which only MultivariateNormal takes; make the "
            "contrast one of the family's parameters"
        )
    contrasts: list[Reals] = []
    bounds = np.tile(line, (len(parts), size, 1))
    for box, part in zip(bounds, parts, strict=True):
        for key, value in part:
            label, contrast = f"{name}[{key!r}]", key
            if not isinstance(key, tuple):
                contrast = np.eye(size)[internals.find_parameter_index(name, key)]
            exact, row = convert_numbers(f"a contrast in {name}", contrast)
            if row.shape != (size,) or not np.isfinite(row).all():
                raise ValueError(f"a contrast in {name} must be {size} finite numbers, got {key!r}")
            interval = _restrict_interval(label, _parse_interval(ar, label, value), line)
            basis, assigned = to_floats(contrasts).reshape(-1, size), box[: len(contrasts)]
            coefficients = np.linalg.lstsq(basis.T, row)[0]
            if (is_same := (basis == row).all(axis=1) & (assigned == line).all(axis=1)).any():
                box[is_same.argmax()] = interval
            elif np.abs(coefficients @ basis - row).max() > 1e-10 * np.abs(row).max():
                box[len(contrasts)] = interval
                contrasts.append(ar.array(exact))
            elif not _is_implied(to_floats(interval), coefficients, to_floats(assigned)):
                raise ValueError(
                    f"the contrast {key!r} in {name} is a combination of the others, and does "
                    "not follow from them"
                )
    matrix = ar.array(contrasts).reshape(-1, size)
    return Boxes(bounds[:, : len(matrix)], np.tile(line, (len(matrix), 1)), matrix)


def _is_implied(interval: Reals, coefficients: Reals, bounds: Reals) -> bool:
    """Test whether `interval` is `coefficients @ bounds`, up to rounding."""
    used = np.abs(coefficients) > 1e-10
    tolerance = 1e-12 * np.abs(bounds[used]).sum()
    return np.allclose(coefficients[used] @ bounds[used], interval, 1e-9, tolerance)
