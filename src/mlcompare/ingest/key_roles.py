"""Assigns the key roles: data set, run, fold, sample and epoch."""

import re
from collections.abc import Iterable, Sequence, Set

from mlcompare.errors import InputError, format_value
from mlcompare.ingest import column_names as names
from mlcompare.ingest.column_names import KEY_NAMES, KeyRole
from mlcompare.ingest.schema import TableSchema, TimeRoles
from mlcompare.options import Options
from mlcompare.patterns import define_pattern
from mlcompare.tables.column import Column, find_header_index, normalize_name
from mlcompare.tables.factorization import factorize_columns

type _Keys = dict[KeyRole, tuple[int, ...]]

_MAX_SPLIT_METHODS = 3
_MAX_NAMED_DATASETS = 200
_ROLES_BY_UNIT: frozendict[str, KeyRole] = frozendict(datasets="dataset", folds="fold", runs="run")
_ITEM_NAME_PATTERN = define_pattern(
    r"(?!(.*_)?(run|trial|repeat|rep|seed|exp|experiment|job|config|model|fold|split|cv|data|dataset)_?id$)"
    r"(.+_(id|uid|uuid)|(.+_)?(question|prompt|query|utterance|sentence|image|img|example|sample|item)(_?(id|name|path))?"
    r"|file_?(name|path)|.id)"
)


def assign_keys(
    schema: TableSchema, id_columns: Sequence[Column], columns: Sequence[Column], options: Options
) -> TableSchema:
    keys: _Keys = {}
    declared = _find_declared_keys(schema, options)
    id_columns = [column for column in id_columns if column not in declared.values()]
    columns = [column for column in columns if column not in declared.values()]
    roles = {declared[role]: role for role in KEY_NAMES if role in declared}
    roles = _resolve_id_roles(schema, id_columns, columns, options, set(roles.values())) | roles
    for column, declared_role in roles.items():
        keys[declared_role] = (*keys.get(declared_role, ()), column.index)
    declared_roles = set(keys)
    time, series = ((declared[role].index,) if role in declared else () for role in ("time", "series"))
    schema = schema.replace_roles(temporal=TimeRoles(time=time, series=series))
    if schema.roles.cluster in {column.index for column in declared.values()} and not options.cluster:
        schema = schema.replace_roles(cluster=None)
    columns = [
        column for column in columns if column.normalized_name in KEY_NAMES["sample"] or not is_float(column)
    ]
    for column in columns:
        if (role := _infer_key_role(column)) and role not in declared_roles and role != "sample":
            keys[role] = (*keys.get(role, ()), column.index)
    for column in () if id_columns else select_by_name(KEY_NAMES["sample"], columns):
        if column.index != schema.roles.cluster and _infer_key_role(column) == "sample":
            keys.setdefault("sample", (column.index,))
    keys = _reassign_named_splits(keys, schema, options)
    if "sample" not in keys and "epoch" not in declared_roles:
        keys.pop("epoch", None)
    run_ids = select_by_name(names.RUN_ID_NAMES, columns)
    if not keys and run_ids and is_shared_by_models(run_ids[0], schema):
        keys["run"] = (run_ids[0].index,)
    sample_key = [schema.preview[index] for index in keys.get("sample", ())]
    is_named = bool(select_by_name((*KEY_NAMES["sample"], *names.CLUSTER_NAMES), sample_key))
    schema = schema.replace_roles(keys=keys, has_named_sample_key=is_named)
    if not id_columns and is_named and _is_line_number(sample_key[0], schema):
        return schema.replace_roles(keys={role: keys[role] for role in keys if role != "sample"})
    return schema


def list_key_options(options: Options) -> dict[str, str]:
    """Return the column name of each option that declares a key. The option has the role's name."""
    declared = {role: getattr(options, role) for role in ("dataset", "run", "time", "series")}
    return {role: name for role, name in declared.items() if name}


