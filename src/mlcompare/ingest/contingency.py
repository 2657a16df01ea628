"""Counts for the chi-square tests: observed and expected counts, a contingency table, or raw rows."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, compress
from typing import Self

import numpy as np

from mlcompare.arrays import BoolArray, FloatArray, IntArray
from mlcompare.diagnostics import Diagnostic, DiagnosticCode
from mlcompare.errors import InputError, format_count, format_list, format_value
from mlcompare.facts import Overrides
from mlcompare.ingest.column_names import COUNT_NAMES
from mlcompare.ingest.column_set import ColumnSet, is_row_identifier
from mlcompare.ingest.label_encoding import normalize_label
from mlcompare.limits import enforce_limit
from mlcompare.options import Options
from mlcompare.patterns import define_pattern
from mlcompare.records import define_record
from mlcompare.sufficient_statistics import sum_by_code
from mlcompare.tables.column import Column, normalize_name
from mlcompare.tables.numbers import is_numeric_text

_OBSERVED_PATTERN = define_pattern(r"(observed|obs|actual)(_.+)?|o|(观测|观察|实际|实测).{0,3}|人数|次数")
_EXPECTED_PATTERN = define_pattern(
    r"(expected|exp|theoretical)(_.+)?|prob|probability|proportion|share|ratio|percent|pct"
    r"|(期望|预期|理论).{0,3}|比例|概率"
)
_RELATIVE_PATTERN = define_pattern(r"ratio|percent|pct|%|比", re.IGNORECASE)  # weights on any scale
_TOTAL_PATTERN = define_pattern(
    r"((grand|row|col|column)_)?(totals?|sum)|all|overall|合计|总计|总和|小计|总数"
)
_MAX_SMALL_TABLE_ROWS = 10  # up to this size, a table more likely holds counts than raw rows
_MAX_PROPOSED_COLUMNS = 4
_MAX_CELLS = 40_000
_MAX_CASES = 10**15  # float64 represents every integer up to this


@define_record
class CategoryCounts:
    variables: tuple[str, ...]
    labels: tuple[tuple[str, ...], ...]  # along each axis of `observed`
    observed: FloatArray  # one or two dimensions
    expected: FloatArray | None = None  # for one dimension; has the same sum as `observed`
    diagnostics: tuple[Diagnostic, ...] = ()

    def add_diagnostic(self, code: DiagnosticCode, message: str) -> Self:
        return replace(self, diagnostics=(*self.diagnostics, Diagnostic(code, message)))


def extract_counts(table: ColumnSet, selected: Sequence[str], options: Options) -> CategoryCounts:
    if len(selected) > 2:
        raise InputError(
            "pass --column once to test for equal proportions, or twice for independence.",
            *_propose_columns(selected),
        )
    if options.missing == "worst":
        raise InputError(
            "--missing worst needs models to compare: no category is worst.", {"missing": "drop"}
        )
    table = _drop_total_row(table, selected)
    if selected:
        count = table.get_column(options.count) if options.count else None
        counts = _cross_tabulate([table.get_column(name) for name in selected], count, options)
    else:
        counts = _infer_counts(table, options)
    enforce_limit("cases", int(counts.observed.sum()), _MAX_CASES, "Check the counts.")
    diagnostics = (*table.diagnostics, *counts.diagnostics, *table.diagnose_dependence())
    return _drop_empty_categories(replace(counts, diagnostics=diagnostics), table.name)


def _infer_counts(table: ColumnSet, options: Options) -> CategoryCounts:
    first, *remaining = table.columns
    is_keyed = first.factorization.distinct_count == len(table)
    count, expected = _find_count_columns(table, options, is_keyed)
    others = [column for column in table.columns if column not in (count, expected)]
    if count and expected:
        return _read_expected_counts(others, count, expected)
    factors = [column for column in others if not _is_row_id(column)]
    if count and (options.count or len(others) < 2 or not is_keyed):
        return _cross_tabulate(factors or others, count, options) if others else _read_count_column(count)
    is_categorical = all(map(_is_categorical, factors))
    is_small_matrix = len(table) <= _MAX_SMALL_TABLE_ROWS and all(column.is_numeric for column in factors)
    is_aggregated = count or is_small_matrix or (is_keyed and first in factors)
    if len(factors) in (1, 2) and is_categorical and not is_aggregated:
        return _cross_tabulate(factors, None, options)
    if remaining and all(column.is_numeric for column in remaining) and (is_keyed or first.is_numeric):
        return _read_wide_table(table)
    if len(factors) == 1 and factors[0].is_numeric:
        return _read_count_column(factors[0])
    if not is_categorical:
        raise _create_ambiguity_error(factors)
    return _cross_tabulate(factors or others, None, options)


def _find_count_columns(table: ColumnSet, options: Options, is_keyed: bool) -> tuple[Column | None, ...]:
    """Returns the observed and expected columns. Given one by name, a sole numeric column is the other."""
    numeric = [column for column in table.columns if column.is_numeric]
    observed = _find_column(numeric, _OBSERVED_PATTERN)
    count = observed or next((column for column in numeric if column.normalized_name in COUNT_NAMES), None)
    count = table.get_column(options.count) if options.count else count
    # In raw rows, `expected` may hold labels; next to observed counts, it must hold numbers.
    candidates = table.columns if observed and is_keyed else numeric
    expected = _find_column([column for column in candidates if column is not count], _EXPECTED_PATTERN)
    unassigned = [column for column in numeric if column not in (count, expected, table.columns[0])]
    if len(unassigned) == 1 and is_keyed and (expected or (observed and not options.count)):
        return count or unassigned[0], expected or unassigned[0]
    return count, expected if count else None


def _find_column(columns: Sequence[Column], pattern: re.Pattern[str]) -> Column | None:
    return next((column for column in columns if pattern.fullmatch(column.normalized_name)), None)


def _is_row_id(column: Column) -> bool:
    is_unique_id = is_row_identifier(column) and column.factorization.distinct_count == len(column.batch)
    return is_unique_id and (column.index == 0 or len(column.batch) > _MAX_SMALL_TABLE_ROWS)


def _is_categorical(column: Column) -> bool:
    if not column.is_numeric:
        return True
    return column.is_integer and 2 * column.factorization.distinct_count <= len(column.batch)


def _propose_columns(headers: Sequence[str]) -> list[Overrides]:
    return [{"column": pair} for pair in combinations(headers[:_MAX_PROPOSED_COLUMNS], 2)]


def _create_ambiguity_error(columns: Sequence[Column]) -> InputError:
    titles = [column.title for column in columns]
    return InputError(
        f"{columns[0].batch.location.name}: the category columns are ambiguous among {format_list(titles)}. "
        "Select one or two with --column, and any count column with --count.",
        *_propose_columns([column.header for column in columns if column.header and _is_categorical(column)]),
    )


def _reject_cells(column: Column, is_invalid: BoolArray, problem: str, *remedies: Overrides) -> None:
    if is_invalid.any():
        raise column.create_cell_error(int(is_invalid.argmax()), problem, *remedies)


def _parse_counts(column: Column) -> FloatArray:
    values = column.numbers.values
    if column.numbers.is_percent:
        raise column.create_cell_error(0, "is a percentage. The test needs the underlying counts.")
    is_count = (values >= 0) & (values == np.rint(values))
    _reject_cells(column, ~is_count, "is not a count. Counts must be non-negative integers.")
    return values


def _format_row_labels(label_columns: Sequence[Column], count: Column) -> tuple[str, ...]:
    if not label_columns:
        return tuple(f"line {line}" for line in count.batch.line_numbers)
    return tuple(map(" / ".join, zip(*(column.text.fill_null("") for column in label_columns), strict=True)))


def _read_count_column(count: Column) -> CategoryCounts:
    return CategoryCounts(("",), (_format_row_labels([], count),), _parse_counts(count))


def _cross_tabulate(factors: Sequence[Column], count: Column | None, options: Options) -> CategoryCounts:
    name = factors[0].batch.location.name
    if len(factors) > 2:
        raise _create_ambiguity_error(factors)
    if len(set(factors)) < len(factors):
        raise InputError(
            f"--column names {format_value(factors[0].title)} twice.", {"column": (factors[0].header,)}
        )
    weights = _parse_counts(count) if count else np.ones(len(factors[0].batch))
    problem = "is not a category. Correct the value, or pass --missing drop to drop such rows."
    for column in factors if options.missing == "error" else ():
        _reject_cells(column, column.null_mask, problem, {"missing": "drop"})
    is_missing = np.logical_or.reduce([column.null_mask for column in factors])
    labels, codes = zip(*(_encode_categories(column, count is None) for column in factors), strict=True)
    shape = tuple(map(len, labels))
    enforce_limit(f"cells of {name}", math.prod(shape), _MAX_CELLS, "Pass a --column with fewer values.")
    cell_codes = np.ravel_multi_index([axis_codes[~is_missing] for axis_codes in codes], shape)
    observed = sum_by_code(cell_codes, weights[~is_missing], math.prod(shape)).reshape(shape)
    if count is None and (observed == 1).all():
        raise InputError(f"{name} has one row per category. Select the count column with --count.")
    counts = CategoryCounts(tuple(column.title for column in factors), labels, observed)
    message = f"Dropped {format_count(int(is_missing.sum()), 'row')} with an empty category."
    return counts.add_diagnostic(DiagnosticCode.ROWS_DROPPED, message) if is_missing.any() else counts


def _encode_categories(column: Column, is_raw: bool) -> tuple[tuple[str, ...], IntArray]:
    """`1` and `1.0` are one category. The categories of raw rows are sorted, so row order has no effect."""
    if (is_raw and column.factorization.distinct_count == len(column.batch) > 2) or not any(column.levels):
        raise InputError(
            f"{column.batch.location.name}: no value of {format_value(column.title)} is repeated, so it is "
            "not categorical. Select the category columns with --column, and any count column with --count."
        )
    labels = {normalize_label(level): level for level in column.levels if level}
    keys = sorted(labels, key=lambda key: (len(key) * column.is_numeric, key)) if is_raw else list(labels)
    codes_by_key = {key: code for code, key in enumerate(keys)}
    level_codes = np.array([codes_by_key.get(normalize_label(level), 0) for level in column.levels])
    return tuple(labels[key] for key in keys), level_codes[column.factorization.codes]


def _read_expected_counts(others: Sequence[Column], count: Column, expectation: Column) -> CategoryCounts:
    observed, expected = _parse_counts(count), expectation.numbers.values
    _reject_cells(expectation, ~(expected >= 0), "is not a non-negative expected count or proportion.")
    problem = "gives probability zero to a category that was observed, so no test is needed."
    _reject_cells(expectation, (expected == 0) & (observed > 0), problem)
    total, expected_sum, title = float(observed.sum()), float(expected.sum()), format_value(expectation.title)
    decimals = next((n for n in range(9) if np.allclose(expected, expected.round(n), 0, 1e-12)), 9)
    tolerance = len(expected) / 2 / 10**decimals  # the largest rounding error of the sum
    is_close = any(abs(expected_sum - n) <= min(tolerance, 0.025 * n) + 1e-9 * n for n in (total, 1))
    if not expected_sum or not (is_close or _RELATIVE_PATTERN.search(expectation.header)):
        raise InputError(
            f"{count.batch.location.name}: {format_value(count.title)} sums to {total:,.0f}, but {title} "
            f"sums to {expected_sum:,.6g}. Provide expected counts with the same total, or proportions that "
            'sum to 1. For weights such as 9:3:3:1 or percentages, name the column "ratio".'
        )
    factors = [column for column in others if not column.is_numeric] or others[:1]
    variable, labels = " / ".join(column.header for column in factors), _format_row_labels(factors, count)
    counts = CategoryCounts((variable,), (labels,), observed, expected * total / expected_sum)
    if np.isclose(expected_sum, total, 1e-9):
        return counts
    message = f"{title} sums to {expected_sum:,.6g}, and was scaled to the observed total, {total:,.0f}."
    return counts.add_diagnostic(DiagnosticCode.EXPECTED_SCALED, message)


def _read_wide_table(table: ColumnSet) -> CategoryCounts:
    first, *columns = table.columns
    if all(is_numeric_text(column.header) for column in table.columns):
        raise InputError(f"{table.name} appears to have no header. Add a row of column names.")
    label_columns, diagnostics = [first], []
    if first.is_numeric and first.header and not (first.is_consecutive and first.values[0] in (0, 1)):
        if min(len(columns), len(table)) > 1 and (np.diff(first.values) > 0).all():
            raise InputError(
                f"{table.name}: the column {format_value(first.title)} is ambiguous: it could contain counts "
                "or row labels. Start the table with a column of non-numeric row labels, or leave that "
                "column's header empty."
            )
        label_columns, columns = [], [first, *columns]
        message = "No column contains row labels, so every column was read as counts."
        diagnostics.append(Diagnostic(DiagnosticCode.ROWS_UNNAMED, message))
    observed, last = np.column_stack([_parse_counts(column) for column in columns]), columns[-1]
    is_total = _TOTAL_PATTERN.fullmatch(last.normalized_name) or last.normalized_name in COUNT_NAMES
    if is_total and len(columns) > 1:
        columns, observed, totals = columns[:-1], observed[:, :-1].copy(), observed[:, -1]
        is_wrong = observed.sum(axis=1) != totals
        problem = f"is not the sum of its row, {observed[is_wrong.argmax()].sum():,.0f}."
        _reject_cells(last, is_wrong, f"{problem} Correct the value, or use one column per outcome.")
        message = f"Excluded the column of totals, {format_value(last.title)}."
        diagnostics.append(Diagnostic(DiagnosticCode.SUMMARY_COLUMNS, message))
    enforce_limit(f"cells of {table.name}", observed.size, _MAX_CELLS, "For raw rows, pass --column.")
    row_labels, titles = _format_row_labels(label_columns, first), tuple(column.title for column in columns)
    variable = first.header if label_columns else ""
    if len(titles) == 1:
        return CategoryCounts((variable,), (row_labels,), observed[:, 0], None, tuple(diagnostics))
    if len(row_labels) == 1:
        return CategoryCounts(("",), (titles,), observed[0], None, tuple(diagnostics))
    return CategoryCounts((variable, ""), (row_labels, titles), observed, None, tuple(diagnostics))


def _drop_total_row(table: ColumnSet, selected: Sequence[str]) -> ColumnSet:
    """Drops only a total: other summary labels, such as `average` and `best`, may be categories."""
    labels = table.columns[0].text
    rows = [row for row in {0, len(table) - 1} if _TOTAL_PATTERN.fullmatch(normalize_name(labels[row] or ""))]
    numeric = [column for column in table.columns[1:] if column.is_numeric and column.header not in selected]
    if len(rows) != 1 or len(table) < 2 or not numeric or (labels == labels[rows[0]]).sum() > 1:
        return table
    is_data = np.arange(len(table)) != rows[0]
    for column in numeric:
        total = float(np.nansum(column.values[is_data]))
        is_rounded = _EXPECTED_PATTERN.fullmatch(column.normalized_name) or not column.is_integer
        if abs(column.values[rows[0]] - total) > (0.025 * total if is_rounded else 0):
            problem = (
                f"is not the total of the other rows, {total:,.6g}. Correct the value, or remove the row."
            )
            raise column.create_cell_error(rows[0], problem)
    message = f"Excluded the row of totals, {format_value(labels[rows[0]])}."
    return table.select_rows(is_data, Diagnostic(DiagnosticCode.SUMMARY_ROWS, message))


def _drop_empty_categories(counts: CategoryCounts, name: str) -> CategoryCounts:
    """A category with an expected count of zero would only add a degree of freedom."""
    observed, expected = counts.observed, counts.expected
    if not observed.sum():
        raise InputError(f"{name}: every count is zero, so there is nothing to test.")
    if observed.ndim == 2:
        masks = [observed.sum(axis=1) > 0, observed.sum(axis=0) > 0]
    else:
        masks = [np.ones(len(observed), bool) if expected is None else expected > 0]
    axes = list(zip(counts.labels, masks, strict=True))
    labels = tuple(tuple(compress(axis, mask)) for axis, mask in axes)
    if category := next((format_value(axis[0]) for axis in labels if len(axis) == 1), None):
        raise InputError(f"{name}: {category} is the only category with counts, and a test needs two.")
    if dropped := [label for axis, mask in axes for label in compress(axis, ~mask)]:
        message = f"Excluded {format_list(dropped)}: all counts are zero."
        counts = counts.add_diagnostic(DiagnosticCode.EMPTY_CATEGORIES, message)
    expected = None if expected is None else expected[masks[0]]
    return replace(counts, labels=labels, observed=observed[np.ix_(*masks)], expected=expected)
