"""`Table`: the named columns of a file in any format, read as text or as numbers."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from ..._messages import format_names, quote_text
from ..._progress import track_progress
from ..names import fold_case, has_id_suffix, is_identifier, normalise_name
from .cells import TextCells, TypedCells, format_cell
from .number_format import NumberFormat, is_missing, is_mostly_numeric, is_number

if TYPE_CHECKING:
    import pandas as pd

Column = NDArray[Any] | list[str]

_BLOCK_CELLS = 20_000
_SAMPLED_ROWS = 40


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """A table as stored in its file. `to_frame()` converts it to a pandas DataFrame.

    Attributes
    ----------
    source : str
        The name of the file, and of the sheet in a workbook.
    names : sequence of str
        The columns' headers.
    rows : ndarray
        Each row's number in the file.
    cells
        The cells as stored. `text` and `numbers` read them.
    known, separator
        The number format, if it was specified, and the separator of a text file.
    notes : sequence of str
        What was skipped or joined in reading.
    samples : Table or None
        The sample sheet embedded in a GEO or AnnData file.
    above : sequence
        The cells of the rows just above the header, followed by Perseus's metadata rows.
    missing : frozenset of str
        The additional markers of a missing value, in lower case.
    """

    source: str
    names: Sequence[str]
    rows: NDArray[np.intp]
    cells: TextCells | TypedCells
    known: NumberFormat | None = None
    separator: str = ""
    notes: Sequence[str] = ()
    samples: Table | None = None
    above: Sequence[Sequence[str]] = ()
    missing: frozenset[str] = frozenset()
    _texts: dict[int, list[str]] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, source: str, columns: Iterable[tuple[str, Column]]) -> Self:
        """Make a table from its columns.

        Parameters
        ----------
        source : str
        columns : iterable of pairs
            A header, and an array of floats or a list of text.

        Returns
        -------
        Table
        """
        pairs = list(columns)
        arrays = [c if isinstance(c, np.ndarray) else np.array(c, dtype=object) for _, c in pairs]
        rows = np.arange(len(arrays[0]) if arrays else 0) + 1
        return cls(source, [name.strip() for name, _ in pairs], rows, TypedCells(arrays))

    def __post_init__(self) -> None:
        if not len(self):
            raise ValueError(f"{self.source} has no rows of data")

    def __len__(self) -> int:
        return len(self.rows)

    def __repr__(self) -> str:
        return f"<Table {self.source}: {len(self):,} rows of {format_names(self.names)}>"

    def find(self, name: str, option: str = "the column") -> int:
        """Return the index of a column, ignoring letter case and punctuation if necessary.

        Parameters
        ----------
        name : str
        option : str
            The argument that supplied `name`, for error messages.

        Returns
        -------
        int
        """
        argument = f"{option}{'' if option.endswith('=') else ' '}{quote_text(name)}"
        for normalise in (str.strip, fold_case, normalise_name):
            matches = [c for c, x in enumerate(self.names) if normalise(x) == normalise(name)]
            if len(matches) == 1:
                return matches[0]
            if matches:
                candidates = format_names(self.names[c] for c in matches)
                raise ValueError(f"{argument} could be {candidates} in {self.source}")
        raise ValueError(
            f"{argument} is not in {self.source}, whose columns are {format_names(self.names, 30)}"
        )

    def text(self, column: int) -> list[str]:
        """Return a column's cells as text, without surrounding whitespace.

        Parameters
        ----------
        column : int

        Returns
        -------
        list of str
        """
        if column not in self._texts:
            (self._texts[column],) = self.texts([column])
        return self._texts[column].copy()

    def texts(self, columns: Sequence[int], rows: slice = slice(None)) -> list[list[str]]:
        """Return several columns as text, in one pass over the rows.

        Parameters
        ----------
        columns : sequence of int
        rows : slice, optional

        Returns
        -------
        list of list of str
        """
        to_text = str.strip if isinstance(self.cells, TextCells) else format_cell
        cells = list(map(to_text, self.cells.get_block(rows, columns))) if columns else []
        row_count = len(self.rows[rows])
        return [cells[start : start + row_count] for start in range(0, len(cells), row_count)]

    def numbers(self, columns: Sequence[int], *, infinite: bool = False) -> NDArray[np.float64]:
        """Read columns as numbers. Any other text is an error that names its cell.

        Parameters
        ----------
        columns : sequence of int
        infinite : bool
            Whether `Inf` is a number.

        Returns
        -------
        ndarray
            Rows × columns, NaN where missing.
        """
        width = len(columns)
        values = np.empty((len(self), width))
        # Entire lines are split, so the block size depends on the table's width.
        step = max(50, _BLOCK_CELLS // (len(self.names) if width > 1 else 1))
        for start in track_progress(range(0, len(self) if width else 0, step), "reading"):
            rows = slice(start, start + step)
            values[rows] = self.cells.parse_numbers(rows, columns, self.notation)
            for row, index in np.argwhere(np.isinf(values[rows])).tolist():
                ((cell,),) = self.texts([columns[index]], slice(start + row, start + row + 1))
                if is_missing(cell, self.missing):
                    values[start + row, index] = np.nan
                elif not (infinite and normalise_name(cell) in ("inf", "infinity")):
                    location = self.place(start + row, columns[index])
                    reason = self.notation.describe_error(cell)
                    raise ValueError(f"{location}: {quote_text(cell)} {reason}")
        if self.missing:
            values[np.isin(values, self.notation.missing_numbers)] = np.nan
        return values

    def take(self, rows: Sequence[int] | NDArray[np.intp]) -> Self:
        """Return a table of the rows at these indices.

        Parameters
        ----------
        rows : sequence of int

        Returns
        -------
        Table
        """
        indices = np.asarray(rows, dtype=np.intp)
        rows, cells = self.rows[indices], self.cells.take(indices)
        # A subset may not determine the decimal mark, so it inherits the number format.
        return replace(self, rows=rows, cells=cells, known=self.notation)

    def is_numeric(self, column: int) -> bool:
        """Return whether the column is mostly numbers.

        Parameters
        ----------
        column : int

        Returns
        -------
        bool
        """
        return is_mostly_numeric(self.glance[column])

    def is_text(self, column: int) -> bool:
        """Return whether the column is mostly text. An empty column is neither text nor numeric.

        Parameters
        ----------
        column : int

        Returns
        -------
        bool
        """
        return not self.is_numeric(column) and not all(map(is_missing, self.glance[column]))

    def is_words(self, column: int) -> bool:
        """Return whether the column is text with no numbers, unlike a corrupt numeric column.

        Parameters
        ----------
        column : int

        Returns
        -------
        bool
        """
        filled = (cell for cell in self.glance[column] if not is_missing(cell))
        return not any(map(is_number, filled)) and self.is_text(column)

    def place(self, row: int, column: int) -> str:
        """Describe a cell's location, for a message.

        Parameters
        ----------
        row, column : int

        Returns
        -------
        str
        """
        return f"{self.source}, row {self.rows[row]}, column {quote_text(self.names[column])}"

    def to_frame(self) -> pd.DataFrame:
        """Convert to a DataFrame, with floats for each column of numbers that is not an identifier.

        Returns
        -------
        DataFrame
        """
        import pandas as pd

        frame = pd.DataFrame(dict(enumerate(map(self._convert_column, range(len(self.names))))))
        return frame.set_axis(list(self.names), axis="columns")

    def _convert_column(self, column: int) -> NDArray[np.float64] | list[str]:
        """Return a column as floats, unless it holds text or identifiers."""
        cells, name = self.text(column), self.names[column]
        is_label = (column == 0 and (not name or is_identifier(name))) or has_id_suffix(name)
        if not (is_label or any(map(_is_code, cells))):
            with suppress(ValueError):
                return self.numbers([column])[:, 0]
        return cells

    @cached_property
    def notation(self) -> NumberFormat:
        """The number format: `known`, or else inferred from `glance`."""
        number_format = self.known or NumberFormat.infer(self.glance[:200], self.separator)
        return replace(number_format, missing=self.missing)

    @cached_property
    def glance(self) -> list[list[str]]:
        """Cells from evenly spaced rows, column by column. Those in `missing` are empty."""
        step = max(1, len(self) // _SAMPLED_ROWS)
        columns = self.texts(range(len(self.names)), slice(None, None, step))
        if self.missing:
            return [["" if is_missing(c, self.missing) else c for c in cells] for cells in columns]
        return columns


def _is_code(cell: str) -> bool:
    """Return whether `cell` is an integer whose leading zeros or last digits a float would lose."""
    return cell.isdecimal() and len(cell) > 1 and (cell[0] == "0" or float(cell) >= 2**53)
