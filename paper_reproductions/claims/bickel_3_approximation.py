"""Bickel's claims that the approximate method approaches the exact one as N grows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import stats

import priorfree as pf
from priorfree.checks import Check, Convergence, Proportion

from . import Findings, _bickel_proofs, claim
from ._bickel import LN2, check_decay, list_powers_of_ten

MIXTURE = """Five seeded sequences of statistics are followed as N grows, and the median difference
    is kept. They are folded t statistics of 4 v 4, with θ drawn from 0, 1 and 3, and normal ones,
    with θ drawn from −1 and 2. The paper claims no rate, so any steady fall passes."""
ANY_MIXTURE = """The mixing distribution may be any. For a finite mixture of either of the paper's
    models the statement holds as printed."""
_N, _PATHS = 8, 200
_WEIGHT, _THEOREM_6_WEIGHT = _N / (_N + 1), 0.7


@dataclass(frozen=True)
class Mixture:
    family: pf.Family
    draw: Callable[[np.random.Generator, int], Any]


MIXTURES = {
    "folded t": Mixture(
        pf.FoldedT.two_sample(4, 4),
        lambda rng, size: stats.nct.rvs(6, 2**0.5 * rng.choice([0, 1, 3], size), random_state=rng),
    ),
    "normal": Mixture(pf.Normal(1, _N), lambda rng, size: rng.normal(rng.choice([-1, 2], size))),
}
CAUCHY = Mixture(pf.Normal(1, _N), lambda rng, size: rng.normal(rng.standard_cauchy(size)))
STUDENT = Mixture(CAUCHY.family, lambda rng, size: rng.normal(rng.standard_t(1.5, size)))
LEVY = Mixture(CAUCHY.family, lambda rng, size: rng.normal(rng.standard_normal(size) ** -2))
Difference = Callable[[pf.Family, Any], Any]


def _simulate_errors(
    mixture: Mixture, difference: Difference, sizes: list[int], paths: int, seed: int
) -> Any:
    """Return the size of the difference, with a row for each sequence and a column for each N."""
    rng = np.random.default_rng(seed)
    samples = (mixture.draw(rng, sizes[-1]) for _ in range(paths))
    rows = [[np.abs(difference(mixture.family, t[:n])).max() for n in sizes] for t in samples]
    return np.array(rows)


def _make_median_limit(
    case: str, what: str, sizes: list[int], errors: Any, seed: int, asymptote: float = 0
) -> Convergence:
    name = f"{case}: the median difference between the {what}"
    return Convergence(name, sizes, np.median(errors, axis=0), "N", seed=seed, asymptote=asymptote)


def _check_counter_example(
    case: str, what: str, sizes: list[int], errors: Any, seed: int, limit_median: float
) -> tuple[Check, Check]:
    """Check that the errors vanish and, as a control, that they have the derived median."""
    limit = _make_median_limit(case, what, sizes, errors, seed, limit_median)
    proportion = Proportion(int((errors[:, -1] > limit_median).sum()), len(errors), seed)
    control = f"{case}: proportion of differences above the limit's median, {limit_median:.3g}"
    return limit.check_last(0.01), proportion.check(control, "=", 0.5)


def _check_mixtures(
    what: str, difference: Difference, mixtures: Mapping[str, Mixture], last_power: int, seed: int
) -> list[Check]:
    sizes, checks = list_powers_of_ten(1, last_power), []
    for case, mixture in mixtures.items():
        errors = _simulate_errors(mixture, difference, sizes, 5, seed)
        checks += check_decay(_make_median_limit(case, what, sizes, errors, seed), 0.01)
    return checks


def _compute_likelihood_difference(family: pf.Family, t: Any, theta: Any = (0, 0.5, 2)) -> Any:
    """Return the error of equation (8) for the first comparison. The focus terms cancel."""
    terms = family.log_density(t[:, None], theta)
    approximate, exact = (
        pf.single_observation_weights(family.n, len(t), method=method).other
        for method in ("approximate", "exact")
    )
    return approximate * terms.sum(axis=0) - exact * terms[1:].sum(axis=0)


@claim(
    "bickel-lemma-4",
    place="Lemma 4",
    summary="The approximate log-likelihood approaches the exact one",
    formula=r"\log \tilde L(\theta) - \log \bar L(\theta) \to 0",
    amended_formula=r"E \lvert \ell \rvert^{1/2} < \infty",
    statement="""If the statistics are drawn independently from a mixture, the approximate and exact
        weighted log-likelihoods differ by less and less as N grows.""",
    reading=ANY_MIXTURE,
    computed=f"""{MIXTURE} Then the normal means are drawn from a Cauchy distribution, and from
        Student's t on 1.5 degrees of freedom, and the median at θ = 0 is over 200 sequences.""",
    condition="""E|ℓ|^½ must be finite, where ℓ is the log-likelihood of one statistic. That is
        weaker than the finite mean which the proof's law of large numbers asks for: t effects have
        no finite mean of ℓ, and the difference vanishes. Cauchy effects are the borderline, and
        there it stays about the same size.""",
)
def lemma_4(full: bool, seed: int) -> Findings:
    sizes, what = list_powers_of_ten(1, 5 if full else 4), "log-likelihoods"
    heavy, lighter = (
        _simulate_errors(
            mixture, partial(_compute_likelihood_difference, theta=0), sizes, _PATHS, seed
        )
        for mixture in (CAUCHY, STUDENT)
    )
    # The sum of N squared Cauchy variables, over N², tends to 2/(π Z²) for a standard normal Z.
    limit_median = (1 - _WEIGHT) / (np.pi * stats.chi2.median(1))
    printed, control = _check_counter_example(
        "Cauchy effects", what, sizes, heavy, seed, limit_median
    )
    return Findings(
        [printed],
        [
            *_check_mixtures(
                what, _compute_likelihood_difference, MIXTURES, 6 if full else 4, seed
            ),
            *check_decay(_make_median_limit("t effects", what, sizes, lighter, seed), 0.01),
        ],
        [control],
        [_bickel_proofs.refute_lemma_4()],
        [_bickel_proofs.prove_lemma_4()],
    )


