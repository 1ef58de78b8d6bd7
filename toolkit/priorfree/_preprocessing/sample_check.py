"""Find mislabelled samples, outliers and technical replicates from the samples' distances."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._html import format_html
from .._messages import format_names, format_option
from .._numerics.arithmetic import Floats, Index, Mask
from .shift import compute_median

# With fewer features, distances vary too much for the thresholds below.
MIN_FEATURES = 50
MAX_SAMPLES = 1_000
_MAX_CELLS, _MIN_ROWS = 60_000, 300
# benchmarks/sample_checks.py measures the false alarm rates that these thresholds give.
_MISLABEL_LEVEL = 0.03
_MIN_SEPARATION = 7.5
_OUTLIER_RATIO = 2.0
_REPLICATE_RATIO, _CLUSTER_RATIO = 0.55, 0.8


@dataclass(frozen=True, eq=False, repr=False)
class SampleCheck:
    """Checks of a study's samples, computed on first use from the distances between them.

    The checks need 50 features that vary. A large table is represented by evenly spaced rows.

    Attributes
    ----------
    names, groups
        Each sample's name and group. A group is "" if the design has none.

    Examples
    --------
    >>> values = np.random.default_rng(0).normal(size=(300, 8))
    >>> values[:100, :4] += 5
    >>> result = pf.compare(values[:, [0, 1, 2, 7]], values[:, [3, 4, 5, 6]])
    >>> result.sample_check.mislabelled
    ['case 4', 'control 1']
    """

    names: Sequence[str]
    groups: Sequence[str]
    _values: Floats
    _covariates: Floats | None = None  # model columns × samples, without the contrast's

    @property
    def mislabelled(self) -> list[str]:
        """The samples that resemble the other group, where two groups are clearly separated."""
        return self._get_names(np.flatnonzero(self._is_mislabelled))

    @property
    def outliers(self) -> list[str]:
        """The samples that are over twice as far from their nearest sample as is typical."""
        return self._get_names(np.flatnonzero(self._is_outlier))

    @property
    def replicates(self) -> list[list[str]]:
        """The clusters of samples that appear to be repeated runs of one unit."""
        return [self._get_names(cluster) for cluster in find_replicate_clusters(self)]

    @property
    def components(self) -> Floats:
        """Samples × 2 principal-component scores. NaN for a sample with too few values."""
        return self._principal_components[0]

    @property
    def explained_variance(self) -> Floats:
        """The fraction of the variance along each of the two `components`."""
        return self._principal_components[1]

    def notes(self) -> list[str]:
        """Describe the samples that fail a check.

        Returns
        -------
        list of str
            A short paragraph for each check that fails.
        """
        notes = []
        if names := self.mislabelled:
            notes.append(
                f"Check the group labels: {format_names(names)} "
                f"resemble{'s' * (len(names) == 1)} the other group. A wrong label can hide every "
                "effect. The samples were analysed as labelled."
            )
        if names := self.outliers:
            notes.append(
                f"Check for outliers: {format_names(names)} {'is' if len(names) == 1 else 'are'} "
                "over twice as far from the nearest sample as is typical. No sample was left out."
            )
        if clusters := self.replicates:
            notes.append(
                f"Check for technical replicates: {format_clusters(clusters)} are much closer to "
                "each other than to the rest of their group. If they are runs of one unit, the "
                f"evidence is overstated; reading with {format_option('replicates', 'auto')} "
                "averages them."
            )
        return notes

    def __repr__(self) -> str:
        return "\n".join(f"{name}: {text}" for name, text in self._summarise().items())

    def _repr_html_(self) -> str:
        return format_html("Sample check", [("check", "result"), *self._summarise().items()])

    def _summarise(self) -> dict[str, str]:
        summary = {"samples checked": f"{len(self._checked):,} of {len(self.names):,}"}
        if not len(self._checked):
            return summary
        return summary | {
            "mislabelled": format_names(self.mislabelled),
            "outliers": format_names(self.outliers),
            "replicates": format_clusters(self.replicates) or "none",
        }

    def _get_names(self, indices: Index) -> list[str]:
        return [self.names[index] for index in indices]

    @cached_property
    def _distances(self) -> tuple[Floats, Floats]:
        return _compute_distances(self._values)

    @cached_property
    def _checked(self) -> Index:
        """The indices of the samples that have enough features in common."""
        return _select_comparable(self._distances[1], MIN_FEATURES)

    def _get_checked(self, excluded: Mask | None = None) -> tuple[Index, Floats, Index]:
        """Return the checked samples' indices, squared distances and group codes."""
        checked = self._checked if excluded is None else self._checked[~excluded[self._checked]]
        codes = np.unique(self.groups, return_inverse=True)[1][checked]
        return checked, self._distances[0][np.ix_(checked, checked)], codes

    @cached_property
    def _is_mislabelled(self) -> Mask:
        flags = np.zeros(len(self.names), dtype=bool)
        # An outlier would inflate the variance against which the other samples are tested.
        checked, squares, codes = self._get_checked(excluded=self._is_outlier)
        if len(set(codes.tolist())) == 2:
            in_first = codes == codes[0]
            feature_count = self._distances[1].diagonal()[checked].min()
            flags[checked] = _find_mislabelled(squares, in_first, feature_count)
            # A batch that the model adjusts for also moves a sample towards the other group.
            if flags.any() and self._covariates is not None:
                adjusted = _remove_covariates(squares, self._covariates[:, checked])
                flags[checked] &= _find_mislabelled(adjusted, in_first, feature_count)
        return flags

    @cached_property
    def _is_outlier(self) -> Mask:
        flags = np.zeros(len(self.names), dtype=bool)
        checked, squares, codes = self._get_checked()
        if len(checked) >= 4:
            flags[checked] = _find_outliers(squares, codes)
        return flags

    @cached_property
    def _principal_components(self) -> tuple[Floats, Floats]:
        """Classical scaling of the distances, which is PCA if no value is missing."""
        squares, shared = self._distances
        scores, kept = np.full((len(self.names), 2), np.nan), _select_comparable(shared, 1)
        if len(kept) < 3:
            return scores, np.full(2, np.nan)
        variances, vectors = np.linalg.eigh(_compute_gram(squares[np.ix_(kept, kept)]))
        variances, vectors = np.maximum(variances[::-1], 0), vectors[:, :-3:-1]
        scores[kept] = vectors * np.sqrt(variances[:2]) * np.where(vectors[0] > 0, -1, 1)
        return scores, variances[:2] / variances.sum()


