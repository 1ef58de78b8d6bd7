import numpy as np
import pytest
from flint import arb, ctx

import priorfree as pf

triple = pf.certified.triple


def make_problem(seed):
    rng = np.random.default_rng(seed)
    k = int(rng.integers(1, 5))
    y, rows = rng.normal(0, 1.5, k), rng.integers(-2, 3, (rng.integers(1, 7), k))
    centre, radii = rng.normal(size=k), rng.uniform(0.2, 4, k)
    hypothesis = [
        lambda: pf.Equal(rows, rows @ np.rint(centre)),
        pf.AllEqual,
        lambda: pf.AtMost(rows, rows @ centre + rng.uniform(0.1, 4, len(rows))),
        lambda: pf.Box(centre - radii, np.where(rng.random(k) < 0.1, np.inf, centre + radii)),
        lambda: pf.Ball(centre * (rng.random(k) < 0.8), radii[0]),
    ][seed % 5]()
    errors = {"scale": rng.uniform(0.5, 2, k if rng.random() < 0.7 else None)}
    if seed % 5 < 4 and rng.random() < 0.4:
        root = rng.integers(-2, 3, (k, k))
        errors = {"covariance": root @ root.T + np.eye(k)}
    posterior = pf.VacuousOrientation(y, df=[None, 3.5][rng.integers(2)], **errors)
    return posterior, ~hypothesis if rng.random() < 0.3 else hypothesis


def test_float64_agrees_with_the_enclosures():
    for seed in range(200):
        posterior, hypothesis = make_problem(seed)
        expected, balls = list(posterior.assess(hypothesis)), triple(posterior, hypothesis)
        assert list(map(float, balls)) == pytest.approx(expected, abs=1e-10), seed
        assert sum(balls).contains(1)


def test_closed_forms_in_two_dimensions():
    """In two dimensions P(ρ² > x) is exp(−x/2), or (1 + x/df)^(−df/2)."""
    known = pf.VacuousOrientation({"A": "0.3", "B": "0.4"})
    estimated = pf.VacuousOrientation({"A": "0.3", "B": "0.4"}, df=4)
    ball = triple(known, pf.Ball(0, 2), dps=40)
    line = triple(estimated, "A = 3*B", dps=40)
    with ctx.workdps(80):
        assert ball.p.contains(1 - (arb(-9) / 8).exp())
        assert ball.q.contains((arb(-25) / 8).exp())
        assert line.r.contains((1 + arb(81) / 4000) ** -2)
    assert max(part.rad() for part in (*ball, *line)) < 1e-40


def test_labels_are_aligned_and_credible_ball_has_zero_r():
    posterior = pf.VacuousOrientation({"A": 1, "B": 5}, [1, 2])
    swapped = pf.Box({"B": 0, "A": -1}, {"B": 9, "A": 2})
    assert triple(posterior, swapped).p.overlaps(triple(posterior, pf.Box([-1, 0], [2, 9])).p)
    balls = triple(posterior, posterior.credible_ball(0.05))
    assert (float(balls.p), balls.r) == (pytest.approx(0.95, abs=1e-14), 0)


@pytest.mark.parametrize(
    ("options", "hypothesis", "message"),
    [
        ({"correlation": "unknown"}, "A = B", "known or has one df"),
        ({}, "A >= 1 or B >= 1", "takes equalities"),
        ({"covariance": [[2, 1], [1, 2]]}, pf.Ball(0, 1), "uncorrelated"),
    ],
)
def test_unsupported_input_raises(options, hypothesis, message):
    with pytest.raises(ValueError, match=message):
        triple(pf.VacuousOrientation({"A": 1, "B": 2}, **options), hypothesis)


def test_rows_that_are_redundant_only_to_rounding_are_refused():
    """In binary these rows have rank 3, and would fix every mean at 0."""
    posterior = pf.VacuousOrientation([1, 2.5, -0.5])
    with pytest.raises(ValueError, match="only to within rounding"):
        triple(posterior, pf.Equal(np.eye(3) - 1 / 3))
    exact = triple(posterior, pf.Equal(3 * np.eye(3) - 1))
    assert exact.q.overlaps(triple(posterior, pf.AllEqual()).q)


def test_a_covariance_is_averaged_with_its_transpose():
    asymmetric = [[2, 1 + 2**-30, 0], [1 - 2**-30, 2, 1], [0, 1, 3]]
    first, second = (
        triple(pf.VacuousOrientation([1, 2, 0], covariance=matrix), pf.AllEqual(), dps=40)
        for matrix in (asymmetric, np.rint(asymmetric))
    )
    assert first.q.overlaps(second.q)


@pytest.mark.parametrize(
    ("k", "hypothesis"),
    [
        (200, pf.AllEqual()),
        (40, pf.Equal(pf.pairwise_contrasts(40))),
        (60, pf.Ball(0, 12)),
        (3, pf.Ball([[0, 1, 2]], 2)),
        (3, pf.Box([[0, 1, -2]], 4)),
    ],
)
def test_many_means_and_bounds_in_one_row(k, hypothesis):
    rng = np.random.default_rng(k)
    posterior = pf.VacuousOrientation(rng.normal(0, 1.5, k), rng.uniform(1, 2, k), df=30)
    values = list(map(float, triple(posterior, hypothesis)))
    assert values == pytest.approx(list(posterior.assess(hypothesis)), abs=1e-10)
