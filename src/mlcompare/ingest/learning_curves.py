"""Rejects the checkpoints of a training run, whose scores are not repeated measurements of one model."""

import numpy as np

from mlcompare.errors import InputError, format_option, format_value
from mlcompare.ingest.column_profiles import compute_correlation
from mlcompare.ingest.schema import OutputKind, TableSchema
from mlcompare.options import Options
from mlcompare.patterns import define_pattern
from mlcompare.tables.column import Column
from mlcompare.tables.factorization import factorize_columns

_PROGRESS_PATTERN = define_pattern(r"(.*_)?(epochs?|steps?|timesteps|iter|checkpoint|ckpt)")
_MIN_TREND = 0.4  # Spearman's correlation
_MIN_Z = 2.5


def validate_no_learning_curves(schema: TableSchema, options: Options) -> None:
    roles = schema.roles
    scores = [schema.preview[o.index] for o in schema.outputs if o.kind is OutputKind.PRECOMPUTED]
    if options.rows or options.folds or roles.temporal.time or "sample" in roles.keys:
        return
    for column in schema.preview.values():
        is_declared = column.index in roles.assigned_indices or column.header in dict(options.where)
        if is_declared or not (column.is_integer and _PROGRESS_PATTERN.fullmatch(column.normalized_name)):
            continue
        if _distinguishes_rows(column, schema) and any(
            _has_trend(s, column) for s in scores if s is not column
        ):
            raise _create_error(column, schema, options)


def _distinguishes_rows(column: Column, schema: TableSchema) -> bool:
    """The epoch at which each run stopped is a result, and does not."""
    indices = [*schema.roles.key_indices, *schema.roles.model]
    if not indices:
        return bool(np.all(np.diff(column.values) > 0))
    codes = [schema.preview[index].factorization.codes for index in indices]
    return column.is_grouping and 2 * factorize_columns(codes).distinct_count <= len(column.batch)


def _has_trend(scores: Column, progress: Column) -> bool:
    ranks = (np.unique(column.values, return_inverse=True)[1].astype(float) for column in (scores, progress))
    return abs(compute_correlation(*ranks)) > max(_MIN_TREND, _MIN_Z / len(scores.batch) ** 0.5)


def _create_error(column: Column, schema: TableSchema, options: Options) -> InputError:
    problem = (
        f"{schema.name}: the scores change with {format_value(column.title)}, so the rows are checkpoints of "
        "training, not repeated measurements."
    )
    if not schema.roles.keys:
        return InputError(f"{problem} Compare the final scores of several seeds, or the final predictions.")
    (column,) = schema.load_columns([column.index])
    last = str(column.text[int(np.nanargmax(column.values))])
    option = format_option("--where", f"{column.header}={last}")
    return InputError(f"{problem} Select one, as in {option}.", options.add_condition(column.header, last))
