"""Runs a call on an engine and on the same rows in a CSV file, and compares the results."""

import pytest

import mlcompare


def flatten_result(result):
    """The numbers and decisions that do not depend on which secondary tests ran."""
    report, flat = result.to_dict(), {}

    def add_values(path, value):
        if isinstance(value, dict | list):
            for key, item in value.items() if isinstance(value, dict) else enumerate(value):
                if key not in ("tests", "relative_interval", "regressed_examples", "reason", "ignored"):
                    add_values((*path, key), item)
        else:
            flat[path] = value

    add_values((), {key: report.get(key) for key in ("models", "comparisons", "best", "gate", "data")})
    return flat | {
        "notes": " ".join(sorted({note.code for note in result.notes} - {"rows-aggregated", "rows-loaded"}))
    }


def run_on_both(request, engine, command, frames, keywords, *, is_aggregated=True):
    run_command = getattr(mlcompare, command)
    expected = run_command(*request.getfixturevalue("write_files")(frames), **keywords)
    data, source_keywords = request.getfixturevalue(f"store_in_{engine}")(frames)
    actual = run_command(*data, **source_keywords, **keywords)
    assert "rows-aggregated" not in {note.code for note in expected.notes}
    assert ("rows-aggregated" in {note.code for note in actual.notes}) == is_aggregated
    return actual, expected


def assert_same_result(*arguments, **keywords):
    actual, expected = run_on_both(*arguments, **keywords)
    assert flatten_result(actual) == {
        path: pytest.approx(value, rel=1e-6, abs=1e-12) if isinstance(value, float) else value
        for path, value in flatten_result(expected).items()
    }
    return actual, expected


def assert_same_bootstrap(*arguments):
    """Estimates and decisions are equal, and each bound is within the Monte Carlo error of the bootstrap."""
    actual, loaded = map(flatten_result, run_on_both(*arguments))
    expected = dict(loaded)
    for path, value in loaded.items():
        if isinstance(value, float) and "interval" in str(path[-2]):
            expected[path] = pytest.approx(value, abs=0.08 * abs(loaded[*path[:-1], 1 - path[-1]] - value))
        elif path[-1] in ("p_value", "p_adjusted"):
            expected[path] = pytest.approx(value, rel=0.5, abs=0.02)
        elif isinstance(value, float) or (isinstance(value, int) and "needed" in str(path)):
            is_estimate = path[-1] in ("value", "difference", "relative_change", "threshold")
            expected[path] = pytest.approx(value, rel=1e-6 if is_estimate else 0.15, abs=1e-12)
    assert actual == expected
