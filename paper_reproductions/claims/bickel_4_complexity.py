"""Bickel's claims about the complexity in large samples. The direct sums are in nats."""

import math
from functools import partial
from typing import Any

import numpy as np

import priorfree as pf
from priorfree.checks import Check, Convergence, asymptotics

from . import Findings, _bickel_proofs, _sequences, claim
from ._bickel import LN2, label_checks, list_powers_of_ten, make_folded_t, make_normal

REGION = (0.2, 0.8)
BERNOULLI = "Bernoulli sequences with θ in [0.2, 0.8]"
STRONGER = """n(1 − w) must tend to 0, where w is the focus weight. Single-observation weights have
    n(1 − w) → 1, and multiply the integrand of (10) by exp(E log f + H): E log f is the mean
    log-likelihood of one side observation, and H the entropy of one observation under θ."""
READING = """The lemma's hypothesis (10) is taken as Rissanen's, about the unweighted likelihood. It
    is printed with a bar on L. If the weighted likelihood is meant, the lemma can stand, and what
    fails is the sentence after it, that Rissanen's conditions give (10)."""
_make_bernoulli = partial(pf.Binomial, statistic="sequence")


def evaluate_equation_10(
    n: int, dimension: int, volume: float, *, as_printed: bool = False
) -> float:
    """Evaluate (10). `volume` is ∫ √det I dθ for one observation, and det(n I) = n^D det I."""
    divisor = n if as_printed else n**dimension
    root = math.sqrt(n**dimension / divisor)
    return dimension / 2 * math.log(n / (2 * math.pi)) + math.log(root * volume)


# ∫ dθ/√(θ(1 − θ)) over the region, and the Dirichlet integral Γ(½)³/Γ(3/2).
_ARC = 2 * (math.asin(math.sqrt(REGION[1])) - math.asin(math.sqrt(REGION[0])))
_SIMPLEX = 2 * math.pi


def _check_library(what: str, library: Any, independent: Any, tolerance: float = 1e-7) -> Check:
    error = np.abs(np.asarray(library) * LN2 - np.asarray(independent)).max()
    return Check(f"{what}: largest difference from the library", error, "=", 0, tolerance)


def _check_root_n(limit: Convergence) -> Check:
    """Check the n^−½ error due to the region's bounds. This is a control, not the paper's claim."""
    return limit.check_rate("=", -0.5, 0.05)


@claim(
    "bickel-equation-10",
    place="(10), D = 1",
    summary="Rissanen's expansion holds for one parameter",
    formula=r"""\log C = \frac{1}{2} \log \frac{n}{2 \pi} + \log \int \sqrt{I(\theta)}
        d\theta + o(1)""",
    derivations=["rissanen"],
    statement="""On a bounded region the unweighted complexity tends to ½ log(n/2π) + log ∫ √I dθ,
        with I the Fisher information in one observation.""",
    computed=f"""{BERNOULLI} are summed directly, and the library is checked against that sum.
        pf.checks.asymptotics then follows two more families.""",
)
def equation_10_scalar(full: bool) -> Findings:
    sizes = list_powers_of_ten(2, 6 if full else 5)
    exact = np.array([_sequences.sum_bernoulli_complexity(n, REGION) for n in sizes])
    stated = [evaluate_equation_10(n, 1, _ARC, as_printed=True) for n in sizes]
    table = asymptotics(_make_bernoulli, sizes, region=REGION).table
    error = Convergence("Bernoulli: the difference in nats from (10)", sizes, exact - stated)
    return Findings(
        [
            *error.check_vanishes(0.05),
            *label_checks("Poisson", asymptotics(lambda n: pf.Poisson(n, n), sizes, region=(1, 4))),
            *label_checks("folded t", asymptotics(make_folded_t, sizes, region=(0.5, 2))),
        ],
        controls=[
            _check_root_n(error),
            _check_library("the direct sum", table.complexity, exact),
            _check_library("(10)", table.equation_10, stated),
        ],
    )


