"""The Poisson mixture of central densities, from which the F and the χ² both start."""

import sympy as sp

from ._algebra import build_hyper, get_term_ratio, require, require_equal, solve_unique
from ._derivation import PageBuilder
from ._values import Expr

t, d, nu, s, noncentrality = sp.symbols("t d nu s lambda", positive=True)
theta = sp.Symbol("theta", nonnegative=True)
k = sp.Symbol("k", integer=True, nonnegative=True)


def derive_density(page: PageBuilder, conditional: Expr) -> Expr:
    """Derive the density of √t from that of t given the Poisson count k. Return g(t; 0)."""
    half = noncentrality / 2
    ratio = sp.factor(get_term_ratio(conditional, k) * half / (k + 1))
    page.add_text(
        r"""Weight these by the Poisson probabilities of $k$, whose mean is $\lambda / 2$, and call
        the terms $c_k$. Their ratio is rational in $k$, so the sum is a hypergeometric series."""
    )
    page.add_math(r"\frac{c_{k+1}}{c_k} =", ratio)
    central = sp.powsimp(conditional.subs(k, 0) * 2 * sp.sqrt(t), combine="exp")
    kernel = sp.exp(-half) * build_hyper(ratio, k)
    page.add_text(
        r"""Weighting raises a density to a power, so its scale matters. The family uses that of
        $\sqrt{t}$, which is $2 \sqrt{t}$ times that of $t$:"""
    )
    page.add_math("g(t; 0) =", central)
    page.add_math(r"g(t; \theta) = g(t; 0)", kernel)
    density = central * kernel.subs(noncentrality, (s * theta) ** 2)
    page.set_result("density", density, r"g(t; \theta)")

    page.add_section(
        "The maximum",
        r"""Write the series as $\sum_k a_k \lambda^k / k!$. The ratio $a_{k+1} / a_k$ has the
        derivative in $k$""",
    )
    ratio_slope = sp.factor((ratio * (k + 1) / noncentrality).diff(k))
    require(ratio_slope.is_negative, "the coefficients are log-concave")
    page.add_math(ratio_slope, r"< 0")
    page.add_caveat(
        r"""So the $a_k$ are log-concave, and by a classical result the series is then
        log-concave in $\lambda$. Any weighted log-likelihood is therefore concave in $\theta^2$,
        and has one maximum. The tests compare the search with one that assumes nothing."""
    )
    slope = sp.factor(ratio.subs(k, 0) / noncentrality - sp.S.Half)
    page.add_text(r"At $\lambda = 0$ the log-density has the slope")
    page.add_math(slope, ",")
    page.add_text("so an unweighted estimate leaves 0 at")
    page.add_math("t =", solve_unique(slope, t))

    page.add_section(
        "The pseudo-statistic",
        """Null weights add the mode of the null density. For $d = 1$ it is 0, as for the folded
        t.""",
    )
    numerator = sp.numer(sp.factor(sp.simplify(central.diff(t) / central)))
    mode = sp.factor(-numerator.subs(t, 0) / numerator.diff(t))
    require_equal(numerator.subs(t, mode), 0)
    page.add_result("pseudo_statistic", "t_0", mode)
    return central
