"""Gong's Figure 3: the null distribution of r for all pairwise contrasts."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import priorfree as pf
from priorfree import plots

from . import FigureExhibit
from ._gong import compute_null_cdf_of_r

SEED, TRIALS = 2019, 5000
MEANS = (2, 10, 50, 500)
EDGES = np.linspace(0, 1, 26)


def numbers(
    means: Sequence[int] = MEANS, *, trials: int = TRIALS, seed: int = SEED
) -> pd.DataFrame:
    """Return histograms of r for the hypothesis that all the means are equal, when it is true.

    Parameters
    ----------
    means : sequence of int
        The values of k.
    trials : int
        The simulated samples for each.
    seed : int
        The seed.

    Returns
    -------
    DataFrame
        A row for each k and bin, with the simulated and the exact density.
    """
    rng, tables = np.random.default_rng(seed), []
    for k in means:
        r = pf.VacuousOrientation(rng.normal(size=(trials, k))).assess(pf.AllEqual()).r
        cdf = compute_null_cdf_of_r(EDGES, k)
        columns = {
            "k": k,
            "r_from": EDGES[:-1],
            "r_to": EDGES[1:],
            "density": np.histogram(r, EDGES, density=True)[0],
            "density_exact": np.diff(cdf) / np.diff(EDGES),
        }
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables, ignore_index=True)


@plots.style()
def draw(numbers: pd.DataFrame) -> Figure:
    """Draw a histogram for each k.

    Parameters
    ----------
    numbers : DataFrame
        From `numbers`.

    Returns
    -------
    Figure
    """
    means = numbers.k.unique().tolist()
    rows = math.ceil(len(means) / 2)
    figure, panels = plots.panels(rows, 2, width=5.6, height=1.9 * rows, sharex=True, sharey=True)
    for ax, k in zip(panels, means, strict=False):
        table = numbers[numbers.k == k]
        ax.stairs(table.density, [*table.r_from, table.r_to.iloc[-1]], fill=True, color="0.3")
        noun = "hypothesis" if k == 2 else "hypotheses"
        ax.set_title(f"k = {k}, {math.comb(k, 2):,} {noun}")
        ax.set(xticks=np.linspace(0, 1, 5), ylim=(0, max(6, 1.03 * numbers.density.max())))
        ax.set_axisbelow(True)
        ax.grid(color="0.9", linewidth=0.5)
    for ax in panels[len(means) :]:
        ax.remove()
    figure.supxlabel("$r(H)$", fontsize="medium")
    figure.supylabel("density", fontsize="medium")
    return figure


EXHIBIT = FigureExhibit(
    title="Figure 3: r for all pairwise contrasts under the null",
    caption=f"""
        The distribution of r for the hypothesis that all k means are equal, when it is true and the
        errors are independent and normal. As k grows it tends to uniform, like a p-value. Each
        panel has {TRIALS:,} samples (seed {SEED}) in {len(EDGES) - 1} bins; the paper states
        neither number. The CSV also has the exact density of each bin.
    """,
    numbers=lambda _: numbers(),
    draw=draw,
    is_published=True,
)
