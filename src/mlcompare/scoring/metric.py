"""A metric: its direction, bounds, input type and estimator."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import field, replace
from enum import Enum, auto
from typing import Any, Literal, Self

import numpy as np

from mlcompare.arrays import Array, FloatArray, IntArray
from mlcompare.records import define_record
from mlcompare.scoring.label_sets import LabelSets
from mlcompare.scoring.names import ScoreScale
from mlcompare.sufficient_statistics import SufficientStatistics


class InputType(Enum):
    """The form of a model's output that a metric reads. It selects the decoder."""

    PRECOMPUTED = auto()  # fold scores, 0/1 correctness, latencies; no truth
    LABELS = auto()  # predicted classes, as indices into Target.classes
    RANKING_SCORES = auto()  # higher for the positive class, or one column per class
    PROBABILITIES = auto()  # ranking scores in [0, 1]
    RATIO = auto()  # a numerator and a denominator per row; no truth
    REGRESSION = auto()
    TEXT = auto()  # counts per segment, from a hypothesis and its reference
    RAW = auto()  # truth and predictions as read, for a user-defined function


@define_record
class Target:
    """The ground truth, with the class encoding."""

    truth: Array = field(default_factory=lambda: np.empty(0))  # class indices or numbers; may be empty
    classes: tuple[str, ...] = ()
    positive: int | None = None  # set for two classes, or by --positive
    costs: Mapping[tuple[int, int], float] = field(default_factory=dict)  # by true and predicted class
    label_sets: LabelSets | None = None  # for multi-label data, where each class is a set of labels
    has_row_terms: bool = False  # the outputs were aggregated, and hold a column for each of the `RowTerms`

    @property
    def labels(self) -> tuple[str, ...]:
        """The names that per-class counts and `positive` refer to."""
        return self.label_sets.labels if self.label_sets else self.classes

    def select_rows(self, indices: IntArray) -> Self:
        return replace(self, truth=self.truth[indices]) if len(self.truth) else self


type RowFunction = Callable[[Target, Array], FloatArray]
type RowLosses = Any  # floats, or the column of a query that `ingest/expressions.py` passes for an array


@define_record
class RowTerms:
    """All that a metric reads of a row, if it is a function of sums. An engine can then compute those.

    Each sum must be linear in the float terms of a row. Integer terms can select the sum.
    """

    compute_terms: Callable[[Target, Array, FloatArray], RowLosses]  # target, output and weights to columns

    def __call__(self, target: Target, output: Array, weights: FloatArray) -> Sequence[RowLosses]:
        return [*(output.T if target.has_row_terms else self.compute_terms(target, output, weights))]


@define_record
class RowMean:
    """The mean of a value per row or, with `is_root`, the square root of that mean."""

    compute_row_values: RowFunction
    is_root: bool = False


@define_record
class Proportion:
    """A binomial proportion of a subset of the rows, such as recall."""

    count_successes: Callable[[Target, FloatArray], tuple[float, float]]  # sums to successes and trials


@define_record
class Quantile:
    level: float


@define_record
class RocArea:
    """The area under a ROC curve, whose influence values give DeLong's variance."""

    compute_influence: Callable[[Target, Array, FloatArray], FloatArray]


@define_record
class GeneralStatistic:
    """Any other function of sufficient statistics. Inference on it uses resampling."""


@define_record
class BiasedStatistic(GeneralStatistic):
    """Sampling noise increases the estimate, so inference allows for a lower true value."""

    compute_bias_bound: Callable[[Target, Array, FloatArray], float]  # target, output, weights


@define_record
class Maximum:
    """A sample does not bound the population's maximum, so it has no interval and no test."""


type Estimator = RowMean | Proportion | Quantile | RocArea | GeneralStatistic | Maximum


@define_record
class Metric:
    name: str
    higher_is_better: bool | None  # None if the name does not determine the direction
    input_type: InputType
    build_statistics: Callable[[Target, Array, FloatArray], SufficientStatistics]  # target, output, weights
    requires_positive_class: bool = False
    supports_one_vs_rest: bool = False  # with more than two classes, it averages over them
    min_score_columns: int = 1  # above 1, it needs the scores of all classes and ignores the positive one
    label_form: Literal["single", "set", "any"] = "single"  # of a cell of the truth
    bounds: tuple[float, float] = (-np.inf, np.inf)
    estimator: Estimator = field(default_factory=GeneralStatistic)
    row_terms: RowTerms | None = None  # of a metric other than a `RowMean`
    undefined_when: str = "its denominator is zero"
    scale: ScoreScale | None = None  # of precomputed scores, according to their name
    is_negated: bool = False  # the precomputed scores are stored with the opposite sign
    is_percent: bool = False  # the input states it in percent, so a margin without a unit is ambiguous
    signature: str | None = None  # the settings that a publication must state, as sacrebleu prints them

    @property
    def has_fixed_direction(self) -> bool:
        """Whether the values are computed or converted, so that no option can reverse the direction."""
        return self.is_negated or self.input_type not in (
            InputType.PRECOMPUTED,
            InputType.RATIO,
            InputType.RAW,
        )
