"""Bickel's bits beside Gong's triples, for the same eight estimates."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import priorfree as pf
from priorfree import plots

from .._readings import score_sites
from . import FigureExhibit

CLAIMS = {"no_effect": (pf.Equal, "b  No effect"), "no_harm": (pf.AtMost, "c  Effect ≥ 0")}


def numbers(estimates: pd.DataFrame | None = None, *, weights: Any = "others") -> pd.DataFrame:
    """Return the bits for an effect at each site, and the triples of no effect and of no harm.

    Parameters
    ----------
    estimates : DataFrame, optional
        A row for each site, with the columns effect, se and n. By default, the eight schools.
    weights
        As for `priorfree.information`. Each site keeps its own likelihood.

    Returns
    -------
    DataFrame
        A row for each site.
    """
    sites = pf.datasets.eight_schools() if estimates is None else estimates
    table = sites.assign(bits=score_sites(sites, "own likelihoods", weights))
    posterior = pf.VacuousOrientation(sites.effect.to_numpy(), sites.se.to_numpy())
    for claim, (hypothesis, _) in CLAIMS.items():
        triples = [tuple(posterior.assess(hypothesis(-row))) for row in np.eye(len(sites))]
        table[[f"{part}_{claim}" for part in "pqr"]] = triples
    return table.reset_index(names="school")


@plots.style()
def draw(numbers: pd.DataFrame, *, site: str = "school") -> Figure:
    """Draw the bits as bars, beside the two sets of triples.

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
    figure, (left, *panels) = plots.panels(
        1, 3, height=1.4 + 0.22 * len(numbers), sharey=True, width_ratios=[1.8, 1, 1]
    )
    figure.set_layout_engine("constrained", wspace=0.08)
    for ax, (claim, (_, title)) in zip(panels, CLAIMS.items(), strict=True):
        plots.triples(pd.DataFrame({part: numbers[f"{part}_{claim}"] for part in "pqr"}), ax=ax)
        ax.legend().remove()
        ax.set(title=title, xlabel="probability")
        ax.set_xticks([0, 0.5, 1], ["0", "0.5", "1"])
    estimates = [
        f"{row.effect:#.3g} ± {row.se:#.3g}".replace("-", "−") for row in numbers.itertuples()
    ]
    names = [f"{text}   {name}" for text, name in zip(estimates, numbers.school, strict=True)]
    left.set_yticks(range(len(numbers)), list(map(plots.literal, names)))
    left.barh(range(len(numbers)), numbers.bits, 0.4, color="0.25")
    left.axvline(0, color="0.4", linewidth=0.6)
    left.set_xlim(min(-0.8, 1.15 * numbers.bits.min()), max(0.8, 1.15 * numbers.bits.max()))
    left.set(title="a  Bits for an effect", ylabel=plots.literal(f"estimate ± s.e., and {site}"))
    left.set_xlabel("discrimination information (bits)\n← favours no effect")
    left.tick_params(axis="y", length=0)
    plots.grade_bands(left, "x")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower right", ncols=3)
    return figure


def caption(numbers: pd.DataFrame) -> str:
    strong, max_q_row = numbers[numbers.bits <= -3], numbers.iloc[numbers.q_no_effect.argmax()]
    return f"""
        The two methods on Rubin's (1981) estimates of the effect of SAT coaching. Bits (a, exact,
        with weight on the other sites, each in its own likelihood) compare two hypotheses, and can
        favour the null: strongly in schools {", ".join(strong.school)}. The triples (b, c) assume
        only that the eight squared standardised errors sum to a χ² variable. They can never support
        an exact equality, and here they mostly answer "don't know". The most that they say is
        {max_q_row.q_no_effect:.2f}, against no effect in school {max_q_row.school}.
    """


EXHIBIT = FigureExhibit(
    title="Bits and triples for the eight schools",
    caption=caption,
    numbers=lambda _: numbers(),
    draw=draw,
)
