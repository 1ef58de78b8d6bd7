"""Reduce raw observations by group to means, standard errors and degrees of freedom."""

from typing import Any

import numpy as np

from .._inputs import Array, Floats, Labels, match_labels, parse_numbers, validate_unique_labels
from .._messages import format_names, format_option


def summarise_groups(
    values: Any, groups: Any, equal_variances: bool
) -> tuple[Labels, Floats, Floats, Array | int]:
    """Return each group's label, mean and standard error, and the degrees of freedom."""
    labels, codes, observed = _parse_observations(values, groups)
    sizes = np.bincount(codes, minlength=len(labels))
    if not sizes.all():
        raise ValueError(f"group {labels[sizes.argmin()]!r} has no values; it needs at least one")
    if len(observed) == len(labels):
        raise ValueError("every group has a single value, so the variance cannot be estimated")
    # Subtracting one observation of each group makes a constant group's residuals exactly 0.
    origin = np.zeros(len(labels))
    origin[codes] = observed
    shifted = observed - origin[codes]
    means = np.bincount(codes, shifted) / sizes
    norms = np.zeros(len(labels))
    np.hypot.at(norms, codes, shifted - means[codes])
    if not norms.any():
        raise ValueError("the values do not vary within any group, so their variance is 0")
    if equal_variances:
        df = len(observed) - len(labels)
        return labels, origin + means, np.hypot.reduce(norms) / np.sqrt(df * sizes), df
    if not norms.all():
        raise ValueError(
            "each group needs two different values to estimate its own variance, and these have "
            f"not: {format_names(np.array(labels)[norms == 0])}. If the groups share one "
            f"variance, pool them with {format_option('equal_variances', True)}"
        )
    return labels, origin + means, norms / np.sqrt((sizes - 1) * sizes), sizes - 1


def _parse_observations(values: Any, groups: Any) -> tuple[Labels, Array, Floats]:
    """Return the labels in order of first appearance, and each observation's group and value."""
    import pandas as pd

    if groups is None:
        if not hasattr(values, "keys") or np.ndim(values) == 1:
            raise ValueError("without groups, values takes a dict or DataFrame of columns by group")
        labels = validate_unique_labels("values", values.keys())
        parts = [np.atleast_1d(values[key]) for key in values.keys()]  # noqa: SIM118
        codes = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
        values = np.concatenate(parts) if parts else []
        missing = np.concatenate([np.ma.getmaskarray(part) for part in parts]) if parts else False
        values = np.ma.masked_array(values, missing)
    else:
        if isinstance(values, pd.Series) and isinstance(groups, pd.Series):
            description = "the indexes of values and groups"
            groups = groups.iloc[match_labels(values.index, groups.index, description)]
        codes, names = pd.factorize(pd.Series(list(groups)))
        if np.any(codes < 0):
            raise ValueError(f"groups[{codes.argmin()}] is missing; each value needs a group")
        labels = validate_unique_labels("groups", names)
    values = np.ma.masked_array(values)
    if values.shape != codes.shape:
        raise ValueError(f"values has shape {values.shape}, but there are {len(codes):,} in groups")
    present = ~(np.ma.getmaskarray(values) | pd.isna(values.data))
    return labels, codes[present], parse_numbers("values", values.data[present], (1,)).values
