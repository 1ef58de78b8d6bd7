"""The printed and the HTML form of named columns, which may have several axes."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._html import format_html, format_rows


class Table(NamedTuple):
    """`labels` holds an index, or None for positions, for each of the columns' axes."""

    title: str
    columns: Mapping[str, NDArray[Any]]
    labels: Sequence[Any]
    notes: list[str]

    def format_text(self) -> str:
        rows = self._make_rows()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = (
            "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
            for row in rows
        )
        paragraphs = (textwrap.fill(note, 88, break_on_hyphens=False) for note in self.notes)
        return "\n".join([self.title, *lines, *paragraphs])

    def format_html(self) -> str:
        return format_html(self.title, self._make_rows(), self.notes)

    def _make_rows(self) -> list[Sequence[str]]:
        """Return the header and the rows. A long table shows only its head and tail."""
        first = next(iter(self.columns.values()))

        def format_row(index: int) -> list[str]:
            position = np.unravel_index(index, first.shape)
            names = (
                k if axis is None else axis[k]
                for k, axis in zip(position, self.labels, strict=True)
            )
            cells = (_format_cell(column[position]) for column in self.columns.values())
            return [", ".join(map(str, names)), *cells]

        return [["", *self.columns], *format_rows(first.size, format_row)]


def _format_cell(value: Any) -> str:
    return value if isinstance(value, str) else "" if value != value else f"{float(value):.4g}"
