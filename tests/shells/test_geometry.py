"""Distances against brute force, other solvers and closed forms."""

import itertools
import math

import mpmath
import numpy as np
import pytest
from scipy import optimize, sparse, spatial, stats

import priorfree as pf

mp = mpmath.MPContext()
mp.dps = 70


def make_directions(k):
    if k == 1:
        return np.array([[-1.0], [1.0]])
    if k == 2:
        angle = np.linspace(0, 2 * np.pi, 1500)
        return np.column_stack([np.cos(angle), np.sin(angle)])
    height, angle = np.linspace(-1, 1, 5000), np.arange(5000) * np.pi * (3 - 5**0.5)
    ring = np.sqrt(1 - height**2)
    return np.column_stack([ring * np.cos(angle), ring * np.sin(angle), height])


def make_regions(k, rng):
    """Return each kind of hypothesis, with a predicate for points stored as columns."""
    center, row = rng.normal(size=k) / 3, rng.normal(size=k)
    wedge = rng.normal(size=(2, k))
    facets = np.vstack([np.eye(k) + 0.3, -np.ones(k), rng.normal(size=k)])
    root = rng.normal(size=(k, k)) / 3 + 1.5 * np.eye(k)
    lower, upper = -rng.uniform(1, 2, k), rng.uniform(1, 2, k)
    open_upper = np.append(np.inf, upper[1:])
    c, lo = center[:, None], lower[:, None]
    return {
        "half-space": (pf.AtMost(row, 0.4), lambda m: row @ m <= 0.4),
        "wedge": (pf.AtMost(wedge, 0.5), lambda m: (wedge @ m <= 0.5).all(0)),
        "polytope": (pf.AtMost(facets, 1.5), lambda m: (facets @ m <= 1.5).all(0)),
        "ball": (pf.Ball(center, 1.6), lambda m: ((m - c) ** 2).sum(0) <= 1.6**2),
        "ellipsoid": (
            pf.Ellipsoid(center, root @ root.T, 1.1),
            lambda m: ((np.linalg.inv(root) @ (m - c)) ** 2).sum(0) <= 1.1**2,
        ),
        "box": (pf.Box(lower, upper), lambda m: ((m >= lo) & (m <= upper[:, None])).all(0)),
        "open box": (
            pf.Box(lower, open_upper),
            lambda m: ((m >= lo) & (m <= open_upper[:, None])).all(0),
        ),
    }


def make_shells(y, scale, df, count=150):
    """Return points on shells at equally probable radii."""
    k, levels = len(y), (np.arange(count) + 0.5) / count
    squares = stats.chi2.ppf(levels, k) if df is None else k * stats.f.ppf(levels, k, df)
    unit = np.ascontiguousarray((make_directions(k) * scale).T)
    return [y[:, None] + radius * unit for radius in np.sqrt(squares)]


@pytest.mark.parametrize(("offset", "df"), [(0.3, None), (2.4, 5)], ids=["near", "far"])
@pytest.mark.parametrize("k", [1, 2, 3])
def test_regions_match_brute_force(k, offset, df):
    rng = np.random.default_rng(k)
    y, scale = offset * rng.choice([-1, 1], k) / k**0.25, rng.uniform(0.6, 1.3, k)
    posterior, sampled = pf.VacuousOrientation(y, scale, df), make_shells(y, scale, df)
    for name, (hypothesis, contains) in make_regions(k, rng).items():
        fraction = np.array([contains(points).mean() for points in sampled])
        p, q = np.mean(fraction == 1), np.mean(fraction == 0)
        assert tuple(posterior.assess(hypothesis)) == pytest.approx((p, q, 1 - p - q), abs=0.02), (
            name
        )
        assert tuple(posterior.assess(~hypothesis)) == pytest.approx((q, p, 1 - p - q), abs=0.02)
        assert np.array_equal(
            hypothesis.contains(sampled[70].T[::9]), contains(sampled[70][:, ::9])
        )


