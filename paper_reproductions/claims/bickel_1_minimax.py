"""Bickel's claims that the normalised maximum likelihood is minimax, and what it generalises."""

import math
from functools import partial
from itertools import chain, product
from typing import Any

import numpy as np
from scipy import special, stats

import priorfree as pf
from priorfree.checks import Check, minimax, simulate_proportion

from . import Findings, _bickel_proofs, claim
from ._bickel import label_checks

PROGRAMME = """The likelihood is maximised afresh at each outcome, and a linear programme finds the
    distribution with the minimax regret. pf.checks.minimax sets the library against both."""


@claim(
    "bickel-equation-3",
    place="(2) and (3)",
    summary="The normalised maximum likelihood is minimax for regret",
    formula=r"\bar f(x) = \frac{f_{\hat\phi(x)}(x)}{\int f_{\hat\phi(y)}(y) dy}",
    statement="""The normalised maximum likelihood has the same regret at every outcome, and no
        other distribution has a smaller worst regret.""",
    computed=PROGRAMME,
)
def equation_3(full: bool) -> Findings:
    n = 1000 if full else 12
    return Findings(
        [
            *label_checks(f"{n:,} Bernoulli trials", minimax(pf.Binomial(n, "sequence"))),
            *label_checks("Poisson, θ in [1, 4]", minimax(pf.Poisson(3, 3), region=(1, 4))),
            *label_checks("trinomial", minimax(pf.Multinomial(60 if full else 8, 3))),
        ]
    )


def _draw_folded_t(
    m: int, n: int, means: tuple[float, float], sd: float, rng: np.random.Generator, size: int
) -> Any:
    """Draw |t| from the logarithms of two groups of lognormal intensities."""
    logs = (
        np.log(rng.lognormal(mean, sd, (size, k))) for mean, k in zip(means, (m, n), strict=True)
    )
    return np.abs(stats.ttest_ind(*logs, axis=1).statistic)


@claim(
    "bickel-example-1",
    place="Example 1",
    summary="The pooled t of two lognormal groups is noncentral t",
    formula=r"""\nu = m + n - 2, \qquad \delta = \theta \left( \frac{1}{m} +
        \frac{1}{n} \right)^{-1/2}""",
    derivations=["folded-t-density"],
    statement="""For two groups of m and n lognormal intensities with a common variance, the pooled
        t statistic of their logarithms is noncentral t on m + n − 2 degrees of freedom. So the
        distribution of its absolute value depends only on θ, the absolute difference of the means
        in standard deviations.""",
    reading="""The noncentral t is the signed statistic, and the likelihood is that of its absolute
        value.""",
    computed="""Intensities are simulated with several means, variances and signs of the difference.
        The distribution function of |t| is compared with SciPy's noncentral t at three points, and
        so is the library's density.""",
)
def example_1(full: bool, seed: int) -> Findings:
    printed, controls, points = [], [], np.array([0.5, 2, 4])
    for m, n, means, sd in ((2, 2, (8, 8), 0.3), (3, 7, (5, 9), 2), (6, 4, (1.1, 1), 0.1)):
        theta, df = abs(means[0] - means[1]) / sd, m + n - 2
        stated, case = stats.nct(df, (1 / m + 1 / n) ** -0.5 * theta), f"{m} v {n}, θ = {theta:.0f}"
        draw = partial(_draw_folded_t, m, n, means, sd)
        for point in points:
            proportion = simulate_proportion(
                lambda rng, size: draw(rng, size) <= point,  # noqa: B023 (called at once)
                trials=10**6 if full else 20_000,
                seed=seed,
            )
            probability = stated.cdf(point) - stated.cdf(-point)
            printed.append(proportion.check(f"{case}: P(|t| ≤ {point:g})", "=", probability))
        library = np.exp(pf.FoldedT.two_sample(m, n).log_density(points, theta))
        density = stated.pdf(points) + stated.pdf(-points)
        controls.append(_check_ratio(f"SciPy's density, {case}", library, density))
    return Findings(printed, controls=controls)


