"""From t statistics to bits, against two Bayes factors, which take one statistic at a time."""

import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from harness import Measurement, Row, has_r_package, measure_job

import priorfree as pf

COUNT, SAMPLE, SIZE = 100_000, 500, 10


def generate_rows() -> Iterator[Row]:
    from pingouin import bayesfactor_ttest

    rng = np.random.default_rng(7)
    shift = np.where(rng.random(COUNT) < 0.1, rng.normal(0, 4, COUNT), 0)
    t = rng.normal(shift) / np.sqrt(rng.chisquare(2 * SIZE - 2, COUNT) / (2 * SIZE - 2))
    ours = measure_job(
        lambda: pf.information(t, pf.FoldedT.two_sample(SIZE, SIZE), weights="others").bits
    ).divide_by(COUNT)
    work, sample = "100,000 t statistics, each", t[:SAMPLE].tolist()
    peer = measure_job(
        lambda: [bayesfactor_ttest(value, SIZE, SIZE) for value in sample], 3, memory=False
    )
    yield Row(work, ours, "pingouin bayesfactor_ttest", peer.divide_by(SAMPLE), 200)
    command = ["Rscript", Path(__file__).with_name("bayes_factor.R"), SIZE, SIZE, *sample]
    peer = None
    if has_r_package("BayesFactor"):
        peer = Measurement(float(subprocess.check_output(list(map(str, command)))))
    yield Row(work, ours, "BayesFactor ttest.tstat", peer, 5000)
