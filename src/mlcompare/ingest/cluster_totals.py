"""Reads totals, such as `correct` beside `row_count`, as the accuracy of the samples that they count."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import polars as pl

from mlcompare.arrays import FloatArray
from mlcompare.designs.group_moments import GroupMoments, SeriesMoments
from mlcompare.designs.observations import Observations
from mlcompare.diagnostics import Diagnostic, DiagnosticCode
from mlcompare.errors import InputError, format_value
from mlcompare.ingest.column_names import COUNT_NAMES
from mlcompare.ingest.intermediates import LoadedTable
from mlcompare.ingest.schema import OutputKind, TableSchema
from mlcompare.options import Options
from mlcompare.patterns import define_pattern
from mlcompare.presets import Preset
from mlcompare.tables.column import create_columns, normalize_name

_CORRECT_PATTERN = define_pattern(r"((n|num|total|sum)_)?correct(_(count|total|sum))?")
_SIZE_PATTERN = define_pattern(
    r"total|(row|sample|item|total)_count|(n|num|total)_(rows|samples|items|total)"
)


def assign_totals(schema: TableSchema, options: Options, preset: Preset) -> TableSchema:
    """The totals of a fold, run or data set give its accuracy. Any other totals are those of clusters."""
    outputs = [
        output
        for output in schema.outputs
        if output.kind is OutputKind.PRECOMPUTED and _CORRECT_PATTERN.fullmatch(normalize_name(output.metric))
    ]
    counts = [schema.preview[output.index] for output in outputs]
    if not all(c.is_integer for c in counts) or all(c.is_binary for c in counts):
        return schema
    roles = schema.roles
    sizes = [
        column
        for column in schema.preview.values()
        if column.normalized_name in COUNT_NAMES or _SIZE_PATTERN.fullmatch(column.normalized_name)
        if column.is_integer
    ]
    sizes = sizes if roles.count is None else [schema.preview[roles.count]]
    names = [normalize_name(str(name)) for name in options.metric] or ["accuracy"]
    is_requested = any(name in ("accuracy", "acc") or _CORRECT_PATTERN.fullmatch(name) for name in names)
    if len(sizes) != 1 or not is_requested:  # mean:correct and pass@K read the counts themselves
        return schema
    [size] = sizes
    has_clusters = roles.keys.keys() <= {"sample"} and options.rows in (None, "samples") and preset.is_paired
    has_clusters &= not (
        options.folds or options.test_fraction or roles.temporal.time or preset.prefers_datasets
    )
    if has_clusters and (options.no_cluster or options.test not in (None, "cluster")):
        raise InputError(
            f"{schema.name} holds totals per cluster, so only the cluster test applies.",
            {"no_cluster": None, "test": None},
        )
    message = (
        f"Read {format_value(outputs[0].metric)} as the number of correct samples among "
        f"{format_value(size.title)}{', and each row as a cluster' * has_clusters}."
    )
    schema = replace(schema, outputs=tuple(replace(o, metric="accuracy") for o in outputs))
    schema = schema.replace_roles(total=size.index, count=size.index if has_clusters else None)
    return schema.add_diagnostics(Diagnostic(DiagnosticCode.CLUSTER_TOTALS, message))


def divide_totals(table: LoadedTable) -> LoadedTable:
    assert table.roles.total is not None
    size, rates = table.columns[table.roles.total], {}
    for column in (table.columns[output.index] for output in table.outputs):
        counts = column.values
        is_invalid = ~np.isnan(counts) & ~((counts >= 0) & (counts <= size.values) & (counts % 1 == 0))
        if is_invalid.any():
            problem = f"is not a count between 0 and the row's {format_value(size.title)}."
            raise column.create_cell_error(int(is_invalid.argmax()), problem)
        # An empty cluster has no weight, whereas an empty fold has no accuracy.
        divisors = np.where(size.values > 0, size.values, np.nan if table.roles.count is None else 1)
        rates[column.index] = pl.Series(counts / divisors, nan_to_null=True)
    batch = replace(table.batch, columns={**table.batch.columns, **rates})
    return replace(table, batch=batch, columns=create_columns(batch, table.source.table.headers))


def add_binary_moments(observations: Observations) -> Observations:
    """Totals do not show on which samples two models differ, so the least disagreement is assumed.

    That only lowers the floor of the cluster test, whose jackknife needs nothing but the totals.
    """

    def compute_moments(means: FloatArray) -> SeriesMoments:
        """Of values that are 0 or have the sign of `means` and a magnitude of 1."""
        rates, signs, unknown = np.abs(means), np.sign(means), np.full(len(means), np.nan)
        squares = observations.weights * rates * (1 - rates)
        ends = signs * (rates == 1), signs
        cubes = signs * squares * (1 - 2 * rates)
        return SeriesMoments(means, squares, cubes, np.minimum(*ends), np.maximum(*ends), unknown, unknown)

    rates = observations.outputs
    series: dict[tuple[str, ...], SeriesMoments] = {
        (model,): compute_moments(rates[model]) for model in rates
    }
    series |= {(a, b): compute_moments(rates[b] - rates[a]) for a, b in combinations(rates, 2)}
    return replace(observations, group_moments=GroupMoments(series, is_paired=False))
