"""Gong's up-projection, combination and down-projection, by elimination from the evidence."""

from functools import cache

import sympy as sp

from ._algebra import require, require_equal
from ._derivation import Derivation, PageBuilder
from ._radius import chi2_radius_cdf, s
from ._values import Expr, bind_symbols

TITLE = "From the evidence to a random shell"

S, U = sp.symbols("S U", positive=True)


def _build_evidence(k: int) -> tuple[list[list[Expr]], list[Expr], list[Expr], list[Expr]]:
    """Return the four pieces as polynomials, the variables to eliminate, the means and the data."""
    Y, M, E, y = (sp.Matrix(sp.symbols(f"{name}_1:{k + 1}", real=True)) for name in "YMEy")
    pieces = [list(Y - M - E), list(Y - y), [E.dot(E) - S**2 * U], [S**2 - s**2]]
    return pieces, [*Y, *E, S], list(M), list(y)


def _eliminate_vars(system: list[Expr], eliminated: list[Expr], retained: list[Expr]) -> list[Expr]:
    basis = sp.groebner(system, *eliminated, *retained, order="lex")
    return [polynomial for polynomial in basis.exprs if not polynomial.has(*eliminated)]


def _derive_general_shell() -> Expr:
    """Return the shell's equation for a symbolic k, by solving the evidence one piece at a time."""
    k = sp.Symbol("k", integer=True, positive=True)
    j = sp.Symbol("j", integer=True)
    Y, M, E, y = (sp.IndexedBase(name, real=True)[j] for name in "YMEy")
    (solution,) = sp.solve([Y - M - E, Y - y, S**2 - s**2], [Y, E, S], dict=True)
    return (sp.Sum(E**2, (j, 1, k)) - S**2 * U).xreplace(solution)


@cache
def derive() -> Derivation:
    """Derive this page.

    Returns
    -------
    Derivation
        The shell's equation and the distribution of its squared radius.
    """
    page = PageBuilder(TITLE)
    page.add_section(
        "The evidence",
        r"""The state is $(Y, M, E, S^2)$: $k$ measurements, their means, their errors and a
        variance. There are four independent pieces of evidence, and only the third is random.""",
    )
    page.add_math(
        r"\text{(i) } Y - M = E \qquad \text{(ii) } Y = y \qquad",
        r"\text{(iii) } E^\top E = S^2 U, U \sim \chi^2_k \qquad \text{(iv) } S^2 = s^2",
    )
    pieces, eliminated, means, data = _build_evidence(2)
    page.add_section(
        "Up-projection",
        """Each piece constrains only some coordinates. Projected up, it is the set of all states
        that satisfy it, with the other coordinates free. That is the zero set of the same
        polynomials, read as polynomials in the whole state. For $k = 2$:""",
    )
    for numeral, piece in zip(("i", "ii", "iii", "iv"), pieces, strict=True):
        equations = [part for equation in piece for part in (r"\qquad", equation, "= 0")]
        page.add_math(rf"\text{{({numeral})}}", *equations)

    page.add_section(
        "Combination",
        """Dempster's rule intersects these sets, which pools their equations. It would discard any
        value of $U$ that left the intersection empty. A Gröbner basis that eliminates the whole
        state leaves no equation on $U$. Nor does any value fail for lack of a real solution, since
        this state satisfies all four pieces:""",
    )
    pooled = [equation for piece in pieces for equation in piece]
    require(not _eliminate_vars(pooled, [*eliminated, *means], [U, s, *data]), "U is unconstrained")
    errors = eliminated[2:4]
    witness = sp.solve([*pooled, errors[1]], [*eliminated, *means], dict=True)
    states = [state for state in witness if all(value.is_real for value in state.values())]
    require(states, "a real state satisfies the evidence")
    state = next(state for state in states if state[errors[0]].is_positive)
    parts = [
        part for symbol in (*errors, *means) for part in (symbol, "=", state[symbol], r", \quad")
    ]
    page.add_math(*parts, "Y = y, \\quad S = s")
    page.add_text(r"So there is no conflict, and $U$ keeps its $\chi^2_k$ distribution.")

    page.add_section(
        "Down-projection",
        """Projecting down to $M$ eliminates $Y$, $E$ and $S$. One element of the lexicographic
        Gröbner basis is free of them:""",
    )
    (shell,) = _eliminate_vars(pooled, eliminated, [*means, U, s, *data])
    page.add_math(shell, "= 0")
    page.add_text(
        "For any $k$, (i) and (ii) give $E$, and (iv) gives $S^2$. Putting them in (iii) leaves"
    )
    general = _derive_general_shell()
    page.add_math(general, "= 0")
    for k in (1, 2, 3, 4):
        pieces, eliminated, means, data = _build_evidence(k)
        pooled = [equation for piece in pieces for equation in piece]
        (solution,) = _eliminate_vars(pooled, eliminated, [*means, U, s, *data])
        require_equal(solution, bind_symbols(general, {"k": k, "M": means, "y": data}))
    page.set_result("shell", general, r"\text{the shell's equation}")
    page.add_text(
        r"""The Gröbner bases for $k$ = 1 to 4 agree. Every real $M$ that satisfies this equation
        extends to a real state, by $E = y - M$. So the posterior is a spherical shell about $y$,
        with squared radius $\rho^2 = s^2 U$. Integrating the density of $U$ gives its distribution
        function, with $\gamma$ the lower incomplete gamma function:"""
    )
    page.add_result("distribution", "F(x)", chi2_radius_cdf())
    return page.build()
