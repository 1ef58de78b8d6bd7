"""The constant that Lemma 7 leaves out of the weighted complexity."""

import math
from functools import cache
from typing import Any, Literal, get_args

import sympy as sp

import priorfree as pf

from ._algebra import (
    apply_stirling,
    integrate_exp,
    normal_density,
    require,
    require_equal,
    solve_unique,
    split_log,
)
from ._density import read_density
from ._derivation import Derivation, PageBuilder
from ._fisher import derive_fisher
from ._latex import to_math
from ._values import Expr, bind_symbols, evaluate_exact

TITLE = "The corrected constant for Lemma 7"

_Statistic = Literal["sequence", "count"]

n = sp.Symbol("n", positive=True)
kappa, a, b, p, theta = sp.symbols("kappa a b p theta", nonnegative=True)
entropy, side = sp.symbols("H S", real=True)
variance = sp.Symbol("v", positive=True)


def _derive_exponent(page: PageBuilder) -> Expr:
    """Return the exponent that the weights add, in terms of κ, the entropy and the side term."""
    side_slope, side_curvature, d = sp.symbols("S_1 S_2 d", real=True)
    information = sp.Symbol("J", positive=True)
    page.add_section(
        "What the weights add",
        r"""Lemma 7 says that the weighted complexity has [Rissanen's expansion](rissanen.md)
        whenever $w_{ii} \to 1$. But log-likelihoods grow like $n$, so what counts is
        $\kappa = n (1 - w_{ii})$, and for [single-observation weights](weights.md) that tends to
        1.""",
    )
    page.add_text(
        """This reads the lemma's hypothesis (10) as Rissanen's, about the unweighted likelihood. It
        is printed with a bar on $L$. If the weighted likelihood is meant, the lemma can stand, and
        what fails is the sentence after it, that Rissanen's conditions give (10)."""
    )
    page.add_text(
        r"""Take whole sequences of $n$ observations, and one in focus whose unweighted estimate is
        $\theta$. Let $H$ be the entropy and $J$ the Fisher information of one observation. Let $S$
        be the side data's mean log-density for one observation, $E_{side} \log f_\theta$, with
        derivatives $S_1$ and $S_2$. At $\theta + d$, to second order,"""
    )
    focus = -entropy - information * d**2 / 2
    weighted = (n - kappa) * focus + kappa * (side + side_slope * d + side_curvature * d**2 / 2)
    page.add_math(r"\log \bar L =", weighted)
    shift = sp.factor(solve_unique(weighted.diff(d), d))
    page.add_text("The maximum moves by")
    page.add_math("d =", shift, ",")
    exponent = sp.factor(
        sp.limit(sp.cancel(weighted.subs(d, shift) - n * focus.subs(d, 0)), n, sp.oo)
    )
    page.add_text("which vanishes, but its value does not return to the unweighted one:")
    page.add_math(
        r"\lim_{n \to \infty} \left( \log \bar L_{max} - \log L_{max} \right) =", exponent
    )
    page.add_text(
        """Each sequence's term in the normaliser gains that exponent. It holds no derivatives,
        and is the same for $D$ parameters. So"""
    )
    leading_terms = r"\log C = \frac{D}{2} \log \frac{n}{2 \pi} + \log \int \sqrt{\det J}"
    page.add_math(leading_terms, sp.exp(exponent), r"d\theta + o(1)")
    page.add_text(
        r"""The lemma's constant is the case $\kappa \to 0$. The term in $\log n$ is unchanged, so
        Theorem 8 stands."""
    )
    page.add_caveat(
        r"""The argument takes $\log L_{max}$ to be $-n H(\theta)$, which is exact for an
        exponential family whose base measure is constant, and otherwise holds on average. It also
        takes the limit inside the integral. The next section needs neither assumption for
        normal samples. The one after derives the exponent for Bernoulli trials, and the last checks
        the integral against exact complexities."""
    )
    return exponent


