import itertools
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose
from scipy import stats

import priorfree as pf
from priorfree._cli import cli

random = np.random.default_rng(3)
SHEET = pd.DataFrame(
    {
        "Sample": [f"{group}_{i}" for group in ("KO", "WT", "Het") for i in (1, 2, 3, 4)],
        "Group": np.repeat(["KO", "WT", "Het"], 4),
        "Litter": [1, 2, 3, 4, 4, 3, 2, 1, 1, 2, 3, 4],
        "Age": random.integers(20, 60, 12),
    }
)
VALUES = pd.DataFrame(
    random.normal(10, random.uniform(0.2, 2, (12, 1)), (12, 12)),
    pd.Index([f"g{i}" for i in range(11)] + ["=1+1"], name="gene"),
    SHEET["Sample"].tolist(),
)
VALUES.iloc[3, :4] += 9
KO, WT = VALUES.iloc[:, :4], VALUES.iloc[:, 4:8]
GROUPS = "t.csv --samples s.csv --case KO --control WT"


@pytest.fixture(autouse=True)
def input_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    VALUES.sample(frac=1, axis=1, random_state=1).to_csv("t.csv")
    SHEET.to_csv("s.csv", index=False)


def run(arguments):
    return CliRunner().invoke(cli, ["compare", *shlex.split(arguments)], catch_exceptions=False)


def run_and_read(arguments):
    result = run(f"{arguments} --out o.csv")
    assert result.exit_code == 0, result.output
    return pd.read_csv("o.csv", float_precision="round_trip")


def test_every_row_is_written_in_order_and_the_summary_is_ranked():
    table = run_and_read(GROUPS)
    assert table.iloc[:, 0].tolist() == [*VALUES.index[:-1], "'=1+1"]
    assert table.columns[0] == "gene"
    assert_allclose(table["t"], stats.ttest_ind(KO, WT, axis=1).statistic, rtol=1e-11)
    expected = pf.information(table["t"].to_numpy(), pf.FoldedT.two_sample(4, 4), weights="others")
    assert_allclose(table["bits"], expected.bits, atol=1e-9)
    assert table["grade"].tolist() == list(expected.grade)
    result = run(f"{GROUPS} --top 2")
    header, first, _ = result.stdout.split("\n\n")[1].splitlines()
    assert (header.split()[0], first.split()[0]) == ("gene", "g3")
    assert "'KO_1', 'KO_2', 'KO_3', 'KO_4'" in result.stderr
    assert "KO_1" not in result.stdout


@pytest.mark.parametrize(
    ("arguments", "options"),
    [
        ("--moderate", {"moderate": True}),
        ("--side less", {"side": "less"}),
        ("--null -0.5 0.5", {"null": (-0.5, 0.5)}),
        ("--weights both --method approximate", {"weights": "both", "method": "approximate"}),
    ],
)
def test_options_are_passed_to_the_analysis(arguments, options):
    bits = run_and_read(f"{GROUPS} {arguments}")["bits"]
    assert_allclose(bits, pf.compare(KO, WT, **options).bits, atol=1e-9)
    assert not np.allclose(bits, pf.compare(KO, WT).bits)


def test_paired_and_one_sample():
    paired = stats.ttest_rel(KO, WT.iloc[:, ::-1], axis=1).statistic
    assert_allclose(run_and_read(f"{GROUPS} --paired")["t"], paired)
    one_sample = stats.ttest_1samp(KO, 10, axis=1).statistic
    assert_allclose(run_and_read("t.csv --one-sample --case KO --mean 10")["t"], one_sample)
    assert_allclose(
        run_and_read("t.csv --one-sample")["t"], stats.ttest_1samp(VALUES, 0, axis=1).statistic
    )


@pytest.mark.parametrize(
    ("arguments", "formula", "term"),
    [
        ("--case KO --control WT --formula '~ group + age'", "G + Age", "G[T.KO]"),
        (
            "--case KO --control WT --formula '~ litter + Group' --categorical litter",
            "G + C(Litter)",
            "G[T.KO]",
        ),
        ("--slope age --formula '~ group + age'", "G + Age", "Age"),
    ],
)
def test_a_formula_matches_statsmodels(arguments, formula, term):
    from statsmodels.formula.api import ols

    data = SHEET.assign(G=SHEET["Group"].replace({"WT": "A"}))
    fitted = (data.G != "Het") | (term == "Age")
    fits = [ols(f"y ~ {formula}", data.assign(y=y)[fitted]).fit() for y in VALUES.to_numpy()[:4]]
    table = run_and_read(f"t.csv --samples s.csv {arguments}")
    assert_allclose(table["t"][:4], [fit.tvalues[term] for fit in fits], rtol=1e-9)


