"""A grid of θ that resolves the likelihoods of a family of unknown shape."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..._errors import AccuracyError
from ..._families.custom.probes import require_normalised
from ..._families.densities import Features, ScalarDensities, take_features
from ..._numerics.arithmetic import FLOAT64, Floats, Index, split_blocks
from ..._numerics.optimise import scan
from ..._numerics.optimise.search import Function, evaluate_on_grid, maximise_newton
from ..side import split_by_key

# Offsets from a likelihood's mode, in units of its width: up to 8, and then up to 256.
_NEAR_OFFSETS = np.append(np.arange(0.5, 4, 0.5), 4 * 1.25 ** np.arange(4))
_POSITIVE_OFFSETS = np.append(_NEAR_OFFSETS, 10 * 1.5 ** np.arange(9))
_OFFSETS = np.concatenate([-_POSITIVE_OFFSETS[::-1], [0.0], _POSITIVE_OFFSETS])
# The offsets of the scans for further modes.
_KERNEL_SCAN = np.sinh(np.arange(-6.25, 6.25, 2**-6))
_MULTIMODAL_SCAN = np.sinh(np.arange(-9, 9, 2**-8))
_LUCKINESS_SCAN = np.sinh(np.arange(-8, 8, 2**-10))
_MAX_MODES, _MAX_STEPS = 1000, 4000
_MULTIPLES = 2.0 ** np.array([-8, -4, -2, -1, -0.5, 0.5, 1, 2, 4, 8])
# Points beyond the core: multiples of its radius, and fractions of the distance to a bound.
_EXTENSION_FACTORS = 2.0 ** np.r_[0.5:3:0.5, 3:8, 8:20:2, 20:41:4]
_APPROACH_FACTORS = 2.0 ** -np.r_[1:6, 6:12:2, 12:24:3, 24:45:5, np.inf]
_EXTENSION_STEP = 3
MAX_NONSMOOTH = 2000


def find_modes(
    densities: ScalarDensities, features: Features, t: Floats, tolerance: float, smooth: bool = True
) -> Floats:
    """Find each statistic's unweighted maximum likelihood estimate, in the search coordinate.

    The kernel's derivatives are used only if it has them and `smooth` is true.
    """
    kernel = _bind_rows(densities.kernel, features)
    hint = densities.from_canonical(t)
    start, bracket = scan.bracket_maximum(kernel, hint, *densities.search_range)
    if not (smooth and densities.differentiable):
        return scan.refine_maximum(kernel, start, bracket, tolerance).position
    derivatives = _bind_rows(densities.kernel_derivatives, features)
    modes = maximise_newton(FLOAT64, derivatives, start, bracket, tolerance, False).position
    return np.where(np.isnan(modes), start, modes)


def _bind_rows(function: Callable[..., Any], features: Features) -> Callable[[Index, Floats], Any]:
    """Turn `function(features, x)` into a function of (row indices, x)."""
    return lambda rows, x: function(take_features(features, rows), x)


class SearchGrid:
    """A `core` grid that resolves the statistics' likelihoods, and geometric extensions beyond it.

    An extension towards an infinite bound is added only when a search needs it, so the density is
    not evaluated at a θ that no statistic supports. `breakpoint_indices` selects the statistics
    that serve as quadrature breakpoints, and `edges` bound cells on which a sum of kernels is
    nearly polynomial. `has_kinks` says that a likelihood is not differentiable at its mode, and
    `is_multimodal` that one has several concave intervals or a plateau. `luckiness_modes` holds the
    highest point of each interval on which the luckiness is concave. `span` is the range of x that
    the hypotheses cover.
    """

    def __init__(
        self,
        densities: ScalarDensities,
        design: Index,
        t: Floats,
        luckiness: Function | None,
        span: Floats,
    ) -> None:
        low, high = densities.search_range
        if densities.smooth is False and len(np.unique(t)) > MAX_NONSMOOTH:
            raise ValueError(
                f"a density with kinks takes at most {MAX_NONSMOOTH:,} distinct side statistics, "
                f"got {len(np.unique(t)):,}; use weights='null'"
            )
        sample = _select_sample(design, t, MAX_NONSMOOTH if densities.smooth is False else 200)
        features = densities.features(design[sample], t[sample])
        kernel = _bind_rows(densities.kernel, features)
        smooth, tolerance = luckiness is None, 1e-9 * (densities.smooth is not False)
        modes = find_modes(densities, features, t[sample], tolerance, smooth)
        widths = scan.estimate_half_width(kernel, modes, low, high)
        _check_normalisation(densities, design[sample], modes)
        self.has_kinks = densities.smooth is False or (
            densities.smooth is None and _has_kink(kernel, modes, widths, low, high)
        )
        all_kinks = self.has_kinks and (densities.smooth is False or len(t) <= 200)
        spaced = _thin_modes(modes, widths, 100)
        self.width = float(np.median(widths))
        separated = slice(None) if all_kinks else _thin_modes(modes, 2 * widths, 100)
        self.breakpoint_indices = sample[separated]
        centres, scales = modes[spaced], widths[spaced]
        self._offsets, self._multiples = self.width * _OFFSETS, _MULTIPLES
        extra_modes = [(centres, scales)]
        scan_kernels = partial(_find_concave_intervals, kernel, low, high)
        row, x, scale = scan_kernels(spaced, centres, scales, _KERNEL_SCAN)
        has_plateau = _has_plateau(kernel, row, x, scale, low, high)
        self.is_multimodal = has_plateau or len(row) > len(np.unique(row))
        fine: list[Floats] = []
        if self.is_multimodal:
            row, x, scale = scan_kernels(np.arange(len(modes)), modes, widths, _MULTIMODAL_SCAN)
            extra_modes.append((x, scale))
            self._add_local_points(row, x, scale, low)
            # A narrow mode may be at any distance from a broad one, so cover all θ if possible.
            bounds = np.where(np.isinf(span), x.mean() + 1000 * scale.min() * np.sign(span), span)
            count = np.ptp(bounds) / (2 * scale.min())
            if has_plateau or (np.isfinite(span).all() and count <= _MAX_STEPS):
                count = _require_resolvable(count, x[scale.argmin()])
                fine.append(np.linspace(bounds[0], bounds[1], count + 1))
        self.luckiness_modes, self.has_narrow_modes = modes[:0], self.is_multimodal
        if luckiness is not None:
            x, scale = _find_luckiness_modes(luckiness, centres, scales, *span)
            extra_modes.append((x, scale))
            self.luckiness_modes = x
            self.has_narrow_modes |= len(x) > 1 or bool(scale[0] < widths.max() / 2)
        # A derivative may be pure rounding error at a bound, so searches must start close by.
        tolerance = 0 if smooth and densities.differentiable else 1 / 64
        for side in (low, 1), (high, -1):
            fine.append(_approach(kernel, spaced, centres, scales, tolerance, *side))
        centres, scales = map(np.concatenate, zip(*extra_modes, strict=True))
        core = _make_core(centres, scales, low, high)
        core = np.union1d(core, np.concatenate(fine).clip(low, high))
        self.core = np.union1d(core, modes) if all_kinks else core
        self._extensions = [
            _extend(self.core[k], centre, bound) if np.isinf(bound) else core[:0]
            for k, centre, bound in ((0, centres.min(), low), (-1, centres.max(), high))
        ]
        self._used = [0, 0]
        self._grids: dict[tuple[float, float], Floats] = {}
        # One polynomial can span several steps of the grid, but no kink.
        inner = np.append(self.core[:: 1 if all_kinks else 3], self.core[-1])
        far = scan.make_geometric_grid(low, high, scan.EXTREME)
        self.edges = np.union1d(inner, far[(far < inner[0]) | (far > inner[-1])])

    def get_points(self, low: float, high: float) -> Floats:
        """Return the current grid on an interval, including its finite bounds."""
        if (low, high) not in self._grids:
            sides = zip(self._extensions, self._used, (low, high), strict=True)
            points = [x[: None if np.isfinite(bound) else used] for x, used, bound in sides]
            grid = np.concatenate([self.core, *points])
            bounds = [bound for bound in (low, high) if np.isfinite(bound)]
            self._grids[low, high] = np.union1d(grid[(grid > low) & (grid < high)], bounds)
        return self._grids[low, high]

    def make_local_points(self, modes: Floats) -> Floats:
        """Return a row of points around each mode, to resolve a location or a scale parameter."""
        return np.hstack([modes[:, None] + self._offsets, np.outer(modes, self._multiples)])

    def _add_local_points(self, row: Index, x: Floats, scale: Floats, low: float) -> None:
        """Cover the distance between a kernel's modes, in steps that resolve the narrowest.

        A search may return any of a kernel's modes, so the points are on both sides of it.
        """
        first = np.flatnonzero(np.diff(row, prepend=-1))
        step = 2 * np.minimum.reduceat(scale, first)
        radius = np.maximum.reduceat(x, first) - np.minimum.reduceat(x, first) + step
        count = _require_resolvable((radius / step).max(), x[first[(radius / step).argmax()]])
        step = 2.0 ** np.floor(np.log2(step))
        offsets = [np.arange(s, radius[step == s].max() + s, s) for s in np.unique(step)]
        positive = np.unique(np.concatenate(offsets))
        self._offsets = np.concatenate([self._offsets, positive, -positive])
        if np.isfinite(low):
            self._multiples = np.append(_MULTIPLES, 2 ** np.linspace(-4, 4, 65 + 4 * count))

    def extend(self, *sides: bool) -> bool:
        """Extend the grid below, above or both. Return whether any points were left to add."""
        extendable = [k for k in (0, 1) if sides[k] and self._used[k] < len(self._extensions[k])]
        for k in extendable:
            self._used[k] += _EXTENSION_STEP
            self._grids.clear()
        return bool(extendable)


def _require_resolvable(step_count: float, x: float) -> int:
    """Round up the number of steps of a uniform grid. Raise AccuracyError if it is too large."""
    if step_count > _MAX_STEPS:
        raise AccuracyError(
            f"the likelihood's mode near θ = {x:.6g} is too narrow: the search would need "
            f"{step_count:.3g} steps, and its limit is {_MAX_STEPS:,}. Narrow the range of θ"
        )
    return int(step_count) + 1


def _select_sample(design: Index, t: Floats, size: int) -> Index:
    """Select each design's evenly spaced order statistics, and those at the 100 widest spacings."""
    order, counts = np.lexsort((t, design)), np.bincount(design)[np.sort(design)]
    rank = np.arange(len(t)) - np.searchsorted(design[order], design[order])
    is_selected = (rank % np.ceil(counts / size) == 0) | (rank == counts - 1)
    widest = np.argsort(np.diff(t[order]))[-100:]
    is_selected[widest] = is_selected[widest + 1] = True
    return order[is_selected]


