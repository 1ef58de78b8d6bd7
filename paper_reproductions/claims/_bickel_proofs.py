"""The proofs behind the verdicts on Bickel's claims. Longer algebra is in `priorfree.derivations`.

A proof is symbolic only if SymPy does its deciding step. Enclosures need python-flint.
"""

from typing import Any

import sympy as sp
from sympy import stats

import priorfree as pf
from priorfree.derivations import (
    lemma_7,
    normal_divergence,
    normal_information,
    normal_null_expectation,
    repaired_bound,
    weights,
)

from ._bickel import load_schools
from ._proof import Proof

n, width, positive = sp.symbols("n width positive", positive=True)

# The focus has z = −4.5. Every number is exact in binary.
REVERSALS = {
    "a precise side estimate": ([-4.5, 2.75], pf.Normal([1, 0.125], [20, 1280])),
    "an extreme side estimate": ([-4.5, 20], pf.Normal(1, 20)),
}


def _substitute_names(expression: sp.Expr, **values: Any) -> sp.Expr:
    """Substitute for a derivation's symbols by name, whatever their assumptions."""
    symbols = (symbol for symbol in expression.free_symbols if symbol.name in values)
    return expression.subs({symbol: values[symbol.name] for symbol in symbols}, simultaneous=True)


def refute_doubled_numerator() -> Proof:
    theta = sp.Symbol("theta", real=True)
    likelihoods = (sp.binomial(2, k) * theta**k * (1 - theta) ** (2 - k) for k in range(3))
    maxima = [sp.maximum(likelihood, theta, sp.Interval(0, 1)) for likelihood in likelihoods]
    return Proof.symbolic(
        """For the count in two trials, with weight 1, the maximum likelihoods are 1, ½ and 1. With
        the numerator twice, the density totals 9/10.""",
        sp.Eq(sum(value**2 for value in maxima) / sum(maxima), sp.Rational(9, 10)),
    )


def prove_weights() -> Proof:
    derived, n, N = weights.derive(), weights.n, weights.N
    stated = {"focus": n, "other": 1 / (N - 1), "pseudo": 1, "both": 1 / N}
    return Proof.symbolic(
        "SymPy solves the defining equations, and finds this one solution for every n and N.",
        *(sp.Eq(derived[name], numerator / (n + 1)) for name, numerator in stated.items()),
    )


def refute_lemma_4() -> Proof:
    return Proof.prose(
        """With Cauchy effects E|T| is infinite. The normal's log-likelihood is quadratic in T, so
        its square root has an infinite mean, and by the proof below the difference does not
        vanish."""
    )


def prove_lemma_4() -> Proof:
    return Proof.prose(
        """The focus terms cancel, which leaves the difference below. Its first term vanishes. By
        the strong law of Marcinkiewicz and Zygmund, a sum of N independent, identically distributed
        terms divided by N² vanishes almost surely exactly when the square root of a term's absolute
        value has a finite mean.""",
        formula=r"(1 - w) \left[ \frac{\ell_i}{N} - \frac{1}{N (N - 1)} \sum_{j \ne i} \ell_j"
        r"\right]",
    )


def refute_lemma_5() -> Proof:
    return Proof.prose(
        """Draw each effect as 1/Z² for a standard normal Z, which is Lévy's distribution. The sum
        of N effects divided by N² has that same distribution for every N, and the normal errors add
        a term that vanishes. So the difference below tends in distribution to −(1 − w)/Z², and not
        to 0."""
    )


def prove_lemma_5() -> Proof:
    return Proof.prose(
        """For a normal mean each estimate is the weighted mean of its statistics. So the difference
        is Lemma 4's with the statistics in place of their log-likelihoods, and the strong law of
        Marcinkiewicz and Zygmund gives the condition.""",
        formula=r"(1 - w) \left[ \frac{T_i}{N} - \frac{1}{N (N - 1)} \sum_{j \ne i} T_j \right]",
    )


def refute_theorem_6() -> Proof:
    return Proof.prose(
        """With Cauchy effects, the sum of the N squared statistics divided by N² tends in
        distribution to 2/(πZ²) for a standard normal Z, while their mean stays bounded in
        probability. So the difference below tends in distribution to (1 − w)/(πZ²) nats, and not to
        0."""
    )


