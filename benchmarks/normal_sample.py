"""A `NormalSample` null that bounds both parameters, against the generic search."""

from collections.abc import Iterator
from unittest.mock import patch

from harness import Row, measure_job

import priorfree as pf
from priorfree._information.scorers.generic import SeveralParametersScorer
from priorfree._information.scorers.normal_sample import NormalSampleScorer


def generate_rows() -> Iterator[Row]:
    null, results = {"mean": (-0.1, 0.1), "variance": (0.5, 2)}, []
    compute_by_quadrature = NormalSampleScorer._compute_normaliser

    def score_row() -> None:
        results.append(pf.information([0.5, 1.3], pf.NormalSample(10), null=null))

    def compute_normaliser(scorer: NormalSampleScorer, which: str) -> object:
        if which == "null":  # It is one box, which never needs the search.
            return compute_by_quadrature(scorer, which)
        return SeveralParametersScorer._compute_normaliser(scorer, which)

    ours = measure_job(score_row, 3)
    with patch.object(NormalSampleScorer, "_compute_normaliser", compute_normaliser):
        peer = measure_job(score_row, 1, memory=False)
    first, last = results[0], results[-1]
    if not abs(first.bits - last.bits) <= first.error + last.error:
        raise AssertionError(f"the two answers differ: {first.bits} and {last.bits}")
    work = "`NormalSample`, a null that bounds both parameters, one row"
    yield Row(work, ours, "the generic search", peer, 10)
