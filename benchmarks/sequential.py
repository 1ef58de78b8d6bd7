"""E-processes and e-value intervals.

savvi, confseq and expectation need different versions of Python. List an interpreter for each in
PRIORFREE_PEER_PYTHONS, separated as in PATH.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from harness import Measurement, Row, measure_job

import priorfree as pf


def measure_peers() -> list[tuple[str, str, float]]:
    script = Path(__file__).with_name("sequential_peers.py")
    interpreters = os.environ.get("PRIORFREE_PEER_PYTHONS", sys.executable).split(os.pathsep)
    outputs = (subprocess.check_output([python, script]) for python in interpreters)
    return [result for output in outputs for result in json.loads(output)]


def generate_rows() -> Iterator[Row]:
    rng, peers = np.random.default_rng(0), measure_peers()
    z, t = rng.normal(size=1_000_000), rng.standard_t(8, 20_000)
    signed, folded = pf.NoncentralT.two_sample(5, 5), pf.FoldedT.two_sample(5, 5)
    for name, statistics, family, repeats in (
        ("normal", z, pf.Normal(1, 1), 7),
        ("Bernoulli", (z > 0) * 1, pf.Binomial(1), 2),
    ):
        ours = measure_job(partial(pf.accumulate_evidence, statistics, family), repeats, False)
        matches = [
            (package, Measurement(seconds)) for job, package, seconds in peers if job == name
        ]
        for package, peer in matches or [("no other package is installed", None)]:
            yield Row(f"a million {name} steps", ours, package, peer, 2)

    ours = measure_job(lambda: pf.accumulate_evidence(t[:1000], signed), 3, memory=False)
    peer = measure_job(lambda: [pf.information(x, signed) for x in t[:200]], 1, memory=False)
    yield Row("1,000 t batches", ours, "1,000 calls of information", peer.divide_by(0.2), 10)

    for name, statistics, family in (
        ("t batches", t[:10_000], signed),
        ("Poisson counts", rng.poisson(1, 20_000), pf.Poisson(1, 1)),
    ):
        large, small = (
            measure_job(partial(pf.accumulate_evidence, statistics[:count], family), 2, False)
            for count in (len(statistics), len(statistics) // 10)
        )
        yield Row(f"{len(statistics):,} {name}", large, "a tenth as many", small, 13, True)

    for name, family in (("folded t", folded), ("normal", pf.Normal(1, 10))):
        bits = measure_job(partial(pf.information, t, family), 7, memory=False)
        ours = measure_job(pf.information(t, family).confidence_interval, 7, memory=False)
        yield Row(f"20,000 {name} intervals", ours, "their bits", bits, 1 / 3)
