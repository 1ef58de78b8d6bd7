"""Compare float64 bits with `pf.reference` and with the mpmath path, on random problems.

    python benchmarks/sweep_information.py [--problems N] [--first-seed S] [--families NAME ...]
    python benchmarks/sweep_information.py --refusals --problems 1000

Exits non-zero if any answer is off by more than 1e-9 × max(1, |bits|) or by more than its own error
estimate, or is refused as inaccurate. The reference tests the method, and mpmath the rounding. The
default of 150 problems for each family takes about an hour of CPU time. `--refusals` makes no
comparisons, and is about 50 times as fast.
"""

import argparse
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

import priorfree as pf

TOLERANCE = 1e-9
Rng = np.random.Generator
Array = np.ndarray
# The cost in mpmath grows with each distinct side statistic, so large problems repeat a few.
MAX_DISTINCT = 5


class Draw(NamedTuple):
    """Distinct comparisons, and two values of θ, in order, from which to make hypotheses."""

    statistics: Array
    family: pf.Family
    hypothesis_points: Any = None
    null: Any = None  # for a family without `hypothesis_points`


def draw_log_uniform(rng: Rng, low: float, high: float, size: int | None = None) -> Array:
    return 10 ** rng.uniform(low, high, size)


def draw_sizes(rng: Rng, count: int, maximum: float, minimum: int = 1) -> Array:
    """Draw sample sizes that are equal, similar or very different."""
    common = draw_log_uniform(rng, 0, rng.choice([1, 1, 2, maximum]))
    ratios = draw_log_uniform(rng, 0, rng.choice([0, 0, 0.3, 2]), count)
    return np.floor(common * ratios).clip(minimum, 10**maximum)


def draw_scores(rng: Rng, count: int, maximum: float) -> Array:
    """Draw z-scores (ordinary, zero, huge or mixed), with an outlier in half of the draws."""
    choices = [rng.normal(size=count) * 2] * 3 + [np.zeros(count)]
    choices += [
        draw_log_uniform(rng, maximum - 1, maximum, count),
        draw_log_uniform(rng, -4, maximum, count),
    ]
    scores = choices[rng.integers(len(choices))] * rng.choice([-1, 1, 1], count)
    if rng.random() < 0.5:
        scores[0] = rng.choice([0, rng.normal() * 3, draw_log_uniform(rng, 0, maximum)])
    return scores


def draw_t_statistics(rng: Rng, count: int, kind: type[pf.FoldedT] | type[pf.NoncentralT]) -> Draw:
    m, n = draw_sizes(rng, count, 5), draw_sizes(rng, count, 5, minimum=2)
    family = kind.two_sample(m, n)
    if rng.random() < 0.25:
        prior_df = rng.choice([np.inf, draw_log_uniform(rng, -1, 2)])
        family = kind(m + n - 2 + prior_df, np.sqrt(m * n / (m + n)), m + n)
    hypothesis_points = np.sort(draw_log_uniform(rng, -1, 0.7, 2)) / family.parameters["scale"][0]
    if kind is pf.NoncentralT:
        hypothesis_points[0] *= -1
    return Draw(draw_scores(rng, count, 6), family, hypothesis_points)


def draw_folded_t(rng: Rng, count: int) -> Draw:
    return draw_t_statistics(rng, count, pf.FoldedT)


def draw_signed_t(rng: Rng, count: int) -> Draw:
    return draw_t_statistics(rng, count, pf.NoncentralT)


def draw_normal(rng: Rng, count: int) -> Draw:
    se = draw_log_uniform(rng, -8, 8) * draw_log_uniform(rng, 0, rng.choice([0, 1, 3]), count)
    hypothesis_points = np.sort(rng.normal(size=2)) * se[0]
    return Draw(
        draw_scores(rng, count, 6) * se, pf.Normal(se, draw_sizes(rng, count, 5)), hypothesis_points
    )


def draw_poisson(rng: Rng, count: int) -> Draw:
    exposure = draw_sizes(rng, count, 6) * draw_log_uniform(rng, -1, 0)
    counts = np.round(np.abs(exposure + draw_scores(rng, count, 3) * exposure**0.5))
    hypothesis_points = np.exp(np.sort(rng.normal(size=2)) / (exposure[0] + 1) ** 0.5)
    return Draw(
        counts * (rng.random() > 0.1),
        pf.Poisson(exposure, draw_sizes(rng, count, 3)),
        hypothesis_points,
    )


