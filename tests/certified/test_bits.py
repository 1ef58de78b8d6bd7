import math
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from certify import PROBLEMS, draw_problem
from flint import acb, arb, ctx, fmpq
from scipy import sparse

import priorfree as pf
from priorfree.certified._kummer import bound_slope, compute_taylor_series


def test_folded_t_ball_contains_fifty_digit_value():
    [bits] = pf.certified.information(["2.5"], pf.FoldedT.two_sample(2, 2), dps=20)
    with ctx.workdps(60):
        assert bits.contains(arb("0.18678635744000134823194039807074259949773394376365"))
    assert bits.rad() < 1e-20


@pytest.mark.parametrize(
    ("t", "sizes", "options", "expected"),
    [
        ([0.3, 1.2, 2.5, 4], (1, 2), {"only": 2}, -0.02091789571641789),
        ([0.3, 1.2, 2.5, 4], (10, 12), {"only": 3, "null": (0, 0.25)}, 4.434257720312053),
        ([1000], (100, 100), {"weights": "null"}, 744.9865690309449),
    ],
)
def test_folded_t_ball_contains_mpmath_value(t, sizes, options, expected):
    family = pf.FoldedT.two_sample(*sizes)
    [bits] = pf.certified.information(t, family, **{"weights": "others"} | options)
    assert bits.contains(expected)
    assert bits.rad() < 1e-10 * max(1, expected)


@pytest.mark.parametrize("weights", ["others", "null"])
def test_eight_schools_balls_match_closed_form(weights):
    schools = pf.datasets.eight_schools()
    t, se, n = (schools[name].to_numpy() for name in ("effect", "se", "n"))
    for i, bits in enumerate(pf.certified.information(t, pf.Normal(se, n), weights=weights)):
        precisions = np.delete(se**-2.0, i) / 7 if weights == "others" else np.array([se[i] ** -2])
        mu = np.average(np.delete(t, i), weights=precisions) if weights == "others" else 0
        a, b = precisions.sum() / (n[i] + 1), n[i] / (n[i] + 1) / se[i] ** 2
        nats = (b * t[i] + a * mu) ** 2 / (2 * (a + b)) - a * mu**2 / 2 - math.log1p(b / a) / 2
        assert float(bits) == pytest.approx(nats / math.log(2), abs=1e-13)
        assert bits.rad() < 1e-10


@pytest.mark.parametrize(
    ("kind", "seed"),
    [(kind, seed) for kind in PROBLEMS for seed in range(2 if kind == "folded-t" else 10)],
)
def test_float64_is_within_its_error_of_the_enclosure(kind, seed):
    t, family, options = draw_problem(kind, seed)
    [bits] = pf.certified.information(t, family, **options)
    evidence = pf.information(t, family, **options)
    assert bits.overlaps(arb(evidence.bits[0], evidence.error[0]))


CHAIN = np.eye(4, k=1) + 2 * np.eye(4, k=-1)


@pytest.mark.parametrize(
    "options",
    [
        {"weights": pf.Weights("both", share=lambda n: n**-0.5)},
        {"weights": pf.Weights(CHAIN, share=[0.1, 0.2, 0.3, 0.05], pseudo=0.5)},
        {"weights": pf.Weights(sparse.csr_array(np.triu(CHAIN)))},
        {"weights": pf.Weights(lambda i: CHAIN[i])},
        {"weights": pf.Weights(share=0), "alternative": (0.1, 9)},
        {"null": [(0.2, 0.5), (2, 3)], "pseudo_statistic": [1, 2, 3, 4]},
    ],
)
@pytest.mark.parametrize("family", [pf.Poisson(2, [5, 9, 20, 8]), pf.Gamma(3, 7)])
def test_custom_weights_and_unions_match_engine(family, options):
    evidence = pf.information([1, 4, 9, 2], family, **options)
    balls = pf.certified.information([1, 4, 9, 2], family, **options)
    np.testing.assert_allclose(evidence.bits, list(map(float, balls)), rtol=0, atol=1e-10)


