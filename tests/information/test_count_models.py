"""`MultinomialModel`, the three methods of `complexity`, and `rank_models`."""

import math
import pickle

import matplotlib.pyplot as plt
import numpy as np
import pytest
import sympy as sp
from closeness import assert_close
from count_models import make_retention_model, make_source_monitoring_model
from scipy import special, stats

import priorfree as pf
from priorfree.derivations import fisher_information, rissanen, weighted_likelihood

INF = np.inf
r, g = sp.symbols("r g")
UNIT = {r: (0, 1), g: (0, 1)}
SATURATED = pf.MultinomialModel.from_sympy([[r, (1 - r) * g, (1 - r) * (1 - g)]], 24, UNIT)
GENOTYPES = pf.MultinomialModel.from_sympy([[r**2, 2 * r * (1 - r), (1 - r) ** 2]], 20, {r: (0, 1)})


def add_complements(p):
    return np.stack([p, 1 - p], axis=-1).reshape(*p.shape[:-1], -1)


def make_binomials(function, trials, ranges):
    return pf.MultinomialModel(lambda theta: add_complements(function(theta)), trials, 2, ranges)


def assert_within_error(result, expected):
    multiple = 4 if result.method == "monte_carlo" else 1
    assert abs(result.bits - expected) <= multiple * result.error


@pytest.mark.parametrize(("trials", "bits"), [(5, 2.7700116485773187), (6, 2.9159393450468194)])
def test_retention_matches_exhaustive_search(trials, bits):
    model = make_retention_model(trials)
    assert_close(pf.complexity(model).bits, bits, 1e-8)
    assert_within_error(pf.complexity(model, method="monte_carlo", draws=2000, rng=trials), bits)


def test_source_monitoring_matches_reference_integral():
    result = pf.complexity(make_source_monitoring_model(), method="asymptotic")
    assert_within_error(result, 12.785519110227575 / math.log(2))
    assert result.error < 1e-3


def test_sampled_complexity_approaches_asymptotic_in_large_samples():
    model = make_source_monitoring_model((3 * 10**6, 3 * 10**6, 4 * 10**6))
    result = pf.complexity(model, method="monte_carlo", draws=1000)
    assert_within_error(result, (12.785519110227575 + 2.5 * math.log(1e4)) / math.log(2))
    assert result.error < 0.05


@pytest.mark.parametrize("side", [None, [[4, 6, 14]]])
def test_saturated_model_matches_multinomial(side):
    expected = pf.complexity(pf.Multinomial(24, 3), side=side)
    exact = pf.complexity(SATURATED, side=side)
    assert_within_error(exact, expected.bits)
    assert_close(exact.asymptotic, expected.asymptotic, 1e-3)
    sampled = pf.complexity(SATURATED, side=side, method="monte_carlo", draws=1000)
    assert_within_error(sampled, expected.bits)


def test_information_and_check_family_take_a_model():
    t = [[3, 6, 15], [8, 8, 8]]
    result = pf.information(t, pickle.loads(pickle.dumps(SATURATED)), null=(1 / 3, 0.5))  # noqa: S301
    assert_close(result.bits, pf.information(t, pf.Multinomial(24, 3)).bits, 1e-7)
    assert max(pf.check_family(SATURATED).values()) < 1e-4


def test_twelve_parameters_and_sixty_cells():
    """Each probability serves binomials of 1000 trials in all, so the complexities add up."""
    index = np.repeat(np.arange(12), [2, 3] * 6)
    model = make_binomials(
        lambda theta: theta[..., index], [500, 500, 300, 300, 400] * 6, [(0, 1)] * 12
    )
    single = pf.complexity(pf.Binomial(1000))
    assert_within_error(pf.complexity(model, method="asymptotic"), 12 * single.asymptotic)
    assert_within_error(pf.complexity(model, method="monte_carlo", draws=150), 12 * single.bits)
    assert max(pf.check_family(model).values()) < 1e-3
    with pytest.raises(ValueError, match=r"10,000,000 outcomes.*'monte_carlo'.*'asymptotic'"):
        pf.complexity(model)


