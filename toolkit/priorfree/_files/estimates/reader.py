"""`read_estimates`: read estimates with standard errors or intervals, or t statistics."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._inputs import Floats
from ..._messages import format_count, format_names, format_option, quote_text
from ..io.formats import Missing, Source, read_sheets, read_unique_sheet
from ..io.number_format import is_number
from ..io.table import Table
from ..names import fold_case
from ..specification import ColumnSpec, get_role
from .arms import compute_arm_effects, reject_arm_means
from .columns import (
    RowKind,
    assign_effect_roles,
    assign_roles,
    classify_rows,
    find_contrast_t_columns,
    has_arm_summaries,
    split_interval_column,
)
from .ratios import make_additive
from .results import CONTRAST_ROLES, ERROR_ROLES, SIZE_ROLES, Results, read_results, split_contrasts
from .validation import (
    reject_posterior_summaries,
    reject_threshold_tests,
    reject_truncated_table,
    restore_wald_test,
)

if TYPE_CHECKING:
    import pandas as pd

ColumnOrNumber = str | float | None


@dataclass(frozen=True, eq=False, repr=False)
class Estimates:
    """The rows of one contrast. Printing it shows the log of what was read.

    Attributes
    ----------
    id_name, labels, annotations
        The header of the identifiers, the identifiers, and other text by its header.
    account : list of str
        What was read, a sentence to a line.
    estimates, se, t, df, n, n_case, n_control : ndarray or None
        One number for each row, or None if the table has none. Ratios are given as natural
        logarithms. `n` is the total sample size.
    limma_p : ndarray or None
        The p-values of a limma or edgeR table, NaN if they were removed.
    unused, estimate_name
        The headers of the numeric columns that were not used, and that of the estimates.
    contrast : str
        Which contrast this is, in a table of several.
    scale : str
        A phrase that says on what scale the estimates are.
    shrunken : bool
        Whether DESeq2 shrank the estimates. If so, `se` is rescaled to reproduce its test.
    is_ratio : bool
        Whether the estimates are the natural logarithms of ratios.
    tool : str
        The program that wrote the table, if it was recognised.
    row_kind : {"studies", "features", "unknown"}
        What the rows are. `priorfree estimates` pools studies, and never features such as genes.
    skipped_rows : dict
        The reason why a row with all its numbers cannot be scored, by the row's index.
    """

    id_name: str
    labels: list[str]
    annotations: dict[str, list[str]]
    account: list[str]
    estimates: Floats | None = None
    se: Floats | None = None
    t: Floats | None = None
    df: Floats | None = None
    n: Floats | None = None
    n_case: Floats | None = None
    n_control: Floats | None = None
    limma_p: Floats | None = None
    unused: Sequence[str] = ()
    estimate_name: str = ""
    contrast: str = ""
    scale: str = "in the units of the table"
    shrunken: bool = False
    is_ratio: bool = False
    tool: str = ""
    row_kind: RowKind = "unknown"
    skipped_rows: dict[int, str] = field(default_factory=dict)

    def __repr__(self) -> str:
        return "\n".join(self.account)

    def to_frame(self) -> pd.DataFrame:
        """Return the annotations and numbers, indexed by the labels.

        Returns
        -------
        DataFrame
        """
        import pandas as pd

        numbers = {name: getattr(self, name) for name in ("se", "t", "df", "n")}
        columns = {**self.annotations, "estimate": self.estimates, **numbers}
        present = {name: column for name, column in columns.items() if column is not None}
        return pd.DataFrame(present, index=pd.Index(self.labels, name=self.id_name))


def read_estimates(
    path: Source,
    *,
    sheet: str | None = None,
    id_column: str | None = None,
    estimate: str | None = None,
    se: str | None = None,
    variance: str | None = None,
    lower: str | None = None,
    upper: str | None = None,
    level: float | None = None,
    ratio: bool | None = None,
    t: str | None = None,
    df: ColumnOrNumber = None,
    n: ColumnOrNumber = None,
    n_case: ColumnOrNumber = None,
    n_control: ColumnOrNumber = None,
    contrast: str | None = None,
    contrast_column: str | None = None,
    decimal: str | None = None,
    missing: Missing = None,
    complete: bool = False,
) -> Estimates:
    """Read estimates with their standard errors or intervals, t statistics, or summaries of arms.

    Parameters
    ----------
    path, sheet, decimal, missing
        As for `read_table`.
    id_column, estimate, se, variance, lower, upper, t, contrast_column : str, optional
        Columns with non-standard headers. `lower` and `upper` are the limits of an interval.
    level : float, optional
        The intervals' confidence level. By default it is the one in their header, or 0.95.
    ratio : bool, optional
        Whether the estimates are ratios, to be logged. By default it is inferred.
    df, n, n_case, n_control : str or float, optional
        A column, or one number for every row. No sample size is ever assumed.
    contrast : str, optional
        The contrast to read, from a table that holds several.
    complete : bool
        Declare that no row was selected by its result, which skips the check for a truncated table.

    Returns
    -------
    Estimates

    Examples
    --------
    >>> import pandas as pd
    >>> trial = pd.DataFrame({"study": ["A"], "OR": [0.5], "lower": [0.25], "upper": [1.0]})
    >>> read = pf.read_estimates(trial, n=200)
    >>> (read.estimates / read.se).round(2)
    array([-1.96])
    """
    contrasts = read_contrasts(**locals())
    if len(contrasts) > 1:
        raise ValueError(
            f"the table holds {len(contrasts):,} contrasts; choose one of "
            f"{format_names(part.contrast for part in contrasts)} with {format_option('contrast')}"
        )
    return contrasts[0]


def read_contrasts(
    path: Source,
    *,
    sheet: str | None,
    decimal: str | None,
    missing: Missing,
    level: float | None,
    ratio: bool | None,
    contrast: str | None,
    complete: bool,
    **arguments: ColumnOrNumber,
) -> list[Estimates]:
    """Read every contrast of a table, or only `contrast`. The arguments are `read_estimates`'s."""
    if level is not None and not 0 < level < 1:
        raise ValueError(f"{format_option('level')} takes a number between 0 and 1, got {level}")
    named, constants = _parse_roles(arguments)

    def split_table(table: Table) -> list[tuple[str, Table, ColumnSpec]]:
        table = split_interval_column(table)
        t_columns = {} if named.keys() & ERROR_ROLES else find_contrast_t_columns(table)
        choices = {name: named | {"t": header} for name, header in t_columns.items()} or {"": named}
        specs = {
            name: assign_effect_roles(table, columns, constants)
            for name, columns in choices.items()
        }
        return [part for name, spec in specs.items() for part in split_contrasts(table, spec, name)]

    parts = read_unique_sheet(read_sheets(path, sheet, decimal, missing=missing), split_table)
    if contrast is not None:
        matches = [part for part in parts if part[0] == contrast]
        matches = matches or [p for p in parts if fold_case(p[0]) == fold_case(str(contrast))]
        if len(matches) != 1:
            raise ValueError(
                f"{format_option('contrast', contrast)} is not in the table, whose contrasts are "
                f"{format_names((name for name, _, _ in parts if name), 30)}"
            )
        parts = matches
    contrasts = []
    for name, table, spec in parts:
        results = read_results(table, spec, constants, skip_zero_variance=True)
        is_ratio, lines = _convert_to_effects(results, named, level, ratio)
        contrasts.append(_build_contrast(results, name, is_ratio, lines, "se" in named, complete))
    return contrasts


