"""Fault injection and source mutation for the tests of claims, proofs and derivations."""

import ast
import inspect
import sys
from types import CodeType

import pytest


def mutate_source(target, old, new):
    """Return a fault that replaces the text `old` by `new` in the source of `target`.

    `target` is a module-level function, cached or not, or a Claim. `old` must occur exactly once
    in the function's body. The fault takes a `setattr`, such as `monkeypatch.setattr`.
    """

    def apply_mutation(set_attribute):
        function = inspect.unwrap(getattr(target, "test", target))
        source = inspect.getsource(function)
        source = source[source.index(f"def {function.__name__}(") :]
        assert source.count(old) == 1, f"{old!r} occurs {source.count(old)} times in {function}"
        module_code = compile(ast.parse(source.replace(old, new)), "<mutant>", "exec")
        (code,) = (item for item in module_code.co_consts if isinstance(item, CodeType))
        set_attribute(function, "__code__", code)
        if hasattr(target, "cache_clear"):
            # Bypass the cache, so that it neither hides the mutant nor stores its result.
            set_attribute(sys.modules[function.__module__], function.__name__, function)

    return apply_mutation


def assert_mutations_break_proof(prove, mutations, *arguments, target=None, check_baseline=True):
    """Assert that `prove(*arguments)` succeeds, and fails under each mutation of its statement.

    `prove` returns a Proof, a tuple of them, or a Derivation, which fails by ArithmeticError.
    `mutations` maps old source text to new, in `target`, which is `prove` by default.
    """

    def is_shown(function):
        result = function(*arguments)
        proofs = result if isinstance(result, tuple) else (result,)
        return all(getattr(proof, "shown", True) for proof in proofs)

    assert not check_baseline or is_shown(prove)
    for old, new in mutations.items():
        with pytest.MonkeyPatch.context() as patching:
            mutate_source(target or prove, old, new)(patching.setattr)
            try:
                survived = is_shown(inspect.unwrap(prove))
            except ArithmeticError as error:
                survived = "failed to show" not in str(error)
        assert not survived, f"the proof survives {old!r} -> {new!r}"


def assert_faults_change_verdict(claim, faults, baseline=None):
    """Assert the documented verdict, and that each fault changes it.

    `faults` maps each fault to a substring of a check that it must turn from passing to failing.
    A fault from `mutate_source` changes the claim's statement; the others change the library.
    `baseline` is the claim's outcome with no fault, if the caller has it.
    """
    baseline = baseline or claim.run()
    assert baseline.as_documented, baseline
    passed = {check.what for _, check in baseline.findings.by_role() if check}
    for fault, substring in faults.items():
        with pytest.MonkeyPatch.context() as patching:
            fault(patching.setattr)
            faulty = claim.run()
        assert not faulty.as_documented
        failed = {check.what for _, check in faulty.findings.by_role() if not check}
        assert any(substring in what for what in failed & passed), (fault, faulty)
