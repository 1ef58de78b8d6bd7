"""The part of the noncentral t density that depends on the noncentrality δ.

With r = t / √(ν + t²), z = δr and R a chi variable with ν + 1 degrees of freedom,

    g(t; δ) / g(t; 0) = exp(−δ²(1 − r²)/2 + K(z)),    K(z) = log E exp(zR) − z²/2.

Taking z²/2 out of K keeps a huge t accurate. The argument is u = z√(ν+1), on which scale K's
curvature is greatest near 1 for every ν, and infinite ν needs no special formula.
"""

import math
from typing import Any

import numpy as np

from ..._numerics.arithmetic import FLOAT64, Arithmetic, Floats, Reals, to_floats
from ..._numerics.interpolate.partitions import octave_partition
from .kernel import Kernel

# K and its first two derivatives in u.
_Derivatives = tuple[Any, Any, Any]
# Beyond about this many terms, quadrature is faster than mpmath's series.
MAX_SERIES_TERMS = 3000


class SignedKernel(Kernel):
    """A shape is (ν + 1,)."""

    cells = octave_partition(1, 197, 2, True)

    @staticmethod
    def evaluate_float64(shapes: Floats, u: Floats) -> tuple[Floats, Floats]:
        value = compute_signed_values(shapes[:, 0], u)
        return value, 4 * FLOAT64.eps * (1 + np.abs(value))

    def evaluate_mpmath(self, context: Any, u: Any, *shape: Any) -> _Derivatives:
        return compute_signed_derivatives(self.ar, context, shape[0], u)


def compute_signed_values(order: Floats, u: Floats) -> Floats:
    """Compute K in float64. `order` is ν + 1, and K(u) = u if it is infinite."""
    value = u.copy()
    if (finite := np.flatnonzero(order < np.inf)).size:
        z = u[finite] / np.sqrt(order[finite])
        value[finite] = _integrate_tilted_chi(FLOAT64, order[finite], z)[0]
    return value


def compute_signed_derivatives(ar: Arithmetic, context: Any, order: Any, u: Any) -> _Derivatives:
    """Compute K and its derivatives in mpmath, by U, by quadrature or by two ₁F₁ series."""
    if order == math.inf:
        return u, context.one, context.zero
    z = u / context.sqrt(order)
    asymptotic = is_asymptotic(order, z * z)
    if u < 0 and asymptotic:
        value, shifted = (context.hyperu(order / 2 + k, 0.5 + k, z * z / 2) for k in (0, 1))
        constant = context.gammaprod([(order + 1) / 2], [0.5])
        slope = -z * order / 2 * shifted
        return _convert_moments(context, order, z, value * constant, slope * constant)
    if z * z + abs(u) > MAX_SERIES_TERMS / (1 if u > 0 else 10) and not asymptotic:
        rows = _integrate_tilted_chi(ar, np.array([order]), np.array([z]), moments=True)
        (value,), (mean,), (variance,) = rows
        return value, mean / context.sqrt(order), (variance - 1) / order
    with context.extraprec(int(2 * z * z + 3 * abs(u)) if u < 0 else 0):
        even, even_slope = _evaluate_hyp1f1(context, order / 2, 0.5, z)
        odd, odd_slope = _evaluate_hyp1f1(context, (order + 1) / 2, 1.5, z)
        mean = context.sqrt(2) * context.gammaprod([(order + 1) / 2], [order / 2])
        total = even + mean * z * odd
        return _convert_moments(context, order, z, total, even_slope + mean * (odd + z * odd_slope))


def is_asymptotic(order: Any, z_squared: Any) -> bool:
    """Return whether mpmath's expansions in 1/z² converge quickly."""
    return bool(z_squared > order * order + 2000)


def _evaluate_hyp1f1(context: Any, a: Any, b: float, z: Any) -> tuple[Any, Any]:
    """Compute ₁F₁(a; b; z²/2) and its derivative in z."""
    x = z * z / 2
    value, shifted = (context.hyp1f1(a + k, b + k, x, maxterms=10**5) for k in (0, 1))
    return value, z * a / b * shifted


def _convert_moments(context: Any, order: Any, z: Any, total: Any, slope: Any) -> _Derivatives:
    """Convert I = E exp(zR) and I′ to K and its derivatives, using I″ = zI′ + (ν + 1)I."""
    mean = slope / total
    variance = z * mean + order - mean * mean
    return context.ln(total) - z * z / 2, (mean - z) / context.sqrt(order), (variance - 1) / order


def _integrate_tilted_chi(ar: Arithmetic, order: Reals, z: Reals, moments: bool = False) -> Reals:
    """Compute K(z) and, with `moments`, E R − z and Var R under the tilt exp(zR).

    The trapezoid rule in s = log(R / mode) converges geometrically, for either sign of z.
    """
    angle = ar.asinh(z / (2 * ar.sqrt(order)))
    mode = ar.sqrt(order) * ar.exp(angle)
    width = 1 / ar.sqrt(order + mode * mode)
    nats = 4 - math.log(ar.eps)
    z_max, sigma = math.sqrt(2 * nats), to_floats(width)
    by_order = nats / to_floats(order) + z_max / np.sqrt(to_floats(order))
    by_mode = -np.log1p(-np.minimum(z_max / to_floats(mode), 1.0))
    strip = np.minimum(0.6, sigma * z_max)
    step = 2 * math.pi * strip / (nats + (strip / sigma) ** 2 * 0.6)
    left = np.minimum(by_order, by_mode)
    span = left + sigma * z_max
    rows = np.zeros((3 if moments else 1, len(z)), dtype=z.dtype)
    counts = np.ceil(span / step / 16).astype(int) * 16
    for count in set(counts.tolist()):
        indices = np.flatnonzero(counts == count)
        for part in np.array_split(indices, 1 + len(indices) * count // 8000):
            spacing = ar.array(span[part] / count)
            s = spacing[:, None] * np.arange(count + 1) - left[part, None]
            expm1 = ar.expm1(s)
            stretch = expm1 * mode[part, None]
            terms = ar.exp(_subtract_expm1(ar, s, expm1) * order[part, None] - stretch**2 / 2)
            mass = terms.sum(axis=1)
            rows[0][part] = ar.log(mass * spacing / width[part])
            if moments:
                rows[1][part] = shift = (terms * stretch).sum(axis=1) / mass
                rows[2][part] = (terms * stretch**2).sum(axis=1) / mass - shift**2
    shrink = ar.expm1(-2 * angle)
    narrowing = ar.log(1 + ar.exp(2 * angle)) / 2
    at_zero = ar.stirling(order / 2) - ar.log(order) / 2
    rows[0] += order * (angle - shrink / 2) - narrowing - at_zero
    if moments:
        rows[1] += order / mode
    return rows


def _subtract_expm1(ar: Arithmetic, s: Reals, expm1: Reals) -> Reals:
    """Compute s − (e^s − 1), by its Taylor series near 0, where the difference cancels."""
    if ar.is_mpmath or np.abs(s[:, 0]).min() > 0.3:
        return s - expm1
    difference, near = s - expm1, np.abs(s) < 0.3
    s = s[near]
    series = np.full(len(s), -1 / math.factorial(14))
    for k in range(13, 1, -1):
        series *= s
        series -= 1 / math.factorial(k)
    difference[near] = series * s * s
    return difference
