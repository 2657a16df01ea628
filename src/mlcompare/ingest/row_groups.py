"""Aggregates the rows into groups. One weighted row represents each group in the rest of ingestion.

The rows of a group agree in everything that ingestion checks: their labels, cluster and slices, which tables
have them, which values are missing or out of range, and the class that their scores predict. So the checks
of loaded rows apply unchanged. A continuous column holds the mean of the group.
"""

import operator
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from itertools import combinations
from typing import Self

import narwhals as nw
import numpy as np
import polars as pl

from mlcompare import limits
from mlcompare.arrays import IntArray
from mlcompare.diagnostics import Diagnostic, DiagnosticCode
from mlcompare.errors import format_count, format_value
from mlcompare.ingest import aggregation_plan
from mlcompare.ingest.decoders.classification import SUM_TOLERANCE
from mlcompare.ingest.join_conflicts import find_content_columns
from mlcompare.ingest.schema import TableSchema
from mlcompare.limits import RowsRequiredError
from mlcompare.options import Options
from mlcompare.options.table import DEFAULT_THRESHOLD
from mlcompare.presets import Preset
from mlcompare.records import define_record
from mlcompare.tables.aggregation import COUNT, Aggregate
from mlcompare.tables.column import Column
from mlcompare.tables.frames import normalize_dtype
from mlcompare.tables.numbers import DecimalSeparators
from mlcompare.tables.relation import KEY, KEY_SEPARATOR, MIN_MAGNITUDE, Operand, Projection, Relation
from mlcompare.tables.row_batch import RowBatch, concatenate_batches

_MAX_OPERANDS = 24
# The magnitudes at which a check of scores or probabilities changes its outcome.
_BOUNDS = (0.0, 1e-6, 1.0, 1 + 1e-6, 100.0, limits.MAX_MAGNITUDE)


