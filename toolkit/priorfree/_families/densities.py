"""The protocol between a family and the engine.

A scalar family writes its density as log g(t; θ) = base(t) + kernel(t; θ). Its class says how the
maximum of equation (5) is found: `ExponentialDensities` in closed form, `ConcaveDensities` by
Newton's method, and any other `ScalarDensities` by a multistart search. What only an accelerator
needs is in a Protocol beside that accelerator, which a family implements without inheriting.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property

import numpy as np

from .._numerics.arithmetic import (
    Arithmetic,
    Floats,
    Index,
    Mask,
    Real,
    Reals,
    take_broadcast,
    to_floats,
)
from .._numerics.integrate.axis import Axis, Domain
from .._numerics.integrate.quadrature import Integral, LogIntegrand, integrate
from .._numerics.integrate.summation import sum_over_integers
from .._numerics.interpolate.partitions import Partition, octave_partition
from .._numerics.optimise.search import ValueAndDerivatives
from .declaration import Declaration, Designs
from .internals import FamilyInternals

# What a kernel needs of its statistics and their designs. An array of length 1 is broadcast.
Features = tuple[Reals, ...]


def take_features(features: Features, index: Index) -> Features:
    return tuple(take_broadcast(part, index) for part in features)


def half_log_two_pi(ar: Arithmetic) -> Real:
    return ar.log(ar.array(2) * ar.pi) / 2 if ar.is_mpmath else math.log(2 * math.pi) / 2


class Densities(ABC):
    """A family's distinct designs, in one arithmetic. `design` arguments index them.

    Statistics are on the scale of `to_canonical`, except in `outside_support`.
    """

    def __init__(self, family: Declaration, ar: Arithmetic, parameters: Designs) -> None:
        self.family, self.ar, self.parameters = family, ar, parameters
        self.n, self.discrete = parameters["n"], family.discrete
        self.internals = FamilyInternals(family)

    @abstractmethod
    def log_density(self, design: Index, t: Reals, theta: Reals) -> Reals: ...

    @abstractmethod
    def fisher_information(self, design: Index, theta: Reals) -> Reals: ...

    @abstractmethod
    def pseudo_statistic(self, design: Index, theta: Reals) -> Reals:
        """Return the default t0 of equation (13): the mean under θ, or else the centre."""

    def to_canonical(self, t: Reals) -> Reals:
        """Convert the statistic that users pass to the variable of integration."""
        return t

    def from_canonical(self, t: Reals) -> Reals:
        """Invert `to_canonical`."""
        return t

    def log_jacobian(self, t: Reals) -> Reals | float:
        """Compute the log of the derivative of `to_canonical`, at the canonical t."""
        return 0

    def log_measure(self, design: Index, t: Reals) -> Reals | float:
        """Compute the log of the reference measure, relative to dt or to counting measure."""
        return 0

    @abstractmethod
    def outside_support(self, design: Index, t: Floats) -> Mask: ...

    def describe_support(self, design: int) -> str:
        """Describe the valid statistics, to complete "statistics must be ..." in a message."""
        return "within the family's support, from {:g} to {:g}".format(*self.family.support)


class ScalarDensities(Densities):
    """One statistic and one parameter. x is θ on the scale that optimisers use."""

    # Whether the kernel is smooth, has one maximum in x, and has a slope that increases with t.
    regular = False
    # Whether `kernel_derivatives` gives derivatives, and whether the kernel has no kinks (None if
    # that is unknown).
    differentiable = True
    smooth: bool | None = True
    # False if the bits may still be growing without bound at `limit_statistics`.
    limits_are_attained = True
    # The length scale in x over which a kernel's curvature changes, if x is a logarithm.
    curvature_scale: float | None = None
    # Without that, the shortest such distance of any statistic's kernel near x = 0.
    shortest_scale = 0.0

    @cached_property
    def domain(self) -> Domain:
        """The range of the canonical statistic."""
        low, high = to_floats(self.family.support).tolist()
        return Domain(low, high, True)

    # Required methods.

    @abstractmethod
    def base(self, design: Index, t: Reals) -> Reals:
        """Compute the part of log g(t; θ) that does not depend on θ."""

    @abstractmethod
    def features(self, design: Index, t: Reals) -> Features:
        """Precompute what the kernel needs of each statistic and its design."""

    @abstractmethod
    def kernel_derivatives(self, features: Features, x: Reals) -> ValueAndDerivatives:
        """Compute log g(t; θ) − base(t), its two derivatives in x, and its absolute error."""

    @abstractmethod
    def locate(self, design: Index, theta: Reals) -> tuple[Reals, Reals]:
        """Estimate the statistic's centre and spread under θ, on the domain's unfolded scale."""

    # Defaults that a family may override.

    def kernel(self, features: Features, x: Reals) -> Reals:
        """Compute the kernel's value alone. Override this if it is faster without derivatives."""
        return self.kernel_derivatives(features, x).value

    def to_search(self, theta: Reals) -> Reals:
        """Convert θ to x."""
        return theta

    def from_search(self, x: Reals) -> Reals:
        """Convert x to θ."""
        return x

    def search_rate(self, theta: Reals) -> Reals | float:
        """Compute dx/dθ."""
        return 1

    def support_bounds(self, design: Index) -> tuple[Reals, Reals] | None:
        """Return each design's minimum and maximum statistic, or None if all share `domain`."""
        return None

    def outside_support(self, design: Index, t: Floats) -> Mask:
        low, high = map(to_floats, self.support_bounds(design) or self.family.support)
        return (t < low) | (t > high)

    def limit_statistics(self, design: Index) -> tuple[Reals, Reals]:
        """Return the statistics at which the bits reach their two limits, or NaN for no limit."""
        return self.support_bounds(design) or (self.ar.full(len(design), np.nan),) * 2

    def find_dominant_terms(self, design: Index, t: Floats) -> list[int]:
        """Find the comparisons whose term may be much larger than the sum of all the others."""
        return [int(t.argmin()), int(t.argmax())]

    def solve_for_statistic(self, design: Index, x: Real, slope: Reals) -> Reals | None:
        """Solve for the t whose kernel has this slope at x, or NaN. None means no closed form."""
        return None

    def log_tempered_total(self, design: Index, weight: Reals, theta: Real) -> Reals | None:
        """Compute log ∫ g(t; θ)^weight dt in closed form, or return None."""
        return None

    def require_normaliser(self, design: Index, weight: Reals) -> None:
        """Raise InfiniteNormaliserError if these weights make every normaliser infinite."""

    # Methods derived from those above.

    @property
    def search_range(self) -> Reals:
        return self.to_search(self.ar.array(self.internals.exact_parameter_range))

    def log_density(self, design: Index, t: Reals, theta: Reals) -> Reals:
        return self.base(design, t) + self.kernel(self.features(design, t), self.to_search(theta))

    def score(self, design: Index, t: Reals, theta: Reals) -> Reals:
        """Compute the derivative of log g(t; θ) in θ."""
        slope = self.kernel_derivatives(self.features(design, t), self.to_search(theta)).slope
        return slope * self.search_rate(theta)

    def make_axis(self, design: Index, theta: Reals, widening: Reals | float = 1) -> Axis:
        """Make a coordinate for integrals over t, centred on the statistics expected under θ."""
        centre, spread = self.locate(design, theta)
        zero = self.ar.full(len(design), 0)
        limits = self.support_bounds(design)
        bounds = None if limits is None else np.stack([zero + limit for limit in limits], axis=1)
        return Axis(self.ar, self.domain, zero + centre, zero + spread * widening, bounds)

    def locate_statistic(self, design: Index, theta: Reals) -> tuple[Reals, Reals]:
        """Return the centre and spread of `locate`, on the scale of t."""
        zero = self.ar.full(len(design), 0)
        t, log_rate = self.make_axis(design, theta).point(np.arange(len(design)), zero)
        return t, self.ar.exp(log_rate)

    def integrate_over_support(
        self, design: Index, function: LogIntegrand, axis: Axis, breaks: Reals | None = None
    ) -> Integral:
        """Integrate or sum exp(function) over the support, against the family's measure."""

        def add_measure(problem: Index, t: Reals) -> tuple[Reals, Floats]:
            logs, error = function(problem, t)
            measure = self.log_measure(design[problem], t)
            rounding = np.nan_to_num(np.abs(to_floats(measure)), posinf=0.0) * (4 * self.ar.eps)
            return logs + measure, error + rounding

        integrator = sum_over_integers if self.discrete else integrate
        robust = not (self.regular or self.ar.is_mpmath)
        return integrator(add_measure, axis, breaks, robust)

    def expectation(
        self,
        design: Index,
        theta: Reals,
        function: Callable[[Index, Reals], Reals],
        magnitude: Reals | float = 1,
    ) -> Reals:
        """Compute E function(problem, T) under each θ. `magnitude` is its approximate size."""
        ar, count = self.ar, len(design)
        magnitudes = ar.full(count, 0) + magnitude
        x = self.to_search(theta)

        # Quadrature is in logs, so write f = magnitude · (e^a − e^−a) / 2 and integrate each part.
        def log_integrand(doubled: Index, t: Reals) -> tuple[Reals, Floats]:
            problem = doubled % count
            kernel = self.kernel_derivatives(self.features(design[problem], t), x[problem])
            log_density = self.base(design[problem], t) + kernel.value
            angle = ar.asinh(function(problem, t) / magnitudes[problem])
            angle = np.where(log_density > -np.inf, angle, 0)
            return log_density + np.where(doubled < count, angle, -angle), kernel.error

        repeated = np.tile(np.arange(count), 2)
        axis = self.make_axis(design, theta).take(repeated)
        parts = ar.exp(self.integrate_over_support(design[repeated], log_integrand, axis).log)
        return (parts[:count] - parts[count:]) * magnitudes / 2

    def fisher_information(self, design: Index, theta: Reals) -> Reals:
        """Compute E score² by quadrature or summation."""

        def log_integrand(problem: Index, t: Reals) -> tuple[Reals, Floats]:
            log_density = self.log_density(design[problem], t, theta[problem])
            score = self.score(design[problem], t, theta[problem])
            logs = np.where(abs(score) < np.inf, self.ar.log(abs(score)) * 2, 0) + log_density
            return logs, np.full(len(t), self.ar.tolerance if self.differentiable else 1e-8)

        axis = self.make_axis(design, theta)
        return self.ar.exp(self.integrate_over_support(design, log_integrand, axis).log)

    def entropy(self, design: Index, theta: Reals) -> Reals:
        """Compute −E log g(T; θ), in nats."""

        def log_density(problem: Index, t: Reals) -> Reals:
            return self.log_density(design[problem], t, theta[problem])

        return -self.expectation(design, theta, log_density)


class ConcaveDensities(ScalarDensities):
    """Densities whose kernel is concave in x, so that Newton's method finds every maximum."""

    regular = True
    # A θ at which every kernel is 0.
    zero_at: float | None = None
    # The number of `make_search_cells` that a search typically crosses.
    typical_cell_count = 3

    def make_search_cells(self) -> Partition:
        """Return cells in x on which any sum of kernels is close to a polynomial."""
        return octave_partition(-2, 300, 1, True)

    def estimate_maximiser(self, features: Features) -> tuple[Floats, Floats]:
        """Estimate the x that maximises each kernel, and the information about x there."""
        return np.zeros(1), np.ones(1)

    def compute_guess_terms(self, features: Features) -> Floats:
        """Compute a few rows, with a column for each kernel, whose sums `initial_guess` takes."""
        x, information, *_ = np.broadcast_arrays(*self.estimate_maximiser(features), *features)
        return np.stack([information, information * x])

    def initial_guess(self, sums: Floats) -> Floats:
        """Choose the start of Newton's method from the weighted sums of `compute_guess_terms`."""
        return np.nan_to_num(sums[1] / sums[0], posinf=0.0, neginf=0.0)
