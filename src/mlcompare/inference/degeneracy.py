"""Runs the primary test, and handles the contrasts on which it is undefined or has no variance."""

import math
from dataclasses import replace

from mlcompare.diagnostics import DiagnosticCode
from mlcompare.inference.bias import allow_for_bias
from mlcompare.inference.contrasts import Contrast, PairedContrast
from mlcompare.inference.hypothesis_tests import GUARDED_NEMENYI, NEMENYI, PERMUTATION, AnyTest, unite_results
from mlcompare.inference.selection import SelectedTests
from mlcompare.records import define_record
from mlcompare.scoring.metric import InputType
from mlcompare.stats.inference_result import InferenceResult, compute_no_interval
from mlcompare.stats.permutation import run_constant_difference_test

_MAX_PLAUSIBLE_RANK = 20


@define_record
class PrimaryResult:
    test: AnyTest
    contrast: Contrast  # the one that `test` ran on: the inner contrast, for a per-sample test
    inference: InferenceResult
    degeneracy: DiagnosticCode | None = None
    limiting: PrimaryResult | None = None  # the per-sample test, if its p value is the larger

    @classmethod
    def from_degeneracy(cls, test: AnyTest, contrast: Contrast, code: DiagnosticCode) -> PrimaryResult:
        """The result of a contrast that provides no evidence."""
        return cls(test, contrast, InferenceResult(contrast.estimate, 1.0), code)


def run_primary_test(contrast: Contrast, selected: SelectedTests) -> PrimaryResult:
    result = _run_at_each_level(contrast, selected)
    inference = allow_for_bias(result.inference, result.contrast)
    return result if inference is result.inference else replace(result, inference=inference)


def _run_at_each_level(contrast: Contrast, selected: SelectedTests) -> PrimaryResult:
    test, inner = selected.primary, contrast.inner
    if inner and test in selected.per_sample:
        return _run_test(test, inner)
    has_runs_of_samples = selected.per_sample and contrast.estimates.design.unit == "runs"
    if not (inner and has_runs_of_samples and test is selected.default) or math.isnan(contrast.estimate):
        return _run_test(test, contrast)
    assert isinstance(contrast, PairedContrast)
    if contrast.has_constant_difference:  # the seed has no effect, so only the samples vary
        return _run_test(selected.per_sample[0], inner)
    result = _run_test(test, contrast)
    if result.degeneracy:
        return result
    # Agreement between runs says nothing about other samples, so the per-sample uncertainty still applies.
    per_sample = selected.per_sample[0].run_test(inner) or result.inference
    is_limiting = per_sample.p_value > result.inference.p_value
    limiting = PrimaryResult(selected.per_sample[0], inner, per_sample) if is_limiting else None
    return replace(result, inference=unite_results(result.inference, per_sample), limiting=limiting)


def _run_test(test: AnyTest, contrast: Contrast) -> PrimaryResult:
    if math.isnan(contrast.estimate):
        return PrimaryResult.from_degeneracy(test, contrast, DiagnosticCode.UNDEFINED)
    if isinstance(contrast, PairedContrast) and (degenerate := _check_paired_contrast(test, contrast)):
        return degenerate
    if inference := test.run_test(contrast):
        code = None if test.can_reach_alpha(contrast) else DiagnosticCode.ALPHA_UNREACHABLE
        return PrimaryResult(test, contrast, inference, code)
    if isinstance(contrast, PairedContrast):
        return _handle_zero_variance(test, contrast)
    return PrimaryResult.from_degeneracy(test, contrast, DiagnosticCode.ONE_MEASUREMENT)


def _check_paired_contrast(test: AnyTest, contrast: PairedContrast) -> PrimaryResult | None:
    estimates = contrast.estimates
    if estimates.row_count < 2:
        return PrimaryResult.from_degeneracy(test, contrast, DiagnosticCode.TOO_FEW_ROWS)
    if contrast.is_identical:
        # Label metrics keep an interval, because the models may disagree on rows outside the sample.
        is_label_statistic = estimates.metric.input_type is InputType.LABELS and not estimates.is_row_mean
        inference = test.run_test(contrast) if estimates.is_binary or is_label_statistic else None
        return PrimaryResult(test, contrast, force_null_result(inference), DiagnosticCode.IDENTICAL)
    if estimates.design.run_counts:  # the runs can vary although the rows do not
        return None
    if _is_repeated_measurement(contrast):
        return PrimaryResult.from_degeneracy(test, contrast, DiagnosticCode.ONE_MEASUREMENT)
    uses_mean_ranks = test in (NEMENYI, GUARDED_NEMENYI)
    if estimates.is_continuous_mean and contrast.has_constant_difference and not uses_mean_ranks:
        return _handle_zero_variance(test, contrast)
    return None


def force_null_result(inference: InferenceResult | None) -> InferenceResult:
    """For identical models, every test has p = 1."""
    return replace(inference, p_value=1.0) if inference else InferenceResult(0.0, 1.0)


def _handle_zero_variance(test: AnyTest, contrast: PairedContrast) -> PrimaryResult:
    estimates = contrast.estimates
    # The variance of the 5x2cv tests can be zero although the differences vary.
    if not contrast.has_constant_difference if estimates.is_row_mean else estimates.effective_sample_size < 2:
        return PrimaryResult.from_degeneracy(test, contrast, DiagnosticCode.TOO_FEW_ROWS)
    if not contrast.estimate:  # such as different scores in the same order
        return PrimaryResult.from_degeneracy(test, contrast, DiagnosticCode.IDENTICAL)
    inference = PERMUTATION.run_test(contrast)
    assert inference
    p_value = inference.p_value
    if cluster_count := estimates.design.cluster_count:
        p_value = max(p_value, run_constant_difference_test(contrast.estimate, cluster_count).p_value)
    inference = replace(inference, p_value=p_value, compute_interval=compute_no_interval)
    return PrimaryResult(PERMUTATION, contrast, inference, DiagnosticCode.CONSTANT_GAP)


def _is_repeated_measurement(contrast: PairedContrast) -> bool:
    estimates, models = contrast.estimates, (contrast.baseline, contrast.candidate)
    if estimates.metric.input_type is not InputType.PRECOMPUTED or not estimates.is_continuous_mean:
        return False
    if estimates.inner or not estimates.constant_models.issuperset(models):
        return False
    # A table of ranks is constant if one model always wins, and that is evidence.
    values = [estimates.values[model] for model in models]
    are_ranks = all(1 <= value <= _MAX_PLAUSIBLE_RANK and 2 * value % 1 == 0 for value in values)
    return not (estimates.design.unit == "datasets" and are_ranks)
