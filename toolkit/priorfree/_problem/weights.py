"""Parse `weights` into a `WeightSpec`, and compute the w_ij of equation (5) as a `Weighting`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .._inputs import Array, convert_numbers, require_values, validate_integer, validate_sample_size
from .._numerics.arithmetic import Arithmetic, Index, Reals, make_arithmetic, take_broadcast
from .._numerics.sparse import SparseRows
from .statistics import Comparisons

Scheme: TypeAlias = Literal["others", "null", "both"]
Method: TypeAlias = Literal["exact", "approximate"]
# The relative weights of each other statistic and of the pseudo-statistic (section 2.4).
SCHEMES = {"others": (1, 0), "null": (0, 1), "both": (1, 1)}
_UNWEIGHTED = (0, 0)


@dataclass(frozen=True, eq=False)
class Weights:
    """The side information's total weight in equation (5), and how it is divided.

    The statistic in focus has the weight w_ii = 1 − `share`.

    Parameters
    ----------
    to : {"null", "others", "both"}, matrix or callable
        A scheme, as in `information`; or an N × N matrix, dense or SciPy sparse, whose row i holds
        the relative weights of comparison i's side statistics; or a function that takes i and
        returns that row. The diagonal is ignored. A row with no other nonzero entry gives its
        entire share to the pseudo-statistic.
    share : float, array_like or callable, optional
        The side information's total weight: one number, one for each comparison, or a function of
        the sample sizes. By default 1 / (n + 1), that of one observation (section 2.4). With 0
        the likelihood is unweighted, and the result is the plain NML.
    pseudo : float
        With a matrix or a function, the pseudo-statistic's relative weight in every row.

    Examples
    --------
    Each of four comparisons takes its side information from its neighbours:

    >>> chain = np.eye(4, k=1) + np.eye(4, k=-1)
    >>> weights = pf.Weights(chain, share=0.1)
    >>> pf.information([0.2, 0.4, 2.6, 3.1], pf.Normal(1, 20), weights=weights).bits.round(2)
    array([-1.64, -1.62,  2.68,  4.56])
    """

    to: Any = "null"
    share: ArrayLike | Callable[[Reals], ArrayLike] | None = None
    _: KW_ONLY
    pseudo: float = 0

    def __post_init__(self) -> None:
        pseudo = convert_numbers("pseudo", self.pseudo)[1]
        if pseudo.ndim or not 0 <= pseudo < np.inf:
            raise ValueError(f"pseudo must be one finite weight, 0 or more, got {self.pseudo!r}")
        if isinstance(self.to, str):
            _require_scheme("to", self.to)
            if pseudo:
                raise ValueError("pseudo needs a matrix or a function; with a scheme, use 'both'")


class Shares(NamedTuple):
    """The weight of the statistic in focus, of each other one, and of the pseudo-statistic."""

    focus: Reals
    other: Reals
    pseudo: Reals


def compute_scheme_weights(
    n: Reals, other_count: int, scheme: str, side_weight: Reals | None = None
) -> Shares:
    """Divide `side_weight`, by default 1 / (n + 1), as the scheme specifies (section 2.4)."""
    focus = n / (n + 1) if side_weight is None else n * 0 + (1 - side_weight)
    side_weight = 1 / (n + 1) if side_weight is None else n * 0 + side_weight
    to_others, to_pseudo = SCHEMES.get(scheme, _UNWEIGHTED)
    unit = side_weight / (to_others * other_count + to_pseudo or 1)
    return Shares(focus, unit * to_others, unit * to_pseudo)


def single_observation_weights(
    n: ArrayLike,
    count: int,
    weights: Scheme = "others",
    *,
    method: Method = "exact",
    dps: int | None = None,
) -> Shares:
    """Compute section 2.4's weights, which give side information the weight of one observation.

    Parameters
    ----------
    n : array_like
        The sample size of the comparison in focus.
    count : int
        The number of comparisons.
    weights : {"others", "null", "both"}
        Where the side information's weight goes.
    method : {"exact", "approximate"}
        `"approximate"` gives the normaliser's weights of section 2.2.2, in which `other` goes to
        all `count` statistics.
    dps : int, optional
        Compute in mpmath to this many digits.

    Returns
    -------
    focus, other, pseudo
        The weight of the statistic in focus, of each other one, and of the pseudo-statistic.
    """
    ar, approximate = make_arithmetic(dps), _is_approximate(method)
    scheme = _parse_scheme(weights, validate_integer("count", count, 1), approximate)
    n = ar.array(validate_sample_size(n))
    shares = compute_scheme_weights(n, count - (not approximate), scheme)
    return Shares(*(ar.export(np.asarray(part))[()] for part in shares))


class WeightSpec(NamedTuple):
    """The argument `weights`, validated but not yet normalised.

    `to` is a key of `SCHEMES`, "none", or the off-diagonal entries of the requested comparisons'
    rows. The rows are the w_ij themselves if `focus` holds the diagonal. Otherwise they and
    `pseudo` are relative weights. `side_weight` has one entry, or one for each comparison.
    """

    to: str | SparseRows
    side_weight: Reals | None = None
    approximate: bool = False
    focus: Reals | None = None
    pseudo: Any = 0


@dataclass(frozen=True)
class Weighting:
    """The weights among the scored comparisons.

    Either `scheme` is a key of `SCHEMES` or "none", with `side_weight` unless that is the default;
    or `focus`, `rows` and `pseudo` hold each requested comparison's weights.
    """

    scheme: str | None = None
    side_weight: Reals | None = None
    approximate: bool = False
    focus: Reals | None = None
    rows: SparseRows | None = None
    pseudo: Reals | None = None

    @property
    def uses_pseudo(self) -> bool:
        return SCHEMES.get(str(self.scheme), _UNWEIGHTED)[1] > 0 or self.pseudo is not None

    @property
    def is_fixed(self) -> bool:
        """Whether no comparison's side information depends on the data."""
        if self.rows is not None:
            return not self.rows.entries.size
        return SCHEMES.get(str(self.scheme), _UNWEIGHTED)[0] == 0

    def get_weights(self, n: Reals, only: Index | None, other_count: int) -> Shares:
        """Return the weights of the comparisons at the indices `only`, whose sample sizes are `n`.

        `other` multiplies `rows`, or under a scheme each of `other_count` side statistics.
        """
        if self.focus is not None:
            return Shares(self.focus, n * 0 + 1, n * 0 if self.pseudo is None else self.pseudo)
        total = self.side_weight
        total = total if total is None or only is None else take_broadcast(total, only)
        return compute_scheme_weights(n, other_count, str(self.scheme), total)


