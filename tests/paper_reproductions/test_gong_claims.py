"""Each claim has its documented verdict, which changes when a fault is injected."""

import numpy as np
import pytest
from claim_faults import assert_faults_change_verdict, assert_mutations_break_proof, mutate_source
from scipy import stats

import priorfree as pf
from priorfree.derivations import shell_cube, shell_linear, shell_projection, shell_variance_prior
from priorfree.paper_reproductions.claims import (
    _gong,
    _gong_proofs,
    _sampled_shells,
    claims,
    gong_3_balls,
    gong_5_extensions,
)

GONG = claims(["gong"])
Posterior, half_widths = pf.VacuousOrientation, pf.half_widths


def inflate_scale(patch):
    patch(pf, "VacuousOrientation", lambda y, scale=1, df=None: Posterior(y, 1.05 * scale, df))


def ignore_df(patch):
    patch(pf, "VacuousOrientation", lambda y, scale=1, df=None: Posterior(y, scale))


def use_heavy_tails(patch):
    patch(pf, "VacuousOrientation", lambda y: Posterior(y, df=1))


def replace_equal_with_ball(patch):
    patch(pf, "Equal", lambda C: pf.Ball(0, 0))


def keep_last_row(patch):
    at_most = pf.AtMost
    patch(pf, "AtMost", lambda C: at_most(C[-1]))


def double_alpha(patch):
    patch(pf, "half_widths", lambda k, alpha: half_widths(k, min(2 * alpha, 0.9)))


def ignore_k(patch):
    patch(pf, "half_widths", lambda k, alpha: half_widths(1, alpha))


def use_normal_margins(patch):
    """Use fully correlated N(0, 1) errors, whose sum of squares is not χ²."""
    override = {
        "fully correlated": lambda rng, size, k: rng.normal(size=(size, 1)).repeat(k, axis=1)
    }
    patch(_gong, "ERRORS", _gong.ERRORS | override)


# For each claim: faults, and words from a check that each must turn from passing to failing.
FAULTS = {
    "gong-theorem-2": {ignore_df: "library"},
    "gong-theorem-2-single-point": {replace_equal_with_ball: "pf.Equal"},
    "gong-theorem-3-several-rows": {keep_last_row: "library"},
    "gong-example-1": {inflate_scale: "simulated p-value"},
    "gong-example-2": {inflate_scale: "normal p-value"},
    "gong-r-uniform": {double_alpha: "fitted power", inflate_scale: "exact one"},
    "gong-bonferroni-conservative": {ignore_k: "largest step"},
    "gong-theorem-6": {inflate_scale: "sampled"},
    "gong-theorem-7": {ignore_df: "df = 6"},
    "gong-coverage-ball": {use_normal_margins: "fully correlated"},
    "gong-theorem-8": {ignore_df: "library"},
    "gong-lemma-9": {ignore_k: "smallest rise"},
    "gong-plausible-width": {double_alpha: "α = 0.2:"},
    "gong-bonferroni-width": {double_alpha: "library"},
    "gong-coverage-cube": {use_heavy_tails: "against p"},
    "gong-cube-limit": {use_heavy_tails: "1/|log p|"},
}
# For each claim: a mutation of its statement, and words from a check that must then fail.
MUTATIONS = {
    "gong-coin": ("[(1, 2), (2, 1)]", "[(1, 2), (3, 1)]", "U₂"),
    "gong-theorem-2": ("a) - rows", "a) + rows", "sampled", _gong.t_y),
    "gong-theorem-2-single-point": ("y @ y, 2", "y @ y, 1", "enclose"),
    "gong-theorem-3": ("if supported", "if not supported", "y inside", _gong.linear_triple),
    "gong-theorem-3-several-rows": ("y[0] ** 2", "y[1] ** 2", "nearest face: p from"),
    "gong-example-1": (">= Y @ Y", "<= Y @ Y", "simulated p-value"),
    "gong-example-2": ("2 * special", "special", "normal p-value"),
    "gong-example-3": ("y.mean() - y", "y.mean() + y / 2", "(23)"),
    "gong-r-uniform": ("a) - a)", "a) - a / 2)", "distance"),
    "gong-bonferroni-conservative": ('"<", 1)', '"<", 0.1)', "at k = 100"),
    "gong-equation-26": ("scale**2 * quantile", "scale * quantile", "with s²"),
    "gong-theorem-6": ("(1 - alpha, alpha, 0)", "(1 - alpha, 0, alpha)", "sampled"),
    "gong-theorem-7": ("1 - alpha", "1 - alpha / 2", "coverage", gong_3_balls._check_coverage),
    "gong-coverage-ball": ("1 - alpha", "1 - alpha / 2", "coverage", gong_3_balls._check_coverage),
    "gong-theorem-8": ("in (1, k)", "in (1, k + 1)", "exchanged"),
    "gong-tables": ("in 0.05, 0.2", "in 0.05, 0.21", "k = 1"),
    "gong-lemma-9": ("math.sqrt(3)", "math.sqrt(2)", "narrower"),
    "gong-plausible-width": ('"<", 0)', '"<", -0.1)', "α = 0.2:"),
    "gong-bonferroni-width": ("(2 * 5)", "5", "Φ⁻¹"),
    "gong-coverage-cube": ('"=", 1 - q', '"=", 1 - 2 * q', "against 1 − q"),
    "gong-cube-limit": ('"=", 1, 1e-12', '"=", 0.99, 1e-12', "r for"),
    "gong-equation-33": ("k / nu *", "nu / k *", "U·Uₛ"),
    "gong-elliptical-errors": ("stats.expon()", "stats.expon(scale=2)", "Laplace"),
    "gong-regression": (
        "** 2 - rss)",
        "** 2 + rss)",
        "slope",
        gong_5_extensions._sample_half_space,
    ),
}


