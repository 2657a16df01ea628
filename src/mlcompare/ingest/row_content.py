"""Finds and lazily loads the columns that hold the content of an item, such as its question."""

from collections.abc import Sequence

import numpy as np

from mlcompare.errors import format_list
from mlcompare.ingest.intermediates import LoadedTable
from mlcompare.ingest.schema import OutputKind, TableSchema
from mlcompare.limits import RowsRequiredError
from mlcompare.patterns import define_pattern
from mlcompare.tables.column import Column, create_columns

_CONTENT_PATTERN = define_pattern(
    r"(inputs?|question|problem|targets?|doc|premise|sentence_?[12]|choices)(_(text|hash|statement))?"
    r"|source_text|(reference|gold|expected)_(answer|output)|问题|题目|输入"
)
# Beside predictions these are the classified text. Beside scores they can be a model's output.
_CLASSIFIED_TEXT_PATTERN = define_pattern(
    r"text|sentence|hypothesis|query|review|tweet|document|content|文本"
)
# A prompt is a template applied to the item, and the template is often what is compared.
_PROMPT_NAMES = frozenset(("prompt", "prompt_hash"))
_MIN_DISTINCT_FRACTION = 0.9


def list_unused_columns(table: LoadedTable | TableSchema) -> list[Column]:
    """Return the previews of the columns that have no role and are not outputs."""
    source, used = table.source.table, table.roles.assigned_indices | {o.index for o in table.outputs}
    return [column for index, column in source.preview_columns.items() if index not in used]


def has_content_name(column: Column, table: LoadedTable | TableSchema) -> bool:
    """A numeric `input` is a token count, and a constant one is a setting of the model."""
    name = column.normalized_name
    has_predictions = any(output.kind is not OutputKind.PRECOMPUTED for output in table.outputs)
    is_known = _CONTENT_PATTERN.fullmatch(name) or (
        has_predictions and _CLASSIFIED_TEXT_PATTERN.fullmatch(name)
    )
    return bool(
        is_known and (name == "target" or not column.is_numeric) and column.factorization.distinct_count > 1
    )


def has_distinct_text(column: Column, model_count: int = 1) -> bool:
    """Return whether the cells are words that differ from item to item, unlike labels or timestamps."""
    if not column.is_text or column.normalized_name in _PROMPT_NAMES:
        return False
    is_distinct = (
        column.factorization.distinct_count >= _MIN_DISTINCT_FRACTION * len(column.batch) / model_count
    )
    word_count = column.text.str.contains(r"\p{L}{4}|\p{Han}").sum()
    return bool(is_distinct and 2 * word_count > len(column.batch))


def load_unused_columns(table: LoadedTable, indices: Sequence[int]) -> list[Column]:
    """Return whole columns, aligned with the rows of `table`. Each is read once."""
    table.content_cache.update({index: table.columns[index] for index in indices if index in table.columns})
    if unread := [index for index in indices if index not in table.content_cache]:
        if table.groups:
            headers = format_list(table.source.table.headers[index] for index in unread)
            raise RowsRequiredError(f"each value of {headers} is read")
        batch = table.source.table.load_columns(unread)
        if not np.array_equal(batch.positions, table.batch.positions):
            order = np.argsort(batch.positions, kind="stable")
            batch = batch.select_rows(order[np.searchsorted(batch.positions[order], table.batch.positions)])
        table.content_cache.update(create_columns(batch, table.source.table.headers))
    return [table.content_cache[index] for index in indices]
