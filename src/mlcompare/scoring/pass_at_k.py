"""`pass@K` and `pass^K`: the probability that any, or all, of K samples of a problem pass."""

import re
from typing import Self

import numpy as np

from mlcompare.arrays import FloatArray
from mlcompare.patterns import define_pattern
from mlcompare.records import define_record

_NAME_PATTERN = define_pattern(
    r"pass\s*(@|\^|[_ -](?:at|hat)[_ -])\s*([1-9]\d{0,8})\s*(?::(.+)|\((.+)\))?", re.IGNORECASE
)


@define_record
class PassReducer:
    """Reduces the samples of each problem to one value, without bias for any sample count from `k` up."""

    k: int
    requires_all: bool = False
    column: str = ""  # of the outcomes, as in `pass@3:plus_passed`

    @classmethod
    def from_name(cls, name: object) -> Self | None:
        if not isinstance(name, str) or not (match := _NAME_PATTERN.fullmatch(name.strip())):
            return None
        return cls(
            int(match[2]), match[1] == "^" or "hat" in match[1].lower(), (match[3] or match[4] or "").strip()
        )

    @property
    def name(self) -> str:
        return f"pass{'^' if self.requires_all else '@'}{self.k}" + f"({self.column})" * bool(self.column)

    def reduce_counts(self, pass_counts: FloatArray, sample_counts: FloatArray) -> FloatArray:
        """Return C(c, k) / C(n, k) or 1 - C(n - c, k) / C(n, k) (Chen et al. 2021), as a stable product."""
        counts = pass_counts if self.requires_all else sample_counts - pass_counts
        probabilities = np.ones(len(counts))
        for drawn in range(self.k):
            probabilities *= np.maximum(counts - drawn, 0) / (sample_counts - drawn)
        return probabilities if self.requires_all else 1 - probabilities
