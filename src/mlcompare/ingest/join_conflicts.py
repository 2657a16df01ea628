"""Verifies that paired rows are the same item: their truth, cluster and content must agree."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from enum import Enum, auto
from functools import cache, cached_property

import numpy as np
import polars as pl

from mlcompare.arrays import IntArray
from mlcompare.errors import InputError, format_count, format_value
from mlcompare.facts import Overrides
from mlcompare.ingest import row_content
from mlcompare.ingest.intermediates import (
    JoinKeys,
    JoinPlan,
    JoinResult,
    LoadedTable,
    RoleSelector,
    RowSelection,
    find_null_keys,
    find_role_columns,
)
from mlcompare.ingest.join_errors import format_examples
from mlcompare.ingest.list_cells import casefold_cell
from mlcompare.ingest.schema import TableSchema
from mlcompare.options import Options
from mlcompare.records import define_record
from mlcompare.tables.column import Column

_MAX_EDITED_FRACTION = 0.1  # more differences than this indicate other items, not corrected typos
_MIN_EMBEDDED_LENGTH = 20  # a shorter text can occur within another by chance


class _Kind(Enum):
    TRUTH = auto()
    ATTRIBUTE = auto()  # the cluster or the count
    CONTENT = auto()
    TEXT = auto()  # of unknown meaning: the content, or a model's output


_ROLE_SELECTORS: tuple[tuple[RoleSelector, _Kind], ...] = (
    (lambda roles: roles.truth, _Kind.TRUTH),
    (lambda roles: roles.cluster, _Kind.ATTRIBUTE),
    (lambda roles: roles.count, _Kind.ATTRIBUTE),
    (lambda roles: roles.fingerprint, _Kind.CONTENT),
)

type _Columns = dict[RowSelection, Column]


@define_record
class _PairedCells:
    """The cells of one column on the rows that two selections share."""

    selection: RowSelection
    column: Column
    rows: IntArray

    @cached_property
    def text(self) -> pl.Series:
        return self.column.text.gather(self.rows)

    def format_cell(self, index: int) -> str:
        return (
            f"{format_value(self.text[index])} ({self.column.batch.format_location(int(self.rows[index]))})"
        )


def describe_conflicts(
    joined: JoinResult, keys: JoinKeys, plan: JoinPlan, options: Options
) -> Iterator[InputError]:
    groups = [(find_role_columns(joined.rows, selector), kind) for selector, kind in _ROLE_SELECTORS]
    if len(joined.rows) > 1 and ("sample" in plan.matched or plan.is_positional):
        groups += _load_content_columns([*joined.rows])
    for columns, kind in groups:
        for pair in ((next(iter(columns)), selection) for selection in [*columns][1:]):
            is_paired = (joined.rows[pair[0]] >= 0) & (joined.rows[pair[1]] >= 0)
            roles = [role for role in plan.matched if pair[0].table in keys[role].cells]
            is_paired &= ~find_null_keys(replace(pair[0], rows=joined.rows[pair[0]]), keys, roles)
            first, second = (_PairedCells(s, columns[s], joined.rows[s][is_paired]) for s in pair)
            if not len(conflicts := _find_conflicts(first, second, kind)):
                continue
            examples = format_examples(pair[1].table, second.rows[conflicts], keys, plan.matched)
            row_count = int(joined.frequencies[is_paired][conflicts].sum())
            message = (
                f"The {'truth' if kind is _Kind.TRUTH else 'column'} {format_value(second.column.title)} "
                f"differs between {pair[0].title} and {pair[1].title} on "
                f"{format_count(row_count, 'row')}{f', such as {examples}' if plan.matched else ''}: "
                f"{first.format_cell(int(conflicts[0]))} versus {second.format_cell(int(conflicts[0]))}. "
                "Evaluate both on the same "
                f"data{'' if 'sample' in plan.matched else ', and name its key with --id'}."
            )
            if kind is _Kind.TRUTH:
                yield InputError(message, *_propose_truths(first, second))
            else:
                remedies = _propose_remedies(first, second, conflicts, options)
                yield InputError(
                    f"{message} If the items are the same, pass the column to --ignore.", *remedies
                )


def find_content_columns[T: (LoadedTable, TableSchema)](
    model_counts: Mapping[T, int],
) -> list[tuple[dict[T, Column], bool]]:
    """Return the previews of shared columns that can hold an item's content, and whether a name says so."""
    previews: dict[str, dict[T, Column]] = {}
    for table in model_counts:
        for column in row_content.list_unused_columns(table):
            previews.setdefault(column.normalized_name, {})[table] = column
    candidates = []
    for columns in previews.values():
        if sum(model_counts[table] for table in columns) > 1:
            is_named = all(row_content.has_content_name(column, table) for table, column in columns.items())
            if is_named or all(row_content.has_distinct_text(c, model_counts[t]) for t, c in columns.items()):
                candidates.append((columns, is_named))
    return candidates


