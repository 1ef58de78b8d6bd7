"""The bits of the F, χ², correlation, 2 × 2, negative binomial and p-value families."""

import pickle

import distinct_designs
import mpmath
import numpy as np
import pandas as pd
import pytest
from closeness import assert_close
from scipy import optimize, special

import priorfree as pf

mp = mpmath.MPContext()
mp.dps = 60

# Each case is a family with three designs, and a statistic for each design.
CASES = {
    "F": (pf.NoncentralF([3, 2.5, 1], [16, 7, 30], [2, 1.5, 3], [20, 9, 32]), [9, 0.3, 2]),
    "χ²": (pf.NoncentralChiSquared([4, 1, 30], [3, 2, 5], [50, 12, 90]), [19, 0.7, 41]),
    "correlation": (pf.Correlation([12, 30, 7]), [0.8, -0.2, 0.4]),
    "2 × 2": (pf.TwoByTwo([12, 40, 3], [15, 9, 4], [11, 30, 2]), [9, 24, 0]),
    "negative binomial": (pf.NegativeBinomial([10, 4, 25], [5, 3, 8]), [7, 0, 2]),
    "p-value": (pf.PValue([8, 5, 12]), [1e-3, 1, 0.2]),
}
each_case = pytest.mark.parametrize(("family", "t"), CASES.values(), ids=CASES)


@pytest.mark.parametrize(
    ("t", "family", "null", "bits"),
    [
        ([0.5, 1.2, 4, 9], pf.NoncentralF(3, 16, 1, 20), None, 5.2755372074091404),
        ([0.1, 0.5, -0.3, 0.8], pf.Correlation(20), None, 9.628994395608016),
        ([6, 4, 5, 9], pf.TwoByTwo(12, 15, 11), None, 5.224912392102511),
        ([5, 0, 20], pf.NegativeBinomial(10, 10), 5, 6.557821537334227),
        ([0.5, 0.01, 1e-5], pf.PValue(100), None, 10.410754124580512),
    ],
)
def test_bits_match_independently_computed_values(t, family, null, bits):
    assert_close(pf.information(t, family, null=null, weights="others").bits[-1], bits, 1e-10)


OPTIONS = [
    {"weights": "null"},
    {"weights": "both", "null": (0.2, 0.6)},
    {"weights": [[0.7, 0.3, 0.1], [0, 1, 0], [0, 0, 1]], "null": 0.3, "alternative": (0.3, 0.9)},
]


@pytest.mark.parametrize(
    ("name", "bits"),
    {
        "F": [5.228306467316026, 3.4723902647841283, 1.3848063825944517],
        "χ²": [4.763111116108309, 1.1974028590903874, 2.298802671304428],
        "2 × 2": [5.210840059522605, 2.3997132476556486, 1.2396639605974231],
        "negative binomial": [5.446545299666919, 9.110499596238311, 6.322013918646561],
        "p-value": [4.427357452255492, -0.20381041665750052, -0.8552540316705441],
    }.items(),
)
def test_bits_match_the_reference_implementation(name, bits):
    """The values are `pf.reference.information(t, family, 0, **options)`, which takes seconds."""
    family, t = CASES[name]
    result = [pf.information(t, family, only=[0], **options).bits[0] for options in OPTIONS]
    assert_close(result, bits, 1e-10)


def test_correlation_normaliser_includes_z_whose_r_rounds_to_1():
    n, observed = 4, np.arctanh(0.8)

    def log_density(z, zeta):
        nearby, log_cosh_z, centre = (np.logaddexp(x, -x) for x in (z - zeta, z, zeta))
        series = special.hyp2f1(0.5, 0.5, n - 0.5, (1 + np.tanh(z) * np.tanh(zeta)) / 2)
        return (1.5 - n) * nearby + (log_cosh_z - centre) / 2 + np.log(series)

    def maximum(z):
        def loss(zeta):
            return -(n * log_density(z, zeta) + log_density(0, zeta)) / (n + 1)

        return -optimize.minimize_scalar(loss, (z - 1, z)).fun

    def normalised(log):
        z = np.arange(-70, 70, 0.25)
        return log(observed) - special.logsumexp([log(x) for x in z])

    nats = normalised(maximum) - normalised(lambda z: log_density(z, 0) * n / (n + 1))
    assert_close(pf.information([0.8], pf.Correlation(n)).bits, nats / np.log(2), 1e-10)
    family, t = CASES["correlation"]
    result = pf.information(t, family, **OPTIONS[2]).bits[0]
    assert_close(result, 0.02583214127026639, 1e-10)


@each_case
def test_check_family_passes(family, t):
    assert "the fast path's bits" in pf.check_family(family[2])


