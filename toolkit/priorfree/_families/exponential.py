"""Exponential families, whose weighted likelihoods have closed-form maxima.

Each kernel is −size · d(y, θ), where y estimates θ and d is half the unit deviance. This form has
no cancellation, even for counts in the billions.
"""

from abc import abstractmethod

import numpy as np

from .._numerics.arithmetic import Floats, Index, Reals, clip, take_broadcast, to_floats
from .._numerics.integrate.quadrature import Integral
from .._numerics.optimise.search import ValueAndDerivatives
from .densities import Features, ScalarDensities


class ExponentialDensities(ScalarDensities):
    """Features are (size, y), and x is the mean of y."""

    regular = True
    size: Reals

    @abstractmethod
    def deviance(self, y: Reals, theta: Reals) -> Reals:
        """Compute d(y, θ), half the unit deviance."""

    @abstractmethod
    def variance(self, theta: Reals) -> Reals:
        """Compute the variance function: `size` times the variance of y."""

    @abstractmethod
    def natural_change(self, start: Reals, stop: Reals) -> Reals:
        """Compute the natural parameter at θ = `stop` minus that at θ = `start`."""

    def per_statistic(self, design: Index) -> Reals | float:
        """Return the ratio t / y."""
        return 1

    def log_normaliser(
        self, design: Index, weight: Reals, side: Features, rounding: Floats, intervals: Reals
    ) -> Integral | None:
        """The denominator of (7) in closed form, or None.

        `side` is one kernel, and is measured from its maximum within the hull of `intervals`.
        `rounding` is the error in the product of its size and y.
        """
        return None

    def features(self, design: Index, t: Reals) -> Features:
        return take_broadcast(self.size, design), t / self.per_statistic(design)

    def to_common(self, design: Index, t: Floats) -> Floats:
        return t / self.per_statistic(design)

    def from_common(self, design: Index, y: Floats) -> Floats:
        return y * self.per_statistic(design)

    def kernel_derivatives(self, features: Features, x: Reals) -> ValueAndDerivatives:
        (size, y), ar = features, self.ar
        value = self.kernel(features, x)
        slope = np.where(y == x, 0, ar.divide(size * (y - x), self.variance(x)))
        # Rounding y or θ changes the kernel by about its slope at their midpoint.
        y, x = to_floats(y), to_floats(x)
        shift = np.abs(y - x) * (np.abs(y) + np.abs(x)) / to_floats(self.variance((y + x) / 2))
        error = (4 * np.abs(to_floats(value)) + to_floats(size) * np.nan_to_num(shift)) * ar.eps
        # Newton's method is never applied to these kernels, so the curvature is NaN.
        return ValueAndDerivatives(value, slope, np.broadcast_to(np.nan, value.shape), error)

    def kernel(self, features: Features, x: Reals) -> Reals:
        size, y = features
        return np.where(size > 0, -size * self.deviance(y, x), 0)

    def compute_anchored_kernel(
        self, features: Features, anchor: Reals, x: Reals
    ) -> tuple[Reals, Floats]:
        """Compute the kernel at x minus that at `anchor`, and the error of the difference.

        `anchor` lies between y and x. A y far from both makes each kernel huge, so the difference
        is formed as −size · d(anchor, x) + size · (η(x) − η(anchor)) · (y − anchor), where η is the
        natural parameter.
        """
        size, y = features
        value, _, _, error = self.kernel_derivatives((size, anchor), x)
        if (beyond := (y != anchor) & (size > 0)).any():
            rate = np.where(beyond, size * self.natural_change(anchor, x), 0)
            value = value + rate * (y - anchor)
            error = error + np.abs(to_floats(rate * (abs(y) + abs(anchor)))) * (8 * self.ar.eps)
        return value, error

    def subtract_kernels(
        self, features: Features, top: Reals, bottom: Reals
    ) -> tuple[Reals, Floats]:
        """Compute the kernel at `top` minus that at `bottom`, and the error of the difference."""
        anchor = clip(features[1], np.minimum(top, bottom), np.maximum(top, bottom))
        (first, first_error), (second, second_error) = (
            self.compute_anchored_kernel(features, anchor, x) for x in (top, bottom)
        )
        difference = first - second
        return difference, np.where(abs(difference) < np.inf, first_error + second_error, 0.0)

    def locate(self, design: Index, theta: Reals) -> tuple[Reals, Reals]:
        factor = self.per_statistic(design)
        spread = self.ar.sqrt(self.variance(theta) / take_broadcast(self.size, design)) * factor
        return theta * factor, spread + int(self.discrete)

    def find_dominant_terms(self, design: Index, t: Floats) -> list[int]:
        size, y = np.broadcast_arrays(*self.features(design, t))
        deviance = size * self.deviance(y, np.average(y, weights=size))
        return [int(part.argmax()) for part in (y, -y, size, size * np.abs(y), deviance)]

    def fisher_information(self, design: Index, theta: Reals) -> Reals:
        return self.ar.divide(self.size[design], self.variance(theta))

    def pseudo_statistic(self, design: Index, theta: Reals) -> Reals:
        return theta * self.per_statistic(design)
