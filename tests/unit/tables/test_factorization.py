import numpy as np
import polars as pl
import pytest

from mlcompare.tables.factorization import (
    compact_codes,
    compute_occurrence_index,
    factorize_columns,
    factorize_series,
    factorize_values,
)


@pytest.mark.parametrize("scale", [1, 10**12])
def test_codes_follow_order_of_first_occurrence(scale):
    values = np.random.default_rng(0).integers(0, 50, 300) * scale
    distinct_values = list(dict.fromkeys(values.tolist()))
    assert factorize_values(values).codes.tolist() == [distinct_values.index(value) for value in values]
    assert values[factorize_values(values).first_rows].tolist() == distinct_values


def test_colliding_hashes_do_not_merge_values(monkeypatch):
    monkeypatch.setattr(pl.Series, "hash", lambda series: pl.Series([0] * len(series), dtype=pl.UInt64))
    assert factorize_series(pl.Series(["b", "a", None])).codes.tolist() == [0, 1, 2]
    floats = pl.Series([0.5, 1.5, None, 0.5, None, 1.5])
    assert factorize_series(floats).codes.tolist() == [0, 1, 2, 0, 2, 1]


def test_combined_codes_do_not_overflow_32_bits():
    first = np.arange(70_000, dtype=np.int32)
    second = np.zeros(70_000, np.int32)
    second[0] = 2**16 - 1  # in 32 bits, rows 1 and 65,537 would both get the code 2**16
    assert factorize_columns([first, second]).distinct_count == 70_000


def test_code_compaction_and_occurrence_index():
    assert (
        compact_codes(np.array([7, 2, 7])).tolist()
        == compact_codes(np.array([7000, 2, 7000])).tolist()
        == [1, 0, 1]
    )
    assert compute_occurrence_index(np.array([1, 0, 1, 1, 0])).tolist() == [0, 0, 1, 2, 1]
