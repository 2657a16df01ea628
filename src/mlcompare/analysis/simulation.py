"""Monte Carlo estimates of the type I and type II error rates of each test."""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import product

import numpy as np

from mlcompare.analysis.power_assumptions import PowerAssumptions, compute_max_gain
from mlcompare.diagnostics import Diagnostic, DiagnosticCode
from mlcompare.errors import InputError
from mlcompare.limits import enforce_limit
from mlcompare.options import Options
from mlcompare.records import define_record
from mlcompare.results import simulation as results
from mlcompare.results.base import Provenance
from mlcompare.stats.binomial import compute_proportion_interval
from mlcompare.stats.multiplicity import adjust_p_values
from mlcompare.stats.power import DEFAULT_POWER, solve_detectable_effect
from mlcompare.stats.simulation import (
    MAX_GENERATED_ROWS,
    MAX_RESAMPLED_ROWS,
    BinaryGenerator,
    NormalGenerator,
)
from mlcompare.stats.t_tests import Moments, run_mean_test

_NEGLIGIBLE_DZ = 0.01
_NEGLIGIBLE_DZ_SIZES = (100, 1000, 10_000, 100_000, 1_000_000)
_FAMILY_SIZES = (1, 2, 5, 10, 20, 50)
_FAMILY_ROW_COUNT = 30
_DEFAULT_SIZES = frozendict(folds=10, runs=10, datasets=20, samples=200)
# Each table and sample size has its own random stream, so adding a size changes no other result.
_NULL_STREAM, _EFFECT_STREAM, _NEGLIGIBLE_DZ_STREAM, _FAMILY_STREAM = range(4)


def run_simulation(options: Options) -> results.SimulationResult:
    assumptions = PowerAssumptions.from_options(options, options.sd, options.disagreement, "folds")
    values, simulator = assumptions.values, Simulator(assumptions, options)
    default_size = values.folds or (1000 if values.disagreement else _DEFAULT_SIZES[values.rows_are])
    # Uncorrected tests are most anti-conservative on repeated cross-validation, so add 10 repeats.
    sizes = options.n or (default_size, *([10 * values.folds] if values.folds else []))
    if values.rows_are == "datasets":
        enforce_limit("--n", max(sizes), MAX_GENERATED_ROWS, "For more rows, use --rows samples.")
    effect, alpha = options.effect, options.alpha
    gain = assumptions.resolve_effect(effect) if effect else _select_gain(assumptions, sizes[0], alpha)
    if gain <= 0:
        raise InputError(f"--effect {effect} must be above zero. The null hypothesis is always simulated.")
    return results.SimulationResult(
        command="simulate",
        assumptions=values,
        effect=gain,
        alpha=alpha,
        trials=int(options.trials),
        error_rates=tuple(rates for n in sizes for rates in simulator.estimate_error_rates(n, gain)),
        trivial_dz=_NEGLIGIBLE_DZ,
        growth=tuple(map(simulator.estimate_sample_size_effect, _NEGLIGIBLE_DZ_SIZES)),
        multiplicity=tuple(simulator.estimate_family_wise_rates()),
        notes=(*assumptions.diagnostics, *_diagnose_generator(assumptions, max(sizes))),
        provenance=Provenance(options.seed, ()),
    )


