"""`read_study`: read a table and its sample sheet, and transform the selected samples' values."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, compress
from typing import TYPE_CHECKING, Literal

import numpy as np

from ..._designs import measure_table_shift
from ..._designs.matrices import LABEL_SEPARATOR, Matrix
from ..._inputs import Floats
from ..._messages import format_count, format_names, format_option, quote_text
from ..._numerics.arithmetic import Mask
from ..._preprocessing.detection import find_withheld
from ..._preprocessing.shift import require_no_shift
from ..._preprocessing.transforms import Origin, transform_matrix
from ..features import read_features
from ..io.formats import Missing, Source, read_sheets, read_unique_sheet, select_data_sheets
from .reshape import ReshapedTable
from .samples import Group, Samples, format_group
from .selection import StudyOptions

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """Features × samples, ready to compare. Printing it shows the log of what was read.

    Attributes
    ----------
    id_name, labels
        The header of the identifiers, and each feature's identifier.
    annotations
        Gene names, positions and the like, by header.
    values
        The transformed numbers: the cases' columns, then the controls', then any others.
    n_case, n_control
        The numbers of samples in the two groups.
    account
        The read log: what was read, left out and transformed, as sentences.
    scale
        A phrase for the scale of the values, such as "on the log2 scale, where 1 is a doubling".
    chosen
        The reader's record of the samples. `samples` gives it as a DataFrame.
    """

    id_name: str
    labels: list[str]
    annotations: dict[str, list[str]]
    values: Floats
    n_case: int
    n_control: int
    account: list[str]
    scale: str
    chosen: Samples = field(repr=False)
    _withheld: Mask | None = None

    def __repr__(self) -> str:
        return "\n".join(self.account)

    def to_frame(self) -> pd.DataFrame:
        """Return the values with their labels.

        Returns
        -------
        pandas.DataFrame
            Features × samples, in the order of `values`.
        """
        import pandas as pd

        index = pd.Index(self.labels, name=self.id_name)
        frame = pd.DataFrame(self.values, index=index, columns=self.chosen.names)
        if self._withheld is not None:
            frame.attrs["withheld"] = LABEL_SEPARATOR.join(compress(self.labels, self._withheld))
        return frame

    @property
    def case(self) -> pd.DataFrame:
        """The cases' columns of `to_frame()`."""
        return self._get_group_frame(0)

    @property
    def control(self) -> pd.DataFrame:
        """The controls' columns of `to_frame()`."""
        return self._get_group_frame(1)

    @property
    def samples(self) -> pd.DataFrame:
        """The sample sheet, with one row for each column of `to_frame()`."""
        frame = (samples := self.chosen).sheet.to_frame().set_axis(samples.names)
        if samples.group_column is not None:
            frame.isetitem(samples.group_column, np.array(samples.groups, dtype=object))
        return frame

    def _get_group_frame(self, side: int) -> pd.DataFrame:
        """Return the cases (0) or controls (1). `compare(paired=True)` reads pairs from `attrs`."""
        sides = range(self.n_case), range(self.n_case, self.n_case + self.n_control)
        frame = self.to_frame().iloc[:, sides[side].start : sides[side].stop]
        try:
            keys = (samples := self.chosen).sheet.text(samples.find_pair_column(*sides))
            frame.attrs["pairs"] = {samples.names[row]: keys[row] for row in sides[side]}
        except ValueError as error:
            frame.attrs["unpaired"] = str(error)
        return frame


