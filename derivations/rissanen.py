"""Rissanen's expansion (10) of the unweighted complexity, corrected for vector parameters."""

from collections.abc import Callable
from functools import cache

import sympy as sp

import priorfree as pf

from . import fisher_information
from ._algebra import apply_stirling, integrate_exp, require, require_equal, solve_unique, split_log
from ._built_in import SCALAR_FAMILIES
from ._density import DEFAULT_TIMEOUT, Density, read_density
from ._derivation import Derivation, PageBuilder
from ._fisher import derive_fisher
from ._jeffreys import get_limits, integrate_jeffreys
from ._latex import to_math
from ._values import Expr

TITLE = "Rissanen's expansion"

_EXPANSION = r"\log C = \log \int \sqrt{\det \frac{I(\theta)}{2 \pi}} d\theta + o(1)"
n, V = sp.symbols("n V", positive=True)
k, D = sp.symbols("k D", integer=True, positive=True)


def _add_box_complexity(page: PageBuilder, density: Density, name: str, case: str = "") -> None:
    information, dimension = derive_fisher(density).information, len(density.parameters)
    normaliser = integrate_jeffreys(density, information) / (2 * sp.pi) ** sp.Rational(dimension, 2)
    page.add_math("I =", information, r", \qquad C \approx", normaliser)
    page.set_result(name, sp.log(normaliser, 2), r"\log_2 C", case)
    if normaliser.has(sp.Integral):
        page.add_caveat(
            """No closed form was found that agrees with numerical integration, so the result holds
            an integral. `pf.complexity(family, region=...).asymptotic` gives its value."""
        )


def _integrate_dirichlet() -> Expr:
    """Integrate (θ₁ ⋯ θ_k)^−½ over the simplex."""
    x, m = sp.Symbol("x", positive=True), sp.Symbol("m", positive=True)
    # Splitting off one probability θ = x / (1 + x) leaves the others a simplex scaled by 1 − θ.
    step = sp.integrate(x**-sp.S.Half * (1 + x) ** (-(m + 1) / 2), (x, 0, sp.oo))
    telescoping = sp.gamma(m / 2) / sp.gamma((m + 1) / 2)
    factor = sp.simplify(step / telescoping)
    require(factor.is_number, "the product telescopes")
    return factor ** (k - 1) * sp.gamma(sp.S.Half) / sp.gamma(k / 2)


def _derive_multinomial_normaliser() -> Expr:
    return (n / (2 * sp.pi)) ** ((k - 1) / 2) * _integrate_dirichlet()


def for_family(family: pf.Family, *, seconds: float | None = DEFAULT_TIMEOUT) -> Derivation:
    """Derive the large-sample complexity (10) of a family that has a SymPy density.

    Parameters
    ----------
    family
        With any number of statistics and up to five parameters, or a `MultinomialModel` from SymPy.
    seconds
        The processor time allowed to each of SymPy's searches for a closed form, which runs in a
        process of its own. 0 skips the searches, and None runs them here with no limit.

    Returns
    -------
    Derivation
        It holds `complexity`, in bits, for θ from a to b, or for a box from (a_1, a_2, …) to
        (b_1, b_2, …). For a multivariate normal the region has volume V, and for a multinomial it
        is the whole simplex.

    Examples
    --------
    >>> from priorfree.derivations import rissanen
    >>> rissanen.for_family(pf.Binomial(100)).evaluate("complexity", n=100, a=0, b=1, dps=6)
    3.64768
    """
    density, page = read_density(family, seconds), PageBuilder(TITLE)
    page.add_text("In large samples, the unweighted complexity of a regular family is")
    page.add_math(_EXPANSION)
    if isinstance(family, pf.Multinomial):
        page.add_text("Over the whole simplex, with $n$ trials,")
        normaliser = _derive_multinomial_normaliser().subs(k, family.k)
    elif isinstance(family, pf.MultivariateNormal):
        page.add_text("Over a region of volume $V$,")
        normaliser = V * sp.sqrt(sp.det(derive_fisher(density).information / (2 * sp.pi)))
    else:
        bounds = (
            to_math(low, r"\le", theta, r"\le", high) for theta, low, high in get_limits(density)
        )
        page.add_text(f"{density.describe_symbols()} The region is {', '.join(bounds)}.")
        _add_box_complexity(page, density, "complexity")
        return page.build(density.originals)
    page.add_math(r"C \approx", normaliser)
    page.set_result("complexity", sp.log(normaliser, 2), r"\log_2 C")
    return page.build(density.originals)


def _add_expansion(page: PageBuilder) -> None:
    page.add_section(
        "The expansion",
        r"""The normaliser $C$ integrates $g(t; \hat\theta(t))$ over $t$. Change the variable to
        $\hat\theta$. The integrand becomes the density of the estimate at the very value $\theta$
        that generates it. In large samples the estimate is normal about $\theta$, and its precision
        is the [Fisher information](fisher-information.md) $I$. Along each principal axis of $I$,
        with eigenvalue $\lambda$, the maximum of that density is""",
    )
    x, eigenvalue = sp.Symbol("x", real=True), sp.Symbol("lambda", positive=True)
    page.add_math(1 / integrate_exp(-eigenvalue * x**2 / 2, x), ",")
    page.add_text("and the product of the eigenvalues is the determinant. So")
    page.add_math(_EXPANSION)

    for family, _ in SCALAR_FAMILIES.values():
        _require_normal_limit(read_density(family))
    page.add_caveat(
        """That the estimate is nearly normal is assumed in general. For the
        normal, Poisson, binomial and gamma, SymPy confirms from Stirling's series that the
        integrand's relative error tends to 0. The last section compares whole complexities."""
    )


