from itertools import combinations

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.text import Text

import priorfree as pf
from priorfree import plots


def get_visible_texts(ax):
    ax.figure.canvas.draw()
    return [text for text in ax.texts if text.get_visible()]


def assert_no_overlap(texts):
    for one, other in combinations(texts, 2):
        assert not Text.get_window_extent(one).overlaps(Text.get_window_extent(other))


def test_the_style_ignores_and_restores_the_users_settings():
    with mpl.rc_context({"font.size": 33, "axes.facecolor": "red"}):
        before = dict(mpl.rcParams)
        with plots.style():
            assert mpl.rcParams["font.size"] == 8
            assert mpl.rcParams["axes.facecolor"] == "white"
        plt.close(plots.axes().figure)
        assert dict(mpl.rcParams) == before


def test_interactive_mode_set_inside_style_persists():
    with mpl.rc_context({"interactive": False}):
        with plots.style():
            mpl.interactive(True)
        assert mpl.is_interactive()


def test_axes_registers_with_pyplot_and_panels_does_not():
    before = plt.get_fignums()
    _, panels = plots.panels(2, 3)
    assert len(panels) == 6
    assert plots.axes(panels[0]) is panels[0]
    assert plt.get_fignums() == before
    figure = plots.axes().figure
    assert figure.number in plt.get_fignums()
    plt.close(figure)


@pytest.mark.parametrize("axis", ["x", "y"])
@pytest.mark.parametrize("limits", [(-8, 9), (4, -2.5), (-3, 900), (0.2, 0.4)])
@pytest.mark.parametrize("scale", ["linear", "symlog"])
def test_grade_names_follow_limits_and_scale(axis, limits, scale):
    _, (ax,) = plots.panels(width=4)
    plots.grade_bands(ax, axis)
    title = ax.set_title("A title as wide as the axes beneath it are")
    ax.set(**{f"{axis}scale": scale, f"{axis}lim": limits})
    names = get_visible_texts(ax)
    assert names
    assert_no_overlap([*names, title])
    for name in names:
        bits = (ax.transAxes - ax.transData).transform(name.xy)["xy".index(axis)]
        assert pf.grade(bits) == name.get_text()
    for text in (*names, title):
        assert ax.figure.bbox.contains(*text.get_window_extent().max)


def test_grade_bands_do_not_change_limits():
    _, (banded, plain) = plots.panels(1, 2)
    plots.grade_bands(banded)
    for ax in (banded, plain):
        ax.plot([1, 2], [-2.5, 0.5])
    assert {name.get_text() for name in get_visible_texts(banded)} == {
        "negligible",
        "weak",
        "moderate",
    }
    assert banded.viewLim.bounds == plain.viewLim.bounds


def test_dense_labels_are_inside_axes_without_overlap():
    _, (ax,) = plots.panels(width=4)
    x, y = np.random.default_rng(0).normal(scale=0.02, size=(2, 16))
    ax.set(xlim=(-1, 1), ylim=(-1, 1))
    plots.label_points(ax, x[:8], y[:8], [f"protein {i}" for i in range(8)])
    plots.label_points(ax, x[8:], y[8:], [f"gene {i}" for i in range(8)])
    plots.label_points(ax, [1, 5, np.nan], [1, 0, 0], ["corner", "out of view", "not scored"])
    labels = get_visible_texts(ax)
    assert len(labels) == 17
    assert_no_overlap(labels)
    for label in labels:
        assert all(ax.bbox.contains(*corner) for corner in Text.get_window_extent(label).corners())


def test_users_text_is_not_mathtext():
    _, (ax,) = plots.panels()
    text = r"$\nonsense{$ costs $5 or \$6"
    plots.label_points(ax, [0.5], [0.5], [text])
    ax.set_title(plots.literal(text))
    assert [label.get_text() for label in get_visible_texts(ax)] == [text]


@pytest.mark.parametrize("suffix", ["png", "pdf", "svg"])
def test_saved_files_are_reproducible(tmp_path, suffix, monkeypatch):
    for day in (0, 1):
        monkeypatch.setenv("SOURCE_DATE_EPOCH", str(day * 86400))
        figure, (ax,) = plots.panels(width=2, height=1)
        ax.plot([0, 1], "o-")
        plots.save(figure, tmp_path / f"{day}.{suffix}")
    assert (tmp_path / f"0.{suffix}").read_bytes() == (tmp_path / f"1.{suffix}").read_bytes()


def test_invalid_arguments_are_named_in_errors(tmp_path):
    figure, (ax,) = plots.panels()
    with pytest.raises(ValueError, match="axis must be"):
        plots.grade_bands(ax, "z")
    with pytest.raises(ValueError, match="got 2, 2 and 1"):
        plots.label_points(ax, [0, 1], [0, 1], ["a"])
    with pytest.raises(ValueError, match="at most 200"):
        plots.label_points(ax, range(201), range(201), range(201))
    with pytest.raises(ValueError, match="path must end in"):
        plots.save(figure, tmp_path / "figure.docx")
