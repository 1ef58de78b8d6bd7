"""Validate and convert the numbers and labels in users' arguments.

Labelled arguments are matched by label, and the rest by position: see `match_labels`.
"""

from __future__ import annotations

import math
import numbers
import reprlib
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._messages import format_names

if TYPE_CHECKING:
    import pandas as pd

Floats: TypeAlias = NDArray[np.float64]
# Numbers in their original type, so that decimal strings and fractions keep their digits.
Array: TypeAlias = NDArray[Any]
Labels: TypeAlias = tuple[str, ...]
AnyLabels: TypeAlias = "pd.Index[Any] | Sequence[object]"

# Squares of numbers up to this size do not overflow.
MAX_MAGNITUDE = 1e150
# A number with a larger decimal exponent would make a huge exact fraction.
MAX_EXPONENT = 5000


def is_pandas(data: object, kind: str) -> bool:
    """Test for a pandas class without importing pandas."""
    return "pandas" in sys.modules and isinstance(data, getattr(sys.modules["pandas"], kind))


def freeze_array(values: Array) -> Array:
    """Make the array read-only, and return it."""
    values.flags.writeable = False
    return values


def convert_numbers(name: str, data: object) -> tuple[Array, Floats]:
    """Return the numbers in their original type and in float64, with NaN where masked or null."""
    exact, values = _convert_array(name, data)
    return exact, values.astype(np.float64, copy=False)


def convert_real_array(name: str, data: object) -> Array:
    """Convert as `convert_numbers` does, but leave an array of any numeric dtype uncopied."""
    return _convert_array(name, data)[1]


def _convert_array(name: str, data: Any) -> tuple[Array, Array]:
    try:
        if is_pandas(data, "DataFrame") or is_pandas(data, "Series"):
            return _convert_pandas(data)
        if _is_masked(data):
            masked = np.ma.array(data)
            exact = np.where(np.ma.getmaskarray(masked), np.nan, masked.data)
        else:
            exact = np.asarray(data)
            if exact.dtype.kind == "U" and isinstance(data, list | tuple):
                # NumPy would round a float to decimal text if another entry is a string.
                exact = np.array(data, dtype=object)
        if exact.dtype.kind not in "biufOUT":
            raise TypeError(f"they are of type {exact.dtype}")
        return exact, exact if exact.dtype.kind in "biuf" else exact.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        got = type(data).__name__ if len(getattr(data, "shape", ())) > 1 else reprlib.repr(data)
        raise ValueError(
            f"{name} must be real numbers, in dense rows of equal length, got {got}: {error}"
        ) from None


def _is_masked(data: object) -> bool:
    if "numpy.ma" not in sys.modules:
        return False
    return any(map(np.ma.isMaskedArray, data if isinstance(data, list | tuple) else [data]))


def _convert_pandas(data: Any) -> tuple[Array, Array]:
    frame = data if data.ndim == 2 else data.to_frame()
    if all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in frame.dtypes):
        values = np.asarray(data)
        return values, values
    values = np.empty(frame.shape, order="F")
    for position, (label, column) in enumerate(frame.items()):
        try:
            if column.dtype.kind in "cmM":
                raise TypeError(f"it is of type {column.dtype}")
            values[:, position] = column.to_numpy(dtype=np.float64, na_value=np.nan)
        except (TypeError, ValueError) as error:
            raise ValueError(f"column {label!r} is not numeric ({error})") from None
    values = values.reshape(data.shape)
    holds_objects = any(dtype.kind == "O" for dtype in frame.dtypes)
    return data.to_numpy(dtype=object, na_value=np.nan) if holds_objects else values, values


def require_values(
    name: str, values: Array, is_valid: ArrayLike, requirement: str, labels: Labels | None = None
) -> None:
    """Raise for the first value that is neither valid nor missing. `labels` name the last axis."""
    _raise_invalid(name, values, ~(np.asarray(is_valid) | np.isnan(values)), requirement, labels)


def _raise_invalid(
    name: str, values: Array, is_invalid: Array, requirement: str, labels: Labels | None
) -> None:
    if not is_invalid.any():
        return
    index = np.argwhere(is_invalid)[0].tolist()
    location = f" at position {index[0] if len(index) == 1 else tuple(index)}" if index else ""
    location += f" ({labels[index[-1]]!r})" if labels else ""
    raise ValueError(f"{name} must be {requirement}, got {values[tuple(index)]:.12g}{location}")


def validate_numbers(
    name: str, data: object, is_valid: Callable[[Floats], ArrayLike], requirement: str
) -> Array:
    """Return a read-only copy in the original type, if every number is valid or missing."""
    exact, values = convert_numbers(name, data)
    require_values(name, values, is_valid(values), requirement)
    return freeze_array(exact.copy())


