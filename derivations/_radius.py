"""The distribution of the squared radius, with a known scale and under the variance prior."""

from functools import cache

import sympy as sp

from ._algebra import chi2_density, collect_powers, require_equal, solve_unique, split_log
from ._values import Expr

k, nu, s, u, v, x = sp.symbols("k nu s u v x", positive=True)

NOTATION = r"""The means $M$ lie on a [random shell](shell-projection.md) about the $k$ observations
    $y$. Its squared radius $\rho^2$ has the distribution function $F$. A hypothesis gets $p$, the
    probability that the shell lies inside it; $q$, the probability that the shell misses it; and
    $r = 1 - p - q$."""


@cache
def chi2_radius_cdf() -> Expr:
    """Return P(s² U ≤ x)."""
    constant, shape = chi2_density(u, k).as_independent(u)
    return sp.gammasimp(constant * sp.integrate(shape, (u, 0, x))).subs(x, x / s**2)


@cache
def ratio_density() -> Expr:
    """Return the density of (U / k) / (V / ν) at x."""
    value = k * x * v / nu
    joint = chi2_density(value, k) * value.diff(x) * chi2_density(v, nu)
    constant, shape = sp.expand(joint).as_independent(v)
    power, rate = sp.symbols("power rate", positive=True)
    order, decay = sp.expand(v * shape.diff(v) / shape).as_independent(v)
    integral = sp.integrate(v ** (power - 1) * sp.exp(-rate * v), (v, 0, sp.oo))
    integral = sp.powsimp(integral).subs({power: order + 1, rate: sp.factor(-decay / v)})
    return collect_powers(constant * integral)


@cache
def f_radius_cdf() -> Expr:
    """Return P(S² U ≤ x) under the variance prior."""
    density = ratio_density()
    fraction = k * x / (k * x + nu)
    # In this variable the density is a beta density, whose exponents give its parameters.
    inverse = solve_unique(fraction - u, x)
    slope = sp.factor((split_log(density).subs(x, inverse) + sp.log(inverse.diff(u))).diff(u))
    first, second = (sp.expand(sp.residue(slope, u, pole) + 1) for pole in (0, 1))
    distribution = sp.betainc_regularized(first, second, 0, fraction)
    derivative = sp.expand_func(distribution.diff(x)).replace(
        lambda part: part.is_Add and part.has(x), sp.factor
    )
    require_equal(sp.expand_log(sp.log(derivative / density), force=True), 0)
    return sp.betainc_regularized(first, second, 0, sp.factor(fraction.subs(x, x / (k * s**2))))
