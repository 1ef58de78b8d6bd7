"""Read the columns of the sample sheet that a linear model's formula refers to."""

import re
from collections.abc import Sequence
from typing import Any

from ..._messages import quote_text
from ..io.number_format import is_missing
from ..names import fold_case
from .sample_sheets import check_spelling
from .study import Study

_NAME = re.compile(r"`([^`]+)`|((?<![\w.])[^\W\d][\w.]*+)(?!\s*\()")


def read_formula_terms(
    study: Study, formula: str, slope: str | None, categorical: Sequence[str]
) -> tuple[dict[str, Any], str | tuple[str, str, str]]:
    """Return the terms' columns, keyed by their spelling in `formula`, and the contrast."""
    sheet = (samples := study.chosen).sheet
    names = [a or b for a, b in _NAME.findall(formula.rpartition("~")[2])]
    indices = {name: sheet.find(name, "the formula's term") for name in names}
    categorical_columns = {sheet.find(name, "--categorical") for name in categorical}
    # Other groups, such as pooled controls, are fitted only on request and may be incomplete.
    compared = [] if slope else [samples.groups[0], samples.groups[study.n_case]]
    fitted = [row for row, group in enumerate(samples.groups) if slope or group in compared]
    columns: dict[str, Any] = {}
    for name, index in indices.items():
        if index == samples.group_column and not slope:
            columns[name] = samples.groups
        elif sheet.is_numeric(index) and index not in categorical_columns:
            columns[name] = sheet.numbers([index])[:, 0]
        else:
            # "None" is more often a treatment than a missing value.
            cells = sheet.text(index)
            columns[name] = ["" if is_missing(c) and fold_case(c) != "none" else c for c in cells]
        if isinstance(columns[name], list):
            check_spelling(sheet, index)
        for row in fitted:
            if (cell := columns[name][row]) == "" or cell != cell:
                raise ValueError(
                    f"{sheet.place(row, index)} gives {quote_text(samples.names[row])} no single "
                    "value; fill it in, or remove the sample from the sheet"
                )

    compared_column = sheet.find(slope, "--slope") if slope else samples.group_column
    term = next((name for name, index in indices.items() if index == compared_column), None)
    if term is None:
        required = quote_text(slope or sheet.names[compared_column or 0])
        raise ValueError(f"the formula {quote_text(formula)} must include the term {required}")
    return columns, term if slope else (term, compared[0], compared[1])
