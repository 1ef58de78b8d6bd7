"""The log of a SymPy density, in a form that neither underflows nor cancels."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import sympy as sp
from sympy.codegen.cfunctions import expm1

from ..._numerics.arithmetic import MultiprecisionArithmetic
from ..special.confluent_kernel import ConfluentKernel
from .finite_sums import log_total


class _RealFunction(sp.Function):  # type: ignore[misc]
    def _eval_is_extended_real(self) -> bool:
        return True


class log_abs(_RealFunction):
    """log |x|, so that a product may be split even where its factors are negative."""

    def fdiff(self, argindex: int = 1) -> Any:
        return 1 / self.args[0]


class log_sum(_RealFunction):
    """log(e^a + e^b), with derivatives that do not overflow."""

    def fdiff(self, argindex: int = 1) -> Any:
        return sp.exp(-log_sum(0, self.args[2 - argindex] - self.args[argindex - 1]))


class log_expm1(_RealFunction):
    """log |e^x − 1|."""

    def fdiff(self, argindex: int = 1) -> Any:
        return -1 / expm1(-self.args[0])


class log_erfc(_RealFunction):
    def fdiff(self, argindex: int = 1) -> Any:
        return -2 * sp.exp(-(self.args[0] ** 2) - self) / sp.sqrt(sp.pi)


class log_besseli(_RealFunction):
    """log I_ν(z), differentiable in z alone."""

    def fdiff(self, argindex: int = 2) -> Any:
        order, z = self.args
        return sp.exp(log_besseli(order + 1, z) - self) + order / z


class log_hyp0f1(_RealFunction):
    """log ₀F₁(; b; z) for positive arguments, differentiable in z alone."""

    def fdiff(self, argindex: int = 2) -> Any:
        b, z = self.args
        return sp.exp(log_hyp0f1(b + 1, z) - self) / b


class log_scaled_hyp1f1(_RealFunction):
    """log ₁F₁(a; b; z) − z for positive arguments, differentiable in z alone."""

    def fdiff(self, argindex: int = 3) -> Any:
        a, b, z = self.args
        # Kummer's transformation gives the derivative without cancellation.
        return sp.exp(log_scaled_hyp1f1(a, b + 1, z) - self) * (a - b) / b


class sign_of(_RealFunction):
    """The sign of a sum's term. Unlike `sympy.sign`, it does not mark a kink."""


class sign_of_gamma(_RealFunction):
    pass


def make_numpy_namespace() -> dict[str, Callable[..., Any]]:
    """Return float64 implementations of the functions above, by name."""
    from scipy import special

    def bessel(order: Any, z: Any) -> Any:
        # SciPy returns NaN from about 1e9, where two asymptotic terms are exact in float64.
        far = (1 - 4 * order**2) / (8 * z) - np.log(2 * np.pi * z) / 2
        return z + np.where(z < 1e8, np.log(special.ive(order, z)), far)

    def confluent(a: Any, b: Any, u: Any) -> Any:
        a, b, u = np.broadcast_arrays(a, b, u)
        logs, valid = np.full(u.shape, np.nan), (u < 1e300) & (b < np.inf) & (a > 0)
        shapes = np.column_stack([2.0 * a[valid], 2.0 * b[valid]])
        logs[valid] = ConfluentKernel.evaluate_float64(shapes, u[valid])[0]
        return logs

    return {
        "log_hyp0f1": lambda b, z: confluent(np.inf, b, 4.0 * z),
        "log_scaled_hyp1f1": lambda a, b, z: confluent(a, b, 4.0 * a * z),
        "sign_of": np.sign,
        "sign_of_gamma": special.gammasgn,
        "log_abs": lambda x: np.log(np.abs(x)),
        "log_sum": np.logaddexp,
        "log_expm1": lambda x: np.maximum(x, 0) + np.log(-np.expm1(-np.abs(x))),
        "log_erfc": lambda x: np.log(2) + special.log_ndtr(-np.sqrt(2) * x),
        "log_besseli": bessel,
    }


