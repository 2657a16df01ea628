"""Samples within folds, runs or data sets."""

from dataclasses import replace
from typing import Self, override

import numpy as np

from mlcompare.arrays import IntArray
from mlcompare.designs.design import Design
from mlcompare.records import define_record
from mlcompare.tables.factorization import compact_codes


@define_record(kw_only=True, eq=False)
class NestedDesign(Design):
    """Inference computes the metric within each group, and analyses those values under `outer`."""

    outer: Design  # of the groups
    inner: Design  # of the samples, with the groups ignored
    group_codes: IntArray  # per row, from 0 without gaps
    is_pooled: bool = False  # the metric is that of all rows, and each group contributes its pseudo-value

    @classmethod
    def from_levels(
        cls, outer: Design, inner: Design, group_codes: IntArray, *, is_pooled: bool = False
    ) -> Self:
        return cls(
            unit=outer.unit,
            is_assumed=outer.is_assumed,
            outer=outer,
            inner=inner,
            group_codes=group_codes,
            is_pooled=is_pooled,
        )

    @override
    def select_rows(self, indices: IntArray) -> Design:
        """Rows from a single group have no variation between groups, so only `inner` applies to them."""
        group_codes, inner = compact_codes(self.group_codes[indices]), self.inner.select_rows(indices)
        if not group_codes.any():
            return inner
        outer = self.outer.select_rows(np.unique(self.group_codes[indices]))
        return replace(self, outer=outer, inner=inner, group_codes=group_codes)
