"""Computes each model's row losses, or the other terms of its metric, where the rows are stored."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from mlcompare.arrays import IntArray
from mlcompare.designs.observations import Observations
from mlcompare.ingest.aggregation_plan import validate_additive_metric
from mlcompare.ingest.decoders.context import DecodingContext
from mlcompare.ingest.expressions import ColumnExpression, MatrixExpression, list_stages
from mlcompare.ingest.group_scatter import GroupParts, TotalsQuery
from mlcompare.ingest.intermediates import JoinResult, MetricBinding, ModelColumn
from mlcompare.ingest.pseudo_rows import OutputReader, plan_pseudo_rows, plan_terms
from mlcompare.ingest.row_groups import RowGroups
from mlcompare.limits import RowsRequiredError
from mlcompare.scoring.metric import InputType, RowMean
from mlcompare.scoring.row_mean import create_mean_metric
from mlcompare.tables.aggregation import COUNT, Aggregate, create_change_error

_MAX_MODELS = 40  # the totals of each pair are columns of a query
_MAX_LOADABLE_MODELS, _MAX_LOADED_CELLS = 12, 100_000_000
# For these, the worst prediction has the same loss on every row.
_IMPUTABLE_METRICS = ("mae", "mse", "rmse", "mape", "log_loss", "brier")
_LOWEST_SCORE = -1e300

_CONVERSIONS: tuple[Callable[[Any], Any], ...] = (lambda x: x, lambda x: 1 - x, lambda x: 0 - x)


def aggregate_losses(
    decoded: Sequence[Observations], context: DecodingContext, groups: RowGroups
) -> tuple[tuple[Observations, ...], JoinResult]:
    """Replace the outputs that were decoded from group means by the terms of their metrics.

    `decoded` has one entry per binding. A group can become several rows, so the join is returned too.
    """
    joined, query = context.matched.joined, TotalsQuery(context.matched.weights)
    readers = [
        _plan_metric(query, observations, binding, context, groups)
        for observations, binding in zip(decoded, context.bindings, strict=True)
    ]
    if not any(readers):
        return tuple(decoded), joined
    totals, rows = _run_query(query, groups, joined)
    parts = GroupParts.from_totals(totals, query.part_count)
    if len(rows := rows[parts.groups]) > joined.row_count:
        decoded = [replace(o.select_rows(rows), weights=parts.weights) for o in decoded]
        joined = replace(
            joined,
            row_count=len(rows),
            rows={selection: table_rows[rows] for selection, table_rows in joined.rows.items()},
            missing={key: replace(m, fractions=m.fractions[rows]) for key, m in joined.missing.items()},
        )
    results = (read(o, parts, joined) if read else o for o, read in zip(decoded, readers, strict=True))
    return tuple(results), joined


def _plan_metric(
    query: TotalsQuery,
    observations: Observations,
    binding: MetricBinding,
    context: DecodingContext,
    groups: RowGroups,
) -> OutputReader | None:
    """Add the metric's totals to `query`. None if the rows of each group have equal outputs."""
    metric, joined = observations.metric, context.matched.joined
    if metric.input_type is InputType.LABELS or not _reads_continuous_column(binding, groups):
        return None
    validate_additive_metric(metric, context.options)
    # Loaded rows compare hundreds of pairs faster, if they fit in memory.
    model_count, relation = len(observations.outputs), groups.relation
    is_loadable = relation.is_local and model_count * int(groups.totals[COUNT].sum()) <= _MAX_LOADED_CELLS
    if model_count > (max_count := _MAX_LOADABLE_MODELS if is_loadable else _MAX_MODELS):
        raise RowsRequiredError(f"there are more than {max_count} models")
    if binding.reducer:
        raise RowsRequiredError(f"{metric.name} reads the attempts at each problem")
    truth = _express_truth(observations, context, groups)
    target = replace(observations.target, truth=truth)
    outputs = {
        model: _express_output(columns, observations, context)
        for model, columns in binding.outputs_by_model.items()
    }
    has_tasks = any("dataset" in schema.roles.keys for schema in groups.schemas.values())
    if metric.row_terms:
        if joined.missing:
            raise RowsRequiredError(f"the worst {metric.name} of a missing result depends on its row")
        terms = {m: metric.row_terms(target, output, query.weights) for m, output in outputs.items()}
        return plan_pseudo_rows(query, terms, observations, context.options, has_tasks)
    assert isinstance(metric.estimator, RowMean)
    losses: dict[str, Any] = outputs
    if metric.input_type is not InputType.PRECOMPUTED:
        losses = {m: metric.estimator.compute_row_values(target, output) for m, output in outputs.items()}
    if joined.missing:
        losses = _impute_losses(losses, observations, binding, context, groups)
    return _plan_mean(query, {m: loss.store_column() for m, loss in losses.items()}, observations, has_tasks)


