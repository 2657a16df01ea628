"""A metric as a function of weighted sums: the interface between `scoring` and `stats`.

Unit weights give the estimate, resampled counts give a bootstrap replicate, and cluster sums the jackknife.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from typing import Any, Self

import numpy as np
lazy from scipy.sparse import csr_array

from mlcompare.arrays import FloatArray, IntArray
from mlcompare.records import define_record

_MIN_SPARSE_ELEMENTS = 200_000
_MAX_DENSE_ELEMENTS = 16_000_000


@define_record
class Term:
    """Each row adds `amount` to the sum at index `column`. A scalar applies to all rows."""

    column: IntArray | int
    amount: FloatArray | float = 1.0


@define_record
class SufficientStatistics:
    terms: tuple[Term, ...]
    width: int  # the number of sums
    formula: Callable[[FloatArray], FloatArray]  # maps each row of sums to a value, or to NaN if undefined
    effective_sample_size: float  # for example, the size of the minority class or of a quantile's tail
    pseudocounts: FloatArray | None = None  # sums of pseudo-observations, which prevent degenerate resamples
    build_smoothed: Callable[[], SufficientStatistics] | None = None  # for the jackknife of a step function
    row_values: FloatArray | None = None  # set if `formula` is a function of their mean
    is_thread_safe: bool = True  # of `formula`

    def select_rows(self, rows: IntArray) -> Self:
        """Return the statistics for sums over `rows` only."""
        terms = (Term(_take_rows(term.column, rows), _take_rows(term.amount, rows)) for term in self.terms)
        return replace(self, terms=tuple(terms))

    def compute_sums(self, weights: FloatArray) -> FloatArray:
        sums = np.zeros(self.width)
        for term in self.terms:
            if isinstance(term.column, int):
                sums[term.column] += np.sum(weights * term.amount)
            else:
                sums += np.bincount(term.column, weights * term.amount, self.width)
        return sums

    def compute_value(self, weights: FloatArray) -> float:
        return float(self.evaluate_sums(self.compute_sums(weights)[None])[0])

    def evaluate_sums(self, sums: FloatArray) -> FloatArray:
        with np.errstate(divide="ignore", invalid="ignore"):
            values = self.formula(sums)
        return np.where(np.isfinite(values), values, np.nan)

    def sum_by_group(
        self, groups: IntArray, group_count: int, weights: FloatArray, rows: IntArray | None = None
    ) -> Any:
        """Return one row of sums per group, as a sparse matrix if a dense one would be large and mostly zero.

        `rows` gives the row index of each element of `groups` and `weights`. The default is the identity.
        """
        terms = self.terms if rows is None else self.select_rows(rows).terms
        products = ((term.column, weights * term.amount) for term in terms)  # one at a time
        shape, size = (group_count, self.width), group_count * self.width
        if size <= min(max(_MIN_SPARSE_ELEMENTS, 64 * len(groups)), _MAX_DENSE_ELEMENTS):
            offsets = groups.astype(np.int64) * self.width
            sums = sum(np.bincount(offsets + column, data, size) for column, data in products)
            return np.reshape(sums, shape)
        parts = [csr_array((data, np.broadcast_arrays(groups, column)), shape) for column, data in products]
        return sum(parts[1:], parts[0])


def sum_by_code(codes: IntArray, weights: FloatArray, min_length: int = 0) -> FloatArray:
    return np.bincount(codes, weights, min_length).astype(np.float64, copy=False)


def compute_cumulative_sums(sums: FloatArray) -> FloatArray:
    """Accumulate along the last axis. For many rows, adding whole columns is much faster than `np.cumsum`."""
    if sums.ndim == 1 or len(sums) < 100:
        return np.cumsum(sums, axis=-1)
    columns = np.array(sums.T, order="C")
    for previous, column in pairwise(columns):
        column += previous
    return columns.T


def build_mean_statistics(
    values: FloatArray, effective_size: float, transform: Callable[[FloatArray], FloatArray] = np.asarray
) -> SufficientStatistics:
    terms = (Term(0, values), Term(1))
    return SufficientStatistics(
        terms, 2, lambda sums: transform(sums[:, 0] / sums[:, 1]), effective_size, row_values=values
    )


def _take_rows(values: Any, rows: IntArray) -> Any:
    return values[rows] if isinstance(values, np.ndarray) else values