def parse_weights(
    ar: Arithmetic, comparisons: Comparisons, weights: Any, method: str, requested: Index | slice
) -> tuple[WeightSpec, Weighting]:
    """Parse the arguments `weights` and `method`. Only the `requested` rows are read."""
    if not isinstance(weights, WeightSpec):
        weights = _parse_spec(ar, comparisons, weights, method, requested)
    return weights, _compute_weighting(ar, comparisons, weights, requested)


def _parse_spec(
    ar: Arithmetic, comparisons: Comparisons, weights: Any, method: str, requested: Index | slice
) -> WeightSpec:
    approximate, scored = _is_approximate(method), comparisons.scored
    is_relative = isinstance(weights, Weights)
    to, share = (weights.to, weights.share) if is_relative else (weights, None)
    share = None if share is None else _parse_share(ar, comparisons, share)
    if to is None or isinstance(to, str):
        if share is not None and not (np.broadcast_to(share != 0, len(scored)) & scored).any():
            return WeightSpec("none", ar.full(1, 0))
        scheme = _parse_scheme(to, int(np.count_nonzero(scored)), approximate)
        return WeightSpec(scheme, share, approximate)
    if approximate:
        raise ValueError("method='approximate' needs a scheme of weights, not a matrix")
    if callable(to) and not is_relative:
        raise ValueError("a function gives relative weights; pass it as Weights(function)")
    indices = np.arange(len(scored))[requested]
    rows = _parse_rows(ar, comparisons.align_argument("weights", to), indices, len(scored))
    is_diagonal = rows.columns == rows.repeat_rows(indices)
    diagonal = rows.sum_rows(np.where(is_diagonal, rows.entries, 0))
    rows = rows.where(~is_diagonal & scored[rows.columns])
    rows = replace(rows, columns=(np.cumsum(scored) - 1)[rows.columns], width=int(scored.sum()))
    if is_relative:
        return WeightSpec(rows, share, pseudo=ar.array(weights.pseudo))
    return WeightSpec(rows, focus=ar.array(diagonal))


def parse_side_weights(
    ar: Arithmetic, n: Reals, count: int, side_weights: Any, focus_weight: Any
) -> WeightSpec:
    """Parse the weights of `complexity`, for a focus of size `n` and `count` side statistics."""
    focus, side, _ = compute_scheme_weights(n, count, "others", None if count else n * 0)
    if focus_weight is not None:
        focus = ar.array(_validate_weights("focus_weight", focus_weight)).reshape(1)
    if side_weights is not None:
        side = ar.array(_validate_weights("side_weights", side_weights))
        if side.shape not in ((), (count,)):
            raise ValueError(f"side_weights must be one or {count} numbers, got shape {side.shape}")
    row = np.append(focus * 0, np.broadcast_to(side, count))
    return WeightSpec(SparseRows.from_dense(row[None]), focus=focus)


