"""Write tables atomically, with text that a spreadsheet cannot interpret as a formula."""

import io
import math
import re
from collections.abc import Iterable, Mapping
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._atomic import FilePath, check_writable, replacing
from ..._messages import quote_text
from ..._progress import track_progress
from .table import Column

if TYPE_CHECKING:
    from arro3 import core

Columns = dict[str, Column]
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".parquet")

_BLOCK_ROWS = 50_000
_EXCEL_ROWS, _EXCEL_COLUMNS = 1_048_575, 16_384
# The status that XlsxWriter returns for text over Excel's limit of 32,767 characters.
_TRUNCATED = -2
_FORMULA = re.compile(r"(?!-\d+\.?\d*\Z)\s*[=+\-@＝＋－＠]|[\t\r]")
_NEEDS_QUOTES = re.compile(r'[,;\t"\r\n]')
_JOINED_FORMULA = re.compile(r"\0\s*[=+\-@＝＋－＠]")


def write_table(table: Any, path: FilePath, *, inputs: Iterable[FilePath] = ()) -> None:
    """Write a result, a DataFrame or a mapping of columns as .csv, .tsv, .xlsx or .parquet.

    The file appears only once it is complete. Text stays text in a workbook. In CSV and TSV, text
    that a spreadsheet would run as a formula gets an apostrophe before it.

    Parameters
    ----------
    table : result, DataFrame or mapping
        Anything with `to_frame()`, a DataFrame of pandas or polars, or columns by name.
    path : path
        The file, whose suffix chooses the format.
    inputs : iterable of paths, optional
        Files that must not be replaced, under any of their names.
    """
    check_output(path, TABLE_SUFFIXES, inputs)
    columns, suffix = _convert_table(table), Path(path).suffix.lower()
    with replacing(path) as temporary_path:
        if suffix == ".xlsx":
            _write_workbook(columns, temporary_path)
        elif suffix == ".parquet":
            _write_parquet(columns, temporary_path)
        else:
            _write_text(columns, temporary_path, "," if suffix == ".csv" else "\t")


def check_output(path: FilePath, suffixes: Iterable[str], inputs: Iterable[FilePath]) -> None:
    """Raise if `path` is one of `inputs`, has none of `suffixes`, or is not writable."""
    target = Path(path)
    if target.exists() and any(Path(p).exists() and target.samefile(p) for p in inputs):
        raise ValueError(f"cannot write {path}: it is an input; choose another name")
    if target.suffix.lower() not in suffixes:
        raise ValueError(f"cannot write {path}: its name must end in {', '.join(suffixes)}")
    check_writable(path)


def _convert_table(table: Any) -> Columns:
    if hasattr(table, "get_columns"):
        table = {c.name: c.to_numpy() if c.dtype.is_numeric() else c.to_list() for c in table}
    if not isinstance(table, Mapping):
        frame = table.to_frame() if hasattr(table, "to_frame") else table
        if not hasattr(frame, "reset_index"):
            type_name = type(table).__name__
            raise ValueError(f"table must be a result, a DataFrame or a mapping, got {type_name}")
        unlabelled = frame.index.name is None and list(frame.index) == list(range(len(frame)))
        table = frame if unlabelled else frame.reset_index(allow_duplicates=True)
    items = [(str(name), _convert_column(column)) for name, column in table.items()]
    columns = dict(items)
    if len(columns) < len(items):
        raise ValueError(f"table must have distinct column names, got {[n for n, _ in items]}")
    shapes = {(len(c),) if isinstance(c, list) else c.shape for c in columns.values()}
    if len(shapes) != 1 or len(min(shapes)) != 1:
        raise ValueError(f"table must have columns of one length, got shapes {sorted(shapes)}")
    return columns


def _convert_column(column: Any) -> Column:
    """Return an array of float64, integers or booleans, or else a list of text."""
    if hasattr(column, "isna") and column.dtype.kind not in "iuf":
        column = column.astype(object).where(column.notna(), None).tolist()
    if isinstance(getattr(column, "mask", None), np.ndarray) and column.mask.any():
        column = np.where(column.mask, np.nan if column.dtype.kind in "iuf" else None, column.data)
    if not (isinstance(column, list | tuple) and any(isinstance(cell, str) for cell in column)):
        array = np.asarray(column)
        if array.dtype.kind in "biuf" or array.ndim != 1:
            # Arrow assumes the native byte order.
            dtype = np.dtype(float) if array.dtype.kind == "f" else array.dtype.newbyteorder("=")
            return array.astype(dtype, copy=False)
        column = array.tolist()
    if set(map(type, column)) <= {str}:
        return list(column)
    return ["" if cell is None or cell != cell else str(cell) for cell in column]


