"""Streaming reader for CSV, TSV and other delimited text."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Self

from mlcompare import limits
from mlcompare.errors import InputError
from mlcompare.records import define_record
from mlcompare.tables.csv.dialect import detect_delimiter, parse_sep_directive
from mlcompare.tables.csv.fast_path import parse_chunk, parse_distinct_lines
from mlcompare.tables.csv.header import HEADER_SEARCH_ROWS, Header, find_header
from mlcompare.tables.csv.records import create_quote_error, parse_records
from mlcompare.tables.csv.row_filter import RowFilter
from mlcompare.tables.decoding import ByteSource
from mlcompare.tables.row_batch import RowBatch, SourceLocation
from mlcompare.tables.table import Table, create_streaming_table

BLOCK_BYTES = 2**22
SMALL_CHUNK_BYTES = 2**13  # up to this size, the csv module is as fast as a polars query
_HEAD_BYTES = 2**16


def read_delimited(source: ByteSource) -> Table:
    scanner = _CsvScanner.from_source(source)
    names, diagnostics = scanner.header.names, source.text.diagnostics + scanner.header.diagnostics
    initial_batches = scanner.scan_columns(range(len(names)), max(_HEAD_BYTES, 500 * len(names)))
    table = create_streaming_table(names, initial_batches, scanner.scan_columns, diagnostics, source.is_large)
    return replace(table, scan_counts=partial(scanner.scan_columns, counts_lines=True))


@define_record
class _CsvScanner:
    source: ByteSource
    delimiter: str
    header: Header
    first_data_line: int

    @classmethod
    def from_source(cls, source: ByteSource) -> Self:
        name, head, first_line = source.name, _read_head(source), 1
        if delimiter := parse_sep_directive(head):
            head, first_line = head.partition("\n")[2], 2
        else:
            delimiter = detect_delimiter(head)
        records, remainder, next_line = parse_records(name, head, delimiter, first_line, HEADER_SEARCH_ROWS)
        if remainder and not any(record.width for record in records):
            raise create_quote_error(name, next_line)
        limits.validate_column_count(name, max((len(record.cells) for record in records), default=0))
        header = find_header(SourceLocation(name), records)
        if _has_row_names(header, head, delimiter):
            header = replace(header, names=("", *header.names))
        data_lines = (record.line for record in records if record.line > header.last_line)
        return cls(source, delimiter, header, next(data_lines, next_line))

    def scan_columns(
        self, columns: Sequence[int], block_size: int | None = None, *, counts_lines: bool = False
    ) -> Iterator[RowBatch]:
        parse = parse_distinct_lines if counts_lines else parse_chunk
        name, delimiter = self.source.name, self.delimiter
        location = SourceLocation(name, is_locale_format=delimiter != ",")
        # In space-delimited text, a short row does not show which cell is missing.
        row_filter = RowFilter(location, self.header, self.source.options.allow_ragged and delimiter != " ")
        line, remainder = self.first_data_line, b""
        for block, is_last in self._read_data_blocks(block_size or BLOCK_BYTES):
            chunks = [block]
            while chunks:
                chunk = chunks.pop()
                is_small = len(chunk) <= SMALL_CHUNK_BYTES or chunk.find(b"\n") == len(chunk) - 1
                is_fast_path = not (is_small or is_last or row_filter.has_pending_rows)
                data = remainder + chunk
                if is_fast_path and (parsed := parse(data, delimiter, self.header.names, columns)):
                    yield RowBatch(
                        location, parsed.columns, parsed.line_offsets + line, parsed.frequency_weights
                    )
                    line, remainder = line + parsed.line_count, data[parsed.byte_count :]
                elif is_fast_path and len(chunk) > max(16 * SMALL_CHUNK_BYTES, len(remainder)):
                    # Bisection confines the slow path to the neighbourhood of the irregular row.
                    middle = chunk.rfind(b"\n", 0, len(chunk) // 2) + 1 or chunk.find(b"\n") + 1
                    chunks += [chunk[middle:], chunk[:middle]]
                else:
                    records, unparsed_text, line = parse_records(name, data.decode(), delimiter, line)
                    remainder = unparsed_text.encode()
                    batch = row_filter.create_batch(records, columns)
                    if is_last and remainder:
                        raise create_quote_error(name, line)
                    yield replace(batch, diagnostics=row_filter.collect_diagnostics()) if is_last else batch
                if len(remainder) > limits.MAX_LINE_BYTES:
                    raise create_quote_error(name, line)

    def _read_data_blocks(self, block_size: int) -> Iterator[tuple[bytes, bool]]:
        """Yield `(block, is_last)`. The end of the file, which may have footnotes, is a separate block."""
        buffer, skip_count = b"", self.first_data_line - 1
        for block in self.source.text.read_blocks(block_size):
            if skip_count:
                *skipped_lines, block = block.split(b"\n", skip_count)
                skip_count -= len(skipped_lines)
            _reject_nul_bytes(self.source.name, block)
            if len(block) > SMALL_CHUNK_BYTES and buffer:
                yield buffer, False
                buffer = b""
            buffer += block
        if tail_start := buffer.rfind(b"\n", 0, max(len(buffer) - SMALL_CHUNK_BYTES, 0)) + 1:
            yield buffer[:tail_start], False
        yield buffer[tail_start:], True


def _reject_nul_bytes(name: str, data: bytes) -> None:
    if b"\0" in data:
        remedy = "If it is UTF-16, add --encoding utf-16-le."
        raise InputError(
            f"{name} contains NUL bytes, so it is corrupt or not text. {remedy}", {"encoding": "utf-16-le"}
        )


def _read_head(source: ByteSource) -> str:
    """Read enough lines for header detection."""
    head = b""
    for block in source.text.read_blocks(_HEAD_BYTES):
        head += block
        line_count = head.count(b"\n")
        if line_count > HEADER_SEARCH_ROWS or (line_count > 10 and len(head) > 2**20):
            break
    _reject_nul_bytes(source.name, head)
    return head.decode()


def _has_row_names(header: Header, head: str, delimiter: str) -> bool:
    """Detect an unnamed first column: quoted row names from R's write.table, or a printed pandas index."""
    rows = [row.cells for row in header.sample_rows]
    has_extra_field = all(len(row) == len(header.names) + 1 for row in rows) and any(row[-1] for row in rows)
    is_quoted = head.startswith('"') and '\n"' in head
    is_printed_index = delimiter == " " and all(row[0].isdigit() for row in rows)
    return has_extra_field and (is_quoted or is_printed_index) and len({row[0] for row in rows}) == len(rows)
