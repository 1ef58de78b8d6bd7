"""The weighted normal likelihood, which four derivations start from."""

from functools import cache
from typing import NamedTuple

import sympy as sp

from ._algebra import integrate_exp, normal_density, solve_unique, split_log
from ._values import Expr

t, theta, mu, c = sp.symbols("t theta mu c", real=True)
a, b, w, sigma = sp.symbols("a b w sigma", positive=True)

NOTATION = r"""The notation is that of [the normal's bits](normal-information.md): the statistic has
    standard error $\sigma$ and weight $w$, $b = w / \sigma^2$, and the side statistics have
    weighted precision $a$ and mean $\mu$."""

focus_term = w * split_log(normal_density(t, theta, sigma))
# c is the sum of the constants of all the terms.
log_likelihood = c + (focus_term - focus_term.subs(t, theta)).subs(w, b * sigma**2).factor()
log_likelihood -= a * (theta - mu) ** 2 / 2


class Hypothesis(NamedTuple):
    """The estimate, the log-likelihood there, the log of its integral, and the normalised log."""

    estimate: Expr
    profile: Expr
    log_normaliser: Expr
    log_density: Expr


def _normalise(estimate: Expr) -> Hypothesis:
    profile = c + sp.factor(log_likelihood.subs(theta, estimate) - c)
    log_normaliser = c + split_log(integrate_exp(profile - c, t))
    constant, varying = (profile - log_normaliser).as_independent(t, mu, as_Add=True)
    return Hypothesis(estimate, profile, log_normaliser, constant + sp.factor(varying))


@cache
def derive_alternative() -> Hypothesis:
    return _normalise(solve_unique(log_likelihood.diff(theta), theta))


@cache
def derive_null() -> Hypothesis:
    return _normalise(sp.S.Zero)


@cache
def derive_nats() -> Expr:
    """Return the log-ratio of the two normalised densities, as a completed square in t."""
    ratio = sp.expand_log(derive_alternative().log_density - derive_null().log_density)
    logs, quadratic = ratio.as_independent(t, mu, as_Add=True)
    minimum = sp.factor(quadratic.subs(t, solve_unique(quadratic.diff(t), t)))
    penalty = sp.log(sp.expand(sp.simplify(sp.exp(-2 * logs)))) / 2
    return sp.factor(quadratic - minimum) + minimum - penalty
