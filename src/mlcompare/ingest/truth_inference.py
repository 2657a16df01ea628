"""Finds a truth column that has no known name, from the columns that predict it."""

import math
import re
from collections.abc import Sequence

import numpy as np

from mlcompare.errors import InputError, format_list, format_option
from mlcompare.facts import Overrides
from mlcompare.ingest import column_names as names
from mlcompare.ingest import header_hints as hints
from mlcompare.ingest.column_facts import diagnose_role
from mlcompare.ingest.column_profiles import ScoreProfile, compute_correlation, compute_kappa, is_continuous
from mlcompare.ingest.header_hints import MetadataKind as Kind
from mlcompare.ingest.key_inference import assign_roles
from mlcompare.ingest.key_roles import has_item_name
from mlcompare.ingest.prediction_classification import compute_skill
from mlcompare.ingest.schema import TableSchema
from mlcompare.ingest.time_parsing import has_dates, has_time_name, is_time_index
from mlcompare.options import Options
from mlcompare.patterns import define_pattern
from mlcompare.presets import Preset
from mlcompare.scoring.metric import InputType
from mlcompare.scoring.registry import find_metric
from mlcompare.tables.column import Column

_MIN_REGRESSION_ROWS = 20  # fewer rows of continuous values are more likely the scores of folds
_MAX_DATASET_COUNT = 150
_MAX_RATING_LEVELS = 20
_MAX_COLUMNS = 40  # each pair is examined
_MIN_INDEPENDENCE_ROWS = 80
_MAX_NEGATIVE_PROBABILITY = 0.4
_MIN_SEPARATION = 0.5  # in standard deviations, of the classes on a logit, a risk score or an anomaly score
_DERIVED_KINDS = {Kind.AVERAGE, Kind.RANK, Kind.DIFFERENCE, Kind.DISPERSION, Kind.TRAINING}
_INPUT_PATTERN = define_pattern(r"(.*_)?(input|source|src|original|text|prompt|question)")

type _Candidates = dict[Column, list[Column]]  # each possible truth, with the columns that could predict it


def assign_unnamed_truth(
    schema: TableSchema, options: Options, preset: Preset, *, is_only_table: bool
) -> TableSchema:
    if schema.roles.truth is not None or options.truth is not None or options.values not in (None, "labels"):
        return schema
    if not preset.is_paired or schema.source.adapted.layout or options.transpose:
        return schema
    columns = [column for column in schema.candidate_columns if not column.is_consecutive]
    predictions = [column for column in columns if _is_prediction(column)]
    if len(stems := [c for c in columns if _is_stem(c, predictions, options)]) == 1:
        return _assign_truth(schema, stems[0], options, "the prediction columns are named after it")
    metrics = (hints.split_header(c.header)[1] for c in columns if c.is_numeric and not _get_kind(c))
    if any(map(names.is_metric_name, metrics)) or {*options.metric} & {*schema.source.table.headers}:
        return schema
    if not predictions and (preset.prefers_datasets or not _has_sample_rows(schema, options)):
        return schema
    is_wide = is_only_table and not schema.roles.model
    columns = [column for column in columns if _get_kind(column) not in _DERIVED_KINDS]
    columns = columns if len(columns) <= _MAX_COLUMNS else [*columns[: _MAX_COLUMNS - 5], *columns[-5:]]
    candidates = _find_candidates(columns, predictions, options, is_wide=is_wide)
    worded = {
        truth: models for truth, models in candidates.items() if _has_truth_word(truth, models, is_wide)
    }
    if len(worded) == 1:
        return _assign_truth(
            schema, next(iter(worded)), options, "its name says so, and other columns predict it"
        )
    candidates = candidates if predictions or is_wide else worded
    if distinct := {
        t: models for t, models in candidates.items() if _is_distinct(t, models, schema, options)
    }:
        return _assume_truth(schema, distinct, options, preset)
    if truths := [truth for truth in candidates if predictions or not truth.is_numeric]:
        # A truth is usually the first or the last column of its kind.
        raise InputError(
            f"{schema.name}: no column is named as the truth of the predictions. Pass --truth with its "
            f"column or file, as in {format_option('--truth', truths[0].header)}.",
            *({"truth": column.header} for column in dict.fromkeys([truths[0], truths[-1], *truths[:2]])),
        )
    return schema


