"""All benchmark cases, in the order of the published table."""

from functools import partial

from benchmarks.speed import inputs, peers
from benchmarks.speed.case import Case

MILLION = 1_000_000
_ROWS = "{:,} rows"
_ACCURACY = {"metric": "accuracy"}
_F1_GATE = {"metric": "f1", "max_drop": "0.5pp"}
_GATE = {"metric": ["accuracy", "f1", "roc_auc"], "by": "segment", "max_drop": "0.5pp"}


def _create_metric_case(command, metric, generate_inputs, size, peer=None, label=_ROWS, truth=None, **goals):
    options = {"metric": metric} | ({"truth": truth} if truth else {})
    return Case(command, f"{metric}, {label}", generate_inputs, size, peer, options, **goals)


_create_bootstrap_case = partial(_create_metric_case, "bootstrap")
_create_compare_case = partial(_create_metric_case, "compare")
_create_probability_case = partial(_create_bootstrap_case, generate_inputs=inputs.generate_probabilities)
_create_fold_case = partial(Case, "paired", "{:,} folds", inputs.generate_folds, options=_ACCURACY)
_create_mcnemar_case = partial(Case, "mcnemar", peer=peers.run_statsmodels_mcnemar)
_create_gate_case = partial(Case, "gate", peer=peers.run_polars_join, options=_GATE)
_create_power_case = partial(
    Case,
    "power",
    "a pilot of {:,} rows",
    inputs.generate_item_scores,
    peer=peers.run_statsmodels_power,
    options={**_ACCURACY, "effect": 0.001},
)
_generate_sliced_files = partial(inputs.generate_gate_files, slice_count=1000, user_count=0)