@pytest.mark.parametrize("name", ["χ²", "correlation", "2 × 2", "negative binomial"])
def test_accelerated_bits_match_direct_bits(name, monkeypatch):
    options = {"weights": "both", "null": (0.1, 0.4)}
    t, family, *_ = distinct_designs.CASES[name](np.random.default_rng(3), 1500)
    if name != "2 × 2":
        family = family[np.arange(len(t)) % 2]
    only = [*range(60 if name == "2 × 2" else 2), t.argmin(), t.argmax()]
    accelerated = pf.information(t, family, only=only, **options)
    subset = only[:1] + only[-2:]
    monkeypatch.setattr("priorfree._numerics.acceleration.ENABLED", False)
    direct = pf.information(t, family, only=subset, **options)
    assert_close(accelerated.bits[[0, -2, -1]], direct.bits, 1e-10)
    assert_close(accelerated.complexity[[0, -2, -1]], direct.complexity, 1e-10)


@pytest.mark.parametrize("weights", ["null", "others"])
def test_many_tables_of_every_size_match_direct_sums(weights, monkeypatch):
    rng = np.random.default_rng(5)
    n1, n2 = np.round(10 ** rng.uniform(0, [[3.7], [3.8]], (2, 60))).astype(int)
    first, second = (rng.binomial(n, rng.beta(0.5, 0.5, 60)) for n in (n1, n2))
    family = pf.TwoByTwo(n1, n2, first + second)
    options, subset = (
        {"weights": weights, "null": 0.5, "alternative": (-1, np.inf)},
        range(0, 60, 9),
    )
    accelerated = pf.information(first, family, **options)
    monkeypatch.setattr("priorfree._numerics.acceleration.ENABLED", False)
    direct = pf.information(first, family, only=subset, **options)
    assert (
        np.abs(accelerated.bits[subset] - direct.bits) <= accelerated.error[subset] + direct.error
    ).all()
    assert_close(accelerated.bits[subset], direct.bits, 1e-10)


def test_a_correlation_has_a_ceiling_only_if_its_alternative_is_bounded():
    family = pf.Correlation(10)
    assert pf.information([0.3], family).ceiling[0] == np.inf
    bounded = pf.information([1 - 1e-15], family, alternative=(0, 0.6))
    assert_close(bounded.ceiling, bounded.bits)


@pytest.mark.parametrize("name", ["2 × 2", "negative binomial", "χ²"])
def test_e_values_have_mean_at_most_1_under_the_null(name):
    family, null = CASES[name][0][0], 0.5
    t, weights = np.arange(family.support[0], min(family.support[1], 150) + 1), 1
    if not family.discrete:
        t = np.exp(np.arange(-12, 6, 0.002))
        weights = t * 0.002
    options = {"null": null, "alternative": (0, 2)}
    ratio = pf.information(t, family, normalise_null=False, **options).bits
    # Below the mode of the central density, a χ² e-value is reduced from the ratio of densities.
    is_reduced = np.zeros(len(t), bool) if family.discrete else t < family.parameters["df"] - 1
    log2_e, nats = pf.e_values(t, family, **options), ratio * np.log(2)
    assert_close(log2_e[~is_reduced], ratio[~is_reduced])
    assert (log2_e[is_reduced] < ratio[is_reduced]).all()
    probabilities = np.exp(nats + family.log_density(t, null) + family.log_measure(t)) * weights
    assert_close(probabilities.sum(), 1, 1e-8)


@each_case
def test_dps_agrees_with_float64_within_its_error(family, t):
    float64, precise = (pf.information(t[:1], family[0], dps=dps) for dps in (None, 14))
    assert abs(float(precise.bits[0]) - float64.bits[0]) <= float64.error[0] < 1e-9


def test_maximum_at_infinite_odds_is_within_the_reported_error():
    float64, precise = (
        pf.information([0, 0], pf.TwoByTwo(4, 4, 3), weights="others", dps=dps)
        for dps in (None, 14)
    )
    assert abs(float(precise.bits[0]) - float64.bits[0]) <= float64.error[0] < 1e-10


@pytest.mark.parametrize("weights", ["null", "others"])
def test_one_degree_of_freedom_gives_the_folded_t(weights):
    t = np.array([0, 0.4, 2.5, 70])
    for df, square in ((7, pf.NoncentralF(1, 7, 2, 9)), (np.inf, pf.NoncentralChiSquared(1, 2, 9))):
        folded = pf.information(t, pf.FoldedT(df, 2, 9), weights=weights)
        squared = pf.information(t**2, square, weights=weights)
        for name in ("bits", "complexity", "theta_hat"):
            assert_close(getattr(squared, name), getattr(folded, name))


