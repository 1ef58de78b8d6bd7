"""LaTeX and Markdown that MyST and GitHub both render."""

import re
import textwrap
from typing import Any

from ._line_breaks import break_lines
from ._printer import format_latex

# GitHub parses Markdown before maths: it drops a backslash before punctuation, and treats the
# underscore in "}_" as emphasis. It also rejects \operatorname.
_SUBSTITUTIONS = {
    "\\\\": r" \cr ",
    r"\,": " ",
    r"\{": r"\lbrace ",
    r"\}": r"\rbrace ",
    "<": r" \lt ",
    ">": r" \gt ",
    "}_": "}_ ",
    r"\operatorname": r"\mathrm",
}
_NONBREAKING = "\0"


def _make_portable(tex: str) -> str:
    for unsafe, safe in _SUBSTITUTIONS.items():
        tex = tex.replace(unsafe, safe)
    return " ".join(tex.split())


def _join_parts(*parts: Any) -> str:
    """Join strings, which are LaTeX already, and SymPy objects."""
    return " ".join(p if isinstance(p, str) else format_latex(p) for p in parts)


def _wrap_text(text: str) -> str:
    # A line that started with one of these would be a list item or a heading's underline.
    text = re.sub(r" (?=[-+=]|\d+[.)] )", _NONBREAKING, text)
    filled = textwrap.fill(text, 100, break_long_words=False, break_on_hyphens=False)
    return filled.replace(_NONBREAKING, " ")


def to_math(*parts: Any) -> str:
    return f"${_make_portable(_join_parts(*parts))}$"


def format_display(*parts: Any) -> str:
    r"""Format a displayed formula in Markdown, broken into lines that fit a 700 px column.

    Parameters
    ----------
    *parts
        SymPy expressions, and strings of LaTeX. They are joined with spaces.

    Returns
    -------
    str
        A block between `$$` lines, which GitHub and MyST both typeset.

    Examples
    --------
    >>> from priorfree.derivations import format_display, weights
    >>> format_display("w =", weights.derive()["focus"]).splitlines()
    ['$$', 'w = \\frac{n}{n + 1}', '$$']
    """
    # A minus and a space at the start of a line would be a list item.
    tex = re.sub(r"^- ", "{}- ", break_lines(_make_portable(_join_parts(*parts))))
    return f"$$\n{_wrap_text(tex)}\n$$"


def format_paragraph(text: str) -> str:
    """Refill text, keeping each formula and each piece of code on one line."""

    def protect_spaces(match: re.Match[str]) -> str:
        return (to_math(match[1]) if match[1] else match[0]).replace(" ", _NONBREAKING)

    return _wrap_text(re.sub(r"\$([^$]+)\$|`[^`]+`", protect_spaces, " ".join(text.split())))


def format_table(headings: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [headings, ["---"] * len(headings), *rows])
