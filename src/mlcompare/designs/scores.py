"""The mean of given row values, as the estimand of a design that another design contains."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from mlcompare.arrays import FloatArray, IntArray
from mlcompare.records import define_record
from mlcompare.stats.numerics import RELATIVE_TOLERANCE, is_constant
from mlcompare.stats.t_tests import Moments
from mlcompare.sufficient_statistics import sum_by_code


@define_record(eq=False)
class ScoreMean:
    """It is a `designs.design.Estimand`."""

    row_values: FloatArray
    weights: FloatArray
    coefficients: Mapping[str, float]
    tolerance: float = 0.0

    @cached_property
    def moments(self) -> Moments:
        moments = Moments.from_values(self.row_values, self.weights)
        tolerance = max(self.tolerance, RELATIVE_TOLERANCE * abs(moments.mean))
        return Moments(moments.n, moments.mean, 0.0) if is_constant(self.row_values, tolerance) else moments

    @property
    def estimate(self) -> float:
        return self.moments.mean

    def compute_jackknife(self, group_codes: IntArray) -> FloatArray:
        sums, sizes = (sum_by_code(group_codes, v) for v in (self.row_values * self.weights, self.weights))
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.asarray((sums.sum() - sums) / (sizes.sum() - sizes))
