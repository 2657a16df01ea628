"""Tests of two or more independent samples, without scipy.stats, whose import would double the run time."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy import special

from mlcompare.arrays import FloatArray
from mlcompare.records import define_record
from mlcompare.results.base import Interval
from mlcompare.results.comparison import OmnibusResult
from mlcompare.stats.inference_result import InferenceResult, build_chi_square_result, clip_p_value
from mlcompare.stats.t_tests import Moments, run_t_test

_MAX_EXACT_PAIRS = 10_000
_MAX_SHIFT_PAIRS = 4_000_000


@define_record
class MeanEstimate:
    """An estimated mean. The defaults represent a known constant."""

    mean: float
    standard_error: float = 0.0
    df: float = math.inf


def run_welch_test(baseline: MeanEstimate, candidate: MeanEstimate) -> InferenceResult | None:
    """If one estimate is a constant, this is the one-sample t test."""
    if not (standard_error := math.hypot(baseline.standard_error, candidate.standard_error)):
        return None
    df = 1 / sum((group.standard_error / standard_error) ** 4 / group.df for group in (baseline, candidate))
    return run_t_test(candidate.mean - baseline.mean, standard_error, round(df, 10))


def compute_pooled_sd(groups: Sequence[Moments]) -> float:
    square_sum = sum((group.n - 1) * group.sd**2 for group in groups)
    return math.sqrt(square_sum / sum(group.n - 1 for group in groups))


def run_anova(groups: Sequence[Moments]) -> OmnibusResult | None:
    """Run the classical one-way ANOVA on moments, so that frequency weights need not be expanded."""
    n, pooled_sd = sum(group.n for group in groups), compute_pooled_sd(groups)
    if not pooled_sd:
        return None
    grand_mean = sum(group.n * group.mean for group in groups) / n
    df_between, df_within = len(groups) - 1, n - len(groups)
    statistic = sum(group.n * ((group.mean - grand_mean) / pooled_sd) ** 2 for group in groups) / df_between
    p_value = clip_p_value(special.fdtrc(df_between, df_within, statistic))
    return OmnibusResult(statistic=statistic, df=df_between, df_denominator=df_within, p_value=p_value)


def run_kruskal_wallis_test(groups: Sequence[FloatArray]) -> OmnibusResult:
    """`groups` must contain at least two distinct values."""
    rank_sums, variance = _sum_centered_ranks(_round_samples(groups))
    square_sum = sum(rank_sum**2 / len(group) for rank_sum, group in zip(rank_sums, groups, strict=True))
    return build_chi_square_result(square_sum / variance if variance else 0.0, len(groups) - 1)


def run_mann_whitney_test(
    baseline: FloatArray, candidate: FloatArray, *, include_estimate: bool
) -> InferenceResult:
    """Exact without ties. `include_estimate` adds the Hodges-Lehmann estimate and its interval."""
    rounded_baseline, rounded_candidate = _round_samples([baseline, candidate])
    statistic, p_value = _run_rank_sum_test(rounded_baseline, rounded_candidate)
    pair_count = len(baseline) * len(candidate)
    centered_u = statistic - pair_count / 2
    if not include_estimate or pair_count > _MAX_SHIFT_PAIRS:
        estimate = float(np.median(candidate) - np.median(baseline))
        return InferenceResult(estimate, p_value, statistic=statistic, signed_statistic=centered_u)
    differences = np.subtract.outer(rounded_candidate, rounded_baseline).ravel()
    shifts = np.unique(_round_samples([differences, rounded_baseline])[0])
    padding = float(np.ptp(shifts)) + float(np.abs(rounded_baseline).max()) or 1.0
    grid = np.concatenate([[shifts[0] - padding], (shifts[1:] + shifts[:-1]) / 2, [shifts[-1] + padding]])

    def compute_interval(alpha: float) -> Interval | None:
        def classify_shift(shift: float) -> int:
            """Return -1 if `shift` is rejected as too small, 1 if as too large, and 0 if not rejected."""
            shifted_u, shifted_p_value = _run_rank_sum_test(rounded_baseline, rounded_candidate - shift)
            return 0 if shifted_p_value >= alpha else -1 if shifted_u > pair_count / 2 else 1

        low, high = (bisect_left(grid, outcome, key=classify_shift) for outcome in (0, 1))
        return (float(shifts[low - 1]), float(shifts[high - 1])) if 0 < low < high < len(grid) else None

    estimate = float(np.median(differences))
    return InferenceResult(estimate, p_value, compute_interval, statistic, signed_statistic=centered_u)


def compute_min_rank_sum_p_value(n1: int, n2: int) -> float:
    """Return the p-value for completely separated samples of sizes `n1` and `n2`."""
    return 2 * math.exp(math.lgamma(n1 + 1) + math.lgamma(n2 + 1) - math.lgamma(n1 + n2 + 1))


def _run_rank_sum_test(baseline: FloatArray, candidate: FloatArray) -> tuple[float, float]:
    sizes, pair_count = (len(baseline), len(candidate)), len(baseline) * len(candidate)
    (_, centered_u), variance = _sum_centered_ranks([baseline, candidate])
    if pair_count <= _MAX_EXACT_PAIRS and len(np.union1d(baseline, candidate)) == sum(sizes):
        tail = _tabulate_u_cdf(*sorted(sizes))[round(pair_count / 2 - abs(centered_u))]
    else:
        sd = math.sqrt(variance * pair_count / sum(sizes))
        tail = special.ndtr((0.5 - abs(centered_u)) / sd) if sd else 0.5
    # For small samples with ties, the normal approximation can be below the minimum attainable p-value.
    return centered_u + pair_count / 2, clip_p_value(max(2 * tail, compute_min_rank_sum_p_value(*sizes)))


def _sum_centered_ranks(samples: Sequence[FloatArray]) -> tuple[list[float], float]:
    """Return each sample's sum of midranks minus their mean, and the variance of all midranks."""
    pooled = np.concatenate(samples)
    order = np.argsort(pooled, kind="stable")  # merges samples that are already sorted
    pooled = pooled[order]
    bounds = np.flatnonzero(np.concatenate([[True], pooled[1:] != pooled[:-1], [True]]))
    ranks = np.repeat((bounds[:-1] + bounds[1:] - len(pooled)) / 2, np.diff(bounds))
    codes = np.repeat(np.arange(len(samples)), [len(sample) for sample in samples])
    return np.bincount(codes[order], ranks).tolist(), float(ranks @ ranks) / (len(ranks) - 1)


@lru_cache(maxsize=64)
def _tabulate_u_cdf(smaller_size: int, larger_size: int) -> FloatArray:
    """The lower half. The frequencies are the coefficients of a Gaussian binomial, in exact integers."""
    frequencies = np.zeros(smaller_size * larger_size // 2 + 1, object)
    frequencies[0] = 1
    for step in range(1, smaller_size + 1):
        frequencies[larger_size + step :] -= frequencies[: -larger_size - step]
        for offset in range(step):
            frequencies[offset::step] = frequencies[offset::step].cumsum()
    return np.asarray(frequencies.cumsum() / math.comb(smaller_size + larger_size, smaller_size), np.float64)


def _round_samples(samples: Sequence[FloatArray]) -> list[FloatArray]:
    """Round to 12 digits of the median magnitude, so that values that differ by rounding error are tied."""
    scale = max(float(np.median(np.abs(sample))) for sample in samples)
    if not 1e-200 < scale < 1e200:
        return list(samples)
    return [np.round(sample, 12 - math.ceil(math.log10(scale))) for sample in samples]
