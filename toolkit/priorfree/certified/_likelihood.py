"""The interface of a certified family."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias

from flint import arb

from .._problem.hypotheses import Interval

Design: TypeAlias = Mapping[str, Fraction]
# Disjoint and sorted. Each bound is a fraction or an infinite float.
Intervals: TypeAlias = Sequence[Interval]


class Term(NamedTuple):
    """One side term w_ij log g_j(t_j; θ) of equation (5), with w_ij > 0."""

    weight: Fraction
    t: Any
    design: Design


@dataclass
class WeightedLikelihood(ABC):
    """The exponential of equation (5) for one comparison, as a function of the focus statistic.

    `design` and `weight` are those of the focus. `is_raw` is true if the density is that of the
    count or the value, and false if it is that of the sequence or the log. Subclasses cache balls,
    so an instance is used at one precision.
    """

    design: Design
    weight: Fraction
    side: Sequence[Term]
    is_raw: bool
    digits: int

    @abstractmethod
    def compute_maximum(self, t: Any, region: Intervals) -> arb:
        """Enclose the numerator of (7)."""

    @abstractmethod
    def compute_normaliser(self, region: Intervals) -> arb:
        """Enclose the denominator of (7)."""

    @abstractmethod
    def compute_pseudo_statistic(self, theta: Any) -> Any:
        """Return the default pseudo-statistic under θ (section 2.4)."""
