"""A contrast is the candidate's metric minus a baseline: paired, two-sample or one-sample."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import KW_ONLY, astuple, replace
from functools import cached_property
from typing import override

import numpy as np

from mlcompare.arrays import FloatArray, IntArray
from mlcompare.inference.estimates import ModelEstimand, ModelEstimates
from mlcompare.inference.replicates import ArraysByModel
from mlcompare.records import define_record
from mlcompare.results.base import Interval
from mlcompare.scoring.metric import RocArea
from mlcompare.stats.differences import DifferenceSummary, summarize_differences
from mlcompare.stats.inference_result import InferenceResult
from mlcompare.stats.numerics import RELATIVE_TOLERANCE, compute_differences
from mlcompare.stats.skewness import compute_misranking_allowance, compute_skewness_allowance, widen_interval
from mlcompare.stats.t_tests import Moments
from mlcompare.stats.two_sample import MeanEstimate, run_welch_test
from mlcompare.stats.wilcoxon import run_signed_rank_test

_MIN_OUTCOME_COUNT = 10  # of the rarer binary outcome, below which the sample variance is unreliable


@define_record
class Contrast(ABC):
    """Caches arrays as long as the input, so an instance should not outlive its comparison."""

    estimates: ModelEstimates  # those that include the candidate
    baseline: str
    candidate: str
    _: KW_ONLY
    estimates_location: bool = True  # otherwise a rank test returns only its p value, which is faster
    family_size: int = 1  # the number of comparisons that share alpha

    @property
    @abstractmethod
    def baseline_value(self) -> float: ...

    @property
    def samples(self) -> tuple[ModelEstimates, ...]:
        """The estimates on each independent sample, the baseline's first."""
        return (self.estimates,)

    @property
    def smallest_sample(self) -> ModelEstimates:
        return min(self.samples, key=lambda sample: sample.unit_count)

    @property
    def inner(self) -> PairedContrast | None:
        """For a nested design with paired rows: the same contrast on the samples."""
        return None

    @abstractmethod
    def widen_for_skewness(self, interval: Interval, alpha: float) -> Interval:
        """Exact and bootstrap intervals are already asymmetric, and are returned unchanged."""

    @cached_property
    def tolerance(self) -> float:
        return RELATIVE_TOLERANCE * max(abs(self.baseline_value), abs(self.estimates.values[self.candidate]))

    @cached_property
    def estimate(self) -> float:
        difference = self.estimates.values[self.candidate] - self.baseline_value
        return 0.0 if abs(difference) <= self.tolerance else difference


@define_record
class PairedContrast(Contrast):
    """Two models on the same rows. It is a `designs.design.Estimand`."""

    @property
    @override
    def baseline_value(self) -> float:
        return self.estimates.values[self.baseline]

    @property
    def model_indices(self) -> tuple[int, int]:
        return self.estimates.model_indices[self.baseline], self.estimates.model_indices[self.candidate]

    @cached_property
    @override
    def inner(self) -> PairedContrast | None:
        return replace(self, estimates=self.estimates.inner) if self.estimates.inner else None

    @cached_property
    def differences_and_tolerances(self) -> tuple[FloatArray, FloatArray]:
        row_values = self.estimates.row_values
        return compute_differences(row_values[self.baseline], row_values[self.candidate])

    @property
    def differences(self) -> FloatArray:
        return self.differences_and_tolerances[0]

    @property
    def row_values(self) -> FloatArray:
        return self.differences

    @property
    def distribution(self) -> tuple[FloatArray, FloatArray]:
        """Of the differences, as `ModelEstimates.get_distribution` is of one model's values."""
        weights, groups = self.estimates.weights, self.estimates.observations.group_moments
        series = groups.get_series(self.baseline, self.candidate) if groups else None
        return series.summarize_distribution(weights) if series else (self.differences, weights)

    @property
    def coefficients(self) -> Mapping[str, float]:
        return {self.baseline: -1, self.candidate: 1}

    @cached_property
    def summary(self) -> DifferenceSummary:
        if summary := self.estimates.summarize_pair(self.baseline, self.candidate):
            return summary
        values, weights = self.distribution
        return summarize_differences(values[None], self.differences_and_tolerances[1][None], weights)[0]

    @property
    def has_constant_difference(self) -> bool:
        return self.summary.is_constant

    @cached_property
    def moments(self) -> Moments:
        moments = self.summary.moments
        mean, sd = moments.mean if self.estimate else 0.0, 0.0 if self.has_constant_difference else moments.sd
        return Moments(moments.n, mean, sd)

    @cached_property
    def discordant_counts(self) -> tuple[float, float, float]:
        """The rows where only the candidate has 1, those where only the baseline has, and all rows."""
        counts, (first, second) = self.estimates.joint_success_counts, self.model_indices
        both = counts[first, second]
        return (
            float(counts[second, second] - both),
            float(counts[first, first] - both),
            self.estimates.row_count,
        )

    @cached_property
    def is_identical(self) -> bool:
        if self.estimate:
            return False
        if self.estimates.is_binary:
            return self.discordant_counts[:2] == (0, 0)
        if self.estimates.is_row_mean:
            return not self.distribution[0].any()
        outputs = self.estimates.observations.outputs
        return np.array_equal(outputs[self.baseline], outputs[self.candidate])

    @property
    def root_factor(self) -> float:
        """Converts a difference of means to the difference of their roots: (a - b) / (√a + √b)."""
        values = self.estimates.values
        return 1 / (values[self.baseline] + values[self.candidate]) if self.estimates.is_root else 1.0

    @cached_property
    def signed_rank_result(self) -> InferenceResult:
        """Cached, because Nemenyi's test reports the same estimate and interval."""
        # On many samples the Hodges-Lehmann estimate costs more than all other tests together.
        is_secondary = self.estimates.design.unit == "samples" and self.estimates.options.test != "wilcoxon"
        include_estimate = self.estimates_location and not (is_secondary and len(self.differences) > 20_000)
        return run_signed_rank_test(
            *self.differences_and_tolerances, self.estimates.weights, include_estimate=include_estimate
        )

    def subtract_arrays(self, arrays: ArraysByModel) -> FloatArray:
        return arrays[self.candidate] - arrays[self.baseline]

    def compute_jackknife(self, group_codes: IntArray) -> FloatArray:
        return self.subtract_arrays(self.estimates.replicates.compute_group_jackknife(group_codes))

    @override
    def widen_for_skewness(self, interval: Interval, alpha: float) -> Interval:
        estimates = self.estimates
        if isinstance(estimates.metric.estimator, RocArea):
            influence = self.subtract_arrays(estimates.replicates.influence)
            lower_auc = min(self.baseline_value, estimates.values[self.candidate])
            sizes = estimates.row_count, lower_auc, estimates.effective_sample_size
            misranking = compute_misranking_allowance(influence, *sizes)
            allowance = compute_skewness_allowance(influence, estimates.replicates.weights, alpha)
            return interval[0] + min(allowance, -misranking), interval[1] + max(allowance, misranking)
        if not estimates.is_continuous_mean:
            return interval
        allowance = compute_skewness_allowance(*self.distribution, alpha)
        return widen_interval(interval, allowance * self.root_factor)


