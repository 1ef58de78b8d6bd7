"""Why the normal family has no unweighted normalised maximum likelihood."""

from functools import cache

import sympy as sp

from . import _normal as normal
from ._algebra import normal_density, require, solve_unique
from ._derivation import Derivation, PageBuilder
from ._normal import a, c, sigma, t, theta

TITLE = "The normal's unweighted complexity diverges"


@cache
def derive() -> Derivation:
    """Derive this page's results.

    Returns
    -------
    Derivation
        It holds `unbounded` and `complexity`.
    """
    page = PageBuilder(TITLE)
    density = normal_density(t, theta, sigma)
    maximum = density.subs(theta, solve_unique(density.diff(theta), theta))
    page.add_section(
        "On the whole line",
        r"""Without weights, the likelihood of a normal statistic with standard error $\sigma$ is
        greatest at $\theta = t$. Its value there does not depend on $t$, so the denominator of
        equation (3) is infinite:""",
    )
    normaliser = sp.Integral(maximum, (t, -sp.oo, sp.oo))
    require(normaliser.doit() == sp.oo, "the normaliser diverges")
    page.add_math("C =", normaliser, "=", normaliser.doit())
    page.set_result("unbounded", normaliser.doit(), "C")

    width = sp.Symbol("L", positive=True)
    page.add_section(
        "On an interval",
        r"""Confine $\theta$ to an interval of length $L$. Only the length matters, so take
        $[0, L]$. When $t$ is outside it, the maximum is at the nearer bound:""",
    )
    below, within, above = (
        sp.Integral(density.subs(theta, 0), (t, -sp.oo, 0)),
        sp.Integral(maximum, (t, 0, width)),
        sp.Integral(density.subs(theta, width), (t, width, sp.oo)),
    )
    page.add_math("C_L =", below, "+", within, "+", above)
    bounded = sp.expand(below.doit() + within.doit() + above.transform(t, (t + width, t)).doit())
    page.add_math("C_L =", bounded)
    page.set_result("complexity", sp.log(bounded, 2), r"\log_2 C_L")
    require(sp.limit(bounded, width, sp.oo) == sp.oo, "the bounded normaliser grows")
    page.add_text(
        """The complexity grows like $\\log L$, so a truncated integral reflects only the
        truncation point."""
    )

    page.add_section(
        "As the side weight vanishes",
        f"""{normal.NOTATION} The weighted normaliser $C_1$ is finite for every $a > 0$. But apart
        from the factor that the densities' constants contribute, it grows without bound:""",
    )
    weighted = sp.simplify(sp.exp(normal.derive_alternative().log_normaliser - c))
    limit = sp.limit(weighted, a, 0, "+")
    require(limit == sp.oo, "the weighted normaliser grows")
    page.add_math(r"\lim_{a \to 0} C_1 \exp(-c) = \lim_{a \to 0}", weighted, "=", limit)
    return page.build()
