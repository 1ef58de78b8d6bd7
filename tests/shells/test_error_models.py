"""A covariance, an unknown correlation and a variance for each group."""

import math

import mpmath
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import integrate, optimize, special, stats

import priorfree as pf

mp = mpmath.MPContext()
mp.dps = 60


def get_logs(triple):
    return np.array([triple.log_p, triple.log_q, triple.log_r], float)


def is_within_sampling_error(fraction, expected, draws):
    return abs(fraction - expected) < 4 * math.sqrt(expected * (1 - expected) / draws)


def make_equicorrelation(k, correlation):
    return np.eye(k) * (1 - correlation) + correlation


@pytest.mark.parametrize("data", ["stackloss", "longley"])
def test_intervals_are_scheffes_on_a_public_regression(data):
    table = getattr(sm.datasets, data).load_pandas()
    fit = sm.OLS(table.endog, sm.add_constant(table.exog)).fit()
    posterior = pf.VacuousOrientation(fit.params, covariance=fit.cov_params(), df=fit.df_resid)
    k, (_, first, second, *_) = len(fit.params), fit.params.index
    critical = math.sqrt(k * stats.f.isf(0.05, k, fit.df_resid))
    assert_allclose(posterior.intervals().upper, fit.params + critical * fit.bse, rtol=1e-8)
    test = fit.t_test(f"{first} - {second}")
    lower = posterior.intervals(f"{first} - {second}").lower
    assert_allclose(lower, test.effect - critical * test.sd[0], rtol=1e-8)
    assert posterior.pairwise().unadjusted_p_value[k - 1] == pytest.approx(test.pvalue)
    joint = fit.f_test(f"{first} = 0, {second} = 0").fvalue
    r = posterior.assess(f"{first} = {second} = 0").r
    assert r == pytest.approx(stats.f.sf(2 * joint / k, k, fit.df_resid), rel=1e-7)
    for text in "all equal", f"const <= {first} <= {second}", f"abs({first}) > 0.01":
        assert_allclose(
            get_logs(posterior.assess(text)), get_logs(posterior.assess(text, dps=20)), 1e-9
        )


def test_a_covariance_is_a_change_of_coordinates():
    rng = np.random.default_rng(0)
    root, z = rng.normal(size=(3, 3)) / 3 + np.eye(3), rng.normal(size=(6, 3))
    inverse, rows = np.linalg.inv(root), np.vstack([np.eye(3) + 0.3, -np.ones(3)])
    correlated = pf.VacuousOrientation(z @ root.T, covariance=root @ root.T, df=6)
    sides, steps, shape = np.vstack([root, -root]), np.diff(np.eye(3), axis=0), np.eye(3) + 0.4
    for hypothesis, whitened in [
        (pf.Equal(rows[:2], 1), pf.Equal(rows[:2] @ root, 1)),
        (pf.AllEqual(), pf.Equal(steps @ root)),
        (pf.Equal(np.tile(steps, (20, 1))), pf.Equal(steps @ root)),
        (pf.Equal(np.tile(np.eye(3)[:2], (20, 1)), 1), pf.Equal(root[:2], 1)),
        (pf.AtMost(steps), pf.AtMost(steps @ root)),
        (pf.AtMost(rows, 1), pf.AtMost(rows @ root, 1)),
        (pf.Box(-1, 1.5), pf.AtMost(sides, np.repeat([1.5, 1], 3))),
        (pf.Box([0, -np.inf, -1]), pf.AtMost(-root[[0, 2]], [0, 1])),
        (pf.Box(0, 0), pf.Ball(0, 0)),
        (pf.Ball(0, 2), pf.Ellipsoid(0, inverse @ inverse.T, 2)),
        (pf.Ellipsoid(0, shape), pf.Ellipsoid(0, inverse @ shape @ inverse.T)),
    ]:
        expected = get_logs(pf.VacuousOrientation(z, df=6).assess(whitened))
        for dps in None, 20:
            assert_allclose(get_logs(correlated.assess(hypothesis, dps=dps)), expected, 1e-9, 1e-12)


def test_a_covariance_to_fifty_digits():
    posterior = pf.VacuousOrientation(["0.3", "1.1"], covariance=[["2", "0.7"], ["0.7", "0.9"]])
    expected = mp.exp(-mp.mpf("0.64") / mp.mpf("1.5") / 2)
    assert abs(posterior.assess(pf.AllEqual(), dps=50).r / expected - 1) < 1e-49
    widths = posterior.half_widths("0.05", dps=55)
    assert (
        abs(mp.mpf(posterior.assess(posterior.cube(widths.credible), dps=50).p) * 20 - 19) < 1e-48
    )
    assert (
        abs(mp.mpf(posterior.assess(posterior.cube(widths.plausible), dps=50).q) * 20 - 1) < 1e-48
    )
    assert posterior.assess(posterior.credible_ball(dps=50), dps=50).r == 0


