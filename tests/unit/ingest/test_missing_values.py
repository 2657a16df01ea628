"""--missing worst, --missing drop and the remedies of missing values."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import mlcompare
from mlcompare.api import presets
from mlcompare.ingest.missing_diagnostics import merge_missing_diagnostics
from mlcompare.ingest.pipeline import build_dataset
from mlcompare.ingest.sources import CachedSource
from mlcompare.options import Options


def get_outputs(dataset, index=0):
    return {model: values.tolist() for model, values in dataset.overall[index].outputs.items()}


def get_message(dataset, code):
    (message,) = (diagnostic.message for diagnostic in dataset.diagnostics if diagnostic.code == code)
    return message


def get_remedies(*sources, **keywords):
    with pytest.raises(mlcompare.InputError) as exception_info:
        mlcompare.compare(*sources, **keywords)
    return list(exception_info.value.remedies)


@pytest.mark.parametrize(
    ("keywords", "first", "second", "expected"),
    [
        ({"metric": "accuracy"}, "0.9,0.8,0.7", "0.6,,0.5", 0),
        ({"metric": "error_rate"}, "0.1,0.2,0.3", "0.4,OOM,0.5", 1),
        ({"metric": "error_rate"}, "10,20,30", "40,NA,50", 100),
        ({"metric": "mcc"}, "0.9,0.8,0.7", "0.6,,0.5", -1),
        ({"metric": "rmse"}, "3.5,9.5,4.5", "2.5,inf,5.5", 9.5),
        ({"metric": "mse"}, "-3.5,-9.5,-4.5", "-2.5,,-5.5", 9.5),
        ({"metric": "neg_mean_squared_error"}, "-3.5,-9.5,-4.5", "-2.5,,-5.5", -9.5),
        ({"metric": "r2"}, "0.9,0.8,0.7", "0.6,,0.5", 0.5),
        ({"lower_is_better": True}, "13.5,19.5,14.5", "12.5,,15.5", 19.5),
        ({"higher_is_better": True}, "13.5,19.5,14.5", "12.5,,15.5", 12.5),
    ],
)
def test_missing_score_is_the_worst_bound_or_observation(load_dataset, keywords, first, second, expected):
    rows = zip((1, 2, 3), first.split(","), second.split(","), strict=True)
    table = "fold,old,new|" + "|".join(",".join(map(str, row)) for row in rows)
    dataset = load_dataset(table, missing="worst", **keywords)
    assert get_outputs(dataset)["new"][1] == expected
    assert get_message(dataset, "missing-worst").endswith('0 for "old", 1 for "new".')
    assert dataset.summary.dropped == 0


def test_missing_correctness_is_incorrect_although_no_row_is(load_dataset):
    dataset = load_dataset("id,correct|1,1|2,1|3,1", "id,correct|3,1|1,1", missing="worst")
    assert get_outputs(dataset) == {"a": [1, 1, 1], "b": [1, 0, 1]}


def test_missing_score_takes_the_last_rank_alone(load_dataset):
    table = "dataset,A,B,C|iris,2.5,3.5,4.5|wine,9.5,,1.5|car,2.5,4.5,3.5"
    outputs = get_outputs(load_dataset(table, missing="worst", metric="rmse", command="friedman"))
    assert outputs["B"][1] > outputs["A"][1] == pytest.approx(outputs["B"][1])


def test_missing_replicates_are_imputed_before_averaging(load_dataset):
    first = "id,epoch,accuracy|1,1,1|1,2,1|2,1,1|2,2,1|3,1,1|3,2,1|4,1,0|4,2,1"
    second = "id,epoch,accuracy|1,1,1|1,2,|2,1,1|4,1,1|4,2,1"
    dataset = load_dataset(first, second, missing="worst")
    assert get_outputs(dataset) == {"a": [1, 1, 1, 0.5], "b": [0.5, 0.5, 0, 1]}
    assert get_message(dataset, "missing-worst").endswith('4 for "b".')


def test_fewer_replicates_throughout_are_not_missing(load_dataset):
    first = "id,epoch,accuracy|1,1,1|1,2,0|2,1,1|2,2,1"
    dataset = load_dataset(first, "id,epoch,accuracy|1,1,1|2,1,1", missing="worst")
    assert get_outputs(dataset)["b"] == [1, 1]


def test_dropped_replicate_is_reported(load_dataset):
    first = "id,epoch,accuracy|1,1,1|1,2,0|2,1,1|2,2,1"
    dataset = load_dataset(first, "id,epoch,accuracy|1,1,1|1,2,|2,1,1|2,2,0", missing="drop")
    assert get_message(dataset, "rows-dropped").endswith('0 for "a", 1 for "b".')


def test_each_metric_has_its_own_missing_results(load_dataset):
    table = "fold,model,accuracy,f1|1,a,0.9,0.8|2,a,0.7,0.6|1,b,,0.5|2,b,0.8,0.4"
    dataset = load_dataset(table, missing="worst", metric=["accuracy", "f1"])
    assert [get_outputs(dataset, index)["b"] for index in (0, 1)] == [[0, 0.8], [0.5, 0.4]]


def test_unpaired_uses_the_worst_score_of_any_model(load_dataset):
    table = "model,rmse|a,1.5|a,|a,2.5|b,7.5|b,8.5"
    assert get_outputs(load_dataset(table, missing="worst", command="unpaired")) == {"a": [1.5, 8.5, 2.5]}


def test_rows_that_either_file_lacks_keep_their_truth_cluster_and_slice(load_dataset):
    first = (
        "id,user,region,label,pred|1,u,north,cat,cat|2,u,north,dog,dog|3,v,south,fox,fox|5,w,south,cat,cat"
    )
    second = "id,user,region,label,pred|4,v,south,dog,dog|2,u,north,dog,dog|1,u,north,,|5,w,south,cat,cat"
    dataset = load_dataset(first, second, missing="worst", by="region", command="gate")
    (observations,) = dataset.overall
    truth = observations.target.truth
    assert observations.load_row_ids(range(5)).to_list() == ["1", "2", "3", "5", "4"]
    assert [observations.target.classes[code] for code in truth] == ["cat", "dog", "fox", "cat", "dog"]
    assert (observations.outputs["a"] == truth).tolist() == [True, True, True, True, False]
    assert (observations.outputs["b"] == truth).tolist() == [False, True, False, True, True]
    assert [rows.load_row_ids(range(len(rows.weights))).to_list() for rows in dataset.slices] == [
        ["1", "2"],
        ["3", "5", "4"],
    ]


def test_missing_label_is_the_costliest(load_dataset):
    table = "y_true,old,new|a,a,|b,b,b|c,c,c|b,b,b"
    dataset = load_dataset(table, missing="worst", metric="cost", cost=["a:c=9"])
    assert get_outputs(dataset)["new"][0] == dataset.overall[0].target.classes.index("c")


@pytest.mark.parametrize(
    ("metric", "expected"),
    [
        ("roc_auc", 0.25),
        ("brier", (2 + 0.04 + 0.09) / 4),
        ("log_loss", -np.log(0.4**2 * 0.8 * 0.7) / 4),
        ("accuracy", 0.5),
    ],
)
def test_missing_probability(metric, expected):
    table = {"y_true": [1, 0, 1, 0], "old": [0.9, 0.6, 0.7, 0.1], "new": [None, None, 0.8, 0.3]}
    result = mlcompare.compare(table, metric=metric, missing="worst")
    assert {model.name: model.value for model in result.models}["new"] == pytest.approx(expected)


def test_missing_class_probability_invalidates_the_row(load_dataset):
    header = "id,label,proba_a,proba_b,proba_c"
    first, second = (
        "1,a,0.8,0.1,0.1|2,b,0.1,0.8,0.1|3,c,0.1,0.1,0.8",
        "1,a,0.6,0.2,0.2|2,b,,0.7,0.1|3,c,0.2,0.3,0.5",
    )
    dataset = load_dataset(f"{header}|{first}", f"{header}|{second}", missing="worst", metric="brier")
    assert get_outputs(dataset)["b"] == [[0.6, 0.2, 0.2], [1, 0, 0], [0.2, 0.3, 0.5]]


def test_missing_regression_has_the_largest_observed_error(load_dataset):
    table = "y_true,old,new|100.5,101.5,|2.5,5.5,2.5|7.5,7.5,8.5"
    assert get_outputs(load_dataset(table, missing="worst", metric="mae"))["new"] == [103.5, 2.5, 8.5]


def test_custom_metric_has_no_worst_prediction():
    table = {"y_true": [1, 0, 1, 0], "old": [1, 0, 0, 0], "new": [None, 0, 1, 1]}
    remedies = get_remedies(
        table, metric=lambda truth, predicted: np.mean(truth == predicted), missing="worst"
    )
    assert remedies == [{"missing": "drop"}]


def test_row_that_only_the_truth_has_is_wrong(load_dataset):
    truth = "id,label|1,1|2,0|3,1"
    dataset = load_dataset("id,pred|1,1|2,0", truth=truth, missing="worst", command="bootstrap")
    assert get_outputs(dataset) == {"a": [1, 0, 0]}


@pytest.mark.parametrize("policy", ["worst", "drop"])
def test_rows_without_truth_or_key_are_dropped(load_dataset, policy):
    table = "id,y_true,old,new|1,1,1,1|,0,0,0|,1,1,0|4,NA,1,1|5,0,0,1|6,None,0,0"
    dataset = load_dataset(table, missing=policy)
    assert get_outputs(dataset) == {"old": [1, 0], "new": [1, 1]}
    assert dataset.summary.dropped == 4
    assert get_message(dataset, "rows-dropped") == "Dropped 4 of 6 rows. Rows without a truth or a key: 4."


def test_na_among_text_labels_is_a_label(load_dataset):
    dataset = load_dataset("y_true,old,new|EU,EU,NA|NA,NA,NA|AS,EU,AS", missing="drop")
    assert dataset.overall[0].target.classes == ("AS", "EU", "NA")


def test_drop_counts_the_missing_results_per_model(load_dataset):
    dataset = load_dataset("id,correct|1,1|2,0|3,1|4,1|5,", "id,correct|1,1|2,1|3,N/A|5,1", missing="drop")
    assert (
        get_message(dataset, "rows-dropped") == 'Dropped 3 of 5 rows. Missing results: 1 for "a", 2 for "b".'
    )


def build_gate_dataset(table, preset_changes, **keywords):
    options = Options.from_keywords({"missing": "worst", **keywords})
    return build_dataset([CachedSource(table)], options, replace(presets.GATE, **preset_changes))


def test_rows_that_the_baseline_lacks_can_be_dropped():
    table = {"id": [1, 2, 3, 4], "baseline": [1, None, 1, 0], "candidate": [None, 1, 1, 1]}
    dataset = build_gate_dataset(table, {"imputes_baseline": False})
    assert get_outputs(dataset) == {"baseline": [1, 1, 0], "candidate": [0, 1, 1]}
    assert dataset.summary.dropped == 1


def test_direction_of_a_policy_selects_the_worst_value():
    table = {"fold": [1, 2, 3], "baseline": [2.5, 3.5, 4.5], "candidate": [None, 1.5, 2.5]}
    dataset = build_gate_dataset(table, {"directions": {"score": False}})
    assert get_outputs(dataset)["candidate"][0] == 4.5


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"new": [1, None, 0, 1]}, ["worst", "drop"]),
        ({"old": [1, None, 0, 1], "new": [1, None, 0, 1]}, ["drop", "worst"]),
        ({"y_true": [1, None, 0, 1]}, ["drop"]),
        ({"y_true": [1, None, 0, 1], "new": [None, 1, 0, 1]}, ["worst", "drop"]),
    ],
)
def test_order_of_remedies_for_cells(changes, expected):
    table = {"y_true": [1, 0, 0, 1], "old": [1, 1, 0, 0], "new": [0, 0, 0, 1]} | changes
    assert get_remedies(table) == [{"missing": policy} for policy in expected]


def test_remedies_for_absent_rows():
    first, second = {"id": [1, 2, 3], "correct": [1, 0, 1]}, {"id": [1, 2], "correct": [1, 1]}
    assert get_remedies(first, second) == [{"missing": "worst"}, {"missing": "drop"}]
    assert get_remedies(first, second | {"id": [7, 8]}) == [{"command": "unpaired"}]
    assert get_remedies(first, second | {"id": [7, 8]}, missing="worst") == [{"command": "unpaired"}]


def test_rows_without_a_key_are_not_compared_with_each_other(load_dataset):
    first, second = "id,label,pred|1,1,1|2,0,0|,1,1", "id,label,pred|1,1,0|2,0,0|,0,1"
    assert load_dataset(first, second, missing="drop").summary.dropped == 1


def test_absent_task_is_imputed_and_the_counts_are_summed(load_dataset):
    first, second = "task,id,correct|a,1,1|a,2,0|a,3,1|b,1,1|b,2,1", "task,id,correct|a,1,1|a,2,1"
    assert get_outputs(load_dataset(first, second, missing="worst"))["b"] == [1, 1, 0, 0, 0]
    dataset = load_dataset(first, second, missing="worst", rows="runs")
    assert get_outputs(dataset, 1)["b"] == [0, 0]
    merged = replace(dataset, diagnostics=merge_missing_diagnostics(dataset.diagnostics))
    assert get_message(merged, "missing-worst").endswith(
        'in 2 tasks as the worst possible: 0 for "a", 3 for "b".'
    )
    assert get_remedies("a.csv", "b.csv")[0] == {"missing": "worst"}


def test_rank_table_with_a_missing_rank_keeps_its_direction(load_dataset):
    table = "dataset,A,B,C|iris,1,2,3|wine,1,,2|car,2,1,3"
    dataset = load_dataset(table, missing="worst", command="friedman")
    assert dataset.overall[0].metric.higher_is_better is False
    assert get_outputs(dataset)["B"] == [2, 3, 1]


@pytest.mark.parametrize("seed", range(12))
def test_worst_equals_a_table_with_wrong_labels(seed):
    generator = np.random.default_rng(seed)
    ids = np.arange(90)
    structure = [{}, {"fold": ids % 5}, {"user_id": ids % 30}, {"seed": ids % 3, "id": ids // 3}][seed % 4]
    items = pl.DataFrame(
        {"id": ids, "label": ids // 3 % 2, "segment": np.where(ids < 42, "x", "y")} | structure
    )
    incomplete, complete = [], []
    for index, model in enumerate(("old", "new")):
        predicted = generator.integers(2, size=90)
        is_absent, is_empty = (ids % 7 == index), generator.random(90) < 0.1
        table = items.with_columns(model=pl.lit(model), pred=predicted)
        complete.append(
            table.with_columns(pred=np.where(is_absent | is_empty, 1 - items["label"], predicted))
        )
        table = table.with_columns(table["pred"].set(pl.Series(is_empty), None)).filter(~is_absent)
        incomplete.append(table.sample(fraction=1, shuffle=True, seed=seed))
    if seed % 3 == 0:
        incomplete, complete = [pl.concat(incomplete)], [pl.concat(complete)]
    actual = mlcompare.compare(*incomplete, by="segment", missing="worst").comparisons
    expected = mlcompare.compare(*complete, by="segment").comparisons
    assert [c.difference for c in actual] == pytest.approx([c.difference for c in expected])
    assert [c.p_value for c in actual] == pytest.approx([c.p_value for c in expected])
