"""The HTML table that a notebook shows for a result."""

import html
from collections.abc import Callable, Sequence

MAX_ROWS = 20


def format_html(title: str, rows: Sequence[Sequence[str]], notes: Sequence[str] = ()) -> str:
    """Format `rows`, of which the first is the header. All text is escaped."""
    body = "".join(
        "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in row) + "</tr>"
        for row, tag in zip(rows, ["th"] + ["td"] * (len(rows) - 1), strict=True)
    )
    paragraphs = "".join(f"<p>{html.escape(note)}</p>" for note in notes)
    table = f"<table><caption>{html.escape(title)}</caption>{body}</table>{paragraphs}"
    # These classes stop MathJax 2 and 3 from typesetting a label that contains dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore">{table}</div>'


def format_rows(count: int, format_row: Callable[[int], Sequence[str]]) -> list[Sequence[str]]:
    """Format rows 0 to `count` − 1. Beyond MAX_ROWS, an ellipsis replaces the middle ones."""
    if count <= MAX_ROWS:
        return list(map(format_row, range(count)))
    head = list(map(format_row, range(MAX_ROWS // 2)))
    ellipsis = ["…"] + [""] * (len(head[0]) - 1)
    return [*head, ellipsis, *map(format_row, range(count - MAX_ROWS // 2, count))]
