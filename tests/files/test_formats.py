import csv
import gzip
import multiprocessing
import re
import sys
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from priorfree import read_samples, read_study, read_table, write_table
from priorfree._files.io import limits
from priorfree._files.io.cells import UNIT_SEPARATOR, TextCells
from priorfree._files.io.number_format import NumberFormat

CLEAN = "gene,a,b,c\nSEPT2,1.5,-2.25,3\n007,,1e-3,NA\nMüller µ,1234.5,8,0.125\n"
LABELS = ["SEPT2", "007", "Müller µ"]
VALUES = [[1.5, -2.25, 3], [np.nan, 1e-3, np.nan], [1234.5, 8, 0.125]]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
HEADER, _, BODY = CLEAN.partition("\n")

RESAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": EUROPEAN,
    "decimal commas and tabs": EUROPEAN.replace(";", "\t"),
    "quoted decimal commas": '"' + EUROPEAN.replace(";", '","').replace("\n", '"\n"')[:-1],
    "thousands points": EUROPEAN.replace("1234", "1.234"),
    "thousands spaces": EUROPEAN.replace("1234", "1\xa0234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "minus sign": CLEAN.replace("-2", "−2"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN[:-1],
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n") + ",,,\n,,,\n",
    "title": "Results of run 3\n\n" + CLEAN,
    "padded title": "Results,,,\n,,,\n" + CLEAN,
    "comments": "# made by, a, b, program\n" + "# setting\n" * 50 + CLEAN + "# end\n",
    "settings": "rows,3\nunit,counts\n" + CLEAN,
    "groups above the header": ",WT,WT,KO\n" + CLEAN,
    "separator line": "sep=;\n" + EUROPEAN,
    "stray spaces": CLEAN.replace(",", " , "),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators in the body": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "other missing words": CLEAN.replace("NA", "#N/A").replace(",,", ",Filtered,"),
    "aligned": 'gene  a  b  c\nSEPT2  1.5 -2.25 3\n007  NA  1e-3 NA\n"Müller µ" 1234.5 8 0.125\n',
    "write.table": '"a" "b" "c"\n"SEPT2" 1.5 -2.25 3\n"007" NA 1e-3 NA\n"Müller µ" 1234.5 8 0.125',
    "write.csv": '"","a","b","c"\n' + BODY,
    "header one short": "a,b,c\n" + BODY,
    "code fence": f"```csv\n{CLEAN}```\n",
    "rule": HEADER + "\n---,---,---,---\n" + BODY,
    "perseus": HEADER + "\n#!{Type}T,E,E,E\n" + BODY,
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.fixture
def save_file(tmp_path):
    def save(content, name="table.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


def assert_equals_clean_table(table):
    assert table.text(0) == LABELS
    assert_array_equal(table.numbers([table.find(name) for name in "ABC"]), VALUES)


@pytest.mark.parametrize("form", RESAVED)
def test_resaved_text_reads_like_the_clean_file(save_file, form):
    assert_equals_clean_table(read_table(save_file(RESAVED[form])))


def test_to_frame_keeps_codes_as_text_and_numbers_as_floats(save_file):
    frame = read_table(save_file("id,x,note\n007,1,a\n12,NA,b\n")).to_frame()
    expected = pd.DataFrame({"id": ["007", "12"], "x": [1.0, np.nan], "note": ["a", "b"]})
    pd.testing.assert_frame_equal(frame, expected)


def test_valid_utf8_is_decoded_as_utf8(save_file):
    for name in ("巨咳绊讥" * 20, "✓", "Müller −2"):
        assert read_table(save_file("id,x\n" + f"{name},1\n" * 9)).text(0) == [name] * 9


def test_samples_may_be_named_by_numbers(save_file):
    table = read_table(save_file("Plate 4\ngene,1,2,3\n" + BODY))
    assert table.names == ["gene", "1", "2", "3"]
    assert_array_equal(table.numbers([1, 2, 3]), VALUES)


def test_padded_r_header_is_not_shifted(save_file):
    table = read_table(save_file("s1,s2,s3,\n11,1,2,3\n12,4,5,6\n"))
    assert table.numbers([table.find("s3")]).tolist() == [[3], [6]]
    table = read_table(save_file("gene,s1,s2,\ng,1,2,3\nh,4,5,6\n"))
    assert table.numbers([table.find("s2")]).tolist() == [[2], [5]]


def test_a_short_header_is_not_shifted_when_the_last_sample_is_mostly_empty(save_file):
    for last in ("", "9"):
        table = read_table(save_file(f"s1\ts2\ts3\ng\t1\t2\t{last}\n" + "h\t3\t4\t\n" * 5))
        assert table.numbers([table.find("s1"), table.find("s2")])[0].tolist() == [1, 2]


def test_a_short_header_is_not_shifted_when_the_last_column_has_few_remarks(save_file):
    table = read_table(save_file("Protein IDs,a,note\n1,P,7,odd\n" + "2,Q,8,\n" * 5))
    assert table.names == ["", "Protein IDs", "a", "note"]


def test_header_is_detected_above_mostly_empty_columns(save_file):
    table = read_table(save_file("Title,,\n,a,b\ng,1,2\nh,,\ni,,\nj,3,\nk,,4\nl,,\nm,,\n"))
    assert (table.names, len(table)) == (["", "a", "b"], 7)


def test_quoted_text_is_preserved_and_does_not_affect_the_separator(save_file):
    table = read_table(
        save_file('"study" "yi"\n"1" "Ash, 2001" 1\n"2" "The \\"B\\" trial, 2003" 2\n')
    )
    assert table.text(1) == ["Ash, 2001", 'The "B" trial, 2003']
    table = read_table(save_file('"id","x"\n"D:\\runs\\",1\n"a,"",b",2\n'))
    assert table.text(0) == ["D:\\runs\\", 'a,",b']


def test_line_break_in_cell_does_not_affect_the_separator(save_file):
    table = read_table(save_file('sample,feature,x\ns,"Met a\nand b",1\n' + "t,Met a,2\n" * 9))
    assert table.text(1)[:2] == ["Met a\nand b", "Met a"]


@given(
    st.lists(st.text('ab ,;\t"\\\n✓', max_size=8).map("<{}>".format), min_size=6, max_size=6),
    st.sampled_from(["", "\\"]),
    st.sampled_from(",;\t"),
)
@settings(max_examples=80, derandomize=True, deadline=None)
def test_valid_rfc_4180_reads_as_csv_module_wrote_it(tmp_path_factory, texts, suffix, separator):
    cells = iter(text + suffix for text in texts)
    rows = [["id", "p" + next(cells), "q" + next(cells), "x"]]
    rows += [[label, next(cells), next(cells), 1] for label in "gh"]
    with (path := tmp_path_factory.getbasetemp() / "rfc.csv").open("w", encoding="utf-8") as file:
        style = {"delimiter": separator, "quoting": csv.QUOTE_NONNUMERIC, "lineterminator": "\n"}
        csv.writer(file, **style).writerows(rows)
    table = read_table(path)
    assert [table.names, *table.to_frame().to_numpy().tolist()] == rows


@pytest.mark.parametrize("separator", ",^")
def test_declared_separator_overrides_detection(save_file, separator):
    table = read_table(save_file('sep=,\nid;x,"a"\nP1;P2,1\nP2;P3,3\n'.replace(",", separator)))
    assert (table.names, table.text(0)) == (["id;x", "a"], ["P1;P2", "P2;P3"])


def test_identifiers_that_parse_as_numbers_stay_text(save_file):
    codes = ["1"] * 99 + ["12345678901234567891"]
    rows = "".join(f"2310009E13,{code},1.10,2\n" for code in codes)
    frame = read_table(save_file("gene,barcode,plate id,protein\n" + rows)).to_frame()
    assert frame.iloc[-1].tolist() == ["2310009E13", codes[-1], "1.10", 2]


@pytest.mark.parametrize("decimal", ".,")
def test_missing_markers_apply_to_numbers_only(save_file, decimal):
    text = "id;a;b\nND;<0.5;-999.0\nh;nd;2.5\ni;<0.5;-999\nj;1.5;Inf\n".replace(".", decimal)
    with pytest.raises(ValueError, match=f'give missing="<0{decimal}5"'):
        read_table(save_file(text)).numbers([1])
    table = read_table(save_file(text), missing=[f"<0{decimal}5", "ND", "-999", "Inf"])
    assert (table.text(0)[0], table.is_numeric(1)) == ("ND", True)
    assert_array_equal(
        table.take([0, 1, 3]).numbers([1, 2]), [[np.nan] * 2, [np.nan, 2.5], [1.5, np.nan]]
    )


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("dtype", [">i4", ">u2", ">i8", ">f4", ">f8"])
def test_big_endian_arrays_round_trip(tmp_path, suffix, dtype):
    write_table(
        {"id": ["a", "b"], "x": np.array([1, 258], dtype)}, path := tmp_path / f"t.{suffix}"
    )
    assert read_table(path).numbers([1]).tolist() == [[1], [258]]


def test_a_footnote_is_not_a_feature_but_a_name_without_values_is(save_file):
    table = read_table(save_file("id,a,b\ng,1,2\nh,3,4\ni,,\nj,5,6\n* measured twice,,\n"))
    assert table.text(0) == list("ghij")
    assert table.notes == ["Skipped 1 row of remarks: '* measured twice'."]
    assert len(read_table(save_file("id,a,b\nlactic acid,1,2\nurea,3,4\nuric acid,,\n"))) == 3


@given(st.text("0123.-+eE ", max_size=6))
@settings(max_examples=200, derandomize=True)
def test_the_parser_agrees_with_pythons_float(cell):
    (value,) = NumberFormat().parse([cell])
    try:
        assert value == float(cell)
    except ValueError:
        assert np.isnan(value) if not cell.strip() else np.isinf(value) or " " in cell.strip()


@given(st.text("019.-+eExXdn_aif ", max_size=5), st.sampled_from(["\t", UNIT_SEPARATOR]))
def test_single_column_and_block_parsers_agree(cell, separator):
    lines = TextCells([separator.join(["g", cell, "1"])], separator)
    alone, block = (lines.parse_numbers(slice(None), c, NumberFormat()) for c in ([1], [1, 2]))
    assert_array_equal(block[:, :1], alone)


def test_trimmed_trailing_tabs_are_empty_cells(save_file):
    table = read_table(save_file("id\ta\tb\tc\ng\t1\nh\t1\t2\t3\ni\t\t2\t3\n"))
    assert_array_equal(table.numbers([3])[:, 0], [np.nan, 3, 3])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (HEADER, "no rows of data"),
        (b"\x00\x01\x02\xff" * 40, "neither a table in a known format nor text"),
        (CLEAN.encode("utf-16-le"), "UTF-16 with a byte-order mark"),
        ('id,note,x\ng,a,1\nh,",2\ni,",3\n', "row 3: a quotation mark"),
        ("id,x\ng\0,1\nh,22\n", "NUL"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "complete gzip file"),
        (b"PK\x03\x04 damaged", "cannot be read as an Excel workbook"),
        (b"PAR1\x15 damaged", "cannot be read as a Parquet file"),
        (b"\x89HDF\r\n\x1a\n damaged", "cannot be read as an AnnData file"),
        (CLEAN[:-7], "row 4 has 3 cells where the header has 4"),
        (CLEAN.replace(",", "\t")[:-7], "row 4 has 3 cells"),
        (CLEAN.replace("1.5", "1,5"), "row 2 has 5 cells"),
        (CLEAN.replace("SEPT2", '"SEPT2'), "row 2: a quotation mark"),
        ("WT,KO,\n11,1,2\n12,3,4\n", "'WT' could name the first column or"),
        ("Protein IDs,a,b,note\n1,P,1,2,\n2,Q,3,4,\n", "'Protein IDs' could name the first"),
    ],
)
def test_malformed_file_raises_with_its_cause(save_file, content, message):
    with pytest.raises(ValueError, match=message):
        read_table(save_file(content))


