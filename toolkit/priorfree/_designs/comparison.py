"""The result of `compare` and its relatives."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._families import Family
from .._information import Evidence, e_values, information
from .._information.grades import GRADE_BOUNDS, GRADES
from .._information.intervals import ConfidenceInterval, make_interval, validate_probability
from .._information.scorers.null_density import NullDensityScorer
from .._information.sequential.level_sets import LevelSets
from .._inputs import Floats, freeze_array, validate_labels
from .._preprocessing.sample_check import SampleCheck
from .._preprocessing.shift import TableShift, find_table_shift
from .._problem.weights import SCHEMES, Weights
from . import notes
from .effects import NO_VARIANCE, OK, Designs, Integers, Strings
from .hypothesis_spec import HypothesisSpec
from .moderation import VariancePrior
from .multiplicity import adjust_p_values
from .one_group import OneGroupFeatures, build_one_group_columns
from .options import Options
from .quantiles import compute_critical_t
from .unequal_variances import VarianceRatio


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Comparison(Evidence):
    """The `Evidence` for each feature of a study, with the usual statistics beside the bits.

    Attributes
    ----------
    effect
        The estimated contrast. A feature that is not scored keeps its effect, if it has one.
    se
        The effect's standard error.
    t
        The effect divided by its standard error.
    contrast
        What the effect is, such as "case − control".
    prior
        With moderation, the fitted prior on the variances: its `df` and `sd`.
    variance_ratio
        If one was fitted, the ratio of the case's standard deviation to the control's: its median
        `sd_ratio`, and the `spread` of its log over the features.
    sample_check
        For a matrix of at most 1,000 samples, its mislabelled samples, outliers and replicates.
    one_group_features
        The features detected in one group only, most abundant first, or None.
    """

    effect: Floats
    se: Floats
    t: Floats
    contrast: str
    prior: VariancePrior | None = None
    variance_ratio: VarianceRatio | None = None
    sample_check: SampleCheck | None = None
    one_group_features: OneGroupFeatures | None = None
    _designs: Designs
    _spec: HypothesisSpec
    _test: str | None = None  # the test's name, if the statistics were computed from samples
    _unequal_variances: bool = False
    _extra_notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for values in (self.effect, self.se, self.t):
            freeze_array(values)

    @cached_property
    def status(self) -> Strings:
        """`"ok"`, or why the feature was not scored."""
        status = self._designs.status.take(self._designs.index)
        unscored = np.flatnonzero(np.isnan(self.t))
        status[unscored[status[unscored] == OK]] = NO_VARIANCE
        return freeze_array(status)

    @cached_property
    def direction(self) -> Strings:
        """`"up"`, `"down"` or `"none"`, by the effect's sign; empty if there is no effect."""
        return _label_by_sign(self.effect, "up", "down", "none")

    @cached_property
    def favours(self) -> Strings:
        """What the `grade` is for, which is `"alternative"`, `"null hypothesis"` or `"neither"`."""
        # pandas would read a bare "null" as a missing value.
        return _label_by_sign(self.bits, "alternative", "null hypothesis", "neither")

    @cached_property
    def df(self) -> Floats:
        """The degrees of freedom of t, with the prior's if it is moderated."""
        df = self._designs.expand(self._designs.df)
        return freeze_array(np.where(np.isnan(self.t), np.nan, df))

    @cached_property
    def n(self) -> Integers:
        """The independent units behind each t, which are samples or complete pairs."""
        return freeze_array(self._designs.expand(self._designs.n))

    @cached_property
    def n_case(self) -> Integers | None:
        """The values present in the case group, if the design has one."""
        sizes = self._designs.n_case
        return None if sizes is None else freeze_array(self._designs.expand(sizes))

    @cached_property
    def n_control(self) -> Integers | None:
        """The values present in the control group, if the design has one."""
        sizes = self._designs.n_control
        return None if sizes is None else freeze_array(self._designs.expand(sizes))

    @cached_property
    def p_value(self) -> Floats:
        """The t-test's p-value for the same null and side as the bits."""
        scored, p = ~np.isnan(self.t), np.full(len(self), np.nan)
        scale = self._designs.expand(self._designs.scale)
        p[scored] = self._spec.p_value(self.t[scored], self.df[scored], scale[scored])
        return freeze_array(p)

    @cached_property
    def p_adjusted(self) -> Floats:
        """Benjamini and Hochberg's adjustment of `p_value`, over the scored features."""
        return freeze_array(adjust_p_values(self.p_value))

    @cached_property
    def log2_e_value(self) -> Floats:
        """log2 of `e_value`, which does not overflow."""
        self._require_e_values()
        if self._weights_name == "null" and self.settings["method"] == "exact":
            # The bits have the same normalisers, which take most of the time with many designs.
            return self._compute_column(lambda s: NullDensityScorer(s).compute_log_e_values())
        return freeze_array(e_values(self.statistics, self.family))

    @cached_property
    def e_value(self) -> Floats:
        """An e-value against no effect. It uses exact null weights, whatever the bits use."""
        with np.errstate(over="ignore"):
            return freeze_array(np.exp2(self.log2_e_value))

    @cached_property
    def e_adjusted(self) -> Floats:
        """The lowest false discovery rate at which e-BH makes each feature a discovery."""
        return freeze_array(adjust_p_values(np.exp2(np.minimum(-self.log2_e_value, 0))))

    def discoveries(self, rate: float = 0.05) -> NDArray[np.bool_]:
        """Return the mask of e-BH discoveries, whose false discovery rate holds under any
        dependence.

        Parameters
        ----------
        rate
            The false discovery rate to control.

        Returns
        -------
        ndarray of bool
            True for each discovery.
        """
        return self.e_adjusted <= validate_probability("rate", rate)

    def confidence_interval(
        self,
        confidence_level: float = 0.95,
        selected: ArrayLike | None = None,
        *,
        method: Literal["ordinary", "e-value"] | None = None,
        level: float | None = None,
    ) -> ConfidenceInterval:
        """Compute an interval for each feature: the ordinary one, or that of its e-value.

        Parameters
        ----------
        confidence_level
            The coverage.
        selected
            A mask of the features to report, such as `discoveries()`. Their e-value intervals are
            widened to bound the false coverage rate (e-BY), as in `Evidence.confidence_interval`.
        method
            `"ordinary"` is the two-sided t interval for `effect`, in its units, and is the default
            without `selected`. `"e-value"` inverts `e_value`, and bounds θ: for t statistics that
            is the effect's size in standard deviations, and for normal estimates the effect.
        level
            Another name for `confidence_level`.

        Returns
        -------
        ConfidenceInterval
            `(low, high)`, which are NaN for a feature that is not scored or not selected.

        Examples
        --------
        >>> result = pf.compare_estimates([0.5, 4.0], se=1, n=20)
        >>> result.confidence_interval().low.round(2)
        array([-1.46,  2.04])
        >>> result.confidence_interval(method="e-value").low.round(2)
        array([-2.52,  0.87])
        """
        if level is not None:
            confidence_level = validate_probability("level", level)
        if method not in (None, "ordinary", "e-value"):
            raise ValueError(f"method must be 'ordinary' or 'e-value', got {method!r}")
        if method == "ordinary" and selected is not None:
            raise ValueError("selected needs method='e-value', got method='ordinary'")
        if method == "e-value" or selected is not None:
            self._require_e_values()
            return self._invert_e_values(confidence_level, selected, self._weights_name != "null")
        tail = 1 - validate_probability("confidence_level", confidence_level)
        margin = compute_critical_t(tail, self.df) * self.se
        sets = LevelSets(self.effect - margin, self.effect + margin, np.zeros(len(self), bool))
        description = "ordinary intervals for the effect"
        return make_interval(sets, ~np.isnan(margin), confidence_level, description, [self.labels])

    @property
    def weighting(self) -> str:
        """The weights behind the bits, one of `"others"`, `"null"`, `"both"` or `"matrix"`."""
        weights = self.settings["weights"]
        weights = weights.to if isinstance(weights, Weights) else weights
        return "null" if weights is None else weights if isinstance(weights, str) else "matrix"

    @cached_property
    def bits_by_weights(self) -> Mapping[str, Floats]:
        """The bits under each single-observation weighting, after those of this result."""
        bits = {self._weights_name: self.bits}
        for scheme in SCHEMES if np.count_nonzero(~np.isnan(self.t)) > 1 else ("null",):
            if scheme not in bits:
                settings: dict[str, Any] = {**self.settings, "weights": scheme}
                bits[scheme] = information(self.statistics, self.family, **settings).bits
        return bits

    @cached_property
    def table_shift(self) -> TableShift | None:
        """For a matrix with 100 or more scored features, their median t if it is beyond ±0.5."""
        return None if self._test is None else find_table_shift(self.t, self.effect)

    def ranking(self) -> NDArray[np.intp]:
        """Order the features by their evidence.

        Returns
        -------
        ndarray of int
            The rows from the most bits to the fewest, then those not scored.
        """
        return np.argsort(-self.bits, kind="stable")

    def columns(self) -> dict[str, Any]:
        """Return the result table, without labels.

        Returns
        -------
        dict
            An array for each column. Columns that do not apply are left out. `lower` and
            `upper` are the effect's ordinary 95% limits.
        """
        names = ["effect", "direction", "se", "n_case", "n_control", "n", "t", "df"]
        names += ["bits", "grade", "favours", "ceiling", "p_value", "p_adjusted"]
        table = {name: column for name in names if (column := getattr(self, name)) is not None}
        if self._spec.allows_e_values:
            table |= {"e_value": self.e_value, "e_adjusted": self.e_adjusted}
            table["e_bh_discovery"] = self.discoveries()
        lower, upper = self.confidence_interval()
        table |= {"status": self.status, "lower": lower, "upper": upper}
        return table | build_one_group_columns(self.one_group_features, len(self))

    def notes(self) -> list[str]:
        """Return the caveats on these bits, such as a grade that is unattainable.

        Returns
        -------
        list of str
            A short paragraph for each caveat.
        """
        if np.isnan(self.t).all():
            return ["No feature could be scored; status says why.", *self._extra_notes]
        sentences = self.sample_check.notes() if self.sample_check else []
        if shift := self.table_shift:
            sentences.append(notes.describe_shift(shift))
        sentences += super().notes()
        if self._unequal_variances:
            sentences.append(notes.describe_variances(self.variance_ratio))
        sentences += notes.describe_ceiling(self.ceiling, moderated=self.prior is not None)
        if self.prior:
            sentences.append(notes.describe_prior(self.prior, larger_group=self._unequal_variances))
        if (self.prior or self._unequal_variances) and self._spec.allows_e_values:
            sentences.append("E-values are approximate, since the distribution of t is estimated.")
        return [*sentences, *self._extra_notes]

    def describe(self) -> dict[str, str]:
        """Return the settings of the analysis.

        Returns
        -------
        dict
            A short description of each setting, by name.
        """
        test = {"test": self._test} if self._test else {}
        if self.variance_ratio:
            test["test"] += f"; case sd / control sd = {self.variance_ratio.sd_ratio:.3g}"
        null, alternative = self._spec.describe()
        return {
            "effect": self.contrast,
            **test,
            "family": f"{type(self.family).__name__}, of {self.family.statistic}",
            "null": null,
            "alternative": alternative,
            "weights": self._weights_name,
            "method": self.settings["method"],
            "variance moderation": "no" if self.prior is None else "yes",
        }

    @property
    def _weights_name(self) -> str:
        """`weighting`, qualified if a scheme's side weight is not that of one observation."""
        weights = self.settings["weights"]
        has_share = isinstance(weights, Weights) and weights.share is not None
        is_scheme = self.weighting in SCHEMES
        return f"{self.weighting} (custom share)" if has_share and is_scheme else self.weighting

    def _require_e_values(self) -> None:
        if not self._spec.allows_e_values:
            raise NoEValuesError(
                "e-values are offered only for a two-sided alternative to a null of 0, "
                "got {} against {}".format(*self._spec.describe())
            )


