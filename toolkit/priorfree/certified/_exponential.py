"""Exponential families, in which the weighted likelihood has its maximum at a pooled mean."""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import cached_property, partial, reduce
from itertools import pairwise
from typing import Any, TypeAlias

from flint import arb, arb_poly, ctx

from .._errors import InfiniteNormaliserError
from ._balls import MAX_TERMS, apply_monotone, power, sum_positive_series, to_ball
from ._likelihood import Design, Intervals, WeightedLikelihood

# A limit of integration. None is the lower or upper bound of the support.
Limit: TypeAlias = arb | None
Integral: TypeAlias = Callable[[arb], arb]


def _check_term_count(count: float) -> None:
    if count > MAX_TERMS:
        raise ValueError(f"this enclosure needs {count:,.0f} terms; the limit is {MAX_TERMS:,}")


class _Scalar(WeightedLikelihood):
    """g(t; θ) = base(t) · kernel(u, v, θ), where log kernel is linear in the sufficient (u, v)."""

    @abstractmethod
    def base(self, design: Design, t: arb) -> arb: ...

    @abstractmethod
    def get_sufficient(self, design: Design, t: arb) -> tuple[arb, arb]: ...

    @abstractmethod
    def kernel(self, u: arb, v: arb, theta: arb) -> arb: ...

    def mean(self, u: arb, v: arb) -> arb:
        """Return the θ that maximises the kernel, which is unimodal."""
        return u / v

    @cached_property
    def pooled(self) -> tuple[arb, arb, arb]:
        """The weighted product of the side terms' bases, and the weighted sums of their u and v."""
        base, u, v = arb(1), arb(0), arb(0)
        for weight, t, design in self.side:
            w, (u_j, v_j) = to_ball(weight), self.get_sufficient(design, to_ball(t))
            base, u, v = base * power(self.base(design, to_ball(t)), w), u + w * u_j, v + w * v_j
        return base, u, v

    def pool_with_focus(self, t: arb) -> tuple[arb, arb]:
        (_, u, v), (u_i, v_i) = self.pooled, self.get_sufficient(self.design, t)
        return u + to_ball(self.weight) * u_i, v + to_ball(self.weight) * v_i

    def compute_maximum(self, t: Any, region: Intervals) -> arb:
        u, v = self.pool_with_focus(to_ball(t))
        mean = self.mean(u, v)
        maxima = (self.kernel(u, v, _clip(mean, *interval)) for interval in region)
        base = power(self.base(self.design, to_ball(t)), to_ball(self.weight))
        return self.pooled[0] * base * reduce(arb.max, maxima)


def _clip(mean: arb, low: Any, high: Any) -> arb:
    if low == high:
        return to_ball(low)
    mean = mean if low == -math.inf else mean.max(to_ball(low))
    return mean if high == math.inf else mean.min(to_ball(high))


class _Continuous(_Scalar):
    """The normaliser has a closed form on each range of t where θ̂ is the mean or is constant."""

    min_theta: float

    @abstractmethod
    def find_crossing(self, low: arb, high: arb) -> arb:
        """Return the pooled mean at which θ = low and θ = high have equal likelihood."""

    @abstractmethod
    def integrate(self, start: Limit, stop: Limit, theta: Fraction | None) -> arb:
        """Integrate over t at θ, or at the pooled mean if θ is None, without the side bases."""

    def compute_normaliser(self, region: Intervals) -> arb:
        base, u, v = self.pooled
        size = to_ball(self.weight) * self.get_sufficient(self.design, arb(1))[1]
        total = arb(0)
        for *means, theta in self._split_means(region):
            start, stop = (None if m is None else ((size + v) * m - u) / size for m in means)
            total += self.integrate(start, stop, theta)
        return base * total

    def _split_means(self, region: Intervals) -> Iterator[tuple[Limit, Limit, Fraction | None]]:
        """Yield ranges of the pooled mean, each with its constant θ̂, or None if θ̂ is the mean."""
        crossings = [self.find_crossing(to_ball(a[1]), to_ball(b[0])) for a, b in pairwise(region)]
        ranges = pairwise([None, *crossings, None])
        for (low, high), (before, after) in zip(region, ranges, strict=True):
            if low == high:
                yield before, after, low
                continue
            start = None if low == self.min_theta else to_ball(low)
            stop = None if high == math.inf else to_ball(high)
            if start is not None:
                yield before, start, low
            yield start, stop, None
            if stop is not None:
                yield stop, after, high


