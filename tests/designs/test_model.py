from functools import partial

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import priorfree as pf

RNG = np.random.default_rng(5)
SHEET = pd.DataFrame(
    {
        "group": list("ABC") * 6,
        "lane": ["L1"] * 5 + ["L2"] * 7 + ["L3"] * 6,
        "sex": list("FM") * 9,
        "age": RNG.uniform(20, 80, 18),
    },
    index=[f"s{number}" for number in range(18)],
)
VALUES = pd.DataFrame(RNG.normal(size=(5, 18)), columns=SHEET.index)
compare_pooled = partial(pf.compare_model, equal_variances=True)
A_B = ("group", "A", "B")


def fit_ols(row, formula, coefficient, sheet=SHEET):
    formula = formula.replace("group", "C(group, Treatment('B'))")
    fit = smf.ols("y " + formula, sheet.assign(y=row).dropna()).fit()
    (name,) = (name for name in fit.params.index if name.endswith(coefficient))
    scale = np.sqrt(fit.scale) / fit.bse[name]
    return fit.params[name], fit.tvalues[name], fit.pvalues[name], fit.df_resid, scale, fit.nobs


@pytest.mark.parametrize(
    ("formula", "contrast", "coefficient"),
    [
        ("~ group + lane + age", A_B, "[T.A]"),
        ("~ group + sex * age", A_B, "[T.A]"),
        ("~ group + lane / sex", A_B, "[T.A]"),
        ("~ group + lane:age", A_B, "[T.A]"),
        ("~ age + group + sex", "age", "age"),
    ],
)
def test_contrasts_match_statsmodels(formula, contrast, coefficient):
    values = VALUES.copy()
    values.iloc[0, 3] = values.iloc[1, [0, 7]] = np.nan
    values.loc[2, SHEET.group == "C"] = np.nan
    effect, t, p, df, scale, n = np.transpose(
        [fit_ols(row, formula, coefficient) for row in values.to_numpy()]
    )
    result = compare_pooled(values, SHEET, formula, contrast)
    assert_allclose([result.effect, result.t, result.p_value], [effect, t, p], rtol=1e-10)
    assert_array_equal([result.df, result.n], [df, n])
    assert_allclose(
        result.bits, pf.information(t, pf.FoldedT(df, scale, n), weights="others").bits, atol=1e-9
    )


@given(st.lists(st.booleans(), min_size=18, max_size=18))
def test_any_missing_pattern_matches_pseudoinverse(is_missing):
    present = ~np.array(is_missing)
    row = np.where(present, VALUES.iloc[0], np.nan)
    result = compare_pooled(row, SHEET, "~ group + lane + sex", A_B)
    design = pd.get_dummies(SHEET[["group", "lane", "sex"]]).to_numpy(float)[present]
    sizes = design[:, :2].sum(axis=0)
    if sizes.min() < 2:
        assert result.status[0] != "ok"
        return
    contrast, inverse = np.eye(8)[0] - np.eye(8)[1], np.linalg.pinv(design, rtol=1e-10)
    df = present.sum() - np.linalg.matrix_rank(design)
    if not np.allclose(contrast @ inverse @ design, contrast):
        assert "not estimable" in result.status[0]
    elif df == 0:
        assert result.status[0] == "no residual degrees of freedom"
    else:
        sd = np.linalg.norm(row[present] - design @ inverse @ row[present]) / np.sqrt(df)
        t = contrast @ inverse @ row[present] / (sd * np.linalg.norm(contrast @ inverse))
        assert_allclose([result.t[0], result.df[0]], [t, df], rtol=1e-10)


@pytest.mark.parametrize("formula", ["~ group", "group", "~ 0 + group", "~group-1"])
def test_two_group_model_matches_compare(formula):
    values = VALUES.to_numpy()[:, :8].copy()
    values[0, 0] = values[1, :3] = values[2, 4:] = np.nan
    result = pf.compare_model(values, {"group": [1] * 4 + [2] * 4}, formula, ("group", 1, "2"))
    expected = pf.compare(values[:, :4], values[:, 4:])
    assert_array_equal(result.status, expected.status)
    assert_allclose(result.bits, expected.bits, atol=1e-10)


def test_model_specific_statuses():
    sheet = {"group": list("AAAABBBB"), "lane": list("xxyzyyzw")}
    values = np.tile([1.0, 2, 4, 3, 7, 5, 9, 6], (3, 1))
    values[0, [2, 3]] = values[1, [0, 3, 5, 7]] = np.nan
    values[2] = 0.1 * np.array([1, 1, 3, 7, 3, 3, 7, 9]) + 0.7 * np.repeat([1, 0], 4)
    assert list(pf.compare_model(values, sheet, "~ group + lane", A_B).status) == [
        "contrast not estimable from the values present",
        "no residual degrees of freedom",
        "no variance",
    ]


