"""Outcomes for a terminal, and as JSON."""

import json
import math
import textwrap
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from importlib.metadata import version
from itertools import chain
from typing import Any

from priorfree.checks import Check, Convergence

from ._claim import TEXT_FIELDS, Claim, Outcome, Verdict

CAVEAT = "A verdict marked numerical is evidence, not proof."
TITLE = "Ledger of claims"
_WIDTH = 100


def _align_columns(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def listing(claims: Iterable[Claim]) -> str:
    """List claims.

    Parameters
    ----------
    claims : iterable of Claim
        Such as the values of `claims()`.

    Returns
    -------
    str
        A line for each claim, with its name, its place and what it says.
    """
    return _align_columns([(claim.name, claim.place, claim.title) for claim in claims])


def _is_conjecture(claim: Claim) -> bool:
    """Return whether the claim is unpublished, with no verdict documented for it."""
    return not claim.place and claim.documented is Verdict.HOLDS


def list_checks(outcome: Outcome) -> list[tuple[str, Check]]:
    """List the checks with their roles for display. A claim with no place is not in print."""
    renamed = {} if outcome.claim.place else {"as printed": "as stated"}
    return [(renamed.get(role, role), check) for role, check in outcome.findings.by_role()]


def format_verdict(outcome: Outcome) -> str:
    if outcome.as_documented or _is_conjecture(outcome.claim):
        return outcome.verdict
    return f"{outcome.verdict.upper()} (documented: {outcome.claim.documented})"


def get_paragraphs(outcome: Outcome) -> list[tuple[str, str, str]]:
    """Return the label, the text and the LaTeX formula of each paragraph that is not empty."""
    claim = outcome.claim
    paragraphs = [
        ("Claim", claim.statement, claim.formula),
        ("Reading", claim.reading, ""),
        ("Verdict", f"{format_verdict(outcome)}.", ""),
        ("Basis", outcome.basis and f"{outcome.basis}.", ""),
        ("Condition", claim.condition, claim.amended_formula),
        ("Correction", claim.correction, claim.amended_formula),
        ("Misprint", claim.misprint, claim.amended_formula),
        ("Query", claim.query, claim.amended_formula),
        *(
            (f"{role.capitalize()}, {proof.status}", proof.argument, proof.formula)
            for role, proof in outcome.findings.arguments()
        ),
        ("Computed", claim.computed, ""),
        ("Error", outcome.error, ""),
    ]
    return [paragraph for paragraph in paragraphs if paragraph[1]]


def format_tally(outcomes: Sequence[Outcome]) -> str:
    counts = Counter(outcome.verdict for outcome in outcomes)
    verdicts = "; ".join(f"{verdict}: {counts[verdict]}" for verdict in Verdict if counts[verdict])
    unexpected = [outcome.claim.name for outcome in outcomes if not outcome.as_documented]
    agreement = "Every verdict is the documented one."
    if unexpected:
        agreement = f"Not as documented: {', '.join(unexpected)}."
    if all(_is_conjecture(outcome.claim) for outcome in outcomes):
        agreement = ""
    return f"{verdicts.capitalize()}. {agreement}".strip()


def _format_details(outcome: Outcome) -> str:
    lines = [f"{label}: {text}" for label, text, _ in get_paragraphs(outcome)]
    lines += [f"[{role}] {check}" for role, check in list_checks(outcome)]
    wrapper = textwrap.TextWrapper(_WIDTH, initial_indent="  ", subsequent_indent="      ")
    place = outcome.claim.place and f" ({outcome.claim.place})"
    return "\n".join([outcome.claim.name + place, *map(wrapper.fill, lines)])


def _make_summary_row(outcome: Outcome) -> tuple[str, ...]:
    checks = [check for _, check in outcome.findings.by_role()]
    passed = f"{sum(map(bool, checks))} of {len(checks)}"
    return outcome.claim.name, outcome.claim.place, passed, format_verdict(outcome), outcome.basis


def to_text(outcomes: Sequence[Outcome], *, details: bool = False) -> str:
    """Describe outcomes for a terminal.

    Parameters
    ----------
    outcomes : sequence of Outcome
        From `verify`.
    details : bool
        Whether to show every check. Those of an unexpected verdict are always shown.

    Returns
    -------
    str
        A table of verdicts, each marked as proved or numerical, and followed by its claim.
    """
    blocks = [
        _format_details(outcome) for outcome in outcomes if details or not outcome.as_documented
    ]
    if len(outcomes) > 1 or not blocks:
        header = ("claim", "place", "checks passed", "verdict", "basis")
        first, *rows = _align_columns([header, *map(_make_summary_row, outcomes)]).splitlines()
        wrapper = textwrap.TextWrapper(_WIDTH, initial_indent="    ", subsequent_indent="    ")
        titles = (wrapper.fill(outcome.claim.title) for outcome in outcomes)
        blocks.append("\n".join([first, *chain.from_iterable(zip(rows, titles, strict=True))]))
    return "\n\n".join([*blocks, f"{textwrap.fill(format_tally(outcomes), _WIDTH)}\n{CAVEAT}"])


def _encode_float(value: float | None) -> float | str | None:
    """Encode infinity and NaN, which JSON lacks, as strings that `float` parses."""
    if value is None:
        return None
    return float(value) if math.isfinite(value) else str(float(value))


def _encode_check(role: str, check: Check) -> dict[str, Any]:
    return {
        "role": role,
        "what": check.what,
        "value": _encode_float(check.value),
        "relation": check.relation,
        "target": _encode_float(check.target),
        "tolerance": check.tolerance,
        "standard_error": _encode_float(check.standard_error),
        "seed": check.seed,
        "passed": check.passed,
        "outcome": check.outcome,
    }


def _encode_limit(limit: Convergence) -> dict[str, Any]:
    return {
        "what": limit.what,
        "size_name": limit.size_name,
        "sizes": limit.sizes.tolist(),
        "errors": [_encode_float(error) for error in limit.errors],
        "signed": [_encode_float(error) for error in limit.signed],
        "asymptote": _encode_float(limit.asymptote),
        "rate": _encode_float(limit.rate),
        "rate_error": _encode_float(limit.rate_error),
    }


def _encode_outcome(outcome: Outcome) -> dict[str, Any]:
    return {
        **{field: getattr(outcome.claim, field) for field in ("name", *TEXT_FIELDS)},
        "derivations": outcome.claim.derivations,
        "documented": outcome.claim.documented,
        "verdict": outcome.verdict,
        "basis": outcome.basis,
        "as_documented": outcome.as_documented,
        "error": outcome.error,
        "checks": [_encode_check(*entry) for entry in outcome.findings.by_role()],
        "proofs": [{"role": role, **asdict(proof)} for role, proof in outcome.findings.arguments()],
        "limits": [_encode_limit(limit) for limit in outcome.findings.limits()],
    }


def to_json(
    outcomes: Sequence[Outcome], *, full: bool = False, seed: int = 0, title: str = TITLE
) -> str:
    """Record every figure and verdict.

    Parameters
    ----------
    outcomes : sequence of Outcome
        From `verify`.
    full, seed
        As given to `verify`.
    title : str
        The ledger's title.

    Returns
    -------
    str
        JSON. Infinity and NaN are the strings "inf", "-inf" and "nan".
    """
    record = {
        "priorfree": version("priorfree"),
        "title": title,
        "note": CAVEAT,
        "full": full,
        "seed": seed,
        "as_documented": all(outcome.as_documented for outcome in outcomes),
        "claims": [_encode_outcome(outcome) for outcome in outcomes],
    }
    return json.dumps(record, indent=1, ensure_ascii=False, allow_nan=False) + "\n"
