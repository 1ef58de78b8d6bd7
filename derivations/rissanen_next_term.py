"""The term after Rissanen's in the normaliser on an interval, with and without weights."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
import sympy as sp
from numpy.typing import ArrayLike

import priorfree as pf

from ._algebra import normal_density, require, require_equal, solve_unique
from ._density import DEFAULT_TIMEOUT, Density, read_density
from ._derivation import Derivation, PageBuilder
from ._expectations import ScoreIdentities, derive_expectation
from ._fisher import derive_fisher
from ._jeffreys import get_limits, integrate_jeffreys
from ._latex import to_math
from ._values import Expr

TITLE = "The next term of Rissanen's expansion"

_FORMULA = (
    r"C = \sqrt{\frac{m}{2 \pi}} \int_a^b \sqrt{I(\theta)} e^{\kappa G(\theta)} d\theta +",
    r"\frac{e^{\kappa G(a)} + e^{\kappa G(b)}}{2} + O(m^{-1/2}), \qquad G = H + S",
)
_SYMBOLS = r"""The data in focus are $m$ independent copies of a statistic with density $g$,
    information $I$ and entropy $H = -E \log g$. $S$ is the mean of $\log g$ over the side
    statistics, and $\kappa = m (1 - w_{ii})$ is their total weight. A statistic that already sums
    up a large sample is the case $m = 1$, in which $I$ is what grows."""


class Expansion(NamedTuple):
    """A complexity and its two approximations, in bits.

    Attributes
    ----------
    exact
        From `priorfree.complexity`.
    leading
        Rissanen's term, with the factor that weights add.
    with_next_term
        The same with the mass at the two bounds of the region.
    """

    exact: float
    leading: float
    with_next_term: float


def _compute_entropy(family: pf.Family, theta: float) -> float:
    return -float(family.expectation(lambda t: family.log_density(t, theta), theta))


def compare(
    family: pf.Family, region: tuple[float, float], side: ArrayLike | None = None
) -> Expansion:
    """Compare a family's exact complexity with its one-term and two-term expansions.

    Parameters
    ----------
    family
        One design, with one parameter. It needs no SymPy density.
    region
        The `(low, high)` bounds of θ, both inside its range.
    side
        Side statistics, which share the single-observation weight 1 / (n + 1). Without them the
        likelihood is unweighted.

    Returns
    -------
    Expansion
        The three complexities, in bits.

    Examples
    --------
    >>> from priorfree.derivations import rissanen_next_term
    >>> np.round(rissanen_next_term.compare(pf.Binomial(1000), (0.2, 0.8)), 4)
    array([4.1075, 4.0212, 4.1074])
    """
    is_scalar = isinstance(family, pf.Family) and not family.event_shape and family.dimension <= 1
    if not is_scalar or family.shape:
        raise ValueError(f"family must be one design with one parameter, got {family!r}")
    low, high = family.parameter_range
    if np.shape(region) != (2,) or not low < region[0] < region[1] < high:
        raise ValueError(
            f"region must be (low, high) strictly between {low:g} and {high:g}, got {region!r}"
        )
    exact = pf.complexity(family, region=region, side=side)
    exponents = np.zeros(2)
    if side is not None:
        terms = [
            _compute_entropy(family, theta) + np.mean(family.log_density(side, theta))
            for theta in region
        ]
        exponents = np.array(terms) / (family.n + 1)
    boundary = np.logaddexp(*exponents) / math.log(2) - 1
    return Expansion(exact.bits, exact.asymptotic, float(np.logaddexp2(exact.asymptotic, boundary)))


def _derive_entropy(density: Density) -> Expr:
    def compute_expected(index: int) -> float:
        return _compute_entropy(density.first_design, density.trial_points[index][1])

    candidate = ScoreIdentities(density).get_mean(-density.log)
    return derive_expectation(density, -density.log, candidate, compute_expected)[0]


def _add_family(page: PageBuilder, density: Density, prefix: str = "", case: str = "") -> None:
    ((theta, low, high),), (t,) = get_limits(density), density.statistics
    j, count, m = density.make_indices("jNm")
    kappa = sp.Symbol(density.make_name("kappa"), nonnegative=True)
    information, entropy = derive_fisher(density).information, _derive_entropy(density)
    side = sp.Sum(density.log.xreplace({t: sp.IndexedBase(t)[j]}), (j, 1, count)) / count
    page.add_math("I =", information, r", \qquad H =", entropy)
    page.add_math("S =", side)

    scale, factor = sp.sqrt(m / (2 * sp.pi)), sp.exp(kappa * (entropy + side))
    unweighted = scale * integrate_jeffreys(density, information) + 1
    page.add_text(f"Without weights, for {to_math(m)} copies,")
    page.add_math(r"C \approx", unweighted)
    page.set_result(f"{prefix}complexity", sp.log(unweighted, 2), r"\log_2 C", case)
    integral = sp.Integral(sp.sqrt(information) * factor, (theta, low, high))
    weighted = scale * integral + (factor.subs(theta, low) + factor.subs(theta, high)) / 2
    page.set_result(f"{prefix}weighted_complexity", sp.log(weighted, 2), r"\log_2 \bar C", case)
    if sp.Tuple(information, entropy).has(sp.Integral, sp.Sum):
        page.add_caveat(
            """Where no closed form was found that agrees with numerical integration, the definition
            stands. `rissanen_next_term.compare` gives the expansion's value."""
        )


