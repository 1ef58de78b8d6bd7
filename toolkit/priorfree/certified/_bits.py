"""Enclosures of the bits of section 2.3, and of the complexity in equation (7)."""

from __future__ import annotations

from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Any, Literal

import numpy as np
from flint import arb, ctx
from numpy.typing import ArrayLike

from .. import _families
from .._families import Family
from .._problem.boxes import Boxes
from .._problem.hypotheses import Region, parse_hypotheses, parse_point_nulls, parse_region
from .._problem.problem import Arguments, Settings, parse_arguments, parse_complexity_arguments
from .._problem.statistics import Comparisons, align_side_statistics
from . import _exponential, _folded_t
from ._balls import EXACT, enclose, parse_digits
from ._likelihood import Design, Intervals, Term, WeightedLikelihood

# A subclass may override the density, so these are matched by exact type.
_LIKELIHOODS: dict[type, type[WeightedLikelihood]] = {
    _families.Normal: _exponential.Normal,
    _families.Binomial: _exponential.Binomial,
    _families.Poisson: _exponential.Poisson,
    _families.Gamma: _exponential.Gamma,
    _families.Multinomial: _exponential.Multinomial,
    _families.FoldedT: _folded_t.FoldedT,
}
_TRANSFORMED = ("the sequence", "the log of the value")


def information(
    statistics: ArrayLike,
    family: Family,
    *,
    null: Any = None,
    alternative: Any = None,
    weights: Any = None,
    pseudo_statistic: ArrayLike | None = None,
    luckiness: None = None,
    method: Literal["exact", "approximate"] = "exact",
    dps: int | None = None,
    only: ArrayLike | None = None,
) -> list[arb]:
    """Enclose the bits for the alternative over the null in proved balls.

    Parameters
    ----------
    statistics, null, alternative, weights, pseudo_statistic, method, only
        As in `priorfree.information`. A float stands for its exact binary value, so pass a decimal
        as a string.
    family
        A `Normal`, `Binomial`, `Poisson`, `Gamma`, `Multinomial` or `FoldedT`.
    luckiness
        Must be None, since nothing can be proved about an arbitrary function.
    dps
        Each radius is at most 10^−dps × max(1, abs(bits)). The default is 10, and the limit 50.

    Returns
    -------
    list of flint.arb
        One for each requested comparison. It is NaN for one that cannot be scored.

    Raises
    ------
    InfiniteNormaliserError
        If a normaliser is proved to diverge.
    AccuracyError
        If no ball with that radius was found.

    Examples
    --------
    >>> [bits] = pf.certified.information(["2.5"], pf.FoldedT.two_sample(2, 2))
    >>> bits.str(8, radius=False), bits > 0
    ('0.18678636', True)
    """
    _require_certifiable(family)
    if luckiness is not None or isinstance(null, Family) or isinstance(alternative, Family):
        raise ValueError("an enclosure takes neither luckiness nor a second family as a hypothesis")
    digits, comparisons = parse_digits(dps), Comparisons(statistics, family)
    selected = comparisons.parse_only(only)
    settings = Settings(weights=weights, pseudo_statistic=pseudo_statistic, method=method)
    indices = np.arange(comparisons.count) if selected is None else selected
    if (points := parse_point_nulls(comparisons, null)) is not None:
        options: Any = {"alternative": alternative, "dps": dps, **settings}
        return [
            information(statistics, family, null=points[k], only=k, **options)[0] for k in indices
        ]
    arguments = parse_arguments(comparisons, EXACT, selected, settings)
    *hypotheses, pseudo_region = parse_hypotheses(EXACT, comparisons.family, null, alternative)
    regions = [_to_intervals(family, boxes) for boxes in hypotheses]
    balls = [arb.nan() for _ in indices]
    if arguments is not None:
        theta: Any = pseudo_region.point
        problem = _ExactProblem(arguments, digits, theta if family.parameter_shape else theta[0])
        for row, k in enumerate(np.flatnonzero(comparisons.scored[indices])):
            [balls[k]] = enclose(partial(_compute_bits, problem, row, regions, indices[k]), digits)
    return balls


def complexity(
    family: Family,
    *,
    region: Any = None,
    side: ArrayLike | None = None,
    side_weights: ArrayLike | None = None,
    focus_weight: Any = None,
    dps: int | None = None,
) -> arb:
    """Enclose the parametric complexity, in bits, in a proved ball.

    Parameters
    ----------
    family, dps
        As in `priorfree.certified.information`.
    region, side, side_weights, focus_weight
        As in `priorfree.complexity`.

    Returns
    -------
    flint.arb
        log2 of the normaliser in (7).

    Examples
    --------
    Two Bernoulli trials have the normaliser 1 + ½ + 1:

    >>> (2 ** pf.certified.complexity(pf.Binomial(2))).contains(2.5)
    True
    """
    _require_certifiable(family)
    digits = parse_digits(dps)
    family, side, side_weights = align_side_statistics(family, side, side_weights)
    arguments = parse_complexity_arguments(EXACT, family, side, side_weights, focus_weight, None)
    intervals = _to_intervals(family, parse_region(EXACT, family, "region", region))
    make_likelihood = partial(_ExactProblem(arguments, digits).make_likelihood, 0)
    return enclose(lambda: [make_likelihood().compute_normaliser(intervals).log_base(2)], digits)[0]


