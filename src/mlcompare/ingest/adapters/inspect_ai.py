"""Inspect's logs and its `samples_df`: one row per sample and epoch, one column per scorer."""

import polars as pl

from mlcompare.diagnostics import Diagnostic, DiagnosticCode
from mlcompare.errors import InputError, format_list, format_value
from mlcompare.ingest.adapters import score_rows, table_builder
from mlcompare.ingest.adapters.adapted_table import AdaptedTable
from mlcompare.ingest.adapters.inspect_scores import Score, list_scores, name_scores
from mlcompare.ingest.adapters.table_builder import TextColumns
from mlcompare.options import Options
from mlcompare.patterns import define_pattern
from mlcompare.scoring.pass_at_k import PassReducer
from mlcompare.tables.logs.inspect_ai import PRODUCER, SUMMARY_HEADERS, USAGE_HEADERS
from mlcompare.tables.table import Table

_KEY_HEADERS = ("id", "epoch", "log", "model", "task_name")
_CONTENT_HEADERS = ("input", "choices", "target")
_RESOURCE_ALIASES = frozendict({header: (header,) for header in (*USAGE_HEADERS, *SUMMARY_HEADERS)}) | {
    "total_tokens": ("total_tokens", "tokens"),
    "total_cost": ("total_cost", "cost"),
    "total_time": ("total_time", "latency"),
}
_DETAIL_PATTERN = define_pattern(
    r"score_headline_.*|(.+)_(?:answer|explanation|reason|metadata|accuracy|mean|stderr|std)"
)
_LOG_NAME_PATTERN = r"\d{4}-\d\d-\d\dT[\d+:-]+_([^_/\\]+)_[^/\\]+$"  # the time, the task and its id


def matches_table(table: Table) -> bool:
    has_scores = any(header.startswith("score_") for header in table.headers)
    return table.producer == PRODUCER or (has_scores and {"id", "epoch"} <= {*table.headers})


def adapt_table(table: Table, options: Options) -> AdaptedTable:
    scorers = [h for h in table.headers if h.startswith("score_") and not _is_score_detail(h, table)]
    clusters = {
        log["log"]: f"metadata_{score['cluster']}"
        for log in table.log_headers
        for score in log["scores"]
        if score["cluster"] and f"metadata_{score['cluster']}" in table.headers
    }
    headers = [*_KEY_HEADERS, *_CONTENT_HEADERS, *scorers, *clusters.values(), "error"]
    batch, columns = table_builder.load_text(table, [*headers, *_RESOURCE_ALIASES, "epochs_reducer"], options)
    keys = table_builder.select_option_columns(columns, options) | _create_keys(table, columns, options)
    diagnostics = _validate_status(table, options) if table.producer else _validate_export(table, columns)
    samples = pl.DataFrame({h: columns[h] if h in columns else [""] * len(batch) for h in _KEY_HEADERS})
    samples = samples.with_columns(task=keys["task"]).with_row_index("row")
    if clusters and not options.cluster:
        labels = [columns[clusters.get(log, "id")][row] for row, log in enumerate(columns["log"])]
        keys["cluster"] = pl.Series(labels, dtype=pl.String)
    # pass@K is computed from the epochs, whatever the reducer of the task.
    uses_epochs = any(map(PassReducer.from_name, options.metric))
    scores = list_scores(table, samples, columns, uses_epochs=uses_epochs)
    is_selected = table_builder.match_conditions(keys, len(batch), options)
    selected = [score for score in scores if is_selected[score.frame["row"]].any()]
    if texts := [*{score.header: None for score in selected if score.is_text}]:
        message = f"Excluded {format_list(texts)}: the values are neither numbers nor grades."
        diagnostics += table_builder.describe_exclusion(DiagnosticCode.METRICS_LEFT_OUT, message, texts)
    if not (scores := [score for score in scores if not score.is_text]):
        raise InputError(f"{table.name} has no numeric scores. Score its samples, as with `inspect score`.")
    names, directions = name_scores(scores, options)
    frames = [score.frame.with_columns(metric=pl.lit(names[score])) for score in scores]
    for name, cells in score_rows.select_requested_resources(columns, _RESOURCE_ALIASES, options).items():
        frames.append(_create_resource_frame(name, samples.with_columns(value=cells), scores))
        directions[name] = False
    labels = [*{f"{names[s]} in {s.task}": None for s in selected if s in names and not s.matches_results}]
    # Ids default to 1, 2, 3 in every data set, so only the content shows that paired rows are the same item.
    # As the fingerprint, `target` is compared between files and is not read as the truth of the scores.
    keys |= {name: columns[name] for name in _CONTENT_HEADERS if name in columns and columns[name].count()}
    if "input" in keys:  # the samples table adds the role
        keys["input"] = keys["input"].str.strip_prefix("user:\n")
    used_headers = [*headers, *keys, *directions]
    return AdaptedTable(
        score_rows.build_score_table(table, batch, keys, frames),
        "Inspect log" if table.producer else "Inspect samples",
        table_builder.find_unused_headers(table, used_headers),
        (*diagnostics, *_describe_reducers(scores), *score_rows.describe_mismatches(PRODUCER, labels)),
        partition_columns=("task", "reducer"),
        omits_constant_partitions=True,
        metric_directions=directions,
        is_evaluation_log=True,
        unreproduced_metrics=(*labels, *texts),
        model_name=table.log_headers[0]["model"] if table.log_headers else None,
        fingerprint_column="target",
    )


