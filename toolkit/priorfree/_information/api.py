"""`information` and `e_values`."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from .._errors import AccuracyError
from .._families import Family, FamilyInternals
from .._families.densities import ScalarDensities
from .._inputs import Array
from .._numerics.arithmetic import (
    FLOAT64,
    Arithmetic,
    Floats,
    Index,
    Reals,
    RoundedMultiprecisionArithmetic,
    make_arithmetic,
    to_floats,
)
from .._problem.hypotheses import parse_point_nulls
from .._problem.problem import Luckiness, Problem, Settings, make_problem
from .._problem.statistics import Comparisons, require_comparable
from .._problem.weights import Method, Scheme, Weights
from .result import Evidence
from .scorers.base import NAMES, Scorer
from .scorers.null_density import NullDensityScorer
from .scorers.point_nulls import PartitionedScorer, PointNullsScorer
from .scorers.scalar import ScalarScorer
from .scorers.two_models import TwoModelsScorer

# A float64 result is rejected if its estimated error, relative to max(1, |result|), exceeds this.
MAX_RELATIVE_ERROR = 1e-6
# Larger problems are not retried in mpmath, where one integral takes up to a second.
_MAX_RETRIED_INTEGRALS, _MAX_RETRIED_COMPARISONS = 100, 20_000

Result = TypeVar("Result")


def information(
    statistics: ArrayLike,
    family: Family,
    *,
    null: Any = None,
    alternative: Any = None,
    weights: Scheme | Weights | ArrayLike | None = None,
    pseudo_statistic: ArrayLike | None = None,
    luckiness: Luckiness | None = None,
    method: Method = "exact",
    normalise_null: bool = True,
    dps: int | None = None,
    only: ArrayLike | None = None,
) -> Evidence:
    """The information for discrimination, in bits, for the alternative over the null.

    It is the log-ratio of two normalized maximum weighted likelihoods (Bickel 2010, section 2.3).
    Negative bits favour the null.

    Parameters
    ----------
    statistics : array_like
        One for each comparison. A missing one (NaN) is not scored and is not side information.
    family : Family
        The statistics' densities. Its parameters broadcast against them.
    null, alternative : optional
        A value, a `(low, high)` interval, or a list of intervals for their union. By default the
        family's no-effect value, and the rest of the parameter's range. With several parameters,
        a point, a dict such as `{"mean": 0}` that fixes or bounds some and leaves the rest free,
        or a list of dicts. `null` may also be another family, whose parameters are all free. With
        one parameter, a 1-D array or Series as `null` holds a point null for each comparison.
    weights : {"null", "others", "both"}, Weights or matrix, optional
        Where the weight of one observation goes: to a pseudo-statistic expected under the `"null"`
        (the default), to the `"others"` (the default of the approximate method), or to `"both"`.
        `Weights` sets another share, or relative weights. An N × N matrix, dense or sparse, gives
        every w_ij itself, with w_ii ≥ w_ij ≥ 0.
    pseudo_statistic : array_like, optional
        One value, or one for each comparison. By default the statistic's mean under the null, and
        0 for `FoldedT`.
    luckiness : callable, optional
        A vectorised function of θ, in nats, that is added to the weighted log-likelihood (5) under
        both hypotheses. With `Weights(share=0)` the result is luckiness NML.
    method : {"exact", "approximate"}
        `"approximate"` shares one normaliser within each design (section 2.2.2).
    normalise_null : bool
        If False, the denominator is the null density g(t; θ0) itself, as in Bickel's R package
        Statomica, and `null_complexity` is 0. The null must be a point. The default is the paper's
        definition, in which the null's likelihood is also weighted and normalised.
    dps : int, optional
        Compute in mpmath to this many digits. Numbers may then be decimal strings.
    only : array_like of int, optional
        The indices to score. The other comparisons still supply side information.

    Returns
    -------
    Evidence
        The `bits` of each comparison, and on demand its grade, estimate and complexities.

    Raises
    ------
    InfiniteNormaliserError
        If a hypothesis has no normalised density.
    AccuracyError
        If a result's estimated error exceeds the tolerance.

    Examples
    --------
    Two of Rubin's coaching experiments:

    >>> pf.information([28.39, 7.94], pf.Normal(se=[14.9, 10.2], n=[50, 79])).bits.round(4)
    array([-0.3191, -2.7347])
    """
    if not isinstance(normalise_null, bool | np.bool_):
        raise ValueError(f"normalise_null must be True or False, got {normalise_null!r}")
    comparisons = Comparisons(statistics, family)
    selected, points = comparisons.parse_only(only), parse_point_nulls(comparisons, null)
    settings = Settings(
        null=null,
        alternative=alternative,
        weights=weights,
        pseudo_statistic=pseudo_statistic,
        luckiness=luckiness,
        method=method,
        normalise_null=normalise_null,
    )

    def compute_nats(ar: Arithmetic) -> tuple[Scorer | None, Reals, Floats]:
        if (problem := make_problem(comparisons, ar, selected, settings)) is None:
            return None, np.zeros(0), np.zeros(0)
        if isinstance(null, Family):
            null_comparisons = Comparisons(statistics, null)
            require_comparable(comparisons, null_comparisons)
            null_problem = make_problem(null_comparisons, ar, selected, settings)
            assert null_problem is not None
            scorer: Scorer = TwoModelsScorer(problem, null_problem, alternative, make_scorer)
        elif points is not None:
            scorer = _make_point_nulls_scorer(problem, comparisons, points, settings)
        else:
            scorer = make_scorer(problem, null, alternative)
        if not normalise_null:
            if scorer.null_point is None:
                raise ValueError(f"normalise_null=False needs a point null, got null={null!r}")
            scorer = NullDensityScorer(scorer)
        return scorer, *scorer.information()

    try:
        scorer, nats, error = compute_to_accuracy(compute_nats, dps, "bits")
    except AccuracyError as refusal:
        problem = make_problem(comparisons, FLOAT64, selected, settings)
        if dps is not None or problem is None or isinstance(null, Family):
            raise
        scorer, nats, error = _retry_in_mpmath(compute_nats, problem, refusal)
    if weights is None and scorer is not None:
        settings["weights"] = scorer.problem.weighting.scheme
    return Evidence._from_nats(comparisons, selected, scorer, nats, error, settings, dps)


def e_values(
    statistics: ArrayLike,
    family: Family,
    *,
    null: Any = None,
    alternative: Any = None,
    weights: Scheme | Weights | ArrayLike | None = None,
    pseudo_statistic: ArrayLike | None = None,
    luckiness: Luckiness | None = None,
) -> Floats:
    """log2 of e-values for a point null, whose null expectation is at most 1.

    The numerator is the alternative's normalised density (7), and the denominator is the null
    density itself. The guarantee holds under any dependence between comparisons, provided that no
    argument was chosen by looking at the statistics. The null behind `Evidence.bits` is tempered,
    so 2**bits is a different ratio.

    For a χ² or F statistic near 0 the ratio of densities diverges, although the fit is perfect.
    Below the mode of the central density the e-value is therefore reduced, to a finite value that
    does not decrease with the statistic when the null is θ = 0.

    Parameters
    ----------
    statistics, family, alternative, pseudo_statistic, luckiness
        As in `information`. The alternative may be any set, such as one side of the null.
    null : optional
        One value of θ, by default the family's no-effect value, or with one parameter an array or
        Series of one value for each comparison. `NormalSample` also takes a value for its mean or
        its variance alone, and then uses the t statistic or the sample variance.
    weights : optional
        Weights that give nothing to the other comparisons: `"null"`, which is the default, or
        `Weights` with any share.

    Returns
    -------
    ndarray
        log2 of each e-value, or NaN where the comparison was not scored.

    Examples
    --------
    >>> pf.e_values([-3.0, 3.0], pf.Normal(1, 20), alternative=(0, np.inf)).round(2)
    array([-1.21,  4.68])
    """
    has_defaults = pseudo_statistic is None and luckiness is None
    if has_defaults and isinstance(family, Family) and FamilyInternals(family).is_joint:
        parsed = Comparisons(statistics, family)
        internals = FamilyInternals(parsed.family)
        if pivot := internals.reduce_to_pivot(parsed.values, null, alternative):
            statistics, family, null, alternative = pivot
    evidence = information(
        statistics,
        family,
        null=null,
        alternative=alternative,
        weights=weights,
        pseudo_statistic=pseudo_statistic,
        luckiness=luckiness,
    )
    scorer = evidence._scorer
    if scorer is None:
        return evidence.bits.copy()
    if scorer.null_point is None:
        raise ValueError(f"e-values need a point null, got {null!r}")
    if not scorer.problem.weighting.is_fixed:
        raise ValueError(
            "e-values need weights that give nothing to the other comparisons, since dependence "
            "between them would void the guarantee; use 'null', or Weights(share=...)"
        )
    log2_e = np.full(len(evidence), np.nan)
    with np.errstate(all="ignore"):
        nats = NullDensityScorer(scorer).compute_log_e_values()
    log2_e[evidence._scored] = to_floats(nats) / math.log(2)
    return log2_e


def make_scorer(
    problem: Problem, null: Any, alternative: Any, names: tuple[str, str] = NAMES
) -> Scorer:
    """Return the scorer for the class of `problem.densities`. `names` are used in messages."""
    if isinstance(problem.densities, ScalarDensities):
        return ScalarScorer(problem, null, alternative, names)
    # The scorers for several parameters import SciPy.
    from .scorers.dispatch import select_joint_scorer

    return select_joint_scorer(problem.densities)(problem, null, alternative, names)


def _make_point_nulls_scorer(
    problem: Problem, comparisons: Comparisons, points: Array, settings: Settings
) -> Scorer:
    """Return the scorer for a null of `points`, which has one entry for each of `comparisons`."""
    ar, alternative = problem.ar, settings["alternative"]
    theta = ar.array(points[comparisons.scored])
    if ((requested := problem.take_requested(theta)) == requested[0]).all():
        return make_scorer(problem, requested[0], alternative)
    if isinstance(problem.densities, ScalarDensities):
        return PointNullsScorer(problem, theta, alternative)
    positions = np.flatnonzero(comparisons.scored)[problem.requested_indices]

    def make_part(indices: Index) -> Scorer:
        part = make_problem(comparisons, ar, positions[indices], settings)
        assert part is not None
        return make_scorer(part, requested[indices[0]], alternative)

    return PartitionedScorer(problem, theta, make_part)


def compute_to_accuracy(
    compute: Callable[[Arithmetic], tuple[Result, Reals, Floats]], dps: int | None, name: str
) -> tuple[Result, Reals, Floats]:
    """Run `compute`, which returns a result, nats and their errors, to the accuracy of `dps`.

    With `dps`, it is repeated once with more guard digits if the errors are too large.
    """
    with np.errstate(all="ignore"):
        ar, tolerance, floor = make_arithmetic(dps), MAX_RELATIVE_ERROR, 1.0
        if dps is not None:
            tolerance, floor = 10.0**-dps, 1e-20
            # float64 integrates much farther into the tails, so it detects more divergence.
            with suppress(AccuracyError):
                compute(FLOAT64)
        result, nats, error = compute(ar)
        if dps is not None:
            ratios = error / np.abs(to_floats(nats)) / tolerance
            if (excess := np.nan_to_num(ratios, nan=0.0, posinf=1e30).max(initial=0)) > 1:
                guard_digits = 5 + min(math.ceil(math.log10(excess)), 25)
                result, nats, error = compute(make_arithmetic(dps, guard_digits))
        _require_accuracy(to_floats(nats), error, tolerance, floor, name)
        return result, nats, error


def _retry_in_mpmath(
    compute: Callable[[Arithmetic], tuple[Result, Reals, Floats]],
    problem: Problem,
    refusal: AccuracyError,
) -> tuple[Result, Reals, Floats]:
    """Compute what float64 cannot for a built-in family with one parameter, or raise `refusal`."""
    densities, count = problem.densities, len(problem.requested_indices)
    if problem.luckiness or not (isinstance(densities, ScalarDensities) and densities.regular):
        raise refusal
    weighting = problem.weighting
    is_shared = weighting.approximate or (weighting.is_fixed and weighting.rows is None)
    integral_count = min(count, len(densities.n)) if is_shared else count
    if integral_count > _MAX_RETRIED_INTEGRALS or len(problem.t) > _MAX_RETRIED_COMPARISONS:
        raise AccuracyError(f"{refusal}. Or pass dps=15, which is much slower") from None
    with np.errstate(all="ignore"):
        result, nats, error = compute(RoundedMultiprecisionArithmetic(15))
        _require_accuracy(to_floats(nats), error, MAX_RELATIVE_ERROR, 1.0, "bits")
    return result, nats, error + FLOAT64.eps * np.nan_to_num(np.abs(to_floats(nats)), posinf=0.0)


def _require_accuracy(nats: Floats, error: Floats, rtol: float, floor: float, name: str) -> None:
    """Raise unless each `error` is at most `rtol` × max(`floor`, |`nats`|)."""
    if error.max(initial=0) <= rtol * floor and not np.isnan(nats.sum()):
        return
    size = np.abs(nats)
    if (is_accurate := (error <= rtol * np.maximum(floor, size)) | (size == np.inf)).all():
        return
    if np.isnan(size[first := is_accurate.argmin()]):
        raise AccuracyError(
            f"the {name} cannot be computed: the statistics have no finite, positive likelihood "
            "under the hypotheses, or are outside the numerical range of the family's formulas"
        )
    raise AccuracyError(
        f"the {name} cannot be computed accurately: a result of magnitude "
        f"{size[first] / math.log(2):.6g} has an estimated error of "
        f"{error[first] / math.log(2):.1g}. Centre and scale the statistics. "
        "For a custom density, bound θ, and check that its log does not underflow. "
        "Luckiness must be bounded above, and finite inside the hypotheses"
    )