@pytest.mark.parametrize(
    "cell", ["n.d.", "#DIV/0!", "<0.1", "1_000", "inf", "1e999", "1 2", "5%", "15²", "²", "①", "½"]
)
@pytest.mark.parametrize("text", [CLEAN, EUROPEAN], ids=["points", "commas"])
def test_text_in_a_numeric_cell_is_reported_with_its_row_and_column(save_file, text, cell):
    table = read_table(save_file("Title\n\n" + text.replace("8", cell)))
    with pytest.raises(ValueError, match="row 6, column 'b'") as error:
        table.numbers([1, 2, 3])
    assert f"'{cell}'" in str(error.value)


@pytest.mark.parametrize(
    "text",
    [
        "id;a\ng;1.234\nh;987\n",
        "id\ta\ng\t1.234\nh\t987\n",
        "id;a\ng;1,234\nh;987\n",
        "id\ta\ng\t1,234\nh\t12,345\n",
        "id\ta\ng\t1,234\nh\t1.5\ni\t2.5\n",
    ],
)
def test_ambiguous_decimal_mark_raises(save_file, text):
    with pytest.raises(ValueError, match=r"row 2, column 'a'.*could mean 1234 or 1\.234"):
        read_table(save_file(text)).numbers([1])
    mark, other = (".", ",") if "1.234" in text else (",", ".")
    assert read_table(save_file(text), decimal=other).numbers([1])[0, 0] == 1234
    assert read_table(save_file(text), decimal=mark).notation.parse([f"1{mark}234"]) == 1.234


