"""Equation (5), the weighted likelihood, and its maximum, which is the numerator of (7).

    log L_i(θ; t) = w_ii log g_i(t; θ)  +  Σ_{j≠i} w_ij log g_j(t_j; θ)  +  luckiness(θ)
                    `focus_term`           `side_term`

Values omit the parts that do not depend on θ. In the side terms those cancel from (7), and in the
focus term the omitted part is w_ii times the family's `base`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from .._families.densities import ScalarDensities
from .._numerics.arithmetic import Floats, Index, Real, Reals
from .._numerics.integrate.quadrature import Integral
from .._numerics.interpolate.partitions import Partition
from .._numerics.optimise.search import MaximumResult, ValueAndDerivatives
from .._problem.hypotheses import Interval, Region
from .._problem.problem import Luckiness
from .request import Estimate
from .side import Groups, SideStatistics, SideSums, Terms


@dataclass(eq=False)
class Optimiser(ABC):
    """A method of maximising (5). Its `__post_init__` prepares what all likelihoods of a call use.

    `span` is the range of θ that the hypotheses cover. `make_sums` constructs the side sums, from
    cells in x on which they are close to polynomials. With `dps`, `float64` is the same optimiser
    in float64, which supplies the starting points.
    """

    # Whether (5) is smooth with one maximum, which increases with t.
    unimodal: ClassVar[bool] = True
    # The number of normalisers that are integrated together in float64.
    batch_size = 128
    # Whether a term of (5) may have a mode too narrow for an interpolant's nodes to detect.
    has_narrow_modes = False

    densities: ScalarDensities
    side: SideStatistics | None
    groups: Groups
    span: Interval
    luckiness: Luckiness | None
    make_sums: Callable[["Optimiser", SideStatistics, Partition], SideSums]
    float64: Self | None = None
    sums: SideSums | None = None
    # A θ at which every kernel is 0, if there is one.
    zero_at: float | None = None

    @abstractmethod
    def __post_init__(self) -> None: ...

    @property
    def differentiable(self) -> bool:
        return self.densities.differentiable and self.luckiness is None

    def estimate_search_range(self) -> Interval | None:
        """Return approximate bounds on the x that searches will visit, or None if unknown."""
        return None

    @abstractmethod
    def make_likelihood(self, terms: Terms) -> "WeightedLikelihood": ...


class WeightedLikelihood(ABC):
    """A batch of weighted likelihoods as functions of t and x. `index` selects within the batch.

    x is θ on the family's search scale. Intervals and regions are in θ. `precise` requests an
    accurate maximiser as well as an accurate maximum.
    """

    # The constant that `side_term` omits, apart from the side statistics' `base`.
    constant: Reals | float = 0

    def __init__(self, optimiser: Optimiser, terms: Terms) -> None:
        self.optimiser, self.terms, self.count = optimiser, terms, len(terms.design)
        self.densities, self.ar = optimiser.densities, optimiser.densities.ar

    def focus_term(self, index: Index, t: Reals, x: Reals) -> ValueAndDerivatives:
        """Return the first term of (5)."""
        features = self.densities.features(self.terms.design[index], t)
        return self.densities.kernel_derivatives(features, x).times(self.terms.weight[index])

    @abstractmethod
    def side_term(self, index: Index, x: Reals) -> ValueAndDerivatives:
        """Return the sum of the other terms of (5)."""

    def evaluate_side(self, x: Real) -> ValueAndDerivatives:
        """Return the side terms of the whole batch, at one x or at one for each."""
        return self.side_term(np.arange(self.count), self.ar.full(self.count, x))

    def maximise(
        self, index: Index, t: Reals, region: Region, precise: bool = False
    ) -> MaximumResult:
        """Return the maximum of (5) over `region`, minus `get_offset(region)`."""
        if region.is_point:
            x = self.densities.to_search(self.ar.full(len(t), region.low))
            if region.low == self.optimiser.zero_at:
                return MaximumResult(x, self.ar.full(len(t), 0), np.zeros(len(t)))
            value, _, _, error = self.focus_term(index, t, x)
            return MaximumResult(x, value, np.where(value > -np.inf, error, 0.0))
        best = self.maximise_within(index, t, region, region.intervals[0], precise)
        for interval in region.intervals[1:]:
            other = self.maximise_within(index, t, region, interval, precise)
            higher = ~(other.value <= best.value)
            best = MaximumResult(*map(np.where, [higher] * 3, other, best))
        return best

    @abstractmethod
    def maximise_within(
        self, index: Index, t: Reals, region: Region, interval: Interval, precise: bool
    ) -> MaximumResult:
        """Return the same maximum over one `interval` of `region`."""

    def get_offset(self, region: Region) -> Reals:
        """Return a constant that cancels from (7): for a point region, the side term there."""
        return self._get_point_offset(region)[0]

    def subtract_offsets(self, first: Region, second: Region) -> Estimate:
        """Return the offset of `first` minus that of `second`."""
        return subtract(self._get_point_offset(first), self._get_point_offset(second))

    def _get_point_offset(self, region: Region) -> Estimate:
        if not region.is_point:
            return self.ar.full(self.count, 0), np.zeros(self.count)
        side = self.evaluate_side(self.densities.to_search(self.ar.array(region.low)))
        return side.value, side.error

    def get_bounds(self, interval: Interval) -> Reals:
        """Return `interval` on the search scale."""
        return self.densities.to_search(self.ar.array(interval))

    # For integrating the maximum over t.

    @abstractmethod
    def estimate_side_mode(self, interval: Interval) -> Reals:
        """Return the approximate x at which each side term is highest within `interval`."""

    @abstractmethod
    def estimate_information_ratio(self) -> Reals:
        """Return each side term's approximate Fisher information, relative to its focus term's."""

    def get_breakpoints(self) -> Reals:
        """Return the t near which the maximum may have a kink or a local mode, in any region."""
        return self.ar.full(0, 0)

    def find_side_modes(self, region: Region) -> Reals:
        """Return the θ in `region` at which the luckiness may give the side term another mode."""
        return self.ar.full(0, 0)

    def find_mode_changes(self, region: Region, t: Reals) -> tuple[Index, Floats]:
        """Return the (index, t) at which the best mode changes, within sorted rows of `t`."""
        return np.arange(0), np.zeros(0)

    def closed_form_normaliser(self, region: Region) -> Integral | None:
        return None


def subtract(first: Estimate, second: Estimate) -> Estimate:
    """Subtract the values and add the errors."""
    return first[0] - second[0], first[1] + second[1]
