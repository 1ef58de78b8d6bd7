"""The result of every fit: an effect, a standard deviation and a design for each feature."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._numerics.arithmetic import Floats, Mask
from .._numerics.grouping import find_unique_rows

OK = "ok"
NO_VALUES = "no values"
CASE_ONLY = "seen in one group only (case)"
CONTROL_ONLY = "seen in one group only (control)"
SMALL_GROUP = "fewer than two values in a group"
FEW_VALUES = "fewer than two values"
FEW_PAIRS = "fewer than two complete pairs"
NOT_ESTIMABLE = "contrast not estimable from the values present"
NO_RESIDUAL_DF = "no residual degrees of freedom"
NO_VARIANCE = "no variance"
WITHHELD = "values withheld by normalisation"

Integers = NDArray[np.integer[Any]]
Strings = NDArray[np.object_]


@dataclass(frozen=True)
class Designs:
    """A table of the unique designs, and each feature's row `index` in it."""

    index: Integers
    df: Floats
    scale: Floats  # noncentrality of t per standard deviation of effect
    n: NDArray[Any]  # independent units: samples, or pairs
    status: Strings
    n_case: Integers | None = None
    n_control: Integers | None = None

    def expand(self, per_design: NDArray[Any]) -> NDArray[Any]:
        """Convert a per-design array to a per-feature one. A single design is only broadcast."""
        if len(per_design) == 1:
            return np.broadcast_to(per_design, self.index.shape)
        return per_design.take(self.index)

    def count_features(self, rows: slice | Mask = slice(None)) -> Integers:
        """Count the features in `rows` that have each design."""
        if len(self.df) == 1:
            return np.array([len(self.index[rows])])
        return np.bincount(self.index[rows], minlength=len(self.df))


@dataclass(frozen=True)
class ResidualSplit:
    """The residual sum of squares in two independent parts, for groups whose variances may differ.

    R₂ is the residual sum of squares of the larger group fitted alone, and R₁ is the remainder.
    Without covariates R₁ is the smaller group's. With them, E R₁/d₁ = λσ₁² + (1 − λ)σ₂².
    Of two groups of one size, the more variable counts as the larger.
    """

    case_is_smaller: bool
    log_ratio: Floats  # log(R₁/R₂), per feature; the following fields are per design
    smaller_df: Floats  # d₁
    larger_df: Floats  # d₂
    weight: Floats  # A, the smaller group's fraction of the squared contrast weights
    purity: Floats  # λ


@dataclass(frozen=True)
class Effects:
    """Each feature's estimated contrast. There is a `split` if the variances may differ."""

    effect: Floats
    sd: Floats  # of the residuals; NaN without residual degrees of freedom
    designs: Designs
    split: ResidualSplit | None = None

    @classmethod
    def from_residual_length(
        cls, effect: Floats, length: Floats, designs: Designs, split: ResidualSplit | None = None
    ) -> "Effects":
        length /= designs.expand(np.sqrt(np.where(designs.df > 0, designs.df, np.nan)))
        return cls(effect, length, designs, split)


def index_designs(count: int, *columns: NDArray[Any]) -> tuple[Integers, list[NDArray[Any]]]:
    """Return each feature's design index, and the columns' unique rows. Scalars are broadcast."""
    arrays = [np.broadcast_to(column, count) for column in columns]
    rows, index = find_unique_rows(arrays)
    return index, [array[rows] for array in arrays]


def mark_withheld(designs: Designs, withheld: Mask) -> Designs:
    """Give the `withheld` features copies of their designs, whose status says so."""
    index, (rows, is_withheld) = index_designs(len(withheld), designs.index, withheld)
    arrays = {k: v[rows] for k, v in vars(designs).items() if k != "index" and v is not None}
    arrays["status"][is_withheld] = WITHHELD
    return replace(designs, index=index, **arrays)


def select_status(*rules: tuple[Mask, str]) -> Strings:
    """Return for each design the status of the first rule whose mask is true, or OK."""
    status = np.full(len(rules[0][0]), OK, dtype=object)
    for applies, rule_status in reversed(rules):
        status[applies] = rule_status
    return status


def make_absence_rules(m: Integers, n: Integers) -> list[tuple[Mask, str]]:
    """Return the status rules for a feature that is absent from the `m` cases or `n` controls."""
    return [((m == 0) & (n == 0), NO_VALUES), (n == 0, CASE_ONLY), (m == 0, CONTROL_ONLY)]


def make_group_rules(m: Integers, n: Integers) -> list[tuple[Mask, str]]:
    """Return the status rules for independent groups of `m` cases and `n` controls."""
    return [*make_absence_rules(m, n), (np.minimum(m, n) < 2, SMALL_GROUP)]


def find_smaller_group(case: Mask, control: Mask) -> int | None:
    """Return 0 if the `case` mask selects fewer samples, 1 if `control` does, or None for a tie."""
    m, n = np.count_nonzero(case), np.count_nonzero(control)
    return None if m == n else int(n < m)
