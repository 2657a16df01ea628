"""Finds the query, the document, the relevance and the scores in a table of ranked documents."""

from collections.abc import Sequence
from typing import Self

import polars as pl

from mlcompare.ingest import column_names as names
from mlcompare.ingest.corpus.formats import QRELS_HEADERS, RUN_HEADERS
from mlcompare.ingest.corpus.schema import list_free_columns
from mlcompare.ingest.header_hints import is_metadata_name, is_model_name
from mlcompare.ingest.key_encoding import concatenate_text
from mlcompare.ingest.key_roles import select_by_name
from mlcompare.ingest.sources import OpenedSource
from mlcompare.options import Options
from mlcompare.records import define_record
from mlcompare.tables.column import MISSING_TOKENS, Column, create_columns, find_header_index
from mlcompare.tables.factorization import factorize_columns

RELEVANCE_NAMES = ("relevance", "rel", "relevant", "is_relevant", "relevance_score", "qrel", "judgment")
_QUERY_NAMES = ("query_id", "queryid", "qid", "q_id", "query")
_POSSIBLE_QUERY_NAMES = ("topic", "topic_id", "question_id", "question", "user_id", "userid", "user")
_DOCUMENT_NAMES = (
    *(
        stem + suffix
        for stem in ("document", "doc", "corpus", "passage", "item")
        for suffix in ("_id", "id", "")
    ),
    *("docno", "pid", "did", "chunk_id", "product_id", "url"),
)
_TRUTH_NAMES = (*RELEVANCE_NAMES, *names.EXPLICIT_TRUTH_NAMES, *names.LIKELY_TRUTH_NAMES, "grade", "rating")
_OUTER_KEY_NAMES = (*names.KEY_NAMES["dataset"], *names.KEY_NAMES["fold"], *names.KEY_NAMES["run"])
_ASCENDING_AFFIXES = ("rank", "position", "distance")


@define_record
class RankingColumns:
    """The previews of a table's columns, by role."""

    source: OpenedSource
    query: Column
    outer_keys: Sequence[Column]  # a query id can recur in each data set or run
    document: Column | None
    relevance: Column | None
    model: Column | None
    scores: dict[str | None, Column]  # by model; None if the file or `model` names it

    @classmethod
    def from_source(
        cls, source: OpenedSource, options: Options, *, is_declared: bool, is_single_model: bool
    ) -> Self | None:
        """`is_declared`: --metric names a metric that has no meaning without queries."""
        table = source.table
        columns = table.preview_columns

        def find_columns(declared: Sequence[object], known_names: Sequence[str] = ()) -> list[Column]:
            indices = (find_header_index(name, table.headers) for name in declared if isinstance(name, str))
            named = select_by_name(
                known_names, (c for c in columns.values() if c.header not in options.model)
            )
            return [*(columns[index] for index in indices if index is not None), *named]

        models = [
            column
            for column in find_columns(options.model_column, names.MODEL_NAMES)
            if not column.is_numeric or table.headers == RUN_HEADERS
        ]
        outer_keys = find_columns([options.dataset, options.run], _OUTER_KEY_NAMES)
        # Otherwise a second --id completes the key of the samples, which precision@K ranks all together.
        declared = options.id[:1] if is_declared or len(options.id) == 1 else ()
        queries = find_columns(declared, (*_QUERY_NAMES, *(_POSSIBLE_QUERY_NAMES if is_declared else ())))
        if not queries:
            return None
        query, *_ = queries
        outer_keys = [*dict.fromkeys(column for column in outer_keys if column is not query)]
        is_unique = _count_combinations([query, *outer_keys, *models]) == len(table.preview)
        if is_unique and not source.is_truth and table.headers != RUN_HEADERS:
            return None
        document = next((c for c in find_columns(options.id[1:], _DOCUMENT_NAMES) if c is not query), None)
        # BEIR calls the relevance `score`.
        relevance = next(
            iter(find_columns([options.truth], (*_TRUTH_NAMES, *["score"] * source.is_truth))), None
        )
        if table.headers in (RUN_HEADERS, QRELS_HEADERS):
            candidates = find_columns((), ["score"])
        else:
            reserved = {column.index for column in (query, document, relevance) if column}
            free = (c for c in list_free_columns(source, options) if c.index not in reserved)
            candidates = [column for column in free if _can_rank(column, query, options)]
        scores = {} if source.is_truth else _name_scores(candidates, is_single_model or bool(models))
        return cls(source, query, outer_keys, document, relevance, next(iter(models), None), scores)

    @property
    def other_columns(self) -> list[Column]:
        table, used = (
            self.source.table,
            (self.query, self.document, self.relevance, self.model, *self.scores.values()),
        )
        indices = {column.index for column in used if column}
        columns = table.preview_columns.values()
        return [
            c for c in columns if c.index not in indices and table.headers not in (RUN_HEADERS, QRELS_HEADERS)
        ]

    def load_rows(self, others: Sequence[Column]) -> tuple[pl.DataFrame, dict[int, Column]]:
        """Return each row's `key` of the query and its `document`, and the columns including `others`."""
        table, keys = self.source.table, [*self.outer_keys, self.query]
        ids = [*keys, *filter(None, [self.document])]
        batch = table.load_columns([column.index for column in (*ids, *others)])
        columns = create_columns(batch, table.headers)

        def read_ids(preview: Column) -> pl.Series:
            if table.headers in (RUN_HEADERS, QRELS_HEADERS):  # no field is empty or padded
                return batch.columns[preview.index]
            if (column := columns[preview.index]).null_mask.any():
                problem = "is not an id. Enter one, or remove the row."
                raise column.create_cell_error(int(column.null_mask.argmax()), problem)
            return column.text

        key = concatenate_text([*map(read_ids, keys)])
        document = read_ids(self.document) if self.document else pl.Series(batch.positions)
        return pl.DataFrame({"key": key, "document": document}), columns


