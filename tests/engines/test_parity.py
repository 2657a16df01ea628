"""Every engine gives the result of the same rows in a CSV file that is loaded whole."""

import polars as pl
import pytest

import mlcompare
from mlcompare.errors import InputError
from tests.engines.cases import (
    AMOUNTS,
    CASES,
    DEFECTS,
    LOG_AMOUNTS,
    PROBABILITIES,
    RESAMPLED_CASES,
    ROWS,
    SCORE_FILES,
    SCORES,
    select_files,
    select_wide,
    set_cells,
)
from tests.engines.parity import assert_same_bootstrap, assert_same_result

ENGINES = ["stream", "duckdb", "postgres"]


def list_cases(names, duckdb_names):
    """DuckDB and PostgreSQL run the same query, so DuckDB repeats only some cases."""
    return [(e, name) for e in ENGINES for name in names if e != "duckdb" or name in duckdb_names]


@pytest.mark.parametrize(
    ("engine", "name"),
    list_cases(
        CASES,
        ["label files", "negative class", "clusters and slices", "long", "dropped", "headers", "decimal ids"],
    ),
)
def test_totals_give_the_result_of_the_rows(request, forbid_fetching, engine, name):
    assert_same_result(request, engine, *CASES[name])


@pytest.mark.parametrize(
    ("engine", "name"),
    [("stream", name) for name in RESAMPLED_CASES]
    + [(engine, name) for engine in ENGINES[1:] for name in ("r2 slices", "class skill", "ratio of floats")],
)
def test_cross_products_give_the_bootstrap_of_the_rows(request, forbid_fetching, engine, name):
    assert_same_bootstrap(request, engine, *RESAMPLED_CASES[name])


@pytest.mark.parametrize("engine", ["polars", "relation"])
@pytest.mark.parametrize("name", ["label files", "probabilities", "integer ids"])
def test_lazy_frames_are_aggregated(request, forbid_fetching, engine, name):
    assert_same_result(request, engine, *CASES[name])


@pytest.mark.parametrize(
    ("engine", "name"), list_cases(DEFECTS, ["duplicate id in a join", "score out of bounds", "other truth"])
)
def test_defect_is_refused_without_fetching_the_rows(request, forbid_fetching, engine, name):
    frames, keywords, pattern = DEFECTS[name]
    data, source_keywords = request.getfixturevalue(f"store_in_{engine}")(frames)
    with pytest.raises(InputError, match=pattern):
        mlcompare.gate(
            *data,
            **source_keywords,
            **keywords,
            baseline="old",
            higher_is_better=name in ("duplicate id", "missing values", "infinity") or None,
        )


def test_spark(request, forbid_fetching, subtests):
    """One test with few cases, because a session takes long to start and each query to compile."""
    request.getfixturevalue("spark_session")
    for name in ("headers", "label files", "negative class", "clusters and slices", "dropped"):
        with subtests.test(name):
            assert_same_result(request, "spark", *CASES[name])
    with subtests.test("ece"):
        assert_same_bootstrap(request, "spark", *RESAMPLED_CASES["ece"])
    with subtests.test("duplicate id"):
        test_defect_is_refused_without_fetching_the_rows(request, None, "spark", "duplicate id")


@pytest.mark.parametrize("engine", ENGINES)
def test_auc_fetches_the_rows(request, engine):
    assert_same_result(request, engine, "compare", PROBABILITIES, {}, is_aggregated=False)


@pytest.mark.parametrize("engine", ["stream", "duckdb"])
def test_extreme_loss_cannot_conceal_a_failure(request, engine):
    frames = {
        m: f.select("id", loss=1 - pl.col("accuracy") + 0.1 * (m == "new")) for m, f in SCORE_FILES.items()
    }
    frames = set_cells(frames, "loss", 5000.0)
    actual, _ = assert_same_result(request, engine, "gate", frames, {"max_drop": 0.01}, is_aggregated=False)
    assert actual.gate.outcome == "fail"


@pytest.mark.parametrize("engine", ENGINES)
def test_extreme_error_cannot_pass_a_gate_on_r2(request, engine):
    """The symmetric interval of pseudo-rows would end above the margin."""
    frames = set_cells(LOG_AMOUNTS, "new", 9.0)
    keywords = {"metric": "r2", "baseline": "old", "max_drop": 0.27}
    actual, _ = assert_same_result(request, engine, "gate", frames, keywords, is_aggregated=False)
    assert actual.gate.outcome == "inconclusive"


