"""Percentile and BCa intervals from bootstrap replicates, and the p-values that invert them."""

import math
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import special

from mlcompare.arrays import FloatArray
from mlcompare.records import define_record
from mlcompare.results.base import Interval
from mlcompare.stats.inference_result import InferenceResult, clip_p_value
from mlcompare.stats.t_tests import compute_critical_t, compute_t_cdf

MIN_TAIL_COUNT = 20  # fewer replicates do not resolve a tail probability
_MIN_LEVEL = 1e-300


@define_record
class QuantileAdjustment:
    """Maps a tail probability to a quantile level of the replicates. The default is the identity."""

    effective_sample_size: float = math.inf  # a small value widens the interval, as t does (Hesterberg 2015)
    bias: float = 0.0  # BCa bias correction
    acceleration: float = 0.0  # BCa acceleration

    @classmethod
    def from_bca(
        cls, n: float, estimate: float, replicates: FloatArray, jackknife: FloatArray, weights: FloatArray
    ) -> Self:
        """`n` is the effective sample size, and `weights` are the multiplicities of `jackknife`."""
        is_finite, replicates = np.isfinite(jackknife), replicates[np.isfinite(replicates)]
        jackknife, weights = jackknife[is_finite], weights[is_finite]
        if not len(jackknife) or not len(replicates):
            return cls(n)
        doubled_rank = np.count_nonzero(replicates < estimate) + np.count_nonzero(replicates <= estimate) + 1
        influence = np.average(jackknife, weights=weights) - jackknife
        influence /= np.abs(influence).max() or 1  # prevents overflow of the cubes
        square_sum = float(np.sum(weights * influence**2))
        acceleration = float(np.sum(weights * influence**3)) / (6 * square_sum**1.5) if square_sum else 0.0
        return cls(n, float(special.ndtri(doubled_rank / (2 * len(replicates) + 2))), acceleration)

    def compute_critical_value(self, tail: float) -> float:
        return compute_critical_t(2 * tail, self._df) * self._expansion_factor

    def compute_quantile_level(self, tail: float) -> float:
        if self == _IDENTITY:
            return tail
        z = self.bias - self.compute_critical_value(tail)
        denominator = 1 - self.acceleration * z
        return float(special.ndtr(self.bias + z / denominator)) if denominator > 0 else 0.0

    def compute_tail_probability(self, level: float) -> float:
        if self == _IDENTITY or level >= 1:
            return level
        z = float(special.ndtri(level)) - self.bias
        if (denominator := 1 + self.acceleration * z) <= 0:
            return float(z > 0)
        return compute_t_cdf((z / denominator - self.bias) / self._expansion_factor, self._df)

    @property
    def _df(self) -> float:
        return max(self.effective_sample_size - 1, 1)

    @property
    def _expansion_factor(self) -> float:
        return math.sqrt(1 + 1 / self._df)


_IDENTITY = QuantileAdjustment()


