"""ROC AUC and average precision. Scores are never binned: each distinct score is a threshold."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Self

import numpy as np

from mlcompare.arrays import Array, BoolArray, FloatArray, IntArray
from mlcompare.records import define_record
from mlcompare.scoring.metric import InputType, Metric, RocArea, Target
from mlcompare.sufficient_statistics import (
    SufficientStatistics,
    Term,
    build_mean_statistics,
    compute_cumulative_sums,
    sum_by_code,
)

type Gradients = tuple[FloatArray, FloatArray]  # by the positive and the negative weight at each threshold


@define_record
class Thresholds:
    """The distinct scores of one class against the rest, in descending order."""

    scores: FloatArray
    positives: FloatArray  # total weight per score
    negatives: FloatArray
    row_codes: IntArray  # per row, the index into `scores`
    is_positive: BoolArray  # per row

    @classmethod
    def from_scores(cls, is_positive: BoolArray, scores: FloatArray, weights: FloatArray) -> Self:
        negated_scores, row_codes = np.unique(-scores, return_inverse=True)
        sums = sum_by_code(2 * row_codes + is_positive, weights, 2 * len(negated_scores))
        return cls(-negated_scores, sums[1::2], sums[0::2], row_codes, is_positive)

    def build_term(self, bins: IntArray, offset: int = 0) -> Term:
        """Builds a term that sums the positives per bin of thresholds, followed by the negatives."""
        return Term(offset + bins[self.row_codes] + (int(bins[-1]) + 1) * ~self.is_positive)


def iter_thresholds(target: Target, scores: Array, weights: FloatArray) -> Iterator[tuple[int, Thresholds]]:
    """Yields the index and the one-vs-rest thresholds of each scored class."""
    for label in _find_scored_classes(target, scores):
        class_scores = scores if scores.ndim == 1 else scores[:, label]
        yield label, Thresholds.from_scores(target.truth == label, class_scores, weights)


def _find_scored_classes(target: Target, scores: Array) -> list[int]:
    if scores.ndim == 1:
        assert target.positive is not None
        return [target.positive]
    return [int(label) for label in np.unique(target.truth)]


@define_record
class CurveArea:
    """The area under a curve, from the positive and negative weights, with thresholds on the last axis."""

    compute_area: Callable[[FloatArray, FloatArray], FloatArray]
    compute_gradients: Callable[[FloatArray, FloatArray, float], Gradients]
    find_mergeable: Callable[[Thresholds], BoolArray]  # adjacent pairs whose order never affects the area
    min_linear_size: int  # the minority class size from which the linear approximation is accurate
    is_weighted: bool = False  # average the classes by size, not equally

    def build_statistics(self, target: Target, scores: Array, weights: FloatArray) -> SufficientStatistics:
        sizes = sum_by_code(target.truth, weights, len(target.classes))
        minority_sizes = np.minimum(sizes, sizes.sum() - sizes)[_find_scored_classes(target, scores)]
        if (effective_size := float(np.sum(minority_sizes))) >= self.min_linear_size:
            return build_mean_statistics(self.compute_influence(target, scores, weights), effective_size)
        terms, offsets = [], [0]
        for _, thresholds in iter_thresholds(target, scores, weights):
            bins = np.concatenate([[0], np.cumsum(~self.find_mergeable(thresholds))])
            terms.append(thresholds.build_term(bins, offsets[-1]))
            offsets += [offsets[-1] + (int(bins[-1]) + 1) * multiple for multiple in (1, 2)]

        def average_areas(sums: FloatArray) -> FloatArray:
            blocks = np.split(sums, offsets[1:-1], axis=1)  # positives and negatives alternate
            areas = np.array(list(map(self.compute_area, blocks[0::2], blocks[1::2], strict=True)))
            if len(areas) == 1:
                return np.asarray(areas[0])
            supports = np.array([positives.sum(axis=1) for positives in blocks[0::2]])
            shares = supports if self.is_weighted else supports > 0
            return np.asarray(np.sum(np.where(supports > 0, areas, 0) * shares, axis=0) / shares.sum(axis=0))

        return SufficientStatistics(tuple(terms), offsets[-1], average_areas, effective_size)

    def compute_influence(self, target: Target, scores: Array, weights: FloatArray) -> FloatArray:
        """Returns a value per row whose weighted mean is the area and, to first order, tracks reweighting."""
        total_weight, class_count = weights.sum(), len(_find_scored_classes(target, scores))
        influence = np.zeros(len(weights))
        for _, thresholds in iter_thresholds(target, scores, weights):
            positives, negatives, codes = thresholds.positives, thresholds.negatives, thresholds.row_codes
            with np.errstate(divide="ignore", invalid="ignore"):
                area = float(self.compute_area(positives, negatives))
                by_positive, by_negative = self.compute_gradients(positives, negatives, area)
            gradients = np.where(thresholds.is_positive, by_positive[codes], by_negative[codes])
            if self.is_weighted and class_count > 1:
                influence += positives.sum() * gradients + area * thresholds.is_positive
            else:
                influence += (area + total_weight * gradients) / class_count
        return influence


def compute_auc(positives: FloatArray, negatives: FloatArray) -> FloatArray:
    concordant = np.einsum("...i,...i->...", negatives, compute_cumulative_sums(positives) - positives / 2)
    return np.asarray(concordant / (positives.sum(axis=-1) * negatives.sum(axis=-1)))


def _compute_auc_gradients(positives: FloatArray, negatives: FloatArray, area: float) -> Gradients:
    negatives_below = 1 - (np.cumsum(negatives) - negatives / 2) / negatives.sum()
    positives_above = (np.cumsum(positives) - positives / 2) / positives.sum()
    return (negatives_below - area) / positives.sum(), (positives_above - area) / negatives.sum()


def find_same_class_pairs(thresholds: Thresholds) -> BoolArray:
    is_negative, is_positive = thresholds.positives == 0, thresholds.negatives == 0
    return np.asarray((is_negative[:-1] & is_negative[1:]) | (is_positive[:-1] & is_positive[1:]))


def _compute_ap(positives: FloatArray, negatives: FloatArray) -> FloatArray:
    true_positives, predicted = compute_cumulative_sums(positives), compute_cumulative_sums(negatives)
    predicted += true_positives  # in place, so that a block of replicates stays in the CPU cache
    precision = np.divide(true_positives, np.maximum(predicted, 1e-9, out=predicted), out=predicted)
    return np.asarray(np.einsum("...i,...i->...", positives, precision) / true_positives[..., -1])


def _compute_ap_gradients(positives: FloatArray, negatives: FloatArray, area: float) -> Gradients:
    predicted_positives = np.maximum(np.cumsum(positives + negatives), 1e-9)
    precision = np.cumsum(positives) / predicted_positives
    # A row changes the precision at its score and at every lower one.
    increase = np.cumsum((positives * (1 - precision) / predicted_positives)[::-1])[::-1]
    decrease = np.cumsum((positives * precision / predicted_positives)[::-1])[::-1]
    return (precision - area + increase) / positives.sum(), -decrease / positives.sum()


def _compute_pairwise_influence(
    is_weighted: bool, target: Target, scores: Array, weights: FloatArray
) -> FloatArray:
    """The one-vs-one AUC (Hand and Till 2001): a one-vs-rest AUC whose negatives are reweighted by class."""
    sizes = sum_by_code(target.truth, weights)
    if scores.ndim == 1 or len(present := np.flatnonzero(sizes)) < 2:
        return _ROC.compute_influence(target, scores, weights)
    sizes, codes = sizes[present], np.searchsorted(present, target.truth)
    total, influence = 0.0, np.zeros(len(weights))
    for index, label in enumerate(present):
        is_positive = codes == index
        pair_weights = sizes + sizes[index] if is_weighted else np.ones(len(sizes))
        pair_weights[index] = 0
        factors = np.where(is_positive, 1, (pair_weights / sizes)[codes])
        thresholds = Thresholds.from_scores(is_positive, scores[:, label], weights * factors)
        by_positive, by_negative = _compute_auc_gradients(thresholds.positives, thresholds.negatives, 0)
        rows = thresholds.row_codes
        placements = (
            pair_weights.sum() * factors * np.where(is_positive, by_positive[rows], by_negative[rows])
        )
        influence += weights.sum() * placements
        total += pair_weights.sum()
    # Each pair of rows was counted from both sides, and the class sizes are fixed.
    area = float(np.average(influence, weights=weights)) / 2
    return np.asarray((area + influence - (sum_by_code(codes, weights * influence) / sizes)[codes]) / total)


def _create_pairwise_metric(name: str, is_weighted: bool) -> Metric:
    compute_influence = partial(_compute_pairwise_influence, is_weighted)

    def build_statistics(target: Target, scores: Array, weights: FloatArray) -> SufficientStatistics:
        if scores.ndim == 1:
            return _ROC.build_statistics(target, scores, weights)
        size = float(weights.sum() - sum_by_code(target.truth, weights).max())
        return build_mean_statistics(compute_influence(target, scores, weights), size)

    metric = _create_area_metric(name, _ROC)
    return replace(metric, build_statistics=build_statistics, estimator=RocArea(compute_influence))


def _create_area_metric(name: str, area: CurveArea, has_delong_variance: bool = False) -> Metric:
    metric = Metric(name, True, InputType.RANKING_SCORES, area.build_statistics, requires_positive_class=True)
    metric = replace(
        metric, supports_one_vs_rest=True, bounds=(0, 1), undefined_when="the rows contain only one class"
    )
    return replace(metric, estimator=RocArea(area.compute_influence)) if has_delong_variance else metric


_ROC = CurveArea(compute_auc, _compute_auc_gradients, find_same_class_pairs, 200)
# Precision counts only at a positive, so a threshold without one merges with the next.
_AP = CurveArea(_compute_ap, _compute_ap_gradients, lambda thresholds: thresholds.positives[:-1] == 0, 600)
METRICS = (
    _create_area_metric("roc_auc", _ROC, has_delong_variance=True),
    _create_area_metric("roc_auc_weighted", replace(_ROC, is_weighted=True), has_delong_variance=True),
    _create_pairwise_metric("roc_auc_ovo", is_weighted=False),
    _create_pairwise_metric("roc_auc_ovo_weighted", is_weighted=True),
    _create_area_metric("average_precision", _AP),
    _create_area_metric("average_precision_weighted", replace(_AP, is_weighted=True)),
)
