"""promptfoo's output: a result per test, prompt and provider. Each prompt of each provider is a model."""

import json
import re
from contextlib import suppress

import polars as pl

from mlcompare.diagnostics import DiagnosticCode
from mlcompare.errors import format_list
from mlcompare.ingest.adapters import score_rows, table_builder
from mlcompare.ingest.adapters.adapted_table import AdaptedTable
from mlcompare.ingest.adapters.table_builder import TextColumns
from mlcompare.options import Options
from mlcompare.patterns import define_pattern
from mlcompare.scoring.names import find_failure_word
from mlcompare.tables.logs.records import shorten_text
from mlcompare.tables.row_batch import RowBatch
from mlcompare.tables.table import Table

_RESOURCE_ALIASES = frozendict({
    "latencyMs": ("latency_ms", "latencyMs", "latency"),
    "cost": ("cost",),
    "tokenUsage.total": ("total_tokens", "tokens"),
    "tokenUsage.prompt": ("input_tokens",),
    "tokenUsage.completion": ("output_tokens",),
})  # fmt: skip
_HEADER_PATTERN = define_pattern(
    r"(prompt|test)Idx|provider\.(id|label)|prompt\.label|success|score|failureReason|error|namedScores\..+"
    r"|testCase\.(description|assert|(vars|metadata)\.[^_].*)"
)
_LABEL_PATTERN = define_pattern(r"\[(.*?)\] ?(.*)", re.DOTALL)  # of an output column of the CSV
_ERROR_REASON = "2"  # of `failureReason`; 1 is a failed assertion


def matches_table(table: Table) -> bool:
    return {"promptIdx", "testIdx", "success", "score"} <= {*table.headers} or bool(_find_csv_outputs(table))


def adapt_table(table: Table, options: Options) -> AdaptedTable:
    if _find_csv_outputs(table):
        batch, columns = _load_csv(table)
    else:
        headers = [*filter(_HEADER_PATTERN.fullmatch, table.headers), *_RESOURCE_ALIASES]
        batch, columns = table_builder.load_text(table, headers, options)
    # Results are logged as they complete.
    order = pl.DataFrame({h: columns[h].cast(pl.Int64, strict=False) for h in ("promptIdx", "testIdx")})
    rows = order.select(pl.arg_sort_by("promptIdx", "testIdx", maintain_order=True)).to_series()
    batch, columns = batch.select_rows(rows), {header: text.gather(rows) for header, text in columns.items()}
    empty = pl.repeat(None, len(batch), dtype=pl.String, eager=True)
    labels, ids = (columns.get(f"provider.{key}", empty) for key in ("label", "id"))
    parts = {"provider": labels.fill_null(ids), "prompt": columns.get("prompt.label", empty)}
    attributes = {h.split(".", 2)[-1]: text for h, text in columns.items() if h.startswith("testCase.")}
    keys = table_builder.select_option_columns(columns | attributes | parts, options)
    keys |= _create_item_keys(columns) | {"model": _create_model_names(parts, columns["promptIdx"])}
    is_error = (columns.get("failureReason", empty) == _ERROR_REASON).fill_null(False)
    errors = "error: " + columns.get("error", empty).fill_null("no output")
    passes = columns["success"].replace({"true": "1", "false": "0"})
    scores = {score_rows.find_requested_name(("accuracy", "pass"), options) or "pass_rate": passes}
    named = {h.partition(".")[2]: text for h, text in columns.items() if h.startswith("namedScores.")}
    # The metrics of one comparison share their rows, so a metric of some tests is compared only on request.
    partial = [name for name, text in named.items() if (text.is_null() & ~is_error).any()]
    requested = [name for name in partial if score_rows.find_requested_name([name], options)]
    scores |= {name: text for name, text in named.items() if name not in partial or name in requested}
    scores["test_score" if "score" in scores else "score"] = columns["score"]
    resources = score_rows.select_requested_resources(columns, _RESOURCE_ALIASES, options)
    frames = []
    for name, text in (scores | resources).items():
        frame = pl.DataFrame({"value": errors.zip_with(is_error, text), "metric": name}).with_row_index("row")
        has_metric = keys["id"].is_in(keys["id"].filter(text.is_not_null()).implode())
        frames.append(frame.filter(has_metric) if name in partial else frame)
    excluded = [] if options.metric else partial
    message = f"Only some tests have {format_list(excluded)}. Name one with --metric to compare those tests."
    return AdaptedTable(
        score_rows.build_score_table(table, batch, keys, frames),
        "promptfoo results",
        diagnostics=table_builder.describe_exclusion(DiagnosticCode.METRICS_LEFT_OUT, message, excluded)
        if excluded
        else (),
        # The score of an assertion is higher if it passes, but a script can return any number.
        metric_directions=dict.fromkeys(resources, False)
        | {name: True for name in scores if not find_failure_word(name)},
        is_evaluation_log=True,
    )


