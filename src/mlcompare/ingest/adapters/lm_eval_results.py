"""The `results_*.json` of lm-evaluation-harness, and the metrics of a task according to it."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import field
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from mlcompare.ingest.adapters import score_rows
from mlcompare.records import define_record
from mlcompare.scoring.corpus_cells import TEXT_AGGREGATIONS, decode_cells
from mlcompare.tables.decoding import ByteSource, ReadOptions
from mlcompare.tables.json_stream import keep_value
from mlcompare.tables.logs.records import parse_log, translate_format_errors

PRODUCER = "lm-evaluation-harness"
# The registry of the harness, under the names of `decode_cells`.
_DEFAULT_AGGREGATIONS = frozendict(
    f1="f1",
    mcc="matthews_corrcoef",
    bleu="bleu",
    chrf="chrf",
    brier_score="brier_score",
    perplexity="perplexity",
    word_perplexity="weighted_perplexity",
    byte_perplexity="weighted_perplexity",
    bits_per_byte="bits_per_byte",
)


@define_record
class HarnessResults:
    """Empty if the samples have no results file beside them."""

    values: Mapping[tuple[str, str], float] = field(default_factory=dict)  # by task and `metric,filter`
    directions: Mapping[tuple[str, str], bool] = field(default_factory=dict)  # by task and metric
    aggregations: Mapping[tuple[str, str], str] = field(default_factory=dict)  # a name, or source code
    parents: Mapping[str, str] = field(default_factory=dict)  # the group of each task or subgroup
    model: str | None = None

    @classmethod
    def from_path(cls, path: Path | None) -> Self:
        if path is None:
            return cls()
        with translate_format_errors(str(path), PRODUCER):
            document = parse_log(ByteSource(str(path), path, ReadOptions()), keep_value)

            def flatten_section(key: str, value_type: type) -> dict[tuple[str, str], Any]:
                return {
                    (task, name): value
                    for task, entries in (document.get(key) or {}).items()
                    for name, value in entries.items()
                    if isinstance(value, value_type)
                }

            aggregations = {
                (task, str(entry["metric"])): str(entry["aggregation"])
                for task, configuration in (document.get("configs") or {}).items()
                for entry in configuration.get("metric_list") or ()
                if entry.get("aggregation")
            }
            groups = (document.get("group_subtasks") or {}).items()
            return cls(
                flatten_section("results", int) | flatten_section("results", float),
                flatten_section("higher_is_better", bool),
                aggregations,
                {task: group for group, tasks in groups for task in tasks},
                document.get("model_name"),
            )

    def iterate_groups(self, task: str) -> Iterator[str]:
        """Yield the groups that contain `task`, innermost first."""
        for _ in self.parents:
            if task in self.parents:
                yield (task := self.parents[task])

    def create_scores(self, task: str, filter_name: str, metric: str, cells: pl.Series) -> TaskScores | None:
        """Return None if the value that the harness reports cannot be computed from `cells`."""
        if "." in metric and (task, f"{metric.partition('.')[0]},{filter_name}") in self.values:
            return None  # a key of a dict, which is the input of a custom aggregation
        reported = self.values.get((task, f"{metric},{filter_name}"))
        aggregation = self.aggregations.get((task, metric), _DEFAULT_AGGREGATIONS.get(metric, "mean"))
        numbers = cells.replace({"true": "1", "false": "0"}).cast(pl.Float64, strict=False)
        if numbers.count() and not (aggregation == "perplexity" and np.nanmax(numbers.to_numpy()) <= 0):
            mean = float(np.nanmean(numbers.to_numpy()))
            matches_results = reported is None or score_rows.is_reported_value(mean, reported)
            return TaskScores(numbers.cast(pl.String).fill_null(cells), matches_results=matches_results)
        if numbers.count():
            aggregation, cells = "weighted_perplexity", "[" + cells + ", 1]"
        try:
            return _create_corpus_scores(aggregation, cells, reported)
        except LookupError, RecursionError, TypeError, ValueError:
            return None


@define_record
class TaskScores:
    values: pl.Series  # placeholders, if there is an aggregation
    aggregation: str | None = None
    inputs: pl.Series | None = None
    matches_results: bool = True


def _create_corpus_scores(aggregation: str, text: pl.Series, reported: float | None) -> TaskScores | None:
    cells = [json.loads(cell, strict=False) for cell in text]
    if aggregation == "brier_score":
        return TaskScores(pl.Series([str(_compute_brier_score(*cell)) for cell in cells]))
    placeholders = pl.Series(["0"] * len(cells))
    if aggregation in TEXT_AGGREGATIONS:
        is_valid = all(isinstance(reference, str) and isinstance(output, str) for reference, output in cells)
        return TaskScores(placeholders, aggregation, text) if is_valid else None
    if is_custom := aggregation not in (*_DEFAULT_AGGREGATIONS.values(), "weighted_perplexity"):
        # The source code of a function suggests a statistic, which must then equal the reported value.
        average = re.search(r"""average=["'](macro|micro|weighted)""", aggregation)
        aggregation = f"f1_{average[1]}" if average else "pooled_mean"
    metric, target, outputs = decode_cells(aggregation, {"": cells})
    if is_custom:
        weights = np.ones(len(cells))
        value = metric.build_statistics(target, outputs[""], weights).compute_value(weights)
        if reported is None or not score_rows.is_reported_value(value, reported):
            return None
    return TaskScores(placeholders, aggregation, text)


def _compute_brier_score(true_index: int, probabilities: str | list[float]) -> float:
    """The harness writes the probabilities as the text of a NumPy array."""
    errors = np.array(
        probabilities.strip("[]").split() if isinstance(probabilities, str) else probabilities, float
    )
    errors[true_index] -= 1
    return float(errors @ errors)
