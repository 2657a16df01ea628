"""Classifies each model's predictions as labels or scores, and selects the default metrics for them."""

from collections.abc import Mapping, Sequence

import numpy as np

from mlcompare.diagnostics import Diagnostic, DiagnosticCode
from mlcompare.errors import InputError, format_list, format_option, format_value
from mlcompare.ingest.column_names import CLASS_TRUTH_PATTERN
from mlcompare.ingest.column_profiles import compute_correlation
from mlcompare.ingest.intermediates import ModelColumn
from mlcompare.ingest.label_encoding import LabelEncoder
from mlcompare.ingest.schema import OutputKind
from mlcompare.options import Options
from mlcompare.presets import Preset
from mlcompare.records import define_record
from mlcompare.scoring.metric import InputType, Metric
from mlcompare.scoring.registry import find_metric
from mlcompare.tables.column import Column

_MAX_IMPLICIT_CLASSES = 20


@define_record
class PredictionColumns:
    labels: Sequence[ModelColumn]  # at most one
    scores: Sequence[ModelColumn]  # at most one, or one per class

    def select_inputs(self, metric: Metric, options: Options) -> Sequence[ModelColumn]:
        is_score_metric = metric.input_type in (InputType.RANKING_SCORES, InputType.PROBABILITIES)
        if is_score_metric or options.threshold is not None:
            return self.scores or self.labels
        return self.labels or self.scores


type Predictions = Mapping[str, PredictionColumns]  # by model


@define_record
class DefaultMetrics:
    names: Sequence[str]
    supporting_names: Sequence[str] = ()  # the inputs of confusion matrices, curves and linear fits
    diagnostics: Sequence[Diagnostic] = ()


def group_predictions(outputs: Sequence[ModelColumn], truth: Column, options: Options) -> Predictions:
    outputs_by_model: dict[str, list[ModelColumn]] = {}
    for output in outputs:
        outputs_by_model.setdefault(output.model, []).append(output)
    predictions = {}
    for model, model_outputs in outputs_by_model.items():
        labels = [output for output in model_outputs if is_label_column(output, truth, options)]
        scores = [output for output in model_outputs if output not in labels]
        class_scores = [output for output in scores if output.label is not None]
        for candidates in (labels, [] if class_scores else scores):
            if len(candidates) > 1:
                titles = format_list(output.column.title for output in candidates)
                raise InputError(
                    f"{candidates[0].selection.title}: the prediction column of {format_value(model)} is "
                    f"ambiguous: it could be any of {titles}. Rename the correct one to pred, or score if "
                    "it is a score; or exclude the others with --ignore.",
                    *(
                        options.add_ignored(
                            *(other.column.header for other in candidates if other is not kept)
                        )
                        for kept in candidates
                    ),
                )
        predictions[model] = PredictionColumns(labels, class_scores or scores)
    return predictions


def is_label_column(output: ModelColumn, truth: Column, options: Options) -> bool:
    column = output.column
    if output.kind is OutputKind.CLASS_SCORE:
        return False
    if not column.is_numeric or (not truth.is_numeric and np.isnan(column.numbers.values).all()):
        return True
    if not column.is_integer or (options.threshold is not None and not column.is_binary):
        return False
    # With a binary truth, integers on a longer scale are ratings, which are ranking scores.
    return _count_levels(truth) > 2 or _count_levels(column) <= 3


def _count_levels(column: Column) -> int:
    return 2 if column.is_binary else column.factorization.distinct_count - bool(column.native.null_count())


def select_default_metrics(
    predictions: Predictions, truth: Column, options: Options, preset: Preset
) -> DefaultMetrics:
    if _is_regression(predictions, truth, options, preset):
        if preset.evaluates_all_metrics:
            return DefaultMetrics(["rmse", "mae", "r2"], ["rmse"])
        return _report_default_metric("rmse", "the truth and predictions are numeric")
    if preset.evaluates_all_metrics:
        names = _list_classification_metrics([*predictions.values()], truth, options)
        return DefaultMetrics(names, [name for name in ("accuracy", "roc_auc", "ece") if name in names])
    if options.cost:
        return DefaultMetrics(["cost"])
    has_labels = all(columns.labels for columns in predictions.values())
    has_scores = all(columns.scores for columns in predictions.values())
    if preset.requires_binary_outcomes or options.threshold is not None or has_labels or not has_scores:
        return DefaultMetrics(["accuracy"])
    if not options.model:
        _validate_score_ranges(predictions)
    return _report_default_metric("roc_auc", "the predictions are scores")


