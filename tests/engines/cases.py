"""Tables and calls on which every engine must agree with a loaded CSV file."""

import numpy as np
import polars as pl

ROW_COUNT = 3000


def generate_rows():
    rng = np.random.default_rng(7)
    truth, users = rng.integers(2, size=ROW_COUNT), rng.integers(60, size=ROW_COUNT)
    amounts, effects = rng.gamma(4, 5, ROW_COUNT) + 1, rng.normal(0, 0.5, 60)[users]
    columns = {
        "id": [f"r{index}" for index in range(ROW_COUNT)],
        "user_id": users,
        "segment": rng.choice(["a", "it's", "x\\y"], ROW_COUNT),
        "y_true": truth,
        "amount": amounts,
        "fold": np.arange(ROW_COUNT) % 5,
        "task": np.repeat(["arc", "mmlu", "piqa"], [500, 1500, 1000]),
        "animal": np.array(["cat", "d'o\\g", "eel"])[species := rng.integers(3, size=ROW_COUNT)],
    }
    for model, skill in (("old", 1.0), ("new", 1.1 + effects)):
        probabilities = 1 / (1 + np.exp(-(2 * truth - 1) * skill - rng.normal(size=ROW_COUNT)))
        logits = np.exp(rng.normal(size=(ROW_COUNT, 3)) + np.eye(3)[species] * np.reshape(skill, (-1, 1)))
        columns |= {
            f"{model}_probability": probabilities,
            f"{model}_label": (probabilities > 0.5).astype(int),
            f"{model}_amount": amounts * np.exp(rng.normal(0, 0.2, ROW_COUNT) / (1 + skill**2)),
            f"{model}_score": np.where(truth, probabilities, 1 - probabilities),
        }
        for name, shares in zip(["cat", "d'o\\g", "eel"], logits.T / logits.sum(axis=1), strict=True):
            columns[f"{model}_proba_{name}"] = shares
    return pl.DataFrame(columns)


ROWS = generate_rows()


def select_wide(output, *shared, **renamed):
    return {"results": ROWS.select(*shared, **renamed, old=f"old_{output}", new=f"new_{output}")}


def select_files(output, header, *shared, **renamed):
    frames = {m: ROWS.select("id", *shared, **renamed, **{header: f"{m}_{output}"}) for m in ("old", "new")}
    return frames | {"new": frames["new"].sample(fraction=1, shuffle=True, seed=1)}


def change_last(frames, change):
    name = [*frames][-1]
    return frames | {name: change(frames[name])}


def set_cells(frames, header, value, rows=(1500,)):
    cells = pl.when(pl.int_range(pl.len()).is_in(rows)).then(pl.lit(value)).otherwise(header).alias(header)
    return change_last(frames, lambda frame: frame.with_columns(cells))


LABELS = select_wide("label", "id", "y_true")
PROBABILITIES = select_wide("probability", "y_true")
AMOUNTS = select_wide("amount", y_true="amount")
SCORES = select_wide("score", "id")
SCORE_FILES = select_files("score", "accuracy")
LABEL_FILES = select_files("label", "pred", "y_true", "segment")
AMOUNT_FILES = select_files("amount", "pred", y_true="amount")
CLASS_FILES = {
    m: ROWS.select("id", pl.col(f"^{m}_proba_.*$").name.map(lambda name: name[4:]), y_true="animal")
    for m in ("old", "new")
}
LONG = {"results": pl.concat(frame.with_columns(model=pl.lit(m)) for m, frame in SCORE_FILES.items())}
SEGMENT_FILES = select_files("amount", "pred", "segment", y_true="amount")
TASK_FILES = {  # the ids restart in each task
    model: frame.with_columns(id=pl.col("id").rank().over("task").cast(pl.Int64))
    for model, frame in select_files("score", "accuracy", "task").items()
}
REGRESSION_METRICS = ["mae", "rmse", "mape", "smape", "rmsle", "pinball@0.9"]
REGRESSION_METRICS += ["mean_poisson_deviance", "mean_gamma_deviance"]

