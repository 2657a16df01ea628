"""Combines the files of each --input into one table, with a key column for their runs or tasks."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby, takewhile
from pathlib import PurePath

import numpy as np
import polars as pl

from mlcompare.diagnostics import Diagnostic, DiagnosticCode
from mlcompare.errors import InputError, format_count, format_list, format_value
from mlcompare.facts import Basis, Fact
from mlcompare.ingest import column_names as names
from mlcompare.ingest.sources import OpenedSource
from mlcompare.patterns import define_pattern
from mlcompare.records import define_record
from mlcompare.tables.column import Column, normalize_name
from mlcompare.tables.concatenation import concatenate_tables
from mlcompare.tables.decoding import strip_compression_suffix

_MIN_OVERLAP = 0.8  # a run may lack some items, and the labels of unrelated tasks coincide for many
_CONTENT_NAMES = (
    *("input", "question", "doc_hash"),
    *names.EXPLICIT_TRUTH_NAMES,
    *names.LIKELY_TRUTH_NAMES,
)
_TOKEN_PATTERN = define_pattern(r"\d{4}-\d\d-\d\dT[\d.:-]+|[^\W_]+")
_SHARD_PATTERN = define_pattern(r"(?i)(shard|part|chunk|rank|batch)_?\d")


@define_record(eq=False)
class _File:
    source: OpenedSource
    tokens: list[str]  # of its path, without those that all files of the model share
    items: pl.Series  # the distinct hashes of the rows' keys and content
    has_item_names: bool  # unlike row numbers, equal items then show that two files hold one task
    runs: frozenset[int]  # the hashes of its own run keys
    row_count: int


def combine_file_groups(sources: Sequence[OpenedSource]) -> list[OpenedSource]:
    """Return one source per --input name, and every other source unchanged."""
    groups = [
        [*group] for _, group in groupby(sources, lambda source: source.stem if source.is_named else source)
    ]
    files = {index: _describe_files(group) for index, group in enumerate(groups) if len(group) > 1}
    tasks = {index: _group_by_task(group) for index, group in files.items()}
    labels = {index: _label_files(files[index], tasks[index]) for index in files}
    # Runs are paired by their labels only if those are not timestamps, hashes or unrelated seeds.
    run_labels = [set(runs) for _, runs in labels.values() if runs]
    has_common_runs = bool(run_labels and set.intersection(*run_labels))
    combined = [group[0] for group in groups]
    for index, (task_labels, runs) in labels.items():
        if runs and not has_common_runs:
            runs = [str(tasks[index][:number].count(task) + 1) for number, task in enumerate(tasks[index])]
        combined[index] = _combine_sources(groups[index], task_labels, runs)
    return combined


def _describe_files(sources: Sequence[OpenedSource]) -> list[_File]:
    paths = [strip_compression_suffix(source.input_file.path) for source in sources]
    tokens = [_TOKEN_PATTERN.findall(str(PurePath(path).with_suffix(""))) for path in paths]
    start = _count_common_tokens(tokens)
    end = _count_common_tokens([path_tokens[start:][::-1] for path_tokens in tokens])
    return [
        _describe_file(source, path_tokens[start : len(path_tokens) - end])
        for source, path_tokens in zip(sources, tokens, strict=True)
    ]


def _count_common_tokens(paths: Sequence[Sequence[str]]) -> int:
    return len([*takewhile(lambda tokens: len(set(tokens)) == 1, zip(*paths, strict=False))])


def _describe_file(source: OpenedSource, tokens: list[str]) -> _File:
    table = source.table
    preview = table.preview_columns.values()
    runs = [column.index for column in preview if column.normalized_name in names.KEY_NAMES["run"]]
    keys = [
        column
        for column in preview
        if column.index not in runs and column.normalized_name not in names.KEY_NAMES["epoch"]
        if column.normalized_name in names.ALL_KEY_NAMES
        or column.header in source.adapted.partition_columns
        or (column.index == 0 and _is_unnamed_key(column))
    ]
    content = [column for column in preview if column.normalized_name in _CONTENT_NAMES]
    identity = sorted({*keys, *content}, key=lambda column: column.normalized_name)
    batch = table.load_columns([*(column.index for column in identity), *runs] or [0])
    row_numbers = [] if keys else [pl.Series(np.arange(len(batch)))]

    def hash_rows(series: Sequence[pl.Series]) -> pl.Series:
        return pl.DataFrame({str(index): cells for index, cells in enumerate(series)}).hash_rows().unique()

    return _File(
        source,
        tokens,
        hash_rows([*row_numbers, *(batch.get_text(column.index) for column in identity)]),
        has_item_names=bool(content) or not all(column.is_consecutive for column in keys),
        runs=frozenset(hash_rows([*map(batch.get_text, runs)]) if runs else ()),
        row_count=len(batch),
    )


def _is_unnamed_key(column: Column) -> bool:
    is_unique = column.factorization.distinct_count == len(column.batch) > 1
    is_output = names.PREDICTION_PATTERN.search(column.normalized_name) is not None
    return is_unique and not is_output and (column.is_consecutive or not column.is_numeric)


def _group_by_task(files: Sequence[_File]) -> list[int]:
    """Return, for each file, the index of the first file that holds the same items."""
    tasks: list[int] = []
    for index, file in enumerate(files):
        tasks.append(next((task for task in dict.fromkeys(tasks) if _is_same_task(files[task], file)), index))
    return tasks


def _is_same_task(first: _File, second: _File) -> bool:
    common_count = first.items.is_in(second.items.implode()).sum()
    if common_count < _MIN_OVERLAP * min(len(first.items), len(second.items)):
        return False
    if first.has_item_names or first.row_count == second.row_count == 1:
        return True
    # Rows that are only numbered, such as folds, look alike in every task, so the file names decide.
    words = [
        [token for token in file.tokens if token.isalpha() and len(token) > 1] for file in (first, second)
    ]
    return words[0] == words[1]


def _label_files(files: Sequence[_File], tasks: Sequence[int]) -> tuple[list[str], list[str]]:
    """Return each file's task label and run label. A list is empty if the files need no such key."""
    task_labels, run_labels = [], []
    for file, task in zip(files, tasks, strict=True):
        peers = [other for other, other_task in zip(files, tasks, strict=True) if other_task == task]
        shared = [token for token in file.tokens if all(token in peer.tokens for peer in peers)]
        task_labels.append("_".join(token for token in shared if not re.match(r"\d{4}-", token)))
        run_labels.append("_".join(token for token in file.tokens if token not in shared))
    task_count = len(set(tasks))
    if len(set(task_labels)) < task_count:
        task_labels = [str(sorted(set(tasks)).index(task) + 1) for task in tasks]
    if len({*zip(tasks, run_labels, strict=True)}) < len(files):
        run_labels = [str(tasks[:number].count(task) + 1) for number, task in enumerate(tasks)]
    own_runs = [(task, run) for file, task in zip(files, tasks, strict=True) for run in file.runs or [None]]
    has_run_key = len(set(own_runs)) == len(own_runs)
    return task_labels if task_count > 1 else [], [] if has_run_key else run_labels


