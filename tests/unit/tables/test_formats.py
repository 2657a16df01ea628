"""Each format, on a file that its usual producer wrote."""

import io
import json
import zipfile
from compression import bz2, gzip, lzma, zstd

import openpyxl
import pandas as pd
import polars as pl
import pytest

from mlcompare import limits
from mlcompare.errors import InputError
from mlcompare.tables import decoding

COLUMNS = {"id": ["a", "b", "c"], "score": [0.25, 0.5, 0.75]}
CSV = pl.DataFrame(COLUMNS).write_csv().encode()
DOCUMENTS = {
    "pandas records": pd.DataFrame(COLUMNS).to_json(orient="records"),
    "pandas indented": pd.DataFrame(COLUMNS).to_json(orient="records", indent=2),
    "pandas table": pd.DataFrame(COLUMNS).to_json(orient="table", index=False),
    "pandas lines": pd.DataFrame(COLUMNS).to_json(orient="records", lines=True),
    "polars": pl.DataFrame(COLUMNS).write_json(),
    "columns": json.dumps(COLUMNS),
}


def list_columns(table, batch):
    return {header: batch.get_text(index).to_list() for index, header in enumerate(table.headers)}


def save_workbook(rows, formats):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for letter, number_format in formats.items():
        for cell in book.active[letter]:
            cell.number_format = number_format
    book.save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize("producer", DOCUMENTS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_document_equals_csv(read_table, producer, encoding):
    assert list_columns(*read_table(DOCUMENTS[producer].encode(encoding), "a.json")) == list_columns(
        *read_table(CSV)
    )


def test_json_document_may_be_one_line_above_the_line_limit(read_table, monkeypatch):
    monkeypatch.setattr(limits, "MAX_LINE_BYTES", 100)
    _, batch = read_table(json.dumps([{"id": index} for index in range(20_000)]), "a.json")
    assert batch.format_location(19_999) == "a.json, record 20000"


@pytest.mark.parametrize("method", ["write_json", "write_ndjson"])
def test_nested_objects_have_dotted_paths(read_table, method):
    frame = pl.DataFrame([{"id": index, "scores": {"judge": {"value": index / 4}}} for index in range(9_000)])
    table, batch = read_table(getattr(frame, method)(), "a.json")
    assert (table.headers, batch.parse_numbers(1).values[-1]) == (("id", "scores.judge.value"), 8_999 / 4)


@pytest.mark.parametrize(
    "content",
    [
        "[1, 2]",
        "[]",
        "[[1, 2]]",
        '{"n": 1, "a": {"b": {"c": {"d": 1}}}}',
        '{"name": "run"}',
        pd.DataFrame(COLUMNS).to_json(indent=1),
    ],
)
def test_valid_json_without_a_table_is_not_called_invalid(read_table, content):
    with pytest.raises(InputError, match="is a JSON document that holds no table"):
        read_table(content, "a.json")


def test_keys_beside_the_array_of_records_are_reported(read_table):
    table, _ = read_table(json.dumps({"seed": 1, "rows": [{"a": 1}, {"a": 2}]}), "a.json")
    assert [note.message for note in table.diagnostics] == [
        'a.json: read its array of records, and skipped "seed".'
    ]


def test_truncated_json_document_is_invalid(read_table):
    with pytest.raises(InputError, match=r"a\.json, line \d+ is not valid JSON"):
        read_table(DOCUMENTS["pandas indented"][:-9], "a.json")


@pytest.mark.parametrize("module", [gzip, bz2, lzma, zstd])
@pytest.mark.parametrize("content", [CSV, DOCUMENTS["polars"].encode(), DOCUMENTS["pandas lines"].encode()])
def test_compressed_file_equals_csv(read_table, module, content):
    assert list_columns(*read_table(module.compress(content), "a")) == list_columns(*read_table(CSV))


@pytest.mark.parametrize("module", [bz2, lzma, zstd])
def test_compressed_file_is_checked(read_table, monkeypatch, module):
    with pytest.raises(InputError, match="corrupt or truncated"):
        read_table(module.compress(CSV)[:-6])
    monkeypatch.setattr(limits, "MAX_DECOMPRESSED_BYTES", 2**16)
    with pytest.raises(InputError, match="limit"):
        read_table(module.compress(b"a,b\n" + b"1,2\n" * 2**20))


def test_oversized_gzip_is_refused_with_the_size_of_its_trailer(read_table, monkeypatch):
    content, modulus = b"a,b\n" + b"".join(b"1,%d\n" % (row**7 % 999_983) for row in range(600_000)), 2**22
    monkeypatch.setattr(limits, "MAX_DECOMPRESSED_BYTES", modulus)
    monkeypatch.setattr(decoding, "_GZIP_MODULUS", modulus)
    monkeypatch.setattr("isal.igzip.READ_BUFFER_SIZE", 1024)  # reading ahead would bias so small a sample
    data = gzip.compress(content, 1)[:-4] + (len(content) % modulus).to_bytes(4, "little")
    with pytest.raises(InputError, match=f"{len(content):,} is above the limit"):
        read_table(data)


@pytest.mark.parametrize("excess", [0, 1])
def test_size_limit_is_exact_for_uneven_content(read_table, monkeypatch, excess):
    """The first rows compress a hundred times better than the others."""
    rows = [b"1," + b"x" * 200] * 10_000 + [b"2,%d" % (row**7 % 10**12) for row in range(20_000)]
    content = b"\n".join([b"a,b", *rows, b""])
    monkeypatch.setattr(limits, "MAX_DECOMPRESSED_BYTES", len(content) - excess)
    if excess:
        with pytest.raises(InputError, match="above the limit"):
            read_table(gzip.compress(content))
    else:
        assert len(read_table(gzip.compress(content))[1]) == len(rows)


def test_corrupt_gzip_stream_is_refused(read_table):
    with pytest.raises(InputError, match="corrupt or truncated"):
        read_table(gzip.compress(CSV)[:10] + b"\xff" * 50)


def test_workbook_errors_and_percentages_equal_their_csv_export(read_table):
    rows = [[], [None, "a", "b", "c"], [None, 0.1597, 0.5, 3], [None, "#DIV/0!", "#N/A", "#REF!"]]
    rows += [[None, 1, 0.07, 4], [None, "#NUM!", "#N/A", "#N/A"]]
    content = save_workbook(rows, {"B": "0.0%", "C": "0%", "D": '0"%"'})
    assert list_columns(*read_table(content, "a.xlsx")) == {
        "a": ["15.97%", "#DIV/0!", "100%", "#NUM!"],
        "b": ["50%", "#N/A", "7%", "#N/A"],
        "c": ["3", "#REF!", "4", "#N/A"],
    }


def test_archive_that_is_no_workbook_is_named(read_table):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("scores.csv", "a,b")
    with pytest.raises(InputError, match="is a zip archive, which is not a supported format"):
        read_table(file.getvalue(), "a.zip")
