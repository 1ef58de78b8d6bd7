"""The ledger: a Markdown page of outcomes, with a plot of each limit."""

import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path

from priorfree.derivations import format_display, titles

from .._output import PAGE, check_directory, collapse_spaces, make_header, write_figure, write_text
from ._claim import Outcome, Verdict
from ._limit_plots import draw_limits
from ._reports import (
    CAVEAT,
    TITLE,
    format_tally,
    format_verdict,
    get_paragraphs,
    list_checks,
    to_json,
)
from ._verify import are_builtin

_PAPERS = """\
These are the claims of Bickel (2010) and Gong (2019), in our words. We read Gong's paper as
published, and Bickel's in a text copy that lacks its figures."""

_KEY = """\
Each claim was tested by `{command}`. **{caveat}**
It rests only on the cases tried. A verdict proved *symbolically* or *by enclosure* has an argument
whose deciding step is computed exactly. One proved *in prose* has an argument that no computation
checks. [ledger.json](ledger.json) has every number on this page and in its plots.

A claim *holds* if all the checks of it as it stands pass. If one fails, the checks of the amended
claim must pass, and the verdict names the kind of amendment. Controls test the computation itself.
A simulated value has its standard error (s.e.) and seed."""

# The manual's directory, relative to the ledger in a source checkout.
_MANUAL = "../../docs"
_PASSED = {"passed": "yes", "failed": "❌ **no**", "inconclusive": "❓ **inconclusive**"}
_MARKS = {
    Verdict.HOLDS: "✅",
    Verdict.CONDITIONAL: "⚠️",
    Verdict.MISPRINT: "⚠️",
    Verdict.FAILS: "❌",
    Verdict.REFUTED: "❌",
    Verdict.QUERY: "❓",
    Verdict.UNRESOLVED: "❓",
}


def prepare_ledger(out: str | os.PathLike[str]) -> Path:
    """Create the ledger's directory. Raise ValueError if another README would be overwritten.

    Parameters
    ----------
    out : str or path
        The directory.

    Returns
    -------
    Path
        The same directory.
    """
    directory = Path(out)
    check_directory(directory, "verify", page=True)
    directory.mkdir(parents=True, exist_ok=True)
    return directory


def write_ledger(
    outcomes: Sequence[Outcome],
    out: str | os.PathLike[str],
    *,
    full: bool = False,
    seed: int = 0,
    title: str = TITLE,
) -> None:
    """Write the ledger: README.md, ledger.json, and a plot of each claim's limits.

    Parameters
    ----------
    outcomes : sequence of Outcome
        From `verify`.
    out : str or path
        The directory.
    full, seed
        As given to `verify`.
    title : str
        The page's title.
    """
    directory = prepare_ledger(out)
    for outcome in outcomes:
        if limits := outcome.findings.limits():
            heading = f"{outcome.claim.title} ({outcome.verdict})"
            write_figure(directory / outcome.claim.name, draw_limits(limits, heading))
    write_text(directory / "ledger.json", to_json(outcomes, full=full, seed=seed, title=title))
    manual = _MANUAL if (directory / _MANUAL / "corrections.md").is_file() else ""
    page = ledger_page(outcomes, full=full, seed=seed, title=title, manual=manual)
    write_text(directory / PAGE, page)


def ledger_page(
    outcomes: Sequence[Outcome],
    *,
    full: bool = False,
    seed: int = 0,
    title: str = TITLE,
    manual: str = "",
) -> str:
    """Make the ledger's page.

    Parameters
    ----------
    outcomes, full, seed, title
        As for `write_ledger`.
    manual : str
        The path or URL of priorfree's `docs` directory, for links to its derivations and
        corrections. `write_ledger` sets it in a source checkout.

    Returns
    -------
    str
        Markdown.
    """
    command = "priorfree verify" + " --full" * full + (f" --seed {seed}" if seed else "")
    failing = [outcome for outcome in outcomes if outcome.verdict is not Verdict.HOLDS]
    groups = {
        "Claims that do not hold as they stand": sorted(failing, key=lambda o: o.as_documented),
        "Claims that hold": [outcome for outcome in outcomes if outcome.verdict is Verdict.HOLDS],
    }
    blocks = [
        make_header("verify"),
        f"# {_escape_text(title)}",
        _PAPERS if are_builtin(outcome.claim for outcome in outcomes) else "",
        _escape_text(format_tally(outcomes)),
    ]
    for heading, group in groups.items():
        if group:
            rows = [_format_summary(outcome) for outcome in group]
            blocks += [
                f"**{heading}**",
                _format_table(("Claim", "Place", "Verdict", "Basis"), rows),
            ]
    blocks.append(_KEY.format(command=command, caveat=CAVEAT))
    names = [outcome.claim.name for outcome in outcomes]
    blocks += [_format_section(outcome, names, manual) for outcome in outcomes]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _escape_text(text: str) -> str:
    return re.sub(r"([|*_<&~\\$`\[\]])", r"\\\1", collapse_spaces(text))


def _link_claim(text: str, name: str) -> str:
    return f"[{_escape_text(text)}](#{name.lower()})"


def _link_claim_names(text: str, names: Collection[str]) -> str:
    """Escape `text`, and link each hyphenated word in it that is one of `names`."""
    return re.sub(
        r"\w+(-\w+)+",
        lambda match: _link_claim(match[0], match[0]) if match[0] in names else match[0],
        _escape_text(text),
    )


def _mark_verdict(outcome: Outcome) -> str:
    is_plain = outcome.verdict is Verdict.HOLDS and outcome.as_documented
    text = format_verdict(outcome)
    return f"{_MARKS[outcome.verdict]} {text if is_plain else f'**{text}**'}"


def _format_summary(outcome: Outcome) -> tuple[str, ...]:
    claim = outcome.claim
    link = _link_claim(claim.title, claim.name)
    return link, _escape_text(claim.place), _mark_verdict(outcome), outcome.basis


def _format_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, [":--"] * len(header), *rows))


def _format_references(outcome: Outcome, manual: str) -> str:
    claim, links = outcome.claim, []
    if manual and claim.documented is not Verdict.HOLDS and are_builtin([claim]):
        author = claim.name.partition("-")[0]
        links.append(f"[Corrections to the papers]({manual}/corrections.md#{author})")
    for name in claim.derivations:
        title, page = titles([name])[name], f"{manual}/derivations/{name}.md"
        links.append(f"[{title}]({page})" if manual else f"{title} (`priorfree derive {name}`)")
    return f"**See also:** {'; '.join(links)}." if links else ""


def _format_section(outcome: Outcome, names: Collection[str], manual: str) -> str:
    claim = outcome.claim
    blocks = [f"## {_escape_text(claim.name)}", claim.place and f"*{_escape_text(claim.place)}*"]
    for label, text, formula in get_paragraphs(outcome):
        body = _mark_verdict(outcome) if label == "Verdict" else _link_claim_names(text, names)
        # A dollar sign would terminate the formula.
        blocks += [f"**{label}:** {body}", formula and format_display(formula.replace("$", ""))]
    blocks.append(_format_references(outcome, manual))
    rows = []
    for role, check in list_checks(outcome):
        status = _PASSED[check.outcome] + (check.doubt and f": {_escape_text(check.doubt)}")
        rows.append((role, *map(_escape_text, (check.what, check.found, check.required)), status))
    if rows:
        blocks.append(_format_table(("Role", "Check", "Value", "Required", "Passed"), rows))
    if outcome.findings.limits():
        blocks.append(f"[![Convergence in {claim.name}]({claim.name}.png)]({claim.name}.pdf)")
    return "\n\n".join(filter(None, blocks))
