"""Compute effects from the summaries of two arms, and reject arm means given as effects."""

import re

import numpy as np

from ..._messages import format_option, quote_text
from ..names import normalise_name, split_words
from ..specification import find_columns
from .results import Results

_ARM_HEADER = re.compile(
    r"(arm|group|grp|treat(ment|ed)?|trt|condition|intervention|genotype|dose|control|ctrl|placebo)"
    r"s?\d*"
)
_CONTROL_LABELS = {"control", "ctrl", "placebo", "sham", "vehicle", "untreated", "wt", "baseline"}


def compute_arm_effects(results: Results) -> tuple[bool, str]:
    """Add each row's estimate and se to `results`. Return whether they are log ratios, and how."""
    if "mean-case" in results.values:
        _compute_mean_differences(results)
        return False, (
            "Each effect is the case's mean minus the control's, with Welch's standard error and "
            "degrees of freedom."
        )
    _compute_log_odds_ratios(results)
    return True, (
        "Each effect is the natural logarithm of the odds ratio of case to control. In a row with "
        "a count of 0, 0.5 is added to all four counts."
    )


def _compute_mean_differences(results: Results) -> None:
    """Use the unpooled variance, as meta's metacont and metafor's escalc("MD") do by default."""
    values = results.values
    for arm in ("case", "control"):
        results.check_values(f"sd-{arm}", values[f"sd-{arm}"] < 0, "at least 0")
    sizes = np.array([values["n-case"], values["n-control"]])
    variances = np.array([values["sd-case"], values["sd-control"]]) ** 2 / sizes
    results.skip_rows(sizes.min(axis=0) < 2, "fewer than two values in a group")
    results.skip_rows(variances.sum(axis=0) == 0, "no variance")
    variances[:, results.is_skipped] = np.nan
    values["estimate"] = values["mean-case"] - values["mean-control"]
    values["se"] = np.sqrt(variances.sum(axis=0))
    # The Welch-Satterthwaite equation.
    values.setdefault("df", values["se"] ** 4 / (variances**2 / (sizes - 1)).sum(axis=0))


def _compute_log_odds_ratios(results: Results) -> None:
    """Use Woolf's variance, with the default continuity correction of meta and metafor."""
    values = results.values
    for role in sorted(role for role in values if "events" in role):
        is_invalid = (values[role] < 0) | (values[role] % 1 > 0)
        results.check_values(role, is_invalid, "a non-negative integer")
    for arm in ("case", "control"):
        events = values[f"events-{arm}"]
        if f"non-events-{arm}" in values:
            values[f"n-{arm}"] = events + values[f"non-events-{arm}"]
        results.check_values(f"events-{arm}", events > values[f"n-{arm}"], "at most the arm's size")
    sizes = np.array([values["n-case"], values["n-control"]])
    events = np.array([values["events-case"], values["events-control"]])
    values.setdefault("n", sizes.sum(axis=0))
    counts = np.array([events, sizes - events])
    # With an empty margin, the likelihood does not depend on the odds ratio.
    results.skip_rows((counts.sum(axis=1) == 0).any(axis=0), "no variance")
    results.skip_rows((sizes == 0).any(axis=0), "an arm is empty")
    counts += 0.5 * (counts == 0).any(axis=(0, 1))
    counts[..., results.is_skipped] = np.nan
    log_odds = np.log(counts[0] / counts[1])
    values["estimate"] = log_odds[0] - log_odds[1]
    values["se"] = np.sqrt((1 / counts).sum(axis=(0, 1)))


def reject_arm_means(results: Results) -> None:
    """Raise if the estimates may be the means of arms, which must not be tested against 0."""
    if results.spec.tool or not (reason := _find_sign_of_arms(results)):
        return
    header = results.get_header("estimate")
    raise ValueError(
        f"{quote_text(header)} in {results.source} may hold the means of arms and not effects, "
        f"because {reason}. To compare two arms, give a row for each study with the columns n.e, "
        "mean.e, sd.e, n.c, mean.c and sd.c. To test each mean against 0, give "
        f"{format_option('estimate', header)}"
    )


def _find_sign_of_arms(results: Results) -> str | None:
    table, header, labels = results.table, results.get_header("estimate"), results.features.labels
    if normalise_name(header) in ("emmean", "lsmean"):
        return "that is the name of a group's estimated mean"
    if find_columns([header], "estimates? est y"):
        for column in find_columns(table, "arm group treatment condition genotype"):
            cells = {normalise_name(cell): cell for cell in table.text(column) if cell}
            if len(cells) > 1 and (controls := cells.keys() & _CONTROL_LABELS):
                return f"the table has a row {quote_text(cells[min(controls)])}"
    if normalise_name(header) != "mean":
        return None
    for column, name in enumerate(table.names):
        words = split_words(re.sub("(?<=[a-z])(?=[A-Z])", " ", name))
        if name != header and any("mean" in w or _ARM_HEADER.fullmatch(w) for w in words):
            return f"the table has a column {quote_text(name)}"
        for cell in table.text(column) if table.is_text(column) else ():
            if _CONTROL_LABELS.intersection(split_words(cell)):
                return f"the table has a row {quote_text(cell)}"
    if len(set(labels)) < len(labels):
        return "the identifiers repeat"
    return None if (results.values["estimate"] < 0).any() else "none of them is negative"
