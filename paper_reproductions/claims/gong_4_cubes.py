"""Gong's claims about cubes, and about Bonferroni's among them."""

import math
from functools import partial
from itertools import product

import numpy as np
from scipy import optimize, special

import priorfree as pf
from priorfree.checks import Check, Convergence, Proportion, simulate_proportion

from . import Findings, _gong, _gong_proofs, claim
from ._sampled_shells import Shells, check_library, check_shells, count_trials, norm_excess

SEARCH = "Shells are drawn, and each is searched for points inside and outside the cube."
LEVELS = (0.01, 0.05, 0.2)


def _assess_cube(k: int, half_width: float) -> pf.Triple:
    posterior = pf.VacuousOrientation(np.zeros(k))
    return posterior.assess(posterior.cube(half_width))


def _simulate_cube(errors: str, k: int, half_width: float, full: bool, seed: int) -> Proportion:
    return simulate_proportion(
        lambda rng, size: np.abs(_gong.ERRORS[errors](rng, size, k)).max(axis=1) <= half_width,
        trials=count_trials(full),
        seed=seed,
    )


@claim(
    "gong-theorem-8",
    place="Theorem 8, (30)",
    summary="A cube's triple, with the shells beyond its corners as don't know",
    statement="""The cube y ± c·s has p = F(c²), q = F(kc²) − F(c²) and r = 1 − F(kc²), where F is
        the distribution function of χ² on k.""",
    formula=r"(p, q, r) = (F(c^2), \; F(k c^2) - F(c^2), \; 1 - F(k c^2))",
    amended_formula=r"(p, q, r) = (F(c^2), \; 1 - F(k c^2), \; F(k c^2) - F(c^2))",
    misprint="q and r are exchanged. The paper's proof, Lemma 9 and Table 2 have them right.",
    reading=_gong.PRIOR,
    computed=f"{SEARCH} The variance is known in one case and estimated in the other.",
    derivations="shell-cube",
)
def check_theorem_8(full: bool, seed: int) -> Findings:
    printed, amended, controls, scale = [], [], [], 0.5
    for stream, (k, df, c) in enumerate([(2, None, 1.2), (4, 7, 1.5)], start=seed + 70):
        y, case = np.arange(k) - 0.5, f"k = {k}, c = {c}" + (f", df = {df}" if df else "")
        inner, outer = (_gong.radius_cdf(n * c**2, k, 1, df) for n in (1, k))
        corrected = inner, 1 - outer, outer - inner
        shells = Shells.draw(y, scale, df, full=full, seed=stream)
        sampled = shells.triple(norm_excess(y, c * scale, np.inf))
        printed += check_shells(case, sampled, (inner, outer - inner, 1 - outer))
        amended += check_shells(f"{case}, exchanged", sampled, corrected)
        posterior = pf.VacuousOrientation(y, scale, df)
        controls.append(check_library(case, [*posterior.assess(posterior.cube(c))], corrected))
    refutation, proof = _gong_proofs.refute_exchanged_triple(), _gong_proofs.prove_cube_triple()
    return Findings(printed, amended, controls, [refutation], [proof])


@claim(
    "gong-tables",
    place="Tables 1 and 2",
    summary="All 45 printed half widths and probabilities are right to two decimals",
    statement="""Table 1 gives three half widths of a cube, and Table 2 the triples of Bonferroni's
        cubes at α = 0.05 and 0.2, each for five values of k.""",
    computed="Each printed value is compared with the library's, to half a unit in its last place.",
    derivations="shell-cube",
)
def check_tables() -> Findings:
    checks = []
    for k, row in _gong.PRINTED_TABLES.items():
        widths = pf.half_widths(k, 0.05)
        computed = [widths.plausible, widths.bonferroni, widths.credible]
        for alpha in 0.05, 0.2:
            computed += _assess_cube(k, pf.half_widths(k, alpha).bonferroni)
        error = np.abs(np.subtract(computed, row)).max()
        checks.append(Check(f"k = {k}: largest difference among 9 values", error, "<=", 0.005))
    return Findings(checks)


