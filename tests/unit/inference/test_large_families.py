import numpy as np
import pytest

import mlcompare
from benchmarks.calibration.populations import draw_probabilities
from mlcompare.report.views.methods_text import build_methods_text


@pytest.mark.parametrize("metric", ["f1", "average_precision"])
def test_large_family_resolves_every_clear_difference(metric):
    table = draw_probabilities(np.random.default_rng(0), 300, (*[0] * 14, 3))
    result = mlcompare.compare(table, metric=metric, resamples=400)
    assert result.settings.resamples == 10_000
    assert "extrapolated" in build_methods_text(result)[0]
    assert [c.verdict for c in result.comparisons if c.candidate == "m14"] == ["better"] * 14


@pytest.mark.parametrize(("gain", "is_resampled_again"), [(0, False), (3, True)])
def test_permutation_test_resamples_only_unresolved_comparisons_again(gain, is_resampled_again):
    table = draw_probabilities(np.random.default_rng(0), 60, (*[0] * 7, gain))
    result = mlcompare.compare(table, metric="brier", test="permutation", alpha=0.002)
    assert (result.settings.resamples > 10_000) == is_resampled_again
    assert [c.verdict == "better" for c in result.comparisons if c.candidate == "m7"] == [gain > 0] * 7


def test_gate_finds_the_collapsed_slice_among_hundreds():
    rng, segments = np.random.default_rng(0), np.arange(120 * 150) % 120
    truth = rng.integers(2, size=len(segments))
    baseline, candidate = (
        np.where(rng.random(len(truth)) < accuracy, truth, 1 - truth)
        for accuracy in (0.9, np.where(segments == 7, 0.4, 0.9))
    )
    table = {"segment": segments, "y_true": truth, "baseline": baseline, "candidate": candidate}
    rules = mlcompare.gate(table, metric="f1", by="segment", max_drop="2pp").gate.rules
    assert [rule.slice for rule in rules if rule.outcome == "fail"] == [{"segment": "7"}]