def draw_binomial(rng: Rng, count: int) -> Draw:
    n = draw_sizes(rng, count, 6)
    counts = np.round(n / 2 + draw_scores(rng, count, 3) * n**0.5 / 2).clip(0, n)
    hypothesis_points = 0.5 + np.sort(rng.uniform(-0.45, 0.45, 2)) / n[0] ** 0.5
    return Draw(counts, pf.Binomial(n, rng.choice(["count", "sequence"])), hypothesis_points)


def draw_gamma(rng: Rng, count: int) -> Draw:
    raw = rng.random() < 0.3
    shape = draw_sizes(rng, count, 5) * draw_log_uniform(rng, -0.5, 0) + 2 * raw
    values = np.exp((draw_scores(rng, count, 2) / shape**0.5).clip(-30, 30))
    hypothesis_points = np.exp(np.sort(rng.normal(size=2)) / shape[0] ** 0.5)
    return Draw(
        values,
        pf.Gamma(shape, draw_sizes(rng, count, 3), "raw" if raw else "log"),
        hypothesis_points,
    )


def draw_multivariate_normal(rng: Rng, count: int) -> Draw:
    k = rng.integers(1, 5)
    roots = rng.normal(size=(count, k, k + 2)) * draw_log_uniform(rng, -3, 3, k)[:, None]
    t = (roots @ draw_scores(rng, count * (k + 2), 4).reshape(count, -1, 1))[..., 0]
    return Draw(t, pf.MultivariateNormal(roots @ roots.swapaxes(1, 2), draw_sizes(rng, count, 5)))


def draw_multinomial(rng: Rng, count: int) -> Draw:
    k, n = rng.integers(2, 6), draw_sizes(rng, count, 2).astype(int)
    counts = rng.multinomial(n, rng.dirichlet(np.full(k, draw_log_uniform(rng, -1, 1))))
    return Draw(counts, pf.Multinomial(n, k, rng.choice(["count", "sequence"])))


@cache
def make_logistic_family(n: int) -> pf.Family:
    t, theta = sp.symbols("t theta", real=True)
    return pf.Family.from_sympy(sp.sech((t - theta) / 2) ** 2 / 4, t, theta, n=n)


def draw_sympy_logistic(rng: Rng, count: int) -> Draw:
    family = make_logistic_family(int(rng.choice([2, 6, 30])))
    return Draw(draw_scores(rng, count, 1.5), family, np.sort(rng.normal(size=2)))


def draw_f(rng: Rng, count: int, has_denominator: bool = True) -> Draw:
    df1 = draw_sizes(rng, count, 3)
    n = df1 + 1 + draw_sizes(rng, count, 5, minimum=2)
    root = np.abs(np.sqrt(df1) + draw_scores(rng, count, 3))
    hypothesis_points = np.sort(draw_log_uniform(rng, -1, 0.7, 2)) / n[0] ** 0.5
    if not has_denominator:
        return Draw(root**2, pf.NoncentralChiSquared(df1, n**0.5, n), hypothesis_points)
    return Draw(root**2 / df1, pf.NoncentralF(df1, n - df1 - 1, n**0.5, n), hypothesis_points)


def draw_chi_squared(rng: Rng, count: int) -> Draw:
    return draw_f(rng, count, has_denominator=False)


def draw_correlation(rng: Rng, count: int) -> Draw:
    n = draw_sizes(rng, count, 5) + rng.choice([2, 2, 15]) + rng.integers(0, 3, count)
    z = draw_scores(rng, count, 2) / n**0.5 + rng.choice([0, rng.normal()])
    hypothesis_points = np.tanh(np.sort(rng.normal(size=2)) / n[0] ** 0.5)
    return Draw(np.tanh(z.clip(-12, 12)), pf.Correlation(n), hypothesis_points)


def draw_two_by_two(rng: Rng, count: int) -> Draw:
    n1, n2 = (draw_sizes(rng, count, 4).astype(int) for _ in range(2))
    log_odds = rng.normal(size=count) * 2
    effect = (draw_scores(rng, count, 1.5) * np.sqrt(4 / n1 + 4 / n2)).clip(-30, 30)
    first = rng.binomial(n1, 1 / (1 + np.exp(-log_odds - effect)))
    second = rng.binomial(n2, 1 / (1 + np.exp(-log_odds)))
    return Draw(first, pf.TwoByTwo(n1, n2, first + second), np.sort(rng.normal(size=2)))


