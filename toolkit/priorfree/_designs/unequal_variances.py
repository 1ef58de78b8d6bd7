"""A t statistic for two groups whose variances may differ.

Welch's t is too liberal in the far tails that many comparisons reach. So the ratio of the
variances, ρ = σ₁²/σ₂², is estimated from all the features by empirical Bayes.

Group 1 is the smaller. The residual sum of squares has the parts R₁ and R₂ of a `ResidualSplit`,
on d₁ and d₂ degrees of freedom, and ν = d₁ + d₂. The effect's variance is σ²/scale², where
σ² = Aσ₁² + (1 − A)σ₂². With covariates, ρ stands for E(R₁/d₁)/σ₂², and A/λ replaces A.

1. `_fit_ratio` fits log ρ ~ Normal(μ, τ²) to the features' log(R₁/R₂).
2. Given ρ, σ² has the estimate Q = (R₁/ρ + R₂)(Aρ + 1 − A)/ν, on ν degrees of freedom.
   `_integrate_posterior` finds the mean and variance of log Q over a feature's posterior for ρ.
3. `_apply_ratio_prior` takes the scaled χ² whose log has that mean, and that added variance.
"""

import math
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from .._numerics.arithmetic import Floats, Mask
from .effects import OK, Designs, Effects, Integers, ResidualSplit, index_designs
from .log_variance import bias_of_log, df_from_variance_of_log, variance_of_log
from .moderation import VariancePrior, moderate_variances

MIN_FEATURES = 10
# Groups of one size pool their variances, unless so many features have a median ratio beyond this.
_MIN_FEATURES_AT_EQUAL_SIZES, _MAX_POOLED_SD_RATIO = 100, 1.5
# Beyond this |log(R₁/R₂)| one group is constant, up to rounding.
_MAX_LOG_RATIO = 30.0
# Linear interpolation at this spacing in log(R₁/R₂) is within about 2e-5 of the standard error.
_STEP = 1 / 32
_BATCH_SIZE = 2_048


@dataclass(frozen=True)
class VarianceRatio:
    """The lognormal distribution fitted to the features' ratios of standard deviations.

    Attributes
    ----------
    sd_ratio
        The median of the case's standard deviation over the control's.
    spread
        The standard deviation of that ratio's natural log, with an allowance for the fit's error.
    features
        How many features it was fitted to.
    """

    sd_ratio: float
    spread: float
    features: int


def may_split_equal_sizes(feature_count: int) -> bool:
    return feature_count >= _MIN_FEATURES_AT_EQUAL_SIZES


def find_more_variable_part(split: ResidualSplit, designs: Designs) -> int | None:
    """Return 0 or 1 if the median ratio of that part's sd to the other's exceeds 1.5, else None."""
    d1, d2 = np.maximum([split.smaller_df, split.larger_df], 1)
    # The null median of log(R₁/R₂), from Wilson and Hilferty's medians of χ². It needs no SciPy.
    median = np.log(d1 / d2) + 3 * np.log((1 - 2 / (9 * d1)) / (1 - 2 / (9 * d2)))
    is_usable = (designs.status == OK) & (split.larger_df > 0)
    median, bound = np.where(is_usable, median, np.nan), 2 * math.log(_MAX_POOLED_SD_RATIO)
    limits = (-_MAX_LOG_RATIO, -bound, bound, _MAX_LOG_RATIO)
    counts = [np.count_nonzero(split.log_ratio < designs.expand(median + x)) for x in limits]
    below, within, above = np.diff(counts).tolist()
    if not may_split_equal_sizes(count := below + within + above):
        return None
    return 0 if 2 * above > count else 1 if 2 * below > count else None


def adjust_for_unequal_variances(
    effects: Effects, split: ResidualSplit, *, moderate: bool
) -> tuple[Effects, VarianceRatio | None, VariancePrior | None]:
    """Replace the pooled standard deviation and its df. Too few features give no ratio."""
    designs, prior = effects.designs, None
    ok = designs.status == OK
    # Unscored designs get placeholders. If missing values leave no R₂, R₁ alone estimates σ².
    weight, purity = np.where(ok & (split.larger_df > 0), [split.weight, split.purity], 1)
    d1, purity = np.maximum(split.smaller_df, 1), np.maximum(purity, 1e-8)
    split = replace(split, smaller_df=d1, weight=weight, purity=purity)
    scored = designs.expand(ok) & (effects.sd > 0)
    ratio_prior = _fit_ratio(split, designs, scored)
    if moderate:
        effects, split, prior = _moderate_larger_group(effects, split)
    if ratio_prior is None:
        ratio, (sd, df) = None, _apply_welch(effects, split)
    else:
        mu, tau, features = ratio_prior
        sd_ratio = math.exp((mu if split.case_is_smaller else -mu) / 2)
        ratio = VarianceRatio(sd_ratio, tau / 2, features)
        sd, df = _apply_ratio_prior(effects, split, mu, tau, scored)
    sd[~scored] = np.nan
    return Effects(effects.effect, sd, replace(designs, df=df)), ratio, prior


