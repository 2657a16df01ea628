"""Completes the keys, the truth and the other shared columns of joined rows that some tables lack."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from mlcompare.arrays import BoolArray
from mlcompare.ingest.intermediates import (
    JoinKeys,
    JoinResult,
    RoleSelector,
    RowSelection,
    find_role_columns,
    select_key_column,
)
from mlcompare.tables.column import Column, create_columns


def complete_role_columns(joined: JoinResult, keys: JoinKeys) -> tuple[JoinResult, JoinKeys]:
    """Precede the first selection of each role with a copy whose gaps the other selections fill.

    Later stages read each role from the first selection that has it, so they need not know of gaps.
    """
    providers = [
        columns
        for selector in _list_selectors(joined)
        if (columns := find_role_columns(joined.rows, selector))
    ]
    incomplete = {
        selection
        for columns in providers
        for selection, column in [next(iter(columns.items()))]
        if joined.rows[selection].min() < 0
        or (len(columns) > 1 and not _find_valid_rows(joined, selection, column).all())
    }
    completed_rows, completed_keys = {}, dict(keys)
    for selection, rows in joined.rows.items():
        if selection not in incomplete:
            continue
        table = selection.table
        cells = {
            columns[selection].index: _coalesce_cells(joined, columns)
            for columns in providers
            if selection in columns
        }
        # A row that the table lacks is located at the table's last row.
        batch = replace(table.batch.select_columns([]).select_rows(rows), columns=cells)
        copy = replace(table, batch=batch, columns=create_columns(batch, table.source.table.headers))
        completed_rows[RowSelection(copy, np.arange(joined.row_count), selection.title)] = np.arange(
            len(rows)
        )
        for role, key in keys.items():
            if table in key.codes:
                sources = [
                    (other.table, joined.rows[other]) for other in joined.rows if other.table in key.codes
                ]
                text = _coalesce_series([(key.get_text(t, r), r >= 0) for t, r in sources])
                codes = np.max([np.where(r >= 0, key.codes[t][r], 0) for t, r in sources], axis=0)
                key = completed_keys[role]
                completed_keys[role] = replace(
                    key, cells={**key.cells, copy: text}, codes={**key.codes, copy: codes}
                )
    return replace(joined, rows=completed_rows | joined.rows), completed_keys


def _list_selectors(joined: JoinResult) -> list[RoleSelector]:
    def select_grouping(name: str) -> RoleSelector:
        return lambda roles: roles.grouping.get(name)

    assignments = [table.roles for table in dict.fromkeys(selection.table for selection in joined.rows)]
    key_columns = {
        (role, i) for roles in assignments for role, key in roles.keys.items() for i in range(len(key))
    }
    return [
        *map(select_grouping, {name for roles in assignments for name in roles.grouping}),
        *(select_key_column(role, index) for role, index in key_columns),
        lambda roles: roles.cluster,
        lambda roles: roles.count,
        lambda roles: roles.truth,
    ]


def _find_valid_rows(joined: JoinResult, selection: RowSelection, column: Column) -> BoolArray:
    rows, is_truth = joined.rows[selection], column.index == selection.table.roles.truth
    return (rows >= 0) & ~(column.nan_mask if is_truth and column.is_numeric else column.null_mask)[rows]


def _coalesce_cells(joined: JoinResult, columns: Mapping[RowSelection, Column]) -> pl.Series:
    has_common_dtype = len({column.native.dtype for column in columns.values()}) == 1
    cells = [
        (
            (column.native if has_common_dtype else column.text).gather(joined.rows[selection]),
            selection,
            column,
        )
        for selection, column in columns.items()
    ]
    valid = [(series, _find_valid_rows(joined, selection, column)) for series, selection, column in cells]
    present = [(series, joined.rows[selection] >= 0) for series, selection, _ in cells]
    return _coalesce_series([*valid, *present])


def _coalesce_series(candidates: Sequence[tuple[pl.Series, BoolArray]]) -> pl.Series:
    """Return, for each row, the value of the first series whose mask is set; otherwise null."""
    branches = (pl.when(pl.Series(mask)).then(series) for series, mask in candidates)
    return pl.select(pl.coalesce(branches)).to_series()