def _compute_weighting(
    ar: Arithmetic, comparisons: Comparisons, spec: WeightSpec, requested: Index | slice
) -> Weighting:
    """Normalise the weights, and require w_ii > 0 and w_ii ≥ w_ij."""
    rows, share, focus, pseudo = spec.to, spec.side_weight, spec.focus, None
    if isinstance(rows, str):
        if share is not None:
            share = take_broadcast(share, indices := np.flatnonzero(comparisons.scored))
            focus, other, pseudo = compute_scheme_weights(share * 0, len(indices) - 1, rows, share)
            _require_focus_largest(focus, np.maximum(other, pseudo), indices)
        return Weighting(rows, share, spec.approximate)
    indices = np.arange(comparisons.count)[requested]
    if focus is None:
        n = ar.array(comparisons.get_sample_sizes()[indices])
        share = 1 / (n + 1) if share is None else np.broadcast_to(share, comparisons.count)[indices]
        total = rows.sum_rows(rows.entries)
        pseudo = np.where(total == 0, ar.array(1), spec.pseudo)
        unit = share / (total + pseudo)
        rows = replace(rows, entries=rows.entries * rows.repeat_rows(unit))
        focus, rows, pseudo = 1 - share, rows.where(rows.entries != 0), pseudo * unit
        _require_focus_largest(focus, pseudo, indices)
    for k in np.flatnonzero(~(focus > 0))[:1]:
        raise ValueError(f"w_ii must be positive, got {float(focus[k]):g} at position {indices[k]}")
    _require_focus_largest(rows.repeat_rows(focus), rows.entries, rows.repeat_rows(indices))
    pseudo = pseudo if pseudo is not None and np.any(pseudo != 0) else None
    return Weighting(focus=focus, rows=rows, pseudo=pseudo)


def _require_focus_largest(focus: Reals, side: Reals, row_indices: Index) -> None:
    for k in np.flatnonzero(side > focus * (1 + 1e-15))[:1]:
        raise ValueError(
            f"weights must have w_ii ≥ w_ij, but row {row_indices[k]} has w_ii = "
            f"{float(focus[k]):g} and w_ij = {float(side[k]):g}"
        )


def _validate_weights(name: str, argument: object) -> Array:
    exact, values = convert_numbers(name, argument)
    if np.isnan(values).any():
        raise ValueError(f"{name} must not be missing (NaN)")
    require_values(name, values, (values >= 0) & (values <= 1e100), "non-negative, at most 1e100")
    return exact


def _parse_share(ar: Arithmetic, comparisons: Comparisons, share: Any) -> Reals:
    """Return `Weights.share` as one number, or one for each comparison."""
    scored = comparisons.scored
    if callable(share):
        share = share(comparisons.get_sample_sizes().astype(float))
    else:
        share = comparisons.align_argument("share", share)
    exact, share = convert_numbers("share", share)
    require_values("share", share, (share >= 0) & (share < 1), "from 0 to below 1")
    if share.shape not in ((), (1,), scored.shape):
        raise ValueError(
            f"share must be one number, or one for each of the {len(scored)} comparisons, got "
            f"shape {share.shape}"
        )
    if (np.isnan(share) & scored).any():
        raise ValueError("share must not be missing (NaN)")
    return ar.array(exact).flatten()


def _parse_rows(ar: Arithmetic, to: Any, indices: Index, count: int) -> SparseRows:
    """Read the rows at `indices` from a dense matrix, a sparse one, or a function of the index."""
    if not callable(to):
        return _parse_matrix(ar, to, indices, count)
    rows = [_parse_matrix(ar, to(i), None, count) for i in indices.tolist()]
    fields = zip(*((row.lengths, row.columns, row.entries) for row in rows), strict=True)
    lengths, columns, entries = map(np.concatenate, fields)
    return SparseRows(lengths, columns, entries, count)


def _parse_matrix(ar: Arithmetic, argument: Any, indices: Index | None, count: int) -> SparseRows:
    """Read the rows at `indices` of a square matrix, or a single row if `indices` is None."""
    is_sparse, is_row = hasattr(argument, "tocsr"), indices is None
    matrix: Any = argument if is_sparse else _validate_weights("weights", argument)
    if matrix.shape not in ([(count,), (1, count)] if is_row else [(count, count)]):
        expected = f"rows of {count} numbers" if is_row else f"a {count} × {count} matrix"
        raise ValueError(
            f"weights must be {expected} for {count} statistics, got shape {matrix.shape}"
        )
    matrix, selected = matrix.reshape(1 if is_row else count, count), [0] if is_row else indices
    if not is_sparse:
        return SparseRows.from_dense(ar.array(matrix[selected]))
    matrix = matrix.tocsr()[selected].copy()
    matrix.sum_duplicates()
    entries = ar.array(_validate_weights("weights", matrix.data))
    lengths, columns = np.diff(matrix.indptr).astype(np.intp), matrix.indices.astype(np.intp)
    return SparseRows(lengths, columns, entries, count).where(entries != 0)


def _is_approximate(method: str) -> bool:
    if method not in ("exact", "approximate"):
        raise ValueError(f"method must be 'exact' or 'approximate', got {method!r}")
    return method == "approximate"


def _require_scheme(name: str, scheme: str) -> None:
    if scheme not in SCHEMES:
        names = ", ".join(map(repr, SCHEMES))
        raise ValueError(f"{name} must be {names} or a matrix, got {scheme!r}")


def _parse_scheme(weights: str | None, count: int, approximate: bool) -> str:
    if weights is None:
        # The approximate method (section 2.2.2) is exact unless other statistics have weight.
        return "others" if approximate and count > 1 else "null"
    _require_scheme("weights", weights)
    if count == 1 and not SCHEMES[weights][1]:
        raise ValueError(f"weights={weights!r} needs at least two scored comparisons; use 'null'")
    return weights