@pytest.mark.parametrize("contrast", [A_B, "age"])
def test_invariant_to_covariate_offset_and_scale(contrast):
    sheet = SHEET.assign(age=SHEET.age.round())
    expected = pf.compare_model(VALUES, sheet, "~ group + age", contrast)
    for age in (sheet.age + 1.7e12, sheet.age * 1e-9, sheet.age * 1e60):
        result = pf.compare_model(VALUES, sheet.assign(age=age), "~ group + age", contrast)
        assert_allclose(result.bits, expected.bits, atol=1e-9)


@pytest.mark.parametrize("term", ["C(lane)", "factor( `lane` )", "as.factor(lane)"])
def test_numbers_can_be_marked_as_categories(term):
    numbered = SHEET.assign(lane=SHEET.lane.str[1].astype(int))
    result = compare_pooled(VALUES, numbered, f"~ C(group) + {term}", A_B)
    expected = [
        fit_ols(row, "~ group + C(lane)", "[T.A]", numbered)[1] for row in VALUES.to_numpy()
    ]
    assert_allclose(result.t, expected, rtol=1e-10)


@pytest.mark.parametrize(
    "labels", [[1, 2, 3, 4, 5, 6], [101.0, 7, 35, 12, 64, 2], [1, 1, 2, 2, 2, 3]]
)
def test_repeated_integers_must_be_marked(labels):
    sheet = SHEET.assign(subject=np.repeat(labels, 3))
    with pytest.raises(ValueError, match=r"write C\(subject\).* or I\(subject\)"):
        pf.compare_model(VALUES, sheet, "~ group + subject", A_B)
    slope = [fit_ols(row, "~ group + subject", "[T.A]", sheet)[1] for row in VALUES.to_numpy()]
    named = sheet.assign(Dose_mg=sheet.subject, half=sheet.subject + 0.5)
    for term in ("I(subject)", "as.numeric(subject)", "Dose_mg", "half"):
        assert_allclose(compare_pooled(VALUES, named, f"~ group + {term}", A_B).t, slope)
    assert pf.compare_model(VALUES, sheet, "~ group + subject", "subject").status[0] == "ok"


@pytest.mark.parametrize(
    ("terms", "df", "t"),
    [
        ("b:(x*a)", 36, 0.4777785076691),
        ("b:(a*x)", 35, 0.4720279058294),
        ("b:x + b:a", 40, 0.4227163012047),
        ("(x*b):z", 43, 0.3830418095328),
    ],
)
def test_interactions_without_their_lower_terms_match_lm_in_r(terms, df, t):
    i = np.arange(48)
    sheet = {"g": np.where(i % 8 < 4, "B", "A"), "a": list("rpq") * 16, "b": list("vu") * 24}
    sheet |= {"x": 1 + np.sin(i), "z": np.cos(2 * i)}
    result = pf.compare_model(np.sin(i**2), sheet, f"~ g + {terms}", ("g", "B", "A"))
    assert_allclose([result.df[0], result.t[0]], [df, t], rtol=1e-10)


def test_redundant_term_is_ignored():
    sheet = SHEET.assign(day=SHEET.lane.str.lower(), site="one")
    result = pf.compare_model(VALUES, sheet, "~ day + site + group + lane", A_B)
    assert_allclose(result.t, pf.compare_model(VALUES, SHEET, "~ group + lane", A_B).t, rtol=1e-12)


def test_notes_list_covariate_encodings():
    notes = pf.compare_model(VALUES, SHEET, "~ group + lane + age", A_B).notes()
    assert "Adjusted for lane (3 categories), age (a number)." in notes


def test_samples_are_matched_by_name():
    expected = pf.compare_model(VALUES.to_numpy(), SHEET, "~ group + age", A_B).t
    extra = pd.concat([SHEET.iloc[:1].set_axis(["unused"]), SHEET]).iloc[::-1]
    for sheet in (extra, extra.reset_index(), extra.reset_index().to_dict("list")):
        assert_array_equal(pf.compare_model(VALUES, sheet, "~ group + age", A_B).t, expected)
    numbered = pd.DataFrame(VALUES.to_numpy())
    reordered = SHEET.reset_index(drop=True).iloc[::-1]
    with pytest.raises(ValueError, match="another order"):
        pf.compare_model(numbered, reordered, "~ group + age", A_B)
    with pytest.raises(ValueError, match="cannot be matched to 's0'"):
        pf.compare_model(VALUES.add_prefix("LFQ "), SHEET.reset_index(), "~ group", A_B)
    misspelt, repeated = SHEET.rename(index={"s3": "S3"}), SHEET.rename(index={"s3": "s4"})
    for sheet in (misspelt, misspelt.reset_index(), repeated, repeated.reset_index()):
        with pytest.raises(ValueError, match=r"'s3'.* cannot be matched"):
            pf.compare_model(VALUES, sheet, "~ group", A_B)


