"""Bickel's claims about the probability of misleading evidence."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from scipy import special, stats

import priorfree as pf
from priorfree.checks import (
    Check,
    Convergence,
    misleading_evidence,
    simulate_proportion,
    universal_bound,
)
from priorfree.simulation import evidence_probabilities

from . import Findings, _bickel_proofs, _sequences, claim
from ._bickel import (
    LN2,
    check_decay,
    label_checks,
    list_powers_of_ten,
    load_proteins,
    load_schools,
    make_folded_t,
    make_normal,
)


def _compute_normal_tail(n: int, variance: float = 1) -> float:
    """Return P(bits > 0) = P(w²z² > log(n + 1)) under null weights, where Var z = `variance`."""
    return float(stats.chi2.sf(math.log(n + 1) / (n / (n + 1)) ** 2 / variance, 1))


def _draw_t(n: int, rng: np.random.Generator, size: int) -> Any:
    return stats.ttest_ind(*rng.normal(size=(2, size, n)), axis=1).statistic


def _has_positive_bits(n: int, t: Any) -> Any:
    return pf.information(t, make_folded_t(n), weights="null").bits > 0


def _check_slow_weights(sizes: list[int]) -> tuple[Check, list[Check]]:
    """Check (12) for Bernoulli sequences with 1 − w = n^−¼, and return the controls too."""
    null = 0.3
    # This side mean puts the alternative's mode at the null, while tempering shifts the null's
    # mode.
    side_mean = null + null * (1 - null) * special.logit(null)
    tails = [
        _sequences.sum_bernoulli_misleading(n, null, round(n * side_mean) / n, n**-0.25)
        for n in sizes
    ]
    case, n = "Bernoulli sequences, slow weights and a tuned side mean", sizes[0]
    limit = Convergence(
        f"{case}: the probability of misleading evidence", sizes, tails, asymptote=1
    )
    library = evidence_probabilities(
        pf.Binomial(n, "sequence"),
        null,
        null=null,
        side=[round(n * side_mean)],
        weights=[[1 - n**-0.25, n**-0.25], [0, 1]],
        grade=0,
    )
    what = f"{case}: the library at n = {n}, against the direct sum"
    untuned = _sequences.sum_bernoulli_misleading(sizes[-1], null, 0.2, sizes[-1] ** -0.25)
    return limit.check_last(0.05), [
        Check(what, library.misleading, "=", tails[0], 1e-9),
        Check(f"that probability at n = {sizes[-1]:,} with the side mean 0.2", untuned, "<", 1e-6),
    ]


@claim(
    "bickel-equation-12",
    place="(12), true model",
    summary="Misleading evidence against a true null becomes improbable",
    formula=r"\lim_{n \to \infty} P_0(\text{bits} > 0) = 0",
    amended_formula=r"\frac{n \varepsilon^2}{\log n} \to 0, \qquad \varepsilon = 1 - w",
    derivations=["equation-12", "normal-misleading-evidence"],
    statement="""When the null is true, the probability that the information favours the alternative
        tends to 0 as n grows.""",
    reading="""The weights are any that Lemma 7 allows, since (12) is drawn from that lemma and
        names no others.""",
    computed="""Bernoulli sequences with the null 0.3 are summed directly, with a side weight of
        n^−¼ and a side sequence of mean 0.122. With single-observation weights,
        pf.checks.misleading_evidence integrates the probability for three families, and for the
        folded t with side statistics too. A closed form checks the normal, and simulated raw data
        the folded t.""",
    condition="""The side weight ε must fall fast enough. For Bernoulli sequences it is enough that
        nε²/log n tends to 0, as it does with single-observation weights, and a normal mean needs no
        rate. Other families are only tested. With ε = n^−¼ the tempered null drifts from the true
        one faster than the data converge, and the probability tends to 1. That counter-example's
        side mean is tuned: with any other fixed side mean, (12) holds for those weights too.""",
)
def equation_12(full: bool, seed: int) -> Findings:
    sizes = list_powers_of_ten(1, 8 if full else 5)
    normal, folded = (
        misleading_evidence(family_at, sizes, weights="null")
        for family_at in (make_normal, make_folded_t)
    )
    error = np.abs(normal.table.probability / [_compute_normal_tail(n) for n in sizes] - 1).max()
    simulated = simulate_proportion(
        lambda rng, size: _has_positive_bits(10, _draw_t(10, rng, size)),
        trials=10**6 if full else 10**5,
        seed=seed,
    )
    with_side = misleading_evidence(
        make_folded_t, sizes, side=lambda n: [0.8, math.sqrt(n / 2)], weights="others"
    )
    slow, slow_controls = _check_slow_weights(list_powers_of_ten(2, 6 if full else 5))
    return Findings(
        [slow],
        [
            *label_checks("normal", normal),
            *label_checks("folded t", folded),
            *label_checks("folded t, side effects 0 and 1", with_side),
            *label_checks("binomial", misleading_evidence(pf.Binomial, sizes, weights="null")),
        ],
        [
            *slow_controls,
            Check("normal: largest relative difference from the closed form", error, "=", 0, 1e-6),
            simulated.check("10 v 10 from raw data", "=", folded.table.probability[10]),
        ],
        [_bickel_proofs.refute_equation_12()],
        [_bickel_proofs.prove_equation_12()],
    )


def _make_geometric(n: int) -> Callable[[np.random.Generator, int], Any]:
    """Make a sampler of the total of n geometric counts, each with mean 1 and variance 2."""
    return lambda rng, size: rng.negative_binomial(n, 0.5, size)


@claim(
    "bickel-equation-12-misspecified",
    place="(12), wrong model",
    summary="Misleading evidence becomes improbable under a wrong model too",
    formula=r"\lim_{n \to \infty} P(\text{bits} > 0) = 0",
    statement="""That probability also tends to 0 under a wrong model, if the null is the member of
        the family closest to the truth in Kullback-Leibler divergence.""",
    reading="The weights are single-observation weights, given to the null.",
    computed="""A normal mean whose variance is really twice that assumed, by quadrature, and a
        Poisson model of geometric counts, by simulation. Both have the null's mean, which makes it
        the closest. The fall is slower: about n^−¼ in place of n^−½.""",
)
def equation_12_misspecified(full: bool, seed: int) -> Findings:
    sizes = list_powers_of_ten(1, 8 if full else 6)
    normal = misleading_evidence(
        make_normal, sizes, truth=lambda n: pf.Normal((2 / n) ** 0.5, n), weights="null"
    )
    counts = misleading_evidence(
        lambda n: pf.Poisson(n, n),
        sizes,
        truth=_make_geometric,
        trials=10**6 if full else 10**5,
        seed=seed,
        weights="null",
    )
    error = np.abs(normal.table.probability / [_compute_normal_tail(n, 2) for n in sizes] - 1).max()
    return Findings(
        [*label_checks("variance doubled", normal), *label_checks("geometric counts", counts)],
        controls=[
            Check(
                "variance doubled: largest relative difference from the closed form",
                error,
                "=",
                0,
                1e-6,
            )
        ],
    )


@claim(
    "bickel-p-value",
    place="§1.1",
    summary="A p-value misleads equally often at every sample size",
    formula=r"P_0(p \le 0.05) = 0.05, \qquad P_0(\text{bits} > 0) \to 0",
    statement="""A p-value misleads as often in a large sample as in a small one, where the
        information does so less and less.""",
    computed="""Two equal normal groups are simulated, and the same data sets are judged by the t
        test at 0.05 and by the sign of the bits.""",
)
def p_value(full: bool, seed: int) -> Findings:
    sizes, trials = [5, 20, 80, 320, *([1280] if full else [])], 100_000 if full else 20_000
    rng, rejected, favoured = np.random.default_rng(seed), [], []
    for n in sizes:
        t = np.concatenate([_draw_t(n, rng, 1000) for _ in range(trials // 1000)])
        rejected.append(
            pf.checks.Proportion(int((_compute_p_values(n, t) <= 0.05).sum()), trials, seed)
        )
        favoured.append(_has_positive_bits(n, t).mean())
    rates = [proportion.estimate for proportion in rejected]
    test_limit = Convergence(
        "t test: the proportion with p ≤ 0.05", sizes, rates, seed=seed, asymptote=0.05
    )
    bits_limit = Convergence(
        "information: the proportion with positive bits", sizes, favoured, seed=seed
    )
    printed = [
        replace(proportion.check(f"{n} v {n}: p ≤ 0.05", "=", 0.05), convergence=test_limit)
        for n, proportion in zip(sizes, rejected, strict=True)
    ]
    return Findings([*printed, *check_decay(bits_limit, 0.05)])


def _compute_p_values(n: int, t: Any) -> Any:
    return 2 * stats.t.sf(np.abs(t), 2 * n - 2)


class Design(NamedTuple):
    """`family_at` takes a size, and `nearby` is an alternative θ near the `null`."""

    family_at: Callable[[Any], pf.Family]
    null: float
    nearby: float


SATISFYING = {
    "normal": Design(make_normal, 0, 0.5),
    "folded t": Design(lambda n: make_folded_t(n + 1), 0, 0.5),
    "signed t": Design(lambda n: pf.NoncentralT.two_sample(n + 1, n + 1), 0, 0.5),
    "log variance": Design(lambda n: pf.Gamma.variance(n + 1), 1, 0.01),
}
VIOLATING = {
    "binomial count": Design(pf.Binomial, 0.1, 0.001),
    "Bernoulli sequence": Design(partial(pf.Binomial, statistic="sequence"), 0.1, 0.001),
    "Poisson": Design(lambda n: pf.Poisson(n, n), 1, 0.01),
    "raw variance": Design(lambda n: pf.Gamma(n / 2, n + 1, "raw"), 1, 0.01),
}


QUICK_SIZES = [1, 2, 5, 30]
WORST = "largest 2^b P(bits ≥ b)"
USUAL, HALVES, REPAIRED = "whole range, no larger study", "weights ½ and ½", "divided by M"


def _generate_cases(
    design: Design, sizes: list[int]
) -> Iterator[tuple[str, pf.Family, dict[str, Any]]]:
    """Yield the kind of each case, its family, and its hypotheses and weights."""

    def make_side(n: int, theta: float) -> dict[str, Any]:
        family = design.family_at(n)
        centre = float(family.locate(theta)[0])
        return {"side": [round(centre) if family.discrete else centre], "weights": "others"}

    for n, alternative in product(sizes, (None, design.nearby)):
        family, pair = design.family_at(n), design.family_at(np.array([n, 1000 * n]))
        options = {"null": design.null, "alternative": alternative}
        equal, unequal = (
            (USUAL, "whole range, larger study") if alternative is None else ["point"] * 2
        )
        yield equal, family, options | {"weights": "null"}
        yield equal, family, options | make_side(n, design.nearby)
        yield unequal, pair, options | make_side(1000 * n, design.nearby)
        if family.discrete:
            yield unequal, pair, options | {"side": [0], "weights": "others"}
        yield HALVES, family, options | make_side(n, design.null) | {"weights": [[0.5] * 2] * 2}


def _tabulate_null(family: pf.Family, null: float) -> tuple[Any, Any, Any]:
    """Return a discrete family's outcomes, log densities and log multiplicities."""
    t = np.arange(min(float(family.support[1]), 2 * float(family.n) + 50) + 1)
    # One design of a batch has the support of the whole batch.
    t = t[np.isfinite(family.log_density(t, null) + family.log_measure(t))]
    return t, family.log_density(t, null), family.log_measure(t)


