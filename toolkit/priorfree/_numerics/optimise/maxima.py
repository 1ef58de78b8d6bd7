"""max_θ f(t, θ) over a box, for a batch of statistics t, by local searches that check each other.

1. A sample of the statistics gets a global search, from separated points of a design over the box.
   If those reach many different modes, others may remain, so a denser design is searched too.
2. The others get one local search. Once any statistic has two modes of similar value, they all get
   the global search too.
3. Each statistic's maximiser is a candidate for its nearest neighbours, until none improves.

A maximum that is then still unconverged raises `AccuracyError`.
"""

from collections.abc import Callable, Sequence

import numpy as np

from ..._errors import AccuracyError, InfiniteNormaliserError
from ..arithmetic import Floats, Index, set_rows, split_blocks, take_rows, to_floats
from .ascent import VectorMaximumResult, maximise_in_box
from .chart import MAX_VALUE, Chart

# (t, θ) -> log f. Coordinates are on the last axis, and the other axes broadcast.
LogFunction = Callable[[Floats, Floats], Floats]

# Tolerances of the searches: for values, and for starting points.
FINE, COARSE = 1e-9, 1e-3
# A `cutoff` is this many nats below the largest term of a sum or integral.
NEGLIGIBLE_NATS = 30
# The largest error of a maximum, relative to that term, that does not raise at once.
_MAX_ERROR = 1e-3
_DESIGN_SIZE, _DESIGN_STARTS, _MAX_STORED_STARTS, _FACE_SIZE = 256, 8, 6, 64
# A denser design has this many times the points and starts. Each start excludes its neighbours.
_DENSITIES, _EXCLUDED_COUNT = (1, 4, 16), 16
# Modes within this many nats of the highest are counted to decide on a denser design.
_COUNTED_NATS = 10
# The first statistics all get the global search, and then this fraction of them, in batches.
_INITIAL_SAMPLE, _SAMPLE_FRACTION, _MIN_SAMPLE = 256, 1 / 100, 16
# A second mode this close to the highest may exceed it at a statistic outside the sample.
_COMPETING_NATS = 2
_NEIGHBOUR_COUNT, _MULTIMODAL_NEIGHBOUR_COUNT, _MAX_ROUNDS = 4, 18, 100
# The number of values of θ in one call of f, which bounds the memory.
_MAX_CALL_SIZE = 16_000


