"""Time steps, whose values are autocorrelated."""

import math
from typing import override

from mlcompare.designs.design import Design, Estimand, StandardError
from mlcompare.options import SamplingUnit
from mlcompare.records import define_record
from mlcompare.stats import time_series


@define_record(kw_only=True, eq=False)
class SerialDesign(Design):
    """The rows are in time order. It is the outer design of a pooled `NestedDesign`, which orders them."""

    unit: SamplingUnit = "time_steps"
    horizon: int = 1  # the number of consecutive rows whose forecasts overlap
    has_independent_steps: bool = False  # a few disjoint windows, on which the paired t decides
    may_drift: bool = False  # the windows are scored periods, which do not start from new forecast origins
    has_sampled_clusters: bool = False  # the verdict must also hold for other clusters of the inner design

    @override
    def estimate_standard_error(self, estimand: Estimand) -> StandardError:
        if self.has_independent_steps:
            return super().estimate_standard_error(estimand)
        step_count = len(estimand.row_values)
        df = time_series.compute_cosine_count(step_count)
        if step_count < time_series.MIN_STEP_COUNT:
            return StandardError(math.nan, df)
        value = time_series.compute_hac_standard_error(estimand.row_values) if estimand.moments.sd else 0.0
        return StandardError(value, df)