def test_cubes_that_overflow_require_the_rows(request):
    frames = {"results": AMOUNTS["results"] * 1e55}
    assert_same_result(request, "duckdb", "compare", frames, {"metric": "r2"}, is_aggregated=False)


@pytest.mark.parametrize(("header", "keywords"), [("segment", {"by": "segment"}), ("task", {})])
@pytest.mark.parametrize(
    ("row_count", "error", "reason"),
    [(99, 0, "has fewer than 100 rows"), (200, 0.7, "depends on a few extreme")],
)
def test_small_or_skewed_slice_requires_its_rows(
    store_in_duckdb, forbid_fetching, header, keywords, row_count, error, reason
):
    index = pl.int_range(pl.len())
    frame = LOG_AMOUNTS["results"].with_columns(
        pl.when(index < row_count).then(pl.lit("rare")).otherwise(pl.lit("common")).alias(header),
        pl.col("new") + error * (index == 0),
        id=index,
    )
    with pytest.raises(InputError, match=f'bootstrap of r2 for {header} "rare" {reason}'):
        mlcompare.compare(**store_in_duckdb({"results": frame})[1], metric="r2", **keywords)


@pytest.mark.parametrize("separators", [{}, {"separator": ";", "decimal_comma": True}])
def test_streamed_text_is_quoted_with_its_line(tmp_path, enable_streaming, separators):
    lines = SCORES["results"].write_csv(**separators).splitlines()
    lines[2000] = lines[2000][: lines[2000].rindex(separators.get("separator", ",")) + 1] + "failed"
    (path := tmp_path / "scores.csv").write_text("\n".join(lines))
    expected = mlcompare.compare(path, missing="drop").comparisons[0]
    enable_streaming()
    with pytest.raises(InputError, match='line 2001, column "new": "failed" is not a finite number'):
        mlcompare.compare(path)
    assert mlcompare.compare(path, missing="drop").comparisons[0].interval == pytest.approx(expected.interval)


def test_regressions_are_fetched_on_request(request):
    actual, expected = assert_same_result(request, "duckdb", *CASES["label files"])
    [fetched], [loaded] = actual.gate.regressions, expected.gate.regressions
    assert fetched.ids
    assert sorted(fetched.ids) == sorted(loaded.ids)


@pytest.mark.parametrize(
    ("keywords", "reason"),
    [
        ({"metric": "roc_auc"}, "roc_auc is not a function of sums over rows"),
        ({"metric": "brier", "test": "sign"}, "--test sign"),
    ],
)
def test_fetch_limit_names_the_reason(store_in_duckdb, forbid_fetching, keywords, reason):
    with pytest.raises(InputError, match=f"3,000 rows are above the limit of 100 .* because {reason}"):
        mlcompare.compare(**store_in_duckdb(PROBABILITIES)[1], **keywords)


def test_ids_that_repeat_across_folds_are_fetched(request):
    frames = select_wide("score", "fold", id=pl.int_range(pl.len()) // 5)
    assert_same_result(request, "duckdb", "compare", frames, {}, is_aggregated=False)


def test_spelling_variants_of_a_task_are_fetched(request):
    frames = set_cells(select_wide("score", "id", "task"), "task", "MMLU")
    assert_same_result(request, "duckdb", "compare", frames, {}, is_aggregated=False)


def test_confidence_of_a_label_is_not_read_as_a_probability(request):
    """Every group of the positive label has a higher mean confidence, as if it were thresholded."""
    frames = {
        model: ROWS.select("id", "y_true", pred=f"{model}_label").with_columns(
            score=0.5 + 0.1 * pl.col("pred") + 0.39 * ROWS["amount"].rank() / len(ROWS)
        )
        for model in ("old", "new")
    }
    assert_same_result(request, "duckdb", "compare", frames, {"metric": "brier"}, is_aggregated=False)


def test_id_in_different_folds_is_missing_from_each(request):
    frames = set_cells(select_files("score", "accuracy", "fold"), "fold", 7)
    assert_same_result(request, "duckdb", "compare", frames, {"missing": "worst"}, is_aggregated=False)


def test_negative_denominator_is_refused(store_in_duckdb, forbid_fetching):
    command, frames, keywords = RESAMPLED_CASES["ratio of floats"]
    frames = set_cells(frames, "hours", -0.5, (5,))
    with pytest.raises(InputError, match=r'"-0.5" is negative'):
        getattr(mlcompare, command)(**store_in_duckdb(frames)[1], **keywords)