def test_three_decimals_throughout_are_decimals_after_semicolons(save_file):
    for mark in ".,":
        table = read_table(save_file(f"id;a\ng;21{mark}234\nh;19{mark}870\n"))
        assert table.numbers([1]).tolist() == [[21.234], [19.87]]


@given(
    st.lists(st.floats(allow_infinity=False), min_size=6, max_size=6),
    st.sampled_from([(",", "."), ("\t", "."), (";", ",")]),
)
def test_every_float_is_read_exactly(tmp_path_factory, numbers, marks):
    path = tmp_path_factory.getbasetemp() / "floats.csv"
    values = np.reshape([*numbers, 0.5, 0.25], (4, 2))
    pd.DataFrame(values, list("ghij"), ["a", "b"]).to_csv(path, sep=marks[0], decimal=marks[1])
    assert_array_equal(read_table(path).numbers([1, 2]), values)


def write_workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


ROWS = [list("xabc")] + [
    [name, *(None if v != v else v for v in row)] for name, row in zip(LABELS, VALUES, strict=True)
]


def test_a_workbook_is_read_from_its_sheet_of_numbers(tmp_path):
    path = write_workbook(
        tmp_path / "b.xlsx", notes=[["Read me"], ["Made in May"]], empty=[], data=ROWS
    )
    assert_equals_clean_table(read_table(path))


