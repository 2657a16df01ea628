"""The results of all selected tests on one contrast."""

from dataclasses import replace
from functools import cached_property
from typing import Self

from mlcompare.diagnostics import DiagnosticCode
from mlcompare.inference.contrasts import Contrast, PairedContrast
from mlcompare.inference.degeneracy import force_null_result, run_primary_test
from mlcompare.inference.effect_sizes import EffectSummary, summarize_effect
from mlcompare.inference.hypothesis_tests import PAIRED_T, WELCH, AnyTest
from mlcompare.inference.multilevel_tests import SingleLevelTest
from mlcompare.inference.sample_size import SampleSizeProjection
from mlcompare.inference.selection import SelectedTests
from mlcompare.records import define_record
from mlcompare.results.base import Interval
from mlcompare.results.comparison import MethodResult
from mlcompare.stats.inference_result import InferenceResult

_NO_VARIANCE_CODES = (DiagnosticCode.UNDEFINED, DiagnosticCode.ONE_MEASUREMENT, DiagnosticCode.TOO_FEW_ROWS)


@define_record
class Safeguard:
    """A second interval that must also exclude a loss before a margin counts as met."""

    interval: Interval
    code: DiagnosticCode  # reported if it does not


@define_record
class ContrastResult:
    """Holds only scalars, because a family can have 100,000 results. The rest is recomputed on request."""

    contrast: Contrast  # with empty caches
    selected: SelectedTests
    test: AnyTest  # `selected.primary`, unless a degenerate contrast required another
    estimate: float  # of `test`; NaN if the metric is undefined or the location was not estimated
    direction: int  # the sign of the difference that `test` indicates
    degeneracy: DiagnosticCode | None
    resample_count: int | None  # of `test`, if its p value is a Monte Carlo estimate
    method_results: dict[AnyTest, MethodResult]  # `multiplicity.adjust_family` replaces the entries
    effect: EffectSummary

    @classmethod
    def from_contrast(cls, contrast: Contrast, selected: SelectedTests) -> Self:
        primary = run_primary_test(contrast, selected)
        inferences = {primary.test: primary.inference}
        has_no_evidence = primary.degeneracy in (DiagnosticCode.UNDEFINED, DiagnosticCode.ONE_MEASUREMENT)
        for test in () if has_no_evidence or contrast.estimates.row_count < 2 else selected.reported:
            if test is not primary.test:
                inference = test.run_test(contrast.inner if test in selected.per_sample else contrast)
                if primary.degeneracy is DiagnosticCode.IDENTICAL:
                    inference = force_null_result(inference)
                if inference:
                    inferences[test] = inference
        method_results = {
            test: MethodResult(
                statistic=inference.statistic,
                df=inference.df,
                df_denominator=inference.df_denominator,
                p_value=inference.p_value,
                p_adjusted=inference.p_value,
                interval=_compute_bounded_interval(contrast, inference, contrast.estimates.options.alpha),
                per_sample=test in selected.per_sample or None,
                across=test.across if isinstance(test, SingleLevelTest) else None,
            )
            for test, inference in inferences.items()
        }
        return cls(
            contrast=replace(contrast),
            selected=selected,
            test=primary.test,
            estimate=primary.inference.estimate,
            direction=primary.inference.direction,
            degeneracy=primary.degeneracy,
            resample_count=primary.inference.resample_count,
            method_results=method_results,
            effect=summarize_effect(contrast, selected),
        )

    @property
    def primary(self) -> MethodResult:
        return self.method_results[self.test]

    @property
    def is_rank_based(self) -> bool:
        return self.test.is_rank_test and self.degeneracy in (None, DiagnosticCode.ALPHA_UNREACHABLE)

    @cached_property
    def safeguard(self) -> Safeguard | None:
        """Rare large losses do not affect a rank test, and make a symmetric interval too narrow."""
        contrast, interval, code = replace(self.contrast), self.primary.interval, DiagnosticCode.SKEWED
        alpha = contrast.estimates.options.alpha
        if self.is_rank_based:
            mean_test = (PAIRED_T if isinstance(contrast, PairedContrast) else WELCH).run_test(contrast)
            interval, code = (
                mean_test.compute_interval(alpha) if mean_test else None,
                DiagnosticCode.MEAN_DISAGREES,
            )
        elif self.degeneracy or contrast.estimates.design.variance_floor:
            return None  # on folds, the corrected variance is already wider than skewness requires
        return interval and Safeguard(contrast.widen_for_skewness(interval, alpha), code)

    def compute_interval(self, alpha: float) -> Interval | None:
        if alpha == self.contrast.estimates.options.alpha:
            return self.primary.interval
        inference = run_primary_test(replace(self.contrast), self.selected).inference
        return _compute_bounded_interval(self.contrast, inference, alpha)

    def project_sample_size(self, widened_interval: Interval | None = None) -> SampleSizeProjection | None:
        """None without a variance. With `widened_interval`, the test's own projection is too small."""
        if widened_interval:
            half_width = max(abs(end - self.estimate) for end in widened_interval)
            sample = self.contrast.smallest_sample
            return SampleSizeProjection.from_half_width(half_width, sample, sample.options.alpha)
        if self.degeneracy in _NO_VARIANCE_CODES:
            return None
        primary = run_primary_test(replace(self.contrast), self.selected)
        primary = primary.limiting or primary
        return primary.test.project_sample_size(primary.contrast, primary.inference)


def _compute_bounded_interval(
    contrast: Contrast, inference: InferenceResult, alpha: float
) -> Interval | None:
    """Clipped to the largest difference that two values of the metric can have."""
    interval, (low, high) = inference.compute_interval(alpha), contrast.estimates.metric.bounds
    return interval and (max(interval[0], low - high), min(interval[1], high - low))
