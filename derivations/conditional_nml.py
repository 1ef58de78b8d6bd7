"""Example 3: the NML and the conditional NMLs as weighted likelihoods with unit weights."""

from functools import cache

import sympy as sp

from ._algebra import integrate_exp, normal_density, require, require_equal, solve_unique, split_log
from ._derivation import Derivation, PageBuilder
from ._values import Expr

TITLE = "Conditional NMLs as special cases"

theta = sp.Symbol("theta", real=True)
m, j = sp.symbols("m j", integer=True, positive=True)


def _apply_weights(first: Expr, second: Expr, weights: tuple[int, int]) -> Expr:
    """Return the exponential of equation (5)."""
    return sp.exp(weights[0] * sp.log(first) + weights[1] * sp.log(second))


def _add_general_case(page: PageBuilder) -> None:
    y, f = sp.IndexedBase("y"), sp.Function("f", positive=True)
    last = sp.Symbol("y", real=True)
    earlier, latest = sp.Product(f(y[j], theta), (j, 1, m)), f(last, theta)
    page.add_section(
        "Unit weights",
        r"""Take independent observations with density $f(y, \theta)$. Let $t_1$ be the first $m$ of
        them, and $t_2 = y$ the next. Example 3 lets the weights sum to more than 1. With weights
        $(1, 0)$ and $(1, 1)$, equation (5) gives""",
    )
    marginal, joint = (_apply_weights(earlier, latest, weights) for weights in ((1, 0), (1, 1)))
    require(marginal == earlier and joint == earlier * latest, "these are ordinary likelihoods")
    page.add_math(r"\bar L_{(1, 0)} =", marginal, r", \qquad \bar L_{(1, 1)} =", joint)
    page.add_text(
        """These are the ordinary likelihoods of $m$ and of $m + 1$ observations. Equation (7)
        maximises one of them, and normalises over the statistic in focus. That leaves three cases,
        named here as Example 3 attributes them."""
    )
    page.add_table(
        ["weights", "in focus", "normalised over", "result"],
        [
            ["$(1, 0)$", "$t_1$", "the $m$ observations", "the NML of equation (3)"],
            ["$(1, 1)$", "$t_1$", "the $m$ observations, given $y$", "Grünwald's conditional NML"],
            ["$(1, 1)$", "$t_2$", "$y$, given the $m$ observations", "Rissanen and Roos's"],
        ],
    )


def _add_bernoulli(page: PageBuilder) -> None:
    s, y, r = sp.symbols("s y r", integer=True, nonnegative=True)
    page.add_section(
        "Bernoulli trials",
        r"""Let $s$ of the first $m$ trials succeed, and let $y$ be 0 or 1. Take $0^0 = 1$. The
        maximised likelihoods are""",
    )
    earlier, latest = theta**s * (1 - theta) ** (m - s), theta**y * (1 - theta) ** (1 - y)

    def maximise(weights: tuple[int, int]) -> Expr:
        likelihood = sp.powsimp(_apply_weights(earlier, latest, weights))
        theta_hat = solve_unique(sp.expand_log(sp.log(likelihood), force=True).diff(theta), theta)
        return sp.Mul(
            *(sp.together(f.base.subs(theta, theta_hat)) ** f.exp for f in likelihood.args)
        )

    def sum_sequences(maximum: Expr) -> Expr:
        return sp.Sum(sp.binomial(m, r) * maximum.subs(s, r), (r, 0, m))

    marginal, joint = maximise((1, 0)), maximise((1, 1))
    page.add_math("A(s) =", marginal)
    page.add_math("B(s, y) =", joint)
    A, B = sp.Function("A"), sp.Function("B")
    page.add_text("Sequences with the same number of successes have the same maximum. So")
    for name, label, form in (
        ("bernoulli_nml", r"\text{NML}", A(s) / sum_sequences(A(s))),
        ("bernoulli_grunwald", r"\bar g_1(t_1 \mid y)", B(s, y) / sum_sequences(B(s, y))),
        ("bernoulli_sequential", r"\bar g_2(y \mid t_1)", B(s, y) / (B(s, 0) + B(s, 1))),
    ):
        page.add_math(label, "=", form)
        expanded = form.replace(A, sp.Lambda(s, marginal)).replace(B, sp.Lambda((s, y), joint))
        page.set_result(name, expanded, label, "Bernoulli")
    probability = (joint.subs(y, 1) / (joint.subs(y, 0) + joint.subs(y, 1))).subs({s: 1, m: 1})
    page.add_text(f"After one success, the last gives another the probability ${probability}$.")


def _add_normal(page: PageBuilder) -> None:
    x, y = sp.symbols("x y", real=True)
    sigma = sp.Symbol("sigma", positive=True)
    page.add_section(
        "Normal observations",
        r"""Let each observation have standard deviation $\sigma$, and let the first $m$ have mean
        $x$. Their scatter about $x$ has a density free of $\theta$, which passes through unit
        weights unchanged, so $x$ can stand for them. The NML itself
        [does not exist](normal-divergence.md), but both conditional ones do. The maximum is at""",
    )
    earlier, latest = normal_density(x, theta, sigma / sp.sqrt(m)), normal_density(y, theta, sigma)
    joint = split_log(_apply_weights(earlier, latest, (1, 1)))
    theta_hat = solve_unique(joint.diff(theta), theta)
    page.add_math(r"\hat\theta =", theta_hat)
    exponent = sp.factor(joint.subs(theta, theta_hat).as_independent(x, y)[1])
    page.add_text("Normalising over $x$, and then over $y$, gives")
    densities = [sp.exp(exponent) / integrate_exp(exponent, focus) for focus in (x, y)]
    page.set_result("normal_grunwald", densities[0], r"\bar g_1(x \mid y)", "normal")
    page.set_result("normal_sequential", densities[1], r"\bar g_2(y \mid x)", "normal")
    require_equal(*densities)
    page.add_math(r"\bar g_1(x \mid y) = \bar g_2(y \mid x) =", densities[0])
    require_equal(densities[1], normal_density(y, x, sigma * sp.sqrt((m + 1) / m)))
    page.add_text(
        r"""So the next observation is predicted to be normal about $x$, with variance
        $\sigma^2 (1 + 1/m)$."""
    )


@cache
def derive() -> Derivation:
    """Derive this page's results.

    Returns
    -------
    Derivation
        It holds `bernoulli_nml`, `bernoulli_grunwald`, `bernoulli_sequential`, `normal_grunwald`
        and `normal_sequential`.
    """
    page = PageBuilder(TITLE)
    _add_general_case(page)
    _add_bernoulli(page)
    _add_normal(page)
    page.add_text("In the library, pass `weights=np.ones((2, 2))` and read `Evidence.density`.")
    return page.build()
