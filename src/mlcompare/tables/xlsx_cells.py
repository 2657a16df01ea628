"""Reads what fastexcel omits from an xlsx sheet: error values and percent formats."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from decimal import Decimal, InvalidOperation
from pathlib import PurePosixPath
lazy from xml.etree import ElementTree
lazy from zipfile import ZipFile

from mlcompare.patterns import define_pattern

_BUILTIN_PERCENT_FORMATS = ("9", "10")
_LITERAL_PATTERN = define_pattern(r'"[^"]*"|[\\_*].|\[[^\]]*\]')  # a % in these does not scale the number
_REFERENCE_PATTERN = define_pattern(r"([A-Z]+)(\d+)")
_ERROR_TYPE_PATTERN = define_pattern(rb"""t=["']e["']""")


def parse_column_letters(letters: str) -> int:
    """Return the column number from 1."""
    return sum((ord(letter) - ord("A") + 1) * int(26**power) for power, letter in enumerate(letters[::-1]))


def iterate_displayed_cells(archive: ZipFile, sheet: str) -> Iterator[tuple[int, int, str]]:
    """Yield the row and column index, and the text in a CSV export, of each error and percentage.

    A percent format on a minority of a column's numbers does not describe their unit, and is ignored.
    """
    if "xl/workbook.xml" not in archive.namelist():
        return
    percent_styles, data = _find_percent_styles(archive), archive.read(_find_sheet_path(archive, sheet))
    if not percent_styles and not _ERROR_TYPE_PATTERN.search(data):
        return
    row_number, number_counts = 0, Counter[int]()
    percentages: dict[int, dict[int, str]] = defaultdict(dict)  # by column and row
    for row in ElementTree.fromstring(data).iterfind("{*}sheetData/{*}row"):
        row_number, column_number = int(row.get("r", row_number + 1)), 0
        for cell in row.iterfind("{*}c"):
            reference = _REFERENCE_PATTERN.fullmatch(cell.get("r", ""))
            column_number = parse_column_letters(reference[1]) if reference else column_number + 1
            value, cell_type = cell.findtext("{*}v"), cell.get("t", "n")
            if value and cell_type == "e":
                yield row_number - 1, column_number - 1, value
            elif value and cell_type == "n":
                number_counts[column_number] += 1
                if cell.get("s", "0") in percent_styles:
                    percentages[column_number][row_number] = value
    for column_number, values in percentages.items():
        if 2 * len(values) > number_counts[column_number]:
            for row_number, number in values.items():
                yield row_number - 1, column_number - 1, _format_percentage(number)


def _format_percentage(value: str) -> str:
    """Keep every digit of the stored number."""
    try:
        return f"{Decimal(repr(float(value))).scaleb(2):f}%"
    except ValueError, InvalidOperation:
        return value


def _find_sheet_path(archive: ZipFile, sheet: str) -> str:
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind("{*}sheets/{*}sheet")
    attributes = next(element.attrib for element in sheets if element.get("name") == sheet)
    relationship_id = next(value for key, value in attributes.items() if key.endswith("}id"))
    relationships = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(
        element.attrib["Target"] for element in relationships if element.get("Id") == relationship_id
    )
    return str(PurePosixPath("/xl", target)).lstrip("/")


def _find_percent_styles(archive: ZipFile) -> set[str]:
    if "xl/styles.xml" not in archive.namelist():
        return set()
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    format_ids = {
        element.get("numFmtId")
        for element in styles.iterfind("{*}numFmts/{*}numFmt")
        if "%" in _LITERAL_PATTERN.sub("", element.get("formatCode", ""))
    }.union(_BUILTIN_PERCENT_FORMATS)
    cell_formats = enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
    return {str(index) for index, element in cell_formats if element.get("numFmtId") in format_ids}
