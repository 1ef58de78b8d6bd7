"""Parse and validate the arguments that several modules share."""

from typing import Any

import numpy as np

from .._inputs import MAX_MAGNITUDE, Array, Numbers, is_pandas, match_labels, parse_numbers

MAX_MATRIX_MEANS = 3000


def parse_scale(argument: Any) -> Numbers:
    scale = parse_numbers("scale", argument, (0, 1))
    scale.require(scale.values >= 1 / MAX_MAGNITUDE, f"positive, at least {1 / MAX_MAGNITUDE:g}")
    return scale


def parse_alpha(argument: Any) -> Numbers:
    alpha = parse_numbers("alpha", argument, (0,))
    alpha.require(0 < alpha.values < 1, "a probability strictly between 0 and 1")
    return alpha


def check_mean_count(name: str, count: int, k: int) -> None:
    if count != k:
        raise ValueError(f"{name} is for {count:,} means, but y has {k:,}")


def parse_positive_definite(name: str, argument: Any) -> tuple[Numbers, float]:
    """Return a symmetric matrix and its condition number after scaling to a unit diagonal."""
    if is_pandas(argument, "DataFrame") and len(argument) == len(argument.columns):
        columns, rows = (tuple(map(str, axis)) for axis in (argument.columns, argument.index))
        order = match_labels(columns, rows, f"the row and column labels of {name}")
        argument = argument.iloc[order]
    matrix = parse_numbers(name, argument, (2,))
    row_count, column_count = matrix.values.shape
    if row_count != column_count or row_count > MAX_MATRIX_MEANS:
        raise ValueError(
            f"{name} must be a square matrix for at most {MAX_MATRIX_MEANS:,} means, got "
            f"{row_count:,} × {column_count:,}"
        )
    diagonal = np.diag(matrix.values)
    matrix.require(~np.diag(diagonal <= 0), "positive definite, with a positive diagonal")
    correlation = matrix.values / np.outer(np.sqrt(diagonal), np.sqrt(diagonal))
    matrix.require(abs(correlation - correlation.T) < 1e-8, "symmetric")
    eigenvalues = np.linalg.eigvalsh((correlation + correlation.T) / 2)
    if eigenvalues[0] < 1e-14 * eigenvalues[-1]:
        raise ValueError(
            f"{name} must be positive definite, but scaled to a unit diagonal it has the "
            f"eigenvalue {eigenvalues[0]:.3g}. Omit any mean that the others determine, and do "
            "not round the entries"
        )
    return matrix, float(eigenvalues[-1] / eigenvalues[0])


def get_exact_argument(arguments: dict[str, Numbers | None], name: str) -> Array | None:
    """Return `arguments[name]` as fractions. Infinite values stay floats."""
    if name not in arguments:
        raise ValueError(f"name must be one of {list(arguments)}, got {name!r}")
    if (numbers := arguments[name]) is None:
        return None
    finite = np.isfinite(numbers.values)
    exact = numbers.values.astype(object)
    exact[finite] = numbers[finite].to_fractions()
    return exact


def abbreviate(numbers: Numbers) -> str:
    """Format an argument briefly, for the repr of a hypothesis."""
    values = numbers.values
    if values.size > 6 or values.ndim == 2:
        return f"<{' × '.join(map(str, values.shape))} numbers>"
    text = ", ".join(f"{value:.4g}" for value in values.ravel())
    return f"[{text}]" if values.ndim else text
