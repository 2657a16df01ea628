"""The blocks of a document as sections of text. A table absorbs the chart of its rows if that fits."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import compress
from typing import Self

from rich.cells import cell_len

from mlcompare.records import define_record
from mlcompare.report.document import Block, IntervalChart, KeyValueBlock, RankChart, ReportTable
from mlcompare.report.render.columns import MIN_COLUMN_GAP, measure_table_width
from mlcompare.report.render.terminal.axis import Plot
from mlcompare.report.render.terminal.capabilities import TerminalCapabilities
from mlcompare.report.render.terminal.charts import plot_chart, render_chart
from mlcompare.report.render.terminal.lines import indent_lines, pad_text
from mlcompare.report.render.terminal.table import render_table
from mlcompare.report.render.text_layout import measure_max_width

_MIN_PLOT_WIDTH = 13
_PREFERRED_PLOT_WIDTH = 24  # takes precedence over optional columns and unwrapped headings
_MAX_PLOT_WIDTH = 48
_HEADING_ALLOWANCE = 12


@define_record
class Section:
    block: Block
    terminal: TerminalCapabilities
    plot: Plot | None = None  # beside the rows of a table
    plot_width: int = 0
    omitted_columns: tuple[str, ...] = ()

    @cached_property
    def lines(self) -> list[str]:
        block, terminal = self.block, self.terminal
        if isinstance(block, ReportTable):
            return render_table(block, terminal, self.plot, self.plot_width)
        if isinstance(block, KeyValueBlock):
            return indent_lines(_render_key_values(block, terminal))
        lines = render_chart(block, terminal)
        return indent_lines(terminal.format_paragraph(block.title, "bold") + lines) if lines else []

    @property
    def can_drop_row(self) -> bool:
        truncation = self.block.truncation if isinstance(self.block, ReportTable) else None
        return bool(truncation and truncation.drop_order)

    def drop_row(self) -> Self:
        """Remove the least important row of a table."""
        table = self.block
        assert isinstance(table, ReportTable)
        assert table.truncation
        dropped, *others = table.truncation.drop_order
        is_kept = [index != dropped for index in range(len(table.rows))]
        table = replace(
            table,
            rows=tuple(compress(table.rows, is_kept)),
            bold_rows=frozenset(row - (row > dropped) for row in table.bold_rows - {dropped}),
            truncation=replace(table.truncation, drop_order=tuple(row - (row > dropped) for row in others)),
        )
        plot = self.plot and self.plot._replace(rows=list(compress(self.plot.rows, is_kept)))
        return replace(self, block=table, plot=plot)


def create_sections(
    blocks: Iterable[Block], terminal: TerminalCapabilities, *, is_brief: bool
) -> list[Section]:
    sections: list[Section] = []
    for block in blocks:
        if (
            isinstance(block, IntervalChart | RankChart)
            and block.is_table_column
            and (section := _attach_plot(sections[-1], block, is_brief))
        ):
            sections[-1] = section
        else:
            sections.append(Section(block, terminal))
    return [_drop_columns(s, terminal.width) if is_brief and not s.plot else s for s in sections]


def render_notes(
    footnotes: Sequence[str], omitted: Sequence[str], terminal: TerminalCapabilities
) -> list[str]:
    lines = [*terminal.format_item(f"[{number}] ", note) for number, note in enumerate(footnotes, 1)]
    if omitted:
        lines += terminal.format_paragraph(f"--all adds: {', '.join(omitted)}.", "dim")
    return indent_lines(lines)


def _attach_plot(section: Section, chart: IntervalChart | RankChart, is_brief: bool) -> Section | None:
    terminal = section.terminal
    if is_brief:
        section = _drop_columns(section, terminal.width - MIN_COLUMN_GAP - _PREFERRED_PLOT_WIDTH)
    assert isinstance(section.block, ReportTable)
    free_width = terminal.width - MIN_COLUMN_GAP - measure_table_width(section.block, terminal.escape_text)
    width = min(free_width, max(_PREFERRED_PLOT_WIDTH, free_width - _HEADING_ALLOWANCE), _MAX_PLOT_WIDTH)
    plot = plot_chart(chart, width, terminal) if width >= _MIN_PLOT_WIDTH else None
    return plot and replace(section, plot=plot, plot_width=width)


def _drop_columns(section: Section, width: int) -> Section:
    table, omitted = section.block, section.omitted_columns
    while (
        isinstance(table, ReportTable)
        and table.optional_column_count
        and measure_table_width(table, section.terminal.escape_text) > width
    ):
        omitted = (table.headings[-1], *omitted)
        table = replace(
            table,
            headings=table.headings[:-1],
            rows=tuple(row[:-1] for row in table.rows),
            alignments=table.alignments[:-1],
            optional_column_count=table.optional_column_count - 1,
        )
    return replace(section, block=table, omitted_columns=omitted)


def _render_key_values(block: KeyValueBlock, terminal: TerminalCapabilities) -> list[str]:
    keys = [terminal.escape_text(key) for key, _ in block.items]
    key_width = measure_max_width(key for key in keys if cell_len(key) <= terminal.width // 3)
    lines = []
    for key, (_, value) in zip(keys, block.items, strict=True):
        is_inline = cell_len(key) <= key_width
        lines += [] if is_inline else terminal.format_paragraph(key, "bold")
        lines += terminal.format_item(pad_text(key if is_inline else "", key_width + 3), value, "bold")
    return lines
