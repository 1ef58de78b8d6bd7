"""The axes and the null distribution that several of Gong's exhibits share."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.collections import Collection
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from scipy import stats

from priorfree import plots

# Read from the printed figures.
MEANS = (1.5, 1.1)
COLOUR_MAP = LinearSegmentedColormap.from_list("density", ["#f4f6fc", "#08519c"])


def make_plane(means: tuple[float, float]) -> tuple[Figure, Axes]:
    """Make the plane of (Y₁, Y₂), with dashed lines from `means` to the axes."""
    figure, (ax,) = plots.panels(width=4.6, height=3.6)
    (x, y), colour = means, "darkred"
    left, bottom = x - 2.5, y - 2.1
    ax.plot([left, x, x], [y, y, bottom], "--", color=colour, linewidth=0.9, zorder=3)
    ax.plot(x, y, "o", color=colour, markersize=3, zorder=3)
    box = {"facecolor": "white", "edgecolor": "none", "alpha": 0.8, "pad": 1}
    ax.text(x + 0.2, y, "$(M_1, M_2)$", color=colour, va="center", bbox=box)
    ax.set(xlim=(left, x + 2), ylim=(bottom, y + 2), xlabel="$Y_1$", ylabel="$Y_2$", aspect=1)
    ax.locator_params(integer=True)
    return figure, ax


def add_density_key(figure: Figure, ax: Axes, collection: Collection) -> None:
    figure.colorbar(collection, ax=ax, shrink=0.4, aspect=6).ax.set_title(
        "density", weight="normal"
    )


def compute_null_cdf_of_r(levels: Any, k: int) -> Any:
    """Return P(r ≤ level) for the hypothesis that k means are equal, when it is true.

    Then t is χ² on k − 1 degrees of freedom, and r is its upper tail in χ² on k.
    """
    return stats.chi2.sf(stats.chi2.isf(levels, k), k - 1)