@define_record(eq=False)
class RowGroups:
    relation: Relation
    schemas: Mapping[Projection, TableSchema]
    continuous: Mapping[Projection, Sequence[int]]
    keys: Mapping[str, nw.Expr]
    totals: pl.DataFrame  # one row per group, sorted by `keys`

    @classmethod
    def from_schemas(cls, schemas: Sequence[TableSchema], options: Options, preset: Preset) -> Self:
        aggregation_plan.validate_design(schemas, options, preset)
        all_continuous = aggregation_plan.find_continuous_columns(schemas, options)
        if any(all_continuous):
            aggregation_plan.validate_metrics(schemas, options, preset)
        conditions = {schema: _list_conditions(schema) for schema in schemas}
        contents = find_content_columns({schema: len(conditions[schema]) for schema in schemas})
        if fingerprints := {s: s.preview[i] for s in schemas if (i := s.roles.fingerprint) is not None}:
            contents.append((fingerprints, True))
        by_projection = {
            _project_columns(
                schema, indices, any(all_continuous), [c[schema] for c, _ in contents if schema in c], options
            ): schema
            for schema, indices in zip(schemas, all_continuous, strict=True)
        }
        continuous = dict(zip(by_projection, all_continuous, strict=True))
        sides = [(p, condition) for p, schema in by_projection.items() for condition in conditions[schema]]
        relation = Relation([Operand(number, *side) for number, side in enumerate(sides)])
        has_classes = any(s.roles.truth not in (None, *continuous[p]) for p, s in by_projection.items())
        keys = [nw.col(KEY).is_null()] if sides[0][0].key else []
        named_keys: dict[str, nw.Expr] = {}
        aggregates = {KEY: Aggregate(nw.col(KEY), "any")} if keys else {}
        for operand in relation.operands:
            projection = operand.projection
            named_keys |= {
                operand.get_name("cell", i): operand.get_column("cell", i) for i in projection.cells
            }
            keys += [operand.get_column("position").is_null()] if sides[1:] else []
            keys += _classify_numbers(
                operand, by_projection[projection], continuous[projection], has_classes, options
            )
            aggregates |= _list_aggregates(operand, continuous[projection], relation.is_local)
        checks = [*_list_agreement_checks(relation, by_projection, continuous, contents)]
        aggregates |= {
            f"differs{n}": Aggregate(_count_true(check[0]), "sum") for n, check in enumerate(checks)
        }
        named_keys |= {f"class{number}": key for number, key in enumerate(keys)}
        totals = relation.aggregate_rows(named_keys, aggregates, validates_keys=True)
        for number, (_, title, max_fraction) in enumerate(checks):
            if (count := int(totals[f"differs{number}"].sum())) > max_fraction * int(totals[COUNT].sum()):
                problem = (
                    f"{format_value(title)} differs between the models on {count:,} rows with equal keys"
                )
                raise RowsRequiredError(f"{problem} (--ignore excludes a column)")
        if totals[COUNT].max() == 1:
            raise RowsRequiredError("no two of them are in one group")
        return cls(relation, by_projection, continuous, named_keys, totals)

    def create_table_groups(self, schema: TableSchema) -> tuple[TableGroups, RowBatch]:
        operands = [o for o in self.relation.operands if self.schemas[o.projection] is schema]
        totals = self.totals.with_row_index("group")
        parts = [totals.filter(pl.col(o.get_name("position")).is_not_null()) for o in operands]
        batch = concatenate_batches([*map(self._create_batch, operands, parts, strict=True)])
        for index in (*schema.roles.model, *schema.roles.keys.get("dataset", ())):
            names = batch.columns[index].cast(pl.String)
            if names.str.strip_chars().str.normalize("NFKC").str.to_lowercase().n_unique() < names.n_unique():
                raise RowsRequiredError(f"{format_value(schema.preview[index].title)} has spelling variants")
        order = np.argsort(batch.positions, kind="stable")
        batch = batch.select_rows(order)
        if not self.relation.is_local:
            batch = replace(batch, positions=np.arange(1, len(batch) + 1))
        group_indices = np.concatenate([part["group"].to_numpy() for part in parts])[order]
        numbers = np.repeat([operand.number for operand in operands], [*map(len, parts)])[order]
        message = (
            f"Aggregated {self.totals[COUNT].sum():,} rows into {format_count(len(self.totals), 'group')}."
        )
        message += " Tests that read single scores are omitted." * any(self.continuous.values())
        note = Diagnostic(DiagnosticCode.ROWS_AGGREGATED, message)
        batch = replace(batch, diagnostics=(*operands[0].projection.diagnostics, note))
        return TableGroups(self, batch.positions, group_indices, numbers), batch

    def _create_batch(self, operand: Operand, totals: pl.DataFrame) -> RowBatch:
        projection, location = operand.projection, operand.projection.table.preview.location
        columns = {index: totals[operand.get_name("cell", index)] for index in projection.cells}
        columns |= {index: pl.Series(dtype=pl.String).clear(len(totals)) for index in projection.contents}
        for number, index in enumerate(projection.key):
            parts = totals[KEY].str.split(KEY_SEPARATOR) if projection.key[1:] else None
            columns.setdefault(index, totals[KEY] if parts is None else parts.list.get(number))
        for index in self.continuous[projection]:
            first, low, high, total = (
                pl.col(operand.get_name(v, index)) for v in ("any", "min", "max", "sum")
            )
            lower, upper = _list_bounds(self.schemas[projection].preview[index])
            # An error that quotes a value out of range must quote a cell of the input.
            is_in_range = (low >= max(lower)) & (high <= min(upper))
            # But only means preserve which of a model's class scores is the highest.
            is_in_range |= any(
                o.index == index and o.label is not None for o in self.schemas[projection].outputs
            )
            values = pl.when(is_in_range).then((total / pl.col(COUNT)).clip(low, high)).otherwise(first)
            if projection.table.preview.columns[index].dtype == pl.String:
                separator = "," if location.decimal_separators is DecimalSeparators.COMMA else "."
                text = values.cast(pl.String).str.replace(".", separator, literal=True)
                values = text.fill_null(pl.col(operand.get_name("invalid", index)))
            columns[index] = totals.select(values).to_series()
        positions = totals[operand.get_name("position")].cast(pl.Int64).to_numpy()
        columns = {index: normalize_dtype(series) for index, series in columns.items()}
        return RowBatch(location, columns, positions, totals[COUNT].cast(pl.Float64).to_numpy())


