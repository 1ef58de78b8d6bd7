"""The negative binomial: its maximum, its information, and when its normaliser exists."""

from functools import cache

import sympy as sp
from sympy import stats

import priorfree as pf

from . import rissanen, weighted_likelihood
from ._algebra import apply_stirling, require, require_equal, solve_unique, split_log
from ._density import read_density
from ._derivation import Derivation, PageBuilder
from ._fisher import derive_fisher

TITLE = "The negative binomial"


@cache
def derive() -> Derivation:
    """Derive this page's results.

    Returns
    -------
    Derivation
        It holds `density`, `maximiser`, `information`, `complexity` and `tail_exponent`.
    """
    page, family = PageBuilder(TITLE), pf.NegativeBinomial(2.5, 5)
    density = read_density(family)
    (t,), (theta,), (r,) = density.statistics, density.parameters, density.constants
    page.add_section(
        "The density",
        r"""A Poisson count $t$ whose mean is gamma, with shape $r$ and mean $\theta$, has""",
    )
    x = sp.Symbol("x", positive=True)
    mixing = stats.density(stats.Gamma("X", r, theta / r))(x)
    marginal = sp.integrate(sp.powsimp(mixing * x**t * sp.exp(-x)), (x, 0, sp.oo)) / sp.gamma(t + 1)
    require_equal(marginal / density.expression, 1)
    page.add_result("density", r"g(t; \theta)", density.expression)

    page.add_section("The maximum", r"In $x = \log \theta$, the second derivative of $\log g$ is")
    curvature = sp.factor(theta * (theta * density.log.diff(theta)).diff(theta))
    require(curvature.is_negative, "the log-likelihood is concave in log θ")
    page.add_math(curvature, r"< 0")
    page.add_text(
        """So a weighted log-likelihood has one maximum, whatever the sizes $r$ are. If they are all
        the same, it is at the weighted mean of the $N$ counts:"""
    )
    likelihood = weighted_likelihood.for_family(family, seconds=None)
    page.add_result("maximiser", r"\hat\theta", likelihood["maximiser"])
    page.add_text("The [Fisher information](fisher-information.md) is the inverse of the variance.")
    page.add_result("information", "I", derive_fisher(density).information)
    page.add_text(r"[Rissanen's expansion](rissanen.md) for $a \le \theta \le b$ is then")
    expansion = rissanen.for_family(family, seconds=None)
    page.add_math(r"C \approx", sp.exp(expansion["complexity"] * sp.log(2)))
    page.set_result("complexity", expansion["complexity"], r"\log_2 C")

    w, c, side_size = sp.symbols("w c R", positive=True)
    page.add_section(
        "When the normaliser exists",
        r"""Let the focus count have the weight $w$, and let $R$ be the weighted sum of the side
        counts' sizes. For large $\theta$ the side terms are $-R \log \theta$ plus a constant. Put
        $\theta = c t$ and let $t$ grow. The weighted log-likelihood tends to a function of $c$,
        plus $\log t$ times""",
    )
    large = sp.Symbol("T", positive=True)
    focus = apply_stirling(split_log(density.expression.subs({t: large, theta: c * large})), large)
    power = w * sp.limit(sp.simplify(large * focus.diff(large)), large, sp.oo)
    side = sp.limit(sp.factor(theta * density.log.diff(theta)), theta, sp.oo).subs(r, side_size)
    exponent = page.add_result("tail_exponent", "p", power + side)
    size = solve_unique(exponent.subs(side_size, (1 - w) * r) + 1, r)
    page.add_text(
        rf"""The sum over $t$ needs $p < -1$. With equal sizes, and weights that total 1, that is
        $r > {size}$. For a smaller size, the hypothesis must bound $\theta$."""
    )
    return page.build()
