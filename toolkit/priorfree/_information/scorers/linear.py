"""Normal distributions under a hypothesis that fixes or bounds linear combinations of θ."""

from functools import partial
from typing import NamedTuple

import numpy as np

from ..._families.builtin import multivariate_normal as mvn
from ..._families.densities import half_log_two_pi
from ..._numerics.arithmetic import FLOAT64, Arithmetic, Floats, Reals, clip
from ..._numerics.integrate.axis import Domain
from ..._numerics.integrate.profile import log_integral
from ..._problem.boxes import Boxes
from ..._progress import track_progress

MAX_BOUNDED = 2


class Restriction(NamedTuple):
    """φ = `rows` · θ has its first coordinates at `values`, and the others in one of `boxes`."""

    ar: Arithmetic
    rows: Reals
    values: Reals
    boxes: Reals

    @classmethod
    def from_boxes(cls, ar: Arithmetic, region: Boxes) -> "Restriction":
        fixed, bounded = region.fixed, region.restricted & ~region.fixed
        rows = ar.array(np.eye(len(fixed))) if region.contrasts is None else region.contrasts
        if bounded.sum() > MAX_BOUNDED:
            raise ValueError(
                "a hypothesis may fix any number of a MultivariateNormal's coordinates or "
                f"contrasts, and bound at most {MAX_BOUNDED}, got {bounded.sum()}"
            )
        ordered = np.vstack([rows[fixed], rows[bounded]])
        return cls(ar, ordered, region.bounds[0, fixed, 0], region.bounds[:, bounded])

    def _condition(self, centre: Reals, covariance: Reals) -> tuple[Reals, Reals, Reals, Reals]:
        """Condition a normal θ on the fixed coordinates of φ, by the Schur complement.

        Return half their squared Mahalanobis distance, the log determinant of their covariance, and
        the conditional mean and covariance of the bounded coordinates.
        """
        mean, matrix = centre @ self.rows.T, self.rows @ covariance @ self.rows.T
        k = len(self.values)
        precision, log_det = mvn.inverse_and_log_det(self.ar, matrix[:, :k, :k])
        residual, gain = self.values - mean[:, :k], matrix[:, k:, :k] @ precision
        mean = mean[:, k:] + mvn.multiply_batched(gain, residual)
        covariance = matrix[:, k:, k:] - gain @ matrix[:, :k, k:]
        return mvn.half_square(precision, residual), log_det, mean, covariance

    def project(self, centre: Reals, covariance: Reals) -> Reals:
        """Project `centre` onto the restriction, in the Mahalanobis metric of `covariance`."""
        if not len(self.rows):
            return centre
        _, _, bounded, conditional = self._condition(centre, covariance)
        if bounded.shape[1]:
            bounded = _project_onto_boxes(self.ar, self.boxes, bounded, conditional)[0]
        phi = np.hstack([np.tile(self.values, (len(bounded), 1)), bounded])
        residual, cross = phi - centre @ self.rows.T, covariance @ self.rows.T
        precision = mvn.inverse_and_log_det(self.ar, self.rows @ cross)[0]
        return centre + mvn.multiply_batched(cross, mvn.multiply_batched(precision, residual))

    def log_normaliser_ratio(
        self, centre: Reals, side: Reals, joint: Reals
    ) -> tuple[Reals, Floats]:
        """Compute log(restricted normaliser / unrestricted normaliser) and its error.

        `side` and `joint` are the inverse precisions of the side term and of all of (5). The ratio
        is E exp(−d² / 2), where the unrestricted θ̂ is N(`centre`, `side` − `joint`) and d is its
        Mahalanobis distance, under `joint`, from the restriction.
        """
        distance, wide_log_det, mean, wide = self._condition(centre, side)
        _, narrow_log_det, _, narrow = self._condition(centre, joint)
        log = (narrow_log_det - wide_log_det) / 2 - distance
        if not mean.shape[1]:
            return log, np.zeros(len(log))
        if self.ar.is_mpmath:
            raise ValueError("dps cannot be used when a hypothesis bounds a MultivariateNormal")
        scale = np.sqrt(wide.diagonal(axis1=1, axis2=2))
        boxes = (self.boxes - mean[:, None, :, None]) / scale[:, None, :, None]
        wide, narrow = (part / (scale[:, None] * scale[..., None]) for part in (wide, narrow))
        cache: dict[bytes, Floats] = {}
        results = np.empty((len(log), 2))
        for row in track_progress(range(len(log)), "normalisers"):
            parts = boxes[row], wide[row] - narrow[row], narrow[row]
            # Comparisons that differ only by rounding share an integral.
            key = (np.concatenate([part.ravel() for part in parts]).round(12) + 0.0).tobytes()
            if key not in cache:
                cache[key] = _integrate_penalty(*parts)
            results[row] = cache[key]
        logs, errors = results.T
        return log + logs, errors + 1e-12 * np.abs(logs) + 1e-12 / narrow[:, 0, 0]


def _project_onto_boxes(
    ar: Arithmetic, boxes: Reals, x: Reals, covariance: Reals
) -> tuple[Reals, Reals]:
    """Return the nearest point of the boxes, in one or two coordinates, and half its d².

    Each candidate clips one coordinate, and then clips the conditional mean of the other.
    """
    precision, points = mvn.inverse_and_log_det(ar, covariance)[0], []
    for low, high in boxes.transpose(0, 2, 1):
        for k in range(x.shape[1]):
            move = (clip(x[:, k], low[k], high[k]) - x[:, k]) / covariance[:, k, k]
            points.append(clip(x + covariance[:, k] * move[:, None], low, high))
    distances = np.array([mvn.half_square(precision, point - x) for point in points])
    best = distances.argmin(axis=0), np.arange(len(x))
    return np.array(points)[best], distances[best]


def _integrate_penalty(boxes: Floats, covariance: Floats, metric: Floats) -> Floats:
    """Integrate log E exp(−d² / 2), with d the distance of a centred normal from the boxes."""
    size, (precision, log_det) = len(metric), mvn.inverse_and_log_det(FLOAT64, covariance[None])
    log_constant = -log_det[0] / 2 - size * half_log_two_pi(FLOAT64)

    def integrand(box: Floats, x: Floats) -> Floats:
        rows = x.reshape(-1, size)
        distance = _project_onto_boxes(FLOAT64, box[None], rows, metric[None])[1]
        return (log_constant - mvn.half_square(precision, rows) - distance).reshape(x.shape[:-1])

    integrands, line = [partial(integrand, box) for box in boxes], Domain(-np.inf, np.inf, False)
    return np.concatenate(log_integral(integrands, [line] * size, np.zeros(size)))
