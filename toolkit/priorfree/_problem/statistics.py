"""Parse the statistics, and align other labelled arguments with them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _families
from .._families import Family, FamilyInternals
from .._inputs import convert_numbers, is_pandas, match_labels, reorder_by_labels, require_values
from .._numerics.arithmetic import Index

MAX_STATISTIC = 1e100


class Comparisons:
    """The validated statistics, and the family with its designs in the same order.

    Attributes
    ----------
    values, exact
        The statistics in float64, and in the caller's type.
    labels
        Their pandas index, or None.
    index
        Each comparison's index among the family's stored designs.
    scored
        The mask of comparisons whose statistic and design have no missing value.
    """

    def __init__(self, statistics: ArrayLike, family: Family) -> None:
        if not isinstance(family, Family):
            raise ValueError(f"family must be a Family, such as Normal(se, n), got {family!r}")
        event, internals = family.event_shape, FamilyInternals(family)
        exact, values = convert_numbers("statistics", statistics)
        batch_ndim = values.ndim - len(event)
        if batch_ndim not in (0, 1) or values.shape[batch_ndim:] != event:
            expected = f"rows of {event[0]} numbers" if event else "a number or a list of numbers"
            raise ValueError(f"statistics must be {expected}, got shape {values.shape}")
        # Results are computed lazily, and the caller may modify its array before then.
        self.values = values.reshape(-1, *event).copy()
        self.exact = self.values if exact.dtype.kind == "f" else exact.reshape(-1, *event).copy()
        self.count = len(self.values)
        if not self.count:
            raise ValueError("statistics is empty")
        if family.shape not in ((), (1,), (self.count,)):
            raise ValueError(
                f"mismatched lengths: {self.count} statistics, but the family's parameters have "
                f"shape {family.shape}"
            )
        has_labels = batch_ndim and any(is_pandas(statistics, k) for k in ("Series", "DataFrame"))
        self.labels: Any = getattr(statistics, "index", None) if has_labels else None
        description = "the labels of statistics and of the family's parameters"
        order = match_labels(self.labels, internals.labels, description)
        family = label_coordinates(family, statistics)
        self.family = family if isinstance(order, slice) else family[order]
        self.index = np.broadcast_to(FamilyInternals(self.family).design_index, self.count)
        is_nan = np.isnan(self.values)
        self._missing = {"statistic": is_nan.any(axis=1) if event else is_nan}
        for name, is_missing in internals.find_missing_parameters().items():
            if not name.startswith("_"):
                self._missing[name] = is_missing[self.index]
        self.scored = ~np.logical_or.reduce(list(self._missing.values()))
        # The two reductions avoid allocating a mask for valid input.
        largest = max(np.fmax.reduce(self.values, None), -np.fmin.reduce(self.values, None))
        if largest > MAX_STATISTIC:
            is_valid = np.abs(self.values) <= MAX_STATISTIC
            require_values("statistics", self.values, is_valid, "finite (at most 1e100 in size)")
        if family.discrete:
            is_valid = self.values % 1 == 0
            require_values("statistics", self.values, is_valid, "whole numbers in this family")

    def get_status(self) -> NDArray[np.object_]:
        """Return "ok" for each scored comparison, and otherwise the name of its missing value."""
        status = np.empty(self.count, dtype=object)
        status.fill("ok")
        for name, is_missing in reversed(self._missing.items()):
            status[is_missing] = f"{name} is missing"
        return status

    def get_sample_sizes(self) -> NDArray[Any]:
        """Return each comparison's n, in the caller's type."""
        return FamilyInternals(self.family).designs["n"][self.index]

    def parse_only(self, only: ArrayLike | None) -> Index | None:
        """Return the argument `only` as non-negative indices."""
        if only is None:
            return None
        indices = np.atleast_1d(only)
        is_integer = indices.dtype.kind in "iu" and indices.ndim == 1 and indices.size > 0
        if not is_integer or indices.min() < -self.count or indices.max() >= self.count:
            raise ValueError(f"only must be positions among {self.count} statistics, got {only!r}")
        return indices.astype(np.intp) % self.count

    def parse_pseudo_statistic(self, argument: Any) -> NDArray[Any]:
        """Return one pseudo-statistic for each comparison, in the caller's type."""
        name, event = "pseudo_statistic", self.family.event_shape
        argument = FamilyInternals(self.family).reorder_statistic(name, argument)
        exact, values = convert_numbers(name, self.align_argument(name, argument, len(event)))
        if values.shape not in (event, self.values.shape):
            raise ValueError(
                f"pseudo_statistic must be one statistic, or one for each of the {self.count} "
                f"comparisons, got shape {values.shape}"
            )
        used = np.broadcast_to(values, self.values.shape)[self.scored]
        if not (np.abs(used) <= MAX_STATISTIC).all():
            raise ValueError(f"pseudo_statistic must be finite, got {argument!r}")
        return np.broadcast_to(exact.copy(), self.values.shape)

    def align_argument(self, name: str, argument: Any, event_ndim: int = 0) -> Any:
        """Sort a pandas argument like the statistics, along all but its last `event_ndim` axes."""
        description = f"the labels of statistics and {name}"
        for axis in range(len(getattr(argument, "axes", ())) - event_ndim):
            argument = reorder_by_labels(self.labels, argument, axis, description)
        return argument


