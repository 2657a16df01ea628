"""The comparison of models behind compare, paired, mcnemar, bootstrap, friedman, unpaired and gate."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import Literal, Self

from mlcompare.analysis.data_summary import summarize_data
from mlcompare.analysis.diagnosis import collect_diagnostics
from mlcompare.analysis.disagreement import find_disagreement
from mlcompare.analysis.omnibus import run_paired_omnibus_tests, run_unpaired_omnibus_tests
from mlcompare.analysis.schema import summarize_schema
from mlcompare.analysis.score_rows import list_score_rows
from mlcompare.designs.independent import IndependentDesign
from mlcompare.designs.observations import Dataset
from mlcompare.designs.resampled import ResampledDesign
from mlcompare.diagnostics import DiagnosticCode
from mlcompare.errors import InputError
from mlcompare.inference.contrast_result import ContrastResult
from mlcompare.inference.decision import AlphaLevels, Decision, Difference, Equivalence, decide_hypothesis
from mlcompare.inference.estimates import ModelEstimates
from mlcompare.inference.family import Family, ModelPair, analyze_family
from mlcompare.inference.hypothesis_tests import NEMENYI
from mlcompare.inference.model_intervals import summarize_models
from mlcompare.inference.multiplicity import BestSet, compute_best_set
from mlcompare.ingest.pipeline import build_dataset
from mlcompare.ingest.sources import CachedSource
from mlcompare.options import Options
from mlcompare.presets import Preset
from mlcompare.records import define_record
from mlcompare.results.base import Provenance
from mlcompare.results.comparison import (
    Comparison,
    ComparisonResult,
    MethodResult,
    ModelValue,
    Posterior,
    RequiredSampleSize,
    Settings,
)
from mlcompare.scoring.metric import InputType


def run_comparison(sources: Sequence[CachedSource], options: Options, preset: Preset) -> ComparisonResult:
    if options.against and (options.test or options.baseline):
        raise InputError("--against runs the one-sample t on each model. Omit --test and --baseline.")
    dataset = build_dataset(sources, options, preset)
    return ComparisonAnalysis.from_dataset(dataset, options, preset).build_result()


@define_record
class ComparisonAnalysis:
    dataset: Dataset
    options: Options
    preset: Preset
    overall: Family
    slices: Family  # a separate family, so that --by never changes an overall verdict

    @classmethod
    def from_dataset(cls, dataset: Dataset, options: Options, preset: Preset) -> Self:
        pairs = _list_pairs(dataset, options, preset)
        overall = analyze_family(dataset.overall, pairs, options, preset, is_brief=preset.is_brief)
        slices = analyze_family(dataset.slices, pairs, options, preset, is_brief=True)
        return cls(dataset, options, preset, overall, slices)

    def build_result(self) -> ComparisonResult:
        dataset, options, preset, overall = self.dataset, self.options, self.preset, self.overall
        all_estimates, model_count = (*overall.estimates, *self.slices.estimates), len(dataset.models)
        models = [
            value
            for estimates in (all_estimates if model_count == 1 else overall.estimates)
            for value in summarize_models(estimates, with_ranks=preset.is_paired)
        ]
        comparisons = (*_build_comparisons(overall, "overall"), *_build_comparisons(self.slices, "slices"))
        best_set = self._find_best_set(models[:model_count])
        if best_set and model_count > 2:
            intervals = best_set.rank_intervals
            models[:model_count] = [replace(m, rank_interval=intervals[m.name]) for m in models[:model_count]]
        omnibus, critical_difference = {}, None
        if not preset.is_paired:
            omnibus = run_unpaired_omnibus_tests(overall.estimates[:model_count], overall.results[0])
        elif best_set and isinstance(overall.estimates[0].design, IndependentDesign | ResampledDesign):
            omnibus, critical_difference = run_paired_omnibus_tests(overall.estimates[0])
        resamples = max(
            *(estimates.options.resamples for estimates in all_estimates),
            *(result.resample_count or 0 for result in (*overall.results, *self.slices.results)),
            0,
        )
        return ComparisonResult(
            command=preset.command,
            data=summarize_data(dataset, overall.estimates),
            settings=Settings(options.alpha, options.correction, resamples, options.ci),
            method=_select_command(overall.estimates[0]) if preset.reports_method else None,
            models=tuple(models),
            comparisons=comparisons,
            omnibus=omnibus or None,
            critical_difference=critical_difference,
            best=best_set.models if best_set else (),
            separated=best_set.separated_pairs if best_set else frozenset(),
            score_rows=tuple(list_score_rows(all_estimates)),
            conditions=options.where,
            notes=(*collect_diagnostics(overall, self.slices, comparisons, models), *dataset.diagnostics),
            schema=summarize_schema(dataset, options),
            provenance=Provenance(options.seed, dataset.summary.inputs),
        )

    def _find_best_set(self, values: Sequence[ModelValue]) -> BestSet | None:
        """From every pair on the first metric, also if only the baseline's pairs are reported."""
        first, options, preset = self.overall.estimates[0], self.options, self.preset
        if preset.compares_to_baseline_only or options.against or first.observations.partition:
            return None
        if len(values) < 2 or any(value.value is None for value in values):
            return None
        pairs, results = list(combinations(self.dataset.models, 2)), self.overall.results
        if self.dataset.has_named_baseline and len(values) > 2:
            observations = self.dataset.overall[: 1 if preset.is_paired else len(values)]
            options = replace(options, test=results[0].selected.primary.key)
            family = analyze_family(observations, pairs, options, preset, is_brief=True)
            # The baseline's pairs keep their reported adjustment, so that no bar contradicts a verdict.
            results = results[: len(values) - 1] + family.results[len(values) - 1 :]

        def get_sort_key(value: ModelValue) -> float:
            is_ranked = first.design.unit == "datasets" and value.mean_rank
            return (value.mean_rank or 0) if is_ranked else -first.gain_sign * (value.value or 0)

        models = [value.name for value in sorted(values, key=get_sort_key)]
        return compute_best_set(models, results[: len(pairs)], options.alpha)


