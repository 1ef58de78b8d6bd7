"""The sample size that reaches a grade of evidence with a given probability."""

from dataclasses import dataclass
from functools import cache
from numbers import Real
from typing import Any

from .._errors import InfiniteNormaliserError
from .._inputs import validate_integer
from .._progress import track_progress
from ._arguments import FamilyAt, evaluate_at_size
from ._probabilities import EvidenceProbabilities, make_distribution, parse_threshold, summarise
from ._sampling import BitsDistribution
from ._sawtooth import make_upper_bound

_MAX_BACKTRACK = 300


@dataclass(frozen=True)
class SampleSize:
    """The result of `sample_size`.

    Attributes
    ----------
    n : int
        The size.
    probabilities : EvidenceProbabilities
        The probabilities of evidence at that size.
    """

    n: int
    probabilities: EvidenceProbabilities

    def __repr__(self) -> str:
        return f"n = {self.n:,}\n{self.probabilities}"


def sample_size(
    family_at: FamilyAt,
    theta: Any,
    probability: float = 0.8,
    *,
    grade: str | float = "strong",
    smallest: int = 2,
    largest: int = 10**9,
    **settings: Any,
) -> SampleSize:
    """Find the minimum n at which the true hypothesis gets the grade with this probability.

    The search doubles n from `smallest`, and then bisects. A size whose normaliser is infinite
    counts as too small. With a discrete statistic the probability rises in a sawtooth, so up to 300
    smaller sizes are then tried one by one, until the shortfall is more than one jump. A somewhat
    larger n may fall just short again.

    Parameters
    ----------
    family_at : callable
        `family_at(n)` is the design at size n.
    theta : float, array_like or dict
        The true value.
    probability : float
        The required probability.
    grade : str or float
        A name from `GRADES`, or a number of bits.
    smallest, largest : int
        The sizes to search between.
    **settings
        Those of `evidence_probabilities`. Any that is a function, except `luckiness`, is called
        with n.

    Returns
    -------
    SampleSize

    Raises
    ------
    ValueError
        If the probability is not reached by `largest`, or θ is in neither hypothesis.

    Examples
    --------
    >>> pf.simulation.sample_size(lambda n: pf.FoldedT.two_sample(n, n), theta=1).n
    30
    """
    validate_integer("smallest", smallest, 1)
    validate_integer("largest", largest, smallest)
    if not (isinstance(probability, Real) and 0 < probability < 1):
        raise ValueError(f"probability must be between 0 and 1, got {probability!r}")
    threshold = parse_threshold(grade)
    results: dict[int, EvidenceProbabilities] = {}

    def get_distribution(n: int) -> BitsDistribution:
        family, arguments = evaluate_at_size(family_at, n, settings)
        return make_distribution(family, theta, arguments)

    @cache
    def evaluate(n: int) -> tuple[float, float]:
        """Return the probability at n minus the required one, and the sawtooth's maximum jump."""
        distribution = get_distribution(n)
        try:
            results[n] = summarise(distribution, threshold)
        except InfiniteNormaliserError:
            # A small n gives the focus a low weight, for which the normaliser may diverge.
            if n == largest:
                raise
            return -probability, 0.0
        if results[n].holds is None:
            raise ValueError(f"theta must be in the null or the alternative, got {theta!r}")
        # A step in n moves about one outcome across the threshold on each side.
        is_sawtooth = distribution.focus.discrete and not distribution.trials
        max_jump = 2 * distribution.compute_outcomes().mass.max() if is_sawtooth else 0.0
        return results[n].strong - probability, max_jump

    low, high = smallest - 1, smallest
    while evaluate(high)[0] < 0:
        if high == largest:
            raise ValueError(
                f"probability {probability:g} is not reached by largest = {largest:,}, where "
                f"{threshold:g}-bit evidence for the {results[high].holds} has probability "
                f"{results[high].strong:.4g}"
            )
        low, high = high, min(2 * high, largest)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if evaluate(middle)[0] < 0 else (low, middle)
    smaller = range(low, smallest - 1, -1)[:_MAX_BACKTRACK]
    sign = 1 if results[high].holds == "alternative" else -1
    bound = make_upper_bound(get_distribution, smaller, threshold, sign) if smaller else None
    candidates = [high]
    for n in track_progress(smaller, "trying smaller sizes"):
        if bound is None:
            margin, max_jump = evaluate(n)
        else:
            max_probability, max_mass = bound(n)
            margin, max_jump = max_probability - probability, 2 * max_mass
        if margin + max_jump < 0:
            break
        candidates += [n] * (margin >= 0)
    size = next(n for n in reversed(candidates) if evaluate(n)[0] >= 0)
    return SampleSize(size, results[size])
