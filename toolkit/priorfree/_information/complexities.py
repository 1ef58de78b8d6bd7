"""`complexity`: the log of a normaliser, and its large-sample approximation."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike

from .._errors import AccuracyError, InfiniteNormaliserError
from .._families import Family, FamilyInternals, MultivariateNormal, Normal
from .._families.builtin.multivariate_normal import get_exact_covariance
from .._families.builtin.normal import NormalDensities
from .._families.custom.multinomial_model import MultinomialModel
from .._families.declaration import validate_choice
from .._html import format_html
from .._inputs import convert_numbers, validate_integer
from .._numerics.arithmetic import FLOAT64, Arithmetic, Floats, Reals, to_floats
from .._problem.hypotheses import get_unrestricted
from .._problem.problem import Luckiness, make_complexity_problem
from .._problem.statistics import align_side_statistics
from .api import compute_to_accuracy, make_scorer
from .scorers.base import Scorer

ComplexityMethod: TypeAlias = Literal["exact", "asymptotic", "monte_carlo"]

DEFAULT_DRAWS = 10_000
_ERROR_KINDS = {
    "exact": "upper estimate",
    "asymptotic": "of the integral, not of the approximation",
    "monte_carlo": "standard error",
}


@dataclass(frozen=True, eq=False)
class Complexity:
    """The result of `complexity`.

    Attributes
    ----------
    bits
        log2 of the normaliser.
    error
        An upper estimate of its numerical error or, for `"monte_carlo"`, its standard error. For
        `"asymptotic"` it does not include the distance from the exact value.
    method
        The method that gave `bits`.
    """

    bits: Any
    error: float
    _scorers: list[Scorer] = field(repr=False)
    method: ComplexityMethod = "exact"

    @cached_property
    def asymptotic(self) -> Any:
        """The large-sample value in bits, or NaN where `method="asymptotic"` is refused.

        Unweighted, it is Rissanen's (10), log ∫ √det(I / 2π) dθ, with I the Fisher information in
        the whole statistic. Weights multiply the integrand by the side likelihood and by
        exp((1 − w_ii) H), H being the statistic's entropy, which is what Lemma 7 leaves out.
        """
        if self.method == "asymptotic":
            return self.bits
        try:
            with np.errstate(all="ignore"):
                return _sum_bits(
                    self._scorers, [s.asymptotic_complexity()[0] for s in self._scorers]
                )
        except (InfiniteNormaliserError, AccuracyError):
            return math.nan

    def __float__(self) -> float:
        return float(self.bits)

    def _repr_html_(self) -> str:
        row = self.method, f"{float(self):.6f}", f"{self.error:.1g}", _ERROR_KINDS[self.method]
        return format_html("Parametric complexity", [("method", "bits", "error", ""), row], [])


def complexity(
    family: Family,
    *,
    region: Any = None,
    side: ArrayLike | None = None,
    side_weights: ArrayLike | None = None,
    focus_weight: Any = None,
    luckiness: Luckiness | None = None,
    dps: int | None = None,
    method: ComplexityMethod = "exact",
    draws: int = DEFAULT_DRAWS,
    rng: Any = 0,
) -> Complexity:
    """Compute the parametric complexity: log2 of the integral of the maximised likelihood.

    Parameters
    ----------
    family
        One design. With `side` it may also hold the focus design and then one for each of those.
    region
        A `(low, high)` interval of θ or a list of them, by default its whole range. With several
        parameters, a dict that fixes or bounds some, or an interval for each. A
        `MultivariateNormal` also takes one interval for all.
    side
        Side statistics, which make the likelihood a weighted one (5).
    side_weights, focus_weight
        By default single-observation weights if there is a `side`, and no weighting if not.
    luckiness
        A function of θ that is added to (5), as in `information`.
    dps
        Compute in mpmath to this many digits.
    method
        `"exact"` integrates, or sums over at most 10,000,000 outcomes of a `MultinomialModel`.
        `"asymptotic"` is equation (10) as corrected, and needs an identifiable model.
        `"monte_carlo"` samples the outcomes of a `MultinomialModel`.
    draws, rng
        For `"monte_carlo"`, the number of outcomes to draw, and a seed or a NumPy generator.

    Returns
    -------
    Complexity
        Its `bits`, and on demand its `asymptotic` value.

    Raises
    ------
    InfiniteNormaliserError
        If the integral diverges, as it does for most unweighted families on unbounded regions.
    AccuracyError
        If the value cannot be computed accurately, or has no asymptotic form.

    References
    ----------
    Rissanen (1996). Fisher information and stochastic complexity. IEEE Transactions on Information
    Theory 42, 40-47.

    Examples
    --------
    >>> result = pf.complexity(pf.Binomial(100))
    >>> round(result.bits, 3), round(result.asymptotic, 3)
    (3.724, 3.648)
    """
    if not isinstance(family, Family):
        raise ValueError(f"family must be a Family, such as Binomial(n), got {family!r}")
    validate_choice("method", method, get_args(ComplexityMethod))
    if method == "monte_carlo" and not isinstance(family, MultinomialModel):
        raise ValueError(
            f"method='monte_carlo' needs a MultinomialModel, got {family!r}; use 'exact' or "
            "'asymptotic'"
        )
    draws, generator = validate_integer("draws", draws, 100, 1e9), make_generator(rng)
    family, side, side_weights = align_side_statistics(family, side, side_weights)
    region = FamilyInternals(family).reorder_parameter("region", region, 0)

    def compute_factor(scorer: Any) -> Any:
        if method == "monte_carlo":
            return scorer.sample_complexity(draws, generator)
        return (
            scorer.complexity("alternative")
            if method == "exact"
            else scorer.asymptotic_complexity()
        )

    def compute(ar: Arithmetic) -> tuple[Complexity, Reals, Floats]:
        scorers = []
        for factor, bounds, t in _factorise(family, region, side, luckiness is None):
            problem = make_complexity_problem(ar, factor, t, side_weights, focus_weight, luckiness)
            bounds = get_unrestricted(factor) if bounds is None else bounds
            scorers.append(make_scorer(problem, bounds, bounds, ("region", "region")))
        nats, errors = zip(*map(compute_factor, scorers), strict=True)
        error = np.sum(errors, axis=0)
        bits = _sum_bits(scorers, list(nats))
        result = Complexity(bits, float(error[0]) / math.log(2), scorers, method)
        return result, np.sum(nats, axis=0), error

    if method == "exact" or dps is not None:
        return compute_to_accuracy(compute, dps, "complexity")[0]
    with np.errstate(all="ignore"):
        result = compute(FLOAT64)[0]
    if not math.isfinite(result.bits):
        raise AccuracyError(f"method={method!r} gives no finite complexity for {family!r}")
    return result


def make_generator(rng: Any) -> np.random.Generator:
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise ValueError(
            f"rng must be a non-negative whole number or a NumPy generator, got {rng!r}"
        ) from None


def _sum_bits(scorers: list[Scorer], nats: list[Reals]) -> Any:
    ar = scorers[0].problem.ar
    return ar.export(np.sum(nats, axis=0) / ar.log(ar.array(2))).item()


def _factorise(family: Any, region: Any, side: Any, separable: bool) -> list[tuple[Any, ...]]:
    """Split into independent (family, region, side) factors, whose complexities add up.

    Only a `MultivariateNormal` with a diagonal covariance, over a box, has more than one.
    """
    is_normal = isinstance(family, MultivariateNormal)
    if not (is_normal and np.ndim(region)) or isinstance(np.ravel(region)[0], Mapping):
        return [(family, region, side)]
    size, covariance = family.dimension, get_exact_covariance(family)
    exact, values = convert_numbers("region", region)
    if values.shape not in ((2,), (size, 2)):
        raise ValueError(f"region must be {size} (low, high) pairs, got {region!r}")
    box = np.broadcast_to(exact, (size, 2))
    if not separable or np.any(to_floats(covariance) * (1 - np.eye(size))):
        return [(family, box, side)]
    sides = [None] * size if side is None else convert_numbers("side", side)[0].reshape(-1, size).T
    return [(_Marginal(covariance[..., k, k], family.n), box[k], sides[k]) for k in range(size)]


class _MarginalDensities(NormalDensities):
    def __init__(self, family: Any, ar: Arithmetic, parameters: dict[str, Reals]) -> None:
        super().__init__(family, ar, {**parameters, "se": ar.sqrt(parameters["se"])})


class _Marginal(Normal):
    """A normal whose `se` argument is its variance, so that the root is exact under `dps`."""

    _densities = _MarginalDensities
