"""Turn a sample sheet, a formula and a contrast into the columns of a linear model."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from .._messages import format_names, format_option
from .._numerics.arithmetic import Floats, Index, Mask
from .effects import find_smaller_group
from .formula import parse_terms
from .projection import orthonormalise

if TYPE_CHECKING:
    import pandas as pd

Contrast = str | Sequence[Any]
_MAX_COLUMNS = 1_000
_MAX_CELLS = 10_000_000
# Integers in a column with such a name are measurements, even if they repeat.
_QUANTITY_NAME = re.compile(r"(?<![a-z])(age|dose|weight|mass|height|bmi|rin|pmi)(?![a-z])", re.I)


@dataclass(frozen=True)
class LinearModel:
    """The contrast is the coefficient of the last column."""

    columns: Floats  # independent columns × samples, the constant first
    unit: float  # the scale factor of the last column, in the sheet's units
    samples: slice | Mask  # the rows of the sheet that are fitted
    groups: tuple[Mask, ...]  # masks of the case and control samples, if there are groups
    notes: tuple[str, ...]
    smaller: int | None = None  # the index of the smaller group, if their variances may differ
    tied_groups: tuple[Mask, ...] = ()  # groups of one size, whose variances the data may separate

    def split_variances(self, groups: tuple[Mask, ...], smaller: int) -> LinearModel:
        """Return the model with a variance per group, or `self` if none is estimable."""
        larger, (rank, sample_count) = groups[1 - smaller], self.columns.shape
        larger_rank = np.count_nonzero(orthonormalise(self.columns[np.newaxis, :, larger].copy()))
        # If either part has no residuals, as with pairs, the variances cannot be separated.
        if 0 < larger.sum() - larger_rank < sample_count - rank:
            return replace(self, groups=groups, smaller=smaller)
        return self


def build_model(
    sheet: pd.DataFrame, formula: str, contrast: Contrast, is_nonempty: Mask, equal_variances: bool
) -> LinearModel:
    """Build the model. The t of a contrast depends only on the span of the other terms."""
    terms, is_category = parse_terms(formula, list(sheet.columns))
    name = _get_contrast_column(contrast, terms, formula)
    groups = () if isinstance(contrast, str) else _find_groups(sheet[name], contrast)
    samples: slice | Mask = slice(None)
    exclusion_note = ""
    if groups and not equal_variances and not (fitted := groups[0] | groups[1]).all():
        exclusion_note = (
            "Only the two groups of the contrast are fitted, since the variance of "
            f"{format_names(sheet[name][~fitted].unique())} may differ. To fit every sample with "
            f"one variance, give {format_option('equal_variances', True)}."
        )
        samples, sheet, groups = fitted, sheet[fitted], tuple(group[fitted] for group in groups)

    used = {column: sheet[column] for term in terms for column in term}
    numeric = {key for key in used if _is_slope(used[key], is_category.get(key), key == name)}
    encoded = {column: _encode_column(values, column in numeric) for column, values in used.items()}
    others = []
    for index, term in enumerate(terms):
        if term and name not in term:
            # As in R, a factor drops its first level if an earlier term contains the other factors.
            reduced = {
                column
                for column in set(term) - numeric
                if any(set(term) - {column} <= set(earlier) for earlier in terms[:index])
            }
            others.append(
                _multiply_factors([encoded[column][column in reduced :] for column in term])
            )
            _check_size(len(encoded[name]) + sum(map(len, others)), len(sheet))
    if groups:
        levels = _make_indicators(used[name].array.factorize()[0])
        target = groups[0].astype(np.float64)
        others.append(levels[~levels[:, groups[0] | groups[1]].any(axis=1)])
    elif name not in numeric:
        raise ValueError(
            f"contrast {name!r} is not a numeric column; to compare two of its groups, "
            f"give ({name!r}, case, control)"
        )
    elif not any(numeric.isdisjoint(term) for term in terms):
        raise ValueError(f"formula must keep its intercept, got {formula!r}")
    else:
        target = encoded[name][0]
    # A slope on a column with two values also compares two groups.
    extremes = target == target.max(), target == target.min()
    may_split = not equal_variances and (extremes[0] | extremes[1]).all()

    covariates = ", ".join(
        f"{column} ({'a number' if column in numeric else f'{len(rows)} categories'})"
        for column, rows in encoded.items()
        if column != name
    )
    notes = tuple(filter(None, [covariates and f"Adjusted for {covariates}.", exclusion_note]))
    columns, unit = _select_independent(np.vstack([np.ones(len(sheet)), *others, target]))
    if unit is None:
        message = (
            f"contrast {contrast!r} cannot be estimated from {formula!r}: in these samples it "
            "does not vary, or is confounded with the other terms."
        )
    elif len(columns) >= len(sheet):
        message = (
            f"formula {formula!r} needs as many coefficients as there are samples ({len(sheet)}), "
            "which leaves nothing to estimate the variance from."
        )
    else:
        model = LinearModel(columns, unit, samples, groups, notes)
        if not may_split:
            return model
        smaller = find_smaller_group(*(mask & is_nonempty[samples] for mask in extremes))
        if smaller is None:
            return replace(model, tied_groups=extremes)
        return model.split_variances(extremes, smaller)
    raise ValueError(" ".join([message, *notes]))


def _select_independent(columns: Floats) -> tuple[Floats, float | None]:
    """Return the independent columns, rescaled, and the last one's unit (None if dependent)."""
    # With an intercept, centring preserves the span and avoids cancellation (as in dates).
    columns[1:] -= np.sort(columns[1:], axis=1)[:, [columns.shape[1] // 2]]
    units = np.ldexp(0.5, np.frexp(np.abs(columns).max(axis=1))[1])
    columns /= units[:, np.newaxis]
    independent = orthonormalise(columns[np.newaxis].copy())[0] > 0
    return columns[independent], float(units[-1]) if independent[-1] else None


def _find_groups(column: pd.Series[Any], contrast: Sequence[Any]) -> tuple[Mask, ...]:
    case, control = (_match_level(column, level) for level in contrast[1:])
    if (case == control).all():
        raise ValueError(f"contrast must name two different groups, got {tuple(contrast)!r}")
    _encode_column(column, numeric=False)  # Raises if a sample has no group.
    return case, control


def _get_contrast_column(contrast: Contrast, terms: list[tuple[str, ...]], formula: str) -> str:
    is_triple = isinstance(contrast, tuple | list) and len(contrast) == 3
    if not (is_triple or isinstance(contrast, str)):
        raise ValueError(
            f"contrast must be (column, case, control) or a numeric column's name, got {contrast!r}"
        )
    name = contrast if isinstance(contrast, str) else str(contrast[0])
    involved = [term for term in terms if name in term]
    if not involved:
        raise ValueError(f"contrast is on {name!r}, which is not a term of {formula!r}")
    if involved != [(name,)]:
        raise ValueError(
            f"contrast is on {name!r}, which has no single effect in {formula!r} because it is in "
            "an interaction. Join the interacting columns into one and contrast two of its groups"
        )
    return name


def _is_slope(column: pd.Series[Any], is_category: bool | None, is_contrast: bool) -> bool:
    """Test whether a column enters as a number. Raise if it is unmarked and may be labels."""
    name = str(column.name)
    is_number = (column.infer_objects() if column.dtype == object else column).dtype.kind in "iuf"
    if is_category is False and not is_number:
        raise ValueError(
            f"formula takes {name!r} as a number, but it holds {format_names(column.unique())}"
        )
    if is_number and is_category is None and not is_contrast and not _QUANTITY_NAME.search(name):
        values, counts = np.unique(_encode_column(column, numeric=True), return_counts=True)
        mostly_repeated = counts[counts > 1].sum() >= len(column) / 2
        # With two values, a slope and categories are the same model.
        if len(values) > 2 and mostly_repeated and (values == np.rint(values)).all():
            term = name if name.isidentifier() else f"`{name}`"
            raise ValueError(
                f"{name!r} holds {len(values)} whole numbers that repeat, as the labels of "
                f"subjects or blocks do. In the formula, write C({term}) to take them as "
                f"categories, or I({term}) for a slope"
            )
    return is_number and not is_category


def _encode_column(column: pd.Series[Any], numeric: bool) -> Floats:
    """Encode a numeric column as itself, and any other as indicators in R's level order."""
    if column.dtype.kind in "mM":
        raise ValueError(
            f"samples holds dates or durations in {column.name!r}; give them as numbers for a "
            "trend, or as text for categories"
        )
    if numeric:
        encoded = column.to_numpy(dtype=np.float64, na_value=np.nan)[np.newaxis]
        is_invalid = ~np.isfinite(encoded[0])
    else:
        codes, levels = column.array.factorize()
        is_invalid = np.array([not str(level).strip() for level in levels] + [True])[codes]
        order = sorted(range(len(levels)), key=lambda code: str(levels[code]).casefold())
        if column.dtype == "category" or levels.dtype.kind in "iuf":
            order = levels.argsort().tolist()
        encoded = _make_indicators(codes)[order]
    if is_invalid.any():
        raise ValueError(
            f"samples has no usable {column.name!r} for {format_names(column.index[is_invalid])}; "
            "fill it in, or leave out those samples"
        )
    return encoded


def _make_indicators(codes: Index) -> Floats:
    levels = int(codes.max()) + 1
    _check_size(levels, len(codes))
    return np.asarray(codes == np.arange(levels)[:, np.newaxis], dtype=np.float64)


def _multiply_factors(factors: list[Floats]) -> Floats:
    product = factors[0]
    for factor in factors[1:]:
        # Only combinations that occur in some sample need a column.
        first, second = np.nonzero(np.abs(np.sign(product)) @ np.abs(np.sign(factor)).T)
        _check_size(len(first), factor.shape[1])
        product = product[first] * factor[second]
    return product


def _check_size(columns: int, samples: int) -> None:
    if columns > _MAX_COLUMNS or columns * samples > _MAX_CELLS:
        raise ValueError(
            f"formula needs {columns:,} or more columns for {samples:,} samples; the limits are "
            f"{_MAX_COLUMNS:,} columns and {_MAX_CELLS:,} cells"
        )


def _match_level(column: pd.Series[Any], level: object) -> Mask:
    matches = np.array([value == level or str(value) == str(level) for value in column.tolist()])
    if not matches.any():
        raise ValueError(
            f"contrast names the group {level!r}, but {column.name!r} holds "
            f"{format_names(column.unique(), 20)}"
        )
    return matches
