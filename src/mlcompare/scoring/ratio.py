"""The ratio of two sums, such as errors per word. Unlike a mean of rates, it weights rows by their size."""

import re

import numpy as np

from mlcompare.arrays import Array, FloatArray
from mlcompare.scoring.metric import InputType, Metric, RowTerms, Target
from mlcompare.sufficient_statistics import SufficientStatistics, Term


def parse_ratio_name(name: str) -> tuple[str, ...]:
    """Splits `ratio:errors/words` into its two column names. Any other name has none."""
    match = re.fullmatch(r"ratio\s*:\s*(.+?)\s*/\s*(.+)", name.strip(), re.IGNORECASE)
    return match.groups() if match else ()


def create_ratio_metric(name: str, higher_is_better: bool | None) -> Metric:
    """A model's output has two columns: the numerator and the denominator."""
    operands = RowTerms(lambda _, output, __: output.T)
    return Metric(name, higher_is_better, InputType.RATIO, _build_statistics, row_terms=operands)


def compute_effective_size(sizes: Array, weights: FloatArray) -> float:
    """Kish's effective sample size, which is small if a few rows hold most of the total of `sizes`."""
    return float((weights @ sizes) ** 2 / (weights @ np.square(sizes, dtype=float) or np.inf))


def _build_statistics(_: Target, output: Array, weights: FloatArray) -> SufficientStatistics:
    numerators, denominators = output.T
    size = compute_effective_size(denominators, weights)
    terms = (Term(0, numerators), Term(1, denominators))
    return SufficientStatistics(terms, 2, lambda sums: sums[:, 0] / sums[:, 1], size)
