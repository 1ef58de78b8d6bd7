"""A claim, the findings of its test, and the resulting verdict."""

import inspect
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from enum import StrEnum
from pkgutil import resolve_name
from typing import Any, SupportsIndex

from priorfree.checks import Check, Convergence
from priorfree.derivations import titles

from .._output import collapse_spaces
from ._proof import Proof

NUMERICAL = "numerical"
TEXT_FIELDS = (
    "place", "statement", "reading", "computed", "condition", "correction", "query", "misprint",
    "summary", "formula", "amended_formula",
)  # fmt: skip


class Verdict(StrEnum):
    """The verdict of a claim's checks. Each member equals its string value.

    The values are `HOLDS`, `CONDITIONAL`, `MISPRINT`, `FAILS` for a published statement with a
    correction, `REFUTED` for any other false statement, `QUERY` about one's copy of the source,
    and `UNRESOLVED` if the checks do not decide.
    """

    HOLDS = "holds"
    CONDITIONAL = "holds under a condition"
    MISPRINT = "misprint"
    FAILS = "fails as printed"
    REFUTED = "refuted"
    QUERY = "query about our copy"
    UNRESOLVED = "unresolved"


@dataclass(frozen=True)
class Findings:
    """The checks and proofs of one claim.

    Parameters
    ----------
    printed : iterable of Check
        They pass if the claim is true as it stands.
    amended : iterable of Check
        They pass if it is true under its condition, or with its correction.
    controls : iterable of Check
        They must pass whatever the verdict. They show that the computation can be trusted, or that
        a counter-example is what it is said to be.
    refutations : iterable of Proof
        Each shows that the claim is false as it stands.
    proofs : iterable of Proof
        Together they show that the whole claim is true, as amended if it has an amendment.
    """

    printed: Sequence[Check]
    amended: Sequence[Check] = ()
    controls: Sequence[Check] = ()
    refutations: Sequence[Proof] = ()
    proofs: Sequence[Proof] = ()

    def __post_init__(self) -> None:
        for field, argument in vars(self).items():
            expected_type = Proof if field in ("refutations", "proofs") else Check
            items = tuple(argument) if isinstance(argument, Iterable) else (argument,)
            for item in items:
                if not isinstance(item, expected_type):
                    raise ValueError(
                        f"{field} takes {expected_type.__name__} objects, got {item!r}"
                    )
            object.__setattr__(self, field, items)

    def by_role(self) -> list[tuple[str, Check]]:
        """List every check with the name of its role.

        Returns
        -------
        list of (str, Check)
        """
        roles = {"as printed": self.printed, "amended": self.amended, "control": self.controls}
        return [(role, check) for role, checks in roles.items() for check in checks]

    def arguments(self) -> list[tuple[str, Proof]]:
        """List every refutation and proof with the name of its role.

        Returns
        -------
        list of (str, Proof)
        """
        roles = {"refutation": self.refutations, "proof": self.proofs}
        return [(role, proof) for role, proofs in roles.items() for proof in proofs]

    def limits(self) -> list[Convergence]:
        """List the distinct limits that the checks describe.

        Returns
        -------
        list of Convergence
        """
        convergences = (check.convergence for _, check in self.by_role())
        return list(dict.fromkeys(limit for limit in convergences if limit is not None))


Test = Callable[..., Findings | Check | Iterable[Check]]


@dataclass(frozen=True)
class Claim:
    """A statement and its test. The decorator `claim` makes one.

    Parameters
    ----------
    name, place, statement, computed, condition, correction, query, reading : str
        As for `claim`.
    test : callable
        The function that it decorates.
    misprint, summary, formula, amended_formula : str
        As for `claim`.
    derivations : tuple of str
        As for `claim`.
    """

    name: str
    place: str
    statement: str
    computed: str
    test: Test
    condition: str = ""
    correction: str = ""
    query: str = ""
    reading: str = ""
    _: KW_ONLY
    misprint: str = ""
    summary: str = ""
    formula: str = ""
    amended_formula: str = ""
    derivations: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for field in TEXT_FIELDS:
            object.__setattr__(self, field, collapse_spaces(getattr(self, field)))
        # The name is used as a file name in the ledger.
        if not re.fullmatch(r"\w[\w-]{0,99}", self.name):
            raise ValueError(
                f"name takes up to 100 letters, digits, hyphens and underscores, got {self.name!r}"
            )
        for name in self.derivations:
            if name not in (matches := titles([name])):
                raise ValueError(
                    f"derivations takes full names, such as {min(matches)}; got {name!r}"
                )
        if sum(map(bool, (self.condition, self.correction, self.misprint, self.query))) > 1:
            raise ValueError(
                f"{self.name} takes only one of condition, correction, misprint and query"
            )

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        # The decorator rebinds the test's name to this Claim, so pickle the Claim by that name.
        module, name = self.test.__module__, getattr(self.test, "__name__", "")
        if getattr(sys.modules.get(module), name, None) is self:
            return resolve_name, (f"{module}:{name}",)
        return super().__reduce_ex__(protocol)

    @property
    def documented(self) -> Verdict:
        """The expected verdict, from `condition`, `misprint`, `query` and `correction`."""
        if self.condition:
            return Verdict.CONDITIONAL
        if self.query:
            return Verdict.QUERY
        if self.misprint:
            return Verdict.MISPRINT
        if self.correction:
            return Verdict.FAILS if self.place else Verdict.REFUTED
        return Verdict.HOLDS

    @property
    def title(self) -> str:
        """The claim in a few words: its `summary`, or else its `statement`."""
        return self.summary or self.statement

    @property
    def seeded(self) -> bool:
        """Whether the test takes a seed."""
        return "seed" in inspect.signature(self.test).parameters

    def run(self, full: bool = False, seed: int = 0) -> "Outcome":
        """Test the claim.

        Parameters
        ----------
        full : bool
            Whether to use larger sizes and more simulations.
        seed : int
            The seed of any simulation.

        Returns
        -------
        Outcome
            If the test raises an exception, the verdict is unresolved and `error` has its message.
        """
        parameters = inspect.signature(self.test).parameters
        options = {
            name: value for name, value in (("full", full), ("seed", seed)) if name in parameters
        }
        try:
            result = self.test(**options)
            if not isinstance(result, Findings | Check | Iterable):
                raise ValueError(f"a test returns Findings or Check objects, got {result!r}")
            if not isinstance(result, Findings):
                result = Findings([result] if isinstance(result, Check) else list(result))
            if not result.printed:
                raise ValueError("the test returned no check of the claim as it stands")
        except Exception as error:  # One failing test must not abort the run.
            return Outcome(self, Findings(()), f"{type(error).__name__}: {error}")
        return Outcome(self, result)


