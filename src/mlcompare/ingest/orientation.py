"""Detects a table whose rows are models, and the columns of such a table that are not data sets."""

import re
from collections.abc import Sequence
from dataclasses import replace

from mlcompare.diagnostics import Diagnostic, DiagnosticCode
from mlcompare.errors import InputError, format_list, format_value
from mlcompare.facts import Basis, Fact, Overrides
from mlcompare.ingest import column_names as names
from mlcompare.ingest import column_profiles as profiles
from mlcompare.ingest.adapters.adapted_table import AdaptedTable
from mlcompare.ingest.header_hints import (
    MetadataKind,
    find_header_hint,
    is_model_kind,
    is_model_name,
    split_header,
)
from mlcompare.ingest.key_roles import has_duplicates
from mlcompare.ingest.schema import TableSchema
from mlcompare.ingest.sources import OpenedSource
from mlcompare.options import Options
from mlcompare.patterns import define_pattern
from mlcompare.tables.column import Column, normalize_name
from mlcompare.tables.transposition import transpose_table

_DATASET_PATTERN = define_pattern(
    r"(iris|wine|glass|sonar|ionosphere|diabetes|adult|breast_cancer|digits|(fashion_?)?mnist|cifar_?10+|svhn"
    r"|imagenet|coco|mmlu|gsm8k|hellaswag|arc|winogrande|truthfulqa|humaneval|mbpp|gpqa|bbh|boolq|piqa|squad"
    r"|mnli|qnli|qqp|sst_?2|cola|rte|mrpc|cora|citeseer|pubmed|ett[hm]\d|data_?set_?\d+|task_?\d+)(_.+)?"
)
_MIN_BENCHMARK_CORRELATION = 0.3
_MIN_BENCHMARK_COUNT = 8  # fewer columns with unknown names can be metrics


def infer_transposition(schema: TableSchema, options: Options) -> OpenedSource | None:
    """Transpose a table whose rows are named as models and whose columns as folds, runs or data sets."""
    source, (labels, *columns) = schema.source, schema.preview.values()
    if (
        options.transpose
        or options.id
        or source.adapted.layout
        or labels.is_numeric
        or has_duplicates(labels)
    ):
        return None
    if options.model_column or len(labels.batch) < 2 or any(c.header in options.model for c in columns):
        return None
    if not (is_model_kind(labels.header) or any(map(is_model_name, labels.levels))):
        return None
    metadata = _find_metadata(columns)
    headers = [column.header for column in columns if column not in metadata]
    patterns = (names.FOLD_VALUE_PATTERN, names.RUN_VALUE_PATTERN, _DATASET_PATTERN)
    match_count = max(_count_matches(pattern, headers) for pattern in patterns)
    is_benchmark = (
        is_model_kind(labels.header)
        and any(map(is_model_name, labels.levels))
        and len(headers) >= _MIN_BENCHMARK_COUNT
    )
    is_benchmark = is_benchmark and not any(names.is_score_name(header) for header in headers)
    if not (is_benchmark or 2 * match_count >= max(len(headers), 4)) or _has_dataset_rows(labels, headers):
        return None
    ignored = tuple(column.header for column in metadata)
    fact = Fact(
        subject="orientation",
        value="a model per row",
        basis=Basis.CORROBORATED,
        evidence=f"the columns {format_list(headers, 3)} are not models",
        declaration=create_transposition(schema, options),
    )
    note = Diagnostic(DiagnosticCode.ROLE_ASSUMED, f"Read each row as a model: {fact.evidence}.", fact)
    table = transpose_table(source.table.drop_columns([column.index for column in metadata]))
    adapted = AdaptedTable(table, ignored_columns=ignored, diagnostics=(note,))
    return replace(source, adapted=adapted)


