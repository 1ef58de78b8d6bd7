"""Symbolic algebra shared by the derivations."""

from collections.abc import Sequence

import sympy as sp
from sympy import stats

from ._values import Expr


def require(condition: object, claim: str) -> None:
    """Raise ArithmeticError unless `condition` holds, so that no page states an unproved step."""
    if not condition:
        raise ArithmeticError(f"the derivation failed to show that {claim}")


def require_equal(left: Expr, right: Expr) -> None:
    require(sp.simplify(left - right) == 0, f"{left} = {right}")


def solve_unique(equation: Expr, unknown: Expr) -> Expr:
    roots = sp.solve(equation, unknown)
    require(len(roots) == 1, f"{equation} has one root")
    return roots[0]


def normal_density(x: Expr, mean: Expr, scale: Expr) -> Expr:
    return stats.density(stats.Normal("X", mean, scale))(x)


def chi2_density(x: Expr, df: Expr) -> Expr:
    return stats.density(stats.ChiSquared("X", df))(x)


def split_log(product: Expr) -> Expr:
    """Expand the log of a positive product. Factors that may be negative share one log."""
    terms, signed_factors = [], []
    for factor in sp.Mul.make_args(product):
        base, power = factor.as_base_exp()
        if base.is_nonnegative or not power.is_integer:
            terms.append(power * (sp.expand_log(sp.log(base)) if base.is_Mul else sp.log(base)))
        else:
            signed_factors.append(factor)
    return sp.Add(*terms, sp.log(sp.Mul(*signed_factors)))


def collect_powers(product: Expr) -> Expr:
    """Rewrite a product of positive factors with one power of each base."""
    logs = sp.expand(sp.expand_log(sp.log(product), force=True), log=False)
    powers = sp.collect(logs, logs.atoms(sp.log), evaluate=False)
    return sp.Mul(*(sp.exp(log) ** power for log, power in powers.items()))


def separate_terms(expression: Expr, variables: Sequence[Expr]) -> dict[Expr, Expr]:
    """Write a sum as {function of the variables: its coefficient, which is free of them}."""
    parts: dict[Expr, Expr] = {}
    for term in filter(None, sp.Add.make_args(sp.expand(expression))):
        coefficient, function = sp.factor_terms(term).as_independent(*variables, as_Add=False)
        parts[function] = parts.get(function, 0) + coefficient
    return parts


def integrate_exp(exponent: Expr, x: Expr) -> Expr:
    """Integrate exp(exponent) over the real line, for a concave quadratic in `x`."""
    square, linear, constant = map(sp.factor, sp.Poly(exponent, x).all_coeffs())
    require(square.is_negative, f"exp({exponent}) is integrable")
    # SymPy is slow to complete the square by itself.
    max_exponent = sp.factor(constant - linear**2 / (4 * square))
    rate, shifted = sp.Dummy(positive=True), sp.Dummy(real=True)
    integral = sp.integrate(sp.exp(-rate * shifted**2), (shifted, -sp.oo, sp.oo))
    return integral.subs(rate, -square) * sp.exp(max_exponent)


def build_hyper(ratio: Expr, k: Expr) -> Expr:
    """Build the hypergeometric series with c₀ = 1 and c_{k+1} / c_k = `ratio`."""
    numerator, denominator = (sp.Poly(part, k) for part in sp.fraction(sp.cancel(ratio * (k + 1))))
    ap, bq = ([-root for root in sp.roots(p, multiple=True)] for p in (numerator, denominator))
    require(len(ap + bq) == numerator.degree() + denominator.degree(), "the ratio factorises")
    return sp.hyper(ap, bq, sp.factor(numerator.LC() / denominator.LC()))


def get_term_ratio(term: Expr, k: Expr) -> Expr:
    return sp.factor(sp.simplify(sp.powsimp(sp.expand_func(term.subs(k, k + 1) / term))))


def apply_stirling(logs: Expr, size: Expr) -> Expr:
    """Replace each log Γ that depends on `size` by Stirling's series, without its o(1) terms.

    Every factor inside a log must be positive.
    """

    def factor_logs(expression: Expr) -> Expr:
        factored = expression.replace(sp.log, lambda argument: sp.log(sp.factor_terms(argument)))
        return sp.expand_log(factored, force=True)

    x = sp.Dummy(positive=True)
    series = sp.expand_log(sp.loggamma(x).series(x, sp.oo, 1).removeO())
    gammas = logs.replace(sp.binomial, lambda *pair: sp.binomial(*pair).rewrite(sp.gamma))
    logs = factor_logs(
        gammas.replace(sp.gamma, lambda argument: sp.expand_func(sp.gamma(argument)))
    )
    large_gammas = (gamma for gamma in logs.atoms(sp.gamma) if gamma.has(size))
    return factor_logs(logs.xreplace({sp.log(g): series.subs(x, g.args[0]) for g in large_gammas}))