def draw_negative_binomial(rng: Rng, count: int) -> Draw:
    size, mean = draw_sizes(rng, count, 4) + rng.uniform(0.1, 1), draw_log_uniform(rng, -0.5, 4)
    counts = np.round(np.abs(mean + draw_scores(rng, count, 3) * np.sqrt(mean + mean**2 / size)))
    hypothesis_points = mean * np.exp(np.sort(rng.normal(size=2)) / size[0] ** 0.5)
    family = pf.NegativeBinomial(size, draw_sizes(rng, count, 3))
    return Draw(counts * (rng.random() > 0.1), family, hypothesis_points)


def draw_p_value(rng: Rng, count: int) -> Draw:
    p_values = np.exp(-(draw_scores(rng, count, 1.4) ** 2) / 2)
    return Draw(p_values, pf.PValue(draw_sizes(rng, count, 5)), np.sort(rng.uniform(0.05, 1, 2)))


def draw_normal_sample(rng: Rng, count: int) -> Draw:
    n = draw_sizes(rng, count, 5) + 2
    variance = np.exp((draw_scores(rng, count, 1) * np.sqrt(2 / n)).clip(-10, 10))
    mean = draw_scores(rng, count, 3) * np.sqrt(variance / n)
    null = [{"mean": 0}, {"variance": 1}, {"mean": 0, "variance": 1}][rng.integers(3)]
    return Draw(np.column_stack([mean, variance]), pf.NormalSample(n), null=null)


KINDS: dict[str, Callable[[Rng, int], Draw]] = {
    draw.__name__.removeprefix("draw_"): draw
    for draw in (
        *(draw_folded_t, draw_normal, draw_signed_t, draw_poisson, draw_binomial, draw_gamma),
        *(draw_multivariate_normal, draw_multinomial, draw_sympy_logistic, draw_f),
        *(draw_chi_squared, draw_correlation, draw_two_by_two, draw_negative_binomial),
        *(draw_p_value, draw_normal_sample),
    )
}


def draw_hypotheses(rng: Rng, draw: Draw) -> dict[str, Any]:
    if draw.hypothesis_points is None:
        return {"null": draw.null}
    (low, high), (minimum, maximum) = draw.hypothesis_points, draw.family.parameter_range
    choices = [{}] * 4 + [
        {"null": (low, high)},
        {"null": (minimum, high)},
        {"null": high},
        {"null": low, "alternative": (low, maximum)},
        {"null": high, "alternative": (minimum, high)},
        {"alternative": (low, high)},
        {"null": low, "alternative": high},
    ]
    return choices[rng.integers(len(choices))]


def draw_problem(name: str, seed: int) -> tuple[Array, pf.Family, dict[str, Any]]:
    """The first comparison is the one to check."""
    rng = np.random.default_rng(seed)
    kind = KINDS[name]
    count = int(rng.choice([1, 2, 3, 5, 40, 700, 3000, 20_000], p=[0.15] * 4 + [0.1] * 4))
    if kind in (draw_multivariate_normal, draw_multinomial, draw_sympy_logistic):
        count = min(count, 700)
    draw = kind(rng, min(count, MAX_DISTINCT))
    repeated = np.arange(count)
    repeated[MAX_DISTINCT:] = rng.integers(rng.integers(2), MAX_DISTINCT, count)[MAX_DISTINCT:]
    options = draw_hypotheses(rng, draw)
    scheme = str(rng.choice(["others", "others", "both", "null"])) if count > 1 else "null"
    options |= {"weights": scheme, "method": "approximate" if rng.random() < 0.15 else "exact"}
    if 1 < count <= MAX_DISTINCT and rng.random() < 0.25:
        matrix = draw_log_uniform(rng, -3, -0.2, count * count).reshape(count, count)
        np.fill_diagonal(matrix, rng.uniform(0.7, 1, count))
        options |= {"weights": matrix, "method": "exact"}
    elif seed % 10 == 9:
        options["weights"] = pf.Weights(scheme, share=draw_log_uniform(rng, -3, -0.6))
    return draw.statistics[repeated], draw.family[repeated], options


class Outcome(NamedTuple):
    error: float  # relative to max(1, |bits|)
    fraction_of_estimate: float
    infinite_normaliser: bool = False
    reference_difference: float = np.nan  # from the reference

    @property
    def passed(self) -> bool:
        return (
            self.error <= TOLERANCE
            and self.fraction_of_estimate <= 1
            and not self.reference_difference > TOLERANCE
        )


