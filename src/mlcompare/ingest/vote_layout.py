"""Recognises a table of pairwise votes, and decodes its outcomes."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Self

import numpy as np

from mlcompare.arrays import BoolArray, FloatArray
from mlcompare.errors import InputError, format_list
from mlcompare.ingest import column_names as names
from mlcompare.ingest.sources import get_column_index
from mlcompare.options import Options
from mlcompare.patterns import define_pattern
from mlcompare.records import define_record
from mlcompare.tables.column import MISSING_TOKENS, Column, normalize_name
from mlcompare.tables.table import Table

_POSITIONS = (("a", "b"), ("left", "right"), ("first", "second"), ("1", "2"), ("0", "1"))
_MODEL_WORDS = frozenset(
    (*names.MODEL_NAMES, *names.POSSIBLE_MODEL_NAMES, "llm", "generator", "player", "id")
)
_WIN_WORDS = frozenset(("winner", "win", "wins", "won"))
_OUTCOME_PATTERN = define_pattern(
    r"(.+_)?(winner|preference|preferred|vote|choice|verdict|judge?ment|outcome|result)(_model)?|胜者|获胜者"
)
_TIE_PATTERN = define_pattern(
    r"((winner|is|n)_)?(ties?|tied|draws?)(_.*)?|both(_?bad|_good)?|neither|equal|same|平局"
)


def _split_words(text: str) -> list[str]:
    """`modelA`, `model_a` and `Model A` have the same words."""
    return normalize_name(re.sub(r"(?<=[a-z])(?=[A-Z\d])", "_", text)).split("_")


@define_record
class VoteLayout:
    """The indices of the columns. Either `winner` or `win_counts` holds the outcomes."""

    models: tuple[int, ...]  # the first and the second model; empty if only `winner` names the two models
    winner: int | None
    win_counts: tuple[int, ...] = ()  # of the first and the second model; one-hot if each row is one vote
    tie: int | None = None  # the number of ties, or a flag
    positions: tuple[str, str] = _POSITIONS[0]  # the words that distinguish the headers of `models`

    @property
    def outcome_indices(self) -> list[int]:
        return [index for index in (self.winner, *self.win_counts, self.tie) if index is not None]

    @property
    def is_ordered(self) -> bool:
        return bool(self.models) and self.winner not in self.models

    @classmethod
    def from_table(cls, table: Table, options: Options) -> Self | None:
        """Return None unless the table holds votes. --winner and --rows votes declare that it does."""
        is_declared = options.winner is not None or options.rows == "votes"
        if not is_declared and (options.rows or options.truth is not None):
            return None
        headers = [normalize_name(header) for header in table.headers]
        winners = [index for index, name in enumerate(headers) if _OUTCOME_PATTERN.fullmatch(name)]
        winners.sort(key=lambda index: headers[index] != "winner")
        if options.winner is not None:
            winners = [get_column_index(options.winner, table.headers, table.name, options)]
        elif not (is_declared or winners or any(_WIN_WORDS & {*name.split("_")} for name in headers)):
            return None
        columns = table.preview_columns
        pairs = list(_find_column_pairs(columns.values()))
        named = [(pair, sides) for pair, sides, words in pairs if words <= _MODEL_WORDS]
        opposed = [
            (pair, sides) for pair, sides, _ in pairs if _are_opponents(*map(columns.__getitem__, pair))
        ]
        models, positions = [*named, *opposed, ((), _POSITIONS[0])][0]
        if len(options.model_column) == 2:
            declared = tuple(
                get_column_index(n, table.headers, table.name, options) for n in options.model_column
            )
            models, positions = declared, positions if declared == models else _POSITIONS[0]
        elif "loser" in headers and winners:
            models = (winners[0], headers.index("loser"))
        counts = (pair for pair, sides, words in pairs if sides == positions and _is_win_count(words))
        win_counts = next(counts, ()) if models else ()
        is_tie = (_TIE_PATTERN.fullmatch(name) and columns[i].is_integer for i, name in enumerate(headers))
        tie = next((index for index, flag in enumerate(is_tie) if flag), None)
        if win_counts and (options.winner is None or winners[0] in win_counts):
            layout = cls(models, None, win_counts, tie, positions)
        elif winners:
            layout = cls(models, winners[0], (), tie if winners[0] in models else None, positions)
        elif is_declared:
            raise InputError(f"{table.name} has no known column of vote outcomes. Name it with --winner.")
        else:
            return None
        if is_declared:
            return layout
        # Predictions can have the same headers, and a column that says which of them is better.
        has_truth = not {*headers}.isdisjoint((*names.EXPLICIT_TRUTH_NAMES, *names.LIKELY_TRUTH_NAMES))
        return layout if not has_truth and layout._is_corroborated(columns, options) else None

    def _is_corroborated(self, columns: Mapping[int, Column], options: Options) -> bool:
        is_named = self.winner is None or columns[self.winner].normalized_name == "winner"
        if not self.models:
            others = (c for c in columns.values() if c.normalized_name not in names.ALL_KEY_NAMES)
            return is_named and not any(column.is_numeric and not column.is_index for column in others)
        first, second = (columns[index] for index in self.models)
        if not (first.is_numeric or second.is_numeric):
            return is_named or not np.isnan(self.decode_winners(columns)).all()
        # Scores are sometimes equal, and a model is never compared with itself.
        is_id = first.is_integer and first.is_grouping and not (first.is_binary or options.model)
        if is_named and is_id and (first.values != second.values).all():
            header = columns[self.outcome_indices[0]].header
            raise InputError(
                f"{first.batch.location.name}: {format_list([first.header, second.header])} can be the ids "
                "of the models in a vote, or their scores. Pass --winner for votes, or --model for scores.",
                {"winner": header},
                {"model": (first.header, second.header)},
            )
        return False

    def decode_winners(self, columns: Mapping[int, Column]) -> FloatArray:
        """Return 1 if the first model wins, 0.5 for a tie, 0 if the second wins, and otherwise NaN."""
        assert self.winner is not None
        column = columns[self.winner]
        if self.winner in self.models:
            return np.ones(len(column.batch)) if self.tie is None else 1 - (columns[self.tie].values > 0) / 2
        first, second = (
            (column.text == columns[index].text).fill_null(False).to_numpy() for index in self.models
        )
        by_position = np.array([self._parse_position(level, columns) for level in column.levels])
        by_position = by_position[column.factorization.codes]
        by_name = np.where(first | second, (1.0 + first - second) / 2, np.nan)
        is_tie = (by_position == 0.5) & np.isnan(by_name)
        # A cell such as `a` can be both a position and the name of a model.
        if not (is_conflict := (by_name != by_position) & (first != second) & ~np.isnan(by_position)).any():
            return np.where(np.isnan(by_name), by_position, by_name)
        is_present = ~find_missing_cells(column)
        is_position = not np.isnan(by_position[is_present]).any()
        if is_position == (not np.isnan(by_name[is_present & ~is_tie]).any()):
            problem = "is both a position and the name of the model in the other position. Rename the models."
            raise column.create_cell_error(int(is_conflict.argmax()), problem)
        return by_position if is_position else np.where(is_tie, 0.5, by_name)

    def _parse_position(self, cell: str, columns: Mapping[int, Column]) -> float:
        if is_tie_label(cell):
            return 0.5
        assert self.winner is not None
        if re.fullmatch(r"\d(\.\d*)?|true|false", cell := cell.strip(), re.IGNORECASE):
            value = float({"true": 1, "false": 0}.get(cell.lower(), cell))
            # A number is the indicator of the position in its header, as in `a_wins`, or else a position.
            header_words = _split_words(columns[self.winner].header)
            if self.positions[0] in header_words or self.positions[1] in header_words:
                value = value if self.positions[0] in header_words else 1 - value
            else:
                value = (
                    int(self.positions[1]) - value
                    if self.positions[1].isdigit() and cell[0].isdigit()
                    else -1
                )
            return value if 0 <= value <= 1 else np.nan
        words = {*_split_words(cell.partition(">")[0])} - _MODEL_WORDS - _WIN_WORDS - {"response", "better"}
        for index, outcome in enumerate((1.0, 0.0)):
            synonyms = {self.positions[index], *(pair[index] for pair in _POSITIONS[:3])}
            if (len(words) == 1 and words <= synonyms) or cell == columns[self.models[index]].header:
                return outcome
        return np.nan


def is_tie_label(cell: str) -> bool:
    return _TIE_PATTERN.fullmatch(normalize_name(cell)) is not None or cell.strip("[]").upper() == "A=B"


def find_missing_cells(column: Column) -> BoolArray:
    is_missing = np.array([not level or level.casefold() in MISSING_TOKENS for level in column.levels])
    return np.asarray(is_missing[column.factorization.codes])


def _is_win_count(words: set[str]) -> bool:
    return bool(words & _WIN_WORDS) and words <= _MODEL_WORDS | _WIN_WORDS


def _are_opponents(first: Column, second: Column) -> bool:
    """Both columns draw on one set of names, and no name meets itself, as a label or a response can."""
    if first.is_numeric or not first.is_grouping:
        return False
    return not {*first.levels}.isdisjoint(second.levels) and not (first.text == second.text).any()


def _find_column_pairs(
    columns: Iterable[Column],
) -> Iterator[tuple[tuple[int, ...], tuple[str, str], set[str]]]:
    """Yield the columns whose headers differ only in a position, those positions, and the other words."""
    indices = {tuple(_split_words(column.header)): column.index for column in columns}
    for positions in _POSITIONS:
        for words, index in indices.items():
            other = tuple(positions[1] if word == positions[0] else word for word in words)
            if other != words and other in indices:
                yield (index, indices[other]), positions, {*words} - {positions[0]}
