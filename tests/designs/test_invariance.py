from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import priorfree as pf

RNG = np.random.default_rng(2)
COMPLETE = np.rint(RNG.normal(100, 20, (24, 10)) * RNG.uniform(0.3, 1.5, (24, 1)))
INCOMPLETE = COMPLETE.copy()
INCOMPLETE[:6, 1] = np.nan
INCOMPLETE[6] = 3
SHEET = {"group": list("AAAAABBBBB"), "age": [31, 45, 28, 60, 52, 39, 41, 70, 33, 58]}
ANALYSES = {
    "two groups": lambda x: pf.compare(x[:, :5], x[:, 5:]),
    "moderated": lambda x: pf.compare(x[:, :5], x[:, 5:], moderate=True),
    "unequal": lambda x: pf.compare(x[:, :3], x[:, 3:], moderate=True),
    "unequal model": lambda x: pf.compare_model(
        x, SHEET | {"group": list("AAAABBBBBB")}, "~ group + age", ("group", "A", "B")
    ),
    "paired": lambda x: pf.compare(x[:, :5], x[:, 5:], paired=True),
    "model": lambda x: pf.compare_model(x, SHEET, "~ group + age", ("group", "A", "B")),
}
pytestmark = pytest.mark.parametrize("name", ANALYSES)


@cache
def get_baseline(name):
    return ANALYSES[name](INCOMPLETE)


def assert_same(result, expected, rows=slice(None)):
    assert_array_equal(result.status, expected.status[rows])
    assert_allclose(result.t, expected.t[rows], rtol=1e-12, atol=1e-13)
    assert_allclose(result.bits, expected.bits[rows], rtol=0, atol=1e-10)


def test_invariant_to_row_order(name):
    order = np.random.default_rng(0).permutation(len(INCOMPLETE))
    assert_same(ANALYSES[name](INCOMPLETE[order]), get_baseline(name), order)


def test_invariant_to_exact_offset(name):
    assert_array_equal(
        ANALYSES[name](INCOMPLETE / 2**20 + 1e7).t, ANALYSES[name](INCOMPLETE / 2**20).t
    )
    assert_array_equal(ANALYSES[name](INCOMPLETE + 1e7).bits, get_baseline(name).bits)


@pytest.mark.parametrize("unit", [1e-300, 1e-150, 0.3, 1e150, 1e300])
def test_invariant_to_units(name, unit):
    result = ANALYSES[name](INCOMPLETE * unit)
    assert_same(result, get_baseline(name))
    assert_allclose(result.se / unit, get_baseline(name).se, rtol=1e-12)


def test_invariant_to_dtype(name):
    expected = ANALYSES[name](COMPLETE)
    for dtype in (np.uint8, np.int64, np.float16, np.float32, ">f8"):
        assert_array_equal(ANALYSES[name](COMPLETE.astype(dtype)).bits, expected.bits)


def test_invariant_to_memory_layout(name):
    strided = np.repeat(np.repeat(INCOMPLETE[::-1], 2, axis=0), 3, axis=1)[::-2, ::3]
    for values in (np.asfortranarray(INCOMPLETE), strided):
        assert_array_equal(ANALYSES[name](values).bits, get_baseline(name).bits)


def test_thread_safety(name):
    with ThreadPoolExecutor(4) as pool:
        for result in pool.map(ANALYSES[name], [INCOMPLETE] * 4):
            assert_array_equal(result.bits, get_baseline(name).bits)


def test_inputs_are_unmodified_and_results_are_read_only(name):
    values = np.asfortranarray(INCOMPLETE)
    result = ANALYSES[name](values)
    assert_array_equal(values, INCOMPLETE)
    assert values.flags.writeable
    for column in ("t", "effect", "se", "df", "n", "p_value", "p_adjusted", "e_value", "status"):
        assert not getattr(result, column).flags.writeable, column
