"""Probabilities estimated by simulation."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from .._inputs import validate_integer
from .._progress import track_progress
from ._check import Check, Relation

_BATCH = 10_000


@dataclass(frozen=True)
class Proportion:
    """A probability estimated by simulation.

    Parameters
    ----------
    successes : int
        How often the event happened.
    trials : int
        The number of independent trials.
    seed : int
        The seed of the simulation.
    """

    successes: int
    trials: int
    seed: int

    def __post_init__(self) -> None:
        for name, minimum in (("successes", 0), ("trials", 1), ("seed", 0)):
            object.__setattr__(self, name, validate_integer(name, getattr(self, name), minimum))
        if self.successes > self.trials:
            raise ValueError(f"successes must be at most {self.trials}, got {self.successes}")

    @property
    def estimate(self) -> float:
        """The fraction of the trials in which the event happened."""
        return self.successes / self.trials

    @property
    def standard_error(self) -> float:
        """The binomial standard error of the estimate."""
        return math.sqrt(self.estimate * (1 - self.estimate) / self.trials)

    def check(
        self, what: str, relation: Relation, probability: float, *, false_alarm: float = 1e-5
    ) -> Check:
        """Compare the estimate with a stated probability.

        The margin comes from the exact binomial distribution, so it is valid near 0 and 1 too. By
        default it is about 4.4 standard errors.

        Parameters
        ----------
        what : str
            The name of the probability.
        relation : {"=", "<=", ">=", "<", ">"}
            With `"="`, `"<="` or `">="`, the check passes if the statement holds within the
            margin. With `"<"` or `">"` it must hold by more than the margin, and an estimate
            within the margin is inconclusive.
        probability : float
            The stated probability.
        false_alarm : float
            The maximum probability that a true statement fails, or a false `"<"` or `">"` passes.

        Returns
        -------
        Check
        """
        from scipy.stats import binom

        if not 0 <= probability <= 1:
            raise ValueError(f"probability must be from 0 to 1, got {probability}")
        if not 0 < false_alarm < 1:
            raise ValueError(f"false_alarm must be between 0 and 1, got {false_alarm}")
        distribution, tail = binom(self.trials, probability), false_alarm / 2
        low, high = distribution.ppf(tail) / self.trials, distribution.isf(tail) / self.trials
        above = self.estimate > probability if relation == "=" else relation in ("<=", ">")
        edge = max(high, probability) if above else min(low, probability)
        check = Check(what, self.estimate, relation, probability, abs(edge - probability))
        if relation in ("<", ">"):
            reason = f"{self.trials:,} trials cannot tell it from {probability:g}"
            undecided = bool(low <= self.estimate <= high)
            check = replace(check, target=edge, tolerance=0.0, doubt=reason * undecided)
        return replace(check, standard_error=self.standard_error, seed=self.seed)


def simulate_proportion(
    event: Callable[[np.random.Generator, int], ArrayLike], *, trials: int, seed: int
) -> Proportion:
    """Estimate a probability by simulation.

    Parameters
    ----------
    event : callable
        `event(rng, size)` returns `size` independent booleans. It is called on batches of at most
        10,000, so memory does not grow with `trials`.
    trials : int
        The number of trials.
    seed : int
        The seed of `rng`.

    Returns
    -------
    Proportion

    Examples
    --------
    >>> heads = lambda rng, size: rng.random(size) < 0.5
    >>> pf.checks.simulate_proportion(heads, trials=1000, seed=1).check("heads", "=", 0.5).passed
    True
    """
    validate_integer("trials", trials, 1)
    validate_integer("seed", seed, 0)
    rng = np.random.default_rng(seed)
    successes = 0
    for start in track_progress(range(0, trials, _BATCH), "simulating"):
        size = min(_BATCH, trials - start)
        occurred = np.asarray(event(rng, size))
        if occurred.shape != (size,) or occurred.dtype != bool:
            raise ValueError(
                f"event must return {size} booleans, got {occurred.dtype} of shape {occurred.shape}"
            )
        successes += int(occurred.sum())
    return Proportion(successes, trials, seed)
