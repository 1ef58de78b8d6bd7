"""The bits for the mean of a normal sample whose variance is unknown, in closed form."""

from functools import cache

import sympy as sp

import priorfree as pf

from . import rissanen
from ._algebra import require, require_equal, solve_unique, split_log
from ._density import read_density
from ._derivation import Derivation, PageBuilder
from ._fisher import derive_fisher
from ._values import Expr

TITLE = "A normal sample with an unknown variance"

x, mu, c = sp.symbols("x mu c", real=True)
v, variance, n, w, m, Q, u, M, W, S, alpha = sp.symbols(
    "v tau n w m Q u M W S alpha", positive=True
)


def _derive_log_normaliser(squares: Expr) -> Expr:
    """Return log ∫∫ u^(α − 1) (squares + u)^(−M/2) dx du, up to a term in α and M only."""
    centre = solve_unique(squares.diff(x), x)
    minimum, curvature = sp.factor(squares.subs(x, centre)), sp.factor(squares.diff(x, 2) / 2)
    q, b, y, z = sp.symbols("q b y z", positive=True)
    # Substituting x = centre + y √(q/b) and u = q z leaves an integral free of q and b.
    scaled = (
        (q * z) ** (alpha - 1) * sp.factor(q + q * y**2 + q * z) ** (-M / 2) * q * sp.sqrt(q / b)
    )
    constant = sp.expand(split_log(scaled)).as_independent(y, z, as_Add=True)[0]
    return sp.collect(sp.expand(constant), sp.log(q)).subs({q: minimum, b: curvature})


@cache
def derive() -> Derivation:
    """Derive this page's results.

    Returns
    -------
    Derivation
        It holds `density`, `information`, `complexity` and `bits`.
    """
    page, family = PageBuilder(TITLE), pf.NormalSample(5)
    density = read_density(family)
    symbols = (*density.statistics, *density.parameters)
    renamed = dict(zip(symbols, (x, v, mu, variance), strict=True))
    page.add_section(
        "The density",
        r"""A sample of $n$ has the mean $x$ and the unbiased variance $v$. They are independent,
        and estimate $\mu$ and $\tau = \sigma^2$. The density of $x$ and $\log v$ is""",
    )
    page.add_result("density", "g", density.expression.xreplace(renamed))
    page.add_text("Its [Fisher information](fisher-information.md) is")
    page.add_result("information", "I", derive_fisher(density).information.xreplace(renamed))
    page.add_text(
        r"""and [Rissanen's expansion](rissanen.md) for $a_1 \le \mu \le b_1$ and
        $a_2 \le \tau \le b_2$ is"""
    )
    expansion = rissanen.for_family(family, seconds=None)
    page.add_result("complexity", r"\log_2 C", expansion["complexity"])

    page.add_section(
        "The maximum",
        r"""With the weight $w$, the sample counts as $W = w n$ observations, and its own sum of
        squares is $u = w (n - 1) v$. The side samples pool into $m$ observations, with the mean $c$
        and the sum of squares $Q$. With $M = W + m$, the part of equation (5) that depends on the
        parameters is""",
    )
    squares = Q + W * (x - mu) ** 2 + m * (c - mu) ** 2
    likelihood = -(M * sp.log(variance) + S / variance) / 2
    focus = likelihood.subs({M: w * n, S: w * n * (x - mu) ** 2 + w * (n - 1) * v})
    for parameter in (mu, variance):
        require_equal((w * density.log.xreplace(renamed)).diff(parameter), focus.diff(parameter))
    page.add_math(likelihood, r", \qquad S =", squares + u)
    mu_hat = solve_unique(squares.diff(mu), mu)
    tau_hat = solve_unique(likelihood.diff(variance), variance)
    page.add_text("So the maximiser is")
    page.add_math(r"\hat\mu =", mu_hat, r", \qquad \hat\tau =", tau_hat)
    maximum = sp.expand(likelihood.subs(variance, tau_hat)).as_independent(S)[1]
    require_equal(maximum, -M * sp.log(S) / 2)
    page.add_text(r"and the maximum is proportional to $S^{-M / 2}$, with $\mu$ at $\hat\mu$ or 0.")

    page.add_section(
        "The bits",
        r"""The remaining factor of the weighted density is $u^\alpha$, where $\alpha = w (n - 1) /
        2$. Under either hypothesis $S = q + b (x - x_0)^2 + u$, for some $q$, $b$ and $x_0$.
        Measure $u$ in units of $q$, and $x$ in units of $\sqrt{q / b}$. The normaliser is then a
        power of $q$ and of $b$, times an integral that the hypotheses share. It is finite if $M - 2
        \alpha > 1$. The logs of the powers are""",
    )
    free = Q + sp.factor(squares.subs(mu, mu_hat) - Q)
    fixed = squares.subs(mu, 0)
    log_c1, log_c0 = map(_derive_log_normaliser, (free, fixed))
    require(not sp.Tuple(log_c1, log_c0).has(x, u), "the statistics are integrated out")
    page.add_math(r"\mu \text{ free: }", log_c1, r", \qquad \mu = 0 \text{: }", log_c0)
    nats = M / 2 * sp.log((fixed + u) / (free + u))
    nats += (M / 2 - alpha - sp.S.Half) * sp.log(Q / (Q + m * c**2)) + sp.log(m / M) / 2
    log_ratio = maximum.subs(S, free + u) - maximum.subs(S, fixed + u) - log_c1 + log_c0
    factored = (nats - log_ratio).subs(M, W + m).replace(sp.log, lambda a: split_log(sp.factor(a)))
    require(sp.expand(factored, force=True) == 0, "the ratio of the normalised densities is that")
    page.add_text(r"So the information for $\mu \ne 0$ against $\mu = 0$, in nats, is")
    page.add_math(nats)
    substitution = {M: w * n + m, W: w * n, u: w * (n - 1) * v, alpha: w * (n - 1) / 2}
    page.set_result("bits", nats.subs(substitution) / sp.log(2), r"\text{bits}")
    page.add_text(
        r"""Null weights add a sample with $c = 0$, so the middle term vanishes. Its variance comes
        from the comparison's own, so the bits do not depend on the units."""
    )
    return page.build()
