"""Any smooth density of several statistics or parameters, by search and iterated quadrature."""

import itertools
from decimal import Decimal
from functools import cached_property, partial

import numpy as np

from ..._errors import AccuracyError, InfiniteNormaliserError
from ..._families.joint import MAX_CONTINUOUS_COORDINATES
from ..._numerics.arithmetic import (
    FLOAT64,
    Floats,
    Index,
    Reals,
    split_blocks,
    to_floats,
)
from ..._numerics.integrate.profile import ProfileIntegral
from ..._numerics.optimise.chart import Chart
from ..._numerics.optimise.maxima import Maxima
from ..._problem.boxes import Boxes
from ..._progress import track_progress
from ..joint_asymptotics import integrate_jeffreys
from ..joint_likelihood import JointLikelihood
from ..sampled_complexity import sample_normaliser
from .base import HypothesisName
from .joint import JointScorer

# Each comparison needs separate integrals, whose cost grows with its number of side statistics.
MAX_TERMS = 10_000
MAX_OUTCOMES = 10_000_000


class SeveralParametersScorer(JointScorer):
    """Numerators come from `Maxima`, and normalisers from `ProfileIntegral`."""

    def _flatten(self, t: Reals) -> Floats:
        if self.ar.is_mpmath:
            raise ValueError(
                "this hypothesis needs a search over several parameters, which is done in float64 "
                "and so cannot be used with dps"
            )
        return to_floats(t).reshape(len(t), -1)

    def _make_charts(self, region: Boxes) -> list[Chart]:
        if region.contrasts is not None:
            raise ValueError("a linear hypothesis needs side information, and takes no luckiness")
        boxes, internals = to_floats(region.bounds), self.densities.internals
        limits = internals.parameter_bounds
        for low, high in boxes.transpose(0, 2, 1):
            if ((low == limits[:, 1]) | (high == limits[:, 0])).any():
                internals.require_usable_point(
                    "θ", self.densities.choose_typical_theta().clip(low, high)
                )
        return [Chart(self.densities.parameter_domains, box, linear=True) for box in boxes]

    def _estimate_unweighted(self, region: Boxes) -> Reals:
        self._check_limits()
        estimates = []
        for design, t in zip(self._design, self._flatten(self._t)[:, None], strict=True):
            focus = partial(self.densities.evaluate_log_density, design)
            maxima = [Maxima(focus, chart, t, []) for chart in self._make_charts(region)]
            try:
                estimates.append(_maximise_over_boxes(maxima, t)[0][0])
            except InfiniteNormaliserError:
                raise ValueError(
                    f"the statistic {t[0]} has no estimate of the parameters that the null leaves "
                    "free, so it has no default pseudo-statistic; give pseudo_statistic"
                ) from None
        return np.array(estimates)

    def _check_limits(self) -> None:
        size, weighting, count = len(self.densities.domains), self.problem.weighting, len(self._t)
        if not self.densities.discrete and size > MAX_CONTINUOUS_COORDINATES:
            raise ValueError(
                f"a numerical integral takes at most {MAX_CONTINUOUS_COORDINATES} "
                f"continuous statistics, got {size}"
            )
        terms = count * (1 if weighting.is_fixed else len(self.problem.t))
        terms = terms if weighting.rows is None else count + weighting.rows.entries.size
        if terms > MAX_TERMS:
            raise ValueError(
                f"a search over several parameters takes at most {MAX_TERMS:,} terms in all the "
                f"comparisons' likelihoods, got {terms:,}; use only, or weights='null'"
            )

    def _make_likelihood(self, row: int, shared: bool) -> JointLikelihood:
        """Collect one comparison's side statistics, merging equal ones."""
        problem, design = self.problem, self._design[row]
        focus, other, pseudo = (to_floats(part)[row] for part in problem.get_weights(shared))
        indices, weights = np.zeros(0, np.intp), np.zeros(0)
        if problem.weighting.rows is not None:
            matrix = problem.weighting.rows.take(np.array([row]))
            indices, weights = matrix.columns, to_floats(matrix.entries)
        elif other:
            excluded = [] if shared else problem.requested_indices[row]
            indices = np.delete(np.arange(len(problem.t)), excluded)
            weights = np.full(len(indices), other)
        side = np.column_stack([problem.design[indices], self._flatten(problem.t)[indices]])
        if pseudo:
            assert self._pseudo is not None
            points, fractions = self._round_to_support(design, self._flatten(self._pseudo)[row])
            side = np.vstack([side, np.insert(points, 0, design, axis=1)])
            weights = np.append(weights, pseudo * fractions)
        side, inverse = np.unique(side, return_inverse=True, axis=0)
        side = np.column_stack([np.bincount(inverse.ravel(), weights, len(side)), side])
        return JointLikelihood(
            self.densities, design, focus, side[side[:, 0] > 0], problem.luckiness
        )

    def _round_to_support(self, design: int, t0: Floats) -> tuple[Floats, Floats]:
        """Return t0 or, if the density is undefined there, its multilinear integer weights."""
        theta = self.densities.choose_typical_theta()
        if (
            not self.densities.discrete
            or self.densities.evaluate_log_density(design, t0, theta) > -np.inf
        ):
            return t0[None], np.ones(1)
        t0 = np.where(np.abs(t0 - t0.round()) < 1e-9, t0.round(), t0)
        corners = np.floor(t0) + np.array(list(itertools.product((0, 1), repeat=len(t0))))
        return corners, (1 - np.abs(corners - t0)).prod(axis=1)

    @cached_property
    def _cache(self) -> dict[tuple[object, ...], list[Maxima]]:
        return {}

    def _get_maxima(self, which: HypothesisName, row: int, shared: bool = False) -> list[Maxima]:
        """Return a `Maxima` for each box, shared by comparisons with the same likelihood."""
        likelihood = self._make_likelihood(row, shared)
        key = which, likelihood.design, likelihood.weight, likelihood.side.tobytes()
        if key not in self._cache:
            t, charts = self._flatten(self._t[[row]]), self._make_charts(self.regions[which])
            self._cache[key] = [likelihood.make_maxima(chart, t) for chart in charts]
        return self._cache[key]

    def _maximise(
        self, which: HypothesisName, rows: Index, t: Reals
    ) -> tuple[Reals, Reals, Floats]:
        self._check_limits()
        t = self._flatten(t)
        theta = np.empty((len(t), len(self.densities.parameter_domains)))
        logs, error = np.empty((2, len(t)))
        for row in np.unique(rows).tolist():
            maxima, matches = self._get_maxima(which, row), np.flatnonzero(rows == row)
            for block in (matches[part] for part in split_blocks(len(matches), 4000)):
                best = _maximise_over_boxes(maxima, t[block])
                theta[block], logs[block], error[block] = best
                logs[block] -= self.densities.evaluate_log_measure(self._design[row], t[block])
            if sum(m.invalidate_local_results() for m in maxima):
                self._normalisers.pop(which, None)
                return SeveralParametersScorer._maximise(self, which, rows, t)
        return theta, logs, error + 64 * FLOAT64.eps * np.abs(logs)

    def _compute_normaliser(self, which: HypothesisName) -> tuple[Reals, Floats]:
        self._check_limits()
        outcomes = self.densities.outcomes
        if outcomes is not None and outcomes.count > MAX_OUTCOMES:
            raise ValueError(
                f"an exact normaliser sums at most {MAX_OUTCOMES:,} outcomes, and this model has "
                f"{Decimal(outcomes.count):.3g}; complexity and rank_models also take "
                "method='monte_carlo' and method='asymptotic'"
            )
        totals, (logs, errors) = {}, np.empty((2, len(self._t)))
        for row in track_progress(range(len(self._t)), "normalisers"):
            maxima = self._get_maxima(which, row, self.problem.weighting.approximate)
            if maxima[0] not in totals:
                t = self._flatten(self._t[[row]])[0]
                try:
                    integral = ProfileIntegral(maxima, self.densities.domains, t, outcomes)
                    totals[maxima[0]] = integral.compute()
                except InfiniteNormaliserError as error:
                    raise InfiniteNormaliserError(
                        f"the {which}'s normaliser is infinite: {error}. Give the side information "
                        "more weight, or bound the parameters"
                    ) from None
            logs[[row]], errors[[row]] = totals[maxima[0]]
        return logs, errors

    def asymptotic_complexity(self) -> tuple[Reals, Floats]:
        region = self.regions["alternative"]
        if self.ar.is_mpmath or region.contrasts is not None:
            raise AccuracyError(
                "over this region the asymptotic complexity is a numerical integral, which takes "
                "neither dps nor a linear hypothesis"
            )
        return integrate_jeffreys(self._make_likelihood(0, False), self._make_charts(region))

    def sample_complexity(self, draws: int, rng: np.random.Generator) -> tuple[Reals, Floats]:
        """Estimate the first comparison's normaliser, for a `MultinomialModel`."""
        charts = self._make_charts(self.regions["alternative"])
        return sample_normaliser(self._make_likelihood(0, False), charts, draws, rng)


def _maximise_over_boxes(maxima: list[Maxima], t: Floats) -> tuple[Floats, Floats, Floats]:
    """Maximise in each box, and return θ, the value and its error in the best one."""
    results = [m.maximise(t) for m in maxima]
    values = np.array([result.value for result in results])
    best = values.argmax(axis=0), np.arange(len(t))
    theta = np.array([m.to_theta(result.x) for m, result in zip(maxima, results, strict=True)])
    return theta[best], values[best], np.array([result.error for result in results])[best]
