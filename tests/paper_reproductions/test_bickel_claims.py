"""Each claim has its documented verdict, which a library fault or a mutated statement changes."""

import math
import sys
from dataclasses import replace
from functools import partial
from itertools import product
from unittest.mock import Mock

import numpy as np
import pytest
from claim_faults import assert_faults_change_verdict, mutate_source

import priorfree as pf
from priorfree.paper_reproductions.claims import _sequences, claims
from priorfree.paper_reproductions.claims import bickel_3_approximation as approximation
from priorfree.paper_reproductions.claims import bickel_4_complexity as complexities
from priorfree.paper_reproductions.claims import bickel_5_misleading as misleading
from priorfree.paper_reproductions.claims import bickel_6_case_studies as case_studies

# test_sequential_claims.py tests the e-process.
BICKEL = {name: claim for name, claim in claims("bickel").items() if "e-process" not in name}
information, complexity, density = pf.information, pf.complexity, pf.Evidence.density
original_weights, equation_10 = pf.single_observation_weights, complexities.evaluate_equation_10


def scale_density(patch):
    patch(pf.Evidence, "density", lambda *args, **options: 0.99 * density(*args, **options))


def omit_noncentrality_scale(patch):
    patch(pf.FoldedT, "two_sample", lambda m, n: pf.FoldedT(m + n - 2, 1, m + n))


def double_side_weight(patch):
    patch(pf, "single_observation_weights", lambda n, *args: original_weights(max(n / 2, 1), *args))


def fix_side_weight(patch):
    def fixed(t, family, *, weights=None, **options):
        is_named = weights is None or isinstance(weights, str)
        matrix = np.eye(np.size(t)) + 0.1 if is_named else weights
        return information(t, family, weights=matrix, **options)

    patch(pf, "information", fixed)


def double_approximate_weights(patch):
    def doubled(n, count, method):
        result = original_weights(n, count, method=method)
        return result._replace(other=result.other * (2 if method == "approximate" else 1))

    patch(pf, "single_observation_weights", doubled)


def truncate_side_statistics(patch):
    patch(pf, "information", lambda t, *args, **options: information(t[:3], *args, **options))


def keep_first_side_statistic(patch):
    patch(pf, "complexity", lambda family, side, **_: complexity(family, side=side[:1]))


def omit_two_pi(patch):
    def without(n, dimension, volume, **options):
        return equation_10(n, dimension, volume, **options) + dimension / 2 * math.log(math.tau)

    patch(complexities, "evaluate_equation_10", without)


def use_misprint(patch):
    patch(
        complexities, "evaluate_equation_10", lambda *args, **_: equation_10(*args, as_printed=True)
    )


def omit_entropy(patch):
    patch(_sequences, "_compute_tilt", lambda theta, side: np.prod(np.power(theta, side)))


def shrink_full_range(patch):
    def shrunk(family, region, side):
        return complexity(family, region=region or (0, 1 / float(family.n)), side=side)

    patch(pf, "complexity", shrunk)


def omit_complexity(patch):
    """Reduce the bits to a maximised likelihood ratio, which is never negative."""
    bits_at = pf.Evidence.bits_at
    patch(pf.Evidence, "bits_at", lambda e, t: bits_at(e, t) + e.complexity - e.null_complexity)


def add_five_bits(patch):
    bits_at = pf.Evidence.bits_at
    patch(pf.Evidence, "bits_at", lambda evidence, t: bits_at(evidence, t) + 5)


def bias_true_distribution(patch):
    """Bias the data, so that the null is not the closest member of the family."""
    patch(misleading, "_make_geometric", lambda n: lambda rng, size: rng.poisson(1.01 * n, size))


def threshold_t_statistic(patch):
    patch(misleading, "_has_positive_bits", lambda n, t: np.abs(t) > 2)


def scale_p_values(patch):
    p_values = misleading._compute_p_values
    patch(misleading, "_compute_p_values", lambda n, t: p_values(n, t) * math.sqrt(n))


def temper_null(patch):
    def tempered(*arguments, normalise_null=True, **options):
        return information(*arguments, **options)

    patch(
        misleading, "_search_cases", lambda *_: {misleading.USUAL: pf.checks.Check("", 0, "=", 0)}
    )
    patch(pf, "information", tempered)


def truncate_region(patch):
    def cut(family, region=(0, 1e3)):
        return complexity(family, region=np.clip(region, -2e4, 2e4))

    patch(pf, "complexity", cut)


def fold_signed_t(patch):
    patch(pf, "NoncentralT", pf.FoldedT)


def shift_pseudo_statistic(patch, t0=6):
    def shifted(t, family, **options):
        extra = {"pseudo_statistic": t0} if options.get("weights") == "null" else {}
        return information(t, family, **options, **extra)

    patch(pf, "information", shifted)


