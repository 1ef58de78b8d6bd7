"""Matching of samples to headers. Column j holds the value j, which identifies it."""

import re

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from priorfree import read_study


def make_table(*headers):
    return pd.DataFrame([range(len(headers))] * 2, pd.Index(["g", "h"], name="gene"), headers)


def make_sheet(**groups):
    rows = [(name, group) for group, names in groups.items() for name in names]
    return pd.DataFrame(rows, columns=["sample", "group"])


def select_columns(values, samples=None, case="A", control="B", **options):
    study = read_study(values, samples, case=case, control=control, transform="none", **options)
    return study.case.iloc[0].tolist(), study.control.iloc[0].tolist()


def make_r_name(name):
    name = re.sub(r"[^\w.]", ".", name)
    return name if name[0].isalpha() else f"X{name}"


HEADER_STYLES = {
    "plain": str,
    "upper": str.upper,
    "unix": "/data/WT/{}.mzML".format,
    "windows": "D:\\KO 1\\{}.raw".format,
    "bruker": "{}.d.dia".format,
    "bruker directory": "/data/{}.d/".format,
    "msfragger": "{}_uncalibrated.mzML".format,
    "star": "bam/{}Aligned.sortedByCoord.out.bam".format,
    "spectronaut": "[1] {}.raw.PG.Quantity".format,
    "prefix": "abundance_{}".format,
    "suffix": "{} Intensity".format,
    "r": make_r_name,
    "r path": lambda name: make_r_name(f"/data/run 2/{name}.raw"),
}
NAMES = st.lists(
    st.lists(st.sampled_from(["WT", "KO", "H2O2", "1", "10", "2"]), min_size=1, max_size=3).map(
        "_".join
    ),
    min_size=4,
    max_size=9,
    unique=True,
)


@settings(max_examples=200)
@given(
    NAMES, st.sampled_from(list(HEADER_STYLES)), st.randoms(use_true_random=False), st.booleans()
)
def test_nested_names_match_the_right_columns(names, style, random, drop_one):
    """Either every sample matches its column, or a missing or ambiguous match raises."""
    listed = names[: random.randint(4, len(names))]
    present = random.sample(names, len(names))
    if drop_one:
        present.remove(listed[0])
    samples = make_sheet(A=listed[:2], B=listed[2:]).sample(
        frac=1, random_state=random.randrange(99)
    )
    values = make_table(*map(HEADER_STYLES[style], present))
    try:
        case, control = select_columns(values, samples.reset_index(drop=True))
    except ValueError as error:
        may_be_ambiguous = style in ("prefix", "r path") and "could be" in str(error)
        assert drop_one or may_be_ambiguous, error  # noqa: PT017
    else:
        assert not drop_one
        assert {present[int(j)] for j in case} == set(listed[:2])
        assert {present[int(j)] for j in control} == set(listed[2:])


@settings(max_examples=150)
@given(
    st.lists(st.text("aA1 ._-/\\*?[(+é\n", max_size=5), min_size=1, max_size=6),
    st.lists(st.text("aA1 ._-/\\*?[(+é\n", max_size=5), min_size=2, max_size=4),
    st.booleans(),
)
def test_any_names_give_distinct_columns_or_a_value_error(headers, names, with_sheet):
    arguments = {"samples": make_sheet(A=names[:1], B=names[1:])}
    try:
        case, control = select_columns(
            make_table(*headers),
            **(arguments if with_sheet else {"case": names[0], "control": names[1]}),
        )
    except ValueError as error:
        assert re.search("DataFrame|case=|both match", str(error))  # noqa: PT017
    else:
        assert case
        assert control
        assert len({*case, *control}) == len(case) + len(control)


