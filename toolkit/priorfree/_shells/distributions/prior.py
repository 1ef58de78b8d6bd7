"""The distribution of the radius when the variance has a prior: a scale mixture of χ²."""

import math
import reprlib
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._errors import AccuracyError
from ..._inputs import Floats
from ..._numerics.arithmetic import FLOAT64, Index
from ..._numerics.integrate.axis import Axis, Domain
from ..._numerics.integrate.quadrature import integrate, integrate_with_nodes
from ..._progress import track_progress
from ..arithmetic import split_rows
from .closed_forms import ClosedForm
from .radius import RadiusDistribution, log_odds_from_tail, log_weighted_sum

# log P(event i | S² = v), from vectors of i and of √v.
Kernel = Callable[[Index, Floats], Floats]

MAX_ATOMS = 2**20
LOG_RANGE = 690.0


class _Prior:
    """An adapter for SciPy's frozen distributions and its newer random variables."""

    def __init__(self, prior: Any) -> None:
        try:
            self.low, self.high = (float(end) for end in prior.support())
            self.is_frozen = hasattr(prior, "rvs")
            self.quantile = prior.ppf if self.is_frozen else prior.icdf
            self.log_above = prior.logsf if self.is_frozen else prior.logccdf
            self.median = float(prior.median())
            self.log_below = prior.logcdf
        except (AttributeError, TypeError):
            raise ValueError(
                "variance_prior takes one SciPy distribution with its parameters set, such as "
                f"scipy.stats.invgamma(3, scale=2); got {reprlib.repr(prior)}"
            ) from None
        if math.isnan(self.low):
            raise ValueError("variance_prior has parameters that SciPy does not allow")
        self.source = prior
        self.is_discrete = not hasattr(prior, "logpdf")
        if not (self.is_discrete or self.is_frozen):
            self.is_discrete = prior.logpdf(self.quantile(0.5)) == np.inf
        if self.low < 0 or (self.is_discrete and self.low == 0):
            raise ValueError(
                f"the support of variance_prior starts at {self.low:g}; it takes a distribution of "
                "positive variances"
            )
        self.edges = np.empty(0)
        if not self.is_discrete:
            self._find_panels()

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        if self.is_frozen:
            return np.asarray(self.source.rvs(size=size, random_state=rng))
        return np.asarray(self.source.sample(size, rng=rng))

    def log_mean(self, kernel: Kernel, transitions: Floats) -> Floats:
        """Return the log prior mean of each kernel.

        `transitions` has a row for each kernel: the log variances at which it changes fastest.
        """
        with np.errstate(all="ignore"):
            if self.is_discrete:
                return self._log_sum(kernel, len(transitions))
            return self._log_integral(kernel, transitions)

    def _log_sum(self, kernel: Kernel, count: int) -> Floats:
        """Sum over the atoms of a discrete prior, in blocks that double until one is negligible."""

        def sum_atoms(atoms: Floats, logs: Floats) -> Floats:
            terms = [kernel(np.full(len(atoms), i), np.sqrt(atoms)) + logs for i in range(count)]
            return log_weighted_sum(np.array(terms), np.ones(len(atoms)))

        tabulated = getattr(self.source, "dist", self.source)
        if hasattr(tabulated, "xk"):
            return sum_atoms(tabulated.xk + (self.low - tabulated.xk[0]), np.log(tabulated.pk))
        total: Floats = np.full(count, -np.inf)
        start, stop = 0, 64
        while stop <= MAX_ATOMS:
            atoms = self.low + np.arange(start, stop, dtype=np.float64)
            added = sum_atoms(atoms, self.source.logpmf(atoms))
            total = np.logaddexp(total, added)
            converged = atoms[-1] > self.median and np.all(added <= total - 30)
            if atoms[-1] >= self.high or converged:
                return total
            start, stop = stop, 2 * stop
        raise AccuracyError(f"the sum over variance_prior needs more than {MAX_ATOMS:,} terms")

    def _find_panels(self) -> None:
        """Find panels on which the density is smooth, and check that the total mass is 1."""
        # A density may be infinite at a bound of its support, so a narrow margin at each bound
        # becomes a point mass, taken from the CDF.
        max_margin = (self.high - self.low) / 4
        low = max(self.low + min(1e-10 * self.low, max_margin), math.exp(-LOG_RANGE))
        high = math.exp(LOG_RANGE)
        if self.high < high:
            high = self.high - min(1e-10 * self.high, max_margin)
        self.bounds = np.log([low, high])
        # Some SciPy tail functions fail this far out, so the density bounds the mass as well.
        max_log_mass = self._log_density(self.bounds) + self.bounds + 30
        self.log_end_masses = np.fmin([self.log_below(low), self.log_above(high)], max_log_mass)
        levels = np.array([1e-12, 1e-6, 1e-3, 0.1, 0.3, 0.5])
        quantiles = np.log(np.nan_to_num(self.quantile(np.append(levels, 1 - levels))))
        self.scale = float(np.clip(quantiles[10] - quantiles[4], 1e-12, 1))
        edges = np.unique(np.clip(quantiles, *self.bounds))
        evaluated = []

        def integrand(_: Index, u: Floats) -> tuple[Floats, Floats]:
            evaluated.append(u)
            return self._log_density(u) + u, np.zeros(len(u))

        axis = self._make_axis(1)
        ([inner], _), nodes = integrate_with_nodes(integrand, axis, axis.coordinate(edges[None]))
        mass = np.exp([inner, *self.log_end_masses]).sum()
        if not abs(mass - 1) < 1e-9:
            raise AccuracyError(f"the density of variance_prior integrates to {mass:.12g}, not 1")
        # Later integrals start from panels as fine as these, so they resolve every jump and spike.
        significant = np.concatenate(evaluated)[nodes.point_index[nodes.weight > 1e-18]]
        self.edges = np.sort(significant)[::30]

    def _make_axis(self, count: int) -> Axis:
        """Build the integration axis for u = log S²."""
        domain = Domain(self.bounds[0], self.bounds[1], closed=True)
        middle = np.clip(math.log(self.median), *self.bounds) if self.median else self.bounds[0]
        return Axis(FLOAT64, domain, np.full(count, middle), np.full(count, self.scale))

    def _log_integral(self, kernel: Kernel, transitions: Floats) -> Floats:
        """Integrate over a continuous prior by adaptive quadrature, and add the end masses."""
        count = len(transitions)
        max_logs, argmax = np.full(count, -np.inf), np.zeros(count)

        def integrand(index: Index, u: Floats) -> tuple[Floats, Floats]:
            logs = self._log_density(u) + u + kernel(index, np.exp(u / 2))
            np.maximum.at(max_logs, index, logs)
            is_maximum = logs == max_logs[index]
            argmax[index[is_maximum]] = u[is_maximum]
            return logs, 1e-14 * np.nan_to_num(abs(logs), posinf=0)

        axis = self._make_axis(count)
        breaks = np.column_stack([transitions, np.tile(self.edges, (count, 1))])
        total, error = integrate(integrand, axis, axis.coordinate(breaks), robust=True)
        if np.any(error > 1e-7 * np.maximum(abs(total), 1)):
            raise AccuracyError("the integral over variance_prior did not converge")
        self._check_underflow(argmax)
        for end, log_mass in zip(self.bounds, self.log_end_masses, strict=True):
            end_term = kernel(np.arange(count), np.full(count, math.exp(end / 2))) + log_mass
            # At the limits of float64 an end mass represents variances of very different sizes.
            is_unresolved = (transitions * np.sign(end)).max(axis=1) > LOG_RANGE - 80
            if abs(end) > LOG_RANGE - 1 and np.any(is_unresolved & (end_term > total - 30)):
                raise AccuracyError("this tail depends on variances beyond the range of float64")
            total = np.logaddexp(total, end_term)
        return np.asarray(total)

    def _log_density(self, u: Floats) -> Floats:
        logs = self.source.logpdf(np.exp(u))
        return np.where(logs < np.inf, logs, -np.inf)

    def _check_underflow(self, argmax: Floats) -> None:
        """Reject an integrand that is largest where logpdf is about to underflow.

        Many SciPy log densities are computed as the log of a density, which is 0 below exp(−745).
        """
        logs = self._log_density(argmax)
        probes = argmax + np.sign(argmax - math.log(self.median)) * np.array([[1.0], [40.0]])
        inside = (np.exp(probes) > self.low) & (np.exp(probes) < self.high)
        if np.any((logs > -746) & (logs < -680) & inside & (self._log_density(probes) == -np.inf)):
            raise AccuracyError("variance_prior.logpdf underflows at the variances of this tail")


