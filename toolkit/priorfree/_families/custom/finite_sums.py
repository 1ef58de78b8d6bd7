"""Finite sums in a SymPy density, evaluated in log space."""

from collections.abc import Callable
from typing import Any

import numpy as np
import sympy as sp

from ..._numerics.arithmetic import BLOCK_SIZE, Arithmetic, Reals, log_sum_by_group, to_floats
from ..._numerics.grouping import expand_ranges

# A longer sum is NaN, as if its formula had overflowed.
_MAX_TERMS = 2000
# (variables, expressions) -> a function of arrays that returns a list of their values
Compiler = Callable[[list[Any], list[Any]], Callable[..., Any]]


class _SumFunction(sp.Function):  # type: ignore[misc]
    """The first five arguments are log |term|, its sign, the index and the index's limits."""

    def _eval_is_extended_real(self) -> bool:
        return True

    def _eval_evalf(self, prec: int) -> None:
        return None

    def make_mean(self, factor: Any) -> Any:
        return term_mean(*self.args[:5], factor) if factor != 0 else sp.S.Zero


class log_total(_SumFunction):
    """log |Σ term|."""

    def _eval_derivative(self, x: Any) -> Any:
        return self.make_mean(self.args[0].diff(x))


class term_mean(_SumFunction):
    """Σ factor · term / Σ term, where the factor is the last argument."""

    def _eval_derivative(self, x: Any) -> Any:
        slope, factor = self.args[0].diff(x), self.args[5]
        return self.make_mean(factor.diff(x) + factor * slope) - self * self.make_mean(slope)


def compile_with_sums(
    ar: Arithmetic, compiler: Compiler, variables: list[Any], expressions: list[Any]
) -> Callable[..., Any]:
    """Compile expressions that may contain sums, whose values are passed in as variables."""
    sums = _find_sums(expressions)
    if not sums:
        return compiler(variables, expressions)
    names = {part: sp.Dummy(real=True) for part in sums}
    outer = compiler([*variables, *names.values()], [e.xreplace(names) for e in expressions])
    by_terms: dict[Any, list[Any]] = {}
    for part in sums:
        by_terms.setdefault(part.args[:5], []).append(part)
    evaluators = [_SumEvaluator(ar, compiler, variables, parts) for parts in by_terms.values()]

    def evaluate(*arguments: Reals) -> Any:
        values = {
            part: value for evaluator in evaluators for part, value in evaluator(*arguments).items()
        }
        return outer(*arguments, *(values[part] for part in sums))

    return evaluate


def _find_sums(expressions: Any) -> list[Any]:
    """Find the distinct outermost sums."""
    nested = ([e] if isinstance(e, _SumFunction) else _find_sums(e.args) for e in expressions)
    return list(dict.fromkeys(part for parts in nested for part in parts))


class _SumEvaluator:
    """Evaluates sums over the same terms."""

    def __init__(
        self, ar: Arithmetic, compiler: Compiler, variables: list[Any], parts: list[Any]
    ) -> None:
        log, sign, index, *limits = parts[0].args[:5]
        factors = [part.args[5] for part in parts if part.args[5:]]
        self._ar, self._parts, self._limits = ar, parts, compiler(variables, limits)
        self._terms = compile_with_sums(ar, compiler, [*variables, index], [log, sign, *factors])

    def __call__(self, *arguments: Reals) -> dict[Any, Reals]:
        arrays = np.broadcast_arrays(*arguments)
        flat = [array.ravel() for array in arrays]
        first, last = map(to_floats, self._limits(*flat))
        valid = (first % 1 == 0) & (last % 1 == 0) & (last - first < _MAX_TERMS)
        lengths = np.where(valid, last - first + 1, 0).clip(0).astype(np.intp)
        sums = self._ar.full((len(self._parts), len(first)), np.nan)
        points = np.flatnonzero(valid)
        for block in np.array_split(points, 1 + lengths.sum() // (4 * BLOCK_SIZE)):
            index, owner = expand_ranges(first[block].astype(np.intp), lengths[block])
            at = (*(array[block][owner] for array in flat), self._ar.array(index))
            sums[:, block] = self._reduce(owner, len(block), *self._terms(*at))
        return dict(zip(self._parts, sums.reshape(-1, *arrays[0].shape), strict=True))

    def _reduce(self, owner: Any, count: int, log: Reals, sign: Reals, *factors: Reals) -> Reals:
        """Reduce the terms of each of `count` points to the value of each of the sums."""
        ar = self._ar
        log_scale = log_sum_by_group(ar, log, owner, count)
        present = np.flatnonzero(log != -np.inf)
        weights = ar.exp(log[present] - log_scale[owner[present]]) * sign[present]

        def sum_by_owner(terms: Reals) -> Reals:
            sums = ar.full(count, 0)
            np.add.at(sums, owner[present], terms)
            return sums

        net = sum_by_owner(weights)
        means = (ar.divide(sum_by_owner(weights * factor[present]), net) for factor in factors)
        log_sum = log_scale + ar.log(abs(net))
        return np.array([next(means) if part.args[5:] else log_sum for part in self._parts])
