"""The tests of runs on shared items and of rows within tasks, and those that use only one level."""

from dataclasses import replace

import numpy as np

from mlcompare.designs.crossed import CrossedDesign
from mlcompare.designs.independent import IndependentDesign
from mlcompare.designs.stratified import StratifiedDesign
from mlcompare.inference.contrasts import Contrast, PairedContrast
from mlcompare.inference.estimates import ModelEstimates
from mlcompare.inference.hypothesis_tests import PAIRED_T, WILCOXON, AnyTest, HypothesisTest
from mlcompare.inference.sample_size import SampleSizeProjection
from mlcompare.options import RowUnit
from mlcompare.records import define_record
from mlcompare.stats.inference_result import InferenceResult
from mlcompare.stats.t_tests import Moments, run_t_test
from mlcompare.stats.two_sample import MeanEstimate, run_welch_test


@define_record(eq=False)
class SingleLevelTest(HypothesisTest[PairedContrast]):
    across: RowUnit = "tasks"  # the only source of variance that the test sees


def _run_design_test(contrast: PairedContrast) -> InferenceResult | None:
    error = contrast.estimates.design.estimate_standard_error(contrast)
    return run_t_test(contrast.estimate, error.value, error.df)


def _project_design(contrast: PairedContrast, result: InferenceResult) -> SampleSizeProjection | None:
    if not result.standard_error:
        return None
    if growth := contrast.estimates.design.find_growth(contrast):
        return SampleSizeProjection.from_growth(growth)
    return SampleSizeProjection.from_standard_error(result.standard_error, contrast.estimates)


def _is_crossed(contrast: Contrast) -> bool:
    return isinstance(contrast.estimates.design, CrossedDesign)


def _has_tasks(contrast: Contrast) -> bool:
    return bool(contrast.estimates.design.task_count)


def _create_task_contrast(contrast: PairedContrast) -> PairedContrast:
    """The same contrast with one row per task."""
    estimates, design = contrast.estimates, contrast.estimates.design
    items = design.items if isinstance(design, CrossedDesign) else design
    outputs = {model: estimates.row_values[model] for model in contrast.coefficients}
    if isinstance(items, StratifiedDesign):
        outputs = {model: items.compute_task_means(values) for model, values in outputs.items()}
    observations = replace(
        estimates.observations,
        outputs=outputs,
        weights=np.ones(design.task_count or 0),
        design=IndependentDesign(unit="datasets"),
        group_moments=None,
    )
    return replace(contrast, estimates=ModelEstimates(observations, estimates.options))


def _create_task_test(test: AnyTest) -> AnyTest:
    return SingleLevelTest(
        test.key,
        PairedContrast,
        lambda contrast: test.run_test(_create_task_contrast(contrast)),
        _has_tasks,
        lambda contrast, result: test.project_sample_size(_create_task_contrast(contrast), result),
        lambda contrast: test.can_reach_alpha(_create_task_contrast(contrast)),
        is_rank_test=test.is_rank_test,
    )


def _run_welch_on_runs(contrast: PairedContrast) -> InferenceResult | None:
    design = contrast.estimates.design
    assert isinstance(design, CrossedDesign)
    runs = (design.run_means[model] for model in (contrast.baseline, contrast.candidate))
    moments = [Moments.from_values(values, np.ones(len(values))) for values in runs]
    return run_welch_test(*(MeanEstimate(m.mean, m.sd / m.n**0.5, max(m.n - 1, 1)) for m in moments))


def _run_item_test(contrast: PairedContrast) -> InferenceResult | None:
    design = contrast.estimates.design
    assert isinstance(design, CrossedDesign)
    error = design.items.estimate_standard_error(contrast)
    return run_t_test(contrast.estimate, error.value, error.df)


CROSSED_T: AnyTest = HypothesisTest(
    "crossed_t", PairedContrast, _run_design_test, _is_crossed, _project_design
)
STRATIFIED_T: AnyTest = HypothesisTest(
    "stratified_t",
    PairedContrast,
    _run_design_test,
    lambda c: _has_tasks(c) and not _is_crossed(c),
    _project_design,
)
RUN_TEST: AnyTest = HypothesisTest("runs_t", PairedContrast, _run_welch_on_runs, _is_crossed, lambda *_: None)
TESTS = (CROSSED_T, STRATIFIED_T, RUN_TEST)
# The first applicable one is the default. No other test applies, because it would pool runs or tasks.
MULTILEVEL_TESTS: tuple[AnyTest, ...] = (
    *TESTS,
    SingleLevelTest(
        "stratified_t",
        PairedContrast,
        _run_item_test,
        lambda c: _is_crossed(c) and _has_tasks(c),
        across="samples",
    ),
    SingleLevelTest("t", PairedContrast, _run_item_test, lambda c: not _has_tasks(c), across="samples"),
    *map(_create_task_test, (PAIRED_T, WILCOXON)),
)
