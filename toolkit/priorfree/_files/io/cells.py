"""Cell storage for a `Table`: lines of text that are split on demand, or typed columns."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._inputs import Floats
from .number_format import NumberFormat

# The ASCII unit separator, for joining cells that may contain any ordinary separator.
UNIT_SEPARATOR = "\x1f"
_MAX_ARROW_COLUMNS = 500


@dataclass(frozen=True)
class TextCells:
    """One string per row, each with the same number of separators.

    One string per cell would take several times the memory.
    """

    lines: list[str]
    separator: str

    def take(self, rows: NDArray[np.intp]) -> "TextCells":
        return TextCells([self.lines[row] for row in rows.tolist()], self.separator)

    def get_block(self, rows: slice, columns: Sequence[int]) -> list[Any]:
        """Return the cells of `rows` and `columns`, in column-major order."""
        lines, separator = self.lines[rows], self.separator
        if len(columns) == 1:
            (column,) = columns
            return [line.split(separator, column + 1)[column] for line in lines]
        cells, selected = separator.join(lines).split(separator), []
        width = len(cells) // len(lines)
        for column in columns:
            selected += cells[column::width]
        return selected

    def parse_numbers(self, rows: slice, columns: Sequence[int], parser: NumberFormat) -> Floats:
        lines = self.lines[rows]
        # Arrow creates no string per cell. That saves most of the time, unless the numbers are
        # long, the columns are very many, or empty cells are common.
        use_arrow = (
            parser.decimal == "."
            and max(1, len(lines[0]) / 12) < len(columns) <= _MAX_ARROW_COLUMNS
            and not any(self.separator * 2 in line for line in lines[:20])
        )
        if use_arrow and (values := self._parse_with_arrow(lines, columns)) is not None:
            return values
        return parser.parse(self.get_block(rows, columns)).reshape(len(columns), -1).T

    def _parse_with_arrow(self, lines: list[str], columns: Sequence[int]) -> Floats | None:
        """Return None unless each cell of `columns` is a number or empty."""
        from arro3.core import DataType, Field, Schema
        from arro3.io import read_csv

        numeric, width = set(columns), lines[0].count(self.separator) + 1
        types = (DataType.float64() if c in numeric else DataType.string() for c in range(width))
        schema = Schema([Field("", data_type) for data_type in types])
        # No line contains NUL, so this disables quoting.
        options: dict[str, Any] = {"delimiter": self.separator, "quote": "\0"}
        try:
            text = io.BytesIO("\n".join(lines).encode())
            (batch,) = read_csv(text, schema, has_header=False, batch_size=len(lines), **options)
        except Exception:  # arro3 raises no subclass.
            return None
        arrays = map(batch.column, columns)
        return np.array([a.to_pylist() if a.null_count else a.to_numpy() for a in arrays], float).T


@dataclass(frozen=True)
class TypedCells:
    """One array for each column: floats, or objects that are text or floats."""

    arrays: Sequence[NDArray[Any]]

    def take(self, rows: NDArray[np.intp]) -> "TypedCells":
        return TypedCells([array[rows] for array in self.arrays])

    def get_block(self, rows: slice, columns: Sequence[int]) -> list[Any]:
        """Return the cells of `rows` and `columns`, in column-major order."""
        return list(chain.from_iterable(self.arrays[c][rows].tolist() for c in columns))

    def parse_numbers(self, rows: slice, columns: Sequence[int], parser: NumberFormat) -> Floats:
        cells = np.array([self.arrays[c][rows] for c in columns])
        values = parser.parse(cells.ravel().tolist()) if cells.dtype == object else cells
        return values.reshape(cells.shape).T


def join_cells(cells: Sequence[str]) -> str:
    """Join `cells` with UNIT_SEPARATOR, replacing any that they contain by a space."""
    line = UNIT_SEPARATOR.join(cells)
    if line.count(UNIT_SEPARATOR) >= len(cells):
        return UNIT_SEPARATOR.join(cell.replace(UNIT_SEPARATOR, " ") for cell in cells)
    return line


def format_cell(value: object) -> str:
    """Convert a stored value to text. Floats round-trip, and 12.0 becomes the identifier 12."""
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, float):
        return "" if value != value else str(value).removesuffix(".0")
    return "" if value is None else str(value)
