"""The measure of accuracy that the manual states."""

import numpy as np


def assert_close(actual, expected, tolerance=1e-9):
    """Within tolerance × max(1, |expected|)."""
    actual, expected = np.broadcast_arrays(np.asarray(actual, float), np.asarray(expected, float))
    scale = np.maximum(1, np.abs(expected))
    np.testing.assert_allclose(actual / scale, expected / scale, rtol=0, atol=tolerance)
