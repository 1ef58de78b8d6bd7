"""The distribution of the shell's radius in mpmath.

mpmath's incomplete gamma and beta functions fail to converge for large parameters, so the tails
come from continued fractions (DLMF 8.9 and 8.17(v)).
"""

import math
from collections.abc import Iterator
from itertools import count

import numpy as np

from ..._inputs import Array, Numbers
from ..._numerics.arithmetic import Real
from ..arithmetic import MpmathArithmetic
from .any_correlation import RANK_ONE, candidate_ranks


class MpmathRadius:
    """The methods of `RadiusDistribution`, on object arrays."""

    def __init__(self, k: int, df: Numbers | None, ar: MpmathArithmetic) -> None:
        self.k, self.ar, self.context = k, ar, ar.context
        self.df: Real = None if df is None else ar.convert(df).item()

    def check_operations(self, radius_count: int) -> None:
        self.ar.check_operations(radius_count * 40 * (self.ar.dps + math.sqrt(self.k)))

    def log_tails(self, radius: Array) -> tuple[Array, Array]:
        tails = np.frompyfunc(self._log_tails, 1, 2)(radius)
        return tails[0], tails[1]

    def log_masses(self, edges: Array, widths: Array) -> list[Array]:
        self.check_operations(edges.size // 2)
        between = np.frompyfunc(self._log_between, 2, 1)(edges[:-1], widths)
        below, above = self.log_tails(edges[[0, -1]] if len(widths) else edges)
        return [below[0], *between, above[-1]]

    def upper_quantile(self, alpha: Real, guess: float) -> Real:
        """Refine a float64 `guess` by the secant method. `alpha` is a probability, not its log."""
        context = self.context
        log_odds = context.log1p(-alpha) - context.log(alpha)

        def excess(shift: Real) -> Real:
            below, above = self._log_tails(guess * context.exp(shift))
            return below - above - log_odds

        return guess * context.exp(context.findroot(excess, (0, 1e-12)))

    def _log_between(self, near: Real, width: Real) -> Real:
        """Return log P(near < ρ ≤ near + width), as a difference of the smaller tails."""
        context = self.context
        if near == context.inf or not width:
            return context.ninf
        extra_bits = context.mag(near / width) if width < near else 0
        with context.extraprec(extra_bits):
            below, above = self._log_tails(near)
            far_below, far_above = self._log_tails(near + width)
            larger, smaller = (far_below, below) if far_below < above else (above, far_above)
            return larger + context.log(-context.expm1(smaller - larger))

    def _log_tails(self, radius: Real) -> tuple[Real, Real]:
        context = self.context
        if radius == 0:
            return context.ninf, context.zero
        if radius == context.inf:
            return context.zero, context.ninf
        # A log of magnitude 2**n needs n extra bits for its exponential to be accurate.
        with context.extraprec(max(0, 2 * context.mag(radius)) + 64):
            small, lower = self._gamma_tail(radius) if self.df is None else self._beta_tail(radius)
            large = context.log1p(-context.exp(small))
        return (small, large) if lower else (large, small)

    def _gamma_tail(self, radius: Real) -> tuple[Real, bool]:
        """Return the log of one tail of χ², and whether it is the lower tail."""
        context = self.context
        a, x = context.mpf(self.k) / 2, radius**2 / 2
        log_prefactor = a * context.log(x) - x - context.loggamma(a)
        # The upper fraction converges slowly for small x. Guard digits cover the cancellation in
        # the complement of the lower one.
        if x < a + self.ar.dps / 2 + 1:
            terms = ((n / 2 * x if n % 2 == 0 else -(a + n // 2) * x, a + n) for n in count(1))
            return log_prefactor - self._log_fraction(a, terms), True  # DLMF 8.9.1
        terms = ((n * (a - n), x - a + 2 * n + 1) for n in count(1))
        return log_prefactor - self._log_fraction(x - a + 1, terms), False

    def _beta_tail(self, radius: Real) -> tuple[Real, bool]:
        """Return the log of one tail of k·F, and whether it is the lower tail."""
        context = self.context
        a, b = context.mpf(self.k) / 2, self.df / 2
        x, complement = radius**2 / (radius**2 + self.df), self.df / (radius**2 + self.df)
        log_prefactor = a * context.log(x) + b * context.log(complement)
        log_prefactor += context.loggamma(a + b) - context.loggamma(a) - context.loggamma(b)
        lower = x < (a + 1) / (a + b + 2)
        if not lower:
            a, b, x = b, a, complement

        def get_term(n: int) -> tuple[Real, int]:  # DLMF 8.17.23
            m = n // 2
            numerator = m * (b - m) if n % 2 == 0 else -(a + m) * (a + b + m)
            return numerator * x / ((a + n - 1) * (a + n)), 1

        log_fraction = self._log_fraction(context.one, map(get_term, count(1)))
        return log_prefactor - context.log(a) - log_fraction, lower

    def _log_fraction(self, first: Real, terms: Iterator[tuple[Real, Real]]) -> Real:
        """Return log(first + a₁/(b₁ + a₂/(b₂ + …))), by Lentz's method."""
        tolerance = self.context.ldexp(1, 64 - self.context.prec)
        value, upper, lower, converged_steps = first, first, self.context.zero, 0
        # Odd and even steps can differ greatly in size, so one of each must be negligible.
        while converged_steps < 2:
            numerator, denominator = next(terms)
            upper = denominator + numerator / upper or tolerance**2
            lower = 1 / (denominator + numerator * lower or tolerance**2)
            change = upper * lower
            value *= change
            converged_steps = converged_steps + 1 if abs(change - 1) < tolerance else 0
        return self.context.log(value)


class MpmathAnyCorrelation(MpmathRadius):
    """The bound of `AnyCorrelation`."""

    def _log_tails(self, radius: Real) -> tuple[Real, Real]:
        x = radius**2 / self.k
        ranks = candidate_ranks(np.array(float(min(x, RANK_ONE))), self.k)
        candidates = (MpmathRadius(n, None, self.ar) for n in set(map(int, ranks)))
        return min(each._log_tails(self.context.sqrt(each.k * x)) for each in candidates)
