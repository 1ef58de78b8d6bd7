"""Write the output files of `compare` and `estimates`, and print their summary."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import starmap
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import click
import numpy as np

from .._designs import Comparison, OneGroupFeatures, PooledEstimate, count_grades, wording
from .._files.io.write import TABLE_SUFFIXES, write_table
from .._files.names import normalise_name, rename_input_columns
from .._messages import make_printable, quote_text
from ._options import PLOTS, format_command_line, pop_options
from ._pooling_output import format_pooled
from ._printing import abbreviate_cells, align_columns
from ._writing import IMAGE_SUFFIXES, check_outputs, save_plot, write_all

if TYPE_CHECKING:
    from .._files import Estimates, Study


class ScoredContrast(NamedTuple):
    result: Comparison
    data: "Study | Estimates"
    read_log: list[str]
    pooled: PooledEstimate | None = None
    extra_columns: Mapping[str, Any] = {}


@dataclass(frozen=True)
class Outputs:
    """The values of `_options.output_options`."""

    out: Path | None
    report: Path | None
    plots: Sequence[tuple[str, Path]]
    top: int

    @classmethod
    def from_options(cls, options: dict[str, Any], inputs: Sequence[Path]) -> Self:
        """Pop the output options from `options`, and validate their paths."""
        outputs = cls(**pop_options(options, "out", "report", "plots", "top"))
        files = [(outputs.out, TABLE_SUFFIXES), (outputs.report, (".html", ".htm"))]
        check_outputs([*files, *((path, IMAGE_SUFFIXES) for _, path in outputs.plots)], inputs)
        return outputs

    def make_labels(self, data: "Study | Estimates") -> Any:
        """Return the row labels if a report or plot needs them, since they import pandas."""
        if not (self.report or self.plots):
            return None
        import pandas as pd

        return pd.Index(data.labels, name=data.id_name)

    def write(self, *contrasts: ScoredContrast) -> None:
        """Write the files, with all contrasts in one table, and print each contrast's summary."""
        read_log = dict.fromkeys(line for contrast in contrasts for line in contrast.read_log)
        click.echo("\n".join(read_log), err=True)
        statuses = np.concatenate([contrast.result.status for contrast in contrasts])
        if not (statuses == "ok").any():
            raise ValueError(f"no row could be scored: {'; '.join(sorted(set(statuses.tolist())))}")
        paths = [path for path in (self.out, self.report, *(p for _, p in self.plots)) if path]
        write_all(paths, lambda path, temporary: self._write_file(path, temporary, contrasts))
        for result, data, _, pooled, _ in contrasts:
            if len(contrasts) > 1:
                click.echo(f"\nContrast {quote_text(result.contrast)}")
            click.echo(f"\n{_format_hypotheses(result, data)}")
            if self.top:
                click.echo(f"\n{_format_ranking(result, data, self.top)}")
            if self.top and result.one_group_features:
                click.echo(
                    f"\n{_format_one_group_features(result.one_group_features, data, self.top)}"
                )
            click.echo(f"\n{_format_grade_counts(result)}")
            if pooled is not None:
                click.echo(f"\n{format_pooled(pooled, data.labels)}")
        notes = [*dict.fromkeys(note for contrast in contrasts for note in _list_notes(contrast))]
        notes += [f"Wrote {', '.join(map(str, paths))}."] if paths else []
        if notes:
            click.echo("\n" + "\n".join(notes), err=True)

    def _write_file(self, path: Path, temporary: Path, contrasts: Sequence[ScoredContrast]) -> None:
        result, data, read_log, pooled, _ = contrasts[0]
        if path == self.out:
            write_table(_concatenate(list(map(_build_columns, contrasts))), temporary)
        elif path == self.report:
            from .._report import write_report

            write_report(
                result,
                temporary,
                annotations=data.annotations,
                settings={"command": format_command_line()},
                account=read_log,
                scale=data.scale,
                pooled=pooled,
            )
        else:
            from ..plots._names import get_point_names

            kind = next(kind for kind, plot_path in self.plots if plot_path == path)
            names = get_point_names(data.labels, data.annotations)
            options: dict[str, Any] = {} if kind in ("sensitivity", "pca") else {"names": names}
            if kind == "forest":
                options["pooled"] = pooled
            save_plot(PLOTS[kind], temporary, result, **options)


def _build_columns(contrast: ScoredContrast) -> dict[str, Any]:
    """Return the identifiers, annotations and results, renaming input columns that collide."""
    data, numbers = contrast.data, {**contrast.result.columns(), **contrast.extra_columns}
    names = rename_input_columns([data.id_name, *data.annotations], numbers)
    return dict(zip(names, [data.labels, *data.annotations.values()], strict=True)) | numbers


