"""Equation (7) and the information, for a family with one statistic and one parameter.

    ḡ_i(t; Θ) = sup_{θ ∈ Θ} L_i(θ; t) / ∫ sup_{θ ∈ Θ} L_i(θ; u) du                (7)

    information = log ḡ_i(t_i; alternative) − log ḡ_i(t_i; null)

The numerator is `WeightedLikelihood.maximise`, and the denominator is `Normalisers`.
"""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np

from ..._families.densities import ConcaveDensities, ScalarDensities
from ..._families.exponential import ExponentialDensities
from ..._numerics.arithmetic import Floats, Index, Mask, Reals, clip, to_floats
from ..._numerics.optimise.search import MaximumResult
from ..._problem.hypotheses import Region, parse_hypotheses
from ..._problem.problem import Problem
from .. import accelerators
from ..asymptotics import asymptotic_complexity
from ..diagnostics import find_extreme_indices
from ..likelihood import Optimiser, WeightedLikelihood, subtract
from ..normaliser import Normalisers
from ..optimisers.closed_form import ClosedFormOptimiser
from ..optimisers.multistart import MultistartOptimiser
from ..optimisers.newton import NewtonOptimiser
from ..request import Estimate, GroupFunction, Request
from ..side import Grouping, Groups
from .base import NAMES, HypothesisName, Scorer

# With a kinked density each integral has a kink for every side statistic, so the cost is cubic.
MAX_KINKED_COMPARISONS = 300


def select_optimiser(problem: Problem) -> type[Optimiser]:
    """Return the fastest valid optimiser. Luckiness can give (5) any shape."""
    if problem.luckiness is None and isinstance(problem.densities, ExponentialDensities):
        return ClosedFormOptimiser
    if problem.luckiness is None and isinstance(problem.densities, ConcaveDensities):
        return NewtonOptimiser
    return MultistartOptimiser


