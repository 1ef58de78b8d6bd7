"""Claims as tests: the papers', and your own. Mark a test with `@claim`, and run `verify`."""

from ._claim import Claim, Findings, Outcome, Verdict, claim
from ._ledger import ledger_page, prepare_ledger, write_ledger
from ._proof import Proof
from ._reports import listing, to_json, to_text
from ._verify import claims, verify

__all__ = [
    "Claim",
    "Findings",
    "Outcome",
    "Proof",
    "Verdict",
    "claim",
    "claims",
    "ledger_page",
    "listing",
    "prepare_ledger",
    "to_json",
    "to_text",
    "verify",
    "write_ledger",
]
