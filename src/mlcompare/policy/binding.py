"""Binds the rules of a policy to the metrics and slices of the input."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import Self

from mlcompare.analysis.comparison import ComparisonAnalysis
from mlcompare.designs.observations import Dataset, Observations, format_partition
from mlcompare.diagnostics import Diagnostic, DiagnosticCode
from mlcompare.errors import InputError, format_list, format_value
from mlcompare.ingest.column_names import GENERIC_SCORE_NAMES
from mlcompare.ingest.header_hints import split_words
from mlcompare.ingest.pipeline import build_dataset
from mlcompare.ingest.sources import CachedSource
from mlcompare.options import Options
from mlcompare.policy.rules import Rule, RuleMetric, get_metric_key
from mlcompare.presets import Preset
from mlcompare.records import define_record
from mlcompare.scoring.metric import InputType, Metric
from mlcompare.scoring.names import guess_direction
from mlcompare.tables.column import find_header_index

type RulesByMetric = Mapping[str, Sequence[Rule]]


@define_record
class BoundRules:
    """Rules, and the comparison that they are evaluated on: with the baseline, or with the reference."""

    rules: RulesByMetric
    analysis: ComparisonAnalysis

    @classmethod
    def from_sources(
        cls, sources: Sequence[CachedSource], rules: Sequence[Rule], options: Options, preset: Preset
    ) -> Self:
        dataset = build_dataset(sources, options, preset)
        if len(dataset.models) < 2:
            rules = _adapt_to_single_model(rules, dataset.models[0], options)
        rules_by_metric = _group_rules_by_metric(dataset, rules, options.metric)
        metrics = {observations.metric.name: observations.metric for observations in dataset.overall}
        directions = {
            name: _resolve_direction(metrics[name], rules_by_metric[name], dataset) for name in metrics
        }
        is_reversed = any(directions[name] == (m.higher_is_better is False) for name, m in metrics.items())
        if options.missing == "worst" and is_reversed:  # the imputed values were the best, not the worst
            dataset = build_dataset(sources, options, replace(preset, directions=directions))

        def set_direction(observations: Observations) -> Observations:
            metric = replace(observations.metric, higher_is_better=directions[observations.metric.name])
            return replace(observations, metric=metric)

        slices = (o for o in dataset.slices if find_slice_rules(o, rules_by_metric, dataset, options))
        dataset = replace(
            dataset,
            overall=tuple(map(set_direction, dataset.overall)),
            slices=tuple(map(set_direction, slices)),
            diagnostics=(*_diagnose_absent_metrics(dataset.overall, options), *dataset.diagnostics),
        )
        return cls(rules_by_metric, ComparisonAnalysis.from_dataset(dataset, options, preset))


def find_slice_rules(
    observations: Observations, rules: RulesByMetric, dataset: Dataset, options: Options
) -> list[Rule]:
    """A slice is covered by the rules with its column in `by`; a task also by every relative rule."""

    def has_column(names: Sequence[str]) -> bool:
        return find_header_index(observations.partition[-1][0], names) is not None

    is_task = has_column(dataset.summary.key) or not has_column(options.by)
    return [r for r in rules[observations.metric.name] if has_column(r.by) or (is_task and r.is_relative)]


def _adapt_to_single_model(rules: Sequence[Rule], model: str, options: Options) -> list[Rule]:
    """Remove the default limit where the reference takes the role of a baseline. Any other needs one."""
    if options.baseline is not None:
        raise InputError(f"the only model, {format_value(model)}, is the baseline. Give a candidate too.")
    rules = [replace(r, limits={}) if r.has_default_limit and r.has_reference else r for r in rules]
    if any(rule.requires_baseline for rule in rules):
        raise InputError(
            f"there is only one model, {format_value(model)}. Give a baseline too, or evaluate it with "
            "--floor or --ceiling."
        )
    return rules


def _group_rules_by_metric(
    dataset: Dataset, rules: Sequence[Rule], requested: Sequence[RuleMetric]
) -> RulesByMetric:
    """By the name of each metric in the dataset."""
    names = list(dict.fromkeys(observations.metric.name for observations in dataset.overall))
    if len(requested) < 2:
        return dict.fromkeys(names, rules)
    if len(names) != len(requested):
        raise InputError("two rules name one metric in different ways. Use one spelling.")
    keys = [get_metric_key(metric) for metric in requested]
    keys_by_name = {name: key for name in names if (key := get_metric_key(name)) in keys}
    # A task lists its metrics in the requested order, but it may lack some, so names are matched first.
    other_keys = [key for key in keys if key not in keys_by_name.values()]
    other_names = [name for name in names if name not in keys_by_name]
    first = [o.metric.name for o in dataset.overall if o.partition == dataset.overall[0].partition]
    if len(other_names) != len(other_keys) or (len(other_names) > 1 and set(other_names) - set(first)):
        raise InputError(f"write the metrics of the rules as the input names them: {format_list(names)}.")
    keys_by_name |= dict(zip(other_names, other_keys, strict=True))
    return {name: [r for r in rules if get_metric_key(r.metric) == keys_by_name[name]] for name in names}


def _resolve_direction(metric: Metric, rules: Sequence[Rule], dataset: Dataset) -> bool:
    declared = {rule.higher_is_better for rule in rules} - {None}
    if metric.has_fixed_direction and declared - {metric.higher_is_better}:
        better = "higher" if metric.higher_is_better else "lower"
        raise InputError(
            f"{better} is better for {metric.name}, and a rule or option says the opposite.",
            {"higher_is_better": None, "lower_is_better": None},
        )
    if len(declared) > 1:
        raise InputError(f"the rules on {format_value(metric.name)} disagree on its direction.")
    direction = declared.pop() if declared else metric.higher_is_better
    if direction is None and any(rule.requires_baseline or rule.has_reference for rule in rules):
        options = ["higher_is_better", "lower_is_better"]
        if not _guess_direction(metric, dataset):
            options.reverse()
        raise InputError(
            f"nothing says whether a higher {format_value(metric.name)} is better, and a gate never assumes. "
            "Pass --higher-is-better or --lower-is-better, or name the metric with --metric.",
            *({option: True} for option in options),
        )
    return "floor" in rules[0].limits if direction is None else direction


def _guess_direction(metric: Metric, dataset: Dataset) -> bool:
    """For a named but unknown metric, assume that the candidate is worse, so a wrong guess cannot pass."""
    hints = (metric.name, dataset.models[0], PurePath(dataset.summary.inputs[0].path).stem)
    if (guess := next((g for g in map(guess_direction, hints) if g is not None), None)) is not None:
        return guess
    if metric.input_type is not InputType.PRECOMPUTED:
        return True
    words = set.intersection(*({*split_words(model)} for model in dataset.models)) - {"model"}
    observations = next(o for o in dataset.overall if o.metric.name == metric.name)
    baseline, *candidates = (observations.weights @ observations.outputs[model] for model in dataset.models)
    is_named = metric.name not in GENERIC_SCORE_NAMES or bool(words)
    return not (is_named and candidates and min(candidates) > baseline)


def _diagnose_absent_metrics(overall: Sequence[Observations], options: Options) -> Iterator[Diagnostic]:
    """Report each task that lacks a metric that the rules name."""
    overall = [*(combined.parts or [combined]) for combined in overall] if options.metric else []
    present = {(observations.metric.name, observations.partition) for observations in overall}
    partitions = list(dict.fromkeys(observations.partition for observations in overall))
    for name in dict.fromkeys(observations.metric.name for observations in overall):
        if tasks := [format_partition(key) for key in partitions if (name, key) not in present]:
            message = f"The rules on {name} do not apply where it is not reported: {format_list(tasks, 4)}."
            yield Diagnostic(DiagnosticCode.RULES_LEFT_OUT, message)
