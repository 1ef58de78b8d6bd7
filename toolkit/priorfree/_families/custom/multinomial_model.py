"""Independent multinomials whose cell probabilities are a function of θ."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..._inputs import validate_integers
from ..._numerics.arithmetic import Arithmetic, Floats, Index, Mask, Reals, to_floats
from ..._numerics.integrate.cubature import UnitCube
from ..._numerics.integrate.lattice import LogDensity
from ..._numerics.integrate.outcomes import MultinomialOutcomes
from ..._numerics.optimise.maxima import format_point
from ..declaration import Designs, Symbolic, parse_bounds
from ..family import Family
from ..internals import FamilyInternals
from ..joint import JointDensities, StatisticSampler

MAX_CELLS, MAX_PARAMETERS, MAX_TRIALS = 500, 30, 10_000_000
_TOTAL_TOLERANCE, _NEGATIVE_TOLERANCE = 1e-9, 1e-12


class MultinomialModelDensities(JointDensities):
    """The cells of all the multinomials lie side by side on the last axis."""

    outcomes: MultinomialOutcomes

    def __init__(self, family: MultinomialModel, ar: Arithmetic, parameters: Designs) -> None:
        if ar.is_mpmath:
            raise ValueError("MultinomialModel is computed in float64, so it takes no dps")
        super().__init__(family, ar, parameters)
        self._function, self._jacobian = family.probabilities, family._jacobian
        self.trials, self.categories = np.array(family.trials), np.array(family.categories)
        self.outcomes = MultinomialOutcomes(family.trials, family.categories)
        # `values @ membership` sums the cells of each multinomial.
        self.membership = np.eye(len(self.trials)).repeat(self.categories, axis=0)
        self.cell_trials: Floats = self.membership @ self.trials

    def compute_probabilities(self, theta: Floats) -> Floats:
        """Evaluate and validate the cell probabilities."""
        rows, cell_count = theta.reshape(-1, theta.shape[-1], order="F"), len(self.membership)
        try:
            # The copy keeps a function that modifies its argument from changing the search.
            p = np.asfortranarray(to_floats(self._function(rows.copy(order="F"))))
            if p.shape != (len(rows), cell_count):
                raise ValueError(f"it returned shape {p.shape} for theta of shape {rows.shape}")
        except (TypeError, ValueError, IndexError) as error:
            raise ValueError(
                "probabilities must take an array with the parameters along its last axis, as in "
                f"theta[..., 0], and return all {cell_count} cells along the last axis: {error}"
            ) from error
        excess = np.abs(self.membership.T @ p.T - 1).max(initial=0)
        if not (excess <= _TOTAL_TOLERANCE and p.min(initial=0) >= 0):
            self._require_valid(rows, p)
            p = np.where(np.isfinite(p).all(axis=1, keepdims=True), np.maximum(p, 0), 0)
        return p.reshape(*theta.shape[:-1], cell_count, order="F")

    def _require_valid(self, theta: Floats, p: Floats) -> None:
        """Raise for invalid probabilities, but not where a formula overflows or is 0 / 0."""
        distance = np.abs(theta[..., None] - self.internals.parameter_bounds).min(axis=-1)
        is_extreme = ((distance < 1e-8) | (np.abs(theta) > 100)).any(axis=1)
        is_checked = np.isfinite(p).all(axis=1) | ~is_extreme
        for index, cells in enumerate(self.split_cells(p)):
            is_valid = np.abs(cells.sum(axis=1) - 1) <= _TOTAL_TOLERANCE
            is_valid &= cells.min(axis=1) >= -_NEGATIVE_TOLERANCE
            if (rows := np.flatnonzero(is_checked & ~is_valid)).size:
                raise ValueError(
                    "each multinomial's probabilities must be non-negative and total 1 throughout "
                    f"parameter_range, but multinomial {index} has {format_point(cells[rows[0]])}, "
                    f"with total {cells[rows[0]].sum():.10g}, at θ = {format_point(theta[rows[0]])}"
                )

    def split_cells(self, values: Floats) -> list[Floats]:
        """Split the last axis into the multinomials."""
        return np.split(values, np.cumsum(self.categories)[:-1], axis=-1)

    def log_coefficient(self, t: Floats) -> Floats:
        """Compute the log of the product of the multinomial coefficients."""
        from scipy.special import gammaln

        counts, table = t.astype(np.intp), self._log_factorials
        is_tabulated = counts.max(initial=0) < len(table) and (counts == t).all()
        logs = table.take(counts) if is_tabulated else gammaln(t + 1)
        return np.asarray(gammaln(self.trials + 1).sum() - np.einsum("...c->...", logs))

    @cached_property
    def _log_factorials(self) -> Floats:
        from scipy.special import gammaln

        return np.asarray(gammaln(np.arange(min(self.trials.max(), 10_000) + 1) + 1))

    def evaluate_log_density(self, design: Index | int, t: Floats, theta: Floats) -> Floats:
        p = self.compute_probabilities(theta)
        logs = np.log(p if p.all() else np.where(t == 0, 1, p))
        return np.asarray(
            np.einsum("...c,...c->...", np.asfortranarray(t), logs) + self.log_coefficient(t)
        )

    def log_density(self, design: Index, t: Reals, theta: Reals) -> Reals:
        return self.evaluate_log_density(design, t, theta)

    def outside_support(self, design: Index, t: Floats) -> Mask:
        excess = np.abs(t @ self.membership / self.trials - 1)
        return np.asarray((t < 0).any(axis=1) | (excess > 10 * _TOTAL_TOLERANCE).any(axis=1))

    def describe_support(self, design: int) -> str:
        return (
            f"rows of counts whose groups of {self.categories.tolist()} cells total "
            f"{self.trials.tolist()}"
        )

    def fisher_information(self, design: Index, theta: Reals) -> Reals:
        """Compute Σ_c N_c ∇p_c ∇p_cᵀ / p_c."""
        p = self.compute_probabilities(theta)[:, None]
        if self._jacobian is None:
            jacobian = self.differentiate(self.compute_probabilities, theta)
        else:
            jacobian = self._jacobian(theta).reshape(*theta.shape, -1)
        roots = np.where(jacobian == 0, 0, jacobian * np.sqrt(self.cell_trials / p))
        return roots @ roots.transpose(0, 2, 1)

    def compute_entropy(self, design: int, theta: Floats) -> Floats:
        """Compute the large-sample entropy, that of a normal with the counts' covariance."""
        p = self.compute_probabilities(theta)
        is_possible = p > 0
        df = is_possible @ self.membership - 1
        log_det = np.log(np.where(is_possible, p, 1)).sum(axis=1)
        return np.asarray((df @ np.log(2 * math.pi * math.e * self.trials) + log_det) / 2)

    def is_costly(self, needs_entropy: bool) -> bool:
        return False

    def make_signature(self, design: int) -> Callable[[Floats], Floats]:
        return lambda theta: np.sqrt(self.compute_probabilities(theta))

    def pseudo_statistic(self, design: Index, theta: Reals) -> Reals:
        return self.compute_probabilities(theta) * self.cell_trials

    def find_valid_statistic(self, design: int) -> Floats:
        return self.make_sampler(design, self.choose_typical_theta())(np.random.default_rng(0), 1)[
            0
        ]

    def enumerate_outcomes(self, design: int, log_pdf: LogDensity, max_count: int) -> Floats | None:
        count = self.outcomes.count
        return self.outcomes.get_block(0, count) if count <= max_count else None

    def draw_counts(self, rng: np.random.Generator, weights: Floats) -> Floats:
        """Draw a row of counts for each row of `weights`, normalised within each multinomial."""
        parts = zip(self.trials, self.split_cells(weights), strict=True)
        counts = [rng.multinomial(n, w / w.sum(axis=1, keepdims=True)) for n, w in parts]
        return np.hstack(counts).astype(float)

    def make_sampler(self, design: int, theta: Floats) -> StatisticSampler:
        p = self.compute_probabilities(to_floats(theta))
        return lambda rng, size: self.draw_counts(rng, np.tile(p, (size, 1)))