def _fit_ratio(
    split: ResidualSplit, designs: Designs, scored: Mask
) -> tuple[float, float, int] | None:
    """Return μ, τ and the number of features used, by the precision-weighted method of moments."""
    usable = scored & (np.abs(split.log_ratio) < _MAX_LOG_RATIO)
    features = int(np.count_nonzero(usable))
    if features < MIN_FEATURES:
        return None
    d1, d2 = split.smaller_df, np.maximum(split.larger_df, 1)
    bias = np.log(d1 / d2) + bias_of_log(d1) - bias_of_log(d2)
    precision = 1 / (variance_of_log(d1) + variance_of_log(d2))

    rows = slice(None) if features == len(usable) else usable
    z, weight = (split.log_ratio - designs.expand(bias))[rows], designs.expand(precision)[rows]
    total = designs.count_features(rows) @ precision
    mu = np.einsum("i,i", weight, z) / total
    z -= mu
    observed = np.einsum("i,i,i", weight, z, z) / total * features / (features - 1)
    expected = features / total
    # The last term allows for the errors in μ and τ. In simulations it controls the false discovery
    # rate with ten features, and it vanishes with thousands.
    variance = max(observed - expected, 0) + (observed + 6 * expected) / features
    return float(mu), math.sqrt(variance), features


def _moderate_larger_group(
    effects: Effects, split: ResidualSplit
) -> tuple[Effects, ResidualSplit, VariancePrior]:
    """Moderate R₂/d₂. The smaller group's variance is then moderated through the ratio."""
    designs, (first, second) = effects.designs, _split_lengths(effects, split)
    second[effects.sd == 0] = 0  # A constant feature's ratio is NaN.
    larger_designs = replace(designs, df=split.larger_df)
    larger, prior = moderate_variances(
        Effects.from_residual_length(effects.effect, second, larger_designs)
    )
    d2 = larger.designs.df
    second = np.fmax(larger.sd, prior.sd * designs.expand(larger_designs.df == 0)) * designs.expand(
        np.sqrt(d2)
    )
    # On Windows, hypot of NaN and a large number signals an overflow.
    with np.errstate(divide="ignore", over="ignore"):
        split = replace(split, log_ratio=2 * np.log(first / second), larger_df=d2)
        length = np.hypot(first, second)
    both = replace(designs, df=split.smaller_df + d2)
    return Effects.from_residual_length(effects.effect, length, both), split, prior


def _split_lengths(effects: Effects, split: ResidualSplit) -> list[Floats]:
    """Return √R₁ and √R₂."""
    length = effects.sd * effects.designs.expand(np.sqrt(effects.designs.df))
    with np.errstate(over="ignore"):
        return [length / np.sqrt(1 + np.exp(sign * split.log_ratio)) for sign in (-1, 1)]


def _combine_variances(first: Floats, second: Floats, weight: Floats, purity: Floats) -> Floats:
    """Compute σ² from `first` = λσ₁² + (1 − λ)σ₂² and `second` = σ₂², clipping σ₁² at 0."""
    return weight / purity * np.maximum(first - (1 - purity) * second, 0) + (1 - weight) * second


def _apply_welch(effects: Effects, split: ResidualSplit) -> tuple[Floats, Floats]:
    """Return Welch's σ, and Satterthwaite's df at ρ = 1 (Bell and McCaffrey's rule)."""
    expand, d1, d2 = effects.designs.expand, split.smaller_df, np.maximum(split.larger_df, 1)
    with np.errstate(invalid="ignore"):  # Constant features are 0/0.
        first, second = (
            np.square(length / effects.sd) for length in _split_lengths(effects, split)
        )
    variance = _combine_variances(
        first / expand(d1), second / expand(d2), expand(split.weight), expand(split.purity)
    )
    fraction = split.weight / split.purity
    df = 1 / (fraction**2 / d1 + (1 - fraction) ** 2 / d2)
    return effects.sd * np.sqrt(variance), np.maximum(df, 1)


