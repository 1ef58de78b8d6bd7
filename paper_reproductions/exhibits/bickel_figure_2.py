"""Bickel's Figure 2: optimal information against "MLE information" for 20 proteins."""

from collections.abc import Mapping
from functools import partial

import pandas as pd
from matplotlib.figure import Figure

import priorfree as pf
from priorfree import plots

from . import FigureExhibit
from ._bickel import FROM_OTHERS, INFORMATION, make_family, plot_dot_rows, select_top
from ._exhibit import format_title


def numbers(t: pd.DataFrame, sizes: Mapping[str, int], *, control: str = "healthy") -> pd.DataFrame:
    """Return the approximate bits and the MLE's bits of each feature, and the regret of each.

    Parameters
    ----------
    t : DataFrame
        Pooled two-sample t statistics, with a row for each feature and a column for each group.
    sizes : mapping of str to int
        The size of each of those groups, and of the control group.
    control : str
        The name of the group that each is compared with.

    Returns
    -------
    DataFrame
        A row for each group and feature. The `_software` columns use `normalise_null=False`.
    """
    tables = []
    for case, column in t.items():
        statistics, family = column.to_numpy(float), make_family(case, sizes, control)
        score = partial(pf.information, statistics, family)
        evidence = score(weights="others", method="approximate")
        software = score(weights="others", method="approximate", normalise_null=False)
        mixture = pf.fit_mixture(statistics, family)
        columns = {
            "case": case,
            "protein": t.index,
            "t": statistics,
            "bits_protein_weights": evidence.bits,
            "bits_null_weights": score(weights="null").bits,
            "bits_mle": mixture.bits,
            "regret_optimal": evidence.regret(),
            "regret_mle": mixture.regret(evidence),
            "pi0": mixture.pi0,
            "theta_alt": mixture.theta_alt,
            "control": control,
            "bits_protein_weights_software": software.bits,
            "bits_null_weights_software": score(weights="null", normalise_null=False).bits,
        }
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables, ignore_index=True)


@plots.style()
def draw(numbers: pd.DataFrame, *, top: int = 20, feature: str = "protein") -> Figure:
    """Draw the bits, the regret and the effect of the weights, with a row for each group.

    Parameters
    ----------
    numbers : DataFrame
        From `numbers`.
    top : int
        How many features to show in each row. Those with the largest absolute t are shown.
    feature : str
        What the features are called.

    Returns
    -------
    Figure
    """
    cases = [select_top(rows, top) for _, rows in numbers.groupby("case", sort=False)]
    height = 1.6 + len(cases) * (0.5 + 0.135 * max(8, *map(len, cases)))
    figure, panels = plots.panels(
        len(cases), 3, height=height, sharex="col", sharey="row", width_ratios=[2.5, 1.3, 1]
    )
    mle = {"marker": "^", "color": plots.COLOURS["orange"], "mec": "black", "mew": 0.4}
    difference = {"marker": "D", "color": plots.COLOURS["green"], "markersize": 3.5}
    software = {"marker": "|", "color": "0.1", "markersize": 8, "mew": 0.8}
    cross = {"marker": "x", "color": plots.COLOURS["purple"], "markersize": 3.5}
    for row, table in enumerate(cases):
        information, regret, weights = panels[3 * row : 3 * row + 3]
        for ax, optimal, fitted in (
            (information, table.bits_protein_weights, table.bits_mle),
            (regret, table.regret_optimal, table.regret_mle),
        ):
            series = {f"optimal, {feature} weights": (optimal, FROM_OTHERS), "MLE": (fitted, mle)}
            plot_dot_rows(ax, table.protein, series)
        change = table.bits_null_weights - table.bits_protein_weights
        software_bits = table.bits_protein_weights_software
        plot_dot_rows(information, table.protein, {"software's ratio": (software_bits, software)})
        changes = {
            "change with null weights": (change, difference),
            "change with the software's ratio": (software_bits - table.bits_protein_weights, cross),
        }
        plot_dot_rows(weights, table.protein, changes)
        weights.set_xmargin(0.12)
        plots.grade_bands(information, "x", names=row == 0)
        for ax in (information, weights):
            ax.axvline(0, color="0.4", linewidth=0.6, zorder=1)
        information.set_ylabel(plots.literal(f"{feature}, by decreasing |t|"))
        titles = f"{table.case.iloc[0]} against {table.control.iloc[0]}", "Regret", "Changes"
        for column, ax in enumerate((information, regret, weights)):
            ax.set_title(format_title(3 * row + column, titles[column]))
            ax.tick_params(labelbottom=True)
    labels = INFORMATION, "regret (bits)", "change (bits)"
    for ax, label in zip(panels[-3:], labels, strict=True):
        ax.set_xlabel(label)
    handles = [handle for ax in panels[0:3:2] for handle in ax.get_legend_handles_labels()[0]]
    figure.legend(handles=handles, loc="outside lower center", ncols=3)
    return figure


def caption(numbers: pd.DataFrame) -> str:
    change = (numbers.bits_null_weights - numbers.bits_protein_weights).abs()
    ratio_change = (numbers.bits_protein_weights_software - numbers.bits_protein_weights).abs()
    her2, er_pr = (
        numbers.assign(change=change).groupby("case").max(numeric_only=True).loc[case]
        for case in ("HER2", "ER/PR")
    )
    return f"""
        Evidence that each of 20 proteins differs in abundance between 64 healthy women and 55 with
        HER2-positive (a–c) or 35 with mostly ER/PR-positive breast cancer (d–f). The t statistics
        are computed from Bioconductor's ProData (Xiaochun Li; Alex Miron's laboratory, Dana-Farber
        Cancer Institute).

        Left: the approximate optimal information, and the "MLE information" of a two-point mixture
        fitted to all the proteins. Its proportion of nulls and common effect are
        ({her2.pi0:.4f}, {her2.theta_alt:.4f}) for HER2 and ({er_pr.pi0:.4f}, {er_pr.theta_alt:.4f})
        for ER/PR. Middle: the regret of the optimal density is the same for every protein, and that
        of the fitted one is not. Right, an addition to the paper's panels: giving the side weight
        to the null value changes the information by up to {her2.change:.3f} bits for HER2 and
        {er_pr.change:.3f} for ER/PR. The ratio that Bickel's software computes,
        `normalise_null=False`, differs from the text's by up to {ratio_change.max():.2f} bits.
    """


EXHIBIT = FigureExhibit(
    title="Figure 2: proteins in breast cancer",
    caption=caption,
    numbers=lambda sources: numbers(sources.proteomics.t, sources.proteomics.sizes),
    draw=draw,
    is_published=True,
)
