"""Classifies the columns next to a truth, which can be predictions or input features."""

from collections.abc import Sequence

from mlcompare.ingest import column_names as names
from mlcompare.ingest.column_profiles import (
    ScoreProfile,
    compute_correlation,
    compute_kappa,
    find_agreement_flags,
    is_constant,
    is_continuous,
    is_residual,
)
from mlcompare.ingest.header_hints import (
    HeaderHint,
    MetadataKind,
    find_header_hint,
    get_stem,
    is_model_name,
    is_prediction_name,
    is_role_name,
    split_words,
)
from mlcompare.ingest.label_encoding import casefold_label
from mlcompare.ingest.schema import METADATA, OUTPUT, Classification, Classifications, OutputContext
from mlcompare.ingest.time_roles import BOUND_PATTERN
from mlcompare.tables.column import Column

_MIN_SKILL = 0.2
_MIN_ESTIMATE_SKILL = 0.7
_ERROR_COLUMN = Classification(False, "it equals the error or the agreement of other columns")
_BOUND_COLUMN = Classification(False, "it is one end of an interval")


def classify_predictions(columns: Sequence[Column], truth: Column, context: OutputContext) -> Classifications:
    derived = _find_derived_columns(columns, truth)
    columns = [column for column in columns if column not in derived]
    result = dict.fromkeys(columns, OUTPUT) | derived
    named = [
        column
        for column in columns
        if is_role_name(column.header)
        or (is_prediction_name(column.header) and "train" not in split_words(column.header))
    ]
    hints = {c: hint for c in columns if c not in named and (hint := find_header_hint(c.header))}
    stems = {get_stem(c.header) for c in columns if c not in hints or not hints[c].stem} - {""}
    result |= {column: _classify_hinted(column, hint, truth, stems) for column, hint in hints.items()}
    affixes = (*names.SCORE_AFFIXES, *names.LABEL_AFFIXES, *names.CORRECTNESS_AFFIXES)
    models = {names.strip_affix(column.header, affixes) or column.header for column in named}
    plain = [
        column
        for column in columns
        if column not in named and column not in hints and column.header not in models
        if not (is_model_name(column.header) or names.is_score_name(column.header))
        if not names.has_affix(column.header, affixes)
    ]
    if len(models) > 1:
        return result | {column: _classify_next_to_named(column, named, truth) for column in plain}
    if any(is_prediction_name(column.header) for column in named):
        features = [column for column in plain if compute_skill(column, truth) < _MIN_SKILL]
        evidence, is_needed = "it does not predict the truth", not context.preset.allows_single_model
        return result | dict.fromkeys(features, Classification(is_needed, evidence, is_assumed=is_needed))
    typical = [column for column in columns if result[column].is_output and _is_like_truth(column, truth)]
    if sum(not column.is_numeric for column in typical) > 1:
        return result | {column: METADATA for column in plain if column.is_numeric}
    if len(skilled := [c for c in typical if compute_skill(c, truth) > _MIN_SKILL]) > 1:
        noise = [c for c in plain if is_continuous(c) and abs(compute_skill(c, truth)) < _MIN_SKILL]
        words = set.intersection(*({*split_words(column.header)} for column in skilled))
        noise = [column for column in noise if words.isdisjoint(split_words(column.header))]
        if words or any(column not in plain for column in skilled):
            result |= dict.fromkeys(
                noise, Classification(False, "it does not predict the truth", is_assumed=True)
            )
    # Any numeric column has an AUC, so --metric can ask for the comparison of features.
    if len(typical) > 1 and (not context.options.metric or all(column.is_integer for column in typical)):
        result |= {c: _classify_next_to_named(c, typical, truth) for c in plain if c not in typical}
    return result