def read_study(
    table: Source,
    samples: Source | None = None,
    *,
    case: str | Sequence[str] = (),
    control: str | Sequence[str] = (),
    paired: bool = False,
    all_samples: bool = False,
    transform: Literal["log", "shifted-log", "none"] | None = None,
    shift: float | None = None,
    zeros: Literal["missing", "values"] | None = None,
    normalise: Literal["median", "none"] | None = None,
    replicates: str | None = None,
    layout: Literal["columns", "rows", "long"] | None = None,
    columns: str | None = None,
    id_column: str | None = None,
    value_column: str | None = None,
    sample_column: str | None = None,
    group_column: str | None = None,
    pair_column: str | None = None,
    annotations: str | Sequence[str] = (),
    features: str | Sequence[str] = (),
    covariates: str | Sequence[str] = (),
    keep_flagged: bool = False,
    sheet: str | None = None,
    samples_sheet: str | None = None,
    decimal: str | None = None,
    missing: Missing = None,
) -> Study:
    """Read a table of measurements, and match its samples to groups by name.

    Parameters
    ----------
    table, samples
        The measurements and their sample sheet: paths, or pandas or polars DataFrames. No sheet
        is needed if the table holds the groups, or the samples' names show them.
    case, control
        Groups, or else names or patterns of samples. Several are pooled. With neither, every
        sample is read.
    paired
        Keep only complete pairs, and put both groups in one order.
    all_samples
        Keep the sheet's other groups too.
    transform, shift
        log2(x), log2(x + shift) or x. By default a known tool's intensities are logged, and other
        values are kept unless they look linear. `shift` defaults to the controls' first quartile
        or, if that is 0, to the first quartile of their positive values.
    zeros
        What a zero is. By default it is missing only among a known tool's intensities.
    normalise
        `"median"` removes differences in loading or depth, by medians of ratios. One of the two
        choices must be given if the entire table is shifted between the groups.
    replicates
        The sheet's column that repeated runs of one unit share; they are averaged. `"auto"`
        averages each cluster of samples that are much closer than the rest of their group. One of
        these, or `"none"`, must be given if the sheet or the values indicate such runs. The
        sample column of a long table averages its repeated rows, such as qPCR wells.
    layout
        Whether samples are in columns or in rows, or there is a row for each feature and sample.
    columns
        A pattern for the headers of the values, such as `"iBAQ *"`.
    id_column, value_column
        The column of the features' identifiers, and that of a long table's values.
    sample_column, group_column, pair_column
        The columns of the samples' names, their groups, and what partners share.
    annotations
        More columns to carry into the results.
    features, covariates
        With samples in rows: columns to score, and columns that describe the samples. A numeric
        column whose role is unclear must be named in one of them, unless `columns` is given.
    keep_flagged
        Keep the rows that are marked as decoys or contaminants.
    sheet, samples_sheet
        The worksheets of the two files, or an AnnData layer.
    decimal
        `"."` or `","`, if the numbers are ambiguous.
    missing
        Text that marks a missing number in `table`, such as `"<LOD"`, besides `NA` and the like.

    Returns
    -------
    Study
        The values, with `case`, `control` and `samples` as DataFrames.

    Raises
    ------
    ValueError
        If the input can be read in more than one way. The message names the argument to give.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"gene": ["a", "b"], "KO_1": [8, 2], "KO_2": [16, 4],
    ...                       "WT_1": [2, 2], "WT_2": [1, 4]})
    >>> study = pf.read_study(table, case="KO", control="WT", transform="log")
    >>> pf.compare(study.case, study.control).effect
    array([3., 0.])
    """
    _check_choice("transform", transform, ("log", "shifted-log", "none"))
    _check_choice("zeros", zeros, ("missing", "values"))
    _check_choice("normalise", normalise, ("median", "none"))
    _check_choice("layout", layout, ("columns", "rows", "long"))
    if shift is not None and (transform != "shifted-log" or not math.isfinite(shift)):
        needs = format_option("transform", "shifted-log")
        raise ValueError(f"{format_option('shift')} takes a finite number and {needs}, got {shift}")
    groups = _parse_groups(case, control)
    paired = paired or pair_column is not None
    if paired and len(groups) < 2:
        raise ValueError(f"pairs need both {format_option('case')} and {format_option('control')}")

    sheets = [] if samples is None else read_sheets(samples, samples_sheet, decimal, samples=True)
    keys = id_column, value_column, sample_column, group_column, pair_column, replicates
    named = _parse_names(annotations), _parse_names(features), _parse_names(covariates)
    if any(named[1:]):
        if layout not in (None, "rows"):
            both = f"{format_option('features')} and {format_option('covariates')}"
            raise ValueError(f"{both} require {format_option('layout', 'rows')}, got {layout!r}")
        layout = "rows"
    options = StudyOptions(
        groups, sheets, *named, all_samples, keep_flagged, layout, columns, *keys
    )
    tables = select_data_sheets(read_sheets(table, sheet, decimal, missing=missing))
    wide, spec, selected = read_unique_sheet(tables, options.select)
    columns_used = {header.column for runs in selected.runs for header in runs}
    rows = read_features(wide, spec.roles.get("id"), columns_used, spec.annotations)

    def read_values(samples: Samples) -> tuple[Floats, list[str], str, Mask | None]:
        """Return the samples' values, the log lines, the scale and the mask of withheld rows."""
        headers = [header for runs in samples.runs for header in runs]
        used, names = [h.column for h in headers], [h.sample for h in headers]
        values = wide.numbers(used)[: rows.count]
        origin = Origin(
            wide.source, spec.tool, spec.scale, names, lambda r, c: wide.place(r, used[c])
        )
        ends = accumulate(sum(len(samples.runs[r]) for r in samples.find_rows(g)) for g in groups)
        controls = slice(*ends) if len(groups) == 2 else slice(None)
        lines, scale, was_present = transform_matrix(
            values,
            origin,
            controls,
            zeros=zeros,
            normalise=normalise,
            transform=transform,
            shift=shift,
        )
        withheld = None if was_present is None else find_withheld(values, was_present, controls)
        return samples.average_runs(values), lines, scale, withheld

    if replicates is None:
        selected.reject_repeated_runs(groups)
    elif replicates == "auto":
        if not groups:
            raise ValueError(
                f"{format_option('replicates', 'auto')} requires {format_option('case')}: without "
                "groups, a group cannot be distinguished from a cluster of replicates"
            )
        clusters = selected.find_replicate_clusters(read_values(selected)[0])
        selected = selected.merge_clusters(clusters)
    elif replicates != "none" and not (isinstance(wide, ReshapedTable) and wide.repeats):
        selected = selected.merge_replicates(replicates)
    if paired:
        selected = selected.order_by_pair(groups[0], groups[1], pair_column)
    n_case, n_control = [*(len(selected.find_rows(group)) for group in groups), 0, 0][:2]

    values, lines, scale, withheld = read_values(selected)
    if replicates is None and groups:
        selected.reject_replicate_clusters(values, wide.source)
    read_log = [*wide.notes, *rows.read_log, *selected.read_log]
    read_log += _describe_groups(selected, groups)
    read_log += selected.describe_confounders(n_case, n_control).values()
    read_log += lines + _describe_missing(values, selected, groups, withheld)
    if n_control and normalise != "none":
        sides = values[:, :n_case], values[:, n_case : n_case + n_control]
        table_shift = measure_table_shift(*sides, paired=paired)
        require_no_shift(wide.source, table_shift, normalised=normalise == "median")
    row_labels = rows.id_name, rows.labels, rows.annotations
    n_case = n_case or len(selected.names)
    return Study(*row_labels, values, n_case, n_control, read_log, scale, selected, withheld)


