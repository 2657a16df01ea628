"""Restores the variation within groups from the totals of a query."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations, combinations_with_replacement
from typing import NamedTuple, Self

import narwhals as nw
import numpy as np
import polars as pl

from mlcompare.arrays import FloatArray, IntArray
from mlcompare.designs.group_moments import GroupMoments, SeriesMoments
from mlcompare.ingest.expressions import ColumnExpression
from mlcompare.tables.aggregation import COUNT, Aggregate

# Added to each variance, relative to its sum of squares, so that rounding errors cannot narrow an interval.
_RIDGE = 1e-12


class GroupParts(NamedTuple):
    """Divides each row of `totals` into parts of nearly equal weight. The arrays have one entry per part."""

    totals: pl.DataFrame
    groups: IntArray
    numbers: IntArray  # within the group
    weights: FloatArray

    @classmethod
    def from_totals(cls, totals: pl.DataFrame, max_part_count: int) -> Self:
        counts = totals[COUNT].to_numpy()
        sizes = np.minimum(counts, max_part_count)
        groups = np.repeat(np.arange(len(sizes)), sizes)
        numbers = np.arange(len(groups)) - (np.cumsum(sizes) - sizes)[groups]
        weights = (counts // sizes)[groups] + (numbers < (counts % sizes)[groups])
        return cls(totals, groups, numbers, weights.astype(np.float64))

    def get_total(self, name: str) -> FloatArray:
        return self.totals[name].cast(pl.Float64).to_numpy()


@dataclass
class TotalsQuery:
    """Collects the totals of all metrics, so that one scan computes them."""

    weights: FloatArray  # of the approximations
    keys: dict[str, nw.Expr] = field(default_factory=dict)  # that divide the groups further
    aggregates: dict[str, Aggregate] = field(default_factory=dict)
    columns: list[ColumnExpression] = field(default_factory=list)  # that the totals read
    part_count: int = 1  # the most that a metric needs for one group

    def add_key(self, values: ColumnExpression) -> Callable[[GroupParts], FloatArray]:
        self.columns.append(values)
        self.keys[name := f"level{len(self.keys)}"] = values.expression
        return lambda parts: parts.get_total(name)[parts.groups]

    def add_aggregate(self, aggregate: Aggregate) -> str:
        self.aggregates[name := f"total{len(self.aggregates)}"] = aggregate
        return name

    def _add_sum(self, values: nw.Expr) -> str:
        return self.add_aggregate(Aggregate(values, "sum"))

    def _center_values(self, values: ColumnExpression) -> tuple[nw.Expr, float]:
        """Sums of powers are accurate only around a value near the mean."""
        center = float(np.average(np.nan_to_num(values.approximation), weights=self.weights))
        self.columns.append(values)
        return values.expression - nw.lit(center, nw.Float64), center

    def add_moments(self, losses: Mapping[str, ColumnExpression]) -> Callable[[GroupParts], GroupMoments]:
        """For a mean: the moments and extremes of each model's losses, and of each pair's differences."""
        readers = {(model,): self._add_series(loss, False) for model, loss in losses.items()} | {
            (a, b): self._add_series(losses[b] - losses[a], True) for a, b in combinations(losses, 2)
        }
        return lambda parts: GroupMoments({key: read_series(parts) for key, read_series in readers.items()})

    def _add_series(self, series: ColumnExpression, is_pair: bool) -> Callable[[GroupParts], SeriesMoments]:
        (offsets, center), values = self._center_values(series), series.expression
        names = [*map(self._add_sum, (offsets, offsets * offsets, offsets * offsets * offsets))]
        names += [self.add_aggregate(Aggregate(values, function)) for function in ("min", "max")]
        conditions = (values > 0, values < 0) if is_pair else (values.is_null(),)
        names += [self._add_sum(condition.cast(nw.Int32).cast(nw.Float64)) for condition in conditions]

        def read_series(parts: GroupParts) -> SeriesMoments:
            counts, first, second, third, minimum, maximum, *flags = (
                parts.get_total(name)[parts.groups] for name in (COUNT, *names)
            )
            shifts, shares = first / counts, parts.weights / counts
            factors = shares * (minimum < maximum)
            squares = np.maximum(second - shifts * first, 0) * factors
            cubes = (third - 3 * shifts * second + 2 * shifts**2 * first) * factors
            means = np.clip(center + shifts, minimum, maximum)
            if not is_pair:
                means[flags[0] > 0] = np.nan
            signs = np.multiply(flags if is_pair else [[0], [0]], shares)
            return SeriesMoments(means, squares, cubes, minimum, maximum, *signs)

        return read_series

    def add_scatter(self, variables: Sequence[ColumnExpression]) -> Callable[[GroupParts], FloatArray]:
        """For any function of sums: pseudo-rows with the sums and the cross products of each group's rows.

        So every estimate is exact, and so is the covariance of the sums in a resample.
        """
        offsets, centers = zip(*map(self._center_values, variables), strict=True)
        pairs = [*combinations_with_replacement(range(len(variables)), 2)]
        sum_names = [*map(self._add_sum, offsets)]
        product_names = [self._add_sum(offsets[i] * offsets[j]) for i, j in pairs]
        self.part_count = max(self.part_count, len(variables) + 1)

        def read_rows(parts: GroupParts) -> FloatArray:
            sums = np.column_stack([*map(parts.get_total, sum_names)])
            shifts = sums / parts.get_total(COUNT)[:, None]
            scatter, scales = np.empty((*sums.shape, len(variables))), np.empty(sums.shape)
            for (i, j), products in zip(pairs, map(parts.get_total, product_names), strict=True):
                scatter[:, i, j] = scatter[:, j, i] = products - sums[:, i] * shifts[:, j]
                if i == j:
                    scales[:, i] = np.sqrt(products)
            rows = _spread_parts(_factor_scatter(scatter, scales), parts)
            rows += (shifts + centers)[parts.groups]
            return rows

        return read_rows


def _factor_scatter(scatter: FloatArray, scales: FloatArray) -> FloatArray:
    """Return, for each group, the vectors whose outer products sum to its matrix, the longest first."""
    divisors = np.where(scales > 0, scales, 1)
    scatter /= divisors[:, :, None]
    scatter /= divisors[:, None, :]
    variances, vectors = np.linalg.eigh(scatter)
    vectors *= np.sqrt(np.maximum(variances, 0) + _RIDGE)[:, None, :]
    vectors *= scales[:, :, None]
    return np.asarray(vectors.T[::-1].swapaxes(1, 2))


def _spread_parts(factors: FloatArray, parts: GroupParts) -> FloatArray:
    """Multiply each factor by a Helmert contrast of the parts: they are orthonormal, and each sums to 0."""
    deviations = np.zeros((len(parts.groups), factors.shape[2]))
    preceding = parts.weights[parts.numbers == 0]  # by group: the weight of the parts before the current one
    for number, factor in enumerate(factors, 1):
        rows = np.flatnonzero(parts.numbers == number)
        groups, weights = parts.groups[rows], parts.weights[rows]
        others = preceding[groups]
        steps = factor[groups] * np.sqrt(weights / others / (others + weights))[:, None]
        deviations[rows] -= steps * (others / weights)[:, None]
        for offset in range(1, number + 1):
            deviations[rows - offset] += steps
        preceding[groups] += weights
    return deviations
