"""The Fisher information of a symbolic density."""

from functools import cache
from itertools import combinations_with_replacement
from typing import NamedTuple, get_args

import numpy as np
import sympy as sp

from priorfree import Multinomial, MultinomialModel

from ._density import Density
from ._expectations import Method, ScoreIdentities, derive_expectation
from ._values import Expr


class FisherResult(NamedTuple):
    """`method` is the least explicit of any entry's. `means` holds those implied by E score = 0."""

    information: Expr
    method: Method
    means: dict[Expr, Expr]


def _sum_over_cells(density: Density, model: MultinomialModel) -> Expr:
    """Return Σ_c N_c ∇p_c ∇p_cᵀ / p_c, which follows from E t_c = N_c p_c."""
    assert model.expressions is not None
    signed = {original: symbol for symbol, original in density.originals.items()}
    terms = []
    for trials, cells in zip(model.trials, model.expressions, strict=True):
        for p in (cell.xreplace(signed) for cell in cells if cell.free_symbols):
            terms.append(
                (trials / sp.factor(p), [sp.factor(p.diff(x)) for x in density.parameters])
            )
    size = len(density.parameters)
    return sp.ImmutableMatrix(
        size, size, lambda j, k: sp.Add(*(rate * slope[j] * slope[k] for rate, slope in terms))
    )


def derive_fisher(density: Density) -> FisherResult:
    """Derive the information, accepting only closed forms that match the family's numerics."""
    if isinstance(density.family, MultinomialModel):
        return FisherResult(_sum_over_cells(density, density.family), "identity", {})
    identities, size = ScoreIdentities(density), len(density.parameters)
    means = identities.means
    scores = [density.log.diff(parameter) for parameter in density.parameters]

    @cache
    def compute_numerical() -> np.typing.NDArray[np.float64]:
        points = np.array([theta for _, theta in density.trial_points])
        return density.first_design.fisher_information(points).reshape(-1, size, size)

    def derive_entry(row: int, column: int) -> tuple[Expr, Method]:
        candidate = identities.get_mean(-scores[row].diff(density.parameters[column]))
        product = scores[row] * scores[column]
        entry, method = derive_expectation(
            density, product, candidate, lambda index: compute_numerical()[index, row, column]
        )
        if method == "identity" and isinstance(density.family, Multinomial):
            entry = sp.apart(entry, density.parameters[row])
        return entry, method

    matrix, methods = sp.zeros(size), set()
    for row, column in combinations_with_replacement(range(size), 2):
        matrix[row, column], method = derive_entry(row, column)
        matrix[column, row] = matrix[row, column]
        methods.add(method)
    method = max(methods, key=get_args(Method).index)
    information = sp.ImmutableMatrix(matrix) if density.is_vector else matrix[0]
    return FisherResult(information, method, means if method == "identity" else {})
