"""Linear scales and tick selection, shared by text charts and figures."""

from collections.abc import Iterable
from math import ceil, floor, isfinite, isnan, log10
from typing import NamedTuple, Self

from mlcompare.report.document import IntervalChart, RankChart

type Tick = tuple[float, str]  # value and label

_MIN_STEP = 1e-300  # smaller powers of ten underflow


class Scale(NamedTuple):
    low: float
    high: float

    @classmethod
    def from_values(cls, values: Iterable[float], margin: float = 0.05) -> Self:
        """Span the finite `values`, padded at each end by `margin` times their range."""
        finite_values = list(filter(isfinite, values)) or [0.0]
        low, high = min(finite_values), max(finite_values)
        padding = high * margin - low * margin
        if high - low <= max(_MIN_STEP, abs(high) * 1e-12):
            padding = abs(high) / 10 if abs(high) > _MIN_STEP else 1.0
        has_overflow = not isfinite(abs(low) + abs(high) + padding)
        return cls(low, high) if has_overflow else cls(low - padding, high + padding)

    @classmethod
    def from_intervals(cls, chart: IntervalChart) -> Self:
        values = [value for row in chart.rows for value in (row.estimate, *(row.interval or ()))]
        return cls.from_values([0.0, *chart.bounds, *values])

    @classmethod
    def from_ranks(cls, chart: RankChart) -> Self:
        """Span the integer ranks from 1, including every model and the critical difference."""
        ruler_end = 1 + (chart.critical_difference or 0)
        return cls(1, ceil(max(2, len(chart.models), ruler_end, *(rank for _, rank in chart.models))))

    def normalize_value(self, value: float) -> float:
        """Map `low` to 0 and `high` to 1, clipping other values, including infinities, to that range."""
        # The operands are halved because the difference of two large floats can overflow.
        return min(1.0, max(0.0, (value / 2 - self.low / 2) / (self.high / 2 - self.low / 2)))

    def get_cell_index(self, value: float, cell_count: int) -> int:
        # An estimate often lies between two cells, where rounding error must not decide.
        return round(round(self.normalize_value(value) * (cell_count - 1), 6))

    def compute_ticks(self, width: float, *, has_sign: bool = False, min_step: float = 0) -> list[Tick]:
        """Return the densest round ticks whose labels do not collide on an axis of `width` characters."""
        half_range = self.high / 2 - self.low / 2
        min_exponent = floor(log10(max(half_range / 8, min_step, _MIN_STEP)))
        for exponent in range(min_exponent, min(min_exponent + 4, 308)):
            for step in (multiple * 10.0**exponent for multiple in (1, 2, 5)):
                indices = range(ceil(self.low / step), floor(self.high / step + 1e-9) + 1)
                ticks = [(index * step, _format_tick(index * step, exponent, has_sign)) for index in indices]
                if step / 2 / half_range * width >= max((len(label) for _, label in ticks), default=0) + 3:
                    return ticks
        return []


UNIT_SCALE = Scale(0, 1)


def format_bounds(chart: IntervalChart) -> str:
    """List the nonzero bounds. The zero line hides a bound at zero."""
    return " and ".join(f"{bound:+.4g}" for bound in sorted(chart.bounds) if bound)


def get_defined_interval(interval: tuple[float, float] | None) -> tuple[float, float] | None:
    """Return None if an endpoint is NaN. An infinite endpoint is kept, and drawn as an arrow."""
    return None if interval is None or any(map(isnan, interval)) else interval


def _format_tick(value: float, step_exponent: int, has_sign: bool) -> str:
    if value == 0:
        return "0"
    sign = "+" if has_sign else ""
    if step_exponent >= -5 and abs(value) < 1e7:
        return f"{value:{sign},.{max(0, -step_exponent)}f}"
    precision = max(0, floor(log10(abs(value)) + 1e-9) - step_exponent)
    mantissa, exponent = f"{value:{sign}.{precision}e}".split("e")
    return f"{mantissa}e{int(exponent)}"
