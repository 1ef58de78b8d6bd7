"""The triples of Bonferroni's cubes: Gong's Table 2, for any k and α."""

import itertools
from collections.abc import Sequence

import numpy as np
import pandas as pd

import priorfree as pf

from . import TableExhibit

LEVELS = (0.01, 0.05, 0.2)
MEANS = (1, 2, 5, 10, 100)


def numbers(means: Sequence[int] = MEANS, levels: Sequence[float] = LEVELS) -> pd.DataFrame:
    """Return the triples of Bonferroni's cubes.

    Parameters
    ----------
    means : sequence of int
        The values of k.
    levels : sequence of float
        The values of α.

    Returns
    -------
    DataFrame
        A row for each α and k.
    """
    rows = []
    for alpha, k in itertools.product(levels, means):
        posterior, width = pf.VacuousOrientation(np.zeros(k)), pf.half_widths(k, alpha).bonferroni
        rows.append((alpha, k, width, *posterior.assess(posterior.cube(width))))
    return pd.DataFrame(rows, columns=["alpha", "k", "half_width", "p", "q", "r"])


EXHIBIT = TableExhibit(
    title="Triples of Bonferroni's cubes",
    caption="""
        The posterior of the cube to which Bonferroni's method gives confidence 1 − α. With one
        mean it is sharp. As k grows, p and q fall to 0 and r rises to 1: the confidence then
        depends entirely on what is assumed of the errors beyond their sum of squares.
    """,
    numbers=lambda _: numbers(),
    headings={
        "alpha": r"$\alpha$",
        "k": "Means, $k$",
        "half_width": "Half width",
        "p": "For, $p$",
        "q": "Against, $q$",
        "r": "Don't know, $r$",
    },
)