def validate_positive(name: str, data: object) -> Array:
    return validate_numbers(
        name, data, lambda v: (v >= 1e-100) & (v <= 1e100), "positive (from 1e-100 to 1e100)"
    )


def validate_integers(name: str, data: object, minimum: int = 1) -> Array:
    return validate_numbers(
        name,
        data,
        lambda v: (v >= minimum) & (v <= 1e15) & (v == np.floor(v)),
        f"a whole number from {minimum} to 1e15",
    )


def validate_sample_size(data: object) -> Array:
    return validate_numbers(
        "n", data, lambda v: (v >= 1) & (v <= 1e12), "a sample size, from 1 to 1e12"
    )


def validate_integer(name: str, value: Any, low: int, high: float = math.inf) -> int:
    """Validate one integer, such as a count of trials or a seed."""
    integral = isinstance(value, numbers.Integral) and not isinstance(value, bool)
    if not (integral and low <= value <= high):
        span = f"of at least {low}" if high == math.inf else f"from {low} to {high:,.0f}"
        raise ValueError(f"{name} must be a whole number {span}, got {reprlib.repr(value)}")
    return int(value)


def get_series_index(data: Any) -> pd.Index[Any] | None:
    """Return the index of a Series, or None for any other type."""
    return data.index if is_pandas(data, "Series") else None


def validate_labels(data: Any, count: int) -> pd.Index[Any]:
    """Return one label for each of `count` features. Duplicates are allowed."""
    import pandas as pd

    if isinstance(data, str | set | frozenset) or not hasattr(data, "__len__"):
        raise ValueError(f"labels must be a sequence of names, in order, got {reprlib.repr(data)}")
    if len(data) != count:
        raise ValueError(f"labels must have {count} entries, one per feature, got {len(data)}")
    return data if isinstance(data, pd.Index) else pd.Index(data)


def validate_unique_labels(name: str, data: Iterable[object]) -> Labels:
    """Return the labels as strings, for items that are looked up by name."""
    if isinstance(data, set | frozenset) or not isinstance(data, Iterable):
        raise ValueError(f"{name} must be a sequence of names, in order, got {reprlib.repr(data)}")
    labels = tuple(map(str, data))
    if len(set(labels)) < len(labels):
        [(label, count)] = Counter(labels).most_common(1)
        raise ValueError(f"{name} has the label {label!r} {count} times; labels must be unique")
    return labels


def match_labels(
    target: AnyLabels | None, source: AnyLabels | None, description: str
) -> slice | NDArray[np.intp]:
    """Return the index that sorts entries labelled `source` into the order of `target`.

    The two must hold the same labels, which may repeat only if their order is the same too.
    Entries are matched by position if either side has no labels, or if one side has pandas'
    default labels 0, 1, … and none of those is a label of the other.
    """
    if target is None or source is None or (isinstance(source, tuple) and source == tuple(target)):
        return slice(None)
    import pandas as pd

    first, second = (s if isinstance(s, pd.Index) else pd.Index(s) for s in (target, source))
    if first.equals(second):
        return slice(None)
    numbered = _is_default_index(first) or _is_default_index(second)
    if numbered and len(first) == len(second) and not first.isin(second).any():
        return slice(None)
    for labels, other in ((first, second), (second, first)):
        if len(unmatched := labels[~labels.isin(other)]):
            raise ValueError(
                f"{description} must match, but only one of them has {format_names(unmatched)}"
            )
    for labels in (first, second):
        if labels.has_duplicates:
            raise ValueError(
                f"{description} differ in order, and cannot be aligned because these repeat: "
                f"{format_names(labels[labels.duplicated()].unique())}"
            )
    return second.get_indexer(first)


def _is_default_index(labels: Iterable[object]) -> bool:
    return all(str(label) == str(index) for index, label in enumerate(labels))


def reorder_by_labels(target: Any, data: Any, axis: int, description: str) -> Any:
    """Sort an axis of a pandas object into the order of `target`. Other types are unchanged."""
    if not (is_pandas(data, "Series") or is_pandas(data, "DataFrame")):
        return data
    order = match_labels(target, data.axes[axis], description)
    return data if isinstance(order, slice) else data.take(order, axis=axis % data.ndim)


def align_series(
    arguments: Mapping[str, Any], axis: int = -1
) -> tuple[dict[str, Any], pd.Index[Any] | None]:
    """Sort `axis` of every pandas object like the first's. Return the arguments and its labels.

    `axis` counts from the end, as in broadcasting. A DataFrame's axis of length 1 is not aligned.
    """
    labelled = {
        name: data
        for name, data in arguments.items()
        if (is_pandas(data, "Series") and axis == -1)
        or (is_pandas(data, "DataFrame") and data.shape[axis] > 1)
    }
    if not labelled:
        return dict(arguments), None
    first, labels = next((name, data.axes[axis]) for name, data in labelled.items())
    reordered = {
        name: reorder_by_labels(labels, data, axis, f"the labels of {first} and {name}")
        for name, data in labelled.items()
    }
    return {**arguments, **reordered}, labels


