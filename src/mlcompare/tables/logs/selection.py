"""Finds the logs among the files of a directory or of a glob pattern."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from mlcompare.patterns import define_pattern
from mlcompare.tables.decoding import ByteSource, ReadOptions, strip_compression_suffix
from mlcompare.tables.logs import inspect_ai, trainer
from mlcompare.tables.table import Table

_INSPECT_MANIFESTS = ("logs.json", "eval-set.json", "listing.json")
_HARNESS_SAMPLES_PATTERN = define_pattern(r"samples_(.+?)(_\d{4}-\d\d-\d\dT[\d.:-]+)?\.jsonl?")


def parse_harness_name(path: Path) -> tuple[str | None, Path | None]:
    """Return the task of a file of lm-evaluation-harness samples, and the results file of the same run."""
    if not (match := _HARNESS_SAMPLES_PATTERN.fullmatch(strip_compression_suffix(path.name))):
        return None, None
    return match[1], min(path.parent.glob(f"*{match[2]}.json"), default=None) if match[2] else None


def sort_by_timestamp(files: Sequence[Path]) -> list[Path]:
    """Sort the samples of lm-evaluation-harness, so that the oldest model is the baseline."""
    matches = {
        file: _HARNESS_SAMPLES_PATTERN.fullmatch(strip_compression_suffix(file.name)) for file in files
    }
    return sorted(files, key=lambda file: (match[2] or "") if (match := matches[file]) else "")


def drop_auxiliary_files(files: Sequence[Path]) -> list[Path]:
    """Drop the files that only describe or repeat others among `files`."""
    auxiliary = {file for file in files if file.name in trainer.FILE_NAMES}
    auxiliary -= {*trainer.select_run_files(files)}
    auxiliary.update(filter(None, (parse_harness_name(file)[1] for file in files)))
    return [file for file in files if file not in auxiliary and file.name not in _INSPECT_MANIFESTS]


def read_log_directory(
    name: str, directory: Path, files: Sequence[Path], options: ReadOptions, has_tables: bool
) -> Table | None:
    """The directory of a Trainer is read only if it holds no other tables, such as predictions."""
    sources = {
        file: ByteSource(str(Path(name) / file.relative_to(directory)), file, options) for file in files
    }
    logs, read_logs = [file for file in files if _is_inspect_log(sources[file])], inspect_ai.read_logs
    if not (logs or has_tables):
        logs, read_logs = trainer.select_run_files(files), trainer.read_logs
    if not logs:
        return None
    for file in logs:
        sources[file].validate_size()
    table = read_logs(name, [sources[file] for file in logs])
    return replace(table, size_bytes=sum(sources[file].size_bytes for file in logs))


def _is_inspect_log(source: ByteSource) -> bool:
    name = strip_compression_suffix(source.name)
    return name.endswith(".eval") or bool(
        name.endswith(".json") and re.match(inspect_ai.TEXT_PATTERN, source.read_head())
    )
