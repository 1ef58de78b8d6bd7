"""Reshape every layout to features in rows and samples in columns, with a sample sheet."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import cycle
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from ..._inputs import Floats
from ..._messages import format_count, format_names, format_option, quote_text
from ..features import DEFAULT_ANNOTATIONS, group_indices
from ..io import limits
from ..io.number_format import is_missing, is_number
from ..io.table import Column, Table
from ..names import is_identifier, matches_pattern, split_words
from ..specification import ColumnSpec, find_columns
from .samples import UNIT_HEADERS, Group, contains_groups, normalise_group

# Standard headers, in the syntax of `Adapter`.
GROUPS = "(sample)?(group|arm|class|label|condition|treatment|genotype|phenotype|diagnosis)s?"
COVARIATES = (
    f"{GROUPS} {UNIT_HEADERS} age(years)? sex gender bmi (body)?weight height rin pmi batch plate "
    "lane litter cage block pair rep(licate)? (injection|run)?order run index time(point)? "
    "(day|week|month|year)s? visit dose"
)
# These are outcomes as often as covariates.
_BODY_MEASURES = "bmi (body)?weight height"
_ROW_UNITS = f"{UNIT_HEADERS} rep(licate)? pair"
_SERIES = "time(point)? (min(ute)?|hour|day|week|month|year)s? dose conc(entration)?"
_SUMMARY_LABELS = (
    "mean average avg median sd std(ev|dev)? standard(deviation|error) sem? count sum total cv "
    "pvalue"
)
_INTEGER = re.compile(r"-?\d+(\.0)?")


@dataclass(frozen=True, eq=False, repr=False)
class ReshapedTable(Table):
    """A transposed or pivoted table. Reading a column that is in `errors` raises that message.

    `repeats` maps a sample's column to all the columns that measure it, such as its wells.
    """

    errors: Mapping[int, str] = field(default_factory=dict)
    repeats: Mapping[int, Sequence[int]] = field(default_factory=dict)

    def numbers(self, columns: Sequence[int], *, infinite: bool = False) -> Floats:
        for column in self.errors.keys() & columns:
            raise ValueError(self.errors[column])
        return super().numbers(columns, infinite=infinite)

    def place(self, row: int, column: int) -> str:
        feature, sample = quote_text(self.text(0)[row]), quote_text(self.names[column])
        return f"{self.source}, {feature} of sample {sample}"


def extract_label_rows(table: Table, groups: Sequence[Group]) -> Table:
    """Move any rows of sample labels next to the header into the table's sample sheet."""
    numeric = [c for c, name in enumerate(table.names) if name and table.is_numeric(c)]
    rows = [r for r in table.above if len(r) == len(table.names) and contains_groups(r, groups)]
    skipped = 0
    for row in list(zip(*table.texts(range(len(table.names)), slice(20)), strict=True))[:-1]:
        title = next((cell for c, cell in enumerate(row) if cell and c not in numeric[:1]), "")
        cells = [row[c] for c in numeric if not is_missing(row[c])]
        is_text = len(cells) > 1 and not any(map(is_number, cells))
        # Numbers are labels only if they repeat: there is a gene named arm.
        is_coded = 2 * len(set(cells)) <= len(cells) and find_columns([title], GROUPS)
        is_titled = is_coded or ((is_text or skipped) and find_columns([title], COVARIATES))
        if not (is_titled or (is_text and (contains_groups(cells, groups) or not row[0]))):
            break
        rows, skipped = [*rows, row], skipped + 1
    labelled = [c for c in numeric if any(row[c] for row in rows)]
    if table.samples or len(labelled) < len(numeric) / 2 or not labelled:
        return table
    titles = [next(filter(None, row[: labelled[0]]), "group") for row in rows]
    columns = [[row[c] for c in labelled] for row in (table.names, *rows)]
    pairs = zip(["sample", *titles], columns, strict=True)
    sheet = Table.of(f"the labels in {table.source}", pairs)
    notes = [*table.notes, f"Rows that describe the samples: {format_names(titles)}."]
    return replace(table.take(range(skipped, len(table))), samples=sheet, notes=notes)


