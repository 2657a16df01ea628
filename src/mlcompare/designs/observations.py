"""The output of ingestion: one value per model and row, with the metric and the design."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Self

import polars as pl

from mlcompare.arrays import Array, FloatArray, IntArray
from mlcompare.designs.design import Design
from mlcompare.diagnostics import Diagnostic
from mlcompare.facts import ColumnFact
from mlcompare.records import define_record
from mlcompare.results.base import InputFile
from mlcompare.scoring.metric import Metric, Target
lazy from mlcompare.designs.group_moments import GroupMoments
lazy from mlcompare.designs.human_scores import HumanScores

type PartitionKey = tuple[tuple[str, str], ...]  # (column, value) pairs
type RowIdLoader = Callable[[IntArray], pl.Series]  # the key of rows as text, else their line number
type RowDetailLoader = Callable[[IntArray], pl.DataFrame]  # the content and outputs of rows, as read


def format_partition(partition: Iterable[tuple[str, str]]) -> str:
    return ", ".join(f"{column}={value}" for column, value in partition)


@define_record
class Reduction:
    """What remains of a metric whose outputs were replaced by a score per row."""

    has_row_values: bool  # otherwise the scores are pseudo-values, which can exceed the metric's bounds
    effective_size: float


@define_record
class DatasetLabels:
    names: tuple[str, ...]
    spreads: Mapping[str, FloatArray] = frozendict()  # by model: the sd of each score, or NaN
    is_given: bool = False  # `spreads` are from the input, as in 85.1 ± 0.6


@define_record(kw_only=True)
class Observations:
    """The input of one metric on one set of rows."""

    metric: Metric  # with --higher-is-better or --lower-is-better applied
    target: Target
    outputs: Mapping[str, Array]  # by model, in the form of `metric.input_type`; all finite
    weights: FloatArray  # frequency weights; never zero
    design: Design
    load_row_ids: RowIdLoader | None = None  # None for aggregated rows
    load_row_details: RowDetailLoader | None = None
    partition: PartitionKey = ()  # of a slice, task or data set
    is_percent: bool = False  # the cells had a % sign and were divided by 100
    reduction: Reduction | None = None
    parts: tuple[Observations, ...] = ()  # if tasks were combined: their rows as they were read
    human_scores: HumanScores | None = None  # of --human-score; `outputs` are then the judge's
    datasets: DatasetLabels | None = None  # if data sets are the sampling units; only for reports
    group_moments: GroupMoments | None = None  # set if `outputs` are the mean losses of groups of rows

    def select_rows(self, indices: IntArray) -> Self:
        load_ids, load_details = self.load_row_ids, self.load_row_details
        return replace(
            self,
            target=self.target.select_rows(indices),
            outputs={model: output[indices] for model, output in self.outputs.items()},
            weights=self.weights[indices],
            design=self.design.select_rows(indices),
            load_row_ids=load_ids and (lambda rows: load_ids(indices[rows])),
            load_row_details=load_details and (lambda rows: load_details(indices[rows])),
            human_scores=self.human_scores and self.human_scores.select_rows(indices),
            group_moments=self.group_moments and self.group_moments.select_rows(indices),
        )


@define_record
class InputSummary:
    """What was read, ignored and assumed."""

    inputs: tuple[InputFile, ...]
    layout: str = ""  # a recognised export, such as "scikit-learn cv_results_"
    key: tuple[str, ...] = ()  # the join columns; empty for a join by position
    reason: str = ""  # the evidence for the design, such as 'the key is "fold"'
    truth: str | None = None  # column header
    cluster: str | None = None  # column header
    positive: str | None = None  # the positive class, if the metric or a threshold depends on it
    threshold: float | None = None  # set if scores were converted to labels
    ignored: tuple[str, ...] = ()  # column headers
    dropped: int = 0  # rows removed by --missing drop


@define_record
class Dataset:
    models: tuple[str, ...]  # in the order of --model, else of the input; a named baseline is first
    has_named_baseline: bool  # by --baseline, or by the model name "baseline"
    # One entry per metric and partition. Unpaired input has one per metric and model, in that order.
    overall: tuple[Observations, ...]
    slices: tuple[Observations, ...]  # one per entry of `overall`, --by column and value of that column
    summary: InputSummary
    diagnostics: tuple[Diagnostic, ...]
    columns: tuple[ColumnFact, ...] = ()
    supporting: tuple[Observations, ...] = ()  # inputs of confusion matrices, curves and linear fits
