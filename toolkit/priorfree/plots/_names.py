"""Choose the names that label points in plots."""

from collections import Counter
from collections.abc import Mapping, Sequence

from .._files.names import GENES, normalise_name, split_words


def find_name_column(labels: Sequence[str], annotations: Mapping[str, Sequence[str]]) -> str | None:
    """Find an annotation more readable than the labels: a gene, or a numbered study's author."""
    genes = filter(_is_gene_column, annotations)
    ranked = sorted(genes, key=lambda name: normalise_name(name) not in GENES)
    numbered = list(annotations) if all(map(str.isdigit, labels)) else []
    return next(iter(ranked + numbered), None)


def get_point_names(labels: Sequence[str], annotations: Mapping[str, Sequence[str]]) -> list[str]:
    if (column := find_name_column(labels, annotations)) is None:
        return list(labels)
    pairs = zip(labels, annotations[column], strict=True)
    if _is_gene_column(column):
        # Isoforms and the sites of one protein share a gene.
        counts = Counter(annotations[column])
        return [g if g and counts[g] == 1 else f"{g} {label}".strip() for label, g in pairs]
    return [f"{label} {text}".strip() for label, text in pairs]


def _is_gene_column(header: str) -> bool:
    return normalise_name(header) in GENES or bool({"gene", "genes"} & set(split_words(header)))
