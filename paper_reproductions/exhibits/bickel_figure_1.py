"""Bickel's Figure 1: the evidence that SAT coaching has an effect, school by school."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import priorfree as pf
from priorfree import plots

from .._readings import READINGS, score_sites
from . import FigureExhibit
from ._bickel import FROM_NULL, FROM_OTHERS, INFORMATION, SOFTWARE
from ._exhibit import format_title


def numbers(
    estimates: pd.DataFrame | None = None,
    *,
    weights: Any = "others",
    readings: Sequence[str] = READINGS,
) -> pd.DataFrame:
    """Return the bits of normal estimates, with weight on the other sites and on the null.

    Parameters
    ----------
    estimates : DataFrame, optional
        A row for each site, with the columns effect, se and n. By default, the eight schools.
    weights
        The weights to compare with null weights, as for `priorfree.information`. The approximate
        bits are given only for a named scheme.
    readings : sequence of str
        How a side estimate is modelled: with the focus site's likelihood
        (`"single family"`), divided by its standard error (`"standardised"`), or kept in its own
        (`"own likelihoods"`).

    Returns
    -------
    DataFrame
        A row for each reading and site. Columns that end in `_software` use `normalise_null=False`.
    """
    sites = pf.datasets.eight_schools() if estimates is None else estimates
    named, tables = isinstance(weights, str), []
    for reading in [readings] if isinstance(readings, str) else readings:
        bits: dict[str, Any] = {}
        for suffix, normalise_null in ("", True), (SOFTWARE, False):
            score = partial(score_sites, sites, reading, normalise_null=normalise_null)
            approximate = score(weights, "approximate") if named else np.nan
            bits[f"bits_sites_exact{suffix}"] = score(weights)
            bits[f"bits_sites_approximate{suffix}"] = approximate
            bits[f"bits_null{suffix}"] = score("null")
        scale = sites.se if reading == "standardised" else 1
        columns = {
            "model": reading,
            "school": sites.index,
            "statistic": sites.effect / scale,
            "se": sites.se / scale,
            "n": sites.n,
        }
        tables.append(pd.DataFrame(columns | bits))
    return pd.concat(tables, ignore_index=True)


@plots.style()
def draw(numbers: pd.DataFrame, *, site: str = "school") -> Figure:
    """Draw the bits, the effect of the weights and that of the software's ratio, for each reading.

    Parameters
    ----------
    numbers : DataFrame
        From `numbers`.
    site : str
        What the sites are called.

    Returns
    -------
    Figure
    """
    count = numbers.model.nunique()
    max_length = numbers.school.astype(str).str.len().max()
    # Long tick labels are rotated under every row, which needs extra height.
    is_rotated = max_length > 2
    height = 6.4 + 0.2 * max_length * is_rotated
    figure, panels = plots.panels(
        3,
        count,
        height=height,
        sharex=True,
        height_ratios=[2.2, 1, 1],
        width_ratios=[1.5, *[1] * (count - 1)],
    )
    approximate = {"marker": "x", "color": plots.COLOURS["black"], "markersize": 3.5}
    for column, (model, table) in enumerate(numbers.groupby("model", sort=False)):
        top, middle, bottom = panels[column::count]
        if column:
            top.sharey(panels[0])
        for shift, label, name, style in (
            (-0.26, "from sites, exact", "bits_sites_exact", FROM_OTHERS),
            (0, "from sites, approximate", "bits_sites_approximate", approximate),
            (0.26, "from null", "bits_null", FROM_NULL),
        ):
            bits, software_bits = table[name], table[name + SOFTWARE]
            if bits.isna().all():
                continue
            positions, style = np.arange(len(table)) + shift, {"markersize": 3.8, **style}
            top.plot(positions, bits, linestyle="", label=label, **style)
            key = "each with the software's ratio" if name == "bits_null" else None
            top.plot(positions, software_bits, "_", color="0.1", markersize=6, mew=0.7, label=key)
            bottom.plot(positions, software_bits - bits, linestyle="", **style)
            if name != "bits_null":
                middle.plot(positions + 0.13, bits - table.bits_null, linestyle="", **style)
        plots.grade_bands(top, names=column == count - 1)
        top.set(title=format_title(column, str(model).capitalize()), ymargin=0.1)
        middle.set(title=format_title(column + count, "Weights"), ymargin=0.15)
        bottom.set(title=format_title(column + 2 * count, "Ratio"), ymargin=0.15)
        bottom.set_xlabel(plots.literal(site))
        for ax in (middle, bottom):
            ax.locator_params(axis="y", nbins=4)
        bottom.set_xticks(range(len(table)), list(map(plots.literal, table.school)))
        for ax in (top, middle, bottom):
            ax.tick_params(axis="x", labelbottom=True, labelrotation=90 if is_rotated else 0)
            ax.axhline(0, color="0.4", linewidth=0.6, zorder=1)
    panels[0].set_ylabel(f"{INFORMATION}\n← favours no effect")
    panels[count].set_ylabel("from sites minus\nfrom null (bits)")
    panels[2 * count].set_ylabel("software's minus\ntext's (bits)")
    figure.align_ylabels(panels[::count])
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def caption(numbers: pd.DataFrame) -> str:
    changes = (numbers.bits_sites_exact - numbers.bits_null).abs().groupby(numbers.model).max()
    first = numbers[numbers.model == "single family"]
    ratio_change = (first.bits_sites_exact_software - first.bits_sites_exact).abs().max()
    return f"""
        Evidence that coaching changes SAT scores in each of eight schools (Rubin 1981). The weight
        of one observation goes either to the other seven sites or to the null value. The paper does
        not print the sample sizes; we take the numbers of students.

        The first column is Bickel's reading: §2.2.2 has a single family, and his software, the R
        package Statomica, evaluates every side statistic in the focus school's likelihood. The two
        weightings then differ by up to {changes["single family"]:.3f} bits (d), and are "barely
        distinguishable" as the paper says. With each effect divided by its standard error they
        differ by {changes["standardised"]:.3f} (e), and if each school keeps its own likelihood by
        {changes["own likelihoods"]:.2f} (f).

        The markers are the text's ratio. The dashes are his software's, `normalise_null=False`,
        whose denominator is the null density itself. In his reading, with exact site weights, the
        two differ by up to {ratio_change:.3f} bits (g). Each lower panel has its own scale.
    """


EXHIBIT = FigureExhibit(
    title="Figure 1: SAT coaching in eight schools",
    caption=caption,
    numbers=lambda _: numbers(),
    draw=draw,
    is_published=True,
)
