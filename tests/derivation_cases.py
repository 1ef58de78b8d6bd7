"""The value that the numerical code computes for each derived expression, to over 30 digits."""

from functools import partial
from importlib import import_module
from itertools import product

import mpmath
import numpy as np
import pytest
import sympy as sp

import priorfree as pf

DPS = 33
mp = mpmath.MPContext()
mp.dps = 70
CASES = {}


def register_cases(page):
    """Register a generator of (result's name, values of its symbols, the library's value)."""
    return lambda cases: CASES.setdefault(page, cases)


def load_module(page):
    return import_module(f"priorfree.derivations.{page.replace('-', '_')}")


def to_mpf(value):
    return np.vectorize(mp.mpf, otypes=[object])(value)[()]


def differentiate(function, x):
    step = mp.mpf("1e-20")
    return (to_mpf(function(x + step)) - to_mpf(function(x - step))) / (2 * step)


def integrate(function, low, high, degree=5):
    """Integrate a function of arrays by Gauss-Legendre quadrature on 3 · 2^(degree − 1) nodes."""
    rule = mpmath.calculus.quadrature.GaussLegendre(mp)
    nodes, weights = np.array(rule.get_nodes(low, high, degree, mp.prec), dtype=object).T
    return weights @ to_mpf(function(nodes))


exp = np.vectorize(lambda x: mp.exp(mp.mpf(x)), otypes=[object])


@register_cases("weights")
def _(_):
    for n, count in ((6, 20), (1, 2)):
        values = {"n": n, "N": count}
        for scheme, name in (("others", "other"), ("both", "both")):
            for method, prefix in (("exact", ""), ("approximate", "approximate_")):
                expected = pf.single_observation_weights(n, count, scheme, method=method, dps=DPS)
                yield prefix + name, values, expected.other
                yield "focus", values, expected.focus
        yield "pseudo", values, pf.single_observation_weights(n, count, "null", dps=DPS).pseudo


@register_cases("weighted-likelihood")
def _(_):
    t, sizes, w = [3, 1, 6], [7, 4, 9], ["0.7", "0.2", "0.15"]
    matrix = [w, [0, 1, 0], [0, 0, 1]]
    values = {"N": 3, "t": t, "w": w, "theta": "0.4"}
    for name, constant, family in (
        ("normal", "sigma", pf.Normal(sizes, 5)),
        ("poisson", "e", pf.Poisson(sizes, 5)),
        ("binomial", "n", pf.Binomial(sizes)),
        ("binomial", "n", pf.Binomial(sizes, "sequence")),
        ("gamma", "k", pf.Gamma(sizes, 5)),
    ):
        theta_hat = pf.information(t, family, weights=matrix, only=[0], dps=DPS).theta_hat[0]
        yield name, {**values, constant: sizes}, theta_hat
        if name == "poisson":
            # With η = log θ, A(η) is θ, so A′ is the estimate itself.
            yield "conjugate_mean", {**values, "u": t, "m": sizes}, theta_hat
        score = differentiate(
            lambda x, family=family: family.log_density(t, x, dps=60), mp.mpf("0.4")
        )
        yield f"{name}_score", {**values, constant: sizes}, score @ to_mpf(w)
    counts = np.array([[3, 2, 2], [1, 0, 3], [6, 2, 1]])
    evidence = pf.information(counts, pf.Multinomial(sizes, 3), weights=matrix, dps=DPS)
    values |= {"n": sizes, "t_1": counts[:, 0], "t_2": counts[:, 1]}
    yield "multinomial", values, evidence.theta_hat[0, :2]


def make_normal_example():
    """Return the evidence of three comparisons, and the values of the first one's symbols."""
    t, se, w = to_mpf(["2.3", "-0.4", "1.9"]), to_mpf(["0.8", "1.5", "1.1"]), mp.mpf(6) / 7
    evidence = pf.information(t, pf.Normal(se, [6, 4, 9]), only=[0], dps=DPS + 4, weights="others")
    precisions = (1 - w) / 2 / se[1:] ** 2
    values = {"t": t[0], "sigma": se[0], "w": w, "b": w / se[0] ** 2}
    return evidence, values | {"a": precisions.sum(), "mu": precisions @ t[1:] / precisions.sum()}


