"""The squared distances from y to a convex set's boundary and to its farthest point.

They are in the metric of V⁻¹, with y moved to the origin. Each is a fraction, a ball or infinity.
"""

import math
from fractions import Fraction
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from flint import arb, arb_mat, ctx, fmpq, fmpq_mat

from .._inputs import Array
from ._balls import to_ball

MAX_FACES, MAX_MEANS = 20_000, 200


class Distances(NamedTuple):
    """Whether y is in the set, and the two squared distances. `far` is ∞ if it is unbounded."""

    inside: bool
    near: Any
    far: Any = math.inf


def measure_affine_set(rows: Array, slack: Array, covariance: Array, rank: int) -> Distances:
    """Measure {x: rows · x = slack} by Theorem 2. `rank` is the rows' rank in float64."""
    reduced, exact_rank = _to_matrix(np.column_stack([rows, slack])).rref()
    if exact_rank != rank:
        raise ValueError(
            "some equalities follow from the others only to within rounding, so as exact numbers "
            "they state another hypothesis; leave those out, or give them as fractions"
        )
    if not rank:
        return Distances(True, math.inf)
    basis = reduced.tolist()[:rank]
    left, right = arb_mat([row[:-1] for row in basis]), arb_mat([row[-1:] for row in basis])
    gram = left * arb_mat(_to_matrix(covariance)) * left.transpose()
    return Distances(False, (right.transpose() * gram.solve(right, nonstop=True))[0, 0])


def measure_box(lower: Array, upper: Array, scale: Array) -> Distances:
    """Measure a box with uncorrelated estimates by Theorem 8, extended to any bounds."""
    low, high = lower / scale, upper / scale
    far = (np.maximum(-low, high) ** 2).sum()
    if (low <= 0).all() and (high >= 0).all():
        return Distances(True, np.minimum(-low, high).min() ** 2, far)
    return Distances(False, (np.maximum(np.maximum(low, -high), 0) ** 2).sum(), far)


def measure_polyhedron(rows: Array, slack: Array, covariance: Array) -> Distances:
    """Measure {x: rows · x ≤ slack}, by projecting y onto the affine hull of every face."""
    is_binding = (rows != 0).any(axis=1) & (slack < math.inf)
    rows, slack, k = rows[is_binding], slack[is_binding], len(covariance)
    sizes = range(min(k, len(rows)) + 1)
    if (face_count := sum(math.comb(len(rows), size) for size in sizes)) > MAX_FACES:
        raise ValueError(
            f"an enclosure enumerates up to {MAX_FACES:,} faces, but {len(rows)} inequalities in "
            f"{k} means may have {face_count:,}"
        )
    gram = rows @ covariance @ rows.T
    nearest, vertices = math.inf, []
    for face in (list(c) for size in sizes for c in combinations(range(len(rows)), size)):
        square = gram[np.ix_(face, face)]
        if face and _to_matrix(square).det() == 0:
            continue
        # The point of this face's affine hull that is nearest to y is V · rows′ · multipliers.
        multipliers = _solve(square, slack[face]) if face else slack[:0]
        if (gram[:, face] @ multipliers <= slack).all():
            nearest = min(nearest, squared := slack[face] @ multipliers)
            vertices += [squared] * (len(face) == k)
    far = max(vertices) if vertices and _is_bounded(rows) else math.inf
    if (slack >= 0).all():
        return Distances(True, min(slack**2 / gram.diagonal(), default=math.inf), far)
    return Distances(False, nearest, far)


def _is_bounded(rows: Array) -> bool:
    """Test a polyhedron that has a vertex: it is bounded unless some edge is a ray."""
    k = rows.shape[1]
    for edge in combinations(rows, k - 1):
        for axis in np.eye(k, dtype=int):
            square = np.array([*edge, axis], dtype=object)
            if _to_matrix(square).det() != 0:
                rates = rows @ _solve(square, np.eye(k, dtype=int)[-1])
                if (rates <= 0).all() or (rates >= 0).all():
                    return False
                break
    return True


def measure_ellipsoid(centre: Array, axes: Array) -> Distances:
    """Measure an axis-aligned ellipsoid, in units of the standard errors, by Lagrangian duality.

    With one quadratic constraint there is no duality gap. The nearest squared distance is the
    maximum of D(λ) = Σ c²λ/(a² + λ) − λ over λ > −min a², and the farthest its minimum over
    λ < −max a².
    """
    if not axes.any():
        return Distances(False, *[(centre**2).sum()] * 2)
    squares = [(c * c, a * a) for c, a in zip(centre, axes, strict=True) if c]
    inside = sum(c / a for c, a in squares) <= 1
    span = 1 + sum(c * a for c, a in squares)
    pairs = [(to_ball(c), to_ball(a)) for c, a in squares]

    def bisect(start: Fraction, stop: Fraction, sign: int) -> arb:
        """Bisect for the λ nearest `stop` where D′ = Σ c²a²/(a² + λ)² − 1 provably has `sign`."""
        for _ in range(ctx.prec):
            x = to_ball(middle := (start + stop) / 2)
            is_proved = sign * (sum((c * a / (a + x) ** 2 for c, a in pairs), arb(0)) - 1) > 0
            start, stop = (middle, stop) if is_proved else (start, middle)
        return to_ball(start)

    def find_extremum(pole: Fraction, direction: int) -> Any:
        if not pairs:
            return -pole
        # D′ decreases as λ moves away from the pole, and is negative at `end`.
        end = pole + direction * span
        root = bisect(pole, end, 1).union(bisect(end, pole, -1))
        return sum((c * root / (a + root) for c, a in pairs), arb(0)) - root

    near, far = find_extremum(-(axes.min() ** 2), 1), find_extremum(-(axes.max() ** 2), -1)
    return Distances(inside, near, far)


def _to_matrix(values: Array) -> fmpq_mat:
    return fmpq_mat([[fmpq(x.numerator, x.denominator) for x in row] for row in values.tolist()])


def _solve(square: Array, right: Array) -> Array:
    solution = _to_matrix(square).solve(_to_matrix(right[:, None])).entries()
    return np.array([Fraction(int(x.p), int(x.q)) for x in solution])