def _find_derived_columns(columns: Sequence[Column], truth: Column) -> Classifications:
    """Find the columns that describe a prediction: its residuals, its flags of errors, and its interval."""
    columns = [
        c
        for c in columns
        if c.batch is truth.batch and not names.has_affix(c.header, names.CORRECTNESS_AFFIXES)
    ]
    numeric = [column for column in columns if column.is_numeric and truth.is_numeric and not truth.is_binary]
    # A prediction is also the residual of its own residual, which does not estimate the truth.
    estimates = [column for column in numeric if compute_skill(column, truth) > _MIN_ESTIMATE_SKILL]
    errors = [c for c in numeric if c not in estimates and is_residual(c, truth, estimates)]
    errors += find_agreement_flags(
        [c for c in columns if not is_prediction_name(c.header)], [truth, *columns]
    )
    bounds: dict[tuple[str, str], list[Column]] = {}
    for column in columns:
        if column.is_numeric and (match := BOUND_PATTERN.fullmatch(column.header)):
            bounds.setdefault((match[1], match[3]), []).append(column)
    intervals = [*pair for pair in bounds.values() if len(pair) == 2 and _is_ordered(*pair)]
    return dict.fromkeys(errors, _ERROR_COLUMN) | dict.fromkeys(intervals, _BOUND_COLUMN)


def _is_ordered(first: Column, second: Column) -> bool:
    return not ((first.values < second.values).any() and (first.values > second.values).any())


def _classify_hinted(column: Column, hint: HeaderHint, truth: Column, stems: set[str]) -> Classification:
    if hint.stem in stems or hint.kind is MetadataKind.ATTRIBUTE:
        return METADATA
    if is_constant(column) and hint.kind is not MetadataKind.AVERAGE:
        return METADATA
    evidence, is_skilled = f"its name suggests {hint.kind}", compute_skill(column, truth) > _MIN_SKILL
    if not _is_like_truth(column, truth):
        return Classification(False, evidence, is_assumed=True) if is_skilled and not hint.stem else METADATA
    if hint.kind in (MetadataKind.TIME, MetadataKind.PROPORTION, MetadataKind.TRAINING):
        return Classification(is_skilled, evidence, is_assumed=True)
    return OUTPUT if is_skilled else Classification(not hint.stem, evidence, is_assumed=True)


def _classify_next_to_named(column: Column, named: Sequence[Column], truth: Column) -> Classification:
    """Next to columns that are named as models, another column can be an input feature."""
    skill = compute_skill(column, truth)
    if not _is_like_truth(column, truth):
        return Classification(False, "its values are unlike the predictions", is_assumed=skill > _MIN_SKILL)
    has_role_names = not any(is_prediction_name(other.header) for other in named)
    is_skilled = skill >= max(_MIN_SKILL, min(compute_skill(other, truth) for other in named) / 2)
    evidence = "it is not named like the other models"
    return Classification(has_role_names and is_skilled, evidence, is_assumed=True)


def _is_like_truth(column: Column, truth: Column) -> bool:
    """Return whether the column holds labels of the truth, probabilities or estimates of the truth."""
    if not column.is_numeric:
        return True  # a text column is a candidate only if it has labels of the truth
    if not truth.is_numeric or truth.is_binary or (truth.is_integer and truth.is_grouping):
        labels = {"", *map(casefold_label, truth.levels)}
        can_be_labels = column.is_integer or not truth.is_integer
        if column.is_fraction or (
            can_be_labels and all(casefold_label(cell) in labels for cell in column.levels)
        ):
            return True
    return truth.is_numeric and not truth.is_binary and ScoreProfile([truth]).is_similar(column)


def compute_skill(column: Column, truth: Column) -> float:
    """Return the association with the truth: about 0 for noise, and 1 for a perfect model."""
    if column.batch is not truth.batch:
        return 1.0  # the rows of another table are not aligned yet
    if column.is_numeric and truth.is_numeric:
        return compute_correlation(column.values, truth.values)
    if column.is_numeric:
        return abs(compute_correlation(column.values, truth.factorization.codes.astype(float)))
    return compute_kappa(column, truth)
