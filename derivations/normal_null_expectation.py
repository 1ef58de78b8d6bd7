"""The null expectation of 2**bits for the normal family, and its bound."""

from functools import cache

import sympy as sp

from . import _normal as normal
from ._algebra import integrate_exp, normal_density, require, require_equal, split_log
from ._derivation import Derivation, PageBuilder
from ._latex import to_math
from ._normal import a, b, mu, sigma, t, w

TITLE = "The normal's null expectation of the density ratio"

_LABEL = r"E_0 2^{\text{bits}}"


@cache
def derive() -> Derivation:
    """Derive this page's results.

    Returns
    -------
    Derivation
        It holds `expectation` and `null_weight_expectation`.
    """
    page = PageBuilder(TITLE)
    page.add_section(
        "The expectation",
        rf"""{normal.NOTATION} Hold the side statistics fixed, and draw $T$ from the true null
        density $g(t; 0)$, not from the tempered $\bar g_0$. Write $d = b (1 - w)$, which is not
        negative when $w \le 1$. Then""",
    )
    d = sp.Symbol("d", nonnegative=True)
    null = split_log(normal_density(t, 0, sigma))
    constant, exponent = (normal.derive_nats() + null).as_independent(t, mu, as_Add=True)
    page.add_math(r"E_0 2^{\text{bits}} = \int \frac{\bar g_1(t)}{\bar g_0(t)} g(t; 0) dt")
    # The precision of T is b / w. In terms of u = 1/w − 1 ≥ 0, SymPy can see that this converges.
    u = sp.Symbol("u", nonnegative=True)
    precision = {sigma: 1 / sp.sqrt(b * (1 + u))}
    integral = sp.exp(constant.subs(precision)) * integrate_exp(exponent.subs(precision), t)
    factor, decay = integral.subs(u, d / (b - d)).as_independent(mu)
    factor, decay = sp.sqrt(sp.factor(sp.simplify(factor**2))), sp.factor(split_log(decay))
    expectation = factor * sp.exp(decay)
    page.add_math(_LABEL, "=", expectation)
    page.set_result("expectation", expectation.subs(d, b * (1 - w)), _LABEL)

    page.add_section("The bound", "Neither factor exceeds 1. The exponent is not positive, and")
    deficit = sp.factor(1 - factor**2)
    require(deficit.is_nonnegative and decay.is_nonpositive, "both factors are at most 1")
    require_equal(expectation.subs(d, 0), 1)
    page.add_math("1 -", factor**2, "=", deficit, r"\ge 0 .")
    page.add_text(
        r"""So $E_0 2^{\text{bits}} \le 1$, with equality only at $w = 1$. By Markov's inequality,
        the probability of $k$ or more bits against a true null is at most $2^{-k}$. The bound also
        holds on average over side statistics that are independent of $T$. It needs $w \le 1$, which
        a weight matrix of your own need not satisfy."""
    )

    n = sp.Symbol("n", positive=True)
    page.add_section("Null weights", r"Here $\mu = 0$, $w = n / (n + 1)$ and $b = n a$.")
    null_weighted = sp.sqrt(sp.factor(expectation.subs({mu: 0, d: n * a / (n + 1)}) ** 2))
    page.add_math(_LABEL, "=", null_weighted)
    page.set_result("null_weight_expectation", null_weighted, _LABEL, "with null weights")
    page.add_text(f"As $n$ grows this decreases to {to_math(sp.limit(null_weighted, n, sp.oo))}.")
    return page.build()
