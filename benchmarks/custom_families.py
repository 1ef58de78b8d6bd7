"""Families that users write: making one and scoring its statistics.

To time another version side by side, set PRIORFREE_OTHER_PYTHON to a Python that has it installed.
"""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from harness import Measurement, Row, measure_job
from scipy import special

import priorfree as pf


def make_cauchy(rng: np.random.Generator) -> tuple[Any, pf.Family]:
    def log_density(t: Any, theta: Any) -> Any:
        return -np.log(np.pi) - np.log1p((t - theta) ** 2)

    family = pf.Family.from_log_density(log_density, n=10, parameter_range=(-20, 20))
    return rng.standard_cauchy(40), family


def make_correlation(rng: np.random.Generator, n: int = 20) -> tuple[Any, pf.Family]:
    def log_density(r: Any, rho: Any) -> Any:
        constant = np.log((n - 2) / np.sqrt(2 * np.pi) / special.poch(n - 1, 0.5))
        powers = (n - 1) * np.log1p(-(rho**2)) + (n - 4) * np.log1p(-(r**2))
        series = special.hyp2f1(0.5, 0.5, n - 0.5, (1 + rho * r) / 2)
        return constant + powers / 2 - (n - 1.5) * np.log1p(-rho * r) + np.log(series)

    family = pf.Family.from_log_density(log_density, n=n, support=(-1, 1), parameter_range=(-1, 1))
    return np.tanh(rng.normal(0.1, 0.4, 30)), family


def make_scaled_logistic(
    rng: np.random.Generator, count: int, smooth: bool
) -> tuple[Any, pf.Family]:
    def log_density(t: Any, theta: Any, scale: Any) -> Any:
        z = (t - theta) / (2 * scale)
        return -2 * np.logaddexp(z, -z) - np.log(scale)

    scale = rng.uniform(0.5, 2, count)
    family = pf.Family.from_log_density(log_density, n=10, constants={"scale": scale})
    family.smooth = smooth  # An attribute, so that a version without the argument runs too.
    return rng.logistic(rng.normal(size=count), scale), family


JOBS: dict[str, Callable[..., tuple[Any, pf.Family]]] = {
    "Cauchy, 40 statistics": make_cauchy,
    "correlation, 30 statistics": make_correlation,
    "logistic, 200 scales": partial(make_scaled_logistic, count=200, smooth=False),
    "logistic, 1,000 scales": partial(make_scaled_logistic, count=1000, smooth=False),
    "logistic, 1,000 scales, smooth": partial(make_scaled_logistic, count=1000, smooth=True),
}


def time_job(job: str, weights: str, repeats: int) -> tuple[float, list[float]]:
    """The seconds taken, and the bits."""
    bits: list[float] = []

    def run() -> None:
        bits[:] = pf.information(*JOBS[job](np.random.default_rng(7)), weights=weights).bits

    pf.information([1], pf.Normal(1, 2))
    return measure_job(run, repeats, memory=False).seconds, bits


def generate_rows() -> Iterator[Row]:
    peer_python = os.environ.get("PRIORFREE_OTHER_PYTHON")
    for job in JOBS:
        for weights in ("null",) if "1,000" in job else ("others", "null"):
            seconds, bits = time_job(job, weights, 1)
            row = partial(Row, f"a user's {job}, {weights} weights", Measurement(seconds))
            if peer_python is None:
                yield row()
                continue
            process = subprocess.run(
                [peer_python, __file__, job, weights], capture_output=True, check=True
            )
            peer_seconds, peer_bits = json.loads(process.stdout)
            np.testing.assert_allclose(bits, peer_bits, rtol=1e-8, atol=1e-8)
            yield row("the other version", Measurement(peer_seconds))


if __name__ == "__main__":
    print(json.dumps(time_job(sys.argv[1], sys.argv[2], 1)))
