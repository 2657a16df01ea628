"""Header detection in delimited text and worksheets."""

from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest

from mlcompare.diagnostics import Diagnostic, DiagnosticCode
from mlcompare.errors import InputError, format_value
from mlcompare.limits import validate_column_count
from mlcompare.patterns import define_pattern
from mlcompare.records import define_record
from mlcompare.tables.csv.records import CsvRecord, strip_blank_cells
from mlcompare.tables.numbers import is_numeric_text
from mlcompare.tables.row_batch import SourceLocation
from mlcompare.tables.table import clean_header

HEADER_SEARCH_ROWS = 150
_MAX_TITLE_ROWS = 100
_UNIT_REGEX = define_pattern(
    r"(?i)[-–—/%％]|[(（\[][^\d]{1,12}[)）\]]|[mµ]?s|sec|min|[KMG]B|units?|单位|秒|毫秒"
)


@define_record
class Header:
    """`sample_rows` are the first rows below the header, from which the form of data rows is inferred."""

    last_line: int
    names: tuple[str, ...]
    sample_rows: Sequence[CsvRecord]
    diagnostics: tuple[Diagnostic, ...]


def diagnose_rows(
    code: DiagnosticCode, description: str, location: SourceLocation, rows: Sequence[CsvRecord]
) -> tuple[Diagnostic, ...]:
    """Report `rows` as skipped, if there are any."""
    if not rows:
        return ()
    lines = ", ".join(str(row.line) for row in rows[:8])
    suffix = f" and {len(rows) - 8:,} more" if len(rows) > 8 else ""
    subject = f"{location.name}, {location.unit}{'s' if len(rows) > 1 else ''} {lines}{suffix}"
    example = format_value(", ".join(rows[0].nonempty_cells))
    return (Diagnostic(code, f"{subject}: skipped {description} ({example})."),)


