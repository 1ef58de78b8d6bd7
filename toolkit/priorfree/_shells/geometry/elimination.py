"""Project convex pieces onto the estimable coordinates, by Fourier-Motzkin elimination."""

from collections import defaultdict
from collections.abc import Iterable
from fractions import Fraction
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from ..._inputs import Array, Floats
from .formulas import Constraint

MAX_OPERATIONS = 300_000
# The key of a row's right-hand side. The other keys are indices of coefficients.
RHS = -1


class _Row(NamedTuple):
    """Σ terms[i]·β[i] = or ≤ terms[RHS]. `sources` indexes the inequalities that it combines."""

    terms: dict[int, Fraction]
    is_equality: bool
    sources: frozenset[int] = frozenset()


class EstimableSpace:
    """The coordinates θ = β[basic] + aliases·β[free], which determine Xβ.

    The columns satisfy X[:, free] = X[:, basic]·aliases to the relative `tolerance`.
    """

    def __init__(self, basic: Array, free: Array, aliases: Floats, tolerance: float) -> None:
        self.basic, self.free, self.aliases, self.tolerance = basic, free, aliases, tolerance
        self._positions = {index: position for position, index in enumerate(basic.tolist())}

    def find_estimable(self, matrix: Any) -> Array:
        """Return whether each row of the sparse `matrix` is a function of θ alone."""
        basic = matrix[:, self.basic]
        remainder = matrix[:, self.free].toarray() - basic @ self.aliases
        magnitude = abs(basic) @ abs(self.aliases)
        return np.asarray((abs(remainder) <= 2 * self.tolerance * magnitude).all(axis=1))

    def project_union(self, union: list[frozenset[Constraint]]) -> list[frozenset[Constraint]]:
        """Return the constraints on θ that describe the closure of each nonempty piece's image."""
        images, operation_count = [], 0
        for piece in union:
            rows, operation_count = self._eliminate_free(piece, operation_count)
            image = frozenset(self._to_constraint(row) for row in rows if row.terms.keys() - {RHS})
            if not image:  # The unconstrained image contains all the others.
                return [image]
            images.append(image)
        return images

    def _eliminate_free(
        self, piece: Iterable[Constraint], operation_count: int
    ) -> tuple[list[_Row], int]:
        rows = [self._substitute(constraint, i) for i, constraint in enumerate(sorted(piece))]
        step_count = 0
        while (index := self._select_variable(rows)) is not None:
            involved = [row for row in rows if index in row.terms]
            rows = [row for row in rows if index not in row.terms]
            pairs: Iterable[tuple[_Row, _Row]]
            if equalities := [row for row in involved if row.is_equality]:
                pivot = min(equalities, key=lambda row: len(row.terms))
                pairs = [(row, pivot) for row in involved if row is not pivot]
            else:
                step_count += 1
                upper = [row for row in involved if row.terms[index] > 0]
                pairs = product(upper, [row for row in involved if row.terms[index] < 0])
            for row, other in pairs:
                # Chernikov's rule: after n steps, a sum of over n + 1 inequalities is redundant.
                if len(row.sources | other.sources) <= step_count + 1:
                    rows.append(self._cancel_variable(row, other, index))
                    operation_count += len(other.terms)
                if (operation_count := operation_count + 1) > MAX_OPERATIONS:
                    raise ValueError(
                        "eliminating the coefficients that X does not determine passed the limit "
                        f"of {MAX_OPERATIONS:,} exact operations; state fewer constraints on them"
                    )
        return rows, operation_count

    def _substitute(self, constraint: Constraint, number: int) -> _Row:
        """Replace β[basic] by θ − aliases·β[free]. θ keeps the indices of β[basic]."""
        terms = [*constraint.terms, (RHS, constraint.rhs)]
        for index, coefficient in constraint.terms:
            if index in self._positions:
                aliases = self.aliases[self._positions[index]]
                pairs = zip(self.free.tolist(), aliases.tolist(), strict=True)
                terms += [(free, -coefficient * Fraction(alias)) for free, alias in pairs if alias]
        is_equality = constraint.relation == "="
        return _Row(self._sum_terms(terms), is_equality, frozenset([] if is_equality else [number]))

    def _select_variable(self, rows: list[_Row]) -> int | None:
        """Return the free coefficient whose elimination adds the fewest rows, equalities first."""
        counts: dict[int, list[int]] = defaultdict(lambda: [0, 0])
        for row in sorted(rows, key=lambda row: (not row.is_equality, len(row.terms))):
            for index in row.terms.keys() - self._positions.keys() - {RHS}:
                if row.is_equality:
                    return index
                counts[index][row.terms[index] > 0] += 1
        return min(counts, key=lambda index: counts[index][0] * counts[index][1], default=None)

    def _cancel_variable(self, row: _Row, other: _Row, index: int) -> _Row:
        factor = -row.terms[index] / other.terms[index]
        kept, terms = dict(row.terms), [(key, factor * c) for key, c in other.terms.items()]
        terms += [(key, kept.pop(key)) for key in other.terms if key in kept]
        return _Row(kept | self._sum_terms(terms), row.is_equality, row.sources | other.sources)

    def _sum_terms(self, terms: list[tuple[int, Fraction]]) -> dict[int, Fraction]:
        """Collect like terms. A coefficient that cancels to within `tolerance` is dropped."""
        totals: dict[int, Fraction] = defaultdict(Fraction)
        magnitudes: dict[int, float] = defaultdict(float)
        for key, coefficient in terms:
            totals[key] += coefficient
            magnitudes[key] += 0 if key == RHS else abs(float(coefficient))
        return {key: c for key, c in totals.items() if abs(c) > self.tolerance * magnitudes[key]}

    def _to_constraint(self, row: _Row) -> Constraint:
        terms = sorted((self._positions[key], c) for key, c in row.terms.items() if key != RHS)
        rhs = row.terms.get(RHS, Fraction(0))
        return Constraint(tuple(terms), "=" if row.is_equality else "<=", rhs)
