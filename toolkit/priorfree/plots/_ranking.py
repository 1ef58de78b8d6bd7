"""The plot of a ranking of models."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes

from ._style import COLOURS, axes, literal, style

if TYPE_CHECKING:
    import pandas as pd

_COLUMNS = ("fit", "complexity", "code_length", "difference", "error")


@style()
def code_lengths(ranking: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Plot each model's code length, as its fit beyond the best fit plus its complexity.

    Parameters
    ----------
    ranking : DataFrame
        From `rank_models`. A model that cannot produce the data has an infinite fit and no bar.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes
        The axes drawn on. Error bars are two errors long each way, and each label is the
        difference from the best model.

    Examples
    --------
    >>> coin = pf.Binomial(100)
    >>> ranking = pf.rank_models(63, {"any": coin, "fair": (coin, 0.5)})
    >>> pf.plots.code_lengths(ranking).get_xlabel()
    'Code length beyond the best fit (bits)'
    """
    if not set(_COLUMNS) <= set(getattr(ranking, "columns", ())) or ranking.empty:
        raise ValueError(f"ranking must be a table from rank_models, with the columns {_COLUMNS}")
    fit, complexity, _, difference, error = ranking[list(_COLUMNS)].to_numpy(float).T
    rows, is_finite = np.arange(len(fit)), np.isfinite(fit)
    excess = np.where(is_finite, fit - fit.min(), 0)
    complexity, error = complexity * is_finite, error * is_finite
    ax = axes(ax, height=1.1 + 0.35 * len(rows))
    ax.barh(rows, complexity, 0.6, color=COLOURS["blue"], label="complexity")
    start = np.maximum(complexity, 0)
    ax.barh(rows, excess, 0.6, start, color=COLOURS["orange"], label="fit, beyond the best fit")
    total = complexity + excess
    ax.errorbar(total, rows, xerr=2 * error, fmt="|", color="black", linewidth=0.8)
    best = ranking.index[difference.argmin()]
    pairs = ranking.attrs.get("within_error", ())
    unresolved = {second for first, second in pairs if first == best}
    for row, name in enumerate(ranking.index):
        label = f"+{difference[row]:.2f}" if is_finite[row] else "impossible"
        label = "best" if name == best else label + ", within error" * (name in unresolved)
        end = max(start[row] + excess[row], total[row] + 2 * error[row])
        ax.annotate(label, (end, row), (4, 0), textcoords="offset points", va="center")
    ax.set_yticks(rows, [literal(name) for name in ranking.index])
    ax.tick_params(axis="y", length=0)
    ax.set_ylim(len(rows) - 0.5, -0.5)
    ax.margins(x=0.35 if unresolved else 0.12)
    ax.set_xlabel("Code length beyond the best fit (bits)")
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, borderaxespad=0)
    return ax
