"""The confidence interval of a single model's metric."""

import math

import numpy as np

from mlcompare.designs.clustered import ClusteredDesign
from mlcompare.designs.independent import INDEPENDENT_SAMPLES
from mlcompare.designs.sequential import SequentialDesign
from mlcompare.designs.votes import VoteDesign
from mlcompare.inference.bias import compute_bias_bound
from mlcompare.inference.estimates import ModelEstimand, ModelEstimates
from mlcompare.inference.ppi import compute_corrected_interval, summarize_model_judge
from mlcompare.inference.sequential import compute_sequential_interval
from mlcompare.results.base import Interval
from mlcompare.results.comparison import ModelValue
from mlcompare.scoring.metric import Proportion, Quantile, RocArea, RowMean
from mlcompare.stats.binomial import compute_proportion_interval, compute_quantile_interval
from mlcompare.stats.bootstrap_intervals import QuantileAdjustment, run_percentile_test
from mlcompare.stats.delong import AucEstimate
from mlcompare.stats.t_tests import run_t_test


def summarize_models(estimates: ModelEstimates, *, with_ranks: bool) -> list[ModelValue]:
    has_scores = estimates.is_row_mean and estimates.design.unit not in ("samples", "tasks", "time_steps")
    has_scores = has_scores and not np.isnan(list(estimates.values.values())).any()
    return [
        ModelValue(
            name=model,
            metric=estimates.metric.name,
            value=None if math.isnan(value := estimates.values[model]) else value,
            interval=compute_model_interval(ModelEstimand(estimates, model), estimates.options.alpha),
            mean_rank=float(estimates.ranks.mean_ranks[index]) if has_scores and with_ranks else None,
            higher_is_better=estimates.metric.higher_is_better,
            sd=estimates.moments[model].sd if has_scores else None,
            slice=dict(estimates.observations.partition) or None,
            judge=summarize_model_judge(estimates, model),
        )
        for model, index in estimates.model_indices.items()
    ]


def compute_model_interval(estimand: ModelEstimand, alpha: float) -> Interval | None:
    """With clusters, runs or tasks, the union of their interval and the interval that ignores them."""
    design, (lower_bound, upper_bound) = estimand.estimates.design, estimand.estimates.metric.bounds
    if estimand.estimates.observations.human_scores:
        return compute_corrected_interval(estimand, alpha)
    if isinstance(design, SequentialDesign):
        return compute_sequential_interval(estimand, alpha)
    if isinstance(design, VoteDesign):
        return design.compute_value_interval(estimand.estimates.metric, estimand.model, alpha)
    interval = None if math.isnan(estimand.estimate) else _compute_unclustered_interval(estimand, alpha)
    if interval and (design.cluster_count or design.run_counts or design.task_count):
        error = design.estimate_standard_error(estimand)
        if math.isnan(error.value):
            return None
        jackknife = run_t_test(estimand.estimate, error.value, error.df)
        low, high = (jackknife and jackknife.compute_interval(alpha)) or interval
        interval = min(low, interval[0]), max(high, interval[1])
    bias = compute_bias_bound(estimand.estimates, estimand.model)
    return interval and (max(interval[0] - bias, lower_bound), min(interval[1], upper_bound))


def _compute_unclustered_interval(estimand: ModelEstimand, alpha: float) -> Interval | None:
    estimates, model, value = estimand.estimates, estimand.model, estimand.estimate
    replicates = estimates.replicates
    match estimates.metric.estimator:
        case RowMean() if estimates.is_binary:
            return compute_proportion_interval(round(value * estimates.row_count), estimates.row_count, alpha)
        case RowMean(is_root=is_root):
            design = (
                INDEPENDENT_SAMPLES if isinstance(estimates.design, ClusteredDesign) else estimates.design
            )
            error = design.estimate_standard_error(estimand)
            result = run_t_test(estimand.moments.mean if is_root else value, error.value, error.df)
            interval = result.compute_interval(alpha) if result else None
            return (
                (math.sqrt(max(interval[0], 0)), math.sqrt(interval[1])) if interval and is_root else interval
            )
        case Quantile(level):
            values = estimates.observations.outputs[model]
            return compute_quantile_interval(values, estimates.weights, level, alpha)
        case Proportion(count_successes):
            sums = replicates.statistics[model].compute_sums(replicates.weights)
            return compute_proportion_interval(*count_successes(replicates.target, sums), alpha)
        case RocArea():
            return _compute_auc_interval(estimand, alpha)
    sample_size, draws = estimates.effective_sample_size, replicates.bootstrap[model]
    adjustment = QuantileAdjustment(sample_size)
    if estimates.options.ci == "bca":
        jackknife, multiplicities = replicates.unit_jackknife[model], replicates.units.multiplicities
        adjustment = QuantileAdjustment.from_bca(sample_size, value, draws, jackknife, multiplicities)
    result = run_percentile_test(value, draws, adjustment, estimand.tolerance)
    return result.compute_interval(alpha) if result else None


def _compute_auc_interval(estimand: ModelEstimand, alpha: float) -> Interval | None:
    auc, replicates = estimand.estimate, estimand.estimates.replicates
    if auc in (0, 1):  # under perfect separation, each row of the rarer class is one Bernoulli trial
        trial_count = estimand.estimates.effective_sample_size
        return compute_proportion_interval(auc * trial_count, trial_count, alpha)
    influence, weights = replicates.influence[estimand.model], replicates.weights
    estimate = AucEstimate.from_influence(influence, replicates.target.truth, weights)
    return estimate.compute_interval(alpha) if estimate else None
