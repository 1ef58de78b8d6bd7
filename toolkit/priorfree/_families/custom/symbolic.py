"""Compiles a SymPy density to numerical code for its log and the log's derivatives."""

import functools
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import sympy as sp
from numpy.typing import ArrayLike
from sympy.printing.pycode import MpmathPrinter
from sympy.stats.rv import RandomSymbol

from ..._errors import AccuracyError
from ..._numerics.arithmetic import FLOAT64, Arithmetic, MultiprecisionArithmetic, Reals, to_floats
from ..._numerics.optimise.search import ValueAndDerivatives
from ..declaration import Symbolic, parse_bounds
from . import stable_logs
from .densities import Compiled
from .finite_sums import compile_with_sums, log_total
from .joint import JointFormula
from .stable_logs import log_besseli, log_hyp0f1, log_scaled_hyp1f1, stable_log

_KINKS = (sp.Abs, sp.Piecewise, sp.Max, sp.Min, sp.sign, sp.Heaviside, sp.floor, sp.ceiling)
_SYMPY_DISCRETE = ("DiscreteDistribution", "SingleFiniteDistribution")


class SymbolicFormula:
    """A `Formula` from a SymPy expression."""

    differentiable = True

    def __init__(self, symbolic: Symbolic, variables: list[Any], rounded: list[Any]) -> None:
        """`variables` are the statistic, θ and the constants, with all that is known of signs."""
        self._rounded, self.names = rounded, tuple(symbolic.constants.values())
        self.symbolic: Symbolic | None = symbolic
        symbols = [symbolic.statistic, symbolic.parameter, *symbolic.constants]
        log = stable_log(symbolic.density.xreplace(dict(zip(symbols, variables, strict=True))))
        t, theta = variables[:2]
        self.smooth: bool | None = not any(kink.has(t, theta) for kink in log.atoms(*_KINKS))
        log = log.replace(
            lambda part: isinstance(part, log_besseli) and part.args[0].has(theta),
            lambda part: sp.log(sp.besseli(*part.args)),
        )
        fixed = [part.args[:-1] for part in log.atoms(log_hyp0f1, log_scaled_hyp1f1, sp.hyper)]
        fixed += [part.args[3:] for part in log.atoms(log_total)]
        if any(part.has(theta) for parts in fixed for part in parts):
            raise ValueError(
                "the parameter cannot be in a sum's limits or a hypergeometric function's "
                "parameters, since it has no derivative there; use Family.from_log_density"
            )
        slope = _drop_singular_terms(log.diff(theta))
        curvature = _drop_singular_terms(slope.diff(theta))
        size = _make_error_scale(log)
        self._variables, self._expressions = variables, [log, slope, curvature, size]
        self._float64_functions: Compiled | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_float64_functions": None}

    def compile(self, ar: Arithmetic, discrete: bool) -> Compiled:
        if isinstance(ar, MultiprecisionArithmetic):
            if self._rounded:
                raise AccuracyError(
                    f"dps needs an exact density, but this one holds the rounded number "
                    f"{self._rounded[0]}; write its numbers with sympy.Rational"
                )
            return self._compile_with(ar, functools.partial(_compile_mpmath, ar))
        if self._float64_functions is None:
            self._float64_functions = self._compile_with(ar, _compile_numpy)
        return self._float64_functions

    def _compile_with(self, ar: Arithmetic, build: Callable[..., Callable[..., Any]]) -> Compiled:
        expressions = [_round_huge_numbers(ar, part) for part in self._expressions]
        value = compile_with_sums(ar, build, self._variables, expressions[:1])
        derivatives = compile_with_sums(ar, build, self._variables, expressions)

        def kernel_derivatives(*arguments: Reals) -> ValueAndDerivatives:
            log, slope, curvature, size = derivatives(*arguments)
            return ValueAndDerivatives(log, slope, curvature, 4 * ar.eps * (1 + to_floats(size)))

        return lambda *arguments: value(*arguments)[0], kernel_derivatives


class _JointLogDensity:
    """A density of several statistics or parameters, as `JointFormula` calls it."""

    def __init__(self, log: Any, variables: list[Any]) -> None:
        self._log, self._variables = _round_huge_numbers(FLOAT64, log), variables

    def __getstate__(self) -> dict[str, Any]:
        return {"_log": self._log, "_variables": self._variables}

    @functools.cached_property
    def _function(self) -> Callable[..., Any]:
        return compile_with_sums(FLOAT64, _compile_numpy, self._variables, [self._log])

    def __call__(self, t: Reals, theta: Reals, /, **constants: Reals) -> Reals:
        columns = (*t.reshape(len(t), -1).T, *theta.reshape(len(t), -1).T)
        return self._function(*columns, *constants.values())[0]


