"""A family's SymPy density, prepared for calculus."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import sympy as sp

from priorfree import Family, Multinomial, MultinomialModel

from ._algebra import split_log
from ._latex import to_math
from ._values import Expr

MAX_DIMENSION = 5
# CPU seconds for each search for a closed form.
DEFAULT_TIMEOUT = 5.0
_NONSMOOTH = (sp.Abs, sp.Piecewise, sp.Max, sp.Min, sp.sign, sp.Heaviside, sp.floor, sp.ceiling)

Range = tuple[float, float]


@dataclass(frozen=True)
class Density:
    """A density whose symbols carry sign assumptions. `originals` maps them to the family's.

    `expression` times `measure` is the ordinary density of the statistics. `ranges` holds those of
    the statistics and the parameters. `timeout` is the CPU time in seconds for each symbolic
    search.
    """

    family: Family
    expression: Expr
    measure: Expr
    statistics: tuple[Expr, ...]
    parameters: tuple[Expr, ...]
    ranges: dict[Expr, Range]
    constants: dict[Expr, str]
    originals: dict[Expr, Expr]
    timeout: float | None

    @cached_property
    def log(self) -> Expr:
        return split_log(self.expression)

    @property
    def is_smooth(self) -> bool:
        return not any(call.has(*self.parameters) for call in self.expression.atoms(*_NONSMOOTH))

    @property
    def is_elementary(self) -> bool:
        """Whether the density has no hypergeometric function, which SymPy cannot integrate."""
        return not self.expression.has(sp.hyper)

    @property
    def is_vector(self) -> bool:
        """Whether θ is a vector, so that the score is one too and the information a matrix."""
        return isinstance(self.family.symbolic().parameter, Sequence)

    @property
    def first_design(self) -> Family:
        return self.family[(0,) * len(self.family.shape)]

    @property
    def first_constants(self) -> dict[Expr, float]:
        values = self.first_design.parameters
        return {symbol: float(values[name]) for symbol, name in self.constants.items()}

    def get_trials(self, symbol: Expr) -> list[float]:
        """Return three interior values of a statistic or parameter, for numerical checks."""
        low, high = self.ranges[symbol]
        if math.isfinite(low) and math.isfinite(high):
            return [low + (high - low) * fraction for fraction in (0.2, 0.45, 0.7)]
        if math.isinf(low) and math.isinf(high):
            return [-0.7, 0.4, 1.9]
        return sorted(low + step if math.isfinite(low) else high - step for step in (0.4, 1.1, 2.7))

    @property
    def trial_points(self) -> list[tuple[dict[Expr, float], Any]]:
        """Three values of θ, each as a SymPy substitution and as the family's `theta` argument."""
        # Roll each coordinate differently, so that the checks detect two swapped parameters.
        columns = [np.roll(self.get_trials(p), shift) for shift, p in enumerate(self.parameters)]
        rows = np.column_stack(columns)
        if on_simplex := isinstance(self.family, Multinomial):
            rows = np.column_stack([rows, np.ones(3)])
            rows /= rows.sum(axis=1, keepdims=True)
        return [
            (
                self.first_constants | dict(zip(self.parameters, row, strict=not on_simplex)),
                row if self.is_vector else row[0],
            )
            for row in rows
        ]

    def make_name(self, name: str) -> str:
        used_names = {symbol.name for symbol in self.expression.free_symbols}
        return self.make_name(f"{name}0") if name in used_names else name

    def make_indices(self, names: str) -> list[Expr]:
        """Make a positive integer symbol for each letter, avoiding the density's names."""
        return [sp.Symbol(self.make_name(s), integer=True, positive=True) for s in names]

    def describe_symbols(self) -> str:
        """Describe the symbols and their assumptions in Markdown."""

        def format_range(parameter: Expr) -> str:
            low, high = (to_math(sp.nsimplify(bound)) for bound in self.ranges[parameter])
            return f"{to_math(parameter)}, from {low} to {high}"

        def format_list(noun: str, parts: list[str], separator: str) -> str:
            return f"The {noun}{' is' if len(parts) == 1 else 's are'} {separator.join(parts)}."

        return " ".join(
            [
                format_list("statistic", list(map(to_math, self.statistics)), ", "),
                format_list("parameter", list(map(format_range, self.parameters)), "; "),
                *(
                    f"The constant {to_math(symbol)} is "
                    f"{'positive' if symbol.is_positive else 'real'}."
                    for symbol in self.constants
                ),
            ]
        )


def _make_signed_symbol(symbol: Expr, lower_bound: float, *, inclusive: bool) -> Expr:
    positive = lower_bound > 0 or (lower_bound == 0 and not inclusive)
    assumption = "positive" if positive else "nonnegative" if lower_bound == 0 else "real"
    return sp.Symbol(symbol.name, **{assumption: True})


def _get_ranges(symbols: list[Expr], bounds: Any) -> dict[Expr, Range]:
    """Map each symbol to its bounds, from one shared pair or a list or dict of pairs."""
    bounds = list(bounds.values()) if isinstance(bounds, Mapping) else bounds
    pairs = np.broadcast_to(np.asarray(bounds, dtype=float), (len(symbols), 2))
    return dict(zip(symbols, map(tuple, pairs.tolist()), strict=True))


def read_density(family: Family, seconds: float | None = None) -> Density:
    if not isinstance(family, Family):
        raise ValueError(f"family must be a Family, such as Normal(se, n), got {family!r}")
    # The information of a `MultinomialModel` needs no search, so it may have more parameters.
    if not (1 <= family.dimension <= MAX_DIMENSION or isinstance(family, MultinomialModel)):
        raise ValueError(
            f"family must have 1 to {MAX_DIMENSION} free parameters, got {family.dimension}"
        )
    if seconds is not None and not (isinstance(seconds, Real) and 0 <= seconds <= 86_400):
        raise ValueError(f"seconds must be from 0 to 86,400, or None for no limit, got {seconds!r}")
    symbolic = family.symbolic()
    expression, constants = symbolic.density, symbolic.constants
    measure = sp.sympify(getattr(symbolic, "measure", 1), strict=True)
    statistics, parameters = sp.flatten([symbolic.statistic]), sp.flatten([symbolic.parameter])
    ranges = _get_ranges(statistics, family.support) | _get_ranges(
        parameters, family.parameter_range
    )
    signed = {
        **{t: _make_signed_symbol(t, ranges[t][0], inclusive=family.discrete) for t in statistics},
        **{p: _make_signed_symbol(p, ranges[p][0], inclusive=False) for p in parameters},
        **{
            symbol: _make_signed_symbol(symbol, np.nanmin(family.parameters[name]), inclusive=True)
            for symbol, name in constants.items()
        },
    }
    if len({symbol.name for symbol in signed}) < len(signed):
        raise ValueError(f"the density's symbols must have distinct names, got {list(signed)}")
    if isinstance(family, Multinomial):
        # The last count and the last probability follow from the others.
        count, probability, (trials,) = statistics.pop(), parameters.pop(), constants
        last = {count: trials - sum(statistics), probability: 1 - sum(parameters)}
        expression, measure = expression.subs(last), measure.subs(last)
    return Density(
        family,
        expression.xreplace(signed),
        measure.xreplace(signed),
        tuple(signed[symbol] for symbol in statistics),
        tuple(signed[symbol] for symbol in parameters),
        {signed[symbol]: bounds for symbol, bounds in ranges.items()},
        {signed[symbol]: name for symbol, name in constants.items()},
        {working: original for original, working in signed.items() if not original.is_Dummy},
        None if seconds is None else float(seconds),
    )
