"""Finds the columns that complete a table's crossing of keys and models, and assigns or proposes roles."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from mlcompare.errors import InputError, format_list, format_value
from mlcompare.facts import Overrides
from mlcompare.ingest.column_facts import diagnose_role
from mlcompare.ingest.column_names import POSSIBLE_MODEL_NAMES, KeyRole, is_metric_name
from mlcompare.ingest.column_profiles import ScoreProfile
from mlcompare.ingest.header_hints import is_model_kind, is_model_name
from mlcompare.ingest.intermediates import LoadedTable
from mlcompare.ingest.key_roles import is_counter, is_unique_key
from mlcompare.ingest.orientation import has_dataset_names
from mlcompare.ingest.output_inference import infer_outputs
from mlcompare.ingest.schema import ColumnAssignment, OutputColumn, OutputContext, OutputKind, TableSchema
from mlcompare.options import Options
from mlcompare.presets import Preset
from mlcompare.records import define_record
from mlcompare.tables.column import Column, create_columns
from mlcompare.tables.factorization import factorize_columns
from mlcompare.tables.table import PREVIEW_ROW_COUNT

_MAX_CANDIDATES = 16
_MAX_CROSSINGS = 3
_MIN_COMPLETENESS = 0.5  # failed runs leave gaps
_MIN_CROSSED_FRACTION = 0.8
_MIN_ITEM_RATIO = 3  # a factor with so many times the values of another holds the items
_MAX_TRIPLE_ROWS = 1_000_000


@define_record
class _Crossing:
    columns: tuple[Column, ...]  # with the keys and the models, these identify each row
    completeness: float  # the fraction of the combinations of keys and models that have a row


def assign_model_column(schema: TableSchema, options: Options, preset: Preset) -> TableSchema:
    """Find the column of model names in a long table, whose keys repeat once per model."""
    roles, preview = schema.roles, schema.preview
    is_complete = len(preview[0].batch) < PREVIEW_ROW_COUNT
    if roles.model and is_complete and not options.model_column and len(preview[roles.model[0]].levels) == 1:
        roles = replace(roles, model=())  # one model, whose prompts or settings can be compared
    texts = [column for column in schema.candidate_columns if not column.is_numeric and column.is_grouping]
    if roles.model or not texts or any(c.header in options.model for c in preview.values()):
        return schema
    if is_model_kind(preview[0].header) and len(preview[0].levels) == len(preview[0].batch):
        return schema  # a leaderboard, whose attributes can cross by chance
    context = OutputContext(None if roles.truth is None else preview[roles.truth], False, options, preset)
    outputs, _ = infer_outputs(schema, context)
    candidates = _select_candidates(preview.values(), roles, outputs)[:_MAX_CANDIDATES]
    conditions = [preview[index] for index in roles.grouping.values()]
    factors = _find_model_factors(preview, roles, [c for c in candidates if c not in conditions], conditions)
    factors = [factor for factor in factors if not any(column.is_numeric for column in factor)]
    if not factors and len({output.model for output in outputs}) < 2 and roles.truth is None:
        # The rows are paired in order, or unpaired.
        is_unique = preset.allows_single_model and is_unique_key(roles.key_indices, schema)
        factors = [(c,) for c in texts if not is_unique and (_rank_model_column(c) or not preset.is_paired)]
    if not factors:
        return schema
    first, *others = sorted(factors, key=lambda factor: -max(map(_rank_model_column, factor)))
    rank = max(map(_rank_model_column, first))
    if not rank and (options.against or has_dataset_names(first[0].levels)):
        return schema
    keys = [preview[index] for index in roles.key_indices]
    keys = keys or [c for c in candidates if _count_combinations([c, *first]) == len(c.batch)][:1]
    if _has_model_headers([preview[output.index] for output in outputs if output.model], keys, rank):
        return schema
    alternatives: list[Overrides] = [
        {"model_column": tuple(column.header for column in other)}
        for other in others
        if max(map(_rank_model_column, other)) == rank
        and _count_combinations(other) < _MIN_ITEM_RATIO * _count_combinations(first)
    ]
    evidence = f"the rows repeat for {format_list(first[0].levels, 3)}"
    declaration = {"model_column": tuple(column.header for column in first)}
    note = diagnose_role(first, "model name", evidence, declaration, alternatives)
    return schema.replace_roles(model=tuple(column.index for column in first)).add_diagnostics(note)


def _has_model_headers(outputs: Sequence[Column], keys: Sequence[Column], rank: int) -> bool:
    """In a wide table, the factor is a condition, and the columns hold one metric for each model."""
    scores = [c for c in outputs if _count_combinations([*keys, c]) > _count_combinations(keys)]
    if len(outputs) > 1 and any(is_model_name(c.header) or not c.is_numeric for c in outputs):
        return True
    has_metric = any(is_metric_name(column.header) for column in scores)
    return rank < 2 and not has_metric and len(scores) > 1 and len(ScoreProfile(scores).columns) > 1


def _rank_model_column(column: Column) -> int:
    """Return 2 if the header or the values name models, 1 if the header may, and otherwise 0."""
    if is_model_kind(column.header) or 2 * sum(map(is_model_name, column.levels)) >= len(column.levels):
        return 2
    return int(column.normalized_name in POSSIBLE_MODEL_NAMES)


def suggest_model_columns(table: LoadedTable) -> list[Overrides]:
    """For a table that was read as one model, propose the columns that repeat its keys once per value."""
    factors = _find_model_factors(table.columns, table.roles, _load_candidates(table))
    return [_add_model_columns(table, columns) for columns in factors]


def _find_model_factors(
    columns: Mapping[int, Column],
    roles: ColumnAssignment,
    candidates: Sequence[Column],
    conditions: Sequence[Column] = (),
) -> list[tuple[Column, ...]]:
    # Seeds and line ids can differ between the models.
    omissions: tuple[tuple[KeyRole, ...], ...] = ((), ("run",), ("sample",), ("run", "sample"))
    key_sets = [
        tuple(columns[index] for role, key in roles.keys.items() if role not in omitted for index in key)
        for omitted in omissions
    ]
    if not roles.keys:
        key_sets = [(column,) for column in candidates]
    series = [columns[index] for index in roles.series_indices]
    crossings = [
        *_find_crossings([*key, *conditions], series, candidates) for key in dict.fromkeys(key_sets) if key
    ]
    factors = [*_split_factors(crossing.columns) for crossing in _select_best(crossings)]
    names = [factor for factor in factors if not all(column.is_numeric for column in factor)]
    return [*dict.fromkeys(names or factors)]


def _split_factors(columns: tuple[Column, ...]) -> list[tuple[Column, ...]]:
    """Of fully crossed columns, such as agents and games, only one names the models."""
    if not is_fully_crossed(columns[:1], columns[1:]):
        return [columns]
    return [(column,) for column in sorted(columns, key=lambda column: column.factorization.distinct_count)]


def is_fully_crossed(first: Sequence[Column], second: Sequence[Column]) -> bool:
    expected_count = _count_combinations(first) * _count_combinations(second)
    return _count_combinations([*first, *second]) >= _MIN_CROSSED_FRACTION * expected_count


def validate_unique_scores(table: LoadedTable, options: Options, *, is_only_table: bool) -> None:
    """Reject scores whose key repeats because a column without a role also distinguishes the rows."""
    roles, columns = table.roles, table.columns
    outputs = [columns[output.index] for output in table.outputs if output.kind is OutputKind.PRECOMPUTED]
    has_samples = (
        len(outputs) < len(table.outputs)
        or roles.count is not None
        or table.batch.frequency_weights is not None
        or options.rows == "samples"
        or any(column.is_binary for column in outputs)
        or roles.cluster is not None
        or table.source.adapted.partition_columns
    )
    if not outputs or not (roles.keys or roles.model) or has_samples or table.where_mask is not None:
        return
    keys = [columns[index] for index in roles.key_indices]
    series = [columns[index] for index in roles.series_indices]
    if _count_combinations([*keys, *series]) == len(table.batch):
        return
    crossings = _select_best([*_find_crossings(keys, series, _load_candidates(table))])
    if not keys:  # the rows are paired in order, unless they are numbered replicates of named data sets
        crossings = [
            crossing for crossing in crossings if _has_replicates(crossing.columns) and not options.rows
        ]
    if crossings:
        key = format_value(", ".join(column.title for column in keys))
        problem = f"duplicate values of the key {key}" if keys else "no known key"
        raise InputError(
            f"{table.name} has {problem}; the rows differ in "
            f"{format_list(column.title for column in crossings[0].columns)}. Declare each role with "
            "--model-column or --id, or select one value with --where.",
            *[*_suggest_roles(table, crossing, options, is_only_table) for crossing in crossings],
        )


def _has_replicates(columns: Sequence[Column]) -> bool:
    return len(columns) == 2 and not columns[0].is_numeric and is_counter(columns[1])


def _select_candidates(
    columns: Iterable[Column], roles: ColumnAssignment, outputs: Sequence[OutputColumn]
) -> list[Column]:
    """Return the text and integer columns that have no key role and repeat their values, text first."""
    predictions = {output.index for output in outputs if output.kind is not OutputKind.PRECOMPUTED}
    excluded = (roles.assigned_indices - {*roles.grouping.values(), roles.cluster}) | predictions
    indices = {output.index for output in outputs}
    candidates = [
        column
        for column in columns
        if column.index not in excluded and column.header and not column.is_index
        if not column.is_numeric or column.factorization.distinct_count <= len(column.batch) // 2
        if not (column.index in indices and (column.is_binary or not column.is_integer))
    ]
    return sorted(candidates, key=lambda column: column.is_numeric)


def _load_candidates(table: LoadedTable) -> list[Column]:
    source = table.source.table
    all_previews = source.preview_columns.values()
    previews = _select_candidates(all_previews, table.roles, table.outputs)[: 4 * _MAX_CANDIDATES]
    if not previews or table.batch.frequency_weights is not None:
        return []
    batch = source.load_columns([column.index for column in previews])
    batch = batch.select_rows(np.isin(batch.positions, table.batch.positions))
    if len(batch) != len(table.batch):
        return []
    columns = create_columns(batch, source.headers)
    return [columns[c.index] for c in previews if columns[c.index].is_grouping][:_MAX_CANDIDATES]


def _count_combinations(columns: Sequence[Column]) -> int:
    return factorize_columns([c.factorization.codes for c in columns]).distinct_count if columns else 1


def _find_crossings(
    keys: Sequence[Column], series: Sequence[Column], candidates: Sequence[Column]
) -> Iterator[_Crossing]:
    """Yield the smallest sets of one to three candidates that make the rows unique."""
    if not (candidates := [column for column in candidates if column not in keys]):
        return
    row_count, key_count = len(candidates[0].batch), _count_combinations(keys)
    if (
        _count_combinations([*keys, *series]) == row_count
        or _count_combinations([*keys, *series, *candidates]) < row_count
    ):
        return
    for size in (1, 2) if row_count > _MAX_TRIPLE_ROWS else (1, 2, 3):
        crossings = [
            _Crossing(columns, row_count / (key_count * _count_combinations([*series, *columns])))
            for columns in combinations(candidates, size)
            if _count_combinations([*keys, *series, *columns]) == row_count
        ]
        if crossings := [crossing for crossing in crossings if crossing.completeness > _MIN_COMPLETENESS]:
            yield from crossings
            return


def _select_best(crossings: Sequence[_Crossing]) -> list[_Crossing]:
    """Prefer names to numbers, then complete crossings, then few values: models are fewer than items."""
    ranked = sorted(
        crossings,
        key=lambda crossing: (
            any(column.is_numeric for column in crossing.columns),
            -round(crossing.completeness, 1),
            len(crossing.columns),
            _count_combinations(crossing.columns),
        ),
    )
    # A column that only renames the values of another, as a version does those of a tool, adds no remedy.
    distinct: dict[bytes, _Crossing] = {}
    for crossing in ranked:
        groups = factorize_columns([column.factorization.codes for column in crossing.columns])
        distinct.setdefault(groups.codes.tobytes(), crossing)
    return [*distinct.values()][:_MAX_CROSSINGS]


def _add_model_columns(table: LoadedTable, columns: Sequence[Column]) -> Overrides:
    models = (table.columns[index] for index in table.roles.model)
    return {"model_column": tuple(column.header for column in (*models, *columns))}


def _suggest_roles(
    table: LoadedTable, crossing: _Crossing, options: Options, is_only_table: bool
) -> list[Overrides]:
    """Values that every model has are data sets or conditions; the others are part of a model's name."""
    models, columns = [table.columns[index] for index in table.roles.model], crossing.columns
    as_model = [_add_model_columns(table, columns)] * (len({output.model for output in table.outputs}) == 1)
    if not is_fully_crossed(models, columns):
        return as_model
    if is_only_table and not models and as_model:
        return [_add_model_columns(table, factor) for factor in _split_factors(columns)]
    levels = sorted(filter(None, columns[0].levels), key=lambda level: "test" not in level.casefold())
    conditions = [options.add_condition(columns[0].header, level) for level in levels[:2]]
    keys = [table.columns[index] for index in table.roles.key_indices]
    if options.rows not in (None, "datasets"):
        ids = []
    elif "dataset" in table.roles.keys:  # then only replicates can complete the key
        ids = [*keys, *columns] if options.id and all(map(is_counter, columns)) else []
    elif not all(column.is_numeric for column in columns) and (
        _count_combinations(columns) > 2 or options.rows
    ):
        ids = [*columns, *table.get_key_columns("sample")]
    else:
        ids = []
    as_datasets: list[Overrides] = [{"id": tuple(column.header for column in ids), "rows": "datasets"}]
    return [*as_datasets * bool(ids), *conditions, *as_model]