def _get_kind(column: Column) -> Kind | None:
    return hint.kind if (hint := hints.find_header_hint(column.header)) else None


def _is_prediction(column: Column) -> bool:
    has_name = hints.is_prediction_name(column.header) or names.PREDICTION_PATTERN.search(
        column.normalized_name
    )
    return bool(has_name) and not hints.is_metadata_name(column.header)


def _is_stem(column: Column, predictions: Sequence[Column], options: Options) -> bool:
    """`toxic` beside `toxic_prob`, or `price` beside `price_pred_a`. `svm` beside `svm_prob` is a model."""
    is_stem = all(f"_{column.normalized_name}_" in f"_{other.normalized_name}_" for other in predictions)
    return bool(predictions) and is_stem and _rank_model_name(column, options) < 2


def _has_sample_rows(schema: TableSchema, options: Options) -> bool:
    """The scores of folds, runs or data sets have no truth, and neither has a metric such as latency."""
    metrics = [find_metric(name) for name in options.metric if isinstance(name, str)]
    if any(metric is None or metric.input_type is InputType.PRECOMPUTED for metric in metrics):
        return False
    keys = [schema.preview[index] for index in schema.roles.key_indices]
    if "sample" in schema.roles.keys or (len(keys) == 1 and keys[0].is_grouping):
        return options.rows in (None, "samples") or len(keys) > 1
    return not keys and options.rows in (None, "samples") and not (options.folds or options.test_fraction)


def _rank_model_name(column: Column, options: Options) -> int:
    """Return 2 for the name of a model, 1 for an acronym or a numbered name, and 0 for a plain word."""
    header = column.header
    if header in options.model or hints.is_model_name(header) or _has_role(column) or _is_prediction(column):
        return 2
    is_kind = any(map(hints.is_model_kind, hints.split_words(header)))
    return int(is_kind or bool(re.search(r"\d|[A-Za-z][A-Z]|\b[A-Z]$|_[a-z]$", header)))


def _has_role(column: Column) -> bool:
    return any(map(hints.is_role_name, [column.header, *hints.split_words(column.header)[-1:]]))


def _find_candidates(
    columns: Sequence[Column], predictions: Sequence[Column], options: Options, *, is_wide: bool
) -> _Candidates:
    named = [column for column in columns if _rank_model_name(column, options) > 1]
    pool = predictions or (named if len(named) > 1 else columns)
    has_roles = sum(map(_has_role, named)) > 1 and not predictions
    has_grades = any(column.is_numeric and not _get_kind(column) for column in columns)
    candidates = {}
    for truth in columns:
        if truth in named or names.is_score_name(truth.header) or len({*truth.levels} - {truth.header}) < 2:
            continue
        is_free_text = not (truth.is_numeric or truth.is_grouping or is_wide)
        if (is_free_text and has_grades) or _INPUT_PATTERN.fullmatch(truth.normalized_name):
            continue
        similar = [column for column in pool if column is not truth and _has_same_type(column, truth)]
        skilled = [column for column in similar if _is_associated(column, truth)]
        models = [c for c in similar if c in skilled or _rank_model_name(c, options) > c.is_numeric]
        is_flag = has_roles and truth.is_binary and (hints.is_flag_name(truth.header) or not _get_kind(truth))
        if (skilled or is_flag) and len(models) > (is_wide and not predictions):
            candidates[truth] = models
    return candidates


