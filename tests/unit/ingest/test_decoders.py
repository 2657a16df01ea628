import numpy as np
import pytest
from unit.ingest.accessors import format_table, get_diagnostic_codes, get_metric_names, get_outputs

from mlcompare.tables import decoding

SCORES = "y,A,B|0,.25,.5|1,.75,.125|1,1,.5"


def test_label_spellings_map_to_one_class(load_dataset):
    dataset = load_dataset("y,A,B|1,1.0,True|0,0.0,FALSE|1,0.0,true")
    assert get_outputs(dataset) == {"A": [1, 0, 0], "B": [1, 0, 1]}
    assert (dataset.overall[0].target.classes, dataset.overall[0].target.positive) == (("0", "1"), 1)


def test_labels_are_case_sensitive_only_if_true_labels_differ_in_case(load_dataset):
    assert get_outputs(load_dataset("y,A,B|cat,Cat,DOG|dog,dog,dog")) == {"A": [0, 1], "B": [1, 1]}
    assert get_outputs(load_dataset("y,A,B|a,a,A|A,A,A")) == {"A": [1, 0], "B": [0, 0]}


def test_unknown_label_is_a_separate_class_with_a_diagnostic(load_dataset):
    dataset = load_dataset("y,A,B|cat,cat,bird|dog,dog,dog|cat,cat,cat")
    assert (dataset.overall[0].target.classes, "unknown-labels" in get_diagnostic_codes(dataset)) == (
        ("bird", "cat", "dog"),
        True,
    )


@pytest.mark.parametrize(
    ("text", "keywords", "expected"),
    [
        (SCORES, {}, "roc_auc"),
        (SCORES, {"command": "mcnemar"}, "accuracy"),
        (SCORES, {"threshold": 0.2}, "accuracy"),
        (SCORES, {"cost": "1:0=5"}, "cost"),
        ("y,A,B|1.5,1.4,2|2.5,2.6,3|3,3.1,3", {}, "rmse"),
        ("y,A,B|10,10.5,11.2|20,19.5,22.1|30,31.5,29.9", {}, "rmse"),
        ("y,A,B|1,1,2|2,2,3|3,3,3", {}, "accuracy"),
    ],
)
def test_default_metric_depends_on_the_prediction_type(load_dataset, text, keywords, expected):
    assert get_metric_names(load_dataset(text, **keywords)) == [expected]


def test_metric_reads_the_column_of_its_input_type(load_dataset):
    text = "y,A_pred,A_proba,B_pred,B_proba|0,1,.25,0,.5|1,1,.75,0,.125"
    dataset = load_dataset(text, metric=["f1", "auc"])
    assert (get_outputs(dataset, 0)["A"], get_outputs(dataset, 1)["A"]) == ([1, 1], [0.25, 0.75])
    assert get_outputs(load_dataset(text, metric="f1", threshold=0.5)) == {"A": [0, 1], "B": [1, 0]}


def test_positive_zero_inverts_scores_but_not_labels(load_dataset):
    dataset = load_dataset(SCORES, metric=["average_precision", "recall"], positive=0)
    assert (get_outputs(dataset)["A"], get_outputs(dataset, 1)["B"]) == ([0.75, 0.25, 0], [1, 0, 1])
    assert (dataset.summary.positive, "scores-flipped" in get_diagnostic_codes(dataset)) == ("0", True)


def test_header_determines_the_scored_class(load_dataset):
    text = "y,proba_ham|ham,.75|spam,.25"
    assert get_outputs(load_dataset(text, positive="spam", command="bootstrap"))["a"] == [0.25, 0.75]


def test_per_class_score_columns_are_decoded(load_dataset):
    text = "y,A_x,A_y,A_z,B_z,B_y,B_x|x,.5,.25,.25,.5,.25,.25|y,0,1,0,0,.75,.25|z,.5,0,.5,1,0,0"
    dataset = load_dataset(text, metric=["accuracy", "log_loss"])
    assert (get_outputs(dataset)["B"], get_outputs(dataset, 1)["B"][0]) == ([2, 1, 2], [0.25, 0.25, 0.5])
    assert get_outputs(load_dataset(text, metric="bep", positive="z"))["A"] == [0.25, 0, 0.5]


def test_metrics_command_selects_metrics_by_prediction_type(load_dataset):
    dataset = load_dataset(SCORES, command="metrics")
    assert {"f1", "roc_auc", "brier"} < set(get_metric_names(dataset))
    assert [observations.metric.name for observations in dataset.supporting] == ["accuracy", "roc_auc", "ece"]
    assert "f1_macro" in get_metric_names(load_dataset("y,pred|a,a|b,c|c,c", command="metrics"))


