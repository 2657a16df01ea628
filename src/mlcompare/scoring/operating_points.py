"""One rate at the threshold where another reaches a level, such as `sensitivity@specificity=0.9`.

The statistics are the class weights per threshold, so every resample estimates its own threshold.
"""

import re
from dataclasses import replace

import numpy as np

from mlcompare.arrays import Array, FloatArray
from mlcompare.records import define_record
from mlcompare.scoring.metric import InputType, Metric, Target
from mlcompare.scoring.names import canonicalize_name
from mlcompare.scoring.quantiles import assign_bins
from mlcompare.scoring.roc import Thresholds, find_same_class_pairs
from mlcompare.sufficient_statistics import (
    SufficientStatistics,
    build_mean_statistics,
    compute_cumulative_sums,
    sum_by_code,
)

_SUPPORTED_PAIRS = (("recall", "specificity"), ("specificity", "recall"), ("precision", "recall"))
_TOLERANCE = 1e-9


def parse_metric(name: str) -> Metric | None:
    if not (match := re.fullmatch(r"([a-z]+)(?:@|_at_)([a-z]+)[=_](0\.\d*[1-9]\d*)", name)):
        return None
    if (pair := (canonicalize_name(match[1]), canonicalize_name(match[2]))) not in _SUPPORTED_PAIRS:
        return None
    point = _OperatingPoint(*pair, float(match[3]))
    metric = Metric(name, True, InputType.RANKING_SCORES, point.build_statistics, bounds=(0, 1))
    return replace(metric, requires_positive_class=True, undefined_when="the rows contain only one class")


@define_record
class _OperatingPoint:
    """The highest `objective` among the thresholds whose `constraint` is at least `level`."""

    objective: str
    constraint: str
    level: float

    def build_statistics(self, target: Target, scores: Array, weights: FloatArray) -> SufficientStatistics:
        thresholds = Thresholds.from_scores(target.truth == target.positive, scores, weights)
        constrained, other = thresholds.positives, thresholds.negatives
        fraction = self.level  # of the constrained class, above the threshold
        if self.constraint == "specificity":
            constrained, other, fraction = other, constrained, 1 - fraction
        size = float(constrained.sum())
        rank_sd = np.sqrt(size * fraction * (1 - fraction))
        # The optimum is never inside a run of one class, but that of precision can be far from the rank.
        runs = np.append(0, np.cumsum(~find_same_class_pairs(thresholds)))
        bins = assign_bins(sum_by_code(runs, constrained), fraction * size, rank_sd)[runs]
        optimum = int(self._compute_candidates(thresholds.positives, thresholds.negatives).argmax())
        if 0 < optimum < len(bins) and bins[optimum - 1] == bins[optimum]:
            bins[optimum:] += 1
        # The other class adds variance that is easy to estimate, so a short tail counts for more than in p95.
        tail_size = 8 * size * min(fraction, 1 - fraction)
        return SufficientStatistics(
            terms=(thresholds.build_term(bins),),
            width=2 * (int(bins[-1]) + 1),
            formula=lambda sums: self._compute_value(*np.split(sums, 2, axis=1)),
            effective_sample_size=min(float(other.sum()), size, tail_size),
            build_smoothed=lambda: self._linearize(thresholds, weights, 2 * rank_sd / max(size, 1)),
        )

    def _compute_candidates(self, positives: FloatArray, negatives: FloatArray) -> FloatArray:
        """The objective with the first 0, 1, ... thresholds positive; -1 where the constraint fails."""
        padding = [(0, 0)] * (positives.ndim - 1) + [(1, 0)]
        tp, fp = (compute_cumulative_sums(np.pad(counts, padding)) for counts in (positives, negatives))
        (successes, trials), (met, total) = (
            _count_outcomes(rate, tp, fp, tp[..., -1:], fp[..., -1:])
            for rate in (self.objective, self.constraint)
        )
        is_feasible = met >= (self.level - _TOLERANCE) * total
        return np.where(is_feasible, successes / np.maximum(trials, _TOLERANCE), -1)

    def _compute_value(self, positives: FloatArray, negatives: FloatArray) -> FloatArray:
        has_both_classes = np.minimum(positives.sum(axis=-1), negatives.sum(axis=-1)) > 0
        return np.where(has_both_classes, self._compute_candidates(positives, negatives).max(axis=-1), np.nan)

    def _linearize(self, thresholds: Thresholds, weights: FloatArray, step: float) -> SufficientStatistics:
        """A row changes the objective directly, and moves the threshold along the slope of the curve."""
        counts, is_positive = (thresholds.positives, thresholds.negatives), thresholds.is_positive
        low, high = max(self.level - step, 2 * _TOLERANCE), min(self.level + step, 1)
        ends = [replace(self, level=level)._compute_value(*counts) for level in (low, high)]
        slope = (ends[1] - ends[0]) / max(high - low, _TOLERANCE)
        is_above = thresholds.row_codes < self._compute_candidates(*counts).argmax()
        indicators = 1.0 * np.array(
            [is_above & is_positive, is_above & ~is_positive, is_positive, ~is_positive]
        )

        def compute_influence(rate: str) -> FloatArray:
            successes, trials = _count_outcomes(rate, *indicators)
            total = max(trials @ weights, _TOLERANCE)
            return np.asarray((successes - trials * (successes @ weights) / total) * weights.sum() / total)

        influence = compute_influence(self.objective) - slope * compute_influence(self.constraint)
        return build_mean_statistics(self._compute_value(*counts) + influence, float(weights.sum()))


def _count_outcomes(
    rate: str, tp: FloatArray, fp: FloatArray, positives: FloatArray, negatives: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Returns the numerator and the denominator of `rate`."""
    if rate == "specificity":
        return negatives - fp, negatives
    return tp, positives if rate == "recall" else tp + fp


EXAMPLE_NAMES = ("sensitivity@specificity=0.9", "specificity@sensitivity=0.9", "precision@recall=0.8")
METRICS: tuple[Metric, ...] = ()
