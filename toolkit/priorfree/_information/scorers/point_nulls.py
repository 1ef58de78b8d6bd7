"""A different point null for each comparison, in a family with one parameter."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ..._numerics.arithmetic import Index, Reals, to_floats
from ..._numerics.grouping import find_unique_rows
from ..._numerics.optimise.search import MaximumResult
from ..._problem.hypotheses import Region, get_unrestricted
from ..._problem.problem import Problem
from ..accelerators.tempered_totals import compute_tempered_totals
from ..likelihood import WeightedLikelihood, subtract
from ..normaliser import explain_divergence
from ..request import Estimate, GroupFunction, Request
from ..side import Groups
from .base import HypothesisName, Scorer
from .scalar import ScalarScorer


class PointNullsScorer(ScalarScorer):
    """`points` holds the null's θ of each comparison in `problem`, requested or not.

    Each comparison is a separate group, except in the alternative's normalisers, which depend on
    the null only through the pseudo-statistic. `_null` is the hull of the points.
    """

    def __init__(self, problem: Problem, points: Reals, alternative: Any) -> None:
        original, hull = problem, (points.min(), points.max())
        if problem.weighting.uses_pseudo and problem.pseudo_statistic is None:
            first, inverse = find_unique_rows([problem.design, points])
            pseudo = problem.densities.pseudo_statistic(problem.design[first], points[first])
            problem = replace(problem, pseudo_statistic=pseudo[inverse])
        if alternative is None:
            alternative = get_unrestricted(problem.family)
        super().__init__(problem, hull, alternative)
        self.problem, self.null_point = original, problem.take_requested(points)
        self._x = self.densities.to_search(self.null_point)
        is_exact, group = self._normaliser_groups is self._groups, self._group
        self._group, self._groups = np.arange(len(group)), self._groups.take(group)
        self._normaliser_groups = self._groups if is_exact else self._normaliser_groups.take(group)
        self._null_normalisers: Estimate | None = None

    def with_defaults(self, indices: Index) -> Scorer:
        points, alternative = to_floats(self.get_null_points(indices)), self.hypothesis_arguments[1]
        return PointNullsScorer(self.problem.with_defaults(indices), points, alternative)

    def _iterate_batches(self, request: Request, has_units: bool = False) -> Iterator[Request]:
        return request.split(self._batch_size, "maxima")

    def _fit_normalisers(self, which: HypothesisName) -> GroupFunction:
        if which == "alternative":
            normalisers = super()._fit_normalisers(which)
            return lambda group, t: normalisers(self._grouping.group[group], t)
        if self._null_normalisers is None:
            design, weight = self._groups.design, self._groups.weight
            with explain_divergence(self._null):
                self._null_normalisers = compute_tempered_totals(
                    self.densities, design, weight, self.get_null_points(self._group)
                )
        log, error = self._null_normalisers
        return lambda group, t: (log[group], error[group])

    def _subtract_maxima(self, group: Index, t: Reals) -> Estimate:
        alternative = self._find_max(self._alternative, group, t)
        return subtract(alternative[1:], self._find_max(self._null, group, t)[1:])

    def _find_max(
        self, region: Region, group: Index, t: Reals, trial_t: Any = None, precise: bool = False
    ) -> MaximumResult:
        if region is not self._null:
            return super()._find_max(region, group, t, trial_t, precise)
        x, t = self._x[group], t if trial_t is None else trial_t
        value, _, _, error = self._group_likelihood.focus_term(group, t, x)
        return MaximumResult(x, value, np.where(value > -np.inf, error, 0.0))

    def _get_null_bounds(self, group: Index) -> tuple[Reals, Reals]:
        return (self.get_null_points(group),) * 2

    def _get_offset(self, likelihood: WeightedLikelihood, region: Region, group: Index) -> Reals:
        if region is not self._null:
            return likelihood.get_offset(region)
        return likelihood.evaluate_side(self._x[group]).value

    def _subtract_offsets(self, groups: Groups, group: Index, t: Reals) -> Estimate:
        likelihood = self._make_likelihood(groups, group, t)
        null, _, _, error = likelihood.evaluate_side(self._x[group])
        alternative = likelihood.get_offset(self._alternative)
        return null - alternative, error + 8 * self.ar.eps * np.abs(to_floats(alternative))


class PartitionedScorer(Scorer):
    """The same for several statistics, from one scorer for each distinct null.

    `make_part(indices)` returns the scorer of the requested comparisons at `indices`.
    """

    def __init__(
        self, problem: Problem, points: Reals, make_part: Callable[[Index], Scorer]
    ) -> None:
        self.problem, self.null_point = problem, problem.take_requested(points)
        first, self._part = find_unique_rows([self.null_point])
        self._members = [np.flatnonzero(self._part == k) for k in range(len(first))]
        self._scorers = list(map(make_part, self._members))

    def _gather(self, compute: Callable[[Scorer], tuple[Reals, ...]]) -> tuple[Reals, ...]:
        """Concatenate the parts' results in the order of the comparisons."""
        order = np.argsort(np.concatenate(self._members))
        results = zip(*map(compute, self._scorers), strict=True)
        return tuple(np.concatenate(parts)[order] for parts in results)

    def information(self) -> Estimate:
        nats, error = self._gather(lambda scorer: scorer.information())
        return nats, error

    def complexity(self, which: HypothesisName) -> Estimate:
        log, error = self._gather(lambda scorer: scorer.complexity(which))
        return log, error

    def theta_hat(self) -> Reals:
        return self._gather(lambda scorer: (scorer.theta_hat(),))[0]

    def log_density(self, which: HypothesisName, indices: Index, t: Reals) -> Estimate:
        log, error = self.problem.ar.full(len(t), 0), np.zeros(len(t))
        for k in np.unique(part := self._part[indices]):
            rows = np.searchsorted(self._members[k], indices[part == k])
            log[part == k], error[part == k] = self._scorers[k].log_density(
                which, rows, t[part == k]
            )
        return log, error
