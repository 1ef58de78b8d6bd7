"""Read a table of estimates, or of grouped observations, as a posterior for the means."""

import math
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ..._inputs import Floats
from ..._messages import format_count, format_names, quote_text
from ..._shells import VacuousOrientation
from ..estimates.columns import MissingColumnError, find_df_columns
from ..estimates.reader import read_standard_errors
from ..features import read_features
from ..io.formats import Missing, read_sheets, read_table, read_unique_sheet
from ..io.table import Table
from ..names import fold_case, is_identifier, matches_pattern, normalise_name
from ..specification import require_one_column
from .covariance import read_covariance

Means = tuple[VacuousOrientation, list[str]]

_GROUP_HEADERS = ("group", "treatment", "condition", "arm")
# A subset of the markers of a missing number, since "none" is a common name for a control.
_NO_GROUP = ("", "na", "n/a", "#n/a", "<na>", "nan")


def read_means(
    path: Path,
    *,
    group: str | None,
    value: str | None,
    columns: Sequence[str],
    df: float | None,
    id_column: str | None,
    sheet: str | None,
    decimal: str | None,
    missing: Missing,
    covariance: Path | None,
    correlation: Literal["unknown"] | None,
    equal_variances: bool,
    **named: Any,
) -> Means:
    """Return the posterior and the read log. The arguments are the options of `priorfree shell`."""
    has_estimates = any(x is not None for x in (df, covariance, correlation, *named.values()))
    is_long = group is not None or value is not None
    if has_estimates + (is_long or bool(columns) or equal_variances) > 1 or (is_long and columns):
        raise ValueError(
            "give the options of one layout: --estimate, --se, --variance, --df, --covariance and "
            "--correlation for estimates; --group and --value for one observation per row; or "
            "--columns for one group per column. --equal-variances is for the last two"
        )
    if covariance and (correlation or named["se"] or named["variance"]):
        raise ValueError(
            "--covariance gives the standard errors and their correlation, so it cannot be used "
            "with --se, --variance or --correlation"
        )
    matrix = read_table(covariance, decimal=decimal) if covariance else None

    def read_sheet(table: Table) -> Means:
        if columns:
            return _read_wide(table, columns, id_column, equal_variances)
        if is_long or equal_variances or (not has_estimates and _is_long_table(table)):
            return _read_long(table, group, value, equal_variances)
        return _read_estimate_rows(table, df, id_column, named, matrix, correlation)

    tables = read_sheets(path, sheet, decimal, missing=missing)
    posterior, read_log = read_unique_sheet(tables, read_sheet)
    return posterior, [*read_log, _describe_model(posterior)]


def _describe_model(posterior: VacuousOrientation) -> str:
    df = posterior.df
    if df is None:
        variance = "the variance is taken as known"
    elif isinstance(df, float):
        variance = f"the variance is estimated on {df:,.10g} degrees of freedom"
    else:
        span = " to ".join(f"{x:,.4g}" for x in np.unique([df.min(), df.max()]))
        variance = f"each has its own variance, on {span} degrees of freedom"
    correlation = "; the errors may have any correlation" * bool(posterior.correlation)
    return f"{format_count(posterior.k, 'mean')}; {variance}{correlation}."


def _read_estimate_rows(
    table: Table,
    df: float | None,
    id_column: str | None,
    named: dict[str, Any],
    matrix: Table | None,
    correlation: Literal["unknown"] | None,
) -> Means:
    try:
        result = read_standard_errors(table, id_column, **named)
        labels, estimates, se, read_log = result.labels, result.estimates, result.se, result.account
    except MissingColumnError:
        if matrix is None:
            raise ValueError(
                f"{table.source} has no estimates with standard errors under standard headers. "
                f"Of {format_names(table.names, 30)}, name --estimate and --se (or --variance); "
                "for raw observations, name --group and --value, or --columns if groups are columns"
            ) from None
        (labels, estimates, read_log), se = _read_estimates_only(table, id_column, named), None
    assert estimates is not None
    _check_rows(table, labels, estimates, se if matrix is None else None)
    dfs = df if df is not None else _read_df(table, len(labels), bool(matrix or correlation))
    if matrix is None:
        posterior = VacuousOrientation(estimates, se, dfs, correlation=correlation, labels=labels)
        return posterior, read_log
    covariance = read_covariance(matrix, labels)
    posterior = VacuousOrientation(estimates, df=dfs, covariance=covariance, labels=labels)
    read_log = [*read_log, *matrix.notes, f"Using the covariance in {matrix.source}."]
    if se is not None and np.any(abs(se / posterior.scale - 1) > 0.05):
        if np.allclose(posterior.scale, 1):
            raise ValueError(
                f"{matrix.source} has a diagonal of ones, so it holds correlations; "
                "--covariance takes covariances, whose diagonal is the squared standard errors"
            )
        source = table.source
        read_log.append(f"Its standard errors differ from those of {source}, and replace them.")
    return posterior, read_log


def _read_estimates_only(
    table: Table, id_column: str | None, named: dict[str, Any]
) -> tuple[list[str], Floats, list[str]]:
    """Return the labels, estimates and read log of a table with no standard errors."""
    if named["ratio"]:
        raise ValueError(
            f"--ratio needs standard errors or intervals, and {table.source} has none; give the "
            "logs of the ratios, on the scale of --covariance"
        )
    id_index = None if id_column is None else table.find(id_column, "--id-column")
    numeric = [c for c in _find_value_columns(table, id_index) if c not in find_df_columns(table)]
    column = _select_column(table, "estimate", named["estimate"], numeric)
    rows = read_features(table, id_index, [column])
    read_log = [f"Read {format_count(rows.count, 'row')} from {table.source}.", *table.notes]
    read_log += [*rows.read_log, f"Using estimate = {quote_text(table.names[column])}."]
    return rows.labels, table.numbers([column])[: rows.count, 0], read_log


