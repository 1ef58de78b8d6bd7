"""Normalisers of many designs, interpolated across the designs' parameters.

With covariates, missing values or a standard error for each row, nearly every comparison has a
different design. Its log-normaliser is a smooth function of the design's parameters (the baseline),
plus a small correction for excluding its statistic from the side sum. Each has a tensor-product
interpolant. A side weight or pseudo-statistic that the caller sets is one more parameter.
"""

import copy
from functools import partial
from typing import Protocol, runtime_checkable

import numpy as np

from ..._families.densities import ScalarDensities
from ..._numerics.arithmetic import FLOAT64, Floats, Index, Mask, Real
from ..._numerics.grouping import find_unique_rows
from ..._numerics.interpolate.interpolant import NOT_APPROXIMATED, fill_missing
from ..._numerics.interpolate.tensor import Coordinate, TensorInterpolant
from ..likelihood import subtract
from ..normaliser import Normalisers
from ..request import Estimate, skip_approximation
from ..side import Grouping
from . import leave_one_out

_MIN_DESIGNS = 30
_POWERS = (1, 2, -2, 0.5, -0.5, -1)
# The cost of one leave-one-out correction, relative to one integral.
_CORRECTION_COST = 0.07
# The approximate number of nodes that interpolation across one design's statistics needs.
_NODES_PER_DESIGN = 34

# (p, c): a parameter is (c₀ + Σ c_k · free parameter k)^(1/p).
_Relation = tuple[float, Floats]


@runtime_checkable
class CommonScale(Protocol):
    """Densities with a scale for t, common to all designs, on which kernels are near polynomial."""

    def to_common(self, design: Index, t: Floats) -> Floats: ...

    def from_common(self, design: Index, y: Floats) -> Floats: ...


@runtime_checkable
class DesignDiscontinuities(Protocol):
    """Densities that are not analytic in the design's parameters everywhere."""

    def jumps_in_design(self, design: Index, t: Floats, theta: Real) -> Mask:
        """Return where the density must not be interpolated across designs."""


def _to_common(densities: ScalarDensities, design: Index, t: Floats) -> Floats:
    if isinstance(densities, CommonScale):
        return densities.to_common(design, t)
    return t if densities.discrete else np.arcsinh(densities.domain.unfold(FLOAT64, t))


def _from_common(densities: ScalarDensities, design: Index, y: Floats) -> Floats:
    if isinstance(densities, CommonScale):
        return densities.from_common(design, y)
    return y if densities.discrete else densities.domain.fold(FLOAT64, np.sinh(y))[0]


def is_applicable(direct: Normalisers, grouping: Grouping, group_count: int, count: int) -> bool:
    """Require many groups, or many discrete statistics, which no other accelerator interpolates."""
    densities, has_matrix = direct.optimiser.densities, grouping.problem.weighting.rows is not None
    is_exact = densities.ar.is_mpmath or direct.has_closed_form
    if is_exact or has_matrix or direct.optimiser.has_narrow_modes:
        return False
    varies_with_count = densities.discrete and direct.groups.excluded_weight is not None
    return (count if varies_with_count else group_count) >= _MIN_DESIGNS


def _make_baseline(direct: Normalisers, first: Index) -> Normalisers:
    """Return the same normalisers with no statistic excluded from the side sum."""
    if direct.groups.excluded_weight is None:
        return direct
    groups = direct.groups._replace(excluded_weight=None)
    return Normalisers(direct.optimiser, groups, direct.region, first)


def _find_free_parameters(parameters: Floats) -> tuple[list[int], list[_Relation]]:
    """Return the independent columns, and each column's relation to them, as in df = n − 2."""
    columns: list[int] = []
    relations = []
    for k, values in enumerate(parameters.T):
        relation = _fit_relation(parameters[:, columns], values)
        relations.append(relation or (1, np.eye(len(columns) + 2)[-1]))
        columns += [] if relation else [k]
    return columns, relations


