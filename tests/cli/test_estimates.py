import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose
from scipy import stats

import priorfree as pf
from priorfree._cli import cli

T = np.array([6.5, -3.1, 2.2, -0.4, 1e-5, 0.9])
SIZES = np.array([[5, 6, 7, 8, 9, 10], [4, 4, 9, 9, 3, 3]])


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(columns, arguments=""):
    pd.DataFrame({"id": list("abcdef"), **columns}).to_csv("t.csv", index=False)
    words = ["estimates", "t.csv", "--out", "o.csv", *shlex.split(arguments)]
    return CliRunner().invoke(cli, words, catch_exceptions=False)


def run_and_read(columns, arguments=""):
    result = run(columns, arguments)
    assert result.exit_code == 0, result.output
    return pd.read_csv("o.csv", float_precision="round_trip")


def test_estimates_match_the_closed_form():
    se, n = np.linspace(0.5, 2, 6), SIZES.sum(axis=0)
    table = run_and_read({"n1i": SIZES[0], "n2i": SIZES[1], "yi": T, "vi": se**2}, "--weights null")
    b, a = n / (n + 1) / se**2, 1 / (n + 1) / se**2
    assert table["id"].tolist() == list("abcdef")
    assert_allclose(table["bits"], ((b * T) ** 2 / (a + b) - np.log1p(b / a)) / np.log(4), 1e-9)


def test_row_with_missing_value_is_kept_and_does_not_affect_others():
    table = run_and_read({"estimate": T, "se": [1, 1, 1, 1, 1, np.nan]}, "--n 20")
    assert_allclose(table["bits"][:5], pf.information(T[:5], pf.Normal(1, 20)).bits)
    assert np.isnan(table["bits"][5])
    assert table["status"][5] != "ok"


@pytest.mark.parametrize(
    ("arguments", "family"),
    [
        ("--n-case a --n-control b", lambda: pf.FoldedT.two_sample(*SIZES)),
        (
            "--n a --paired",
            lambda: pf.FoldedT(SIZES[0] - 1, np.sqrt(SIZES[0]), SIZES[0]),
        ),
        ("--n 9 --df 4 --scale 1.1", lambda: pf.FoldedT(4, 1.1, 9)),
        ("--n 9 --n-case 3 --n-control 3 --df inf", lambda: pf.FoldedT(np.inf, 1.5**0.5, 9)),
    ],
)
def test_t_statistics_use_the_specified_design(arguments, family):
    table = run_and_read({"t": T, "a": SIZES[0], "b": SIZES[1]}, arguments)
    assert_allclose(table["bits"], pf.information(T, family()).bits, atol=1e-9)


DF = 7.25 - np.array([0, 0, 1, 0, 0, 2])
LIMMA = {"logFC": T / 3, "AveExpr": 8.0, "t": T, "P.Value": 2 * stats.t.sf(abs(T), DF)}
SIZE_OPTIONS = "--n-case 3 --n-control 3"


def test_limma_df_is_recovered_from_p_values():
    table = run_and_read(LIMMA, SIZE_OPTIONS)
    assert_allclose(table["bits"], pf.information(T, pf.FoldedT(DF, 1.5**0.5, 6)).bits, atol=1e-9)
    assert_allclose(table["effect"], T / 3)


@pytest.mark.parametrize(
    ("columns", "arguments"),
    [
        ({"logFC": T / 3, "t": T, "P.Value": LIMMA["P.Value"], "adj.P.Val": 1}, ""),
        (LIMMA | {"SE": 1 / 3}, ""),
        ({"log2FC": T / 3, "SE": 1 / 3, "Tvalue": T, "DF": DF}, ""),
        ({"log2FC": T / 3, "SE": 1 / 3, "left": DF}, "--df left"),
    ],
    ids=["GEO2R", "limma with standard errors", "MSstats", "--df"],
)
def test_an_estimated_standard_error_is_not_taken_as_known(columns, arguments):
    bits = run_and_read(columns, f"{SIZE_OPTIONS} {arguments}")["bits"]
    assert_allclose(bits, pf.information(T, pf.FoldedT(DF, 1.5**0.5, 6)).bits, atol=1e-9)


