"""The universal bound of section 2.3 holds for the folded t."""

from functools import cache

import sympy as sp

import priorfree as pf

from ._algebra import require
from ._derivation import Derivation, PageBuilder
from ._folded_t import NOTATION, delta, derive_mixture, k, nu, t, w, x, x_of_t
from ._values import Expr

TITLE = "The universal bound for the folded t"


def _differentiate_log(product: Expr, variable: Expr) -> Expr:
    return sp.factor(sp.simplify(product.diff(variable) / product))


def _add_proof(page: PageBuilder) -> None:
    """Show that the ratio's null expectation is at most 1, by Chebyshev's inequality."""
    page.add_section(
        "The ratio is nondecreasing",
        rf"""{NOTATION} Hold the side statistics fixed, take the null $\theta = 0$ and any
        alternative, and let the focus weight be $w \le 1$. Both normalisers must be finite. The
        likelihood ratio $g(t; \theta) / g(t; 0)$ is a series whose first term is free of $t$.
        Successive terms have the ratio""",
    )
    ratio = derive_mixture().term_ratio
    page.add_math(r"\frac{c_{k+1}}{c_k} =", ratio)
    ratio_slope, x_slope = sp.factor(ratio.diff(x)), sp.factor(x_of_t.diff(t))
    require(ratio.is_nonnegative and ratio_slope.is_nonnegative, "no term decreases in x")
    require(x_slope.is_positive, "x increases with t")
    require(ratio.free_symbols == {k, nu, delta, x}, "t enters only through x")
    page.add_text("That is not negative and does not decrease with $x$, which increases with $t$:")
    page.add_math(r"\frac{dx}{dt} =", x_slope, "> 0 .")
    page.add_prose_proof(
        r"""So the likelihood ratio does not decrease with $t$, for any $\theta$. Raising it to the
        power $w$, multiplying by the side terms and taking the supremum over $\theta$ all preserve
        monotonicity. Hence $R = \bar g_1 / \bar g_0 = 2^{\text{bits}}$ does not decrease with
        $t$."""
    )

    page.add_section(
        "The ratio of the null densities is decreasing",
        r"""The tempered null $\bar g_0$ is $g(t; 0)^w$ over its integral, so
        $h = g(t; 0) / \bar g_0$ is proportional to $g(t; 0)^{1 - w}$. Its log has the slope""",
    )
    slope = _differentiate_log(derive_mixture().central, t)
    require(slope.is_negative, "the null density decreases")
    page.add_result("excess_slope", r"\frac{d \log h}{dt}", (1 - w) * slope)

    page.add_section("The bound")
    page.add_prose_proof(
        r"""Draw $T_1$ and $T_2$ independently from $\bar g_0$, and write $\bar E$ for that
        expectation. Both $R$ and $h$ are ratios of a density to $\bar g_0$, so
        $\bar E R = \bar E h = 1$, and $\bar E (R h) = E_0 R$, the expectation under the true null.
        One function increases and the other decreases, so this product is never positive:""",
    )
    page.add_math(r"(R_1 - R_2) (h_1 - h_2) \le 0 .")
    page.add_text(
        r"""Its expectation is $2 (E_0 R - 1)$, so $E_0 R \le 1$. This is Chebyshev's association
        inequality. Markov's inequality then gives $P_0(\text{bits} \ge b) \le 2^{-b}$."""
    )
    page.add_text(
        """The argument is for the exact method, whose numerator is a density. The bound also holds
        on average over side statistics that are independent of $T$. With
        [the normal's expectation](normal-null-expectation.md), it covers both of the paper's case
        studies. Other families can violate it, and need [the repaired bound](repaired-bound.md)."""
    )


def _compute_null_expectation(family: pf.FoldedT, side: float) -> float:
    evidence = pf.information([1, side], family, weights="others", only=0)
    return float(family.expectation(lambda t: 2 ** evidence.bits_at(t), 0))


def _add_numerical_check(page: PageBuilder) -> None:
    page.add_text(
        """The table checks the conclusion with the library's bits, for
        single-observation weights."""
    )
    rows = []
    for size, side in ((2, 0), (2, 3), (10, 0), (10, 3)):
        mean = _compute_null_expectation(pf.FoldedT.two_sample(size, size), side)
        require(mean <= 1, "the null expectation is at most 1")
        rows.append([f"{size} v {size}", str(side), f"{mean:.4f}"])
    page.add_table(["design", "side $t$", "$E_0 R$"], rows)


@cache
def derive() -> Derivation:
    """Derive this page.

    Returns
    -------
    Derivation
        The slope of the log of the null density over the tempered one.
    """
    page = PageBuilder(TITLE)
    _add_proof(page)
    _add_numerical_check(page)
    return page.build()
