"""The format-independent content of a report.

Every string is plain text and may be user input, so renderers escape all of them. Numbers in
tables and sentences are already rounded; charts hold unrounded values.
"""

from collections.abc import Mapping
from typing import Literal

from mlcompare.records import define_record

type Status = Literal["positive", "negative", "neutral", "inconclusive"]


@define_record
class VerdictSummary:
    tag: str  # BETTER, FAIL, ...
    status: Status
    sentence: str
    cautions: tuple[str, ...] = ()  # qualify the verdict, so they are never collapsed


@define_record(kw_only=True)
class _Placement:
    """When the default terminal report shows a block. The other formats show every block."""

    topic: str = ""  # if set, the blocks of this topic are shown only if they all fit
    is_detail: bool = False  # shown only with --all, which the report announces by `topic`


@define_record
class Truncation:
    total: int  # the number of rows with --all
    noun: str
    drop_order: tuple[int, ...]  # the indices of the rows that the terminal may omit, least important first


def format_truncation(shown: int, total: int, noun: str) -> str:
    return f"{shown:,} of {total:,} {noun}; --all lists every one." if shown < total else ""


@define_record
class ReportTable(_Placement):
    title: str
    headings: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    alignments: str  # "l" or "r" per column; "r" marks numbers, which are never wrapped or truncated
    bold_rows: frozenset[int] = frozenset()  # row indices of the best set or the primary test
    footer: str = ""
    truncation: Truncation | None = None
    optional_column_count: int = 0  # the last columns, which the default terminal report shows if they fit
    # Of a paper table, by row and column index:
    bold_cells: frozenset[tuple[int, int]] = frozenset()
    marks: Mapping[tuple[int, int], str] = frozendict()  # superscripts
    summary_row_count: int = 0  # the last rows, below a rule

    @property
    def full_footer(self) -> str:
        rows = self.truncation
        suffix = format_truncation(len(self.rows), rows.total, rows.noun) if rows else ""
        return f"{self.footer} {suffix}".strip()

    def is_bold(self, row: int, column: int) -> bool:
        return row in self.bold_rows or (row, column) in self.bold_cells


@define_record
class KeyValueBlock(_Placement):
    items: tuple[tuple[str, str], ...]  # an empty key continues the previous item


@define_record
class IntervalRow:
    label: str
    estimate: float
    interval: tuple[float, float] | None
    status: Status
    annotation: str = ""  # the verdict as text, so that color is not its only encoding


@define_record
class IntervalChart(_Placement):
    """A forest plot of one or more differences against zero."""

    title: str
    rows: tuple[IntervalRow, ...]
    bounds: tuple[float, ...] = ()  # margins or thresholds, drawn as dashed lines
    is_table_column: bool = False  # the preceding table has the same rows, so a terminal draws it beside them


@define_record
class RankChart(_Placement):
    """A critical-difference diagram."""

    title: str
    models: tuple[tuple[str, float], ...]  # name and mean rank, best first
    bars: tuple[tuple[int, int], ...]  # first and last index of each clique with no significant difference
    critical_difference: float | None  # None unless the post hoc test is Nemenyi's
    is_table_column: bool = False  # the rows of the preceding table are the first of `models`
    axis_label: str = "Mean rank"


@define_record
class Curve:
    label: str
    points: tuple[tuple[float, float], ...]
    marker: tuple[float, float] | None = None  # the break-even point


@define_record
class CurvePanel:
    """Curves on the unit square, with the diagonal as a reference line."""

    title: str
    x_label: str
    y_label: str
    curves: tuple[Curve, ...]


@define_record
class CurveChart(_Placement):
    title: str
    panels: tuple[CurvePanel, ...]

    @property
    def has_shared_legend(self) -> bool:
        """Whether all panels have the same labels. They differ when they include the area under the curve."""
        return len({tuple(curve.label for curve in panel.curves) for panel in self.panels}) == 1


@define_record
class ReliabilityChart(CurveChart):
    """Each point is a bin of predicted probabilities."""


@define_record
class DifferenceChart(_Placement):
    """The paired differences and their estimate. Omitted from text formats."""

    title: str
    unit: str  # "folds", "runs", "data sets", "samples"
    differences: tuple[float, ...]
    estimate: float
    interval: tuple[float, float] | None


@define_record
class Histogram:
    label: str
    edges: tuple[float, ...]
    counts: tuple[int, ...]


@define_record
class HistogramChart(_Placement):
    title: str
    histograms: tuple[Histogram, ...]


type Chart = IntervalChart | RankChart | CurveChart | DifferenceChart | HistogramChart
type Block = ReportTable | KeyValueBlock | Chart


@define_record
class Document:
    title: str  # such as "mlcompare paired: scores.csv"; not every format shows it
    summary: VerdictSummary
    blocks: tuple[Block, ...]  # Markdown collapses all but the first table, or all if there is a paper table
    methods: str = ""  # a methods paragraph for a paper; omitted from terminal output
    references: tuple[str, ...] = ()  # the works that `methods` cites
    footnotes: tuple[str, ...] = ()  # printed last, numbered from 1
    paper_tables: tuple[ReportTable, ...] = ()  # `footer` is the caption; omitted from terminal output
