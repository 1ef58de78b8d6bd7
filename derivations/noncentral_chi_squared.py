"""The density of the root of a noncentral χ², and its maximum."""

from functools import cache

from ._algebra import chi2_density
from ._derivation import Derivation, PageBuilder
from ._noncentral import d, derive_density, k, t

TITLE = "The noncentral χ²"


@cache
def derive() -> Derivation:
    """Derive this page's results.

    Returns
    -------
    Derivation
        It holds `density` and `pseudo_statistic`.
    """
    page = PageBuilder(TITLE)
    page.add_section(
        "The density",
        r"""The statistic $t$ has $d$ degrees of freedom and noncentrality $\lambda = (s \theta)^2$.
        It is $d$ times [an F](noncentral-f.md) whose denominator is known. Given a Poisson count
        $k$, it is a central $\chi^2_{d + 2k}$:""",
    )
    conditional = chi2_density(t, d + 2 * k)
    page.add_math(r"f(t \mid k) =", conditional)
    derive_density(page, conditional)
    return page.build()
