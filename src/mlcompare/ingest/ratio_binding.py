"""Binds `ratio:errors/words` to two columns, and detects a column of rates that is such a ratio."""

import re
from dataclasses import replace
from itertools import permutations

import numpy as np

from mlcompare.diagnostics import Diagnostic, DiagnosticCode
from mlcompare.errors import create_lookup_error, format_option, format_value
from mlcompare.facts import Basis, Fact
from mlcompare.ingest.available_columns import AvailableColumns, match_scores
from mlcompare.ingest.column_names import has_affix, strip_affix
from mlcompare.ingest.intermediates import MetricBinding, ModelColumn
from mlcompare.ingest.row_content import load_unused_columns
from mlcompare.options import Options
from mlcompare.patterns import define_pattern
from mlcompare.scoring.metric import InputType, RowMean
from mlcompare.scoring.names import canonicalize_name, infer_direction, strip_parameters
from mlcompare.scoring.ratio import create_ratio_metric, parse_ratio_name
from mlcompare.tables.column import Column, create_columns, normalize_name

_CORPUS_RATES = ("wer", "cer", "ter")  # defined as ratios of sums
_MAX_SEARCHED_COLUMNS = 60
_MAX_SEARCHED_ROWS = 200
_MIN_INFORMATIVE_ROWS = 4
_RATE_TOLERANCE = 0.00501  # for rates that are rounded to two decimals
_COUNT_PREFIX_PATTERN = define_pattern(r"^(n|num|total)_", re.IGNORECASE)
_RATE_NAME_PATTERN = define_pattern(r"(^|_)(per|rate|ratio)(_|$)")


def bind_ratio(name: str, available: AvailableColumns) -> MetricBinding:
    numerator, denominator = parse_ratio_name(name)
    anchors = {m: output for scores in reversed(available.scores.values()) for m, output in scores.items()}
    anchors = {m: (p.labels or p.scores)[0] for m, p in available.predictions.items()} | anchors
    outputs = {
        model: [_find_operand(operand, anchors[model], available) for operand in (numerator, denominator)]
        for model in available.models
    }
    # Errors per second have the direction of errors, but correct answers per error have two directions.
    direction, other = (infer_direction(_COUNT_PREFIX_PATTERN.sub("", n)) for n in (numerator, denominator))
    metric = create_ratio_metric(
        f"ratio:{numerator}/{denominator}", None if direction == other else direction
    )
    # A column of this ratio gives its direction and unit.
    model = available.models[0]
    operands = [operand.column for operand in outputs[model]]
    for rate in (scores[model] for scores in available.scores.values() if model in scores):
        is_aligned = (
            rate.column not in operands and len({len(c.batch) for c in (rate.column, *operands)}) == 1
        )
        if is_aligned and (factor := _find_quotient_factor(rate.column, *operands)):
            direction = infer_direction(rate.metric) if metric.higher_is_better is None else direction
            metric = replace(metric, higher_is_better=direction, is_percent=factor == 100)
    return MetricBinding(metric, outputs)


