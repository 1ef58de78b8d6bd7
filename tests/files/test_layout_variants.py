"""Variants of the layouts that tools, spreadsheets and pandas write."""

import json
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

from priorfree import read_estimates, read_study, write_table

IDS = [f"P{i}" for i in range(8)]
LOGS = np.random.default_rng(0).normal(20, 1, (8, 6)).round(4)
FRAME = pd.DataFrame(LOGS, pd.Index(IDS, name="name"), [f"{g}_{r}" for g in "AB" for r in "123"])
BODY = FRAME.to_csv(header=False)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table"


def read_groups(table, **options):
    return read_study(table, case="A", control="B", **options)


@pytest.mark.parametrize("second", ["1,2,3,1,2,3", "r1,r2,r3,r1,r2,r4"])
def test_merged_cells_name_the_groups(path, second):
    path.write_text(f",B,,,A,,\nname,{second}\n{BODY}")
    study = read_groups(path)
    assert study.labels == IDS
    assert_allclose(study.values, np.roll(LOGS, 3, axis=1))


def test_centred_labels_are_not_parsed_as_merged_cells(path):
    path.write_text(f",,A,,,B,\nname,1,2,3,1,2,3\n{BODY}")
    with pytest.raises(ValueError, match="'A' names no column"):
        read_groups(path)


def test_spaces_with_decimal_commas_under_a_short_header(path):
    path.write_text(FRAME.to_csv(sep=" ", decimal=",", index_label=False))
    assert_allclose(read_groups(path).values, LOGS)


@pytest.mark.parametrize("summary", [np.mean, np.median, np.sum])
def test_group_summary_column_raises(summary):
    frame = FRAME.assign(A=summary(LOGS[:, :3], axis=1).round(2))
    with pytest.raises(ValueError, match=f"'A' appears to be the {summary.__name__} of"):
        read_groups(frame)
    assert_allclose(read_study(frame, case="A_?", control="B").values, LOGS)
    assert read_groups(FRAME.assign(A=LOGS[::-1, 0])).n_case == 4


def test_read_log_reports_similar_headers_and_zeros():
    frame = FRAME.rename(columns={"A_3": "A_3_rerun"}).replace(LOGS[0, 0], 0)
    read_log = read_groups(frame).account
    assert "Named like the groups, but not used: 'A_3_rerun'." in read_log
    assert any(line.startswith("Kept 1 zero as measured; give zeros=") for line in read_log)


@pytest.mark.parametrize("last", ["Overall", "RE Model", "Random effects", "__no_feature"])
def test_a_pooled_row_is_not_a_study(last):
    frame = pd.DataFrame({"study": ["a", "b", last], "yi": [1, 2, 1.5], "sei": [1, 1, 0.7]})
    assert read_estimates(frame).labels == ["a", "b"]


def test_every_flag_drops_its_rows():
    names = ["REV__P0", "CON__P1", *IDS[2:]]
    flags = {
        "Reverse": "",
        "Contaminant": list("  +     "),
        "Potential contaminant": list("   +    "),
    }
    frame = (2**FRAME).add_prefix("Intensity ").assign(**{"Protein IDs": names}, **flags)
    assert read_groups(frame).labels == IDS[4:]


def test_fragpipe_peptides_keep_ids_and_drop_contaminants():
    proteins = ["sp|Cont_P0|TRYP_PIG", *["sp|P1|CONT_HUMAN"] * 7]
    columns = {"Peptide Sequence": IDS, "Protein": proteins, "Protein ID": "P1"}
    columns["Is Decoy"] = [False, True] + [False] * 6
    study = read_groups(
        (2**FRAME).add_suffix(" Intensity").assign(**columns).reset_index(drop=True)
    )
    assert (study.labels, study.annotations) == (IDS[2:], {"Protein": proteins[2:]})


def test_a_pandas_index_in_parquet_names_the_rows(path):
    probes = [907, 12, 55, 4000, 8, 61, 33, 70]
    columns = {**FRAME.to_dict("list"), "note": IDS, "probeset": probes}
    range_index = {"kind": "range", "name": "spot", "start": 1, "stop": 9, "step": 1}
    for index, labels in (("probeset", probes), (range_index, range(1, 9))):
        metadata = {"pandas": json.dumps({"index_columns": [index]})}
        pl.DataFrame(columns).write_parquet(path, metadata=metadata)
        assert read_groups(path).labels == list(map(str, labels))


def test_any_index_of_a_frame_names_the_rows():
    assert read_groups(FRAME.set_axis(range(50, 58))).labels == list(map(str, range(50, 58)))
    rows = pd.MultiIndex.from_arrays([IDS, list("abcdefgh")], names=["accession", "gene"])
    study = read_groups(
        pd.DataFrame(LOGS, rows, pd.MultiIndex.from_product([["A", "B"], [1, 2, 3]]))
    )
    assert (study.labels, study.annotations) == (IDS, {"gene": list("abcdefgh")})
    assert_allclose(study.values, LOGS)


def test_zip_archive_error_lists_its_contents(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("t.csv", BODY)
    with pytest.raises(ValueError, match=r"a zip archive of 't\.csv'; unzip it"):
        read_groups(path)


@pytest.mark.parametrize(("suffix", "mark"), [(".csv", ","), (".tsv", "\t")])
def test_adjacent_missing_and_infinite_values_are_written(path, suffix, mark):
    columns = {"a": [np.nan, 0.5], "b": [np.inf, np.nan], "c": [-np.inf, 1.0], "n": [1, 2]}
    write_table(columns, path := path.with_suffix(suffix))
    assert path.read_text() == "a,b,c,n\n,inf,-inf,1\n0.5,,1.0,2\n".replace(",", mark)


@pytest.mark.parametrize("header", ["{}", "Reporter intensity 1 {}"])
def test_maxquant_flags_apply_with_renamed_samples(header):
    flags = {"Protein IDs": IDS, "Reverse": ["+"] + [""] * 7, "Intensity": 9e9}
    frame = (2**FRAME).rename(columns=header.format).assign(**flags)
    study = read_groups(frame)
    assert study.labels == IDS[1:]
    assert_allclose(study.values, LOGS[1:])


def test_row_number_column_is_not_the_sample_size():
    frame = pd.DataFrame({"N": [1, 2, 3], "yi": 1.0, "vi": 0.5})
    assert read_estimates(frame).n is None
    assert_allclose(read_estimates(frame.assign(n1i=4, n2i=5)).n, 9)
    assert_allclose(read_estimates(frame, n="N").n, [1, 2, 3])


def test_groups_may_be_any_collection_of_names():
    assert_allclose(read_study(FRAME, case=FRAME.columns[:3], control={"B"}).values, LOGS)
    assert read_study(FRAME, case="A", control=None).values.shape == (8, 3)
