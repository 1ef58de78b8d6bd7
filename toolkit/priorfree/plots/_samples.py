"""A plot of a study's samples."""

from itertools import cycle

import numpy as np
from matplotlib.axes import Axes

from .._designs import Comparison
from .._files.names import abbreviate_names
from .._preprocessing.sample_check import MAX_SAMPLES
from ._point_labels import MAX_LABELS, label_points
from ._style import MARKERS, PALETTE, axes, literal, style

_MAX_NAMED_SAMPLES = 24
_MAX_NAME_LENGTH = 24


@style()
def principal_components(result: Comparison, *, ax: Axes | None = None) -> Axes:
    """Plot the samples' first two principal components, outlining those that fail a check.

    All samples are named if there are at most 24, and otherwise only the outlined ones.

    Parameters
    ----------
    result : Comparison
        From `compare`, `compare_one_sample` or `compare_model`.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes
        The axes drawn on.

    Examples
    --------
    >>> case, control = np.random.default_rng(0).normal(size=(2, 50, 4))
    >>> pf.plots.principal_components(pf.compare(case, control)).get_xlabel()[:3]
    'PC1'
    """
    check = result.sample_check if isinstance(result, Comparison) else None
    if check is None or np.isnan(check.explained_variance).any():
        raise ValueError(
            f"a principal-component plot needs a comparison of 3 to {MAX_SAMPLES:,} samples that "
            "have varying features in common; a table of estimates has no samples"
        )
    ax = axes(ax)
    scores, groups = check.components, np.array(check.groups)
    handles, titles = [], []
    for group, colour, marker in zip(dict.fromkeys(check.groups), cycle(PALETTE), cycle(MARKERS)):
        handles += ax.plot(*scores[groups == group].T, marker, color=colour, markersize=5.5)
        titles.append(literal(group or "samples"))
    is_flagged = np.zeros(len(groups), dtype=bool)
    checks = ("resembles the other group", check.mislabelled, "o"), ("outlier", check.outliers, "s")
    for title, flagged_names, marker in checks:
        if flagged_names:
            is_flagged |= (mask := np.isin(check.names, flagged_names))
            handles += ax.plot(*scores[mask].T, marker, color="0.1", fillstyle="none", ms=11)
            titles.append(title)
    ax.legend(handles, titles, loc="lower left", bbox_to_anchor=(0, 1), ncols=4)
    first, second = check.explained_variance
    ax.set(xlabel=f"PC1 ({first:.0%} of variance)", ylabel=f"PC2 ({second:.0%} of variance)")
    ax.margins(0.12)
    ax.set_aspect("equal", adjustable="datalim")
    count = len(groups) if len(groups) <= _MAX_NAMED_SAMPLES else min(is_flagged.sum(), MAX_LABELS)
    named = np.argsort(~is_flagged, kind="stable")[:count]
    # The padding keeps a label clear of its outline.
    names = abbreviate_names(check.names, _MAX_NAME_LENGTH)
    label_points(ax, scores[named, 0], scores[named, 1], (f" {names[i]} " for i in named))
    return ax
