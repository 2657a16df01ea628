"""Finds the rows that summarise other rows, by their arithmetic and by their label and position."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import takewhile

import numpy as np
import polars as pl

from mlcompare.arrays import BoolArray, IntArray
from mlcompare.ingest import column_names as names
from mlcompare.ingest.summary_statistics import Agreement, measure_agreement
from mlcompare.patterns import define_pattern
from mlcompare.records import define_record
from mlcompare.tables.column import Column, normalize_name
from mlcompare.tables.factorization import factorize_columns
from mlcompare.tables.table import PREVIEW_ROW_COUNT

MAX_EXAMINED_COLUMNS = 24
_MAX_UNNAMED_ROWS = 6  # at the end of a table
_MAX_SEARCHED_ROWS = 20_000  # in a longer table, only a label prompts the arithmetic
# Bounds on `Agreement.chance`.
_CONCLUSIVE_CHANCE, _SUGGESTIVE_CHANCE, _IRREGULAR_LABEL_CHANCE = 1e-3, 0.02, 0.5

# Names matter only where the arithmetic is inconclusive: weighted averages, mean ranks, win counts.
_AVERAGE_PATTERN = define_pattern(
    r"((overall|grand|macro|micro|weighted|geo|geometric|harmonic|arithmetic|final)_?)?"
    r"(mean|average|avg|ave|median|total|overall)(_(rank(s|ing)?|score|value|acc|accuracy|std|sd))?"
    r"|平均.{0,3}|均值|中位数|合计|总计"
)
# These can also name a data set or an item.
_STATISTIC_PATTERN = define_pattern(
    r"std|sd|stdev|stddev|std_dev|standard_deviation|se|var|variance|min|max|sum|count|all|best|p_?value"
    r"|wins?|losses|ties|w_t_l|win_tie_loss|(best|wins?)_count|(no|num|number)_(of_)?(wins|best)"
    r"|((overall|friedman|final)_?)?rank(s|ing)?|(mean|average|avg)_[^_]+(_[^_]+)?"
    r"|标准差|方差|最[大小]值"
)
_QUARTILE_LABELS = ("25%", "50%", "75%")  # of pandas.DataFrame.describe


@define_record(eq=False)
class SummaryRows:
    """The rows that have one label in a column."""

    column: Column
    label: str  # "" for an empty cell
    rows: IntArray
    statistic: str | None
    is_excluded: bool = True
    is_assumed: bool = False


def find_summary_rows(
    columns: Iterable[Column],
    *,
    has_last_row: bool = True,
    reserved: Collection[int | None] = (),
    known_labels: Collection[str] = (),
) -> list[SummaryRows]:
    """Search `columns`, which belong to one batch, for labels, except those with an index in `reserved`.

    `known_labels` are those of the summary rows of other tables.
    """
    examined = [
        column
        for number, column in enumerate(columns)
        if number < MAX_EXAMINED_COLUMNS or column.normalized_name in names.ALL_KEY_NAMES
    ]
    batch = examined[0].batch
    previews = examined
    if len(batch) > PREVIEW_ROW_COUNT:
        head = batch.select_rows(np.arange(PREVIEW_ROW_COUNT))
        previews = [replace(column, batch=head) for column in examined]
    has_truth = any(map(_has_truth_name, examined))
    numeric = [c for c, head in zip(examined, previews, strict=True) if _is_measurement(head)]
    keys = [column for column in examined if column not in numeric]
    found: list[SummaryRows] = []
    for column, preview in zip(examined, previews, strict=True):
        if column.index not in reserved and _can_hold_labels(preview, has_truth):
            other_keys, scores = ([c for c in group if c is not column] for group in (keys, numeric))
            is_data = ~create_summary_mask(found, len(batch))
            search = _LabelSearch(column, other_keys, scores, is_data, has_last_row, known_labels)
            found += search.find_rows()
    if not found and has_last_row and not has_truth and all(key.is_index and key.is_numeric for key in keys):
        found = _find_unlabelled_row(numeric)
    return [] if create_summary_mask(found, len(batch)).all() else found


def _find_unlabelled_row(scores: Sequence[Column]) -> list[SummaryRows]:
    """Test the last row of a table that has nothing but scores and row numbers."""
    if not scores or not 3 < (row_count := len(scores[0].batch)) <= _MAX_SEARCHED_ROWS:
        return []
    rows = np.array([row_count - 1])
    agreement = measure_agreement(rows, np.arange(row_count) < rows[0], [], scores)
    return (
        [SummaryRows(scores[0], "", rows, agreement.statistic)]
        if agreement.chance < _CONCLUSIVE_CHANCE
        else []
    )


def create_summary_mask(summaries: Iterable[SummaryRows], row_count: int) -> BoolArray:
    mask = np.zeros(row_count, bool)
    for summary in summaries:
        mask[summary.rows] |= summary.is_excluded
    return mask


def drop_summary_rows(columns: Mapping[int, Column], *, has_last_row: bool) -> Mapping[int, Column]:
    summaries = find_summary_rows(columns.values(), has_last_row=has_last_row)
    if not summaries:
        return columns
    batch = summaries[0].column.batch
    batch = batch.select_rows(~create_summary_mask(summaries, len(batch)))
    return {index: replace(column, batch=batch) for index, column in columns.items()}


def has_only_summary_labels(column: Column) -> bool:
    labels = column.levels
    return len(labels) == len(column.batch) and all(_is_summary_name(label, labels) for label in labels)


def _is_summary_name(label: str, labels: Collection[str]) -> bool:
    if label in _QUARTILE_LABELS:
        return "std" in labels
    name = normalize_name(label) if len(label) < 40 else ""
    return bool(_AVERAGE_PATTERN.fullmatch(name) or _STATISTIC_PATTERN.fullmatch(name))


def _is_average_name(label: str) -> bool:
    return _AVERAGE_PATTERN.fullmatch(normalize_name(label)) is not None


def _has_truth_name(column: Column) -> bool:
    return column.normalized_name in (*names.EXPLICIT_TRUTH_NAMES, *names.LIKELY_TRUTH_NAMES)


def _has_key_name(column: Column, *roles: names.KeyRole) -> bool:
    return any(column.normalized_name in names.KEY_NAMES[role] for role in roles or names.KEY_NAMES)


def _is_measurement(column: Column) -> bool:
    return not (_has_key_name(column) or column.is_index) and column.is_numeric


def _can_hold_labels(column: Column, has_truth: bool) -> bool:
    if _has_truth_name(column) or column.normalized_name in names.POSSIBLE_TRUTH_NAMES:
        return False
    if _has_key_name(column) or column.is_index:
        return True
    if column.is_numeric and (column.is_binary or not column.is_integer):
        return False
    if column.normalized_name in (*names.MODEL_NAMES, *names.METRIC_COLUMN_NAMES) or has_truth:
        return column.index == 0 and not column.is_grouping  # an ensemble is the mean of other models
    return column.index == 0 or column.numeric_fraction < 1


@define_record(eq=False)
class _LabelSearch:
    column: Column
    keys: Sequence[Column]
    scores: Sequence[Column]
    is_available: BoolArray  # not a summary row by the label in another column
    has_last_row: bool
    known_labels: Collection[str]

    @cached_property
    def labels(self) -> list[str]:
        """The labels in order of their last occurrence; of a long column, those near its ends."""
        cells = self.column.native
        if len(cells) > 2 * PREVIEW_ROW_COUNT:
            is_outer_key = _has_key_name(self.column, "dataset", "fold", "run")
            middle = cells.gather(self.column.factorization.first_rows if is_outer_key else [0])
            cells = pl.concat([middle, cells.head(PREVIEW_ROW_COUNT), cells.tail(PREVIEW_ROW_COUNT)])
        return cells.cast(pl.String).fill_null("").reverse().unique(maintain_order=True).reverse().to_list()

    @cached_property
    def numbered_labels(self) -> set[str]:
        """The labels that differ from another only in a number, such as 7 or `fold 7`."""
        labels = pl.Series([label for label in self.labels if label not in _QUARTILE_LABELS], dtype=pl.String)
        return set(labels.filter(labels.str.replace_all(r"\d+", "0").is_duplicated()))

    def find_rows(self) -> list[SummaryRows]:
        numbered = self.numbered_labels
        others = [label for label in self.labels if label not in numbered]
        named = [label for label in others if _is_summary_name(label, others)]
        unnamed = [label for label in others if label not in named]
        is_numbered = len(numbered) > 1 and len(unnamed) <= min(_MAX_UNNAMED_ROWS, len(numbered) - 1)
        irregular = [label for label in others if is_numbered or not label or label in self.known_labels]
        suspects = dict.fromkeys([*named, *irregular])
        is_data = self.is_available & ~self._select_rows(suspects)
        regular = [label for label in self.labels if label not in suspects]
        if not regular:
            return []
        found = self._find_unnamed_rows(regular, is_data)
        is_data &= ~create_summary_mask(found, len(is_data))
        skipped = {*suspects, *(summary.label for summary in found if summary.is_excluded)}
        footer = list(takewhile(skipped.__contains__, reversed(self.labels))) if self.has_last_row else []
        ends = {*footer, *takewhile(skipped.__contains__, self.labels)}
        agreements = {label: self._measure_label(label, is_data) for label in suspects}
        for has_companion in (False, True):  # a summary row corroborates the doubtful rows beside it
            if has_companion and not any(s.label in ends and not s.is_assumed for s in found):
                break
            for label, agreement in agreements.items():
                is_corroborated = label in irregular or (has_companion and label in ends)
                if summary := self._classify_label(label, agreement, is_corroborated, label in footer):
                    found = [*(other for other in found if other.label != label), summary]
        return sorted(found, key=lambda summary: summary.rows[0])

    def _select_rows(self, labels: Collection[str]) -> BoolArray:
        if not labels:
            return np.zeros(len(self.is_available), bool)
        is_selected = np.array([level in labels for level in self.column.levels])
        mask: BoolArray = is_selected[self.column.factorization.codes] & self.is_available
        return mask

    def _measure_label(self, label: str, is_data: BoolArray) -> Agreement | None:
        """Return None unless the label has one row per group."""
        if not len(rows := np.flatnonzero(self._select_rows([label]))):
            return None
        for keys in self._iterate_key_sets():
            codes = [key.factorization.codes[rows] for key in keys] if len(rows) > 1 else []
            if (factorize_columns(codes).distinct_count if codes else 1) == len(rows):
                shared = [key for key in keys if key.is_grouping]
                return measure_agreement(rows, is_data, shared, [c for c in self.scores if c not in keys])
        return None

    def _iterate_key_sets(self) -> Iterator[Sequence[Column]]:
        yield self.keys
        # Numbers can also define groups, as a shot count does.
        yield [*self.keys, *(c for c in self.scores if c.is_integer and c.is_grouping and not c.is_binary)]

    def _create_summary(self, label: str, agreement: Agreement | None) -> SummaryRows:
        rows = np.flatnonzero(self._select_rows([label]))
        return SummaryRows(self.column, label, rows, agreement.statistic if agreement else None)

    def _find_unnamed_rows(self, labels: Sequence[str], is_data: BoolArray) -> list[SummaryRows]:
        """Find the last labels, or the first one, by arithmetic alone."""
        if not self.has_last_row or len(is_data) > _MAX_SEARCHED_ROWS:
            return []
        sizes = range(min(_MAX_UNNAMED_ROWS, len(labels) - 3), 0, -1)  # three labels remain as data
        for block in [*(labels[-size:] for size in sizes), labels[:1]] if sizes else []:
            if not self.numbered_labels.isdisjoint(block):
                continue
            remaining, agreements = is_data & ~self._select_rows(block), {}
            for label in reversed(block):
                agreement = self._measure_label(label, remaining)
                if agreement is None or not (agreement.statistic or agreement.range_distance > 1):
                    break
                agreements[label] = agreement
            else:
                chance = len(block) * min(agreement.chance for agreement in agreements.values())
                summaries = [self._create_summary(*item) for item in agreements.items()]
                preceding = self.labels[: self.labels.index(block[0])][-1:]
                is_below_average = any(map(_is_average_name, preceding))
                if chance < _CONCLUSIVE_CHANCE or (
                    is_below_average
                    and all(
                        a.range_distance > 1 or a.chance < _SUGGESTIVE_CHANCE for a in agreements.values()
                    )
                ):
                    return summaries
                if chance < _SUGGESTIVE_CHANCE and block == labels[-1:]:
                    return [replace(summaries[0], is_excluded=False, is_assumed=True)]
        return []

    def _classify_label(
        self, label: str, agreement: Agreement | None, is_corroborated: bool, is_footer: bool
    ) -> SummaryRows | None:
        """`is_corroborated` if the label breaks a numbering, or if other summary rows adjoin it."""
        summary, column = self._create_summary(label, agreement), self.column
        is_named = _is_summary_name(label, self.labels)
        is_average = _is_average_name(label)
        if not len(summary.rows):
            return None
        if agreement is None:
            return summary if is_named and _has_key_name(column, "fold", "run") else None
        if not is_named:
            is_known = agreement.statistic is not None and label in self.known_labels
            max_chance = _IRREGULAR_LABEL_CHANCE if is_footer else _CONCLUSIVE_CHANCE
            return summary if is_known or agreement.chance < max_chance else None
        is_row_label = _has_key_name(column) or (column.index == 0 and len(summary.rows) == 1)
        if agreement.chance < (_IRREGULAR_LABEL_CHANCE if is_row_label else _SUGGESTIVE_CHANCE):
            return summary
        if _has_key_name(column, "fold", "run"):
            return summary
        has_own_rows = any(
            len(np.unique(key.factorization.codes[summary.rows])) > 1
            for key in self.keys
            if _has_key_name(key, "fold", "run", "sample")
        )
        is_dataset = _has_key_name(column, "dataset")
        if has_own_rows:
            return replace(summary, is_assumed=True) if is_dataset and is_average else None
        if not is_row_label:
            is_numbered = is_corroborated and bool(self.numbered_labels)
            if is_numbered and column.is_numeric:
                return summary
            return (
                replace(summary, is_assumed=True) if is_average and is_footer and column.index == 0 else None
            )
        if is_corroborated or (is_average and is_footer):
            return summary
        if not is_footer:
            return replace(summary, is_assumed=True) if is_average and is_dataset else None
        return replace(summary, is_assumed=not (agreement.statistic or agreement.range_distance))