def validate_orientation(schema: TableSchema, options: Options, *, is_only_table: bool) -> None:
    """Reject a table whose rows are more likely to be models than its columns are."""
    labels, roles = schema.preview[0], schema.roles
    outputs = [schema.preview[output.index] for output in schema.outputs]
    patterns = (names.FOLD_VALUE_PATTERN, names.RUN_VALUE_PATTERN)
    folds = [c.header for c in outputs if any(pattern.fullmatch(c.normalized_name) for pattern in patterns)]
    if len(folds) > 1 and (roles.model or "sample" not in roles.keys or not roles.has_named_sample_key):
        evidence = f"the columns {format_list(folds, 3)} look like folds or runs, not models"
        raise _create_orientation_error(schema, evidence, options)
    if roles.model:
        if is_only_table:
            _validate_model_rows(schema, outputs, options)
        return
    is_key = labels.normalized_name in names.ALL_KEY_NAMES or bool(options.id)
    scores = [schema.preview[output.index] for output in schema.outputs if output.model]
    if len(scores) < 2 or labels.is_numeric or labels.is_grouping or (is_key and not options.transpose):
        return
    if reason := _describe_model_rows(schema, scores, options):
        raise _create_orientation_error(schema, reason, options)


def has_dataset_names(texts: Sequence[str]) -> bool:
    return 2 * _count_matches(_DATASET_PATTERN, texts) >= len(texts)


def _count_matches(pattern: re.Pattern[str], texts: Sequence[str]) -> int:
    return sum(pattern.fullmatch(normalize_name(text)) is not None for text in texts)


def _describe_model_rows(schema: TableSchema, scores: Sequence[Column], options: Options) -> str | None:
    labels = schema.preview[0]
    headers, rows = [column.header for column in scores], labels.levels
    numberings = ([*map(str, range(start, start + len(headers)))] for start in (0, 1))
    if len(headers) > 2 and headers in numberings:
        return f"the headers are consecutive numbers, and the rows are named {format_list(rows, 3)}"
    if _has_dataset_rows(labels, headers):
        return None
    if 2 * _count_matches(names.KNOWN_MODEL_PATTERN, rows) > len(rows):
        return f"the rows {format_list(rows, 3)} look like models, and the columns do not"
    if has_dataset_names(headers):
        return f"the columns {format_list(headers, 3)} look like data sets, not models"
    # A corner cell that ends in a colon introduces the headers to its right.
    is_row_kind = not options.transpose and not labels.header.rstrip().endswith(":")
    if is_row_kind and is_model_kind(labels.header):
        return f"the header {format_value(labels.header)} suggests that each row is a model"
    if (
        options.transpose
        or any(map(is_model_name, headers))
        or len(numeric := [c for c in scores if c.is_numeric]) < 2
    ):
        return None
    profile = profiles.ScoreProfile(numeric)
    for column in filter(profiles.is_continuous, schema.candidate_columns):
        is_distant = not find_header_hint(column.header) and profile.is_distant(column)
        if is_distant and not profile.is_percentage(column) and profile.compute_agreement(column) > 0.8:
            return (
                f"{format_value(column.title)} orders the rows like the other columns, but on another scale"
            )
    return None


def _has_dataset_rows(labels: Column, headers: Sequence[str]) -> bool:
    """Return whether the columns look more like models, or the rows more like data sets, than the reverse."""

    def compute_share(pattern: re.Pattern[str], texts: Sequence[str]) -> float:
        return _count_matches(pattern, texts) / len(texts)

    return any(
        compute_share(pattern, expected) > compute_share(pattern, opposite)
        for pattern, expected, opposite in (
            (names.KNOWN_MODEL_PATTERN, headers, labels.levels),
            (_DATASET_PATTERN, labels.levels, headers),
            (names.FOLD_VALUE_PATTERN, labels.levels, headers),
            (names.RUN_VALUE_PATTERN, labels.levels, headers),
        )
    )


def _validate_model_rows(schema: TableSchema, outputs: Sequence[Column], options: Options) -> None:
    """A leaderboard has a column of model names, and one row for each."""
    labels = schema.preview[schema.roles.model[0]]
    headers = [column.header for column in outputs if not names.is_score_name(column.header)]
    if len(headers) < 2 or not 1 < labels.factorization.distinct_count == len(labels.batch):
        return
    if _has_dataset_rows(labels, headers):
        raise InputError(
            f"{schema.name}: {format_value(labels.title)} has one row for each of "
            f"{format_list(labels.levels, 3)}, which look like data sets, not models. Name it with --id.",
            {"id": (labels.header,), "rows": "datasets"},
        )
    evidence = f"there is one row for each model, and {format_list(headers, 3)} could be data sets"
    raise _create_orientation_error(schema, evidence, options, labels)


