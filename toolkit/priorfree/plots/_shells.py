"""Plots of the probabilities for, against and "don't know", and of the shells behind them."""

import reprlib
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Ellipse
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Affine2D

from .._inputs import Floats, validate_integer
from .._shells import Hypothesis, Isotropic, Triple, VacuousOrientation
from .._shells.cross_section import get_typical_shells, is_vectorised, signed_distances
from ._style import COLOURS, Names, axes, literal, style

# In the order of a bar, where "don't know" lies between the other two.
_OUTCOME_NAMES = {"p": "for", "r": "don't know", "q": "against"}
_FILLS = {"p": COLOURS["blue"], "r": "0.86", "q": COLOURS["vermilion"]}
_LINES: dict[str, dict[str, Any]] = {
    "p": {"color": COLOURS["blue"], "linewidth": 1.0},
    "q": {"color": COLOURS["vermilion"], "linewidth": 1.0, "linestyle": (0, (4, 1.5))},
    "r": {"color": "0.55", "linewidth": 0.6},
}
_REGION_COLOUR = "#DCEFE8"
_MAX_NAMED, _MAX_ROWS, _MAX_SHELLS = 50, 100_000, 200
_GRID_SIZE = 240
_NUMBER_WIDTH = 0.45  # inches


@style()
def triples(
    results: Any, *, names: Names = None, isotropic: Any = None, ax: Axes | None = None
) -> Axes:
    """Draw each triple as a bar of length 1: for, then "don't know", then against.

    Parameters
    ----------
    results : Triple, list or dict of Triple, or DataFrame
        A triple may be that of a stack. A DataFrame needs the columns p, q and r.
    names : sequence, optional
        Up to 50 bars are named, by these or else by hypothesis, key or index.
    isotropic : Isotropic, or a list of Isotropic or of floats, optional
        An ordinary probability to mark on each bar, from `VacuousOrientation.isotropic`.
    ax : matplotlib.axes.Axes, optional
        By default, a new figure's.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.
    """
    parts, default_names = _parse_bars(results)
    count = len(parts)
    if names is not None and len(names) != count:
        raise ValueError(f"names has {len(names):,} entries; it takes one for each of {count:,}")
    if count > _MAX_ROWS:
        raise ValueError(f"results has {count:,} triples; the limit for a plot is {_MAX_ROWS:,}")
    marks = None if isotropic is None else _parse_marks(isotropic, count)
    is_named = count <= _MAX_NAMED
    ax = axes(ax, height=1.0 + 0.3 * count if is_named else 3.8)
    inches = ax.bbox.width / ax.figure.dpi
    starts = np.cumsum(parts, axis=1) - parts
    for (part, name), start, width in zip(_OUTCOME_NAMES.items(), starts.T, parts.T, strict=True):
        options: dict[str, Any] = {"color": _FILLS[part], "label": f"{name} ({part})", "lw": 0}
        if is_named:
            ax.barh(range(count), width, 0.72, start, **options)
            text_colour = "black" if part == "r" else "white"
            for row in np.flatnonzero(width * inches >= _NUMBER_WIDTH).tolist():
                middle, text = start[row] + width[row] / 2, _format_probability(width[row])
                ax.text(middle, row, text, c=text_colour, ha="center", va="center_baseline")
        else:
            low, high = np.append(start, 0), np.append(start + width, 0)
            edges = np.arange(count + 1) - 0.5
            ax.fill_betweenx(edges, low, high, step="post", rasterized=True, **options)
    if marks is not None:
        # A mark is drawn on the upper edge of its bar, clear of the numbers.
        heights = np.arange(count) - 0.4 * is_named
        options = {"color": "black", "markersize": 6 if is_named else 1, "clip_on": False}
        ax.plot(marks, heights, "v", label="isotropic", markeredgewidth=0, **options)
    if is_named:
        _label_bars(ax, default_names if names is None else names)
    else:
        ax.set_ylabel("Row")
    ax.set(xlim=(0, 1), ylim=(count - 0.5, -0.5), xlabel="Probability")
    _add_legend(ax)
    return ax


