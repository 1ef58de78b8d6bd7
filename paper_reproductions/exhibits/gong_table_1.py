"""Gong's Table 1: the half widths of a cube, in her layout."""

import pandas as pd

from . import TableExhibit, gong_5_half_widths

MEANS = (1, 2, 5, 10, 100)


def numbers() -> pd.DataFrame:
    """Return the upper-calibrated, Bonferroni and lower-calibrated half widths at α = 0.05."""
    return gong_5_half_widths.numbers(MEANS, 0.05)[["k", "plausible", "bonferroni", "credible"]]


EXHIBIT = TableExhibit(
    title="Table 1: half widths of a cube",
    caption="""
        Half widths of a cube about y at α = 0.05, in standard errors: upper-calibrated, with q = α;
        Bonferroni's; and lower-calibrated, with p = 1 − α. `half_widths` calls them `plausible`,
        `bonferroni` and `credible`. All 15 values agree with the printed table.
    """,
    numbers=lambda _: numbers(),
    headings={
        "k": "$k$",
        "plausible": r"$\overline{c}_{0.05}$",
        "bonferroni": "$b_{0.05}$",
        "credible": r"$\underline{c}_{0.05}$",
    },
    decimals=2,
    is_published=True,
)