def _has_same_type(model: Column, truth: Column) -> bool:
    """Return whether `model` holds labels of the truth, their probabilities, or numbers of its magnitude."""
    is_named = names.WEAK_TRUTH_WORD_PATTERN.search(truth.normalized_name)
    if truth.is_binary and model.is_numeric and not model.is_fraction and (is_named or is_continuous(model)):
        positives, negatives = (model.values[truth.values == label] for label in (1, 0))
        return bool(np.nanmean(positives) - np.nanmean(negatives) > _MIN_SEPARATION * np.nanstd(negatives))
    if truth.is_binary or (model.is_numeric and not truth.is_numeric):
        return model.is_fraction and (truth.is_binary or len(truth.levels) == 2)
    if not truth.is_numeric:
        return not {*model.levels}.isdisjoint(filter(None, truth.levels))
    has_enough_rows = len(truth.batch) >= _MIN_REGRESSION_ROWS
    return model.is_numeric and has_enough_rows and ScoreProfile([model]).is_similar(truth)


def _is_associated(model: Column, truth: Column) -> bool:
    skill = compute_skill(model, truth)
    return skill * math.sqrt(len(truth.batch)) > 2.5 or (skill > 0.3 and not model.is_numeric)


def _has_truth_word(truth: Column, models: Sequence[Column], is_wide: bool) -> bool:
    """A word such as `reference` or `gold` also names models, so the values or the other names must agree."""
    is_strong = bool(names.TRUTH_WORD_PATTERN.search(truth.normalized_name))
    has_word = is_strong or bool(names.WEAK_TRUTH_WORD_PATTERN.search(truth.normalized_name))
    if all(map(_is_prediction, models)) or not truth.is_numeric:
        return has_word and (is_wide or not models[0].is_numeric or _is_prediction(models[0]))
    is_estimated = all(_is_estimate(model, truth) for model in models)
    if is_strong:
        return is_wide and (is_estimated or not (is_continuous(truth) and truth.is_fraction))
    is_measurement = not (truth.is_fraction or names.CLASS_TRUTH_PATTERN.search(truth.normalized_name))
    return is_wide and has_word and is_estimated and is_measurement and "_" in truth.normalized_name


def _is_estimate(model: Column, truth: Column) -> bool:
    """Return whether the model is closer to the truth than a constant is, and has little bias."""
    if truth.is_integer and model.is_integer and len(truth.levels) <= _MAX_RATING_LEVELS:
        return compute_kappa(model, truth) > 0.5  # the ratings of two models also correlate
    errors, variance = model.values - truth.values, np.nanvar(truth.values)
    return bool(np.nanmean(errors**2) < 0.9 * variance and np.nanmean(errors) ** 2 < variance / 16)


def _has_independent_errors(truth: Column, models: Sequence[Column]) -> bool:
    """If `truth` were another model, its own errors would make the others' deviations from it correlate."""
    if len(models) < 2:
        return False
    first, second = (
        model.values - truth.values
        if truth.is_numeric
        else (model.text != truth.text).to_numpy().astype(float)
        for model in models[:2]
    )
    return compute_correlation(first, second) < 0.2


def _is_distinct(truth: Column, models: Sequence[Column], schema: TableSchema, options: Options) -> bool:
    """Return whether the names, the types or the errors set the truth apart from the models."""
    is_close = not truth.is_numeric or truth.is_binary or ScoreProfile(models).is_close(truth)
    if all(map(_is_prediction, models)):
        return is_close and max(compute_skill(model, truth) for model in models) > 0.3
    if all(map(_has_role, models)):
        return is_close
    if truth.is_binary or any(model.is_numeric != truth.is_numeric for model in models):
        return all(is_continuous(m) or (m.is_numeric and not m.is_fraction) for m in models)
    is_plain = _rank_model_name(truth, options) < min(_rank_model_name(model, options) for model in models)
    is_leading = truth.index < models[0].index and len(truth.batch) >= _MIN_INDEPENDENCE_ROWS
    is_source = is_leading and _has_independent_errors(truth, models)
    if not truth.is_numeric:
        return is_plain or is_source
    is_keyless = all(column.is_numeric for column in schema.preview.values())
    has_weak_evidence = _has_times(schema) or (is_keyless and _has_independent_errors(truth, models))
    may_have_samples = _has_samples(truth, models, schema) or has_weak_evidence
    is_estimated = 2 * sum(_is_estimate(model, truth) for model in models) >= len(models)
    return is_estimated and not truth.is_fraction and may_have_samples and (is_plain or is_source)


