"""No text from a table or an option is part of a query."""

import narwhals as nw
import numpy as np
import polars as pl
import pytest

from tests.engines.cases import ROW_COUNT, ROWS
from tests.engines.parity import assert_same_result

MARKER = "zq"  # in every label, so that any quoting of one is detected
LABELS = [f"{MARKER}{text}" for text in ("a'; --\n%s", 'b" $1 {}\\', "c\\'%")]


def generate_frames():
    """A long table, so that model names are matched, with probabilities, so that labels are."""
    rng = np.random.default_rng(0)
    classes = rng.integers(len(LABELS), size=ROW_COUNT)
    shared = ROWS.select(
        "id", y_true=np.array(LABELS)[classes], part=np.array(LABELS)[np.arange(ROW_COUNT) % 2]
    )
    parts = []
    for model in LABELS[1:]:
        scores = rng.random((ROW_COUNT, len(LABELS))) + np.eye(len(LABELS))[classes]
        columns = {
            f"proba_{label}": s for label, s in zip(LABELS, scores.T / scores.sum(axis=1), strict=True)
        }
        parts.append(shared.with_columns(model=pl.lit(model), **columns))
    return {"results": pl.concat(parts)}


KEYWORDS = {"metric": "log_loss", "where": f"part={LABELS[0]}"}


def assert_no_labels(queries):
    """The headers of the probabilities hold the labels too, but are quoted identifiers."""
    assert any("GROUP BY" in text for text in queries)
    assert not [text for text in queries if MARKER in text.replace(f'"proba_{MARKER}', "")]


def test_special_characters_stay_text_in_spark(request, forbid_fetching):
    assert_same_result(request, "spark", "compare", generate_frames(), KEYWORDS)


def test_duckdb_receives_no_text(request, monkeypatch, forbid_fetching):
    queries, collect = [], nw.LazyFrame.collect

    def record_query(frame, **keywords):
        queries.append(frame.to_native().sql_query())
        return collect(frame, **keywords)

    monkeypatch.setattr(nw.LazyFrame, "collect", record_query)
    assert_same_result(request, "duckdb", "compare", generate_frames(), KEYWORDS)
    assert_no_labels(queries)


@pytest.mark.parametrize("setting", ["on", "off"])
def test_postgres_receives_no_text(request, monkeypatch, store_in_postgres, forbid_fetching, setting):
    import psycopg

    statements = []

    def record_statements(execute):
        def execute_statement(cursor, query, *arguments, **keywords):
            statements.append(str(query))
            return execute(cursor, query, *arguments, **keywords)

        return execute_statement

    monkeypatch.setenv("PGOPTIONS", f"-c standard_conforming_strings={setting}")
    for cursor_type in (psycopg.Cursor, psycopg.ServerCursor):
        monkeypatch.setattr(cursor_type, "execute", record_statements(cursor_type.execute))
    assert_same_result(request, "postgres", "compare", generate_frames(), KEYWORDS)
    assert_no_labels([text for text in statements if not text.startswith("CREATE")])
