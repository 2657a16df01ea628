"""Classification of the rows below the header as data, comments, footnotes or malformed rows."""

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from mlcompare.diagnostics import Diagnostic, DiagnosticCode
from mlcompare.errors import InputError, format_count, format_value
from mlcompare.patterns import define_pattern
from mlcompare.tables.csv.header import Header, diagnose_rows
from mlcompare.tables.csv.records import CsvRecord, strip_blank_cells
from mlcompare.tables.numbers import is_numeric_text
from mlcompare.tables.row_batch import RowBatch, SourceLocation
from mlcompare.tables.table import clean_header

_SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!")
_HORIZONTAL_RULE_REGEX = define_pattern(r":?-{3,}:?|={3,}|`{3}")
_MARKER_REGEX = define_pattern(
    r"(?i)\s*(?:[#*†‡※]|:?---|(?:notes?|sources?|注|备注|说明|数据来源|来源)\s*[:：])"
)


class RowFilter:
    """A single-pass filter. A possible footnote stays pending, and becomes data if a data row follows it.

    With `allow_ragged`, the rightmost columns may end before the others.
    """

    def __init__(self, location: SourceLocation, header: Header, allow_ragged: bool = False) -> None:
        self._location, self._names, self._allow_ragged = location, header.names, allow_ragged
        self._short_rows: list[CsvRecord] = []
        self._footnotes: list[CsvRecord] = []
        self._comments: list[CsvRecord] = []
        self._headers: list[CsvRecord] = []
        self._is_after_blank_row = False
        complete_rows = [row for row in header.sample_rows if len(row.cells) >= len(header.names)]
        numeric_rows = [row for row in complete_rows if row.has_numbers]
        self._has_numbers = len(numeric_rows) * 2 > len(complete_rows)
        # A row label is the first cell of a typical data row.
        typical_rows = numeric_rows if self._has_numbers else complete_rows
        labels = [row.cells[0] for row in typical_rows if len(row.nonempty_cells) > 1]
        self._max_label_words = max((len(label.split()) for label in labels), default=1)
        self._max_label_length = max(map(len, labels), default=0)
        self._has_marked_labels = sum(bool(_MARKER_REGEX.match(label)) for label in labels) * 2 > len(labels)
        self._has_numeric_labels = sum(map(is_numeric_text, labels)) * 2 > len(labels)

    @property
    def has_pending_rows(self) -> bool:
        """Whether the classification of previous rows depends on the rows that follow."""
        return bool(self._footnotes or self._short_rows)

    def create_batch(self, records: Iterable[CsvRecord], columns: Sequence[int]) -> RowBatch:
        rows = self._filter_rows(records)
        series = {i: pl.Series([row.cells[i] or None for row in rows], dtype=pl.String) for i in columns}
        return RowBatch(self._location, series, np.array([row.line for row in rows], dtype=np.int64))

    def collect_diagnostics(self) -> tuple[Diagnostic, ...]:
        """Report skipped and short rows. Call this after the last row."""
        location = self._location
        explanation = "rows from this one on have fewer fields, so the last columns have fewer values."
        messages = [f"{location.format_position(row.line)}: {explanation}" for row in self._short_rows[:1]]
        return (
            *diagnose_rows(DiagnosticCode.COMMENT_ROWS, "comments or rule lines", location, self._comments),
            *diagnose_rows(DiagnosticCode.REPEATED_HEADER, "repeated header rows", location, self._headers),
            *diagnose_rows(DiagnosticCode.FOOTNOTE, "text below the table", location, self._footnotes),
            *(Diagnostic(DiagnosticCode.SHORT_ROWS, message) for message in messages),
        )

    def _filter_rows(self, records: Iterable[CsvRecord]) -> list[CsvRecord]:
        rows: list[CsvRecord] = []
        width, last_name = len(self._names), self._names[-1]
        for record in records:
            cells = record.cells
            is_regular = len(cells) == width and cells[-1].strip() not in ("", last_name)
            if is_regular and not self.has_pending_rows and not _MARKER_REGEX.match(cells[0]):
                rows.append(record)
            elif not record.width:
                self._is_after_blank_row = True
                continue
            elif self._is_repeated_header(record):
                self._headers.append(record)
            elif self._is_comment(record):
                self._comments.append(record)
            elif self._is_footnote(record):
                self._footnotes.append(record)
            else:
                rows += map(self._normalize_width, [*self._footnotes, record])
                self._footnotes = []
            self._is_after_blank_row = False
        return rows

    def _is_repeated_header(self, row: CsvRecord) -> bool:
        names = [name for cell in row.cells if (name := clean_header(cell))]
        return names == strip_blank_cells(self._names) and not all(map(is_numeric_text, names))

    def _is_comment(self, row: CsvRecord) -> bool:
        if all(map(_HORIZONTAL_RULE_REGEX.fullmatch, row.nonempty_cells)):
            return True
        label = row.cells[0].lstrip()
        if not label.startswith("#") or self._has_marked_labels or label.startswith(_SPREADSHEET_ERRORS):
            return False
        if len(self._names) == 1:
            return label.startswith("# ")
        has_table_width = 1 < row.width <= len(self._names) <= len(row.cells)
        is_atypical = self._has_numeric_labels or (self._has_numbers and not row.has_numbers)
        return not has_table_width or (label.startswith("# ") and is_atypical)

    def _is_footnote(self, row: CsvRecord) -> bool:
        if row.has_numbers:
            return False
        label, *other_cells = row.nonempty_cells
        has_marker = bool(_MARKER_REGEX.match(label)) and not self._has_marked_labels
        if len(self._names) == 1:
            return self._has_numbers and (len(label.split()) > 2 or (has_marker and label[0] != "#"))
        if other_cells and len(row.cells) >= len(self._names) >= row.width:
            return self._has_numbers and (has_marker or (self._is_after_blank_row and self._is_prose(label)))
        # Without other evidence, a possible prefix of a data row indicates a truncated file.
        return has_marker or bool(self._footnotes) or self._is_prose(label)

    def _is_prose(self, text: str) -> bool:
        if self._has_numeric_labels:
            return len(text) > 3
        if self._is_after_blank_row:
            return len(text.split()) > self._max_label_words or len(text) > self._max_label_length + 2
        return len(text.split()) > self._max_label_words + 1 or len(text) > 2 * self._max_label_length + 8

    def _normalize_width(self, row: CsvRecord) -> CsvRecord:
        """Pad a permitted short row. Raise an error for any other row of the wrong width."""
        cells, width = row.cells, len(self._names)
        if row.width > width:
            raise InputError(
                f"{self._format_width_mismatch(row.line, row.width)}: "
                f"{format_value(strip_blank_cells(cells[width:])[0])} is extra. "
                "Remove it, name its column, or quote any value that contains the delimiter."
            )
        # If a column resumes, it had not ended: the short row lacks a cell at an unknown index.
        if self._short_rows and row.width > len(self._short_rows[-1].cells):
            raise self._create_truncation_error(self._short_rows[-1])
        if len(cells) >= width:
            return row
        if not self._allow_ragged or not is_numeric_text(cells[-1]):
            raise self._create_truncation_error(row)
        self._short_rows.append(row)
        return CsvRecord(row.line, [*cells, *[""] * (width - len(cells))])

    def _format_width_mismatch(self, line: int, field_count: int) -> str:
        location = self._location.format_position(line)
        return f"{location} has {format_count(field_count, 'field')} where the header has {len(self._names)}"

    def _create_truncation_error(self, row: CsvRecord) -> InputError:
        return InputError(
            f"{self._format_width_mismatch(row.line, len(row.cells))}, and ends with "
            f"{format_value(row.cells[-1])}. The file may be truncated. Complete the row or remove it."
        )
