"""False alarms and power of the sample checks: `python benchmarks/sample_checks.py [STUDIES]`.

Each rate is over STUDIES simulated studies for each combination of group sizes, number of features
(60 or 1,000) and, for false alarms, fraction of changed features (0, 2% or 20%). A feature's
variance is inverse χ² on 6 degrees of freedom, and a change is normal with 3 standard deviations.
"""

import sys
from itertools import product

import numpy as np

import priorfree as pf

SIZES = ((3, 3), (4, 4), (3, 8), (6, 6), (20, 20))
FEATURE_COUNTS = (60, 1_000)
NOISE_MODELS = (
    "independent",
    "Student errors on 3 df",
    "sample sd lognormal with log-sd 0.2",
    "case sd 3 times the control's",
    "sample offsets with sd 1",
    "one factor with half of the variance",
    "five factors with 70% of the variance",
    "20% missing at low abundance",
    "two balanced batches",
    "pairs",
)
FAULTS = ("swapped pair", "outlier with 4 times the sd", "duplicates with 0.3 times the sd")


def simulate_study(rng, m: int, n: int, feature_count: int, changed: float, model: str):
    shape, is_case = (feature_count, m + n), np.arange(m + n) < m
    index_in_group = np.r_[:m, :n]
    noise = rng.standard_t(3, shape) / 3**0.5 if "Student" in model else rng.normal(size=shape)
    if "lognormal" in model:
        noise *= rng.lognormal(0, 0.2, m + n)
    elif "case sd" in model:
        noise[:, is_case] *= 3
    elif "factor" in model:
        count, fraction = (1, 0.5) if "one" in model else (5, 0.7)
        factors = rng.normal(size=(feature_count, count)) @ rng.normal(size=(count, m + n))
        noise = (1 - fraction) ** 0.5 * noise + (fraction / count) ** 0.5 * factors
    elif "batches" in model:
        noise += rng.normal(0, 1, (feature_count, 2))[:, index_in_group % 2]
    elif model == "pairs":
        noise += rng.normal(0, 2, (feature_count, max(m, n)))[:, index_in_group]
    elif "outlier" in model:
        noise[:, 0] *= 4
    elif "duplicates" in model:
        noise = 0.3 * noise + rng.normal(size=shape)[:, index_in_group // 2 + m * ~is_case]
    changed_count = round(changed * feature_count)
    noise[:changed_count, is_case] += rng.normal(0, 3, (changed_count, 1))
    values = rng.normal(20, 2, (feature_count, 1))
    values = values + noise * np.sqrt(0.5 / rng.chisquare(6, (feature_count, 1)))
    if "offsets" in model:
        values += rng.normal(0, 1, m + n)
    elif "missing" in model:
        values[values + rng.normal(size=shape) < 18.1] = np.nan
    elif "swapped" in model:
        values[:, [0, m]] = values[:, [m, 0]]
    names, groups = list(map(str, range(m + n))), np.where(is_case, "case", "control").tolist()
    return pf.SampleCheck(names, groups, values)


def finds_fault(check: pf.SampleCheck, fault: str, m: int) -> bool:
    """Test that exactly the faulty samples are named."""
    if "swapped" in fault:
        return check.mislabelled == ["0", str(m)]
    if "outlier" in fault:
        return check.outliers == ["0"]
    return check.replicates == [[str(i), str(i + 1)] for i in range(0, len(check.names), 2)]


def main(count: int) -> None:
    rng = np.random.default_rng(0)
    print("| clean studies | mislabelled | outlier | replicates | any | any, at the worst sizes |")
    print("|---" * 6 + "|")
    for model in NOISE_MODELS:
        flags = []
        for sizes, *design, _ in product(SIZES, FEATURE_COUNTS, (0, 0.02, 0.2), range(count)):
            check = simulate_study(rng, *sizes, *design, model)
            flags.append([bool(check.mislabelled), bool(check.outliers), bool(check.replicates)])
        by_size = np.any(flags, axis=1).reshape(len(SIZES), -1).mean(axis=1)
        rates = *np.mean(flags, axis=0), by_size.mean(), by_size.max()
        print(f"| {model} |", " | ".join(f"{rate:.1%}" for rate in rates), "|", flush=True)
    sizes = [(m, n) for m, n in SIZES if m == n]
    print("\n| fault | features |", " | ".join(f"{m} v {n}" for m, n in sizes), "|")
    print("|---" * (2 + len(sizes)) + "|")
    for fault, feature_count in product(FAULTS, FEATURE_COUNTS):
        rates = []
        for m, n in sizes:
            if "duplicates" in fault and m % 2:
                rates.append("n/a")
                continue
            checks = (simulate_study(rng, m, n, feature_count, 0.2, fault) for _ in range(count))
            rates.append(f"{np.mean([finds_fault(check, fault, m) for check in checks]):.0%}")
        print(f"| {fault} | {feature_count:,} |", " | ".join(rates), "|", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100)
