"""Gong's test of all pairwise contrasts under the null, as k grows, beside Bonferroni's."""

import math
from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import stats

import priorfree as pf
from priorfree import plots

from . import FigureExhibit
from ._exhibit import format_title
from ._gong import compute_null_cdf_of_r

SEED, TRIALS = 2019, 20_000
MEANS = (3, 10, 30, 100)
LEVELS = np.array([0.001, 0.002, 0.005, 0.01, 0.02, *np.arange(1, 40) / 40, 0.99, 0.999])
MARKED = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9)


def _simulate_rejections(k: int, trials: int, rng: np.random.Generator) -> pd.DataFrame:
    y = rng.normal(size=(trials, k))
    r = pf.VacuousOrientation(y).assess(pf.AllEqual()).r
    # Bonferroni rejects some pair when the range of y exceeds this.
    critical = math.sqrt(2) * stats.norm.isf(LEVELS / (2 * math.comb(k, 2)))
    columns = {
        "r_simulated": np.less_equal.outer(r, LEVELS).mean(axis=0),
        "r_exact": compute_null_cdf_of_r(LEVELS, k),
        "bonferroni_simulated": (np.ptp(y, axis=1)[:, None] > critical).mean(axis=0),
        "bonferroni_exact": stats.studentized_range.sf(critical, k, np.inf),
    }
    return pd.DataFrame({"k": k, "alpha": LEVELS, **columns})


def numbers(
    means: Sequence[int] = MEANS, *, trials: int = TRIALS, seed: int = SEED
) -> pd.DataFrame:
    """Return how often each method rejects a true hypothesis that all the means are equal.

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
        A row for each k and α, with the exact and the simulated rejection rate.
    """
    rng = np.random.default_rng(seed)
    return pd.concat([_simulate_rejections(k, trials, rng) for k in means], ignore_index=True)


@plots.style()
def draw(numbers: pd.DataFrame) -> Figure:
    """Draw each method's size against α, and below it the size divided by α.

    Parameters
    ----------
    numbers : DataFrame
        From `numbers`.

    Returns
    -------
    Figure
    """
    figure, panels = plots.panels(2, 2, height=5.6, sharey="row", height_ratios=[1.3, 1])
    titles = {"r": "Vacuous orientation: r ≤ α", "bonferroni": "Bonferroni: any pair rejected"}
    for column, (method, title) in enumerate(titles.items()):
        size, ratio = panels[column], panels[column + 2]
        styles = cycle(zip(plots.PALETTE, plots.MARKERS, strict=True))
        for (k, table), (colour, marker) in zip(numbers.groupby("k"), styles, strict=False):
            marked = table[table.alpha.isin(MARKED)]
            exact, simulated = table[f"{method}_exact"], marked[f"{method}_simulated"]
            style: dict[str, Any] = {"color": colour, "linewidth": 1, "markersize": 3.5}
            size.plot(table.alpha, exact, marked.alpha, simulated, marker, **style)
            ratio.plot(table.alpha, exact / table.alpha, **style)
            ratio.plot(marked.alpha, simulated / marked.alpha, marker, **style)
            size.plot([], [], marker=marker, label=f"k = {k}", **style)
        nominal: dict[str, Any] = {"color": "0.5", "linewidth": 0.7, "linestyle": "--"}
        size.axline((0, 0), slope=1, label="size = α", **nominal)
        ratio.axhline(1, **nominal)
        size.set(title=format_title(column, title), xlabel="level α", xlim=(0, 1), ylim=(0, 1))
        ratio.set(title=format_title(column + 2, "The same, relative to α"), xscale="log")
        ratio.set(xlabel="level α (log scale)", xlim=(0.001, 1), ylim=(0, 1.15))
        ratio.xaxis.set_major_formatter("{x:g}")
    panels[0].legend(title="lines exact, points simulated", alignment="left")
    panels[0].set_ylabel("proportion of null samples rejected")
    panels[2].set_ylabel("that proportion, divided by α")
    return figure


def caption(numbers: pd.DataFrame) -> str:
    few, many = (numbers[(numbers.k == k) & (numbers.alpha == 0.05)].iloc[0] for k in MEANS[::3])
    return f"""
        How often each method rejects the hypothesis that all k means are equal, when it is true
        and the errors are independent and normal. Points are from {TRIALS:,} simulated samples
        for each k (seed {SEED}), and lines are exact. As k grows, r tends to the uniform
        distribution of a
        calibrated p-value (a), while Bonferroni's test of the k(k − 1)/2 pairs moves away from it
        (b). The lower panels divide by α, to show the small levels that tests use.
        At α = 0.05, from k = {few.k:g} to {many.k:g}, the size of the test by r rises from
        {few.r_exact:.3f} to {many.r_exact:.3f}, and that of Bonferroni's falls from
        {few.bonferroni_exact:.3f} to {many.bonferroni_exact:.3f}.
    """


EXHIBIT = FigureExhibit(
    title="All pairwise contrasts under the null",
    caption=caption,
    numbers=lambda _: numbers(),
    draw=draw,
)
