"""Properties and invariances that hold for every problem."""

from concurrent.futures import ThreadPoolExecutor

import mpmath
import numpy as np
import pandas as pd
import pytest
import sweep_shells as sweep
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats

import priorfree as pf


def get_logs(triple):
    return np.array([triple.log_p, triple.log_q, triple.log_r])


def test_a_slice_of_the_sweep_matches_mpmath():
    for seed in range(150):
        _, posterior, hypothesis = sweep.draw_problem(seed)
        assert sweep.measure_error(posterior, hypothesis) < sweep.TOLERANCE, seed


def test_triples_sum_to_one_and_complements_swap():
    for seed in range(1000, 1200):
        _, posterior, hypothesis = sweep.draw_problem(seed)
        p, q, r = posterior.assess(hypothesis)
        assert min(p, q, r) >= 0
        assert p + q + r == pytest.approx(1, abs=1e-14), seed
        assert tuple(posterior.assess(~hypothesis)) == (q, p, r)


def make_transformed_regions(seed, matrix, shift, size=1.0):
    """Return regions in the coordinates x' = matrix·x + shift, each `size` times as large."""
    rng, k = np.random.default_rng(seed), len(matrix)
    rows, root = rng.normal(size=(2, k, k))
    simplex = np.vstack([rows, -rows.sum(axis=0)]) @ np.linalg.inv(matrix)
    root = matrix @ (root / 4 + 2 * np.eye(k))
    return [
        *(pf.Equal(simplex[:n], simplex[:n] @ shift + 1) for n in (1, k - 1)),
        *(pf.AtMost(simplex[:n], simplex[:n] @ shift + 2 * size) for n in (1, 2, k + 1)),
        pf.Ellipsoid(shift, root @ root.T, size),
    ]


@pytest.mark.parametrize("seed", range(8))
def test_triple_is_invariant_to_rotation_scale_order_and_shift(seed):
    rng, k, df = np.random.default_rng(100 + seed), 2 + seed % 4, [None, 6][seed % 2]
    y, scale, shift = rng.normal(size=(12, k)), rng.uniform(0.5, 2, k), rng.normal(size=k)
    rotation, order = stats.ortho_group.rvs(k, random_state=rng), np.eye(k)[rng.permutation(k)]
    units = 10 ** rng.uniform(-3, 3, k)
    for matrix, old_scale, new_scale in [
        (rotation, 0.7, 0.7),
        (rotation * 1e-20, 0.7, 0.7e-20),
        (np.diag(units), scale, scale * units),
        (order, scale, order @ scale),
    ]:
        before = pf.VacuousOrientation(y, old_scale, df)
        after = pf.VacuousOrientation((y + shift) @ matrix.T, new_scale, df)
        old, new = (
            make_transformed_regions(seed, *m)
            for m in [(np.eye(k), 0 * shift), (matrix, matrix @ shift)]
        )
        moved = pf.Ball(matrix @ shift, 2, scale=new_scale)
        old, new = [*old, pf.Ball(0, 2, scale=old_scale)], [*new, moved]
        if np.ndim(old_scale):
            old.append(pf.Box(-1.5, 2))
            new.append(pf.Box(matrix @ (shift - 1.5), matrix @ (shift + 2)))
        for first, second in zip(old, new, strict=True):
            assert_allclose(
                get_logs(after.assess(second)), get_logs(before.assess(first)), 1e-9, 1e-9
            )


@pytest.mark.parametrize("seed", range(6))
def test_a_larger_set_has_no_smaller_p_and_no_larger_q(seed):
    rng, k = np.random.default_rng(seed), 2 + seed % 3
    posterior = pf.VacuousOrientation(rng.normal(size=(60, k)), rng.uniform(0.3, 1, k))
    small, large = (
        make_transformed_regions(seed, np.eye(k), np.zeros(k), size) for size in (1, 1.3)
    )
    line, plane, half_space = small[1], small[0], small[2]
    slab = pf.AtMost([np.eye(k)[0], -np.eye(k)[0]], 2)
    chains = [
        *zip(small[2:], large[2:], strict=True),
        (line, plane, half_space),
        (small[4], small[3], half_space),
        (pf.Ball(0, 0), pf.Ball(0, 1), pf.Box(-1, 1), pf.Ball(0, k**0.5), slab, pf.Box()),
    ]
    for chain in chains:
        p, q, _ = np.array([tuple(posterior.assess(region)) for region in chain]).swapaxes(0, 1)
        assert np.diff(p, axis=0).min() > -1e-12
        assert np.diff(q, axis=0).max() < 1e-12


Y = np.random.default_rng(0).integers(-4, 5, size=(30, 3))
REGIONS = [
    *make_transformed_regions(0, np.eye(3), np.zeros(3)),
    pf.AllEqual(),
    pf.Box(-3, 5),
    pf.Ball(1, 4),
]