@define_record
class UnpairedContrast(Contrast):
    """A contrast of independent samples, each with its own rows and design."""

    @property
    @abstractmethod
    def estimands(self) -> tuple[ModelEstimand, ...]:
        """One per entry of `samples`."""

    @property
    @override
    def samples(self) -> tuple[ModelEstimates, ...]:
        return tuple(estimand.estimates for estimand in self.estimands)

    @cached_property
    def pseudocount(self) -> int:
        """Pseudo-observations per outcome and sample, four in total (Agresti and Caffo 2000).

        Without them, 0 successes in 10 would have no variance.
        """
        is_binary = all(sample.is_binary for sample in self.samples)
        return 2 // len(self.samples) if is_binary and any(map(has_rare_outcome, self.estimands)) else 0

    @cached_property
    def mean_estimates(self) -> list[MeanEstimate]:
        """One per sample. A clustered standard error is never below that of independent rows."""
        means = []
        for estimand in self.estimands:
            design, moments = estimand.estimates.design, estimand.moments
            row_count, mean, sd = moments.n, moments.mean, moments.sd
            if self.pseudocount:
                successes, row_count = mean * row_count + self.pseudocount, row_count + 2 * self.pseudocount
                mean = successes / row_count
                sd = math.sqrt(mean * (1 - mean) * row_count / (row_count - 1))
            error = sd * math.sqrt(design.compute_variance_factor(row_count))
            if design.cluster_count:
                error = max(error, design.estimate_standard_error(estimand).value)
            df: float = estimand.estimates.unit_count - 1
            if design.unit == "time_steps":
                error, df = astuple(design.estimate_standard_error(estimand))
            means.append(MeanEstimate(mean, error, df))
        return means

    @cached_property
    def welch_result(self) -> InferenceResult | None:
        """Against a constant, Welch's test is the one-sample t test."""
        *baseline, candidate = self.mean_estimates
        result = run_welch_test(baseline[0] if baseline else MeanEstimate(self.baseline_value), candidate)
        return result and replace(result, estimate=self.estimate, signed_statistic=result.estimate)

    @override
    def widen_for_skewness(self, interval: Interval, alpha: float) -> Interval:
        """The allowance of the candidate extends one end, and that of the baseline the opposite end."""
        for sign, estimand in zip((1, -1), reversed(self.estimands), strict=False):
            sample = estimand.estimates
            if sample.is_continuous_mean:
                allowance = compute_skewness_allowance(*sample.get_distribution(estimand.model), alpha)
                derivative = 2 * estimand.estimate if sample.is_root else 1
                interval = widen_interval(interval, sign * allowance / derivative)
        return interval


@define_record
class TwoSampleContrast(UnpairedContrast):
    baseline_estimates: ModelEstimates

    @property
    @override
    def baseline_value(self) -> float:
        return self.baseline_estimates.values[self.baseline]

    @property
    @override
    def estimands(self) -> tuple[ModelEstimand, ...]:
        return ModelEstimand(self.baseline_estimates, self.baseline), ModelEstimand(
            self.estimates, self.candidate
        )


@define_record
class OneSampleContrast(UnpairedContrast):
    reference: float

    @property
    @override
    def baseline_value(self) -> float:
        return self.reference

    @property
    @override
    def estimands(self) -> tuple[ModelEstimand, ...]:
        return (ModelEstimand(self.estimates, self.candidate),)


def has_rare_outcome(estimand: ModelEstimand) -> bool:
    proportion, row_count = estimand.moments.mean, estimand.moments.n
    return (
        estimand.estimates.is_binary
        and min(proportion, 1 - proportion) * row_count < _MIN_OUTCOME_COUNT - 0.5
    )