CASES = [
    Case("--help", "", inputs.generate_no_files, 0, peers.import_click, min_ratio=0.5),
    _create_fold_case(10, peers.run_scipy_paired, min_ratio=3),
    _create_fold_case(10, peers.run_autorank, min_ratio=4.5),
    _create_fold_case(1000, peers.run_scipy_paired),
    Case(
        "paired",
        "Hodges-Lehmann, {:,} rows",
        inputs.generate_item_scores,
        MILLION,
        peers.run_scipy_wilcoxon,
        {**_ACCURACY, "test": "wilcoxon"},
        min_ratio=2,
    ),
    _create_mcnemar_case(_ROWS, inputs.generate_labels, 1000),
    _create_mcnemar_case(_ROWS, inputs.generate_labels, 10 * MILLION, min_ratio=3),
    _create_mcnemar_case(
        "50 models, {:,} rows", partial(inputs.generate_labels, model_count=50), 100_000, min_ratio=2
    ),
    _create_mcnemar_case(
        "GBK, {:,} rows", inputs.generate_gbk_labels, 5 * MILLION, peer=peers.run_statsmodels_gbk
    ),
    _create_mcnemar_case("JSON array, {:,} rows", inputs.generate_json_array, MILLION),
    Case(
        "mcnemar",
        "Parquet directory, {:,} rows",
        inputs.generate_parquet_directory,
        100 * MILLION,
        max_megabytes=1000,
    ),
    Case(
        "mcnemar",
        "DuckDB table, {:,} rows",
        inputs.generate_database,
        100 * MILLION,
        options={"database": "duckdb://in.duckdb", "table": "predictions"},
        max_megabytes=1000,
    ),
    _create_compare_case("log_loss", inputs.generate_large_probabilities, 100 * MILLION, max_megabytes=1000),
    Case(
        "mcnemar",
        "refusing a gzip file that expands to {} GB",
        inputs.generate_oversized_gzip,
        5,
        max_seconds=3,
        expected_error="above the limit",
    ),
    Case(
        "friedman",
        "5 models, {} data sets",
        inputs.generate_datasets,
        20,
        peers.run_scikit_posthocs,
        _ACCURACY,
    ),
    Case(
        "friedman",
        "100 models, {:,} data sets",
        inputs.generate_datasets,
        1000,
        peers.run_scikit_posthocs,
        _ACCURACY,
        min_ratio=2,
    ),
    _create_probability_case("roc_auc", size=10_000, peer=peers.run_rapidstats_auc, min_ratio=8),
    _create_probability_case("roc_auc", size=MILLION, peer=peers.run_rapidstats_auc, min_ratio=500),
    _create_probability_case("f1", size=MILLION, peer=peers.run_rapidstats_f1, min_ratio=500),
    _create_probability_case("brier", size=MILLION, peer=peers.run_scipy_squared_error, min_ratio=20),
    _create_probability_case("average_precision", size=100_000, peer=peers.run_sklearn_average_precision),
    _create_bootstrap_case("p95", inputs.generate_latencies, 100_000, peers.run_scipy_p95),
    _create_bootstrap_case(
        "f1_macro",
        partial(inputs.generate_labels, class_count=1000),
        50_000,
        peers.run_sklearn_f1_macro,
        "{:,} rows of 1,000 classes",
    ),
    *(
        _create_bootstrap_case(
            "f1",
            generate,
            100,
            _create_bootstrap_case("f1", generate, 10, label="{} models"),
            f"2,000 rows, {{}} {kind} models",
            min_ratio=1 / 10,
        )
        for kind, generate in (
            ("equal", inputs.generate_label_models),
            ("unequal", inputs.generate_unequal_models),
        )
    ),
    _create_compare_case("rmse", inputs.generate_regression, 10_000, peers.run_scipy_squared_error),
    _create_compare_case(
        "bleu",
        inputs.generate_text_files,
        3000,
        peers.run_sacrebleu_paired,
        "{:,} segments",
        "reference.txt",
        min_ratio=4,
        max_memory_fraction=1 / 5,
    ),
    _create_compare_case(
        "wer",
        inputs.generate_text_files,
        20_000,
        peers.run_jiwer_bootstrap,
        "{:,} segments",
        "reference.txt",
        min_ratio=3,
    ),
    *(
        _create_compare_case(
            "ndcg@10",
            inputs.generate_trec_runs,
            depth,
            peers.run_pytrec_eval,
            "10 runs, 1,000 queries of {:,} documents",
            "qrels.txt",
            min_ratio=2,
        )
        for depth in (100, 1000)
    ),
    _create_compare_case(
        "iqm",
        inputs.generate_task_runs,
        26,
        peers.run_rliable,
        "6 algorithms, 10 runs, {} tasks",
        min_ratio=10,
    ),
    Case(
        "compare", "{:,} votes on 100 models", inputs.generate_votes, MILLION, peers.run_evalica, min_ratio=2
    ),
    Case(
        "compare",
        "{} candidates, 100 folds",
        inputs.generate_grid_search,
        200,
        peers.run_scipy_all_pairs,
        {**_ACCURACY, "folds": 10},
    ),
    Case(
        "compare",
        "JSON Lines of 102 fields, {:,} rows",
        inputs.generate_wide_jsonl,
        20_000,
        peers.run_polars_join,
        _ACCURACY,
        min_ratio=2,
    ),
    _create_gate_case("3 metrics, 20 slices, clusters, {:,} rows", inputs.generate_gate_files, 10_000),
    _create_gate_case(
        "3 metrics, 20 slices, clusters, {:,} rows",
        inputs.generate_gate_files,
        MILLION,
        min_ratio=0.2,
        max_megabytes=300,
    ),
    _create_gate_case(
        "accuracy, clusters, {:,} rows",
        inputs.generate_gate_files,
        MILLION,
        options={**_ACCURACY, "max_drop": "0.5pp"},
        max_megabytes=300,
    ),
    Case(
        "gate",
        "f1, 1,000 slices, {:,} rows",
        _generate_sliced_files,
        200_000,
        Case("gate", "no slices", _generate_sliced_files, 200_000, options=_F1_GATE),
        {**_F1_GATE, "by": "segment"},
        min_ratio=1 / 3,
    ),
    Case(
        "gate",
        "brier, {:,} rows",
        inputs.generate_large_probabilities,
        100 * MILLION,
        options={"metric": "brier", "max_drop": 0.001},
        max_megabytes=1000,
    ),
    Case("metrics", _ROWS, inputs.generate_probabilities, 1000, peers.run_sklearn_metrics),
    Case("metrics", _ROWS, inputs.generate_probabilities, MILLION, peers.run_sklearn_metrics, min_ratio=2),
    *(
        Case("unpaired", _ROWS, inputs.generate_groups, size, peers.run_scipy_unpaired, min_ratio=2)
        for size in (30, MILLION)
    ),
    _create_power_case(100),
    _create_power_case(MILLION, min_ratio=2),
    Case("describe", _ROWS, inputs.generate_regression, MILLION, peers.run_pandas_describe),
    Case("chi2", "{:,} categories", inputs.generate_counts, 1000, peers.run_scipy_chisquare),
    Case(
        "split",
        _ROWS,
        inputs.generate_labels,
        MILLION,
        peers.run_sklearn_split,
        {"folds": 10, "stratify": "y_true"},
    ),
    Case("simulate", "{:,} trials", inputs.generate_no_files, 2000, options={"trials": 2000}),
]