def interpret_rates(
    binding: MetricBinding, available: AvailableColumns, options: Options
) -> tuple[MetricBinding, list[Diagnostic]]:
    """A mean of rates per sample and the ratio of their sums can rank two models in opposite orders."""
    metric, first = binding.metric, binding.outputs[0]
    is_mean = metric.input_type is InputType.PRECOMPUTED and isinstance(metric.estimator, RowMean)
    keys = first.selection.table.roles.keys
    if not is_mean or binding.is_summary or (keys and "sample" not in keys):
        return binding, []
    names = [*map(_find_ratio_name, binding.outputs[:2])]
    if not (name := next(filter(None, names), None)):
        return binding, []
    column = first.metric or metric.name
    numerator, denominator = map(format_value, parse_ratio_name(name))
    evidence = f"{format_value(column)} equals {numerator} divided by {denominator} on each row"
    if all(names) and strip_parameters(metric.name) in _CORPUS_RATES:
        fact = Fact(subject="metric", value=name, basis=Basis.CORROBORATED, evidence=evidence)
        message = (
            f"{evidence}, so {metric.name} is the ratio of their sums. For the mean of the rates, pass "
            f"{format_option('--metric', f'mean:{column}')}."
        )
        corpus = bind_ratio(name, available)
        directed = replace(corpus.metric, higher_is_better=metric.higher_is_better)
        corpus = replace(corpus, metric=replace(directed, name=canonicalize_name(metric.name)))
        return corpus, [Diagnostic(DiagnosticCode.RATIO_OF_SUMS, message, fact)]
    others = [
        m for m in options.metric if isinstance(m, str) and first.metric not in match_scores(m, available)
    ]
    others = others if first.metric else []
    fact = Fact(
        subject="metric",
        value="mean of rates",
        basis=Basis.ASSUMED,
        evidence=evidence,
        columns=(first.column.header,),
        declaration={"metric": (*others, f"mean:{column}")},
        alternatives=({"metric": (*others, name)},),
    )
    option = format_option("--metric", name)
    message = f"{evidence}. Its mean weights all rows equally; {option} weights them by size."
    return binding, [Diagnostic(DiagnosticCode.RATIO_OF_SUMS, message, fact)]


def _find_operand(name: str, anchor: ModelColumn, available: AvailableColumns) -> ModelColumn:
    """Find the model's score of that name, else a column in the model's table, which models can share."""
    for match in match_scores(name, available)[:1]:
        if output := available.scores[match].get(anchor.model):
            return output
    if has_affix(anchor.column.header, [normalize_name(name)]):  # the header is the model's name
        return anchor
    table = anchor.selection.table
    headers = {header: _strip_model(header, anchor.model) for header in table.source.table.headers}
    for index, header in sorted(enumerate(table.source.table.headers), key=lambda h: h[1] == headers[h[1]]):
        if normalize_name(headers[header]) == normalize_name(name):
            return replace(anchor, column=load_unused_columns(table, [index])[0], metric=name)
    raise create_lookup_error("column", name, headers.values(), table.name)


def _strip_model(header: str, model: str) -> str:
    return strip_affix(header, [normalize_name(model)]) or header


def _find_ratio_name(output: ModelColumn) -> str | None:
    """Search the preview for a numerator and a varying denominator of the output's column."""
    table = output.selection.table.source.table
    if not 2 < len(table.headers) <= _MAX_SEARCHED_COLUMNS or output.column.is_binary:
        return None
    rows = np.arange(min(len(table.preview), _MAX_SEARCHED_ROWS))
    columns = create_columns(table.preview.select_rows(rows), table.headers)
    rate = columns.pop(output.column.index)
    operands = [
        column for column in columns.values() if column.is_numeric and column.finite_values.min() >= 0
    ]
    # A product also equals a ratio: time = tokens / speed. A size is an integer, unless the name says so.
    is_named = _RATE_NAME_PATTERN.search(rate.normalized_name)
    for numerator, denominator in permutations(operands, 2):
        if (denominator.is_integer or is_named) and _find_quotient_factor(rate, numerator, denominator):
            names = (_strip_model(column.header, output.model) for column in (numerator, denominator))
            return "ratio:" + "/".join(names)
    return None


def _find_quotient_factor(rate: Column, numerator: Column, denominator: Column) -> int | None:
    """Return 1 or 100 if `rate` is the quotient as a fraction or in percent. Some rates may be clipped."""
    with np.errstate(divide="ignore", invalid="ignore"):
        quotients = numerator.values / denominator.values
    is_defined = np.isfinite(quotients + rate.values)
    rates, quotients = rate.values[is_defined], quotients[is_defined]
    if np.count_nonzero(quotients) < _MIN_INFORMATIVE_ROWS or not np.ptp(denominator.values[is_defined]):
        return None
    tolerance = min(10 * _RATE_TOLERANCE if rates.max() > 5 else _RATE_TOLERANCE, 0.1 * rates.std())
    is_nonzero = (rates != 0) | (quotients != 0)
    errors = {factor: np.abs(factor * quotients - rates)[is_nonzero] for factor in (1, 100)}
    return next((factor for factor in errors if np.mean(errors[factor] <= tolerance) > 0.9), None)