def make_null_example():
    evidence = pf.information(["2.3"], pf.Normal("0.8", 6), dps=DPS + 4)
    return evidence, {"n": 6}


@register_cases("normal-information")
def _(derivation):
    evidence, values = make_normal_example()
    side = {"m": 2, "x": ["-0.4", "1.9"], "s": ["1.5", "1.1"], "v": mp.mpf(1) / 14}
    values = {name: values[name] for name in ("t", "sigma", "w", "b")} | side
    for name, symbol in (("side_precision", "a"), ("side_mean", "mu"), ("level", "c")):
        values[symbol] = derivation.evaluate(name, dps=45, **values)
    side_family = pf.Normal(side["s"], 6)
    yield (
        "side_precision",
        values,
        to_mpf(side_family.fisher_information(0, dps=DPS)).sum() * side["v"],
    )
    pooled = pf.information(side["x"], side_family, weights=np.ones((2, 2)), dps=DPS)
    yield "side_mean", values, pooled.theta_hat[0]
    logs = pf.Normal(["0.8", *side["s"]], 6).log_density(
        [values["mu"], *side["x"]], values["mu"], dps=DPS
    )
    yield "level", values, to_mpf(logs) @ [values["w"], side["v"], side["v"]]
    yield "estimate", values, evidence.theta_hat[0]
    yield "complexity", values, evidence.complexity[0]
    yield "null_complexity", values, evidence.null_complexity[0]
    yield "density", values, evidence.density("2.3")
    yield "null_density", values, evidence.density("2.3", hypothesis="null")
    yield "bits", values, evidence.bits[0]
    yield "null_weight_bits", values | {"n": 6}, make_null_example()[0].bits[0]


@register_cases("normal-divergence")
def _(_):
    family = pf.Normal("0.8", 6)
    bounded = pf.complexity(family, region=(-1, "2.5"), dps=DPS)
    yield "complexity", {"L": "3.5", "sigma": "0.8"}, bounded.bits
    with pytest.raises(pf.InfiniteNormaliserError):
        pf.complexity(family, dps=DPS)
    yield "unbounded", {}, sp.oo


@register_cases("normal-null-expectation")
def _(_):
    for name, (evidence, values) in (
        ("expectation", make_normal_example()),
        ("null_weight_expectation", make_null_example()),
    ):
        # The integrand is Gaussian, so the trapezium rule converges faster than any power.
        t = to_mpf(np.arange(-40, 40, 0.5))
        logs = to_mpf(evidence.bits_at(t)) * mp.ln2 + to_mpf(
            pf.Normal("0.8", 6).log_density(t, 0, dps=DPS + 4)
        )
        used = {key: value for key, value in values.items() if key not in ("t", "sigma")}
        yield name, used, exp(logs).sum() / 2


def bits_cdf(evidence, bits, theta):
    def excess(t):
        return to_mpf(evidence.bits_at(t)) - bits

    bounds = [mp.findroot(excess, start, verify=False, tol=1e-36) for start in ((-9, -8), (9, 8))]
    return integrate(lambda t: exp(pf.Normal("0.8", 6).log_density(t, theta, dps=DPS + 4)), *bounds)


@register_cases("normal-misleading-evidence")
def _(_):
    evidence, values = make_normal_example()
    values = {name: values[name] for name in ("a", "b", "mu", "sigma")}
    yield "against_null", values | {"k": 1}, 1 - bits_cdf(evidence, 1, 0)
    yield "against_alternative", values | {"k": -1, "theta": 1}, bits_cdf(evidence, -1, 1)
    assert min(evidence.bits_at(np.linspace(-3, 3, 25))) > -5
    yield "against_alternative", values | {"k": -5, "theta": 1}, 0
    evidence, values = make_null_example()
    yield "null_weight_against_null", values | {"k": 1}, 1 - bits_cdf(evidence, 1, 0)


@register_cases("folded-t-density")
def _(_):
    for nu, t, theta in (("4", "2.1", "0.7"), ("0.5", "30", "3"), ("117", "0.01", "5")):
        family, values = pf.FoldedT(nu, "1.3", 6), {"nu": nu, "s": "1.3", "t": t, "theta": theta}
        yield "density", values, mp.exp(family.log_density(t, theta, dps=DPS + 4))
        yield "central", values, mp.exp(family.log_density(t, 0, dps=DPS + 4))


