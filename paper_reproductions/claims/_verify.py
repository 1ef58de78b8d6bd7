"""Find the claims and run them."""

import os
import sys
from collections.abc import Iterable
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from traceback import extract_tb
from types import ModuleType

import joblib
from tqdm import tqdm

from .._discovery import import_submodules, normalise_name, select_items
from ._claim import Claim, Outcome

Source = str | os.PathLike[str] | Claim


def _collect_claims(module: ModuleType) -> list[Claim]:
    return [item for item in vars(module).values() if isinstance(item, Claim)]


def _load_builtin() -> list[Claim]:
    return [
        claim for _, module in import_submodules(__package__) for claim in _collect_claims(module)
    ]


def are_builtin(claims: Iterable[Claim]) -> bool:
    """Return whether all the claims are defined in this package."""
    return all(str(claim.test.__module__).startswith(__package__) for claim in claims)


def _load_file(path: Path) -> list[Claim]:
    """Run a Python file as a module, and collect its claims."""
    spec = spec_from_file_location(f"claims_in_{path.stem}", path)
    if not path.is_file() or spec is None or spec.loader is None:
        raise ValueError(f"there is no Python file {path}")
    # Dataclasses look their module up by name, and a script may import the files beside it.
    module = sys.modules[spec.name] = module_from_spec(spec)
    if (directory := str(path.resolve().parent)) not in sys.path:
        sys.path.append(directory)
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        frames = [f for f in extract_tb(error.__traceback__) if f.filename == spec.origin]
        line = f", line {frames[-1].lineno}" if frames else ""
        raise ValueError(f"{path}{line}: {type(error).__name__}: {error}") from error
    if not (file_claims := _collect_claims(module)):
        raise ValueError(f"{path} has no claims; mark a function in it with @claim")
    return file_claims


def claims(names: Source | Iterable[Source] = ()) -> dict[str, Claim]:
    """Find claims, without testing them.

    Parameters
    ----------
    names : str, path or Claim, or an iterable of them
        Claims of your own, Python files that define some, and names. A file is run as a module.
        Names select among your claims if you give any, and otherwise among the papers'. A prefix,
        such as `"gong"`, selects every name that starts with it. With no name, all are selected.

    Returns
    -------
    dict of str to Claim
        By name, in the order written.
    """
    user_claims: list[Claim] = []
    requested: list[str] = []
    for item in [names] if isinstance(names, str) or not isinstance(names, Iterable) else names:
        if isinstance(item, Claim):
            user_claims.append(item)
        elif isinstance(item, os.PathLike) or (isinstance(item, str) and item.endswith(".py")):
            user_claims += _load_file(Path(item))
        elif isinstance(item, str):
            requested.append(item)
        else:
            raise ValueError(
                f"names takes names, Python files and functions marked with @claim, got {item!r}"
            )
    by_name: dict[str, Claim] = {}
    for claim in user_claims or _load_builtin():
        if by_name.setdefault(normalise_name(claim.name), claim) is not claim:
            raise ValueError(f"two claims are named {claim.name}")
    return {claim.name: claim for claim in select_items(by_name, requested, "claim").values()}


def verify(
    names: Source | Iterable[Source] = (),
    *,
    full: bool = False,
    seed: int = 0,
    workers: int | None = None,
) -> list[Outcome]:
    """Test claims.

    Parameters
    ----------
    names : str, path or Claim, or an iterable of them
        As for `claims`. By default, all the papers' claims.
    full : bool
        Whether to use larger sizes and more simulations.
    seed : int
        Passed to each test that takes one.
    workers : int, optional
        The number of processes for the papers' claims, by default one a core. Your own claims run
        in this process, so they need not be picklable.

    Returns
    -------
    list of Outcome
        One for each claim.

    Examples
    --------
    >>> from priorfree.paper_reproductions.claims import verify
    >>> (outcome,) = verify("bickel-weights")
    >>> print(outcome.verdict, "|", outcome.basis)
    holds | proved symbolically
    """
    if not isinstance(seed, int) or seed < 0:
        raise ValueError(f"seed must be a non-negative integer, got {seed!r}")
    selected = list(claims(names).values())
    jobs = min(workers or joblib.cpu_count(), len(selected)) if are_builtin(selected) else 1
    parallel = joblib.Parallel(n_jobs=jobs, return_as="generator", batch_size=1)
    outcomes = parallel(joblib.delayed(claim.run)(full, seed) for claim in selected)
    return list(
        tqdm(outcomes, "testing claims", len(selected), leave=False, disable=None, delay=1.0)
    )
