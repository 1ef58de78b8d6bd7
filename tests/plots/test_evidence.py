import io

import matplotlib.pyplot as plt
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import priorfree as pf
from priorfree import plots
from priorfree._files.names import abbreviate_names

CASE, CONTROL = np.random.default_rng(0).normal(size=(2, 12, 4))
CASE[:3] += [[-12], [30], [9]]
CASE[11] = np.nan
LABELS = ["$x^{$ <b>", "x" * 60, *"cdefghijkl"]
ALL_PLOTS = [plots.ranked_bits, plots.volcano, plots.forest, plots.weight_sensitivity]


@pytest.fixture(scope="module")
def result():
    return pf.compare(CASE, CONTROL, labels=LABELS)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def find_line(ax, prefix):
    (match,) = (line for line in ax.lines if line.get_label().startswith(prefix))
    return match


def test_ranked_bits_shows_every_scored_feature_and_its_ceiling(result):
    ax = result.plot(top=2)
    order = np.argsort(-result.bits[:11])
    assert_array_equal(ax.lines[0].get_data(), [np.arange(1, 12), result.bits[order]])
    assert_array_equal(find_line(ax, "ceiling").get_ydata(), result.ceiling[order])
    assert {"x" * 23 + "…", LABELS[0]} <= {text.get_text() for text in ax.texts}


def test_ranked_bits_takes_plain_evidence_and_keeps_huge_bits_in_view():
    evidence = pf.information([1.0, 300.0, np.nan, -3.0], pf.Normal(se=1, n=10), weights="others")
    ax = evidence.plot(names=list("abcd"))
    assert_array_equal(ax.lines[0].get_ydata(), evidence.bits[[1, 0, 3]])
    assert ax.get_yscale() == "symlog"
    assert ax.get_ylim()[1] > evidence.bits[1]
    assert ax.get_legend() is None


def test_volcano_colours_strong_evidence_by_direction(result):
    ax = plots.volcano(result)
    assert_array_equal(find_line(ax, "up").get_data(), [result.effect[1:3], result.bits[1:3]])
    assert_array_equal(find_line(ax, "down").get_data(), [result.effect[:1], result.bits[:1]])
    assert sum(len(line.get_xdata()) for line in ax.lines) == 11


def test_forest_draws_the_t_intervals_of_the_top_features(result):
    ax = plots.forest(result, top=3, level=0.8, names=list("ABCDEFGHIJKL"))
    low, high = stats.ttest_ind(CASE[:3], CONTROL[:3], axis=1).confidence_interval(0.8)
    sampled = np.array(ax.collections[0].get_segments())[:, :, 0]
    assert_allclose(sampled, np.column_stack([low, high])[[1, 0, 2]])
    assert [label.get_text() for label in ax.get_yticklabels()] == ["B", "A", "C"]


def test_sensitivity_shows_the_change_under_each_other_weighting(result):
    ax, order = plots.weight_sensitivity(result), result.ranking()[:11]
    for weights in ("null", "both"):
        change = pf.compare(CASE, CONTROL, weights=weights).bits - result.bits
        assert_allclose(find_line(ax, f'weights="{weights}"').get_xdata(), change[order], atol=1e-9)


@pytest.mark.parametrize("plot", ALL_PLOTS)
def test_names_that_are_bad_mathtext_still_draw(plot):
    sheet = {"group": ["$a^{$"] * 4 + ["b"] * 4}
    values = np.hstack([CASE, CONTROL])
    model = pf.compare_model(values, sheet, "group", ("group", "$a^{$", "b"), labels=LABELS)
    _, (ax,) = plots.panels()
    assert plot(model, ax=ax) is ax
    ax.figure.savefig(io.BytesIO(), dpi=30)


@pytest.mark.parametrize("plot", [plots.ranked_bits, plots.volcano, plots.weight_sensitivity])
@pytest.mark.parametrize("estimates", [[0.0, 0.1], [4.0, 5.0], [1.0, -300.0, 0.0]])
def test_every_point_is_in_view(plot, estimates):
    result = pf.compare_estimates(estimates, se=1, n=10, weights="others")
    low, high = plot(result).get_ylim()
    assert low < result.bits.min() <= result.bits.max() < high


def test_invalid_arguments_are_named_in_errors(result):
    with pytest.raises(ValueError, match="top must be"):
        plots.forest(result, top=-1)
    with pytest.raises(ValueError, match="level must be"):
        plots.forest(result, level=95)
    with pytest.raises(ValueError, match="names must have 12 entries"):
        plots.volcano(result, names=["a"])
    with pytest.raises(ValueError, match="result must come from compare"):
        plots.volcano(pf.information([1.0], pf.Normal(1, 5)))


def test_forest_labels_differ_where_the_rows_do():
    names = [f"Michael et al., 2013 - Experiment {i}" for i in (1, 10)] + ["same", "same"]
    ax = plots.forest(pf.compare_estimates([4, 3, 2, 1], se=1, n=10), names=names)
    expected = ["Michael et…Experiment 1", "Michael et…Experiment 10", "same #2", "same #3"]
    assert [label.get_text() for label in ax.get_yticklabels()] == expected


@given(st.lists(st.text("a b…", max_size=12).map(lambda text: "a" * 5 + text)), st.integers(4, 9))
@settings(max_examples=50, derandomize=True)
def test_abbreviations_keep_different_names_different(names, max_length):
    assert len(set(abbreviate_names(names, max_length))) == len(set(names))


@pytest.mark.parametrize(("ratios", "is_withheld"), [([2, 2.1], False), ([0.3, 4], True)])
def test_forest_labels_ratios_and_draws_the_common_interval(ratios, is_withheld):
    pooled = pf.pool_estimates(np.log(ratios), se=0.2, n=50, log_ratios=True)
    ax = plots.forest(pooled.studies, pooled=pooled)
    ticks = [float(label.get_text()) for label in ax.get_xticklabels()]
    assert 1 in ticks
    assert_allclose(np.exp(ax.get_xticks()), ticks)
    limits = np.log(ratios).mean() + np.array(stats.norm.interval(0.95)) * 0.2 / np.sqrt(2)
    assert_allclose(ax.lines[-2].get_xdata(), np.nan if is_withheld else limits)