def find_departure(evidence_at, guess):
    """Find the t where the library's estimate leaves 0, by extrapolating its square linearly."""
    step = mp.mpf("1e-18")
    near, far = (mp.mpf(evidence_at(guess + k * step).theta_hat[0]) ** 2 for k in (1, 2))
    assert evidence_at(guess - step).theta_hat[0] == 0
    return guess + step - step * near / (far - near)


@register_cases("folded-t-departure")
def _(derivation):
    side, theta = pf.FoldedT(7, "1.5", 9), mp.mpf("1e-17")
    increment = np.diff(to_mpf(side.log_density("0.6", [0, theta], dps=70)))[0]
    yield "slope", {"nu": 7, "s": "1.5", "t": "0.6"}, increment / theta**2

    family = pf.FoldedT([10, 7], ["1.2", "1.5"], [12, 9])
    values = {"nu": 10, "s": "1.2", "w": mp.mpf(12) / 13, "B": increment / theta**2 / 13}
    expected = find_departure(
        lambda t: pf.information([t, "0.6"], family, only=[0], dps=DPS, weights="others"),
        mp.mpf(derivation.evaluate("departure", dps=25, **values)),
    )
    yield "departure", values, expected
    yield "departure_share", values, expected**2 / (10 + expected**2)
    expected = find_departure(
        lambda t: pf.information([t], family[0], dps=DPS),
        mp.mpf(derivation.evaluate("null_weight_departure", dps=25, n=12, nu=10)),
    )
    yield "null_weight_departure", {"n": 12, "nu": 10}, expected


@register_cases("folded-t-ceiling")
def _(derivation):
    family, w, far = pf.FoldedT.two_sample(3, 3), mp.mpf(6) / 7, mp.mpf("1e25")
    values = {"nu": 4, "w": w, "s": mp.sqrt(1.5)}
    evidence = pf.information([far], family, dps=DPS)
    logs = to_mpf(evidence.density([far, far**2], log2=True))
    yield "tail_exponent", values, (logs[0] - logs[1]) / mp.log(far, 2)

    theta = mp.mpf(evidence.theta_hat[0])
    at_zero, at_maximum = to_mpf(family.log_density(0, [0, theta], dps=DPS + 4)) * (1 - w)
    C_0, C_1 = (
        2 ** mp.mpf(bits[0]) / mp.exp(at_zero)
        for bits in (evidence.null_complexity, evidence.complexity)
    )
    yield "null_normaliser", values, C_0
    general = {"C_0": C_0, "C_1": C_1, "S": at_maximum - at_zero, "theta": theta}
    yield "ceiling", values | general, evidence.ceiling[0]

    z_max = mp.findroot(
        lambda z: derivation.evaluate("null_weight_share", dps=45, z=z, **values) - 1, 10
    )
    yield "null_weight_ceiling", values | {"z_max": z_max}, evidence.ceiling[0]
    yield "null_weight_share", values | {"z": (values["s"] * theta) ** 2 / 2}, 1


SCALAR = {
    "normal": (pf.Normal("1.3", 5), {"sigma": "1.3"}),
    "poisson": (pf.Poisson("2.5", 5), {"e": "2.5"}),
    "binomial": (pf.Binomial(9), {"n": 9}),
    "gamma": (pf.Gamma("2.5", 5), {"k": "2.5"}),
}


@register_cases("fisher-information")
def _(_):
    student = {"nu": 9, "s": "1.3"}
    for name, (family, values) in [
        *SCALAR.items(),
        ("binomial", (pf.Binomial(9, "sequence"), {"n": 9})),
        ("gamma", (pf.Gamma("2.5", 5, "raw"), {"k": "2.5"})),
        ("folded_t", (pf.FoldedT(9, "1.3", 11), student)),
        ("noncentral_t", (pf.NoncentralT(9, "1.3", 11), student)),
    ]:
        yield name, values | {"theta": "0.35"}, family.fisher_information("0.35", dps=DPS)
    covariance = [["2", "0.3", "-0.1"], ["0.3", "1", "0.2"], ["-0.1", "0.2", "0.7"]]
    information = pf.MultivariateNormal(covariance, 5).fisher_information([0, 1, 2], dps=DPS)
    yield "multivariate_normal", {"Sigma": covariance}, information
    information = pf.Multinomial(9, 3).fisher_information(["0.2", "0.3", "0.5"], dps=DPS)
    yield "multinomial", {"n": 9, "theta_1": "0.2", "theta_2": "0.3"}, information


