"""Tests a family of contrasts and adjusts their p values together."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import batched

from mlcompare.designs.observations import Observations
from mlcompare.inference.contrast_result import ContrastResult
from mlcompare.inference.contrasts import Contrast, OneSampleContrast, TwoSampleContrast
from mlcompare.inference.estimates import ModelEstimates
from mlcompare.inference.evaluation_tests import select_paired_type
from mlcompare.inference.margins import resolve_reference
from mlcompare.inference.multiplicity import adjust_family
from mlcompare.inference.selection import select_tests
from mlcompare.limits import MAX_RESAMPLES, compute_required_resamples
from mlcompare.options import Options
from mlcompare.presets import Preset
from mlcompare.records import define_record
from mlcompare.stats.bootstrap import MAX_SEPARATE_SAMPLES

_MAX_DETAILED_COMPARISONS = 100
_MIN_EXTRAPOLATED_RESAMPLES = 10_000  # fewer replicates do not determine the shape of a tail
_MAX_LOCATED_CELLS = 300_000  # pairs times data sets

type ModelPair = tuple[str | None, str]  # baseline and candidate; None stands for the value of --against


@define_record
class Family:
    estimates: tuple[ModelEstimates, ...]  # one per Observations
    results: tuple[ContrastResult, ...]  # by metric and partition, then by pair


def analyze_family(
    observations: Sequence[Observations],
    pairs: Sequence[ModelPair],
    options: Options,
    preset: Preset,
    *,
    is_brief: bool = False,
) -> Family:
    sample_count = 1 if preset.is_paired else len({model for pair in pairs for model in pair} - {None})
    batches = list(batched(observations, sample_count, strict=True))
    size = len(batches) * len(pairs)
    is_brief = is_brief or size > _MAX_DETAILED_COMPARISONS
    # A gate divides alpha among its rules under any `correction`.
    adjusted_size = size if options.correction != "none" or preset.compares_to_baseline_only else 1
    resamples = max(
        options.resamples,
        min(compute_required_resamples(1, options.alpha), MAX_RESAMPLES),
        min(compute_required_resamples(adjusted_size, options.alpha), _MIN_EXTRAPOLATED_RESAMPLES),
    )
    options, is_poisson = replace(options, resamples=resamples), len(batches) > MAX_SEPARATE_SAMPLES
    all_estimates, all_results = [], []
    for index, batch in enumerate(batches):
        if options.progress and len(batches) > 1:
            options.progress("Comparing", index, len(batches))
        estimates = [ModelEstimates.from_observations(o, options, is_poisson=is_poisson) for o in batch]
        all_estimates += estimates
        all_results += _test_pairs(estimates, pairs, preset, is_brief, adjusted_size)
    adjust_family(all_results, options.correction)
    return Family(tuple(all_estimates), tuple(all_results))


def _test_pairs(
    samples: Sequence[ModelEstimates], pairs: Sequence[ModelPair], preset: Preset, is_brief: bool, size: int
) -> list[ContrastResult]:
    by_model = {model: sample for sample in samples for model in sample.model_indices}
    leader = _find_only_located_model(samples[0], len(pairs)) if preset.is_paired else None
    results: list[ContrastResult] = []
    contrast: Contrast
    for baseline, candidate in pairs:
        estimates = by_model[candidate]
        if baseline is None:
            assert estimates.options.against
            reference = resolve_reference(estimates.options.against, estimates, candidate)
            contrast = OneSampleContrast(estimates, f"{reference:.12g}", candidate, reference)
        elif preset.is_paired:
            is_located = leader in (None, baseline, candidate)
            contrast = select_paired_type(estimates)(
                estimates, baseline, candidate, estimates_location=is_located, family_size=size
            )
        else:
            other = by_model[baseline]
            contrast = TwoSampleContrast(
                estimates,
                baseline,
                candidate,
                other,
                estimates_location=len(pairs) <= _MAX_DETAILED_COMPARISONS,
            )
        # Paired contrasts share their design, and so their tests.
        is_shared = results and preset.is_paired
        selected = (
            results[0].selected if is_shared else select_tests(contrast, preset, size, is_brief=is_brief)
        )
        results.append(ContrastResult.from_contrast(contrast, selected))
    return results


def _find_only_located_model(estimates: ModelEstimates, pair_count: int) -> str | None:
    """The leader, if Hodges-Lehmann estimates for all pairs would dominate the run time."""
    if estimates.design.unit != "datasets" or not estimates.is_row_mean or estimates.options.margin:
        return None
    models = list(estimates.model_indices)
    is_large = pair_count > len(models) and pair_count * estimates.row_count > _MAX_LOCATED_CELLS
    return models[estimates.ranks.mean_ranks.argmin()] if is_large else None
