"""The statistic at which the folded t's weighted estimate leaves 0."""

from functools import cache
from itertools import pairwise, product

import mpmath
import sympy as sp

from ._algebra import require, solve_unique, split_log
from ._derivation import Derivation, PageBuilder
from ._folded_t import NOTATION, delta, derive_mixture, get_series, k, nu, s, t, w, x, x_of_t, z
from ._latex import to_math
from ._values import Expr

TITLE = "Where the folded t's estimate leaves 0"


def _add_concavity(page: PageBuilder) -> None:
    hyper = get_series()
    ratio = sp.factor((k + hyper.ap[0]) / (k + hyper.bq[0]))
    change = sp.factor(ratio.subs(k, k + 1) - ratio)
    require(change.is_negative, "the ratio decreases")
    page.add_section(
        "The maximum is unique",
        rf"""Write $F(z)$ for {to_math(hyper)}. Differentiating term by term shows that $F'/F$
        is the mean of $r(K)$, where the probability that $K = k$ is proportional to the $k$th term,
        and""",
    )
    page.add_math("r(k) =", ratio, r", \qquad r(k + 1) - r(k) =", change, "< 0 .")
    context = mpmath.MPContext()
    context.dps = 30
    for df, start in product((0.5, 1, 4, 30, 1000), (1e-3, 0.1, 10, 1000)):
        a, b = (float(part[0].subs(nu, df)) for part in (hyper.ap, hyper.bq))
        logs = [context.log(context.hyp1f1(a, b, start * step)) for step in range(4)]
        increments = [after - before for before, after in pairwise(logs)]
        require(all(later < earlier for earlier, later in pairwise(increments)), "log F is concave")
    page.add_caveat(
        r"""The derivative of that mean is the covariance of $r(K)$ and $K$, divided by $z$. It is
        negative because $r$ decreases, so $\log F$ is concave. The second differences of $\log F$
        are checked to be negative for $\nu$ from 0.5 to 1,000 and $z$ from 0.001 to 2,000."""
    )
    page.add_text(
        r"""Every term of the weighted log-likelihood is therefore concave in $\theta^2$. Its
        maximum is at 0 exactly when its slope in $\theta^2$ is not positive there."""
    )


def _make_design(size: int) -> dict[Expr, Expr]:
    return {nu: 2 * size - 2, s: sp.sqrt(sp.Rational(size, 2))}


@cache
def derive() -> Derivation:
    """Derive this page's results.

    Returns
    -------
    Derivation
        It holds `slope`, `departure_share`, `departure` and `null_weight_departure`.
    """
    page = PageBuilder(TITLE)
    page.add_text(NOTATION)
    _add_concavity(page)

    page.add_section("The slope at 0", "For one statistic,")
    log_ratio = split_log(derive_mixture().kernel).subs(delta, s * sp.sqrt(z))
    slope = sp.factor(sp.hyperexpand(log_ratio.diff(z).subs(z, 0)))
    label = r"\left. \partial \log g / \partial \theta^2 \right\rvert_{0}"
    page.add_math(label, "=", slope)
    page.set_result("slope", slope.subs(x, x_of_t), label)
    side = sp.Symbol("B", real=True)
    page.add_text(
        """Let $B$ be the weighted sum of these slopes over the side statistics, each with its own
        design, and let $w$ be the weight of the statistic in focus. The estimate leaves 0 where the
        total slope changes sign:"""
    )
    critical = sp.collect(sp.expand(solve_unique(w * slope + side, x) * (nu + 1)), side) / (nu + 1)
    square = solve_unique(x_of_t.subs(t**2, z) - x, z)
    page.add_result("departure_share", r"x^\ast", critical)
    page.add_result("departure", r"t^\ast", sp.sqrt(sp.factor(square.subs(x, critical))))
    page.add_text(r"The integrand of the normaliser has a kink at $t^\ast$.")

    unweighted = sp.sqrt(square.subs(x, critical.subs(side, 0)).factor())
    page.add_section(
        "Cases",
        rf"""Without side statistics, $t^\ast$ is {to_math(unweighted)} for every $\nu$.
        With null weights, $w = n / (n + 1)$ and the side statistic is 0:""",
    )
    n = sp.Symbol("n", positive=True)
    null = critical.subs({side: slope.subs(x, 0) / (n + 1), w: n / (n + 1)})
    page.add_result(
        "null_weight_departure", r"t^\ast_{null}", sp.sqrt(sp.factor(square.subs(x, null)))
    )
    page.add_text(
        r"""With unequal designs $x^\ast$ may fall outside $[0, 1)$. If it is negative, the estimate
        is never 0. If it is 1 or more, the estimate never leaves 0, so the alternative's density is
        the null's and every $t$ gets zero bits. For a focus of 2 v 2 and one side statistic, with
        single-observation weights:"""
    )
    rows = []
    for size, statistic in ((2, 1), (10, 3), (20, 0)):
        side_slope = slope.subs(x, x_of_t).subs(_make_design(size)).subs(t, statistic) / 5
        threshold = critical.subs({side: side_slope, w: sp.Rational(4, 5), **_make_design(2)})
        behaviour = "is never 0" if threshold < 0 else "never leaves 0"
        if 0 <= threshold < 1:
            behaviour = f"leaves 0 at $t = {sp.sqrt(square.subs({x: threshold, nu: 2}))}$"
        rows.append([f"{size} v {size}", str(statistic), to_math(threshold), behaviour])
    page.add_table(["side design", "side $t$", r"$x^\ast$", "the estimate"], rows)
    return page.build()
