"""The bits of a p-value, in closed form."""

from functools import cache

import sympy as sp

import priorfree as pf

from ._algebra import require_equal, solve_unique
from ._density import read_density
from ._derivation import Derivation, PageBuilder
from ._fisher import derive_fisher

TITLE = "The bits of a p-value"


@cache
def derive() -> Derivation:
    """Derive this page's results.

    Returns
    -------
    Derivation
        It holds `information`, `maximiser`, `complexity` and `bits`.
    """
    page, density = PageBuilder(TITLE), read_density(pf.PValue(5))
    (t,), (theta,) = density.statistics, density.parameters
    y, w, v, c, u = sp.symbols("y w v c u", positive=True)
    page.add_section(
        "The maximum",
        r"""A p-value $p$ has the density $\theta p^{\theta - 1}$, where $0 < \theta \le 1$, and the
        null $\theta = 1$ is uniform. Write $y = -\log p$. Its Fisher information is""",
    )
    page.add_result("information", "I", derive_fisher(density).information)
    page.add_text(
        r"""Give it the weight $w$, and the side p-values $v = 1 - w$ in all. Let $c$ be the
        weighted sum of their $y$. Null weights add $p = 1/2$, so $c = v \log 2$. Then"""
    )
    log = density.log.subs(t, sp.exp(-y))
    likelihood = sp.expand(w * log + (1 - w) * log.subs(y, c / (1 - w)))
    likelihood = sp.log(theta) + sp.factor(sp.simplify(likelihood - sp.log(theta)))
    page.add_math(r"\log \bar L =", likelihood)
    maximiser = solve_unique(likelihood.diff(theta), theta)
    page.add_text("This is concave, with its maximum at")
    page.add_result("maximiser", r"\hat\theta", sp.Min(1, maximiser, evaluate=False))
    page.add_text(r"With $u = \max(1, w y + c)$, the maximum is")
    maximum = sp.expand_log(sp.simplify(likelihood.subs(theta, maximiser).subs(y, (u - c) / w)))
    page.add_math(maximum)

    page.add_section(
        "The normalisers",
        r"""The null's weighted likelihood is 1, and so is its normaliser. For the alternative,
        $dp = e^{-y} dy$. The maximum is 1 until $y_0 = \max(0, (1 - c) / w)$, and beyond that the
        integrand in $u$ is""",
    )
    tail_integrand = sp.exp(c / w - 1) / w * sp.exp(-u * v / w) / u
    require_equal(tail_integrand.subs(v, 1 - w), (sp.exp(maximum - y) / w).subs(y, (u - c) / w))
    page.add_math(tail_integrand)
    rate, start, y0, u0 = sp.symbols("rate start y_0 u_0", positive=True)
    tail = sp.expint(1, rate * start)
    require_equal(tail.diff(start), -sp.exp(-rate * start) / start)
    normaliser = sp.integrate(sp.exp(-y), (y, 0, y0))
    normaliser += sp.exp(c / w - 1) / w * tail.subs({rate: v / w, start: u0})
    page.add_text(r"It starts from $u_0 = \max(1, c)$, and gives an exponential integral:")
    page.add_math("C =", normaliser)
    normaliser = normaliser.subs({v: 1 - w, y0: sp.Max(0, (1 - c) / w), u0: sp.Max(1, c)})
    page.set_result("complexity", sp.log(normaliser, 2), r"\log_2 C")
    bits = (maximum.subs(u, sp.Max(1, w * y + c)) - sp.log(normaliser)) / sp.log(2)
    page.set_result("bits", bits.subs(y, -sp.log(sp.Symbol("p", positive=True))), r"\text{bits}")
    page.add_math(r"\text{bits} = \frac{", maximum, r"- \log C}{\log 2}")
    page.add_text(
        r"""Without weights $v = 0$, and $C$ is infinite. With single-observation weights it grows
        as $\log n$. For large $n$ the maximum is close to $-1 / (e p \log p)$, the known bound on
        a Bayes factor, and $C$ is the penalty for maximising. The integral reaches $y$ of many
        times $n$, where $p$ underflows, so the library integrates over $y$."""
    )
    return page.build()
