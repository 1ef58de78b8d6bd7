"""The three half widths of a cube about y: Gong's Table 1, for any k and α."""

from collections.abc import Sequence

import pandas as pd

import priorfree as pf

from . import TableExhibit

ALPHA = 0.05
MEANS = (1, 2, 5, 10, 100, 1000)


def numbers(means: Sequence[int] = MEANS, alpha: float = ALPHA) -> pd.DataFrame:
    """Return the three half widths of a cube about y.

    Parameters
    ----------
    means : sequence of int
        The values of k.
    alpha : float
        The level.

    Returns
    -------
    DataFrame
        A row for each k.
    """
    return pd.DataFrame([{"k": k, **pf.half_widths(k, alpha)._asdict()} for k in means])


EXHIBIT = TableExhibit(
    title="Half widths of a cube",
    caption=f"""
        Half widths, in standard errors, of three cubes about y at α = {ALPHA}. Bonferroni's is a
        confidence region if each error is normal. The credible cube has p = 1 − α, so it covers the
        means at least that often however the errors are oriented. The plausible cube has
        1 − q = 1 − α, so no orientation makes it cover them more often than that.
    """,
    numbers=lambda _: numbers(),
    headings={
        "k": "Means, $k$",
        "bonferroni": "Bonferroni",
        "credible": r"Credible, $p = 1 - \alpha$",
        "plausible": r"Plausible, $1 - q = 1 - \alpha$",
    },
)
