"""The normal's e-process is a Bayes factor, and its confidence sequence has a closed form."""

from functools import cache

import sympy as sp

from ._algebra import integrate_exp, normal_density, require_equal, solve_unique, split_log
from ._derivation import Derivation, PageBuilder
from ._values import Expr

TITLE = "The normal's e-process is a Bayes factor"

t, theta, mu, t_0, theta_0, y = sp.symbols("t theta mu t_0 theta_0 y", real=True)
a, b, a_0, s, alpha = sp.symbols("a b a_0 s alpha", positive=True)


def _log_normal(x: Expr, mean: Expr, precision: Expr) -> Expr:
    return split_log(normal_density(x, mean, 1 / sp.sqrt(precision)))


def _integrate_log(exponent: Expr, x: Expr) -> Expr:
    return split_log(sp.powsimp(integrate_exp(sp.expand(exponent), x)))


def _require_equal_logs(left: Expr, right: Expr) -> None:
    require_equal(sp.expand_log(sp.expand(left - right), force=True), 0)


@cache
def derive() -> Derivation:
    """Derive this page's results.

    Returns
    -------
    Derivation
        It holds `log_predictive`, `log_e_value` and `half_width`.
    """
    page = PageBuilder(TITLE)
    page.add_section(
        "One step",
        r"""This is our extension of Example 3, which `accumulate_evidence` computes. A step has an
        estimate $t$ of $\theta$, with precision $b = 1 / \sigma^2$. The earlier steps have the
        weight 1, and the pseudo-statistic $t_0$ has $1 / n_1$. Let $a$ be their total weighted
        precision, and $\mu$ their precision-weighted mean. Up to a constant, equation (5) is""",
    )
    likelihood = -b * (t - theta) ** 2 / 2 - a * (theta - mu) ** 2 / 2
    page.add_math(r"\log \bar L =", likelihood)
    estimate = solve_unique(likelihood.diff(theta), theta)
    maximum = sp.factor(likelihood.subs(theta, estimate))
    page.add_math(r"\hat\theta =", estimate, r", \qquad \max_\theta \log \bar L =", maximum)
    page.add_text("Dividing by the integral over $t$, as in (7), leaves a normal density:")
    predictive = _log_normal(t, mu, a * b / (a + b))
    _require_equal_logs(maximum - _integrate_log(maximum, t), predictive)
    page.add_math(r"\bar g = \text{Normal}\left(\mu,", 1 / a + 1 / b, r"\right)")
    page.set_result("log_predictive", predictive, r"\log \bar g(t)")

    page.add_section(
        "Bayes's theorem",
        r"""Give $\theta$ the distribution $\pi = \text{Normal}(\mu, 1 / a)$, and write $\pi'$ for
        $\text{Normal}(\hat\theta, 1 / (a + b))$. For all $t$ and $\theta$,""",
    )
    joint = _log_normal(t, theta, b) + _log_normal(theta, mu, a)
    _require_equal_logs(joint, predictive + _log_normal(theta, estimate, a + b))
    page.add_math(r"g(t; \theta) \, \pi(\theta) = \bar g(t) \, \pi'(\theta)")
    page.add_text(
        r"""So $\bar g$ is the Bayesian predictive density, and $\pi'$ is the posterior. The next
        step's side terms have the precision $a + b$ and the mean $\hat\theta$, so its $\pi$ is this
        $\pi'$. Multiply the identity over the steps, and integrate over $\theta$:"""
    )
    page.add_math(
        r"E_J = \prod_{j \le J} \frac{\bar g_j(t_j)}{g_j(t_j; \theta_0)}",
        r"= \int \prod_{j \le J} \frac{g_j(t_j; \theta)}{g_j(t_j; \theta_0)} d\pi_0(\theta)",
    )
    page.add_text(
        r"""That is the Bayes factor of the prior $\pi_0 = \text{Normal}(t_0, 1 / a_0)$, where
        $1 / a_0 = n_1 \sigma_1^2$ is the variance of one observation of the first step."""
    )

    page.add_section(
        "The closed form",
        r"""Let $s$ be the total precision of the steps so far, and $y$ their precision-weighted
        mean. Their likelihood is a multiple of that of one estimate $y$ of precision $s$, so""",
    )
    integral = _integrate_log(_log_normal(y, theta, s) + _log_normal(theta, t_0, a_0), theta)
    penalty = sp.log((a_0 + s) / a_0) + a_0 * s * (y - t_0) ** 2 / (a_0 + s)
    log_e_value = (s * (y - theta_0) ** 2 - penalty) / 2
    _require_equal_logs(integral - _log_normal(y, theta_0, s), log_e_value)
    page.add_result("log_e_value", r"\log E", log_e_value)
    page.add_text(r"The $\theta_0$ with $E < 1 / \alpha$ are those within $h$ of $y$, where")
    half_width = sp.sqrt((penalty - 2 * sp.log(alpha)) / s)
    require_equal(log_e_value.subs(theta_0, y + half_width), -sp.log(alpha))
    page.add_result("half_width", "h", half_width)
    return page.build()
