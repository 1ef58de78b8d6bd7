"""The scorer for each class of densities with several parameters."""

from collections.abc import Callable

from ..._families.builtin.multinomial import MultinomialDensities
from ..._families.builtin.multivariate_normal import MultivariateNormalDensities
from ..._families.builtin.normal_sample import NormalSampleDensities
from ..._families.joint import JointDensities
from . import generic, multinomial, multivariate_normal, normal_sample
from .base import Scorer

_SCORERS: dict[type, Callable[..., Scorer]] = {
    MultinomialDensities: multinomial.MultinomialScorer,
    MultivariateNormalDensities: multivariate_normal.multivariate_normal_scorer,
    NormalSampleDensities: normal_sample.NormalSampleScorer,
    JointDensities: generic.SeveralParametersScorer,
}


def select_joint_scorer(densities: JointDensities) -> Callable[..., Scorer]:
    """Return the scorer registered for the nearest base class of `densities`."""
    return next(_SCORERS[cls] for cls in type(densities).__mro__ if cls in _SCORERS)
