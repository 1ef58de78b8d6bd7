"""The path of an e-process, above its confidence sequence."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from .._information import AccumulatedEvidence
from .._information.intervals import describe_parameter
from .._numerics.arithmetic import Floats, to_floats
from ._style import COLOURS, PALETTE, literal, style

# Up to these numbers, steps get markers and labels, and streams get colours and a legend.
_MAX_MARKED_STEPS, _MAX_NAMED_STREAMS = 30, len(PALETTE)
_MAX_STREAMS = 200


@style()
def e_process(
    result: AccumulatedEvidence,
    *,
    confidence_level: float = 0.95,
    ax: Sequence[Axes] | None = None,
) -> tuple[Axes, Axes]:
    """Plot the e-value after each step with its threshold, and the confidence sequence below it.

    Parameters
    ----------
    result : AccumulatedEvidence
        From `accumulate_evidence`, with at most 200 streams.
    confidence_level : float
        The level of the intervals. The threshold is 1 / (1 − `confidence_level`).
    ax : pair of Axes, optional
        Where to draw the e-values and the intervals. By default, a new figure.

    Returns
    -------
    upper, lower : Axes
        The axes drawn on.

    Examples
    --------
    >>> running = pf.accumulate_evidence([7, 15, 1, 24], pf.Binomial([10, 20, 1, 30]))
    >>> upper, lower = pf.plots.e_process(running, ax=pf.plots.panels(2, sharex=True)[1])
    """
    if not isinstance(result, AccumulatedEvidence):
        raise ValueError(f"result must be from accumulate_evidence, got {type(result).__name__}")
    *stream_shape, step_count = result.statistics.shape
    if (stream_count := math.prod(stream_shape)) > _MAX_STREAMS:
        raise ValueError(f"result may have at most {_MAX_STREAMS} streams, got {stream_count:,}")
    interval = result.confidence_interval(confidence_level)
    bits, low, high = (
        to_floats(values).reshape(-1, step_count) for values in (result.log2_e_value, *interval)
    )
    upper, lower = _get_axes(ax)
    steps, is_named = np.arange(1, step_count + 1), stream_count <= _MAX_NAMED_STREAMS
    is_short = step_count <= _MAX_MARKED_STEPS
    bottom, top = _get_limits(np.append([low, high], result.null))
    for k, name in enumerate(result.stream_names):
        colour, opacity = (PALETTE[k], 1.0) if is_named else (COLOURS["blue"], 0.25)
        marker, label = "o" if is_short and is_named else "", literal(name) if is_named else ""
        upper.plot(steps, bits[k], marker=marker, color=colour, alpha=opacity, label=label)
        # An infinite limit is drawn to the edge of the axes.
        limits = low[k].clip(bottom, top), high[k].clip(bottom, top)
        if is_short and is_named:
            offset = (k - (stream_count - 1) / 2) * 0.6 / _MAX_NAMED_STREAMS
            lower.vlines(steps + offset, *limits, color=colour, linewidth=2.5)
        else:
            opacity = 0.3 if is_named else 2 / stream_count
            lower.fill_between(steps, *limits, color=colour, alpha=opacity, linewidth=0)
    threshold = 1 / (1 - confidence_level)
    threshold_style: dict[str, Any] = {"color": "0.2", "linewidth": 0.8, "linestyle": "--"}
    upper.axhline(0, color="0.6", linewidth=0.6)
    upper.axhline(math.log2(threshold), label=f"e-value = {threshold:.4g}", **threshold_style)
    upper.set_ylabel("log$_2$ e-value")
    lower.axhline(result.null, label=f"null, {result.null:g}", **threshold_style)
    if (is_hull := (interval.status == "hull").reshape(-1, step_count).any(axis=0)).any():
        heights = np.full(is_hull.sum(), bottom + 0.02 * (top - bottom))
        lower.plot(steps[is_hull], heights, "x", color="0.2", label="set has gaps")
    lower.set_ylim(bottom, top)
    lower.set_ylabel(f"{100 * confidence_level:g}% limits of {describe_parameter(result.family)}")
    lower.set_xlabel("Step")
    lower.xaxis.set_major_locator(MaxNLocator(integer=True))
    if is_short and result.labels is not None:
        names = [literal(label) for label in result.labels]
        is_crowded = sum(map(len, names)) > 60
        lower.set_xticks(steps, names, rotation=90 if is_crowded else 0)
    for panel in (upper, lower):
        panel.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return upper, lower


def _get_axes(ax: Sequence[Axes] | None) -> Sequence[Axes]:
    if ax is None:
        import matplotlib.pyplot as plt

        return list(plt.subplots(2, sharex=True, figsize=(6.2, 4.4))[1])
    if np.shape(np.asarray(ax, dtype=object)) != (2,):
        raise ValueError(f"ax must be a pair of Axes, got {ax!r}")
    return ax


def _get_limits(values: Floats) -> tuple[float, float]:
    """Return the range of the finite `values`, with a margin."""
    finite = values[np.isfinite(values)]
    low, high = (finite.min(), finite.max()) if finite.size else (0.0, 0.0)
    margin = 0.06 * (high - low) or 1.0
    return low - margin, high + margin
