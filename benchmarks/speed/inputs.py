"""Seeded input files. Each `generate_` function takes (rng, size) and returns tables by file name."""

import io

import duckdb
import numpy as np
import polars as pl
from isal import igzip

from benchmarks.calibration.corpora import draw_rankings, draw_segments
from benchmarks.calibration.populations import (
    draw_latencies,
    draw_probabilities,
    draw_regression,
    name_models,
)


def _generate_scores(rng, key, row_count, model_count):
    row_means = rng.uniform(0.6, 0.9, (row_count, 1))
    scores = row_means + np.linspace(0, 0.02, model_count) + 0.01 * rng.normal(size=(row_count, model_count))
    return {"in.csv": pl.DataFrame({key: np.arange(row_count), **name_models(scores.round(5).T)})}


def generate_folds(rng, row_count):
    return _generate_scores(rng, "fold", row_count, 2)


def generate_grid_search(rng, model_count):
    return _generate_scores(rng, "fold", 100, model_count)


def generate_datasets(rng, row_count):
    return _generate_scores(rng, "dataset", row_count, 100 if row_count >= 100 else 5)


def generate_item_scores(rng, row_count):
    return _generate_scores(rng, "id", row_count, 2)


def generate_labels(rng, row_count, class_count=2, model_count=2):
    truth = rng.integers(class_count, size=row_count)
    predictions = (
        np.where(rng.random(row_count) < 0.8, truth, rng.integers(class_count, size=row_count))
        for _ in range(model_count)
    )
    return {"in.csv": pl.DataFrame({"y_true": truth, **name_models(predictions)})}


def generate_probabilities(rng, row_count):
    return {"in.csv": pl.DataFrame(draw_probabilities(rng, row_count, (0, 0.02), prevalence=0.3))}


def generate_regression(rng, row_count):
    return {"in.csv": pl.DataFrame(draw_regression(rng, row_count, (0, 0.01), df=5))}


def generate_label_models(rng, model_count):
    return generate_labels(rng, 2000, model_count=model_count)


def generate_unequal_models(rng, model_count):
    """Accuracies from 75% to 90%, so that half of the pairs differ significantly."""
    truth = rng.integers(2, size=2000)
    is_correct = rng.random((model_count, len(truth))) < np.linspace(0.75, 0.9, model_count)[:, None]
    return {"in.csv": pl.DataFrame({"y_true": truth, **name_models(np.where(is_correct, truth, 1 - truth))})}


def generate_votes(rng, vote_count, model_count=100):
    names, strengths = (
        np.array([f"model-{index}" for index in range(model_count)]),
        rng.normal(0, 0.5, model_count),
    )
    first = rng.integers(model_count, size=vote_count)
    second = (first + rng.integers(1, model_count, vote_count)) % model_count
    margins = strengths[first] - strengths[second] + rng.logistic(size=vote_count)
    winners = np.array(["model_b", "tie", "model_a"])[np.digitize(margins, [-0.3, 0.3])]
    return {"in.csv": pl.DataFrame({"model_a": names[first], "model_b": names[second], "winner": winners})}


def generate_task_runs(rng, task_count):
    """6 algorithms with 10 runs on each task."""
    algorithms, seeds, tasks = np.indices((6, 10, task_count)).reshape(3, -1)
    scores = rng.lognormal(rng.normal(-1, 1, task_count)[tasks] + algorithms / 10, 0.4)
    table = pl.DataFrame({"algorithm": algorithms, "task": tasks, "seed": seeds, "score": scores})
    return {
        "in.csv": table.with_columns(
            algorithm=pl.format("agent{}", "algorithm"), task=pl.format("game{}", "task")
        )
    }


