"""The columns of one table, without roles, for the commands that compare no models."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Self

from mlcompare.arrays import BoolArray
from mlcompare.diagnostics import Diagnostic, DiagnosticCode
from mlcompare.errors import InputError, format_value
from mlcompare.ingest import summary_facts, summary_rows
from mlcompare.ingest.column_names import ALL_KEY_NAMES, CLUSTER_NAMES, RUN_ID_NAMES
from mlcompare.ingest.row_cleaning import evaluate_where
from mlcompare.ingest.sources import OpenedSource, get_column_index
from mlcompare.options import Options
from mlcompare.records import define_record
from mlcompare.results.base import InputFile
from mlcompare.tables.column import Column, create_columns, find_header_index
from mlcompare.tables.table import Table

type Projection = Callable[[Table, Options], Sequence[int]]  # returns the indices of the columns to load


@define_record
class ColumnSet:
    name: str
    input_file: InputFile
    columns: Sequence[Column]  # in table order, without those that only --where names
    diagnostics: tuple[Diagnostic, ...]
    cluster_headers: tuple[str, ...]  # of the likely cluster columns, loaded or not

    @classmethod
    def from_source(cls, source: OpenedSource, options: Options, projection: Projection) -> Self:
        """Load the projected columns of the rows that satisfy --where."""
        table = source.table
        indices = sorted(set(projection(table, options)))
        filters = {
            name: get_column_index(name, table.headers, table.name, options) for name in dict(options.where)
        }
        batch = table.load_columns([*indices, *filters.values()])
        if not indices:
            raise InputError(f"{table.name} has no column other than those of --where.")
        columns = create_columns(batch, table.headers)
        cluster_headers = tuple(
            column.header
            for column in table.preview_columns.values()
            if column.normalized_name in CLUSTER_NAMES
            and column.factorization.distinct_count < len(column.batch)
        )
        diagnostics = (*table.diagnostics, *batch.diagnostics)
        projected = [columns[index] for index in indices]
        loaded = cls(table.name, source.input_file, projected, diagnostics, cluster_headers)
        filter_columns = {name: columns[index] for name, index in filters.items()}
        return loaded.select_rows(evaluate_where(filter_columns, options)) if filters else loaded

    def __len__(self) -> int:
        return len(self.columns[0].batch)

    def get_column(self, name: str) -> Column:
        return self.columns[get_column_index(name, [column.header for column in self.columns], self.name)]

    def select_rows(self, mask: BoolArray, *diagnostics: Diagnostic) -> Self:
        batch = self.columns[0].batch.select_rows(mask)
        columns = [Column(batch, column.index, column.header) for column in self.columns]
        return replace(self, columns=columns, diagnostics=(*self.diagnostics, *diagnostics))

    def diagnose_dependence(self, headers: Sequence[str] = ()) -> list[Diagnostic]:
        """`headers` names additional columns that make rows dependent."""
        if not (headers := [*self.cluster_headers, *headers]):
            return []
        message = (
            f"The rows are assumed to be independent. The column {format_value(headers[0])} suggests that "
            "they are not, which would make p values and intervals anti-conservative."
        )
        return [Diagnostic(DiagnosticCode.ROWS_DEPENDENT, message)]

    def drop_summary_rows(self, options: Options) -> Self:
        if not (
            found := summary_facts.apply_conditions(summary_rows.find_summary_rows(self.columns), options)
        ):
            return self
        mask = summary_rows.create_summary_mask(found, len(self))
        return self.select_rows(~mask, *summary_facts.diagnose_summary_rows(found, options))


def project_requested_columns(table: Table, options: Options) -> list[int]:
    """Select the columns of --column (by default, all but those of --where), --by and --count."""
    requested = [*options.column, *options.by, *filter(None, [options.count])]
    filters = {find_header_index(name, table.headers) for name in dict(options.where)}
    others = [index for index in range(len(table.headers)) if index not in filters]
    if options.column:
        others = [] if table.is_large else others[:1]  # the first column labels the summary rows
    return [*(get_column_index(name, table.headers, table.name, options) for name in requested), *others]


def is_row_identifier(column: Column) -> bool:
    """Return whether the column is an id, an index or a key, as opposed to a measurement."""
    name = column.normalized_name
    has_key_name = name in ALL_KEY_NAMES or name in RUN_ID_NAMES or column.is_index
    return has_key_name and (column.is_integer or not column.is_numeric)
