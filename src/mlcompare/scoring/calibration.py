"""The expected calibration error (ECE), and the bins of the reliability diagram."""

import re
from dataclasses import replace
from functools import partial
from typing import Self

import numpy as np

from mlcompare.arrays import Array, FloatArray, IntArray
from mlcompare.records import define_record
from mlcompare.scoring.metric import BiasedStatistic, InputType, Metric, RowLosses, RowTerms, Target
from mlcompare.sufficient_statistics import SufficientStatistics, build_mean_statistics, sum_by_code

DEFAULT_BIN_COUNT = 10


@define_record
class BinnedProbabilities:
    """Per row: the probability of the positive class or, with a column per class, of the top class."""

    probabilities: FloatArray
    outcomes: FloatArray  # 1 if that class is the true one
    bins: IntArray  # of equal width, closed on the right as in scikit-learn's `calibration_curve`

    @classmethod
    def from_output(cls, target: Target, output: Array, bin_count: int = DEFAULT_BIN_COUNT) -> Self:
        label = target.positive if output.ndim == 1 else output.argmax(axis=1)
        probabilities = output if output.ndim == 1 else output.max(axis=1)
        edges = np.linspace(0, 1, bin_count + 1)
        edges[0] = -1e-30  # only imputed results lie outside [0, 1], and they get bins of their own
        outcomes = (target.truth == label).astype(np.float64)
        return cls(probabilities, outcomes, np.searchsorted(edges, probabilities))


def parse_metric(name: str) -> Metric | None:
    """Parses `ece`, or `ece@15` for 15 bins."""
    if not (match := re.fullmatch(r"ece(?:@([1-9]\d{0,2}))?", name)):
        return None
    bin_count = int(match[1] or DEFAULT_BIN_COUNT)

    @RowTerms
    def compute_terms(target: Target, output: Array, _: FloatArray) -> tuple[RowLosses, ...]:
        rows = BinnedProbabilities.from_output(target, output, bin_count)
        return rows.bins, rows.outcomes - rows.probabilities

    metric = Metric(name, False, InputType.PROBABILITIES, partial(_build_statistics, compute_terms))
    estimator = BiasedStatistic(partial(_bound_bias, compute_terms))
    return replace(metric, bounds=(0, 1), estimator=estimator, row_terms=compute_terms)


def _build_statistics(
    compute_terms: RowTerms, target: Target, output: Array, weights: FloatArray
) -> SufficientStatistics:
    """The sign of each bin's gap is fixed, because re-estimating it would add the bias to each resample."""
    bins, residuals = compute_terms(target, output, weights)
    signs = np.where(sum_by_code(bins := bins.astype(np.int64), weights * residuals) < 0, -1, 1)
    return build_mean_statistics(signs[bins] * residuals, float(weights.sum()))


def _bound_bias(compute_terms: RowTerms, target: Target, output: Array, weights: FloatArray) -> float:
    """A bin whose gap has the standard error s adds s √(2/π) if it is calibrated, and less otherwise.

    With z = gap / s, the term 2 s exp(-z²/2) / √π has at least that expectation for any true gap, and it
    vanishes where the sign of the gap is certain.
    """
    bins, residuals = compute_terms(target, output, weights)
    gaps, variances = (sum_by_code(bins.astype(np.int64), weights * residuals**power) for power in (1, 2))
    terms = np.sqrt(4 / np.pi * variances) * np.exp(-(gaps**2) / np.maximum(2 * variances, 1e-300))
    return float(terms.sum() / weights.sum())


EXAMPLE_NAMES = ("ece",)
METRICS: tuple[Metric, ...] = ()
