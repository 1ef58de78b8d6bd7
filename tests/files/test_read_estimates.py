import io
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from priorfree import read_estimates


def read_row(header, row, **options):
    return read_estimates(pd.DataFrame([["A", *row]], columns=["study", *header]), **options)


@pytest.mark.parametrize(
    ("header", "row", "n"),
    [
        (["Estimate", "Std. Error", "N", "z"], [3, 2, 9, 1.5], 9),
        (["n1i", "n2i", "yi", "vi"], [4, 5, 3, 4], 9),
        (["yi", "vi", "sei", "ni"], [3, 4.01, 2, 9], 9),
        (["n.e", "mean", "n.c", "TE", "seTE"], [4, 7, 5, 3, 2], 9),
        (["Drug_n", "Drug_mean", "Sham_n", "Sham_mean", "yi", "vi"], [4, 0, 5, 0, 3, 4], 9),
        (["n_events", "n_sites", "yi", "vi"], [4, 5, 3, 4], None),
        (["beta", "se", "t"], [3, 2, 1.5], None),
    ],
)
def test_standard_headers_are_detected_and_no_size_is_assumed(header, row, n):
    result = read_row(header, row)
    assert (result.labels, result.estimates[0], result.se[0], result.t) == (["A"], 3, 2, None)
    assert (result.n and result.n[0]) == n


def test_explicit_columns_and_constants_override_standard_headers():
    result = read_row(["yi", "gain", "spread", "se", "n"], [1, 3, 4, 7, 9], **NAMED)
    assert result.to_frame().loc["A"].to_dict() == {"estimate": 3, "se": 2, "n": 29}


NAMED = {"estimate": "Gain", "variance": "spread", "n_case": "n", "n_control": 20, "ratio": False}


@pytest.mark.parametrize(
    ("header", "row", "options", "message"),
    [
        (["yi", "sd"], [1, 2], {}, "'yi', 'sd' with se=, variance=, lower= and upper=, or t="),
        (["gain", "se"], [1, 2], {}, "with estimate="),
        (["effect", "estimate", "se"], [1, 2, 3], {}, "could be 'effect', 'estimate'"),
        (["yi", "se"], [1, -2], {}, "row 1, column 'se': the se must be above 0, got -2"),
        (["yi", "vi"], [1, -1], {}, "column 'vi': the variance must be above 0"),
        (["yi", "se", "n"], [1, 2, 0], {}, "column 'n'.*at least 1"),
        (["yi", "se"], [1, 2], {"n": "-3"}, "n= takes a column or a number of at least 1"),
        (["yi", "se"], [1, 2], {"n": float("nan")}, "n= takes a column or a number of at least 1"),
        (["yi", "se"], [1, 2], {"n": "pupils"}, "n='pupils' is not in"),
        (["yi", "se"], [1, 2], {"n_case": 3}, "both n_case= and n_control="),
        (["yi", "se"], [1, 2], {"n": 5, "n_case": 3, "n_control": 3}, "less than"),
    ],
)
def test_error_names_the_missing_or_invalid_column(header, row, options, message):
    with pytest.raises(ValueError, match=message):
        read_row(header, row, **options)


RATIO, LOG_SE = np.array([1.0, 0.98, 0.45, 1.05, 2.1]), np.array([0.1, 0.15, 0.2, 0.12, 0.3])
Z = np.log(RATIO) / LOG_SE


def make_limits(names=("conf.low", "conf.high"), level=0.95, digits=15):
    factor = np.exp(stats.norm.isf((1 - level) / 2) * LOG_SE)
    return {names[0]: (RATIO / factor).round(digits), names[1]: (RATIO * factor).round(digits)}


