"""Coordinates in a box: a log or a logit where a range has an open bound, or the values as is."""

from collections.abc import Sequence

import numpy as np

from ..arithmetic import FLOAT64, Floats, clip
from ..integrate.axis import Domain
from .ascent import Bounds

MAX_VALUE = 1e100
# A longer step on a log scale could land on the plateau near a bound.
_MAX_LOG_STEP = 4


class Chart:
    """Maps points of a box to their free coordinates x and back. A closed domain means integers.

    A log or a logit makes every gradient vanish at the bound. So for a search, `linear` keeps the
    original scale of each coordinate whose range in the box is finite.
    """

    def __init__(
        self, domains: Sequence[Domain], box: Floats | None = None, linear: bool = False
    ) -> None:
        full_box = np.array([domain[:2] for domain in domains], float).reshape(-1, 2)
        self.box = full_box if box is None else box
        self.free = np.flatnonzero(self.box[:, 0] < self.box[:, 1])
        self.is_linear = np.asarray(np.isfinite(self.box[self.free]).all(axis=1) & linear)
        self.domains = [
            Domain(-np.inf, np.inf, False) if is_linear else domains[k]
            for k, is_linear in zip(self.free.tolist(), self.is_linear, strict=True)
        ]
        # Open bounds are approached to within a few units in the last place.
        is_open = np.array([domain.open_ends for domain in domains], bool).reshape(-1, 2)
        margin = np.where(is_open, 4 * FLOAT64.eps * np.abs(full_box) + 1 / MAX_VALUE, 0) * [1, -1]
        interior = (full_box + margin).clip(-MAX_VALUE, MAX_VALUE)
        self._interior = np.where(is_open, interior, [-np.inf, np.inf])
        low, high = self.coordinates(clip(self.box.T, *interior.T))
        is_log = np.array([any(domain.open_ends) for domain in self.domains], bool)
        # A one-sided difference takes two steps, from up to one step inside a bound.
        max_step = np.where(
            self.is_linear, (high - low) / 3, np.where(is_log, _MAX_LOG_STEP, np.inf)
        )
        is_integer = np.array([domain.closed for domain in self.domains], bool)
        self.bounds = Bounds(low, high, max_step, is_integer, is_log)
        # The assumed width of a maximum about which nothing is known.
        self.unit = np.where(self.is_linear, (high - low) / 10, 1)

    def coordinates(self, points: Floats) -> Floats:
        x = clip(points, *self.box.T)[..., self.free]
        for k, domain in enumerate(self.domains):
            x[..., k] = domain.unfold(FLOAT64, x[..., k])
        return x

    def points(self, x: Floats) -> tuple[Floats, Floats]:
        """Invert `coordinates`. Return the points and the log of the Jacobian determinant."""
        if self.is_linear.sum() == len(self.box):
            return x.copy(order="K"), np.zeros(x.shape[:-1])
        points = np.empty((*x.shape[:-1], len(self.box)), order="F")
        points[...], log_jacobian = self.box[:, 0], np.zeros(x.shape[:-1])
        for k, domain in enumerate(self.domains):
            point, log_derivative = domain.fold(FLOAT64, x[..., k])
            # Finite differences step outside the bounds, where formulas often give 0 · ∞.
            points[..., self.free[k]] = clip(point, *self._interior[self.free[k]])
            log_jacobian += log_derivative
        return points, log_jacobian