@pytest.mark.parametrize("name", GONG)
def test_verdict_is_documented_and_detects_faults_and_mutations(name):
    old, new, substring, target = (*MUTATIONS[name], GONG[name])[:4]
    faults = FAULTS.get(name, {}) | {mutate_source(target, old, new): substring}
    assert_faults_change_verdict(GONG[name], faults)


@pytest.mark.parametrize(
    ("prove", "mutations", "target"),
    [
        (_gong_proofs.prove_coin, {"2 * (1 - x)": "2 * (1 + x)", "2 * x)": "3 * x)"}, None),
        (_gong_proofs.refute_several_rows, {"[-1, -2]": "[-2, -2]", ") < _": ") > _"}, None),
        (_gong_proofs.refute_unscaled_ball, {"/ s**2": "/ s", "p < 1": "p > 1"}, None),
        (_gong_proofs.refute_decreasing_width, {'"0.2151545"': '"0.2151565"'}, None),
        (_gong_proofs.refute_cdf_width, {'"0.7"': '"0.6"'}, None),
        (shell_cube.derive, {".subs(k, 1)": ".subs(k, 2)"}, None),
        (shell_linear.derive, {"value - sum": "value + sum"}, shell_linear._add_dependent_rows),
        (shell_projection.derive, {") - S**2": ") + S**2"}, shell_projection._build_evidence),
        (shell_variance_prior.derive, {'"X", k, nu': '"X", nu, k'}, None),
    ],
)
def test_mutated_statement_is_not_proved(prove, mutations, target):
    assert_mutations_break_proof(prove, mutations, target=target)


@pytest.mark.parametrize("errors", _gong.ERRORS)
def test_every_error_model_has_the_papers_configuration(errors):
    samples = _gong.ERRORS[errors](np.random.default_rng(0), 50_000, 4)
    assert stats.kstest((samples**2).sum(axis=1), stats.chi2(4).cdf).pvalue > 1e-3
    np.testing.assert_allclose(samples.mean(axis=0), 0, atol=0.02)
    np.testing.assert_allclose(samples.var(axis=0), 1, atol=0.05)


def test_sphere_search_finds_radii_that_intersect_a_cube():
    radii = np.linspace(0.0005, 9.9995, 10_000)
    shells = _sampled_shells.Shells(np.array([3.0, 0, 0]), radii, seed=0)
    inside, outside, partly = shells.triple(_sampled_shells.norm_excess(0, 1, np.inf))
    assert inside.successes == 0
    assert partly.estimate == pytest.approx((np.sqrt(18) - 2) / 10, abs=2e-4)
    assert outside.successes + partly.successes == 10_000
