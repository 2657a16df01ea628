"""Applies --missing to the outer join: refuses, drops or marks the rows that lack a value."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from mlcompare.arrays import BoolArray, IntArray
from mlcompare.designs.observations import format_partition
from mlcompare.diagnostics import Diagnostic, DiagnosticCode
from mlcompare.errors import InputError, format_count, format_value
from mlcompare.ingest.intermediates import (
    JoinPlan,
    JoinResult,
    MetricBinding,
    MissingResults,
    ModelColumn,
    Partition,
    RowSelection,
    find_role_columns,
    select_key_column,
)
from mlcompare.ingest.join_errors import propose_missing_policies
from mlcompare.ingest.missing_diagnostics import MissingCounts, diagnose_missing_values
from mlcompare.options import Options
from mlcompare.presets import Preset
from mlcompare.scoring.metric import InputType
from mlcompare.tables.column import Column

_MIN_NUMERIC_TRUTH_FRACTION = 0.8

type _Cells = dict[tuple[RowSelection, Column], BoolArray]  # the empty or unparsable cells of whole columns


def resolve_missing_values(
    joined: JoinResult,
    partition: Partition,
    plan: JoinPlan,
    bindings: Sequence[MetricBinding],
    options: Options,
    preset: Preset,
) -> tuple[JoinResult, list[Diagnostic]]:
    """Return the rows to analyse. Under --missing worst, `JoinResult.missing` marks the results to impute."""
    has_numeric_truth = _has_numeric_truth(joined)
    role_cells = [*_find_role_cells(joined, partition, bindings, has_numeric_truth, options)]
    result_cells = _find_result_cells(bindings, has_numeric_truth)
    cells = {key: mask for group in (*role_cells, result_cells) for key, mask in group.items() if mask.any()}
    is_allowed = options.missing != "error"
    if not cells and not (
        is_allowed and (joined.replicates or any(r.min(initial=0) < 0 for r in joined.rows.values()))
    ):
        return joined, []
    counts, expected_counts = _count_missing_results(joined, bindings, cells)
    is_absent = {model: counts[model] == expected_counts[model] for model in counts}
    if not is_allowed:
        _validate_cells(joined, cells, is_absent, result_cells)
        return joined, []
    weights = joined.frequencies
    is_identified = _find_identified_rows(joined, role_cells)
    if options.missing == "drop":
        joined, is_kept = _remove_invalid_cells(joined, cells, max(b.min_replicates for b in bindings))
        dropped_models = [*counts]
    else:
        is_exempt = len(counts) > preset.baseline_run_count and not preset.imputes_baseline
        dropped_models = [*counts][: preset.baseline_run_count] if is_exempt else []
        is_kept = np.logical_and.reduce([is_identified, *(~is_absent[model] for model in dropped_models)])
    dropped_count = round(weights[~is_kept].sum())
    dropped = {model: round(counts[model] @ (weights * is_identified)) for model in dropped_models}
    imputed = {model: round(counts[model] @ (weights * is_kept)) for model in counts if model not in dropped}
    scope, diagnostics = format_partition(partition.labels), []
    if preset.is_paired and (dropped_count or any(dropped.values())):  # unpaired input reports one total
        total = MissingCounts(
            dropped, round(weights.sum()), dropped_count, round(weights[~is_identified].sum())
        )
        diagnostics.append(diagnose_missing_values(DiagnosticCode.ROWS_DROPPED, total, scope))
    if any(imputed.values()):
        diagnostics.append(
            diagnose_missing_values(DiagnosticCode.MISSING_WORST, MissingCounts(imputed), scope)
        )
    joined = replace(joined, dropped_count=dropped_count)
    if options.missing == "worst" and is_kept.any():
        joined = replace(joined, missing=_mark_results(joined, bindings, cells, dropped_models, is_kept))
    return joined.select_rows(is_kept), diagnostics


def _has_numeric_truth(joined: JoinResult) -> bool:
    truth = joined.find_column(lambda roles: roles.truth)
    return truth is not None and truth[1].numeric_fraction >= _MIN_NUMERIC_TRUTH_FRACTION


def _find_invalid_cells(column: Column, is_numeric: bool) -> BoolArray:
    return column.nan_mask if is_numeric else column.null_mask


def _find_role_cells(
    joined: JoinResult,
    partition: Partition,
    bindings: Sequence[MetricBinding],
    has_numeric_truth: bool,
    options: Options,
) -> Iterator[_Cells]:
    """Yield the cells of each role that every row needs: the keys, the cluster, the count and the truth."""
    input_types = {binding.metric.input_type for binding in bindings} - {InputType.PRECOMPUTED}
    selectors = [
        (select_key_column(role, index), False)
        for role, key in partition.keys.items()
        for index in range(len(key.headers))
    ]
    selectors += [] if options.no_cluster else [(lambda roles: roles.cluster, False)]
    selectors.append((lambda roles: roles.count, True))
    if input_types - {InputType.TEXT}:  # a reference can be empty
        selectors.append(
            (lambda roles: roles.truth, has_numeric_truth or InputType.REGRESSION in input_types)
        )
    for selector, is_numeric in selectors:
        if columns := find_role_columns(joined.rows, selector):
            masks = {column: _find_invalid_cells(column, is_numeric) for column in {*columns.values()}}
            yield {(selection, column): masks[column] for selection, column in columns.items()}


def _find_result_cells(bindings: Sequence[MetricBinding], has_numeric_truth: bool) -> _Cells:
    is_numeric: dict[Column, bool] = {}
    for binding in bindings:
        accepts_text = binding.metric.input_type in (InputType.LABELS, InputType.RAW)
        for column in (output.column for output in binding.outputs):
            has_numbers = not accepts_text or (
                column.is_numeric and (has_numeric_truth or not column.is_integer)
            )
            is_numeric[column] = has_numbers or is_numeric.get(column, False)
    masks = {column: _find_invalid_cells(column, flag) for column, flag in is_numeric.items()}
    # An empty hypothesis is a result.
    checked = (binding for binding in bindings if binding.metric.input_type is not InputType.TEXT)
    return {(o.selection, o.column): masks[o.column] for binding in checked for o in binding.outputs}


def _list_valid_rows(
    joined: JoinResult, selection: RowSelection, masks: Sequence[BoolArray]
) -> tuple[IntArray, IntArray]:
    rows, joined_rows = joined.list_rows(selection)
    if not masks:
        return rows, joined_rows
    is_valid = ~np.logical_or.reduce([mask[rows] for mask in masks])
    return rows[is_valid], joined_rows[is_valid]


def _get_masks(outputs: Sequence[ModelColumn], cells: _Cells) -> list[BoolArray]:
    return [cells[key] for output in outputs if (key := (output.selection, output.column)) in cells]


def _count_results(
    joined: JoinResult, binding: MetricBinding, cells: _Cells
) -> Iterator[tuple[str, IntArray, IntArray]]:
    """Yield each model's count of valid results and of expected results, per joined row."""
    present = {
        model: np.bincount(joined.list_rows(outputs[0].selection)[1], minlength=joined.row_count)
        for model, outputs in binding.outputs_by_model.items()
    }
    row_maximum = np.maximum.reduce([*present.values()])
    for model, outputs in binding.outputs_by_model.items():
        _, joined_rows = _list_valid_rows(joined, outputs[0].selection, _get_masks(outputs, cells))
        # A model may have fewer replicates throughout. One is missing only if it has more on other rows.
        expected = np.minimum(row_maximum, present[model].max(initial=0)).clip(min=binding.min_replicates)
        yield model, np.bincount(joined_rows, minlength=joined.row_count), expected