def shift_pseudo_statistic_in_few_draws(patch):
    check_draws = case_studies._check_draws
    patch(case_studies, "_check_draws", lambda case, t, seed: check_draws(case, t[:10], seed))
    shift_pseudo_statistic(patch)


def force_exact_method(patch):
    patch(pf, "information", lambda t, family, **_: information(t, family, weights="others"))


def adjust_for_multiplicity(patch):
    def adjusted(t, family, **options):
        result = information(t, family, **options)
        return replace(result, bits=result.bits - math.log2(len(t)))

    patch(pf, "information", adjusted)


def set_unit_sample_sizes(patch):
    schools = pf.datasets.eight_schools()
    patch(pf.datasets, "eight_schools", lambda: schools.assign(n=1))


FAULTS = {
    "bickel-equation-3": {scale_density: "range of the regret"},
    "bickel-example-1": {omit_noncentrality_scale: "SciPy's density"},
    "bickel-theorem-2": {scale_density: "difference from its solution"},
    "bickel-equation-7": {scale_density: "total of the library"},
    "bickel-example-3": {scale_density: "Grünwald"},
    "bickel-weights": {double_side_weight: "library's weights"},
    "bickel-weighted-estimate": {fix_side_weight: "fitted power"},
    "bickel-lemma-4": {double_approximate_weights: "fitted power"},
    "bickel-lemma-5": {truncate_side_statistics: "fitted power"},
    "bickel-theorem-6": {keep_first_side_statistic: "fitted power"},
    "bickel-corollary-9": {truncate_side_statistics: "fitted power"},
    "bickel-equation-10": {omit_two_pi: "Bernoulli: the difference"},
    "bickel-equation-10-dimension-2": {use_misprint: "(10) corrected"},
    "bickel-lemma-7": {omit_entropy: "extrapolated limit"},
    "bickel-lemma-7-dimension-2": {omit_entropy: "extrapolated limit", use_misprint: "⁻²"},
    "bickel-theorem-8": {shrink_full_range: "all θ"},
    "bickel-equation-12": {omit_complexity: "normal: fitted power"},
    "bickel-equation-12-misspecified": {bias_true_distribution: "geometric counts"},
    "bickel-p-value": {threshold_t_statistic: "positive", scale_p_values: "p ≤"},
    "bickel-universal-bound": {temper_null: "normalise_null=False"},
    "bickel-universal-bound-case-studies": {add_five_bits: "schools"},
    "bickel-infinite-complexity": {truncate_region: "over the one before"},
    "bickel-pseudo-statistic": {fold_signed_t: "signed t"},
    "bickel-schools-weights": {partial(shift_pseudo_statistic, t0=60): "single family, exact"},
    "bickel-robustness": {shift_pseudo_statistic: "z = 3 beside −3, n = 20"},
    "bickel-proteins-regret": {force_exact_method: "optimal regret"},
    "bickel-proteins-weights": {shift_pseudo_statistic: "HER2"},
    "bickel-two-women": {shift_pseudo_statistic_in_few_draws: "at most one grade"},
    "bickel-side-information": {partial(shift_pseudo_statistic, t0=30): "HER2"},
    "bickel-number-of-comparisons": {adjust_for_multiplicity: "range of a protein's bits"},
    "bickel-evidence-for-null": {set_unit_sample_sizes: "lowest bits with"},
}