def _list_pairs(dataset: Dataset, options: Options, preset: Preset) -> list[ModelPair]:
    if options.against:
        return [(None, model) for model in dataset.models]
    if dataset.has_named_baseline or preset.compares_to_baseline_only:
        return [(dataset.models[0], candidate) for candidate in dataset.models[1:]]
    return list(combinations(dataset.models, 2))


def _decide_comparison(result: ContrastResult) -> Decision:
    margin, alpha = result.effect.margin, result.contrast.estimates.options.alpha
    return decide_hypothesis(
        Equivalence(margin) if margin else Difference(), result, AlphaLevels(alpha, alpha)
    )


def _build_comparisons(family: Family, name: Literal["overall", "slices"]) -> list[Comparison]:
    return [_build_comparison(result, name, len(family.results)) for result in family.results]


def _build_comparison(result: ContrastResult, family: Literal["overall", "slices"], size: int) -> Comparison:
    contrast, estimates, effect = result.contrast, result.contrast.estimates, result.effect
    decision, method_results = _decide_comparison(result), result.method_results
    cautions = [*filter(None, [result.degeneracy]), *decision.cautions, *find_disagreement(result)]
    is_defined = result.degeneracy is not DiagnosticCode.UNDEFINED
    tests: dict[str, MethodResult | Posterior] = {t.key: r for t, r in method_results.items() if is_defined}
    if effect.posterior:
        tests["bayes"] = effect.posterior
    rank_difference = None
    if NEMENYI.key in tests:
        mean_ranks, indices = estimates.ranks.mean_ranks, estimates.model_indices
        rank_difference = float(
            mean_ranks[indices[contrast.candidate]] - mean_ranks[indices[contrast.baseline]]
        )
    return Comparison(
        baseline=contrast.baseline,
        candidate=contrast.candidate,
        metric=estimates.metric.name,
        higher_is_better=estimates.gain_sign > 0,
        slice=dict(estimates.observations.partition) or None,
        family=family,
        n=sum(sample.row_count for sample in contrast.samples),
        rows_are=estimates.design.unit,
        test=result.test.key,
        difference=None if math.isnan(result.estimate) else result.estimate,
        interval=result.primary.interval,
        p_value=result.primary.p_value if is_defined else None,
        p_adjusted=result.primary.p_adjusted if is_defined else None,
        verdict=decision.verdict,
        cautions=tuple(cautions),
        margin=effect.margin,
        rank_difference=rank_difference,
        relative_change=effect.relative_change,
        relative_interval=effect.relative_interval,
        record=effect.record,
        table=effect.table,
        judge=effect.judge,
        needed=decision.required_size or _solve_conclusive_size(result, decision, size),
        effect_sizes=effect.effect_sizes,
        tests=tests,
        differences=effect.differences,
    )


def _solve_conclusive_size(
    result: ContrastResult, decision: Decision, family_size: int
) -> RequiredSampleSize | None:
    if decision.verdict != "inconclusive" or result.selected.is_brief or result.test is NEMENYI:
        return None
    if not (projection := result.project_sample_size(decision.widened_interval)):
        return None
    difference, options = result.contrast.estimate, result.contrast.estimates.options
    adjusted_alpha = options.alpha / (1 if options.correction == "none" else family_size)
    return projection.solve_conclusive_size(difference, result.effect.margin, options.alpha, adjusted_alpha)


def _select_command(estimates: ModelEstimates) -> str:
    """The specific command that gives the same analysis, for the `method` field."""
    if estimates.design.unit == "datasets" and len(estimates.model_indices) > 2:
        return "friedman"
    if estimates.is_binary:
        return "mcnemar"
    is_mean_score = estimates.metric.input_type is InputType.PRECOMPUTED and estimates.is_row_mean
    return "paired" if is_mean_score or estimates.design.unit == "votes" else "bootstrap"
