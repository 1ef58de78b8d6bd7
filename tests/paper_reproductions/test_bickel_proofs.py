"""Each machine-checked proof of a claim of Bickel's fails when its statement is mutated."""

import inspect

import pytest
from claim_faults import assert_mutations_break_proof

from priorfree.paper_reproductions.claims import _bickel_proofs

MUTATIONS = {
    "refute_doubled_numerator": {"value**2": "value", "Rational(9, 10)": "Rational(8, 10)"},
    "prove_weights": {"1 / (N - 1)": "1 / (N + 1)", "numerator / (n + 1)": "numerator / n"},
    "refute_equation_10": {"det() / n": "det() / n**2", "n / (2 * sp.pi)": "n / sp.pi"},
    "refute_lemma_7": {"subs(width, 3)": "subs(width, 2)", "sqrt(2 * sp.pi))": "sqrt(sp.pi))"},
    "refute_bound_in_one_trial": {"(40, 33)": "(41, 33)", "> 1 / ratio": "< 1 / ratio"},
    "refute_bound_in_poisson_pair": {'arb("1.25")': 'arb("1.26")', "2**bits": "2**-bits"},
    "prove_normal_bound": {"w=1 / (1 + positive)": "w=1 + positive", "<= 0": ">= 0"},
    "refute_zero_mean": {"df / (df - 1)": "df / (df + 1)", "mean = 2 * df": "mean = df"},
    "prove_reversal": {'"others") < -7': '"others") > 7', '"null") > 7': '"null") > 12'},
    "prove_robustness": {
        "mean - mean**2": "mean + mean**2",
        "Interval(-3, 3)": "Interval(-4, 4)",
        "20 + positive": "10 + positive",
    },
    "prove_null_evidence": {"< -3": "< -4"},
}


@pytest.mark.parametrize("name", MUTATIONS)
def test_proof_fails_under_mutation(name):
    prove = getattr(_bickel_proofs, name)
    if "Proof.enclosure" in inspect.getsource(prove):
        pytest.importorskip("flint")
    assert_mutations_break_proof(prove, MUTATIONS[name])


def test_every_machine_checked_proof_has_mutations():
    functions = inspect.getmembers(_bickel_proofs, inspect.isfunction)
    proofs = {name: prove for name, prove in functions if name.startswith(("prove_", "refute_"))}
    assert {n for n, prove in proofs.items() if prove().method != "in prose"} == MUTATIONS.keys()