def _fit_relation(free: Floats, values: Floats) -> _Relation | None:
    """Return a relation that reproduces `values` from `free`, by least squares, or None."""
    if (values == values[0]).all():
        return 1, values[:1]
    sample = slice(None, None, 1 + len(values) // 200)
    terms = np.column_stack([np.ones(len(values[sample])), free[sample]])
    for power in _POWERS if values.min() > 0 else (1,):
        fitted = np.linalg.lstsq(terms, values[sample] ** power, rcond=None)[0]
        # Try simple ratios first, so that integer parameters stay integers.
        for relation in ((power, np.round(fitted * 720) / 720), (power, fitted)):
            pairs = ((_apply_relation(free[k], relation), values[k]) for k in (sample, slice(None)))
            if all(np.allclose(*pair, 1e-13, 0) for pair in pairs):
                return relation
    return None


def _apply_relation(free: Floats, relation: _Relation) -> Floats:
    power, coefficients = relation
    return (coefficients[0] + free[:, : len(coefficients) - 1] @ coefficients[1:]) ** (1 / power)


class DesignInterpolant:
    """An approximation to `direct` near the comparisons, and `NOT_APPROXIMATED` elsewhere."""

    def __init__(self, direct: Normalisers, grouping: Grouping, t: Floats, atol: float) -> None:
        self._direct, self._grouping, self._atol = direct, grouping, atol
        self._densities = densities = direct.optimiser.densities
        group, design = grouping.group, direct.groups.design
        self._names = [name for name in densities.parameters if not name.startswith("_")]
        overrides = dict(grouping.overrides)
        if "pseudo" in overrides:
            overrides["pseudo"] = _to_common(densities, design, overrides["pseudo"])
        columns = [densities.parameters[name][design] for name in self._names]
        parameters = np.column_stack([*columns, *overrides.values()])
        # Groups with an infinite parameter, a separate side sum or a discontinuity are omitted.
        self._covered = np.isfinite(parameters).all(axis=1) & (direct.groups.row == 0)
        if isinstance(densities, DesignDiscontinuities):
            jumps = densities.jumps_in_design(design[group], t, grouping.pseudo_theta)
            self._covered[group[jumps]] = False
        self._baseline = self._correction = None
        group, t = group[self._covered[group]], t[self._covered[group]]
        if not group.size:
            return
        self._direct_baseline = _make_baseline(direct, group[:1])
        free_columns, self._relations = _find_free_parameters(parameters[self._covered])
        self._free = parameters[:, free_columns]
        free, coordinates = self._free[np.unique(group)], []
        for k, values in zip(free_columns, free.T, strict=True):
            logarithmic = values.min() > 0 and [*self._names, *overrides][k] != "pseudo"
            integer = densities.discrete and not (values % 1).any()
            coordinates.append(Coordinate(logarithmic, integer, 24))
        options = [*coordinates, Coordinate(False, False, 40)], atol, self._estimate_cost
        if direct.groups.excluded_weight is not None:
            first = find_unique_rows([group, t])[0]
            points = self._make_points(group[first], t[first])
            self._correction = TensorInterpolant(partial(self._evaluate_at, True), points, *options)
            if self._correction.is_empty:
                return
        points = np.column_stack([free, np.zeros(len(free))])
        self._baseline = TensorInterpolant(partial(self._evaluate_at, False), points, *options)

    def __call__(self, group: Index, t: Floats) -> Estimate:
        if self._baseline is None:
            return skip_approximation(group, t)
        log, error = self._baseline(np.column_stack([self._free[group], np.zeros(len(t))]))
        error[~(covered := self._covered[group])] = NOT_APPROXIMATED
        if self._correction is None:
            return log, error
        correction, correction_error = self._correction(self._make_points(group, t))
        # Integrate a missing baseline only where the correction is available.
        error[correction_error == NOT_APPROXIMATED] = 0
        fill_missing(log, error, self._direct_baseline, group, t)
        return log + correction, np.where(covered, error + correction_error, NOT_APPROXIMATED)

    def _make_points(self, group: Index, t: Floats) -> Floats:
        y = _to_common(self._densities, self._direct.groups.design[group], t)
        return np.column_stack([self._free[group], y])

    def _estimate_cost(self, point_count: int, design_count: int) -> float:
        """Return the cost of evaluating without this interpolant, as a number of integrals."""
        if not self._densities.discrete:
            point_count = min(point_count, _NODES_PER_DESIGN * design_count)
        unit_cost = _CORRECTION_COST if leave_one_out.is_applicable(self._direct) else 1
        return design_count + unit_cost * (point_count - design_count)

    def _evaluate_at(self, is_correction: bool, points: Floats) -> Estimate:
        """Return the baseline or the correction, for the synthetic designs at `points`."""
        first, design = find_unique_rows([np.zeros(len(points)), *points.T[:-1]])
        columns = (_apply_relation(points[first, :-1], relation) for relation in self._relations)
        parameters = {name: next(columns) for name in self._names}
        overrides = dict(zip(self._grouping.overrides, columns, strict=True))
        optimiser, index = copy.copy(self._direct.optimiser), np.arange(len(first))
        try:
            optimiser.densities = densities = self._densities.internals.bind(FLOAT64, parameters)
            if "pseudo" in overrides:
                overrides["pseudo"] = _from_common(densities, index, overrides["pseudo"])
            groups = self._grouping.make_groups(densities, index, index * 0, overrides)[1]
            direct = Normalisers(optimiser, groups, self._direct.region, index[:1])
            t = _from_common(densities, design, points[:, -1])
            baseline = _make_baseline(direct, index[:1])(design, t)
            if not is_correction:
                return baseline
            corrector = leave_one_out.LeaveOneOut(direct, index, 2 * self._atol)
            corrected = corrector.correct_normalisers(design, t)
            return subtract(fill_missing(*corrected, direct, design, t), baseline)
        except ValueError:
            # A corner of the bounding box may be an invalid design, or have no finite normaliser.
            return np.full(len(points), np.nan), np.full(len(points), NOT_APPROXIMATED)
