"""The density of the absolute value of a noncentral t, as a confluent hypergeometric function."""

from functools import cache

import sympy as sp

from ._derivation import Derivation, PageBuilder
from ._folded_t import delta, derive_mixture, k, s, theta, x, x_of_t, z

TITLE = "The folded t as a ₁F₁"


@cache
def derive() -> Derivation:
    """Derive this page's results.

    Returns
    -------
    Derivation
        It holds `central` and `density`.
    """
    page, stages = PageBuilder(TITLE), derive_mixture()
    page.add_section(
        "From the definition",
        r"""The statistic is $T = \lvert Z + \delta \rvert / \sqrt{V / \nu}$, where $Z$ is standard
        normal and $V$ is an independent $\chi^2_\nu$. The noncentrality is $\delta = s \theta$; two
        groups of sizes $m$ and $n$ have $s^2 = m n / (m + n)$ and $\nu = m + n - 2$. Given
        $V = v$, the normal densities at $t$ and $-t$ add up to""",
    )
    page.add_math(r"g(t \mid v) =", stages.conditional_density)
    page.add_text(
        r"Expand the hyperbolic cosine, and integrate each term against the $\chi^2_\nu$ density."
    )
    page.add_math(sp.cosh(z), "=", sp.Sum(stages.cosh_term, (k, 0, sp.oo)))
    page.add_text(
        r"""All the terms are positive, so the sum and the integral may be exchanged. This gives
        $g = \sum_k c_k$. At $\delta = 0$ only $c_0$ is left, and it is twice Student's density:"""
    )
    page.add_result("central", "g(t; 0)", stages.central)

    page.add_section(
        "Summing the series",
        r"With $x = t^2 / (\nu + t^2)$, the ratio of successive terms is rational in $k$:",
    )
    page.add_math(r"\frac{c_{k+1}}{c_k} =", stages.term_ratio)
    page.add_text(
        "That defines a hypergeometric series, whose parameters are the ratio's zero and pole."
    )
    page.add_math(r"g(t; \theta) = g(t; 0)", stages.kernel)
    density = stages.central * stages.kernel.subs({x: x_of_t, delta: s * theta})
    page.set_result("density", density, r"g(t; \theta)")
    page.add_text(
        r"""The likelihood depends on $t$ only through $x$, which lies in $[0, 1)$, and on $\theta$
        only through $\theta^2$. No term of the series is negative, so summing it loses no
        digits."""
    )
    return page.build()
