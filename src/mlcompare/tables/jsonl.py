"""Reader for JSON Lines files and directories of them."""

import json
import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from polars.exceptions import PanicException, PolarsError

from mlcompare import limits
from mlcompare.arrays import IntArray
from mlcompare.errors import InputError
from mlcompare.parallel import map_in_threads
from mlcompare.tables.decoding import LARGE_FILE_BYTES, ByteSource, ReadOptions, TextSource, count_lines
from mlcompare.tables.io_errors import translate_read_errors
from mlcompare.tables.json_structure import is_nested_too_deeply
from mlcompare.tables.row_batch import RowBatch, SourceLocation
from mlcompare.tables.table import Table, create_streaming_table

JSONL_SUFFIXES = (".jsonl", ".ndjson")
_MAX_PATH_LENGTH = 8  # deeper objects stay text
_MAX_NESTED_KEYS = 1_000  # below the first level, an object with more is a lookup table, and stays text
_BLOCK_BYTES = 2**22
_HEAD_BYTES = 2**16

type KeyPath = tuple[str, ...]


@dataclass
class _JsonSchema:
    """All keys in order of first occurrence. A key with both object and other values is not flattened."""

    depth: int = 0
    children: dict[str, _JsonSchema] = field(default_factory=dict)
    is_flat: bool = False

    def add_value(self, value: Any) -> None:
        if self.is_flat or value is None:
            return
        if not isinstance(value, dict) or self.depth == _MAX_PATH_LENGTH:
            self.is_flat = True
            return
        for key, item in value.items():
            if key not in self.children:
                self.children[key] = _JsonSchema(self.depth + 1)
            self.children[key].add_value(item)
        self.is_flat = self.depth > 1 and len(self.children) > _MAX_NESTED_KEYS

    def has_fields(self, dtype: object) -> bool:
        if self.is_flat or dtype == pl.Null:
            return True
        return isinstance(dtype, pl.Struct) and all(
            nested.name in self.children and self.children[nested.name].has_fields(nested.dtype)
            for nested in dtype.fields
        )

    def iterate_paths(self) -> Iterator[KeyPath]:
        for key, child in self.children.items():
            is_leaf = child.is_flat or not child.children
            yield from [(key,)] if is_leaf else ((key, *path) for path in child.iterate_paths())


def read_jsonl(source: ByteSource, unit: str = "line") -> Table:
    return _create_table(source.name, [source.text], source.is_large, unit=unit)


def read_jsonl_directory(name: str, directory: Path, files: Sequence[Path], options: ReadOptions) -> Table:
    sources = [ByteSource(str(Path(name) / file.relative_to(directory)), file, options) for file in files]
    labels = [file.name for file in files]
    if len(set(labels)) < len(labels):
        labels = [file.relative_to(directory).as_posix() for file in files]
    size_bytes = sum(source.size_bytes for source in sources)
    is_large = size_bytes > LARGE_FILE_BYTES or any(source.is_large for source in sources)
    return _create_table(name, [source.text for source in sources], is_large, labels)


