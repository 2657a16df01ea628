"""The first samples of an evaluation that is still running, in a random order."""

from dataclasses import replace
from typing import Self, override

from mlcompare.arrays import Array, IntArray
from mlcompare.designs.independent import IndependentDesign
from mlcompare.records import define_record
from mlcompare.results.sequential import SequentialProgress


@define_record(kw_only=True, eq=False)
class SequentialDesign(IndependentDesign):
    """The decision to stop depends on the results, so only a sequential test is valid."""

    sort_keys: Array  # per row; the rows were evaluated in ascending order
    fraction: float  # of the planned rows; a slice is as advanced as the whole
    progress: SequentialProgress

    @override
    def select_rows(self, indices: IntArray) -> Self:
        return replace(self, sort_keys=self.sort_keys[indices])
