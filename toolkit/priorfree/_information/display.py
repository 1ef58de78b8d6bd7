"""The printed and the HTML form of an `Evidence`, and its notes."""

import textwrap
from collections.abc import Callable, Sequence

import numpy as np

from .._html import format_rows
from .._messages import format_count
from .._numerics.arithmetic import Floats, Index

# (label, bits, grade, favoured hypothesis)
Row = Sequence[str]


def make_table(count: int, scored: int, format_row: Callable[[int], Row]) -> tuple[str, list[Row]]:
    """Return the title, and the header and rows. A long table shows only its head and tail."""
    title = f"Evidence for the alternative in {format_count(count, 'comparison')}"
    title += f", {scored:,} scored" if scored < count else ""
    return title, [("", "bits", "grade", "favours"), *format_rows(count, format_row)]


def format_text(title: str, rows: list[Row], notes: list[str]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    layout = "{{:<{}}}  {{:>{}}}  {{:<{}}}  {{:<{}}}".format(*widths)
    paragraphs = (textwrap.fill(note, 88, break_on_hyphens=False) for note in notes)
    return "\n".join([title, *(layout.format(*row).rstrip() for row in rows), *paragraphs])


def describe_conflicts(
    indices: Index, default_bits: Floats, has_luckiness: bool, describe: Callable[[int], str]
) -> list[str]:
    """Explain the p-value conflicts at `indices`, with a note for each of their two causes.

    A conflict that the default weights also produce is due to the complexity of the alternative.
    """
    by_default, notes = default_bits < 0, []
    if (rows := indices[~by_default]).size:
        cause, holds = "weights make", "Precise or extreme side statistics hold"
        if has_luckiness:
            cause, holds = "weights and luckiness make", "They hold"
        bits = default_bits[~by_default][0]
        notes.append(
            f"The {cause} the null win in {format_count(len(rows), 'comparison')} with a p-value "
            f"below 1e-5. {holds} the alternative near their own effect, where it predicts these "
            f"even worse than the null does. The null does not fit. For example {describe(rows[0])}"
            + (f", and {bits:.2f} with null weights." if np.isfinite(bits) else ".")
        )
    if (rows := indices[by_default]).size:
        notes.append(
            f"The null wins in {format_count(len(rows), 'comparison')} with a p-value below 1e-5, "
            "because the alternative pays about half of log2(n) bits for each parameter that it "
            "frees. The null does not fit, and an alternative that frees fewer may win. For "
            f"example {describe(rows[0])}."
        )
    return notes
