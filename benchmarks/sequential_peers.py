"""Time the e-processes of whichever other packages this interpreter has. Print JSON.

Each job computes only the log of a mixture martingale from running sums, for a million steps. That
is less than `accumulate_evidence` does, which also validates its input and estimates its error.
"""

import json
import timeit
from importlib.util import find_spec

import numpy as np

STEP_COUNT, LOOP_COUNT = 1_000_000, 20_000


def generate_jobs():
    """Yield (family, package, job, the number of steps that it covers)."""
    z = np.random.default_rng(0).normal(size=STEP_COUNT)
    centred = (z > 0) - 0.5

    def count_steps():
        return np.arange(1.0, STEP_COUNT + 1)

    if find_spec("confseq"):
        from confseq.boundaries import beta_binomial_log_mixture, normal_log_mixture

        def run_normal():
            return normal_log_mixture(z.cumsum(), count_steps(), 10, 0.05, False)

        def run_bernoulli():
            sums = centred.cumsum(), count_steps() / 4
            return beta_binomial_log_mixture(*sums, 10, 0.5, 0.5, 0.05, False)

        yield "normal", "confseq", run_normal, STEP_COUNT
        yield "Bernoulli", "confseq", run_bernoulli, STEP_COUNT
    if find_spec("expectation"):
        from expectation.modules.martingales import BetaBinomialMixture, TwoSidedNormalMixture

        # `log_superMG` is declared for scalars. The normal's formula also accepts arrays.
        normal = TwoSidedNormalMixture(10, 0.05).log_superMG
        beta = BetaBinomialMixture(10, 0.05, 0.5, 0.5, False).log_superMG
        sums = centred[:LOOP_COUNT].cumsum().tolist(), (count_steps()[:LOOP_COUNT] / 4).tolist()
        yield "normal", "expectation", lambda: normal(z.cumsum(), count_steps()), STEP_COUNT
        yield "Bernoulli", "expectation", lambda: list(map(beta, *sums)), LOOP_COUNT
    if find_spec("savvi"):
        from savvi.multinomial import Multinomial

        counts = np.eye(2, dtype=int)[(z[:LOOP_COUNT] > 0) * 1]

        def run_updates():
            model = Multinomial(0.05, np.array([0.5, 0.5]))
            for count in counts:
                model.update(count)

        yield "Bernoulli", "savvi", run_updates, LOOP_COUNT


if __name__ == "__main__":
    results = [
        (family, package, min(timeit.repeat(job, number=1, repeat=repeat)) * STEP_COUNT / count)
        for family, package, job, count in generate_jobs()
        for repeat in [7 if family == "normal" else 1]
    ]
    print(json.dumps(results))