@cache
def _derive_normal_complexity() -> Expr:
    """Return the log normaliser of n observations from N(θ, 1), with θ free and w = n/(n + 1)."""
    w, (u, mean, centre) = n / (n + 1), sp.symbols("u m c", real=True)

    def log_density(x: Expr, location: Expr = 0) -> Expr:
        return split_log(normal_density(x, location, 1))

    def log_integral(exponent: Expr) -> Expr:
        return split_log(integrate_exp(sp.expand(exponent), u))

    # A rotation leaves √n times the sample mean, and n − 1 residuals that are free of θ.
    residual = log_integral(w * log_density(u)) + (1 - w) * log_density(sp.sqrt(variance))
    weighted = w * log_density(u, centre) + (1 - w) * log_density(mean, centre)
    profile = weighted.subs(centre, solve_unique(weighted.diff(centre), centre))
    logs = sp.expand_log(
        sp.factor(sp.expand(log_integral(profile) + (n - 1) * residual)), force=True
    )
    return sp.collect(sp.expand(logs), [sp.log(n), sp.log(n + 1)], sp.factor)


@cache
def derive_normal_constant() -> Expr:
    """Return the limit of the log normaliser less ½ log(n/2π). Lemma 7 has log(width) instead."""
    return sp.expand(sp.limit(_derive_normal_complexity() - sp.log(n / (2 * sp.pi)) / 2, n, sp.oo))


def _add_normal(page: PageBuilder, exponent: Expr) -> None:
    page.add_section(
        "A counter-example in closed form",
        r"""Take whole samples of $n$ observations from $N(\theta, 1)$, single-observation weights,
        and a side sample with variance $v$. Over the whole line every integral is Gaussian, and""",
    )
    page.add_math(r"\log C =", _derive_normal_complexity())
    page.add_math(r"\log C - \frac{1}{2} \log \frac{n}{2 \pi} \to", derive_normal_constant())
    mean = sp.Symbol("m", real=True)
    log_max = split_log(normal_density(0, 0, 1))
    terms = {kappa: 1, entropy: sp.S.Half - log_max, side: log_max - (variance + mean**2) / 2}
    predicted = split_log(integrate_exp(sp.expand(exponent.subs(terms)), mean))
    require_equal(sp.expand(predicted), derive_normal_constant())
    max_width = sp.simplify(sp.exp(derive_normal_constant().subs(variance, 1)))
    page.add_text(
        rf"""SymPy confirms that this is the constant above, with $\kappa = 1$. Now $v \to 1$ almost
        surely, and a bounded region has a smaller normaliser than the whole line. The lemma's
        constant is the log of the region's width, so it fails on every interval wider than
        {to_math(max_width)}."""
    )


def _derive_binomial_limit(statistic: _Statistic) -> Expr:
    """Return the limit of the weighted minus the unweighted maximum, for the binomial."""
    density = read_density(pf.Binomial(5, statistic))
    (t,), (probability,), (trials,) = density.statistics, density.parameters, density.constants
    focus, side_term = (density.log.subs({t: n * rate, trials: n}) for rate in (theta, p))
    weighted = (1 - kappa / n) * focus + kappa / n * side_term
    maximiser = sp.expand(solve_unique(sp.factor(weighted.diff(probability)), probability))
    difference = apply_stirling(weighted - focus.subs(probability, theta), n)
    # L'Hôpital's rule in ε = 1/n, since SymPy's own limit cannot assume that θ and p are below 1.
    epsilon = sp.Symbol("epsilon")
    scaled = sp.expand(difference / n).subs(probability, maximiser).subs(n, 1 / epsilon)
    require_equal(scaled.subs(epsilon, 0), 0)
    limit = scaled.diff(epsilon).subs(epsilon, 0)
    logs = [sp.log(rate) for rate in (theta, 1 - theta, p, 1 - p)]
    return kappa * sp.collect(sp.expand(limit / kappa), logs, sp.cancel)


def _compute_divergence(first: Expr, second: Expr) -> Expr:
    pairs = ((first, second), (1 - first, 1 - second))
    return sum(p_i * (sp.log(p_i) - sp.log(q_i)) for p_i, q_i in pairs)


