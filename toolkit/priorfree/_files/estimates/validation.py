"""Check that a table of test results is complete, and that it tests for no effect."""

import numpy as np

from ..._inputs import Floats
from ..._messages import format_option
from ..specification import find_columns
from .columns import classify_rows, has_feature_identifiers, is_screen
from .results import Results


def restore_wald_test(results: Results) -> bool:
    """Rescale DESeq2's standard errors to reproduce its test. Return whether that was needed.

    lfcShrink leaves `stat` and `pvalue` unchanged, though for apeglm and ashr it drops `stat`.
    """
    from scipy.special import ndtr, ndtri

    values = results.values
    estimates, se, p = values["estimate"], values["se"], values.get("p-value")
    z = implied_z = estimates / se
    if "z" in values:
        z = values["z"]
        if p is not None and np.mean(np.abs(2 * ndtr(-np.abs(z)) - p) > 0.05) > 0.1:
            raise ValueError(
                f"{results.source} does not hold DESeq2's Wald tests of no effect: its stat and "
                "p-values disagree. Give the results of test='Wald' without lfcThreshold, or "
                f"{format_option('se', 'lfcSE')} to test the estimates as they are"
            )
    elif p is not None:
        z = np.where(p > 0, np.copysign(ndtri(p / 2), estimates), implied_z)
    # The tolerance allows for rounded columns.
    if not np.mean(np.abs(z - implied_z) > 0.05 + 0.03 * np.abs(z)) > 0.05:
        return False
    same_sign = (estimates * z > 0) & ~np.isnan(se)
    values["se"] = np.where(same_sign, estimates / np.where(same_sign, z, 1), se)
    values["estimate"] = np.where(same_sign | np.isnan(z * se), estimates, z * se)
    return True


def reject_posterior_summaries(results: Results) -> None:
    """Raise for DESeq2's s-value tables, which keep no test to restore."""
    has_test = results.values.keys() & {"t", "z", "p-value"}
    is_posterior_sd = find_columns([results.get_header("se")], "lfcse")
    if find_columns(results.table, "svalue") and is_posterior_sd and not has_test:
        raise ValueError(
            f"{results.source} has s-values, so its fold changes and lfcSE are the posterior means "
            "and standard deviations of DESeq2's lfcShrink, and not estimates with standard "
            "errors. Give the table of results() without shrinkage"
        )


def reject_threshold_tests(results: Results, t: Floats) -> None:
    """Raise for limma's treat, which measures t from a threshold and sets it to 0 within that."""
    from scipy.special import ndtr

    values, tool = results.values, results.spec.tool
    zeros = (t == 0) & (values.get("estimate", 1) != 0)
    # Rounding gives zeros too, but about half as many as it gives values of ±0.1.
    is_treat = zeros.sum() > 1 + 2 * np.count_nonzero((t != 0) & (np.abs(t) <= 0.1))
    is_treat &= tool != "edgeR" and (is_screen(results.table) or "estimate" in values)
    if tool == "limma" and "p-value" in values:
        # The normal p-value is a lower bound for any df, and is robust to rounding at |t| < 1.5.
        too_small = (np.abs(t) < 1.5) & (values["p-value"] < 0.7 * 2 * ndtr(-np.abs(t)))
        is_treat |= too_small.sum() > 1 or (zeros & (values["p-value"] < 0.9)).any()
    if is_treat:
        raise ValueError(
            f"the statistics in {results.source} are measured from a threshold and not from 0, "
            "as those of limma's treat are. Give the tests of no effect (in limma, the topTable "
            f"of eBayes), with {format_option('null')} for an interval of small effects"
        )


def reject_truncated_table(results: Results, t: Floats) -> None:
    """Raise if only the top rows are present: weights and adjustments need all tested rows."""
    values = results.values
    p, adjusted = (values.get(role, np.full(len(t), np.nan)) for role in ("p-value", "adjusted"))
    finite = np.flatnonzero(np.isfinite(p + adjusted))
    order = finite[np.argsort(p[finite])]
    if (adjusted[order] != p[order]).any():
        is_truncated = _is_overadjusted(p[order], adjusted[order])
        reason = "its p-values were adjusted for more tests"
    else:
        # A few large effects are common among studies, which seldom have tests to select by.
        table, spec = results.table, results.spec
        has_tests = bool(spec.roles.keys() & {"t", "F", "z", "p-value"})
        is_strict = has_tests or spec.tool == "DESeq2" or has_feature_identifiers(table)
        is_strict = is_strict and classify_rows(table, spec) != "studies"
        min_significant_rows, min_gap_rows = (5, 5) if is_strict else (20, 100)
        magnitudes = [np.abs(x[np.isfinite(x)]) for x in (t, values.get("estimate", t))]
        # The minimum of n unselected magnitudes is about 1 / n of their median.
        is_truncated = any(
            len(x) >= min_gap_rows and x.min() > np.median(x) * max(0.2, 10 / len(x))
            for x in magnitudes
        )
        if len(magnitudes[0]) >= min_significant_rows:
            is_truncated |= bool(magnitudes[0].min() > 1.95)
        reason = "none of its results is near 0"
    if is_truncated:
        raise ValueError(
            f"{results.source} appears to be the top {len(t):,} rows of a larger table: {reason}. "
            "Alone they would give false discoveries. Give the complete table (in limma, "
            "topTable with number=Inf and no cut-off). If no row was selected by its result, "
            f"give {format_option('complete', True)}"
        )


def _is_overadjusted(p: Floats, adjusted: Floats) -> bool:
    """Return whether sorted p-values were adjusted for more than `len(p)` tests."""
    # `_designs` imports the engine, which a reader does not otherwise need.
    from ..._designs.multiplicity import adjust_p_values

    count, rank, bh = len(p), np.arange(1, len(p) + 1), adjust_p_values(p)
    holm = np.maximum.accumulate(p * (count + 1 - rank))
    # Bonferroni, Holm and Benjamini-Yekutieli.
    stricter = (p * count, holm, bh * (1 / rank).sum())
    if any(np.allclose(adjusted, np.minimum(q, 1), rtol=2e-3, atol=0) for q in stricter):
        return False
    # In a complete table the largest p-value equals its adjustment, or is close to 1.
    return bool(adjusted[-1] > 1.02 * p[-1] and np.mean(adjusted > 1.1 * bh) > 0.5)
