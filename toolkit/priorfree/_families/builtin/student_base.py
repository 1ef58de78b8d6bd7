"""The base classes of the t, F and χ² families: a normal vector's norm over a scale estimate."""

from __future__ import annotations

import math
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from ..._errors import InfiniteNormaliserError
from ..._inputs import Array, validate_integers, validate_numbers, validate_positive
from ..._numerics.arithmetic import Arithmetic, Floats, Index, Real, Reals, split_blocks, to_floats
from ..._numerics.interpolate.partitions import Partition, octave_partition, shifted_log_partition
from ..declaration import Checks, Declaration, Designs, Symbolic
from ..densities import ConcaveDensities, Features, take_features
from ..family import Family
from ..special.kernel import Kernel
from ..special.logarithms import log_ratio


def validate_df(name: str, value: object) -> Array:
    return validate_numbers(name, value, lambda v: v > 0, "positive")


def _log_shape(ar: Arithmetic, rank: Reals, df: Reals, square: Reals) -> Reals:
    """Compute log of q^((d − 1)/2) (1 + q/ν)^(−(ν + d)/2), minus its value at q = d − 1."""
    excess = square - (rank - 1)
    drop = ar.log1p(excess / (df + (rank - 1))) * (df + rank)
    if (normal := df == np.inf).any():
        drop = np.where(normal, excess, drop)
    if (several := rank > 1).any():
        drop = drop - np.where(several, log_ratio(ar, square, rank - 1, excess) * (rank - 1), 0)
    return drop / -2


def _log_density_at_rank(ar: Arithmetic, rank: Reals, df: Reals) -> Reals:
    """Compute the log-density of √(q / d) at q = d, where q / d is central F."""
    b, h = rank / 2, np.where(df == np.inf, ar.array(1), df / 2)
    at_b, at_h, at_sum = ar.stirling(np.stack([b, h, b + h]))
    return ar.log(rank) - at_b + np.where(df == np.inf, 0, at_sum - at_h - ar.log1p(b / h))