@claim(
    "bickel-equation-10-dimension-2",
    place="(10), D = 2",
    summary="The printed expansion holds for several parameters",
    formula=r"""\log C = \frac{D}{2} \log \frac{n}{2 \pi} + \log \int \sqrt{\frac{\det
        J}{n}} d\theta + o(1)""",
    amended_formula=r"""\log C = \frac{D}{2} \log \frac{n}{2 \pi} + \log \int \sqrt{\det
        \frac{J}{n}} d\theta + o(1)""",
    derivations=["rissanen", "normal-divergence"],
    statement="""For D parameters the unweighted complexity tends to (D/2) log(n/2π) +
        log ∫ √(|J|/n) dθ, with |J| the determinant of the information in the whole sample.""",
    reading="The factor 1/n stands outside the determinant, as it does in our copy.",
    computed="""Sequences of three symbols are summed directly, over the whole simplex.
        pf.checks.asymptotics follows a bivariate normal mean in a square.""",
    misprint="""The root must be of |J/n|, not of |J|/n. As printed, (10) is too large by
        ((D − 1)/2) log n. For D = 1 the two forms agree, and the paper's use of the lemma needs
        only that the complexity diverges.""",
)
def equation_10_vector(full: bool) -> Findings:
    sizes = list_powers_of_ten(1, 6 if full else 4)
    exact = np.array([_sequences.sum_trinomial_complexity(n) for n in sizes])
    printed, corrected = (
        exact - [evaluate_equation_10(n, 2, _SIMPLEX, as_printed=flag) for n in sizes]
        for flag in (True, False)
    )
    table = asymptotics(lambda n: pf.Multinomial(n, 3), sizes).table
    square = asymptotics(lambda n: pf.MultivariateNormal(np.eye(2) / n, n), sizes, region=(-1, 1))
    amended = Convergence("trinomial, (10) corrected: the difference in nats", sizes, corrected)
    slope = (printed[-1] - printed[-2]) / math.log(10)
    limit = Convergence(
        "trinomial, (10) as printed: the difference in nats",
        sizes,
        printed,
    )
    return Findings(
        [limit.check_last(0.05)],
        [*amended.check_vanishes(0.05), *label_checks("bivariate normal", square)],
        [
            _check_root_n(amended),
            Check("slope of the difference as printed against log n", slope, "=", -0.5, 0.02),
            _check_library("the direct sum", table.complexity, exact),
            _check_library("the corrected (10)", table.equation_10, exact - corrected),
        ],
        [_bickel_proofs.refute_equation_10()],
    )


def _check_lemma_7(
    case: str, table: Any, single: Any, fast: Any, limit: float, stated: float
) -> Findings:
    """Build the findings from the library's table and the directly summed errors from (10)."""
    sizes = table.index
    what = "the difference in nats from (10)"
    single_limit = Convergence(
        f"{case}, single-observation weights: {what}", sizes, single, asymptote=limit
    )
    fast_limit = Convergence(f"{case}, 1 − w = (n + 1)⁻²: {what}", sizes, fast)
    what = f"{case}, remainder: the difference minus {limit:.5f}".replace("-", "−")
    remainder = Convergence(what, sizes, single - limit)
    # Aitken's extrapolation needs no theory of the limit, or of the rate.
    extrapolated = single[-1] - np.diff(single)[-1] ** 2 / np.diff(single, 2)[-1]
    what = "the difference's extrapolated limit, against the integral with the extra factor"
    return Findings(
        single_limit.check_vanishes(0.05),
        fast_limit.check_vanishes(0.05),
        [
            _check_root_n(fast_limit),
            Check(what, extrapolated, "=", limit, 1e-4),
            Check("that integral, against the figure in the condition", limit, "=", stated, 5e-5),
            remainder.check_rate("<=", -0.45),
            _check_library("the direct sum", table.gap, single, 1e-6),
            _check_library("the limit", table.predicted_gap.iloc[-1], limit, 1e-5),
        ],
        [_bickel_proofs.refute_lemma_7()],
    )


