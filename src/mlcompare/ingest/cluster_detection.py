"""Detects a cluster key from the values: a column within which the models' differences are correlated."""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl
from scipy import special

from mlcompare.arrays import Array, FloatArray, IntArray
from mlcompare.designs.design import Design
from mlcompare.designs.independent import IndependentDesign
from mlcompare.designs.nested import NestedDesign
from mlcompare.designs.observations import Observations
from mlcompare.designs.reduction import compute_pseudo_values
from mlcompare.designs.resampled import ResampledDesign
from mlcompare.errors import InputError, format_value
from mlcompare.ingest.intermediates import JoinResult
from mlcompare.ingest.key_roles import has_item_name
from mlcompare.ingest.schema import ColumnAssignment, TableSchema
from mlcompare.options import Options
from mlcompare.scoring.metric import InputType
from mlcompare.tables.column import Column
from mlcompare.tables.factorization import compact_codes, factorize_columns
from mlcompare.tables.table import PREVIEW_ROW_COUNT

MIN_CLUSTERS = 20
# Shared by the candidates. Clustering too weak for it raises the type I error rate to at most about 7%.
ALPHA = 0.02
_PREVIEW_ALPHA = 0.05
_MAX_UNSCREENED_BYTES = 32 * 2**20  # beyond this, the preview itself must show the correlation
_MAX_CANDIDATES = 16
_MAX_MODELS = 6
_MIN_DUPLICATE_FRACTION = 0.1


def screen_columns(schema: TableSchema, options: Options) -> list[Column]:
    """Return the columns without a role whose preview is compatible with a cluster key."""
    outputs = [schema.preview[output.index] for output in schema.outputs]
    if options.model and not schema.roles.model:  # an unselected column of another type is not a model
        selected = [column for column in outputs if column.header in options.model]
        if selected and all(column.is_binary or not column.is_integer for column in selected):
            outputs = [column for column in outputs if column in selected or not column.is_integer]
    columns = [
        c for c in schema.unassigned_columns if c.header and c not in outputs and _can_cluster(c, schema)
    ]
    table = schema.source.table
    is_costly = table.is_large and (table.size_bytes is None or table.size_bytes > _MAX_UNSCREENED_BYTES)
    differences = compute_preview_differences(outputs, schema) if columns and is_costly else None
    if differences is not None:
        weights = np.ones(len(differences))
        columns = [
            column
            for column in columns
            if (column.factorization.distinct_count < MIN_CLUSTERS and _is_sorted(column))
            or compute_anova_p_value(differences, column.factorization.codes, weights) < _PREVIEW_ALPHA
        ]
    return sorted(columns, key=lambda column: column.is_numeric)[:_MAX_CANDIDATES]


def _can_cluster(column: Column, schema: TableSchema) -> bool:
    if (column.is_numeric and not column.is_integer) or column.native.null_count():
        return False
    codes, distinct_count = column.factorization.codes, column.factorization.distinct_count
    has_all_rows = len(codes) < PREVIEW_ROW_COUNT
    if distinct_count == len(codes):  # the repeats of a small table can follow its preview
        return not (has_all_rows or schema.source.table.is_large or column.is_index)
    is_sorted = not has_all_rows and _is_sorted(column)  # further values can follow the preview
    return distinct_count >= MIN_CLUSTERS or has_item_name(column.header) or is_sorted


def _is_sorted(column: Column) -> bool:
    return bool((np.diff(column.factorization.codes) >= 0).all())


def compute_preview_differences(outputs: Sequence[Column], schema: TableSchema) -> FloatArray | None:
    """Return None unless the table has two models side by side."""
    if len(outputs) < 2 or schema.roles.series_indices:
        return None
    return _compute_preview_losses(outputs[1], schema) - _compute_preview_losses(outputs[0], schema)


