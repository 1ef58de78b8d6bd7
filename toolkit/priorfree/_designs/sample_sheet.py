"""Align a sample sheet with the columns of a matrix."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._inputs import is_pandas
from .._messages import format_names
from .matrices import Matrix, is_default_index

if TYPE_CHECKING:
    import pandas as pd


def match_samples(values: Matrix, samples: Any) -> pd.DataFrame:
    """Put the sheet's rows in the order of the matrix's columns, by name if both have names."""
    import pandas as pd

    if not (is_pandas(samples, "DataFrame") or isinstance(samples, Mapping)):
        raise ValueError(
            f"samples must be a pandas DataFrame or a mapping of columns, got {type(samples)}"
        )
    try:
        sheet = pd.DataFrame(samples)
    except ValueError as error:
        raise ValueError(f"samples must be columns of one length: {error}") from None
    if not all(isinstance(name, str) for name in sheet.columns):
        sheet = sheet.rename(columns=str)
    if sheet.columns.has_duplicates:
        repeated = sheet.columns[sheet.columns.duplicated()]
        raise ValueError(f"samples has more than one column named {format_names(repeated)}")
    names = values.columns
    if names is not None and (order := _order_by_name(names, sheet)) is not None:
        sheet = sheet.iloc[order].set_axis(names)
    elif len(sheet) != values.values.shape[1]:
        raise ValueError(
            f"samples must have one row for each of the {values.values.shape[1]} columns of "
            f"values, got {len(sheet)} rows"
        )
    return sheet


def _order_by_name(names: pd.Index, sheet: pd.DataFrame) -> NDArray[np.intp] | None:
    """Find the sample names in the sheet's index or, failing that, in one of its columns."""
    import pandas as pd

    if names.equals(sheet.index):
        return np.arange(len(names))
    if is_default_index(names):
        if len(names) == len(sheet) and names.isin(sheet.index).all():
            raise ValueError(
                "samples numbers its rows in another order than values numbers its columns; "
                "sort samples by its index or, to match by position, pass values as an array"
            )
        return None
    expected = pd.Index(list(map(str, names)))
    keys: list[Any] = [] if is_default_index(sheet.index) else [sheet.index]
    keys += [sheet[column] for column in sheet]
    labels = [pd.Index(list(map(str, key))) for key in keys]
    matches = [key for key in labels if key.is_unique and expected.isin(key).all()]
    if matches and expected.is_unique:
        orders = [key.get_indexer(expected) for key in matches]
        if any((order != orders[0]).any() for order in orders):
            raise ValueError("samples lists the columns of values twice, in different orders")
        return orders[0]
    if any(key.equals(expected) for key in labels):
        return np.arange(len(names))
    candidates = [key for key in labels if key.isin(expected).any()]
    # A sheet's row labels are sample names too, unless they are numbers left by a filter.
    if not is_default_index(sheet.index) and sheet.index.dtype.kind not in "iu":
        candidates.append(labels[0])
    # So is a text column of unique values, which no model could use.
    if len(sheet) == len(names):
        candidates += [pd.Index(column) for _, column in sheet.items() if _is_unique_text(column)]
    if not candidates:
        return None
    unique_names = candidates[0].drop_duplicates(keep=False)
    unmatched = expected[~expected.isin(unique_names) | expected.duplicated()]
    raise ValueError(
        f"samples must name each column of values once, but {format_names(unmatched)} cannot be "
        f"matched to {format_names(candidates[0])}. To match by position, pass values as an array"
    )


def _is_unique_text(column: pd.Series[Any]) -> bool:
    return column.is_unique and all(isinstance(cell, str) for cell in column)