def for_family(family: pf.Family, *, seconds: float | None = DEFAULT_TIMEOUT) -> Derivation:
    """Derive the two-term expansion of a family's normaliser, for θ from a to b.

    Parameters
    ----------
    family
        With one statistic, one parameter and a SymPy density.
    seconds
        The processor time allowed to each of SymPy's searches for a closed form, which runs in a
        process of its own. 0 skips the searches, and None runs them here with no limit.

    Returns
    -------
    Derivation
        It holds `complexity` and `weighted_complexity`, in bits, for m independent copies of the
        statistic. In the second, N side statistics share the weight kappa equally. The page
        compares both with the exact complexity of the family's first design.

    Examples
    --------
    >>> from priorfree.derivations import rissanen_next_term
    >>> derivation = rissanen_next_term.for_family(pf.Binomial(1))
    >>> derivation.evaluate("complexity", n=1, m=1000, a=0.2, b=0.8, dps=5)
    4.1074
    """
    density, page = read_density(family, seconds), PageBuilder(TITLE)
    if density.is_vector or family.event_shape:
        raise ValueError(f"family must have one statistic and one parameter, got {family!r}")
    page.add_text(_SYMBOLS)
    page.add_math(*_FORMULA)
    page.add_section("This family", density.describe_symbols())
    page.add_math("g =", density.expression)
    _add_family(page, density)

    design = density.first_design
    low, middle, high = density.get_trials(*density.parameters)
    side = float(design.locate(middle)[0])
    side = round(side) if family.discrete else side
    page.add_section(
        "Against the exact complexity",
        f"""These are bits for the family's first design, with $m = 1$, on $[{low:g}, {high:g}]$.
        The weighted case has one side statistic, {side:g}. The expansion is for a region that is
        many standard errors wide, so it may be far off for a small design.""",
    )
    rows = [
        [name, *_format_comparison(design, (low, high), side_statistics)]
        for name, side_statistics in (("unweighted", None), ("weighted", [side]))
    ]
    page.add_table(["likelihood", "exact", "one term", "two terms"], rows)
    return page.build(density.originals)


def _format_comparison(
    design: pf.Family, region: tuple[float, float], side: list[float] | None
) -> list[str]:
    """Format a row of `compare`. The region is not the caller's, so its failure is no error."""
    try:
        return [f"{bits:.4f}" for bits in compare(design, region, side)]
    except pf.InfiniteNormaliserError:
        return ["infinite", "does not apply", "does not apply"]
    except pf.AccuracyError:
        return ["not computed"] * 3