def _add_numerical_check(page: PageBuilder, constants: dict[str, Expr]) -> None:
    page.add_section(
        "Against exact complexities",
        r"""With $\theta$ in $[0.2, 0.8]$ and $p = 1/2$, the table gives the exact complexity less
        equation (10), in nats. The last column is what the corrected constant predicts.""",
    )
    sizes, rows = (1000, 100_000, 1_000_000), []
    cases: list[tuple[_Statistic, int]] = [("sequence", 1), ("count", 1), ("sequence", 2)]
    for statistic, power in cases:
        constant = bind_symbols(constants[statistic], {"a": "0.2", "b": "0.8", "p": "0.5"})
        weighted, unweighted = (
            float(evaluate_exact(constant.subs(kappa, limit), 8)) for limit in (int(power == 1), 0)
        )
        errors = []
        for size in sizes:
            side_weight = (size + 1.0) ** -power
            weights: dict[str, Any] = {"side_weights": side_weight, "focus_weight": 1 - side_weight}
            family = pf.Binomial(size, statistic)
            exact = pf.complexity(family, region=(0.2, 0.8), side=[size / 2], **weights)
            errors.append(
                exact.bits * math.log(2) - math.log(size / (2 * math.pi)) / 2 - unweighted
            )
        predicted = weighted - unweighted
        require(
            abs(errors[-1] - predicted) < abs(errors[0] - predicted) / 20, "the error converges"
        )
        cells = [*(f"{difference:.4f}" for difference in errors), f"{predicted:.5f}"]
        rows.append([statistic, to_math(1 / (n + 1) ** power), *cells])
    page.add_table(
        ["statistic", "$1 - w_{ii}$", *(f"$n$ = {size:,}" for size in sizes), "limit"], rows
    )


@cache
def derive() -> Derivation:
    """Derive this page.

    Returns
    -------
    Derivation
        The exponents and constants for Bernoulli trials.
    """
    page = PageBuilder(TITLE)
    exponent = _derive_exponent(page)
    _add_normal(page, exponent)
    page.add_section(
        "Bernoulli trials",
        r"""Let a proportion $\theta$ of the trials in focus succeed, and a proportion $p$ of the
        side trials. Maximising the binomial's weighted likelihood exactly, and letting $n$ grow,
        gives the exponent for whole sequences:""",
    )
    exponents = {statistic: _derive_binomial_limit(statistic) for statistic in get_args(_Statistic)}
    page.add_result("sequence_exponent", "G_{sequence}", exponents["sequence"])
    terms = {
        entropy: -theta * sp.log(theta) - (1 - theta) * sp.log(1 - theta),
        side: p * sp.log(theta) + (1 - p) * sp.log(1 - theta),
    }
    require_equal(exponents["sequence"], exponent.subs(terms))
    page.add_text(
        r"""That is $\kappa (H + S)$. A reduced statistic behaves differently. For the count, the
        binomial coefficients are weighted too, and Stirling's series gives"""
    )
    page.add_result("count_exponent", "G_{count}", exponents["count"])
    require_equal(exponents["count"], -kappa * _compute_divergence(p, theta))
    page.add_text(
        r"""That is $-\kappa$ times the Kullback-Leibler divergence $KL(p \parallel \theta)$. For
        either statistic, the constant on $a \le \theta \le b$ is"""
    )
    density = read_density(pf.Binomial(5))
    unit = derive_fisher(density).information.subs({density.parameters[0]: theta, n: 1})
    root = 1 / sp.sqrt(sp.expand(1 / unit))

    def log_integral(G: Expr) -> Expr:
        return sp.log(sp.Integral(root * sp.exp(G), (theta, a, b)))

    page.add_math("K =", log_integral(sp.Symbol("G")))
    constants = {statistic: log_integral(G) for statistic, G in exponents.items()}
    for statistic, constant in constants.items():
        page.set_result(f"{statistic}_constant", constant, f"K_{{{statistic}}}")
    _add_numerical_check(page, constants)
    return page.build()
