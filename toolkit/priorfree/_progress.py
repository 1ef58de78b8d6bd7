"""Progress bars for long loops."""

import sys
from collections.abc import Iterable
from typing import TypeVar

Item = TypeVar("Item")


def track_progress(
    items: Iterable[Item], description: str, total: int | None = None
) -> Iterable[Item]:
    """Show a bar on standard error if it is a terminal and the loop outlasts a second."""
    if sys.stderr is None or not sys.stderr.isatty():
        return items
    from tqdm import tqdm

    return tqdm(items, desc=description, total=total, delay=1.0, leave=False)
