"""A subset of a table's rows and columns, with the source location of each row."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Self

import numpy as np
import polars as pl

from mlcompare.arrays import BoolArray, FloatArray, IntArray
from mlcompare.diagnostics import Diagnostic
from mlcompare.errors import InputError, format_value
from mlcompare.records import define_record
from mlcompare.tables.numbers import AmbiguousNumberError, DecimalSeparators, ParsedNumbers, parse_numbers

_MIN_BATCH_ROWS = 10_000


@define_record
class SourceLocation:
    """Source metadata shared by all rows of a table.

    `file_offsets` has, for each file of a directory, its name and the number of lines that precede it.
    `is_locale_format` marks the formats that spreadsheets write in decimal-comma locales, where 1.234 may
    mean 1234.
    """

    name: str
    unit: str = "line"  # empty if the rows have no order
    decimal_separators: DecimalSeparators = DecimalSeparators.NONE
    file_offsets: tuple[tuple[str, int], ...] = ()
    is_locale_format: bool = False

    @property
    def has_point_grouping(self) -> bool:
        return self.is_locale_format and self.decimal_separators is DecimalSeparators.COMMA

    def format_position(self, position: int) -> str:
        if not self.unit:
            return self.name
        preceding_files = (entry for entry in reversed(self.file_offsets) if entry[1] < position)
        name, offset = next(preceding_files, (self.name, 0))
        return f"{name}, {self.unit} {position - offset}"


@define_record(eq=False)
class RowBatch:
    """`columns` is keyed by the column index in the table, regardless of which columns were loaded.

    `positions` are line numbers, cumulative over the files of a directory, so they identify rows.
    """

    location: SourceLocation
    columns: Mapping[int, pl.Series]
    positions: IntArray
    frequency_weights: FloatArray | None = None
    diagnostics: tuple[Diagnostic, ...] = ()

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def line_numbers(self) -> IntArray:
        if not self.location.file_offsets:
            return self.positions
        offsets: IntArray = np.array([offset for _, offset in self.location.file_offsets])
        return self.positions - offsets[np.searchsorted(offsets, self.positions) - 1]

    def format_location(self, row: int) -> str:
        return self.location.format_position(self.positions[row])

    def get_native(self, column: int) -> pl.Series:
        """Return the column in its source dtype, with strings stripped and empty cells as null."""
        series = self.columns[column]
        if series.dtype == pl.String:
            return strip_cells(series)
        return series.fill_nan(None) if series.dtype.is_float() and series.is_nan().any() else series

    def get_text(self, column: int) -> pl.Series:
        return self.get_native(column).cast(pl.String)

    def parse_numbers(self, column: int) -> ParsedNumbers:
        """Parse a column. Invalid cells become NaN; only an ambiguous cell raises an error."""
        cells, location = self.columns[column], self.location
        cells = cells.cast(pl.String) if isinstance(cells.dtype, pl.Categorical) else cells
        try:
            return parse_numbers(cells, location.decimal_separators, location.has_point_grouping)
        except AmbiguousNumberError as error:
            cell = format_value(self.get_text(column)[error.row])
            raise InputError(
                f"{self.format_location(error.row)}: {cell} is ambiguous: "
                "it has a decimal separator or a thousands separator, and no other cell determines which. "
                "Save the numbers with a decimal point and no thousands separators."
            ) from None

    def compact_columns(self, dtypes: Mapping[int, pl.DataType]) -> Self:
        """Convert text, which takes 16 bytes per cell, to `dtypes` where that loses nothing."""
        has_decimal_comma = DecimalSeparators.COMMA in self.location.decimal_separators
        converted = {
            index: _compact_cells(self.columns[index], dtype)
            for index, dtype in dtypes.items()
            if self.columns[index].dtype == pl.String and not (has_decimal_comma and dtype.is_numeric())
        }
        return replace(self, columns={**self.columns, **converted})

    def select_rows(self, rows: BoolArray | IntArray | Sequence[int] | pl.Series) -> Self:
        rows = np.asarray(rows)
        indices = np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.int64, copy=False)
        columns = {column: series[indices] for column, series in self.columns.items()}
        weights = None if self.frequency_weights is None else self.frequency_weights[indices]
        return replace(self, columns=columns, positions=self.positions[indices], frequency_weights=weights)

    def select_columns(self, columns: Sequence[int]) -> Self:
        return replace(self, columns={column: self.columns[column] for column in columns})


def strip_cells(series: pl.Series) -> pl.Series:
    """Strip whitespace, and replace empty strings with null."""
    text = series.str.strip_chars()
    if text.equals(series):
        text = series  # the copy is released
    is_empty = text == ""
    return text.set(is_empty, None) if is_empty.any() else text


def _compact_cells(text: pl.Series, dtype: pl.DataType) -> pl.Series:
    if not dtype.is_numeric():
        return strip_cells(text).cast(dtype)
    numbers = text.cast(dtype, strict=False)
    if dtype.is_float():
        return numbers if numbers.is_finite().sum() == text.count() else text
    # 007 is not 7. Every other spelling of an integer is longer than its canonical one.
    is_complete = numbers.null_count() == text.null_count()
    return numbers if is_complete and text.str.len_bytes().sum() == _count_characters(numbers) else text


def _count_characters(integers: pl.Series) -> int:
    """Return the total length of the canonical spellings. It is several times faster than formatting."""
    values = (integers.drop_nulls() if integers.has_nulls() else integers).to_numpy()
    magnitudes = np.abs(values)
    limits = (10**power for power in range(1, len(str(magnitudes.max(initial=0)))))
    masks = values < 0, *(magnitudes >= limit for limit in limits)
    return len(values) + sum(int(np.count_nonzero(mask)) for mask in masks)


def _concatenate_series(parts: Sequence[pl.Series]) -> pl.Series:
    """A column is text if `compact_columns` converted only some of its batches."""
    is_mixed = len({part.dtype for part in parts}) > 1
    return pl.concat([part.cast(pl.String) if is_mixed else part for part in parts], rechunk=True)


def concatenate_batches(batches: Sequence[RowBatch]) -> RowBatch:
    first = batches[0]
    if len(batches) == 1:
        return first
    weights = [batch.frequency_weights for batch in batches if batch.frequency_weights is not None]
    return RowBatch(
        first.location,
        {
            column: _concatenate_series([batch.columns[column] for batch in batches])
            for column in first.columns
        },
        np.concatenate([batch.positions for batch in batches]),
        np.concatenate(weights) if weights else None,
        tuple(diagnostic for batch in batches for diagnostic in batch.diagnostics),
    )


def merge_short_batches(batches: Iterable[RowBatch]) -> Iterator[RowBatch]:
    """A block of a wide file has few rows, and each operation on a column has a fixed cost."""
    pending: list[RowBatch] = []
    for batch in batches:
        pending.append(batch)
        if sum(map(len, pending)) >= _MIN_BATCH_ROWS:
            yield concatenate_batches(pending)
            pending = []
    if pending:
        yield concatenate_batches(pending)
