"""Reduces any metric to one score per row or group, so that a design needs only the variance of a mean."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from mlcompare.arrays import Array, FloatArray, IntArray
from mlcompare.designs.clustered import ClusteredDesign
from mlcompare.designs.crossed import CrossedDesign
from mlcompare.designs.design import Design
from mlcompare.designs.group_moments import GroupMoments
from mlcompare.designs.independent import INDEPENDENT_SAMPLES, IndependentDesign
from mlcompare.designs.nested import NestedDesign
from mlcompare.designs.observations import Observations, Reduction
from mlcompare.designs.stratified import StratifiedDesign
from mlcompare.errors import InputError, format_count, format_value
from mlcompare.options import Options
from mlcompare.scoring.metric import InputType, Metric, RocArea, RowMean, Target
from mlcompare.scoring.registry import create_score_metric
from mlcompare.scoring.row_mean import create_mean_metric
from mlcompare.stats.bootstrap import compute_jackknife
from mlcompare.sufficient_statistics import sum_by_code
from mlcompare.tables.factorization import group_rows_by_code

type RunsByModel = Mapping[str, Mapping[str, str]]  # by run label, a key of `Observations.outputs`


def compute_pseudo_values(
    observations: Observations, output: Array, group_codes: IntArray | None = None
) -> FloatArray:
    """Return a value per group, or else per row, whose mean is the metric and has the metric's variance.

    These are the jackknife pseudo-values, centred on the estimate. For a mean they are the row values.
    """
    metric, weights = observations.metric, observations.weights
    if _is_plain_mean(metric):
        assert isinstance(metric.estimator, RowMean)
        values = metric.estimator.compute_row_values(observations.target, output)
        if group_codes is None:
            return values
        mean = np.average(values, weights=weights)
        deviations = sum_by_code(group_codes, (values - mean) * weights)
        return np.asarray(mean + deviations * len(deviations) / weights.sum())
    if isinstance(metric.estimator, RocArea) and group_codes is None:
        return metric.estimator.compute_influence(observations.target, output, weights)
    statistics = metric.build_statistics(observations.target, output, weights)
    estimate = statistics.compute_value(weights)
    statistics = statistics.build_smoothed() if statistics.build_smoothed else statistics
    if group_codes is None:  # delete one occurrence of each row
        group_codes, weights, multiplicities = np.arange(len(weights)), np.ones(len(weights)), weights
    else:
        multiplicities = np.ones(int(group_codes.max()) + 1)
    sums = statistics.sum_by_group(group_codes, len(multiplicities), weights)
    replicates = compute_jackknife(statistics, sums, multiplicities)
    deviations = np.average(replicates, weights=multiplicities) - replicates
    return np.asarray(estimate + (multiplicities.sum() - 1) * deviations)


def reduce_groups(
    observations: Observations, design: NestedDesign, options: Options, *, keeps_root: bool = False
) -> Observations:
    """Return one precomputed score per group, under the design of the groups.

    With `keeps_root`, a pooled RMSE remains the root of a mean, so that it is tested on the squared errors.
    """
    metric, outputs = observations.metric, observations.outputs
    score_metric = create_score_metric(metric.name)
    if design.is_pooled:
        rows = observations
        if keeps_root and isinstance(metric.estimator, RowMean) and metric.estimator.is_root:
            rows = replace(
                rows, metric=replace(metric, estimator=RowMean(metric.estimator.compute_row_values))
            )
            score_metric = create_mean_metric(
                metric.name, InputType.PRECOMPUTED, lambda _, s: s, is_root=True
            )
        scores = np.array([compute_pseudo_values(rows, o, design.group_codes) for o in outputs.values()])
        kept: IntArray = np.arange(scores.shape[1])
    else:
        scores = _compute_group_scores(observations, design.group_codes)
        kept = _find_defined_groups(scores, observations, options)
    outer = design.outer if len(kept) == scores.shape[1] else design.outer.select_rows(kept)
    scores = scores[:, kept] if len(kept) else scores
    return replace(
        observations,
        metric=replace(score_metric, higher_is_better=metric.higher_is_better, bounds=metric.bounds),
        target=Target(),
        outputs=dict(zip(outputs, scores, strict=True)),
        weights=np.ones(scores.shape[1]),
        design=outer,
        group_moments=None,
        load_row_ids=None,
    )


def _compute_group_scores(observations: Observations, group_codes: IntArray) -> FloatArray:
    """The metric within each group, with a row per model."""
    groups = group_rows_by_code(group_codes, int(group_codes.max()) + 1)
    scores = np.empty((len(observations.outputs), len(groups)))
    for group, indices in enumerate(groups):
        target, weights = observations.target.select_rows(indices), observations.weights[indices]
        for index, output in enumerate(observations.outputs.values()):
            statistics = observations.metric.build_statistics(target, output[indices], weights)
            scores[index, group] = statistics.compute_value(weights)
    return scores


def _find_defined_groups(scores: FloatArray, observations: Observations, options: Options) -> IntArray:
    metric, group_count = observations.metric, scores.shape[1]
    kept = np.flatnonzero(np.isfinite(scores).all(axis=0))
    if (
        len(kept) < group_count
        and not observations.partition
        and (options.missing == "error" or len(kept) < 2)
    ):
        model = list(observations.outputs)[int(np.isnan(scores).any(axis=1).argmax())]
        raise InputError(
            f"{metric.name} of {format_value(model)} is undefined in "
            f"{format_count(group_count - len(kept), observations.design.row_noun)} of {group_count}, where "
            f"{metric.undefined_when}. "
            "Pass --rows samples to pool all rows, or --missing drop to exclude those groups.",
            {"rows": "samples"},
            {"missing": "drop"},
        )
    return kept


def reduce_rows(observations: Observations, options: Options) -> Observations:
    """Return the same estimates as means of row scores, under a design that is not nested."""
    metric, design = observations.metric, observations.design
    if isinstance(design, NestedDesign):
        return replace(reduce_groups(observations, design, options), reduction=Reduction(False, 0))
    if observations.reduction:
        return observations
    scores = {model: compute_pseudo_values(observations, o) for model, o in observations.outputs.items()}
    mean = create_score_metric(metric.name)
    return replace(
        observations,
        metric=replace(metric, estimator=mean.estimator, build_statistics=mean.build_statistics),
        outputs=scores,
        reduction=Reduction(_is_plain_mean(metric), _find_effective_size(observations)),
        group_moments=observations.group_moments if _is_plain_mean(metric) else None,
    )


def _is_plain_mean(metric: Metric) -> bool:
    return isinstance(metric.estimator, RowMean) and not metric.estimator.is_root


def _find_effective_size(observations: Observations) -> float:
    metric, weights = observations.metric, observations.weights
    if isinstance(metric.estimator, RowMean):
        return float(weights.sum())
    statistics = (
        metric.build_statistics(observations.target, o, weights) for o in observations.outputs.values()
    )
    return min(member.effective_sample_size for member in statistics)


def average_runs(observations: Observations, runs_by_model: RunsByModel, options: Options) -> Observations:
    reduced = reduce_rows(observations, options)
    run_scores = {
        model: np.array([reduced.outputs[name] for name in runs.values()])
        for model, runs in runs_by_model.items()
    }
    design = CrossedDesign(
        items=reduced.design,
        run_scores=run_scores,
        run_labels={model: tuple(runs) for model, runs in runs_by_model.items()},
        weights=reduced.weights,
    )
    outputs = {model: scores.mean(axis=0) for model, scores in run_scores.items()}
    return replace(reduced, outputs=outputs, design=design)


def pool_runs(observations: Observations, runs_by_model: RunsByModel) -> Observations | None:
    """Repeat the rows for each run, for descriptive use. None if the models have unequal run counts."""
    if len(counts := {len(runs) for runs in runs_by_model.values()}) > 1:
        return None
    repeated = observations.select_rows(np.tile(np.arange(len(observations.weights)), counts.pop()))
    outputs = {
        model: np.concatenate([observations.outputs[name] for name in runs.values()])
        for model, runs in runs_by_model.items()
    }
    return replace(repeated, outputs=outputs)


def combine_tasks(
    tasks: Sequence[Observations], options: Options, shared_clusters: ClusteredDesign | None = None
) -> Observations:
    """Concatenate one metric's tasks under the design of --aggregate."""
    reduced = [reduce_rows(task, options) for task in tasks]
    first, sizes = reduced[0], np.array([task.weights.sum() for task in reduced])
    reductions = [task.reduction for task in reduced if task.reduction]
    moments = [task.group_moments for task in reduced if task.group_moments]
    combined = Observations(
        metric=first.metric,
        target=Target(),
        outputs={model: np.concatenate([task.outputs[model] for task in reduced]) for model in first.outputs},
        weights=np.concatenate([task.weights for task in reduced]),
        design=first.design,
        is_percent=first.is_percent,
        group_moments=GroupMoments.from_parts(moments) if len(moments) == len(tasks) else None,
        reduction=Reduction(
            all(reduction.has_row_values for reduction in reductions),
            sum(reduction.effective_size for reduction in reductions),
        ),
    )
    ends = np.cumsum([len(task.weights) for task in reduced]).tolist()
    if options.aggregate == "ranks":
        codes = np.repeat(np.arange(len(ends)), np.diff(ends, prepend=0))
        outer = IndependentDesign(unit="datasets")
        return replace(combined, design=NestedDesign.from_levels(outer, INDEPENDENT_SAMPLES, codes))
    # Runs with the same labels in every task may be the same trained models, so they are crossed with all.
    crossed = [task.design for task in reduced if isinstance(task.design, CrossedDesign)]
    is_crossed = len(crossed) == len(tasks) and all(c.run_labels == crossed[0].run_labels for c in crossed)
    design: Design = StratifiedDesign(
        unit=first.design.unit,
        is_assumed=any(task.design.is_assumed for task in reduced),
        strata=[c.items for c in crossed] if is_crossed else [task.design for task in reduced],
        row_slices=[slice(start, end) for start, end in pairwise([0, *ends])],
        shares=sizes / sizes.sum() if options.aggregate == "micro" else np.full(len(tasks), 1 / len(tasks)),
        weights=combined.weights,
        shared_clusters=shared_clusters,
        group_moments=combined.group_moments,
        is_correlated=first.design.unit == "time_steps",
    )
    if is_crossed:
        run_scores = {model: np.hstack([c.run_scores[model] for c in crossed]) for model in first.outputs}
        design = replace(crossed[0], items=design, run_scores=run_scores, weights=combined.weights)
    return replace(combined, design=design)