def find_header(location: SourceLocation, records: Sequence[CsvRecord]) -> Header:
    rows = [record for record in records if record.width]
    if not rows:
        raise InputError(f"{location.name} is empty.")
    validate_column_count(location.name, max(row.width for row in rows))
    index = _find_header_index(rows)
    if len(rows) > index + 2 and (_is_group_header(*rows[index:]) or _is_caption_row(*rows[index:])):
        index += 1
    title_rows, header, data_rows = rows[:index], rows[index], rows[index + 1 :]
    # A trailing unnamed column counts if most rows fill it; a single cell there is an extra field.
    median_width = sorted(row.width for row in data_rows)[len(data_rows) // 2] if data_rows else 0
    names = tuple(map(clean_header, header.cells[: max(header.width, median_width)]))
    if title_rows and _is_group_header(title_rows[-1], header, *data_rows):
        names = _join_header_levels(title_rows.pop().cells, names)
    elif len(names) > 1 and names[0].startswith("# "):  # NumPy writes the header as a comment
        names = (names[0][2:].strip(), *names[1:])
    diagnostics = diagnose_rows(DiagnosticCode.TITLE_ROWS, "text above the header", location, title_rows)
    diagnostics += _diagnose_numeric_names(location.format_position(header.line), names)
    if len(data_rows) > 1 and _is_units_row(data_rows[0], data_rows[1]):
        diagnostics += diagnose_rows(DiagnosticCode.UNITS_ROW, "a row of units", location, data_rows[:1])
        return Header(data_rows[0].line, names, data_rows[1:], diagnostics)
    return Header(header.line, names, data_rows, diagnostics)


def _is_group_header(row: CsvRecord, header: CsvRecord, *data_rows: CsvRecord) -> bool:
    """Detect the upper level of a two-level header, such as model names above repeated Acc and F1."""
    names, groups = header.nonempty_cells, set(row.nonempty_cells)
    if header.line != row.line + 1 or _is_unique(names) or len(groups) < 2:
        return False
    numeric_count = sum(is_numeric_text(cell) for data_row in data_rows[:2] for cell in data_row.cells)
    if row.has_numbers or header.has_numbers or groups & set(names) or numeric_count < 4:
        return False
    # A single-level header above a non-numeric first row has neither blank nor repeated cells.
    has_column_spans = len(groups) < header.width - (not row.cells[0].strip())
    has_row_span = row.cells[0].strip() and not (
        header.cells[0].strip() or _is_units_row(header, data_rows[0])
    )
    joined_names = strip_blank_cells(_join_header_levels(row.cells, header.cells))
    return bool(has_column_spans or has_row_span) and _is_unique(joined_names)


def _is_caption_row(row: CsvRecord, header: CsvRecord, *data_rows: CsvRecord) -> bool:
    """Detect captions that span several columns, and so have blank cells where `header` has names."""
    has_blank_cells = len(strip_blank_cells(row.cells[1:])) < len(strip_blank_cells(header.cells[1:]))
    if not has_blank_cells or row.has_numbers or header.has_numbers or not _is_unique(header.nonempty_cells):
        return False
    return data_rows[0].has_numbers or not any(_is_similar_row(header, data_row) for data_row in data_rows)


def _join_header_levels(groups: Sequence[str], names: Sequence[str]) -> tuple[str, ...]:
    """Prefix repeated names with their group. A merged cell has its text in its first column only."""
    name_counts, group, joined_names = Counter(map(clean_header, names)), "", []
    for group_cell, name in zip_longest(map(clean_header, groups), map(clean_header, names), fillvalue=""):
        group = group_cell or group
        is_repeated = name and name_counts[name] > 1
        joined_names.append(f"{group}~{name}" if group and is_repeated else name or group_cell)
    return tuple(joined_names[: len(names)])


def _is_units_row(row: CsvRecord, next_row: CsvRecord) -> bool:
    return all(map(_UNIT_REGEX.fullmatch, row.nonempty_cells)) and len(row.cells) > 1 and next_row.has_numbers


def _diagnose_numeric_names(location: str, names: Sequence[str]) -> tuple[Diagnostic, ...]:
    """Reject an all-numeric header, unless it enumerates the columns, and report a nearly numeric one."""
    enumerations = ([str(start + index) for index in range(len(names))] for start in (0, 1))
    if all(map(is_numeric_text, names)) and list(names) not in enumerations:
        raise InputError(f"{location} has numbers where a header is expected. Add a line of column names.")
    has_numeric_names = all(is_numeric_text(name) and not name.isdigit() for name in names[1:])
    if len(names) < 2 or not names[0] or not has_numeric_names:
        return ()
    message = f"{location} was read as the header, but is numeric. If it is data, add a header above it."
    return (Diagnostic(DiagnosticCode.NUMERIC_HEADER, message),)


def _find_header_index(rows: Sequence[CsvRecord]) -> int:
    width_counts = Counter(row.width for row in rows if not _is_comment(row))
    table_width = max(width_counts, key=lambda width: (width_counts[width] * width, width), default=1)
    if table_width == 1 and (len(width_counts) < 2 or rows[0].width == 1):
        return _find_single_column_header_index(rows)
    head = rows[:_MAX_TITLE_ROWS]
    candidates = [index for index, row in enumerate(head) if row.width >= table_width and not _is_title(row)]
    if not candidates:
        return 0
    index = candidates[0]
    for candidate in candidates[1:]:
        if candidate + 1 < len(rows) and _is_preamble(rows[index:candidate], *rows[candidate:][:2]):
            index = candidate
    # If every data row is wider than the header, the first candidate is a data row.
    is_data_row = 0 < index < len(rows) - 1 and _is_similar_row(rows[index], rows[index + 1])
    return index - 1 if is_data_row and not _is_title(rows[index - 1]) else index


def _find_single_column_header_index(rows: Sequence[CsvRecord]) -> int:
    """A title is as wide as the table here, so only numeric data or a blank line distinguishes it."""
    head = rows[:_MAX_TITLE_ROWS]
    numeric_indices = [index for index, row in enumerate(head) if row.has_numbers]
    if 2 * len(numeric_indices) >= len(head):
        # A title has several words. A single word below the header is an invalid cell.
        candidates = (index for index in range(numeric_indices[0]) if len(rows[index].cells[0].split()) == 1)
        return next(candidates, max(numeric_indices[0] - 1, 0))
    index = next((index for index, row in enumerate(head) if not _is_comment(row)), 0)
    has_title = len(rows) > index + 2 and len(rows[index].cells[0].split()) > 1
    return index + (has_title and _is_after_blank_line(*rows[index : index + 3]))


def _is_preamble(rows: Sequence[CsvRecord], header: CsvRecord, data_row: CsvRecord) -> bool:
    """Return whether `rows` are a title or metadata above `header`, despite being as wide as the table."""
    first = rows[0]
    if _is_comment(header) or header.has_numbers:
        return False
    if all(_is_comment(row) and row.cells[0].strip() != "#" for row in rows):
        return data_row.has_numbers or len(first.cells) != len(header.cells) or _is_sentence(first, header)
    if all(row.cells[0].rstrip().endswith((":", "：")) or _is_title(row) for row in rows):
        return True
    if sum(row.has_numbers for row in rows) * 2 >= len(rows):
        return False
    is_separate = _is_after_blank_line(rows[-1], header, data_row)
    if len(rows) == 1 and not is_separate:
        is_wider = len(first.cells) > len(header.cells) == len(data_row.cells)
        is_separate = is_wider or _is_sentence(first, header)
    names = header.nonempty_cells
    return is_separate and _is_unique(names) and names != first.nonempty_cells and data_row.has_numbers


def _is_after_blank_line(previous_row: CsvRecord, header: CsvRecord, data_row: CsvRecord) -> bool:
    """Return whether `header` has a blank line above it and none below it."""
    return header.line > previous_row.line + 1 and data_row.line == header.line + 1


def _is_unique(names: Sequence[str]) -> bool:
    return len(set(names)) == len(names)


def _is_comment(row: CsvRecord) -> bool:
    return row.cells[0].lstrip().startswith("#")


def _is_title(row: CsvRecord) -> bool:
    """A title has one non-empty cell. In the second column, that cell is a header beside an unnamed index."""
    return len(row.nonempty_cells) == 1 and row.width != 2


def _is_similar_row(row: CsvRecord, other: CsvRecord) -> bool:
    """Return whether the rows are numeric in the same columns or, if `row` has no numbers, share a value."""
    if row.has_numbers:
        return list(map(is_numeric_text, row.cells)) == list(map(is_numeric_text, other.cells))
    return any(cell and cell == other_cell for cell, other_cell in zip(row.cells, other.cells, strict=False))


def _is_sentence(row: CsvRecord, header: CsvRecord) -> bool:
    """A title that was split at its commas has more words per cell than the header."""
    row_words, header_words = (max(len(cell.split()) for cell in record.cells) for record in (row, header))
    return row_words > header_words + 1
