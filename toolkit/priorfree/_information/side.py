"""The side terms of equation (5), Σ_{j≠i} w_ij log g_j(t_j; θ), arranged for reuse.

Under a weighting scheme, each comparison's side term is one sum over all comparisons minus the term
of its focus statistic. So the comparisons of one design form a group, within which they differ only
in the focus statistic.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._families.densities import Features, ScalarDensities, take_features
from .._numerics.arithmetic import BLOCK_SIZE, Floats, Index, Real, Reals, split_blocks, to_floats
from .._numerics.grouping import find_unique_rows
from .._numerics.optimise.search import ValueAndDerivatives
from .._numerics.sparse import SparseRows
from .._problem.problem import Problem
from .._problem.weights import compute_scheme_weights

_ROW_BATCH_SIZE = 128


class Terms(NamedTuple):
    """A batch of (5): weight · kernel(t) + side_weight · sums[row] + Σ factor · kernel(u).

    `extra` lists the pairs (factor, u), where u has the same design as t.
    """

    design: Index
    weight: Reals
    row: Index
    side_weight: Reals
    extra: tuple[tuple[Reals, Reals], ...]

    def to_float64(self) -> "Terms":
        extra = tuple((to_floats(factor), to_floats(u)) for factor, u in self.extra)
        weight, side_weight = to_floats(self.weight), to_floats(self.side_weight)
        return Terms(self.design, weight, self.row, side_weight, extra)


class Groups(NamedTuple):
    """One entry per group. `excluded_weight` is the focus statistic's weight in its side sum."""

    design: Index
    weight: Reals
    row: Index
    side_weight: Reals
    excluded_weight: Reals | None
    pseudo_weight: Reals | None
    pseudo: Reals | None

    def take(self, group: Index) -> "Groups":
        return Groups._make(None if field is None else field[group] for field in self)

    def get_terms(self, group: Index, focus_t: Reals | None = None) -> Terms:
        """Return the terms of each `group`, with `focus_t`, if passed, excluded from its sum."""
        extra = []
        if self.pseudo is not None and self.pseudo_weight is not None:
            extra.append((self.pseudo_weight[group], self.pseudo[group]))
        if focus_t is not None and self.excluded_weight is not None:
            extra.append((-self.excluded_weight[group], focus_t))
        weight, side_weight = self.weight[group], self.side_weight[group]
        return Terms(self.design[group], weight, self.row[group], side_weight, tuple(extra))


class SideStatistics(NamedTuple):
    """Sum r applies row r of `weights` to the statistics at `columns`, and 1 to all the others."""

    design: Index
    t: Reals
    columns: Index
    weights: SparseRows

    def split(self) -> tuple[tuple[Index, Reals], tuple[Index, Reals]]:
        """Return the designs and statistics at `columns`, and those common to all sums."""
        columns, count = self.columns, len(self.t)
        common = np.delete(np.arange(count), columns) if columns.size else slice(None)
        return (self.design[columns], self.t[columns]), (self.design[common], self.t[common])

    def to_float64(self) -> "SideStatistics":
        rows = self.weights
        weights = SparseRows(rows.lengths, rows.columns, to_floats(rows.entries), rows.width)
        return SideStatistics(self.design, to_floats(self.t), self.columns, weights)


