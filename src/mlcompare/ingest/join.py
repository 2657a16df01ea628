"""Plans and executes the join of the models' rows with each other and with the truth."""

from collections.abc import Sequence

import numpy as np

from mlcompare.arrays import IntArray
from mlcompare.errors import InputError, format_value
from mlcompare.ingest import join_errors
from mlcompare.ingest.column_names import KeyRole
from mlcompare.ingest.intermediates import (
    JoinKeys,
    JoinPlan,
    JoinResult,
    Partition,
    RowSelection,
    combine_key_codes,
    find_null_keys,
)
from mlcompare.ingest.join_conflicts import describe_conflicts
from mlcompare.options import Options
from mlcompare.tables.factorization import (
    compute_occurrence_index,
    count_distinct,
    create_indices,
    factorize_columns,
)

type _JoinedRows = dict[RowSelection, IntArray]  # the table row of each joined row; -1 if absent


def plan_join(
    selections: Sequence[RowSelection],
    partition: Partition,
    averaged: Sequence[KeyRole],
    has_sample_rows: bool,
    options: Options,
) -> JoinPlan:
    keys, truth = partition.keys, partition.truth
    matched = find_shared_keys(selections, keys)
    lacks_sample_key = "sample" in keys and "sample" not in matched
    if ("sample" in keys and truth) or (lacks_sample_key and not is_unique_key(selections, keys, matched)):
        _require_key([*selections, *filter(None, [truth])], keys, "sample")
    if "dataset" in keys and "sample" not in matched:
        _require_key(selections, keys, "dataset")
    ids = {*map(str.casefold, options.id)}
    declared = [role for role in matched if ids & {*map(str.casefold, keys[role].headers)}]
    if declared != matched and is_unique_key(selections, keys, declared):
        matched = declared
    if truth and not any(truth.table in keys[role].codes for role in matched):
        matched = []
    matched = [role for role in matched if role not in averaged]
    can_repeat = has_sample_rows and "sample" not in matched and not averaged
    is_positional = not matched or (can_repeat and not is_unique_key(selections, keys, matched))
    operands = [*selections, *filter(None, [truth])]
    unordered = [operand for operand in operands if not operand.table.batch.location.unit]
    if is_positional and unordered and operands[1:]:
        raise InputError(
            f"the rows of {unordered[0].title} have no order, so they cannot be paired by position. Name "
            "the key with --id."
        )
    return JoinPlan(tuple(matched), tuple(averaged), is_positional)


def find_shared_keys(selections: Sequence[RowSelection], keys: JoinKeys) -> list[KeyRole]:
    return [role for role in keys if all(selection.table in keys[role].codes for selection in selections)]


def is_unique_key(selections: Sequence[RowSelection], keys: JoinKeys, roles: Sequence[KeyRole]) -> bool:
    if not roles or (selections[0].table.groups and "sample" not in roles):
        return False
    return all(
        count_distinct(combine_key_codes(selection, keys, roles)) == len(selection.rows)
        for selection in selections
    )


def _require_key(selections: Sequence[RowSelection], keys: JoinKeys, role: KeyRole) -> None:
    key = keys[role]
    for selection in selections:
        if selection.table not in key.codes:
            raise InputError(
                f"{next(iter(key.codes)).name} has the key {format_value(key.title)}, but "
                f"{selection.table.name} has no matching column. Give the column the same name in both, and "
                "pass it to --id."
            )


