"""Paired permutation tests: under the null, the outputs of two models are exchangeable within each row."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from mlcompare.arrays import FloatArray
from mlcompare.stats.bootstrap import ResamplingConfig, aggregate_buckets, create_multiplier
from mlcompare.stats.bootstrap_intervals import run_percentile_test
from mlcompare.stats.inference_result import InferenceResult, clip_p_value
from mlcompare.stats.numerics import sort_weighted
from mlcompare.sufficient_statistics import SufficientStatistics, build_mean_statistics

_MAX_EXACT_ROWS = 20


def run_constant_difference_test(difference: float, n: float) -> InferenceResult:
    """Run the sign-flip test on `n` equal differences: 2 of the 2**n sign patterns are as extreme."""
    return InferenceResult(difference, clip_p_value(2 * 0.5**n) if difference else 1.0)


def run_sign_flip_test(
    differences: FloatArray, weights: FloatArray, tolerance: float, config: ResamplingConfig
) -> InferenceResult:
    """Flipping the signs of a subset lowers the mean if and only if the subset's mean is positive.

    The subset means therefore give both the p-value and the interval that inverts it (Hartigan 1969).
    """
    values, counts = sort_weighted(differences, weights)
    starts = np.flatnonzero(np.diff(values, prepend=np.nan))
    distinct_values, counts = values[starts], np.add.reduceat(counts, starts)
    statistics = build_mean_statistics(distinct_values, counts.sum())
    (buckets,) = aggregate_buckets([(statistics, 0)], counts, config.seed)
    if is_exact := counts.sum() <= _MAX_EXACT_ROWS:
        subset_sums = np.zeros((1, 2))
        for bucket in buckets:
            subset_sums = np.concatenate([subset_sums, subset_sums + bucket])
        subset_sums = subset_sums[1:]
    else:
        columns = buckets.T.copy()  # two products with a vector are twice as fast as one with both
        subset_sums = _map_swap_masks(lambda masks: np.matvec(masks, columns).T, len(buckets), config)
    mean, subset_means = statistics.compute_value(counts), statistics.evaluate_sums(subset_sums)
    result = run_percentile_test(mean if abs(mean) > tolerance else 0.0, subset_means, tolerance=tolerance)
    if result is None:
        return run_constant_difference_test(mean, counts.sum())
    return replace(result, resample_count=None) if is_exact else result


def run_swap_test(
    difference: float, stacked: SufficientStatistics, weights: FloatArray, config: ResamplingConfig
) -> InferenceResult:
    """Test any metric. `stacked` holds the baseline's rows followed by the candidate's rows."""
    baseline, candidate = aggregate_buckets([(stacked, 0), (stacked, len(weights))], weights, config.seed)
    baseline_sums, candidate_sums = np.asarray(baseline.sum(axis=0)), np.asarray(candidate.sum(axis=0))
    multiply, bucket_count = create_multiplier([candidate - baseline], baseline.shape[0]), baseline.shape[0]

    def evaluate_swaps(masks: FloatArray) -> FloatArray:
        delta = next(multiply(masks))
        return stacked.evaluate_sums(candidate_sums - delta) - stacked.evaluate_sums(baseline_sums + delta)

    observed = float(evaluate_swaps(np.zeros((1, bucket_count)))[0])
    if not observed * difference > 0:
        return InferenceResult(difference, 1.0)
    permuted = _map_swap_masks(evaluate_swaps, bucket_count, config, is_thread_safe=stacked.is_thread_safe)
    # For large samples `stacked` is linearized, so its differences are rescaled to the exact `difference`.
    replicates = difference - permuted * difference / observed
    result = run_percentile_test(difference, replicates, tolerance=1e-9 * abs(difference))
    return result or InferenceResult(difference, 1.0)


def _map_swap_masks(
    function: Callable[[FloatArray], FloatArray],
    unit_count: int,
    config: ResamplingConfig,
    *,
    is_thread_safe: bool = True,
) -> FloatArray:
    def run_chunk(chunk_index: int, size: int) -> FloatArray:
        rng = np.random.default_rng([config.seed, 3, chunk_index])
        bit_count = size * unit_count
        bits = np.unpackbits(np.frombuffer(rng.bytes(bit_count // 8 + 1), np.uint8), bitorder="little")
        return function(bits[:bit_count].reshape(size, unit_count).astype(np.float64))

    return config.map_chunks(run_chunk, unit_count, is_thread_safe=is_thread_safe)
