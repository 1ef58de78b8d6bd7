"""Convert features × samples arguments to matrices, and align them by their labels."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._inputs import (
    Floats,
    align_series,
    convert_real_array,
    get_series_index,
    is_pandas,
    match_labels,
)
from .._messages import format_names

if TYPE_CHECKING:
    import pandas as pd

_FIRST_ROWS = 256
# pandas deep-copies `attrs` in every operation, so a list of labels is stored as one string.
LABEL_SEPARATOR = "\x1f"


@dataclass(frozen=True)
class Matrix:
    """An argument's name, its values in their original dtype and layout, and any pandas labels.

    The command line passes a Matrix in place of a DataFrame, since importing pandas is slow.
    """

    name: str
    values: NDArray[Any]
    rows: pd.Index | None = None
    columns: pd.Index | None = None
    sample_names: Sequence[str] | None = None  # in place of `columns`
    group: str | None = None  # in place of `name`, as the title of a group
    withheld: NDArray[np.bool_] | None = None  # the rows from which normalisation removed values

    def __array__(self) -> NDArray[Any]:
        return self.values

    def get_sample_names(self, prefix: str = "sample") -> Sequence[str]:
        """Return the columns' labels or, if they are only indices, `prefix` and a number from 1."""
        if self.sample_names is not None:
            return self.sample_names
        if self.columns is None or is_default_index(self.columns):
            return [f"{prefix} {column + 1}" for column in range(self.values.shape[1])]
        return list(map(str, self.columns.tolist()))

    def find_nonempty_samples(self) -> NDArray[np.bool_]:
        """Return the mask of samples with any value. The first rows are tested first, for speed."""
        nonempty: NDArray[np.bool_] = ~np.isnan(self.values[:_FIRST_ROWS]).all(axis=0)
        for sample in np.flatnonzero(~nonempty) if len(self.values) > _FIRST_ROWS else ():
            nonempty[sample] = not np.isnan(self.values[:, sample]).all()
        return nonempty


def convert_matrix(name: str, data: Any) -> Matrix:
    """Convert one argument. A vector is the samples of a single feature."""
    if isinstance(data, Matrix):
        return data
    values = convert_real_array(name, data)
    if values.ndim not in (1, 2) or values.size == 0:
        raise ValueError(
            f"{name} must be a features × samples matrix with at least one of each, "
            f"got shape {values.shape}"
        )
    if is_pandas(data, "DataFrame"):
        # `read_study` records the labels of withheld rows on the frames that it returns.
        labels = data.attrs.get("withheld")
        withheld = data.index.isin(labels.split(LABEL_SEPARATOR)) if labels else None
        return Matrix(name, values, data.index, data.columns, withheld=withheld)
    return Matrix(name, np.atleast_2d(values), columns=get_series_index(data))


def is_default_index(labels: pd.Index) -> bool:
    return labels.dtype.kind in "iu" and bool((labels == np.arange(len(labels))).all())


def convert_vectors(**arguments: ArrayLike) -> tuple[list[Floats], pd.Index | None]:
    """Broadcast the arguments to the length of the first, aligning Series by label."""
    ordered, labels = align_series(arguments)
    vectors = {
        name: convert_real_array(name, data).astype(np.float64) for name, data in ordered.items()
    }
    first, size = next((name, values.size) for name, values in vectors.items())
    for name, values in vectors.items():
        if values.ndim > 1 or size == 0:
            raise ValueError(f"{name} must be a number or a vector, got shape {values.shape}")
        if values.ndim == 1 and values.size != size:
            raise ValueError(f"{name} has {values.size} entries but {first} has {size}")
    return [np.broadcast_to(values, size) for values in vectors.values()], labels


def align_to_features(name: str, data: ArrayLike, matrix: Matrix) -> Floats:
    """Return a finite number for each row of the matrix, aligned by label if both have labels."""
    values = convert_real_array(name, data).astype(np.float64)
    if matrix.rows is not None and (labels := get_series_index(data)) is not None:
        values = values[
            match_labels(matrix.rows, labels, f"the labels of {matrix.name} and {name}")
        ]
    features = len(matrix.values)
    if values.shape not in ((), (features,)) or not np.isfinite(values).all():
        raise ValueError(
            f"{name} must be a finite number, or one for each of the {features} features, "
            f"got {values}"
        )
    return np.broadcast_to(values, features)


def align_groups(case: Any, control: Any, *, paired: bool) -> tuple[Matrix, Matrix]:
    """Convert both groups, and sort the control's features and pairs into the case's order."""
    first, second = convert_matrix("case", case), convert_matrix("control", control)
    values, columns = second.values, second.columns
    if first.rows is not None and second.rows is not None:
        values = values[match_labels(first.rows, second.rows, "the row labels of case and control")]
    elif len(first.values) != len(values):
        raise ValueError(
            "case and control must have the same features in their rows, "
            f"got shapes {first.values.shape} and {values.shape}"
        )
    if paired:
        if first.values.shape != values.shape:
            raise ValueError(
                "paired case and control must have one column for each pair, "
                f"got {first.values.shape[1]} and {values.shape[1]} columns"
            )
        order = _match_pairs(case, control, first.columns, columns)
        values, columns = values[:, order], None if columns is None else columns[order]
    rows = second.rows if first.rows is None else first.rows
    second = replace(second, values=values, rows=rows, columns=columns, withheld=None)
    return replace(first, rows=rows), second


def _match_pairs(
    case: Any, control: Any, case_names: pd.Index | None, control_names: pd.Index | None
) -> slice | NDArray[np.intp]:
    """Return the index of the control column that is paired with each case column."""
    if case_names is None or control_names is None:
        return slice(None)
    if case_names.isin(control_names).any():  # Shared labels identify the subjects.
        return match_labels(
            case_names, control_names, "the column labels of paired case and control"
        )
    # `read_study` records the sheet's pairs on the frames that it returns.
    case_pairs, control_pairs = (
        [frame.attrs.get("pairs", {}).get(name) for name in names]
        for frame, names in ((case, case_names), (control, control_names))
    )
    if None not in case_pairs + control_pairs:
        return match_labels(case_pairs, control_pairs, "the pairs of case and control")
    if case_names.dtype.kind in "iu" or control_names.dtype.kind in "iu":
        return slice(None)  # Integer labels are indices, not names.
    reason = f" ({case.attrs['unpaired']})" if "unpaired" in case.attrs else ""
    raise ValueError(
        f"paired=True cannot tell which of {format_names(case_names, 3)} goes with which of "
        f"{format_names(control_names, 3)}{reason}. Give read_study a sheet and its pair_column, "
        "or give partners the same label, or pass arrays to pair by position"
    )
