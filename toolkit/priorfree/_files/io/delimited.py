"""Read delimited or space-aligned text."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from . import limits
from .cells import UNIT_SEPARATOR, join_cells
from .layout import build_table
from .table import Table

_NON_DECIMAL_COMMA = re.compile(r"(?<!\d),|,(?!\d)")
_SEPARATOR_DECLARATION = re.compile(r' *"?sep=([^\w"])', re.IGNORECASE)
_SEPARATOR_SEARCH_ROWS = 1000


def split_lines(source: str, data: bytes) -> list[str]:
    """Decode `data` and split it at line ends of any platform."""
    from bs4 import UnicodeDammit

    text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup
    if text is None or "\0" in text:
        raise ValueError(
            f"{source} is neither a table in a known format nor text in UTF-8, Windows-1252 or "
            "UTF-16 with a byte-order mark: it holds NUL bytes. Save it as UTF-8"
        )
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    limits.check_shape(source, text.count("\n"), 1)
    return text.removeprefix("\ufeff").split("\n")


def read_delimited(source: str, lines: list[str]) -> Table:
    if declaration := _SEPARATOR_DECLARATION.match(lines[0]):
        lines[0] = ""
    separator = declaration[1] if declaration else _detect_separator(lines)
    # Editors strip trailing tabs. Such short rows are complete if the file ends with a newline.
    trimmed = separator == "\t" and not lines[-1] and not any(x.endswith("\t") for x in lines)
    unquoted = None if separator == " " else _strip_quotes(lines, separator)
    if unquoted is not None:
        table = build_table(source, unquoted, separator, trimmed=trimmed)
    else:
        records = {row: join_cells(cells) for row, cells in split_records(source, lines, separator)}
        rows, joined = list(records), list(records.values())
        table = build_table(source, joined, UNIT_SEPARATOR, row_numbers=rows, trimmed=trimmed)
    return replace(table, separator=separator)


def _strip_quotes(lines: list[str], separator: str) -> list[str] | None:
    """Remove redundant quotes, as R writes them. Return None if any cell requires quoting."""
    escaped = re.escape(separator)
    redundant = re.compile(f'"(?<![^{escaped}]")([^"{escaped}]*)"(?![^{escaped}])')
    unquoted = ["".join(redundant.split(line)) if '"' in line else line for line in lines]
    return None if '"' in "".join(unquoted) else unquoted


def _mask_quoted_cells(lines: list[str], separators: str) -> str:
    """Join `lines`, with `_` for each cell that is quoted as RFC 4180 specifies."""
    inner = f"[^{re.escape(separators)}\n]"
    return re.sub(f'"(?<!{inner}")(?:[^"]++|"")*+"(?!{inner})', "_", "\n".join(lines))


def split_records(source: str, lines: list[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each record's first line number and its unquoted cells.

    R's backslash escapes are recognised only in a file whose quoting is not valid RFC 4180.
    """
    if separator == " ":
        lines = [line.replace("\t", " ").replace("\xa0", " ").strip() for line in lines]
    is_valid = '"' not in _mask_quoted_cells(lines, separator)
    # MaxQuant's lists of evidence IDs exceed the default field size limit.
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_BYTES))
    terminated = (f"{line if is_valid else _convert_escapes(line)}\n" for line in lines)
    reader = csv.reader(terminated, delimiter=separator, skipinitialspace=True)
    row_number, width = 1, 0
    for cells in reader:
        if reader.line_num > row_number:
            raw_rows = [line.split(separator) for line in lines[row_number - 1 : reader.line_num]]
            if is_valid:
                # Two ditto marks are valid quoting too, of the complete rows between them.
                merges_rows = '"' in raw_rows[0] and set(map(len, raw_rows)) == {width}
            else:
                parts = (part for cell in cells for part in cell.split("\n")[1:])
                merges_rows = any(part.count(separator) >= max(width - 1, 1) for part in parts)
            if merges_rows:
                raise ValueError(
                    f"{source}, row {row_number}: a quotation mark opens a cell and does not "
                    "close it in that row"
                )
        yield row_number, cells
        row_number, width = reader.line_num + 1, max(width, len(cells))


def _convert_escapes(line: str) -> str:
    """Convert R's backslash-escaped quotes to doubled ones, unless the backslash ends a path."""
    doubled = line.replace('\\"', '""')
    is_escaped = doubled != line and doubled.count('"') % 2 == 0
    return doubled if is_escaped else line


def _detect_separator(lines: list[str]) -> str:
    """Return the separator that gives the most sampled rows the same number of cells.

    csv.Sniffer and CleverCSV fail on title rows, and on cells such as P1;P2 or sp|P1|A_HUMAN.
    """
    content = (line for line in lines if line.strip() and line[0] != "#")
    records = _mask_quoted_cells(list(islice(content, _SEPARATOR_SEARCH_ROWS)), "\t;,| ").split(
        "\n"
    )
    # The second substitution masks the cells that R quotes with backslash escapes.
    sample = [re.sub('"[^"]*"', "_", x) for x in records[:3] + records[3 :: len(records) // 30 + 1]]

    def count_agreeing_rows(separator: str) -> int:
        widths = Counter(len(line.split(separator.strip(" ") or None)) for line in sample)
        del widths[1]
        if separator == "\t" and 2 * widths.total() > len(sample):
            return len(sample)
        return max(widths.values(), default=0)

    # The first candidate wins a tie. Commas that are all between digits may be decimal marks.
    candidates = "\t;,| " if any(map(_NON_DECIMAL_COMMA.search, sample)) else "\t;| ,"
    return max(candidates, key=count_agreeing_rows)
