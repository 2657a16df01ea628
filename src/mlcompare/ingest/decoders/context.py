"""The state that the decoders of one join share, including the class encoding."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from mlcompare.arrays import Array, FloatArray, IntArray
from mlcompare.diagnostics import Diagnostic, DiagnosticCode
from mlcompare.errors import InputError, format_count, format_list, format_value
from mlcompare.facts import Overrides
from mlcompare.ingest.intermediates import MatchedRows, MetricBinding, ModelColumn, RowSelection
from mlcompare.ingest.label_encoding import LabelEncoder
from mlcompare.ingest.prediction_columns import is_label_column
from mlcompare.options import Options
from mlcompare.records import define_record
from mlcompare.scoring.metric import InputType, Metric, Target
from mlcompare.tables.column import Column


@define_record
class DecodedOutputs:
    metric: Metric  # the values can refine the name and direction of a precomputed metric
    target: Target
    outputs: Mapping[str, Array]
    is_percent: bool = False
    diagnostics: Sequence[Diagnostic] = ()


@dataclass
class DecodingContext:
    matched: MatchedRows
    bindings: Sequence[MetricBinding]
    options: Options
    # The decoders record here the assumptions that apply to all metrics.
    diagnostics: list[Diagnostic] = field(default_factory=list)
    positive_label: str | None = None
    threshold: float | None = None
    label_cache: dict[ModelColumn, IntArray] = field(default_factory=dict)
    value_cache: dict[ModelColumn, FloatArray] = field(default_factory=dict)
    checked_scores: set[ModelColumn] = field(default_factory=set)  # for inversion
    decoded_sets: DecodedOutputs | None = None  # shared by the metrics of multi-label predictions

    @cached_property
    def truth(self) -> tuple[RowSelection, Column]:
        truth = self.matched.joined.find_column(lambda roles: roles.truth)
        assert truth is not None, "a metric is bound to predictions only if there is a truth"
        return truth

    @property
    def truth_title(self) -> str | None:
        is_used = {b.metric.input_type for b in self.bindings} - {InputType.PRECOMPUTED, InputType.RATIO}
        return self.truth[1].title if is_used else None

    @cached_property
    def true_classes(self) -> IntArray:
        return self.encode_labels(*self.truth)

    @cached_property
    def encoder(self) -> LabelEncoder:
        truth = self.truth[1]
        if truth.is_numeric and not truth.is_integer and self.options.values != "labels":
            problem = (
                "is a continuous value, not a class label. Use bootstrap with --metric rmse, or pass "
                "--values labels."
            )
            error = truth.create_cell_error(int(np.argmax(np.nan_to_num(truth.values) % 1 != 0)), problem)
            regression: Overrides = {"metric": ("rmse",)}
            raise InputError(
                error.message, *([{"values": "labels"}] if truth.is_grouping else []), regression
            )
        predicted = {
            output: self._list_labels(output.selection, output.column)
            for binding in self.bindings
            if binding.metric.input_type is InputType.LABELS
            for output in filter(self.is_label_column, binding.outputs)
        }
        outputs = [*binding.outputs for binding in self.bindings]
        scored = [output.label for output in outputs if output.label is not None]
        true_labels = self._list_labels(*self.truth)
        encoder = LabelEncoder.from_labels(true_labels, scored, {*labels for labels in predicted.values()})
        for output, labels in predicted.items():
            self._validate_labels(output, labels, true_labels, encoder)
        return encoder

    def add_diagnostic(self, code: DiagnosticCode, message: str) -> None:
        self.diagnostics.append(Diagnostic(code, message))

    def is_label_column(self, output: ModelColumn) -> bool:
        return is_label_column(output, self.truth[1], self.options)

    def gather_values(self, output: ModelColumn) -> FloatArray:
        if output not in self.value_cache:
            self.value_cache[output] = self.matched.joined.gather_values(output.selection, output.column)
        return self.value_cache[output]

    def encode_labels(self, selection: RowSelection, column: Column) -> IntArray:
        # A label that occurs only in dropped rows has no class, and its entry is never read.
        indices = np.array([self.encoder.find_index(level) or 0 for level in column.levels], np.int32)
        return indices.take(self.matched.joined.gather_codes(selection, column))

    def _list_labels(self, selection: RowSelection, column: Column) -> list[str]:
        counts = np.bincount(self.matched.joined.gather_codes(selection, column))
        return [column.levels[code] for code in np.flatnonzero(counts)]

    def _validate_labels(
        self, output: ModelColumn, labels: Sequence[str], true_labels: Sequence[str], encoder: LabelEncoder
    ) -> None:
        truth, column = self.truth[1], output.column
        predicted, actual = ({*map(encoder.canonicalize_label, names)} for names in (labels, true_labels))
        known = encoder.truth_labels if len(actual) > 1 or encoder.truth_labels == {"0", "1"} else actual
        if respelled := [label for label in labels if encoder.is_respelled(label)]:
            message = (
                f"{format_value(output.model)} predicts {format_list(respelled, 5)}, matched to the truth "
                "regardless of punctuation and of the order within a set of labels."
            )
            self.add_diagnostic(DiagnosticCode.NAMES_MERGED, message)
        if not (unknown := predicted - known):
            return
        is_comparable = column.is_integer and truth.is_integer and len(predicted) == len(actual) > 1
        is_shifted = is_comparable and len(unknown) == 1 and _is_off_by_one(predicted, actual)
        if is_shifted or (is_comparable and len(actual) == 2) or not predicted & actual:
            raise InputError(
                f"{output.selection.title}: {format_value(column.title)} holds "
                f"{format_list(sorted(labels), 5)}, but the truth {format_value(truth.title)} holds "
                f"{format_list(sorted(true_labels), 5)}. Use the same label encoding; or, if that column is "
                "not a model, name the models with --model."
                + (" If 1 means correct, pass --values correct." if column.is_binary else "")
            )
        self.add_diagnostic(
            DiagnosticCode.UNKNOWN_LABELS,
            f"{format_value(output.model)} predicts {format_count(len(unknown), 'label')} absent from the "
            f"truth, counted as incorrect: {format_list(sorted(unknown), 5)}.",
        )


def _is_off_by_one(predicted: set[str], actual: set[str]) -> bool:
    """Return whether one set numbers the classes from 0 and the other from 1."""
    numbers = [
        sorted(int(label) for label in labels if label.lstrip("-").isdecimal())
        for labels in (predicted, actual)
    ]
    return {left - right for left, right in zip(*numbers, strict=False)} in ({1}, {-1})
