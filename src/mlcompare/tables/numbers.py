"""Locale-aware parsing of numbers, including percentages and the notation of published tables."""

from collections.abc import Iterable
from enum import Flag
from typing import NamedTuple

import numpy as np
import polars as pl

from mlcompare.arrays import BoolArray, FloatArray
from mlcompare.patterns import define_pattern
from mlcompare.records import define_record

_EXPONENT = r"(?:[eE][+-]?[0-9]+)?"
_POINT_NUMBER = rf"^[+-]?(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?:,[0-9]{{3}})+)(?:\.[0-9]*)?|\.[0-9]+){_EXPONENT}$"
_COMMA_NUMBER = rf"^[+-]?(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?:\.[0-9]{{3}})+)(?:,[0-9]+)?|,[0-9]+){_EXPONENT}$"
_SPACE_GROUPED_NUMBER = r"^[+-]?[1-9][0-9]{0,2}(?:[ '’][0-9]{3})+(?:[.,][0-9]+)?$"
_UNCERTAINTY = rf"\s*(?:(?:±|\+/-|\+-|\\pm)\s*[0-9.,]+{_EXPONENT}\s*%?|\(\s*±?\s*[0-9.,]+\s*%?\s*\))"
_FULL_WIDTH = {chr(code + 0xFEE0): chr(code) for code in range(ord("!"), ord("~"))}
_HOMOGLYPHS = _FULL_WIDTH | {"−": "-", "–": "-", "。": "."} | dict.fromkeys("\u00a0\u2009\u202f", " ")
# Markup for the best or a significant score in Markdown, LaTeX and print.
_EMPHASIS_PATTERN = define_pattern(r"\\(?:textbf|mathbf|textit|underline|bm)|[*${}†‡•●◦○]")
# The first letter of a formatted number, other than an exponent, starts a LaTeX command or a Boolean.
_CANDIDATE_PATTERN = (
    r"^[^a-df-zA-DF-Z]*(?:[0-9０-９][^a-df-zA-DF-Z]*$|\\|[tT][rR][uU][eE]|[fF][aA][lL][sS][eE])"
)
_NUMERIC_TEXT_PATTERN = define_pattern(
    rf"[-+−–]?[.,]?\d[\d.,。．，'’\s]*(?:[eE][-+]?\d+)?\s*[%％]?(?:{_UNCERTAINTY}\s*%?)?"
)


class DecimalSeparators(Flag):
    """The decimal separators for which unambiguous cells exist."""

    NONE = 0
    POINT = 1
    COMMA = 2


@define_record
class ParsedNumbers:
    """`values` is NaN for empty, infinite and non-numeric cells. Percentages are divided by 100."""

    values: FloatArray
    is_percent: bool = False


class AmbiguousNumberError(Exception):
    """A cell such as 1,234 that no other cell of the table disambiguates."""

    def __init__(self, row: int) -> None:
        self.row = row


class _CandidateValues(NamedTuple):
    """Cells parsed with a decimal point and with a decimal comma; null where the notation is invalid."""

    point: pl.Series
    comma: pl.Series
    is_percent: pl.Series

    def detect_separators(self) -> DecimalSeparators:
        has_point = (self.point.is_not_null() & self.comma.is_null()).any()
        has_comma = (self.comma.is_not_null() & self.point.is_null()).any()
        point = DecimalSeparators.POINT if has_point else DecimalSeparators.NONE
        return point | DecimalSeparators.COMMA if has_comma else point


def is_numeric_text(cell: str) -> bool:
    """A permissive test that distinguishes data from headers and comments."""
    return _NUMERIC_TEXT_PATTERN.fullmatch(_EMPHASIS_PATTERN.sub("", cell).strip()) is not None


def detect_decimal_separators(columns: Iterable[pl.Series]) -> DecimalSeparators:
    cells = _concatenate_strings(columns)
    if not cells.str.contains("[,，]").any():
        has_point = cells.str.contains(".", literal=True).any()
        return DecimalSeparators.POINT if has_point else DecimalSeparators.NONE
    is_candidate = (cells.str.len_bytes() < 64) & cells.str.contains(_CANDIDATE_PATTERN)
    return _parse_candidates(cells.filter(is_candidate)).detect_separators()


def find_point_grouped_cell(columns: Iterable[pl.Series]) -> str | None:
    """Return the first cell of the form 1.234."""
    cells = _concatenate_strings(columns).str.strip_chars()
    return next(iter(cells.filter(cells.str.contains(r"^-?[1-9][0-9]{0,2}\.[0-9]{3}$"))), None)


