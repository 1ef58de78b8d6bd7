"""The samples selected for an analysis, and the design that their sample sheet describes."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from ..._inputs import Floats
from ..._messages import format_count, format_names, format_option, quote_text
from ..._preprocessing.sample_check import (
    MAX_SAMPLES,
    SampleCheck,
    find_replicate_clusters,
    format_clusters,
    subsample_rows,
)
from ..features import group_indices
from ..io.number_format import is_missing
from ..io.table import Table
from ..names import fold_case
from ..specification import find_columns, require_one_column
from .headers import Header

Group = tuple[str, ...]
Pair = tuple[int, int]

# Headers of columns that name the independent units.
UNIT_HEADERS = (
    "bio(logical)?rep(licate)? sample(id)? "
    "(mouse|rat|animal|subject|patient|participant|donor|individual)(id)?"
)
# Headers of columns whose numbers label categories.
LABEL_HEADERS = (
    f"{UNIT_HEADERS} (batch|plate|lane|litter|cage|block|pair|site|cent(re|er)|sex|gender)(id|no)?"
)


def format_group(group: Group) -> str:
    """Return the label of a group, which may pool several sheet groups or patterns."""
    return " + ".join(group)


def normalise_group(group: str) -> str:
    """Fold case, whitespace and trailing full stops in a group name."""
    return " ".join(fold_case(group).rstrip(".").split())


def contains_groups(cells: Iterable[str], groups: Sequence[Group]) -> bool:
    expected = {normalise_group(value) for group in groups for value in group}
    return bool(expected) and expected <= set(map(normalise_group, set(cells)))


@dataclass(frozen=True)
class Samples:
    """Row i of `sheet` describes sample i, which was measured in the table's columns `runs[i]`.

    The last three fields are the columns of `sheet` that give the groups, names and pairs.
    """

    runs: list[list[Header]]
    names: list[str]
    groups: list[str]
    sheet: Table
    read_log: list[str]
    group_column: int | None
    name_column: int | None = None
    pair_column: int | None = None

    def find_rows(self, group: Group) -> list[int]:
        name = format_group(group)
        return [row for row, row_group in enumerate(self.groups) if row_group == name]

    def take(self, rows: Sequence[int]) -> "Samples":
        runs = [self.runs[row] for row in rows]
        names, groups = [self.names[row] for row in rows], [self.groups[row] for row in rows]
        return replace(self, runs=runs, names=names, groups=groups, sheet=self.sheet.take(rows))

    def merge(self, units: list[list[int]]) -> "Samples":
        """Merge each list of rows in `units` into one sample. Cells that disagree become empty."""
        if len(units) == len(self.names):
            return self
        columns = []
        for column, name in enumerate(self.sheet.names):
            cells = self.sheet.text(column)
            common = [cells[u[0]] if len({cells[row] for row in u}) == 1 else "" for u in units]
            columns.append((name, common))
        first = self.take([unit[0] for unit in units])
        runs = [list(dict.fromkeys(h for row in unit for h in self.runs[row])) for unit in units]
        sheet = replace(first.sheet, cells=Table.of(self.sheet.source, columns).cells)
        return replace(first, runs=runs, sheet=sheet)

    def merge_replicates(self, name: str) -> "Samples":
        """Merge the runs of a group that share a value in the sheet's column `name`."""
        column = self.sheet.find(name, format_option("replicates"))
        cells, groups = self.sheet.text(column), self._get_sheet_groups()
        keys = (r if is_missing(cell) else (groups[r], cell) for r, cell in enumerate(cells))
        units = group_indices(keys)
        names = [cells[unit[0]] for unit in units]
        if len(set(names)) < len(names) or any(map(is_missing, names)):
            names = [" + ".join(self.names[row] for row in unit) for unit in units]
        line = f"Averaged {len(cells):,} runs into {format_count(len(units), 'sample')}"
        read_log = [*self.read_log, f"{line}, by {quote_text(self.sheet.names[column])}."]
        return replace(self.merge(units), names=names, read_log=read_log, name_column=column)

    def find_replicate_clusters(self, values: Floats) -> list[list[int]]:
        """Return the rows of each cluster of samples whose `values` suggest runs of one unit."""
        if len(self.names) > MAX_SAMPLES:
            return []
        check = SampleCheck(self.names, self._get_sheet_groups(), subsample_rows(values))
        return [cluster.tolist() for cluster in find_replicate_clusters(check)]

    def merge_clusters(self, clusters: list[list[int]]) -> "Samples":
        """Merge the rows of each cluster from `find_replicate_clusters`."""
        first_rows = {row: cluster[0] for cluster in clusters for row in cluster}
        units = group_indices(first_rows.get(row, row) for row in range(len(self.names)))
        names = [" + ".join(self.names[row] for row in unit) for unit in units]
        line = "Found no technical replicates in the values; no samples were averaged."
        if clusters:
            line = f"Averaged {len(self.names):,} runs into {len(units):,} samples, by similarity."
        return replace(self.merge(units), names=names, read_log=[*self.read_log, line])

    def reject_replicate_clusters(self, values: Floats, source: str) -> None:
        """Raise if `values` indicate that several samples are runs of one unit."""
        if clusters := self.find_replicate_clusters(values):
            names = format_clusters([[self.names[row] for row in rows] for rows in clusters])
            raise ValueError(
                f"{source} appears to hold technical replicates, which are not independent: "
                f"{names} are much closer to each other than to the rest of their group. Give "
                f"{format_option('replicates', 'auto')} to average each cluster, or "
                f"{format_option('replicates', 'none')} if every sample is independent"
            )

    def average_runs(self, values: Floats) -> Floats:
        """Average the columns of each sample's runs."""
        if values.shape[1] == len(self.runs):
            return values
        blocks = np.split(values, np.cumsum([len(runs) for runs in self.runs])[:-1], axis=1)
        return np.column_stack([_compute_mean_se(block)[0] for block in blocks])

    def reject_repeated_runs(self, compared: Sequence[Group]) -> None:
        """Raise if a column of the sheet indicates that several samples are runs of one unit."""
        rows = [r for group in compared for r in self.find_rows(group)] or range(len(self.names))
        all_groups = self._get_sheet_groups()
        groups, unit_columns = [all_groups[r] for r in rows], find_columns(self.sheet, UNIT_HEADERS)
        for column in (*unit_columns, *range(len(self.sheet.names))):
            all_cells = self.sheet.text(column)
            cells = [all_cells[row] for row in rows]
            units = Counter(k for k in zip(groups, cells, strict=True) if not is_missing(k[1]))
            values = {cell for _, cell in units}
            if column == self.group_column or len(values) < 2 or max(units.values()) < 2:
                continue
            # Every value repeats within one group, and there are more values than groups.
            all_repeat = min(units.values()) > 1 and units.total() == len(cells)
            is_nested = len(values) == len(units) > max(2, len(set(groups)))
            if column in unit_columns or (compared and all_repeat and is_nested):
                name, ((_, value), count) = self.sheet.names[column], units.most_common(1)[0]
                raise ValueError(
                    f"{quote_text(name)} in {self.sheet.source} appears to mark repeated runs of "
                    f"one unit, which are not independent: {count} samples of a group share "
                    f"{quote_text(value)}. Give {format_option('replicates', name)} to average "
                    f"them, or {format_option('replicates', 'none')} if every sample is independent"
                )

    def order_by_pair(self, case: Group, control: Group, name: str | None) -> "Samples":
        """Order the cases, then the controls, by their pair in the sheet's column `name`."""
        sides = self.find_rows(case), self.find_rows(control)
        option = format_option("pair_column")
        column = self.sheet.find(name, option) if name else self.find_pair_column(*sides)
        cells, name = self.sheet.text(column), quote_text(self.sheet.names[column])
        for side in sides:
            counts = Counter(cells[row] for row in side if cells[row])
            if shared := [row for row in side if counts[cells[row]] > 1]:
                samples, values = (self.names[r] for r in shared), {cells[r] for r in shared}
                raise ValueError(
                    f"{name} cannot pair the samples: {format_names(samples)} of one group share "
                    f"the values {format_names(sorted(values))}"
                )
        pairs = _match_pairs(cells, *sides)
        if len(pairs) < 2:
            raise ValueError(f"{name} in {self.sheet.source} makes fewer than two pairs")
        rows = [row for side in zip(*pairs, strict=True) for row in side]
        read_log = [*self.read_log, f"Paired by {name}: {format_count(len(pairs), 'pair')}."]
        if unpaired := [self.names[r] for r in sorted({*sides[0], *sides[1]} - set(rows))]:
            read_log.append(f"Left out, having no partner: {format_names(unpaired)}.")
        return replace(self.take(rows), read_log=read_log, pair_column=column)

    def find_pair_column(self, case: Sequence[int], control: Sequence[int]) -> int:
        """Return the column of the sheet that pairs every case with one control."""
        if self.pair_column is not None:
            return self.pair_column
        pairings = {}
        for column in range(len(self.sheet.names)):
            pairs = _match_pairs(self.sheet.text(column), case, control)
            if len(pairs) == len(case) == len(control):
                pairings[column] = pairs
        if pairings:
            # Columns that give the same pairs are one candidate.
            candidates = {tuple(pairs): column for column, pairs in reversed(pairings.items())}
            return require_one_column(self.sheet, "pair_column", sorted(candidates.values()))
        raise ValueError(
            f"no column in {self.sheet.source} pairs the {len(case)} cases with the "
            f"{len(control)} controls. Give a sample sheet with a column that partners share, and "
            f"name it with {format_option('pair_column')}"
        )

    def describe_confounders(self, n_case: int, n_control: int) -> dict[int, str]:
        """Return a line of the read log for each unused column that differs between the groups."""
        used = {self.group_column, self.name_column, self.pair_column}
        used |= set(find_columns(self.sheet, "(bio)?rep(licate)?"))
        log = {}
        for column, name in enumerate(self.sheet.names):
            cells = self.sheet.text(column)
            if column in used or not n_control:
                continue
            text = _compare_counts(cells[:n_case], cells[n_case : n_case + n_control])
            with suppress(ValueError):
                numbers = self.sheet.numbers([column]).T[:, : n_case + n_control]
                means = _compare_means(numbers[:, :n_case], numbers[:, n_case:])
                text = (text or means) if find_columns([name], LABEL_HEADERS) else means
            if text:
                log[column] = f"Not used, but uneven over the groups: {quote_text(name)} ({text})."
        return log

    def _get_sheet_groups(self) -> list[str]:
        """Return the groups as in the sheet, before pooling."""
        return self.groups if self.group_column is None else self.sheet.text(self.group_column)


