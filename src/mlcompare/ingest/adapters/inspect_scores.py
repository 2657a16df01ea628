"""The scores of Inspect's samples: their values, reducers, names and directions."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import polars as pl

from mlcompare.errors import InputError
from mlcompare.ingest.adapters import score_rows
from mlcompare.ingest.adapters.table_builder import TextColumns
from mlcompare.options import Options
from mlcompare.patterns import define_pattern
from mlcompare.records import define_record
from mlcompare.scoring.names import find_failure_word
from mlcompare.tables.table import Table

# Inspect's `value_to_float`. The grades are: correct, partially correct, incorrect, no answer.
_GRADE_VALUES = frozendict(C="1", P="0.5", I="0", N="0")
_BOOLEAN_VALUES = frozendict(yes="1", true="1", no="0", false="0")
_REDUCER_PATTERN = define_pattern(r"\[(.+?)\](?=\.|$)")
_UNBIASED_REDUCER_PATTERN = define_pattern(
    r"mean|pass_(at|k)_\d+"
)  # the others depend on the number of epochs
_DISPERSION_PATTERN = define_pattern(r"(bootstrap_)?(std|stderr|var)\d*")


@define_record(eq=False)
class Score:
    """One scorer, or one key of a dict-valued scorer, in one log and under one reducer."""

    header: str
    task: str
    reducer: str
    frame: pl.DataFrame  # `row`, `reducer` and `value`
    is_accuracy: bool
    is_text: bool  # such as an explanation or a category
    matches_results: bool  # the mean is what the log reports, or the log reports nothing


def list_scores(
    table: Table, samples: pl.DataFrame, columns: TextColumns, *, uses_epochs: bool
) -> list[Score]:
    """`samples` has the keys of each row. A scorer that no sample of a task has is absent from that task."""
    cells = {**_expand_dicts(header, columns[header]) for header in columns if header.startswith("score_")}
    logs = {log["log"]: log for log in table.log_headers}
    errors = columns.get("error", pl.repeat(None, len(samples), dtype=pl.String, eager=True))
    samples, scores = samples.with_columns(error=errors), []
    for (task,), task_samples in samples.group_by("task", maintain_order=True):
        headers = [header for header in cells if cells[header].gather(task_samples["row"]).count()] or cells
        for (name,), rows in task_samples.group_by("log", maintain_order=True):
            log = logs.get(name, {})
            for reducer in ["mean"] if uses_epochs or rows["epoch"].n_unique() == 1 else _list_reducers(log):
                selected = [header for header in headers if _parse_reducer(header) == reducer]
                if headers and not selected:
                    raise InputError(
                        f"{name} lacks the scores of its reducer {reducer}. Run `inspect score`."
                    )
                for header in selected:
                    scorer = _REDUCER_PATTERN.sub("", header)
                    value, grade = (cells.get(h, cells[header]).gather(rows["row"]) for h in (header, scorer))
                    values = rows.with_columns(value=value, grade=grade)
                    scores.append(_create_score(scorer, task, reducer, values, log))
    return scores


def name_scores(scores: Sequence[Score], options: Options) -> tuple[dict[Score, str], dict[str, bool]]:
    """Return the metric of each score, and the known directions. Tasks with one scorer share `accuracy`."""
    has_one_scorer = len({(score.task, score.header) for score in scores}) == len({s.task for s in scores})
    accuracies = {score.header for score in scores if score.is_accuracy}
    names = {}
    for score in scores:
        scorer = score.header.removeprefix("score_")
        requested = score_rows.find_requested_name((score.header, scorer, scorer.rpartition(".")[2]), options)
        names[score] = requested or (
            "accuracy" if has_one_scorer and score.header in accuracies else score.header
        )
    return names, {name: True for score, name in names.items() if score.header in accuracies}


def _list_reducers(log: Mapping[str, Any]) -> list[str]:
    """The results name the reducers that were applied last. An incomplete log has only its configuration."""
    return [*dict.fromkeys(score["reducer"] for score in log.get("scores", ()))] or log.get(
        "reducers", ["mean"]
    )


def _parse_reducer(header: str) -> str:
    return match[1] if (match := _REDUCER_PATTERN.search(header)) else "mean"


def _expand_dicts(header: str, cells: pl.Series) -> TextColumns:
    """The samples table writes a dict-valued score as JSON."""
    if not cells.str.starts_with("{").any():
        return {header: cells}
    with suppress(ValueError, RecursionError):
        records: list[Any] = [json.loads(cell) if (cell or "").startswith("{") else {} for cell in cells]
        return {
            f"{header}.{key}": pl.Series([*_format_values(records, key)], dtype=pl.String)
            for key in dict.fromkeys([*record for record in records])
        }
    return {header: cells}


def _format_values(records: Sequence[Mapping[str, Any]], key: str) -> Iterator[str | None]:
    return (None if record.get(key) is None else str(record[key]) for record in records)


def _create_score(header: str, task: str, reducer: str, rows: pl.DataFrame, log: Mapping[str, Any]) -> Score:
    """`rows` has the `grade` of each epoch, and the `value` that the reducer gives its sample."""
    reported, value = _find_reported_values(header, reducer, log), pl.col("value")
    is_graded = rows["grade"].count() and rows["grade"].drop_nulls().is_in([*_GRADE_VALUES]).all()
    is_accuracy = bool(is_graded or ("accuracy" in reported and not find_failure_word(header)))
    numbers = value.replace(_GRADE_VALUES).str.to_lowercase().replace(_BOOLEAN_VALUES)
    rows = rows.with_columns(number=numbers.cast(pl.Float64, strict=False).fill_nan(None))
    means = rows.group_by("id").agg(pl.col("number").mean())["number"].drop_nulls().to_numpy()
    matches_results = not (reported and len(means)) or any(
        score_rows.is_reported_value(means.mean(), number) for number in reported.values()
    )
    is_text = bool(rows["value"].count() and not len(means))
    # Text is an invalid cell to the join, which then names the cause.
    failure = pl.format("sample {}: {}", "id", "error")
    value = pl.coalesce(pl.col("number").cast(pl.String), value, failure)
    rows = rows.with_columns(value=pl.when(pl.col("grade").is_null()).then(failure).otherwise(value))
    if reducer != "mean":
        reducer += "" if _UNBIASED_REDUCER_PATTERN.fullmatch(reducer) else f"_of_{rows['epoch'].n_unique()}"
        # One row per sample: a failed epoch if there is one, since the others give another statistic.
        rows = rows.sort(pl.col("grade").is_not_null(), maintain_order=True).unique("id", keep="first")
    frame = rows.select("row", "value", reducer=pl.lit(reducer))
    return Score(header, task, reducer, frame, is_accuracy, is_text, matches_results)


def _find_reported_values(header: str, reducer: str, log: Mapping[str, Any]) -> dict[str, float]:
    return {
        name: value
        for score in log.get("scores", ())
        if header in (f"score_{score['scorer']}", f"score_{score['scorer']}.{score['key']}")
        for name, value in score["values"].items()
        if score["reducer"] == reducer and not _DISPERSION_PATTERN.fullmatch(name)
    }
