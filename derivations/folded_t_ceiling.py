"""The tail of the folded t's maximised likelihood, and the ceiling that it puts on the bits."""

from functools import cache

import sympy as sp

from ._algebra import collect_powers, require, solve_unique, split_log
from ._derivation import Derivation, PageBuilder
from ._folded_t import NOTATION, delta, derive_mixture, get_series, nu, s, t, theta, w, x, x_of_t, z
from ._latex import to_math
from ._values import Expr, evaluate_exact

TITLE = "The folded t's tail exponent and ceiling"

C_0, C_1, p, z_max = sp.symbols("C_0 C_1 p z_max", positive=True)
side = sp.Symbol("S", real=True)


def _derive_tail(page: PageBuilder) -> tuple[Expr, Expr]:
    """Return the null's normaliser and the tail exponent."""
    stages = derive_mixture()
    page.add_section(
        "The tail",
        rf"""{NOTATION} The statistic has weight $w$. Let $S(\theta)$ be the weighted side
        log-likelihood, less its value at 0; that constant is left out of both normalisers. Then""",
    )
    page.add_math(
        r"\sup_\theta \bar L(\theta; t) = g(t; 0)^w \exp G(x), \qquad",
        r"G(x) = \max_\theta \left[ w \log K(\theta, x) + S(\theta) \right],",
    )
    page.add_math(r"K(\theta, x) =", stages.kernel)
    limit = stages.kernel.subs(x, sp.limit(x_of_t, t, sp.oo))
    for df in range(2, 12, 2):
        polynomial = sp.Poly(sp.expand(sp.hyperexpand(limit.subs(nu, df))), delta)
        require(polynomial.degree() == df, "the kernel grows like δ^ν")
    page.add_caveat(
        r"""The series has positive terms, so $G$ is nondecreasing in $x$. It stays finite, because
        $K(\theta, 1)$ grows only like $\delta^\nu$, by the large-argument expansion of the
        hypergeometric function, while any side statistic with positive weight makes $S$ decrease
        like $-\theta^2$. SymPy checks the growth for $\nu = 2, 4, \dots, 10$, where $K(\theta, 1)$
        is a polynomial in $\delta$."""
    )
    exponent = sp.factor(sp.limit(sp.factor(-w * t * split_log(stages.central).diff(t)), t, sp.oo))
    page.add_text("So both normalisers have the tail of $g(t; 0)^w$, which decays like $t^{-p}$:")
    page.add_math(r"p = -\lim_{t \to \infty} \frac{d \log g(t; 0)^w}{d \log t} =", exponent)
    page.set_result("tail_exponent", exponent, "p")
    examples = [float(exponent.subs({w: sp.Rational(n, n + 1), nu: n - 2})) for n in (4, 3)]
    page.add_text(
        f"""They are finite only if $p > 1$. With single-observation weights, $p$ is {examples[0]:g}
        for 2 v 2 and {examples[1]:g} for 1 v 2, so the integral must not be truncated. The null's
        normaliser has a closed form:"""
    )
    excess = sp.Symbol("u", positive=True)
    constant, shape = stages.central.as_independent(t)
    power = sp.factor(shape.exp * w).subs(w, solve_unique(exponent - 1 - excess, w))
    integral = sp.integrate(shape.base**power, (t, 0, sp.oo)).subs(excess, p - 1)
    page.add_math("C_0 = g(0; 0)^w", integral)
    normaliser = constant**w * integral.subs(p, exponent)
    return page.set_result("null_normaliser", normaliser, "C_0"), exponent


