"""`split --method sequential`: the order in which `gate --sequential` expects the items."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from mlcompare.errors import InputError
from mlcompare.facts import format_flag
from mlcompare.ingest.adapters.adapted_table import AdaptedTable
from mlcompare.ingest.key_encoding import concatenate_text
from mlcompare.ingest.key_inference import assign_roles, assign_unnamed_key
from mlcompare.ingest.pipeline import load_columns
from mlcompare.ingest.schema import TableSchema
from mlcompare.ingest.sources import CachedSource, OpenedSource, get_column_index
from mlcompare.options import Options
from mlcompare.presets import Preset
from mlcompare.results.base import InputFile, Provenance
from mlcompare.results.splitting import SplitResult
from mlcompare.stats.sequential import compute_sort_keys
from mlcompare.tables.table import Table

_OTHER_OPTIONS = ("folds", "test_fraction", "repeats", "stratify", "cluster", "long")


def order_items(sources: Sequence[CachedSource], options: Options, preset: Preset) -> SplitResult:
    """The table has one row per distinct id."""
    if names := [name for name in _OTHER_OPTIONS if getattr(options, name)]:
        message = f"{format_flag(names[0])} does not apply to --method sequential."
        raise InputError(message, dict.fromkeys(names))
    indices: list[int] = []

    def project_ids(table: Table, options: Options) -> list[int]:
        indices.extend(_find_sample_key(table, options))
        return indices

    column_set = load_columns(sources, options, projection=project_ids, is_ragged=False)
    columns = [next(column for column in column_set.columns if column.index == index) for index in indices]
    for column in columns:
        if column.null_mask.any():
            raise column.create_cell_error(int(column.null_mask.argmax()), "is not an id. Enter a value.")
    table = pl.DataFrame([column.text.alias(column.title) for column in columns]).unique(maintain_order=True)
    keys = compute_sort_keys(concatenate_text(table.get_columns()).to_list(), options.seed)
    header = "position" + "_" * ("position" in table.columns)
    return SplitResult(
        command=preset.command,
        method="sequential",
        n=len(table),
        repeats=1,
        key=tuple(table.columns),
        long=False,
        splits=(),
        table=table[np.argsort(keys, kind="stable")].with_row_index(header, 1),
        notes=tuple(column_set.diagnostics),
        provenance=Provenance(options.seed, (column_set.input_file,)),
    )


def _find_sample_key(table: Table, options: Options) -> Sequence[int]:
    """Return the columns that the gate would use as the ids."""
    for name in options.id:
        get_column_index(name, table.headers, table.name, options)
    source = OpenedSource(AdaptedTable(table), InputFile(table.name, None))
    schema = assign_roles(TableSchema(source, table.preview_columns), options, None)
    if not (key := assign_unnamed_key([schema], options)[0].roles.keys.get("sample")):
        raise InputError(f"no column of {table.name} identifies the items. Name it with --id.")
    return key
