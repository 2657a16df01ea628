import numpy as np
import pytest
from unit.ingest.accessors import get_diagnostic_codes, get_outputs


def test_files_are_joined_on_text_ids_in_any_order(load_dataset):
    dataset = load_dataset(
        "id,loss|007,1.5|7,2.5|NA,3.5|1.1,4.5|1.10,5.5", "id,loss|1.10,5|NA,3|7,2|1.1,4|007,1"
    )
    assert get_outputs(dataset) == {"a": [1.5, 2.5, 3.5, 4.5, 5.5], "b": [1, 2, 3, 4, 5]}
    assert dataset.overall[0].load_row_ids(range(5)).to_list() == ["007", "7", "NA", "1.1", "1.10"]


def test_long_table_is_joined_on_its_key(load_dataset):
    dataset = load_dataset("Model,Fold,acc|A,1,.1|B,2,.4|A,2,.2|B,1,.3")
    assert get_outputs(dataset) == {"A": [0.1, 0.2], "B": [0.3, 0.4]}


@pytest.mark.parametrize("key", ["PassengerId", "filename", "", "patient", "sentence"])
def test_key_with_an_unknown_name_is_joined(load_dataset, key):
    dataset = load_dataset(f"{key},loss|x,.1|y,.2|z,.3", f"{key},loss|z,.6|x,.4|y,.5")
    assert get_outputs(dataset)["b"] == [0.4, 0.5, 0.6]


def test_shuffled_index_is_a_join_key(load_dataset):
    assert get_outputs(load_dataset(",loss|0,.1|1,.2|2,.3", ",loss|2,.6|0,.4|1,.5"))["b"] == [0.4, 0.5, 0.6]


def test_unknown_key_in_a_long_table_is_joined_with_an_assumed_design(load_dataset):
    dataset = load_dataset("model,problem,acc|A,x,.1|A,y,.2|B,y,.4|B,x,.3")
    assert get_outputs(dataset)["B"] == [0.3, 0.4]
    assert dataset.overall[0].design.is_assumed


def test_line_number_named_id_is_not_a_key(load_dataset):
    assert get_outputs(load_dataset("id,model,fold,acc|1,A,1,.1|2,A,2,.2|3,B,2,.4|4,B,1,.3"))["B"] == [
        0.3,
        0.4,
    ]


def test_files_without_a_key_are_joined_by_position(load_dataset, get_error_message):
    assert "paired-by-position" in get_diagnostic_codes(load_dataset("loss|.1|.2", "loss|.3|.4"))
    assert "a.csv has 2 rows and b.csv has 3" in get_error_message(
        "loss|.1|.2", "loss|.3|.4|.5", missing="drop"
    )


def test_key_absent_from_one_file_is_rejected(get_error_message):
    assert "b.csv has no matching column" in get_error_message("id,loss|x,.1|y,.2", "loss|.3|.4")


def test_one_error_reports_all_join_problems(get_error_message):
    message = get_error_message("id,y,pred|p,0,0|q,1,1|r,1,1|s,0,0", "id,y,pred|p,0,0|p,0,1|q,0,1|s,0.0,0")
    assert 'b.csv is missing 1 value of the key "id", such as "r"' in message
    assert 'has 1 duplicate value of the key "id", such as "p" (lines 2 and 3)' in message
    assert 'The truth "y" differs between a.csv and b.csv on 1 row, such as "q"' in message


def test_duplicate_key_error_names_the_differing_column(get_error_message):
    rows = "|".join(
        f"{model},{fold},{variant},.5{fold}"
        for model in "AB"
        for fold in (1, 2)
        for variant in ("small", "big")
    )
    assert "variant=small" in get_error_message(f"model,fold,variant,acc|{rows}")


@pytest.mark.parametrize("cell", ["", "inf", "OOM"])
def test_invalid_cell_is_rejected_or_counted_as_dropped(load_dataset, get_error_message, cell):
    text = f"fold,A,B|1,.1,.2|2,.3,{cell}|3,.5,.6"
    assert all(fragment in get_error_message(text) for fragment in ("line 3", '"B"', cell, "--missing drop"))
    dataset = load_dataset(text, missing="drop")
    assert (get_outputs(dataset)["A"], dataset.summary.dropped) == ([0.1, 0.5], 1)
    assert dataset.overall[0].design.fold_count == 3


def test_invalid_cell_of_an_unselected_model_is_ignored(load_dataset):
    assert load_dataset("fold,A,B,C|1,.1,.2,x|2,.3,.4,.5", model=["B", "A"]).models == ("B", "A")


def test_truth_table_is_joined_before_where(load_dataset, get_error_message):
    files = "Id,target|1,.9|2,.1|3,.8|4,", "Id,target|4,.5|3,.7|2,.2|1,.6"
    truth = "Id,target,Usage|3,1,Private|2,0,Private|1,1,Private|4,0,Public"
    dataset = load_dataset(*files, truth=truth, where="Usage=Private")
    assert get_outputs(dataset) == {"a": [0.9, 0.1, 0.8], "b": [0.6, 0.2, 0.7]}
    assert (dataset.overall[0].target.truth.tolist(), dataset.summary.dropped) == ([1, 0, 1], 0)
    assert "--truth FILE" in get_error_message(*files)


def test_truth_table_can_share_the_prediction_header(load_dataset):
    dataset = load_dataset(
        "PassengerId,Survived|9,1|8,0",
        "PassengerId,Survived|8,1|9,1",
        truth="PassengerId,Age,Survived|8,3,0|9,4,1",
    )
    assert dataset.overall[0].target.truth.tolist() == [1, 0]


def test_truth_is_broadcast_over_runs(load_dataset):
    dataset = load_dataset(
        "seed,id,A,B|1,x,0,1|1,y,1,1|2,y,0,0|2,x,0,1", truth="id,label|y,1|x,0", rows="runs"
    )
    assert dataset.overall[0].target.truth.tolist() == [0, 1, 1, 0]
    assert dataset.overall[0].design.inner.cluster_codes.tolist() == [0, 1, 1, 0]


def test_where_on_one_file_filters_the_other_by_key(load_dataset):
    dataset = load_dataset("id,lang,loss|x,en,.1|y,fr,.2|z,en,.3", "id,loss|z,.6|y,.5|x,.4", where="lang=EN")
    assert get_outputs(dataset)["b"] == [0.4, 0.6]


def test_inner_seeds_are_averaged_before_the_join(load_dataset):
    rows = [f"A,d{index},{seed},{index + seed}" for index in range(6) for seed in (1, 2, 3)] + [
        f"B,d{index},9,{index}.5" for index in range(6)
    ]
    dataset = load_dataset("|".join(["model,dataset,seed,loss", *rows]))
    np.testing.assert_allclose(dataset.overall[0].outputs["A"], np.arange(6) + 2)
    assert "unequal-repeats" in get_diagnostic_codes(dataset)


def test_count_column_gives_frequency_weights(load_dataset, get_error_message):
    text = "y,A,B,n|1,1,1,7|1,0,1,0|0,1,0,2"
    assert load_dataset(text, count="n").overall[0].weights.tolist() == [7, 2]
    assert "--count n" in get_error_message(text)
    assert "line 2" in get_error_message("y,A,B,n|1,1,1,-7|0,1,0,2", count="n")
