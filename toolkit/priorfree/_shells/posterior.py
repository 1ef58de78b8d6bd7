"""The posterior random set for k means: a shell about y whose radius is random."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from .._html import format_html, format_rows
from .._inputs import Array, Floats, Labels, parse_numbers, validate_integer, validate_unique_labels
from .._numerics.arithmetic import MAX_DPS
from . import tables
from .arguments import check_mean_count, get_exact_argument, parse_alpha, parse_scale
from .arithmetic import FLOAT64, select_arithmetic
from .conditional import Conditional
from .distributions.model import ErrorModel
from .geometry.boxes import max_corner_distance
from .geometry.context import GeometryContext
from .groups import summarise_groups
from .hypothesis import Hypothesis
from .isotropic import Isotropic, Seed, compute_isotropic, sample_shell_points
from .regions import Ball, Box, Ellipsoid
from .regression import Regression
from .text.parser import parse_hypothesis
from .triple import Triple, assess_bands
from .widths import HalfWidths, compute_half_widths

if TYPE_CHECKING:
    import pandas as pd

MAX_DRAWS = 100_000_000


class VacuousOrientation:
    """Dempster-Shafer inference about the means M from y = M + E (Gong 2019).

    The one assumption is that Σ(Eᵢ/scaleᵢ)² is S² times a χ² variable on k degrees of freedom.
    The direction of E is unspecified. Independent normal errors satisfy it, but correlated normal
    errors do not: for those pass `covariance`, or `correlation="unknown"`.

    Parameters
    ----------
    y : array_like
        The k estimates, or a stack with one such vector a row. A dict, Series or DataFrame
        supplies its labels. A float64 stack is not copied, so leave it unchanged while in use.
    scale : array_like, default 1
        The standard error: one for all the means, or one each.
    df : float or array_like, optional
        The degrees of freedom of the one variance estimate behind `scale` or `covariance`. Give
        one for each mean if each standard error was estimated from its own independent group. By
        default the variance is known (S² = 1).
    covariance : array_like, optional
        In place of `scale`, the covariance matrix V of the estimates. The assumption is then
        about EᵀV⁻¹E. A DataFrame supplies its labels.
    correlation : {"unknown"}, optional
        Take the errors as jointly normal with any correlation. p and q are then lower bounds.
    variance_prior : SciPy distribution, optional
        In place of `df`, the distribution of S². With `scale` left at 1, S² is the variance of
        each error.
    labels : sequence of str, optional
        A name for each mean, for hypotheses written as text.

    References
    ----------
    Gong, R. (2019). Simultaneous inference under the vacuous orientation assumption.

    Examples
    --------
    >>> posterior = pf.VacuousOrientation({"A": 3.1, "B": -0.4, "C": 0.2})
    >>> posterior.assess("A >= B")
    Triple(p=0.8943, q=0, r=0.1057)
    """

    def __init__(
        self,
        y: Any,
        scale: Any = None,
        df: Any = None,
        *,
        covariance: Any = None,
        correlation: Literal["unknown"] | None = None,
        variance_prior: Any = None,
        labels: Iterable[object] | None = None,
    ) -> None:
        data = parse_numbers("y", y, (1, 2), copy=getattr(y, "ndim", 1) != 2)
        names = None if labels is None else validate_unique_labels("labels", labels)
        if names is not None:
            check_mean_count("labels", len(names), data.values.shape[-1])
        # If y is itself labelled, the other arguments are matched with its labels, not `labels`.
        if names and not hasattr(y, "keys"):
            data = replace(data, labels=names)
        if covariance is None:
            scales = parse_scale(1 if scale is None else scale).reorder(data.keys)
            context = GeometryContext(data, scales)
            context.broadcast_means(context.scales)
        elif scale is not None or correlation is not None or np.ndim(df) or hasattr(df, "keys"):
            raise ValueError(
                "covariance gives the standard errors and their correlation, so it cannot be used "
                "with scale, with correlation, or with one df for each mean"
            )
        else:
            context = GeometryContext.from_covariance(data, covariance)
        keys = context.data.keys or context.scales.keys
        self._model = ErrorModel(context.k, df, variance_prior, correlation, keys)
        is_relabelled = names and names != context.data.labels
        self._context = context.with_labels(names) if is_relabelled else context

    @classmethod
    def from_groups(
        cls, values: Any, groups: Any = None, *, equal_variances: bool = False
    ) -> VacuousOrientation:
        """Build the posterior of the means of independent groups of normal observations.

        Parameters
        ----------
        values : array_like, dict or DataFrame
            A vector of observations, or a column for each group. NaN is a missing value.
        groups : array_like, optional
            The group of each observation in a vector.
        equal_variances : bool, default False
            Pool the variance over the groups, as in the analysis of variance. By default each
            group has its own, and the squared radius is a sum of squared t variables.

        Returns
        -------
        VacuousOrientation
            Its labels are the groups, in order of first appearance.

        Examples
        --------
        >>> groups = {"A": [5.1, 4.8, 5.4, 5.0], "B": [3.0, 6.1, 4.4, 1.2]}
        >>> pf.VacuousOrientation.from_groups(groups).df
        array([3., 3.])
        """
        labels, means, errors, df = summarise_groups(values, groups, equal_variances)
        return cls(means, errors, df, labels=labels)

    @staticmethod
    def from_regression(
        X: Any,
        y: Any,
        scale: Any,
        df: float | None = None,
        *,
        variance_prior: Any = None,
        labels: Iterable[object] | None = None,
    ) -> Regression:
        """Build the posterior of the coefficients β in y = Xβ + E.

        The assumption is about the errors of all k observations. X may have dependent columns, and
        more columns than rows.

        Parameters
        ----------
        X : array_like, dict or DataFrame
            The k × p design matrix. No intercept is added. Its columns supply the labels.
        y : array_like
            The k observations, or a stack with one such vector a row. A Series is matched with the
            index of X.
        scale : array_like
            The standard deviation of the errors: one for all the observations, or one each. It
            must not be estimated from the residuals, which the posterior already conditions on.
        df : float, optional
            The degrees of freedom of the independent estimate behind `scale`.
        variance_prior : SciPy distribution, optional
            In place of `df`, the distribution of S², which multiplies `scale` squared.
        labels : sequence of str, optional
            A name for each coefficient.

        Returns
        -------
        Regression
            It assesses hypotheses about β, and its `conflict` measures the lack of fit.

        References
        ----------
        Gong, R. (2019). Simultaneous inference under the vacuous orientation assumption, §5.

        Examples
        --------
        >>> X = {"mean": [1, 1, 1, 1], "a": [1, 1, 0, 0], "b": [0, 0, 1, 1]}
        >>> fit = pf.VacuousOrientation.from_regression(X, [4, 3, 1, 0], scale=1)
        >>> fit.assess("a > b"), fit.assess("a > 0")
        (Triple(p=0.9556, q=0, r=0.04444), Triple(p=0, q=0, r=1))
        """
        return Regression((X, y, scale), df, variance_prior, labels)

    @property
    def y(self) -> Floats:
        """The estimates, in float64."""
        return self._context.data.values

    @property
    def k(self) -> int:
        """The number of means."""
        return self._context.k

    @property
    def scale(self) -> Floats:
        """The standard error of each mean."""
        return self._context.scale

    @property
    def covariance(self) -> Floats | None:
        """The covariance matrix in the order of y, if one was given."""
        return self._context.covariance.matrix.values if self._context.covariance else None

    @property
    def correlation(self) -> str | None:
        """Either "unknown" or None."""
        return self._model.correlation

    @property
    def df(self) -> float | Floats | None:
        """The degrees of freedom: a number, one for each mean, or None if there is no estimate."""
        df = self._model.df
        return None if df is None else df.values if df.values.ndim else float(df.values)

    @property
    def variance_prior(self) -> Any:
        """The distribution of S², if one was given."""
        return self._model.prior

    @property
    def labels(self) -> Labels | None:
        """The name of each mean, if they have names."""
        return self._context.data.labels

    def exact(self, name: str) -> Array | None:
        """Return an argument exactly as it was passed, without rounding to float64.

        Parameters
        ----------
        name : {"y", "scale", "df", "covariance"}
            The argument.

        Returns
        -------
        ndarray of Fraction, or None
            In the order of y. It is None if the argument is unused.
        """
        covariance = self._context.covariance
        arguments = {
            "y": self._context.data,
            "scale": None if covariance else self._context.scales,
            "df": self._model.df,
            "covariance": covariance.matrix if covariance else None,
        }
        return get_exact_argument(arguments, name)

    def __repr__(self) -> str:
        stack = f"{len(self.y):,} vectors of " if self.y.ndim == 2 else ""
        means = f"{self.k:,} {'correlated ' * bool(self._context.covariance)}mean"
        return f"VacuousOrientation({stack}{means}{'s' * (self.k > 1)}, {self._model})"

    def _repr_html_(self) -> str:
        first, labels, scale = np.atleast_2d(self.y)[0], self.labels, self.scale
        df = self._model.df.values if self._model.df and self._model.has_separate_df else None

        def format_row(i: int) -> list[str]:
            values = [first[i], scale[i], *([] if df is None else [df[i]])]
            return [labels[i] if labels else str(i), *(f"{value:.4g}" for value in values)]

        estimate = "estimate" + " in the first y" * (self.y.ndim == 2)
        header = ["mean", estimate, "se", *([] if df is None else ["df"])]
        return format_html(repr(self), [header, *format_rows(self.k, format_row)])

    def hypothesis(self, text: str | Hypothesis) -> Hypothesis:
        """Parse a hypothesis from text, which is never evaluated.

        Parameters
        ----------
        text : str
            Such as "A >= B >= C", "A / B >= 2" or "abs(A - B) <= 1 or C >= max(A, B)". A
            `Hypothesis` is returned as it is.

        Returns
        -------
        Hypothesis
            It carries the labels of the means.
        """
        return parse_hypothesis(text, self.labels)

    def assess(self, hypothesis: str | Hypothesis, *, dps: int | None = None) -> Triple:
        """Compute the probabilities for, against and "don't know" of a hypothesis.

        Parameters
        ----------
        hypothesis : str or Hypothesis
            A set of mean vectors, or its text.
        dps : int, optional
            Compute the distances and the tails in mpmath, and return numbers with this many
            digits. Arguments given as decimal strings keep all their digits.

        Returns
        -------
        Triple
            The probabilities that the shell lies inside the hypothesis, outside it, or in both.

        Examples
        --------
        >>> posterior = pf.VacuousOrientation({"A": 4, "B": 3.5, "C": 0})
        >>> posterior.assess("A >= C or B >= C")
        Triple(p=0.9767, q=0, r=0.02333)
        """
        region = self.hypothesis(hypothesis)
        return assess_bands(region._compute_bands, repr(region), self._context, self._model, dps)

    def given(self, hypothesis: str | Hypothesis) -> Conditional:
        """Condition the posterior on a statement that is certain, by Dempster's rule.

        Parameters
        ----------
        hypothesis : str or Hypothesis
            A linear hypothesis, or its text.

        Returns
        -------
        Conditional
            It assesses linear hypotheses, and its `conflict` is the probability discarded.

        Examples
        --------
        >>> ordered = pf.VacuousOrientation({"low": 1, "high": 0}).given("low <= high")
        >>> round(ordered.conflict, 4)
        0.2212
        """
        return Conditional(self._context, self._model, self.hypothesis(hypothesis))

    def isotropic(
        self, hypothesis: str | Hypothesis, *, draws: int = 100_000, seed: Seed = 0
    ) -> Isotropic:
        """Compute the probability of a hypothesis under a uniformly distributed orientation.

        It is exact for a half-space and for equalities, and is otherwise simulated. With an
        unknown correlation it is the answer for uncorrelated errors.

        Parameters
        ----------
        hypothesis : str or Hypothesis
            A set of mean vectors, or its text.
        draws : int, default 100,000
            The size of the simulation, which takes a single y.
        seed : int, Generator or None, default 0
            For the simulation.

        Returns
        -------
        Isotropic
            The probability, which lies between p and 1 − q, and its standard error.

        Examples
        --------
        >>> pf.VacuousOrientation({"A": 1.96, "B": 0}).isotropic("A >= 0")
        Isotropic(probability=0.975002104851..., se=0.0)
        """
        draws, region = validate_integer("draws", draws, 1, MAX_DRAWS), self.hypothesis(hypothesis)
        return compute_isotropic(region, self._context, self._model, draws, seed)

    def credible_ball(
        self, alpha: float | str = 0.05, *, dps: int | None = None
    ) -> Ball | Ellipsoid:
        """Return the region about y whose triple is (1 − α, α, 0) (Theorems 6 and 7).

        With an unknown correlation its triple is (1 − α, 0, α).

        Parameters
        ----------
        alpha : float, default 0.05
            One minus the level.
        dps : int, optional
            Find the radius to this many digits.

        Returns
        -------
        Ball or Ellipsoid
            With one scale the radius is in the units of y. With one for each mean it is in
            standard errors, and the ball carries that scale. With a covariance it is an ellipsoid
            of that shape.
        """
        ar, context = select_arithmetic(dps), self._context
        radius = self._model.critical_radius(parse_alpha(alpha), ar)
        center: Any = context.data
        if context.covariance:
            shape: Any = context.covariance.matrix
            return Ellipsoid(center, shape, radius)
        if context.scales.values.ndim:
            scales: Any = replace(context.scales, labels=None, has_default_labels=False)
            return Ball(center, radius, scale=scales)
        return Ball(center, ar.convert(context.scales).item() * radius)

    def half_widths(self, alpha: float | str = 0.05, *, dps: int | None = None) -> HalfWidths:
        """Compute the three half widths of a cube about y.

        Parameters
        ----------
        alpha : float, default 0.05
            One minus the level.
        dps : int, optional
            Return mpmath numbers with this many digits.

        Returns
        -------
        HalfWidths
            In standard errors. If each mean has its own df, Bonferroni's takes the smallest.
        """
        ar = select_arithmetic(dps)
        context = replace(self._context, ar=ar, selected=np.zeros(1, int))
        corner = ar.sqrt(self.k).item()
        if context.covariance:
            corner = max_corner_distance(-context.scale, context.scale, context)
        return compute_half_widths(self._model, parse_alpha(alpha), corner, ar)

    def cube(self, half_width: ArrayLike) -> Box:
        """Return the box y ± half_width·scale (Theorem 8).

        Parameters
        ----------
        half_width : float
            In standard errors. If it has more digits than a float, so do the bounds.

        Returns
        -------
        Box
            With a row of bounds for each y of a stack.
        """
        width = parse_numbers("half_width", half_width, (0,))
        width.require(width.values >= 0, "at least 0")
        data, scales = self._context.data, self._context.scales
        if width.exact is None:
            center, margin = data.values, scales.values * width.values
        else:
            if self._context.covariance:
                scales = parse_scale(replace(self._context, ar=select_arithmetic(MAX_DPS)).scale)
            center, margin = data.to_fractions(), scales.to_fractions() * width.exact
        lower: Any = replace(parse_numbers("lower", center - margin, (1, 2)), labels=self.labels)
        return Box(lower, center + margin)

    def intervals(self, contrasts: Any = None, alpha: float = 0.05) -> pd.DataFrame:
        """Compute simultaneous intervals with p ≥ 1 − α, for any number of contrasts.

        They are Scheffé's intervals on all k degrees of freedom.

        Parameters
        ----------
        contrasts : list of str, array_like or sparse matrix, optional
            Texts such as "A - (B + C)/2", or rows of coefficients. By default, each mean.
        alpha : float, default 0.05
            One minus the level.

        Returns
        -------
        pandas.DataFrame
            The columns estimate, se, lower and upper, with a row for each contrast.

        Examples
        --------
        >>> pf.VacuousOrientation({"A": 4, "B": 0}).intervals("A - B").round(2)
                  estimate    se  lower  upper
        contrast
        A - B          4.0  1.41   0.54   7.46
        """
        context = self._context
        rows, names = tables.parse_contrast_argument(contrasts, context)
        radius = np.full(context.count, self._model.critical_radius(parse_alpha(alpha), FLOAT64))
        se = tables.contrast_se(rows, context)
        return tables.make_interval_table(rows, names, context.y, se, radius, context)

    def pairwise(self, alpha: float = 0.05, *, top: int | None = None) -> pd.DataFrame:
        """Tabulate the differences first − second, with the unadjusted and Bonferroni tests.

        Parameters
        ----------
        alpha : float, default 0.05
            One minus the level.
        top : int, optional
            Return only this many pairs of a single y, by descending abs(estimate) / se.

        Returns
        -------
        pandas.DataFrame
            lower and upper are the simultaneous interval, and q, r and log_r assess
            "first = second". Columns that start with `unadjusted` or `bonferroni` are the usual z,
            t or Welch tests. They take the errors as independent, unless there is a covariance.
        """
        if top is not None:
            self._require_single("pairwise with top")
        return tables.make_pairwise_table(self._context, self._model, parse_alpha(alpha), top)

    def ranks(
        self, alpha: float = 0.05, *, best: Literal["largest", "smallest"] = "largest"
    ) -> pd.DataFrame:
        """Compute simultaneous intervals for the ranks of the means, with p ≥ 1 − α.

        A mean ranks below every mean that a simultaneous interval puts ahead of it. It could be
        best if some point of the credible ball puts it ahead of all the others at once.

        Parameters
        ----------
        alpha : float, default 0.05
            One minus the level.
        best : {"largest", "smallest"}, default "largest"
            Which mean has rank 1.

        Returns
        -------
        pandas.DataFrame
            For each mean: its estimate, the rank of the estimate, the lower and upper limits of
            its rank, and could_be_best.

        Examples
        --------
        >>> pf.VacuousOrientation({"A": 9, "B": 8, "C": 1}).ranks()
              estimate  rank  lower  upper  could_be_best
        mean
        A          9.0     1      1      2           True
        B          8.0     2      1      2           True
        C          1.0     3      3      3          False
        """
        if best not in ("largest", "smallest"):
            raise ValueError(f'best must be "largest" or "smallest", got {best!r}')
        radius = self._model.critical_radius(parse_alpha(alpha), FLOAT64)
        return tables.make_rank_table(self._context, radius, 1 if best == "largest" else -1)

    def sample_radii(self, size: int, seed: Seed = None) -> Floats:
        """Draw the radii of focal shells.

        Parameters
        ----------
        size : int
            The number of radii.
        seed : int, Generator or None
            For NumPy's generator.

        Returns
        -------
        ndarray of shape (size,)
            In standard errors.
        """
        size = validate_integer("size", size, 1, MAX_DRAWS)
        return self._model.distribution.sample(size, np.random.default_rng(seed))

    def sample_shells(self, size: int, points: int = 100, seed: Seed = None) -> Floats:
        """Draw points on focal shells of a single y.

        Directions are uniform, which shows the shell; the model gives them no distribution.

        Parameters
        ----------
        size : int
            The number of shells.
        points : int, default 100
            The number of points on each.
        seed : int, Generator or None
            For NumPy's generator.

        Returns
        -------
        ndarray of shape (size, points, k)
            In the units of y.
        """
        self._require_single("sample_shells")
        rng = np.random.default_rng(seed)
        size = validate_integer("size", size, 1, MAX_DRAWS // self.k)
        points = validate_integer("points", points, 1, MAX_DRAWS // (self.k * size))
        radii = np.broadcast_to(self.sample_radii(size, rng)[:, None], (size, points))
        return sample_shell_points(self._context, radii, rng)

    def _require_single(self, method_name: str) -> None:
        if self.y.ndim == 2:
            raise ValueError(f"{method_name} takes a single y; this is a stack of {len(self.y):,}")
