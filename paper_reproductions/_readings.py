"""Three ways, all consistent with Bickel's text, to use an estimate as a side statistic."""

from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import priorfree as pf

READINGS = ("single family", "standardised", "own likelihoods")


def score_sites(
    table: pd.DataFrame,
    reading: str,
    weights: Any,
    method: Literal["exact", "approximate"] = "exact",
    normalise_null: bool = True,
) -> NDArray[np.float64]:
    """Return the bits of normal estimates, from the columns effect, se and n."""
    if reading not in READINGS:
        raise ValueError(f"reading must be one of {', '.join(READINGS)}, got {reading!r}")
    if missing := [name for name in ("effect", "se", "n") if name not in table]:
        raise ValueError(f"estimates takes the columns effect, se and n; it lacks {missing[0]}")
    effect, se, n = table[["effect", "se", "n"]].to_numpy(float).T

    def compute_bits(t: Any, family: pf.Family, only: int | None = None) -> NDArray[np.float64]:
        evidence = pf.information(
            t, family, weights=weights, method=method, only=only, normalise_null=normalise_null
        )
        return np.asarray(evidence.bits)

    if reading == "single family":  # Section 2.2.2: every statistic has the focus's family.
        return np.concatenate(
            [compute_bits(effect, pf.Normal(se[i], n[i]), i) for i in range(len(n))]
        )
    if reading == "standardised":
        return compute_bits(effect / se, pf.Normal(1, n))
    return compute_bits(effect, pf.Normal(se, n))
