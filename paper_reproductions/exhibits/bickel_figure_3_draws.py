"""How much Bickel's Figure 3 depends on which women are drawn."""

from itertools import cycle
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

import priorfree as pf
from priorfree import plots

from . import FigureExhibit, Sources
from ._bickel import score_weightings


def numbers(draws: pd.DataFrame, size: tuple[int, int] = (2, 2)) -> pd.DataFrame:
    """Return how far the two weightings disagree in each draw.

    Parameters
    ----------
    draws : DataFrame
        Pooled t statistics, with a row for each feature and columns indexed by group and draw.
    size : (int, int)
        The sizes of a case group and of the control group.

    Returns
    -------
    DataFrame
        A row for each group and draw.
    """
    tables = {}
    for case in draws.columns.unique(0):
        table = score_weightings(pd.DataFrame(draws[case]), pf.FoldedT.two_sample(*size))
        table["change"] = (table.bits_null_weights - table.bits_protein_weights).abs()
        tables[case] = table.groupby("draw").agg(
            proteins_changing_grade=("grade_differs", "sum"), largest_change_bits=("change", "max")
        )
    return pd.concat(tables, names=["case"]).reset_index()


def _score_study(sources: Sources) -> pd.DataFrame:
    return numbers(sources.proteomics.draws).assign(seed=sources.proteomics.seed)


@plots.style()
def draw(numbers: pd.DataFrame, *, feature: str = "protein") -> Figure:
    """Draw the distribution over draws of the changes in grade and in bits.

    Parameters
    ----------
    numbers : DataFrame
        From `numbers`.
    feature : str
        What the features are called.

    Returns
    -------
    Figure
    """
    figure, (grades, bits) = plots.panels(1, 2, height=2.8, width_ratios=[1.7, 1])
    count_range = range(numbers.proteins_changing_grade.max() + 1)
    cases = numbers.groupby("case", sort=False)
    width = 0.9 / cases.ngroups
    colours = cycle(plots.COLOURS[name] for name in ("blue", "orange", "green", "purple"))
    for index, ((case, table), colour) in enumerate(zip(cases, colours, strict=False)):
        style: dict[str, Any] = {"color": colour, "label": plots.literal(case)}
        counts = table.proteins_changing_grade.value_counts().reindex(count_range, fill_value=0)
        positions = [count + width * (index + 0.5) - 0.45 for count in count_range]
        bars = grades.bar(positions, counts, width, hatch="////" * (index % 2), **style)
        grades.bar_label(bars, [str(count or "") for count in counts], fontsize=6, padding=1)
        bits.ecdf(table.largest_change_bits, ls=("-", "--")[index % 2], **style)
    grades.set(title="a  Grades", ylabel="draws")
    grades.set_xlabel(plots.literal(f"{feature}s whose grade differs"))
    grades.set(xlim=(-0.6, count_range.stop - 0.4), ymargin=0.08)
    grades.locator_params(axis="x", integer=True, nbins=15)
    bits.set(title="b  Information", xlabel="largest difference (bits)")
    bits.set(ylabel="proportion of draws at or below", xlim=(0, None), ylim=(0, 1.02))
    grades.legend()
    bits.legend(loc="lower right")
    return figure


def caption(numbers: pd.DataFrame) -> str:
    few = (numbers.proteins_changing_grade <= 1).groupby(numbers.case).sum()
    return f"""
        An addition to the paper: the contrast of Figure 3 between the two weightings, over
        {numbers.draw.max()} draws of two women from each group (seed {numbers.seed.iloc[0]}). At
        most one protein changes grade in {few["HER2"]} draws for HER2 and {few["ER/PR"]} for ER/PR,
        and the largest change in any protein's information is
        {numbers.largest_change_bits.max():.2f} bits.
    """


EXHIBIT = FigureExhibit(
    title="Figure 3 over many draws", caption=caption, numbers=_score_study, draw=draw
)
