"""A subset of benchmarks/sweep_information.py."""

import pytest
from sweep_information import TOLERANCE, compare_with_mpmath, compare_with_reference, draw_problem

# Every family, and regression cases. Signed t is slow in mpmath, so it has few.
SEEDS = {
    "folded_t": [0, 6, 10, 11, 17, 21, 22, 138],
    "normal": [1, 23, 353, 551, 716, 1332, 1563],
    "signed_t": [2],
    "poisson": [3, 14, 25],
    "binomial": [4, 15, 26],
    "gamma": [5, 16, 27, 456, 720],
    "multivariate_normal": [7, 18, 84],
    "multinomial": [8, 19],
    "sympy_logistic": [9, 20],
    "f": [3],
    "chi_squared": [3],
    "correlation": [3],
    "two_by_two": [3],
    "negative_binomial": [3],
    "p_value": [3],
    "normal_sample": [3, 5007],
}
REFERENCE_PROBLEMS = [
    ("normal", 1),
    ("multinomial", 8),
    ("binomial", 15),
    ("normal", 23),
    ("poisson", 47),
    ("gamma", 82),
    # A union of intervals with a tail like t^−1.08.
    ("gamma", 5003),
]


@pytest.mark.parametrize(("name", "seed"), [(name, s) for name in SEEDS for s in SEEDS[name]])
def test_float64_is_within_tolerance_and_error_estimate(name, seed):
    result = compare_with_mpmath(*draw_problem(name, seed))
    assert result.passed, result


@pytest.mark.parametrize(("name", "seed"), REFERENCE_PROBLEMS)
def test_float64_equals_reference(name, seed):
    assert compare_with_reference(*draw_problem(name, seed)) <= TOLERANCE
