"""The probabilities of misleading, weak and strong evidence."""

from __future__ import annotations

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal

from numpy.typing import ArrayLike

from .._families import Family
from .._information.grades import GRADE_BOUNDS, GRADES
from .._messages import format_names
from .._numerics.arithmetic import FLOAT64
from .._problem.hypotheses import get_unrestricted, parse_hypotheses
from .._problem.problem import Luckiness
from ._sampling import BitsDistribution, Outcomes, StatisticSampler

Holds = Literal["null", "alternative"] | None


@dataclass(frozen=True)
class EvidenceProbabilities:
    """The probabilities that a study's bits reach `threshold`, in each direction.

    Bits within 1e-9 of the threshold reach it, and bits within 1e-9 of 0 favour neither hypothesis.

    Attributes
    ----------
    for_alternative
        The probability of bits ≥ threshold.
    for_null
        The probability of bits ≤ −threshold.
    weak
        The probability of neither.
    threshold
        The number of bits that counts.
    holds
        The hypothesis that θ belongs to: `"null"`, `"alternative"` or None.
    error
        An upper estimate of the quadrature's absolute error in each probability.
    trials
        The size of the simulation, or None if there was none.
    seed
        The seed of the simulation, or None if there was none.
    """

    for_alternative: float
    for_null: float
    weak: float
    threshold: float
    holds: Holds
    error: float
    trials: int | None
    seed: int | None

    @property
    def strong(self) -> float:
        """The probability of reaching the threshold for the true hypothesis; NaN if neither is."""
        probability = self.for_null if self.holds == "null" else self.for_alternative
        return probability if self.holds else math.nan

    @property
    def misleading(self) -> float:
        """The probability of reaching it for the false hypothesis; NaN if neither is true."""
        probability = self.for_alternative if self.holds == "null" else self.for_null
        return probability if self.holds else math.nan

    def standard_error(self, name: str = "strong") -> float:
        """Compute the standard error of one of the probabilities.

        Parameters
        ----------
        name : {"strong", "weak", "misleading", "for_alternative", "for_null"}
            The probability's name.

        Returns
        -------
        float
            0 unless the study was simulated.
        """
        names = ("strong", "weak", "misleading", "for_alternative", "for_null")
        if name not in names:
            raise ValueError(f"name must be one of {', '.join(names)}, got {name!r}")
        probability = getattr(self, name)
        return math.sqrt(probability * (1 - probability) / self.trials) if self.trials else 0.0

    def __repr__(self) -> str:
        names = ("strong", "weak", "misleading")
        names = names if self.holds else ("for_alternative", "weak", "for_null")
        method = f"{self.trials:,} trials with seed {self.seed}" if self.trials else "quadrature"
        hypothesis = f"the {self.holds}" if self.holds else "neither hypothesis"
        lines = [
            f"Probabilities of {self.threshold:g}-bit evidence when {hypothesis} holds, by {method}"
        ]
        for name in names:
            error = f" (s.e. {self.standard_error(name):.2g})" if self.trials else ""
            lines.append(f"{name:{max(map(len, names))}}  {getattr(self, name):.4g}{error}")
        return "\n".join(lines)


def evidence_probabilities(
    family: Family,
    theta: Any,
    *,
    grade: str | float = "strong",
    null: Any = None,
    alternative: Any = None,
    side: ArrayLike | None = None,
    weights: Any = None,
    pseudo_statistic: ArrayLike | None = None,
    luckiness: Luckiness | None = None,
    truth: Family | StatisticSampler | None = None,
    trials: int = 100_000,
    seed: int = 0,
) -> EvidenceProbabilities:
    """Compute the probabilities that one comparison gives strong, weak or misleading evidence.

    As in Royall's usage, evidence is strong if it reaches the grade for the true hypothesis,
    misleading if it does so for the false one, and weak otherwise. One statistic is integrated or
    summed, as are k counts with at most 1,000,000 / k outcomes. Others are simulated.

    Parameters
    ----------
    family : Family
        The planned design. With `side` it may also hold one more design for each of those.
    theta : float, array_like or dict
        The true value. If it is in both hypotheses, such as at a shared bound, the null holds.
    grade : str or float
        A name from `GRADES`, or a number of bits. `"negligible"` or 0 asks only for the sign.
    null, alternative, weights, pseudo_statistic, luckiness : optional
        As in `information`, with the planned comparison first. With `side`, the weights are
        `"others"` by default. If `null` is a family, it holds when `truth` is that same object.
    side : array_like, optional
        The other comparisons' statistics, held fixed. By default there are none.
    truth : Family or callable, optional
        What really produces the statistic, if not `family`: another family, taken at `theta`, or
        a function `truth(rng, size)` that draws statistics, which are then simulated.
    trials, seed : int
        For a simulation.

    Returns
    -------
    EvidenceProbabilities

    Examples
    --------
    >>> design = pf.FoldedT.two_sample(20, 20)
    >>> round(pf.simulation.evidence_probabilities(design, theta=1).strong, 3)
    0.569
    """
    threshold = parse_threshold(grade)
    scoring = {"null": null, "alternative": alternative, "weights": weights}
    scoring |= {"pseudo_statistic": pseudo_statistic, "luckiness": luckiness}
    distribution = BitsDistribution(family, theta, side, truth, trials, seed, **scoring)
    return summarise(distribution, threshold)


def make_distribution(family: Family, theta: Any, settings: dict[str, Any]) -> BitsDistribution:
    """Construct the distribution of the bits from any keywords of `evidence_probabilities`."""
    defaults = dict(evidence_probabilities.__kwdefaults__ or {})
    del defaults["grade"]
    if unknown := settings.keys() - defaults.keys():
        names = ", ".join(defaults)
        raise TypeError(f"unexpected setting {format_names(unknown)}; they are {names}")
    return BitsDistribution(family, theta, **defaults | settings)


def parse_threshold(grade: str | float) -> float:
    if isinstance(grade, str) and grade in GRADES:
        return float(GRADE_BOUNDS[GRADES.index(grade)])
    if isinstance(grade, Real) and 0 <= grade < math.inf:
        return float(grade)
    raise ValueError(
        f"grade must be one of {', '.join(map(repr, GRADES))}, or a number of bits that is at "
        f"least 0, got {grade!r}"
    )


def summarise(
    distribution: BitsDistribution, threshold: float, outcomes: Outcomes | None = None
) -> EvidenceProbabilities:
    outcomes = outcomes or distribution.compute_outcomes([threshold])
    return EvidenceProbabilities(
        for_alternative=outcomes.sum_reaching(threshold),
        for_null=outcomes.sum_reaching(threshold, -1),
        weak=outcomes.sum_below(threshold),
        threshold=threshold,
        holds=find_hypothesis(distribution),
        error=outcomes.error,
        trials=distribution.trials,
        seed=distribution.seed,
    )


def find_hypothesis(distribution: BitsDistribution) -> Holds:
    """Return the hypothesis that contains the true θ, preferring the null, or None."""
    family, null, alternative = distribution.focus, distribution.null, distribution.alternative
    truth = distribution.truth if isinstance(distribution.truth, Family) else family
    names: tuple[Holds, Holds] = "null", "alternative"
    if isinstance(null, Family):
        if truth is null:
            return "null"
        null = alternative = get_unrestricted(family) if alternative is None else alternative
        names = "alternative", "alternative"
    if truth.parameter_shape != family.parameter_shape:
        return None
    regions = parse_hypotheses(FLOAT64, family, null, alternative)[:2]
    pairs = zip(names, regions, strict=True)
    return next((name for name, region in pairs if region.contains(distribution.theta)), None)
