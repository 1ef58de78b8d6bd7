"""Size limits for input files, and translation of the format libraries' errors."""

from collections.abc import Iterator
from contextlib import contextmanager

MAX_BYTES = 2_000_000_000
MAX_CELLS = 200_000_000
MAX_ROWS = 20_000_000
MAX_COLUMNS = 100_000
MAX_WORKBOOK_BYTES = 1_000_000_000
MAX_SHEET_CELLS = 25_000_000


def check_bytes(source: str, size: int, limit: int) -> None:
    if size > limit:
        raise ValueError(f"{source} holds more than the limit of {limit:,} bytes, uncompressed")


def check_shape(source: str, row_count: int, column_count: int) -> None:
    for count, limit, unit in (
        (row_count, MAX_ROWS, "rows"),
        (column_count, MAX_COLUMNS, "columns"),
        (row_count * column_count, MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise ValueError(f"{source} has {count:,} {unit}; the limit is {limit:,}")


@contextmanager
def translate_errors(source: str, format_name: str) -> Iterator[None]:
    """Re-raise a format library's error as a ValueError that names `source`.

    A panic in a Rust extension derives from BaseException, not Exception.
    """
    try:
        yield
    except (MemoryError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:
        if isinstance(error, ValueError) and source in str(error):
            raise
        raise ValueError(f"{source} cannot be read as {format_name}: {error}") from error