def _is_score_detail(header: str, table: Table) -> bool:
    """The samples table can include the details of each score, and the results of its log."""
    match = None if table.producer else _DETAIL_PATTERN.fullmatch(header)
    return bool(match and (match[1] is None or match[1] in table.headers))


def _create_keys(table: Table, columns: TextColumns, options: Options) -> TextColumns:
    """Return the id, the task and the model, of which the samples table has only the name of the log."""
    keys: TextColumns = {header: columns[header] for header in ("id", "epoch", "model") if header in columns}
    logs = columns.get("log", pl.Series([""] * len(columns["id"])))
    tasks = logs.str.extract(_LOG_NAME_PATTERN).str.replace_all("-", "_")  # a file name has only hyphens
    keys["task"] = columns.get("task_name", tasks).fill_null("")
    if options.model_column:
        return keys
    # Tasks of one name differ in their arguments, as the subjects of a benchmark do.
    arguments = {log["log"]: log["arguments"] for log in table.log_headers}
    frame = pl.DataFrame({"log": logs, "task": keys["task"], "model": keys.get("model", "")})
    is_selected = table_builder.match_conditions(columns | keys, len(frame), options)
    suffixes: dict[str, str] = {}
    for (task, _), group in frame.filter(is_selected).group_by("task", "model", maintain_order=True):
        names = group["log"].unique(maintain_order=True).to_list()
        settings = [set(arguments.get(name, {}).items()) for name in names]
        labels = [" ".join(sorted(map("=".join, items - set.intersection(*settings)))) for items in settings]
        if len(set(labels)) < len(names):
            raise InputError(
                f"{table.name} has several logs{f' of the task {format_value(task)}' * bool(task)}: "
                f"{', '.join(map(str, names[:4]))}. Pass --model-column log if each log is a model, or "
                "--input NAME=GLOB if they are runs of one model.",
                {"model_column": ("log",)},  # the join rejects it if the logs hold different samples
            )
        suffixes |= {name: f" ({label})" for name, label in zip(names, labels, strict=True) if label}
    return keys | {"task": keys["task"] + logs.replace_strict(suffixes, default="", return_dtype=pl.String)}


def _validate_status(table: Table, options: Options) -> list[Diagnostic]:
    """Two runs that stopped at the same sample would otherwise be compared as if they were complete."""
    logs = [log for log in table.log_headers if not log["is_complete"] or not log["sample_count"]]
    columns = {
        name: pl.Series([log[key] for log in logs], dtype=pl.String)
        for name, key in (
            ("task", "task_name"),
            ("task_name", "task_name"),
            ("model", "model"),
            ("log", "log"),
        )
    }
    is_selected = table_builder.match_conditions(columns, len(logs), options)
    diagnostics = []
    for log in (log for log, flag in zip(logs, is_selected, strict=True) if flag and not options.sequential):
        problem = (
            "holds no samples" if log["is_complete"] else f"is incomplete: its status is {log['status']}"
        )
        if options.missing == "error":
            raise InputError(
                f"{log['log']} {problem}. Complete the run with `inspect eval-retry`; or pass --missing "
                "worst to count the samples without a score as failures, or --missing drop to exclude them.",
                {"missing": "worst"},
                {"missing": "drop"},
            )
        diagnostics.append(Diagnostic(DiagnosticCode.RUN_INCOMPLETE, f"{log['log']} {problem}."))
    return diagnostics


def _validate_export(table: Table, columns: TextColumns) -> list[Diagnostic]:
    """The samples table holds the scores of each epoch, but not their reduction."""
    if columns["epoch"].n_unique() == 1:
        return []
    reducers = columns.get("epochs_reducer", pl.Series([], dtype=pl.String)).drop_nulls()
    if others := [*reducers.filter(~reducers.str.contains(r"^\W*(mean)?\W*$")).unique(maintain_order=True)]:
        raise InputError(
            f"{table.name} lacks the scores of its reducer, {format_list(others)}. Pass the logs themselves."
        )
    message = "The samples table does not record the reducer, so it is the mean. For another, pass the logs."
    return [] if "epochs_reducer" in columns else [Diagnostic(DiagnosticCode.REDUCER, message)]


def _create_resource_frame(name: str, samples: pl.DataFrame, scores: list[Score]) -> pl.DataFrame:
    """A resource has the rows of each reducer. Where those are samples, it is the mean of their epochs."""
    rows = pl.concat([score.frame.select("row", "reducer") for score in scores]).unique(maintain_order=True)
    mean = pl.col("value").cast(pl.Float64, strict=False).mean().over("log", "id").cast(pl.String)
    frame = rows.join(samples.with_columns(mean=mean), on="row", maintain_order="left")
    value = pl.when(pl.col("reducer") == "mean").then("value").otherwise("mean")
    return frame.select("row", "reducer", value=value, metric=pl.lit(name))


def _describe_reducers(scores: list[Score]) -> list[Diagnostic]:
    reducers = [*{score.reducer: None for score in scores if score.reducer != "mean"}]
    message = f"The epochs of each sample are reduced as in the log, by {format_list(reducers)}."
    return [Diagnostic(DiagnosticCode.REDUCER, message)] if reducers else []
