"""The two-point mixture that Bickel's Figure 2 compares with the optimal information."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._families import Family, FamilyInternals
from .._families.densities import ScalarDensities
from .._numerics.arithmetic import FLOAT64, Floats, Index, Reals, to_floats
from .._numerics.optimise.search import find_roots, maximise_on_grids
from .._problem.hypotheses import parse_hypotheses
from .._problem.problem import make_problem
from .._problem.statistics import Comparisons
from .._problem.weights import Weights
from .optimisers.search_grid import MAX_NONSMOOTH, SearchGrid
from .result import Evidence
from .scorers.scalar import ScalarScorer

# Log-ratios are capped here, where the null's probability is negligible, to avoid overflow.
_LOG_CAP = 600
# A cell in which every kernel is within this many nats of its chord hides no further maximum.
_MAX_CURVATURE = 0.05


@dataclass(frozen=True, eq=False)
class MixtureFit:
    """The maximum likelihood fit of π0 · g(t; θ0) + (1 − π0) · g(t; θ_alt).

    Attributes
    ----------
    pi0
        The null's proportion. It is 1 if no alternative improves the fit.
    theta_alt
        The alternative's θ. It is θ0 if no alternative improves the fit.
    log_likelihood
        That of the fit, in nats.
    bits
        Each comparison's "MLE information", log2 g(t; θ_alt) / g(t; θ0).
    log2_density
        log2 g(t; θ_alt), the predictive density behind that information.
    """

    pi0: float
    theta_alt: float
    log_likelihood: float
    bits: Floats
    log2_density: Floats

    def regret(self, evidence: Evidence) -> Reals:
        """Compute equation (6) for g(t; θ_alt), with the weighted likelihoods of `evidence`.

        Parameters
        ----------
        evidence : Evidence
            The result of `information` for the same statistics.

        Returns
        -------
        ndarray
            In bits.
        """
        return evidence.regret(self.log2_density)


def fit_mixture(statistics: ArrayLike, family: Family, *, null: Any = None) -> MixtureFit:
    """Fit one alternative θ, and the null's proportion, to independent statistics.

    The likelihood can have a local maximum at every precise statistic, so the search is by branch
    and bound: it discards only intervals of θ that cannot contain the global maximum.

    Parameters
    ----------
    statistics, family
        As in `information`. The family must have one parameter.
    null : float, optional
        The null's θ, by default the family's no-effect value.

    Returns
    -------
    MixtureFit
        The fit, and each comparison's information under it.

    Examples
    --------
    >>> fit = pf.fit_mixture([-0.4, 0.1, 0.6, 5.8, 6.2], pf.Normal(se=1, n=10))
    >>> round(fit.pi0, 3), round(fit.theta_alt, 3)
    (0.6, 6.0)
    """
    comparisons = Comparisons(statistics, family)
    family = comparisons.family
    FamilyInternals(family).require_scalar("fit_mixture")
    if (point := parse_hypotheses(FLOAT64, family, null, None)[0].point) is None:
        raise ValueError(f"fit_mixture needs a point null, got {null!r}")
    with np.errstate(all="ignore"):
        problem = make_problem(comparisons, FLOAT64, None, {"weights": Weights(share=0)})
        if problem is None:
            raise ValueError("statistics holds nothing that can be scored")
        estimates = ScalarScorer(problem, null, None).theta_hat()
        profile = _Profile(problem.densities, problem.design, problem.t, point[0], estimates)
        pi0, theta = profile.maximise()
        at_alternative = family.log_density(comparisons.values, theta)
        at_null = family.log_density(comparisons.values, point[0])
        terms = np.logaddexp(np.log(pi0) + at_null, np.log1p(-pi0) + at_alternative)
        bits = (at_alternative - at_null) / math.log(2)
    return MixtureFit(pi0, theta, float(np.nansum(terms)), bits, at_alternative / math.log(2))


class _Fit(NamedTuple):
    """The best mixture for given kernels. `gain` is its log-likelihood less the null's."""

    gain: float
    p: float  # 1 − π0
    excess: Floats  # g(t; θ_alt) / g(t; θ0) − 1

    @property
    def posterior(self) -> Floats:
        """Each comparison's posterior probability of the alternative."""
        return self.p * (self.excess + 1) / (self.p * self.excess + 1)


