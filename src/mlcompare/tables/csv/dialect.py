"""Delimiter detection."""

import io
import re
from collections import Counter
from functools import partial
from itertools import islice

from mlcompare.patterns import define_pattern
from mlcompare.tables.csv.records import create_csv_reader
from mlcompare.tables.numbers import is_numeric_text

_DELIMITERS = ",;\t|，；"
_DELIMITER_PATTERN = define_pattern(f"[{_DELIMITERS}]")
_SEP_DIRECTIVE_PATTERN = define_pattern(r'"?sep=([^"\n])"?[,;\t]*\n', re.IGNORECASE)
_SAMPLE_ROW_COUNT = 60


def parse_sep_directive(text: str) -> str | None:
    """Return the delimiter that a first line such as `sep=;` declares, as in spreadsheets."""
    return match[1] if (match := _SEP_DIRECTIVE_PATTERN.match(text)) else None


def detect_delimiter(text: str) -> str:
    lines = [line.strip() for line in text.split("\n", _SAMPLE_ROW_COUNT)[:-1] if line.strip()]
    sample = text[: 2**20]
    candidates = [delimiter for delimiter in _DELIMITERS if delimiter in sample]
    if "|" in candidates[1:] and "|" not in "".join(lines[:1]) and _has_equal_widths(sample, candidates[0]):
        candidates.remove("|")  # it separates the labels within a cell
    if not candidates:
        return " " if _is_space_delimited(text) else ","
    if candidates == [","] and "," not in "".join(lines[:1]) and all(map(is_numeric_text, lines[1:])):
        return ";"  # a single column of numbers with decimal commas
    return candidates[0] if len(candidates) == 1 else max(candidates, key=partial(_score_delimiter, sample))


def _parse_sample(text: str, delimiter: str) -> list[list[str]]:
    return list(islice(filter(None, create_csv_reader(io.StringIO(text), delimiter)), _SAMPLE_ROW_COUNT))


def _has_equal_widths(text: str, delimiter: str) -> bool:
    widths = {len(row) for row in _parse_sample(text, delimiter)}
    return len(widths) == 1 and widths != {1}


def _score_delimiter(text: str, delimiter: str) -> float:
    """The correct delimiter yields many rows of equal width whose cells contain no other delimiter."""
    rows = [row for row in _parse_sample(text, delimiter) if len(row) > 1]
    if not rows:
        return 0
    modal_width = Counter(map(len, rows)).most_common(1)[0][0]
    # Empty cells are ignored, and a row with one non-empty cell has half the weight.
    nonempty_rows = ([cell for cell in row[:200] if cell] for row in rows if len(row) == modal_width)
    return sum(sum(map(_is_single_value, cells)) / max(len(cells), 2) for cells in nonempty_rows)


def _is_single_value(cell: str) -> bool:
    """Return whether `cell` contains no delimiter other than a decimal comma."""
    if not _DELIMITER_PATTERN.search(cell):
        return True
    return "\t" not in cell and cell == cell.strip(",") and is_numeric_text(cell)


def _is_space_delimited(text: str) -> bool:
    """Detect columns separated only by spaces, as R and NumPy write them."""
    rows = [list(filter(None, row)) for row in _parse_sample(text, " ")]
    if len(rows) < 2 or len(rows[0]) < 2 or len(rows[1]) - len(rows[0]) not in (0, 1):
        return False
    cells = [cell for row in rows[1:] for cell in row]
    return any(map(is_numeric_text, cells)) and not any(cell[0] in "±(%" or cell == "+/-" for cell in cells)