def _find_declared_keys(schema: TableSchema, options: Options) -> dict[str, Column]:
    declared: dict[str, Column] = {}
    for role, name in list_key_options(options).items():
        if (index := find_header_index(name, schema.source.table.headers)) is None:
            continue
        column, roles = schema.preview[index], schema.roles
        if column in declared.values() or index in (*roles.model, roles.truth, roles.count):
            raise InputError(f"--{role}: the column {format_value(column.header)} already has another role.")
        declared[role] = column
    return declared


def _reassign_named_splits(keys: _Keys, schema: TableSchema, options: Options) -> _Keys:
    """The values `in_domain` and `shifted` of a column `split` name test sets, not folds."""
    splits = [index for index in keys.get("fold", ()) if _names_test_sets(schema.preview[index])]
    if not splits or (len(splits) == len(keys["fold"]) and _get_unit_role(options) == "fold"):
        return keys
    keys = keys | {
        "fold": tuple(index for index in keys["fold"] if index not in splits),
        "dataset": (*keys.get("dataset", ()), *splits),
    }
    return {role: indices for role, indices in keys.items() if indices}


def _names_test_sets(column: Column) -> bool:
    """More than a few named folds are those of leave-one-group-out. A preview can hold only one value."""
    if column.is_numeric or (column.normalized_name != "split" and len(column.levels) > _MAX_SPLIT_METHODS):
        return False
    return is_naming(column.levels) if len(column.levels) > 1 else not re.search(r"\d|^.?$", column.levels[0])


def is_naming(values: Sequence[str]) -> bool:
    """Return whether the values are names, as opposed to a count such as `exp1, exp2` or `A, B`."""
    stems = {
        re.sub(r"[\d一二三四五六七八九十]+|(^|_)([a-z]|[ivx]+)$", "", normalize_name(value)).strip("_")
        for value in values
        if value
    }
    return len(stems) > 1


def _get_unit_role(options: Options) -> KeyRole | None:
    return "fold" if options.folds or options.test_fraction else _ROLES_BY_UNIT.get(options.rows or "")


def _resolve_id_roles(
    schema: TableSchema,
    id_columns: Sequence[Column],
    columns: Sequence[Column],
    options: Options,
    declared_roles: Set[KeyRole],
) -> dict[Column, KeyRole]:
    """The columns of --id identify the unit of --rows, unless they name the samples inside that unit."""
    named = {column: _infer_key_role(column) for column in id_columns}
    roles: dict[Column, KeyRole] = {column: role or "sample" for column, role in named.items()}
    unit_role = _get_unit_role(options)
    if not roles or unit_role is None or unit_role in {*roles.values(), *declared_roles}:
        return roles
    has_predictions = schema.roles.truth is not None or options.truth is not None
    inferred = {
        _infer_key_role(column)
        for column in columns
        if not is_float(column) and column.factorization.distinct_count > 1
    }
    has_replicates = (
        unit_role == "dataset" and not has_predictions and not inferred.isdisjoint(("run", "fold"))
    )
    unnamed = [column for column, role in named.items() if role is None and not has_item_name(column.header)]
    if any(_infer_key_role(column) == unit_role for column in columns if not is_float(column)):
        promoted = unnamed if has_replicates else []
    else:
        promoted = unnamed or [column for column, role in roles.items() if role == "sample"][:1]
        if has_predictions and not any(
            column.is_grouping for column in promoted if len(id_columns) > 1 or unnamed
        ):
            promoted = []
    roles |= dict.fromkeys(promoted, unit_role)
    if unit_role == "dataset" and not has_predictions and not all(column.is_numeric for column in promoted):
        roles |= dict.fromkeys(filter(is_counter, promoted), "run")
    return roles


def is_counter(column: Column) -> bool:
    """Return whether the values number replicates: every integer from 0 or 1 up, each several times."""
    if not column.is_integer or not column.is_grouping:
        return False
    values = column.finite_values
    return bool(
        values.min() in (0, 1) and values.max() - values.min() + 1 == column.factorization.distinct_count
    )


