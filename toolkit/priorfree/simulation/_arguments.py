"""Arguments that the simulation tools and the checks share."""

import inspect
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from .._families import Family
from .._inputs import convert_numbers, validate_integer

FamilyAt = Callable[[int], Family]


def evaluate_at_size(
    family_at: FamilyAt, n: int, settings: dict[str, Any]
) -> tuple[Family, dict[str, Any]]:
    """Return the family and the settings at sample size n. Callable settings are called with n."""
    if not callable(family_at):
        raise ValueError(
            "family_at must be a function of the sample size, such as "
            f"lambda n: pf.FoldedT.two_sample(n, n), got {family_at!r}"
        )
    functions = {k: value for k, value in settings.items() if callable(value) and k != "luckiness"}
    for name, function in functions.items():
        try:
            inspect.signature(function).bind(n)
        except TypeError:
            raise ValueError(
                f"{name} must be a value, or a function of n alone that returns one, got a "
                f"function of {inspect.signature(function)}"
            ) from None
    return family_at(n), settings | {name: function(n) for name, function in functions.items()}


def split_focus_and_side(family: Family, side: Any) -> tuple[Family, Any]:
    """Return the focus design, and the side statistics with one row for each."""
    if not isinstance(family, Family):
        raise ValueError(f"family must be a Family, such as Normal(se, n), got {family!r}")
    shape = family.event_shape
    others = np.empty((0, *shape)) if side is None else convert_numbers("side", side)[1]
    if others.ndim > len(shape) + 1 or others.shape[others.ndim - len(shape) :] != shape:
        raise ValueError(f"side must be a list of statistics, got shape {others.shape}")
    others = others.reshape(-1, *shape)
    if family.shape not in ((), (1,), (len(others) + 1,)):
        raise ValueError(
            "family must hold one design, or the design in focus and then one for each of the "
            f"{len(others)} side statistics, got shape {family.shape}"
        )
    focus = family[0]
    if any(np.isnan(value) for value in focus.parameters.values()):
        raise ValueError(f"family must have no missing parameter, got {focus!r}")
    return focus, others


def validate_sizes(sizes: Iterable[int]) -> list[int]:
    """Validate the increasing sample sizes along which a limit is checked."""
    values = sizes if isinstance(sizes, Iterable) else [sizes]
    values = [validate_integer("each of sizes", size, 1) for size in values]
    if len(values) < 3 or values != sorted(set(values)):
        raise ValueError(f"sizes must be at least 3 increasing sample sizes, got {sizes!r}")
    return values