class Normal(_Continuous):
    min_theta = -math.inf

    def compute_pseudo_statistic(self, theta: Any) -> Any:
        return theta

    def base(self, design: Design, t: arb) -> arb:
        se = to_ball(design["se"])
        return (-(t * t) / (2 * se * se)).exp() / (se * (2 * arb.pi()).sqrt())

    def get_sufficient(self, design: Design, t: arb) -> tuple[arb, arb]:
        precision = to_ball(design["se"] ** -2)
        return t * precision, precision

    def kernel(self, u: arb, v: arb, theta: arb) -> arb:
        return (theta * (u - v * theta / 2)).exp()

    def find_crossing(self, low: arb, high: arb) -> arb:
        return (low + high) / 2

    def integrate(self, start: Limit, stop: Limit, theta: Fraction | None) -> arb:
        constant = power(self.base(self.design, arb(0)), to_ball(self.weight))
        precision, (_, u, v) = to_ball(self.weight / self.design["se"] ** 2), self.pooled
        if theta is not None:
            centre = to_ball(theta)
        elif self.side:
            centre, precision = u / v, precision * v / (precision + v)
        elif start is None or stop is None:
            raise InfiniteNormaliserError("the normaliser is infinite: its integrand is constant")
        else:
            return constant * (stop - start)
        # The integrand is Gaussian. It is integrated from the nearer tail, to avoid cancellation.
        root = (precision / 2).sqrt()
        if stop is not None and (start is None or stop < centre):
            root, start, stop = -root, stop, start
        outer = 2 if start is None else ((start - centre) * root).erfc()
        inner = 0 if stop is None else ((stop - centre) * root).erfc()
        mass = (arb.pi() / (2 * precision)).sqrt() * (outer - inner)
        return constant * self.kernel(u, v, centre) * mass


class Gamma(_Continuous):
    min_theta = 0

    def compute_pseudo_statistic(self, theta: Any) -> Any:
        shape = to_ball(self.design["shape"])
        return theta if self.is_raw else to_ball(theta) * shape.digamma().exp() / shape

    def base(self, design: Design, t: arb) -> arb:
        shape = to_ball(design["shape"])
        return power(shape * t, shape) * shape.rgamma() / (t if self.is_raw else 1)

    def get_sufficient(self, design: Design, t: arb) -> tuple[arb, arb]:
        return to_ball(design["shape"]) * t, to_ball(design["shape"])

    def kernel(self, u: arb, v: arb, theta: arb) -> arb:
        return (-u / theta - v * theta.log()).exp()

    def find_crossing(self, low: arb, high: arb) -> arb:
        return (high / low).log() / (1 / low - 1 / high)

    def integrate(self, start: Limit, stop: Limit, theta: Fraction | None) -> arb:
        # The integrand is t^(p − 1) times the kernel. At the pooled mean its tail is t^(−q − 1).
        # The signs of p and q are decided on the exact fractions.
        shape = self.weight * self.design["shape"]
        size = shape + sum(term.weight * term.design["shape"] for term in self.side)
        exact_p = shape + (1 - self.weight) * self.is_raw
        if exact_p <= 0 or (theta is None and size <= exact_p and stop is None):
            raise InfiniteNormaliserError("the normaliser is infinite: a tail decays too slowly")
        k, p, q, (_, u, v) = to_ball(shape), to_ball(exact_p), to_ball(size - exact_p), self.pooled
        constant = power(self.base(self.design, arb(1)), to_ball(self.weight))
        if theta is not None:
            rate = to_ball(shape / theta)
            constant *= self.kernel(u, k + v, to_ball(theta)) / rate**p
            return constant * _integrate_gamma(p, *_scale_limits(rate, start, stop))
        constant *= (to_ball(size) * (to_ball(size).log() - 1)).exp()
        if self.side:
            constant /= k**p * u**q
            return constant * _integrate_beta(p, q, *_scale_limits(k / u, start, stop))
        if start is None and size >= exact_p:
            raise InfiniteNormaliserError("the normaliser is infinite: it diverges at t = 0")
        lower, upper = (
            0 if t is None else t.log() if q.is_zero() else -(t**-q) / q for t in (start, stop)
        )
        return constant / k**k * (upper - lower)


