"""Plots of bits of evidence, feature by feature."""

from collections import Counter

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import (
    FixedLocator,
    Locator,
    LogLocator,
    MaxNLocator,
    NullLocator,
    StrMethodFormatter,
)

from .._designs import Comparison, PooledEstimate
from .._designs.wording import format_evidence
from .._files.names import abbreviate_names
from .._information import Evidence
from .._information.grades import GRADE_BOUNDS
from .._numerics.arithmetic import Floats, Index
from ._grade_bands import grade_bands
from ._point_labels import MAX_LABELS, label_points
from ._style import COLOURS, MARKERS, Names, axes, literal, style

_STRONG = GRADE_BOUNDS[3]
_MAX_VECTOR_POINTS = 300  # More points than this are drawn small, and rasterised in vector files.
_LINEAR_BITS = 10  # If the bits far exceed this, the axis is logarithmic beyond it.
_MAX_NAME_LENGTH = 24


@style()
def ranked_bits(
    result: Evidence, *, top: int = 5, names: Names = None, ax: Axes | None = None
) -> Axes:
    """Plot bits against rank over the grade bands, with the ceiling if it is near the bits.

    Parameters
    ----------
    result : Evidence
        From `information`, `compare` or their relatives.
    top : int
        The number of highest points to label.
    names : sequence, optional
        One for each comparison. By default, the result's labels.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes
        The axes drawn on.

    Examples
    --------
    >>> result = pf.information([0.3, 4.1, 1.2], pf.FoldedT.two_sample(4, 4))
    >>> pf.plots.ranked_bits(result, top=1, names=["a", "b", "c"]).get_xlabel()
    'Rank'
    """
    rows = _rank_rows(result)
    point_names = _format_names(result, names, _select_top(rows, top))
    ax = axes(ax)
    ranks, bits = np.arange(1, len(rows) + 1), _get_bits(result)[rows]
    _plot_markers(ax, ranks, bits, len(rows), COLOURS["blue"])
    ceiling = np.asarray(result.ceiling, dtype=float).ravel()[rows]
    visible = ceiling <= max(GRADE_BOUNDS[-1] + 1, 1.2 * bits.max(initial=0))
    if visible.any():
        line = _plot_markers(ax, ranks[visible], ceiling[visible], len(rows), "0.35", "_")
        line.set(label="ceiling", markersize=5, markeredgewidth=0.8, alpha=1, zorder=1)
        _add_legend(ax)
    if len(rows) > _MAX_VECTOR_POINTS:
        ax.set_xscale("log")
    else:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    ax.set_xlabel("Rank")
    _format_bits_axis(ax, bits, add_margin=bool(point_names))
    label_points(ax, ranks[: len(point_names)], bits[: len(point_names)], point_names)
    return ax


@style()
def volcano(
    result: Comparison, *, top: int = 10, names: Names = None, ax: Axes | None = None
) -> Axes:
    """Plot bits against the effect, colouring features with at least strong evidence of one.

    Parameters
    ----------
    result : Comparison
        From `compare` or its relatives.
    top : int
        The number of highest points to label.
    names : sequence, optional
        One for each feature. By default, the result's labels.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes
        The axes drawn on.

    Examples
    --------
    >>> case, control = np.random.default_rng(0).normal(size=(2, 50, 4))
    >>> pf.plots.volcano(pf.compare(case, control), top=3).get_ylabel()
    'Evidence (bits)'
    """
    rows = _rank_rows(_require_comparison(result))
    point_names = _format_names(result, names, _select_top(rows, top))
    ax = axes(ax)
    effect, bits = result.effect[rows], result.bits[rows]
    strong = bits >= _STRONG
    _plot_markers(ax, effect[~strong], bits[~strong], len(rows), "0.5")
    series = ("up", "vermilion", "^"), ("down", "blue", "v"), ("none", "green", "s")
    for direction, colour, marker in series:
        if (mask := strong & (result.direction[rows] == direction)).any():
            line = _plot_markers(ax, effect[mask], bits[mask], len(rows), COLOURS[colour], marker)
            label = f"{direction}, ≥ {_STRONG} bits ({mask.sum():,})"
            line.set(label=label, markersize=1.4 * line.get_markersize())
    if strong.any():
        _add_legend(ax)
    limit = 1.08 * np.abs(effect).max(initial=0) or 1.0
    ax.set(xlim=(-limit, limit), xlabel=literal(f"Effect ({result.contrast})"))
    _format_bits_axis(ax, bits, add_margin=bool(point_names))
    label_points(ax, effect[: len(point_names)], bits[: len(point_names)], point_names)
    return ax