class Grouping:
    """The groups of the requested comparisons. The default pseudo-statistic is at `pseudo_theta`.

    `group` is each comparison's group. `normalisers` differs from `numerators` only in the
    approximate method. Under a scheme, `overrides` holds each group's `pseudo` statistic and
    `side_weight`, if the caller set those.
    """

    def __init__(self, problem: Problem, pseudo_theta: Real) -> None:
        self.problem, self.pseudo_theta = problem, pseudo_theta
        self.overrides: dict[str, Reals] = {}
        self.side: SideStatistics | None = None
        if problem.weighting.rows is None:
            self._group_by_design()
        else:
            self._group_by_row(problem.weighting.rows)

    def _get_default_pseudo(self, densities: ScalarDensities, design: Index) -> Reals | None:
        if not self.problem.weighting.uses_pseudo:
            return None
        theta = densities.ar.full(len(densities.n), self.pseudo_theta)
        return densities.pseudo_statistic(np.arange(len(theta)), theta)[design]

    def _group_by_row(self, rows: SparseRows) -> None:
        problem, w = self.problem, self.problem.get_weights()
        self.group, design = np.arange(len(rows)), problem.take_requested(problem.design)
        if problem.pseudo_statistic is None:
            pseudo = self._get_default_pseudo(problem.densities, design)
        else:
            pseudo = problem.take_requested(problem.pseudo_statistic)
        used, packed = rows.packed
        if used.size:
            columns = np.arange(used.size)
            self.side = SideStatistics(problem.design[used], problem.t[used], columns, packed)
        side_weight = w.other * int(used.size > 0)
        self.numerators = Groups(design, w.focus, self.group, side_weight, None, w.pseudo, pseudo)
        self.normalisers = self.numerators

    def _group_by_design(self) -> None:
        problem, densities = self.problem, self.problem.densities
        options = {"pseudo": problem.pseudo_statistic, "side_weight": problem.weighting.side_weight}
        overrides = {name: values for name, values in options.items() if values is not None}
        group, design = problem.design, np.arange(len(densities.n))
        first = np.zeros_like(design)
        if varying := [values for values in overrides.values() if (values != values[0]).any()]:
            first, group = find_unique_rows([group, *varying])
            design = problem.design[first]
        row = np.zeros_like(design)
        if not problem.weighting.is_fixed:
            # Subtracting a dominant term would cancel catastrophically, so each has a separate sum.
            t = to_floats(problem.t)
            indices = set(problem.float64_densities.find_dominant_terms(problem.design, t))
            dominant, count = np.array(sorted(indices), np.intp), len(indices)
            weights = SparseRows.from_dense(problem.ar.array(1 - np.eye(count + 1, count, -1)))
            self.side = SideStatistics(problem.design, problem.t, dominant, weights)
            if count:
                group = np.array(group)
                group[dominant] = len(design) + np.arange(count)
            design, first = np.append(design, problem.design[dominant]), np.append(first, dominant)
            row = np.append(row, 1 + np.arange(count))
        self.group = problem.take_requested(group)
        self.overrides = {name: v.take(first, mode="clip") for name, v in overrides.items()}
        self.numerators, self.normalisers = self.make_groups(densities, design, row, self.overrides)

    def make_groups(
        self, densities: ScalarDensities, design: Index, row: Index, overrides: dict[str, Reals]
    ) -> tuple[Groups, Groups]:
        """Return the groups of the numerators and of the normalisers, under a scheme."""
        weighting, count, n = self.problem.weighting, len(self.problem.t), densities.n[design]
        scheme, side_weight = str(weighting.scheme), overrides.get("side_weight")
        if (pseudo := overrides.get("pseudo")) is None:
            pseudo = self._get_default_pseudo(densities, design)
        w = compute_scheme_weights(n, count - 1, scheme, side_weight)
        excluded_weight = None if self.side is None else w.other * (row == 0)
        exact = Groups(design, w.focus, row, w.other, excluded_weight, w.pseudo, pseudo)
        if not weighting.approximate or self.side is None:
            return exact, exact
        # Section 2.2.2 divides the side weight among all statistics, the focus statistic included.
        w = compute_scheme_weights(n, count, scheme, side_weight)
        return exact, Groups(design, w.focus, row * 0, w.other, None, w.pseudo, pseudo)


def split_by_key(key: Index | Floats) -> list[Index]:
    """Return the indices of each distinct value of `key`, in ascending order of the value."""
    order = np.argsort(key, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(key[order])) + 1)