def _count_missing_results(
    joined: JoinResult, bindings: Sequence[MetricBinding], cells: _Cells
) -> tuple[dict[str, IntArray], dict[str, IntArray]]:
    """Return each model's missing and expected results per joined row, as the maximum over the metrics."""
    counts: dict[str, IntArray] = {}
    expected_counts: dict[str, IntArray] = {}
    for binding in bindings:
        for model, valid, expected in _count_results(joined, binding, cells):
            counts[model] = np.maximum(counts.get(model, 0), expected - valid)
            expected_counts[model] = np.maximum(expected_counts.get(model, 0), expected)
    return counts, expected_counts


def _validate_cells(
    joined: JoinResult, cells: _Cells, is_absent: Mapping[str, BoolArray], result_cells: _Cells
) -> None:
    for (selection, column), mask in cells.items():
        rows, joined_rows = joined.list_rows(selection)
        if not (count := int(joined.frequencies[joined_rows] @ (is_missing := mask[rows]))):
            continue
        row = int(rows[is_missing].min())
        problem = "cannot be compared" if column.null_mask[row] else "is not a finite number"
        total = f" ({format_count(count, 'such cell')} in this column)" if count > 1 else ""
        is_result = (selection, column) in result_cells
        is_shared = np.logical_and.reduce([*is_absent.values()])
        # Rows that all models lack do not bias a comparison. Rows that only some lack can.
        is_partial = (np.logical_or.reduce([*is_absent.values()]) & ~is_shared).any() or (
            is_result and not is_shared[joined_rows[is_missing]].all()
        )
        advice, remedies = propose_missing_policies(bool(is_partial), is_result)
        raise column.create_cell_error(row, f"{problem}{total}. Correct the value, or {advice}.", *remedies)


