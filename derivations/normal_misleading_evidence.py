"""The probability of misleading evidence for the normal family, and its limit."""

from functools import cache

import sympy as sp

from . import _normal as normal
from ._algebra import normal_density, require, require_equal
from ._derivation import Derivation, PageBuilder
from ._latex import to_math
from ._normal import a, b, mu, sigma, t, theta
from ._values import Expr

TITLE = "The normal's probability of misleading evidence"

k = sp.Symbol("k", real=True)
n, s, R = sp.symbols("n s R", positive=True)


def _derive_thresholds() -> tuple[Expr, Expr, Expr]:
    """Return R² and, in terms of R, the two statistics whose information is exactly k bits."""
    excess = normal.derive_nats() - k * sp.log(2)
    square, linear, constant = sp.Poly(excess, t).all_coeffs()
    require(square.is_positive, "the bits are convex in t")
    vertex = sp.factor(-linear / (2 * square))
    R_squared = sp.expand(-2 * excess.subs(t, vertex)) * sp.factor(b**2 / (2 * square))
    lower, upper = (vertex * b - R) / b, (vertex * b + R) / b
    for root in (lower, upper):
        require_equal(
            sp.expand(square * root**2 + linear * root + constant).subs(R**2, R_squared), 0
        )
    return R_squared, lower, upper


@cache
def derive() -> Derivation:
    """Derive this page's results.

    Returns
    -------
    Derivation
        It holds `against_null`, `against_alternative` and `null_weight_against_null`.
    """
    page = PageBuilder(TITLE)
    page.add_section(
        "Where the bits reach a level",
        f"""{normal.NOTATION} The side statistics are held fixed. The bits are a parabola in $t$,
        which crosses the level $k$ at""",
    )
    R_squared, lower, upper = _derive_thresholds()
    page.add_math("t_- =", lower, r", \qquad t_+ =", upper, ",")
    page.add_math("R^2 =", R_squared)
    page.add_text(
        """If that is negative, every statistic gets more than $k$ bits, and the results take
        $R = 0$. So the null can be favoured only by so much."""
    )

    page.add_section(
        "The two ways to be misled",
        r"""A true null is misrepresented when $T$ falls outside $(t_-, t_+)$, for some $k > 0$.
        With $\Phi$ the standard normal distribution function,""",
    )
    Phi, x = sp.Function("Phi"), sp.Symbol("x", positive=True)
    tail = sp.integrate(normal_density(t, 0, 1), (t, x, sp.oo)).rewrite(sp.erfc).expand()

    def add_tail(name: str, label: str, formula: Expr) -> Expr:
        page.add_math(label, "=", formula)
        expanded = formula.replace(Phi, lambda z: tail.subs(x, -z))
        return page.set_result(name, expanded.subs(R, sp.sqrt(sp.Max(R_squared, 0))), label)

    add_tail("against_null", r"P_0(\text{bits} \ge k)", Phi(lower / sigma) + Phi(-upper / sigma))
    page.add_text(
        r"A true effect $\theta \ne 0$ is misrepresented when $T$ falls inside, for some $k < 0$."
    )
    add_tail(
        "against_alternative",
        r"P_\theta(\text{bits} \le k)",
        Phi((upper - theta) / sigma) - Phi((lower - theta) / sigma),
    )

    page.add_section(
        "Both vanish in large samples",
        r"""Give every comparison $n$ observations of standard deviation $s$, so that
        $\sigma = s / \sqrt n$, and use single-observation weights. Then""",
    )
    design = {sigma: s / sp.sqrt(n), a: n / (n + 1) / s**2, b: n**2 / (n + 1) / s**2}
    page.add_math("a =", design[a], r", \qquad b =", design[b])
    bounds = [root.subs(R, sp.sqrt(R_squared)).subs(design).simplify() for root in (lower, upper)]
    standardised = [sp.limit(bound / design[sigma], n, sp.oo) for bound in bounds]
    limits = [sp.limit(bound, n, sp.oo) for bound in bounds]
    require(standardised == [-sp.oo, sp.oo] and limits == [0, 0], "both probabilities vanish")
    page.add_text(r"For any fixed $k$ and $\mu$, as $n$ grows,")
    lower_limit = r"t_- / \sigma \to", standardised[0]
    upper_limit = r", \qquad t_+ / \sigma \to", standardised[1]
    page.add_math(*lower_limit, *upper_limit, r", \qquad t_\pm \to", limits[0])
    page.add_text(
        r"""The first two limits send $P_0(\text{bits} \ge k)$ to 0. The third sends
        $P_\theta(\text{bits} \le k)$ to 0, because $T$ tends to $\theta \ne 0$. The bits are
        therefore interpretable, in the sense of section 1.1. With null weights, $\mu = 0$ and"""
    )
    critical = sp.sqrt(
        sp.factor((R_squared / (b * sigma) ** 2).subs(mu, 0).subs(design).simplify())
    )
    label = r"P_0(\text{bits} \ge k \mid \text{null weights})"
    probability = add_tail("null_weight_against_null", label, 2 * Phi(-critical))
    page.add_text("It is small at every sample size, but decreases slowly, and not monotonically:")
    levels = (1, 3, 5)
    rows = [
        [f"{size:,}", *(f"{float(probability.subs({n: size, k: bits})):.5f}" for bits in levels)]
        for size in (5, 50, 500, 5000)
    ]
    page.add_table(["$n$", *(to_math(sp.Eq(k, level)) for level in levels)], rows)
    return page.build()