def _match_pairs(cells: list[str], case: Sequence[int], control: Sequence[int]) -> list[Pair]:
    partners = {cells[row]: row for row in control if cells[row]}
    return [(row, partners.pop(cells[row])) for row in case if cells[row] in partners]


def _compare_counts(case: list[str], control: list[str]) -> str:
    """Describe a category whose total variation distance between the groups is 0.2 or more.

    Imbalance that integer counts force is discounted. Return "" for a balanced column.
    """
    in_case, total, n, m = Counter(case), Counter(case + control), len(case), len(control)
    # How many samples of each value would have to change group to make the shares equal.
    excess = {v: abs(in_case[v] * (n + m) - count * n) // (n + m) for v, count in total.items()}
    if sum(excess.values()) * (1 / n + 1 / m) / 2 < 0.2:
        return ""
    worst = max(excess, key=excess.__getitem__)
    shares = f"{in_case[worst]} of {n} cases and {total[worst] - in_case[worst]} of {m} controls"
    return f"{quote_text(worst)} in {shares}"


def _compute_mean_se(values: Floats) -> tuple[Floats, Floats]:
    """Return each row's mean and standard error, ignoring missing values."""
    count = (~np.isnan(values)).sum(axis=1)
    with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
        mean = np.nansum(values, axis=1) / count
        squares = np.nansum((values - mean[:, None]) ** 2, axis=1)
        return mean, np.sqrt(squares / (count - 1) / count)


def _compare_means(case: Floats, control: Floats) -> str:
    """Describe a numeric column whose group means differ by over two standard errors."""
    ((a,), error_a), ((b,), error_b) = _compute_mean_se(case), _compute_mean_se(control)
    differs = abs(a - b) > 2 * np.hypot(error_a, error_b)[0] + 1e-9 * abs(a)
    return f"a mean of {a:.3g} in cases and {b:.3g} in controls" if differs else ""
