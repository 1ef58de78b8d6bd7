"""The default weights never contradict a decisive p-value, and results carry their caveats."""

import inspect

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import stats

import priorfree as pf
from priorfree._designs import measure_table_shift


def powers(low, high):
    return st.floats(low, high).map(lambda power: 10.0**power)


P = powers(-12, -5.001)
STUDIES = st.lists(st.tuples(st.floats(-50, 50), powers(-3, 1), powers(0.7, 5.999)), max_size=4)


@settings(max_examples=25)
@given(P, powers(0.7, 5.999), STUDIES)
@example(9.99e-6, 999_999, [(-3, 0.001, 1000)])
def test_no_decisive_summary_favours_the_null_by_default(p, n, others):
    estimates, se, sizes = np.transpose([(stats.norm.isf(p / 2), 1, n), *others])
    assert pf.compare_estimates(estimates, se, sizes).bits[0] > -1
    assert pf.information(estimates, pf.Normal(se, sizes)).bits[0] > -1
    t = [stats.t.isf(p / 2, n - 2), *(estimates / se)[1:]]
    assert pf.compare_statistics(t, sizes - 2, np.sqrt(sizes / 4), sizes).bits[0] > -1


def make_groups_with_t(t, m):
    """Two groups of m whose pooled t statistics are those given."""
    noise = stats.zscore(np.arange(m), ddof=1)
    return noise + np.multiply(t, np.sqrt(2 / m))[:, np.newaxis], np.tile(noise, (len(t), 1))


@settings(max_examples=20)
@given(P, powers(0.4, 4), st.lists(powers(-1, 7), min_size=1, max_size=3))
@example(9.99e-6, 499_999, [1e5])
def test_no_decisive_feature_of_a_matrix_favours_the_null_by_default(p, m, others):
    result = pf.compare(*make_groups_with_t([stats.t.isf(p / 2, 2 * int(m) - 2), *others], int(m)))
    assert result.p_value[0] < 1e-5
    assert (result.bits[result.p_value < 1e-5] > -1).all()


def test_default_weights_switch_to_null_only_on_p_value_conflict():
    assert pf.compare(*make_groups_with_t([4.6, 30], 100)).weighting == "others"
    groups = make_groups_with_t([4.6, 1e5], 100)
    default, explicit = pf.compare(*groups), pf.compare(*groups, weights="others")
    assert default.bits[0] > 7 > -1 > explicit.bits[0]
    assert default.describe()["weights"] == "null"
    assert "use null weights" in default.notes()[-1]
    assert any("null weights" in note for note in explicit.notes())


@pytest.mark.parametrize("weights", ["others", "both", 0.8 * np.eye(5) + 0.01])
def test_explicit_weights_with_p_value_conflict_add_note(weights):
    study = [-0.9, 0.5, 0.6, 0.4, 0.55], [0.2, 0.2, 0.25, 0.3, 0.02], [20, 24, 18, 12, 2500]
    result = pf.compare_estimates(*study, weights=weights, labels=list("ABCDE"))
    (note,) = result.notes()
    assert result.bits[0] < -1
    assert all(words in note for words in ("'A'", "11.05", "null weights"))
    assert pf.compare_estimates(*study).notes() == []


@pytest.mark.parametrize(
    ("features", "t", "shifted"), [(100, -0.51, True), (100, 0.49, False), (99, 3, False)]
)
def test_a_shift_of_the_whole_table_is_reported(features, t, shifted):
    case, control = make_groups_with_t([*np.linspace(t - 1, t + 1, features), np.nan], 8)
    result = pf.compare(case, control)
    assert any("whole table is shifted" in note for note in result.notes()) == shifted
    assert (result.table_shift is not None) == shifted
    if shifted:
        shift = result.table_shift
        assert [shift.median_t, shift.median_effect] == pytest.approx([t, t / 2])
        assert measure_table_shift(case, control, paired=False) == shift
        assert pf.compare_statistics(result.t, 14, 2, 16).table_shift is None


@pytest.mark.parametrize(("m", "paired"), [(3, False), (5, False), (5, True)])
def test_measure_table_shift_matches_compare(m, paired):
    rng = np.random.default_rng(0)
    case, control = rng.normal(1, size=(150, m)), rng.normal(size=(150, 5))
    case[:20, 0] = np.nan
    expected = pf.compare(case, control, paired=paired, weights="null").table_shift
    assert expected is not None
    assert measure_table_shift(case, control, paired=paired) == expected
    assert measure_table_shift(case - 1, control, paired=paired) is None


@pytest.mark.parametrize(
    "name",
    ["compare", "compare_one_sample", "compare_model", "compare_estimates", "compare_statistics"],
)
def test_the_shared_options_are_in_each_signature_and_docstring(name):
    function = getattr(pf, name)
    parameters = inspect.signature(function).parameters
    assert parameters["side"].default == "two-sided"
    described = {word for line in function.__doc__.splitlines() for word in line.split(", ")}
    assert set(parameters) <= described
    with pytest.raises(TypeError, match=rf"{name}\(\) got an unexpected keyword argument 'sides'"):
        function(sides="less")
