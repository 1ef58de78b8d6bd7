"""Focal shells against a line, a half-plane and a square (Theorems 2, 3 and 8)."""

from collections.abc import Mapping, Sequence

import pandas as pd
from matplotlib.figure import Figure

import priorfree as pf
from priorfree import plots

from . import FigureExhibit
from ._exhibit import format_title

Y = (1.0, -0.5)
LABELS = ("M1", "M2")
SHELLS = 12
REGIONS = {"line": "M1 = M2", "half-plane": "M1 >= M2", "square": "0 <= M1 <= 2, -1.5 <= M2 <= 0.5"}


def numbers(
    y: Sequence[float] = Y, regions: Mapping[str, str] = REGIONS, *, scale: float = 1
) -> pd.DataFrame:
    """Return the triples of hypotheses about two means.

    Parameters
    ----------
    y : (float, float)
        The observations.
    regions : mapping of str to str
        Hypotheses about M1 and M2, by name.
    scale : float
        The standard error.

    Returns
    -------
    DataFrame
        A row for each hypothesis.
    """
    posterior = pf.VacuousOrientation(y, scale, labels=LABELS)
    rows = [(name, text, *posterior.y, *posterior.assess(text)) for name, text in regions.items()]
    columns = ["region", "hypothesis", "y_1", "y_2", "p", "q", "r"]
    return pd.DataFrame(rows, columns=columns).assign(scale=scale)


@plots.style()
def draw(numbers: pd.DataFrame, *, shells: int = SHELLS) -> Figure:
    """Draw equally likely shells against each hypothesis.

    Parameters
    ----------
    numbers : DataFrame
        From `numbers`.
    shells : int
        How many to draw.

    Returns
    -------
    Figure
    """
    figure, panels = plots.panels(1, len(numbers), width=2.4 * len(numbers), height=3.75)
    for index, (ax, row) in enumerate(zip(panels, numbers.to_dict("records"), strict=True)):
        y = row["y_1"], row["y_2"]
        posterior = pf.VacuousOrientation(y, row["scale"], labels=LABELS)
        plots.shells(posterior, row["hypothesis"], count=shells, ax=ax)
        ax.set(
            title=format_title(index, row["region"].capitalize()), xlabel="$M_1$", ylabel="$M_2$"
        )
        ax.plot(*y, "o", color="black", markersize=3, label="observed $y$")
        ax.set_anchor("N")
        # A kind of shell with probability 0 is not drawn, and gets no key.
        keys = [
            key
            for key in ax.get_legend_handles_labels()[0]
            if not str(key.get_label()).endswith("= 0")
        ]
        ax.legend(handles=keys, loc="upper center", bbox_to_anchor=(0.5, -0.25))
    return figure


EXHIBIT = FigureExhibit(
    title="Shells against a line, a half-plane and a square",
    caption=f"""
        The posterior is a circle of random radius about y = ({Y[0]:g}, {Y[1]:g}), here with
        a standard error of 1; {SHELLS} equally likely circles are drawn. One that lies within the
        hypothesis counts for it, one that misses it counts against it, and one that crosses its
        boundary counts as "don't know". No circle fits within the line $M_1 = M_2$ (a). The
        half-plane $M_1 \\geq M_2$ (b) has the same boundary, and so the same r. The square y ± 1
        (c) is missed by the circles that enclose it.
    """,
    numbers=lambda _: numbers(),
    draw=draw,
)
