"""One study in every layout gives the same values."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from priorfree import read_study

IDS = [f"f{i}" for i in range(7)]
NAMES = ["s1", "s2", "s3", "s4", "s5", "s6"]
GROUPS = ["KO", "KO", "KO", "WT", "WT", "WT"]
LOGS = np.random.default_rng(0).normal(20, 1, (7, 6)).round(4)
WIDE = pd.DataFrame(LOGS, pd.Index(IDS, name="gene"), NAMES)
SHEET = pd.DataFrame({"sample": NAMES, "group": GROUPS})
ROWS = SHEET.join(pd.DataFrame(LOGS.T, columns=IDS))
LONG = ROWS.melt(["sample", "group"], var_name="feature")


def read_groups(table, samples=None, **options):
    return read_study(table, samples, **{"case": "KO", "control": "WT"} | options)


def assert_study_equals(study, values=LOGS):
    assert (study.labels, study.n_case, study.n_control) == (IDS, 3, 3)
    assert_allclose(study.values, values, rtol=1e-12)


NAMED = {"sample": dict(zip(NAMES, ["KO_1", "KO_2", "KO_3", "WT_1", "WT_2", "WT_3"], strict=True))}
PLAIN = {
    "rows": ROWS,
    "rows, group last": ROWS[["sample", *IDS, "group"]],
    "rows, unnamed samples": ROWS.drop(columns="sample"),
    "rows, named by group": ROWS.drop(columns="group").assign(sample=GROUPS),
    "rows, other headers": ROWS.rename(columns={"sample": "tube", "group": "kind"}),
    "rows, covariates": ROWS.assign(Age=range(6), Batch=[1, 2] * 3, PatientID=range(6), site="x"),
    "rows, groups in the names": ROWS.replace(NAMED).drop(columns="group"),
    "rows, as an index": ROWS.replace(NAMED).drop(columns="group").set_index("sample"),
    "rows, counted": ROWS.assign(No=range(1, 7))[["No", *ROWS]],
    "long": LONG,
    "long, from tidyr": LONG.set_axis(["id", "group", "name", "value"], axis=1),
    "long, features first": LONG.iloc[:, [2, 0, 1, 3]].set_axis(list("abcd"), axis=1),
    "long, groups in the names": LONG.replace(NAMED).drop(columns="group"),
    "long, other headers": LONG.set_axis(["Sample ID", "kind", "thing", "reading"], axis=1),
    "long, melted": WIDE.rename(columns=NAMED["sample"]).reset_index().melt("gene"),
    "long, numbered in each group": LONG.drop(columns="sample").assign(replicate=[1, 2, 3] * 14),
    "long, rows repeated": pd.concat([LONG, LONG[:9]], ignore_index=True),
}


@pytest.mark.parametrize("layout", PLAIN)
def test_plain_layouts_need_no_options(layout, tmp_path):
    frame = PLAIN[layout]
    assert_study_equals(read_groups(frame))
    frame.to_csv(path := tmp_path / "t.csv", index=layout.endswith("index"), sep=";", decimal=",")
    assert_study_equals(read_groups(path))


@pytest.mark.parametrize("frame", [WIDE.reset_index(), ROWS, LONG], ids=["columns", "rows", "long"])
def test_a_separate_sheet_and_polars_frames(frame):
    frame = frame.drop(columns="group", errors="ignore")
    assert_study_equals(read_groups(frame, SHEET))
    study = read_groups(*(pl.DataFrame(data.to_dict("list")) for data in (frame, SHEET)))
    assert_study_equals(pickle.loads(pickle.dumps(study)))  # noqa: S301


@given(st.randoms(use_true_random=False))
def test_a_long_table_may_be_in_any_order_and_lack_rows(random):
    kept = LONG.sample(36, random_state=random.randrange(1000)).reset_index(drop=True)
    expected = kept.pivot(index="feature", columns="sample", values="value")
    actual = read_groups(kept).to_frame()
    assert_array_equal(actual.loc[expected.index, expected.columns], expected)


@pytest.mark.parametrize(
    ("rows", "case", "control"),
    [
        ("Label,KO,KO,KO,WT,WT,WT", "KO", "WT"),
        (",KO,KO,KO,WT,WT,WT", "KO", "WT"),
        ("arm,KO,KO,KO,WT,WT,WT", "KO", "WT"),
        ("Class,1,1,1,0,0,0", "1", "0"),
        ("Group,KO,KO,KO,WT,WT,WT\nBatch,a,b,a,b,a,b", "KO", "WT"),
        ("Group,KO,KO,KO,WT,WT,WT\nBatch,1,2,1,2,1,2", "KO", "WT"),
    ],
)
def test_rows_of_labels_under_the_header(tmp_path, rows, case, control):
    header, body = WIDE.rename_axis("Sample").to_csv().split("\n", 1)
    (path := tmp_path / "t.csv").write_text(f"{header}\n{rows}\n{body}")
    assert_study_equals(study := read_groups(path, case=case, control=control))
    assert ("Batch" in study.samples) == ("Batch" in rows)
    assert read_study(path).labels == IDS


def test_a_row_of_labels_above_the_header_leaves_out_unlabelled_columns(tmp_path):
    text = WIDE.assign(mass=np.arange(7) + 0.5).to_csv()
    (path := tmp_path / "t.csv").write_text(f",{','.join(GROUPS)},\n{text}")
    assert_study_equals(read_groups(path))


def test_corrupt_first_row_is_not_parsed_as_labels():
    corrupt = WIDE.astype(object)
    corrupt.iloc[0] = ["ND", "#DIV/0!"] * 3
    with pytest.raises(ValueError, match="'ND' is not a"):
        read_groups(corrupt, SHEET)


def test_covariates_of_either_layout_are_in_the_sheet():
    rows = ROWS.assign(age=[3, 1, 4, 1, 5, 9])
    for frame in (rows, rows.melt(["sample", "group", "age"], var_name="feature")):
        assert read_groups(frame).samples["age"].tolist() == [3, 1, 4, 1, 5, 9]
    study = read_groups(ROWS.assign(mystery=range(6)), columns="f*")
    assert_study_equals(study)
    assert "mystery" in study.samples


@pytest.mark.parametrize(
    ("name", "cells", "index"),
    [
        ("weight", np.arange(6) + 70.5, 4),
        ("hospid", np.arange(6) + 61, 5),
        ("Weight_kg", np.arange(6) + 70.5, 2),
        ("passage", [3, 1, 4, 1, 5, 9], 2),
        ("passage", [3, 1, 4, 1, 5, 9], 9),
        ("tumour size", np.arange(6) + 0.5, 1),
    ],
)
def test_column_with_unclear_role_must_be_named(name, cells, index):
    rows = ROWS.copy()
    rows.insert(index, name, cells)
    with pytest.raises(ValueError, match=f"whether '{name}' in .*features=.*covariates="):
        read_groups(rows)
    assert_study_equals(study := read_groups(rows, covariates=name))
    assert_allclose(study.samples[name], cells)
    assert_allclose(read_groups(rows, features=name).to_frame().loc[name], cells)


def test_only_unnumbered_column_is_unclear():
    probes = pd.DataFrame(np.tile(LOGS.T, 5)).add_prefix("cg")
    with pytest.raises(ValueError, match="cannot determine whether 'purity' in"):
        read_groups(SHEET.assign(purity=0.8).join(probes))


def test_a_wide_table_is_not_long_because_its_genes_repeat():
    wide = WIDE.rename(columns=NAMED["sample"]).reset_index().assign(gene=list("aaabbbc"))
    assert_allclose(read_groups(wide.assign(Intensity=5.0, Run=list("xyxyxyx"))).values, LOGS)


def test_wide_table_with_unmatched_samples_is_not_transposed():
    lipids = WIDE.set_axis(list("uvwxyz"), axis=1).add_prefix("plasma").rename_axis("Sample")
    for table in (lipids, lipids.rename_axis("species").assign(Class=list("aaabbbb"))):
        with pytest.raises(ValueError, match=r'cannot determine whether.*layout="rows"'):
            read_study(table)
    with pytest.raises(ValueError, match="no column of the DataFrame matches 's6'"):
        read_groups(WIDE.rename_axis("Sample").drop(columns="s6"), SHEET)


def test_subjects_measured_in_both_groups_are_paired():
    long = LONG.drop(columns="sample").assign(subject=list("abccab") * 7)
    assert_study_equals(read_groups(long, paired=True), LOGS[:, [0, 1, 2, 4, 5, 3]])


def test_options_name_the_columns():
    long = LONG.set_axis(list("abcd"), axis=1).assign(e=np.arange(42.0))
    with pytest.raises(ValueError, match=r"long table, could be .* with \w+_column="):
        read_groups(long, layout="long")
    assert_study_equals(read_groups(long, sample_column="a", id_column="c", value_column="d"))
    assert_study_equals(
        read_groups(long, SHEET, sample_column="a", id_column="c", value_column="d")
    )
    with pytest.raises(ValueError, match="'value', 'area'; choose with value_column="):
        read_groups(LONG.assign(area=1.0))
    coded = ROWS.assign(group=[1, 1, 1, 0, 0, 0]).rename(columns={"group": "kind"})
    assert_study_equals(read_groups(coded, case="1", control="0", group_column="kind"))
    with pytest.raises(ValueError, match="'tube' is not in"):
        read_groups(ROWS, sample_column="tube")


def test_conflicting_values_raise_only_if_the_sample_is_used():
    repeated = LONG[:1].assign(value=1.0)
    with pytest.raises(ValueError, match="'s1' has several values for 'f0'"):
        read_groups(pd.concat([LONG, repeated], ignore_index=True))
    pools = pd.concat([repeated, LONG[:1]]).assign(sample="pool", group="QC")
    assert_study_equals(read_groups(pd.concat([LONG, pools], ignore_index=True)))


def test_ambiguous_layout_raises():
    both = ROWS.rename(columns={"f0": "KO1", "f1": "KO2", "f2": "WT1", "f3": "WT2"})
    with pytest.raises(ValueError, match='layout="columns" or layout="rows"'):
        read_groups(both)
    assert read_groups(both, layout="rows").values.shape == (7, 6)
    assert read_groups(both, layout="columns").values.shape == (6, 4)
    with pytest.raises(ValueError, match='layout="columns" or layout="rows"'):
        read_study(ROWS)


@pytest.mark.parametrize("frame", [ROWS, LONG], ids=["rows", "long"])
def test_errors_refer_to_the_original_layout(frame):
    with pytest.raises(ValueError, match="'group' has 'KO', 'WT'"):
        read_groups(frame, case="K0")
    with pytest.raises(ValueError, match="'f2' of sample 's4': 0 has no logarithm"):
        read_groups(frame.replace(LOGS[2, 3], 0), transform="log")
    with pytest.raises(ValueError, match=r"row \d+, column '(f2|value)': '<LOD'"):
        read_groups(frame.replace(LOGS[2, 3], "<LOD"))


def test_olink():
    npx = LONG.set_axis(["SampleID", "Treatment", "OlinkID", "NPX"], axis=1)
    npx = npx.assign(Assay=npx["OlinkID"].str.upper(), LOD=0.5, Index=[*range(6)] * 7)
    control = npx[:6].assign(OlinkID="c", AssayType="ext_ctrl")
    study = read_groups(pd.concat([npx.assign(AssayType="assay"), control], ignore_index=True))
    assert_study_equals(study)
    assert study.annotations == {"Assay": [name.upper() for name in IDS]}


def test_diann_report_gives_each_proteins_quantity_once():
    report = LONG.drop(columns="group").set_axis(["Run", "Protein.Group", "PG.MaxLFQ"], axis=1)
    report = report.assign(**{"PG.MaxLFQ": 2 ** LONG["value"], "Global.PG.Q.Value": 0.001})
    extra = [
        report[:6].assign(**{"Protein.Group": "cRAP-1"}),
        report[:6].assign(**{"Protein.Group": "unsure", "Global.PG.Q.Value": 0.2}),
    ]
    report = pd.concat([report, report, *extra], ignore_index=True)
    report["Precursor.Quantity"] = np.arange(len(report)) + 1e3
    assert_study_equals(read_groups(report.assign(Genes=report["Protein.Group"]), SHEET))


def test_genes_named_like_the_groups_are_not_samples():
    genes = ["C3", "C4", "T3", "T4", *(f"g{i}" for i in range(66))]
    unnamed = pd.DataFrame(np.tile(LOGS, (10, 1)), genes, NAMES)
    with pytest.raises(ValueError, match="'C' names no column"):
        read_groups(unnamed, case="C", control="T")
    with pytest.raises(ValueError, match="'KO' names no column"):
        read_groups(WIDE.assign(higher_in=["KO", "WT"] * 3 + ["KO"]))


def test_a_long_table_without_samples_is_not_pooled_into_one_feature():
    for names in (["group", "feature", "value"], ["group", "molecule", "signal"]):
        with pytest.raises(ValueError, match=r"long table, could be .* with sample_column="):
            read_groups(LONG.drop(columns="sample").set_axis(names, axis=1))
    one_feature = ROWS[["group", "f0"]].set_axis(["compound", "area"], axis=1)
    assert_allclose(read_groups(one_feature).values, LOGS[:1])


def test_a_first_feature_named_like_a_row_of_labels_is_kept():
    assert read_groups(WIDE.rename(index={"f0": "arm"}), SHEET).labels[0] == "arm"


def test_a_file_of_one_feature(tmp_path):
    WIDE[:1].to_csv(path := tmp_path / "t.csv")
    assert_allclose(read_groups(path, SHEET).values, LOGS[:1])


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (LONG, {"features": "f0"}, "features='f0' is not in"),
        (ROWS, {"features": "f0", "layout": "long"}, 'require layout="rows"'),
        (ROWS, {"features": "f0", "covariates": "f0"}, "both name 'f0'"),
    ],
)
def test_invalid_features_raise(frame, options, message):
    with pytest.raises(ValueError, match=message):
        read_groups(frame, **options)
