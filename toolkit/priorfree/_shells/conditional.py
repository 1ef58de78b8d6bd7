"""Dempster's rule for a certain condition K.

Shells that do not intersect K are discarded, and the others are intersected with K.
"""

import math
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import linalg

from .._html import format_html, format_rows
from .._inputs import Floats
from .arguments import parse_alpha
from .arithmetic import FLOAT64, split_rows
from .distributions.model import ErrorModel
from .geometry.affine import AffineSubspace
from .geometry.context import GeometryContext
from .geometry.decomposition import compute_formula_bands, decompose
from .geometry.feasibility import Simplex
from .geometry.formulas import to_rows
from .geometry.linear_system import LinearSystem
from .geometry.residuals import Residuals
from .hypothesis import Hypothesis, require_linear, to_formulas
from .tables import make_interval_table, parse_contrast_argument
from .text.parser import parse_hypothesis
from .triple import Triple, assess_bands, check_conflict

if TYPE_CHECKING:
    import pandas as pd


class Conditional:
    """The posterior of the means, conditional on a statement that is certain.

    `VacuousOrientation.given` returns an instance.

    Attributes
    ----------
    condition : Hypothesis
        The statement that is certain.
    conflict : float or ndarray
        The probability that the shell lies outside the statement. Dempster's rule discards those
        shells. Near 1, the data contradict the statement, and few shells remain.
    log_agreement : float or ndarray
        The natural log of 1 − conflict.
    """

    def __init__(
        self, _context: GeometryContext, _model: ErrorModel, condition: Hypothesis
    ) -> None:
        require_linear(condition, "given")
        self._context, self._model, self.condition = _context, _model, condition
        triple = assess_bands(condition._compute_bands, "", _context, _model, None)
        self.conflict, self.log_agreement = triple.q, np.logaddexp(triple.log_p, triple.log_r)
        if np.any(self.log_agreement == -np.inf):
            raise ValueError(
                f"the conflict with {condition!r} is total: no shell intersects it, so Dempster's "
                "rule is undefined. Is it empty, or a single point not written with equalities?"
            )

    def __repr__(self) -> str:
        conflict = "" if np.ndim(self.conflict) else f", conflict={self.conflict:.4g}"
        return f"Conditional(given {self.condition!r}{conflict})"

    def _repr_html_(self) -> str:
        conflict = np.atleast_1d(self.conflict)
        rows = format_rows(len(conflict), lambda i: [str(i), f"{conflict[i]:.4g}"])
        return format_html(f"Posterior given {self.condition!r}", [["y", "conflict"], *rows])

    def given(self, hypothesis: str | Hypothesis) -> "Conditional":
        """Condition on another statement that is certain.

        Parameters
        ----------
        hypothesis : str or Hypothesis
            A linear hypothesis, or its text.

        Returns
        -------
        Conditional
            Its conflict is that of all the statements together.
        """
        condition = parse_hypothesis(hypothesis, self._context.data.labels)
        require_linear(condition, "given")
        return Conditional(self._context, self._model, self.condition & condition)

    def assess(self, hypothesis: str | Hypothesis, *, dps: int | None = None) -> Triple:
        """Compute the conditional probabilities for, against and "don't know" of a hypothesis.

        Parameters
        ----------
        hypothesis : str or Hypothesis
            A linear hypothesis, or its text.
        dps : int, optional
            Compute in mpmath, and return numbers with this many digits.

        Returns
        -------
        Triple
            1 − q is P(the shell intersects both) / P(the shell intersects the statement).
        """
        region = parse_hypothesis(hypothesis, self._context.data.labels)
        require_linear(region, "given")
        condition, formula = to_formulas([self.condition, region], self._context)
        compute_bands = partial(compute_formula_bands, formula, condition=condition)
        name = f"{region!r} given {self.condition!r}"
        return assess_bands(compute_bands, name, self._context, self._model, dps)

    def intervals(self, contrasts: Any = None, alpha: float = 0.05) -> "pd.DataFrame":
        """Compute simultaneous intervals with p ≥ 1 − α, given a statement of equalities.

        Parameters
        ----------
        contrasts, alpha
            As for `VacuousOrientation.intervals`.

        Returns
        -------
        pandas.DataFrame
            The columns estimate, se, lower and upper. The estimates are the generalised least
            squares fit under the equalities.
        """
        context = self._context
        if (equalities := self._find_equalities()) is None:
            raise ValueError(
                f"intervals requires a condition of equalities only, got {self.condition!r}. "
                "The intervals of the posterior without it still hold"
            )
        rows, names = parse_contrast_argument(contrasts, context)
        # After whitening, the subspace intersects each shell in a sphere about the projection of y.
        residuals = Residuals(equalities, context)
        normals = np.zeros((len(equalities), context.k))
        normals[:, slice(None) if context.covariance else equalities.support] = residuals.normals
        basis, r_factor = np.linalg.qr(normals.T)
        residual = (equalities.matrix @ context.y.T).T - equalities.rhs.values
        offsets = linalg.solve_triangular(r_factor, (residual / residuals.errors).T, trans="T").T
        fitted, near = context.y - context.unwhiten(offsets @ basis.T), FLOAT64.norm(offsets)
        errors = _compute_projected_se(rows, basis, context)
        radius = compute_section_radius(self._model, near, self.log_agreement, alpha)
        return make_interval_table(rows, names, fitted, errors, radius, context)

    def _find_equalities(self) -> LinearSystem | None:
        """Return independent rows if the condition is an affine subspace, or else None."""
        union = decompose(self.condition._to_formula(self._context), Simplex())
        constraints = [constraint for constraint in sorted(union[0]) if constraint.terms]
        if len(union) > 1 or {constraint.relation for constraint in constraints} != {"="}:
            return None
        return AffineSubspace(to_rows(constraints, self._context.k)).independent


def compute_section_radius(
    model: ErrorModel, near: Floats, log_agreement: Any, alpha: float
) -> Floats:
    """Return the 1 − α quantile of √(ρ² − near²) given ρ ≥ near, for each y."""
    logs = np.atleast_1d(log_agreement)
    check_conflict(logs)
    log_alpha = math.log(parse_alpha(alpha).values)
    far = np.array([model.distribution.upper_quantile(log + log_alpha) for log in logs])
    return np.asarray(np.sqrt((far - near) * (far + near)))


def _compute_projected_se(rows: LinearSystem, basis: Floats, context: GeometryContext) -> Floats:
    """Return the contrasts' standard errors after projecting out the orthonormal `basis`."""
    errors = []
    for block in split_rows(len(rows), context.k, 10**6):
        whitened = context.whiten_rows(rows.matrix[block].toarray(), np.arange(context.k))
        projected_norm = FLOAT64.norm(whitened - whitened @ basis @ basis.T)
        # A contrast that the equalities determine has only rounding error left.
        errors.append(np.where(projected_norm > 1e-13 * FLOAT64.norm(whitened), projected_norm, 0))
    return np.concatenate(errors)