def make_frame(columns):
    return pd.DataFrame(columns).rename(index="s{}".format)


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        ({"estimate": RATIO, "std.error": LOG_SE, **make_limits(digits=2)}, {}),
        ({"estimate": RATIO, "std.error": LOG_SE, "statistic": Z}, {}),
        ({"effect": RATIO, **make_limits(("ci.lb", "ci.ub"))}, {}),
        ({"OR": RATIO, "SE": LOG_SE, **make_limits(("L95", "U95"))}, {}),
        ({"OR": RATIO, "SE": LOG_SE, "P": 2 * stats.norm.sf(abs(Z))}, {}),
        (
            {
                "Odds ratio": RATIO,
                "Std. err.": RATIO * LOG_SE,
                **make_limits(("ll", "ul"), digits=2),
            },
            {},
        ),
        ({"odds.ratio": RATIO, "SE": RATIO * LOG_SE, "z.ratio": Z}, {}),
        ({"HR": RATIO, **make_limits(("Lower 90% CI", "Upper 90% CI"), 0.9)}, {}),
        ({"aHR": RATIO, **make_limits("ab", 0.99)}, {"lower": "a", "upper": "b", "level": 0.99}),
        ({"OR": RATIO, **make_limits(("2.5 %", "97.5 %"))}, {}),
        (
            {
                "exp(coef)": RATIO,
                "exp(-coef)": 1 / RATIO,
                **make_limits(("lower .95", "upper .95")),
            },
            {},
        ),
        ({"RR": RATIO, "se(log RR)": LOG_SE}, {}),
        ({"estimate": RATIO, "se": LOG_SE}, {"ratio": True}),
        ({"coef": np.log(RATIO), "exp(coef)": RATIO, "se(coef)": LOG_SE, **make_limits()}, {}),
        (
            {
                "yi": np.log(RATIO),
                **{name: np.log(values) for name, values in make_limits().items()},
            },
            {},
        ),
    ],
)
def test_ratios_are_tested_against_1(columns, options):
    result = read_estimates(make_frame(columns), **options)
    assert_allclose(result.estimates, np.log(RATIO))
    assert_allclose(result.se, LOG_SE)


@pytest.mark.parametrize("seed", range(20))
def test_rounded_intervals_never_give_the_wrong_scale(seed):
    rng = np.random.default_rng(seed)
    centre, se = rng.uniform(0.8, 1.6, 6), rng.uniform(0.05, 0.3, 6)
    for ratio in (False, True):
        bounds = centre + np.array([[0], [-1.96], [1.96]]) * se
        numbers = (np.exp(bounds - 1) if ratio else bounds).round(2)
        result = read_estimates(
            make_frame(dict(zip(["estimate", "lower", "upper"], numbers, strict=True)))
        )
        assert_allclose(result.estimates, centre - ratio, atol=0.01)
        assert_allclose(result.se, se, atol=0.005)


def test_interval_with_df_uses_the_t_quantile():
    half = stats.t.isf(0.025, 4) * 2
    result = read_row(
        ["emmean", "df", "lower.CL", "upper.CL"], [3, 4, 3 - half, 3 + half], estimate="emmean"
    )
    assert_allclose([result.se[0], result.t[0]], [2, 1.5])


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"estimate": RATIO, "se": LOG_SE}, "could be odds.*ratio=True.*ratio=False"),
        ({"ES": RATIO / 10, "se": LOG_SE}, "could be odds"),
        ({"y": RATIO * 10, "se": LOG_SE}, "could be odds"),
        ({"measure": "OR", "effect": RATIO + 2, "se": LOG_SE}, "ratio=True"),
        ({"OR": RATIO, "95% CI": ["NR"] + ["0.1-3"] * 4}, "row 1, column 'lower 95': 'NR' is not"),
        ({"OR": RATIO, "se": LOG_SE}, "belongs to them or to their logarithms"),
        ({"OR": RATIO - 1, **make_limits()}, "row 1, column 'OR': the estimate must be above 0"),
        ({"OR": RATIO, **make_limits(("upper", "lower"))}, "above the lower limit"),
        ({"estimate": RATIO * [0, 1, 1, 1, 1], **make_limits()}, "row 1.*must be above 0"),
        ({"mean": [2, 3, -1.01, -2], "ll": [1, 1, -2, -3], "ul": [4, 9, 0, -1]}, "both ratios and"),
        ({"coef": np.log(RATIO) - 1, **make_limits()}, "far from symmetric"),
    ],
)
def test_ambiguous_scale_raises(columns, message):
    with pytest.raises(ValueError, match=message):
        read_estimates(make_frame(columns))


