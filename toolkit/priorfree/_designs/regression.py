"""Fit one linear model to every feature, using the samples in which it has a value."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._inputs import Floats
from . import effects
from .blocks import BlockFit, fit_in_blocks, recentre, sum_squares, zero_missing
from .effects import Designs, Effects, ResidualSplit, index_designs, select_status
from .linear_model import LinearModel
from .matrices import Matrix
from .projection import orthonormalise, project_out
from .unequal_variances import find_more_variable_part, may_split_equal_sizes

_STACK_CELLS = 130_000
# A projection's rounding error is within this many roundings of the projected vector's length.
_PROJECTION_NOISE = 8


class _Bases:
    """Orthonormal bases of the model's columns, one for each pattern of samples present."""

    def __init__(self, model: LinearModel, present: NDArray[np.bool_]) -> None:
        self.full = model.columns * present[:, np.newaxis]
        lengths = orthonormalise(self.full)
        self.scale, n = lengths[:, -1], present.sum(axis=1)
        df = n - np.count_nonzero(lengths, axis=1)
        sizes = [present[:, group].sum(axis=1) for group in model.groups]
        self.design = [n, df, _round_mantissa(self.scale), *sizes]
        if model.smaller is None:
            return
        # The fields of a `ResidualSplit`. Contrast weights are proportional to the last basis row.
        self.smaller, self.larger = model.groups[model.smaller], model.groups[1 - model.smaller]
        self.larger_only = model.columns[:, self.larger] * present[:, np.newaxis, self.larger]
        rank = np.count_nonzero(orthonormalise(self.larger_only), axis=1)
        larger_df = sizes[1 - model.smaller] - rank
        squares = np.square(self.full[:, :, self.smaller]).sum(axis=2)
        purity = (sizes[model.smaller] - squares.sum(axis=1)) / np.maximum(df - larger_df, 1)
        self.design += [larger_df, _round_mantissa(squares[:, -1]), _round_mantissa(purity)]


def fit_model(values: Matrix, model: LinearModel) -> Effects:
    """Estimate the model's contrast by least squares."""
    if not (model.tied_groups and may_split_equal_sizes(len(values.values))):
        return _build_effects(model, *_fit_features(values, model))
    # Start from the first sample's group, so that reversing the contrast only changes the sign.
    first = int(model.tied_groups[1][0])
    trial_model = model.split_variances(model.tied_groups, first)
    effect, length, parts, log_ratio = _fit_features(values, trial_model)
    trial = _build_effects(trial_model, effect, length.copy(), parts, log_ratio)
    if trial.split is None:
        return trial
    noisier = find_more_variable_part(trial.split, trial.designs)
    if noisier is None:
        return _build_effects(model, effect, length, parts[: 3 + len(model.groups)], log_ratio)
    if noisier == 1 or (exchanged := model.split_variances(model.tied_groups, 1 - first)) is model:
        return trial
    return _build_effects(exchanged, *_fit_features(values, exchanged))


def _fit_features(
    values: Matrix, model: LinearModel
) -> tuple[Floats, Floats, list[NDArray[Any]], Floats]:
    kernel = partial(_fit_block, model, _Bases(model, np.ones((1, model.columns.shape[1]), bool)))
    return fit_in_blocks(kernel, values, samples=model.samples)


def _build_effects(
    model: LinearModel, effect: Floats, length: Floats, parts: list[NDArray[Any]], log_ratio: Floats
) -> Effects:
    index, (n, df, scales, *group_parts) = index_designs(len(effect), *parts)
    df, sizes, split = df.astype(np.float64), group_parts[:2], None
    rules = [(n == 0, effects.NO_VALUES), *(effects.make_group_rules(*sizes) if sizes else [])]
    rules += [(scales == 0, effects.NOT_ESTIMABLE), (df == 0, effects.NO_RESIDUAL_DF)]
    if model.smaller is not None:
        larger_df, weight, purity = group_parts[2:]
        d1, d2 = df - larger_df, larger_df * 1.0
        split = ResidualSplit(model.smaller == 0, log_ratio, d1, d2, weight, purity)
        rules.append((df == larger_df, effects.NO_RESIDUAL_DF))
    designs = Designs(index, df, scales * model.unit, n, select_status(*rules), *sizes)
    return Effects.from_residual_length(effect / model.unit, length, designs, split)


def _fit_block(model: LinearModel, complete: _Bases, block: Floats) -> BlockFit:
    """Fit all features as if complete, then refit those with missing values, each on its basis."""
    origin = recentre(block)  # The model has a constant, so this changes only the rounding.
    basis = complete.full[0]
    coefficients = basis @ block
    incomplete = np.flatnonzero(np.isnan(coefficients[0]))
    masked = block.T[incomplete]
    block -= basis.T @ coefficients
    effect, squares = coefficients[-1] / complete.scale[0], sum_squares(block)
    projected = sum_squares(coefficients)
    present = zero_missing(masked)
    projected[incomplete] = sum_squares(masked.T)
    magnitude = np.abs(origin) + _PROJECTION_NOISE * np.sqrt(projected)
    log_ratio = None
    if model.smaller is not None:
        basis, larger = complete.larger_only[0], block[complete.larger]
        fitted = basis.T @ (basis @ larger)
        log_ratio = _compute_log_ratio(block[complete.smaller], fitted, larger - fitted)

    design: list[Any] = [part[0] for part in complete.design]
    if len(incomplete):
        design = [np.full(len(effect), part) for part in design]
    step = max(1, _STACK_CELLS // model.columns.size)
    for start in range(0, len(incomplete), step):
        rows, values = incomplete[start : start + step], masked[start : start + step]
        bases = _Bases(model, present[start : start + step])
        scale = np.where(bases.scale > 0, bases.scale, np.nan)
        effect[rows] = np.einsum("ks,ks->k", bases.full[:, -1], values) / scale
        project_out(bases.full, values)
        squares[rows] = sum_squares(values.T)
        for column, part in zip(design, bases.design, strict=True):
            column[rows] = part
        if log_ratio is not None:
            residual = values[:, bases.larger]
            project_out(bases.larger_only, residual)
            fitted = values[:, bases.larger] - residual
            log_ratio[rows] = _compute_log_ratio(values[:, bases.smaller].T, fitted.T, residual.T)
    return BlockFit(effect, squares, magnitude, design[0], tuple(design), log_ratio)


def _compute_log_ratio(smaller: Floats, fitted: Floats, residual: Floats) -> Floats:
    """Compute log(R₁/R₂). `fitted` and `residual` decompose the larger group's residuals."""
    return np.log((sum_squares(smaller) + sum_squares(fitted)) / sum_squares(residual))


def _round_mantissa(values: Floats) -> Floats:
    """Round to 44 bits, so that designs that differ only by rounding error compare equal."""
    mantissa, exponent = np.frexp(values)
    return np.asarray(np.ldexp(np.rint(np.ldexp(mantissa, 44)), exponent - 44))
