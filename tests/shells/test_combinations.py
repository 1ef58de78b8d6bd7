"""Boolean combinations and Dempster's rule, against sampled shells and closed forms."""

import functools
import math
import operator
import pickle
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

import priorfree as pf
from priorfree._shells.geometry.feasibility import Simplex
from priorfree._shells.geometry.formulas import Constraint

POSTERIOR = pf.VacuousOrientation({"A": 3.1, "B": -0.4, "C": 0.2}, [1, 2, 0.5])


def get_logs(triple):
    return np.array([triple.log_p, triple.log_q, triple.log_r], float)


def make_random_hypothesis(rng, k, depth=2):
    """Return a hypothesis, and a predicate for points stored as columns."""
    if not depth:
        if rng.random() < 0.25:
            lower, upper = -rng.uniform(0.7, 2, (k, 1)), rng.uniform(0.7, 2, (k, 1))
            return pf.Box(lower[:, 0], upper[:, 0]), lambda m: ((m >= lower) & (m <= upper)).all(0)
        row, rhs = rng.normal(size=k), rng.normal() * 1.5
        return pf.AtMost(row, rhs), lambda m: row @ m <= rhs
    (first, in_first), (second, in_second) = (
        make_random_hypothesis(rng, k, rng.integers(depth)) for _ in range(2)
    )
    join = rng.choice([operator.and_, operator.or_])
    if rng.random() < 0.3:
        return ~join(first, second), lambda m: ~join(in_first(m), in_second(m))
    return join(first, second), lambda m: join(in_first(m), in_second(m))


def make_random_posterior(rng, k, correlated):
    """Return a posterior, and the matrix that maps the unit sphere to its shells."""
    y, root = rng.normal(size=k) * 0.7, np.diag(rng.uniform(0.5, 1, k))
    if not correlated:
        return pf.VacuousOrientation(y, root.diagonal()), root
    root += rng.normal(size=(k, k)) / 4
    return pf.VacuousOrientation(y, covariance=root @ root.T), root


def sample_shells(posterior, root, rng, count=60):
    k = posterior.k
    directions = rng.normal(size=(k, (400, 4000, 12_000)[k - 2]))
    unit = root @ (directions / np.linalg.norm(directions, axis=0))
    for radius in stats.chi.ppf((np.arange(count) + 0.5) / count, k):
        yield posterior.y[:, None] + radius * unit


@pytest.mark.parametrize("correlated", [False, True])
@pytest.mark.parametrize("k", [2, 3, 4])
def test_random_combinations_match_sampled_shells(k, correlated):
    rng = np.random.default_rng(10 * k + correlated)
    for _ in range(3):
        posterior, root = make_random_posterior(rng, k, correlated)
        hypothesis, contains = make_random_hypothesis(rng, k, 3)
        (first, in_first), (second, in_second) = (
            make_random_hypothesis(rng, k, 0) for _ in range(2)
        )
        observations = []
        for points in sample_shells(posterior, root, rng):
            inside, condition = contains(points), in_first(points) | in_second(points)
            observations.append(
                [part.any() for part in (inside, ~inside, inside & condition, ~inside & condition)]
            )
        assert np.array_equal(hypothesis.contains(points.T[:300]), inside[:300])
        intersects, exits, intersects_given, exits_given = np.transpose(observations)
        p, q, _ = posterior.assess(hypothesis)
        assert (p, q) == pytest.approx(((~exits).mean(), (~intersects).mean()), abs=0.035)

        conditional, kept = posterior.given(first | second), intersects_given | exits_given
        p, q, _ = np.array(list(conditional.assess(hypothesis))) * (1 - conditional.conflict)
        expected = (kept & ~exits_given).mean(), (kept & ~intersects_given).mean(), (~kept).mean()
        assert (p, q, conditional.conflict) == pytest.approx(expected, abs=0.035)

        isotropic = posterior.isotropic(hypothesis, draws=4000)
        sampled = posterior.y[:, None] + root @ rng.normal(size=(k, 40_000))
        assert isotropic.probability == pytest.approx(
            contains(sampled).mean(), abs=0.01 + 4 * isotropic.se
        )
        p, q, _ = posterior.assess(hypothesis)
        assert p <= isotropic.probability <= 1 - q + 1e-15


