"""The base classes of figures and tables, and their data sources."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from inspect import cleandoc
from pathlib import Path
from string import ascii_lowercase

import pandas as pd
from matplotlib.figure import Figure

from priorfree import datasets, plots

from .. import _tables
from .._output import write_figure, write_text


def format_title(panel: int, title: str) -> str:
    """Prefix a panel's title with its letter, and escape the title's markup."""
    return f"{ascii_lowercase[panel % 26] * (1 + panel // 26)}  {plots.literal(title)}"


@dataclass(frozen=True)
class Sources:
    """Where the gallery's data come from.

    Parameters
    ----------
    original : str or path, optional
        The proteomics study's file, to recompute the statistics from. By default the shipped ones.
    """

    original: str | os.PathLike[str] | None = None

    @cached_property
    def proteomics(self) -> datasets.Proteomics:
        return datasets.proteomics(self.original)


@dataclass(frozen=True, kw_only=True)
class Exhibit(ABC):
    """A figure or a table, made from its CSV's `numbers` alone so that the two cannot disagree.

    Parameters
    ----------
    title : str
        Its heading in the gallery.
    caption : str or callable
        Markdown. Give a function of the numbers if it quotes any of them.
    numbers : callable
        Takes `Sources` and returns the table.
    is_published : bool
        Whether the paper has this exhibit. The gallery marks the others as ours.
    """

    title: str
    caption: str | Callable[[pd.DataFrame], str]
    numbers: Callable[[Sources], pd.DataFrame]
    is_published: bool = False

    def write(self, stem: Path, numbers: pd.DataFrame) -> list[Path]:
        """Write this exhibit's files.

        Parameters
        ----------
        stem : Path
            Their path, without a suffix.
        numbers : DataFrame
            What `self.numbers` returned.

        Returns
        -------
        list of Path
        """
        rendered = self._write_files(stem, numbers)
        return [*rendered, write_text(stem.with_suffix(".csv"), _tables.to_csv(numbers))]

    def section(self, name: str, numbers: pd.DataFrame) -> str:
        """Make this exhibit's part of the gallery page.

        Parameters
        ----------
        name : str
            The stem of its files.
        numbers : DataFrame
            What `self.numbers` returned.

        Returns
        -------
        str
            Markdown.
        """
        caption = self.caption if isinstance(self.caption, str) else self.caption(numbers)
        rendered, formats = self._make_preview(name, numbers)
        links = " · ".join(f"[{kind}]({name}.{suffix})" for kind, suffix in formats.items())
        files = f"`{name}`: {links} · [CSV]({name}.csv)"
        heading = f"### {self.title}" + ("" if self.is_published else " (ours)")
        return "\n\n".join([heading, rendered.strip(), cleandoc(caption), files])

    @abstractmethod
    def _write_files(self, stem: Path, numbers: pd.DataFrame) -> list[Path]: ...

    @abstractmethod
    def _make_preview(self, name: str, numbers: pd.DataFrame) -> tuple[str, dict[str, str]]: ...


@dataclass(frozen=True, kw_only=True)
class FigureExhibit(Exhibit):
    """An `Exhibit` that is a figure.

    Parameters
    ----------
    title, caption, numbers, is_published
        As for `Exhibit`.
    draw : callable
        Takes the numbers, and makes the figure with `plots.panels`. It runs under `plots.style()`.
    """

    draw: Callable[[pd.DataFrame], Figure]

    def _write_files(self, stem: Path, numbers: pd.DataFrame) -> list[Path]:
        with plots.style():
            return write_figure(stem, self.draw(numbers))

    def _make_preview(self, name: str, numbers: pd.DataFrame) -> tuple[str, dict[str, str]]:
        return f"![{self.title}]({name}.png)", {"PNG": "png", "PDF": "pdf"}


@dataclass(frozen=True, kw_only=True)
class TableExhibit(Exhibit):
    """An `Exhibit` that is a table.

    Parameters
    ----------
    title, caption, numbers, is_published
        As for `Exhibit`.
    headings : mapping
        The columns to print, and their headings.
    digits : int
        The significant digits to print.
    decimals : int, optional
        In place of `digits`, a fixed number of decimal places.
    groups : mapping
        For some columns, a heading to print above theirs. Adjacent columns share an equal one.
    """

    headings: Mapping[str, str]
    digits: int = 4
    decimals: int | None = None
    groups: Mapping[str, str] = field(default_factory=dict)

    def _render_table(self, render: Callable[..., str], numbers: pd.DataFrame) -> str:
        table = numbers[list(self.headings)].rename(columns=self.headings)
        groups = [self.groups.get(column, "") for column in self.headings]
        return render(table, self.digits, decimals=self.decimals, groups=groups)

    def _write_files(self, stem: Path, numbers: pd.DataFrame) -> list[Path]:
        return [
            write_text(stem.with_suffix(suffix), self._render_table(render, numbers))
            for suffix, render in ((".md", _tables.to_markdown), (".tex", _tables.to_latex))
        ]

    def _make_preview(self, name: str, numbers: pd.DataFrame) -> tuple[str, dict[str, str]]:
        rendered = self._render_table(_tables.to_markdown, numbers)
        return rendered, {"Markdown": "md", "LaTeX": "tex"}
