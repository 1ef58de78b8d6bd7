"""limma's empirical Bayes moderation of variances (Smyth 2004, section 6.2)."""

from dataclasses import dataclass, replace

import numpy as np

from .._inputs import Floats
from .effects import Effects
from .log_variance import bias_of_log, df_from_variance_of_log, variance_of_log

_MIN_SD = np.sqrt(1e-5)  # limma's floor, relative to the median


@dataclass(frozen=True)
class VariancePrior:
    """The scaled inverse-χ² distribution fitted to the features' residual variances.

    Attributes
    ----------
    df, sd
        Its degrees of freedom, and the square root of its scale.
    features
        How many features it was fitted to.
    constant_features
        How many were left out because they are constant within groups.
    """

    df: float
    sd: float
    features: int
    constant_features: int


def moderate_variances(effects: Effects) -> tuple[Effects, VariancePrior]:
    """Shrink each variance towards a prior fitted to all the variances that are not 0."""
    designs, varies = effects.designs, effects.sd > 0
    features, constant = int(np.count_nonzero(varies)), int(np.count_nonzero(effects.sd == 0))
    if features < 2:
        raise ValueError(f"moderation needs a variance from at least two features, got {features}")
    rows = slice(None) if features == len(varies) else varies
    sd, counts = effects.sd[rows], designs.count_features(rows)
    # In units of the median, squares stay in range whatever the units of the data.
    buffer = np.partition(sd, features // 2)
    upper = buffer[features // 2]
    lower = upper if features % 2 else buffer[: features // 2].max()
    unit = float(np.hypot(lower, upper) / np.sqrt(2))
    floored = np.maximum(np.divide(sd, unit, out=buffer), _MIN_SD, out=buffer)

    # The prior accounts for the variance of log s² beyond what sampling explains.
    sample_df = np.where(designs.df > 0, designs.df, 1.0)
    logs = np.log(floored)
    logs -= designs.expand(bias_of_log(sample_df) / 2)[rows]
    centre = logs.mean()
    logs -= centre
    variance = 4 * np.einsum("i,i", logs, logs) / (features - 1)
    excess = variance - counts @ variance_of_log(sample_df) / features
    if excess > 0:
        prior_df = float(df_from_variance_of_log(excess))
        prior_variance = np.exp(2 * centre + bias_of_log(prior_df))
    else:
        prior_df, prior_variance = np.inf, np.mean(floored**2)
    prior_sd = unit * float(np.sqrt(prior_variance))

    sample_weight = designs.df / (designs.df + prior_df)
    shrunk = _compute_hypot(
        effects.sd * designs.expand(np.sqrt(sample_weight)),
        designs.expand(np.sqrt(1 - sample_weight) * prior_sd),
    )
    # As in limma, the total df is capped at the pooled df of all features.
    df = np.minimum(designs.df + prior_df, counts @ designs.df)
    prior = VariancePrior(prior_df, prior_sd, features, constant)
    return Effects(effects.effect, shrunk, replace(designs, df=df)), prior


def _compute_hypot(x: Floats, y: Floats) -> Floats:
    """Compute np.hypot for a positive `y`, overwriting `x`. This is several times faster."""
    x /= y
    # Above 1e8, √(x² + 1) rounds to x, and x² might overflow.
    root = np.minimum(x, 1e8)
    root *= root
    root += 1
    np.fmax(x, np.sqrt(root, out=root), out=x)
    x *= y
    return x
