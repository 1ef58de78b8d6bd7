"""Compare float64 shells with the mpmath path on random problems.

    python benchmarks/sweep_shells.py [PROBLEMS] [FIRST_SEED]

Exits non-zero if any log p, log q or log r is off by more than 1e-9 × max(1, |log|).
"""

import sys
from collections import defaultdict

import numpy as np

import priorfree as pf

TOLERANCE = 1e-9
Rng = np.random.Generator
Array = np.ndarray


def draw_log_uniform(rng: Rng, low: float, high: float, size: int | None = None) -> Array:
    return 10 ** rng.uniform(low, high, size)


def draw_all_equal(rng: Rng, anchor: Array, unit: Array) -> pf.Hypothesis:
    return pf.AllEqual()


def draw_pairs(rng: Rng, anchor: Array, unit: Array) -> pf.Hypothesis:
    contrasts = pf.pairwise_contrasts(len(anchor))
    return pf.Equal(contrasts[rng.integers(contrasts.shape[0], size=rng.integers(1, 80))])


def draw_fixed_means(rng: Rng, anchor: Array, unit: Array) -> pf.Hypothesis:
    rows = np.diag(rng.normal(size=len(anchor)))[
        rng.integers(len(anchor), size=rng.integers(1, 80))
    ]
    return pf.Equal(rows, rows @ anchor)


def draw_equalities(rng: Rng, anchor: Array, unit: Array) -> pf.Hypothesis:
    rows = rng.normal(size=(rng.integers(1, len(anchor) + 1), len(anchor)))
    if rng.random() < 0.2:
        rows[1:] = rows[0] + rows[1:] * draw_log_uniform(rng, -9, -1)
    rows = np.vstack([rows, rows[rng.integers(len(rows), size=rng.integers(3))] * -2])
    rows *= draw_log_uniform(rng, -3, 3, len(rows))[:, None] / unit.mean()
    return pf.Equal(rows, rows @ anchor)


def draw_inequalities(rng: Rng, anchor: Array, unit: Array) -> pf.Hypothesis:
    rows = rng.normal(size=(rng.integers(1, 2 * len(anchor) + 4), len(anchor))) / unit
    slack = rng.uniform(0.1, 1, len(rows)) * draw_log_uniform(rng, -4, 2)
    return pf.AtMost(rows, rows @ anchor + slack)


def draw_half_space(rng: Rng, anchor: Array, unit: Array) -> pf.Hypothesis:
    row = rng.normal(size=len(anchor)) / unit
    return pf.AtMost(row, row @ anchor)


def draw_ordering(rng: Rng, anchor: Array, unit: Array) -> pf.Hypothesis:
    steps = np.diff(np.eye(len(anchor))[rng.permutation(len(anchor))], axis=0)
    return pf.AtMost(np.vstack([steps, -steps[rng.random(len(steps)) < 0.3]]))


def draw_ball(rng: Rng, anchor: Array, unit: Array) -> pf.Hypothesis:
    return pf.Ball(anchor, unit.mean() * draw_log_uniform(rng, -12, 3) * (rng.random() > 0.05))


def draw_ellipsoid(rng: Rng, anchor: Array, unit: Array) -> pf.Hypothesis:
    k = len(anchor)
    root = np.linalg.qr(rng.normal(size=(k, k)))[0] * draw_log_uniform(rng, 0, rng.uniform(0, 5), k)
    return pf.Ellipsoid(anchor, root @ root.T * np.outer(unit, unit), draw_log_uniform(rng, -8, 1))


def draw_box(rng: Rng, anchor: Array, unit: Array) -> pf.Hypothesis:
    below, above = unit * rng.random((2, len(anchor))) * draw_log_uniform(rng, -10, 2)
    above[rng.random(len(anchor)) < rng.choice([0, 0, 0.3])] = np.inf
    return pf.Box(anchor - below, anchor + above)


