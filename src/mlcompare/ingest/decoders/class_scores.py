"""Checks a model's only score column against its predicted labels and against the truth."""

import math

import numpy as np

from mlcompare.arrays import BoolArray, FloatArray
from mlcompare.diagnostics import Diagnostic, DiagnosticCode
from mlcompare.errors import InputError, format_value
from mlcompare.facts import Basis, Fact
from mlcompare.ingest.decoders.context import DecodingContext
from mlcompare.ingest.intermediates import ModelColumn
from mlcompare.ingest.schema import OutputKind
from mlcompare.limits import RowsRequiredError

_MAX_CLASS_SAMPLE = 5000  # rows per class; the standard error of the AUC is then below 0.01
_MAX_INVERTED_AUC = 0.4
_MAX_INVERTED_RATIO = 0.85  # of the mean probability of the positive rows to that of the others
_MIN_AGREEMENT_AUC = 0.75  # a label that thresholds the score has 1
_MIN_Z = 2.5  # for a one-sided p value below 0.01


def read_class_scores(output: ModelColumn, scored_class: int, context: DecodingContext) -> FloatArray:
    """Return the scores for `scored_class`, which must agree with any predicted labels of the model."""
    scores, encoder = context.gather_values(output), context.encoder
    if (labels := _find_label_column(output, context)) is None:
        return scores
    indices = [encoder.find_index(level) for level in labels.column.levels]
    codes = context.matched.joined.gather_codes(output.selection, labels.column)
    predicted = np.array([-1 if index is None else index for index in indices])[codes]
    is_observed = _get_observed_mask(output, context)
    is_known, is_scored = is_observed & (predicted >= 0), is_observed & (predicted == scored_class)
    if not (is_other := is_known & ~is_scored).any():
        return scores
    total = 1 if scores.max() <= 1 else 100
    is_upper_half = total / 2 <= scores.min() <= scores.max() <= total
    may_be_confidence = output.label is None and encoder.binary_classes and is_upper_half
    if may_be_confidence and output.selection.table.groups:  # their means cannot show a threshold
        raise RowsRequiredError(f"{format_value(output.column.title)} may be the confidence of a label")
    if is_scored.any() and scores[is_other].max() < scores[is_scored].min():
        return scores
    if may_be_confidence:
        if (is_invalid := is_observed & ~is_known).any():
            row = context.matched.joined.rows[output.selection][is_invalid.argmax()]
            title = format_value(output.column.title)
            raise labels.column.create_cell_error(row, f"is not a class, but {title} is its confidence.")
        context.diagnostics.append(_describe_confidence(output, labels))
        return np.where(is_scored, scores, total - scores)
    auc, standard_error = estimate_auc(scores, is_scored, is_other, context.matched.weights)
    if auc + _MIN_Z * standard_error < _MIN_AGREEMENT_AUC:
        label, title = encoder.names[scored_class], format_value(output.column.title)
        raise InputError(
            f"{output.selection.title}: {title} was read as the score of class {format_value(label)}, but it "
            f"contradicts the labels in {format_value(labels.column.title)} (AUC {auc:.2f}). Name the class "
            "that it scores in its header, as in proba_CLASS, or compare the labels with --metric accuracy."
        )
    return scores


def diagnose_inversion(
    output: ModelColumn, scores: FloatArray, positive: int, context: DecodingContext
) -> None:
    if output in context.checked_scores:
        return
    context.checked_scores.add(output)
    is_observed, is_positive = _get_observed_mask(output, context), context.true_classes == positive
    masks, weights = (is_observed & is_positive, is_observed & ~is_positive), context.matched.weights
    auc, standard_error = estimate_auc(scores, *masks, weights)
    if auc < 0.5 and output.selection.table.groups:  # the ranks of group means exaggerate any gap
        means = [np.average(scores[mask], weights=weights[mask]) for mask in masks]
        auc = auc if means[0] < _MAX_INVERTED_RATIO * means[1] else 0.5
    if auc < min(_MAX_INVERTED_AUC, 0.5 - _MIN_Z * standard_error):
        context.add_diagnostic(
            DiagnosticCode.SCORES_INVERTED,
            f"The scores of {format_value(output.model)} have an AUC far below 0.5, and were used as "
            f"given. Check that they refer to class {format_value(context.encoder.names[positive])}.",
        )


def estimate_auc(
    scores: FloatArray, is_positive: BoolArray, is_negative: BoolArray, weights: FloatArray
) -> tuple[float, float]:
    """Return the AUC of a sample of each class, and its standard error if the scores are random."""
    positives, negatives = (
        rows[:: len(rows) // _MAX_CLASS_SAMPLE + 1]
        for rows in map(np.flatnonzero, (is_positive, is_negative))
    )
    if not len(positives) or not len(negatives):
        return math.nan, math.nan
    negatives = negatives[np.argsort(scores[negatives])]
    cumulative = np.concatenate([[0], np.cumsum(weights[negatives])])
    lower, upper = (np.searchsorted(scores[negatives], scores[positives], side) for side in ("left", "right"))
    positive_count, negative_count = weights[positives].sum(), cumulative[-1]
    pair_count = positive_count * negative_count
    auc = weights[positives] @ (cumulative[lower] + cumulative[upper]) / 2 / pair_count
    return float(auc), math.sqrt((positive_count + negative_count + 1) / 12 / pair_count)


def _get_observed_mask(output: ModelColumn, context: DecodingContext) -> BoolArray:
    """Under --missing worst, the other rows hold a placeholder."""
    joined = context.matched.joined
    missing = joined.missing.get((output.selection, output.column))
    return missing.fractions < 1 if missing else np.ones(joined.row_count, np.bool)


def _find_label_column(output: ModelColumn, context: DecodingContext) -> ModelColumn | None:
    """The labels are not an input of the metric, so they are looked up in the model's table."""
    table = output.selection.table
    model = next(other.model for other in table.outputs if other.index == output.column.index)
    for other in table.outputs:
        if (
            other.model == model
            and other.index != output.column.index
            and other.kind is not OutputKind.PRECOMPUTED
        ):
            candidate = ModelColumn(
                output.model, output.selection, table.columns[other.index], other.kind, "", None
            )
            if context.is_label_column(candidate):
                return candidate
    return None


def _describe_confidence(output: ModelColumn, labels: ModelColumn) -> Diagnostic:
    fact = Fact(
        subject="column",
        value="confidence of the predicted label",
        basis=Basis.CORROBORATED,
        evidence="it is never below one half, whichever label is predicted",
        columns=(output.column.header,),
        file=output.selection.table.name,
    )
    message = (
        f"The scores of {format_value(output.model)} are the confidence of the label in "
        f"{format_value(labels.column.title)}, and were converted to the probability of one class."
    )
    return Diagnostic(DiagnosticCode.SCORES_FLIPPED, message, fact)
