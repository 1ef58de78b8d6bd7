"""From a features × samples matrix to exact bits, against scipy and limma on the same matrix.

The peers compute other statistics for the same job. Only the call is timed, on both sides. Every
run of priorfree has a process of its own, which has seen neither the matrix nor its design, whereas
the peers repeat within one. limma's rows have no peer if Rscript or limma is missing.
"""

import subprocess
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
from harness import Measurement, Row, has_r_package, measure_job

import priorfree as pf

MILLION = 1_000_000
OPTIONS = {
    "plain": {},
    "moderated": {"moderate": True},
    "paired": {"paired": True},
    "one-sided": {"side": "greater"},
    "interval null": {"null": (-0.5, 0.5)},
}
ANALYSES = ("moderated", "paired", "covariates", "one-sided", "interval null")
LIMMA_JOBS = {"paired": "eBayes of differences", "interval null": "treat"}


@dataclass(frozen=True)
class Study:
    """Its first `cases` samples are the cases."""

    features: int
    samples: int
    cases: int
    missing: float = 0.0
    analysis: str = "plain"
    uneven: bool = False  # Each feature has a different missing rate, up to twice `missing`.

    def __str__(self) -> str:
        parts = [f"{self.features:,} × {self.samples}, {self.cases} v {self.samples - self.cases}"]
        parts += [f"{self.missing:.0%} missing" + " unevenly" * self.uneven] * bool(self.missing)
        return ", ".join(parts + [self.analysis] * (self.analysis != "plain"))

    @property
    def repeats(self) -> int:
        return 3 if self.features * self.samples >= 10 * MILLION else 5

    def draw_values(self) -> np.ndarray:
        """Log intensities whose variance differs by feature. A tenth of the features change."""
        rng, changed = np.random.default_rng(0), self.features // 10
        values = rng.standard_normal((self.features, self.samples))
        values[:changed, : self.cases] += rng.normal(0, 2, (changed, 1))
        values *= 0.4 * np.sqrt(6 / rng.chisquare(6, (self.features, 1)))
        values += rng.normal(22, 2, (self.features, 1))
        if self.missing:
            draws = rng.random(values.shape)
            factor = rng.uniform(0, 2, (self.features, 1)) if self.uneven else 1
            values[draws < self.missing * factor] = np.nan
        return values

    def make_sample_sheet(self) -> dict[str, np.ndarray]:
        positions = np.arange(self.samples)
        return {
            "group": np.where(positions < self.cases, "case", "control"),
            "age": np.random.default_rng(0).uniform(20, 80, self.samples),
            "batch": np.array(["a", "b", "c"])[positions % 3],
        }

    def make_design(self) -> np.ndarray:
        sheet = self.make_sample_sheet()
        adjusted = self.analysis == "covariates"
        covariates = [sheet["age"], sheet["batch"] == "b", sheet["batch"] == "c"] * adjusted
        return np.column_stack([np.ones(self.samples), *covariates, sheet["group"] == "case"])

    def compute_bits(self, values: np.ndarray) -> np.ndarray:
        if self.analysis == "covariates":
            contrast = ("group", "case", "control")
            return pf.compare_model(
                values, self.make_sample_sheet(), "~ group + age + batch", contrast
            ).bits
        case, control = values[:, : self.cases], values[:, self.cases :]
        return pf.compare(case, control, **OPTIONS[self.analysis]).bits


def time_first_call(study: Study, memory: bool) -> Measurement:
    other = Study(20_000, 28, 14 - (2 * study.cases != study.samples), analysis=study.analysis)
    other.compute_bits(other.draw_values())  # This loads the code, with a design that no row has.
    values = study.draw_values()
    return measure_job(lambda: study.compute_bits(values), repeats=1, memory=memory)


@cache
def time_priorfree(study: Study) -> Measurement:
    runs = []
    for repeat in range(study.repeats):
        with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
            runs.append(pool.submit(time_first_call, study, memory=repeat == 0).result())
    return replace(runs[0], seconds=min(run.seconds for run in runs))


def time_limma(study: Study, job: str) -> Measurement:
    with tempfile.TemporaryDirectory() as directory:
        matrix, design = Path(directory, "matrix"), Path(directory, "design")
        matrix.write_bytes(study.draw_values().tobytes(order="F"))
        np.savetxt(design, study.make_design())
        script = Path(__file__).with_name("limma.R")
        command = ["Rscript", script, matrix, study.features, design, job, study.repeats]
        return Measurement(float(subprocess.check_output(list(map(str, command)))))


def compare_with_limma(study: Study, target: float | None) -> Row:
    job = LIMMA_JOBS.get(study.analysis, "eBayes")
    peer = time_limma(study, job) if has_r_package("limma") else None
    return Row(str(study), time_priorfree(study), f"limma lmFit + {job}", peer, target)


def compare_with_scipy(study: Study, target: float) -> Row:
    from scipy import stats

    case, control = np.hsplit(study.draw_values(), [study.cases])
    peer = measure_job(lambda: stats.ttest_ind(case, control, axis=1), study.repeats, memory=False)
    return Row(str(study), time_priorfree(study), "scipy ttest_ind", peer, target)


def generate_rows() -> Iterator[Row]:
    large = Study(MILLION, 20, 10)
    for cases, target in ((10, 5), (7, 2), (2, 2)):
        yield compare_with_scipy(replace(large, cases=cases), target)
    yield compare_with_limma(large, 8)
    yield compare_with_limma(Study(20_000, 20, 10), 2)
    yield compare_with_limma(Study(20_000, 20, 7), 2)
    yield compare_with_limma(Study(8_000, 12, 6, missing=0.15), 15)
    yield compare_with_limma(Study(8_000, 12, 4, missing=0.15), 2)
    yield compare_with_limma(Study(20_000, 1_000, 500, missing=0.3, uneven=True), 2)
    yield compare_with_limma(Study(20_000, 100, 50, missing=0.10), 2)
    for features in (20_000, MILLION):
        for analysis in ANALYSES:
            yield compare_with_limma(Study(features, 20, 10, analysis=analysis), 2)
    # Here every pattern of missing values is a distinct design.
    yield compare_with_limma(Study(20_000, 20, 10, missing=0.10, analysis="covariates"), None)

    small = Study(100_000, 20, 10)
    for dimension, tenfold in (("features", large), ("samples", Study(100_000, 200, 100))):
        work = f"ten times the {dimension}: {tenfold}"
        yield Row(
            work, time_priorfree(tenfold), str(small), time_priorfree(small), 12, is_scaling=True
        )
