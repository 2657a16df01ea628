"""Reader for spreadsheet workbooks."""

import io
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
lazy import zipfile

import polars as pl
lazy from fastexcel import ExcelReader, read_excel

from mlcompare import limits
from mlcompare.diagnostics import Diagnostic, DiagnosticCode
from mlcompare.errors import InputError, create_lookup_error, format_list, format_value
from mlcompare.patterns import define_pattern
from mlcompare.tables.column import find_close_names
from mlcompare.tables.csv.header import HEADER_SEARCH_ROWS, find_header
from mlcompare.tables.csv.records import CsvRecord
from mlcompare.tables.csv.row_filter import RowFilter
from mlcompare.tables.decoding import ByteSource
from mlcompare.tables.row_batch import SourceLocation
from mlcompare.tables.table import Table, create_memory_table
from mlcompare.tables.xlsx_cells import iterate_displayed_cells, parse_column_letters

_DIMENSION_PATTERN = define_pattern(rb'<dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"')


def read_workbook(source: ByteSource) -> Table:
    name, data = source.name, source.load_seekable()
    try:
        content = data.read_bytes() if isinstance(data, Path) else data
        archive = zipfile.ZipFile(file) if zipfile.is_zipfile(file := io.BytesIO(content)) else None
        if archive:
            _validate_archive(name, archive)
        book = read_excel(content)
        sheet, diagnostics = _select_sheet(name, book, source.options.sheet)
        displayed_cells = iterate_displayed_cells(archive, sheet) if archive else ()
        records = _read_records(name, book, sheet, displayed_cells=displayed_cells)
    except InputError, KeyboardInterrupt, SystemExit, MemoryError, ImportError:
        raise
    except BaseException as error:  # A fastexcel panic is not an Exception, and its class is not importable.
        raise InputError(
            f"{name} cannot be read as a workbook: it is corrupt, locked, or in another format. "
            "Save it again as .xlsx or CSV."
        ) from error
    sheet_suffix = f", sheet {format_value(sheet)}" if len(book.sheet_names) > 1 else ""
    location = SourceLocation(name + sheet_suffix, "row")
    header = find_header(location, records[:HEADER_SEARCH_ROWS])
    row_filter = RowFilter(location, header)
    batch = row_filter.create_batch(records[header.last_line :], range(len(header.names)))
    batch = replace(batch, diagnostics=row_filter.collect_diagnostics())
    return replace(create_memory_table(header.names, batch, diagnostics + header.diagnostics), name=name)


def _validate_archive(name: str, archive: zipfile.ZipFile) -> None:
    """A small file can decompress to gigabytes, or have one distant cell that makes the grid as large."""
    members = archive.namelist()
    if not any(member.startswith("xl/") or member == "content.xml" for member in members):
        raise InputError(
            f"{name} is a zip archive, which is not a supported format. Extract the table from it."
        )
    limits.validate_decompressed_size(name, sum(member.file_size for member in archive.infolist()))
    for member in members:
        with archive.open(member) as stream:
            match = _DIMENSION_PATTERN.search(stream.read(4096))
        if match:
            cell_count = parse_column_letters(match[1].decode()) * int(match[2])
            remedy = "Clear the cells far outside the table, or save it as CSV."
            limits.enforce_limit(f"cells in {name}", cell_count, limits.MAX_DECOMPRESSED_BYTES // 32, remedy)


def _select_sheet(name: str, book: ExcelReader, requested: str | None) -> tuple[str, tuple[Diagnostic, ...]]:
    """Return the `requested` sheet or, by default, the only sheet that contains a table."""
    sheets = book.sheet_names
    if requested is not None:
        for sheet in sheets:
            if sheet.strip().casefold() == requested.strip().casefold():
                return sheet, ()
        message = create_lookup_error("sheet", requested, sheets, name).message
        raise InputError(
            message, *({"sheet": sheet} for sheet in find_close_names(requested, sheets) or sheets)
        )
    if len(sheets) == 1:
        return sheets[0], ()
    previews = {sheet: _read_records(name, book, sheet, HEADER_SEARCH_ROWS) for sheet in sheets}
    nonempty_sheets = [sheet for sheet, records in previews.items() if records]
    candidates = [sheet for sheet in nonempty_sheets if _is_table(previews[sheet])] or nonempty_sheets
    if not candidates:
        raise InputError(f"{name} is empty.")
    if len(candidates) > 1:
        raise InputError(
            f"{name} has tables on several sheets: {format_list(candidates, 24)}. Choose one with --sheet.",
            *({"sheet": sheet} for sheet in candidates),
        )
    selected = candidates[0]
    skipped = format_list(sheet for sheet in nonempty_sheets if sheet != selected)
    message = f"{name}: read sheet {format_value(selected)}, and skipped {skipped} (no table found)."
    return selected, (Diagnostic(DiagnosticCode.OTHER_SHEETS, message),) if skipped else ()


def _is_table(records: list[CsvRecord]) -> bool:
    return sum(len(record.nonempty_cells) > 1 or record.has_numbers for record in records) > 1


def _read_records(
    name: str,
    book: ExcelReader,
    sheet: str,
    limit: int | None = None,
    displayed_cells: Iterable[tuple[int, int, str]] = (),
) -> list[CsvRecord]:
    """Read from the first row to the last non-empty row, without leading empty columns."""
    loaded = book.load_sheet(sheet, header_row=None, skip_rows=0, n_rows=limit, dtypes="string")
    strings = loaded.to_polars()
    limits.validate_column_count(name, strings.width)
    if not any(column.count() for column in strings):
        return []
    floats = book.load_sheet(sheet, header_row=None, skip_rows=0, n_rows=limit, dtypes="float").to_polars()
    columns = list(map(_restore_precision, strings, floats, strict=True))
    first_column = loaded.selected_columns[0].absolute_index
    for row, column, text in displayed_cells:
        columns[column - first_column][row] = text
    return [CsvRecord(line, list(cells)) for line, cells in enumerate(zip(*columns, strict=True), 1)]


def _restore_precision(strings: pl.Series, floats: pl.Series) -> list[str]:
    """As strings, fastexcel rounds numbers to nine decimals; as floats, it converts the id 007 to 7."""
    is_rounded = (strings.cast(pl.Float64, strict=False) != floats).fill_null(False)
    return floats.cast(pl.String).zip_with(is_rounded, strings).fill_null("").to_list()
