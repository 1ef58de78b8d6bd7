"""Expectations under a symbolic density: from the score's mean, by integration, or unevaluated."""

from collections.abc import Callable
from typing import Literal

import numpy as np
import sympy as sp

from ._algebra import separate_terms
from ._density import Density
from ._time_limit import run_with_timeout
from ._values import Expr, bind_symbols

Method = Literal["identity", "integral", "unevaluated"]
_Point = tuple[tuple[str, float], ...]


class ScoreIdentities:
    """Expectations implied by E score = 0, which suffice in an exponential family."""

    def __init__(self, density: Density) -> None:
        self._statistics, self._unknowns = density.statistics, dict[Expr, Expr]()
        self._solution: dict[Expr, Expr] = {}
        if density.is_smooth and density.is_elementary:
            scores = [self._expand_mean(density.log.diff(p)) for p in density.parameters]
            unknowns = list(self._unknowns.values())
            for values in sp.linsolve([sp.numer(sp.together(s)) for s in scores], unknowns):
                self._solution = dict(zip(unknowns, map(sp.factor, values), strict=True))

    def _expand_mean(self, expression: Expr) -> Expr:
        """Expand E expression linearly, with an unknown for each function of the statistics."""
        return sp.Add(
            *(
                factor * (1 if term == 1 else self._unknowns.setdefault(term, sp.Dummy()))
                for term, factor in separate_terms(expression, self._statistics).items()
            )
        )

    def get_mean(self, expression: Expr) -> Expr | None:
        if not self._solution:
            return None
        expectation = self._expand_mean(expression).xreplace(self._solution)
        if expectation.has(*(self._unknowns.values() - self._solution.keys())):
            return None
        expectation = sp.factor(expectation)
        return None if expectation.has(*self._solution) else expectation

    @property
    def means(self) -> dict[Expr, Expr]:
        """The mean of each function of the statistics in the score, where it is determined."""
        means_by_term = {term: self.get_mean(term) for term in list(self._unknowns)}
        return {term: mean for term, mean in means_by_term.items() if mean is not None}


def find_closed_form(integral: Expr) -> Expr | None:
    # The heuristic Risch algorithm can run for many minutes before failing.
    try:
        closed_form = integral.doit(heurisch=False)
    except (NotImplementedError, sp.PolynomialError, ValueError):
        return None
    return None if closed_form.has(sp.Integral, sp.Sum, sp.meijerg, sp.nan) else closed_form


def _find_integral(integral: Expr, parameters: tuple[Expr, ...]) -> Expr | None:
    (t, *bounds), *other_limits = integral.limits
    if isinstance(integral, sp.Integral) and not other_limits and bounds == [-sp.oo, sp.oo]:
        x = sp.Dummy(positive=True)
        for location in parameters:
            # Substituting t = location ± x removes a location parameter and moves any kink to 0.
            folded = sp.Add(*(sp.factor(integral.function.subs(t, location + s)) for s in (x, -x)))
            if not folded.has(location):
                integral = sp.Integral(folded, (x, 0, sp.oo))
                break
    closed_form = find_closed_form(integral)
    return None if closed_form is None else sp.simplify(closed_form)


def _evaluate_at(closed_form: Expr, points: tuple[_Point, ...]) -> list[Expr]:
    return [bind_symbols(closed_form, dict(point)).evalf(chop=True) for point in points]


def _check_trials(density: Density, closed_form: Expr, expected: Callable[[int], float]) -> bool:
    """Return whether a closed form has the expected value at each of the density's trial points."""
    points = tuple(
        tuple((symbol.name, value) for symbol, value in point.items())
        for point, _ in density.trial_points
    )
    # Expanding a finite sum can be slow, so it runs under the timeout.
    timeout = density.timeout if closed_form.has(sp.Sum) else None
    values = run_with_timeout(timeout, _evaluate_at, closed_form, points)
    return values is not None and all(
        value.is_real and np.isclose(float(value), expected(index), rtol=1e-6, atol=1e-9)
        for index, value in enumerate(values)
    )


def derive_expectation(
    density: Density, expression: Expr, candidate: Expr | None, expected: Callable[[int], float]
) -> tuple[Expr, Method]:
    """Return E expression as `candidate`, else by symbolic integration, else unevaluated.

    A closed form is accepted only if it equals `expected(index)` at each trial point.
    """
    if candidate is not None and _check_trials(density, candidate, expected):
        return candidate, "identity"
    operator = sp.Sum if density.family.discrete else sp.Integral
    limits = [(t, *map(sp.nsimplify, density.ranges[t])) for t in density.statistics]
    integral = operator(expression * density.expression * density.measure, *limits)
    if density.is_elementary:
        candidate = run_with_timeout(density.timeout, _find_integral, integral, density.parameters)
        if candidate is not None and _check_trials(density, candidate, expected):
            return candidate, "integral"
    return integral, "unevaluated"