class Maxima:
    """The maximum of f(t, θ) over one box of θ, for any t.

    `guides` are functions whose maxima may lead to other modes of f, such as its separate terms.
    Their maxima and f's at the values of t in `examples` are starting points of later searches.
    """

    def __init__(
        self,
        function: LogFunction,
        chart: Chart,
        examples: Floats,
        guides: Sequence[LogFunction],
        tolerance: float = FINE,
    ) -> None:
        self.function, self.chart, self.tolerance, self._guides = function, chart, tolerance, guides
        self.is_multimodal, self._sample_budget = False, float(_INITIAL_SAMPLE)
        # Whether a result has been returned that had no global search.
        self._has_local_results = False
        self._designs: dict[int, tuple[Floats, Index]] = {}
        results = [
            _select_best(self.find_modes(examples, f), examples) for f in (function, *guides)
        ]
        self.first = take_rows(results[0], np.arange(1))
        starts = np.vstack([result.x for result in results])
        distinct = np.unique((starts / chart.unit).round(1), True, axis=0)[1]
        self._starts = starts[np.sort(distinct)][:_MAX_STORED_STARTS]

    def maximise(
        self, t: Floats, start: VectorMaximumResult | None = None, cutoff: Floats | float = -np.inf
    ) -> VectorMaximumResult:
        """Maximise at each t, from `start` if given. Maxima below `cutoff` may be inaccurate."""
        result = take_rows(self.first, np.zeros(len(t), np.intp))
        if not self.chart.free.size:
            return self.search(self.function, t, result.x, result.width, FINE)
        cutoff, is_global = np.broadcast_to(cutoff, len(t)), np.zeros(len(t), bool)
        if start is None:
            result.value[:] = -np.inf
            is_global[sample := self._choose_sample(np.arange(len(t)), _MIN_SAMPLE)] = True
            self._search_globally(t, result, sample)
            if (rows := np.flatnonzero(~is_global)).size:
                x, width = self._choose_nearby_start(t[rows], t[sample], take_rows(result, sample))
                set_rows(result, rows, self._refine(self.function, t[rows], x, width, cutoff[rows]))
                # A start where f is 0 says nothing about its maximum.
                is_global[failed := rows[result.value[rows] == -np.inf]] = True
                self._search_globally(t, result, failed)
        else:
            result = self._refine(self.function, t, start.x, start.width, cutoff)
            is_global[sample := self._choose_sample(np.flatnonzero(result.value > cutoff))] = True
            self._search_globally(t, result, sample)
        for _ in range(2):
            if self.is_multimodal:
                self._search_globally(t, result, np.flatnonzero(~is_global))
                is_global[:] = True
            self._exchange_candidates(t, result, cutoff)
            if is_global.all() or not self.is_multimodal:
                break
        self._has_local_results |= not is_global.all()
        significant = np.flatnonzero(result.value > cutoff)
        self._check_maxima(t[significant], take_rows(result, significant), cutoff[significant])
        return result

    def find_modes(self, t: Floats, function: LogFunction | None = None) -> VectorMaximumResult:
        """Search from the design. Each t has the same number of consecutive results."""
        function = function or self.function
        return self._multistart(function, t, self._choose_starts(function, t))

    def invalidate_local_results(self) -> bool:
        """Return True, once, if a second mode has put earlier results in question."""
        is_invalid = self.is_multimodal and self._has_local_results
        self._has_local_results &= not is_invalid
        return is_invalid

    def to_theta(self, x: Floats) -> Floats:
        return self.chart.points(x)[0]

    def search(
        self,
        function: LogFunction,
        t: Floats,
        start: Floats,
        width: Floats,
        tolerance: float,
        cutoff: Floats | float = -np.inf,
    ) -> VectorMaximumResult:
        """Run one local search over θ for each t."""

        def objective(rows: Index, x: Floats) -> Floats:
            return self._evaluate(function, t.take(rows, axis=0), x)

        return maximise_in_box(objective, start, width, self.chart.bounds, tolerance, cutoff)

    def _evaluate(self, function: LogFunction, t: Floats, x: Floats) -> Floats:
        """Evaluate `function` at each t and its row of points `x`."""
        values = np.empty(x.shape[:2], order="F")
        for rows in split_blocks(len(t), max(1, _MAX_CALL_SIZE // x.shape[1])):
            values[rows] = function(t[rows, None], self.to_theta(x[rows]))
        return values

    def _choose_sample(self, rows: Index, min_count: int = 0) -> Index:
        """Choose the rows that get the global search."""
        self._sample_budget += len(rows) * _SAMPLE_FRACTION
        count = int(self._sample_budget) if self._sample_budget >= _MIN_SAMPLE else min_count
        if self.is_multimodal or count >= len(rows):
            self._sample_budget -= min(len(rows), self._sample_budget)
            return rows
        self._sample_budget = max(self._sample_budget - count, 0)
        return np.random.default_rng(len(rows)).choice(rows, count, replace=False)

    def _choose_nearby_start(
        self, t: Floats, solved_t: Floats, solved: VectorMaximumResult
    ) -> tuple[Floats, Floats]:
        """Return the best maximiser among those of the nearest `solved_t`, and its width."""
        nearest = _find_nearest(solved_t, t, _NEIGHBOUR_COUNT)
        best = self._evaluate(self.function, t, solved.x[nearest]).argmax(axis=1)
        x, width = (field[nearest[np.arange(len(t)), best]] for field in (solved.x, solved.width))
        # A supremum at infinity has an enormous width, which is of no use at another statistic.
        return x, np.minimum(width, np.maximum(10 * self.chart.unit, np.abs(x)))

    def _refine(
        self,
        function: LogFunction,
        t: Floats,
        start: Floats,
        width: Floats,
        cutoff: Floats | float = -np.inf,
    ) -> VectorMaximumResult:
        """Search locally, and leave any face of the box where f is constant but no maximum.

        The Karush-Kuhn-Tucker conditions must hold all over such a face. A mixture with a weight of
        0, for example, can be improved only at some values of that component's parameters.
        """
        result = self.search(function, t, start, width, self.tolerance, cutoff)
        (low, high, *_), rows = self.chart.bounds, np.flatnonzero(result.value > cutoff)
        for _ in self.chart.free:
            is_flat = result.find_flat(self.chart.bounds)[rows] & self.chart.is_linear
            x, distance = result.x[rows], 1e-4 * np.minimum(result.width[rows], self.chart.unit)
            inward = distance * ((x - low < distance) * 1.0 - (high - x < distance)) * ~is_flat
            index, k = np.nonzero((inward != 0) & is_flat.any(axis=1, keepdims=True))
            if not index.size:
                break
            face = self._get_design(1)[0][:_FACE_SIZE]
            trials = np.where(is_flat[index, None], face, x[index, None])
            trials[np.arange(len(k)), :, k] += inward[index, k, None]
            gain = (
                self._evaluate(function, t[rows[index]], trials) - result.value[rows[index], None]
            )
            best = _find_best_in_groups(index, gain.max(axis=1))
            best = best[gain[best].max(axis=1) > 1e-12]
            rows, x = rows[index[best]], trials[best, gain[best].argmax(axis=1)]
            result.keep_higher(
                rows, self.search(function, t[rows], x, self.chart.unit, self.tolerance)
            )
        return result

    def _get_design(self, density: int) -> tuple[Floats, Index]:
        """Return the design's points, and each one's nearest points by rank, itself included."""
        if density not in self._designs:
            design = self._make_design(density)
            ranks = to_floats(design.argsort(axis=0).argsort(axis=0) if design.size else [[0]])
            self._designs[density] = design, _find_nearest(ranks, ranks, _EXCLUDED_COUNT)
        return self._designs[density]

    def _make_design(self, density: int) -> Floats:
        """Seeded points: arcsine-distributed on finite ranges, and of all magnitudes on others."""
        chart, rng = self.chart, np.random.default_rng(0)
        size, (low, high, *_) = len(chart.free), chart.bounds
        count = _DESIGN_SIZE * density if size else 1
        x = np.sinh(rng.normal(size=(count, size)) * np.linspace(0, 6, count)[:, None])
        x = np.where(chart.bounds.is_log, np.arcsinh(x), x)
        # Roberts's R_d sequence, whose ratio is the root of φ^(d + 1) = φ + 1.
        ratio = np.roots([1, *[0] * (size - 1), -1, -1]).real.max()
        uniform = (0.5 + np.outer(np.arange(count), ratio ** -np.arange(1.0, size + 1))) % 1
        linear = low + (high - low) * np.sin(np.pi / 2 * uniform) ** 2
        # A very wide finite range may stand for an infinite one.
        is_wide = (high - low > 100) & (rng.random(x.shape) < 0.5) & (low < x) & (x < high)
        return np.where(chart.is_linear & ~is_wide, linear, x).clip(low, high)

    def _choose_starts(self, function: LogFunction, t: Floats, density: int = 1) -> Floats:
        """Return the highest points of the design for each t, with no two adjacent."""
        chart, rng = self.chart, np.random.default_rng(0)
        design, neighbours = self._get_design(density)
        # A location parameter is often near one of the statistics.
        copied = chart.coordinates(
            t[:, rng.integers(t.shape[1], size=(len(design), len(chart.box)))]
        )
        is_copy = rng.random(design.shape) < np.where(chart.is_linear, 0.1, 0.3)
        is_copy = is_copy & (chart.bounds.low < copied) & (copied < chart.bounds.high)
        x = np.where(is_copy, copied, design)
        values, indices = self._evaluate(function, t, x), []
        for _ in range(min(_DESIGN_STARTS * density, len(design))):
            indices.append(values.argmax(axis=1))
            np.put_along_axis(values, neighbours[indices[-1]], -np.inf, axis=1)
        return np.take_along_axis(x, np.column_stack(indices)[..., None], axis=1)

    def _multistart(self, function: LogFunction, t: Floats, starts: Floats) -> VectorMaximumResult:
        """Search from each of a row of `starts` for each t. Those rows are concatenated."""
        count, start_count, size = starts.shape
        x, t = starts.reshape(count * start_count, size), t.repeat(start_count, axis=0)
        return self._refine(function, t, x, self.chart.unit)

    def _search_globally(self, t: Floats, result: VectorMaximumResult, rows: Index) -> None:
        """Improve `rows` of `result`, with denser designs until starts far outnumber modes."""
        for density in _DENSITIES:
            if not (rows := self._search_design(t, result, rows, density)).size:
                return
        reason = "the likelihood has too many modes. Narrow the range of θ"
        raise self._make_error(t[rows[0]], result.x[rows[0]], reason)

    def _search_design(
        self, t: Floats, result: VectorMaximumResult, rows: Index, density: int
    ) -> Index:
        """Search from the design, the stored starts and the first guide.

        Return the `rows` whose modes number more than a third of the design's starts.
        """
        unresolved = [rows[:0]]
        for block in (rows[part] for part in split_blocks(len(rows), 500 // density)):
            statistics, unit = t[block], self.chart.unit
            stored = np.tile(self._starts, (len(block), 1, 1))
            starts = [self._choose_starts(self.function, statistics, density), stored]
            for guide in self._guides[:1]:
                starts.append(
                    self.search(guide, statistics, starts[0][:, 0], unit, COARSE).x[:, None]
                )
            modes = self._multistart(self.function, statistics, np.hstack(starts))
            best = _select_best(modes, block)
            self._check_kink(statistics, modes, best)
            deficit = best.value.repeat(len(modes.value) // len(block)) - modes.value
            is_distinct = deficit > 1000 * (self.tolerance + modes.error)
            is_regular = modes.converged & ~modes.find_flat(self.chart.bounds).any(axis=1)
            self.is_multimodal |= bool(
                (is_distinct & is_regular & (deficit < _COMPETING_NATS)).any()
            )
            self._keep_higher(result, block, best)
            is_counted = is_regular & is_distinct & (deficit < _COUNTED_NATS)
            deficits = np.sort(np.where(is_counted, deficit, 0).reshape(len(block), -1), axis=1)
            mode_count = 1 + (np.diff(deficits) > COARSE).sum(axis=1)
            unresolved.append(block[3 * mode_count > _DESIGN_STARTS * density])
        return np.concatenate(unresolved)

    def _keep_higher(
        self, result: VectorMaximumResult, rows: Index, other: VectorMaximumResult
    ) -> Index:
        """Merge `other` into `rows` of `result`, and return the rows that had a lower mode."""
        gain = other.value - result.value[rows]
        is_improved = (gain > 100 * self.tolerance + 10 * result.error[rows]) & (gain < np.inf)
        result.keep_higher(rows, other)
        self.is_multimodal |= bool(is_improved.any())
        return rows[is_improved]

    def _exchange_candidates(self, t: Floats, result: VectorMaximumResult, cutoff: Floats) -> None:
        """Search again from each neighbour's maximiser that is higher, or on another mode."""
        is_new = result.value > cutoff
        if len(t) < 2 or not is_new.any():
            return
        # Only the statistics that matter, or nearly do, receive candidates.
        receivers = np.flatnonzero(result.value > cutoff - 10)
        count = _MULTIMODAL_NEIGHBOUR_COUNT if self.is_multimodal else _NEIGHBOUR_COUNT
        neighbours = _find_nearest(t, t[receivers], count + 1)[:, 1:]
        for _ in range(_MAX_ROUNDS):
            index, column = np.nonzero(is_new[neighbours])
            rows, source = receivers[index], neighbours[index, column]
            x = np.stack([result.x[source], (result.x[source] + result.x[rows]) / 2], axis=1)
            end, middle = (self._evaluate(self.function, t[rows], x) - result.value[rows, None]).T
            # On one concave mode, 0 ≥ end and middle ≥ end / 2.
            margin = 100 * self.tolerance + 10 * result.error[rows]
            is_other = (end > margin) | ((middle < end / 2 - margin) & (end > -10))
            is_other &= result.value[rows] + np.maximum(end, 0) > cutoff[rows]
            rows, source = rows[is_other], source[is_other]
            start = take_rows(result, source)
            other = self._refine(self.function, t[rows], start.x, start.width, cutoff[rows])
            best = _find_best_in_groups(rows, other.value)
            if not (improved := self._keep_higher(result, rows[best], take_rows(other, best))).size:
                return
            is_new = np.isin(np.arange(len(t)), improved)
        row = improved[0]
        raise self._make_error(
            t[row], result.x[row], "other statistics' maximisers keep improving it"
        )

    def _check_kink(self, t: Floats, modes: VectorMaximumResult, best: VectorMaximumResult) -> None:
        """Raise if f has a positive slope from converged `modes` towards each t's `best`.

        The slope along every coordinate is then not positive, so f is not differentiable there.
        """
        owner = np.arange(len(t)).repeat(len(modes.value) // len(t))
        gain = best.value[owner] - modes.value
        rows = np.flatnonzero((gain > 1e-4) & (gain < 10) & (modes.error < 1e-7))
        fractions = np.array([1e-3, 1e-5])
        x = modes.x[rows, None] + fractions[:, None] * (best.x[owner] - modes.x)[rows, None]
        rise = self._evaluate(self.function, t[owner[rows]], x) - modes.value[rows, None]
        stalled = rows[(rise > fractions * gain[rows, None] / 2).all(axis=1)]
        if len(stalled) > max(2, len(gain) / 50):
            raise self._make_error(
                t[owner[stalled[0]]],
                modes.x[stalled[0]],
                "the likelihood has a ridge that is not differentiable. Choose parameters so that "
                "each kink involves only one",
            )

    def _check_maxima(self, t: Floats, result: VectorMaximumResult, cutoff: Floats) -> None:
        """Raise if f still increases at the numerical limit of θ, or a search did not converge."""
        theta = self.to_theta(result.x)
        at_limit = (np.abs(np.log(np.abs(theta))) > np.log(MAX_VALUE) - 1) & (theta != 0)
        rows = np.flatnonzero(at_limit.any(axis=1))
        inside = np.sign(theta[rows]) * np.abs(theta[rows]) ** np.where(at_limit[rows], 0.99, 1)
        rise = result.value[rows] - self.function(t[rows], inside) if rows.size else 0
        if np.any(rise > 1e-3) or np.any(result.value == np.inf):
            raise InfiniteNormaliserError("the likelihood has no upper bound")
        largest = np.where(
            cutoff > -np.inf, cutoff + NEGLIGIBLE_NATS, result.value.max(initial=-np.inf)
        )
        error = result.error * np.exp(np.minimum(result.value - largest, 0))
        if (rows := np.flatnonzero(~result.converged | (error > _MAX_ERROR))).size:
            reason = f"the log-likelihood has an estimated error of {result.error[rows[0]]:.1g}"
            raise self._make_error(t[rows[0]], result.x[rows[0]], reason)

    def _make_error(self, t: Floats, x: Floats, reason: str) -> AccuracyError:
        return AccuracyError(
            f"the search did not converge for statistic {format_point(t)}, at θ = "
            f"{format_point(self.to_theta(x))}: {reason}"
        )


def format_point(point: Floats) -> str:
    return f"({', '.join(f'{value:.6g}' for value in point)})"


def _select_best(modes: VectorMaximumResult, rows: Floats | Index) -> VectorMaximumResult:
    """Take the highest of each row's consecutive `modes`."""
    values = modes.value.reshape(len(rows), -1)
    return take_rows(modes, np.arange(len(rows)) * values.shape[1] + values.argmax(axis=1))


def _find_best_in_groups(group: Index, values: Floats) -> Index:
    """Return the index of the highest value in each group."""
    order = np.lexsort([-values, group])
    return order[np.unique(group[order], return_index=True)[1]]


def _find_nearest(points: Floats, queries: Floats, count: int) -> Index:
    """Return the indices of up to `count` nearest `points` to each query, the nearest first."""
    from scipy.spatial import KDTree

    ranks = np.arange(1, min(count, len(points)) + 1)
    return np.asarray(KDTree(points, balanced_tree=False).query(queries, ranks)[1])
