"""Decide the feasibility of linear constraints by the simplex method, in exact fractions.

Floating point cannot decide it: "A ≤ B and B ≤ A" has solutions and "A < B and B ≤ A" has none. A
strict inequality must hold by an infinitesimal margin δ > 0.
"""

from collections import Counter
from collections.abc import Iterable
from fractions import Fraction

from .formulas import Constraint

MAX_OPERATIONS = 3_000_000
# A row is a sum of multiples of 1, of δ, of the means (keys from 0 up) and of slack variables.
ONE, MARGIN, FIRST_SLACK = -1, -2, -3
Row = dict[int, Fraction]


class Simplex:
    """A feasibility solver that limits the total operations of all calls for one hypothesis."""

    operations = 0

    def is_feasible(self, constraints: Iterable[Constraint]) -> bool:
        equalities, slacks = self._make_rows(sorted(constraints))
        if self._eliminate_means(equalities, slacks) is None:
            return False
        # Each row is now a slack, which must be ≥ 0. A row that contains a mean can take any value
        # through that mean, so its slack replaces the mean as a variable.
        use_counts = Counter(key for row in slacks.values() for key in row)
        for slack in list(slacks):
            if means := [key for key in slacks[slack] if key >= 0]:
                self._pivot_row(slacks, slack, min(means, key=use_counts.__getitem__))
        # Increase a negative slack. Bland's (1977) rule, a fixed order, prevents cycling.
        while negative := [slack for slack, row in slacks.items() if _is_negative(row)]:
            leaving = max(negative)
            entering = [key for key, c in slacks[leaving].items() if key <= FIRST_SLACK and c > 0]
            if not entering:
                return False
            slacks[max(entering)] = self._pivot_row(slacks, leaving, max(entering))
        return True

    def fixes_every_mean(self, constraints: Iterable[Constraint], k: int) -> bool:
        """Return whether the equalities alone determine a single point."""
        rows = [constraint for constraint in constraints if constraint.relation == "="]
        return len(rows) >= k and self._eliminate_means(self._make_rows(rows)[0], {}) == k

    def _make_rows(self, constraints: Iterable[Constraint]) -> tuple[list[Row], dict[int, Row]]:
        """Return rhs − lhs for each constraint: 0 for an equality, a slack for an inequality."""
        equalities, slacks = [], {}
        for number, (terms, relation, rhs) in enumerate(constraints):
            self._count_operations(len(terms) + 1)
            row = {i: -c for i, c in terms} | ({ONE: rhs} if rhs else {})
            if relation == "=":
                equalities.append(row)
            else:
                margin = {MARGIN: Fraction(-1)} if relation == "<" else {}
                slacks[FIRST_SLACK - number] = row | margin
        return equalities, slacks

    def _eliminate_means(self, equalities: list[Row], slacks: dict[int, Row]) -> int | None:
        """Apply Gaussian elimination. Return the equalities' rank, or None if inconsistent."""
        rank = 0
        while equalities:
            row = equalities.pop()
            if row and (mean := max(row)) >= 0:
                self._update_rows(mean, _solve_row(row, mean), [*equalities, *slacks.values()])
                rank += 1
            elif row:
                return None
        return rank

    def _pivot_row(self, slacks: dict[int, Row], slack: int, key: int) -> Row:
        """Remove the row of `slack`, solve it for `key`, and substitute that in the other rows."""
        value = _solve_row(slacks.pop(slack) | {slack: Fraction(-1)}, key)
        self._update_rows(key, value, list(slacks.values()))
        return value

    def _update_rows(self, key: int, value: Row, rows: list[Row]) -> None:
        affected = [row for row in rows if key in row]
        words = 1 + max((c.denominator.bit_length() for c in value.values()), default=0) // 128
        self._count_operations(len(rows) // 100 + (len(affected) + 1) * len(value) * words)
        for row in affected:
            factor = row.pop(key)
            for other, coefficient in value.items():
                if total := row.pop(other, 0) + factor * coefficient:
                    row[other] = total

    def _count_operations(self, operations: int) -> None:
        self.operations += operations
        if self.operations > MAX_OPERATIONS:
            raise ValueError(
                "deciding which of the statements can hold together passed the limit of "
                f"{MAX_OPERATIONS:,} exact operations; combine fewer statements"
            )


def _is_negative(row: Row) -> bool:
    """Return whether the row is negative when every variable is 0."""
    return (row[ONE] if ONE in row else row.get(MARGIN, 0)) < 0


def _solve_row(row: Row, key: int) -> Row:
    """Solve row = 0 for the variable `key`."""
    return {other: c / -row[key] for other, c in row.items() if other != key}
