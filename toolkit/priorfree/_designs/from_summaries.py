"""Comparisons from estimates or t statistics that were computed elsewhere."""

from __future__ import annotations

from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from .._families import Normal
from .._inputs import Floats, require_values
from .comparison import Comparison, score_statistics
from .effects import NO_VARIANCE, OK, Designs, Strings, select_status
from .hypothesis_spec import HypothesisSpec, Units
from .matrices import convert_vectors
from .options import Options, expand_options


@expand_options
def compare_estimates(
    estimates: ArrayLike,
    se: ArrayLike,
    n: ArrayLike,
    *,
    log_ratios: bool = False,
    **options: Unpack[Options],
) -> Comparison:
    """Score normal estimates with known standard errors. θ and `null` are in their units.

    Parameters
    ----------
    estimates
        One for each study or feature. A row with a missing entry is not scored.
    se
        Their standard errors. A row whose standard error is 0 is not scored.
    n
        The sample size behind each, which sets its weight.
    log_ratios
        Whether the estimates are the natural logarithms of ratios. If so, `null` is given as
        ratios, such as `(0.8, 1.25)`.
    {options}

    Examples
    --------
    Two of Rubin's coaching experiments:

    >>> pf.compare_estimates([28.39, 7.94], se=[14.9, 10.2], n=[50, 79]).bits.round(2)
    array([-0.32, -2.73])
    """
    units: Units = "ratio" if log_ratios else "estimate"
    spec = HypothesisSpec.parse(options["side"], options["null"], fold=False, units=units)
    (effect, se, n), labels = convert_vectors(estimates=estimates, se=se, n=n)
    require_values("estimates", effect, np.isfinite(effect), "finite")
    status = _find_missing(estimate=effect, se=se, n=n)
    status[se == 0] = NO_VARIANCE
    se, n_used = np.where(status == OK, [se, n], np.nan)
    family = Normal(se, n_used)
    designs = _make_row_designs(np.full(len(se), np.inf), 1 / se, n, status)
    details = {"effect": effect, "se": se, "t": effect / se, "labels": labels, "_designs": designs}
    statistics = np.where(status == OK, effect, np.nan)
    return score_statistics(statistics, family, spec, options, contrast="estimate", **details)


@expand_options
def compare_statistics(
    t: ArrayLike,
    df: ArrayLike,
    scale: ArrayLike,
    n: ArrayLike,
    *,
    effect: ArrayLike | None = None,
    **options: Unpack[Options],
) -> Comparison:
    """Score t statistics. θ and `null` are in standard deviations.

    Parameters
    ----------
    t
        One for each feature. A row with a missing entry is not scored.
    df
        Their degrees of freedom, which may be infinite.
    scale
        The noncentrality of t for θ = 1. For groups of m and k it is √(mk / (m + k)).
    n
        The independent units behind each, which are samples or pairs.
    effect
        The estimate that each t tests. Without it, effects are reported in standard deviations.
    {options}

    Examples
    --------
    >>> pf.compare_statistics([4.06], df=9, scale=np.sqrt(10), n=10).p_value.round(4)
    array([0.0028])
    """
    spec = HypothesisSpec.parse(options["side"], options["null"], fold=True)
    optional = {} if effect is None else {"effect": effect}
    (t, df, scale, n, *effects), labels = convert_vectors(t=t, df=df, scale=scale, n=n, **optional)
    require_values("t", t, np.isfinite(t), "finite")
    status = _find_missing(t=t, df=df, scale=scale, n=n)
    t, df, scale, n_used = np.where(status == OK, [t, df, scale, n], np.nan)
    family = spec.make_t_family(df, scale, n_used)
    if effects:
        (effect,) = effects
        is_valid = np.isfinite(effect) & ~(np.sign(effect) * np.sign(t) < 0)
        require_values("effect", effect, is_valid, "finite and of the same sign as t")
        se = effect / np.where((t == 0) | (effect == 0), np.nan, t)
    else:
        effect, se = t / scale, 1 / scale
    designs = _make_row_designs(df, scale, n, status)
    details = {"effect": effect, "se": se, "t": t, "labels": labels, "_designs": designs}
    contrast = "estimate" if effects else "in standard deviations"
    return score_statistics(t, family, spec, options, contrast=contrast, **details)


def _find_missing(**columns: Floats) -> Strings:
    return select_status(
        *((np.isnan(values), f"missing {name}") for name, values in columns.items())
    )


def _make_row_designs(df: Floats, scale: Floats, n: Floats, status: Strings) -> Designs:
    is_integer = (n == np.rint(n)).all() and np.abs(n).max() < 2**53
    return Designs(np.arange(len(n)), df, scale, n.astype(np.int64) if is_integer else n, status)