def _make_error_scale(log: Any) -> Any:
    """Build the sum of the terms' absolute values, which rounding errors scale with."""
    sizes = [sp.Abs(term, evaluate=False) for term in sp.Add.make_args(log)]
    for part in {part for term in sp.Add.make_args(log) for part in sp.Mul.make_args(term)}:
        if isinstance(part, log_total):
            term, sign = part.args[:2]
            sizes.append(
                sp.Abs(part.make_mean(sign * (_make_error_scale(term) + 1)), evaluate=False)
            )
    return sp.Add(*sizes)


def _round_huge_numbers(ar: Arithmetic, expression: Any) -> Any:
    """Replace rationals above 2^53, such as exact factorials, which NumPy cannot take."""
    digits = 3 - round(math.log10(ar.eps))
    huge = {x for x in expression.atoms(sp.Rational) if max(abs(x.p), x.q) > 2**53}
    logs = {log for log in expression.atoms(sp.log) if log.args[0] in huge}
    return expression.xreplace({number: number.evalf(digits) for number in huge | logs})


def _drop_singular_terms(derivative: Any) -> Any:
    """Drop the delta functions and unevaluated derivatives, which are 0 away from kinks."""
    derivative = derivative.replace(sp.DiracDelta, lambda *_: 0)
    has_kinks = derivative.has(*_KINKS)
    return derivative.replace(sp.Derivative, lambda *_: 0) if has_kinks else derivative


def _compile_numpy(variables: list[Any], expressions: list[Any]) -> Callable[..., Any]:
    from scipy import special

    def hyper(upper: tuple[Any, ...], lower: tuple[Any, ...], z: Any) -> Any:
        return getattr(special, f"hyp{len(upper)}f{len(lower)}")(*upper, *lower, z)

    names = stable_logs.make_numpy_namespace() | {"hyper": hyper}
    function = sp.lambdify(
        variables, expressions, [names, "scipy", "numpy"], cse=_find_common_parts
    )

    def evaluate(*arguments: Reals) -> list[Reals]:
        zero = np.zeros(np.broadcast_shapes(*map(np.shape, arguments)))
        try:
            return [np.real(part) + zero for part in function(*arguments)]
        except (NameError, AttributeError, TypeError) as error:
            raise ValueError(f"SciPy cannot evaluate this density: {error}") from error

    return evaluate


def _compile_mpmath(ar: MultiprecisionArithmetic, variables: Any, expressions: Any) -> Any:
    context = ar.context
    names = {name: getattr(context, name) for name in dir(context) if name[0] != "_"}
    names |= stable_logs.make_mpmath_namespace(ar)
    settings = {"fully_qualified_modules": False, "allow_unknown_functions": True}
    printer = MpmathPrinter(settings)
    function = sp.lambdify(variables, expressions, [names], printer=printer, cse=_find_common_parts)
    # lambdify imports what its printer names from mpmath's global context.
    function.__globals__.update(names)

    def evaluate_point(*arguments: Any) -> tuple[Any, ...]:
        try:
            parts = function(*map(context.mpf, arguments))
        except (ZeroDivisionError, ValueError):
            parts = [context.nan] * len(expressions)
        return (*(context.mpf(context.re(part)) for part in parts), None)

    # The spare output keeps the result a tuple when there is one expression.
    ufunc = np.frompyfunc(evaluate_point, len(variables), len(expressions) + 1)
    return lambda *arguments: ufunc(*arguments)[:-1]


def _find_common_parts(expressions: list[Any]) -> Any:
    # cse would lift a hypergeometric function's parameter lists out of it.
    if any(expression.has(sp.hyper) for expression in expressions):
        return (), expressions
    return sp.cse(expressions, list=False)