def test_labelled_arguments_are_aligned():
    information, complexity = pf.certified.information, pf.certified.complexity
    se = pd.Series({"b": 1, "a": 5})
    by_label = information(pd.Series({"a": 1, "b": 2}), pf.Normal(se, 9))
    assert all(map(arb.overlaps, by_label, information([1, 2], pf.Normal([5, 1], 9))))
    by_label = complexity(pf.Normal(1, 9), side=se, side_weights=se[::-1] / 100)
    assert by_label.overlaps(complexity(pf.Normal(1, 9), side=[1, 5], side_weights=[0.01, 0.05]))
    counts, null = pd.DataFrame({"a": [0], "b": [5]}), pd.Series({"b": 0.75, "a": 0.25})
    [by_label] = information(counts, pf.Multinomial(5, 2), null=null)
    assert by_label.overlaps(information([0, 5], pf.Multinomial(5, 2), null=[0.25, 0.75])[0])


@pytest.mark.parametrize(
    ("t", "family", "null", "midway"),
    [
        (2.5, pf.Normal(1, 5), [(-2, -1), (1, 3)], 0),
        (4, pf.Poisson(2, 5), [(0.25, 0.5), (1.5, 3)], 2),
        (9, pf.Binomial(10), [(0.1, 0.3), (0.7, 0.8)], 5),
    ],
)
def test_pseudo_statistic_is_at_midpoint_of_tied_nearest_points(t, family, null, midway):
    [expected] = pf.certified.information(t, family, null=null, pseudo_statistic=midway)
    bits = [
        float(pf.certified.information(t, family, null=null)[0]),
        pf.reference.information([t], family, 0, null=null),
        pf.information([t], family, null=null).bits[0],
    ]
    assert bits == pytest.approx([float(expected)] * 3, abs=1e-10)


def test_single_bernoulli_trial_matches_exact_ratio():
    hypotheses = {"null": Fraction(1, 10), "alternative": Fraction(1, 101)}
    [bits] = pf.certified.information(0, pf.Binomial(1), weights=[["0.5"]], dps=30, **hypotheses)
    with ctx.workdps(60):
        assert bits.contains(arb(fmpq(40, 33)).log_base(2))


@pytest.mark.parametrize(
    ("family", "options"),
    [
        (pf.Multinomial(200, 4), {}),
        (pf.Binomial(30, "sequence"), {"region": (0.2, 0.8), "side": [15]}),
        (pf.Normal(0.1, 100), {"region": (-1, 1)}),
        (pf.Poisson(7, 7), {"region": (0, 3)}),
        (pf.Gamma(3, 5), {"region": (0.5, 4)}),
        (pf.Gamma(3, 5, "raw"), {"region": (0.5, 4), "focus_weight": 0.5}),
        (pf.Gamma(0.5, 5, "raw"), {"region": (0, 4), "side": [1, 2]}),
        (pf.FoldedT.two_sample(3, 3), {"region": (0, 2)}),
    ],
)
def test_complexity_ball_overlaps_engine_value(family, options):
    estimate = pf.complexity(family, **options)
    assert pf.certified.complexity(family, **options).overlaps(arb(estimate.bits, estimate.error))


@pytest.mark.parametrize(
    ("family", "options"),
    [
        (pf.Normal(1, 5), {}),
        (pf.Poisson(1, 5), {}),
        (pf.Gamma(2, 5), {"region": (0, 1)}),
        (pf.Gamma(1, 5, "raw"), {"side": [1]}),
        (pf.FoldedT.two_sample(3, 3), {}),
        (pf.FoldedT.two_sample(1, 2), {"side": [1], "focus_weight": 0.5}),
    ],
)
def test_divergence_is_reported(family, options):
    with pytest.raises(pf.InfiniteNormaliserError):
        pf.certified.complexity(family, **options)


