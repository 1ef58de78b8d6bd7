"""The one-parameter global search, against exhaustive searches and independently computed bits."""

from functools import partial

import numpy as np
import pytest
import sweep_maxima as sweep
from closeness import assert_close
from scipy import stats

import priorfree as pf
from priorfree._information.accelerators import across_designs, across_statistics
from priorfree._numerics.arithmetic import FLOAT64
from priorfree._numerics.optimise import search, verify


def make_mixture(weights, means, sds):
    return partial(sweep.log_normal_mixture, *map(np.array, (weights, means, sds)))


def log_student(t, theta, scale):
    return -1.5 * np.log(2 + ((t - theta) / scale) ** 2) - np.log(scale)


@pytest.mark.parametrize(("mean", "sd", "bits"), [(2.7, 0.1, 0.451331), (1.3, 0.02, 1.445407)])
def test_bits_with_narrow_luckiness_component(mean, sd, bits):
    luckiness = make_mixture([1, 1], [0, mean], [2, sd])
    evidence = pf.information([1.5], pf.Normal(1, 10), luckiness=luckiness)
    assert evidence.bits[0] == pytest.approx(bits, abs=1e-6)


@pytest.mark.parametrize(
    ("t", "scale", "n", "bits"),
    [
        ([-4.7, -5.6, -5.9], [1, 0.03, 1.26], 6, 2.462193),
        ([-0.2, -2, 1.2], [1, 13.32, 0.16], 2, -1.744362),
    ],
)
def test_bits_with_mode_at_precise_side_statistic(t, scale, n, bits):
    options = {"n": n, "parameter_range": (-15, 15), "constants": {"scale": scale}}
    family = pf.Family.from_log_density(log_student, **options)
    assert pf.information(t, family, weights="others", only=0).bits == pytest.approx(bits, abs=1e-6)


@pytest.mark.parametrize("seed", range(1, 6))
def test_sweep_problem_matches_exhaustive_search(seed):
    outcome = sweep.run_problem(seed)
    assert outcome.status == "right", outcome.message


def test_narrow_mode_on_constant_likelihood_matches_exhaustive_search():
    def log_density(t, theta, scale=1):
        signal = -(((t - theta - 2) / 0.1) ** 2) / 2
        return np.logaddexp(np.log(0.9) - t**2 / 2, signal) - np.log(2 * np.pi) / 2

    family = pf.Family.from_log_density(log_density, n=5, parameter_range=(-4, 4))
    problem = sweep.Problem(family, log_density, np.array([0.4]), np.ones(1), 0, (-4, 4), 0.1)
    assert max(sweep.compare_with_exhaustive(problem, 5)[0].values()) < 1e-7


def test_complexity_includes_distant_luckiness_mode():
    """Each component gives a normal branch of the maximum, and these two do not overlap."""
    luckiness = make_mixture([1, 1], [0, 300], [2, 0.05])
    expected = np.log2((np.hypot(1, 2) / 2 + np.hypot(1, 0.05) / 0.05) / np.sqrt(2 * np.pi))
    assert_close(pf.complexity(pf.Normal(1, 9), luckiness=luckiness).bits, expected)


def test_results_are_not_interpolated_over_narrow_luckiness_mode(monkeypatch):
    monkeypatch.delattr(across_statistics, "Interpolant")
    t, luckiness = np.linspace(-2, 2, 1001), make_mixture([1, 1], [0, 1.3], [2, 0.02])
    evidence = pf.information(t, pf.Normal(1, 10), luckiness=luckiness)
    assert evidence.bits[t == 1.5] == pytest.approx([1.445407], abs=1e-6)


def test_check_brackets_mode_between_grid_points():
    def evaluate(_, x):
        return -(x**2) / 2 - 0.3 * np.log(1e-8 + (x - 1.25) ** 2)

    grid = np.linspace(-4, 4, 17)[None]
    values = evaluate(None, grid)
    cells = verify.make_cells(np.arange(1), grid, values)
    arguments = values.max(axis=1) + 1, np.zeros(1)
    (_, left, _, right), is_unresolved = verify.find_higher_points(
        evaluate, cells, False, *arguments
    )
    assert left[0] < 1.25 < right[0]
    assert not is_unresolved.any()