@pytest.mark.parametrize("seed", range(9))
def test_set_algebra_identities_hold(seed):
    rng, k = np.random.default_rng(seed), 2 + seed % 3
    posterior, _ = make_random_posterior(rng, k, seed % 2)
    a, b, c = (make_random_hypothesis(rng, k, depth)[0] for depth in (0, 1, 0))
    for left, right in [
        (~(a & b), ~a | ~b),
        (~(a | b), ~a & ~b),
        (a & (b | c), (a & b) | (a & c)),
        (a | (a & b), a),
        (b | ~b, pf.Box()),
        (a & ~a, ~pf.Box()),
    ]:
        assert_allclose(
            get_logs(posterior.assess(left)), get_logs(posterior.assess(right)), 1e-9, 1e-9
        )
    if seed < 3:
        assert_allclose(
            get_logs(posterior.assess(a | b)), get_logs(posterior.assess(a | b, dps=20)), 1e-9
        )


def test_union_of_half_planes_matches_closed_form():
    # A shell about (1, 1) stays in "A or B is positive" until it reaches the origin.
    triple = pf.VacuousOrientation({"A": "1", "B": "1"}).assess("A > 0 or B > 0", dps=40)
    with mpmath.workdps(50):
        assert abs(triple.r * mpmath.e - 1) < 1e-39
    assert triple.q == 0


def test_shells_between_disjoint_intervals_count_towards_q():
    y = np.array([[0.0], [1.5], [40.0]])
    triple = pf.VacuousOrientation(y, labels="A").assess("1 <= A <= 2 or 3 <= A <= 4")
    above = stats.chi(1).sf
    assert_allclose(
        triple.r[:2], [above(1) - above(2) + above(3) - above(4), above(1.5) - above(2.5)]
    )
    assert_allclose(triple.p, [0, 1 - above(0.5), 0])
    assert triple.log_r[2] == pytest.approx(math.log(2) + stats.norm.logsf(36), rel=1e-12)


def test_tiny_convex_piece_keeps_relative_accuracy():
    posterior, small = pf.VacuousOrientation([3.0, 0]), pf.Box(0, 1e-20)
    far = pf.AtMost([1, 0], -50)
    assert posterior.assess(small | far).r == pytest.approx(posterior.assess(small).r, 1e-9, abs=0)


@pytest.mark.parametrize(
    ("text", "contains"),
    [
        ("A / B >= 2", lambda A, B, C: A / B >= 2),
        ("1 < (A + 1)/(2*B) - 1 < 3", lambda A, B, C: abs((A + 1) / (2 * B) - 3) < 1),
        ("-2/A < 1", lambda A, B, C: -2 / A < 1),
        ("abs(A / C) <= 2", lambda A, B, C: abs(A / C) <= 2),
        ("max(A/B, C) > 1", lambda A, B, C: np.maximum(A / B, C) > 1),
        ("min(A, B)/abs(C) > -1", lambda A, B, C: np.minimum(A, B) / abs(C) > -1),
        (
            "abs(A - B) <= 1 or C >= max(A, B)",
            lambda A, B, C: (abs(A - B) <= 1) | (np.maximum(A, B) <= C),
        ),
        ("MAX(A, B, C) - min(A, B, C) < 3", lambda A, B, C: np.ptp([A, B, C], axis=0) < 3),
        ("abs(A) - 2*abs(B) + abs(-1) > 0", lambda A, B, C: abs(A) - 2 * abs(B) > -1),
        ("A > 0 and B > 0 or C > 1", lambda A, B, C: (A > 0) & (B > 0) | (C > 1)),
        ("(A > 0 | (B + C) > 0), C < 1", lambda A, B, C: ((A > 0) | (B + C > 0)) & (C < 1)),
        ("A > 1 or not (all equal or B < 0)", lambda A, B, C: (A > 1) | (B >= 0)),
    ],
)
def test_text_matches_numpy_predicate(text, contains):
    points = np.random.default_rng(0).normal(size=(2000, 3)) * 2
    assert np.array_equal(POSTERIOR.hypothesis(text).contains(points), contains(*points.T))
    sampled = sample_shells(POSTERIOR, np.diag(POSTERIOR.scale), np.random.default_rng(0))
    fraction = np.array([contains(*points).mean() for points in sampled])
    p, q, _ = POSTERIOR.assess(text)
    assert (p, q) == pytest.approx(((fraction == 1).mean(), (fraction == 0).mean()), abs=0.035)


@pytest.mark.parametrize(
    ("text", "same"),
    [
        ("abs(A - B) = 1", "A - B = 1 or B - A = 1"),
        ("max(A, B) = C", "(A = C, B <= C) or (B = C, A <= C)"),
        ("A / B = 2", "A = 2*B"),
        ("A != B and B != C", "not (A = B or B = C)"),
        ("A <= B or A >= B", "max(A, 1) >= 0"),
    ],
)
def test_equivalent_texts_give_equal_triples(text, same):
    assert_allclose(get_logs(POSTERIOR.assess(text)), get_logs(POSTERIOR.assess(same)))


