"""Tables whose rows stay in another engine: DuckDB relations, PySpark data frames and Ibis tables."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import field, replace
from importlib.util import find_spec
from typing import Any, Self

import narwhals as nw
import numpy as np
import polars as pl

from mlcompare import limits
from mlcompare.errors import InputError
from mlcompare.records import define_record
from mlcompare.tables import aggregation, frames
from mlcompare.tables.row_batch import RowBatch, SourceLocation
from mlcompare.tables.table import PREVIEW_ROW_COUNT, Table, create_memory_table

_MAX_CAUSE_LENGTH = 400


@contextmanager
def translate_engine_errors(name: str, secrets: Sequence[str] = ()) -> Iterator[None]:
    """Each engine has its own exception types. The cause is not chained, since it can quote a password."""
    try:
        yield
    except InputError, MemoryError, limits.RowsRequiredError:
        raise
    except Exception as error:
        cause = " ".join(str(error).split()) or type(error).__name__
        for secret in secrets:
            cause = cause.replace(secret, "***")
        raise InputError(f"cannot read {name}: {cause[:_MAX_CAUSE_LENGTH]}") from None


def require_packages(subject: str, *packages: str) -> None:
    if missing := [package for package in packages if not find_spec(package)]:
        raise InputError(
            f"{subject} needs {' and '.join(missing)}. Install the sql extra: in a clone of mlcompare, run "
            'pip install ".[sql]".'
        )


@define_record(eq=False)
class EngineFrame:
    name: str
    frame: nw.LazyFrame[Any]
    columns: tuple[str, ...]  # the name in `frame` of each column of the table
    row_count: int
    secrets: tuple[str, ...] = field(default=(), repr=False)
    fetched: dict[str, pl.Series] = field(default_factory=dict, repr=False)

    def select_columns(self, indices: Sequence[int]) -> Self:
        return replace(self, columns=tuple(self.columns[index] for index in indices))

    def scan_columns(self, indices: Sequence[int]) -> list[RowBatch]:
        """Two queries can return their rows in different orders, so each fetch is aligned with the first."""
        if self.row_count > limits.MAX_FETCHED_ROWS:
            raise limits.FetchLimitError(
                f"this analysis needs the rows of {self.name}, and its {self.row_count:,} rows are above the "
                f"limit of {limits.MAX_FETCHED_ROWS:,} that are fetched. Filter or sample it first."
            )
        known, names = [*self.fetched], [self.columns[index] for index in indices]
        if unknown := [name for name in names if name not in self.fetched]:
            with translate_engine_errors(self.name, self.secrets):
                query = self.frame.select(*known, *unknown).head(self.row_count + 1)
                rows = aggregation.collect_frame(query)
            if known and len(rows) == self.row_count:
                ranks = pl.DataFrame(self.fetched).select(pl.arg_sort_by(known).arg_sort()).to_series()
                rows = rows.sort(known)[ranks]
            if len(rows) != self.row_count or not all(
                rows[name].equals(self.fetched[name]) for name in known
            ):
                raise aggregation.create_change_error(self.name)
            self.fetched.update(rows.to_dict())
        series = [self.fetched[name] for name in names]
        return [_create_batch(self.name, indices, series, self.row_count)]

    def find_duplicate_keys(self, indices: Sequence[int]) -> RowBatch | None:
        names = [self.columns[index] for index in indices]
        with translate_engine_errors(self.name, self.secrets):
            keys = self.frame.select(*map(self.select_key, indices))
            rows = aggregation.find_duplicates(keys, names)
        return _create_batch(self.name, indices, [rows[n] for n in names], len(rows)) if len(rows) else None

    def rank_text(self, index: int, text_name: str, rank_name: str) -> nw.LazyFrame[Any]:
        """Number the distinct values of a column, so that a query can refer to one without quoting it."""
        levels = self.frame.select(nw.col(self.columns[index]).alias(text_name)).drop_nulls().unique()
        return levels.with_columns(nw.col(text_name).rank("dense").alias(rank_name))

    def select_key(self, index: int) -> nw.Expr:
        """As in a file, surrounding spaces are not part of a key, and an empty key is missing."""
        column = nw.col(name := self.columns[index])
        if self.frame.collect_schema()[name] != nw.String:
            return column
        text = column.str.strip_chars()
        return nw.when(text != "").then(text).alias(name)


def read_engine_frame(native: Any, name: str = "the data frame", secrets: tuple[str, ...] = ()) -> Table:
    require_packages(f"reading {name}", "pyarrow")
    with translate_engine_errors(name, secrets):
        headers = [*native.columns]
        limits.validate_column_count(name, len(headers))
        columns = tuple(f"mlcompare_{index}" for index in range(len(headers)))
        frame = nw.from_native(_rename_columns(native, columns))
        frame = frame.select(
            _normalize_column(column, dtype) for column, dtype in frame.collect_schema().items()
        )
        head = aggregation.collect_frame(frame.head(PREVIEW_ROW_COUNT + 1))
        table = create_memory_table(
            headers, _create_batch(name, range(head.width), head.get_columns(), len(head))
        )
        is_complete = len(head) <= PREVIEW_ROW_COUNT
        row_count = len(head) if is_complete else aggregation.collect_frame(frame.select(nw.len())).item()
    if is_complete:
        return table
    engine = EngineFrame(name, frame, columns, row_count, secrets)
    is_large = row_count * len(headers) > frames.LARGE_CELL_COUNT
    return replace(
        table, scan_columns=engine.scan_columns, is_large=is_large, row_count=row_count, engine=engine
    )


def _rename_columns(native: Any, names: Sequence[str]) -> Any:
    """Rename by position, so that no header is ever parsed: Spark reads `v1.2` as a field of a struct."""
    match type(native).__module__.partition(".")[0]:
        case "pyspark":
            return native.toDF(*names)
        case "ibis":
            table = native.rename(dict(zip(names, native.columns, strict=True)))
            # Narwhals reports an unconstrained decimal as an integer type.
            types = {n: "float64" for n, t in table.schema().items() if t.is_decimal() and t.scale is None}
            return table.cast(types)
    return native.project(", ".join(f"#{number} AS {name}" for number, name in enumerate(names, 1)))


def _normalize_column(name: str, dtype: Any) -> nw.Expr:
    """Dates, enumerations and UUIDs become text, which every engine can group, order and return."""
    if dtype == nw.Decimal and dtype.scale:
        return nw.col(name).cast(nw.Float64)
    is_kept = dtype.is_numeric() or dtype.is_nested() or dtype in (nw.String, nw.Boolean, nw.Binary)
    return nw.col(name) if is_kept else nw.col(name).cast(nw.String)


def _create_batch(name: str, indices: Sequence[int], series: Sequence[pl.Series], row_count: int) -> RowBatch:
    columns = dict(zip(indices, map(frames.normalize_dtype, series), strict=True))
    return RowBatch(SourceLocation(name, unit=""), columns, np.arange(1, row_count + 1))