def _compute_estimate_difference(family: pf.Family, t: Any) -> Any:
    """Return the approximate minus the exact estimate. The former has all N as side statistics."""

    def compute_estimate(trial: float, side: Any) -> Any:
        return pf.information(np.append(trial, side), family, only=0, weights="others").theta_hat

    return np.array(
        [compute_estimate(trial, t) - compute_estimate(trial, t[1:]) for trial in (1.5, 4)]
    )


def _compute_mean_difference(family: pf.Family, t: Any) -> float:
    """Return the difference between a normal mean's two estimates, which are weighted means."""
    return float((1 - _WEIGHT) * (t.mean() - t[1:].mean()))


def _check_closed_form(closed_form: Difference, library: Difference, seed: int) -> Check:
    t = CAUCHY.draw(np.random.default_rng(seed), 10).clip(-30, 30)
    error = np.abs(library(CAUCHY.family, t) - closed_form(CAUCHY.family, t)).max()
    return Check(
        "normal, N = 10: the library's difference minus the closed form", error, "=", 0, 1e-9
    )


@claim(
    "bickel-lemma-5",
    place="Lemma 5",
    summary="The approximate estimate approaches the exact one",
    formula=r"\tilde\theta - \hat\theta \to 0",
    amended_formula=r"E \lvert T \rvert^{1/2} < \infty",
    statement="The approximate and exact weighted estimates approach each other as N grows.",
    reading=ANY_MIXTURE,
    computed=f"""{MIXTURE} Cauchy effects are tested too, and the statistic in focus is set to 1.5
        and to 4. Then the normal means are drawn from Lévy's distribution, and the median of the
        closed form is over 200 sequences.""",
    condition="""For a normal mean, the square root of |T| must have a finite mean. That is weaker
        than Lemma 4's condition, so Cauchy effects satisfy it. Lévy effects are the borderline, and
        there the difference stays about the same size.""",
)
def lemma_5(full: bool, seed: int) -> Findings:
    sizes, what = list_powers_of_ten(1, 5 if full else 4), "estimates"
    heavy = _simulate_errors(LEVY, _compute_mean_difference, sizes, _PATHS, seed)
    limit_median = (1 - _WEIGHT) / stats.chi2.median(1)
    printed, control = _check_counter_example(
        "Lévy effects", what, sizes, heavy, seed, limit_median
    )
    mixtures = MIXTURES | {"Cauchy effects": CAUCHY}
    return Findings(
        [printed],
        _check_mixtures(what, _compute_estimate_difference, mixtures, 6 if full else 4, seed),
        [control, _check_closed_form(_compute_mean_difference, _compute_estimate_difference, seed)],
        [_bickel_proofs.refute_lemma_5()],
        [_bickel_proofs.prove_lemma_5()],
    )


