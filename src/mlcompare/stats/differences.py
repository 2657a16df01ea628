"""Summaries of paired differences, for many pairs in one pass."""

from typing import NamedTuple

import numpy as np

from mlcompare.arrays import FloatArray
from mlcompare.stats.t_tests import Moments


class DifferenceSummary(NamedTuple):
    moments: Moments
    is_constant: bool
    positive_count: float
    negative_count: float


def summarize_differences(
    differences: FloatArray, tolerances: FloatArray, weights: FloatArray
) -> list[DifferenceSummary]:
    """`differences` and `tolerances` have one row per pair."""
    is_constant = np.ptp(differences, axis=1) <= tolerances.max(axis=1)
    columns = is_constant, (differences > 0) @ weights, (differences < 0) @ weights
    return list(
        map(
            DifferenceSummary,
            Moments.from_rows(differences, weights),
            *(c.tolist() for c in columns),
            strict=True,
        )
    )
