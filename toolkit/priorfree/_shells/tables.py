"""The result tables: simultaneous intervals, pairwise differences and ranks.

Each is a projection of the credible ball, so all its rows hold together.
"""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from .._inputs import Array, Floats, Numbers, match_labels, validate_integer
from .._progress import track_progress
from .arguments import check_mean_count
from .arithmetic import FLOAT64, split_rows
from .distributions.model import ErrorModel
from .geometry.context import GeometryContext
from .geometry.extent import compute_extent
from .geometry.linear_system import LinearSystem, make_difference_matrix, parse_system
from .geometry.polyhedra import Polyhedron
from .text.parser import parse_contrasts

if TYPE_CHECKING:
    import pandas as pd

MAX_PAIRWISE_MEANS = 5000
MAX_TABLE_ROWS = 5_000_000
# The limit for methods that visit every pair without storing them all.
MAX_COMPARED_MEANS = 20_000
MAX_CORRELATED_MEANS = 300


def pairwise_contrasts(k: int) -> Any:
    """Build the contrasts between all pairs of means.

    Parameters
    ----------
    k : int
        The number of means, from 2 to 5,000.

    Returns
    -------
    scipy.sparse.csr_array
        A row Mᵢ − Mⱼ for each i < j, in the order (0, 1), (0, 2), …, (k − 2, k − 1).
    """
    k = validate_integer("k", k, 2, MAX_PAIRWISE_MEANS)
    return make_difference_matrix(*_enumerate_pairs(k), k)


def _enumerate_pairs(k: int) -> tuple[Array, Array]:
    means = np.arange(k, dtype=np.int32)
    return np.repeat(means, means[::-1]), np.concatenate([means[i + 1 :] for i in range(k)])


def parse_contrast_argument(contrasts: Any, context: GeometryContext) -> tuple[LinearSystem, Any]:
    """Return the contrasts as rows in the order of the means, and a name for each."""
    k, labels = context.k, context.data.labels
    names = [contrasts] if isinstance(contrasts, str) else contrasts
    if contrasts is None:
        rows, names = parse_system(sparse.eye_array(k), 0), labels or range(k)
    elif isinstance(names, list | tuple) and names and all(isinstance(row, str) for row in names):
        rows = parse_contrasts(names, labels)
    else:
        rows = parse_system(contrasts, 0, "contrasts")
        check_mean_count("contrasts", rows.matrix.shape[1], k)
        if not (counts := rows.nonzero_counts).all():
            raise ValueError(f"row {counts.argmin()} of contrasts is zero; it involves no mean")
        if labels and rows.labels:
            order = match_labels(labels, rows.labels, "the labels of the means and of contrasts")
            rows = parse_system(rows.matrix[:, order], 0)
        names = contrasts.index if hasattr(contrasts, "columns") else range(len(rows))
    _check_table_size(len(rows) * context.count)
    return rows, names


def _check_table_size(rows: int) -> None:
    if rows > MAX_TABLE_ROWS:
        raise ValueError(f"the table would have {rows:,} rows; the limit is {MAX_TABLE_ROWS:,}")


def _check_pair_limit(k: int, name: str) -> None:
    if k > MAX_COMPARED_MEANS:
        raise ValueError(f"{name} can compare at most {MAX_COMPARED_MEANS:,} means; y has {k:,}")


def contrast_se(rows: LinearSystem, context: GeometryContext) -> Floats:
    """Return the standard error of each row's estimate. No row may be zero."""
    matrix = rows.matrix
    if context.covariance is None:
        terms = abs(matrix.data) * context.scale[matrix.indices]
        return np.asarray(np.hypot.reduceat(terms, matrix.indptr[:-1]))
    blocks = split_rows(len(rows), context.k, 10**6)
    return np.concatenate([FLOAT64.norm(matrix[block] @ context.cholesky) for block in blocks])


def _difference_se(context: GeometryContext, first: Array, second: Array) -> Floats:
    """Return the standard errors of y[first] − y[second]. The two indices broadcast."""
    if context.covariance is None:
        variances = context.scale**2
        return np.asarray(np.sqrt(variances[first] + variances[second]))
    matrix = context.covariance.matrix.values
    diagonal, cross = matrix.diagonal(), matrix[first, second]
    variances = (diagonal[first] - cross) + (diagonal[second] - matrix[second, first])
    return np.asarray(np.sqrt(variances))


