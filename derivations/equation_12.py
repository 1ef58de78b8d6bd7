"""When the probability of misleading evidence vanishes, as equation (12) states."""

from functools import cache

import sympy as sp

from . import _normal as normal
from ._algebra import require, require_equal, solve_unique
from ._derivation import Derivation, PageBuilder
from ._values import Expr

TITLE = "When equation (12) holds"

n, k = sp.symbols("n k", integer=True, nonnegative=True)
m, s, theta, epsilon = sp.symbols("m s theta epsilon", positive=True)


def _compute_entropy(p: Expr) -> Expr:
    return -p * sp.log(p) - (1 - p) * sp.log(1 - p)


def _add_exact_nats(page: PageBuilder) -> Expr:
    """Derive the nats of a Bernoulli sequence, and return G(m)."""
    page.add_section(
        "Bernoulli sequences",
        r"""Equation (12) says that under a true null, $P(\text{bits} > 0) \to 0$. The paper draws
        it from Lemma 7, which allows any side weight $\epsilon = 1 - w$ that tends to 0. Take a
        sequence of $n$ trials with the mean $m$, and a side sequence of the same length with the
        mean $s$. The null is $\theta_0$, with $0 < \theta_0 < 1$, and the alternative is
        unrestricted. With $H$ the entropy, the weighted likelihood has its maximum
        $\exp(-n H(u))$ at""",
    )
    focus, side = (mean * sp.log(theta) + (1 - mean) * sp.log(1 - theta) for mean in (m, s))
    weighted = (1 - epsilon) * focus + epsilon * side
    u = sp.expand(solve_unique(sp.factor(weighted.diff(theta)), theta))
    require_equal(sp.expand(weighted.subs(theta, u) + _compute_entropy(u)), 0)
    page.add_math("u =", (1 - epsilon) * m + epsilon * s, ".")
    page.add_text(
        r"""The tempered null is again a Bernoulli sequence, whose parameter $\theta_w$ has $w$
        times the logit of $\theta_0$. Write $G(m) = H(m) - H(u)$. Grouping the alternative's
        normaliser by the count $k$ gives, exactly,"""
    )
    page.add_math(
        r"\text{nats} = n KL(m \parallel \theta_w) - \log \sum_{k = 0}^n c_k",
        r"\exp \left( n G(k / n) - n G(m) \right) ,",
    )
    page.add_math(
        r"c_k = \binom{n}{k} e^{-n H(k / n)}, \qquad \frac{1}{\sqrt{2 n}} \le c_k \le 1 ."
    )
    page.add_text("The bounds are the standard ones for a binomial coefficient.")
    return _compute_entropy(m) - _compute_entropy((1 - epsilon) * m + epsilon * s)


def _add_curvature(page: PageBuilder, G: Expr) -> None:
    page.add_section("The shape of G", r"For every $m$ and $s$ between 0 and 1,")
    w, u = 1 - epsilon, (1 - epsilon) * m + epsilon * s
    surplus = w * epsilon * (s * (1 - s) + w * (m - s) ** 2) / (m * (1 - m) * u * (1 - u))
    require(sp.cancel(G.diff(m, 2) + epsilon / (m * (1 - m)) + surplus) == 0, "G″ has that form")
    page.add_math(
        r"G''(m) = -\frac{\epsilon}{m (1 - m)} -",
        r"\frac{w \epsilon \left( s (1 - s) + w (m - s)^2 \right)}{m (1 - m) u (1 - u)}",
        r"\le -4 \epsilon .",
    )
    page.add_text(
        r"""So $G$ is concave, and near $\theta_0$ its curvature is $O(\epsilon)$. Its slope is 0 at
        $\epsilon = 0$, and to first order is $\epsilon$ times"""
    )
    logit = sp.log(m) - sp.log(1 - m)
    slope = (s - m) / (m * (1 - m)) - logit
    require_equal(G.diff(m).subs(epsilon, 0), 0)
    require_equal(G.diff(m, epsilon).subs(epsilon, 0), slope)
    page.add_math(slope, ".")
    page.add_text(r"That vanishes at $m = \theta_0$ for just one side mean, the tuned one:")
    tuned = m + m * (1 - m) * logit
    require_equal(solve_unique(slope, s), tuned)
    page.add_result(
        "tuned_side_mean", r"s^\ast", tuned.subs(m, sp.Symbol("theta_0", positive=True))
    )
    min_null = sp.nsolve(tuned, m, 0.2)
    page.add_text(
        rf"""A side mean lies between 0 and 1, so $s^\ast$ is possible only for $\theta_0$ from
        {float(min_null):.3f} to {float(1 - min_null):.3f}. For $\theta_0 = 0.3$ it is
        {float(tuned.subs(m, 0.3)):.3f}."""
    )


