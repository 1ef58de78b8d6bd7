"""The probability of a hypothesis when the direction of the error is uniformly distributed."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._html import format_html, format_rows
from .._inputs import Floats, Numbers
from .._numerics.arithmetic import Index, split_blocks
from .._numerics.integrate.axis import Axis, Domain
from .._numerics.integrate.quadrature import integrate
from .._progress import track_progress
from .arithmetic import FLOAT64, split_rows
from .distributions.model import ErrorModel
from .geometry.bands import FOR, UNDECIDED
from .geometry.context import GeometryContext
from .hypothesis import Complement, Hypothesis
from .regions import AllEqual, AtMost, Equal
from .triple import compute_triple

Seed = int | np.random.Generator | None


class Isotropic(NamedTuple):
    """The probability of a hypothesis under a uniform orientation. A stack gives arrays.

    Attributes
    ----------
    probability : float or ndarray
        It lies between p and 1 − q.
    se : float or ndarray
        The standard error of the simulation, or 0 if the probability is exact.
    """

    probability: float | Floats
    se: float | Floats

    def _repr_html_(self) -> str:
        table = np.column_stack(self)
        rows = format_rows(len(table), lambda i: [str(i), *(f"{x:.4g}" for x in table[i])])
        return format_html("Under a uniform orientation", [["y", *self._fields], *rows])


def compute_isotropic(
    hypothesis: Hypothesis, context: GeometryContext, model: ErrorModel, draws: int, seed: Seed
) -> Isotropic:
    """Compute the probability exactly for equalities and a half-space, else by Monte Carlo."""
    rng = np.random.default_rng(seed)
    if model.correlation:
        model = ErrorModel(model.k, model.df, model.prior)
    is_stack, bands = context.data.values.ndim == 2, hypothesis._compute_bands(context)
    base = hypothesis.original if isinstance(hypothesis, Complement) else hypothesis
    p, _, r = compute_triple(bands, model.distribution, FLOAT64, "", is_stack=True)
    se = np.zeros(context.count)
    if isinstance(base, Equal | AllEqual):
        # An affine subspace has measure 0 on a shell that it intersects.
        probability = p + r * (base is not hypothesis)
    elif isinstance(base, AtMost) and len(base.a) == 1:
        tail = np.exp(_log_coordinate_tail(bands.edges[0], model)) / 2
        probability = np.where(bands.outcomes[0] == FOR, 1 - tail, tail)
    elif is_stack:
        raise ValueError(
            f"isotropic has to simulate {hypothesis!r}, and does so for a single y; this is a "
            f"stack of {context.count:,}"
        )
    else:
        # Shells that count towards p or q need no sampled direction.
        radii = model.distribution.sample(draws, rng)
        radii = radii[bands.get_outcomes(radii) == UNDECIDED]
        blocks = track_progress(split_rows(len(radii), context.k, 10**6), "simulating")
        inside_count = sum(_count_inside(hypothesis, context, radii[b], rng) for b in blocks)
        probability = p + r * inside_count / max(len(radii), 1)
        # Laplace's rule of succession keeps se positive when all draws have the same outcome.
        fraction = (inside_count + 1) / (len(radii) + 2)
        se = r * math.sqrt(fraction * (1 - fraction) / (len(radii) + 1))
    return Isotropic(probability, se) if is_stack else Isotropic(probability.item(), se.item())


def sample_shell_points(
    context: GeometryContext, radii: Floats, rng: np.random.Generator
) -> Floats:
    """Draw a point in a uniform direction on the shell of each radius, in the units of y."""
    directions = rng.normal(size=(*radii.shape, context.k))
    directions *= radii[..., None] / np.linalg.norm(directions, axis=-1, keepdims=True)
    return np.asarray(context.data.values + context.unwhiten(directions))


def _count_inside(
    hypothesis: Hypothesis, context: GeometryContext, radii: Floats, rng: np.random.Generator
) -> int:
    points = replace(context.data, values=sample_shell_points(context, radii, rng), exact=None)
    # Membership does not depend on the metric, and is fastest to test without a covariance.
    uncorrelated = GeometryContext(points, Numbers("scale", context.scale))
    return int(hypothesis._test_membership(uncorrelated).sum())


def _log_coordinate_tail(distance: Floats, model: ErrorModel) -> Floats:
    """Return log P(|ρ u₁| > distance), for a direction u that is uniform on the sphere."""
    if not model.has_separate_df or model.k == 1:
        # The errors are then normal given S², so this is the usual z or t test.
        return model.marginal.distribution.log_tails(distance)[1]
    logs = np.where(distance == 0, 0, -np.inf)
    finite = np.flatnonzero((distance > 0) & (distance < np.inf))
    for block in split_blocks(len(finite), 2000):
        logs[finite[block]] = _average_over_directions(distance[finite[block]], model)
    return logs


@np.errstate(all="ignore")
def _average_over_directions(distance: Floats, model: ErrorModel) -> Floats:
    """Return log E[P(ρ > distance / sin θ)], where θ has a density proportional to cosᵏ⁻² θ."""
    from scipy.special import betaln, xlogy

    k, log_tails = model.k, model.distribution.log_tails

    def integrand(i: Index, angle: Floats) -> tuple[Floats, Floats]:
        logs = log_tails(distance[i] / np.sin(angle))[1] + xlogy(k - 2, np.cos(angle))
        return logs, 1e-11 * (1 + np.nan_to_num(abs(logs), posinf=0))

    scale = np.full(len(distance), k**-0.5)
    axis = Axis(FLOAT64, Domain(0, math.pi / 2, closed=True), scale, scale)
    return np.asarray(integrate(integrand, axis).log + math.log(2) - betaln(0.5, (k - 1) / 2))
