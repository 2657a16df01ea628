"""lm-evaluation-harness `--log_samples`: one line per document and filter, one file per task."""

import os
from collections.abc import Collection, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from mlcompare.diagnostics import Diagnostic, DiagnosticCode
from mlcompare.errors import InputError, format_list, format_value
from mlcompare.ingest.adapters import score_rows, table_builder
from mlcompare.ingest.adapters.adapted_table import AdaptedTable
from mlcompare.ingest.adapters.lm_eval_results import PRODUCER, HarnessResults, TaskScores
from mlcompare.ingest.adapters.table_builder import TextColumns
from mlcompare.options import Options
from mlcompare.patterns import define_pattern
from mlcompare.records import define_record
from mlcompare.tables.logs.selection import parse_harness_name
from mlcompare.tables.table import Table

_DEFAULT_TASK = "all"  # of a renamed file, whose new name more likely identifies the model
_METADATA_PATTERN = define_pattern(
    r"(doc|arguments)(\..*)?|doc_id|target.*|(filtered_)?resps|filter|metrics|.*_hash|file"
)


@define_record
class _SamplesFile:
    path: str
    task: str
    results: HarnessResults


def matches_table(table: Table) -> bool:
    return "doc_id" in table.headers and ("doc_hash" in table.headers or "filtered_resps" in table.headers)


def adapt_table(table: Table, options: Options) -> AdaptedTable:
    metrics = [header for header in table.headers if not _METADATA_PATTERN.fullmatch(header)]
    batch, columns = table_builder.load_text(table, ["doc_id", "doc_hash", "filter", *metrics], options)
    files = _list_files(table)
    offsets = [offset for _, offset in batch.location.file_offsets] or [0]
    file_indices = np.searchsorted(offsets, batch.positions) - 1
    keys = table_builder.select_option_columns(columns, options)
    keys |= {
        name: text.gather(file_indices) for name, text in _create_file_keys(table, files, options).items()
    }
    keys["filter"] = columns.get("filter", pl.Series(["none"] * len(batch))).fill_null("none")
    keys |= {header: columns[header] for header in ("doc_id", "doc_hash") if header in columns}
    documents = pl.DataFrame({"file": file_indices, "filter": keys["filter"]}).with_row_index("row")
    is_selected = table_builder.match_conditions(keys, len(batch), options)
    maximized = {metric for file in files for (_, metric), flag in file.results.directions.items() if flag}
    frames, directions = [], dict[str, bool]()
    unscored, mismatches = dict[str, str](), dict[str, str]()  # the metric by its label
    for (file_index, filter_name), group in documents.group_by("file", "filter", maintain_order=True):
        task, results = files[file_index].task, files[file_index].results
        for metric in metrics:
            if not len(rows := group["row"].filter(columns[metric].gather(group["row"]).is_not_null())):
                continue
            cells, label = columns[metric].gather(rows), metric + f" in {task}" * (task != _DEFAULT_TASK)
            scores = results.create_scores(task, filter_name, metric, cells)
            if not (scores and scores.matches_results) and is_selected[rows].any():
                (mismatches if scores else unscored)[label] = metric
            if metric == "perplexity" and score_rows.find_requested_name(["log_perplexity"], options):
                frames.append(
                    _create_frame(rows, "log_perplexity", TaskScores(-cells.cast(float, strict=False)))
                )
            if scores:
                direction = results.directions.get((task, metric))
                # A name has one direction in all tasks.
                name = f"{metric}[lower]" if direction is False and metric in maximized else metric
                directions |= {} if direction is None else {name: direction}
                frames.append(_create_frame(rows, name, scores))
    advice = " Select other metrics with --metric, or other tasks with --where." if frames else ""
    if not frames or score_rows.find_requested_name([*unscored.values()], options):
        raise InputError(f"{table.name}: {_describe_unscored(unscored)}{advice}")
    unused = table_builder.find_unused_headers(table, [*columns, "file"])
    diagnostics = score_rows.describe_mismatches(PRODUCER, [*mismatches]) + _describe_groups(files, options)
    if unscored:
        message = f"Excluded: {_describe_unscored(unscored)}"
        diagnostics += table_builder.describe_exclusion(
            DiagnosticCode.METRICS_LEFT_OUT, message, [*dict.fromkeys(unscored.values())]
        )
    return AdaptedTable(
        score_rows.build_score_table(table, batch, keys, frames),
        "lm-evaluation-harness samples",
        tuple(dict.fromkeys(header.partition(".")[0] for header in unused)),
        diagnostics,
        partition_columns=("task", "filter"),
        metric_directions=directions,
        is_evaluation_log=True,
        corpus_metrics=frozenset(frame["metric"][0] for frame in frames if "components" in frame.columns),
        unreproduced_metrics=(*unscored, *mismatches),
        fingerprint_column="doc_hash",
    )


