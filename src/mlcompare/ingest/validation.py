"""Rejects the tables that have no plausible interpretation without an option."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from mlcompare import limits
from mlcompare.errors import InputError, format_list, format_option, format_value
from mlcompare.facts import Overrides
from mlcompare.ingest import column_names as names
from mlcompare.ingest.column_profiles import (
    ScoreProfile,
    compute_kappa,
    compute_magnitude,
    is_continuous,
    is_much_larger,
)
from mlcompare.ingest.header_hints import find_header_hint, is_model_name, is_prediction_name
from mlcompare.ingest.learning_curves import validate_no_learning_curves
from mlcompare.ingest.orientation import create_transposition, validate_orientation, validate_transposed_rows
from mlcompare.ingest.schema import OutputContext, OutputKind, TableSchema
from mlcompare.ingest.score_classification import is_unbounded_loss
from mlcompare.ingest.summary_rows import has_only_summary_labels
from mlcompare.options import Options
from mlcompare.patterns import define_pattern
from mlcompare.tables.column import Column, normalize_name
from mlcompare.tables.numbers import is_numeric_text

_FAILURE_PATTERN = define_pattern(
    r"|nan?|n_a|none|null|inf|missing|skipped|oom|(.*_)?(\w*error|err|\w*exception|fail(ed|ure)?|crash(ed)?"
    r"|timeout|timed_out|killed|out_of_memory|traceback)(_.*)?"
)
_MAX_PREVALENCE = 0.6
_ROLE_NAMES = names.ALL_KEY_NAMES.union(
    names.EXPLICIT_TRUTH_NAMES, names.LIKELY_TRUTH_NAMES, names.MODEL_NAMES, names.CLUSTER_NAMES
)


def validate_schema(schema: TableSchema, context: OutputContext, *, is_only_table: bool) -> None:
    roles, options = schema.roles, context.options
    columns = [schema.preview[output.index] for output in schema.outputs]
    scores = [  # of a model each, with no metric name
        schema.preview[output.index]
        for output in schema.outputs
        if output.model and output.kind is OutputKind.PRECOMPUTED and not output.metric
    ]
    if not options.model:
        model_count = len({output.model for output in schema.outputs})
        limits.enforce_limit("models", model_count, limits.MAX_MODELS, "Select a subset with --model.")
        _validate_header_row(schema)
    _validate_unique_headers(schema, columns)
    if options.transpose:
        validate_transposed_rows(schema, options)
    if context.truth is None and not options.model:
        _validate_row_labels(schema)
        validate_orientation(schema, options, is_only_table=is_only_table)
    validate_no_learning_curves(schema, options)
    if context.truth is None and options.values is None:
        _validate_binary_columns(schema.name, scores)
    if not options.model:
        if context.preset.judges_every_model and not context.is_single_model:
            _validate_failed_columns(schema, columns, options)
        if roles.count is None and options.count is None and "sample" not in roles.keys:
            _validate_count_columns(schema, columns, context)
        _validate_scales(schema, scores, context)
    if not columns:
        raise _create_no_outputs_error(schema, context.truth)


def _validate_header_row(schema: TableSchema) -> None:
    if any(schema.preview[index].normalized_name in _ROLE_NAMES for index in schema.roles.assigned_indices):
        return
    if all(column.header in column.levels for column in schema.preview.values()):
        headers = format_list(column.header for column in schema.preview.values())
        raise InputError(
            f"{schema.name} appears to have no header: its first line holds {headers}. Add a header line; "
            "or, if those are model names, give each with --model."
        )


def _validate_unique_headers(schema: TableSchema, outputs: Sequence[Column]) -> None:
    counts = Counter(column.header for column in schema.preview.values())
    assigned = (schema.preview[index] for index in schema.roles.assigned_indices)
    for header in (column.header for column in (*outputs, *assigned)):
        if header and counts[header] > 1 and not is_numeric_text(header):
            raise InputError(
                f"{schema.name} has {counts[header]} columns named {format_value(header)}. Rename them."
            )


def _validate_binary_columns(name: str, scores: Sequence[Column]) -> None:
    if len(scores) > 2 and all(column.is_binary for column in scores):
        headers = [column.header for column in scores]
        raise InputError(
            f"{name}: {format_list(headers)} hold only 0 and 1, and none is named as the truth. If they are "
            f"labels, name the truth, as in {format_option('--truth', headers[0])}. If 1 means correct, "
            "pass --values correct.",
            *_list_binary_remedies(scores),
        )


def _list_binary_remedies(columns: Sequence[Column]) -> list[Overrides]:
    """A truth is usually the first or the last column, and the only one without the name of a model."""
    unnamed = [column for column in columns if not is_model_name(column.header)]
    truths: list[Overrides] = [
        {"truth": column.header} for column in (columns[0], columns[-1]) if column in unnamed
    ]
    is_series = len({re.sub(r"\d+|(^|_)[a-z]$", "", column.normalized_name) for column in columns}) == 1
    is_predicted = any(compute_kappa(column, columns[0]) > 0.4 for column in columns[1:])
    # Labels share the truth's prevalence, whereas models are mostly right more often than not.
    has_label_rates = all(column.finite_values.mean() < _MAX_PREVALENCE for column in columns)
    is_first_unnamed = len(unnamed) == len(columns) or (has_label_rates and columns[0] in unnamed)
    is_truth_likely = len(unnamed) == 1 or (is_first_unnamed and is_predicted and not is_series)
    return [*truths, {"values": "correct"}] if is_truth_likely else [{"values": "correct"}, *truths]


def _validate_row_labels(schema: TableSchema) -> None:
    labels = schema.preview[0]
    if not schema.roles.model and len(labels.batch) > 1 and has_only_summary_labels(labels):
        raise InputError(
            f"{schema.name} holds only summary statistics ({format_list(labels.levels, 4)}), and a test "
            "needs the individual scores. Provide a score for each fold, run or data set."
        )


def _validate_failed_columns(schema: TableSchema, outputs: Sequence[Column], options: Options) -> None:
    """A model without a usable result has no values by which to recognise it."""
    has_grades = not any(map(is_continuous, outputs))
    for column in schema.candidate_columns:
        is_named = is_model_name(column.header) or is_prediction_name(column.header)
        # `failed` is a grade only next to other grades.
        is_word = not has_grades and column.is_binary and not np.isfinite(column.numbers.values).any()
        if (column in outputs and not is_word) or (find_header_hint(column.header) and not is_named):
            continue
        has_failed = all(_FAILURE_PATTERN.fullmatch(normalize_name(level)) for level in column.levels)
        if has_failed or (is_named and not column.is_numeric):
            content = f"holds only {format_list(filter(None, column.levels), 3)}"
            raise InputError(
                f"{schema.name}: the column {format_value(column.title)} "
                f"{content if any(column.levels) else 'is empty'}, so it cannot be judged as a model. "
                "Provide its results; or, if it is not a model, exclude it with --ignore.",
                *([] if is_named else [options.add_ignored(column.header)]),
            )


def _validate_count_columns(schema: TableSchema, outputs: Sequence[Column], context: OutputContext) -> None:
    if not outputs or (context.truth is None and not all(column.is_binary for column in outputs)):
        return
    for column in schema.preview.values():
        is_count = column.normalized_name in names.COUNT_NAMES and column.is_integer
        if is_count and column not in outputs and not column.is_consecutive:
            raise InputError(
                f"{schema.name}: the column {format_value(column.header)} looks like a frequency weight "
                f"(the number of cases per row). If it is, pass {format_option('--count', column.header)}; "
                "if not, exclude it with --ignore.",
                {"count": column.header},
                context.options.add_ignored(column.header),
            )


def _validate_scales(schema: TableSchema, scores: Sequence[Column], context: OutputContext) -> None:
    """Reject columns on different scales, if their classification could not tell which are the models."""
    columns, options = [column for column in scores if column.is_numeric], context.options
    if len(columns) < 2 or all(column.is_fraction for column in columns):
        return
    smallest, largest = min(columns, key=compute_magnitude), max(columns, key=compute_magnitude)
    if not is_much_larger(largest, smallest):
        return
    is_percentage = ScoreProfile([smallest]).is_percentage(largest) and not is_unbounded_loss(options)
    named = [column for column in columns if is_model_name(column.header)]
    if not is_percentage and (
        options.transpose or is_unbounded_loss(options) or {smallest, largest} <= {*named}
    ):
        return
    profile = ScoreProfile(columns, named)
    outliers = [column for column in columns if column not in profile.columns]
    remedies = []
    can_exclude = not (options.transpose or context.preset.judges_every_model or {*outliers} & {*named})
    if can_exclude and len(profile.columns) > 1:
        remedies.append(options.add_ignored(*(column.header for column in outliers)))
    if not is_percentage:
        labels = schema.preview[0]
        if not (labels.is_numeric or named or labels.normalized_name in names.ALL_KEY_NAMES):
            remedies.append(create_transposition(schema, options))
        if len(named) > 1 or all(map(is_continuous, columns)):
            remedies.append({"model": tuple(column.header for column in columns)})
    raise InputError(
        f"{schema.name}: {format_value(smallest.title)} has a typical magnitude of "
        f"{compute_magnitude(smallest):.3g} and {format_value(largest.title)} of "
        f"{compute_magnitude(largest):.3g}, so they may not be the same metric. If one is in percent, use "
        "one unit; otherwise name the models with --model.",
        *remedies,
    )


def _create_no_outputs_error(schema: TableSchema, truth: Column | None) -> InputError:
    remedy = "Name the model columns with --model, or the score column with --metric."
    if schema.roles.truth is not None and not schema.unassigned_columns:
        header = format_value(schema.preview[schema.roles.truth].header)
        remedy = f"If {header} holds predictions, give the truth with --truth FILE."
    elif truth is not None:
        labels = format_list(truth.levels, 4)
        remedy = f"No column has the labels of the truth ({labels}); use the same label encoding. {remedy}"
    else:
        remedy = f"If these are labels, name the truth with --truth. {remedy}"
    all_headers = format_list(schema.source.table.headers)
    return InputError(f"{schema.name} has no scores or predictions among {all_headers}. {remedy}")