def test_two_data_sheets_require_the_sheet_argument(tmp_path):
    path = write_workbook(tmp_path / "b.xlsx", raw=ROWS, Scaled=[["Title"], [], *ROWS])
    with pytest.raises(ValueError, match=r"'raw'.* or .*'Scaled'.*sheet="):
        read_table(path)
    assert_equals_clean_table(read_table(path, sheet="scaled"))
    with pytest.raises(ValueError, match="no sheet 'x'; it has 'raw', 'Scaled'"):
        read_table(path, sheet="x")


def test_one_workbook_may_hold_both_the_table_and_the_sheet(tmp_path):
    design = [["sample", "group"], ["c", "A"], ["a", "B"], ["b", "B"]]
    path = write_workbook(tmp_path / "b.xlsx", design=design, data=ROWS)
    study = read_study(path, path, case="A", control="B", transform="none")
    assert_array_equal(study.values, np.array(VALUES)[:, [2, 0, 1]])


@pytest.mark.parametrize("suffix", ["xlsx", "xls"])
def test_a_workbook_keeps_small_numbers_and_reports_error_cells(tmp_path, suffix):
    rows = [["id", "a", "b"], ["007", 1.25e-12, 2], [12, 3.5, "#DIV/0!"]]
    path = Path(__file__).with_name("simulated.xls")
    table = read_table(path if suffix == "xls" else write_workbook(tmp_path / "b.xlsx", data=rows))
    assert table.text(0) == ["007", "12"]
    assert table.numbers([1]).tolist() == [[1.25e-12], [3.5]]
    with pytest.raises(ValueError, match="row 3, column 'b': '#DIV/0!'"):
        table.numbers([2])