def build_matrix(study: Study, start: int = 0, stop: int | None = None) -> Matrix:
    """Return the study's columns from `start` to `stop`, for `compare` and its relatives."""
    names, group = study.chosen.names[start:stop], study.chosen.groups[start]
    values = study.values[:, start:stop]
    return Matrix("values", values, sample_names=names, group=group, withheld=study._withheld)


def _check_choice(name: str, value: str | None, choices: Sequence[str]) -> None:
    if value is not None and value not in choices:
        raise ValueError(f"{name} must be one of {format_names(choices)} or None, got {value!r}")


def _parse_names(value: object) -> tuple[str, ...]:
    names = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    return tuple(str(name).strip() for name in names if name is not None)


def _parse_groups(case: str | Sequence[str], control: str | Sequence[str]) -> list[Group]:
    sides = [_parse_names(case), _parse_names(control)]
    if sides[1] and not sides[0]:
        raise ValueError(f"{format_option('control')} needs a {format_option('case')}")
    if "" in sides[0] + sides[1] or set(sides[0]) & set(sides[1]):
        values = " and ".join(map(format_names, sides))
        both = f"{format_option('case')} and {format_option('control')}"
        raise ValueError(f"{both} must name different groups, got {values}")
    return [side for side in sides if side]


def _describe_groups(samples: Samples, groups: list[Group]) -> list[str]:
    roles = zip(("Case", "Control"), groups, strict=False)
    parts = {f"{role} {quote_text(format_group(g))}": samples.find_rows(g) for role, g in roles}
    others = range(sum(map(len, parts.values())), len(samples.names))
    parts["Others" if groups else "All"] = list(others)
    lines = []
    for title, rows in parts.items():
        if labels := [" + ".join({h.label: None for h in samples.runs[row]}) for row in rows]:
            count = format_count(len(rows), "sample")
            lines.append(f"{title}, {count}: {format_names(labels, 8)}.")
    return lines


def _describe_missing(
    values: Floats, samples: Samples, groups: list[Group], withheld: Mask | None
) -> list[str]:
    missing = np.isnan(values)
    if not missing.any():
        return []
    lines = [f"Missing: {missing.mean():.1%} of the values; none is imputed."]
    if empty := [samples.names[column] for column in np.flatnonzero(missing.all(axis=0))]:
        lines.append(f"No values at all in {format_names(empty)}.")
    if len(groups) == 2:
        missing = missing if withheld is None else missing[~withheld]
        in_case, in_control = (~missing[:, samples.find_rows(g)].all(axis=1) for g in groups)
        counts = np.count_nonzero(in_case & ~in_control), np.count_nonzero(in_control & ~in_case)
        if any(counts):
            case, control = (quote_text(format_group(group)) for group in groups)
            lines.append(
                f"Seen in one group only: {counts[0]:,} in {case} and {counts[1]:,} in {control}; "
                "their status says so."
            )
    return lines
