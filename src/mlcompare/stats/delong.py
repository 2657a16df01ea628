"""DeLong's test of ROC AUC, and intervals that keep their coverage when one class is small.

An `influence` array holds the placement values, scaled so that their mean is the AUC or the AUC difference.
"""

import math
from dataclasses import replace
from typing import Self

import numpy as np
from scipy import special

from mlcompare.arrays import FloatArray, IntArray
from mlcompare.records import define_record
from mlcompare.results.base import Interval
from mlcompare.stats.inference_result import InferenceResult, clip_p_value
from mlcompare.stats.root_finding import find_root
from mlcompare.stats.t_tests import compute_critical_t, compute_t_cdf, run_t_test
from mlcompare.sufficient_statistics import sum_by_code

MAX_SMALL_CLASS_SIZE = 100  # up to this size, DeLong's interval is too narrow for an AUC near 1
# A small class often lacks the rows that a model misranks, so its sum of squares is increased by this amount.
_UNOBSERVED_SQUARES = 0.02


@define_record
class AucEstimate:
    value: float
    standard_error: float  # DeLong's
    minority_count: float  # the rows outside the largest class

    @classmethod
    def from_influence(cls, influence: FloatArray, classes: IntArray, weights: FloatArray) -> Self | None:
        """Return None if a class has too few rows for a variance."""
        n = float(weights.sum())
        mean = float(np.sum(influence * weights) / n)
        counts = sum_by_code(classes, weights)
        squares = sum_by_code(classes, weights * (influence - mean) ** 2)
        counts, squares = counts[counts > 0], squares[counts > 0]
        if len(counts) == 2 and counts.min() < 2:
            return None
        error = math.sqrt(np.sum(squares * counts / np.maximum(counts - 1, 1))) / n
        return cls(mean, error if error > 1e-14 else 0.0, n - float(counts.max()))

    def compute_interval(self, alpha: float) -> Interval | None:
        """DeLong's interval on the logit scale. For a small class, it extends to the smoothed limits."""
        if not (self.standard_error and 0 < self.value < 1 and self.minority_count > 1):
            return None
        quantile = compute_critical_t(alpha, self.minority_count - 1)
        low = self.value - self.compute_logit_distance(-quantile)
        high = self.value + self.compute_logit_distance(quantile)
        if self.minority_count > MAX_SMALL_CLASS_SIZE:
            return low, high
        mirrored = replace(self, value=1 - self.value)
        return min(low, self._compute_smoothed_limit(alpha)), max(
            high, 1 - mirrored._compute_smoothed_limit(alpha)
        )

    def _compute_smoothed_limit(self, alpha: float) -> float:
        """The lower limit with half a pseudo-observation that ranks last, as in Jeffreys' binomial interval.

        It is a quantile of the beta distribution with the mean and variance of the Bayesian bootstrap.
        """
        count, total = self.minority_count, self.minority_count + 0.5
        mean = self.value * count / total
        squares = self.standard_error**2 * count * (count - 1) + 0.5 * self.value * mean
        concentration = mean * (1 - mean) * total * (total + 1) / squares - 1
        if concentration <= 0:  # the other classes contribute more variance than the rows of one can have
            return 0.0
        return float(special.betaincinv(mean * concentration, (1 - mean) * concentration, alpha / 2))

    def compute_logit_distance(self, quantile: float) -> float:
        """The distance to the logit-scale limit at `quantile`, which is negative for the lower limit."""
        if not (self.standard_error and 0 < self.value < 1):
            return 0.0
        shift = quantile * self.standard_error / (self.value * (1 - self.value))
        return abs(float(special.expit(special.logit(self.value) + shift)) - self.value)


def run_delong_test(
    influence: FloatArray, classes: IntArray, weights: FloatArray, *, use_t_distribution: bool = False
) -> InferenceResult | None:
    """With `use_t_distribution`, the null distribution is t with the minority class's degrees of freedom."""
    if not (auc := AucEstimate.from_influence(influence, classes, weights)):
        return None
    df = auc.minority_count - 1 if use_t_distribution else math.inf
    return run_t_test(auc.value, auc.standard_error, df)


def run_mover_test(
    baseline_influence: FloatArray, candidate_influence: FloatArray, classes: IntArray, weights: FloatArray
) -> InferenceResult | None:
    """Each limit is the wider of a t limit and the MOVER limit (Zou and Donner 2008) from logit intervals."""
    baseline, candidate, difference = (
        AucEstimate.from_influence(influence, classes, weights)
        for influence in (baseline_influence, candidate_influence, candidate_influence - baseline_influence)
    )
    if not (baseline and candidate and difference):
        return None
    estimate, variance, df = difference.value, difference.standard_error**2, difference.minority_count - 1
    # Two perfect rankings can differ on other rows. Any other constant difference is left to the caller.
    if not variance and not math.isclose(min(baseline.value, candidate.value), 1):
        return None
    errors = baseline.standard_error, candidate.standard_error
    correlation = (math.hypot(*errors) ** 2 - variance) / (2 * math.prod(errors)) if all(errors) else 0.0
    standard_error = math.sqrt(variance + _UNOBSERVED_SQUARES / difference.minority_count**2)

    def compute_distance(quantile: float) -> float:
        """To the upper limit for a positive `quantile`, and to the lower limit for a negative one."""
        x, y = candidate.compute_logit_distance(quantile), baseline.compute_logit_distance(-quantile)
        return max(abs(quantile) * standard_error, math.sqrt(max(x**2 + y**2 - 2 * correlation * x * y, 0)))

    def compute_interval(alpha: float) -> Interval:
        quantile = compute_critical_t(alpha, df)
        return estimate - compute_distance(-quantile), estimate + compute_distance(quantile)

    # The statistic is the quantile at which the limit nearer to zero reaches zero.
    sign, magnitude = math.copysign(1, estimate), abs(estimate)
    t = find_root(
        lambda quantile: compute_distance(-sign * quantile) - magnitude, 0, magnitude / standard_error
    )
    p_value = clip_p_value(2 * compute_t_cdf(-t, df))
    return InferenceResult(estimate, p_value, compute_interval, sign * t, df, standard_error=standard_error)
