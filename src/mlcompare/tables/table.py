"""The format-independent table: headers, a preview and scans over all rows."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from mlcompare.diagnostics import Diagnostic, DiagnosticCode
from mlcompare.errors import InputError
from mlcompare.records import define_record
from mlcompare.tables import duplicates
from mlcompare.tables.column import Column, create_columns
from mlcompare.tables.numbers import detect_decimal_separators, find_point_grouped_cell
from mlcompare.tables.row_batch import RowBatch, concatenate_batches
lazy from mlcompare.tables.decoding import strip_compression_suffix
lazy from mlcompare.tables.engines import EngineFrame

type _Engine = EngineFrame | None  # an alias is lazy, whereas `dataclass` would import the annotation
PREVIEW_ROW_COUNT = 1_000
_MAX_PREVIEW_BYTES = 8 * 2**20

# The only operation that a reader must implement: yield the given columns of all rows, in batches.
type ColumnScanner = Callable[[Sequence[int]], Iterable[RowBatch]]


@define_record(eq=False)
class Table:
    """`diagnostics` cover the rows up to the header; those of a `RowBatch` cover the rows below it."""

    name: str
    headers: tuple[str, ...]
    preview: RowBatch
    scan_columns: ColumnScanner = field(repr=False)
    diagnostics: tuple[Diagnostic, ...] = ()
    is_large: bool = False
    path: Path | None = None
    size_bytes: int | None = None
    producer: str = ""  # of a native log
    log_headers: tuple[Mapping[str, Any], ...] = ()  # the settings and results that each log records
    row_count: int | None = None  # if it is known without a scan
    scan_counts: ColumnScanner | None = field(default=None, repr=False)  # may weight and merge equal rows
    engine: _Engine = None  # holds the rows, if they are outside this process's tables

    @cached_property
    def preview_columns(self) -> Mapping[int, Column]:
        return create_columns(self.preview, self.headers)

    def load_columns(self, columns: Sequence[int]) -> RowBatch:
        return concatenate_batches(list(self.scan_batches(columns)))

    def estimate_row_count(self) -> int:
        if self.row_count is not None or not self.size_bytes:
            return self.row_count or len(self.preview)
        text_bytes = sum(
            int(series.estimated_size()) + len(series) for series in self.preview.columns.values()
        )
        is_compressed = strip_compression_suffix(self.name) != self.name
        return self.size_bytes * (5 if is_compressed else 1) * len(self.preview) // text_bytes

    def find_duplicate_keys(self, columns: Sequence[int], *, skips_nulls: bool = False) -> RowBatch | None:
        """Return some rows with a duplicate key, or None. `skips_nulls` applies to local rows."""
        if self.engine:
            return self.engine.find_duplicate_keys(columns)

        def scan_keys() -> Iterable[RowBatch]:
            return map(duplicates.drop_null_keys if skips_nulls else copy, self.scan_batches(columns))

        if self.is_large:
            return duplicates.scan_duplicate_keys(scan_keys)
        return duplicates.find_duplicate_keys(concatenate_batches([*scan_keys()]))

    def drop_columns(self, dropped: Sequence[int]) -> Table:
        """Return the table without these columns, and with the others renumbered."""
        if not dropped:
            return self
        if not (kept := [index for index in range(len(self.headers)) if index not in dropped]):
            raise InputError(f"--ignore leaves no column of {self.name}.")

        def renumber_columns(batch: RowBatch, columns: Sequence[int]) -> RowBatch:
            return replace(batch, columns={index: batch.columns[kept[index]] for index in columns})

        def scan_columns(columns: Sequence[int]) -> Iterable[RowBatch]:
            return (
                renumber_columns(batch, columns) for batch in self.scan_columns([kept[i] for i in columns])
            )

        headers, preview = (
            tuple(self.headers[index] for index in kept),
            renumber_columns(self.preview, range(len(kept))),
        )
        engine = self.engine and self.engine.select_columns(kept)
        return replace(
            self, headers=headers, preview=preview, scan_columns=scan_columns, engine=engine, scan_counts=None
        )

    def scan_batches(self, columns: Sequence[int], *, allows_weights: bool = False) -> Iterable[RowBatch]:
        scan = self.scan_counts if allows_weights and self.scan_counts else self.scan_columns
        for batch in scan(list(dict.fromkeys(columns))):
            # Only the preview's location has the detected decimal separators.
            yield replace(batch, location=self.preview.location)


def create_streaming_table(
    headers: Sequence[str],
    initial_batches: Iterable[RowBatch],
    scanner: ColumnScanner,
    diagnostics: Sequence[Diagnostic] = (),
    is_large: bool = False,
) -> Table:
    """`initial_batches` must have all columns. It is consumed only until the preview is complete."""
    batches: list[RowBatch] = []
    row_count = size_bytes = 0
    for batch in initial_batches:
        batches.append(batch)
        row_count += len(batch)
        size_bytes += sum(int(series.estimated_size()) for series in batch.columns.values())
        if row_count > PREVIEW_ROW_COUNT or (row_count > 100 and size_bytes > _MAX_PREVIEW_BYTES):
            table = create_memory_table(headers, concatenate_batches(batches), diagnostics)
            return replace(table, scan_columns=scanner, is_large=is_large, row_count=None)
    return create_memory_table(headers, concatenate_batches(batches), diagnostics)


def create_memory_table(
    headers: Sequence[str], batch: RowBatch, diagnostics: Sequence[Diagnostic] = ()
) -> Table:
    name = batch.location.name
    if not len(batch):
        messages = [diagnostic.message for diagnostic in diagnostics]
        raise InputError(" ".join([f"{name} has a header but no rows.", *messages]))
    preview = batch if len(batch) <= PREVIEW_ROW_COUNT else batch.select_rows(np.arange(PREVIEW_ROW_COUNT))
    if separators := detect_decimal_separators(preview.columns.values()):
        preview = replace(preview, location=replace(preview.location, decimal_separators=separators))
    if preview.location.has_point_grouping and (cell := find_point_grouped_cell(preview.columns.values())):
        message = f"{name} has decimal commas, so the point in cells such as {cell} is a thousands separator."
        diagnostics = [*diagnostics, Diagnostic(DiagnosticCode.THOUSANDS_SEPARATOR, message)]
    headers = tuple(map(clean_header, headers))
    table = Table(name, headers, preview, lambda columns: [batch.select_columns(columns)], tuple(diagnostics))
    return replace(table, row_count=len(batch))


def clean_header(header: str) -> str:
    return header.replace("\ufeff", "").replace("\u200b", "").strip()
