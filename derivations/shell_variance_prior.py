"""The F distribution of the shell's squared radius when the variance has its usual prior."""

from functools import cache

import sympy as sp
from sympy import stats

from ._algebra import require_equal
from ._derivation import Derivation, PageBuilder
from ._radius import f_radius_cdf, k, nu, ratio_density, x

TITLE = "The F distribution under the variance prior"


@cache
def derive() -> Derivation:
    """Derive this page.

    Returns
    -------
    Derivation
        The density and the distribution function.
    """
    page = PageBuilder(TITLE)
    page.add_text(
        r"""Gong's §4 gives $S^2$ an inverse $\chi^2_\nu$ prior, which is the case $\nu s^2 = 1$
        below. Her (33) misprints the product $S^2 U$ as a quotient; the distribution that she
        states is right."""
    )
    page.add_section(
        "The squared radius",
        r"""Replace [evidence (iv)](shell-projection.md) by a scaled inverse $\chi^2$ prior,
        $S^2 = \nu s^2 / V$, with $V \sim \chi^2_\nu$ independent of $U \sim \chi^2_k$. The
        elimination is unchanged, and leaves $\rho^2 = \nu s^2 U / V$. Write
        $X = \rho^2 / (k s^2)$. Given $V = v$, the value $X = x$ means $U = k x v / \nu$, so $X$ has
        the density""",
    )
    density = ratio_density()
    page.add_math(
        r"f(x) = \int_0^\infty \chi^2_k \left( \frac{k x v}{\nu} \right) \frac{k v}{\nu}",
        r"\chi^2_\nu(v) dv",
    )
    page.add_result("density", "f(x)", density)
    reference = stats.density(stats.FDistribution("X", k, nu))(x)
    require_equal(sp.expand_log(sp.log(sp.expand_func(density / reference)), force=True), 0)
    page.add_text(
        r"""SymPy confirms that this is the density of $F(k, \nu)$. So $\rho^2 / s^2$ is $k$ times
        an $F(k, \nu)$ variable."""
    )

    page.add_section(
        "Its distribution function",
        r"""In terms of $k X / (k X + \nu)$ the density is a beta density. With $I$ the regularised
        incomplete beta function, the probability that $\rho^2 \le x$ is""",
    )
    page.add_result("distribution", "F(x)", f_radius_cdf())
    page.add_text(
        """Every triple depends on the variance only through $F$. So the results for
        [linear hypotheses](shell-linear.md) and for [cubes](shell-cube.md) hold with this $F$ in
        place of the known scale's."""
    )
    return page.build()
