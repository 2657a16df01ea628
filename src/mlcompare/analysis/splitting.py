"""The `split` command: assigns rows to folds, holdout sets or bootstrap samples."""

from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np
import polars as pl

from mlcompare import limits
from mlcompare.arrays import Array
from mlcompare.diagnostics import Diagnostic, DiagnosticCode
from mlcompare.errors import (
    InputError,
    format_count,
    format_list,
    format_option,
    format_value,
)
from mlcompare.ingest.column_names import CLUSTER_NAMES, KEY_NAMES
from mlcompare.ingest.column_set import ColumnSet
from mlcompare.ingest.pipeline import load_columns
from mlcompare.ingest.sources import CachedSource, get_column_index
from mlcompare.options import DEFAULT_FOLD_COUNT, Options
from mlcompare.options.table import DEFAULT_TEST_FRACTION
from mlcompare.presets import Preset
from mlcompare.records import define_record
from mlcompare.results.base import Provenance
from mlcompare.results.splitting import Split, SplitMethod, SplitResult
from mlcompare.stats.splitting import GroupSplitter
from mlcompare.tables.column import Column, normalize_name
from mlcompare.tables.factorization import factorize_columns
from mlcompare.tables.table import Table
lazy from mlcompare.analysis.sequential_order import order_items

_MAX_CELLS = 100_000_000
_MAX_SPLITS = 1_000_000
_MAX_SIZE_RATIO = 1.5  # of a test set's size to the requested size
_CLASS_LIMIT_FLOOR = 20  # this many classes are accepted in a table of any size
_ASSIGNMENT_HEADERS = frozendict(kfold="fold", holdout="split", bootstrap="draws")


@define_record
class SplitConfig:
    method: SplitMethod
    fold_count: int | None
    test_fraction: float | None
    repeat_count: int

    @classmethod
    def from_options(cls, options: Options) -> Self:
        folds, fraction, repeats = options.folds, options.test_fraction, options.repeats
        method = options.method or ("holdout" if fraction else "kfold")
        if fraction and method != "holdout":
            raise InputError(
                f"--test-fraction applies only to --method holdout, not {method}.",
                {"test_fraction": None},
                {"method": "holdout"},
            )
        if method == "5x2":
            if folds not in (None, 2) or repeats not in (None, 5):
                raise InputError(
                    "--method 5x2 is five repeats of two folds. For other counts, use --method kfold.",
                    {"method": "kfold"},
                    {"folds": None, "repeats": None},
                )
            return cls("kfold", 2, None, 5)
        if method == "kfold":
            return cls("kfold", int(folds or DEFAULT_FOLD_COUNT), None, int(repeats or 1))
        if folds:
            raise InputError(
                f"--folds applies only to --method kfold, not {method}.",
                {"folds": None},
                {"method": "kfold", "test_fraction": None},
            )
        fraction = (fraction or DEFAULT_TEST_FRACTION) if method == "holdout" else None
        return cls(method, None, fraction, int(repeats or 1))

    def draw_assignment(self, splitter: GroupSplitter, rng: np.random.Generator) -> Array:
        """Return, per row, the fold number from 1, the holdout flag or the bootstrap count."""
        if self.fold_count:
            return (splitter.assign_folds(self.fold_count, rng) + 1).astype(np.int32)
        if self.test_fraction:
            return splitter.draw_holdout(self.test_fraction, rng)
        return splitter.draw_bootstrap_counts(rng).astype(np.int32)

    def count_test_rows(self, assignment: Array) -> list[int]:
        if self.fold_count:
            return [int(count) for count in np.bincount(assignment)[1:]]
        return [int(np.count_nonzero(assignment if self.test_fraction else assignment == 0))]


