"""A subclass of SymPy's LaTeX printer with conventional term order, roots and fractions."""

import re
from typing import Any

import sympy as sp
from sympy.printing.latex import LatexPrinter

# A placeholder for a square root, which prevents SymPy from splitting it into factors.
_root = sp.Function("_root")


def _merge_roots(product: Any) -> Any:
    """Rewrite √2 √a / (2 √π) as √(a / 2π)."""
    roots = [f for f in product.args if f.is_Pow and f.exp in (sp.S.Half, -sp.S.Half)]
    if len(roots) < 2 and not any(factor.is_number for factor in roots):
        return product
    coefficient, factors = product.as_coeff_mul()
    other_factors = sp.Mul(*(f for f in factors if f not in roots))
    radicand = sp.Mul(*(f.base for f in roots if f.base.is_Integer))
    if radicand > 1 and coefficient.is_Rational and coefficient.q % radicand == 0:
        coefficient *= radicand
        roots = [f for f in roots if not f.base.is_Integer]
        roots.append(sp.Pow(radicand, -sp.S.Half, evaluate=False))
    numerator = sp.Mul(*(f.base for f in roots if f.exp > 0), evaluate=False)
    denominator = sp.Mul(*(f.base for f in roots if f.exp < 0), evaluate=False)
    if numerator == 1:
        return sp.Mul(coefficient, other_factors, 1 / _root(denominator))
    root = _root(numerator) if denominator == 1 else _root(numerator, denominator)
    return sp.Mul(coefficient, other_factors, root)


class _Printer(LatexPrinter):  # type: ignore[misc]
    def _as_ordered_terms(self, total: Any, order: Any = None) -> list[Any]:
        terms = super()._as_ordered_terms(total, order)
        return sorted(terms, key=lambda term: term.could_extract_minus_sign())

    def _print_Add(self, total: Any, order: Any = None) -> Any:
        for half in (sp.S.Half, -sp.S.Half):
            if {half * sp.log(2), half * sp.log(sp.pi)} <= set(total.args):
                total += half * (sp.log(2 * sp.pi) - sp.log(2) - sp.log(sp.pi))
                return self._print(total)
        doubled = [2 * term for term in total.args]
        if all(_is_odd_or_symbol(term) or _is_odd_or_symbol(-term) for term in doubled):
            sign = -1 if all(term.could_extract_minus_sign() for term in doubled) else 1
            return "-" * (sign < 0) + rf"\frac{{{self._print(sign * sp.Add(*doubled))}}}{{2}}"
        return super()._print_Add(total, order)

    def _print_Mul(self, product: Any) -> Any:
        if not product.is_commutative:
            return super()._print_Mul(product)
        arranged = _merge_roots(product)
        if arranged != product:
            return self._print(arranged)
        # These are too tall or too wide to read inside a fraction.
        last = [f for f in product.args if _is_bulky(f)]
        first = sp.Mul(*(f for f in product.args if f not in last))
        if not last or sp.denom(first) == 1 or first.has(sp.Sum, sp.hyper):
            return super()._print_Mul(product)
        return " ".join(map(self._print, [first, *last]))

    def _print_Function(self, call: Any, exp: str | None = None) -> Any:
        if call.func != _root:
            return super()._print_Function(call, exp)
        parts = [self._print(part.doit(deep=False)) for part in call.args]
        argument = parts[0] if len(parts) == 1 else rf"\frac{{{parts[0]}}}{{{parts[1]}}}"
        return self._do_exponent(rf"\sqrt{{{argument}}}", exp)

    def _print_Symbol(self, symbol: Any, style: str = "plain") -> Any:
        # A user's name for a symbol must not terminate the formula.
        return self._deal_with_super_sub(re.sub(r"\W", "", symbol.name), style=style)

    _print_MatrixSymbol = _print_Symbol

    def _print_log(self, log: Any, exp: str | None = None) -> Any:
        if log.args[0].is_Integer and not exp:
            return rf"\log {log.args[0]}"
        return super()._print_log(log, exp)

    def _print_ExpBase(self, power: Any, exp: str | None = None) -> Any:
        return self._do_exponent(rf"\exp\left({self._print(power.args[0])}\right)", exp)

    def _print_hyper(self, series: Any, exp: str | None = None) -> Any:
        lists = (", ".join(map(self._print, part)) for part in (series.ap, series.bq))
        arguments = "; ".join([*lists, self._print(series.argument)])
        name = f"{{}}_{len(series.ap)}F_{len(series.bq)}"
        return self._do_exponent(rf"{name}\left({arguments}\right)", exp)

    def _print_betainc_regularized(self, call: Any, exp: str | None = None) -> Any:
        first, second, _, upper = map(self._print, call.args)
        return self._do_exponent(rf"I\left({upper}; {first}, {second}\right)", exp)

    def _print_Determinant(self, determinant: Any) -> str:
        return rf"\det\left({self._print(determinant.arg)}\right)"

    def _print_Transpose(self, matrix: Any) -> str:
        return str(super()._print_Transpose(matrix)).removesuffix("^{T}") + r"^{\top}"


def _is_odd_or_symbol(term: Any) -> bool:
    return bool((term.is_Integer and term.is_odd) or term.is_Symbol)


def _is_bulky(factor: Any) -> bool:
    if factor.is_Pow:
        return bool(factor.base.is_Add and not factor.exp.is_number)
    return isinstance(factor, sp.exp | sp.log | sp.Sum | sp.Integral | sp.hyper)


def _absorb_minus_sign(product: Any) -> Any:
    """Rewrite −n / (θ − 1) as n / (1 − θ)."""
    if product.could_extract_minus_sign():
        for factor in product.args:
            base, power = factor.as_base_exp()
            if base.is_Add and power in (1, -1) and base.as_coeff_Add()[0] == -1:
                return -product / factor * (-base) ** power
    return product


def format_latex(expression: Any) -> str:
    # As plain symbols, indexed ones sort with the others and print without extra braces.
    entries = {
        entry: sp.Symbol("_".join(map(str, entry.args))) for entry in expression.atoms(sp.Indexed)
    }
    expression = expression.xreplace(entries).replace(
        lambda part: part.is_Mul and part.is_commutative, _absorb_minus_sign
    )
    return str(_Printer({"inv_trig_style": "full"}).doprint(expression))
