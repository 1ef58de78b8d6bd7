"""Locate the header and the body among a file's rows."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import repeat, zip_longest

import numpy as np

from ..._messages import format_count, format_names, quote_text
from ..names import is_identifier, normalise_name
from . import limits
from .cells import TextCells
from .number_format import is_missing, is_mostly_numeric, is_number
from .table import Table

HEADER_SEARCH_ROWS = 30
_RULE_CHARACTERS = "-=`"
# Perseus writes column metadata in rows with this prefix.
_PERSEUS_PREFIX = "#!{"


def build_table(
    source: str,
    lines: list[str],
    separator: str,
    *,
    row_numbers: Sequence[int] | None = None,
    trimmed: bool = False,
) -> Table:
    """Build a table from `lines`, skipping blank rows, rules, comments, titles and footnotes.

    `row_numbers` are the lines' numbers in the file, by default 1, 2, 3, ... If `trimmed`, rows may
    lack trailing empty cells.
    """
    blank = separator + " \t\xa0"

    def has_content(line: str) -> bool:
        if line.startswith(("#", "!")):
            return separator in line.rstrip(blank) and not line.startswith(_PERSEUS_PREFIX)
        return bool(line.lstrip(blank + _RULE_CHARACTERS))

    # Most lines need only a test of their first character.
    marks = "#!" + blank + _RULE_CHARACTERS
    marked = [row for row, line in enumerate(lines) if line[:1] in marks]
    metadata = [
        _split_cells(lines[row], separator)
        for row in marked
        if lines[row].startswith(_PERSEUS_PREFIX)
    ]
    kept = np.delete(np.arange(len(lines)), [row for row in marked if not has_content(lines[row])])
    if not kept.size:
        raise ValueError(f"{source} is empty")
    lines = list(map(lines.__getitem__, kept.tolist()))
    rows = kept + 1 if row_numbers is None else np.array(row_numbers)[kept]
    widths = np.fromiter(map(str.count, lines, repeat(separator)), np.intp, len(lines)) + 1
    limits.check_shape(source, len(lines), int(widths.max()))

    # Skip any preamble, whose rows are at most half as wide as the median row.
    start = int(np.argmax(2 * widths > np.sort(widths)[(len(lines) - 1) // 2]))
    head = [_split_cells(line, separator) for line in lines[start : start + HEADER_SEARCH_ROWS]]
    middle = len(lines) // 2
    body = [_split_cells(line, separator) for line in lines[middle : middle + HEADER_SEARCH_ROWS]]
    columns = list(zip_longest(*body, fillvalue=""))
    probed = (c for c in range(len(columns)) if c < 200 or c == len(columns) - 1)
    numeric = [c for c in probed if is_mostly_numeric(columns[c])]
    filled = (c for c, cells in enumerate(columns) if 2 * sum(map(bool, cells)) >= len(cells))
    used = sorted({*filled, *numeric})
    header = start + _find_header_row(head, used, numeric)

    names, notes = _split_cells(lines[header], separator), []
    above = [_split_cells(line, separator) for line in lines[max(0, start - 1) : header]]
    if above and (joined_names := _join_merged_headers(above[-1], names)):
        names, above = joined_names, above[:-1]
        upper, lower = rows[header - 1 : header + 1]
        notes.append(f"The header is on rows {upper} and {lower}, which were joined.")
    elif header:
        notes.append(f"The header is on row {rows[header]}; the rows above it were skipped.")
    lines, rows, widths = lines[header + 1 :], rows[header + 1 :], widths[header + 1 :]
    if remarks := _find_remark_rows(lines, blank, separator):
        examples = format_names((lines[row].rstrip(blank) for row in remarks), 2)
        notes.append(f"Skipped {format_count(len(remarks), 'row')} of remarks: {examples}.")
        remaining = np.delete(np.arange(len(lines)), remarks)
        lines, rows, widths = [lines[row] for row in remaining], rows[remaining], widths[remaining]
    is_short = bool(len(lines) and names[-1] and (widths == len(names) + 1).all())
    if is_short and not any(line.rpartition(separator)[2].strip() for line in lines):
        if _has_empty_last_column(source, names, numeric):
            names.insert(0, "")
    elif len(lines) and _has_row_names(source, names, used + [len(names)] * is_short, numeric):
        names.insert(used[0], "")

    # A short row may lack trailing text. If it lacks a number, its other cells may be shifted.
    width, sample = len(names), head[header - start + 1 :] + body
    last_number = max(
        next((c for c in reversed(range(len(row))) if is_number(row[c])), -1) for row in sample
    )
    for row in np.flatnonzero(widths != width):
        cells = _split_cells(lines[row], separator)
        lacks_numbers = 1 < len(cells) <= last_number and not trimmed
        if lacks_numbers or any(cells[width:]):
            raise ValueError(
                f"{source}, row {rows[row]} has {format_count(len(cells), 'cell')} where the "
                f"header has {width}: {quote_text(' | '.join(cells))}"
            )
        lines[row] = separator.join(cells[:width]) + separator * (width - len(cells))
    return Table(
        source, names, rows, TextCells(lines, separator), notes=notes, above=above + metadata
    )


def _split_cells(line: str, separator: str) -> list[str]:
    return [cell.strip() for cell in line.split(separator)]


def _join_merged_headers(spans: list[str], names: list[str]) -> list[str] | None:
    """Prefix repeated names with the merged cells above them: `KO` over 1, 2, 3 gives `KO 1`.

    Return None unless each span's text is in its first column, as in a merged cell.
    """
    counts = Counter(filter(None, names))
    if len(spans) != len(names) or len(counts) == counts.total():
        return None
    joined_names, span, first = [], "", ""
    for span_text, name in zip(spans, names, strict=True):
        if span_text and name:
            span, first = span_text, name
        if counts[name] > 1 and not span:
            return None
        repeats = counts[name] > 1 or (counts[first] > 1 and _have_same_stem(name, first))
        joined_names.append(f"{span} {name}" if span and name and repeats else name)
    return joined_names if len(set(filter(None, joined_names))) == counts.total() else None


def _find_remark_rows(lines: list[str], blank: str, separator: str) -> list[int]:
    """Find the rows that contain only a phrase, if all other rows' identifiers are single words."""
    single_cell = [row for row, line in enumerate(lines) if separator not in line.rstrip(blank)]
    if not single_cell or 2 * len(single_cell) > len(lines):
        return []
    phrases = [row for row, line in enumerate(lines) if " " in line.partition(separator)[0].strip()]
    return phrases if set(phrases) <= set(single_cell) else []


