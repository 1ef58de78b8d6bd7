"""The proofs behind the verdicts on Gong's claims. Longer algebra is in `priorfree.derivations`."""

from functools import cache
from typing import Any

import sympy as sp

from ._proof import Proof

x = sp.Symbol("x", positive=True)


def _integrate_chi2_density(upper: Any) -> Any:
    """Return P(χ² ≤ upper) on 2 degrees of freedom."""
    return sp.integrate(sp.exp(-x / 2) / 2, (x, 0, upper))


@cache
def prove_coin() -> Proof:
    u1, u2 = sp.symbols("u1 u2")
    area = sp.integrate(1, (u2, u1, 1), (u1, 0, 1))
    left = sp.integrate(1, (u2, x, 1)) / area
    right = sp.integrate(1, (u1, 0, x)) / area
    return Proof.symbolic(
        """Dempster's rule keeps the triangle u₁ < u₂. Integrating its uniform density over either
        coordinate gives the densities of Beta(1, 2) and Beta(2, 1).""",
        sp.Eq(left, 2 * (1 - x)),
        sp.Eq(right, 2 * x),
        formula=r"f_{U_1}(x) = 2 (1 - x), \qquad f_{U_2}(x) = 2 x",
    )


def prove_subspace_triple() -> Proof:
    return Proof.prose(
        """The point of the subspace nearest y is y + C′(CC′)⁺(a − Cy), at squared distance t. A
        smaller shell misses the subspace. Below rank k the subspace is connected and unbounded, so
        it intersects every larger shell. It contains none, since a shell spans all k dimensions."""
    )


def refute_point_triple() -> Proof:
    return Proof.prose(
        """A shell contains the point only if its squared radius equals t. The χ² distribution is
        continuous, so that has probability 0. By (14) q is then 1, whereas F(t) is below 1."""
    )


@cache
def refute_several_rows() -> Proof:
    y, angle = sp.Matrix([-1, -2]), sp.Symbol("phi", real=True)
    max_steps = [sp.maximum(f(angle), angle, sp.Interval(0, 2 * sp.pi)) for f in (sp.cos, sp.sin)]
    max_radius = sp.Min(*(-entry / step for entry, step in zip(y, max_steps, strict=True)))
    return Proof.symbolic(
        """Take C = I, a = 0, s = 1 and y = (−1, −2). A circle about y stays in the quadrant only up
        to the radius 1, so p is F(1) = 0.393. (19) gives F(5) = 0.918.""",
        sp.Eq(_integrate_chi2_density(max_radius**2), 1 - sp.exp(-sp.S.Half)),
        _integrate_chi2_density(max_radius**2) < _integrate_chi2_density(y.dot(y)),
        formula=r"p = 1 - e^{-1/2} < 1 - e^{-5/2} = F(t_y)",
    )


def prove_half_space() -> Proof:
    return Proof.prose(
        """The boundary is at distance √t from y. On a shell of radius ρ, the coordinate normal to
        the boundary takes every value from −ρ to ρ. So the shell stays on y's side if ρ² < t, and
        has points on both sides if ρ² > t."""
    )


def prove_second_term() -> Proof:
    return Proof.prose(
        """The subspace is the line of constant vectors, and its point nearest y has every entry ȳ.
        So t is the first term. The double sum is the square of Σ(ȳ − yᵢ), which is 0."""
    )


@cache
def refute_unscaled_ball() -> Proof:
    alpha, s = sp.Rational(1, 20), 2
    (quantile,) = sp.solve(_integrate_chi2_density(sp.Symbol("Q", positive=True)) - (1 - alpha))
    p = _integrate_chi2_density(quantile / s**2)
    return Proof.symbolic(
        """At k = 2, s = 2 and α = 0.05, the shell lies in the printed ball when 4U is at most the
        quantile of U. That has probability 0.527, and not 0.95.""",
        sp.Eq(p, 1 - alpha ** sp.Rational(1, 4)),
        p < 1 - alpha,
        formula=r"p(A_\alpha) = 1 - \alpha^{1/4} < 1 - \alpha",
    )


def prove_sharp_ball() -> Proof:
    return Proof.prose(
        """The ball and the shells have the same centre. A shell lies inside the ball if its radius
        is at most the ball's, which has probability 1 − α, and otherwise lies outside it."""
    )


def prove_ball_coverage() -> Proof:
    return Proof.prose(
        """The ball contains the true means exactly when E′E is at most its squared radius. That is
        the 1 − α quantile of the distribution of E′E, whatever the means and the direction of E."""
    )


def prove_cube_triple() -> Proof:
    return Proof.prose(
        """The nearest face is at distance cs from y, so the cube contains the shells up to that
        radius. The farthest points are the corners, at cs√k, and the segment to a corner crosses
        every smaller shell. So the cube misses exactly the shells beyond cs√k."""
    )


def refute_exchanged_triple() -> Proof:
    return Proof.prose(
        """At k = 1, (30) gives q = 0 and r = 1 − F(c²). But a shell is then the two points y ± ρ,
        which are both in the interval or both outside it, so r = 0."""
    )


def prove_product_radius() -> Proof:
    return Proof.prose(
        """Substituting E = y − M and S² = Uₛ in E′E = S²U gives the squared radius U·Uₛ. If Uₛ is
        inverse χ² on ν, it is 1/V for a χ² variable V on ν. Then U·Uₛ = U/V, which is k/ν times
        (U/k)/(V/ν), an F variable by definition."""
    )


def refute_decreasing_width() -> Proof:
    def compute_excess(level: str) -> Any:
        """Return P(|Z| > c) − α, where c = √(−log α) is the half width at k = 2."""
        from flint import arb

        return (-arb(level).log() / 2).sqrt().erfc() - arb(level)

    return Proof.enclosure(
        """The half width rises from k = 1 to k = 2 exactly when erfc √(−½ log α) < α. That is so at
        α = 0.2151555, 0.3 and 0.5, and not at 0.2151545.""",
        lambda: (
            compute_excess("0.2151545") > 0
            and all(compute_excess(level) < 0 for level in ("0.2151555", "0.3", "0.5"))
        ),
    )


def refute_cdf_width() -> Proof:
    def compare_coverage() -> Any:
        from flint import arb

        return arb("0.5").sqrt().erf() < arb("0.7")

    return Proof.enclosure(
        """A distribution function is below 1, and even one normal error is within ±1 with
        probability below 0.7.""",
        compare_coverage,
    )
