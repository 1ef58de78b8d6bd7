"""Bickel's (2010) definitions, written literally.

It is slow. It shares the argument parser with `priorfree.information`, and computes from a family's
public methods, with its own weights, search and quadrature. Read it beside the paper, and use it to
check a result or a new family.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._errors import AccuracyError
from .._families import Family, FamilyInternals
from .._inputs import Floats, validate_integer
from .._numerics.arithmetic import FLOAT64, split_blocks
from .._problem.hypotheses import parse_hypotheses, parse_point_nulls
from .._problem.problem import Settings, parse_arguments
from .._problem.statistics import Comparisons, require_comparable
from .._problem.weights import SCHEMES, WeightSpec
from ._search import GRID_SIZES, Box, integrate_log, integrate_maximum, make_boxes, maximise

__all__ = ["WeightedLikelihood", "information"]

_BLOCK_SIZE = 20_000


@dataclass(frozen=True, eq=False)
class WeightedLikelihood:
    """One comparison's weighted likelihood, and its normalised maximum. Logarithms are natural.

    Parameters
    ----------
    family : Family
        One design, or one for each statistic.
    statistics : ndarray
        The statistic in focus, and then the side statistics.
    weights : ndarray
        The weight of each.
    luckiness : callable, optional
        A function of θ that is added to (5).
    """

    family: Family
    statistics: Floats
    weights: Floats
    luckiness: Callable[[Floats], ArrayLike] | None = None

    def log(self, theta: Floats, t: Floats) -> Floats:
        """Equation (5): log L(θ; t) = Σ_j w_j log g_j(t_j; θ).

        Parameters
        ----------
        theta, t : ndarray
            They broadcast. `t` replaces the statistic in focus.

        Returns
        -------
        ndarray
        """
        total = np.asarray(self.luckiness(theta) if self.luckiness else 0.0)
        if self.weights[0]:
            term = _select_designs(self.family, 0).log_density(t, theta)
            if self.family.discrete and np.any(term > 1e-6):
                raise AccuracyError("rounding error gave a probability above 1; bound θ")
            total = total + self.weights[0] * term
        # The side statistics get a new axis, in blocks that bound the memory.
        core_ndim = len(self.family.parameter_shape)
        theta = np.expand_dims(np.array(theta, ndmin=core_ndim), -1 - core_ndim)
        side, size = np.flatnonzero(self.weights[1:]) + 1, 1 + _BLOCK_SIZE // theta.size
        for block in split_blocks(len(side), size):
            j = side[block]
            designs, statistics = _select_designs(self.family, j), np.asarray(self.statistics)[j]
            terms = designs.log_density(statistics, theta)
            total = total + terms @ np.take(self.weights, j)
        return np.where(np.isnan(total), -np.inf, total)

    def log_maximum(self, t: Floats, hypothesis: Any = None) -> Floats:
        """The numerator of (7): the supremum of (5) over θ in the hypothesis.

        Parameters
        ----------
        t : ndarray
            A list of statistics.
        hypothesis : optional
            As `null` in `priorfree.information`. By default every θ.

        Returns
        -------
        ndarray
        """
        return self._maximise(t, hypothesis)[0]

    @np.errstate(all="ignore")
    def log_normaliser(self, hypothesis: Any = None) -> float:
        """The denominator of (7): the integral of the numerator over t.

        Parameters
        ----------
        hypothesis : optional
            By default every θ.

        Returns
        -------
        float
        """
        focus = self.family[0]

        def add_measure(function: Callable[[Floats], Floats], points: Floats) -> Floats:
            t = points if focus.event_shape else points[..., 0]
            return np.asarray(function(t) + focus.log_measure(t))

        def numerator(grid_size: int, points: Floats) -> Floats:
            return add_measure(lambda t: self._maximise(t, hypothesis, grid_size)[0], points)

        # The mass is near the distributions fitted to the side statistics, or else to t.
        side = replace(self, weights=np.r_[not self.weights[1:].any(), self.weights[1:]])
        boxes = make_boxes(focus, hypothesis)
        fits = [side._maximise_in(box, self.statistics[:1], 0)[1][0] for box in boxes]
        guides = [partial(add_measure, partial(focus.log_density, theta=x)) for x in fits]
        support = FamilyInternals(focus).support_bounds
        if self._is_unimodal:
            return integrate_log(partial(numerator, 0), support, focus.discrete, guides)
        return integrate_maximum(numerator, support, focus.discrete, guides)

    def log_density(self, hypothesis: Any = None) -> float:
        """Equation (7) at the statistic in focus: the normalised maximum weighted likelihood.

        Parameters
        ----------
        hypothesis : optional
            By default every θ.

        Returns
        -------
        float
            An ordinary density or probability, whichever scale the family names.
        """
        t = self.statistics[:1]
        numerator = self.log_maximum(t, hypothesis) + self.family[0].log_measure(t)
        return float(numerator[0] - self.log_normaliser(hypothesis))

    def estimate(self, hypothesis: Any = None) -> Floats:
        """The θ at which (5) is greatest, for the statistic in focus.

        Parameters
        ----------
        hypothesis : optional
            By default every θ.

        Returns
        -------
        ndarray
        """
        return np.asarray(self._maximise(self.statistics[:1], hypothesis)[1][0])

    @property
    def _is_unimodal(self) -> bool:
        """Whether (5) is known to have one mode, as in each built-in family without luckiness."""
        return FamilyInternals(self.family).is_unimodal and self.luckiness is None

    def _maximise(
        self, t: Floats, hypothesis: Any, grid_size: int = GRID_SIZES[-1]
    ) -> tuple[Floats, Floats]:
        """Return the maximum of (5) over the hypothesis, and its θ, for each t."""
        size = 0 if self._is_unimodal else grid_size
        fits = [self._maximise_in(box, t, size) for box in make_boxes(self.family, hypothesis)]
        maxima, theta = map(np.array, zip(*fits, strict=True))
        return maxima.max(axis=0), theta[maxima.argmax(axis=0), np.arange(len(t))]

    @np.errstate(all="ignore")
    def _maximise_in(self, box: Box, t: Floats, grid_size: int) -> tuple[Floats, Floats]:
        # A location family has its modes near the statistics.
        side = np.unique(self.statistics[1:21])
        hints = np.hstack([t.reshape(len(t), -1), np.tile(side, (len(t), 1))])
        maxima, x = maximise(
            lambda i, x: self.log(box.to_theta(x), t[i, None]), box.bounds, hints, grid_size
        )
        return maxima, box.to_theta(x)


def information(
    statistics: ArrayLike,
    family: Family,
    focus: int,
    *,
    null: Any = None,
    alternative: Any = None,
    weights: Any = None,
    pseudo_statistic: ArrayLike | None = None,
    luckiness: Callable[[Floats], ArrayLike] | None = None,
    normalise_null: bool = True,
) -> float:
    """Compute one comparison's information for the alternative over the null (section 2.3).

    Parameters
    ----------
    statistics : array_like
        One for each comparison, with none missing.
    family : Family
        Their densities.
    focus : int
        The position of the comparison to score.
    null, alternative, weights, pseudo_statistic, luckiness, normalise_null : optional
        As in `priorfree.information`.

    Returns
    -------
    float
        In bits. It is good to about 1e-10 for one statistic and 1e-7 for two, unless the
        log-likelihood is so large that its own rounding is more. With luckiness or a family of your
        own, the search is exhaustive: it refines the local maxima of a grid of 32,768 values of θ.
        For one parameter, their spacing is about 0.5% of the distance to 0, a bound or the mode.

    Raises
    ------
    AccuracyError
        If a normaliser is infinite, or its tail goes beyond float64 without converging to a
        power law, as for `PValue` with n above about 20. Also if it has mass within rounding error
        of a nonzero bound, as for `Correlation` with very little side information.

    Examples
    --------
    >>> t, family = [28.39, 7.94], pf.Normal(se=[14.9, 10.2], n=[50, 79])
    >>> round(pf.reference.information(t, family, 0), 6)
    -0.319101
    """
    comparisons = Comparisons(statistics, family)
    if not comparisons.scored.all():
        raise ValueError("statistics and the family's parameters must have none missing")
    family, count = comparisons.family, comparisons.count
    focus = validate_integer("focus", focus, -count, count - 1) % count
    if (points := parse_point_nulls(comparisons, null)) is not None:
        null = points[focus]
    settings = Settings(weights=weights, pseudo_statistic=pseudo_statistic, luckiness=luckiness)
    arguments = parse_arguments(comparisons, FLOAT64, np.array([focus]), settings)
    assert arguments is not None
    if isinstance(null, Family):
        require_comparable(comparisons, rival := Comparisons(statistics, null))
        parse_arguments(rival, FLOAT64, np.array([focus]), settings)  # Checks the null's support.
        null_family, null_luckiness, null, pseudo_region = rival.family, None, None, None
    else:
        null_family, null_luckiness = family, luckiness
        null, alternative, pseudo_region = parse_hypotheses(FLOAT64, family, null, alternative)

    # The statistic in focus comes first, and the pseudo-statistic, in the focus design, last.
    order = np.r_[focus, np.delete(np.arange(count), focus), focus]
    t, w = arguments.t[order], _compute_weights(arguments.weight_spec, family.n, count, focus)
    if arguments.pseudo_statistic is not None:
        t[-1] = arguments.pseudo_statistic[focus]
    elif w[-1]:
        # The statistic expected under the null. Any free parameter is estimated from t alone.
        unweighted = WeightedLikelihood(_select_designs(null_family, focus), t[:1], np.ones(1))
        t[-1] = unweighted.family.pseudo_statistic(unweighted.estimate(pseudo_region))
    first = WeightedLikelihood(_select_designs(family, order), t, w, luckiness)
    second = WeightedLikelihood(_select_designs(null_family, order), t, w, null_luckiness)
    if normalise_null:
        return (first.log_density(alternative) - second.log_density(null)) / math.log(2)
    if null is None or null.point is None:
        raise ValueError("normalise_null=False needs a point null")
    g, theta = second.family[0], null.point.reshape(family.parameter_shape)
    log_null = g.log_density(t[0], theta) + g.log_measure(t[0])
    return (first.log_density(alternative) - float(log_null)) / math.log(2)


def _compute_weights(spec: WeightSpec, n: Floats, count: int, focus: int) -> Floats:
    """Return the weights of the focus, the other statistics and the pseudo-statistic (section 2.4).

    The side information has the total weight 1 / (n + 1), divided in proportion to `relative`.
    """
    if isinstance(spec.to, str):
        # The scheme "none" has a side weight of 0, so any proportions give the same result.
        relative = np.repeat(SCHEMES.get(spec.to, (0, 1)), [count - 1, 1])
    else:
        others = np.delete(spec.to.dense[0], focus)
        if spec.focus is not None:
            return np.hstack([spec.focus, others, 0])
        relative = np.append(others, spec.pseudo if others.any() else 1)
    side = np.broadcast_to(1 / (n + 1) if spec.side_weight is None else spec.side_weight, count)
    return np.append(1 - side[focus], side[focus] * relative / relative.sum())


def _select_designs(family: Family, index: Any) -> Family:
    return family[index if family.shape > (1,) else 0]
