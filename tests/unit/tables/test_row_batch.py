import numpy as np
import polars as pl
import pytest

from mlcompare.tables.row_batch import RowBatch, SourceLocation


@pytest.mark.parametrize(
    ("cell", "is_converted"),
    [
        *((cell, True) for cell in ("0", "9", "10", "-99", "2147483647", None)),
        *((cell, False) for cell in ("007", "+1", "-0", " 1", "1.0", "1e3", "-", "2147483648")),
    ],
)
def test_integers_are_compacted_only_if_their_spelling_is_preserved(cell, is_converted):
    text = pl.Series(["100", cell, "-3"])
    batch = RowBatch(SourceLocation("in.csv"), {0: text}, np.arange(3)).compact_columns({0: pl.Int32()})
    assert batch.columns[0].dtype == (pl.Int32 if is_converted else pl.String)
    assert batch.columns[0].cast(pl.String).equals(text)
