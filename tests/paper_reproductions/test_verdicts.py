import math
import pickle
import sys

import pytest
import sympy as sp

from priorfree.checks import Check, Convergence
from priorfree.paper_reproductions._discovery import select_items
from priorfree.paper_reproductions.claims import Claim, Findings, Proof, Verdict, claim, verify

PASSED, FAILED, NAN = (Check("x", value, "=", 0) for value in (0, 1, math.nan))
INCONCLUSIVE = Check("x", 1, "=", 0, doubt="too few")
SHOWN, NOT_SHOWN = (Proof.symbolic("because", shown) for shown in (True, False))
PROSE = Proof.prose("because")
PLAIN, CONDITIONAL, CORRECTED = {}, {"condition": "if so"}, {"correction": "instead"}


@pytest.mark.parametrize(
    ("documented", "findings", "verdict", "expected"),
    [
        (PLAIN, Findings([PASSED, PASSED], controls=[PASSED]), Verdict.HOLDS, True),
        (PLAIN, Findings([PASSED, FAILED]), Verdict.REFUTED, False),
        (PLAIN, Findings([PASSED], controls=[FAILED]), Verdict.UNRESOLVED, False),
        (PLAIN, Findings([]), Verdict.UNRESOLVED, False),
        (CONDITIONAL, Findings([FAILED], [PASSED]), Verdict.CONDITIONAL, True),
        (CONDITIONAL, Findings([PASSED], [PASSED]), Verdict.HOLDS, False),
        (CONDITIONAL, Findings([FAILED], [PASSED, FAILED]), Verdict.UNRESOLVED, False),
        (CORRECTED, Findings([PASSED, FAILED], [PASSED]), Verdict.FAILS, True),
        (CORRECTED, Findings([FAILED]), Verdict.UNRESOLVED, False),
        (CORRECTED, Findings([NAN], [PASSED]), Verdict.UNRESOLVED, False),
        (CORRECTED, Findings([FAILED], [PASSED], [FAILED]), Verdict.UNRESOLVED, False),
        ({"misprint": "a sign"}, Findings([FAILED], [PASSED]), Verdict.MISPRINT, True),
        ({"query": "a typo?"}, Findings([FAILED], [PASSED]), Verdict.QUERY, True),
        (PLAIN, Findings([PASSED, INCONCLUSIVE]), Verdict.UNRESOLVED, False),
        (CORRECTED, Findings([INCONCLUSIVE], [PASSED]), Verdict.UNRESOLVED, False),
        (CORRECTED, Findings([INCONCLUSIVE, FAILED], [PASSED]), Verdict.FAILS, True),
        (
            CORRECTED,
            Findings([FAILED], [PASSED], refutations=[NOT_SHOWN]),
            Verdict.UNRESOLVED,
            False,
        ),
        (PLAIN, Findings([PASSED], refutations=[SHOWN]), Verdict.UNRESOLVED, False),
        (PLAIN, Findings([FAILED], proofs=[SHOWN]), Verdict.UNRESOLVED, False),
    ],
)
def test_the_verdict_follows_from_the_numbers(documented, findings, verdict, expected):
    outcome = Claim("name", "§1", "says", "did", lambda full: findings, **documented).run()
    assert (outcome.verdict, outcome.as_documented) == (verdict, expected)


@pytest.mark.parametrize(
    ("documented", "findings", "basis"),
    [
        (PLAIN, Findings([PASSED]), "numerical"),
        (PLAIN, Findings([PASSED], proofs=[SHOWN]), "proved symbolically"),
        (PLAIN, Findings([PASSED], proofs=[PROSE]), "proved in prose"),
        (PLAIN, Findings([PASSED], proofs=[SHOWN, PROSE]), "proved symbolically and in prose"),
        (PLAIN, Findings([FAILED], refutations=[SHOWN]), "proved symbolically"),
        (CONDITIONAL, Findings([PASSED], [PASSED], proofs=[SHOWN]), "numerical"),
        (CONDITIONAL, Findings([FAILED], [PASSED], [], [SHOWN], [SHOWN]), "proved symbolically"),
        (
            CONDITIONAL,
            Findings([FAILED], [PASSED], [], [SHOWN]),
            "counter-example proved symbolically; amendment numerical",
        ),
        (PLAIN, Findings([PASSED], proofs=[NOT_SHOWN]), ""),
    ],
)
def test_basis_is_proved_only_with_a_successful_proof(documented, findings, basis):
    assert Claim("name", "", "says", "", lambda: findings, **documented).run().basis == basis


X, Y = sp.Symbol("x", positive=True), sp.Symbol("y", real=True)