def test_a_covariance_is_matched_by_label():
    table = pd.DataFrame([[1, 0.5, 0], [0.5, 2, -1], [0, -1, 3]], list("ABC"), list("ABC"))
    plain = pf.VacuousOrientation([3, 0, 1], covariance=table.to_numpy())
    shuffled = table.loc[["C", "A", "B"], ["B", "A", "C"]]
    for posterior in (
        pf.VacuousOrientation({"C": 1, "A": 3, "B": 0}, covariance=shuffled),
        pf.VacuousOrientation([3, 0, 1], covariance=shuffled, labels="ABC"),
        pf.VacuousOrientation([3, 0, 1], covariance=table),
    ):
        assert posterior.assess("A = 2*B").r == pytest.approx(plain.assess(pf.Equal([1, -2, 0])).r)
        ball = posterior.assess(pf.Ball({"B": 1, "C": 2, "A": 0}, 2))
        assert_allclose(get_logs(ball), get_logs(plain.assess(pf.Ball([0, 1, 2], 2))))
        assert tuple(posterior.assess(posterior.credible_ball())) == pytest.approx((0.95, 0.05, 0))


def test_coverage_under_correlated_normal_errors():
    k, draws, rng = 10, 20_000, np.random.default_rng(0)
    for correlation in -0.1, 0, 0.5, 0.9, 0.9999:
        covariance = make_equicorrelation(k, correlation)
        errors = rng.normal(size=(draws, k)) @ np.linalg.cholesky(covariance).T

        def coverage(errors=errors, **model):
            ball = pf.VacuousOrientation(np.zeros(k), **model).credible_ball()
            return ball.contains(errors).mean()

        assert is_within_sampling_error(coverage(covariance=covariance), 0.95, draws)
        estimated = errors / np.sqrt(rng.chisquare(6, (draws, 1)) / 6)
        for bound in (
            coverage(correlation="unknown"),
            coverage(estimated, correlation="unknown", df=6),
        ):
            assert (
                is_within_sampling_error(bound, 0.95, draws) if correlation > 0.99 else bound > 0.95
            )
        if correlation == 0.9:
            assert coverage() == pytest.approx(0.83, abs=0.015)


@pytest.mark.parametrize("k", [1, 2, 5, 400])
def test_unknown_correlation_uses_minimum_chi_squared_cdf(k):
    x = np.append(np.geomspace(0.2, 30, 60), 1 + np.geomspace(1e-4, 0.6, 200))
    y, n = np.zeros((len(x), k)), np.arange(1, k + 1)[:, None]
    y[:, 0] = np.sqrt(k * x)
    plane = pf.Equal(np.eye(k)[0])
    triple = pf.VacuousOrientation(y, correlation="unknown").assess(plane)
    assert_allclose(triple.q, stats.chi2.cdf(n * x, n).min(axis=0), rtol=1e-10)
    assert_allclose(triple.r, stats.chi2.sf(n * x, n).max(axis=0), rtol=1e-10)
    precise = pf.VacuousOrientation(y[::20], correlation="unknown").assess(plane, dps=20)
    assert_allclose(get_logs(precise), get_logs(triple)[:, ::20], rtol=1e-10)


def test_unknown_correlation_counts_enclosed_sets_towards_r():
    posterior = pf.VacuousOrientation({"A": 0, "B": 0}, correlation="unknown")
    assert posterior.assess(pf.Ball(0, 0.1)).q == 0
    assert tuple(posterior.assess(posterior.credible_ball())) == pytest.approx((0.95, 0, 0.05))
    intervals = posterior.assess("abs(A - 3) + abs(B) <= 1 or A >= 9")
    assert intervals.q == pytest.approx(stats.chi2.cdf(2, 1))


@pytest.mark.parametrize("radius", [1e-30, 0.2, 1.5, 4, 300, 1e60])
def test_two_groups_of_two_in_closed_form(radius):
    # In polar coordinates, two Cauchy variables give P(ρ ≤ x) = (2/π) asin(x² / (2 + x²)).
    triple = pf.VacuousOrientation([0, 0], df=[1, 1]).assess(pf.Ball(0, radius))
    with mp.workdps(200):
        below = 2 / mp.pi * mp.asin(mp.mpf(radius) ** 2 / (2 + mp.mpf(radius) ** 2))
        expected = float(mp.log(below)), float(mp.log(1 - below))
    assert (triple.log_p, triple.log_q) == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("x", [0.5, 8, 200])
