"""Comparisons from a matrix of features by samples."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from .._inputs import Floats
from .._preprocessing.sample_check import MAX_SAMPLES, SampleCheck, subsample_rows
from .._preprocessing.shift import TableShift, find_table_shift
from .comparison import Comparison, score_statistics
from .effects import OK, Effects, mark_withheld
from .groups import fit_one_sample, fit_paired, fit_two_sample
from .hypothesis_spec import HypothesisSpec
from .linear_model import Contrast, LinearModel, build_model
from .matrices import Matrix, align_groups, align_to_features, convert_matrix
from .moderation import moderate_variances
from .notes import NULL_WEIGHTS_NOTE
from .one_group import find_one_group_features
from .options import Options, expand_options
from .regression import fit_model
from .sample_sheet import match_samples
from .unequal_variances import adjust_for_unequal_variances


@expand_options
def compare(
    case: ArrayLike,
    control: ArrayLike,
    *,
    paired: bool = False,
    equal_variances: bool = False,
    moderate: bool = False,
    **options: Unpack[Options],
) -> Comparison:
    """Compute the evidence that each feature's mean differs between two groups.

    Errors are taken as normal, so intensities should be logged first. θ is the difference in
    standard deviations. Groups of different sizes get a t that allows for unequal variances, whose
    ratio is estimated from all the features. So do groups of one size if, over 100 or more
    features, the median ratio of their standard deviations exceeds 1.5; otherwise they get the
    pooled t. A feature with fewer than two values in a group, or no variance, is not scored and
    `status` says why.

    Parameters
    ----------
    case, control
        Features × samples. NaN, masked and null entries are missing. The rows of two DataFrames
        are aligned by label.
    paired
        Use the differences within complete pairs of columns. Arrays pair by position. DataFrames
        pair by the column names that they share, or as the sheet given to `read_study` says.
    equal_variances
        Use the pooled t whatever the groups' sizes and spreads, as Bickel (2010) and limma do.
    moderate
        Share variance across features, as limma's `eBayes` does. This raises the ceiling on bits.
    {options}

    Examples
    --------
    Student's hours of extra sleep, for ten patients who each took two drugs:

    >>> second = [1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4]
    >>> first = [0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0]
    >>> pf.compare(second, first, paired=True).t.round(2)
    array([4.06])
    """
    spec = HypothesisSpec.parse(options["side"], options["null"], fold=True)
    _require_flags(paired=paired, equal_variances=equal_variances, moderate=moderate)
    groups = align_groups(case, control, paired=paired)
    effects = fit_paired(*groups) if paired else fit_two_sample(*groups, equal_variances)
    test = "paired t" if paired else "pooled t, for one variance in both groups"
    contrast = "case − control" + ", paired" * bool(paired)
    sides = [(matrix.values, slice(None)) for matrix in groups]
    details = {
        "contrast": contrast,
        "sample_check": _check_groups(groups),
        "one_group_features": find_one_group_features(effects.designs, sides, groups[0].withheld),
        "_test": test,
    }
    return _score_effects(effects, groups[0], spec, options, moderate, **details)


@expand_options
def compare_one_sample(
    values: ArrayLike, *, mean: ArrayLike = 0.0, moderate: bool = False, **options: Unpack[Options]
) -> Comparison:
    """Compute the evidence that each feature's mean differs from `mean`, by the one-sample t.

    θ is the difference in standard deviations.

    Parameters
    ----------
    values
        Features × samples. NaN, masked and null entries are missing.
    mean
        One number, or one for each feature.
    moderate
        Share variance across features, as limma's `eBayes` does.
    {options}

    Examples
    --------
    >>> pf.compare_one_sample([1.2, 2.4, 1.3, 1.3, 0.0, 1.0, 1.8, 0.8, 4.6, 1.4]).t.round(2)
    array([4.06])
    """
    spec = HypothesisSpec.parse(options["side"], options["null"], fold=True)
    _require_flags(moderate=moderate)
    matrix = convert_matrix("values", values)
    means = align_to_features("mean", mean, matrix)
    contrast = "mean − " + ("reference" if np.ndim(mean) else f"{means[0]:g}")
    check = _check_groups([matrix])
    details = {"contrast": contrast, "sample_check": check, "_test": "one-sample t"}
    return _score_effects(fit_one_sample(matrix, means), matrix, spec, options, moderate, **details)


@expand_options
def compare_model(
    values: ArrayLike,
    samples: Any,
    formula: str,
    contrast: Contrast,
    *,
    equal_variances: bool = False,
    moderate: bool = False,
    **options: Unpack[Options],
) -> Comparison:
    """Compute the evidence for a contrast of a linear model, fitted to each feature.

    Each feature is fitted by least squares to its non-missing samples. θ is the contrast in
    residual standard deviations. A contrast of two groups is fitted to those groups alone, and
    allows for unequal variances as `compare` does.

    Parameters
    ----------
    values
        Features × samples. NaN, masked and null entries are missing.
    samples
        A DataFrame or mapping of columns, with a row for each sample. If its index or one of its
        columns holds the column names of `values`, samples are matched by name. Numeric columns
        enter the model as numbers, and the others as categories.
    formula
        Column names joined by `+ - * : /` and parentheses, such as `"~ group + batch"`. Nothing in
        it is evaluated. Repeated integers may be labels, so mark such a column with
        `C(batch)` for categories, or `I(day)` for a slope.
    contrast
        `("group", "A", "B")` for A minus B, or the name of a numeric column for its slope.
    equal_variances
        Fit every sample, with one variance for them all, as limma does.
    moderate
        Share variance across features, as limma's `eBayes` does.
    {options}

    Examples
    --------
    >>> sheet = {"drug": list("BBBAAA"), "patient": [1, 2, 3, 1, 2, 3]}
    >>> hours = [1.9, 0.8, 1.1, 0.7, -1.6, -0.2]
    >>> pf.compare_model(hours, sheet, "~ drug + C(patient)", ("drug", "B", "A")).t.round(2)
    array([4.25])
    """
    spec = HypothesisSpec.parse(options["side"], options["null"], fold=True)
    _require_flags(equal_variances=equal_variances, moderate=moderate)
    matrix = convert_matrix("values", values)
    sheet = match_samples(matrix, samples)
    model = build_model(sheet, formula, contrast, matrix.find_nonempty_samples(), equal_variances)
    name = f"slope on {contrast}" if isinstance(contrast, str) else "{1} − {2}".format(*contrast)
    test = "least-squares t, for one variance in all samples"
    effects, fitted = fit_model(matrix, model), np.arange(len(sheet))[model.samples]
    sides = [(matrix.values, fitted[group]) for group in model.groups or model.tied_groups]
    details = {
        "contrast": name,
        "sample_check": _check_model(matrix, model, sheet, contrast),
        "one_group_features": find_one_group_features(effects.designs, sides, matrix.withheld),
        "_test": test,
        "_extra_notes": model.notes,
    }
    return _score_effects(effects, matrix, spec, options, moderate, **details)


def measure_table_shift(case: Floats, control: Floats, *, paired: bool) -> TableShift | None:
    """Return `compare(case, control, paired=paired).table_shift`, without scoring."""
    groups = align_groups(case, control, paired=paired)
    effects = fit_paired(*groups) if paired else fit_two_sample(*groups, equal_variances=False)
    statistics = _compute_t(effects, moderate=False)
    return find_table_shift(statistics["t"], statistics["effect"])


def _check_groups(matrices: Sequence[Matrix]) -> SampleCheck | None:
    if sum(matrix.values.shape[1] for matrix in matrices) > MAX_SAMPLES:
        return None
    samples = [(m.group or m.name, name) for m in matrices for name in m.get_sample_names(m.name)]
    groups, names = map(list, zip(*samples, strict=True))
    if len(set(names)) < len(names):  # Partners may share a label.
        names = [f"{group} {name}" for group, name in samples]
    return SampleCheck(names, groups, subsample_rows(*(matrix.values for matrix in matrices)))


def _check_model(
    matrix: Matrix, model: LinearModel, sheet: Any, contrast: Contrast
) -> SampleCheck | None:
    """Check the samples of the contrast's two groups or, for a slope, every sample."""
    is_slope = isinstance(contrast, str)
    used = np.ones(model.columns.shape[1], bool) if is_slope else model.groups[0] | model.groups[1]
    if len(samples := np.arange(len(sheet))[model.samples][used]) > MAX_SAMPLES:
        return None
    names, groups = matrix.get_sample_names(), [""] * len(samples)
    if not is_slope:
        groups = [str(contrast[1 if is_case else 2]) for is_case in model.groups[0][used]]
    values = subsample_rows(matrix.values)[:, samples]
    return SampleCheck([names[i] for i in samples], groups, values, model.columns[:-1, used])