def _add_rates(page: PageBuilder) -> None:
    page.add_section(
        "It fails for slow weights and the tuned side mean",
        r"""Let $\epsilon \to 0$ and $n \epsilon^2 / \log n \to \infty$. Let $s = s^\ast$, up to
        rounding, and $\theta_0 \ne 1/2$. Then $P(\text{bits} > 0) \to 1$.""",
    )
    page.add_prose_proof(
        r"""The curvature bound gives $G(x) - G(m) \le G'(m)^2 / (8 \epsilon)$ for every $x$. The
        sum has $n + 1$ terms with $c_k \le 1$, so with Pinsker's inequality"""
    )
    page.add_math(
        r"\text{nats} \ge 2 n (m - \theta_w)^2 - \frac{n G'(m)^2}{8 \epsilon} - \log(n + 1) ."
    )
    page.add_text(
        r"""Now $m - \theta_0 = O_p(n^{-1/2})$, while $\theta_0 - \theta_w$ is asymptotic to
        $\epsilon \theta_0 (1 - \theta_0) \mathrm{logit}(\theta_0)$. So the first term is of order
        $n \epsilon^2$. The first-order slope vanishes at $\theta_0$, so
        $G'(m) = O_p(\epsilon^2 + \epsilon n^{-1/2})$, and the second term is
        $O_p(n \epsilon^3 + \epsilon)$. The first term outgrows both others."""
    )
    page.add_section(
        "It holds for slow weights and any other side mean",
        r"""Let the weights be as slow, but fix $s \ne s^\ast$. Then
        $P(\text{bits} > 0) \to 0$.""",
    )
    page.add_prose_proof(
        r"""The first-order slope at $\theta_0$ is not 0. So a fixed $x$ near $\theta_0$ has
        $G(x) - G(m) \ge c \epsilon$ for some $c > 0$, with probability tending to 1. Keep only the
        count nearest to $n x$. The first term of the nats is $O_p(1 + n \epsilon^2)$, so"""
    )
    page.add_math(
        r"\text{nats} \le O_p(1 + n \epsilon^2) - c n \epsilon + \frac{1}{2} \log 2 n \to -\infty ."
    )
    page.add_section(
        "It holds for fast weights and every side mean",
        r"""Let $n \epsilon^2 / \log n \to 0$, as it does for
        [single-observation weights](weights.md). Then $P(\text{bits} > 0) \to 0$.""",
    )
    page.add_prose_proof(
        r"""Let $d$ be a small constant times $\min(1, (n \epsilon)^{-1/2})$. Keep the counts with
        $k / n$ within $d$ of $m$, on the side towards which $G$ increases. There the curvature is
        $O(\epsilon)$, so $n G(k / n) - n G(m)$ is bounded below. Each of these $n d$ terms is
        therefore at least a constant times $n^{-1/2}$, and"""
    )
    page.add_math(
        r"\text{nats} \le O_p(1 + n \epsilon^2) - \frac{1}{2} \log \min(n, 1 / \epsilon) ."
    )
    page.add_text(
        r"""The first term is $o_p(\log n)$. Eventually $1 / \epsilon \ge \sqrt{n / \log n}$, so the
        second is of order $\log n$, and the nats tend to $-\infty$."""
    )


def _add_normal(page: PageBuilder) -> None:
    a, b, t = normal.a, normal.b, normal.t
    page.add_section("The normal needs no rate", f"{normal.NOTATION} Whatever they are,")
    bound = b * t**2 / 2 - sp.log(1 + b / a) / 2
    slack = sp.factor(bound - normal.derive_nats())
    require(slack.is_nonnegative, "the nats are below the bound")
    page.add_math(r"\text{nats} =", bound, "-", slack, ".")
    page.add_text(
        r"""The last term is not negative. Under the null $b t^2$ is $w$ times a $\chi^2_1$
        variable, so (12) holds whenever $b / a \to \infty$. For comparable designs that needs only
        $\epsilon \to 0$. Other families are open, as are Bernoulli sequences with
        $n \epsilon^2$ of the order of $\log n$."""
    )


@cache
def derive() -> Derivation:
    """Derive this page's results.

    Returns
    -------
    Derivation
        It holds `tuned_side_mean` and `bernoulli_nats`, for a sequence with `k` successes.
    """
    page = PageBuilder(TITLE)
    G = _add_exact_nats(page)
    _add_curvature(page, G)
    _add_rates(page)
    _add_normal(page)
    page.set_result("bernoulli_nats", _build_nats(G), r"\text{nats}")
    return page.build()


def _build_nats(G: Expr) -> Expr:
    """Assemble the page's exact formula for the nats, with 0⁰ = 1 at the extreme counts."""
    j, null = sp.Symbol("j", integer=True), sp.Symbol("theta_0", positive=True)
    w, u = 1 - epsilon, (1 - epsilon) * m + epsilon * s
    tempered = null**w / (null**w + (1 - null) ** w)
    divergence = -_compute_entropy(m) - m * sp.log(tempered) - (1 - m) * sp.log(1 - tempered)
    # c_j exp(n G(j/n)) is the binomial coefficient times the maximum weighted likelihood.
    term = sp.binomial(n, j) * (u ** (n * u) * (1 - u) ** (n * (1 - u))).subs(m, j / n)
    return (n * (divergence + G) - sp.log(sp.Sum(term, (j, 0, n)))).subs(m, k / n)
