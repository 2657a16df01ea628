"""The values that the pipeline stages exchange between loading and decoding."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import field, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from mlcompare import limits
from mlcompare.arrays import Array, BoolArray, FloatArray, IntArray
from mlcompare.designs.design import Design
from mlcompare.designs.observations import PartitionKey, RowDetailLoader, RowIdLoader
from mlcompare.diagnostics import Diagnostic
from mlcompare.errors import format_value
from mlcompare.ingest.column_names import KeyRole
from mlcompare.ingest.schema import ColumnAssignment, OutputColumn, OutputKind
from mlcompare.ingest.sources import OpenedSource
from mlcompare.records import define_record
from mlcompare.scoring.metric import Metric
from mlcompare.scoring.pass_at_k import PassReducer
from mlcompare.tables.column import Column
from mlcompare.tables.factorization import create_indices, factorize_columns
from mlcompare.tables.row_batch import RowBatch
lazy from mlcompare.ingest.row_groups import TableGroups

type _Groups = TableGroups | None  # an alias is lazy, whereas `dataclass` would import the annotation

type RoleSelector = Callable[[ColumnAssignment], int | None]


@define_record(eq=False)
class LoadedTable:
    source: OpenedSource
    roles: ColumnAssignment
    outputs: tuple[OutputColumn, ...]
    batch: RowBatch
    columns: dict[int, Column]  # of `batch`
    diagnostics: tuple[Diagnostic, ...]
    where_mask: BoolArray | None  # a --where deferred to the join, because other tables lack its column
    groups: _Groups  # set if each row of `batch` represents a group of input rows
    content_cache: dict[int, Column] = field(default_factory=dict, init=False)  # loaded on demand

    @property
    def name(self) -> str:
        return self.source.table.name

    def get_key_columns(self, role: KeyRole) -> list[Column]:
        return [self.columns[index] for index in self.roles.keys.get(role, ())]


@define_record(eq=False)
class RowSelection:
    """One operand of the join: all rows of a wide table, or the rows of one model in a long table."""

    table: LoadedTable
    rows: IntArray
    title: str

    @classmethod
    def from_table(cls, table: LoadedTable) -> Self:
        return cls(table, create_indices(len(table.batch)), table.name)


@define_record(eq=False)
class ModelColumn:
    """One output of one model, independent of the table's shape."""

    model: str
    selection: RowSelection
    column: Column
    kind: OutputKind
    metric: str
    label: str | None

    @property
    def non_binary_rows(self) -> IntArray:
        """The rows with a number other than 0 and 1. In a long table, `column` also holds other metrics."""
        values = self.column.values[self.selection.rows]
        return self.selection.rows[np.isfinite(values) & (values != 0) & (values != 1)]


@define_record
class JoinKey:
    headers: tuple[str, ...]
    cells: dict[LoadedTable, pl.Series]  # in any type
    codes: dict[LoadedTable, IntArray]  # equal text has equal codes in every table

    @property
    def title(self) -> str:
        return ", ".join(self.headers)

    def get_text(self, table: LoadedTable, rows: IntArray) -> pl.Series:
        return self.cells[table].gather(rows).cast(pl.String)

    def get_codes(self, selection: RowSelection) -> IntArray:
        return self.codes[selection.table][selection.rows]


type JoinKeys = Mapping[KeyRole, JoinKey]


@define_record
class Partition:
    """The whole input, or one task or data set that is compared separately."""

    labels: PartitionKey
    outputs: Sequence[ModelColumn]
    truth: RowSelection | None  # of the table of --truth
    keys: JoinKeys

    @property
    def partition_columns(self) -> tuple[str, ...]:
        """The headers by which the adapter divides the input into tasks."""
        return self.outputs[0].selection.table.source.adapted.partition_columns


