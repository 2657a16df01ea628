"""A table column with cached text, numeric and factorized views."""

import re
from collections.abc import Sequence
from functools import cached_property, lru_cache
from unicodedata import normalize
lazy from difflib import get_close_matches

import numpy as np
import polars as pl

from mlcompare.arrays import BoolArray, FloatArray
from mlcompare.errors import InputError, format_value
from mlcompare.facts import Overrides
from mlcompare.patterns import define_pattern
from mlcompare.records import define_record
from mlcompare.tables.factorization import Factorization, factorize_series
from mlcompare.tables.numbers import ParsedNumbers
from mlcompare.tables.row_batch import RowBatch

INDEX_PATTERN = define_pattern(r"|unnamed_\d+(_\d+)?|index|idx|level_\d|index_level_\d|row|no|nr|序号")
_PASS_GRADES = ("true", "yes", "pass", "passed", "correct", "right", "是", "对", "正确", "√", "✓", "✔")
_FAIL_GRADES = ("false", "no", "fail", "failed", "incorrect", "wrong", "否", "错", "错误", "×", "✗", "✘")
GRADE_VALUES = frozendict(dict.fromkeys(_PASS_GRADES, 1.0) | dict.fromkeys(_FAIL_GRADES, 0.0))
MISSING_TOKENS = frozenset(
    ["na", "n/a", "#n/a", "<na>", "nan", "null", "none", "nil", "missing", "?", "-", "--", "—", "."]
)


@lru_cache(maxsize=4096)
def normalize_name(name: str) -> str:
    """Return the form in which names are matched: `Data Set` and `data-set` both become `data_set`."""
    return re.sub(r"[\W_]+", "_", normalize("NFKC", name).casefold()).strip("_")


@define_record(eq=False)
class Column:
    batch: RowBatch
    index: int
    header: str

    @cached_property
    def normalized_name(self) -> str:
        return normalize_name(self.header)

    @property
    def title(self) -> str:
        return self.header or f"column {self.index + 1}"

    @cached_property
    def native(self) -> pl.Series:
        return self.batch.get_native(self.index).rechunk()

    @property
    def is_text(self) -> bool:
        return isinstance(self.native.dtype, pl.String | pl.Categorical)

    @cached_property
    def text(self) -> pl.Series:
        return self.native.cast(pl.String)

    @cached_property
    def null_mask(self) -> BoolArray:
        series = self.native
        return series.is_null().to_numpy() if series.null_count() else np.zeros(len(series), bool)

    @cached_property
    def factorization(self) -> Factorization:
        return factorize_series(self.native)

    @cached_property
    def levels(self) -> list[str]:
        """The text of each code; "" for an empty cell."""
        return [level or "" for level in self.native[self.factorization.first_rows].cast(pl.String).to_list()]

    @cached_property
    def numbers(self) -> ParsedNumbers:
        return self.batch.parse_numbers(self.index)

    @cached_property
    def values(self) -> FloatArray:
        """The parsed numbers, or 1 and 0 if the cells are grades such as pass and fail."""
        values = self.numbers.values
        if np.isnan(values).all() and self.factorization.distinct_count <= len(GRADE_VALUES):
            grades = [GRADE_VALUES.get(level.casefold(), np.nan) for level in self.levels]
            return np.array(grades)[self.factorization.codes]
        return values

    @property
    def nan_mask(self) -> BoolArray:
        return self.null_mask if self._has_only_integers else np.isnan(self.values)

    @cached_property
    def finite_values(self) -> FloatArray:
        is_nan = np.isnan(self.values)
        return self.values[~is_nan] if is_nan.any() else self.values

    @cached_property
    def numeric_fraction(self) -> float:
        """The fraction of the non-empty cells that are numeric. Among numbers, a cell such as NA is empty."""
        if self._has_only_integers or len(self.finite_values) == len(self.batch):
            return 1.0
        is_empty, weights = self.null_mask, self.batch.frequency_weights
        if self.is_text and not np.isnan(self.numbers.values).all():
            is_empty = self.text.str.to_lowercase().is_in(list(MISSING_TOKENS)).fill_null(True).to_numpy()
        masks = ~np.isnan(self.values), ~is_empty
        numeric_count, count = (mask.sum() if weights is None else weights @ mask for mask in masks)
        return float(numeric_count / max(1, count))

    @property
    def is_numeric(self) -> bool:
        return self.numeric_fraction >= 0.5

    @cached_property
    def is_integer(self) -> bool:
        if self._has_only_integers:
            return True
        return self.is_numeric and bool((self.finite_values == np.rint(self.finite_values)).all())

    @property
    def _has_only_integers(self) -> bool:
        cells = self.batch.columns[self.index]
        return cells.dtype.is_integer() and not cells.has_nulls()

    @cached_property
    def is_binary(self) -> bool:
        if self._has_only_integers:
            return {self.native.min(), self.native.max()} <= {0, 1}
        return self.is_numeric and bool(((self.finite_values == 0) | (self.finite_values == 1)).all())

    @cached_property
    def is_fraction(self) -> bool:
        return self.is_numeric and bool(self.finite_values.min() >= 0 and self.finite_values.max() <= 1)

    @cached_property
    def is_consecutive(self) -> bool:
        """Whether the values are integers that increase by 1 per row."""
        return len(self.batch) > 2 and self.is_integer and bool((np.diff(self.values) == 1).all())

    @property
    def is_index(self) -> bool:
        return INDEX_PATTERN.fullmatch(self.normalized_name) is not None

    @property
    def is_grouping(self) -> bool:
        """Whether there are at least two levels, with an average of at least two rows each."""
        return 2 <= self.factorization.distinct_count <= len(self.batch) // 2

    def create_cell_error(self, row: int, problem: str, *remedies: Overrides) -> InputError:
        cell = self.text[int(row)]
        description = "an empty cell" if cell is None else format_value(cell)
        location = f"{self.batch.format_location(row)}, column {format_value(self.title)}"
        return InputError(f"{location}: {description} {problem}", *remedies)


def create_columns(batch: RowBatch, headers: Sequence[str]) -> dict[int, Column]:
    return {index: Column(batch, index, headers[index]) for index in batch.columns}


def find_header_index(name: str, headers: Sequence[str]) -> int | None:
    """Match `name` exactly, then ignoring case, then also ignoring punctuation."""
    for transform in (str.strip, str.casefold, normalize_name):
        key = transform(name)
        for index, header in enumerate(headers):
            if key and transform(header) == key:
                return index
    return None


def find_close_names(name: str, choices: Sequence[str]) -> list[str]:
    """Return the choices of which `name` may be a misspelling, closest first."""
    choices_by_key = {choice.casefold(): choice for choice in choices if choice}
    return [choices_by_key[key] for key in get_close_matches(name.casefold(), choices_by_key, n=2)]
