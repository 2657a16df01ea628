"""--database and --table: identifiers, read-only access, passwords and lost connections."""

import json
import socket
from urllib.parse import urlsplit

import duckdb
import numpy as np
import polars as pl
import pytest

import mlcompare
from mlcompare.errors import InputError
from mlcompare.options.credentials import remove_passwords
from mlcompare.tables.database import Database

PASSWORD = "hunter2-secret"
SCORES = pl.DataFrame(np.random.default_rng(0).random((2000, 2)), ["old", "new"]).with_row_index("id")


@pytest.fixture
def refused_address():
    """A loopback port that this test holds, and on which nothing listens."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{holder.getsockname()[1]}"


@pytest.mark.parametrize(
    "arguments",
    [
        "--database postgresql://ann:{password}@{address}/db --table t",
        "--database postgresql://ann@{address}/db?password={password} --table t",
        "--database postgresql://ann:%zz{password}@{address}/db --table t",
        "--database postgresql://ann:x@{password}@{address}/db --table t",
        "--database postgresql://ann:{password}/x@{address}/db --table t",
        "--database mysql://ann:{password}@{address}/db --table t",
        "--database postgresql://ann:{password}@{address}/a --database postgresql://ann:{password}@{address}/b",
        "postgresql://ann:{password}@{address}/db",
        "baseline.csv candidate.csv --seed postgresql://ann:{password}@{address}/db",
        "baseline.csv candidate.csv --by postgresql://a-user-with-a-long-name-of-many-letters:{password}@{address}",
    ],
)
def test_password_is_in_no_output(cli, workdir, refused_address, arguments):
    result = cli(f"gate {arguments} --output gate.json".format(password=PASSWORD, address=refused_address))
    report = (workdir / "gate.json").read_text()
    assert (result.exit_code, json.loads(report)["gate"]["outcome"]) == (2, "error")
    assert PASSWORD[:4] not in result.unwrapped_text + report


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("postgresql://ann:p%40ss@db:5432/x", "postgresql://ann@db:5432/x"),
        ("postgresql://db/x?password=a&sslmode=require", "postgresql://db/x?sslmode=require"),
        ("postgresql://ann@db:5432/x", "postgresql://ann@db:5432/x"),
    ],
)
def test_remove_passwords(url, expected):
    assert remove_passwords(url) == expected


@pytest.mark.parametrize("engine", ["duckdb", "postgres"])
@pytest.mark.parametrize("name", ['results"; DROP TABLE results; --', "results WHERE true", "baseline.csv"])
def test_table_name_is_only_an_identifier(request, workdir, engine, name):
    _, keywords = request.getfixturevalue(f"store_in_{engine}")({"results": SCORES})
    with pytest.raises(InputError, match="has no table or view"):
        mlcompare.compare(database=keywords["database"], table=name)
    assert mlcompare.schema(**keywords).error is None


def test_duckdb_file_is_neither_created_nor_changed(cli, workdir, store_in_duckdb):
    assert cli("compare --database duckdb://absent.duckdb --table results").exit_code == 2
    assert not (workdir / "absent.duckdb").exists()
    store_in_duckdb({"results": SCORES})
    content = (workdir / "results.duckdb").read_bytes()
    source = "gate --database duckdb://results.duckdb --table results --higher-is-better"
    assert cli(source).exit_code == 3
    assert cli(f"{source} --regressions results.duckdb").exit_code == 2
    assert (workdir / "results.duckdb").read_bytes() == content


def test_columns_of_separate_fetches_are_aligned():
    connection = duckdb.connect()
    rows = connection.sql(
        "SELECT i AS id, i // 2 AS half, -i AS negated FROM range(2000) t(i) ORDER BY random()"
    )
    table = mlcompare.tables.registry.open_table(rows)
    [ids], [negated] = (table.load_columns([index]).columns.values() for index in (0, 2))
    assert (ids + negated).abs().sum() == 0


def test_rows_that_change_between_queries_are_refused():
    query = "SELECT random() AS old, random() AS new, (9 * random())::int AS part FROM range(5000)"
    with pytest.raises(InputError, match="changed between two queries"):
        mlcompare.compare(duckdb.connect().sql(query), model=["old", "new"], by="part")


def test_tables_without_a_key_are_not_paired_by_position(store_in_duckdb):
    _, keywords = store_in_duckdb({name: SCORES.select(accuracy=name) for name in ("old", "new")})
    with pytest.raises(InputError, match="have no order"):
        mlcompare.compare(**keywords)


def test_frames_of_two_connections_are_fetched():
    frames = {
        m: duckdb.connect().from_arrow(SCORES.select("id", accuracy=m).to_arrow()) for m in ("old", "new")
    }
    [comparison] = mlcompare.compare(frames).comparisons
    assert comparison.difference == pytest.approx((SCORES["new"] - SCORES["old"]).mean())


def test_ibis_table_is_aggregated(postgres_server, store_in_postgres, forbid_fetching):
    import ibis

    store_in_postgres({"results": SCORES.cast({"id": pl.Int64})})
    [comparison] = mlcompare.compare(
        ibis.postgres.from_connection(postgres_server[1]).table("results")
    ).comparisons
    assert comparison.difference == pytest.approx((SCORES["new"] - SCORES["old"]).mean())


def test_unconstrained_numeric_keeps_its_fraction(postgres_server, forbid_fetching):
    url, connection, schema = postgres_server
    connection.execute(
        "CREATE VIEW results AS SELECT i AS id, i % 4 / 4.0 AS old, i % 5 / 5.0 AS new "
        "FROM generate_series(1, 2000) i"
    )
    [comparison] = mlcompare.compare(database=url, table=f"{schema}.results").comparisons
    assert comparison.difference == pytest.approx(0.4 - 0.375)


def test_postgres_session_cannot_write(postgres_server):
    url, connection, schema = postgres_server
    connection.execute("CREATE SEQUENCE counter; CREATE VIEW results AS SELECT nextval('counter') AS old")
    with pytest.raises(InputError, match="read-only transaction"):
        Database(url).read_table(f"{schema}.results")


def test_connection_lost_during_aggregation_is_exit_2(cli, postgres_server):
    url, connection, schema = postgres_server
    connection.execute(
        "CREATE VIEW results AS SELECT i AS id, i % 7 / 7.0 AS old, CASE WHEN i < 5000 THEN i % 9 / 9.0 "
        "ELSE pg_terminate_backend(pg_backend_pid())::int END AS new FROM generate_series(1, 9000) i"
    )
    result = cli(["gate", "--database", url, "--table", f"{schema}.results", "--higher-is-better"])
    assert result.exit_code == 2
    assert result.stderr.startswith(f"Error: cannot read table {schema}.results: ")
    assert "connection" in result.stderr


def test_suggestion_and_report_omit_the_password(cli, monkeypatch, store_in_postgres):
    _, keywords = store_in_postgres({"results": SCORES.cast({"id": pl.Int64})})
    password = urlsplit(keywords["database"]).password or pytest.skip("the URL has no password")
    monkeypatch.setenv("PGPASSWORD", password)  # the fixture runs each suggestion
    arguments = [
        "gate",
        "--database",
        keywords["database"],
        "--table",
        *keywords["table"],
        "--format",
        "json",
    ]
    refused, accepted = cli(arguments), cli([*arguments, "--higher-is-better"])
    assert "Try: mlcompare gate --database postgresql://" in refused.stderr
    assert accepted.exit_code == 3
    assert password not in refused.unwrapped_text + accepted.unwrapped_text
