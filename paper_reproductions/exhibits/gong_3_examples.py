"""Gong's worked examples, beside the answers for independent normal errors."""

from __future__ import annotations

import math

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

import priorfree as pf

from . import TableExhibit

Y = np.array([2.5, -1.0, 0.5, 1.5])


def numbers(y: ArrayLike = Y) -> pd.DataFrame:
    """Return the triples of the paper's examples, and the usual p-values.

    Parameters
    ----------
    y : array_like
        Two or more observations, with a standard error of 1.

    Returns
    -------
    DataFrame
        A row for each example.
    """
    posterior = pf.VacuousOrientation(y)
    y, k = posterior.y, len(posterior.y)
    first = np.eye(k)[0]
    cube = posterior.cube(posterior.half_widths().bonferroni)
    all_pairs_p = stats.chi2.sf(k * y.var(), k - 1)
    examples = [
        ("Example 1", "$M = 0$", pf.Equal(np.eye(k)), stats.chi2.sf(y @ y, k)),
        ("Example 2", "$M_1 = 0$", pf.Equal(first), stats.chi2.sf(y[0] ** 2, 1)),
        ("Theorem 3", r"$M_1 \leq 0$", pf.AtMost(first), stats.norm.sf(y[0])),
        ("Theorem 3", r"$M_1 \geq 0$", pf.AtMost(-first), stats.norm.cdf(y[0])),
        ("Example 3", rf"$M_1 = \dots = M_{{{k}}}$", pf.AllEqual(), all_pairs_p),
        ("Theorem 6", "the 95% credible ball", posterior.credible_ball(), math.nan),
        ("Theorem 8", "Bonferroni's 95% cube", cube, math.nan),
    ]
    rows = [(source, name, *posterior.assess(region), p) for source, name, region, p in examples]
    return pd.DataFrame(rows, columns=["source", "hypothesis", "p", "q", "r", "iid_p_value"])


EXHIBIT = TableExhibit(
    title="Worked examples",
    caption=f"""
        The paper's examples for y = ({", ".join(f"{value:g}" for value in Y)}), a vector of our
        choosing, with a standard error of 1. The last column is the p-value of the likelihood
        ratio test for independent normal errors. For $M = 0$ it equals r. For $M_1 = 0$, r is
        larger, because the shell keeps all {len(Y)} degrees of freedom. Only the ball gets a sharp
        answer, with r = 0.
    """,
    numbers=lambda _: numbers(),
    headings={
        "source": "Source",
        "hypothesis": "Hypothesis",
        "p": "For, $p$",
        "q": "Against, $q$",
        "r": "Don't know, $r$",
        "iid_p_value": "Usual p-value",
    },
)