class SideSums:
    """Each sum of side kernels as a function of the search coordinate x, evaluated term by term."""

    def __init__(self, densities: ScalarDensities, side: SideStatistics) -> None:
        self.densities = densities
        weighted, common = side.split()
        self._features, self.weights = densities.features(*weighted), side.weights
        self.total_weight = side.weights.sum_rows(to_floats(side.weights.entries)) + len(common[1])
        if len(common[1]):
            features, counts = self._get_common_terms(*common)
            self._features = tuple(
                np.append(np.broadcast_to(a, len(side.columns)), np.broadcast_to(b, len(counts)))
                for a, b in zip(self._features, features, strict=True)
            )
            repeated = np.tile(densities.ar.array(counts), (len(side.weights), 1))
            self.weights = SparseRows.from_dense(np.hstack([side.weights.dense, repeated]))

    def _get_common_terms(self, design: Index, t: Reals) -> tuple[Features, Floats]:
        """Return the features and weights of the terms that every sum contains."""
        return self.densities.features(design, t), np.ones(len(t))

    def sum_features(self, function: Callable[[Features], Floats]) -> Floats:
        """Return the weighted sums of each row of `function(features)`, a column for each sum."""
        rows = function(self._features)
        rows = np.broadcast_to(rows, (len(rows), self.weights.width))
        return np.array([self.weights @ row for row in rows])

    def kernel_derivatives(self, row: Index, x: Reals) -> ValueAndDerivatives:
        return ValueAndDerivatives(*self._sum_terms(row, x, derivatives=True))

    def values(self, row: Index, x: Floats) -> tuple[Floats, Floats]:
        values, errors = self._sum_terms(row, x, derivatives=False)
        return values, errors

    def _sum_terms(self, row: Index, x: Reals, derivatives: bool) -> list[Reals]:
        """Return the values, their first two derivatives if requested, and the values' errors."""
        if len(self.weights) <= _ROW_BATCH_SIZE:
            return self._sum_rows(self.weights, row, x, derivatives)
        rows, inverse = np.unique(row, return_inverse=True)
        batch, batch_row = np.divmod(inverse, _ROW_BATCH_SIZE)
        totals = [np.empty_like(x) for _ in range(1 + 2 * derivatives)] + [np.empty(len(x))]
        blocks = split_blocks(len(rows), _ROW_BATCH_SIZE)
        for block, index in zip(blocks, split_by_key(batch), strict=False):
            weights = self.weights.take(rows[block])
            parts = self._sum_rows(weights, batch_row[index], x[index], derivatives)
            for total, part in zip(totals, parts, strict=True):
                total[index] = part
        return totals

    def _sum_rows(
        self, weights: SparseRows, row: Index, x: Reals, derivatives: bool
    ) -> list[Reals]:
        """Sum by a dense matrix product if the rows have points in common, or else row by row."""
        columns, packed = weights.packed
        points, inverse = np.unique(x, return_inverse=True)
        term_count, pending = int(weights.lengths[row].sum()), np.arange(len(x))
        totals = [self.densities.ar.full(len(x), 0) for _ in range(1 + 2 * derivatives)]
        totals.append(np.zeros(len(x)))
        evaluate = self.densities.kernel_derivatives if derivatives else self._evaluate_values
        if 0 < len(points) * len(columns) <= 2 * term_count:
            step = max(1, min(BLOCK_SIZE // len(columns), len(points)))
            tiled = take_features(self._features, np.tile(columns, step))
            sums = [np.empty((len(points), len(packed)), total.dtype) for total in totals]
            matrices = _get_factors(packed.dense.T, derivatives)
            # Starting from the largest points lets a kernel table be built in one call.
            for block in split_blocks(len(points), step)[::-1]:
                grid = points[block].repeat(len(columns))
                parts = evaluate(tuple(f[: len(grid)] for f in tiled), grid)
                for table, part, matrix in zip(sums, parts, matrices, strict=True):
                    table[block] = part.reshape(-1, len(columns)) @ matrix
            totals = [table[inverse, row] for table in sums]
            # A zero weight times an infinite kernel is NaN, so those sums are recomputed below.
            pending = np.flatnonzero(np.isnan(to_floats(totals[0]) + totals[-1]))
        for block in split_blocks(len(pending), 1 + BLOCK_SIZE * len(x) // max(1, term_count)):
            rows = weights.take(row[pending[block]])
            if (grid := rows.repeat_rows(x[pending[block]])).size:
                parts = evaluate(take_features(self._features, rows.columns), grid)
                factors = _get_factors(rows.entries, derivatives)
                for total, part, factor in zip(totals, parts, factors, strict=True):
                    total[pending[block]] = rows.sum_rows(part * factor)
        return totals

    def _evaluate_values(self, features: Features, x: Reals) -> tuple[Reals, ...]:
        value = self.densities.kernel(features, x)
        return value, (np.abs(value) + 1) * (16 * self.densities.ar.eps)


def _get_factors(weights: Reals, derivatives: bool) -> list[Reals]:
    """Return the multiplier of the values, any derivatives, and the errors."""
    return [weights] * (1 + 2 * derivatives) + [np.abs(to_floats(weights))]
