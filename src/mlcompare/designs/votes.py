"""Pairwise votes, which are independent or clustered by prompt."""

import math
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Self, override

import numpy as np
from scipy import special

from mlcompare.arrays import FloatArray, IntArray
from mlcompare.designs.design import Design
from mlcompare.options import SamplingUnit
from mlcompare.records import define_record
from mlcompare.results.base import Interval
from mlcompare.results.votes import PositionBias
from mlcompare.scoring.metric import Metric
from mlcompare.scoring.votes import WIN_RATE
from mlcompare.stats.bradley_terry import BradleyTerryFit, Votes, label_components
from mlcompare.stats.inference_result import InferenceResult
from mlcompare.stats.t_tests import run_t_test
from mlcompare.tables.factorization import compact_codes


@define_record(kw_only=True, eq=False)
class VoteDesign(Design):
    """Holds the rows itself, because a vote belongs to two models and an output per model would be sparse."""

    unit: SamplingUnit = "votes"
    models: tuple[str, ...]  # all are connected by `votes`
    votes: Votes
    baseline: str  # the opponent in each win rate
    cluster_codes: IntArray | None = None  # per row, from 0 without gaps
    is_ordered: bool = True  # the input records which model was shown first

    @cached_property
    @override
    def cluster_count(self) -> int | None:
        return None if self.cluster_codes is None else int(self.cluster_codes.max()) + 1

    @cached_property
    def model_indices(self) -> dict[str, int]:
        return {model: index for index, model in enumerate(self.models)}

    @cached_property
    def fit(self) -> BradleyTerryFit:
        return BradleyTerryFit.from_votes(
            self.votes, len(self.models), self.cluster_codes, is_ordered=self.is_ordered
        )

    @cached_property
    def outcome_counts(self) -> FloatArray:
        """The wins, ties and losses of each model against each other, in either order."""
        signs = np.sign(self.votes.outcomes - 0.5)
        counts = np.array([self.votes.sum_by_pair(1.0 * (signs == s), len(self.models)) for s in (1, 0, -1)])
        return np.asarray(counts + counts[::-1].mT)

    @override
    def select_rows(self, indices: IntArray) -> Self:
        """Keep the largest connected component of these rows; the other models cannot be compared with it."""
        labels = label_components(self.votes.select_rows(indices).count_by_pair(len(self.models)))
        is_kept = labels == np.bincount(labels).argmax()
        indices = indices[is_kept[self.votes.first[indices]]]
        votes, new_indices = self.votes.select_rows(indices), np.cumsum(is_kept) - 1
        return replace(
            self,
            models=tuple(self.models[index] for index in np.flatnonzero(is_kept)),
            votes=votes._replace(first=new_indices[votes.first], second=new_indices[votes.second]),
            cluster_codes=None if self.cluster_codes is None else compact_codes(self.cluster_codes[indices]),
        )

    def compute_values(self, metric: Metric, models: Iterable[str]) -> dict[str, float]:
        """A model that no votes connect has the value NaN."""
        values = dict.fromkeys(models, math.nan)
        if len(self.models) > 1:
            values |= zip(self.models, self.fit.parameters.tolist(), strict=False)
        if metric.name != WIN_RATE.name:
            return values
        return {model: float(special.expit(value - values[self.baseline])) for model, value in values.items()}

    def test_difference(self, model: str, opponent: str | None) -> InferenceResult:
        """Test the log-odds of `model` against `opponent`, or else against the mean strength."""
        fit, index = self.fit, self.model_indices[model]
        if opponent is None:
            coefficients = np.append(np.full(len(self.models), -1 / len(self.models)), 0)
            coefficients[index] += 1
            return self._test_combination(coefficients)
        other = self.model_indices[opponent]
        return self._run_t_test(
            fit.parameters[index] - fit.parameters[other], fit.pair_standard_errors[index, other]
        )

    def compute_value_interval(self, metric: Metric, model: str, alpha: float) -> Interval | None:
        if model not in self.models or len(self.models) < 2:
            return None
        if metric.name != WIN_RATE.name:
            return self.test_difference(model, None).compute_interval(alpha)
        if model == self.baseline:
            return 0.5, 0.5
        if self.baseline not in self.models:
            return None
        return convert_to_win_rate(self.test_difference(model, self.baseline), 0).compute_interval(alpha)

    def estimate_position_bias(self, alpha: float) -> PositionBias | None:
        """None if the votes do not identify it."""
        if not self.fit.has_position_effect:
            return None
        result = self._test_combination(np.append(np.zeros(len(self.models)), 1))
        return PositionBias(result.estimate, result.compute_interval(alpha), result.p_value)

    def _test_combination(self, coefficients: FloatArray) -> InferenceResult:
        return self._run_t_test(
            float(coefficients @ self.fit.parameters), self.fit.compute_standard_error(coefficients)
        )

    def _run_t_test(self, estimate: float, error: float) -> InferenceResult:
        return run_t_test(float(estimate), float(error), self.fit.df) or InferenceResult(float(estimate), 1.0)


def convert_to_win_rate(result: InferenceResult, offset: float) -> InferenceResult:
    """Convert log-odds to a probability plus `offset`."""

    def convert_value(log_odds: float) -> float:
        return float(special.expit(log_odds)) + offset

    def compute_interval(alpha: float) -> Interval | None:
        interval = result.compute_interval(alpha)
        return interval and (convert_value(interval[0]), convert_value(interval[1]))

    return replace(
        result,
        estimate=convert_value(result.estimate),
        compute_interval=compute_interval,
        # Sample sizes are planned for win rates near 0.5, where the logistic function has a slope of 1/4.
        standard_error=result.standard_error and result.standard_error / 4,
    )
