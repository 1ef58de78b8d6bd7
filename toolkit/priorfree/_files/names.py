"""Match names, ignoring differences of case and punctuation, and keep output names distinct."""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from fnmatch import fnmatchcase

# Standard headers, in the form of `normalise_name` and in order of preference.
GENES = (
    *("genenames", "genename", "genes", "gene", "genesymbol", "genesymbols", "symbol"),
    *("externalgenename", "hgncsymbol", "mgisymbol", "pggenes", "tgenenames"),
)
IDENTIFIERS = (
    *("id", "idref", "featureid", "feature", "accession", "probeid", "probe", "proteinid"),
    *("protein", "geneid", "gene", "entrez", "study", "studlab", "studyid", "label", "name"),
)
_WORD_START = re.compile(r"(?<![^\W_])[^\W\d_]")
_MAX_CONTEXT_LENGTH = 14


def fold_case(name: str) -> str:
    """Apply Unicode NFKC normalisation and case folding, and collapse whitespace."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def normalise_name(name: str) -> str:
    """Keep only letters and digits, so `Protein IDs`, `Protein.IDs` and `protein_ids` agree."""
    return re.sub(r"[\W_]+", "", fold_case(name))


def split_words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", fold_case(name))


def matches_pattern(pattern: str, name: str) -> bool:
    """Match the wildcards * and ?, ignoring case. Brackets, common in headers, are literal."""
    return fnmatchcase(fold_case(name), fold_case(pattern).replace("[", "[[]"))


def has_id_suffix(header: str) -> bool:
    return split_words(header)[-1:] in (["id"], ["ids"])


def is_identifier(header: str) -> bool:
    return has_id_suffix(header) or normalise_name(header) in IDENTIFIERS + GENES


def rename_input_columns(names: Iterable[str], result_names: Collection[str]) -> list[str]:
    """Append " (input)" to each of `names` until it differs from all other column names."""
    renamed: list[str] = []
    for name in names:
        while name in result_names or name in renamed:
            name += " (input)"
        renamed.append(name)
    return renamed


def abbreviate_names(names: Sequence[str], max_length: int) -> list[str]:
    """Shorten names to `max_length`, exceeding it only to keep different names different."""

    def truncate(name: str) -> str:
        return name if len(name) <= max_length else name[: max_length - 1] + "…"

    groups = defaultdict(set)
    for name in names:
        groups[truncate(name)].add(name)
    abbreviations = {}
    for truncated, group in groups.items():
        # Names that start alike lose their middle. The end starts just before they differ.
        head = truncated[: max_length // 2].rsplit(" ", 1)[0]
        prefix = os.path.commonprefix(list(group))  # noqa: RUF071 (these are not paths)
        word = _WORD_START.search(prefix, len(prefix) - _MAX_CONTEXT_LENGTH)
        start = word.start() if word else max(0, len(prefix) - 3)
        for name in group:
            elided = f"{head}…{truncate(name[start:].lstrip())}"
            is_shorter = start > len(head) and len(elided) < len(name)
            abbreviations[name] = truncated if len(group) == 1 else elided if is_shorter else name
    counts = Counter(abbreviations.values())
    return [abbreviations[name] if counts[abbreviations[name]] == 1 else name for name in names]