@pytest.mark.parametrize(
    "cell", ["{} to {}", "{}-{}", "({}, {})", "[{}; {}]", "{} – {}", "{} - {}"]
)
@pytest.mark.parametrize(("name", "level"), [("HR", 90), ("difference", 95)])
def test_an_interval_in_one_cell(cell, name, level):
    scale = np.log if name == "difference" else np.asarray
    bounds = map(scale, make_limits(level=level / 100).values())
    cells = [cell.format(*values) for values in zip(*bounds, strict=True)]
    both = [f"{a} ({b.strip('([])')})" for a, b in zip(scale(RATIO), cells, strict=True)]
    for columns in ({name: scale(RATIO), f"{level}% CI": cells}, {f"{name} ({level}% CI)": both}):
        result = read_estimates(make_frame(columns))
        assert_allclose([result.estimates, result.se], [np.log(RATIO), LOG_SE])


def test_a_header_may_name_a_ratio_among_other_words():
    columns = {"HR for death": RATIO, "log HR, stroke": RATIO, "se": LOG_SE}
    with pytest.raises(ValueError, match=r"'HR for death' .*holds ratios"):
        read_estimates(make_frame(columns), estimate="HR for death")
    assert_allclose(read_estimates(make_frame(columns), estimate="log HR, stroke").estimates, RATIO)


def test_limit_columns_take_precedence_over_an_interval_column():
    columns = {"OR": RATIO, "95% CI": "0.1 to 9", "Type of CI": "Wald", **make_limits()}
    assert_allclose(read_estimates(make_frame(columns)).se, LOG_SE)
    assert read_row(["yi", "sei", "CI"], [3, 2, "Wald"]).se == 2


def test_studies_of_one_gene_may_all_be_significant():
    assert len(read_estimates(make_frame({"logFC": np.arange(12) + 3.0, "se": 1.0})).labels) == 12


def test_heterogeneity_df_is_ignored():
    assert read_row(["yi", "sei", "Q", "df", "I2"], [3, 2, 9, 4, 55]).df is None


def test_positive_differences_are_not_logged():
    assert_allclose(read_estimates(make_frame({"yi": RATIO, "sei": LOG_SE})).estimates, RATIO)
    columns = {"estimate": RATIO, "se": LOG_SE}
    assert_allclose(read_estimates(make_frame(columns), ratio=False).estimates, RATIO)
    with_z = make_frame(columns | {"z": RATIO / LOG_SE})
    assert_allclose(read_estimates(with_z, complete=True).estimates, RATIO)


REVMAN = """\
Comparison Number,Outcome Number,Name,Data Type,Total 1,Total 2,\
Effect Estimate,SE,CI Start,CI End,Q,df
1,0,Drug against placebo,,,,,,,,,
1,1,Deaths,DIC,90,80,0.8,,0.5,1.28,1.2,1
1,1,Ash 2001,,40,30,0.5,0.4,0.2283,1.0951,,
1,1,Elm 2004,,30,30,1,0.3,0.5554,1.8004,,
1,1,Oak 2009,,20,20,0,0,0,0,,
1,2,Days in bed,CON,70,60,1.2,,0.4,2,0.3,1
1,2,Ash 2001,,40,30,1.5,0.5,0.52,2.48,,
1,2,Elm 2004,,30,30,0.9,0.25,0.41,1.39,,
"""


def test_revman_outcomes_have_separate_scales_and_no_pooled_row():
    table = pd.read_csv(io.StringIO(REVMAN))
    with pytest.raises(ValueError, match=r"2 contrasts.*'1\.1', '1\.2' with contrast="):
        read_estimates(table)
    deaths, days = (read_estimates(table, contrast=name) for name in ("1.1", "1.2"))
    assert (deaths.labels, deaths.df) == (["Ash 2001", "Elm 2004", "Oak 2009"], None)
    assert_allclose(deaths.estimates, [np.log(0.5), 0, np.nan])
    assert_allclose([deaths.se, deaths.n], [[0.4, 0.3, np.nan], [70, 60, 40]])
    assert_allclose([days.estimates, days.se], [[1.5, 0.9], [0.5, 0.25]])
    one_outcome = table.iloc[2:4, 2:].drop(columns="Data Type")
    assert_allclose(read_estimates(one_outcome).estimates, [np.log(0.5), 0])