def _concatenate(tables: list[dict[str, Any]]) -> dict[str, Any]:
    if len(tables) == 1:
        return tables[0]
    # An annotation that is empty in one contrast is absent from its table.
    names = dict.fromkeys(name for table in sorted(tables, key=len)[::-1] for name in table)
    return {n: [x for t in tables for x in t.get(n, [""] * len(t["bits"]))] for n in names}


def _build_name_columns(data: "Study | Estimates", rows: list[int]) -> list[tuple[str, list[str]]]:
    texts = [(data.id_name, data.labels), *data.annotations.items()]
    # The sites of one protein differ only in their position.
    texts = texts[:2] + [item for item in texts[2:] if normalise_name(item[0]) == "position"]
    return [("<", abbreviate_cells([name, *(text[r] for r in rows)])) for name, text in texts]


def _format_hypotheses(result: Comparison, data: "Study | Estimates") -> str:
    hypotheses = wording.describe_hypotheses(result)
    lines = [wording.describe_effect(result, data.scale)]
    lines += [f"{heading}: {clause}." for heading, clause in hypotheses.items()]
    return "\n".join(map(make_printable, [*lines, wording.describe_bits(result)[0]]))


def _list_notes(contrast: ScoredContrast) -> list[str]:
    """Return how to read the bits, then the result's own notes, which are the most specific."""
    results = [contrast.result, *([contrast.pooled.common] if contrast.pooled else [])]
    notes = wording.describe_bits(contrast.result)[1:]
    if any(map(wording.has_negligible_significant_row, results)):
        notes.append(wording.P_VALUE_NOTE)
    return notes + contrast.result.notes()


def _format_one_group_features(
    features: OneGroupFeatures, data: "Study | Estimates", top: int
) -> str:
    """List the `top` most abundant features of each group that the other group lacks."""
    blocks = []
    for role in ("case", "control"):
        if len(indices := np.flatnonzero(features.in_case == (role == "case"))):
            shown = indices[:top]
            counts = zip(features.detected[shown], features.group_size[shown], strict=True)
            columns = _build_name_columns(data, features.rows[shown].tolist())
            columns.append((">", ["mean", *(f"{mean:.4g}" for mean in features.mean[shown])]))
            columns.append((">", ["detected in", *(f"{n} of {size}" for n, size in counts)]))
            title = f"Seen only in the {role} group, most abundant first"
            blocks.append(
                f"{title} ({len(shown):,} of {len(indices):,}):\n{align_columns(columns)}"
            )
    return "\n\n".join(blocks)


def _format_estimate(effect: float, low: float, high: float) -> tuple[str, str]:
    """Format an effect and its interval, with more than 3 digits if the interval is narrow."""
    if not low <= high:
        return f"{effect:.3g}", ""
    is_narrow = 0 < high - low < abs(low) / 100
    digits = math.ceil(math.log10(abs(low) / (high - low))) + 1 if is_narrow else 3
    return f"{effect:.{digits}g}", f"{low:.{digits}g} to {high:.{digits}g}"


def _format_ranking(result: Comparison, data: "Study | Estimates", top: int) -> str:
    rows = [row for row in result.ranking()[:top].tolist() if result.status[row] == "ok"]
    columns = _build_name_columns(data, rows)
    quantity, estimates = wording.compute_display_effects(result)
    if not np.isnan(estimates[0, rows]).all():
        effects, intervals = zip(
            *starmap(_format_estimate, estimates.T[rows].tolist()), strict=True
        )
        columns += [(">", [quantity, *effects]), (">", ["95% interval", *intervals])]
    for name in ("t", "bits"):
        columns.append((">", [name, *(f"{value:.2f}" for value in getattr(result, name)[rows])]))
    evidence = map(wording.format_evidence, result.bits[rows], result.grade[rows])
    return align_columns([*columns, ("<", ["evidence", *evidence])])


def _format_grade_counts(result: Comparison) -> str:
    grades, _, *counts = zip(*count_grades(result), strict=True)
    columns = [("<", ["evidence", *grades])]
    for name, column in zip(("for the alternative", "against it"), counts, strict=True):
        columns.append((">", [name, *(f"{count:,}" for count in column)]))
    statuses = Counter(result.status[result.status != "ok"].tolist()).most_common()
    return "\n".join([align_columns(columns), *(f"not scored: {n:,} {s}" for s, n in statuses)])
