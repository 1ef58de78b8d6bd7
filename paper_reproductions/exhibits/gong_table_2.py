"""Gong's Table 2: the triples of Bonferroni's cubes, in her layout."""

import pandas as pd

from . import TableExhibit, gong_6_cubes
from .gong_table_1 import MEANS

LEVELS = (0.05, 0.2)


def numbers() -> pd.DataFrame:
    """Return a row for each k, with p, q and r at α = 0.05 and then at α = 0.2."""
    triples = [
        gong_6_cubes.numbers(MEANS, [alpha]).set_index("k")[[*"pqr"]].add_suffix(f"_{alpha}")
        for alpha in LEVELS
    ]
    return pd.concat(triples, axis=1).reset_index()


EXHIBIT = TableExhibit(
    title="Table 2: triples of Bonferroni's cubes",
    caption="""
        The posterior of the cube to which Bonferroni's method gives confidence 1 − α. All 30 values
        agree with the printed table, which does not share the misprint in (30).
    """,
    numbers=lambda _: numbers(),
    headings={"k": "$k$"} | {f"{part}_{alpha}": f"${part}$" for alpha in LEVELS for part in "pqr"},
    groups={f"{part}_{alpha}": rf"$\alpha = {alpha}$" for alpha in LEVELS for part in "pqr"},
    decimals=2,
    is_published=True,
)
