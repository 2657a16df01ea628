"""Tests based on Student's t distribution, and the 5x2cv F test."""

import math
from functools import lru_cache
from typing import Self

import numpy as np
from scipy import special

from mlcompare.arrays import FloatArray
from mlcompare.records import define_record
from mlcompare.results.base import Interval
from mlcompare.stats.inference_result import InferenceResult, clip_p_value


@define_record
class Moments:
    n: float
    mean: float
    sd: float

    @classmethod
    def from_values(cls, values: FloatArray, weights: FloatArray) -> Self:
        return cls.from_rows(values[None], weights)[0]

    @classmethod
    def from_rows(cls, values: FloatArray, weights: FloatArray) -> list[Self]:
        n = float(weights.sum())
        means = (values * weights).sum(axis=1) / n
        scales = np.abs(means) + np.abs(values[:, 0])  # prevents overflow and underflow of the squares
        scales[scales == 0] = 1
        square_sums = (((values - means[:, None]) / scales[:, None]) ** 2 * weights).sum(axis=1)
        sds = scales * np.sqrt(square_sums / (n - 1 if n > 1 else math.inf))
        return [cls(n, mean, sd) for mean, sd in zip(means.tolist(), sds.tolist(), strict=True)]


def run_t_test(estimate: float, standard_error: float, df: float) -> InferenceResult | None:
    """Return None if t is undefined. An infinite `df` gives a z test."""
    if not (standard_error > 0 and df > 0):
        return None

    def compute_interval(alpha: float) -> Interval:
        half_width = compute_critical_t(alpha, df) * standard_error
        return estimate - half_width, estimate + half_width

    t, finite_df = estimate / standard_error, df if math.isfinite(df) else None
    p_value = clip_p_value(2 * compute_t_cdf(-abs(t), df))
    return InferenceResult(estimate, p_value, compute_interval, t, finite_df, standard_error=standard_error)


def run_mean_test(moments: Moments, test_to_train_ratio: float = 0.0) -> InferenceResult | None:
    """Run the paired t test or, with `test_to_train_ratio`, Nadeau and Bengio's (2003) corrected t."""
    return run_t_test(
        moments.mean, moments.sd * math.sqrt(1 / moments.n + test_to_train_ratio), moments.n - 1
    )


def run_five_by_two_t_test(differences: FloatArray) -> InferenceResult | None:
    """Dietterich (1998). `differences` has shape (5, 2); only `differences[0, 0]` is tested and estimated."""
    return run_t_test(float(differences[0, 0]), math.sqrt(_compute_within_variance(differences)), 5)


def run_five_by_two_f_test(differences: FloatArray) -> InferenceResult | None:
    """Alpaydin (1999). There is no interval, because variance between repetitions alone can reject."""
    if not (variance := _compute_within_variance(differences)):
        return None
    statistic = float(np.mean(differences**2)) / variance
    p_value = clip_p_value(special.fdtrc(10, 5, statistic))
    return InferenceResult(float(differences.mean()), p_value, statistic=statistic, df=10, df_denominator=5)


def run_jackknife_test(estimate: float, replicates: FloatArray, tolerance: float) -> InferenceResult | None:
    """`replicates` holds the delete-one estimate for each cluster."""
    return run_t_test(estimate, compute_jackknife_standard_error(replicates, tolerance), len(replicates) - 1)


def compute_jackknife_standard_error(replicates: FloatArray, tolerance: float) -> float:
    """Return the standard error from delete-one `replicates`, or 0 if they differ only by rounding error."""
    sd = float(np.std(replicates))
    return sd * math.sqrt(len(replicates) - 1) if sd > tolerance / 100 else 0.0


def compute_t_cdf(statistic: float, df: float) -> float:
    return float(special.stdtr(df, statistic) if math.isfinite(df) else special.ndtr(statistic))


@lru_cache(maxsize=256)  # the comparisons of a family share their degrees of freedom
def compute_critical_t(alpha: float, df: float) -> float:
    return -float(special.stdtrit(df, alpha / 2) if math.isfinite(df) else special.ndtri(alpha / 2))


def _compute_within_variance(differences: FloatArray) -> float:
    variance = float(np.mean(np.var(differences, axis=1, ddof=1)))
    return variance if variance > 1e-24 * float(np.mean(differences**2)) else 0.0