def test_unsettled_check_raises_with_statistic_and_theta(monkeypatch):
    monkeypatch.setattr(verify, "_MAX_CELLS", 0)
    luckiness = make_mixture([1, 1], [0, 1.3], [2, 0.02])
    with pytest.raises(pf.AccuracyError, match=r"statistic -?\d.*local maxima.*last θ = -?\d"):
        pf.information([1.5], pf.Normal(1, 10), luckiness=luckiness)


def test_iteration_limit_raises_with_statistic_and_theta(monkeypatch):
    monkeypatch.setattr(search, "_MAX_STEPS", 1)
    with pytest.raises(pf.AccuracyError, match=r"statistic -?\d.*iteration limit; last θ = -?\d"):
        pf.information([2.5, 1], pf.NoncentralT.two_sample(3, 3), weights="others")


def test_luckiness_with_too_many_modes_raises():
    with pytest.raises(pf.AccuracyError, match="more than 1,000 modes"):
        pf.information(
            [1], pf.Normal(1, 9), alternative=(-9, 9), luckiness=lambda x: np.cos(1e6 * x)
        )


def test_fit_mixture_finds_secondary_modes():
    mixture, t = make_mixture([0.8, 0.2], [0, 3], [1, 0.05]), np.array([-2.5, -2.48, -2.53, 0.3, 1])
    fit = pf.fit_mixture(t, pf.Family.from_log_density(lambda t, x: mixture(t - x), n=6))
    pi0, theta = np.linspace(0, 1, 51)[:, None, None], np.arange(-7, 3, 0.004)[:, None]
    grid = np.log(pi0 * np.exp(mixture(t)) + (1 - pi0) * np.exp(mixture(t - theta))).sum(axis=-1)
    assert 0 <= fit.log_likelihood - grid.max() < 0.01


def test_branch_in_constant_is_not_interpolated():
    def log_density(t, theta, c):
        z = t - theta
        normal, logistic = -z * z / 2 - np.log(2 * np.pi) / 2, -2 * np.logaddexp(z / 2, -z / 2)
        return np.where((c > 2) & (c < 2.1), logistic, normal)

    c = np.linspace(1, 4, 500)
    family = pf.Family.from_log_density(log_density, n=10, constants={"c": c})
    t, rows = np.full(len(c), 0.4), [0, *np.flatnonzero((c > 2) & (c < 2.1))]
    expected = pf.information(t, family, only=rows).bits
    assert_close(pf.information(t, family).bits[rows], expected)


def test_only_smooth_family_is_interpolated_across_designs(monkeypatch):
    def log_density(t, theta, se):
        return -(((t - theta) / se) ** 2) / 2 - np.log(se * np.sqrt(2 * np.pi))

    fitted, interpolant = [], across_designs.TensorInterpolant
    monkeypatch.setattr(
        across_designs, "TensorInterpolant", lambda *args: fitted.append(1) or interpolant(*args)
    )
    se = np.linspace(1, 1.5, 40)
    for smooth in (False, True):
        family = pf.Family.from_log_density(log_density, n=9, constants={"se": se}, smooth=smooth)
        assert_close(pf.information(se, family).bits, pf.information(se, pf.Normal(se, 9)).bits)
        assert bool(fitted) == smooth
    assert pf.Family.from_scipy(lambda theta: stats.norm(theta), n=9, smooth=True).smooth
    with pytest.raises(ValueError, match="smooth must be True or False"):
        pf.Family.from_log_density(stats.norm.logpdf, n=9, smooth="no")


@np.errstate(divide="ignore")
def test_roots_stop_at_the_precision_of_x():
    calls = []

    def evaluate_step(_, x):
        calls.append(x)
        return np.where(x > 1e4 + 0.3, 1.0, -1.0)

    bracket, values = np.array([[1e4], [1e4 + 1]]), np.array([[-1.0], [1.0]])
    root = search.find_roots(FLOAT64, evaluate_step, bracket, values, tolerance=1e-14)
    assert abs(root[0] - (1e4 + 0.3)) < 1e-11
    assert len(calls) < 100
