"""Simulated experiments with a known true effect, analyzed by the same tests as real data."""

import math
from collections.abc import Iterator
from functools import cache

import numpy as np
from numpy.random import Generator

from mlcompare.records import define_record
from mlcompare.stats import mcnemar
from mlcompare.stats.binomial import compute_sign_p_value
from mlcompare.stats.bootstrap_intervals import run_percentile_test
from mlcompare.stats.inference_result import InferenceResult
from mlcompare.stats.t_tests import Moments, run_mean_test
from mlcompare.stats.wilcoxon import run_signed_rank_test

MAX_GENERATED_ROWS = 5000  # for more rows, only the mean and SD are drawn, which are sufficient for t tests
MAX_RESAMPLED_ROWS = 1000
_RESAMPLE_COUNT = 1000

type TrialResults = dict[str, InferenceResult | None]  # by test key


@define_record
class NormalGenerator:
    """Normal differences. Folds share an error term, such that the default test has the correct variance."""

    sd: float
    test_to_train_ratio: float = 0.0
    max_effective_size: float = math.inf  # of repeated cross-validation

    def draw_moments(self, n: int, effect: float, trial_count: int, rng: Generator) -> Iterator[Moments]:
        standard_error = self.sd * math.sqrt(1 / n + self._compute_shared_variance(n))
        means = effect + standard_error * rng.standard_normal(trial_count)
        sds = self.sd * np.sqrt(rng.chisquare(n - 1, trial_count) / (n - 1))
        return (Moments(n, mean, sd) for mean, sd in zip(means.tolist(), sds.tolist(), strict=True))

    def run_trials(self, n: int, effect: float, trial_count: int, rng: Generator) -> Iterator[TrialResults]:
        if n > MAX_GENERATED_ROWS:
            yield from map(self._run_t_tests, self.draw_moments(n, effect, trial_count, rng))
            return
        weights, tolerances, compute_p_value = np.ones(n), np.zeros(n), cache(compute_sign_p_value)
        # All trials use the same resamples, as all input files do for a given seed.
        resamples = rng.multinomial(n, weights / n, _RESAMPLE_COUNT) / n if n <= MAX_RESAMPLED_ROWS else None
        for _ in range(trial_count):
            shared_error = math.sqrt(self._compute_shared_variance(n)) * rng.standard_normal()
            differences = effect + self.sd * (shared_error + rng.standard_normal(n))
            moments, wins = Moments.from_values(differences, weights), int(np.count_nonzero(differences > 0))
            results = self._run_t_tests(moments)
            results["wilcoxon"] = run_signed_rank_test(
                differences, tolerances, weights, include_estimate=False
            )
            results["sign"] = InferenceResult(wins - n / 2, compute_p_value(wins, n - wins))
            if resamples is not None:
                results["bootstrap"] = run_percentile_test(moments.mean, resamples @ differences)
            yield results

    def _compute_shared_variance(self, n: float) -> float:
        return self.test_to_train_ratio + max(1 / self.max_effective_size - 1 / n, 0)

    def _run_t_tests(self, moments: Moments) -> TrialResults:
        results: TrialResults = {}
        if moments.n > self.max_effective_size:
            results["repeated_cv_t"] = run_mean_test(moments, self._compute_shared_variance(moments.n))
        if self.test_to_train_ratio:
            results["corrected_t"] = run_mean_test(moments, self.test_to_train_ratio)
        return results | {"t": run_mean_test(moments)}


@define_record
class BinaryGenerator:
    disagreement: float

    def run_trials(self, n: int, effect: float, trial_count: int, rng: Generator) -> Iterator[TrialResults]:
        discordant_counts = rng.binomial(n, self.disagreement, trial_count)
        win_counts = rng.binomial(discordant_counts, (1 + effect / self.disagreement) / 2)
        for wins, losses in zip(win_counts.tolist(), (discordant_counts - win_counts).tolist(), strict=True):
            yield {
                "mcnemar_exact": mcnemar.run_exact_test(wins, losses, n),
                "mcnemar_chi2": mcnemar.run_chi_square_test(wins, losses, n),
                "mcnemar_midp": mcnemar.run_mid_p_test(wins, losses, n),
            }