def _combine_sources(
    sources: Sequence[OpenedSource], tasks: Sequence[str], runs: Sequence[str]
) -> OpenedSource:
    first = sources[0]
    name = f"--input {first.stem}"
    if other := next((source for source in sources if source.adapted.layout != first.adapted.layout), None):
        raise InputError(
            f"{name} matches different kinds of table: {first.table.name} and {other.table.name}. "
            "Use a pattern that matches only one kind."
        )
    tables = [source.table.drop_columns(_find_name_columns(source)) for source in sources]
    headers = {normalize_name(header) for table in tables for header in table.headers}
    constants: dict[str, Sequence[str]] = {}
    has_task_key = bool(first.adapted.partition_columns) or _has_varying_outer_key(sources)
    if tasks and not has_task_key and not all(_SHARD_PATTERN.search(s.input_file.path) for s in sources):
        is_fold = all(re.search(r"(?i)fold_?\d", source.input_file.path) for source in sources)
        constants[_select_header("fold" if is_fold else "dataset", headers)] = tasks
    if runs:
        constants[_select_header("run", headers)] = runs
    parts = [f"{len(set(values)):,} values of {format_value(header)}" for header, values in constants.items()]
    value = " and ".join(parts) or "parts of one table"
    evidence = "they hold different items" if tasks else "they hold the same items"
    files = f"{format_count(len(sources), 'file')} ({format_list((s.table.name for s in sources), 2)})"
    fact = Fact(
        subject="rows", value=f"files: {value}", basis=Basis.CORROBORATED, evidence=evidence, file=name
    )
    note = Diagnostic(DiagnosticCode.ROLE_ASSUMED, f"{name}: read {files} as {value}.", fact)
    adapted = [source.adapted for source in sources]
    directions = frozendict({**table.metric_directions for table in adapted})
    if conflicts := {
        m for table in adapted for m, flag in table.metric_directions.items() if flag != directions[m]
    }:
        raise InputError(
            f"the files of {name} give {format_list(conflicts)} both directions. Compare them apart."
        )
    combined = replace(
        first.adapted,
        table=concatenate_tables(name, tables, constants),
        ignored_columns=tuple(dict.fromkeys([*table.ignored_columns for table in adapted])),
        diagnostics=(note, *[*table.diagnostics for table in adapted]),
        metric_directions=directions,
        corpus_metrics=frozenset({*table.corpus_metrics for table in adapted}),
        failed_models=tuple(dict.fromkeys([*table.failed_models for table in adapted])),
    )
    return replace(first, adapted=combined)


def _find_name_columns(source: OpenedSource) -> list[int]:
    """--input names the model, so a file's own name for it, such as that of a checkpoint, is not used."""
    return [
        column.index
        for column in source.table.preview_columns.values()
        if column.normalized_name in names.MODEL_NAMES and column.factorization.distinct_count == 1
    ]


def _has_varying_outer_key(sources: Sequence[OpenedSource]) -> bool:
    """Return whether a column of the files already names their different data sets or folds."""
    outer_names = (*names.KEY_NAMES["dataset"], *names.KEY_NAMES["fold"])
    first_values = {
        tuple(
            column.text[0]
            for column in source.table.preview_columns.values()
            if column.normalized_name in outer_names
        )
        for source in sources
    }
    return len(first_values) > 1


def _select_header(role: names.KeyRole, headers: set[str]) -> str:
    """Return a known name of the role that no file uses."""
    preferred = "task" if role == "dataset" else role
    known_names = (preferred, *names.KEY_NAMES[role], *names.KEY_NAMES["run"])
    return next(name for name in known_names if name not in headers)
