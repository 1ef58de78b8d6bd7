"""The result of `accumulate_evidence`."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._families import Family
from ..._inputs import freeze_array
from ..._messages import format_count
from ..._numerics.arithmetic import FLOAT64, Arithmetic, Floats, Mask, Reals, set_rows
from ..._problem.statistics import Comparisons
from .. import intervals
from ..intervals import ConfidenceInterval
from .level_sets import LevelSets, find_level_sets, get_full_range
from .steps import Steps
from .tables import Table

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class AccumulatedEvidence:
    """The evidence after each step, in the shape of the statistics.

    A missing step repeats the values of the step before it. Before a stream's first statistic, the
    e-value is 1 and the interval is the parameter's range.

    Attributes
    ----------
    log2_e_value
        log2 of `e_value`, which does not overflow.
    error
        An upper estimate of the numerical error in `log2_e_value`.
    statistics
        Each step's statistic.
    family
        The densities of the steps, in the order of `statistics.ravel()`.
    labels
        The steps' pandas labels, if they had any.

    Examples
    --------
    >>> pf.accumulate_evidence([2.1, 1.4, 3.0], pf.NoncentralT.two_sample([4, 10, 8], [4, 10, 8]))
    Evidence accumulated over 3 steps, against θ = 0
       statistic  log2_e_value  e_value  p_value
    0        2.1        0.8636     1.82   0.5496
    1        1.4        0.9762    1.967   0.5083
    2          3         5.096    34.21  0.02923
    """

    statistics: Floats
    family: Family
    labels: pd.Index[Any] | None
    log2_e_value: Reals
    error: Floats
    _axis_labels: list[Any] = field(kw_only=True)
    _observed: Mask = field(kw_only=True)
    # None if every step is missing.
    _steps: Steps | None = field(kw_only=True)

    @classmethod
    def _from_nats(
        cls,
        comparisons: Comparisons,
        shape: tuple[int, ...],
        labels: list[Any],
        steps: Steps | None,
        nats: Reals,
        error: Floats,
    ) -> AccumulatedEvidence:
        """Convert `nats` and `error` to bits in place."""
        ar, observed = _get_arithmetic(steps), comparisons.scored.reshape(shape)
        nats *= 1 / ar.log(ar.array(2))
        error *= 1 / math.log(2)
        return cls(
            freeze_array(comparisons.values.reshape(shape)),
            comparisons.family,
            labels[-1],
            freeze_array(ar.export(nats.reshape(shape))),
            freeze_array(error.reshape(shape)),
            _axis_labels=labels,
            _observed=observed,
            _steps=steps,
        )

    @property
    def null(self) -> float:
        """The value of θ that is tested, or NaN if every step is missing."""
        return math.nan if self._steps is None else float(self._steps.null.low)

    @property
    def stream_names(self) -> list[str]:
        """Each stream's pandas label or index, in row-major order. A single stream's is empty."""
        if len(self._axis_labels) == 2 and self._axis_labels[0] is not None:
            return list(map(str, self._axis_labels[0]))
        return [", ".join(map(str, index)) for index in np.ndindex(self.statistics.shape[:-1])]

    @cached_property
    def e_value(self) -> Reals:
        """The e-process. Under the null it ever reaches 1/α with probability at most α."""
        return self._compute_power(self.log2_e_value)

    @cached_property
    def p_value(self) -> Reals:
        """The anytime-valid p-value: 1 over the highest e-value so far, and at most 1."""
        ar = _get_arithmetic(self._steps)
        highest = np.maximum.accumulate(ar.array(self.log2_e_value), axis=-1)
        return self._compute_power(-np.maximum(highest, 0))

    def confidence_interval(self, confidence_level: float = 0.95) -> ConfidenceInterval:
        """Compute a confidence sequence: the θ that the e-process does not reject at each step.

        It assumes that all steps of a stream have one θ. For `FoldedT` it bounds the effect's size.

        Parameters
        ----------
        confidence_level : float
            The probability that all of a stream's intervals contain θ.

        Returns
        -------
        ConfidenceInterval
            `(low, high)`, with a `status` that marks a set that is not an interval. No set is
            empty, since the product of the predictions never exceeds the maximum likelihood.
        """
        ar, observed = _get_arithmetic(self._steps), self._observed
        log_alpha = intervals.compute_log_alpha(ar, confidence_level)
        # The last entry is the set before the first statistic.
        sets = intervals.allocate_sets(ar, int(observed.sum()) + 1)
        sets.low[-1], sets.high[-1] = ar.array(self.family.parameter_range)
        if (steps := self._steps) is not None:
            span, index = get_full_range(steps.problem.densities).hull, np.arange(len(sets.low))
            with np.errstate(all="ignore"):
                level = steps.expand(steps.log_predictive[0]).cumsum(axis=1)[steps.observed]
                level += log_alpha
                for batch in steps.iterate_batches(span, with_pseudo=False):
                    set_rows(sets, index[batch.block], find_level_sets(batch, level[batch.block]))
        latest = observed.cumsum().reshape(observed.shape) - 1
        latest[~np.logical_or.accumulate(observed, axis=-1)] = -1
        sets = LevelSets(*(part[latest] for part in intervals.export_sets(ar, sets)))
        description = f"confidence sequence for {intervals.describe_parameter(self.family)}"
        scored = np.ones_like(observed)
        return intervals.make_interval(
            sets, scored, confidence_level, description, self._axis_labels
        )

    def to_frame(self, confidence_level: float = 0.95) -> pd.DataFrame:
        """Return the result table.

        Parameters
        ----------
        confidence_level : float
            That of the columns `low` and `high`, whose status is in `interval`.

        Returns
        -------
        pandas.DataFrame
            A row for each step. With several streams, the index has a level for each axis.
        """
        import pandas as pd

        interval = self.confidence_interval(confidence_level)
        columns = self._get_columns() | interval._asdict() | {"interval": interval.status}
        sizes = zip(self._axis_labels, self.statistics.shape, strict=True)
        axes = [pd.RangeIndex(size) if labels is None else labels for labels, size in sizes]
        index = axes[0]
        if len(axes) > 1:
            defaults = ["stream", *(f"stream_{k}" for k in range(2, len(axes))), "step"]
            names = [axis.name or name for axis, name in zip(axes, defaults, strict=True)]
            index = pd.MultiIndex.from_product([axis.to_flat_index() for axis in axes], names=names)
        return pd.DataFrame({name: column.ravel() for name, column in columns.items()}, index=index)

    def plot(self, **options: Any) -> Any:
        """Draw the e-value's path with its threshold, above the confidence sequence.

        Parameters
        ----------
        **options
            Those of `priorfree.plots.e_process`.

        Returns
        -------
        upper, lower : matplotlib.axes.Axes
        """
        from ...plots import e_process

        return e_process(self, **options)

    def __len__(self) -> int:
        return len(self.log2_e_value)

    def __repr__(self) -> str:
        return self._make_table().format_text()

    def _repr_html_(self) -> str:
        return self._make_table().format_html()

    def _compute_power(self, bits: Reals) -> Reals:
        ar = _get_arithmetic(self._steps)
        with np.errstate(over="ignore"):
            return freeze_array(ar.export(2 ** ar.array(bits)))

    def _get_columns(self) -> dict[str, Reals]:
        names = "log2_e_value", "e_value", "p_value"
        return {"statistic": self.statistics} | {name: getattr(self, name) for name in names}

    def _make_table(self) -> Table:
        *streams, step_count = self.statistics.shape
        title = f"Evidence accumulated over {format_count(step_count, 'step')}"
        title += f" in {format_count(math.prod(streams), 'stream')}" if streams else ""
        title += "" if self._steps is None else f", against {self._steps.null}"
        notes = []
        if count := int(np.sum(~self._observed)):
            notes.append(f"Skipped {format_count(count, 'step')} with a missing value.")
        return Table(title, self._get_columns(), self._axis_labels, notes)


def _get_arithmetic(steps: Steps | None) -> Arithmetic:
    return FLOAT64 if steps is None else steps.problem.ar
