"""Opens sources, names them, and looks up their columns."""

import glob
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path, PurePath

from mlcompare.errors import InputError, create_lookup_error, format_value
from mlcompare.facts import Overrides
from mlcompare.ingest.adapters.adapted_table import AdaptedTable
from mlcompare.ingest.adapters.evaluation_logs import drop_constant_partitions, validate_dataset_option
from mlcompare.ingest.adapters.registry import adapt_table
from mlcompare.ingest.corpus.formats import get_reader_selector
from mlcompare.options import Options
from mlcompare.patterns import define_pattern
from mlcompare.records import define_record
from mlcompare.results.base import InputFile
from mlcompare.tables.column import find_close_names, find_header_index
from mlcompare.tables.database import Database, DatabaseTable
from mlcompare.tables.decoding import strip_compression_suffix
from mlcompare.tables.logs.selection import drop_auxiliary_files
from mlcompare.tables.registry import Source, open_table
from mlcompare.tables.table import Table
from mlcompare.tables.transposition import transpose_table

_COLUMN_OPTIONS = (
    "id",
    "by",
    "column",
    "ignore",
    "model_column",
    "cluster",
    "count",
    "stratify",
    *("time", "series", "run", "dataset", "winner", "human_score"),
)
_TIMESTAMP_PATTERN = define_pattern(r"_\d{4}-\d\d-\d\dT[\d.:-]+$|^\d{4}-\d\d-\d\dT[\d+:-]+_.+_\w{22}$")


@define_record(eq=False)
class OpenedSource:
    adapted: AdaptedTable
    input_file: InputFile
    stem: str = ""  # the model name, if the table holds one model
    ignored_headers: tuple[str, ...] = ()  # removed by --ignore
    is_truth: bool = False  # the table of --truth
    is_named: bool = False  # --input declares `stem`
    is_reference: bool = False  # the table of --reference

    @property
    def table(self) -> Table:
        return self.adapted.table


class CachedSource:
    """A source whose table is shared by the runs under alternative options. Standard input is read once."""

    def __init__(self, source: Source, *, model: str | None = None, is_reference: bool = False) -> None:
        self.source, self.model, self.is_reference = source, model, is_reference
        self.open_table = cache(partial(open_table, source, pipe_cache={}))


def expand_inputs(values: Sequence[str]) -> list[CachedSource]:
    """Return the files of each --input NAME=GLOB, grouped by name."""
    paths_by_model: dict[str, list[str]] = {}
    for value in values:
        model, _, pattern = value.partition("=")
        if not model.strip() or not pattern:
            raise InputError(
                f"--input takes NAME=GLOB, such as svm=runs/svm_*.csv, not {format_value(value)}."
            )
        paths_by_model.setdefault(model.strip(), []).extend(_match_paths(pattern))
    for model, paths in paths_by_model.items():
        for other, other_paths in paths_by_model.items():
            if len(paths) > 1 and other != model and (shared := set(paths).intersection(other_paths)):
                raise InputError(
                    f"--input {model} and --input {other} both match {min(shared)}. Use disjoint patterns."
                )
    return [
        CachedSource(path, model=model)
        for model, paths in paths_by_model.items()
        for path in dict.fromkeys(paths)
    ]


def list_database_sources(url: str | None, names: Sequence[str]) -> list[CachedSource]:
    if bool(url) != bool(names) or url == "":
        raise InputError("--database URL and --table NAME need each other.")
    database = Database(url or "")
    return [CachedSource(DatabaseTable(database, name)) for name in names]


def _match_paths(pattern: str) -> list[str]:
    expanded = os.path.expanduser(pattern)  # noqa: PTH111 - never raises
    if pattern == "-" or "\0" in pattern or os.path.exists(expanded):  # noqa: PTH110 - never raises
        return [pattern]
    if not (paths := sorted(glob.glob(expanded, recursive=True))):  # noqa: PTH207 - the pattern may be absolute
        raise InputError(f"--input: no file matches {format_value(pattern, 200)}.")
    # A directory is a table of its own, unless the pattern also matches files, as `**` does.
    files = drop_auxiliary_files([Path(path) for path in paths if not Path(path).is_dir()])
    return [*map(str, files)] or paths


def open_sources(sources: Sequence[CachedSource], options: Options, *, is_ragged: bool) -> list[OpenedSource]:
    """Open each file separately. `combine_file_groups` merges those that --input gives one name."""
    if not any(cached.model for cached in sources):
        sources = sorted([*sources, *expand_inputs(options.input)], key=lambda cached: cached.is_reference)
    if all(cached.is_reference for cached in sources):
        raise InputError("no input: give a file, a data frame, a dict of arrays, or - for standard input.")
    derived = iter(_derive_stems([c.source for c in sources if not (c.model or c.is_reference)]))
    stems = [cached.model or ("reference" if cached.is_reference else next(derived)) for cached in sources]
    for cached, stem in zip(sources, stems, strict=True):
        if not cached.model and any(other.model == stem for other in sources):
            raise InputError(f"--input {stem} repeats the name of another input. Choose a different NAME.")
    selector = get_reader_selector(options)
    tables = [
        cached.open_table(
            sheet=options.sheet, encoding=options.encoding, is_ragged=is_ragged, select_reader=selector
        )
        for cached in sources
    ]
    name_counts = Counter(table.name for table in tables)
    tables = [
        replace(table, name=stem) if name_counts[table.name] > 1 else table
        for table, stem in zip(tables, stems, strict=True)
    ]
    for name in options.ignore:
        if all(find_header_index(name, table.headers) is None for table in tables):
            get_column_index(name, tables[0].headers, tables[0].name, options)  # raises the lookup error
    opened = []
    for cached, table, stem in zip(sources, tables, stems, strict=True):
        indices = sorted(
            {
                index
                for name in options.ignore
                if (index := find_header_index(name, table.headers)) is not None
            }
        )
        ignored, table = tuple(table.headers[index] for index in indices), table.drop_columns(indices)
        table = transpose_table(table) if options.transpose else table
        source = OpenedSource(AdaptedTable(table), _describe_input(cached.source, table), stem, ignored)
        opened.append(replace(source, is_named=cached.model is not None, is_reference=cached.is_reference))
    return opened


