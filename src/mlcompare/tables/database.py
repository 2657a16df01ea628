"""Opens the tables of PostgreSQL or DuckDB by URL, for reading only."""

import weakref
from collections.abc import Callable
from dataclasses import field
from functools import cache, cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

lazy import duckdb
lazy import ibis
lazy import psycopg

from mlcompare.errors import InputError
from mlcompare.records import define_record
from mlcompare.tables.table import Table
lazy from mlcompare.options.credentials import list_passwords
lazy from mlcompare.tables.engines import read_engine_frame, require_packages, translate_engine_errors

# Without keepalive probes, a query waits for hours on a server that has become unreachable.
_POSTGRES_DEFAULTS = frozendict(
    connect_timeout=15, keepalives_idle=30, keepalives_interval=10, keepalives_count=3
)


@define_record(eq=False)
class Database:
    """Its tables share one connection, so that they can be joined."""

    url: str = field(repr=False)  # can hold a password

    def read_table(self, name: str) -> Table:
        """`name` is TABLE or SCHEMA.TABLE. Each part is one identifier."""
        title, passwords = f"table {name}", list_passwords(self.url)
        schema, _, table = name.rpartition(".")
        with translate_engine_errors(title, passwords):
            frame = self._find_table(schema or None, table)
        if frame is None:
            raise InputError(f"--table: the database has no table or view {name}.")
        return read_engine_frame(frame, title, passwords)

    @cached_property
    def _find_table(self) -> Callable[[str | None, str], Any]:
        scheme, _, location = self.url.partition("://")
        match scheme.lower():
            case "postgres" | "postgresql" if location:
                require_packages("--database postgresql://", "ibis", "psycopg")
                connection = _connect_to_postgres(location)
                weakref.finalize(self, connection.close)
                return partial(_find_postgres_table, _create_postgres_backend(connection))
            case "duckdb" if location:
                require_packages("--database duckdb://", "duckdb")
                return partial(_find_duckdb_table, _connect_to_duckdb(location))
        raise InputError(
            "--database takes postgresql://USER@HOST:PORT/DATABASE or duckdb://FILE. For another database, "
            "pass an Ibis table to the Python function."
        )


@define_record
class DatabaseTable:
    database: Database
    name: str


def _connect_to_postgres(location: str) -> Any:
    # libpq would take a part of such a password for the host, and quote it in its errors.
    address, _, query = location.partition("?")
    credentials = address.rpartition("@")[0]
    if "@" in credentials or "/" in credentials or "@" in query:
        raise InputError("--database: percent-encode @, / and ? in the password, or set it in PGPASSWORD.")
    parameters: dict[str, Any] = psycopg.conninfo.conninfo_to_dict(f"postgresql://{location}")
    connection = psycopg.connect(**{**_POSTGRES_DEFAULTS, **parameters}, autocommit=True)
    connection.execute("SET default_transaction_read_only = on")
    connection.execute("SET jit = off")  # compiling the long expressions takes longer than they run
    return connection


def _create_postgres_backend(connection: Any) -> Any:
    """Ibis casts the argument of a logarithm to `numeric`, which is far slower than `ln` of a float."""
    backend = ibis.postgres.from_connection(connection)

    def compile_logarithm(compiler: Any, _: Any, *, arg: Any, base: Any) -> Any:
        return compiler.f.ln(arg)  # the row losses use no other base

    backend.compiler = type("Compiler", (type(backend.compiler),), {"visit_Log": compile_logarithm})()
    return backend


def _find_postgres_table(backend: Any, schema: str | None, name: str) -> Any:
    try:
        return backend.table(name, database=(backend.current_catalog, schema) if schema else None)
    except ibis.common.exceptions.TableNotFound:
        return None


@cache  # connections to one file must have equal settings
def _create_spill_directory() -> TemporaryDirectory[str]:
    return TemporaryDirectory(prefix="mlcompare-")


def _connect_to_duckdb(path: str) -> Any:
    settings: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "temp_directory": _create_spill_directory().name,  # by default it is beside the database
    }
    # An absolute path cannot name an extension or a remote service, as `md:` does.
    connection = duckdb.connect(Path(path).expanduser().absolute(), read_only=True, config=settings)
    return connection.execute("SET enable_progress_bar = false")  # it would print to standard output


def _find_duckdb_table(connection: Any, schema: str | None, name: str) -> Any:
    """The catalog is searched first, because DuckDB would read an unknown name as a file or a URL."""
    matches = connection.execute(
        "SELECT table_schema, table_name FROM information_schema.tables WHERE lower(table_name) = lower($1) "
        "AND lower(table_schema) = lower(coalesce($2, current_schema()))",
        [name, schema],
    ).fetchall()
    if not matches:
        return None
    identifier = ".".join('"' + part.replace('"', '""') + '"' for part in matches[0])
    return connection.sql(f"SELECT * FROM {identifier}")