def _scale_limits(rate: arb, *limits: Limit) -> list[Limit]:
    return [None if limit is None else limit * rate for limit in limits]


def _integrate_gamma(p: arb, start: Limit, stop: Limit) -> arb:
    """Enclose ∫ x^(p − 1) e^(−x) dx, by the series DLMF 8.5.1 for x up to 2p."""

    def integrate_below(x: arb) -> arb:
        if x > 2 * p:
            return p.gamma() - x.gamma_upper(p)
        return power(x, p) * (-x).exp() / p * sum_positive_series([arb(1)], [p + 1], x)

    return _subtract_tails(integrate_below, lambda x: x.gamma_upper(p), p, p.gamma(), start, stop)


def _integrate_beta(p: arb, q: arb, start: Limit, stop: Limit) -> arb:
    """Enclose ∫ x^(p − 1) (1 + x)^(−p − q) dx. If q ≤ 0, `stop` must be finite."""
    total = p.gamma() * q.gamma() / (p + q).gamma()

    def sum_series(p: arb, q: arb, x: arb) -> arb:
        """Integrate from 0 to x (DLMF 8.17.8)."""
        series = sum_positive_series([p + q, arb(1)], [p + 1], x / (1 + x))
        return power(x, p) / (p * power(1 + x, p + q)) * series

    def integrate_below(p: arb, q: arb, x: arb) -> arb:
        if not q > 0:
            return (x / (1 + x)).beta_lower(p, q)
        # The series is short for a small x, and subtraction loses few bits near the mean.
        excess, margin = q - (p + q) / (1 + x), ctx.prec // 4
        if excess > (-margin if x > 1 else margin):
            return total - sum_series(q, p, 1 / x)
        return sum_series(p, q, x)

    below, above = partial(integrate_below, p, q), lambda x: integrate_below(q, p, 1 / x)
    return _subtract_tails(below, above, p / q if q > 0 else arb.pos_inf(), total, start, stop)


def _subtract_tails(
    below: Integral, above: Integral, centre: arb, total: arb, start: Limit, stop: Limit
) -> arb:
    """Enclose an integral as a difference of upper tails past `centre`, and else of lower ones."""
    if start is not None and start > centre:
        return apply_monotone(above, start) - (0 if stop is None else apply_monotone(above, stop))
    upper = total if stop is None else apply_monotone(below, stop)
    return upper - (0 if start is None else apply_monotone(below, start))


def _multinomial_coefficient(n: arb, *counts: arb) -> arb:
    return ((n + 1).lgamma() - sum(((count + 1).lgamma() for count in counts), arb(0))).exp()


class Binomial(_Scalar):
    def compute_pseudo_statistic(self, theta: Any) -> Any:
        return self.design["n"] * theta

    def base(self, design: Design, t: arb) -> arb:
        n = to_ball(design["n"])
        return _multinomial_coefficient(n, t, n - t) if self.is_raw else arb(1)

    def get_sufficient(self, design: Design, t: arb) -> tuple[arb, arb]:
        return t, to_ball(design["n"]) - t

    def kernel(self, u: arb, v: arb, theta: arb) -> arb:
        return power(theta, u) * power(1 - theta, v)

    def mean(self, u: arb, v: arb) -> arb:
        return u / (u + v)

    def compute_normaliser(self, region: Intervals) -> arb:
        _check_term_count(n := int(self.design["n"]))
        total = arb(0)
        for t in range(n + 1):
            # The sequence statistic has C(n, t) values with each count.
            total += self.compute_maximum(t, region) * (1 if self.is_raw else arb.bin_uiui(n, t))
        return total