@define_record
class Simulator:
    assumptions: PowerAssumptions
    options: Options

    def estimate_error_rates(self, n: int, gain: float) -> Iterator[results.ErrorRates]:
        """Yield the rates of each test, starting with the primary test."""
        false_positives, true_positives = self._count_rejections(n, 0.0), self._count_rejections(n, gain)
        # A single pass has no repeats, so the published test is its primary test.
        primary_test = key if (key := self.assumptions.values.test) in false_positives else "corrected_t"
        power = self.assumptions.power_model.compute_power(n, gain, self.options.alpha)
        for test in sorted(false_positives, key=lambda test: test != primary_test):
            yield results.ErrorRates(
                test=test,
                n=n,
                type_1=self._estimate_rate(false_positives[test]),
                type_2=self._estimate_rate(self.options.trials - true_positives[test]),
                forecast_power=power if test == primary_test else None,
            )

    def estimate_sample_size_effect(self, n: int) -> results.SampleSizeEffect:
        rng = np.random.default_rng([self.options.seed, _NEGLIGIBLE_DZ_STREAM, n])
        samples = list(NormalGenerator(1.0).draw_moments(n, _NEGLIGIBLE_DZ, self.options.trials, rng))
        p_values = np.array([_compute_p_value(moments) for moments in samples])
        return results.SampleSizeEffect(
            n=n,
            significant=self._estimate_rate(int(np.count_nonzero(p_values < self.options.alpha))),
            median_p=float(np.median(p_values)),
            cohens_dz=float(np.mean([moments.mean / moments.sd for moments in samples])),
        )

    def estimate_family_wise_rates(self) -> Iterator[results.FamilyWiseErrorRate]:
        rng = np.random.default_rng([self.options.seed, _FAMILY_STREAM, _FAMILY_ROW_COUNT])
        alpha, corrections = self.options.alpha, ("none", "bonferroni")
        counts: Counter[tuple[int, str]] = Counter()
        for trial_number in range(1, self.options.trials + 1):
            samples = NormalGenerator(1.0).draw_moments(_FAMILY_ROW_COUNT, 0, _FAMILY_SIZES[-1], rng)
            p_values = [_compute_p_value(moments) for moments in samples]
            for size, correction in product(_FAMILY_SIZES, corrections):
                counts[size, correction] += min(adjust_p_values(p_values[:size], correction)) < alpha
            self._report_progress("Multiple comparisons", trial_number)
        for size in _FAMILY_SIZES:
            uncorrected, adjusted = (self._estimate_rate(counts[size, name]) for name in corrections)
            yield results.FamilyWiseErrorRate(comparisons=size, uncorrected=uncorrected, bonferroni=adjusted)

    def _count_rejections(self, n: int, gain: float) -> Counter[str]:
        """Count rejections per test. With a nonzero `gain`, only those in the correct direction count."""
        values, alpha = self.assumptions.values, self.options.alpha
        design = self.assumptions.design
        normal_generator = NormalGenerator(values.sd or 1.0, design.variance_floor, design.max_effective_size)
        generator = BinaryGenerator(values.disagreement) if values.disagreement else normal_generator
        rng = np.random.default_rng([self.options.seed, _EFFECT_STREAM if gain > 0 else _NULL_STREAM, n])
        counts: Counter[str] = Counter()
        for trial_number, trial in enumerate(generator.run_trials(n, gain, self.options.trials, rng), 1):
            for test, result in trial.items():
                counts[test] += bool(result and result.p_value < alpha and (not gain or result.direction > 0))
            self._report_progress(f"{'Type II error' if gain else 'Type I error'}, n = {n:,}", trial_number)
        return counts

    def _estimate_rate(self, count: int) -> results.Rate:
        rate, trials = count / self.options.trials, self.options.trials
        standard_error = math.sqrt(rate * (1 - rate) / trials)
        return results.Rate(rate, standard_error, compute_proportion_interval(count, trials, 0.05))

    def _report_progress(self, label: str, trial_number: int) -> None:
        if self.options.progress and (trial_number % 100 == 0 or trial_number == self.options.trials):
            self.options.progress(label, trial_number, self.options.trials)


def _select_gain(assumptions: PowerAssumptions, n: int, alpha: float) -> float:
    """Round the primary test's minimum detectable effect, at which the tests differ in power."""
    limit = compute_max_gain(assumptions.values)
    gain = solve_detectable_effect(assumptions.power_model, n, alpha, 0.0, DEFAULT_POWER, limit)
    return min(float(f"{gain or assumptions.values.sd or limit:.2g}"), limit)


def _diagnose_generator(assumptions: PowerAssumptions, max_size: int) -> Iterator[Diagnostic]:
    if assumptions.values.disagreement:
        return
    message = "Differences are drawn from a normal distribution."
    if assumptions.design.variance_floor:
        message += " The folds are correlated exactly as the primary test assumes. With real learners the"
        message += " type I error rates can be higher or lower."
    yield Diagnostic(DiagnosticCode.NORMAL_ASSUMED, message)
    if max_size > MAX_RESAMPLED_ROWS:
        limits = f"{MAX_RESAMPLED_ROWS:,} rows, and the rank and sign tests up to {MAX_GENERATED_ROWS:,}"
        yield Diagnostic(DiagnosticCode.TESTS_SKIPPED, f"The bootstrap is simulated up to {limits}.")


def _compute_p_value(moments: Moments) -> float:
    return result.p_value if (result := run_mean_test(moments)) else 1.0