def prove_theorem_6() -> Proof:
    return Proof.prose(
        """Take normal statistics with standard error 1. The complexity is a constant minus
        (1 − w)V/2 nats, where V is the variance of the side statistics about their mean. Let V and
        m be the variance and mean of the N − 1 others. Adding the focus statistic gives the
        difference below. If E|T| is finite, m converges, and by the strong law of Marcinkiewicz and
        Zygmund the sum of squares divided by N² vanishes almost surely. Then so does V/N, and with
        it the difference.""",
        formula=r"\frac{1 - w}{2} \left[ \frac{V}{N} - \frac{N - 1}{N^2} (T_i - m)^2 \right]",
    )


def _derive_interval_normaliser() -> sp.Expr:
    """Return the unweighted normaliser for the mean of n unit normals, in an interval."""
    complexity = normal_divergence.derive()["complexity"]
    return sp.simplify(2 ** _substitute_names(complexity, sigma=1 / sp.sqrt(n), L=width))


def refute_equation_10() -> Proof:
    information, exact = n * sp.eye(2), _derive_interval_normaliser() ** 2
    printed, corrected = (
        n / (2 * sp.pi) * width**2 * sp.sqrt(determinant)
        for determinant in (information.det() / n, (information / n).det())
    )
    return Proof.symbolic(
        """For two independent normal means in a square of side s, SymPy integrates the normaliser
        exactly. Its ratio to the one that (10) gives tends to 0 as printed, and to 1 as
        corrected.""",
        sp.Eq(sp.limit(exact / printed, n, sp.oo), 0),
        sp.Eq(sp.limit(exact / corrected, n, sp.oo), 1),
        formula=r"C = \left( 1 + s \sqrt{\frac{n}{2 \pi}} \right)^2",
    )


def refute_lemma_7() -> Proof:
    unweighted = sp.limit(_derive_interval_normaliser() / sp.sqrt(n / (2 * sp.pi)), n, sp.oo)
    weighted = sp.exp(lemma_7.derive_normal_constant().subs(lemma_7.variance, 1))
    return Proof.symbolic(
        """Take whole normal samples with variance 1, and D unknown means, each in an interval of
        width 3. Unweighted, (10) holds with the constant D log 3. With single-observation weights
        the constant is almost surely at most its value over the whole space, which is smaller.""",
        sp.Eq(unweighted, width),
        sp.Eq(weighted, sp.sqrt(2 * sp.pi)),
        weighted < unweighted.subs(width, 3),
        formula=r"D \log \sqrt{2 \pi} < D \log 3",
    )


def refute_equation_12() -> Proof:
    return Proof.prose(
        """Take Bernoulli sequences with the null θ₀ = 0.3 and the side weight ε = n^−¼. Write m for
        the sample mean, θ for the tempered null, and G for the entropy of m minus that of the
        weighted mean. G has curvature at most −4ε, and with Pinsker's inequality that gives the
        bound below. Tempering moves θ from θ₀ by the order of ε, so the first term is of order nε².
        The tuned side mean makes G′(m) of order ε² + ε/√n, so the second is of order nε³. The first
        term outgrows both others, and the probability of positive bits tends to 1.""",
        formula=r"\text{nats} \ge 2 n (m - \theta)^2 - \frac{n G'(m)^2}{8 \varepsilon}"
        r"- \log(n + 1)",
    )


def prove_equation_12() -> Proof:
    return Proof.prose(
        """For Bernoulli sequences, the tempered null costs nats of order 1 + nε². Near m the
        curvature of G is of order ε, so the counts within 1/√(nε) of m already make the
        alternative's normaliser large. That gives the first bound, which tends to −∞ under the
        condition. For a normal mean, the Cauchy-Schwarz inequality gives the second, where z is the
        standardised statistic and b/a is the ratio of the focus and side precisions. It tends to −∞
        whenever that ratio grows.""",
        formula=r"""\text{nats} \le O_p(1 + n \varepsilon^2)
            - \frac{1}{2} \log \min(n, 1 / \varepsilon), \qquad
            \text{nats} \le \frac{w z^2}{2} - \frac{1}{2} \log \left( 1 + \frac{b}{a} \right)""",
    )


def refute_bound_in_one_trial() -> Proof:
    ratio, probability = repaired_bound.one_trial()
    return Proof.symbolic(
        """Take one Bernoulli trial with its single-observation weight ½, the null 1/10 and the
        alternative 1/101. A failure gives the ratio 40/33. Its null probability is 9/10, which
        exceeds 33/40.""",
        sp.Eq(ratio, sp.Rational(40, 33)),
        probability > 1 / ratio,
    )


def _enclose_bits(t: Any, family: pf.Family, weights: str, focus: int = 0) -> Any:
    return pf.certified.information(t, family, weights=weights, only=focus)[0]