def _compute_preview_losses(output: Column, schema: TableSchema) -> FloatArray:
    if schema.roles.truth is None:
        return np.nan_to_num(output.values)
    truth = schema.preview[schema.roles.truth]
    if output.is_numeric and truth.is_numeric:
        errors = np.nan_to_num(np.abs(output.values - truth.values))
        return np.sign(errors) if output.is_integer else errors
    return (output.text != truth.text).fill_null(True).to_numpy().astype(float)


def detect_cluster_key(
    observations: Observations, joined: JoinResult, alpha: float
) -> tuple[int, str] | None:
    """Return the cluster count and the header of a screened column, if the values show that it is a key."""
    design, candidates = observations.design, find_candidates(joined, lambda roles: roles.possible_clusters)
    # The clusters of a panel are its series or groups of them, which its verdict takes as fixed.
    is_serial = (
        isinstance(design, NestedDesign) and design.unit == "time_steps" and not design.inner.cluster_count
    )
    if not candidates or not (is_serial or treats_rows_as_exchangeable(design)):
        return None
    all_differences, weights, p_values = compute_differences(observations), observations.weights, {}
    for column, rows in candidates:
        codes = compact_codes(column.factorization.codes[rows])
        cluster_count, row_count = int(codes.max()) + 1, weights.sum()
        if (
            not 1 < cluster_count < row_count
            or column.null_mask[rows].any()
            or _is_class_attribute(codes, observations)
        ):
            continue
        has_many_repeats = cluster_count <= (1 - _MIN_DUPLICATE_FRACTION) * row_count
        if has_many_repeats and has_item_name(column.header) and _has_identical_rows(codes, observations):
            raise InputError(
                f"{column.batch.location.name}: {row_count:,.0f} rows hold only {cluster_count:,} values of "
                f"{format_value(column.header)}, and rows with one value are identical, so they are not "
                "independent samples. Remove the duplicate rows, or declare a cluster key with --cluster."
            )
        if cluster_count >= MIN_CLUSTERS and all_differences and not _is_calendar(codes, design):
            covariate = column.values[rows] if column.numeric_fraction == 1 else None
            p_value = min(
                compute_anova_p_value(values, codes, weights, covariate, square_sum)
                for values, square_sum in zip(all_differences, _sum_group_squares(observations), strict=True)
            )
            p_values[cluster_count, column.header] = p_value * len(all_differences)
    # Of nested keys, such as patients within hospitals, the outermost covers all the dependence.
    return min((key for key, p_value in p_values.items() if p_value * len(p_values) < alpha), default=None)


def _sum_group_squares(observations: Observations) -> list[float | None]:
    """For each difference, its sum of squares within the rows, if those are the means of groups."""
    first, *others = [*observations.outputs][:_MAX_MODELS]
    moments = observations.group_moments
    default = 0.0 if observations.target.has_row_terms else None  # pseudo-rows have no ranks either
    return [float(moments.get_series(first, o).square_sum.sum()) if moments else default for o in others]


def _is_calendar(codes: IntArray, design: Design) -> bool:
    """A serial design already covers groups of consecutive time steps, such as weeks."""
    if not isinstance(design, NestedDesign):
        return False
    ordered = codes[np.lexsort((codes, design.group_codes))]
    return bool(np.count_nonzero(np.diff(ordered)) < 2 * codes.max())


def find_candidates(
    joined: JoinResult, select_indices: Callable[[ColumnAssignment], Sequence[int]]
) -> list[tuple[Column, IntArray]]:
    """Return the first loaded column with each header, and its table row for each joined row."""
    candidates: dict[str, tuple[Column, IntArray]] = {}
    for selection, rows in joined.rows.items():
        for index in select_indices(selection.table.roles):
            if column := selection.table.columns.get(index):
                candidates.setdefault(column.header, (column, rows))
    return [*candidates.values()]


def compute_differences(observations: Observations) -> list[FloatArray]:
    """Return the losses of each further model minus those of the first."""
    first, *others = (_compute_losses(observations, model) for model in [*observations.outputs][:_MAX_MODELS])
    return [other - first for other in others]


