"""Convert ratios to logarithms, and intervals to standard errors on the same scale."""

import re
from itertools import pairwise

import numpy as np

from ..._inputs import Floats
from ..._messages import format_option, quote_text
from ..names import split_words
from ..specification import find_columns
from .columns import DIFFERENCE_HEADERS, LEVEL, LOG_SE, RATIO_HEADERS
from .results import Results

_INTERVAL = ("estimate", "lower", "upper")


def make_additive(results: Results, level: float | None, ratio: bool | None, strict: bool) -> bool:
    """Update `results` in place, and return whether the estimates were ratios.

    If `ratio` is None it is inferred. With `strict`, an ambiguous table raises ValueError.
    """
    values, is_explicit = results.values, ratio is not None
    if "estimate" not in values:
        return False
    if ratio is None:
        ratio = results.spec.scale != "log" and _are_ratios(results, strict)
    if ratio:
        for role in ["estimate"] if "se" in values else values.keys() & {"estimate", "lower"}:
            results.check_values(role, values[role] <= 0, "above 0 for a ratio")
    if ratio and "se" in values:
        values["se"] = _compute_log_se(results, level, is_explicit)
    elif "lower" in values and "se" not in values:
        values["se"] = _compute_interval_se(results, level, ratio)
        midpoint, width = (values["upper"] + values["lower"]) / 2, values["upper"] - values["lower"]
        if not ratio and _get_median(np.abs(values["estimate"] - midpoint) / width, 0) > 0.2:
            raise ValueError(
                f"the intervals in {results.source} are far from symmetric about "
                f"{quote_text(results.get_header('estimate'))}, so they give no standard errors"
            )
    if ratio:
        values["estimate"] = np.log(values["estimate"])
    return ratio


def _are_ratios(results: Results, strict: bool) -> bool:
    """Infer the scale from the header, then from the intervals or the test statistic."""
    values, header = results.values, results.get_header("estimate")
    estimates = values["estimate"]
    # Ignore a parenthesis, as in `OR (adjusted)`.
    if find_columns([header, header.partition(" (")[0]], RATIO_HEADERS):
        return True
    is_negative = np.fmin(estimates, values.get("lower", estimates)) < 0
    positions = _locate_estimates(results) if "lower" in values else np.empty(0)
    ratio_count = np.count_nonzero(abs(positions) < 0.1)
    difference_count = is_negative.sum() + (abs(positions - 1) < 0.1).sum()
    if min(ratio_count, difference_count) >= max(2, len(estimates) / 10):
        raise ValueError(
            f"the intervals in {results.source} indicate both ratios and differences. Split the "
            f"table, or name a column that separates them with {format_option('contrast_column')}"
        )
    if is_negative.any():
        return False
    if 1 / 6 < abs((position := _get_median(positions, 0.5)) - 0.5) < 3:
        return position < 0.5
    # `HR for death` is a ratio, but `log HR` is not.
    parts = split_words(header)
    if find_columns([*parts, *map("".join, pairwise(parts))], RATIO_HEADERS):
        return not find_columns(parts, "log(2|10)? ln")
    # A letter names a difference only as the entire header: `b`, but not `A vs B`.
    words = [header, *(part for part in parts if len(part) > 1)]
    if results.spec.tool != "RevMan" and find_columns(words, DIFFERENCE_HEADERS):
        return False
    if "se" in values and (z := _get_reported_z(results)) is not None:
        logs = np.log(np.where(estimates > 0, estimates, np.nan))
        fits = [_compute_misfit(x / values["se"], z) < 0.1 for x in (logs, estimates)]
        if any(fits):
            return not fits[1]
    # A t statistic with no standard error is scored as it is, on either scale.
    if strict and (estimates > 0).any() and values.keys() & {"se", "lower"}:
        raise ValueError(
            f"no value of {quote_text(header)} in {results.source} is negative, so they could be "
            f"odds, risk or hazard ratios. Give {format_option('ratio', True)} to "
            f"compare them with 1 as ratios, or {format_option('ratio', False)} to compare with 0"
        )
    return False


def _compute_interval_se(results: Results, level: float | None, ratio: bool) -> Floats:
    """Return width / (2 q), for the t quantile q if there are df, else the normal quantile."""
    from scipy.special import ndtri, stdtrit

    values, header_level = results.values, re.search(LEVEL, results.get_header("lower"))
    probability = (1 + (level or (int(header_level[0]) / 100 if header_level else 0.95))) / 2
    lower, upper = values["lower"], values["upper"]
    with np.errstate(divide="ignore", invalid="ignore"):
        width: Floats = np.log(upper / lower) if ratio else upper - lower
    quantile: Floats = stdtrit(values["df"], probability) if "df" in values else ndtri(probability)
    return width / (2 * quantile)


def _compute_log_se(results: Results, level: float | None, is_explicit: bool) -> Floats:
    """Return the standard errors of the log ratios.

    RevMan, PLINK and broom report the standard error of the logarithm. Stata and emmeans report
    that of the ratio, which is the former times the ratio (the delta method).
    """
    ratios, se = results.values["estimate"], results.values["se"]
    implied = np.full(len(se), np.nan)
    if "lower" in results.values:
        implied = _compute_interval_se(results, level, ratio=True)
    elif (z := _get_reported_z(results)) is not None:
        implied = np.log(ratios) / np.where(z == 0, np.nan, z)
    best = min((se, se / ratios), key=lambda candidate: _compute_misfit(candidate, implied))
    if _compute_misfit(best, implied) < 0.2:
        return best
    header = results.get_header("se") or results.get_header("variance")
    if is_explicit or find_columns([header], LOG_SE):
        return se
    raise ValueError(
        f"{quote_text(results.get_header('estimate'))} in {results.source} holds ratios, but no "
        f"interval or p-value shows whether {quote_text(header)} belongs to them or to their "
        f"logarithms. If to the logarithms, give {format_option('ratio', True)}; if not, convert "
        f"it to that scale. If they are not ratios, give {format_option('ratio', False)}"
    )


def _get_reported_z(results: Results) -> Floats | None:
    """Return the table's t or z column, or else -|z| from its two-sided p-values."""
    from scipy.special import ndtri

    values = results.values
    from_p = ndtri(values["p-value"] / 2) if "p-value" in values else None
    return values.get("t", values.get("z", from_p))


def _compute_misfit(actual: Floats, expected: Floats) -> float:
    """Return the median of |log |actual / expected||, or infinity if no ratio is finite."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return _get_median(np.abs(np.log(np.abs(actual / expected))), np.inf)


def _get_median(values: Floats, default: float) -> float:
    """Return the median of the finite values, or `default` if there are none."""
    finite = values[np.isfinite(values)]
    return float(np.median(finite)) if len(finite) else default


def _locate_estimates(results: Results) -> Floats:
    """Return each estimate's position between its limits' geometric mean (0) and midpoint (1).

    A ratio is at 0 and a difference at 1. Rows are omitted where the two means differ by less than
    the rounding error of the table.
    """
    estimates, lower, upper = numbers = np.array([results.values[role] for role in _INTERVAL])
    decimals = (d for d in range(9) if np.array_equal(numbers.round(d), numbers, equal_nan=True))
    with np.errstate(divide="ignore", invalid="ignore"):
        geometric = np.sqrt(lower * upper)
        difference = (lower + upper) / 2 - geometric
        positions: Floats = (estimates - geometric) / difference
    return np.extract((difference > 1.5 * 10.0 ** -next(decimals, 9)) & (lower > 0), positions)
