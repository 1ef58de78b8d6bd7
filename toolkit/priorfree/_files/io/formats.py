"""Open a table, detecting its format from its magic bytes and not from its file name."""

import gzip
import io
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, TypeVar

from ..._messages import format_option, quote_text
from . import geo, limits, typed_formats
from .delimited import read_delimited, split_lines
from .number_format import NumberFormat, parse_markers
from .table import Table

if TYPE_CHECKING:
    import pandas as pd


class _PolarsFrame(Protocol):
    def write_parquet(self, file: Any) -> None: ...


Source: TypeAlias = "str | os.PathLike[str] | Table | pd.DataFrame | _PolarsFrame"
Missing: TypeAlias = str | Sequence[str] | None
Result = TypeVar("Result")


def read_table(
    path: Source, *, sheet: str | None = None, decimal: str | None = None, missing: Missing = None
) -> Table:
    """Read CSV, TSV, space-aligned text, a GEO series matrix, Excel, Parquet or AnnData.

    Parameters
    ----------
    path : path or DataFrame
        The file, which may be gzipped, or a DataFrame of pandas or polars.
    sheet : str, optional
        A workbook's sheet or an AnnData layer. By default, a workbook's one sheet of numbers.
    decimal : {".", ","}, optional
        The decimal mark, needed only if the numbers are ambiguous.
    missing : str or sequence of str, optional
        Text that marks a missing number, such as `"<LOD"` or `"-999"`, besides `NA` and the like.

    Returns
    -------
    Table
        Its `to_frame()` is a pandas DataFrame.
    """
    tables = select_data_sheets(read_sheets(path, sheet, decimal, missing=missing))
    return read_unique_sheet(tables, lambda table: table)


def read_samples(path: Source, *, sheet: str | None = None, missing: Missing = None) -> Table:
    """Read a sample sheet, or the sample descriptions of a GEO series matrix or AnnData file.

    Parameters
    ----------
    path, sheet, missing
        As for `read_table`.

    Returns
    -------
    Table
        One row for each sample.
    """
    tables = read_sheets(path, sheet, None, samples=True, missing=missing)
    return read_unique_sheet(tables, lambda table: table)


def read_sheets(
    path: Source,
    sheet: str | None,
    decimal: str | None,
    samples: bool = False,
    missing: Missing = None,
) -> list[Table]:
    """Read every table in a file. Only a workbook with no `sheet` argument has several.

    With `samples`, return the file's embedded sample sheet if it has one.
    """
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', got {decimal!r}")
    if isinstance(path, Table):
        tables = [path]
    elif isinstance(path, str | os.PathLike):
        tables = _read_file(Path(path), sheet, samples)
    else:
        tables = [typed_formats.read_frame(path)]
    if samples:
        tables = [table.samples or table for table in tables]
    if markers := parse_markers(missing):
        tables = [replace(table, missing=table.missing | markers) for table in tables]
    if decimal:
        return [replace(table, known=NumberFormat(decimal, grouped=True)) for table in tables]
    return tables


def select_data_sheets(tables: list[Table]) -> list[Table]:
    """Drop the sheets with under a twentieth of the largest sheet's numeric cells."""
    if len(tables) == 1:
        return tables
    sizes = [len(t) * sum(map(t.is_numeric, range(len(t.names)))) for t in tables]
    return [table for table, size in zip(tables, sizes, strict=True) if 20 * size >= max(sizes)]


def read_unique_sheet(
    tables: list[Table], read: Callable[[Table], Result], option: str = ""
) -> Result:
    """Apply `read` to the only sheet for which it raises no ValueError.

    If several succeed, the error names `option`. If none does, the largest sheet's error is raised.
    """
    results, errors = {}, []
    for table in sorted(tables, key=lambda table: -len(table) * len(table.names)):
        try:
            results[table.source] = read(table)
        except ValueError as error:
            errors.append(error)
    if len(results) > 1:
        option = option or format_option("sheet")
        raise ValueError(f"the data could be in {' or '.join(results)}; choose with {option}")
    if not results:
        raise errors[0]
    return results.popitem()[1]


def _read_file(path: Path, sheet: str | None, samples: bool) -> list[Table]:
    source = path.name
    with path.open("rb") as file:
        magic = file.peek(8)[:8]
        if magic == b"\x89HDF\r\n\x1a\n":
            with limits.translate_errors(source, "an AnnData file"):
                return [typed_formats.read_anndata(source, path, sheet)]
        limits.check_bytes(source, os.fstat(file.fileno()).st_size, limits.MAX_BYTES)
        with limits.translate_errors(source, "a complete gzip file"):
            stream = gzip.GzipFile(fileobj=file) if magic.startswith(b"\x1f\x8b") else file
            buffer = io.BytesIO()
            while buffer.write(stream.read(1 << 24)):
                limits.check_bytes(source, buffer.tell(), limits.MAX_BYTES)
    data = buffer.getvalue()
    del buffer
    if not data:
        raise ValueError(f"{source} is empty")
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from .workbooks import read_workbook

        with limits.translate_errors(source, "an Excel workbook"):
            return read_workbook(source, data, sheet)
    if sheet is not None:
        raise ValueError(f"the sheet {quote_text(sheet)} was named, but {source} is not a workbook")
    if data.startswith(b"PAR1\x15") or (data.startswith(b"PAR1") and data.endswith(b"PAR1")):
        with limits.translate_errors(source, "a Parquet file"):
            return [typed_formats.read_parquet(source, data)]
    lines = split_lines(source, data)
    del data
    if not geo.is_series_matrix(lines):
        return [read_delimited(source, lines)]
    sample_sheet = geo.read_sample_sheet(source, lines) if samples else None
    return [sample_sheet or geo.read_series_matrix(source, lines)]
