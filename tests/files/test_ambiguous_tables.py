"""Tables whose rows are not what their layout suggests: summaries, arms, series and selections."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from priorfree import read_estimates, read_study
from priorfree._cli import cli

GROUPS = {"case": "KO", "control": "WT"}


@pytest.fixture
def write_csv(tmp_path):
    def write_rows(text):
        (path := tmp_path / "table.csv").write_text(text.replace("|", "\n") + "\n")
        return str(path)

    return write_rows


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Diet,Mean,SEM|Chow,25.1,0.6|High fat,33,0.9", "none of them is negative"),
        ("study,Arm,estimate,se|A,drug,-5.1,0.6|A,Placebo,-5,0.6", "a row 'Placebo'"),
    ],
)
def test_arm_means_are_refused(write_csv, text, message):
    with pytest.raises(ValueError, match=message):
        read_estimates(write_csv(text))


def test_comparator_column_is_not_an_arm(write_csv):
    path = write_csv("study,control,estimate,se|A,placebo,-5,1|B,aspirin,2,1")
    assert read_estimates(path).estimates.tolist() == [-5, 2]


def test_letter_in_a_header_does_not_show_the_scale(write_csv):
    with pytest.raises(ValueError, match="could be odds"):
        read_estimates(write_csv("study,A vs B,se|x,0.98,0.1|y,1.02,0.1"), estimate="A vs B")


@pytest.mark.parametrize(
    ("row", "is_pooled"),
    [
        ("Totalis 2004,Pain", True),
        ("Subtotal (I² = 0%),pain", False),
        ("Random-effects model,pain", False),
        ("C,death", False),
    ],
)
def test_only_studies_of_one_outcome_are_pooled_by_default(write_csv, row, is_pooled):
    path = write_csv(f"study,outcome,yi,sei,n|A,pain,-1,1,90|{row},-2,1,90|B,pain,-6,1,90")
    default, forced = (CliRunner().invoke(cli, ["estimates", path, *x]) for x in ([], ["--pool"]))
    assert ("Not pooled" in default.output) != is_pooled
    assert ("Common effect" in default.output) == is_pooled
    assert "Common effect of 3 studies" in forced.output


@pytest.mark.parametrize("test_columns", [{}, {"z": 2.5}])
def test_few_significant_rows_are_truncated_genes_but_complete_studies(test_columns):
    frame = pd.DataFrame({"gene": list("abcdefg"), "beta": 2.5, "se": 1.0, **test_columns})
    with pytest.raises(ValueError, match="top 7 rows"):
        read_estimates(frame)
    assert read_estimates(frame.rename(columns={"gene": "study"})).estimates.tolist() == [2.5] * 7


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Mouse,KO,WT|1,4,1|2,6,3|Mean,5,2|SD,1.4,1.4", "row 4 .* may summarise"),
        ("KO,WT|4,1|6,3|,|5,2|1.4,1.4", "row 5 .* may summarise"),
        ("Time (h),KO,WT|0,1,1|1,2,1.5|2,4,2", "differ in 'Time"),
    ],
)
def test_rows_under_group_columns_must_be_replicates(write_csv, text, message):
    with pytest.raises(ValueError, match=message):
        read_study(write_csv(text), **GROUPS)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (",KO,WT|7157,4,1|9672,6,3", [[4, 1], [6, 3]]),
        ("KO,WT,Description|4,1,actin|6,3,myosin", [[4, 1], [6, 3]]),
        (",KO,WT,Note|1,4,1,|2,6,3,rerun", [[4, 6, 1, 3]]),
        ("Mouse,KO,WT|a,4,1|b,,|n,6,3", [[4, 6, 1, 3]]),
    ],
)
def test_identified_rows_under_group_columns_are_features(write_csv, text, expected):
    np.testing.assert_array_equal(read_study(write_csv(text), **GROUPS).values, expected)
