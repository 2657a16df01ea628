"""Prediction-powered inference (PPI++): the mean of sparse human scores, with a judge as control variate."""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np
from scipy import special

from mlcompare.arrays import BoolArray, FloatArray, IntArray
from mlcompare.records import define_record
from mlcompare.stats.t_tests import Moments


@define_record(eq=False)
class CorrectedMean:
    estimate: float
    judge_weight: float  # lambda; 0 ignores the judge
    human_count: float
    is_labelled: BoolArray
    influence: FloatArray  # each row's term in the error of `estimate`
    is_discrete: bool  # every human value is -1, 0 or 1

    @classmethod
    def from_scores(cls, human: FloatArray, judge: FloatArray, weights: FloatArray) -> Self:
        """`human` is NaN where there is no score. A constant `judge` gives the mean of the human scores."""
        is_labelled = ~np.isnan(human)
        labelled_weights, other_weights = weights * is_labelled, weights * ~is_labelled
        human_count, other_count = float(labelled_weights.sum()), float(other_weights.sum())
        human = np.nan_to_num(human)
        human_mean = float(human @ labelled_weights) / human_count
        judge_mean = float(judge @ labelled_weights) / human_count
        residuals, judge_weight, estimate = human - human_mean, 0.0, human_mean
        if other_count > 1 and np.ptp(judge):
            covariance = float((residuals * (judge - judge_mean)) @ labelled_weights) / human_count
            variance = Moments.from_values(judge, weights).sd ** 2
            judge_weight = min(max(covariance / ((1 + human_count / other_count) * variance), 0.0), 1.0)
        other_mean = float(judge @ other_weights) / max(other_count, 1)
        estimate += judge_weight * (other_mean - judge_mean)
        influence = np.where(
            is_labelled,
            (residuals - judge_weight * (judge - judge_mean)) / human_count,
            judge_weight * (judge - other_mean) / max(other_count, 1),
        )
        is_discrete = bool((np.sign(human) == human).all())
        return cls(estimate, judge_weight, human_count, is_labelled, influence, is_discrete)


type Terms = Sequence[tuple[float, CorrectedMean]]  # a linear combination


def compute_standard_error(terms: Terms, weights: FloatArray, clusters: IntArray | None) -> tuple[float, int]:
    """Return the standard error and its degrees of freedom. Clusters never reduce the standard error.

    Discrete scores get one pseudo-observation, because their sample variance is often near 0 by chance.
    """
    deviations, floor, sizes = np.zeros(len(weights)), 0.0, []
    cluster_deviations = np.zeros(0 if clusters is None else int(clusters.max()) + 1)
    for coefficient, mean in terms:
        count, other_count = mean.human_count, max(float(weights.sum()) - mean.human_count, 2)
        factors = math.sqrt(count / (count - 2)), math.sqrt(other_count / (other_count - 1))
        scaled = coefficient * mean.influence * np.where(mean.is_labelled, *factors)
        deviations = deviations + scaled
        floor += mean.is_discrete / (count * (count - 2))
        if clusters is not None:  # as in the jackknife, a large cluster pulls the mean towards itself
            leverages = np.bincount(clusters, weights * mean.is_labelled) / count
            cluster_deviations += np.bincount(clusters, weights * scaled) / (1 - leverages)
            count = int(np.count_nonzero(leverages))
        sizes.append(round(count))
    variance = max(float(np.square(deviations) @ weights), float(np.sum(np.square(cluster_deviations))))
    return math.sqrt(variance + floor), min(sizes) - 2


def compute_selection_p_value(
    values: FloatArray, is_labelled: BoolArray, weights: FloatArray, clusters: IntArray | None
) -> float:
    """The score test of no correlation between `values` and having a human score."""
    if np.ptp(values) < 1e-9 or is_labelled.all():
        return 1.0
    first, second = (array - np.average(array, weights=weights) for array in (values, is_labelled))
    products = first * second
    variances = [(first**2 @ weights) * (second**2 @ weights) / weights.sum(), products**2 @ weights]
    if clusters is not None:
        variances.append(np.square(np.bincount(clusters, products * weights)).sum())
    return 2 * float(special.ndtr(-abs(products @ weights) / math.sqrt(max(variances))))