def test_a_p_value_of_a_huge_sample_matches_the_exponential_integral():
    """In y = −log p, once θ̂ has left 1, the integrand is e^(−y/(n + 1)) over a line in y."""
    n, y = mp.mpf(10**6), -mp.log(1e-30)
    w, side = n / (n + 1), mp.log(2) / (n + 1)
    start = (1 - side) / w
    beyond = mp.exp(side - 1 + side / n) / w * mp.e1(1 / n)
    maximum = w * y + side - 1 - mp.log(w * y + side)
    expected = (maximum - mp.log(1 - mp.exp(-start) + beyond)) / mp.log(2)
    assert_close(pf.information([1e-30], pf.PValue(10**6)).bits, float(expected))


def test_margins_that_allow_one_table_give_no_evidence():
    family = pf.TwoByTwo(5, 7, [0, 12, 6])
    for weights in ("null", "others"):
        assert_close(pf.information([0, 5, 5], family, weights=weights).bits[:2], 0)
    assert [design.support for design in family] == [(0, 0), (5, 5), (0, 5)]


def test_unweighted_tables_have_their_maximum_at_infinite_odds():
    result = pf.complexity(pf.TwoByTwo(1, 1, 1))
    assert_close(result.bits, 1)


def test_swapping_the_groups_or_the_sign_keeps_the_bits():
    rng = np.random.default_rng(0)
    n1, n2 = np.round(10 ** rng.uniform(0, 5, (2, 8))).astype(int)
    first, second = rng.binomial(n1, 0.3), rng.binomial(n2, 0.32)
    original, swapped = (
        pf.information(t, pf.TwoByTwo(*sizes, first + second), weights="others").bits
        for t, sizes in ((first, (n1, n2)), (second, (n2, n1)))
    )
    assert_close(original, swapped)
    r, family = rng.uniform(-1, 1, 8), pf.Correlation(n1 + 2)
    assert_close(*(pf.information(s * r, family, weights="others").bits for s in (1, -1)))


def test_statistics_at_support_bounds_have_finite_bits():
    for family, t, nearby in (
        (pf.NoncentralF(3, 16, 2, 20), 0, 1e-14),
        (pf.NoncentralChiSquared(3, 2, 20), 0, 1e-14),
        (pf.PValue(20), 1, 1 - 1e-14),
    ):
        result, expected = (pf.information([x, 0.3], family, weights="others") for x in (t, nearby))
        assert_close(result.bits, expected.bits)
    zeros = pf.information([0, 0], pf.NegativeBinomial(1e14, 9), weights="others")
    assert_close(zeros.bits, pf.information([0, 0], pf.Poisson(1, 9), weights="others").bits)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: pf.NoncentralF(0.5, 9, 1, 9), "df1 must be from 1"),
        (lambda: pf.NoncentralChiSquared(np.inf, 1, 9), "df must be from 1"),
        (lambda: pf.Correlation(2), "n must be from 3"),
        (lambda: pf.TwoByTwo(3, 4, [2, 8]), r"total must be at most n1 \+ n2, got 8 at position 1"),
        (lambda: pf.TwoByTwo(3.5, 4, 2), "n1 must be a whole number"),
        (lambda: pf.NegativeBinomial(0, 9), "size must be positive"),
        (lambda: pf.information([-1], pf.NoncentralF(2, 9, 1, 9)), "0 or more, got -1"),
        (lambda: pf.information([0.2, 1], pf.Correlation(9)), "strictly between -1 and 1, got 1"),
        (lambda: pf.information([0.2], pf.Correlation(9), null=1), "null must be strictly"),
        (lambda: pf.information([1], pf.TwoByTwo(5, 2, 4)), "margins allow, from 2 to 4, got 1"),
        (lambda: pf.information([0], pf.PValue(9)), "above 0 and at most 1, got 0"),
        (lambda: pf.information([0.5], pf.PValue(9), null=0), "null must be above 0"),
        (lambda: pf.information([3], pf.NegativeBinomial(0.8, 9)), "normaliser is infinite"),
        (lambda: pf.complexity(pf.PValue(9)), "infinite"),
    ],
)
def test_invalid_input_error_names_the_parameter(build, message):
    with pytest.raises(ValueError, match=message):
        build()


def test_missing_design_has_status_and_results_can_be_pickled():
    family = pf.TwoByTwo(pd.Series([12, np.nan], ["a", "b"]), 15, 11)
    result = pf.information(pd.Series([9, 3], ["a", "b"]), family)
    assert list(result.status) == ["ok", "n1 is missing"]
    for family, t in CASES.values():
        result = pf.information(t, family)
        assert_close(pickle.loads(pickle.dumps(result)).complexity, result.complexity)  # noqa: S301
