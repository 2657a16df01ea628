"""Divides the input into tasks or data sets before the join, and into --by slices after it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from mlcompare import limits
from mlcompare.arrays import Array, IntArray
from mlcompare.designs.observations import Observations
from mlcompare.errors import InputError, format_list, format_option, format_value
from mlcompare.ingest.intermediates import JoinKeys, JoinResult, LoadedTable, Partition, RowSelection
from mlcompare.options import Options
from mlcompare.presets import Preset
from mlcompare.tables.column import Column
from mlcompare.tables.factorization import count_distinct, factorize_columns, group_rows_by_code

_MIN_RANKED_DATASETS = 6  # with fewer, the Wilcoxon p value cannot be below 0.05


def has_separate_datasets(partition: Partition, options: Options, preset: Preset) -> bool:
    """Return whether each data set is compared separately, because a pooled verdict is not supported."""
    if not has_rows_within_datasets(partition) or options.rows in ("samples", "datasets"):
        return False
    if options.rows:
        return True
    codes = np.concatenate(list(partition.keys["dataset"].codes.values()))
    return not preset.prefers_datasets and count_distinct(codes) < _MIN_RANKED_DATASETS


def has_rows_within_datasets(partition: Partition) -> bool:
    key, selections = partition.keys.get("dataset"), {output.selection for output in partition.outputs}
    if key is None or any(selection.table not in key.codes for selection in selections):
        return False
    return any(
        selection.table.batch.frequency_weights is not None
        or selection.table.roles.count is not None
        or count_distinct(key.get_codes(selection)) < len(selection.rows)
        for selection in selections
    )


def split_by_dataset(partition: Partition) -> Iterator[Partition]:
    return _split_partition(partition, lambda table: table.get_key_columns("dataset"))


def split_by_task(partition: Partition) -> Iterator[Partition]:
    def get_task_columns(table: LoadedTable) -> list[Column]:
        return [table.columns[table.roles.grouping[name]] for name in table.source.adapted.partition_columns]

    return _split_partition(partition, get_task_columns)


def select_only_task(root: Partition, options: Options) -> Partition:
    first, *others = split_by_task(root) if root.partition_columns else [root]
    if others:
        column, value = next(label for label in first.labels if label not in others[0].labels)
        raise InputError(
            f"{root.outputs[0].selection.table.name} holds several tasks, which must not be pooled. Use the "
            f"compare command, or select one, as in --where {column}={value}.",
            {"command": "compare"},
            *(options.add_condition(column, dict(task.labels)[column]) for task in (first, *others[:2])),
        )
    return first


def format_labels(partition: Partition) -> str:
    return ", ".join(value for _, value in partition.labels)


def create_unjudged_task_error(task: Partition, options: Options) -> InputError:
    metrics = list(dict.fromkeys(output.metric for output in task.outputs))
    requested = tuple(name for name in options.metric if isinstance(name, str))
    return InputError(
        f"no rule applies to {format_value(format_labels(task))}, which reports only {format_list(metrics)}. "
        "Add one of its metrics, or select the other tasks with --where.",
        *({"metric": (*requested, metric)} for metric in metrics),
    )


def _split_partition(
    partition: Partition, get_columns: Callable[[LoadedTable], Sequence[Column]]
) -> Iterator[Partition]:
    selections = [*(output.selection for output in partition.outputs), *filter(None, [partition.truth])]
    groups = {
        selection: _group_rows(selection.rows, columns)
        for selection in dict.fromkeys(selections)
        if (columns := get_columns(selection.table))
    }
    titles = [column.title for column in get_columns(selections[0].table)]
    all_values = dict.fromkeys(values for rows_by_values in groups.values() for values in rows_by_values)
    remedy = "Select a subset with --where."
    limits.enforce_limit(f"values of {', '.join(titles)}", len(all_values), limits.MAX_SLICES, remedy)
    keys: JoinKeys = {role: key for role, key in partition.keys.items() if role != "dataset"}
    for values in all_values:
        subsets: dict[RowSelection, RowSelection] = {}
        for selection, rows_by_values in groups.items():
            rows = rows_by_values.get(values, selection.rows[:0])
            subsets[selection] = RowSelection(
                selection.table, rows, f"{selection.title} ({', '.join(values)})"
            )
        outputs = [
            replace(output, selection=subsets.get(output.selection, output.selection))
            for output in partition.outputs
        ]
        # A metric that only other tasks report is not missing from this one.
        metrics = {output.metric for output in outputs if len(output.selection.rows)}
        if outputs := [output for output in outputs if output.metric in metrics]:
            truth = partition.truth and subsets.get(partition.truth, partition.truth)
            yield Partition(tuple(zip(titles, values, strict=True)), outputs, truth, keys)


def _group_rows(rows: IntArray, columns: Sequence[Column]) -> dict[tuple[str, ...], IntArray]:
    groups = factorize_columns([column.factorization.codes[rows] for column in columns])
    return {
        tuple(column.levels[column.factorization.codes[rows[first]]] for column in columns): rows[indices]
        for first, indices in zip(
            groups.first_rows, group_rows_by_code(groups.codes, groups.distinct_count), strict=True
        )
    }


def create_slices(
    overall: Sequence[Observations], joined: JoinResult, name: str, options: Options
) -> Iterator[Observations]:
    """Yield the observations of each metric for each value of the --by column `name`."""
    if not (by_column := joined.find_column(lambda roles: roles.grouping.get(name))):
        raise InputError(f"--by: no table of the selected models has the column {format_value(name)}.")
    selection, column = by_column
    codes, title = joined.gather_codes(selection, column), format_value(column.title)
    if selection in joined.replicates:
        rows, joined_rows = joined.replicates[selection]
        if (column.factorization.codes[rows] != codes[joined_rows]).any():
            raise InputError(
                f"--by: {title} varies among rows that are averaged into one. Compare one value at a time, "
                f"as in {format_option('--where', f'{column.header}={column.levels[0]}')}.",
                *(options.add_condition(column.header, level) for level in column.levels[:4]),
            )
    remedy = "Pass --by a column with fewer distinct values."
    limits.enforce_limit(f"values of {title}", count_distinct(codes), limits.MAX_SLICES, remedy)
    groups = zip(column.levels, group_rows_by_code(codes, column.factorization.distinct_count), strict=True)
    # The metrics share the weights, design and row ids of each slice.
    slices = [
        (level or "(empty)", indices, overall[0].select_rows(indices))
        for level, indices in sorted(groups, key=lambda group: group[0])
        if len(indices)
    ]
    subsets: dict[tuple[int, int], Array] = {}  # so do those that read the same truth or labels

    def select_rows(values: Array, indices: IntArray) -> Array:
        if (key := (id(values), id(indices))) not in subsets:
            subsets[key] = values[indices] if len(values) else values
        return subsets[key]

    for observations in overall:
        for level, indices, shared in slices:
            yield replace(
                observations,
                target=replace(observations.target, truth=select_rows(observations.target.truth, indices)),
                outputs={
                    model: select_rows(output, indices) for model, output in observations.outputs.items()
                },
                weights=shared.weights,
                design=shared.design,
                load_row_ids=shared.load_row_ids,
                human_scores=observations.human_scores and observations.human_scores.select_rows(indices),
                group_moments=observations.group_moments and observations.group_moments.select_rows(indices),
                partition=(*observations.partition, (column.title, level)),
            )
