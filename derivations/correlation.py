"""The exact density of Fisher's z, in a form that stays accurate where r rounds to 1."""

from functools import cache

import mpmath
import sympy as sp

from ._algebra import build_hyper, get_term_ratio, require, require_equal
from ._derivation import Derivation, PageBuilder
from ._values import Expr

TITLE = "The correlation coefficient"

r, theta, z, zeta = sp.symbols("r theta z zeta", real=True)
n, s, y, h = sp.symbols("n s y h", positive=True)


def _derive_integral(page: PageBuilder) -> Expr:
    """Return the factor in front of ∫ (cosh w − θr)^(1 − n) dw over positive w."""
    a, b, u, w, shape, rate = sp.symbols("a b u w shape rate", positive=True)
    page.add_section(
        "Fisher's integral",
        r"""For $n$ normal pairs with unit variances and correlation $\theta$, the centred sums of
        squares $a$ and $b$ and the sum of products $c$ have Wishart's density""",
    )
    c, variance = sp.Symbol("c", real=True), 1 - theta**2
    constant = variance ** ((1 - n) / 2) / (4 * sp.pi * sp.gamma(n - 2))
    determinant, exponent = a * b - c**2, (a + b - 2 * theta * c) / (2 * variance)
    page.add_math(constant * determinant ** (n / 2 - 2) * sp.exp(-exponent))
    change = {a: u * sp.exp(w), b: u * sp.exp(-w), c: u * r}
    jacobian = sp.simplify(abs(sp.Matrix(list(change.values())).jacobian([u, w, r]).det()))
    require_equal(jacobian, 2 * u**2)
    require_equal(determinant.subs(change), u**2 * (1 - r**2))
    require_equal(exponent.subs(change), u * (sp.cosh(w).rewrite(sp.exp) - theta * r) / variance)
    integral = sp.simplify(sp.integrate(u ** (shape - 1) * sp.exp(-rate * u), (u, 0, sp.oo)))
    u_power = sp.degree(jacobian, u) + sp.degree(determinant.subs(change), u) * (n / 2 - 2)
    # The rate is (cosh w − θr)/variance, whose numerator stays inside the integral over w.
    over_u = integral.subs({shape: u_power + 1, rate: 1 / sp.Dummy("variance", positive=True)})
    over_u = over_u.xreplace(dict.fromkeys(over_u.atoms(sp.Dummy), variance))
    page.add_text(
        r"""Put $a = u e^w$, $b = u e^{-w}$ and $c = u r$, whose Jacobian is $2 u^2$. The integral
        over $u$ is a gamma function, and the remaining factor is even in $w$. So the density of $r$
        is"""
    )
    prefactor = (n - 2) / sp.pi * variance ** ((n - 1) / 2)
    require_equal(sp.gammasimp(2 * jacobian.subs(u, 1) * constant * over_u / prefactor), 1)
    prefactor *= (1 - r**2) ** (n / 2 - 2)
    page.add_math(prefactor, sp.Integral((sp.cosh(w) - theta * r) ** (1 - n), (w, 0, sp.oo)))
    return prefactor


