"""Infers the schema of every table. The result depends only on the tables, the options and the preset."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from mlcompare.errors import InputError, format_list
from mlcompare.ingest import column_names as names
from mlcompare.ingest.column_facts import diagnose_columns, list_model_options
from mlcompare.ingest.corpus.schema import build_declared_schemas
from mlcompare.ingest.crossing import assign_model_column
from mlcompare.ingest.header_hints import is_metadata_name
from mlcompare.ingest.key_inference import assign_roles, assign_unnamed_key
from mlcompare.ingest.key_roles import list_key_options
from mlcompare.ingest.list_cells import convert_previews
from mlcompare.ingest.orientation import infer_transposition
from mlcompare.ingest.output_inference import apply_titled_metric, infer_outputs
from mlcompare.ingest.schema import OutputContext, TableSchema
from mlcompare.ingest.sources import OpenedSource, get_column_index
from mlcompare.ingest.summary_rows import drop_summary_rows
from mlcompare.ingest.time_roles import assign_time_roles
from mlcompare.ingest.truth_inference import assign_unnamed_truth
from mlcompare.ingest.validation import validate_schema
from mlcompare.options import Options
from mlcompare.presets import Preset
from mlcompare.scoring.names import guess_direction
from mlcompare.tables.column import Column, find_header_index
from mlcompare.tables.table import PREVIEW_ROW_COUNT


def infer_schemas(sources: Sequence[OpenedSource], options: Options, preset: Preset) -> list[TableSchema]:
    """The table of --truth, if there is one, is the last of `sources`."""
    # An adapter that names the sample key has applied --id.
    _validate_column_options(
        sources, replace(options, id=()) if sources[0].adapted.sample_column else options
    )
    if sources[0].adapted.output_columns:
        return build_declared_schemas(sources, options)
    has_truth_table = sources[-1].is_truth
    schemas = [TableSchema(source, _create_preview(source)) for source in sources]
    is_only_table = sum(not source.is_reference for source in sources) == 1
    if len(sources) == 1 and (transposed := infer_transposition(schemas[0], options)):
        return infer_schemas([transposed], replace(options, transpose=True), preset)
    truth_name = None if has_truth_table else options.truth
    schemas = [assign_roles(schema, options, truth_name) for schema in schemas]
    schemas = [
        assign_unnamed_truth(schema, options, preset, is_only_table=is_only_table) for schema in schemas
    ]
    if is_only_table and preset.infers_model_column:
        schemas[0] = assign_model_column(schemas[0], options, preset)
    schemas = assign_time_roles(assign_unnamed_key(schemas, options), options)
    if has_truth_table:
        schemas = _assign_truth_table(schemas)
    if options.label_separator:
        schemas = convert_previews(schemas, options.label_separator)
    truths = [schema.preview[schema.roles.truth] for schema in schemas if schema.roles.truth is not None]
    model_schemas = [schema for schema in schemas if not schema.source.is_truth]
    compared = [schema for schema in model_schemas if not schema.source.is_reference]
    is_file_per_model = len(compared) > 1 and not _has_disjoint_model_headers(compared)
    covariates = _find_covariates(model_schemas, preset)
    classifications = []
    for index, schema in enumerate(model_schemas):
        source = schema.source
        is_single_model = (
            is_file_per_model or source.is_reference or source.is_named or bool(schema.roles.model)
        )
        context = OutputContext(truths[-1] if truths else None, is_single_model, options, preset)
        outputs, classification = infer_outputs(schema, context, covariates if is_single_model else ())
        schemas[index] = replace(schema, outputs=tuple(outputs))
        classifications.append(classification)
        validate_schema(schemas[index], context, is_only_table=is_only_table)
    if not (options.metric or preset.refuses_assumptions):
        schemas = apply_titled_metric(schemas, options)
    models = list_model_options([schema for schema in schemas if not schema.source.is_reference])
    for index, classification in enumerate(classifications if not options.model else ()):
        schemas[index] = schemas[index].add_diagnostics(*diagnose_columns(classification, models, options))
    return schemas


def _validate_column_options(sources: Sequence[OpenedSource], options: Options) -> None:
    """Every model's table must have the columns of --id. Other options need their column in any one table."""
    option_names = [*options.by, *dict(options.where), options.cluster, options.count, *options.model_column]
    for name in filter(None, [*option_names, *options.id, *list_key_options(options).values()]):
        missing = [source for source in sources if find_header_index(name, source.table.headers) is None]
        if len(missing) == len(sources) or (name in options.id and missing and not missing[0].is_truth):
            get_column_index(name, missing[0].table.headers, missing[0].table.name, options)  # raises


def _create_preview(source: OpenedSource) -> Mapping[int, Column]:
    table = source.table
    columns = table.preview_columns
    if source.adapted.is_evaluation_log:  # every row is an item or a run
        return columns
    return drop_summary_rows(columns, has_last_row=len(table.preview) < PREVIEW_ROW_COUNT)


def _find_covariates(schemas: Sequence[TableSchema], preset: Preset) -> set[str]:
    """Return the headers whose values depend only on the key or only on the model, and so are no metric."""
    models = [(schema, row) for schema in schemas for row in _list_cells(schema, schema.roles.model)]
    if len({*models}) < 2 or schemas[0].source.adapted.layout:
        return set()
    keys = [*_list_cells(schema, schema.roles.key_indices) for schema in schemas]
    # A collapsed score is constant too, and the gate must judge it.
    factors: list[Sequence[object]] = [keys] if preset.judges_every_model else [keys, models]
    covariates = set()
    for column in schemas[0].candidate_columns:
        indices = [find_header_index(column.header, schema.source.table.headers) for schema in schemas]
        if not column.is_numeric or None in indices or guess_direction(column.header) is not None:
            continue
        cells = [*_list_cells(schema, [index or 0]) for schema, index in zip(schemas, indices, strict=True)]
        if any(len({*zip(factor, cells, strict=True)}) == len({*factor}) < len(cells) for factor in factors):
            covariates.add(column.header)
    return covariates


def _list_cells(schema: TableSchema, indices: Sequence[int]) -> list[tuple[str, ...]]:
    columns = [schema.preview[index].text.to_list() for index in indices]
    return [*zip(*columns, strict=True)] or [()] * len(schema.preview[0].batch)


def _assign_truth_table(schemas: Sequence[TableSchema]) -> list[TableSchema]:
    """The prediction column of a submission often has the header of the solution's truth column."""
    *models, truth = schemas
    if truth.roles.truth is None:
        headers, candidates = models[0].source.table.headers, truth.candidate_columns
        shared = [column for column in candidates if find_header_index(column.header, headers) is not None]
        if len(matches := shared or candidates) != 1:
            raise InputError(
                f"{truth.name}: the truth column is ambiguous among "
                f"{format_list(truth.source.table.headers)}. Rename it to y_true."
            )
        truth = truth.replace_roles(truth=matches[0].index)
    return [
        *(model if model.candidate_columns else model.replace_roles(truth=None) for model in models),
        truth,
    ]


def _has_disjoint_model_headers(schemas: Sequence[TableSchema]) -> bool:
    """Detect wide tables with no common header, such as earlier results in one and a new model in another."""
    headers = [column.normalized_name for schema in schemas for column in schema.candidate_columns]
    generic_names = (*names.GENERIC_SCORE_NAMES, *names.LABEL_AFFIXES, *names.SCORE_AFFIXES)
    return len(schemas) < len(headers) == len(set(headers)) and not any(
        header in generic_names or names.is_metric_name(header) or is_metadata_name(header)
        for header in headers
    )
