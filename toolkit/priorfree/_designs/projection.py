"""Least squares for a stack of small models, each with its own rank."""

import numpy as np

from .._inputs import Floats

# A column within this relative distance of the span of earlier ones is linearly dependent.
_RANK_TOLERANCE = 1e-8


def orthonormalise(stack: Floats) -> Floats:
    """Run Gram-Schmidt in place on a stack of columns × samples models.

    Return the norm of each column's component orthogonal to the earlier columns. A dependent column
    becomes 0, so that ranks can differ between models, which a stacked QR does not allow.
    """
    lengths: Floats = np.sqrt(np.einsum("kcs,kcs->kc", stack, stack))
    for index in range(stack.shape[1]):
        column = stack[:, index]
        project_out(stack[:, :index], column)
        norm = np.sqrt(np.einsum("ks,ks->k", column, column))
        norm[norm <= _RANK_TOLERANCE * lengths[:, index]] = 0.0
        column /= np.where(norm > 0, norm, np.inf)[:, np.newaxis]
        lengths[:, index] = norm
    return lengths


def project_out(bases: Floats, vectors: Floats) -> None:
    """Subtract each vector's projection on its basis in place, twice to remove rounding error."""
    for _ in range(2):
        vectors -= (np.swapaxes(bases @ vectors[..., np.newaxis], 1, 2) @ bases)[:, 0]
