"""`check_family`: the tests that every family, built in or not, should pass."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._errors import InfiniteNormaliserError
from .._families import CustomFamily, Family, FamilyInternals
from .._families.custom.densities import PlainFormula
from .._families.custom.multinomial_model import MultinomialModelDensities
from .._families.declaration import choose_typical_parameters
from .._families.joint import JointDensities
from .._numerics.arithmetic import Floats, Index, to_floats
from .._numerics.integrate.lattice import LogDensity
from .._numerics.integrate.profile import log_integral
from .api import information

# (name, discrepancy, tolerance)
Finding = tuple[str, float, float]

# A larger `MultinomialModel` is checked without enumerating its outcomes.
_MAX_ENUMERATED_OUTCOMES = 50_000


def check_family(family: Family, theta: ArrayLike | None = None) -> dict[str, float]:
    """Test a family's first design at a few values of θ, and raise `ValueError` if it fails.

    The checks are that the density totals 1, that the Fisher information is the curvature of the
    Kullback-Leibler divergence, that the numbers agree with the SymPy density, that any closed form
    or fast kernel gives the bits of the general search, and that the normalised density totals 1.
    The last is omitted for a `MultinomialModel` with more than 50,000 outcomes.

    Parameters
    ----------
    family : Family
        The family to test.
    theta : array_like, optional
        The values of θ, by default two typical ones.

    Returns
    -------
    dict
        The discrepancy of each check.
    """
    if not isinstance(family, Family):
        raise ValueError(f"family must be a Family, got {family!r}")
    family = family[(0,) * len(family.shape)]
    check = _check_joint if FamilyInternals(family).is_joint else _check_scalar
    with np.errstate(all="ignore"):
        findings = list(check(family, theta))
    failures = [
        f"{name} is off by {error:.2g}, where {tolerance:g} is allowed"
        for name, error, tolerance in findings
        if not error <= tolerance
    ]
    if failures:
        raise ValueError(f"{family!r} fails its checks: {'; '.join(failures)}")
    return {name: error for name, error, _ in findings}


def _compare(actual: ArrayLike, expected: ArrayLike) -> float:
    """Return the largest error, which is relative where |expected| > 1 and otherwise absolute."""
    actual, expected = to_floats(actual), to_floats(expected)
    return float(np.max(np.abs(actual - expected) / np.maximum(1, np.abs(expected))))


def _check_scalar(family: Family, argument: ArrayLike | None) -> Iterator[Finding]:
    theta = (
        choose_typical_parameters(family)
        if argument is None
        else np.atleast_1d(to_floats(argument))
    )
    yield "the density's total", _compare(family.expectation(np.ones_like, theta), 1), 1e-9

    middle = theta[len(theta) // 2]
    fisher = float(family.fisher_information(middle))
    low, high = family.parameter_range
    step = 1e-3 * min(fisher**-0.5 if fisher > 0 else 1, middle - low, high - middle)

    densities, design = FamilyInternals(family).bind_first_design(), np.zeros(1, dtype=np.intp)

    def divergence(rows: Index, t: Floats) -> Floats:
        points = (np.full(len(t), middle + s) for s in (0, step, -step))
        centre, above, below = (densities.log_density(design[rows], t, theta) for theta in points)
        return (2 * centre - above - below) / step**2 / fisher

    # The Fisher information is the second derivative of the Kullback-Leibler divergence.
    curvature = densities.expectation(design, np.array([middle]), divergence)
    yield "the Fisher information", _compare(curvature, 1), 2e-3

    centre, spread = family.locate(theta)
    t = np.concatenate([centre, centre + spread / 3])
    t = (np.round(t) if family.discrete else t).clip(*family.support)
    yield from _check_sympy(family, t, np.tile(theta, 2))

    regions: dict[str, Any] = {"null": middle}
    try:
        evidence = information(t, family, weights="both", **regions)
    except InfiniteNormaliserError:
        bounded = theta.min() - 500 * step, theta.max() + 500 * step
        regions["alternative"] = tuple(np.clip(bounded, low, high))
        evidence = information(t, family, weights="both", **regions)
    if densities.regular:
        t0 = densities.pseudo_statistic(design, np.array([middle]))[0]
        regions = {name: densities.to_search(to_floats(x)).tolist() for name, x in regions.items()}
        t, generic = densities.to_canonical(t), _make_generic(family, densities)
        general = information(t, generic, pseudo_statistic=t0, weights="both", **regions)
        yield "the fast path's bits", _compare(evidence.bits, general.bits), 1e-9
        yield "the fast path's complexity", _compare(evidence.complexity, general.complexity), 1e-9

    def log_density(_: Index, t: Floats) -> tuple[Floats, Floats]:
        # `Evidence.density` takes t on the caller's scale, where extreme values round to a bound.
        assert evidence._scorer is not None
        logs = evidence._scorer.log_density("alternative", np.zeros(len(t), dtype=np.intp), t)[0]
        return logs, np.full(len(t), 1e-10)

    axis = densities.make_axis(design, np.array([middle]))
    total = densities.integrate_over_support(design, log_density, axis)
    yield "the normalised density's total", abs(float(total.log[0])), 1e-8


def _make_generic(family: Family, densities: Any) -> Family:
    """Wrap the densities, in canonical t and the search coordinate, as a plain custom family."""

    def log_density(t: Floats, x: Floats) -> Floats:
        design = np.zeros(len(t), dtype=np.intp)
        return densities.base(design, t) + densities.kernel(densities.features(design, t), x)

    formula = PlainFormula(log_density, (), partial(densities.log_measure, np.zeros(1, np.intp)))
    support, bounds = tuple(to_floats(densities.domain[:2]).tolist()), tuple(densities.search_range)
    return CustomFamily(formula, support, family.discrete, bounds, family.n, None, {})


def _check_sympy(family: Family, t: Floats, theta: Floats) -> Iterator[Finding]:
    try:
        symbolic = family.symbolic()
    except ValueError:
        return
    if np.isinf(list(family.parameters.values())).any():
        return
    import sympy as sp

    density, constants = symbolic.density, symbolic.constants
    names = sp.flatten([symbolic.statistic, symbolic.parameter, *constants])
    fixed = [float(family.parameters[name]) for name in constants.values()]
    expected = []
    for point in np.column_stack([t, theta]):
        values = (sp.Float(value, 30) if value % 1 else int(value) for value in (*point, *fixed))
        value = density.subs(dict(zip(names, values, strict=True))).doit()
        expected.append(sp.log(value).evalf(25))
    yield "the SymPy density", _compare(family.log_density(t, theta), expected), 1e-10


def _check_joint(family: Family, argument: ArrayLike | None) -> Iterator[Finding]:
    densities, free = FamilyInternals(family).bind_first_design(), family.dimension
    point = (
        densities.choose_typical_theta() if argument is None else np.atleast_1d(to_floats(argument))
    )
    direction = np.arange(1.0, len(point) + 1)
    if free < len(point):
        point, direction[-1] = point / point.sum(), -direction[:-1].sum()
    theta, log_pdf = point.reshape(family.parameter_shape), densities.make_log_density(0, point)
    is_large = (
        isinstance(densities, MultinomialModelDensities)
        and densities.outcomes.count > _MAX_ENUMERATED_OUTCOMES
    )
    if is_large:
        # A log-likelihood ratio is linear in the counts, so its mean is its value at their mean.
        t, mass = densities.pseudo_statistic(0, point[None]), np.ones(1)
        total = np.prod(t[0] @ densities.membership / densities.trials)
    else:
        t, mass, total = _make_cubature(densities, log_pdf, point)
    yield "the density's total", _compare(total, 1), 1e-9

    fisher = np.atleast_2d(family.fisher_information(theta))
    step = direction * 1e-4 / math.sqrt(direction[:free] @ fisher @ direction[:free])
    centre, above, below = (
        densities.evaluate_log_density(0, t, point + s) for s in (0, step, -step)
    )
    yield "the Fisher information", _compare(mass @ (2 * centre - above - below) / 1e-8, 1), 2e-3

    likely = t[np.argsort(mass)[-3:]].reshape(-1, *family.event_shape)
    yield from _check_sympy(family, likely, np.repeat([theta], len(likely), axis=0))
    if is_large:
        return

    try:
        evidence = information(likely[:1], family, null=theta)
    except InfiniteNormaliserError:
        near = (point + np.outer([-1e4, 1e4], step)).clip(*densities.internals.parameter_bounds.T).T
        evidence = information(likely[:1], family, null=theta, alternative=near.squeeze())

    def log_normalised(t: Floats) -> Floats:
        rows = t.reshape(*t.shape[:-1], *family.event_shape)
        return evidence.density(rows, log2=True) * math.log(2) + densities.evaluate_log_measure(
            0, t
        )

    scale = math.sqrt((1 + family.n) ** 2 / family.n)
    total = _make_cubature(densities, log_normalised, point, scale)[2]
    yield "the normalised density's total", _compare(total, 1), 1e-8


def _make_cubature(
    densities: JointDensities, log_pdf: LogDensity, theta: Floats, scale: float = 1.0
) -> tuple[Floats, Floats, float]:
    """Return points, their normalised probabilities, and the density's total.

    A lattice's total is recomputed by adaptive quadrature.
    """
    t, mass = densities.make_cubature(0, log_pdf, theta, scale)
    total = mass.sum()
    if not (densities.internals.linear or densities.discrete):
        total = np.exp(log_integral(log_pdf, densities.domains, t[mass.argmax()]).log[0])
    return t, mass / mass.sum(), total
