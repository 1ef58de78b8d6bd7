"""Gong's example of projection and combination: two tosses of a coin."""

import numpy as np
from scipy import stats

from priorfree.checks import Proportion

from . import Findings, _gong_proofs, claim
from ._sampled_shells import count_trials


@claim(
    "gong-coin",
    place="§2.3.4, (10) to (12)",
    summary="A head and then a tail give θ a random interval with beta-distributed ends",
    statement="""After a head and then a tail, the probability θ of a head lies in the random
        interval (U₁, U₂], whose ends are Beta(1, 2) and Beta(2, 1).""",
    formula=r"U_1 \sim \mathrm{Beta}(1, 2), \qquad U_2 \sim \mathrm{Beta}(2, 1)",
    computed="""Pairs of uniform variables are drawn, and those that no θ makes a head and then a
        tail are discarded, by Dempster's rule. The rest give the distributions of the ends.""",
)
def check_coin(full: bool, seed: int) -> Findings:
    draws = np.random.default_rng(seed + 200).uniform(size=(count_trials(full), 2))
    intervals = draws[draws[:, 0] < draws[:, 1]]
    checks = [
        Proportion(int((ends <= theta).sum()), len(ends), seed + 200).check(
            f"P({name} ≤ {theta})", "=", stats.beta.cdf(theta, *shapes)
        )
        for name, ends, shapes in zip(("U₁", "U₂"), intervals.T, [(1, 2), (2, 1)], strict=True)
        for theta in (0.2, 0.5, 0.8)
    ]
    return Findings(checks, proofs=[_gong_proofs.prove_coin()])