def _apply_ratio_prior(
    effects: Effects, split: ResidualSplit, mu: float, tau: float, scored: Mask
) -> tuple[Floats, Floats]:
    """Return each feature's σ and each design's df, interpolating the posterior in log(R₁/R₂)."""
    designs = effects.designs
    rows = slice(None) if scored.all() else scored
    offset = np.clip(split.log_ratio[rows], -_MAX_LOG_RATIO, _MAX_LOG_RATIO)
    offset += _MAX_LOG_RATIO
    offset /= _STEP
    step = offset.astype(np.intp)
    offset -= step
    design_index = designs.index[rows] if len(designs.df) > 1 else np.zeros((), np.intp)
    cell, (design, step) = index_designs(len(step), design_index, step)

    grid = (step + np.array([[0], [1]])) * _STEP - _MAX_LOG_RATIO
    mean, variance = moments = np.empty((2, *grid.shape))
    for start in range(0, len(step), _BATCH_SIZE):
        part = slice(start, start + _BATCH_SIZE)
        moments[..., part] = _integrate_posterior(grid[:, part], split, design[part], mu, tau)

    # Use one df per design, from its features' mean variance, so that they share a family.
    count, nu = np.bincount(cell), split.smaller_df + split.larger_df
    total = np.bincount(design, count * variance.mean(axis=0), len(nu))
    added = total / np.maximum(np.bincount(design, count, len(nu)), 1)
    df = _round_df(np.maximum(df_from_variance_of_log(variance_of_log(nu) + added), 1))
    log_factor = (mean + (bias_of_log(df) - bias_of_log(nu))[design]) / 2

    offset *= (log_factor[1] - log_factor[0]).take(cell)
    offset += log_factor[0].take(cell)
    sd = effects.sd
    sd[rows] *= np.exp(offset, out=offset)
    return sd, df


def _integrate_posterior(
    log_ratio: Floats, split: ResidualSplit, design: Integers, mu: float, tau: float
) -> tuple[Floats, Floats]:
    """Compute the posterior mean and variance of log(Q / pooled variance), given log(R₁/R₂).

    The likelihood of ρ is ρ^(−d₁/2) (R₁/ρ + R₂)^(−ν/2). The posterior of x = log ρ is log-concave,
    so Gauss-Hermite quadrature about its mode suits it.
    """
    d1, d2 = split.smaller_df[design], split.larger_df[design]
    precision, nu = tau**-2, d1 + d2
    # Bisect between the prior's mode and the likelihood's.
    step = (log_ratio + np.log(np.maximum(d2, 1) / d1) - mu) / 2
    mode = mu + step
    step = np.abs(step)
    for _ in range(22):
        fraction = 1 / (1 + np.exp(mode - log_ratio))
        step /= 2
        mode += step * np.sign(nu * fraction - d1 - 2 * precision * (mode - mu))
    width = 1 / np.sqrt(precision + nu / 2 * fraction * (1 - fraction))

    nodes, log_weights = _make_hermite_rule()
    x = mode + width * nodes
    rho, squares = np.exp(x), np.exp(log_ratio)
    log_pooled = np.log((squares / rho + 1) / (squares + 1))
    log_mass = log_weights - (d1 * x + nu * log_pooled + precision * (x - mu) ** 2) / 2
    mass = np.exp(log_mass - log_mass.max(axis=0))
    mass /= mass.sum(axis=0)
    variance = _combine_variances(rho, np.ones(1), split.weight[design], split.purity[design])
    log_q = log_pooled + np.log(variance)
    mean = (mass * log_q).sum(axis=0)
    return mean, (mass * (log_q - mean) ** 2).sum(axis=0)


@cache
def _make_hermite_rule() -> tuple[Floats, Floats]:
    """Return the nodes and log weights, for an integrand that includes the normal factor."""
    nodes, weights = np.reshape(np.polynomial.hermite_e.hermegauss(20), (2, -1, 1, 1))
    return nodes, np.log(weights) + nodes**2 / 2


def _round_df(df: Floats) -> Floats:
    """Round to 0.1, or to an integer from 30 up, since scoring time grows with the distinct df."""
    return np.where(df < 30, np.round(df, 1), np.round(df))