def _plan_mean(
    query: TotalsQuery, losses: Mapping[str, ColumnExpression], observations: Observations, has_tasks: bool
) -> OutputReader:
    metric = observations.metric
    assert isinstance(metric.estimator, RowMean)
    is_root = metric.estimator.is_root
    mean = create_mean_metric(metric.name, metric.input_type, lambda _, values: values, is_root=is_root)
    metric = replace(metric, estimator=mean.estimator, build_statistics=mean.build_statistics)
    if metric.input_type is InputType.RANKING_SCORES:  # McNemar's test counts the hits and misses
        hits = {model: query.add_key(loss) for model, loss in losses.items()}
        return lambda rows, parts, _: replace(
            rows,
            metric=metric,
            target=replace(rows.target, has_row_terms=True),
            outputs={m: hits[m](parts) for m in hits},
        )
    read_moments = query.add_moments(losses)
    # An average of roots over tasks is not a mean of the losses, so it needs their cross products.
    read_terms = (
        plan_terms(query, {m: [loss] for m, loss in losses.items()}) if is_root and has_tasks else None
    )

    def read_outputs(rows: Observations, parts: GroupParts, _: JoinResult) -> Observations:
        moments = read_moments(parts)
        outputs = {model: moments.get_series(model).mean for model in losses}
        if read_terms and all(np.isfinite(means).all() for means in outputs.values()):
            outputs = {model: terms[:, 0] for model, terms in read_terms(parts).items()}
        return replace(rows, metric=metric, outputs=outputs, group_moments=moments)

    return read_outputs


def _run_query(query: TotalsQuery, groups: RowGroups, joined: JoinResult) -> tuple[pl.DataFrame, IntArray]:
    """Return the totals of the joined rows in their order, and the joined row of each."""
    keys = {**groups.keys, **query.keys}
    totals = groups.relation.aggregate_rows(keys, query.aggregates, list_stages(query.columns))
    parents = totals.group_by(*groups.keys, maintain_order=True).agg(pl.col(COUNT).sum(), pl.len())
    if not parents.drop("len").equals(groups.totals.select(*groups.keys, COUNT)):
        raise create_change_error(groups.relation.projections[0].table.name)
    joined_rows = np.repeat(_match_groups(groups, joined), parents["len"].to_numpy())
    order = np.argsort(joined_rows, kind="stable")[np.count_nonzero(joined_rows < 0) :]
    return totals.drop(*groups.keys)[order], joined_rows[order]


def _match_groups(groups: RowGroups, joined: JoinResult) -> IntArray:
    """Return the joined row of each group, or -1. The join of the groups must repeat that of their rows."""
    joined_rows = np.full(len(groups.totals), -1)
    for selection, rows in joined.rows.items():  # the originals follow any copy with completed roles
        table, present = selection.table, np.flatnonzero(rows >= 0)
        assert table.groups
        joined_rows[table.groups.find_groups(table.batch.positions[rows[present]])] = present
    if not np.array_equal(np.sort(joined_rows[joined_rows >= 0]), np.arange(joined.row_count)):
        raise RowsRequiredError("the tables assign an id to different folds, runs or tasks")
    return joined_rows


def _reads_continuous_column(binding: MetricBinding, groups: RowGroups) -> bool:
    continuous = {(p.table, index) for p, indices in groups.continuous.items() for index in indices}
    columns = {(o.selection.table.source.table, o.column.index) for o in binding.outputs}
    if binding.metric.input_type not in (InputType.PRECOMPUTED, InputType.RATIO):
        columns |= {
            (p.table, schema.roles.truth)
            for p, schema in groups.schemas.items()
            if schema.roles.truth is not None
        }
    return bool(columns & continuous)


def _find_number_name(output: ModelColumn) -> str:
    table = output.selection.table
    assert table.groups
    operand = table.groups.find_operand(table.batch.positions[output.selection.rows])
    if output.column.index not in operand.projection.numbers:
        raise RowsRequiredError(f"the first rows of {table.name} hold no scores")
    return operand.get_name("number", output.column.index)


