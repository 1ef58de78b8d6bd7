"""The statistic t_y of Theorems 2 and 3, by Lagrange multipliers."""

from functools import cache

import sympy as sp

from priorfree import pairwise_contrasts

from ._algebra import require_equal, solve_unique
from ._derivation import Derivation, PageBuilder
from ._latex import to_math
from ._radius import NOTATION, chi2_radius_cdf, x
from ._triple import F, derive_triple, rho
from ._values import Expr

TITLE = "Linear hypotheses, by Lagrange multipliers"

k, m, j = sp.symbols("k m j", integer=True, positive=True)
C = sp.MatrixSymbol("C", m, k)
M, y = (sp.MatrixSymbol(name, k, 1) for name in "My")
a, multipliers = (sp.MatrixSymbol(name, m, 1) for name in ("a", "lambda"))


def _solve_linear(equation: Expr, unknown: Expr) -> Expr:
    """Return the root of A·unknown + b, for a symmetric, invertible A."""
    constant = equation.subs(unknown, sp.ZeroMatrix(*unknown.shape)).doit()
    return (equation.diff(unknown).doit().inverse() * (-constant).doit()).doit()


def _derive_full_rank(page: PageBuilder) -> Expr:
    page.add_section(
        "The nearest point",
        rf"""{NOTATION} The shell meets the set $C M = a$ exactly when it reaches the nearest point
        of that set. For $m$ independent rows, minimise the squared distance with multipliers
        $\lambda$:""",
    )
    square, constraint = sp.MatMul(sp.Transpose(M - y), M - y), multipliers.T * (C * M - a)
    page.add_math(r"\mathcal L = \frac{1}{2}", square, "+", constraint)
    lagrangian = square.doit() / 2 + constraint
    stationary = _solve_linear(lagrangian.diff(M), M)
    page.add_text("Its gradient in $M$ vanishes at")
    page.add_math("M =", stationary)
    page.add_text(r"and the constraint then fixes $\lambda$:")
    solved = _solve_linear((a - C * stationary).expand(), multipliers)
    page.add_math(r"\lambda =", solved)
    page.add_text("The squared distance is convex, so this is its minimum.")
    nearest = stationary.subs(multipliers, solved).doit()
    page.add_result("nearest", r"M^\ast", nearest)
    offset = (nearest - y).doit()
    t_y, residual = (offset.T * offset).doit(), C * y - a
    return page.add_result("t_y", "t_y", t_y.xreplace({residual.T: sp.Transpose(residual)}))


def _add_dependent_rows(page: PageBuilder, t_y: Expr) -> None:
    page.add_section(
        "Dependent rows",
        r"""If the rows are linearly dependent, $C C^\top$ has no inverse and $\lambda$ is not
        unique, but $M^\ast$ still is. The pseudoinverse replaces the inverse. All the pairwise
        contrasts are such a case. They say that every mean has one value $c$, and minimising over
        $c$ gives""",
    )
    c, entry = sp.Symbol("c", real=True), sp.IndexedBase("y", real=True)[j]
    total = sp.Symbol("total", real=True)
    slope = sp.Sum(((entry - c) ** 2).diff(c), (j, 1, k)).expand()
    slope = sp.factor_terms(slope).subs(sp.Sum(entry, (j, 1, k)), total).doit()
    i = sp.Symbol("i", integer=True)
    minimiser = solve_unique(slope, c).subs(total, sp.Sum(entry.subs(j, i), (i, 1, k)))
    page.add_result(
        "all_pairs_t_y", "t_y", sp.Sum((entry - minimiser) ** 2, (j, 1, k)), "all pairs"
    )
    for size in (3, 4):
        contrasts = sp.Matrix(pairwise_contrasts(size).toarray().astype(int))
        means, data = (sp.Matrix(sp.symbols(f"{name}:{size}")) for name in "My")
        weights = sp.Matrix(sp.symbols(f"l:{contrasts.rows}"))
        lagrangian = (means - data).dot(means - data) / 2 + weights.dot(contrasts * means)
        unknowns = [*means, *weights]
        (solution,) = sp.linsolve([lagrangian.diff(unknown) for unknown in unknowns], unknowns)
        offset = sp.Matrix(solution[:size]) - data
        (inverse,) = t_y.atoms(sp.Inverse)
        values = {inverse: (contrasts * contrasts.T).pinv(), C: contrasts, y: data}
        values[a] = sp.zeros(contrasts.rows, 1)
        formula = t_y.xreplace({key: value.as_immutable() for key, value in values.items()})
        require_equal(offset.dot(offset), formula.doit()[0])
        require_equal(offset.dot(offset), sum((value - sum(data) / size) ** 2 for value in data))
    page.add_caveat(
        """It has no algebra for the pseudoinverse of a symbolic matrix. For the pairwise contrasts
        of 3 and of 4 means, it solves the Lagrange equations outright, and confirms that they, the
        pseudoinverse and this sum all give the same $t_y$."""
    )