def test_metric_function_receives_raw_values(load_dataset):
    dataset = load_dataset(
        {"y": ["cat", "dog"], "A": ["cat", "cat"], "B": ["dog", "dog"]}, metric=lambda truth, predictions: 0.0
    )
    assert (dataset.overall[0].target.truth.tolist(), get_outputs(dataset)["B"]) == (
        ["cat", "dog"],
        ["dog", "dog"],
    )


@pytest.mark.parametrize(
    ("text", "keywords", "remedy"),
    [
        ("y,A,B|cat,0,1|dog,1,1", {}, "Use the same label encoding"),
        ("y,A,B|0,1,0|1,2,1", {}, "Use the same label encoding"),
        ("y,A,B|0,1,0|1,2,1|2,3,2", {}, "Use the same label encoding"),
        ("y,A,B,C|0,0,0,no|1,1,1,yes", {}, "Use the same label encoding"),
        ("y,A,B|cat,cat,dog|dog,dog,dog", {"metric": "f1"}, "--positive"),
        ("y,A,B|a,a,b|b,b,c|c,c,c", {"metric": "f1"}, "f1_macro"),
        ("y,A,B|cat,.1,.2|dog,.8,.7", {}, "--positive"),
        ("y,A,B|1,.1,.2|2,.8,.7", {}, "--positive"),
        ("y,A,B|0,-1.5,.2|1,2.5,.7", {"command": "mcnemar"}, "--threshold"),
        ("y,A,B|0,.1,.2|1,1.5,.7", {"metric": "brier"}, "line 3"),
        (
            "y,p_a,p_b,p_c|a,.9,.5,.1|b,.1,.9,.4|c,.2,.2,.9",
            {"metric": "log_loss", "command": "bootstrap"},
            "sum to",
        ),
        ("y,A,B|0,0,1|1,oops,1|1,1,0", {}, "oops"),
        ("y,A,B|0,0,1|,1,1|1,1,0", {}, "--missing"),
        ("y,A,B|1.5,1.4,2|2.5,2.6,3", {"command": "mcnemar"}, "rmse"),
        (
            format_table("y,A,B", [(index * index, index * index + 1, index * index) for index in range(30)]),
            {},
            "--metric rmse",
        ),
        (SCORES, {"metric": "acuracy"}, 'Did you mean "accuracy"'),
        (SCORES, {"cost": "1:2=5"}, "--cost"),
    ],
)
def test_ambiguous_predictions_are_rejected_with_a_remedy(get_error_message, text, keywords, remedy):
    assert remedy in get_error_message(text, **keywords)


def test_large_label_file_is_aggregated(load_dataset, get_error_message, monkeypatch):
    monkeypatch.setattr(decoding, "LARGE_FILE_BYTES", 100)
    labels = np.random.default_rng(0).integers(0, 2, (3000, 3))
    text = format_table("id,y,A,B", [(f"r{index}", *row) for index, row in enumerate(labels)])
    dataset = load_dataset(text, command="mcnemar")
    observations = dataset.overall[0]
    correct_count = observations.weights @ (observations.outputs["A"] == observations.target.truth)
    assert (len(observations.weights), correct_count) == (8, (labels[:, 0] == labels[:, 1]).sum())
    assert dataset.summary.key == ("id",)
    assert len(load_dataset(text, command="gate").overall[0].weights) == 3000
    assert (
        len(load_dataset(format_table("y,A,B", labels.tolist()), command="gate").overall[0].weights) == 3000
    )
    assert '"r5"' in get_error_message(text + "|r5,0,0,0", command="mcnemar")
    assert load_dataset(text + "|s,0,,0|t,0,,0", missing="drop").summary.dropped == 2


def test_aggregated_rows_with_floats_after_the_preview_are_samples(load_dataset, monkeypatch):
    monkeypatch.setattr(decoding, "LARGE_FILE_BYTES", 100)
    observations = load_dataset(
        format_table("A,B", [(index % 2, 1) for index in range(2000)] + [(0.5, 0.25)])
    ).overall[0]
    assert (observations.design.unit, observations.weights @ observations.outputs["A"]) == ("samples", 1000.5)


def test_truth_column_with_an_unknown_name_is_suggested(get_error_message):
    predictions = "id,tenure,churned,prediction|1,12,0,1|2,30,1,1|3,7,0,0"
    assert "as in --truth churned;" in get_error_message(predictions, predictions)
