"""Shade and name the grades of evidence along an axis in bits."""

import math
from itertools import pairwise
from typing import Literal

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.patches import Rectangle
from matplotlib.text import Text
from matplotlib.transforms import Bbox, ScaledTranslation

from .._information.grades import GRADE_BOUNDS, GRADES

_GREYS = ("1.0", "0.97", "0.94", "0.91", "0.88", "0.85")
_FONT_SIZE = 7
_TITLE_PADDING = 0.08  # inches


def grade_bands(ax: Axes, axis: Literal["x", "y"] = "y", *, names: bool = True) -> None:
    """Shade the grades of evidence on both sides of zero, and name them on the far edge.

    The bands follow the limits and the scale whenever the figure is drawn, and never change them.
    Where names would overlap, that of the wider band is shown.

    Parameters
    ----------
    ax : Axes
        Where to draw.
    axis : {"x", "y"}
        The axis that is in bits.
    names : bool
        Whether to name the bands.
    """
    if axis not in ("x", "y"):
        raise ValueError(f"axis must be 'x' or 'y', got {axis!r}")
    ax.add_artist(_GradeBands(ax, axis == "y", names))


def _get_titles(ax: Axes) -> list[Text]:
    texts = (child for child in ax.get_children() if isinstance(child, Text))
    return [text for text in texts if text.get_text() and text not in ax.texts]


class _Band:
    def __init__(self, ax: Axes, is_vertical: bool, grade: int, low: float, high: float) -> None:
        self.low, self.high = low, high
        transform = ax.get_yaxis_transform() if is_vertical else ax.get_xaxis_transform()
        self.patch = Rectangle((0, 0), 0, 0, transform=transform, fc=_GREYS[grade], lw=0)
        self.label = ax.annotate(
            GRADES[grade],
            (1, 1),
            (3, 0) if is_vertical else (0, 3),
            xycoords="axes fraction",
            textcoords="offset points",
            ha="left" if is_vertical else "center",
            va="center" if is_vertical else "bottom",
            fontsize=_FONT_SIZE,
            color="0.3",
            in_layout=False,
            visible=False,
        )


class _GradeBands(Artist):
    zorder = -10

    def __init__(self, ax: Axes, is_vertical: bool, names: bool) -> None:
        super().__init__()
        self.set_clip_on(False)
        self._ax, self._is_vertical, self._has_names = ax, is_vertical, names
        self._bands = [_Band(ax, is_vertical, 0, -GRADE_BOUNDS[1], GRADE_BOUNDS[1])]
        for grade, (low, high) in enumerate(pairwise([*GRADE_BOUNDS[1:], math.inf]), start=1):
            for bounds in (low, high), (-high, -low):
                self._bands.append(_Band(ax, is_vertical, grade, *bounds))

    def _fit_to_view(self) -> dict[_Band, float]:
        """Crop the bands to the limits, and return each visible one's extent in pixels."""
        ax = self._ax
        start, stop = sorted(ax.get_ylim() if self._is_vertical else ax.get_xlim())
        extents = {}
        for band in self._bands:
            band.label.set_visible(False)
            low, high = max(band.low, start), min(band.high, stop)
            if low >= high:
                continue
            bounds = (0, low, 1, high - low) if self._is_vertical else (low, 0, high - low, 1)
            band.patch.set_bounds(*bounds)
            box = band.patch.get_window_extent()
            x, y = ax.transAxes.inverted().transform(box.get_points().mean(axis=0))
            band.label.xy = (1, y) if self._is_vertical else (x, 1)
            extents[band] = abs(box.height if self._is_vertical else box.width)
        return extents

    def _show_names(self, extents: dict[_Band, float], renderer: RendererBase | None) -> list[Bbox]:
        """Show the names that fit, rotating those along the top if more then fit."""
        if not self._has_names:
            return []
        figure_box = self._ax.figure.bbox
        for rotation in (0,) if self._is_vertical else (0, 90):
            boxes: list[Bbox] = []
            for band in sorted(extents, key=lambda band: -round(extents[band], 3)):
                band.label.set(visible=True, rotation=rotation)
                box = band.label.get_window_extent(renderer)
                padding = 0 if self._is_vertical or rotation else box.height / 2
                # If the layout was computed with rotated names, horizontal ones may leave the
                # figure.
                cut_off = padding and not figure_box.x0 <= box.x0 <= box.x1 <= figure_box.x1
                if cut_off or box.padded(padding, 0).count_overlaps(boxes):
                    band.label.set_visible(False)
                else:
                    boxes.append(box)
            if len(boxes) == len(extents):
                break
        if boxes and not self._is_vertical:
            boxes += self._lift_titles(boxes, renderer)
        return boxes

    def _lift_titles(self, names: list[Bbox], renderer: RendererBase | None) -> list[Bbox]:
        ax = self._ax
        inches = ax.figure.dpi_scale_trans
        lift = (Bbox.union(names).y1 - ax.bbox.y1) / ax.figure.dpi + _TITLE_PADDING
        # Panels that share this y axis keep their titles aligned with this one's.
        for panel in ax.get_shared_y_axes().get_siblings(ax):
            if math.isclose(panel.bbox.y1, ax.bbox.y1, abs_tol=1):
                for title in _get_titles(panel):
                    title.set_transform(panel.transAxes + ScaledTranslation(0, lift, inches))
        return [title.get_window_extent(renderer) for title in _get_titles(ax)]

    def get_tightbbox(self, renderer: RendererBase | None = None) -> Bbox | None:
        boxes = self._show_names(self._fit_to_view(), renderer)
        return Bbox.union(boxes) if boxes else None

    def draw(self, renderer: RendererBase) -> None:
        extents = self._fit_to_view()
        self._show_names(extents, renderer)
        for band in extents:
            band.patch.draw(renderer)