def _compute_complexities(family: pf.Family, t: Any, focus_weight: float) -> Any:
    """Return the approximate and the exact complexity of the first comparison, in bits."""
    results = (
        pf.complexity(
            family,
            side=side,
            side_weights=(1 - focus_weight) / len(side),
            focus_weight=focus_weight,
        )
        for side in (t, t[1:])
    )
    return np.array([result.bits for result in results])


def _compute_complexity_difference(family: pf.Family, t: Any) -> float:
    approximate, exact = _compute_complexities(family, t, _THEOREM_6_WEIGHT)
    return float(approximate - exact)


def _compute_variance_difference(family: pf.Family, t: Any) -> float:
    """Return the difference in bits between a unit normal's two complexities, in closed form."""
    return float((1 - _THEOREM_6_WEIGHT) / 2 * (t[1:].var() - t.var()) / LN2)


@claim(
    "bickel-theorem-6",
    place="Theorem 6",
    summary="The approximate complexity approaches the exact one",
    formula=r"\log \tilde C - \log \bar C \to 0",
    amended_formula=r"E \lvert T \rvert < \infty",
    derivations=["normal-information"],
    statement="""Under the equal weight conditions, the approximate and exact parametric
        complexities approach each other as N grows.""",
    reading=f"""{ANY_MIXTURE} A complexity is the logarithm of a normaliser, as §1.3.2 defines it.
        The display (9) has the normalisers themselves. Cauchy effects do not refute that, but only
        because both normalisers tend to 0.""",
    computed=f"""{MIXTURE} The focus has weight 0.7, and the others share the rest. Then the normal
        means are drawn from a Cauchy distribution, and from Student's t on 1.5 degrees of freedom,
        and the median of the closed form is over 200 sequences.""",
    condition="""For a normal mean it is enough that E|T| is finite, which is Lemma 4's condition.
        With Cauchy effects the complexities stay about 0.3 bits apart.""",
)
def theorem_6(full: bool, seed: int) -> Findings:
    last_power, what = 5 if full else 4, "complexities, in bits"
    sizes = list_powers_of_ten(1, last_power)
    heavy, lighter = (
        _simulate_errors(mixture, _compute_variance_difference, sizes, _PATHS, seed)
        for mixture in (CAUCHY, STUDENT)
    )
    limit_median = (1 - _THEOREM_6_WEIGHT) / (np.pi * stats.chi2.median(1)) / LN2
    printed, control = _check_counter_example(
        "Cauchy effects", what, sizes, heavy, seed, limit_median
    )
    closed_form = _check_closed_form(
        _compute_variance_difference, _compute_complexity_difference, seed
    )
    return Findings(
        [printed],
        [
            *_check_mixtures(what, _compute_complexity_difference, MIXTURES, last_power, seed),
            *check_decay(_make_median_limit("t effects", what, sizes, lighter, seed), 0.05),
        ],
        [control, closed_form],
        [_bickel_proofs.refute_theorem_6()],
        [_bickel_proofs.prove_theorem_6()],
    )


@claim(
    "bickel-corollary-9",
    place="Corollary 9",
    summary="With single-observation weights, the two normalisers converge",
    formula=r"\tilde C - \bar C \to 0",
    statement="""With single-observation weights, the approximate and exact normalisers approach
        each other as N grows.""",
    reading="""The corollary states the display (9), which is about the normalisers. Their
        logarithms need the condition of bickel-theorem-6.""",
    computed=f"""{MIXTURE} The library's two methods are compared, and also set against normalisers
        with the weights of §2.2.2 written out.""",
)
def corollary_9(full: bool, seed: int) -> Findings:
    def compute_difference(family: pf.Family, t: Any) -> Any:
        approximate = pf.information(t, family, weights="others", method="approximate", only=0)
        exact = pf.information(t, family, only=0, weights="others")
        return 2**approximate.complexity - 2**exact.complexity

    family, t = MIXTURES["folded t"].family, np.array([0.3, 2.5, 1.1, 4.0])
    expected = np.subtract(*2 ** _compute_complexities(family, t, _WEIGHT))
    what = "the difference at N = 4, against those weights"
    control = Check(what, compute_difference(family, t)[0], "=", expected, 1e-9)
    return Findings(
        _check_mixtures("normalisers", compute_difference, MIXTURES, 6 if full else 4, seed),
        controls=[control],
    )