@define_record
class MetricBinding:
    metric: Metric
    outputs_by_model: Mapping[str, Sequence[ModelColumn]]  # several if a model has a score per class
    is_complement: bool = False  # the error rate, computed from correctness
    is_summary: bool = False  # a named summary of a column, such as `p95:latency`
    is_supporting: bool = False
    reducer: PassReducer | None = None  # of the replicates of each row, in place of their mean

    @property
    def min_replicates(self) -> int:
        return self.reducer.k if self.reducer else 1

    @property
    def outputs(self) -> list[ModelColumn]:
        return [output for outputs in self.outputs_by_model.values() for output in outputs]


@define_record
class JoinPlan:
    matched: tuple[KeyRole, ...]
    averaged: tuple[KeyRole, ...] = ()  # rows that differ only in these keys are replicates of one model
    is_positional: bool = False  # rows with equal keys are paired in order


@define_record
class MissingResults:
    """The results of one model column that --missing worst imputes after decoding."""

    fractions: FloatArray  # per joined row: 1 if the result is missing, or the missing fraction of replicates
    placeholder_row: int  # a valid table row, which the decoders read in place of a missing result


@define_record
class JoinResult:
    row_count: int
    # The table row of each joined row; -1 if absent. The first selection that has a role has every row.
    rows: dict[RowSelection, IntArray]
    # The table rows to average, and the joined row of each.
    replicates: Mapping[RowSelection, tuple[IntArray, IntArray]]
    dropped_count: int = 0
    missing: Mapping[tuple[RowSelection, Column], MissingResults] = frozendict()

    @property
    def frequencies(self) -> FloatArray:
        """The number of input rows that each joined row represents."""
        counts = np.ones(self.row_count)
        for selection, rows in self.rows.items():
            if (weights := selection.table.batch.frequency_weights) is not None:
                counts[rows >= 0] = weights[rows[rows >= 0]]
        return counts

    def find_column(self, selector: RoleSelector) -> tuple[RowSelection, Column] | None:
        return next(iter(find_role_columns(self.rows, selector).items()), None)

    def get_rows(self, selection: RowSelection, column: Column) -> IntArray:
        """Return the table row to read for each joined row."""
        if missing := self.missing.get((selection, column)):
            return np.where(missing.fractions == 1, missing.placeholder_row, self.rows[selection])
        return self.rows[selection]

    def list_rows(self, selection: RowSelection) -> tuple[IntArray, IntArray]:
        """Return the table rows that the join reads, and the joined row of each."""
        if selection in self.replicates:
            return self.replicates[selection]
        joined_rows = np.flatnonzero(self.rows[selection] >= 0)
        return self.rows[selection][joined_rows], joined_rows

    def count_replicates(self, selection: RowSelection, column: Column) -> FloatArray:
        """Return the number of results in each mean, with the imputed ones; 0 if all are imputed."""
        rows, joined_rows = self.list_rows(selection)
        counts = np.bincount(joined_rows, ~np.isnan(column.values[rows]), self.row_count).astype(np.float64)
        missing = self.missing.get((selection, column))
        return np.rint(counts / (1 - missing.fractions % 1)) if missing else counts

    def gather_codes(self, selection: RowSelection, column: Column) -> IntArray:
        return self._gather_array(column.factorization.codes, selection, column)

    def gather_values(self, selection: RowSelection, column: Column) -> FloatArray:
        if selection not in self.replicates:
            values = self._gather_array(column.values, selection, column)
            return _validate_magnitudes(values, column, self.get_rows(selection, column))
        rows, joined_rows = self.replicates[selection]
        if missing := self.missing.get((selection, column)):
            is_valid, empty_rows = ~np.isnan(column.values[rows]), np.flatnonzero(missing.fractions == 1)
            rows = np.append(rows[is_valid], np.full(len(empty_rows), missing.placeholder_row))
            joined_rows = np.append(joined_rows[is_valid], empty_rows)
        sums = np.bincount(
            joined_rows, _validate_magnitudes(column.values[rows], column, rows), self.row_count
        )
        return sums / np.bincount(joined_rows, minlength=self.row_count)

    @cached_property
    def _whole_tables(self) -> set[RowSelection]:
        """The selections whose joined rows are all rows of their table, in order."""
        return {
            selection
            for selection, rows in self.rows.items()
            if np.array_equal(rows, create_indices(len(selection.table.batch)))
        }

    def _gather_array(self, values: Array, selection: RowSelection, column: Column) -> Array:
        if selection not in self._whole_tables or (selection, column) in self.missing:
            return values[self.get_rows(selection, column)]
        view = values.view()
        view.flags.writeable = False  # the column caches `values`
        return view

    def select_observed_rows(self, scores: Mapping[str, FloatArray]) -> Mapping[str, FloatArray]:
        """Return `scores` on the rows without a placeholder, if there are any."""
        is_observed = np.all([missing.fractions < 1 for missing in self.missing.values()], axis=0)
        is_filtered = self.missing and is_observed.any()
        return {model: values[is_observed] for model, values in scores.items()} if is_filtered else scores

    def select_rows(self, mask: BoolArray) -> Self:
        if mask.all():
            return self
        new_indices = np.cumsum(mask) - 1
        return replace(
            self,
            row_count=int(mask.sum()),
            rows={selection: table_rows[mask] for selection, table_rows in self.rows.items()},
            replicates={
                selection: (table_rows[mask[joined_rows]], new_indices[joined_rows[mask[joined_rows]]])
                for selection, (table_rows, joined_rows) in self.replicates.items()
            },
            missing={
                key: replace(results, fractions=results.fractions[mask])
                for key, results in self.missing.items()
            },
        )