@pytest.mark.parametrize(
    ("sheet", "formula", "contrast", "message"),
    [
        (SHEET, "~ group + batch", A_B, "names 'batch', but the columns"),
        (SHEET, "~ lane", A_B, "not a term"),
        (SHEET, "~ group * sex", A_B, "interaction"),
        (SHEET, "~ group", ("group", "A", "D"), "group 'D', but 'group' holds 'A', 'B', 'C'"),
        (SHEET, "~ group", ("group", "A", "A"), "two different groups"),
        (SHEET, "~ group", "group", "not a numeric column"),
        (SHEET, "~ group", ("group", "A"), "contrast must be"),
        (SHEET, "~ 0 + age", "age", "intercept"),
        (SHEET, "age ~ group", A_B, "left of ~"),
        (SHEET, "~ group +", A_B, "cannot be read"),
        (SHEET, "~ (group", A_B, "cannot be read"),
        (SHEET, "~ group lane", A_B, "cannot be read"),
        (SHEET, "~ group + age**2", A_B, "takes only column names"),
        (SHEET, "~ group + (1 | lane)", A_B, "takes only column names"),
        (SHEET, "~ group + " + " * ".join(["age"] * 40), A_B, "at most"),
        (SHEET, "~ group + C(age) + age:sex", A_B, "write it one way"),
        (SHEET, "~ C(age)", "age", "not a numeric column"),
        (SHEET, "~ group + I(lane)", A_B, "'lane' as a number, but it holds 'L1'"),
        (SHEET, None, A_B, "formula must be text"),
        (SHEET.assign(lane=SHEET.group), "~ group + lane", A_B, "confounded"),
        (SHEET.assign(age=SHEET.age.astype(str)), "~ group + age", A_B, r"age \(12 categories"),
        (SHEET.assign(age=[np.nan] + [1] * 17), "~ group + age", A_B, "no usable 'age' for 's0'"),
        (SHEET.assign(day=pd.Timestamp("2020")), "~ group + day", A_B, "dates"),
        ({"group": list("AB")}, "~ group", A_B, "one row for each of the 18"),
        (list("AB") * 9, "~ group", A_B, "DataFrame or a mapping"),
    ],
)
def test_invalid_models_raise(sheet, formula, contrast, message):
    with pytest.raises(ValueError, match=message):
        pf.compare_model(VALUES, sheet, formula, contrast)


@pytest.mark.parametrize(
    "term", ["CODE", "{CODE}", "I(CODE)", "C(CODE)", "C(`CODE`)", "age[CODE]", "`CODE`", "age:CODE"]
)
def test_a_formula_is_never_evaluated(term, tmp_path):
    code = f"open('{tmp_path / 'ran'}', 'w')"
    with pytest.raises(ValueError, match="formula"):
        pf.compare_model(VALUES, SHEET, "~ group + " + term.replace("CODE", code), A_B)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["open('ran', 'w')", "{1/0}", "age (years)", ".", "0", "~", "x0"])
def test_column_names_are_never_evaluated(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = pf.compare_model(
        VALUES, SHEET.rename(columns={"age": name}), f"~ group + `{name}`", A_B
    )
    assert_array_equal(result.t, pf.compare_model(VALUES, SHEET, "~ group + age", A_B).t)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("samples", "formula"),
    [(3_000, "~ x + a + b"), (3_000, "~ x + a:b"), (3_000, "~ x + id"), (20_000, "~ x + a")],
)
def test_oversized_model_raises(samples, formula):
    rows = np.arange(samples)
    sheet = {"x": rows**2, "id": rows.astype(str)}
    sheet |= {"a": (rows % 599).astype(str), "b": (rows % 601).astype(str)}
    with pytest.raises(ValueError, match="the limits are 1,000 columns and 10,000,000 cells"):
        pf.compare_model(np.ones((1, samples)), sheet, formula, "x")


def test_mammary_study_matches_statsmodels(real_data):
    directory = real_data / "tables" / "r-omicnavigator"
    values = pd.read_csv(directory / "assays.txt", sep="\t", nrows=8)
    sheet = pd.read_csv(directory / "samples.txt", sep="\t")
    sheet = sheet.assign(group=sheet.group.replace({"Basal": "A", "LP": "B"}))
    expected = [fit_ols(row, "~ group + lane", "[T.A]", sheet)[1] for row in values.to_numpy()]
    assert_allclose(compare_pooled(values, sheet, "~ group + lane", A_B).t, expected, rtol=1e-9)
