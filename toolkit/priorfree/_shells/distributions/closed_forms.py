"""The distribution of ρ for a known variance, and for one estimated variance."""

import math
from functools import cached_property, lru_cache

import numpy as np

from ..._inputs import Floats
from ..._numerics.interpolate.interpolant import Accuracy
from ..arithmetic import FLOAT64
from .radius import RadiusWithDensity, log_odds_from_tail, log_weighted_sum

# Below this a SciPy tail may have lost digits to underflow.
MIN_TAIL = 1e-200
_LAGUERRE = np.polynomial.laguerre.laggauss(12)


class ClosedForm(RadiusWithDensity):
    """Cheap tails, which are interpolated only for a large stack, and with a low degree."""

    min_interpolated = 20_000
    cell_width = 1 / 64
    # The tolerance applies to the last two terms kept. The truncation error is 10,000 times
    # smaller.
    accuracy = Accuracy(5, 2e-8, 2e-8, depth=0)
    block_size = 20_000


class KnownVariance(ClosedForm):
    """ρ² is χ² on k degrees of freedom.

    Each tail is the density times a series of positive terms (DLMF 8.7.1, 8.8.2). Unlike
    `scipy.special.gammainc` that never underflows and stays accurate for millions of means.
    """

    def log_density(self, t: Floats) -> Floats:
        shape = self.k / 2
        return np.asarray(shape * (t - np.expm1(t)) + _log_normaliser(shape))

    @cached_property
    def _series(self) -> tuple[Floats, Floats]:
        shape = self.k / 2
        n = np.arange(int(10 * math.sqrt(shape)) + 16)
        below = np.cumprod(shape / (shape + n))
        above = np.cumprod(1 - n[: self.k // 2] / shape)
        return np.asarray(below[below > 1e-17]), np.asarray(above[above > 1e-17])

    def log_odds(self, radius: Floats) -> Floats:
        shape = self.k / 2
        t = self.log_ratio(radius)
        lower = t < 0
        ratio = np.exp(-abs(t))
        lower_indices, upper_indices = np.flatnonzero(lower), np.flatnonzero(~lower)
        series = np.empty(radius.shape)
        series[lower_indices] = _evaluate_polynomial(self._series[0], ratio[lower_indices])
        series[upper_indices] = self._upper_series(radius[upper_indices], ratio[upper_indices])
        log_tail = self.log_density(t) + np.log(series / shape) - np.maximum(t, 0)
        return log_odds_from_tail(log_tail, lower)

    def _upper_series(self, radius: Floats, ratio: Floats) -> Floats:
        terms = self._series[1]
        if self.k % 2 == 0 or len(terms) < self.k // 2:
            return _evaluate_polynomial(terms, ratio)
        from scipy.special import erfcx

        # For odd k the recurrence terminates in the normal tail.
        tail = math.sqrt(math.pi / 2) * radius * erfcx(radius / math.sqrt(2))
        last = terms[-1] / self.k if len(terms) else 1.0
        return np.asarray(_evaluate_polynomial(terms, ratio) + last * ratio ** len(terms) * tail)

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        return np.sqrt(rng.chisquare(self.k, size))


class EstimatedVariance(ClosedForm):
    """ρ²/k is F on k and df degrees of freedom."""

    def __init__(self, k: int, df: float) -> None:
        super().__init__(k)
        self.df = df

    def log_density(self, t: Floats) -> Floats:
        a, b = self.k / 2, self.df / 2
        constant = _log_normaliser(a) + _log_normaliser(b) - _log_normaliser(a + b)
        return np.asarray(constant - a * _log_mean(b, a, -t) - b * _log_mean(a, b, t))

    def log_odds(self, radius: Floats) -> Floats:
        from scipy.special import betainc, betaincc

        a, b = self.k / 2, self.df / 2
        t = self.log_ratio(radius)
        lower = t < 0
        odds = (radius / math.sqrt(self.df)) ** 2
        x, complement = odds / (1 + odds), 1 / (1 + odds)
        tail = np.empty(radius.shape)
        for side, p, q, z, w in (lower, a, b, x, complement), (~lower, b, a, complement, x):
            # The tail is I_z(p, q) = 1 − I_w(q, p). Rounding z near 1 costs about p·eps.
            flip = side & (z > 0.5) & ((p > 100) | (w < 1e-3))
            tail[flip] = betaincc(q, p, w[flip])
            tail[side & ~flip] = betainc(p, q, z[side & ~flip])
        log_tail = np.log(tail)
        far = ~(tail > MIN_TAIL) | (abs(t) > 500)
        log_tail[far] = self._log_far_tail(t[far])
        return log_odds_from_tail(log_tail, lower)

    def _log_far_tail(self, t: Floats) -> Floats:
        """Integrate a far tail, which is nearly exponential in t, by Gauss-Laguerre quadrature."""
        a, b = self.k / 2, self.df / 2
        decay = np.exp(-abs(t))
        slope = a * b * (1 - decay) / np.where(t < 0, b + a * decay, a + b * decay)
        nodes, weights = _LAGUERRE
        logs = self.log_density(t[:, None] + (np.sign(t) / slope)[:, None] * nodes) + nodes
        return np.asarray(log_weighted_sum(logs, weights) - np.log(slope))

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        return np.sqrt(self.df / rng.chisquare(self.df, size) * rng.chisquare(self.k, size))


@lru_cache(maxsize=64)
def _log_normaliser(a: float) -> float:
    """Return a log a − a − log Γ(a)."""
    return math.log(a) - float(FLOAT64.stirling(a))


def _log_mean(a: float, b: float, t: Floats) -> Floats:
    """Return log((a·exp(t) + b) / (a + b))."""
    change = a / (a + b) * np.expm1(t)
    far = np.logaddexp(math.log(a / (a + b)) + t, math.log(b / (a + b)))
    return np.where(abs(change) < 0.5, np.log1p(change), far)


def _evaluate_polynomial(terms: Floats, x: Floats) -> Floats:
    """Return Σ terms[n]·xⁿ, by Horner's method unless x is short."""
    if len(x) < 40:
        return np.asarray(x[:, None] ** np.arange(len(terms)) @ terms)
    total = np.zeros(x.shape)
    for term in terms[::-1]:
        total *= x
        total += term
    return total