@claim(
    "gong-lemma-9",
    place="Lemma 9, (31)",
    summary="The half widths that give a cube p = 1 − α, and q = α",
    formula=r"\underline c_\alpha = (F^{-1}_{1 - \alpha})^{1/2},"
    r" \qquad \overline c_\alpha = (F^{-1}_{1 - \alpha} / k)^{1/2}",
    derivations="shell-cube",
    statement="""The cube has p = 1 − α when c² is the 1 − α quantile of χ² on k, and 1 − q = 1 − α
        when c is √k times smaller. The first half width grows with k, as Bonferroni's does, and at
        k = 1 all three agree.""",
    reading="""Lemma 9 calls these cubes lower- and upper-calibrated, in the sense of its brackets.
        For k > 1 their coverage under independent normal errors is not 1 − α, so they are not
        calibrated for that model in the sense of Definition 5.""",
    computed=f"{SEARCH} The half widths are also compared for k up to 100 and α = 0.01, 0.05, 0.2.",
)
def check_half_widths(full: bool, seed: int) -> Findings:
    shells = Shells.draw(np.zeros(3), full=full, seed=seed + 80)
    credible = math.sqrt(special.chdtri(3, 0.05))
    plausible = credible / math.sqrt(3)
    p, q = (
        shells.triple(norm_excess(0, c, np.inf))[i] for i, c in enumerate((credible, plausible))
    )
    widths = np.array([[pf.half_widths(k, alpha) for k in range(1, 101)] for alpha in LEVELS])
    increments = np.diff(widths, axis=1).min(axis=(0, 1))
    printed = [
        p.check("k = 3, α = 0.05: p of the wider cube", "=", 0.95),
        q.check("k = 3, α = 0.05: q of the narrower cube", "=", 0.05),
        Check("smallest rise in Bonferroni's half width", increments[0], ">", 0),
        Check("smallest rise in the half width for p", increments[1], ">", 0),
        Check("spread of the three at k = 1", np.ptp(widths[:, 0], axis=1).max(), "=", 0, 1e-12),
    ]
    wide, narrow = special.erf(np.array([credible, plausible]) / math.sqrt(2)) ** 3
    coverage = [
        Check("k = 3: coverage of the wider cube, independent normal errors", wide, ">", 0.95),
        Check("k = 3: coverage of the narrower cube, the same errors", narrow, "<", 0.95),
    ]
    library = check_library("k = 3", pf.half_widths(3, 0.05)[1:], (credible, plausible))
    return Findings(printed, controls=[library, *coverage])


@claim(
    "gong-plausible-width",
    place="After Lemma 9",
    summary="The upper-calibrated half width falls as the number of means grows",
    formula=r"\overline c_\alpha(k + 1) < \overline c_\alpha(k)",
    statement="The half width at which 1 − q = 1 − α falls as k grows.",
    reading="For every α. The paper's table has α = 0.05, where it does fall.",
    computed="""Its largest step from one k to the next, up to k = 30 (2,000 in the full run), and
        the α at which the half widths for k = 1 and k = 2 are equal.""",
    condition="""α must be below 0.215155. That is P(χ² > 1.5364) on 1 degree of freedom, the
        constant of Székely and Bakirov (2003). Above it the half width rises from k = 1 to k = 2,
        and at α = 0.5 it rises at every k tested.""",
)
def check_plausible_width(full: bool) -> Findings:
    def compute_steps(alpha: float, last: int = 2000 if full else 30) -> list[float]:
        return list(np.diff([pf.half_widths(k, alpha).plausible for k in range(1, last + 1)]))

    def check_steps(alpha: float) -> Check:
        return Check(f"α = {alpha}: largest step", max(compute_steps(alpha)), "<", 0)

    # The two half widths are both c where erfc(c/√2) = exp(−c²), and that value is α.
    c = optimize.brentq(lambda c: math.erfc(c / math.sqrt(2)) - math.exp(-c * c), 1, 2)
    crossing = optimize.brentq(lambda alpha: compute_steps(alpha, 2)[0], 0.05, 0.5)
    return Findings(
        [check_steps(alpha) for alpha in (0.05, 0.2152, 0.3, 0.5)],
        [check_steps(alpha) for alpha in (1e-6, *LEVELS, 0.2151)],
        [
            Check("α at the crossing, against closed forms", crossing, "=", math.exp(-c * c), 1e-9),
            Check("α = 0.5: smallest step", min(compute_steps(0.5)), ">", 0),
        ],
        [_gong_proofs.refute_decreasing_width()],
    )


