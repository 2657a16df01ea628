"""Point estimates and ranks of all models, on one metric and one set of rows."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from itertools import product
from typing import Self

import numpy as np

from mlcompare.arrays import FloatArray, IntArray
from mlcompare.designs.design import Design
from mlcompare.designs.independent import IndependentDesign
from mlcompare.designs.nested import NestedDesign
from mlcompare.designs.observations import Observations
from mlcompare.designs.reduction import reduce_groups
from mlcompare.designs.resampled import ResampledDesign
from mlcompare.designs.votes import VoteDesign
from mlcompare.errors import InputError
from mlcompare.inference.replicates import Replicates
from mlcompare.options import Options
from mlcompare.records import define_record
from mlcompare.results.comparison import OmnibusResult
from mlcompare.scoring.metric import InputType, Metric, RowMean
from mlcompare.stats.differences import DifferenceSummary, summarize_differences
from mlcompare.stats.friedman import compute_nemenyi_p_values, rank_within_rows, run_friedman_tests
from mlcompare.stats.numerics import RELATIVE_TOLERANCE, compute_differences, is_constant
from mlcompare.stats.t_tests import Moments

_CHUNK_CELLS = 2**17  # fits in the CPU cache


@define_record(eq=False)
class ModelEstimates:
    """Holds the work that the contrasts share. Every attribute is computed on first use."""

    observations: Observations
    options: Options
    inner: ModelEstimates | None = None  # for a nested design: the estimates on the samples
    undefined_group_count: int = 0  # groups dropped because the metric is undefined in them
    is_poisson: bool = False  # see `ResamplingConfig`

    @classmethod
    def from_observations(
        cls, observations: Observations, options: Options, *, is_poisson: bool = False
    ) -> Self:
        design, metric = observations.design, observations.metric
        if observations.human_scores:
            return cls(replace(observations, outputs=observations.human_scores.impute_outputs()), options)
        if isinstance(design, NestedDesign):
            scores = reduce_groups(observations, design, options, keeps_root=True)
            inner = cls(replace(observations, design=design.inner), options)
            return cls(scores, options, inner, int(design.group_codes.max()) + 1 - len(scores.weights))
        if isinstance(design, ResampledDesign) and not isinstance(metric.estimator, RowMean):
            if not design.is_assumed:
                raise InputError(
                    f"no valid test compares the {metric.name} of folds, which share training data. "
                    "Omit --metric to compare their means, or pass --rows samples if the rows are samples."
                )
            observations = replace(observations, design=IndependentDesign(unit="samples", is_assumed=True))
        return cls(observations, options, is_poisson=is_poisson)

    @property
    def metric(self) -> Metric:
        return self.observations.metric

    @property
    def design(self) -> Design:
        return self.observations.design

    @property
    def weights(self) -> FloatArray:
        return self.observations.weights

    @cached_property
    def model_indices(self) -> dict[str, int]:
        return {model: index for index, model in enumerate(self.observations.outputs)}

    @cached_property
    def row_count(self) -> int:
        return round(float(self.weights.sum()))

    @property
    def unit_count(self) -> int:
        """The number of independent units: human scores, clusters, or else rows."""
        if self.observations.human_scores:
            return self.observations.human_scores.count
        return self.design.cluster_count or self.row_count

    @cached_property
    def effective_sample_size(self) -> float:
        if self.is_row_mean:
            reduction = self.observations.reduction
            return reduction.effective_size if reduction and self.design.unit == "samples" else self.row_count
        return min(statistics.effective_sample_size for statistics in self.replicates.statistics.values())

    @cached_property
    def gain_sign(self) -> int:
        """The factor that converts a difference to a gain."""
        return -1 if self.metric.higher_is_better is False else 1

    @cached_property
    def is_row_mean(self) -> bool:
        return isinstance(self.metric.estimator, RowMean)

    @cached_property
    def is_root(self) -> bool:
        return isinstance(self.metric.estimator, RowMean) and self.metric.estimator.is_root

    @cached_property
    def is_binary(self) -> bool:
        """Whether each row is one sample with a value of 0 or 1."""
        if self.design.unit != "samples" or not self.is_row_mean or self.observations.group_moments:
            return False
        if self.metric.input_type is not InputType.PRECOMPUTED and self.metric.bounds != (0, 1):
            return False
        return all(((values == 0) | (values == 1)).all() for values in self.row_values.values())

    @cached_property
    def is_continuous_mean(self) -> bool:
        return self.is_row_mean and not self.is_binary

    @property
    def has_pseudo_values(self) -> bool:
        return bool(self.observations.reduction and not self.observations.reduction.has_row_values)

    @cached_property
    def replicates(self) -> Replicates:
        return Replicates(self.observations, self.options, is_poisson=self.is_poisson)

    @cached_property
    def values(self) -> dict[str, float]:
        """The metric of each model; NaN if it is undefined."""
        if isinstance(self.design, VoteDesign):
            return self.design.compute_values(self.metric, self.model_indices)
        if self.is_row_mean:
            transform = math.sqrt if self.is_root else float
            estimate_value, weights = self.design.estimate_value, self.weights
            return {m: transform(estimate_value(m, values, weights)) for m, values in self.row_values.items()}
        weights, statistics = self.replicates.weights, self.replicates.statistics
        return {model: statistics[model].compute_value(weights) for model in statistics}

    @cached_property
    def output_range(self) -> tuple[float, float]:
        is_text = self.metric.input_type is InputType.TEXT  # its outputs are counts
        outputs = [*self.values.values()] if is_text else [*self.observations.outputs.values()]
        if self.observations.group_moments:
            outputs = [self.get_distribution(model)[0] for model in self.model_indices]
        return float(min(map(np.min, outputs))), float(max(map(np.max, outputs)))

    # The remaining attributes are defined only if `is_row_mean`.

    @cached_property
    def row_values(self) -> dict[str, FloatArray]:
        estimator, target, outputs = (
            self.metric.estimator,
            self.observations.target,
            self.observations.outputs,
        )
        assert isinstance(estimator, RowMean)
        return {model: estimator.compute_row_values(target, output) for model, output in outputs.items()}

    def get_distribution(self, model: str) -> tuple[FloatArray, FloatArray]:
        """Values and weights with the moments and the range of the input rows, even aggregated ones."""
        if groups := self.observations.group_moments:
            return groups.get_series(model).summarize_distribution(self.weights)
        return self.row_values[model], self.weights

    @cached_property
    def moments(self) -> dict[str, Moments]:
        return {model: Moments.from_values(*self.get_distribution(model)) for model in self.model_indices}

    def summarize_pair(self, baseline: str, candidate: str) -> DifferenceSummary | None:
        """Summarize the next candidates with it, in the order of a family. None if that saves no time."""
        if (baseline, candidate) not in self._pair_summaries:
            start, count = self.model_indices[candidate], _CHUNK_CELLS // (4 * len(self.weights))
            models = list(self.model_indices)[start : start + count]
            if len(models) < 2 or self.observations.group_moments:
                return None
            candidates = np.array([self.row_values[model] for model in models])
            summaries = summarize_differences(
                *compute_differences(self.row_values[baseline], candidates), self.weights
            )
            self._pair_summaries.clear()
            self._pair_summaries.update(zip(product([baseline], models), summaries, strict=True))
        return self._pair_summaries[baseline, candidate]

    @cached_property
    def _pair_summaries(self) -> dict[tuple[str, str], DifferenceSummary]:
        return {}

    @cached_property
    def sorted_values(self) -> dict[str, FloatArray]:
        """With frequency weights expanded. Sorting once makes every later ranking a merge."""
        counts = self.weights.astype(np.int64)
        return {model: np.sort(np.repeat(values, counts)) for model, values in self.row_values.items()}

    @cached_property
    def constant_models(self) -> frozenset[str]:
        return frozenset(
            model for model in self.model_indices if is_constant(self.get_distribution(model)[0])
        )

    @cached_property
    def joint_success_counts(self) -> FloatArray:
        """For each pair of models, the number of rows on which both have the value 1."""
        columns = list(self.row_values.values())
        counts, chunk_size = np.zeros((len(columns), len(columns))), max(_CHUNK_CELLS // len(columns), 1000)
        for start in range(0, len(self.weights), chunk_size):
            chunk = np.array([column[start : start + chunk_size] for column in columns])
            counts += (chunk * self.weights[start : start + chunk_size]) @ chunk.T
        return counts

    @cached_property
    def ranks(self) -> RankSummary:
        gains = self.gain_sign * np.column_stack(list(self.row_values.values()))
        return RankSummary(rank_within_rows(gains), self.weights, self.row_count)


@define_record(eq=False)
class RankSummary:
    row_ranks: FloatArray  # one column per model; 1 is best
    weights: FloatArray
    row_count: int

    @cached_property
    def mean_ranks(self) -> FloatArray:
        return np.asarray(self.weights @ self.row_ranks / self.row_count)

    @cached_property
    def friedman_tests(self) -> dict[str, OmnibusResult]:
        return run_friedman_tests(self.row_ranks, self.weights)

    @cached_property
    def nemenyi_p_values(self) -> FloatArray:
        differences = np.subtract.outer(self.mean_ranks, self.mean_ranks)
        p_values = compute_nemenyi_p_values(differences.ravel().round(12), len(differences), self.row_count)
        return p_values.reshape(differences.shape)


@define_record
class ModelEstimand:
    """The metric of one model, as a `designs.design.Estimand`."""

    estimates: ModelEstimates
    model: str

    @property
    def estimate(self) -> float:
        return self.estimates.values[self.model]

    @property
    def moments(self) -> Moments:
        moments = self.estimates.moments[self.model]
        return replace(moments, sd=0.0) if self.model in self.estimates.constant_models else moments

    @property
    def row_values(self) -> FloatArray:
        return self.estimates.row_values[self.model]

    @property
    def coefficients(self) -> Mapping[str, float]:
        return {self.model: 1}

    @property
    def sorted_values(self) -> FloatArray:
        return self.estimates.sorted_values[self.model]

    @property
    def tolerance(self) -> float:
        return RELATIVE_TOLERANCE * abs(self.estimate)

    def compute_jackknife(self, group_codes: IntArray) -> FloatArray:
        return self.estimates.replicates.compute_group_jackknife(group_codes)[self.model]