def parse_numbers(cells: pl.Series, separators: DecimalSeparators, has_point_grouping: bool) -> ParsedNumbers:
    """A cell's decimal separator follows from its form, else its column, else the table's `separators`."""
    if cells.dtype != pl.String:
        values = cells.cast(pl.Float64).to_numpy()  # without a copy, if possible
        return ParsedNumbers(
            np.where(is_infinite, np.nan, values) if (is_infinite := np.isinf(values)).any() else values
        )
    if DecimalSeparators.COMMA in separators and not (has_point_grouping or cells.str.contains(",|，").any()):
        separators = DecimalSeparators.POINT
    has_decimal_comma = separators is DecimalSeparators.COMMA
    is_comma_only = has_decimal_comma and not cells.str.contains(".", literal=True).any()
    text = cells.str.replace(",", ".", literal=True) if is_comma_only else cells
    floats = text.cast(pl.Float64, strict=False)
    if floats.null_count() == len(cells) and not cells.str.contains(_CANDIDATE_PATTERN).any():
        return ParsedNumbers(np.full(len(cells), np.nan))
    if floats.null_count() > len(cells) // 2:
        floats = text.str.strip_chars().cast(pl.Float64, strict=False)
    if floats.null_count() == cells.null_count() and (is_comma_only or not has_decimal_comma):
        return ParsedNumbers(_to_finite_array(floats))
    return _parse_formatted_cells(cells, floats, separators)


def _concatenate_strings(columns: Iterable[pl.Series]) -> pl.Series:
    string_columns = [column for column in columns if column.dtype == pl.String]
    return pl.concat([pl.Series(dtype=pl.String), *string_columns])


def _to_finite_array(floats: pl.Series) -> FloatArray:
    values: FloatArray = floats.to_numpy(writable=True)
    values[np.isinf(values)] = np.nan
    return values


def _parse_formatted_cells(cells: pl.Series, floats: pl.Series, default: DecimalSeparators) -> ParsedNumbers:
    """Complete `floats`, the result of a direct cast of `cells`."""
    values = _to_finite_array(floats)
    is_unparsed = floats.is_null() & cells.is_not_null()
    # With decimal commas, 1.234 casts successfully but may mean 1234, so all cells are parsed again.
    has_localized_cells = cells.filter(is_unparsed).str.contains(r"[,，]|\..*\.").any()
    is_localized = DecimalSeparators.COMMA in default or has_localized_cells
    rows = (cells.is_not_null() if is_localized else is_unparsed).arg_true()
    rows = rows.filter(cells.gather(rows).str.contains(_CANDIDATE_PATTERN))
    point, comma, has_percent_sign = candidates = _parse_candidates(cells.gather(rows))
    separators = candidates.detect_separators() or default
    is_ambiguous = (point != comma).fill_null(False)
    if is_localized and len(separators) != 1 and is_ambiguous.any():
        raise AmbiguousNumberError(rows.filter(is_ambiguous)[0])
    parsed = comma.fill_null(point) if separators is DecimalSeparators.COMMA else point.fill_null(comma)
    values[rows.to_numpy()] = _to_finite_array(parsed)
    is_percent = np.zeros(len(values), dtype=bool)
    is_percent[rows.to_numpy()] = has_percent_sign.to_numpy()
    return _scale_percentages(values, is_percent & ~np.isnan(values))


def _scale_percentages(values: FloatArray, is_percent: BoolArray) -> ParsedNumbers:
    if not is_percent.any():
        return ParsedNumbers(values)
    # 85 between 84% and 86% could be 85 or 0.85, so the less frequent notation becomes NaN.
    is_unitless = ~is_percent & (np.abs(values) > 1)
    if is_unitless.sum() > is_percent.sum():
        return ParsedNumbers(np.where(is_percent, np.nan, values))
    values[is_unitless] = np.nan
    # Appending an exponent gives exactly the float of 0.1597, which dividing 15.97 by 100 may not.
    scaled = (pl.Series(values[is_percent]).cast(pl.String) + "e-2").cast(pl.Float64, strict=False).to_numpy()
    values[is_percent] = np.where(np.isnan(scaled), values[is_percent] / 100, scaled)
    return ParsedNumbers(values, is_percent=True)


def _parse_candidates(cells: pl.Series) -> _CandidateValues:
    text, is_percent = cells, pl.repeat(False, len(cells), eager=True)
    if cells.str.contains(r"[^0-9.,-]").any():
        text, is_percent = _strip_formatting(cells)
    point = text.str.replace_all(",", "", literal=True)
    comma = text.str.replace_all(".", "", literal=True).str.replace(",", ".", literal=True)
    point = point.cast(pl.Float64, strict=False).set(~text.str.contains(_POINT_NUMBER).fill_null(False), None)
    comma = comma.cast(pl.Float64, strict=False).set(~text.str.contains(_COMMA_NUMBER).fill_null(False), None)
    return _CandidateValues(point, comma, is_percent)


def _strip_formatting(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Return the cells without markup, uncertainty or percent sign, and the mask of percentages."""
    text = cells.str.replace_many(_HOMOGLYPHS).str.replace_all(_EMPHASIS_PATTERN.pattern, "")
    is_percent = text.str.contains("%", literal=True).fill_null(False)
    text = text.str.strip_chars().str.to_lowercase().str.replace(rf"\s*%?(?:{_UNCERTAINTY}\s*%?)?$", "")
    is_space_grouped = text.str.contains(_SPACE_GROUPED_NUMBER).fill_null(False)
    if is_space_grouped.any():
        text = text.str.replace_all("[ '’]", "").zip_with(is_space_grouped, text)
    return text.replace({"true": "1", "false": "0"}), is_percent
