"""Whole processes: a CSV to a result CSV, and starting up. Also workbooks."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from harness import Measurement, Row, has_r_package, measure_job

import priorfree as pf

PRIORFREE = Path(sys.executable).with_name("priorfree")
LIMMA = Path(__file__).with_suffix(".R")

# A child's peak memory starts at its parent's, so a small process in between does the timing.
TIMER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def time_commands(*commands: list[str | Path], repeats: int = 7) -> list[Measurement]:
    """Interleave the commands, so that load affects each equally. Return the minimum times."""
    unit = 1 if sys.platform == "darwin" else 1024
    runs: list[list[Measurement]] = [[] for _ in commands]
    with tempfile.TemporaryDirectory() as cache:
        # R's packages are byte-compiled, so Python may keep its bytecode too, whatever is set here.
        environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": cache}
        for _ in range(repeats):
            for command_runs, command in zip(runs, commands, strict=True):
                timed = [sys.executable, "-c", TIMER, *command]
                seconds, peak = subprocess.check_output(timed, env=environment).split()
                command_runs.append(Measurement(float(seconds), int(peak) * unit))
    return [min(command_runs, key=lambda run: run.seconds) for command_runs in runs]


def time_csv_job(
    directory: Path, features: int, repeats: int, target: float | None, decimals: int = 15
) -> Row:
    names = [f"s{j}" for j in range(20)]
    values = np.random.default_rng(features).normal(20, 1, (20, features))
    values[:10, : features // 10] += 1.5
    values = values.round(decimals)
    table, samples, out = directory / "table.csv", directory / "samples.csv", directory / "out.csv"
    genes = [f"gene{i}" for i in range(features)]
    pf.write_table({"gene": genes, **dict(zip(names, values, strict=True))}, table)
    pf.write_table({"sample": names, "group": ["case"] * 10 + ["control"] * 10}, samples)
    ours: list[str | Path] = [PRIORFREE, "compare", table, "--samples", samples, "--out", out]
    ours += ["--case", "case", "--control", "control"]
    work = f"{features:,} × 20 CSV with {decimals} decimals to result CSV, whole process"
    if not has_r_package("limma"):
        return Row(work, *time_commands(ours, repeats=repeats))
    measured, peer = time_commands(ours, ["Rscript", LIMMA, table, samples, out], repeats=repeats)
    return Row(work, measured, "Rscript with limma", peer, target)


def time_workbooks(path: Path) -> Iterator[Row]:
    """The peers are the pure-Python libraries in their streaming modes, given plain rows."""
    import openpyxl
    import xlsxwriter

    values = np.random.default_rng(0).normal(20, 1, (20, 20_000))
    table = {"gene": [f"gene{i}" for i in range(20_000)]}
    table |= {f"s{j}": column for j, column in enumerate(values)}
    cells = [list(table), *zip(table["gene"], *values.tolist(), strict=True)]

    def write_with_xlsxwriter() -> None:
        with xlsxwriter.Workbook(path, {"constant_memory": True}) as book:
            sheet = book.add_worksheet()
            for row, row_cells in enumerate(cells):
                sheet.write_row(row, 0, row_cells)

    def read_with_openpyxl() -> None:
        book = openpyxl.load_workbook(path, read_only=True, data_only=True)
        list(book.active.values)
        book.close()

    ours = measure_job(lambda: pf.write_table(table, path), 3, memory=False)
    yield Row(
        "write a 20,000 × 20 workbook",
        ours,
        "XlsxWriter",
        measure_job(write_with_xlsxwriter, 2, False),
    )
    ours = measure_job(lambda: pf.read_table(path).numbers(range(1, 21)), 3, memory=False)
    yield Row(
        "read a 20,000 × 20 workbook",
        ours,
        "openpyxl",
        measure_job(read_with_openpyxl, 2, False),
        5,
    )


def generate_rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as directory:
        yield time_csv_job(Path(directory), 20_000, repeats=7, target=2)
        yield time_csv_job(Path(directory), 20_000, repeats=7, target=2, decimals=3)
        yield time_csv_job(Path(directory), 200_000, repeats=2, target=None)
        yield from time_workbooks(Path(directory, "table.xlsx"))
    import_run, help_run, peer = time_commands(
        [sys.executable, "-c", "import priorfree"],
        [PRIORFREE, "--help"],
        [sys.executable, "-c", "import scipy.stats"],
    )
    yield Row("`import priorfree`", import_run, "`import scipy.stats`", peer, 1)
    yield Row("`priorfree --help`", help_run, "`import scipy.stats`", peer, 1)