def test_numbered_studies_are_plotted_with_their_authors():
    columns = {"id": range(6), "author": list("UVWXYZ"), "yi": T, "vi": 1}
    assert run(columns, "--n 9 --plot forest f.svg").exit_code == 0
    assert "1 V" in Path("f.svg").read_text("utf-8")


@pytest.mark.parametrize(
    ("columns", "arguments", "message"),
    [
        ({"effect": T, "se": 1, "pupils": 9}, "", "need sample sizes.*--n.*'pupils'"),
        ({"effect": T, "se": 1}, "--n 5 --one-sample", "require t statistics"),
        ({"t": T}, "--n 6", "need one design"),
        ({"t": T}, "--n 6 --scale 1", "give --df"),
        ({"t": T}, f"--n 9 {SIZE_OPTIONS}", "give --df"),
        (LIMMA, f"{SIZE_OPTIONS} --df 4", "imply about 7.25 degrees of freedom, not 4"),
        (
            LIMMA | {"t": T.round(1) + 0.03, "P.Value": LIMMA["P.Value"].round(3)},
            SIZE_OPTIONS,
            "--df",
        ),
    ],
)
def test_error_names_the_missing_option(tmp_path, columns, arguments, message):
    result = run(columns, arguments)
    assert result.exit_code == 1
    assert re.search(f"Error: .*{message}", result.stderr)
    assert not (tmp_path / "o.csv").exists()


P = 2 * stats.t.sf(abs(T), 7.25)
GROUPS_OF_3 = "--n-case 3 --n-control 3"


@pytest.mark.parametrize(
    ("t", "p", "effect"), [("t.KO", "P.value.KO", "Coef.KO"), ("sca.t", "sca.P.Value", "logFC")]
)
def test_limma_t_is_matched_to_its_p_value_column(t, p, effect):
    others = {"AveExpr": T + 9, "t": T / 2, "P.Value": 2 * stats.t.sf(abs(T / 2), 30)}
    table = run_and_read({**others, effect: 3 * T, t: T, p: P}, f"--t {t} {GROUPS_OF_3}")
    assert_allclose(table["df"], 7.25)
    assert_allclose(table["effect"], 3 * T)


def test_limma_table_without_p_values_requires_df():
    columns = {"logFC": T, "AveExpr": T + 9, "t": T}
    assert "fit$df.total" in run(columns, GROUPS_OF_3).output
    assert_allclose(run_and_read(columns, f"{GROUPS_OF_3} --df 7.25")["p_value"], P)


@pytest.mark.parametrize("df", ["", "--df 7.25"])
def test_the_t_of_limmas_treat_is_refused(df):
    p = stats.t.sf(abs(T) - 1, 7.25) + stats.t.sf(abs(T) + 1, 7.25)
    t = np.sign(T) * np.maximum(abs(T) - 1, 0)
    result = run({"logFC": T, "AveExpr": T + 9, "t": t, "P.Value": p}, f"{GROUPS_OF_3} {df}")
    assert result.exit_code == 1
    assert "measured from a threshold" in result.output


def test_a_column_of_degrees_of_freedom_beside_standard_errors_is_used():
    df = [4, 4, np.inf, 3, 4, 4]
    table = run_and_read({"estimate": 2 * T, "SE": [2] * 6, "df": df}, GROUPS_OF_3)
    assert_allclose(table["p_value"], 2 * stats.t.sf(abs(T), df))


