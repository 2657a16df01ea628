"""Multiple comparisons: the family-wise error rate and the coverage of the best set."""

from functools import partial

import numpy as np

import mlcompare
from benchmarks.calibration.populations import draw_latencies, draw_probabilities, draw_slices, name_models
from benchmarks.calibration.scenario import ALPHA, Scenario, Trial

_METRICS = ("accuracy", "f1", "mcc", "roc_auc", "log_loss")


def _summarize_family(comparisons):
    has_rejection = any(comparison.verdict in ("better", "worse") for comparison in comparisons)
    p_values = [comparison.p_value for comparison in comparisons if comparison.p_value]
    return {"any rejection": Trial(has_rejection, any(p_value < ALPHA for p_value in p_values))}


def _run_models_trial(model_count, rng, has_effect):
    table = draw_probabilities(rng, 500, [0] * (model_count - 1) + [0.25 * has_effect])
    return _summarize_family(mlcompare.compare(table, metric=_METRICS).comparisons)


def _draw_predictions(rng, truth, prevalence, recalls, f1_scores):
    false_positive_rates = (2 * recalls / f1_scores - 1 - recalls) * prevalence / (1 - prevalence)
    predictions = rng.random((len(recalls), len(truth))) < np.where(truth, recalls, false_positive_rates)
    return {"y_true": truth.astype(int), **name_models(predictions.astype(int))}


def _run_equal_f1_trial(prevalence, rng, has_effect):
    """30 models have an F1 of 0.7, at recalls from 0.55 to 0.98. With the effect, the last one has 0.85."""
    truth, recalls = rng.random(1000) < prevalence, np.linspace(0.55, 0.98, 30)[:, None]
    f1_scores = np.append([0.7] * 29, 0.85 if has_effect else 0.7)[:, None]
    table = _draw_predictions(rng, truth, prevalence, recalls, f1_scores)
    return _summarize_family(mlcompare.compare(table, metric="f1").comparisons)


def _run_latencies_trial(rng, has_effect):
    table = draw_latencies(rng, 500, [0] * 19 + [0.4 * has_effect])
    return _summarize_family(mlcompare.compare(table, metric="p90").comparisons)


def _run_slices_trial(rng, has_effect):
    result = mlcompare.compare(draw_slices(rng, 1.0 * has_effect), metric="accuracy", by="segment")
    return _summarize_family([comparison for comparison in result.comparisons if comparison.slice])


def _run_many_slices_trial(rng, has_effect):
    """Both models have an F1 of 0.7 in each slice, at recalls of 0.55 and 0.98. Slice 0 has the effect."""
    segments = np.arange(400 * 300) % 400
    truth, recalls = rng.random(len(segments)) < 0.3, np.array([[0.55], [0.98]])
    f1_scores = np.where(has_effect & (segments == 0), [[0.7], [0.9]], 0.7)
    predictions = _draw_predictions(rng, truth, 0.3, recalls, f1_scores)
    result = mlcompare.compare({"segment": segments, **predictions}, metric="f1", by="segment")
    return _summarize_family([comparison for comparison in result.comparisons if comparison.slice])


def _run_small_slices_trial(metric, rng, has_effect):
    """With the effect, the second model guesses in slice 0."""
    segments = np.arange(30 * 50) % 30
    table = draw_probabilities(rng, len(segments), (0, 0), prevalence=0.3)
    table["m1"] = np.where(has_effect & (segments == 0), rng.uniform(0, 0.6, len(segments)), table["m1"])
    result = mlcompare.compare({"segment": segments, **table}, metric=metric, by="segment")
    return _summarize_family([comparison for comparison in result.comparisons if comparison.slice])


def _run_best_set_trial(model_count, rng, has_effect):
    """Model m0 exceeds the other, equal models by 0.04 with the effect and by 1e-6 without it."""
    scores = 0.8 + 0.03 * rng.normal(size=(10, 1)) + 0.01 * rng.normal(size=(10, model_count))
    scores[:, 0] += 0.04 if has_effect else 1e-6
    best_set = mlcompare.compare({"seed": np.arange(10), **name_models(scores.T)}, metric="accuracy").best
    has_highest_mean = scores.mean(axis=0).argmax() == 0
    if has_effect:
        return {"best set": Trial(best_set == ("m0",), has_highest_mean)}
    return {"best set": Trial("m0" not in best_set, not has_highest_mean)}


SCENARIOS = [
    Scenario("families", "5 models, 5 metrics, 500 rows", 0.06, partial(_run_models_trial, 5)),
    Scenario(
        "families",
        "20 models, 5 metrics, 500 rows",
        0.06,
        partial(_run_models_trial, 20),
        trial_multiplier=0.15,
    ),
    *(
        Scenario(
            "families",
            f"30 models, f1, 1,000 rows, {prevalence:.0%} positive",
            0.06,
            partial(_run_equal_f1_trial, prevalence),
            trial_multiplier=0.15,
        )
        for prevalence in (0.4, 0.05)
    ),
    Scenario("families", "20 models, p90, 500 rows", 0.06, _run_latencies_trial, trial_multiplier=0.075),
    Scenario("families", "20 slices, accuracy", 0.06, _run_slices_trial),
    Scenario("families", "400 slices of 300 rows, f1", 0.06, _run_many_slices_trial, trial_multiplier=0.1),
    *(
        Scenario(
            "families",
            f"30 slices of 50 rows, {metric}",
            0.06,
            partial(_run_small_slices_trial, metric),
            trial_multiplier=0.1,
        )
        for metric in ("f1", "average_precision")
    ),
    Scenario("best", "3 models, 10 runs", 0.05, partial(_run_best_set_trial, 3), trial_multiplier=5),
    Scenario("best", "20 models, 10 runs", 0.05, partial(_run_best_set_trial, 20), trial_multiplier=2),
]