def join_rows(
    selections: Sequence[RowSelection], partition: Partition, plan: JoinPlan, options: Options
) -> JoinResult:
    """Return the outer join. A row that some selections lack is an error, unless --missing allows it."""
    keys, truth = partition.keys, partition.truth
    # The table of --truth can lack the models' outer keys.
    truth_roles = tuple(role for role in plan.matched if truth and truth.table in keys[role].codes)
    is_broadcast = truth_roles != plan.matched
    operands = [*selections, truth] if truth and not is_broadcast else selections
    key_codes, row_count = _encode_rows(operands, keys, plan)
    rows = {operand: _find_first_rows(operand.rows, key_codes[operand], row_count) for operand in operands}
    duplicates: list[InputError] = []
    for operand in () if plan.is_positional else operands:
        if plan.averaged and operand.table.roles.keys.get("epoch") == ():
            duplicates += join_errors.describe_conditions(operand, key_codes[operand], options)
            continue  # replicates that are not numbered cannot be told from duplicates
        roles = [
            *plan.matched,
            *(role for role in plan.averaged if role in keys and operand.table in keys[role].codes),
        ]
        codes = combine_key_codes(operand, keys, roles) if plan.averaged else key_codes[operand]
        duplicates += join_errors.describe_duplicate_keys(operand, codes, keys, roles, options)
    if truth and is_broadcast:
        rows[truth] = _broadcast_truth(truth, rows, keys, truth_roles)
        codes = combine_key_codes(truth, keys, truth_roles)
        duplicates += join_errors.describe_duplicate_keys(truth, codes, keys, truth_roles, options)
    replicates = {selection: (selection.rows, key_codes[selection]) for selection in selections}
    joined = JoinResult(row_count, rows, replicates if plan.averaged else {})
    is_requested = np.ones(row_count, bool)
    for selection, table_rows in rows.items():
        if selection.table.where_mask is not None:
            is_requested &= (table_rows < 0) | selection.table.where_mask[table_rows]
    joined = joined.select_rows(is_requested)
    missing = [*join_errors.describe_missing_keys(joined, keys, plan, options)]
    conflicts = [*describe_conflicts(joined, keys, plan, options)]
    if missing or duplicates or conflicts:
        raise join_errors.combine_join_errors(missing, duplicates, conflicts)
    return joined


def _encode_rows(
    selections: Sequence[RowSelection], keys: JoinKeys, plan: JoinPlan
) -> tuple[dict[RowSelection, IntArray], int]:
    """Return the index of each row's key in the union of all keys, and the size of that union."""
    if plan.is_positional:
        join_errors.validate_row_counts(selections, bool(plan.matched))
        if len(selections) == 1 or not plan.matched:
            return dict.fromkeys(selections, create_indices(len(selections[0].rows))), len(selections[0].rows)
    offsets = np.cumsum([len(selection.rows) for selection in selections])[:-1]
    columns = [np.concatenate([*map(keys[role].get_codes, selections)]) for role in plan.matched]
    union = factorize_columns(columns)
    has_null_key = np.concatenate([find_null_keys(selection, keys, plan.matched) for selection in selections])
    if plan.is_positional or has_null_key.any():
        occurrences = np.concatenate([*map(compute_occurrence_index, np.split(union.codes, offsets))])
        if not plan.is_positional:
            occurrences *= has_null_key  # rows without a key are distinct rows, not duplicates
        union = factorize_columns([union.codes, occurrences])
    return dict(zip(selections, np.split(union.codes, offsets), strict=True)), union.distinct_count


def _find_first_rows(rows: IntArray, key_codes: IntArray, key_count: int) -> IntArray:
    first_rows = np.full(key_count, -1, rows.dtype)
    first_rows[key_codes[::-1]] = rows[::-1]
    return first_rows


def _broadcast_truth(
    truth: RowSelection, rows: _JoinedRows, keys: JoinKeys, roles: Sequence[KeyRole]
) -> IntArray:
    """Return the truth row of each joined row, where one true value applies to several runs."""
    columns = []
    for key in (keys[role] for role in roles):
        codes = [np.where(rows[other] >= 0, key.codes[other.table][rows[other]], 0) for other in rows]
        columns.append(np.concatenate([key.get_codes(truth), np.max(codes, axis=0)]))
    union = factorize_columns(columns)
    truth_codes, joined_codes = np.split(union.codes, [len(truth.rows)])
    return _find_first_rows(truth.rows, truth_codes, union.distinct_count)[joined_codes]