def _convert_to_arrow(columns: Columns) -> "core.Table":
    from arro3 import core

    def convert(column: Column) -> core.Array:
        if isinstance(column, list):
            return core.Array(column, core.DataType.large_string())
        if column.dtype.kind == "f" and (missing := np.isnan(column)).any():
            cells = np.where(missing, np.array(None), column).tolist()
            return core.Array(cells, core.DataType.float64())
        return core.Array.from_numpy(np.ascontiguousarray(column))

    return core.Table.from_pydict({name: convert(column) for name, column in columns.items()})


def _write_text(columns: Columns, path: Path, separator: str) -> None:
    from arro3.io import write_csv

    table = _convert_to_arrow({name: _escape_column(column) for name, column in columns.items()})
    with path.open("wb") as file:
        file.write(f"{separator.join(map(_escape_text, columns))}\n".encode())
        for start in track_progress(range(0, len(table), _BLOCK_ROWS), "writing"):
            block, text = table.slice(start, min(_BLOCK_ROWS, len(table) - start)), io.BytesIO()
            # Arrow does not quote semicolons. Cells are quoted already, so remove its quotes.
            write_csv(block, text, header=False, delimiter=separator, quote="\0")
            file.write(text.getvalue().replace(b"\0", b""))


def _escape_column(column: Column) -> Column:
    text = "\0" + "\0".join(set(column)) if isinstance(column, list) else ""
    if _NEEDS_QUOTES.search(text) or _JOINED_FORMULA.search(text):
        return list(map(_escape_text, column))
    return column


def _escape_text(text: str) -> str:
    """Prefix a formula with an apostrophe, and quote the text if CSV requires it."""
    text = text.replace("\0", "")
    if _FORMULA.match(text) and text != "-inf":
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _write_parquet(columns: Columns, path: Path) -> None:
    from arro3.io import write_parquet

    # Writing the bytes here makes a full disk an ordinary OSError.
    write_parquet(_convert_to_arrow(columns), buffer := io.BytesIO(), compression="zstd(3)")
    path.write_bytes(buffer.getbuffer())


class _ExactFloat(float):
    """A float that XlsxWriter writes in full. Its own format, `.16G`, drops the 17th digit."""

    def __format__(self, format_spec: str) -> str:
        return repr(self)


def _write_workbook(columns: Columns, path: Path) -> None:
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    row_count = max(map(len, columns.values()))
    if row_count > _EXCEL_ROWS or len(columns) > _EXCEL_COLUMNS:
        raise ValueError(
            f"{row_count:,} rows of {len(columns):,} columns do not fit an Excel sheet; "
            "write .csv or .parquet"
        )
    # `constant_memory` streams rows to a temporary file, so they must be written in order.
    options = {"constant_memory": True, "tmpdir": path.parent, "use_zip64": True}
    cells = (column if isinstance(column, list) else column.tolist() for column in columns.values())
    try:
        with Workbook(path, options) as book:
            sheet = book.add_worksheet("results")
            bold, text = book.add_format({"bold": True}), book.add_format({"num_format": "@"})
            sheet.freeze_panes(1, 1)
            sheet.autofilter(0, 0, row_count, len(columns) - 1)
            for index, name in enumerate(columns):
                sheet.set_column(index, index, max(12, len(name) + 3))
            for row, values in enumerate(chain([columns], zip(*cells, strict=True))):
                for index, value in enumerate(values):
                    _write_cell(sheet, row, index, value, text if row else bold)
    except FileCreateError as error:
        # XlsxWriter wraps the OSError of a full disk.
        raise error.args[0] from None


def _write_cell(sheet: Any, row: int, column: int, value: Any, text_format: Any) -> None:
    """Write by type, since `sheet.write` would interpret text as a formula or URL."""
    if isinstance(value, bool):
        sheet.write_boolean(row, column, value)
    elif not isinstance(value, str):
        if math.isfinite(value):
            sheet.write_number(row, column, _ExactFloat(value))
        elif not math.isnan(value):
            sheet.write_string(row, column, str(value))
    elif not value:
        sheet.write_blank(row, column, None, text_format)
    elif sheet.write_string(row, column, value, text_format) == _TRUNCATED:
        raise ValueError(f"{quote_text(value)} is too long for Excel; write .csv or .parquet")