@pytest.mark.parametrize("region", REGIONS, ids=repr)
def test_triple_is_invariant_to_dtype_layout_and_stacking(region):
    expected = get_logs(pf.VacuousOrientation(Y.astype(float), [1.0, 2.0, 3.0]).assess(region))
    strided = np.repeat(Y.astype(float), 2, axis=1)[:, ::2]
    forms = Y, Y.astype(np.float32), Y.astype(np.int8), np.asfortranarray(Y, float), strided
    for y in (*forms, Y.tolist(), Y.astype(str), pd.DataFrame(Y)):
        posterior = pf.VacuousOrientation(y, np.float32([1, 2, 3]))
        assert_allclose(get_logs(posterior.assess(region)), expected, rtol=1e-12)
    single = [get_logs(pf.VacuousOrientation(y, [1, 2, 3]).assess(region)) for y in Y[:8]]
    assert_allclose(np.transpose(single), expected[:, :8], rtol=1e-12)


@pytest.mark.parametrize("df", [None, 0.5, 9, 1e9])
@pytest.mark.parametrize("k", [1, 2, 7, 60])
def test_interpolated_stack_matches_direct_evaluation(k, df):
    y = np.zeros((24_000, k))
    y[:, 0] = np.append(np.geomspace(1e-8, 1e4, len(y) - 3), [0, 1, 1e140]) * k**0.5
    region = pf.AtMost(np.eye(k)[0])
    full_table = get_logs(pf.VacuousOrientation(y, df=df).assess(region))
    part = get_logs(pf.VacuousOrientation(y[::-7], df=df).assess(region))
    assert_allclose(full_table[:, ::-7], part, rtol=1e-9)
    bounds = get_logs(pf.VacuousOrientation(y[-3:], df=df).assess(region))
    assert_allclose(full_table[:, -3:], bounds, rtol=1e-9)


def test_threads_agree_and_preserve_global_mpmath_precision():
    posterior, precision = pf.VacuousOrientation(Y[0], [1, 2, 3], df=5), mpmath.mp.prec
    jobs = [(region, dps) for region in REGIONS for dps in (None, 15, 40)]

    def run(job):
        return tuple(posterior.assess(job[0], dps=job[1]))

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(run, jobs)) == list(map(run, jobs))
    assert mpmath.mp.prec == precision


def test_inputs_are_never_modified():
    y, scale, rows, shape = Y.astype(float), np.ones(3), np.eye(3) + 0.5, np.eye(3) + 0.2
    # Unsorted, with a repeated entry and a stored zero.
    noncanonical = sparse.csr_array(([1.0, 0.0, 2.0, -1.0], [2, 1, 0, 0], [0, 4]), shape=(1, 3))
    arrays = [y, scale, rows, shape, noncanonical.data, noncanonical.indices]
    copies = [array.copy() for array in arrays]
    posterior = pf.VacuousOrientation(y, scale)
    for region in (
        *(kind(matrix, 1) for kind in (pf.Equal, pf.AtMost) for matrix in (rows, noncanonical)),
        *(pf.Ellipsoid(scale, shape), pf.Ball(y, 1, scale=scale), pf.Box(-scale, scale)),
        pf.AllEqual(),
    ):
        posterior.assess(region)
    posterior.intervals(noncanonical)
    posterior.pairwise()
    for array, original in zip(arrays, copies, strict=True):
        assert_array_equal(array, original)
        assert array.flags.writeable


def test_means_are_matched_by_label():
    posterior = pf.VacuousOrientation({"A": 3, "B": 0, "C": 1}, {"C": 3, "A": 1, "B": 2})
    plain = pf.VacuousOrientation([3, 0, 1], [1, 2, 3])
    for labelled, ordered in [
        (pf.Equal({"C": 2, "A": 1, "B": 0}), pf.Equal([1, 0, 2])),
        (pf.Ball(pd.Series({"B": 1, "C": 2, "A": 0}), 2), pf.Ball([0, 1, 2], 2)),
        (
            pf.Box({"C": 0, "B": -1, "A": 1}, {"B": 2, "A": 9, "C": 5}),
            pf.Box([1, -1, 0], [9, 2, 5]),
        ),
    ]:
        assert tuple(posterior.assess(labelled)) == pytest.approx(tuple(plain.assess(ordered)))


@pytest.mark.parametrize(("k", "row_count"), [(2, 5), (3, 4), (6, 9)])
def test_long_stack_against_polyhedron_equals_each_vector_alone(k, row_count):
    rng = np.random.default_rng(k)
    normals, stack = rng.normal(size=(row_count, k)), 3 * rng.normal(size=(600, k))
    # A repeated facet makes the active sets degenerate.
    region = pf.AtMost(np.vstack([normals, normals[0]]), np.ones(row_count + 1))
    actual = pf.VacuousOrientation(stack, scale=1).assess(region).q[::25]
    expected = [pf.VacuousOrientation(y, scale=1).assess(region).q for y in stack[::25]]
    np.testing.assert_allclose(actual, expected, rtol=1e-11)
