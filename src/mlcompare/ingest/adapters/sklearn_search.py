"""scikit-learn's `cv_results_`: one row per candidate, one column per split and metric."""

import re
from collections import Counter

import numpy as np
import polars as pl

from mlcompare.arrays import FloatArray
from mlcompare.diagnostics import DiagnosticCode
from mlcompare.errors import InputError, format_count, format_list
from mlcompare.facts import Overrides
from mlcompare.ingest.adapters import sklearn_conventions, table_builder
from mlcompare.ingest.adapters.adapted_table import AdaptedTable
from mlcompare.ingest.adapters.table_builder import TextColumns
from mlcompare.ingest.column_names import KEY_NAMES, MODEL_NAMES
from mlcompare.options import Options
from mlcompare.patterns import define_pattern
from mlcompare.tables.column import normalize_name
from mlcompare.tables.row_batch import RowBatch
from mlcompare.tables.table import Table

_SPLIT_PATTERN = define_pattern(r"split(\d+)_test_(.+)")


def matches_table(table: Table) -> bool:
    def has_prefix(prefix: str) -> bool:
        return any(header.startswith(prefix) for header in table.headers)

    # With a key such as the data set, the means are themselves the scores to compare.
    has_key = any(normalize_name(header) in names for header in table.headers for names in KEY_NAMES.values())
    return has_prefix("split0_test_") or (has_prefix("mean_test_") and has_prefix("param") and not has_key)


def adapt_table(table: Table, options: Options) -> AdaptedTable:
    splits = {header: match for header in table.headers if (match := _SPLIT_PATTERN.fullmatch(header))}
    if not splits:
        raise InputError(
            f"{table.name} contains only the mean over folds of each candidate, and a test needs per-fold "
            "scores. Export all of cv_results_, including split0_test_score and the other split columns."
        )
    label_header = _find_label_header(table)
    headers = [*splits, *(header for header in table.headers if header.startswith("param_"))]
    headers += filter(None, [label_header, "params", "n_resources", "iter", "mean_score_time"])
    batch, columns = table_builder.load_text(table, headers, options)
    rounds = columns.get("n_resources", pl.Series([0] * len(batch)))
    filter_counts = Counter(name.casefold() for name, _ in options.where)
    if rounds.n_unique() > 1 and 1 not in (filter_counts["iter"], filter_counts["n_resources"]):
        raise InputError(
            f"{table.name} contains a halving search, whose rounds use different data. Select one round, "
            "as in --where iter=0.",
            *_list_round_remedies(columns, options),
        )
    parameters = _extract_parameters(columns)
    names = _build_candidate_names(parameters, columns, label_header, rounds)
    folds, scores = _parse_scores(table, batch, splits)
    scores = _mask_error_scores(scores, table, batch, options)
    # A failed fit leaves every metric of its split empty.
    is_failed = np.any(np.all(np.isnan(np.stack(list(scores.values()))), axis=0), axis=1)
    if is_failed.all():
        raise InputError(f"{table.name}: every candidate failed on at least one split, so none remains.")
    rows = np.repeat(np.flatnonzero(~is_failed), len(folds))
    keys = table_builder.select_option_columns(parameters | columns, options) | {"model": pl.Series(names)}
    output = {header: text.gather(rows) for header, text in keys.items()}
    output["split"] = pl.Series(folds * int((~is_failed).sum()))
    output |= {f"test_{metric}": pl.Series(values[~is_failed].ravel()) for metric, values in scores.items()}
    failed = [names[row] for row in np.flatnonzero(is_failed)]
    message = f"Excluded {format_count(len(failed), 'candidate')} that failed: {format_list(failed)}."
    diagnostics = (
        table_builder.describe_exclusion(DiagnosticCode.FAILED_CANDIDATES, message) if failed else ()
    )
    is_selected = table_builder.match_conditions(keys, len(batch), options)
    return AdaptedTable(
        table_builder.build_table(table, batch, output, rows),
        "scikit-learn cv_results_",
        table_builder.find_unused_headers(table, columns),
        (*diagnostics, *sklearn_conventions.describe_splitter(len(folds), options)),
        has_sklearn_scorers=True,
        failed_models=tuple(names[row] for row in np.flatnonzero(is_failed & is_selected)),
    )


