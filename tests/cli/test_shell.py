import errno
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose
from scipy import stats

import priorfree as pf
from priorfree import plots
from priorfree._cli import cli

MEANS = "arm,estimate,se\nA,5.2,0.8\nB,2.1,0.6\nC,1.4,0.9\n"
GROUPS = {"none": [1.0, 2.5, 4.0, 3.0], "low": [6.0, 5.5], "high": [2.0, 2.5, 9.0]}
LONG = "group,value\n" + "".join(f"{g},{v}\n" for g, values in GROUPS.items() for v in values)
WIDE = "id,none,low,high\n1,1,6,2\n2,2.5,5.5,2.5\n3,4,,9\n4,3,NA,\n"


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(text, arguments=""):
    Path("t.csv").write_text(text, encoding="utf-8")
    words = ["shell", "t.csv", "--out", "o.csv", *shlex.split(arguments)]
    return CliRunner().invoke(cli, words, catch_exceptions=False)


def compute_triples(text, arguments=""):
    result = run(text, arguments)
    assert result.exit_code == 0, result.output
    return pd.read_csv("o.csv", index_col=0)[["p", "q", "r"]]


@pytest.mark.parametrize(
    ("text", "arguments", "df"),
    [
        (MEANS, "", None),
        (MEANS, "--df 12", 12),
        (MEANS.replace(",", ";").replace(".", ","), "", None),
        ("arm,yi,vi,n,ni\nA,5.2,0.64,0,1\nB,2.1,0.36,0,1\nC,1.4,0.81,0,1\n", "", None),
        (MEANS.replace("estimate,se", "u,v"), "--estimate u --se v", None),
        (MEANS.replace("\n", ",8\n").replace("se,8", "SE,df"), "", 8),
        (MEANS.replace("\n", ",8,2\n").replace("se,8,2", "SE,df,t.ratio"), "", 8),
        (MEANS.replace("\n", ",8\n").replace("se,8", "SE,df"), "--df inf", None),
        (MEANS.replace("\n", ",Inf\n").replace("se,Inf", "SE,df"), "", None),
    ],
)
def test_estimates_match_theorems_2_and_3(text, arguments, df):
    table = compute_triples(text, f"--hypothesis 'A = B' --hypothesis 'A >= B' {arguments}")
    r = stats.chi2.sf(3.1**2, 3) if df is None else stats.f.sf(3.1**2 / 3, 3, df)
    assert list(table.index) == ["A = B", "A >= B"]
    assert_allclose(table, [[0, 1 - r, r], [1 - r, 0, r]], rtol=1e-12)


@pytest.mark.parametrize(
    ("text", "arguments"),
    [
        (LONG, ""),
        (LONG + "low,NA\n,\nTotal,35.5\n", ""),
        (LONG.replace("\n", ",7\n").replace("group,value,7", "g,v,w"), "--group g --value v"),
        (LONG.replace("none", "0").replace("low", "1").replace("high", "2"), "--group group"),
        (WIDE, "--columns *"),
        (WIDE, "--columns none --columns LOW --columns h*"),
    ],
)
def test_observations_match_anova(text, arguments):
    r = stats.f.sf(stats.f_oneway(*GROUPS.values()).statistic * 2 / 3, 3, 6)
    arguments += " --equal-variances"
    assert_allclose(compute_triples(text, arguments).loc["all equal"], [0, 1 - r, r], rtol=1e-12)


def test_results_go_to_stdout_and_the_read_log_to_stderr():
    result = run(MEANS.replace("5.2", "250"), "--pairwise --top 1 --contrast 'B - C' --alpha 0.1")
    margin = np.hypot(0.6, 0.9) * stats.chi.isf(0.1, 3)
    assert f"B - C 0.70 1.08 {0.7 - margin:.2f} {0.7 + margin:.2f}" in " ".join(
        result.stdout.split()
    )
    assert "1 clearest of 3 pairs" in result.stdout
    # r for A = B is about exp(−247.9²/2), far below the smallest float.
    assert "e-13343" in result.stdout
    assert (
        "Using estimate = 'estimate', se = 'se'.\n3 means; the variance is taken" in result.stderr
    )


