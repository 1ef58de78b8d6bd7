"""Run the manual's command for each public file, and check it without the project's readers."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose
from scipy import stats

from priorfree import GRADES
from priorfree._cli import cli

PAGE = (Path(__file__).parents[2] / "docs" / "score-my-data.md").read_text(encoding="utf-8")
COMMANDS = {
    words[1]: words
    for words in map(shlex.split, re.findall(r"^priorfree (.*)", PAGE.replace("\\\n", ""), re.M))
}


@pytest.fixture
def run(real_data, tmp_path):
    """Return the result of a file's command, and the file's path."""
    paths = {path.name: str(path) for path in real_data.rglob("*.*")}

    def run(name, *extra_arguments, case=None):
        words = [paths.get(word, word) for word in (*COMMANDS[name], *extra_arguments)]
        if case:
            words[words.index("--case") + 1] = case
        result = CliRunner().invoke(cli, [*words, "--out", str(tmp_path / "o.csv")])
        assert result.exit_code == 0, result.output
        return pd.read_csv(tmp_path / "o.csv", keep_default_na=False, na_values=""), paths[name]

    return run


def compute_pooled_t(logs, case, control):
    a, b = logs.filter(regex=case), logs.filter(regex=control)
    assert a.shape[1] == b.shape[1] >= 3
    moments = [(side.mean(axis=1), side.std(axis=1), side.count(axis=1)) for side in (a, b)]
    with np.errstate(invalid="ignore", divide="ignore"):
        t = stats.ttest_ind_from_stats(*np.concatenate(moments)).statistic
    return np.where(np.isfinite(t) & (moments[0][2] > 1) & (moments[1][2] > 1), t, np.nan)


def read_tsv(path):
    return pd.read_csv(path, sep="\t")


def read_maxquant(path):
    table = read_tsv(path)
    flags = table[["Reverse", "Potential contaminant", "Only identified by site"]]
    return table[flags.isna().all(axis=1)].set_index("Protein IDs")


def read_fragpipe(path):
    return read_tsv(path).query("~Protein.str.startswith('contam_')").set_index("Protein")


def read_diann(path):
    return read_tsv(path).set_index("Protein.Group")


def read_geo(path):
    return pd.read_csv(path, sep="\t", comment="!", index_col=0)


def read_excel(path):
    return pd.read_excel(path, sheet_name=3, index_col="accession")


@pytest.mark.parametrize(
    ("name", "read", "case", "control"),
    [
        ("proteinGroups_example_feb19.txt", read_maxquant, "^LFQ intensity H", "^LFQ intensity N"),
        ("PXD028735.pg_matrix.tsv", read_diann, "Condition_A", "Condition_B"),
        ("report.pg_matrix.tsv", read_diann, "A4|C2|C3", "D9|G12|D8"),
        ("combined_protein.tsv", read_fragpipe, "IDHmut.*MaxLFQ", "IDHwt.*MaxLFQ"),
        ("GSE285754_series_matrix.txt.gz", read_geo, "819[5-8]", "82(09|1.)"),
        ("pxd001819_PL.xlsx", read_excel, "^abundance.*-50fmol", "^abundance.*-25fmol"),
    ],
    ids=["MaxQuant", "DIA-NN", "DIA-NN on Windows", "FragPipe", "GEO", "Excel"],
)
def test_two_groups(run, name, read, case, control):
    result, path = run(name)
    table = read(path)
    values = table.filter(regex=f"{case}|{control}")
    expected = compute_pooled_t(np.log2(values.where(values > 0)), case, control)
    assert result.iloc[:, 0].tolist() == table.index.tolist()
    assert_allclose(result["t"], expected, 1e-8, 1e-10)
    assert (result["bits"].notna() == result["t"].notna()).all()


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ("HER2", [-2.54572143857, 13.40454729004, 0.1839479348]),
        ("ER_PR", [-2.07254898526, 10.99887918837, -2.33543794621]),
    ],
)
def test_the_papers_proteomics_study(run, case, expected):
    """The bits of the first, strongest and last proteins come from direct quadrature."""
    result, path = run("abundance.csv", case=case)
    values = pd.read_csv(path, index_col=0)
    groups = pd.read_csv(Path(path).with_name("samples.csv"), index_col=0)["group"][values.columns]
    healthy = values.loc[:, groups == "healthy"]
    shift = np.quantile(healthy, 0.25)
    sides = np.log(values.loc[:, groups == case] + shift), np.log(healthy + shift)
    assert_allclose(result["t"], stats.ttest_ind(*sides, axis=1).statistic, rtol=1e-10)
    bits = result["bits"]
    assert_allclose([bits.iloc[0], bits.max(), bits.iloc[-1]], expected, rtol=1e-9, atol=1e-9)


def test_covariates_match_statsmodels(run):
    from statsmodels.formula.api import ols

    result, path = run("assays.txt")
    values, samples = read_tsv(path), read_tsv(Path(path).with_name("samples.txt"))
    assert result.iloc[:, 0].tolist() == values.index.tolist()
    for row in range(0, len(values), 500):
        data = samples.assign(y=values.iloc[row][samples["samplenames"]].to_numpy())
        t = ols("y ~ group + lane", data[data["group"] != "ML"]).fit().tvalues["group[T.LP]"]
        assert result["t"][row] == pytest.approx(-t, rel=1e-9)


def test_moderated_t_matches_limma_and_its_table_gives_the_same_design(run):
    from_matrix, path = run("count_df_vsn.csv")
    from_table, _ = run("ttop_KOvsWT.csv")
    limma = pd.read_csv(Path(path).with_name("ttop_KOvsWT.csv"), keep_default_na=False)
    assert_allclose(from_table["t"], limma["t"].astype(float))
    both = from_matrix.merge(from_table, left_on="gene", right_on="ID").dropna(subset="t_x")
    assert len(both) > 0.98 * len(limma)
    assert_allclose(both["t_x"], both["t_y"], rtol=0, atol=1e-6)
    clear = both["t_x"].abs() > 1e-3
    assert_allclose(both["df_x"][clear], both["df_y"][clear], rtol=0, atol=1e-5)


def test_limma_table_reproduces_its_p_values(run):
    result, path = run("BasalvsLP.txt")
    assert_allclose(result["p_value"], read_tsv(path)["P.Value"], rtol=1e-8)


@pytest.mark.parametrize("name", ["dat.raudenbush1985.txt", "dat.michael2013.csv"])
def test_meta_analyses_match_the_closed_form(run, name):
    result, path = run(name, "--weights", "null")
    table = pd.read_csv(path, sep=r"\s+" if name.endswith("txt") else ",")
    z = table["yi"] / (table["sei"] if "sei" in table else np.sqrt(table["vi"]))
    n = table.filter(regex="^n[12]i$|_n$").sum(axis=1)
    assert_allclose(result["t"], z)
    assert_allclose(result["bits"], ((n * z / (n + 1)) ** 2 - np.log1p(n)) / np.log(4))


def format_truth_rows(run, name, column, changed, unchanged):
    """Return the rows of the manual's table of counts."""
    counts = []
    for extra_arguments in ((), ("--moderate",)):
        result, _ = run(name, *extra_arguments)
        verdict = result["grade"].where(result["bits"] > 0, "favours the null")
        verdict = verdict.where(result["status"] == "ok", "not scored")
        counts += [
            verdict[result[column].str.contains(p)].value_counts() for p in (changed, unchanged)
        ]
    return [
        f"| {row} | " + " | ".join(f"{counter.get(row, 0):,}" for counter in counts) + " |"
        for row in (*reversed(GRADES), "favours the null", "not scored")
    ]


@pytest.mark.parametrize(
    ("name", "column", "changed", "unchanged"),
    [
        (
            "PXD028735.pg_matrix.tsv",
            "Protein.Names",
            "^(?!.*HUMAN).*(?:YEAST|ECOLI)",
            "^(?!.*(?:YEAST|ECOLI)).*HUMAN",
        ),
        ("pxd001819_PL.xlsx", "accession", "^generic_ups", "YEAST"),
    ],
)
def test_the_manuals_counts_on_the_truth_sets(run, name, column, changed, unchanged):
    table = "\n".join(format_truth_rows(run, name, column, changed, unchanged))
    print(f"\n{name}\n{table}")
    assert table in PAGE
