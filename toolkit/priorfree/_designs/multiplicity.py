"""False discovery rates."""

import numpy as np

from .._inputs import Floats


def adjust_p_values(p: Floats) -> Floats:
    """Apply the Benjamini-Hochberg adjustment, min over j ≥ i of N p₍ⱼ₎/j. NaN entries are ignored.

    Given 1/e for e-values, this is e-BH (Wang and Ramdas 2022). SciPy's
    `false_discovery_control` gives the same, but importing `scipy.stats` takes longer than a whole
    `priorfree compare` of 20,000 features.
    """
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))][::-1]
    steps = p[order] * (len(order) / np.arange(len(order), 0, -1))
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.minimum(np.minimum.accumulate(steps), 1.0)
    return adjusted