def transpose_rows(
    table: Table,
    sample: int | None,
    design: Collection[int],
    pattern: str | None,
    measured: Collection[int],
    covariates: Collection[int],
) -> tuple[Table, ColumnSpec]:
    """Transpose a table of samples by features. Its other columns become the sample sheet.

    The user has named the `measured` columns as features, and the `covariates` as not.
    """
    if sample is None and (table.is_text(0) or not table.names[0] or is_identifier(table.names[0])):
        sample = 0
    named = {c: name for c, name in enumerate(table.names) if name}
    features = [c for c in named if c != sample and c not in design and c not in covariates]
    if pattern is None:
        features = _select_features(table, features, design, measured)
    else:
        matches = (c for c in features if matches_pattern(pattern, named[c]))
        features = sorted({*measured, *(c for c in matches if not table.is_words(c))})
    if not features:
        available = f"{format_names(table.names, 30)}; choose them with {format_option('columns')}"
        raise ValueError(f"{table.source} has no features among {available}")
    names = [""] * len(table) if sample is None else table.text(sample)
    if len(set(filter(None, names))) < len(names):
        names = [f"{name} (row {row})".strip() for name, row in zip(names, table.rows, strict=True)]
    others, labels = sorted(named.keys() - features), [named[c] for c in features]
    note = f"Samples are in rows. Features: {format_names(labels, 4)}; the samples are "
    note += f"described by {format_names(named[c] for c in others)}."
    wide = build_wide(table, names, others, [("feature", labels)], table.numbers(features), note)
    return wide, ColumnSpec(roles={"id": 0}, values=dict(enumerate(names, 1)))


def _select_features(
    table: Table, columns: list[int], design: Collection[int], measured: Collection[int]
) -> list[int]:
    """Return the `columns` that are features. Raise if the role of any is unclear.

    A numeric column is unclear if its header suggests a covariate, or it is unlike most others.
    """
    standard = {*find_columns(table, COVARIATES)} - {*find_columns(table, _BODY_MEASURES)}
    standard |= {c for c in columns if is_identifier(table.names[c])}
    if table.text(0) == list(map(str, range(1, len(table) + 1))):
        standard.add(0)
    columns = [c for c in columns if c in measured or not (c in standard or table.is_words(c))]
    cells = {c: {cell for cell in table.glance[c] if not is_missing(cell)} for c in columns}
    integers = {c for c in columns if len(cells[c]) > 1 and all(map(_INTEGER.fullmatch, cells[c]))}
    leading = {c for c in columns if c < min(design, default=0)}
    unnumbered = {c for c in columns if not re.search(r"\d", table.names[c])}
    unclear = {c for c in integers if table.names[c].casefold().endswith("id")}
    words = list({word for c in columns for word in split_words(table.names[c])})
    covariate_words = {words[index] for index in find_columns(words, COVARIATES)}
    unclear |= {c for c in columns if covariate_words.intersection(split_words(table.names[c]))}
    for subset, max_fraction in ((integers, 0.5), (leading, 0.5), (unnumbered, 0.05)):
        unclear |= subset if len(subset) <= max_fraction * len(columns) else set()
    if unclear := unclear - set(measured):
        names = [table.names[c] for c in sorted(unclear)]
        raise ValueError(
            f"cannot determine whether {format_names(names)} in {table.source} "
            f"{'is a feature or describes' if len(names) == 1 else 'are features or describe'} the "
            f"samples. Name each with {format_option('features')} to score it or with "
            f"{format_option('covariates')} not to, or choose all the features with a pattern in "
            f"{format_option('columns')}"
        )
    return columns


