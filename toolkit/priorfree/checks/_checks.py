"""Several checks of one statement, with the underlying values."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from ._check import Check, Outcome


@dataclass(frozen=True, eq=False)
class Checks:
    """The checks of one statement. It is true if all passed, and iterating gives each.

    Attributes
    ----------
    checks : tuple of Check
    table : pandas.DataFrame
        The underlying values.
    """

    checks: tuple[Check, ...]
    table: pd.DataFrame

    @property
    def outcome(self) -> Outcome:
        """`"failed"` if any check failed, `"passed"` if all passed, or else `"inconclusive"`."""
        if any(check.failed for check in self):
            return "failed"
        return "passed" if self.checks and all(self.checks) else "inconclusive"

    def __iter__(self) -> Iterator[Check]:
        return iter(self.checks)

    def __bool__(self) -> bool:
        return self.outcome == "passed"

    def __repr__(self) -> str:
        return "\n".join(map(repr, self.checks))