def test_every_output_is_written_and_labels_stay_text():
    text = MEANS.replace("A,", "=A1 $x^$,")
    result = run(text, "--intervals-out i.tsv --pairwise-out p.csv --plot f.svg")
    assert result.exit_code == 0, result.output
    intervals, pairs = pd.read_csv("i.tsv", sep="\t"), pd.read_csv("p.csv")
    assert intervals.contrast.tolist() == ["'=A1 $x^$", "B", "C"]
    assert_allclose(intervals.upper - intervals.estimate, intervals.se * stats.chi.isf(0.05, 3))
    assert_allclose(pairs.estimate, [3.1, 3.8, 0.7])
    assert "<svg" in Path("f.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("text", "arguments", "cause"),
    [
        (MEANS, "--hypothesis 'A = Z'", "unknown label 'Z'"),
        (MEANS, "--hypothesis 'A > B > A'", "empty"),
        (MEANS, "--alpha nan", "alpha must be"),
        (MEANS, "--df -1", "df must be"),
        (MEANS, "--se se --group arm", "one layout"),
        (MEANS, "--plot t.gif", "must end in"),
        (MEANS, "--pairwise-out t.csv", "it is an input"),
        (MEANS, "--pairwise-out o.csv", "a separate file"),
        (MEANS, "--pairwise-out nowhere/p.csv", "does not exist"),
        (MEANS.replace("2.1", ""), "", "row 3: 'B' has no estimate"),
        (MEANS.replace("0.9", "NA"), "", "row 4: 'C' has no standard error"),
        (MEANS.replace("0.9", "0"), "", "must be above 0"),
        (MEANS.replace("C", "B"), "", "'B' names 2 rows"),
        (MEANS.replace(",se", ",t"), "", "no estimates with standard errors"),
        (
            "arm,estimate,se,df\nA,1,1,4\nB,2,1,9\n",
            "--correlation unknown",
            "do not share one value of 'df'",
        ),
        (WIDE, "", "--columns if groups are columns"),
        (WIDE, "--columns medium", "'medium' is not in"),
        (LONG + "NA,3\n", "", "row 11, column 'group': the group is missing"),
        (LONG + "other,\n", "", "group 'other' has no values"),
        (LONG + "low,n.d.\n", "", "row 11, column 'value'"),
        (LONG, "--group value --value value", "are both"),
    ],
)
def test_bad_input_gives_one_message_and_keeps_the_old_output(text, arguments, cause):
    Path("o.csv").write_text("old")
    result = run(text, arguments)
    assert result.exit_code == 1
    assert cause in result.stderr.splitlines()[-1]
    assert Path("o.csv").read_text() == "old"


