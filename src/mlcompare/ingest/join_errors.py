"""Describes missing, duplicate and conflicting keys, with counts and examples, in a single error."""

from collections.abc import Iterator, Sequence

import numpy as np

from mlcompare.arrays import BoolArray, IntArray
from mlcompare.errors import InputError, format_count, format_list, format_option, format_value
from mlcompare.facts import Overrides
from mlcompare.ingest.column_names import KEY_NAMES, KeyRole, is_score_name
from mlcompare.ingest.intermediates import (
    JoinKeys,
    JoinPlan,
    JoinResult,
    LoadedTable,
    RowSelection,
    find_null_keys,
    format_key_titles,
)
from mlcompare.ingest.row_content import has_content_name, list_unused_columns, load_unused_columns
from mlcompare.ingest.schema import OutputKind
from mlcompare.options import Options
from mlcompare.tables.factorization import count_distinct, factorize_columns

_MAX_EXAMPLES = 3
_MAX_PROBLEMS = 8
_MAX_CONDITIONS = 30
_UNPAIRED_REMEDY: Overrides = frozendict(command="unpaired")


def propose_missing_policies(is_partial: bool, is_result: bool) -> tuple[str, list[Overrides]]:
    """Return the advice and the remedies for missing values. `is_partial`: only some models lack them."""
    advice = {
        "worst": "--missing worst to count such results as the worst possible",
        "drop": "--missing drop to exclude such rows",
    }
    policies = ["worst", "drop"] if is_partial else ["drop", "worst"] if is_result else ["drop"]
    return "pass " + ", or ".join(advice[name] for name in policies), [{"missing": name} for name in policies]


def combine_join_errors(
    missing: Sequence[InputError], duplicates: Sequence[InputError], conflicts: Sequence[InputError]
) -> InputError:
    problems = [*missing, *duplicates, *conflicts]
    lines = [problem.message for problem in problems[:_MAX_PROBLEMS]]
    if len(problems) > len(lines):
        lines.append(f"There are {len(problems) - len(lines):,} more such problems.")
    if missing and _UNPAIRED_REMEDY in missing[0].remedies:
        lines.append("The models share no key. Write the keys in one notation, or use the unpaired command.")
    elif missing:
        lines.append(
            "Add the missing rows; or pass --missing worst to count them as the worst possible, or --missing "
            "drop to compare only the rows common to all models."
        )
    message = lines[0] if len(lines) == 1 else "\n  ".join(["the rows cannot be paired.", *lines])
    # A wrong key also causes the other problems. The remedies of those that remain are found in turn.
    return InputError(message, *(duplicates or conflicts or missing)[0].remedies)


def validate_row_counts(selections: Sequence[RowSelection], has_key: bool) -> None:
    first = selections[0]
    for selection in selections:
        if len(selection.rows) != len(first.rows):
            raise InputError(
                f"{first.title} has {format_count(len(first.rows), 'row')} and {selection.title} has "
                f"{len(selection.rows):,}, and "
                f"{'the key is not unique' if has_key else 'no key pairs them'}. Name the key with --id; "
                "or, if the rows are not paired, use the unpaired command.",
                *({"id": (header,)} for header in _list_possible_keys(selections)),
                _UNPAIRED_REMEDY,
            )


def _list_possible_keys(selections: Sequence[RowSelection]) -> list[str]:
    """Return the headers of unused text columns whose values mostly occur in every table."""
    tables = dict.fromkeys(selection.table for selection in selections)
    first, *others = ({c.header: c for c in list_unused_columns(table)} for table in tables)
    return [
        header
        for header, column in first.items()
        if not column.is_numeric and column.factorization.distinct_count > len(selections)
        if all(
            header in o and 2 * len({*column.levels} & {*o[header].levels}) > len(column.levels)
            for o in others
        )
    ]


def format_examples(table: LoadedTable, rows: IntArray, keys: JoinKeys, roles: Sequence[KeyRole]) -> str:
    rows = rows[:_MAX_EXAMPLES]
    columns = [keys[role].get_text(table, rows) for role in roles if table in keys[role].cells]
    return format_list(" / ".join(text[index] or "" for text in columns) for index in range(len(rows)))


def describe_duplicate_keys(
    selection: RowSelection, codes: IntArray, keys: JoinKeys, roles: Sequence[KeyRole], options: Options
) -> Iterator[InputError]:
    """`codes` holds the combined key of each row of `selection`."""
    counts, table = np.bincount(codes), selection.table
    if counts.max(initial=0) < 2:
        return
    if len(duplicates := np.flatnonzero((counts[codes] > 1) & ~find_null_keys(selection, keys, roles))):
        examples = selection.rows[duplicates[np.sort(np.unique(codes[duplicates], return_index=True)[1])]]
        rows = selection.rows[codes == codes[duplicates[0]]][:2]
        first_line, second_line = table.batch.line_numbers[rows]
        key_headers = [column.header for role in roles for column in table.get_key_columns(role)]
        advice, remedies = _propose_key_remedies(table, rows, key_headers, options)
        is_binary = any(
            table.columns[o.index].is_binary for o in table.outputs if o.kind is OutputKind.PRECOMPUTED
        )
        if is_binary and len(duplicates) == len(codes) and roles == ["sample"] and not options.metric:
            advice += " If the rows are samples of each problem, pass --metric pass@1."
            remedies.append({"metric": ("pass@1",)})
        unit = table.batch.location.unit
        lines = f" ({unit}s {first_line} and {second_line})" if unit else ""
        yield InputError(
            f"{selection.title} has {format_count(len(examples), 'duplicate value')} of the key "
            f"{format_key_titles(keys, roles)}, such as {format_examples(table, examples, keys, roles)}"
            f"{lines}. {advice}",
            *remedies,
        )