def test_three_groups_match_nested_quadrature(x):
    def density(t, df):
        constant = math.lgamma((df + 1) / 2) - math.lgamma(df / 2) - math.log(df * math.pi) / 2
        return 2 * math.exp(constant) * (1 + t * t / df) ** (-(df + 1) / 2)

    def inner(b, a):  # With 2 degrees of freedom, P(T² ≤ s) = √(s / (2 + s)).
        complement = max(x - a * a - b * b, 0)
        return density(a, 3) * density(b, 19) * math.sqrt(complement / (2 + complement))

    expected = integrate.dblquad(inner, 0, x**0.5, 0, lambda a: (x - a * a) ** 0.5, epsabs=1e-11)[0]
    triple = pf.VacuousOrientation([0, 0, 0], df=[19, 2, 3]).assess(pf.Ball(0, x**0.5))
    assert (triple.p, triple.q) == pytest.approx((expected, 1 - expected), abs=1e-9)


@pytest.mark.parametrize("df", [np.arange(9) + 1.0, np.geomspace(2, 1e6, 8)])
def test_batched_convolution_matches_laplace_transform_and_far_tail(df):
    # E[exp(−ρ²/4)] is a product over the terms, and also the integral of F(x)·exp(−x/4)/4.
    def transform_term(t, nu):
        return (
            2
            * math.exp(-t * t / 4)
            * special.poch(nu / 2, 0.5)
            / math.sqrt(nu * math.pi)
            * math.exp(-(nu + 1) / 2 * math.log1p(t * t / nu))
        )

    expected = math.prod(integrate.quad(transform_term, 0, 14, (nu,), epsabs=1e-13)[0] for nu in df)
    nodes, weights = np.polynomial.legendre.leggauss(90)
    radii = np.append(7 * (1 + nodes), 1e20)
    y = np.outer(radii, np.eye(len(df))[0])
    triple = pf.VacuousOrientation(y, df=df).assess(pf.Equal(np.eye(len(df))[0]))
    integrand = triple.q * np.exp(-(radii**2) / 4) * radii / 2
    assert 7 * weights @ integrand[:-1] == pytest.approx(expected, rel=1e-10)
    assert triple.log_r[-1] == pytest.approx(math.log(2) + stats.t.logsf(1e20, df[0]), rel=1e-11)


def test_sum_of_squared_t_matches_large_df_and_far_tail_limits():
    y = np.zeros((300, 37))
    y[:, 0] = np.linspace(0.01, 9, 300)
    for region in pf.Equal(np.eye(37)[0]), pf.Ball(0, 1e-6):
        actual = get_logs(pf.VacuousOrientation(y, df=[1e9] * 37).assess(region))
        assert_allclose(actual, get_logs(pf.VacuousOrientation(y).assess(region)), 1e-5)
    far = pf.VacuousOrientation(np.zeros(4), df=[4, 4, 4, 9]).assess(pf.Ball(0, 1e20))
    assert far.log_q == pytest.approx(math.log(6) + stats.t.logsf(1e20, 4), rel=1e-11)


@pytest.mark.parametrize(("sizes", "pooled"), [([5, 5, 5, 5], 0.89), ([4, 20, 20, 20], 0.71)])
def test_coverage_with_one_noisy_group(sizes, pooled):
    rng, draws = np.random.default_rng(0), 40_000
    samples = [rng.normal(size=(draws, n)) * sd for n, sd in zip(sizes, [3, 1, 1, 1], strict=True)]
    means = np.transpose([sample.mean(axis=1) for sample in samples])
    variances = np.transpose([sample.var(axis=1, ddof=1) for sample in samples])
    shared = np.average(variances, axis=1, weights=np.subtract(sizes, 1))[:, None]
    first = {name: sample[0] for name, sample in zip("ABCD", samples, strict=True)}
    covered = []
    for equal, estimate in (False, variances), (True, shared):
        posterior = pf.VacuousOrientation.from_groups(first, equal_variances=equal)
        errors = np.sqrt(estimate / sizes)
        assert_allclose([posterior.y, posterior.scale], [means[0], errors[0]])
        covered.append(np.linalg.norm(means / errors, axis=1) <= posterior.credible_ball().radius)
    assert is_within_sampling_error(covered[0].mean(), 0.95, draws)
    assert covered[1].mean() == pytest.approx(pooled, abs=0.015)


def test_separate_variances_report_welch_test():
    groups = {"x": [1, 2, 4, 3], "y": [6, 5, 12], "z": [2, 2.5]}
    row = pf.VacuousOrientation.from_groups(groups).pairwise().iloc[0]
    welch = stats.ttest_ind(groups["x"], groups["y"], equal_var=False)
    assert row.unadjusted_p_value == pytest.approx(welch.pvalue)
    assert row.bonferroni_lower == pytest.approx(welch.confidence_interval(1 - 0.05 / 3).low)


