"""Ignore a warning temporarily, from any number of threads."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

_lock = threading.Lock()
_saved_filters = ExitStack()
_active_count = 0


@contextmanager
def ignore_warnings(category: type[Warning], message: str = "") -> Iterator[None]:
    """Ignore the warnings that match, and restore the filters when no thread is in such a block.

    The filters are process-wide. If blocks of `warnings.catch_warnings` overlap in two threads, the
    later one restores the earlier one's temporary filters, which then stay.
    """
    global _active_count
    with _lock:
        if not _active_count:
            _saved_filters.enter_context(warnings.catch_warnings())
        _active_count += 1
    try:
        warnings.filterwarnings("ignore", message, category)
        yield
    finally:
        with _lock:
            _active_count -= 1
            if not _active_count:
                _saved_filters.close()
