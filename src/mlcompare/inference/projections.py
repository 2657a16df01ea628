"""The power model of each kind of test, fitted to the observed data."""

import math
from typing import override

from mlcompare.designs.resampled import ResampledDesign
from mlcompare.inference.contrasts import (
    Contrast,
    PairedContrast,
    UnpairedContrast,
)
from mlcompare.inference.sample_size import SampleSizeProjection
from mlcompare.records import define_record
from mlcompare.stats.inference_result import InferenceResult
from mlcompare.stats.power import McNemarPowerModel, MeanPowerModel, RankPowerModel
from mlcompare.stats.t_tests import compute_critical_t, compute_t_cdf

type Projection = SampleSizeProjection | None


def project_rows(contrast: Contrast, result: InferenceResult) -> Projection:
    """For a standard error that treats the rows as independent."""
    estimates = contrast.estimates
    if not result.standard_error:
        return None
    power_model = MeanPowerModel(result.standard_error / math.sqrt(1 / estimates.row_count))
    return SampleSizeProjection(power_model, estimates.design.unit, estimates.row_count)


def project_design(contrast: Contrast, result: InferenceResult) -> Projection:
    error = result.standard_error
    return SampleSizeProjection.from_standard_error(error, contrast.estimates) if error else None


def project_corrected_t(contrast: Contrast, result: InferenceResult) -> Projection:
    """With more repeats the default test changes, unless --test selects the published one."""
    estimates, design, error = contrast.estimates, contrast.estimates.design, result.standard_error
    if not (error and estimates.options.test and isinstance(design, ResampledDesign)):
        return project_design(contrast, result)
    sd = error / math.sqrt(design.published.compute_variance_factor(estimates.row_count))
    return SampleSizeProjection.from_power_model(MeanPowerModel(sd, design.variance_floor), estimates)


@define_record(kw_only=True)
class _WidenedPowerModel(MeanPowerModel):
    """For an interval that is widened for a small class, and approaches the t interval as the class grows."""

    result: InferenceResult
    row_count: int

    @override
    def compute_power(self, n: int, effect: float, alpha: float, threshold: float = 0.0) -> float:
        assert self.result.df
        growth = n / self.row_count
        if (df := (self.result.df + 1) * growth - 1) < 1:
            return 0.0
        # A smaller standard error has the same effect on the limits as a smaller quantile.
        quantile = compute_critical_t(alpha, df) / math.sqrt(growth)
        interval = self.result.compute_interval(2 * compute_t_cdf(-quantile, self.result.df))
        assert interval
        half_width = max(abs(end - self.result.estimate) for end in interval)
        return compute_t_cdf((effect - threshold - half_width) * math.sqrt(n) / self.sd, df)


def project_small_class(contrast: Contrast, result: InferenceResult) -> Projection:
    estimates, row_count = contrast.estimates, contrast.estimates.row_count
    if not result.standard_error:
        return None
    sd = result.standard_error * math.sqrt(row_count)
    power_model = _WidenedPowerModel(sd, result=result, row_count=row_count)
    return SampleSizeProjection(power_model, estimates.design.unit, row_count)


def project_ranks(contrast: PairedContrast, _: InferenceResult) -> Projection:
    estimates, sd = contrast.estimates, contrast.moments.sd
    return (
        SampleSizeProjection(RankPowerModel(sd), estimates.design.unit, estimates.row_count) if sd else None
    )


def project_discordance(contrast: PairedContrast, _: InferenceResult) -> Projection:
    gains, losses, row_count = contrast.discordant_counts
    power_model = McNemarPowerModel(max(gains + losses, 0.5) / row_count)
    return SampleSizeProjection(power_model, "samples", contrast.estimates.row_count)


def project_unpaired(contrast: UnpairedContrast, _: InferenceResult) -> Projection:
    """Assumes that all samples grow to the same size."""
    sds = (
        mean.standard_error / math.sqrt(sample.design.compute_variance_factor(sample.unit_count))
        for mean, sample in zip(contrast.mean_estimates, contrast.samples, strict=True)
    )
    floor = max(sample.design.variance_floor for sample in contrast.samples)
    max_size = min(sample.design.max_effective_size for sample in contrast.samples)
    return SampleSizeProjection.from_power_model(
        MeanPowerModel(math.hypot(*sds), floor, max_size), contrast.smallest_sample
    )
