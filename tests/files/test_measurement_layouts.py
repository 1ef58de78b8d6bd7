"""Tools' summary columns, and the layouts of Olink, Perseus, qPCR and laboratory spreadsheets."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from priorfree import read_study

IDS = [f"OID{index}" for index in range(5)]
LOGS = np.random.default_rng(0).normal(20, 1, (5, 6)).round(4)
NAMES = [f"s{index}" for index in range(6)]
SHEET = pd.DataFrame({"sample": NAMES, "group": ["KO"] * 3 + ["WT"] * 3})
GROUPS = {"case": "KO", "control": "WT"}


def write_rows(directory, rows, separator=","):
    path = directory / "table.txt"
    path.write_text("".join(separator.join(map(str, row)) + "\n" for row in rows))
    return path


@pytest.mark.parametrize("separator", [" ", "."])
@pytest.mark.parametrize(
    ("quantity", "channels"), [("Reporter intensity corrected", "12"), ("Intensity", "HL")]
)
def test_maxquant_sums_are_not_replicates(quantity, channels, separator):
    names = [f"{quantity} {channel} {run}" for channel in channels for run in "ABC"]
    frame = pd.DataFrame(2**LOGS, columns=names).assign(**{"Protein IDs": IDS, "Reverse": ""})
    for channel in channels:
        frame[f"{quantity} {channel}"] = frame.filter(like=f"{quantity} {channel} ").sum(axis=1)
    if quantity == "Intensity":
        frame["Intensity A"] = frame["Intensity H A"] + frame["Intensity L A"]
    frame.columns = frame.columns.str.replace(" ", separator)
    case, control = (f"{quantity} {channel}*".replace(" ", separator) for channel in channels)
    for study in (read_study(frame, case=case, control=control), read_study(frame, columns="*y?*")):
        assert_allclose(study.values, LOGS)
        assert any(line.startswith("Sums of other columns") for line in study.account)


def test_label_free_experiments_named_like_silac_labels_are_kept():
    names = [f"Intensity {name}" for name in ("H", "H 2", "H 3", "C", "C 2", "C 3")]
    frame = pd.DataFrame(2**LOGS, columns=names).assign(**{"Protein IDs": IDS, "Reverse": ""})
    assert_allclose(read_study(frame, case="H*", control="C*").values, LOGS)


def test_fragpipe_protein_summaries_are_not_samples():
    frame = pd.DataFrame({"Protein": IDS, "Protein ID": IDS, "Length": 300})
    for kind in ("Total", "Unique", "Razor"):
        frame[f"{kind} Intensity"], frame[f"{kind} Peptides"] = 2 ** LOGS[:, 0], 4
    with pytest.raises(ValueError, match="has no column of samples"):
        read_study(frame)
    frame[NAMES] = 2**LOGS
    assert_allclose(read_study(frame).values, LOGS)
    assert_allclose(read_study(frame, SHEET, **GROUPS).values, LOGS)


@pytest.mark.parametrize(
    ("column", "max_q"), [("Q.Value", 0.01), ("Global.Q.Value", 0.01), ("PG.Q.Value", 0.05)]
)
def test_diann_run_level_q_values_drop_single_values(column, max_q):
    report = pd.DataFrame({"Run": NAMES * 5, "Protein.Group": np.repeat(IDS, 6), column: max_q})
    report["PG.MaxLFQ"] = 2 ** LOGS.ravel()
    report.loc[7, column] = 1.1 * max_q
    expected = np.where(np.arange(30).reshape(5, 6) == 7, np.nan, LOGS)
    assert_allclose(read_study(report, SHEET, **GROUPS).values, expected)
    assert_allclose(read_study(report, SHEET, **GROUPS, keep_flagged=True).values, LOGS)


def test_olink_wide_export(tmp_path):
    rows = [
        ["project", "NPX Manager", *[""] * 6],
        ["NPX data", *[""] * 7],
        ["Panel", *["Olink PANEL"] * 7],
        ["Assay", "A", "B", "C", "D", "A", "Plate ID", "QC Deviation from median"],
        ["Uniprot ID", *"VWXYV", "", ""],
        ["OlinkID", *IDS, "", ""],
        [],
        *([name, *values, "plate1", 0.1] for name, values in zip(NAMES, LOGS.T, strict=True)),
        [],
        ["LOD", *[0.5] * 5, "", ""],
        ["Missing Data freq.", *["4%"] * 5, "", ""],
    ]
    study = read_study(path := write_rows(tmp_path, rows), SHEET, **GROUPS)
    assert (study.labels, study.annotations["Assay"]) == (IDS, list("ABCDA"))
    assert_allclose(study.values, LOGS)
    assert_allclose(read_study(path).values, LOGS)


@pytest.mark.parametrize("values", [LOGS, 2**LOGS], ids=["log", "linear"])
def test_perseus_groups_come_from_its_annotation_row(tmp_path, values):
    rows = [
        [*(f"LFQ intensity {name}" for name in NAMES), "Protein IDs"],
        ["#!{Type}E", *"EEEEET"],
        ["#!{C:Group}WT", "WT", "WT", "KO", "KO", "KO", ""],
        *([*row, name] for row, name in zip(values, IDS, strict=True)),
    ]
    study = read_study(write_rows(tmp_path, rows, "\t"), **GROUPS)
    assert study.labels == IDS
    assert_allclose(study.values, np.roll(LOGS, 3, axis=1))


@pytest.mark.parametrize("has_sheet", [False, True])
def test_qpcr_wells_are_averaged_on_request(has_sheet):
    wells = pd.DataFrame(LOGS.T, columns=IDS).join(SHEET)
    wells = wells.melt(["sample", "group"], var_name="Target", value_name="Ct")
    wells = pd.concat([wells, wells[2:].assign(Ct=wells["Ct"] + 0.3), wells[9:]], ignore_index=True)
    expected = wells.pivot_table("Ct", "Target", "sample")
    inputs = (wells.drop(columns="group"), SHEET) if has_sheet else (wells,)
    with pytest.raises(ValueError, match='replicates="sample" to average'):
        read_study(*inputs, **GROUPS)
    assert_allclose(read_study(*inputs, **GROUPS, replicates="sample").values, expected)


def test_a_column_for_each_group_is_one_feature(tmp_path):
    rows = [["WT", "Het", "KO"], [1.5, 9, 4.5], [2.5, 9, 5.5], [3.5, 9, ""]]
    study = read_study(write_rows(tmp_path, rows), **GROUPS)
    assert (study.values.tolist(), study.n_case) == ([[4.5, 5.5, 1.5, 2.5, 3.5]], 2)
    frame = pd.DataFrame({"mouse": list("abc"), "KO": [4.5, np.nan, 6], "WT": [1.5, 2.5, 3]})
    assert read_study(frame, **GROUPS, pair_column="mouse").values.tolist() == [[4.5, 6, 1.5, 3]]
    genes = frame.rename(columns={"mouse": "gene"})
    assert read_study(genes, **GROUPS).values.shape == (3, 2)


def test_default_shift_is_positive_for_sparse_counts():
    counts = pd.DataFrame([[0] * 6, [0] * 6, [1, 2, 3, 4, 8, 12]], list("abc"), NAMES)
    study = read_study(counts, SHEET, **GROUPS, transform="shifted-log")
    assert_allclose(study.values, np.log2(counts + 6))