class StudentDensities(ConcaveDensities):
    """q = `multiplier` · t² is a noncentral χ² on `rank` degrees of freedom, over a χ²_ν / ν.

    Features are (kernel row, a, b). The kernel is K(aθ) − bθ² if t is signed, and otherwise
    K(aθ²) − bθ².
    """

    zero_at = 0
    _kernel: Kernel
    _signed: ClassVar[bool]

    def __init__(self, family: Declaration, ar: Arithmetic, parameters: Designs) -> None:
        super().__init__(family, ar, parameters)
        self.scale = parameters["scale"]
        if ar.is_mpmath and "_product" in parameters:
            self.scale = ar.sqrt(parameters["_product"] / self.n)
        self.rank, self.df, self.multiplier = self._get_shape()
        # The number of values of t with the same q.
        self._per_df, self._sign_count = 1 / self.df, 2 if self._signed else 1
        self._gain = (self._per_df * self.rank + 1) * self.scale * self.scale
        # The kernel's argument is at most x / `shortest_scale`, and K varies on a scale of 1.
        steepest = np.max(to_floats(self.scale) * np.sqrt(to_floats(self.df + self.rank)))
        self.shortest_scale = float(self.to_search(to_floats(1 / steepest)))
        self._at_rank = _log_density_at_rank(ar, self.rank, self.df)
        self._at_rank += ar.log(self.multiplier / self.rank / self._sign_count**2) / 2
        self._at_mode = self._at_rank - _log_shape(ar, self.rank, self.df, self.rank)

    def _get_shape(self) -> tuple[Reals, Reals, Reals]:
        """Return each design's rank d, its ν and its multiplier."""
        one = self.ar.full(len(self.n), 1)
        return one, self.parameters["df"], one

    def features(self, design: Index, t: Reals) -> Features:
        columns = self._kernel.row, self._per_df, self._gain, self.scale
        row, per_df, gain, scale = take_features(columns, design)
        square = self._compute_square(design, t)
        remainder = 1 / (square * per_df + 1)  # ν / (ν + q)
        a = t * self.ar.sqrt(remainder * gain) if self._signed else square * remainder * gain
        return row, a, remainder * (scale**2 / 2)

    def _compute_square(self, design: Index, t: Reals) -> Reals:
        return t * t

    def base(self, design: Index, t: Reals) -> Reals:
        rank, df, at_mode = take_features((self.rank, self.df, self._at_mode), design)
        return at_mode + _log_shape(self.ar, rank, df, self._compute_square(design, t))

    def make_search_cells(self) -> Partition:
        steepest = np.max(to_floats(self.scale) * np.sqrt(to_floats(self.df).clip(max=1e4) + 1))
        lowest = round(math.log2(self.to_search(1 / steepest)))
        if self._signed:
            return octave_partition(lowest, 300, 1, True)
        return shifted_log_partition(lowest + 1, 150, 2)

    def compute_guess_terms(self, features: Features) -> Floats:
        row, a, b = features
        rank = 1 if self._signed else self._kernel.shapes[row, 1]
        per_df = 1 / np.maximum(self._kernel.shapes[row, 0] - rank, 1e-9)
        coefficient = (a if self._signed else np.sqrt(a)) / np.sqrt(1 + per_df * rank)
        rows = np.empty((6, len(a)))
        rows[0], rows[1], rows[2], rows[3] = 1, per_df, coefficient, 2 * b
        rows[4], rows[5] = coefficient * coefficient / rank, 1 / rank
        return rows

    def initial_guess(self, sums: Floats) -> Floats:
        """Solve the saddlepoint score equation of one signed kernel with the mean a and b."""
        weight, per_df, coefficient, penalty = sums[:4]
        theta = coefficient / np.sqrt(penalty * (penalty + (coefficient / weight) ** 2 * per_df))
        return np.where(np.isfinite(theta), theta, 0.0)

    def locate(self, design: Index, theta: Reals) -> tuple[Reals, Reals]:
        scale, per_df = take_features((self.scale, self._per_df), design)
        centre = theta * scale
        return centre, self.ar.sqrt(centre * centre * per_df / 2 + 1)

    def condense_terms(self, design: Index, t: Reals) -> tuple[Features, Floats] | None:
        """Replace many terms by a few weighted ones, or return None if that saves nothing."""
        count = len(t)
        if self.ar.is_mpmath or not self._kernel.table.is_worth_condensing(count):
            return None
        a, total_b = np.empty(count), 0.0
        for block in split_blocks(count):
            _, a[block], b = self.features(design[block], t[block])
            total_b += b.sum()
        # K is analytic in a narrower strip for the fewest degrees of freedom.
        width = 2 / self._sign_count / (1 if self.df.min() >= 2 else 2)
        (row,) = take_features((self._kernel.row,), design)
        row, a, weights = self._kernel.table.condense_terms(row, a, width)
        # The kernel is linear in b, so one extra term with a = 0 holds the sum of all b.
        b = np.append(np.zeros(len(a)), total_b)
        return (np.append(row, row[0]), np.append(a, 0.0), b), np.append(weights, 1.0)

    def find_dominant_terms(self, design: Index, t: Floats) -> list[int]:
        nearest_zero = int((np.abs(t) if self._signed else t).argmin())
        sample = np.arange(min(len(t), 256))
        sample = sample if nearest_zero < len(sample) else np.append(sample, nearest_zero)
        penalty = self.features(design[sample], t[sample])[2]
        return [int(sample[penalty.argmax()])] if penalty.max() > penalty.sum() / 2 else []

    def limit_statistics(self, design: Index) -> tuple[Reals, Reals]:
        # The kernel equals its limit to working precision well before 1e140.
        normal = self.df[design] == np.inf
        limit: Reals = np.where(normal, self.ar.array(np.nan), self.ar.array(1e140))
        return -limit if self._signed else self.ar.full(len(design), 0), limit

    def log_tempered_total(self, design: Index, weight: Reals, theta: Real) -> Reals | None:
        """Compute log ∫ g(t; θ)^weight dt in closed form if θ = 0, and otherwise return None."""
        if theta != 0:
            return None
        # A power of a central density is a multiple of another, with its q scaled by ν′ / ν.
        ar, rank, df = self.ar, self.rank[design], self.df[design]
        tempered = weight * (rank - 1) + 1, weight * (df + 1) - 1
        narrowing = weight + (weight - 1) * self._per_df[design]
        density = _log_density_at_rank(ar, *tempered) - _log_shape(ar, *tempered, tempered[0])
        density += _log_shape(ar, *tempered, rank * narrowing)
        stretch = self.multiplier[design] * narrowing / tempered[0] / self._sign_count**2
        return self._at_rank[design] * weight - density - ar.log(stretch) / 2

    def require_normaliser(self, design: Index, weight: Reals) -> None:
        """Raise InfiniteNormaliserError if a weight makes the tail of g^weight non-integrable."""
        exponent = to_floats(weight * (self.df[design] + 1))
        if exponent.min() <= 1:
            df = "df2" if "df2" in self.parameters else "df"
            raise InfiniteNormaliserError(
                f"its tail is t^−{exponent.min():g}, since w_ii × ({df} + 1) is not above 1"
            )


