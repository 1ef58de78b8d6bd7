"""Gong's Figure 2: the assumption about the errors' configuration, for two means."""

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from scipy import stats

from priorfree import plots

from . import FigureExhibit
from ._gong import COLOUR_MAP, MEANS, add_density_key, make_plane


def numbers(means: tuple[float, float] = MEANS) -> pd.DataFrame:
    """Return evenly spaced radii, and the χ² density of each squared radius.

    Parameters
    ----------
    means : (float, float)
        The true means.

    Returns
    -------
    DataFrame
        A row for each circle.
    """
    radii = np.arange(1, 20) / 10
    table = pd.DataFrame({"radius": radii, "density": stats.chi2.pdf(radii**2, 2)})
    return table.assign(m_1=means[0], m_2=means[1])


@plots.style()
def draw(numbers: pd.DataFrame) -> Figure:
    """Draw the concentric circles, shaded by the density of the squared radius.

    Parameters
    ----------
    numbers : DataFrame
        From `numbers`.

    Returns
    -------
    Figure
    """
    means, angles = (numbers.m_1.iloc[0], numbers.m_2.iloc[0]), np.linspace(0, 2 * np.pi, 241)
    figure, ax = make_plane(means)
    unit_circle = np.column_stack([np.cos(angles), np.sin(angles)])
    paths = [means + radius * unit_circle for radius in numbers.radius]
    circles = LineCollection(paths, array=numbers.density, cmap=COLOUR_MAP, linewidths=3.2)
    ax.add_collection(circles)
    add_density_key(figure, ax, circles)
    return figure


EXHIBIT = FigureExhibit(
    title="Figure 2: the error configuration",
    caption="""
        Assumption (iii) puts Y on a circle about M whose squared radius is χ² on 2 degrees of
        freedom. Each circle is shaded by the density of its squared radius. Unlike Figure 1, the
        assumption gives the position on the circle no distribution.
    """,
    numbers=lambda _: numbers(),
    draw=draw,
    is_published=True,
)
