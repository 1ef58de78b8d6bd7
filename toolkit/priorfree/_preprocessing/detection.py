"""Mask the values that a weaker sample could not have detected, which scaling cannot restore."""

import numpy as np

from .._inputs import Floats
from .._numerics.arithmetic import Mask

# With fewer counts, a group is often all zeros or all ones, and t has no t distribution.
_MIN_COUNTS = 10
# The maximum expected |t| that depth alone may cause in a row.
_MAX_BIAS = 0.5


def mask_depth_effects(
    values: Floats, factors: Floats, controls: slice, shift: float | None
) -> list[str]:
    """Mask in place the values that would differ by loading alone. Return the log lines.

    `values` are linear and already divided by the samples' `factors`. The case columns precede
    `controls`, and `shift` will be added before logs are taken.
    """
    minimum = np.where(values > 0, values, np.inf).min(axis=0)
    count_unit = float(np.median(minimum * factors))
    is_tied = np.median((values == minimum).sum(axis=0)) > 1
    if not ((values == 0).any() and (is_tied or count_unit < 1.001)):
        logs = np.log2(np.where(values > 0, values, np.nan))
        return apply_detection_limit(values, logs, np.log2(factors))
    rows = np.flatnonzero(np.fmax.reduce(values, axis=1) > np.fmin.reduce(values, axis=1))
    levels = np.nanmean(values[rows], axis=1) / count_unit
    groups = [group for group in (factors[: controls.start or 0], factors[controls]) if len(group)]
    is_low = levels * min(map(np.sum, groups)) < _MIN_COUNTS
    if shift and len(groups) == 2:
        is_low |= _compute_depth_bias(levels, groups, shift / count_unit) > _MAX_BIAS
    if is_low.all():
        raise ValueError(
            "every row has too few counts to compare samples of unequal depth; "
            "use a model of counts, such as DESeq2's, and score its results"
        )
    values[rows[is_low]] = np.nan
    line = f"Not scored: {is_low.sum():,} rows with too few counts to compare at unequal depths."
    return [line] if is_low.any() else []


def apply_detection_limit(values: Floats, detected: Floats, offsets: Floats) -> list[str]:
    """Apply a common detection limit, in place, to rows with undetected values.

    Otherwise a weak sample keeps only the high values of a low-abundance feature, which biases its
    mean upwards. `detected` holds the logarithms of the values, minus the samples' `offsets`.
    """
    rows = detected[~np.isnan(detected).all(axis=1)]
    missing = np.isnan(rows).mean(axis=1)[np.argsort(np.nanmean(rows, axis=1))]
    # A limit is assumed only if values are missing mainly in the rows with the lowest means.
    if (
        len(rows) < 20
        or missing[: len(missing) // 10].mean() <= 1.5 * missing[len(missing) // 2 :].mean()
    ):
        return []
    # The instrument's limit is shifted by each offset. Quantiles are robust to outlying samples.
    minimum = np.nanquantile(np.fmin.reduce(rows, axis=0) + offsets, 0.1, method="higher")
    limit = minimum - np.quantile(offsets, 0.1, method="higher")
    below = (detected < limit) & np.isnan(detected).any(axis=1, keepdims=True)
    values[below] = 0 if (values[np.isnan(detected)] == 0).any() else np.nan
    line = f"Took {below.sum():,} values as undetected, being below the weaker samples' limit."
    return [line] if below.any() else []


def find_withheld(values: Floats, was_present: Mask, controls: slice) -> Mask | None:
    """Return the mask of rows that lost values to normalisation, or None if there are none.

    A row that was detected in one group only, and still is, keeps that status.
    """
    is_present = ~np.isnan(values)
    withheld = np.asarray((was_present & ~is_present).any(axis=1))
    if controls.start:
        in_case, in_control = (
            was_present[:, s].any(axis=1) for s in (slice(controls.start), controls)
        )
        withheld &= (in_case & in_control) | ~is_present.any(axis=1)
    return withheld if withheld.any() else None


def _compute_depth_bias(levels: Floats, groups: list[Floats], shift: float) -> Floats:
    """Compute the expected |t| of unchanged Poisson counts, at each mean count in `levels`.

    The mean of log(count / factor + shift) is lower in a shallow sample, by Jensen's inequality.
    """
    grid, counts = np.geomspace(0.01, 100, 30), np.arange(1000.0)
    log_factorials = np.cumsum(np.log(np.maximum(counts, 1)))
    means, errors = [], []
    for group in groups:
        factors = np.quantile(group, np.arange(0.05, 1, 0.1))[:, None]
        rates = np.minimum(grid[:, None, None] * factors, 800)
        pmf = np.exp(counts * np.log(rates) - rates - log_factorials) / len(factors)
        logs = np.log(counts * grid[:, None, None] / rates + shift)
        means.append((pmf * logs).sum(axis=(1, 2)))
        errors.append(((pmf * logs**2).sum(axis=(1, 2)) - means[-1] ** 2) / len(group))
    bias = np.abs(means[0] - means[1]) / np.sqrt(errors[0] + errors[1])
    return np.asarray(np.interp(levels, grid, bias, right=0))