def _find_identified_rows(joined: JoinResult, role_cells: Sequence[_Cells]) -> BoolArray:
    """Return the mask of the rows for which some table has each role, and the columns of --where."""
    filtered = [
        rows >= 0 for selection, rows in joined.rows.items() if selection.table.where_mask is not None
    ]
    is_identified = np.logical_or.reduce(filtered) if filtered else np.ones(joined.row_count, bool)
    for cells in role_cells:
        has_value = np.zeros(joined.row_count, bool)
        for (selection, _), mask in cells.items():
            has_value[_list_valid_rows(joined, selection, [mask])[1]] = True
        is_identified &= has_value
    return np.asarray(is_identified)


def _remove_invalid_cells(joined: JoinResult, cells: _Cells, minimum: int) -> tuple[JoinResult, BoolArray]:
    """Return the join without invalid replicates, and the mask of the rows that every selection has."""
    is_complete, replicates = np.ones(joined.row_count, bool), {}
    masks: dict[RowSelection, list[BoolArray]] = {selection: [] for selection in joined.rows}
    for (selection, _), mask in cells.items():
        masks[selection].append(mask)
    for selection in joined.rows:
        rows, joined_rows = _list_valid_rows(joined, selection, masks[selection])
        is_complete &= np.bincount(joined_rows, minlength=joined.row_count) >= minimum
        if selection in joined.replicates:
            replicates[selection] = rows, joined_rows
    return replace(joined, replicates=replicates), is_complete


def _mark_results(
    joined: JoinResult,
    bindings: Sequence[MetricBinding],
    cells: _Cells,
    dropped_models: Sequence[str],
    is_kept: BoolArray,
) -> dict[tuple[RowSelection, Column], MissingResults]:
    missing: dict[tuple[RowSelection, Column], MissingResults] = {}
    for binding in bindings:
        for model, valid, expected in _count_results(joined, binding, cells):
            if (valid == expected)[is_kept].all():
                continue
            outputs = binding.outputs_by_model[model]
            fractions = np.zeros(len(valid)) if model in dropped_models else 1 - valid / expected
            row = _find_placeholder_row(joined, outputs, _get_masks(outputs, cells), is_kept)
            missing |= {(o.selection, o.column): MissingResults(fractions, row) for o in outputs}
    return missing


def _find_placeholder_row(
    joined: JoinResult, outputs: Sequence[ModelColumn], masks: Sequence[BoolArray], is_kept: BoolArray
) -> int:
    selection = outputs[0].selection
    rows, joined_rows = _list_valid_rows(joined, selection, masks)
    if not len(rows := rows[is_kept[joined_rows]]):  # the model lacks a whole task
        rows = np.flatnonzero(~np.logical_or.reduce([np.zeros(len(selection.table.batch), bool), *masks]))
    if not len(rows):
        raise InputError(f"{selection.title}: {format_value(outputs[0].model)} has no valid result.")
    return int(rows[0])
