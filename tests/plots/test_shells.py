import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import same_color
from matplotlib.patches import Ellipse
from numpy.testing import assert_allclose

import priorfree as pf
from priorfree import plots

POSTERIOR = pf.VacuousOrientation({"A": 1.0, "$B^$": -5.0}, [1, 10])
SQUARE = pf.Box([0, -15], [2, 5])


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def get_tick_labels(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def test_bar_segments_are_ordered_p_r_q():
    triple = POSTERIOR.assess(SQUARE)
    p, q = 1 - np.exp(-0.5), np.exp(-1)
    for results, name in [
        (triple, "Box([0, -15], [2, 5])"),
        ({"square": triple}, "square"),
        (triple.to_frame(), "0"),
    ]:
        ax = plots.triples(results)
        spans = [(bar.get_x(), bar.get_width()) for bar in ax.patches]
        assert_allclose(spans, [(0, p), (p, 1 - p - q), (1 - q, q)])
        assert get_tick_labels(ax) == [name]


def test_small_stack_draws_bars_and_large_stack_draws_area():
    y = np.linspace(-4, 4, 500)[:, None]
    few = pf.VacuousOrientation(y[:2]).assess(pf.AtMost([1])).plot(names=["u", "v"])
    assert get_tick_labels(few) == ["u", "v"]
    assert [text.get_text() for text in few.texts] == [">0.99"] * 2
    many = pf.VacuousOrientation(y).assess(pf.AtMost([1])).plot()
    supported = many.collections[0].get_paths()[0]
    assert supported.contains_points([(0.9, 10), (0.9, 240), (0.1, 400)]).tolist() == [1, 0, 0]


@pytest.mark.parametrize(
    "region", [SQUARE, ~SQUARE, pf.Equal([1, 0]), pf.Equal(np.eye(2))], ids=repr
)
def test_shell_colour_fractions_match_triple(region):
    ax = plots.shells(POSTERIOR, region, count=50)
    sampled = [patch for patch in ax.patches if isinstance(patch, Ellipse)]
    assert_allclose([shell.height / shell.width for shell in sampled], 10)
    for fraction, colour in zip(POSTERIOR.assess(region), ["blue", "vermilion"], strict=False):
        coloured = [same_color(shell.get_edgecolor(), plots.COLOURS[colour]) for shell in sampled]
        assert np.mean(coloured) == pytest.approx(fraction, abs=0.02)


def test_the_region_is_shaded_and_labels_are_shown_as_written(tmp_path):
    for region, shaded in (POSTERIOR.hypothesis("A >= $B^$"), [1, 0]), (~SQUARE, [0, 1]):
        ax = plots.shells(POSTERIOR, region)
        ax.figure.canvas.draw()
        pixels = np.asarray(ax.figure.canvas.buffer_rgba())[::-1].astype(int)
        positions = ax.transData.transform([(1.05, -4), (-1.7, 22)]).astype(int)
        assert [pixels[y, x, 1] - pixels[y, x, 0] > 10 for x, y in positions] == shaded
    plots.save(ax.figure, tmp_path / "shells.pdf")
    assert ax.get_ylabel() == r"\$B^\$"


def test_correlated_shells_lie_at_one_distance():
    covariance = np.array([[4, -1.6], [-1.6, 1]])
    ax = plots.shells(pf.VacuousOrientation([1, 2], covariance=covariance), count=1)
    angle = np.arange(7)
    circle = np.column_stack([np.cos(angle), np.sin(angle)])
    offsets = (ax.patches[0].get_transform() - ax.transData).transform(circle) - [1, 2]
    assert_allclose((offsets @ np.linalg.inv(covariance) * offsets).sum(axis=1), 2 * np.log(2))


def test_the_isotropic_probability_is_marked_on_its_bar():
    regions = [pf.AtMost([1, 0], 1), pf.AtMost([0, 1], 5)]
    triples = [POSTERIOR.assess(region) for region in regions]
    ax = plots.triples(triples, isotropic=[POSTERIOR.isotropic(region) for region in regions])
    assert_allclose(ax.lines[0].get_xdata(), [0.5, 0.841345], rtol=1e-6)


def test_ranks_are_drawn_best_first():
    ax = plots.ranks(pf.VacuousOrientation({"C": 1, "B": 8, "A": 9}).ranks())
    assert get_tick_labels(ax) == ["A", "B", "C"]
    assert [(bar.get_x(), bar.get_width()) for bar in ax.patches] == [(0.5, 2), (0.5, 2), (2.5, 1)]
    blue = [same_color(bar.get_facecolor()[:3], plots.COLOURS["blue"]) for bar in ax.patches]
    assert blue == [True, True, False]


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: plots.shells(pf.VacuousOrientation([1, 2, 3])), "two means"),
        (lambda: plots.shells(POSTERIOR, count=0), "count must be"),
        (lambda: plots.ranks(POSTERIOR), "result of posterior.ranks"),
        (lambda: plots.triples(POSTERIOR.assess(SQUARE), isotropic=[0.1, 0.2]), "each of 1 bars"),
        (lambda: plots.triples([]), "results takes"),
        (lambda: plots.triples(pd.DataFrame({"p": [1], "q": [1], "r": [0]})), "sum to 1"),
        (lambda: plots.triples(POSTERIOR.assess(SQUARE), names=["a", "b"]), "names has 2"),
    ],
)
def test_bad_arguments_open_no_figure(draw, message):
    with pytest.raises(ValueError, match=message):
        draw()
    assert not plt.get_fignums()
