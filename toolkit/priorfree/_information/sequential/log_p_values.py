"""P-values as steps, for which the density of log p replaces that of p.

The focus statistic has the weight 1, so its scale does not affect an e-value. The first normaliser
has the tail |log p|^(−1 − 1/n). On the scale of p, the terms (θ − 1) log p and log p would cancel
there.
"""

from dataclasses import replace

from ..._families.builtin.p_value import PValueDensities
from ..._families.densities import Features
from ..._numerics.arithmetic import Index, Reals, to_floats
from ..._numerics.optimise.search import ValueAndDerivatives
from ..._problem.problem import Problem


class _LogPValueDensities(PValueDensities):
    """The density θ exp(θt) of t = log p."""

    zero_at = None  # type: ignore[assignment]

    def log_measure(self, design: Index, t: Reals) -> Reals:
        return t * 0

    def kernel_derivatives(self, features: Features, x: Reals) -> ValueAndDerivatives:
        value = self.ar.log(x) + x * features[0]
        error = to_floats(1 - value) * (2 * self.ar.eps)
        return super().kernel_derivatives(features, x)._replace(value=value, error=error)


def rescale_p_values(problem: Problem) -> Problem:
    """Return `problem` with the density of log p if its statistics are p-values."""
    if type(problem.densities) is not PValueDensities:
        return problem
    densities, float64 = (
        _LogPValueDensities(part.family, part.ar, part.parameters)
        for part in (problem.densities, problem.float64_densities)
    )
    return replace(problem, densities=densities, float64_densities=float64)
