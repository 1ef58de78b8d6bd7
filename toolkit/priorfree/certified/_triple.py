"""Gong's (p, q, r), from exact distances and the tails of the radius."""

import math
from typing import Any, NamedTuple

import numpy as np
from flint import arb

from .._inputs import Array, match_labels
from .._shells import AllEqual, AtMost, Ball, Box, Equal, Hypothesis, VacuousOrientation
from . import _distances
from ._balls import apply_monotone, enclose, parse_digits, to_ball
from ._distances import MAX_MEANS, Distances


class TripleBalls(NamedTuple):
    """The probabilities for, against and "don't know"."""

    p: arb
    q: arb
    r: arb


def triple(
    posterior: VacuousOrientation, hypothesis: str | Hypothesis, *, dps: int | None = None
) -> TripleBalls:
    """Enclose the probabilities for, against and "don't know" in proved balls.

    Parameters
    ----------
    posterior
        For one vector y, with standard errors or a covariance that are known or have one `df`.
    hypothesis
        An `Equal`, `AllEqual`, `AtMost`, `Box` or `Ball`, its complement, or a text that states
        one. A ball needs uncorrelated estimates.
    dps
        Each radius is at most 10^−dps. The default is 10, and the limit 50.

    Returns
    -------
    named tuple of flint.arb
        `p`, `q` and `r`.

    Examples
    --------
    With two means, r for the origin is the χ² p-value exp(−|y|²/2):

    >>> pf.certified.triple(pf.VacuousOrientation([1, 1]), pf.Equal(np.eye(2))).r.str(12)
    '[0.367879441171 +/- 4.43e-13]'
    """
    digits = parse_digits(dps)
    if not isinstance(posterior, VacuousOrientation):
        raise ValueError(f"posterior must be a VacuousOrientation, got {posterior!r}")
    k = posterior.k
    df: Any = posterior.exact("df")
    is_supported = posterior.variance_prior is None and posterior.correlation is None
    if not is_supported or np.ndim(df) or posterior.y.ndim > 1 or k > MAX_MEANS:
        raise ValueError(
            f"an enclosure takes one vector of up to {MAX_MEANS} means, whose variance is known or "
            f"has one df, got {posterior!r}"
        )
    parsed = posterior.hypothesis(hypothesis)
    posterior.assess(parsed)  # Validates the hypothesis against y. The result is not used.
    region = getattr(parsed, "original", parsed)
    df = math.inf if df is None else df.item()

    def compute() -> list[arb]:
        inside, near, far = _compute_distances(posterior, region)
        below, above = _enclose_tail(near, k, df, False), _enclose_tail(far, k, df, True)
        between = arb(0) if near == far else _enclose_tail(near, k, df, True) - above
        p, q = (below, above) if inside else (arb(0), below + above)
        return [p, q, between] if region is parsed else [q, p, between]

    return TripleBalls(*enclose(compute, digits))


def _enclose_tail(squared: Any, k: int, df: Any, upper: bool) -> arb:
    """Enclose P(ρ² > squared) if `upper`, or else its complement. ρ² is χ²(k) or k·F(k, df)."""
    if isinstance(squared, float) and squared == math.inf:
        return arb(int(not upper))
    half = arb(k) / 2

    def probability(x: arb) -> arb:
        if df == math.inf:
            return ((x / 2).gamma_upper if upper else (x / 2).gamma_lower)(half, regularized=1)
        nu = to_ball(df)
        # Arb's incomplete beta series converges quickly only for an argument up to ½.
        if is_upper := x > nu:
            tail = (nu / (nu + x)).beta_lower(nu / 2, half, regularized=1)
        else:
            tail = (x / (nu + x)).beta_lower(half, nu / 2, regularized=1)
        return tail if upper == is_upper else 1 - tail

    return apply_monotone(probability, to_ball(squared))


def _compute_distances(posterior: Any, region: Any) -> Distances:
    k = posterior.k
    order = match_labels(posterior.labels, region.labels, "the labels of y and the hypothesis")

    def get_vector(name: str) -> Array:
        return np.broadcast_to(np.ravel(region.exact(name)), k)[order]

    y, scale, covariance = (posterior.exact(name) for name in ("y", "scale", "covariance"))
    if covariance is None:
        scale = np.broadcast_to(scale, k)
        covariance = np.diag(scale**2)
    else:  # A fit's covariance is symmetric only to within rounding.
        covariance = (covariance + covariance.T) / 2
    identity = np.eye(k, dtype=int).astype(object)
    if isinstance(region, AllEqual):
        rows = identity[1:] - identity[0]
        return _distances.measure_affine_set(rows, y[0] - y[1:], covariance, k - 1)
    if isinstance(region, Equal | AtMost):
        rows = np.atleast_2d(np.asarray(region.exact("C")))[:, order]
        slack = region.exact("a") - rows @ y
        if isinstance(region, Equal):
            rank = len(region._subspace.independent)
            return _distances.measure_affine_set(rows, slack, covariance, rank)
        return _distances.measure_polyhedron(rows, slack, covariance)
    if isinstance(region, Box):
        lower, upper = get_vector("lower") - y, get_vector("upper") - y
        if scale is None:
            rows, slack = np.vstack([identity, -identity]), np.append(upper, -lower)
            return _distances.measure_polyhedron(rows, slack, covariance)
        return _distances.measure_box(lower, upper, scale)
    if isinstance(region, Ball) and scale is not None:
        axes = np.asarray(region.exact("radius")).item() * get_vector("scale") / scale
        return _distances.measure_ellipsoid((get_vector("center") - y) / scale, axes)
    raise ValueError(
        "an enclosure takes equalities, inequalities that all hold, a box, or a ball with "
        f"uncorrelated estimates, got {region!r}"
    )
