"""The normal sample with an unknown variance.

Apart from terms free of θ, equation (5) is −(M log σ² + S / σ²) / 2. M is the weighted number of
observations, and S is their weighted sum of squares about the mean μ:

    S = q + u,    q = Q + W (x̄ − μ)² + m (c − μ)²,    u = 2α s²

The focus counts as W = w n observations, with α = w (n − 1) / 2. The side statistics pool into m
observations with mean c and sum of squares Q. The maximum over a box is in closed form. So is the
integral over u if the variance is fixed or free, and that over x̄ if the mean is.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..._errors import InfiniteNormaliserError
from ..._numerics.arithmetic import (
    FLOAT64,
    Arithmetic,
    Floats,
    Index,
    Reals,
    clip,
    split_blocks,
    take_rows,
    to_floats,
)
from ..._numerics.integrate.axis import Axis, Domain
from ..._numerics.integrate.profile import log_integral
from ..._numerics.integrate.quadrature import integrate
from ..._problem.boxes import Boxes
from .base import HypothesisName
from .generic import SeveralParametersScorer

_LINE, _POSITIVE = Domain(-math.inf, math.inf, True), Domain(0, math.inf, False)


class _Terms(NamedTuple):
    """The quantities above, for each comparison. `base` is the side terms' part free of θ."""

    W: Reals
    alpha: Reals
    m: Reals
    c: Reals
    Q: Reals
    base: Reals
    # The relative rounding error of Q.
    Q_error: Floats

    @property
    def M(self) -> Reals:
        return self.W + self.m

    def fit_mean(self, x: Reals, means: Reals) -> tuple[Reals, Reals]:
        """Return μ̂ and q, with a column for each interval of means."""
        W, m, c, Q, x = (part[:, None] for part in (self.W, self.m, self.c, self.Q, x))
        mean = clip(x + (c - x) * m / (W + m), means[:, 0], means[:, 1])
        return mean, Q + (x - mean) ** 2 * W + (c - mean) ** 2 * m


def _fit_variance(ar: Arithmetic, M: Reals, S: Reals, variances: Reals) -> tuple[Reals, Reals]:
    """Return σ̂² and the log-likelihood there, with a column for each interval of variances."""
    variance = clip(S / M[:, None], variances[:, 0], variances[:, 1])
    return variance, -(ar.log(variance) * M[:, None] + S / variance) / 2


def _find_box_ties(M: Floats, q: Floats, variances: Floats, edges: Floats) -> Floats:
    """Return each u at which the best box may change, padded with NaN. Each box has its own q.

    At a tie, σ̂² is at one of the `edges` in the first box. In the second it is at another edge,
    which gives a linear equation in u, or it is S / M, which gives eʸ − 1 − y = gap for
    y = log(σ̂² / edge).
    """
    contains = (variances[:, 0] <= edges[:, None]) & (edges[:, None] <= variances[:, 1])
    q_edge, M = np.where(contains, q[:, None], np.inf).min(axis=2)[..., None], M[:, None, None]
    edge = edges[:, None]
    intercept = M * np.log(edge) + q_edge / edge
    with np.errstate(all="ignore"):
        linear = (intercept - intercept.transpose(0, 2, 1)) / (1 / edges - 1 / edge)
        gap = (q[:, None] - q_edge) / (M * edge)
        # Both starting points are beyond their roots, so Newton's method converges monotonically.
        bound = gap + np.sqrt(2 * gap)
        y = np.stack([-bound, np.log1p(bound)])
        for _ in range(6):
            y -= 1 - (y + gap) / np.expm1(y)
        ties = np.concatenate([linear, *(M * edge * np.exp(y) - q[:, None])], axis=2)
        ties = np.where(ties > 0, ties, np.nan)
        S = (q[:, None, None] + ties[..., None]).reshape(-1, len(variances))
        best = _fit_variance(FLOAT64, M.repeat(ties[0].size), S, variances)[1].max(axis=1)
        at_edge = -(intercept + ties / edge) / 2
        is_best = at_edge >= best.reshape(ties.shape) - 1e-9 * (1 + np.abs(at_edge))
    return np.where(is_best, ties, np.nan).reshape(len(q), -1)


