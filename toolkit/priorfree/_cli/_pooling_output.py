"""Format a pooled result for a terminal."""

from collections.abc import Sequence

import numpy as np

from .._designs import PooledEstimate
from .._messages import make_printable
from ._printing import align_columns

_MAX_ROWS = 20


def format_pooled(pooled: PooledEstimate, labels: Sequence[str]) -> str:
    """Return the common effect, then each study's weight and the e-value after it."""
    columns = pooled.columns()
    rows = np.flatnonzero(pooled.studies.status == "ok").tolist()
    omitted_count = max(0, len(rows) - _MAX_ROWS)
    del rows[_MAX_ROWS // 2 : _MAX_ROWS // 2 + omitted_count]
    table = [("<", ["in the table's order", *(make_printable(labels[row]) for row in rows)])]
    for name, header, style in (
        ("pooling_weight", "weight", ".1%"),
        ("running_e_value", "running e-value", ".3g"),
    ):
        if name in columns:
            table.append((">", [header, *(format(value, style) for value in columns[name][rows])]))
    lines = align_columns(table).split("\n")
    if omitted_count:
        lines.insert(_MAX_ROWS // 2 + 1, f"… {omitted_count:,} more, which --out includes")
    return "\n".join([repr(pooled), "", *lines])