def _report_default_metric(name: str, reason: str) -> DefaultMetrics:
    message = f"Compared on {name}, because {reason}. Choose another with --metric."
    return DefaultMetrics([name], diagnostics=[Diagnostic(DiagnosticCode.METRIC_CHOSEN, message)])


def _is_regression(predictions: Predictions, truth: Column, options: Options, preset: Preset) -> bool:
    if options.metric:
        metrics = filter(None, [find_metric(name) for name in options.metric if isinstance(name, str)])
        has_regression_metric = any(metric.input_type is InputType.REGRESSION for metric in metrics)
        return has_regression_metric or (truth.is_numeric and not truth.is_integer)
    if not truth.is_numeric or options.cost or options.positive or options.values == "labels":
        return False
    if not truth.is_integer:
        return True
    outputs = [output for columns in predictions.values() for output in columns.labels or columns.scores]
    if (level_count := _count_levels(truth)) <= 2 or any(output.label is not None for output in outputs):
        return False
    if not all(output.column.is_integer for output in outputs if output.column.is_numeric):
        return not all(output.column.is_fraction for output in outputs)
    has_class_name = CLASS_TRUTH_PATTERN.search(truth.normalized_name)
    if level_count <= _MAX_IMPLICIT_CLASSES or preset.requires_binary_outcomes or has_class_name:
        return False
    # Class labels often match exactly, and estimates of a count seldom do.
    aligned = [output.column.values for output in outputs if len(output.column.batch) == len(truth.batch)]
    match_rate = max(((values == truth.values).mean() for values in aligned), default=0)
    if match_rate < 0.2 and any(compute_correlation(values, truth.values) > 0.7 for values in aligned):
        return True
    raise InputError(
        f"{truth.batch.location.name}: {format_value(truth.title)} holds {level_count:,} distinct integers, "
        "which could be class labels or regression targets. Pass --metric accuracy for classification, or "
        "--metric rmse for regression.",
        *(
            {"metric": (name,)}
            for name in (("accuracy", "rmse") if match_rate > 0.3 else ("rmse", "accuracy"))
        ),
    )


def _validate_score_ranges(predictions: Predictions) -> None:
    """Any numeric column has an AUC, so a feature next to probabilities would be compared as a model."""
    scores = [columns.scores[0] for columns in predictions.values()]
    models = [score.model for score in scores if score.column.is_fraction]
    unnamed = (score for score in scores if score.kind is OutputKind.PREDICTION)
    others = [score.model for score in unnamed if not score.column.is_fraction]
    if models and others:
        raise InputError(
            f"the values of {format_list(models)} are probabilities, but those of {format_list(others)} are "
            "not, and may not be predictions. Name the models, as in "
            f"{format_option('--model', *models[:6])}, or pass --metric roc_auc to compare all.",
            {"model": tuple(models)},
            {"metric": ("roc_auc",)},
        )


def _list_classification_metrics(
    models: Sequence[PredictionColumns], truth: Column, options: Options
) -> list[str]:
    scores = [output for model in models for output in model.scores]
    encoder = LabelEncoder.from_labels([level for level in truth.levels if level], [], [])
    has_positive = options.positive is not None or encoder.default_positive is not None
    has_default_class = options.positive is not None or encoder.default_scored_class is not None
    is_decodable = has_default_class or all(output.label is not None for output in scores)
    has_scores = all(model.scores for model in models)
    has_scores = has_scores and (is_decodable or not all(model.labels for model in models))
    has_labels = options.threshold is not None or all(
        model.labels
        or len(model.scores) > 1
        or (model.scores[0].column.is_fraction and encoder.binary_classes)
        for model in models
    )
    names = []
    if has_labels:
        per_class = (name if has_positive else f"{name}_macro" for name in ("precision", "recall", "f1"))
        names += ["accuracy", "balanced_accuracy", *per_class, "mcc"]
        names += ["specificity", "npv"] if has_positive else []
    if has_scores or not names:
        names += ["roc_auc", *(["average_precision"] if has_positive or not encoder.binary_classes else [])]
        names += ["log_loss", "brier", "ece"] if all(output.column.is_fraction for output in scores) else []
    return [*names, "cost"] if options.cost else names