def read_standard_errors(
    table: Table, id_column: str | None, *, ratio: bool | None = None, **arguments: str | None
) -> Estimates:
    """Read only the estimates and their standard errors, ignoring t and the sample sizes."""
    table = split_interval_column(table)
    named, _ = _parse_roles(arguments | {"id_column": id_column})
    spec = assign_roles(table, named, ("t", *SIZE_ROLES, *CONTRAST_ROLES))
    if (roles := dict(spec.roles)).keys() & {"se", "variance"}:
        # Only an interval needs degrees of freedom to give its standard error.
        roles.pop("df", None)
    table, spec = spec.drop_flagged_rows(table), replace(spec, roles=roles)
    results = read_results(table, spec, {}, skip_zero_variance=False)
    return _build_estimates(results, make_additive(results, None, ratio, strict=False))


def _parse_roles(arguments: Mapping[str, Any]) -> tuple[dict[str, str], dict[str, float]]:
    """Split the arguments into column names, and constants that apply to every row."""
    arguments = {name: value for name, value in arguments.items() if value is not None}
    if len(options := [format_option(name) for name in ERROR_ROLES if name in arguments]) > 1:
        raise ValueError(f"give only one of {' and '.join(options)}")
    for pair in (("n_case", "n_control"), ("lower", "upper")):
        if len(arguments.keys() & pair) == 1:
            raise ValueError(f"give both {' and '.join(map(format_option, pair))}, or neither")
    columns, constants = {}, {}
    for name, value in arguments.items():
        role, text = get_role(name), str(value)
        is_constant = not isinstance(value, str) or is_number(text) or fold_case(text) == "inf"
        if role in ("df", *SIZE_ROLES) and is_constant:
            constants[role] = number = float(text)
            if not (number > 0 if role == "df" else 1 <= number < np.inf):
                bound = "above 0" if role == "df" else "of at least 1"
                option = format_option(name)
                raise ValueError(f"{option} takes a column or a number {bound}, got {text}")
        else:
            columns[name] = text
    return columns, constants


