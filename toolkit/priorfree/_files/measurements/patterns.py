"""Select samples by their headers, when there is no sample sheet."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from ..._messages import format_names, format_option, quote_text
from ..io.table import Table
from ..names import matches_pattern
from .headers import Header
from .matching import fold_name, split_prefixes
from .samples import Group, Samples, format_group

# Replicate suffixes of a folded name. A digit needs a boundary, since T1 is not T10.
_REPLICATE = r"(?:bio(?:l|logical)?\.*)?rep(?:licate)?|sample|mouse|animal|donor|patient|br|r|s"
_NUMBERED = rf"(?:[.,(]*(?:(?:{_REPLICATE})\.*)?(?<!\d)\d+\)?)?"
_LETTERED = r"\.+(?:replicate|rep)?\.*[a-z]"
_REPLICATE_SUFFIX = re.compile(r"(?<!log)(?<!log1)\d.*|(?<![^.])[a-z]$")

# Each selected header, with the part of its name that follows the group's name.
Suffixes = dict[Header, str]
_SHEET_SOURCE = "the headers of "
_OUTER_WILDCARDS = re.compile(r"\A\*[*\s_.]*|[*\s_.]*\*\Z")


def select_by_pattern(table: Table, headers: list[Header], groups: Sequence[Group]) -> Samples:
    """Select, for each group, the columns that its patterns match.

    A pattern with * or ? is a wildcard. A plain name matches itself and its numbered replicates,
    so `WT` matches `WT_1` and `WT-rep2` but never `WT_H2O2`.
    """
    patterns = [pattern for group in groups for pattern in group]
    plain_names = [pattern for pattern in patterns if not _has_wildcard(pattern)]
    matches = _match_names(table, headers, plain_names)
    matches |= {p: _match_wildcard(table, headers, p) for p in patterns if _has_wildcard(p)}
    for pattern, suffixes in matches.items():
        if len(measures := {header.measure: header.text for header in suffixes}) > 1:
            raise ValueError(
                f"{quote_text(pattern)} matches columns of different quantities, such as "
                f"{format_names(measures.values())}; choose one with {format_option('columns')}"
            )
        _reject_summary_column(table, suffixes)
    by_group = [{h: suffix for p in group for h, suffix in matches[p].items()} for group in groups]
    if len(groups) == 2 and (shared := [h.text for h in by_group[0] if h in by_group[1]]):
        case, control = (quote_text(format_group(group)) for group in groups)
        raise ValueError(f"{case} and {control} both match {format_names(shared)}")
    selected = [header for suffixes in by_group for header in suffixes]
    labels = [
        format_group(g) for g, suffixes in zip(groups, by_group, strict=True) for _ in suffixes
    ]
    replicates = [suffix for suffixes in by_group for suffix in suffixes.values()]
    counts = Counter(header.text for header in selected)
    numbered = {h.text for h, suffix in zip(selected, replicates, strict=True) if suffix}
    if repeated := sorted(text for text in numbered if counts[text] > 1):
        raise ValueError(f"{table.source} has more than one column named {format_names(repeated)}")
    names = [header.sample for header in selected]
    if len(set(names)) < len(names):
        names = [f"{header.sample} (column {header.column + 1})" for header in selected]
    columns = [("group", labels), ("replicate", replicates), *_get_sheet_columns(table, selected)]
    sheet = Table.of(_SHEET_SOURCE + table.source, columns)
    # Report headers such as `WT_3_rerun` separately: they may belong to a group.
    prefixes, used = tuple(map(fold_name, plain_names)), set(selected)
    unused = [h for h in headers if h not in used and table.is_numeric(h.column)]
    similar = [h.sample for h in unused if fold_name(h.sample).startswith(prefixes)]
    others = [h.label for h in unused if not fold_name(h.sample).startswith(prefixes)]
    log = [f"Named like the groups, but not used: {format_names(similar, 6)}."] if similar else []
    log += [f"Other columns of numbers, not used: {format_names(others, 4)}."] if others else []
    return Samples([[header] for header in selected], names, labels, sheet, log, 0)


def make_group_titles(samples: Samples) -> dict[str, str]:
    """Map each group to its title, which for the pattern `*_KO*` is `KO`."""
    titles = {
        group: " + ".join(_OUTER_WILDCARDS.sub("", pattern) for pattern in group.split(" + "))
        for group in set(samples.groups)
    }
    is_distinct = len(set(filter(None, titles.values()))) == len(titles)
    if is_distinct and samples.sheet.source.startswith(_SHEET_SOURCE):
        return titles
    return {group: group for group in titles}


def select_all_samples(table: Table, headers: list[Header], explicit: bool) -> Samples:
    """Select all numeric columns. Unless `explicit`, each must be recognisable as a sample.

    A header is recognisable if a tool decorated it, or it is numbered or lettered like another.
    """
    headers = [header for header in headers if not table.is_words(header.column)]
    stems = {header: _REPLICATE_SUFFIX.sub("", fold_name(header.text)) for header in headers}
    counts = Counter(stems.values())
    unknown = {h for h in headers if counts[stems[h]] < 2 and h.sample == h.text and not explicit}
    if numeric := [h.text for h in headers if h in unknown and table.is_numeric(h.column)]:
        raise ValueError(
            f"cannot determine whether {format_names(numeric)} in {table.source} hold samples. "
            f"Choose the samples with {format_option('case')} or a sheet, or give "
            f"{format_option('columns', '*')} if every numeric column is a sample"
        )
    headers = [h for h in headers if h not in unknown or any(table.text(h.column))]
    if all(table.is_words(header.column) for header in headers):
        raise ValueError(
            f"{table.source} has no column of samples among {format_names(table.names)}"
        )
    return select_by_pattern(table, headers, [("*",)])


def compute_matched_fraction(names: Sequence[str], groups: Sequence[Group]) -> float:
    """Return the fraction of `names` that the groups match, or 0 if a pattern matches none."""
    headers = [Header.parse(row, name) for row, name in enumerate(names)]
    counts = [
        sum(matches_pattern(pattern, name) for name in names)
        if _has_wildcard(pattern)
        else max(map(len, _match_by_prefix(headers, pattern).values()), default=0)
        for group in groups
        for pattern in group
    ]
    return sum(counts) / len(names) if all(counts) else 0


def _get_sheet_columns(table: Table, headers: list[Header]) -> list[tuple[str, list[str]]]:
    """Return the columns of the table's embedded sample sheet, in the order of `headers`."""
    if (sheet := table.samples) is None:
        return []
    rows = {name.casefold(): row for row, name in enumerate(sheet.text(0))}
    order = [rows.get(header.text.casefold(), -1) for header in headers]
    columns = ([*cells, ""] for cells in sheet.texts(range(len(sheet.names))))
    pairs = zip(sheet.names, ([cells[row] for row in order] for cells in columns), strict=True)
    return [pair for pair in pairs if pair[0] not in ("group", "replicate")]


