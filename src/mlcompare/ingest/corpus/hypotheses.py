"""Finds the column of references and the columns of hypotheses, for the metrics of text."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from mlcompare.diagnostics import Diagnostic, DiagnosticCode
from mlcompare.errors import InputError, format_list, format_value
from mlcompare.facts import Basis, Fact, Overrides, format_flag
from mlcompare.ingest import column_names as names
from mlcompare.ingest.available_columns import replace_metric
from mlcompare.ingest.column_facts import diagnose_columns
from mlcompare.ingest.corpus.formats import SEGMENT_HEADERS, is_prose
from mlcompare.ingest.corpus.schema import holds_one_model, list_free_columns, match_requested_scores
from mlcompare.ingest.corpus.segments import add_segment_keys
from mlcompare.ingest.header_hints import is_model_name, split_header
from mlcompare.ingest.key_roles import is_float, select_by_name
from mlcompare.ingest.schema import METADATA, OUTPUT, Classification
from mlcompare.ingest.sources import OpenedSource
from mlcompare.options import Options
from mlcompare.scoring import text
from mlcompare.scoring.names import infer_scale
from mlcompare.tables.column import Column, find_header_index

_REFERENCE_NAMES = (
    *("reference", "references", "ref", "refs", "reference_text", "ref_text", "target_text", "tgt"),
    *names.EXPLICIT_TRUTH_NAMES,
    *names.LIKELY_TRUTH_NAMES,
    # Last, since a hypothesis can have these names.
    *("gt", "text", "sentence", "transcript", "transcription"),
)
_HYPOTHESIS_AFFIXES = ("pred_text", "hypothesis", "hypotheses", "hyp", "translation", *names.LABEL_AFFIXES)
_INPUT_AFFIXES = ("source", "src", "input", "prompt", "question", "context", "reference", "ref")
_WORD_PATTERN = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]|\w+"
_MIN_SHARED_FRACTION = 0.3  # of a column's words, that also occur in the references


def adapt_text_sources(sources: Sequence[OpenedSource], options: Options) -> list[OpenedSource] | None:
    """Return the sources with their columns declared, or None if they are not text with references."""
    metrics = {str(name): metric.name for name in options.metric if (metric := text.find_metric(name))}
    adapted = _declare_text(sources, bool(metrics), options)
    columns = (list_free_columns(source, options) for source in sources if adapted)
    numeric = [column for group in columns for column in group if column.is_numeric]
    if adapted and not metrics:
        has_scores = not all((scale := infer_scale(c.header)) and scale.is_resource for c in numeric)
        hypotheses = (
            c for c in list_free_columns(sources[0], options) if c.header in adapted[0].adapted.output_columns
        )
        if not has_scores and any(is_prose(column.text) for column in hypotheses):
            raise _create_metric_error(sources[0].table.name, {"metric": ("accuracy",)})
        adapted = None
    for name, canonical in metrics.items():
        stored = (
            c for c in numeric if (m := text.find_metric(split_header(c.header)[1])) and m.name == canonical
        )
        if (headers := [*dict.fromkeys(column.header for column in stored)]) and not options.tokenize:
            first, note = sources[0].adapted, _diagnose_stored_scores(name, headers, options)
            first = replace(first, diagnostics=(*first.diagnostics, note))
            return [replace(sources[0], adapted=first), *sources[1:]]
    if options.tokenize and not (adapted and {*metrics.values()} & {*text.WORD_METRICS}):
        message = "--tokenize applies only where --metric bleu or --metric wer is computed from text."
        raise InputError(message, {"tokenize": None})
    if adapted:
        _validate_options(adapted[0], options)
    return adapted


def _validate_options(source: OpenedSource, options: Options) -> None:
    stored = {metric for _, metric in source.adapted.output_columns.values()}
    for name in options.metric:
        if not text.find_metric(name) and names.parse_summary_metric(str(name))[1] not in stored:
            raise InputError(
                f"--metric {name} is not a metric of text, and no column has that name. Choose from wer, "
                "cer, bleu and chrf."
            )
    for option in ("threshold", "positive", "cost", "values", "label_separator"):
        if getattr(options, option) not in (None, (), {}):
            raise InputError(f"{format_flag(option)} does not apply to text. Omit it.", {option: None})


def _declare_text(
    sources: Sequence[OpenedSource], has_metric: bool, options: Options
) -> list[OpenedSource] | None:
    if segments := [source.table.name for source in sources if source.table.headers == SEGMENT_HEADERS]:
        if not sources[-1].is_truth:
            raise InputError(
                f"{segments[0]} holds a segment per line. Give the references with --truth FILE."
            )
        if not has_metric:
            raise _create_metric_error(segments[0])
        sources = add_segment_keys(sources)
    elif (options.metric and not has_metric) or any(source.adapted.layout for source in sources):
        return None
    references = {source: _find_reference(source, sources, options) for source in sources}
    reference = next(filter(None, reversed(references.values())), None)
    if reference is None and has_metric:
        _validate_absent_reference(sources[-1], options)
    if reference is None or not (has_metric or is_prose(reference.text)):
        return None
    adapted = [
        _declare_columns(source, references[source], reference, holds_one_model(source, sources), options)
        for source in sources
    ]
    return adapted if all(source.adapted.output_columns or source.is_truth for source in adapted) else None


def _validate_absent_reference(source: OpenedSource, options: Options) -> None:
    """No remedy is proposed, since any column of text would be accepted as the reference."""
    columns = list_free_columns(source, options)
    headers = [column.header for column in columns if not column.is_numeric and is_prose(column.text)]
    if len(headers) > 1 and not any(map(is_float, columns)):
        raise InputError(
            f"{source.table.name}: none of {format_list(headers)} is named as the reference. Name its column "
            "or its file with --truth."
        )


def _create_metric_error(name: str, *others: Overrides) -> InputError:
    return InputError(
        f"{name} holds text. Choose its metric: --metric wer or cer for transcription, and bleu or chrf for "
        "translation.",
        *({"metric": (metric,)} for metric in ("wer", "bleu", "chrf")),
        *(others or [{"metric": ("cer",)}]),
    )


def _diagnose_stored_scores(name: str, headers: Sequence[str], options: Options) -> Diagnostic:
    evidence = f"the {name} of the whole corpus, from the text, weights a segment by its length"
    fact = Fact(
        subject="metric",
        value="the mean of stored scores",
        basis=Basis.ASSUMED,
        evidence=evidence,
        columns=tuple(headers),
        alternatives=(options.add_ignored(*headers), replace_metric(options, name, f"mean:{name}")),
    )
    message = f"Compared the mean of {format_list(headers)}, whereas {evidence}."
    return Diagnostic(DiagnosticCode.ROLE_ASSUMED, message, fact)


def _find_reference(source: OpenedSource, sources: Sequence[OpenedSource], options: Options) -> Column | None:
    """Digits can be text, but classes and measurements are not."""
    table = source.table
    if sources[-1].is_truth and not source.is_truth:
        return None
    columns = table.preview_columns
    if isinstance(options.truth, str) and not source.is_truth:
        index = find_header_index(options.truth, table.headers)
        matches = [] if index is None else [columns[index]]
    else:
        matches = select_by_name(
            _REFERENCE_NAMES, (c for c in columns.values() if c.header not in options.model)
        )
        if source.is_truth and not matches and len(free := list_free_columns(source, options)) == 1:
            matches = free
    is_segments = bool(source.adapted.layout)
    return next(
        (c for c in matches if is_segments or not _has_numbers(c) or (c.is_integer and not c.is_grouping)),
        None,
    )


def _declare_columns(
    source: OpenedSource,
    own_reference: Column | None,
    reference: Column,
    is_model_file: bool,
    options: Options,
) -> OpenedSource:
    adapted = replace(source.adapted, truth_column=own_reference.header if own_reference else None)
    if source.is_truth:
        return replace(source, adapted=adapted)
    free = [column for column in list_free_columns(source, options) if column.header != adapted.truth_column]
    columns = [
        c for c in free if not _has_numbers(c) or (_has_numbers(reference) and c.is_integer) or adapted.layout
    ]
    preview = source.table.preview_columns.values()
    has_model_column = options.model_column or select_by_name(names.MODEL_NAMES, preview)
    is_single_model = is_model_file or has_model_column
    vocabulary = _list_words(reference)
    kinds = {column: _classify_column(column, vocabulary, options) for column in columns}
    selected = [column for column, kind in kinds.items() if kind.is_output]
    outputs: dict[str, tuple[str | None, str]]
    if is_single_model:
        named = [column for column in selected if names.has_affix(column.header, _HYPOTHESIS_AFFIXES)]
        possible = [column for column, kind in kinds.items() if kind.is_assumed]
        outputs = {column.header: (None, "") for column in named or selected or possible}
    else:
        outputs = {c.header: (_parse_model_name(c.header) or None, "") for c in selected}
        notes = () if options.model else diagnose_columns(kinds, tuple(outputs), options)
        adapted = replace(adapted, diagnostics=(*adapted.diagnostics, *notes))
    if outputs:
        outputs |= match_requested_scores(free, options)
    return replace(source, adapted=replace(adapted, output_columns=outputs))


def _has_numbers(column: Column) -> bool:
    """`Column.is_numeric` also accepts grades, but `yes` and `no` are ordinary utterances."""
    return bool(2 * np.isfinite(column.numbers.values).sum() > column.text.count())


def _parse_model_name(header: str) -> str:
    return header if (model := names.strip_affix(header, _HYPOTHESIS_AFFIXES)) is None else model


def _classify_column(column: Column, vocabulary: pl.Series, options: Options) -> Classification:
    header, words = column.header, _list_words(column)
    if header in (*options.model, options.baseline) or is_model_name(header):
        return OUTPUT
    if names.has_affix(header, _HYPOTHESIS_AFFIXES):
        return OUTPUT
    if names.strip_affix(header, _INPUT_AFFIXES) in ("", "text"):
        return METADATA
    is_sentences = 2 * column.text.str.contains(r"\s|\p{Han}{4}").sum() >= column.text.count()
    is_label = column.factorization.distinct_count <= len(column.batch) // 4 and not is_sentences
    if not is_label and words.is_in(vocabulary.implode()).sum() > _MIN_SHARED_FRACTION * len(words):
        if names.has_affix(header, _INPUT_AFFIXES):  # `ref_2` is no model, but `short_prompt` is
            return Classification(True, "its name suggests an input or a reference", is_assumed=True)
        return OUTPUT
    # A model that has failed leaves empty cells, or sentences that are unrelated to the references.
    evidence = f"few of the words in {format_value(header)} occur in the references"
    return Classification(False, evidence, is_assumed=True) if is_sentences else METADATA


def _list_words(column: Column) -> pl.Series:
    return column.text.str.to_lowercase().str.extract_all(_WORD_PATTERN).explode().drop_nulls()