def apply_declared_unit(schemas: list[TableSchema], options: Options) -> list[TableSchema]:
    """A key that runs or folds repeat is the data set, if --rows datasets or the key's values say so."""

    def has_repeated_sample_key(schema: TableSchema) -> bool:
        keys = schema.roles.keys
        if "sample" not in keys or "dataset" in keys or schema.roles.truth is not None:
            return False
        return bool(keys.keys() & {"run", "fold"}) and not is_unique_key(keys["sample"], schema)

    is_inferred = not (options.rows or options.id) and all(map(_has_dataset_names, schemas))
    if not (options.rows == "datasets" or is_inferred) or not all(map(has_repeated_sample_key, schemas)):
        return schemas
    return [
        schema.replace_roles(
            keys={"dataset" if role == "sample" else role: key for role, key in schema.roles.keys.items()}
        )
        for schema in schemas
    ]


def _has_dataset_names(schema: TableSchema) -> bool:
    """`env_name` holds a few names beside continuous scores, whereas items are numbered or graded."""
    if "sample" not in schema.roles.keys or schema.roles.has_named_sample_key:
        return False
    column = schema.preview[schema.roles.keys["sample"][0]]
    if column.is_numeric or has_item_name(column.normalized_name.removesuffix("_id")):
        return False
    has_scores = any(map(is_float, schema.candidate_columns))
    return has_scores and len(column.levels) <= _MAX_NAMED_DATASETS and is_naming(column.levels)


def is_float(column: Column) -> bool:
    return column.is_numeric and not column.is_integer


def _infer_key_role(column: Column) -> KeyRole | None:
    role = next((role for role in KEY_NAMES if column.normalized_name in KEY_NAMES[role]), None)
    if (role == "sample" or (role is None and column.index < 2)) and not column.is_numeric:
        levels = [normalize_name(level) for level in column.levels[:20] if level]
        patterns = (names.FOLD_VALUE_PATTERN, names.RESAMPLE_VALUE_PATTERN)
        if levels and all(any(pattern.fullmatch(level) for pattern in patterns) for level in levels):
            return "fold"
        is_run_id = column.normalized_name in names.RUN_ID_NAMES
        if levels and not is_run_id and all(map(names.RUN_VALUE_PATTERN.fullmatch, levels)):
            return "run"
    return role


def _is_line_number(column: Column, schema: TableSchema) -> bool:
    """Detect an `id` that only numbers the lines of a long table whose other keys are already unique."""
    roles = schema.roles
    if column.normalized_name != "id" or roles.truth is not None or not roles.model:
        return False
    other_keys = [index for index in roles.key_indices if index != column.index]
    return not is_shared_by_models(column, schema) and is_unique_key(other_keys, schema)


def _count_combinations(indices: Iterable[int], schema: TableSchema) -> int:
    return factorize_columns([schema.preview[index].factorization.codes for index in indices]).distinct_count


def is_shared_by_models(column: Column, schema: TableSchema) -> bool:
    """In a long table, each value of a key occurs once per model."""
    model = schema.roles.model
    return not model or _count_combinations(model, schema) == 1 or has_duplicates(column)


def is_unique_key(indices: Sequence[int], schema: TableSchema) -> bool:
    """Return whether these columns are unique within each model and metric."""
    key = (*indices, *schema.roles.series_indices)
    return bool(indices) and _count_combinations(key, schema) == len(schema.preview[key[0]].batch)


def has_item_name(header: str) -> bool:
    """Return whether the header names test items, as `utt_id` does, as opposed to runs or data sets."""
    name = normalize_name(re.sub(r"(?<=[a-z])(Id|ID)$", "_id", header))
    return _ITEM_NAME_PATTERN.fullmatch(name) is not None


def has_duplicates(column: Column) -> bool:
    return column.factorization.distinct_count < len(column.batch)


def select_by_name(known_names: Sequence[str], columns: Iterable[Column]) -> list[Column]:
    """Return the columns that have one of `known_names`, in the order of those names."""
    matches = (column for column in columns if column.normalized_name in known_names)
    return sorted(matches, key=lambda column: known_names.index(column.normalized_name))