def _list_round_remedies(columns: TextColumns, options: Options) -> list[Overrides]:
    """The last round is first: it has the most data, and scikit-learn selects the best candidate from it."""
    header = "iter" if "iter" in columns else "n_resources"
    rounds = columns[header].drop_nulls().unique(maintain_order=True)
    order = rounds.cast(pl.Float64, strict=False).arg_sort(descending=True)
    return [options.add_condition(header, value) for value in rounds.gather(order)]


def _mask_error_scores(
    scores: dict[str, FloatArray], table: Table, batch: RowBatch, options: Options
) -> dict[str, FloatArray]:
    """Replaces each `error_score` of 0 with NaN, the default."""
    shape = next(iter(scores.values())).shape
    candidates, score_times = np.repeat(np.arange(shape[0]), shape[1]), np.full(shape[0], np.nan)
    if "mean_score_time" in table.headers:
        score_times = batch.parse_numbers(table.headers.index("mean_score_time")).values
    flat_scores = {metric: values.ravel() for metric, values in scores.items()}
    masks = sklearn_conventions.find_error_scores(flat_scores, score_times[candidates], candidates, options)
    return {metric: np.where(masks[metric].reshape(shape), np.nan, scores[metric]) for metric in scores}


def _parse_scores(
    table: Table, batch: RowBatch, splits: dict[str, re.Match[str]]
) -> tuple[list[str], dict[str, FloatArray]]:
    """Returns the folds that have every metric, and a matrix of candidates by folds for each metric."""
    indices = {match.groups(): table.headers.index(header) for header, match in splits.items()}
    values = {key: batch.parse_numbers(index).values for key, index in indices.items()}
    folds, metrics = (list(dict.fromkeys(names)) for names in zip(*values, strict=True))
    folds = [fold for fold in folds if all((fold, metric) in values for metric in metrics)]
    if not folds:
        raise InputError(
            f"{table.name}: no split has a column for each of {format_list(metrics)}. Export it again."
        )
    return folds, {metric: np.column_stack([values[fold, metric] for fold in folds]) for metric in metrics}


def _find_label_header(table: Table) -> str | None:
    """Finds the user's label of each candidate, or of each of several concatenated searches."""
    for column in table.preview_columns.values():
        if not column.header or column.is_numeric or column.header.startswith("param"):
            continue
        if column.normalized_name in MODEL_NAMES or (column.index == 0 and len(column.levels) > 1):
            return column.header
    return None


def _extract_parameters(columns: TextColumns) -> TextColumns:
    """Keys the `param_` columns by name, with the pipeline step only if two steps share a parameter."""
    headers = [header for header in columns if header.startswith("param_")]
    suffix_counts = Counter(header.rpartition("__")[2] for header in headers)
    parameters = {}
    for header in headers:
        text, suffix = columns[header], header.rpartition("__")[2]
        # pandas writes both None and an absent parameter as an empty cell. `params` distinguishes them.
        if "params" in columns:
            pattern = f"['\"]{re.escape(header.removeprefix('param_'))}['\"]: ?(None|null)"
            text = text.clone().set(columns["params"].str.contains(pattern).fill_null(False), "None")
        parameters[(suffix if suffix_counts[suffix] == 1 else header).removeprefix("param_")] = text
    return parameters


def _build_candidate_names(
    parameters: TextColumns, columns: TextColumns, label_header: str | None, rounds: pl.Series
) -> list[str]:
    """Returns the label, if any, then `C=1, kernel=rbf`. Duplicate names get their row index appended."""
    names = table_builder.format_parameters(parameters, len(rounds))
    if not parameters and "params" in columns:
        names = columns["params"].to_list()
    if label_header:
        labels = columns[label_header]
        combined = [f"{label or ''} {name or ''}".strip() for label, name in zip(labels, names, strict=True)]
        names = labels.to_list() if labels.n_unique() == len(labels) else combined
    name_counts = Counter(zip(names, rounds, strict=True))
    return [
        name if name and name_counts[name, rounds[row]] == 1 else f"{name or 'candidate'} #{row}"
        for row, name in enumerate(names)
    ]