def test_isotropic_is_exact_for_a_half_space():
    y, covariance, below = [[1.0, -0.5], [-9, 0], [0, 0]], [[2, 1], [1, 3]], pf.AtMost([1, -1])
    z = -np.array([1.5, -9, 0]) / 3**0.5
    for df, distribution in (None, stats.norm), (4, stats.t(4)):
        posterior = pf.VacuousOrientation(y, covariance=covariance, df=df)
        assert_allclose(posterior.isotropic(below), [distribution.cdf(z), 0 * z], rtol=1e-12)
        assert_allclose(posterior.isotropic(~below).probability, distribution.sf(z), rtol=1e-12)
        assert_allclose(posterior.isotropic(pf.AllEqual()), 0)
        assert_allclose(posterior.isotropic(~pf.AllEqual()).probability, 1)


@pytest.mark.parametrize("df", [[2, 5], [1, 3, 3, 8, 8]])
def test_isotropic_with_separate_variances(df):
    posterior = pf.VacuousOrientation(np.full(len(df), 1.2), df=df)
    half_space = pf.AtMost(np.eye(len(df))[0])
    exact, simulated = map(posterior.isotropic, (half_space, half_space | half_space))
    assert exact.se == 0 < simulated.se < 0.002
    assert exact.probability == pytest.approx(simulated.probability, abs=4 * simulated.se)


@pytest.mark.parametrize("correlated", [False, True])
def test_ranks_follow_from_the_triples(correlated):
    rng, k = np.random.default_rng(3), 7
    root = np.diag(rng.uniform(0.5, 1.5, k)) + correlated * rng.normal(size=(k, k)) / 4
    errors = {"covariance": root @ root.T} if correlated else {"scale": root.diagonal()}
    y = np.array([0, 0.5, 3, 6, 6.1, 6.2, 6.3]) * np.linspace(0.5, 2, 12)[:, None]
    posterior, unit = pf.VacuousOrientation(y, **errors), np.eye(k)
    table, sharper = posterior.ranks(), 0
    for i in range(k):
        subset, others = table.xs(i, level="mean"), np.delete(unit, i, axis=0) - unit[i]
        pairs = [posterior.assess(pf.AtMost(row)) for row in others]
        lower, upper = 1 + sum(t.q > 0.95 for t in pairs), k - sum(t.p > 0.95 for t in pairs)
        first, last = (posterior.assess(pf.AtMost(sign * others)).q < 0.95 for sign in (1, -1))
        assert subset.could_be_best.tolist() == first.tolist()
        assert subset.lower.tolist() == np.maximum(lower, 2 - first).tolist()
        assert subset.upper.tolist() == np.minimum(upper, k - 1 + last).tolist()
        sharper += np.sum((lower == 1) & ~first)
    assert sharper
    assert posterior.ranks(best="smallest").lower.tolist() == (k + 1 - table.upper).tolist()


def test_rank_intervals_have_simultaneous_coverage():
    truth = np.array([0, 2, 4, 6.0])
    y = truth + np.random.default_rng(0).normal(size=(400, 4))
    table = pf.VacuousOrientation(y).ranks(0.5)
    rank = np.tile([4, 3, 2, 1], 400)
    covered = ((table.lower <= rank) & (rank <= table.upper)).groupby("y").all()
    assert covered[np.linalg.norm(y - truth, axis=1) <= stats.chi.median(4)].all()
    assert (table.upper - table.lower).mean() < 1.5


@pytest.mark.parametrize("top", [1, 25, 10**6])
def test_top_pairs_match_sorted_full_table(top):
    k = 900 if top < 100 else 5
    rng = np.random.default_rng(0)
    posterior = pf.VacuousOrientation(rng.integers(200, size=k), rng.integers(1, 3, k))
    full_table = posterior.pairwise()
    order = np.argsort(-abs(full_table.estimate / full_table.se).to_numpy(), kind="stable")[:top]
    pd.testing.assert_frame_equal(posterior.pairwise(top=top), full_table.iloc[order], rtol=1e-9)


def test_ordering_matches_general_projection_near_boundary():
    rng, k = np.random.default_rng(0), 12
    y = np.sort(rng.normal(size=(8, k)) * 1e4) + 1e9
    y[1:, 4] = y[1:, 5] + np.geomspace(1e-6, 1e4, 7)
    order = rng.permutation(k)
    steps = -np.diff(np.eye(k), axis=0)[rng.permutation(k - 1)][:, order]
    posterior = pf.VacuousOrientation(y[:, order], rng.uniform(0.5, 2, k))
    ordered = pf.AtMost(steps * 3)
    assert_allclose(
        get_logs(posterior.assess(ordered)), get_logs(posterior.assess(ordered, dps=20)), 1e-9
    )
    long = rng.normal(size=5000)
    square = ((long - optimize.isotonic_regression(long).x) ** 2).sum()
    chain = pf.VacuousOrientation(long, labels=map("m{}".format, range(5000)))
    assert chain.assess("<=".join(chain.labels)).r == pytest.approx(stats.chi2.sf(square, 5000))
