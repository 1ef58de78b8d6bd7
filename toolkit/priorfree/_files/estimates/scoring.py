"""Score a table of estimates, inferring the degrees of freedom and scale of its t statistics."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._designs import (
    Comparison,
    PooledEstimate,
    compare_estimates,
    compare_statistics,
    pool_estimates,
)
from ..._inputs import Floats
from ..._messages import format_count, format_names
from ..names import split_words
from .reader import Estimates

# Relative tolerances for p-values. Only unrounded ones determine the degrees of freedom.
_EXACT_RTOL = 1e-9
_ROUNDED_RTOL = 0.02
# Pooling takes standard errors as known, which is inaccurate with few degrees of freedom.
_MIN_POOLED_DF = 20
_TOO_FEW_ROWS = "fewer than 2 rows can be scored"
# The start of a pooled row's label in a forest plot, such as `Subtotal (I² = 0%)`.
_POOLED_LABEL = re.compile(
    r"((sub|grand) ?)?totals?\b|(overall|pooled|combined|summary|[rfe]e model)\b"
    r"|(random|fixed|common) effect"
)


def score_estimates(
    table: Estimates, one_sample: bool, scale: float | None, **options: Any
) -> tuple[Comparison, list[str]]:
    """Return the comparison, and lines for the read log. `options` go to the `compare_` call."""
    result, log = _compare_rows(table, one_sample, scale, options)
    status = result._designs.status.copy()
    status[list(table.skipped_rows)] = list(table.skipped_rows.values())
    return replace(
        result,
        contrast=table.contrast or table.estimate_name or result.contrast,
        _designs=replace(result._designs, status=status),
        _spec=replace(result._spec, units="ratio") if table.is_ratio else result._spec,
    ), log


def pool_table(
    table: Estimates, result: Comparison, pool: bool | None, **options: Any
) -> tuple[PooledEstimate | None, list[str]]:
    """Pool the rows if `pool` or, by default, if they are studies. Also return log lines."""
    if pool is False:
        return None, []
    if obstacle := _find_pooling_obstacle(table, result, options["null"]):
        # A table of studies may have contrasts that are too small to pool.
        if pool and not (table.contrast and obstacle == _TOO_FEW_ROWS):
            raise ValueError(f"--pool does not apply, because {obstacle}")
        is_reported = table.row_kind == "studies" and len(result) > 1
        return None, [f"Not pooled, because {obstacle}."] * is_reported
    min_df = np.nanmin(result.df)
    labels = table.labels if pool is None else ()
    if totals := [label for label in labels if _POOLED_LABEL.match(" ".join(split_words(label)))]:
        return None, [
            f"Not pooled, because {format_names(totals)} may summarise other rows, which would "
            "count them twice. Delete such rows, or give --pool if every row is a study."
        ]
    if pool is None and table.row_kind != "studies":
        return None, ["Not pooled. If the rows are independent studies of one effect, give --pool."]
    if pool is None and min_df < _MIN_POOLED_DF:
        return None, [
            f"Not pooled, because a standard error has only {min_df:.3g} degrees of freedom. "
            "--pool takes it as known, which overstates the evidence."
        ]
    assert table.se is not None
    se = np.where(result.status == "ok", table.se, np.nan)
    options = {name: options[name] for name in ("side", "null", "labels")}
    pooled = pool_estimates(result.effect, se, result.n, log_ratios=table.is_ratio, **options)
    log = ["The rows are pooled as independent studies in the same units; --no-pool disables this."]
    if min_df < np.inf:
        log.append("Pooling takes the estimated standard errors as known, so it is approximate.")
    return pooled, log


def _find_pooling_obstacle(table: Estimates, result: Comparison, null: object) -> str | None:
    if table.row_kind == "features":
        return "the rows are features such as genes, and not studies of one effect"
    if table.se is None:
        return "the table has no standard errors"
    if np.count_nonzero(result.status == "ok") < 2:
        return _TOO_FEW_ROWS
    if null is not None and result._spec.units == "standard deviations":
        return "--null is in standard deviations, while the common effect is in the table's units"
    return None


def _compare_rows(
    table: Estimates, one_sample: bool, scale: float | None, options: dict[str, Any]
) -> tuple[Comparison, list[str]]:
    if table.n is None:
        raise ValueError(
            "the weights need sample sizes, and the table has none under a standard header. "
            "Give --n, or --n-case and --n-control, each a number or a column"
            + (f" such as {format_names(table.unused)}" if table.unused else "")
        )
    # A null of ratios bounds the effect itself, but a t statistic's θ is a standardised effect.
    if table.t is not None and table.is_ratio and options.get("null") is not None:
        if table.se is None or table.df is None or np.isfinite(table.df).any():
            raise ValueError(
                "--null for ratios needs known standard errors, not t statistics. If the table has "
                "standard errors or intervals from large samples, give --df inf"
            )
    elif table.t is not None:
        df, scales, log = _infer_design(table, table.t, table.n, one_sample, scale)
        result = compare_statistics(table.t, df, scales, table.n, effect=table.estimates, **options)
        return result, log
    if one_sample or scale:
        raise ValueError("--one-sample and --scale require t statistics, not standard errors")
    if table.shrunken and options.get("null") is not None:
        raise ValueError("--null needs DESeq2's estimates as results() gives them, not shrunken")
    assert table.estimates is not None
    assert table.se is not None
    log = ["Standard errors are taken as known; give --df if they come from small samples."]
    return compare_estimates(
        table.estimates, table.se, table.n, log_ratios=table.is_ratio, **options
    ), log


def _infer_design(
    table: Estimates, t: Floats, n: Floats, one_sample: bool, scale: float | None
) -> tuple[Floats, Floats, list[str]]:
    """Return each row's degrees of freedom and scale, and lines for the read log."""
    if sum((table.n_case is not None, one_sample, scale is not None)) != 1:
        raise ValueError(
            "t statistics need one design: --n-case and --n-control for two groups, "
            "--n with --one-sample for values or pairs, or --n with --df and --scale"
        )
    if table.n_case is not None and table.n_control is not None:
        total = table.n_case + table.n_control
        scales = np.sqrt(table.n_case * table.n_control / total)
        df = total - 2 if np.array_equal(total, n, equal_nan=True) else None
    elif one_sample:
        scales, df = np.sqrt(n), n - 1
    else:
        scales, df = np.full(len(t), scale), None

    if table.limma_p is not None:
        df, lines = _recover_moderated_df(t, table.limma_p, table.df, table.tool)
        return df, scales, lines
    if table.df is not None:
        return table.df, scales, []
    if df is None:
        raise ValueError("this design does not fix the degrees of freedom; give --df")
    return df, scales, [f"Degrees of freedom: {_format_range(df)}, from the sample sizes."]


