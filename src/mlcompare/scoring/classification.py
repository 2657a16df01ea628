"""Metrics of predicted labels: row means, and formulas over three counts per class."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from typing import Self

import numpy as np

from mlcompare.arrays import Array, FloatArray
from mlcompare.patterns import define_pattern
from mlcompare.records import define_record
from mlcompare.scoring.metric import InputType, Metric, Proportion, Target
from mlcompare.scoring.row_mean import create_mean_metric
from mlcompare.sufficient_statistics import SufficientStatistics, Term, sum_by_code

type Ratio = tuple[FloatArray, FloatArray]  # numerators and denominators
type RatioFunction = Callable[[ClassCounts], Ratio]

_RATIO_NAME = define_pattern(
    r"(precision|recall|specificity|npv|jaccard|f(\d{1,3}(?:\.\d+)?))(?:_(macro|micro|weighted|samples))?"
)


@define_record
class ClassCounts:
    """Each array has one row per replicate and one column per class."""

    true_positives: FloatArray
    actual: FloatArray
    predicted: FloatArray

    @classmethod
    def from_sums(cls, sums: FloatArray) -> Self:
        false_negatives, true_positives, predicted = sums.reshape(len(sums), 3, -1).swapaxes(0, 1)
        return cls(true_positives, true_positives + false_negatives, predicted)

    @classmethod
    def from_rows(cls, target: Target, predicted: Array) -> Self:
        """Counts the labels within each row of multi-label data, in place of the rows within each class."""
        assert target.label_sets
        actual, others, is_correct = target.label_sets.match_labels(target.truth, predicted)
        return cls(*(mask.sum(axis=1, dtype=np.float64) for mask in (is_correct, actual >= 0, others >= 0)))

    @property
    def row_count(self) -> FloatArray:
        return np.asarray(np.sum(self.actual, axis=1))

    def select_class(self, index: int | None) -> ClassCounts:
        return ClassCounts(self.true_positives[:, index], self.actual[:, index], self.predicted[:, index])

    def compute_precision(self) -> Ratio:
        return self.true_positives, self.predicted

    def compute_recall(self) -> Ratio:
        return self.true_positives, self.actual

    def compute_specificity(self) -> Ratio:
        negatives = self.row_count[:, None] - self.actual
        return negatives - (self.predicted - self.true_positives), negatives

    def compute_npv(self) -> Ratio:
        return self.compute_specificity()[0], self.row_count[:, None] - self.predicted

    def compute_jaccard(self) -> Ratio:
        return self.true_positives, self.actual + self.predicted - self.true_positives

    def compute_f_score(self, beta: float) -> Ratio:
        return (1 + beta**2) * self.true_positives, beta**2 * self.actual + self.predicted


def build_class_terms(target: Target, predicted: Array) -> tuple[Term, ...]:
    """Builds the terms whose sums `ClassCounts.from_sums` reads."""
    truth, count = target.truth, len(target.labels)
    if not target.label_sets:
        return Term(truth + count * (truth == predicted)), Term(predicted + np.int64(2 * count))
    actual, others, is_correct = target.label_sets.match_labels(truth, predicted)
    columns = np.hstack([actual + count * is_correct, np.where(others < 0, -1, others + 2 * count)])
    return tuple(Term(column.clip(min=0), 1.0 * (column >= 0)) for column in columns.T if column.max() >= 0)


def compute_cost(target: Target, predicted: Array) -> FloatArray:
    """A misclassification that is not in `target.costs` costs 1."""
    costs = _compute_error(target, predicted)
    for (true_class, predicted_class), cost in target.costs.items():
        costs[(target.truth == true_class) & (predicted == predicted_class)] = cost
    return costs


def parse_metric(name: str) -> Metric | None:
    """Parses a ratio of counts, such as precision or an F-score: of the positive class, or averaged."""
    if not (match := _RATIO_NAME.fullmatch(name)):
        return None
    base_name, beta, average = match.groups()
    f_score: RatioFunction = partial(ClassCounts.compute_f_score, beta=float(beta or 1))
    compute_ratio, undefined_when = _PROPORTIONS.get(base_name, (f_score, "no row is positive"))
    counts_negatives = base_name in ("specificity", "npv")
    if average == "samples":
        return None if counts_negatives else _create_samples_metric(name, compute_ratio)

    def compute_positive_ratio(counts: ClassCounts, target: Target) -> Ratio:
        if not counts_negatives:  # the other classes are not needed
            return compute_ratio(counts.select_class(target.positive))
        numerators, denominators = compute_ratio(counts)
        return numerators[:, target.positive], denominators[:, target.positive]

    def compute_score(counts: ClassCounts, target: Target) -> FloatArray:
        if not average:
            return np.asarray(np.divide(*compute_positive_ratio(counts, target)))
        numerators, denominators = ratio = compute_ratio(counts)
        is_present = counts.actual + counts.predicted > 0
        if average == "micro":
            return np.asarray(np.sum(numerators * is_present, 1) / np.sum(denominators * is_present, 1))
        return _average_ratios(ratio, is_present if average == "macro" else counts.actual)

    def count_successes(target: Target, sums: FloatArray) -> tuple[float, float]:
        successes, trials = compute_positive_ratio(ClassCounts.from_sums(sums[None]), target)
        return float(successes[0]), float(trials[0])

    metric = _create_count_metric(name, compute_score, is_binary=not average, undefined_when=undefined_when)
    metric = replace(metric, label_form="single" if counts_negatives else "any")
    return replace(metric, estimator=Proportion(count_successes)) if name in _PROPORTIONS else metric


def _create_samples_metric(name: str, compute_ratio: RatioFunction) -> Metric:
    def compute_row_values(target: Target, predicted: Array) -> FloatArray:
        numerators, denominators = compute_ratio(ClassCounts.from_rows(target, predicted))
        return numerators / np.where(denominators > 0, denominators, 1)  # 0/0 is 0, as in scikit-learn

    metric = create_mean_metric(name, InputType.LABELS, compute_row_values, (0, 1), higher_is_better=True)
    return replace(metric, label_form="set")


def _create_likelihood_ratio(name: str, is_positive: bool) -> Metric:
    """How much more often positive rows than negative rows get a positive, or a negative, prediction."""

    def compute_ratio(counts: ClassCounts, target: Target) -> FloatArray:
        recall, specificity = (
            np.divide(*ratio)[:, target.positive]
            for ratio in (counts.compute_recall(), counts.compute_specificity())
        )
        return np.asarray(recall / (1 - specificity) if is_positive else (1 - recall) / specificity)

    undefined_when = f"there are no {'false positives' if is_positive else 'true negatives'} or no positives"
    metric = _create_count_metric(name, compute_ratio, is_binary=True, undefined_when=undefined_when)
    return replace(metric, higher_is_better=is_positive, bounds=(0, np.inf))


def _create_count_metric(
    name: str,
    formula: Callable[[ClassCounts, Target], FloatArray],
    minimum: float = 0,
    is_binary: bool = False,
    undefined_when: str = "only one class occurs",
) -> Metric:
    def build_statistics(target: Target, predicted: Array, weights: FloatArray) -> SufficientStatistics:
        sizes, positive = _count_labels(target, weights), target.positive if is_binary else None
        size = sizes.sum() - sizes.max() if positive is None else sizes[positive]
        return SufficientStatistics(
            terms=build_class_terms(target, predicted),
            width=3 * len(sizes),
            formula=lambda sums: formula(ClassCounts.from_sums(sums), target),
            effective_sample_size=float(min(size, weights.sum())),
            pseudocounts=_build_pseudocounts(sizes, positive),
        )

    metric = Metric(name, True, InputType.LABELS, build_statistics, requires_positive_class=is_binary)
    return replace(metric, bounds=(minimum, 1), undefined_when=undefined_when)


def _count_labels(target: Target, weights: FloatArray) -> FloatArray:
    sizes = sum_by_code(target.truth, weights, len(target.classes))
    if not target.label_sets:
        return sizes
    classes, slots = np.nonzero(target.label_sets.members >= 0)
    return sum_by_code(target.label_sets.members[classes, slots], sizes[classes], len(target.labels))


def _build_pseudocounts(sizes: FloatArray, positive: int | None) -> FloatArray:
    """One correct and one incorrect prediction for the positive or rarest class, and the largest other."""
    class_count = len(sizes)
    rare = int(np.argmin(np.where(sizes > 0, sizes, np.inf))) if positive is None else positive
    common = int(np.argmax(np.where(np.arange(class_count) == rare, -1, sizes)))
    return _tabulate_pseudocounts(class_count, rare, common)


@lru_cache(maxsize=16)  # slices and models share the table
def _tabulate_pseudocounts(class_count: int, rare: int, common: int) -> FloatArray:
    pseudocounts = np.zeros((4, 3 * class_count))
    target = Target(np.repeat([rare, common], 2), ("",) * class_count)
    for term in build_class_terms(target, np.tile([rare, common], 2)):
        pseudocounts[np.arange(4), term.column] = 1
    return pseudocounts


def _compute_correctness(target: Target, predicted: Array) -> FloatArray:
    return np.asarray(target.truth == predicted, dtype=np.float64)


def _compute_error(target: Target, predicted: Array) -> FloatArray:
    return 1 - _compute_correctness(target, predicted)


def _compute_hamming_loss(target: Target, predicted: Array) -> FloatArray:
    if not target.label_sets:
        return _compute_error(target, predicted)
    counts = ClassCounts.from_rows(target, predicted)
    return (counts.actual + counts.predicted - 2 * counts.true_positives) / len(target.labels)


def _compute_mcc(counts: ClassCounts, _: Target) -> FloatArray:
    squared = counts.row_count**2
    variances = (squared - np.sum(counts.actual**2, axis=1)) * (squared - np.sum(counts.predicted**2, axis=1))
    # Constant predictions give zero, as in scikit-learn.
    return np.where(variances > 0, _compute_kappa_ratio(counts)[0] / np.sqrt(variances), 0)


def _compute_kappa_ratio(counts: ClassCounts) -> Ratio:
    """Returns the observed and the maximum agreement in excess of chance."""
    row_count, chance = counts.row_count, np.sum(counts.actual * counts.predicted, axis=1)
    return np.sum(counts.true_positives, axis=1) * row_count - chance, row_count**2 - chance


def _average_ratios(ratio: Ratio, weights: Array) -> FloatArray:
    values = np.where(ratio[1] > 0, ratio[0] / ratio[1], 0)
    return np.asarray(np.sum(values * weights, axis=1) / np.sum(weights, axis=1))


# Each with the condition under which it is undefined.
_PROPORTIONS: frozendict[str, tuple[RatioFunction, str]] = frozendict(
    precision=(ClassCounts.compute_precision, "no row is predicted positive"),
    recall=(ClassCounts.compute_recall, "no row is positive"),
    specificity=(ClassCounts.compute_specificity, "no row is negative"),
    npv=(ClassCounts.compute_npv, "no row is predicted negative"),
    jaccard=(ClassCounts.compute_jaccard, "no row is positive"),
)
EXAMPLE_NAMES = (*_PROPORTIONS, "f1", "f2", "f1_macro", "f1_samples")
_ROW_METRICS = (
    create_mean_metric("accuracy", InputType.LABELS, _compute_correctness, (0, 1), higher_is_better=True),
    create_mean_metric("error_rate", InputType.LABELS, _compute_error, (0, 1)),
    create_mean_metric("hamming_loss", InputType.LABELS, _compute_hamming_loss, (0, 1)),
)
METRICS = (
    *(replace(metric, label_form="any") for metric in _ROW_METRICS),
    _create_count_metric(
        "balanced_accuracy", lambda counts, _: _average_ratios(counts.compute_recall(), counts.actual > 0)
    ),
    _create_count_metric("mcc", _compute_mcc, minimum=-1),
    _create_count_metric("kappa", lambda counts, _: np.divide(*_compute_kappa_ratio(counts)), minimum=-1),
    _create_likelihood_ratio("positive_likelihood_ratio", is_positive=True),
    _create_likelihood_ratio("negative_likelihood_ratio", is_positive=False),
    create_mean_metric("cost", InputType.LABELS, compute_cost, (-np.inf, np.inf)),
)
