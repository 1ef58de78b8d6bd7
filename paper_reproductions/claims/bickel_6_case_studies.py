"""Bickel's statements about the SAT coaching and proteomics data."""

import math
from typing import Any

import numpy as np
from scipy import optimize, stats

import priorfree as pf
from priorfree.checks import Check, Convergence, Proportion

from .._readings import READINGS, score_sites
from . import Findings, _bickel_proofs, claim
from ._bickel import LN2, list_powers_of_ten, load_proteins, load_schools

# Two markers on a plot overlap if they are within about this fraction of its range.
_VISIBLE = 0.02
BY_EYE = """The paper judges by eye. We count a difference as visible if it is over 2% of the range
    of the plotted bits, about the width of a marker."""


def _score_weightings(t: Any, family: pf.Family, method: Any = "approximate") -> Any:
    """Return a row of bits with weight on the other comparisons, and a row with it on the null."""
    others = pf.information(t, family, method=method, weights="others").bits
    return np.array([others, pf.information(t, family, weights="null").bits])


def _get_max_change(bits: Any) -> float:
    return float(np.ptp(bits, axis=0).max())


def _get_relative_change(bits: Any) -> float:
    return _get_max_change(bits) / float(np.ptp(bits))


def _is_divergent(family: pf.Family) -> bool:
    try:
        pf.complexity(family)
    except pf.InfiniteNormaliserError:
        return True
    return False


@claim(
    "bickel-infinite-complexity",
    place="§3",
    summary="Weights make the case studies' infinite normalisers finite",
    formula=r"C = \infty, \qquad \bar C < \infty",
    derivations=["normal-divergence", "folded-t-ceiling"],
    statement="""In both case studies the unweighted normaliser is infinite, and the weighted one is
        finite.""",
    computed="""The normaliser is taken over |θ| ≤ R as R grows. Unweighted, it gains 2/(σ√2π) for
        each unit of R in the normal family, and a constant for each tenfold R in the folded t, so
        it has no limit. Weighted, it converges, and the tail of its density falls faster than
        1/t.""",
)
def infinite_complexity(full: bool) -> Findings:
    effects, normals = load_schools()
    radii = list_powers_of_ten(2, 7 if full else 5)
    unweighted = [2 ** pf.complexity(normals[0], region=(-r, r)).bits for r in radii]
    limit = Convergence("school A: 1/normaliser, unweighted", radii, np.reciprocal(unweighted), "R")
    printed = limit.check_vanishes(0.01)
    slope = np.diff(unweighted)[-1] / np.diff(radii)[-1]
    what = "school A: gain for each unit of R, against the closed form"
    controls = [
        limit.check_rate("=", -1, 0.01),
        Check(what, slope, "=", 2 / (normals.parameters["se"][0] * math.sqrt(2 * math.pi)), 1e-8),
    ]
    studies: list[tuple[str, Any, pf.Family]] = [("schools", effects, normals), *load_proteins()]
    for case, _, family in studies[1:]:
        increments = np.diff([2 ** pf.complexity(family, region=(0, r)).bits for r in radii])
        previous, last = increments[-2:]
        printed += [
            Check(f"{case}: last gain for a tenfold R, unweighted", last, ">", 1),
            Check(f"{case}: that gain over the one before", last / previous, "=", 1, 1e-4),
        ]
    for case, t, family in studies:
        diverges = _is_divergent(family[0])
        controls.append(Check(f"{case}: unweighted normalisers refused", diverges, "=", 1))
        for weights in ("others", "null"):
            evidence = pf.information(t, family, weights=weights)
            bounded = pf.information(t, family, weights=weights, alternative=(-1e5, 1e5))
            truncation = np.abs(evidence.complexity - bounded.complexity).max()
            tails = [
                np.diff(evidence.density([2.0**10, 2.0**11], i, log2=True)) for i in range(len(t))
            ]
            label = f"{case}, weight on {weights}"
            printed += [
                Check(f"{label}: bits added beyond R = 10⁵", truncation, "=", 0, 1e-8),
                Check(f"{label}: highest power of t in a tail", np.max(tails), "<", -1),
            ]
    return Findings(printed, controls=controls)


