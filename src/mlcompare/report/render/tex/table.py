"""Tables in booktabs style, for classes with one or two columns."""

from collections.abc import Iterator
from math import ceil

from mlcompare.patterns import define_pattern
from mlcompare.report.document import ReportTable
from mlcompare.report.escaping import escape_control_characters
from mlcompare.report.render.columns import MIN_COLUMN_GAP, ColumnLayout, layout_columns
from mlcompare.report.render.tex.escaping import UNICODE_MACRO, escape_latex
from mlcompare.report.render.text_layout import wrap_text

# In characters of \small type. A panel that exceeds the line is scaled down.
_PAGE_WIDTH = 110
_PAPER_TABLE_WIDTH = 150  # ten models with their spreads; one small panel is easier to compare than two
_COLUMN_WIDTH = 72  # in a two-column class
_MIN_WRAPPED_WIDTH = 13  # fits [U+4E2D] on an indented line
_MAX_FLOAT_LINES = 42  # leaves room for the caption on a page of the article class
_PANEL_LINES = 3  # of the heading and the rules
_SPREAD_SEPARATOR = define_pattern(r"(?<=[\d%]) ± (?=\d)")
_WRAPPED_CELL_PREFIX = r"\raggedright\hangindent=1em "

type _Panel = tuple[list[ColumnLayout], range]  # its columns and its row indices


def render_table(table: ReportTable, label: str) -> list[str]:
    """Return the floats. Wide tables are stacked panels, and long ones continue in further floats.

    A longtable would fail in a two-column class.
    """
    column_groups = _balance_columns(table)
    width = max(sum(column.width + MIN_COLUMN_GAP for column in columns) for columns in column_groups)
    environment = "table*" if width - MIN_COLUMN_GAP > _COLUMN_WIDTH else "table"
    truncation, caption = table.truncation, table.footer
    if truncation and len(table.rows) < truncation.total:
        caption += f" Shown: {len(table.rows):,} of {truncation.total:,} {truncation.noun}."
    caption = escape_latex(f"{table.title}. {caption}" if table.title else caption)
    sources: list[str] = []
    for panels in _group_panels(column_groups, len(table.rows)):
        heading = r"\addtocounter{table}{-1}\caption{Continued.}"
        lines = [
            rf"\begin{{{environment}}}[tp]",
            heading if sources else rf"\caption{{{caption}}}\label{{{label}}}",
            r"\centering\small\setlength{\tabcolsep}{4pt}",
            *(line for panel in panels for line in _render_panel(table, *panel)),
            rf"\end{{{environment}}}",
        ]
        sources.append("\n".join(lines))
    return sources


def _balance_columns(table: ReportTable) -> list[list[ColumnLayout]]:
    """The fewest groups of columns that fit the page, at about equal widths."""
    page_width = _PAGE_WIDTH if table.title else _PAPER_TABLE_WIDTH
    groups = layout_columns(table, page_width, _compact_text)
    for width in range(page_width - 4, _COLUMN_WIDTH, -4) if len(groups) > 1 else ():
        if len(narrower := layout_columns(table, width, _compact_text)) > len(groups):
            break
        groups = narrower if _count_wrapped(narrower) <= _count_wrapped(groups) else groups
    return groups


def _compact_text(text: str) -> str:
    return _SPREAD_SEPARATOR.sub("±", escape_control_characters(text))


def _count_wrapped(groups: list[list[ColumnLayout]]) -> int:
    return sum(column.width < column.unwrapped_width for columns in groups for column in columns)


def _group_panels(column_groups: list[list[ColumnLayout]], row_count: int) -> Iterator[list[_Panel]]:
    panels, line_count = list[_Panel](), 0
    for columns in column_groups:
        row_height = max(len(wrap_text(cell, c.width)) for c in columns for cell in c.cells[1:] or [""])
        panel_count = ceil(max(row_count, 1) / max(1, (_MAX_FLOAT_LINES - _PANEL_LINES) // row_height))
        size = ceil(max(row_count, 1) / panel_count)
        for start in range(0, max(row_count, 1), size):
            height = size * row_height + _PANEL_LINES
            if panels and line_count + height > _MAX_FLOAT_LINES:
                yield panels
                panels, line_count = [], 0
            panels.append((columns, range(start, min(start + size, row_count))))
            line_count += height
    yield panels


def _render_panel(table: ReportTable, columns: list[ColumnLayout], rows: range) -> Iterator[str]:
    specification = "".join(map(_format_column_type, columns))
    yield r"\par\smallskip\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
    yield rf"\begin{{tabular}}{{{specification}}}"
    yield from (r"\toprule", _join_cells(list(map(_render_heading, columns))), r"\midrule")
    prefixes = [_WRAPPED_CELL_PREFIX * _is_wrapped(column) for column in columns]
    for row in rows:
        if row == len(table.rows) - table.summary_row_count and row != rows.start:
            yield r"\midrule"
        cells = (_render_cell(table, row, column) for column in columns)
        yield _join_cells([prefix + cell for prefix, cell in zip(prefixes, cells, strict=True)])
    yield from (r"\bottomrule", r"\end{tabular}}")


def _format_column_type(column: ColumnLayout) -> str:
    return (
        f"p{{{max(column.width, _MIN_WRAPPED_WIDTH) / 2:g}em}}" if _is_wrapped(column) else column.alignment
    )


def _render_heading(column: ColumnLayout) -> str:
    if _is_wrapped(column):
        return _WRAPPED_CELL_PREFIX + escape_latex(column.cells[0])
    lines = [escape_latex(line) for line in wrap_text(column.cells[0], column.width)]
    source = r"\\".join(lines)
    return rf"\shortstack[{column.alignment}]{{{source}}}" if len(lines) > 1 else source


def _render_cell(table: ReportTable, row: int, column: ColumnLayout) -> str:
    text = column.cells[row + 1]
    value, separator, spread = text.partition("±") if column.alignment == "r" else (text, "", "")
    source = escape_latex(value)
    if source and table.is_bold(row, column.position):
        source = rf"\textbf{{{source}}}"
    source += rf"{{\scriptsize$\,\pm\,${escape_latex(spread)}}}" * bool(separator)
    if mark := table.marks.get((row, column.position)):
        mark = "*" if mark == "*" else rf"\textsuperscript{{{escape_latex(mark)}}}"
        source += rf"\rlap{{{mark}}}"  # no width, so that the digits align
    return source


def _join_cells(cells: list[str]) -> str:
    # \raggedright redefines \\, the default row terminator.
    terminator = r" \tabularnewline" if cells[-1].startswith(_WRAPPED_CELL_PREFIX) else r" \\"
    return " & ".join(cells) + terminator


def _is_wrapped(column: ColumnLayout) -> bool:
    # pdfLaTeX prints non-Latin characters as code points, which are four times as wide.
    return column.alignment == "l" and (
        column.width < column.unwrapped_width
        or any(not cell.isascii() and UNICODE_MACRO in escape_latex(cell) for cell in column.cells)
    )