def test_contains_respects_strict_and_non_strict_relations():
    for text, expected in {
        "A > B": 0,
        "A >= B": 1,
        "A/C >= 0": 0,
        "A/C != 2": 0,
        "A/3 = B/3": 1,
    }.items():
        assert POSTERIOR.hypothesis(text).contains([0.1, 0.1, 0]) == expected, text


def test_keywords_are_valid_labels():
    posterior = pf.VacuousOrientation({"OR": 1, "max": 2, "abs(x)": 4})
    either = pf.AtMost([1, -1, 0]) | pf.AtMost([0, 0, 1])
    assert tuple(posterior.assess("OR <= max or max(abs(x), -1) <= 0")) == pytest.approx(
        tuple(posterior.assess(either))
    )


def test_labels_are_matched_in_each_part():
    either = pf.AtMost({"C": 1, "A": -1, "B": 0}) & pf.Box({"B": -3, "C": -1, "A": 0})
    expected = get_logs(POSTERIOR.assess("C <= A, B >= -3, C >= -1, A >= 0"))
    assert_allclose(get_logs(POSTERIOR.assess(either)), expected)
    unlabelled = pf.VacuousOrientation([0.2, 3.1, -0.4], [0.5, 1, 2])
    assert_allclose(get_logs(unlabelled.assess(either)), expected)


def test_a_point_fixed_by_equalities_follows_example_1_in_a_combination():
    posterior = pf.VacuousOrientation({"A": 1, "B": 1})
    for point in pf.Equal([1, 0]) & pf.Equal([0, 1]), "A = B = 0, A < 1":
        assert posterior.assess(point).r == pytest.approx(math.exp(-1))
    assert posterior.assess(pf.Ball(0, 0.01)).r == pytest.approx(0.0104, abs=1e-4)
    box = "0 <= A <= 2, 0 <= B <= 2"
    assert_allclose(
        get_logs(posterior.assess(f"A = B = 0 or ({box})")), get_logs(posterior.assess(box))
    )


def test_an_order_constraint_in_closed_form():
    # The order is at a squared distance of 2, and B ≤ 0 within it at 4.
    conditional = pf.VacuousOrientation({"A": 2, "B": 0}).given("A <= B")
    assert conditional.conflict == pytest.approx(1 - math.exp(-1))
    assert tuple(conditional.assess("B > 0")) == pytest.approx((1 - math.exp(-1), 0, math.exp(-1)))
    assert tuple(conditional.assess("A <= B + 1")) == (1, 0, 0)
    assert tuple(conditional.assess("A > B")) == (0, 1, 0)
    assert tuple(conditional.assess("A = B")) == (0, 0, 1)
    twice = conditional.given("B <= 0")
    assert twice.log_agreement == pytest.approx(-2)
    assert [tuple(conditional.given("A >= B").assess(t)) for t in ("A = B", "A < B")] == [
        (1, 0, 0),
        (0, 1, 0),
    ]


@pytest.mark.parametrize("correlated", [False, True])
def test_two_experiments_pool_their_estimates(correlated):
    y = np.array([[1.0, 3.0], [2.5, 2.0]])
    covariances = np.array([[[1, 0.6], [0.6, 2]], [[0.5, -0.2], [-0.2, 1]]])
    covariances *= 1 if correlated else np.eye(2)
    joint = np.block([[covariances[0], np.zeros((2, 2))], [np.zeros((2, 2)), covariances[1]]])
    errors = {"covariance": joint} if correlated else {"scale": np.sqrt(joint.diagonal())}
    conditional = pf.VacuousOrientation(y.ravel(), labels="ABab", **errors).given("A = a, B = b")

    precisions = np.linalg.inv(covariances)
    covariance = np.linalg.inv(precisions.sum(axis=0))
    pooled = covariance @ np.einsum("nij,nj->i", precisions, y)
    t = (y[0] - y[1]) @ np.linalg.solve(covariances.sum(axis=0), y[0] - y[1])
    difference, se = pooled[1] - pooled[0], (covariance @ [-1, 1] @ [-1, 1]) ** 0.5
    above = stats.chi2(4).sf
    assert conditional.conflict == pytest.approx(1 - above(t))
    for dps in None, 20:
        assert conditional.assess("A <= b", dps=dps).r == pytest.approx(
            above(t + (difference / se) ** 2) / above(t)
        )
    margin = se * math.sqrt(stats.chi2.isf(0.05 * above(t), 4) - t)
    expected = [[difference, se, difference - margin, difference + margin], [0, 0, 0, 0]]
    assert_allclose(conditional.intervals(["B - A", "A - a"]), expected, atol=1e-12)


def test_extreme_conflict_requires_dps():
    conditional = pf.VacuousOrientation({"A": 1e4, "B": 1}).given("A <= 0")
    with pytest.raises(pf.AccuracyError, match="assess with dps"):
        conditional.assess("B >= 0")
    assert conditional.assess("B >= 0", dps=15).r == pytest.approx(math.exp(-0.5), rel=1e-14)


