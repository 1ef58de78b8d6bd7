"""Transform measurements to a scale on which a t statistic is valid."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from .._inputs import Floats
from .._messages import format_count, format_option
from .._numerics.arithmetic import Mask
from .detection import apply_detection_limit, mask_depth_effects
from .normalisation import remove_offsets

_SAMPLED_CELLS = 50_000
# An upper bound on the logarithm of any measurement.
_MAX_LOG = 100


@dataclass(frozen=True)
class Origin:
    """The source of a matrix. `scale` is the one that `tool` writes, if it is known."""

    source: str
    tool: str
    scale: str | None
    samples: Sequence[str]
    format_location: Callable[[int, int], str]


def transform_matrix(
    values: Floats,
    origin: Origin,
    controls: slice,
    *,
    zeros: str | None,
    normalise: str | None,
    transform: str | None,
    shift: float | None,
) -> tuple[list[str], str, Mask | None]:
    """Treat zeros, normalise and transform, in place and in that order.

    Return the log lines, a description of the scale of an effect and, after normalisation, the
    mask of the values that were present before it.
    """
    log_lines = []
    if count := int(np.count_nonzero(values == 0)):
        zero_count = format_count(count, "zero")
        if zeros == "missing" or (zeros is None and origin.scale == "linear"):
            log_lines.append(f"Took {zero_count} as missing.")
            values[values == 0] = np.nan
        else:
            hint = f"; give {format_option('zeros', 'missing')} if 0 means not measured"
            log_lines.append(f"Kept {zero_count} as measured{'' if zeros else hint}.")
    transform = transform or _choose_transform(values, origin)
    normalisation, offsets, was_present = "not normalised", None, None
    if normalise == "median":
        was_present = ~np.isnan(values)
        linear = transform != "none" or bool(_detect_linear_scale(values))
        offsets = remove_offsets(values, origin.samples, linear)
        max_offset = np.abs(offsets).max()
        extent = f"a factor of {2**max_offset:.3g}" if linear else f"{max_offset:.3g}"
        normalisation = f"normalised by medians of ratios, moving no sample by more than {extent}"
    if transform == "shifted-log" and shift is None:
        shift = _compute_default_shift(values[:, controls])
    # Linear values that have no logarithm are not masked: `_take_logs` raises for them.
    if offsets is not None and (transform == "none" or not (values <= -(shift or 0)).any()):
        if linear:
            log_lines += mask_depth_effects(values, 2**offsets, controls, shift)
        else:
            log_lines += apply_detection_limit(values, values, offsets)
    if transform != "none":
        _take_logs(values, shift, origin.format_location)
    name, scale = {
        "none": ("none", "in the units of the table"),
        "log": ("log2", "on the log2 scale, where 1 is a doubling"),
        "shifted-log": (f"log2(x + {shift or 0:.11g})", f"on the scale log2(x + {shift or 0:.4g})"),
    }[transform]
    return [*log_lines, f"Transform: {name}; {normalisation}."], scale, was_present


def _choose_transform(values: Floats, origin: Origin) -> str:
    """Choose the transform from the tool's scale. Raise if the values contradict that scale."""
    source, tool, scale = origin.source, origin.tool, origin.scale
    reason = None if scale == "log" else _detect_linear_scale(values)
    log, none = format_option("transform", "log"), format_option("transform", "none")
    if scale == "linear" and not reason and not np.isnan(values).all():
        raise ValueError(
            f"{source} is a {tool} table, but its values are small enough to be logarithms "
            f"already. Give {none} if they are, or else {log}"
        )
    if reason and scale is None:
        raise ValueError(
            f"{source} looks to be on a linear scale: {reason}. Give {log} (or shifted-log, if "
            f"some values are zero or less), or {none} to use the values as they are"
        )
    return "log" if scale == "linear" else "none"


def _detect_linear_scale(values: Floats) -> str | None:
    """Return the reason why the values cannot be logarithms, or None."""
    values = values[:: max(1, values.size // _SAMPLED_CELLS)]
    present = values[~np.isnan(values)]
    positive = np.sort(present[present > 0])
    if not positive.size:
        return None
    median, high_quantile = positive[len(positive) // 2], positive[int(0.99 * len(positive))]
    # Differences are symmetric about 0, unlike background-corrected intensities.
    if np.mean(present < 0) > 0.25 and high_quantile < -5 * np.quantile(present, 0.01):
        return None
    if high_quantile > _MAX_LOG:
        return f"its values reach {positive[-1]:,.0f}"
    if np.mean(present < 0) < 0.01 and high_quantile > 5 * median and _sd_grows_with_mean(values):
        return "its values are skewed, and their spread grows with their size"
    return None


def are_ratios(values: Floats) -> bool:
    """Test for at least 100 non-negative values with a median near 1, unlike log ratios."""
    present = values[~np.isnan(values)]
    return bool(present.size >= 100 and present.min() >= 0 and 0.5 < np.median(present) < 2)


def _sd_grows_with_mean(values: Floats) -> bool:
    """Regress log sd on log mean. The slope is 0 for logs, ½ for counts and 1 for intensities."""
    values = values[(~np.isnan(values)).sum(axis=1) > 2]
    if len(values) < 10:
        return False
    mean, sd = np.nanmean(values, axis=1), np.nanstd(values, axis=1)
    # Near zero even log(x + 1) has an sd that grows, so only the upper half is fitted.
    upper = (mean >= max(np.median(mean), np.finfo(float).tiny)) & (sd > 0)
    if upper.sum() < 5:
        return False
    x, y = np.log(mean[upper]), np.log(sd[upper])
    x -= x.mean()
    return bool(x @ y > 0.4 * (x @ x))


def _compute_default_shift(control: Floats) -> float:
    """Return the first quartile or, if it is 0 as in sparse counts, the positive values'."""
    present = control[~np.isnan(control)]
    if not present.size:
        raise ValueError("shifted-log takes its shift from the control group, which has no values")
    quartile, positive = float(np.quantile(present, 0.25)), present[present > 0]
    return float(np.quantile(positive, 0.25)) if quartile == 0 and positive.size else quartile


def _take_logs(
    values: Floats, shift: float | None, format_location: Callable[[int, int], str]
) -> None:
    """Replace the values by log2(value + shift)."""
    if (is_invalid := values <= -(shift or 0.0)).any():
        row, column = map(int, np.unravel_index(np.argmax(is_invalid), is_invalid.shape))
        low = np.nanmin(values)
        if shift is not None:
            remedy = f"The shift is {shift:g}; {format_option('shift')} must be above {0 - low:g}"
        else:
            option = format_option("transform", "none") + " if these are logarithms"
            if low == 0:
                option = format_option("zeros", "missing") + " if 0 means not measured"
            remedy = f"Give {option}, or else {format_option('transform', 'shifted-log')}"
        raise ValueError(
            f"{format_location(row, column)}: {values[row, column]:g} has no logarithm "
            f"({is_invalid.sum():,} such in all). {remedy}"
        )
    if shift:
        values += shift
    np.log2(values, out=values)
