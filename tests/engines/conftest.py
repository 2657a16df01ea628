"""Each engine stores polars frames, and returns the arguments with which mlcompare reads them."""

import os
import uuid
from functools import partial

import duckdb
import polars as pl
import pytest

from mlcompare import limits
from mlcompare.ingest import aggregation_plan, row_losses
from mlcompare.tables import relation
from mlcompare.tables.csv import reader

pytest.register_assert_rewrite("tests.engines.parity")


def _quote_identifier(name):
    return '"' + name.replace('"', '""') + '"'


@pytest.fixture(scope="session")
def spark_session(tmp_path_factory):
    if not os.environ.get("MLCOMPARE_TEST_SPARK"):
        pytest.skip("set MLCOMPARE_TEST_SPARK=1, with Java and the extra test-spark installed")
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    from pyspark.sql import SparkSession

    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    session = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    yield session
    session.stop()


@pytest.fixture
def postgres_server():
    """The URL and a connection. The tables of a test are in a schema of their own."""
    if not (url := os.environ.get("MLCOMPARE_TEST_POSTGRES")):
        pytest.skip("set MLCOMPARE_TEST_POSTGRES to the URL of a disposable database")
    import psycopg

    schema = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE SCHEMA {schema}; SET search_path = {schema}")
        yield url, connection, schema
        connection.execute(f"DROP SCHEMA {schema} CASCADE")


@pytest.fixture
def store_in_postgres(postgres_server):
    url, connection, schema = postgres_server
    types = {"Int64": "bigint", "Float64": "float8", "Float32": "real", "Boolean": "boolean", "Date": "date"}
    types[str(pl.Decimal(38, 0))] = "numeric(38, 0)"

    def store_frames(frames):
        for name, frame in frames.items():
            columns = (f"{_quote_identifier(h)} {types.get(str(t), 'text')}" for h, t in frame.schema.items())
            connection.execute(f"CREATE TABLE {_quote_identifier(name)} ({', '.join(columns)})")
            with connection.cursor().copy(f"COPY {_quote_identifier(name)} FROM STDIN (FORMAT csv)") as copy:
                copy.write(frame.write_csv(include_header=False))
        return [], {"database": url, "table": [f"{schema}.{name}" for name in frames]}

    return store_frames


@pytest.fixture
def store_in_duckdb(tmp_path):
    def store_frames(frames):
        with duckdb.connect(tmp_path / "results.duckdb") as connection:
            for name, frame in frames.items():
                connection.register("frame", frame.to_arrow())
                connection.execute(f"CREATE TABLE {_quote_identifier(name)} AS FROM frame")
        return [], {"database": f"duckdb://{tmp_path / 'results.duckdb'}", "table": [*frames]}

    return store_frames


def _convert_frames(convert, frames):
    converted = {name: convert(frame) for name, frame in frames.items()}
    return [converted if len(frames) > 1 else next(iter(converted.values()))], {}


@pytest.fixture
def store_in_relation():
    connection = duckdb.connect()
    return partial(_convert_frames, lambda frame: connection.from_arrow(frame.to_arrow()))


@pytest.fixture
def store_in_spark(spark_session):
    return partial(_convert_frames, lambda frame: spark_session.createDataFrame(frame.to_arrow()))


@pytest.fixture
def enable_streaming(monkeypatch):
    """Make a few thousand local rows stream, in several batches and partitions."""

    def lower_limits():
        monkeypatch.setattr(aggregation_plan, "MIN_STREAMED_ROWS", 0)
        monkeypatch.setattr(row_losses, "_MAX_LOADED_CELLS", 0)
        monkeypatch.setattr(reader, "BLOCK_BYTES", 2**17)
        monkeypatch.setattr(relation, "_PARTITION_CELLS", 40_000)

    return lower_limits


@pytest.fixture
def store_in_polars(enable_streaming):
    def store_frames(frames):
        enable_streaming()
        return _convert_frames(lambda frame: frame.lazy(), frames)

    return store_frames


@pytest.fixture
def write_files(tmp_path):
    def write_frames(frames):
        for name, frame in frames.items():
            frame.write_csv(tmp_path / f"{name}.csv")
        return [tmp_path / f"{name}.csv" for name in frames]

    return write_frames


@pytest.fixture
def store_in_stream(enable_streaming, write_files):
    def store_frames(frames):
        enable_streaming()
        return write_files(frames), {}

    return store_frames


@pytest.fixture
def forbid_fetching(monkeypatch):
    monkeypatch.setattr(limits, "MAX_FETCHED_ROWS", 100)
