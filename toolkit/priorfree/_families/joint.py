"""Densities with several statistics or several parameters. Coordinates are on the last axis."""

import itertools
from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from .._errors import AccuracyError, InfiniteNormaliserError
from .._numerics.arithmetic import Floats, Index, Mask, Reals
from .._numerics.integrate.axis import Domain
from .._numerics.integrate.lattice import Lattice, LogDensity, enumerate_integers
from .._numerics.integrate.outcomes import Outcomes
from .._numerics.integrate.profile import find_mode, log_integral
from .._numerics.optimise.chart import Chart
from .._numerics.optimise.maxima import format_point
from .densities import Densities

MAX_CONTINUOUS_COORDINATES = 2
_SAMPLER_CELL_COUNT, MAX_CUBATURE_POINTS = 500_000, 1_000_000

StatisticSampler = Callable[["np.random.Generator", int], Floats]


class JointDensities(Densities):
    """Numerical defaults that need only `log_density`, in float64. Subclasses override them."""

    # The values of the statistics, if they are a finite set that is no box.
    outcomes: Outcomes | None = None

    @cached_property
    def domains(self) -> list[Domain]:
        return [Domain(low, high, self.discrete) for low, high in self.internals.support_bounds]

    @cached_property
    def parameter_domains(self) -> list[Domain]:
        return [Domain(low, high, False) for low, high in self.internals.parameter_bounds]

    def outside_support(self, design: Index, t: Floats) -> Mask:
        rows, (low, high) = t.reshape(len(t), -1), self.internals.support_bounds.T
        return np.asarray(((rows < low) | (rows > high)).any(axis=1))

    def describe_support(self, design: int) -> str:
        return f"within the family's support, {self.family.support}"

    def evaluate_log_density(self, design: Index | int, t: Floats, theta: Floats) -> Floats:
        """Evaluate `log_density` on arguments that broadcast, with −inf in place of NaN or +inf.

        Here t and θ have an axis of coordinates even if they are scalar.
        """
        shape = np.broadcast_shapes(np.shape(design), t.shape[:-1], theta.shape[:-1])
        family, designs = self.family, np.broadcast_to(design, shape).ravel()
        t, theta = (
            np.broadcast_to(values, (*shape, values.shape[-1])).reshape(len(designs), *core)
            for values, core in ((t, family.event_shape), (theta, family.parameter_shape))
        )
        logs = self.log_density(designs, t, theta).reshape(shape)
        return np.where(logs < np.inf, logs, -np.inf)

    def evaluate_log_measure(self, design: int, t: Floats) -> Floats:
        """Evaluate `log_measure` on statistics that have an axis of coordinates."""
        rows = t.reshape(-1, *self.family.event_shape)
        logs = self.log_measure(np.full(len(rows), design), rows)
        if not np.ndim(logs):
            return np.full(t.shape[:-1], logs, float)
        return np.nan_to_num(logs, posinf=-np.inf).reshape(t.shape[:-1])

    def make_log_density(self, design: int, theta: Floats) -> LogDensity:
        """Return the ordinary log-density of the statistic under one θ, as a function of t."""
        point = np.atleast_1d(theta)
        return lambda t: (
            self.evaluate_log_density(design, t, point) + self.evaluate_log_measure(design, t)
        )

    @np.errstate(all="ignore")
    def find_valid_statistic(self, design: int) -> Floats:
        """Return a statistic within the support: the mode under a typical θ."""
        t = find_mode(self.make_log_density(design, self.choose_typical_theta()), self.domains).x
        return t.reshape(self.family.event_shape)

    def choose_typical_theta(self, position: float = 0.45) -> Floats:
        """Map `position` on the real line to a generic θ, with no two coordinates alike."""
        domains = self.parameter_domains
        return Chart(domains).points(position + 0.07 * np.arange(len(domains)))[0]

    def compute_expectation(
        self, design: int, theta: Floats, function: LogDensity, magnitude: float
    ) -> float:
        """Compute E function(T) by quadrature. `magnitude` is the function's approximate size."""
        log_pdf = self.make_log_density(design, theta)
        mode = find_mode(log_pdf, self.domains).x[0]

        # Quadrature is in logs, so write f = magnitude · (e^a − e^−a) / 2 and integrate each part.
        def integrate_part(sign: int) -> float:
            def integrand(t: Floats) -> Floats:
                return log_pdf(t) + sign * np.nan_to_num(np.arcsinh(function(t) / magnitude))

            return float(np.exp(log_integral(integrand, self.domains, mode).log[0]))

        return (integrate_part(1) - integrate_part(-1)) * magnitude / 2

    def pseudo_statistic(self, design: Index, theta: Reals) -> Reals:
        pairs = [(int(j), *np.atleast_1d(point)) for j, point in zip(design, theta, strict=True)]
        means = {pair: self._compute_mean(pair[0], np.array(pair[1:])) for pair in set(pairs)}
        return np.reshape([means[pair] for pair in pairs], (-1, *self.family.event_shape))

    def _compute_mean(self, design: int, theta: Floats) -> Floats:
        """Compute E T under θ, or return the mode if the mean does not exist."""
        mode = find_mode(self.make_log_density(design, theta), self.domains)
        centre, spread = mode.x[0], np.minimum(mode.width[0], 1e100) + self.discrete

        def compute_deviation(k: int, t: Floats) -> Floats:
            return np.asarray(t[..., k] - centre[k])

        try:
            shifts = [
                self.compute_expectation(design, theta, partial(compute_deviation, k), spread[k])
                for k in range(len(centre))
            ]
        except InfiniteNormaliserError:
            return centre
        return np.asarray((centre + shifts).clip(*self.internals.support_bounds.T))

    def fisher_information(self, design: Index, theta: Reals) -> Reals:
        matrices = [
            self._compute_information(j, np.atleast_1d(x))
            for j, x in zip(design, theta, strict=True)
        ]
        return np.reshape(matrices, (-1, *self.family.parameter_shape * 2))

    def _compute_information(self, design: int, theta: Floats) -> Floats:
        """Compute E[score scoreᵀ], with the score from central differences."""
        distance = np.abs(self.internals.parameter_bounds - theta[:, None]).min(axis=1)
        steps = np.diag(1e-5 * np.minimum(np.maximum(np.abs(theta), 1), distance))

        def score(t: Floats, k: int) -> Floats:
            up, down = (
                self.evaluate_log_density(design, t, theta + sign * steps[k]) for sign in (1, -1)
            )
            return np.asarray((up - down) / (2 * steps[k, k]))

        def compute_entry(j: int, k: int, magnitude: float) -> float:
            return self.compute_expectation(
                design, theta, lambda t: score(t, j) * score(t, k), magnitude
            )

        matrix = np.diag(
            [compute_entry(k, k, 1e-15 * steps[k, k] ** -2) for k in range(len(theta))]
        )
        for j, k in itertools.combinations(range(len(theta)), 2):
            matrix[j, k] = matrix[k, j] = compute_entry(j, k, np.sqrt(matrix[j, j] * matrix[k, k]))
        return matrix

    def differentiate(self, function: Callable[[Floats], Floats], theta: Floats) -> Floats:
        """Return the derivatives [row of θ, parameter, ...] of `function`, which adds one axis.

        They are second-order differences: central ones, and one-sided ones at a bound.
        """
        low, high = self.internals.parameter_bounds.T
        distance = np.minimum(theta - low, high - theta)
        step = 1e-5 * np.minimum(np.maximum(np.abs(theta), 1), high - low)
        # A formula may be singular at a bound, so the step is small beside the distance to it.
        is_inside = 1e-3 * distance > 1e-14 * np.abs(theta)
        step = np.where(is_inside, np.minimum(step, 1e-3 * distance), step)
        step = np.where(high - theta < theta - low, -step, step)
        a, b = ((theta + step * m) - theta for m in (1, np.where(is_inside, -1, 2)))
        centre, axes = function(theta[:, None]), np.eye(len(low))
        rise_a, rise_b = (function(theta[:, None] + h[..., None] * axes) - centre for h in (a, b))
        a, b = a[..., None], b[..., None]
        return np.asarray((b / a * rise_a - a / b * rise_b) / (b - a))

    def make_cubature(
        self, design: int, log_pdf: LogDensity, theta: Floats, scale: float = 1.0
    ) -> tuple[Floats, Floats]:
        """Return values of the statistics and their masses under `log_pdf`, which is close to θ's.

        The rule is Gauss-Hermite for a normal, `scale` times as wide as θ's distribution,
        enumeration for counts, and otherwise a lattice.
        """
        domains, is_normal = self.domains, self.internals.linear
        if is_normal and 4 ** len(domains) <= MAX_CUBATURE_POINTS:
            nodes, weights = np.polynomial.hermite_e.hermegauss(4)
            index = np.indices((4,) * len(domains)).reshape(len(domains), -1).T
            root = np.linalg.cholesky(
                np.linalg.inv(self.compute_information(design, theta[None])[0])
            )
            t, logs = theta + nodes[index] @ root.T * scale, np.log(weights) + nodes**2 / 2
            log_volume = logs[index].sum(axis=1) + np.log(np.diag(root) * scale).sum()
        elif not (is_normal or self.discrete):
            lattice = Lattice.from_density(log_pdf, domains, 10_000)
            t, log_volume = lattice.points(lattice.y)
        elif is_normal or (
            (counts := self.enumerate_outcomes(design, log_pdf, MAX_CUBATURE_POINTS)) is None
        ):
            raise AccuracyError(
                f"an expectation over the statistics takes at most {MAX_CUBATURE_POINTS:,} points; "
                "use a smaller design"
            )
        else:
            t, log_volume = counts, np.zeros(1)
        mass = np.nan_to_num(np.exp(log_pdf(t) + log_volume))
        return t[mass > 0], mass[mass > 0]

    def _make_checked_cubature(self, design: int, theta: Floats) -> tuple[Floats, Floats]:
        """Return the cubature of θ's distribution, or raise if its masses do not total 1."""
        t, mass = self.make_cubature(design, self.make_log_density(design, theta), theta)
        if not abs(mass.sum() - 1) < 1e-4:
            raise AccuracyError(
                f"the distribution at θ = {format_point(theta)} cannot be integrated on a grid: it "
                f"totals {mass.sum():.6g}. Bound the parameters more closely"
            )
        return t, mass

    def compute_information(self, design: int, theta: Floats) -> Floats:
        """Compute the Fisher matrix at many rows of θ, to at least about 4 digits."""
        return self.fisher_information(np.full(len(theta), design), theta)

    def compute_entropy(self, design: int, theta: Floats) -> Floats:
        """Compute −E `log_density` at each row of θ, by cubature."""
        entropies = np.empty(len(theta))
        for row, point in enumerate(theta):
            t, mass = self._make_checked_cubature(design, point)
            entropies[row] = -mass @ self.evaluate_log_density(design, t, point)
        return entropies

    def is_costly(self, needs_entropy: bool) -> bool:
        """Whether the Fisher matrix, and the entropy if needed, take a cubature for each θ."""
        return needs_entropy

    def make_signature(self, design: int) -> Callable[[Floats], Floats] | None:
        """Return a map from θ to a vector of order 1 that determines the distribution.

        None means that the family is known to be identifiable.
        """
        return None

    def enumerate_outcomes(self, design: int, log_pdf: LogDensity, max_count: int) -> Floats | None:
        """Enumerate the counts of non-negligible probability, or return None above `max_count`."""
        return enumerate_integers(log_pdf, self.domains, max_count)

    def make_sampler(self, design: int, theta: Floats) -> StatisticSampler:
        """Return a sampler that draws a lattice cell by its mass, then a uniform point in it."""
        log_pdf = self.make_log_density(design, theta)
        lattice = Lattice.from_density(log_pdf, self.domains, _SAMPLER_CELL_COUNT)
        t, log_volume = lattice.points(lattice.y)
        mass = np.nan_to_num(np.exp(log_pdf(t) + log_volume))
        if self.discrete or not abs(mass.sum() - 1) < 1e-4:
            raise AccuracyError(
                f"statistics cannot be drawn from {self.family!r} by its density alone; pass a "
                "function that draws them as truth"
            )

        def draw(rng: "np.random.Generator", size: int) -> Floats:
            y = lattice.y[rng.choice(len(mass), size, p=mass / mass.sum())]
            t = lattice.points(y + lattice.step * rng.uniform(-0.5, 0.5, y.shape))[0]
            return t.reshape(size, *self.family.event_shape)

        return draw