def _create_orientation_error(
    schema: TableSchema, evidence: str, options: Options, labels: Column | None = None
) -> InputError:
    instruction = "Omit --transpose" if options.transpose else "Pass --transpose if each row is a model"
    remedies = [create_transposition(schema, options, labels)]
    if not schema.roles.model:
        remedies.append({"model": tuple(schema.preview[output.index].header for output in schema.outputs)})
    return InputError(
        f"{schema.name}: {evidence}. {instruction}, or name the models with --model.", *remedies
    )


def create_transposition(schema: TableSchema, options: Options, labels: Column | None = None) -> Overrides:
    """Return the options that reverse the orientation. The column of model names must end up first."""
    if options.transpose:
        return {"transpose": None}
    labels = labels or schema.preview[next(iter(schema.roles.model), 0)]
    columns = [column for column in schema.preview.values() if column.index > labels.index]
    excluded = [*(schema.preview[index] for index in range(labels.index)), *_find_metadata(columns)]
    headers = [column.header for column in excluded]
    return {"transpose": True, **(options.add_ignored(*headers) if headers else {})}


def validate_transposed_rows(schema: TableSchema, options: Options) -> None:
    """The sizes and speeds of a leaderboard would count as data sets."""
    if schema.roles.model or schema.roles.truth is not None:
        return
    original = transpose_table(schema.source.table)
    _, *columns = original.preview_columns.values()
    metadata = _find_metadata(columns, uses_values=options.rows is None)
    remaining = set(schema.preview[0].levels)  # without the summary rows
    if headers := [column.header for column in metadata if column.header in remaining]:
        raise InputError(
            f"{schema.name}: {format_list(headers)} would count among the scores after --transpose, but "
            "their names or values are unlike the other columns'. Exclude them with --ignore.",
            options.add_ignored(*(column.header for column in metadata)),
        )


def _find_metadata(columns: Sequence[Column], *, uses_values: bool = True) -> list[Column]:
    """Return the columns that describe the models, as opposed to scoring them on a data set or a fold."""
    numeric = [column for column in columns if column.is_numeric]
    hints = {column: find_header_hint(column.header) for column in numeric}
    if len(numeric) > _MIN_BENCHMARK_COUNT:  # among so many data sets or classes, a bare `train` is one too
        hints |= {
            c: None for c, h in hints.items() if h and h.kind is MetadataKind.TRAINING and c.header.isalpha()
        }
    if len(plain := [column for column in numeric if not hints[column]]) < 2:
        return []
    profile = profiles.ScoreProfile(plain)
    metrics = [split_header(column.header)[1] for column in plain]
    common_metric = next((metric for metric in metrics if 2 * metrics.count(metric) > len(metrics)), "")

    def is_metadata(column: Column) -> bool:
        if not column.is_numeric:
            return not len(column.finite_values) and any(column.levels)
        if hint := hints[column]:
            # `Seed 1` is a run, and a data set can be named `year` or `heart_rate`.
            is_named = hint.is_whole and hint.kind not in (MetadataKind.ATTRIBUTE, MetadataKind.SETTING)
            if is_named or not profile.is_similar(column):
                return True
        if not uses_values:
            return False
        if common_metric and split_header(column.header)[1] != common_metric:
            return True
        scores = [other for other in plain if other is not column and not profile.is_distant(other)]
        is_edge = hint or column in (*plain[:1], *plain[-1:])
        if is_edge and profiles.describe_derivation(column, scores):
            return True
        if profile.is_continuous and column.is_binary and not profiles.is_constant(column):
            return len(column.batch) > 3
        return (
            len(profile.columns) > 1 and profile.is_distant(column) and not _is_scaled_score(column, profile)
        )

    return [*filter(is_metadata, columns)]


def _is_scaled_score(column: Column, profile: profiles.ScoreProfile) -> bool:
    """The errors on two data sets can differ in scale, but they order the models alike."""
    if column.is_integer and profile.is_continuous:
        return False
    if profile.is_fraction and len(profile.columns) > 2:
        return False
    return profile.compute_agreement(column) > _MIN_BENCHMARK_CORRELATION
