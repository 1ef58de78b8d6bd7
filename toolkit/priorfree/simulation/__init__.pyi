from ._probabilities import EvidenceProbabilities as EvidenceProbabilities
from ._probabilities import evidence_probabilities as evidence_probabilities
from ._sample_size import SampleSize as SampleSize
from ._sample_size import sample_size as sample_size
from ._study import grid as grid
from ._study import run_study as run_study
