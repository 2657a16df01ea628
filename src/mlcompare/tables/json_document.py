"""Reader for JSON documents that hold records."""

import json
import math
from contextlib import suppress
from dataclasses import replace
from typing import Any

from mlcompare import limits
from mlcompare.diagnostics import Diagnostic, DiagnosticCode
from mlcompare.errors import InputError, format_list
from mlcompare.tables.decoding import ByteSource, ReadOptions
from mlcompare.tables.json_structure import is_nested_too_deeply, split_records
from mlcompare.tables.jsonl import create_decoder, read_jsonl
from mlcompare.tables.table import Table

_HEAD_CHARACTERS = 2**16
_MAX_RECORD_DEPTH = 3


def read_json(source: ByteSource) -> Table:
    """Read a document or, whatever the suffix, JSON Lines."""
    blocks = source.text.read_blocks(_HEAD_CHARACTERS, max_line_length=limits.MAX_DECOMPRESSED_BYTES)
    head = next(blocks, b"") + next(blocks, b"")
    first_line, _, remainder = head.strip().partition(b"\n")
    if not first_line or (remainder and first_line.startswith(b"{") and first_line.rstrip().endswith(b"}")):
        return read_jsonl(source)
    text = b"".join([head, *blocks])
    if lines := split_records(text):
        with suppress(InputError):  # parsing the document gives the line of the error
            return _read_records(source, lines)
    document = _parse_document(source.name, text)
    if isinstance(document, dict) and {"results", "higher_is_better"} <= document.keys():
        raise InputError(
            f"{source.name} holds only the totals of lm-evaluation-harness. Run it with --log_samples, and "
            "pass the directory of this file."
        )
    records = _find_records(source.name, document)
    table = _read_records(source, _format_lines(records))
    others = (
        [key for key, value in document.items() if value != records] if isinstance(document, dict) else []
    )
    if not 0 < len(others) < len(document):
        return table
    message = f"{source.name}: read its array of records, and skipped {format_list(others)}."
    return replace(
        table, diagnostics=(*table.diagnostics, Diagnostic(DiagnosticCode.COLUMNS_EXCLUDED, message))
    )


def _read_records(source: ByteSource, lines: bytes) -> Table:
    return read_jsonl(replace(source, data=lines, options=ReadOptions()), unit="record")


def _format_lines(records: list[dict[str, Any]]) -> bytes:
    """One call of `dumps` is 4 times faster than one per record. No record has a NaN or an unescaped tab."""
    text = json.dumps(
        [item for record in records for item in (record, math.nan)][:-1], separators=(",\t", ":")
    )
    return text[1:-1].replace(",\tNaN,\t", "\n").replace(",\t", ", ").encode()


def _parse_document(name: str, data: bytes) -> Any:
    if is_nested_too_deeply(data):
        raise InputError(f"{name} is nested too deeply (limit: {limits.MAX_JSON_DEPTH:,}).")
    try:
        return create_decoder().decode(data.decode())
    except json.JSONDecodeError as error:
        problem = f"is not valid JSON ({error.msg}: character {error.colno})"
        raise InputError(f"{name}, line {error.lineno} {problem}.") from None
    except RecursionError, ValueError:
        raise InputError(f"{name} is nested too deeply or has too long an integer.") from None


def _is_record_array(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, dict) for item in value)


def _find_records(name: str, document: Any) -> list[dict[str, Any]]:
    """Accept an array of records, alone or in an object; an object of columns; or one record of scores."""
    if _is_record_array(document):
        return list(document)
    description = ""
    if isinstance(document, dict) and document:
        values = list(document.values())
        if len(arrays := [value for value in values if _is_record_array(value)]) == 1:
            return list(arrays[0])
        if not arrays and all(
            isinstance(value, list) and 0 < len(value) == len(values[0]) for value in values
        ):
            return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
        if _is_record(document) and _has_numbers(document):
            return [document]
        description = f" Its keys are {format_list(document)}."
    raise InputError(
        f"{name} is a JSON document that holds no table.{description} Write an array with one object per "
        'row, as pandas does with to_json(orient="records").'
    )


def _is_record(value: Any, depth: int = 0) -> bool:
    """A deeper object is a report or a configuration, and numbered keys are those of rows."""
    if not isinstance(value, dict):
        return not _is_record_array(value)
    is_numbered = depth > 0 and bool(value) and all(key.isdigit() for key in value)
    return (
        depth < _MAX_RECORD_DEPTH
        and not is_numbered
        and all(_is_record(v, depth + 1) for v in value.values())
    )


def _has_numbers(value: Any) -> bool:
    return (
        any(map(_has_numbers, value.values())) if isinstance(value, dict) else isinstance(value, int | float)
    )
