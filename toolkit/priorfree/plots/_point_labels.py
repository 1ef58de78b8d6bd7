"""Label points without overlaps, by a greedy search over candidate positions."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.text import Annotation, Text
from numpy.typing import ArrayLike

from .._numerics.arithmetic import Floats, Index

MAX_LABELS = 200

# The candidate positions of a label: 16 directions around its point, at these radii in points.
_RADII = (4, 9, 15, 22, 30, 40, 52, 66, 82)
_ANGLES = np.radians([0, 180, 90, 270, 45, 135, 315, 225, 22, 158, 338, 202, 68, 112, 292, 248])
_DIRECTIONS = np.tile(np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)]), (len(_RADII), 1))
_DISTANCES = np.repeat(_RADII, len(_ANGLES))
_MARKER_RADIUS = 2.5
_MAX_OBSTACLES = 2000


def label_points(
    ax: Axes,
    x: ArrayLike,
    y: ArrayLike,
    labels: Iterable[object],
    *,
    fontsize: float = 7,
    color: str = "0.15",
) -> list[Annotation]:
    """Write each label, as plain text, at the nearest free position to its point.

    Positions are chosen whenever the figure is drawn: inside the axes, clear of other text and the
    legend and, if possible, of markers. Earlier labels have priority. A displaced label gets a
    leader line. A label with no free position, or whose point is out of view, is hidden.

    Parameters
    ----------
    ax : Axes
        Where the points are drawn.
    x, y : array_like
        The points, in data coordinates.
    labels : iterable
        One for each point, up to 200.
    fontsize, color
        As in Matplotlib.

    Returns
    -------
    list of Annotation
    """
    xs, ys = (np.array(np.ma.array(v, float).filled(np.nan), dtype=float).ravel() for v in (x, y))
    texts = [str(label) for label in labels]
    if not len(xs) == len(ys) == len(texts):
        raise ValueError(
            f"x, y and labels must have one length, got {len(xs)}, {len(ys)} and {len(texts)}"
        )
    if len(texts) > MAX_LABELS:
        raise ValueError(f"labels takes at most {MAX_LABELS} names, got {len(texts)}")
    created = [
        ax.annotate(
            text,
            (x_value, y_value),
            (0, 0),
            textcoords="offset points",
            ha="center",
            va="center",
            fontsize=fontsize,
            color=color,
            parse_math=False,
            usetex=False,
            in_layout=False,
            arrowprops={"arrowstyle": "-", "lw": 0.4, "color": "0.4", "shrinkA": 0, "shrinkB": 2},
        )
        for text, x_value, y_value in zip(texts, xs, ys, strict=True)
    ]
    layout = next((child for child in ax.artists if isinstance(child, _LabelLayout)), None)
    if layout is None:
        ax.add_artist(layout := _LabelLayout(ax))
    layout.labels += created
    return created


def _count_overlaps(boxes: Floats, others: Floats) -> Index:
    """Count the `others` that each box overlaps. A box is (left, bottom, right, top)."""
    a, b = boxes[:, None], others[None]
    overlap = ((a[..., :2] < b[..., 2:]) & (b[..., :2] < a[..., 2:])).all(axis=2)
    return np.asarray(overlap.sum(axis=1))


def _make_boxes(centres: Floats, half_size: ArrayLike) -> Floats:
    return np.hstack([centres - np.asarray(half_size), centres + np.asarray(half_size)])


class _LabelLayout(Artist):
    """Positions the labels of one axes just before they are drawn, when the layout is final."""

    zorder = -5

    def __init__(self, ax: Axes) -> None:
        super().__init__()
        self.set_in_layout(False)
        self._ax = ax
        self.labels: list[Annotation] = []

    def _get_marker_positions(self) -> Floats:
        ax = self._ax
        groups = [ax.transData.transform([label.xy for label in self.labels]).reshape(-1, 2)]
        series = [(line.get_transform(), line.get_xydata()) for line in ax.lines]
        series += [(item.get_offset_transform(), item.get_offsets()) for item in ax.collections]
        for transform, points in series:
            xy = np.asarray(points, dtype=float)
            groups.append(transform.transform(xy[:: 1 + len(xy) // _MAX_OBSTACLES]))
        return np.unique(np.vstack(groups), axis=0)

    def _get_text_boxes(self, renderer: RendererBase) -> Floats:
        fixed: list[Artist] = [text for text in self._ax.texts if text not in self.labels]
        if legend := self._ax.get_legend():
            fixed.append(legend)
        extents = [item.get_window_extent(renderer).extents for item in fixed if item.get_visible()]
        return np.reshape(extents, (-1, 4))

    def draw(self, renderer: RendererBase) -> None:
        point_size = float(np.asarray(renderer.points_to_pixels(1.0)))
        frame = self._ax.bbox
        markers = _make_boxes(self._get_marker_positions(), _MARKER_RADIUS * point_size)
        occupied = self._get_text_boxes(renderer)
        leaders = np.empty((0, 4))
        for label in self.labels:
            anchor = self._ax.transData.transform(label.xy)
            label.set_visible(bool(frame.padded(1).contains(*anchor)))
            if not label.get_visible():
                continue
            half_size = np.add(Text.get_window_extent(label, renderer).size, point_size) / 2
            radial = _DISTANCES[:, None] * point_size * _DIRECTIONS
            offsets = radial + half_size * _DIRECTIONS / np.abs(_DIRECTIONS).max(axis=1)[:, None]
            boxes = _make_boxes(anchor + offsets, half_size)
            inside = ((boxes[:, :2] >= frame.min) & (boxes[:, 2:] <= frame.max)).all(axis=1)
            free = inside & (_count_overlaps(boxes, occupied) == 0)
            if not free.any():
                label.set_visible(False)
                continue
            # A leader line is sampled as points, to test it for overlap with text.
            points = anchor + radial[:, None] * np.linspace(0.1, 1, 12)[:, None]
            crossings = _count_overlaps(_make_boxes(points.reshape(-1, 2), 0), occupied)
            collisions = np.minimum(_count_overlaps(boxes, markers), 3)
            collisions += _count_overlaps(boxes, leaders) > 0
            collisions += crossings.reshape(len(boxes), -1).any(axis=1)
            best = int(np.argmin(np.where(free, _DISTANCES + 40 * collisions, np.inf)))
            label.xyann = tuple(offsets[best] / point_size)
            occupied = np.vstack([occupied, boxes[best]])
            has_leader = bool(_DISTANCES[best] > _RADII[0])
            if label.arrow_patch:
                label.arrow_patch.set_visible(has_leader)
            if has_leader:
                leaders = np.vstack([leaders, _make_boxes(points[best], point_size)])