def draw_combination(rng: Rng, anchor: Array, unit: Array) -> pf.Hypothesis:
    a, b, c = (
        kind(rng, anchor, unit)
        for kind in rng.choice([draw_half_space, draw_ordering, draw_box], 3)
    )
    return (
        a | (b & ~c) if rng.random() < 0.5 else (a | b) & (draw_half_space(rng, anchor, unit) | c)
    )


# Each kind, with its minimum and maximum number of means.
KINDS = [
    (draw_all_equal, 1, 3000),
    (draw_pairs, 2, 25),
    (draw_fixed_means, 1, 60),
    (draw_equalities, 1, 12),
    (draw_half_space, 1, 300),
    (draw_inequalities, 1, 6),
    (draw_ordering, 2, 9),
    (draw_ball, 1, 60),
    (draw_ellipsoid, 1, 7),
    (draw_box, 1, 300),
    (draw_combination, 2, 4),
]


def draw_problem(seed: int) -> tuple[str, pf.VacuousOrientation, pf.Hypothesis]:
    rng = np.random.default_rng(seed)
    kind, min_means, max_means = KINDS[seed % len(KINDS)]
    k = round(float(draw_log_uniform(rng, np.log10(min_means), np.log10(max_means))))
    common = draw_log_uniform(rng, -30, 30) if rng.random() < 0.3 else 1.0
    scale = common * draw_log_uniform(rng, 0, rng.choice([0, 0, 1, 6]), k)
    anchor = common * (rng.choice([0, 1, 1e7]) + rng.normal(size=k) * rng.choice([0, 1]))
    displacement = rng.choice([1, 1, draw_log_uniform(rng, -12, 0), draw_log_uniform(rng, 0, 6), 0])
    y = anchor + scale * displacement * rng.normal(size=k) * (
        rng.random(k) < rng.choice([0.5, 1, 1])
    )
    df = rng.choice([None, None, rng.integers(1, 60), draw_log_uniform(rng, -1, 12)])
    hypothesis = kind(rng, anchor, scale)
    posterior = pf.VacuousOrientation(y, scale, df)
    if k <= 6 and rng.random() < 0.3:
        root = np.linalg.qr(rng.normal(size=(k, k)))[0] * draw_log_uniform(
            rng, -rng.uniform(0, 5), 0, k
        )
        covariance = root @ root.T * np.outer(scale, scale)
        posterior = pf.VacuousOrientation(y, df=df, covariance=covariance)
    return (
        kind.__name__.removeprefix("draw_"),
        posterior,
        ~hypothesis if rng.random() < 0.2 else hypothesis,
    )


def measure_error(posterior: pf.VacuousOrientation, hypothesis: pf.Hypothesis) -> float:
    """The largest error of the three logs, relative to max(1, |log|)."""
    ours, exact = posterior.assess(hypothesis), posterior.assess(hypothesis, dps=25)
    errors = [0.0]
    for name in ("log_p", "log_q", "log_r"):
        actual, expected = getattr(ours, name), float(getattr(exact, name))
        if actual != expected:
            errors.append(abs(actual - expected) / max(1, abs(expected)))
    return float(np.nan_to_num(errors, nan=np.inf).max())


def main(count: int = 3000, first: int = 0) -> None:
    errors = defaultdict(list)
    for seed in range(first, first + count):
        kind, posterior, hypothesis = draw_problem(seed)
        errors[kind].append((measure_error(posterior, hypothesis), seed))
    print("| hypothesis | problems | largest error | its seed |\n|---|---|---|---|")
    for kind, results in errors.items():
        print(f"| {kind} | {len(results)} | {max(results)[0]:.1e} | {max(results)[1]} |")
    if failed := [
        seed for results in errors.values() for size, seed in results if size > TOLERANCE
    ]:
        sys.exit(f"outside {TOLERANCE:g}: seeds {sorted(failed)}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