def test_plain_name_matches_only_its_replicates():
    values = make_table("WT_H2O2_1", "WT_1", "wt-rep", "WT_H2O2_2", "WT_2", "WT_H2O2", "WTX_1")
    assert select_columns(values, case="WT_H2O2", control="WT") == ([0, 3, 5], [1, 4])
    assert select_columns(make_table("T1_a", "T10_a", "T1_b", "T10_b"), case="T1", control="T10")[
        0
    ] == [0, 2]
    assert select_columns(make_table("T1_1", "T12", "T2_1"), case="T1", control="T2") == ([0], [2])
    assert select_columns(make_table("WT", "KO", "WT", "KO"), case="KO", control="WT") == (
        [1, 3],
        [0, 2],
    )
    values = make_table("un_treated_1", "treated_1", "un_treated_2", "treated_2")
    assert select_columns(values, case="treated", control="un_treated") == ([1, 3], [0, 2])
    values = make_table("CD4+_1", "CD4-_1", "CD4_1", "CD4+_2")
    assert select_columns(values, case="CD4+", control="CD4") == ([0, 3], [2])


def test_patterns_and_pooled_groups():
    values = make_table("x_A_1", "y_B_1", "y_A_1", "x_C_1")
    assert select_columns(values, case="*_A_*", control=["?_B*", "x_C"]) == ([0, 2], [1, 3])


def test_counts_beside_abundances_are_not_samples():
    headers = [f"{kind}_{name}" for kind in ("psm_count", "abundance") for name in ("A1", "B1")]
    assert select_columns(make_table(*headers)) == ([2], [3])
    assert select_columns(make_table(*headers), make_sheet(A=["A1"], B=["B1"])) == ([2], [3])
    assert select_columns(make_table(*headers), columns="psm_count_*") == ([0], [1])


@pytest.mark.parametrize(
    ("headers", "case", "control", "message"),
    [
        (["WT_H2O2_1", "KO_1"], "KO", "WT", "'WT' names no column.*'WT_H2O2_1', 'KO_1'"),
        (["WT_H2O2_1", "WT_1"], "WT_H*", "WT*", "both match 'WT_H2O2_1'"),
        (["WT_H2O2_1", "WT_1"], "H2O2", "WT", "could mean columns such as"),
        (["x_A1", "x_B1", "y_A1", "y_B1"], "A", "B", "'x_A1', 'y_A1'"),
        (["A1_tpm", "A1_counts", "B1_tpm"], "A*", "B*", "different quantities"),
        (["A1_tpm", "A1_counts", "B1_tpm"], "A", "B", "different quantities"),
        (["A_1", "A_1", "B_1"], "A", "B", "more than one column named 'A_1'"),
        (["A_1", "A_R1", "B_1"], "A", "B", "numbered in different ways"),
        (["A_1", "B_1"], "A", "A", "different groups"),
    ],
)
def test_ambiguous_pattern_lists_the_candidates(headers, case, control, message):
    with pytest.raises(ValueError, match=message):
        select_columns(make_table(*headers), case=case, control=control)


@pytest.mark.parametrize(
    ("headers", "samples", "message"),
    [
        (
            ["WT_H2O2", "KO"],
            make_sheet(A=["WT"], B=["KO"]),
            "matches 'WT'.*unmatched are 'WT_H2O2'",
        ),
        (["WT_H2O2", "KO_H2O2"], make_sheet(A=["WT"], B=["KO"]), "no sample in"),
        (["CD4-_1", "x"], make_sheet(A=["CD4+_1"], B=["x"]), "matches 'CD4\\+_1'"),
        (["BL/6_1", "x"], make_sheet(A=["6_1"], B=["x"]), "matches '6_1'"),
        (["/a/s.raw", "/b/s.raw", "t"], make_sheet(A=["s"], B=["t"]), "'/a/s.raw', '/b/s.raw'"),
        (["s", "s", "t"], make_sheet(A=["s"], B=["t"]), "could be 's', 's'"),
        (["x_s", "x_t", "y_s", "y_t"], make_sheet(A=["s"], B=["t"]), "could be 'x_s', 'y_s'"),
        (["s", "t"], make_sheet(A=["s"], B=["t", "s"]), "'s' of 'A' .* and 's' of 'B'"),
        (["S", "t"], make_sheet(A=["s"], B=["t"], C=["S"]), "match one column"),
        (["s", "t"], make_sheet(A=["s"], C=["t"]), "holds 'A' and 'B'. 'group' has 'A', 'C'"),
        (["s", "t", "u"], make_sheet(A=["s"], B=["t"], a=["u"]), "has 'A', 'a'"),
    ],
)
def test_ambiguous_or_missing_match_lists_the_candidates(headers, samples, message):
    with pytest.raises(ValueError, match=message):
        select_columns(make_table(*headers), samples)


