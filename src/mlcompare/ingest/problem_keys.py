"""Assigns the keys of a table with several pass-or-fail samples per problem, as in code generation."""

from collections.abc import Sequence
from dataclasses import replace

from mlcompare.ingest import column_names as names
from mlcompare.ingest.key_roles import has_item_name, is_float, is_naming
from mlcompare.ingest.schema import OutputKind, TableSchema
from mlcompare.options import Options
from mlcompare.patterns import define_pattern
from mlcompare.scoring.pass_at_k import PassReducer
from mlcompare.tables.column import Column, find_header_index, normalize_name
from mlcompare.tables.factorization import factorize_columns
from mlcompare.tables.table import PREVIEW_ROW_COUNT

_SAMPLE_NUMBER_PATTERN = define_pattern(
    r"(sample|completion|generation|attempt|solution|rollout)(_(id|idx|index|no|num|number))?"
)
_PROBLEM_NAMES = (*names.KEY_NAMES["sample"], "problem", "question", "prompt", "prompt_id")
_PASS_NAMES = ("pass", "passed")
_SUCCESS_NAMES = (*names.CORRECTNESS_AFFIXES, "reward")


def assign_problem_keys(schemas: Sequence[TableSchema], options: Options) -> list[TableSchema]:
    """Make the problem the sample key, and whatever numbers its samples the epoch key, which is averaged.

    An epoch key without columns stands for samples that are not numbered.
    """
    score_names = {output.metric for schema in schemas for output in schema.outputs}
    is_declared = any(PassReducer.from_name(name) for name in options.metric if name not in score_names)
    if not is_declared and (
        options.rows not in (None, "samples") or options.folds or options.test_fraction or options.count
    ):
        return [*schemas]
    found = [_find_problem_key(schema, options, is_declared=is_declared) for schema in schemas]
    if not all(found) or not (is_declared or any(map(_suggests_samples, schemas, found, strict=True))):
        return [*schemas]
    schemas = [_replace_keys(s, key, options) for s, key in zip(schemas, found, strict=True)]
    return (
        [*map(_name_outcomes, schemas)] if not options.metric and any(map(_has_samples, schemas)) else schemas
    )


def _list_outcomes(schema: TableSchema) -> list[Column]:
    columns = (schema.preview[o.index] for o in schema.outputs if o.kind is OutputKind.PRECOMPUTED)
    return [column for column in columns if column.is_binary and not _is_sample_number(column)]


def _is_sample_number(column: Column) -> bool:
    return _SAMPLE_NUMBER_PATTERN.fullmatch(column.normalized_name) is not None and column.is_integer


def _is_named(column: Column, option_values: Sequence[str]) -> bool:
    return find_header_index(column.header, option_values) is not None


def _count_values(schema: TableSchema, indices: Sequence[int]) -> int:
    return factorize_columns([schema.preview[index].factorization.codes for index in indices]).distinct_count


def _has_repeats(schema: TableSchema, indices: Sequence[int]) -> bool:
    """Whether repeats are the rule, unlike the few duplicates that a retry leaves."""
    outer = [*schema.roles.keys.get("dataset", ()), *schema.roles.series_indices]
    return 3 * _count_values(schema, [*indices, *outer]) <= 2 * len(schema.preview[indices[0]].batch)


def _find_problem_key(schema: TableSchema, options: Options, *, is_declared: bool) -> tuple[int, ...]:
    """Return the columns that identify a problem within its task; none if the table has no outcomes."""
    keys, outputs = schema.roles.keys, {output.index for output in schema.outputs}
    if not _list_outcomes(schema) or "fold" in keys:
        return ()
    sample_key = [schema.preview[index] for index in keys.get("sample", ())]
    if problem := tuple(column.index for column in sample_key if not _is_sample_number(column)):
        return problem
    if sample_key and "epoch" in keys:
        return keys["sample"]
    items = [
        column
        for column in schema.unassigned_columns
        if column.index not in outputs and not is_float(column) and not _is_sample_number(column)
        if column.normalized_name in _PROBLEM_NAMES or (has_item_name(column.header) and not sample_key)
    ]
    items.sort(key=lambda column: not column.normalized_name.endswith("id"))  # a prompt can vary by model
    tasks = [schema.preview[index] for index in keys.get("dataset", ()) if not options.dataset]
    # `task` names a problem in agent benchmarks, but a suite's tasks have items of their own.
    named = [c for c in tasks if c.normalized_name == "task" and is_declared and not (sample_key or items)]
    numbered = [c for c in tasks if c.normalized_name == "task" and not is_naming(c.levels) and is_declared]
    candidates = [*(c for c in tasks if c.normalized_name == "task_id"), *items, *named, *numbered]
    for column in (c for c in candidates if not options.id or _is_named(c, options.id)):
        indices = [column.index, *(number.index for number in sample_key)]
        counts = [_count_values(schema, [index]) for index in indices]
        if not sample_key or _count_values(schema, indices) > min(counts):  # not a mere alias
            return (column.index,)
    return keys.get("sample", ())


