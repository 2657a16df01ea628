"""Every hypothesis test, each as one `HypothesisTest` that binds a `stats` function to a contrast."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from mlcompare.arrays import FloatArray, IntArray
from mlcompare.designs.clustered import ClusteredDesign
from mlcompare.designs.design import Design
from mlcompare.designs.independent import INDEPENDENT_SAMPLES, IndependentDesign
from mlcompare.designs.resampled import ResampledDesign
from mlcompare.inference import projections, rank_tests
from mlcompare.inference.contrasts import (
    Contrast,
    OneSampleContrast,
    PairedContrast,
    TwoSampleContrast,
)
from mlcompare.inference.estimates import ModelEstimates
from mlcompare.inference.model_intervals import compute_model_interval
from mlcompare.inference.resampling_tests import run_bootstrap_test, run_permutation_test
from mlcompare.records import define_record
from mlcompare.results.base import Interval
from mlcompare.scoring.metric import RocArea
from mlcompare.stats import mcnemar
from mlcompare.stats.binomial import run_sign_test
from mlcompare.stats.delong import MAX_SMALL_CLASS_SIZE, run_delong_test, run_mover_test
from mlcompare.stats.inference_result import InferenceResult, scale_interval, unite_intervals
from mlcompare.stats.permutation import run_constant_difference_test
from mlcompare.stats.t_tests import run_five_by_two_f_test, run_five_by_two_t_test, run_t_test
from mlcompare.stats.two_sample import run_mann_whitney_test

_MAX_RANKED_ROWS = 10_000_000  # after expanding frequency weights


@define_record(eq=False)
class HypothesisTest[C: Contrast]:
    key: str  # in `methods.METHODS` and in the JSON report
    contrast_type: type[C]
    run_test: Callable[[C], InferenceResult | None]  # None if undefined, as t is on a constant difference
    precondition: Callable[[C], bool] = lambda _: True
    project_sample_size: Callable[[C, InferenceResult], projections.Projection] = projections.project_rows
    can_reach_alpha: Callable[[C], bool] = lambda _: True
    is_rank_test: bool = False  # insensitive to the magnitude of a difference

    def is_applicable(self, contrast: Contrast) -> bool:
        return isinstance(contrast, self.contrast_type) and self.precondition(contrast)


type AnyTest = HypothesisTest[Any]


def select_independent_test(estimates: ModelEstimates) -> AnyTest:
    """The default test for independent samples. The cluster test is never less conservative than it."""
    if estimates.is_row_mean:
        return MCNEMAR_EXACT if estimates.is_binary else PAIRED_T
    if isinstance(estimates.metric.estimator, RocArea):
        return DELONG_MOVER if estimates.effective_sample_size <= MAX_SMALL_CLASS_SIZE else DELONG
    return BOOTSTRAP


def is_rankable(sample: ModelEstimates) -> bool:
    is_independent = isinstance(sample.design, IndependentDesign)
    return is_independent and sample.row_count <= max(_MAX_RANKED_ROWS, len(sample.weights))


def run_design_t_test(contrast: PairedContrast, design: Design) -> InferenceResult | None:
    error = design.estimate_standard_error(contrast)
    result = run_t_test(contrast.moments.mean, error.value, error.df)
    if result is None or not contrast.estimates.is_root:
        return result
    factor, compute_interval = contrast.root_factor, result.compute_interval
    return replace(
        result,
        estimate=contrast.estimate,
        compute_interval=lambda alpha: scale_interval(compute_interval(alpha), factor),
        standard_error=error.value * factor,
    )


def _run_cluster_jackknife(contrast: PairedContrast) -> InferenceResult | None:
    estimates = contrast.estimates
    unclustered = select_independent_test(estimates).run_test(contrast)
    if unclustered is None:
        return None
    error = estimates.design.estimate_standard_error(contrast)
    if error.df < 1 or math.isnan(error.value):  # one cluster holds every row that the metric depends on
        return InferenceResult(contrast.estimate, 1.0)
    if jackknife := run_t_test(contrast.estimate, error.value, error.df):
        return unite_results(jackknife, unclustered)
    # Every cluster has the same difference.
    sign_flip = run_constant_difference_test(contrast.estimate, estimates.unit_count)
    p_value = max(sign_flip.p_value, unclustered.p_value)

    def compute_interval(alpha: float) -> Interval | None:
        is_consistent = (p_value < alpha) == (unclustered.p_value < alpha)
        return unclustered.compute_interval(alpha) if is_consistent else None

    return InferenceResult(contrast.estimate, p_value, compute_interval)


def unite_results(result: InferenceResult, other: InferenceResult) -> InferenceResult:
    """`result` with the larger p value and the union of both intervals."""
    p_value = max(result.p_value, other.p_value)
    return replace(result, p_value=p_value, compute_interval=unite_intervals(result, other))


def _run_delong(contrast: PairedContrast, *, use_t_distribution: bool = False) -> InferenceResult | None:
    replicates = contrast.estimates.replicates
    influence, weights = contrast.subtract_arrays(replicates.influence), replicates.weights
    return run_delong_test(influence, replicates.target.truth, weights, use_t_distribution=use_t_distribution)


def _run_delong_mover(contrast: PairedContrast) -> InferenceResult | None:
    replicates = contrast.estimates.replicates
    baseline, candidate = (replicates.influence[model] for model in (contrast.baseline, contrast.candidate))
    return run_mover_test(baseline, candidate, replicates.target.truth, replicates.weights)


def _run_corrected_t(contrast: PairedContrast) -> InferenceResult | None:
    design = contrast.estimates.design
    assert isinstance(design, ResampledDesign)
    return run_design_t_test(contrast, design.published)


def _run_mann_whitney(contrast: TwoSampleContrast) -> InferenceResult | None:
    include_estimate = contrast.estimates_location and contrast.estimates.options.test == MANN_WHITNEY.key
    baseline, candidate = (estimand.sorted_values for estimand in contrast.estimands)
    return contrast.welch_result and run_mann_whitney_test(
        baseline, candidate, include_estimate=include_estimate
    )


def _run_model_interval(contrast: OneSampleContrast) -> InferenceResult:
    return InferenceResult(contrast.estimate, 1.0, partial(compute_model_interval, contrast.estimands[0]))


def _is_plain_mean(contrast: Contrast) -> bool:
    return contrast.estimates.is_row_mean and not contrast.estimates.is_root


def _is_roc_area(contrast: Contrast) -> bool:
    return isinstance(contrast.estimates.metric.estimator, RocArea)


def create_design_test(key: str, design_type: type[Design]) -> AnyTest:
    """The t test on the standard error of a design."""
    return HypothesisTest(
        key,
        PairedContrast,
        lambda contrast: run_design_t_test(contrast, contrast.estimates.design),
        lambda contrast: isinstance(contrast.estimates.design, design_type),
        projections.project_design,
    )


def _create_five_by_two_test(key: str, run: Callable[[FloatArray], InferenceResult | None]) -> AnyTest:
    def get_indices(contrast: PairedContrast) -> IntArray | None:
        design = contrast.estimates.design
        return design.five_by_two_indices if isinstance(design, ResampledDesign) else None

    return HypothesisTest(
        key,
        PairedContrast,
        lambda contrast: run(contrast.differences[get_indices(contrast)]),
        lambda contrast: get_indices(contrast) is not None,
        lambda *_: None,
    )


def _create_mcnemar_test(key: str, run: Callable[[float, float, float], InferenceResult]) -> AnyTest:
    return HypothesisTest(
        key,
        PairedContrast,
        lambda contrast: run(*contrast.discordant_counts),
        lambda contrast: contrast.estimates.is_binary,
        projections.project_discordance,
    )


def _create_signed_test(key: str, run: Callable[[PairedContrast], InferenceResult]) -> AnyTest:
    return HypothesisTest(
        key, PairedContrast, run, _is_plain_mean, projections.project_ranks, rank_tests.has_enough_signs, True
    )


BOOTSTRAP: AnyTest = HypothesisTest("bootstrap", PairedContrast, run_bootstrap_test)
PERMUTATION: AnyTest = HypothesisTest("permutation", PairedContrast, run_permutation_test)
PAIRED_T: AnyTest = HypothesisTest(
    "t",
    PairedContrast,
    partial(run_design_t_test, design=INDEPENDENT_SAMPLES),
    lambda c: c.estimates.is_row_mean,
)
CORRECTED_T = replace(
    create_design_test("corrected_t", ResampledDesign),
    run_test=_run_corrected_t,
    project_sample_size=projections.project_corrected_t,
)
REPEATED_CV_T = replace(
    create_design_test("repeated_cv_t", ResampledDesign),
    precondition=lambda contrast: math.isfinite(contrast.estimates.design.max_effective_size),
)
CLUSTER_JACKKNIFE: AnyTest = HypothesisTest(
    "cluster",
    PairedContrast,
    _run_cluster_jackknife,
    lambda contrast: isinstance(contrast.estimates.design, ClusteredDesign),
    projections.project_design,
)
FIVE_BY_TWO_T = _create_five_by_two_test("cv5x2_t", run_five_by_two_t_test)
FIVE_BY_TWO_F = _create_five_by_two_test("cv5x2_f", run_five_by_two_f_test)
WILCOXON = _create_signed_test("wilcoxon", lambda contrast: contrast.signed_rank_result)
SIGN = _create_signed_test("sign", lambda c: run_sign_test(c.differences, c.estimates.weights))
NEMENYI: AnyTest = HypothesisTest(
    "nemenyi",
    PairedContrast,
    rank_tests.run_nemenyi_test,
    lambda c: _is_plain_mean(c) and c.estimates.design.unit != "samples" and len(c.estimates.values) > 2,
    projections.project_ranks,
    is_rank_test=True,
)
GUARDED_NEMENYI = replace(
    NEMENYI,
    key="guarded_nemenyi",
    run_test=rank_tests.run_guarded_nemenyi_test,
    precondition=lambda c: NEMENYI.precondition(c) and c.estimates.design.unit == "datasets",
    can_reach_alpha=rank_tests.has_enough_datasets,
)
MCNEMAR_EXACT = _create_mcnemar_test("mcnemar_exact", mcnemar.run_exact_test)
MCNEMAR_CHI_SQUARE = _create_mcnemar_test("mcnemar_chi2", mcnemar.run_chi_square_test)
MCNEMAR_MID_P = _create_mcnemar_test("mcnemar_midp", mcnemar.run_mid_p_test)
DELONG: AnyTest = HypothesisTest("delong", PairedContrast, _run_delong, _is_roc_area)
DELONG_T: AnyTest = HypothesisTest(
    "delong_t", PairedContrast, partial(_run_delong, use_t_distribution=True), _is_roc_area
)
DELONG_MOVER: AnyTest = HypothesisTest(
    "delong_mover", PairedContrast, _run_delong_mover, _is_roc_area, projections.project_small_class
)
WELCH: AnyTest = HypothesisTest(
    "welch", TwoSampleContrast, lambda c: c.welch_result, project_sample_size=projections.project_unpaired
)
MANN_WHITNEY: AnyTest = HypothesisTest(
    "mann_whitney",
    TwoSampleContrast,
    _run_mann_whitney,
    lambda contrast: all(map(is_rankable, contrast.samples)),
    projections.project_unpaired,
    rank_tests.has_enough_ranks,
    is_rank_test=True,
)
ONE_SAMPLE_T: AnyTest = HypothesisTest(
    "one_sample_t",
    OneSampleContrast,
    lambda c: c.welch_result,
    project_sample_size=projections.project_unpaired,
)
# The interval of one model, for a floor or ceiling on any metric. It has no p value and is not reported.
MODEL_INTERVAL: AnyTest = HypothesisTest("model_interval", OneSampleContrast, _run_model_interval)

TESTS: tuple[AnyTest, ...] = (
    *(BOOTSTRAP, PERMUTATION, PAIRED_T, CORRECTED_T, CLUSTER_JACKKNIFE, FIVE_BY_TWO_T, FIVE_BY_TWO_F),
    *(WILCOXON, SIGN, NEMENYI, MCNEMAR_EXACT, MCNEMAR_CHI_SQUARE, MCNEMAR_MID_P, DELONG, DELONG_T),
    *(WELCH, MANN_WHITNEY, REPEATED_CV_T, DELONG_MOVER, GUARDED_NEMENYI),
)