def describe_conditions(selection: RowSelection, codes: IntArray, options: Options) -> Iterator[InputError]:
    """Find a column, such as a language or a temperature, that divides every problem's samples evenly."""
    table, problem_count = selection.table, count_distinct(codes)
    source = table.source.table
    candidates = [
        index
        for index, column in source.preview_columns.items()
        if index not in table.roles.assigned_indices and column.normalized_name not in KEY_NAMES["run"]
        if column.factorization.distinct_count <= _MAX_CONDITIONS and not column.is_binary
    ]
    for column in load_unused_columns(table, candidates) if problem_count > 2 else ():
        levels = column.factorization.codes[selection.rows]
        level_count, sizes = count_distinct(levels), np.bincount(factorize_columns([codes, levels]).codes)
        frequencies = np.bincount(sizes)
        is_sample_number = column.is_integer and (frequencies.argmax() == 1 or column.values.min() in (0, 1))
        if (
            level_count > 1
            and frequencies.max() >= 0.9 * problem_count * level_count
            and not is_sample_number
        ):
            yield InputError(
                f"{selection.title} has every problem under {level_count} values of "
                f"{format_value(column.header)}. Compare them as tasks with --dataset, select one with "
                "--where, or pool them with --ignore.",
                {"dataset": column.header},
                *(options.add_condition(column.header, level) for level in column.levels[:2]),
                options.add_ignored(column.header),
            )


def _propose_key_remedies(
    table: LoadedTable, duplicate_rows: IntArray, key_headers: Sequence[str], options: Options
) -> tuple[str, list[Overrides]]:
    """Name a column in which the two rows differ, if the preview has one."""
    source = table.source.table
    excluded = table.roles.assigned_indices | {
        output.index
        for output in table.outputs
        if output.kind is not OutputKind.PRECOMPUTED or is_score_name(output.metric or "score")
    }
    previews = source.preview_columns
    # A table that is sorted by the column has only one of its values in the preview.
    candidates = [
        index
        for index, column in previews.items()
        if column.header and index not in excluded
        if 2 * column.factorization.distinct_count <= len(column.batch)
    ]
    for column in load_unused_columns(table, candidates):
        first, second = column.text.gather(duplicate_rows).to_list()
        if first == second or not column.is_grouping:
            continue
        header, levels = column.header, [level for level in column.levels if level]
        advice = (
            f"They differ in {format_value(header)}: select one with "
            f"{format_option('--where', f'{header}={first}')}, or add the column to --id or --model-column."
        )
        model_headers = (source.headers[index] for index in table.roles.model)
        as_model: Overrides = {"model_column": (*model_headers, header)}
        as_key: Overrides = {"id": (*key_headers, header)}
        subsets = [options.add_condition(header, level) for level in levels[:2]]
        # Repeats of an item are not independent, so the column extends the key only if the items differ.
        if _has_distinct_items(table):
            return advice, [as_key, *subsets]
        is_single_model = len(table.outputs) == 1 and not table.roles.model
        return advice, [as_model, *subsets] if is_single_model else [*subsets, as_model]
    return "Remove the duplicate rows, or name every column of the key with --id.", []


def _has_distinct_items(table: LoadedTable) -> bool:
    """Return whether the ids restart in each group, as opposed to repeating the same items."""
    if not (key := table.get_key_columns("sample")):
        return False
    content = [c.index for c in list_unused_columns(table) if has_content_name(c, table)]
    witnesses = [
        *load_unused_columns(table, content),
        *(table.columns[i] for i in [table.roles.truth] if i is not None),
    ]
    codes = [key_column.factorization.codes for key_column in key]
    key_count = factorize_columns(codes).distinct_count
    return any(
        factorize_columns([*codes, w.factorization.codes]).distinct_count > key_count for w in witnesses
    )


def _has_disjoint_keys(is_present: BoolArray) -> bool:
    """`is_present` has one row per selection. A selection without rows lacks a whole task."""
    masks = is_present[is_present.any(axis=1)]
    return not (masks[1:] & masks[:1]).any(axis=1).all()


def describe_missing_keys(
    joined: JoinResult, keys: JoinKeys, plan: JoinPlan, options: Options
) -> Iterator[InputError]:
    rows, roles = joined.rows, plan.matched
    if options.missing == "drop" or not any((table_rows < 0).any() for table_rows in rows.values()):
        return
    is_present = np.array([table_rows >= 0 for s, table_rows in rows.items() if not s.table.source.is_truth])
    is_partial = is_present.any(axis=0) & ~is_present.all(axis=0)
    _, remedies = propose_missing_policies(bool(is_partial.any()), not is_present.any(axis=0).all())
    if _has_disjoint_keys(is_present):
        # The rows are not pairs. Imputing all of them would compare the models with nothing but the worst.
        remedies = [_UNPAIRED_REMEDY]
    elif options.missing == "worst":
        return
    for selection, table_rows in rows.items():
        if (is_missing := table_rows < 0).any():
            other = next(other for other in rows if rows[other][is_missing.argmax()] >= 0)
            other_rows = rows[other][is_missing & (rows[other] >= 0)]
            examples = format_examples(other.table, other_rows, keys, roles)
            row_count = int(joined.frequencies @ is_missing)
            yield InputError(
                f"{selection.title} is missing {format_count(row_count, 'value')} of the key "
                f"{format_key_titles(keys, roles)}, such as {examples} "
                f"({other.table.batch.format_location(other_rows[0])}).",
                *remedies,
            )
