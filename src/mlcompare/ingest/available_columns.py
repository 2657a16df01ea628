"""The scores and predictions that the models have, and the lookup of a score by the name of its metric."""

from collections.abc import Sequence

from mlcompare.errors import InputError, format_list, format_option, format_value
from mlcompare.facts import Overrides
from mlcompare.ingest.column_names import (
    CORRECTNESS_AFFIXES,
    is_metric_name,
    is_score_name,
    parse_summary_metric,
)
from mlcompare.ingest.intermediates import ModelColumn
from mlcompare.ingest.prediction_columns import Predictions, group_predictions
from mlcompare.ingest.schema import OutputKind
from mlcompare.options import Options
from mlcompare.records import define_record
from mlcompare.scoring.names import canonicalize_name, guess_direction, strip_parameters
from mlcompare.scoring.ratio import parse_ratio_name
from mlcompare.tables.column import Column, normalize_name

type _Scores = dict[str, dict[str, ModelColumn]]  # precomputed; by metric name as spelled, then by model


@define_record
class AvailableColumns:
    models: Sequence[str]
    scores: _Scores
    predictions: Predictions  # empty unless there is a truth and every model has predictions

    @property
    def has_text(self) -> bool:
        """Whether the predictions are hypotheses, which are the only ones that an adapter declares."""
        outputs = [*(*columns.labels, *columns.scores) for columns in self.predictions.values()]
        return any(output.selection.table.source.adapted.output_columns for output in outputs)

    @property
    def correctness_metric(self) -> str | None:
        """The first metric that marks each answer as correct or incorrect."""
        for name, outputs in self.scores.items():
            is_named = normalize_name(name) in CORRECTNESS_AFFIXES
            if is_named and all(output.column.is_binary for output in outputs.values()):
                return name
        return None


def collect_columns(
    outputs: Sequence[ModelColumn], models: Sequence[str], truth: Column | None, options: Options
) -> AvailableColumns:
    scores: _Scores = {}
    for output in outputs:
        if output.kind is OutputKind.PRECOMPUTED:
            scores.setdefault(output.metric, {})[output.model] = output
    predicted = [output for output in outputs if output.kind is not OutputKind.PRECOMPUTED]
    has_metric = any(scores) and (options.metric or "score" in scores or any(map(is_metric_name, scores)))
    if truth is None and (options.values == "labels" or (predicted and not has_metric)):
        column = (predicted or outputs)[0].column
        others = (output.column for output in outputs if output.kind is OutputKind.PRECOMPUTED)
        similar = [other.header for other in others if other.is_binary == column.is_binary]
        example = f", as in {format_option('--truth', similar[0])}" if predicted and similar else ""
        raise InputError(
            f"{column.batch.location.name}: {format_value(column.title)} holds predictions, but no column "
            f"is named as the truth. Pass --truth with its column or file{example}; or, if 1 means correct, "
            "--values correct.",
            *({"truth": header} for header in similar if predicted),
        )
    predictions = group_predictions(predicted, truth, options) if truth is not None else {}
    missing = [model for model in models if model not in predictions]
    if predictions and missing and not any(len(by_model) == len(models) for by_model in scores.values()):
        raise InputError(
            f"there are predictions for {format_list(predictions)}, but not for {format_list(missing)}. "
            "Select the models with --model.",
            {"model": tuple(predictions)},
        )
    predictions = {} if missing else {model: predictions[model] for model in models}
    return AvailableColumns(models, _merge_metric_names(scores, len(models)), predictions)


def _merge_metric_names(scores: _Scores, model_count: int) -> _Scores:
    """Merge the spellings of a metric. The only column of each file is its score, whatever its header."""
    merged: _Scores = {}
    spellings_by_name: dict[str, dict[str, None]] = {}
    for name, by_model in scores.items():
        spellings = spellings_by_name.setdefault(canonicalize_name(name), {})
        spelling = next((other for other in spellings if not merged[other].keys() & by_model), name)
        spellings[spelling] = None
        merged.setdefault(spelling, {}).update(by_model)
    known_names = [*filter(is_metric_name, merged)]
    if len(merged) > 1 and len(known_names) < 2 and sum(map(len, merged.values())) == model_count:
        outputs = {model: output for by_model in merged.values() for model, output in by_model.items()}
        if len(outputs) == model_count:
            return {known_names[0] if known_names else "": outputs}
    return merged


def select_default_score(available: AvailableColumns, summary: str = "", *, is_strict: bool = False) -> str:
    """Return the only metric. Unless `is_strict`, correctness or a known name outranks the other columns."""
    names = list(available.scores)
    known_names = [*filter(is_score_name, names)]
    likely_names = [name for name in names if guess_direction(name) is not None]
    if not is_strict or len(likely_names) < 2:
        for candidates in (names, [*filter(None, [available.correctness_metric])], known_names):
            if len(candidates) == 1:
                return candidates[0]
    selection = next(iter(available.scores[names[0]].values())).selection
    if len(selection.rows) == 1 and selection.table.roles.model and not known_names:
        raise InputError(
            f"{selection.table.name} has one row for each model. If {format_list(names, 3)} are data sets, "
            "folds or runs, pass --transpose.",
            {"transpose": True},
        )
    choices = [*dict.fromkeys([*known_names, *likely_names])] or names
    # Beside `val_loss`, a plain `loss` is measured on the training data.
    choices.sort(key=lambda name: any(o.endswith(name) and _is_variant(o, name) for o in names))
    raise InputError(
        f"{selection.table.name} holds several metrics: {format_list(choices, 24)}. "
        f"Choose one or more, as in {format_option('--metric', choices[0])}.",
        *({"metric": (f"{summary}:{name}" if summary else name,)} for name in choices if name),
    )


def _is_variant(name: str, other: str) -> bool:
    return name != other and canonicalize_name(name) == canonicalize_name(other)


def match_scores(requested_name: str, available: AvailableColumns) -> list[str]:
    """Return the precomputed metrics that match a value of --metric at the strictest possible level."""
    column_name, *_ = parse_ratio_name(requested_name) or parse_summary_metric(requested_name)[1:]
    canonical = canonicalize_name(column_name)
    names = [name for name in available.scores if name]
    return (
        [name for name in names if normalize_name(name) == normalize_name(column_name)]
        or [name for name in names if canonicalize_name(name) == canonical]
        or [name for name in names if canonicalize_name(name) == f"neg_{canonical}"]
        or [name for name in names if strip_parameters(name) == canonical and not available.predictions]
        or ([*filter(None, [available.correctness_metric])] if canonical == "accuracy" else [])
    )


def replace_metric(options: Options, name: str, replacement: str) -> Overrides:
    """Return the remedy that replaces one value of --metric and keeps the others."""
    names = [other for other in options.metric if isinstance(other, str)]
    stem = canonicalize_name(name)
    replaced = (replacement if canonicalize_name(o) in (stem, f"neg_{stem}") else o for o in names)
    return {"metric": tuple(replaced) or (replacement,)}