def test_uncalculated_formula_is_not_a_missing_value(tmp_path):
    table = read_table(write_workbook(tmp_path / "b.xlsx", data=[*ROWS, ["sum", "=B2+B4", 1, 2]]))
    with pytest.raises(ValueError, match=r"row 5, column 'a': '=B2\+B4'"):
        table.numbers([1])


def edit_workbook(path, part, change):
    """Rewrite one part of a workbook, and drop its request to calculate on loading."""
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    parts[part] = change(parts[part])
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in parts.items():
            archive.writestr(name, text.replace('fullCalcOnLoad="1"', ""))
    return path


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ('<c r="B2" t="str"><f>1+1</f></c>', None),
        ('<c r="B2"><f>1+1</f><v/></c>', None),
        ('<c r="B2"><f>1+1</f><v>2</v></c>', 2),
        ('<c r="B2"><f>1-1</f><v>0</v></c>', 0),
        ('<c r="B2" t="str"><f>""</f><v></v></c>', np.nan),
    ],
    ids=["openxlsx", "no value", "calculated", "calculated as 0", "calculated as empty"],
)
def test_formula_is_read_only_if_it_has_a_cached_value(tmp_path, cell, value):
    path = write_workbook(tmp_path / "b.xlsx", data=ROWS)
    edit_workbook(
        path, "xl/worksheets/sheet1.xml", lambda xml: re.sub('<c r="B2".*?</c>', cell, xml)
    )
    if value is None:
        with pytest.raises(ValueError, match=r"row 2, column 'a': '=1\+1'"):
            read_table(path).numbers([1])
    else:
        assert_array_equal(read_table(path).numbers([1])[0], [value])


def test_the_zero_that_xlsxwriter_stores_for_a_formula_is_not_a_value(tmp_path):
    import xlsxwriter

    with xlsxwriter.Workbook(path := tmp_path / "b.xlsx") as book:
        sheet = book.add_worksheet()
        for row, cells in enumerate([["id", "a"], ["g", 1], ["h", "=B2"]]):
            sheet.write_row(row, 0, cells)
    with pytest.raises(ValueError, match="row 3, column 'a': '=B2'"):
        read_table(path).numbers([1])


def test_unreadable_sheet_raises_despite_a_readable_one(tmp_path):
    unclear = [["WT", "KO"], [11, 1, 2], [12, 3, 4]]
    path = write_workbook(tmp_path / "b.xlsx", new=unclear, old=ROWS)
    with pytest.raises(ValueError, match=r"sheet 'new'\) has one more column.*give sheet="):
        read_table(path)
    assert_equals_clean_table(read_table(path, sheet="old"))
    path = write_workbook(tmp_path / "b.xlsx", notes=unclear, data=ROWS + ROWS[1:] * 30)
    assert "Skipped a sheet: b.xlsx (sheet 'notes')" in read_table(path).notes[0]
    path = write_workbook(tmp_path / "b.xlsx", new=ROWS, old=ROWS)
    edit_workbook(path, "xl/worksheets/sheet1.xml", lambda xml: xml[: xml.index('<row r="3"')])
    with pytest.raises(ValueError, match=r"sheet 'new'\) cannot be read as a worksheet"):
        read_table(path)


