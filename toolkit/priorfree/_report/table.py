"""The columns of the report's table, with their order and descriptions."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._designs import Comparison, PooledEstimate
from .._files.names import rename_input_columns
from .summary import is_study_list

INTERVAL = "95% interval"
# In the order of display.
DESCRIPTIONS = {
    "ratio": "The estimated ratio. In the download, effect, lower and upper are natural "
    "logarithms.",
    "effect": "The estimated effect.",
    INTERVAL: "The ordinary two-sided confidence interval, not adjusted for selection.",
    "bits": "The evidence. Each positive bit doubles the support for the alternative over the "
    "null, and each negative bit halves it.",
    "grade": "The size of the bits in words, and whether they are for or against the alternative. "
    "In the download, that sign is in favours.",
    "p_value": "The p-value for the same null and side.",
    "p_adjusted": "Benjamini and Hochberg's adjustment of the p-value, over the scored rows.",
    "status": "Why the row was not scored, or ok.",
    "lower": "The effect's lower 95% confidence limit.",
    "upper": "The effect's upper 95% confidence limit.",
    "favours": "The hypothesis that predicted the data better. Both may fit poorly.",
    "direction": "Up if the effect is above 0 and down if it is below, whatever the hypotheses.",
    "se": "The standard error of the effect.",
    "n_case": "The values present in the case group.",
    "n_control": "The values present in the control group.",
    "n": "The independent units, which are samples or pairs.",
    "t": "The effect divided by its standard error.",
    "df": "The degrees of freedom of t.",
    "ceiling": "The most bits that any effect, however large, could get with this design.",
    "e_value": "A measure of evidence whose expectation is at most 1 under the null. It is valid "
    "for one look at the data.",
    "e_adjusted": "The lowest false discovery rate at which e-BH selects the row.",
    "e_bh_discovery": "Whether e-BH selects the row at a false discovery rate of 5%.",
    "one_group_mean": "For a feature seen in one group only, the mean of its values.",
    "one_group_rank": "Its rank by that mean, among the features seen only in that group.",
    "pooling_weight": "The study's fraction of the weight in the common effect.",
    "running_e_value": "The e-value of this study and those before it, in input order.",
}


def select_rows(result: Comparison, max_count: int) -> NDArray[np.intp]:
    """Order the rows by descending bits, then those seen in one group only by abundance."""
    abundance_rank = np.full(len(result), len(result))
    if features := result.one_group_features:
        abundance_rank[features.rows] = np.arange(len(features.rows))
    return np.lexsort((abundance_rank, -result.bits))[:max_count]


def make_columns(
    result: Comparison,
    pooled: PooledEstimate | None,
    texts: Sequence[tuple[str, list[str]]],
    name_column: str | None,
    rows: NDArray[np.intp],
) -> list[dict[str, Any]]:
    """Return the columns of `--out` in its order, then those that the script derives from them.

    A column is displayed at its `position`, if it has one. Rank 0 is always shown, rank 1 on wide
    screens, and rank 2 on request. `name_column` is the annotation that follows the identifier.
    """
    numbers = result.columns() | (pooled.columns() if pooled else {})
    is_ratio = result._spec.units == "ratio"
    ranks = {"ratio" if is_ratio else "effect": 0, INTERVAL: 0, "bits": 0, "grade": 0, "p_value": 1}
    if not is_study_list(result):
        ranks |= {"grade": 1, "p_adjusted": 0}
    if (result.status != "ok").any():
        ranks["status"] = 0
    names = rename_input_columns((name for name, _ in texts), numbers)
    order = sorted(range(len(texts)), key=lambda i: i > 0 and texts[i][0] != name_column)
    columns = []
    for index, (name, (_, cells)) in enumerate(zip(names, texts, strict=True)):
        position = order.index(index)
        # An annotation is essential if it names the rows, as a gene does an accession.
        rank = 2 if position > 1 else int(position == 1 and name_column is None)
        column = _make_column(name, np.array(cells, dtype=object)[rows])
        columns.append(column | {"searchable": True, "rank": rank, "position": position})

    def describe_column(name: str) -> Mapping[str, Any]:
        position = len(texts) + list(DESCRIPTIONS).index(name)
        description = DESCRIPTIONS[name]
        if is_ratio and name == "effect":
            description = "The natural logarithm of the ratio."
        return {"description": description, "rank": ranks.get(name, 2), "position": position}

    for name, values in numbers.items():
        # The filters compare the bits with the grades' bounds, so they keep every digit.
        column = _make_column(name, values[rows], 17 if name == "bits" else 7) | {"key": name}
        if name in ranks or values.dtype.kind != "f" or np.isfinite(values).any():
            column |= describe_column(name)
        columns.append(column)
    derived = [name for name in ("ratio", INTERVAL) if name in ranks]
    return columns + [{"name": n, "key": n, "derived": True, **describe_column(n)} for n in derived]


def _make_column(name: str, values: NDArray[Any], digits: int = 7) -> dict[str, Any]:
    if values.dtype.kind == "b":
        values = np.where(values, "true", "false")
    cells = values.tolist()
    if values.dtype.kind == "f":
        literals = {math.inf: "Infinity", -math.inf: "-Infinity"}  # JSON has no inf or NaN.
        cells = [float(f"{x:.{digits}g}") if math.isfinite(x) else literals.get(x) for x in cells]
    return {"name": name, "numeric": values.dtype.kind in "iuf", "cells": cells}