def make_interval_table(
    rows: LinearSystem, names: Any, y: Floats, se: Floats, radius: Floats, context: GeometryContext
) -> "pd.DataFrame":
    """Tabulate estimate ± radius·se. `y` has a row, and `radius` an entry, for each y."""
    estimate = (y @ rows.matrix.T - rows.rhs.values).ravel()
    columns = {"estimate": estimate, "se": np.tile(se, len(y))}
    columns |= _make_limits(estimate, np.outer(radius, se).ravel())
    return _make_frame(columns, names, context)


def _find_top_pairs(context: GeometryContext, top: int) -> tuple[Array, Array]:
    """Find the `top` pairs with the largest standardised differences, one block at a time."""
    [y], k = context.y, context.k
    means = np.arange(k)
    scores, pairs = np.empty(0), np.empty((2, 0), int)
    for block in track_progress(split_rows(k - 1, k, 500_000), "comparing pairs"):
        first, second = means[block, None], means[block.start + 1 :]
        with np.errstate(all="ignore"):
            score = abs(y[first] - y[second]) / _difference_se(context, first, second)
        threshold = scores[-1] if len(scores) == top else -1
        row, column = np.nonzero((score > threshold) & (first < second))
        scores = np.append(scores, score[row, column])
        pairs = np.hstack([pairs, [first[row, 0], second[column]]])
        order = np.argsort(-scores, kind="stable")[:top]
        scores, pairs = scores[order], pairs[:, order]
    return pairs[0], pairs[1]


def make_pairwise_table(
    context: GeometryContext, model: ErrorModel, alpha: Numbers, top: int | None
) -> "pd.DataFrame":
    """Tabulate all pairs, or the `top` ones, indexed by their row in `pairwise_contrasts`."""
    if (k := context.k) < 2:
        raise ValueError("pairwise contrasts need at least two means; y has one")
    pair_count = k * (k - 1) // 2
    index: Any = range(pair_count)
    if top is None:
        _check_table_size(pair_count * context.count)
        first, second = _enumerate_pairs(k)
    else:
        _check_pair_limit(k, "pairwise")
        _check_table_size(min(pair_count, validate_integer("top", top, 1)))
        first, second = _find_top_pairs(context, top)
        index = first * (2 * k - first - 3) // 2 + second - 1
    names = np.array(context.data.labels, dtype=object) if context.data.labels else np.arange(k)
    pair = {"first": first, "second": second}
    columns = {name: np.tile(names[means], context.count) for name, means in pair.items()}
    columns |= _compute_pair_columns(context, model, alpha, first, second)
    return _make_frame(columns, index, context)