def test_unscored_rows_are_kept_with_their_status():
    values = VALUES.rename_axis("status").rename(index={"g1": "g0"})
    values.iloc[0, 4:8], values.iloc[1] = np.nan, 0.1
    values.to_csv("t.csv")
    table = run_and_read(GROUPS)
    assert table.iloc[:2, 0].tolist() == ["g0", "g0"]
    assert table["status"][:3].tolist() == ["seen in one group only (case)", "no variance", "ok"]
    assert table["bits"].isna().tolist() == [True, True] + [False] * 10


def test_a_workbook_a_report_and_plots_in_one_run():
    result = run(f"{GROUPS} --out o.xlsx --report r.html --plot volcano v.svg --plot forest f.pdf")
    assert result.exit_code == 0, result.output
    assert pf.read_table("o.xlsx").text(0) == list(VALUES.index)
    assert "priorfree compare t.csv --samples s.csv --case KO" in Path("r.html").read_text("utf-8")
    assert all(text in Path("v.svg").read_text("utf-8") for text in ("g3", "KO − WT"))
    assert Path("f.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("t.csv --case KO", "--case and --control"),
        (f"{GROUPS} --mean 1", "--one-sample"),
        (f"{GROUPS} --paired --formula '~ group'", "give one of"),
        (f"{GROUPS} --formula '~ age'", "must include the term 'Group'"),
        (f"{GROUPS} --formula '~ group + sex'", "'sex' is not in s.csv"),
        (f"{GROUPS} --formula '~ group + exit(3)'", "exit"),
        (f"{GROUPS} --null 1 -1", "null must be"),
        (f"{GROUPS} --out t.csv", "it is an input"),
        (f"{GROUPS} --out ./s.csv", "it is an input"),
        (f"{GROUPS} --report t.csv", "it is an input"),
        (f"{GROUPS} --report none/r.html", "does not exist"),
        (f"{GROUPS} --plot ranked a.png --plot forest a.png", "a separate file"),
        ("t.csv --case KO_1 --control WT", "no row could be scored: fewer than two"),
        ("t.csv --samples s.csv --case K0 --control WT", "'Group' has 'KO', 'WT', 'Het'"),
    ],
)
def test_bad_input_gets_one_message_and_changes_no_file(arguments, message):
    Path("o.csv").write_text("earlier")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = run(f"--out o.csv {arguments}")
    assert result.exit_code != 0
    assert message in result.stderr.partition("Error: ")[2]
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_read_only_file_is_not_replaced():
    Path("o.csv").write_text("earlier")
    Path("o.csv").chmod(0o444)
    assert "read-only" in run(f"{GROUPS} --out o.csv").stderr
    assert Path("o.csv").read_text() == "earlier"


@pytest.mark.parametrize("terminal", [True, False])
def test_slow_reading_and_writing_show_progress_only_on_a_terminal(monkeypatch, capsys, terminal):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    monkeypatch.setattr("tqdm.std.time", itertools.count(step=2).__next__)
    pf.write_table(pf.read_table("t.csv"), "o.csv")
    expected_text = capsys.readouterr().err
    assert (
        ("reading" in expected_text and "writing" in expected_text)
        if terminal
        else not expected_text
    )


def run_in_subprocess(prelude, arguments):
    """Run over an earlier o.csv, and give the process and whether every file is as it was."""
    Path("o.csv").write_text("earlier")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    script = f"from priorfree.__main__ import main\n{prelude}\nmain()"
    command = [sys.executable, "-B", "-c", script, "compare", *shlex.split(arguments)]
    process = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    assert "Traceback" not in process.stderr
    return process, {path: path.read_bytes() for path in Path().iterdir()} == before


posix = pytest.mark.skipif(os.name != "posix", reason="needs resource limits and signals")


@posix
@pytest.mark.parametrize(
    ("size", "outputs"),
    [(500, "--out o.csv"), (500, "--out o.xlsx"), (9000, "--out o.csv --plot ranked p.png")],
)
def test_a_full_disk_leaves_no_output_of_any_kind(size, outputs):
    set_limit = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({size}, {size}))"
    process, unchanged = run_in_subprocess(set_limit, f"{GROUPS} {outputs}")
    assert f"Error: cannot write {outputs.split()[-1]}" in process.stderr
    assert unchanged


