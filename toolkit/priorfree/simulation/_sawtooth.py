"""A fast upper bound on a count's probability of strong evidence, across neighbouring sizes.

The probability is a sawtooth in n only because counts are integers. The points at which the bits
cross the threshold are smooth in n, so they are interpolated, which saves a normaliser per size.
"""

from collections.abc import Callable

import numpy as np
from numpy.polynomial import Polynomial

from ._sampling import BitsDistribution

# Below this size a parabola fits the crossings poorly, and direct evaluation is cheap.
_MIN_SIZE = 1000
_MIN_MASS = 1e-10


def make_upper_bound(
    get_distribution: Callable[[int], BitsDistribution], sizes: range, threshold: float, sign: int
) -> Callable[[int], tuple[float, float]] | None:
    """Return a function of n that gives the bound and the maximum probability of a count.

    Return None if the crossings are not smooth in n, as when a design rounds n / 2.
    """
    first = get_distribution(sizes[0])
    if sizes[-1] < _MIN_SIZE or len(sizes) < 20 or not first.is_scalar_count:
        return None
    # Fit a parabola to six sizes of both parities. The residuals estimate its error.
    anchors = sizes[0] - np.round(np.linspace(0, len(sizes) - 7, 6) / 2) * 2 - np.arange(6) % 2
    samples = [get_distribution(int(n)).find_crossings(threshold, sign) for n in anchors]
    count = np.count_nonzero(samples[0].mass > _MIN_MASS)
    kept = [np.sort(np.argsort(-crossings.mass)[:count]) for crossings in samples]
    entering = samples[0].entering[kept[0]]
    pairs = list(zip(samples, kept, strict=True))
    if not count or any(list(c.entering[k]) != list(entering) for c, k in pairs):
        return None
    locations = np.array([c.location[k] for c, k in pairs]).T
    curves = [Polynomial.fit(anchors, row, 2) for row in locations]
    margin = 0.005 + 10 * np.abs(locations - [curve(anchors) for curve in curves]).max()
    if margin > 0.2:
        return None

    def compute_bound(n: int) -> tuple[float, float]:
        cuts = np.array([curve(n) for curve in curves]) - np.where(entering, margin, -margin)
        t, mass = get_distribution(n).list_likely_counts()
        strong = (cuts.searchsorted(t) % 2 == 1) == entering[0]
        return float(1 - mass[~strong].sum() + 1e-7), float(mass.max())

    return compute_bound
