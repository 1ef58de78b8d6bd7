"""Read Excel workbooks. Error cells and uncalculated formulas become text, not missing values."""

import io
import re
import zipfile
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from ..._messages import format_names, format_option, quote_text
from ..names import fold_case
from . import limits
from .cells import UNIT_SEPARATOR, TypedCells, format_cell, join_cells
from .layout import HEADER_SEARCH_ROWS, build_table
from .table import Table

_FORMULA = re.compile(
    rb"<(?P<ns>\w+:|)c (?P<cell>[^>]*)>\s*<(?P=ns)f\b[^>]*>(?:(?P<formula>[^<]*)</(?P=ns)f>)?"
    rb"\s*(?P<stored><(?P=ns)v\b[^>]*>(?:(?P<value>[^<]*)</(?P=ns)v>)?)?\s*</(?P=ns)c>"
)


def read_workbook(source: str, data: bytes, sheet_name: str | None) -> list[Table]:
    """Read the sheet `sheet_name`, or every visible sheet if it is None."""
    book = CalamineWorkbook.from_filelike(_prepare_workbook(source, data))
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    if sheet_name is not None:
        names = [sheet.name for sheet in sheets if fold_case(sheet.name) == fold_case(sheet_name)]
        if not names:
            available = format_names(sheet.name for sheet in sheets)
            raise ValueError(f"{source} has no sheet {quote_text(sheet_name)}; it has {available}")
    if not names:
        raise ValueError(f"{source} has no visible worksheet")
    tables, failures, sizes = [], {}, {}
    for name in names:
        location = f"{source} (sheet {quote_text(name)})"
        with limits.translate_errors(location, "a worksheet"):
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
        sizes[name] = sheet.height * sheet.width if sheet.height > 1 else 0
        try:
            tables.append(_convert_sheet(location, rows))
        except ValueError as error:
            failures[name] = error
    # Skip an unreadable sheet only if it has under a twentieth of the largest sheet's cells.
    for name, failure in failures.items():
        if 20 * sizes[name] >= max(sizes.values()) or not tables:
            hint = f". To read another sheet, give {format_option('sheet')}" if tables else ""
            raise ValueError(f"{failure}{hint}")
    notes = [f"Skipped a sheet: {failures[name]}." for name in failures if sizes[name]]
    return [replace(table, notes=[*table.notes, *notes]) for table in tables]


def _convert_sheet(source: str, rows: list[list[Any]]) -> Table:
    lines, formatted_count = [], 0
    for row in rows:
        # Below the header only the positions of numbers matter, and formatting them is slow.
        cells = ["0" if type(cell) is float else cell for cell in row]
        if formatted_count >= HEADER_SEARCH_ROWS:
            # Joining fails at a date, a boolean or an error, which must become text.
            with suppress(TypeError):
                lines.append(join_cells(cells))
                continue
        row[:] = map(_convert_cell, row)
        lines.append(join_cells(list(map(format_cell, row))))
        formatted_count += float in map(type, row)
    table = build_table(source, lines, UNIT_SEPARATOR)
    grid = np.array([rows[row - 1] for row in table.rows.tolist()], dtype=object)
    return replace(table, names=table.names[: grid.shape[1]], cells=TypedCells(list(grid.T)))


def _convert_cell(cell: object) -> object:
    if type(cell) in (str, float):
        return cell
    if type(cell) is int:
        return float(cell)
    return cell.value if isinstance(cell, CellError) else str(cell)


def _prepare_workbook(source: str, data: bytes) -> io.BytesIO:
    """Check an .xlsx file's size, and turn its uncalculated formulas into text."""
    if not data.startswith(b"PK"):
        return io.BytesIO(data)
    archive = zipfile.ZipFile(io.BytesIO(data))
    if "[Content_Types].xml" not in (names := archive.namelist()):
        raise ValueError(
            f"{source} is not an Excel workbook but a zip archive of {format_names(names, 4)}; "
            "unzip it, or save it as .xlsx"
        )
    size = sum(part.file_size for part in archive.infolist())
    limits.check_bytes(source, size, limits.MAX_WORKBOOK_BYTES)
    workbook_xml = b"".join(archive.read(name) for name in names if name.endswith("workbook.xml"))
    # XlsxWriter stores 0 as every formula's value, and asks Excel to calculate on loading.
    placeholder = b"0" if re.search(rb'fullCalcOnLoad="(1|true)"', workbook_xml) else b""

    def replace_formula(match: re.Match[bytes]) -> bytes:
        is_empty_text = match["stored"] and not match["value"] and b't="str"' in match["cell"]
        if is_empty_text or (match["value"] or b"") not in (b"", placeholder):
            return match[0]
        cell = re.sub(rb'\bt="\w+"', b"", match["cell"])
        return b'<c %b t="str"><v>=%b</v></c>' % (cell, match["formula"] or b"")

    changed = {}
    for name in names:
        if b"sheetData>" in (part := archive.read(name))[:1_000_000]:
            _check_extent(source, part)
            if re.search(b"f>", part):
                changed[name] = _FORMULA.sub(replace_formula, part)
    if changed:
        with zipfile.ZipFile(copy := io.BytesIO(), "w") as unpacked:
            for name in names:
                unpacked.writestr(name, changed.get(name) or archive.read(name))
        data = copy.getvalue()
    return io.BytesIO(data)


def _check_extent(source: str, xml: bytes) -> None:
    """Limit a sheet's bounding rectangle, since calamine allocates every cell in it."""
    last = xml.rfind(b' r="', 0, xml.rfind(b"c>", 0, xml.rfind(b"sheetData>")))
    row_count = int(row[1]) if (row := re.match(rb' r="[A-Z]*(\d+)', xml[last : last + 16])) else 0
    columns = set(re.findall(rb' r="([A-Z]{2,3})\d+"[^>/]*>', xml))
    widths = (sum((c - 64) * 26**i for i, c in enumerate(name[::-1])) for name in columns)
    if row_count * max(widths, default=1) > limits.MAX_SHEET_CELLS:
        raise ValueError(
            f"{source} has a sheet of more than the limit of {limits.MAX_SHEET_CELLS:,} cells, "
            "counting the empty ones before its last row and column"
        )