def _compute_t(effects: Effects, *, moderate: bool) -> dict[str, Any]:
    """Return the fields of a Comparison that describe t. `effects.sd` is overwritten."""
    ratio = prior = None
    fields: dict[str, Any] = {}
    if effects.split is not None:
        effects, ratio, prior = adjust_for_unequal_variances(
            effects, effects.split, moderate=moderate
        )
        test = "Welch's t" if ratio is None else "t for unequal variances"
        fields = {"_test": test, "_unequal_variances": True, "variance_ratio": ratio}
    elif moderate:
        constant = effects.sd == 0
        effects, prior = moderate_variances(effects)
        effects.sd[constant] = 0
    effect, designs = effects.effect, effects.designs
    scale = np.where(designs.status == OK, designs.scale, np.nan)
    se = np.divide(effects.sd, designs.expand(scale), out=effects.sd)
    se[se == 0] = np.nan
    return fields | {
        "effect": effect,
        "se": se,
        "t": effect / se,
        "prior": prior,
        "_designs": designs,
    }


def _score_effects(
    effects: Effects,
    matrix: Matrix,
    spec: HypothesisSpec,
    options: Options,
    moderate: bool,
    **details: Any,
) -> Comparison:
    """Score the effects' t statistics. `details` are further fields of the Comparison."""
    details |= _compute_t(effects, moderate=moderate) | {"labels": matrix.rows}
    if matrix.withheld is not None:
        withheld = matrix.withheld & np.isnan(details["t"])
        details["_designs"] = mark_withheld(details["_designs"], withheld)
    t, designs = details["t"], details["_designs"]
    df, scale, n = np.where(designs.status == OK, [designs.df, designs.scale, designs.n], np.nan)
    family = spec.make_t_family(df, scale, n)[designs.index if len(df) > 1 else 0]
    if options["weights"] is not None or np.count_nonzero(t == t) < 2:
        return score_statistics(t, family, spec, options, **details)
    result = score_statistics(t, family, spec, {**options, "weights": "others"}, **details)
    if options["method"] == "exact" and result.dissenting.any():
        details["_extra_notes"] = (*result._extra_notes, NULL_WEIGHTS_NOTE)
        return score_statistics(t, family, spec, {**options, "weights": "null"}, **details)
    return result


def _require_flags(**flags: object) -> None:
    for name, value in flags.items():
        if not isinstance(value, int | np.bool_) or value not in (0, 1):
            raise ValueError(f"{name} must be True or False, got {value!r}")