def _create_table(
    name: str, texts: list[TextSource], is_large: bool, labels: Sequence[str] = (), unit: str = "line"
) -> Table:
    """`labels` identify the files of a directory, and fill an additional column named `file`."""
    paths, file_offsets = _scan_json_keys(name, texts)
    headers = [".".join(path) for path in paths]
    headers += ["file"] if labels else []
    location = SourceLocation(name, unit, file_offsets=file_offsets if labels else ())

    def scan_columns(columns: Sequence[int], block_size: int = _BLOCK_BYTES) -> Iterator[RowBatch]:
        requested_paths = {column: paths[column] for column in columns if column < len(paths)}
        blocks = (
            (file_index, *block)
            for file_index, text in enumerate(texts)
            for block in _read_numbered_blocks(text, block_size)
        )

        def parse_block(item: tuple[int, bytes, int]) -> RowBatch | None:
            file_index, block, first_line = item
            if not len(row_offsets := _find_row_offsets(block)):
                return None
            file_name, file_offset = file_offsets[file_index]
            series = _parse_columns(file_name, block, first_line, requested_paths)
            if len(paths) in columns:
                series[len(paths)] = pl.repeat(labels[file_index], len(row_offsets), eager=True)
            return RowBatch(location, series, row_offsets + first_line + file_offset)

        is_threaded = is_large and block_size == _BLOCK_BYTES  # the preview must not read ahead
        return filter(None, map_in_threads(parse_block, blocks, block_size * is_threaded))

    initial_batches = scan_columns(range(len(headers)), _BLOCK_BYTES // 4)
    return create_streaming_table(headers, initial_batches, scan_columns, is_large=is_large)


def _scan_json_keys(name: str, texts: list[TextSource]) -> tuple[list[KeyPath], tuple[tuple[str, int], ...]]:
    """Return the key paths of all files, and each file's name with the number of preceding lines."""
    schema, file_offsets, line_count = _JsonSchema(), [], 0
    for text in texts:
        file_offsets.append((text.source.name, line_count))
        line = 1
        for block, dtype in map_in_threads(_infer_type, _split_head(text), text.source.size_bytes):
            if dtype is None or not schema.has_fields(dtype):
                for row in _parse_rows(text.source.name, block, line):
                    schema.add_value(row)
                limits.validate_column_count(name, len(paths := list(schema.iterate_paths())))
            line += count_lines(block)
        line_count += line - 1
    if not schema.children:
        raise InputError(f"{name} is empty.")
    return paths, tuple(file_offsets)


def _split_head(text: TextSource) -> Iterator[bytes]:
    """Yield the first lines as a block of their own. They usually have every key."""
    blocks = text.read_blocks(_BLOCK_BYTES)
    first = next(blocks, b"")
    split = first.find(b"\n", _HEAD_BYTES) + 1
    yield from filter(None, (first[:split], first[split:]))
    yield from blocks


def _infer_type(block: bytes) -> tuple[bytes, pl.Struct | None]:
    """Return `block`, with the type of its rows if it is large and valid. polars loses the key order."""
    if len(block) >= 2 * _HEAD_BYTES:
        with suppress(PolarsError, PanicException):
            return block, pl.Struct(pl.scan_ndjson(block, infer_schema_length=None).collect_schema())
    return block, None


def _read_numbered_blocks(text: TextSource, block_size: int) -> Iterator[tuple[bytes, int]]:
    first_line = 1
    for block in text.read_blocks(block_size):
        yield block, first_line
        first_line += count_lines(block)


def _find_row_offsets(block: bytes) -> IntArray:
    """Return the indices of the non-blank lines."""
    data = np.frombuffer(block, np.uint8)
    line_starts = np.concatenate([[0], np.flatnonzero(data == ord("\n"))[:-1] + 1])
    if (data[line_starts] == ord("{")).all():
        return np.arange(len(line_starts))
    return np.flatnonzero([bool(line.strip()) for line in block.split(b"\n")])


def create_decoder() -> json.JSONDecoder:
    """Python writes NaN and Infinity, which are not valid JSON. They are read as missing values."""
    return json.JSONDecoder(parse_constant=lambda _: None, parse_float=_parse_finite_float)


def _parse_rows(name: str, block: bytes, first_line: int) -> Iterator[dict[str, Any]]:
    decoder = create_decoder()
    for line, text in enumerate(block.split(b"\n"), first_line):
        if not text.strip():
            continue
        if is_nested_too_deeply(text):
            raise _create_line_error(name, line, f"is nested too deeply (limit: {limits.MAX_JSON_DEPTH:,})")
        try:
            row = decoder.decode(text.decode())
        except json.JSONDecodeError as error:
            problem = f"is not valid JSON ({error.msg}: character {error.colno})"
            raise _create_line_error(name, line, problem) from None
        except RecursionError, ValueError:
            raise _create_line_error(name, line, "is nested too deeply or has too long an integer") from None
        if not isinstance(row, dict):
            raise _create_line_error(name, line, "is not a JSON object")
        yield row


def _parse_finite_float(text: str) -> float | None:
    return number if math.isfinite(number := float(text)) else None


def _create_line_error(name: str, line: int, problem: str) -> InputError:
    return InputError(
        f"{name}, line {line} {problem}. JSON Lines requires one complete object per line, "
        'as pandas writes with to_json(orient="records", lines=True).'
    )


def _parse_columns(name: str, block: bytes, line: int, paths: dict[int, KeyPath]) -> dict[int, pl.Series]:
    if not paths:
        return {}
    schema = _create_fields(list(paths.values()))
    try:
        frame = pl.read_ndjson(block, schema=schema)
    except PolarsError, PanicException:
        rows = ({key: row.get(key) for key in schema} for row in _parse_rows(name, block, line))
        with translate_read_errors(name):
            frame = pl.read_ndjson("\n".join(map(json.dumps, rows)).encode(), schema=schema)
    series = dict(_iterate_leaves(frame))
    if b"\\" in block and b"\\\\" in block:  # the search for one byte is much faster
        series = {path: _restore_arrays(series[path].alias(""), block, path) for path in paths.values()}
    return {column: series[path].alias("") for column, path in paths.items()}


def _restore_arrays(cells: pl.Series, block: bytes, path: KeyPath) -> pl.Series:
    """polars writes an array as text without escaping the backslashes of its strings."""
    rows = (cells.str.starts_with("[") & cells.str.contains("\\", literal=True)).arg_true()
    if not len(rows):
        return cells
    lines, decoder = [line for line in block.split(b"\n") if line.strip()], create_decoder()
    values = (reduce(getitem, path, decoder.decode(lines[row].decode())) for row in rows)
    return cells.scatter(
        rows, [json.dumps(v) if isinstance(v, list) else cells[r] for r, v in zip(rows, values, strict=True)]
    )


def _create_fields(paths: Sequence[KeyPath]) -> dict[str, Any]:
    nested_paths: dict[str, list[KeyPath]] = {}
    for path in paths:
        nested_paths.setdefault(path[0], []).extend([path[1:]] if path[1:] else [])
    return {
        key: pl.Struct(_create_fields(nested)) if nested else pl.String
        for key, nested in nested_paths.items()
    }


def _iterate_leaves(frame: pl.DataFrame, prefix: KeyPath = ()) -> Iterator[tuple[KeyPath, pl.Series]]:
    """Selecting from the frame by name would treat ^a.*$ or * as a pattern."""
    for column in frame.get_columns():
        if isinstance(column.dtype, pl.Struct):
            yield from _iterate_leaves(column.struct.unnest(), (*prefix, column.name))
        else:
            yield (*prefix, column.name), column