def make_mpmath_namespace(ar: MultiprecisionArithmetic) -> dict[str, Callable[..., Any]]:
    """Return mpmath implementations of the functions above, by name."""
    context = ar.context
    return {
        "log_hyp0f1": lambda b, z: context.ln(context.hyp0f1(b, z)),
        "log_scaled_hyp1f1": lambda a, b, z: context.ln(context.hyp1f1(b - a, b, -z)),
        "sign_of": context.sign,
        "sign_of_gamma": lambda x: 1 if x > 0 else context.sign(context.rgamma(x)),
        "loggamma": lambda x: context.inf if context.isnpint(x) else context.loggamma(x).real,
        "log_abs": lambda x: context.ln(abs(x)),
        "log_sum": ar._logaddexp,
        "log_expm1": lambda x: context.ln(abs(context.expm1(x))),
        "log_erfc": lambda x: context.ln(context.erfc(x)),
        "log_besseli": lambda order, z: context.ln(context.besseli(order, z)),
    }


def stable_log(density: Any) -> Any:
    """Expand log(density) symbolically, so that it stays finite where the density underflows."""
    arguments = density.args
    if density.is_number:
        return sp.log(abs(density)) if density != 0 else -sp.oo
    if density.is_Mul:
        return sp.Add(*map(stable_log, arguments))
    if isinstance(density, sp.exp):
        return arguments[0]
    if density.is_Pow:
        return arguments[1] * stable_log(arguments[0])
    if isinstance(density, sp.gamma):
        return sp.loggamma(arguments[0])
    if (rewritten := _rewrite_as_gammas(density)) != density:
        return stable_log(rewritten)
    if isinstance(density, sp.Sum):
        return _make_log_sum(density)
    if isinstance(density, sp.hyper) and len(density.bq) == 1 and len(density.ap) <= 1:
        shapes, z = [*density.ap, *density.bq], density.argument
        if z.is_nonnegative and all(shape.is_positive for shape in shapes):
            return log_scaled_hyp1f1(*shapes, z) + z if density.ap else log_hyp0f1(*shapes, z)
    if isinstance(density, sp.cosh | sp.sech):
        return stable_log(density.rewrite(sp.exp))
    if isinstance(density, sp.besseli) and density.argument.is_nonnegative:
        return log_besseli(*arguments)
    if isinstance(density, sp.Piecewise):
        return sp.Piecewise(*((stable_log(piece), where) for piece, where in arguments))
    if isinstance(density, sp.erfc):
        return log_erfc(*arguments)
    constant, remainder = density.as_coeff_Add()
    if constant != 0:
        sign, function = (remainder / constant).as_coeff_Mul()
        if isinstance(function, sp.erf) and abs(sign) == 1:
            return stable_log(constant) + log_erfc(-sign * function.args[0])
        if isinstance(function, sp.exp) and sign == -1:
            return stable_log(constant) + log_expm1(function.args[0])
    if density.is_Add and density.has(sp.exp) and all(term.is_nonnegative for term in arguments):
        return functools.reduce(log_sum, map(stable_log, arguments))
    return log_abs(density)


def _rewrite_as_gammas(factor: Any) -> Any:
    if not isinstance(factor, sp.factorial | sp.binomial | sp.beta | sp.RisingFactorial):
        return factor
    factor = sp.expand_func(factor) if isinstance(factor, sp.beta) else factor
    return factor.rewrite(sp.gamma, piecewise=False)


def _make_log_sum(total: Any) -> Any:
    *inner, (symbol, first, last) = total.limits
    if first.is_infinite or last.is_infinite:
        raise ValueError(
            f"a sum in the density must be finite, got {total}; write a series in closed form, as "
            "with sympy.hyper"
        )
    index = sp.Dummy(real=True, **({"nonnegative": True} if first.is_nonnegative else {}))
    term = (sp.Sum(total.function, *inner) if inner else total.function).xreplace({symbol: index})
    return log_total(stable_log(term), _make_sign(term), index, first, last)


def _make_sign(term: Any) -> Any:
    """Expand the sign of a term as `stable_log` does its log, since the term may overflow."""
    if term.is_nonnegative:
        return sp.S.One
    if term.is_Mul:
        return sp.Mul(*map(_make_sign, term.args))
    if term.is_Pow:
        return _make_sign(term.base) ** term.exp
    if isinstance(term, sp.gamma):
        return sign_of_gamma(*term.args)
    if (rewritten := _rewrite_as_gammas(term)) != term:
        return _make_sign(rewritten)
    if isinstance(term, sp.Sum):
        log = _make_log_sum(term)
        return sign_of(log.make_mean(log.args[1]))
    return sp.sign(term) if term.is_number else sign_of(term)
