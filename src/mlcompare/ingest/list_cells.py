"""Cells that hold several labels. --label-separator rewrites them as lists, the form that JSON has."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

import polars as pl

from mlcompare.errors import InputError, format_value
from mlcompare.ingest.label_encoding import casefold_label, is_ordered
from mlcompare.ingest.schema import OutputKind, TableSchema
from mlcompare.options import Options
from mlcompare.patterns import define_pattern
from mlcompare.tables.column import Column, create_columns
from mlcompare.tables.row_batch import RowBatch

_ITEM_PATTERN = define_pattern(r"""'([^']*)'|"([^"]*)"|([^\s,'"][^,]*(?=,)|(?<=, )[^,'"]+|[^\s,]+)""")
_COMMON_SEPARATORS = "|;, "


def parse_list(cell: str) -> list[str] | None:
    """Parse a list as JSON, Python or NumPy prints it."""
    if not (cell.startswith("[") and cell.endswith("]")):
        return None
    with suppress(ValueError, RecursionError):
        return [str(item).strip() for item in json.loads(cell)]
    return ["".join(groups).strip() for groups in _ITEM_PATTERN.findall(cell[1:-1])]


def casefold_cell(cell: str) -> object:
    """Return a value that is equal for two spellings of a label, or two orders of a set."""
    items = [*map(casefold_label, parse_list(cell) or ())]
    return (items if is_indicator([items]) else sorted(items)) or casefold_label(cell)


def list_labels(column: Column) -> set[str]:
    """Return the casefolded labels. Each item of a list counts as a list of its own."""
    lists = {level: parse_list(level) for level in column.levels if level}
    items = {f"[{casefold_label(item)}]" for items in lists.values() for item in items or ()}
    return items.union(map(casefold_label, lists))


def is_indicator(lists: Sequence[Sequence[str]]) -> bool:
    """Return whether the lists are rows of a matrix with a 0 or a 1 for each label."""
    is_matrix = len({*map(len, lists)}) == 1 and len(lists[0]) > 1
    return is_matrix and {*map(casefold_label, {*items for items in lists})} <= {"0", "1"}


def has_label_sets(truth: Column, predictions: Iterable[Column], options: Options) -> bool:
    """Lists are sets, unless the truth is ordered, or lists the accepted answers to a plain prediction."""
    if options.label_separator or options.values == "labels":
        return bool(options.label_separator)
    columns = (truth, *predictions)
    if any(not c.is_text or c.text.str.starts_with("[").mean() in (None, 0) for c in columns):
        return False
    lists = [items for level in truth.levels if (items := parse_list(level)) is not None]
    return any(len(items) != 1 for items in lists) and (is_indicator(lists) or not is_ordered(lists))


def find_separator(labels: Sequence[str]) -> str | None:
    """Return the separator of labels whose parts recur at several positions, unlike those of a path."""
    labels = [label for label in labels if parse_list(label) is None]
    for separator in _COMMON_SEPARATORS:
        if separator.isspace() and not all(label.replace(" ", "").isdecimal() for label in labels if label):
            continue  # `very positive` beside `positive` is a class
        lists = [_split_cell(label, separator) for label in labels if separator in label]
        lists += [[label] for label in labels if lists and separator not in label]
        positions = Counter(
            item for item, _ in {*zip(items, range(len(items)), strict=True) for items in lists}
        )
        compound = [items for items in lists if len(items) > 1]
        if 2 * sum(any(positions[item] > 1 for item in items) for items in compound) > len(compound):
            return separator
    return None


def convert_previews(schemas: Sequence[TableSchema], separator: str) -> list[TableSchema]:
    """Convert the truth, and the columns that consist mostly of its labels, except those of plain numbers."""

    def collect_labels(column: Column) -> list[str]:
        return [casefold_label(item) for level in column.levels for item in _split_cell(level, separator)]

    def has_true_labels(column: Column) -> bool:
        labels = collect_labels(column)
        is_plain = column.is_numeric and not any(separator in level for level in column.levels)
        return not is_plain and 2 * sum(label in known for label in labels) > len(labels)

    truths = [[] if s.roles.truth is None else [s.preview[s.roles.truth]] for s in schemas]
    known, converted = {*collect_labels(truth) for columns in truths for truth in columns}, []
    previews = [*schema.preview.values() for schema in schemas]
    if known and not any(separator in level or parse_list(level) for c in previews for level in c.levels):
        raise InputError(
            f"no cell contains the --label-separator {format_value(separator)}. Correct or omit it.",
            {"label_separator": find_separator(sorted(known))},
        )
    for schema, truth in zip(schemas, truths, strict=True):
        columns = [*truth, *filter(has_true_labels, schema.unassigned_columns)]
        batch = _convert_columns(schema.preview[0].batch, columns, separator)
        converted.append(replace(schema, preview=create_columns(batch, schema.source.table.headers)))
    return converted


def convert_loaded_columns(batch: RowBatch, schema: TableSchema, separator: str) -> RowBatch:
    outputs = (o.index for o in schema.outputs if o.kind in (OutputKind.LABEL, OutputKind.PREDICTION))
    indices = (index for index in (schema.roles.truth, *outputs) if index is not None)
    return _convert_columns(batch, (Column(batch, index, "") for index in indices), separator)


def _convert_columns(batch: RowBatch, columns: Iterable[Column], separator: str) -> RowBatch:
    """An empty cell is the empty set. The labels are sorted, so that equal sets have equal text."""
    converted = {}
    for column in columns:
        lists = [_split_cell(level, separator) for level in column.levels]
        lists = lists if is_indicator([*filter(None, lists)]) else [sorted({*items}) for items in lists]
        cells = pl.Series([json.dumps(items, ensure_ascii=False) for items in lists], dtype=pl.String)
        converted[column.index] = cells.gather(column.factorization.codes)
    return replace(batch, columns={**batch.columns, **converted})


def _split_cell(cell: str, separator: str) -> list[str]:
    return (
        [*filter(None, map(str.strip, cell.split(separator)))]
        if (items := parse_list(cell)) is None
        else items
    )
