"""A triple from the conditions on a shell's radius that put it inside a hypothesis or outside."""

import sympy as sp

from ._algebra import require, solve_unique
from ._values import Expr

rho = sp.Symbol("rho", positive=True)
F = sp.Function("F")


def get_probability(condition: Expr) -> Expr:
    """Return the probability of an inequality in ρ, where F is the continuous CDF of ρ²."""
    if condition in (sp.true, sp.false):
        return sp.Integer(bool(condition))
    excess = condition.lts - condition.gts
    slope = excess.diff(rho)
    require(slope.is_positive or slope.is_negative, f"{condition} holds on one side of its root")
    below = F(solve_unique(excess, rho) ** 2)
    return below if slope.is_positive else 1 - below


def derive_triple(inside: Expr, misses: Expr) -> dict[str, Expr]:
    """Return (p, q, r) from the conditions for a shell to lie in a hypothesis and to miss it."""
    p, q = get_probability(inside), get_probability(misses)
    return {"p": p, "q": q, "r": 1 - p - q}