def _derive_null_ceiling(page: PageBuilder, normaliser: Expr, exponent: Expr) -> tuple[Expr, Expr]:
    """Return x(z), and the ceiling in terms of z_max."""
    stages, F = derive_mixture(), sp.Function("F", positive=True)(z)
    log_kernel = split_log(stages.kernel)
    G = sp.expand(w * log_kernel + (1 - w) * sp.hyperexpand(log_kernel.subs(x, 0)))
    G = sp.expand(G.subs(delta, sp.sqrt(2 * z / x))).subs(get_series(), F)
    page.add_section(
        "Null weights",
        rf"""With null weights the side statistic is 0 and has weight $1 - w$. Write $F(z)$ for
        {to_math(get_series())}, and $z = x \delta^2 / 2$. The quantity to maximise is""",
    )
    page.add_math(r"w \log K + S =", G)
    page.add_text("The maximising $z$ has no closed form in $x$, but $x$ has one in $z$:")
    x_of_z = solve_unique(G.diff(z), x)
    page.add_math("x(z) =", x_of_z)
    x_start = sp.factor(sp.hyperexpand(x_of_z.subs(F, get_series()).doit().subs(z, 0)))
    page.add_text(
        rf"""As $t$ runs from [its departure](folded-t-departure.md) to infinity, $x$ runs from
        {to_math(x_start)} to 1, and $z$ from 0 to the root $z_{{max}}$ of $x(z) = 1$. In terms
        of $x$, the null's normalised density is"""
    )
    statistic = solve_unique(x_of_t.subs(t**2, z) - x, z) ** sp.S.Half
    # With x = 1/(1 + u), SymPy knows that 1 − x is positive, and will collect its powers.
    u = sp.Symbol("u", positive=True)
    h_x = (stages.central.subs(t, statistic) ** w * statistic.diff(x)).subs(x, 1 / (1 + u))
    h_x = collect_powers(
        (h_x / normaliser).replace(lambda part: part.is_Add and part.has(u), sp.factor)
    )
    h_x = h_x.subs(u + 1, 1 / x).subs(u, sp.Mul(1 - x, 1 / x))
    null = collect_powers(
        h_x.subs(w, solve_unique(exponent - p, w)).replace(
            lambda part: part.is_Add and part.has(p), sp.cancel
        )
    )
    page.add_math("h(x) =", null)
    constant, beta = null.subs(p, exponent).as_independent(x)
    G_max = G.subs(x, 1).subs(z, z_max)
    page.add_text(
        rf"""$C_1 / C_0$ is the mean of $\exp G$ under $h$, and $G$ is 0 up to $x(0)$. Changing the
        variable to $z$ leaves no maximisation. With {to_math("G(1) =", G_max)},"""
    )
    page.add_math(
        r"2^{-\text{ceiling}} = 1 - \left( 1 - \exp(-G(1)) \right) \int_0^{x(0)} h(x) dx",
        r"- \int_0^{z_{max}} h(x(z)) \left( 1 - \exp(G(x(z)) - G(1)) \right) x'(z) dz",
    )
    # Written this way the integrand vanishes at z_max, where h may be infinite. The absolute value
    # keeps it real when z_max has been rounded up.
    deficit = beta.subs(1 - x, sp.Abs(1 - x, evaluate=False)) * (1 - sp.exp(G - G_max))
    integrand = deficit.subs(x, x_of_z) * x_of_z.diff(z)
    powers = beta.as_powers_dict()
    initial = (1 - sp.exp(-G_max)) * sp.betainc(powers[x] + 1, powers[1 - x] + 1, 0, x_start)

    def insert_series(expression: Expr) -> Expr:
        slopes = {F.diff(z, order): get_series().diff(z, order) for order in (2, 1)}
        return expression.xreplace(
            {**slopes, F: get_series(), F.subs(z, z_max): get_series().subs(z, z_max)}
        )

    total_deficit = constant * (initial + sp.Integral(integrand, (z, 0, z_max)))
    return insert_series(x_of_z), insert_series(-sp.log(1 - total_deficit, 2))


@cache
def derive() -> Derivation:
    """Derive this page's results.

    Returns
    -------
    Derivation
        It holds `tail_exponent`, `null_normaliser`, `ceiling`, `null_weight_share` and
        `null_weight_ceiling`.
    """
    page = PageBuilder(TITLE)
    null_normaliser, exponent = _derive_tail(page)

    page.add_section(
        "The ceiling",
        r"""The factor $g(t; 0)^w$ cancels from the ratio of the two normalised densities. The bits
        are $(G(x) - \log(C_1 / C_0)) / \log 2$, so they increase with $t$ to their value at $x =
        1$. With $\theta$ at the maximum, that is""",
    )
    kernel = derive_mixture().kernel.subs({delta: s * theta, x: sp.limit(x_of_t, t, sp.oo)})
    G_max = w * split_log(kernel) + side
    page.add_result("ceiling", r"\text{ceiling}", (G_max - sp.log(C_1 / C_0)) / sp.log(2))
    page.add_text(
        "It depends on the side statistics through $S$ and $C_1$, so each comparison has its own."
    )

    x_of_z, ceiling = _derive_null_ceiling(page, null_normaliser, exponent)
    page.set_result("null_weight_share", x_of_z, "x(z)")
    page.set_result("null_weight_ceiling", ceiling, r"\text{ceiling, with null weights}")
    page.add_caveat(
        r"""Neither $C_1$ nor, for most $\nu$, $z_{max}$ has a closed form. For two equal groups
        $\nu$ is even and $x(z)$ is rational, so SymPy isolates the root, and the
        second integral is found by quadrature. The tests compare the ceiling with
        `Evidence.ceiling`, which maximises at each $t$ and integrates over $t$."""
    )
    rows = []
    for size in (2, 3, 4):
        design = {nu: sp.Integer(2 * size - 2), w: sp.Rational(2 * size, 2 * size + 1)}
        rational = sp.cancel(sp.hyperexpand(x_of_z.subs(design)))
        root = max(sp.real_roots(sp.numer(sp.together(rational - 1)), z))
        bits = evaluate_exact(ceiling.xreplace({**design, z_max: root.evalf(30)}), 6)
        rows.append([f"{size} v {size}", to_math(rational), f"{float(root):.4f}", f"{bits:.3f}"])
    page.add_table(["groups", "$x(z)$", "$z_{max}$", "ceiling, in bits"], rows)
    return page.build()
