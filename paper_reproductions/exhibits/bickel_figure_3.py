"""Bickel's Figure 3: the effect of the weights with two women in each group."""

from itertools import product

import pandas as pd
from matplotlib.figure import Figure

import priorfree as pf
from priorfree import plots

from . import FigureExhibit, Sources
from ._bickel import (
    FROM_NULL,
    FROM_OTHERS,
    INFORMATION,
    SOFTWARE,
    plot_dot_rows,
    score_weightings,
    select_top,
)
from ._exhibit import format_title


def numbers(
    t: pd.DataFrame, size: tuple[int, int] = (2, 2), *, control: str = "healthy"
) -> pd.DataFrame:
    """Return the approximate bits and grade of each feature, with weight on the others and on the
    null.

    Parameters
    ----------
    t : DataFrame
        Pooled two-sample t statistics, with a row for each feature and a column for each group.
    size : (int, int)
        The sizes of a case group and of the control group.
    control : str
        The name of the control group.

    Returns
    -------
    DataFrame
        A row for each group and feature. The `_software` columns use `normalise_null=False`.
    """
    family = pf.FoldedT.two_sample(*size)
    table = score_weightings(t, family).rename(columns={"draw": "case"})
    software = score_weightings(t, family, normalise_null=False).filter(regex="^(bits|grade)_")
    table.insert(0, "case", table.pop("case"))
    return table.assign(control=control, design=f"{size[0]} v {size[1]}").join(
        software.add_suffix(SOFTWARE)
    )


def _score_first_draw(sources: Sources) -> pd.DataFrame:
    study = sources.proteomics
    table = numbers(pd.DataFrame(study.draws.xs(1, level="draw", axis=1)))
    return table.assign(draw=1, seed=study.seed)


@plots.style()
def draw(numbers: pd.DataFrame, *, top: int = 20, feature: str = "protein") -> Figure:
    """Draw the bits under both weightings, with a column for each group and a row for each ratio.

    Parameters
    ----------
    numbers : DataFrame
        From `numbers`.
    top : int
        How many features to show in each. Those with the largest absolute t are shown.
    feature : str
        What the features are called.

    Returns
    -------
    Figure
    """
    cases = [select_top(rows, top) for _, rows in numbers.groupby("case", sort=False)]
    height, width = 1.6 + 0.15 * max(10, *map(len, cases)), plots.PAGE_WIDTH / 2 * len(cases)
    figure, panels = plots.panels(2, len(cases), width=width, height=1.8 * height, sharex=True)
    ratios = {"": "the text's ratio", SOFTWARE: "the software's ratio"}
    for index, (suffix, table) in enumerate(product(ratios, cases)):
        ax, is_changed = panels[index], table[f"grade_differs{suffix}"]
        series = {
            f"{feature} weights": (table[f"bits_protein_weights{suffix}"], FROM_OTHERS),
            "null weights": (table[f"bits_null_weights{suffix}"], FROM_NULL),
        }
        names = table.protein.astype(str)
        plot_dot_rows(ax, names.where(~is_changed, "* " + names), series)
        for label, differs in zip(ax.get_yticklabels(), is_changed, strict=True):
            label.set_fontweight("bold" if differs else "normal")
        plots.grade_bands(ax, "x")
        ax.axvline(0, color="0.4", linewidth=0.6, zorder=1)
        first = table.iloc[0]
        title = format_title(index, f"{first.case} against {first.control}, {first.design}")
        ax.set(title=title, xlabel=f"{INFORMATION},\n{ratios[suffix]}")
        ax.tick_params(labelbottom=True)
    shown = pd.concat(cases)
    bits = shown.filter(like="bits").to_numpy()
    key = "  (* grades differ)" if shown.filter(like="differs").any(axis=None) else ""
    panels[0].set_xlim(min(-1.6, 1.1 * bits.min()), max(1.6, 1.1 * bits.max()))
    for ax in panels[:: len(cases)]:
        ax.set_ylabel(plots.literal(f"{feature}, by decreasing |t|{key}"))
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure


def caption(numbers: pd.DataFrame) -> str:
    changed = numbers.groupby("case").grade_differs.sum()
    software = numbers.groupby("case").grade_differs_software.sum()
    ratio_change = (numbers.bits_protein_weights_software - numbers.bits_protein_weights).abs()
    return f"""
        Approximate information under protein weights and null weights, from only two women in each
        group. The paper does not say which women it drew, so this is another draw: the first of 100
        made with seed {numbers.seed.iloc[0]}. The weights have a visible effect, and
        change the grade of {changed["HER2"] or "none"} of the 20 proteins for HER2 and
        {changed["ER/PR"] or "none"} for ER/PR. The paper reports one change, in its right panel.

        The upper panels use the text's ratio. The lower ones use that of Bickel's software,
        `normalise_null=False`, which differs by up to {ratio_change.max():.2f} bits with protein
        weights. There the weights change {software["HER2"]} and {software["ER/PR"]} grades.
    """


EXHIBIT = FigureExhibit(
    title="Figure 3: two women from each group",
    caption=caption,
    numbers=_score_first_draw,
    draw=draw,
    is_published=True,
)