@pytest.mark.parametrize(
    ("statement", "shown"),
    [
        (sp.Eq((X + 1) ** 2, X**2 + 2 * X + 1), True),
        (sp.Eq((X + 1) ** 2, X**2 - 2 * X + 1), False),
        (sp.Eq(sp.sin(Y) ** 2, 1 - sp.cos(Y) ** 2), True),
        (sp.Eq(sp.sqrt(Y**2), Y), False),
        (sp.Eq(X, 1), False),
        (sp.Ne(X, 1), False),
        (X / (X + 1) < 1, True),
        (sp.S.Half > X / (X + 1), False),
        (Y**2 + 1 >= 2 * Y, True),
        (Y**2 + 1 > 2 * Y, False),
        (sp.Eq(sp.Matrix([(X + 1) ** 2, Y]), sp.Matrix([X**2 + 2 * X + 1, Y])), True),
        (sp.Eq(sp.Matrix([X, Y]), sp.Matrix([X, X])), False),
        (sp.Eq(X * (X + 1), X**2 + X) & (X < 1), False),
    ],
)
def test_symbolic_proof_is_shown_only_for_all_values_of_its_symbols(statement, shown):
    assert Proof.symbolic("because", statement).shown is shown
    assert Proof.symbolic("because", True, statement).shown is shown


def test_symbolic_proof_rejects_floats():
    with pytest.raises(ValueError, match="takes no float"):
        Proof.symbolic("because", sp.Eq(sp.sin(X) / 2, 0.5 * sp.tan(X) * sp.cos(X)))


@pytest.mark.parametrize(
    "check",
    [
        Check("x", -math.inf, "<=", 0, standard_error=math.nan),
        Convergence("x", [1, 2, 3], [1, 0, 0], seed=0).check_rate("<=", -0.1),
        Convergence("x", [1, 2, 3], [math.nan, 1, 0]).check_last(0.1),
    ],
)
def test_check_with_nan_is_inconclusive(check):
    assert check.inconclusive


def test_verdict_without_python_flint_is_unchanged_and_numerical(monkeypatch):
    names = ["bickel-robustness", "bickel-evidence-for-null"]
    monkeypatch.setitem(sys.modules, "flint", None)
    for outcome in verify(names, workers=1):
        assert outcome.as_documented
        assert "enclosure" not in outcome.basis
        assert "not installed" in outcome.findings.proofs[0].status


def test_user_claims_may_return_checks_and_take_a_seed():
    @claim("Mine_1", statement="It is 0.")
    def one():
        return PASSED

    @claim("mine-2", statement="The seed is 7.")
    def two(seed, full):
        yield Check("seed", seed + full, "=", 8)

    assert [outcome.verdict for outcome in verify([one, two], seed=7, full=True)] == ["holds"] * 2
    assert [outcome.claim for outcome in verify([one, two, "mine-1"])] == [one]
    assert verify(two)[0].verdict == "refuted"


@pytest.mark.parametrize(
    ("test", "cause"),
    [
        (lambda: True, "returns Findings or Check"),
        (lambda: [True], "printed takes Check"),
        (lambda: {}["missing"], "KeyError"),
        (lambda: [], "no check"),
        (lambda: Findings([PASSED], proofs=[Proof.symbolic("because", 1)]), "True or False, got 1"),
        (
            lambda: Findings([PASSED], proofs=[Proof.enclosure("because", True)]),
            "must be a function",
        ),
    ],
)
def test_faulty_test_is_unresolved_and_reports_error(test, cause):
    (outcome,) = verify(claim("mine", statement="says")(test))
    assert outcome.verdict is Verdict.UNRESOLVED
    assert cause in outcome.error


def test_invalid_claims_raise():
    with pytest.raises(ValueError, match="name takes"):
        claim("../mine", statement="says")(lambda: PASSED)
    with pytest.raises(ValueError, match="no derivation is named 'lemma-8'"):
        claim("mine", statement="says", derivations=["lemma-8"])(lambda: PASSED)
    with pytest.raises(ValueError, match="marked with @claim"):
        verify([lambda full: PASSED])
    with pytest.raises(ValueError, match="two claims are named"):
        verify([claim(name, statement="says")(lambda: PASSED) for name in ("a-b", "A_b")])


def test_an_outcome_can_be_pickled():
    (outcome,) = verify("gong-cube-limit")
    copy = pickle.loads(pickle.dumps(outcome))  # noqa: S301
    assert (copy.claim.name, copy.verdict) == (outcome.claim.name, outcome.verdict)


def test_a_test_that_raises_is_no_refutation():
    outcome = Claim("name", "§1", "says", "did", lambda full: 1 / 0, **CORRECTED).run()
    assert outcome.verdict is Verdict.UNRESOLVED
    assert "ZeroDivisionError" in outcome.error


def test_names_select_themselves_or_their_group():
    items = dict.fromkeys(["a-1", "a-1-rows", "a-10", "b-1"])
    assert list(select_items(items, [], "claim")) == list(items)
    assert list(select_items(items, ["b", "A_1"], "claim")) == ["a-1", "b-1"]
    assert list(select_items(items, "a", "claim")) == ["a-1", "a-1-rows", "a-10"]
    with pytest.raises(ValueError, match="no claim named 'a-1-row'; did you mean a-1-rows"):
        select_items(items, ["a-1-row"], "claim")
