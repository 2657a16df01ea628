"""A design states how rows depend on each other, and so how the uncertainty of an estimate is computed."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Protocol

from mlcompare.arrays import FloatArray, IntArray
from mlcompare.options import RowUnit
from mlcompare.records import define_record
from mlcompare.results.comparison import SampleSizeUnit
from mlcompare.stats.t_tests import Moments


class Estimand(Protocol):
    """The metric of one model, or the difference between those of two models."""

    @property
    def estimate(self) -> float: ...

    @property
    def coefficients(self) -> Mapping[str, float]:
        """The estimand as a linear combination of the models' metrics."""

    @property
    def row_values(self) -> FloatArray:
        """Defined only if the metric is a mean over rows, which `reduction` can make it."""

    @property
    def moments(self) -> Moments:
        """Of `row_values`."""

    @property
    def tolerance(self) -> float:
        """The magnitude below which a change in `estimate` is rounding error."""

    def compute_jackknife(self, group_codes: IntArray) -> FloatArray:
        """The estimate with each group of rows deleted in turn."""


@define_record
class StandardError:
    value: float  # 0 if the estimand has no variance; NaN if it is undefined in a replicate
    df: float


@define_record
class Growth:
    """The factor of a design that limits its precision."""

    unit: SampleSizeUnit
    size: int
    project_error: Callable[[float], StandardError]  # with `size` multiplied by the argument


@define_record(kw_only=True, eq=False)
class Design:
    """The defaults describe exchangeable rows. A subclass overrides what its dependence changes."""

    unit: RowUnit  # `rows_are` in the JSON report
    is_assumed: bool = False  # neither the input nor an option determines the design

    @property
    def row_noun(self) -> str:
        return "data set" if self.unit == "datasets" else self.unit.removesuffix("s").replace("_", " ")

    @property
    def variance_floor(self) -> float:
        """The variance of a mean as the row count grows without bound, relative to the row variance."""
        return 0.0

    @property
    def max_effective_size(self) -> float:
        """The row count beyond which more rows do not reduce the variance of a mean."""
        return math.inf

    def compute_variance_factor(self, row_count: float) -> float:
        """The variance of a mean, relative to the row variance."""
        return 1 / min(row_count, self.max_effective_size) + self.variance_floor

    @property
    def cluster_count(self) -> int | None:
        return None

    @property
    def task_count(self) -> int | None:
        """Set if the estimate combines a fixed set of tasks."""
        return None

    @property
    def run_counts(self) -> Mapping[str, int]:
        """By model, if each row is a mean over runs whose variance the rows do not show."""
        return {}

    def estimate_value(self, model: str, row_values: FloatArray, weights: FloatArray) -> float:
        return float((row_values * weights).sum() / weights.sum())

    def find_growth(self, estimand: Estimand) -> Growth | None:
        """None if only the number of rows or clusters matters."""
        return None

    def select_rows(self, indices: IntArray) -> Design:
        assert not (self.run_counts or self.task_count), "rows are selected before they are reduced"
        return self

    def estimate_standard_error(self, estimand: Estimand) -> StandardError:
        moments = estimand.moments
        return StandardError(moments.sd * math.sqrt(self.compute_variance_factor(moments.n)), moments.n - 1)


def compute_satterthwaite_df(variance: float, terms: Iterable[tuple[float, float]]) -> float:
    """`terms` are independent estimates of variance, each with its degrees of freedom."""
    denominator = sum((term / variance) ** 2 / df for term, df in terms if df > 0) if variance else 0
    return 1 / denominator if denominator else 1.0
