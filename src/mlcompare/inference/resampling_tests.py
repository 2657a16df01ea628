"""The paired bootstrap and the paired permutation test of a contrast."""

import math
from dataclasses import replace

import numpy as np

from mlcompare.inference.contrasts import PairedContrast
from mlcompare.limits import MAX_RESAMPLES, compute_required_resamples
from mlcompare.stats.bootstrap import ResamplingConfig
from mlcompare.stats.bootstrap_intervals import MIN_TAIL_COUNT, QuantileAdjustment, run_percentile_test
from mlcompare.stats.inference_result import InferenceResult
from mlcompare.stats.permutation import run_constant_difference_test, run_sign_flip_test, run_swap_test


def run_bootstrap_test(contrast: PairedContrast) -> InferenceResult | None:
    estimates, replicates = contrast.estimates, contrast.estimates.replicates
    draws = contrast.subtract_arrays(replicates.bootstrap)
    # For a mean it is a secondary test, with the textbook interval. Otherwise few rows widen the interval.
    sample_size = math.inf if estimates.is_row_mean else estimates.effective_sample_size
    adjustment = QuantileAdjustment(sample_size)
    if estimates.options.ci == "bca":
        jackknife, counts = (
            contrast.subtract_arrays(replicates.unit_jackknife),
            replicates.units.multiplicities,
        )
        adjustment = QuantileAdjustment.from_bca(sample_size, contrast.estimate, draws, jackknife, counts)
    size = contrast.family_size
    required = compute_required_resamples(size, estimates.options.alpha) if size > 1 else 0
    return run_percentile_test(contrast.estimate, draws, adjustment, contrast.tolerance, required)


def run_permutation_test(contrast: PairedContrast) -> InferenceResult:
    """The test must stay exact, so a p value that `resamples` limit is resampled again, not extrapolated."""
    estimates = contrast.estimates
    config, alpha = estimates.replicates.config, estimates.options.alpha
    if estimates.is_row_mean and estimates.options.test != "permutation":  # it is a secondary test
        return _run_permutations(contrast, config)
    max_resamples = min(compute_required_resamples(contrast.family_size, alpha), MAX_RESAMPLES)
    while True:
        result = _run_permutations(contrast, config)
        is_unresolved = alpha / contrast.family_size <= result.p_value < 2 * MIN_TAIL_COUNT / config.resamples
        if not (is_unresolved and result.resample_count and config.resamples < max_resamples):
            return result
        config = replace(config, resamples=min(max(5 * config.resamples, max_resamples // 8), max_resamples))


def _run_permutations(contrast: PairedContrast, config: ResamplingConfig) -> InferenceResult:
    estimates, replicates = contrast.estimates, contrast.estimates.replicates
    if estimates.is_row_mean and not estimates.is_root:
        if contrast.has_constant_difference:
            return run_constant_difference_test(contrast.estimate, estimates.row_count)
        return run_sign_flip_test(contrast.differences, estimates.weights, contrast.tolerance, config)
    observations, indices, weights = (
        estimates.observations,
        replicates.rows.row_indices,
        replicates.rows.weights,
    )
    target = observations.target.select_rows(np.tile(indices, 2))
    outputs = np.concatenate(
        [observations.outputs[m][indices] for m in (contrast.baseline, contrast.candidate)]
    )
    statistics = estimates.metric.build_statistics(target, outputs, np.tile(weights / 2, 2))
    return run_swap_test(contrast.estimate, statistics, weights, config)
