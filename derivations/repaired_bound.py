"""A bound on the probability of misleading evidence that allows for the tempered null."""

from functools import cache

import sympy as sp

from ._algebra import integrate_exp, normal_density, require, require_equal, split_log
from ._derivation import Derivation, PageBuilder
from ._folded_t import derive_mixture, nu, t, w
from ._latex import to_math
from ._values import Expr

TITLE = "The repaired universal bound"

HALF, NULL, ALTERNATIVE = sp.Rational(1, 2), sp.Rational(1, 10), sp.Rational(1, 101)


def _compute_failure_density(theta: Expr, weight: Expr = HALF) -> Expr:
    """Evaluate equation (7) at a failure, for one Bernoulli trial and a point hypothesis."""
    return (1 - theta) ** weight / (theta**weight + (1 - theta) ** weight)


def one_trial() -> tuple[Expr, Expr]:
    """Return the ratio that a failed trial gives against the true null, and its probability."""
    return sp.simplify(
        _compute_failure_density(ALTERNATIVE) / _compute_failure_density(NULL)
    ), 1 - NULL


def _add_counter_example(page: PageBuilder) -> None:
    ratio, probability = one_trial()
    require(probability > 1 / ratio, "the universal bound fails")
    page.add_section(
        "The bound as printed",
        rf"""Section 2.3 says that, being a ratio of densities, the information obeys the universal
        bound $P_0(\text{{bits}} \ge b) \le 2^{{-b}}$. That needs the data to come from the
        denominator. But the denominator $\bar g_0$ is the null density $g_0$ raised to the focus
        weight $w$ and renormalised. Take one Bernoulli trial, whose single-observation weight is
        {to_math(HALF)}, with the null {to_math(NULL)} and the alternative
        {to_math(ALTERNATIVE)}. For points the side terms cancel. A failure gives the ratio
        {to_math(ratio)}, with null probability""",
    )
    page.add_math(probability, ">", 1 / ratio, ".")


def _add_proof(page: PageBuilder) -> None:
    """Show that P₀(bits ≥ b) ≤ M 2⁻ᵇ."""
    page.add_section(
        "The repair",
        r"""Hold the side statistics fixed, and let $M$ be the supremum of $g_0 / \bar g_0$:""",
    )
    page.add_math(r"M = \sup_t g_0(t)^{1 - w} \int g_0(t)^w dt .")
    page.add_prose_proof(
        r"""Wherever the bits reach $b$, $g_0 \le M \bar g_0 \le M 2^{-b} \bar g_1$. Integrate over
        those outcomes. Since $\bar g_1$ is a density,"""
    )
    page.add_math(r"P_0(\text{bits} \ge b) \le M 2^{-b} .")
    page.add_text(
        r"""This holds for the exact method, in any family and against any alternative. So $b$ bits
        carry the guarantee that the printed bound gives to $b - \log_2 M$. It needs a bounded
        null density: otherwise, with $w < 1$, $M$ is infinite and the bound says nothing. That is
        so for the raw variance of two observations."""
    )
    page.add_text(
        r"""The author's software divides by $g_0$ itself, as `normalise_null=False` does. For that
        ratio the same argument has $M = 1$, so the bound holds as printed in every family."""
    )


def _derive_normal_factor() -> Expr:
    z, sigma = sp.Symbol("z", real=True), sp.Symbol("sigma", positive=True)
    log = split_log(normal_density(z, 0, sigma))
    return sp.simplify(sp.exp((1 - w) * log.subs(z, 0)) * integrate_exp(sp.expand(w * log), z))


def _derive_folded_t_factor() -> Expr:
    """Derive M, using that the null density is g(0) times a negative power of 1 + t²/ν."""
    max_density = derive_mixture().central.subs(t, 0)
    base, power = (derive_mixture().central / max_density).as_base_exp()
    surplus = sp.Symbol("surplus", positive=True)
    integral = sp.integrate(base.subs(t, t * sp.sqrt(nu)) ** (-HALF - surplus), (t, 0, sp.oo))
    integral = sp.sqrt(nu) * integral.subs(surplus, -w * power - HALF)
    return (max_density * integral).replace(sp.gamma, lambda x: sp.gamma(sp.factor(x)))


@cache
def derive() -> Derivation:
    """Derive this page.

    Returns
    -------
    Derivation
        The factor M for three families.
    """
    page = PageBuilder(TITLE)
    _add_counter_example(page)
    _add_proof(page)
    theta = sp.Symbol("theta", positive=True)
    page.add_section("The factor", r"For one Bernoulli trial with the null $\theta \le 1/2$,")
    factor = sp.powsimp((1 - theta) / _compute_failure_density(theta, w))
    page.add_result("bernoulli", "M_{Bernoulli}", factor)
    M = sp.simplify(factor.subs({theta: NULL, w: HALF}))
    ratio, probability = one_trial()
    require(probability <= M / ratio, "the repaired bound holds in the counter-example")
    require_equal(
        M * _compute_failure_density(NULL) / _compute_failure_density(sp.S.Zero), probability
    )
    page.add_text(
        f"""In the example that is {to_math(M)}, and the bound becomes
        {to_math(M / ratio)}. As the alternative tends to 0 the bound tends to the
        probability itself, so no smaller factor is valid. For the normal, whatever its standard
        error,"""
    )
    normal = page.add_result("normal", "M_{normal}", _derive_normal_factor())
    page.add_text(r"and for the folded t on $\nu$ degrees of freedom, if $w (\nu + 1) > 1$,")
    page.add_result("folded_t", "M_{t}", _derive_folded_t_factor())
    n = sp.Symbol("n", positive=True)
    limit = sp.limit(n * sp.log(normal.subs(w, n / (n + 1))), n, sp.oo)
    page.add_text(
        rf"""With single-observation weights, the normal's $n \log M$ tends to {to_math(limit)}.
        These two families need no factor at all: [the normal](normal-null-expectation.md) and [the
        folded t](folded-t-bound.md) obey the bound as printed."""
    )
    return page.build()
