"""The triple of a cube about the observations (Theorem 8), and the half widths of Lemma 9."""

from functools import cache

import sympy as sp

from ._algebra import require_equal, solve_unique
from ._derivation import Derivation, PageBuilder
from ._radius import NOTATION, chi2_radius_cdf, f_radius_cdf, k, s, x
from ._triple import F, derive_triple, rho
from ._values import Expr

TITLE = "The cube's triple"


c = sp.Symbol("c", positive=True)


@cache
def _derive_distances() -> tuple[Expr, Expr]:
    """Return the squared distances from y to the nearest face and to a corner."""
    d, j = sp.Symbol("d", real=True), sp.Symbol("j", integer=True)
    # In units of the half width.
    minimum, maximum = (bound(d**2, d, sp.Interval(-1, 1)) for bound in (sp.minimum, sp.maximum))
    face = (c * s) ** 2 * (1 + sp.summation(minimum, (j, 2, k)))
    return face, (c * s) ** 2 * sp.summation(maximum, (j, 1, k))


def cube_triple() -> dict[str, Expr]:
    """Return (p, q, r) of the cube y ± c·s, in terms of the CDF F of the squared radius."""
    face, corner = _derive_distances()
    return derive_triple(inside=rho**2 <= face, misses=rho**2 > corner)


@cache
def derive() -> Derivation:
    """Derive this page.

    Returns
    -------
    Derivation
        The triple and the half widths.
    """
    page = PageBuilder(TITLE)
    page.add_section(
        "Two distances",
        rf"""{NOTATION} Take the cube $\lvert M_j - y_j \rvert \le c s$. The squared distance from
        $y$ is a sum of terms $d^2$, one for each coordinate, so each can be optimised alone. To
        reach a face, one coordinate must be at $\pm c s$ while the other terms are at their
        minimum. At the farthest point, every term is at its maximum.""",
    )
    face, corner = _derive_distances()
    page.add_math(r"d_{face}^2 =", face, r", \qquad d_{corner}^2 =", corner)

    page.add_section(
        "The triple",
        """The cube contains the shell when the radius is at most the first distance. The segment
        from $y$ to a corner lies in the cube and crosses every smaller shell, so the shell misses
        the cube only when the radius exceeds the second. Solving each condition for the radius
        gives""",
    )
    triple = cube_triple()
    page.add_math("p =", triple["p"], r", \qquad q =", triple["q"], r", \qquad r =", triple["r"])
    require_equal(triple["r"].subs(k, 1), 0)
    page.add_caveat(
        """The two conditions on the radius are the geometric argument above, in prose. SymPy only
        converts them to probabilities."""
    )
    page.add_text(
        """This is Theorem 8, whose (30) misprints it with $q$ and $r$ exchanged. Only for $k = 1$
        is $r = 0$. With a known scale, $s$ drops out:"""
    )
    for name, probability in triple.items():
        page.add_result(name, name, probability.replace(F, sp.Lambda(x, chi2_radius_cdf())))
    page.add_text(
        """It drops out under [the variance prior](shell-variance-prior.md) too, whose $F$ gives the
        second set of results below."""
    )
    for name, probability in triple.items():
        estimated = probability.replace(F, sp.Lambda(x, f_radius_cdf())).replace(
            sp.betainc_regularized, lambda *args: sp.betainc_regularized(*map(sp.cancel, args))
        )
        page.set_result(f"{name}_under_prior", estimated, rf"{name} \text{{, under the prior}}")

    page.add_section(
        "Half widths (Lemma 9)",
        r"""Let $Q$ be the $1 - \alpha$ quantile of $\rho^2 / s^2$, so that $F(s^2 Q) = 1 - \alpha$.
        The cube is credible at that level when $p = 1 - \alpha$, and plausible when
        $1 - q = 1 - \alpha$. Solving each for $c$:""",
    )
    quantile = sp.Symbol("Q", positive=True)
    for name, distance in (("credible", face), ("plausible", corner)):
        page.add_result(name, f"c_{{{name}}}", solve_unique(distance - s**2 * quantile, c))
    return page.build()
