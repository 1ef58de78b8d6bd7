"""Simulate each built-in family: `python benchmarks/sweep_sequential.py [RUNS STEPS]`.

Under the null the e-process may ever reach 20 in at most 5% of the runs. Under any θ the confidence
sequence must contain it at every step in at least 95%. The samplers are NumPy's and SciPy's.
"""

import sys

import numpy as np
from scipy import stats

import priorfree as pf


def sample_t(rng, theta, shape):
    return rng.normal(theta * np.sqrt(2.5), 1, shape) / np.sqrt(rng.chisquare(8, shape) / 8)


def sample_correlation(rng, theta, shape):
    x, noise = rng.normal(size=(2, *shape, 8))
    return stats.pearsonr(x, theta * x + np.sqrt(1 - theta**2) * noise, axis=-1).statistic


# name: (family, a θ other than the null, sampler(rng, θ, shape))
CASES = {
    "Normal": (pf.Normal(0.5, 4), 0.7, lambda rng, theta, shape: rng.normal(theta, 0.5, shape)),
    "Bernoulli": (pf.Binomial(1), 0.2, lambda rng, theta, shape: rng.binomial(1, theta, shape)),
    "Binomial": (pf.Binomial(25), 0.9, lambda rng, theta, shape: rng.binomial(25, theta, shape)),
    "Poisson": (pf.Poisson(2, 2), 0.3, lambda rng, theta, shape: rng.poisson(2 * theta, shape)),
    "Gamma": (pf.Gamma(3, 3), 2.5, lambda rng, theta, shape: rng.gamma(3, theta / 3, shape)),
    "NoncentralT": (pf.NoncentralT.two_sample(5, 5), -0.8, sample_t),
    "FoldedT": (pf.FoldedT.two_sample(5, 5), 0.8, sample_t),
    "NoncentralF": (
        pf.NoncentralF(3, 16, 4, 20),
        0.5,
        lambda rng, theta, shape: rng.noncentral_f(3, 16, (4 * theta) ** 2, shape),
    ),
    "NoncentralChiSquared": (
        pf.NoncentralChiSquared(4, 5, 25),
        0.4,
        lambda rng, theta, shape: rng.noncentral_chisquare(4, (5 * theta) ** 2, shape),
    ),
    "Correlation": (pf.Correlation(8), 0.6, sample_correlation),
    "TwoByTwo": (
        pf.TwoByTwo(6, 8, 5),
        1.0,
        lambda rng, theta, shape: stats.nchypergeom_fisher(14, 6, 5, np.exp(theta)).rvs(shape, rng),
    ),
    "NegativeBinomial": (
        pf.NegativeBinomial(4, 4),
        3.0,
        lambda rng, theta, shape: rng.negative_binomial(4, 4 / (4 + theta), shape),
    ),
    "PValue": (pf.PValue(10), 0.4, lambda rng, theta, shape: rng.random(shape) ** (1 / theta)),
}


def simulate_rates(name, run_count, step_count):
    """Return the rejection rate under the null, and the coverage under the other θ."""
    (family, theta, sample), rng = CASES[name], np.random.default_rng(1)
    shape = run_count, step_count
    null_runs = pf.accumulate_evidence(sample(rng, family.no_effect, shape), family)
    low, high = pf.accumulate_evidence(sample(rng, theta, shape), family).confidence_interval()
    is_covered = ((low <= theta) & (theta <= high)).all(axis=1)
    return (null_runs.e_value >= 20).any(axis=1).mean(), is_covered.mean()


def main(run_count=1000, step_count=50):
    print(f"{run_count:,} runs of {step_count:,} steps\n")
    print("| family | null runs that reach 20 | runs covered at all steps |\n|---|---|---|")
    is_valid = True
    for name in CASES:
        rejected, covered = simulate_rates(name, run_count, step_count)
        print(f"| {name} | {rejected:.1%} | {covered:.1%} |", flush=True)
        is_valid &= rejected <= 0.05 and covered >= 0.95
    sys.exit(not is_valid)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
