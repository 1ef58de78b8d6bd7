"""Select samples by a sample sheet, inferring its sample and group columns from their contents."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import compress

from ..._messages import format_names, format_option, quote_text
from ..features import group_indices
from ..io.table import Table
from ..specification import require_one_column
from .headers import Header
from .matching import HeaderMatcher, Matches
from .samples import Group, Samples, contains_groups, format_group, normalise_group


def select_by_sheet(
    table: Table,
    headers: list[Header],
    sheet: Table,
    groups: Sequence[Group],
    name_column: int | None,
    group_column: str | None,
    all_samples: bool,
) -> Samples:
    """Select the samples of `groups`, or with `all_samples` those of every group.

    `name_column` is the sheet's column of sample names, if known.
    """
    matcher, sheet = HeaderMatcher(headers), _read_manifest(sheet) or sheet
    column, match = _find_sample_column(table, sheet, matcher, name_column)

    def is_sample(name: str) -> bool:
        candidates = match(matcher, [name, *sheet.text(column)])[0]
        return any(table.is_numeric(header.column) for header in candidates)

    if sheet is not table.samples and is_sample(sheet.names[column]):
        sheet = _restore_sample_rows(sheet, lambda row: is_sample(row[column]))
    names = sheet.text(column)
    matches = match(matcher, names)
    origin = quote_text(sheet.names[column]) if sheet.names[column] else "the unnamed column"
    read_log = [f"Samples: {origin} in {sheet.source}."]

    group_index, assigned = None, [""] * len(sheet)
    if groups:
        group_index, assigned = _find_group_column(sheet, groups, group_column, column)
        read_log = [f"{read_log[0][:-1]}; groups: {quote_text(sheet.names[group_index])}."]
        if ungrouped := [names[r] for r, group in enumerate(assigned) if matches[r] and not group]:
            read_log.append(f"Left out, having no group: {format_names(ungrouped)}.")
    labels = set(map(format_group, groups))
    kept = [g in labels or (all_samples and g != "") for g in assigned]
    rows = [row for row, name in enumerate(names) if (kept[row] if groups else name)]
    if not all_samples and (others := {g: None for g in assigned if g and g not in labels}):
        read_log.append(f"Other groups, not used: {format_names(others)}.")
    claimed = {header for candidates in matches for header in candidates}
    if unused := [h.text for h in headers if h not in claimed and table.is_numeric(h.column)]:
        read_log.append(f"Columns not in the sheet, and not used: {format_names(unused, 4)}.")

    samples = Samples(matches, names, assigned, sheet, read_log, group_index, column)
    _check_matches(table, headers, samples, rows)

    # A sheet may list a sample once for each of its files or fractions.
    return samples.take(rows).merge(group_indices(matches[row][0] for row in rows))


def check_spelling(sheet: Table, column: int, values: Sequence[str] | None = None) -> None:
    """Raise if `column` has variants such as `wt` and `WT`, unless `values` lists them all."""
    spellings = defaultdict(set)
    for cell in sheet.text(column):
        spellings[normalise_group(cell)].add(cell)
    for key in spellings if values is None else map(normalise_group, values):
        if len(variants := spellings[key]) > 1 and not variants <= set(values or ()):
            raise ValueError(
                f"{quote_text(sheet.names[column])} in {sheet.source} has "
                f"{format_names(sorted(variants))}. Use one spelling if they are one group, and "
                "distinct names if they are not"
            )


def _find_sample_column(
    table: Table, sheet: Table, matcher: HeaderMatcher, name_column: int | None
) -> tuple[int, Callable[[HeaderMatcher, Sequence[str]], Matches]]:
    """Return the sheet's column that matches the most headers, and the matching method."""
    columns = range(len(sheet.names)) if name_column is None else [name_column]
    cells = {column: sheet.text(column) for column in columns}
    for match in (HeaderMatcher.match_direct, HeaderMatcher.match_prefixed):
        matches = {column: match(matcher, cells[column]) for column in columns}
        counts = {c: len(set(compress(cells[c], matches[c]))) for c in columns}
        best = [column for column in columns if counts[column] == max(counts.values()) > 0]
        if best:
            # Columns that match the same headers are one candidate.
            rivals = [column for column in best if matches[column] != matches[best[0]]]
            return require_one_column(sheet, "sample_column", [best[0], *rivals]), match
    candidates = max(cells.values(), key=lambda names: len(set(names)))
    hint = ""
    if len(set(candidates) & set(table.names)) > 1:
        hint = f". The sheet names other columns; choose those with {format_option('columns')}"
    raise ValueError(
        f"no sample in {sheet.source} ({format_names(candidates, 6)}) matches a column of "
        f"{table.source} ({format_names(h.text for h in matcher.headers)}){hint}"
    )


