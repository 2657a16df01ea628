"""Metrics of numeric predictions."""

from collections.abc import Callable
from dataclasses import replace
from itertools import starmap

import numpy as np
from scipy import special

from mlcompare.arrays import Array, FloatArray
from mlcompare.scoring.metric import InputType, Maximum, Metric, RowFunction, RowLosses, RowTerms, Target
from mlcompare.scoring.quantiles import create_quantile_metric, parse_quantile_level
from mlcompare.scoring.ratio import compute_effective_size
from mlcompare.scoring.row_mean import create_mean_metric
from mlcompare.sufficient_statistics import SufficientStatistics, Term


def _compute_absolute_error(target: Target, predicted: Array) -> RowLosses:
    return np.abs(predicted - target.truth)


def _compute_squared_error(target: Target, predicted: Array) -> RowLosses:
    return np.square(predicted - target.truth)


def _compute_relative_error(target: Target, predicted: Array) -> RowLosses:
    magnitudes = _mask_values(np.abs(target.truth), target.truth != 0)
    return _compute_absolute_error(target, predicted) / magnitudes


def _mask_values(values: Array, is_valid: Array) -> FloatArray:
    return np.where(is_valid, values, np.nan)


def _compute_squared_log_error(target: Target, predicted: Array) -> RowLosses:
    actual, estimated = (np.log1p(_mask_values(values, values > -1)) for values in (target.truth, predicted))
    return np.square(estimated - actual)


def _compute_poisson_deviance(target: Target, predicted: Array) -> RowLosses:
    truth = _mask_values(target.truth, target.truth >= 0)
    return 2 * special.kl_div(truth, _mask_values(predicted, predicted > 0))


def _compute_gamma_deviance(target: Target, predicted: Array) -> RowLosses:
    ratios = _mask_values(target.truth, target.truth > 0) / _mask_values(predicted, predicted > 0)
    return 2 * (ratios - np.log(ratios) - 1)


def _create_r2_metric(name: str, *, ignores_offset: bool) -> Metric:
    @RowTerms
    def compute_terms(target: Target, predicted: Array, weights: FloatArray) -> tuple[RowLosses, ...]:
        # Centering avoids catastrophic cancellation in the variance of values far from zero.
        centered, errors = target.truth - np.average(target.truth, weights=weights), predicted - target.truth
        errors = errors - np.average(errors, weights=weights) if ignores_offset else errors
        return np.square(errors), centered, np.square(centered), *[errors] * ignores_offset

    def compute_r2(sums: FloatArray) -> FloatArray:
        row_count, error_squares, truth_sum, truth_squares, *error_sum = sums.T
        variation = truth_squares - truth_sum**2 / row_count
        unexplained = error_squares - error_sum[0] ** 2 / row_count if ignores_offset else error_squares
        return np.asarray(1 - unexplained / _mask_values(variation, variation > 1e-12 * truth_squares))

    def build_statistics(target: Target, predicted: Array, weights: FloatArray) -> SufficientStatistics:
        squares, *others = compute_terms(target, predicted, weights)
        terms = tuple(starmap(Term, enumerate((1.0, squares, *others))))
        # Few rows dominate a sum of squares: its effective sample size (Kish) is a third for normal errors.
        size = compute_effective_size(squares / (squares.max() or 1), weights) or weights.sum()
        return SufficientStatistics(terms, len(terms), compute_r2, float(size))

    return replace(_create_explained_fraction(name, build_statistics), row_terms=compute_terms)


def _build_d2_statistics(target: Target, predicted: Array, weights: FloatArray) -> SufficientStatistics:
    """The median is fixed: it minimizes the denominator, so its own variation has no first-order effect."""
    median = np.quantile(target.truth, 0.5, weights=weights, method="inverted_cdf")
    terms = (Term(0, _compute_absolute_error(target, predicted)), Term(1, np.abs(target.truth - median)))
    return SufficientStatistics(terms, 2, lambda sums: 1 - sums[:, 0] / sums[:, 1], float(weights.sum()))


def _build_maximum_statistics(target: Target, predicted: Array, _: FloatArray) -> SufficientStatistics:
    """Constant under reweighting, so that no resampling method produces an interval."""
    maximum = _compute_absolute_error(target, predicted).max()
    return SufficientStatistics((Term(0),), 1, lambda sums: np.full(len(sums), maximum), 1)


def _create_explained_fraction(
    name: str, build_statistics: Callable[[Target, Array, FloatArray], SufficientStatistics]
) -> Metric:
    metric = Metric(name, True, InputType.REGRESSION, build_statistics, bounds=(-np.inf, 1))
    return replace(metric, undefined_when="the truth is constant")


def parse_metric(name: str) -> Metric | None:
    """Parses a quantile of the errors, such as `median_absolute_error` or `p95_absolute_error`."""
    summary = name.removesuffix("_absolute_error")
    if summary == name or not (level := parse_quantile_level(summary)):
        return None
    quantile = create_quantile_metric(name, level, False)

    def build_statistics(target: Target, predicted: Array, weights: FloatArray) -> SufficientStatistics:
        return quantile.build_statistics(target, _compute_absolute_error(target, predicted), weights)

    return Metric(name, False, InputType.REGRESSION, build_statistics, bounds=(0, np.inf))


def _create_loss(
    name: str, compute_losses: RowFunction, undefined_when: str, is_root: bool = False
) -> Metric:
    return create_mean_metric(
        name, InputType.REGRESSION, compute_losses, is_root=is_root, undefined_when=undefined_when
    )


EXAMPLE_NAMES = ("median_absolute_error", "p95_absolute_error")
METRICS = (
    create_mean_metric("mae", InputType.REGRESSION, _compute_absolute_error),
    create_mean_metric("mse", InputType.REGRESSION, _compute_squared_error),
    create_mean_metric("rmse", InputType.REGRESSION, _compute_squared_error, is_root=True),
    _create_loss("mape", _compute_relative_error, "a true value is zero"),
    _create_loss("msle", _compute_squared_log_error, "a value is -1 or less"),
    _create_loss("rmsle", _compute_squared_log_error, "a value is -1 or less", is_root=True),
    _create_loss(
        "mean_poisson_deviance", _compute_poisson_deviance, "a value is negative or a prediction is zero"
    ),
    _create_loss("mean_gamma_deviance", _compute_gamma_deviance, "a value is not positive"),
    _create_r2_metric("r2", ignores_offset=False),
    _create_r2_metric("explained_variance", ignores_offset=True),
    _create_explained_fraction("d2_absolute_error_score", _build_d2_statistics),
    Metric("max_error", False, InputType.REGRESSION, _build_maximum_statistics, estimator=Maximum()),
)