def make_formula(
    density: Any,
    statistic: Any,
    parameter: Any,
    support: Any,
    discrete: bool | None,
    parameter_range: Any,
    constants: Mapping[Any, ArrayLike],
) -> tuple[SymbolicFormula | JointFormula, Any, bool, Any]:
    """Return the formula, the support, the discreteness and the range of θ.

    A random variable supplies the default support and discreteness.
    """
    if not isinstance(density, sp.Expr):
        raise ValueError(
            f"density must be a SymPy expression or random variable, got {type(density).__name__}"
        )
    if isinstance(density, RandomSymbol):
        if parameter is None:
            statistic, parameter = None, statistic
        statistic = sp.Dummy("t") if statistic is None else statistic
        density, default_support, default_discrete = _read_random_variable(density, statistic)
        support = default_support if support is None else support
        discrete = default_discrete if discrete is None else discrete
    if density.has(RandomSymbol):
        raise ValueError(f"density must be one random variable, not an expression, got {density}")
    statistics = _parse_symbols("statistic", statistic, density)
    parameters = _parse_symbols("parameter", parameter, density)
    if unknown := density.free_symbols - {*statistics, *parameters, *constants}:
        raise ValueError(f"the symbols {sorted(map(str, unknown))} need values in constants")
    supports = _parse_ranges("support", support or (-math.inf, math.inf), statistics)
    ranges = _parse_ranges("parameter_range", parameter_range, parameters)
    # A float with no short decimal form, such as 0.3 ** -2, has already been rounded.
    floats = [x for x in density.atoms(sp.Float) if x._prec <= 53]
    rounded = [x for x in floats if float(f"{float(x):.13g}") != float(x)]
    density = _rationalise_floats(density)
    names = {symbol: str(symbol) + "_" * (str(symbol) == "n") for symbol in constants}
    lowest = [low for low, _ in (*supports, *ranges)]
    lowest += [np.nanmin(to_floats(values)) for values in constants.values()]
    variables = [
        sp.Dummy(real=True, **({"positive": True} if v >= 0 else {})) for v in to_floats(lowest)
    ]
    for k, (low, _) in enumerate(supports):
        if discrete and float(low) == 0:
            variables[k] = sp.Dummy(nonnegative=True)
    symbols = [*statistics, *parameters, *constants]
    signed = density.xreplace(dict(zip(symbols, variables, strict=True)))
    if signed.is_negative:
        raise ValueError(f"density must be positive, got {density}")
    statistic, support = (statistics, supports) if supports[1:] else (statistics[0], supports[0])
    parameter, parameter_range = parameters[0], ranges[0]
    if ranges[1:]:
        parameter, parameter_range = parameters, dict(zip(parameters, ranges, strict=True))
    symbolic = Symbolic(density, statistic, parameter, names)
    formula: SymbolicFormula | JointFormula
    if supports[1:] or ranges[1:]:
        log_density = _JointLogDensity(stable_log(signed), variables)
        formula = JointFormula(log_density, tuple(names.values()), symbolic)
    else:
        formula = SymbolicFormula(symbolic, variables, rounded)
    return formula, support, bool(discrete), parameter_range


def _parse_symbols(name: str, value: Any, density: Any) -> tuple[Any, ...]:
    symbols = tuple(value) if isinstance(value, tuple | list) else (value,)
    if not symbols or not all(isinstance(s, sp.Symbol) and density.has(s) for s in symbols):
        raise ValueError(
            f"{name} must be a SymPy symbol in the density, or a tuple of them, got {value!r}"
        )
    return symbols


def _parse_ranges(name: str, value: Any, symbols: tuple[Any, ...]) -> list[Any]:
    """Return one (low, high) for each symbol. A symbol missing from a dict gets the real line."""
    if isinstance(value, Mapping):
        by_name = {str(key): bounds for key, bounds in value.items()}
        if unknown := by_name.keys() - set(map(str, symbols)):
            raise ValueError(f"{name} names {sorted(unknown)}, but its symbols are {symbols}")
        value = [by_name.get(str(symbol), (-math.inf, math.inf)) for symbol in symbols]
    if any(getattr(bound, "free_symbols", None) for bound in np.array(value, dtype=object).flat):
        raise ValueError(f"{name} must have numerical bounds, got {value}")
    if (shape := parse_bounds(name, value).shape) not in ((2,), (len(symbols), 2)):
        raise ValueError(f"{name} must be one range, or one for each of {symbols}, got {value}")
    return [value] * len(symbols) if shape == (2,) else list(value)


def _rationalise_floats(expression: Any) -> Any:
    """Replace each float by its decimal value, so that 0.1 is one tenth at every precision."""
    typed = {x: str(x) if x._prec > 53 else repr(float(x)) for x in expression.atoms(sp.Float)}
    return expression.xreplace({x: sp.Rational(digits) for x, digits in typed.items()})


def _read_random_variable(variable: Any, t: Any) -> tuple[Any, tuple[Any, Any], bool]:
    """Return the density in t, the support and the discreteness of a `sympy.stats` variable."""
    distribution = _rationalise_floats(variable.pspace.distribution)
    discrete = any(kind.__name__ in _SYMPY_DISCRETE for kind in type(distribution).__mro__)
    if hasattr(distribution, "pmf"):
        integer = sp.Dummy(integer=True)
        density = distribution.pmf(integer).xreplace({integer: t})
        values = distribution.set
        bounds = (min(values), max(values)) if isinstance(values, set) else (values.inf, values.sup)
    else:
        density, bounds = distribution.pdf(t), (distribution.set.inf, distribution.set.sup)
    # The conditions only restate the support, and would hide the formula between the integers.
    pieces: Any = density.args if isinstance(density, sp.Piecewise) else ()
    if len(pieces) == 2 and pieces[1][0] == 0 and pieces[0][1].free_symbols <= {t}:
        density = pieces[0][0]
    return density, bounds, discrete
