"""The 2x2 table of McNemar's test: the correct and incorrect counts of one model against another's."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from mlcompare.errors import InputError
from mlcompare.ingest.adapters import table_builder
from mlcompare.ingest.adapters.adapted_table import AdaptedTable
from mlcompare.options import Options
from mlcompare.patterns import define_pattern
from mlcompare.tables.table import Table

_OUTCOME_PATTERN = define_pattern(
    r"(.*?)[\s_:~-]*(?:(?:分类|预测)?(?:(正确|对)|错误|错)|(?<![a-z])(?:(correct|right)|incorrect|wrong))",
    re.IGNORECASE,
)
_TOTAL_PATTERN = define_pattern(r"totals?|sum|合计|总计", re.IGNORECASE)


def matches_table(table: Table) -> bool:
    return len(table.preview) <= 3 and all(map(_parse_axis, _get_axis_labels(table)))


def adapt_table(table: Table, options: Options) -> AdaptedTable:
    row_axis, column_axis = map(_parse_axis, _get_axis_labels(table))
    assert row_axis and column_axis
    corner_names = [name.strip() for name in re.split(r"[\\/]", table.headers[0])]
    default_names = corner_names if len(corner_names) == 2 else ["", ""]
    row_model, column_model = row_axis[0] or default_names[0], column_axis[0] or default_names[1]
    if not row_model or not column_model or row_model == column_model:
        raise InputError(
            f"{table.name} has counts of correct and wrong predictions, but does not name two models. "
            'Label the rows "A correct" and "A wrong", and the columns "B correct" and "B wrong".'
        )
    batch = table.load_columns(range(3))
    output = {
        f"{row_model}~accuracy": pl.Series(row_axis[1] * 2),
        f"{column_model}~accuracy": pl.Series(np.repeat(column_axis[1], 2)),
        "count": pl.concat([batch.get_text(1).head(2), batch.get_text(2).head(2)]),
    }
    long_table = table_builder.build_table(table, batch, output, np.array([0, 1, 0, 1]))
    return AdaptedTable(long_table, "counts of right and wrong", count_column="count")


def _get_axis_labels(table: Table) -> tuple[Sequence[str], Sequence[str]]:
    return [label or "" for label in table.preview.get_text(0)], table.headers[1:]


def _parse_axis(labels: Sequence[str]) -> tuple[str, list[int]] | None:
    """Returns the model that both labels name, and the outcome of each label: 1 if correct, else 0."""
    if len(labels) != 2 and not (len(labels) == 3 and _TOTAL_PATTERN.fullmatch(labels[2])):
        return None
    matches = [match for label in labels[:2] if (match := _OUTCOME_PATTERN.fullmatch(label))]
    outcomes = [int(bool(match[2] or match[3])) for match in matches]
    models = {match[1] for match in matches}
    return (models.pop(), outcomes) if sorted(outcomes) == [0, 1] and len(models) == 1 else None