def _describe_basis(proofs: Sequence[Proof]) -> str:
    methods = dict.fromkeys(proof.method for proof in proofs if proof.shown)
    return f"proved {' and '.join(methods)}" if methods else NUMERICAL


@dataclass(frozen=True)
class Outcome:
    """A tested claim.

    Attributes
    ----------
    claim : Claim
        What was tested.
    findings : Findings
        Its checks and proofs.
    error : str
        The exception that stopped the test, if one did.
    """

    claim: Claim
    findings: Findings
    error: str = ""

    @property
    def verdict(self) -> Verdict:
        """The verdict of the checks, or UNRESOLVED if a proof contradicts them."""
        findings, documented = self.findings, self.claim.documented
        if (
            not findings.printed
            or any(check.has_nan for check in findings.printed)
            or not all((*findings.amended, *findings.controls))
            or any(proof.shown is False for _, proof in findings.arguments())
        ):
            return Verdict.UNRESOLVED
        if all(findings.printed):
            refuted = any(proof.shown for proof in findings.refutations)
            return Verdict.UNRESOLVED if refuted else Verdict.HOLDS
        if not any(check.failed for check in findings.printed):
            return Verdict.UNRESOLVED
        if documented is Verdict.HOLDS:
            proved = any(proof.shown for proof in findings.proofs)
            return Verdict.UNRESOLVED if proved else Verdict.REFUTED
        # A faulty method would also fail the printed claim, so require amended checks.
        return documented if findings.amended else Verdict.UNRESOLVED

    @property
    def basis(self) -> str:
        """Whether the verdict is proved or numerical, in words. It is empty if there is none."""
        findings = self.findings
        if self.verdict is Verdict.UNRESOLVED:
            return ""
        if self.verdict is Verdict.HOLDS:
            # A proof of the amended claim does not prove the printed one.
            return _describe_basis(findings.proofs) if self.as_documented else NUMERICAL
        against, amended = _describe_basis(findings.refutations), _describe_basis(findings.proofs)
        if against == amended or not findings.amended:
            return against
        return f"counter-example {against}; amendment {amended}"

    @property
    def as_documented(self) -> bool:
        """Whether the verdict is the one that the claim documents."""
        return self.verdict is self.claim.documented


def claim(
    name: str,
    *,
    statement: str,
    place: str = "",
    computed: str = "",
    reading: str = "",
    condition: str = "",
    correction: str = "",
    query: str = "",
    misprint: str = "",
    summary: str = "",
    formula: str = "",
    amended_formula: str = "",
    derivations: Iterable[str] = (),
) -> Callable[[Test], Claim]:
    """Turn a test into a `Claim`. The texts are plain, and their line breaks are ignored.

    The test returns `Findings`, or just the checks of the claim as it stands. If it has parameters
    called `full` or `seed`, it gets those of the run.

    Parameters
    ----------
    name : str
        Letters, digits, hyphens and underscores.
    statement : str
        What is claimed.
    place : str
        Where it is published. A new conjecture has none.
    computed : str
        How the test works.
    reading : str
        Which reading is tested, if the source allows several.
    condition, correction, query, misprint : str
        At most one, for a claim that is expected to fail as it stands: the condition under which it
        holds, what it should say, what may be a fault of one's copy of the source, or the
        typographical error and where the source has it right.
    summary : str
        The claim in a few words, for its row in the ledger. By default, the statement.
    formula, amended_formula : str
        The claim as it stands and as amended, in LaTeX without delimiters. The ledger typesets
        them. The terminal shows only the words.
    derivations : iterable of str
        Names from `priorfree.derivations.titles()`, which the ledger links to.

    Returns
    -------
    callable
        A decorator.

    Examples
    --------
    >>> from priorfree.paper_reproductions.claims import claim, verify
    >>> @claim("one-mean", statement="For one mean, the credible half width is 1.96.")
    ... def one_mean():
    ...     return pf.checks.Check("the half width", pf.half_widths(1).credible, "=", 1.96, 1e-4)
    >>> [(str(outcome.verdict), outcome.basis) for outcome in verify([one_mean])]
    [('holds', 'numerical')]
    """
    return lambda test: Claim(
        name,
        place,
        statement,
        computed,
        test,
        condition,
        correction,
        query,
        reading,
        misprint=misprint,
        summary=summary,
        formula=formula,
        amended_formula=amended_formula,
        derivations=(derivations,) if isinstance(derivations, str) else tuple(derivations),
    )