def stack_group_columns(table: Table, groups: Sequence[Group]) -> tuple[Table, ColumnSpec] | None:
    """Reshape one feature that has a column for each group, or return None for any other table."""
    names = [normalise_group(name) for name in table.names]
    expected = [normalise_group(value) for group in groups for value in group]
    if not expected or not all(names.count(value) == 1 for value in expected):
        return None
    columns, units = list(map(names.index, expected)), find_columns(table, _ROW_UNITS)
    # Identifiers, or replicates such as `WT_2` beside `WT`, show that the rows are features.
    others = sorted(set(range(len(names))) - {*columns, *units})
    for column in others:
        name, is_row_label = names[column], _is_row_label(table, column, min(columns))
        if is_row_label or is_identifier(name) or name.startswith(tuple(expected)):
            return None
    values = table.numbers(columns).T
    _require_replicate_rows(table, units, others, np.asarray(~np.isnan(values).all(axis=0)))
    if empty := [table.names[columns[i]] for i in np.flatnonzero(np.isnan(values).all(axis=1))]:
        raise ValueError(f"{table.source} has no values under {format_names(empty)}")
    sides, rows = np.nonzero(~np.isnan(values))
    labels = [table.names[columns[index]] for index in sides]
    unit_names = table.text(units[0]) if units else list(map(str, range(1, len(table) + 1)))
    unit_cells = [unit_names[row] for row in rows]
    samples = [f"{label} (row {row})" for label, row in zip(labels, table.rows[rows], strict=True)]
    unit_title = table.names[units[0]] if units else "replicate"
    sheet = Table.of(table.source, [("group", labels), (unit_title, unit_cells)])
    note = "One feature, with a column for each group and a sample in each cell."
    if units:
        option = format_option("pair_column", unit_title)
        note += f" The cells of a row are paired only with {option}."
    matrix, feature = values[sides, rows, np.newaxis], ("feature", ["value"])
    wide = build_wide(replace(sheet, notes=table.notes), samples, [0, 1], [feature], matrix, note)
    return wide, ColumnSpec(roles={"id": 0}, values=dict(enumerate(samples, 1)))


def _is_row_label(table: Table, column: int, first_group_column: int) -> bool:
    """Return whether `column` identifies the rows, unlike row numbers, comments or a group."""
    cells = table.text(column)
    if table.is_text(column):
        return column < first_group_column or len(set(cells) - {""}) == len(table)
    if table.names[column] or column > first_group_column:
        return False
    return bool((np.diff(table.numbers([column])[:, 0]) > 1).any())


def _require_replicate_rows(
    table: Table, units: list[int], others: list[int], has_values: NDArray[np.bool_]
) -> None:
    """Raise if some rows summarise the others, or the rows are a series of times or doses."""
    for column in others:
        name, cells = table.names[column], table.text(column)
        if find_columns(split_words(name)[:1], _SERIES) and len(set(cells)) > 1:
            raise ValueError(
                f"the rows of {table.source} differ in {quote_text(name)}, so they may not be "
                "replicates. If they are independent samples, delete that column"
            )
    labels = table.text(units[0]) if units else [""] * len(table)
    rows = np.flatnonzero(has_values)
    summaries = set(find_columns(labels, _SUMMARY_LABELS))
    # Spreadsheets put unlabelled means and standard deviations below an empty row.
    summaries |= {row for row in rows[1:][np.diff(table.rows[rows]) > 1] if not labels[row]}
    if summaries := {row for row in summaries if has_values[row]}:
        raise ValueError(
            f"row {table.rows[min(summaries)]} of {table.source} may summarise the rows above it, "
            "and not hold samples. Delete any summary rows and empty rows"
        )


