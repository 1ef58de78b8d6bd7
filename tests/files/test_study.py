import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from priorfree import read_study

SAMPLES = ["A_1", "A_2", "B_1", "B_2"]
LOGS = np.array([[20, 21, 22, 23], [np.nan, np.nan, 18, 19], [24, np.nan, 25, 26]])
RAW = np.vstack([np.nan_to_num(2**LOGS), np.full((2, 4), 5e6)])
IDS = ["P1", "P2", "P1"]


def make_quantities(template, values=RAW):
    return {template.format(name): values[:, j] for j, name in enumerate(SAMPLES)}


TOOLS = {
    "MaxQuant": {
        "Protein IDs": [*IDS, "P8", "P9"],
        "Gene names": list("ab cd"),
        "Intensity": RAW.sum(axis=1),
        **make_quantities("Intensity {}", 3 * RAW),
        **make_quantities("LFQ intensity {}"),
        **make_quantities("MS/MS count {}", RAW * 0 + 1),
        "Reverse": ["", "", "", "+", ""],
        "Potential contaminant": ["", "", "", "", "+"],
    },
    "DIA-NN": {
        "Protein.Group": [*IDS, "cRAP-P8", "Cont_P9"],
        "Genes": list("ab cd"),
        "First.Protein.Description": [""] * 5,
        "N.Sequences": range(5),
        **make_quantities("D:\\runs\\B\\{}.raw"),
    },
    "FragPipe": {
        "Protein": [*IDS, "contam_P8", "rev_P9"],
        "Protein ID": list("vwxyz"),
        "Gene": list("ab cd"),
        **make_quantities("{} Spectral Count", RAW * 0 + 1),
        **make_quantities("{} Intensity", 3 * RAW),
        **make_quantities("{} Unique Intensity", 5 * RAW),
        **make_quantities("{} MaxLFQ Intensity"),
        **make_quantities("{} MaxLFQ Total Intensity", 7 * RAW),
    },
}
DESIGN = pd.DataFrame({"run": SAMPLES, "arm": list("AABB")})


def read_groups(table, samples=None, **options):
    return read_study(pd.DataFrame(table), samples, case="A", control="B", **options)


@pytest.mark.parametrize("format_header", [str, str.upper, lambda name: re.sub(r"\W", ".", name)])
@pytest.mark.parametrize("samples", [None, DESIGN], ids=["headers", "sheet"])
@pytest.mark.parametrize("tool", TOOLS)
def test_a_tools_table_is_filtered_and_logged(tool, samples, format_header):
    study = read_groups(
        {format_header(name): cells for name, cells in TOOLS[tool].items()}, samples
    )
    assert_array_equal(study.values, LOGS)
    assert (study.id_name, study.labels) == (format_header(next(iter(TOOLS[tool]))), IDS)
    assert list(study.annotations.values()) == [["a", "b", ""]]
    for fact in (tool, "Left out 2 rows", "3 zeros", "log2", "1 repeat", "0 in 'A' and 1 in 'B'"):
        assert fact in str(study)


@pytest.mark.parametrize("tool", ["MaxQuant", "FragPipe"])
def test_intensity_is_the_fallback_for_lfq(tool):
    study = read_groups({name: cells for name, cells in TOOLS[tool].items() if "LFQ" not in name})
    assert_allclose(study.values, LOGS + np.log2(3))


def test_maxquant_is_detected_by_its_flags_and_with_perseus_prefixes():
    trimmed = {name: cells for name, cells in TOOLS["MaxQuant"].items() if name != "Protein IDs"}
    assert_array_equal(read_groups(trimmed).values, LOGS)
    typed = {"C: Reverse": ["", "", "+"], "T: Protein IDs": IDS}
    study = read_groups(make_quantities("LFQ intensity {}", LOGS) | typed, transform="none")
    assert study.labels == IDS[:2]


def test_columns_chooses_another_quantity():
    study = read_groups(TOOLS["MaxQuant"], DESIGN, columns="Intensity *")
    assert_allclose(study.values, LOGS + np.log2(3))


def test_a_tools_table_that_was_logged_is_not_logged_again():
    logged = {"Protein IDs": IDS, **make_quantities("LFQ intensity {}", LOGS)}
    with pytest.raises(ValueError, match="logarithms already"):
        read_groups(logged)
    assert_array_equal(read_groups(logged, transform="none").values, LOGS)