def label_coordinates(family: Family, statistics: Any) -> Family:
    """Return the family with the statistics' column labels, for aligning other arguments."""
    if not (family.event_shape and hasattr(statistics, "axes")):
        return family
    internals = FamilyInternals(family)
    labels, expected = statistics.axes[-1], internals.coordinate_labels
    if isinstance(family.support, Mapping) and set(labels) == set(map(str, family.support)):
        expected = list(map(str, family.support))
    # Reordering the columns would change the meaning of a hypothesis that refers to positions.
    order = match_labels(expected, labels, "the coordinates of statistics and of the family")
    if not isinstance(order, slice):
        raise ValueError(f"put the statistics' columns in the family's order, {list(expected)}")
    return internals.with_coordinate_labels(labels if expected is None else expected)


def align_side_statistics(family: Family, side: Any, side_weights: Any) -> tuple[Family, Any, Any]:
    """Return the arguments, with `side` and `side_weights` sorted like the family's designs."""
    if not (isinstance(family, Family) and (axes := getattr(side, "axes", ()))):
        return family, side, side_weights
    labels = axes[0] if len(axes) > len(family.event_shape) else None
    designs = FamilyInternals(family).labels
    if designs is not None and labels is not None and set(labels) == set(designs[1:]):
        labels = designs[1:]
        side = reorder_by_labels(labels, side, 0, "the labels of side and of the family")
    side_weights = reorder_by_labels(labels, side_weights, 0, "the labels of side and side_weights")
    return label_coordinates(family, side), side, side_weights


def require_same_sign_convention(families: list[Family]) -> None:
    """Raise if a density of |t| is compared with one of t. The former would gain up to a bit."""
    others = [FamilyInternals(f) for f in families if not isinstance(f, _families.FoldedT)]
    if len(others) < len(families) and any((other.support_bounds < 0).any() for other in others):
        raise ValueError(
            "a density of the absolute value cannot be compared with one of the signed statistic; "
            f"use NoncentralT in place of FoldedT, got {families}"
        )


def require_comparable(alternative: Comparisons, null: Comparisons) -> None:
    """Require two families to have the same kind of statistic, missing values and weights."""
    require_same_sign_convention([alternative.family, null.family])
    if alternative.family.discrete != null.family.discrete:
        expected = "be discrete if family is, and continuous if not"
    elif not np.array_equal(alternative.scored, null.scored):
        expected = "have missing parameters only where family has"
    elif np.any((alternative.family.n != null.family.n) & null.scored):
        expected = "have the same n as family, since n sets the weights"
    else:
        return
    raise ValueError(f"null must {expected}, got {null.family!r} for {alternative.family!r}")