def parse_optional_numbers(column: Column) -> pl.Series:
    """A missing value is null: the document is not judged, or not retrieved."""
    values = pl.Series(column.values, nan_to_null=True)
    if values.null_count():
        values = values.fill_null(column.text.cast(pl.Float64, strict=False)).fill_nan(None)  # infinities
        is_invalid = values.is_null() & ~column.text.str.to_lowercase().is_in(list(MISSING_TOKENS))
        if len(rows := is_invalid.arg_true()):
            raise column.create_cell_error(rows[0], "is not a number. Correct the value, or clear the cell.")
    return values


def is_ascending(column: Column) -> bool:
    """Return whether the lowest value is ranked first."""
    return names.has_affix(column.header, _ASCENDING_AFFIXES)


def _can_rank(column: Column, query: Column, options: Options) -> bool:
    header = column.header
    if header in options.model or is_model_name(header) or (header and column.null_mask.all()):
        return True
    if (
        not column.is_numeric
        or names.is_metric_name(header)
        or (is_metadata_name(header) and not is_ascending(column))
    ):
        return False
    # A number that differs only between queries describes them. A constant is a model that has failed.
    return _count_combinations([query, column]) > _count_combinations([query]) or len(column.levels) == 1


def _count_combinations(columns: Sequence[Column]) -> int:
    return factorize_columns([column.factorization.codes for column in columns]).distinct_count


def _name_scores(columns: Sequence[Column], is_single_model: bool) -> dict[str | None, Column]:
    """A model's score takes precedence over its rank, as in trec_eval."""
    scores: dict[str | None, Column] = {}
    for column in sorted(columns, key=is_ascending):
        affixes = (*names.SCORE_AFFIXES, *names.LABEL_AFFIXES, *_ASCENDING_AFFIXES, "similarity")
        model = names.strip_affix(column.header, affixes)
        scores.setdefault(column.header if model is None else model or None, column)
    if is_single_model and (None in scores or len(scores) == 1):
        return {None: scores.get(None) or columns[0]}
    return dict(sorted(scores.items(), key=lambda item: item[1].index))
