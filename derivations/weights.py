"""The single-observation weights of section 2.4, and their approximation of section 2.2.2."""

from functools import cache

import sympy as sp

from ._algebra import require, require_equal, solve_unique
from ._derivation import Derivation, PageBuilder
from ._latex import to_math
from ._values import Expr

TITLE = "Single-observation weights"

n, N, m = sp.symbols("n N m", positive=True, integer=True)
w_ii, w_ij = sp.symbols("w_ii w_ij", positive=True)


def _solve_side_weight(focus: Expr, side_count: Expr) -> Expr:
    return sp.factor(solve_unique(focus + side_count * w_ij - 1, w_ij))


@cache
def derive() -> Derivation:
    """Derive this page's results.

    Returns
    -------
    Derivation
        It holds `focus`, `other`, `approximate_other`, `pseudo`, `both` and `approximate_both`.
    """
    page = PageBuilder(TITLE)
    page.add_section(
        "The constraints",
        """Comparison $i$ has $n$ observations and the weight $w_{ii}$. Each of $m$ side statistics
        has the same weight $w_{ij}$. Section 2.4 asks that the weights sum to 1, and that the side
        statistics together weigh as much as one of the $n$ observations:""",
    )
    constraints = [sp.Eq(w_ii + m * w_ij, 1), sp.Eq(m * w_ij, w_ii / n)]
    page.add_math(constraints[0], r", \qquad", constraints[1])
    page.add_text("These have one solution:")
    (solution,) = sp.solve(constraints, [w_ii, w_ij], dict=True)
    focus, side = sp.factor(solution[w_ii]), sp.factor(solution[w_ij])
    page.set_result("focus", focus, "w_{ii}")
    page.add_math("w_{ii} =", focus, r", \qquad w_{ij} =", side)
    ratio = sp.cancel(focus / side)
    require((ratio - 1).is_nonnegative, "w_ii ≥ w_ij")
    page.add_text(
        f"""Their ratio is {to_math(ratio)}, so equation (5)'s condition $w_{{ii}} \\ge
        w_{{ij}}$ holds. As the sample grows, $n(1 - w_{{ii}})$ tends to {
            to_math(sp.limit(n * (1 - focus), n, sp.oo))
        } and not to 0, which matters for [Lemma 7](lemma-7.md)."""
    )

    page.add_section(
        "The three schemes",
        """Among $N$ comparisons, the side statistics are the $N - 1$ others, one pseudo-statistic,
        or both. The approximation of section 2.2.2 keeps $w_{ii}$, but in the normaliser it spreads
        the remaining weight over all $N$ observed statistics, the $i$th included. Solving the first
        constraint again gives the last column.""",
    )
    rows = []
    for scheme, name, side_count, normaliser_count in (
        ("others", "other", N - 1, N),
        ("null", "pseudo", sp.S.One, sp.S.One),
        ("both", "both", N, N + 1),
    ):
        exact = page.set_result(name, side.subs(m, side_count), "w_{ij}", scheme)
        approximate = _solve_side_weight(focus, normaliser_count)
        if approximate != exact:
            page.set_result(f"approximate_{name}", approximate, r"\tilde w_j", scheme)
        rows.append([f'`"{scheme}"`', *map(to_math, (side_count, exact, approximate))])
    page.add_table(["`weights`", "$m$", "exact $w_{ij}$", r"approximate $\tilde w_j$"], rows)
    shrinkage = sp.factor(_solve_side_weight(focus, N) / side.subs(m, N - 1))
    require_equal(shrinkage, (N - 1) / N)
    page.add_text(
        f"""With `"others"`, $\\tilde w_j / w_{{ij}}$ is {to_math(shrinkage)}, as in section
        2.2.2. With `"null"` the approximation is exact."""
    )
    return page.build()