@pytest.mark.parametrize(
    ("hypothesis", "rows", "rhs"),
    [
        (pf.Equal([1, 2], 0.5), [[1, 2]], [0.5]),
        (pf.AllEqual(), [[1, -1]], [0]),
        (pf.Equal([1, 2, -1], 0.5), [[1, 2, -1]], [0.5]),
        (pf.Equal([[1, 0, 1], [0, 1, 0], [1, 1, 1]], [1, 0, 1]), [[1, 0, 1], [0, 1, 0]], [1, 0]),
        (pf.AllEqual(), [[1, -1, 0], [0, 1, -1]], [0, 0]),
    ],
)
def test_equalities_match_brute_force(hypothesis, rows, rhs):
    rows, k = np.array(rows), len(rows[0])
    y, scale = np.array([1.3, 0.9, -1.4])[:k], np.array([1, 0.5, 0.8])[:k]

    def intersects(points):
        excess = rows @ points - np.array(rhs)[:, None]
        if len(rows) == 1:
            return excess.min() <= 0 <= excess.max()
        # A line intersects a shell if the shell's projection along the line surrounds it.
        angles = np.sort(np.arctan2(*excess))
        return np.diff(angles, append=angles[0] + 2 * np.pi).max() < np.pi

    r = np.mean([intersects(points) for points in make_shells(y, scale, None)])
    triple = pf.VacuousOrientation(y, scale).assess(hypothesis)
    assert tuple(triple) == pytest.approx((0, 1 - r, r), abs=0.01)


def test_a_single_point_follows_example_1_only_for_equal():
    posterior = pf.VacuousOrientation([1.0, 2.0])
    assert posterior.assess(pf.Equal(np.eye(2))).r == pytest.approx(math.exp(-2.5))
    corner = pf.AtMost([[1, 1], [-1, 2], [0, -1]])
    for literal in pf.Ball(0, 0), pf.Box(0, 0), pf.Ellipsoid(0, [[2, 1], [1, 2]], 0), corner:
        assert tuple(posterior.assess(literal)) == (0, 1, 0)


def test_unconstrained_hypothesis_has_p_of_one():
    for unconstrained in pf.Box(), pf.Equal([0]), pf.AtMost([0], 1), pf.AllEqual():
        for dps in None, 20:
            assert tuple(pf.VacuousOrientation([3.0]).assess(unconstrained, dps=dps)) == (1, 0, 0)


def recover_distances(y, hypothesis, scale=1.0):
    """Recover near and far from the triple, through SciPy's χ distribution."""
    k = len(y)
    p, q, _ = pf.VacuousOrientation(y, scale).assess(hypothesis)
    assert p > 0
    return stats.chi.ppf(p, k), stats.chi.isf(q, k)


@pytest.mark.parametrize("k", [2, 3, 5])
def test_polytopes_match_qhull(k):
    rng = np.random.default_rng(k)
    rows = rng.normal(size=(8 * k, k))
    corners = spatial.HalfspaceIntersection(np.column_stack([rows, -np.ones(8 * k)]), np.zeros(k))
    far = np.linalg.norm(corners.intersections, axis=1).max()
    expected = 1 / np.linalg.norm(rows, axis=1).max(), far
    assert recover_distances(np.zeros(k), pf.AtMost(rows, 1)) == pytest.approx(expected, rel=1e-10)


def test_degenerate_and_lower_dimensional_polytopes():
    octahedron = list(itertools.product([-1, 1], repeat=5))
    assert recover_distances([0.1, 0, 0, 0, 0], pf.AtMost(octahedron, 2)) == pytest.approx(
        (1.9 / 5**0.5, 2.1)
    )
    simplex = pf.AtMost([*-np.eye(3), [1, 1, 1], [-1, -1, -1]], [0, 0, 0, 1, -1])
    expected = stats.chi2.cdf(2, 3) - stats.chi2.cdf(4 / 3, 3)
    for dps in None, 20:
        assert pf.VacuousOrientation([1, 1, 1]).assess(simplex, dps=dps).r == pytest.approx(
            expected
        )


def test_thin_triangle_is_classified_as_bounded():
    triangle = pf.AtMost([[1e-11, 1], [1e-11, -1], [-1, 0]], [1e-11, 1e-11, 0])
    assert pf.VacuousOrientation([0.0, 0.0]).assess(triangle).q == pytest.approx(math.exp(-0.5))


def test_distance_to_narrow_cone_equals_apex_distance():
    wedge = pf.AtMost([[1e-9, 1, 1], [1e-9, -1, -1]])
    assert pf.VacuousOrientation([2, 0, 0]).assess(wedge).r == pytest.approx(stats.chi2.sf(4, 3))