@style()
def shells(
    posterior: VacuousOrientation,
    hypothesis: str | Hypothesis | None = None,
    *,
    count: int = 20,
    ax: Axes | None = None,
) -> Axes:
    """Draw `count` equally likely focal shells of two means, against a hypothesis if given.

    A shell is coloured by whether it counts for the hypothesis, against it, or as "don't know".
    The axes are scaled by the standard errors, so the shells of uncorrelated means are circles.

    Parameters
    ----------
    posterior : VacuousOrientation
        Of a single y with two means.
    hypothesis : str or Hypothesis, optional
        The region to shade.
    count : int, default 20
        The number of shells, at most 200.
    ax : matplotlib.axes.Axes, optional
        By default, a new figure's.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.
    """
    if not isinstance(posterior, VacuousOrientation) or posterior.y.shape != (2,):
        raise ValueError(
            f"posterior takes a VacuousOrientation of a single y with two means; got {posterior!r}"
        )
    region = None if hypothesis is None else posterior.hypothesis(hypothesis)
    count = validate_integer("count", count, 1, _MAX_SHELLS)
    typical = get_typical_shells(posterior, region, count)
    limit = 1.12 * max(typical.radii.max(), typical.near if typical.near < np.inf else 0)
    y, scale = posterior.y, posterior.scale
    ax = axes(ax, width=5.8, height=3.6)
    # A correlation shears the shells about y.
    covariance = posterior.covariance
    root = np.diag(scale) if covariance is None else np.linalg.cholesky(covariance)
    shear = Affine2D.from_values(1, root[1, 0] / root[0, 0], 0, 1, *y) + ax.transData
    for radius, outcome in zip(typical.radii, typical.outcomes, strict=True):
        width, height = 2 * radius * root.diagonal()
        options = {"fill": False, "zorder": 2, "transform": shear, **_LINES[outcome]}
        ax.add_patch(Ellipse((0, 0), width, height, **options))
    ax.plot(*y, "o", color="black", markersize=3, zorder=4)
    if region is not None:
        _fill_region(ax, posterior, region, limit)
        values = dict(zip("pqr", posterior.assess(region).formatted(3), strict=True))
        ax.fill([], [], fc=_REGION_COLOUR, ec=COLOURS["green"], label="hypothesis")
        for part, options in _LINES.items():
            ax.plot([], [], label=f"{_OUTCOME_NAMES[part]}, {part} = {values[part]}", **options)
        ax.legend(loc="upper left", bbox_to_anchor=(1, 1))
        ax.set_title(_format_name(region))
    first, second = map(_format_name, posterior.labels) if posterior.labels else ("$M_1$", "$M_2$")
    xlim, ylim = y[:, None] + np.outer(scale, [-limit, limit])
    ax.set(xlim=xlim, ylim=ylim, xlabel=first, ylabel=second, aspect=scale[0] / scale[1])
    return ax


@style()
def ranks(table: Any, *, top: int = 50, ax: Axes | None = None) -> Axes:
    """Draw the interval for each mean's rank, best first, and highlight those that could be best.

    Parameters
    ----------
    table : DataFrame
        What `VacuousOrientation.ranks` returns for a single y.
    top : int, default 50
        How many means to draw, at most 200.
    ax : matplotlib.axes.Axes, optional
        By default, a new figure's.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.
    """
    columns = {"rank", "lower", "upper", "could_be_best"}
    if not columns <= set(getattr(table, "columns", ())) or table.index.nlevels > 1:
        raise ValueError(
            f"table takes the result of posterior.ranks() for a single y; got {reprlib.repr(table)}"
        )
    subset = table.sort_values("rank", kind="stable").head(validate_integer("top", top, 1, 200))
    ax = axes(ax, height=1.0 + 0.2 * len(subset))
    for best, label, colour in (True, "could be best", "blue"), (False, "could not", "grey"):
        rows = np.flatnonzero(subset.could_be_best == best)
        if len(rows):
            # Each rank is a cell of width 1, so an interval of one rank is visible.
            low, high = subset.lower.iloc[rows] - 0.5, subset.upper.iloc[rows] + 0.5
            ax.barh(rows, high - low, 0.6, low, color=COLOURS[colour], alpha=0.6, label=label)
    ax.plot(subset["rank"], range(len(subset)), "o", color="black", markersize=3, label="estimate")
    _label_bars(ax, subset.index)
    ticks = MaxNLocator(12, integer=True, steps=[1, 2, 5, 10]).tick_values(1, len(table))
    ax.set_xticks([1, *(int(tick) for tick in ticks if 1 < tick <= len(table))])
    suffix = f" (the first {len(subset):,} of {len(table):,} means)" * (len(subset) < len(table))
    ax.set(xlim=(0.5, len(table) + 0.5), ylim=(len(subset) - 0.5, -0.5), xlabel=f"Rank{suffix}")
    _add_legend(ax)
    return ax