@register_cases("rissanen")
def _(_):
    for name, (family, values) in SCALAR.items():
        expected = pf.complexity(family, region=("0.2", "0.7"), dps=DPS).asymptotic
        yield name, values | {"a": "0.2", "b": "0.7"}, expected
    yield "binomial", {"n": 9, "a": 0, "b": 1}, pf.complexity(pf.Binomial(9), dps=DPS).asymptotic
    for k in (2, 3, 8):
        expected = pf.complexity(pf.Multinomial(30, k), dps=DPS).asymptotic
        yield "multinomial", {"n": 30, "k": k}, expected
    covariance = [["2", "0"], ["0", "0.3"]]
    family = pf.MultivariateNormal(covariance, 5)
    expected = pf.complexity(family, region=[(0, 20), (-1, 2)], dps=DPS).asymptotic
    yield "multivariate_normal", {"Sigma": covariance, "V": 60}, expected

    information = pf.Multinomial(30, 4).fisher_information(["0.1", "0.2", "0.3", "0.4"], dps=DPS)
    matrix = mp.matrix(to_mpf(information).tolist())
    yield "misprint", {"n": 30, "D": 3}, mp.log(mp.det(matrix) / 30 / mp.det(matrix / 30)) / 2


def extrapolate_exponent(statistic, theta, side_mean):
    """Return the weighted less the unweighted maximum, extrapolated in 1/n, for κ = 1."""
    theta, side_mean, exponents = to_mpf(theta), mp.mpf(side_mean), []
    for n in (10**12, 2 * 10**12, 4 * 10**12):
        family, side_weight = pf.Binomial(n, statistic), mp.mpf(1) / n
        theta_hat = (1 - side_weight) * theta + side_weight * side_mean
        focus, side, unweighted = (
            to_mpf(family.log_density(n * count, at, dps=60))
            for count, at in ((theta, theta_hat), (side_mean, theta_hat), (theta, theta))
        )
        exponents.append((1 - side_weight) * focus + side_weight * side - unweighted)
    return (exponents[0] - 6 * exponents[1] + 8 * exponents[2]) / 3


def null_ratio(t, family, weight, null=0):
    """Return the null density over its tempered and renormalised form."""
    log_normaliser = pf.complexity(family, region=null, focus_weight=weight, dps=60).bits
    return exp((1 - mp.mpf(weight)) * to_mpf(family.log_density(t, null, dps=60))) * 2 ** to_mpf(
        log_normaliser
    )


@register_cases("folded-t-bound")
def _(_):
    family = pf.FoldedT.two_sample(3, 4)
    expected = differentiate(lambda t: mp.log(null_ratio(t, family, 0.75)), mp.mpf(1.5))
    yield "excess_slope", {"nu": 5, "t": 1.5, "w": 0.75}, expected


@register_cases("repaired-bound")
def _(_):
    yield "bernoulli", {"theta": 0.25, "w": 0.75}, null_ratio(0, pf.Binomial(1), 0.75, 0.25)
    yield "normal", {"w": 0.75}, null_ratio(0, pf.Normal(1.5, 3), 0.75)
    yield "folded_t", {"nu": 5, "w": 0.75}, null_ratio(0, pf.FoldedT.two_sample(3, 4), 0.75)


@register_cases("equation-12")
def _(_):
    values = {"n": 8, "k": 3, "s": "0.125", "epsilon": "0.25", "theta_0": "0.3"}
    options = {"null": "0.3", "weights": [[0.75, 0.25], [0, 1]], "only": 0, "dps": DPS}
    evidence = pf.information([3, 1], pf.Binomial(8, "sequence"), **options)
    yield "bernoulli_nats", values, mp.mpf(evidence.bits[0]) * mp.ln2

    # As ε tends to 0, the tuned side mean puts the mode of the alternative's weight at the null.
    def compute_weight(m, s):
        return (s - m) * mp.log(m / (1 - m))

    null = mp.mpf("0.3")
    tuned = mp.findroot(lambda s: mp.diff(lambda m: compute_weight(m, s), null), 0.1)
    yield "tuned_side_mean", values, tuned


