"""The metrics of each model with their intervals, for the `metrics` command."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from mlcompare.analysis.data_summary import summarize_data
from mlcompare.analysis.diagnosis import diagnose_metric
from mlcompare.analysis.model_profile import MAX_CURVE_CLASSES, MAX_CURVE_POINTS, build_model_profile
from mlcompare.analysis.schema import summarize_schema
from mlcompare.designs.independent import IndependentDesign
from mlcompare.designs.observations import Dataset, Observations, PartitionKey
from mlcompare.diagnostics import Diagnostic, DiagnosticCode
from mlcompare.errors import format_list
from mlcompare.inference.estimates import ModelEstimates
from mlcompare.inference.model_intervals import summarize_models
from mlcompare.inference.replicates import Replicates, share_bootstrap
from mlcompare.ingest.pipeline import build_dataset
from mlcompare.ingest.sources import CachedSource
from mlcompare.options import Options
from mlcompare.parallel import map_in_threads
from mlcompare.presets import Preset
from mlcompare.results.base import Provenance
from mlcompare.results.comparison import ModelValue, Settings
from mlcompare.results.evaluation import ModelProfile, QualityResult
from mlcompare.scoring.metric import GeneralStatistic, InputType, Maximum
from mlcompare.stats.bootstrap import MAX_SEPARATE_SAMPLES


def evaluate_models(sources: Sequence[CachedSource], options: Options, preset: Preset) -> QualityResult:
    dataset = build_dataset(sources, options, preset)
    overall_count, step_count = len(dataset.overall), len(dataset.overall) + len(dataset.slices)
    merged, silent = (
        _merge_label_rows([*dataset.overall, *dataset.supporting]),
        replace(options, progress=None),
    )
    # A queue, so that each metric's arrays are released once it is summarized.
    queue = deque(
        ModelEstimates.from_observations(observations, silent) for observations in merged[:overall_count]
    )
    _share_label_bootstraps(queue)
    models, diagnostics = list[ModelValue](), list[Diagnostic]()
    first_by_partition: dict[PartitionKey, ModelEstimates] = {}
    for step in range(overall_count):
        if options.progress:
            options.progress("Evaluating", step, step_count)
        estimates = queue.popleft()
        first_by_partition.setdefault(estimates.observations.partition, estimates)
        models += (values := summarize_models(estimates, with_ranks=False))
        diagnostics += _diagnose_values(estimates, values, len(dataset.models))
    slices = _summarize_slices(dataset, options)
    profiles = [
        profile
        for partition in first_by_partition
        if (supporting := [o for o in merged[overall_count:] if o.partition == partition])
        for profile in map_in_threads(
            partial(build_model_profile, supporting=supporting),
            dataset.models,
            max(len(o.weights) for o in supporting),
        )
    ]
    first_estimates = list(first_by_partition.values())
    diagnostics += [
        *_diagnose_profiles(profiles, dataset, options),
        *_diagnose_design(first_estimates[0], slices),
    ]
    return QualityResult(
        command=preset.command,
        data=summarize_data(dataset, first_estimates),
        settings=Settings(options.alpha, "none", options.resamples, options.ci),
        models=tuple(models),
        slices=tuple(slices),
        profiles=tuple(profiles),
        notes=tuple(dict.fromkeys([*diagnostics, *dataset.diagnostics])),
        schema=summarize_schema(dataset, options),
        provenance=Provenance(options.seed, dataset.summary.inputs),
    )


def _summarize_slices(dataset: Dataset, options: Options) -> list[ModelValue]:
    """Evaluate one slice at a time, so that its metrics share the resamples. The order is by metric."""
    indices_by_partition: dict[PartitionKey, list[int]] = {}
    for index, observations in enumerate(dataset.slices):
        indices_by_partition.setdefault(observations.partition, []).append(index)
    silent, is_poisson = replace(options, progress=None), len(dataset.slices) > MAX_SEPARATE_SAMPLES
    values: dict[int, list[ModelValue]] = {}
    for indices in indices_by_partition.values():
        group = [
            ModelEstimates.from_observations(dataset.slices[index], silent, is_poisson=is_poisson)
            for index in indices
        ]
        _share_label_bootstraps(group)
        for index, estimates in zip(indices, group, strict=True):
            if options.progress:
                done = len(dataset.overall)
                options.progress("Evaluating", done + len(values), done + len(dataset.slices))
            values[index] = summarize_models(estimates, with_ranks=False)
    return [value for index in sorted(values) for value in values[index]]


def _merge_label_rows(all_observations: Sequence[Observations]) -> list[Observations]:
    """All label metrics of a partition read the same labels, so their distinct rows are found once."""
    by_partition: dict[PartitionKey, Observations] = {}
    merged = []
    for original in all_observations:
        if original.metric.input_type is not InputType.LABELS or not isinstance(
            original.design, IndependentDesign
        ):
            merged.append(original)
            continue
        if original.partition not in by_partition:
            rows = Replicates(original, Options()).rows
            by_partition[original.partition] = replace(
                original.select_rows(rows.row_indices), weights=rows.weights
            )
        shared = by_partition[original.partition]
        merged.append(
            replace(
                shared, metric=original.metric, target=replace(original.target, truth=shared.target.truth)
            )
        )
    return merged


def _share_label_bootstraps(all_estimates: Sequence[ModelEstimates]) -> None:
    """Label metrics share class counts, and also pseudocounts if they agree on the positive class."""
    groups: dict[tuple[PartitionKey, bool], list[Replicates]] = {}
    for estimates in all_estimates:
        metric = estimates.metric
        if metric.input_type is InputType.LABELS and isinstance(metric.estimator, GeneralStatistic):
            key = estimates.observations.partition, metric.requires_positive_class
            groups.setdefault(key, []).append(estimates.replicates)
    for group in groups.values():
        share_bootstrap(group)


def _diagnose_values(
    estimates: ModelEstimates, values: Sequence[ModelValue], model_count: int
) -> Iterator[Diagnostic]:
    metric = estimates.metric
    for diagnostic in diagnose_metric(estimates, values, model_count):
        if diagnostic.code is DiagnosticCode.NO_INTERVAL and isinstance(
            (estimates.inner or estimates).metric.estimator, Maximum
        ):
            message = f"{metric.name} has no interval: a sample does not bound the errors on other rows."
            yield replace(diagnostic, message=message)
        else:
            yield diagnostic


def _diagnose_profiles(
    profiles: Sequence[ModelProfile], dataset: Dataset, options: Options
) -> Iterator[Diagnostic]:
    curves = [curve for profile in profiles for curve in profile.curves]
    if any(len(curve.points) <= curve.thresholds for curve in curves):
        yield Diagnostic(
            DiagnosticCode.CURVES_THINNED,
            f"Curves list at most {MAX_CURVE_POINTS:,} of their points, evenly spaced by arc length. Areas "
            "and thresholds use all points.",
        )
    if not curves and any(metrics.roc_auc is not None for profile in profiles for metrics in profile.classes):
        message = f"Curves are drawn for up to {MAX_CURVE_CLASSES} classes. Select one with --positive."
        yield Diagnostic(DiagnosticCode.NO_CURVES, message)
    if any(curve.cheapest for curve in curves):
        yield Diagnostic(
            DiagnosticCode.THRESHOLD_TUNED,
            "The cost-optimal threshold was tuned on these rows, so its cost on new data will be slightly "
            "higher.",
        )
    elif options.cost:
        yield Diagnostic(
            DiagnosticCode.NO_THRESHOLD, "A cost-optimal threshold requires scores and two classes."
        )
    is_regression = any(o.metric.input_type is InputType.REGRESSION for o in dataset.supporting)
    if is_regression and (
        names := dict.fromkeys(profile.name for profile in profiles if profile.line is None)
    ):
        message = f"{format_list(names)}: the predictions are constant, so no line can be fitted."
        yield Diagnostic(DiagnosticCode.NO_LINE, message)


def _diagnose_design(estimates: ModelEstimates, slices: Sequence[ModelValue]) -> Iterator[Diagnostic]:
    if estimates.inner and estimates.design.unit != "time_steps":
        noun, is_resampled = estimates.design.row_noun, estimates.design.variance_floor
        overlap = ", and its interval accounts for their shared training data" if is_resampled else ""
        message = f"Each metric is a mean over {noun}s{overlap}. All other values pool the {noun}s."
        yield Diagnostic(DiagnosticCode.POOLED, message)
    if names := dict.fromkeys(value.metric for value in slices if value.value is None):
        message = f"Undefined in some slices, which lack rows of a class: {format_list(names)}."
        yield Diagnostic(DiagnosticCode.UNDEFINED, message)
    if len(estimates.model_indices) > 1:
        message = (
            "Overlapping intervals do not show that models are equivalent. To test a difference, use compare."
        )
        yield Diagnostic(DiagnosticCode.NOT_A_COMPARISON, message)