class VarianceFromPrior(RadiusDistribution):
    """ρ² = S²·U, where U is ρ² for a `known` variance and S² has any SciPy distribution."""

    def __init__(self, known: ClosedForm, prior: Any) -> None:
        super().__init__(known.k)
        self.known = known
        with np.errstate(all="ignore"):
            self.prior = _Prior(prior)

    def log_odds(self, radius: Floats) -> Floats:
        lower = radius < math.sqrt(self.k * self.prior.median)

        def kernel(i: Index, sd: Floats) -> Floats:
            return np.where(lower[i], *self.known.log_tails(radius[i] / sd))

        return log_odds_from_tail(self._average_kernel(kernel, radius), lower)

    def log_narrow(self, radius: Floats, width: Floats) -> Floats:
        def kernel(i: Index, sd: Floats) -> Floats:
            near, span = radius[i] / sd, width[i] / sd
            return self.known.log_masses(np.array([near, near + span]), span[None])[1]

        return self._average_kernel(kernel, radius)

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        return np.asarray(np.sqrt(self.prior.sample(size, rng)) * self.known.sample(size, rng))

    def _average_kernel(self, kernel: Kernel, radius: Floats) -> Floats:
        offsets = math.sqrt(2 / self.k) * np.array([-6, -2, 0, 2, 6, 20])
        transitions = self.known.log_ratio(radius)[:, None] + offsets

        def average_block(rows: slice) -> Floats:
            return self.prior.log_mean(lambda i, sd: kernel(rows.start + i, sd), transitions[rows])

        blocks = split_rows(len(radius), len(self.prior.edges) + 30, 5000)
        logs = map(average_block, track_progress(blocks, "averaging the prior"))
        return np.concatenate([np.empty(0), *logs])