@register_cases("lemma-7")
def _(_):
    values = {"kappa": 1, "p": "0.25", "theta": "0.6", "a": "0.4", "b": "0.6"}
    for statistic in ("sequence", "count"):
        yield f"{statistic}_exponent", values, extrapolate_exponent(statistic, "0.6", "0.25")

    def integrand(theta):
        root = to_mpf(pf.Binomial(1).fisher_information(theta, dps=DPS + 4)) ** 0.5
        return root * exp(extrapolate_exponent("count", theta, "0.25"))

    yield ("count_constant", values, mp.log(integrate(integrand, mp.mpf("0.4"), mp.mpf("0.6"), 4)))
    # For a sequence, the library's large-sample value is this very integral, with κ = n / (n + 1).
    expected = pf.complexity(pf.Binomial(8, "sequence"), region=("0.4", "0.6"), side=[2], dps=DPS)
    constant = mp.mpf(expected.asymptotic) * mp.ln2 - mp.log(8 / (2 * mp.pi)) / 2
    yield "sequence_constant", values | {"kappa": mp.mpf(8) / 9}, constant


@register_cases("rissanen-next-term")
def _(_):
    bounds, region = {"a": "0.2", "b": "0.7"}, ("0.2", "0.7")
    # For the normal, the two terms are the whole normaliser.
    full_bits = pf.complexity(pf.Normal("0.65", 4), region=region, dps=DPS).bits
    yield "normal_complexity", bounds | {"sigma": "1.3", "m": 4}, full_bits
    leading = 2 ** mp.mpf(pf.complexity(pf.Binomial(8), region=region, dps=DPS).asymptotic)
    yield "bernoulli_complexity", bounds | {"n": 2, "m": 4}, mp.log(leading + 1, 2)
    for name, family, constant, side in (
        ("normal", pf.Normal("1.3", 8), {"sigma": "1.3"}, ["0.1", "0.9"]),
        ("bernoulli", pf.Binomial(8, "sequence"), {"n": 8}, [2, 5]),
    ):
        log_density = partial(family.log_density, dps=DPS + 4)

        def factor(theta, name=name, side=side, log_density=log_density):
            # log g is linear in a count and quadratic in a normal, so one point gives its mean.
            typical = theta + mp.mpf("1.3") if name == "normal" else 8 * theta
            exponent = to_mpf(log_density(np.c_[side], theta)).mean(axis=0) - log_density(
                typical, theta
            )
            return exp(exponent / 9)

        def integrand(theta, family=family, factor=factor):
            information = to_mpf(family.fisher_information(theta, dps=DPS + 4))
            return (information / (2 * mp.pi)) ** 0.5 * factor(theta)

        total = integrate(integrand, *to_mpf(region)) + factor(to_mpf(region)).mean()
        values = bounds | constant | {"m": 1, "N": 2, "t": side, "kappa": mp.mpf(1) / 9}
        yield f"{name}_weighted_complexity", values, mp.log(total, 2)


@register_cases("conditional-nml")
def _(_):
    ones, family = np.ones((2, 2)), pf.Binomial([7, 1], "sequence")
    for s, y in product((0, 3), (0, 1)):
        values = {"m": 7, "s": s, "y": y}
        evidence = pf.information([s, y], family, weights=ones, dps=DPS)
        yield "bernoulli_grunwald", values, evidence.density(s, 0)
        yield "bernoulli_sequential", values, evidence.density(y, 1)
        yield (
            "bernoulli_nml",
            values,
            pf.information([s], family[0], weights=[[1]], dps=DPS).density(s),
        )
    evidence = pf.information(
        ["0.3", "1.7"], pf.Normal(["0.4", "1.2"], [9, 1]), weights=ones, dps=DPS
    )
    values = {"m": 9, "sigma": "1.2", "x": "0.3", "y": "1.7"}
    yield "normal_grunwald", values, evidence.density("0.3", 0)
    yield "normal_sequential", values, evidence.density("1.7", 1)