def _thin_modes(modes: Floats, widths: Floats, limit: int) -> Index:
    """Thin modes of similar width separately, so that a wide one does not displace a narrow one."""
    classes = split_by_key(np.floor(np.log2(widths / widths.min()) / 2))
    return np.concatenate([k[scan.thin_points(modes[k], widths[k], limit)] for k in classes])


def _make_core(centres: Floats, scales: Floats, low: float, high: float) -> Floats:
    """Place points around and between the centres, and on towards each finite bound."""
    near = centres[:, None] + scales[:, None] * _OFFSETS
    # Round to a power of two below the local spacing, so that redundant points coincide.
    unit = 2.0 ** np.floor(np.log2(scales[:, None] * np.maximum(np.abs(_OFFSETS) / 3, 0.5)))
    near = np.round(near / unit) * unit
    close = near[:, np.abs(_OFFSETS) <= _NEAR_OFFSETS[-1]]
    points = [near[(near >= close.min()) & (near <= close.max())]]
    for extreme, bound in (np.min, low), (np.max, high):
        if np.isfinite(bound):
            points.append(_extend(extreme(close), extreme(centres), bound))
    grid = np.concatenate(points)
    return grid[(grid >= low) & (grid <= high)]


def _approach(
    kernel: Function,
    rows: Index,
    centres: Floats,
    scales: Floats,
    tolerance: float,
    bound: float,
    sign: int,
) -> Floats:
    """Approach a finite bound geometrically until all kernels change by less than `tolerance`."""
    if np.isinf(bound):
        return centres[:0]
    nearest = np.abs(centres - bound).argmin()
    distance = max(abs(centres[nearest] - bound), scales[nearest]) * _APPROACH_FACTORS
    points = bound + sign * distance
    profiles = evaluate_on_grid(kernel, rows, points)
    changing = np.flatnonzero(~(np.abs(profiles - profiles[:, -1:]) < tolerance).all(axis=0))
    # The last step to a bound of 0 spans many decades, so it must start where the kernels are flat.
    return np.append(points[changing], points[-2 if abs(bound) < 1e-20 * distance[-2] else -1 :])