@dataclass(frozen=True)
class Numbers:
    """An argument without missing values, in float64, and `exact` if it has more digits.

    `labels` name its last axis. They are None if it `has_default_labels`, pandas' 0, 1, …
    """

    name: str
    values: Array
    exact: Array | None = None
    labels: Labels | None = None
    has_default_labels: bool = False

    @cached_property
    def max_magnitude(self) -> float:
        """The greatest absolute value, or NaN if there is a NaN."""
        rows = np.atleast_1d(self.values)
        # Blocks stay in the CPU cache between the two reductions.
        parts = np.array_split(rows, min(len(rows), 1 + rows.size // 100_000))
        return float(np.max([(part.max(), -part.min()) for part in parts]))

    @property
    def keys(self) -> Labels | None:
        """The labels to match by, default ones included."""
        return (
            tuple(map(str, range(self.values.shape[-1])))
            if self.has_default_labels
            else self.labels
        )

    def __getitem__(self, index: Any) -> Numbers:
        exact = None if self.exact is None else self.exact[index]
        return Numbers(self.name, self.values[index], exact)

    def reorder(self, labels: Labels | None) -> Numbers:
        """Return the same numbers in the order of `labels`."""
        order = match_labels(labels, self.keys, f"the labels of the means and {self.name}")
        return self if isinstance(order, slice) else replace(self[..., order], labels=labels)

    def to_fractions(self) -> Array:
        if self.exact is not None:
            return self.exact
        return np.asarray(np.frompyfunc(Fraction, 1, 1)(self.values), dtype=object)

    def require(self, is_valid: ArrayLike, requirement: str) -> None:
        """Raise for the first value that is not valid."""
        _raise_invalid(self.name, self.values, ~np.asarray(is_valid), requirement, self.labels)


def parse_numbers(
    name: str, data: Any, dimensions: tuple[int, ...], *, infinite: bool = False, copy: bool = True
) -> Numbers:
    """Parse floats, decimal strings, fractions or mpmath numbers, none of which is missing."""
    if isinstance(data, Numbers):
        return replace(data, name=name)
    keys = data.keys() if hasattr(data, "keys") else None
    numbered = getattr(keys, "start", None) == 0 and getattr(keys, "step", None) == 1
    labels = None if keys is None or numbered else validate_unique_labels(name, keys)
    raw, values = _convert_array(name, list(data.values()) if isinstance(data, Mapping) else data)
    exact = None
    if raw.dtype.kind in "OUT" or (raw.dtype.kind in "iu" and np.any(abs(raw) > 2**53)):
        try:
            exact = np.asarray(np.frompyfunc(to_fraction, 1, 1)(raw), dtype=object)
        except ArithmeticError:
            raise ValueError(
                f"{name} must have exponents within ±{MAX_EXPONENT:,}, got {reprlib.repr(data)}"
            ) from None
    values = values.astype(np.float64, copy=copy).view()
    if values.ndim not in dimensions:
        shapes = " or ".join(("a number", "a vector", "a matrix")[n] for n in dimensions)
        raise ValueError(f"{name} must be {shapes}, got shape {values.shape}")
    if not values.size:
        raise ValueError(f"{name} is empty, with shape {values.shape}")
    values.flags.writeable = False
    result = Numbers(name, values, exact, labels, numbered)
    if not result.max_magnitude <= MAX_MAGNITUDE:
        result.require(~np.isnan(values), "numbers, with none missing or masked")
        allowed = (abs(values) <= MAX_MAGNITUDE) | (np.isinf(values) & infinite)
        result.require(allowed, f"at most {MAX_MAGNITUDE:g} in size" + ", or inf" * infinite)
    return result


def to_fraction(value: Any) -> Fraction | float:
    """Convert any number or decimal string exactly. Infinity and NaN stay floats."""
    if isinstance(value, numbers.Rational):
        return Fraction(int(value.numerator), int(value.denominator))
    if value is None:
        return math.nan
    if not math.isfinite(float(value)):
        return float(value)
    if hasattr(value, "_mpf_"):
        negative, mantissa, exponent, bits = value._mpf_
        if abs(exponent + bits) > 4 * MAX_EXPONENT:
            raise OverflowError
        return (-1 if negative else 1) * int(mantissa) * Fraction(2) ** int(exponent)
    if isinstance(value, str | Decimal):
        if abs(Decimal(value).adjusted()) > MAX_EXPONENT:
            raise OverflowError
        return Fraction(Decimal(value))
    return Fraction(float(value))
