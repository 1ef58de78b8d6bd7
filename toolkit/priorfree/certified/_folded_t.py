"""The folded t, whose maximiser has no closed form.

With x = θ², r = t/√(ν + t²) and K(z) = log ₁F₁((ν + 1)/2; ½; z), the part of (5) that depends on
θ is

    F(r, x) = Σ w_j [K(c_j r_j² x) − c_j x],    c = scale²/2,

and the normaliser is a constant times ∫ (1 − r²)^α exp(M(r)) dr over [0, 1], where M = sup_x F.
Three facts give the bounds. The manual's page on certified enclosures proves them.

1. K is concave, so F lies below its tangents in x.
2. z K′(z) increases, so M and its maximiser increase with r, and M does so faster at larger x.
3. K′ is bounded on discs in the right half-plane, which bounds a Taylor series' remainder.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, reduce
from typing import Any, NamedTuple

from flint import acb, acb_poly, arb, arb_series, ctx

from .._errors import AccuracyError, InfiniteNormaliserError
from .._problem.hypotheses import Interval
from ._balls import MAX_BITS, power, to_ball
from ._kummer import bound_slope, compute_taylor_series
from ._likelihood import Design, Intervals, Term, WeightedLikelihood

MAX_DF, MAX_SIDE, MAX_STEPS = 2000, 200, 2000


class _Kernel(NamedTuple):
    """The term weight · K(gain · x) of F, where K has the parameter a."""

    weight: Fraction
    a: Fraction
    gain: Fraction

    def expand(self, x: Fraction, length: int) -> arb_series:
        return compute_taylor_series(to_ball(self.a), to_ball(self.gain * x), length)


class _Maximum(NamedTuple):
    """`value` encloses the maximum of F. `x` approximates the maximiser, and `max_x` bounds it.

    `slopes` holds each kernel's K′ at x. If `at_bound`, x is a bound and is the exact maximiser.
    """

    x: Fraction
    max_x: Fraction
    value: arb
    slopes: list[arb]
    at_bound: bool = False


@dataclass
class _Panel:
    """A range of r. `expanded` is true once a Taylor expansion has been tried on it."""

    start: Fraction
    stop: Fraction
    integral: arb
    expanded: bool = False


@dataclass
class FoldedT(WeightedLikelihood):
    def __post_init__(self) -> None:
        terms = [Term(self.weight, None, self.design), *self.side]
        if (df := max(term.design["df"] for term in terms)) > MAX_DF:
            raise ValueError(f"an enclosure takes df up to {MAX_DF:,}, got {float(df):g}")
        # Enough terms for a series in which each is a third of the previous one.
        self._length = math.ceil((self.digits + 6) / math.log10(3))
        self._alpha = (self.weight * (self.design["df"] + 1) - 3) / 2
        # Σ w_j c_j, the coefficient of −x in F.
        self._penalty = sum((w * d["squared scale"] / 2 for w, _, d in terms), Fraction(0))
        self._maxima: dict[tuple[Fraction, Interval], _Maximum] = {}

    def compute_pseudo_statistic(self, theta: Any) -> Any:
        return Fraction(0)

    def compute_maximum(self, t: Any, region: Intervals) -> arb:
        squared_r = t * t / (self.design["df"] + t * t)
        with _set_series_length(self._length):
            return self._compute_base(t) * self._compute_max_ratio(squared_r, region)

    def compute_normaliser(self, region: Intervals) -> arb:
        if len(self.side) > MAX_SIDE:
            raise ValueError(
                f"an enclosure takes up to {MAX_SIDE} side terms, got {len(self.side):,}"
            )
        if self._alpha <= -1:
            raise InfiniteNormaliserError("the normaliser is infinite: w_ii (df + 1) is at most 1")
        if not self.side and region[-1][1] == math.inf:
            if self.weight <= 1:
                raise InfiniteNormaliserError("the normaliser is infinite: its tail is t^−w_ii")
            raise ValueError("an enclosure for an unbounded θ needs side information")
        constant = self._compute_base(Fraction(0)) * to_ball(self.design["df"]).sqrt()
        with _set_series_length(self._length + 2):
            return constant * self._integrate(region)

    def _compute_base(self, t: Fraction) -> arb:
        """Enclose the weighted likelihood at θ = 0."""
        terms = [(self.weight, t, self.design), *self.side]
        factors = (power(_central_density(d["df"], t), to_ball(w)) for w, t, d in terms)
        return math.prod(factors, start=arb(1))

    @cached_property
    def _side_kernels(self) -> list[_Kernel]:
        return [_make_kernel(w, d, t * t / (d["df"] + t * t)) for w, t, d in self.side if t]

    def _get_kernels(self, squared_r: Fraction) -> list[_Kernel]:
        return [_make_kernel(self.weight, self.design, squared_r), *self._side_kernels]

    # The maximum at one r.

    def _get_maximum(self, squared_r: Fraction, interval: Interval, guess: Any = None) -> _Maximum:
        if (squared_r, interval) not in self._maxima:
            self._maxima[squared_r, interval] = self._maximise(squared_r, interval, guess)
        return self._maxima[squared_r, interval]

    def _compute_max_ratio(self, squared_r: Fraction, region: Intervals) -> arb:
        """Enclose exp(M(r)), the maximum likelihood over the region relative to θ = 0."""
        return reduce(arb.max, (self._get_maximum(squared_r, part).value for part in region)).exp()

    def _evaluate(self, squared_r: Fraction, x: Fraction) -> tuple[arb, arb, arb, list[arb]]:
        """Enclose F, its first two derivatives in x, and each kernel's K′."""
        value, slope = to_ball(-self._penalty * x), to_ball(-self._penalty)
        curvature, slopes = arb(0), []
        for kernel in self._get_kernels(squared_r):
            series, weight, gain = kernel.expand(x, 3), to_ball(kernel.weight), to_ball(kernel.gain)
            value += weight * series[0]
            slope += weight * gain * series[1]
            curvature += 2 * weight * gain * gain * series[2]
            slopes.append(series[1])
        return value, slope, curvature, slopes

    def _maximise(self, squared_r: Fraction, interval: Interval, guess: Any) -> _Maximum:
        """Maximise F by Newton's method safeguarded by bisection, and bound it by fact 1.

        ∂F/∂x is proved to be positive at `low` and negative at `high`.
        """
        min_x, max_x = interval[0] ** 2, interval[1] ** 2
        x, unit = min_x if guess is None else guess, 1 / self._penalty
        low = high = None
        for _ in range(MAX_STEPS):
            value, slope, curvature, slopes = self._evaluate(squared_r, x)
            if not slope.is_finite():
                break
            if min_x == max_x or (x == min_x and slope <= 0) or (x == max_x and slope >= 0):
                return _Maximum(x, x, value, slopes, at_bound=True)
            low, high = x if slope > 0 else low, x if slope < 0 else high
            if abs(slope) * to_ball(x + unit) * 10 ** (self.digits + 6) < 1 or slope.contains(0):
                bound = self._bound_maximiser(squared_r, x) if high is None else high
                shortfall = abs(slope) * to_ball(bound - min_x)
                return _Maximum(x, bound, value.union(value + shortfall), slopes)
            below, above = min_x if low is None else low, max_x if high is None else high
            if curvature < 0:
                x = min(max(_get_midpoint(to_ball(x) - slope / curvature), below), above)
            if not curvature < 0 or x in (low, high):
                x = 2 * below + unit if above == math.inf else (below + above) / 2
        raise AccuracyError(f"Newton's method did not converge at r² = {float(squared_r):g}")

    def _bound_maximiser(self, squared_r: Fraction, x: Fraction) -> Fraction:
        """Double x until ∂F/∂x is proved to be negative."""
        for _ in range(100):
            x = 2 * x + 1 / self._penalty
            if self._evaluate(squared_r, x)[1] < 0:
                return x
        raise AccuracyError(f"the maximiser could not be bounded at r² = {float(squared_r):g}")

    # The integral over r.

    def _integrate(self, region: Intervals) -> arb:
        """Refine the panel with the largest radius: first by a series, then by bisection."""
        panels = [self._make_panel(Fraction(0), Fraction(1), region)]
        for _ in range(MAX_STEPS):
            total = sum((panel.integral for panel in panels), arb(0))
            if total.rad() * 10 ** (self.digits + 1) < total:
                return total
            worst = max(panels, key=lambda panel: panel.integral.rad())
            start, centre, stop = worst.start, (worst.start + worst.stop) / 2, worst.stop
            for interval in region:
                # Cache the maximum at the centre, starting from the neighbours' maximisers.
                left, right = (self._get_maximum(r * r, interval).x for r in (start, stop))
                self._get_maximum(centre * centre, interval, (left + right) / 2)
            if worst.expanded:
                panels.remove(worst)
                panels += [self._make_panel(*r, region) for r in ((start, centre), (centre, stop))]
            elif (integral := self._integrate_series(start, stop, region)) is not None:
                worst.integral = min(integral, worst.integral, key=arb.rad)
            worst.expanded = True
        raise AccuracyError(f"the normaliser could not be enclosed in {MAX_STEPS:,} steps")

    def _make_panel(self, start: Fraction, stop: Fraction, region: Intervals) -> _Panel:
        """Bound M and (1 + r)^α by their values at the limits, and integrate (1 − r)^α exactly."""
        alpha = to_ball(self._alpha)
        mass = power(to_ball(1 - start), alpha + 1) - power(to_ball(1 - stop), alpha + 1)
        left, right = to_ball(1 + start) ** alpha, to_ball(1 + stop) ** alpha
        lower = self._compute_max_ratio(start * start, region) * left.min(right)
        upper = self._compute_max_ratio(stop * stop, region) * left.max(right)
        return _Panel(start, stop, lower.union(upper) * mass / (alpha + 1))

    def _find_dominant(self, start: Fraction, stop: Fraction, region: Intervals) -> Interval | None:
        """Return the interval that contains the maximiser throughout a panel, if that is proved.

        By fact 2 it suffices that it exceeds the lower intervals at `start`, the higher at `stop`.
        """
        left, right = ([self._get_maximum(r * r, i).value for i in region] for r in (start, stop))
        for k, interval in enumerate(region):
            if all(left[k] > v for v in left[:k]) and all(right[k] > v for v in right[k + 1 :]):
                return interval
        return None

    def _integrate_series(self, start: Fraction, stop: Fraction, region: Intervals) -> arb | None:
        """Integrate a Taylor polynomial of the log-integrand, or return None if none is proved.

        The polynomial is in v = (r − centre)/half, along a polynomial path close to the maximiser.
        """
        if (interval := self._find_dominant(start, stop, region)) is None:
            return None
        centre, half = (start + stop) / 2, (stop - start) / 2
        left, middle, right = (self._get_maximum(r * r, interval) for r in (start, centre, stop))
        is_constant = left.at_bound and right.at_bound and left.x == middle.x == right.x
        has_kink = (left.at_bound or right.at_bound) != is_constant
        # The chord is a cheap approximation to the path, for rejecting a panel early.
        chord = [arb(0), to_ball(right.x - left.x) / 2]
        if has_kink or not self._bound_remainders(centre, half, middle, chord):
            return None
        path, logs, slopes = self._expand_along_path(centre, half, middle.x, is_constant)
        if not (remainders := self._bound_remainders(centre, half, middle, path)):
            return None
        error = remainders[0].union(-remainders[0])
        if not is_constant:
            x, spread, min_x = to_ball(middle.x), _majorant(path, 1), to_ball(interval[0] ** 2)
            is_below_max = interval[1] == math.inf or x + spread <= to_ball(interval[1] ** 2)
            if not (x - spread >= min_x and is_below_max):
                return None
            # By fact 1, the tangent bounds the difference between M and F on the path.
            distance = (x + spread).max(to_ball(right.max_x)) - min_x
            error += arb(0).union((_majorant(slopes, 1) + remainders[1]) * distance)
        if not error.rad() < 1e-3:
            return None
        exponent, tolerance = acb_poly([0, *logs[1:]]), arb(10) ** (-self.digits - 4)
        area = acb.integral(lambda v, _: exponent(v).exp(), -1, 1, rel_tol=tolerance, abs_tol=0)
        return to_ball(half) * (logs[0] + error).exp() * area.real if area.is_finite() else None

    def _expand_along_path(
        self, centre: Fraction, half: Fraction, x: Fraction, is_constant: bool
    ) -> tuple[list[arb], list[arb], list[arb]]:
        """Return the coefficients of the path minus x, and of F + α log(1 − r²) and ∂F/∂x on it."""
        length, kernels = self._length, self._get_kernels(centre * centre)
        # The log of a fast-growing series loses about log2(z) bits a term to cancellation.
        max_z = max(kernel.gain * x for kernel in kernels)
        with ctx.workprec(min(ctx.prec + math.ceil(2 * length * math.log2(2 + max_z)), MAX_BITS)):
            focus = kernels[0].expand(x, length + 2) * to_ball(self.weight)
            side = arb_series([to_ball(-self._penalty * c) for c in (x, 1)], prec=length + 2)
            for kernel in kernels[1:]:
                terms, gain = kernel.expand(x, length + 2).coeffs(), to_ball(kernel.gain)
                scaled = arb_series([c * gain**k for k, c in enumerate(terms)], prec=length + 2)
                side += scaled * to_ball(kernel.weight)
            r = arb_series([to_ball(centre), to_ball(half)], prec=length)
            rate = r * r * to_ball(self.design["squared scale"] / 2)

            def differentiate(order: int, path: arb_series) -> arb_series:
                f, s = focus, side
                for _ in range(order):
                    f, s = f.derivative(), s.derivative()
                return rate**order * _compose(f, rate * (path + to_ball(x))) + _compose(s, path)

            path = arb_series([], prec=length)
            # Newton's method on power series: each step doubles the number of correct coefficients.
            for step in range(1, 0 if is_constant else length.bit_length() + 1):
                path = arb_series(path.coeffs(), prec=min(2**step, length))
                if (curvature := differentiate(2, path))[0] < 0:
                    path -= differentiate(1, path) / curvature
                path = arb_series([0, *(c.mid() for c in path.coeffs()[1:])], prec=length)
            logs = differentiate(0, path) + (1 - r * r).log() * to_ball(self._alpha)
            slopes = differentiate(1, path)
        if min(logs.prec, slopes.prec) < length:
            raise AccuracyError("flint.ctx.cap was changed during the computation")
        return path.coeffs(), [logs[k] for k in range(length)], slopes.coeffs()

    def _bound_remainders(
        self, centre: Fraction, half: Fraction, maximum: _Maximum, path: list[arb]
    ) -> tuple[arb, arb] | None:
        """Bound the two series' remainders for |v| ≤ 1, by Cauchy's estimate on the widest disc."""
        bounds, rate, x = None, self.design["squared scale"] / 2, maximum.x
        focus, *others = self._get_kernels(centre * centre)
        for radius in (3 << doubling for doubling in range(8)):
            x_radius, max_squared_r = _majorant(path, radius), (centre + half * radius) ** 2
            z, max_gain = to_ball(focus.gain * x), to_ball(rate * max_squared_r)
            z_radius = max_gain * (to_ball(x) + x_radius) - z
            focus_slope = bound_slope(maximum.slopes[0], z, z_radius)
            if focus_slope is None or max_squared_r >= 1:
                return bounds
            focus_slope, side_slope = to_ball(self.weight) * focus_slope, to_ball(self._penalty)
            for (weight, _, gain), slope in zip(others, maximum.slopes[1:], strict=True):
                max_slope = bound_slope(slope, to_ball(gain * x), to_ball(gain) * x_radius)
                if max_slope is None:
                    return bounds
                side_slope += to_ball(weight * gain) * max_slope
            # Bounds on this disc for the change in the log-integrand, and for |∂F/∂x|.
            log_ratio = to_ball((1 - centre**2) / (1 - max_squared_r)).log()
            change = to_ball(abs(self._alpha)) * log_ratio
            change += focus_slope * z_radius + side_slope * x_radius
            tail = to_ball(Fraction(radius) ** (1 - self._length) / (radius - 1))
            bounds = change * tail, (max_gain * focus_slope + side_slope) * tail
        return bounds


