"""The variation that is lost where each row of the observations is the mean of a group of input rows."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from mlcompare.arrays import FloatArray, IntArray
from mlcompare.records import define_record


class SeriesMoments(NamedTuple):
    """Of one model's row values, or of the differences of two models. Each field has one entry per group."""

    mean: FloatArray
    square_sum: FloatArray  # of the deviations from `mean`
    cube_sum: FloatArray
    minimum: FloatArray
    maximum: FloatArray
    positive_count: FloatArray
    negative_count: FloatArray

    def negate_values(self) -> SeriesMoments:
        mean, squares, cubes, minimum, maximum, positives, negatives = self
        return SeriesMoments(-mean, squares, -cubes, -maximum, -minimum, negatives, positives)

    def select_rows(self, indices: IntArray | slice) -> SeriesMoments:
        return SeriesMoments(*(array[indices] for array in self))

    def summarize_distribution(self, weights: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return weighted values with the count, first three moments and range of the input rows.

        They are the two nodes of Gaussian quadrature, and the extremes with a weight of 0.
        """
        count = float(weights.sum())
        mean = float(weights @ self.mean) / count
        offsets = self.mean - mean
        variance = float(np.sum(self.square_sum + weights * offsets**2)) / count
        cube_sum = float(np.sum(self.cube_sum + 3 * offsets * self.square_sum + weights * offsets**3))
        shift = cube_sum / count / variance / 2 if variance else 0.0
        far = shift + math.copysign(math.sqrt(shift**2 + variance), shift)
        near = -variance / far if far else 0.0
        near_weight = count * far / (far - near) if far else count
        values = [mean + near, mean + far, self.minimum.min(), self.maximum.max()]
        return np.array(values), np.array([near_weight, count - near_weight, 0, 0])


@define_record
class GroupMoments:
    series: Mapping[tuple[str, ...], SeriesMoments]  # by model, and by baseline and candidate
    is_paired: bool = True  # otherwise the spread of the differences is a lower bound

    def get_series(self, *models: str) -> SeriesMoments:
        return self.series[models] if models in self.series else self.series[models[::-1]].negate_values()

    @classmethod
    def from_parts(cls, parts: Sequence[Self]) -> Self:
        series = {key: [part.get_series(*key) for part in parts] for key in parts[0].series}
        joined = {key: SeriesMoments(*np.concatenate(arrays, axis=1)) for key, arrays in series.items()}
        return cls(joined, parts[0].is_paired)

    def select_rows(self, indices: IntArray) -> Self:
        return replace(self, series={key: series.select_rows(indices) for key, series in self.series.items()})