def make_plain_table(values):
    return {"id": [f"f{i}" for i in range(len(values))], **make_quantities("{}", np.array(values))}


def test_zeros_in_any_other_table_are_values():
    assert read_groups(make_plain_table([[0, 1, 2, 3]])).values.tolist() == [[0, 1, 2, 3]]
    with pytest.raises(ValueError, match=r"row 2, column 'A_1': 0 has no log.*zeros=.missing"):
        read_groups(make_plain_table(RAW), transform="log")
    assert_array_equal(
        read_groups(make_plain_table(RAW[:3]), transform="log", zeros="missing").values, LOGS
    )


random = np.random.default_rng(0)
LEVEL, NOISE = random.normal(size=(500, 1)), random.normal(size=(500, 4))
COUNTS = random.poisson(np.exp(1.2 * LEVEL + 0.3 * NOISE + 1))
WITH_NEGATIVES = np.exp(3 * LEVEL) + 10 * NOISE


@pytest.mark.parametrize(
    "values",
    [RAW, 2 ** (20 + LEVEL + NOISE), COUNTS, 1e-6 * np.exp(LEVEL + 0.3 * NOISE), WITH_NEGATIVES],
    ids=["few rows", "intensities", "small counts", "fractions", "less a background"],
)
def test_a_linear_scale_needs_a_named_transform(values):
    with pytest.raises(ValueError, match=r'linear scale.*transform="log"'):
        read_groups(make_plain_table(values))
    assert_array_equal(read_groups(make_plain_table(values), transform="none").values, values)


@pytest.mark.parametrize(
    "values",
    [25 + 3 * LEVEL + NOISE, NOISE, np.log1p(COUNTS), 1 / (1 + np.exp(3 * LEVEL + NOISE))],
    ids=["log intensities", "log ratios", "log counts", "proportions"],
)
def test_other_scales_are_not_transformed(values):
    assert_array_equal(read_groups(make_plain_table(values)).values, values)


def test_the_shift_is_the_controls_first_quartile():
    values = np.array([[-1, 50, 1, 2], [7, 0, 3, 4], [1, 1, 5, np.nan]])
    assert_allclose(
        read_groups(make_plain_table(values), transform="shifted-log").values, np.log2(values + 2)
    )
    assert_allclose(
        read_groups(make_plain_table(values), transform="shifted-log", shift=3).values,
        np.log2(values + 3),
    )
    with pytest.raises(ValueError, match="shift= must be above 1"):
        read_groups(make_plain_table(values), transform="shifted-log", shift=1)


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"": [1, 2], "gene": ["a", "b"]}, "gene"),
        ({"": [497097, 27395]}, "id"),
        ({"": [1, 100287102], "symbol": ["a", "b"]}, "id"),
        ({"entrez": [7, 9], "symbol": ["a", "b"]}, "entrez"),
        ({"set_id": [7, 9], "accession": ["a", "b"]}, "accession"),
        ({"mass": [1.5, 2.5], "compound": ["a", "b"]}, "compound"),
        ({"Checked": ["no", "no"], "Accession": ["a", "b"]}, "Accession"),
        ({"gene": ["", ""], "compound": ["a", "b"]}, "compound"),
        ({"class": ["x", "x"]}, "row"),
        ({}, "row"),
    ],
)
def test_the_identifier_column(columns, expected):
    assert read_groups(columns | make_quantities("{}", LOGS[:2])).id_name == expected


def test_a_last_row_of_totals_is_not_a_feature():
    study = read_groups({"id": ["a", "b", "Total"], **make_quantities("{}", LOGS)})
    assert (study.labels, len(study.values)) == (["a", "b"], 2)
    assert "row of totals" in str(study)


@pytest.mark.parametrize("argument", ["transform", "zeros", "normalise", "decimal"])
def test_invalid_choice_raises(argument):
    with pytest.raises(ValueError, match=f"{argument} must be .*'ln'"):
        read_groups(make_plain_table(LOGS), **{argument: "ln"})