def treats_rows_as_exchangeable(design: Design) -> bool:
    if isinstance(design, ResampledDesign):
        return design.is_assumed and not design.has_fold_key
    return isinstance(design, IndependentDesign) and design.unit == "samples"


def _compute_losses(observations: Observations, model: str) -> FloatArray:
    """Return a loss per row that is a proxy for any metric of this input type."""
    target, output = observations.target, observations.outputs[model]
    if observations.group_moments:
        return observations.group_moments.get_series(model).mean
    if target.has_row_terms:
        return compute_pseudo_values(observations, output)
    match observations.metric.input_type:
        case InputType.PRECOMPUTED:
            losses = output
        case InputType.REGRESSION:
            losses = np.abs(output - target.truth)
        case InputType.RATIO | InputType.TEXT:
            losses = compute_pseudo_values(observations, output)
        case InputType.RANKING_SCORES | InputType.PROBABILITIES if output.ndim == 2:
            losses = -output[np.arange(len(output)), target.truth]
        case InputType.RANKING_SCORES | InputType.PROBABILITIES:
            losses = np.abs(_compute_ranks(output) / len(output) - (target.truth == target.positive))
        case _:
            losses = output != target.truth
    return np.asarray(losses, float)


def _is_class_attribute(codes: IntArray, observations: Observations) -> bool:
    """The name or the superclass of the true class is a fixed stratum, not a sampled cluster."""
    if not observations.target.classes:
        return False
    truth = observations.target.truth
    return factorize_columns([truth, codes]).distinct_count == factorize_columns([truth]).distinct_count


def _has_identical_rows(codes: IntArray, observations: Observations) -> bool:
    if (moments := observations.group_moments) and any(s.square_sum.any() for s in moments.series.values()):
        return False
    first_rows = np.unique(codes, return_index=True)[1][codes]
    columns = [*filter(len, [observations.target.truth]), *observations.outputs.values()]
    is_constant = all((values == values[0]).all() for values in columns)
    return not is_constant and all((values == values[first_rows]).all() for values in columns)


def _compute_ranks(values: Array) -> FloatArray:
    return pl.Series(values).rank().to_numpy()


def compute_anova_p_value(
    differences: FloatArray,
    codes: IntArray,
    weights: FloatArray,
    covariate: FloatArray | None = None,
    square_sum: float | None = None,
) -> float:
    """Return the p value of a one-way ANOVA on ranks, beyond any smooth trend in `covariate`.

    A measurement such as a length or an age has a trend, and an identifier has none. With `square_sum`,
    `differences` are the means of groups. They have no ranks, so they are standardized instead.
    """
    sizes = np.bincount(codes, weights)
    if square_sum is None:
        ranks, square_sum = _compute_ranks(differences), 0.0
    else:
        ranks = differences - np.average(differences, weights=weights)
        variance = (square_sum + weights @ ranks**2) / weights.sum() or 1.0
        ranks, square_sum = ranks / np.sqrt(variance), square_sum / variance
    means = np.bincount(codes, weights * ranks) / sizes
    levels = np.zeros(len(sizes))
    levels[codes] = 0 if covariate is None else _compute_ranks(covariate) / len(codes)
    basis = np.vander(levels, 1 if covariate is None else 6) * np.sqrt(sizes)[:, None]
    df_between, df_within = len(sizes) - basis.shape[1], weights.sum() - len(sizes)
    # Few repeats estimate the variance within clusters badly, most of all where the differences are sparse.
    if not np.ptp(ranks) or df_between < 1 or df_within < MIN_CLUSTERS:
        return 1.0
    scaled = means * np.sqrt(sizes)
    between = np.sum((scaled - basis @ np.linalg.lstsq(basis, scaled)[0]) ** 2)
    within = weights @ (ranks - means[codes]) ** 2 + square_sum
    if between < 1e-6:  # rounding error
        return 1.0
    return float(special.betainc(df_within / 2, df_between / 2, within / (between + within)))
