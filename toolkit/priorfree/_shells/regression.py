"""Regression (Gong 2019, §5): Dempster's rule with the certain statement M = Xβ.

A shell of radius ρ intersects the column space of X where (β − β̂)ᵀXᵀX(β − β̂) = ρ² − RSS, in
standard errors. Shells with ρ² < RSS are the conflict. If X has dependent columns, each focal set
is a cylinder along its null space, so a hypothesis is first projected along that space.
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from .._html import format_html, format_rows
from .._inputs import Floats, Labels, validate_unique_labels
from .._messages import format_count
from . import tables
from .arguments import parse_scale
from .conditional import compute_section_radius
from .distributions.model import ErrorModel
from .geometry.bands import Bands
from .geometry.context import GeometryContext
from .geometry.decomposition import compute_formula_bands
from .geometry.linear_system import parse_system
from .hypothesis import Hypothesis, require_linear
from .least_squares import fit_least_squares, parse_regression
from .regions import Ellipsoid
from .text.parser import parse_hypothesis
from .triple import Triple, assess_bands, check_conflict

if TYPE_CHECKING:
    import pandas as pd


class Regression:
    """The posterior of the coefficients β in y = Xβ + E.

    `VacuousOrientation.from_regression` returns an instance.

    Attributes
    ----------
    coefficients : ndarray
        The least squares estimates. One that X does not determine is NaN.
    labels : tuple of str or None
        The name of each coefficient.
    rank : int
        The rank of X.
    rss : float or ndarray
        The residual sum of squares, in units of `scale` squared.
    conflict : float or ndarray
        P(ρ² < rss), the probability that no β is on the shell. Dempster's rule discards it. Near 1,
        the model does not fit or `scale` is too small.
    log_agreement : float or ndarray
        The natural log of 1 − conflict.

    Examples
    --------
    >>> X = {"level": [1, 1, 1, 1], "slope": [0, 1, 2, 3]}
    >>> pf.VacuousOrientation.from_regression(X, [0.1, 1.2, 1.7, 3.1], 0.3)
    Regression(4 observations, 2 coefficients, rank 2, known variance, conflict=0.1734)
    """

    def __init__(
        self,
        _arguments: tuple[Any, Any, Any],
        _df: Any,
        _variance_prior: Any,
        _labels: Iterable[object] | None,
    ) -> None:
        design, observations = parse_regression(*_arguments)
        count = design.values.shape[1]
        if _labels is not None:
            names = validate_unique_labels("labels", _labels)
            if len(names) != count:
                raise ValueError(f"X has {count:,} columns, but labels has length {len(names):,}")
            design = replace(design, labels=names, has_default_labels=False)
        if hasattr(_df, "keys") or np.ndim(_df):
            raise ValueError("df takes one number in a regression, got one for each observation")
        self._model = ErrorModel(observations.k, _df, _variance_prior)
        self._context, self._space, self._residual_norm = fit_least_squares(design, observations)
        shape = observations.data.values.shape[:-1]
        # Hypotheses and contrasts are matched with the labels of this context.
        zeros = replace(design, values=np.zeros((*shape, count)), exact=None)
        self._coefficient_context = GeometryContext(zeros, parse_scale(1))
        self.labels: Labels | None = design.labels
        self.rank = self._context.k
        log_conflict, log_agreement = self._model.distribution.log_tails(self._residual_norm)
        self.rss, self.conflict, self.log_agreement = (
            values if shape else values.item()
            for values in (self._residual_norm**2, np.exp(log_conflict), log_agreement)
        )
        is_aliased = self._space.aliases.any(axis=1)
        self.coefficients: Floats = np.full((*shape, count), np.nan)
        estimates = np.where(is_aliased, np.nan, self._context.data.values)
        self.coefficients[..., self._space.basic] = estimates

    def __repr__(self) -> str:
        conflict = "" if np.ndim(self.conflict) else f", conflict={self.conflict:.4g}"
        stack = f"{self._context.count:,} vectors of " if np.ndim(self.conflict) else ""
        observations = format_count(self._model.k, "observation")
        coefficients = format_count(self._coefficient_context.k, "coefficient")
        sizes = f"{stack}{observations}, {coefficients}, rank {self.rank:,}"
        return f"Regression({sizes}, {self._model}{conflict})"

    def _repr_html_(self) -> str:
        first = np.atleast_2d(self.coefficients)[0]

        def format_row(i: int) -> list[str]:
            estimate = "not estimable" if np.isnan(first[i]) else f"{first[i]:.4g}"
            return [self.labels[i] if self.labels else str(i), estimate]

        header = ["coefficient", "estimate" + " for the first y" * (self.coefficients.ndim == 2)]
        return format_html(repr(self), [header, *format_rows(len(first), format_row)])

    def hypothesis(self, text: str | Hypothesis) -> Hypothesis:
        """Parse a hypothesis about the coefficients.

        Parameters
        ----------
        text : str
            As for `VacuousOrientation.hypothesis`.

        Returns
        -------
        Hypothesis
            It carries the labels of the coefficients.
        """
        return parse_hypothesis(text, self.labels)

    def assess(self, hypothesis: str | Hypothesis) -> Triple:
        """Compute the probabilities for, against and "don't know" of a hypothesis about β.

        Parameters
        ----------
        hypothesis : str or Hypothesis
            A set of coefficient vectors, or its text. If X has dependent columns it must be linear.

        Returns
        -------
        Triple
            A statement about one contrast that is not estimable has (0, 0, 1).
        """
        region = self.hypothesis(hypothesis)
        check_conflict(np.asarray(self.log_agreement))
        compute_bands = partial(self._compute_bands, region)
        return assess_bands(compute_bands, repr(region), self._context, self._model, None)

    def intervals(self, contrasts: Any = None, alpha: float = 0.05) -> "pd.DataFrame":
        """Compute simultaneous intervals with p ≥ 1 − α, for any contrasts of the coefficients.

        Parameters
        ----------
        contrasts, alpha
            As for `VacuousOrientation.intervals`.

        Returns
        -------
        pandas.DataFrame
            The columns estimate, se, lower and upper. A contrast that is not estimable has the
            estimate NaN and infinite limits.
        """
        context, radius = self._context, self._compute_credible_radius(alpha)
        rows, names = tables.parse_contrast_argument(contrasts, self._coefficient_context)
        is_estimable = self._space.find_estimable(rows.matrix)
        rows = parse_system(rows.matrix[:, self._space.basic], rows.rhs.values)
        se = np.where(is_estimable, tables.contrast_se(rows, context), np.inf)
        table = tables.make_interval_table(rows, names, context.y, se, radius, context)
        table["estimate"] = table.estimate.where(np.tile(is_estimable, context.count))
        return table

    def credible_ball(self, alpha: float = 0.05) -> Ellipsoid:
        """Return the region about the estimates whose triple is (1 − α, α, 0).

        It requires a single y, and an X with independent columns.

        Parameters
        ----------
        alpha : float, default 0.05
            One minus the level.

        Returns
        -------
        Ellipsoid
            Its shape is the covariance of the least squares estimates.
        """
        if len(self._space.free) or np.ndim(self.conflict):
            raise ValueError(
                f"credible_ball requires a single y and an X with independent columns, got {self}"
            )
        assert self._context.covariance is not None
        center: Any = self._context.data
        shape: Any = self._context.covariance.matrix
        return Ellipsoid(center, shape, self._compute_credible_radius(alpha)[0])

    def _compute_credible_radius(self, alpha: float) -> Floats:
        return compute_section_radius(self._model, self._residual_norm, self.log_agreement, alpha)

    def _compute_bands(self, region: Hypothesis, context: GeometryContext) -> Bands:
        if len(self._space.free):
            require_linear(region, "with dependent columns in X, assess")
            formula = region._to_formula(self._coefficient_context)
            bands = compute_formula_bands(formula, context, project=self._space.project_union)
        else:
            bands = region._compute_bands(context)
        return bands.add_offset(self._residual_norm)