def _validate_magnitudes(values: FloatArray, column: Column, rows: IntArray) -> FloatArray:
    if max(values.max(initial=0), -values.min(initial=0)) > limits.MAX_MAGNITUDE:
        raise column.create_cell_error(
            rows[np.abs(values).argmax()],
            f"exceeds the limit of {limits.MAX_MAGNITUDE:g}. Rescale the column, or clear the cell and "
            "pass --missing drop.",
        )
    return values


@define_record
class InferredDesign:
    design: Design
    reason: str
    diagnostics: tuple[Diagnostic, ...] = ()
    cluster_title: str | None = None


@define_record
class MatchedRows:
    joined: JoinResult
    inferred: InferredDesign
    weights: FloatArray
    load_row_ids: RowIdLoader | None
    key_headers: tuple[str, ...]
    diagnostics: tuple[Diagnostic, ...]
    load_row_details: RowDetailLoader | None = None
    # For --missing worst: the outputs of all models, even if each is joined alone, and `Preset.directions`.
    partition_outputs: Sequence[ModelColumn] = ()
    directions: Mapping[str, bool] = frozendict()


def find_role_columns(
    selections: Iterable[RowSelection], selector: RoleSelector
) -> dict[RowSelection, Column]:
    """Return the column in the selected role, for each selection whose table has one."""
    return {
        selection: selection.table.columns[index]
        for selection in selections
        if (index := selector(selection.table.roles)) is not None
    }


def combine_key_codes(selection: RowSelection, keys: JoinKeys, roles: Sequence[KeyRole]) -> IntArray:
    codes = [keys[role].get_codes(selection) for role in roles]
    return codes[0] if len(codes) == 1 else factorize_columns(codes).codes


def select_key_column(role: KeyRole, index: int) -> RoleSelector:
    """Return the selector of one column of a key."""
    return lambda roles: next(iter(roles.keys.get(role, ())[index:]), None)


def find_null_keys(selection: RowSelection, keys: JoinKeys, roles: Sequence[KeyRole]) -> BoolArray:
    has_null_key = np.zeros(len(selection.rows), bool)
    for role in roles:
        if (cells := keys[role].cells[selection.table]).null_count():
            has_null_key |= cells.is_null().to_numpy()[selection.rows]
    return has_null_key


def format_key_titles(keys: JoinKeys, roles: Iterable[KeyRole]) -> str:
    return format_value(", ".join(keys[role].title for role in roles))