@claim(
    "bickel-pseudo-statistic",
    place="§3",
    summary="The pseudo-statistic 0 is the null mean in both studies",
    formula=r"\int t g(t; 0) dt = 0",
    statement="In both studies the pseudo-statistic, 0, is the statistic's mean under the null.",
    computed="""The mean by quadrature, checked against the closed form for |t|, and the change in
        the proteins' bits if it takes the place of 0.""",
    correction="""That is so for the schools. The proteins' statistic is |t|, whose null mean is
        about 0.8; 0 is the mean of the signed t. §2.4 allows any meaningful value, so only the
        description is at fault. The library uses 0, as the paper does. The choice moves no
        protein's bits by as much as 0.1.""",
)
def pseudo_statistic() -> Findings:
    school = float(load_schools()[1][0].expectation(lambda t: t, 0))
    printed, amended, controls = [Check("school A: null mean", school, "=", 0, 1e-9)], [], []
    for case, t, family in load_proteins():
        df, mean = float(family.parameters["df"]), float(family.expectation(lambda t: t, 0))
        signed_family = pf.NoncentralT(df, family.parameters["scale"], family.n)
        signed = signed_family.expectation(lambda t: t, 0)
        bits = [
            pf.information(t, family, weights="null", pseudo_statistic=t0).bits for t0 in (0, mean)
        ]
        printed.append(Check(f"{case}: null mean of |t|", mean, "=", 0, 1e-9))
        amended += [
            Check(f"{case}: null mean of the signed t", float(signed), "=", 0, 1e-9),
            Check(f"{case}: largest change in bits", _get_max_change(bits), "<", 0.1),
        ]
        expected = 2 * df / (df - 1) * stats.t.pdf(0, df)
        controls.append(
            Check(f"{case}: null mean of |t|, against the closed form", mean, "=", expected, 1e-9)
        )
    return Findings(printed, amended, controls, [_bickel_proofs.refute_zero_mean()])


@claim(
    "bickel-schools-weights",
    place="§3.1",
    summary="The schools' bits barely depend on the side information",
    statement="""For the eight schools, the information with weight on the null is barely
        distinguishable from that with weight on the other sites.""",
    reading="""Every effect is read in the likelihood of the school in focus. Figure 1 shows the
        approximate information, for which §2.2.2 asks that all comparisons share one family. The
        text also allows each school to keep its own likelihood, as in (5), and then the weightings
        differ by up to 0.61 bits. We have not seen the figure, so that is an ambiguity and not an
        error.""",
    computed=f"""{BY_EYE} The sample sizes, which the paper does not print, are the numbers of
        students. The controls give the largest change under each of three readings.""",
)
def schools_weights() -> Findings:
    table = pf.datasets.eight_schools()

    def score_reading(reading: str, method: Any) -> Any:
        others = score_sites(table, reading, "others", method)
        return np.array([others, score_sites(table, reading, "null")])

    stated = dict(zip(READINGS, ((0.019, 5e-4), (0.024, 5e-4), (0.61, 5e-3)), strict=True))
    printed, controls = [], []
    for method in ("exact", "approximate"):
        what = f"single family, {method}: largest change over the range"
        printed.append(
            Check(
                what, _get_relative_change(score_reading("single family", method)), "<=", _VISIBLE
            )
        )
    for name, bits in stated.items():
        change = _get_max_change(score_reading(name, "exact"))
        controls.append(Check(f"{name}: largest change in bits", change, "=", *bits))
    return Findings(printed, controls=controls)


def _maximise_log2_likelihood(t: Any, family: pf.FoldedT, focus: int) -> float:
    """Return log₂ of a protein's maximum weighted likelihood (5), from SciPy's noncentral F."""
    df, scale, n = map(float, (family.parameters["df"], family.parameters["scale"], family.n))
    weights = np.full(len(t), 1 / (n + 1) / (len(t) - 1))
    weights[focus] = n / (n + 1)

    def compute_loss(theta: float) -> float:
        # t² is noncentral F, whose density is accurate in both tails.
        density = stats.ncf.pdf(t**2, 1, df, (scale * theta) ** 2) * 2 * np.abs(t)
        return float(-weights @ np.log(density))

    result = optimize.minimize_scalar(compute_loss, bounds=(1e-7, 2), options={"xatol": 1e-7})
    return float(-result.fun / LN2)


