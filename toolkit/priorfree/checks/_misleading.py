"""Equation (12) and the universal bound: how often evidence misleads when the null is true."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .._families import Family
from .._information.grades import GRADE_BOUNDS
from .._numerics.arithmetic import FLOAT64
from .._problem.hypotheses import get_unrestricted, parse_hypotheses
from .._progress import track_progress
from ..simulation._arguments import FamilyAt, evaluate_at_size, split_focus_and_side, validate_sizes
from ..simulation._probabilities import (
    EvidenceProbabilities,
    find_hypothesis,
    make_distribution,
    parse_threshold,
    summarise,
)
from ..simulation._sampling import BitsDistribution, Outcomes
from ._check import Check, Convergence
from ._checks import Checks
from ._proportion import Proportion

# A simulated probability needs this many events to give a rate.
_MIN_EVENTS = 10


def misleading_evidence(
    family_at: FamilyAt,
    sizes: Iterable[int],
    *,
    grade: str | float = 0,
    tolerance: float = 0.05,
    **settings: Any,
) -> Checks:
    """Check that the probability of evidence against a true point null vanishes as n grows.

    This is Bickel's (12). The probability must fall like n^−0.1 or faster, and end up small.

    Parameters
    ----------
    family_at : callable
        `family_at(n)` is the design at size n.
    sizes : iterable of int
        At least three, increasing.
    grade : str or float
        Count only evidence that reaches this grade. (12) counts any positive bits.
    tolerance : float
        The largest probability allowed at the last size.
    **settings
        Those of `evidence_probabilities`, with `theta` if the null is no single point. Any that is
        a function, except `luckiness`, is called with n. For a misspecified model, give as
        `truth` a function of n that returns the real family.

    Returns
    -------
    Checks
        They are inconclusive if the probability levels off or is still large, if a simulation
        has too few events, or if the `truth` drifts from the null ever faster, as a fixed bias
        makes it. The table has the `probability` at each n, and its `standard_error`, which is 0
        unless it was simulated.

    Examples
    --------
    >>> mean = lambda n: pf.Normal(n**-0.5, n)
    >>> pf.checks.misleading_evidence(mean, [100, 1000, 10_000]).outcome
    'passed'
    """
    sizes, threshold = validate_sizes(sizes), parse_threshold(grade)
    distributions = [_assume_null(*evaluate_at_size(family_at, n, settings)) for n in sizes]
    results = [summarise(d, threshold) for d in track_progress(distributions, "integrating")]
    table = _tabulate(results).set_axis(pd.Index(sizes, name="n"))
    what = "the probability of misleading evidence"
    limit = Convergence(what, sizes, table.probability, seed=results[-1].seed)
    rate, last = limit.check_vanishes(tolerance)
    if trials := results[-1].trials:
        last = replace(last, standard_error=table.standard_error.iloc[-1])
        if results[-1].misleading * trials < _MIN_EVENTS:
            rate = replace(rate, doubt=f"it is too rare for {trials:,} trials to give its rate")
    if settings.get("truth") is not None and rate:
        rate = rate._downgrade_pass(_describe_drift(sizes[-3:], distributions[-3:]))
    return Checks((rate, last), table)


def _describe_drift(sizes: list[int], distributions: list[BitsDistribution]) -> str:
    """Return a warning if the truth's shift from the null accelerates in log n, or else "".

    A fixed bias is √n standard errors, which eventually exceeds the √log n at which the bits turn
    positive, although the probability may decrease far beyond the sizes tried.
    """
    shifts, errors = np.transpose([d.measure_shift() for d in distributions], (1, 0, 2))
    steps = np.abs(np.diff(shifts, axis=0))
    speeds = steps / np.diff(np.log(sizes))[:, None]
    if not ((steps[1] > errors[1] + errors[2]) & (speeds[1] > speeds[0])).any():
        return ""
    return "the truth drifts from the null ever faster, as with a bias, so it may rise again"


def universal_bound(family: Family, **settings: Any) -> Checks:
    """Check that b bits against a true point null have probability at most 2^−b, for every b > 0.

    The thresholds tried are the bounds of the grades and, unless the probabilities are simulated,
    the one that comes closest to breaking the bound.

    Parameters
    ----------
    family : Family
        The design.
    **settings
        Those of `evidence_probabilities`, with `theta` if the null is no single point.

    Returns
    -------
    Checks
        One check, at the threshold that does worst. It is inconclusive if a simulation is too
        small to put every probability on one side of its bound. The table has each threshold's
        `probability`, `standard_error`, and `ratio` to the bound.

    Examples
    --------
    >>> pf.checks.universal_bound(pf.Binomial(1), null=0.1, alternative=0.0001).outcome
    'failed'
    """
    distribution = _assume_null(family, settings)
    thresholds = {float(bound) for bound in GRADE_BOUNDS[1:]}
    # A threshold selected from simulated outcomes would bias its ratio upwards.
    if not distribution.trials:
        thresholds |= _find_worst_threshold(distribution.compute_outcomes())
    outcomes = distribution.compute_outcomes(sorted(thresholds))
    results = [summarise(distribution, threshold, outcomes) for threshold in sorted(thresholds)]
    table = _tabulate(results).set_axis(pd.Index(sorted(thresholds), name="bits"))
    table["ratio"] = table.probability * np.exp2(table.index)
    checks = [_check_bound(results[index]) for index in np.argsort(-table.ratio.to_numpy())]
    return Checks((max(checks, key=lambda check: (check.failed, not check.passed)),), table)


def _check_bound(result: EvidenceProbabilities) -> Check:
    what, bound = f"the probability of {result.threshold:.4g} bits or more", 2**-result.threshold
    if result.trials and result.seed is not None:
        proportion = Proportion(
            round(result.misleading * result.trials), result.trials, result.seed
        )
        return proportion.check(what, "<", bound)
    return Check(what, result.misleading, "<=", bound, 1e-6 * bound)


def _assume_null(family: Family, settings: dict[str, Any]) -> BitsDistribution:
    focus, settings = split_focus_and_side(family, settings.get("side"))[0], dict(settings)
    if (theta := settings.pop("theta", None)) is None:
        null = focus.no_effect if settings.get("null") is None else settings["null"]
        if not isinstance(null, Family):
            theta = parse_hypotheses(FLOAT64, focus, null, get_unrestricted(focus))[0].point
        if theta is None:
            raise ValueError(
                f"null must be one value of the parameter unless theta is given, got {null!r}"
            )
        theta = theta.reshape(focus.parameter_shape)
    distribution = make_distribution(family, theta, settings)
    if find_hypothesis(distribution) != "null":
        raise ValueError(f"theta must be in the null, got {theta!r}")
    return distribution


def _find_worst_threshold(outcomes: Outcomes) -> set[float]:
    order = np.argsort(-outcomes.bits)
    bits, tail = outcomes.bits[order], outcomes.mass[order].cumsum()
    # Exclude 0 bits, where the ratio tends to P(bits > 0) ≤ 1 regardless of the bound.
    tried = np.flatnonzero((bits > 1e-6) & (bits < 1000))
    return {float(bits[tried][(bits + np.log2(tail))[tried].argmax()])} if tried.size else set()


def _tabulate(results: list[EvidenceProbabilities]) -> pd.DataFrame:
    rows = [(result.misleading, result.standard_error("misleading")) for result in results]
    return pd.DataFrame(rows, columns=["probability", "standard_error"])
