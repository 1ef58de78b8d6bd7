"""Large-sample complexities: equation (10), with the factor that weights add to its integrand."""

import math
from functools import reduce

import numpy as np

from .._errors import AccuracyError
from .._families.densities import half_log_two_pi
from .._numerics.arithmetic import Floats, Index, Reals, to_floats
from .._numerics.integrate.axis import Axis, Domain
from .._numerics.integrate.quadrature import Integral, integrate
from .._problem.hypotheses import Interval, Region
from .likelihood import WeightedLikelihood


def asymptotic_complexity(likelihood: WeightedLikelihood, region: Region) -> Integral:
    """Return log ∫ √(I / 2π) · exp(side term + (1 − w_ii) · entropy) dθ, for a batch of one."""
    ar = likelihood.ar
    parts = [_integrate_interval(likelihood, ab) for ab in region.intervals if ab[0] < ab[1]]
    if not parts:
        raise AccuracyError(
            f"the asymptotic complexity needs a region with an interior, got {region}"
        )
    logs, errors = zip(*parts, strict=True)
    return Integral(reduce(ar.logaddexp, logs) - half_log_two_pi(ar), np.max(errors, axis=0))


def _integrate_interval(likelihood: WeightedLikelihood, interval: Interval) -> Integral:
    ar, densities, terms = likelihood.ar, likelihood.densities, likelihood.terms
    mode = likelihood.estimate_side_mode(interval)
    inner_error = 32 * ar.tolerance if likelihood.optimiser.differentiable else 1e-7
    cutoff = float(likelihood.evaluate_side(mode).value[0]) - 100 + 3 * math.log(ar.tolerance)

    def log_integrand(index: Index, theta: Reals) -> tuple[Reals, Floats]:
        design, side = terms.design[index], likelihood.side_term(index, densities.to_search(theta))
        logs = ar.log(densities.fisher_information(design, theta)) / 2 + side.value
        # Each entropy is another integral, so it is skipped where the integrand is negligible.
        if terms.weight[0] != 1 and (kept := to_floats(side.value) > cutoff).any():
            logs[kept] += densities.entropy(design[kept], theta[kept]) * (1 - terms.weight)
        return logs, side.error + inner_error

    # The Fisher information may be singular at the bounds of the parameter's range, but not inside.
    bounds = ar.array(densities.internals.exact_parameter_range)
    singular = any(abs(bound) < np.inf and bound in interval for bound in bounds)
    domain = Domain(*interval, not singular)
    centre, spread = domain.unfold(ar, densities.from_search(mode)), ar.full(1, 1)
    if not singular:
        spread = 1 / ar.sqrt(densities.fisher_information(terms.design, centre))
    elif not abs(centre[0]) < 30:
        centre = ar.full(1, 0)
    log, error = integrate(log_integrand, Axis(ar, domain, centre, spread))
    if not error[0] < 1e-5:
        raise AccuracyError(f"the asymptotic integral did not converge: error {error[0]:.1g}")
    return Integral(log, error)