# Source text of each claim's statement, its mutation, and the function that holds it if that is not
# the claim's test. The two minimax claims are stated by `pf.checks.minimax`.
WRONG_REGRET = (
    "(log_maxima - log_density)",
    "(log_maxima - 1.01 * log_density)",
    pf.checks.minimax,
)
MUTATIONS = {
    "bickel-equation-3": WRONG_REGRET,
    "bickel-example-1": ("(1 / m + 1 / n) ** -0.5", "(1 / m + 1 / n) ** 0.5"),
    "bickel-theorem-2": WRONG_REGRET,
    "bickel-equation-7": ("maxima @ maxima /", "maxima @ maxima**0 /"),
    "bickel-example-3": ("math.sqrt(1 + 1 / m)", "math.sqrt(1 - 1 / m)"),
    "bickel-weights": ("[n / (n + 1), *", "[n / (n + 2), *"),
    "bickel-weighted-estimate": ("weighted - counts / n", "weighted - 0.99 * counts / n"),
    "bickel-lemma-4": (
        "axis=0) - exact",
        "axis=0) + exact",
        approximation._compute_likelihood_difference,
    ),
    "bickel-lemma-5": ("t) - compute", "t) + compute", approximation._compute_estimate_difference),
    "bickel-theorem-6": (
        "approximate - exact",
        "approximate - 0.9 * exact",
        approximation._compute_complexity_difference,
    ),
    "bickel-corollary-9": ("- 2**exact", "- 1.01 * 2**exact"),
    "bickel-equation-10": ("dimension / 2 *", "dimension / 3 *", equation_10),
    "bickel-equation-10-dimension-2": ("else n**dimension", "else 2 * n**dimension", equation_10),
    "bickel-lemma-7": ("-0.1308", "0.1308"),
    "bickel-lemma-7-dimension-2": ("-0.9023", "-0.9123"),
    "bickel-theorem-8": ("full_range - bounded", "bounded - full_range"),
    "bickel-equation-12": ("n, n**-0.25)", "n, n**-1.0)", misleading._check_slow_weights),
    "bickel-equation-12-misspecified": ("(2 / n) ** 0.5, n", "(2 / n) ** 0.25, n"),
    "bickel-p-value": ('"=", 0.05)', '"=", 0.04)'),
    "bickel-universal-bound": (
        "(1 - weight) *",
        "(1 + weight) *",
        misleading._compute_repair_factor,
    ),
    "bickel-universal-bound-case-studies": ('"<=", 1)', '">=", 1)'),
    "bickel-infinite-complexity": ('"<", -1)', '">", -1)'),
    "bickel-pseudo-statistic": ("2 * df / (df - 1)", "2 * df / (df + 1)"),
    "bickel-schools-weights": ('"<=", _VISIBLE', '"<=", _VISIBLE / 10'),
    "bickel-robustness": ('"<=", -7', '">=", 7'),
    "bickel-proteins-regret": ("maxima - evidence", "maxima + evidence"),
    "bickel-proteins-weights": ('"<=", _VISIBLE', '"<=", _VISIBLE / 10'),
    "bickel-two-women": (".sum() <= 1", ".sum() <= 0", case_studies._check_draws),
    "bickel-side-information": ('"<", 1', '"<", 0.1'),
    "bickel-number-of-comparisons": ('"<", 1, seed', '"<", 0.01, seed'),
    "bickel-evidence-for-null": ('"<=", -3', '"<=", -5'),
}
# These mutations change what is computed, so the baseline's results cannot be replayed.
RECOMPUTED = {"bickel-equation-12-misspecified"}
SLOW_CALLS = ("information", "complexity", "asymptotics", "misleading_evidence", "universal_bound")


def record_calls(function, results):
    def call_and_record(*arguments, **options):
        try:
            results.append(function(*arguments, **options))
        except pf.InfiniteNormaliserError as error:
            results.append(error)
            raise
        return results[-1]

    return call_and_record


@pytest.mark.parametrize("name", BICKEL)
def test_verdict_is_documented_and_detects_faults_and_mutations(name, monkeypatch):
    claim, (old, new, *target) = BICKEL[name], MUTATIONS[name]
    monkeypatch.setattr(misleading, "QUICK_SIZES", [1, 5])  # The ledger has all four sizes.
    owners = () if name in RECOMPUTED else (pf, sys.modules[claim.test.__module__])
    calls = {(owner, call): [] for owner in owners for call in SLOW_CALLS if hasattr(owner, call)}
    with monkeypatch.context() as recording:
        for (owner, call), results in calls.items():
            recording.setattr(owner, call, record_calls(getattr(owner, call), results))
        baseline = claim.run()
    assert_faults_change_verdict(claim, FAULTS[name], baseline)

    for (owner, call), results in calls.items():
        monkeypatch.setattr(owner, call, Mock(side_effect=results))
    mutate_source(*target or [claim], old, new)(monkeypatch.setattr)
    mutant = claim.run()
    assert (mutant.error, mutant.as_documented) == ("", False)


def test_two_women_draws_depend_on_seed():
    first, again, second = (
        case_studies._simulate_two_women("HER2", np.random.default_rng(seed), 3)
        for seed in (0, 0, 1)
    )
    assert BICKEL["bickel-two-women"].seeded
    assert (first == again).all()
    assert (first != second).all()


@pytest.mark.parametrize("side", [[0, 1, 1, 0, 1], [0, 1, 2, 2, 2]])
def test_direct_sums_equal_brute_force_enumeration(side):
    n, symbols, weight = len(side), max(side) + 1, 0.2
    side_counts, total = np.bincount(side), 0
    for sequence in product(range(symbols), repeat=n):
        pooled = (1 - weight) * np.bincount(sequence, minlength=symbols) + weight * side_counts
        theta_hat = pooled / n if symbols == 3 else np.clip(pooled / n, 0.2, 0.8)
        total += np.prod(theta_hat**pooled)
    result = (
        _sequences.sum_trinomial_complexity(n, side_counts / n, weight)
        if symbols == 3
        else _sequences.sum_bernoulli_complexity(n, (0.2, 0.8), side_counts[1] / n, weight)
    )
    assert result == pytest.approx(math.log(total), abs=1e-12)
