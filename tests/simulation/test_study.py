import io
import os
import subprocess
import sys
import time

import joblib
import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from threadpoolctl import threadpool_info, threadpool_limits

from priorfree.simulation import grid, run_study

SETTINGS = grid(n=[3, 20_000], shift=[0.0, 1.0])


def run_example(**options):
    def trial(rng, n, shift):  # Local, so that it reaches workers by value, as from a notebook.
        x = rng.normal(shift, size=n)
        return {"mean": x.mean(), "squares": x @ x, "process": os.getpid()}

    table = run_study(trial, SETTINGS, **{"replicates": 25, "seed": 7, **options})
    return table.drop(columns="process"), set(table.process)


def test_each_row_comes_from_its_documented_seed():
    table, _ = run_example()
    assert list(table.columns) == ["n", "shift", "replicate", "mean", "squares"]
    for row in table.itertuples():
        key = divmod(row.Index, 25)
        assert {"n": row.n, "shift": row.shift} == SETTINGS[key[0]]
        assert row.replicate == key[1]
        rng = np.random.default_rng(np.random.SeedSequence(7, spawn_key=key))
        assert row.mean == rng.normal(row.shift, size=row.n).mean()


def test_more_replicates_keep_the_earlier_ones():
    kept = run_example()[0].query("replicate < 3").reset_index(drop=True)
    assert_frame_equal(run_example(replicates=3)[0], kept, check_exact=True)


def test_results_are_independent_of_workers():
    table, processes = run_example(workers=2)
    assert os.getpid() not in processes
    assert_frame_equal(table, run_example()[0], check_exact=True)
    with joblib.parallel_config(backend="threading", n_jobs=3):
        assert_frame_equal(table, run_example()[0], check_exact=True)


def test_multiprocessing_backend_matches_serial():
    with joblib.parallel_config(backend="multiprocessing", n_jobs=2):
        table, processes = run_example()
    assert os.getpid() not in processes
    assert_frame_equal(table, run_example()[0], check_exact=True)


def test_thread_limits_are_restored_after_failure():
    def trial(rng, pause):
        time.sleep(pause)
        return 1 / (pause > 0.1)

    with threadpool_limits(2), joblib.parallel_config(backend="threading", n_jobs=2):
        before = threadpool_info()
        with pytest.raises(ZeroDivisionError):
            run_study(trial, grid(pause=[0.05, 0.2]), replicates=1, seed=0)
        time.sleep(0.5)
        assert threadpool_info() == before


def test_library_loaded_by_trial_is_limited_and_restored():
    code = """if True:
        from priorfree.simulation._threads import limit_threads
        from threadpoolctl import threadpool_info
        def threads():
            import scipy.linalg
            return [library["num_threads"] for library in threadpool_info()]
        with limit_threads() as run:
            print(max(run(threads)))
        print(min(threads()))
    """
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "2", "OMP_NUM_THREADS": "2"}
    result = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert result.split() == ["1", str(min(2, joblib.cpu_count()))]


def test_dask_backend_matches_serial():
    distributed = pytest.importorskip("distributed")
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp://"}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster,
        distributed.Client(cluster) as client,
        joblib.parallel_config(backend="dask"),
    ):
        table, processes = run_example()
        assert processes <= set(client.run(os.getpid).values())
    assert_frame_equal(table, run_example()[0], check_exact=True)


def test_progress_bar_is_shown_on_terminal(monkeypatch):
    import tqdm

    class Terminal(io.StringIO):
        def isatty(self):
            return True

    bar = tqdm.tqdm
    monkeypatch.setattr("sys.stderr", terminal := Terminal())
    monkeypatch.setattr(tqdm, "tqdm", lambda items, **options: bar(items, **options | {"delay": 0}))
    table = run_study(lambda rng: rng.random(), replicates=4, seed=0)
    assert list(table.columns) == ["replicate", "value"]
    assert "simulating" in terminal.getvalue()
    assert "0/4" in terminal.getvalue()


def test_trial_exception_notes_its_setting():
    with pytest.raises(ZeroDivisionError) as caught:
        run_study(lambda rng, n: 1 / n, grid(n=[1, 0]), replicates=2, seed=0)
    assert "{'n': 0, 'replicate': 0}" in caught.value.__notes__[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"replicates": 0}, "replicates"),
        ({"seed": None}, "seed"),
        ({"workers": 0}, "workers"),
        ({"settings": {"n": [1, 2]}}, "list of dicts"),
        ({"settings": []}, "list of dicts"),
        ({"settings": [{"replicate": 1}]}, "numbers the rows"),
        ({"settings": [{"mean": 1}]}, "already has"),
    ],
)
def test_invalid_arguments_raise(options, message):
    with pytest.raises(ValueError, match=message):
        run_study(lambda rng, **_: {"mean": 0}, **{"replicates": 1, "seed": 0, **options})


def test_grid_rejects_string():
    with pytest.raises(ValueError, match="weights must be a list"):
        grid(weights="null")