def _label_bars(ax: Axes, names: Sequence[object]) -> None:
    ax.set_yticks(range(len(names)), [_format_name(name) for name in names])
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)


def _add_legend(ax: Axes) -> None:
    """Put the legend above the axes, with bars before marks."""
    handles, labels = ax.get_legend_handles_labels()
    marks = len(ax.lines)
    if ax.containers:
        handles, labels = handles[marks:] + handles[:marks], labels[marks:] + labels[:marks]
    layout: dict[str, Any] = {"ncols": 4, "borderpad": 0, "handlelength": 1, "columnspacing": 1.2}
    ax.legend(handles, labels, loc="lower center", bbox_to_anchor=(0.5, 1), **layout)


def _parse_marks(isotropic: Any, count: int) -> Floats:
    items = isotropic.values() if isinstance(isotropic, Mapping) else isotropic
    items = [items] if isinstance(items, Isotropic | float) else items
    values = [item.probability if isinstance(item, Isotropic) else item for item in items]
    marks = np.hstack(values).astype(float)
    if len(marks) != count or not np.all((marks >= 0) & (marks <= 1)):
        raise ValueError(
            f"isotropic takes one probability for each of {count:,} bars; got "
            f"{reprlib.repr(marks.tolist())}"
        )
    return marks


def _fill_region(ax: Axes, posterior: VacuousOrientation, region: Hypothesis, limit: float) -> None:
    """Fill the region, and outline it one grid step wide, so that a line is visible too."""
    size = _GRID_SIZE if is_vectorised(region) else _GRID_SIZE // 4
    step = 2 * limit / (_GRID_SIZE - 1)
    offsets = np.linspace(-limit, limit, size)
    grid = posterior.y + np.stack(np.meshgrid(offsets, offsets), axis=-1) * posterior.scale
    signed = signed_distances(posterior, region, grid.reshape(-1, 2)).reshape(size, size)
    signed = np.clip(signed, -8 * step, 8 * step) / step
    colours = [_REGION_COLOUR, COLOURS["green"]]
    ax.contourf(grid[..., 0], grid[..., 1], signed, [-9, -0.9, 0.9], colors=colours, zorder=1)
    if 0 < len(edge := grid[abs(signed) < 0.9]) < 12:
        ax.plot(*edge.mean(axis=0), "D", color=COLOURS["green"], zorder=3)


def _parse_bars(results: Any) -> tuple[Floats, list[object]]:
    """Return a row of (p, r, q) for each bar, and the bars' names."""
    if hasattr(results, "columns") and set(_OUTCOME_NAMES) <= set(results.columns) and len(results):
        parts = results[list(_OUTCOME_NAMES)].to_numpy(float)
        if not (np.all(parts >= 0) and np.allclose(parts.sum(axis=1), 1, atol=0.02)):
            raise ValueError("in each row of results, p, q and r must be at least 0 and sum to 1")
        return parts, list(results.index)
    items = list(results.values()) if isinstance(results, Mapping) else results
    items = [items] if isinstance(items, Triple) else items
    if not (isinstance(items, Sequence) and items and all(isinstance(t, Triple) for t in items)):
        raise ValueError(
            "results takes a Triple, a list or dict of them, or a DataFrame with the columns p, q "
            f"and r; got {reprlib.repr(results)}"
        )
    keys = results if isinstance(results, Mapping) else [triple.hypothesis for triple in items]
    names: list[object] = []
    for key, triple in zip(keys, items, strict=True):
        names += [f"{key} [{i}]" for i in range(len(triple.p))] if np.ndim(triple.p) else [key]
    return np.vstack([np.column_stack([t.p, t.r, t.q]) for t in items]).astype(float), names


def _format_probability(probability: float) -> str:
    """Format to two decimals, without rounding a probability below 1 up to 1."""
    return ">0.99" if 0.995 <= probability < 1 else f"{probability:.2f}"


def _format_name(name: object) -> str:
    return literal(textwrap.fill(str(name)[:200], 36, max_lines=2, placeholder="…"))
