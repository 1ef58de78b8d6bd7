"""The numbers behind Bickel's figures, against independent computations."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, optimize, stats

import priorfree as pf
from priorfree.paper_reproductions.exhibits import (
    bickel_figure_1,
    bickel_figure_2,
    bickel_figure_3,
    eight_schools,
    exhibits,
)

FIGURES = Path(__file__).parents[2] / "figures"


def read_committed(name):
    return pd.read_csv(FIGURES / f"bickel-{name}.csv")


def test_figure_1():
    table = (
        read_committed("figure-1")
        .set_index(["model", "school"])
        .filter(regex="^bits(?!.*software)")
    )
    expected = {
        ("own likelihoods", "A"): [0.046506708868, 0.007808073365, -0.319101204826],
        ("own likelihoods", "H"): [-1.647134079553, -1.698381070964, -2.259487643841],
        ("standardised", "E"): [-3.324022216727, -3.322849544390, -3.318650772435],
    }
    np.testing.assert_allclose(table.loc[list(expected)], list(expected.values()), atol=1e-9)


def test_software_ratio_of_figure_1_against_the_closed_form():
    table = read_committed("figure-1").query("model == 'single family'")
    z, w = table.statistic / table.se, table.n / (table.n + 1)
    # With null weights the predictive density of z is normal, with variance 1 / (w (1 − w)).
    nats = stats.norm.logpdf(z, scale=(w * (1 - w)) ** -0.5) - stats.norm.logpdf(z)
    np.testing.assert_allclose(table.bits_null_software, nats / np.log(2), atol=1e-8)


def test_figure_1_with_other_weights_against_the_closed_form():
    sites = pd.DataFrame({"effect": [3.0, -1], "se": [1.0, 2], "n": 9}, index=["$x", "Leeds"])
    table = bickel_figure_1.numbers(sites, weights=[[0.8, 0.2], [0.2, 0.8]])
    sides = {"single family": (1, -1), "standardised": (1, -0.5), "own likelihoods": (2, -1)}
    for row in table[table.school == "$x"].itertuples():
        se, mean = sides[row.model]
        a, b = 0.2 / se**2, 0.8
        nats = (3 * b + a * mean) ** 2 / (2 * (a + b)) - a * mean**2 / 2 - np.log1p(b / a) / 2
        assert row.bits_sites_exact == pytest.approx(nats / np.log(2))
    bickel_figure_1.draw(table, site="trial").draw_without_rendering()
    eight_schools.draw(eight_schools.numbers(sites)).draw_without_rendering()
    with pytest.raises(ValueError, match="lacks se"):
        bickel_figure_1.numbers(sites.drop(columns="se"))


def test_figures_2_and_3_accept_three_custom_groups():
    t = pd.DataFrame(np.random.default_rng(0).standard_t(3, (40, 3)), columns=["x", "y", "$z"])
    t.iloc[0, 0] = np.nan
    sizes = {"x": 4, "y": 5, "$z": 6, "wild type": 7}
    table = bickel_figure_2.numbers(t, sizes, control="wild type")
    expected_bits = pf.information(
        t["y"].to_numpy(), pf.FoldedT.two_sample(5, 7), weights="null"
    ).bits
    np.testing.assert_allclose(table.bits_null_weights[table.case == "y"], expected_bits)
    figure = bickel_figure_2.draw(table, top=5, feature="gene")
    assert figure.axes[3].get_title("left") == "d  y against wild type"
    assert [len(ax.lines[0].get_xdata()) for ax in figure.axes] == [5] * 9
    assert len(bickel_figure_3.draw(bickel_figure_3.numbers(t, (3, 3)), top=5).axes) == 6
    with pytest.raises(ValueError, match="sizes has no entry for 'healthy'"):
        bickel_figure_2.numbers(t, sizes)


@pytest.mark.parametrize(
    ("case", "size", "bits", "mixture"),
    [
        ("HER2", 55, [13.38962251091, 13.47611786768], [0.2126, 0.4807]),
        ("ER/PR", 35, [10.98029577887, 11.03568616327], [0.8885, 0.9039]),
    ],
)
def test_figure_2(case, size, bits, mixture):
    table = read_committed("figure-2").set_index(["case", "protein"]).sort_index().loc[case]
    top = table.loc["M2661.50"]
    assert [top.bits_protein_weights, top.bits_null_weights] == pytest.approx(bits, rel=1e-9)
    assert [top.pi0, top.theta_alt] == pytest.approx(mixture, abs=5e-5)
    distribution = stats.nct(size + 62, top.theta_alt * np.sqrt(size * 64 / (size + 64)))
    ratio = (distribution.pdf(table.t) + distribution.pdf(-table.t)) / (
        2 * stats.t(size + 62).pdf(table.t)
    )
    np.testing.assert_allclose(table.bits_mle, np.log2(ratio), atol=1e-6)
    assert np.ptp(table.regret_optimal) < 1e-8
    assert np.ptp(table.regret_mle) > 4


def test_figure_3_against_direct_integration():
    table = read_committed("figure-3").query("case == 'HER2'")

    def log_density(t, theta):
        """Evaluate the closed form of the folded noncentral t on 2 degrees of freedom."""
        spread = 2 + t * t
        return np.log(2 + 2 * (theta * t) ** 2 / spread) - 1.5 * np.log(spread) - theta**2 / spread

    assert np.exp(log_density(1.3, 0.7)) == pytest.approx(stats.nct.pdf([1.3, -1.3], 2, 0.7).sum())
    side = table.t.abs().to_numpy()

    def max_likelihood(t, others):
        def loss(theta):
            return -0.8 * log_density(t, theta) - 0.2 * log_density(others, theta).mean()

        return np.exp(-min(loss(0), optimize.minimize_scalar(loss, bounds=(0, 50)).fun))

    def null(t, others):
        return np.exp(0.8 * log_density(t, 0) + 0.2 * log_density(others, 0).mean())

    normaliser, null_normaliser = (
        integrate.quad(f, 0, np.inf, (side,), epsrel=1e-6)[0] for f in (max_likelihood, null)
    )
    ratios = [
        max_likelihood(t, np.delete(side, i)) / null(t, np.delete(side, i))
        for i, t in enumerate(side)
    ]
    expected = np.log2(ratios) - np.log2(normaliser / null_normaliser)
    np.testing.assert_allclose(table.bits_protein_weights, expected, atol=1e-5)
    maxima = [max_likelihood(t, np.delete(side, i)) for i, t in enumerate(side)]
    expected = np.log2(np.array(maxima) / normaliser / (2 * stats.t.pdf(side, 2)))
    np.testing.assert_allclose(table.bits_protein_weights_software, expected, atol=1e-5)


def test_figure_3_is_the_first_of_the_draws():
    one, many = (
        read_committed("figure-3"),
        read_committed("figure-3-draws").set_index(["case", "draw"]),
    )
    assert len(many) == 200
    for case, table in one.groupby("case"):
        change = (table.bits_null_weights - table.bits_protein_weights).abs().max()
        assert many.largest_change_bits[case, 1] == pytest.approx(change)
        assert many.proteins_changing_grade[case, 1] == table.grade_differs.sum()


@pytest.mark.parametrize("name", ["figure-1", "figure-2", "figure-3", "figure-3-draws"])
def test_figures_draw_from_their_csv_with_every_point_in_view(name):
    with pf.plots.style():
        figure = exhibits()[f"bickel-{name}"].draw(read_committed(name))
    lines = [(ax, line) for ax in figure.axes for line in ax.lines if len(line.get_xydata()) > 2]
    assert lines
    for ax, line in lines:
        assert all(ax.viewLim.contains(*point) for point in line.get_xydata())