def test_suprema_at_infinite_parameters():
    """With d ≥ 0, signal detection is two binomials in order."""
    ranges = {"d": (0, INF), "c": (-INF, INF)}
    model = make_binomials(
        lambda x: special.ndtr(x[..., :1] * [0, 1] - x[..., 1:]), [12, 12], ranges
    )
    first, second = np.indices((13, 13))
    pooled = (first + second) / 24
    terms = stats.binom.pmf(first, 12, np.minimum(first / 12, pooled))
    terms *= stats.binom.pmf(second, 12, np.maximum(second / 12, pooled))
    result = pf.complexity(model)
    assert_close(result.bits, np.log2(terms.sum()), 1e-8)
    assert_close(result.asymptotic, np.log2(12 * np.pi / 4), 1e-3)


def test_unbounded_model_with_two_modes_matches_bounded_one():
    """At hits (10, 11, 6) the two modes differ by 0.03 nats, and neither is near a bound."""

    def hit_rates(theta):
        return 0.05 + 0.9 * special.ndtr(theta[..., :1] * [0, 1, 2] - theta[..., 1:])

    model = make_binomials(hit_rates, [12] * 3, [(-INF, INF)] * 2)
    assert_close(pf.complexity(model).bits, pf.complexity(model, region=[(-60, 60)] * 2).bits)


def test_unions_are_counted_once():
    region = [{"r": (0, 0.7)}, {"r": (0.2, 1), "g": (0, 0.5)}, {"r": (0.5, 1)}, {"r": 0.3}]
    assert_within_error(pf.complexity(SATURATED, region=region, method="asymptotic"), math.log2(24))
    region = [{"r": (0, 0.2)}, {"g": 0.5}]
    sampled = pf.complexity(SATURATED, region=region, method="monte_carlo", draws=1000)
    assert_within_error(sampled, pf.complexity(SATURATED, region=region).bits)


def test_sampling_is_seeded():
    def sample(rng):
        return pf.complexity(GENOTYPES, method="monte_carlo", draws=200, rng=rng).bits

    assert sample(1) == sample(np.random.default_rng(1)) != sample(2)