def test_the_exact_simplex_agrees_with_highs():
    rng, answers = np.random.default_rng(0), []
    for _ in range(150):
        table = rng.integers(-2, 3, size=(rng.integers(2, 9), 4))
        signs = rng.choice(["<=", "<", "="], len(table), p=[0.5, 0.35, 0.15])
        constraints = [
            Constraint(tuple((i, Fraction(c)) for i, c in enumerate(row) if c), sign, Fraction(rhs))
            for (*row, rhs), sign in zip(table.tolist(), signs, strict=True)
        ]
        # Maximise the margin of the strict rows.
        rows, equal = np.column_stack([table[:, :3], signs == "<"]), signs == "="
        sides = rows[~equal], table[~equal, 3], rows[equal], table[equal, 3]
        best = optimize.linprog([0, 0, 0, -1], *sides, bounds=[(None, None)] * 3 + [(0, 1)])
        answers.append(best.status == 0 and best.fun < -1e-6)
        assert Simplex().is_feasible(constraints) == answers[-1]
    assert 30 < sum(answers) < 120


class Ring(pf.Hypothesis):
    """1 ≤ |M| ≤ 3, for a covariance that is the identity."""

    def distances(self, y, covariance):
        length = np.linalg.norm(y)
        return [(max(1 - length, length - 3, 0), length + 3)]

    def complement_distances(self, y, covariance):
        length = np.linalg.norm(y)
        return [(max(length - 1, 0), length + 1), (max(3 - length, 0), np.inf)]


def test_custom_hypothesis_matches_closed_form():
    triple = pf.VacuousOrientation([[0, 0], [2, 0]]).assess(~Ring())
    above = stats.chi(2).sf
    assert_allclose(triple.q, [above(1) - above(3), 1 - above(1)])
    assert_allclose(triple.r, [0, above(1) - above(5)])
    assert Ring().contains([[0, 0], [2, 0], [4, 0]]).tolist() == [False, True, False]
    isotropic = pf.VacuousOrientation([2, 0]).isotropic(Ring(), draws=2000)
    expected = np.diff(stats.ncx2.cdf([1, 9], 2, 4)).item()
    assert isotropic.probability == pytest.approx(expected, abs=4 * isotropic.se)


@pytest.mark.parametrize(
    ("returned", "message"),
    [([(0, 1)], "leave out some radii"), ((0, 1), "list of"), ([(2, 1)], "≤")],
)
def test_invalid_custom_distances_raise(returned, message):
    class Faulty(Ring):
        def distances(self, y, covariance):
            return returned

    with pytest.raises(ValueError, match=message):
        pf.VacuousOrientation([0, 0]).assess(Faulty())


def test_built_in_hypotheses_give_their_distances():
    intervals, y, covariance = pf.Box(1, 2) | pf.Box(4, 6), [0], [[4]]
    assert intervals.distances(y, covariance) == [(0.5, 1), (2, 3)]
    assert intervals.complement_distances(y, covariance) == [(0, np.inf)]
    assert pf.Ball(0, 1).complement_distances(y, covariance) == [(0.5, np.inf)]


def test_posteriors_hypotheses_and_results_survive_pickling():
    grouped = pf.VacuousOrientation.from_groups({"A": [1, 2, 4], "B": [0, 3], "C": [1, 1.5]})
    correlated = pf.VacuousOrientation([1, 2, 3], covariance=np.eye(3) + 1, labels="ABC")
    prior = pf.VacuousOrientation([1, 2, 3], variance_prior=stats.gamma(2), labels="ABC")
    either = POSTERIOR.hypothesis("abs(A) < 1 or B > 1") | ~pf.AllEqual() & pf.Box(-1, 1)
    for posterior in grouped, correlated, prior, POSTERIOR.given("A > B"):
        expected = tuple(posterior.assess(either))
        copy, region = pickle.loads(pickle.dumps((posterior, either)))  # noqa: S301
        assert tuple(copy.assess(region)) == pytest.approx(expected, rel=1e-12)
    for result in correlated.assess(either, dps=30), correlated.half_widths(dps=30):
        assert tuple(pickle.loads(pickle.dumps(result))) == tuple(result)  # noqa: S301


def test_convex_piece_limit_raises():
    rows = np.eye(24)
    pairs = (pf.AtMost(rows[i]) | pf.AtMost(rows[i + 12]) for i in range(12))
    with pytest.raises(ValueError, match="limit is 2,000"):
        pf.VacuousOrientation(np.ones(24)).assess(functools.reduce(operator.and_, pairs))
