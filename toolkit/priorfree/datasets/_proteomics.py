"""The t statistics behind Bickel's Figures 2 and 3."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files

import numpy as np
import pandas as pd

from ._prodata import read_proteomics

CASES = ("HER2", "ER/PR")
SIZES = {"HER2": 55, "ER/PR": 35, "healthy": 64}
DRAWS, SEED = 100, 2010


@dataclass(frozen=True, eq=False)
class Proteomics:
    """Pooled t statistics of 20 proteins, for each group of patients minus the healthy women.

    Attributes
    ----------
    t : pandas.DataFrame
        A row for each protein and the columns "HER2" and "ER/PR", from all the women.
    draws : pandas.DataFrame
        The same rows, and a column for each group and draw (1 to 100). A draw uses two women from
        every group, chosen at random.
    sizes : dict
        The number of women in each group.
    seed : int
        The seed of the draws.
    """

    t: pd.DataFrame
    draws: pd.DataFrame
    sizes: Mapping[str, int]
    seed: int


def proteomics(original: str | os.PathLike[str] | None = None) -> Proteomics:
    """Load the statistics of the breast cancer proteomics study, or recompute them.

    Source: computed from Bioconductor's ProData package (Xiaochun Li, 2009), whose measurements
    come from Alex Miron's laboratory at the Dana-Farber Cancer Institute.

    Parameters
    ----------
    original : path, optional
        The file that `fetch_proteomics` downloads, from which to recompute them.

    Returns
    -------
    Proteomics

    Examples
    --------
    >>> pf.datasets.proteomics().t.shape
    (20, 2)
    """
    if original is None:
        with (files(__package__) / "proteomics_t.csv").open(encoding="utf-8") as file:
            # The default parser of pandas 2 rounds the last digits.
            text = pd.read_csv(file, comment="#", dtype=str)
        rows = text.astype({"draw": int}).set_index(["case", "draw"])
        table = rows.astype(float).T.rename_axis("protein")
    else:
        table = _compute_statistics(read_proteomics(original))
    is_full_sample = table.columns.get_level_values("draw") == 0
    t = table.loc[:, is_full_sample].droplevel("draw", axis=1)
    return Proteomics(t, table.loc[:, ~is_full_sample], dict(SIZES), SEED)


def _compute_statistics(abundance: pd.DataFrame) -> pd.DataFrame:
    """Return a column of t statistics for each case group and draw. Draw 0 is the full sample."""
    from scipy.stats import ttest_ind

    # NumPy keeps the raw stream the same between versions, but not Generator's methods.
    stream = np.random.PCG64(SEED)
    samples = {}
    for group in SIZES:
        values = abundance[group].to_numpy()
        pairs = stream.random_raw((DRAWS, values.shape[1])).argsort(axis=1)[:, :2]
        samples[group] = [values, *(values[:, pair] for pair in pairs)]
    columns = {
        (case, draw): ttest_ind(samples[case][draw], samples["healthy"][draw], axis=1).statistic
        for case in CASES
        for draw in range(DRAWS + 1)
    }
    return pd.DataFrame(columns, index=abundance.index).rename_axis(columns=["case", "draw"])