def _derive_series(page: PageBuilder) -> Expr:
    """Express Fisher's integral as a series in y = 1 − h/2, where h = 1 − θr."""
    page.add_section(
        "The series",
        r"""Write $h = 1 - \theta r$ and $y = 1 - h / 2$, and substitute
        $\cosh w - \theta r = h \cosh^2 s$. The integral becomes""",
    )
    cosh_w = 1 + h * sp.sinh(s) ** 2
    squared_rate = 2 * h / (1 - (1 - h / 2) * sp.tanh(s) ** 2)
    difference = cosh_w.diff(s) ** 2 / (cosh_w**2 - 1) - squared_rate
    require(sp.cancel(difference.rewrite(sp.exp)) == 0, "the substitution has that rate")
    prefactor = sp.sqrt(2) * h ** (sp.Rational(3, 2) - n)
    integrand = sp.cosh(s) ** (2 - 2 * n) / sp.sqrt(1 - y * sp.tanh(s) ** 2)
    substituted = (h * sp.cosh(s) ** 2) ** (2 - 2 * n) * squared_rate.subs(1 - h / 2, y)
    require_equal(sp.powsimp((prefactor * integrand) ** 2 / substituted, force=True), 1)
    page.add_math(prefactor, sp.Integral(integrand, (s, 0, sp.oo)))
    page.add_text(
        r"""The library evaluates this by the trapezoid rule. To identify it, expand the root in
        powers of $y$. Each term is a beta integral in $\tanh^2 s$, and their ratio is rational:"""
    )
    k, half = sp.Symbol("k", integer=True, nonnegative=True), sp.S.Half
    beta = sp.expand_func(sp.beta(k + half, n - 1)) / 2
    term = sp.gamma(k + half) / (sp.gamma(half) * sp.gamma(k + 1)) * y**k * beta
    page.add_math(r"\frac{c_{k+1}}{c_k} =", ratio := get_term_ratio(term, k))
    return prefactor * sp.gammasimp(term.subs(k, 0)) * build_hyper(ratio, k)


def _add_concavity(page: PageBuilder) -> None:
    page.add_section(
        "The maximum",
        r"""With $\zeta = \mathrm{atanh}(\theta)$, the sum formula for $\cosh$ gives
        $h = \cosh(z - \zeta) / (\cosh z \cosh \zeta)$. Write $K(u)$ for the log of the series,
        where $u = -\log(1 - y)$. The part of $\log g$ that depends on $\zeta$ is then""",
    )
    log_cosh, shifted = sp.log(sp.cosh(zeta)), sp.log(sp.cosh(z - zeta))
    product = (1 - sp.tanh(z) * sp.tanh(zeta)) * sp.cosh(z) * sp.cosh(zeta)
    require_equal(product.rewrite(sp.exp), sp.cosh(z - zeta).rewrite(sp.exp))
    first, second, x = sp.symbols("K_1 K_2 x", real=True)
    elementary = (sp.Rational(3, 2) - n) * shifted - log_cosh / 2
    page.add_math(elementary, r"+ K(u), \qquad u =", log_cosh - shifted + sp.log(2 * sp.cosh(z)))
    curvature = (first - sp.S.Half) / sp.cosh(zeta) ** 2 + second * x**2
    curvature -= (n - sp.Rational(3, 2) + first) / sp.cosh(z - zeta) ** 2
    chain = elementary.diff(zeta, 2) + first * (log_cosh - shifted).diff(zeta, 2) + second * x**2
    require_equal(curvature, chain)
    page.add_text(
        r"""None of this is computed from $r$, which matters because a normaliser's integrand decays
        only as $e^{-z}$ or so. With $K_1$ and $K_2$ the derivatives of $K$, and
        $x = du / d\zeta$, its second derivative is"""
    )
    page.add_math(curvature)
    for size in (3, 4, 7, 30):
        logs = [
            mpmath.log(mpmath.hyp2f1(0.5, 0.5, size - 0.5, -mpmath.expm1(-u / 2)))
            for u in range(24)
        ]
        require(all(logs[i] + logs[i + 2] < 2 * logs[i + 1] for i in range(22)), "K is concave")
    page.add_caveat(
        r"""The integral above shows that $0 \le K_1 \le 1/2$. That $K_2 < 0$ is checked on a grid
        of $n$ and $u$. So every weighted log-likelihood is concave in $\zeta$, with one maximum."""
    )


@cache
def derive() -> Derivation:
    """Derive this page's results.

    Returns
    -------
    Derivation
        It holds `density`.
    """
    page = PageBuilder(TITLE)
    density = _derive_integral(page) * (1 - r**2) * _derive_series(page)
    page.add_text(r"The density of $z = \mathrm{atanh}(r)$ is $1 - r^2$ times that of $r$:")
    density = sp.powsimp(density).subs({h: 1 - theta * r, y: (1 + theta * r) / 2})
    page.add_result("density", r"g(z; \theta)", density)
    _add_concavity(page)
    return page.build()
