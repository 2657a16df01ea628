"""Several training runs of each model, all evaluated on the same items."""

import math
from collections.abc import Mapping
from functools import cached_property, partial
from typing import NamedTuple, override

import numpy as np

from mlcompare.arrays import FloatArray
from mlcompare.designs.design import Design, Estimand, Growth, StandardError, compute_satterthwaite_df
from mlcompare.designs.scores import ScoreMean
from mlcompare.options import RowUnit
from mlcompare.records import define_record


class _RunVariance(NamedTuple):
    """The contributions to the variance of one model's value."""

    total: float  # of the run means
    residual: float  # the part of `total` that is noise on single items, and that the item variance includes
    run_count: int


@define_record(kw_only=True, eq=False)
class CrossedDesign(Design):
    """The rows are the items, averaged over runs. The runs of different models are independent."""

    unit: RowUnit = "samples"
    items: Design
    run_scores: Mapping[str, FloatArray]  # by model, with a row per run and a column per item
    run_labels: Mapping[str, tuple[str, ...]]
    weights: FloatArray

    @property
    @override
    def run_counts(self) -> Mapping[str, int]:
        return {model: len(scores) for model, scores in self.run_scores.items()}

    @property
    @override
    def task_count(self) -> int | None:
        return self.items.task_count

    @property
    @override
    def cluster_count(self) -> int | None:
        return self.items.cluster_count

    @cached_property
    def run_means(self) -> dict[str, FloatArray]:
        return {
            model: np.array([self.items.estimate_value(model, run, self.weights) for run in scores])
            for model, scores in self.run_scores.items()
        }

    @cached_property
    def _run_variances(self) -> dict[str, _RunVariance]:
        variances = {}
        for model, scores in self.run_scores.items():
            if (count := len(scores)) > 1:
                residuals = (ScoreMean(run, self.weights, {}) for run in scores - scores.mean(axis=0))
                square_sum = sum(self.items.estimate_standard_error(run).value ** 2 for run in residuals)
                total = float(np.var(self.run_means[model], ddof=1))
                variances[model] = _RunVariance(total / count, square_sum / (count - 1) / count, count)
        return variances

    @override
    def estimate_value(self, model: str, row_values: FloatArray, weights: FloatArray) -> float:
        return self.items.estimate_value(model, row_values, weights)

    @override
    def estimate_standard_error(self, estimand: Estimand) -> StandardError:
        return _combine_variances(self.items.estimate_standard_error(estimand), self._select_runs(estimand))

    @override
    def find_growth(self, estimand: Estimand) -> Growth:
        """The limiting factor has the larger share of the variance that only it can reduce."""
        items, runs = self.items.estimate_standard_error(estimand), self._select_runs(estimand)
        item_variance = items.value**2 - sum(run.residual for run in runs)
        if sum(max(run.total - run.residual, 0) for run in runs) > max(item_variance, 0):
            return Growth("runs", min(run.run_count for run in runs), partial(_add_runs, items, runs))
        size = self.cluster_count or round(self.weights.sum())
        return Growth("clusters" if self.cluster_count else "samples", size, partial(_add_items, items, runs))

    def _select_runs(self, estimand: Estimand) -> list[_RunVariance]:
        return [self._run_variances[model] for model in estimand.coefficients if model in self._run_variances]


def _combine_variances(items: StandardError, runs: list[_RunVariance]) -> StandardError:
    variance = items.value**2 + sum(max(run.total - run.residual, 0) for run in runs)
    terms = [(items.value**2, items.df), *((run.total, run.run_count - 1) for run in runs)]
    min_df = min((run.run_count - 1 for run in runs), default=0)
    return StandardError(math.sqrt(variance), max(compute_satterthwaite_df(variance, terms), min_df))


def _add_runs(items: StandardError, runs: list[_RunVariance], factor: float) -> StandardError:
    residual = min(sum(run.residual for run in runs), items.value**2)
    item_error = StandardError(math.sqrt(items.value**2 - residual + residual / factor), items.df)
    grown = [_RunVariance(r.total / factor, r.residual / factor, round(r.run_count * factor)) for r in runs]
    return _combine_variances(item_error, grown)


def _add_items(items: StandardError, runs: list[_RunVariance], factor: float) -> StandardError:
    grown = [
        _RunVariance(max(r.total - r.residual, 0) + r.residual / factor, r.residual / factor, r.run_count)
        for r in runs
    ]
    return _combine_variances(StandardError(items.value / math.sqrt(factor), items.df * factor), grown)