def _load_content_columns(selections: Sequence[RowSelection]) -> list[tuple[_Columns, _Kind]]:
    model_counts = Counter(selection.table for selection in selections)
    candidates = find_content_columns(model_counts)
    for table in model_counts:  # one scan per table
        row_content.load_unused_columns(table, [c[table].index for c, _ in candidates if table in c])
    return [
        (
            {s: s.table.content_cache[columns[s.table].index] for s in selections if s.table in columns},
            _Kind.CONTENT if is_named else _Kind.TEXT,
        )
        for columns, is_named in candidates
    ]


def _find_conflicts(first: _PairedCells, second: _PairedCells, kind: _Kind) -> IntArray:
    """Return the indices of the cells that differ in more than notation. Empty cells are not conflicts."""
    left, right = first.column.native, second.column.native
    if left.dtype == right.dtype and left.gather(first.rows).equals(right.gather(second.rows)):
        return first.rows[:0]
    indices = np.flatnonzero((first.text != second.text).fill_null(False).to_numpy())
    if not len(indices):
        return indices
    left, right = first.text.gather(indices), second.text.gather(indices)
    if kind is _Kind.TEXT:  # outputs differ too, but only content recurs under other keys
        is_misaligned = 2 * right.filter(right.is_in(left.implode())).n_unique() > len(first.rows)
        return indices if is_misaligned else indices[:0]
    if kind is not _Kind.TRUTH and not second.column.is_numeric:
        left, right = (cells.str.replace_all(r"\s+", " ") for cells in (left, right))
        return np.compress((left != right).to_numpy(), indices)
    # One file can hold single precision, or 1.0 for 1. A token such as NA among numbers is missing.
    values, other_values = (cells.column.values[cells.rows[indices]] for cells in (first, second))
    is_equal = np.isclose(values, other_values, rtol=0 if second.column.is_integer else 1e-6, atol=0)
    if first.column.numeric_fraction == second.column.numeric_fraction == 1:
        is_equal |= np.isnan(values + other_values)
    indices, fold_label = indices[~is_equal], cache(casefold_cell)
    pairs = zip(first.text.gather(indices), second.text.gather(indices), strict=True)
    return np.compress([fold_label(label) != fold_label(other) for label, other in pairs], indices)


def _propose_truths(first: _PairedCells, second: _PairedCells) -> Iterator[Overrides]:
    """In a test report, `actual` is the model's output, and the truth is the output that the files share."""
    tables = first.selection.table, second.selection.table
    left, right = ({t.columns[o.index].header: t.columns[o.index] for o in t.outputs} for t in tables)
    for header in (header for header in left if header in right):
        if left[header].text.gather(first.rows).equals(right[header].text.gather(second.rows)):
            yield {"truth": header}


def _propose_remedies(
    first: _PairedCells, second: _PairedCells, conflicts: IntArray, options: Options
) -> list[Overrides]:
    """Nothing is proposed if the items are plainly different."""
    if first.text.n_unique() == len(first.rows) and first.text.sort().equals(second.text.sort()):
        return [{"id": (second.column.header,)}]
    # A cell that contains the other is the same item in a template.
    left, right = pl.lit(first.text.gather(conflicts)), pl.lit(second.text.gather(conflicts))
    is_long = pl.min_horizontal(left.str.len_chars(), right.str.len_chars()) >= _MIN_EMBEDDED_LENGTH
    is_embedded = is_long & (left.str.contains(right, literal=True) | right.str.contains(left, literal=True))
    is_edited = pl.select((~is_embedded).sum()).item() <= _MAX_EDITED_FRACTION * len(first.rows)
    headers = (second.column.header,)
    return [options.add_ignored(*headers)] if is_edited else []
