"""Match sample names to headers, ignoring tools' decorations and differences of spelling."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from ..names import fold_case
from .headers import Header, strip_path

Matches = list[list[Header]]


def fold_name(name: str) -> str:
    """Fold case and separators, but not signs: CD4+ differs from CD4-."""
    return re.sub(r"[\s._:]|-(?=[^\W_])", ".", fold_case(name))


def make_r_name(name: str) -> str:
    """Return the case-folded result of R's make.names."""
    dotted = re.sub(r"[^\w.]", ".", name)
    return fold_case(dotted if re.match(r"[^\W\d_]|\.(?!\d)", name) else f"X{dotted}")


def split_prefixes(name: str) -> Iterator[tuple[str, str]]:
    """Yield each split of a folded name, after a separator, into a prefix and a remainder."""
    for separator in re.finditer(r"\.", name[:300]):
        yield name[: separator.end()], name[separator.end() :]


# Pairs of normalisers, for a sample name and a header, from the strictest to the loosest.
_TIERS: tuple[tuple[Callable[[str], str], Callable[[str], str]], ...] = (
    (str, str),
    (fold_case, fold_case),
    (lambda name: fold_case(strip_path(name)), fold_case),
    (lambda name: fold_name(strip_path(name)), fold_name),
    (make_r_name, fold_case),
    (lambda name: make_r_name(strip_path(name)), fold_case),
)


class HeaderMatcher:
    """Look up headers by sample name, with an index for each normaliser that is needed."""

    def __init__(self, headers: Sequence[Header]) -> None:
        self.headers = headers
        self._indexes: dict[Callable[[str], str], dict[str, list[Header]]] = {}

    def match_direct(self, names: Sequence[str]) -> Matches:
        """Return, for each name, the matching headers of the strictest tier that has any."""
        return [self._match_name(name) if name else [] for name in names]

    def match_prefixed(self, names: Sequence[str]) -> Matches:
        """Match after a prefix that the samples share, such as `abundance_`.

        A second prefix that matches at least half as many adds its headers, so that the caller
        reports the ambiguity.
        """
        rows_by_name = defaultdict(list)
        for row, name in enumerate(names):
            if name:
                rows_by_name[fold_name(strip_path(name))].append(row)
        by_prefix: dict[str, list[tuple[int, Header]]] = defaultdict(list)
        for header in self.headers:
            for prefix, remainder in split_prefixes(fold_name(header.sample)):
                by_prefix[prefix] += [(row, header) for row in rows_by_name.get(remainder, ())]
        best = max(by_prefix.values(), key=len, default=[])
        claimed = {header for _, header in best}
        matches: Matches = [[] for _ in names]
        for pairs in by_prefix.values() if len(claimed) > 1 else ():
            if pairs is best or 2 * sum(h not in claimed for _, h in pairs) >= len(best):
                for row, header in pairs:
                    matches[row].append(header)
        return matches

    def _match_name(self, name: str) -> list[Header]:
        for normalise, normalise_header in _TIERS:
            if candidates := self._get_index(normalise_header).get(normalise(name)):
                # Prefer a match of the full header to a match of an alias.
                exact = [h for h in candidates if normalise_header(h.text) == normalise(name)]
                return exact or candidates
        return []

    def _get_index(self, normalise: Callable[[str], str]) -> dict[str, list[Header]]:
        if normalise not in self._indexes:
            index = self._indexes[normalise] = {}
            for header in self.headers:
                for name in {normalise(name) for name in set(header.names)}:
                    index.setdefault(name, []).append(header)
        return self._indexes[normalise]
