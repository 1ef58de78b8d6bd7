"""The report's plots, as images to embed."""

import base64
import io
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from numpy.typing import NDArray

from .. import plots
from .._designs import Comparison, PooledEstimate
from .._warnings import ignore_warnings
from ..plots._evidence import compute_forest_height, draw_forest
from .summary import is_study_list

# A longer forest plot is split, since one image must fit on a printed page.
_MAX_FOREST_ROWS = 45


class Image(NamedTuple):
    """A rendered plot. `points` are the rows' coordinates, as fractions from the top left."""

    title: str
    caption: str
    png: str  # base 64
    points: NDArray[np.float64] | None = None


def render_images(
    result: Comparison, names: Sequence[str], pooled: PooledEstimate | None
) -> list[Image]:
    """Render the plots of the rows. The first is shown at the top of the page."""
    sensitivity = _render_image(
        "Sensitivity to the weights",
        "How far each row's bits move when the side information is weighted otherwise.",
        partial(plots.weight_sensitivity, result),
    )
    if is_study_list(result):
        return [*_render_studies(result, names, pooled), sensitivity]
    return [
        _render_image(
            "Evidence volcano",
            "Bits against the estimated effect. Bits below zero are evidence against the "
            "alternative.",
            partial(plots.volcano, result, names=names),
            points=np.column_stack([result.effect, result.bits]),
        ),
        _render_image(
            "Ranked bits",
            "Every scored feature, from the most evidence for the alternative to the least.",
            partial(plots.ranked_bits, result, names=names),
        ),
        _render_image(
            "Forest plot",
            "The features with the most bits. Intervals are not adjusted for that selection.",
            partial(plots.forest, result, names=names, pooled=pooled),
        ),
        sensitivity,
    ]


def render_samples(result: Comparison) -> Image | None:
    """Render the principal-component plot, if the samples have one."""
    check = result.sample_check
    if check is None or np.isnan(check.explained_variance).any():
        return None
    return _render_image(
        "Principal components",
        "Each point is a sample, and similar samples lie close together. One that fails a check "
        "for its label or as an outlier is outlined.",
        partial(plots.principal_components, result),
    )


def render_running_e_value(pooled: PooledEstimate | None) -> Image | None:
    """Render the e-value after each study and, if the studies agree, the confidence sequence."""
    if pooled is None or pooled.running is None:
        return None
    # The steps are numbered as in the table beside the plot.
    running, has_sequence = replace(pooled.running, labels=None), not pooled.is_heterogeneous

    def draw(ax: Axes) -> None:
        # A withheld sequence is drawn on a figure that is discarded.
        lower = ax.figure.axes[1] if has_sequence else plots.panels()[1][0]
        plots.e_process(running, ax=(ax, lower))
        is_ratio = pooled.common._spec.units == "ratio"
        lower.set_ylabel(f"95% limits of {'log ratio' if is_ratio else 'effect'}")
        ax.xaxis.set_major_locator(lower.xaxis.get_major_locator())
        ax.figure.axes[-1].set_xlabel("Study, in input order")

    caption = (
        "Under the null it ever reaches 20 with probability at most 5%, if the order does not "
        "depend on the results."
    )
    if has_sequence:
        caption += " The limits below hold at all steps at once, so they are wider than ordinary."
    return _render_image(
        "Running e-value", caption, draw, 2.2 + 1.6 * has_sequence, has_sequence + 1
    )


def _render_studies(
    result: Comparison, names: Sequence[str], pooled: PooledEstimate | None
) -> list[Image]:
    rows = result.ranking()[: np.count_nonzero(~np.isnan(result.bits))]
    starts, images = range(0, max(len(rows), 1), _MAX_FOREST_ROWS), []
    for number, start in enumerate(starts, 1):
        part = slice(start, start + _MAX_FOREST_ROWS)
        images.append(
            _render_image(
                "Forest plot" + f", part {number} of {len(starts)}" * (len(starts) > 1),
                "Each estimate with its own interval and evidence."
                + " The next part is under “More detail”." * (number == 1 < len(starts)),
                partial(draw_forest, result, rows, part, names=names, pooled=pooled),
                height=compute_forest_height(len(rows[part]) + 2),
            )
        )
    return images


def _render_image(
    title: str,
    caption: str,
    draw: Callable[..., object],
    height: float = 4.0,
    panel_count: int = 1,
    points: NDArray[np.float64] | None = None,
) -> Image:
    figure, (ax, *_) = plots.panels(panel_count, width=5.6, height=height, sharex=True)
    image = io.BytesIO()
    # A glyph missing from the plot's font is still legible in the HTML table.
    ignore_missing_glyphs = ignore_warnings(UserWarning, "Glyph .* missing from")
    # A cropped image would move the points.
    with plots.style(), rc_context({"savefig.bbox": None}), ignore_missing_glyphs:
        draw(ax=ax)
        figure.savefig(image, format="png", dpi=200, metadata={"Software": None})
    if points is not None:
        with np.errstate(invalid="ignore"):
            points = (ax.transData - figure.transFigure).transform(points) * [1, -1] + [0, 1]
    return Image(title, caption, base64.b64encode(image.getvalue()).decode("ascii"), points)
