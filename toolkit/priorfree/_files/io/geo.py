"""Read a GEO series matrix: a table of GSM columns below lines of sample metadata."""

from dataclasses import replace

from .delimited import read_delimited, split_records
from .table import Table

_BEGIN, _END = "!series_matrix_table_begin", "!series_matrix_table_end"


def is_series_matrix(lines: list[str]) -> bool:
    return any("!" in line and _has_marker(line, _BEGIN) for line in lines[:5000])


def read_series_matrix(source: str, lines: list[str]) -> Table:
    begin = next(n for n, line in enumerate(lines) if _has_marker(line, _BEGIN))
    end = next((n for n in range(len(lines) - 1, begin, -1) if _has_marker(lines[n], _END)), None)
    if end is None:
        raise ValueError(f"{source} is truncated: it has no line {_END}")
    if not any(line.strip() for line in lines[begin + 2 : end]):
        raise ValueError(
            f"{source} describes samples but holds no values. GEO keeps those of sequencing "
            "studies in the series' supplementary files"
        )
    table = read_delimited(source, [""] * (begin + 1) + lines[begin + 1 : end])
    return replace(table, samples=read_sample_sheet(source, lines[:begin]))


def _has_marker(line: str, marker: str) -> bool:
    return line[:40].lstrip('" ').lower().startswith(marker)


def read_sample_sheet(source: str, lines: list[str]) -> Table | None:
    """Build a sample sheet from the `!Sample_` lines, or return None if they have no accessions."""
    columns: dict[str, list[str]] = {}
    for line in lines:
        if not _has_marker(line, "!sample_"):
            continue
        separator = max("\t;,", key=lambda mark: -(line + mark).index(mark))
        ((_, (label, *cells)),) = split_records(source, [line.rstrip(separator)], separator)
        name = label.strip().lower().removeprefix("!sample_")
        if name in ("geo_accession", "title", "source_name_ch1"):
            columns[name.removesuffix("_ch1")] = cells
        elif name.startswith("characteristics"):
            channel = " (channel 2)" if name.endswith("ch2") else ""
            # Each cell is "key: value", and the keys may differ within one line.
            for sample, cell in enumerate(cells):
                key, colon, value = cell.partition(":")
                if cell.strip():
                    title = (key.strip() if colon else "characteristics") + channel
                    while any(columns.get(title, ())[sample : sample + 1]):
                        title += "+"
                    column = columns.setdefault(title, [])
                    column += [""] * (sample + 1 - len(column))
                    column[sample] = value if colon else cell
    if "geo_accession" not in columns:
        return None
    columns = {"geo_accession": columns["geo_accession"], **columns}
    count = len(columns["geo_accession"])
    padded = [(name, (cells + [""] * count)[:count]) for name, cells in columns.items()]
    return Table.of(f"the sample descriptions in {source}", padded)
