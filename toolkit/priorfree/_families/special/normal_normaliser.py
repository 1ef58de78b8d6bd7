"""The normal family's normaliser over a union of intervals, in float64.

With focus precision b, and a side term of precision a about μ, the maximiser is θ when the
statistic is τ(θ) = θ + a(θ − μ)/b. So the maximised likelihood is one Gaussian curve while θ
is inside an interval, and another while it is at a bound, until t is τ of the midpoint between
that interval and the next.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import erf, erfcx

from ..._numerics.arithmetic import FLOAT64, Floats, clip
from ..._numerics.integrate.quadrature import Integral


class _Piece(NamedTuple):
    """One Gaussian piece, of area exp(`log_value`) · `width`.

    Its maximisers are about `distance` from the anchor, where the side term is 0.
    """

    log_value: Floats
    width: Floats
    cancelled: Floats  # the magnitude of the terms whose difference is the width
    distance: Floats


def integrate_pieces(
    b: Floats, a: Floats, mean: Floats, rounding: Floats, intervals: Floats
) -> Integral:
    """Integrate the maximised likelihood over t, as a sum of Gaussian pieces.

    The side term is 0 at the point of the hull nearest `mean`. `rounding` is the error in a · μ.
    """
    pieces = list(_generate_pieces(b, a, mean, intervals))
    log_max = np.maximum.reduce([piece.log_value for piece in pieces])
    area, error = np.zeros((2, len(b)))
    for log_value, width, cancelled, distance in pieces:
        scale = np.exp(log_value - log_max)
        relative = 16 * FLOAT64.eps * np.abs(log_value) + rounding * distance
        area += scale * width
        error += np.where(scale > 0, scale * (16 * FLOAT64.eps * cancelled + width * relative), 0)
    return Integral(log_max + np.log(area), error / area)


def _generate_pieces(b: Floats, a: Floats, mean: Floats, intervals: Floats) -> Iterator[_Piece]:
    anchor, root = clip(mean, intervals[0, 0], intervals[-1, 1]), np.sqrt(b)

    def side_term(theta: Floats) -> Floats:
        return a * (anchor - theta) * ((theta - mean) + (anchor - mean)) / 2

    def z_score(theta: Floats | float) -> Floats:
        """Compute τ(θ) − θ, in the focus term's standard deviations."""
        return a * (theta - mean) / root

    middles = [-np.inf, *(intervals[:-1, 1] + intervals[1:, 0]) / 2, np.inf]
    for (low, high), previous, following in zip(intervals, middles, middles[1:], strict=False):
        nearest, steepness = clip(mean, low, high), np.sqrt(a * (1 + a / b))
        width, error = _integrate_gaussian(steepness * (low - mean), steepness * (high - mean))[1:]
        width, error = (np.where(a > 0, x * steepness / a, high - low) for x in (width, error))
        distance = np.abs(nearest - anchor) + np.minimum(high - low, 1 / steepness)
        yield _Piece(side_term(nearest) - z_score(nearest) ** 2 / 2, width, error, distance)
        for bound, middle in ((low, previous), (high, following)):
            if np.isfinite(bound):
                far = root * (middle - bound) + (z_score(middle) if np.isfinite(middle) else 0)
                drop, width, error = _integrate_gaussian(z_score(bound), far)
                distance = np.abs(bound - anchor)
                yield _Piece(side_term(bound) - drop, width / root, error / root, distance)


def _integrate_gaussian(first: Floats, second: Floats) -> tuple[Floats, Floats, Floats]:
    """Return min z²/2 between two limits, ∫ exp(min − z²/2) dz, and the cancelled magnitude."""
    near, far = np.sort(np.abs([first, second]), axis=0) / np.sqrt(2)
    straddles = (first < 0) != (second < 0)
    minimum = np.where(straddles, 0, near * near)
    central = straddles | (far < 1)
    outer, inner = np.empty((2, len(near)))
    scale = np.exp(minimum[central])
    outer[central], inner[central] = erf(far[central]) * scale, erf(near[central]) * scale
    near, far = near[~central], far[~central]
    outer[~central], inner[~central] = erfcx(near), erfcx(far) * np.exp((near - far) * (near + far))
    area = np.where(straddles, outer + inner, np.maximum(outer - inner, 0))
    # Rounding the limits moves the exponent of `inner`.
    return minimum, area * np.sqrt(np.pi / 2), outer + inner * (1 + 2 * minimum)
