"""Concurrent calls give the serial results and leave process-wide state unchanged."""

import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import flint
import numpy as np
import pytest
from scipy import stats

import priorfree as pf


@pytest.fixture
def map_in_threads():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    with ThreadPoolExecutor(4) as pool:
        yield lambda function, items: list(pool.map(function, items))
    sys.setswitchinterval(interval)


def test_enclosures_restore_flint_context(map_in_threads):
    def enclose(dps):
        [ball] = pf.certified.information([3], pf.Binomial(40), dps=dps)
        return ball.str(60, more=True)

    precisions = list(range(5, 50, 3))
    expected, before = list(map(enclose, precisions)), (flint.ctx.prec, flint.ctx.cap)
    assert map_in_threads(enclose, precisions) == expected
    assert (flint.ctx.prec, flint.ctx.cap) == before


def test_scipy_families_restore_warning_filters(map_in_threads):
    family = pf.Family.from_scipy(lambda theta: stats.logistic(theta), n=10)
    t, before = np.linspace(-3, 3, 100), list(warnings.filters)
    actual = map_in_threads(lambda value: family.log_density(value, 0.5), t)
    np.testing.assert_allclose(actual, stats.logistic.logpdf(t, 0.5), rtol=1e-14)
    assert warnings.filters == before
