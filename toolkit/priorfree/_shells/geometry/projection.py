"""The distance from the origin to {z : normals·z + excess ≤ 0}, for unit normals."""

import contextlib

import numpy as np

from ..._inputs import Array
from ..._numerics.arithmetic import Real
from ..arithmetic import FLOAT64, MatrixArithmetic, MpmathArithmetic
from .extent import TOLERANCE

EMPTY_MESSAGE = "the hypothesis is empty: no vector of means satisfies all of its inequalities"
MAX_CONDITION = 1e5
# Active sets are no longer shared between rows once this many have solved too few to pay.
_MAX_MISSES = 8


def projection_distances(normals: Array, excesses: Array, ar: MatrixArithmetic) -> Array:
    """Return one distance for each row of `excesses`. The origin must be outside the set.

    Any multipliers u ≥ 0 give the dual lower bound u·excess / |uᵀnormals|, which is the distance
    if the corresponding point is feasible. A float64 result that fails this check is NaN.
    """
    if isinstance(ar, MpmathArithmetic):
        return np.array([_distance_in_mpmath(normals, excess, ar) for excess in excesses])
    unit = excesses.max(axis=1, keepdims=True)
    excesses = excesses / unit
    # The slack stops rounding error from making a region with no interior infeasible.
    multipliers = _solve_rows(normals, excesses - 4e-15)
    gradient = multipliers @ normals
    length = FLOAT64.norm(gradient)
    bound = (multipliers * excesses).sum(axis=1) / length
    violation = (excesses - (gradient * (bound / length)[:, None]) @ normals.T).max(axis=1)
    is_stable = FLOAT64.norm(multipliers) < MAX_CONDITION * length
    return np.where(is_stable & (violation < TOLERANCE * bound), bound * unit[:, 0], np.nan)


def is_clearly_empty(normals: Array, rhs: Array) -> bool:
    """Search for a Farkas certificate: u ≥ 0 that combines normals·z ≤ rhs into 0 ≤ −1."""
    if rhs.min() >= 0:
        return False
    excess = rhs / rhs.min() - 1e-10
    multipliers = _solve_least_distance(normals, excess)
    cancelled = np.linalg.norm(multipliers @ normals) < 1e-14 * multipliers.sum()
    return bool(cancelled and multipliers @ excess > 0.5)


def is_clearly_unbounded(normals: Array) -> bool:
    """Test for a recession direction.

    A region is bounded if its normals span the space and a positive combination of them is 0.
    """
    from scipy.optimize import nnls

    if np.linalg.matrix_rank(normals, tol=1e-13) < normals.shape[1]:
        return True
    extra, remainder = nnls(normals.T, -normals.sum(axis=0), maxiter=30 * len(normals))
    return bool(remainder > 1e-10 * (len(normals) + extra.sum()))


def _solve_rows(normals: Array, excesses: Array) -> Array:
    """Return each row's multipliers, up to a factor. One row's active set is tried on the rest."""
    multipliers, pending, misses = np.zeros(excesses.shape), np.arange(len(excesses)), 0
    while pending.size:
        row, pending = pending[0], pending[1:]
        multipliers[row] = _solve_least_distance(normals, excesses[row])
        if misses < _MAX_MISSES and pending.size > _MAX_MISSES:
            active, excess = np.flatnonzero(multipliers[row] > 0), excesses[pending]
            products = normals[active] @ normals.T
            trial = excess[:, active] @ np.linalg.pinv(products[:, active])
            # The Karush-Kuhn-Tucker conditions: feasibility, with equality in the active set.
            violation = excess - trial @ products
            violation[:, active] = abs(violation[:, active])
            is_solved = (trial >= 0).all(axis=1) & (violation.max(axis=1) < 1e-14)
            multipliers[pending[is_solved, None], active] = trial[is_solved]
            misses += int(np.count_nonzero(is_solved)) < 4 + excess.size / 2000
            pending = pending[~is_solved]
    return multipliers


def _solve_least_distance(normals: Array, excess: Array) -> Array:
    """Return the multipliers of least distance programming (Lawson and Hanson 1974, chapter 23)."""
    from scipy.optimize import nnls

    target = np.append(np.zeros(normals.shape[1]), 1)
    # Facets this remote cannot be the nearest, and would make the system ill-scaled.
    system = np.vstack([normals.T, np.maximum(excess, -1e8)])
    with contextlib.suppress(RuntimeError, ValueError):
        return np.asarray(nnls(system, target, maxiter=30 * len(normals))[0])
    return np.full(len(normals), np.nan)


def _distance_in_mpmath(normals: Array, excess: Array, ar: MpmathArithmetic) -> Real:
    """Apply the dual active-set method of Goldfarb and Idnani (1983)."""
    tolerance = ar.eps**0.6
    point = ar.array(np.zeros(normals.shape[1]))
    active: list[int] = []
    multipliers = point[:0]
    while True:
        [length] = ar.norm(point[None])
        violations = normals @ point + excess
        entering = int(violations.argmax())
        if violations[entering] <= tolerance * length:
            return length
        new_multiplier = 0
        while entering not in active:
            basis, normal = normals[active], normals[entering]
            dual_step = ar.solve(basis @ basis.T, basis @ normal[:, None])[:, 0]
            direction = normal - dual_step @ basis
            steps = [(multipliers[i] / d, i) for i, d in enumerate(dual_step) if d > tolerance]
            if (square := direction @ direction) > tolerance**2:
                steps.append(((normal @ point + excess[entering]) / square, -1))
            if not steps:
                raise ValueError(EMPTY_MESSAGE)
            step, blocking = min(steps)
            point, multipliers = point - direction * step, multipliers - dual_step * step
            new_multiplier += step
            if blocking < 0:
                active.append(entering)
                multipliers = np.append(multipliers, new_multiplier)
            else:
                del active[blocking]
                multipliers = np.delete(multipliers, blocking)