def test_other_families_have_asymptotic_complexities():
    binomials = pf.Family.from_log_density(
        lambda t, theta: stats.binom.logpmf(t, [4, 6], theta).sum(axis=-1),
        support=[(0, 4), (0, 6)],
        parameter_range=[(0, 1)] * 2,
        discrete=True,
        n=10,
    )
    for family, region, normaliser in [
        (binomials, None, 24**0.5 * np.pi / 2),
        (pf.MultivariateNormal([[1, 0.5], [0.5, 1]], 5), (0, 3), 9 / (2 * np.pi * 0.75**0.5)),
        (pf.NormalSample(10), {"mean": (0, 1), "variance": 2}, (5 / (2 * np.pi)) ** 0.5),
        (pf.Binomial(8), None, (4 * np.pi) ** 0.5),
    ]:
        result = pf.complexity(family, region=region, method="asymptotic")
        assert abs(result.bits - np.log2(normaliser)) <= result.error + 1e-12 < 1e-3


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: x[..., [0, 0]] * x[..., 1:], "rank 1 for 2 free parameters.*'u', 'v'"),
        (lambda x: np.stack([x.prod(-1), x.mean(-1)], -1), "give the same distribution"),
    ],
)
def test_unidentifiable_model_has_no_asymptotic_complexity(function, message):
    model = make_binomials(function, [3, 3], {"u": (0, 1), "v": (0, 1)})
    with pytest.raises(pf.AccuracyError, match=f"not identifiable.*{message}"):
        pf.complexity(model, method="asymptotic")
    assert math.isnan(pf.complexity(model).asymptotic)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: make_binomials(lambda x: x * [1, 1.01], [5, 5], UNIT),
            r"multinomial 1 has .*θ = ",
        ),
        (lambda: pf.MultinomialModel(lambda x: x, 5, 2, UNIT), "multinomial 0 has .* total 0"),
        (lambda: pf.MultinomialModel(lambda x: x, 5, 3, UNIT), "all 3 cells"),
        (lambda: pf.MultinomialModel(lambda x: x, [5, 5], [2], UNIT), "one for each multinomial"),
        (lambda: pf.MultinomialModel.from_sympy([["r", "1 - r"]], 5, UNIT), "SymPy expressions"),
        (lambda: pf.MultinomialModel.from_sympy([[r, 1 - r]], 5, UNIT), r"symbols \['r'\]"),
        (lambda: pf.complexity(SATURATED, method="fia"), "method must be"),
        (lambda: pf.complexity(SATURATED, dps=20), "no dps"),
        (lambda: pf.complexity(pf.Binomial(5), method="monte_carlo"), "needs a MultinomialModel"),
        (
            lambda: pf.complexity(
                pf.MultivariateNormal([[2, 1], [1, 2]], 5), region={0: (0, 1)}, method="asymptotic"
            ),
            "infinite",
        ),
        (lambda: pf.rank_models([1, 2, 3], {"a": SATURATED}), r"model 'a'.*total \[24\]"),
        (lambda: pf.rank_models([[8, 8, 8]] * 2, {"a": SATURATED}), "one statistic"),
        (lambda: pf.rank_models([8, 8, 8], {"a": SATURATED, "b": GENOTYPES}), "the same data"),
        (lambda: pf.rank_models([8, 8, 8], [SATURATED]), "must be a dict"),
    ],
)
def test_invalid_arguments_raise(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_fisher_information_by_differences_matches_sympy():
    numerical = pf.MultinomialModel(GENOTYPES.probabilities, 20, 3, (0, 1))
    theta = np.array([[1e-6], [0.3], [1 - 1e-6]])
    for model in (numerical, GENOTYPES):
        assert_close(model.fisher_information(theta)[:, 0], 40 / (theta * (1 - theta)), 1e-7)
    assert_close(make_binomials(lambda x: (1 + x) / 4, 3, (0, 1)).fisher_information([0]), 1)


def test_derivations_take_a_model():
    information = fisher_information.for_family(SATURATED)["information"]
    assert sp.simplify(
        information - sp.diag(24 / (r - r**2), 24 * (1 - r) / (g - g**2))
    ).is_zero_matrix
    bits = rissanen.for_family(GENOTYPES, seconds=None).evaluate("complexity", a_1=0, b_1=1)
    assert_close(bits, math.log2(20 * math.pi) / 2)
    derivation = weighted_likelihood.for_family(GENOTYPES, seconds=None)
    assert_close(derivation.evaluate("maximiser", N=1, w=1, t_1=3, t_2=8, t_3=9)[0], 14 / 40)


def test_ranking_matches_closed_forms_and_reports_ties():
    t = np.array([3, 10, 11])
    models = {"full": SATURATED, "even": (SATURATED, {"g": 0.5}), "$point": (SATURATED, (0.5, 0.5))}
    models |= {"built in": pf.Multinomial(24, 3), "impossible": (SATURATED, {"r": 0})}
    with pytest.warns(UserWarning, match="within its error.*'full'"):
        table = pf.rank_models(t, models)
    assert list(table) == ["fit", "complexity", "code_length", "difference", "error"]
    assert table.index[0] == "even"
    assert list(map(set, table.attrs["within_error"])) == [{"full", "built in"}]
    for name, p, bits in [
        ("full", t / 24, pf.complexity(pf.Multinomial(24, 3)).bits),
        ("even", np.array([3, 10.5, 10.5]) / 24, pf.complexity(pf.Binomial(24)).bits),
        ("$point", [0.5, 0.25, 0.25], 0),
    ]:
        fit = -stats.multinomial.logpmf(t, 24, p) / math.log(2)
        expected = fit, bits, fit + bits, fit + bits - table.code_length.iloc[0]
        assert_close(table.loc[name].iloc[:4], expected, 1e-8)
    ax = pf.plots.code_lengths(table)
    assert [text.get_text() for text in ax.texts][::4] == ["best", "impossible"]
    assert_close([bar.get_width() for bar in ax.containers[0]][:4], table.complexity.iloc[:4])
    plt.close(ax.figure)


def test_folded_and_signed_densities_are_not_compared():
    folded, signed = pf.FoldedT.two_sample(5, 5), pf.NoncentralT.two_sample(5, 5)
    with pytest.raises(ValueError, match="absolute value"):
        pf.rank_models(2.0, {"folded": (folded, (0, 1)), "signed": (signed, (0, 1))})
    with pytest.raises(ValueError, match="absolute value"):
        pf.information([2.0], folded, null=signed)
