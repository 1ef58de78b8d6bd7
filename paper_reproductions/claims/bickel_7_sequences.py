"""Our extension of Example 3: the product of conditional NMLs is a test martingale."""

import math
from itertools import product

import numpy as np
from numpy.typing import NDArray

import priorfree as pf
from priorfree.checks import Check, Proportion

from ._claim import Findings, claim
from ._proof import Proof

SOURCE = "Our extension of Example 3"
THRESHOLD = 20
Floats = NDArray[np.float64]


def compute_log_predictive(successes: Floats, trial_count: int, null: float) -> Floats:
    """Return log ḡ of a failure (row 0) and a success (row 1), by the last-step minimax rule."""
    counts, total = successes + null + np.array([[0], [1]]), trial_count + 2
    maxima = counts * np.log(counts / total) + (total - counts) * np.log1p(-counts / total)
    return np.asarray(maxima - np.logaddexp(*maxima))


def enumerate_paths(length: int, null: float, alternative: object = None) -> tuple[Floats, Floats]:
    """Return the library's e-process on every Bernoulli path, and the paths in binary order."""
    paths = np.array(list(product((0.0, 1.0), repeat=length)))
    return pf.accumulate_evidence(paths, pf.Binomial(1), null, alternative).e_value, paths


def compute_martingale_residual(length: int, null: float, alternative: object = None) -> float:
    """Return the largest |E₀(E_j | past) / E_{j−1} − 1|, by recursion from the longest paths."""
    e_values = np.pad(enumerate_paths(length, null, alternative)[0], ((0, 0), (1, 0)))
    e_values[:, 0], residuals = 1, []
    expectation = e_values[:, -1]
    for step in reversed(range(length)):
        expectation = expectation.reshape(-1, 2) @ [1 - null, null]
        residuals.append(np.abs(expectation / e_values[:: 2 ** (length - step), step] - 1).max())
    return float(np.max(residuals))


def prove_bernoulli_step() -> Proof:
    import sympy as sp

    failure, success, e_value, odds = sp.symbols("L_0 L_1 E r", positive=True)
    null, normaliser = odds / (1 + odds), failure + success
    after_failure = e_value * failure / normaliser / (1 - null)
    after_success = e_value * success / normaliser / null
    return Proof.symbolic(
        """For a Bernoulli trial, let L₀ and L₁ be the maxima of (5) after a failure and a success.
        Whatever they are, the null expectation of the next e-value is the present one.""",
        sp.Eq((1 - null) * after_failure + null * after_success, e_value),
    )


@claim(
    "bickel-e-process-martingale",
    place=SOURCE,
    summary="The product of conditional NMLs over the null's density is a martingale",
    statement="""Give every earlier step the weight 1 in (5). Under the null, the product over the
        steps of (7) divided by the null's density is a martingale with mean 1.""",
    formula=r"E_0 \left( E_j \mid t_1, \dots, t_{j-1} \right) = E_{j-1}",
    reading="The steps are independent, and all statistics are possible under the null.",
    computed="""pf.accumulate_evidence scores every path of Bernoulli trials. The null expectation
        of the last e-value is carried back one step at a time, and compared with the e-value at
        every node of the tree.""",
    derivations=("normal-e-process", "conditional-nml"),
)
def e_process_is_martingale(full: bool) -> Findings:
    length = 13 if full else 6
    printed = [
        Check(
            f"{length} trials, null {null}, {name}: largest relative residual",
            compute_martingale_residual(length, null, alternative),
            "=",
            0,
            1e-11,
        )
        for null, name, alternative in (
            (0.5, "two-sided", None),
            (0.1, "two-sided", None),
            (0.3, "one-sided", (0.3, 1)),
        )
    ]
    e_values, paths = enumerate_paths(length, 0.3)
    successes, expected = paths.cumsum(axis=1) - paths, np.zeros(len(paths))
    for step, outcome in enumerate(paths.T):
        logs = compute_log_predictive(successes[:, step], step, 0.3)
        expected += np.where(outcome, logs[1] - math.log(0.3), logs[0] - math.log(0.7))
    difference = np.abs(np.log(e_values[:, -1]) - expected).max()
    control = Check(
        "difference from the last-step minimax rule, in nats", difference, "=", 0, 1e-11
    )
    general = Proof.prose(
        """Given the earlier steps, (7) is a fixed density of the next statistic. Its ratio to the
        null's density therefore has the null expectation 1, and that ratio is E_j / E_{j−1}.""",
        formula=r"\int \frac{\bar g_j(t)}{g_j(t; \theta_0)} g_j(t; \theta_0) \, dt = 1",
    )
    return Findings(printed, controls=[control], proofs=[prove_bernoulli_step(), general])


@claim(
    "bickel-e-process-anytime",
    place=SOURCE,
    summary="The e-process and its intervals are valid at every step at once",
    statement="""Under the null, the e-process ever reaches 1/α with probability at most α. Under
        any θ, the confidence sequence ever excludes θ with probability at most α.""",
    formula=r"P_0 \left( \sup_j E_j \ge 1 / \alpha \right) \le \alpha",
    computed="""Exact sums over every path of Bernoulli trials, and a simulation of normal estimates
        that are examined after every step, with α = 0.05.""",
    derivations=("normal-e-process",),
)
def e_process_is_anytime_valid(full: bool, seed: int) -> Findings:
    length, alpha = 13 if full else 7, 1 / THRESHOLD
    paths = enumerate_paths(length, 0.2)[1]
    running = pf.accumulate_evidence(paths, pf.Binomial(1), null=0.2)
    low, high = running.confidence_interval(1 - alpha)

    def compute_probability(theta: float, is_crossed: NDArray[np.bool_]) -> float:
        return float(np.where(paths, theta, 1 - theta).prod(axis=1) @ is_crossed.any(axis=1))

    reached = compute_probability(0.2, running.e_value >= THRESHOLD)
    missed = max(
        compute_probability(theta, ~((low <= theta) & (theta <= high)))
        for theta in np.linspace(0.01, 0.99, 99)
    )
    run_count, step_count = (10_000, 1000) if full else (2000, 100)
    estimates = np.random.default_rng(seed).normal(size=(run_count, step_count))
    p_values = pf.accumulate_evidence(estimates, pf.Normal(1, 1)).p_value[:, -1]
    rate = Proportion(int((p_values <= alpha).sum()), run_count, seed)
    printed = [
        Check(f"{length} Bernoulli trials: probability of reaching 20", reached, "<=", alpha),
        Check(f"{length} Bernoulli trials: largest probability of a miss", missed, "<=", alpha),
        rate.check(f"{step_count} normal steps: proportion that reaches 20", "<=", alpha),
    ]
    z = estimates.cumsum(axis=1) / np.sqrt(np.arange(1, step_count + 1))
    repeated = (np.abs(z) > 1.96).any(axis=1).mean()
    control = Check("proportion that a repeated 5% z-test rejects", repeated, ">=", 5 * alpha)
    proof = Proof.prose(
        """The e-process is a non-negative martingale that starts at 1, so Ville's inequality gives
        the bound. Its numerator does not depend on the θ in its denominator, so the same holds with
        the true θ there. The interval excludes θ only when that process has reached 1/α."""
    )
    return Findings(printed, controls=[control], proofs=[proof])
