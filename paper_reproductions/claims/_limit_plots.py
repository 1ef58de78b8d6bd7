"""The ledger's convergence plots, with a panel for each limit of a claim."""

import math
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from priorfree import plots
from priorfree.checks import Convergence

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MAX_COLUMNS = 2


def draw_limits(limits: Sequence[Convergence], title: str) -> "Figure":
    """Draw the limits in rows of nearly equal length, stretching the panels of a shorter row."""
    rows = np.array_split(np.arange(len(limits)), math.ceil(len(limits) / _MAX_COLUMNS))
    cells = math.lcm(*map(len, rows))
    width = plots.COLUMN_WIDTH if len(limits) == 1 else plots.PAGE_WIDTH
    with plots.style():
        figure, (unused,) = plots.panels(width=width, height=2.8 * len(rows) + 0.4)
        unused.remove()
        heading = textwrap.fill(textwrap.shorten(title, 200, placeholder="…"), round(11 * width))
        figure.suptitle(plots.literal(heading), fontweight="bold")
        panels = figure.subplot_mosaic(
            [[str(index) for index in row.repeat(cells // len(row))] for row in rows]
        )
        for index, limit in enumerate(limits):
            _draw_limit(panels[str(index)], limit, title_width=round(9 * width / len(rows[0])))
    return figure


def _wrap_label(text: str, width: int) -> str:
    """Break after a comma if possible, since a formula may follow it."""
    parts = [text] if len(text) <= width else text.replace(", ", ",\n", 1).splitlines()
    return plots.literal("\n".join(textwrap.fill(part, width) for part in parts))


def _draw_limit(ax: "Axes", limit: Convergence, title_width: int) -> None:
    # "Case: quantity" gives the title and the y axis.
    case, _, quantity = limit.what.rpartition(": ")
    ax.set_title(_wrap_label(case, title_width))
    ax.set_ylabel(_wrap_label(quantity.removeprefix("the "), 26))
    ax.set(xlabel=plots.literal(limit.size_name), xscale="log")
    (points,) = ax.plot(limit.sizes, limit.signed, "o")
    if np.isfinite(limit.signed).any():
        _draw_limit_lines(ax, limit)
    errors, sign = limit.errors, np.sign(limit.signed[0])
    is_decaying = 0 < 5 * errors[-1] < errors.max() < np.inf and not limit.asymptote
    # Values that change sign or do not decay get a linear axis and no fitted power law.
    if (np.sign(limit.signed) != sign).any() or not is_decaying:
        points.set(linestyle=":", linewidth=0.8)
        ax.set_ymargin(0.12)
    else:
        fit = f"fitted power {limit.rate:.2f}".replace("-", "−")
        ax.plot(limit.fitted_sizes, sign * limit.fitted_errors, label=fit, zorder=1)
        # The axis is logarithmic over the errors' decades, and linear between them and the limit.
        low = 10 ** np.floor(np.log10(errors.min() / 1.1))
        high = 10 ** np.ceil(np.log10(errors.max() * 1.1))
        ax.set_yscale("symlog", linthresh=low, linscale=np.log10(high / low) / 6)
        ax.set_ylim(*sorted([-sign * low / 2, sign * high]))
        ax.tick_params(axis="y", which="minor", left=False, labelleft=False)
    if ax.get_legend_handles_labels()[0]:
        ax.legend(handlelength=1.4, loc="center right" if limit.asymptote else "best")


def _draw_limit_lines(ax: "Axes", limit: Convergence) -> None:
    """Draw the limit that is tested, which is 0, and the asymptote if it is another value."""
    label = None if limit.asymptote else "limit tested: 0"
    ax.axhline(0, color="0.4", linewidth=0.8, linestyle="--", zorder=0, label=label)
    if limit.asymptote:
        label = f"true limit: {limit.asymptote:.3g}".replace("-", "−")
        ax.axhline(limit.asymptote, color="C3", linewidth=1, zorder=0, label=label)
