"""The data for a plot of the shells of two means against a hypothesis."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._inputs import Array, Floats
from .geometry.bands import AGAINST, FOR
from .hypothesis import BuiltIn, Complement, Hypothesis
from .posterior import VacuousOrientation

_OUTCOME_LETTERS = np.array(["r", "p", "q", "r"])


class Shells(NamedTuple):
    """Equally probable radii, the outcome ("p", "q" or "r") of each, and the boundary's distance.

    Lengths are in standard errors.
    """

    radii: Floats
    outcomes: Array
    near: float


def get_typical_shells(
    posterior: VacuousOrientation, hypothesis: Hypothesis | None, count: int
) -> Shells:
    quantile = posterior._model.distribution.upper_quantile
    radii = np.array([quantile(math.log((i + 0.5) / count)) for i in range(count)])
    if hypothesis is None:
        return Shells(radii, np.full(count, "r"), 0.0)
    bands = posterior._model.adjust_bands(hypothesis._compute_bands(posterior._context))
    return Shells(radii, _OUTCOME_LETTERS[bands.get_outcomes(radii)], float(bands.edges[0, 0]))


def is_vectorised(hypothesis: Hypothesis) -> bool:
    """Return False for a custom hypothesis, which needs one call for each point."""
    base = hypothesis.original if isinstance(hypothesis, Complement) else hypothesis
    return isinstance(base, BuiltIn)


def signed_distances(
    posterior: VacuousOrientation, hypothesis: Hypothesis, points: Floats
) -> Floats:
    """Return each point's distance to the boundary in standard errors, negative inside."""
    data = replace(posterior._context.data, values=points, exact=None)
    # The plot's axes are in standard errors, whatever the correlation.
    bands = hypothesis._compute_bands(replace(posterior._context, data=data, covariance=None))
    sign = np.select([bands.outcomes[0] == FOR, bands.outcomes[0] == AGAINST], [-1, 1], 0)
    return np.asarray(sign * np.minimum(bands.edges[0], np.finfo(float).max))