def _extend(edge: float, centre: float, bound: float) -> Floats:
    """Continue geometrically from an edge of the core, stopping short of `bound`."""
    points = centre + (edge - centre) * _EXTENSION_FACTORS
    return points[np.abs(points - centre) < abs(bound - centre)]


def _has_kink(kernel: Function, modes: Floats, widths: Floats, low: float, high: float) -> bool:
    """Detect a kink: at a smooth mode, a step 10 times smaller has 1/100 the second difference."""
    grid = modes[:, None] + widths[:, None] * [0, -1e-3, 1e-3, -1e-4, 1e-4]
    inside = np.flatnonzero(((grid > low) & (grid < high)).all(axis=1))
    values = evaluate_on_grid(kernel, inside, grid[inside])
    wide, narrow = (2 * values[:, 0] - values[:, k] - values[:, k + 1] for k in (1, 3))
    return bool(np.any((narrow > wide / 30) & (narrow > 1e-6)))


def _has_plateau(
    kernel: Function, rows: Index, modes: Floats, widths: Floats, low: float, high: float
) -> bool:
    """Detect a kernel whose only mode is invisible on a coarse grid: the tails do not fall."""
    grid = modes[:, None] + widths[:, None] * [-16, -8, 0, 8, 16]
    values = evaluate_on_grid(kernel, rows, grid.clip(low, high))
    values[(grid < low) | (grid > high)] = np.nan
    is_mode = values[:, 2] > np.fmax(values[:, 1], values[:, 3]) + 1e-3
    falls = values[:, [1, 3]] - values[:, [0, 4]]
    is_flat = (np.nansum(falls, axis=1) < 1e-3) & np.isfinite(falls).any(axis=1)
    return bool(np.any(is_mode & is_flat & (np.bincount(rows)[rows] == 1)))