def _list_files(table: Table) -> list[_SamplesFile]:
    names = [name for name, _ in table.preview.location.file_offsets] or [str(table.path or table.name)]
    load_results, files = cache(HarnessResults.from_path), []
    for name in names:
        task, results_path = parse_harness_name(Path(os.path.expanduser(name)))  # noqa: PTH111 - never raises
        files.append(_SamplesFile(name, task or _DEFAULT_TASK, load_results(results_path)))
    return files


def _create_file_keys(table: Table, files: Sequence[_SamplesFile], options: Options) -> TextColumns:
    """Return the task, the group and the model of each file. The harness writes a directory per model."""
    paths_by_run: dict[tuple[str, str | None], list[str]] = {}
    for file in files:
        paths_by_run.setdefault((file.task, file.results.model), []).append(file.path)
    for (task, _), paths in paths_by_run.items():
        if len(paths) > 1 and task != _DEFAULT_TASK:
            raise InputError(
                f"{table.name} contains {len(paths)} runs of the task {format_value(task)}: "
                f"{', '.join(paths[:4])}. Pass one directory or file per model, with one run per task; or "
                "--input NAME=GLOB if they are runs of one model."
            )
    keys = {"task": pl.Series([file.task for file in files])}
    if len(paths_by_run) > keys["task"].n_unique():
        keys["model"] = pl.Series([file.results.model for file in files])
    if requested := {value for name, value in options.where if name == "group"}:
        groups = ([*file.results.iterate_groups(file.task)] or [file.task] for file in files)
        keys["group"] = pl.Series([min(names, key=lambda name: name not in requested) for names in groups])
    return keys


def _create_frame(rows: pl.Series, metric: str, scores: TaskScores) -> pl.DataFrame:
    corpus = {"aggregation": scores.aggregation, "components": scores.inputs} if scores.aggregation else {}
    return pl.DataFrame({"row": rows, "metric": metric, "value": scores.values.cast(pl.String)} | corpus)


def _describe_unscored(labels: Collection[str]) -> str:
    if not labels:
        return "there is no metric with a per-document score."
    return f"the harness's aggregation of {format_list(labels)} cannot be computed from the samples."


def _describe_groups(files: Sequence[_SamplesFile], options: Options) -> tuple[Diagnostic, ...]:
    """A group's value is by default the mean of all its documents, not of its tasks."""
    tasks_by_group: dict[str, set[str]] = {}
    for file in files:
        for group in file.results.iterate_groups(file.task):
            tasks_by_group.setdefault(group, set()).add(file.task)
    groups = sorted(tasks_by_group, key=lambda group: -len(tasks_by_group[group]))
    if options.aggregate or not groups or len(tasks_by_group[groups[0]]) < 2:
        return ()
    message = (
        f"--where group=NAME selects one of {format_list(groups, 4)}. Where the harness weights the tasks of "
        "a group by size, --aggregate micro gives its value."
    )
    return (Diagnostic(DiagnosticCode.TASK_GROUPS, message),)
