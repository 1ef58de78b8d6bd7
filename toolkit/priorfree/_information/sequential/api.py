"""`accumulate_evidence`."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..._families import Family, FamilyInternals
from ..._inputs import convert_numbers, is_pandas, match_labels, reorder_by_labels
from ..._numerics.arithmetic import Arithmetic, Floats, Reals
from ..._problem.hypotheses import Region, parse_hypotheses
from ..._problem.problem import Settings, make_problem
from ..._problem.statistics import Comparisons
from ..api import compute_to_accuracy
from .log_p_values import rescale_p_values
from .result import AccumulatedEvidence
from .steps import Steps


def accumulate_evidence(
    statistics: ArrayLike,
    family: Family,
    null: Any = None,
    alternative: Any = None,
    pseudo_statistic: ArrayLike | None = None,
    *,
    dps: int | None = None,
) -> AccumulatedEvidence:
    """An e-process, an anytime-valid p-value and a confidence sequence, over independent steps.

    Each step is predicted by the normalised density (7) that gives every earlier step the weight 1,
    as in Bickel's Example 3. The e-value is the product of those densities over the null's. Under
    the null it ever reaches 1/α with probability at most α, so it may be read after every step and
    the study stopped by any rule. This is an extension of the paper.

    Parameters
    ----------
    statistics : array_like
        One for each study, batch or count, computed from that step's data alone. Steps lie along
        the last axis, in an order that does not depend on their results. Other axes are separate
        streams. A missing step (NaN) is skipped.
    family : Family
        The statistics' densities, with one parameter. Its designs broadcast against `statistics`,
        and Series and DataFrames are aligned by label.
    null : float, optional
        One value of θ, by default the family's no-effect value.
    alternative : optional
        As in `information`, such as `(0, np.inf)` for one side. By default every θ.
    pseudo_statistic : array_like, optional
        The statistic that starts each stream, with its first step's design and the weight of one
        observation. One value, or one for each stream. The default is that of `information`.
    dps : int, optional
        Compute in mpmath to this many digits. Numbers may then be decimal strings.

    Returns
    -------
    AccumulatedEvidence
        The `e_value`, `p_value` and `confidence_interval` after each step.

    References
    ----------
    Ramdas, Grünwald, Vovk and Shafer (2023). Game-theoretic statistics and safe anytime-valid
    inference. Statistical Science 38, 576-601.

    Examples
    --------
    Successes in four batches of trials, against θ = ½:

    >>> running = pf.accumulate_evidence([7, 15, 1, 24], pf.Binomial([10, 20, 1, 30]))
    >>> running.log2_e_value.round(2)
    array([-0.39,  2.55,  3.07, 10.67])
    """
    comparisons, shape, labels = _flatten_steps(statistics, family)
    settings = Settings(pseudo_statistic=_repeat_pseudo_statistic(pseudo_statistic, shape, labels))
    observed = comparisons.scored.reshape(-1, shape[-1])

    def compute_nats(ar: Arithmetic) -> tuple[tuple[Steps | None, Floats], Reals, Floats]:
        regions = _parse_regions(ar, comparisons.family, null, alternative)
        if (problem := make_problem(comparisons, ar, None, settings)) is None:
            return (None, np.zeros(observed.size)), np.zeros(observed.size), np.zeros(1)
        steps = Steps(rescale_p_values(problem), observed, *regions)
        nats, error, step_error = steps.compute_log_e_values()
        # In float64 the tolerance applies to each step, so that a stream may have any length.
        return (steps, error), nats.ravel(), (error if ar.is_mpmath else step_error).ravel()

    (steps, error), nats, _ = compute_to_accuracy(compute_nats, dps, "e-values")
    return AccumulatedEvidence._from_nats(comparisons, shape, labels, steps, nats, error)


def _flatten_steps(
    statistics: ArrayLike, family: Family
) -> tuple[Comparisons, tuple[int, ...], list[Any]]:
    """Return all steps as comparisons, the shape of `statistics`, and the labels of each axis."""
    if not isinstance(family, Family):
        raise ValueError(f"family must be a Family, such as Normal(se, n), got {family!r}")
    (internals := FamilyInternals(family)).require_scalar("accumulate_evidence")
    exact, values = convert_numbers("statistics", statistics)
    if values.ndim < 2:
        comparisons = Comparisons(statistics, family)
        return comparisons, (comparisons.count,), [comparisons.labels]
    shape, labels = values.shape, [None] * values.ndim
    sizes = zip(family.shape[::-1], shape[::-1], strict=False)
    if len(family.shape) > len(shape) or any(size not in (1, count) for size, count in sizes):
        raise ValueError(
            f"the family's parameters have shape {family.shape}, which does not broadcast to the "
            f"shape {shape} of statistics; steps lie along the last axis"
        )
    if is_pandas(statistics, "DataFrame"):
        labels = list(getattr(statistics, "axes", ()))
        description = "the columns of statistics and the labels of the family's parameters"
        columns = match_labels(labels[1], internals.labels, description)
        description = "the index of statistics and that of the family's parameters"
        rows = match_labels(labels[0], internals.stream_labels, description)
        family = family[rows][:, columns] if len(family.shape) == 2 else family[columns]
    if math.prod(family.shape) > 1:
        indices = np.indices(family.shape, sparse=True)
        family = family[tuple(np.broadcast_to(index, shape).ravel() for index in indices)]
    else:
        family = family[(0,) * len(family.shape)]
    return Comparisons(exact.ravel(), family), shape, labels


def _repeat_pseudo_statistic(argument: Any, shape: tuple[int, ...], labels: list[Any]) -> Any:
    """Repeat each stream's pseudo-statistic for all its steps, as the parser expects."""
    if argument is None:
        return None
    if len(shape) > 1:
        description = "the index of statistics and the labels of pseudo_statistic"
        argument = reorder_by_labels(labels[0], argument, 0, description)
    exact, values = convert_numbers("pseudo_statistic", argument)
    if values.shape not in ((), shape[:-1]):
        raise ValueError(
            f"pseudo_statistic must be one value, or one for each stream with shape {shape[:-1]}, "
            f"got shape {values.shape}"
        )
    return np.broadcast_to(exact[..., None], shape).ravel() if values.ndim else argument


def _parse_regions(
    ar: Arithmetic, family: Family, null: Any, alternative: Any
) -> tuple[Region, Region]:
    first, second, _ = map(Region.from_boxes, parse_hypotheses(ar, family, null, alternative))
    if not first.is_point:
        raise ValueError(
            f"null must be one value of θ, got {null!r}; for a one-sided test, pass that side as "
            "alternative"
        )
    return first, second
