"""Format and write the results of `priorfree shell`."""

import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from .._files import write_table
from .._files.io.write import TABLE_SUFFIXES
from .._messages import format_names, make_printable
from .._shells import Conditional, Isotropic, Triple
from .._shells.triple import COLUMNS, format_log_probability
from ._printing import abbreviate_cells, align_columns
from ._writing import IMAGE_SUFFIXES, check_outputs, save_plot, write_all


@dataclass(frozen=True)
class ShellResults:
    """`isotropic` is empty, and a table is None, if it was not requested."""

    triples: Sequence[Triple]
    isotropic: Sequence[Isotropic]
    intervals: pd.DataFrame | None
    pairs: pd.DataFrame | None
    ranks: pd.DataFrame | None


@dataclass(frozen=True)
class ShellOutputs:
    out: Path | None
    intervals_out: Path | None
    pairwise_out: Path | None
    ranks_out: Path | None
    plot: Path | None
    ranks_plot: Path | None

    @property
    def paths(self) -> list[Path]:
        return [path for path in astuple(self) if path]

    def check(self, inputs: Sequence[Path]) -> None:
        tables = self.out, self.intervals_out, self.pairwise_out, self.ranks_out
        images = [(path, IMAGE_SUFFIXES) for path in (self.plot, self.ranks_plot)]
        check_outputs([*((path, TABLE_SUFFIXES) for path in tables), *images], inputs)

    def write(self, results: ShellResults) -> None:
        """Write all of the files or none of them."""
        triples, isotropic = results.triples, results.isotropic
        columns = {name: [getattr(t, name) for t in triples] for name in ("hypothesis", *COLUMNS)}
        if isotropic:
            columns["isotropic"], columns["isotropic_se"] = map(list, zip(*isotropic, strict=True))
        tables: dict[Path | None, Any] = {
            self.out: columns,
            self.intervals_out: results.intervals,
            self.pairwise_out: results.pairs,
            self.ranks_out: results.ranks,
        }

        def write(path: Path, temporary_path: Path) -> None:
            if path == self.plot:
                save_plot("triples", temporary_path, triples, isotropic=isotropic or None)
            elif path == self.ranks_plot:
                save_plot("ranks", temporary_path, results.ranks)
            else:
                write_table(tables[path], temporary_path)

        write_all(self.paths, write)


def format_triples(triples: Sequence[Triple], isotropic: Sequence[Isotropic]) -> str:
    names = ("<", ["hypothesis", *(make_printable(triple.hypothesis) for triple in triples)])
    rows = [("for (p)", "against (q)", "don't know (r)"), *(t.formatted() for t in triples)]
    columns = [names, *((">", list(column)) for column in zip(*rows, strict=True))]
    if isotropic:
        cells = (f"{value:.4g}" + f" ± {se:.1g}" * bool(se) for value, se in isotropic)
        columns.append((">", ["isotropic", *cells]))
    return align_columns(columns)


def format_conflict(conditional: Conditional) -> str:
    agreement = format_log_probability(float(conditional.log_agreement))
    return (
        f"The conflict with the sure statement is {conditional.conflict:.4g}. "
        f"The answers rest on the {agreement} that is left."
    )


def format_ranks(ranks: pd.DataFrame, alpha: float, best: str, top: int) -> str:
    ordered = ranks.sort_values("rank", kind="stable")
    head = ordered.head(top)
    columns = [("<", ["", *abbreviate_cells(head.index)])]
    columns += [(">", [name, *map(str, head[name])]) for name in ("rank", "lower", "upper")]
    title = _format_title(f"intervals for the ranks, with 1 the {best}", alpha, top, len(ranks))
    candidates = format_names(ordered.index[ordered.could_be_best])
    return f"{title}:\n{align_columns(columns)}\nCould be the {best}: {candidates}."


def format_intervals(intervals: pd.DataFrame, alpha: float, top: int) -> str:
    head = intervals.head(top)
    columns = [("<", ["", *abbreviate_cells(head.index)])]
    columns += _format_numbers(head, "estimate", "se", "lower", "upper")
    return f"{_format_title('intervals', alpha, top, len(intervals))}:\n{align_columns(columns)}"


def _format_title(subject: str, alpha: float, top: int, row_count: int) -> str:
    subset = f", the first {top:,} of {row_count:,}" if top < row_count else ""
    return f"Simultaneous {100 - 100 * alpha:.12g}% {subject}{subset}"


def format_pairs(head: pd.DataFrame, mean_count: int) -> str:
    top, pairs = len(head), mean_count * (mean_count - 1) // 2
    columns = [("<", [name, *abbreviate_cells(head[name])]) for name in ("first", "second")]
    columns += _format_numbers(head, "estimate", "lower", "upper")
    columns.append((">", ["r", *(format_log_probability(log, 3) for log in head.log_r)]))
    for name in ("unadjusted", "Bonferroni"):
        values = head[f"{name.lower()}_p_value"]
        columns.append((">", [name, *(f"{p:.3g}" if p > 1e-300 else "<1e-300" for p in values)]))
    subset = f"{top:,} clearest of {pairs:,} pairs" if top < pairs else "pairs"
    title = f"The {subset}, with r for first = second beside the usual p-values"
    return f"{title}:\n{align_columns(columns)}"


def _format_numbers(table: pd.DataFrame, *names: str) -> list[tuple[str, list[str]]]:
    """Format columns to the decimal at which the smallest standard error has three digits."""
    # A contrast that a sure statement fixes has a standard error of 0.
    last = math.floor(math.log10(min(table.se[table.se > 0], default=1))) - 2
    first = math.floor(math.log10(abs(table[["se", *names]].to_numpy()).max() or 1))
    style = f".{max(0, -last)}f" if last > -9 and first < 12 else f".{min(first - last, 16)}e"
    return [(">", [name, *(format(value, style) for value in table[name])]) for name in names]
