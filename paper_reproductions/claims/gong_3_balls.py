"""Gong's claims about credible balls."""

from functools import partial
from typing import Any

import numpy as np
from scipy import special

import priorfree as pf
from priorfree.checks import simulate_proportion

from . import Findings, _gong, _gong_proofs, claim
from ._sampled_shells import Shells, check_library, check_shells, count_trials, norm_excess


@claim(
    "gong-equation-26",
    place="(26) and (27)",
    summary="The ball whose squared radius is the quantile of χ² has p = 1 − α",
    statement="""The ball about y whose squared radius is the 1 − α quantile of the auxiliary
        distribution, χ² on k, has p = 1 − α and q = α.""",
    formula=r"A_\alpha = \{M : (M - y)'(M - y) \le F^{-1}_{1 - \alpha}\}",
    amended_formula=r"A_\alpha = \{M : (M - y)'(M - y) \le s^2 F^{-1}_{1 - \alpha}\}",
    misprint="""The quantile needs the factor s², here and in the proof of Theorem 7. (9) and
        Theorem 2 have it, and at s = 1 nothing changes.""",
    computed="Shells are drawn and tested against both balls, at k = 2, s = 2 and α = 0.05.",
    derivations="shell-projection",
)
def check_equation_26(full: bool, seed: int) -> Findings:
    scale, quantile = 2, special.chdtri(2, 0.05)
    shells = Shells.draw([0, 0], scale, full=full, seed=seed + 45)
    printed, amended = (
        check_shells(case, shells.triple(norm_excess(0, squared**0.5, 2)), (0.95, 0.05, 0))
        for case, squared in (("without s²", quantile), ("with s²", scale**2 * quantile))
    )
    refutation, proof = _gong_proofs.refute_unscaled_ball(), _gong_proofs.prove_sharp_ball()
    return Findings(printed, amended, refutations=[refutation], proofs=[proof])


@claim(
    "gong-theorem-6",
    place="Definition 4, Theorem 6",
    summary="The credible ball is sharp: it leaves no probability on don't know",
    formula=r"(p, q, r)(A_\alpha) = (1 - \alpha, \alpha, 0)",
    derivations="shell-projection",
    statement="""The ball about y whose squared radius is the 1 − α quantile of F has the triple
        (1 − α, α, 0). So it is sharp, which Definition 4 defines as r = 0.""",
    reading=f"The squared radius includes the factor s² that (26) omits. {_gong.PRIOR}",
    computed="""Shells are drawn, and each is searched for points inside and outside the ball, with
        a known and with an estimated variance.""",
)
def check_theorem_6(full: bool, seed: int) -> Findings:
    printed, controls = [], []
    for stream, (k, df, alpha) in enumerate([(5, None, 0.05), (3, 4, 0.2)], start=seed + 40):
        y, case = np.arange(k) - 1.5, f"k = {k}, α = {alpha}" + (f", df = {df}" if df else "")
        posterior, stated = pf.VacuousOrientation(y, 2, df), (1 - alpha, alpha, 0)
        ball = posterior.credible_ball(alpha)
        shells = Shells.draw(y, 2, df, full=full, seed=stream)
        printed += check_shells(
            case, shells.triple(norm_excess(ball.center, ball.radius, 2)), stated
        )
        controls.append(check_library(case, [*posterior.assess(ball)], stated))
    return Findings(printed, controls=controls, proofs=[_gong_proofs.prove_sharp_ball()])


def _draw_coverage(
    errors: str, k: int, alpha: float, df: int | None, rng: np.random.Generator, size: int
) -> Any:
    means, scale = rng.uniform(-50, 50, (size, k)), 3
    y = means + scale * _gong.ERRORS[errors](rng, size, k)
    ball = pf.VacuousOrientation(y, scale, df).credible_ball(alpha)
    # The radius is proportional to the scale, which each simulated study estimates afresh.
    radius = ball.radius * (1 if df is None else np.sqrt(rng.chisquare(df, size) / df))
    return np.linalg.norm(ball.center - means, axis=1) <= radius


def _check_coverage(
    cases: list[tuple[str, int, float, int | None]], full: bool, seed: int
) -> Findings:
    checks = []
    for offset, (errors, k, alpha, df) in enumerate(cases):
        event = partial(_draw_coverage, errors, k, alpha, df)
        what = f"coverage, {errors} errors, k = {k}" + (f", df = {df}" if df else "")
        covered = simulate_proportion(event, trials=count_trials(full), seed=seed + offset)
        checks.append(covered.check(what, "=", 1 - alpha))
    return Findings(checks, proofs=[_gong_proofs.prove_ball_coverage()])


@claim(
    "gong-theorem-7",
    place="Definition 5, Theorem 7",
    summary="The credible ball is calibrated: p is its coverage under normal errors",
    formula=r"p(A_\alpha) = P^*(M^* \in A_\alpha) = 1 - \alpha",
    statement="""Under independent normal errors, that ball covers the true means with probability
        exactly 1 − α, whatever they are. So it is calibrated, which Definition 5 defines as sharp
        with p equal to the coverage (lower-calibrated) or 1 − q equal to it (upper-calibrated).""",
    reading=f"The squared radius includes the factor s² that (26) omits. {_gong.PRIOR}",
    computed="Simulated studies, each with other true means, for several k and α.",
)
def check_theorem_7(full: bool, seed: int) -> Findings:
    cases = [(1, 0.05, None), (3, 0.5, None), (20, 0.01, None), (4, 0.05, 6)]
    return _check_coverage([("independent", *case) for case in cases], full, seed=seed + 50)


@claim(
    "gong-coverage-ball",
    place="§2.1 and §3.2",
    summary="The ball's coverage does not depend on the orientation of the errors",
    formula=r"E'E / s^2 \sim \chi^2_k \implies P(M \in A_\alpha) = 1 - \alpha",
    statement="""The ball's coverage rests only on the distribution of the errors' sum of squares,
        so it is 1 − α however they are oriented.""",
    computed="""Simulated studies with independent errors, the paper's fully correlated errors, and
        errors that fall wholly on one coordinate chosen at random.""",
)
def check_coverage_ball(full: bool, seed: int) -> Findings:
    return _check_coverage(
        [(errors, 10, 0.05, None) for errors in _gong.ERRORS], full, seed=seed + 60
    )