def test_revman_webs_mean_is_the_effect_and_its_variance_is_not_used():
    columns = {"Analysis group": 1, "Analysis number": 1, "Study": list("ABCDE"), "Variance": 7.0}
    columns |= {
        "Experimental N": 9,
        "Control N": 8,
        "Mean": RATIO,
        **make_limits(("CI start", "CI end")),
    }
    result = read_estimates(pd.DataFrame(columns))
    assert_allclose([result.estimates, result.se, result.n], [np.log(RATIO), LOG_SE, [17] * 5])


def test_empty_column_is_ignored():
    columns = {"event.e": [12, 30], "studlab": ["A", "B"], "TE": 0.4, "seTE": 0.2, "df": np.nan}
    result = read_estimates(pd.DataFrame(columns))
    assert (result.labels, result.df, result.t) == (["A", "B"], None, None)
    assert read_row(["yi", "sei", "vi"], [3, np.nan, 4]).se == 2


def simulate_screen(count=2000):
    rng = np.random.default_rng(0)
    t = rng.standard_t(8, count) + 6 * (np.arange(count) < count // 10)
    p = 2 * stats.t.sf(abs(t), 8)
    columns = {"logFC": t * rng.uniform(0.1, 0.5, count), "AveExpr": 8.0, "t": t, "P.Value": p}
    return make_frame(columns | {"adj.P.Val": stats.false_discovery_control(p)}).sort_values(
        "P.Value"
    )


SCREEN = simulate_screen()
AS_DESEQ2 = {"logFC": "log2FoldChange", "t": "lfcSE", "P.Value": "pvalue", "adj.P.Val": "padj"}


@pytest.mark.parametrize(
    "table",
    [
        SCREEN[:1],
        SCREEN[:10],
        SCREEN[:1000],
        SCREEN[:100].round(4),
        SCREEN[:100].sample(frac=1, random_state=0),
        SCREEN[SCREEN["adj.P.Val"] < 0.05],
        SCREEN[SCREEN["logFC"].abs() > 0.5],
        SCREEN[:10].drop(columns="adj.P.Val"),
        SCREEN[:10].drop(columns="P.Value"),
        SCREEN[:5][["logFC", "t"]],
        SCREEN.sort_values("logFC", key=abs)[-50:].drop(columns="adj.P.Val"),
        SCREEN[:700].drop(columns="adj.P.Val"),
        SCREEN[SCREEN["logFC"].abs() > 0.5].drop(columns="adj.P.Val"),
        SCREEN[:4].rename(columns={"adj.P.Val": "q.value"}),
        SCREEN[:10].assign(**{"adj.P.Val": SCREEN["P.Value"]}),
        SCREEN[:50].assign(t=0.3).drop(columns="AveExpr").rename(columns=AS_DESEQ2),
    ],
)
def test_truncated_table_raises(table):
    with pytest.raises(ValueError, match=r"top .* rows of a larger table"):
        read_estimates(table)


@pytest.mark.parametrize("method", ["fdr_bh", "fdr_by", "holm", "bonferroni", "simes-hochberg"])
@pytest.mark.parametrize("rows", [slice(None), slice(12), slice(None, None, 300)])
def test_complete_table_is_accepted_under_any_adjustment(method, rows):
    from statsmodels.stats.multitest import multipletests

    table = SCREEN[rows]
    table = table.assign(**{"adj.P.Val": multipletests(table["P.Value"], method=method)[1]})
    assert len(read_estimates(table).labels) == len(table)


def test_filtered_or_rounded_table_is_not_detected_as_truncated():
    for table in (SCREEN.sample(1200, random_state=1), SCREEN.round(3), SCREEN.round({"t": 1})):
        assert len(read_estimates(table).labels) == len(table)


@pytest.mark.parametrize("dropped", [[], ["P.Value"], ["logFC", "P.Value"], ["AveExpr", "P.Value"]])
@pytest.mark.parametrize("threshold", [0.14, 1])
def test_limma_treat_raises_with_any_subset_of_columns(dropped, threshold):
    effect, se = SCREEN["logFC"], SCREEN["logFC"] / SCREEN["t"]
    p = sum(stats.t.sf((abs(effect) + sign * threshold) / se, 8) for sign in (-1, 1))
    t = np.sign(effect) * np.maximum(abs(effect) - threshold, 0) / se
    table = SCREEN.assign(t=t, **{"P.Value": p}).drop(columns=["adj.P.Val", *dropped])
    with pytest.raises(ValueError, match="measured from a threshold"):
        read_estimates(table)


STAT = np.array([3.2, -0.5, -4.6, 4])
DESEQ2 = {"baseMean": 50, "log2FoldChange": [0.3, 0.01, -1.5, 4], "lfcSE": [0.2, 0.15, 0.35, 1]}
DESEQ2 |= {"stat": STAT, "pvalue": 2 * stats.norm.sf(abs(STAT)) * [1, 1, 1, np.nan]}


@pytest.mark.parametrize("dropped", [[], ["stat"]])
def test_deseq2_wald_test_is_reproduced_and_outliers_are_not_scored(dropped):
    result = read_estimates(make_frame(DESEQ2).drop(columns=dropped))
    assert_allclose(abs(result.estimates / result.se), [3.2, 0.5, 4.6, np.nan])
    assert_allclose(result.estimates[[0, 2, 3]], [0.3, -1.5, 4])
    assert result.shrunken


def test_deseq2_unshrunken_estimates_are_kept_and_other_tests_raise():
    table = make_frame(DESEQ2).assign(log2FoldChange=STAT * DESEQ2["lfcSE"])
    result = read_estimates(table)
    assert not result.shrunken
    assert_allclose(result.se, [0.2, 0.15, 0.35, np.nan])
    with pytest.raises(ValueError, match="not hold DESeq2's Wald tests"):
        read_estimates(table.assign(stat=STAT**2))
    assert read_estimates(table.assign(stat=STAT**2), se="lfcSE").se[0] == 0.2


def test_a_label_names_contrasts_only_if_features_recur_under_it():
    table = pd.DataFrame({"gene": list("abcd"), "label": list("xxyy"), "yi": 3.0, "sei": 1.0})
    assert read_estimates(table).labels == list("abcd")
    assert read_estimates(table.assign(gene=list("abab")), contrast="Y").labels == list("ab")
    assert read_estimates(table, contrast="y", contrast_column="label").labels == list("cd")
    with pytest.raises(ValueError, match="contrasts are 'x', 'y'"):
        read_estimates(table.rename(columns={"label": "contrast"}), contrast="z")


def test_screen_contrasts_are_detected_under_any_header():
    table = SCREEN[["logFC", "t"]].rename_axis("compound").reset_index()
    both = pd.concat([table.assign(test=name) for name in ("B-A", "C-A")], ignore_index=True)
    assert read_estimates(both, contrast="C-A").labels == list(SCREEN.index)
    sites = table.assign(compound=np.repeat(SCREEN.index[:500], 4), up=table["t"] > 0)
    assert len(read_estimates(sites).labels) == len(table)


def test_estimates_print_their_read_log_and_can_be_pickled():
    result = pickle.loads(pickle.dumps(read_row(["yi", "sei"], [3, 2], n=9)))  # noqa: S301
    assert "Using estimate = 'yi', se = 'sei', n = 9." in repr(result)


@pytest.mark.parametrize(
    "header", ["logFC t P.Value", "Difference t p", "estimate se pvalue", "beta se other"]
)
def test_truncation_does_not_depend_on_the_headers(header):
    rows, names = SCREEN[SCREEN["P.Value"] < 0.05], header.split()
    second = rows["t"] if names[1] == "t" else rows["logFC"] / rows["t"]
    table = pd.concat([rows["logFC"], second, rows["P.Value"]], axis=1, keys=names)
    with pytest.raises(ValueError, match=r"larger table.*complete=True"):
        read_estimates(table[-30:])
    assert len(read_estimates(table, complete=True).labels) == len(table)


def test_deseq2_posterior_summaries_raise():
    table = make_frame(DESEQ2).drop(columns=["stat", "pvalue"]).assign(svalue=0.1)
    with pytest.raises(ValueError, match="posterior means and standard deviations"):
        read_estimates(table)
