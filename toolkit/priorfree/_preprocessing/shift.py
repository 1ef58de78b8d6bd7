"""Detect a shift that most features share, such as unequal loading causes."""

from dataclasses import dataclass

import numpy as np

from .._inputs import Floats
from .._messages import format_option
from .normalisation import make_normalisation_error

_MIN_FEATURES, _MAX_MEDIAN_T = 100, 0.5


@dataclass(frozen=True)
class TableShift:
    """A shift that most features share.

    Attributes
    ----------
    median_t, median_effect
        The medians over the scored features.
    features
        How many were scored.
    """

    median_t: float
    median_effect: float
    features: int


def find_table_shift(t: Floats, effect: Floats) -> TableShift | None:
    """Return the shift if at least 100 features have a t, and its median is beyond ±0.5."""
    scored = ~np.isnan(t)
    count = int(np.count_nonzero(scored))
    if count < _MIN_FEATURES or abs(median_t := compute_median(t[scored])) <= _MAX_MEDIAN_T:
        return None
    return TableShift(median_t, compute_median(effect[scored]), count)


def require_no_shift(source: str, shift: TableShift | None, normalised: bool) -> None:
    """Raise if there is a shift, since only the user knows whether it is loading or biology."""
    if shift is None:
        return
    size = f"{shift.median_effect:+.3g} (the median effect; the median t is {shift.median_t:+.2f})"
    if normalised:
        reason = f"after scaling, the whole of {source} is still shifted by {size}"
        raise make_normalisation_error(reason)
    raise ValueError(
        f"the whole of {source} is shifted by {size}. If the samples differ in loading or depth, "
        f"give {format_option('normalise', 'median')}. If most features truly change, give "
        f"{format_option('normalise', 'none')}"
    )


def compute_median(values: Floats) -> float:
    """Compute the median. np.median would import numpy.ma, which is slow."""
    middle = [(len(values) - 1) // 2, len(values) // 2]
    return float(np.partition(values, middle)[middle].mean())
