"""Shared by the adapters: loading columns by header, and building a table that keeps source locations."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from mlcompare.arrays import BoolArray, IntArray
from mlcompare.diagnostics import Diagnostic, DiagnosticCode
from mlcompare.facts import Basis, Fact
from mlcompare.ingest.column_names import KEY_NAMES, MODEL_NAMES
from mlcompare.options import Options
from mlcompare.patterns import define_pattern
from mlcompare.tables.column import find_header_index, normalize_name
from mlcompare.tables.row_batch import RowBatch
from mlcompare.tables.table import Table, create_memory_table

type TextColumns = dict[str, pl.Series]

RUN_KEY_NAMES = (*KEY_NAMES["dataset"], *KEY_NAMES["fold"], *KEY_NAMES["run"])
_FAILED_CELL = "failed fit (error_score=0)"
_LONG_DECIMAL = define_pattern(r"-?\d+\.\d{7,}(e[-+]?\d+)?")


def load_text(table: Table, headers: Iterable[str], options: Options) -> tuple[RowBatch, TextColumns]:
    """Loads those of `headers` that exist, and every column that an option names."""
    indices = [table.headers.index(header) for header in headers if header in table.headers]
    indices += _find_option_indices(table.headers, options)
    batch = table.load_columns(indices)
    return batch, {table.headers[index]: batch.get_text(index) for index in indices}


def select_option_columns(columns: TextColumns, options: Options) -> TextColumns:
    headers = list(columns)
    return {headers[index]: columns[headers[index]] for index in _find_option_indices(headers, options)}


def select_named_columns(columns: TextColumns, names: Iterable[str]) -> TextColumns:
    headers = list(columns)
    indices = (find_header_index(name, headers) for name in names)
    return {headers[index]: columns[headers[index]] for index in indices if index is not None}


def match_conditions(columns: TextColumns, row_count: int, options: Options) -> BoolArray:
    """Returns the mask of the rows that --where may select. A failed run may lack the column's value."""

    def normalize_cell(cell: str) -> str | float:
        try:
            return float(cell)
        except ValueError:
            return cell.casefold()

    mask = np.ones(row_count, bool)
    for name in dict(options.where):
        accepted = {normalize_cell(value) for key, value in options.where if key == name}
        for text in select_named_columns(columns, [name]).values():
            mask &= np.array([cell is None or normalize_cell(cell) in accepted for cell in text], bool)
    return mask


def mark_failed(scores: pl.Series, is_failed: BoolArray) -> pl.Series:
    """Replaces failed scores with text, which is an invalid cell to the join and names the cause."""
    return scores.clone().set(pl.Series(is_failed), _FAILED_CELL) if is_failed.any() else scores


def describe_exclusion(code: DiagnosticCode, message: str, headers: Sequence[str] = ()) -> tuple[Diagnostic]:
    """Reports the columns `headers`, or else rows, as excluded by a convention of their producer."""
    fact = Fact(
        subject="column" if headers else "rows",
        value="ignored" if headers else "excluded",
        basis=Basis.PRODUCER,
        evidence=message,
        columns=tuple(headers),
    )
    return (Diagnostic(code, message, fact),)


def parse_directions(*, higher: str, lower: str, prefix: str = "") -> frozendict[str, bool]:
    """Maps each metric of two whitespace-separated lists to whether higher is better."""
    higher_names = higher.split()
    return frozendict({prefix + name: name in higher_names for name in (*higher_names, *lower.split())})


def _find_option_indices(headers: Sequence[str], options: Options) -> list[int]:
    names = [*options.id, *options.model_column, *options.by, *(name for name, _ in options.where)]
    keys = (options.cluster, options.dataset, options.run, options.time, options.series)
    names += [name for name in (*keys, options.count, options.truth) if isinstance(name, str)]
    return [index for name in names if (index := find_header_index(name, headers)) is not None]


def build_table(table: Table, batch: RowBatch, columns: TextColumns, rows: IntArray | None = None) -> Table:
    """`rows` maps each row of `columns` to its source row in `batch`."""
    positions = batch.positions if rows is None else batch.positions[rows]
    batch = replace(batch, columns=dict(enumerate(columns.values())), positions=positions)
    return replace_contents(table, list(columns), batch)


def replace_contents(table: Table, headers: Sequence[str], batch: RowBatch) -> Table:
    memory_table = create_memory_table(headers, batch, table.diagnostics)
    return replace(memory_table, path=table.path, size_bytes=table.size_bytes)


def find_unused_headers(table: Table, used_headers: Collection[str]) -> tuple[str, ...]:
    return tuple(header for header in table.headers if header and header not in used_headers)


def format_model_names(table: Table, columns: TextColumns, row_count: int, options: Options) -> list[str]:
    """Returns the model of each row. It is the table's name if the row or the table names no model."""
    known = (header for header in columns if normalize_name(header) in MODEL_NAMES)
    selected = select_named_columns(columns, options.model_column or [*known][:1]).values()
    if not selected:
        return [table.name] * row_count
    names = pl.select(pl.concat_str(selected, separator=", ", ignore_nulls=True)).to_series()
    return [name or table.name for name in names]


def format_parameters(parameters: TextColumns, row_count: int) -> list[str]:
    """Returns a label such as `C=1, kernel=rbf` per row, from the parameters that vary between rows."""
    varying = {name: _round_text(text.to_list()) for name, text in parameters.items() if text.n_unique() > 1}
    return [
        ", ".join(f"{name}={values[row]}" for name, values in varying.items() if values[row] is not None)
        for row in range(row_count)
    ]


def _round_text(cells: list[str | None]) -> list[str | None]:
    """Rounds the 17 digits of randomly sampled values to 4, unless that merges distinct values."""
    rounded = [f"{float(cell):.4g}" if cell and _LONG_DECIMAL.fullmatch(cell) else cell for cell in cells]
    return rounded if len(set(rounded)) == len(set(cells)) else cells
