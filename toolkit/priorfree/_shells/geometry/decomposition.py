"""Decompose a formula into convex pieces (disjunctive normal form), and compute their bands."""

from collections.abc import Callable, Iterable
from typing import TypeAlias

from ..._progress import track_progress
from .affine import AffineSubspace
from .bands import Bands, Intervals, make_intervals, overlay_intervals
from .context import GeometryContext
from .extent import compute_extent
from .feasibility import Simplex
from .formulas import AllOf, AnyOf, Constraint, Formula, Not, push_negations, to_rows
from .polyhedra import Polyhedron

MAX_PIECES = 2000
MAX_CANDIDATES = 25 * MAX_PIECES
MAX_DISTANCES = 10_000_000

# A convex piece: the means that satisfy all of these constraints. It is never empty.
Conjunction: TypeAlias = frozenset[Constraint]
Pieces: TypeAlias = list[Conjunction]
UNCONSTRAINED: Conjunction = frozenset()


def compute_formula_bands(
    formula: Formula,
    context: GeometryContext,
    condition: Formula | None = None,
    project: Callable[[Pieces], Pieces] | None = None,
) -> Bands:
    """Compute the bands of `formula`, restricted to the means that satisfy `condition`.

    `project` maps the pieces from the coordinates of `formula` to those of `context`.
    """
    simplex = Simplex()
    allowed = [UNCONSTRAINED] if condition is None else decompose(condition, simplex)
    unions = [decompose(side, simplex, allowed) for side in (formula, Not(formula))] + [allowed]
    if project:
        unions = [_drop_subsumed(project(union)) for union in unions]
    if (total := sum(map(len, unions))) * context.count > MAX_DISTANCES:
        raise ValueError(
            f"the hypothesis and its complement have {total:,} convex pieces, and y has "
            f"{context.count:,} vectors; the limit for their product is {MAX_DISTANCES:,}"
        )
    inside, outside, kept = (_compute_intervals(union, context, simplex) for union in unions)
    return overlay_intervals(inside, outside, kept, context.ar)


def decompose(formula: Formula, simplex: Simplex, within: Pieces | None = None) -> Pieces:
    """Return the convex pieces of the intersection of `formula` with the union `within`."""
    union = [UNCONSTRAINED] if within is None else within
    return _intersect_union(union, push_negations(formula), simplex)


def _intersect_union(union: Pieces, formula: Formula, simplex: Simplex) -> Pieces:
    if isinstance(formula, AnyOf):
        _check_count(len(union) * len(formula.parts), MAX_CANDIDATES)
        pieces: Pieces = []
        for part in formula.parts:
            pieces += _intersect_union(union, part, simplex)
            _check_count(len(pieces), MAX_CANDIDATES)
        return _drop_subsumed(pieces)
    parts = formula.parts if isinstance(formula, AllOf) else (formula,)
    added = frozenset(part for part in parts if isinstance(part, Constraint))
    union = [p | added for p in union if added <= p or simplex.is_feasible(p | added)]
    for part in parts:
        if not isinstance(part, Constraint):
            union = _intersect_union(union, part, simplex)
    return union


def _drop_subsumed(union: Pieces) -> Pieces:
    """Drop each piece that has all the constraints of another, and so is a subset of it."""
    kept: Pieces = []
    for piece in sorted(union, key=len):
        if not any(other <= piece for other in kept):
            kept.append(piece)
            _check_count(len(kept), MAX_PIECES)
    return kept


def _check_count(count: int, limit: int) -> None:
    if count > limit:
        raise ValueError(
            "the hypothesis or its complement splits into too many convex pieces; the limit is "
            f"{MAX_PIECES:,}. Combine fewer statements"
        )


def get_closure(
    piece: Iterable[Constraint], k: int, simplex: Simplex
) -> tuple[list[Constraint], bool]:
    """Return the constraints of a piece's closure, and whether they are equalities.

    The closure has the same distances. A point that equalities determine is treated as an affine
    subspace, so that it follows Example 1 whatever inequalities it also satisfies.
    """
    constraints = [constraint for constraint in piece if constraint.terms]
    equalities = [constraint for constraint in constraints if constraint.relation == "="]
    if len(equalities) == len(constraints) or simplex.fixes_every_mean(equalities, k):
        return equalities, True
    return constraints + [equality.swap_sides("<=") for equality in equalities], False


def _compute_intervals(union: Pieces, context: GeometryContext, simplex: Simplex) -> Intervals:
    k = context.k
    points = [piece for piece in union if simplex.fixes_every_mean(piece, k)]
    larger = [piece for piece in union if piece not in points]
    # A point within another piece adds nothing to the set, so Example 1 does not apply to it.
    points = [p for p in points if not any(simplex.is_feasible(p | other) for other in larger)]
    extents = []
    for piece in track_progress(larger + points, "measuring pieces"):
        constraints, is_affine = get_closure(sorted(piece), k, simplex)
        region = (AffineSubspace if is_affine else Polyhedron)(to_rows(constraints, k))
        extents.append(compute_extent(region.extent, context))
    return make_intervals(extents, context.count, context.ar)
