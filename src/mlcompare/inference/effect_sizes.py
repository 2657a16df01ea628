"""Descriptive summaries of a contrast: effect sizes, counts and posterior probabilities."""

import math
from dataclasses import field, replace

import numpy as np

from mlcompare.designs.clustered import ClusteredDesign
from mlcompare.designs.resampled import ResampledDesign
from mlcompare.designs.votes import VoteDesign
from mlcompare.inference.contrasts import Contrast, PairedContrast, UnpairedContrast
from mlcompare.inference.hypothesis_tests import BOOTSTRAP, run_design_t_test
from mlcompare.inference.margins import resolve_margin
from mlcompare.inference.ppi import CorrectedContrast
from mlcompare.inference.selection import SelectedTests
from mlcompare.inference.vote_tests import summarize_votes
from mlcompare.records import define_record
from mlcompare.results.base import Interval
from mlcompare.results.comparison import McNemarTable, Posterior, WinTieLoss
from mlcompare.results.judge import JudgeSummary
from mlcompare.scoring.metric import BiasedStatistic, InputType
from mlcompare.stats import bayes
from mlcompare.stats.bootstrap_intervals import QuantileAdjustment, run_percentile_test
from mlcompare.stats.numerics import RELATIVE_TOLERANCE
from mlcompare.stats.t_tests import run_jackknife_test
from mlcompare.stats.two_sample import compute_pooled_sd

_MAX_PLOTTED_ROWS = 1000


@define_record
class EffectSummary:
    effect_sizes: dict[str, float | None] = field(default_factory=dict)
    margin: float | None = None  # --margin in the units of the metric
    relative_change: float | None = None
    relative_interval: Interval | None = None
    record: WinTieLoss | None = None
    table: McNemarTable | None = None
    posterior: Posterior | None = None
    differences: tuple[float, ...] = ()
    judge: JudgeSummary | None = None


def summarize_effect(contrast: Contrast, selected: SelectedTests) -> EffectSummary:
    if math.isnan(contrast.estimate):
        return EffectSummary()
    estimates, options = contrast.estimates, contrast.estimates.options
    margin = resolve_margin(options.margin, contrast) if options.margin else None
    if isinstance(estimates.design, VoteDesign) and isinstance(contrast, PairedContrast):
        effect_sizes, record = summarize_votes(contrast, estimates.design)
        return EffectSummary(effect_sizes, margin, record=record)
    relative_change = contrast.estimate / abs(contrast.baseline_value) if contrast.baseline_value else None
    if not isinstance(contrast, PairedContrast | UnpairedContrast):
        judge = (
            contrast.estimand.summarize_judge(options.alpha)
            if isinstance(contrast, CorrectedContrast)
            else None
        )
        return EffectSummary({}, margin, relative_change, judge=judge)
    if isinstance(contrast, UnpairedContrast):
        sd = (
            compute_pooled_sd([estimand.moments for estimand in contrast.estimands])
            if estimates.is_row_mean
            else 0
        )
        return EffectSummary({"cohens_d": contrast.estimate / sd if sd else None}, margin, relative_change)
    if (groups := estimates.observations.group_moments) and not groups.is_paired:
        return EffectSummary({}, margin, relative_change)
    is_detailed = not selected.is_brief
    is_score = estimates.is_continuous_mean and estimates.metric.input_type is InputType.PRECOMPUTED
    is_score = is_score and not estimates.has_pseudo_values
    is_resampled = is_detailed and estimates.design.unit == "samples" and BOOTSTRAP in selected.reported
    is_resampled &= not isinstance(estimates.metric.estimator, BiasedStatistic)
    is_plotted = (
        is_detailed and is_score and estimates.row_count == len(estimates.weights) <= _MAX_PLOTTED_ROWS
    )
    table = _build_mcnemar_table(contrast) if estimates.is_binary else None
    return EffectSummary(
        _compute_effect_sizes(contrast, table),
        margin,
        relative_change,
        _compute_relative_interval(contrast) if is_resampled and contrast.baseline_value else None,
        _count_wins(contrast) if is_score else None,
        table,
        _compute_posterior(contrast, margin) if is_detailed and margin else None,
        tuple(contrast.differences.tolist()) if is_plotted else (),
    )