@pytest.mark.parametrize("fault", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
def test_a_failure_in_the_last_file_leaves_none(fault, monkeypatch):
    def fail(*_):
        raise fault

    monkeypatch.setattr(plots, "save", fail)
    assert run(MEANS, "--pairwise-out p.csv --plot f.png").exit_code == 1
    assert [path.name for path in Path().iterdir()] == ["t.csv"]


def test_groups_are_detected_beside_r_row_names():
    rows = [f'"{n}",{line}\n' for n, line in enumerate(LONG.splitlines()[1:], start=1)]
    assert compute_triples('"",feed,weight\n' + "".join(rows)).equals(compute_triples(LONG))


def test_sizes_and_t_statistics_beside_the_means_are_ignored():
    text = "arm,emmean,SE,df,t.ratio,n,N\nA,5.2,0.8,9,x,0,\nB,2.1,0.6,9,x,0,\nC,1.4,0.9,9,x,0,\n"
    assert "Using estimate = 'emmean', se = 'SE'.\n" in run(text).output
    assert compute_triples(text).equals(compute_triples(MEANS, "--df 9"))


def test_last_group_named_like_a_total_is_kept():
    assert compute_triples(LONG.replace("high", "average")).equals(compute_triples(LONG))
    assert compute_triples(MEANS.replace("C,", "Combined,")).equals(compute_triples(MEANS))


def test_variances_are_not_pooled_by_default():
    expected = list(pf.VacuousOrientation.from_groups(GROUPS).assess("all equal"))
    assert "each has its own variance, on 1 to 3 degrees of freedom" in run(LONG).stderr
    summaries = (f"{g},{np.mean(v)},{stats.sem(v)},{len(v) - 1}\n" for g, v in GROUPS.items())
    for text, arguments in [
        (LONG, ""),
        (WIDE, "--columns *"),
        ("arm,estimate,se,df\n" + "".join(summaries), ""),
    ]:
        assert_allclose(compute_triples(text, arguments).iloc[0], expected)
    assert "pool them with --equal-variances" in run(LONG + "other,1\n").stderr


COVARIANCE = "arm,A,B,C\nA,0.64,0.2,0.1\nB,0.2,0.36,-0.3\nC,0.1,-0.3,0.81\n"


@pytest.mark.parametrize(
    ("means", "covariance"),
    [
        (MEANS, COVARIANCE),
        ("term,coef\nA,5.2\nB,2.1\nC,1.4\n", COVARIANCE),
        (MEANS, '"","c","a","b"\n"b",-0.3,0.2,0.36\n"c",0.81,0.1,-0.3\n"a",0.1,0.64,0.2\n'),
        (MEANS, "C,A,B\n0.81,0.1,-0.3\n0.1,0.64,0.2\n-0.3,0.2,0.36\n"),
        (MEANS, ",C,A,B\n1,0.81,0.1,-0.3\n2,0.1,0.64,0.2\n3,-0.3,0.2,0.36\n"),
        (MEANS, "arm;A;B;C\nA;0,64;;\nB;0,2;0,36;\nC;0,1;-0,3;0,81\n"),
        (MEANS, "A\tB\tC\nA\t0.64\t0.2\t0.1\nB\t0.2\t0.36\t-0.3\nC\t0.1\t-0.3\t0.81\n"),
        (MEANS, "z,A,B,C\n1,0,0,0\n0,0.64,0.2,0.1\n0,0.2,0.36,-0.3\n0,0.1,-0.3,0.81\n"),
        (MEANS, COVARIANCE + "intercept,1,2,3\n"),
    ],
)
def test_covariance_table_variants_give_the_same_result(means, covariance):
    Path("v.csv").write_text(covariance)
    table = compute_triples(means, "--covariance v.csv --hypothesis 'B = C' --df 9")
    assert table.r.item() == pytest.approx(stats.f.sf(0.49 / (0.36 + 0.81 + 0.6) / 3, 3, 9))


@pytest.mark.parametrize(
    ("covariance", "arguments", "cause"),
    [
        (COVARIANCE.replace(",C\n", ",D\n"), "", "the header of v.csv must name each mean"),
        (COVARIANCE.replace("\nC,", "\nB,"), "", "the rows of v.csv must name each mean"),
        (COVARIANCE.replace("C,0.1", "C,0.2"), "", "'A' with 'C' is 0.1 one way and 0.2"),
        (COVARIANCE.replace("0.2", ""), "", "row 2, column 'B': the covariance is missing"),
        (COVARIANCE.replace("0.2", "0.9"), "", "must be positive definite"),
        ("A,B,C\n1,0.5,0\n0.5,1,0\n0,0,1\n", "", "holds correlations"),
        ("A,B,C\n1,0.5,0\n0.5,1,0\n", "", "takes a square table"),
        (COVARIANCE, "--correlation unknown", "cannot be used with"),
        (COVARIANCE, "--ranks-out v.csv", "it is an input"),
    ],
)
def test_a_bad_covariance_table_is_refused(covariance, arguments, cause):
    Path("v.csv").write_text(covariance)
    result = run(MEANS, f"--covariance v.csv {arguments}")
    assert result.exit_code == 1
    assert cause in result.stderr


def test_an_unknown_correlation_counts_one_degree_of_freedom():
    table = compute_triples(MEANS, "--correlation unknown --hypothesis 'A = B'")
    assert table.r.item() == pytest.approx(stats.chi2.sf(3.1**2 / 3, 1))


def test_a_sure_statement_shows_its_conflict():
    result = run(MEANS, "--given 'B <= C' --hypothesis 'B > C'")
    assert f"sure statement is {stats.chi2.cdf(0.49 / 1.17, 3):.4g}." in result.stdout
    assert "intervals" not in result.stdout
    assert pd.read_csv("o.csv").q.item() == 1
    pooled = run(MEANS, "--given 'B = C' --contrast B --contrast 'B - C'").stdout
    assert f"B {np.average([2.1, 1.4], weights=[0.81, 0.36]):.3f}" in " ".join(pooled.split())
    assert "without it" in run(MEANS, "--given 'B = C' --ranks").stderr


def test_ranks_and_the_isotropic_probability():
    outputs = "--ranks-out r.csv --ranks-plot r.svg --plot f.svg"
    result = run(MEANS, f"--best smallest --isotropic --hypothesis 'A <= B' {outputs}")
    assert "Could be the smallest: 'C', 'B'." in result.stdout
    assert pd.read_csv("r.csv").lower.tolist() == [3, 1, 1]
    assert pd.read_csv("o.csv").isotropic.item() == pytest.approx(stats.norm.sf(3.1))
    assert "could be best" in Path("r.svg").read_text(encoding="utf-8")
    assert "isotropic" in Path("f.svg").read_text(encoding="utf-8")
