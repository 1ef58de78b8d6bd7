"""Numerical evaluation of SymPy expressions."""

import threading
from collections.abc import Mapping
from fractions import Fraction
from itertools import permutations
from typing import Any

import mpmath
import numpy as np
import sympy as sp

from priorfree import AccuracyError

# SymPy has no type annotations.
Expr = Any
_GUARD_DIGITS = 12
# lambdify's functions and SymPy's evalf both set mpmath's global precision and restore it.
_PRECISION_LOCK = threading.RLock()


def _parse_number(name: str, argument: Any, symbol: Expr) -> Expr:
    if hasattr(argument, "_mpf_") and mpmath.isfinite(argument):
        # str() would round to mpmath's global precision. mpmath may hold
        # gmpy2's integers, which SymPy rejects when it runs on python-flint.
        argument = sp.Rational(*map(int, mpmath.libmp.to_rational(argument._mpf_)))
    try:
        value = argument if isinstance(argument, sp.Expr) else sp.Rational(Fraction(str(argument)))
    except (ValueError, ZeroDivisionError):
        raise ValueError(f"{name} must be a finite number, got {argument!r}") from None
    for assumption in ("positive", "nonnegative", "integer"):
        if getattr(symbol, f"is_{assumption}") and getattr(value, f"is_{assumption}") is False:
            raise ValueError(f"{name} must be {assumption}, got {argument!r}")
    return value


def _parse_matrix(name: str, argument: Any) -> Expr:
    rows = np.array(argument, dtype=object).reshape(len(argument), -1)
    return sp.ImmutableMatrix([[_parse_number(name, x, sp.Dummy()) for x in row] for row in rows])


def bind_symbols(expression: Expr, values: Mapping[str, Any]) -> Expr:
    """Substitute exact numbers for the named symbols, and expand finite sums and products."""
    indexed_names = {base.name for base in expression.atoms(sp.IndexedBase)}
    numbers = {
        symbol: _parse_matrix(symbol.name, values[symbol.name])
        if isinstance(symbol, sp.MatrixSymbol)
        else _parse_number(symbol.name, values[symbol.name], symbol)
        for symbol in expression.free_symbols
        if not symbol.is_Indexed and symbol.name in values.keys() - indexed_names
    }

    def expand_series(series: Expr) -> Expr:
        (index, first, last), *outer = series.limits
        combine = sp.Add if isinstance(series, sp.Sum) else sp.Mul
        inner = combine(*(series.function.xreplace({index: i}) for i in sp.Range(first, last + 1)))
        return expand_series(series.func(inner, *outer)) if outer else inner

    expression = expression.xreplace(numbers).replace(
        lambda part: isinstance(part, sp.Sum | sp.Product) and part.has_finite_limits, expand_series
    )
    entries = {}
    for entry in expression.atoms(sp.Indexed):
        name = entry.base.name
        count = sum(other.base == entry.base for other in expression.atoms(sp.Indexed))
        items = values[name] if np.ndim(values[name]) else [values[name]] * count
        if len(items) != count:
            raise ValueError(f"{name} must be one number or {count}, got {len(items)}")
        entries[entry] = _parse_number(name, list(items)[entry.indices[0] - 1], entry)
    expression = expression.xreplace(entries)
    if expression.has(sp.ImmutableMatrix):
        return expression.replace(sp.Determinant, lambda matrix: matrix.doit().det()).doit()
    return expression


def _run_quadrature(integral: Expr, dps: int) -> tuple[Expr, Expr]:
    """Return (value, error) by mpmath's tanh-sinh rule, or Gauss-Legendre in two dimensions.

    SymPy's evalf traverses the expression at every node, which takes minutes."""
    errors = []
    with mpmath.workdps(dps + _GUARD_DIGITS):
        # mpmath estimates the error of the outer integral alone, so try every order.
        for limits in permutations(integral.limits):
            integrand = sp.lambdify([x for x, *_ in limits], integral.function, "mpmath")
            intervals = sp.lambdify([], [bounds for _, *bounds in limits], "mpmath")()
            rule = "tanh-sinh" if len(limits) == 1 else "gauss-legendre"
            value, error = mpmath.quad(integrand, *intervals, error=True, method=rule)
            errors.append(error)
        return sp.Float(mpmath.re(value), mpmath.mp.dps), sp.Float(sum(errors))


def _evaluate_integrals(exact: Expr, dps: int) -> dict[Expr, Expr]:
    """Evaluate each integral. In a matrix, which may hold zeros, relative to the largest one."""
    estimates = {integral: _run_quadrature(integral, dps) for integral in exact.atoms(sp.Integral)}
    max_value = max((abs(value) for value, _ in estimates.values()), default=0)
    values = {}
    for integral, (value, error) in estimates.items():
        tolerance = (max_value if exact.is_Matrix else abs(value)) / 10 ** (dps + 2)
        if integral.function != 0 and not (value.is_finite and error < tolerance):
            raise AccuracyError(f"quadrature did not reach dps={dps}; its error is {error}")
        values[integral] = value if abs(value) > tolerance else sp.S.Zero
    return values


def _is_unsupported(integral: Expr) -> bool:
    """Return whether the integral is neither one-dimensional nor over a finite rectangle."""
    max_dimension = 2 if integral.has_finite_limits else 1
    return integral.function.has(sp.Integral, sp.Sum) or len(integral.limits) > max_dimension


def evaluate_exact(exact: Expr, dps: int) -> Expr:
    if any(map(_is_unsupported, exact.atoms(sp.Integral))):
        raise ValueError(
            "this result is a nested integral; the family's own methods or priorfree.complexity "
            "give its value"
        )
    # SymPy's summation stops at the first small terms, and gives 0 if the mass lies further out.
    if exact.has(sp.Sum):
        raise ValueError("this result is an infinite sum; the family's own methods give its value")
    try:
        with _PRECISION_LOCK:
            values = _evaluate_integrals(exact, dps)
            return exact.xreplace(values).evalf(dps, strict=True, maxn=10 * dps + 1000)
    except sp.PrecisionExhausted:
        raise AccuracyError(f"SymPy's evalf did not reach dps={dps} for this result") from None
