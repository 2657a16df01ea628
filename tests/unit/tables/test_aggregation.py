from collections import Counter

import narwhals as nw
import numpy as np
import polars as pl
import pytest

from mlcompare import limits
from mlcompare.tables.aggregation import Aggregate, aggregate_rows

KEYS = np.random.default_rng(0).integers(0, 150_000, 300_000)
BATCHES = [*map(nw.from_native, pl.DataFrame({"key": KEYS}).with_row_index().iter_slices(40_000))]


def test_totals_over_batches_match_counter():
    totals = aggregate_rows(
        BATCHES, {"key": nw.col("key")}, {"first": Aggregate(nw.col("index"), "any")}, (), "table"
    )
    assert totals.select("key", "row_count").rows() == sorted(Counter(KEYS.tolist()).items())
    assert totals["first"].to_list() == np.unique(KEYS, return_index=True)[1].tolist()


def test_too_many_groups_are_not_truncated(monkeypatch):
    monkeypatch.setattr(limits, "MAX_GROUPS", 1000)
    with pytest.raises(limits.RowsRequiredError, match="more than 1,000 groups"):
        aggregate_rows(BATCHES[:1], {"key": nw.col("key")}, {}, (), "table")
