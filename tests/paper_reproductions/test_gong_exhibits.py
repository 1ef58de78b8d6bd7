"""The numbers of Gong's exhibits, against closed forms and against each other."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from priorfree import plots
from priorfree.paper_reproductions.claims._gong import PRINTED_TABLES
from priorfree.paper_reproductions.exhibits import Sources, exhibits, gong_2_shells, gong_4_pairwise

EXHIBITS = exhibits(["gong", "eight-schools"])


@pytest.fixture(scope="module")
def numbers():
    return {name: exhibit.numbers(Sources()) for name, exhibit in EXHIBITS.items()}


def test_every_orientation_has_the_same_chi_squared_configuration(numbers):
    table = numbers["gong-1-orientation"]
    assert_allclose(np.hypot(table.error_1, table.error_2), table.length)
    independent, correlated, single = (part for _, part in table.groupby("orientation", sort=False))
    assert stats.kstest(independent.length**2, "chi2", [2]).pvalue > 0.01
    assert_allclose(correlated.length, independent.length)
    assert_allclose(correlated.error_1, correlated.error_2)
    assert not (single.error_1 * single.error_2).any()


def test_two_means_have_exponential_tails(numbers):
    edge, side, corner = np.exp(-np.array([1.5**2 / 2, 1, 2]) / 2)
    expected = [[0, 1 - edge, edge], [1 - edge, 0, edge], [1 - side, corner, side - corner]]
    assert_allclose(numbers["gong-2-shells"][["p", "q", "r"]], expected)


def test_exhibits_accept_custom_arguments():
    table = gong_2_shells.numbers((0, 2), {"lower half": "M2 <= 0"}, scale=2)
    assert_allclose(table.r, np.exp(-1 / 2))
    keys = [text.get_text() for text in gong_2_shells.draw(table).axes[0].get_legend().texts]
    assert not any(key.startswith("for") for key in keys)
    assert any("$y$" in key for key in keys)
    assert len(gong_4_pairwise.draw(gong_4_pairwise.numbers([4], trials=100)).axes) == 4


def test_the_examples_keep_all_four_degrees_of_freedom(numbers):
    table, squares = numbers["gong-3-examples"], np.array([9.75, 6.25, 6.25, 6.25, 6.6875])
    assert_allclose(table.r[:5], (1 + squares / 2) * np.exp(-squares / 2))
    assert table.r[0] == pytest.approx(table.iid_p_value[0])
    assert table.r[1] > table.iid_p_value[1]
    assert_allclose(table.loc[5, ["p", "q", "r"]].astype(float), [0.95, 0.05, 0])


def test_simulated_sizes_match_exact_distributions(numbers):
    table = numbers["gong-4-pairwise"]
    for method, direction in ("r", 1), ("bonferroni", -1):
        # The Dvoretzky-Kiefer-Wolfowitz bound at a probability of 1 in 1,000.
        max_error = abs(table[f"{method}_simulated"] - table[f"{method}_exact"]).max()
        assert max_error < np.sqrt(np.log(2000) / (2 * gong_4_pairwise.TRIALS))
        exact = table.pivot(index="alpha", columns="k", values=f"{method}_exact")
        assert (direction * np.diff(exact) > 0).all()
        assert exact.lt(exact.index, axis=0).all(axis=None)


def test_tables_1_and_2_print_all_45_published_values(numbers, tmp_path):
    cells = []
    for name in "gong-table-1", "gong-table-2":
        markdown, *_ = EXHIBITS[name].write(tmp_path / name, numbers[name])
        lines = markdown.read_text("utf-8").splitlines()[2:]
        cells.append([line.strip("| ").split(" | ") for line in lines])
    expected = [[str(k), *(f"{x:.2f}" for x in row)] for k, row in PRINTED_TABLES.items()]
    assert [left + right[1:] for left, right in zip(*cells, strict=True)] == expected
    assert np.size([*PRINTED_TABLES.values()]) == 45


def test_published_figures_have_their_stated_densities(numbers):
    points, circles, bins = (numbers[f"gong-figure-{number}"] for number in (1, 2, 3))
    squares = (points.y_1 - 1.5) ** 2 + (points.y_2 - 1.1) ** 2
    assert_allclose(points.density, np.exp(-squares / 2) / (2 * np.pi))
    assert_allclose(circles.density, np.exp(-(circles.radius**2) / 2) / 2)
    assert (abs(bins.density - bins.density_exact) < 4 * (bins.density_exact / 200) ** 0.5).all()
    assert 5.5 < bins.density_exact.max() < 6


def test_gallery_marks_only_unpublished_exhibits_as_ours(numbers):
    for name, exhibit in EXHIBITS.items():
        heading = exhibit.section(name, numbers[name]).splitlines()[0]
        assert heading.endswith("(ours)") != name.startswith(("gong-figure", "gong-table"))


def test_the_tables_match_scipy(numbers):
    widths, cubes = numbers["gong-5-half-widths"], numbers["gong-6-cubes"]
    assert_allclose(widths.bonferroni, stats.norm.isf(0.025 / widths.k))
    assert_allclose(widths.credible, stats.chi.isf(0.05, widths.k))
    assert_allclose(widths.plausible**2 * widths.k, widths.credible**2)
    squares = stats.norm.isf(cubes.alpha / 2 / cubes.k) ** 2
    assert_allclose(cubes.p, stats.chi2.cdf(squares, cubes.k))
    assert_allclose(cubes.q, stats.chi2.sf(cubes.k * squares, cubes.k))


def test_eight_schools_match_figure_1_and_chi_squared_cdf(numbers):
    table = numbers["eight-schools"]
    figure_1 = exhibits(["bickel-figure-1"])["bickel-figure-1"].numbers(Sources())
    assert_allclose(table.bits, figure_1.bits_sites_exact[figure_1.model == "own likelihoods"])
    cdf = stats.chi2.cdf((table.effect / table.se) ** 2, 8)
    assert_allclose(table.q_no_effect, cdf)
    assert_allclose(table.p_no_harm, cdf * (table.effect > 0))


@pytest.mark.parametrize("name", [name for name in EXHIBITS if hasattr(EXHIBITS[name], "draw")])
def test_figure_contents_are_not_clipped(name, numbers):
    with plots.style():
        figure = EXHIBITS[name].draw(numbers[name])
        figure.draw_without_rendering()
        bounding_box = figure.get_tightbbox()
    assert (bounding_box.min >= 0).all()
    assert (bounding_box.max <= figure.get_size_inches()).all()
