"""Helpers shared by Bickel's figures."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

import priorfree as pf
from priorfree import plots

INFORMATION = "discrimination information (bits)"
FROM_OTHERS: dict[str, Any] = {"marker": "o", "color": plots.COLOURS["blue"]}
FROM_NULL: dict[str, Any] = {"marker": "s", "color": plots.COLOURS["vermilion"], "mfc": "none"}
# The suffix of the columns computed with normalise_null=False, the ratio of Bickel's software.
SOFTWARE = "_software"


def plot_dot_rows(ax: Axes, names: "pd.Series[str]", series: Mapping[str, tuple[Any, Any]]) -> None:
    """Plot a row for each name, from the top. `series` maps each label to (values, style)."""
    rows = range(len(names))
    for label, (values, style) in series.items():
        ax.plot(values, rows, linestyle="", label=plots.literal(label), **style)
    ax.set_yticks(rows, list(map(plots.literal, names)), fontsize=7)
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    ax.grid(axis="y", color="0.75", linewidth=0.4, linestyle=":")


def select_top(rows: pd.DataFrame, top: int) -> pd.DataFrame:
    return rows.dropna(subset="t").sort_values("t", key=abs, ascending=False).head(top)


def make_family(case: Any, sizes: Mapping[str, int], control: str) -> pf.FoldedT:
    for group in (case, control):
        if group not in sizes:
            raise ValueError(f"sizes has no entry for {group!r}; it has {list(sizes)}")
    return pf.FoldedT.two_sample(sizes[case], sizes[control])


def score_weightings(
    t: pd.DataFrame, family: pf.Family, normalise_null: bool = True
) -> pd.DataFrame:
    """Compute the approximate bits under both weightings, for t with a column for each draw."""
    score = partial(pf.information, family=family, normalise_null=normalise_null)
    named = t.rename_axis(index="protein", columns="draw")
    table = named.melt(value_name="t", ignore_index=False).reset_index()
    table["bits_protein_weights"] = [
        bits
        for _, draw in t.items()
        for bits in score(draw.to_numpy(), weights="others", method="approximate").bits
    ]
    # With null weights the statistics are scored independently, so one call covers every draw.
    table["bits_null_weights"] = score(table.t.to_numpy(), weights="null").bits
    table["grade_protein_weights"] = pf.grade(table.bits_protein_weights)
    table["grade_null_weights"] = pf.grade(table.bits_null_weights)
    table["grade_differs"] = table.grade_protein_weights != table.grade_null_weights
    return table
