"""The interface through which the rest of the library uses a family."""

import copy
import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import ArrayLike

from .._inputs import Array, convert_numbers, reorder_by_labels, require_values
from .._messages import format_names
from .._numerics.arithmetic import FLOAT64, Floats, Index, Mask, to_floats
from .._numerics.grouping import find_unique_rows
from .declaration import Declaration, Designs, parse_bounds

if TYPE_CHECKING:
    from .family import Family


class FamilyInternals:
    """A view of a `Family`. No other package reads a family's private attributes.

    It is cheap to construct. It is a separate object because users subclass `Family`, whose
    attributes are therefore part of the released interface.

    Attributes
    ----------
    is_joint : bool
        Whether there are several statistics or several parameters.
    folded, linear : bool
        Whether θ stands for both θ and −θ, and whether hypotheses may be linear in θ.
    labels, coordinate_labels
        The labels of the comparisons and of a statistic's coordinates, or None.
    stream_labels
        The index of any design parameter that is a DataFrame, whose columns are `labels`.
    designs, design_index
        The stored designs, and the index into them of each comparison.
    bind, require_usable_point, reduce_to_pivot : callable
        The methods of `Family` that have these names after an underscore.
    """

    def __init__(self, declaration: Declaration) -> None:
        self.family = family = cast("Family", declaration)
        self.is_joint = bool(family.event_shape or family.parameter_shape)
        self.folded, self.linear = family._folded, family._linear
        self.labels, self.coordinate_labels = family._labels, family._coordinates
        self.stream_labels = family._stream_labels
        self.designs, self.design_index = family._designs, family._index
        self.bind, self.reduce_to_pivot = family._bind, family._reduce_to_pivot
        self.require_usable_point = family._require_usable_point

    @property
    def is_unimodal(self) -> bool:
        """Whether each weighted likelihood is known to have one mode. A user's formula is not."""
        return self.family._unimodal and self.family._formula is None

    @property
    def exact_parameter_range(self) -> ArrayLike:
        """The range of θ, with all the digits that were passed."""
        return self.family._get_exact_bounds("parameter_range")

    @property
    def support_bounds(self) -> Floats:
        """A row of (low, high) for each statistic."""
        support = self.family.support
        # A built-in support may be one point, as when a table's margins allow no other table.
        is_point = isinstance(support, tuple) and np.ndim(support) == 1 and len(set(support)) == 1
        bounds = to_floats(support if is_point else parse_bounds("support", support))
        return np.broadcast_to(bounds, (math.prod(self.family.event_shape), 2))

    @property
    def parameter_bounds(self) -> Floats:
        """A row of (low, high) for each parameter."""
        bounds = to_floats(parse_bounds("parameter_range", self.family.parameter_range))
        return np.broadcast_to(bounds, (math.prod(self.family.parameter_shape), 2))

    def with_coordinate_labels(self, labels: Any) -> "Family":
        """Return a copy of the family whose statistics' coordinates have these labels."""
        family = copy.copy(self.family)
        family._coordinates = labels
        return family

    def bind_first_design(self) -> Any:
        """Return the float64 `Densities` of the first comparison's design."""
        return self.bind(FLOAT64, self.select_designs(self.design_index.ravel()[:1])[0])

    def select_designs(self, index: Index) -> tuple[Designs, Index]:
        """Return the distinct designs among those in `index`, and the inverse index."""
        designs, stored_count = self.designs, len(self.designs["n"])
        if stored_count == 1:
            return designs, index
        used = np.flatnonzero(np.bincount(index, minlength=stored_count))
        inverse = np.empty(stored_count, dtype=np.intp)
        inverse[used] = np.arange(len(used))
        if all(values.dtype.kind in "fiu" for values in designs.values()):
            first, inverse[used] = find_unique_rows([values[used] for values in designs.values()])
            used = used[first]
        return {name: values[used] for name, values in designs.items()}, inverse[index]

    def find_missing_parameters(self) -> dict[str, Mask]:
        """Return, for each design parameter that has missing values, the mask of those designs."""
        missing = {name: np.isnan(to_floats(values)) for name, values in self.designs.items()}
        return {name: mask for name, mask in missing.items() if mask.any()}

    def find_parameter_index(self, name: str, key: object) -> int:
        """Return the index in θ of `key`: a name, symbol or position in the argument `name`."""
        ranges, count = self.family.parameter_range, len(self.parameter_bounds)
        names = list(map(str, ranges)) if isinstance(ranges, Mapping) else []
        if str(key) in names:
            return names.index(str(key))
        if isinstance(key, int | np.integer) and 0 <= key < count:
            return int(key)
        valid = format_names(names, 10) if names else f"the positions 0 to {count - 1}"
        raise ValueError(f"{name} names the parameter {key!r}, but the parameters are {valid}")

    def reorder_statistic(self, name: str, value: Any) -> Any:
        """Put the labelled coordinates of statistics in the family's order."""
        labels = self.coordinate_labels if self.family.event_shape else None
        return reorder_by_labels(labels, value, -1, f"the coordinates of statistics and {name}")

    def reorder_parameter(self, name: str, value: Any, axis: int = -1) -> Any:
        """Put the labelled coordinates of θ in the family's order."""
        labels = self.coordinate_labels if self.family._parameters_are_coordinates else None
        if isinstance(self.family.parameter_range, Mapping):
            labels = list(map(str, self.family.parameter_range))
        subject = f"the parameters' names and the labels of {name}"
        return reorder_by_labels(labels, value, axis, subject)

    def validate_parameter(self, theta: ArrayLike, name: str = "theta") -> Array:
        """Check that θ is in the parameter space, and return it with all its digits."""
        exact, values = convert_numbers(name, self.reorder_parameter(name, theta))
        shape, bounds = self.family.parameter_shape, self.parameter_bounds
        if shape and values.shape[-1:] not in ((), (1,), shape):
            raise ValueError(f"{name} must be rows of {shape[0]} numbers, got shape {values.shape}")
        low, high = bounds.T if shape else bounds[0]
        inside = (values >= low) & (values <= high) & np.isfinite(values)
        if not inside.all():
            box = " × ".join(dict.fromkeys(f"[{a:g}, {b:g}]" for a, b in bounds[:9]))
            values = np.broadcast_to(values, inside.shape)
            require_values(name, values, inside, f"finite and within {box}")
        if self.family._parameters_sum_to_one:
            totals = np.atleast_1d(values).sum(axis=-1)
            require_values(f"the total of {name}", totals, np.abs(totals - 1) <= 1e-12, "1")
        return exact

    def may_degenerate(self, theta: float) -> bool:
        """Return whether the density may have no limit at this θ."""
        probes = self.family._probes
        return theta in (probes.degenerate if probes else self.family.parameter_range)

    def require_scalar(self, caller: str) -> None:
        """Raise ValueError, naming `caller`, if there are several statistics or parameters."""
        if self.is_joint:
            name = self.family._get_name()
            raise ValueError(f"{caller} needs a family with one parameter, got {name}")
