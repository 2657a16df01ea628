"""Equivalent scripts on other libraries. `python peers.py FUNCTION FILE...` runs one as a process.

A peer that is too slow for 10,000 resamples runs fewer, and prints the extrapolated remaining seconds.

This file must also run on Python 3.14, for rapidstats and rliable. Each function imports its own libraries,
so that a process pays for only those, and does so before `_extrapolate_time` starts measuring.
"""

import sys
import time

RESAMPLE_COUNT = 10_000
EXTRAPOLATION_PREFIX = "extrapolated seconds: "


def _declare_peer(library, is_legacy=False):
    """`library` names the peer in the table. With `is_legacy`, it runs on Python 3.14."""

    def annotate_function(function):
        function.library, function.is_legacy = library, is_legacy
        return function

    return annotate_function


def _extrapolate_time(run_bootstrap, row_count):
    """Fit a line through two short runs, so that the fixed cost is counted once."""
    long_count = min(max(20_000_000 // row_count, 16), 400)
    short_count, seconds = long_count // 4, []
    for count in (short_count, long_count):
        start = time.perf_counter()
        run_bootstrap(count)
        seconds.append(time.perf_counter() - start)
    slope = (seconds[1] - seconds[0]) / (long_count - short_count)
    print(f"{EXTRAPOLATION_PREFIX}{slope * (RESAMPLE_COUNT - long_count) - seconds[0]}")


def _read_csv(path):
    import pandas as pd

    return pd.read_csv(path)


@_declare_peer("importing click")
def import_click():
    import click  # noqa: F401


@_declare_peer("pandas, scipy")
def run_scipy_paired(path):
    import numpy as np
    from scipy import stats

    table = _read_csv(path)
    differences = (table.m1 - table.m0).to_numpy()
    corrected_t = differences.mean() / (differences.std(ddof=1) * np.sqrt(1 / len(differences) + 1 / 9))
    print(
        2 * stats.t.sf(abs(corrected_t), len(differences) - 1),
        stats.ttest_rel(table.m1, table.m0).confidence_interval(),
    )
    print(stats.wilcoxon(differences), stats.binomtest(int(sum(differences > 0)), int(sum(differences != 0))))
    print(stats.permutation_test((differences,), np.mean, permutation_type="samples").pvalue)
    print(
        stats.bootstrap(
            (differences,), np.mean, n_resamples=RESAMPLE_COUNT, method="percentile"
        ).confidence_interval
    )


@_declare_peer("autorank")
def run_autorank(path):
    from autorank import autorank, create_report

    create_report(autorank(_read_csv(path).drop(columns="fold")))


@_declare_peer("pandas, scipy")
def run_scipy_all_pairs(path):
    from itertools import combinations

    from scipy import stats

    scores = _read_csv(path).drop(columns="fold").to_numpy().T
    print(min(stats.ttest_rel(first, second).pvalue for first, second in combinations(scores, 2)))


@_declare_peer("pandas, scipy")
def run_scipy_wilcoxon(path):
    from scipy import stats

    table = _read_csv(path)
    print(stats.wilcoxon(table.m1, table.m0), stats.ttest_rel(table.m1, table.m0))


@_declare_peer("pandas, statsmodels")
def run_statsmodels_mcnemar(path, encoding="utf-8"):
    from itertools import combinations

    import numpy as np
    import pandas as pd
    from statsmodels.stats.contingency_tables import mcnemar

    table = (
        pd.read_json(path).drop(columns="id")
        if path.endswith(".json")
        else pd.read_csv(path, encoding=encoding)
    )
    is_correct = [(table[model] == table.iloc[:, 0]).to_numpy() for model in table.columns[1:]]
    contingency_tables = (
        np.bincount(2 * first + second, minlength=4).reshape(2, 2)
        for first, second in combinations(is_correct, 2)
    )
    print(min(mcnemar(counts).pvalue for counts in contingency_tables))


@_declare_peer("pandas, statsmodels")
def run_statsmodels_gbk(path):
    run_statsmodels_mcnemar(path, "gbk")


@_declare_peer("scikit-posthocs")
def run_scikit_posthocs(path):
    import scikit_posthocs as posthocs
    from scipy import stats

    table = _read_csv(path).drop(columns="dataset")
    print(stats.friedmanchisquare(*table.to_numpy().T), posthocs.posthoc_nemenyi_friedman(table))
    print(posthocs.posthoc_wilcoxon(table.melt(), "value", "variable", p_adjust="holm"))


def _bootstrap_with_rapidstats(path, run_method):
    import polars as pl
    import rapidstats

    table = pl.read_csv(path)

    def run_bootstrap(count):
        bootstrap = rapidstats.Bootstrap(count, method="percentile", sampling_method="poisson", seed=0)
        for model in ("m0", "m1"):
            print(run_method(bootstrap, table["y_true"], table[model]))

    _extrapolate_time(run_bootstrap, len(table))


@_declare_peer("rapidstats", is_legacy=True)
def run_rapidstats_auc(path):
    _bootstrap_with_rapidstats(path, lambda bootstrap, truth, score: bootstrap.roc_auc(truth, score))


@_declare_peer("rapidstats", is_legacy=True)
def run_rapidstats_f1(path):
    _bootstrap_with_rapidstats(
        path, lambda bootstrap, truth, score: bootstrap.confusion_matrix(truth, score >= 0.5).fbeta
    )


def _bootstrap_with_scipy(columns, statistic, **options):
    from scipy import stats

    def run_bootstrap(count):
        result = stats.bootstrap(
            columns, statistic, n_resamples=count, paired=True, method="percentile", batch=10, **options
        )
        print(result.confidence_interval)

    _extrapolate_time(run_bootstrap, len(columns[0]) * (5 if options else 1))


@_declare_peer("pandas, scipy")
def run_scipy_squared_error(path):
    """Use the fastest valid method, which is to bootstrap the per-row loss differences."""
    import numpy as np

    table = _read_csv(path)
    _bootstrap_with_scipy(
        (((table.m1 - table.y_true) ** 2 - (table.m0 - table.y_true) ** 2).to_numpy(),), np.mean
    )


@_declare_peer("pandas, scipy")
def run_scipy_p95(path):
    import numpy as np

    table = _read_csv(path)
    _bootstrap_with_scipy(
        (table.m0, table.m1),
        lambda a, b, axis: np.quantile(b, 0.95, axis) - np.quantile(a, 0.95, axis),
    )


def _bootstrap_sklearn_metric(path, metric):
    columns = tuple(column.to_numpy() for _, column in _read_csv(path).items())
    _bootstrap_with_scipy(columns, lambda truth, a, b: metric(truth, b) - metric(truth, a), vectorized=False)


@_declare_peer("pandas, scikit-learn")
def run_sklearn_average_precision(path):
    from sklearn.metrics import average_precision_score

    _bootstrap_sklearn_metric(path, average_precision_score)


@_declare_peer("pandas, scikit-learn")
def run_sklearn_f1_macro(path):
    from sklearn.metrics import f1_score

    _bootstrap_sklearn_metric(path, lambda truth, predicted: f1_score(truth, predicted, average="macro"))


@_declare_peer("polars read and join")
def run_polars_join(baseline, candidate):
    import polars as pl

    read_table = pl.read_ndjson if baseline.endswith(".jsonl") else pl.read_csv
    print(read_table(baseline).join(read_table(candidate), on="id").height)


@_declare_peer("pandas, scikit-learn")
def run_sklearn_metrics(path):
    from sklearn import metrics

    table = _read_csv(path)
    for score in (table.m0, table.m1):
        print(
            metrics.confusion_matrix(table.y_true, score >= 0.5),
            metrics.classification_report(table.y_true, score >= 0.5),
        )
        for metric in (
            metrics.roc_auc_score,
            metrics.average_precision_score,
            metrics.log_loss,
            metrics.roc_curve,
        ):
            print(metric(table.y_true, score))


@_declare_peer("pandas, scipy")
def run_scipy_unpaired(path):
    from itertools import combinations

    from scipy import stats

    groups = [group.to_numpy() for _, group in _read_csv(path).groupby("model").accuracy]
    print(stats.f_oneway(*groups), stats.kruskal(*groups))
    for pair in combinations(groups, 2):
        print(stats.ttest_ind(*pair, equal_var=False), stats.mannwhitneyu(*pair))


@_declare_peer("pandas, scipy")
def run_pandas_describe(path):
    from itertools import combinations

    from scipy import stats

    table = _read_csv(path)
    print(table.describe(percentiles=[0.25, 0.75, 0.95, 0.99]), table.mode().head(1), table.cov())
    print([(stats.pearsonr(*pair), stats.spearmanr(*pair)) for pair in combinations(table.to_numpy().T, 2)])


@_declare_peer("pandas, scipy")
def run_scipy_chisquare(path):
    from scipy import stats

    table = _read_csv(path)
    print(stats.chisquare(table.observed, table.expected))


@_declare_peer("pandas, statsmodels")
def run_statsmodels_power(path):
    from statsmodels.stats.power import TTestPower

    table = _read_csv(path)
    print(TTestPower().solve_power(0.001 / (table.m1 - table.m0).std(), alpha=0.05, power=0.8))


@_declare_peer("pandas, scikit-learn")
def run_sklearn_split(path):
    from sklearn.model_selection import StratifiedKFold

    table = _read_csv(path).assign(fold=0)
    for fold, (_, test_indices) in enumerate(StratifiedKFold(10, shuffle=True).split(table, table.y_true)):
        table.loc[test_indices, "fold"] = fold
    table[["fold"]].to_csv(sys.stdout)


@_declare_peer("sacrebleu")
def run_sacrebleu_paired(reference, *systems):
    from sacrebleu.sacrebleu import main

    sys.argv[1:] = [reference, "-i", *systems, "--paired-bs", "--paired-bs-n", str(RESAMPLE_COUNT)]
    main()


@_declare_peer("jiwer, scipy")
def run_jiwer_bootstrap(*paths):
    from pathlib import Path

    import jiwer
    import numpy as np
    from scipy import stats

    references, *systems = (Path(path).read_text().splitlines() for path in paths)
    outputs = (jiwer.process_words(references, hypotheses) for hypotheses in systems)
    baseline, candidate = (
        np.array(
            [
                sum(
                    max(chunk.ref_end_idx - chunk.ref_start_idx, chunk.hyp_end_idx - chunk.hyp_start_idx)
                    for chunk in alignment
                    if chunk.type != "equal"
                )
                for alignment in output.alignments
            ]
        )
        for output in outputs
    )
    result = stats.bootstrap(
        (candidate - baseline, np.array([len(line.split()) for line in references])),
        lambda errors, words, axis: errors.sum(axis) / words.sum(axis),
        paired=True,
        n_resamples=RESAMPLE_COUNT,
        batch=100,
        method="percentile",
    )
    print(result.confidence_interval)


@_declare_peer("pytrec_eval, scipy")
def run_pytrec_eval(qrels_path, *run_paths):
    """Every pair gets a t test and a bootstrap interval, as in the report of `compare`."""
    from itertools import combinations
    from pathlib import Path

    import numpy as np
    import pytrec_eval
    from scipy import stats

    with Path(qrels_path).open() as file:
        qrels = pytrec_eval.parse_qrel(file)
    evaluator, scores = pytrec_eval.RelevanceEvaluator(qrels, {"ndcg_cut.10"}), []
    for path in run_paths:
        with Path(path).open() as file:
            results = evaluator.evaluate(pytrec_eval.parse_run(file))
        scores.append(np.array([results[query]["ndcg_cut_10"] for query in qrels]))
    for baseline, candidate in combinations(scores, 2):
        differences = (candidate - baseline,)
        result = stats.bootstrap(
            differences, np.mean, n_resamples=RESAMPLE_COUNT, batch=100, method="percentile"
        )
        print(stats.ttest_rel(candidate, baseline).pvalue, result.confidence_interval)


@_declare_peer("pandas, evalica")
def run_evalica(path):
    """Point estimates only."""
    import evalica

    table = _read_csv(path)
    winners = {"model_a": evalica.Winner.X, "model_b": evalica.Winner.Y, "tie": evalica.Winner.Draw}
    print(evalica.bradley_terry(table.model_a, table.model_b, table.winner.map(winners)).scores)


@_declare_peer("rliable", is_legacy=True)
def run_rliable(path):
    import numpy as np
    from rliable import library, metrics

    scores = {
        model: group.pivot(index="seed", columns="task", values="score").to_numpy()
        for model, group in _read_csv(path).groupby("algorithm")
    }

    def run_bootstrap(count):
        print(
            library.get_interval_estimates(scores, lambda x: np.array([metrics.aggregate_iqm(x)]), reps=count)
        )

    _extrapolate_time(run_bootstrap, 1)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
