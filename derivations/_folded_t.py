"""The folded t's density from its definition, which three derivations start from."""

from functools import cache
from typing import NamedTuple

import sympy as sp

from ._algebra import build_hyper, chi2_density, normal_density, require, require_equal
from ._values import Expr

t, nu, v, x, w, s = sp.symbols("t nu v x w s", positive=True)
theta, delta, z = sp.symbols("theta delta z", nonnegative=True)
k = sp.Symbol("k", integer=True, nonnegative=True)

x_of_t = t**2 / (nu + t**2)
NOTATION = r"""The notation is that of [the density](folded-t-density.md): $\nu$ degrees of freedom,
    noncentrality $\delta = s \theta$, and $x = t^2 / (\nu + t^2)$."""


class Mixture(NamedTuple):
    """The stages from a mixture over the χ² variable to a hypergeometric series."""

    conditional_density: Expr
    cosh_term: Expr
    central: Expr
    term_ratio: Expr
    kernel: Expr


@cache
def derive_mixture() -> Mixture:
    slope = sp.sqrt(v / nu)
    signed = slope * normal_density(t * slope, delta, 1)
    argument = delta * t * slope
    folded = signed + signed.subs(t, -t)
    outer = sp.simplify(sp.expand(folded) / sp.cosh(argument).rewrite(sp.exp))

    cosh_term = z ** (2 * k) / sp.factorial(2 * k)
    require_equal(sp.summation(cosh_term, (k, 0, sp.oo)), sp.cosh(z))
    integrand = outer * cosh_term.subs(z, argument) * chi2_density(v, nu)
    constant, varying = sp.expand(integrand).as_independent(v)
    term = constant * sp.integrate(sp.powsimp(varying), (v, 0, sp.oo))

    central = term.subs(k, 0).subs(delta, 0)
    ratio = sp.powsimp(sp.expand_func(term.subs(k, k + 1) / term))
    ratio = sp.factor(sp.simplify(ratio).subs(t, sp.sqrt(nu * x / (1 - x))))
    kernel = sp.simplify(term.subs(k, 0) / central) * build_hyper(ratio, k)
    return Mixture(outer * sp.cosh(argument), cosh_term, _simplify_central(central), ratio, kernel)


def _simplify_central(central: Expr) -> Expr:
    """Rewrite the central density as a constant times a power of 1 + t²/ν."""
    base = 1 + t**2 / nu
    power = sp.simplify(central.diff(t) / central * base / base.diff(t))
    require(not power.has(t), "the central density is a power")
    return sp.expand_func(sp.simplify(central.subs(t, 0))) * base**power


def get_series() -> Expr:
    """Return the kernel's ₁F₁, as a function of z."""
    (hyper,) = derive_mixture().kernel.atoms(sp.hyper)
    return sp.hyper(hyper.ap, hyper.bq, z)
