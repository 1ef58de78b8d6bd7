"""The density of the root of a noncentral F, and its maximum."""

from functools import cache

import sympy as sp

from ._algebra import chi2_density, require_equal
from ._derivation import Derivation, PageBuilder
from ._folded_t import derive_mixture
from ._noncentral import d, derive_density, k, nu, t

TITLE = "The noncentral F"


@cache
def derive() -> Derivation:
    """Derive this page's results.

    Returns
    -------
    Derivation
        It holds `density`, `pseudo_statistic` and `tail_exponent`.
    """
    page, (v, rate, shape) = PageBuilder(TITLE), sp.symbols("v rate shape", positive=True)
    page.add_section(
        "The density",
        r"""The statistic is $t = (Q / d) / (V / \nu)$. $V$ is $\chi^2_\nu$, and $Q$ is an
        independent $\chi^2_d$ with noncentrality $\lambda = (s \theta)^2$. Given a Poisson count
        $k$, $Q$ is a central $\chi^2_{d + 2k}$. Integrating out $V$ gives""",
    )
    slope = d * v / nu
    joint = slope * chi2_density(t * slope, d + 2 * k) * chi2_density(v, nu)
    parameters = {shape: (d + nu) / 2 + k, rate: (1 + d * t / nu) / 2}
    gamma_kernel = v ** (shape - 1) * sp.exp(-rate * v)
    constant = joint.subs(v, 1) * sp.exp(parameters[rate])
    require_equal(
        sp.simplify(joint.diff(v) / joint), (gamma_kernel.diff(v) / gamma_kernel).subs(parameters)
    )
    integral = sp.simplify(sp.integrate(gamma_kernel, (v, 0, sp.oo)))
    conditional = sp.powsimp(sp.simplify(sp.simplify(constant) * integral.subs(parameters)))
    page.add_math(r"f(t \mid k) =", conditional)
    central = derive_density(page, conditional)

    page.add_section(
        "The tail",
        r"""With $d = 1$ the null density is that of [the folded t](folded-t-density.md) at
        $\sqrt{t}$. Whatever $d$ is, it decays as a power of $\sqrt{t}$, with the exponent""",
    )
    require_equal(central.subs(d, 1).subs(t, t**2) / derive_mixture().central, 1)
    exponent = sp.cancel(sp.limit(sp.simplify(2 * t * central.diff(t) / central), t, sp.oo))
    page.add_result("tail_exponent", r"\lim \frac{d \log g}{d \log \sqrt{t}}", exponent)
    page.add_text(
        r"""So a normaliser exists only if $w_{ii} (\nu + 1) > 1$. The likelihood ratio has a limit
        as $t$ grows, so the bits have [a ceiling](folded-t-ceiling.md), as the folded t's do."""
    )
    return page.build()