def _has_empty_last_column(source: str, names: list[str], numeric: list[int]) -> bool:
    """Distinguish R's short header over an empty last column from trailing separators."""
    if not names[0] or len(names) == 1 or (is_identifier(names[0]) and 1 in numeric):
        return False
    if _have_same_stem(names[0], names[1]):
        return True
    raise _make_unnamed_column_error(source, names[0])


def _has_row_names(source: str, names: list[str], used: list[int], numeric: list[int]) -> bool:
    """Return whether the header lacks the name of the first column, as R's write.table does.

    A spreadsheet pads such a header at its end, so that the last column appears unnamed. Confusing
    the two cases would shift every sample's values by one column.
    """
    last = max((c for c, name in enumerate(names) if name), default=-1)
    if not used or used[-1] != last + 1 or used[0] > last or not names[used[0]]:
        return False
    first, is_padded = used[0], len(names) > last + 1
    if is_identifier(names[first]) or normalise_name(names[first]) in ("sample", "samplename"):
        # In a table from R, this name would belong to the second column, after the row numbers.
        if first + 1 in numeric and first not in numeric:
            return False
        if not is_padded or (first in numeric and first + 1 not in numeric):
            return True
        if first not in numeric:
            return False
    elif not is_padded or _have_same_stem(names[first], names[first + 1]):
        return True
    raise _make_unnamed_column_error(source, names[first])


def _make_unnamed_column_error(source: str, first: str) -> ValueError:
    return ValueError(
        f"{source} has one more column than its header has names, so {quote_text(first)} could "
        "name the first column or, as in a table from R, the second. Name the column that lacks one"
    )


def _have_same_stem(name: str, other: str) -> bool:
    return re.split(r"\d", name)[0].casefold() == re.split(r"\d", other)[0].casefold()


def _find_header_row(head: list[list[str]], used: list[int], numeric: list[int]) -> int:
    """Return the index of the row, above the first numeric row, that names the most columns."""

    def is_data_row(row: list[str]) -> bool:
        cells = [row[c] for c in numeric if c < len(row)]
        return 2 * sum(map(is_number, cells)) > len(numeric)

    def count_names(row: list[str]) -> float:
        cells = {row[c] for c in used if c < len(row)}
        names = [cell for cell in cells if not is_missing(cell) and not is_number(cell)]
        lacks_corner = len(row) == used[-1] > 1 or (used[0] < len(row) and not row[used[0]])
        return len(names) + (lacks_corner and bool(names)) - 0.5 * row[0].startswith("#")

    if not used:
        return 0
    first_data = next((r for r, row in enumerate(head) if is_data_row(row)), len(head))
    best = max(range(first_data), key=lambda r: count_names(head[r]), default=0)
    if first_data < len(head) and 2 * count_names(head[best]) <= len(used):
        # No row above is a header, so the samples' names are themselves numbers.
        above = head[first_data - 1] if first_data else []
        return first_data - 1 if 2 * sum(map(bool, above)) > len(used) + 1 else first_data
    return best