@claim(
    "bickel-proteins-regret",
    place="§3.2, Figure 2",
    summary="The optimal regret is constant, and the fitted one is not",
    statement="""Across the 20 proteins, the regret of the optimal density is constant, while that
        of the fitted alternative varies widely.""",
    computed="""The range of each regret (6) under the approximate method. Each protein's weighted
        likelihood is maximised afresh with SciPy, and set against the library's density. We read
        "widely" as more than 1 bit, the width of the narrowest grade.""",
)
def proteins_regret() -> Findings:
    printed = []
    for case, t, family in load_proteins():
        evidence = pf.information(t, family, weights="others", method="approximate")
        maxima = np.array([_maximise_log2_likelihood(t, family, focus) for focus in range(len(t))])
        optimal = maxima - evidence.log2_density
        fitted = maxima - family.log_density(t, pf.fit_mixture(t, family).theta_alt) / LN2
        printed += [
            Check(f"{case}: range of the optimal regret", np.ptp(optimal), "=", 0, 1e-8),
            Check(f"{case}: range of the fitted regret", np.ptp(fitted), ">", 1),
        ]
    return Findings(printed)


@claim(
    "bickel-proteins-weights",
    place="§3.2",
    summary="The proteins' bits barely depend on the side information",
    statement="""On the full proteomics data, the information with weight on the null is visually
        indistinguishable from that with weight on the other proteins.""",
    computed=BY_EYE,
)
def proteins_weights() -> Findings:
    printed = []
    for case, t, family in load_proteins():
        change = _get_relative_change(_score_weightings(t, family))
        printed.append(Check(f"{case}: largest change over the range", change, "<=", _VISIBLE))
    return Findings(printed)


def _simulate_two_women(case: str, rng: np.random.Generator, draw_count: int) -> Any:
    """Draw rows of 2 v 2 statistics from Example 1's model, fitted to the shipped statistics."""
    study = pf.datasets.proteomics()
    effects = study.t[case].to_numpy() * math.hypot(
        *(study.sizes[g] ** -0.5 for g in (case, "healthy"))
    )
    correlation = stats.spearmanr(study.draws[case].to_numpy(), axis=1).statistic
    patients, healthy = rng.multivariate_normal(
        np.zeros_like(effects), correlation, (2, 2, draw_count), method="cholesky"
    )
    return stats.ttest_ind(patients + effects, healthy).statistic


def _check_draws(case: str, t: Any, seed: int) -> list[Check]:
    """Check that in most rows of `t` the effect is visible, and at most one grade changes."""
    family = pf.FoldedT.two_sample(2, 2)
    null = pf.information(t.ravel(), family, weights="null").bits.reshape(t.shape)
    others = [pf.information(row, family, method="approximate", weights="others").bits for row in t]
    draws = np.stack([others, null], axis=1)
    counts = {
        "a visible effect": sum(_get_relative_change(bits) > _VISIBLE for bits in draws),
        "at most one grade changed": sum(
            np.not_equal(*pf.grade(bits)).sum() <= 1 for bits in draws
        ),
    }
    # At the default false_alarm, a true proportion of 3/4 would often be inconclusive.
    return [
        Proportion(count, len(t), seed).check(
            f"{case}: proportion with {what}", ">", 0.5, false_alarm=0.1
        )
        for what, count in counts.items()
    ]


@claim(
    "bickel-two-women",
    place="§3.2, Figure 3",
    summary="With two women in a group, the weights change at most one grade",
    statement="""With two women in each group the weights have a perceptible effect, yet change the
        grade of only one protein in 20.""",
    reading="""The paper's draw is unknown, so we ask whether its result is the usual one: whether,
        in more than half of all draws, the effect is visible and at most one grade changes.""",
    computed=f"""A one-sided binomial test at 5%, on two sets of draws. The 100 draws of real women
        ship with the package, whose statistics are all that it holds of the measurements. The seed
        gives 100 more (1,000 in the full run) from Example 1's model, with the effects of the full
        data and the rank correlations of the real draws. {BY_EYE}""",
)
def two_women(full: bool, seed: int) -> Findings:
    study, rng, printed = pf.datasets.proteomics(), np.random.default_rng(seed), []
    for case in map(str, study.t):
        simulated = _simulate_two_women(case, rng, 1000 if full else 100)
        printed += _check_draws(f"{case}, real", study.draws[case].to_numpy().T, study.seed)
        printed += _check_draws(f"{case}, simulated", simulated, seed)
    return Findings(printed)


@claim(
    "bickel-side-information",
    place="§4, first paragraph",
    summary="Side information has little effect in both case studies",
    statement="""In both case studies, weight on the other comparisons in place of the null has
        little effect, so a protein loses little if the other 19 are absent.""",
    computed="""The largest change in any comparison's exact bits. We read "little" as less than
        1 bit, the width of the narrowest grade.""",
)
def side_information() -> Findings:
    printed = []
    for case, t, family in [("schools", *load_schools()), *load_proteins()]:
        change = _get_max_change(_score_weightings(t, family, "exact"))
        printed.append(Check(f"{case}: largest change in bits", change, "<", 1))
    return Findings(printed)


