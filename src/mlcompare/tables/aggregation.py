"""Grouped totals in Narwhals. One query runs in an engine, or on each batch of a file."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import batched
from typing import Any, Literal, NamedTuple

import polars as pl
lazy import narwhals as nw

from mlcompare import limits
from mlcompare.errors import InputError
from mlcompare.limits import RowsRequiredError

COUNT = "row_count"
_MAX_BATCH_CELLS = 12_000_000
_MAX_TOTAL_CELLS = 100_000_000
_LOCAL_CHUNK_SIZE = 40  # aggregates at a time; with more, the batches are too short for their overhead
_ENGINE_CHUNK_SIZE = 500  # aggregates per query; PostgreSQL allows 1,664 columns, with the keys
_MIN_MERGED_ROWS = 100_000

type AnyFrame = nw.DataFrame[Any] | nw.LazyFrame[Any]  # a local batch, or a query in an engine


class Aggregate(NamedTuple):
    """`any` is the first value of local rows, and the minimum in an engine, whose rows have no order."""

    values: nw.Expr
    function: Literal["sum", "min", "max", "any"]


def collect_frame(frame: AnyFrame) -> pl.DataFrame:
    return (frame if isinstance(frame, nw.DataFrame) else frame.collect(backend="polars")).to_polars()


def create_change_error(name: str) -> InputError:
    return InputError(f"the rows of {name} changed between two queries. Read a snapshot, or a cached result.")


def find_duplicates(frame: AnyFrame, keys: Sequence[str]) -> pl.DataFrame:
    """Return a few keys that occur more than once."""
    counts = frame.group_by(*keys).agg(nw.len().alias(COUNT))
    return collect_frame(counts.filter(nw.col(COUNT) > 1).head(3))


def aggregate_rows(
    frames: Iterable[AnyFrame],
    keys: Mapping[str, nw.Expr],
    aggregates: Mapping[str, Aggregate],
    stages: Sequence[Mapping[str, nw.Expr]],
    name: str,
) -> pl.DataFrame:
    """Return one row per distinct key, sorted, with its `COUNT`, which also weights the rows of `frames`.

    `stages` add columns in turn, which `keys` and `aggregates` can read. `name` is that of the tables.
    """
    max_groups = min(limits.MAX_GROUPS, _MAX_TOTAL_CELLS // (len(keys) + len(aggregates)))

    def group_rows(frame: AnyFrame, names: Iterable[str]) -> pl.DataFrame:
        count = nw.col(COUNT).sum() if COUNT in frame.columns else nw.len()
        methods = {"any": "first" if isinstance(frame, nw.DataFrame) else "min"}
        totals = (getattr(nw.col(n), methods.get(f := aggregates[n].function, f))() for n in names)
        query = frame.group_by(*keys).agg(count.cast(nw.Int64).alias(COUNT), *totals)
        if len(groups := collect_frame(query.head(max_groups + 1))) > max_groups:
            raise RowsRequiredError(
                f"they form more than {max_groups:,} groups of labels, clusters and slices"
            )
        return groups

    def group_batch(batch: AnyFrame) -> pl.DataFrame:
        for stage in (*stages, keys):
            batch = _prevent_inlining(batch).with_columns(**stage)
        size = _LOCAL_CHUNK_SIZE if isinstance(batch, nw.DataFrame) else _ENGINE_CHUNK_SIZE
        shared = [*keys, *{COUNT} & {*batch.columns}]
        chunks = [*batched(aggregates, size, strict=False)] or [()]
        first, *others = (
            group_rows(batch.select(*shared, **{n: aggregates[n].values for n in names}), names)
            for names in chunks
        )
        if others:
            first, *others = (totals.sort(*keys) for totals in (first, *others))
        if not all(other.select(*keys, COUNT).equals(first.select(*keys, COUNT)) for other in others):
            raise create_change_error(name)
        return first.hstack([*other.drop(*keys, COUNT) for other in others])

    def merge_totals(parts: Sequence[pl.DataFrame]) -> pl.DataFrame:
        return group_rows(nw.from_native(pl.concat(parts)), aggregates) if parts[1:] else parts[0]

    parts: list[pl.DataFrame] = []
    for frame in frames:
        width = (
            len(frame.columns) + sum(map(len, stages)) + len(keys) + min(len(aggregates), _LOCAL_CHUNK_SIZE)
        )
        for batch in _split_frame(frame, _MAX_BATCH_CELLS // width):
            parts.append(group_batch(batch))
            # Merging only after the row count doubles keeps the cost linear when most rows are distinct.
            if sum(map(len, parts[1:])) > max(len(parts[0]), _MIN_MERGED_ROWS) or len(parts) > 100:
                parts = [merge_totals(parts)]
    return merge_totals(parts).sort(*keys)


def _prevent_inlining(frame: AnyFrame) -> AnyFrame:
    """PostgreSQL evaluates a computed column once per reference, unless a limit separates the queries."""
    return frame.head(2**62) if frame.implementation.is_ibis() else frame


def _split_frame(frame: AnyFrame, size: int) -> Iterable[AnyFrame]:
    if isinstance(frame, nw.DataFrame) and len(frame) > size:
        return (frame[start : start + size] for start in range(0, len(frame), size))
    return [frame]
