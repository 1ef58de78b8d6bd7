"""Read the covariance matrix of labelled estimates from a table."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from ..._inputs import Floats
from ..._messages import format_names, quote_text
from ..io.table import Table
from ..names import fold_case, normalise_name


def read_covariance(table: Table, labels: Sequence[str]) -> Floats:
    """Return the matrix in the order of `labels`, which name its columns and usually its rows.

    One triangle is sufficient. Rows and columns of other estimates are ignored.
    """
    columns = _find_labels(labels, table.names, f"the header of {table.source}")
    others = [c for c in sorted(set(range(len(table.names))) - set(columns)) if any(table.text(c))]
    label_columns = [c for c in others if _match_labels(labels, table.text(c)) is not None]
    texts = [c for c in others if table.is_text(c)]
    if label_columns or texts:
        names = table.text((label_columns or texts)[0])
        rows = _find_labels(labels, names, f"the rows of {table.source}")
    elif len(table) == len(columns) + sum(bool(table.names[c]) for c in others):
        # Rows without names are in the order of the columns.
        numeric = sorted(columns + [c for c in others if table.names[c]])
        rows = np.searchsorted(numeric, columns).tolist()
    else:
        raise ValueError(
            f"--covariance takes a square table, and no column of {table.source} names its "
            f"{len(table):,} rows"
        )
    matrix = table.take(rows).numbers(columns)
    matrix = np.where(np.isnan(matrix), matrix.T, matrix)
    if len(missing := np.argwhere(np.isnan(matrix))):
        i, j = missing[0]
        raise ValueError(f"{table.place(rows[i], columns[j])}: the covariance is missing")
    sd = np.sqrt(abs(matrix.diagonal()))
    if len(asymmetric := np.argwhere(abs(matrix - matrix.T) > 1e-8 * np.outer(sd, sd))):
        i, j = asymmetric[0]
        raise ValueError(
            f"{table.source} is not symmetric: {quote_text(labels[i])} with {quote_text(labels[j])}"
            f" is {matrix[i, j]:.12g} one way and {matrix[j, i]:.12g} the other"
        )
    return matrix


def _match_labels(labels: Sequence[str], names: Sequence[str]) -> list[int] | None:
    """Return each label's unique index in `names`, ignoring case and punctuation if necessary."""
    for normalise in (str.strip, fold_case, normalise_name):
        keys, label_keys = list(map(normalise, names)), list(map(normalise, labels))
        counts, indices = Counter(keys), {key: index for index, key in enumerate(keys)}
        if len(set(label_keys)) == len(labels) and all(counts[key] == 1 for key in label_keys):
            return [indices[key] for key in label_keys]
    return None


def _find_labels(labels: Sequence[str], names: Sequence[str], location: str) -> list[int]:
    if (indices := _match_labels(labels, names)) is None:
        raise ValueError(
            f"{location} must name each mean once, for --covariance. The means are "
            f"{format_names(labels)}, and it has {format_names(names)}"
        )
    return indices
