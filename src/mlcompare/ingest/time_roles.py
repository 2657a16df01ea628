"""Assigns the columns of time series: the time, the forecast origin, the series and the interval bounds."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations, permutations

import numpy as np

from mlcompare.arrays import FloatArray
from mlcompare.errors import InputError, format_list, format_value
from mlcompare.ingest import time_parsing
from mlcompare.ingest.key_roles import has_item_name, is_float, is_shared_by_models, is_unique_key
from mlcompare.ingest.schema import TableSchema, TimeRoles
from mlcompare.options import Options
from mlcompare.patterns import define_pattern
from mlcompare.tables.column import Column
from mlcompare.tables.factorization import factorize_columns

BOUND_PATTERN = define_pattern(r"(.+)[-_](lo|hi|lower|upper)(?:[-_](\d+(?:\.\d+)?))?")
ORIGIN_PATTERN = define_pattern(r"cutoff|origin")
_SERIES_NAMES = ("unique_id", "series", "series_id")
_MIN_DISTINCT_FRACTION = 0.8  # above it, repeated keys are duplicates, not groups of rows
_MAX_CANDIDATES = 8


def assign_time_roles(schemas: list[TableSchema], options: Options) -> list[TableSchema]:
    """A time is a key only if the tables share its values, unlike the times at which they were logged."""
    assigned = [_assign_table(schema, options) for schema in schemas]
    temporal = [schema for schema in assigned if schema.roles.temporal.time]
    if is_time_declared(options) or len(schemas) == 1:
        return assigned
    if len(temporal) < len(schemas):
        return schemas
    first, *others = (_load_times(schema, schema.roles.temporal.time) for schema in temporal)
    return assigned if all(np.isin(first, other).any() for other in others) else schemas


def is_time_declared(options: Options) -> bool:
    return bool(options.time or options.series or options.horizon or options.rows == "time_steps")


def _assign_table(schema: TableSchema, options: Options) -> TableSchema:
    roles, is_declared = schema.roles, is_time_declared(options)
    if not is_declared and (schema.source.adapted.layout or roles.keys.keys() & {"fold", "epoch"}):
        return schema
    time, origin = _find_time_columns(schema, options)
    if not time:
        return schema
    temporal = replace(roles.temporal, time=time, origin=origin, bounds=_find_bounds(schema, options))
    outer = [index for role, key in roles.keys.items() if role != "sample" for index in key]
    has_other_key = is_unique_key(outer, schema) or _has_row_id(schema, temporal, outer)
    if not is_declared and (has_other_key or _is_event_time(schema, time)):
        return schema
    if options.id and not has_other_key:
        ids = [index for index in roles.keys.get("sample", ()) if index not in temporal.indices]
        temporal = replace(temporal, series=(*temporal.series, *ids))
    series, distinct_fraction = _find_series(schema, temporal, outer, options)
    if distinct_fraction < _MIN_DISTINCT_FRACTION and not is_declared:
        return schema
    temporal, keys = replace(temporal, series=series), dict(roles.keys)
    # Equally spaced times that repeat are duplicates, which the join reports. Events can coincide.
    is_key = distinct_fraction == 1 or (
        distinct_fraction >= _MIN_DISTINCT_FRACTION and time_parsing.is_regular(_load_times(schema, time))
    )
    if is_key and not has_other_key:
        keys["sample"] = (*series, *temporal.clock_indices)
        return schema.replace_roles(temporal=temporal, keys=keys, has_named_sample_key=True)
    return schema.replace_roles(temporal=temporal)


def _list_free_columns(schema: TableSchema, options: Options) -> list[Column]:
    """The columns without a role, and those whose role is compatible with that of a time or a series."""
    roles = schema.roles
    compatible = {*roles.keys.get("sample", ()), *roles.grouping.values(), roles.cluster}
    excluded = (roles.assigned_indices - compatible) | {roles.truth, *roles.series_indices}
    excluded |= {index for role, key in roles.keys.items() if role != "sample" for index in key}
    return [
        column
        for index, column in schema.preview.items()
        if index not in excluded and column.header not in (*options.model, *options.metric)
    ]


def find_time_candidates(schema: TableSchema, options: Options) -> list[Column]:
    """Return the preview of each column that may be a time, the one with the most distinct values first."""
    columns = _list_free_columns(schema, options)
    if not (found := [*filter(time_parsing.has_dates, columns)]):
        # The preview of shuffled rows is not equally spaced.
        named = [column.index for column in columns if time_parsing.has_time_name(column)]
        loaded = (
            [schema.preview[i] for i in named] if schema.source.table.is_large else schema.load_columns(named)
        )
        found = [schema.preview[column.index] for column in loaded if time_parsing.is_time_index(column)]
    return sorted(found, key=lambda column: -column.factorization.distinct_count)


def _find_time_columns(schema: TableSchema, options: Options) -> tuple[tuple[int, ...], int | None]:
    """Return the columns whose sum is the time, and the column of the forecast origin."""
    declared = [schema.preview[index] for index in schema.roles.temporal.time]
    if declared and time_parsing.parse_times(declared) is None:
        raise InputError(
            f"--time: {format_value(declared[0].header)} holds {format_list(declared[0].levels, 3)}, which "
            "are neither dates nor numbers, so their order is unknown. Write them as 2024-01-31."
        )
    candidates = [*dict.fromkeys([*declared, *find_time_candidates(schema, options)])]
    for time, origin in permutations(candidates[:_MAX_CANDIDATES], 2):
        if {*declared} <= {time, origin} and _is_origin(origin, time):
            return (time.index,), origin.index
    indices = [column.index for column in candidates[:1]]
    for column in _list_free_columns(schema, options) if indices and not declared else ():
        if column.is_integer and time_parsing.is_calendar_part(column):
            counts = (_count_distinct(schema.preview, key) for key in (indices, [*indices, column.index]))
            is_part = time_parsing.is_calendar_part(candidates[0]) and column in candidates[1:]
            indices += [column.index] * (is_part or len({*counts}) > 1)
    return tuple(indices), None


def _is_origin(origin: Column, time: Column) -> bool:
    """An origin precedes its time by one of a few lead times."""
    earlier, later = (time_parsing.parse_times([column]) for column in (origin, time))
    if earlier is None or later is None or time_parsing.is_calendar_part(origin):
        return False
    if not len(leads := (later - earlier)[~np.isnan(later - earlier)]) or leads.min() <= 0:
        return False
    return bool(ORIGIN_PATTERN.search(origin.normalized_name)) or (
        2 * len(np.unique(leads)) <= len(leads)
        and origin.factorization.distinct_count <= time.factorization.distinct_count
    )


def _find_bounds(schema: TableSchema, options: Options) -> tuple[int, ...]:
    """`ETS-lo-90` and `ETS-hi-90` bound a prediction interval."""
    matches = {c: m for c in schema.unassigned_columns if (m := BOUND_PATTERN.fullmatch(c.header))}
    counts = Counter(match.group(1, 3) for match in matches.values())
    return tuple(
        column.index
        for column, match in matches.items()
        if counts[match.group(1, 3)] == 2 and column.header not in options.model
    )


def _has_row_id(schema: TableSchema, temporal: TimeRoles, outer: Sequence[int]) -> bool:
    """Return whether another key identifies the rows, as the id of an event does."""
    keys = [schema.roles.keys.get("sample", ())]
    keys += [(c.index,) for c in schema.unassigned_columns if has_item_name(c.header) and not is_float(c)]
    for key in keys:
        if not key or {*key} & {*temporal.indices} or schema.preview[key[0]].is_index:
            continue
        indices = [*key, *outer, *schema.roles.series_indices]
        # In a panel that is sorted by time, the preview can hold each series once.
        is_one_step = _count_distinct(schema.preview, temporal.time) == 1
        columns = {c.index: c for c in schema.load_columns(indices)} if is_one_step else schema.preview
        if _count_distinct(columns, indices) > _MIN_DISTINCT_FRACTION * len(columns[key[0]].batch):
            return True
    return False


def _is_event_time(schema: TableSchema, time: Sequence[int]) -> bool:
    """Such a time is not shared by the models, or is in a log whose rows are enough to show a dependence."""
    columns = [schema.preview[index] for index in time]
    if not is_shared_by_models(columns[0], schema):
        return True
    times = time_parsing.parse_times(columns)
    return schema.source.table.is_large and times is not None and not time_parsing.is_regular(times)


def _find_series(
    schema: TableSchema, temporal: TimeRoles, outer: Sequence[int], options: Options
) -> tuple[tuple[int, ...], float]:
    """Return the fewest columns that make the times unique, and the fraction of distinct keys with them."""
    base = [*temporal.clock_indices, *temporal.series, *outer, *schema.roles.series_indices]
    free = [c for c in _list_free_columns(schema, options) if c.index not in base and not is_float(c)]
    free = [column for column in free if column.header and not column.is_index]
    free.sort(key=lambda column: (column.normalized_name not in _SERIES_NAMES, not _is_identifier(column)))
    indices = [column.index for column in free[:_MAX_CANDIDATES]]
    preview_fraction = partial(_compute_distinct_fraction, schema.preview, base)
    subsets = [subset for size in (0, 1, 2) for subset in combinations(indices, size)]
    if not (subsets := [s for s in subsets if preview_fraction(s) >= _MIN_DISTINCT_FRACTION]):
        return temporal.series, 0.0
    columns = {column.index: column for column in schema.load_columns([*base, *{*s for s in subsets}])}
    best: tuple[int, ...] = ()
    time_fraction = _compute_distinct_fraction(columns, base, ())
    best_fraction = time_fraction
    for subset in filter(None, subsets):
        if best_fraction == 1:
            break
        is_plausible = _can_be_series([columns[index] for index in subset], time_fraction)
        fraction = _compute_distinct_fraction(columns, base, subset) if is_plausible else 0
        if fraction >= _MIN_DISTINCT_FRACTION and (fraction == 1 or best_fraction < _MIN_DISTINCT_FRACTION):
            best, best_fraction = subset, fraction
    series = sorted((*temporal.series, *best), key=lambda index: schema.preview[index].normalized_name)
    return tuple(series), best_fraction


def _can_be_series(columns: Sequence[Column], time_fraction: float) -> bool:
    """`time_fraction` is the fraction of the rows that have a distinct key without these columns."""
    if all(column.normalized_name in _SERIES_NAMES for column in columns):
        return True
    series_count = factorize_columns([column.factorization.codes for column in columns]).distinct_count
    if time_fraction >= _MIN_DISTINCT_FRACTION or 2 * series_count > len(columns[0].batch):
        return False
    # Counts and labels can differ within each time step by chance, but then fill no grid.
    return series_count * time_fraction < 2 or all(map(_is_identifier, columns))


def _is_identifier(column: Column) -> bool:
    return not column.is_numeric or column.normalized_name == "id" or has_item_name(column.header)


def _count_distinct(columns: Mapping[int, Column], indices: Sequence[int]) -> int:
    return factorize_columns([columns[index].factorization.codes for index in indices]).distinct_count


def _compute_distinct_fraction(
    columns: Mapping[int, Column], base: Sequence[int], subset: Sequence[int]
) -> float:
    return _count_distinct(columns, [*base, *subset]) / len(columns[base[0]].batch)


def _load_times(schema: TableSchema, indices: Sequence[int]) -> FloatArray:
    times = time_parsing.parse_times(schema.load_columns(indices))
    return np.empty(0) if times is None else times
