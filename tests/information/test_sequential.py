"""`accumulate_evidence` against reference values, closed forms and the general engine."""

import math
import pickle
import runpy
from pathlib import Path

import mpmath
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import priorfree as pf
from priorfree._numerics import acceleration

SWEEP = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "sweep_sequential.py"))


@pytest.mark.parametrize(
    ("statistics", "family", "expected", "last_interval"),
    [
        (
            [0.41, 0.18, 0.35, 0.29],
            pf.Normal([0.2, 0.15, 0.25, 0.1], [100, 180, 64, 400]),
            [-0.3276572714076458, -0.6142411153216342, 0.5775949834366794, 6.081753418652173],
            [0.024099730375236585, 0.545882294789533],
        ),
        (
            [7, 15, 1, 24],
            pf.Binomial([10, 20, 1, 30]),
            [-0.3861335311852797, 2.545385274384208, 3.0691241554523687, 10.670805365690711],
            [0.577206953716527, 0.9074167581818037],
        ),
        (
            [2.1, 1.4, 3.0],
            pf.NoncentralT.two_sample([4, 10, 8], [4, 10, 8]),
            [0.8636291252172918, 0.9761804808965194, 5.09649301416766],
            [0.05439885056805228, 2.0950843184125647],
        ),
    ],
)
def test_reference_values(statistics, family, expected, last_interval):
    running = pf.accumulate_evidence(statistics, family)
    assert_allclose(running.log2_e_value, expected, atol=1e-11)
    assert_allclose(np.array(running.confidence_interval())[:, -1], last_interval, atol=1e-11)


def test_custom_family_equals_built_in():
    statistics = np.random.default_rng(0).normal(0.4, 1, (2, 12))
    statistics[1, [0, 5]] = np.nan
    custom = pf.Family.from_log_density(lambda t, m: -((t - m) ** 2 + np.log(2 * np.pi)) / 2, n=4)
    actual, expected = (pf.accumulate_evidence(statistics, f) for f in (custom, pf.Normal(1, 4)))
    assert_allclose(actual.log2_e_value, expected.log2_e_value, atol=1e-8)
    assert_allclose(actual.confidence_interval(), expected.confidence_interval(), atol=1e-8)


@pytest.mark.parametrize("alternative", [None, (0, np.inf), (-2, 1)])
@pytest.mark.parametrize("family", [pf.NoncentralT(6, 1.4, 8), pf.Normal(1.5, 8)], ids=repr)
def test_long_stream_equals_triangular_weights(family, alternative):
    """The last step lies beyond a checkpoint, so it uses the cache and the table."""
    t = np.random.default_rng(1).standard_t(6, 140) + 0.3
    running = pf.accumulate_evidence(t, family, alternative=alternative, pseudo_statistic=0.2)
    weights, steps = np.tri(141), np.array([1, 9, 139])
    weights[1:, 0] = 1 / 8
    options = {"weights": weights, "alternative": alternative, "only": steps + 1}
    expected = pf.information(np.append(0.2, t), family, normalise_null=False, **options).bits
    assert_allclose(np.diff(running.log2_e_value)[steps - 1], expected, atol=1e-9)


@pytest.mark.parametrize(
    "family", [pf.Normal([0.5, 1, 2, 1], 4), pf.Binomial([1, 3, 2, 1])], ids=repr
)
def test_shortcuts_equal_general_steps(family, monkeypatch):
    statistics = [[1, 2, 0, 1], [np.nan] * 4, [np.nan, 3, np.nan, 0], [np.nan] * 4]
    actual = pf.accumulate_evidence(statistics, family, null=0.4)
    monkeypatch.setattr(acceleration, "ENABLED", False)
    expected = pf.accumulate_evidence(statistics, family, null=0.4)
    assert_allclose(actual.log2_e_value, expected.log2_e_value, atol=1e-13)


def test_normal_error_bounds_rounding_over_several_blocks():
    t = np.random.default_rng(2).normal(0.3, 0.7, 40_000)
    running = pf.accumulate_evidence(t, pf.Normal(0.7, 3))
    precision, score = (len(t) + 1 / 3) / 0.49, math.fsum(t) / 0.49
    expected = (score**2 / precision - math.log(3 * len(t) + 1)) / 2 / math.log(2)
    assert abs(running.log2_e_value[-1] - expected) <= running.error[-1] < 1e-6


def test_missing_steps_repeat_the_previous_result():
    family = pf.FoldedT.two_sample([3, 4, 5, 6], 5)
    running = pf.accumulate_evidence([np.nan, 3.0, np.nan, 0.5], family)
    complete = pf.accumulate_evidence([3.0, 0.5], family[[1, 3]])
    assert_allclose(running.e_value, [1, *complete.e_value[[0, 0, 1]]])
    assert_allclose(running.p_value, [1, *[1 / complete.e_value[0]] * 3])
    expected = [np.inf, *complete.confidence_interval().high[[0, 0, 1]]]
    assert_allclose(running.confidence_interval().high, expected)