def subsample_rows(*matrices: Floats) -> Floats:
    """Copy evenly spaced rows of the matrices side by side, which bounds the checks' cost."""
    max_rows = max(_MIN_ROWS, _MAX_CELLS // sum(matrix.shape[1] for matrix in matrices))
    step = math.ceil(len(matrices[0]) / max_rows)
    return np.hstack([matrix[::step] for matrix in matrices], dtype=np.float64)


def format_clusters(clusters: Sequence[Sequence[str]]) -> str:
    shown = ", ".join(f"({format_names(cluster)})" for cluster in clusters[:12])
    return shown + f", … ({len(clusters):,} in all)" * (len(clusters) > 12)


def find_replicate_clusters(check: SampleCheck) -> list[Index]:
    """Return the indices of each cluster of technical replicates, if most samples are in one.

    The test statistic is the median over samples of (distance to the nearest in its group) /
    (median distance in its group), in groups of four or more.
    """
    checked, squares, codes = check._get_checked()
    distances = np.sqrt(squares) + 1e-9  # Identical samples would give 0/0.
    ratios, votes = [], dict[tuple[int, ...], int]()
    for sample, row in enumerate(distances):
        in_group = codes == codes[sample]
        within = np.sort(row[in_group])[1:]
        if len(within) < 3 or not check.groups[checked[sample]]:
            continue
        ratios.append(within[0] / within[len(within) // 2])
        # A sample's cluster ends at the largest relative increase in its sorted distances.
        order = np.argsort(row, kind="stable")[: len(within) // 2 + 2]
        steps = row[order[1:-1]] / row[order[2:]]
        cluster = order[: steps.argmin() + 2]
        if steps.min() < _CLUSTER_RATIO and in_group[cluster].all():
            key = tuple(sorted(cluster.tolist()))
            votes[key] = votes.get(key, 0) + 1
    clusters = [checked[list(key)] for key, count in votes.items() if count == len(key)]
    if 2 * sum(map(len, clusters)) <= len(ratios):
        return []
    return clusters if compute_median(np.array(ratios)) < _REPLICATE_RATIO else []


def _compute_distances(values: Floats) -> tuple[Floats, Floats]:
    """Return each pair of samples' mean squared difference, and the count of features in it."""
    values = values[np.fmin.reduce(values, axis=1) < np.fmax.reduce(values, axis=1)]
    if not len(values):
        return np.zeros((values.shape[1],) * 2), np.zeros((values.shape[1],) * 2)
    present = (~np.isnan(values)).astype(np.float64)
    values = np.nan_to_num(values / np.nanmax(np.abs(values)))
    # Centre the features and, in a large table, the samples, whose means reflect their loading.
    for axis in (1, 0, 1) if len(values) >= MIN_FEATURES else (1,):
        counts = np.maximum(present.sum(axis, keepdims=True), 1)
        values -= present * values.sum(axis, keepdims=True) / counts
    # Adding the median variance bounds each feature's weight without amplifying the noise.
    variances = np.square(values).sum(axis=1) / (present.sum(axis=1) - 1)
    values /= np.sqrt(variances + compute_median(variances) + 1e-26)[:, np.newaxis]
    shared, partial = present.T @ present, np.square(values).T @ present
    squares = np.maximum(partial + partial.T - 2 * (values.T @ values), 0) / np.maximum(shared, 1)
    np.fill_diagonal(squares, 0)
    return squares, shared


def _select_comparable(shared: Floats, min_count: int) -> Index:
    """Drop the samples with the fewest values until every pair shares `min_count` features."""
    order = np.argsort(-shared.diagonal(), kind="stable")
    is_sparse = np.tril(shared[np.ix_(order, order)] < min_count).any(axis=1)
    return np.sort(order[~is_sparse])


def _compute_gram(squares: Floats) -> Floats:
    centred = squares - squares.mean(axis=0)
    return np.asarray((centred.mean(axis=1, keepdims=True) - centred) / 2)


def _remove_covariates(squares: Floats, covariates: Floats) -> Floats:
    """Return the squared distances between the residuals from `covariates`."""
    projection = np.eye(len(squares)) - np.linalg.pinv(covariates) @ covariates
    gram = projection @ _compute_gram(squares) @ projection
    return np.asarray(gram.diagonal() + gram.diagonal()[:, np.newaxis] - 2 * gram)


def _compute_positions(squares: Floats, in_first: Mask) -> Floats:
    """Estimate |x − μ₂|² − |x − μ₁|² for each sample x, from the other samples.

    Subtracting half of a group's mean squared distance makes the estimate unbiased, so the samples
    of a noisy group are not drawn towards a precise one.
    """
    estimates = []
    for members in (~in_first, in_first):
        totals, count = squares[:, members].sum(axis=1), members.sum() - members
        within = totals[members].sum() - 2 * totals * members
        estimates.append(totals / count - within / np.maximum(2 * count * (count - 1), 1))
    return np.asarray(estimates[0] - estimates[1])


def _compute_separation(squares: Floats, in_first: Mask) -> float:
    """Estimate |μ₁ − μ₂|² without bias."""
    positions = _compute_positions(squares, in_first)
    return float(positions[in_first].mean() - positions[~in_first].mean()) / 2


def _choose_relabelling(squares: Floats, in_first: Mask) -> Mask:
    """Return the mask of samples whose relabelling best separates the groups.

    The candidates are no sample, all that are nearer to the other group, and the nearest to it from
    either group or both. A majority of each group keeps its label.
    """
    sides = in_first, ~in_first
    margins = _compute_positions(squares, in_first) * np.where(in_first, 1, -1)
    first, second = (
        np.arange(len(side)) == np.where(side, margins, np.inf).argmin() for side in sides
    )
    candidates = [first & second, margins < 0, first, second, first | second]
    candidates = [c for c in candidates if all(2 * c[side].sum() < side.sum() for side in sides)]
    return max(candidates, key=lambda moved: _compute_separation(squares, in_first ^ moved))


def _find_mislabelled(squares: Floats, in_first: Mask, feature_count: float) -> Mask:
    """Relabel samples to separate the groups, and test each relabelled one by a t statistic.

    The statistic compares a sample's position with its labelled group's. Bonferroni's correction is
    for every choice of as many samples.
    """
    flags, sides = np.zeros(len(squares), dtype=bool), (in_first, ~in_first)
    if min(side.sum() for side in sides) < 3:
        return flags
    moved = _choose_relabelling(squares, in_first)
    relabelled = in_first ^ moved
    # Independent noise gives each squared distance a relative error of √(2 / feature_count).
    min_separation = _MIN_SEPARATION * squares.mean() / math.sqrt(feature_count * len(squares))
    if not moved.any() or _compute_separation(squares, relabelled) <= min_separation:
        return flags
    from scipy import special

    positions = _compute_positions(squares, relabelled)
    df, members = len(squares) - 2, (relabelled, ~relabelled)
    pooled = sum(positions[group].var() * group.sum() for group in members) / df
    level = _MISLABEL_LEVEL / math.comb(len(squares), int(moved.sum()))
    for sign, side, group in zip((1, -1), sides, members, strict=True):
        variance = pooled * (1 + 1 / group.sum())
        deviations = sign * (positions - positions[group].mean())
        is_extreme = deviations < special.stdtrit(df, level) * math.sqrt(variance)
        flags |= side & moved & is_extreme & (sign * positions < 0)
    return flags


def _find_outliers(squares: Floats, codes: Index) -> Mask:
    """Compare each sample's distance to its nearest with the median in its group, and overall."""
    nearest = np.sort(squares, axis=1)[:, 1]
    flags = nearest > _OUTLIER_RATIO**2 * compute_median(nearest) + 1e-12
    for sample in np.flatnonzero(flags):
        others = np.delete(nearest, sample)[np.delete(codes, sample) == codes[sample]]
        flags[sample] = len(others) and nearest[sample] > _OUTLIER_RATIO**2 * compute_median(others)
    return np.asarray(flags)
