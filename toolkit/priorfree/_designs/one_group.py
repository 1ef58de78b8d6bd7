"""List the features that were detected in one group only, which have no t statistic."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._html import format_html
from .._numerics.arithmetic import Floats, Index, Mask
from .effects import CASE_ONLY, CONTROL_ONLY, Designs

_MAX_SHOWN = 10


@dataclass(frozen=True, eq=False, repr=False)
class OneGroupFeatures:
    """The features that were detected in one group only, in descending order of abundance.

    Attributes
    ----------
    rows
        Each feature's row in the result.
    in_case
        True if the case group has the values, and False if the control group has.
    mean
        The mean of the detected values.
    detected, group_size
        The numbers of detected values and of samples in that group.

    Examples
    --------
    >>> case, control = [[20, 21], [30, 31], [5, 6]], [[np.nan] * 2, [np.nan] * 2, [5, 7]]
    >>> pf.compare(case, control).one_group_features.rows
    array([1, 0])
    """

    rows: Index
    in_case: Mask
    mean: Floats
    detected: Index
    group_size: Index

    def __repr__(self) -> str:
        return "\n".join("".join(f"{x:>10}" for x in row) for row in self._format_rows())

    def _repr_html_(self) -> str:
        return format_html("Features seen in one group only", self._format_rows())

    def _format_rows(self) -> list[tuple[str, ...]]:
        rows: list[tuple[str, ...]] = [("row", "group", "mean", "detected")]
        for i, row in enumerate(self.rows[:_MAX_SHOWN]):
            group, counts = "case" if self.in_case[i] else "control", self.detected[i]
            rows.append(
                (str(row), group, f"{self.mean[i]:.4g}", f"{counts} of {self.group_size[i]}")
            )
        return rows + [("…",)] * (len(self.rows) > _MAX_SHOWN)


def find_one_group_features(
    designs: Designs, sides: Sequence[tuple[Floats, slice | Index]], withheld: Mask | None
) -> OneGroupFeatures | None:
    """Return the features, or None. `sides` holds the case's and control's matrix and columns."""
    parts = []
    for status, (matrix, columns) in zip((CASE_ONLY, CONTROL_ONLY), sides, strict=False):
        if (has_status := designs.status == status).any():
            rows = np.flatnonzero(designs.expand(has_status))
            rows = rows if withheld is None else rows[~withheld[rows]]
            values = matrix[rows][:, columns]
            detected = np.count_nonzero(values == values, axis=1)
            mean = np.nansum(values, axis=1, dtype=np.float64) / detected
            parts.append(
                np.broadcast_arrays(rows, status == CASE_ONLY, mean, detected, values.shape[1])
            )
    if not any(len(part[0]) for part in parts):
        return None
    fields: list[Any] = [np.concatenate(field) for field in zip(*parts, strict=True)]
    order = np.argsort(-fields[2], kind="stable")
    return OneGroupFeatures(*(field[order] for field in fields))


def build_one_group_columns(features: OneGroupFeatures | None, row_count: int) -> dict[str, Floats]:
    """Return the result table's columns for these features. They are NaN in the other rows."""
    if features is None:
        return {}
    mean, rank = np.full((2, row_count), np.nan)
    mean[features.rows] = features.mean
    ranks = np.where(features.in_case, features.in_case.cumsum(), (~features.in_case).cumsum())
    rank[features.rows] = ranks
    return {"one_group_mean": mean, "one_group_rank": rank}
