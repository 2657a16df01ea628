"""The schema of a table whose adapter has declared the truth and the outputs. Only its keys are inferred."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from mlcompare.ingest import column_names as names
from mlcompare.ingest.key_inference import assign_roles, assign_unnamed_key
from mlcompare.ingest.key_roles import has_item_name
from mlcompare.ingest.schema import OutputColumn, OutputKind, TableSchema
from mlcompare.ingest.sources import OpenedSource
from mlcompare.options import Options
from mlcompare.scoring import text
from mlcompare.tables.column import Column, find_header_index, normalize_name

_ROLE_NAMES = names.ALL_KEY_NAMES.union(names.MODEL_NAMES, names.CLUSTER_NAMES)


def build_declared_schemas(sources: Sequence[OpenedSource], options: Options) -> list[TableSchema]:
    previews = [source.table.preview_columns for source in sources]
    schemas = []
    for source, preview in zip(sources, previews, strict=True):
        declared = {*source.adapted.output_columns, source.adapted.truth_column}
        others = {
            i: c for i, c in preview.items() if c.header not in declared and not _is_truth_like(c, options)
        }
        sample = source.adapted.sample_column
        schema = assign_roles(
            TableSchema(source, others), replace(options, id=(sample,)) if sample else options, None
        )
        schemas.append(schema.replace_roles(has_named_sample_key=True) if sample else schema)
    # A key must not be one of the declared columns, but it is inferred differently beside a truth.
    schemas = [
        replace(schema, preview=preview, roles=replace(schema.roles, truth=_find_truth_index(schema.source)))
        for schema, preview in zip(schemas, previews, strict=True)
    ]
    keyed = assign_unnamed_key([replace(s, preview=_exclude_outputs(s)) for s in schemas], options)
    return [
        replace(schema, roles=other.roles, outputs=_list_outputs(schema.source))
        for schema, other in zip(schemas, keyed, strict=True)
    ]


def holds_one_model(source: OpenedSource, sources: Sequence[OpenedSource]) -> bool:
    compared_count = sum(not (other.is_truth or other.is_reference) for other in sources)
    return compared_count > 1 or source.is_named or source.is_reference


def list_option_columns(options: Options) -> list[str]:
    """Return the columns that options give a role other than that of a model."""
    single = (options.cluster, options.count, options.run, options.dataset, options.time, options.series)
    return [*options.id, *options.by, *options.model_column, *dict(options.where), *filter(None, single)]


def list_free_columns(source: OpenedSource, options: Options) -> list[Column]:
    """Return the previews of the columns to which neither an option nor a name gives another role."""
    table = source.table
    reserved = {find_header_index(name, table.headers) for name in list_option_columns(options)}
    return [
        column
        for index, column in table.preview_columns.items()
        if index not in reserved
        if column.header in options.model
        or not (column.is_index or column.normalized_name in _ROLE_NAMES or has_item_name(column.header))
    ]


def match_requested_scores(columns: Iterable[Column], options: Options) -> dict[str, tuple[str | None, str]]:
    """Return the model and the metric of each stored score that --metric names, such as a latency."""
    requested = (name for name in options.metric if isinstance(name, str) and not text.find_metric(name))
    return {
        column.header: (model or None, name)
        for _, name in map(names.parse_summary_metric, requested)
        for column in columns
        if column.is_numeric
        and (model := names.strip_affix(column.header, [normalize_name(name)])) is not None
    }


def _is_truth_like(column: Column, options: Options) -> bool:
    is_known = column.normalized_name in (*names.EXPLICIT_TRUTH_NAMES, *names.LIKELY_TRUTH_NAMES)
    return is_known and column.header not in options.id


def _find_truth_index(source: OpenedSource) -> int | None:
    header = source.adapted.truth_column
    return None if header is None else source.table.headers.index(header)


def _exclude_outputs(schema: TableSchema) -> dict[int, Column]:
    return {i: c for i, c in schema.preview.items() if c.header not in schema.source.adapted.output_columns}


def _list_outputs(source: OpenedSource) -> tuple[OutputColumn, ...]:
    return tuple(
        OutputColumn(
            source.table.headers.index(header),
            model,
            OutputKind.PRECOMPUTED if metric else OutputKind.LABEL,
            metric,
        )
        for header, (model, metric) in source.adapted.output_columns.items()
    )