class MultinomialModel(Family):
    """Independent multinomials whose cell probabilities are a function of θ.

    Processing trees, retention curves and signal-detection models have this form. A statistic is a
    row of all the counts, one multinomial after another, and `n` is the total number of trials.

    Parameters
    ----------
    probabilities : callable
        A vectorised `probabilities(theta)`. It gets the parameters along the last axis, and returns
        all the cells along the last axis. Each multinomial's must be non-negative and total 1
        throughout `parameter_range`, which is checked at every call.
    trials : int or list of int
        The number of trials in each multinomial, or one number for all.
    categories : int or list of int
        The number of cells in each multinomial, or one number for all. There may be 500 in total.
    parameter_range : dict or list
        A `(low, high)` range for each of up to 30 parameters, by name or by position.
    no_effect : optional
        The default null: a point, or a dict that fixes some parameters.

    Attributes
    ----------
    expressions : tuple or None
        Each multinomial's probabilities in SymPy, if the model came from `from_sympy`.

    References
    ----------
    Wu, Myung and Batchelder (2010). Minimum description length model selection of multinomial
    processing tree models. Psychonomic Bulletin & Review 17, 275-286.

    Examples
    --------
    Hardy-Weinberg proportions, for the three genotypes of 50 individuals:

    >>> def genotypes(theta):
    ...     p = theta[..., 0]
    ...     return np.stack([p**2, 2 * p * (1 - p), (1 - p) ** 2], axis=-1)
    >>> model = pf.MultinomialModel(genotypes, 50, 3, parameter_range={"p": (0, 1)})
    >>> round(pf.complexity(model).bits, 3)
    3.724
    """

    discrete = True
    expressions: tuple[tuple[Any, ...], ...] | None = None
    _densities, _unimodal = MultinomialModelDensities, False
    # θ -> the derivatives of the cells, by parameter and then by cell, if SymPy has given them.
    _jacobian: Callable[[Floats], Floats] | None = None
    _symbols: tuple[Any, ...] = ()

    def __init__(
        self,
        probabilities: Callable[[Floats], ArrayLike],
        trials: ArrayLike,
        categories: ArrayLike,
        parameter_range: Any,
        *,
        no_effect: Any = None,
    ) -> None:
        if not callable(probabilities):
            raise ValueError(
                f"probabilities must be a function of theta, got {probabilities!r}; for SymPy "
                "expressions use MultinomialModel.from_sympy"
            )
        self.trials, self.categories = _parse_design(trials, categories)
        super().__init__(n=sum(self.trials))
        self.probabilities, self.no_effect = probabilities, no_effect
        self.support = [(0, int(n)) for n in np.repeat(self.trials, self.categories)]
        box = to_floats(parse_bounds("parameter_range", parameter_range)).reshape(-1, 2)
        if not 1 <= len(box) <= MAX_PARAMETERS:
            raise ValueError(
                f"parameter_range must have 1 to {MAX_PARAMETERS} parameters, got {len(box)}"
            )
        self.parameter_range = list(map(tuple, box.tolist()))
        if isinstance(parameter_range, Mapping):
            names = map(str, parameter_range)
            self.parameter_range = dict(zip(names, self.parameter_range, strict=True))
        # Test interior points, then points near the faces and corners.
        rng, cube = np.random.default_rng(0), UnitCube(box)
        u = rng.uniform(0.05, 0.95, (500, len(box)))
        u[100:] = np.where(rng.random(u[100:].shape) < 0.7, u[100:].round(), u[100:])
        with np.errstate(all="ignore"):
            theta = cube.to_points(u.clip(1e-3, 1 - 1e-3))[0]
            FamilyInternals(self).bind_first_design().compute_probabilities(theta)

    @staticmethod
    def from_sympy(  # type: ignore[override]
        probabilities: Sequence[Sequence[Any]],
        trials: ArrayLike,
        parameter_range: Mapping[Any, Any],
        *,
        no_effect: Any = None,
    ) -> MultinomialModel:
        """A model from SymPy expressions, whose derivatives give its Fisher information.

        Parameters
        ----------
        probabilities : list of lists
            For each multinomial, the expression of each cell's probability.
        trials, no_effect
            As in `MultinomialModel`.
        parameter_range : dict
            A `(low, high)` range for every symbol, by symbol or by name. Its order is that of θ.

        Returns
        -------
        MultinomialModel
            One that also works in `priorfree.derivations`.

        Examples
        --------
        The one-high-threshold model of recognition, for 20 old and 20 new items:

        >>> import sympy as sp
        >>> r, g = sp.symbols("r g")
        >>> old, new = [r + (1 - r) * g, (1 - r) * (1 - g)], [g, 1 - g]
        >>> model = pf.MultinomialModel.from_sympy([old, new], 20, {r: (0, 1), g: (0, 1)})
        >>> model.fisher_information([0.5, 0.5]).round(2)
        array([[ 26.67,  26.67],
               [ 26.67, 106.67]])
        """
        from .multinomial_symbolic import CompiledCells, parse_cells

        expressions, symbols = parse_cells(probabilities, parameter_range)
        cells, categories = sum(expressions, ()), list(map(len, expressions))
        function = CompiledCells(symbols, cells)
        model = MultinomialModel(function, trials, categories, parameter_range, no_effect=no_effect)
        model.expressions, model._symbols = expressions, symbols
        model._jacobian = CompiledCells(symbols, cells, differentiate=True)
        return model

    def symbolic(self) -> Symbolic:
        if self.expressions is None:
            raise ValueError(
                "this model was given no symbolic probabilities; use MultinomialModel.from_sympy"
            )
        from .multinomial_symbolic import make_symbolic

        return make_symbolic(self.expressions, self.trials, self._symbols)

    def __repr__(self) -> str:
        return (
            f"MultinomialModel(trials={list(self.trials)}, categories={list(self.categories)}, "
            f"parameter_range={self.parameter_range})"
        )


def _parse_design(trials: ArrayLike, categories: ArrayLike) -> tuple[tuple[int, ...], ...]:
    """Return the numbers of trials and of cells of each multinomial."""
    arguments = validate_integers("trials", trials), validate_integers("categories", categories, 2)
    n, k = (np.atleast_1d(to_floats(values)) for values in arguments)
    has_lists = all(np.ndim(values) for values in arguments)
    is_list = n.ndim == k.ndim == 1 and n.size and k.size and not np.isnan(n.sum() + k.sum())
    if not is_list or (has_lists and len(n) != len(k)):
        raise ValueError(
            "trials and categories must each be one number, or a list with one for each "
            f"multinomial, got trials={trials!r} and categories={categories!r}"
        )
    n, k = np.broadcast_arrays(n, k)
    if k.sum() > MAX_CELLS or n.max() > MAX_TRIALS:
        raise ValueError(
            f"a model may have {MAX_CELLS} cells, and {MAX_TRIALS:,} trials in each multinomial, "
            f"got {k.sum():,.0f} cells and {n.max():,.0f} trials"
        )
    return tuple(map(int, n)), tuple(map(int, k))
