"""A large table is loaded in compact types. It must give what the same cells give as text."""

import numpy as np
import pytest

import mlcompare
from mlcompare.tables import decoding
from mlcompare.tables.csv import reader

ROW_COUNT = 1500  # the edited row is beyond the preview
HEADERS = ("id", "segment", "label", "prediction")


def write_predictions(path, seed, header=None, template="{}"):
    shared, own = np.random.default_rng(0), np.random.default_rng(seed)
    truth, noise = (rng.choice(["cat", "dog"], ROW_COUNT) for rng in (shared, own))
    predictions = np.where(own.random(ROW_COUNT) < 0.7, truth, noise)
    columns = np.arange(ROW_COUNT).astype(str), shared.choice(["eu", "us"], ROW_COUNT), truth, predictions
    rows = np.column_stack(columns)[own.permutation(ROW_COUNT)].tolist()
    if header:
        index = HEADERS.index(header)
        rows[-5][index] = template.format(rows[-5][index])
    path.write_text("".join(f"{','.join(row)}\n" for row in [HEADERS, *rows]))
    return path


def run_gate(paths, **options):
    try:
        return mlcompare.gate(*paths, max_drop="0.1pp", by="segment", **options).to_dict()
    except mlcompare.InputError as error:
        return error.message


@pytest.mark.parametrize(
    ("header", "template", "options", "is_refused"),
    [
        (None, "{}", {}, False),
        ("id", " {}", {}, False),
        ("id", "0{}", {}, True),
        ("id", "+{}", {}, True),
        ("id", "7", {}, True),
        ("id", "99999999999", {"missing": "drop"}, False),
        ("id", "", {"missing": "worst"}, False),
        ("prediction", "{} ", {}, False),
        ("prediction", " ", {}, True),
        ("label", "fish", {}, True),
    ],
)
def test_compact_types_change_no_result(tmp_path, monkeypatch, header, template, options, is_refused):
    paths = (
        write_predictions(tmp_path / "baseline.csv", 1),
        write_predictions(tmp_path / "candidate.csv", 2, header, template),
    )
    expected = run_gate(paths, **options)
    assert isinstance(expected, str) == is_refused
    monkeypatch.setattr(decoding, "LARGE_FILE_BYTES", 100)
    monkeypatch.setattr(reader, "BLOCK_BYTES", 10_000)
    assert run_gate(paths, **options) == expected
