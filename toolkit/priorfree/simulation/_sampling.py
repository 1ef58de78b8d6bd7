"""The sampling distribution of one comparison's bits."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._errors import AccuracyError
from .._families import Family, FamilyInternals
from .._information import Evidence, information
from .._information.api import MAX_RELATIVE_ERROR
from .._inputs import convert_numbers, validate_integer
from .._numerics.arithmetic import Floats, Mask, to_floats
from .._problem.statistics import align_side_statistics
from .._progress import track_progress
from ._arguments import split_focus_and_side
from ._cells import MAX_CELLS, NEGLIGIBLE, MassCells

StatisticSampler = Callable[[np.random.Generator, int], ArrayLike]

MAX_TRIALS = 10_000_000
_MAX_ARRAY_SIZE = 1_000_000  # elements in memory at once
# Bits this close to a threshold count as equal to it, so that rounding decides no outcome.
_TIE_TOLERANCE = 1e-9


class Outcomes(NamedTuple):
    """Values of the bits and their probabilities. `error` bounds that of any sum of those."""

    bits: Floats
    mass: Floats
    error: float

    def sum_reaching(self, threshold: float, sign: int = 1) -> float:
        """Sum the probability that sign · bits is positive and at least the threshold."""
        return min(float(self.mass[sign * self.bits >= _get_level(threshold)].sum()), 1.0)

    def sum_below(self, threshold: float) -> float:
        return min(float(self.mass[np.abs(self.bits) < _get_level(threshold)].sum()), 1.0)


class Crossings(NamedTuple):
    """The points where the bits cross a level, with their directions and adjacent masses."""

    location: Floats
    entering: Mask
    mass: Floats


def _get_level(threshold: float) -> float:
    return max(threshold - _TIE_TOLERANCE, _TIE_TOLERANCE)


class BitsDistribution:
    """The bits' distribution, given the arguments of `evidence_probabilities`.

    `trials` is None unless it is simulated.
    """

    def __init__(
        self,
        family: Family,
        theta: Any,
        side: ArrayLike | None,
        truth: Family | StatisticSampler | None,
        trials: int,
        seed: int,
        **scoring: Any,
    ) -> None:
        validate_integer("trials", trials, 1, MAX_TRIALS)
        validate_integer("seed", seed, 0)
        family, side, _ = align_side_statistics(family, side, None)
        self.focus, self._side = split_focus_and_side(family, side)
        self._is_joint = FamilyInternals(self.focus).is_joint
        self.null, self.alternative = scoring["null"], scoring["alternative"]
        if scoring["weights"] is None and len(self._side):
            scoring["weights"] = "others"
        self._score: Callable[..., Evidence] = partial(information, family=family, **scoring)
        self._evidence: Evidence | None = None
        self.truth, self._source = truth, _validate_truth(self.focus, truth)
        source = self._source if isinstance(self._source, Family) else None
        self.theta = _parse_theta(source or self.focus, theta)
        self._counts = self._enumerate_counts(source) if source else None
        exact = source and (not FamilyInternals(source).is_joint or self._counts is not None)
        self.trials = None if exact else int(trials)
        self.seed = None if exact else int(seed)

    def compute_outcomes(self, thresholds: Sequence[float] = ()) -> Outcomes:
        """Return outcomes that resolve these thresholds, of either sign."""
        with np.errstate(all="ignore"):
            if self.trials or self._counts is not None:
                bits, mass, error = self._finite_outcomes
            else:
                bits, mass, error = self._integrate([_get_level(bound) for bound in thresholds])
        scored = ~np.isnan(bits)
        if not (unscored_mass := mass[~scored].sum()) <= MAX_RELATIVE_ERROR:
            raise ValueError(
                f"the statistic must be one that {self.focus!r} can score, but with probability "
                f"{unscored_mass:.2g} it has no bits"
            )
        error += abs(1 - mass[scored].sum()) + 1e-12
        if not error <= MAX_RELATIVE_ERROR:
            raise AccuracyError(
                f"quadrature of the probabilities has an estimated error of {error:.1g}. "
                "Pass a function that draws the statistic as truth, to simulate them"
            )
        return Outcomes(bits[scored], mass[scored], float(error))

    @property
    def is_scalar_count(self) -> bool:
        return self.focus.discrete and not self._is_joint and not self.trials

    def find_crossings(self, threshold: float, sign: int) -> Crossings:
        """For a scalar count, find where sign · bits crosses the threshold, in ascending order."""
        with np.errstate(all="ignore"):
            cells, bits, _ = self._refine_cells([_get_level(threshold)])
        order = np.argsort(cells.low)
        excess = sign * bits[order] - _get_level(threshold)
        before, after = excess[:-1, 2], excess[1:, 0]
        indices = np.flatnonzero((before >= 0) != (after >= 0))
        location = cells.high[order[indices]] + before[indices] / (before[indices] - after[indices])
        return Crossings(location, after[indices] >= 0, cells.mass[order[indices]])

    def list_likely_counts(self) -> tuple[Floats, Floats]:
        """For a scalar count, return the values within 5 spreads and their probabilities."""
        assert isinstance(self._source, Family)
        (centre, spread), (low, high) = self._source.locate(self.theta), self._source.support
        middle, radius = round(float(centre)), min(math.ceil(5 * spread), _MAX_ARRAY_SIZE)
        t = to_floats(np.arange(max(middle - radius, low), min(middle + radius, high) + 1))
        return t, np.exp(self._log_density(t))

    def measure_shift(self) -> tuple[Floats, Floats]:
        """Return the shift of each coordinate of the statistic under the truth, and its error.

        It is the change in the mean of tanh z, for the standardised statistic z, since the
        statistic itself may have no mean.
        """
        if not self._is_joint:
            centre, spread = self.focus.locate(self.theta)
        else:
            t, mass, _ = self._sample(self.focus)
            centre = mass @ t
            spread = mass @ np.abs(t - centre) + self.focus.discrete

        def bound_statistic(t: Floats) -> Floats:
            return np.tanh((t - centre) / spread)

        def compute_mean(source: Family | StatisticSampler) -> tuple[Floats, float]:
            if isinstance(source, Family) and not FamilyInternals(source).is_joint:
                return source.expectation(bound_statistic, self.theta), 1e-8
            t, mass, error = self._sample(source)
            return mass @ bound_statistic(t), error

        (actual, error), (assumed, other_error) = map(compute_mean, (self._source, self.focus))
        shift = np.atleast_1d(actual - assumed)
        return shift, np.full_like(shift, error + other_error)

    def _sample(self, source: Family | StatisticSampler) -> tuple[Floats, Floats, float]:
        """Return statistics, their probabilities, and the error in a bounded function's mean."""
        if isinstance(source, Family) and (counts := self._enumerate_counts(source)) is not None:
            return *counts, 1e-8
        max_size = _MAX_ARRAY_SIZE // math.prod(self.focus.event_shape)
        size = min(self.trials or max_size, max_size)
        samples = self._make_sampler(source)(np.random.default_rng(self.seed or 0), size)
        return samples, np.full(size, 1 / size), 4 / math.sqrt(size)

    def _enumerate_counts(self, source: Family) -> tuple[Floats, Floats] | None:
        """Return all outcomes of a count vector and their probabilities, or None if too many."""
        internals = FamilyInternals(source)
        if not (internals.is_joint and source.discrete):
            return None
        densities = internals.bind_first_design()
        max_count = _MAX_ARRAY_SIZE // len(internals.support_bounds)
        log_probability = densities.make_log_density(0, self.theta)
        with np.errstate(all="ignore"):
            if (t := densities.enumerate_outcomes(0, log_probability, max_count)) is None:
                return None
            mass = np.exp(log_probability(t))
        return t[mass > NEGLIGIBLE].reshape(-1, *source.event_shape), mass[mass > NEGLIGIBLE]

    def _compute_bits(self, t: Floats, typical: Floats) -> Floats:
        if self._evidence is None:
            self._evidence = self._score(np.concatenate([[typical], self._side]), only=0)
        scorer = self._evidence._scorer
        if scorer is None or not scorer.fits_pseudo:
            return np.asarray(self._evidence.bits_at(t))
        # The pseudo-statistic depends on the statistic, so the normaliser cannot be reused.
        if not scorer.problem.weighting.is_fixed or self._side.size:
            raise ValueError(
                "the pseudo-statistic takes the null's free parameters from each statistic, so "
                "with side give pseudo_statistic, or weights='others'"
            )
        bits, densities = np.full(len(t), np.nan), scorer.problem.float64_densities
        inside = ~densities.outside_support(np.zeros(len(t), np.intp), t)
        bits[inside] = self._score(t[inside]).bits
        return bits

    def _log_density(self, t: Floats) -> Floats:
        assert isinstance(self._source, Family)
        return np.asarray(self._source.log_density(t, self.theta) + self._source.log_measure(t))

    @cached_property
    def _finite_outcomes(self) -> Outcomes:
        if self._counts is not None:
            counts, mass = self._counts
            return Outcomes(self._compute_bits(counts, counts[mass.argmax()]), mass, 0.0)
        assert self.trials
        rng, draw = np.random.default_rng(self.seed), self._make_sampler(self._source)
        batch = max(_MAX_ARRAY_SIZE // 10 // math.prod(self.focus.event_shape), 1)
        bits = []
        for start in track_progress(range(0, self.trials, batch), "simulating"):
            samples = draw(rng, min(batch, self.trials - start))
            bits.append(self._compute_bits(samples, samples[0]))
        return Outcomes(np.concatenate(bits), np.full(self.trials, 1 / self.trials), 0.0)

    def _make_sampler(
        self, source: Family | StatisticSampler
    ) -> Callable[[np.random.Generator, int], Floats]:
        if isinstance(source, Family):
            with np.errstate(all="ignore"):
                source = FamilyInternals(source).bind_first_design().make_sampler(0, self.theta)

        def draw_checked(rng: np.random.Generator, size: int) -> Floats:
            samples = convert_numbers("what truth returns", source(rng, size))[1]
            if samples.shape != (size, *self.focus.event_shape) or not np.isfinite(samples).all():
                raise ValueError(f"truth must return {size} finite statistics, got {samples!r}")
            if self.focus.discrete and (samples % 1).any():
                raise ValueError(
                    f"truth must return integers for a discrete family, got {samples!r}"
                )
            return samples

        return draw_checked

    @cached_property
    def _cells(self) -> tuple[MassCells, Floats]:
        source = self._source
        assert isinstance(source, Family)
        centre, spread = map(float, source.locate(self.theta))
        if not (math.isfinite(centre) and 0 < spread < math.inf):
            raise ValueError(f"theta must give {source!r} a distribution, got {self.theta}")
        discrete, support = source.discrete, source.support
        cells = MassCells.from_density(self._log_density, discrete, support, centre, spread)
        return cells, self._score_cells(cells)

    def _score_cells(self, cells: MassCells) -> Floats:
        """Return the bits at the low bound, middle and high bound of each cell, in rows."""
        if not len(cells.mass):
            return np.empty((0, 3))
        t, inverse = np.unique([cells.low, cells.middle, cells.high], return_inverse=True)
        return self._compute_bits(t, cells.middle[cells.mass.argmax()])[inverse.reshape(3, -1).T]

    def _refine_cells(self, levels: list[float]) -> tuple[MassCells, Floats, Mask]:
        """Subdivide the cells in which |bits| may cross a level. Also return those unresolved."""
        cells, bits = self._cells
        unresolved = _may_cross(bits, levels) & cells.divisible
        for _ in range(8):
            if not unresolved.any() or len(bits) + 16 * unresolved.sum() > 2 * MAX_CELLS:
                break
            kept = np.count_nonzero(~unresolved)
            cells = cells.split(unresolved, 16)
            parts = cells.select(np.arange(len(cells.mass)) >= kept)
            bits = np.vstack([bits[~unresolved], self._score_cells(parts)])
            unresolved = _may_cross(bits, levels) & cells.divisible
        return cells, bits, unresolved

    def _integrate(self, levels: list[float]) -> Outcomes:
        cells, bits, unresolved = self._refine_cells(levels)
        middle, mass = bits[:, 1], cells.mass
        error = cells.error.sum() + mass[unresolved].sum()
        assert isinstance(self._source, Family)
        for points, end_mass in zip(*cells.estimate_end_mass(self._source.support), strict=True):
            # The end mass gets the edge's bits, and counts as error if they approach a level.
            last, before = self._compute_bits(points, points[0])
            ahead = (np.append(levels, np.negative(levels)) - last) * (last - before) > 0
            middle, mass = np.append(middle, last), np.append(mass, end_mass)
            error += end_mass * ahead.any()
        return Outcomes(middle, mass, error)


def _may_cross(bits: Floats, levels: list[float]) -> Any:
    # An extremum between the three points exceeds them by at most their second difference.
    bits = bits.clip(-1e300, 1e300)
    curvature = np.abs(bits @ [1, -2, 1])[:, None]
    lower, upper = bits.min(axis=1)[:, None] - curvature, bits.max(axis=1)[:, None] + curvature
    signed = np.append(levels, np.negative(levels))
    unscored = np.isnan(bits)
    leaves_support = unscored.any(axis=1) & ~unscored.all(axis=1)
    return ((lower < signed) & (signed <= upper)).any(axis=1) | leaves_support


def _parse_theta(family: Family, theta: Any) -> Floats:
    shape, internals = family.parameter_shape, FamilyInternals(family)
    if shape and isinstance(theta, Mapping):
        named = {internals.find_parameter_index("theta", key): theta[key] for key in theta}
        theta = [named.get(k) for k in range(shape[0])]
    point = convert_numbers("theta", internals.reorder_parameter("theta", theta))[1]
    if point.shape != shape or not np.isfinite(point).all():
        requirement = f"{shape[0]} finite numbers" if shape else "finite"
        raise ValueError(f"theta must be one value of the parameter, {requirement}, got {theta!r}")
    internals.validate_parameter(point)
    return point


def _validate_truth(
    focus: Family, truth: Family | StatisticSampler | None
) -> Family | StatisticSampler:
    if truth is None or callable(truth):
        return truth or focus
    if (
        not isinstance(truth, Family)
        or truth.shape not in ((), (1,))
        or truth.event_shape != focus.event_shape
        or (focus.discrete and not truth.discrete)
    ):
        raise ValueError(
            "truth must be a Family with one design and the same kind of statistic, or a function "
            f"of (rng, size) that draws statistics, got {truth!r}"
        )
    return truth[0]
