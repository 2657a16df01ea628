"""Tests whether some rows are a statistic of other rows, to the printed precision."""

import math
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from mlcompare.arrays import BoolArray, FloatArray, IntArray
from mlcompare.records import define_record
from mlcompare.tables.column import Column

_MAX_CELLS = 8  # further cells add no useful evidence
_MAX_DECIMALS = 12
_MAX_RATING_RANGE = 10  # a rounded mean of such integers is one of the common values
_EXTREMES = ("minimum", "maximum")


@define_record
class Agreement:
    statistic: str | None = None
    chance: float = 1.0  # the approximate probability that a row of data agrees as closely
    # The least distance of a value from the range of its column, relative to that range. Ranks and win
    # counts lie far outside.
    range_distance: float = 0.0


class _Cell(NamedTuple):
    value: float
    others: FloatArray  # the finite values of the same column and group


def measure_agreement(
    rows: IntArray, is_data: BoolArray, keys: Sequence[Column], scores: Sequence[Column]
) -> Agreement:
    """Compare each of `rows` with the rows of `is_data` that have its values in `keys`."""
    cells = []
    for row in rows[: max(2, _MAX_CELLS // max(1, len(scores)))]:
        in_group = is_data
        for key in keys:
            # A value that no row of data has, such as an empty cell or `all`, spans the whole column.
            if ((is_equal := key.factorization.codes == key.factorization.codes[row]) & is_data).any():
                in_group = in_group & is_equal
        for column in scores:
            value, others = column.values[row], column.values[in_group]
            if not np.isnan(value) and len(others := others[~np.isnan(others)]) > 1:
                cells.append(_Cell(float(value), others))
    # Beside real-valued scores, integers are sizes or ranks, which a summary row treats differently.
    cells = [*islice((cell for cell in cells if _find_resolution(cell.others) < 1), _MAX_CELLS)] or cells[
        :_MAX_CELLS
    ]
    if not cells:
        return Agreement()
    with np.errstate(all="ignore"):
        chances = [
            _estimate_chances(cell, previous) for cell, previous in zip(cells, [None, *cells], strict=False)
        ]
    agreements = []
    for statistic in dict.fromkeys(name for cell_chances in chances for name in cell_chances):
        matches = [cell_chances[statistic] for cell_chances in chances if statistic in cell_chances]
        if 2 * len(matches) > len(cells):
            chance = math.prod(matches) * math.comb(len(cells), len(matches))
            agreements.append(Agreement(statistic, min(1.0, chance)))
    distance = min(map(_measure_range_distance, cells))
    return min(agreements, key=lambda match: match.chance, default=Agreement(None, 1.0, distance))


def _measure_range_distance(cell: _Cell) -> float:
    low, high = float(cell.others.min()), float(cell.others.max())
    return max(0.0, low - cell.value, cell.value - high) / ((high - low) or abs(high) or 1.0)


def _estimate_chances(cell: _Cell, previous: _Cell | None) -> dict[str, float]:
    """Return the statistics that equal the cell, each with the probability of such a coincidence."""
    value, others = cell
    count, mean, sd, ordered = len(others), others.mean(), others.std(ddof=1), np.sort(others)
    resolution, data_resolution = _find_resolution(np.array([value])), _find_resolution(others)
    # The statistic may have been computed before the data were rounded.
    rounding = data_resolution * min(0.5, count**-0.5) if data_resolution < 1 else 0.0
    statistics = (
        ("mean", mean, rounding),
        ("sum", mean * count, rounding * count),
        ("median", (ordered[count // 2] + ordered[(count - 1) // 2]) / 2, 0.0),
        ("standard deviation", sd, rounding),
        ("standard deviation", others.std(), rounding),
        ("standard error", sd / count**0.5, rounding),
        ("variance", sd**2, 2 * sd * rounding),
        ("minimum", ordered[0], 0.0),
        ("maximum", ordered[-1], 0.0),
    )
    # Models' scores are correlated, so one cell near its mean makes the next one likely to be too.
    is_paired = previous is not None and len(previous.others) == count
    spread = min(sd, (others - previous.others).std(ddof=1)) if previous and is_paired else sd
    is_rating = resolution == data_resolution == 1 and ordered[-1] - ordered[0] <= _MAX_RATING_RANGE
    tie_fraction = float((others == value).mean())  # discrete scores repeat, whatever their precision
    chances = {}
    for name, expected, slack in statistics:
        error, slack = abs(value - expected), slack + 1e-7 * abs(expected)  # the precision of float32
        if error <= resolution / 2 + slack:
            width = max(min(resolution, data_resolution), 3 * error)
            distance = (value - mean) / max(sd, data_resolution)
            density = 0.4 / spread / (1 + distance**2)
            chance = max(width * density, tie_fraction)
            is_uninformative = name in _EXTREMES or (is_rating and name != "sum") or not chance < 1
            chances[name] = 1.0 if is_uninformative else float(chance)
    return chances


def _find_resolution(values: FloatArray) -> float:
    """Return the unit of the last printed digit."""
    sample = values[:32, None]
    scaled = sample * 10.0 ** np.arange(_MAX_DECIMALS)
    is_exact = (np.abs(scaled - np.rint(scaled)) <= 1e-13 * np.abs(scaled)).all(axis=0)
    return float(10.0 ** -(is_exact.argmax() if is_exact.any() else _MAX_DECIMALS))