@define_record
class SplitInput:
    name: str
    row_count: int
    ids: Sequence[Column]
    strata: Column | None
    cluster: Column | None
    diagnostics: Sequence[Diagnostic]

    @classmethod
    def from_columns(cls, column_set: ColumnSet, options: Options) -> Self:
        columns, row_count = column_set.columns, len(column_set)
        role_indices = _find_role_indices([column.header for column in columns], column_set.name, options)
        ids, strata, clusters = ([columns[index] for index in indices] for indices in role_indices)
        if not options.cluster:
            clusters = [column for column in clusters if 1 < column.factorization.distinct_count < row_count]
        cluster, diagnostics = next(iter(clusters), None), [*column_set.diagnostics]
        if cluster and cluster.null_mask.any():
            problem = "is not a cluster id. Enter a value" + (
                "." if options.cluster else ", or pass --no-cluster."
            )
            raise cluster.create_cell_error(int(cluster.null_mask.argmax()), problem)
        if cluster and not options.cluster:
            message = f"Rows that share a {format_value(cluster.title)} are kept together; "
            message += "--no-cluster splits them."
            diagnostics.append(Diagnostic(DiagnosticCode.CLUSTER_NOTICED, message))
        id_codes = [] if cluster else [column.factorization.codes for column in ids]
        if id_codes and factorize_columns(id_codes).distinct_count < row_count:
            message = (
                f"Some rows share their {format_value(ids[0].title)}, and can be in both the training and "
                f"the test set. {format_option('--cluster', ids[0].header)} keeps them together."
            )
            diagnostics.append(Diagnostic(DiagnosticCode.IDS_REPEAT, message))
        if strata:
            _validate_strata(strata[0])
        return cls(column_set.name, row_count, ids, next(iter(strata), None), cluster, diagnostics)

    def create_splitter(self) -> GroupSplitter:
        return GroupSplitter(
            self.cluster.factorization.codes if self.cluster else np.arange(self.row_count),
            self.strata.factorization.codes if self.strata else np.zeros(self.row_count, np.int64),
        )


def split_rows(sources: Sequence[CachedSource], options: Options, preset: Preset) -> SplitResult:
    if options.method == "sequential":
        return order_items(sources, options, preset)
    config = SplitConfig.from_options(options)
    column_set = load_columns(sources, options, projection=_project_split_columns, is_ragged=False)
    data = SplitInput.from_columns(column_set, options)
    splitter = data.create_splitter()
    _validate_size(data, config, len(splitter.group_sizes))
    # Each repeat has its own random stream, so additional repeats do not change the earlier ones.
    generators = (np.random.default_rng([options.seed, repeat]) for repeat in range(config.repeat_count))
    assignments = [config.draw_assignment(splitter, rng) for rng in generators]
    splits = tuple(
        Split(repeat=repeat, fold=fold if config.fold_count else None, train=data.row_count - size, test=size)
        for repeat, assignment in enumerate(assignments, 1)
        for fold, size in enumerate(config.count_test_rows(assignment), 1)
    )
    fraction = sum(split.test for split in splits) / len(splits) / data.row_count
    return SplitResult(
        command=preset.command,
        method=config.method,
        n=data.row_count,
        repeats=config.repeat_count,
        folds=config.fold_count,
        test_fraction=None if config.fold_count else fraction,
        key=tuple(column.title for column in data.ids),
        stratify=data.strata.title if data.strata else None,
        classes=data.strata.factorization.distinct_count if data.strata else None,
        cluster=data.cluster.title if data.cluster else None,
        clusters=len(splitter.group_sizes) if data.cluster else None,
        long=options.long,
        splits=splits,
        table=_build_table(data, config.method, assignments, options.long),
        notes=(
            *data.diagnostics,
            *_diagnose_strata(data, config),
            *_diagnose_splits(splits, config, fraction),
        ),
        provenance=Provenance(options.seed, (column_set.input_file,)),
    )


def _find_role_indices(headers: Sequence[str], table_name: str, options: Options) -> list[list[int]]:
    """Return the indices of the id columns, the stratification column and the possible cluster columns."""
    names = [*map(normalize_name, headers)]

    def find_indices(requested: Sequence[str], defaults: Sequence[str] = ()) -> list[int]:
        indices = dict.fromkeys(get_column_index(name, headers, table_name, options) for name in requested)
        return [*indices] or [names.index(name) for name in defaults if name in names]

    return [
        find_indices(options.id) or find_indices([], KEY_NAMES["sample"])[:1],
        find_indices([] if options.stratify is None else [options.stratify]),
        [] if options.no_cluster else find_indices([*filter(None, [options.cluster])], CLUSTER_NAMES),
    ]


def _project_split_columns(table: Table, options: Options) -> list[int]:
    """Without any role, the first column is loaded to count the rows."""
    return [*indices for indices in _find_role_indices(table.headers, table.name, options)] or [0]