@claim(
    "bickel-lemma-7",
    place="Lemma 7, D = 1",
    summary="Weights leave the expansion unchanged, for one parameter",
    formula=r"w \to 1 \implies \log \bar C - \log C \to 0",
    amended_formula=r"""\log \bar C = \frac{D}{2} \log \frac{n}{2 \pi} + \log \int \sqrt{\det
        I} e^{\kappa (E \log f + H)} d\theta + o(1), \qquad \kappa = n (1 - w)""",
    derivations=["lemma-7", "rissanen-next-term"],
    statement="""For whole samples, the weighted complexity has the same large-sample form (10), for
        any weights that total 1 and whose focus weight tends to 1.""",
    reading=READING,
    computed=f"""{BERNOULLI} are summed directly, with a side sequence of mean ½. The library,
        through pf.checks.asymptotics, is checked against that sum and its limit.""",
    condition=f"{STRONGER} Here the difference tends to −0.1308 nats.",
)
def lemma_7_scalar(full: bool) -> Findings:
    sizes = list_powers_of_ten(2, 7 if full else 6)
    stated = np.array([evaluate_equation_10(n, 1, _ARC) for n in sizes])
    single, fast = (
        [_sequences.sum_bernoulli_complexity(n, REGION, 0.5, (n + 1) ** -power) for n in sizes]
        - stated
        for power in (1, 2)
    )
    limit = _sequences.integrate_bernoulli_tilt(REGION, 0.5)
    table = asymptotics(_make_bernoulli, sizes, region=REGION, side=lambda n: [n // 2]).table
    return _check_lemma_7("Bernoulli", table, single, fast, limit, -0.1308)


@claim(
    "bickel-lemma-7-dimension-2",
    place="Lemma 7, D = 2",
    summary="Weights leave the expansion unchanged, for two parameters",
    formula=r"w \to 1 \implies \log \bar C - \log C \to 0",
    amended_formula=r"n (1 - w) \to 0",
    derivations=["lemma-7"],
    statement="Lemma 7 holds for two parameters, once (10) is corrected.",
    reading=READING,
    computed="""Sequences of three symbols are summed directly, over the whole simplex, with a side
        sequence whose proportions are 0.2, 0.3 and 0.5. The library is checked against that sum
        and its limit.""",
    condition=f"{STRONGER} Here the difference tends to −0.9023 nats.",
)
def lemma_7_vector(full: bool) -> Findings:
    sizes, side_mean = list_powers_of_ten(2, 6 if full else 5), (0.2, 0.3, 0.5)
    stated = np.array([evaluate_equation_10(n, 2, _SIMPLEX) for n in sizes])
    single, fast = (
        [_sequences.sum_trinomial_complexity(n, side_mean, (n + 1) ** -power) for n in sizes]
        - stated
        for power in (1, 2)
    )
    limit = _sequences.integrate_trinomial_tilt(side_mean)
    family_at = partial(pf.Multinomial, k=3, statistic="sequence")
    table = asymptotics(family_at, sizes, side=lambda n: [np.multiply(side_mean, n).round()]).table
    return _check_lemma_7("trinomial", table, single, fast, limit, -0.9023)


@claim(
    "bickel-theorem-8",
    place="Theorem 8",
    summary="If a bounded region's complexity diverges, so does the alternative's",
    formula=r"\log \bar C(\Theta') \to \infty \implies \log \bar C(\Theta_1) \to \infty",
    statement="""If the weighted complexity of a bounded part of the alternative grows without bound
        as n does, so does that of the whole alternative.""",
    computed="""Both complexities, with single-observation weights and a side statistic typical of
        the null. The whole must never be below the part, and the reciprocal of each normaliser must
        vanish. The controls show that the ½ log n of Lemma 7 survives its correction.""",
)
def theorem_8(full: bool) -> Findings:
    sizes, printed, controls = list_powers_of_ten(2, 9 if full else 7), [], []
    for case, family_at, side in (("normal", make_normal, 0), ("folded t", make_folded_t, 0.8)):
        bounded, full_range = (
            np.array([pf.complexity(family_at(n), region=region, side=[side]).bits for n in sizes])
            for region in ((0.1, 1), None)
        )
        excess = min(full_range - bounded)
        printed.append(Check(f"{case}: minimum excess of the whole, in bits", excess, ">", 0))
        for name, bits in (("θ in [0.1, 1]", bounded), ("all θ", full_range)):
            limit = Convergence(f"{case}, {name}: 1/normaliser", sizes, 2**-bits)
            printed += limit.check_vanishes(0.01)
            controls.append(limit.check_rate("=", -0.5, 0.02))
    return Findings(printed, controls=controls)