def test_maxquant_sites_keep_their_positions_and_count_each_sample_once():
    sites = {"Proteins": IDS, "Position": [5, 9, 7], "Amino acid": list("STY"), "Reverse": ""}
    for suffix in ("", "___1", "___2"):
        sites |= make_quantities("Intensity {}" + suffix, RAW[:3] * (1 + len(suffix)))
    for groups in (("A", "B"), ("A_*", "B_*")):
        study = read_study(pd.DataFrame(sites), case=groups[0], control=groups[1])
        assert_array_equal(study.values, LOGS)
    assert study.annotations == {"Position": list("597"), "Amino acid": list("STY")}
    assert_allclose(read_groups(sites, columns="Intensity *___1").values, LOGS + np.log2(5))
    with pytest.raises(ValueError, match="different quantities"):
        read_study(pd.DataFrame(sites), case="A*", control="B*", columns="Intensity *")


def test_fragpipes_sites_are_named_by_their_index():
    sites = {"Index": ["P1_S5", "P2_T9", "P1_Y7"], "Protein": IDS, "Protein ID": IDS}
    study = read_groups(sites | make_quantities("{} MaxLFQ Intensity", RAW[:3]))
    assert (study.labels, study.annotations) == (sites["Index"], {"Protein": IDS})


def test_tmt_integrators_annotations_are_not_samples():
    report = {"Index": IDS, "NumberPSM": 4, "MaxPepProb": 0.9, "ReferenceIntensity": 20.5}
    report |= make_quantities("{}", LOGS) | {"RefInt_1": 21.5, "RefInt_2": 22.5}
    assert_array_equal(read_study(pd.DataFrame(report)).values, LOGS)


@pytest.mark.parametrize("format_header", [str, lambda name: re.sub(r"\W", ".", name)])
def test_proteome_discoverer(format_header):
    export = {"Accession": [*IDS, "P8", "P9"], "Contaminant": [False] * 3 + [True] * 2, "# PSMs": 3}
    for kind, times in (("Abundance", 3), ("Abundances (Normalized)", 1), ("Abundances Count", 7)):
        export |= {f"{kind}: F{j + 1}: Sample, {'AABB'[j]}": times * RAW[:, j] for j in range(4)}
    export = {format_header(name): cells for name, cells in export.items()}
    for samples in (None, DESIGN.assign(run=["F1", "F2", "F3", "F4"])):
        assert_array_equal(read_groups(export, samples).values, LOGS)
    assert len(read_groups(export, keep_flagged=True).values) == 5
    assert read_groups(export, annotations="PSMs").annotations == {
        format_header("# PSMs"): ["3"] * 3
    }


@pytest.mark.parametrize(
    "header",
    [
        "Abundance: F{0}: n/a, Sample, {1}",
        "Abundance: F{0}: Sample, {0}, {1}",
        "Abundances (Scaled): F{0}: Sample, {1}",
        "Abundances Normalized F12 12{0}N Sample {1}_S0{0}",
    ],
)
def test_proteome_discoverers_other_headers(header):
    export = {"Accession": [*IDS, "P8", "P9"], "Contaminant": ["FALSCH"] * 3 + ["WAHR"] * 2}
    export |= {header.format(j + 1, "AABB"[j]): RAW[:, j] for j in range(4)}
    assert_array_equal(read_groups(export).values, LOGS)


def test_flagged_contaminant_is_dropped_from_any_table():
    assert read_groups(make_plain_table(LOGS) | {"Contaminant": ["TRUE", "FALSE", ""]}).labels == [
        "f1",
        "f2",
    ]


@pytest.mark.parametrize("other", [["length"], ["start", "end"], ["log2FC", "log10P"]])
def test_unrecognised_column_is_a_sample_only_if_selected(other):
    table = pd.DataFrame(make_plain_table(LOGS) | dict.fromkeys(other, 1.5))
    with pytest.raises(ValueError, match=f"cannot determine whether '{other[0]}'.*columns="):
        read_study(table)
    assert_array_equal(read_study(table, columns="?_?").values, LOGS)
    assert f"Other columns of numbers, not used: '{other[0]}'" in str(read_groups(table))


@pytest.mark.parametrize("table", [TOOLS["DIA-NN"], make_plain_table(LOGS) | {"remarks": ""}])
def test_empty_text_column_is_not_a_sample(table):
    assert_array_equal(read_study(pd.DataFrame(table)).values, LOGS)
