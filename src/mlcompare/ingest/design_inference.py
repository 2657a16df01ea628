"""Infers the design of the joined rows: folds, runs, data sets or samples, and their clusters."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from mlcompare.arrays import IntArray
from mlcompare.designs.clustered import ClusteredDesign
from mlcompare.designs.design import Design
from mlcompare.designs.independent import INDEPENDENT_SAMPLES, IndependentDesign
from mlcompare.designs.nested import NestedDesign
from mlcompare.designs.resampled import ResampledDesign
from mlcompare.diagnostics import Diagnostic, DiagnosticCode
from mlcompare.errors import InputError, format_value
from mlcompare.facts import Basis, Fact, Overrides
from mlcompare.ingest.column_names import REPEAT_NUMBER_PATTERN, RESAMPLE_VALUE_PATTERN, KeyRole
from mlcompare.ingest.design_features import DesignFeatures, SampleReason
from mlcompare.ingest.intermediates import (
    InferredDesign,
    format_key_titles,
)
from mlcompare.ingest.key_roles import has_item_name, is_naming
from mlcompare.ingest.serial_inference import find_time_columns, infer_serial_design
from mlcompare.ingest.time_roles import is_time_declared
from mlcompare.options import Options, SamplingUnit
from mlcompare.presets import Preset
from mlcompare.stats.power import compute_min_sign_count
from mlcompare.tables.column import normalize_name
from mlcompare.tables.factorization import compact_codes, count_distinct, factorize_columns, factorize_values

_MAX_SINGLE_PASS_FOLDS = 10  # more rows are more likely repeated cross-validation
_ASSUMED_FOLD_COUNT = 5
_MAX_SPLITS = 1_000
_OUTER_UNITS: frozendict[KeyRole, SamplingUnit] = frozendict(
    {"dataset": "datasets", "fold": "folds", "run": "runs"}
)


def infer_design(features: DesignFeatures, options: Options, preset: Preset) -> InferredDesign:
    declared_unit = options.rows or ("folds" if options.folds or options.test_fraction else None)
    outer_role = next((role for role in _OUTER_UNITS if role in features.codes), None)
    if _has_time_steps(features, declared_unit, options):
        inferred = _infer_time_steps(features, options)
        if outer_role != "dataset":
            return inferred
        datasets, codes = IndependentDesign(unit="datasets"), compact_codes(features.codes["dataset"])
        reason = f"the key is {format_key_titles(features.keys, ['dataset'])}"
        return InferredDesign(NestedDesign.from_levels(datasets, inferred.design, codes), reason)
    if declared_unit == "samples":
        inferred = InferredDesign(_create_sample_design(features), _describe_declaration(options))
    elif outer_role:
        inferred = _infer_from_outer_key(features, outer_role, declared_unit, options)
    elif declared_unit:
        inferred = _apply_declared_unit(features, declared_unit, options)
    else:
        inferred = _infer_without_outer_key(features, options, preset)
    design, cluster_title = _apply_clusters(inferred.design, features, options)
    if not preset.is_paired and design.is_assumed and "fold" not in features.keys:
        return InferredDesign(IndependentDesign(unit="runs"), inferred.reason, (), cluster_title)
    return replace(inferred, design=design, cluster_title=cluster_title)


def _has_time_steps(features: DesignFeatures, declared_unit: SamplingUnit | None, options: Options) -> bool:
    """Unless an option declares them, a cluster key takes precedence."""
    if declared_unit not in (None, "time_steps"):
        if flags := [name for name in ("time", "series", "horizon") if getattr(options, name)]:
            raise InputError(
                f"--{flags[0]} describes time steps, but {_get_design_option(options)} declares "
                f"{declared_unit}. Omit one of them.",
                {"rows": None, "folds": None, "test_fraction": None},
                dict.fromkeys(flags),
            )
        return False
    has_clusters = not options.no_cluster and features.joined.find_column(lambda roles: roles.cluster)
    return is_time_declared(options) or (not has_clusters and bool(find_time_columns(features.joined)[0]))


def _infer_time_steps(features: DesignFeatures, options: Options) -> InferredDesign:
    """Runs that are not averaged beforehand are clusters, because each shifts all of its time steps."""
    samples, title = _apply_clusters(INDEPENDENT_SAMPLES, features, options)
    if "run" in features.codes and not title:
        samples, title = (
            ClusteredDesign(cluster_codes=compact_codes(features.codes["run"])),
            features.keys["run"].title,
        )
    clusters = InferredDesign(samples, "", (), title)
    return infer_serial_design(features.joined, clusters, options, has_scores=not features.sample_reason)


def _get_design_option(options: Options) -> str:
    return "--folds" if options.folds else "--test-fraction" if options.test_fraction else "--rows"


def _describe_declaration(options: Options) -> str:
    return f"{_get_design_option(options)} declares it"


def _infer_from_outer_key(
    features: DesignFeatures, outer_role: KeyRole, declared_unit: SamplingUnit | None, options: Options
) -> InferredDesign:
    codes, keys, sample_reason = features.codes, features.keys, features.sample_reason
    roles: list[KeyRole] = ["run", "fold"] if outer_role == "fold" and "run" in codes else [outer_role]
    groups = factorize_columns([codes[role] for role in roles])
    is_nested = groups.distinct_count < float(features.weights.sum())
    has_sample_key = features.has_named_sample_key and keys["sample"].title.casefold() != "id"
    is_leave_one_out = sample_reason or (outer_role == "fold" and has_sample_key)
    if (
        not is_nested
        and is_leave_one_out
        and (not declared_unit or sample_reason is SampleReason.PREDICTIONS)
    ):
        reason = f"each {format_value(keys[outer_role].title)} holds one sample"
        return InferredDesign(_create_sample_design(features), reason)
    unit, reason = _OUTER_UNITS[outer_role], f"the key is {format_key_titles(keys, roles)}"
    if declared_unit and not (outer_role == "dataset" and options.rows is None and is_nested):
        unit, reason = declared_unit, _describe_declaration(options)
    inferred = InferredDesign(IndependentDesign(unit=unit), reason)
    if unit == "folds":
        inferred = _infer_folds(features, groups.first_rows, is_nested, reason, options)
    if not is_nested:
        return inferred
    design = NestedDesign.from_levels(inferred.design, _create_sample_design(features), groups.codes)
    return replace(inferred, design=design)


def _apply_declared_unit(features: DesignFeatures, unit: SamplingUnit, options: Options) -> InferredDesign:
    row_count, reason = len(features.weights), _describe_declaration(options)
    if features.weights.sum() > row_count or features.sample_reason is SampleReason.PREDICTIONS:
        raise InputError(
            f"the rows are samples, and no column assigns them to {unit}. Add a column named "
            f"{'seed' if unit == 'runs' else unit[:-1]}, or omit {_get_design_option(options)}.",
            {"rows": None, "folds": None, "test_fraction": None},
        )
    if unit == "folds":
        return _infer_folds(features, np.arange(row_count), False, reason, options)
    return InferredDesign(IndependentDesign(unit=unit), reason)


def _infer_without_outer_key(features: DesignFeatures, options: Options, preset: Preset) -> InferredDesign:
    row_count, sample_reason = len(features.weights), features.sample_reason
    if features.has_named_sample_key:
        reason = f"the key is {format_value(features.keys['sample'].title)}"
        return InferredDesign(_create_sample_design(features), reason)
    if sample_reason and not (preset.prefers_datasets and sample_reason is SampleReason.BINARY_SCORES):
        return InferredDesign(_create_sample_design(features), sample_reason.value)
    if "sample" in features.codes and not preset.prefers_datasets and preset.is_paired:
        key = features.keys["sample"]
        if any(map(has_item_name, key.headers)):
            return InferredDesign(_create_sample_design(features), f"the key is {format_value(key.title)}")
        if row_count <= _MAX_SPLITS and is_naming(
            next(iter(key.cells.values())).head(_MAX_SPLITS).cast(pl.String).to_list()
        ):
            return _assume_datasets(key.title, row_count)
    if not preset.prefers_datasets and row_count <= _MAX_SPLITS:
        return _assume_folds(
            row_count, options, "the input declares no design, and this assumption is conservative"
        )
    design = IndependentDesign(unit="datasets" if preset.prefers_datasets else "samples", is_assumed=True)
    noun = "data sets" if preset.prefers_datasets else "independent samples"
    message = (
        f"No column identifies the design of the {row_count:,} rows; assumed {noun}. Declare it with --rows."
    )
    reason = "the input declares no design, and this one is the most likely"
    return _declare_assumption(design, reason, message, row_count, options)


def _assume_datasets(key_title: str, row_count: int) -> InferredDesign:
    """Folds and runs are numbered, so nothing in rows with distinct names suggests another design."""
    reason = f"each row has a distinct name in {format_value(key_title)}"
    message = f"Assumed that the {row_count:,} rows are data sets: {reason}. Declare the design with --rows."
    fact = Fact(
        subject="design",
        value="datasets",
        basis=Basis.ASSUMED,
        evidence=reason,
        declaration={"rows": "datasets"},
    )
    design = IndependentDesign(unit="datasets", is_assumed=True)
    return InferredDesign(design, reason, (Diagnostic(DiagnosticCode.DESIGN_ASSUMED, message, fact),))


def _create_sample_design(features: DesignFeatures) -> Design:
    """The occurrences of one sample in several runs form a cluster."""
    codes = features.codes
    if any(selection.table.roles.has_cluster_totals for selection in features.joined.rows):
        return ClusteredDesign(cluster_codes=np.arange(len(features.weights)))
    if "sample" not in codes:
        return INDEPENDENT_SAMPLES
    # Ids that restart in each fold of a single cross-validation are indices within the fold.
    if not (codes.keys() & {"run", "epoch"} or any(map(_parse_repeat_number, {*features.fold_names}))):
        return INDEPENDENT_SAMPLES
    samples = factorize_columns([codes[role] for role in codes if role in ("dataset", "sample")])
    has_repeats = samples.distinct_count < len(features.weights)
    return ClusteredDesign(cluster_codes=samples.codes) if has_repeats else INDEPENDENT_SAMPLES


def _apply_clusters(design: Design, features: DesignFeatures, options: Options) -> tuple[Design, str | None]:
    """Apply the cluster column. Also return the title of the column that defines the clusters, if any."""
    if isinstance(design, NestedDesign):
        inner, title = _apply_clusters(design.inner, features, options)
        return replace(design, inner=inner), title
    if options.no_cluster:
        return INDEPENDENT_SAMPLES if design.cluster_count else design, None
    if cluster := features.joined.find_column(lambda roles: roles.cluster):
        codes, title = compact_codes(features.joined.gather_codes(*cluster)), cluster[1].title
        cluster_count = int(codes.max()) + 1
        if cluster_count == 1 and options.cluster:
            raise InputError(
                f"--cluster: {format_value(title)} has one value, and a test needs at least two clusters."
            )
        if 1 < cluster_count < features.weights.sum():
            if design.unit == "samples":
                return ClusteredDesign(cluster_codes=codes, is_assumed=design.is_assumed), title
            if options.cluster:
                raise InputError(
                    f"--cluster groups samples, but these rows are {design.unit}. Omit it, or pass --rows "
                    "samples.",
                    {"rows": "samples", "folds": None, "test_fraction": None},
                    {"cluster": None},
                )
    return design, key.title if design.cluster_count and (key := features.keys.get("sample")) else None


def _infer_folds(
    features: DesignFeatures, first_rows: IntArray, is_nested: bool, reason: str, options: Options
) -> InferredDesign:
    """`first_rows` holds the first row of each split."""
    if fraction := options.test_fraction:
        return InferredDesign(ResampledDesign(test_to_train_ratio=fraction / (1 - fraction)), reason)
    codes, split_count = features.codes, len(first_rows)
    names = [features.fold_names[row] if features.fold_names else "" for row in first_rows]
    repeats = _encode_repeats(features, first_rows, names)
    repeat_size = int(np.bincount(repeats).max())
    fold_count = options.folds or max(repeat_size, 0 if repeats.any() else features.input_fold_count)
    diagnostics: tuple[Diagnostic, ...] = ()
    if options.folds is None:
        if RESAMPLE_VALUE_PATTERN.fullmatch(normalize_name(names[0])):
            return _assume_folds(max(split_count, _MAX_SINGLE_PASS_FOLDS + 1), options, reason, split_count)
        has_samples = is_nested and features.has_named_sample_key
        is_single_pass = has_samples and count_distinct(codes["sample"]) == len(features.weights)
        if not repeats.any() and fold_count > _MAX_SINGLE_PASS_FOLDS and not is_single_pass:
            return _assume_folds(fold_count, options, reason, split_count)
    elif "fold" in codes and repeat_size < fold_count:
        message = f"Used --folds {fold_count}, although a repeat in the input has {repeat_size} folds."
        diagnostics = (Diagnostic(DiagnosticCode.FOLDS_DIFFER, message),)
    design = ResampledDesign(test_to_train_ratio=1 / (fold_count - 1), fold_count=fold_count)
    if fold_count == 2 and split_count == 10:
        repeats = repeats if repeats.any() else np.arange(10) // 2
        if np.bincount(repeats).tolist() == [2] * 5:
            # The 5x2cv t test uses the first fold of the first repeat, so the row order must not matter.
            repeat_order = codes["run"][first_rows] if "run" in codes and "fold" in codes else repeats
            indices = np.lexsort((np.array(names), repeat_order)).reshape(5, 2)
            design = replace(design, five_by_two_indices=indices)
    return InferredDesign(design, reason, diagnostics)


def _encode_repeats(features: DesignFeatures, first_rows: IntArray, fold_names: Sequence[str]) -> IntArray:
    """Return the repeat of each split; all 0 if the input identifies none."""
    if "fold" in features.codes and "run" in features.codes:
        runs = factorize_values(features.codes["run"][first_rows])
        if runs.distinct_count < len(first_rows):  # one seed per fold is not a repeat
            return runs.codes
    elif all(numbers := [*map(_parse_repeat_number, fold_names)]):
        return np.unique(numbers, return_inverse=True)[1]
    return np.zeros(len(first_rows), np.int64)


def _parse_repeat_number(fold_name: str) -> str:
    match = REPEAT_NUMBER_PATTERN.search(normalize_name(fold_name))
    return match[1] if match else ""


def _assume_folds(
    split_count: int, options: Options, reason: str, key_count: int | None = None
) -> InferredDesign:
    """`key_count` is the number of splits that a key identifies, if there is such a key."""
    fold_count = split_count if split_count <= _MAX_SINGLE_PASS_FOLDS else _ASSUMED_FOLD_COUNT
    rows = f"{key_count:,} folds" if key_count else f"{split_count:,} rows"
    scheme = f"{'one' if fold_count == split_count else 'repeated'} {fold_count}-fold cross-validation"
    message = (
        f"The input does not declare the design of its {rows}; assumed {scheme}. Declare it with --folds, "
        "--test-fraction or --rows."
    )
    design = ResampledDesign(
        test_to_train_ratio=1 / (fold_count - 1),
        fold_count=fold_count,
        has_fold_key=key_count is not None,
        is_assumed=True,
    )
    return _declare_assumption(design, reason, message, key_count or split_count, options)


def _declare_assumption(
    design: Design, reason: str, message: str, row_count: int, options: Options
) -> InferredDesign:
    """Rows that are assumed to be samples have no plausible alternative."""
    declaration: Overrides = (
        {"folds": design.fold_count} if isinstance(design, ResampledDesign) else {"rows": design.unit}
    )
    candidates: list[Overrides] = [{"folds": count} for count in sorted({min(row_count, 10), row_count})]
    if not (isinstance(design, ResampledDesign) and design.has_fold_key):
        candidates += [
            {"rows": "runs"},
            *[{"rows": "datasets"}] * (row_count >= compute_min_sign_count(options.alpha)),
        ]
    fact = Fact(
        subject="design",
        value=design.unit,
        basis=Basis.ASSUMED,
        evidence=reason,
        declaration=declaration,
        alternatives=tuple(
            other for other in candidates if other != declaration and design.unit != "samples"
        ),
        is_conservative=True,
    )
    return InferredDesign(design, reason, (Diagnostic(DiagnosticCode.DESIGN_ASSUMED, message, fact),))