def test_tiny_exact_coefficient_is_preserved():
    # Together the two say that B is at least 10.
    triple = pf.VacuousOrientation({"A": 1, "B": 8}).assess("1e-19 <= A <= 1e-20*B")
    assert triple.r == pytest.approx(math.exp(-5 / 2))


@pytest.mark.parametrize("k", [4, 60, 300])
def test_an_ordering_matches_isotonic_regression(k):
    rng = np.random.default_rng(k)
    y, scale = rng.normal(size=k), rng.uniform(0.5, 2, k)
    fitted = optimize.isotonic_regression(y, weights=scale**-2, increasing=False).x
    triple = pf.VacuousOrientation(y, scale).assess(pf.AtMost(np.diff(np.eye(k), axis=0)))
    assert triple.log_r == pytest.approx(stats.chi2.logsf((((y - fitted) / scale) ** 2).sum(), k))


def test_rows_that_bound_single_means_are_a_box_of_any_size():
    k = 20_000
    y = np.random.default_rng(0).normal(size=k) * 1.5
    rows = sparse.vstack([sparse.eye_array(k), -2 * sparse.eye_array(k)])
    posterior = pf.VacuousOrientation(y)
    assert posterior.assess(pf.AtMost(rows, 1)).log_q == posterior.assess(pf.Box(-0.5, 1)).log_q


@pytest.mark.parametrize("x", [0, 1e-200, 1e-9, 0.5, 1.5, 1.9])
def test_ellipse_distances_on_major_axis(x):
    # With semi-axes 2 and 1, the nearest point is off the axis for x below 1.5.
    near = math.sqrt(1 - x**2 / 3) if x < 1.5 else 2 - x
    for ellipse in pf.Ellipsoid(0, np.diag([4, 1])), pf.Ball(0, 1, scale=[2, 1]):
        assert recover_distances([x, 0], ellipse) == pytest.approx((near, 2 + x), rel=1e-12)


def test_fifty_digit_distances():
    def upper(square):
        return mp.exp(-square / 2)

    def has_fifty_digits(actual, expected):
        return abs(mp.mpf(actual) / expected - 1) < 1e-49

    x, z, s = mp.mpf("0.1"), mp.mpf("2.7"), mp.mpf("0.3")
    posterior = pf.VacuousOrientation({"A": "0.1", "B": "2.7"}, ["0.3", "1"])
    for text in "A = B", "all equal", "A >= B":
        assert has_fifty_digits(posterior.assess(text, dps=50).r, upper((x - z) ** 2 / (s**2 + 1)))
    apex, base = (
        ((x - mp.mpf(1) / 3) / s) ** 2 + (z - 1) ** 2,
        ((x - mp.mpf(2) / 3) / s) ** 2 + z**2,
    )
    triangle = posterior.assess("3*A >= B >= 0, 3*A + B <= 2", dps=50)
    assert has_fifty_digits(triangle.r, upper(apex) - upper(base))
    box = posterior.assess(pf.Box(["-0.2", "0.7"], ["0.7", "3"]), dps=50)
    assert has_fifty_digits(box.p, 1 - upper(s**2))
    assert has_fifty_digits(box.q, upper(mp.mpf(8)))

    def square(angle):  # to a point of the ellipse with shape [[4, 2], [2, 2]]
        first, second = 2 * mp.cos(angle), mp.cos(angle) + mp.sin(angle)
        return ((first - x) / s) ** 2 + (second - z) ** 2

    grid = [mp.mpf(step) / 20 for step in range(126)]
    bounds = [
        mp.findroot(lambda a: mp.diff(square, a), bound(grid, key=square)) for bound in (min, max)
    ]
    ellipse = posterior.assess(pf.Ellipsoid(0, [[4, 2], [2, 2]]), dps=50)
    assert has_fifty_digits(ellipse.r, upper(square(bounds[0])) - upper(square(bounds[1])))


def test_all_pairs_of_a_thousand_means_stay_sparse():
    rng = np.random.default_rng(0)
    y, scale = rng.normal(size=1000), rng.uniform(0.5, 2, 1000)
    square = (((y - np.average(y, weights=scale**-2)) / scale) ** 2).sum()
    triple = pf.VacuousOrientation(y, scale).assess(pf.Equal(pf.pairwise_contrasts(1000)))
    assert triple.log_r == pytest.approx(stats.chi2.logsf(square, 1000), rel=1e-11)


