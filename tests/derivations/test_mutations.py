"""Each step that a derivation has SymPy check fails when its statement is mutated."""

from importlib import import_module

import pytest
import sympy as sp
from claim_faults import assert_mutations_break_proof

import priorfree as pf
from priorfree.derivations import equation_12, lemma_7
from priorfree.derivations._algebra import chi2_density
from priorfree.derivations._density import read_density
from priorfree.derivations._derivation import PageBuilder
from priorfree.derivations._line_breaks import break_lines, estimate_width
from priorfree.derivations._noncentral import d, k, t

PAGE = PageBuilder("Mutant")
G = equation_12._add_exact_nats(PAGE)
EXPONENT = lemma_7.kappa * (lemma_7.entropy + lemma_7.side)

# "module.function": (mutations of its source, *its arguments)
MUTATIONS = {
    "weights.derive": ({"(N - 1) / N)": "(N + 1) / N)", "(ratio - 1)": "(ratio - 2)"},),
    "weighted_likelihood._add_exponential_family": ({"mean + intercept": "mean - intercept"}, PAGE),
    "normal_information._add_side_terms": ({"theta - curvature": "theta + curvature"}, PAGE),
    "normal_information.derive": ({"log_density - null": "log_density + null"},),
    "normal_divergence.derive": (
        {"Integral(maximum, (t, -sp.oo, sp.oo))": "Integral(maximum, (t, 0, 1))"},
    ),
    "normal_null_expectation.derive": ({"factor(1 - factor**2)": "factor(factor**2 - 1)"},),
    "normal_misleading_evidence._derive_thresholds": ({"expand(-2 * excess": "expand(2 * excess"},),
    "_folded_t.derive_mixture": ({"sp.factorial(2 * k)": "sp.factorial(k)"},),
    "folded_t_departure._add_concavity": ({"k + 1) - ratio": "k + 1) + ratio"}, PAGE),
    "folded_t_ceiling._derive_tail": ({"degree() == df": "degree() == df + 2"}, PAGE),
    "folded_t_bound._add_proof": ({"factor(ratio.diff(x))": "factor(-ratio.diff(x))"}, PAGE),
    "repaired_bound._add_counter_example": ({"probability > 1": "probability < 1"}, PAGE),
    "repaired_bound.derive": ({"(1 - theta) / _compute": "(1 + theta) / _compute"},),
    "fisher_information._add_multinomial": ({"+ sp.ones(k - 1)": "- sp.ones(k - 1)"}, PAGE),
    "rissanen._require_normal_limit": ({"(2 * sp.pi)": "sp.pi"}, read_density(pf.Poisson(3, 3))),
    "rissanen._integrate_dirichlet": ({"(-(m + 1) / 2)": "(-(m + 3) / 2)"},),
    "rissanen_next_term._add_boundary_term": ({"-(slope**2) / 2": "slope**2 / 2"}, PAGE),
    "lemma_7._add_normal": ({"sp.S.Half - log_max": "1 - log_max"}, PAGE, EXPONENT),
    "lemma_7.derive": ({"-kappa * _compute": "kappa * _compute"},),
    "equation_12._add_exact_nats": ({"u) + _compute_entropy": "u) - _compute_entropy"}, PAGE),
    "equation_12._add_curvature": (
        {"+ surplus": "- surplus", "(1 - m)) - logit": "(1 - m)) + logit", "m + m *": "m - m *"},
        PAGE,
        G,
    ),
    "equation_12._add_normal": ({"t**2 / 2 - sp.log": "t**2 / 3 - sp.log"}, PAGE),
    "conditional_nml._add_general_case": ({"((1, 0), (1, 1))": "((1, 0), (1, 2))"}, PAGE),
    "conditional_nml._add_normal": ({"sqrt((m + 1) / m)": "sqrt((m - 1) / m)"}, PAGE),
    "noncentral_f.derive": ({"(d + nu) / 2 + k": "(d + nu) / 2 - k"},),
    "_noncentral.derive_density": (
        {"(ratio * (k + 1) /": "(ratio * (k + 1) ** 2 /"},
        PAGE,
        chi2_density(t, d + 2 * k),
    ),
    "correlation._derive_integral": ({"(n - 2) / sp.pi": "(n - 1) / sp.pi"}, PAGE),
    "correlation._derive_series": ({"Rational(3, 2) - n": "Rational(1, 2) - n"}, PAGE),
    "correlation._add_concavity": ({"(first - sp.S.Half)": "(first + sp.S.Half)"}, PAGE),
    "two_by_two.derive": ({"score - t + mean": "score - t - mean"},),
    "negative_binomial.derive": ({"r, theta / r)": "r, theta * r)"},),
    "p_value.derive": ({"c / w - 1) / w * sp.exp": "c / w + 1) / w * sp.exp"},),
    "normal_sample.derive": ({"w * (n - 1) * v})": "w * n * v})"},),
}


@pytest.mark.parametrize("name", MUTATIONS)
def test_derivation_fails_under_mutation(name):
    module, function = name.split(".")
    step = getattr(import_module(f"priorfree.derivations.{module}"), function)
    # test_pages.py runs every step with no mutation.
    assert_mutations_break_proof(step, *MUTATIONS[name], check_baseline=False)


def test_long_formula_breaks_only_outside_brackets():
    x = sp.symbols("x:12")
    tex = "y = " + " + ".join(rf"\left( {sp.latex(symbol)} + 1 \right)" for symbol in x)
    lines = break_lines(tex).removeprefix(r"\begin{gathered} ").split(r" \cr {} ")
    assert " ".join(lines) == tex + r" \end{gathered}"
    assert len(lines) > 1
    assert all(line.count(r"\left") == line.count(r"\right") for line in lines)
    assert estimate_width(lines[0]) <= 34 < estimate_width(tex)
    assert break_lines("y = x + 1") == "y = x + 1"
