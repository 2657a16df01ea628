"""All rounding in reports. The number of digits follows the precision of the estimate."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import Self

from mlcompare.records import define_record
from mlcompare.results.base import Interval

MISSING = "n/a"
type Estimate = tuple[float | None, Interval | None]


@define_record
class NumberFormat:
    """Rounds to the leading decimal digit of `resolution`."""

    resolution: float
    is_signed: bool = False  # positive numbers get a plus sign

    @classmethod
    def from_estimates(cls, *estimates: Estimate, is_signed: bool = False) -> Self:
        """Two or three digits of the median interval; without intervals, four digits of the largest value."""
        widths = sorted(bounds[1] - bounds[0] for _, bounds in estimates if bounds and bounds[1] > bounds[0])
        if widths:
            return cls(widths[(len(widths) - 1) // 2] / 60, is_signed)
        return cls(max((abs(value) for value, _ in estimates if value), default=1.0) / 1000, is_signed)

    def format_value(self, value: float | None) -> str:
        if value is None or math.isnan(value):
            return MISSING
        sign, exponent = "+" if self.is_signed and value else "", math.floor(math.log10(self.resolution))
        if value and (abs(value) >= 1e12 or (exponent < -8 and abs(value) < 1e-4)):
            return f"{value:{sign}.{min(max(math.floor(math.log10(abs(value))) - exponent, 1), 12)}e}"
        text = f"{value + 0.0:{sign},.{min(max(-exponent, 0), 12)}f}"
        # The sign of a bound determines the verdict, so a nonzero value is never rounded to zero.
        if value and not text.strip("+-0."):
            decimals = -math.floor(math.log10(abs(value)))
            return f"{value:{sign}.{decimals}f}" if decimals <= 8 else f"{value:{sign}.0e}"
        return text

    def format_bounds(self, interval: Interval | None) -> str:
        return " to ".join(map(self.format_value, interval)) if interval else MISSING


def create_metric_formats(
    estimates: Iterable[tuple[str, float | None, Interval | None]], *, is_signed: bool = False
) -> dict[str, NumberFormat]:
    """One format per metric, so that its values align in a column."""
    groups = defaultdict[str, list[Estimate]](list)
    for metric, value, interval in estimates:
        groups[metric].append((value, interval))
    return {name: NumberFormat.from_estimates(*group, is_signed=is_signed) for name, group in groups.items()}


def format_estimate(
    value: float | None, interval: Interval | None, alpha: float, *, is_signed: bool = False
) -> str:
    """`0.15 (95% CI 0.10 to 0.20)`."""
    number_format = NumberFormat.from_estimates((value, interval), is_signed=is_signed)
    return number_format.format_value(value) + format_interval(interval, alpha, number_format)


def format_interval(interval: Interval | None, alpha: float, number_format: NumberFormat) -> str:
    """` (95% CI 0.10 to 0.20)`, to follow an estimate; empty if `interval` is None."""
    return f" ({format_ci_label(alpha)} {number_format.format_bounds(interval)})" if interval else ""


def negate_interval(interval: Interval | None) -> Interval | None:
    return interval and (-interval[1], -interval[0])


def format_ci_label(alpha: float) -> str:
    return f"{format_percent(1 - alpha)} CI"


def format_p_value(p_value: float | None, alpha: float = 0.05) -> str:
    """Two digits, or as many as keep the rounded value on the same side of `alpha`. Never 0."""
    if p_value is None:
        return MISSING
    if p_value <= 1e-300:
        return "<1e-300"
    if p_value > 0.995:
        return "1"
    specs = (f".{digits - 1}e" if p_value < 1e-4 else f"#.{digits}g" for digits in range(2, 18))
    return next(text for spec in specs if (float(text := format(p_value, spec)) < alpha) == (p_value < alpha))


def format_number(value: float | None, digits: int = 4, *, missing: str = MISSING) -> str:
    """A statistic, effect size or threshold to `digits` significant digits, without trailing zeros."""
    if value is None or math.isnan(value):
        return missing
    return f"{value:,.0f}" if 10**digits <= abs(value) < 1e12 else f"{value + 0.0:.{digits}g}"


def format_percent(fraction: float) -> str:
    """A confidence level or probability, never rounded up to 100%."""
    texts = (f"{100 * fraction:.{digits}g}" for digits in range(3, 18))
    return next(text for text in texts if float(text) < 100 or fraction >= 1) + "%"


def format_probability(probability: float) -> str:
    return "under 1%" if probability < 0.01 else "over 99%" if probability > 0.99 else f"{probability:.0%}"


def format_approximate(count: int) -> str:
    """A projected count, rounded up to two significant digits."""
    step = 10 ** max(len(str(count)) - 2, 0)
    return f"{-(-count // step) * step:,}"
