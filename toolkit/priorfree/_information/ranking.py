"""`rank_models`: the minimum description length of the same data under several models."""

from __future__ import annotations

import itertools
import math
import warnings
from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Any, get_args

import numpy as np
from numpy.typing import ArrayLike

from .._families import Family
from .._families.custom.multinomial_model import MultinomialModel
from .._families.declaration import validate_choice
from .._numerics.arithmetic import FLOAT64
from .._problem.hypotheses import parse_region
from .._problem.problem import Settings, make_problem
from .._problem.statistics import Comparisons, require_same_sign_convention
from .._problem.weights import Weights
from .api import make_scorer
from .complexities import DEFAULT_DRAWS, ComplexityMethod, complexity, make_generator

if TYPE_CHECKING:
    import pandas as pd

# A difference is within its error if it is at most this many times the root sum of squared errors.
_ERROR_MULTIPLE = 2


def rank_models(
    counts: ArrayLike,
    models: Mapping[Any, Family | tuple[Family, Any]],
    *,
    method: ComplexityMethod = "exact",
    draws: int = DEFAULT_DRAWS,
    rng: Any = 0,
) -> pd.DataFrame:
    """Rank models by the length of the data's code under each one's unweighted NML distribution.

    Parameters
    ----------
    counts : array_like
        One statistic. For a `MultinomialModel`, that is a row of all the counts.
    models : dict
        By name, a family, or a pair of a family and a `region` that fixes or bounds parameters.
    method, draws, rng
        As in `complexity`. The same method serves every model.

    Returns
    -------
    DataFrame
        A row for each model, the best first, in bits: the `fit`, which is −log2 of the maximum
        likelihood; the `complexity`; their sum, the `code_length`; its `difference` from the best;
        and its `error`, as in `Complexity`. `attrs["within_error"]` lists the pairs of models whose
        code lengths differ by no more than twice the root sum of their squared errors.
        `plots.code_lengths` draws it.

    Warns
    -----
    UserWarning
        If there is such a pair, since its order is then not established.

    References
    ----------
    Myung, Navarro and Pitt (2006). Model selection by normalized maximum likelihood. Journal of
    Mathematical Psychology 50, 167-179.

    Examples
    --------
    Are 3 of 20 and 18 of 30 from one probability p, or is the second p + d (1 − p)?

    >>> def cells(theta):
    ...     p, d = theta[..., 0], theta[..., 1]
    ...     return np.stack([p, 1 - p, p + d * (1 - p), (1 - d) * (1 - p)], axis=-1)
    >>> model = pf.MultinomialModel(cells, [20, 30], 2, {"p": (0, 1), "d": (0, 1)})
    >>> pf.rank_models([3, 17, 18, 12], {"equal": (model, {"d": 0}), "ordered": model}).round(2)
               fit  complexity  code_length  difference  error
    model
    ordered   4.80        4.83         9.64        0.00    0.0
    equal    12.55        3.25        15.81        6.17    0.0
    """
    import pandas as pd

    validate_choice("method", method, get_args(ComplexityMethod))
    candidates, generator = _parse_models(models), make_generator(rng)
    # The fits are quick, so an invalid argument is reported before any complexity is computed.
    fits, rows = {}, {}
    try:
        for name, (family, region) in candidates.items():
            fits[name] = _compute_fit(counts, family, region)
        for name, (family, region) in candidates.items():
            fit, is_point = fits[name]
            rows[name] = fit, 0.0, 0.0
            if not is_point:
                result = complexity(
                    family, region=region, method=method, draws=draws, rng=generator
                )
                rows[name] = fit, result.bits, result.error
    except ValueError as error:
        error.args = (f"model {name!r}: {error}",)
        raise
    index = pd.Index(list(rows), name="model", tupleize_cols=False)
    table = pd.DataFrame(list(rows.values()), index, ["fit", "complexity", "error"])
    table.insert(2, "code_length", table["fit"] + table["complexity"])
    table = table.sort_values("code_length", kind="stable")
    table.insert(3, "difference", table["code_length"] - table["code_length"].min())
    table.attrs = {"method": method, "within_error": _find_unresolved_pairs(table)}
    if pairs := table.attrs["within_error"]:
        warnings.warn(
            "the difference in code length is within its error, so the order is not established, "
            f"for {'; '.join(f'{first!r} and {second!r}' for first, second in pairs)}"
            + (". More draws would reduce the error" if method == "monte_carlo" else ""),
            stacklevel=2,
        )
    return table


def _parse_models(models: Any) -> dict[Hashable, tuple[Family, Any]]:
    """Return each model's family and region, after checking that they share a sample space."""
    if not (isinstance(models, Mapping) and models):
        raise ValueError(f"models must be a dict of at least one model by name, got {models!r}")
    candidates = {}
    for name, model in models.items():
        family, region = model if isinstance(model, tuple) and len(model) == 2 else (model, None)
        if not isinstance(family, Family):
            raise ValueError(
                f"models[{name!r}] must be a Family or a (Family, region) pair, got {model!r}"
            )
        candidates[name] = family, region
    families = [family for family, _ in candidates.values()]
    require_same_sign_convention(families)
    designs = {(f.trials, f.categories) for f in families if isinstance(f, MultinomialModel)}
    if len(designs) > 1 or len({family.discrete for family in families}) > 1:
        raise ValueError(
            "models must describe the same data: all discrete or all continuous, and with the same "
            f"trials and categories, got {families}"
        )
    return candidates


@np.errstate(all="ignore")
def _compute_fit(counts: ArrayLike, family: Family, region: Any) -> tuple[float, bool]:
    """Return −log2 of the maximum likelihood, and whether the region is a single θ."""
    comparisons = Comparisons(counts, family)
    problem = make_problem(comparisons, FLOAT64, None, Settings(weights=Weights(share=0)))
    if problem is None or comparisons.count > 1:
        raise ValueError(f"counts must be one statistic, with no missing value, got {counts!r}")
    family, t = comparisons.family, comparisons.values
    boxes = parse_region(FLOAT64, family, "region", region)
    theta = make_scorer(problem, boxes, boxes, ("region", "region")).theta_hat()
    nats = family.log_density(t, theta) + family.log_measure(t)
    return -nats.item() / math.log(2), boxes.point is not None


def _find_unresolved_pairs(table: pd.DataFrame) -> list[tuple[Hashable, Hashable]]:
    rows = zip(table.index, table["code_length"], table["error"], strict=True)
    return [
        (first, second)
        for (first, shorter, a), (second, longer, b) in itertools.combinations(rows, 2)
        # The fits have a small error of their own.
        if longer - shorter <= _ERROR_MULTIPLE * math.hypot(a, b) + 1e-8
    ]