class _ExactProblem:
    """Equations (5) and (7) for the requested comparisons, which `row` indexes."""

    def __init__(self, arguments: Arguments, digits: int, pseudo_theta: Any = None) -> None:
        self.arguments, self.digits, self.pseudo_theta = arguments, digits, pseudo_theta
        # Lists, because `normalisers` is keyed by repr, and NumPy abbreviates a long array's.
        designs, self.t = _convert_designs(arguments), arguments.t.tolist()
        self.designs = [designs[k] for k in arguments.design]
        self.indices = np.arange(len(self.t)) if arguments.only is None else arguments.only
        n, count = np.array([self.designs[i]["n"] for i in self.indices]), len(self.t)
        # Section 2.2.2: in a shared normaliser the focus statistic is a side statistic too.
        self.weights = {
            shared: arguments.weighting.get_weights(n, arguments.only, count - (not shared))
            for shared in (False, True)
        }
        self.normalisers: dict[str, arb] = {}

    def make_likelihood(self, row: int, shared: bool = False) -> WeightedLikelihood:
        """Build equation (5). `shared` selects the approximate method's normaliser."""
        family, t, rows = self.arguments.family, self.t, self.arguments.weighting.rows
        i, is_raw = self.indices[row], family.statistic not in _TRANSFORMED
        focus, other, pseudo = (weights[row] for weights in self.weights[shared])
        if rows is None:
            weights = [(j, other) for j in range(len(t) if other else 0) if shared or j != i]
        else:
            rows = rows.take(np.array([row]))
            weights = list(zip(rows.columns, rows.entries, strict=True))
        side = [Term(weight, t[j], self.designs[j]) for j, weight in weights]
        likelihood = _LIKELIHOODS[type(family)](self.designs[i], focus, side, is_raw, self.digits)
        if not pseudo:
            return likelihood
        if self.arguments.pseudo_statistic is not None:
            t0 = self.arguments.pseudo_statistic[i : i + 1].tolist()[0]
        elif self.pseudo_theta is None:
            t0 = t[i]  # An unrestricted multinomial's fitted counts are the observed ones.
        else:
            t0 = likelihood.compute_pseudo_statistic(self.pseudo_theta)
        return replace(likelihood, side=[*side, Term(pseudo, t0, self.designs[i])])

    def compute_density(self, row: int, region: Intervals) -> arb:
        """Compute equation (7) at the comparison's statistic."""
        numerator, approximate = self.make_likelihood(row), self.arguments.weighting.approximate
        if not approximate and region[0][0] is not None and region[0][0] == region[-1][1]:
            # At a single θ the side terms cancel, even if their likelihood there is 0.
            numerator = replace(numerator, side=[])
        denominator = self.make_likelihood(row, shared=True) if approximate else numerator
        if (key := repr((denominator, region, ctx.prec))) not in self.normalisers:
            self.normalisers[key] = denominator.compute_normaliser(region)
        return numerator.compute_maximum(self.t[self.indices[row]], region) / self.normalisers[key]


def _compute_bits(
    problem: _ExactProblem, row: int, regions: list[Intervals], index: int
) -> list[arb]:
    null, alternative = (problem.compute_density(row, region) for region in regions)
    if null.is_zero() and alternative.is_zero():
        raise ValueError(f"the statistic at position {index} is impossible under both hypotheses")
    if null.is_zero() and alternative > 0:
        return [arb.pos_inf()]
    if alternative.is_zero() and null > 0:
        return [arb.neg_inf()]
    return [(alternative / null).log_base(2)]


def _require_certifiable(family: Family) -> None:
    if type(family) not in _LIKELIHOODS:
        names = ", ".join(cls.__name__ for cls in _LIKELIHOODS)
        raise ValueError(f"family must be one of {names} for an enclosure, got {family!r}")


def _convert_designs(arguments: Arguments) -> list[Design]:
    """Return each distinct design's parameters as fractions."""
    columns = {name: EXACT.array(values) for name, values in arguments.designs.items()}
    if "_product" in columns:
        # A two-sample scale is a square root, which is exact only in terms of the group sizes.
        columns["squared scale"] = columns["_product"] / columns["n"]
    elif "scale" in columns:
        columns["squared scale"] = columns["scale"] ** 2
    if event_shape := arguments.family.event_shape:
        columns["k"] = np.full(len(columns["n"]), Fraction(event_shape[0]))
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _to_intervals(family: Family, boxes: Boxes) -> Intervals:
    """Convert to intervals. A multinomial has (θ, θ) for a point, (None, None) for the simplex."""
    if not family.parameter_shape:
        return Region.from_boxes(boxes).intervals
    if boxes.point is None and boxes.restricted.any():
        raise ValueError("for an enclosure, a Multinomial's hypothesis is one point or every θ")
    point = None if boxes.point is None else tuple(boxes.point)
    return [(point, point)]
