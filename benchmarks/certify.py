"""Compare the float64 bits, and their `error`, with rigorous enclosures.

`python benchmarks/certify.py [case-studies] [random] [KIND ...]`, where a kind such as `Poisson`
runs that part of the random problems. The exit status is 1 if any `error` is exceeded.
"""

import sys
from functools import partial

import numpy as np

import priorfree as pf

# An enclosure takes about 0.1 s, but several seconds for the folded t.
PROBLEMS = {
    "normal": 300,
    "binomial": 300,
    "Poisson": 300,
    "gamma": 300,
    "multinomial": 300,
    "folded-t": 30,
}


def measure_distances(statistics, family, digits=None, **options):
    """For each answer: the ball's radius, float64's distance from it, and its `error`."""
    precision = {} if digits is None else {"dps": digits}
    balls = pf.certified.information(statistics, family, **precision, **options)
    evidence = pf.information(statistics, family, **options)
    return [
        (float(ball.rad()), float((ball - float(bits)).abs_lower()), float(error))
        for ball, bits, error in zip(balls, evidence.bits, evidence.error, strict=True)
    ]


def check_case_studies():
    schools, proteins = pf.datasets.eight_schools(), pf.datasets.proteomics()
    studies = {"schools": (schools.effect, pf.Normal(schools.se, schools.n))}
    for case in proteins.t:
        draw_sizes = proteins.sizes[case], proteins.sizes["healthy"]
        studies[case] = proteins.t[case], pf.FoldedT.two_sample(*draw_sizes)
    for name, study in studies.items():
        for weights, method in (("others", "exact"), ("others", "approximate"), ("null", "exact")):
            yield (
                f"{name}, {weights}, {method}",
                measure_distances(*study, weights=weights, method=method),
            )


def draw_problem(kind, seed):
    """The arguments of `information`. Ties, zeros, tiny exposures and far outliers are common."""
    rng = np.random.default_rng(seed)
    count = rng.integers(2, 6)

    def draw_sizes(low, high):
        """Powers of ten: one for all the comparisons, or one for each."""
        return 10 ** rng.uniform(low, high, rng.choice([1, count])) * np.ones(count)

    n = np.rint(draw_sizes(0.3, 3 if kind in ("normal", "binomial", "gamma") else 2))
    centre, width = 1.0, 10 ** rng.uniform(-2, -0.05)
    if kind == "normal":
        se = draw_sizes(-3, 3)
        centre, t, family = 0.0, rng.standard_t(1, count) * se, pf.Normal(se, n)
    elif kind == "binomial":
        centre, width = 0.5, width / 2
        t = rng.binomial(n.astype(int), rng.beta(0.4, 0.4, rng.choice([1, count])))
        family = pf.Binomial(n, rng.choice(["count", "sequence"]))
    elif kind == "Poisson":
        exposure = 10 ** rng.uniform(-2, 1.5) * draw_sizes(-0.5, 0.5)
        t, family = rng.poisson(exposure * rng.gamma(0.7, 2, count)), pf.Poisson(exposure, n)
    elif kind == "gamma":
        t = rng.lognormal(0, 10 ** rng.uniform(-1.5, 0.5), count)
        scale = rng.choice(["log", "raw"])
        shape = rng.uniform(2, 4) * n[0] if scale == "raw" else draw_sizes(-0.5, 3)
        family = pf.Gamma(shape, n[0], scale)
    elif kind == "multinomial":
        t = rng.multinomial(n.astype(int), rng.dirichlet([0.5] * 4))
        family = pf.Multinomial(n, 4, rng.choice(["count", "sequence"]))
    else:
        centre, t = 0.0, rng.standard_t(2, count) * 2
        family = pf.FoldedT.two_sample(np.ceil(n / 2), rng.integers(2, 20, count))
    options = {"weights": str(rng.choice(["others", "null", "both"])), "only": 0}
    options["method"] = "approximate" if rng.random() < 0.2 else "exact"
    if kind != "multinomial":
        interval = 0 if kind == "folded-t" else centre - width, centre + width
        choices = [{}, {"null": interval}, {"null": interval}, {"alternative": (centre, np.inf)}]
        options |= choices[rng.integers(4)]
    return t, family, options


def check_random_problems(*kinds):
    for kind in kinds:
        problems = (draw_problem(kind, seed) for seed in range(PROBLEMS[kind]))
        digits = 13 if kind == "folded-t" else 17
        yield (
            kind,
            [measure_distances(t, family, digits, **options)[0] for t, family, options in problems],
        )


if __name__ == "__main__":
    print("| problems | bits | widest radius | farthest float64 | `error` exceeded |")
    print("|---" * 5 + "|")
    parts = {
        "case-studies": check_case_studies,
        "random": partial(check_random_problems, *PROBLEMS),
    }
    exceeded = 0
    for part in sys.argv[1:] or parts:
        for name, measurements in parts.get(part, partial(check_random_problems, part))():
            radius, distance, error = np.transpose(measurements)
            cells = len(measurements), f"{radius.max():.1e}", f"{distance.max():.1e}"
            print("|", name, *(f"| {cell}" for cell in cells), "|", (distance > error).sum(), "|")
            sys.stdout.flush()
            exceeded += (distance > error).sum()
    sys.exit(bool(exceeded))