class _Point(NamedTuple):
    x: float
    gain: float
    kernels: Floats


class _Profile:
    """The gain as a function of the search coordinate x, with π0 maximised out."""

    def __init__(
        self, densities: ScalarDensities, design: Index, t: Floats, null: float, estimates: Floats
    ) -> None:
        self._densities, self._features = densities, densities.features(design, t)
        self._design, self._t = design, t
        self._null, self._modes = null, densities.to_search(estimates)
        self._null_x = float(densities.to_search(np.array(null)))
        self._at_null = self._compute_kernels(self._null_x)
        self._at_mode = self._compute_kernels(self._modes)
        self._impossible = np.flatnonzero(self._at_null == -np.inf)
        self._gains: dict[float, float] = {}
        self._best, self._last_p = -np.inf, 0.5

    def maximise(self) -> tuple[float, float]:
        """Return π0 and θ_alt, by refining each local maximum of the points evaluated."""
        cells = self._branch_and_bound()
        grid = np.array(sorted(self._gains))
        gains = np.array([self._gains[x] for x in grid])
        padded_grid, padded_gains = np.pad([grid, gains], ((0, 0), (1, 1)), mode="edge")
        x, gain = float(grid[gains.argmax()]), float(gains.max())
        for k in np.flatnonzero((gains >= padded_gains[:-2]) & (gains >= padded_gains[2:])):
            left, start, right = padded_grid[k : k + 3]
            near = any(low <= start <= high and bound > self._best for low, high, bound in cells)
            if gains[k] != 0 and left < right and (near or k == gains.argmax()):
                refined = self._evaluate(self._refine_maximum(left, start, right))
                # The score's root is more precise than a grid point, so it wins a tie.
                if refined.gain >= gain - self._tolerance:
                    x, gain = refined.x, refined.gain
        if not self._impossible.size and not gain > 1e-12:
            return 1.0, float(self._null)
        theta = float(self._densities.from_search(to_floats(x)))
        return 1 - self._fit(self._compute_kernels(x)).p, theta

    def _branch_and_bound(self) -> list[tuple[float, float, float]]:
        """Bisect cells until pruned or resolved. Return (low, high, bound) of the resolved."""
        cells = []
        # A few likely points give the first lower bound for pruning.
        for x in np.quantile(self._modes, [0.02, 0.5, 0.98]).tolist():
            self._evaluate(x)
        for cell in pairwise(map(self._evaluate, self._make_initial_edges())):
            stack = [cell]
            while stack:
                low, high = stack.pop()
                middle = self._evaluate((low.x + high.x) / 2)
                bound, curvature = self._bound_gain(low, middle, high)
                if not (bound > self._best + self._tolerance and low.x < middle.x < high.x):
                    continue
                # Near the null π0 and θ_alt trade off, and the gain varies with their distance.
                far_from_null = abs(middle.x - self._null_x) > 1.4 * (high.x - low.x)
                if far_from_null and curvature < _MAX_CURVATURE:
                    cells.append((low.x, high.x, bound))
                else:
                    halves = [(low, middle), (middle, high)]
                    stack += halves if high.gain > low.gain else halves[::-1]
        return cells

    def _make_initial_edges(self) -> list[float]:
        """Span the modes, which suffices for unimodal kernels. Others get the search's grid."""
        densities, edges = self._densities, [self._modes.min(), self._modes.max(), self._null_x]
        if not densities.regular:
            k = np.argsort(self._t)[:: 1 + len(self._t) // MAX_NONSMOOTH]
            grid = SearchGrid(densities, self._design[k], self._t[k], None, densities.search_range)
            edges += grid.core.tolist()
        return sorted(set(np.clip(edges, *densities.search_range).tolist()))

    def _bound_gain(self, low: _Point, middle: _Point, high: _Point) -> tuple[float, float]:
        """Bound the gain in a cell. Also return the largest posterior-weighted `curvature`.

        A kernel is below its maximum in the cell and, if concave, below its chord plus `curvature`,
        twice its excess over the chord at the midpoint. The gain is convex along such lines, so its
        maximum is at an endpoint.
        """
        chord = (low.kernels + high.kernels) / 2
        curvature = np.fmax(middle.kernels - chord, 0) * 2
        maximum = np.maximum(np.maximum(low.kernels, high.kernels), middle.kernels)
        if not self._densities.regular:
            # The cell may contain a kernel's secondary mode.
            maximum = np.minimum(maximum + curvature, self._at_mode)
        maximum = np.where((self._modes > low.x) & (self._modes < high.x), self._at_mode, maximum)
        use_chord = chord + curvature < maximum
        a, b = (self._fit(np.where(use_chord, e.kernels + curvature, maximum)) for e in (low, high))
        weighted = np.maximum(a.posterior, b.posterior) * curvature
        return max(a.gain, b.gain), float(np.fmax.reduce(weighted, initial=0))

    def _refine_maximum(self, left: float, start: float, right: float) -> float:
        """Refine a bracketed maximum: by the root of the score if there is one, else on grids."""
        x = to_floats([start])
        if not (self._densities.differentiable and self._densities.smooth):
            gains = np.vectorize(lambda _, point: self._evaluate(point).gain, otypes=[float])
            return float(maximise_on_grids(gains, x, (x * 0 + left, x * 0 + right)).position[0])
        score = partial(self._compute_score, start)
        slope = score(None, x)
        end = to_floats([right if slope[0] > 0 else left])
        if slope[0] == 0 or end[0] == start:
            return start
        slopes = -np.copysign(score(None, end), slope), slope
        return float(find_roots(FLOAT64, score, (end, x), slopes, 1e-13 * (right - left))[0])

    def _compute_score(self, start: float, _: object, x: Floats) -> Floats:
        """Compute the gain's derivative, Σ posterior · d(kernel)/dx, by the envelope theorem."""
        kernels = self._densities.kernel_derivatives(self._features, x.repeat(len(self._modes)))
        posterior = self._fit(kernels.value).posterior
        score = np.where(posterior > 0, posterior * kernels.slope, 0).sum()
        # Where π0 = 1 the likelihood is flat in θ_alt, so direct the search back to `start`.
        return to_floats([score if posterior.any() else start - x[0]])

    @property
    def _tolerance(self) -> float:
        return 1e-10 + 1e-14 * (abs(self._best) if self._best > -np.inf else 0)

    def _compute_kernels(self, x: float | Floats) -> Floats:
        return self._densities.kernel(self._features, np.full(len(self._modes), x))

    def _evaluate(self, x: float) -> _Point:
        kernels = self._compute_kernels(x)
        self._gains[x] = gain = self._fit(kernels).gain
        self._best = max(self._best, gain)
        return _Point(x, gain, kernels)

    def _fit(self, kernels: Floats) -> _Fit:
        """Maximise over π0, given the kernels of the alternative."""
        log_ratio = kernels - self._at_null
        log_ratio[self._impossible] = _LOG_CAP
        capped = np.fmax(log_ratio, -np.inf).clip(max=_LOG_CAP)
        # Add back the excess over the cap, and the log-density of statistics outside the null.
        capped_off = (
            log_ratio[log_ratio > _LOG_CAP] - _LOG_CAP,
            kernels[self._impossible] - _LOG_CAP,
        )
        excess = np.expm1(capped, out=capped)
        if not excess.sum() > 0:
            return _Fit(0.0, 0.0, excess)
        p = self._last_p = _fit_proportion(excess, self._last_p)
        gain = np.log1p(p * excess).sum() + capped_off[0].sum() + capped_off[1].sum()
        return _Fit(float(gain), p, excess)


def _fit_proportion(excess: Floats, p: float) -> float:
    """Find the p in (0, 1] that maximises Σ log(1 + p · excess), from an initial guess.

    Safeguarded Newton steps find the root of p · slope, which is concave and has no pole at 0.
    """
    rates = excess / (1 + excess)
    if rates.sum() >= 0:
        return 1.0
    low, high, poles = 0.0, 1.0, 1 / excess
    for _ in range(200):
        p = p if low < p < high else (low + high) / 2
        np.reciprocal(np.add(poles, p, out=rates), out=rates)
        rates *= p
        slope = rates.sum()
        low, high = (p, high) if slope > 0 else (low, p)
        step = p * slope / (np.einsum("i,i", rates, rates) - slope)
        if abs(step) < 1e-7 * min(p, 1 - p):
            return float(p + step)
        p += step
    return (low + high) / 2
