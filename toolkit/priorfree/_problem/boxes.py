"""Unions of closed boxes, and their set operations. An interval is a box with one coordinate."""

from dataclasses import dataclass, replace

import numpy as np

from .._numerics.arithmetic import Mask, Reals, clip, to_floats

MAX_BOXES = 64
# Values that differ by less than this, relatively, are equal up to rounding.
_RELATIVE_TOLERANCE = 1e-12


@dataclass(frozen=True)
class Boxes:
    """A union of boxes. They are closed, since a supremum is the same over a set's closure.

    `bounds[box, coordinate]` is (low, high), and `full_range[coordinate]` is the same for the whole
    parameter space. The coordinates are the parameters, or else the entries of `contrasts @ θ`.
    """

    bounds: Reals
    full_range: Reals
    contrasts: Reals | None = None

    @property
    def restricted(self) -> Mask:
        """The coordinates whose bounds in some box are not their full range."""
        return np.asarray((self.bounds != self.full_range).any(axis=(0, 2)))

    @property
    def fixed(self) -> Mask:
        """The coordinates that have one value in all the boxes."""
        return np.asarray((self.bounds == self.bounds[:1, :, :1]).all(axis=(0, 2)))

    @property
    def point(self) -> Reals | None:
        """The only θ in the set, or None if there are several."""
        return self.bounds[0, :, 0] if self.contrasts is None and self.fixed.all() else None

    def contains(self, theta: Reals) -> bool:
        """Test whether θ is in some box, up to rounding."""
        theta, (low, high) = to_floats(theta).ravel(), to_floats(self.bounds).transpose(2, 0, 1)
        rows = None if self.contrasts is None else to_floats(self.contrasts)
        x = theta if rows is None else rows @ theta
        slack = _RELATIVE_TOLERANCE * (abs(theta) if rows is None else abs(rows) @ abs(theta))
        return bool(((low - slack <= x) & (x <= high + slack)).all(axis=1).any())

    def compute_complement(self) -> "Boxes":
        """Return the closure of the complement, by subtracting each box that has an interior.

        With one coordinate, disjoint sorted intervals give disjoint sorted intervals. With more,
        the resulting boxes may overlap.
        """
        pieces = self.full_range[None]
        for box in self.bounds[(self.bounds[..., 0] < self.bounds[..., 1]).all(axis=1)]:
            outside = []
            for k, side in zip(*np.nonzero(box != self.full_range), strict=True):
                clipped = pieces.copy()
                clipped[:, k, 1 - side] = clip(box[k, side], pieces[:, k, 0], pieces[:, k, 1])
                outside.append(clipped[clipped[:, k, 0] < clipped[:, k, 1]])
            pieces = np.concatenate([pieces[:0], *outside])
            if len(pieces) > MAX_BOXES and len(box) > 1:
                raise ValueError(
                    f"the null's complement is over {MAX_BOXES} boxes; give alternative"
                )
        return replace(self, bounds=pieces)

    def project(self, target: Reals, mask: Mask) -> "Boxes":
        """Fix the coordinates in `mask` at the set's nearest point to `target`, in the L1 norm.

        Equally near points give their mean, so that a symmetric set has a symmetric result.
        """
        points = clip(target[mask], self.bounds[:, mask, 0], self.bounds[:, mask, 1])
        distances = np.abs(to_floats(points - target[mask])).sum(axis=1)
        nearest = distances <= distances.min() * (1 + _RELATIVE_TOLERANCE)
        bounds = self.bounds[nearest]
        bounds[:, mask] = (points[nearest].sum(axis=0) / len(bounds))[:, None]
        return replace(self, bounds=bounds)