def pivot_long(table: Table, spec: ColumnSpec, keep_repeats: bool) -> tuple[Table, ColumnSpec]:
    """Pivot a table that has one row for each feature and sample, or several if `keep_repeats`."""
    feature, sample, value = keys = [spec.roles[role] for role in ("id", "sample", "value")]
    if len(set(keys)) < 3:
        raise ValueError(f"the features, samples and values of {table.source} need a column each")
    note = "A long table: features in {}, samples in {}, values in {}."
    note = note.format(*(quote_text(table.names[c]) for c in keys))
    named = list(map(all, zip(table.text(feature), table.text(sample), strict=True)))
    if unnamed_count := named.count(False):
        note += f" Left out {format_count(unnamed_count, 'row')} with no feature or no sample."
        table = table.take(np.flatnonzero(named))
    names, group = table.text(sample), spec.roles.get("group")
    # Subjects or replicate numbers that recur in each group name a sample only with that group.
    if group is not None and not depends_on(table.text(group), names):
        names = [f"{label}_{name}" for label, name in zip(table.text(group), names, strict=True)]
    (rows, features), (columns, samples) = _factorise(table.text(feature)), _factorise(names)
    if keep_repeats:
        # The k-th row of a feature and sample goes to a k-th block of columns.
        for indices in group_indices(zip(rows.tolist(), columns.tolist(), strict=True)):
            columns[indices] += len(samples) * np.arange(len(indices))
    block_count = int(columns.max()) // len(samples) + 1
    limits.check_shape(table.source, len(features), len(samples) * block_count)
    numbers = table.numbers([value])[:, 0]
    matrix = np.full((len(samples) * block_count, len(features)), np.nan)
    observed = ~np.isnan(numbers)
    matrix[columns[observed], rows[observed]] = numbers[observed]

    annotated = [feature, *find_columns(table, DEFAULT_ANNOTATIONS), *spec.annotations]
    annotated = [c for c in dict.fromkeys(annotated) if c not in (sample, value)]
    feature_cells = table.take(features).texts(annotated)
    texts = list(zip((table.names[c] for c in annotated), feature_cells, strict=True))
    # Columns that are constant within each sample form the sheet. Test a subsample first.
    step = max(1, len(table) // 2000)
    sampled = enumerate(table.texts(range(len(table.names)), slice(None, None, step)))
    others = [c for c, cells in sampled if table.names[c] and depends_on(cells, names[::step])]
    others = [c for c in others if c not in (value, *annotated)]
    others = [c for c in others if depends_on(table.text(c), names)]
    conflicts = np.flatnonzero(observed & (matrix[columns, rows] != numbers))
    errors = {
        len(texts) + int(columns[row]): f"{table.place(row, value)}: {quote_text(names[row])} "
        f"has several values for {quote_text(feature_cells[0][rows[row]])}. Give "
        f"{format_option('replicates', table.names[sample])} to average them as repeated wells or "
        f"runs, or distinguish them with {format_option('id_column')} and "
        f"{format_option('sample_column')}"
        for row in conflicts[np.unique(columns[conflicts], return_index=True)[1]].tolist()
    }
    names = [names[row] for row in samples]
    reshaped = build_wide(table.take(samples), names, others, texts, matrix, note)
    values = dict(enumerate(names, len(texts)))
    wide_spec = ColumnSpec(spec.tool, {"id": 0}, range(len(texts)), values, scale=spec.scale)
    used = set((columns + len(texts)).tolist()) if keep_repeats else set()
    repeats = {
        c: [x for x in range(c, len(reshaped.names), len(names)) if x in used] for c in values
    }
    return replace(reshaped, errors=errors, repeats=repeats if keep_repeats else {}), wide_spec


def build_wide(
    table: Table,
    names: list[str],
    others: list[int],
    features: Sequence[tuple[str, Column]],
    matrix: Floats,
    note: str,
) -> ReshapedTable:
    """Build the wide table. Row i of `table` and `matrix` is the sample `names[i]`.

    Further rows of `matrix` repeat the samples. The columns `others` of `table` become the sheet.
    """
    columns = list(zip((table.names[c] for c in others), table.texts(others), strict=True))
    title = next((name for name, cells in columns if cells == names), "sample name")
    sheet = Table.of(table.source, [(title, names), *(c for c in columns if c[1] != names)])
    sheet = replace(sheet, rows=table.rows, known=table.notation, missing=table.missing)
    wide = ReshapedTable.of(table.source, [*features, *zip(cycle(names), matrix)])
    return replace(wide, samples=sheet, notes=[*table.notes, note])


def depends_on(cells: list[str], names: list[str]) -> bool:
    """Return whether `cells` is a function of `names`."""
    return len(set(zip(names, cells, strict=True))) == len(set(names))


def _factorise(cells: list[str]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return each cell's code, in order of first appearance, and each code's first row."""
    distinct: dict[str, int] = {}
    # Ignore differences of whitespace and of Unicode composition.
    normalised = {cell: " ".join(normalize("NFKC", cell).split()) for cell in dict.fromkeys(cells)}
    code_by_cell = {c: distinct.setdefault(key, len(distinct)) for c, key in normalised.items()}
    codes = np.fromiter(map(code_by_cell.__getitem__, cells), np.intp, len(cells))
    return codes, np.unique(codes, return_index=True)[1]