@claim(
    "bickel-theorem-2",
    place="Theorem 2",
    summary="The normalised maximum weighted likelihood is minimax",
    formula=r"\bar g = \arg \inf_g \sup_t \log \frac{\max_\theta \bar L(\theta; t)}{g(t)}",
    derivations=["weighted-likelihood"],
    statement="""The normalised maximum weighted likelihood has the same generalised regret (6) at
        every outcome, and no other distribution has a smaller worst regret.""",
    computed=f"{PROGRAMME} A continuous statistic is cut into cells.",
)
def theorem_2(full: bool) -> Findings:
    unequal = {"side": [3, 14], "side_weights": [0.3, 0.1], "focus_weight": 0.6}
    cases: dict[str, tuple[pf.Family, dict[str, Any]]] = {
        "binomial": (pf.Binomial(12), {"side": [2, 9, 5]}),
        "binomial, unequal weights": (pf.Binomial([10, 5, 20]), unequal),
        "binomial, a point": (pf.Binomial(12), {"side": [2], "region": 0.3}),
        "Poisson": (pf.Poisson(4, 4), {"side": [0, 7]}),
        "folded t, 3 v 3": (pf.FoldedT.two_sample(3, 3), {"side": [0.4, 2.5]}),
    }
    if full:
        cases["gamma"] = pf.Gamma.variance(3), {"side": [0.2]}
        cases["trinomial"] = pf.Multinomial(40, 3, "sequence"), {"side": [[30, 10, 0]]}
        cases["bivariate normal"] = pf.MultivariateNormal([[2, 1], [1, 1]], 5), {"side": [[1, 3]]}
    checks = (
        label_checks(case, minimax(family, **options)) for case, (family, options) in cases.items()
    )
    return Findings(list(chain.from_iterable(checks)))


@claim(
    "bickel-equation-7",
    place="(7)",
    summary="The optimal density has its numerator twice",
    formula=r"\bar g(t) = \frac{\bar L(\hat\theta; t)^2}{\int \bar L(\hat\theta; u) du}",
    amended_formula=r"\bar g(t) = \frac{\bar L(\hat\theta; t)}{\int \bar L(\hat\theta; u) du}",
    statement="""The optimal density is the maximum weighted likelihood, taken twice, over its
        integral.""",
    computed="""Both forms are summed over a binomial count of 12 trials, with a side count of 2.
        The maximum is in closed form.""",
    query="""Our copy has the numerator twice, perhaps from its conversion to text. It belongs there
        once, as the theorem's proof has it.""",
)
def equation_7() -> Findings:
    n, side, counts = 12, 2, np.arange(13)
    w = n / (n + 1)
    theta_hat = (w * counts + (1 - w) * side) / n
    likelihood = stats.binom(n, theta_hat).pmf
    maxima = likelihood(counts) ** w * likelihood(side) ** (1 - w)
    library = pf.information([0, side], pf.Binomial(n), weights="others").density(counts)
    error = np.abs(library - maxima / maxima.sum()).max()
    return Findings(
        [Check("the total with the numerator twice", maxima @ maxima / maxima.sum(), "=", 1, 1e-9)],
        [Check("the total of the library's density", library.sum(), "=", 1, 1e-9)],
        [
            Check(
                "its largest difference from the formula with the numerator once",
                error,
                "=",
                0,
                1e-9,
            )
        ],
        refutations=[_bickel_proofs.refute_doubled_numerator()],
    )


def _maximise_likelihood(ones: Any, trials: int) -> Any:
    """Return a Bernoulli sequence's maximum likelihood."""
    zeros = trials - ones
    return np.exp(special.xlogy(ones, ones / trials) + special.xlogy(zeros, zeros / trials))


def _check_ratio(what: str, library: Any, stated: Any) -> Check:
    error = np.abs(library / stated - 1).max()
    return Check(f"largest relative difference from {what}", error, "=", 0, 1e-9)


@claim(
    "bickel-example-3",
    place="Example 3",
    summary="The NML and the conditional NMLs are special cases",
    derivations=["conditional-nml"],
    statement="""With one comparison of weight 1 the weighted density is the normalised maximum
        likelihood. With the last observation split off and both weights 1, it is Grünwald's
        conditional form for the earlier observations, and Rissanen's for the last.""",
    computed="""Each is built from its own definition, by listing every Bernoulli sequence. For a
        normal mean, Rissanen's form is normal about the mean of the m earlier observations, with
        variance 1 + 1/m.""",
)
def example_3(full: bool) -> Findings:
    m = 16 if full else 10
    ones = np.array(list(product((0, 1), repeat=m))).sum(axis=1)
    both, split = np.ones((2, 2)), pf.Binomial([m, 1], "sequence")
    unweighted = pf.information(0, pf.Binomial(m, "sequence"), weights=[[1]])
    marginal, joint = _maximise_likelihood(ones, m), _maximise_likelihood(ones + 1, m + 1)
    next_one = _maximise_likelihood(3 + np.arange(2), m + 1)
    conditional = pf.information([3, 1], split, weights=both)
    normal = pf.information([0.7, 0], pf.Normal([m**-0.5, 1], [m, 1]), weights=both)
    y = np.arange(-3, 4)
    predictive = stats.norm.pdf(y, 0.7, math.sqrt(1 + 1 / m))
    return Findings(
        [
            _check_ratio(
                "the unweighted form", unweighted.density(ones), marginal / marginal.sum()
            ),
            _check_ratio("Grünwald's form", conditional.density(ones), joint / joint.sum()),
            _check_ratio(
                "Rissanen's form", conditional.density([0, 1], 1), next_one / next_one.sum()
            ),
            _check_ratio("Rissanen's form for a normal mean", normal.density(y, 1), predictive),
        ]
    )
