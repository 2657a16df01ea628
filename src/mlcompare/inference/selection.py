"""The contrast, the design and the estimator select the tests. The observed difference never does."""

from mlcompare.designs.clustered import ClusteredDesign
from mlcompare.designs.crossed import CrossedDesign
from mlcompare.designs.independent import IndependentDesign
from mlcompare.designs.resampled import ResampledDesign
from mlcompare.designs.serial import SerialDesign
from mlcompare.designs.stratified import StratifiedDesign, TaskRunsDesign
from mlcompare.designs.votes import VoteDesign
from mlcompare.errors import InputError
from mlcompare.inference import evaluation_tests, multilevel_tests, serial_tests
from mlcompare.inference import hypothesis_tests as tests
from mlcompare.inference.contrasts import Contrast, OneSampleContrast, TwoSampleContrast
from mlcompare.inference.estimates import ModelEstimates
from mlcompare.inference.hypothesis_tests import AnyTest
from mlcompare.inference.ppi import CorrectedContrast
from mlcompare.inference.rank_tests import is_wilcoxon_rejectable
from mlcompare.inference.sequential import SequentialContrast
from mlcompare.inference.trimmed_tests import YUEN
from mlcompare.inference.vote_tests import BRADLEY_TERRY
from mlcompare.methods import METHODS
from mlcompare.presets import Preset
from mlcompare.records import define_record
from mlcompare.scoring.metric import InputType, RowMean

SELECTABLE_TESTS: tuple[AnyTest, ...] = (
    *tests.TESTS,
    *multilevel_tests.TESTS,
    *evaluation_tests.TESTS,
    *serial_tests.TESTS,
    BRADLEY_TERRY,
    YUEN,
)


@define_record
class SelectedTests:
    primary: AnyTest  # determines the verdict
    default: AnyTest  # the primary test without --test
    reported: tuple[AnyTest, ...] = ()
    per_sample: tuple[AnyTest, ...] = ()  # those that run on the samples of a nested design
    is_brief: bool = True  # only what a decision needs, as in a family of hundreds of comparisons


def select_tests(contrast: Contrast, preset: Preset, family_size: int, *, is_brief: bool) -> SelectedTests:
    default, *secondary = _list_default_tests(contrast, preset, family_size)
    inner = contrast.inner
    is_nested = inner and contrast.estimates.design.unit != "time_steps"  # those only pool their rows
    inner_tests = _list_default_tests(inner, preset)[:1] if inner and is_nested else []
    per_sample = [test for test in inner_tests if test is not default]
    key = contrast.estimates.options.test
    primary = next((test for test in (default, *secondary, *SELECTABLE_TESTS) if test.key == key), default)
    if default in multilevel_tests.TESTS and primary not in (default, *secondary):
        raise _create_selection_error(primary, contrast, [default, *secondary])
    if not primary.is_applicable(contrast):
        if not (inner and primary.is_applicable(inner)):
            applicable = [test for test in SELECTABLE_TESTS if test.is_applicable(contrast)]
            raise _create_selection_error(primary, contrast, [default, *secondary, *applicable, *per_sample])
        per_sample.append(primary)
    if is_brief:  # the published test is always reported, and on data sets so are both post hoc tests
        post_hoc = (tests.WILCOXON, tests.NEMENYI) if contrast.estimates.design.unit == "datasets" else ()
        companion = METHODS[primary.key].companion_test
        secondary = [test for test in secondary if test in post_hoc or test.key == companion]
    reported = tuple(dict.fromkeys([primary, default, *secondary, *per_sample]))
    return SelectedTests(primary, default, reported, tuple(per_sample), is_brief)


def _list_default_tests(contrast: Contrast, preset: Preset, family_size: int = 1) -> list[AnyTest]:
    """The primary test, then the secondary tests that users know."""
    estimates = contrast.estimates
    on_scores = [tests.PAIRED_T, tests.FIVE_BY_TWO_T, tests.FIVE_BY_TWO_F, tests.WILCOXON, tests.SIGN]
    resampling = [tests.PERMUTATION, tests.BOOTSTRAP]
    candidates: list[AnyTest]
    match contrast, estimates.design, estimates.metric.estimator:
        case OneSampleContrast(), _, _:
            candidates = [tests.ONE_SAMPLE_T]
        case TwoSampleContrast(), _, _:
            candidates = [tests.WELCH, tests.MANN_WHITNEY]
        case _, CrossedDesign() | StratifiedDesign() | TaskRunsDesign(), _:
            candidates = [*multilevel_tests.MULTILEVEL_TESTS]
        case CorrectedContrast() | SequentialContrast(), _, _:
            candidates = [*evaluation_tests.TESTS]
        case _, VoteDesign(), _:
            candidates = [BRADLEY_TERRY]
        case _, SerialDesign(), _:
            candidates = serial_tests.list_default_tests(contrast)
        case _, ResampledDesign(), RowMean():
            candidates = [tests.REPEATED_CV_T] * (estimates.row_count > estimates.design.max_effective_size)
            candidates += [tests.CORRECTED_T, *on_scores, *resampling, tests.NEMENYI]
        case _, IndependentDesign(unit="runs"), RowMean():
            candidates = [*on_scores, *resampling, tests.NEMENYI]
        case _, IndependentDesign(unit="datasets"), RowMean():
            # A gate decides by unadjusted intervals, which Nemenyi's test does not have.
            is_guarded = not (
                preset.compares_to_baseline_only or is_wilcoxon_rejectable(estimates, family_size)
            )
            candidates = [*[tests.GUARDED_NEMENYI] * is_guarded, tests.WILCOXON]
            candidates += [*on_scores, *(resampling if preset.adds_permutation_test else []), tests.NEMENYI]
        case _, ClusteredDesign(), _:
            candidates = [tests.CLUSTER_JACKKNIFE, *_list_sample_tests(estimates, preset)]
        case _ if YUEN.is_applicable(contrast):
            candidates = [YUEN, tests.BOOTSTRAP]
        case _:
            candidates = _list_sample_tests(estimates, preset)
    return [test for test in candidates if test.is_applicable(contrast)]


def _list_sample_tests(estimates: ModelEstimates, preset: Preset) -> list[AnyTest]:
    primary = tests.select_independent_test(estimates)
    if groups := estimates.observations.group_moments:  # the other tests read single values
        return [primary] if groups.is_paired else []
    if estimates.is_binary:
        optional = [tests.BOOTSTRAP] if preset.adds_bootstrap_test else []
        return [primary, tests.MCNEMAR_CHI_SQUARE, tests.MCNEMAR_MID_P, *optional]
    if estimates.is_row_mean and estimates.metric.input_type is InputType.PRECOMPUTED:
        optional = [tests.SIGN, tests.PERMUTATION] if preset.adds_permutation_test else []
        return [primary, tests.WILCOXON, tests.BOOTSTRAP, *optional]
    return [primary, tests.DELONG, *[tests.DELONG_T] * (primary is tests.DELONG_MOVER), tests.BOOTSTRAP]


def _create_selection_error(test: AnyTest, contrast: Contrast, applicable: list[AnyTest]) -> InputError:
    if test is tests.MANN_WHITNEY and isinstance(contrast, TwoSampleContrast):
        return InputError(
            "--test mann_whitney requires independent rows: no folds, no clusters and no --count total "
            "above 10 million. Omit it to use Welch's t, which supports those."
        )
    estimates = contrast.estimates
    return InputError(
        f"--test {test.key} does not apply to {estimates.metric.name} on {estimates.design.row_noun}s. "
        f"Choose from {', '.join(dict.fromkeys(option.key for option in applicable))}.",
        {"test": None},
    )
