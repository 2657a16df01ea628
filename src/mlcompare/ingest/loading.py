"""Loads or aggregates the columns that a schema uses, then cleans and filters the rows."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

import polars as pl

from mlcompare.ingest import summary_facts, summary_rows
from mlcompare.ingest.aggregation_plan import is_aggregated, list_value_columns
from mlcompare.ingest.cluster_totals import divide_totals
from mlcompare.ingest.intermediates import LoadedTable
from mlcompare.ingest.list_cells import convert_loaded_columns
from mlcompare.ingest.row_cleaning import evaluate_where, merge_name_variants
from mlcompare.ingest.schema import ColumnAssignment, OutputKind, TableSchema
from mlcompare.ingest.summary_rows import SummaryRows
from mlcompare.options import Options
from mlcompare.parallel import map_in_threads
from mlcompare.presets import Preset
from mlcompare.tables.column import create_columns
from mlcompare.tables.row_batch import RowBatch, concatenate_batches, merge_short_batches
from mlcompare.tables.table import PREVIEW_ROW_COUNT
lazy from mlcompare.ingest.row_groups import RowGroups

_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def load_tables(schemas: Sequence[TableSchema], options: Options, preset: Preset) -> list[LoadedTable]:
    groups = (
        RowGroups.from_schemas(schemas, options, preset) if is_aggregated(schemas, options, preset) else None
    )
    shared_names = set.intersection(*(set(schema.roles.grouping) for schema in schemas))
    tables = [_load_table(schema, groups, options) for schema in schemas]
    tables = tables if groups else _drop_summary_rows(tables, options)
    tables = [table if table.roles.total is None else divide_totals(table) for table in tables]
    return [_apply_where(table, shared_names, options) for table in tables]


def _load_rows(schema: TableSchema, options: Options) -> RowBatch:
    table = schema.source.table
    indices = schema.roles.assigned_indices | {output.index for output in schema.outputs}
    if not table.is_large:  # unused columns can label summary rows, which a large table does not have
        examined = summary_rows.MAX_EXAMINED_COLUMNS if len(table.preview) < PREVIEW_ROW_COUNT else 1
        return table.load_columns(sorted({*indices, *range(min(examined, len(table.headers)))}))
    dtypes = {index: _select_dtype(schema, index, options) for index in indices}
    batches = merge_short_batches(table.scan_batches(sorted(indices)))
    # The next batch is parsed meanwhile.
    compact = partial(RowBatch.compact_columns, dtypes=dtypes)
    return concatenate_batches([*map_in_threads(compact, batches, table.estimate_row_count())])


def _select_dtype(schema: TableSchema, index: int, options: Options) -> pl.DataType:
    """Return the smallest type that is likely to hold the column."""
    preview = schema.preview[index]
    if preview.numeric_fraction < 1:
        return pl.Categorical(pl.Categories.random()) if preview.is_grouping else pl.String()
    is_score = index in list_value_columns(schema) and index not in schema.roles.key_indices
    return pl.Float64() if is_score and not preview.is_integer and options.values != "labels" else pl.Int32()


def _load_table(schema: TableSchema, groups: RowGroups | None, options: Options) -> LoadedTable:
    table, roles = schema.source.table, schema.roles
    table_groups, batch = (
        groups.create_table_groups(schema) if groups else (None, _load_rows(schema, options))
    )
    diagnostics = [
        *table.diagnostics,
        *schema.source.adapted.diagnostics,
        *schema.diagnostics,
        *batch.diagnostics,
    ]
    if table.path and table.path.suffix.lower() in _WORKBOOK_SUFFIXES:
        batch = _fill_merged_cells(batch, roles)
    columns = create_columns(batch, table.headers)
    if options.label_separator:
        batch = convert_loaded_columns(batch, schema, options.label_separator)
        columns = create_columns(batch, table.headers)
    for index in (*roles.model, *roles.keys.get("dataset", ())):
        if merged := merge_name_variants(columns[index]):
            batch = replace(batch, columns={**batch.columns, index: merged[0]})
            columns = create_columns(batch, table.headers)
            diagnostics.append(merged[1])
    return LoadedTable(
        schema.source, roles, schema.outputs, batch, columns, tuple(diagnostics), None, table_groups
    )


def _drop_summary_rows(tables: Sequence[LoadedTable], options: Options) -> list[LoadedTable]:
    found = [_find_summary_rows(table) for table in tables]
    # Arithmetic that is inconclusive in one file is conclusive if another file agrees.
    computed = [summary for summaries in found for summary in summaries if summary.statistic]
    counts = Counter(summary.label for summary in computed)
    known = {summary.label for summary in computed if not summary.is_assumed or counts[summary.label] > 1}
    cleaned = []
    for table, summaries in zip(tables, found, strict=True):
        if known - {summary.label for summary in summaries if not summary.is_assumed}:
            summaries = _find_summary_rows(table, known)
        if summaries := summary_facts.apply_conditions(summaries, options):
            batch = table.batch.select_rows(~summary_rows.create_summary_mask(summaries, len(table.batch)))
            diagnostics = (*table.diagnostics, *summary_facts.diagnose_summary_rows(summaries, options))
            columns = create_columns(batch, table.source.table.headers)
            table = replace(table, batch=batch, columns=columns, diagnostics=diagnostics)
        cleaned.append(table)
    return cleaned


def _find_summary_rows(table: LoadedTable, known_labels: Collection[str] = ()) -> list[SummaryRows]:
    """A predicted or true class never labels a summary row, and neither does the name of a model."""
    if table.source.adapted.output_columns:  # every row is a segment or a query
        return []
    if table.source.adapted.is_evaluation_log:  # every row is an item or a run
        return []
    predictions = (output.index for output in table.outputs if output.kind is not OutputKind.PRECOMPUTED)
    reserved = {table.roles.truth, *table.roles.series_indices, *predictions}
    return summary_rows.find_summary_rows(
        table.columns.values(), reserved=reserved, known_labels=known_labels
    )


def _fill_merged_cells(batch: RowBatch, roles: ColumnAssignment) -> RowBatch:
    """A merged cell of a workbook holds its value only in the top row."""
    indices = [*roles.model]
    if len(roles.keys) + len(roles.model) > 1:
        indices += [*roles.keys.get("dataset", ()), *roles.keys.get("run", ())]
    filled = {index: batch.get_native(index).fill_null(strategy="forward") for index in indices}
    return replace(batch, columns={**batch.columns, **filled})


def _apply_where(table: LoadedTable, shared_names: set[str], options: Options) -> LoadedTable:
    """Filter by the columns that every table has, and defer the other conditions to the join."""
    grouping = table.roles.grouping
    columns = {name: table.columns[grouping[name]] for name in dict(options.where) if name in grouping}
    immediate = {name: column for name, column in columns.items() if name in shared_names}
    deferred = {name: column for name, column in columns.items() if name not in shared_names}
    where_mask = evaluate_where(deferred, options) if deferred else None
    if immediate:
        mask = evaluate_where(immediate, options)
        batch, where_mask = table.batch.select_rows(mask), None if where_mask is None else where_mask[mask]
        table = replace(table, batch=batch, columns=create_columns(batch, table.source.table.headers))
    return replace(table, where_mask=where_mask)
