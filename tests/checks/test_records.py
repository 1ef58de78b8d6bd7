import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from priorfree.checks import Check, Convergence, Proportion, simulate_proportion


@pytest.mark.parametrize(
    ("relation", "tolerance", "passing"),
    [
        ("=", 0, [2]),
        ("=", 1, [1, 2, 3]),
        ("<=", 1, [-math.inf, 0, 1, 2, 3]),
        (">=", 1, [1, 2, 3, 4, math.inf]),
        ("<", 0, [-math.inf, 0, 1]),
        (">", 0, [3, 4, math.inf]),
    ],
)
def test_relations(relation, tolerance, passing):
    values = [math.nan, -math.inf, 0, 1, 2, 3, 4, math.inf]
    assert [v for v in values if Check("x", v, relation, 2, tolerance)] == passing


def test_infinite_targets():
    assert Check("x", math.inf, "=", math.inf)
    assert Check("x", 1e300, "<", math.inf)
    assert not Check("x", math.inf, "<", math.inf)
    assert not Check("x", 1e300, "=", math.inf, 1)


def test_check_string_format():
    check = Check("coverage", np.float32(0.5), ">=", 0.95, 0.01, standard_error=0.002, seed=3)
    assert str(check) == "failed: coverage is 0.5 (s.e. 0.002, seed 3); required ≥ 0.95 within 0.01"


@given(st.floats(-3, 3), st.floats(1e-6, 1e6))
def test_fitted_rate_ignores_early_sizes(power, scale):
    sizes = 2.0 ** np.arange(8)
    errors = -scale * sizes**power
    errors[:4] = 0
    limit = Convergence("gap", sizes, errors)
    assert limit.rate == pytest.approx(power, abs=1e-9)
    np.testing.assert_allclose(limit.fitted_errors, -errors[4:])


def test_a_rate_has_the_regression_standard_error():
    from scipy.stats import linregress

    sizes, errors = [10, 100, 1000], [0.3, 0.02, 0.004]
    fit, limit = linregress(np.log(sizes), np.log(errors)), Convergence("gap", sizes, errors)
    assert (limit.rate, limit.rate_error) == pytest.approx((fit.slope, fit.stderr))


def test_a_sequence_with_another_limit_fails():
    sizes = 10.0 ** np.arange(1, 7)
    right, wrong = Convergence("gap", sizes, 1 / sizes), Convergence("gap", sizes, 0.1 + 1 / sizes)
    assert right.check_rate("=", -1, 0.01)
    assert right.check_last(1e-5)
    assert not wrong.check_rate("<=", -0.1)
    assert not wrong.check_last(1e-2)


@pytest.mark.parametrize(
    ("errors", "outcomes"),
    [
        (lambda n: n**-0.5, ["passed", "passed"]),
        (lambda n: np.exp(-n / 300), ["passed", "passed"]),
        (lambda n: 1e-4 + 1 / n, ["inconclusive", "passed"]),
        (lambda n: 100 * n**-0.5, ["passed", "inconclusive"]),
        (lambda n: n**-0.05, ["inconclusive", "inconclusive"]),
        (lambda n: 0.1 + 1 / n, ["failed", "failed"]),
        (lambda n: n * 1e-9, ["failed", "passed"]),
    ],
)
def test_check_vanishes_outcomes(errors, outcomes):
    sizes = 10.0 ** np.arange(2, 6)
    checks = Convergence("gap", sizes, errors(sizes)).check_vanishes(0.05)
    assert [check.outcome for check in checks] == outcomes
    assert [bool(check) for check in checks] == [outcome == "passed" for outcome in outcomes]


def test_a_strict_inequality_within_the_noise_is_inconclusive():
    proportion = Proportion(500, 1000, 0)
    outcomes = [proportion.check("p", "<", bound).outcome for bound in (0.4, 0.49, 0.51, 0.6)]
    assert outcomes == ["failed", "inconclusive", "inconclusive", "passed"]
    assert Check("x", math.nan, "=", 0).outcome == "inconclusive"


def test_zero_and_missing_errors():
    assert Convergence("gap", [1, 2, 3], [1, 0, 0]).check_rate("<=", -1)
    for errors in ([1, 0, 1e-9], [1, math.nan, 0], [math.inf, 1, 0.1]):
        assert not Convergence("gap", [1, 2, 3], errors).check_rate("<=", 0)


@pytest.mark.parametrize("probability", [0, 1e-3, 0.3, 0.999, 1])
@pytest.mark.parametrize("relation", ["=", "<=", ">=", "<", ">"])
def test_wrong_outcomes_are_no_more_frequent_than_promised(probability, relation):
    trials, risk = 30, 0.05
    wrong = sum(
        math.comb(trials, k) * probability**k * (1 - probability) ** (trials - k)
        for k in range(trials + 1)
        if Proportion(k, trials, 0).check("p", relation, probability, false_alarm=risk).passed
        == (relation in ("<", ">"))
    )
    assert wrong <= risk


def test_simulated_proportion_separates_true_and_false_statements():
    def in_circle(rng, size):
        return (rng.random((size, 2)) ** 2).sum(axis=1) < 1

    result = simulate_proportion(in_circle, trials=25_001, seed=1)
    assert result == simulate_proportion(in_circle, trials=25_001, seed=1)
    assert result != simulate_proportion(in_circle, trials=25_001, seed=2)
    assert result.standard_error == pytest.approx(0.0026, rel=0.02)
    true = [("=", math.pi / 4), ("<=", 0.9), (">=", 0.7), ("<", 0.81), (">", 0.76)]
    false = [("=", 0.81), ("=", 0.76), ("<=", 0.76), (">=", 0.81), ("<", 0.79), (">", 0.78)]
    assert all(result.check("area", *statement) for statement in true)
    assert not any(result.check("area", *statement) for statement in false)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Check("x", 1, "==", 1), "relation"),
        (lambda: Check("x", 1, "=", 1, math.inf), "tolerance"),
        (lambda: Check("x", 1, "=", math.nan), "target"),
        (lambda: Convergence("x", [1, 2], [1, 1]), "at least 3"),
        (lambda: Convergence("x", [1, 3, 2], [1, 1, 1]), "increasing"),
        (lambda: Convergence("x", [1, 2, 3], [1, 1]), "errors"),
        (lambda: Proportion(4, 3, 0), "successes"),
        (lambda: Proportion(1, 3, 0).check("x", "=", 1.5), "probability"),
        (lambda: simulate_proportion(lambda rng, n: rng.random(n), trials=5, seed=0), "booleans"),
        (lambda: simulate_proportion(lambda rng, n: True, trials=5, seed=0), "booleans"),
        (lambda: simulate_proportion(print, trials=0, seed=0), "trials"),
        (lambda: simulate_proportion(print, trials=5, seed=None), "seed"),
    ],
)
def test_invalid_arguments_raise(call, message):
    with pytest.raises(ValueError, match=message):
        call()
