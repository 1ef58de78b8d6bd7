"""The roles of a table's columns, as an adapter or a heuristic proposes and options override."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

from .._messages import format_count, format_names, format_option
from .io.table import Table
from .names import normalise_name


class Flag(NamedTuple):
    """A rule that drops the rows whose cell under one of `headers` passes `test`."""

    reason: str
    headers: str
    test: Callable[[str], object]


@dataclass(frozen=True)
class ColumnSpec:
    """The roles of a table's columns, by column index.

    `roles` holds the columns of which there is only one: "id", a long table's "sample" and
    "value", and statistics such as "estimate" and "se". `values` maps a column of measurements to
    the name of its sample. `scale` is that of the values or estimates, if it is known.
    """

    tool: str = ""
    roles: Mapping[str, int] = field(default_factory=dict)
    annotations: Sequence[int] = ()
    values: Mapping[int, str] = field(default_factory=dict)
    flags: Sequence[tuple[Flag, int]] = ()
    ignored: Sequence[int] = ()
    scale: Literal["linear", "log"] | None = None

    def drop_flagged_rows(self, table: Table) -> Table:
        """Drop the flagged rows, and start the table's notes with the counts."""
        kept, reasons = np.ones(len(table), dtype=bool), dict[str, int]()
        for flag, column in self.flags:
            cells = table.text(column)
            flag_values = set(filter(flag.test, set(cells)))
            if count := np.count_nonzero(flagged := kept & [cell in flag_values for cell in cells]):
                reasons[flag.reason] = reasons.get(flag.reason, 0) + int(count)
                kept &= ~flagged
        summary = ", ".join(f"{count:,} {reason}" for reason, count in reasons.items())
        if not kept.any():
            raise ValueError(f"every row of {table.source} is flagged: {summary}")
        kind = (
            f", a{'n' * (self.tool[:1].upper() in 'AEIOU')} {self.tool} table" if self.tool else ""
        )
        notes = [f"Read {format_count(len(table), 'row')} from {table.source}{kind}.", *table.notes]
        if self.flags:
            notes.append(f"Flags: {format_names({table.names[c]: None for _, c in self.flags})}.")
        if reasons:
            notes.append(f"Left out {format_count(len(table) - kept.sum(), 'row')}: {summary}.")
        return replace(table.take(np.flatnonzero(kept)) if reasons else table, notes=notes)


@dataclass(frozen=True)
class Adapter:
    """How one tool names its columns.

    Each string but those of `values` lists headers, separated by spaces and in order of
    preference. They are regular expressions for an entire header in lower case, without
    punctuation. The adapter applies if each string of `signature` matches a column.

    `values` holds regular expressions for the headers as written, in order of preference. Their
    one group is the sample's name. A space also matches the dot or underscore that R puts there.
    The `ignored` columns are never taken for values or statistics.
    """

    tool: str
    signature: Sequence[str]
    roles: Mapping[str, str] = field(default_factory=dict)
    annotations: str = ""
    values: Sequence[str] = ()
    flags: Sequence[Flag] = ()
    ignored: str = ""
    scale: Literal["linear", "log"] | None = None

    def propose(self, table: Table) -> ColumnSpec | None:
        """Return the specification of a table that this tool wrote, or None for any other table."""
        if not all(find_columns(table, names) for names in self.signature):
            return None
        roles = {r: c for r, names in self.roles.items() for c in find_columns(table, names)[:1]}
        annotations, ignored = (find_columns(table, x) for x in (self.annotations, self.ignored))
        flags = [(flag, c) for flag in self.flags for c in find_columns(table, flag.headers)]
        used = {*roles.values(), *annotations, *ignored, *(c for _, c in flags)}
        unused = [(c, _strip_type_prefix(x)) for c, x in enumerate(table.names) if c not in used]
        values: dict[int, str] = {}
        for pattern in self.values:
            header = re.compile(pattern.replace(" ", "[ ._]"), re.IGNORECASE)
            values = values or {c: m[1] for c, name in unused if (m := header.fullmatch(name))}
        if self.values and not values:
            return None
        return ColumnSpec(self.tool, roles, annotations, values, flags, ignored, self.scale)


def apply_adapters(table: Table, adapters: Iterable[Adapter], **named: str | None) -> ColumnSpec:
    """Return the first matching adapter's specification, overridden by the `named` columns."""
    proposal = next(filter(None, (adapter.propose(table) for adapter in adapters)), ColumnSpec())
    roles = dict(proposal.roles)
    for argument, name in named.items():
        if name is not None:
            roles[get_role(argument)] = table.find(name, format_option(argument))
    return replace(proposal, roles=roles)


def get_role(argument: str) -> str:
    return argument.removesuffix("_column").replace("_", "-")


def require_one_column(table: Table, argument: str, columns: Sequence[int]) -> int:
    """Return the only candidate in `columns`, or raise an error that names `argument`."""
    if len(columns) != 1:
        names = format_names([table.names[c] for c in columns] or table.names, 30)
        role = argument.replace("_", " ")
        raise ValueError(
            f"the {role} in {table.source} could be {names}; choose with {format_option(argument)}"
        )
    return columns[0]


def find_columns(table: Table | Sequence[str], names: str) -> list[int]:
    """Return the indices of the headers that match `names`, which has the syntax of `Adapter`."""
    keys = _normalise_headers(tuple(table.names if isinstance(table, Table) else table))
    patterns = map(re.compile, names.split())
    matches = (c for regex in patterns for c, key in enumerate(keys) if regex.fullmatch(key))
    return list(dict.fromkeys(matches))


@lru_cache(maxsize=8)
def _normalise_headers(headers: tuple[str, ...]) -> list[str]:
    return [normalise_name(_strip_type_prefix(header)) for header in headers]


def _strip_type_prefix(header: str) -> str:
    """Remove the column type that Perseus prepends, as in `C: Reverse`."""
    return header[3:] if header[:3] in ("C: ", "N: ", "T: ", "M: ") else header
