"""Grades of evidence (Bickel's Table 1)."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._inputs import convert_numbers

GRADES = ("negligible", "weak", "moderate", "strong", "very strong", "overwhelming")
GRADE_BOUNDS = (0, 1, 2, 3, 5, 7)


def grade(bits: ArrayLike) -> NDArray[np.object_]:
    """Name the grade of each `abs(bits)`. Lower bounds are inclusive. NaN gets an empty name.

    The sign of the bits, not the grade, says which hypothesis is favoured.

    Parameters
    ----------
    bits : array_like
        Information, of either sign. Masked entries count as NaN.

    Returns
    -------
    ndarray of str
        Names from `GRADES`.

    Examples
    --------
    >>> pf.grade([0.4, -3, 7.2]).tolist()
    ['negligible', 'strong', 'overwhelming']
    """
    magnitude = np.abs(convert_numbers("bits", bits)[1])
    index = sum((magnitude >= bound).astype(np.int8) for bound in map(np.asarray, GRADE_BOUNDS))
    return np.asarray(np.array(["", *GRADES], dtype=object)[index], dtype=object)
