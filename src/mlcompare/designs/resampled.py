"""Cross-validation folds and random splits, which share training data."""

import math
from dataclasses import replace
from functools import cached_property
from typing import Self, override

from mlcompare.arrays import IntArray
from mlcompare.designs.design import Design
from mlcompare.options import SamplingUnit
from mlcompare.records import define_record

# With fewer folds, the correction for the overlap is large enough to cover the repeats.
_MIN_CAPPED_FOLD_COUNT = 5


@define_record(kw_only=True, eq=False)
class ResampledDesign(Design):
    """Standard errors use the variance of Nadeau and Bengio (2003), except that repeats do not reduce it."""

    unit: SamplingUnit = "folds"
    test_to_train_ratio: float  # 1/(k-1) for k folds
    fold_count: int | None = None  # k; None for random splits
    five_by_two_indices: IntArray | None = None  # for 5x2cv: the row index of each repeat and fold
    has_fold_key: bool = False  # a key identifies the rows as folds, although `fold_count` is assumed

    @property
    @override
    def variance_floor(self) -> float:
        return self.test_to_train_ratio

    @property
    @override
    def max_effective_size(self) -> float:
        """Repeats reuse the same samples, so they only estimate the variance between folds better."""
        return self.fold_count if self.fold_count and self.fold_count >= _MIN_CAPPED_FOLD_COUNT else math.inf

    @cached_property
    def published(self) -> Self:
        """With the variance as published, which treats every fold as a random split."""
        return replace(self, fold_count=None)

    @property
    def test_fraction(self) -> float | None:
        """The test fraction of random splits; None for k-fold cross-validation."""
        return None if self.fold_count else 1 - 1 / (1 + self.test_to_train_ratio)

    @override
    def select_rows(self, indices: IntArray) -> Self:
        return replace(self, five_by_two_indices=None)