def compare_with_mpmath(statistics: Array, family: pf.Family, options: dict[str, Any]) -> Outcome:
    try:
        ours = pf.information(statistics, family, **options)
        exact = pf.information(statistics, family, only=0, dps=15, **options).bits[0]
    except pf.InfiniteNormaliserError:
        return Outcome(0, 0, True)
    except pf.AccuracyError:
        return Outcome(np.inf, np.inf)
    if ours.bits[0] == exact:
        return Outcome(0, 0)
    error = float(abs(exact - ours.bits[0]))
    return Outcome(error / max(1, abs(float(exact))), error / ours.error[0])


def compare_with_reference(statistics: Array, family: pf.Family, options: dict[str, Any]) -> float:
    """Relative to max(1, |bits|), or NaN if the problem is beyond the reference."""
    if options["method"] == "approximate" or family.dimension > 2 - (not family.discrete):
        return np.nan
    hypotheses = {name: options[name] for name in ("null", "alternative") if name in options}
    weights, count = options["weights"], len(statistics)
    try:
        ours = pf.information(statistics, family, **options)
        # The reference subtracts whole log-likelihoods, so large ones leave it too few digits.
        if abs(ours.complexity[0]) + abs(ours.null_complexity[0]) > 1e5:
            return np.nan
        scheme, share = (weights.to, weights.share) if hasattr(weights, "to") else (weights, None)
        if count > MAX_DISTINCT and scheme != "null":
            # Repeats of a side statistic are one term with more weight.
            columns = [statistics.reshape(count, -1), *family.parameters.values()]
            columns[1:] = [np.broadcast_to(column, count) for column in columns[1:]]
            _, first, repeats = np.unique(np.column_stack(columns)[1:], True, False, True, axis=0)
            relative = np.tile(np.append(0, repeats), (len(first) + 1, 1))
            weights = pf.Weights(relative, share, pseudo=scheme == "both")
            kept = np.append(0, first + 1)
            statistics, family = statistics[kept], family[kept]
        exact = pf.reference.information(statistics, family, 0, weights=weights, **hypotheses)
    except (pf.InfiniteNormaliserError, pf.AccuracyError):
        return np.nan
    return 0.0 if exact == ours.bits[0] else abs(exact - ours.bits[0]) / max(1, abs(exact))


def check_refusal(statistics: Array, family: pf.Family, options: dict[str, Any]) -> Outcome:
    try:
        pf.information(statistics, family, **options)
    except pf.InfiniteNormaliserError:
        return Outcome(0, 0, True)
    except pf.AccuracyError:
        return Outcome(np.inf, np.inf)
    return Outcome(0, 0)


def check_seed(refusals_only: bool, name: str, seed: int) -> Outcome:
    problem = draw_problem(name, seed)
    if refusals_only:
        return check_refusal(*problem)
    difference = compare_with_reference(*problem)
    return compare_with_mpmath(*problem)._replace(reference_difference=difference)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", type=int, default=150, help="for each family")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--families", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--refusals", action="store_true")
    parser.add_argument("--processes", type=int, help="by default one for each core")
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.problems)
    with ProcessPoolExecutor(arguments.processes) as pool:
        pending = {
            name: pool.map(partial(check_seed, arguments.refusals, name), seeds)
            for name in arguments.families
        }
        outcomes = {name: dict(zip(seeds, pending[name], strict=True)) for name in pending}
    print(
        "| family | problems | infinite normaliser | largest error | most of its estimate "
        "| within the reference's reach | largest gap from it |"
    )
    print("|---" * 7 + "|")
    for kind, by_seed in outcomes.items():
        errors, fractions, infinite, differences = zip(*by_seed.values(), strict=True)
        print(
            f"| {kind} | {len(by_seed)} | {sum(infinite)} | {max(errors):.1e} "
            f"| {max(fractions):.2f} | {np.isfinite(differences).sum()} "
            f"| {np.nanmax([0, *differences]):.1e} |"
        )
    failed = [
        (name, seed)
        for name, by_seed in outcomes.items()
        for seed, result in by_seed.items()
        if not result.passed
    ]
    if failed:
        sys.exit(f"failed: {failed}")


if __name__ == "__main__":
    main()
