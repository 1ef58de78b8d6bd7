"""The normal family's complexity, normalised density and bits, in closed form."""

from functools import cache

import sympy as sp

from . import _normal as normal
from ._algebra import normal_density, require, require_equal, solve_unique, split_log
from ._derivation import Derivation, PageBuilder
from ._latex import to_math
from ._normal import a, b, c, mu, sigma, t, theta
from ._values import Expr

TITLE = "The normal's complexity, density and bits"


def _add_side_terms(page: PageBuilder) -> None:
    j, m = sp.symbols("j m", positive=True, integer=True)
    statistic = sp.IndexedBase("x", real=True)[j]
    weight, error = (sp.IndexedBase(name, positive=True)[j] for name in ("v", "s"))

    def sum_terms(term: Expr) -> Expr:
        return sp.Sum(term, (j, 1, m))

    term = weight * split_log(normal_density(t, theta, sigma)).subs({t: statistic, sigma: error})
    curvature, slope = -term.diff(theta, 2), sp.expand(term.diff(theta).subs(theta, 0))
    require_equal(term, term.subs(theta, 0) + slope * theta - curvature * theta**2 / 2)
    page.add_text(
        r"""The side terms are quadratic in $\theta$, so their sum is fixed by its curvature $-a$,
        its maximiser $\mu$ and its maximum:"""
    )
    page.add_result("side_precision", "a", sum_terms(curvature))
    page.add_result("side_mean", r"\mu", sum_terms(slope) / a)
    page.add_text(r"With $b = w / \sigma^2$, and the constants of all the terms gathered in $c$,")
    page.add_math(r"\log \bar L(\theta; t) =", normal.log_likelihood)
    constant = sp.expand_log(normal.focus_term.subs(t, theta)) + sum_terms(term.subs(theta, mu))
    page.add_result("level", "c", constant)


@cache
def derive() -> Derivation:
    """Derive this page's results.

    Returns
    -------
    Derivation
        It holds `side_precision`, `side_mean`, `level`, `estimate`, `complexity`, `density`,
        `null_complexity`, `null_density`, `bits` and `null_weight_bits`.
    """
    page = PageBuilder(TITLE)
    page.add_section(
        "The weighted likelihood",
        r"""The statistic $t$ is normal with mean $\theta$ and known standard error $\sigma$, and
        has weight $w$. There are $m$ side statistics $x_j$, with standard errors $s_j$ and weights
        $v_j$. The alternative is $\theta \ne 0$ and the null is $\theta = 0$.""",
    )
    _add_side_terms(page)

    alternative, null = normal.derive_alternative(), normal.derive_null()
    require(normal.log_likelihood.diff(theta, 2).is_negative, "the score's root is the maximum")
    page.add_section("The alternative", "The score vanishes at a precision-weighted mean.")
    page.add_result("estimate", r"\hat\theta", alternative.estimate)
    page.add_math(r"\log \bar L(\hat\theta; t) =", alternative.profile)
    page.add_text("Its exponential is Gaussian in $t$. Its integral is the normaliser $C_1$:")
    _add_normaliser(page, "complexity", "C_1", alternative.log_normaliser)
    page.add_text("Dividing by it gives the density (7).")
    density = sp.simplify(sp.exp(alternative.log_density))
    page.add_result("density", r"\bar g_1(t)", density)
    variance = sp.expand(-1 / alternative.log_density.diff(t, 2).factor())
    mean = solve_unique(alternative.log_density.diff(t), t)
    page.add_text(f"This is normal, with mean {to_math(mean)} and variance {to_math(variance)}.")

    page.add_section(
        "The null", r"The null is normalised too, with $\theta = 0$ in place of the maximum."
    )
    _add_normaliser(page, "null_complexity", "C_0", null.log_normaliser)
    page.add_result("null_density", r"\bar g_0(t)", sp.simplify(sp.exp(null.log_density)))
    page.add_text(
        r"Its variance is $1 / b = \sigma^2 / w$, so it is wider than the true null if $w < 1$."
    )

    page.add_section("The bits", "The constant $c$ cancels from the ratio.")
    require_equal(normal.derive_nats(), alternative.log_density - null.log_density)
    page.add_math(r"\log \frac{\bar g_1(t)}{\bar g_0(t)} =", normal.derive_nats())
    page.set_result("bits", normal.derive_nats() / sp.log(2), r"\log_2 (\bar g_1 / \bar g_0)")
    n = sp.Symbol("n", positive=True)
    page.add_text(
        r"""Divide by $\log 2$ for bits. With null weights, $w = n / (n + 1)$, and the only side
        statistic is 0, with weight $1 - w$ and standard error $\sigma$. Then"""
    )
    weighted = normal.derive_nats().subs({mu: 0, b: n * a}).subs(a, 1 / (n + 1) / sigma**2)
    weighted = sp.Add(*map(sp.factor, weighted.args))
    page.add_math(r"\log \frac{\bar g_1(t)}{\bar g_0(t)} =", weighted)
    page.set_result("null_weight_bits", weighted / sp.log(2), r"\text{bits, with null weights}")
    return page.build()


def _add_normaliser(page: PageBuilder, name: str, label: str, log_normaliser: Expr) -> None:
    page.add_math(label, "=", sp.exp(c) * sp.simplify(sp.exp(log_normaliser - c)))
    page.set_result(name, log_normaliser / sp.log(2), rf"\log_2 {label}")