@define_record(eq=False)
class TableGroups:
    """Relates the rows of one loaded table to their groups, by their positions, which are sorted."""

    groups: RowGroups
    positions: IntArray
    group_indices: IntArray
    operand_numbers: IntArray

    def find_groups(self, positions: IntArray) -> IntArray:
        return self.group_indices[np.searchsorted(self.positions, positions)]

    def find_operand(self, positions: IntArray) -> Operand:
        numbers = np.unique(self.operand_numbers[np.searchsorted(self.positions, positions)])
        if len(numbers) != 1:
            raise RowsRequiredError("the name of a model has several spellings")
        return self.groups.relation.operands[int(numbers[0])]


def _list_conditions(schema: TableSchema) -> list[Mapping[int, object]]:
    """Return one condition for each model and metric of a long table."""
    if not (indices := schema.roles.series_indices):
        return [{}]
    operand = Operand(0, Projection(schema.source.table, cells=indices))
    keys = {operand.get_name("cell", index): operand.get_column("cell", index) for index in indices}
    levels = Relation([operand]).aggregate_rows(keys).drop(COUNT)
    if len(levels) > _MAX_OPERANDS:
        raise RowsRequiredError(f"{schema.name} holds more than {_MAX_OPERANDS} models and metrics")
    return [dict(zip(indices, row, strict=True)) for row in levels.iter_rows()]


def _project_columns(
    schema: TableSchema,
    continuous: Sequence[int],
    has_numbers: bool,
    contents: Sequence[Column],
    options: Options,
) -> Projection:
    roles, values = schema.roles, aggregation_plan.list_read_columns(schema, options)
    key = aggregation_plan.list_join_columns(schema)
    others = replace(
        roles, keys={r: k for r, k in roles.keys.items() if r != "sample"}, truth=None, fingerprint=None
    )
    cells = others.assigned_indices | {*values} - {*continuous}
    if cells & {*continuous}:
        raise RowsRequiredError("a column of scores also selects or groups the rows")
    numbers = [index for index in values if has_numbers and schema.preview[index].is_numeric]
    if schema.source.table.engine:  # it parses no text, and labels such as "yes" need no number
        numbers = [i for i in numbers if i in continuous or schema.preview[i].native.dtype != pl.String]
    if any(0 < np.abs(schema.preview[i].finite_values).max() < MIN_MAGNITUDE**0.5 for i in numbers):
        raise RowsRequiredError("the values are too small to sum their powers")
    content_indices = [column.index for column in contents if column.index not in cells]
    can_repeat_keys = bool(roles.keys.keys() & {"fold", "run"})
    return Projection(schema.source.table, key, sorted(cells), numbers, content_indices, can_repeat_keys)


def _list_bounds(preview: Column) -> tuple[list[float], list[float]]:
    """Return the lower and the upper bounds that the preview respects."""
    values = preview.finite_values
    lower = [-bound for bound in _BOUNDS if -bound <= values.min()] or [-np.inf]
    return lower, [bound for bound in _BOUNDS if bound >= values.max()] or [np.inf]


def _count_true(condition: nw.Expr) -> nw.Expr:
    return condition.cast(nw.Int32)