class ScalarScorer(Scorer):
    """Private methods identify each comparison by its `group` and its focus statistic."""

    reports_default_conflicts = False

    def __init__(
        self, problem: Problem, null: Any, alternative: Any, names: tuple[str, str] = NAMES
    ) -> None:
        self.problem, self.ar, self.hypothesis_arguments = problem, problem.ar, (null, alternative)
        self.densities: ScalarDensities = problem.densities
        *boxes, pseudo_region = parse_hypotheses(self.ar, problem.family, null, alternative, names)
        self._null, self._alternative = map(Region.from_boxes, boxes)
        self.regions: dict[HypothesisName, Region]
        self.regions = {"null": self._null, "alternative": self._alternative}
        self.null_point = self._null.low if self._null.is_point else None
        assert pseudo_region.point is not None
        self._grouping = grouping = Grouping(problem, pseudo_region.point[0])
        self._group, self._t = grouping.group, problem.take_requested(problem.t)
        self._groups, self._normaliser_groups = grouping.numerators, grouping.normalisers
        self._optimiser = self._make_optimiser()
        self._batch_size = 4 if self.ar.is_mpmath else 8192 if self._optimiser.unimodal else 1024
        self._sampler = accelerators.Sampler(grouping, self._t, self._optimiser.has_narrow_modes)
        self._normalisers: dict[HypothesisName, accelerators.FastNormalisers] = {}

    def _make_optimiser(self) -> Optimiser:
        problem, side, groups = self.problem, self._grouping.side, self._groups
        bounds = self._null.hull + self._alternative.hull
        options = (min(bounds), max(bounds)), problem.luckiness, accelerators.make_side_sums
        optimiser_class, float64 = select_optimiser(problem), None
        if self.ar.is_mpmath and optimiser_class is not ClosedFormOptimiser:
            pseudo = None if groups.pseudo is None else to_floats(groups.pseudo)
            groups64, side64 = groups._replace(pseudo=pseudo), side and side.to_float64()
            float64 = optimiser_class(problem.float64_densities, side64, groups64, *options)
        return optimiser_class(self.densities, side, groups, *options, float64)

    def information(self) -> Estimate:
        """Compute the log-ratio of two instances of (7), in four stages.

        It is the ratio of the numerators divided by the ratio of the normalisers, because the part
        common to both hypotheses can be large enough to cause catastrophic cancellation.
        """
        self._require_finite_luckiness()
        # 1. Side sums.
        accelerators.tabulate_side_sums(self._optimiser, self._grouping)
        # 2. Normalisers.
        alternative, null = self._fit_normalisers("alternative"), self._fit_normalisers("null")
        for batch in self._iterate_batches(request := Request(self._group, self._t)):
            group, t = batch.group, batch.t
            normalisers = subtract(alternative(group, t), null(group, t))
            # 3. Numerators.
            numerators = self._subtract_maxima(group, t)
            # 4. Ratio.
            batch.result = self._compute_ratio(numerators, normalisers, batch)
        return request.result

    def _iterate_batches(self, request: Request, has_units: bool = False) -> Iterator[Request]:
        """Yield batches of the points from which all of `request` is interpolated."""
        for sample in accelerators.sample_comparisons(self._sampler, request, has_units):
            yield from sample.split(self._batch_size, "maxima")

    def _fit_normalisers(self, which: HypothesisName) -> GroupFunction:
        """Return a hypothesis's log-normaliser as a function of the group and focus statistic."""
        if which not in self._normalisers:
            grouping, region = self._grouping, self.regions[which]
            direct = Normalisers(self._optimiser, grouping.normalisers, region, grouping.group[:1])
            kinked = self.densities.smooth is False and direct.groups.excluded_weight is not None
            if kinked and len(set(self._t.tolist())) > MAX_KINKED_COMPARISONS:
                raise ValueError(
                    f"a density with kinks gets exact bits for at most {MAX_KINKED_COMPARISONS} "
                    "distinct statistics at a time; use only=, method='approximate' or "
                    "weights='null'"
                )
            self._normalisers[which] = accelerators.FastNormalisers(direct, self._sampler)
        return self._normalisers[which]

    def _subtract_maxima(self, group: Index, t: Reals) -> Estimate:
        """Return the log-ratio of the numerators of (7), without the offsets."""
        if isinstance(self._optimiser, ClosedFormOptimiser):
            likelihood = self._optimiser.make_likelihood(self._groups.get_terms(group, t))
            return likelihood.subtract_maxima(t, self._alternative, self._null)
        requests = {which: Request(group, t) for which in self.regions}
        for which, request in requests.items():
            request.result = self._normalisers[which].leave_one_out.interpolate_numerators(group, t)
            for part in request.select_unresolved():
                part.result = self._find_max(self.regions[which], part.group, part.t)[1:]
        return subtract(requests["alternative"].result, requests["null"].result)

    def _compute_ratio(self, maxima: Estimate, normalisers: Estimate, batch: Request) -> Estimate:
        if self._normaliser_groups is not self._groups:
            # In the approximate method, the offsets of numerator and normaliser do not cancel.
            first = self._subtract_offsets(self._groups, batch.group, batch.t)
            second = self._subtract_offsets(self._normaliser_groups, batch.group, batch.t)
            maxima, normalisers = subtract(maxima, first), subtract(normalisers, second)
        nats, error = subtract(maxima, normalisers)
        if (infinite := abs(nats) == np.inf).any():
            # A custom density is 0 or infinite only where its formula underflows or overflows.
            nats[infinite & (not self._optimiser.unimodal)] = np.nan
            error[infinite] = 0
        return nats, error

    def log_density(self, which: HypothesisName, indices: Index, t: Reals) -> Estimate:
        # Batches are formed from comparisons' indices, not from their groups.
        for batch in (request := Request(indices, t)).split(self._batch_size, "maxima"):
            group, focus_t = self._group[batch.group], self._t[batch.group]
            batch.result = self._find_max(self.regions[which], group, focus_t, batch.t)[1:]
        return self._normalise_max(which, indices, t, request.result)

    def observed_log_density(self, which: HypothesisName) -> Estimate:
        for batch in self._iterate_batches(request := Request(self._group, self._t)):
            batch.result = self._find_max(self.regions[which], batch.group, batch.t)[1:]
        return self._normalise_max(which, np.arange(len(self._t)), self._t, request.result)

    def _normalise_max(
        self, which: HypothesisName, indices: Index, t: Reals, maxima: Estimate
    ) -> Estimate:
        """Return the log of (7), from the maxima of (5)."""
        group, groups = self._group[indices], self._groups
        base = self.densities.base(groups.design[group], t) * groups.weight[group]
        normalisers = self._fit_normalisers(which)(group, self._t[indices])
        log_density, error = subtract((base + maxima[0], maxima[1]), normalisers)
        if self._normaliser_groups is not groups:
            log_density += self._sum_constants(groups, which, indices)
            log_density -= self._sum_constants(self._normaliser_groups, which, indices)
        return log_density, error + 4 * self.ar.eps * np.abs(to_floats(base))

    def complexity(self, which: HypothesisName) -> Estimate:
        log, error = self._fit_normalisers(which)(self._group, self._t)
        constant = self._sum_constants(self._normaliser_groups, which, np.arange(len(self._t)))
        return log + constant, error + 8 * self.ar.eps * np.abs(to_floats(constant))

    def theta_hat(self) -> Reals:
        relative_error = 0 if self._optimiser.differentiable else 1e-8
        request = Request(self._group, self._t)
        for batch in self._iterate_batches(request, has_units=True):
            x = self._find_max(self._alternative, batch.group, batch.t, precise=True).position
            theta = self.densities.from_search(x)
            batch.result = theta, np.abs(to_floats(theta)) * relative_error
        return clip(request.result[0], *self._alternative.hull)

    def ceiling(self) -> Reals:
        """Use the monotone likelihood ratio: the information is highest at a limit of the support.

        That does not hold if part of the alternative lies between parts of the null.
        """
        null = self._null
        enclosed = any(null.low < a and b < null.high for a, b in self._alternative.intervals)
        is_monotone = self.null_point is not None or not (enclosed or len(null.intervals) > 1)
        if not (is_monotone and self._optimiser.unimodal):
            return super().ceiling()
        normalisers = self._fit_normalisers("alternative"), self._fit_normalisers("null")
        maximum = np.maximum if self.ar.is_mpmath else np.fmax
        for batch in self._iterate_batches(request := Request(self._group, self._t)):
            group, t = batch.group, batch.t
            null_low, null_high = self._get_null_bounds(group)
            extensions = null_low - self._alternative.low, self._alternative.high - null_high
            limits = self.densities.limit_statistics(self._groups.design[group])
            low, high = map(partial(self._evaluate_limit, group, t), limits, extensions)
            highest = maximum(low[0], high[0]), np.maximum(low[1], high[1])
            ratio = subtract(*(function(group, t) for function in normalisers))
            batch.result = self._compute_ratio(highest, ratio, batch)
        return request.result[0]

    def _get_null_bounds(self, group: Index) -> tuple[Reals, Reals]:
        return self.ar.full(len(group), self._null.low), self.ar.full(len(group), self._null.high)

    def _evaluate_limit(self, group: Index, t: Reals, limit: Reals, extension: Reals) -> Estimate:
        """Return the log-ratio of the numerators at one `limit` of the support (NaN if infinite).

        `extension` is how far the alternative extends beyond the null in that direction.
        """
        # With an unbounded kernel, the ratio diverges in favour of the wider hypothesis.
        ratio = self.ar.array(np.where(extension > 0, np.inf, np.where(extension < 0, -np.inf, 0)))
        error = np.zeros(len(t))
        if (finite := np.flatnonzero(limit == limit)).size:

            def evaluate_ratio(trial_t: Reals) -> Estimate:
                alternative = self._find_max(self._alternative, group[finite], t[finite], trial_t)
                null = self._find_max(self._null, group[finite], t[finite], trial_t)
                return subtract(alternative[1:], null[1:])

            ratio[finite], error[finite] = evaluate_ratio(limit[finite])
            if not self.densities.limits_are_attained:
                increasing = ratio[finite] > evaluate_ratio(limit[finite] / 2)[0] + 1e-6
                ratio[finite[increasing]] = self.ar.array(np.inf)[()]
        elif (tied := np.flatnonzero(ratio == 0)).size:
            # Both maximisers converge to the same θ, so only the offsets differ.
            ratio[tied] = self._subtract_offsets(self._groups, group[tied], t[tied])[0]
        return ratio, error

    def asymptotic_complexity(self) -> tuple[Reals, Floats]:
        likelihood = self._make_likelihood(self._normaliser_groups, self._group[:1], self._t[:1])
        constant = (self._sum_side_bases(self._normaliser_groups) + likelihood.constant)[:1]
        log, error = asymptotic_complexity(likelihood, self._alternative)
        return log + constant, error

    def find_extreme_statistics(self, candidates: Mask) -> Index:
        problem, weighting = self.problem, self.problem.weighting
        options = weighting.side_weight, problem.pseudo_statistic, problem.luckiness
        has_defaults = weighting.scheme == "null" and all(x is None for x in options)
        if self.null_point is None or has_defaults:
            return super().find_extreme_statistics(candidates)
        theta, hull = to_floats(self.null_point).reshape(-1), to_floats(self._alternative.hull)
        return find_extreme_indices(problem, theta, candidates, hull)

    # The numerator of (7).

    def _make_likelihood(self, groups: Groups, group: Index, focus_t: Reals) -> WeightedLikelihood:
        return self._optimiser.make_likelihood(groups.get_terms(group, focus_t))

    def _find_max(
        self, region: Region, group: Index, t: Reals, trial_t: Any = None, precise: bool = False
    ) -> MaximumResult:
        """Maximise (5) at `trial_t`, by default `t`, with `t` excluded from the side sum."""
        if self._groups.excluded_weight is None or region.is_point:
            likelihood, index = self._group_likelihood, group
        elif trial_t is None and not isinstance(self._optimiser, ClosedFormOptimiser):
            likelihood, index = self._observed_likelihood, group
        else:
            likelihood, index = self._make_likelihood(self._groups, group, t), np.arange(len(t))
        return likelihood.maximise(index, t if trial_t is None else trial_t, region, precise)

    @cached_property
    def _group_likelihood(self) -> WeightedLikelihood:
        """One likelihood for each group, with no statistic excluded from the side sum."""
        terms = self._groups.get_terms(np.arange(len(self._groups.row)))
        return self._optimiser.make_likelihood(terms)

    @cached_property
    def _observed_likelihood(self) -> WeightedLikelihood:
        """At the observed statistic, excluding it from the side sum lowers the focus weight."""
        terms = self._group_likelihood.terms
        weight = terms.weight - self._groups.excluded_weight
        return self._optimiser.make_likelihood(terms._replace(weight=weight))

    # The constants that cancel from (7).

    def _subtract_offsets(self, groups: Groups, group: Index, t: Reals) -> Estimate:
        """Return the null's offset minus the alternative's."""
        return self._make_likelihood(groups, group, t).subtract_offsets(*self.regions.values())

    def _sum_constants(self, groups: Groups, which: HypothesisName, indices: Index) -> Reals:
        """Return every part of the side terms that `WeightedLikelihood.maximise` omits."""
        likelihood = self._make_likelihood(groups, self._group[indices], self._t[indices])
        constant = self._sum_side_bases(groups)[indices] + likelihood.constant
        return constant + self._get_offset(likelihood, self.regions[which], self._group[indices])

    def _get_offset(self, likelihood: WeightedLikelihood, region: Region, group: Index) -> Reals:
        """Return the offset of `likelihood`, which has one entry for each `group`."""
        return likelihood.get_offset(region)

    def _sum_side_bases(self, groups: Groups) -> Reals:
        def evaluate_base(design: Index, t: Reals) -> Reals:
            return np.broadcast_to(self.densities.base(design, t), len(t))

        pseudo = None if groups.pseudo is None else groups.pseudo[self._group]
        return self.problem.sum_side_terms(evaluate_base, pseudo, groups is not self._groups)

    def _require_finite_luckiness(self) -> None:
        """Check point hypotheses, where the luckiness cancels from (7) only if it is finite."""
        for which, region in self.regions.items() if self.problem.luckiness else ():
            if region.is_point or (which == "null" and self.null_point is not None):
                likelihood = self._group_likelihood
                offset = self._get_offset(likelihood, region, np.arange(likelihood.count))
                if np.isnan(offset * 0).all():
                    raise ValueError(f"luckiness must be finite at the {which}, {region}")