@posix
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_in_mid_write_leaves_no_output(number):
    interrupt = (
        "import signal; from priorfree._files.io import write\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        f"write.track_progress = lambda *_: signal.raise_signal({int(number)})"
    )
    process, unchanged = run_in_subprocess(interrupt, f"{GROUPS} --out o.csv")
    assert process.returncode in (1, 128 + number)
    assert unchanged


@posix
def test_oversized_table_raises_within_memory_and_cpu_limits(tmp_path_factory):
    with (huge := tmp_path_factory.mktemp("huge") / "huge.csv").open("wb") as file:
        file.truncate(3_000_000_000)
    set_limit = (
        "import priorfree._designs, resource\n"
        "resource.setrlimit(resource.RLIMIT_DATA, (10**9, 10**9))\n"
        "resource.setrlimit(resource.RLIMIT_CPU, (20, 20))"
    )
    process, _ = run_in_subprocess(set_limit, f"{huge} --case KO --control WT")
    huge.unlink()
    assert "limit of 2,000,000,000 bytes" in process.stderr


def test_help_imports_no_numerical_library():
    listing = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); del sys.argv[1]"
    process, _ = run_in_subprocess(listing, "--help")
    assert "estimates" in process.stdout
    assert not {"scipy", "pandas", "matplotlib", "sympy"} & set(process.stdout.split())


def test_csv_to_csv_imports_no_slow_library():
    listing = "import atexit, sys; atexit.register(lambda: print(*sys.modules))"
    process, _ = run_in_subprocess(listing, f"{GROUPS} --out o.csv")
    assert process.returncode == 0
    heavy = {"pandas", "polars", "scipy.stats", "matplotlib", "sympy", "openpyxl"}
    assert not heavy & set(process.stdout.split())


def test_one_sample_ratios_require_a_transform_or_mean():
    logs = VALUES.sub(VALUES.mean(axis=1), axis=0).sample(40, replace=True, random_state=0) / 4
    (2**logs).to_csv("r.csv")
    assert "appears to hold ratios" in run("r.csv --one-sample").output
    actual = run_and_read("r.csv --one-sample --transform log")["t"]
    assert_allclose(actual, stats.ttest_1samp(logs, 0, axis=1).statistic, atol=1e-9)
    assert run("r.csv --one-sample --mean 1").exit_code == 0


def test_equal_variances_pools_groups_of_different_sizes():
    arguments = f"{GROUPS} --control Het"
    pooled = stats.ttest_ind(KO, VALUES.iloc[:, 4:], axis=1).statistic
    assert_allclose(run_and_read(f"{arguments} --equal-variances")["t"], pooled)
    assert not np.allclose(run_and_read(arguments)["t"], pooled)
    assert "Test: pooled t" in run(f"{arguments} --equal-variances").stderr
    assert "Test: pooled t" not in run(arguments).stderr


@pytest.mark.parametrize(
    "design",
    [
        GROUPS,
        f"{GROUPS} --paired",
        f"{GROUPS} --formula '~ group + age'",
        "t.csv --one-sample --case KO",
    ],
)
def test_shifted_table_requires_normalise_in_every_design(design):
    noise = np.random.default_rng(0).normal(0, 0.3, (300, 12))
    pd.DataFrame(noise + (SHEET["Group"] == "KO").to_numpy(), columns=VALUES.columns).to_csv(
        "t.csv"
    )
    error = run(f"{design} --out o.csv").stderr
    assert all(part in error for part in ("shifted by +", "--normalise median", "--normalise none"))
    assert not Path("o.csv").exists()
    assert run_and_read(f"{design} --normalise none")["effect"].median() == pytest.approx(
        1, abs=0.05
    )
    assert run_and_read(f"{design} --normalise median")["effect"].median() == pytest.approx(
        0, abs=0.05
    )


def test_repeated_runs_are_averaged_on_request():
    SHEET.assign(Mouse=np.repeat(list("abcdef"), 2)).to_csv("s.csv", index=False)
    assert "--replicates Mouse to average them, or --replicates none" in run(GROUPS).stderr
    means = [side.to_numpy().reshape(12, 2, 2).mean(axis=2) for side in (KO, WT)]
    actual = run_and_read(f"{GROUPS} --replicates mouse")["t"]
    assert_allclose(actual, stats.ttest_ind(*means, axis=1).statistic)


def test_confounder_is_reported_unless_it_is_in_the_formula():
    SHEET.assign(Lane=list("xxxyxyyyxxyy")).to_csv("s.csv", index=False)
    for formula, is_named in (("~ group + age", True), ("~ group + lane", False)):
        read_log = run(f"{GROUPS} --formula '{formula}'").stderr
        assert ("uneven over the groups: 'Lane'" in read_log) == is_named
