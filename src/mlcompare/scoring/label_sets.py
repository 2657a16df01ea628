"""Sets of labels. Each distinct set is one class, so that exact match is accuracy."""

from collections.abc import Collection, Sequence
from typing import Self

import numpy as np

from mlcompare.arrays import Array, BoolArray, IntArray
from mlcompare.records import define_record


@define_record(eq=False)
class LabelSets:
    labels: tuple[str, ...]
    members: IntArray  # one row of label indices per class, padded with -1

    @classmethod
    def from_indices(cls, labels: Sequence[str], sets: Sequence[Collection[int]]) -> Self:
        sizes = np.array([*map(len, sets)])
        members = np.full((len(sets), int(sizes.max(initial=1))), -1)
        members[np.arange(members.shape[1]) < sizes[:, None]] = [*sorted(indices) for indices in sets]
        return cls(tuple(labels), members)

    def match_labels(self, truth: Array, predicted: Array) -> tuple[IntArray, IntArray, BoolArray]:
        """Returns each row's true labels, its predicted labels, and the mask of true labels predicted."""
        actual, others = self.members[truth], self.members[predicted]
        offsets = len(self.labels) * np.arange(len(truth))[:, None]
        return actual, others, (actual >= 0) & np.isin(actual + offsets, (others + offsets)[others >= 0])
