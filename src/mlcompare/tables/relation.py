"""The rows of one table, or the outer join of several, as Narwhals frames that can be aggregated."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import field
from functools import cached_property, reduce
from itertools import starmap
from typing import Any

import narwhals as nw
import polars as pl

from mlcompare import limits
from mlcompare.diagnostics import Diagnostic
from mlcompare.errors import InputError, format_list, format_value
from mlcompare.limits import RowsRequiredError
from mlcompare.records import define_record
from mlcompare.tables.aggregation import (
    COUNT,
    Aggregate,
    AnyFrame,
    aggregate_rows,
    collect_frame,
    create_change_error,
    find_duplicates,
)
from mlcompare.tables.column import Column
from mlcompare.tables.row_batch import RowBatch
from mlcompare.tables.table import Table
lazy from mlcompare.tables.engines import translate_engine_errors
lazy from mlcompare.tables.partitioning import HashPartitions

KEY, KEY_SEPARATOR = "row_key", "\x1f"
_PARTITION_CELLS = 6_000_000
# PostgreSQL raises an error on underflow, and the sixth power of this is still representable.
MIN_MAGNITUDE = 1e-45


@define_record(eq=False)
class Projection:
    """The columns of a table that a relation reads, by index."""

    table: Table
    key: Sequence[int] = ()
    cells: Sequence[int] = ()  # as they are stored
    numbers: Sequence[int] = ()  # as floats; null unless finite
    contents: Sequence[int] = ()  # only tested for equality
    can_repeat_keys: bool = False  # in several folds or runs, which is no error but needs the rows
    diagnostics: dict[Diagnostic, None] = field(default_factory=dict)  # of the scans
    ranks: dict[int, dict[str, int]] = field(default_factory=dict)  # of the text cells that queries match


@define_record(eq=False)
class Operand:
    """A side of the join: a table, or the rows of a long table that have the values in `condition`."""

    number: int
    projection: Projection
    condition: Mapping[int, Any] = frozendict()

    def get_name(self, view: str, index: int | str = "") -> str:
        """`view` is `cell`, `number`, `content`, `rank`, `invalid` (text that is no number) or `position`."""
        return f"{view}{index}_{self.number}"

    def get_column(self, view: str, index: int | str = "") -> nw.Expr:
        return nw.col(self.get_name(view, index))

    def match_cell(self, index: int, value: Any) -> nw.Expr:
        """A text is compared by its rank, so that it is never written into SQL. Spark receives no SQL."""
        engine, ranks = self.projection.table.engine, self.projection.ranks
        if not (engine and isinstance(value, str)) or engine.frame.implementation.is_spark_like():
            column = self.get_column("cell", index)
            return column.is_null() if value is None else column == nw.lit(value)
        if index not in ranks:
            with translate_engine_errors(engine.name, engine.secrets):
                ranks[index] = dict(collect_frame(engine.rank_text(index, "text", "rank")).iter_rows())
        if value not in ranks[index]:
            raise create_change_error(engine.name)
        return self.get_column("rank", index) == ranks[index][value]

    def select_rows(self, frame: Any) -> Any:
        conditions = [*starmap(self.match_cell, self.condition.items())]
        engine = self.projection.table.engine
        for index in self.projection.ranks:
            assert engine
            frame = frame.join(engine.rank_text(index, cell := f"cell{index}", f"rank{index}"), cell, "left")
        frame = frame.rename(
            {name: self.get_name(name) for name in frame.columns if name not in (KEY, COUNT)}
        )
        return frame.filter(conditions) if conditions else frame


@define_record(eq=False)
class Relation:
    operands: Sequence[Operand]

    @cached_property
    def projections(self) -> list[Projection]:
        return [*dict.fromkeys(operand.projection for operand in self.operands)]

    @cached_property
    def is_local(self) -> bool:
        """Tables that are in different engines cannot be joined in either."""
        engines = [projection.table.engine for projection in self.projections]
        if len({engine and engine.frame.implementation for engine in engines}) > 1:
            raise RowsRequiredError("they are not all large tables of one engine")
        queries = [
            engine.frame.select(nw.nth(0).is_null().alias(KEY)).head(1) for engine in engines if engine
        ]
        try:
            if queries[1:]:
                collect_frame(reduce(lambda left, right: left.join(right, on=KEY), queries))
        except Exception:  # each engine has its own exception types
            raise RowsRequiredError("the tables belong to different connections") from None
        return not queries

    def aggregate_rows(
        self,
        keys: Mapping[str, nw.Expr],
        aggregates: Mapping[str, Aggregate] = frozendict(),
        stages: Sequence[Mapping[str, nw.Expr]] = (),
        *,
        validates_keys: bool = False,
    ) -> pl.DataFrame:
        def scan_joined_frames() -> Iterator[AnyFrame]:
            for frames in self._scan_frames():
                sides = [operand.select_rows(frames[operand.projection]) for operand in self.operands]
                if validates_keys:
                    self._validate_unique_keys(sides)
                yield reduce(_join_frames, sides)

        with self._translate_errors():
            if validates_keys and self._is_streamed:
                self._validate_streamed_keys()
            return aggregate_rows(
                scan_joined_frames(), keys, aggregates, stages, self.projections[0].table.name
            )

    @property
    def _is_streamed(self) -> bool:
        """Whether the frames are the batches of one file, so that equal keys can be in different ones."""
        return self.is_local and len(self.operands) == 1

    def _validate_streamed_keys(self) -> None:
        [projection] = self.projections
        if projection.key and (
            batch := projection.table.find_duplicate_keys(projection.key, skips_nulls=True)
        ):
            parts = zip(*map(batch.get_text, projection.key), strict=True)
            raise _create_duplicate_error(projection, map(KEY_SEPARATOR.join, parts))

    def _validate_unique_keys(self, sides: Sequence[AnyFrame]) -> None:
        for operand, frame in zip(self.operands, sides, strict=True):
            if operand.projection.key and not self._is_streamed:
                duplicates = find_duplicates(frame.select(KEY).drop_nulls(), [KEY])
                if len(duplicates):
                    raise _create_duplicate_error(operand.projection, duplicates[KEY])

    def _translate_errors(self) -> AbstractContextManager[None]:
        if not (engine := self.projections[0].table.engine):
            return nullcontext()
        return translate_engine_errors(" and ".join(p.table.name for p in self.projections), engine.secrets)

    def _scan_frames(self) -> Iterable[Mapping[Projection, AnyFrame]]:
        """Yield parts of the tables, such that rows with equal keys are in the same part."""
        if not self.is_local:
            return [{p: _project_engine_frame(p, self._is_text_key) for p in self.projections}]
        if self._is_streamed:
            [projection] = self.projections
            frames = _scan_projection(projection, self._is_text_key)
            return ({projection: nw.from_native(frame)} for frame in frames)
        parts = zip(*(partitions.read_partitions() for partitions in self._partitions), strict=True)
        return (dict(zip(self.projections, map(nw.from_native, frames), strict=True)) for frames in parts)

    @cached_property
    def _is_text_key(self) -> bool:
        """A single column of one type is joined as it is stored, which is faster."""
        dtypes = {
            e.frame.collect_schema()[e.columns[i]]
            if (e := p.table.engine)
            else p.table.preview.columns[i].dtype
            for p in self.projections
            for i in p.key
        }
        is_local_text = self.is_local and not all(dtype.is_integer() for dtype in dtypes)
        return len(dtypes) > 1 or len(self.projections[0].key) > 1 or is_local_text

    @cached_property
    def _partitions(self) -> list[HashPartitions]:
        cell_count = sum(
            p.table.estimate_row_count() * (3 + len(p.cells) + 2 * len(p.numbers)) for p in self.projections
        )
        count = cell_count // _PARTITION_CELLS + 1
        return [HashPartitions(_scan_projection(p, self._is_text_key), KEY, count) for p in self.projections]


def _join_frames(left: Any, right: Any) -> Any:
    joined = left.join(right.rename({KEY: "right_key"}), how="full", left_on=KEY, right_on="right_key")
    return joined.with_columns(nw.coalesce(KEY, "right_key").alias(KEY)).drop("right_key")


def _create_duplicate_error(projection: Projection, keys: Iterable[object]) -> Exception:
    """The rows give a better message, with remedies, but only a moderate number of them is worth loading."""
    table = projection.table
    title = format_value(", ".join(table.headers[index] for index in projection.key))
    examples = format_list([*dict.fromkeys(str(key).replace(KEY_SEPARATOR, " / ") for key in keys)][:3])
    problem = f"{table.name} has duplicate values of the key {title}, such as {examples}"
    if projection.can_repeat_keys or table.estimate_row_count() <= limits.MAX_FETCHED_ROWS:
        return RowsRequiredError(problem)
    return InputError(f"{problem}. Remove the duplicate rows, or name every column of the key with --id.")


def _scan_projection(projection: Projection, is_text_key: bool) -> Iterator[pl.DataFrame]:
    indices = [*projection.key, *projection.cells, *projection.numbers, *projection.contents]
    for batch in projection.table.scan_batches(
        indices, allows_weights=not (projection.key or projection.numbers)
    ):
        projection.diagnostics.update(dict.fromkeys(batch.diagnostics))
        yield _project_batch(projection, batch, is_text_key)


def _project_batch(projection: Projection, batch: RowBatch, is_text_key: bool) -> pl.DataFrame:
    columns = {"position": pl.Series(batch.positions)} | {
        f"cell{i}": batch.columns[i] for i in projection.cells
    }
    if batch.frequency_weights is not None:
        columns[COUNT] = pl.Series(batch.frequency_weights)
    if projection.key:
        keys = map(batch.get_text if is_text_key else batch.get_native, projection.key)
        columns[KEY] = reduce(lambda left, right: left + KEY_SEPARATOR + right, keys)
    for index in projection.numbers:
        column = Column(batch, index, projection.table.headers[index])
        if column.numbers.is_percent:
            raise RowsRequiredError(f"{format_value(column.title)} holds percentages")
        numbers = columns[f"number{index}"] = pl.Series(column.values, nan_to_null=True)
        invalid = pl.Series(dtype=pl.String).clear(len(batch))
        columns[f"invalid{index}"] = (
            column.text.zip_with(numbers.is_null(), invalid) if numbers.null_count() else invalid
        )
    for index in projection.contents:
        text = batch.get_text(index)
        columns[f"content{index}"] = text.hash().set(text.is_null(), None)
    return pl.DataFrame(columns)


def _project_engine_frame(projection: Projection, is_text_key: bool) -> AnyFrame:
    engine = projection.table.engine
    assert engine
    schema, names = engine.frame.collect_schema(), engine.columns
    columns = {"position": nw.lit(1)} | {f"cell{i}": nw.col(names[i]) for i in projection.cells}
    columns |= {f"content{i}": nw.col(names[i]).cast(nw.String) for i in projection.contents}
    if keys := [
        key.cast(nw.String) if is_text_key else key for key in map(engine.select_key, projection.key)
    ]:
        columns[KEY] = nw.concat_str(keys, separator=KEY_SEPARATOR) if keys[1:] else keys[0]
    for index in projection.numbers:
        column, dtype = nw.col(names[index]), schema[names[index]]
        if not (dtype.is_numeric() or dtype == nw.Boolean):
            raise RowsRequiredError(
                f"{format_value(projection.table.headers[index])} is not stored as numbers"
            )
        # The engines differ in sums of 32-bit floats and in `NaN > x`. `NaN < x` is false in all.
        number = (column.cast(nw.Int32) if dtype == nw.Boolean else column).cast(nw.Float64)
        finite = nw.when(number.abs() < 1e308).then(number)
        columns[f"number{index}"] = nw.when(number.abs() < MIN_MAGNITUDE).then(0.0).otherwise(finite)
    return engine.frame.with_columns(**columns).select(*columns)
