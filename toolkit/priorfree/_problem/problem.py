"""Parse a call's arguments (`Arguments`), and bind them to the family's densities (`Problem`)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from .._families import Family, FamilyInternals
from .._families.declaration import Designs
from .._inputs import Array, convert_numbers
from .._numerics.arithmetic import FLOAT64, Arithmetic, Floats, Index, Reals, to_floats
from .._numerics.integrate.axis import Domain
from .statistics import Comparisons
from .weights import Method, Shares, Weighting, WeightSpec, parse_side_weights, parse_weights

Luckiness = Callable[[Floats], ArrayLike]


class Settings(TypedDict, total=False):
    """The keyword arguments that define the bits. `information` describes each."""

    null: Any
    alternative: Any
    weights: Any
    pseudo_statistic: ArrayLike | None
    luckiness: Luckiness | None
    method: Method
    normalise_null: bool


class Arguments(NamedTuple):
    """The validated terms of equation (5), for the scored comparisons, on the caller's scale.

    `design` indexes `designs`, the family's distinct designs. `only` holds the requested
    comparisons' indices among the scored ones, or None if all are requested.
    """

    family: Family
    designs: Designs
    float64_densities: Any
    design: Index
    t: Reals
    only: Index | None
    weight_spec: WeightSpec
    weighting: Weighting
    pseudo_statistic: Reals | None
    luckiness: Luckiness | None


@np.errstate(all="ignore")
def parse_arguments(
    comparisons: Comparisons, ar: Arithmetic, selected: Index | None, settings: Settings
) -> Arguments | None:
    """Parse everything but the hypotheses. Return None if no `selected` comparison is scored."""
    family, scored = comparisons.family, comparisons.scored
    kept = slice(None) if scored.all() else scored
    requested: Any = kept if selected is None else selected[scored[selected]]
    weights, method = settings.get("weights"), settings.get("method", "exact")
    if not scored[requested].any():
        # The names of the scheme and the method can be validated without any comparison.
        scheme = weights if isinstance(weights, str) else None
        parse_weights(ar, comparisons, scheme, method, requested)
        return None
    spec, weighting = parse_weights(ar, comparisons, weights, method, requested)
    luckiness, pseudo = settings.get("luckiness"), settings.get("pseudo_statistic")
    if luckiness is not None and not callable(luckiness):
        raise ValueError(f"luckiness must be a function of θ, got {luckiness!r}")
    if luckiness is not None and ar.is_mpmath:
        raise ValueError("luckiness is computed in float64, so it cannot be used with dps")
    if pseudo is not None and not weighting.uses_pseudo:
        raise ValueError(
            "pseudo_statistic is used only with weights='null' or 'both', or with Weights "
            "that give it some weight"
        )
    designs, design = FamilyInternals(family).select_designs(comparisons.index[kept])
    float64 = FamilyInternals(family).bind(FLOAT64, designs)

    def convert_statistics(name: str, exact: Array) -> Reals:
        values = to_floats(exact := exact[kept])
        if (is_outside := float64.outside_support(design, values)).any():
            k = int(is_outside.argmax())
            raise ValueError(
                f"{name} must be {float64.describe_support(design[k])}, got {values[k]} "
                f"at position {np.flatnonzero(scored)[k]}"
            )
        return ar.array(exact)

    t = convert_statistics("statistics", comparisons.exact)
    if pseudo is not None:
        pseudo = convert_statistics("pseudo_statistic", comparisons.parse_pseudo_statistic(pseudo))
    only = None if selected is None else (np.cumsum(scored) - 1)[requested]
    return Arguments(family, designs, float64, design, t, only, spec, weighting, pseudo, luckiness)


def parse_complexity_arguments(
    ar: Arithmetic, family: Family, side: Any, side_weights: Any, focus_weight: Any, luckiness: Any
) -> Arguments:
    """Parse the arguments of `complexity` as one focus comparison followed by the side ones."""
    if side is None and side_weights is not None:
        raise ValueError("side_weights needs side statistics")
    event = family.event_shape
    side = np.empty((0, *event)) if side is None else convert_numbers("side", side)[0]
    if side.shape[side.ndim - len(event) :] != event or side.ndim > len(event) + 1:
        raise ValueError(f"side must be a list of statistics, got shape {side.shape}")
    side = side.reshape(-1, *event)
    if family.shape not in ((), (1,), (len(side) + 1,)):
        raise ValueError(
            f"family must hold one design, or the focus design and one for each of the "
            f"{len(side)} side statistics, got shape {family.shape}"
        )
    # The focus statistic is integrated out, so its value has no effect.
    statistics = np.concatenate([ar.array([_get_any_statistic(family[0])]), ar.array(side)])
    comparisons = Comparisons(statistics, family)
    if not comparisons.scored.all():
        raise ValueError("side and the family's parameters must not be missing (NaN)")
    n = ar.array(comparisons.get_sample_sizes()[:1])
    spec = parse_side_weights(ar, n, len(side), side_weights, focus_weight)
    settings = Settings(weights=spec, luckiness=luckiness)
    arguments = parse_arguments(comparisons, ar, np.zeros(1, dtype=np.intp), settings)
    assert arguments is not None
    return arguments


def _get_any_statistic(family: Family) -> Any:
    if (internals := FamilyInternals(family)).is_joint:
        return internals.bind_first_design().find_valid_statistic(0)
    low, high = family.support
    if family.discrete:
        return min(max(0, low), high)
    return Domain(low, high, False).fold(FLOAT64, np.array(0.0))[0].item()


@dataclass(frozen=True)
class Problem:
    """`Arguments` as the engine takes them, with statistics on the densities' canonical scale.

    `densities` computes in the call's arithmetic for the distinct designs, which `design` indexes.
    """

    family: Family
    densities: Any
    float64_densities: Any
    design: Index
    t: Reals
    only: Index | None
    weighting: Weighting
    pseudo_statistic: Reals | None = None
    luckiness: Luckiness | None = None

    @classmethod
    def from_arguments(cls, ar: Arithmetic, arguments: Arguments) -> "Problem":
        family, designs, float64, design, t, only, _, weighting, pseudo, luckiness = arguments
        densities = FamilyInternals(family).bind(ar, designs) if ar.is_mpmath else float64
        pseudo = None if pseudo is None else densities.to_canonical(pseudo)
        t = densities.to_canonical(t)
        return cls(family, densities, float64, design, t, only, weighting, pseudo, luckiness)

    @property
    def ar(self) -> Arithmetic:
        ar: Arithmetic = self.densities.ar
        return ar

    @property
    def requested_indices(self) -> Index:
        return np.arange(len(self.t)) if self.only is None else self.only

    def take_requested(self, values: Reals) -> Reals:
        return values if self.only is None else values[self.only]

    def with_defaults(self, indices: Index) -> "Problem":
        """Return the requested comparisons at `indices`: float64, null weights, no luckiness."""
        densities = FamilyInternals(self.family).bind(FLOAT64, self.float64_densities.parameters)
        indices = self.requested_indices[indices]
        design, t = self.design[indices], to_floats(self.t[indices])
        return Problem(self.family, densities, densities, design, t, None, Weighting("null"))

    def get_weights(self, shared: bool = False) -> Shares:
        """Return each requested comparison's weights. With explicit rows, `other` multiplies those.

        `shared` selects the weights in the approximate method's normalisers (section 2.2.2).
        """
        n = self.densities.n[self.take_requested(self.design)]
        return self.weighting.get_weights(n, self.only, len(self.t) - (not shared))

    def sum_side_terms(
        self, function: Callable[[Index, Reals], Reals], pseudo: Reals | None, shared: bool = False
    ) -> Reals:
        """Compute Σ_{j≠i} w_ij function(design_j, t_j) for each requested i, with t0 = `pseudo`."""
        # NumPy sums pairwise only along a contiguous axis. Otherwise the error grows with N.
        values = np.asfortranarray(function(self.design, self.t))
        weights = self.get_weights(shared)
        if self.weighting.rows is not None:
            others = self.weighting.rows @ values
        elif shared:
            others = values.sum(axis=0, keepdims=True)
        else:
            others = self.take_requested(_sum_leave_one_out(values))
        total = _apply_weight(weights.other, others)
        if self.weighting.uses_pseudo:
            assert pseudo is not None
            values = function(self.take_requested(self.design), pseudo)
            total = total + _apply_weight(weights.pseudo, values)
        return total


def make_problem(
    comparisons: Comparisons, ar: Arithmetic, selected: Index | None, settings: Settings
) -> Problem | None:
    """Parse and bind the arguments. Return None if no `selected` comparison is scored."""
    arguments = parse_arguments(comparisons, ar, selected, settings)
    return None if arguments is None else Problem.from_arguments(ar, arguments)


def make_complexity_problem(ar: Arithmetic, *arguments: Any) -> Problem:
    """Parse and bind the arguments of `parse_complexity_arguments`."""
    return Problem.from_arguments(ar, parse_complexity_arguments(ar, *arguments))


def _apply_weight(weight: Reals, values: Reals) -> Reals:
    """Multiply each row by its weight, with 0 × ∞ = 0."""
    weight = weight.reshape(-1, *[1] * (values.ndim - 1))
    return np.where(weight == 0, weight, weight * values)


def _sum_leave_one_out(values: Reals) -> Reals:
    """Sum all rows but one, for each row. The largest term is kept apart to avoid cancellation."""
    index = np.abs(to_floats(values)).argmax(axis=0)[None]
    largest, remainder = np.take_along_axis(values, index, 0), values.copy("F")
    np.put_along_axis(remainder, index, 0, 0)
    total = remainder.sum(axis=0, keepdims=True)
    return np.where(values == largest, total, total - values + largest)
