"""Binds the metrics of one partition, joins its rows and decodes them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from mlcompare.arrays import IntArray
from mlcompare.designs.clustered import ClusteredDesign
from mlcompare.designs.nested import NestedDesign
from mlcompare.designs.observations import InputSummary, Observations, PartitionKey
from mlcompare.designs.reduction import RunsByModel, average_runs, pool_runs
from mlcompare.diagnostics import Diagnostic, DiagnosticCode
from mlcompare.errors import InputError, format_count, format_value
from mlcompare.ingest import partitions, unpaired
from mlcompare.ingest.cluster_totals import add_binary_moments
from mlcompare.ingest.decoders.context import DecodingContext
from mlcompare.ingest.decoders.registry import decode_observations, validate_binary_outcomes
from mlcompare.ingest.human_scores import HumanScoreReader
from mlcompare.ingest.intermediates import JoinResult, MetricBinding, Partition
from mlcompare.ingest.key_encoding import drop_redundant_keys
from mlcompare.ingest.metric_binding import bind_metrics
from mlcompare.ingest.row_matching import match_rows
from mlcompare.ingest.run_splitting import RunSplit
from mlcompare.ingest.task_combination import combine_defined_tasks, list_task_rows
from mlcompare.ingest.time_roles import is_time_declared
from mlcompare.limits import RowsRequiredError
from mlcompare.options import Options
from mlcompare.presets import Preset
from mlcompare.tables.column import Column
lazy from mlcompare.ingest.row_losses import aggregate_losses


@dataclass
class PartitionResult:
    summary: InputSummary = field(default_factory=lambda: InputSummary(()))
    overall: list[Observations] = field(default_factory=list)
    slices: list[Observations] = field(default_factory=list)
    supporting: list[Observations] = field(default_factory=list)
    joined: JoinResult | None = None  # of paired input
    bindings: Sequence[MetricBinding] = ()
    used_columns: list[Column] = field(default_factory=list)
    leading_diagnostics: list[Diagnostic] = field(default_factory=list)  # precede those of the tables
    diagnostics: list[Diagnostic] = field(default_factory=list)


def read_partition(
    partition: Partition,
    models: Sequence[str],
    options: Options,
    preset: Preset,
    *,
    combines_tasks: bool = False,
) -> PartitionResult:
    """With `combines_tasks`, the data sets are tasks whose items get one estimate, and each is a slice."""
    partition, key_diagnostics = drop_redundant_keys(partition, options, preset)
    bindings, diagnostics = bind_metrics(partition, models, options, preset)
    if not bindings:
        return PartitionResult()
    join_models = _join_runs if preset.is_paired else _join_each_model
    result = join_models(partition, bindings, options, preset, combines_tasks)
    result.diagnostics[:0] = [*key_diagnostics, *diagnostics]
    result.bindings = bindings
    result.used_columns = [output.column for binding in bindings for output in binding.outputs]
    return result


def _join_runs(
    partition: Partition,
    bindings: Sequence[MetricBinding],
    options: Options,
    preset: Preset,
    combines_tasks: bool,
) -> PartitionResult:
    """Cross the runs with the items if the input allows it. Otherwise the run is part of the join key."""
    is_serial = is_time_declared(options) or partition.outputs[0].selection.table.roles.temporal.time
    is_declared = options.rows not in (None, "time_steps") or options.folds or options.test_fraction
    can_cross = combines_tasks or not (is_declared or "dataset" in partition.keys)
    if can_cross and (split := RunSplit.from_partition(partition, bindings)):
        runs = split.runs_by_model
        run_options = options if combines_tasks or is_serial else replace(options, rows="samples")
        run_preset = replace(preset, baseline_run_count=len(next(iter(runs.values()))))
        try:
            result = _join_models(
                split.partition, split.bindings, run_options, run_preset, combines_tasks, runs
            )
        except InputError:
            if (
                combines_tasks or not split.has_matched_runs
            ):  # otherwise the ids may be positions in each run's own test set
                raise
        else:
            reason = f"each {format_value(partition.keys['run'].title)} has the same samples"
            return replace(result, summary=replace(result.summary, reason=reason))
    return _join_models(partition, bindings, options, preset, combines_tasks)


def _join_models(
    partition: Partition,
    bindings: Sequence[MetricBinding],
    options: Options,
    preset: Preset,
    combines_tasks: bool,
    runs: RunsByModel | None = None,
) -> PartitionResult:
    matched = match_rows(partition, bindings, options, preset)
    context, joined = DecodingContext(matched, bindings, options), matched.joined
    decoded, notes = zip(*(decode_observations(b, context, partition.labels) for b in bindings), strict=True)
    if table_groups := bindings[0].outputs[0].selection.table.groups:
        if runs:
            raise RowsRequiredError("each run is evaluated on the same items")
        decoded, joined = aggregate_losses(decoded, context, table_groups.groups)
    result = PartitionResult(joined=joined)
    for binding, observations, diagnostics in zip(bindings, decoded, notes, strict=True):
        if binding.outputs[0].selection.table.roles.has_cluster_totals:
            observations = add_binary_moments(observations)
        if preset.requires_binary_outcomes:
            validate_binary_outcomes(observations)
        (result.supporting if binding.is_supporting else result.overall).append(observations)
        result.diagnostics += diagnostics
    design = decoded[0].design
    nested = design if combines_tasks and isinstance(design, NestedDesign) else None
    pooled = [replace(o, design=nested.inner) for o in result.overall] if nested else result.overall
    reader = HumanScoreReader(partition, bindings, matched.joined, has_runs=bool(runs))
    pooled, diagnostics = reader.apply_scores(pooled, options, preset)
    result.diagnostics += diagnostics
    reduce = partial(average_runs, runs_by_model=runs, options=options) if runs else lambda o: o
    slices = [*partitions.create_slices(pooled, joined, name, options) for name in options.by]
    result.overall, result.slices = [*map(reduce, pooled)], [*map(reduce, slices)]
    if nested:
        _combine_tasks(result, pooled, list_task_rows(joined, nested.group_codes), reduce, options)
    if runs:
        result.supporting = [*filter(None, (pool_runs(o, runs) for o in result.supporting))]
    result.diagnostics += [*matched.diagnostics, *context.diagnostics]
    result.summary = InputSummary(
        inputs=(),
        key=matched.key_headers,
        reason="each task holds several of them" if nested else matched.inferred.reason,
        truth=context.truth_title,
        cluster=matched.inferred.cluster_title,
        positive=context.positive_label,
        threshold=context.threshold,
        dropped=matched.joined.dropped_count,
    )
    return result


def _combine_tasks(
    result: PartitionResult,
    pooled: Sequence[Observations],
    task_rows: Sequence[tuple[PartitionKey, IntArray]],
    reduce: Callable[[Observations], Observations],
    options: Options,
) -> None:
    design, task_slices = pooled[0].design, []
    clusters = (
        [design.cluster_codes[rows] for _, rows in task_rows] if isinstance(design, ClusteredDesign) else []
    )
    for index, observations in enumerate(pooled):
        tasks = [
            reduce(replace(observations.select_rows(rows), partition=labels)) for labels, rows in task_rows
        ]
        task_slices += tasks
        if options.aggregate != "micro":
            combined, diagnostics = combine_defined_tasks(tasks, options, clusters)
            result.overall[index] = replace(combined, parts=(result.overall[index],))
            result.diagnostics += diagnostics
    result.slices[:0] = task_slices


def _join_each_model(
    partition: Partition, bindings: Sequence[MetricBinding], options: Options, preset: Preset, _: bool
) -> PartitionResult:
    result, cluster_title, dropped_count = PartitionResult(), None, 0
    for binding in bindings:
        groups, score_diagnostics = [], []
        for model_binding, model_options in unpaired.split_by_model(binding, options):
            matched = match_rows(partition, [model_binding], model_options, preset)
            context = DecodingContext(matched, [model_binding], options)
            observations, diagnostics = decode_observations(model_binding, context)
            groups.append(observations)
            score_diagnostics.append([*diagnostics, *context.diagnostics])
            result.diagnostics += matched.diagnostics
            cluster_title = cluster_title or matched.inferred.cluster_title
            dropped_count += matched.joined.dropped_count
        # Scores are not correctness if only some models have nothing but 0 and 1.
        if len({(group.metric.name, group.metric.higher_is_better) for group in groups}) > 1:
            groups = [replace(group, metric=binding.metric) for group in groups]
        result.diagnostics += unpaired.merge_score_diagnostics(score_diagnostics)
        result.overall += groups
    if dropped_count:
        message = f"Dropped {format_count(dropped_count, 'cell')} without a score."
        result.diagnostics.append(Diagnostic(DiagnosticCode.ROWS_DROPPED, message))
    result.leading_diagnostics = unpaired.diagnose_shared_keys(bindings[0], partition.keys)
    result.summary = InputSummary((), cluster=cluster_title, dropped=dropped_count)
    return result