@define_record
class _LowerTail:
    """The distribution of the replicates. Below the smallest, it is a line on the probit scale."""

    values: FloatArray  # ascending
    sd: float
    min_level: float | None  # the limit of the extrapolation; None disables the model

    def compute_level(self, count: int) -> float:
        """Return P(replicate <= 0), given the `count` of such replicates."""
        level = (count + 1) / (len(self.values) + 1)
        if count or self.min_level is None:
            return level
        intercept, slope = self._probit_line
        return min(max(float(special.ndtr(-intercept / slope)), self.min_level), level)

    def find_index(self, level: float) -> int:
        """Return the largest count for which (count + 1) / (replicates + 1) is below `level`."""
        return math.ceil(level * (len(self.values) + 1) - 1e-9) - 2

    def compute_quantile(self, level: float) -> float | None:
        """Invert `compute_level`. Return None if `level` is below its range."""
        if (index := self.find_index(level)) >= 0:
            return float(self.values[index])
        if self.min_level is None or level <= self.min_level:
            return None
        intercept, slope = self._probit_line
        return min(intercept + slope * float(special.ndtri(level)), float(self.values[0]))

    @cached_property
    def _probit_line(self) -> tuple[float, float]:
        """A tail that is longer than a normal one keeps lengthening. The exponents are from simulation."""
        count, sd = len(self.values), self.sd
        ranks = np.array([MIN_TAIL_COUNT, 20 * MIN_TAIL_COUNT, (count + 1) // 2])
        anchor, shoulder, median = self.values[ranks - 1].tolist()
        z, shoulder_z, _ = special.ndtri(ranks / (count + 1)).tolist()
        total, outer = (anchor - median) / z, (anchor - shoulder) / (z - shoulder_z)
        inner = max((shoulder - median) / shoulder_z, sd)
        slope = max(sd, sd * (total / sd) ** 4, outer * (outer / inner) ** 2.5)  # skewed; heavy-tailed
        return anchor - slope * z, slope


def run_percentile_test(
    estimate: float,
    replicates: FloatArray,
    adjustment: QuantileAdjustment = _IDENTITY,
    tolerance: float = 0,
    required_resamples: int = 0,
) -> InferenceResult | None:
    """Return None if `replicates` are constant or mostly undefined. Those within `tolerance` of 0 are 0.

    Tails that the replicates do not resolve are extrapolated, down to a tail of 1 / `required_resamples`.
    """
    values = np.sort(replicates)  # NaN is last
    values = values[values.searchsorted(-np.inf, "right") : values.searchsorted(np.inf)]
    if 2 * len(values) <= len(replicates) or values[-1] - values[0] <= tolerance:
        return None
    first_zero, first_positive = (
        int(values.searchsorted(-tolerance)),
        int(values.searchsorted(tolerance, "right")),
    )
    values[first_zero:first_positive] = 0
    count, sd, sign = len(values), float(np.std(values)), 1 if estimate > 0 else -1
    reflected = replace(adjustment, bias=-adjustment.bias, acceleration=-adjustment.acceleration)
    has_tail_shape = count >= 100 * MIN_TAIL_COUNT and 0 < sd < math.inf
    min_level = None
    if has_tail_shape and required_resamples:  # a small sample needs a more extreme level for the same p
        widening = QuantileAdjustment(adjustment.effective_sample_size)
        min_level = max(widening.compute_quantile_level(1 / required_resamples), _MIN_LEVEL)
        min_level = min_level if min_level * len(replicates) < 1 else None
    lower, upper = _LowerTail(values, sd, min_level), _LowerTail(-values[::-1], sd, min_level)
    if sign > 0:
        tail = adjustment.compute_tail_probability(lower.compute_level(first_positive))
    else:
        tail = reflected.compute_tail_probability(upper.compute_level(count - first_zero))
    p_value = clip_p_value(2 * tail) if estimate else 1.0

    def extrapolate_interval(alpha: float) -> Interval:
        """Extend a small-sample interval beyond the replicates. It contains 0 unless `p_value` < `alpha`."""
        half_width = adjustment.compute_critical_value(alpha / 2) * sd
        low = min(estimate - half_width, float(values[0]))
        high = max(estimate + half_width, float(values[-1]))
        if p_value >= alpha:
            return min(low, 0.0), max(high, 0.0)
        magnitude = min(float(np.min(sign * values, where=sign * values > 0, initial=np.inf)), abs(estimate))
        return (magnitude, high) if sign > 0 else (low, -magnitude)

    def compute_interval(alpha: float) -> Interval | None:
        levels = adjustment.compute_quantile_level(alpha / 2), reflected.compute_quantile_level(alpha / 2)
        low, negated_high = lower.compute_quantile(levels[0]), upper.compute_quantile(levels[1])
        if low is None or negated_high is None or sum(map(lower.find_index, levels)) >= count:
            return extrapolate_interval(alpha) if math.isfinite(adjustment.effective_sample_size) else None
        # All replicates can lie on one side of the estimate, as for a macro average over very small classes.
        low, high = min(low, estimate), max(-negated_high, estimate)
        return (low, high) if high - low > tolerance else None

    return InferenceResult(
        estimate, p_value, compute_interval, standard_error=sd, resample_count=len(replicates)
    )
