"""One rule for labels, and one reading of numbers."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from priorfree._inputs import (
    align_series,
    convert_numbers,
    match_labels,
    parse_numbers,
    validate_integer,
)


@settings(derandomize=True, max_examples=20)
@given(st.permutations(range(5)), st.sampled_from([list("abcde"), range(5), [7, 3, 9, 1, 0]]))
def test_reordered_labels_are_aligned(order, labels):
    first = pd.Series([10.0, 11, 12, 13, 14], labels)
    aligned, aligned_labels = align_series(
        {"plain": [1], "first": first, "second": first.iloc[order]}
    )
    assert list(aligned["second"]) == list(first)
    assert list(aligned_labels) == list(labels)
    keys = parse_numbers("y", first, (1,)).keys
    second = parse_numbers("scale", first.iloc[order], (1,))
    assert list(second.reorder(keys).values) == list(first)


def test_default_labels_match_named_labels_by_position():
    assert match_labels(pd.Index(list("abc")), pd.RangeIndex(3), "labels") == slice(None)
    for other in ([0, 2, 5], list("ab")):
        with pytest.raises(ValueError, match="only one of them has"):
            match_labels(pd.Index(other), pd.RangeIndex(3), "labels")


def test_exact_digits_are_kept_when_a_value_is_missing():
    exact, values = convert_numbers("t", pd.Series(["0.1000000000000000000001", None]))
    assert exact[0] == "0.1000000000000000000001"
    np.testing.assert_array_equal(values, [0.1, np.nan])
    assert parse_numbers("y", {"A": "0.1"}, (1,)).exact[0] == Fraction(1, 10)


def test_float_beside_a_string_keeps_its_binary_value():
    assert list(parse_numbers("y", [0.1, "0.1"], (1,)).exact) == [Fraction(0.1), Fraction(1, 10)]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: parse_numbers("y", {"A": 1, "B": None}, (1,)), r"nan at position 1 \('B'\)"),
        (lambda: parse_numbers("y", np.ma.masked_equal([1, 2], 2), (1,)), "masked"),
        (lambda: parse_numbers("y", [1, np.inf], (1,)), "at most 1e\\+150"),
        (lambda: parse_numbers("y", "1e-9999", (0,)), "exponents"),
        (lambda: convert_numbers("t", [1j]), "t must be real numbers"),
        (lambda: validate_integer("seed", True, 0), "seed must be a whole number"),
    ],
)
def test_the_error_names_the_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
