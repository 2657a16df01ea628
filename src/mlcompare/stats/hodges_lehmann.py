"""Order statistics of the Walsh (pairwise) averages, without materializing all n(n+1)/2 of them."""

from bisect import bisect_right
from typing import NamedTuple

import numpy as np

from mlcompare.arrays import FloatArray, IntArray


class _Pivot(NamedTuple):
    """A partition of the upper triangular matrix of pairwise sums at `threshold`."""

    rank: float  # the number of sums that are at most `threshold`
    threshold: float
    stops: IntArray  # per row, the first column whose sum exceeds `threshold`


class WalshAverages:
    def __init__(self, values: FloatArray, counts: FloatArray) -> None:
        """`values` must be distinct and ascending, and `counts` are their frequencies."""
        self._values, self._counts = values, counts
        self._diagonal = np.arange(len(values))
        self._offsets = np.concatenate([[0], np.cumsum(counts)])
        self._overcounts = counts * (counts - 1) / 2  # pairs within one value that counts**2 includes twice
        self._has_ties = self._offsets[-1] != len(values)
        self._size = self._offsets[-1] * (self._offsets[-1] + 1) / 2
        last_pivot = _Pivot(self._size, 2 * values[-1], np.full(len(values), len(values)))
        self._pivots = [_Pivot(0, 2 * values[0], self._diagonal), last_pivot]
        self._averages, self._ranks = np.zeros(0), np.zeros(1)  # of the last enumeration

    def compute_median(self) -> float:
        return float(np.mean(self._select_ranks((self._size - 1) // 2, self._size // 2)))

    def select_rank(self, rank: float) -> float:
        """Return the average with the zero-based `rank`."""
        return float(self._select_ranks(rank, rank)[0])

    def find_neighbors(self, average: float, *, is_sign_fixed: bool) -> tuple[float, float]:
        """Return the adjacent distinct averages. `is_sign_fixed` excludes zero and the opposite sign."""
        step = 1e-9 * abs(average) or 1e-300
        below, above = self._create_pivot(2 * (average - step)), self._create_pivot(2 * (average + step))
        ranks = below.rank - 1, above.rank
        bounds = (self.select_rank(rank) if 0 <= rank < self._size else average for rank in ranks)
        low, high = (average if is_sign_fixed and bound * average <= 0 else bound for bound in bounds)
        return low, high

    def _select_ranks(self, first: float, last: float) -> FloatArray:
        # A small sample is enumerated once, for the estimate and both limits.
        if not self._ranks[0] <= first <= last < self._ranks[-1]:
            self._averages, self._ranks = self._enumerate_averages(*self._bracket_ranks(first, last))
        indices = self._ranks[1:].searchsorted([first, last], side="right")
        return np.asarray(self._averages[np.minimum(indices, len(self._averages) - 1)])

    def _enumerate_averages(self, low: _Pivot, high: _Pivot) -> tuple[FloatArray, FloatArray]:
        """Return the sorted averages between the pivots, and the rank of each and of the next one."""
        lengths = high.stops - low.stops
        rows = np.repeat(self._diagonal, lengths)
        columns = np.arange(len(rows)) + np.repeat(high.stops - np.cumsum(lengths), lengths)
        averages = (self._values[rows] + self._values[columns]) / 2
        if not self._has_ties:
            return np.sort(averages), low.rank + np.arange(len(averages) + 1.0)
        order = np.argsort(averages)
        counts = self._counts[rows] * self._counts[columns] - (rows == columns) * self._overcounts[rows]
        return averages[order], low.rank + np.cumulative_sum(counts[order], include_initial=True)

    def _bracket_ranks(self, first: float, last: float) -> tuple[_Pivot, _Pivot]:
        """Return two pivots that enclose the ranks `first` and `last`, and few enough sums to enumerate."""
        max_sums = 4 * len(self._values) + 6000
        for iteration in range(200):
            ranks = [pivot.rank for pivot in self._pivots]
            low, high = self._pivots[bisect_right(ranks, first) - 1], self._pivots[bisect_right(ranks, last)]
            if (high.stops - low.stops).sum() <= max_sums:
                break
            # Interpolation overshoots so that both pivots converge. Bisection is robust to outliers.
            overshoot = max(max_sums / 4, (high.rank - low.rank) / 50)
            target = first - overshoot if first - low.rank > high.rank - last else last + overshoot
            fraction = (target - low.rank) / (high.rank - low.rank)
            if 0 < fraction < 1 and iteration % 4 < 3:
                new_pivot = self._create_pivot(low.threshold + fraction * (high.threshold - low.threshold))
            else:
                new_pivot = self._create_pivot(self._estimate_median_sum(low, high))
            if first < new_pivot.rank <= last:  # the pivot separates the two ranks
                return self._bracket_ranks(first, first)[0], self._bracket_ranks(last, last)[1]
            thresholds = [pivot.threshold for pivot in self._pivots[:-1]]
            self._pivots.insert(bisect_right(thresholds, new_pivot.threshold), new_pivot)
        return low, high

    def _estimate_median_sum(self, low: _Pivot, high: _Pivot) -> float:
        """Return the weighted median of the row medians, which splits the sums for any distribution."""
        lengths = high.stops - low.stops
        rows = np.flatnonzero(lengths)
        row_medians = self._values[rows] + self._values[low.stops[rows] + (lengths[rows] - 1) // 2]
        median = float(np.quantile(row_medians, 0.5, weights=lengths[rows], method="inverted_cdf"))
        return median if low.threshold < median < high.threshold else (low.threshold + high.threshold) / 2

    def _create_pivot(self, threshold: float) -> _Pivot:
        columns = np.searchsorted(self._values, threshold - self._values[::-1], side="right")[::-1]
        stops = np.maximum(columns, self._diagonal)
        if not self._has_ties:
            return _Pivot(float((stops - self._diagonal).sum()), threshold, stops)
        counts = self._counts * (self._offsets[stops] - self._offsets[:-1])
        return _Pivot(float((counts - (stops > self._diagonal) * self._overcounts).sum()), threshold, stops)
