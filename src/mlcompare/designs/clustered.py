"""Samples in clusters, such as the rows of one user."""

import math
from dataclasses import replace
from functools import cached_property
from typing import Self, override

import numpy as np

from mlcompare.arrays import IntArray
from mlcompare.designs.design import Design, Estimand, StandardError
from mlcompare.options import SamplingUnit
from mlcompare.records import define_record
from mlcompare.stats.t_tests import compute_jackknife_standard_error
from mlcompare.tables.factorization import compact_codes


@define_record(kw_only=True, eq=False)
class ClusteredDesign(Design):
    unit: SamplingUnit = "samples"
    cluster_codes: IntArray  # per row, from 0 without gaps

    @cached_property
    @override
    def cluster_count(self) -> int:
        return int(self.cluster_codes.max()) + 1

    @override
    def select_rows(self, indices: IntArray) -> Self:
        return replace(self, cluster_codes=compact_codes(self.cluster_codes[indices]))

    @override
    def estimate_standard_error(self, estimand: Estimand) -> StandardError:
        """The delete-one-cluster jackknife."""
        replicates = estimand.compute_jackknife(self.cluster_codes)
        is_defined = not np.isnan(replicates).any()
        value = compute_jackknife_standard_error(replicates, estimand.tolerance) if is_defined else math.nan
        return StandardError(value, self.cluster_count - 1)