def _find_concave_intervals(
    function: Function,
    low: float,
    high: float,
    rows: Index,
    centres: Floats,
    scales: Floats,
    offsets: Floats,
    depth: float = 50,
) -> tuple[Index, Floats, Floats]:
    """Scan around each centre. Return the row, highest point and width of each concave interval.

    An interval more than `depth` nats below the centre, as in a steep tail, is omitted.
    """
    parts = []
    for block in split_blocks(len(rows), 1 + 200_000 // len(offsets)):
        grid = (centres[block, None] + scales[block, None] * offsets).clip(low, high)
        values, spacing = evaluate_on_grid(function, rows[block], grid), np.diff(grid)
        step = np.minimum(spacing[:, 1:], spacing[:, :-1])
        curvature = np.diff(np.diff(values) / spacing) * 2 / (spacing[:, 1:] + spacing[:, :-1])
        floor, values = values[:, [offsets.searchsorted(0)]] - depth, values[:, 1:-1]
        noise = 1e-8 * (1 + np.abs(values)) / step**2
        row, column = point = np.nonzero((curvature < -noise) & (values > floor))
        # Concave points are in one interval unless a convex point lies between them.
        interval = row * len(offsets) + np.cumsum(curvature > noise, axis=1)[point]
        first = np.flatnonzero(np.diff(interval, prepend=-1))
        x, best = grid[row, column + 1], np.lexsort((-values[point], interval))[first]
        length = x[np.append(first, len(x))[1:] - 1] - x[first]
        width = np.minimum(length / 2, (-curvature[point][best]) ** -0.5)
        parts.append((rows[block][row[first]], x[best], np.maximum(width, step[point][best])))
    row, x, width = map(np.concatenate, zip(*parts, strict=True))
    return row, x, width


def _find_luckiness_modes(
    luckiness: Function, centres: Floats, scales: Floats, low: float, high: float
) -> tuple[Floats, Floats]:
    """Return the modes and their widths, from scans around `centres` and the highest mode."""
    start, bracket = scan.bracket_maximum(luckiness, centres[:1], low, high)
    mode = scan.refine_maximum(luckiness, start, bracket, 1e-9).position
    width = scan.estimate_half_width(luckiness, mode, low, high)
    spaced = _thin_modes(centres, 16 * scales, 8)
    anchors = np.append(centres[spaced].clip(low, high), mode), np.append(scales[spaced], width)
    rows, options = np.arange(len(spaced) + 1), (_LUCKINESS_SCAN, scan.NEGLIGIBLE_NATS)
    _, x, scale = _find_concave_intervals(luckiness, low, high, rows, *anchors, *options)
    x, scale = np.append(x, mode), np.append(scale, width)
    if len(spaced := _thin_modes(x, scale, len(x))) > _MAX_MODES:
        raise AccuracyError(f"luckiness has more than {_MAX_MODES:,} modes; narrow the range of θ")
    return x[spaced], scale[spaced]


def _check_normalisation(densities: ScalarDensities, design: Index, modes: Floats) -> None:
    """Check that the density integrates to 1 at the smallest and the largest mode."""
    low, high = densities.search_range
    rows = np.unique([modes.argmin(), modes.argmax()])
    low, high = max(low, -scan.MAX_MAGNITUDE), min(high, scan.MAX_MAGNITUDE)
    rows = rows[(modes[rows] > low) & (modes[rows] < high)]
    if rows.size:
        require_normalised(densities, design[rows], modes[rows], remote=True)
