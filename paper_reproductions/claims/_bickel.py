"""Helpers shared by the tests of Bickel's claims."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import priorfree as pf
from priorfree.checks import Check, Convergence

LN2 = math.log(2)


def label_checks(case: str, checks: Iterable[Check]) -> list[Check]:
    """Prefix the description of each check, and of its Convergence, with `case`."""
    renamed = [replace(check, what=f"{case}: {check.what}") for check in checks]
    for limit in {check.convergence for check in renamed}:
        if limit is not None:
            limit.what = f"{case}: {limit.what}"
    return renamed


def check_decay(limit: Convergence, tolerance: float) -> list[Check]:
    """Check the fitted rate and the last error. Simulated errors are too noisy to be monotone."""
    return [limit.check_rate("<=", -0.1), limit.check_last(tolerance)]


def make_normal(n: int) -> pf.Normal:
    """Make the family of the mean of n observations with variance 1."""
    return pf.Normal(n**-0.5, n)


def make_folded_t(n: int) -> pf.FoldedT:
    return pf.FoldedT.two_sample(n, n)


def load_schools() -> tuple[Any, pf.Normal]:
    effect, se, n = pf.datasets.eight_schools()[["effect", "se", "n"]].to_numpy().T
    return effect, pf.Normal(se, n)


def load_proteins() -> Iterator[tuple[str, Any, pf.FoldedT]]:
    study = pf.datasets.proteomics()
    for case in map(str, study.t):
        family = pf.FoldedT.two_sample(study.sizes[case], study.sizes["healthy"])
        yield case, study.t[case].to_numpy(), family


def list_powers_of_ten(first: int, last: int) -> list[int]:
    return [10**power for power in range(first, last + 1)]
