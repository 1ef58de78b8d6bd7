"""Confidence intervals that invert e-values, for one look at each comparison."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._families import Family, FamilyInternals
from .._inputs import freeze_array, reorder_by_labels
from .._messages import format_count
from .._numerics.arithmetic import (
    Arithmetic,
    Index,
    Mask,
    Real,
    Reals,
    set_rows,
    split_blocks,
    to_floats,
)
from . import accelerators
from .request import Request
from .scorers.base import Scorer
from .scorers.null_density import NullDensityScorer
from .scorers.scalar import ScalarScorer, select_optimiser
from .sequential.level_sets import LevelSets, find_level_sets, get_full_range
from .sequential.steps import Batch, make_groups
from .sequential.tables import Table
from .side import Grouping

_BATCH_SIZE = 8000
# The mean number of comparisons in a design above which interpolation may save time.
_MIN_GROUP_SIZE = 1000


class _Limits(NamedTuple):
    low: Reals
    high: Reals


class ConfidenceInterval(_Limits):
    """A pair `(low, high)` of arrays, which also says what kind of set each entry describes.

    Attributes
    ----------
    low, high
        The limits. They are NaN unless the status is `"interval"` or `"hull"`.
    status
        `"interval"`; `"hull"` if the confidence set has gaps, which the limits include; `"empty"`
        if every θ is rejected; or `"not scored"` or `"not selected"`.
    confidence_level
        The level of each interval, after any adjustment for selection.

    Examples
    --------
    >>> interval = pf.information([0.5, 4.0], pf.Normal(se=1, n=20)).confidence_interval()
    >>> interval.low.round(2), interval.status
    (array([-2.52,  0.87]), array(['interval', 'interval'], dtype=object))
    """

    status: NDArray[np.object_]
    confidence_level: float
    _description: str
    _labels: list[Any]

    def notes(self) -> list[str]:
        """Return the caveats on these limits.

        Returns
        -------
        list of str
            A sentence if any set is not an interval, and one if any is empty.
        """
        notes = []
        if count := int(np.sum(self.status == "hull")):
            notes.append(
                f"In {format_count(count, 'row')} the confidence set is not an interval. The "
                "limits are those of its hull, which includes values of θ that are rejected."
            )
        if count := int(np.sum(self.status == "empty")):
            notes.append(
                f"In {format_count(count, 'row')} the confidence set is empty: no single θ fits "
                "the data."
            )
        return notes

    def __repr__(self) -> str:
        return self._make_table().format_text()

    def _repr_html_(self) -> str:
        return self._make_table().format_html()

    def _make_table(self) -> Table:
        columns = {"low": self.low, "high": self.high, "status": self.status}
        title = f"{100 * self.confidence_level:.6g}% {self._description}"
        return Table(title, columns, self._labels, self.notes())


def make_interval(
    sets: LevelSets,
    scored: Mask,
    confidence_level: float,
    description: str,
    labels: list[Any],
    selected: Mask | None = None,
) -> ConfidenceInterval:
    """Make the public result. `sets` is NaN where not `scored`. `labels` has those of each axis."""
    interval = ConfidenceInterval(sets.low, sets.high)
    code = np.where(scored, np.where(np.isnan(to_floats(sets.low)), 2, sets.is_hull), 3)
    code = code if selected is None else np.where(scored & ~selected, 4, code)
    names = np.array(["interval", "hull", "empty", "not scored", "not selected"], dtype=object)
    interval.status, interval.confidence_level = freeze_array(names[code]), confidence_level
    interval._description, interval._labels = description, labels
    return interval


def allocate_sets(ar: Arithmetic, count: int) -> LevelSets:
    return LevelSets(ar.full(count, np.nan), ar.full(count, np.nan), np.zeros(count, dtype=bool))


def export_sets(ar: Arithmetic, sets: LevelSets) -> LevelSets:
    return LevelSets(ar.export(sets.low), ar.export(sets.high), sets.is_hull)


def describe_parameter(family: Family) -> str:
    return "|θ|" if FamilyInternals(family).folded else "θ"


def validate_probability(name: str, value: float) -> float:
    if not (isinstance(value, float | np.floating) and 0 < value < 1):
        raise ValueError(f"{name} must be between 0 and 1, got {value!r}")
    return value


def compute_log_alpha(ar: Arithmetic, confidence_level: float) -> Real:
    """Compute log(1 − `confidence_level`). With `dps`, 0.95 means the decimal number."""
    level = validate_probability("confidence_level", confidence_level)
    return ar.log1p(-ar.array(repr(float(level)) if ar.is_mpmath else level))[()]


def parse_selection(selected: ArrayLike | None, labels: Any, count: int) -> Mask | None:
    if selected is None:
        return None
    mask = np.asarray(reorder_by_labels(labels, selected, 0, "the labels of selected and the rows"))
    if mask.dtype != bool or mask.shape != (count,):
        raise ValueError(
            f"selected must be a Boolean mask with one entry for each of the {count} comparisons, "
            f"got {mask.dtype} of shape {mask.shape}"
        )
    return mask


def invert_e_values(scorer: Scorer, indices: Index, log_alpha: Real) -> LevelSets:
    """Find the confidence sets of the requested comparisons at `indices`.

    If comparisons differ only in their design and statistic, the limits are interpolated across
    the statistics of each design, as the bits are.
    """
    scorer = scorer.normalised if isinstance(scorer, NullDensityScorer) else scorer
    problem, weighting = scorer.problem, scorer.problem.weighting
    is_shared = weighting.scheme == "null" and weighting.side_weight is None
    is_shared &= problem.pseudo_statistic is None and to_floats(scorer.null_point).ndim == 0
    is_large = len(indices) > _MIN_GROUP_SIZE * len(problem.densities.n)
    if not (is_shared and is_large and select_optimiser(problem).unimodal) or problem.ar.is_mpmath:
        return _find_sets(scorer, indices, log_alpha)
    design, t = (problem.take_requested(part)[indices] for part in (problem.design, problem.t))
    problem = replace(problem, design=design, t=t, only=None)
    sampler = accelerators.Sampler(Grouping(problem, scorer.null_point), t, has_narrow_modes=False)
    limits, cache = [], {}
    for direction in (0, 1):
        for sample in accelerators.sample_comparisons(sampler, request := Request(design, t), True):
            # Both limits need the same nodes.
            if (key := (sample.group.tobytes(), sample.t.tobytes())) not in cache:
                nodes = replace(problem, design=sample.group, t=sample.t)
                node_scorer = ScalarScorer(nodes, *scorer.hypothesis_arguments)
                cache[key] = _find_sets(node_scorer, np.arange(len(sample.t)), log_alpha)
            low, high, _ = cache[key]
            sample.result = (low, high)[direction], (high - low) * problem.ar.tolerance
        limits.append(request.result[0].clip(*problem.family.parameter_range))
    return LevelSets(limits[0], limits[1], np.zeros(len(t), dtype=bool))


def _find_sets(scorer: Scorer, indices: Index, log_alpha: Real) -> LevelSets:
    # Luckiness belongs to the numerator only.
    problem = replace(scorer.problem, luckiness=None)
    design, t = (problem.take_requested(part)[indices] for part in (problem.design, problem.t))
    level = _compute_log_numerators(scorer, indices, design, t) + log_alpha
    sets, span = allocate_sets(problem.ar, len(t)), get_full_range(problem.densities).hull
    optimiser_class, float64 = select_optimiser(problem), None
    for block in split_blocks(len(t), _BATCH_SIZE):
        groups = make_groups(problem, design[block], design[block] * 0)
        groups = groups._replace(side_weight=groups.side_weight * 0)
        arguments = None, groups, span, None, accelerators.make_side_sums
        if problem.ar.is_mpmath:
            float64 = optimiser_class(problem.float64_densities, *arguments)
        optimiser = optimiser_class(problem.densities, *arguments, float64)
        part = find_level_sets(Batch(block, optimiser, groups, t[block]), level[block])
        set_rows(sets, np.arange(len(t))[block], part)
    return sets


def _compute_log_numerators(scorer: Scorer, indices: Index, design: Index, t: Reals) -> Reals:
    """Return the log of each e-value's numerator, minus the density's `base`."""
    densities = scorer.problem.densities
    if not densities.internals.folded:
        return scorer.observed_log_density("alternative")[0][indices] - densities.base(design, t)
    # Below the mode of F or χ², the e-value's numerator is smaller than (7).
    null = densities.to_search(scorer.get_null_points(indices))
    log_null = densities.kernel(densities.features(design, t), null)
    return NullDensityScorer(scorer).compute_log_e_values()[indices] + log_null