def _compute_effect_sizes(contrast: PairedContrast, table: McNemarTable | None) -> dict[str, float | None]:
    estimates, models = contrast.estimates, (contrast.baseline, contrast.candidate)
    if table:
        losses = table.only_baseline_right
        return {"odds_ratio": table.only_candidate_right / losses if losses else None}
    if not estimates.is_row_mean or estimates.has_pseudo_values:
        return {}
    mean, sd = contrast.moments.mean, contrast.moments.sd
    pooled_sd = math.sqrt((estimates.moments[models[0]].sd ** 2 + estimates.moments[models[1]].sd ** 2) / 2)
    has_variance = not estimates.constant_models.issuperset(models)
    return {"cohens_dz": mean / sd if sd else None, "cohens_d": mean / pooled_sd if has_variance else None}


def _count_wins(contrast: PairedContrast) -> WinTieLoss:
    estimates, summary = contrast.estimates, contrast.summary
    counts = [round(summary.positive_count), round(summary.negative_count)]
    if groups := estimates.observations.group_moments:
        series = groups.get_series(contrast.baseline, contrast.candidate)
        counts = [round(series.positive_count.sum()), round(series.negative_count.sum())]
    wins, losses = counts[:: estimates.gain_sign]
    return WinTieLoss(wins, estimates.row_count - wins - losses, losses)


def _build_mcnemar_table(contrast: PairedContrast) -> McNemarTable:
    candidate_only, baseline_only, row_count = map(round, contrast.discordant_counts)
    both = round(float(contrast.estimates.joint_success_counts[contrast.model_indices]))
    cells = (both, baseline_only, candidate_only, row_count - both - baseline_only - candidate_only)
    return McNemarTable(*cells[:: contrast.estimates.gain_sign])  # if lower is better, 1 marks an error


def _compute_relative_interval(contrast: PairedContrast) -> Interval | None:
    """The interval of the difference over the baseline; None if a replicate of the baseline changes sign."""
    estimates, design = contrast.estimates, contrast.estimates.design
    estimate = contrast.estimate / abs(contrast.baseline_value)
    if isinstance(design, ClusteredDesign):
        replicates = estimates.replicates.compute_group_jackknife(design.cluster_codes)
    else:
        replicates = estimates.replicates.bootstrap
    if np.any(replicates[contrast.baseline] * contrast.baseline_value <= 0):
        return None
    ratios = contrast.subtract_arrays(replicates) / np.abs(replicates[contrast.baseline])
    if design.cluster_count:
        result = run_jackknife_test(estimate, ratios, RELATIVE_TOLERANCE)
    else:
        adjustment = QuantileAdjustment(estimates.effective_sample_size)
        result = run_percentile_test(estimate, ratios, adjustment, RELATIVE_TOLERANCE)
    return result.compute_interval(estimates.options.alpha) if result else None


def _compute_posterior(contrast: PairedContrast, margin: float) -> Posterior | None:
    estimates, design, seed = contrast.estimates, contrast.estimates.design, contrast.estimates.options.seed
    if design.cluster_count or design.run_counts or design.task_count or not estimates.is_row_mean:
        return None
    if isinstance(design, ResampledDesign):
        design = design.published
    if estimates.is_binary:
        regions = bayes.compute_dirichlet_posterior(*contrast.discordant_counts, margin, seed)
        posterior = Posterior(*regions, "dirichlet")
    elif design.unit == "datasets":
        regions = bayes.compute_signed_rank_posterior(contrast.differences, estimates.weights, margin, seed)
        posterior = Posterior(*regions, "signed_rank")
    elif (t := run_design_t_test(contrast, design)) and t.standard_error:
        regions = bayes.compute_t_posterior(t.estimate, t.standard_error, t.df or math.inf, margin)
        posterior = Posterior(*regions, "correlated_t" if design.variance_floor else "t")
    else:
        return None
    return (
        posterior if estimates.gain_sign > 0 else replace(posterior, p_worse=regions[2], p_better=regions[0])
    )