def _express_truth(observations: Observations, context: DecodingContext, groups: RowGroups) -> Any:
    """The truth of a row comes from the first table that has it."""
    if observations.metric.input_type in (InputType.PRECOMPUTED, InputType.RATIO):
        return observations.target.truth
    candidates = []
    for operand in groups.relation.operands:
        if (index := groups.schemas[operand.projection].roles.truth) is None:
            continue
        if observations.metric.input_type is InputType.REGRESSION:
            if index not in operand.projection.numbers:
                raise RowsRequiredError("the first rows hold no numeric truth")
            candidates.append(operand.get_column("number", index))
            continue
        cells = groups.totals[operand.get_name("cell", index)].drop_nulls().unique().sort()
        for cell, text in zip(cells, cells.cast(pl.String), strict=True):
            if (code := context.encoder.find_index(text.strip())) is not None:
                candidates.append(nw.when(operand.match_cell(index, cell)).then(code))
    truth = nw.coalesce(candidates) if candidates[1:] else candidates[0]
    return ColumnExpression(truth, observations.target.truth).store_column()


def _express_output(
    columns: Sequence[ModelColumn], observations: Observations, context: DecodingContext
) -> Any:
    """Find the columns that the decoder selected, and whether it negated or complemented them."""
    decoded, names = observations.outputs[columns[0].model], [*map(_find_number_name, columns)]
    if observations.metric.input_type is InputType.RATIO:
        return MatrixExpression([*map(ColumnExpression.from_name, names, decoded.T, strict=True)])
    if decoded.ndim == 2:
        by_class = {context.encoder.find_index(c.label or ""): n for c, n in zip(columns, names, strict=True)}
        lowest = nw.lit(0.0 if all(c.column.is_fraction for c in columns) else _LOWEST_SCORE, nw.Float64)
        return MatrixExpression(
            [
                ColumnExpression.from_name(by_class[i], v) if i in by_class else ColumnExpression(lowest, v)
                for i, v in enumerate(decoded.T)
            ]
        )
    missing = context.matched.joined.missing.get((columns[0].selection, columns[0].column))
    rows = missing.fractions < 1 if missing else slice(None)
    for column, name in zip(columns, names, strict=True):
        for convert in _CONVERSIONS:
            output = convert(ColumnExpression.from_name(name, context.gather_values(column)))
            if np.array_equal(output.approximation[rows], decoded[rows]):
                return replace(output, approximation=decoded)
    raise RowsRequiredError(f"the scores of {columns[0].model} depend on another column")


def _impute_losses(
    losses: Mapping[str, ColumnExpression],
    observations: Observations,
    binding: MetricBinding,
    context: DecodingContext,
    groups: RowGroups,
) -> dict[str, ColumnExpression]:
    """The worst loss is the metric's bound, which the approximations hold, or else that of the worst row."""
    metric, joined = observations.metric, context.matched.joined
    is_imputable = metric.input_type in (InputType.PRECOMPUTED, InputType.RANKING_SCORES)
    if not is_imputable and metric.name not in _IMPUTABLE_METRICS:
        raise RowsRequiredError(f"the worst {metric.name} of a missing result depends on its row")
    masks = {
        model: missing.fractions == 1
        for model, (output, *_) in binding.outputs_by_model.items()
        if (missing := joined.missing.get((output.selection, output.column)))
    }
    is_minimum = context.matched.directions.get(metric.name, metric.higher_is_better) is not False
    query = TotalsQuery(observations.weights, columns=[*losses.values()])
    for loss in losses.values():
        query.add_aggregate(Aggregate(loss.expression, "min" if is_minimum else "max"))
    extremes = _run_query(query, groups, joined)[0].drop(COUNT).to_numpy()
    values = np.concatenate([extremes.ravel(), *(losses[m].approximation[mask] for m, mask in masks.items())])
    worst = float(np.nanmin(values) if is_minimum else np.nanmax(values))

    def impute_loss(model: str) -> ColumnExpression:
        nulls = [nw.col(_find_number_name(column)).is_null() for column in binding.outputs_by_model[model]]
        loss = nw.when(nw.any_horizontal(nulls, ignore_nulls=False)).then(worst)
        return replace(losses[model], expression=loss.otherwise(losses[model].expression))

    return {model: impute_loss(model) if model in masks else loss for model, loss in losses.items()}
