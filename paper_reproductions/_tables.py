"""Tables as CSV, Markdown and LaTeX. Text between dollar signs is mathematics in the last two."""

import math
import re
from collections.abc import Callable, Sequence
from itertools import groupby

import pandas as pd

_MATH_COMMANDS = {
    "−": "-",
    "±": r"\pm",
    "×": r"\times",
    "≤": r"\leq",
    "≥": r"\geq",
    "≠": r"\neq",
    "∞": r"\infty",
    "²": "^2",
    "α": r"\alpha",
    "θ": r"\theta",
    "χ": r"\chi",
}
_LATEX_TEXT = str.maketrans(
    {
        **{special: f"\\{special}" for special in "&%#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "–": "--",
        "…": r"\ldots{}",
        **{sign: rf"\ensuremath{{{sign}}}" for sign in "<>|"},
        **{sign: rf"\ensuremath{{{command}}}" for sign, command in _MATH_COMMANDS.items()},
    }
)


def to_csv(numbers: pd.DataFrame) -> str:
    # Ten digits are within the library's accuracy, and hide rounding that differs by machine.
    return numbers.to_csv(index=False, float_format="%.10g", lineterminator="\n")


def to_markdown(
    table: pd.DataFrame, digits: int = 4, *, decimals: int | None = None, groups: Sequence[str] = ()
) -> str:
    """Markdown has one header row, so each of `groups` precedes its column's heading."""
    header, *body = _format_cells(table, digits, decimals, _escape_markdown)
    for index, group in enumerate(groups):
        header[index] = f"{group}: {header[index]}" if group else header[index]
    rule = ["--:" if right else ":--" for right in _find_numeric_columns(table)]
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *body))


def to_latex(
    table: pd.DataFrame, digits: int = 4, *, decimals: int | None = None, groups: Sequence[str] = ()
) -> str:
    """Return a `tabular` to `\\input` in a document that loads booktabs."""
    # Braces stop the line break before a row from reading a leading "[" as its own argument.
    header, *body = (
        re.sub(r"^\[", "{[}", " & ".join(row)) + r" \\"
        for row in _format_cells(table, digits, decimals, _escape_latex)
    )
    columns = "".join("r" if right else "l" for right in _find_numeric_columns(table))
    if any(groups):
        spans = (
            rf"\multicolumn{{{len(list(run))}}}{{c}}{{{text}}}" for text, run in groupby(groups)
        )
        header = " & ".join(spans) + " \\\\\n\\midrule\n" + header
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", header, r"\midrule", *body]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def _format_number(value: float, digits: int, decimals: int | None) -> str:
    if math.isnan(value):
        return ""
    if math.isinf(value):
        return "∞" if value > 0 else "−∞"
    specification = f".{digits}g" if decimals is None else f".{decimals}f"
    mantissa, _, exponent = format(value + 0.0, specification).partition("e")
    if exponent:
        return rf"${mantissa} \times 10^{{{int(exponent)}}}$"
    return mantissa.replace("-", "−")


def _escape_markdown(text: str) -> str:
    return re.sub(r"([|*_<\\])", r"\\\1", text)


def _escape_latex(text: str) -> str:
    return text.translate(_LATEX_TEXT)


def _format_cells(
    table: pd.DataFrame, digits: int, decimals: int | None, escape: Callable[[str], str]
) -> list[list[str]]:
    def format_cell(value: object) -> str:
        text = _format_number(value, digits, decimals) if isinstance(value, float) else str(value)
        parts = re.split(r"(\$[^$]+\$)", text)
        # A bar would end a Markdown cell even inside mathematics.
        return "".join(
            part.replace("|", r"\vert ") if index % 2 else escape(part)
            for index, part in enumerate(parts)
        )

    rows = [tuple(table.columns), *table.itertuples(index=False)]
    return [[format_cell(value) for value in row] for row in rows]


def _find_numeric_columns(table: pd.DataFrame) -> list[bool]:
    return [pd.api.types.is_numeric_dtype(dtype) for dtype in table.dtypes]
