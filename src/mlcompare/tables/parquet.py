"""Reader for Parquet files and directories of part files."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from mlcompare.patterns import define_pattern
from mlcompare.tables.decoding import ByteSource
from mlcompare.tables.frames import read_lazy_frame
from mlcompare.tables.table import Table

_PANDAS_INDEX_PATTERN = define_pattern(r"__index_level_\d+__")


def read_parquet(source: ByteSource) -> Table:
    data = source.load_seekable()
    frame = pl.scan_parquet(data if isinstance(data, bytes) else data.absolute(), glob=False)
    return _create_table(source.name, frame)


def read_parquet_directory(name: str, directory: Path, files: Sequence[Path]) -> Table:
    # Hive partitioning, as in Spark, stores columns in directory names such as model=a.
    is_partitioned = any("=" in str(file.parent.relative_to(directory)) for file in files)
    paths = [file.absolute() for file in files]
    # Type inference would merge the partitions id=007 and id=7.
    schema = {part.partition("=")[0]: pl.String for part in paths[0].parent.parts if "=" in part}
    hive_schema = schema if is_partitioned else None
    frame = pl.scan_parquet(paths, glob=False, hive_partitioning=is_partitioned, hive_schema=hive_schema)
    return _create_table(name, frame)


def _create_table(name: str, frame: pl.LazyFrame) -> Table:
    table = read_lazy_frame(frame, name)
    headers = tuple("" if _PANDAS_INDEX_PATTERN.fullmatch(header) else header for header in table.headers)
    return replace(table, headers=headers)
