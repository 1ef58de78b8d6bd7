"""False discovery rate and power of two-group tests: `python benchmarks/calibration.py [TABLES]`.

Each simulated table has 5,000 features, of which 5% change by five standard errors. A feature's
variance in the larger group is inverse χ² on 6 degrees of freedom. Discoveries are Benjamini and
Hochberg's at 0.05, and each rate is the mean over the tables.
"""

import sys
from itertools import product

import numpy as np

import priorfree as pf

FEATURES, CHANGED, RATE = 5_000, 250, 0.05
SIZES = ((3, 3), (5, 5), (3, 6), (5, 20), (3, 30))
LAYOUTS = ("complete", "10% missing", "covariate")
# The median, and the standard deviation of the log, of the smaller group's sd over the larger's.
EQUAL = (1, 0)
RATIOS = (EQUAL, (3, 0), (1 / 3, 0), (1, 0.35), (1, 0.7), (3, 0.7))
# Just below the ratio at which groups of one size stop pooling their variances.
LARGEST_POOLED_RATIO = (1.45, 0)


def simulate_table(m: int, n: int, layout: str, ratio: tuple[float, float], seed: int) -> tuple:
    rng = np.random.default_rng([seed, m, n])
    control_sd = np.sqrt(6 / rng.chisquare(6, (FEATURES, 1)))
    case_sd = control_sd * ratio[0] * np.exp(ratio[1] * rng.standard_normal((FEATURES, 1)))
    is_case = np.arange(m + n) < m
    values = rng.standard_normal((FEATURES, m + n)) * np.where(is_case, case_sd, control_sd)
    change = 5 * np.sqrt(case_sd**2 / m + control_sd**2 / n) * rng.choice([-1, 1], (FEATURES, 1))
    values[:CHANGED, :m] += change[:CHANGED]
    sheet = {"group": np.where(is_case, "case", "control")}
    if layout == "10% missing":
        values[rng.random(values.shape) < 0.1] = np.nan
    if layout == "covariate":
        sheet["age"] = rng.standard_normal(m + n) + 0.5 * is_case
        values += rng.standard_normal((FEATURES, 1)) * sheet["age"]
    return values, sheet


def estimate_error_rates(tables: list[tuple], **options: bool) -> tuple[float, float]:
    """The false discovery rate and the power."""
    rates = []
    for values, sheet in tables:
        formula, contrast = "~ " + " + ".join(sheet), ("group", "case", "control")
        # The p-values do not depend on the weights, and these are the quickest.
        result = pf.compare_model(values, sheet, formula, contrast, weights="null", **options)
        discoveries = result.p_adjusted <= RATE
        rates.append(
            (discoveries[CHANGED:].sum() / max(discoveries.sum(), 1), discoveries[:CHANGED].mean())
        )
    return tuple(np.mean(rates, axis=0))


def main(count: int) -> None:
    print(
        "| groups | layout | moderated | worst FDR | pooled t's, at ratio 3 | power | pooled t's |"
    )
    print("|---" * 7 + "|")
    for (m, n), layout in product(SIZES, LAYOUTS):
        ratios = (*RATIOS, LARGEST_POOLED_RATIO) if m == n else RATIOS
        tables = {
            r: [simulate_table(m, n, layout, r, seed) for seed in range(count)] for r in ratios
        }
        for moderate in (False, True):
            ours = {
                ratio: estimate_error_rates(tables[ratio], moderate=moderate) for ratio in ratios
            }
            equal, unequal = (
                estimate_error_rates(tables[ratio], moderate=moderate, equal_variances=True)
                for ratio in (EQUAL, (3, 0))
            )
            figures = max(fdr for fdr, _ in ours.values()), unequal[0], ours[EQUAL][1], equal[1]
            cells = [f"{m} v {n}", layout, "yes" if moderate else "no"]
            print("|", " | ".join(cells + [f"{x:.3f}" for x in figures]), "|", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 20)