def _compute_repair_factor(family: pf.Family, null: float, weight: float) -> float:
    """Return M, the maximum ratio of a discrete null density to its tempered, normalised form."""
    _, log_density, log_measure = _tabulate_null(family, null)
    log_integral = special.logsumexp(weight * log_density + log_measure)
    return math.exp((1 - weight) * log_density.max() + log_integral)


def _search_cases(name: str, design: Design, sizes: list[int]) -> dict[str, Check]:
    """Check the bound for each kind of case and, for counts, the repaired bound."""
    ratios = defaultdict(list)
    for kind, family, options in _generate_cases(design, sizes):
        with suppress(pf.InfiniteNormaliserError):  # The information is undefined.
            max_ratio = universal_bound(family, **options).table.ratio.max()
            ratios[kind].append(max_ratio)
            if family.discrete:
                n = float(family[0].n)
                weight = 0.5 if kind == HALVES else n / (n + 1)
                ratios[REPAIRED].append(
                    max_ratio / _compute_repair_factor(family[0], design.null, weight)
                )
    return {
        kind: Check(
            f"{name}; {kind}: {WORST} in {len(values)} settings", max(values), "<=", 1, 1e-6
        )
        for kind, values in ratios.items()
    }


def _sum_zero_count_bits() -> float:
    """Sum directly the bits of a Poisson count 0 at exposure 1, with a side 0 at exposure 1,000."""
    t = np.arange(100)
    theta_hat = t / 1001
    maxima = np.exp((special.xlogy(t, theta_hat) - 1001 * theta_hat - special.gammaln(t + 1)) / 2)
    tempered = np.sqrt(stats.poisson.pmf(t, 1))
    return math.log2(maxima[0] / maxima.sum() / (tempered[0] / tempered.sum()))


