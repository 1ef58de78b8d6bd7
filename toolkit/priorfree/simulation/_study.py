"""Repeat a seeded trial over settings, in parallel."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from itertools import product
from numbers import Integral
from typing import Any

import joblib
import numpy as np
import pandas as pd

from .._inputs import validate_integer
from .._progress import track_progress
from ._threads import limit_threads

# Enough tasks for load balancing and progress updates, with negligible overhead.
_TASKS_PER_WORKER = 32


def grid(**values: Iterable[Any]) -> list[dict[str, Any]]:
    """Return every combination of the values, as settings for `run_study`.

    Parameters
    ----------
    **values : iterable
        The values of each setting. The last varies fastest.

    Returns
    -------
    list of dict

    Examples
    --------
    >>> pf.simulation.grid(n=[5, 10], theta=[0])
    [{'n': 5, 'theta': 0}, {'n': 10, 'theta': 0}]
    """
    for name, options in values.items():
        if isinstance(options, str) or not isinstance(options, Iterable):
            raise ValueError(f"{name} must be a list of values, got {options!r}")
    return [
        dict(zip(values, combination, strict=True)) for combination in product(*values.values())
    ]


def run_study(
    trial: Callable[..., Any],
    settings: Iterable[Mapping[str, Any]] = ({},),
    *,
    replicates: int,
    seed: int,
    workers: int | None = None,
) -> pd.DataFrame:
    """Repeat a seeded trial for each setting, and tabulate the results.

    Replicate j of setting i draws from `SeedSequence(seed, spawn_key=(i, j))`. So the table is the
    same for any number of workers, and more replicates or settings added at the end leave the
    earlier rows as they were. For the same reason BLAS and OpenMP run on one thread meanwhile, and
    a trial that loads such a library is run again.

    Parameters
    ----------
    trial : callable
        `trial(rng, **setting)` returns a value, or a dict of them. It must take all its randomness
        from `rng`, and must not change its arguments.
    settings : iterable of dict
        Such as `grid` makes.
    replicates : int
        The number of trials for each setting.
    seed : int
        The seed of the whole study.
    workers : int, optional
        joblib's `n_jobs`: −1 is every core. The default is one process, or whatever an enclosing
        `joblib.parallel_config` sets, such as `backend="dask"`.

    Returns
    -------
    pandas.DataFrame
        A row for each trial: the setting, `replicate` (from 0), and what the trial returned, as
        `value` or, for a dict, a column for each key.

    Examples
    --------
    >>> trial = lambda rng, n: rng.normal(size=n).mean()
    >>> pf.simulation.run_study(trial, pf.simulation.grid(n=[5, 10]), replicates=3, seed=1).shape
    (6, 3)
    """
    validate_integer("replicates", replicates, 1)
    validate_integer("seed", seed, 0)
    if workers is not None and (not isinstance(workers, Integral) or workers == 0):
        raise ValueError(f"workers must be a whole number other than 0, got {workers!r}")
    setting_list = list(settings)
    if not setting_list or not all(isinstance(setting, Mapping) for setting in setting_list):
        raise ValueError(f"settings must be a list of dicts, as from grid(), got {settings!r}")
    if any("replicate" in setting for setting in setting_list):
        raise ValueError("settings must not use the name 'replicate', which numbers the rows")

    # The multiprocessing backend returns all its results at once, and cannot pickle a lambda.
    streams = joblib.parallel.get_active_backend()[0].supports_return_generator
    parallel = joblib.Parallel(workers, return_as="generator" if streams else "list", batch_size=1)
    task_count = _TASKS_PER_WORKER * joblib.effective_n_jobs(parallel.n_jobs)
    call_count = len(setting_list) * replicates
    span_size = -(-call_count // task_count)
    spans = [
        range(start, min(start + span_size, call_count))
        for start in range(0, call_count, span_size)
    ]

    def generate_jobs() -> Iterator[Any]:
        for span in spans:
            indices = range(span[0] // replicates, span[-1] // replicates + 1)
            used = {i: setting_list[i] for i in indices}
            job = partial(_run_span, trial, used, span, replicates, seed)
            yield joblib.delayed(job if streams else joblib.wrap_non_picklable_objects(job))()

    # Worker threads may be unable to set a limit, so SciPy's own BLAS is loaded and limited here.
    import scipy.linalg  # noqa: F401

    with limit_threads():
        results = track_progress(parallel(generate_jobs()), "simulating", len(spans))
        return pd.DataFrame([row for rows in results for row in rows])


def _run_span(
    trial: Callable[..., Any],
    settings: Mapping[int, Mapping[str, Any]],
    span: range,
    replicates: int,
    seed: int,
) -> list[dict[str, Any]]:
    def run_trial(index: int, replicate: int) -> Any:
        rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(index, replicate)))
        return trial(rng, **settings[index])

    rows = []
    # The order of a BLAS sum depends on the thread count, which depends on the worker count.
    with limit_threads() as run:
        for call in span:
            index, replicate = divmod(call, replicates)
            row = {**settings[index], "replicate": replicate}
            try:
                result = run(partial(run_trial, index, replicate))
            except Exception as error:
                error.add_note(f"in the trial with {row} and spawn_key {(index, replicate)}")
                raise
            outcome = result if isinstance(result, Mapping) else {"value": result}
            if duplicates := sorted(row.keys() & outcome.keys()):
                raise ValueError(f"trial returned {duplicates}, columns that the table already has")
            rows.append({**row, **outcome})
    return rows
