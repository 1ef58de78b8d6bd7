"""Gong's assumption for two means: the errors' length has a distribution, their direction none."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Arc, Circle

import priorfree as pf
from priorfree import plots

from ..claims._gong import ERRORS
from . import FigureExhibit
from ._exhibit import format_title

SEED, DRAWS = 2019, 200
LEVELS = (0.5, 0.95)


def numbers(
    orientations: Mapping[str, Callable[[np.random.Generator, int, int], Any]] = ERRORS,
    *,
    draws: int = DRAWS,
    seed: int = SEED,
) -> pd.DataFrame:
    """Draw errors of two means, with the same lengths in each of several orientations.

    Parameters
    ----------
    orientations : mapping of str to callable
        Each takes a generator, a count and k = 2, and draws that many vectors. Only their
        directions are used.
    draws : int
        The number of errors.
    seed : int
        The seed.

    Returns
    -------
    DataFrame
        A row for each orientation and error.
    """
    rng = np.random.default_rng(seed)
    lengths = pf.VacuousOrientation([0, 0]).sample_radii(draws, rng)
    tables = []
    for name, errors in orientations.items():
        directions = np.asarray(errors(rng, draws, 2))
        # Adding zero turns −0 into 0.
        first, second = directions.T * lengths / np.hypot(*directions.T) + 0.0
        columns = {"orientation": name, "length": lengths, "error_1": first, "error_2": second}
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables, ignore_index=True)


def _annotate_axes(ax: Axes, radii: list[float]) -> None:
    arrow = {"arrowstyle": "-|>", "color": "black", "shrinkA": 0, "shrinkB": 0}
    ax.annotate("", (1.57, 1.88), (0, 0), arrowprops=arrow)
    ax.plot([0, radii[-1]], [0, 0], color="black", linewidth=0.6, linestyle=":")
    ax.add_patch(Arc((0, 0), 3.4, 3.4, theta2=50, color=plots.COLOURS["vermilion"], linewidth=1.3))
    style = {"fontsize": 7, "bbox": {"color": "white", "pad": 0.4}, "ha": "center", "va": "center"}
    ax.text(0, 3.4, "squared length: $\\chi^2_2$", style)
    ax.text(0, -3.5, "angle: unspecified", style, color=plots.COLOURS["vermilion"])
    for level, radius in zip(LEVELS, radii, strict=True):
        ax.text(0, -radius, f"{level:.0%}", style)


@plots.style()
def draw(numbers: pd.DataFrame) -> Figure:
    """Draw the assumption, and then the errors in each orientation.

    Parameters
    ----------
    numbers : DataFrame
        From `numbers`.

    Returns
    -------
    Figure
    """
    groups = numbers.groupby("orientation", sort=False)
    count = groups.ngroups + 1
    figure, panels = plots.panels(
        1, count, width=1.8 * count, height=2.25, sharex=True, sharey=True
    )
    radii = [pf.half_widths(2, 1 - level).credible for level in LEVELS]
    view = max(4, numbers.length.max()) * np.array([-1.05, 1.05])
    for ax in panels:
        for radius in radii:
            ax.add_patch(Circle((0, 0), radius, fill=False, color="0.45", linewidth=0.7))
        ax.set(xlim=view, ylim=view, aspect=1, xlabel="$E_1$")
        ax.set(xticks=range(-4, 5, 2), yticks=range(-4, 5, 2))
    panels[0].set(title="a  The assumption", ylabel="$E_2$")
    _annotate_axes(panels[0], radii)
    for index, (name, errors) in enumerate(groups, start=1):
        ax = panels[index]
        ax.plot(errors.error_1, errors.error_2, "o", markersize=2.2, markeredgewidth=0, alpha=0.6)
        ax.set_title(format_title(index, str(name).capitalize()))
    return figure


EXHIBIT = FigureExhibit(
    title="Error configuration and orientation",
    caption=f"""
        With two means, the assumption (a) gives the squared length of the error vector, its
        configuration, a χ² distribution on 2 degrees of freedom. It leaves the angle, its
        orientation, unspecified.
        The circles hold 50% and 95% of the errors. The same {DRAWS} lengths (seed
        {SEED}) are then oriented in three ways (b–d). Only the first gives independent normal
        errors, and all three satisfy the assumption.
    """,
    numbers=lambda _: numbers(),
    draw=draw,
)
