"""Bickel's claims about single-observation weights."""

from typing import Any

import numpy as np
from scipy import optimize, stats

import priorfree as pf
from priorfree.checks import Check, Convergence

from . import Findings, _bickel_proofs, claim
from ._bickel import check_decay, list_powers_of_ten, make_folded_t


def _solve_weights(n: int, n_side: int) -> tuple[int, Any]:
    """Return the rank of §2.4's equations and their solution: focus weight, then side weights."""
    total, one_observation = np.ones(n_side + 1), np.append(-1 / n, np.ones(n_side))
    equal = np.diff(np.eye(n_side + 1)[1:], axis=0)
    equations = np.vstack([total, one_observation, equal])
    solution, _, rank, _ = np.linalg.lstsq(equations, np.eye(len(equations))[0])
    return int(rank), solution


@claim(
    "bickel-weights",
    place="§2.4 and (13)",
    summary="Single-observation weights are unique",
    formula=r"w_{ii} = \frac{n}{n + 1}, \qquad w_{ij} = \frac{1}{(n + 1)(N - 1)}",
    derivations=["weights"],
    statement="""If the weights total 1, and the other comparisons share equally the weight of one
        observation, then they are n/(n + 1) for the focus and 1/((n + 1)(N − 1)) for each other. A
        pseudo-statistic takes the whole side weight when alone, or 1/((n + 1)N) among the
        others.""",
    computed="""The defining equations are solved as a linear system. The solution is also passed to
        the library as a weight matrix, and must give the bits of the named weights.""",
)
def weights(full: bool, seed: int) -> Findings:
    rng, nullity, formula, library, bits = np.random.default_rng(seed), [], [], [], []
    for n in (1, 4, 119, *([10_000] if full else [])):
        for count in (2, 8, *([200] if full else [])):
            t, family = rng.normal(0, 2, count), pf.Normal(1, n)
            sides = {"others": [*t[1:]], "null": [0], "both": [*t[1:], 0]}
            for scheme in ("others", "null", "both"):
                n_side = len(sides[scheme])
                rank, row = _solve_weights(n, n_side)
                nullity.append(n_side + 1 - rank)
                formula.append(row - [n / (n + 1), *[1 / (n + 1) / n_side] * n_side])
                focus, other, pseudo = pf.single_observation_weights(n, count, scheme)
                library.append(row[[0, -1]] - [focus, max(other, pseudo)])
                # Rounding must not make a side weight exceed an equal focus weight.
                matrix = np.vstack([row.clip(max=row[0]), np.eye(n_side + 1)[1:]])
                explicit = pf.information([t[0], *sides[scheme]], family, weights=matrix, only=0)
                bits.append(explicit.bits[0] - pf.information(t, family, weights=scheme).bits[0])
    error, mismatch = (np.abs(np.concatenate(errors)).max() for errors in (formula, library))
    return Findings(
        [
            Check("weights that the equations leave free", max(nullity), "=", 0),
            Check(
                "largest difference between their solution and the formula", error, "=", 0, 1e-12
            ),
        ],
        controls=[
            Check("largest difference from the library's weights", mismatch, "=", 0, 1e-12),
            Check("largest difference from the library's bits", np.abs(bits).max(), "=", 0, 1e-9),
        ],
        proofs=[_bickel_proofs.prove_weights()],
    )


def _estimate_effect(t: float, n: int) -> float:
    """Maximise SciPy's noncentral t likelihood. At large t the density at −t is negligible."""
    scale = np.sqrt(n / 2)
    result = optimize.minimize_scalar(
        lambda delta: -stats.nct.logpdf(t, 2 * n - 2, delta),
        bounds=(t - 3, t + 3),
        options={"xatol": 1e-9},
    )
    return float(result.x / scale)


@claim(
    "bickel-weighted-estimate",
    place="§2.1.1",
    summary="The weighted estimate approaches the ordinary one",
    formula=r"\hat\theta_{weighted} - \hat\theta \to 0",
    derivations=["weighted-likelihood"],
    statement="""As the sample sizes grow with N fixed, the maximum weighted likelihood estimate
        approaches the ordinary one.""",
    computed="""The largest difference among five comparisons with different true values, on
        simulated data, with single-observation weights.""",
)
def weighted_estimate(full: bool, seed: int) -> Findings:
    sizes = list_powers_of_ten(1, 6 if full else 5)
    rng, thetas = np.random.default_rng(seed), np.array([0.1, 0.3, 0.5, 0.6, 0.9])
    binomial, folded = [], []
    for n in sizes:
        counts = rng.binomial(n, thetas)
        weighted = pf.information(counts, pf.Binomial(n), weights="others").theta_hat
        binomial.append(np.abs(weighted - counts / n).max())
        t = stats.nct.rvs(2 * n - 2, thetas * np.sqrt(n / 2), random_state=rng)
        weighted, ordinary = (
            pf.information(t, make_folded_t(n), weights=matrix, alternative=(0, 10)).theta_hat
            for matrix in ("others", np.eye(5))
        )
        folded.append(np.abs(weighted - ordinary).max())
    printed = []
    for case, errors in (("binomial", binomial), ("folded t", folded)):
        limit = Convergence(
            f"{case}: the difference between the estimates", sizes, errors, seed=seed
        )
        printed += check_decay(limit, 1e-4)
    unweighted = pf.information(9, make_folded_t(50), weights=[[1]], alternative=(0, 10))
    what = "the ordinary estimate at t = 9, 50 v 50, against SciPy"
    return Findings(
        printed, controls=[Check(what, unweighted.theta_hat[0], "=", _estimate_effect(9, 50), 1e-6)]
    )