def refute_bound_in_poisson_pair() -> Proof:
    def compare_with_bound() -> Any:
        from flint import arb

        bits = _enclose_bits([0, 0], pf.Poisson([1, 1000], [1, 1000]), "others")
        return arb(-1).exp() * 2**bits > arb("1.25")

    return Proof.enclosure(
        """The alternative need not be a point. In the Poisson pair, against the whole range, the
        count 0 has null probability 1/e. That is over 1.25 times what the bound allows its
        bits.""",
        compare_with_bound,
    )


def prove_repaired_bound() -> Proof:
    return Proof.prose(
        """By the definition of M, the null density is at most M times the tempered one. So the
        inequalities below hold wherever the bits reach b. Integrate them over those outcomes: the
        alternative's density totals at most 1. If the denominator is the null density itself, the
        same argument has M = 1.""",
        formula=r"g_0 \le M \bar g_0 \le M 2^{-b} \bar g_1",
    )


def prove_normal_bound() -> Proof:
    expectation = normal_null_expectation.derive()["expectation"]
    factor, decay = _substitute_names(expectation, w=1 / (1 + positive)).as_independent(sp.exp)
    return Proof.symbolic(
        """For the normal, SymPy integrates the ratio's null expectation. It is a square root below
        1 times an exponential of at most 1, for every focus weight below 1. Markov's inequality
        gives the bound.""",
        sp.factor(1 - factor**2) > 0,
        sp.factor(decay.exp) <= 0,
    )


def prove_folded_t_bound() -> Proof:
    return Proof.prose(
        """For the folded t, every term of the likelihood ratio's series is nondecreasing in |t|.
        Powers, side terms and the maximum over θ preserve that, so R = 2^bits is nondecreasing. The
        null density over the tempered one, h, is decreasing. Both have mean 1 under the tempered
        null, so Chebyshev's association inequality bounds the null expectation of R by 1. Markov's
        inequality gives the bound.""",
        formula=r"E_0 R = \bar E (R h) \le \bar E R \cdot \bar E h = 1",
    )


def refute_zero_mean() -> Proof:
    x, df = sp.Symbol("x", positive=True), 1 + positive
    density = stats.density(stats.StudentT("T", df))
    # With t = x√ν, the mean of |t| is 2ν ∫ x g dx.
    mean = 2 * df * sp.integrate(x * density(x * sp.sqrt(df)), (x, 0, sp.oo))
    return Proof.symbolic(
        """On ν > 1 degrees of freedom, SymPy integrates the null mean of |t|. It is a positive
        multiple of the density of |t| at 0.""",
        sp.Eq(mean / (2 * density(0)), df / (df - 1)),
        formula=r"E_0 \lvert T \rvert = \frac{\nu}{\nu - 1} g(0; 0)",
    )


def prove_reversal() -> Proof:
    return Proof.enclosure(
        """Beside either estimate, z = −4.5 gets less than −7 bits. With weight on the null it gets
        more than 7.""",
        lambda: all(
            _enclose_bits(*case, "others") < -7 and _enclose_bits(*case, "null") > 7
            for case in REVERSALS.values()
        ),
    )


def prove_robustness() -> Proof:
    z, mean = sp.symbols("z mean", real=True)
    bits = normal_information.derive()["bits"]
    nats = sp.log(2) * _substitute_names(bits, t=z, mu=mean, b=n / (n + 1), a=1 / (n + 1))
    factor, quadratic = n / (n + 1) ** 2, z * mean - mean**2 / 2
    # The quadratic is linear in z, so its extrema are at the bounds of z.
    max_quadratic = max(
        sp.maximum(sign * quadratic.subs(z, bound), mean, sp.Interval(-3, 3))
        for sign in (-1, 1)
        for bound in (-3, 3)
    )
    return Proof.symbolic(
        """With one standard error, and m the mean of the others' z, the two weightings differ by
        the nats below. The first factor decreases with n. So for n ≥ 20 and every |z| ≤ 3, the
        difference is at most 13.5 × 20/441 nats, which is less than 1 bit.""",
        sp.Eq(nats - nats.subs(mean, 0), factor * quadratic),
        factor.subs(n, 20 + positive) < factor.subs(n, 20),
        factor.subs(n, 20) * max_quadratic < sp.log(2),
        formula=r"\frac{n}{(n + 1)^2} \left( z m - \frac{m^2}{2} \right)",
    )


def prove_null_evidence() -> Proof:
    return Proof.enclosure(
        "School E gets less than −3 bits under each weighting.",
        lambda: all(
            _enclose_bits(*load_schools(), weights, focus=4) < -3 for weights in ("others", "null")
        ),
    )
