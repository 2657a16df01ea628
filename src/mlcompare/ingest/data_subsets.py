"""Rejects input that mixes subsets of the data, such as training and test rows."""

from collections.abc import Sequence

import numpy as np

from mlcompare.errors import InputError, format_list, format_value
from mlcompare.ingest.column_names import DATA_SUBSET_PATTERN, KEY_NAMES
from mlcompare.ingest.intermediates import LoadedTable
from mlcompare.ingest.schema import TableSchema
from mlcompare.options import Options
from mlcompare.patterns import define_pattern
from mlcompare.tables.column import Column, find_header_index, normalize_name
from mlcompare.tables.factorization import count_distinct, factorize_columns

_MAX_SUBSETS = 20
_TRAINING_PATTERN = define_pattern(r"train|训练")
_TEST_PATTERN = define_pattern(r"test|测试")
_FLAG_PATTERN = define_pattern(r"(is|in)_(train(ing)?|test)(_set)?")


def screen_columns(schema: TableSchema) -> list[Column]:
    """Return the columns without a role that may name subsets. A sorted preview holds only one subset."""
    outputs = {output.index for output in schema.outputs}
    return [
        column
        for column in schema.unassigned_columns
        if column.index not in outputs
        and (_is_subset_flag(column) or (not column.is_numeric and _select_subsets(_get_few_levels(column))))
    ]


def validate_single_subset(table: LoadedTable, options: Options) -> None:
    """A key must not mix any subsets, and no other column may mix training rows with held-out rows."""
    roles = table.roles
    keys = (*roles.keys.get("fold", ()), *roles.keys.get("dataset", ()))
    excluded = {roles.truth, *roles.series_indices, *roles.keys.get("sample", ()), roles.cluster}
    excluded |= {output.index for output in table.outputs}
    for index, column in table.columns.items():
        is_selected = any(find_header_index(name, [column.header]) is not None for name, _ in options.where)
        if (
            index in excluded
            or is_selected
            or (column.native.dtype.is_numeric() and not _is_subset_flag(column))
        ):
            continue
        levels = _get_few_levels(column, table)
        if held_out := _find_held_out_levels(column, levels, index in keys):
            raise _create_mixture_error(table, column, levels, held_out, options)
        if _is_split_within_datasets(table, column) and column.header not in options.id:
            raise _create_mixture_error(table, column, levels, levels, options)


def _get_few_levels(column: Column, table: LoadedTable | None = None) -> list[str]:
    if column.factorization.distinct_count > _MAX_SUBSETS:
        return []
    if table is None or table.where_mask is None:
        return column.levels
    return [column.levels[code] for code in np.unique(column.factorization.codes[table.where_mask])]


def _select_subsets(levels: Sequence[str]) -> list[str]:
    """Return the levels that name a subset, also with a qualifier, as in `test_ood`."""
    return [
        level
        for level in levels
        if any(map(DATA_SUBSET_PATTERN.fullmatch, [name := normalize_name(level), *name.split("_")]))
    ]


def _is_subset_flag(column: Column) -> bool:
    return _FLAG_PATTERN.fullmatch(column.normalized_name) is not None and column.is_binary


def _find_held_out_levels(column: Column, levels: Sequence[str], is_key: bool) -> list[str]:
    """Return the levels to select from, test sets first, if `levels` must not be pooled."""
    if len(levels) < 2:
        return []
    if _is_subset_flag(column):
        rows = np.flatnonzero(column.values == ("test" in column.normalized_name))
        return [column.text[int(row)] for row in rows[:1]]
    exact = [level for level in levels if DATA_SUBSET_PATTERN.fullmatch(normalize_name(level))]
    held_out = [level for level in _select_subsets(levels) if not _TRAINING_PATTERN.search(level.casefold())]
    has_training = any(_TRAINING_PATTERN.search(level.casefold()) for level in exact)
    if is_key and has_training and column.normalized_name == "split":
        held_out = held_out or [level for level in levels if level not in exact]
    if not has_training and not (is_key and len(exact) > 1):
        return []
    return sorted(held_out, key=lambda level: not _TEST_PATTERN.search(level.casefold()))


def _is_split_within_datasets(table: LoadedTable, column: Column) -> bool:
    """The scores of one data set under a random and a scaffold split are not two independent data sets."""
    key = table.get_key_columns("dataset")
    if (
        column.normalized_name not in KEY_NAMES["fold"]
        or column not in key
        or len(key) < 2
        or "sample" in table.roles.keys
    ):
        return False
    datasets = factorize_columns([other.factorization.codes for other in key if other is not column])
    pairs = factorize_columns([datasets.codes, column.factorization.codes])
    return 1 < datasets.distinct_count < count_distinct(pairs.codes)


def _create_mixture_error(
    table: LoadedTable, column: Column, levels: Sequence[str], choices: Sequence[str], options: Options
) -> InputError:
    return InputError(
        f"{table.name}: the column {format_value(column.title)} holds {format_list(levels)}, which must not "
        "be pooled. Select the rows to compare with --where.",
        *(options.add_condition(column.header, level) for level in choices),
    )
