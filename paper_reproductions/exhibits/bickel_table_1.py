"""Bickel's Table 1: the grades of evidence."""

import math

import pandas as pd

import priorfree as pf

from . import TableExhibit


def numbers() -> pd.DataFrame:
    """Return the bounds of each grade, in bits and as ratios."""
    low, high = list(pf.GRADE_BOUNDS), [*pf.GRADE_BOUNDS[1:], math.inf]
    table = pd.DataFrame({"grade": pf.grade(low), "from_bits": low, "below_bits": high})
    return table.assign(from_ratio=2**table.from_bits, below_ratio=2**table.below_bits)


EXHIBIT = TableExhibit(
    title="Table 1: grades of evidence",
    caption="""
        The grade of an amount of discrimination information, and the ratio of normalised
        likelihoods that it stands for. Positive bits favour the alternative. Negative bits favour
        the null hypothesis, and are graded by their absolute value.
    """,
    numbers=lambda _: numbers(),
    headings={
        "grade": "Evidence grade",
        "from_bits": "Bits from",
        "below_bits": "Bits below",
        "from_ratio": "Ratio from",
        "below_ratio": "Ratio below",
    },
    is_published=True,
)
