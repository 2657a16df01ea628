"""The result of a hypothesis test, and operations on p-values and confidence intervals."""

from collections.abc import Callable

from scipy import special

from mlcompare.records import define_record
from mlcompare.results.base import Interval
from mlcompare.results.comparison import OmnibusResult

type IntervalFunction = Callable[[float], Interval | None]  # takes alpha, because a gate uses two levels
MIN_P_VALUE = 1e-300  # smaller values underflow, and a p-value is never 0


def compute_no_interval(_alpha: float) -> None:
    return None


@define_record
class InferenceResult:
    estimate: float
    p_value: float
    compute_interval: IntervalFunction = compute_no_interval
    statistic: float | None = None
    df: float | None = None
    df_denominator: float | None = None
    standard_error: float | None = None
    signed_statistic: float | None = None  # gives `direction` where the sign of `estimate` may disagree
    resample_count: int | None = None  # set if `p_value` is a Monte Carlo estimate

    @property
    def direction(self) -> int:
        signed_value = self.estimate if self.signed_statistic is None else self.signed_statistic
        return int(signed_value > 0) - int(signed_value < 0)


def clip_p_value(p_value: float) -> float:
    return min(max(float(p_value), MIN_P_VALUE), 1.0)


def build_chi_square_result(statistic: float, df: int) -> OmnibusResult:
    return OmnibusResult(statistic=statistic, df=df, p_value=clip_p_value(special.chdtrc(df, statistic)))


def scale_interval(interval: Interval | None, factor: float) -> Interval | None:
    if interval is None:
        return None
    low, high = sorted(bound * factor + 0.0 for bound in interval)  # adding 0.0 normalizes -0.0
    return low, high


def unite_intervals(primary: InferenceResult, secondary: InferenceResult) -> IntervalFunction:
    """Return the convex hull of both intervals, or the interval of `primary` if either is undefined."""

    def compute_interval(alpha: float) -> Interval | None:
        first, second = primary.compute_interval(alpha), secondary.compute_interval(alpha)
        return (min(first[0], second[0]), max(first[1], second[1])) if first and second else first

    return compute_interval
