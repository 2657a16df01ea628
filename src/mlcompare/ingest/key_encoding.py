"""Encodes the keys of all tables with shared integer codes."""

from collections.abc import Callable, Sequence, Set
from dataclasses import replace

import numpy as np
import polars as pl

from mlcompare.arrays import IntArray
from mlcompare.diagnostics import Diagnostic, DiagnosticCode
from mlcompare.errors import format_value
from mlcompare.facts import Basis, Fact
from mlcompare.ingest.column_names import KeyRole
from mlcompare.ingest.intermediates import (
    JoinKey,
    JoinKeys,
    LoadedTable,
    Partition,
    RowSelection,
    combine_key_codes,
)
from mlcompare.ingest.key_roles import list_key_options
from mlcompare.ingest.time_parsing import parse_times
from mlcompare.options import Options
from mlcompare.presets import Preset
from mlcompare.tables.column import find_header_index
from mlcompare.tables.factorization import count_distinct, factorize_series

type _RedundancyCheck = Callable[[Sequence[RowSelection], JoinKeys], bool]

_KEY_ORDER: tuple[KeyRole, ...] = ("dataset", "run", "fold", "sample", "epoch")  # outermost first


def encode_keys(tables: Sequence[LoadedTable]) -> JoinKeys:
    """An outer key that is constant within every table is omitted."""
    keys = {}
    for role in _KEY_ORDER:
        if not (columns := {table: key for table in tables if (key := table.get_key_columns(role))}):
            continue
        cells = {
            table: concatenate_text([column.text for column in key]) if key[1:] else key[0].native
            for table, key in columns.items()
        }
        first_key = next(iter(columns.values()))
        if len(columns) == len(first_key) == 1:
            codes = dict.fromkeys(columns, first_key[0].factorization.codes)
        elif len(columns) > 1 and role == "sample" and any(table.roles.temporal.time for table in columns):
            codes = _encode_cells({table: _normalize_times(table) for table in columns}, role)
        else:
            codes = _encode_cells(cells, role)
        if role == "sample" or not all((values == values[0]).all() for values in codes.values()):
            keys[role] = JoinKey(tuple(column.title for column in first_key), cells, codes)
    return keys


def drop_redundant_keys(
    partition: Partition, options: Options, preset: Preset
) -> tuple[Partition, list[Diagnostic]]:
    """Remove the inferred keys that identify no row and that would only obstruct the join."""
    keys, diagnostics = dict(partition.keys), []
    selections = list(dict.fromkeys(output.selection for output in partition.outputs))
    if len(keys) < 2 or partition.truth or not preset.is_paired:
        return partition, []
    if any(selection.table not in key.codes for key in keys.values() for selection in selections):
        return partition, []
    checks: tuple[tuple[KeyRole, _RedundancyCheck, str], ...] = (
        ("sample", _is_dataset_alias, "it has one value per data set"),
        ("run", _is_model_specific_seed, "its values differ between the models"),
    )
    for role, is_redundant, evidence in checks:
        if role not in keys or role in list_key_options(options):
            continue
        if any(find_header_index(name, keys[role].headers) is not None for name in options.id):
            continue
        if is_redundant(selections, keys):
            key = keys.pop(role)
            fact = Fact(
                subject="column",
                value="ignored",
                basis=Basis.CORROBORATED,
                evidence=evidence,
                columns=key.headers,
                declaration=options.add_ignored(*key.headers),
            )
            message = f"Did not pair the rows by {format_value(key.title)}: {evidence}."
            diagnostics.append(Diagnostic(DiagnosticCode.ROLE_ASSUMED, message, fact))
    return replace(partition, keys=keys), diagnostics


def _is_dataset_alias(selections: Sequence[RowSelection], keys: JoinKeys) -> bool:
    """In one data set, which has no data set key, the alias is constant."""
    if "epoch" in keys or not keys.keys() & {"run", "fold"}:
        return False
    return all(
        _is_determined(selection, keys, "sample", keys.keys() & {"dataset"}) for selection in selections
    )


def _is_model_specific_seed(selections: Sequence[RowSelection], keys: JoinKeys) -> bool:
    if not keys.keys() & {"fold", "sample"}:
        return False
    first, *others = (np.flatnonzero(np.bincount(keys["run"].get_codes(s))) for s in selections)
    if all(np.array_equal(first, other) for other in others):
        return False
    return all(_is_determined(selection, keys, "run", keys.keys() - {"run"}) for selection in selections)


def _is_determined(selection: RowSelection, keys: JoinKeys, role: KeyRole, others: Set[KeyRole]) -> bool:
    """Return whether the key `role` has one value for each combination of the keys `others`."""
    group_count = count_distinct(combine_key_codes(selection, keys, [*others])) if others else 1
    return count_distinct(combine_key_codes(selection, keys, [role, *others])) <= group_count


def concatenate_text(columns: Sequence[pl.Series]) -> pl.Series:
    text, *others = columns
    for other in others:
        text = text + " / " + other
    return text


def _normalize_times(table: LoadedTable) -> pl.Series:
    """Return the text of the sample key in a form in which `2024-01-31 00:00` equals `31/01/2024`."""
    parts = []
    for column in table.get_key_columns("sample"):
        times = parse_times([column]) if column.index in table.roles.temporal.clock_indices else None
        parsed = column.text if times is None else pl.Series(times, nan_to_null=True).cast(pl.String)
        parts.append(parsed.fill_null(column.text))
    return concatenate_text(parts)


def _encode_cells(cells: dict[LoadedTable, pl.Series], role: KeyRole) -> dict[LoadedTable, IntArray]:
    parts = [*cells.values()]
    if not all(part.dtype.is_integer() and part.dtype == parts[0].dtype for part in parts):
        parts = [part.cast(pl.String) for part in parts]
        if role in ("fold", "run"):  # pandas writes integers as 1.0 if their column has had a missing value
            parts = [part.str.strip_suffix(".0") for part in parts]
    codes = factorize_series(pl.concat(parts)).codes
    return dict(zip(cells, np.split(codes, np.cumsum([*map(len, parts)])[:-1]), strict=True))
