"""Describes the role of every column, with its basis, for the `schema` section of a report."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from mlcompare.diagnostics import Diagnostic
from mlcompare.errors import InputError
from mlcompare.facts import Basis, ColumnFact, ColumnRole
from mlcompare.ingest import column_names as names
from mlcompare.ingest.column_names import KeyRole
from mlcompare.ingest.file_groups import combine_file_groups
from mlcompare.ingest.intermediates import LoadedTable
from mlcompare.ingest.key_inference import assign_roles
from mlcompare.ingest.key_roles import list_key_options
from mlcompare.ingest.schema import OutputColumn, OutputKind, TableSchema
from mlcompare.ingest.schema_inference import infer_schemas
from mlcompare.ingest.sources import CachedSource, adapt_sources, open_sources
from mlcompare.options import Options
from mlcompare.presets import Preset
from mlcompare.tables.column import find_header_index, normalize_name

_KEY_ROLES: frozendict[KeyRole, ColumnRole] = frozendict(
    {
        "dataset": "dataset_key",
        "fold": "fold_key",
        "run": "run_key",
        "sample": "sample_key",
        "epoch": "epoch_key",
    }
)
_OUTPUT_ROLES: frozendict[OutputKind, ColumnRole] = frozendict(
    {
        OutputKind.PRECOMPUTED: "score",
        OutputKind.LABEL: "prediction",
        OutputKind.PREDICTION: "prediction",
        OutputKind.CLASS_SCORE: "class_score",
    }
)
_KNOWN_NAMES = names.ALL_KEY_NAMES.union(
    *(names.EXPLICIT_TRUTH_NAMES, names.LIKELY_TRUTH_NAMES, names.POSSIBLE_TRUTH_NAMES),
    *(names.MODEL_NAMES, names.CLUSTER_NAMES, names.METRIC_COLUMN_NAMES),
)


def infer_partial_schemas(
    sources: Sequence[CachedSource], options: Options, preset: Preset
) -> list[TableSchema]:
    """For an input that is refused: the schemas from the last stage that succeeds."""
    opened = open_sources(sources, options, is_ragged=True)
    with suppress(InputError):
        opened = combine_file_groups(adapt_sources(opened, options))
    schemas = [TableSchema(source, source.table.preview_columns) for source in opened]
    with suppress(InputError):
        schemas = [assign_roles(schema, options, None) for schema in schemas]
    with suppress(InputError):
        schemas = infer_schemas(opened, options, preset)
    return schemas


def describe_column_roles(
    tables: Sequence[TableSchema | LoadedTable], diagnostics: Sequence[Diagnostic], options: Options
) -> tuple[ColumnFact, ...]:
    """A diagnostic whose fact names a column supplies that column's basis and evidence."""
    facts = {header: note.fact for note in diagnostics if note.fact for header in note.fact.columns}
    columns = []
    for table in tables:
        source, outputs = table.source, {output.index: output for output in table.outputs}
        file, roles, declared = (
            source.input_file.path,
            _list_roles(table),
            _find_declared_columns(table, options),
        )
        default_role: ColumnRole = "ignored" if outputs or source.is_truth else "undetermined"
        for index, header in enumerate(source.table.headers):
            output = outputs.get(index)
            role = roles.get(index) or (_OUTPUT_ROLES[output.kind] if output else default_role)
            if index in declared:
                basis, evidence = Basis.DECLARED, declared[index]
            elif (fact := facts.get(header)) and fact.subject == "column":
                basis, evidence = fact.basis, fact.evidence
            elif role == "undetermined":
                basis, evidence = Basis.ASSUMED, "the input was refused before its outputs were inferred"
            elif source.adapted.layout:
                basis, evidence = Basis.PRODUCER, source.adapted.layout
            else:
                basis, evidence = Basis.CORROBORATED, _describe_evidence(header, role, output)
            model, metric = (output.model, output.metric or None) if output else (None, None)
            columns.append(ColumnFact(file, header, role, basis, evidence, model, metric))
        layout = source.adapted.layout
        columns += [
            ColumnFact(file, name, "ignored", Basis.PRODUCER, layout)
            for name in source.adapted.ignored_columns
        ]
        columns += [
            ColumnFact(file, name, "ignored", Basis.DECLARED, "--ignore") for name in source.ignored_headers
        ]
    return tuple(columns)


def _list_roles(table: TableSchema | LoadedTable) -> dict[int | None, ColumnRole]:
    """Later entries take precedence."""
    roles = table.roles
    assigned: list[tuple[int | None, ColumnRole]] = [(index, "grouping") for index in roles.grouping.values()]
    assigned += [(index, _KEY_ROLES[role]) for role, indices in roles.keys.items() for index in indices]
    assigned += [(index, "time") for index in roles.temporal.time]
    assigned += [(index, "series") for index in roles.temporal.series]
    assigned += [(index, "interval_bound") for index in roles.temporal.bounds]
    assigned += [(roles.temporal.origin, "forecast_origin")]
    assigned += [(index, "model_name") for index in roles.model]
    assigned += [(index, "human_score") for index in roles.human_scores]
    assigned += [(roles.metric, "metric_name"), (roles.truth, "truth"), (roles.count, "count")]
    return dict(assigned) | ({} if roles.cluster in roles.key_indices else {roles.cluster: "cluster"})


def _find_declared_columns(table: TableSchema | LoadedTable, options: Options) -> Mapping[int | None, str]:
    """The option that names each column."""

    def iterate_names() -> Iterator[tuple[object, str]]:
        yield from ((name, "--where") for name, _ in options.where)
        yield from ((name, "--by") for name in options.by)
        yield from ((name, "--metric") for name in options.metric)
        yield from ((name, "--model") for name in options.model)
        yield from ((name, "--id") for name in options.id)
        yield from ((name, f"--{role}") for role, name in list_key_options(options).items())
        yield from ((name, "--model-column") for name in options.model_column)
        yield from [(options.truth, "--truth"), (options.cluster, "--cluster"), (options.count, "--count")]

    headers = table.source.table.headers
    return dict.fromkeys(table.roles.human_scores, "--human-score") | {
        find_header_index(name, headers): flag for name, flag in iterate_names() if isinstance(name, str)
    }


def _describe_evidence(header: str, role: ColumnRole, output: OutputColumn | None) -> str:
    if role == "ignored":
        return "neither a key nor a model's output"
    if output and role == "score":
        return (
            "a metric's name" if output.metric and names.is_metric_name(output.metric) else "numeric values"
        )
    if output:
        return "values like the truth's" if output.kind is OutputKind.PREDICTION else "its name and values"
    return "a known name" if normalize_name(header) in _KNOWN_NAMES else "the pattern of its values"