def test_tall_sparse_rows_with_a_right_hand_side():
    rng = np.random.default_rng(0)
    y, truth = rng.normal(size=(2, 120))
    rows = pf.pairwise_contrasts(120)
    rhs = rows @ truth
    triple = pf.VacuousOrientation(y).assess(pf.Equal(rows, rhs))
    assert triple.log_r == pytest.approx(stats.chi2.logsf(120 * np.var(y - truth), 120), rel=1e-11)
    rhs[5000] += 1e-8
    with pytest.raises(ValueError, match="inconsistent"):
        pf.Equal(rows, rhs)


def test_row_basis_includes_single_independent_row():
    rows = np.vstack([np.outer(np.arange(1, 5001), [1, 2, 0, 0]), [0, 0, 1e-30, 0]])
    triple = pf.VacuousOrientation([1, 2, 3, 4]).assess(pf.Equal(rows))
    assert triple.r == pytest.approx(stats.chi2.sf(5 + 9, 4))


def test_separate_groups_of_equal_means():
    y = np.random.default_rng(0).normal(size=(3, 31))
    rows = sparse.block_diag([pf.pairwise_contrasts(10), 3 * pf.pairwise_contrasts(20), [[0]]])
    square = 10 * y[:, :10].var(axis=1) + 20 * y[:, 10:30].var(axis=1)
    np.testing.assert_allclose(
        pf.VacuousOrientation(y).assess(pf.Equal(rows)).r, stats.chi2.sf(square, 31)
    )


@pytest.mark.parametrize("angle", [1e-4, 1e-8, 1e-11])
def test_nearly_parallel_rows_are_both_kept(angle):
    triple = pf.VacuousOrientation([1, 2, 3]).assess(pf.Equal([[1, 1, 0], [1, 1 + angle, 0]]))
    assert triple.r == pytest.approx(stats.chi2.sf(5, 3), rel=1e-10)


def test_rows_that_differ_only_by_rounding_are_redundant():
    rows = np.eye(3) - 1 / 3
    for dps in None, 30:
        triple = pf.VacuousOrientation([1, 2, 6]).assess(pf.Equal(rows), dps=dps)
        assert triple.r == pytest.approx(stats.chi2.sf(14, 3))


def test_rank_is_invariant_to_units():
    units = np.array([1e40, 1e-40, 1])
    rows = np.array([[1, 1, 0], [1, -1, 0]]) / units
    triple = pf.VacuousOrientation([1, 2, 3] * units, units).assess(pf.Equal(rows))
    assert triple.r == pytest.approx(stats.chi2.sf(5, 3), rel=1e-12)


def test_large_common_offset_preserves_accuracy():
    y = np.array([0.25, 1.5, -2 + 2**-12])
    for hypothesis in pf.AllEqual(), pf.Equal([7, -3, -4]), pf.AtMost([[7, -3, -4], [-3, 3, 0]]):
        expected = pf.VacuousOrientation(y, [1, 2, 3]).assess(hypothesis).r
        actual = pf.VacuousOrientation(y + 2.0**40, [1, 2, 3]).assess(hypothesis).r
        assert actual == pytest.approx(expected, rel=1e-13)


def test_example_1_for_a_hundred_thousand_means():
    k = 100_000
    y = np.random.default_rng(0).normal(size=k) + 2
    rows = sparse.vstack([sparse.eye_array(k), 3 * sparse.eye_array(k)])
    triple = pf.VacuousOrientation(y).assess(pf.Equal(rows, np.repeat([2, 6], k)))
    assert triple.r == pytest.approx(stats.chi2.sf(((y - 2) ** 2).sum(), k), rel=1e-9)
    with pytest.raises(ValueError, match=f"row {k} contradicts"):
        pf.Equal(rows, 2)


def test_large_ellipsoid_matches_rotated_axis_aligned_one():
    rng = np.random.default_rng(0)
    rotation, axes = stats.ortho_group.rvs(200, random_state=rng), np.geomspace(0.01, 10, 200)
    y = rng.normal(size=200)
    expected = pf.VacuousOrientation(y @ rotation).assess(pf.Ball(0, 1, scale=axes))
    actual = pf.VacuousOrientation(y).assess(pf.Ellipsoid(0, rotation * axes**2 @ rotation.T))
    assert (actual.log_q, actual.log_r) == pytest.approx((expected.log_q, expected.log_r), rel=1e-9)