@contextmanager
def _set_series_length(length: int) -> Iterator[None]:
    previous, ctx.cap = ctx.cap, length
    try:
        yield
    finally:
        ctx.cap = previous


def _compose(outer: arb_series, inner: arb_series) -> arb_series:
    """Return the series outer(inner(v) − inner(0))."""
    change = arb_series([0, *inner.coeffs()[1:]], prec=inner.prec)
    return outer(change) if change.coeffs() else arb_series([outer[0]], prec=inner.prec)


def _majorant(coefficients: list[arb], radius: int) -> arb:
    """Bound a polynomial's modulus on the disc of this radius."""
    return sum((abs(term) * radius**k for k, term in enumerate(coefficients)), arb(0))


def _get_midpoint(ball: arb) -> Fraction:
    mantissa, exponent = ball.mid().man_exp()
    return int(mantissa) * Fraction(2) ** int(exponent)


def _make_kernel(weight: Fraction, design: Design, squared_r: Fraction) -> _Kernel:
    return _Kernel(weight, (design["df"] + 1) / 2, design["squared scale"] / 2 * squared_r)


def _central_density(df: Fraction, t: Fraction) -> arb:
    """Enclose the density of |T| at θ = 0."""
    a = to_ball((df + 1) / 2)
    constant = 2 * a.gamma() / (to_ball(df / 2).gamma() * (to_ball(df) * arb.pi()).sqrt())
    return constant * power(to_ball(df / (df + t * t)), a)
