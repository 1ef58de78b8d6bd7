"""Time a job and its peer side by side."""

import shutil
import subprocess
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache


@dataclass(frozen=True)
class Measurement:
    seconds: float
    peak_bytes: float = float("nan")

    def divide_by(self, count: int) -> "Measurement":
        return Measurement(self.seconds / count, self.peak_bytes)


@dataclass(frozen=True)
class Row:
    """`peer.seconds / ours.seconds` should reach `target`.

    For a scaling row (`is_scaling`), `ours` is the tenfold job and `peer` the small one, and
    neither time nor memory should grow by more than `target`.
    """

    work: str
    ours: Measurement
    peer_name: str = ""
    peer: Measurement | None = None
    target: float | None = None
    is_scaling: bool = False


@cache
def has_r_package(name: str) -> bool:
    check = ["Rscript", "-e", f"library({name})"]
    is_installed = shutil.which("Rscript") is not None
    return is_installed and subprocess.run(check, capture_output=True).returncode == 0


def measure_job(job: Callable[[], object], repeats: int = 5, memory: bool = True) -> Measurement:
    """Best wall time of `repeats` runs, and peak allocation in one more, since tracing is slow."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    if not memory:
        return Measurement(min(times))
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return Measurement(min(times), peak)