def adapt_sources(sources: Sequence[OpenedSource], options: Options) -> list[OpenedSource]:
    tables = [adapt_table(source.table, options, has_other_tables=len(sources) > 1) for source in sources]
    # The model that a log records is a better name than a generated file name.
    stems = [source.stem for source in sources]
    names = [
        (_TIMESTAMP_PATTERN.search(stem) and table.model_name) or stem
        for stem, table in zip(stems, tables, strict=True)
    ]
    stems = names if len(set(names)) == len(set(stems)) else stems
    tables = [*drop_constant_partitions(tables, stems, options)]
    validate_dataset_option(tables[0], options)
    return [
        replace(s, stem=stem, adapted=table) for s, stem, table in zip(sources, stems, tables, strict=True)
    ]


def open_truth_source(sources: Sequence[OpenedSource], options: Options) -> OpenedSource | None:
    """Open --truth, unless it is absent or names a column of `sources`."""
    if (truth := options.truth) is None:
        return None
    if isinstance(truth, str):
        if any(find_header_index(truth, source.table.headers) is not None for source in sources):
            return None
        if not (truth == "-" or PurePath(truth).suffix or os.path.exists(truth)):  # noqa: PTH110 - never raises
            first = sources[0].table
            error = create_lookup_error("column or file", truth, filter(None, first.headers), first.name)
            raise InputError(
                error.message, *({"truth": name} for name in find_close_names(truth, first.headers))
            )
    table = open_table(truth, encoding=options.encoding, select_reader=get_reader_selector(options))
    return OpenedSource(AdaptedTable(table), _describe_input(truth, table), is_truth=True)


def get_column_index(
    name: str, headers: Sequence[str], table_name: str, options: Options | None = None
) -> int:
    """The error for an unknown name proposes the closest headers in its place in `options`."""
    if (index := find_header_index(name, headers)) is None:
        message = create_lookup_error("column", name, filter(None, headers), table_name).message
        close_names = find_close_names(name, headers)
        raise InputError(message, *(_rename_column(options, name, new) for new in close_names if options))
    return index


def _rename_column(options: Options, old: str, new: str) -> Overrides:
    overrides: dict[str, str | tuple[str, ...]] = {}
    for option in _COLUMN_OPTIONS:
        if (value := getattr(options, option)) == old:
            overrides[option] = new
        elif isinstance(value, tuple) and old in value:
            overrides[option] = tuple(new if name == old else name for name in value)
    if old in dict(options.where):
        overrides["where"] = tuple(f"{new if name == old else name}={value}" for name, value in options.where)
    return overrides


def _describe_input(source: Source, table: Table) -> InputFile:
    if isinstance(source, DatabaseTable):
        return InputFile(f"<table {source.name}>", None)
    path = os.fspath(source) if isinstance(source, str | os.PathLike) else "<frame>"
    return InputFile(path, table.size_bytes)


def _derive_stems(sources: Sequence[Source]) -> list[str]:
    """Return the file stems or, if those collide, the names of the nearest directories that differ."""
    paths = []  # the components of each path, innermost first
    for number, source in enumerate(sources, 1):
        if isinstance(source, str | os.PathLike) and source != "-":
            path = PurePath(os.path.abspath(source))  # noqa: PTH100 - a symbolic link keeps its own name
            stem = path.name if Path(path).is_dir() else PurePath(strip_compression_suffix(path.name)).stem
            paths.append([stem, *reversed(path.parent.parts)])
        elif isinstance(source, DatabaseTable):
            paths.append(source.name.split(".")[::-1])
        else:
            paths.append(["model" if len(sources) == 1 else f"model {number}"])
    # Directories are better names than stems that differ only in a timestamp.
    has_collision = len({_TIMESTAMP_PATTERN.sub("", parts[0]) for parts in paths}) < len(paths)
    depths = range(min(map(len, paths), default=0))
    for depth in [*depths[1:], 0] if has_collision else depths:
        if len({parts[depth] for parts in paths}) == len(paths):
            return [parts[depth] for parts in paths]
    names = ["/".join(parts[1::-1]) for parts in paths]
    if len(set(names)) == len(names):
        return names
    return [f"{parts[0]} ({number})" for number, parts in enumerate(paths, 1)]
