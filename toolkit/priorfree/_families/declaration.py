"""What a family declares: its ranges, and the design of each comparison."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from .._inputs import (
    Array,
    align_series,
    convert_numbers,
    validate_numbers,
    validate_sample_size,
)
from .._numerics.arithmetic import FLOAT64, Floats, Index, to_floats
from .._numerics.integrate.axis import Domain

# Each parameter's value in each design. A `Family` keeps decimal strings, so that they stay exact.
Designs = dict[str, Array]
# For each parameter, a function (name, value) -> validated value.
Checks = Mapping[str, Callable[[str, object], Array]]
# Generic values of θ, as the log or logit of θ where its range is bounded.
TYPICAL_POSITIONS = (-0.3, 0.45)


@dataclass(frozen=True)
class Symbolic:
    """A family's density in SymPy.

    `constants` maps each remaining symbol to the name of its value in `Family.parameters`.
    `density * measure` is the ordinary density of the statistic that users pass.
    """

    density: Any
    statistic: Any
    parameter: Any
    constants: dict[Any, str]
    measure: Any = 1


class Declaration:
    """The declarative part of `Family`. Other packages read it through `FamilyInternals`."""

    statistic = "the statistic that the given density describes"
    # Each range is (low, high). For several coordinates it may be a list of those, or a dict.
    support: Any = (-math.inf, math.inf)
    discrete = False
    parameter_range: Any = (-math.inf, math.inf)
    no_effect: Any = 0
    # Whether θ stands for both θ and −θ, because the statistic is an absolute value.
    _folded = False
    # Whether a hypothesis may be about linear combinations of the parameters.
    _linear = False
    # The labels of a statistic's coordinates, if the family or its statistics have any.
    _coordinates: Any = None
    # Whether θ has one coordinate for each of the statistic's, such as its mean.
    _parameters_are_coordinates = False
    _parameters_sum_to_one = False
    # Validators of the design parameters. A parameter that is not listed must be finite.
    _checks: ClassVar[Checks] = {}

    def __init__(self, *, n: ArrayLike, **parameters: ArrayLike) -> None:
        arguments, self._labels = align_series({**parameters, "n": n})
        arguments, self._stream_labels = align_series(arguments, axis=-2)
        checks = {"n": lambda _, n: validate_sample_size(n), **self._checks}
        valid = {name: checks.get(name, _validate_finite)(name, v) for name, v in arguments.items()}
        try:
            values = np.broadcast_arrays(*valid.values())
        except ValueError:
            shapes = ", ".join(f"{name} {value.shape}" for name, value in valid.items())
            raise ValueError(f"the family's parameters have mismatched lengths: {shapes}") from None
        self._designs: Designs = dict(zip(valid, (value.ravel() for value in values), strict=True))
        self._index: Index = np.arange(values[0].size).reshape(values[0].shape)

    @cached_property
    def event_shape(self) -> tuple[int, ...]:
        """The trailing shape of one statistic."""
        return parse_bounds("support", self.support).shape[:-1]

    @cached_property
    def parameter_shape(self) -> tuple[int, ...]:
        """The trailing shape of one θ."""
        return parse_bounds("parameter_range", self.parameter_range).shape[:-1]

    @cached_property
    def dimension(self) -> int:
        """The number of free coordinates of θ."""
        return math.prod(self.parameter_shape)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the parameters, once broadcast together."""
        return self._index.shape

    @property
    def parameters(self) -> dict[str, Floats]:
        """The design of each comparison, by parameter name."""
        public = (name for name in self._designs if not name.startswith("_"))
        return {name: to_floats(self._designs[name])[self._index] for name in public}

    @property
    def n(self) -> Floats:
        """The sample size behind each statistic, which sets its single-observation weights."""
        return to_floats(self._designs["n"])[self._index]

    def __getitem__(self, index: Any) -> Self:
        selection = copy.copy(self)
        if self._index.ndim:
            selection._index = np.asarray(self._index[index])
            selection._labels = selection._stream_labels = None
        return selection

    def __iter__(self) -> Iterator[Self]:
        return (self[index] for index in range(len(self._index)))

    def __repr__(self) -> str:
        fields = [
            f"{name}={np.array2string(values, threshold=8, formatter=_FORMATTER, separator=', ')}"
            for name, values in self.parameters.items()
        ]
        fields += [f"{name}={value!r}" for name, value in self._get_options().items()]
        return f"{self._get_name()}({', '.join(fields)})"

    def _get_name(self) -> str:
        """Return the class name that `repr` and error messages show."""
        return type(self).__name__

    def _get_options(self) -> dict[str, object]:
        """Return the arguments that are the same for every design, for `repr`."""
        return {}

    def _get_exact_bounds(self, name: str) -> Any:
        """Return `support` or `parameter_range`, with all the digits that were passed."""
        return getattr(self, name)


_FORMATTER: Any = {"float_kind": "{:.7g}".format}


def _validate_finite(name: str, value: object) -> Array:
    return validate_numbers(name, value, np.isfinite, "finite")


def parse_bounds(name: str, value: object) -> Array:
    """Convert a range to (low, high), or to a row of those for each of several coordinates."""
    pairs = list(value.values()) if isinstance(value, Mapping) else value
    exact, bounds = convert_numbers(name, pairs)
    if bounds.ndim not in (1, 2) or bounds.shape[-1] != 2 or not np.less(*bounds.T).all():
        raise ValueError(
            f"{name} must be (low, high) with low < high, or a list or dict of those, got {value!r}"
        )
    return exact


def validate_choice(name: str, value: str, options: tuple[str, ...]) -> str:
    if value not in options:
        raise ValueError(f"{name} must be {' or '.join(map(repr, options))}, got {value!r}")
    return value


def choose_typical_parameters(
    family: Declaration, positions: ArrayLike = TYPICAL_POSITIONS
) -> Floats:
    """Map `positions` on the real line into θ's range, by the inverse of a log or logit."""
    low, high = family.parameter_range
    return Domain(low, high, False).fold(FLOAT64, np.array(positions))[0]