def _convert_to_effects(
    results: Results, named: Mapping[str, str], level: float | None, ratio: bool | None
) -> tuple[bool, list[str]]:
    """Make 0 mean no effect. Return whether the effects are log ratios, and lines for the log."""
    if has_arm_summaries(results.spec):
        is_ratio, method = compute_arm_effects(results)
        if ratio not in (None, is_ratio):
            raise ValueError(f"{format_option('ratio', ratio)} does not apply to summaries of arms")
        return is_ratio, [method]
    if "estimate" not in named:
        reject_arm_means(results)
    reject_posterior_summaries(results)
    return make_additive(results, level, ratio, strict=True), []


def _build_contrast(
    results: Results,
    contrast: str,
    is_ratio: bool,
    lines: list[str],
    se_named: bool,
    complete: bool,
) -> Estimates:
    """Validate one contrast's rows for scoring together, each by its original tool's test."""
    shrunken = False
    values, is_deseq2 = results.values, results.spec.tool == "DESeq2"
    t = values["t"] if "t" in values else values["estimate"] / values["se"]
    reject_threshold_tests(results, values.get("z", t) if is_deseq2 and not se_named else t)
    if not complete:
        reject_truncated_table(results, t)
    if is_deseq2 and "t" not in values:
        if (outliers := np.isnan(values.get("p-value", t)) & ~np.isnan(t)).any():
            values["se"][outliers] = np.nan
            count = format_count(int(outliers.sum()), "row")
            lines.append(f"Not scored: {count} whose p-value DESeq2 withheld for an outlier.")
        if shrunken := not se_named and restore_wald_test(results):
            lines.append("The estimates were shrunken, so each se is set to give DESeq2's test.")
    if "df" in values and "t" not in values:
        values["t"] = values["estimate"] / values["se"]
    result = _build_estimates(results, is_ratio)
    if contrast and "contrast" not in results.spec.roles:
        result.annotations["contrast"] = [contrast] * len(t)
    return replace(result, account=result.account + lines, contrast=contrast, shrunken=shrunken)


def _build_estimates(results: Results, is_ratio: bool) -> Estimates:
    table, values, features = results.table, results.values, results.features
    columns, tool = results.spec.roles, results.spec.tool
    ignored = ("lower", "upper") if columns.keys() & {"se", "variance"} else ()
    roles: Sequence[str] = (
        "estimate",
        "se",
        "variance",
        "lower",
        "upper",
        "t",
        "F",
        "df",
        *SIZE_ROLES,
    )
    has_arms = has_arm_summaries(results.spec)
    if has_arms:
        roles = tuple(role for role in columns if role not in ("id", *CONTRAST_ROLES))
    used_roles = (role for role in roles if role in columns and role not in ignored)
    used = [f"{role} = {quote_text(results.get_header(role))}" for role in used_roles]
    used += [f"{role} = {number:g}" for role, number in results.constants.items()]
    read_log = [*table.notes, *features.read_log, f"Using {', '.join(used)}."]
    name = results.get_header("estimate")
    scale = "in the units of the table" if "estimate" in values else "in standard deviations"
    if is_ratio:
        scale = "as the natural logarithm of the ratio"
    if has_arms:
        name = "odds ratio" if is_ratio else "mean difference"
    elif is_ratio:
        read_log.append(
            f"{quote_text(name)} holds ratios, so the effects are their natural logarithms."
        )
    named = (c for c, header in enumerate(table.names) if header not in ("", features.id_name))
    is_moderated = (tool == "limma" and "t" in columns) or "F" in columns
    return Estimates(
        features.id_name,
        features.labels,
        features.annotations,
        read_log,
        estimates=values.get("estimate"),
        se=values.get("se"),
        t=values.get("t"),
        df=values.get("df"),
        n=values.get("n"),
        n_case=values.get("n-case"),
        n_control=values.get("n-control"),
        limma_p=values.get("p-value", np.full(len(table), np.nan)) if is_moderated else None,
        unused=[table.names[c] for c in named if c not in columns.values() and table.is_numeric(c)],
        estimate_name=f"log {name}" if is_ratio else name,
        scale=scale,
        is_ratio=is_ratio,
        tool=tool,
        row_kind=classify_rows(table, results.spec),
        skipped_rows=results.skipped_rows,
    )