class NormalSampleScorer(SeveralParametersScorer):
    def _estimate_unweighted(self, region: Boxes) -> Reals:
        n, zero = self.densities.n[self._design], self.ar.full(len(self._t), 0)
        terms = _Terms(n, (n - 1) / 2, zero, zero, zero, zero, to_floats(zero))
        return self._fit_box(terms, region, self._t)[0]

    def _fit_box(self, terms: _Terms, region: Boxes, t: Reals) -> tuple[Reals, Reals]:
        mean, q = terms.fit_mean(t[:, 0], region.bounds[:, 0])
        S = q + (terms.alpha * t[:, 1] * 2)[:, None]
        variance, logs = _fit_variance(self.ar, terms.M, S, region.bounds[:, 1])
        best = np.arange(len(t)), logs.argmax(axis=1)
        return np.stack([mean[best], variance[best]], axis=1), logs[best]

    def _compute_base(self, design: Index, variance: Reals) -> Reals:
        """Return the part of a log-density that is free of θ."""
        shape = (self.densities.n[design] - 1) / 2
        return self.densities.base(design) + (self.ar.log(variance) + 1) * shape

    def _make_pool(self, shared: bool) -> _Terms:
        problem, n, pseudo = self.problem, self.densities.n, self._pseudo
        # Squares are taken about a mean that is near the side statistics, to avoid cancellation.
        origin = centre = self.ar.array(np.median(to_floats(problem.t[:, 0])))
        if pseudo is not None and problem.weighting.is_fixed:
            origin, pseudo = pseudo[:, 0], np.stack([pseudo[:, 0] * 0 + centre, pseudo[:, 1]], 1)

        def moments(design: Index, t: Reals) -> Reals:
            size, offset = n[design], t[:, 0] - centre
            squares = offset * offset * size + t[:, 1] * (size - 1)
            return np.stack(
                [size, offset * size, squares, self._compute_base(design, t[:, 1])], axis=1
            )

        m, total, squares, base = problem.sum_side_terms(moments, pseudo, shared).T
        shift = np.where(m > 0, self.ar.divide(total, m), m)
        Q, size = squares - total * shift, n[self._design]
        Q_error = 8 * self.ar.eps * np.nan_to_num(np.abs(to_floats(self.ar.divide(squares, Q))))
        W, alpha = self.weight * size, self.weight * (size - 1) / 2
        return _Terms(W, alpha, m, shift + origin, Q, base, Q_error)

    @cached_property
    def _terms(self) -> _Terms:
        return self._make_pool(False)

    def _estimate_rounding(self, terms: _Terms, *logs: Reals) -> Floats:
        M = to_floats(terms.M)
        size = M * np.log(2 + M) + sum(np.abs(to_floats(part)) for part in (terms.base, *logs))
        return 16 * self.ar.eps * size + to_floats(terms.m + 1) * terms.Q_error

    def _maximise(
        self, which: HypothesisName, rows: Index, t: Reals
    ) -> tuple[Reals, Reals, Floats]:
        if self.problem.luckiness is not None:
            return super()._maximise(which, rows, t)
        terms = take_rows(self._terms, rows)
        theta, maximum = self._fit_box(terms, self.regions[which], t)
        focus = self._compute_base(self._design[rows], t[:, 1]) * self.weight[rows]
        # A mean that is many standard errors from 0 is itself rounded.
        mean, variance = to_floats(theta).T
        slope = abs(t[:, 0] - theta[:, 0]) * terms.W + abs(terms.c - theta[:, 0]) * terms.m
        step = 4 * self.ar.eps * np.abs(mean)
        error = step * (to_floats(slope) + step * to_floats(terms.M)) / variance
        return (
            theta,
            focus + maximum + terms.base,
            self._estimate_rounding(terms, focus, maximum) + error,
        )

    def _compute_normaliser(self, which: HypothesisName) -> tuple[Reals, Floats]:
        bounds = self.regions[which].bounds
        same = (bounds == bounds[:1]).all(axis=(0, 2))
        if self.problem.luckiness is not None or (self.ar.is_mpmath and not same.any()):
            return super()._compute_normaliser(which)
        means, variances = (bounds[: 1 if same[k] else None, k] for k in (0, 1))
        terms = self._make_pool(True) if self.problem.weighting.approximate else self._terms
        needs_side = np.isinf(to_floats(means)).any() or variances.min() == 0
        heavy_tail = variances.max() == np.inf and not np.all(terms.M - terms.alpha * 2 > 1 + 1e-12)
        if heavy_tail or (needs_side and np.any(terms.m == 0)):
            raise InfiniteNormaliserError(
                f"the {which}'s normaliser is infinite: give the side information more weight, or "
                "bound the mean and the variance"
            )
        block_size = 4000 if len(bounds) == 1 else 200 if same.any() else 2
        parts = [
            self._integrate_mean(take_rows(terms, rows), means, variances)
            for rows in split_blocks(len(terms.m), block_size)
        ]
        log, error = map(np.concatenate, zip(*parts, strict=True))
        focus = self._compute_base(self._design, terms.m * 0 + 1) * self.weight
        focus = focus - terms.alpha * self.ar.log(terms.alpha * 2)
        return focus + log + terms.base, error + self._estimate_rounding(terms, focus, log)

    def _integrate_mean(
        self, terms: _Terms, means: Reals, variances: Reals
    ) -> tuple[Reals, Floats]:
        """Integrate `_integrate_variance` over x̄, in closed form if the mean is free or fixed."""
        ar, (W, alpha, m, c, *_) = self.ar, terms

        def compute_q(part: _Terms, x: Reals) -> Reals:
            """Return q for each box, or one column if the boxes differ in only one parameter."""
            q = part.fit_mean(x, means)[1]
            return q if len(variances) > 1 else q.min(axis=1, keepdims=True)

        free = len(means) == 1 and tuple(means[0]) == (-np.inf, np.inf)
        if free or means.min() == means.max():
            # q is then quadratic in x̄, and the integral over x̄ raises the power of u by a half.
            curvature = W * m / terms.M if free else W
            q = terms.Q if free else terms.Q + (c - means[0, 0]) ** 2 * m
            log, error = self._integrate_variance(terms.M, alpha + 0.5, q[:, None], variances)
            beta = ar.log_gamma(alpha) - ar.log_gamma(alpha + 0.5)
            return log + beta + ar.log(ar.pi / curvature) / 2, error

        def integrand(row: Index, x: Reals) -> tuple[Reals, Floats]:
            part = take_rows(terms, row)
            return self._integrate_variance(part.M, part.alpha, compute_q(part, x), variances)

        # The modes are at c or at a bound. The kinks are where μ̂ meets a bound or changes interval.
        edges = np.sort(means.ravel())
        edges = np.concatenate([edges, (edges[1:] + edges[:-1]) / 2])
        edges = edges[np.isfinite(to_floats(edges))]
        nearest = clip(c[:, None], means[:, 0], means[:, 1])
        breaks = np.hstack([edges + (edges - c[:, None]) * (m / W)[:, None], nearest])
        modal_variances = self._find_modal_variances(terms.M, alpha, compute_q(terms, c), variances)
        axis = Axis(ar, _LINE, nearest[:, 0], ar.sqrt(modal_variances.min(axis=1) / W))
        return integrate(integrand, axis, axis.coordinate(breaks))

    def _find_modal_variances(self, M: Reals, power: Reals, q: Reals, variances: Reals) -> Reals:
        """Return each interval's σ̂² at the mode of the integrand over log u."""
        free = self.ar.divide(q, np.maximum(M - power * 2, 1e-3)[:, None])
        return clip(free, variances[:, 0], variances[:, 1])

    def _integrate_variance(
        self, M: Reals, power: Reals, q: Reals, variances: Reals
    ) -> tuple[Reals, Floats]:
        """Compute log ∫ u^(power − 1) · max over σ² of exp(−(M log σ² + (q + u) / σ²) / 2) du.

        `q` has a column for each interval of `variances`, or one column for all of them.
        """
        ar, log_gamma = self.ar, self.ar.log_gamma(power)
        rounding = 16 * ar.eps * (1 + np.abs(to_floats(log_gamma)))
        if variances.min() == variances.max():
            fixed = _fit_variance(ar, M, q, variances[:1])[1][:, 0]
            log = fixed + log_gamma + power * ar.log(variances[0, :1] * 2)
            return log, rounding + 16 * ar.eps * np.abs(to_floats(log))
        if len(variances) == 1 and tuple(variances[0]) == (0, np.inf):
            a, b = M / 2, M / 2 - power
            log = a * (ar.log(M) - 1) - b * ar.log(q[:, 0])
            return log + log_gamma + ar.log_gamma(b) - ar.log_gamma(a), 4 * rounding

        def integrand(row: Index, u: Reals) -> tuple[Reals, Floats]:
            maximum = _fit_variance(ar, M[row], q[row] + u[:, None], variances)[1].max(axis=1)
            log_power = (power[row] - 1) * ar.log(u)
            return maximum + log_power, 8 * ar.eps * to_floats(abs(maximum) + abs(log_power))

        # The kinks are where σ̂² meets a bound, or where two bounds are equally likely.
        edges = np.unique(variances)
        edges = edges[(edges > 0) & (edges < np.inf)]
        if q.shape[1] == 1:
            ties = ar.log(edges[1:] / edges[:-1]) / (1 / edges[:-1] - 1 / edges[1:])
            kinks = np.concatenate([edges, ties]) * M[:, None] - q
        else:
            at_bounds = (variances * M[:, None, None] - q[..., None]).reshape(len(q), -1)
            kinks = np.hstack([at_bounds, _find_box_ties(M, q, variances, edges)])
        modes = self._find_modal_variances(M, power, q, variances) * (power * 2)[:, None]
        axis = Axis(ar, _POSITIVE, ar.log(modes.max(axis=1)), 1 / ar.sqrt(power))
        return integrate(integrand, axis, axis.coordinate(np.hstack([kinks, modes])))

    def asymptotic_complexity(self) -> tuple[Reals, Floats]:
        """Compute log ∫ √det(I / 2π) · exp(side term + (1 − w_ii) · entropy) dθ, in float64."""
        boxes = to_floats(self.regions["alternative"].bounds)
        is_one_box = len(boxes) == 1 and np.all(np.diff(boxes) != 0)
        if not is_one_box or self.problem.luckiness or self.ar.is_mpmath:
            return super().asymptotic_complexity()
        design, side_weight = self._design[:1], 1 - self.weight[0]
        n = self.densities.n[design[0]]
        shape = (n - 1) / 2
        entropy = 0.5 + shape * (math.log(shape) - self.ar.digamma(shape))
        entropy -= self.densities.base(design)[0]
        m, c, Q, base = (field[0] for field in self._terms[2:6])

        def integrand(theta: Floats) -> Floats:
            mean, variance = theta[..., 0], theta[..., 1]
            return (
                (side_weight - m - 3) * np.log(variance) - (Q + m * (mean - c) ** 2) / variance
            ) / 2

        domains = [Domain(low, high, False) for low, high in boxes[0]]
        example = np.clip([c, Q / m if m else 1], *boxes[0].T)
        total, error = log_integral(integrand, domains, example)
        constant = base + side_weight * entropy + math.log(n / (2 * math.sqrt(2) * math.pi))
        return total + constant, error