@claim(
    "gong-bonferroni-width",
    place="§3.3, (28)",
    summary="Bonferroni's cube has the half width Φ(1 − α/2k)",
    formula=r"b_\alpha = \Phi(1 - \alpha / 2k)",
    amended_formula=r"b_\alpha = \Phi^{-1}(1 - \alpha / 2k)",
    statement="The cube with half width Φ(1 − α/2k) covers with probability at least 1 − α.",
    computed="Simulated studies with independent normal errors, k = 5 and α = 0.05.",
    reading="The paper does not define Φ. It is read as the normal distribution function.",
    misprint="Φ stands for the normal quantile, usually written Φ⁻¹. Table 1 uses the quantile.",
)
def check_bonferroni_width(full: bool, seed: int) -> Findings:
    level = 1 - 0.05 / (2 * 5)
    coverage = partial(_simulate_cube, "independent", 5, full=full, seed=seed + 90)
    library = [pf.half_widths(5, 0.05).bonferroni]
    return Findings(
        [coverage(special.ndtr(level)).check("coverage with Φ", ">=", 0.95)],
        [coverage(special.ndtri(level)).check("coverage with Φ⁻¹", ">=", 0.95)],
        [check_library("the half width", library, [special.ndtri(level)])],
        [_gong_proofs.refute_cdf_width()],
    )


@claim(
    "gong-coverage-cube",
    place="§3.3, Definition 5",
    summary="Without an orientation, a cube's coverage can be anything from p to 1 − q",
    formula=r"p(C) \le P(M \in C) \le 1 - q(C)",
    statement="""A sharp statement about a cube needs assumptions about the errors' orientation.
        We test a precise form of this: without them, coverage can be anything from p to 1 − q.""",
    computed="""Simulated coverage of Bonferroni's cube at α = 0.05. Errors on one coordinate should
        attain p, and fully correlated errors 1 − q. In both, single errors have variance 1 but are
        not normal, so Bonferroni's own guarantee does not apply.""",
)
def check_coverage_cube(full: bool, seed: int) -> Findings:
    printed, controls = [], []
    for k in (2, 10):
        width = pf.half_widths(k, 0.05).bonferroni
        p, q, _ = _assess_cube(k, width)
        independent, correlated, one_coordinate = (
            _simulate_cube(errors, k, width, full, stream)
            for stream, errors in enumerate(_gong.ERRORS, start=seed + 100 + 10 * k)
        )
        printed += [
            one_coordinate.check(f"k = {k}, one-coordinate errors, against p", "=", p),
            correlated.check(f"k = {k}, fully correlated errors, against 1 − q", "=", 1 - q),
            independent.check(f"k = {k}, independent errors, clearly above p", ">", p),
            independent.check(f"k = {k}, independent errors, clearly below 1 − q", "<", 1 - q),
        ]
        what = f"k = {k}, independent errors, against (1 − α/k) to the power k"
        controls.append(independent.check(what, "=", (1 - 0.05 / k) ** k))
    return Findings(printed, controls=controls)


@claim(
    "gong-cube-limit",
    place="§3.3, Table 2",
    summary="For Bonferroni's cube, don't know tends to 1 with more means",
    formula=r"(p, q, r) \to (0, 0, 1) \quad (k \to \infty)",
    statement="For Bonferroni's cube, p and q tend to 0 as k grows, and r tends to 1.",
    computed="""The triple at α = 0.01, 0.05 and 0.2, for k up to 10⁵ (10⁶ in the full run). p and q
        soon underflow, so we follow 1/|log p| and 1/|log q|, which tend to 0 exactly when they do.
        The controls show that the fall is at least exponential in k.""",
)
def check_cube_limit(full: bool) -> Findings:
    sizes = [2, 5, *(10**power for power in range(1, 7 if full else 6))]
    printed, controls = [], []
    triples = {
        alpha: {k: _assess_cube(k, pf.half_widths(k, alpha).bonferroni) for k in sizes}
        for alpha in LEVELS
    }
    for name, alpha in product("pq", LEVELS):
        inverse_logs = [-1 / getattr(triple, f"log_{name}") for triple in triples[alpha].values()]
        limit = Convergence(f"α = {alpha}: 1/|log {name}|", sizes, inverse_logs, "k")
        printed += limit.check_vanishes(0.001)
        controls.append(limit.check_rate("<=", -1))
    for alpha in LEVELS:
        r = float(triples[alpha][100].r)
        printed.append(Check(f"r for α = {alpha} at k = 100", r, "=", 1, 1e-12))
    return Findings(printed, controls=controls)