class _TwoGroups(Declaration):
    """Validates and aligns the two group sizes of `StudentFamily.two_sample`."""

    _checks: ClassVar[Checks] = {"m": validate_integers, "n": validate_integers}


class StudentFamily(Family):
    """The base of `FoldedT` and `NoncentralT`."""

    _checks: ClassVar[Checks] = {"df": validate_df, "scale": validate_positive}

    def __init__(self, df: ArrayLike, scale: ArrayLike, n: ArrayLike) -> None:
        super().__init__(df=df, scale=scale, n=n)

    @classmethod
    def two_sample(cls, m: ArrayLike, n: ArrayLike) -> Self:
        """The pooled t of two groups, for which θ is the standardised mean difference.

        Parameters
        ----------
        m, n : array_like
            The sizes of the groups.

        Returns
        -------
        Family
            With m + n − 2 degrees of freedom, scale √(mn / (m + n)) and sample size m + n.
        """
        groups = _TwoGroups(m=m, n=n)
        sizes = groups.parameters
        total, product = sizes["m"] + sizes["n"], sizes["m"] * sizes["n"]
        validate_numbers("m + n", total, lambda v: v >= 3, "at least 3")
        family = cls(total - 2, np.sqrt(product / total), total)
        # Store the integer product, so that `dps` can compute the scale to full precision.
        family._designs["_product"] = np.ravel(product)
        family._labels, family._stream_labels = groups._labels, groups._stream_labels
        return family

    def symbolic(self) -> Symbolic:
        import sympy as sp

        assumptions: dict[str, Any] = {"nonnegative": True} if self._folded else {"real": True}
        t, theta = sp.symbols("t theta", **assumptions)
        nu, scale = sp.symbols("nu s", positive=True)
        delta, half = scale * theta, sp.Rational(1, 2)
        z = delta * t / sp.sqrt(nu + t**2)
        student = sp.gamma((nu + 1) / 2) / (sp.sqrt(sp.pi * nu) * sp.gamma(nu / 2))
        student *= (1 + t**2 / nu) ** (-(nu + 1) / 2)
        even = sp.hyper([(nu + 1) / 2], [half], z**2 / 2)
        odd = z * sp.sqrt(2) * sp.gamma(nu / 2 + 1) / sp.gamma((nu + 1) / 2)
        odd *= sp.hyper([nu / 2 + 1], [3 * half], z**2 / 2)
        density = student * sp.exp(-(delta**2) / 2) * (2 * even if self._folded else even + odd)
        return Symbolic(density, t, theta, {nu: "df", scale: "scale"})
