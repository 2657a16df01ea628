"""Joins the rows that a set of metrics reads, and derives their weights, ids and design."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import polars as pl

from mlcompare.arrays import FloatArray, IntArray
from mlcompare.diagnostics import Diagnostic, DiagnosticCode
from mlcompare.errors import InputError, format_count
from mlcompare.ingest import join
from mlcompare.ingest.column_names import KeyRole, is_metric_name
from mlcompare.ingest.design_features import DesignFeatures, find_sample_reason
from mlcompare.ingest.design_inference import infer_design
from mlcompare.ingest.intermediates import (
    JoinKeys,
    JoinPlan,
    JoinResult,
    MatchedRows,
    MetricBinding,
    Partition,
    RowSelection,
    format_key_titles,
)
from mlcompare.ingest.key_encoding import concatenate_text
from mlcompare.ingest.missing_values import resolve_missing_values
from mlcompare.ingest.pass_metrics import validate_sample_counts
from mlcompare.ingest.role_completion import complete_role_columns
from mlcompare.ingest.row_details import load_row_details
from mlcompare.options import Options
from mlcompare.presets import Preset
from mlcompare.scoring.metric import InputType
lazy from mlcompare.ingest.sequential import RunningJoin


class TooFewRowsError(InputError):
    """Fatal for the whole input, but --missing drop excludes a single data set or task that raises it."""


def match_rows(
    partition: Partition, bindings: Sequence[MetricBinding], options: Options, preset: Preset
) -> MatchedRows:
    keys = partition.keys
    selections = list(dict.fromkeys(output.selection for binding in bindings for output in binding.outputs))
    is_precomputed = all(binding.metric.input_type is InputType.PRECOMPUTED for binding in bindings)
    sample_reason = find_sample_reason(bindings, keys, options)
    averaged = _select_averaged_keys(selections, keys, bool(sample_reason), options) if is_precomputed else []
    has_sample_rows = bool(sample_reason) or options.rows == "samples"
    plan = join.plan_join(selections, partition, averaged, has_sample_rows, options)
    running = RunningJoin(selections, partition, plan, bindings, options) if options.sequential else None
    joined = running.joined if running else join.join_rows(selections, partition, plan, options)
    for binding in bindings:
        validate_sample_counts(binding, joined, plan, keys, options)
    joined, missing_diagnostics = resolve_missing_values(joined, partition, plan, bindings, options, preset)
    joined, weights = _apply_counts(joined)
    if weights.sum() < 2:
        raise _create_too_few_rows_error(joined, selections[0])
    diagnostics = [
        *_diagnose_position(joined, plan),
        *missing_diagnostics,
        *_diagnose_means(joined, plan, keys, bindings),
    ]
    if options.missing == "worst":
        joined, keys = complete_role_columns(joined, keys)
    if "run" in averaged or "fold" in averaged:
        sample_reason = None
    features = DesignFeatures.from_join(joined, plan, keys, weights, sample_reason, options)
    inferred = infer_design(features, options, preset)
    inferred = running.apply_design(inferred, joined) if running else inferred
    headers = tuple(header for role in plan.matched for header in keys[role].headers)
    return MatchedRows(
        joined,
        inferred,
        weights,
        load_row_ids=None
        if next(iter(joined.rows)).table.groups
        else partial(_load_row_ids, joined, plan, keys),
        key_headers=headers,
        diagnostics=(*diagnostics, *inferred.diagnostics),
        load_row_details=partial(load_row_details, joined, bindings),
        partition_outputs=partition.outputs,
        directions=preset.directions,
    )


def _select_averaged_keys(
    selections: Sequence[RowSelection], keys: JoinKeys, has_sample_rows: bool, options: Options
) -> list[KeyRole]:
    """Epochs are averaged within samples, and runs and folds within data sets."""
    if "sample" in keys:
        is_unnumbered = any(selection.table.roles.keys.get("epoch") == () for selection in selections)
        shared = join.find_shared_keys(selections, keys)
        has_replicates = "epoch" in keys or (
            is_unnumbered and not join.is_unique_key(selections, keys, shared)
        )
        return ["epoch"] if has_replicates else []
    if "dataset" not in keys or options.rows not in (None, "datasets"):
        return []
    if has_sample_rows and not join.is_unique_key(selections, keys, join.find_shared_keys(selections, keys)):
        return []  # each run holds several samples
    return [role for role in keys if role in ("run", "fold")]


def _apply_counts(joined: JoinResult) -> tuple[JoinResult, FloatArray]:
    """Return the rows whose frequency weight is positive, and those weights."""
    weights = joined.frequencies
    if not (count_column := joined.find_column(lambda roles: roles.count)):
        return joined, weights
    if joined.replicates:
        message = "--count cannot weight rows that are averaged. Omit it, or pass --rows samples."
        raise InputError(message, {"rows": "samples"}, {"count": None})
    selection, column = count_column
    counts = joined.gather_values(selection, column)
    if len(invalid := np.flatnonzero((counts < 0) | (counts != np.rint(counts)))):
        problem = "is not a valid count. --count requires non-negative integers."
        raise column.create_cell_error(joined.rows[selection][invalid[0]], problem)
    return joined.select_rows(counts > 0), (weights * counts)[counts > 0]


def _create_too_few_rows_error(joined: JoinResult, selection: RowSelection) -> TooFewRowsError:
    dropped = f", after --missing drop excluded {joined.dropped_count:,}" if joined.dropped_count else ""
    has_metric_header = any(is_metric_name(output.metric) for output in selection.table.outputs)
    is_transposable = selection.table.roles.model and not has_metric_header
    return TooFewRowsError(
        f"{selection.title} has {format_count(joined.row_count, 'row')} to compare{dropped}; a test needs "
        "at least two. Provide a score for each fold, run or data set, or a prediction for each sample."
        + (" If each row is a model, pass --transpose." if is_transposable else ""),
        *([{"transpose": True}] if is_transposable else []),
    )


def _load_row_ids(joined: JoinResult, plan: JoinPlan, keys: JoinKeys, indices: IntArray) -> pl.Series:
    selection = next(iter(joined.rows))
    rows = joined.rows[selection][indices]
    if not plan.is_positional:
        return concatenate_text([keys[role].get_text(selection.table, rows) for role in plan.matched])
    batch = selection.table.batch
    return pl.Series(batch.location.unit or "fetched row", batch.positions[rows])


def _diagnose_position(joined: JoinResult, plan: JoinPlan) -> Iterator[Diagnostic]:
    if plan.is_positional and len(joined.rows) > 1:
        message = "No key identifies the rows, so they were paired by position. Name a key with --id."
        yield Diagnostic(DiagnosticCode.PAIRED_BY_POSITION, message)


def _diagnose_means(
    joined: JoinResult, plan: JoinPlan, keys: JoinKeys, bindings: Sequence[MetricBinding]
) -> Iterator[Diagnostic]:
    if joined.replicates:
        replicates = joined.replicates.values()
        counts = np.array([np.bincount(rows, minlength=joined.row_count) for _, rows in replicates])
        low, high, outer = counts.min(), counts.max(), format_key_titles(keys, plan.matched)
        if high == 1:
            return
        size = f"{low:,}" if low == high else f"between {low:,} and {high:,}"
        numbered = [role for role in plan.averaged if role in keys]
        if numbered and not any(binding.reducer for binding in bindings):
            inner = format_key_titles(keys, numbered)
            message = (
                f"Averaged each model's scores over {inner} within each {outer}: {size} scores per mean."
            )
        else:
            message = f"Each {outer} is a problem with {size} attempts per model, and counts as one sample."
        yield Diagnostic(DiagnosticCode.AVERAGED if low == high else DiagnosticCode.UNEQUAL_REPEATS, message)