@style()
def forest(
    result: Comparison,
    *,
    top: int = 20,
    level: float = 0.95,
    names: Names = None,
    pooled: PooledEstimate | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot the effects and confidence intervals of the top features, with their bits and grades.

    Parameters
    ----------
    result : Comparison
        From `compare` or its relatives.
    top : int
        How many features to show.
    level : float
        The confidence level.
    names : sequence, optional
        One for each feature. By default, the result's labels.
    pooled : PooledEstimate, optional
        The common effect of these rows, to draw below them.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes
        The axes drawn on.
    """
    rows = _select_top(_rank_rows(_require_comparison(result)), top)
    ax = axes(ax, height=compute_forest_height(len(rows)))
    return draw_forest(result, rows, slice(None), level=level, names=names, pooled=pooled, ax=ax)


def compute_forest_height(row_count: int) -> float:
    """Return the height in inches that `row_count` labelled rows need."""
    return 1.2 + 0.17 * max(row_count, 5)


@style()
def draw_forest(
    result: Comparison,
    rows: Index,
    part: slice,
    *,
    level: float = 0.95,
    names: Names,
    pooled: PooledEstimate | None,
    ax: Axes,
) -> Axes:
    """Draw `rows[part]`, with the axis limits and the distinct names of all `rows`."""
    point_names, spec = _format_names(result, names, rows)[part], result._spec
    low, high = (bound[rows] for bound in result.confidence_interval(level))
    ax.update_datalim([(x, 0) for x in (*low, *high) if np.isfinite(x)])
    rows, positions = rows[part], list(range(len(point_names)))
    ax.axvline(0, color="0.6", linewidth=0.6)
    ax.hlines(positions, low[part], high[part], color=COLOURS["blue"], linewidth=1)
    ax.plot(result.effect[rows], positions, "s", color=COLOURS["blue"], markersize=3.5)
    scores = list(zip(result.bits[rows], result.grade[rows], strict=True))
    if pooled is not None:
        y, colour = len(rows) + 0.5, COLOURS["vermilion"]
        ax.plot(pooled.confidence_interval(level), [y, y], color=colour, linewidth=1.6)
        ax.plot(pooled.effect, y, "D", color=colour, mfc="w" if pooled.is_heterogeneous else colour)
        point_names.append("Weighted mean" if pooled.is_heterogeneous else "Common effect")
        scores.append((pooled.bits, pooled.common.grade[0]))
    ticks = positions if pooled is None else [*positions, len(rows) + 0.5]
    ax.set_yticks(ticks, [literal(name) for name in point_names])
    ax.set_ylim(max(ticks, default=0) + 0.6, -0.6)
    quantity = f"Effect ({result.contrast})"
    if spec.units == "ratio":
        quantity = f"Ratio ({result.contrast.removeprefix('log ')})".removesuffix(" (estimate)")
        _label_ratios(ax)
    ax.set_xlabel(literal(f"{quantity} and {100 * level:g}% confidence interval"))
    grades = [f"{bits:.2f} bits, {format_evidence(bits, grade)}" for bits, grade in scores]
    grade_axis = ax.secondary_yaxis("right")
    grade_axis.set_yticks(ticks, [grade.replace("-", "−") for grade in grades])
    heading, offset = "for or against the alternative", (3.5, 2)
    ax.annotate(heading, (1, 1), offset, "axes fraction", "offset points", size=7, color="0.3")
    for side, edge in ((ax, "left"), (grade_axis, "right")):
        side.tick_params(axis="y", length=0)
        side.spines[edge].set_visible(False)
    return ax


def _label_ratios(ax: Axes) -> None:
    """Label an x axis of natural logarithms with round ratios."""
    low, high = np.exp(np.clip(ax.get_xlim(), -300, 300))
    locator: Locator = LogLocator(subs=(1, 2, 5) if high / low < 60 else (1,), numticks=6)
    if high / low < 5:
        locator = MaxNLocator(6, steps=[1, 2, 5, 10])
    ratios = np.asarray(locator.tick_values(low, high))
    ratios = ratios[(low <= ratios) & (ratios <= high)]
    ax.set_xticks(np.log(ratios), [f"{ratio:g}" for ratio in ratios])


@style()
def weight_sensitivity(result: Comparison, *, ax: Axes | None = None) -> Axes:
    """Plot how far each feature's bits move under the other weightings.

    Parameters
    ----------
    result : Comparison
        From `compare` or its relatives. Its `bits_by_weights` holds the numbers.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes
        The axes drawn on.
    """
    rows = _rank_rows(_require_comparison(result))
    ax = axes(ax)
    bits = result.bits[rows]
    ax.axvline(0, color="0.4", linewidth=0.6)
    others = list(result.bits_by_weights)[1:]
    for name, colour, marker in zip(others, ("vermilion", "blue", "green"), MARKERS, strict=False):
        change = result.bits_by_weights[name][rows] - bits
        line = _plot_markers(ax, change, bits, len(rows), COLOURS[colour], marker)
        line.set_label(f'weights="{name}"')
    if others:
        _add_legend(ax)
    else:
        message = "Other weights need at least two scored features"
        ax.text(0.5, 0.75, message, ha="center", transform=ax.transAxes)
    name = result._weights_name
    used = "the given weights" if result.weighting == "matrix" else f'weights="{name}"'
    ax.set_xlabel(f"Change from {used} (bits)")
    _format_bits_axis(ax, bits)
    return ax


def _require_comparison(result: Evidence) -> Comparison:
    if not isinstance(result, Comparison):
        raise ValueError(
            f"result must come from compare or its relatives, got {type(result).__name__}; "
            "ranked_bits takes any Evidence"
        )
    return result


def _get_bits(result: Evidence) -> Floats:
    return np.asarray(result.bits, dtype=float).ravel()


def _rank_rows(result: Evidence) -> Index:
    """Return the indices of the scored comparisons, by descending bits."""
    bits = _get_bits(result)
    return np.argsort(-bits, kind="stable")[: np.count_nonzero(~np.isnan(bits))]


def _select_top(rows: Index, top: int) -> Index:
    if not isinstance(top, int | np.integer) or not 0 <= top <= MAX_LABELS:
        raise ValueError(f"top must be an integer from 0 to {MAX_LABELS}, got {top!r}")
    return rows[:top]


def _format_names(result: Evidence, names: Names, rows: Index) -> list[str]:
    count = np.size(result.bits)
    if names is not None and len(names) != count:
        raise ValueError(f"names must have {count} entries, one per comparison, got {len(names)}")
    labels = result.labels if names is None else list(names)
    texts = [" ".join(str(f"#{row}" if labels is None else labels[row]).split()) for row in rows]
    counts, abbreviations = Counter(texts), abbreviate_names(texts, _MAX_NAME_LENGTH)
    return [
        name if counts[text] == 1 else f"{name} #{row}"
        for name, text, row in zip(abbreviations, texts, rows, strict=True)
    ]


def _plot_markers(
    ax: Axes, x: Floats | Index, y: Floats, point_count: int, colour: str, marker: str = "o"
) -> Line2D:
    """Plot one series, styled for a figure with `point_count` points in all."""
    (line,) = ax.plot(x, y, marker, color=colour, label="", markeredgewidth=0, markersize=4.5)
    if point_count > _MAX_VECTOR_POINTS:
        line.set(markersize=2.8, alpha=0.7, rasterized=True)
    return line


def _add_legend(ax: Axes) -> None:
    """Put the legend above the axes, where its markers cannot be mistaken for data."""
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, borderpad=0, handletextpad=0.2)


def _format_bits_axis(ax: Axes, bits: Floats, *, add_margin: bool = False) -> None:
    """Label the y axis in bits and shade the grades, with a symlog scale for very large values."""
    unit = "bits"
    if np.abs(bits).max(initial=0) > 4 * _LINEAR_BITS:
        ax.set_yscale("symlog", linthresh=_LINEAR_BITS, linscale=1.5)
        decades = _LINEAR_BITS * 10.0 ** np.arange(np.log10(np.abs(bits).max()))
        decades = decades[:: 1 + len(decades) // 6]
        ticks = np.concatenate([[5], decades, 3 * decades if len(decades) <= 3 else []])
        ax.yaxis.set_major_locator(FixedLocator(sorted([*-ticks, 0, *ticks])))
        ax.yaxis.set_major_formatter(lambda tick, _: f"{tick:,g}".replace("-", "−"))
        ax.yaxis.set_minor_locator(NullLocator())
        unit += f", log scale past {_LINEAR_BITS}"
    # Keep −1 to 1 bits in view, so that the band of negligible evidence is always visible.
    edge = GRADE_BOUNDS[1]
    ax.update_datalim([(0, -edge), (0, edge)], updatex=False)
    ax.autoscale(axis="y")
    if add_margin:
        scale = ax.yaxis.get_transform()
        low, high = scale.transform(ax.get_ylim())
        ax.set_ylim(*scale.inverted().transform([low, high + (high - low) / 10]))
    ax.set_ylabel(f"Evidence ({unit})")
    grade_bands(ax, "y")
