"""Gong's unknown variance (§4), and her proposals of elliptical errors and regression (§5)."""

from functools import partial
from typing import Any

import numpy as np
from scipy import linalg, stats

import priorfree as pf
from priorfree.checks import Check, Proportion, simulate_proportion

from . import Findings, _gong_proofs, claim
from ._sampled_shells import Shells, check_library, check_shells, count_trials


@claim(
    "gong-equation-33",
    place="§4, (33)",
    summary="With a prior on the variance, the squared radius is U divided by it",
    statement="""If S² = Uₛ has a prior, the shell's squared radius is U/Uₛ. For an inverse χ² prior
        on ν degrees of freedom, that is k/ν times an F variable on k and ν.""",
    formula=r"(M - y)'(M - y) = U / U_s \sim (k / \nu) F_{k, \nu}",
    amended_formula=r"(M - y)'(M - y) = U \, U_s \sim (k / \nu) F_{k, \nu}",
    misprint="""(32) has E′E = S²U and S² = Uₛ, so the squared radius is the product U·Uₛ. The
        distribution that the paper then states is the product's, and is right.""",
    computed="U and Uₛ are drawn, for k = 3 and ν = 5, and compared with the stated quantiles.",
    derivations=("shell-projection", "shell-variance-prior"),
)
def check_equation_33(full: bool, seed: int) -> Findings:
    k, nu, count, rng = 3, 5, count_trials(full), np.random.default_rng(seed + 210)
    U, variance = rng.chisquare(k, count), 1 / rng.chisquare(nu, count)
    levels = np.array([0.5, 0.95])
    quantiles = k / nu * stats.f.ppf(levels, k, nu)
    printed, amended = (
        [
            Proportion(int((squares <= quantile).sum()), count, seed + 210).check(
                f"{name} below the stated {level} quantile", "=", level
            )
            for level, quantile in zip(levels, quantiles, strict=True)
        ]
        for name, squares in (("U/Uₛ", U / variance), ("U·Uₛ", U * variance))
    )
    posterior = pf.VacuousOrientation(np.zeros(k), nu**-0.5, nu)
    computed = [posterior.assess(pf.Ball(0, quantile**0.5)).p for quantile in quantiles]
    control = check_library("df = ν and scale = 1/√ν", computed, levels)
    return Findings(printed, amended, [control], proofs=[_gong_proofs.prove_product_radius()])


SHAPE = np.array([[2.0, 0.9], [0.9, 1.0]])


def _sample_squared_radii(errors: str, rng: np.random.Generator, size: int) -> Any:
    """Draw E′Σ⁻¹E for bivariate errors, without their representation as a mixture of normals."""
    if errors == "t":
        sample = stats.multivariate_t(shape=SHAPE, df=4).rvs(size, random_state=rng)
        return (sample * np.linalg.solve(SHAPE, sample.T).T).sum(axis=1)
    # The Laplace density is K₀(√2 ρ)/π, and 2√(AB) has the density xK₀(x) for exponential A and B.
    return 2 * rng.exponential(size=size) * rng.exponential(size=size)


@claim(
    "gong-elliptical-errors",
    place="§5, elliptical distributions",
    summary="Multivariate t and Laplace errors are priors on the variance",
    statement="""The assumption extends to multivariate t and Laplace errors with a matrix Σ. Their
        configuration E′Σ⁻¹E is S² times χ² on k, where S² is scaled inverse χ² or exponential.""",
    formula=r"E' \Sigma^{-1} E = S^2 U, \quad S^2 \sim \nu / \chi^2_\nu"
    r" \text{ or } \mathrm{Exp}(1)",
    reading="""The paper proposes the extension, and the priors are ours. Its Laplace distribution
        is taken as the symmetric one with characteristic function 1/(1 + t′Σt/2).""",
    computed="""The simulated coverage of the credible ellipsoid, with two correlated errors. At
        k = 1, p of an interval is compared with SciPy's Laplace distribution.""",
    derivations="shell-variance-prior",
)
def check_elliptical_errors(full: bool, seed: int) -> Findings:
    priors = {"t": stats.invgamma(2, scale=2), "Laplace": stats.expon()}
    checks = []
    for stream, (errors, prior) in enumerate(priors.items(), start=seed + 220):
        posterior = pf.VacuousOrientation([0, 0], covariance=SHAPE, variance_prior=prior)
        bound = posterior.credible_ball(0.05).radius ** 2
        covered = simulate_proportion(
            partial(
                lambda name, b, rng, n: _sample_squared_radii(name, rng, n) <= b, errors, bound
            ),
            trials=count_trials(full),
            seed=stream,
        )
        checks.append(covered.check(f"coverage with {errors} errors", "=", 0.95))
    p = pf.VacuousOrientation([0], variance_prior=priors["Laplace"]).assess(pf.Box(-1, 1)).p
    expected = 1 - 2 * stats.laplace.sf(1, scale=0.5**0.5)
    checks.append(Check("k = 1: p of ±1, Laplace errors", float(p), "=", expected, 1e-9))
    return Findings(checks)


