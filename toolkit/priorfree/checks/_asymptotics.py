"""Equation (10) and Lemma 7: the complexity in large samples."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from .._errors import InfiniteNormaliserError
from .._families import Family
from .._information import complexity
from .._progress import track_progress
from ..simulation._arguments import FamilyAt, evaluate_at_size, split_focus_and_side, validate_sizes
from ._check import Convergence
from ._checks import Checks

# A smaller distance is rounding error, and is treated as 0.
_RESOLUTION = 1e-8


def asymptotics(
    family_at: FamilyAt,
    sizes: Iterable[int],
    *,
    region: Any = None,
    side: Any = None,
    side_weights: Any = None,
    focus_weight: Any = None,
    tolerance: float = 0.05,
) -> Checks:
    """Check that the complexity approaches its large-sample form as n grows.

    Without weights that form is Bickel's (10), with √det(I/n). With them it is Lemma 7 as
    corrected, in which the weights change the constant (see `Complexity.asymptotic`). The distance
    must fall like n^−0.1 or faster, and end up small.

    Parameters
    ----------
    family_at : callable
        `family_at(n)` is the design at size n.
    sizes : iterable of int
        At least three, increasing.
    region, side, side_weights, focus_weight : optional
        As in `complexity`. Any that is a function is called with n.
    tolerance : float
        The largest distance allowed at the last size, in bits.

    Returns
    -------
    Checks
        They are inconclusive if the distance levels off, is still large, or is small only because
        it is changing sign. The table has a row for each n, in bits: `complexity`, its
        large-sample form `asymptotic`, and `equation_10`, which is infinite if the unweighted
        complexity is. Lemma 7 as printed says that `gap`, the first minus the last, tends to 0.
        Its real limit is that of `predicted_gap`.

    Examples
    --------
    >>> pf.checks.asymptotics(pf.Binomial, [100, 1000, 10_000]).outcome
    'passed'
    """
    sizes = validate_sizes(sizes)
    settings = {"region": region, "side": side}
    settings |= {"side_weights": side_weights, "focus_weight": focus_weight}
    progress = track_progress(sizes, "integrating")
    rows = [_compute_row(*evaluate_at_size(family_at, n, settings)) for n in progress]
    table = pd.DataFrame(rows, index=pd.Index(sizes, name="n"))
    table["gap"] = table.complexity - table.equation_10
    table["predicted_gap"] = table.asymptotic - table.equation_10
    distance = (table.complexity - table.asymptotic).to_numpy()
    form = "(10)" if side is None and focus_weight is None else "the corrected Lemma 7"
    distance = np.where(np.abs(distance) < _RESOLUTION, 0, distance)
    limit = Convergence(f"the distance in bits from {form}", sizes, distance)
    rate, last = limit.check_vanishes(tolerance)
    # The distance follows a power of n, so a sudden drop indicates a zero crossing.
    if distance[-1] * distance[-2] < 0 or limit._last_rate < 1.5 * limit._rate_before:
        rate = rate._downgrade_pass("it may only be changing sign, so larger sizes must decide")
    return Checks((rate, last), table)


def _compute_row(family: Family, settings: dict[str, Any]) -> dict[str, float]:
    focus = split_focus_and_side(family, settings["side"])[0]
    result = complexity(family, **settings)
    if math.isnan(result.asymptotic):
        raise ValueError(
            f"{focus!r} has no large-sample form that can be computed on region = "
            f"{settings['region']!r}. It takes a region with some width, on which the root of the "
            "Fisher information has a finite integral"
        )
    unweighted = result.asymptotic
    if settings["side"] is not None or settings["focus_weight"] is not None:
        try:
            unweighted = complexity(focus, region=settings["region"]).asymptotic
        except InfiniteNormaliserError:
            unweighted = math.inf
    return {"complexity": result.bits, "asymptotic": result.asymptotic, "equation_10": unweighted}
