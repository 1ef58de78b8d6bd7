import csv
import os
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from priorfree import read_table, write_table
from priorfree._cli._writing import write_all

FORMULAS = ["=1+1", "+A1", "-A1", "@SUM(A1)", " =1", "\t=1", "{=1+1}"]
TEXTS = ["SEPT2", "007", "1E5", "-12", 'a,"b"', "a;=1", "a\nb", "<r>x</r>", "http://x.test", "é"]


def test_a_workbook_keeps_all_text_as_text(tmp_path):
    labels = FORMULAS + TEXTS
    write_table({"=id": labels, "x": np.arange(len(labels)) / 3}, tmp_path / "t.xlsx")
    texts, numbers = openpyxl.load_workbook(tmp_path / "t.xlsx").active.columns
    assert [cell.value for cell in texts] == ["=id", *labels]
    assert {(cell.data_type, cell.hyperlink) for cell in texts} == {("s", None)}
    assert_allclose([cell.value for cell in numbers[1:]], np.arange(len(labels)) / 3, rtol=1e-15)


def test_workbook_keeps_cell_types_and_every_digit(tmp_path):
    numbers = [0.1 + 0.2, np.finfo(float).max, 1e-320, np.nan, np.inf, -np.inf]
    texts = ["", " a ", "nan", "TRUE", "1", "x" * 32_767]
    write_table({"x": numbers, "hit": [True, False] * 3, "id": texts}, tmp_path / "t.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "t.xlsx").active
    x, hit, labels = sheet.iter_cols(min_row=2, values_only=True)
    assert x == (*numbers[:3], None, "inf", "-inf")
    assert list(map(repr, hit)) == ["True", "False"] * 3
    assert labels == (None, *texts[1:])


@pytest.mark.parametrize(("suffix", "separator"), [("csv", ","), ("tsv", "\t")])
@pytest.mark.parametrize("label", FORMULAS[:-1] + TEXTS)
def test_no_text_cell_starts_a_formula(tmp_path, suffix, separator, label):
    write_table({"=id": ["a", label], "x": [-1.5, np.nan]}, path := tmp_path / f"t.{suffix}")
    with path.open(encoding="utf-8", newline="") as file:
        rows = list(csv.reader(file, delimiter=separator))
    expected = "'" + label if label in FORMULAS else label
    assert rows == [["'=id", "x"], ["a", "-1.5"], [expected, ""]]


@given(st.lists(st.floats(), min_size=1, max_size=20))
def test_text_files_keep_every_digit(tmp_path_factory, numbers):
    path = tmp_path_factory.getbasetemp() / "digits.csv"
    write_table({"id": ["a"] * len(numbers), "x": numbers}, path)
    assert_array_equal(pd.read_csv(path, float_precision="round_trip")["x"], numbers)


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "parquet"])
def test_a_frame_is_written_with_its_index(tmp_path, suffix):
    frame = pd.DataFrame(
        {"x": [0.5, np.nan], "k": [1, 2], "hit": [True, False], "why": [None, "none seen"]},
        index=pd.Index(["007", "b"], name="gene"),
    )
    write_table(frame, tmp_path / f"t.{suffix}")
    table = read_table(tmp_path / f"t.{suffix}")
    assert table.names == ["gene", "x", "k", "hit", "why"]
    assert (table.text(0), table.text(4)) == (["007", "b"], ["", "none seen"])
    assert [cell.lower() for cell in table.text(3)] == ["true", "false"]
    assert_array_equal(table.numbers([1, 2]), [[0.5, 1], [np.nan, 2]])


def test_an_input_is_never_overwritten_under_any_name(tmp_path):
    (source := tmp_path / "in.csv").write_text("original")
    (tmp_path / "soft.csv").symlink_to(source)
    os.link(source, tmp_path / "hard.csv")
    for name in ("in.csv", "soft.csv", "hard.csv"):
        with pytest.raises(ValueError, match="it is an input"):
            write_table({"x": [1]}, tmp_path / name, inputs=[source])
    assert source.read_text() == "original"


@pytest.mark.parametrize(
    ("table", "name", "message"),
    [
        ({"x": [1]}, "t.json", "must end in"),
        ({"x": [1], "y": [1, 2]}, "t.csv", "one length"),
        ([1, 2], "t.csv", "got list"),
        ({"x": ["a" * 40_000]}, "t.xlsx", "too long for Excel"),
        ({"x": np.zeros(2**20)}, "t.xlsx", "do not fit an Excel sheet"),
    ],
)
def test_invalid_table_leaves_no_file(tmp_path, table, name, message):
    with pytest.raises(ValueError, match=message):
        write_table(table, tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_parquet_is_read_by_another_library(tmp_path):
    import polars as pl

    frame = pl.DataFrame({"id": ["007", "b"], "x": [0.1, None], "k": [1, 2], "hit": [True, False]})
    write_table(frame, tmp_path / "t.parquet")
    assert pl.read_parquet(tmp_path / "t.parquet").equals(frame)


def test_table_of_several_blocks_is_written_completely(tmp_path):
    write_table({"x": np.arange(100_001)}, tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text().split() == ["x", *map(str, range(100_001))]


def test_a_semicolon_cannot_start_a_cell_in_a_european_spreadsheet(tmp_path):
    write_table({"id": ["a;=1"]}, tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text() == 'id\n"a;=1"\n'


def test_a_file_that_only_others_may_write_is_not_replaced(tmp_path, monkeypatch):
    (path := tmp_path / "t.csv").write_text("theirs")
    path.chmod(0o464)
    if os.access(path, os.W_OK):
        # Root may write anything.
        monkeypatch.setattr(os, "access", lambda target, _: target != path)
    with pytest.raises(ValueError, match=r"t\.csv: it is read-only"):
        write_table({"x": [1]}, path)
    assert path.read_text() == "theirs"


@pytest.mark.skipif(os.name != "posix", reason="needs groups")
def test_a_replaced_file_keeps_its_group_and_permissions(tmp_path):
    (path := tmp_path / "t.csv").write_text("earlier")
    groups = {4242} if os.geteuid() == 0 else set(os.getgroups()) - {path.stat().st_gid}
    if not groups:
        pytest.skip("needs a second group")
    os.chown(path, -1, group := groups.pop())
    path.chmod(0o660)
    os.utime(path, (0, 0))
    write_table({"x": [1]}, path)
    assert (path.stat().st_gid, path.stat().st_mode & 0o777) == (group, 0o660)
    assert path.stat().st_mtime > 0


@pytest.mark.parametrize("locked", "abc")
def test_failed_rename_restores_every_output(tmp_path, monkeypatch, locked):
    paths = [tmp_path / f"{name}.csv" for name in "abc"]
    paths[0].write_text("earlier")
    rename = Path.replace

    def replace_or_fail(source, target):
        if source.name == target.name == f"{locked}.csv" and target.parent == tmp_path:
            raise PermissionError(13, "Permission denied", str(source))
        return rename(source, target)

    monkeypatch.setattr(Path, "replace", replace_or_fail)
    with pytest.raises(
        OSError, match=rf"^cannot write \S*{locked}\.csv: Permission denied$"
    ) as error:
        write_all(paths, lambda _, source: write_table({"x": [1]}, source))
    assert ".priorfree-" not in str(error.value)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a.csv": "earlier"}