def _has_samples(truth: Column, models: Sequence[Column], schema: TableSchema) -> bool:
    """Return whether the rows are clearly not scored folds or periods, where scores estimate each other."""
    has_items = "sample" in schema.roles.keys or has_item_name(schema.preview[0].header)
    has_forecasts = _has_times(schema) and not _are_biased(models, truth)
    return (
        has_items
        or has_forecasts
        or len(truth.batch) > _MAX_DATASET_COUNT
        or bool(truth.finite_values.min() < 0)
    )


def _has_times(schema: TableSchema) -> bool:
    first = schema.preview[0]
    return has_dates(first) or (has_time_name(first) and is_time_index(first))


def _are_biased(models: Sequence[Column], truth: Column) -> bool:
    """The scores of unequal models differ in their mean, whereas some prediction is usually unbiased."""
    errors = (model.values - truth.values for model in models)
    return all(abs(np.nanmean(e)) * math.sqrt(len(e)) > 2 * np.nanstd(e) for e in errors)


def _assume_truth(
    schema: TableSchema, candidates: _Candidates, options: Options, preset: Preset
) -> TableSchema:
    skills = {truth: max(compute_skill(m, truth) for m in models) for truth, models in candidates.items()}
    truth, *others = sorted(candidates, key=lambda column: -skills[column])
    models, headers = candidates[truth], [column.header for column in (truth, *others)]
    evidence = f"{format_list((column.title for column in models), 3)} could be predictions of it"
    alternatives: list[Overrides] = [{"truth": c.header} for c in others[:2] if skills[c] > skills[truth] / 2]
    if not truth.is_numeric or all(map(_is_prediction, models)):
        return _assign_truth(schema, truth, options, evidence, alternatives)
    is_estimated, has_roles = any(_is_estimate(m, truth) for m in models), any(map(_has_role, models))
    exclusion = options.add_ignored(*headers)
    if truth.is_binary and not has_roles:
        if not (is_estimated or schema.preview[0].is_numeric or has_item_name(schema.preview[0].header)):
            return schema  # the flag describes data sets
        limit = max(_MAX_NEGATIVE_PROBABILITY, 0.9 * truth.finite_values.mean())
        if all(m.is_fraction and np.nanmean(m.values[truth.values == 0]) > limit for m in models):
            evidence = "the scores are too high where it is 0 to be its probabilities"
            note = diagnose_role([truth], "covariate", evidence, exclusion, [{"truth": truth.header}])
            return schema.add_diagnostics(note)
    as_model: Overrides = {"model": (*(column.header for column in models), *headers)}
    is_doubtful = not truth.is_binary and (has_roles or not _has_samples(truth, models, schema))
    if is_doubtful and not (has_roles or options.model) and _are_biased(models, truth):
        evidence = "the other columns differ from it in their mean, unlike most predictions"
        return schema.add_diagnostics(
            diagnose_role([truth], "model", evidence, as_model, [{"truth": truth.header}])
        )
    if not is_estimated or preset.refuses_assumptions or is_doubtful:
        alternatives.append(
            {**exclusion, **({"values": "correct"} if all(m.is_binary for m in models) else {})}
        )
        if is_continuous(truth) and not options.model:
            alternatives.append(as_model)
    return _assign_truth(schema, truth, options, evidence, alternatives)


def _assign_truth(
    schema: TableSchema,
    truth: Column,
    options: Options,
    evidence: str,
    others: Sequence[Overrides] | None = None,
) -> TableSchema:
    schema = assign_roles(TableSchema(schema.source, schema.preview), options, truth.header)
    return schema.add_diagnostics(diagnose_role([truth], "truth", evidence, {"truth": truth.header}, others))
