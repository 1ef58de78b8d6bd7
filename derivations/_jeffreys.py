"""The integral of √det I over a box of parameters, which sets the large-sample complexity."""

import math

import mpmath
import numpy as np
import sympy as sp

from priorfree import MultinomialModel

from ._density import Density
from ._expectations import find_closed_form
from ._time_limit import run_with_timeout
from ._values import Expr

# A parameter and the symbols of its lower and upper bounds.
Limit = tuple[Expr, Expr, Expr]


def get_limits(density: Density) -> list[Limit]:
    limits = []
    for index, theta in enumerate(density.parameters, 1):
        sign = {"nonnegative" if theta.is_positive else "real": True}
        suffix = f"_{index}" if density.is_vector else ""
        low, high = (sp.Symbol(density.make_name(name + suffix), **sign) for name in "ab")
        limits.append((theta, low, high))
    return limits


def _find_antiderivative(density: Density, square: Expr, theta: Expr) -> Expr | None:
    """Find a real antiderivative of √square that matches quadrature at the trial values."""
    # SymPy finds real forms more often when a polynomial under the root is expanded.
    numerator, denominator = (sp.expand(part) for part in sp.fraction(square))
    if numerator.is_negative:
        numerator, denominator = -numerator, -denominator
    integral = sp.Integral(sp.sqrt(numerator) / sp.sqrt(denominator), theta)
    antiderivative = run_with_timeout(density.timeout, find_closed_form, integral)
    if antiderivative is None:
        return None
    points = density.get_trials(theta)
    values = [antiderivative.subs(density.first_constants | {theta: x}).evalf() for x in points]
    root = sp.lambdify(theta, sp.sqrt(square.subs(density.first_constants)), "mpmath")
    for point, actual in zip(points[1:], values[1:], strict=True):
        expected = float(mpmath.fp.quad(root, np.linspace(points[0], point, 5)).real)
        if not (actual.is_real and math.isclose(actual - values[0], expected, rel_tol=1e-7)):
            return None
    return antiderivative


def _factor_determinant(matrix: Expr) -> Expr:
    return sp.factor(matrix.det(method="berkowitz"))


def integrate_jeffreys(density: Density, information: Expr) -> Expr:
    """Integrate √det I over the box, in closed form along each separable parameter if possible."""
    limits = get_limits(density)
    if information.has(sp.Integral, sp.Sum):
        square = None
    elif isinstance(density.family, MultinomialModel):
        # With many cells, the determinant's expansion can be enormous.
        square = run_with_timeout(density.timeout, _factor_determinant, information)
    else:
        square = _factor_determinant(information) if density.is_vector else sp.factor(information)
    if square is None:
        square = sp.Determinant(information) if density.is_vector else information
        return sp.Integral(sp.sqrt(square), *limits)
    point = density.trial_points[0][0]
    lengths, coupled = [], []
    for limit in limits:
        theta, low, high = limit
        cofactor, factor = square.as_independent(theta, as_Add=False)
        if factor.has(*(set(density.parameters) - {theta})):
            coupled.append(limit)
            continue
        if factor.subs(point).evalf().is_negative:
            cofactor, factor = -cofactor, -factor
        square, primitive = cofactor, _find_antiderivative(density, factor, theta)
        if primitive is None:
            lengths.append(sp.Integral(sp.sqrt(factor), limit))
        else:
            lengths.append(
                sp.factor_terms(primitive.subs(theta, high) - primitive.subs(theta, low))
            )
    remainder = sp.Integral(sp.sqrt(square), *coupled) if coupled else sp.sqrt(square)
    return sp.Mul(remainder, *lengths)
