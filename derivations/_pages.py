"""List the derivations, and write their pages and the index."""

import json
import os
from collections.abc import Callable, Iterable
from importlib import import_module
from pathlib import Path
from types import ModuleType

import sympy as sp

from priorfree import replacing

from ._latex import format_table

_SECTIONS = {
    "Discrimination information": (
        "weights",
        "weighted-likelihood",
        "normal-information",
        "normal-divergence",
        "normal-null-expectation",
        "normal-misleading-evidence",
        "folded-t-density",
        "folded-t-departure",
        "folded-t-ceiling",
        "folded-t-bound",
        "repaired-bound",
        "fisher-information",
        "rissanen",
        "lemma-7",
        "equation-12",
        "rissanen-next-term",
        "conditional-nml",
        "normal-e-process",
    ),
    "More families": (
        "noncentral-f",
        "noncentral-chi-squared",
        "correlation",
        "two-by-two",
        "negative-binomial",
        "p-value",
        "normal-sample",
    ),
    "Vacuous orientation": (
        "shell-projection",
        "shell-variance-prior",
        "shell-linear",
        "shell-cube",
    ),
}
_NAMES = [name for section in _SECTIONS.values() for name in section]
_LEDGER = "../../figures/ledger"
_HEADER_PREFIX = "<!-- Written by `priorfree derive`"

_INTRODUCTION = """\
# Derivations

SymPy derives each of these results from the definitions, and `priorfree derive` writes the pages.
An argument that no computation checks is marked "Proved in prose". A step that is assumed, or only
checked numerically, is marked "Not closed by SymPy". The sentences that join the formulas are not
machine-checked either.
Numbered equations, lemmas and examples are those of Bickel (2010) in the first two parts, and of
Gong (2019) in the last. Logs are natural unless a base is shown.

Each page has a module of the same name, whose `derive()` gives the results as SymPy expressions:

```pycon
>>> from priorfree.derivations import weights
>>> derivation = weights.derive()
>>> derivation["focus"]
n/(n + 1)
>>> derivation.evaluate("other", n=6, N=20, dps=30)
0.00751879699248120300751879699248
```

`derivation.markdown` is the page, and a notebook displays it.

`weighted_likelihood`, `fisher_information` and `rissanen` also have `for_family(family)`, for a
SymPy density of your own with up to five parameters, and `rissanen_next_term` has it for one. Each
search for a closed form runs in a process of its own, and gets five seconds of processor time
unless you pass `seconds=`. If it finds none, the result is the integral or sum itself."""


def _load_page(name: str) -> ModuleType:
    return import_module(f".{name.replace('-', '_')}", __package__)


def _select_names(names: Iterable[str]) -> list[str]:
    selected = set()
    for name in [names] if isinstance(names, str) else names:
        prefix = name.lower().replace("_", "-") + "-"
        matches = {candidate for candidate in _NAMES if f"{candidate}-".startswith(prefix)}
        if not matches:
            raise ValueError(f"no derivation is named {name!r}; choose from {', '.join(_NAMES)}")
        selected |= matches
    return sorted(selected or _NAMES, key=_NAMES.index)


def titles(names: Iterable[str] = ()) -> dict[str, str]:
    """List the derivations.

    Parameters
    ----------
    names
        Which to list, by default all. A prefix selects every name that starts with it: "shell"
        selects every "shell-…".

    Returns
    -------
    dict
        Each one's title, by name.
    """
    return {name: _load_page(name).TITLE for name in _select_names(names)}


def _build_index() -> str:
    blocks = [_INTRODUCTION]
    for section, names in _SECTIONS.items():
        rows = [[f"[{title}]({name}.md)", f"`{name}`"] for name, title in titles(names).items()]
        blocks += [f"## {section}", format_table(["page", "name"], rows)]
    return "\n\n".join([*blocks, "\n".join(["```{toctree}", ":hidden:", "", *_NAMES, "```\n"])])


def _format_claim_links(directory: Path, name: str) -> str:
    """Link to the claims that cite derivation `name`, if `directory` is in a source checkout."""
    record = directory / _LEDGER / "ledger.json"
    claims = json.loads(record.read_bytes())["claims"] if record.is_file() else []
    rows = [
        [f"[`{claim['name']}`]({_LEDGER}/README.md#{claim['name']})", claim["verdict"]]
        for claim in claims
        if name in claim.get("derivations", ())
    ]
    if not rows:
        return ""
    return f"\n## Claims in the ledger\n\n{format_table(['claim', 'verdict'], rows)}\n"


def write_pages(
    names: Iterable[str] = (),
    out: str | os.PathLike[str] = "derived",
    *,
    written: Callable[[Path], object] = lambda path: None,
) -> list[Path]:
    """Derive the results again, and write their pages in Markdown.

    A file that this function did not write is never replaced. In a source checkout's
    `docs/derivations`, each page links to the claims in the ledger that cite it.

    Parameters
    ----------
    names
        Which pages, as for `titles`. By default all of them, with their index.
    out
        The directory to write to.
    written
        Called with each file's path after it is written.

    Returns
    -------
    list of pathlib.Path
        The files written.
    """
    selected, directory = _select_names(names), Path(out)
    if directory.exists() and not directory.is_dir():
        raise ValueError(f"out must be a directory, but {directory} is a file")
    paths = [directory / f"{name}.md" for name in selected + ["index"] * (selected == _NAMES)]
    for path in paths:
        if path.exists() and not path.read_bytes().startswith(_HEADER_PREFIX.encode()):
            raise ValueError(f"{path} is not a derived page; choose another directory for out")
    directory.mkdir(parents=True, exist_ok=True)
    for path in paths:
        page = _build_index() if path.stem == "index" else _load_page(path.stem).derive().markdown
        page += _format_claim_links(directory, path.stem)
        header = f"{_HEADER_PREFIX} with SymPy {sp.__version__}. Edits here are overwritten. -->"
        with replacing(path) as temporary_path:
            temporary_path.write_text(f"{header}\n\n{page}", encoding="utf-8", newline="\n")
        written(path)
    return paths
