"""Infers the design of rows in time: their time steps, forecast origins and series."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from mlcompare.arrays import FloatArray, IntArray
from mlcompare.designs.clustered import ClusteredDesign
from mlcompare.designs.design import Design
from mlcompare.designs.nested import NestedDesign
from mlcompare.designs.serial import SerialDesign
from mlcompare.diagnostics import Diagnostic, DiagnosticCode
from mlcompare.errors import InputError, format_count, format_value
from mlcompare.facts import Basis, Fact, Overrides
from mlcompare.ingest import time_parsing
from mlcompare.ingest.intermediates import InferredDesign, JoinResult
from mlcompare.ingest.schema import TimeRoles
from mlcompare.ingest.time_parsing import DAY_SECONDS
from mlcompare.ingest.time_roles import ORIGIN_PATTERN, is_time_declared
from mlcompare.options import Options
from mlcompare.patterns import define_pattern
from mlcompare.records import define_record
from mlcompare.stats.time_series import MAX_INDEPENDENT_WINDOWS, MIN_STEP_COUNT
from mlcompare.tables.column import Column
from mlcompare.tables.factorization import compute_occurrence_index, factorize_columns

_LEAD_PATTERN = define_pattern(r"(forecast_)?(h|horizon|lead(_?time)?|steps?(_ahead)?)")
_MIN_PERIOD_SECONDS = 7 * DAY_SECONDS
_MIN_HORIZONS_SPANNED = 4


@define_record
class JoinedColumns:
    """The columns of one table that have one role, with the table row of each joined row."""

    columns: Sequence[Column]
    rows: IntArray

    @classmethod
    def find(cls, joined: JoinResult, select_indices: Callable[[TimeRoles], Sequence[int]]) -> Self | None:
        for selection, rows in joined.rows.items():
            indices, columns = select_indices(selection.table.roles.temporal), selection.table.columns
            if indices and columns.keys() >= {*indices} and rows.min() >= 0:
                return cls([columns[index] for index in indices], rows)
        return None

    @property
    def title(self) -> str:
        return ", ".join(column.title for column in self.columns)

    def gather_codes(self) -> IntArray:
        return factorize_columns([column.factorization.codes[self.rows] for column in self.columns]).codes

    def gather_times(self) -> FloatArray:
        times = time_parsing.parse_times(self.columns)
        if times is None or np.isnan(times := times[self.rows]).any():
            row = self.rows[0 if times is None else np.isnan(times).argmax()]
            problem = "is not a time like the others, so the order of the rows is unknown. Correct the value."
            raise self.columns[0].create_cell_error(row, problem)
        return times


def find_time_columns(joined: JoinResult) -> tuple[JoinedColumns | None, ...]:
    """Return the time, the origin and the series."""
    return (
        JoinedColumns.find(joined, lambda roles: roles.time),
        JoinedColumns.find(joined, lambda roles: () if roles.origin is None else (roles.origin,)),
        JoinedColumns.find(joined, lambda roles: roles.series),
    )


def create_serial_design(times: FloatArray, outer: SerialDesign, inner: Design) -> NestedDesign:
    return NestedDesign.from_levels(outer, inner, np.unique(times, return_inverse=True)[1], is_pooled=True)


def infer_serial_design(
    joined: JoinResult, clusters: InferredDesign, options: Options, *, has_scores: bool
) -> InferredDesign:
    """The verdict must also hold for other clusters, if the design of the samples, `clusters`, has any."""
    time, origin, series = find_time_columns(joined)
    series_codes = series.gather_codes() if series else np.zeros(joined.row_count, np.int64)
    times = time.gather_times() if time else _number_rows(joined, series_codes, options)
    reason = f"the time is {format_value(time.title)}" if time else "--rows declares the order of the rows"
    design = _create_step_design(times, time, clusters.design, options, has_scores=has_scores)
    window_title, windows = time.title if time else "", times
    # Lead times and the hours of a day are not independent of each other, as separate series may be.
    by_series = None
    if series and series_codes.any() and not options.no_cluster and not any(map(_is_lead, series.columns)):
        by_series = ClusteredDesign(cluster_codes=series_codes)
        design = design if clusters.design.cluster_count else replace(design, inner=by_series)
    if origin:
        window_title, windows = origin.title, origin.gather_times()
    window_count = _count_windows(windows, series_codes)
    if window_count < MIN_STEP_COUNT and by_series and series and not clusters.design.cluster_count:
        message = (
            f"Each series has only {format_count(window_count, 'value')} of {format_value(window_title)}, so "
            "the series are the independent units. The verdict is about this period only."
        )
        note = _create_note(DiagnosticCode.ONE_PERIOD, message, "clustered samples", reason, options)
        return InferredDesign(by_series, reason, (note,), series.title)
    step = "time step"
    if origin and window_count >= MIN_STEP_COUNT:
        # A slice with one origin has the design of a single window.
        inner = design.inner if design.inner.cluster_count else design
        design = create_serial_design(windows, _describe_windows(windows, times, design, options), inner)
        step, time, times = "forecast origin", origin, windows
    notes = _diagnose_steps(design, step, times, by_series, reason, options)
    return InferredDesign(design, reason, tuple(notes), clusters.cluster_title)


def _is_lead(column: Column) -> bool:
    return time_parsing.is_calendar_part(column) or bool(_LEAD_PATTERN.fullmatch(column.normalized_name))


def _number_rows(joined: JoinResult, series_codes: IntArray, options: Options) -> FloatArray:
    if options.rows != "time_steps" or options.time:
        raise InputError(
            "no column holds the time of every row. Name it with --time; or, if the rows are in time order, "
            "pass --rows time_steps.",
            {"rows": "time_steps"},
        )
    selection, rows = next(iter(joined.rows.items()))
    order, numbers = np.argsort(rows), np.empty(joined.row_count)
    assert selection.table.batch.frequency_weights is None, "aggregated rows have no order"
    numbers[order] = compute_occurrence_index(series_codes[order])
    return numbers


def _count_windows(windows: FloatArray, series_codes: IntArray) -> int:
    """The most that one series has, because series can follow different calendars."""
    pairs = factorize_columns([series_codes, np.unique(windows, return_inverse=True)[1]])
    return int(np.bincount(series_codes[pairs.first_rows]).max())


def _create_step_design(
    times: FloatArray, time: JoinedColumns | None, inner: Design, options: Options, *, has_scores: bool
) -> NestedDesign:
    """A score per week, month or origin summarises a window, as a rolling-origin evaluation does."""
    steps, horizon = np.diff(np.unique(times)), options.horizon or 1
    is_origin = time is not None and ORIGIN_PATTERN.search(time.columns[0].normalized_name) is not None
    has_windows = has_scores and horizon == 1 and 0 < len(steps) < MAX_INDEPENDENT_WINDOWS
    outer = SerialDesign(
        horizon=horizon,
        has_independent_steps=has_windows and bool(is_origin or steps.min() >= _MIN_PERIOD_SECONDS),
        may_drift=not is_origin,
        has_sampled_clusters=bool(inner.cluster_count),
    )
    return create_serial_design(times, outer, inner)


def _describe_windows(
    origins: FloatArray, times: FloatArray, by_time: NestedDesign, options: Options
) -> SerialDesign:
    starts, codes = np.unique(origins, return_inverse=True)
    ends = np.full(len(starts), -np.inf)
    np.maximum.at(ends, codes, times)
    if options.horizon:
        grid = np.union1d(starts, times)
        ends = grid[np.minimum(np.searchsorted(grid, starts) + options.horizon, len(grid) - 1)]
    overlap = int((np.searchsorted(starts, ends) - np.arange(len(starts))).max())
    assert isinstance(by_time.outer, SerialDesign)
    is_independent = overlap == 1 and len(starts) <= MAX_INDEPENDENT_WINDOWS
    return replace(by_time.outer, horizon=overlap, has_independent_steps=is_independent, may_drift=False)


def _count_gaps(times: FloatArray) -> int:
    """Weekends are no gaps if no time is on one, and neither are the unequal lengths of months."""
    times = np.unique(times)
    steps = np.diff(times)
    weekdays = (times // DAY_SECONDS + 3) % 7  # the epoch is a Thursday
    if len(steps) and steps.min() >= DAY_SECONDS / 2 and weekdays.max() < 5:
        steps = np.where(
            np.diff(weekdays) < 0, steps - 2 * DAY_SECONDS * (np.median(steps) < 2 * DAY_SECONDS), steps
        )
    return int(np.sum(steps > 1.5 * np.median(steps))) if len(steps) else 0


def _diagnose_steps(
    design: NestedDesign, step: str, times: FloatArray, series: Design | None, reason: str, options: Options
) -> Iterator[Diagnostic]:
    outer, step_count = design.outer, int(design.group_codes.max()) + 1
    assert isinstance(outer, SerialDesign)
    message = f"The sampling units are {format_count(step_count, step)}, in time order"
    if step_count < len(times):
        message += ", each averaged over its rows"
    if series and not outer.has_sampled_clusters:
        message += f". The verdict is about these {series.cluster_count:,} series, at other times like these"
    yield _create_note(DiagnosticCode.TIME_STEPS, f"{message}.", design.unit, reason, options)
    if gap_count := _count_gaps(times):
        message = (
            f"The {step}s are not equally spaced ({format_count(gap_count, 'gap')}); only their order counts."
        )
        yield Diagnostic(DiagnosticCode.TIME_GAPS, message)
    if outer.horizon > 1 and step_count < _MIN_HORIZONS_SPANNED * outer.horizon:
        yield Diagnostic(
            DiagnosticCode.FEW_TIME_STEPS,
            f"The {step}s span fewer than {_MIN_HORIZONS_SPANNED} forecast horizons, so the interval may be "
            "too narrow. Evaluate a longer period.",
        )


def _create_note(code: DiagnosticCode, message: str, value: str, reason: str, options: Options) -> Diagnostic:
    declared: Overrides = {name: getattr(options, name) for name in ("time", "series", "horizon")}
    fact = Fact(
        subject="design",
        value=value,
        basis=Basis.DECLARED if is_time_declared(options) else Basis.CORROBORATED,
        evidence=reason,
        declaration={"rows": "time_steps"} | {name: value for name, value in declared.items() if value},
    )
    return Diagnostic(code, message, fact)
