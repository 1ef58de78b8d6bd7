"""The figure style that all plots share.

with style():
    ax = axes(ax)                 # the caller's axes, or new ones that pyplot.show() shows
    ax.plot(x, bits, "o", color=COLOURS["blue"])
    grade_bands(ax, "y")
    label_points(ax, x, bits, names)
    ax.set_title(literal(title))  # text from a user is never mathtext
save(ax.figure, "bits.pdf")
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import MappingProxyType
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from .._atomic import replacing

Names = Sequence[object] | None

# Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness.
COLOURS = MappingProxyType(
    {
        "blue": "#0072B2",
        "vermilion": "#D55E00",
        "green": "#009E73",
        "orange": "#E69F00",
        "purple": "#CC79A7",
        "sky": "#56B4E9",
        "black": "#000000",
        "yellow": "#F0E442",
        "grey": "#999999",
    }
)
PALETTE = tuple(COLOURS.values())[:7]  # Yellow is too faint for lines, and grey is for context.
MARKERS = ("o", "s", "^", "D", "v", "P", "X")  # Beside PALETTE, so that greyscale prints work.
COLUMN_WIDTH, PAGE_WIDTH = 3.5, 7.2  # inches

_RC_PARAMS: dict[str, Any] = {
    "axes.axisbelow": True,
    "axes.labelsize": 9,
    "axes.linewidth": 0.6,
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 9,
    "axes.titleweight": "bold",
    "figure.constrained_layout.use": True,
    "figure.titlesize": 10,
    "font.family": "DejaVu Sans",  # It ships with Matplotlib, so output is the same everywhere.
    "font.size": 8,
    "image.cmap": "cividis",
    "legend.fontsize": 8,
    "legend.frameon": False,
    "lines.linewidth": 1.3,
    "lines.markersize": 4.5,
    "pdf.fonttype": 42,  # Journals reject Type 3 fonts.
    "ps.fonttype": 42,
    "savefig.dpi": 300,
    "svg.hashsalt": "priorfree",
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
}
_EMPTY_METADATA: dict[str, dict[str, None]] = {
    ".pdf": {"CreationDate": None, "Creator": None, "Producer": None},
    ".png": {"Software": None},
    ".svg": {"Date": None, "Creator": None},
}


@contextmanager
def style() -> Iterator[None]:
    """Apply the priorfree style in a `with` block, or in a function decorated with `@style()`.

    Returns
    -------
    context manager
        It restores Matplotlib's settings on leaving.
    """
    interactive = matplotlib.is_interactive()
    try:
        with matplotlib.style.context(_RC_PARAMS, after_reset=True):
            try:
                yield
            finally:
                interactive = matplotlib.is_interactive()
    finally:
        # A notebook turns interactive mode on with its first figure, and needs it to stay on.
        matplotlib.interactive(interactive)


def axes(ax: Axes | None = None, *, width: float = 5.5, height: float = 3.8) -> Axes:
    """Use the caller's axes, or make new ones that `pyplot.show` will show.

    Parameters
    ----------
    ax : Axes, optional
        Returned as it is, if given.
    width, height : float
        The size of a new figure, in inches.

    Returns
    -------
    Axes
    """
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt

    with style():
        return plt.subplots(figsize=(width, height))[1]


def panels(
    rows: int = 1, columns: int = 1, *, width: float = PAGE_WIDTH, height: float = 3.2, **grid: Any
) -> tuple[Figure, list[Axes]]:
    """Make a figure for saving. It is not registered with pyplot, so it needs no closing.

    Parameters
    ----------
    rows, columns : int
        The shape of the grid.
    width, height : float
        The figure's size, in inches.
    **grid
        Passed to `Figure.subplots`.

    Returns
    -------
    figure : Figure
    panels : list of Axes
        Row by row.

    Examples
    --------
    >>> figure, (left, right) = pf.plots.panels(1, 2, sharey=True)
    >>> figure.get_size_inches().tolist()
    [7.2, 3.2]
    """
    with style():
        figure = Figure(figsize=(width, height))
        FigureCanvasAgg(figure)
        return figure, list(figure.subplots(rows, columns, squeeze=False, **grid).flat)


def literal(text: object) -> str:
    """Escape a user's text so that Matplotlib shows it as written, not as mathtext.

    Parameters
    ----------
    text : object
        Converted with `str`.

    Returns
    -------
    str
    """
    return str(text).replace("$", r"\$")


def save(figure: Figure, path: str | os.PathLike[str]) -> None:
    """Write a figure atomically, with no timestamp.

    Parameters
    ----------
    figure : Figure
        What to write.
    path : str or path
        It ends in .pdf, .png or .svg, which sets the format.
    """
    suffix = Path(path).suffix.lower()
    if suffix not in _EMPTY_METADATA:
        raise ValueError(f"path must end in one of {', '.join(_EMPTY_METADATA)}, got {str(path)!r}")
    with style(), replacing(path) as temporary_path:
        figure.savefig(temporary_path, format=suffix[1:], metadata=_EMPTY_METADATA[suffix])