def _has_wildcard(pattern: str) -> bool:
    return "*" in pattern or "?" in pattern


def _match_wildcard(table: Table, headers: list[Header], pattern: str) -> Suffixes:
    # Try the full paths last, since a directory often names the entire experiment.
    matches = [h for h in headers if matches_pattern(pattern, h.sample)]
    matches = matches or [h for h in headers if any(matches_pattern(pattern, n) for n in h.names)]
    suffixes = {h: fold_name(h.sample) for h in matches if not table.is_words(h.column)}
    if not suffixes:
        raise _make_no_match_error(table, headers, pattern)
    for literal in filter(None, re.split(r"[*?]", fold_name(pattern))):
        suffixes = {header: text.replace(literal, "", 1) for header, text in suffixes.items()}
    return suffixes


def _match_names(table: Table, headers: list[Header], names: list[str]) -> dict[str, Suffixes]:
    """Match plain names at the start of the headers, or after one prefix that they all share."""
    if not names:
        return {}
    matches = {name: _match_by_prefix(headers, name) for name in names}
    for name in names:
        if not matches[name]:
            raise _make_no_match_error(table, headers, name)
    shared = set.intersection(*map(set, matches.values()))
    if "" not in shared and len(shared) != 1:
        examples = format_names(next(iter(x)).text for m in matches.values() for x in m.values())
        raise ValueError(
            f"{' and '.join(map(quote_text, names))} could mean columns such as {examples} in "
            f"{table.source}; give longer names, a pattern with *, or {format_option('columns')}"
        )
    selected = {name: by_prefix[min(shared)] for name, by_prefix in matches.items()}
    for name, suffixes in selected.items():
        if len({s.rstrip("0123456789.") for s in suffixes.values() if s[-1:].isdigit()}) > 1:
            raise ValueError(
                f"{quote_text(name)} could mean {format_names(h.text for h in suffixes)}, which "
                "are numbered in different ways; give a pattern with *, or a sample sheet"
            )
    return selected


