"""Find the identifiers and annotations of a table's rows."""

import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

from .._messages import format_names, quote_text
from .io.table import Table
from .names import GENES, IDENTIFIERS, is_identifier, normalise_name
from .specification import find_columns

# The headers of the columns that are copied to every result.
DEFAULT_ANNOTATIONS = (
    f"{' '.join(GENES)} accession protein proteinnames entryname study author authors name"
)
# Sums, and a meta-analysis's pooled estimates.
_TOTALS = re.compile(
    r"(?:grand|sub)?totals?(?:95ci)?|sum|mean|average|summary|overall(?:effect|estimate)?"
    r"|pooled(?:effect|estimate)|(?:re|fe|ee)model|(?:random|fixed|common)effects?(?:model)?"
)
_HTSEQ = re.compile("__(no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique)")


@dataclass(frozen=True)
class Features:
    """The identifiers and annotations of a table's rows, excluding trailing rows of totals."""

    id_name: str
    labels: list[str]
    annotations: dict[str, list[str]]
    read_log: list[str]

    @property
    def count(self) -> int:
        return len(self.labels)


def read_features(
    table: Table, id_column: int | None, values: Collection[int], annotations: Sequence[int] = ()
) -> Features:
    """Read the identifiers, gene names and `annotations` from the columns not in `values`."""
    others = [c for c in range(len(table.names)) if c not in values]
    if id_column is None:
        id_column = find_id_column(table, others)
    if id_column is None:
        id_name, labels, origin = "row", list(map(str, table.rows)), "row numbers"
    else:
        id_name, labels = table.names[id_column] or "id", table.text(id_column)
        origin = quote_text(id_name) if table.names[id_column] else "the unnamed column"
    read_log = []
    while len(labels) > 1 and _ends_with_total(labels):
        read_log.append(f"Left out {quote_text(labels.pop())}, at the end, as a row of totals.")
    if repeat_count := len(labels) - len(set(labels)):
        origin += f"; {repeat_count:,} repeat an earlier one and stay separate rows"

    columns = (*find_columns(table, DEFAULT_ANNOTATIONS), *annotations)
    annotated = [c for c in columns if c != id_column and c not in values and any(table.text(c))]
    texts = {table.names[c]: table.text(c)[: len(labels)] for c in annotated}
    read_log.append(f"Identifiers: {origin}.")
    if texts:
        read_log.append(f"Annotations: {format_names(texts)}.")
    return Features(id_name, labels, texts, read_log)


def _ends_with_total(labels: list[str]) -> bool:
    """Test the last label. One that repeats, such as a rating of `average`, is not a total."""
    is_total = _TOTALS.fullmatch(normalise_name(labels[-1])) or _HTSEQ.match(labels[-1])
    return bool(is_total) and labels.count(labels[-1]) == 1


def find_id_column(table: Table, candidates: list[int]) -> int | None:
    """Return the first column if it can identify the rows, else the best other candidate."""
    by_key = {normalise_name(table.names[c]): c for c in reversed(candidates)}
    standard = [by_key[name] for name in IDENTIFIERS if name in by_key]
    standard += [c for c in candidates if is_identifier(table.names[c])]
    distinct = (c for c in candidates if table.is_text(c) and _is_mostly_distinct(table.text(c)))
    nonempty = (c for c in chain(standard, distinct) if any(table.glance[c]) or any(table.text(c)))
    fallback = next(nonempty, None)
    first = next((c for c, name in enumerate(table.names) if name or any(table.glance[c])), 0)
    if first not in candidates or not any(cells := table.text(first)):
        return fallback
    if table.is_text(first):
        return first if first in standard or _is_mostly_distinct(cells) else fallback
    integers = all(cell.removesuffix(".0").isdecimal() for cell in cells)
    if not table.names[first]:
        is_counter = integers and _is_row_counter(cells)
        return fallback if is_counter and fallback is not None else first
    # Exports put their own database keys before the accession.
    if "accession" in by_key:
        return by_key["accession"]
    is_unique_integer = integers and len(set(cells)) == len(cells)
    return first if first in standard or is_unique_integer else fallback


def _is_mostly_distinct(cells: list[str]) -> bool:
    return 2 * len(set(cells)) > len(cells)


def _is_row_counter(cells: list[str]) -> bool:
    """Return whether `cells` are R or pandas row numbers, which may skip dropped rows."""
    numbers = [int(float(cell)) for cell in cells]
    # Probe and Entrez IDs may be sorted too, but are in the millions.
    is_small = max(numbers) < 100_000 + 10 * len(numbers)
    return is_small and (min(numbers) <= 1 or numbers == sorted(numbers))


def group_indices(keys: Iterable[Hashable]) -> list[list[int]]:
    """Return the indices of each distinct key, in order of first appearance."""
    indices = defaultdict(list)
    for index, key in enumerate(keys):
        indices[key].append(index)
    return list(indices.values())
