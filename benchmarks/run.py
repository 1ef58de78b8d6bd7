"""Print speed ratios and peak memory: `python benchmarks/run.py [SUITE ...]`."""

import math
import sys
from importlib import import_module
from pathlib import Path

from harness import Measurement, Row

SUITES = sorted(
    path.stem
    for path in Path(__file__).parent.glob("*.py")
    if "\ndef generate_rows(" in path.read_text(encoding="utf-8")
)


def format_duration(seconds: float) -> str:
    for unit, size in (("s", 1.0), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e9:.3g} ns"


def format_memory(measured: Measurement) -> str:
    return "" if math.isnan(measured.peak_bytes) else f"{measured.peak_bytes / 1e6:,.1f} MB"


def format_ratio(row: Row) -> tuple[str, str]:
    if row.peer is None:
        return "", ""
    if row.is_scaling:
        ratios = {"time": row.ours.seconds / row.peer.seconds}
        if format_memory(row.ours):
            ratios["memory"] = row.ours.peak_bytes / row.peer.peak_bytes
        text = ", ".join(f"{ratio:.1f}× {quantity}" for quantity, ratio in ratios.items())
        is_met = row.target is not None and max(ratios.values()) <= row.target
    else:
        ratio = row.peer.seconds / row.ours.seconds
        text = f"{ratio:,.0f}×" if ratio >= 100 else f"{ratio:.2f}×"
        is_met = row.target is not None and ratio >= row.target
    if row.target is None:
        return text, ""
    return text, f"{'≤ ' if row.is_scaling else ''}{row.target:,g}× {'met' if is_met else 'MISSED'}"


def main(suites: list[str]) -> None:
    if unknown := set(suites) - set(SUITES):
        sys.exit(f"unknown suites {sorted(unknown)}; choose from {SUITES}")
    print("| work | priorfree | peak memory | against | its time | ratio | target |")
    print("|---" * 7 + "|")
    for suite in suites or SUITES:
        for row in import_module(suite).generate_rows():
            ours = format_duration(row.ours.seconds), format_memory(row.ours)
            peer = row.peer_name, format_duration(row.peer.seconds) if row.peer else ""
            print("|", " | ".join((row.work, *ours, *peer, *format_ratio(row))), "|", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