def _validate_strata(column: Column) -> None:
    if column.null_mask.any():
        problem = "is not a class label. Enter a value, or omit --stratify."
        raise column.create_cell_error(int(column.null_mask.argmax()), problem, {"stratify": None})
    if (class_count := column.factorization.distinct_count) > max(len(column.batch) / 2, _CLASS_LIMIT_FLOOR):
        raise InputError(
            f"--stratify: {format_value(column.title)} has {class_count:,} values in {len(column.batch):,} "
            "rows, too many for class labels. Bin it into a new column first.",
            {"stratify": None},
        )


def _validate_size(data: SplitInput, config: SplitConfig, group_count: int) -> None:
    repeat_count, fold_count = config.repeat_count, config.fold_count or 1
    limits.enforce_limit(
        "rows times --repeats", data.row_count * repeat_count, _MAX_CELLS, "Reduce --repeats."
    )
    size = f"{data.name} has {format_count(group_count, 'group' if data.cluster else 'row')}"
    size += f" of {format_value(data.cluster.title)}" if data.cluster else ""
    if group_count < 2:
        raise InputError(f"{size}, and a split needs at least two.")
    if fold_count > group_count:
        raise InputError(
            f"{size}, too few for {fold_count:,} folds. Pass --folds {group_count} or fewer.",
            {"folds": group_count},
        )
    limits.enforce_limit(
        "--folds times --repeats", fold_count * repeat_count, _MAX_SPLITS, "Pass a smaller value."
    )


def _build_table(
    data: SplitInput, method: SplitMethod, assignments: list[Array], is_long: bool
) -> pl.DataFrame:
    header = _ASSIGNMENT_HEADERS[method]
    columns = [pl.Series(header, assignment) for assignment in assignments]
    if method == "holdout":
        columns = [pl.Series(header, ["train", "test"]).gather(column.cast(pl.UInt32)) for column in columns]
    if len(columns) > 1 and not is_long:
        columns = [column.alias(f"repeat_{repeat}") for repeat, column in enumerate(columns, 1)]
    reserved = {"row", *(["repeat"] if is_long else []), *(column.name for column in columns)}
    keys = [pl.Series("row", np.arange(1, data.row_count + 1))]
    for id_column in data.ids:
        title = id_column.title
        while title in reserved:
            title += "_id"
        reserved.add(title)
        keys.append(id_column.text.alias(title))
    if not is_long:
        return pl.DataFrame([*keys, *columns])
    return pl.concat(
        pl.DataFrame([*keys, pl.Series("repeat", np.full(data.row_count, repeat, np.int32)), column])
        for repeat, column in enumerate(columns, 1)
    )


def _diagnose_strata(data: SplitInput, config: SplitConfig) -> Iterator[Diagnostic]:
    if not (strata := data.strata):
        return
    codes, class_count = strata.factorization.codes, strata.factorization.distinct_count
    if data.cluster:  # count each class once per cluster
        codes = np.unique(data.cluster.factorization.codes * np.int64(class_count) + codes) % class_count
    min_count = config.fold_count or 1 / (config.test_fraction or 0.5)
    if rare_classes := [strata.levels[code] for code in np.flatnonzero(np.bincount(codes) < min_count)]:
        yield Diagnostic(
            DiagnosticCode.RARE_CLASSES,
            f"Too few {'groups' if data.cluster else 'rows'} have {format_list(rare_classes, 4)} in "
            f"{format_value(strata.title)} for every test set to contain one.",
        )


def _diagnose_splits(splits: Sequence[Split], config: SplitConfig, fraction: float) -> Iterator[Diagnostic]:
    smallest, largest = min(split.test for split in splits), max(split.test for split in splits)
    expected = (splits[0].train + splits[0].test) * (config.test_fraction or fraction)
    is_uneven = largest > expected * _MAX_SIZE_RATIO + 1 or smallest < expected / _MAX_SIZE_RATIO - 1
    if not smallest:
        message = "A bootstrap sample drew every row, so its test set is empty."
        yield Diagnostic(DiagnosticCode.EMPTY_TEST, message)
    elif config.method != "bootstrap" and is_uneven:
        message = (
            f"Keeping groups intact gives test sets of {smallest:,} to {largest:,} rows, not about "
            f"{expected:,.0f}."
        )
        yield Diagnostic(DiagnosticCode.UNEVEN_SPLITS, message)
    if config.repeat_count > 1 and not config.fold_count and fraction:
        yield Diagnostic(
            DiagnosticCode.REPEATS_OVERLAP,
            f"The repeats share rows. Compare their scores with --test-fraction {fraction:.3g}, or they "
            "will be treated as independent runs.",
        )
