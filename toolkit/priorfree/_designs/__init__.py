"""Study designs: from data to the statistics and families that `information` weighs."""

from .._preprocessing.sample_check import SampleCheck
from .comparison import Comparison, count_grades
from .from_samples import compare, compare_model, compare_one_sample, measure_table_shift
from .from_summaries import compare_estimates, compare_statistics
from .one_group import OneGroupFeatures
from .pooling import PooledEstimate, pool_estimates

__all__ = [
    "Comparison",
    "OneGroupFeatures",
    "PooledEstimate",
    "SampleCheck",
    "compare",
    "compare_estimates",
    "compare_model",
    "compare_one_sample",
    "compare_statistics",
    "count_grades",
    "measure_table_shift",
    "pool_estimates",
]
