"""Quantiles of |T|, without SciPy, whose import would slow every command that writes a table."""

import math

import numpy as np

from .._inputs import Floats
from .tails import two_sided_tail

_MAX_ITERATIONS = 60
# The step in log t of the finite difference.
_STEP = 1e-6


def compute_critical_t(tail: float, df: Floats) -> Floats:
    """Solve P(|T| > t) = `tail` for each `df`, which may be infinite. A missing one gives NaN.

    The log of the tail is concave in log t, so Newton's method converges from any start.
    """
    unique_df, inverse = np.unique(df, return_inverse=True)
    active, t = np.flatnonzero(~np.isnan(unique_df)), np.full(len(unique_df), np.nan)
    # Approximately the normal quantile, with the first term of the Cornish-Fisher expansion.
    z = math.sqrt(-math.pi / 2 * math.log(tail * (2 - tail)))
    t[active] = z + z * (z * z + 1) / (4 * unique_df[active])
    for _ in range(_MAX_ITERATIONS):
        if not active.size:
            break
        points = np.append(t[active], t[active] * math.exp(_STEP))
        with np.errstate(all="ignore"):
            logs = np.log(two_sided_tail(points, np.tile(unique_df[active], 2)) / tail)
            residual, shifted = logs.reshape(2, -1)
            step = np.where(shifted == residual, 0, _STEP * residual / (residual - shifted))
            # For a fraction of a degree of freedom, the square of the quantile overflows.
            t[active] = np.where(np.isnan(step), np.inf, t[active] * np.exp(step))
        active = active[np.abs(step) > 1e-9]
    return t[inverse]
