"""The contrast of a running evaluation, and its tests."""

from typing import override

import numpy as np

from mlcompare.arrays import FloatArray
from mlcompare.designs.sequential import SequentialDesign
from mlcompare.inference.contrasts import Contrast, PairedContrast
from mlcompare.inference.estimates import ModelEstimand, ModelEstimates
from mlcompare.records import define_record
from mlcompare.results.base import Interval
from mlcompare.stats import sequential
from mlcompare.stats.inference_result import InferenceResult


@define_record
class SequentialContrast(Contrast):
    """Not a `PairedContrast`, whose tests and special cases all assume a fixed sample size."""

    @property
    @override
    def baseline_value(self) -> float:
        return self.estimates.values[self.baseline]

    @override
    def widen_for_skewness(self, interval: Interval, alpha: float) -> Interval:
        return interval

    def run_score_test(self) -> InferenceResult:
        counts = PairedContrast(self.estimates, self.baseline, self.candidate).discordant_counts
        return sequential.run_paired_score_test(*counts, _get_design(self.estimates).fraction)

    def run_betting_test(self) -> InferenceResult:
        row_values = self.estimates.row_values
        return _run_betting_test(row_values[self.candidate] - row_values[self.baseline], self.estimates)


def compute_sequential_interval(estimand: ModelEstimand, alpha: float) -> Interval | None:
    estimates = estimand.estimates
    if estimates.is_binary:
        fraction = _get_design(estimates).fraction
        return sequential.compute_score_interval(estimand.estimate, estimates.row_count, fraction, alpha)
    interval = _run_betting_test(2 * estimand.row_values - 1, estimates).compute_interval(alpha)
    return interval and ((interval[0] + 1) / 2, (interval[1] + 1) / 2)


def _run_betting_test(values: FloatArray, estimates: ModelEstimates) -> InferenceResult:
    design = _get_design(estimates)
    ordered = values[np.argsort(design.sort_keys, kind="stable")]
    return sequential.run_betting_test(ordered, design.fraction, estimates.options.alpha)


def _get_design(estimates: ModelEstimates) -> SequentialDesign:
    assert isinstance(estimates.design, SequentialDesign)
    return estimates.design
