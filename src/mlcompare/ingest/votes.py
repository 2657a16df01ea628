"""Builds the dataset of a table of pairwise votes."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from mlcompare import limits
from mlcompare.arrays import IntArray
from mlcompare.designs.observations import Dataset, InputSummary, Observations, PartitionKey
from mlcompare.designs.votes import VoteDesign
from mlcompare.diagnostics import Diagnostic, DiagnosticCode
from mlcompare.errors import InputError, format_list, format_value
from mlcompare.facts import Basis, Fact
from mlcompare.ingest import column_names as names
from mlcompare.ingest.intermediates import LoadedTable, ModelColumn, RowSelection
from mlcompare.ingest.key_roles import has_item_name
from mlcompare.ingest.loading import load_tables
from mlcompare.ingest.model_columns import list_ignored_columns, select_models
from mlcompare.ingest.schema import ColumnAssignment, OutputColumn, OutputKind, TableSchema
from mlcompare.ingest.schema_summary import describe_column_roles
from mlcompare.ingest.sources import OpenedSource, get_column_index
from mlcompare.ingest.vote_decoding import decode_votes, resolve_missing_votes
from mlcompare.ingest.vote_layout import VoteLayout
from mlcompare.ingest.vote_validation import diagnose_design, validate_design, validate_options
from mlcompare.options import Options
from mlcompare.patterns import define_pattern
from mlcompare.presets import Preset
from mlcompare.scoring.metric import Metric, Target
from mlcompare.scoring.names import canonicalize_name
from mlcompare.scoring.votes import LOG_ODDS, WIN_RATE
from mlcompare.tables.column import Column
from mlcompare.tables.concatenation import concatenate_tables
from mlcompare.tables.factorization import compact_codes, count_distinct, group_rows_by_code

_PROMPT_PATTERN = define_pattern(
    r"(prompt|question|query|instruction|input|problem)(_?(id|text|hash))?|task_id|问题"
)
_MIN_RELIABLE_CLUSTERS = 20


def build_vote_dataset(sources: Sequence[OpenedSource], options: Options, preset: Preset) -> Dataset:
    """Several files are parts of one table."""
    validate_options(sources, options, preset)
    source = sources[0]
    if len(sources) > 1:
        combined = concatenate_tables(
            format_list(s.table.name for s in sources), [s.table for s in sources], {}
        )
        source = replace(source, adapted=replace(source.adapted, table=combined))
    layout = VoteLayout.from_table(source.table, replace(options, rows="votes"))
    assert layout
    schema, prompts = _assign_roles(source, layout, options)
    [table] = load_tables([schema], options, replace(preset, retains_row_ids=True))
    all_models, votes, rows = decode_votes(table, layout, options)
    models, has_named_baseline, diagnostics = _select_models(all_models, table, layout, options, preset)
    # A vote that lacks a model keeps the index -1, and one on a model that is not selected gets -2.
    indices = np.array([*(models.index(model) if model in models else -2 for model in all_models), -1])
    votes = votes._replace(first=indices[votes.first], second=indices[votes.second])
    selected = np.flatnonzero((np.minimum(votes.first, votes.second) > -2) & (votes.weights > 0))
    votes, rows = votes.select_rows(selected), rows[selected]
    cluster = _select_cluster([table.columns[index] for index in prompts], table, rows, options)
    baseline = models[0] if has_named_baseline else None
    votes, rows, dropped_count, notes = resolve_missing_votes(
        votes, rows, table, layout, cluster, baseline, options
    )
    cluster_codes = compact_codes(cluster.factorization.codes[rows]) if cluster else None
    design = VoteDesign(
        models=tuple(models),
        baseline=models[0],
        votes=votes,
        cluster_codes=cluster_codes,
        is_ordered=layout.is_ordered,
    )
    validate_design(design, table, cluster, options)
    metrics = _select_metrics(options, preset, has_baseline=has_named_baseline or len(models) == 2)
    grouping = {name: table.roles.grouping[name] for name in (*options.by, *dict(options.where))}
    table = replace(
        table, roles=replace(table.roles, grouping=grouping, cluster=cluster.index if cluster else None)
    )
    outcomes = [table.columns[index] for index in layout.outcome_indices]
    diagnostics += [*table.diagnostics, _describe_outcomes(outcomes, layout), *notes]
    diagnostics += diagnose_design(design, cluster, options)
    slices = [*_split_design(design, table.columns[grouping[name]], rows) for name in options.by]
    return Dataset(
        models=tuple(models),
        has_named_baseline=has_named_baseline,
        overall=tuple(_create_observations(design, metric, models, ()) for metric in metrics),
        slices=tuple(_create_observations(d, metric, models, key) for metric in metrics for key, d in slices),
        summary=InputSummary(
            tuple(source.input_file for source in sources),
            reason=f"{format_list(column.header for column in outcomes)} compares two models in each row",
            cluster=cluster.title if cluster else None,
            ignored=list_ignored_columns([table], outcomes),
            dropped=dropped_count,
        ),
        diagnostics=tuple(diagnostics),
        columns=describe_column_roles([table], diagnostics, options),
    )


def _assign_roles(
    source: OpenedSource, layout: VoteLayout, options: Options
) -> tuple[TableSchema, list[int]]:
    """Also return the columns that may be the cluster key, which only the loaded values can decide."""
    table = source.table

    def find_index(name: str) -> int:
        return get_column_index(name, table.headers, table.name, options)

    roles = ColumnAssignment(
        model=layout.models,
        count=find_index(options.count) if options.count else None,
        grouping={name: find_index(name) for name in (*options.by, *dict(options.where))},
    )
    outputs = tuple(OutputColumn(index, None, OutputKind.LABEL) for index in layout.outcome_indices)
    schema = TableSchema(source, table.preview_columns, roles, outputs)
    unused = [column for column in schema.unassigned_columns if column.index not in layout.outcome_indices]
    for column in () if options.count or layout.win_counts else unused:
        if column.normalized_name in (*names.COUNT_NAMES, "votes") and column.is_integer:
            raise InputError(
                f"{table.name}: the column {format_value(column.header)} looks like the number of votes in "
                "each row. If it is, pass it to --count; if not, exclude it with --ignore.",
                {"count": column.header},
                options.add_ignored(column.header),
            )
    candidates = [
        column.index
        for column in unused
        if _is_prompt(column) or has_item_name(column.header) or column.normalized_name in names.CLUSTER_NAMES
    ]
    prompts = [] if options.no_cluster else [find_index(options.cluster)] if options.cluster else candidates
    return schema.replace_roles(
        grouping={table.headers[index]: index for index in prompts} | roles.grouping
    ), prompts


def _select_models(
    names: Sequence[str], table: LoadedTable, layout: VoteLayout, options: Options, preset: Preset
) -> tuple[list[str], bool, list[Diagnostic]]:
    """The order of the models in a vote is arbitrary, so only their names can imply a baseline."""
    selection = RowSelection.from_table(replace(table, roles=ColumnAssignment(model=(0,))))
    column = table.columns[layout.outcome_indices[0]]
    outputs = [ModelColumn(name, selection, column, OutputKind.LABEL, "", None) for name in names]
    selected = select_models(outputs, options, preset)
    if len(models := selected[0]) < 2:
        raise InputError(
            f"votes compare at least two models, but {table.name} has {format_list(models) or 'none'}."
        )
    if len(models) == 2 and not options.model:
        with suppress(InputError):
            return select_models(outputs, options, replace(preset, compares_to_baseline_only=True))
    return selected


def _is_prompt(column: Column) -> bool:
    name = column.normalized_name
    return _PROMPT_PATTERN.fullmatch(name) is not None or name in names.KEY_NAMES["sample"]


def _select_cluster(
    candidates: Sequence[Column], table: LoadedTable, rows: IntArray, options: Options
) -> Column | None:
    """Prefer a prompt to another id, and the coarsest key that has enough values."""
    if options.cluster:
        return next(iter(candidates), None)
    is_counted = table.roles.count is not None or len(rows) > len(table.batch)
    ranks = {
        column: (not _is_prompt(column), count < _MIN_RELIABLE_CLUSTERS, abs(count - _MIN_RELIABLE_CLUSTERS))
        for column in candidates
        if 1 < (count := count_distinct(column.factorization.codes[rows])) < len(rows) + is_counted
        if _is_prompt(column) or count >= _MIN_RELIABLE_CLUSTERS
    }
    return min(ranks, key=ranks.__getitem__, default=None)


def _select_metrics(options: Options, preset: Preset, *, has_baseline: bool) -> list[Metric]:
    """The limits of a gate, and of a plan for one, are always win rates."""
    is_gate = preset.compares_to_baseline_only
    default = WIN_RATE if is_gate or options.min_gain or options.max_drop else LOG_ODDS
    known = {metric.name: metric for metric in ([WIN_RATE] if is_gate else [LOG_ODDS, WIN_RATE])}
    requested = dict.fromkeys(canonicalize_name(str(name)) for name in options.metric or [default.name])
    if unknown := [name for name in requested if name not in known]:
        raise InputError(
            f"votes have no metric {format_value(unknown[0])}. Choose from {format_list(known)}.",
            {"metric": (default.name,)},
        )
    if WIN_RATE.name in requested and not has_baseline:
        raise InputError("win_rate is measured against one model. Name it with --baseline.")
    return [known[name] for name in requested]


def _create_observations(
    design: VoteDesign, metric: Metric, models: Sequence[str], partition: PartitionKey
) -> Observations:
    return Observations(
        metric=metric,
        target=Target(),
        outputs={model: np.array([index]) for index, model in enumerate(models)},
        weights=design.votes.weights,
        design=design,
        partition=partition,
    )


def _split_design(
    design: VoteDesign, column: Column, rows: IntArray
) -> Iterator[tuple[PartitionKey, VoteDesign]]:
    codes, remedy = column.factorization.codes[rows], "Pass --by a column with fewer distinct values."
    limits.enforce_limit(
        f"values of {format_value(column.title)}", count_distinct(codes), limits.MAX_SLICES, remedy
    )
    groups = zip(column.levels, group_rows_by_code(codes, len(column.levels)), strict=True)
    for level, indices in sorted(groups, key=lambda group: group[0]):
        if len(indices):
            yield ((column.title, level or "(empty)"),), design.select_rows(indices)


def _describe_outcomes(outcomes: Sequence[Column], layout: VoteLayout) -> Diagnostic:
    headers = tuple(column.header for column in outcomes)
    fact = Fact(
        subject="column",
        value="vote outcome",
        basis=Basis.CORROBORATED,
        evidence="the outcome of each vote",
        columns=headers,
        declaration={"winner": headers[0]},
    )
    message = f"Read the outcomes of the votes from {format_list(headers)}. A tie counts as half a win."
    return Diagnostic(DiagnosticCode.VOTES, message, fact)