def test_sheet_columns_are_inferred_from_their_contents():
    samples = pd.DataFrame({"group": [1, 2, 1], "sample": list("BAB"), "z": list("uts")})
    values = make_table("s", "t", "u")
    assert select_columns(values, samples) == ([1], [2, 0])
    assert select_columns(values, samples, case="a", control="b") == ([1], [2, 0])
    assert select_columns(values, samples, case="2", control="1", replicates="none") == (
        [1],
        [2, 0],
    )
    ambiguous = samples.assign(partner=list("stu"), before=list("ABB"))
    with pytest.raises(ValueError, match="'z', 'partner'; choose with sample_column="):
        select_columns(values, ambiguous)
    with pytest.raises(ValueError, match="'sample', 'before'; choose with group_column="):
        select_columns(values, ambiguous, sample_column="Z")
    named = {"sample_column": "partner", "group_column": "before"}
    assert select_columns(values, ambiguous, **named) == ([0], [1, 2])


def test_groups_that_differ_only_in_case_can_be_compared():
    assert select_columns(make_table("s", "t"), make_sheet(AA=["s"], aa=["t"]), "aa", "AA") == (
        [1],
        [0],
    )


@pytest.mark.parametrize(
    ("header", "row", "group_column"),
    [
        ("", "{0}_{1}\t{0}", None),
        ('"arm"\n', '"{0}_{1}" "{0}"', "arm"),
        ("sample,arm,\n", "{0}_{1},{0},remark {1}", "arm"),
        ("", "D:\\run{0}{1}.raw\t{0}\t{1}\tDDA", "experiment"),
    ],
    ids=["none", "one column from R", "unnamed remarks", "FragPipe's manifest"],
)
def test_sheet_with_incomplete_header_keeps_every_sample(tmp_path, header, row, group_column):
    rows = [row.format(group, number) + "\n" for group in "AB" for number in (1, 2)]
    (path := tmp_path / "sheet.txt").write_text(header + "".join(rows))
    values = make_table("B_2", "B_1", "A_2", "A_1")
    assert select_columns(values, path, group_column=group_column) == ([3, 2], [1, 0])


@pytest.mark.parametrize("title", ["{}, biological rep{}", "liver {} (rep {})", "{}_mouse{}"])
def test_replicate_suffixes_of_geo_titles(title):
    values = make_table(*(title.format(group, n) for group in ("B", "A", "A H2O2") for n in (1, 2)))
    assert select_columns(values) == ([2, 3], [0, 1])


def test_a_sample_listed_for_each_fraction_counts_once():
    assert select_columns(
        make_table("s", "t"), make_sheet(A=["s", "s"], B=["t"], C=["absent"])
    ) == ([0], [1])


def test_pairs_come_from_a_column_and_never_from_position():
    values = make_table(*"stuvw")
    samples = make_sheet(A=["s", "t"], B=["u", "v"]).assign(donor=list("pqqp"))
    assert select_columns(values, samples, paired=True) == ([0, 1], [3, 2])
    with pytest.raises(ValueError, match="'donor', 'day'; choose with pair_column="):
        select_columns(values, samples.assign(day=[1, 2, 1, 2]), paired=True)
    with pytest.raises(ValueError, match="pair_column="):
        select_columns(values, samples.drop(columns="donor"), paired=True)
    with pytest.raises(ValueError, match="'s', 't' of one group share"):
        select_columns(
            values, samples.assign(donor=list("ppqp")), pair_column="donor", replicates="none"
        )
    samples.loc[4] = "w", "A", "r"
    study = read_study(values, samples, case="A", control="B", pair_column="donor")
    assert study.values[0].tolist() == [0, 1, 3, 2]
    assert "Left out, having no partner: 'w'." in study.account
    assert select_columns(make_table("A_1", "A_2", "B_2", "B_1"), paired=True) == ([0, 1], [3, 2])
