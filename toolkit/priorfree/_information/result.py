"""The result of `information`."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._families import Family, FamilyInternals
from .._html import format_html
from .._inputs import convert_numbers, freeze_array, reorder_by_labels
from .._numerics.arithmetic import (
    FLOAT64,
    Arithmetic,
    Floats,
    Index,
    Mask,
    Reals,
    set_rows,
    to_floats,
)
from .._problem.problem import Settings
from .._problem.statistics import Comparisons
from . import display, intervals
from .diagnostics import find_p_value_conflicts
from .grades import grade
from .intervals import ConfidenceInterval
from .scorers.base import HypothesisName, Scorer

if TYPE_CHECKING:
    import pandas as pd

_Indexable = TypeVar("_Indexable")

# Scorers extend their tables on demand, so each has a lock. It is stored outside the scorer,
# because a lock cannot be pickled.
_LOCKS: WeakKeyDictionary[Scorer, threading.RLock] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False, repr=False)
class Evidence:
    """One entry per comparison, in input order. All but `bits` and `error` is computed on demand.

    Attributes
    ----------
    bits
        The information for the alternative over the null. NaN if the comparison was not scored.
    error
        An upper estimate of the numerical error in `bits`.
    statistics
        The statistics that were scored.
    family
        The statistics' densities.
    labels
        The statistics' pandas index, if they had one.
    settings
        The other arguments.
    """

    statistics: Floats
    family: Family
    labels: pd.Index[Any] | None
    bits: Reals
    error: Floats
    settings: Settings
    _comparisons: Comparisons = field(kw_only=True)
    # The indices that `only` selected, or None for all. The scorer is None if none can be scored.
    _selected: Index | None = field(kw_only=True)
    _scorer: Scorer | None = field(kw_only=True)
    _dps: int | None = field(kw_only=True)

    @classmethod
    def _from_nats(
        cls,
        comparisons: Comparisons,
        selected: Index | None,
        scorer: Scorer | None,
        nats: Reals,
        error: Floats,
        settings: Settings,
        dps: int | None,
    ) -> Evidence:
        """Convert `nats` and `error` to bits in place, and give unscored comparisons NaN."""
        family, labels = comparisons.family, comparisons.labels
        ar = FLOAT64 if scorer is None else scorer.problem.ar
        scored = _select(comparisons.scored, selected)
        return cls(
            freeze_array(_select(comparisons.values, selected).view()),
            _select(family, selected) if family.shape > (1,) else family,
            None if labels is None else _select(labels, selected),
            _export_column(ar, np.divide(nats, ar.log(ar.array(2)), out=nats), scored),
            _export_column(FLOAT64, np.divide(error, math.log(2), out=error), scored),
            settings,
            _comparisons=comparisons,
            _selected=selected,
            _scorer=scorer,
            _dps=dps,
        )

    @cached_property
    def grade(self) -> NDArray[np.object_]:
        """The grade of the magnitude of the bits, from Bickel's Table 1."""
        return freeze_array(grade(to_floats(self.bits)))

    @cached_property
    def status(self) -> NDArray[np.object_]:
        """`"ok"`, or why the comparison was not scored."""
        return freeze_array(_select(self._comparisons.get_status(), self._selected))

    @cached_property
    def theta_hat(self) -> Reals:
        """The maximum weighted likelihood estimate within the alternative."""
        return self._compute_column(lambda scorer: scorer.theta_hat(), in_bits=False)

    @cached_property
    def complexity(self) -> Reals:
        """log2 of the alternative's normaliser, the denominator of (7)."""
        return self._compute_column(lambda scorer: scorer.complexity("alternative")[0])

    @cached_property
    def null_complexity(self) -> Reals:
        """log2 of the null's normaliser."""
        return self._compute_column(lambda scorer: scorer.complexity("null")[0])

    @cached_property
    def log2_density(self) -> Reals:
        """log2 of the alternative's normalised density (7) at the observed statistic."""
        return self._compute_column(lambda scorer: scorer.observed_log_density("alternative")[0])

    @cached_property
    def ceiling(self) -> Reals:
        """The supremum of the bits over the statistic, for this design and side information.

        It is NaN for the multinomial, for families that users define, with luckiness, and where
        the null is a union or lies on both sides of the alternative.
        """
        return self._compute_column(lambda scorer: scorer.ceiling())

    @cached_property
    def dissenting(self) -> Mask:
        """Where a point null is favoured, at a two-sided p-value below 1e-5.

        With one parameter, only if the default weights would not favour it. `notes` explains.
        """
        mask = np.zeros(len(self), dtype=bool)
        mask[self._conflicts[0]] = True
        return freeze_array(mask)

    def notes(self) -> list[str]:
        """Return the caveats that apply to these bits.

        Returns
        -------
        list of str
            A short paragraph for each caveat. The printed form of the result ends with them.
        """
        has_luckiness = self.settings.get("luckiness") is not None
        return display.describe_conflicts(*self._conflicts, has_luckiness, self._describe_row)

    def confidence_interval(
        self, confidence_level: float = 0.95, selected: ArrayLike | None = None
    ) -> ConfidenceInterval:
        """Compute the θ that each comparison's e-value does not reject.

        The numerator of the e-value is fixed and its null is varied, so the interval excludes the
        null exactly when the e-value reaches 1 / (1 − `confidence_level`). If the bits give weight
        to other comparisons, the e-value is the default one for the same hypotheses. For `FoldedT`
        the interval bounds the effect's size. This is an extension of the paper.

        Parameters
        ----------
        confidence_level : float
            The minimum coverage, at one look at the data.
        selected : array_like of bool, optional
            A mask of the comparisons to report, chosen by any rule. For R of N scored comparisons,
            α = 1 − `confidence_level` becomes αR/N (e-BY). That bounds the false coverage rate by α
            under any dependence. The other comparisons get NaN.

        Returns
        -------
        ConfidenceInterval
            `(low, high)`, with a `status` that marks a set that is empty or is not an interval.

        References
        ----------
        Xu, Wang and Ramdas (2024). Post-selection inference for e-value based confidence
        intervals. Electronic Journal of Statistics 18, 2292-2338.

        Examples
        --------
        >>> evidence = pf.information([0.5, 4.0], pf.Normal(se=1, n=20))
        >>> np.round(evidence.confidence_interval(selected=evidence.bits > 3), 2)
        array([[ nan, 0.65],
               [ nan, 7.35]])
        """
        is_fixed = self._scorer is None or self._scorer.problem.weighting.is_fixed
        return self._invert_e_values(confidence_level, selected, use_defaults=not is_fixed)

    def regret(self, log2_predictive_density: ArrayLike | None = None) -> Reals:
        """Compute equation (6): the maximum of (5), less the log of a predictive density.

        Parameters
        ----------
        log2_predictive_density : array_like, optional
            The prediction's density at each observed statistic. By default it is the alternative's
            normalised density, whose regret is its complexity.

        Returns
        -------
        ndarray
            In bits.
        """
        logs = self.log2_density if log2_predictive_density is None else log2_predictive_density
        name = "log2_predictive_density"
        logs = reorder_by_labels(self.labels, logs, 0, f"the labels of statistics and {name}")
        exact, values = convert_numbers(name, logs)
        if values.shape not in ((), (len(self),)):
            raise ValueError(
                f"{name} must have one entry for each of the {len(self)} comparisons, "
                f"got shape {values.shape}"
            )
        ar = FLOAT64 if self._scorer is None else self._scorer.problem.ar
        return ar.export(ar.array(self.log2_density) - ar.array(exact) + ar.array(self.complexity))

    def density(
        self,
        t: ArrayLike,
        index: int = 0,
        hypothesis: HypothesisName = "alternative",
        *,
        log2: bool = False,
    ) -> Reals:
        """Evaluate one comparison's normalised density (7), on the scale of its family.

        Parameters
        ----------
        t : array_like
            Statistics. A discrete family's formula is also evaluated between the integers.
        index : int
            The comparison's index.
        hypothesis : {"alternative", "null"}
            The hypothesis whose density is evaluated.
        log2 : bool
            Return its log2.

        Returns
        -------
        ndarray
            One value for each t.
        """
        if hypothesis not in ("null", "alternative"):
            raise ValueError(f"hypothesis must be 'null' or 'alternative', got {hypothesis!r}")
        return self._evaluate_at(t, index, hypothesis, log2)

    def bits_at(self, t: ArrayLike, index: int = 0) -> Reals:
        """Compute the bits that one comparison would get at other statistics.

        Parameters
        ----------
        t : array_like
            Statistics.
        index : int
            The comparison's index. Its side information is held fixed.

        Returns
        -------
        ndarray
            One value for each t.
        """
        return self._evaluate_at(t, index, None, True)

    def columns(self) -> dict[str, Any]:
        """Return the result table, without labels.

        Returns
        -------
        dict
            An array for each column.
        """
        named, columns = {"statistic": self.statistics, "bits": self.bits, "grade": self.grade}, {}
        for name in ("theta_hat", "complexity", "null_complexity", "ceiling", "error", "status"):
            named[name] = getattr(self, name)
        for name, values in named.items():
            if values.ndim == 1:
                columns[name] = values
            else:
                columns.update({f"{name}_{k + 1}": column for k, column in enumerate(values.T)})
        return columns

    def to_frame(self) -> pd.DataFrame:
        """Return the result table.

        Returns
        -------
        pandas.DataFrame
            The `columns`, with a row for each comparison.
        """
        import pandas as pd

        return pd.DataFrame(self.columns(), index=self.labels)

    def plot(self, **options: Any) -> Any:
        """Draw the ranked bits over the grade bands.

        Parameters
        ----------
        **options
            Those of `priorfree.plots.ranked_bits`.

        Returns
        -------
        matplotlib.axes.Axes
        """
        from ..plots import ranked_bits

        return ranked_bits(self, **options)

    def __len__(self) -> int:
        return len(self.bits)

    def __repr__(self) -> str:
        return display.format_text(*self._make_table(), self.notes())

    def _repr_html_(self) -> str:
        return format_html(*self._make_table(), self.notes())

    @property
    def _scored(self) -> Mask:
        return _select(self._comparisons.scored, self._selected)

    def _invert_e_values(
        self, confidence_level: float, selected: ArrayLike | None, use_defaults: bool
    ) -> ConfidenceInterval:
        """Compute the intervals, with default weights if `use_defaults` and else with the bits'."""
        FamilyInternals(self.family).require_scalar("confidence_interval")
        scorer, scored = self._scorer, self._scored
        if scorer is not None and scorer.null_point is None:
            raise ValueError(
                "confidence_interval inverts e-values, which need a point null, got "
                f"null={self.settings['null']!r}"
            )
        ar = FLOAT64 if scorer is None or use_defaults else scorer.problem.ar
        log_alpha = intervals.compute_log_alpha(ar, confidence_level)
        mask = intervals.parse_selection(selected, self.labels, len(self))
        rows = np.flatnonzero(scored if mask is None else scored & mask)
        sets = intervals.allocate_sets(ar, len(self))
        if scorer is not None and rows.size:
            if mask is not None:
                # `only` is itself a selection and may repeat an index, so R and N count statistics.
                count = len(rows if self._selected is None else np.unique(self._selected[rows]))
                fraction = ar.array(count) / int(np.count_nonzero(self._comparisons.scored))
                log_alpha = log_alpha + ar.log(fraction)
                confidence_level = 1 - (1 - confidence_level) * float(fraction)
            indices = (np.cumsum(scored) - 1)[rows]
            with _get_lock(scorer), np.errstate(all="ignore"):
                if use_defaults:
                    scorer, indices = scorer.with_defaults(indices), np.arange(len(rows))
                set_rows(sets, rows, intervals.invert_e_values(scorer, indices, log_alpha))
        description = f"e-value intervals for {intervals.describe_parameter(self.family)}"
        sets = intervals.export_sets(ar, sets)
        return intervals.make_interval(
            sets, scored, confidence_level, description, [self.labels], mask
        )

    def _compute_column(self, compute: Callable[[Scorer], Reals], in_bits: bool = True) -> Reals:
        if self._scorer is None:
            return freeze_array(np.full(len(self), np.nan))
        with _get_lock(self._scorer), np.errstate(all="ignore"):
            ar, values = self._scorer.problem.ar, compute(self._scorer)
        return _export_column(ar, values / ar.log(ar.array(2)) if in_bits else values, self._scored)

    @cached_property
    def _conflicts(self) -> tuple[Index, Floats]:
        """The indices of the `dissenting` comparisons, and their bits under default weights."""
        if self._scorer is None:
            return np.zeros(0, dtype=np.intp), np.zeros(0)
        scored, favours_null = self._scored, to_floats(self.bits) < 0
        favours_null = favours_null if scored.all() else favours_null[scored]
        with _get_lock(self._scorer):
            indices, nats = find_p_value_conflicts(self._scorer, favours_null)
        return np.flatnonzero(scored)[indices] if indices.size else indices, nats / math.log(2)

    def _evaluate_at(
        self, t: ArrayLike, index: int, which: HypothesisName | None, log2: bool
    ) -> Reals:
        """Evaluate one comparison's density at `t`, or its bits if `which` is None."""
        count, scorer = len(self), self._scorer
        if not (isinstance(index, int | np.integer) and -count <= index < count):
            raise ValueError(f"index must be a position among {count} comparisons, got {index!r}")
        if scorer is None or not self._scored[index]:
            raise ValueError(f"comparison {index} was not scored: {self.status[index]}")
        problem, row = scorer.problem, np.count_nonzero(self._scored[: index % count])
        ar, event = problem.ar, problem.family.event_shape
        t = FamilyInternals(problem.family).reorder_statistic("t", t)
        exact, values = convert_numbers("t", t)
        shape = values.shape[: values.ndim - len(event)]
        if shape + event != values.shape:
            raise ValueError(f"t must be rows of {event[0]} numbers, got shape {values.shape}")
        values = values.reshape(-1, *event)
        design = np.full(len(values), problem.design[problem.requested_indices[row]])
        finite = np.isfinite(values).reshape(len(values), -1).all(axis=1)
        with _get_lock(scorer), np.errstate(all="ignore"):
            inside = finite & ~problem.float64_densities.outside_support(design, values)
            nats = ar.array(np.where(finite & (which is not None), -np.inf, np.nan))
            if inside.any():
                points = problem.densities.to_canonical(ar.array(exact).reshape(-1, *event)[inside])
                rows = np.full(len(points), row)
                nats[inside] = scorer.log_density(which or "alternative", rows, points)[0]
                if which is None:
                    nats[inside] -= scorer.log_density("null", rows, points)[0]
            result = nats / ar.log(ar.array(2)) if log2 else ar.exp(nats)
        return ar.export(result.reshape(shape))[()]

    def _make_table(self) -> tuple[str, list[display.Row]]:
        scored_count = int(np.count_nonzero(~np.isnan(to_floats(self.bits))))
        return display.make_table(len(self), scored_count, self._format_row)

    def _format_row(self, index: int) -> display.Row:
        label, bits = str(index if self.labels is None else self.labels[index]), self.bits[index]
        if bits != bits:
            return label, "", f"not scored: {self.status[index]}", ""
        text = f"{bits:.3f}" if self._dps is None else str(bits.context.nstr(bits, self._dps))
        favours = "alternative" if bits > 0 else "null" if bits < 0 else "neither"
        return label, text, str(grade([float(bits)])[0]), favours

    def _describe_row(self, index: int) -> str:
        name = f"row {index}" if self.labels is None else repr(str(self.labels[index]))
        return f"{name} has {float(self.bits[index]):.2f} bits"


def _get_lock(scorer: Scorer) -> threading.RLock:
    return _LOCKS.setdefault(scorer, threading.RLock())


def _select(values: _Indexable, indices: Index | None) -> _Indexable:
    return values if indices is None else values[indices]  # type: ignore[index]


def _export_column(ar: Arithmetic, values: Reals, scored: Mask) -> Reals:
    """Return a read-only column with `values` in the `scored` rows and NaN elsewhere."""
    column = values
    if not scored.all():
        column = ar.full((len(scored), *values.shape[1:]), np.nan)
        column[scored] = values
    return freeze_array(ar.export(column))