def _reject_summary_column(table: Table, suffixes: Suffixes) -> None:
    """Raise if a column such as `WT` is the mean, median or sum of `WT_1`, `WT_2`, ..."""
    bare = [header for header, suffix in suffixes.items() if not suffix]
    others = [header for header, suffix in suffixes.items() if suffix]
    if len(bare) != 1 or len(others) < 2:
        return
    values = table.numbers([header.column for header in bare + others])
    values = values[np.isfinite(values).all(axis=1) & (np.ptp(values[:, 1:], axis=1) > 0)]
    candidate, replicates = values[:, 0], values[:, 1:]
    # The tolerance allows for rounding, and for a mean that was computed before the logarithm.
    tolerance = np.ptp(replicates, axis=1) / 10
    for summary in (np.mean, np.median, np.sum) if len(candidate) >= 5 else ():
        if np.mean(np.abs(candidate - summary(replicates, axis=1)) < tolerance) > 0.8:
            raise ValueError(
                f"{quote_text(bare[0].text)} appears to be the {summary.__name__} of "
                f"{format_names(h.text for h in others)}, and not a sample. Choose the samples "
                f"with a sheet, or a pattern such as {quote_text(others[0].sample[:-1] + '?')}"
            )


def _match_by_prefix(headers: list[Header], name: str) -> dict[str, Suffixes]:
    """Return the headers that are `name` plus a replicate suffix, grouped by their prefix."""
    result: dict[str, Suffixes] = {}
    for suffix in (_LETTERED, _NUMBERED):
        regex = re.compile(f"{re.escape(fold_name(name))}({suffix})")
        matches: dict[str, Suffixes] = defaultdict(dict)
        for header in headers:
            starts = [("", fold_name(spelling)) for spelling in dict.fromkeys(header.names)]
            for prefix, remainder in (*starts, *split_prefixes(fold_name(header.sample))):
                if match := regex.fullmatch(remainder):
                    matches[prefix].setdefault(header, match[1].strip(".,()"))
        # Numbered replicates override lettered ones.
        result |= matches
    return result


def _make_no_match_error(table: Table, headers: list[Header], pattern: str) -> ValueError:
    samples = [header.sample for header in headers if not table.is_words(header.column)]
    kind = "column" if table.samples is None else "group or sample"
    has_substring = any(matches_pattern(f"*{pattern}*", sample) for sample in samples)
    hint = f", or a pattern such as {quote_text(f'*{pattern}*')}" if has_substring else ""
    return ValueError(
        f"{quote_text(pattern)} names no {kind} of {table.source}, whose samples may be "
        f"{format_names(samples, 20)}. Give a sample sheet with {format_option('samples')}{hint}"
    )