def _classify_numbers(
    operand: Operand, schema: TableSchema, continuous: Sequence[int], has_classes: bool, options: Options
) -> Iterator[nw.Expr]:
    """Yield the keys that separate the rows which ingestion treats differently."""
    for index in continuous:
        number, (lower, upper) = operand.get_column("number", index), _list_bounds(schema.preview[index])
        above = (_count_true(number > bound) for bound in upper if np.isfinite(bound))
        below = (_count_true(number < bound) for bound in lower if np.isfinite(bound))
        excess = reduce(operator.sub, below, reduce(operator.add, above, _count_true(number.is_null())))
        # Most values are within all bounds, and an engine then skips the other comparisons.
        is_within = number.is_between(max(*lower, -limits.MAX_MAGNITUDE), min(*upper, limits.MAX_MAGNITUDE))
        yield nw.when(is_within).then(nw.lit(0, nw.Int32)).otherwise(excess)
    for index in sorted({*aggregation_plan.list_ratio_operands(schema, options)} & {*continuous}):
        yield operand.get_column("number", index) < 0  # which a denominator must not be
    scores_by_model: dict[str | None, list[nw.Expr]] = {}
    for output in schema.outputs if has_classes and continuous else ():
        if output.index in operand.projection.numbers and output.label is not None:
            scores_by_model.setdefault(output.model, []).append(operand.get_column("number", output.index))
    for output in schema.outputs if has_classes else ():
        if output.index not in continuous:
            continue
        number = operand.get_column("number", output.index)
        if options.threshold is not None:  # the confidence of the other class is subtracted from 1 or 100
            yield from (score >= options.threshold for score in (number, 1 - number, 100 - number))
        if output.label is None or len(scores_by_model[output.model]) <= 2:
            yield number >= DEFAULT_THRESHOLD
    for scores in (scores for scores in scores_by_model.values() if len(scores) > 1):
        highest = nw.max_horizontal(scores)
        yield nw.concat_str([_count_true(score == highest).cast(nw.String) for score in scores])
        total = nw.sum_horizontal(scores)
        yield _count_true(total > 1 + SUM_TOLERANCE) - _count_true(total < 1 - SUM_TOLERANCE)


def _list_aggregates(operand: Operand, continuous: Sequence[int], is_local: bool) -> dict[str, Aggregate]:
    aggregates = {operand.get_name("position"): Aggregate(operand.get_column("position"), "any")}
    for index in continuous:
        number = operand.get_column("number", index)
        aggregates |= {operand.get_name(f, index): Aggregate(number, f) for f in ("any", "min", "max", "sum")}
        invalid = operand.get_column("invalid", index)
        aggregates |= {operand.get_name("invalid", index): Aggregate(invalid, "any")} if is_local else {}
    return aggregates


def _list_agreement_checks(
    relation: Relation,
    schemas: Mapping[Projection, TableSchema],
    continuous: Mapping[Projection, Sequence[int]],
    contents: Sequence[tuple[Mapping[TableSchema, Column], bool]],
) -> Iterator[tuple[nw.Expr, str, float]]:
    """Yield conditions for a mismatch that groups cannot show, with the title and the tolerated fraction."""
    for operands in combinations(relation.operands, 2):
        sides = [(operand, schemas[operand.projection]) for operand in operands]
        for columns, is_content in contents:
            if all(s in columns and columns[s].index in o.projection.contents for o, s in sides):
                left, right = (o.get_column("content", columns[s].index) for o, s in sides)
                # Text of unknown meaning can be an output. It is a conflict only if most rows are misaligned.
                yield (left != right).fill_null(False), columns[sides[0][1]].title, 0 if is_content else 0.5
        truths = [(o, i) for o, s in sides for i in continuous[o.projection] if i == s.roles.truth]
        if len(truths) == 2:
            left, right = (operand.get_column("number", index) for operand, index in truths)
            title = operands[0].projection.table.headers[truths[0][1]]
            yield ((left - right).abs() > 1e-6 * right.abs()).fill_null(False), title, 0
        elif truths and all(schema.roles.truth is not None for _, schema in sides):
            raise RowsRequiredError("the truth is continuous in only one table")
