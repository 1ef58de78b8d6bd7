"""Boolean combinations of linear constraints on the means, in exact fractions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from ..._inputs import Array, Labels, Numbers
from .linear_system import LinearSystem

Relation: TypeAlias = Literal["<=", "<", "="]
_COMPARE: dict[Relation, np.ufunc] = {"<=": np.less_equal, "<": np.less, "=": np.equal}


class Constraint(NamedTuple):
    """Σ coefficient·M[index] `relation` `rhs`. `terms` are sorted nonzero (index, coefficient)."""

    terms: tuple[tuple[int, Fraction], ...]
    relation: Relation
    rhs: Fraction

    def swap_sides(self, relation: Relation) -> "Constraint":
        """Return the constraint with both sides negated, under a new `relation`."""
        return Constraint(tuple((i, -c) for i, c in self.terms), relation, -self.rhs)

    def negate(self) -> "Formula":
        if self.relation == "=":
            return AnyOf((self._replace(relation="<"), self.swap_sides("<")))
        return self.swap_sides("<" if self.relation == "<=" else "<=")


@dataclass(frozen=True)
class AllOf:
    parts: tuple["Formula", ...]


@dataclass(frozen=True)
class AnyOf:
    parts: tuple["Formula", ...]


@dataclass(frozen=True)
class Not:
    part: "Formula"


Formula: TypeAlias = Constraint | AllOf | AnyOf | Not


def all_of(parts: Iterable[Formula]) -> Formula:
    merged = [p for part in parts for p in (part.parts if isinstance(part, AllOf) else [part])]
    return merged[0] if len(merged) == 1 else AllOf(tuple(merged))


def any_of(parts: Iterable[Formula]) -> Formula:
    merged = [p for part in parts for p in (part.parts if isinstance(part, AnyOf) else [part])]
    return merged[0] if len(merged) == 1 else AnyOf(tuple(merged))


def push_negations(formula: Formula, negated: bool = False) -> Formula:
    """Convert to negation normal form by De Morgan's laws."""
    if isinstance(formula, Constraint):
        return formula.negate() if negated else formula
    if isinstance(formula, Not):
        return push_negations(formula.part, not negated)
    join = all_of if isinstance(formula, AllOf) != negated else any_of
    return join(push_negations(part, negated) for part in formula.parts)


def renumber_means(formula: Formula, order: Array | slice) -> Formula:
    """Replace the index i of each mean by order[i]."""
    if isinstance(order, slice):
        return formula
    if isinstance(formula, Constraint):
        return formula._replace(terms=tuple(sorted((int(order[i]), c) for i, c in formula.terms)))
    if isinstance(formula, Not):
        return Not(renumber_means(formula.part, order))
    return type(formula)(tuple(renumber_means(part, order) for part in formula.parts))


def evaluate_at(formula: Formula, points: Numbers) -> Array:
    """Evaluate the formula at each row of `points`, in exact fractions where rounding matters."""
    if isinstance(formula, Not):
        return ~evaluate_at(formula.part, points)
    if not isinstance(formula, Constraint):
        parts = np.array([evaluate_at(part, points) for part in formula.parts], bool)
        parts = parts.reshape(-1, len(points.values))
        return np.asarray(parts.all(axis=0) if isinstance(formula, AllOf) else parts.any(axis=0))
    means, exact = points[:, [i for i, _ in formula.terms]], [c for _, c in formula.terms]
    row = np.array(exact, float)
    residual = means.values @ row - float(formula.rhs)
    if (close := abs(residual) <= 1e-12 * (abs(means.values) @ abs(row))).any():
        exact_sums = means[close].to_fractions() @ np.array(exact, object)
        residual[close] = np.sign(exact_sums - formula.rhs)
    return np.asarray(_COMPARE[formula.relation](residual, 0))


def from_rows(rows: LinearSystem, relation: Relation) -> Formula:
    terms = list(zip(rows.matrix.indices.tolist(), rows.entries.to_fractions(), strict=True))
    starts = rows.matrix.indptr
    return all_of(
        Constraint(tuple(sorted(terms[starts[i] : starts[i + 1]])), relation, rhs)
        for i, rhs in enumerate(rows.rhs.to_fractions())
    )


def to_rows(
    constraints: Sequence[Constraint], k: int, labels: Labels | None = None
) -> LinearSystem:
    terms = [term for constraint in constraints for term in constraint.terms]
    columns = np.array([i for i, _ in terms], dtype=np.intp)
    entries = np.array([c for _, c in terms], dtype=object)
    rhs = np.array([constraint.rhs for constraint in constraints], dtype=object)
    starts = np.cumsum([0, *(len(constraint.terms) for constraint in constraints)])
    matrix = sparse.csr_array((entries.astype(float), columns, starts), shape=(len(rhs), k))
    rhs_numbers = Numbers("a", rhs.astype(float), rhs)
    return LinearSystem(matrix, Numbers("C", matrix.data, entries), rhs_numbers, labels)