def make_root_cases(family, constants):
    for t, theta in (("2.1", "0.7"), ("300", "9"), ("0.001", "0")):
        expected = mp.exp(family.log_density(t, theta, dps=DPS + 4))
        yield "density", constants | {"t": t, "theta": theta}, expected
    yield "pseudo_statistic", constants, family.pseudo_statistic(0, dps=DPS)


@register_cases("noncentral-f")
def _(_):
    family, values = pf.NoncentralF("3.5", 7, "1.3", 12), {"d": "3.5", "nu": 7, "s": "1.3"}
    yield from make_root_cases(family, values)
    logs = to_mpf(family.log_density(["1e40", "1e80"], 0, dps=DPS))
    yield "tail_exponent", values, (logs[1] - logs[0]) / mp.log(mp.mpf("1e20"))


@register_cases("noncentral-chi-squared")
def _(_):
    yield from make_root_cases(pf.NoncentralChiSquared("3.5", "1.3", 12), {"d": "3.5", "s": "1.3"})


@register_cases("correlation")
def _(_):
    for n, r, theta in ((3, "0.99", "0.9"), (25, "-0.4", "0.3")):
        expected = mp.exp(pf.Correlation(n).log_density(r, theta, dps=DPS + 4))
        yield "density", {"n": n, "r": r, "theta": theta}, expected


@register_cases("two-by-two")
def _(_):
    family, values = pf.TwoByTwo(9, 4, 7), {"n_1": 9, "n_2": 4, "m": 7, "t": 5, "theta": "0.6"}
    yield "density", values, mp.exp(family.log_density(5, "0.6", dps=DPS + 4))
    yield "mean", values, family.pseudo_statistic("0.6", dps=DPS)
    yield "information", values, family.fisher_information("0.6", dps=DPS)


@register_cases("negative-binomial")
def _(_):
    family, values = pf.NegativeBinomial("2.5", 5), {"r": "2.5", "theta": "1.7"}
    yield "density", values | {"t": 4}, mp.exp(family.log_density(4, "1.7", dps=DPS + 4))
    yield "information", values, family.fisher_information("1.7", dps=DPS)
    t, w = [3, 8], ["0.7", "0.2"]
    theta_hat = mp.findroot(
        lambda theta: differentiate(lambda x: family.log_density(t, x, dps=60), theta) @ to_mpf(w),
        4,
        tol=1e-70,
    )
    yield "maximiser", {"N": 2, "t": t, "w": w}, theta_hat
    length = integrate(lambda x: to_mpf(family.fisher_information(x, dps=DPS + 4)) ** 0.5, 2, 3, 4)
    yield "complexity", values | {"a": 2, "b": 3}, mp.log(length / mp.sqrt(2 * mp.pi), 2)
    near, far = (
        to_mpf(family.log_density([size, 8], size, dps=DPS + 4)) @ to_mpf(w)
        for size in ("1e40", "1e80")
    )
    yield "tail_exponent", {"w": "0.7", "R": "0.5"}, (far - near) / mp.log(mp.mpf("1e40"))


@register_cases("p-value")
def _(_):
    family = pf.PValue(4)
    yield "information", {"theta": "0.3"}, family.fisher_information("0.3", dps=DPS)
    for p, side in (("0.002", "0.5"), ("0.9", "1e-4")):
        expected = pf.information([p, side], family, weights="others", only=[0], dps=DPS)
        values = {"p": p, "y": -mp.log(p), "w": "0.8", "c": -mp.log(side) / 5}
        yield "maximiser", values, expected.theta_hat[0]
        yield "complexity", values, expected.complexity[0]
        yield "bits", values, expected.bits[0]


@register_cases("normal-sample")
def _(_):
    family, rows, theta = pf.NormalSample(6), [["1.3", "0.8"], ["-0.4", "1.5"]], ["0.2", "1.7"]
    values = {"n": 6, "x": "1.3", "v": "0.8", "mu": "0.2", "tau": "1.7"}
    yield "density", values, mp.exp(family.log_density(rows[0], theta, dps=DPS + 4))
    yield "information", values, family.fisher_information(theta, dps=DPS)

    def root(variance):
        matrices = to_mpf(family.fisher_information(np.c_[variance * 0, variance], dps=DPS + 4))
        return (matrices[:, 0, 0] * matrices[:, 1, 1]) ** 0.5

    box = {"a_1": -1, "b_1": 2, "a_2": 2, "b_2": 3}
    yield "complexity", values | box, mp.log(3 * integrate(root, 2, 3, 4) / (2 * mp.pi), 2)
    w = mp.mpf(6) / 7
    side = {"w": w, "m": 6 * (1 - w), "c": "-0.4", "Q": 5 * (1 - w) * mp.mpf("1.5")}
    yield "bits", values | side, pf.information(rows, family, weights="others", dps=DPS).bits[0]