class NoEValuesError(ValueError, AttributeError):
    """E-values are undefined. As an AttributeError, it is skipped by introspection tools."""


def score_statistics(
    statistics: Floats, family: Family, spec: HypothesisSpec, options: Options, **details: Any
) -> Comparison:
    """Score the statistics, and attach the `details` that a Comparison adds to an Evidence.

    `details["labels"]` are the data's labels, which `options["labels"]` override.
    """
    if options["labels"] is not None:
        details["labels"] = validate_labels(options["labels"], len(statistics))
    weights, method = options["weights"], options["method"]
    evidence = information(
        statistics, family, weights=weights, method=method, **spec.to_arguments()
    )
    inherited = {field.name: getattr(evidence, field.name) for field in fields(evidence)}
    return Comparison(**inherited | details, _spec=spec)


def count_grades(result: Comparison) -> list[tuple[str, int, int, int]]:
    """Return (grade, lower bound, count for the alternative, count for the null), highest first."""
    alternative, null = (
        Counter(result.grade[result.bits > 0]),
        Counter(result.grade[result.bits <= 0]),
    )
    grades = zip(GRADES[::-1], GRADE_BOUNDS[::-1], strict=True)
    return [(name, bound, alternative[name], null[name]) for name, bound in grades]


def _label_by_sign(values: Floats, positive: str, negative: str, zero: str) -> Strings:
    sign = np.nan_to_num(np.sign(values), nan=2).astype(np.intp)
    return freeze_array(np.array([zero, positive, "", negative], dtype=object)[sign])
