"""Limit BLAS and OpenMP to one thread while trials run, and restore their limits afterwards."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from threadpoolctl import ThreadpoolController

# A BLAS limit is process-wide. The first thread to enter restores it, since threadpoolctl may allow
# no other to. So does the last to exit, which may outlive a failed study.
_lock = threading.Lock()
_holders: set[object] = set()
_saved_limits: dict[str, tuple[Any, int]] = {}


@contextmanager
def limit_threads() -> Iterator[Callable[[Callable[[], Any]], Any]]:
    """Yield `run(task)`, which repeats a task that loaded a library without the limit."""
    holder = object()
    limited: set[str] = set()
    module_count = 0

    def limit_new_libraries() -> bool:
        nonlocal module_count
        # Scanning for libraries is slow, and only an import can load one.
        if module_count == (module_count := len(sys.modules)):
            return False
        count = len(limited)
        with _lock:
            for library in ThreadpoolController().lib_controllers:
                _saved_limits.setdefault(library.filepath, (library, library.num_threads))
                library.set_num_threads(1)
                limited.add(library.filepath)
        return len(limited) > count

    def run(task: Callable[[], Any]) -> Any:
        result = task()
        return task() if limit_new_libraries() else result

    with _lock:
        first = not _holders
        _holders.add(holder)
    try:
        limit_new_libraries()
        yield run
    finally:
        with _lock:
            _holders.remove(holder)
            for library, threads in _saved_limits.values():
                # An OpenMP limit is thread-local.
                if first or not _holders or library.user_api == "openmp":
                    library.set_num_threads(threads)
            if not _holders:
                _saved_limits.clear()