def generate_oversized_gzip(rng, gigabytes):
    """Probabilities, which are slow to decompress."""
    text = generate_probabilities(rng, 1_000_000)["in.csv"].write_csv(float_precision=6).encode()
    header, rows = text.split(b"\n", 1)
    buffer = io.BytesIO()
    with igzip.open(buffer, "wb") as stream:
        stream.writelines([header + b"\n", *[rows] * (gigabytes * 2**30 // len(rows) + 1)])
    return {"in.csv.gz": buffer.getvalue()}


def generate_latencies(rng, row_count):
    return {"in.csv": pl.DataFrame(draw_latencies(rng, row_count, (0, 0.01)))}


def generate_gate_files(rng, row_count, slice_count=20, user_count=None, id_width=9):
    """Generate two files with different row orders, with segments and, unless `user_count` is 0, users."""
    table = generate_probabilities(rng, row_count)["in.csv"].with_columns(
        id="r" + pl.int_range(pl.len()).cast(pl.String).str.zfill(id_width),
        user_id=rng.integers(user_count or row_count // 20, size=row_count),
        segment="s" + pl.Series(rng.integers(slice_count, size=row_count)).cast(pl.String),
    )
    keys = ("id", "segment") if user_count == 0 else ("id", "user_id", "segment")
    return {
        name: table.select(*keys, "y_true", score=model)[rng.permutation(row_count)]
        for name, model in (("baseline.csv", "m0"), ("candidate.csv", "m1"))
    }


def generate_wide_jsonl(rng, row_count):
    padding = {f"field{index}": pl.lit(f"some words of field {index} " * 3) for index in range(100)}
    ids = np.arange(row_count)
    return {
        name: pl.DataFrame({"id": ids, "accuracy": rng.random(row_count)}).with_columns(**padding)
        for name in ("baseline.jsonl", "candidate.jsonl")
    }


def generate_gbk_labels(rng, row_count):
    table = generate_labels(rng, row_count)["in.csv"].select(pl.all().replace_strict({0: "正常", 1: "异常"}))
    return {"in.csv": table.rename({"y_true": "真实标签"}).write_csv().encode("gbk")}


def generate_groups(rng, row_count):
    models = np.array(["a", "b", "c"])[rng.integers(3, size=row_count)]
    return {"in.csv": pl.DataFrame({"model": models, "accuracy": rng.normal(0.8, 0.02, row_count)})}


def generate_counts(rng, row_count):
    categories = [f"c{index}" for index in range(row_count)]
    observed = rng.multinomial(100 * row_count, [1 / row_count] * row_count)
    return {"in.csv": pl.DataFrame({"category": categories, "observed": observed}).with_columns(expected=100)}


def _repeat_label_chunk(rng, row_count):
    chunk = generate_labels(rng, 1_000_000)["in.csv"].cast(pl.Int8)
    return pl.concat([chunk.lazy()] * (row_count // len(chunk)))


def generate_large_probabilities(rng, row_count):
    chunk = generate_probabilities(rng, 1_000_000)["in.csv"].cast({"y_true": pl.Int8})
    return {"in.parquet": pl.concat([chunk.lazy()] * (row_count // len(chunk)))}


def generate_parquet_directory(rng, row_count):
    return {f"in/part-{index}.parquet": _repeat_label_chunk(rng, row_count // 10) for index in range(10)}


def generate_database(rng, row_count):
    return {"in.duckdb": _repeat_label_chunk(rng, row_count)}


def generate_json_array(rng, row_count):
    return {"in.json": generate_labels(rng, row_count)["in.csv"].with_row_index("id").write_json().encode()}


def format_lines(lines):
    return "".join(f"{line}\n" for line in lines).encode()


def _format_fields(table, *fields):
    return table.select(fields).write_csv(include_header=False, separator=" ").encode()


def format_qrels(rankings):
    return _format_fields(
        rankings.filter(pl.col("relevance") > 0), "query", pl.lit(0), "document", "relevance"
    )


def format_run(rankings, model):
    ranks = pl.int_range(1, pl.len() + 1).over("query").alias("rank")
    fields = "query", pl.lit("Q0"), "document", ranks, model, pl.lit(model).alias("tag")
    return _format_fields(rankings.sort("query", model, descending=[False, True]), *fields)


def generate_text_files(rng, segment_count):
    """Segments have about 20 words, and end in a full stop."""
    table = draw_segments(rng, segment_count, {"m0": 0.2, "m1": 0.19}, median_length=17)
    return {f"{name}.txt": format_lines(f"{line}." for line in lines) for name, lines in table.items()}


def generate_trec_runs(rng, depth):
    """10 runs of 1,000 queries, with `depth` documents each."""
    signals = {f"m{index}": 1 + index / 50 for index in range(10)}
    rankings = pl.DataFrame(draw_rankings(rng, 1000, signals, depth))
    rankings = rankings.with_columns(document=pl.format("doc{}", 7919 * pl.col("query") + pl.col("document")))
    return {"qrels.txt": format_qrels(rankings), **{f"{m}.txt": format_run(rankings, m) for m in signals}}


def generate_no_files(_rng, _size):
    return {}


def write_inputs(tables, directory):
    """Write `tables` under `directory`, and return the command-line arguments that name them."""
    for name, table in tables.items():
        path = directory / name
        path.parent.mkdir(exist_ok=True)
        if isinstance(table, bytes):
            path.write_bytes(table)
        elif path.suffix == ".csv":
            table.lazy().sink_csv(path, float_precision=6)
        elif path.suffix == ".duckdb":
            with duckdb.connect(path) as connection:
                connection.from_arrow(table.collect()).create("predictions")
        elif path.suffix == ".jsonl":
            table.lazy().sink_ndjson(path)
        else:
            table.lazy().sink_parquet(path)
    return list(dict.fromkeys(name.split("/")[0] for name in tables))
