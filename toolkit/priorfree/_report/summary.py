"""The text and the small tables at the top of the report."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._designs import Comparison, OneGroupFeatures, PooledEstimate
from .._information.grades import GRADE_BOUNDS
from .._messages import format_count
from ..plots._point_labels import MAX_LABELS

STRONG_BITS, FDR = GRADE_BOUNDS[3], 0.05
_MAX_ONE_GROUP_ROWS = 10


class Finding(NamedTuple):
    """`bits` and `direction` are the values of the table's filters that list these rows."""

    row_count: int
    description: str
    bits: str
    direction: str = ""


class TextTable(NamedTuple):
    """A table of formatted cells, in which every column but the first holds numbers."""

    caption: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]


def is_study_list(result: Comparison) -> bool:
    """Test whether the rows are external estimates, few enough for a forest plot to label."""
    return result._test is None and len(result.bits) <= MAX_LABELS


def format_row_count(count: int, result: Comparison) -> str:
    return format_count(count, "estimate" if is_study_list(result) else "feature")


def make_title(result: Comparison, pooled: PooledEstimate | None) -> str:
    if pooled is not None:
        return f"Evidence in {len(result):,} studies, separately and pooled"
    title = f"Evidence in {format_row_count(len(result), result)}"
    if result.contrast in ("estimate", "in standard deviations") or is_study_list(result):
        return title
    return f"{title}: {result.contrast.replace(' − ', ' versus ')}"


def count_findings(result: Comparison) -> list[Finding]:
    bits, strong = result.bits, result.bits >= STRONG_BITS
    support = "strong evidence for the alternative"
    findings = [Finding(int(strong.sum()), support, "3")]
    if result._spec.side == "two-sided" and set(result.direction[strong]) <= {"up", "down"}:
        findings = [
            Finding(int((result.direction[strong] == word).sum()), f"{support}, {word}", "3", word)
            for word in ("up", "down")
        ]
    findings += [
        Finding(int((bits <= -STRONG_BITS).sum()), "strong evidence against the alternative", "-3"),
        Finding(int((abs(bits) < STRONG_BITS).sum()), "no strong evidence either way", "weak"),
    ]
    unscored = Finding(int(np.isnan(bits).sum()), "could not be scored", "none")
    return [*findings, unscored] if unscored.row_count else findings


def describe_findings(result: Comparison) -> str:
    """Define the terms of `count_findings`."""
    quantity = "the ratio is above 1" if result._spec.units == "ratio" else "the effect is above 0"
    text = (
        f"Strong means {STRONG_BITS} bits or more: one hypothesis predicted the data at least "
        f"{2**STRONG_BITS} times as well as the other. The direction is up if {quantity}, and "
        "down if it is below."
    )
    if -STRONG_BITS < (min_bits := np.fmin.reduce(result.bits)) < 0:
        text += f" The most evidence against the alternative in any row is {-min_bits:.2f} bits."
    return text


def describe_error_control(result: Comparison) -> list[str]:
    """Return a paragraph that counts the discoveries at 5% FDR, if any row is scored."""
    scored = np.count_nonzero(~np.isnan(result.bits))
    if not scored:
        return []
    p_count = int((result.p_adjusted <= FDR).sum())
    text = (
        f"Bits control no error rate. At a false discovery rate of {FDR:.0%}, the adjusted "
        f"p-values select {format_row_count(p_count, result)}"
    )
    if not result._spec.allows_e_values:
        return [f"{text}."]
    e_count = int(result.discoveries(FDR).sum())
    text += f", and the Benjamini-Hochberg procedure for e-values (e-BH) selects {e_count:,}."
    if e_count < p_count:
        text += (
            " The two do not conflict. e-BH is valid under any dependence between rows, and is "
            "therefore stricter: to select k rows it needs k e-values of at least "
            f"{scored / FDR:,.0f}/k. The largest here is "
            f"{_format_power_of_two(np.nanmax(result.log2_e_value))}."
        )
        if np.isfinite(result.ceiling).any():
            text += " With few samples an e-value stays small, however tiny the p-value is."
    return [text]


def tabulate_one_group_features(
    features: OneGroupFeatures | None, names: Sequence[str]
) -> list[TextTable]:
    """Return a table of each group's most abundant features that the other group lacks."""
    if features is None:
        return []
    tables = []
    for role in ("case", "control"):
        indices = np.flatnonzero(features.in_case == (role == "case"))
        rows = [
            (
                names[features.rows[i]],
                f"{features.mean[i]:.4g}",
                f"{features.detected[i]} of {features.group_size[i]}",
            )
            for i in indices[:_MAX_ONE_GROUP_ROWS]
        ]
        if rows:
            caption = f"Only in the {role} group ({len(rows):,} of {len(indices):,})"
            tables.append(TextTable(caption, ("name", "mean", "detected in"), rows))
    return tables


def tabulate_pooled_studies(pooled: PooledEstimate, names: Sequence[str]) -> TextTable:
    """Return each study's weight and the e-value after it, in input order."""
    styles = {"pooling_weight": ("weight", ".1%"), "running_e_value": ("running e-value", ".3g")}
    columns = [(*styles[name], values) for name, values in pooled.columns().items()]
    rows = []
    for row, name in enumerate(names[:MAX_LABELS]):
        label = name if name.partition(" ")[0] == str(row + 1) else f"{row + 1}. {name}"
        rows.append([label, *(format(values[row], style) for _, style, values in columns)])
    caption = "In input order" + f" (the first {MAX_LABELS})" * (len(names) > MAX_LABELS)
    return TextTable(caption, ["study", *(heading for heading, _, _ in columns)], rows)


def _format_power_of_two(exponent: float) -> str:
    if exponent > 20:
        return f"about 10^{exponent * math.log10(2):.0f}"
    return f"{2**exponent:,.0f}" if exponent > 7 else f"{2**exponent:.3g}"
