"""Parses columns of dates, times and periods into numbers that are in time order."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from mlcompare.arrays import FloatArray
from mlcompare.ingest.column_names import ALL_KEY_NAMES
from mlcompare.patterns import define_pattern
from mlcompare.tables.column import Column
from mlcompare.tables.table import PREVIEW_ROW_COUNT

DAY_SECONDS = 86_400
_YEAR_SECONDS = 365.25 * DAY_SECONDS
# The length of one unit of a column of integers. Such columns add up, as in `year,month` or `date,hour`.
_UNIT_SECONDS = frozendict({
    name: seconds
    for names, seconds in (
        ("year yr 年 年份", _YEAR_SECONDS), ("quarter 季度", _YEAR_SECONDS / 4),
        ("month 月 月份", _YEAR_SECONDS / 12), ("week 周", 7 * DAY_SECONDS), ("day 日 天", DAY_SECONDS),
        ("hour 小时", 3600), ("minute", 60),
    )
    for name in names.split()
})  # fmt: skip
_INDEX_NAME_PATTERN = define_pattern(
    r"ds|t|time(_?(step|stamp|idx|index))?|date(time)?|period|cutoff|origin|日期|时间"
)
# Fractional numbers under these names are Excel's serial dates or epoch seconds, not durations.
_INSTANT_NAMES = ("ds", "date", "datetime", "timestamp", "日期")
_MONTH_NAMES = (
    "january february march april may june july august september october november december".split()  # noqa: SIM905
)
_DATE_PATTERN = (
    r"(1[89]|2[01])\d\d([-/. 年]\d\d?([-/. 月]\d\d?日?|月)?|[-_ ]?[QMW]\d\d?|\d\d(\d\d)?)|Q\d[-/_ ]\d{4}"
    r"|(\d\d?[-/. ]){1,2}\d{4}|\d\d?/\d\d?/\d\d|\d\d[-.]\d\d[-.]\d\d"
    rf"|(\d+[-/. ]*)?({'|'.join(f'{name[:3]}(?:{name[3:]})?' for name in _MONTH_NAMES)})([-/., ]+\d+){{0,2}}"
)
_CLOCK_PATTERN = r"(?:^|[T ]+)(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))? ?([AP]M)? ?(?:Z|UTC|([+-]\d\d):?(\d\d)?)?$"
_DATE_FORMATS = (
    *("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%y %m %d", "%Y%m%d", "%G W%V"),
    *("%Y %m", "%Y%m", "%m %Y", "%d %B %Y", "%d %B %y", "%B %d %Y", "%Y %B %d", "%B %Y", "%Y %B", "%B %y"),
    *("%B %d", "%d %B", "%B"),
)
_SAMPLE_SIZE = 20
_MAX_DATE_LENGTH = 60
_MIN_PARSED_FRACTION = 0.6  # the rest can be summary rows, or invalid cells that are reported later
_MIN_REGULAR_FRACTION = 0.5


def has_dates(column: Column) -> bool:
    """Return whether the values alone show that they are dates. A number needs 8 digits for that."""
    if column.native.dtype in (pl.Date, pl.Datetime):
        return True
    is_number = column.is_numeric and not (column.is_integer and column.finite_values.min() > 10**7)
    return not is_number and _matches_dates(column, _DATE_PATTERN) and _parse_dates(column) is not None


def _matches_dates(column: Column, pattern: str) -> bool:
    """Match the first cells, without their clock times."""
    cells = column.native.head(PREVIEW_ROW_COUNT).drop_nulls().head(_SAMPLE_SIZE).cast(pl.String).to_list()
    dates = (
        re.sub(_CLOCK_PATTERN, "", cell.strip().upper()) for cell in cells if len(cell) < _MAX_DATE_LENGTH
    )
    return sum(bool(re.fullmatch(pattern, date, re.I)) for date in dates) > _MIN_PARSED_FRACTION * len(cells)


def has_time_name(column: Column) -> bool:
    """A first column of years needs no name."""
    name = column.normalized_name
    if is_calendar_part(column) or _INDEX_NAME_PATTERN.fullmatch(name):
        return True
    is_first_integer = column.index == 0 and column.is_integer and name not in ALL_KEY_NAMES
    return is_first_integer and bool(column.finite_values.min() > 1900 and column.finite_values.max() < 2100)


def is_time_index(column: Column) -> bool:
    """Return whether the values of a column that has a time's name are no measurements, such as durations."""
    is_instant = column.normalized_name in _INSTANT_NAMES
    if (column.is_numeric and not (column.is_integer or is_instant)) or (
        times := parse_times([column])
    ) is None:
        return False
    return is_regular(times) or column.normalized_name in ("ds", "cutoff", "timestamp")


def is_calendar_part(column: Column) -> bool:
    return column.normalized_name in _UNIT_SECONDS


def is_regular(times: FloatArray) -> bool:
    """Return whether most intervals between distinct times are about the shortest one."""
    steps = np.diff(np.unique(times[~np.isnan(times)]))
    return not len(steps) or bool(np.mean(steps < 1.5 * steps.min()) >= _MIN_REGULAR_FRACTION)