class Poisson(_Scalar):
    def compute_pseudo_statistic(self, theta: Any) -> Any:
        return self.design["exposure"] * theta

    def base(self, design: Design, t: arb) -> arb:
        return power(to_ball(design["exposure"]), t) * (t + 1).rgamma()

    def get_sufficient(self, design: Design, t: arb) -> tuple[arb, arb]:
        return t, to_ball(design["exposure"])

    def kernel(self, u: arb, v: arb, theta: arb) -> arb:
        return power(theta, u) * (-v * theta).exp()

    def compute_normaliser(self, region: Intervals) -> arb:
        """Sum the terms until a geometric series bounds the tail to the required accuracy."""
        if not self.side and region[-1][1] == math.inf:
            if self.weight <= 2:
                raise InfiniteNormaliserError("the normaliser is infinite: its tail is t^(−w_ii/2)")
            raise ValueError("an enclosure for an unbounded θ needs side information")
        # Refuse at once if the terms still decay too slowly at the limit.
        decay = 1 - float(self._bound_ratio(MAX_TERMS, region))
        _check_term_count(1 / decay if decay > 0 else MAX_TERMS + 1)
        total, count = arb(0), 0
        while True:
            for t in range(count, count + 64):
                total += (term := self.compute_maximum(t, region))
            count += 64
            ratio = self._bound_ratio(count, region)
            tail = term * ratio / (1 - ratio)
            if ratio < 1 and tail.mid() * 10 ** (self.digits + 3) <= total.mid():
                return total.union(total + tail)
            _check_term_count(count)

    def _bound_ratio(self, t: int, region: Intervals) -> arb:
        """Bound the ratio of each term to the previous one, from the term at t on.

        Evaluating both at θ̂(t) can only lower the previous one, and gives
        (exposure · θ̂(t) / t)^w. The bound on θ̂(t) / t used here decreases with t.
        """
        max_theta = _clip(self.mean(*self.pool_with_focus(arb(t))), *region[-1])
        return power(to_ball(self.design["exposure"]) * max_theta / t, to_ball(self.weight))


class Multinomial(WeightedLikelihood):
    """A region is [(θ, θ)] for one point, or [(None, None)] for the simplex."""

    def compute_pseudo_statistic(self, theta: Any) -> Any:
        return [self.design["n"] * probability for probability in theta]

    def _weigh_base(self, weight: Fraction, t: Any, design: Design) -> arb:
        if not self.is_raw:
            return arb(1)
        return power(_multinomial_coefficient(*map(to_ball, (design["n"], *t))), to_ball(weight))

    @cached_property
    def pooled(self) -> tuple[arb, list[arb], arb]:
        """The side terms' base and weighted counts, and the weighted number of all trials."""
        base, counts = arb(1), [Fraction(0)] * int(self.design["k"])
        for term in self.side:
            base *= self._weigh_base(*term)
            counts = [total + term.weight * t for total, t in zip(counts, term.t, strict=True)]
        trial_count = sum(counts) + self.weight * self.design["n"]
        return base, list(map(to_ball, counts)), to_ball(trial_count)

    def _compute_factor(self, category: int, count: int, region: Intervals) -> arb:
        """Enclose one category's factor of the maximised kernel."""
        _, side_counts, trial_count = self.pooled
        total, point = side_counts[category] + to_ball(self.weight * count), region[0][0]
        return power(total / trial_count if point is None else to_ball(point[category]), total)

    def compute_maximum(self, t: Any, region: Intervals) -> arb:
        factors = (self._compute_factor(j, int(count), region) for j, count in enumerate(t))
        base = self.pooled[0] * self._weigh_base(self.weight, t, self.design)
        return math.prod(factors, start=base)

    def compute_normaliser(self, region: Intervals) -> arb:
        """Sum over the counts that total n, as the nth coefficient of a product of polynomials."""
        n, k = int(self.design["n"]), int(self.design["k"])
        _check_term_count(n * k)
        exponent = to_ball(self.weight) if self.is_raw else arb(1)
        factorials = [power(arb.fac_ui(count), exponent) for count in range(n + 1)]
        product = arb_poly([1])
        for j in range(k):
            terms = [self._compute_factor(j, t, region) / factorials[t] for t in range(n + 1)]
            product = arb_poly((product * arb_poly(terms)).coeffs()[: n + 1])
        return self.pooled[0] * factorials[n] * product[n]
