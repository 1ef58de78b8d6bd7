"""The engine runs in stages, so the call stack under `compare` stays shallow."""

import sys

import numpy as np
import pytest

import priorfree as pf

MAX_DEPTH = 35


def measure_depth(function, *arguments, **options):
    """Return the maximum number of Python frames during the call, the function's included."""
    depth = max_depth = 0

    def record_event(frame, event, argument):
        nonlocal depth, max_depth
        depth += (event == "call") - (event == "return")
        max_depth = max(max_depth, depth)

    previous = sys.getprofile()
    sys.setprofile(record_event)
    try:
        function(*arguments, **options)
    finally:
        sys.setprofile(previous)
    return max_depth


@pytest.mark.parametrize(
    ("row_count", "case_count", "missing_fraction", "options"),
    [
        (300, 10, 0, {}),
        (2000, 10, 0.15, {}),
        (2000, 6, 0, {}),
        (2000, 10, 0.15, {"moderate": True}),
        (2000, 10, 0, {"weights": "others"}),
        (20_000, 10, 0, {}),
        (20_000, 10, 0.15, {}),
    ],
)
def test_call_depth_under_compare_is_bounded(row_count, case_count, missing_fraction, options):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(row_count, 20)) * rng.lognormal(0, 0.4, (row_count, 1))
    values[: row_count // 10, :case_count] += rng.normal(0, 2, (row_count // 10, 1))
    values[rng.random(values.shape) < missing_fraction] = np.nan
    groups = np.split(values, [case_count], axis=1)
    # The first call performs the lazy imports, whose frames are the interpreter's.
    pf.compare(*groups, **options)
    assert 10 < measure_depth(pf.compare, *groups, **options) <= MAX_DEPTH
