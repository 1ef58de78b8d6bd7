"""Infer and parse a table's number format: decimal mark, thousands separator, missing values."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np
from fastnumbers import check_float, try_array, try_float
from numpy.typing import NDArray

from ..._messages import format_option, make_printable

MISSING_MARKERS = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "filtered"})

# Word processors' minus signs, apostrophes and thin spaces, and East Asian full-width forms.
_TO_ASCII = str.maketrans("\u2212\u2019\xa0\u2009\u202f", "-'   ")
_TO_ASCII |= {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_SWAP_MARKS = str.maketrans(".,．，", ",.,.")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?:[, ']\d{3})+(?:\.\d*)?(?:e[+-]?\d+)?")
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_UNGROUPED = re.compile(r"[+-]?[1-9]\d{0,2}")


def _normalise_cell(cell: str) -> str:
    return (cell if cell.isascii() else cell.translate(_TO_ASCII)).strip().lower()


def _has_digit(cell: str) -> bool:
    """fastnumbers converts any single character with a numeric value, such as ², ½ or ①."""
    return any(map(str.isdecimal, cell))


def _classify_number(cell: str, decimal: str) -> str | None:
    """Return "bare" or "grouped" if a normalised cell is a number under `decimal`, else None."""
    if not _has_digit(cell):
        return None
    cell = cell if decimal == "." else cell.translate(_SWAP_MARKS)
    return "bare" if check_float(cell) else "grouped" if _GROUPED.fullmatch(cell) else None


def is_missing(cell: str, markers: Collection[str] = MISSING_MARKERS) -> bool:
    return _normalise_cell(cell) in markers


def parse_markers(missing: str | Iterable[str] | None) -> frozenset[str]:
    """Normalise the argument `missing`: one marker of a missing value, or several."""
    markers = (
        missing if isinstance(missing, Iterable) and not isinstance(missing, str) else [missing]
    )
    return frozenset(_normalise_cell(str(marker)) for marker in markers if marker is not None)


def is_number(cell: str) -> bool:
    """Return whether `cell` is a number under either decimal mark."""
    if cell.isascii() and check_float(cell):
        return True
    return any(_classify_number(_normalise_cell(cell), mark) for mark in ".,")


def is_mostly_numeric(cells: Iterable[str]) -> bool:
    """Return whether at least half of the non-missing cells, and at least one, are numbers."""
    are_numbers = [is_number(cell) for cell in cells if not is_missing(cell)]
    return 2 * sum(are_numbers) >= len(are_numbers) > 0


@dataclass(frozen=True)
class NumberFormat:
    """`grouped` is true if the table uses thousands separators, so that 1,234 is unambiguous.

    `missing` holds the user's markers of a missing value, from `parse_markers`.
    """

    decimal: str = "."
    grouped: bool = False
    missing: frozenset[str] = frozenset()

    @classmethod
    def infer(cls, columns: Sequence[Sequence[str]], separator: str = "") -> "NumberFormat":
        """Infer the decimal mark by a majority vote of the cells that parse under only one mark."""
        votes: Counter[str] = Counter()
        grouped, undecided, beside_integers = set(), set(), set()
        for column in filter(is_mostly_numeric, columns):
            cells = list(map(_normalise_cell, column))
            for cell in cells:
                point, comma = _classify_number(cell, "."), _classify_number(cell, ",")
                if bool(point) != bool(comma):
                    votes[mark := "." if point else ","] += 1
                    if "grouped" in (point, comma):
                        grouped.add(mark)
            ambiguous_marks = {cell[-4] for cell in cells if _AMBIGUOUS.fullmatch(cell)}
            undecided |= ambiguous_marks
            if any(map(_UNGROUPED.fullmatch, cells)):
                beside_integers |= ambiguous_marks
        if votes:
            decimal = max(".,", key=votes.__getitem__)
        elif separator == ";" and "," in undecided:
            decimal = "." if "," in beside_integers else ","
        else:
            # 987 and 1.234 may both be counts. Under the other mark, 1.234 raises an error.
            decimal = "," if separator in (";", "\t") and "." in beside_integers else "."
        return cls(decimal, decimal in grouped)

    def parse(self, cells: list[Any]) -> NDArray[np.float64]:
        """Convert `cells` to floats: NaN if missing, and infinite if not a finite number."""

        markers = MISSING_MARKERS | {self._convert_marks(marker) for marker in self.missing}

        @cache
        def parse_fallback(cell: str) -> float:
            if (cell := _normalise_cell(cell)) in markers:
                return math.nan
            if _GROUPED.fullmatch(cell) and (self.grouped or not _AMBIGUOUS.fullmatch(cell)):
                cell = re.sub("[, ']", "", cell)
            return (
                try_float(cell, on_fail=math.inf)
                if cell.isascii() or _has_digit(cell)
                else math.inf
            )

        if self.decimal == ",":
            cells = [c.translate(_SWAP_MARKS) if isinstance(c, str) else c for c in cells]
        with suppress(TypeError):
            if "".join(cells).isascii():
                return try_array(cells, on_fail=parse_fallback)
        cells = [parse_fallback(c) if isinstance(c, str) and not c.isascii() else c for c in cells]
        return try_array(cells, on_fail=parse_fallback)

    def _convert_marks(self, cell: str) -> str:
        return cell.translate(_SWAP_MARKS) if self.decimal == "," else cell

    @cached_property
    def missing_numbers(self) -> NDArray[np.float64]:
        """The markers in `missing` that are numbers, such as -999."""
        numbers = [marker for marker in self.missing if is_number(marker)]
        values = replace(self, missing=frozenset()).parse(numbers)
        return values[np.isfinite(values)]

    def describe_error(self, cell: str) -> str:
        """Explain why `parse` rejected `cell`, completing the sentence "The cell ..."."""
        hint = format_option("missing", make_printable(cell[:100]))
        if _AMBIGUOUS.fullmatch(cell := _normalise_cell(cell)):
            return (
                f"could mean {cell[:-4]}{cell[-3:]} or {cell.replace(',', '.')}; name the decimal "
                f"mark with {format_option('decimal', '.')} or {format_option('decimal', ',')}"
            )
        if is_number(cell) and not _classify_number(cell, self.decimal):
            option = format_option("decimal")
            return f"does not fit the table's decimal mark '{self.decimal}' ({option})"
        return f"is not a finite number; correct it or, if it marks a missing value, give {hint}"