def _suggests_samples(schema: TableSchema, problem: Sequence[int]) -> bool:
    """Without --metric, the names must say that the rows are attempts at problems."""
    column, keys = schema.preview[problem[0]], schema.roles.keys
    has_pass_name = any(outcome.normalized_name in _PASS_NAMES for outcome in _list_outcomes(schema))
    if column.normalized_name != "task_id":
        return has_pass_name and not keys.keys() & {"run", "epoch"} and _has_repeats(schema, problem)
    # A benchmark has more problems than samples of each, and a suite has fewer tasks than items in each.
    has_many_values = len(column.levels) ** 2 > _count_rows_per_series(schema)
    return has_pass_name or has_many_values or ("sample" not in keys and not is_naming(column.levels))


def _count_rows_per_series(schema: TableSchema) -> float:
    series = schema.roles.series_indices
    return len(schema.preview[0].batch) / (_count_values(schema, series) if series else 1)


def _replace_keys(schema: TableSchema, problem: tuple[int, ...], options: Options) -> TableSchema:
    roles = schema.roles
    reserved = roles.assigned_indices - {*roles.keys.get("sample", ())} | {*problem}
    numbers = [
        index
        for index, column in schema.preview.items()
        if index not in reserved and _is_sample_number(column) and column.header not in options.model
    ]
    runs = roles.keys.get("run", ())
    declared_runs = tuple(i for i in runs if _is_named(schema.preview[i], [options.run or ""]))
    numbers += [*roles.keys.get("epoch", ()), *(index for index in runs if index not in declared_runs)]
    outputs = [output for output in schema.outputs if output.index not in numbers]
    if any(normalize_name(output.metric) in _PASS_NAMES for output in outputs):
        # HumanEval's `result` is a message, which is "passed" or the error.
        outputs = [output for output in outputs if output.metric != "result" or "result" in options.metric]
    datasets = tuple(index for index in roles.keys.get("dataset", ()) if index not in problem)
    keys: dict[names.KeyRole, tuple[int, ...]] = {
        "dataset": datasets,
        "run": declared_runs,
        "sample": problem,
    }
    keys = {role: indices for role, indices in keys.items() if indices}
    keys["epoch"] = () if _has_repeats(schema, [*problem, *declared_runs, *numbers]) else tuple(numbers)
    return replace(schema, outputs=tuple(outputs)).replace_roles(keys=keys, has_named_sample_key=True)


def _has_samples(schema: TableSchema) -> bool:
    """Whether any problem has several. In a table that is sorted by sample, they can follow the preview."""
    keys, table = schema.roles.keys, schema.source.table
    indices = [*keys["sample"], *keys.get("dataset", ()), *keys.get("run", ()), *schema.roles.series_indices]
    if _count_values(schema, indices) < len(schema.preview[0].batch):
        return True
    return len(table.preview) == PREVIEW_ROW_COUNT and table.find_duplicate_keys(indices) is not None


def _name_outcomes(schema: TableSchema) -> TableSchema:
    outcomes = {column.index for column in _list_outcomes(schema)}
    successes = [
        o for o in schema.outputs if o.index in outcomes and normalize_name(o.metric) in _SUCCESS_NAMES
    ]
    if len({output.model for output in successes}) < len(successes):
        return schema
    return replace(
        schema, outputs=tuple(replace(o, metric="pass@1") if o in successes else o for o in schema.outputs)
    )
