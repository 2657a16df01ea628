"""Reads the tasks or data sets of the input: pooled, separately, or combined with each as a slice."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from mlcompare.diagnostics import Diagnostic, DiagnosticCode
from mlcompare.errors import InputError, format_list
from mlcompare.ingest import partitions
from mlcompare.ingest.column_names import parse_summary_metric
from mlcompare.ingest.intermediates import Partition
from mlcompare.ingest.key_encoding import drop_redundant_keys
from mlcompare.ingest.key_roles import has_item_name
from mlcompare.ingest.metric_binding import validate_task_metrics
from mlcompare.ingest.partition_reading import PartitionResult, read_partition
from mlcompare.ingest.row_matching import TooFewRowsError
from mlcompare.ingest.run_splitting import RunSplit
from mlcompare.ingest.schema import OutputKind
from mlcompare.ingest.task_combination import combine_defined_tasks, group_comparable_tasks, pool_task_runs
from mlcompare.options import Options
from mlcompare.presets import Preset
from mlcompare.scoring.metric import RowMean
from mlcompare.scoring.registry import find_metric
from mlcompare.scoring.trimmed_mean import is_iqm
from mlcompare.tables.column import find_header_index

type _Results = tuple[list[PartitionResult], list[Diagnostic]]


def read_partitions(root: Partition, models: Sequence[str], options: Options, preset: Preset) -> _Results:
    if not preset.is_paired:
        return [read_partition(partitions.select_only_task(root, options), models, options, preset)], []
    if root.partition_columns:
        validate_task_metrics(root.outputs, options)
        return _read_and_combine(partitions.split_by_task(root), models, options, preset)
    if partitions.has_rows_within_datasets(root):
        return _read_datasets(root, models, options, preset)
    if options.aggregate and (options.aggregate != "ranks" or "dataset" not in root.keys):
        raise InputError(
            f"--aggregate {options.aggregate} needs a column of tasks, with several rows in each. Name it "
            "with --dataset. To compare the means of one score per task, pass --test t.",
            *([{"aggregate": None, "test": "t"}] if "dataset" in root.keys else []),
            {"aggregate": None},
        )
    return [read_partition(root, models, options, preset)], []


def _read_datasets(root: Partition, models: Sequence[str], options: Options, preset: Preset) -> _Results:
    headers, datasets = root.keys["dataset"].headers, partitions.split_by_dataset(root)
    is_cluster = find_header_index(options.cluster or "", headers) is not None
    other_slices = tuple(name for name in options.by if find_header_index(name, headers) is None)
    outer_options, is_requested = replace(options, by=other_slices), other_slices != options.by
    is_fixed = options.aggregate in ("macro", "micro")
    if options.aggregate and (is_cluster or (options.rows == "datasets" and is_fixed)):
        raise InputError(
            "--aggregate contradicts --rows datasets and --cluster on the tasks.", {"aggregate": None}
        )
    if options.aggregate == "ranks" and options.rows not in (None, "datasets"):
        raise InputError(f"--aggregate ranks contradicts --rows {options.rows}.", {"rows": None})
    essential = drop_redundant_keys(root, options, preset)[0]
    has_unit = options.rows not in (None, "time_steps")
    is_undeclared = not (is_cluster or has_unit or options.folds or options.test_fraction)
    if is_fixed and options.rows == "samples":
        outer_options, is_undeclared = replace(outer_options, rows=None), True
    is_macro = not options.aggregate and not preset.prefers_datasets
    if is_undeclared and (is_fixed or is_macro) and _has_items(essential):
        return [read_partition(root, models, outer_options, preset, combines_tasks=True)], []
    has_runs = is_undeclared and essential.keys.keys() == {"dataset", "run"} and not _has_predictions(root)
    pools_runs = has_runs and (is_fixed or (not options.aggregate and _requests_iqm(options)))
    if is_fixed and not pools_runs:
        return _read_and_combine(datasets, models, replace(options, by=other_slices), preset)
    if not (is_cluster or pools_runs or options.aggregate) and partitions.has_separate_datasets(
        root, options, preset
    ):
        results, diagnostics = _read_separately(datasets, models, outer_options, preset)
        message = "Each data set is compared separately; the results do not generalise to other data sets."
        return results, [Diagnostic(DiagnosticCode.DATASETS_APART, message), *diagnostics]
    if is_requested and options.rows == "samples":  # --by slices the joined rows
        return [read_partition(root, models, options, preset)], []
    overall, diagnostics = read_partition(root, models, outer_options, preset), []
    if is_requested or is_fixed or preset.judges_every_model:
        # In the overall comparison a data set is one averaged row; as a slice, it is tested on its own rows.
        inner_options = replace(
            options,
            by=(),
            rows="samples" if options.rows == "samples" else None,
            cluster=None if is_cluster else options.cluster,
        )
        read_subsets = _read_separately if is_requested else _read_implicit_slices
        results, diagnostics = read_subsets(datasets, models, inner_options, preset)
        # The values of one data set must not change the name or the direction of a metric.
        overall.slices += [
            replace(observations, metric=pooled.metric)
            for result in results
            for observations, pooled in zip(result.overall, overall.overall, strict=False)
        ]
    if pools_runs and overall.joined and overall.joined.replicates:
        overall.overall = [
            pool_task_runs(observations, binding, overall.joined, root.keys["run"], options)
            if is_iqm(observations.metric)
            or (is_fixed and isinstance(observations.metric.estimator, RowMean))
            else observations
            for observations, binding in zip(overall.overall, overall.bindings, strict=False)
        ]
        if all(is_iqm(observations.metric) for observations in overall.overall):
            overall.diagnostics = [d for d in overall.diagnostics if d.code is not DiagnosticCode.AVERAGED]
    return [overall], diagnostics


def _has_predictions(partition: Partition) -> bool:
    return any(output.kind is not OutputKind.PRECOMPUTED for output in partition.outputs)


def _has_items(partition: Partition) -> bool:
    """Return whether the rows of each data set are test items, perhaps crossed with runs."""
    keys, table = partition.keys, partition.outputs[0].selection.table
    if not keys.keys() <= {"dataset", "run", "sample", "epoch"}:
        return False
    if "run" in keys:
        return RunSplit.from_partition(partition, ()) is not None
    if "sample" in keys and (
        table.roles.has_named_sample_key or any(map(has_item_name, keys["sample"].headers))
    ):
        return True
    return _has_predictions(partition) or all(output.column.is_binary for output in partition.outputs)


def _requests_iqm(options: Options) -> bool:
    summaries = (parse_summary_metric(name)[0] or name for name in options.metric if isinstance(name, str))
    return any((metric := find_metric(name)) and is_iqm(metric) for name in summaries)


def _read_and_combine(
    subsets: Iterable[Partition], models: Sequence[str], options: Options, preset: Preset
) -> _Results:
    """A task that shares its metric with no other keeps a verdict of its own."""
    results, diagnostics = _read_separately(subsets, models, options, preset)
    overall, task_slices = [], []
    for labels, tasks in group_comparable_tasks([*result.overall for result in results]):
        if len(tasks) == 1:
            overall += tasks
            continue
        combined, notes = combine_defined_tasks(tasks, options)
        overall.append(replace(combined, partition=labels, parts=tuple(tasks)))
        task_slices += tasks
        diagnostics += notes
    for result in results:
        result.overall = []
    results[0].overall, results[0].slices[:0], results[0].joined = overall, task_slices, None
    return results, diagnostics


def _read_implicit_slices(
    subsets: Iterable[Partition], models: Sequence[str], options: Options, preset: Preset
) -> _Results:
    """Read data sets that no --by requests. Their means are paired even where their own rows are not."""
    results, skipped = [], []
    for partition in subsets:
        variants = [(partition, options)]
        if partition.keys.keys() == {"run"} and not _has_predictions(
            partition
        ):  # independent runs can be paired in any order
            variants.append((_truncate_runs(partition), replace(options, id=(), rows="runs")))
        for variant, variant_options in [*variants, (partition, replace(options, missing="drop"))]:
            with suppress(InputError):
                results.append(read_partition(variant, models, variant_options, preset))
                break
        else:
            skipped.append(partitions.format_labels(partition))
    message = f"Did not test {format_list(skipped)} separately: fewer than two rows are common to all models."
    return results, [Diagnostic(DiagnosticCode.SCOPES_DROPPED, message)] if skipped else []


def _truncate_runs(partition: Partition) -> Partition:
    """Keep equally many runs of each model, in the order of their labels, and remove the key."""
    selections, key = {output.selection for output in partition.outputs}, partition.keys["run"]
    run_count, truncated = min(len(selection.rows) for selection in selections), {}
    for selection in selections:
        rows = selection.rows
        if selection.table in key.cells:
            rows = rows[key.get_text(selection.table, rows).arg_sort().to_numpy()]
        truncated[selection] = replace(selection, rows=rows[:run_count])
    outputs = [replace(output, selection=truncated[output.selection]) for output in partition.outputs]
    return replace(partition, outputs=outputs, keys={})


def _read_separately(
    subsets: Iterable[Partition], models: Sequence[str], options: Options, preset: Preset
) -> _Results:
    results, errors = [], {}
    for partition in subsets:
        try:
            results.append(read_partition(partition, models, options, preset))
        except TooFewRowsError as error:
            if options.missing != "drop":
                raise InputError(
                    f"{error.message} Or pass --missing drop to exclude it.", {"missing": "drop"}
                ) from None
            errors[partitions.format_labels(partition)] = error
            continue
        if preset.judges_every_model and not results[-1].overall:
            raise partitions.create_unjudged_task_error(partition, options)
    if not (results := [result for result in results if result.overall]):
        raise next(iter(errors.values()))
    message = f"Excluded {format_list(errors)}: fewer than two rows are common to all models."
    return results, [Diagnostic(DiagnosticCode.SCOPES_DROPPED, message)] if errors else []
