"""Proper scoring rules for predicted probabilities."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import special

from mlcompare.arrays import Array, FloatArray
from mlcompare.scoring.metric import InputType, Metric, RowFunction, RowLosses, RowTerms, Target
from mlcompare.scoring.row_mean import create_mean_metric
from mlcompare.sufficient_statistics import SufficientStatistics, Term, sum_by_code


def _compute_log_loss(target: Target, probabilities: Array) -> RowLosses:
    epsilon = np.finfo(np.float64).eps  # the clipping bound of scikit-learn
    return -np.log(np.clip(_compute_likelihood(target, probabilities), epsilon, 1 - epsilon))


def _compute_brier_score(target: Target, probabilities: Array) -> RowLosses:
    likelihood = _compute_likelihood(target, probabilities)
    if probabilities.ndim == 1:
        return np.square(1 - likelihood)
    return np.vecdot(probabilities, probabilities) - 2 * likelihood + 1


def _compute_likelihood(target: Target, probabilities: Array) -> RowLosses:
    if probabilities.ndim == 1:
        return np.where(target.truth == target.positive, probabilities, 1 - probabilities)
    return probabilities[np.arange(len(probabilities)), target.truth]


def _create_skill_metric(
    name: str, compute_losses: RowFunction, compute_null_loss: Callable[[FloatArray], FloatArray]
) -> Metric:
    """The fraction by which the loss is below that of predicting the class frequencies."""

    def compute_skill(sums: FloatArray) -> FloatArray:
        row_counts = sums[:, 1:].sum(axis=1)
        return np.asarray(1 - sums[:, 0] / row_counts / compute_null_loss(sums[:, 1:] / row_counts[:, None]))

    @RowTerms
    def compute_terms(target: Target, probabilities: Array, _: FloatArray) -> tuple[RowLosses, ...]:
        classes = target.truth == target.positive if probabilities.ndim == 1 else target.truth
        return compute_losses(target, probabilities), classes

    def build_statistics(target: Target, probabilities: Array, weights: FloatArray) -> SufficientStatistics:
        losses, classes = compute_terms(target, probabilities, weights)
        truth = classes.astype(np.int64)
        sizes = sum_by_code(truth, weights)
        terms = (Term(0, losses), Term(1 + truth))
        return SufficientStatistics(terms, 1 + len(sizes), compute_skill, float(sizes.sum() - sizes.max()))

    metric = Metric(name, True, InputType.PROBABILITIES, build_statistics, bounds=(-np.inf, 1))
    return replace(metric, row_terms=compute_terms, undefined_when="only one class occurs")


def _sum_squared_errors(target: Target, probabilities: Array) -> RowLosses:
    """Over all classes, whereas the binary Brier score counts only the positive one."""
    return _compute_brier_score(target, probabilities) * (2 if probabilities.ndim == 1 else 1)


METRICS = (
    create_mean_metric("log_loss", InputType.PROBABILITIES, _compute_log_loss),
    create_mean_metric("brier", InputType.PROBABILITIES, _compute_brier_score),
    _create_skill_metric("d2_log_loss_score", _compute_log_loss, lambda p: special.entr(p).sum(axis=1)),
    _create_skill_metric("d2_brier_score", _sum_squared_errors, lambda p: 1 - np.sum(p**2, axis=1)),
)
