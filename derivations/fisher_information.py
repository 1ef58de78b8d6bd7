"""The Fisher information in a whole statistic, for scalar and vector parameters."""

from functools import cache

import sympy as sp

from priorfree import Family, FoldedT, Multinomial, NoncentralT

from ._algebra import require, require_equal
from ._built_in import SCALAR_FAMILIES
from ._density import DEFAULT_TIMEOUT, Density, read_density
from ._derivation import Derivation, PageBuilder
from ._fisher import derive_fisher

TITLE = "Fisher information"

_SCORE_LABEL = r"\frac{\partial \log g}{\partial \theta} ="
_DEFINITION = r"""The Fisher information is the variance of the score,
    $I(\theta) = E (\partial \log g / \partial \theta)^2$. It is that of the whole statistic, so it
    grows with the sample size."""
_IDENTITY = r"""If $g$ is smooth in $\theta$, the score has mean 0 and
    $I = -E \partial^2 \log g / \partial \theta^2$. In an exponential family the first fact gives
    the expectations that the second needs, with no integration."""


def _add_family(page: PageBuilder, density: Density, name: str, case: str = "") -> None:
    result = derive_fisher(density)
    page.add_math("g =", density.expression)
    if not density.is_vector:
        slope = density.log.diff(*density.parameters)
        score = sp.factor(slope) if result.method == "identity" else slope
        page.add_math(_SCORE_LABEL, score)
    means = [
        (r"E \left[", data, r"\right] =", mean, r", \qquad") for data, mean in result.means.items()
    ]
    if means:
        page.add_math(*[part for mean in means for part in mean][:-1])
    page.add_result(name, "I", result.information, case)
    if result.method == "unevaluated":
        page.add_caveat(
            """Where no closed form was found that agrees with numerical integration, the result is
            the definition itself. `family.fisher_information(theta)` gives its value."""
        )


def for_family(family: Family, *, seconds: float | None = DEFAULT_TIMEOUT) -> Derivation:
    """Derive the Fisher information of a family that has a SymPy density.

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
        It holds `information`, a matrix if there are several parameters. An entry is in closed form
        if SymPy finds one that agrees with `family.fisher_information` at three values of θ, and
        is otherwise an integral or a sum.

    Examples
    --------
    >>> from priorfree.derivations import fisher_information
    >>> fisher_information.for_family(pf.Poisson(3, n=5))["information"]
    e/theta
    """
    density, page = read_density(family, seconds), PageBuilder(TITLE)
    page.add_text(f"{_DEFINITION} {density.describe_symbols()}")
    _add_family(page, density, "information")
    return page.build(density.originals)


def _add_multivariate_normal(page: PageBuilder) -> None:
    size = sp.Symbol("D", integer=True, positive=True)
    t, theta = (sp.MatrixSymbol(name, size, 1) for name in ("t", "theta"))
    covariance = sp.MatrixSymbol("Sigma", size, size)
    page.add_section(
        "Multivariate normal",
        r"""For a vector $\theta$ the information is a matrix, the mean of minus the Hessian of
        $\log g$. With $D$ coordinates and a known covariance $\Sigma$,""",
    )
    square = sp.MatMul(sp.Transpose(t - theta), covariance.I, t - theta)
    page.add_math(r"\log g = \text{constant} - \frac{1}{2}", square)
    hessian = (
        (-square.doit() / 2).diff(theta).diff(theta).xreplace({covariance.T: covariance}).doit()
    )
    require(not hessian.has(t), "the Hessian is its own mean")
    page.add_text("The Hessian does not depend on $t$, so")
    page.add_result("multivariate_normal", "I", -hessian, "Multivariate normal")


def _add_multinomial(page: PageBuilder) -> None:
    page.add_section(
        "Multinomial",
        """With $n$ trials and $k$ categories, $k - 1$ probabilities are free. For $k =
        3$:""",
    )
    _add_family(
        page, read_density(Multinomial(5, 3)), "multinomial", "Multinomial with three categories"
    )
    for k in (2, 3, 4):
        density = read_density(Multinomial(5, k))
        (n,), last = density.constants, 1 - sum(density.parameters)
        expected = sp.diag(*(n / p for p in density.parameters)) + sp.ones(k - 1) * n / last
        error = (derive_fisher(density).information - expected).applyfunc(sp.cancel)
        require(error.is_zero_matrix, f"the information has the stated form for k = {k}")
        determinant = expected.det(method="berkowitz") * sp.Mul(*density.parameters, last)
        require_equal(sp.cancel(determinant), n ** (k - 1))
    page.add_text("In general,")
    page.add_math(
        r"I_{ab} = \frac{n \delta_{ab}}{\theta_a} + \frac{n}{\theta_k}, \qquad",
        r"\det I = \frac{n^{k - 1}}{\theta_1 \cdots \theta_k}",
    )
    page.add_caveat(
        """It needs a definite $k$, so both formulas are confirmed for $k$ = 2, 3 and 4. The
        determinant for any $k$ follows from the matrix determinant lemma."""
    )


def _add_t_families(page: PageBuilder) -> None:
    page.add_section(
        "The t families",
        r"""The folded and the signed t are not exponential families. Their scores are ratios of
        hypergeometric functions. For [the folded t](folded-t-density.md),""",
    )
    for name, family_class in (("folded_t", FoldedT), ("noncentral_t", NoncentralT)):
        density = read_density(family_class(4, 1, 6))
        page.set_result(
            name, derive_fisher(density).information, "I", name.replace("_", " ").capitalize()
        )
        if family_class is FoldedT:
            (theta,), (series,) = density.parameters, density.expression.atoms(sp.hyper)
            z = sp.Symbol("z", positive=True)
            slope = density.log.diff(theta).xreplace({series.argument: z})
            page.add_math(_SCORE_LABEL, slope, r", \qquad z =", series.argument)
            require_equal(slope.subs(theta, 0), 0)
    page.add_text(r"That is 0 at $\theta = 0$, so the folded t has $I(0) = 0$.")
    page.add_caveat(
        """For both families, the mean of the squared score is left as an integral.
        The tests evaluate it by quadrature, and compare it with `Family.fisher_information`."""
    )


@cache
def derive() -> Derivation:
    """Derive this page's results.

    Returns
    -------
    Derivation
        It holds `normal`, `poisson`, `binomial`, `gamma`, `multivariate_normal`, `multinomial`,
        `folded_t` and `noncentral_t`.
    """
    page = PageBuilder(TITLE)
    page.add_text(f"{_DEFINITION} {_IDENTITY}")
    for name, (family, note) in SCALAR_FAMILIES.items():
        page.add_section(name.capitalize(), note)
        _add_family(page, read_density(family), name, name.capitalize())
    _add_multivariate_normal(page)
    _add_multinomial(page)
    _add_t_families(page)
    return page.build()
