"""The table for a paper: data sets, tasks or slices by models; or else models by metrics."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from math import isclose, isnan
from statistics import median
from typing import NamedTuple

from mlcompare.methods import METHODS
from mlcompare.records import define_record
from mlcompare.report.document import ReportTable
from mlcompare.report.views import labels
from mlcompare.report.views import number_format as numbers
from mlcompare.report.views.pairwise import (
    format_record,
    has_adjusted_p_values,
    orient_comparisons,
    select_reference,
)
from mlcompare.report.views.paper_caption import MARKS, build_caption, format_paper_p_value
from mlcompare.report.views.ranking import is_ranking, rank_models
from mlcompare.report.views.votes import format_elo
from mlcompare.results.base import Interval, Result
from mlcompare.results.comparison import Comparison, ComparisonResult, ModelValue, ScoreRow, Slice
from mlcompare.results.evaluation import QualityResult

_DIFFERENCE_LABEL = "Difference"
_MAX_MODELS = 30
_MAX_MODEL_COLUMNS = 10  # beyond this, the models are the rows unless the data sets outnumber them
_MAX_METRICS_WITH_INTERVALS = 3
_MAX_MODELS_WITH_DIFFERENCES = 3  # as columns, which intervals widen
_MAX_GIVEN_DECIMALS = 6
_MAX_SCALE_RATIO = 30  # of rows that share a number format


class _PaperCell(NamedTuple):
    text: str
    is_bold: bool = False
    mark: str = ""


type _Series = tuple[str, list[_PaperCell]]  # a label, and a cell per model


def build_paper_tables(result: Result, is_full: bool) -> tuple[ReportTable, ...]:
    """One table per metric that has values by data set, task or slice; otherwise one table."""
    if not isinstance(result, ComparisonResult | QualityResult) or result.command == "gate":
        return ()
    ranked = [model.name for model in rank_models(result.models, result.data)]
    pairs, rows = result.comparisons if isinstance(result, ComparisonResult) else (), _list_rows(result)
    reference = select_reference(pairs, ranked) if pairs else None
    shown = {*ranked[: None if is_full else _MAX_MODELS], reference}
    names = labels.list_unique(model.name for model in result.models)
    builder = _PaperTableBuilder(
        result,
        [name for name in (names if len(names) <= _MAX_MODEL_COLUMNS else ranked) if name in shown],
        orient_comparisons(pairs, reference) if reference is not None else [],
    )
    metrics = labels.list_unique(model.metric for model in result.models)
    rows_by_metric = {metric: [row for row in rows if row.metric == metric] for metric in metrics}
    tables = [builder.build_breakdown(group) for group in rows_by_metric.values() if group]
    other_metrics = [metric for metric, group in rows_by_metric.items() if not group]
    if other_metrics and not any(model.slice for model in result.models):
        tables.append(builder.build_overview(other_metrics))
    return tuple(tables)


def _list_rows(result: ComparisonResult | QualityResult) -> list[ScoreRow]:
    if isinstance(result, ComparisonResult):
        # With --by on the data sets, each is also a slice, which has its own tests.
        slices = {
            (row.metric, ", ".join(row.slice.values())) for row in result.score_rows if "" not in row.slice
        }
        return [row for row in result.score_rows if (row.metric, row.slice.get("")) not in slices]
    metrics = labels.list_unique(model.metric for model in result.models)
    groups = defaultdict[tuple[str, tuple[tuple[str, str], ...]], list[ModelValue]](list)
    for model in (*result.models, *result.slices):
        # A table for each of the default metrics would fill several pages.
        if model.slice and (model.metric == metrics[0] or len(metrics) <= _MAX_METRICS_WITH_INTERVALS):
            groups[model.metric, tuple(model.slice.items())].append(model)
    return [_create_row(models) for models in groups.values()]


def _create_row(models: Sequence[ModelValue]) -> ScoreRow:
    """`models` share a metric and a slice."""
    values = {model.name: model.value for model in models if model.value is not None}
    sds = {model.name: model.sd for model in models if model.sd is not None}
    return ScoreRow(models[0].metric, models[0].slice or {}, values, sds)


@define_record
class _PaperTableBuilder:
    result: ComparisonResult | QualityResult
    names: Sequence[str]  # in the author's order; if there are many, best first
    pairs: Sequence[Comparison]  # each has the reference model as its baseline

    def build_overview(self, metrics: Sequence[str]) -> ReportTable:
        result, series, has_sd = self.result, list[_Series](), False
        ci_heading = numbers.format_ci_label(result.settings.alpha)
        for metric in metrics:
            models = self._select_models(metric)
            number_format = numbers.NumberFormat.from_estimates(*((m.value, m.interval) for m in models))
            row = _create_row(models)
            if result.data.rows_are not in ("folds", "runs", "datasets"):
                row = replace(row, sds={})
            series.append((metric, self._format_scores(row, number_format)))
            has_sd |= bool(row.sds)
            if not row.sds and len(metrics) <= _MAX_METRICS_WITH_INTERVALS:
                series.append((ci_heading, [_format_interval(m.interval, number_format) for m in models]))
            if metric == "log_odds" and result.data.rows_are == "votes":
                series.append(("Elo", [_PaperCell(format_elo(model.value)) for model in models]))
        if len(metrics) == 1 and (pairs := self._find_pairs(metrics[0], {})):
            series += [*self._format_ranks(metrics[0]), *self._format_differences(pairs)]
            series.append(self._format_p_values(pairs))
        spread = f"mean ± standard deviation over {labels.UNITS[result.data.rows_are]}" * has_sd
        return self._assemble_table(metrics, "", series, 0, spread)

    def build_breakdown(self, rows: Sequence[ScoreRow]) -> ReportTable:
        metric, data, peers = (
            rows[0].metric,
            self.result.data,
            {tuple(r.slice): r.slice for r in rows}.values(),
        )
        formats, series = _create_row_formats(rows), list[_Series]()
        for row, number_format in zip(rows, formats, strict=True):
            label = row.slice.get("") or ", ".join(labels.list_slice_values(row.slice, peers))
            series.append((label, self._format_scores(row, number_format)))
        if models := self._select_models(metric):
            overall = replace(_create_row(models), sds={})
            pairs, ranks = self._find_pairs(metric, {}), self._format_ranks(metric)
            is_rank_test = bool(ranks) and any(METHODS[pair.test].estimand for pair in pairs.values())
            is_mean = data.rows_are == "datasets" or (data.aggregate == "macro" and data.rows_are != "tasks")
            cells = self._format_scores(overall, max(formats, key=lambda f: f.resolution))
            if is_rank_test:  # the marks belong to the statistic that was tested
                ranks = [
                    (label, [r._replace(mark=c.mark) for r, c in zip(row, cells, strict=True)])
                    for label, row in ranks
                ]
                cells = [cell._replace(mark="") for cell in cells]
            series += [
                (
                    "Mean" if is_mean else "IQM of all runs" if metric == "iqm" and data.runs else "Overall",
                    cells,
                ),
                *ranks,
            ]
            if pairs and data.rows_are == "datasets" and isinstance(self.result, ComparisonResult):
                heading = labels.get_record_heading(self.result, pairs.values()).capitalize()
                series.append(
                    (heading, [_PaperCell(format_record(pairs[n]) if n in pairs else "") for n in self.names])
                )
            if pairs and len(self.names) <= _MAX_MODELS_WITH_DIFFERENCES:
                series += self._format_differences(pairs)
            series += [self._format_p_values(pairs)] if pairs else []
        spread = "mean ± standard deviation over folds or runs" * any(row.sds for row in rows)
        if any(row.sds and row.is_sd_given for row in rows):
            spread = "mean ± spread, as in the input"
        keys = labels.list_unique(
            key for row in rows for key, value in row.slice.items() if (key, value) != ("filter", "none")
        )
        heading = (
            "Slice"
            if len(keys) > 1
            else "".join(keys) or ("Task" if data.rows_are == "tasks" else "Data set")
        )
        return self._assemble_table([metric], heading, series, len(series) - len(rows), spread)

    def _select_models(self, metric: str) -> list[ModelValue]:
        models = {m.name: m for m in self.result.models if m.metric == metric and not m.slice}
        return [models[name] for name in self.names if name in models]

    def _find_pairs(self, metric: str, slice_key: Slice) -> dict[str, Comparison]:
        return {p.candidate: p for p in self.pairs if p.metric == metric and (p.slice or {}) == slice_key}

    def _format_scores(self, row: ScoreRow, number_format: numbers.NumberFormat) -> list[_PaperCell]:
        """Every value that is displayed like the best one is bold."""
        direction = next(model.higher_is_better for model in self.result.models if model.metric == row.metric)
        values = [value for value in row.values.values() if not isnan(value)]
        best = number_format.format_value((min if direction is False else max)(values, default=None))
        pairs, cells = self._find_pairs(row.metric, row.slice), []
        for name in self.names:
            text, sd = number_format.format_value(row.values.get(name)), row.sds.get(name)
            spread = "" if sd is None or isnan(sd) else f" ± {number_format.format_value(sd)}"
            mark = MARKS.get(pairs[name].verdict, "") if name in pairs else ""
            cells.append(_PaperCell(text + spread, text == best and len(values) > 1, mark))
        return cells

    def _format_ranks(self, metric: str) -> list[_Series]:
        ranks = [model.mean_rank for model in self._select_models(metric) if model.mean_rank]
        cells = [_PaperCell(f"{rank:.2f}", rank == min(ranks)) for rank in ranks]
        return [("Mean rank", cells)] if is_ranking(self.result) and len(ranks) == len(self.names) else []

    def _format_differences(self, pairs: dict[str, Comparison]) -> list[_Series]:
        estimates = ((pair.difference, pair.interval) for pair in pairs.values())
        signed = numbers.NumberFormat.from_estimates(*estimates, is_signed=True)
        columns = [pairs.get(name) for name in self.names]
        return [
            (
                _DIFFERENCE_LABEL,
                [_PaperCell(signed.format_value(p.difference) if p else "") for p in columns],
            ),
            (
                numbers.format_ci_label(self.result.settings.alpha),
                [_format_interval(pair.interval if pair else None, signed) for pair in columns],
            ),
        ]

    def _format_p_values(self, pairs: dict[str, Comparison]) -> _Series:
        is_adjusted = has_adjusted_p_values(pairs.values())
        texts = {n: format_paper_p_value(p.p_adjusted, self.result.settings.alpha) for n, p in pairs.items()}
        return "Adjusted p" if is_adjusted else "p", [_PaperCell(texts.get(name, "")) for name in self.names]

    def _assemble_table(
        self, metrics: Sequence[str], heading: str, series: list[_Series], summary_count: int, spread: str
    ) -> ReportTable:
        """The series are the rows, below `heading`. Without a heading they are the columns."""
        series = [(label, cells) for label, cells in series if any(cell.text for cell in cells)]
        grid = [
            [_PaperCell(heading), *map(_PaperCell, self.names)],
            *([_PaperCell(label), *cells] for label, cells in series),
        ]
        if is_transposed := not heading or len(self.names) > max(_MAX_MODEL_COLUMNS, len(series)):
            grid[0][0], summary_count = _PaperCell("Model"), 0
            grid = list(map(list, zip(*grid, strict=True)))
        headings, *rows = grid
        cells = {(i, j): cell for i, row in enumerate(rows) for j, cell in enumerate(row)}
        pairs = [pair for pair in self.pairs if pair.metric in metrics and pair.candidate in self.names]
        return ReportTable(
            "",
            tuple(cell.text for cell in headings),
            tuple(tuple(cell.text for cell in row) for row in rows),
            "l" + "r" * (len(headings) - 1),
            footer=build_caption(
                self.result,
                metrics,
                pairs,
                len(self.names),
                spread,
                "column" if is_transposed else "row",
                has_differences=any(label == _DIFFERENCE_LABEL for label, _ in series),
            ),
            bold_cells=frozenset(index for index, cell in cells.items() if cell.is_bold),
            marks={index: cell.mark for index, cell in cells.items() if cell.mark},
            summary_row_count=summary_count,
        )


def _format_interval(interval: Interval | None, number_format: numbers.NumberFormat) -> _PaperCell:
    return _PaperCell(f"[{', '.join(map(number_format.format_value, interval))}]" if interval else "")


def _create_row_formats(rows: Sequence[ScoreRow]) -> list[numbers.NumberFormat]:
    """One format for all rows, unless their scales differ, as the RMSE of unrelated data sets does."""
    values = [[value for value in row.values.values() if not isnan(value)] or [0.0] for row in rows]
    if given := [*(*row.values.values(), *row.sds.values()) for row in rows if row.sds and row.is_sd_given]:
        # The author's own rounding is kept.
        for digits in range(_MAX_GIVEN_DECIMALS + 1):
            if all(isnan(value) or isclose(round(value, digits), value) for value in given):
                return [numbers.NumberFormat(2 * 10.0**-digits)] * len(rows)
    scales = [scale for row in values if (scale := max(map(abs, row)))] or [1.0]
    if max(scales) <= _MAX_SCALE_RATIO * min(scales):
        return [_create_format(values)] * len(rows)
    return [_create_format([row]) for row in values]


def _create_format(rows: Iterable[Sequence[float]]) -> numbers.NumberFormat:
    """Three to five significant digits: enough to separate the values of a typical row."""
    scale = median(max(map(abs, row)) for row in rows) or 1.0
    spread = median(max(row) - min(row) for row in rows)
    return numbers.NumberFormat(min(scale / 101, max(spread / 10, scale / 10_001) if spread else scale))