CASES = {
    "labels": ("compare", LABELS, {"metric": ["accuracy", "f1"]}),
    "label files": ("gate", LABEL_FILES, {"by": "segment", "max_drop": "2pp"}),
    "threshold": ("compare", PROBABILITIES, {"metric": "accuracy", "threshold": 0.3}),
    "one class score": (
        "compare",
        select_files("probability", "proba_1", "y_true", latency="amount", cost="old_amount"),
        {"metric": "f1"},
    ),
    "probabilities": ("compare", PROBABILITIES, {"metric": ["log_loss", "brier"]}),
    "negative class": ("compare", PROBABILITIES, {"metric": "log_loss", "positive": 0}),
    "classes": ("compare", CLASS_FILES, {"metric": ["log_loss", "brier", "accuracy"]}),
    "regression": ("compare", AMOUNTS, {"metric": REGRESSION_METRICS}),
    "regression files": ("gate", AMOUNT_FILES, {"max_drop": "5%"}),
    "clusters and slices": (
        "compare",
        select_wide("score", "id", "user_id", "segment"),
        {"cluster": "user_id", "by": "segment", "margin": 0.05},
    ),
    "undeclared clusters": ("compare", select_wide("score", "id", shop="user_id"), {"model": ["old", "new"]}),
    "where": ("compare", select_wide("score", "id", "segment"), {"where": "segment=it's"}),
    "long": ("gate", LONG, {"max_drop": "1pp", "floor": 0.6}),
    "dropped": ("compare", set_cells(SCORES, "new", float("nan"), range(1400, 1450)), {"missing": "drop"}),
    "absent rows": ("gate", change_last(SCORE_FILES, lambda f: f.head(2900)), {"missing": "drop"}),
    "absent baseline": ("gate", LABEL_FILES | {"old": LABEL_FILES["old"].head(2900)}, {"missing": "worst"}),
    "worst error": ("compare", change_last(AMOUNT_FILES, lambda f: f.head(2990)), {"missing": "worst"}),
    "identical": ("gate", change_last(SCORE_FILES, lambda _: SCORE_FILES["old"]), {"max_drop": 0.01}),
    "offset": ("compare", {"results": SCORES["results"].with_columns(pl.col("old", "new") + 1e6)}, {}),
    "null ids": ("compare", set_cells(SCORE_FILES, "id", None, (1500, 1501)), {"missing": "drop"}),
    "composite key": (
        "compare",
        select_files("score", "accuracy", item=pl.col("user_id") * 100),
        {"id": ["id", "item"]},
    ),
    "three models": (
        "compare",
        {"results": SCORES["results"].with_columns(third=pl.col("old") ** 1.01)},
        {"model": ["old", "new", "third"], "baseline": "third"},
    ),
    "ratio": (
        "compare",
        select_files("label", "errors", words=pl.col("user_id") % 5 + 1),
        {"metric": "ratio:errors/words"},
    ),
    "ratings": (
        "compare",
        {"results": SCORES["results"].with_columns((pl.col("old", "new") * 5).ceil())},
        {},
    ),
    "undefined": ("compare", set_cells(AMOUNTS, "y_true", 0.0), {"metric": "mape"}),
    "constant gap": ("compare", {"results": SCORES["results"].with_columns(new=pl.col("old") + 0.125)}, {}),
    "top k": ("gate", CLASS_FILES, {"metric": "top2_accuracy", "max_drop": "2pp"}),
    "worst top k": (
        "compare",
        change_last(CLASS_FILES, lambda f: f.head(2990)),
        {"metric": "top2_accuracy", "missing": "worst"},
    ),
    "folds": ("compare", select_wide("amount", "id", "fold", y_true="amount"), {"metric": ["rmse", "mae"]}),
    "fold files": ("gate", select_files("label", "pred", "y_true", "fold"), {"max_drop": "2pp"}),
    "constant seed": ("gate", select_files("score", "accuracy", seed=0), {"max_drop": "2pp"}),
    "tasks": ("gate", TASK_FILES, {"max_drop": "2pp"}),
    "task scores": ("compare", select_wide("score", "id", "task"), {"margin": 0.01}),
    "clustered tasks": ("compare", select_wide("score", "id", "task", "user_id"), {"cluster": "user_id"}),
    "task labels": ("compare", select_wide("label", "id", "task", "y_true"), {"metric": ["accuracy", "f1"]}),
    "ranked tasks": ("compare", TASK_FILES, {"aggregate": "ranks"}),
    "many models": (
        "compare",
        {"results": ROWS.select("id", **{f"m{i}": pl.col("old_score") ** (1 + i / 9) for i in range(14)})},
        {},
    ),
    "uninformative": ("compare", select_wide("probability", y_true=pl.col("fold") % 2), {"metric": "brier"}),
    "inverted": ("compare", select_wide("probability", y_true=1 - pl.col("y_true")), {"metric": "brier"}),
    "yes and no": (
        "compare",
        select_wide("probability", y_true=pl.col("y_true").replace_strict({0: "no", 1: "yes"})),
        {"metric": "brier"},
    ),
    "integer ids": (
        "gate",
        {
            m: f.head(2950).with_columns(pl.col("id").str.slice(1).cast(pl.Int64))
            for m, f in SCORE_FILES.items()
        },
        {"missing": "drop"},
    ),
    "decimal ids": (
        "compare",
        {
            m: f.with_columns(pl.col("id").str.replace("r", "9" * 20).cast(pl.Decimal(38, 0)))
            for m, f in SCORE_FILES.items()
        },
        {},
    ),
    "headers": (
        "compare",
        {'my "results"; --': LABELS["results"].rename({"old": "model v1.2", "new": 'a"; DROP `x` --'})},
        {},
    ),
}
# The bootstrap of these draws other resamples from totals than from rows.


