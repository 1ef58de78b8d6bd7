"""Run a SymPy search under a CPU timeout.

Signals reach only the main thread and are unavailable on Windows, and an interrupted search can
leave SymPy's caches inconsistent. Each search therefore runs in a subprocess.
"""

import contextlib
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Any, TypeVar

Result = TypeVar("Result")

# The timeout is on CPU time, so that results do not depend on load. A wall-time limit covers
# compiled code that holds the GIL and so blocks the deadline thread.
_WALL_TIME_FACTOR, _STARTUP_SECONDS = 20, 60
_TIMEOUT_EXIT_CODE = 3


def run_with_timeout(
    seconds: float | None, search: Callable[..., Result], *arguments: Any
) -> Result | None:
    """Return `search(*arguments)`, or None if it takes more than `seconds` or SymPy raises.

    If `seconds` is None the search runs in this process. Otherwise `search` must be picklable.
    """
    if seconds is None:
        return search(*arguments)
    return _run_in_subprocess(seconds, search, *arguments) if seconds else None


@lru_cache(maxsize=64)
def _run_in_subprocess(seconds: float, *call: Hashable) -> Any:
    try:
        request = pickle.dumps(call)
    except (pickle.PicklingError, AttributeError):
        return None  # A user-defined function class, which SymPy cannot integrate.
    try:
        child = subprocess.run(
            [sys.executable, "-P", "-c", f"import {__name__} as m; m.serve_call({seconds!r})"],
            input=request,
            capture_output=True,
            timeout=_STARTUP_SECONDS + _WALL_TIME_FACTOR * seconds,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        )
    except subprocess.TimeoutExpired:
        return None
    if child.returncode == _TIMEOUT_EXIT_CODE:
        return None
    if child.returncode:
        raise RuntimeError(
            "the subprocess for SymPy's search failed; pass seconds=None to search in this "
            f"process with no timeout.\n{child.stderr.decode(errors='replace')}"
        )
    return pickle.loads(child.stdout)  # noqa: S301 (written by `serve_call`)


def serve_call(seconds: float) -> None:
    """Read a pickled call from stdin and write its pickled result to stdout, in the subprocess."""
    deadline = time.process_time() + seconds

    def enforce_deadline() -> None:
        while time.process_time() < deadline:
            time.sleep(0.05)
        os._exit(_TIMEOUT_EXIT_CODE)

    threading.Thread(target=enforce_deadline, daemon=True).start()
    result = pickle.dumps(None)
    # SymPy raises many exception types when it finds no closed form.
    with contextlib.suppress(Exception), contextlib.redirect_stdout(sys.stderr):
        search, *arguments = pickle.load(sys.stdin.buffer)  # noqa: S301 (written by the parent)
        result = pickle.dumps(search(*arguments))
    sys.stdout.buffer.write(result)
