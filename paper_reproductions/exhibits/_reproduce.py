"""Find the exhibits, write them, and make their gallery page."""

import os
from collections.abc import Callable, Iterable, Mapping
from itertools import groupby
from pathlib import Path

import pandas as pd

from .._discovery import import_submodules, select_items
from .._output import PAGE, check_directory, make_header, write_text
from ._exhibit import Exhibit, Sources

_INTRODUCTION = """\
# Gallery

`priorfree reproduce` writes this page and every file it links to. Each figure is drawn from the
numbers in its CSV file. The LaTeX tables need the `booktabs` package. `priorfree verify` tests the
papers' claims, and writes their ledger. An exhibit marked "(ours)" is in neither paper."""

# An exhibit belongs to the paper that its name starts with.
_SECTIONS = {
    "bickel": """\
## Bickel (2010)

*Statistical inference optimized with respect to the observed sample for single or multiple
comparisons.* The figures are recomputed from the paper's descriptions of them. They have not been
compared with its images, and their layout is ours.""",
    "gong": """\
## Gong (2019)

*Simultaneous inference under the vacuous orientation assumption.* Figures 1 to 3 and Tables 1 and 2
follow the numbering and layout of the published paper (PMLR 103, pages 225 to 234).""",
    "": "## The two methods together",
}


def _find_section(name: str) -> int:
    return next(index for index, paper in enumerate(_SECTIONS) if name.startswith(paper))


def exhibits(names: Iterable[str] = ()) -> dict[str, Exhibit]:
    """Find exhibits, without computing them.

    Parameters
    ----------
    names : iterable of str
        A prefix, such as `"bickel"`, selects every name that starts with it. By default, all.

    Returns
    -------
    dict of str to Exhibit
        By name, in the gallery's order.
    """
    modules = sorted(
        import_submodules(__package__),
        key=lambda item: (_find_section(item[0]), not item[1].EXHIBIT.is_published),
    )
    by_name = {name.replace("_", "-"): module.EXHIBIT for name, module in modules}
    return select_items(by_name, names, "exhibit")


def gallery(numbers: Mapping[str, pd.DataFrame]) -> str:
    """Make the gallery's page.

    Parameters
    ----------
    numbers : mapping of str to DataFrame
        The numbers of each exhibit to show, by its name.

    Returns
    -------
    str
        Markdown.
    """
    blocks = [make_header("reproduce"), _INTRODUCTION]
    for section, items in groupby(
        exhibits(numbers).items(), key=lambda item: _find_section(item[0])
    ):
        blocks.append(list(_SECTIONS.values())[section])
        blocks += [exhibit.section(name, numbers[name]) for name, exhibit in items]
    return "\n\n".join(blocks) + "\n"


def reproduce(
    names: Iterable[str] = (),
    out: str | os.PathLike[str] = "figures",
    *,
    original: str | os.PathLike[str] | None = None,
    written: Callable[[list[Path]], object] = lambda paths: None,
) -> dict[str, pd.DataFrame]:
    """Write exhibits to a directory. If all are selected, write their gallery too.

    Parameters
    ----------
    names : iterable of str
        As for `exhibits`.
    out : str or path
        The directory.
    original : str or path, optional
        The proteomics study's file, to recompute its statistics from.
    written : callable
        Called with each exhibit's paths after they are written.

    Returns
    -------
    dict of str to DataFrame
        The numbers of each exhibit.
    """
    selected, directory, sources = exhibits(names), Path(out), Sources(original)
    is_complete = len(selected) == len(exhibits())
    check_directory(directory, "reproduce", page=is_complete)
    if original is not None:
        _ = sources.proteomics  # Validate `original` before writing anything.
    directory.mkdir(parents=True, exist_ok=True)
    numbers = {}
    for name, exhibit in selected.items():
        numbers[name] = exhibit.numbers(sources)
        written(exhibit.write(directory / name, numbers[name]))
    if is_complete:
        written([write_text(directory / PAGE, gallery(numbers))])
    return numbers