def _restore_sample_rows(sheet: Table, is_sample: Callable[[Sequence[str]], bool]) -> Table:
    """Move the samples that were parsed as a header or titles back into the sheet's body."""
    width, first, above = len(sheet.names), [sheet.names], list(sheet.above)
    while above and len(above[-1]) == width and is_sample(above[-1]):
        first.insert(0, above.pop())
    if len(above) > 1:
        raise ValueError(f"{sheet.source} needs a header row that names each of its columns")
    # R gives the column of row names no name.
    names = ["", *above[0]][-width:] if above and len(above[0]) >= width - 1 else [""] * width
    columns = [
        (name or f"column {c + 1}", [*(row[c] for row in first), *sheet.text(c)])
        for c, name in enumerate(names)
    ]
    table = Table.of(sheet.source, columns)
    return replace(table, rows=table.rows + max(0, sheet.rows[0] - len(first) - 1))


def _read_manifest(sheet: Table) -> Table | None:
    """Read FragPipe's headerless manifest with FragPipe's sample names, or return None."""
    if len(sheet.names) != 4 or sheet.names[3] not in ("DDA", "DDA+", "DIA", "DIA-Quant"):
        return None
    runs = _restore_sample_rows(sheet, lambda _: True)
    files, experiments, replicates = map(runs.text, range(3))
    names = ["_".join(filter(None, parts)) for parts in zip(experiments, replicates, strict=True)]
    columns = {"sample": names, "file": files, "experiment": experiments, "replicate": replicates}
    return Table.of(sheet.source, columns.items())


def _find_group_column(
    sheet: Table, groups: Sequence[Group], name: str | None, sample_column: int
) -> tuple[int, list[str]]:
    """Return the group column, and each row's group, with those in `groups` relabelled."""
    columns = [sheet.find(name, format_option("group_column"))] if name else range(len(sheet.names))
    values = [value for group in groups for value in group]
    exact = {value: format_group(group) for group in groups for value in group}
    folded = {normalise_group(value): label for value, label in exact.items()}
    assignments = {
        column: [exact.get(cell) or folded.get(normalise_group(cell), cell) for cell in cells]
        for column in columns
        if contains_groups(cells := sheet.text(column), groups)
    }
    if not assignments:
        contents = describe_columns(sheet, [c for c in columns if c != sample_column] or columns)
        expected = " and ".join(map(quote_text, values))
        raise ValueError(f"no column of {sheet.source} holds {expected}. {contents}")
    if len(assignments) > 1:
        assignments.pop(sample_column, None)
    best = [c for c in assignments if exact.keys() <= {*sheet.text(c)}] or list(assignments)
    # Columns that assign the same samples to the compared groups are one candidate.
    labels = set(exact.values())
    distinct = {tuple(g if g in labels else "" for g in assignments[c]): c for c in reversed(best)}
    column = require_one_column(sheet, "group_column", sorted(distinct.values()))
    check_spelling(sheet, column, values)
    if empty := labels - set(assignments[column]):
        raise ValueError(f"{sheet.source} has no separate group {format_names(empty)}")
    return column, assignments[column]


def describe_columns(sheet: Table, columns: Sequence[int]) -> str:
    """List the distinct values of up to five `columns`, those with the fewest first."""
    values = {c: list(dict.fromkeys(filter(None, sheet.text(c)))) for c in columns}
    ordered = sorted(columns, key=lambda c: (len(values[c]) < 2, len(values[c])))[:5]
    return "; ".join(f"{quote_text(sheet.names[c])} has {format_names(values[c])}" for c in ordered)


def _check_matches(table: Table, headers: list[Header], samples: Samples, rows: list[int]) -> None:
    """Raise unless each of `rows` matches exactly one header, which no other sample matches."""
    matches, names, groups, sheet = samples.runs, samples.names, samples.groups, samples.sheet
    rows_by_header = defaultdict(list)
    for row, candidates in enumerate(matches):
        for header in candidates:
            rows_by_header[header].append(row)
    if unmatched := [names[row] for row in rows if not matches[row]]:
        unclaimed = [header.text for header in headers if header not in rows_by_header]
        raise ValueError(
            f"no column of {table.source} matches {format_names(unmatched)} in {sheet.source}. "
            f"The columns still unmatched are {format_names(unclaimed)}"
        )
    for row in rows:
        if len(matches[row]) > 1:
            options = format_names(header.text for header in matches[row])
            raise ValueError(
                f"the sample {quote_text(names[row])} could be {options} in {table.source}; "
                f"narrow the choice with {format_option('columns')}, or give the full header"
            )
        header, column = matches[row][0], quote_text(matches[row][0].text)
        if len({(names[r], groups[r]) for r in rows_by_header[header]}) > 1:
            both = " and ".join(
                f"{quote_text(names[r])} of {quote_text(groups[r])} (row {sheet.rows[r]})"
                for r in rows_by_header[header][:4]
            )
            raise ValueError(f"{both} in {sheet.source} match one column, {column}")