def _recover_moderated_df(
    t: Floats, p: Floats, stated: Floats | None, tool: str
) -> tuple[Floats, list[str]]:
    """Solve p = 2 F(-|t|; df) for df, where F is the distribution function of Student's t.

    A moderated t includes the prior's degrees of freedom, which only its p-value records. limma's
    are shared by most rows, while edgeR 4 adjusts them for each row.
    """
    from scipy.special import stdtr, stdtridf

    def matches_p(df: Floats | float, tolerance: float) -> NDArray[np.bool_]:
        implied_p: Floats = 2 * stdtr(df, -np.abs(t))
        return np.abs(implied_p - p) <= tolerance * p

    informative = (np.abs(t) > 1e-3) & (p > 1e-300) & (p < 1)
    if not informative.any():
        if stated is None:
            raise ValueError(f"give {tool}'s total degrees of freedom, fit$df.total, with --df")
        return stated, []
    top = np.flatnonzero(informative)[np.argsort(p[informative])[:200]]
    implied = stdtridf(p[top] / 2, -np.abs(t[top]))
    typical = float(np.quantile(implied, 0.5, method="lower"))

    if stated is not None:
        stated_fraction = matches_p(stated, _ROUNDED_RTOL)[top].mean()
        if stated_fraction < 0.5 <= matches_p(typical, 0.25)[top].mean():
            raise ValueError(
                f"the table's p-values imply about {typical:.4g} degrees of freedom, not "
                f"{_format_range(stated)}: {tool} adds its prior's. Omit --df, or give fit$df.total"
            )
        return stated, []
    outliers = informative & ~matches_p(typical, _EXACT_RTOL)
    if tool == "edgeR":
        is_rounded = np.mean([float(f"{value:.5g}") == value for value in p[top]]) > 0.5
    else:
        # Require several rows to agree, since `typical` was computed from one of them.
        is_rounded = len(np.unique(t[top][~outliers[top]])) < max(2, len(top) / 5)
    if is_rounded:
        raise ValueError(
            f"the table's p-values imply about {typical:.4g} degrees of freedom, but not exactly; "
            f"they may have been rounded. Give that number, or {tool}'s fit$df.total, with --df"
            + ". A table from limma's treat cannot be used"
            * (tool == "limma")
        )
    df = np.full(len(t), typical)
    row_df = stdtridf(p[outliers] / 2, -np.abs(t[outliers]))
    # Each missing value removes exactly one degree of freedom.
    steps = np.round(row_df - typical)
    df[outliers] = np.where(np.abs(row_df - typical - steps) < 1e-4, typical + steps, row_df)
    # edgeR 3 raises some p-values to those of a Poisson model, which mimics a low df.
    df[is_bounded := (tool == "edgeR") & ~(df >= 1)] = np.nan
    lines = [f"Degrees of freedom: {_format_range(df)}, recovered from {tool}'s t and p-values."]
    if is_bounded.any():
        count = format_count(int(is_bounded.sum()), "row")
        lines.append(f"Not scored: {count} whose p-value implies less than 1 degree of freedom.")
    if tool == "limma" and (differing := np.count_nonzero(df != typical)):
        lines.append(
            f"{differing:,} rows differ from the usual {typical:.7g}, as missing values would "
            "make them. They keep the sample sizes given; `priorfree compare` on the matrix uses "
            "each row's own."
        )
    return df, lines


def _format_range(values: Floats) -> str:
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    return f"{low:.7g}" if low == high else f"{low:.7g} to {high:.7g}"