@claim(
    "bickel-robustness",
    place="Our remark on §4",
    summary="Precise or extreme side statistics can reverse a result",
    derivations=["normal-information"],
    statement="""A side statistic that is much more precise than the focus, or extreme, can reverse
        a result. It pins the alternative far from the focus statistic, so that the null wins though
        both predict it badly. For normal estimates with one standard error, n ≥ 20 and every |z| at
        most 3, the choice of side information changes the result by less than 1 bit.""",
    reading="""This is our remark, and no correction. The paper claims robustness only for its case
        studies, where it holds (bickel-side-information). Each comparison keeps its own likelihood,
        as in (5).""",
    computed="""The exact bits with the side weight on the null and on the others. The estimate
        −4.5 ± 1, from 20 observations, is put beside 2.75 ± 0.125, from 1,280, and beside
        20 ± 1.""",
)
def robustness() -> Findings:
    printed = []
    for case, arguments in _bickel_proofs.REVERSALS.items():
        others, null = _score_weightings(*arguments, "exact")[:, 0]
        printed += [
            Check(f"{case}: bits with weight on it", others, "<=", -7),
            Check(f"{case}: bits with weight on the null", null, ">=", 7),
        ]
    max_change = _get_max_change(_score_weightings([3, -3], pf.Normal(1, 20), "exact"))
    what = "z = 3 beside −3, n = 20: change in bits"
    return Findings(
        [*printed, Check(what, max_change, "<", 1)],
        controls=[
            Check(f"{what}, against the closed form", max_change, "=", 270 / 441 / LN2, 1e-9)
        ],
        proofs=[_bickel_proofs.prove_reversal(), _bickel_proofs.prove_robustness()],
    )


@claim(
    "bickel-number-of-comparisons",
    place="§4, second paragraph",
    summary="The bits barely depend on the number of comparisons",
    statement="""The information means the same for any number of comparisons, where p-values
        adjusted to control error rates vary greatly with that number.""",
    computed="""Each protein is scored alone, among all 20, and then with statistics drawn from the
        null added, up to N = 10⁴ (10⁶ in the full run). No protein's bits may vary by a whole
        grade, while adjustment must take some protein from p < 0.05 alone to p > 0.5. The remark on
        hierarchical Bayesian models names no model, and is not tested.""",
)
def number_of_comparisons(full: bool, seed: int) -> Findings:
    sizes, printed = [20, *list_powers_of_ten(2, 6 if full else 4)], []
    for case, observed, family in load_proteins():
        df, first = float(family.parameters["df"]), np.arange(len(observed))
        nulls = np.random.default_rng(seed).standard_t(df, sizes[-1] - len(observed))
        t = np.append(observed, nulls)
        bits = [pf.information(observed, family, weights="null").bits]
        bits += [pf.information(t[:n], family, weights="others", only=first).bits for n in sizes]
        what = f"{case}: largest range of a protein's bits"
        printed.append(Check(what, _get_max_change(bits), "<", 1, seed=seed))
        p = 2 * stats.t.sf(np.abs(t), df)
        adjusted = {
            "Bonferroni": len(p) * p,
            "Benjamini-Hochberg": stats.false_discovery_control(p),
        }
        for name, values in adjusted.items():
            lost = np.sum((p[first] < 0.05) & (values[first] > 0.5))
            what = f"{case}: proteins taken from p < 0.05 to p > 0.5 by {name}"
            printed.append(Check(what, lost, ">=", 1, seed=seed))
    return Findings(printed)


@claim(
    "bickel-evidence-for-null",
    place="§4, third paragraph",
    summary="The SAT data give strong evidence for a null",
    statement="The SAT data give strong evidence for a simple null hypothesis.",
    computed="""The lowest bits among the schools, under each weighting, with the numbers of
        students as sample sizes. The control shows that one observation for each school cannot be
        what the paper used.""",
)
def evidence_for_null() -> Findings:
    t, family = load_schools()
    min_bits = _score_weightings(t, family, "exact").min(axis=1)
    single = _score_weightings(t, pf.Normal(family.parameters["se"], 1), "exact").min()
    return Findings(
        [
            Check(f"lowest bits with weight on {name}", bits, "<=", -3)
            for name, bits in zip(("the other sites", "the null"), min_bits, strict=True)
        ],
        controls=[Check("lowest bits if every n were 1", single, ">", -3)],
        proofs=[_bickel_proofs.prove_null_evidence()],
    )
