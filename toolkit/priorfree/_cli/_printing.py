"""Format text in columns for a terminal."""

from collections.abc import Iterable

from .._files.names import abbreviate_names
from .._messages import make_printable

_MAX_CELL_WIDTH = 28


def abbreviate_cells(texts: Iterable[str]) -> list[str]:
    """Make a column's cells printable and short, keeping different cells different."""
    return abbreviate_names(list(map(make_printable, texts)), _MAX_CELL_WIDTH)


def align_columns(columns: list[tuple[str, list[str]]]) -> str:
    """Join `columns`, each an alignment ("<" or ">") and its cells, into padded lines."""
    padded = [[f"{c:{side}{max(map(len, cells))}}" for c in cells] for side, cells in columns]
    return "\n".join("  ".join(line).rstrip() for line in zip(*padded, strict=True))


def format_titles(titles: dict[str, str]) -> str:
    """Format the output of `--list`: a name and its title on each line."""
    return align_columns([("<", list(titles)), ("<", list(titles.values()))])