def _find_csv_outputs(table: Table) -> list[int]:
    headers = table.headers
    return [
        index
        for index, header in enumerate(headers)
        if headers[index + 1 : index + 4] == ("Status", "Score", "Named Scores")
        if _LABEL_PATTERN.fullmatch(header)
    ]


def _load_csv(table: Table) -> tuple[RowBatch, TextColumns]:
    """Convert the group of columns of each output to rows, under the headers of the JSONL output."""
    outputs = _find_csv_outputs(table)
    batch = table.load_columns([*range(outputs[0]), *[*range(index + 1, index + 4) for index in outputs]])
    variables = {
        f"testCase.vars.{table.headers[index]}": batch.get_text(index) for index in range(outputs[0])
    }
    frames = []
    for index in outputs:
        provider, prompt = _LABEL_PATTERN.findall(table.headers[index])[0]
        status, score, named_scores = (batch.get_text(index + offset) for offset in (1, 2, 3))
        records = [*map(_parse_named_scores, named_scores)]
        columns = {
            f"namedScores.{name}": [record.get(name) for record in records]
            for name in dict.fromkeys([*record for record in records])
        }
        constants = {"provider.id": provider, "prompt.label": prompt, "promptIdx": index}
        results = {
            "success": status.replace({"PASS": "true", "FAIL": "false"}),
            "failureReason": status.replace({"ERROR": _ERROR_REASON}),
            "score": score,
        }
        frames.append(pl.DataFrame(variables | results | columns | constants).with_row_index("testIdx"))
    frame = pl.concat(frames, how="diagonal_relaxed")
    return batch.select_rows(frame["testIdx"]), {column.name: column.cast(pl.String) for column in frame}


def _parse_named_scores(cell: str | None) -> dict[str, str]:
    with suppress(ValueError, AttributeError, RecursionError):
        return {name: str(value) for name, value in json.loads(cell or "").items()}
    return {}


def _create_model_names(parts: TextColumns, prompt_indices: pl.Series) -> pl.Series:
    """A model is named by its provider, its prompt, or both, whichever vary."""
    varying = [text for text in parts.values() if text.n_unique() > 1] or [parts["provider"]]
    names = pl.select(pl.concat_str(varying, separator=", ", ignore_nulls=True)).to_series()
    return names + " #" + prompt_indices if names.n_unique() < prompt_indices.n_unique() else names


def _create_item_keys(columns: TextColumns) -> TextColumns:
    """A test is identified by its variables, because `testIdx` also counts the repeats of --repeat."""
    headers = sorted(h for h in columns if h.startswith(("testCase.description", "testCase.vars.")))
    if not (parts := [columns[header] for header in headers if columns[header].count()]):
        return {"id": columns["testIdx"]}
    ids = pl.select(pl.concat_str(parts, separator=", ", ignore_nulls=True)).to_series()
    frame = pl.DataFrame({
        "id": [*map(shorten_text, ids)],
        "assert": columns.get("testCase.assert", ids),
        "model": columns["promptIdx"],
    })  # fmt: skip
    # Tests with equal variables and different assertions are different items.
    frame = frame.with_columns(number=pl.col("assert").is_first_distinct().cum_sum().over("id"))
    number = pl.col("number").first().over("id", "assert")
    frame = frame.with_columns(id=pl.when(number > 1).then(pl.format("{} #{}", "id", number)).otherwise("id"))
    epochs = frame.select(pl.int_range(1, pl.len() + 1).over("id", "model").cast(pl.String)).to_series()
    return {"id": frame["id"], "epoch": epochs}
