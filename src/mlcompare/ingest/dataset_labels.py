"""The names of the data sets and the spread of each score, for the table of data sets by models."""

from functools import cache

import numpy as np
import polars as pl

from mlcompare.arrays import FloatArray
from mlcompare.designs.nested import NestedDesign
from mlcompare.designs.observations import DatasetLabels
from mlcompare.ingest.header_hints import split_words
from mlcompare.ingest.intermediates import (
    JoinResult,
    LoadedTable,
    MatchedRows,
    MetricBinding,
    ModelColumn,
    select_key_column,
)
from mlcompare.ingest.row_content import load_unused_columns
from mlcompare.scoring.metric import InputType
from mlcompare.tables.column import Column

_MEAN_WORDS = frozenset({"mean", "avg"})
_SD_WORDS = frozenset({"std", "sd", "stdev", "stddev"})
_NUMBER = r"([0-9.,]+(?:[eE][+-]?[0-9]+)?)"
_MEAN_AND_SPREAD = rf"{_NUMBER}[\s%*$}}]*(?:\(\s*±?|±|\+/?-|\\pm)[\s${{]*{_NUMBER}"


def label_datasets(binding: MetricBinding, matched: MatchedRows) -> DatasetLabels | None:
    design, joined = matched.inferred.design, matched.joined
    if design.unit != "datasets":
        return None
    if isinstance(design, NestedDesign):
        first_rows, keys = np.unique(design.group_codes, return_index=True)[1], list[list[str]]()
        while found := joined.find_column(select_key_column("dataset", len(keys))):
            keys.append([found[1].levels[code] for code in joined.gather_codes(*found)[first_rows]])
        return DatasetLabels(tuple(map(", ".join, zip(*keys, strict=True))))
    if matched.load_row_ids is None:
        return None
    names = tuple(matched.load_row_ids(np.arange(joined.row_count)).cast(pl.String).fill_null(""))
    if binding.metric.input_type is not InputType.PRECOMPUTED or binding.reducer or joined.missing:
        return DatasetLabels(names)
    if joined.replicates:
        return DatasetLabels(names, {o.model: _compute_replicate_sd(o, joined) for o in binding.outputs})
    parse_spreads = cache(_parse_spreads)  # the models of a long table share a column
    list_sd_stems, spreads = cache(_list_sd_stems), {}
    for output in binding.outputs:
        column = _find_sd_column(output, list_sd_stems(output.selection.table))
        values = column.values if column else parse_spreads(output.column)
        spreads[output.model] = values[joined.rows[output.selection]]
    return DatasetLabels(names, spreads, is_given=True)


def _list_sd_stems(table: LoadedTable) -> dict[int, set[str]]:
    """Return the other words of each header that names a standard deviation, by column index."""
    words_by_index = enumerate({*split_words(header)} for header in table.source.table.headers)
    return {index: words - _SD_WORDS for index, words in words_by_index if words & _SD_WORDS}


def _find_sd_column(output: ModelColumn, sd_stems: dict[int, set[str]]) -> Column | None:
    """`svm_std` belongs to `svm` or `svm_mean`, and a bare `std` to a table's only score."""
    table, stem = output.selection.table, {*split_words(output.column.header)} - _MEAN_WORDS
    stems = (stem, set[str]()) if len(table.outputs) == 1 else (stem,)
    for index, sd_stem in sd_stems.items():
        if index != output.column.index and sd_stem in stems:
            return load_unused_columns(table, [index])[0]
    return None


def _compute_replicate_sd(output: ModelColumn, joined: JoinResult) -> FloatArray:
    rows, joined_rows = joined.list_rows(output.selection)
    residuals = (
        output.column.values[rows] - joined.gather_values(output.selection, output.column)[joined_rows]
    )
    dfs = np.bincount(joined_rows, minlength=joined.row_count) - 1
    squares = np.bincount(joined_rows, residuals**2, joined.row_count)
    return np.asarray(np.sqrt(squares / np.where(dfs > 0, dfs, np.nan)))


def _parse_spreads(column: Column) -> FloatArray:
    """The 0.6 of a cell such as `85.1 ± 0.6`, in the unit of `column.values`; NaN for other cells."""
    if not column.is_text or not column.text.str.contains(r"[±(\\]|\+/?-").any():
        return np.full(len(column.values), np.nan)
    groups, spreads = column.text.str.extract_groups(_MEAN_AND_SPREAD).struct.unnest(), np.nan
    # A comma is a decimal or a thousands separator: whichever reproduces the parsed mean.
    for comma in (".", ""):
        numbers = groups.select(pl.all().str.replace_all(",", comma).cast(pl.Float64, strict=False))
        mean, spread = numbers.to_numpy().T / (100 if column.numbers.is_percent else 1)
        spreads = np.where(np.isclose(mean, abs(column.values), atol=0) & np.isnan(spreads), spread, spreads)
    return np.asarray(spreads)