def _search_untempered(design: Design, sizes: list[int]) -> float:
    """Return the largest 2^b P(bits ≥ b) over a count's cases, with `normalise_null=False`."""
    ratios = []
    for _, family, options in _generate_cases(design, sizes):
        t, log_density, log_measure = _tabulate_null(family[0], design.null)
        statistics = [0, *options.pop("side", [])]
        evidence = pf.information(statistics, family, only=0, normalise_null=False, **options)
        bits = evidence.bits_at(t)
        order = np.argsort(-bits)
        log2_tail = np.logaddexp2.accumulate((log_density + log_measure)[order] / LN2)
        ratios.append(2 ** (bits[order] + log2_tail).max())
    return float(np.max(ratios))


@claim(
    "bickel-universal-bound",
    place="§2.3",
    summary="The information obeys the universal bound in every family",
    formula=r"P_0(\text{bits} \ge b) \le 2^{-b}",
    amended_formula=r"""P_0(\text{bits} \ge b) \le M 2^{-b}, \qquad M = \sup_t g(t)^{1 - w}
        \int g(t)^w dt""",
    derivations=["repaired-bound"],
    statement="""Being a ratio of densities, the information obeys the universal bound: under a true
        point null, b bits or more have probability at most 2^−b.""",
    computed="""pf.checks.universal_bound finds the worst threshold in each setting. The search
        covers eight families; sizes 1, 2, 5 and 30 (17 sizes up to 1,000 in the full run); the
        whole range and a point as the alternative; and side weight given to the null, to a study of
        the same size, to one 1,000 times larger, or raised to ½. Side statistics are held fixed.
        Two violations are worked without the library: one Bernoulli trial, and a Poisson count with
        exposure 1 and null θ = 1 beside a count of 0 with exposure 1,000. The search found none for
        the normal, either t or the log of a variance, and none in any family against the whole
        range with no larger study; those settings are controls.""",
    reading="""The information is the text's, whose denominator is the null density g raised to the
        focus weight w and renormalised. The author's software, Statomica 1.0, divides by g itself,
        as normalise_null=False does.""",
    correction="""The bound holds in every family for his software's ratio, and for pf.e_values. For
        the text's ratio it holds in both of the paper's models
        (bickel-universal-bound-case-studies), but fails for counts and raw variances, with
        single-observation weights too. There it needs a factor M, which is finite only if the null
        density is bounded. For the raw variance of two observations it is not.""",
)
def bound(full: bool, seed: int) -> Findings:
    sizes = [*range(1, 11), 15, 20, 30, 50, 100, 300, 1000] if full else QUICK_SIZES
    violating, satisfying = (
        [_search_cases(name, design, sizes) for name, design in designs.items()]
        for designs in (VIOLATING, SATISFYING)
    )
    pair, expected = pf.Poisson([1, 1000], [1, 1000]), _sum_zero_count_bits()
    pair_bits = pf.information([0, 0], pair, weights="others").bits[0]
    tail = evidence_probabilities(pair, 1, side=[0], weights="others", grade=expected).misleading
    variances = pf.Gamma([0.5, 500], [2, 1001], "raw")
    assess = partial(evidence_probabilities, variances, 1, side=[0.01], weights="others")
    strong = assess().misleading
    simulated = assess(truth=lambda rng, size: rng.normal(size=(size, 2)).var(1, ddof=1), seed=seed)
    proportion = pf.checks.Proportion(round(simulated.misleading * 100_000), 100_000, seed)
    trial = universal_bound(pf.Binomial(1), null=0.1, alternative=1 / 101, weights="null")
    discrete = [design for design in VIOLATING.values() if design.family_at(1).discrete]
    max_ratio = max(_search_untempered(design, sizes) for design in discrete)
    return Findings(
        [
            *label_checks("one Bernoulli trial", trial),
            Check(f"the Poisson pair: P(bits ≥ {expected:.4f})", tail, "<=", 2**-expected),
            Check("the raw variance of 2 beside 0.01 from 1,001: P(bits ≥ 3)", strong, "<=", 1 / 8),
            *(
                checks[kind]
                for checks in violating
                for kind in checks
                if kind not in (USUAL, REPAIRED)
            ),
        ],
        [
            *(checks[REPAIRED] for checks in violating if REPAIRED in checks),
            Check(f"normalise_null=False, the three counts: {WORST}", max_ratio, "<=", 1, 1e-9),
        ],
        [
            Check("the Poisson pair: bits at 0", pair_bits, "=", expected, 1e-9),
            Check("the Poisson pair: that probability, against 1/e", tail, "=", math.exp(-1), 1e-9),
            proportion.check("the raw variance, from simulated observations", "=", strong),
            *(checks[USUAL] for checks in violating),
            *(check for checks in satisfying for check in checks.values()),
        ],
        [_bickel_proofs.refute_bound_in_one_trial(), _bickel_proofs.refute_bound_in_poisson_pair()],
        [_bickel_proofs.prove_repaired_bound()],
    )


@claim(
    "bickel-universal-bound-case-studies",
    place="§2.3 and §3",
    summary="The universal bound holds for the normal and the folded t",
    formula=r"P_0(\text{bits} \ge b) \le 2^{-b}",
    derivations=["normal-null-expectation", "folded-t-bound"],
    statement="""The universal bound holds in both of the paper's models: a normal estimate with a
        known standard error, and the folded t.""",
    reading="""The hypotheses are the paper's, the information is exact, and the side statistics are
        held fixed.""",
    computed="""pf.checks.universal_bound finds the worst threshold for the first school and the
        first protein, with the side weight on the null and on the observed others.""",
)
def bound_in_case_studies() -> Findings:
    printed = []
    for case, t, family in [("schools", *load_schools()), *load_proteins()]:
        results = {
            "the null": universal_bound(family[0], weights="null"),
            "the others": universal_bound(family, side=t[1:], weights="others"),
        }
        printed += [
            Check(f"{case}, weight on {target}: {WORST}", checks.table.ratio.max(), "<=", 1)
            for target, checks in results.items()
        ]
    return Findings(
        printed, proofs=[_bickel_proofs.prove_normal_bound(), _bickel_proofs.prove_folded_t_bound()]
    )