def take_logarithms(frames):
    """The squared errors of the amounts are too skewed for the bootstrap of pseudo-rows."""
    return {name: frame.with_columns(pl.col(pl.Float64).log()) for name, frame in frames.items()}


LOG_AMOUNTS = take_logarithms(AMOUNTS)
RESAMPLED_CASES = {
    "r2": ("compare", LOG_AMOUNTS, {"metric": ["r2", "explained_variance", "mae"]}),
    "r2 with an offset": ("compare", {"results": LOG_AMOUNTS["results"] + 1e7}, {"metric": "r2"}),
    "r2 slices": (
        "gate",
        take_logarithms(change_last(SEGMENT_FILES, lambda f: f.with_columns(pl.col("pred") * 1.1))),
        {"metric": "r2", "by": "segment", "max_drop": 0.01, "floor": 0.5},
    ),
    "r2 clusters": (
        "compare",
        select_wide("amount", "id", shop="user_id", y_true="amount"),
        {"metric": "r2", "cluster": "shop"},
    ),
    "r2 folds": ("compare", select_wide("amount", "id", "fold", y_true="amount"), {"metric": "r2"}),
    "task errors": (
        "compare",
        take_logarithms(select_wide("amount", "id", "task", y_true="amount")),
        {"metric": ["r2", "rmse"]},
    ),
    "identical r2": (
        "gate",
        change_last(AMOUNT_FILES, lambda _: AMOUNT_FILES["old"]),
        {"metric": "r2", "max_drop": 0.01},
    ),
    "rounded r2": (
        "compare",
        {"results": AMOUNTS["results"].with_columns(new=pl.col("old").round(5))},
        {"metric": "r2"},
    ),
    "skill": ("compare", PROBABILITIES, {"metric": ["d2_log_loss_score", "d2_brier_score"]}),
    "ece": ("compare", PROBABILITIES, {"metric": ["ece", "ece@5", "accuracy"], "positive": 0}),
    "class skill": ("compare", CLASS_FILES, {"metric": ["d2_brier_score", "ece", "top2_accuracy"]}),
    "ratio of counts": (
        "compare",
        {
            "results": ROWS.select(
                "id",
                (pl.col("old_amount", "new_amount") * 5).cast(pl.Int64).name.replace("amount", "errors"),
                words=pl.int_range(pl.len()) % 150 + 900,
            )
        },
        {"metric": "ratio:errors/words"},
    ),
    "ratio of floats": (
        "gate",
        select_files("amount", "cost", hours="amount"),
        {"metric": "ratio:cost/hours", "max_drop": "5%"},
    ),
}
DEFECTS = {
    "duplicate id": (set_cells(SCORES, "id", "r7"), {}, 'duplicate value.* "r7"'),
    "duplicate id in a join": (set_cells(LABEL_FILES, "id", "r7"), {}, 'duplicate value.* "r7"'),
    "missing values": (set_cells(SCORES, "new", None, (1500, 1501)), {}, "2 such cells"),
    "infinity": (set_cells(SCORES, "new", float("inf")), {}, "cannot be compared|not a finite number"),
    "absent rows": (change_last(SCORE_FILES, lambda f: f.head(2900)), {}, "is missing 100 values of the key"),
    "score out of bounds": (set_cells(SCORE_FILES, "accuracy", 1.6), {}, '"1.6"'),
    "probability out of bounds": (set_cells(PROBABILITIES, "new", -0.25), {"metric": "brier"}, '"-0.25"'),
    "probabilities do not sum": (set_cells(CLASS_FILES, "proba_cat", 1.0), {"metric": "brier"}, "sum to"),
    "other truth": (set_cells(LABEL_FILES, "y_true", 2), {}, "differs between .* on 1 row"),
    "other continuous truth": (set_cells(AMOUNT_FILES, "y_true", 0.5), {}, "differs between .* on 1 row"),
    "other question": (
        set_cells(select_files("score", "accuracy", question=pl.col("segment") + "?"), "question", "why?"),
        {},
        '"question" differs between .* on 1 row',
    ),
}
