"""A file per model, with one row per data set and one column per resample, as tsml-eval writes."""

from pathlib import PurePath

import numpy as np
import polars as pl

from mlcompare.diagnostics import Diagnostic, DiagnosticCode
from mlcompare.facts import Basis, Fact
from mlcompare.ingest.adapters import table_builder
from mlcompare.ingest.adapters.adapted_table import AdaptedTable
from mlcompare.ingest.column_names import KEY_NAMES, KNOWN_MODEL_PATTERN, KeyRole, is_metric_name
from mlcompare.options import Options
from mlcompare.patterns import define_pattern
from mlcompare.scoring.registry import find_metric
from mlcompare.tables.column import normalize_name
from mlcompare.tables.table import Table

_NUMBERED_PATTERN = define_pattern(r"(.*?)_?(\d+)")
_RESAMPLE_ROLES: tuple[KeyRole, ...] = ("fold", "run")


def matches_table(table: Table) -> bool:
    if _find_resample_role(table) is None:
        return False
    labels, *scores = table.preview_columns.values()
    if labels.is_numeric or labels.factorization.distinct_count < len(table.preview):
        return False
    # Without a header the rows can be models, and numbered columns that sum to 1 are class probabilities.
    has_model_rows = not labels.header and any(
        KNOWN_MODEL_PATTERN.fullmatch(normalize_name(level)) for level in labels.levels
    )
    is_distribution = np.allclose(np.sum([column.values for column in scores], axis=0), 1, atol=0.02)
    return scores[0].is_numeric and not has_model_rows and not is_distribution


def adapt_table(table: Table, options: Options) -> AdaptedTable:
    # These options refer to the original columns, as classes or as models.
    if options.truth is not None or not set(options.model).isdisjoint(table.headers):
        return AdaptedTable(table)
    batch = table.load_columns(range(len(table.headers)))
    labels, resample_count = batch.get_text(0), len(table.headers) - 1
    rows = np.tile(np.arange(len(batch)), resample_count)
    has_metric_rows = all(is_metric_name(label or "") for label in labels)
    is_named = normalize_name(table.headers[0]) in KEY_NAMES["dataset"]
    label_header = "metric" if has_metric_rows else table.headers[0] if is_named else "dataset"
    output = {
        label_header: labels.gather(rows),
        str(_find_resample_role(table)): pl.Series(np.repeat(table.headers[1:], len(batch))),
        _parse_metric_name(table): pl.concat([batch.get_text(index + 1) for index in range(resample_count)]),
    }
    diagnostics = []
    if not table.headers[0] and not has_metric_rows:
        evidence = "its other columns are resamples, and each file is a model"
        fact = Fact(subject="rows", value="data sets", basis=Basis.ASSUMED, evidence=evidence)
        message = f"Assumed that the unnamed first column names data sets: {evidence}."
        diagnostics.append(Diagnostic(DiagnosticCode.ROLE_ASSUMED, message, fact))
    long_table = table_builder.build_table(table, batch, output, rows)
    return AdaptedTable(long_table, "resamples in columns", diagnostics=tuple(diagnostics))


def _find_resample_role(table: Table) -> KeyRole | None:
    """The headers are numbered alike, and their prefix or the first header says what the numbers count."""
    corner, *names = map(normalize_name, table.headers)
    matches = [match for name in names if (match := _NUMBERED_PATTERN.fullmatch(name))]
    if len(matches) < max(len(names), 2) or len({match[1] for match in matches}) > 1:
        return None
    prefix, numbers = matches[0][1], [int(match[2]) for match in matches]
    has_dataset_rows = corner in KEY_NAMES["dataset"]
    if prefix and corner and not has_dataset_rows and corner != "metric":
        return None
    for role in _RESAMPLE_ROLES:
        if (prefix or corner).removesuffix("s") in KEY_NAMES[role]:
            return role
    is_enumeration = not prefix and numbers[0] <= 1 and (np.diff(numbers) == 1).all()
    return "fold" if has_dataset_rows and is_enumeration else None


def _parse_metric_name(table: Table) -> str:
    """tsml-eval ends the first header with a colon, and names each file ESTIMATOR_METRIC.csv."""
    name = PurePath(table.name).stem.rpartition("_")[2]
    return name if table.headers[0].endswith(":") and find_metric(name) else "score"
