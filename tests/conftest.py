import gc
import os
from pathlib import Path

import hypothesis
import pytest

os.environ["MPLBACKEND"] = "Agg"
# The workers already use every core, so idle BLAS threads would only spin.
os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ["SYMPY_CACHE_SIZE"] = "100000"
# Keep freed memory in the workers, where glibc would return it and fault it in again.
os.environ["MALLOC_MMAP_THRESHOLD_"] = os.environ["MALLOC_TRIM_THRESHOLD_"] = str(2**25)
# With SymPy, pandas and Matplotlib loaded, the default threshold spends 5% of the time collecting.
gc.set_threshold(100_000)
hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=25, database=None
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The directory of third-party data files, which are not in the repository."""
    directory = os.environ.get("PRIORFREE_DATA")
    if not directory:
        pytest.skip("PRIORFREE_DATA is not set")
    return Path(directory).resolve()
