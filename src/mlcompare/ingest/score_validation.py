"""Validates precomputed scores: they lie within their metric's bounds, and share a unit and a sign."""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from mlcompare.arrays import FloatArray, IntArray
from mlcompare.errors import InputError, format_option, format_value
from mlcompare.ingest.intermediates import ModelColumn
from mlcompare.options import Options
from mlcompare.records import define_record
from mlcompare.scoring.metric import Metric

_TOLERANCE = 1e-6  # float32 arithmetic can exceed a bound
_MAX_FRACTION = 1 + _TOLERANCE
_MAX_RATING = 10
# The ratios of two models' scores that suggest a factor of 100.
_MIN_UNIT_RATIO, _MIN_LOSS_UNIT_RATIO, _MAX_UNIT_RATIO = 20, 50, 200


@define_record
class StoredScores:
    """The finite scores of one model, before any row is dropped or averaged."""

    output: ModelColumn
    rows: IntArray
    values: FloatArray
    minimum: float
    maximum: float

    @classmethod
    def from_output(cls, output: ModelColumn) -> Self | None:
        rows = output.selection.rows
        values = output.column.values if len(rows) == len(output.column.batch) else output.column.values[rows]
        if not (is_finite := np.isfinite(values)).all():
            rows, values = rows[is_finite], values[is_finite]
        return cls(output, rows, values, float(values.min()), float(values.max())) if len(rows) else None

    @cached_property
    def typical_value(self) -> float:
        """The median of the positive scores, since 0 is the same in every unit."""
        is_positive, weights = self.values > 0, self.output.column.batch.frequency_weights
        if weights is None:
            return float(np.median(self.values[is_positive]))
        weights = weights[self.rows] * is_positive
        return float(np.quantile(self.values, 0.5, weights=weights, method="inverted_cdf"))

    def create_cell_error(self, value: float, problem: str) -> InputError:
        return self.output.column.create_cell_error(int(self.rows[np.argmax(self.values == value)]), problem)


def validate_scores(metric: Metric, scores: Sequence[StoredScores], options: Options) -> None:
    if scale := metric.scale:
        _validate_bounds(metric, scale.bounds, scores)
        if not scale.higher_is_better and options.higher_is_better is None:
            _validate_signs(metric, scores)
    positive = [stored for stored in scores if stored.maximum > 0]
    if all(stored.maximum <= _MAX_FRACTION for stored in positive) or all(map(_has_percent_header, positive)):
        return
    if scale and scale.is_rate:
        _validate_rate_units(positive)
    elif scale and scale.bounds[1] == 1:
        _validate_fraction_units(metric, positive)
    else:
        _validate_unbounded_units(metric, positive, options)


def _validate_bounds(metric: Metric, bounds: tuple[float, float], scores: Sequence[StoredScores]) -> None:
    low, high = (-bounds[1], -bounds[0]) if metric.is_negated else bounds
    name = format_value(f"{'neg_' * metric.is_negated}{metric.name}")
    for stored in scores:
        percent_factor = 1 if stored.output.column.numbers.is_percent else 100
        if stored.minimum < low * percent_factor - _TOLERANCE:
            problem = f"is below {low:g}, the minimum of {name}."
            if not metric.higher_is_better:
                problem += " Store every model's loss with one sign, and residuals as absolute values."
            raise stored.create_cell_error(stored.minimum, problem)
        if stored.maximum > high * percent_factor * _MAX_FRACTION + _TOLERANCE:
            limit = "1, or 100 in percent" if high == 1 else "0"
            problem = (
                f"is above the maximum of {name}, which is {limit}. Correct the value or the metric's name."
            )
            raise stored.create_cell_error(stored.maximum, problem)


def _validate_signs(metric: Metric, scores: Sequence[StoredScores]) -> None:
    """A loss that can be negative, such as a log-likelihood, rarely has one sign per model."""
    negative = next((stored for stored in scores if stored.maximum < 0), None)
    if negative and (positive := next((stored for stored in scores if stored.minimum > 0), None)):
        raise InputError(
            f"{metric.name} is always negative for {format_value(negative.output.model)} and always positive "
            f"for {format_value(positive.output.model)}, so one may be negated. Use one sign; or, if the "
            "values are comparable, confirm with --lower-is-better."
        )


def _has_percent_header(stored: StoredScores) -> bool:
    name = f"{stored.output.column.header} {stored.output.metric}".casefold()
    return re.search(r"[%％]|(pct|percent)(?![a-z])", name) is not None


def _validate_fraction_units(metric: Metric, scores: Sequence[StoredScores]) -> None:
    """A score above 1 implies percentages, and then no model may look like fractions."""
    high = max(scores, key=lambda stored: stored.maximum)
    if high.maximum <= _MAX_RATING and all(s.maximum > 1 and s.output.column.is_integer for s in scores):
        return
    for stored in scores:
        if stored.typical_value > _MAX_FRACTION:
            continue
        if high.typical_value > _MAX_FRACTION:
            raise _create_unit_error(stored, high)
        problem = (
            f"is above 1, but most values of {format_value(metric.name)} are fractions. Correct the value."
        )
        raise high.create_cell_error(high.maximum, problem)


def _validate_rate_units(scores: Sequence[StoredScores]) -> None:
    """An error rate of 0.9% next to 1.6% is ordinary, so only a large ratio indicates two units."""
    for low, high in pairwise(sorted(scores, key=lambda stored: stored.typical_value)):
        if low.typical_value <= 1 < high.typical_value >= _MIN_UNIT_RATIO * low.typical_value:
            raise _create_unit_error(low, high)


def _validate_unbounded_units(metric: Metric, scores: Sequence[StoredScores], options: Options) -> None:
    """Without bounds the ratio is only a suspicion, which naming the metric and the models overrides."""
    is_loss = metric.higher_is_better is False or options.higher_is_better is False
    is_named = is_loss or metric.name != "score"
    low, high = (select(scores, key=lambda stored: stored.maximum) for select in (min, max))
    min_ratio = _MIN_LOSS_UNIT_RATIO if is_loss or metric.scale else _MIN_UNIT_RATIO
    is_suspicious = min_ratio * low.maximum <= high.maximum <= min(100, _MAX_UNIT_RATIO * low.maximum)
    if is_suspicious and low.maximum <= 1 < high.minimum and not (is_named and options.model):
        models = format_option("--model", *(stored.output.model for stored in scores[:6]))
        raise _create_unit_error(low, high, f"confirm with {'--metric NAME ' * (not is_named)}{models}")


def _create_unit_error(
    low: StoredScores, high: StoredScores, confirmation: str = "add (%) to the header of the metric's column"
) -> InputError:
    return InputError(
        f"{format_value(high.output.model)} appears to be in percent (up to {high.maximum:.4g}) and "
        f"{format_value(low.output.model)} in fractions (up to {low.maximum:.4g}). Use one unit; or, if the "
        f"units are the same, {confirmation}."
    )
