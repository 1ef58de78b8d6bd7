"""Read and validate the numeric columns of a table of results, one contrast at a time."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from ..._inputs import Floats
from ..._messages import format_option, quote_text
from ..features import Features, find_id_column, group_indices, read_features
from ..io.table import Table
from ..specification import ColumnSpec
from .columns import has_arm_summaries

SIZE_ROLES = ("n", "n-case", "n-control")
ERROR_ROLES = ("t", "se", "variance", "lower")
CONTRAST_ROLES = ("contrast", "outcome")
# These columns are used only to validate the others.
VALIDATION_ROLES = ("z", "p-value", "adjusted")


@dataclass(frozen=True)
class Results:
    """Row i of `table` has the label `features.labels[i]` and the numbers `values[role][i]`.

    `skipped_rows` maps the index of a row that cannot be scored to the reason.
    """

    table: Table
    spec: ColumnSpec
    features: Features
    values: dict[str, Floats]
    constants: Mapping[str, float]
    skipped_rows: dict[int, str] = field(default_factory=dict)

    @property
    def source(self) -> str:
        return self.table.source

    @property
    def is_skipped(self) -> NDArray[np.bool_]:
        return np.isin(np.arange(len(self.table)), list(self.skipped_rows))

    def skip_rows(self, mask: NDArray[np.bool_], reason: str) -> None:
        """Record `reason` for the rows in `mask`, and set their uncertainties to NaN."""
        self.skipped_rows.update(dict.fromkeys(np.flatnonzero(mask).tolist(), reason))
        for role in self.values.keys() & {*ERROR_ROLES, "upper"}:
            self.values[role][mask] = np.nan

    def get_header(self, role: str) -> str:
        return self.table.names[self.spec.roles[role]] if role in self.spec.roles else ""

    def check_values(self, role: str, invalid: NDArray[np.bool_], requirement: str) -> None:
        """Raise for an `invalid` cell, or set it to NaN if its row is untested, as in MSstats."""
        uncertainty = next((name for name in ERROR_ROLES if name in self.values), role)
        for row in np.flatnonzero(invalid & ~np.isnan(self.values[uncertainty])).tolist():
            cell, value = self.table.place(row, self.spec.roles[role]), self.values[role][row]
            raise ValueError(f"{cell}: the {role} must be {requirement}, got {value:g}")
        self.values[role][invalid] = np.nan


def split_contrasts(
    table: Table, spec: ColumnSpec, name: str
) -> Iterator[tuple[str, Table, ColumnSpec]]:
    """Yield each contrast's name, rows and roles. `name` is set if it has separate columns."""
    table, roles = spec.drop_flagged_rows(table), dict(spec.roles)
    columns = [roles[role] for role in CONTRAST_ROLES if role in roles]
    keys = zip([name] * len(table), *map(table.text, columns), strict=True)
    names = list(map(".".join, keys))
    for rows in group_indices(names):
        part, contrast = table.take(rows) if columns else table, names[rows[0]].strip(".")
        others = [c for c in range(len(table.names)) if c not in roles.values()]
        if "id" not in roles and (id_column := find_id_column(part, others)) is not None:
            roles["id"] = id_column
        source = table.source + (f" (contrast {quote_text(contrast)})" if contrast else "")
        yield contrast, replace(part, source=source), replace(spec, roles=roles)


def read_results(
    table: Table, spec: ColumnSpec, constants: Mapping[str, float], *, skip_zero_variance: bool
) -> Results:
    """Read the columns in `spec`. `constants` gives the roles that have one value for all rows.

    A row with zero variance is an error unless `skip_zero_variance`.
    """
    columns = {role: c for role, c in spec.roles.items() if role not in ("id", *CONTRAST_ROLES)}
    annotated = [*spec.annotations, *(spec.roles[r] for r in CONTRAST_ROLES if r in spec.roles)]
    features = read_features(table, spec.roles.get("id"), columns.values(), annotated)
    table = table if features.count == len(table) else table.take(range(features.count))
    values = {}
    for role in sorted(columns):
        try:
            values[role] = table.numbers([columns[role]], infinite=True)[:, 0]
        except ValueError:
            # Ignore text such as "<0.001" in a validation column or an unused interval.
            is_unused = role in ("lower", "upper") and "se" in columns
            if role not in VALIDATION_ROLES and not is_unused:
                raise
    if not values.keys() >= {"lower", "upper"}:
        values = {role: array for role, array in values.items() if role not in ("lower", "upper")}
    if "F" in values:
        # An F on one degree of freedom is t². Rounding errors can make edgeR's F negative.
        values["t"] = np.copysign(np.sqrt(np.maximum(values.pop("F"), 0)), values["estimate"])
    _validate_ranges(
        results := Results(table, spec, features, values, constants), skip_zero_variance
    )
    values |= {role: np.full(len(table), number) for role, number in constants.items()}
    if "variance" in values:
        values["se"] = np.sqrt(values["variance"])
    if "n-case" in values:
        both = values["n-case"] + values["n-control"]
        if (values.setdefault("n", both) < both).any():
            raise ValueError(
                f"{format_option('n')} is the total, so it cannot be less than "
                f"{format_option('n_case')} plus {format_option('n_control')}"
            )
    return results


def _validate_ranges(results: Results, skip_zero_variance: bool) -> None:
    values = results.values
    if "lower" in values:
        # RevMan writes zeros for a study that is not estimable.
        zeros = (values["estimate"] == 0) & (values["lower"] == 0) & (values["upper"] == 0)
        for role in values.keys() & {"estimate", *ERROR_ROLES}:
            values[role][zeros] = np.nan
    for role in values.keys() & SIZE_ROLES if has_arm_summaries(results.spec) else ():
        results.skip_rows(is_empty := values[role] == 0, "an arm is empty")
        values[role][is_empty] = np.nan
    uses_interval = "lower" in values and not values.keys() & {"se", "variance"}
    if skip_zero_variance:
        has_zero_variance = np.isinf(values.get("t", np.zeros(len(results.table))))
        for role in values.keys() & {"se", "variance"}:
            has_zero_variance |= values[role] == 0
        if uses_interval:
            has_zero_variance |= values["lower"] == values["upper"]
        results.skip_rows(has_zero_variance, "no variance")
    if uses_interval:
        lower, upper = values["lower"], values["upper"]
        results.check_values("upper", upper <= lower, "above the lower limit")
        results.check_values("upper", np.isinf(upper - lower), "finite")
    for role in sorted(values.keys() - {"lower", "upper", *VALIDATION_ROLES}):
        if role != "df":
            results.check_values(role, np.isinf(values[role]), "finite")
        if role in ("se", "variance", "df"):
            results.check_values(role, values[role] <= 0, "above 0")
        elif role in SIZE_ROLES:
            results.check_values(role, values[role] < 1, "a sample size of at least 1")
