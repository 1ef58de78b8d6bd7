"""The first cell of a 2 × 2 table, given its margins."""

from functools import cache

import sympy as sp

from ._algebra import require, require_equal, split_log
from ._derivation import Derivation, PageBuilder

TITLE = "The 2 × 2 table"


@cache
def derive() -> Derivation:
    """Derive this page's results.

    Returns
    -------
    Derivation
        It holds `density`, `mean` and `information`.
    """
    page = PageBuilder(TITLE)
    t, k, n1, n2, m = sp.symbols("t k n_1 n_2 m", integer=True, nonnegative=True)
    theta, alpha = sp.symbols("theta alpha", real=True)
    page.add_section(
        "Conditioning on the margins",
        r"""Two groups of $n_1$ and $n_2$ trials have the log odds $\alpha + \theta$ and $\alpha$.
        The probability of $t$ successes in the first and $m - t$ in the second is""",
    )
    coefficient = sp.binomial(n1, t) * sp.binomial(n2, m - t)
    joint = coefficient * sp.Mul(
        *(
            sp.exp(odds * count) / (1 + sp.exp(odds)) ** size
            for odds, count, size in ((alpha + theta, t, n1), (alpha, m - t, n2))
        )
    )
    page.add_math(joint)
    term = sp.powsimp(sp.expand(joint).as_independent(t)[1])
    require(not term.has(alpha), "the total removes the nuisance parameter")
    page.add_text(r"The factors that hold $t$ are free of $\alpha$. So, given $m$,")

    def moment(power: int) -> sp.Expr:
        return sp.Sum(k**power * term.subs(t, k), (k, 0, m))

    density = page.add_result("density", r"g(t; \theta)", term / moment(0))

    page.add_section(
        "The maximum",
        r"""This is an exponential family. Its score is $t - E t$, and minus the score's derivative
        is the variance, which is also the Fisher information:""",
    )
    mean, variance = moment(1) / moment(0), moment(2) / moment(0) - (moment(1) / moment(0)) ** 2
    score = split_log(density).diff(theta)
    require(sp.expand(score - t + mean) == 0, "the score is the excess over the mean")
    require(sp.expand(score.diff(theta) + variance) == 0, "the information is the variance")
    page.add_result("mean", "E t", mean)
    page.add_result("information", "I", variance)
    page.add_text(
        r"""So every weighted log-likelihood is concave in $\theta$, and its maximiser matches the
        weighted sum of the cells to that of their means. Null weights add the mean under the null,
        which at $\theta = 0$ is $n_1 m / (n_1 + n_2)$. The support is finite, so every normaliser
        is too."""
    )

    page.add_section(
        "Large tables",
        r"""Give the four cells independent Poisson counts, with means $\mu_1$ to $\mu_4$. As $t$
        grows by one, their joint probability is multiplied by""",
    )
    means = sp.symbols("mu_1:5", positive=True)
    cells = (t, n1 - t, m - t, n2 - m + t)
    poisson = sp.Mul(*(mu**x / sp.factorial(x) for mu, x in zip(means, cells, strict=True)))
    ratio, term_ratio = (sp.combsimp(sp.powsimp(g.subs(t, t + 1) / g)) for g in (poisson, term))
    require_equal(ratio / term_ratio, means[0] * means[3] / (means[1] * means[2]) / sp.exp(theta))
    page.add_math(sp.factor(ratio))
    page.add_text(
        r"""That is the ratio of successive terms of $g$ if the means' odds ratio is $e^\theta$.
        The library takes the means that also have the table's margins. They lie at the mode, so the
        sum needs only the terms near it, and no large logarithms cancel."""
    )
    return page.build()