def parse_times(columns: Sequence[Column]) -> FloatArray | None:
    """Return seconds for dates and calendar units, and other numbers as they are; NaN for an invalid cell."""
    parts = [*map(_parse_column, columns)]
    valid = [part for part in parts if part is not None]
    return np.sum(valid, axis=0) if len(valid) == len(parts) else None


def _parse_column(column: Column) -> FloatArray | None:
    if column.native.dtype in (pl.Date, pl.Datetime):
        return np.asarray(column.native.dt.epoch("us").to_numpy() / 1e6)
    is_compact_date = column.is_integer and 180_000 < column.finite_values.min() < 22_000_000  # as 202401
    is_date = (is_compact_date or not column.is_numeric) and _matches_dates(column, f"|{_DATE_PATTERN}")
    if is_date and (dates := _parse_dates(column)) is not None:
        return dates
    if column.is_numeric:
        return np.asarray(column.values * _UNIT_SECONDS.get(column.normalized_name, 1))
    # A counter with a common prefix, such as `d_1914` or `week 7`.
    parts = column.text.str.extract_groups(r"^(\D+)(\d+)$").struct.unnest()
    if parts["1"].drop_nulls().n_unique() != 1:
        return None
    return np.asarray(parts["2"].cast(pl.Float64).to_numpy() * _UNIT_SECONDS.get(column.normalized_name, 1))


def _parse_dates(column: Column) -> FloatArray | None:
    if iso := re.fullmatch(r"\d{4}-\d\d-\d\d(?:([T ])[\d:.]{8,})?", column.text[0] or ""):  # the usual case
        times = column.text.str.to_datetime(f"%F{iso[1]}%T%.f" if iso[1] else "%F", strict=False)
        if times.null_count() == column.text.null_count():
            return np.asarray(times.dt.epoch("us").to_numpy() / 1e6)
    cells = pl.col("cell").cast(pl.String).str.strip_chars().str.to_uppercase()
    hour, minute, second, meridiem, zone_hour, zone_minute = (pl.col(str(group)) for group in range(1, 7))
    hours = pl.when(meridiem.is_null()).then(_to_number(hour)).otherwise(_to_number(hour) % 12)
    hours += 12 * (meridiem == "PM").fill_null(False) - _to_number(zone_hour)
    minutes = _to_number(minute) - _to_number(zone_minute) * _to_number(zone_hour).sign()
    distinct = (
        pl.DataFrame({"cell": column.native.gather(column.factorization.first_rows)})
        .select(cells.str.extract_groups(_CLOCK_PATTERN), date=cells.str.replace(_CLOCK_PATTERN, ""))
        .unnest("cell")
        .select("date", seconds=3600 * hours + 60 * minutes + _to_number(second))
    )
    dates = distinct["date"].drop_nulls().unique()
    if (days := pl.Series([0]) if dates.to_list() == [""] else _parse_days(dates)) is None:
        return None
    seconds = distinct["date"].replace_strict(dates, days, default=None).cast(pl.Float64) * DAY_SECONDS
    return np.asarray((seconds + distinct["seconds"]).to_numpy()[column.factorization.codes])


def _to_number(text: pl.Expr) -> pl.Expr:
    return text.cast(pl.Float64, strict=False).fill_null(0)


def _parse_days(dates: pl.Series) -> pl.Series | None:
    """Of the formats that parse the most `dates`, the one with the least irregular spacing wins."""
    text = dates.str.replace_all(r"[-/.,_ 年月日]+", " ").str.strip_chars()
    text = text.str.replace(r"^(Q\d) (\d+)$", "$2 $1").str.replace(r"^(\d{4}) ?([QMW]\d+)$", "$1 $2")
    text = text.str.replace_many(["Q1", "Q2", "Q3", "Q4"], ["1", "4", "7", "10"]).str.replace(r"M(\d)", "$1")
    text = text.str.replace(r"(\d)([A-Z]{3})", "$1 $2")
    candidates = []
    for days in text.to_frame("text").select(**{pattern: _to_days(pattern) for pattern in _DATE_FORMATS}):
        if days.count() > _MIN_PARSED_FRACTION * len(days):
            steps = np.diff(np.unique(days.drop_nulls().to_numpy()))
            irregularity = (round(steps.max() / steps.min()), steps.sum()) if len(steps) else (0, 0)
            candidates.append(((days.null_count(), *irregularity), days))
    return min(candidates, key=lambda candidate: candidate[0])[1] if candidates else None


def _to_days(pattern: str) -> pl.Expr:
    defaults = {"%u": "1"} if "%V" in pattern else {"%Y": "2000", "%d": "1"}
    missing = {field: value for field, value in defaults.items() if field.lower() not in pattern.lower()}
    text = pl.col("text") + "".join(f" {value}" for value in missing.values())
    dates = text.str.to_date(" ".join([pattern, *missing]), strict=False)
    return pl.when(dates.dt.year().is_between(1800, 2199)).then(dates.to_physical())
