"""The Markdown renderer, for pull requests: all but the verdict and the first table is collapsed."""

import re

from mlcompare.patterns import define_pattern
from mlcompare.report.document import Block, Document, KeyValueBlock, ReportTable
from mlcompare.report.escaping import escape_control_characters
from mlcompare.report.render.terminal.capabilities import TerminalCapabilities
from mlcompare.report.render.terminal.charts import render_chart

_CHART_WIDTH = 80
# GitHub detects mentions, references, emoji, links and math after it has removed backslash escapes.
# Only a code span prevents that.
_GITHUB_SYNTAX = define_pattern(r"[@$]|#\d|gh-\d|:[\w+-]+:|://|www\.|\b(?=\d*[a-f])[\da-f]{7,40}\b", re.I)
_INLINE_MARKUP = define_pattern(r"[\\`*\[\]<>&~]|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_MARKER = define_pattern(r"^(\d+(?=[.)](?: |$))|(?=#|[-+=]+(?: |$)))")


def render_markdown(document: Document) -> str:
    """Render GitHub Flavored Markdown."""
    summary, blocks = document.summary, list(document.blocks)
    sections = [_render_item(summary.tag, summary.sentence)]
    sections += (f"> {_escape_text(warning)}" for warning in summary.cautions)
    sections += (section for table in document.paper_tables[:1] for section in _render_table(table))
    blocks += document.paper_tables[1:]
    if not document.paper_tables and (
        first_table := next((block for block in blocks if isinstance(block, ReportTable)), None)
    ):
        blocks.remove(first_table)
        sections += _render_table(first_table)
    collapsed_sections = [
        *(section for block in blocks for section in _render_block(block)),
        *(_escape_text(f"[{number}] {footnote}") for number, footnote in enumerate(document.footnotes, 1)),
        *(["**Methods**", _escape_text(document.methods)] if document.methods else []),
        "\n".join(f"- {_escape_text(reference)}" for reference in document.references),
    ]
    if any(collapsed_sections):
        sections += ["<details>\n<summary>Details</summary>", *collapsed_sections, "</details>"]
    return "\n\n".join(filter(None, sections)) + "\n"


def _render_block(block: Block) -> list[str]:
    if isinstance(block, ReportTable):
        return _render_table(block)
    if isinstance(block, KeyValueBlock):
        return [_render_key_values(block)]
    chart_text = "\n".join(render_chart(block, TerminalCapabilities(_CHART_WIDTH)))
    fence = _create_code_delimiter(chart_text, min_length=3)
    return [_render_bold(block.title), f"{fence}text\n{chart_text}\n{fence}"] if chart_text else []


def _render_table(table: ReportTable) -> list[str]:
    separators = ["---:" if alignment == "r" else ":---" for alignment in table.alignments]
    rows = [list(map(_escape_text, table.headings)), separators]
    for index, row in enumerate(table.rows):
        rows.append(
            [
                (_render_bold if table.is_bold(index, column) else _escape_text)(cell)
                + _escape_text(table.marks.get((index, column), ""))
                for column, cell in enumerate(row)
            ]
        )
    lines = ("| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in rows)
    return [_render_bold(table.title), "\n".join(lines), _escape_text(table.full_footer)]


def _render_key_values(block: KeyValueBlock) -> str:
    return "".join(
        f"\n- {_render_item(key, value)}" if key or index == 0 else f"<br>{_escape_text(value)}"
        for index, (key, value) in enumerate(block.items)
    ).lstrip()


def _render_item(label: str, text: str) -> str:
    return f"{_render_bold(label)}: {_escape_text(text)}" if label else _escape_text(text)


def _render_bold(text: str) -> str:
    return f"**{escaped}**" if (escaped := _escape_text(text)) else ""


def _escape_text(text: str) -> str:
    escaped = " ".join(map(_escape_word, escape_control_characters(text).strip().split(" ")))
    # Consecutive spaces separate statistics, and would otherwise collapse.
    return re.sub(" {2,}", " &ensp;", _BLOCK_MARKER.sub(r"\1\\", escaped))


def _escape_word(word: str) -> str:
    if not _GITHUB_SYNTAX.search(word):
        return _INLINE_MARKUP.sub(r"\\\g<0>", word)
    delimiter = _create_code_delimiter(word, min_length=1)
    return f"{delimiter} {word} {delimiter}" if "`" in word else f"{delimiter}{word}{delimiter}"


def _create_code_delimiter(code: str, min_length: int) -> str:
    return "`" * max([min_length, *(len(backticks) + 1 for backticks in re.findall("`+", code))])