def test_missing_statistic_is_excluded_and_impossible_one_gives_infinity():
    family = pf.Binomial(10)
    balls = pf.certified.information([3, np.nan, 9], family, weights="others")
    assert balls[1].is_nan()
    assert balls[0].overlaps(pf.certified.information([3, 9], family, weights="others")[0])
    assert pf.certified.information(3, family, null=0) == [arb.pos_inf()]


@pytest.mark.parametrize(
    ("t", "family", "message"),
    [
        (1, pf.NoncentralT.two_sample(3, 3), "family must be one of Normal"),
        (1, pf.FoldedT(np.inf, 1, 5), "df up to 2,000"),
        (10**9, pf.Poisson(10**9, 5), "the limit is 1,000,000"),
        (11, pf.Binomial(10), "statistics"),
    ],
)
def test_unsupported_input_raises(t, family, message):
    with pytest.raises(ValueError, match=message):
        pf.certified.information(t, family)


def test_flint_context_is_restored():
    before = ctx.prec, ctx.cap
    pf.certified.information(2, pf.FoldedT.two_sample(2, 2), dps=3)
    assert (ctx.prec, ctx.cap) == before


@pytest.mark.parametrize("a", [0.75, 2, 12.5])
@pytest.mark.parametrize(("z", "radius"), [(0, 0.02), (0.5, 0.45), (6, 5.9), (30, 25)])
def test_slope_bound_holds_on_circle(a, z, radius):
    with ctx.workdps(60):
        bound = bound_slope(compute_taylor_series(arb(a), arb(z), 3)[1], arb(z), arb(radius))
        for angle in np.linspace(0, np.pi, 13):
            w = acb(complex(z + radius * np.exp(1j * angle)))
            ratio = w.hypgeom([a + 1], [1.5], n=400) / w.hypgeom([a], [0.5], n=400)
            assert abs(2 * a * ratio) <= bound


@pytest.mark.parametrize(
    ("t", "family", "null"),
    [
        ([0, 2, 3], pf.Poisson(2, 5), 0),
        ([0, 2, 3], pf.Binomial(5), 0),
        ([[0, 0, 5], [1, 4, 0]], pf.Multinomial(5, 3), [0, 0.5, 0.5]),
    ],
)
def test_side_statistics_impossible_under_point_null_cancel(t, family, null):
    balls = pf.certified.information(t, family, null=null, weights="others")
    evidence = pf.information(t, family, null=null, weights="others")
    assert balls[0].overlaps(arb(evidence.bits[0], evidence.error[0]))
    assert balls[1] == arb.pos_inf()


def test_count_impossible_under_both_hypotheses_raises():
    with pytest.raises(ValueError, match="position 1 is impossible"):
        pf.certified.information([0, 2], pf.Binomial(5), null=0, alternative=1)


def test_convergent_normaliser_is_not_reported_infinite():
    """The terms are about (2πt)^(−w/2)."""
    with pytest.raises(pf.InfiniteNormaliserError):
        pf.certified.complexity(pf.Poisson(2, 5), focus_weight=2)
    with pytest.raises(ValueError, match="needs side information"):
        pf.certified.complexity(pf.Poisson(2, 5), focus_weight=3)


def test_float_in_list_with_string_keeps_binary_value():
    mixed, single = (
        pf.certified.information(t, pf.Normal(1, 5), dps=40) for t in ([0.1, "2"], 0.1)
    )
    assert mixed[0].overlaps(single[0])


@pytest.mark.parametrize(
    ("family", "options"),
    [
        (pf.Gamma(2418.433, 631, "raw"), {"null": (0.966, 1.034)}),
        (pf.Gamma(233.96, 3), {"alternative": (1, np.inf)}),
        (pf.Gamma(10_000, 3), {"null": [(0.2, 0.5), (1.05, 1.1)]}),
    ],
)
def test_large_gamma_shapes_with_intervals(family, options):
    arguments = [1.028, 0.941, 1.025], family
    [bits] = pf.certified.information(*arguments, weights="others", only=0, dps=17, **options)
    evidence = pf.information(*arguments, weights="others", only=0, **options)
    assert bits.overlaps(arb(evidence.bits[0], evidence.error[0]))