def test_rows_that_msstats_could_not_test_are_kept_unscored():
    values_with_nan = [np.nan, np.nan, 1, 1, 1, 1]
    columns = {
        "log2FC": [-np.inf, *T[1:]],
        "SE": values_with_nan,
        "Tvalue": T * values_with_nan,
        "DF": [0, 0, 4, 4, 4, 4],
    }
    assert run_and_read(columns, GROUPS_OF_3)["status"].tolist() == ["missing t"] * 2 + ["ok"] * 4
    columns["log2FC"][2] = np.inf
    assert "row 4, column 'log2FC'" in run(columns, GROUPS_OF_3).output


def test_a_variance_beside_a_mean_must_be_named():
    columns = {"mean": T, "variance": [4] * 6, "n": [9] * 6}
    assert "variance of the observations" in run(columns).output
    assert_allclose(run_and_read(columns, "--variance variance")["se"], 2)


def test_a_plot_names_the_column_of_estimates(monkeypatch):
    labels = []
    monkeypatch.setattr(
        pf.plots,
        "save",
        lambda figure, path: (labels.append(figure.axes[0].get_xlabel()), path.touch()),
    )
    run_and_read({"logOR": T, "se": [1] * 6}, "--n 20 --plot volcano v.png")
    assert labels == ["Effect (logOR)"]


@pytest.mark.parametrize("side_by_side", [False, True])
def test_each_contrast_is_scored_independently(side_by_side):
    names, sets = ["T - N", "T - N2"], [T, T[::-1] / 2]
    tables = [{"Coef": t / 3, "t": t, "P.value": 2 * stats.t.sf(abs(t), 7.25)} for t in sets]
    options = f"{SIZE_OPTIONS} --weights others"
    separate = [run_and_read({"AveExpr": 8.0, **columns}, options) for columns in tables]
    if side_by_side:
        pairs = zip(names, tables, strict=True)
        both = {f"{role}.{name}": column for name, table in pairs for role, column in table.items()}
    else:
        both = {role: np.ravel([table[role] for table in tables], "F") for role in tables[0]}
        both |= {"id": np.repeat(list("abcdef"), 2), "contrast": names * 6}
    both["AveExpr"] = 8.0
    actual = run_and_read(both, options)
    assert actual.pop("contrast").tolist() == np.repeat(names, 6).tolist()
    pd.testing.assert_frame_equal(actual, pd.concat(separate, ignore_index=True))
    selected = run_and_read(both, f"{options} --contrast 'T - N2'").drop(columns="contrast")
    pd.testing.assert_frame_equal(selected, separate[1])
    assert "with --contrast" in run(both, f"{SIZE_OPTIONS} --report r.html").output
    if side_by_side:
        pd.testing.assert_frame_equal(run_and_read(both, f"{options} --t 't.T - N'"), separate[0])


def test_an_odds_ratio_of_1_is_evidence_for_the_null():
    columns = {"estimate": np.exp(T / 10).round(2), "se": 0.1}
    assert "--ratio to compare them with 1 as ratios, or --no-ratio" in run(columns).output
    table = run_and_read(columns, "--ratio --n 1600")
    assert (table["effect"][4], table["favours"][4]) == (0, "null hypothesis")


def test_shrunken_estimates_reject_an_interval_null():
    columns = {
        "log2FoldChange": T / 9,
        "lfcSE": 0.2,
        "stat": T,
        "pvalue": 2 * stats.norm.sf(abs(T)),
    }
    assert_allclose(run_and_read(columns, SIZE_OPTIONS)["t"], T)
    assert "not shrunken" in run(columns, f"{SIZE_OPTIONS} --null -1 1").output


@pytest.mark.parametrize("df", [8, np.array([7.1, 9.4, 6.2, 8.8, 7.7, 5.5])])
def test_edger_f_gives_a_signed_t_with_edgers_p_value(df):
    columns = {"logFC": T / 3, "logCPM": 5.0, "F": T**2, "PValue": stats.f.sf(T**2, 1, df)}
    table = run_and_read(columns, SIZE_OPTIONS)
    assert_allclose([table["t"], table["p_value"]], [T, columns["PValue"]], rtol=1e-6)
    assert "--df" in run(columns | {"PValue": columns["PValue"].round(4)}, SIZE_OPTIONS).output
    columns["PValue"][2] = 0.6
    assert run_and_read(columns, SIZE_OPTIONS)["bits"].isna().tolist() == list(np.arange(6) == 2)