def _compute_pair_columns(
    context: GeometryContext, model: ErrorModel, alpha: Numbers, first: Array, second: Array
) -> dict[str, Floats]:
    estimate = (context.y[:, first] - context.y[:, second]).ravel()
    se = np.tile(_difference_se(context, first, second), context.count)
    score = abs(estimate) / se
    log_q, log_r = model.distribution.log_tails(score)
    columns = {"estimate": estimate, "se": se}
    columns |= _make_limits(estimate, se * model.critical_radius(alpha, FLOAT64))
    columns |= {"q": np.exp(log_q), "r": np.exp(log_r), "log_r": log_r}

    test_counts = {"unadjusted": 1, "bonferroni": context.k * (context.k - 1) // 2}
    if model.has_separate_df:
        from scipy.special import stdtr, stdtrit

        df = np.tile(model.welch_df(context.scale**2, first, second), context.count)
        with np.errstate(divide="ignore"):
            log_p_value = np.log(2 * stdtr(df, -score))
        critical = [-stdtrit(df, alpha.values / (2 * n)) for n in test_counts.values()]
    else:
        log_p_value = model.marginal.distribution.log_tails(score)[1]
        critical = [model.marginal.critical_radius(alpha, FLOAT64, n) for n in test_counts.values()]
    for (name, count), radius in zip(test_counts.items(), critical, strict=True):
        columns[f"{name}_p_value"] = np.exp(np.minimum(log_p_value + np.log(count), 0))
        columns |= _make_limits(estimate, se * radius, f"{name}_")
    return columns


def make_rank_table(context: GeometryContext, radius: float, sign: int) -> "pd.DataFrame":
    """Tabulate the ranks of sign·M within the ball of `radius`. Rank 1 is the largest."""
    k = context.k
    _check_pair_limit(k, "ranks")
    _check_table_size(k * context.count)
    if context.covariance is not None and k > MAX_CORRELATED_MEANS:
        raise ValueError(
            f"with a covariance, ranks takes at most {MAX_CORRELATED_MEANS} means; y has {k:,}"
        )
    parts = [_rank_means(context, sign * y, radius) for y in track_progress(context.y, "ranking")]
    rank, lower, upper = np.hstack(parts)
    columns = {"estimate": context.y.flatten(), "rank": rank, "lower": lower, "upper": upper}
    columns["could_be_best"] = lower == 1
    return _make_frame(columns, context.data.labels or range(k), context, "mean")


def _rank_means(context: GeometryContext, y: Floats, radius: float) -> Array:
    """Return three rows for one y: the ranks of the estimates, and their lower and upper limits."""
    k, means = context.k, np.arange(context.k)
    rank, lower, upper = table = np.empty((3, k), int)
    for block in split_rows(k, k):
        difference = y - y[block, None]
        margin = radius * _difference_se(context, means[block, None], means)
        rank[block] = 1 + (difference > 0).sum(axis=1)
        lower[block] = 1 + (difference > margin).sum(axis=1)
        upper[block] = k - (difference < -margin).sum(axis=1)
    # The ball may let a mean exceed each other mean separately, but not all of them at once.
    first, last = np.flatnonzero(lower == 1), np.flatnonzero(upper == k)
    lower[first] += _distances_to_maximum(context, y, first) > radius
    upper[last] -= _distances_to_maximum(context, -y, last) > radius
    return table


def _distances_to_maximum(context: GeometryContext, y: Floats, candidates: Array) -> Floats:
    """Return the distance from y to the hypothesis that each candidate is the largest mean."""
    if context.covariance is not None:
        context = replace(context, data=Numbers("y", y))
        candidate_indices = track_progress(candidates, "ranking")
        return np.array([_distance_by_projection(context, i) for i in candidate_indices])
    # The nearest point pools the candidate with the n largest estimates, at the n that makes
    # their weighted mean largest. This is isotonic regression for a tree order.
    y, scale, order = y - y.max(), context.scale, np.argsort(-y)
    weights = (scale.min() / scale) ** 2
    totals, total_weights = np.cumsum((weights * y)[order]), np.cumsum(weights[order])
    distances = []
    for block in split_rows(len(candidates), len(y)):
        i = candidates[block, None]
        with np.errstate(all="ignore"):
            pooled = (totals + (weights * y)[i]) / (total_weights + weights[i])
            level = np.fmax.reduce(np.where(y[order] > y[i], pooled, y[i]), axis=1, keepdims=True)
            shifts = np.hstack([np.maximum(y - level, 0) / scale, (level - y[i]) / scale[i]])
        distances.append(context.ar.norm(shifts))
    return np.concatenate(distances)


def _distance_by_projection(context: GeometryContext, candidate: int) -> float:
    rows = np.delete(np.eye(context.k), candidate, axis=0)
    rows[:, candidate] = -1
    if not len(rows):
        return 0.0
    extent = compute_extent(Polyhedron(parse_system(rows, 0)).extent, context)
    return 0.0 if extent.inside[0] else float(extent.near[0])


def _make_frame(
    columns: dict[str, Array], names: Any, context: GeometryContext, title: str = "contrast"
) -> "pd.DataFrame":
    """Build a DataFrame. For a stack, the outer index level is the row number in y."""
    import pandas as pd

    index = pd.Index(names, name=title)
    if context.data.values.ndim == 2:
        index = pd.MultiIndex.from_product([pd.RangeIndex(context.count, name="y"), index])
    return pd.DataFrame(columns, index=index, copy=False)


def _make_limits(estimate: Floats, margin: Floats, prefix: str = "") -> dict[str, Floats]:
    return {f"{prefix}lower": estimate - margin, f"{prefix}upper": estimate + margin}