def _add_boundary_term(page: PageBuilder) -> None:
    x, theta, a, level, slope = sp.symbols("x theta a G_a s", real=True)
    precision, u, spread = sp.symbols("lambda u epsilon", positive=True)
    page.add_section(
        "The mass at a bound",
        r"""[Rissanen's integral](rissanen.md) counts the data whose maximiser lies inside
        $a \le \theta \le b$. All other data have their maximum at a bound, and give the next term.
        Near $a$ the unweighted estimate $x$ is normal, with precision $\lambda = m I$. Weights
        [add an exponent](lemma-7.md) $\kappa G$, which is $G_a + s (\theta - a)$ there. So the
        weighted likelihood is""",
    )
    exponent = level + slope * (theta - a)
    likelihood = normal_density(x, theta, 1 / sp.sqrt(precision)) * sp.exp(exponent)
    page.add_math(r"\bar L =", likelihood)
    maximiser = sp.expand(solve_unique(sp.simplify(likelihood.diff(theta) / likelihood), theta))
    estimate = solve_unique(maximiser - theta, x)
    page.add_text(r"Its maximiser, and its value there as a function of the maximiser, are")
    maximum = sp.simplify(likelihood.subs(x, estimate))
    page.add_math(r"\hat\theta =", maximiser, r", \qquad \bar L_{max} =", maximum)
    ratio = sp.simplify(maximum / (sp.sqrt(precision / (2 * sp.pi)) * sp.exp(exponent)))
    require_equal(sp.limit(precision * sp.log(ratio), precision, sp.oo), -(slope**2) / 2)
    page.add_text(
        r"""That is the leading integrand, with a relative error of order $1 / \lambda$. The
        estimates that put $\hat\theta$ below $a$ add"""
    )
    tail_density = likelihood.subs(theta, a).subs(x, a - u)
    antiderivative = sp.integrate(tail_density, u)
    mass = antiderivative.subs(u, sp.oo) - antiderivative.subs(u, (a - estimate).subs(theta, a))
    series = mass.subs(precision, spread**-2).series(spread, 0, 2).removeO()
    require_equal(series.subs(spread, 0), sp.exp(level) / 2)
    page.add_math(sp.factor(mass), "=", series.subs(spread, 1 / sp.sqrt(precision)), r"+ \dots")
    page.add_text(f"The upper bound is symmetric. {_SYMBOLS} Then")
    page.add_math(*_FORMULA)
    page.add_text(
        r"""Without weights $\kappa = 0$, and the next term is 1 for every regular family. Both
        bounds must lie inside the parameter's range."""
    )
    page.add_caveat(
        r"""That the estimate's skewness and discreteness add only $O(m^{-1/2})$ is assumed, and
        the last section checks it numerically."""
    )


def _add_numerical_check(page: PageBuilder) -> None:
    page.add_section(
        "Against exact normalisers",
        r"""The table gives the exact normaliser less the two terms, times $\sqrt{n}$. It converges
        if the remainder has the order stated, and would grow tenfold across the table if the next
        term were wrong. The weighted rows have single-observation weights and one side statistic,
        which is typical of the middle of the region.""",
    )
    cases: dict[
        str, tuple[Callable[[int], pf.Family], tuple[float, float], Callable[[int], float]]
    ] = {
        "Bernoulli sequence": (lambda n: pf.Binomial(n, "sequence"), (0.2, 0.8), lambda n: n / 2),
        "binomial count": (pf.Binomial, (0.2, 0.8), lambda n: n / 2),
        "Poisson": (lambda n: pf.Poisson(n, n), (1, 3), lambda n: 2 * n),
        "gamma": (pf.Gamma.exponential, (1, 3), lambda n: 2),
        "signed t": (lambda n: pf.NoncentralT(n - 1, n**0.5, n), (0, 1), lambda n: n**0.5 / 2),
    }
    sizes, rows = (100, 1000, 10_000), []
    for name, (build, region, typical) in cases.items():
        for weighted in (False, True):
            results = [compare(build(n), region, [typical(n)] if weighted else None) for n in sizes]
            errors = np.sqrt(sizes) * [2**exact - 2**expansion for exact, _, expansion in results]
            require(abs(errors[2] - errors[1]) < 0.02, f"the remainder converges for the {name}")
            label = "weighted" if weighted else "unweighted"
            rows.append([name, "$[{}, {}]$".format(*region), label, *(f"{x:.3f}" for x in errors)])
    page.add_table(["family", "region", "likelihood", *(f"$n$ = {n:,}" for n in sizes)], rows)


@cache
def derive() -> Derivation:
    """Derive this page's results.

    Returns
    -------
    Derivation
        It holds `normal_complexity`, `normal_weighted_complexity`, `bernoulli_complexity` and
        `bernoulli_weighted_complexity`.
    """
    page = PageBuilder(TITLE)
    _add_boundary_term(page)
    page.add_section(
        "Two families",
        r"""`rissanen_next_term.for_family(family)` takes these steps for a density of your own.
        The weighted complexity $\log_2 \bar C$ is the formula above with each family's $I$, $H$ and
        $S$, where the side statistics are $t_1, \dots, t_N$.""",
    )
    for name, family, remark in (
        ("normal", pf.Normal(1.5, 5), r"The standard error is $\sigma$."),
        ("bernoulli", pf.Binomial(5, "sequence"), "A sequence of $n$ trials has $t$ successes."),
    ):
        page.add_text(f"**{name.capitalize()}.** {remark}")
        _add_family(page, read_density(family), f"{name}_", name.capitalize())
    _add_numerical_check(page)
    return page.build()
