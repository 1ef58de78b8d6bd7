"""The error model (Gong's evidence (iii) and (iv)), and the resulting distribution of ρ."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from ..._errors import AccuracyError
from ..._inputs import Floats, Labels, Numbers, parse_numbers
from ..._numerics.arithmetic import Real
from ..arguments import check_mean_count
from ..arithmetic import MatrixArithmetic, MpmathArithmetic
from ..geometry.bands import Bands
from .any_correlation import AnyCorrelation
from .closed_forms import EstimatedVariance, KnownVariance
from .multiprecision import MpmathAnyCorrelation, MpmathRadius
from .prior import VarianceFromPrior
from .radius import RadiusDistribution
from .t_squares import get_sum_of_squared_t

MAX_DF = 1e15
AnyRadius = RadiusDistribution | MpmathRadius


class ErrorModel:
    """The errors of k means.

    Their variance is known, estimated on `df` degrees of freedom, estimated separately with one
    `df` for each mean, or drawn from a prior. Their correlation may be "unknown".
    """

    def __init__(
        self,
        k: int,
        df: Any = None,
        prior: Any = None,
        correlation: str | None = None,
        labels: Labels | None = None,
    ) -> None:
        if df is not None and prior is not None:
            raise ValueError("df and variance_prior both describe the variance; give one of them")
        if not (correlation is None or (isinstance(correlation, str) and correlation == "unknown")):
            raise ValueError(
                'correlation must be "unknown" or None; give a known one through covariance='
            )
        self.k, self.prior, self.correlation = k, prior, correlation
        self.df = None if df is None else _parse_df(df, k, labels)
        if self.has_separate_df and correlation:
            raise ValueError(
                "one df for each mean describes independent groups, so their correlation cannot "
                "be unknown"
            )
        self.distribution = self._make_distribution()

    @property
    def has_separate_df(self) -> bool:
        """Whether each mean has its own estimate of the variance."""
        return self.df is not None and self.df.values.ndim == 1

    def __str__(self) -> str:
        if self.prior is not None:
            variance = "variance from a prior"
        elif self.df is None:
            variance = "known variance"
        elif self.has_separate_df:
            variance = "a variance estimated for each"
        else:
            variance = f"variance estimated on {self.df.values:g} degrees of freedom"
        return variance + ", unknown correlation" * bool(self.correlation)

    def _make_distribution(self) -> RadiusDistribution:
        if self.df is not None and self.has_separate_df:
            return get_sum_of_squared_t(self.df.values)
        known = AnyCorrelation(self.k) if self.correlation else KnownVariance(self.k)
        if self.df is None:
            return known if self.prior is None else VarianceFromPrior(known, self.prior)
        df = float(self.df.values)
        if not self.correlation:
            return EstimatedVariance(self.k, df)
        from scipy.stats import invgamma

        # The bound holds for each value of S², so it can be averaged over S². SciPy's density loses
        # digits at larger df, and a smaller df only loosens the bound.
        df = min(df, 1e5)
        return VarianceFromPrior(known, invgamma(df / 2, scale=df / 2))

    def get_distribution(self, ar: MatrixArithmetic) -> AnyRadius:
        if not isinstance(ar, MpmathArithmetic):
            return self.distribution
        if self.prior is not None:
            raise AccuracyError(
                "dps cannot be used with variance_prior, because SciPy's distributions are "
                "float64; df gives the scaled inverse χ² prior at any precision"
            )
        if self.has_separate_df or (self.correlation and self.df is not None):
            model = "df and an unknown correlation" if self.correlation else "one df for each mean"
            raise AccuracyError(f"dps cannot be used with {model}, which is computed in float64")
        cls = MpmathAnyCorrelation if self.correlation else MpmathRadius
        return cls(self.k, self.df, ar)

    def adjust_bands(self, bands: Bands) -> Bands:
        """Replace shells by solid balls if the distribution is only a bound.

        A ball intersects every set that a smaller shell does.
        """
        if not self.correlation:
            return bands
        return bands._replace(outcomes=np.bitwise_or.accumulate(bands.outcomes, axis=0))

    @cached_property
    def marginal(self) -> "ErrorModel":
        """The model of one error, which gives the two-sided z or t test.

        It uses the smallest df.
        """
        df = self.df.values.min() if self.df and self.has_separate_df else self.df
        return ErrorModel(1, df, self.prior)

    def critical_radius(self, alpha: Numbers, ar: MatrixArithmetic, test_count: int = 1) -> Real:
        """Return the radius that ρ exceeds with probability alpha / test_count."""
        distribution = self.get_distribution(ar)
        radius = self.distribution.upper_quantile(math.log(float(alpha.values) / test_count))
        if isinstance(distribution, RadiusDistribution):
            return radius
        return distribution.upper_quantile(ar.convert(alpha).item() / test_count, radius)

    def welch_df(self, variances: Floats, first: np.ndarray, second: np.ndarray) -> Floats:
        """Return the Welch-Satterthwaite degrees of freedom of the differences first − second."""
        assert self.df is not None
        fraction = variances[first] / (variances[first] + variances[second])
        df = self.df.values
        return np.asarray(1 / (fraction**2 / df[first] + (1 - fraction) ** 2 / df[second]))


def _parse_df(argument: Any, k: int, labels: Labels | None) -> Numbers | None:
    df = parse_numbers("df", argument, (0, 1), infinite=True).reorder(labels)
    if df.values.ndim:
        check_mean_count("df", len(df.values), k)
    if np.all(df.values == math.inf):
        return None
    if df.values.ndim:
        df.require((df.values >= 1) & (df.values <= 1e9), "from 1 to 1e9 for each mean")
    else:
        df.require(0.1 <= df.values <= MAX_DF, f"a number from 0.1 to {MAX_DF:g}, or inf")
    return df
