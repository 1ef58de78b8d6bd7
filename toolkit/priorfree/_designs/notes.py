"""The notes that accompany a comparison."""

import numpy as np

from .._information.grades import GRADE_BOUNDS, GRADES
from .._inputs import Floats
from .._messages import format_option
from .._preprocessing.shift import TableShift
from .moderation import VariancePrior
from .unequal_variances import MIN_FEATURES, VarianceRatio

NULL_WEIGHTS_NOTE = (
    "These bits use null weights. With the usual weights, the other features' extreme statistics "
    "would have made the null win against a p-value below 1e-5."
)


def describe_ceiling(ceiling: Floats, *, moderated: bool) -> list[str]:
    """Describe the grades that some features cannot attain with any t."""
    scored, capped = np.count_nonzero(~np.isnan(ceiling)), ceiling[ceiling < GRADE_BOUNDS[-1]]
    if not len(capped):
        return []
    span = " to ".join(dict.fromkeys(f"{bound:.2f}" for bound in (capped.min(), capped.max())))
    # Among grades that the same features miss, report only the lowest.
    lowest_unattainable: dict[int, str] = {}
    for name, bound in zip(GRADES[1:], GRADE_BOUNDS[1:], strict=True):
        lowest_unattainable.setdefault(int(np.count_nonzero(capped < bound)), name)
    (count, name), *higher = (pair for pair in reversed(lowest_unattainable.items()) if pair[0])
    subject = f"{count:,} of {scored:,} features" if count < scored else "every feature"
    others = "".join(f', "{name}" for {count:,}' for count, name in higher)
    remedy = (
        "More samples would raise it."
        if moderated
        else "Variance moderation raises it (moderate=True, or compare --moderate)."
    )
    return [
        f'At these sample sizes "{name}" evidence is out of reach for {subject}{others}: however '
        f"large t is, bits stop at a ceiling of {span}. {remedy}"
    ]


def describe_prior(prior: VariancePrior, *, larger_group: bool) -> str:
    subject = "The larger group's variances" if larger_group else "Variances"
    constant = f" and not to {prior.constant_features:,} with no variance"
    return (
        f"{subject} are moderated towards a standard deviation of {prior.sd:.4g}, with "
        f"{prior.df:.4g} prior degrees of freedom, fitted to {prior.features:,} features"
        f"{constant * bool(prior.constant_features)}."
    )


def describe_variances(ratio: VarianceRatio | None) -> str:
    if ratio is None:
        detail = (
            f"Fewer than {MIN_FEATURES} features vary in both groups, too few to learn a ratio "
            "from, so it is Welch's t with Bell and McCaffrey's degrees of freedom."
        )
    else:
        detail = (
            f"Over {ratio.features:,} features, the case's standard deviation is typically "
            f"{ratio.sd_ratio:.3g} times the control's."
        )
    return (
        f"The groups differ in size or spread, so t allows for unequal variances. {detail} For the "
        f"pooled t, give {format_option('equal_variances', True)}."
    )


def describe_shift(shift: TableShift) -> str:
    return (
        f"The whole table is shifted: over {shift.features:,} features the median effect is "
        f"{shift.median_effect:.3g} and the median t is {shift.median_t:.2f}. The bits count that "
        "shift as change. If it comes from loading or depth and not from biology, normalise the "
        "samples."
    )