@pytest.mark.parametrize("n", [3, 1000])
def test_p_value_step_equals_closed_form(n):
    # With s = −log p, (5) is θ^W exp(−θ(s + S)), and its maximiser is min(1, W / (s + S)).
    total, side = 1 + 1 / n, math.log(2) / n
    normaliser = math.exp(-side) - math.exp(-total) + math.exp(-total) * total * n
    maximum = (total / (side - math.log(0.01)) / math.e) ** total
    running = pf.accumulate_evidence([0.01], pf.PValue(n))
    assert running.e_value[0] == pytest.approx(maximum / normaliser / 0.01, rel=1e-8)


def test_dps_equals_exact_normal_formula():
    running = pf.accumulate_evidence(["0.4", "0.1"], pf.Normal("0.2", 4), dps=30)
    with mpmath.workdps(40):
        precision, score = mpmath.mpf(225) / 4, mpmath.mpf(25) / 2
        expected = mpmath.exp(score**2 / precision / 2) / 3
        assert abs(running.e_value[-1] / expected - 1) < 1e-30
        half_width = mpmath.sqrt((mpmath.log(9 * 400) + mpmath.mpf(25) / 72) / 50)
        assert abs(running.confidence_interval().high[-1] - 0.25 - half_width) < 1e-30


def test_sequence_with_two_modes_is_marked_as_hull():
    family = pf.Family.from_log_density(
        lambda t, m: np.logaddexp(-((t - m) ** 2) / 2, -((t + m) ** 2) / 2) - np.log(8 * np.pi) / 2,
        n=2,
    )
    interval = pf.accumulate_evidence([0.5, 9.0], family).confidence_interval()
    assert list(interval.status) == ["interval", "hull"]
    assert_allclose(interval.low, -interval.high)


def test_labels_align_parameters_and_appear_in_tables():
    frame = pd.DataFrame([[1, 2.0], [3, 0]], index=["<a>", "b"], columns=["jan", "feb"])
    running = pf.accumulate_evidence(frame, pf.Normal(pd.Series({"feb": 2, "jan": 1}), 4))
    expected = pf.accumulate_evidence([3, 0], pf.Normal([1, 2], 4)).to_frame()
    assert_allclose(running.to_frame().loc["b"].iloc[:, :-1], expected.iloc[:, :-1])
    assert "&lt;a&gt;, feb" in running._repr_html_()
    assert "b, jan" in repr(pickle.loads(pickle.dumps(running.confidence_interval())))  # noqa: S301


def test_plot_draws_path_threshold_and_limits():
    running = pf.accumulate_evidence([7, 15], pf.Binomial([10, 20]))
    upper, lower = running.plot(confidence_level=0.875, ax=pf.plots.panels(2)[1])
    assert_allclose(upper.lines[0].get_ydata(), running.log2_e_value)
    assert_allclose(upper.lines[-1].get_ydata(), 3)
    limits = np.array(lower.collections[0].get_segments())[:, :, 1]
    assert_allclose(limits.T, running.confidence_interval(0.875))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1], pf.Normal(1, 1), (0, 1)), "null must be one value"),
        (([[1, 2]], pf.NormalSample(4)), "one parameter"),
        (([[1, 2]], pf.Normal([1, 1, 1], 1)), "does not broadcast"),
        (([1, 2], pf.Normal(1, 1), 0, None, [0, 0]), "one for each stream"),
    ],
)
def test_invalid_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        pf.accumulate_evidence(*arguments)


@pytest.mark.parametrize("name", SWEEP["CASES"])
def test_simulated_error_rates(name):
    """A small sample of the sweep, which has the power to detect only a gross fault."""
    rejected, covered = SWEEP["simulate_rates"](name, 40, 4)
    assert rejected <= 0.05
    assert covered >= 0.95


@pytest.mark.parametrize("make_family", [pf.Normal, pf.NoncentralT.two_sample])
def test_design_frames_are_aligned_with_the_statistics_on_both_axes(make_family):
    statistics = pd.DataFrame([[1, 2, 3.0], [0, 1, 5]], index=["u", "v"], columns=list("abc"))
    first, second = statistics + 2, 9 - statistics
    expected = pf.accumulate_evidence(statistics.values, make_family(first.values, second.values))
    family = make_family(first.iloc[::-1, [2, 0, 1]], second.iloc[:, ::-1])
    assert_allclose(pf.accumulate_evidence(statistics, family).log2_e_value, expected.log2_e_value)
    with pytest.raises(ValueError, match="only one of them has 'u'"):
        pf.accumulate_evidence(statistics, make_family(first.rename({"u": "w"}), 5))
