"""The SymPy form of a `MultinomialModel`."""

import numbers
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp

from ..._numerics.arithmetic import Floats
from ..declaration import Symbolic

# For each multinomial, each cell's probability.
Expressions = tuple[tuple[Any, ...], ...]


class CompiledCells:
    """Evaluates `cells`, or their derivatives by each symbol in turn, along the last axis."""

    def __init__(
        self, symbols: Sequence[Any], cells: Sequence[Any], differentiate: bool = False
    ) -> None:
        self._arguments = symbols, cells, differentiate

    def __getstate__(self) -> dict[str, Any]:
        return {"_arguments": self._arguments}

    @cached_property
    def _function(self) -> Callable[..., Any]:
        symbols, cells, differentiate = self._arguments
        variables = {symbol: sp.Dummy(real=True) for symbol in symbols}
        cells = [cell.xreplace(variables) for cell in cells]
        if differentiate:
            cells = [cell.diff(variable) for variable in variables.values() for cell in cells]
        function: Callable[..., Any] = sp.lambdify(
            list(variables.values()), cells, ["scipy", "numpy"], cse=True
        )
        return function

    def __call__(self, theta: Floats) -> Floats:
        columns = np.moveaxis(np.asarray(theta, float), -1, 0)
        try:
            cells = self._function(*columns)
        except NameError as error:
            raise ValueError(f"SciPy cannot evaluate these probabilities: {error}") from error
        return np.stack(np.broadcast_arrays(columns[0], *cells)[1:], axis=-1)


def parse_cells(probabilities: Any, parameter_range: Any) -> tuple[Expressions, tuple[Any, ...]]:
    """Return the expressions, and their symbols in the order of `parameter_range`."""
    rows = probabilities.tolist() if isinstance(probabilities, sp.MatrixBase) else probabilities
    is_nested = isinstance(rows, list | tuple) and all(isinstance(r, list | tuple) for r in rows)
    if not (is_nested and all(isinstance(c, sp.Expr | numbers.Real) for r in rows for c in r)):
        raise ValueError(
            "probabilities must be a list that has, for each multinomial, a list of SymPy "
            f"expressions or numbers, got {probabilities!r}"
        )
    expressions = tuple(tuple(sp.S.One * cell for cell in row) for row in rows)
    symbols = sp.Tuple(*sum(expressions, ())).free_symbols
    names = sorted(map(str, symbols))
    if not isinstance(parameter_range, Mapping) or sorted(map(str, parameter_range)) != names:
        raise ValueError(
            f"parameter_range must be a dict with one range for each of the symbols {names} in "
            f"probabilities, got {parameter_range!r}"
        )
    by_name = {str(symbol): symbol for symbol in symbols}
    if len(by_name) < len(names):
        raise ValueError(f"the symbols in probabilities must have distinct names, got {names}")
    return expressions, tuple(by_name[str(key)] for key in parameter_range)


def make_symbolic(
    expressions: Expressions, trials: Sequence[int], symbols: tuple[Any, ...]
) -> Symbolic:
    """Write the product of the multinomials' probabilities, in counts t_1, t_2 and so on."""
    cells, prefix = sum(expressions, ()), "t"
    while any(str(symbol).startswith(f"{prefix}_") for symbol in symbols):
        prefix += "t"
    counts = sp.symbols(f"{prefix}_1:{len(cells) + 1}", nonnegative=True)
    factors = [1 / sp.gamma(count + 1) for count in counts]
    for p, count in zip(cells, counts, strict=True):
        # SymPy would write ((1 − θ)²)^t with an absolute value, which has no derivative.
        powers = (factor.as_base_exp() for factor in sp.Mul.make_args(p))
        factors += [base ** (exponent * count) for base, exponent in powers]
    density = sp.Mul(*(sp.factorial(n, evaluate=False) for n in trials), *factors)
    return Symbolic(density, counts, symbols, {})