def test_rows_below_the_header_search_keep_digits_and_labels(tmp_path):
    values = np.random.default_rng(0).normal(size=100).round(12)
    rows = [["Title"], [], ["id", 24, "note"], *([k, v, True] for k, v in enumerate(values))]
    table = read_table(write_workbook(tmp_path / "b.xlsx", data=rows))
    assert (table.names, table.text(0)[-1], table.rows[-1]) == (["id", "24", "note"], "99", 103)
    assert_array_equal(table.numbers([1])[:, 0], values)
    with pytest.raises(ValueError, match="'True' is not a finite number"):
        table.numbers([2])


def test_distant_cell_exceeds_the_sheet_limit(tmp_path):
    book = openpyxl.load_workbook(path := write_workbook(tmp_path / "b.xlsx", data=ROWS))
    book.active["XFD1048576"] = 1
    book.save(path)
    with pytest.raises(ValueError, match="limit of 25,000,000 cells"):
        read_table(path)


def test_parquet_file_without_rows_raises(tmp_path):
    write_table({"x": np.zeros(0)}, tmp_path / "t.parquet")
    with pytest.raises(ValueError, match="has no rows of data"):
        read_table(tmp_path / "t.parquet")


def test_a_polars_frame_is_a_table():
    import polars as pl

    numbers = dict(zip("abc", np.transpose(VALUES), strict=True))
    frame = pl.DataFrame({"id": LABELS, **numbers, "none": None}).fill_nan(None)
    assert_equals_clean_table(read_table(frame))


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_a_forked_child_can_read_and_write(tmp_path, suffix):
    def copy():
        write_table({"id": LABELS, "x": [1.5, 2, 3]}, path := tmp_path / f"t.{suffix}")
        assert read_table(path).text(0) == LABELS

    copy()
    child = multiprocessing.get_context("fork").Process(target=copy, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_a_sheets_empty_cells_count_towards_its_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_SHEET_CELLS", 100)
    with pytest.raises(ValueError, match="limit of 100 cells"):
        read_table(write_workbook(tmp_path / "b.xlsx", data=[{"AZ": 1}] * 4))


def test_parquet_and_data_frames(tmp_path):
    import polars as pl

    frame = pd.DataFrame(VALUES, LABELS, list("abc"))
    assert_equals_clean_table(read_table(frame))
    stored = {name: frame[name].to_numpy() for name in frame} | {"__index_level_0__": LABELS}
    pl.DataFrame(stored).write_parquet(tmp_path / "t.parquet")
    assert_equals_clean_table(read_table(tmp_path / "t.parquet"))
    pl.DataFrame({"id": [2**60 + 1], "x": [1]}).write_parquet(tmp_path / "t.parquet")
    assert read_table(tmp_path / "t.parquet").text(0) == [str(2**60 + 1)]


def test_anndata_is_transposed_with_obs_as_sample_sheet(tmp_path, monkeypatch):
    anndata = pytest.importorskip("anndata")
    from scipy.sparse import csr_matrix

    matrix = np.arange(12, dtype=np.float32).reshape(4, 3)
    data = anndata.AnnData(
        csr_matrix(matrix),
        obs=pd.DataFrame({"arm": list("xyxy")}, index=list("abcd")),
        var=pd.DataFrame({"symbol": list("PQR"), "length": [1, 2, 3]}, index=list("ghi")),
        layers={"doubled": 2 * matrix},
    )
    data.write_h5ad(path := tmp_path / "t.h5ad")
    study = read_study(path, case="y", control="x")
    assert (study.labels, study.annotations) == (list("ghi"), {"symbol": list("PQR")})
    assert_array_equal(study.case, matrix[[1, 3]].T)
    doubled = read_study(path, case="y", control="x", sheet="doubled")
    assert_array_equal(doubled.values, 2 * study.values)
    assert read_samples(path).text(1) == list("xyxy")
    monkeypatch.setitem(sys.modules, "anndata", None)
    with pytest.raises(ValueError, match=r"priorfree\[anndata\]"):
        read_table(path)


SERIES = """!Series_title\t"Simulated, for a test"

!Sample_title\t"WT-rep1"\t"KO-rep1"\t"WT-rep2"\t"KO-rep2"
!Sample_geo_accession\t"GSM1"\t"GSM2"\t"GSM3"\t"GSM4"
!Sample_characteristics_ch1\t"sex: F"\t"age: 3"\t"sex: M"\t"sex: M"
!Sample_characteristics_ch1\t"age: 4"\t"sex: F"\t""\t"age: 5"
!series_matrix_table_begin
"ID_REF"\t"GSM1"\t"GSM2"\t"GSM3"\t"GSM4"
10\t1\t2\t3\t4
20\t5\tnull\t7\t8
!series_matrix_table_end
"""


def test_a_geo_series_is_grouped_by_title_or_characteristic(save_file):
    path = save_file(gzip.compress(SERIES.encode()), "series_matrix.txt.gz")
    study = read_study(path, case="KO", control="WT")
    assert study.labels == ["10", "20"]
    assert_array_equal(study.values, [[2, 4, 1, 3], [np.nan, 8, 5, 7]])
    assert_array_equal(study.samples["age"], [3, 5, 4, np.nan])
    assert read_study(path, case="M", control="F").values[0].tolist() == [3, 4, 1, 2]


def test_a_repeated_geo_characteristic_overwrites_nothing(save_file):
    more = "".join(f"!Sample_characteristics_ch{n}" + '\t"sex: pool"' * 4 + "\n" for n in (1, 2))
    sheet = read_samples(save_file(SERIES.replace("!series", more + "!series", 1))).to_frame()
    assert sheet["sex"].tolist() == list("FFMM")
    assert sheet["sex+"].tolist() == sheet["sex (channel 2)"].tolist() == ["pool"] * 4


def test_a_geo_series_without_values_is_still_a_sample_sheet(save_file):
    path = save_file(SERIES.replace("10\t1\t2\t3\t4\n20\t5\tnull\t7\t8\n", ""), "series.txt")
    with pytest.raises(ValueError, match="supplementary files"):
        read_table(path)
    counts = save_file("gene,KO-rep1,KO-rep2,WT-rep1,WT-rep2\ng,1,2,3,4\n")
    assert read_study(counts, path, case="M", control="F").values.tolist() == [[4, 2, 3, 1]]
    with pytest.raises(ValueError, match="truncated"):
        read_table(save_file(SERIES[:-30]))


@pytest.mark.parametrize(
    ("limit", "message"),
    [("MAX_BYTES", "bytes"), ("MAX_ROWS", "rows"), ("MAX_COLUMNS", "col"), ("MAX_CELLS", "cells")],
)
def test_each_limit_is_enforced(save_file, monkeypatch, limit, message):
    path = save_file(gzip.compress((HEADER + "\n" + BODY * 40).encode()))
    monkeypatch.setattr(limits, limit, 200 if limit == "MAX_BYTES" else 3)
    with pytest.raises(ValueError, match=f"limit.* {message}|{message}.*limit"):
        read_table(path)


@pytest.mark.parametrize("cell", ["", " 1.5", "+1", "1.", ".5", "NA", "NaN", "4.9e-324", "0.1e-5"])
def test_columns_read_together_equal_columns_read_separately(tmp_path, cell):
    """Several columns are parsed by Arrow, and a single one by `NumberFormat`."""
    (path := tmp_path / "table.csv").write_text(f"id,a,b\nx,0.25,{cell}\ny,2.5,0.1\nz,3.5,7.25\n")
    table = read_table(path)
    separate = np.hstack([table.numbers([2]), table.numbers([1])])
    np.testing.assert_array_equal(table.numbers([2, 1]), separate)
