"""Gong's claims about linear hypotheses."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy import special

import priorfree as pf
from priorfree.checks import Check, simulate_proportion

from . import Findings, Proof, _gong, _gong_proofs, claim
from ._sampled_shells import (
    Shells,
    at_most_excess,
    check_library,
    check_shells,
    count_trials,
    equal_excess,
)

Y = np.array([1.9, -0.8, 0.6, 0.1])
SEARCH = "Shells are drawn, and each is searched for points inside and outside the hypothesis."


def _check_triple(
    case: str,
    y: Any,
    C: Any,
    a: Any,
    *,
    one_sided: bool = False,
    scale: float = 1,
    df: float | None = None,
    full: bool,
    seed: int,
) -> tuple[list[Check], Check]:
    """Check Theorem 2 or 3 against sampled shells, and against the library."""
    cdf = _gong.radius_cdf(_gong.t_y(y, C, a), len(y), scale, df)
    stated = _gong.linear_triple(cdf, supported=one_sided and bool(np.all(np.dot(C, y) <= a)))
    excess, hypothesis = (at_most_excess, pf.AtMost) if one_sided else (equal_excess, pf.Equal)
    sampled = Shells.draw(y, scale, df, full=full, seed=seed).triple(excess(C, a))
    computed = pf.VacuousOrientation(y, scale, df).assess(hypothesis(C, a))
    return check_shells(case, sampled, stated), check_library(case, [*computed], stated)


def _check_random(*, one_sided: bool, full: bool, seed: int) -> tuple[list[Check], Check]:
    """Run `_check_triple` on random problems, and aggregate the checks."""
    rng, count = np.random.default_rng(seed), 60 if full else 12
    sampled, library = [], []
    for index in range(count):
        k = int(rng.integers(1 if one_sided else 2, 6))
        rank = 1 if one_sided else int(rng.integers(1, k))
        C = np.linalg.qr(rng.normal(size=(k, rank)))[0].T * rng.uniform(1, 3, (rank, 1))
        scale, df = rng.uniform(0.5, 2), (None, 3, 20)[index % 3]
        a, y = C @ rng.normal(size=k), rng.normal(scale=1.5 * scale, size=k)
        options: dict[str, Any] = {"one_sided": one_sided, "scale": scale, "df": df, "full": full}
        checks, control = _check_triple("random", y, C, a, **options, seed=seed + index)
        sampled += checks
        library.append(control)
    case = f"{count} random problems, k ≤ 5"
    misses = sum(not check for check in sampled)
    return (
        [Check(f"{case}: sampled proportions beyond their tolerance", misses, "=", 0, seed=seed)],
        check_library(case, [check.value for check in library], [0] * count),
    )


def _merge_cases(*cases: tuple[list[Check], Check], proofs: Sequence[Proof] = ()) -> Findings:
    printed = [check for sampled, _ in cases for check in sampled]
    return Findings(printed, controls=[library for _, library in cases], proofs=proofs)


@claim(
    "gong-theorem-2",
    place="Theorem 2, (17) and (18)",
    summary="A linear equality has no support, and F(t) against it",
    formula=r"(p, q, r) = (0, F(t_y), 1 - F(t_y)), \quad t_y = (a - Cy)'(CC')^+(a - Cy)",
    derivations="shell-linear",
    statement="""The linear hypothesis CM = a has (p, q, r) = (0, F(t), 1 − F(t)), where
        t = (a − Cy)′(CC′)⁺(a − Cy) and F is the distribution function of the squared radius.""",
    reading=_gong.PRIOR,
    computed=f"""{SEARCH} The cases are a line, all pairwise contrasts (6 rows of rank 3), a
        plane under an estimated variance, and random problems. All have rank below k.""",
)
def check_theorem_2(full: bool, seed: int) -> Findings:
    pairs = pf.pairwise_contrasts(4).toarray()
    return _merge_cases(
        _check_triple("line, k = 2", Y[:2], [1, -2], 1, scale=1.5, full=full, seed=seed + 1),
        _check_triple("all pairs, k = 4", Y, pairs, 0, full=full, seed=seed + 2),
        _check_triple("plane, k = 3, df = 5", Y[:3], [1, 1, 1], -2, df=5, full=full, seed=seed + 3),
        _check_random(one_sided=False, full=full, seed=seed + 1000),
        proofs=[_gong_proofs.prove_subspace_triple()],
    )


@claim(
    "gong-theorem-2-single-point",
    place="Theorem 2, Example 1",
    summary="The triple of a linear equality also holds for a single point",
    formula=r"\operatorname{rank} C = k \implies q = F(t_y)",
    derivations="shell-linear",
    statement="Theorem 2 also holds when C has rank k, so that the hypothesis is a single point.",
    reading="""§3.1 allows any rank. By (9) and (14) a shell counts against a hypothesis that it
        does not intersect, and the paper states no other convention for a point.""",
    computed=f"{SEARCH} The hypothesis is M = 0 with k = 2.",
    condition="""A shell that encloses the point must count as meeting it. Taken literally, almost
        every shell misses a point, and the triple is (0, 1, 0). pf.Equal follows the paper, and a
        pf.Ball of radius 0 gives the literal answer.""",
)
def check_single_point(full: bool, seed: int) -> Findings:
    y = Y[:2]
    _, q, r = stated = _gong.linear_triple(_gong.radius_cdf(y @ y, 2))
    shells, posterior = Shells.draw(y, full=full, seed=seed + 4), pf.VacuousOrientation(y)
    _, missing, _ = shells.triple(equal_excess(np.eye(2)))
    enclosing = shells.get_proportion(shells.radii >= np.linalg.norm(y))
    return Findings(
        [missing.check("shells that miss the point, against q", "=", q)],
        [enclosing.check("shells that reach or enclose the point, against r", "=", r)],
        [
            missing.check("shells that miss the point, thickened by 0.0001", ">=", 0.999),
            check_library("pf.Equal", [*posterior.assess(pf.Equal(np.eye(2)))], stated),
            check_library("pf.Ball of radius 0", [*posterior.assess(pf.Ball(0, 0))], (0, 1, 0)),
        ],
        [_gong_proofs.refute_point_triple()],
    )


@claim(
    "gong-theorem-3",
    place="Theorem 3, (19) and (20)",
    summary="Linear inequalities have F(t) for them if y satisfies them, else against",
    statement="""The hypothesis CM ≤ a has (F(t), 0, 1 − F(t)) if Cy ≤ a, and otherwise
        (0, F(t), 1 − F(t)), with the t of Theorem 2.""",
    formula=r"Cy \le a \implies (p, q, r) = (F(t_y), 0, 1 - F(t_y))",
    reading="C may have any number of rows, as §3.1 defines it.",
    condition="""C must have one row, as in the paper's prose after the theorem, which speaks of a
        half-space. With several, t is the distance to where all the faces intersect, and not to the
        boundary.""",
    computed=f"""{SEARCH} The cases are a quadrant, the two sides of one hyperplane, and random
        half-spaces.""",
    derivations="shell-linear",
)
def check_theorem_3(full: bool, seed: int) -> Findings:
    check, c = partial(_check_triple, one_sided=True, full=full), np.array([1.0, -1, 2, 0])
    printed, _ = check("quadrant, y = (−1, −2)", [-1.0, -2.0], np.eye(2), 0, seed=seed + 8)
    one_row = _merge_cases(
        check("y outside", Y, c, -1, seed=seed + 5),
        check("y inside", Y, -c, 1, seed=seed + 6),
        _check_random(one_sided=True, full=full, seed=seed + 2000),
    )
    refutation, proof = _gong_proofs.refute_several_rows(), _gong_proofs.prove_half_space()
    return Findings(printed, one_row.printed, one_row.controls, [refutation], [proof])


@claim(
    "gong-theorem-3-several-rows",
    place="Our extension of Theorem 3",
    summary="Several inequalities have that triple with the distance to the boundary",
    formula=r"t = \min_{M \in \partial H} (M - y)'(M - y)",
    statement="""For several inequalities CM ≤ a, the triple is that of Theorem 3 with t the squared
        distance to the nearest face from inside, or to the nearest point of the set from
        outside.""",
    reading="This is our claim, and replaces Theorem 3 when C has several rows.",
    computed=f"""{SEARCH} The hypothesis is the quadrant M₁ ≤ 0, M₂ ≤ 0, with y in it and beside it.
        The controls show that Theorem 2's t, the distance to where the faces meet, would not
        do.""",
)
def check_several_rows(full: bool, seed: int) -> Findings:
    printed, controls = [], []
    for case, y in (("y inside", [-1.0, -2.0]), ("y beside", [1.0, -2.0])):
        sampled = Shells.draw(y, full=full, seed=seed + 7).triple(at_most_excess(np.eye(2)))
        corner, nearest = (
            _gong.linear_triple(_gong.radius_cdf(squared, 2), supported=max(y) <= 0)
            for squared in (_gong.t_y(y, np.eye(2), 0), y[0] ** 2)
        )
        printed += check_shells(f"{case}, nearest face", sampled, nearest)
        computed = pf.VacuousOrientation(y).assess(pf.AtMost(np.eye(2)))
        controls += [
            check_library(f"{case}, nearest face", [*computed], nearest),
            sampled[2].check(f"{case}: r, clearly above that of Theorem 2's t", ">", corner[2]),
        ]
    return Findings(printed, controls=controls)


def _draw_rejections(
    hypothesis: Any, k: int, alpha: float, rng: np.random.Generator, size: int
) -> Any:
    return pf.VacuousOrientation(rng.normal(size=(size, k))).assess(hypothesis).r <= alpha


@claim(
    "gong-example-1",
    place="Example 1, (21)",
    summary="For all means zero, r is the likelihood ratio test's p-value",
    formula=r"r = P(\chi^2_k > y'y / s^2)",
    statement="""For the hypothesis that all k means are 0, r is the p-value of the likelihood
        ratio test under independent normal errors.""",
    computed="""r is set against the simulated probability that null data lie farther from 0 than
        y does, and r ≤ α should have probability α under the null.""",
)
def check_example_1(full: bool, seed: int) -> Findings:
    zero, simulate = pf.Equal(np.eye(4)), partial(simulate_proportion, trials=count_trials(full))
    farther = simulate(
        lambda rng, n: (rng.normal(size=(n, 4)) ** 2).sum(axis=1) >= Y @ Y, seed=seed + 9
    )
    r = float(pf.VacuousOrientation(Y).assess(zero).r)
    checks = [farther.check("simulated p-value, against r", "=", r)]
    for stream, alpha in enumerate((0.01, 0.05, 0.5), start=seed + 10):
        rejected = simulate(partial(_draw_rejections, zero, 4, alpha), seed=stream)
        checks.append(rejected.check(f"null probability of r ≤ {alpha}, k = 4", "=", alpha))
    return Findings(checks)


@claim(
    "gong-example-2",
    place="Example 2, (22)",
    summary="For one mean zero, r exceeds the usual p-value unless k = 1",
    formula=r"r = P(\chi^2_k > y_1^2 / s^2)",
    statement="""For the hypothesis M₁ = 0, t = y₁² is referred to χ² on k degrees of freedom. So r
        is the usual p-value when k = 1, and larger when k > 1.""",
    reading="(22) has n for k, a misprint. The sentence that ends it has k.",
    computed=f"{SEARCH} r is also set against the normal p-value for y₁ = 1.9 and k from 1 to 10.",
)
def check_example_2(full: bool, seed: int) -> Findings:
    sampled, library = _check_triple("k = 4", Y, [1, 0, 0, 0], 0, full=full, seed=seed + 13)
    r = [
        float(pf.VacuousOrientation(np.resize(Y, k)).assess(pf.Equal(np.eye(k)[0])).r)
        for k in range(1, 11)
    ]
    checks = [
        Check("r at k = 1, against the normal p-value", r[0], "=", 2 * special.ndtr(-Y[0]), 1e-12),
        Check("smallest rise in r from one k to the next", np.diff(r).min(), ">", 0),
    ]
    return Findings([*sampled, *checks], controls=[library])


@claim(
    "gong-example-3",
    place="Example 3, (23)",
    summary="For all pairwise contrasts, t is the sum of squares about the mean",
    statement="For the hypothesis that all k means are equal, Theorem 2's t simplifies to (23).",
    formula=r"t_y = \sum_i (\bar y - y_i)^2"
    r" - \frac{1}{k} \sum_{i, j} (\bar y - y_i)(\bar y - y_j)",
    reading="The second term is always 0, which is harmless.",
    computed="(23) is compared with (17), by the pseudoinverse, and with the library.",
    derivations="shell-linear",
)
def check_example_3(seed: int) -> Findings:
    printed, controls = [], []
    for k in 2, 3, 8:
        y = np.random.default_rng(seed + k).normal(size=k)
        deviations = y.mean() - y
        stated = deviations @ deviations - np.outer(deviations, deviations).sum() / k
        t = _gong.t_y(y, pf.pairwise_contrasts(k).toarray(), 0)
        printed.append(Check(f"k = {k}: (23), against (17)", stated, "=", t, 1e-11))
        q = pf.VacuousOrientation(y).assess(pf.AllEqual()).q
        controls.append(check_library(f"k = {k}", q, _gong.radius_cdf(t, k)))
    return Findings(printed, controls=controls, proofs=[_gong_proofs.prove_second_term()])