def _check_rows(table: Table, labels: Sequence[str], estimates: Floats, se: Floats | None) -> None:
    for role, values in ("standard error", se), ("estimate", estimates):
        if values is not None and (missing := np.isnan(values)).any():
            row = int(missing.argmax())
            raise ValueError(
                f"{table.source}, row {table.rows[row]}: {quote_text(labels[row])} has no {role}. "
                "Every answer depends on the number of means, so fill it in or remove the row"
            )
    [(label, count)] = Counter(labels).most_common(1)
    if count > 1:
        raise ValueError(
            f"{quote_text(label)} names {count:,} rows of {table.source}, and each mean needs a "
            "unique label; choose another column with --id-column"
        )


def _read_df(table: Table, count: int, correlated: bool) -> float | Floats:
    """Return the degrees of freedom of the first `count` rows, or inf if the table has none."""
    columns = find_df_columns(table)
    if all(fold_case(cell) == "inf" for c in columns for cell in table.text(c)[:count]):
        return math.inf
    values = table.numbers(columns)[:count]
    if values.min() == values.max():
        return float(values.min())
    if correlated or not np.all(values == values[:, :1]):
        raise ValueError(
            f"the rows of {table.source} do not share one value of "
            f"{quote_text(table.names[columns[0]])}. Give the degrees of freedom with --df; the "
            "smallest of the rows' is the conservative choice"
        )
    return values[:, 0]


def _find_value_columns(table: Table, group: int | None = None) -> list[int]:
    named = (c for c, name in enumerate(table.names) if name and not is_identifier(name))
    return [c for c in named if c != group and table.is_numeric(c)]


def _find_group_columns(table: Table) -> list[int]:
    # R's row names have no header.
    named = [c for c, name in enumerate(table.names) if name]
    pair = named if len(named) == 2 else range(len(table.names))
    if len(pair) == 2 and (texts := list(filter(table.is_text, pair))):
        return texts
    return [c for c, name in enumerate(table.names) if normalise_name(name) in _GROUP_HEADERS]


def _is_long_table(table: Table) -> bool:
    """Return whether the table has repeated groups and one numeric column: raw observations."""
    groups = _find_group_columns(table)
    if len(groups) != 1 or len(_find_value_columns(table, groups[0])) != 1:
        return False
    return len(set(table.text(groups[0]))) < len(table)


def _select_column(table: Table, argument: str, name: str | None, candidates: list[int]) -> int:
    if name is None:
        return require_one_column(table, argument, candidates)
    return table.find(name, f"--{argument}")


def _read_long(table: Table, group_name: str | None, value_name: str | None, pooled: bool) -> Means:
    group = _select_column(table, "group", group_name, _find_group_columns(table))
    value = _select_column(table, "value", value_name, _find_value_columns(table, group))
    if group == value:
        raise ValueError(f"--group and --value are both {quote_text(table.names[group])}")
    rows = read_features(table, group, [value])
    values = table.numbers([value])[: rows.count, 0]
    groups = np.array(rows.labels, dtype=object)
    no_group = np.isin(groups, [name for name in set(rows.labels) if fold_case(name) in _NO_GROUP])
    if (orphaned := no_group & ~np.isnan(values)).any():
        raise ValueError(
            f"{table.place(int(orphaned.argmax()), group)}: the group is missing "
            f"({quote_text(groups[orphaned][0])}); name it, or remove the row"
        )
    values, groups = values[~no_group], groups[~no_group]
    group_header, value_header = (quote_text(table.names[c]) for c in (group, value))
    using = f"Using group = {group_header}, value = {value_header}."
    sizes = Counter(groups[~np.isnan(values)])
    read_log = _build_read_log(table, sizes, [*rows.read_log[1:], using])
    if missing := int(np.isnan(values).sum()):
        read_log.append(f"Left out {format_count(missing, 'missing value')}.")
    return VacuousOrientation.from_groups(values, groups, equal_variances=pooled), read_log


def _read_wide(table: Table, patterns: Sequence[str], id_column: str | None, pooled: bool) -> Means:
    id_index = None if id_column is None else table.find(id_column, "--id-column")
    named, selected = {c: name for c, name in enumerate(table.names) if name}, set[int]()
    for pattern in patterns:
        matches = {c for c, name in named.items() if matches_pattern(pattern, name)}
        if "*" in pattern:
            matches = {c for c in matches if not (is_identifier(named[c]) or table.is_words(c))}
        selected |= (matches - {id_index}) or {table.find(pattern, "--columns")}
    columns = sorted(selected)
    names = [table.names[c] for c in columns]
    if len(set(names)) < len(names):
        raise ValueError(f"groups need unique names, but --columns matches {format_names(names)}")
    rows = read_features(table, id_index, columns)
    values = table.numbers(columns)[: rows.count].T
    sizes = dict(zip(names, (~np.isnan(values)).sum(axis=1).tolist(), strict=True))
    groups = dict(zip(names, values, strict=True))
    posterior = VacuousOrientation.from_groups(groups, equal_variances=pooled)
    return posterior, _build_read_log(table, sizes, rows.read_log[1:])


def _build_read_log(table: Table, sizes: dict[str, int], lines: list[str]) -> list[str]:
    examples = [f"{quote_text(name)} ({size:,})" for name, size in list(sizes.items())[:12]]
    return [
        f"Read {format_count(sum(sizes.values()), 'observation')} from {table.source}.",
        *table.notes,
        *lines,
        f"Groups: {', '.join(examples)}{', …' * (len(sizes) > len(examples))}.",
    ]
