"""Rows within a fixed set of tasks."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import override

import numpy as np
from scipy import special

from mlcompare.arrays import FloatArray
from mlcompare.designs.clustered import ClusteredDesign
from mlcompare.designs.design import Design, Estimand, Growth, StandardError, compute_satterthwaite_df
from mlcompare.designs.group_moments import GroupMoments
from mlcompare.designs.scores import ScoreMean
from mlcompare.options import RowUnit
from mlcompare.records import define_record

_SHARED_RUN_ALPHA = 0.2  # a missed correlation costs more than a wider interval


@define_record(kw_only=True, eq=False)
class StratifiedDesign(Design):
    """The estimate is a weighted mean of the task means. The rows of each task are contiguous."""

    strata: Sequence[Design]
    row_slices: Sequence[slice]
    shares: FloatArray  # of each task in the estimate
    weights: FloatArray
    shared_clusters: ClusteredDesign | None = None  # if clusters span tasks
    is_correlated: bool = False  # the errors of the tasks may be correlated in an unknown way
    group_moments: GroupMoments | None = None  # if the rows are the means of groups

    @property
    @override
    def task_count(self) -> int:
        return len(self.strata)

    @property
    @override
    def cluster_count(self) -> int | None:
        return self.shared_clusters.cluster_count if self.shared_clusters else None

    @property
    @override
    def run_counts(self) -> Mapping[str, int]:
        counts = [design.run_counts for design in self.strata if design.run_counts]
        return {model: min(count[model] for count in counts) for model in (counts[0] if counts else ())}

    def compute_task_means(self, row_values: FloatArray) -> FloatArray:
        starts = [rows.start for rows in self.row_slices]
        return np.add.reduceat(row_values * self.weights, starts) / np.add.reduceat(self.weights, starts)

    @override
    def estimate_value(self, model: str, row_values: FloatArray, weights: FloatArray) -> float:
        return float(self.shares @ self.compute_task_means(row_values))

    @override
    def estimate_standard_error(self, estimand: Estimand) -> StandardError:
        terms = list(self._iterate_terms(estimand))
        variance = sum(term for term, _ in terms)
        error = StandardError(math.sqrt(variance), compute_satterthwaite_df(variance, terms))
        if self.is_correlated:  # the upper bound, at perfect correlation
            return StandardError(sum(math.sqrt(term) for term, _ in terms), min(df for _, df in terms))
        if self.shared_clusters:
            clustered = self.shared_clusters.estimate_standard_error(self._linearize(estimand))
            return StandardError(max(clustered.value, error.value), min(clustered.df, error.df))
        return error

    def _iterate_terms(self, estimand: Estimand) -> Iterator[tuple[float, float]]:
        """Yield each task's contribution to the variance, with its degrees of freedom."""
        values = estimand.row_values
        for design, rows, share in zip(self.strata, self.row_slices, self.shares, strict=True):
            distribution = values[rows], self.weights[rows]
            if self.group_moments and not design.cluster_count:
                series = self.group_moments.get_series(*estimand.coefficients).select_rows(rows)
                distribution = series.summarize_distribution(self.weights[rows])
            task = ScoreMean(*distribution, estimand.coefficients, estimand.tolerance)
            error = design.estimate_standard_error(task)
            if error.df < 1:  # a single row or cluster gets the variance of all rows
                error = StandardError(estimand.moments.sd, estimand.moments.n - 1)
            yield float(share * error.value) ** 2, error.df

    def _linearize(self, estimand: Estimand) -> ScoreMean:
        values, total = np.array(estimand.row_values), self.weights.sum()
        for rows, mean, share in zip(
            self.row_slices, self.compute_task_means(values), self.shares, strict=True
        ):
            values[rows] = (values[rows] - mean) * share * total / self.weights[rows].sum()
        return ScoreMean(values, self.weights, estimand.coefficients, estimand.tolerance)


@define_record
class TaskRuns:
    """One model's runs on each task, as their additive contributions to its value."""

    value: float
    contributions: Sequence[FloatArray]  # per task, in the order of the run labels
    has_shared_labels: bool  # every task has the same runs

    @cached_property
    def variance_terms(self) -> list[tuple[float, float]]:
        """A task with one run gets the mean variance of the others."""
        terms = [(len(c) * float(np.var(c, ddof=1)), len(c) - 1.0) for c in self.contributions if len(c) > 1]
        if not terms:
            return []
        factor = sum(map(len, self.contributions)) / sum(df + 1 for _, df in terms)
        return self._find_shared_run_terms() or [(variance * factor, df) for variance, df in terms]

    def _find_shared_run_terms(self) -> list[tuple[float, float]]:
        """If one trained model is evaluated on every task, runs with one label are correlated."""
        if not self.has_shared_labels:
            return []
        table = np.array(self.contributions)
        run_df, variances = table.shape[1] - 1, np.var(table, axis=1, ddof=1)
        total = float(np.var(table.sum(axis=0), ddof=1))
        independent_df = compute_satterthwaite_df(variances.sum(), [(v, run_df) for v in variances])
        critical_ratio = special.fdtri(run_df, independent_df, 1 - _SHARED_RUN_ALPHA)
        return [(total * table.shape[1], run_df)] if total > critical_ratio * variances.sum() else []


@define_record(kw_only=True, eq=False)
class TaskRunsDesign(Design):
    """The rows are a fixed set of tasks, averaged over runs. The runs of different models are independent."""

    unit: RowUnit = "tasks"
    runs: Mapping[str, TaskRuns]

    @property
    @override
    def task_count(self) -> int:
        return len(next(iter(self.runs.values())).contributions)

    @property
    @override
    def run_counts(self) -> Mapping[str, int]:
        return {model: max(map(len, runs.contributions)) for model, runs in self.runs.items()}

    @override
    def estimate_value(self, model: str, row_values: FloatArray, weights: FloatArray) -> float:
        return self.runs[model].value

    @override
    def estimate_standard_error(self, estimand: Estimand) -> StandardError:
        terms = [term for model in estimand.coefficients for term in self.runs[model].variance_terms]
        variance = sum(term for term, _ in terms)
        value = math.sqrt(variance) if variance > estimand.tolerance**2 else 0.0
        return StandardError(value, compute_satterthwaite_df(variance, terms))

    @override
    def find_growth(self, estimand: Estimand) -> Growth:
        error = self.estimate_standard_error(estimand)
        counts = (self.run_counts[model] for model in estimand.coefficients)
        size = min((count for count in counts if count > 1), default=2)
        return Growth(
            "runs",
            size,
            lambda x: StandardError(error.value / math.sqrt(x), error.df * (size * x - 1) / (size - 1)),
        )
