"""Estimates of the human scores from a judge's scores, for one model or for a contrast."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import override

import numpy as np

from mlcompare.arrays import FloatArray
from mlcompare.designs.human_scores import HumanScores
from mlcompare.inference.contrasts import Contrast
from mlcompare.inference.estimates import ModelEstimand, ModelEstimates
from mlcompare.inference.sample_size import SampleSizeProjection
from mlcompare.records import define_record
from mlcompare.results.base import Interval
from mlcompare.results.judge import JudgeSummary
from mlcompare.stats.binomial import compute_proportion_interval
from mlcompare.stats.inference_result import InferenceResult
from mlcompare.stats.power import MeanPowerModel
from mlcompare.stats.ppi import CorrectedMean, Terms, compute_standard_error
from mlcompare.stats.skewness import compute_skewness_allowance, widen_interval
from mlcompare.stats.t_tests import run_t_test


@define_record(eq=False)
class CorrectedEstimand:
    """A linear combination of the models' mean human scores."""

    scores: HumanScores
    coefficients: Mapping[str, float]

    @cached_property
    def terms(self) -> Terms:
        """Human scores of the same rows are combined first, so that the judge's weight suits the sum."""
        human, means = self._combine_rows(self.scores.human), self.scores.means
        if len(self.coefficients) > 1 and all(
            np.array_equal(means[model].is_labelled, ~np.isnan(human)) for model in self.coefficients
        ):
            return [(1, CorrectedMean.from_scores(human, self.judge_values, self.scores.weights))]
        return [(coefficient, means[model]) for model, coefficient in self.coefficients.items()]

    @property
    def judge_values(self) -> FloatArray:
        return self._combine_rows(self.scores.judge)

    @property
    def human_count(self) -> int:
        return round(min(mean.human_count for _, mean in self.terms))

    def run_test(self) -> InferenceResult | None:
        return self._test_terms(self.terms)

    def run_normal_test(self) -> InferenceResult | None:
        """As published, without the small-sample corrections."""
        variance = float(_sum_influence(self.terms) ** 2 @ self.scores.weights)
        return run_t_test(_sum_estimates(self.terms), math.sqrt(variance), math.inf)

    def widen_for_skewness(self, interval: Interval, alpha: float) -> Interval:
        weights = self.scores.weights
        allowance = compute_skewness_allowance(_sum_influence(self.terms) * weights.sum(), weights, alpha)
        return widen_interval(interval, allowance)

    def summarize_judge(self, alpha: float) -> JudgeSummary:
        scores, constant = self.scores, np.zeros(len(self.scores.weights))
        judge = CorrectedMean.from_scores(self.judge_values, constant, scores.weights)
        bias_terms = [(1, replace(judge, is_discrete=False)), *((-c, mean) for c, mean in self.terms)]
        human = {model: scores.human[model] for model in self.coefficients}
        human_only = replace(self, scores=replace(scores, human=human, judge=dict.fromkeys(human, constant)))
        errors = [result and result.standard_error for result in (human_only.run_test(), self.run_test())]
        variance_ratio = (errors[0] / errors[1]) ** 2 if errors[0] and errors[1] else 1
        return JudgeSummary(
            judge_value=judge.estimate,
            human_value=_sum_estimates(human_only.terms),
            bias=_sum_estimates(bias_terms),
            bias_interval=bias.compute_interval(alpha) if (bias := self._test_terms(bias_terms)) else None,
            human_scores=self.human_count,
            worth=max(round(self.human_count * (variance_ratio - 1)), 0),
        )

    def _combine_rows(self, arrays: Mapping[str, FloatArray]) -> FloatArray:
        return np.asarray(sum(coefficient * arrays[m] for m, coefficient in self.coefficients.items()))

    def _test_terms(self, terms: Terms) -> InferenceResult | None:
        error, df = compute_standard_error(terms, self.scores.weights, self.scores.cluster_codes)
        estimate = _sum_estimates(terms)
        return run_t_test(estimate, error, df) if error > 1e-9 * abs(estimate) else None


def _sum_estimates(terms: Terms) -> float:
    return sum(coefficient * mean.estimate for coefficient, mean in terms)


def _sum_influence(terms: Terms) -> FloatArray:
    return np.asarray(sum(coefficient * mean.influence for coefficient, mean in terms))


@define_record
class CorrectedContrast(Contrast):
    """Not a `PairedContrast`, whose tests and effect sizes need the score of every row."""

    @property
    @override
    def baseline_value(self) -> float:
        return self.estimates.values[self.baseline]

    @cached_property
    def estimand(self) -> CorrectedEstimand:
        assert self.estimates.observations.human_scores
        coefficients = {self.baseline: -1, self.candidate: 1}
        return CorrectedEstimand(self.estimates.observations.human_scores, coefficients)

    @cached_property
    @override
    def estimate(self) -> float:
        is_defined = self.estimand.scores.means.keys() >= {self.baseline, self.candidate}
        return _sum_estimates(self.estimand.terms) if is_defined else math.nan

    @override
    def widen_for_skewness(self, interval: Interval, alpha: float) -> Interval:
        return self.estimand.widen_for_skewness(interval, alpha)

    def project_sample_size(self, result: InferenceResult) -> SampleSizeProjection | None:
        """More human scores remove all of the variance except that of the judge's mean."""
        if not result.standard_error:
            return None
        estimand, row_count = self.estimand, self.estimates.row_count
        is_unlabelled = ~np.any([mean.is_labelled for _, mean in estimand.terms], axis=0)
        weights = estimand.scores.weights * is_unlabelled
        floor = float(_sum_influence(estimand.terms) ** 2 @ weights) * weights.sum() / row_count
        variance = (result.standard_error**2 - floor) * estimand.human_count
        power_model = _HumanScorePowerModel(math.sqrt(variance), floor / variance, row_count)
        return SampleSizeProjection(power_model, "human_scores", estimand.human_count)


@define_record
class _HumanScorePowerModel(MeanPowerModel):
    """Beyond `row_count` human scores, the judge scores the additional rows too."""

    row_count: int = 0

    @override
    def compute_power(self, n: int, effect: float, alpha: float, threshold: float = 0.0) -> float:
        floor = self.variance_floor * self.row_count / max(n, self.row_count)
        return MeanPowerModel(self.sd, floor).compute_power(n, effect, alpha, threshold)


def _find_model_estimand(estimates: ModelEstimates, model: str) -> CorrectedEstimand | None:
    scores = estimates.observations.human_scores
    return CorrectedEstimand(scores, {model: 1}) if scores and model in scores.means else None


def summarize_model_judge(estimates: ModelEstimates, model: str) -> JudgeSummary | None:
    corrected = _find_model_estimand(estimates, model)
    return corrected.summarize_judge(estimates.options.alpha) if corrected else None


def compute_corrected_interval(estimand: ModelEstimand, alpha: float) -> Interval | None:
    """That of a proportion includes the Clopper-Pearson interval at its effective sample size."""
    if not (corrected := _find_model_estimand(estimand.estimates, model := estimand.model)):
        return None
    mean, value, result = corrected.scores.means[model], estimand.estimate, corrected.run_test()
    if not (result and result.standard_error and result.df and (interval := result.compute_interval(alpha))):
        return None
    if not mean.is_discrete or np.nanmin(corrected.scores.human[model]) < 0:
        return corrected.widen_for_skewness(interval, alpha)
    size = max(value * (1 - value) / result.standard_error**2, result.df + 2)
    low, high = compute_proportion_interval(value * size, size, alpha)
    return max(min(low, interval[0]), 0), min(max(high, interval[1]), 1)
