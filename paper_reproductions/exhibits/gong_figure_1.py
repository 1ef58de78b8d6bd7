"""Gong's Figure 1: the sampling model with independent normal errors, for two means."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import stats

from priorfree import plots

from . import FigureExhibit
from ._gong import COLOUR_MAP, MEANS, add_density_key, make_plane

SEED, DRAWS = 2019, 3000


def numbers(
    means: tuple[float, float] = MEANS, *, draws: int = DRAWS, seed: int = SEED
) -> pd.DataFrame:
    """Draw observations with independent standard normal errors.

    Parameters
    ----------
    means : (float, float)
        The true means.
    draws : int
        The number of observations.
    seed : int
        The seed.

    Returns
    -------
    DataFrame
        A row for each observation, with its density.
    """
    y = np.random.default_rng(seed).normal(means, size=(draws, 2))
    table = pd.DataFrame(y, columns=["y_1", "y_2"])
    return table.assign(density=stats.norm.pdf(y, means).prod(axis=1), m_1=means[0], m_2=means[1])


@plots.style()
def draw(numbers: pd.DataFrame) -> Figure:
    """Draw the observations, shaded by their density.

    Parameters
    ----------
    numbers : DataFrame
        From `numbers`.

    Returns
    -------
    Figure
    """
    figure, ax = make_plane((numbers.m_1.iloc[0], numbers.m_2.iloc[0]))
    points = ax.scatter(numbers.y_1, numbers.y_2, 7, numbers.density, cmap=COLOUR_MAP, linewidths=0)
    add_density_key(figure, ax, points)
    return figure


EXHIBIT = FigureExhibit(
    title="Figure 1: independent normal errors",
    caption=f"""
        {DRAWS:,} draws of Y (seed {SEED}) about M = {MEANS}, with unit variance, shaded by their
        density. The errors' sum of squares is χ² on 2 degrees of freedom, and their direction is
        uniform. M and the axis limits are read from the printed figure.
    """,
    numbers=lambda _: numbers(),
    draw=draw,
    is_published=True,
)