@cache
def triples() -> dict[str, dict[str, Expr]]:
    """Return the triples of an "equality", and of a half-space with y "inside" or "outside" it."""
    t_y, angle = sp.Symbol("t_y", positive=True), sp.Symbol("phi", real=True)
    domain = sp.Interval(0, sp.pi)
    min_u, max_u = (rho * bound(sp.cos(angle), angle, domain) for bound in (sp.minimum, sp.maximum))
    by_case = {"equality": derive_triple(inside=max_u - min_u <= 0, misses=rho**2 - t_y < 0)}
    for side, boundary in (("inside", sp.sqrt(t_y)), ("outside", -sp.sqrt(t_y))):
        by_case[side] = derive_triple(inside=max_u - boundary <= 0, misses=min_u - boundary > 0)
    return by_case


@cache
def derive() -> Derivation:
    """Derive this page.

    Returns
    -------
    Derivation
        The nearest point, t_y and r.
    """
    page = PageBuilder(TITLE)
    _add_dependent_rows(page, _derive_full_rank(page))
    page.add_section(
        "The triples",
        r"""Let $u$ be the coordinate of $M - y$ along the line through $y$ and $M^\ast$. On a shell
        it is $\rho \cos \phi$, and runs from $-\rho$ to $\rho$. On the set $C M = a$ it is
        constant, so no shell lies inside that set. If $C$ has rank below $k$, a point of the set
        may lie at any distance $v$ from $M^\ast$, at right angles to the line. It is on the shell
        when $v^2 = \rho^2 - t_y$, so the shell misses the set when that is negative.""",
    )
    page.add_text(
        r"""The half-space $c^\top M \le a$ is $u \le \sqrt{t_y}$ if it holds $y$, and
        $u \le -\sqrt{t_y}$ if not. It contains the shell when the maximum of $u$ satisfies this,
        and misses the shell when the minimum of $u$ does not. Solving each condition for $\rho$
        gives"""
    )
    names = {
        "equality": "$C M = a$ (Theorem 2)",
        "inside": r"$c^\top M \le a$, true of $y$ (Theorem 3)",
        "outside": r"$c^\top M \le a$, false of $y$",
    }
    rows = [[names[case], *map(to_math, terms.values())] for case, terms in triples().items()]
    page.add_table(["hypothesis", "$p$", "$q$", "$r$"], rows)
    page.add_text("With a known scale $s$, whatever the number of rows,")
    page.add_result(
        "r", "r", triples()["equality"]["r"].replace(F, sp.Lambda(x, chi2_radius_cdf()))
    )
    page.add_caveat(
        """The conditions for a shell to lie inside a set and to miss it are the geometric argument
        above, in prose. SymPy only converts them to probabilities."""
    )
    page.add_text(
        """When $C$ has rank $k$ the hypothesis is one point. Following Example 1, a shell that
        encloses the point counts as intersecting it. Theorem 3 holds only for one row. With several
        the distances are to the nearest facet or the nearest point, and are not $t_y$."""
    )
    return page.build()