def _require_normal_limit(density: Density) -> None:
    (t,), (theta,), (size,) = density.statistics, density.parameters, density.constants
    statistic = solve_unique(density.log.diff(theta), t)
    # The gamma's density is that of log t.
    scale = sp.log(statistic) if isinstance(density.family, pf.Gamma) else statistic
    log_maximum = density.log.subs(t, statistic) + sp.log(scale.diff(theta))
    squared_maximum = sp.exp(sp.expand(2 * apply_stirling(log_maximum, size)))
    require_equal(squared_maximum, derive_fisher(density).information / (2 * sp.pi))


def _add_misprint(page: PageBuilder) -> None:
    page.add_section(
        "Equation (10) is misprinted for vectors",
        r"""With $n$ observations and $D$ parameters, $I = n J$, where $J$ is the information in one
        observation. The equation divides the determinant by $n$, where it should divide the
        matrix.""",
    )
    unit, determinant = sp.MatrixSymbol("J", D, D), sp.Dummy(positive=True)
    correct = sp.det(n * unit / (2 * sp.pi))
    printed = (n / (2 * sp.pi)) ** D * sp.det(n * unit) / n
    excess = split_log(sp.simplify((printed / correct).subs(sp.det(unit), determinant))) / 2
    page.add_math(
        r"\text{printed: } \frac{D}{2} \log \frac{n}{2 \pi} + \log \int \sqrt{\frac{\det I}{n}}",
        r"d\theta, \qquad \text{correct: } \frac{D}{2} \log \frac{n}{2 \pi} +",
        r"\log \int \sqrt{\det \frac{I}{n}} d\theta",
    )
    page.add_result("misprint", r"\text{printed} - \text{correct}", sp.factor(excess))
    page.add_text("This is in nats. It is 0 for one parameter, and otherwise grows without bound.")


def _add_numerical_check(page: PageBuilder) -> None:
    page.add_section(
        "Against the exact complexity",
        """The table gives the exact complexity less the expansion, in bits, from `pf.complexity`.
        The expansion is for a bounded region, and does not apply where its integral diverges.""",
    )
    cases: dict[str, tuple[Callable[[int], pf.Family], tuple[int, int] | None]] = {
        "normal, $[0, 1]$": (lambda size: pf.Normal(size**-0.5, size), (0, 1)),
        "Poisson, $[1, 4]$": (lambda size: pf.Poisson(size, size), (1, 4)),
        "binomial": (pf.Binomial, None),
        "gamma, $[1, 4]$": (pf.Gamma.exponential, (1, 4)),
        "trinomial": (lambda size: pf.Multinomial(size, 3), None),
        "folded t, $[0, 1]$": (lambda size: pf.FoldedT.two_sample(size / 2, size / 2), (0, 1)),
        "signed t, $[0, 1]$": (lambda size: pf.NoncentralT.two_sample(size / 2, size / 2), (0, 1)),
    }
    sizes, rows = (100, 1000, 10_000), []
    for name, (build, region) in cases.items():
        results = [pf.complexity(build(size), region=region) for size in sizes]
        errors = [result.bits - result.asymptotic for result in results]
        require(abs(errors[-1]) < abs(errors[0]) / 5, f"the expansion converges for the {name}")
        rows.append([name, *(f"{error:.3f}" for error in errors)])
    page.add_table(["family and region", *(f"$n$ = {size:,}" for size in sizes)], rows)


@cache
def derive() -> Derivation:
    """Derive this page's results.

    Returns
    -------
    Derivation
        It holds `misprint`, `normal`, `poisson`, `binomial`, `gamma`, `multivariate_normal` and
        `multinomial`.
    """
    page = PageBuilder(TITLE)
    _add_expansion(page)
    _add_misprint(page)

    page.add_section(
        "One parameter",
        r"""The region is $a \le \theta \le b$, and $I$ comes from the page on
        [Fisher information](fisher-information.md).""",
    )
    for name, (family, note) in SCALAR_FAMILIES.items():
        page.add_text(f"**{name.capitalize()}.** {note}")
        _add_box_complexity(page, read_density(family), name, name.capitalize())
    page.add_text("Only the binomial's stays finite over the whole range of its parameter.")
    page.add_caveat(
        """The t families' information is itself an integral, so their expansion stays an
        integral. `pf.complexity` evaluates it by quadrature, and the last section checks it."""
    )

    page.add_section("Several parameters", r"**Multivariate normal**, on a region of volume $V$.")
    information = fisher_information.derive()["multivariate_normal"]
    normaliser = V * sp.sqrt(sp.Determinant(information / (2 * sp.pi)))
    page.add_math("I =", information, r", \qquad C \approx", normaliser)
    page.set_result(
        "multivariate_normal", sp.log(normaliser, 2), r"\log_2 C", "Multivariate normal"
    )
    page.add_text(
        r"""**Multinomial**, on the whole simplex. Here $\det I = n^{k - 1} / \prod_a \theta_a$.
        Integrating out one probability at a time gives beta integrals, whose product telescopes."""
    )
    page.add_math(
        r"\int \prod_{a = 1}^k \theta_a^{-1/2} d\theta =", sp.powsimp(_integrate_dirichlet())
    )
    normaliser = sp.powsimp(_derive_multinomial_normaliser())
    page.add_math(r"C \approx", normaliser)
    page.set_result("multinomial", sp.log(normaliser, 2), r"\log_2 C", "Multinomial")
    _add_numerical_check(page)
    return page.build()
