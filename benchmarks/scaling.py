"""Every public function and command, at a usual size and ten times it.

The inputs are untidy on purpose: heavy tails, missing values, and a design for each row. To time
only the jobs whose names contain some word, run `python benchmarks/scaling.py WORD ...`.
"""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from count_models import make_retention_model
from harness import Row, measure_job

import priorfree as pf

# A name, the usual size, and a function that prepares the inputs of a size and returns the job.
Entry = tuple[str, int, Callable[[int], Callable[[], object]]]

rng = np.random.default_rng(0)


def draw_t(count):
    return rng.standard_t(5, count) + (rng.random(count) < 0.15) * rng.normal(0, 4, count)


def draw_matrix(features, samples=16, missing_rate=0.05):
    values = rng.standard_t(6, (features, samples)) * rng.lognormal(-1, 0.6, (features, 1)) + 20
    values[: features // 8, :7] += rng.normal(0, 1, (features // 8, 1))
    return np.where(rng.random(values.shape) < missing_rate, np.nan, values)


def make_comparison(features):
    return pf.compare(
        *np.hsplit(draw_matrix(features), [7]), labels=[f"g{i}" for i in range(features)]
    )


def make_logistic(smooth=False):
    def log_density(t, x):
        return -2 * np.logaddexp((t - x) / 2, (x - t) / 2)

    return pf.Family.from_log_density(log_density, n=9, smooth=smooth)


def draw_each_family(count):
    n, t = rng.integers(8, 80, count), draw_t(count)
    exposure, se = rng.lognormal(2, 1, (2, count))
    yield t * se, pf.Normal(se, n)
    yield rng.binomial(n, rng.beta(8, 8, count)), pf.Binomial(n)
    yield rng.poisson(exposure * rng.gamma(9, 1 / 9, count)), pf.Poisson(exposure, n)
    yield rng.gamma(n) / n, pf.Gamma(n, n)
    yield t, pf.FoldedT.two_sample(n, 12)
    yield t, pf.NoncentralT.two_sample(n, 12)
    yield rng.f(3, n) * rng.gamma(2, 0.7, count), pf.NoncentralF(3, n, np.sqrt(n + 4), n + 4)
    yield rng.noncentral_chisquare(4, t * t), pf.NoncentralChiSquared(4, np.sqrt(n), n)
    yield t / np.sqrt(t * t + n), pf.Correlation(n)
    yield rng.beta(0.5, 1, count), pf.PValue(n)
    total = rng.integers(2, n)
    yield rng.hypergeometric(n, 40, total), pf.TwoByTwo(n, 40, total)
    yield rng.negative_binomial(n, 0.5), pf.NegativeBinomial(n, n)
    yield rng.multinomial(n, [0.25] * 4), pf.Multinomial(n, 4)
    yield rng.standard_t(5, (count, 3)), pf.MultivariateNormal(np.eye(3) + 0.3, n)
    yield t, make_logistic()


def list_information_jobs() -> Iterator[Entry]:
    def prepare_scoring(family_index, weights, count):
        statistics, family = list(draw_each_family(count))[family_index]
        null = {"null": 1} if isinstance(family, pf.NegativeBinomial) else {}
        return partial(pf.information, statistics, family, weights=weights, **null)

    for family_index, (_, family) in enumerate(draw_each_family(2)):
        for weights in ("null", "others"):
            name = f"information, {type(family).__name__}, {weights} weights, comparisons"
            yield name, 1000, partial(prepare_scoring, family_index, weights)

    folded = pf.FoldedT.two_sample(6, 9)

    def prepare_with_t(function, family=folded, **options):
        return lambda count: partial(function, draw_t(count), family, **options)

    def prepare_banded(count):
        from scipy import sparse

        weights = pf.Weights(sparse.diags([1.0] * 4, [-2, -1, 1, 2], (count, count)))
        return partial(pf.information, draw_t(count), folded, weights=weights)

    def prepare_attribute(name, count):
        return partial(getattr, pf.information(draw_t(count), folded, weights="others"), name)

    union = {"null": [(-3, -2), (-0.1, 0.1)], "weights": "both"}
    signed, luckiness = pf.NoncentralT.two_sample(6, 9), {"luckiness": lambda x: -x * x}
    yield "information, a union, comparisons", 2000, prepare_with_t(pf.information, signed, **union)
    yield "information, luckiness, comparisons", 2000, prepare_with_t(pf.information, **luckiness)
    yield "information, sparse weights, comparisons", 300, prepare_banded
    yield (
        "information, dps=20, comparisons",
        3,
        prepare_with_t(pf.information, weights="others", dps=20),
    )
    yield "e_values, comparisons", 20_000, prepare_with_t(pf.e_values)
    yield "fit_mixture, comparisons", 20_000, prepare_with_t(pf.fit_mixture)
    yield (
        "fit_mixture, own density, comparisons",
        1000,
        prepare_with_t(pf.fit_mixture, make_logistic()),
    )
    yield "grade, bits", 100_000, lambda count: partial(pf.grade, draw_t(count))
    for name in ("theta_hat", "complexity", "ceiling", "log2_density"):
        yield f"Evidence.{name}, comparisons", 20_000, partial(prepare_attribute, name)
    yield "complexity, binomial, n", 100_000, lambda n: partial(pf.complexity, pf.Binomial(n))
    yield (
        "complexity, side statistics",
        1000,
        lambda n: partial(pf.complexity, folded, side=draw_t(n)),
    )
    yield "Family.log_density, statistics", 100_000, prepare_with_t(folded.log_density, 0.7)
    yield (
        "Family.fisher_information, θ",
        30,
        lambda n: partial(folded.fisher_information, rng.random(n)),
    )
    yield "check_family, n", 10, lambda n: partial(pf.check_family, pf.FoldedT.two_sample(n, n))
    yield (
        "certified.information, comparisons",
        10,
        prepare_with_t(pf.certified.information, pf.Normal(1, 9)),
    )
    direct = prepare_with_t(pf.reference.information, pf.Normal(1, 9), focus=0, weights="others")
    yield "reference.information, comparisons", 3, direct


def list_hypothesis_jobs() -> Iterator[Entry]:
    def prepare_interval(family_index, count):
        statistics, family = list(draw_each_family(count))[family_index]
        centre = 1 if family.no_effect is None else family.no_effect
        null = tuple(np.clip([centre - 0.1, centre + 0.1], *family.parameter_range))
        return partial(pf.information, statistics, family, null=null, weights="others")

    for family_index, (_, family) in enumerate(draw_each_family(2)):
        if not family.parameter_shape:
            name = f"information, {type(family).__name__}, an interval null, comparisons"
            yield name, 300, partial(prepare_interval, family_index)

    def prepare_sample(weights, count, null=None):
        rows = np.column_stack([draw_t(count) / 3, rng.chisquare(9, count) / 9])
        family = pf.NormalSample(rng.integers(8, 14, count))
        return partial(pf.information, rows, family, null=null or {"mean": 0}, weights=weights)

    def prepare_contrast(count):
        rows, family = rng.standard_t(5, (count, 3)), pf.MultivariateNormal(np.eye(3) + 0.3, 9)
        return partial(pf.information, rows, family, null={(1, -1, 0): 0}, weights="others")

    def prepare_two_models(count, smooth=False):
        return partial(pf.information, draw_t(count), make_logistic(smooth), null=pf.Normal(1.8, 9))

    yield (
        "information, NormalSample, null weights, comparisons",
        100,
        partial(prepare_sample, "null"),
    )
    yield (
        "information, NormalSample, others weights, comparisons",
        30,
        partial(prepare_sample, "others"),
    )
    yield "information, a contrast of normals, comparisons", 1000, prepare_contrast
    yield "information, two models, comparisons", 1000, prepare_two_models
    smooth_models = partial(prepare_two_models, smooth=True)
    yield "information, two models, one declared smooth, comparisons", 1000, smooth_models
    yield (
        "information, NormalSample, both parameters bounded, comparisons",
        3,
        partial(prepare_sample, "null", null={"mean": (-0.1, 0.1), "variance": (0.5, 2)}),
    )


def list_e_value_jobs() -> Iterator[Entry]:
    def prepare_point_nulls(is_binomial, count):
        n, null = rng.integers(8, 80, count), rng.uniform(0.2, 0.8, count)
        statistics = rng.binomial(n, null) if is_binomial else draw_t(count)
        family = pf.Binomial(n) if is_binomial else pf.NoncentralT.two_sample(n, 12)
        return partial(pf.information, statistics, family, null=null)

    def prepare_scoring(family_index, count):
        statistics, family = list(draw_each_family(count))[family_index]
        return partial(pf.information, statistics, family, weights="others", normalise_null=False)

    def prepare_interval(family_index, count):
        return pf.information(*list(draw_each_family(count))[family_index]).confidence_interval

    def prepare_accumulation(family_index, count):
        return partial(pf.accumulate_evidence, *list(draw_each_family(count))[family_index])

    def prepare_sequence(family_index, count):
        return prepare_accumulation(family_index, count)().confidence_interval

    def prepare_pooling(count):
        se = rng.lognormal(size=count)
        return partial(pf.pool_estimates, draw_t(count) * se, se, rng.integers(9, 300, count))

    yield "point nulls, Binomial, comparisons", 1000, partial(prepare_point_nulls, True)
    yield "point nulls, NoncentralT, comparisons", 100, partial(prepare_point_nulls, False)
    for family_index, (_, family) in enumerate(draw_each_family(2)):
        if type(family) in (pf.Normal, pf.Binomial, pf.NoncentralT):
            for name, size, prepare in (
                ("normalise_null=False, {}, comparisons", 1000, prepare_scoring),
                ("Evidence.confidence_interval, {}, comparisons", 100, prepare_interval),
                ("accumulate_evidence, {}, steps", 100, prepare_accumulation),
                ("confidence sequence, {}, steps", 20, prepare_sequence),
            ):
                yield name.format(type(family).__name__), size, partial(prepare, family_index)
    yield "pool_estimates, studies", 100, prepare_pooling


def list_count_model_jobs() -> Iterator[Entry]:
    def prepare_complexity(trials, **options):
        return partial(pf.complexity, make_retention_model(trials), **options)

    def prepare_ranking(count):
        model, recalled = make_retention_model(8), rng.binomial(8, [0.7, 0.5, 0.3])
        models = {f"b = {b:.3f}": (model, {"b": b}) for b in np.linspace(0.1, 2, count)}
        return partial(pf.rank_models, np.column_stack([recalled, 8 - recalled]).ravel(), models)

    yield (
        "MultinomialModel, exact complexity, outcomes",
        3000,
        lambda count: prepare_complexity(round(count ** (1 / 3)) - 1),
    )
    yield (
        "MultinomialModel, monte_carlo complexity, draws",
        2000,
        lambda count: prepare_complexity(100, method="monte_carlo", draws=count, rng=0),
    )
    yield (
        "MultinomialModel, asymptotic complexity, trials",
        100,
        partial(prepare_complexity, method="asymptotic"),
    )
    yield "rank_models, models", 2, prepare_ranking


def list_design_jobs() -> Iterator[Entry]:
    def groups(**options):
        cut = 8 if options.get("paired") else 7
        return lambda count: partial(pf.compare, *np.hsplit(draw_matrix(count), [cut]), **options)

    def prepare_model(count):
        sheet = {"group": ["a"] * 7 + ["b"] * 9, "age": rng.uniform(20, 70, 16)}
        return partial(
            pf.compare_model, draw_matrix(count), sheet, "~ group + age", ("group", "a", "b")
        )

    def prepare_estimates(count):
        se = rng.lognormal(size=count)
        return partial(pf.compare_estimates, draw_t(count) * se, se, rng.integers(9, 300, count))

    def statistics(count):
        return partial(pf.compare_statistics, draw_t(count), rng.uniform(4, 14, count), 2, 16)

    def columns(count, **options):
        return groups(**options)(count)().columns

    def prepare_sample_check(features, samples):
        return pf.compare(*np.hsplit(draw_matrix(features, samples), 2)).sample_check.notes

    yield "compare, features", 10_000, groups()
    yield "SampleCheck.notes, features", 10_000, partial(prepare_sample_check, samples=16)
    yield "SampleCheck.notes, samples", 60, partial(prepare_sample_check, 5000)
    yield "compare, moderated and one-sided, features", 10_000, groups(moderate=True, side="less")
    yield (
        "compare, paired with an interval, features",
        10_000,
        groups(paired=True, null=(-0.2, 0.2)),
    )
    yield (
        "compare, samples",
        60,
        lambda n: partial(pf.compare, *np.hsplit(draw_matrix(5000, n), [n // 3])),
    )
    yield (
        "compare_one_sample, features",
        10_000,
        lambda n: partial(pf.compare_one_sample, draw_matrix(n) - 20),
    )
    yield "compare_model, features", 10_000, prepare_model
    yield "compare_estimates, rows", 10_000, prepare_estimates
    yield "compare_statistics, rows", 10_000, statistics
    yield "Comparison.columns, features", 10_000, columns
    yield "Comparison.columns, an interval, features", 10_000, partial(columns, null=(-0.2, 0.2))
    yield "Comparison.notes, features", 10_000, lambda n: make_comparison(n).notes
    yield (
        "Comparison.confidence_interval, features",
        10_000,
        lambda n: make_comparison(n).confidence_interval,
    )


def list_shell_jobs() -> Iterator[Entry]:
    def prepare_method(method, *arguments):
        def prepare(k):
            posterior = pf.VacuousOrientation(draw_t(k), rng.lognormal(0, 0.3, k), df=30)
            values = (argument(k) if callable(argument) else argument for argument in arguments)
            return partial(getattr(posterior, method), *values)

        return prepare

    def make_ordering(k):
        return pf.AtMost(np.diff(np.eye(k), axis=0))

    def prepare_groups(k):
        groups = {f"g{j}": rng.standard_t(5, rng.integers(4, 20)) for j in range(k)}
        return lambda: pf.VacuousOrientation.from_groups(groups).assess(pf.AllEqual())

    def prepare_regression(rows, columns):
        design = {f"x{j}": rng.normal(size=rows) for j in range(columns)}
        fit = partial(pf.VacuousOrientation.from_regression, design, draw_t(rows), scale=1)
        return lambda: fit().assess("x0 > x1")

    yield "from_regression, rows", 500, partial(prepare_regression, columns=8)
    yield "from_regression, columns", 20, partial(prepare_regression, 1000)
    yield "assess, AllEqual, means", 1000, prepare_method("assess", lambda _: pf.AllEqual())
    yield (
        "assess, Equal, means",
        50,
        prepare_method("assess", lambda k: pf.Equal(rng.normal(size=(k // 2, k)))),
    )
    yield "assess, an order, means", 20, prepare_method("assess", make_ordering)
    yield "assess, Box, means", 1000, prepare_method("assess", lambda _: pf.Box(-9, 9))
    yield "assess, Ball, means", 1000, prepare_method("assess", lambda k: pf.Ball(0.1, k**0.5))
    yield "given, an order, means", 10, prepare_method("given", make_ordering)
    yield "isotropic, an order, means", 10, prepare_method("isotropic", make_ordering)
    yield "pairwise, means", 30, prepare_method("pairwise")
    yield "intervals, means", 100, prepare_method("intervals")
    yield "ranks, means", 30, prepare_method("ranks")
    yield "sample_shells, means", 30, prepare_method("sample_shells", 100)
    yield "from_groups, groups", 10, prepare_groups
    yield "half_widths, means", 1000, lambda k: partial(pf.half_widths, k, df=12)


def list_planning_jobs() -> Iterator[Entry]:
    simulation, checks = pf.simulation, pf.checks

    def two_groups(n):
        return pf.FoldedT.two_sample(n, n)

    def prepare_sample_size(family_at, theta):
        return lambda n: partial(simulation.sample_size, family_at, theta(n))

    def prepare_study(count):
        return partial(simulation.run_study, lambda rng: rng.random(), replicates=count, seed=1)

    yield (
        "sample_size, folded t, about n",
        50,
        prepare_sample_size(two_groups, lambda n: 5 / n**0.5),
    )
    yield (
        "sample_size, binomial, about n",
        1000,
        prepare_sample_size(pf.Binomial, lambda n: 0.5 + 2 / n**0.5),
    )
    yield (
        "evidence_probabilities, n",
        20,
        lambda n: partial(simulation.evidence_probabilities, two_groups(n), 0.5),
    )
    yield "run_study, replicates", 1000, prepare_study
    yield "checks.minimax, n", 100, lambda n: partial(checks.minimax, pf.Binomial(n))
    yield "checks.universal_bound, n", 10, lambda n: partial(checks.universal_bound, two_groups(n))
    yield (
        "checks.asymptotics, n",
        1000,
        lambda n: partial(checks.asymptotics, pf.Binomial, [n // 100, n // 10, n]),
    )
    yield (
        "checks.misleading_evidence, n",
        1000,
        lambda n: partial(checks.misleading_evidence, two_groups, [n // 100, n // 10, n]),
    )


def list_file_jobs(directory: Path) -> Iterator[Entry]:
    def make_table(count):
        names = [f"case{j}" for j in range(7)] + [f"control{j}" for j in range(9)]
        return {
            "id": [f"g{i}" for i in range(count)],
            **dict(zip(names, draw_matrix(count).T, strict=True)),
        }

    def make_trials(count):
        columns = draw_t(count), rng.lognormal(size=count), rng.integers(9, 300, count)
        return {
            "id": make_table(count)["id"],
            **dict(zip(("estimate", "se", "n"), columns, strict=True)),
        }

    def make_arms(count):
        columns = {"study": [f"trial {i}" for i in range(count)]}
        for arm in "ec":
            columns[f"mean.{arm}"], columns[f"sd.{arm}"] = draw_t(count), rng.uniform(3, 9, count)
            columns[f"n.{arm}"] = rng.integers(9, 300, count)
        return columns

    def make_replicates(count):
        """Two runs of each of 16 samples."""
        runs = draw_matrix(count).repeat(2, axis=1) + rng.normal(0, 0.02, (count, 32))
        names = [f"case{j}" for j in range(14)] + [f"control{j}" for j in range(18)]
        return {"id": [f"g{i}" for i in range(count)], **dict(zip(names, runs.T, strict=True))}

    def prepare_reading(function, columns=make_table, suffix="csv", **options):
        def prepare(count):
            pf.write_table(columns(count), path := directory / f"in.{suffix}")
            return partial(function, path, **options)

        return prepare

    def make_command(name, *options):
        program = Path(sys.executable).with_name("priorfree")
        return lambda path: subprocess.run(
            [program, name, path, *options], check=True, capture_output=True
        )

    def prepare_plot(plot):
        def draw(result):
            pf.plots.save(plot(result).figure, directory / "plot.png")

        return lambda count: partial(draw, make_comparison(count))

    groups, out = ("--case", "case", "--control", "control"), ("--out", directory / "out.csv")
    for suffix in ("csv", "xlsx"):
        path = directory / f"out.{suffix}"
        yield (
            f"write_table, {suffix}, rows",
            5000,
            lambda n, to=path: partial(pf.write_table, make_table(n), to),
        )
        yield (
            f"read_study, {suffix}, rows",
            5000,
            prepare_reading(pf.read_study, suffix=suffix, case="case", control="control"),
        )
    yield "read_table, rows", 10_000, prepare_reading(pf.read_table)
    yield "read_estimates, rows", 10_000, prepare_reading(pf.read_estimates, make_trials)
    yield (
        "write_report, features",
        5000,
        lambda n: partial(pf.write_report, make_comparison(n), directory / "out.html"),
    )
    for name in ("volcano", "ranked_bits", "forest", "weight_sensitivity"):
        yield f"plots.{name}, features", 5000, prepare_plot(getattr(pf.plots, name))
    yield "priorfree compare, rows", 10_000, prepare_reading(make_command("compare", *groups, *out))
    yield (
        "priorfree estimates, rows",
        10_000,
        prepare_reading(make_command("estimates", *out), make_trials),
    )
    yield "read_estimates, arm summaries, rows", 100, prepare_reading(pf.read_estimates, make_arms)
    yield (
        "priorfree estimates, arm summaries, rows",
        100,
        prepare_reading(make_command("estimates", *out), make_arms),
    )
    yield (
        "priorfree estimates --pool, rows",
        100,
        prepare_reading(make_command("estimates", "--pool", *out), make_trials),
    )
    averaging = make_command("compare", *groups, "--replicates", "auto", *out)
    yield (
        "priorfree compare --replicates auto, rows",
        5000,
        prepare_reading(averaging, make_replicates),
    )
    yield "priorfree shell, rows", 30, prepare_reading(make_command("shell"), make_trials)


def list_jobs() -> Iterator[Entry]:
    with tempfile.TemporaryDirectory() as directory:
        for part in (
            list_information_jobs(),
            list_hypothesis_jobs(),
            list_e_value_jobs(),
            list_count_model_jobs(),
            list_design_jobs(),
            list_shell_jobs(),
            list_planning_jobs(),
            list_file_jobs(Path(directory)),
        ):
            yield from part


def time_scaling(name: str, size: int, prepare: Callable[[int], Callable[[], object]]) -> Row:
    """Each run has new inputs, since results cache what they compute."""

    def time_once(size):
        global rng
        rng = np.random.default_rng(size)
        return measure_job(prepare(size), repeats=1, memory=False)

    time_once(size)  # This loads the code.
    return Row(
        f"{name}: {10 * size:,}",
        time_once(10 * size),
        f"{size:,}",
        time_once(size),
        12,
        is_scaling=True,
    )


def generate_rows() -> Iterator[Row]:
    return (time_scaling(*entry) for entry in list_jobs())


if __name__ == "__main__":
    for entry in list_jobs():
        if not sys.argv[1:] or any(word in entry[0] for word in sys.argv[1:]):
            row = time_scaling(*entry)
            print(f"{row.peer.seconds:8.3f} s {row.ours.seconds:8.3f} s  {row.work}", flush=True)
