"""Equation (3) and Theorem 2: the normalised density against a linear programme."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import optimize, sparse

from .._errors import AccuracyError
from .._families import Family, FamilyInternals
from .._families.declaration import choose_typical_parameters
from .._information import Evidence, complexity, information
from .._numerics.arithmetic import FLOAT64, Floats
from .._numerics.integrate.lattice import Lattice
from .._numerics.integrate.profile import log_integral
from .._problem.hypotheses import Region, get_unrestricted, parse_region
from .._problem.statistics import align_side_statistics
from .._problem.weights import single_observation_weights
from ..reference import WeightedLikelihood
from ..simulation._arguments import split_focus_and_side
from ..simulation._cells import MassCells
from ._check import Check
from ._checks import Checks

_MAX_POINTS, _MAX_SIDE = 5000, 200
_TAIL_MASS = 1e-7
_LN2 = math.log(2)


def minimax(
    family: Family,
    *,
    region: Any = None,
    side: ArrayLike | None = None,
    side_weights: ArrayLike | None = None,
    focus_weight: Any = None,
    tolerance: float = 1e-6,
) -> Checks:
    """Check that the normalised density has constant regret, equal to the minimax regret.

    The likelihood is maximised independently by `priorfree.reference`, and a linear programme finds
    the distribution that minimises the maximum regret. Its value must be the complexity, and its
    solution the library's density.

    A discrete statistic's values are the programme's outcomes. A continuous or very wide one is
    cut into cells, each represented by its middle, that leave out at most 1e-7 of the probability
    at each end. Several continuous statistics take a grid. With several statistics or parameters
    there may be at most 5,000 outcomes.

    Parameters
    ----------
    family, region, side, side_weights, focus_weight
        As in `complexity`, with at most 200 side statistics.
    tolerance : float
        The error allowed in each check.

    Returns
    -------
    Checks
        The table has a row for each outcome: its `statistic`, the `regret` there in bits, and its
        `probability` by the library and by the `programme`.

    Examples
    --------
    >>> pf.checks.minimax(pf.Binomial(2)).table.programme.round(3).tolist()
    [0.4, 0.2, 0.4]
    """
    family, side, side_weights = align_side_statistics(family, side, side_weights)
    focus, others = split_focus_and_side(family, side)
    if len(others) > _MAX_SIDE:
        raise ValueError(f"side may hold at most {_MAX_SIDE} statistics, got {len(others):,}")
    weighting = {"side": side, "side_weights": side_weights, "focus_weight": focus_weight}
    stated = complexity(family, region=region, **weighting)
    weights = _make_weights(focus, len(others), side_weights, focus_weight)
    is_joint = FamilyInternals(focus).is_joint
    list_outcomes = _list_joint_outcomes if is_joint else _list_scalar_outcomes
    with np.errstate(all="ignore"):
        t, log_density, mass, log_maxima = list_outcomes(family, weights, others, region)
    regret = (log_maxima - log_density) / _LN2
    # Multiply each outcome's maximum likelihood by its measure, which is mass / density.
    min_regret, solution = _solve_minimax(regret + np.log2(mass))
    columns = {"statistic": list(t), "regret": regret, "probability": mass, "programme": solution}
    max_difference = np.abs(mass - solution).max()
    checks = (
        Check("the density's total", mass.sum(), "=", 1, tolerance),
        Check("the range of the regret in bits", np.ptp(regret), "=", 0, tolerance),
        Check("the programme's minimax regret", min_regret, "=", stated.bits, tolerance),
        Check("the largest difference from its solution", max_difference, "=", 0, tolerance),
    )
    return Checks(checks, pd.DataFrame(columns))


def _make_weights(focus: Family, count: int, side_weights: Any, focus_weight: Any) -> Floats:
    default = single_observation_weights(focus.n, max(count, 1) + 1)
    if focus_weight is None:
        focus_weight = default.focus if count else 1
    side_weights = default.other if side_weights is None else side_weights
    return np.append(focus_weight, np.broadcast_to(side_weights, count)).astype(float)


def _score_focus(
    family: Family, weights: Floats, t: Any, side: Floats, **hypotheses: Any
) -> Evidence:
    matrix = np.vstack([weights, np.eye(len(weights))[1:]])
    return information(np.concatenate([[t], side]), family, weights=matrix, only=0, **hypotheses)


def _make_likelihood(family: Family, weights: Floats, t: Any, side: Floats) -> WeightedLikelihood:
    return WeightedLikelihood(family, np.concatenate([[t], side]), weights)


def _list_scalar_outcomes(
    family: Family, weights: Floats, side: Floats, region: Any
) -> tuple[Floats, Floats, Floats, Floats]:
    focus = family[0]
    intervals = Region.from_boxes(parse_region(FLOAT64, focus, "region", region)).intervals
    low, high = map(float, intervals[0])
    theta = float(choose_typical_parameters(focus)[0].clip(low, high))
    if weights[1:].any():
        # The density is concentrated near the side statistics' estimate, not the typical θ.
        likelihood = _make_likelihood(family, np.append(0, weights[1:]), side[0], side)
        theta = float(likelihood.estimate((low, high)))
    centre, spread = map(float, focus.locate(theta))
    t = round(centre) if focus.discrete else centre
    evidence = _score_focus(family, weights, t, side, null=theta, alternative=(low, high))

    def log_density(t: Floats) -> Floats:
        return np.asarray(evidence.density(t, log2=True) * _LN2)

    def log_probability(t: Floats) -> Floats:
        return np.asarray(log_density(t) + focus.log_measure(t))

    cells = MassCells.from_density(log_probability, focus.discrete, focus.support, centre, spread)
    # Far in a heavy tail, rounding error exceeds the tolerance, so the tails are truncated.
    order = np.argsort(cells.low)
    beyond = np.minimum(cells.mass[order].cumsum(), cells.mass[order[::-1]].cumsum()[::-1])
    kept = order[(beyond > _TAIL_MASS) | (cells.low == cells.high)[order]]
    if not kept.size:
        raise AccuracyError(f"the normalised density of {family!r} could not be located")
    points = cells.middle[kept]
    if focus.discrete and np.abs(points - centre).max() > 1e7 + 100 * spread:
        raise AccuracyError(
            f"the normalised density reaches counts of {np.abs(points).max():.1g}, where rounding "
            "would decide the check; bound the region"
        )
    log_maxima = _make_likelihood(family, weights, t, side).log_maximum(points, (low, high))
    return points, log_density(points), cells.mass[kept], log_maxima


def _list_joint_outcomes(
    family: Family, weights: Floats, side: Floats, region: Any
) -> tuple[Floats, Floats, Floats, Floats]:
    focus, densities = family[0], FamilyInternals(family).bind_first_design()
    region = get_unrestricted(focus) if region is None else region
    example = densities.find_valid_statistic(0)
    evidence = _score_focus(family, weights, example, side, null=region, alternative=region)

    def log_probability(points: Floats) -> Floats:
        t = points.reshape(*points.shape[:-1], *focus.event_shape)
        logs = evidence.density(t, log2=True) * _LN2 + densities.evaluate_log_measure(0, points)
        return np.where(np.isnan(logs), -np.inf, logs)

    size, log_volume = len(densities.domains), np.zeros(1)
    if focus.discrete:
        points = densities.enumerate_outcomes(0, log_probability, _MAX_POINTS)
    elif size <= 3:
        lattice = Lattice.from_density(
            log_probability, densities.domains, min(_MAX_POINTS, 17**size)
        )
        points, log_volume = lattice.points(lattice.y)
    if (size > 3 and not focus.discrete) or points is None:
        raise ValueError(f"minimax visits at most {_MAX_POINTS:,} points, too few for {focus!r}")
    mass = np.exp(log_probability(points) + log_volume)
    if not focus.discrete and size <= 2:
        # The grid is too coarse to integrate a heavy tail, so rescale to the accurate total.
        total = log_integral(log_probability, densities.domains, points[mass.argmax()]).log
        mass *= np.exp(total) / mass.sum()
    kept = mass > _TAIL_MASS / _MAX_POINTS
    t, mass = points[kept].reshape(-1, *focus.event_shape), mass[kept]
    log_maxima = _make_likelihood(family, weights, t[0], side).log_maximum(t, region)
    return t, evidence.density(t, log2=True) * _LN2, mass, log_maxima


def _solve_minimax(log2_likelihood: Floats) -> tuple[float, Floats]:
    """Maximise c over distributions f with f ≥ c × likelihood at every outcome. c is 2^−regret."""
    if not np.isfinite(log_scale := log2_likelihood.max()):
        return math.nan, np.full(len(log2_likelihood), math.nan)
    # The solver treats coefficients below 1e-9 as 0, so the likelihoods are scaled up.
    likelihood, count = 1e6 * np.exp2(log2_likelihood - log_scale), len(log2_likelihood)
    result = optimize.linprog(
        np.append(np.zeros(count), -1),
        A_ub=sparse.hstack([-sparse.eye_array(count), likelihood[:, None]]),
        b_ub=np.zeros(count),
        A_eq=[np.append(np.ones(count), 0)],
        b_eq=[likelihood.max()],
    )
    if not result.success:
        raise AccuracyError(f"the linear programme was not solved: {result.message}")
    return log_scale - math.log2(result.x[-1]), result.x[:-1] / likelihood.max()