IS_VARIABLE = np.arange(6) > 0


@pytest.mark.parametrize(
    "columns",
    [
        {"yi": T, "vi": 1 * IS_VARIABLE},
        {"yi": T, "se": 1 * IS_VARIABLE, "df": 4},
        {"yi": T, "lower": T - IS_VARIABLE, "upper": T + IS_VARIABLE},
        {"t": np.where(IS_VARIABLE, T, np.inf)},
    ],
)
def test_row_with_zero_variance_is_not_scored(columns):
    assert run_and_read(columns, SIZE_OPTIONS)["status"].tolist() == ["no variance"] + ["ok"] * 5


LOG_RATIOS = T / 10
RATIOS = {"OR": np.exp(LOG_RATIOS), "se(log OR)": 0.1, "n": 900}


@pytest.mark.parametrize("columns", [RATIOS, RATIOS | {"df": np.inf}])
def test_null_for_ratios_is_in_the_tables_units(columns):
    expected = pf.information(LOG_RATIOS, pf.Normal(0.1, 900), null=tuple(np.log([0.8, 1.25])))
    assert_allclose(run_and_read(columns, "--null 0.8 1.25")["bits"], expected.bits)


@pytest.mark.parametrize(
    ("columns", "arguments", "message"),
    [
        (RATIOS, "--null -0.22 0.22", "--null takes ratios above 0"),
        (RATIOS, "--null 0 1.25", "--null takes ratios above 0"),
        (RATIOS | {"df": 9}, "--null 0.8 1.25 --side greater", "needs known standard errors"),
        (LIMMA, f"{SIZE_OPTIONS} --pool", "features such as genes"),
        ({"gene": list("uvwxyz"), **RATIOS}, "--pool", "features such as genes"),
        ({"t": T}, f"{SIZE_OPTIONS} --pool", "no standard errors"),
    ],
)
def test_inapplicable_null_or_pool_is_refused(columns, arguments, message):
    result = run(columns, arguments)
    assert (result.exit_code, message in result.output) == (1, True)


@pytest.mark.parametrize(
    ("columns", "arguments", "is_pooled"),
    [
        ({"study": list("UVWXYZ")}, "", True),
        ({"study": list("UVWXYZ"), "gene": "TP53"}, "", True),
        ({"study": list("UVWXYZ"), "df": 50}, "", True),
        ({"study": list("UVWXYZ"), "df": 4}, "", False),
        ({"study": list("UVWXYZ")}, "--no-pool", False),
        ({"study": list("UUWXYZ")}, "", False),
        ({}, "", False),
        ({}, "--pool", True),
    ],
)
def test_independent_studies_are_pooled(columns, arguments, is_pooled):
    result = run({"yi": T / 9, "sei": 0.5, **columns}, f"{SIZE_OPTIONS} {arguments}")
    assert result.exit_code == 0
    assert ("running_e_value" in pd.read_csv("o.csv")) == is_pooled
    assert (f"common effect  {T.mean() / 9:.4g}\n" in result.stdout) == is_pooled


def test_each_contrast_is_pooled_separately():
    columns = {"study": list("UVWUVU"), "contrast": list("aaabbc"), "yi": T, "sei": 1, "n": 9}
    assert run(columns, "--pool --out o.parquet").exit_code == 0
    table = pf.read_table("o.parquet")
    weights = table.cells.arrays[table.find("pooling_weight")]
    assert_allclose(weights, [1 / 3] * 3 + [1 / 2] * 2 + [np.nan])