Y = [1.5, -0.25, 2.0, 0.75]


@register_cases("shell-projection")
def _(derivation):
    posterior = pf.VacuousOrientation(Y, scale=1.25)
    inside = posterior.assess(pf.Ball(Y, 2.5), dps=DPS).p
    yield "distribution", {"k": 4, "s": 1.25, "x": 2.5**2}, inside
    # The shell through a point on that ball has the U whose χ² probability is the ball's p.
    U = mp.findroot(lambda u: mp.gammainc(2, 0, u / 2, regularized=True) - inside, 3, verify=False)
    point = {"k": 4, "s": 1.25, "y": Y, "M": np.add(Y, [1.5, 0, -2, 0])}
    yield "shell", point | {"U": 2 * U}, -(1.25**2) * U
    assert derivation.evaluate("shell", U=4, **point) == 0


@register_cases("shell-variance-prior")
def _(_):
    posterior = pf.VacuousOrientation(Y, scale=1.25, df=7)

    def inside(square, dps=DPS):
        return posterior.assess(pf.Ball(Y, mp.sqrt(square)), dps=dps).p

    values = {"k": 4, "nu": 7, "s": 1.25}
    yield "distribution", values | {"x": 6.25}, inside(6.25)
    yield (
        "density",
        values | {"x": 2},
        differentiate(lambda x: inside(4 * 1.25**2 * x, 60), mp.mpf(2)),
    )


@register_cases("shell-linear")
def _(_):
    posterior = pf.VacuousOrientation(Y, scale=1.25)

    def squared_distance(probability):
        def residual(x):
            return mp.gammainc(2, 0, x / 2 / 1.25**2, regularized=True) - probability

        return mp.findroot(residual, (0.01, 50), solver="anderson", verify=False)

    C, a = [[1, -1, 0, 2], [0.5, 0, 3, -1]], [0.5, -1]
    values, triple = {"C": C, "a": a, "y": Y}, posterior.assess(pf.Equal(C, a), dps=DPS + 4)
    t_y = squared_distance(triple.q)
    yield "t_y", values, t_y
    yield "r", {"k": 4, "s": 1.25, "t_y": t_y}, triple.r

    def shifted_distance(step):
        shifted = pf.VacuousOrientation(Y + step, scale=1.25)
        return squared_distance(shifted.assess(pf.Equal(C, a), dps=DPS + 4).q)

    # The gradient of t_y is 2 (y − nearest), and central differences are exact for a quadratic.
    gradient = np.array(
        [shifted_distance(step) - shifted_distance(-step) for step in np.eye(4) / 2]
    )
    yield "nearest", values, Y - gradient / 2
    one_row = {"C": C[:1], "a": [5], "y": Y}
    yield "t_y", one_row, squared_distance(posterior.assess(pf.AtMost(C[0], 5), dps=DPS + 4).p)
    all_equal = posterior.assess(pf.AllEqual(), dps=DPS + 4)
    yield "all_pairs_t_y", {"k": 4, "y": Y}, squared_distance(all_equal.q)


@register_cases("shell-cube")
def _(_):
    for df, suffix in ((None, ""), (7, "_under_prior")):
        posterior = pf.VacuousOrientation(Y, scale=1.25, df=df)
        triple = posterior.assess(pf.Box(np.subtract(Y, 2.5), np.add(Y, 2.5)), dps=DPS)
        for name in "pqr":
            yield name + suffix, {"c": 2, "k": 4, "nu": 7}, getattr(triple, name)
    quantile = mp.findroot(lambda x: mp.gammainc(2, x / 2, regularized=True) - 0.125, 7)
    widths = pf.half_widths(4, 0.125, dps=DPS)
    yield "credible", {"Q": quantile}, widths.credible
    yield "plausible", {"Q": quantile, "k": 4}, widths.plausible