def _sample_half_space(X: Any, y: Any, c: Any, shells: Shells) -> tuple[Proportion, Any]:
    """Return the conflict, and the triple of c′β ≥ 0, from coefficient vectors on each shell."""
    center, null_basis = np.linalg.lstsq(X, y)[0], linalg.null_space(X)
    rss = np.sum((y - X @ center) ** 2)
    # X has rank 2, so a shell cuts its column space in a circle. Null directions leave Xβ fixed.
    angles = np.linspace(0, 2 * np.pi, 3600)
    steps = np.linalg.pinv(X) @ linalg.orth(X) @ [np.cos(angles), np.sin(angles)]
    radii = np.sqrt(shells.radii[shells.radii**2 >= rss] ** 2 - rss)
    null_step = 1e6 * np.abs(c @ null_basis).sum()
    low = c @ center + radii * (c @ steps).min() - null_step
    high = c @ center + radii * (c @ steps).max() + null_step
    masks = low >= 0, high < 0, (low < 0) & (high >= 0)
    triple = [Proportion(int(mask.sum()), len(radii), shells.seed) for mask in masks]
    return shells.get_proportion(shells.radii**2 < rss), triple


@claim(
    "gong-regression",
    place="§5, multivariate regression",
    summary="M = Xβ gives a posterior for β, even with more coefficients than observations",
    statement="""With M = Xβ, the assumption gives a posterior for β, also when X has more columns
        than rows. The shells that miss the column space of X are the conflict.""",
    formula=r"(\beta - \hat\beta)' X'X (\beta - \hat\beta) = \rho^2 - \mathrm{RSS},"
    r" \quad \rho^2 \ge \mathrm{RSS}",
    reading="The paper proposes the extension. The formula, by Dempster's rule, is ours.",
    computed="""Shells are drawn, and coefficient vectors on each are tested against a half-space.
        The proportions are compared with from_regression, for a straight line and for 4
        coefficients from 2 observations.""",
)
def check_regression(full: bool, seed: int) -> Findings:
    line, wide = np.vander([0.0, 1, 2, 3, 4], 2), np.array([[1.0, 2, 0, -1], [0, 1, 3, 1]])
    cases = {
        "slope of a line": (line, [0.3, -0.5, 1.9, 1.2, 3.0], [1, 0], None),
        "intercept, df = 4": (line, [0.3, -0.5, 1.9, 1.2, 3.0], [0, 1], 4),
        "wide X, estimable": (wide, [2.0, -1.0], wide[0] - wide[1], None),
        "wide X, not estimable": (wide, [2.0, -1.0], [1, 0, 0, 0], None),
    }
    checks = []
    for stream, (case, (X, y, c, df)) in enumerate(cases.items(), start=seed + 230):
        fit = pf.VacuousOrientation.from_regression(X, y, 1, df)
        shells = Shells.draw(y, 1, df, full=full, seed=stream)
        conflict, sampled = _sample_half_space(X, shells.y, np.array(c), shells)
        checks += check_shells(case, sampled, [*fit.assess(pf.AtMost(-np.array(c)))])
        checks.append(conflict.check(f"{case}: conflict", "=", float(fit.conflict)))
    return Findings(checks)
