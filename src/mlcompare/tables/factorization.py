"""Integer codes for distinct values, which reduce grouping and joining to array operations."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from mlcompare.arrays import IntArray

_CARDINALITY_SAMPLE_SIZE = 5_000
_CHUNK_SIZE = 2**17


class Factorization(NamedTuple):
    """Codes start at 0 and follow the order of first occurrence."""

    codes: IntArray
    first_rows: IntArray

    @property
    def distinct_count(self) -> int:
        return len(self.first_rows)


def create_indices(count: int) -> IntArray:
    """Return `range(count)` in 32 bits if they suffice. Products of such indices need a cast to 64 bits."""
    return np.arange(count, dtype=np.int32 if count < 2**31 else np.int64)


def factorize_values(values: IntArray) -> Factorization:
    if _is_increasing(values):
        return _factorize_unique(len(values))
    if values.min() < 0 or (code_count := int(values.max()) + 1) > 4 * len(values):
        distinct, values = np.unique(values, return_inverse=True)
        code_count = len(distinct)
    rows = create_indices(len(values))
    first_row_by_code = np.full(code_count, len(values), rows.dtype)
    np.minimum.at(first_row_by_code, values, rows)
    first_rows = np.sort(first_row_by_code[first_row_by_code < len(values)])
    code_mapping = first_row_by_code  # its memory is reused
    code_mapping[values[first_rows]] = rows[: len(first_rows)]
    return Factorization(code_mapping[values], first_rows)


def factorize_series(series: pl.Series) -> Factorization:
    sample = series.head(_CARDINALITY_SAMPLE_SIZE)
    if series.dtype == pl.String and sample.n_unique() < len(sample):
        series = series.cast(pl.Categorical(pl.Categories.random()))
    if isinstance(series.dtype, pl.Categorical):
        return factorize_values((series.to_physical() + 1).fill_null(0).to_numpy())
    if series.dtype in (pl.Int8, pl.Int16, pl.Int32, pl.Int64) and not series.has_nulls():
        return factorize_values(series.to_numpy())
    return _factorize_by_hash(series)


def _factorize_by_hash(series: pl.Series) -> Factorization:
    """For ids, sorting hashes is several times faster than dictionary encoding or sorting strings."""
    first_rows = _find_first_equal_hashes(series)
    repeats = np.flatnonzero(first_rows != create_indices(len(series)))
    if not len(repeats):
        return _factorize_unique(len(series))
    collisions = np.concatenate(
        [
            rows[series.gather(rows).ne_missing(series.gather(first_rows[rows])).to_numpy()]
            for rows in np.array_split(repeats, len(repeats) // _CHUNK_SIZE + 1)
        ]
    )
    if len(collisions):
        exact = factorize_values(series.gather(collisions).rank("dense").fill_null(0).to_numpy())
        first_rows[collisions] = collisions[exact.first_rows[exact.codes]]
    is_first = first_rows == create_indices(len(series))
    codes = np.cumsum(is_first, dtype=first_rows.dtype)[first_rows] - 1
    return Factorization(codes, create_indices(len(series))[is_first])


def _find_first_equal_hashes(series: pl.Series) -> IntArray:
    """Return, for each row, the first row with the same hash."""
    # With the row index in its low bits, a hash needs `sort` and not the slower `argsort`.
    index_bits, keys = len(series).bit_length(), np.empty(len(series), np.uint64)
    for start in range(0, len(series), _CHUNK_SIZE):
        keys[start : start + _CHUNK_SIZE] = series.slice(start, _CHUNK_SIZE).hash().to_numpy()
    index_mask, group_starts = np.uint64(2**index_bits - 1), create_indices(len(series))
    keys &= ~index_mask
    np.bitwise_or(keys, group_starts, out=keys, dtype=np.uint64, casting="unsafe")
    keys.sort()
    order = np.bitwise_and(keys, index_mask, out=np.empty_like(group_starts), casting="unsafe")
    keys >>= index_bits
    group_starts[1:] *= keys[1:] != keys[:-1]
    first_rows: IntArray = np.empty_like(order)
    first_rows[order] = order[np.maximum.accumulate(group_starts, out=group_starts)]
    return first_rows


def _is_increasing(values: IntArray) -> bool:
    return bool((values[1:] > values[:-1]).all())


def _factorize_unique(row_count: int) -> Factorization:
    return Factorization(indices := create_indices(row_count), indices)


def factorize_columns(columns: Sequence[IntArray]) -> Factorization:
    """Assign one code to each distinct combination of the codes in `columns`."""
    result = factorize_values(columns[0])
    for column in columns[1:]:
        result = factorize_values(result.codes * np.int64(int(column.max(initial=0)) + 1) + column)
    return result


def count_distinct(codes: IntArray) -> int:
    return int(np.count_nonzero(np.bincount(codes)))


def compact_codes(codes: IntArray) -> IntArray:
    """Renumber `codes` consecutively from 0, preserving their order."""
    if len(codes) * 16 < codes.max(initial=0):
        return np.unique(codes, return_inverse=True)[1]
    code_mapping: IntArray = np.cumsum(np.bincount(codes) > 0) - 1
    return code_mapping[codes]


def group_rows_by_code(codes: IntArray, code_count: int) -> list[IntArray]:
    # NumPy uses radix sort for 16-bit integers.
    order = np.argsort(codes.astype(np.uint16) if code_count < 2**16 else codes, kind="stable")
    return list(np.split(order, np.cumsum(np.bincount(codes, minlength=code_count))[:-1]))


def compute_occurrence_index(codes: IntArray) -> IntArray:
    """Return, for each row, the number of preceding rows with the same code."""
    group_sizes = np.bincount(codes)
    group_starts = np.repeat(group_sizes.cumsum() - group_sizes, group_sizes)
    occurrence_index = np.empty(len(codes), np.int64)
    occurrence_index[np.argsort(codes, kind="stable")] = np.arange(len(codes)) - group_starts
    return occurrence_index
